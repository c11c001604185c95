"""The Python API, which is also the table of operations behind the commands and the MCP tools.

Each method loads its machinery on first use, so that reads start quickly.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Self

from wadachi.arguments import takes
from wadachi.records.model import Record, has_check
from wadachi.records.types import ANCHORS, QUOTES, Field, require_type
from wadachi.storage.config import FORMAT
from wadachi.storage.workspace import Workspace
from wadachi.value import Json

if TYPE_CHECKING:
    import wadachi
    from wadachi.recall.why import Answer
    from wadachi.rules.trials import Trial
    from wadachi.writing.links import Linked

Path = str | os.PathLike[str]
Ref = Path | int
Types = Annotated[Sequence[str], "Only these types, such as decision."]
Tags = Annotated[Sequence[str], "Only records with one of these tags."]
Status = Annotated[str | None, "Only records with this status."]
Since = Annotated[str | None, takes("date", "From a date (2026-03-02) or an age (7d).")]
Project = Annotated[str | None, "Leave out the records of other projects."]
All = Annotated[bool, "Also superseded, rejected, retired and closed records."]
AllowIncomplete = Annotated[bool, "Pass even if something could not be judged."]
At = Annotated[str | None, takes("text", "As it was at this commit or date.", "COMMIT|DATE")]
LIMIT = takes("integer", "At most this many.")


def open(path: Path = ".") -> "Store":
    """Opens the store of the git repository that contains `path`."""
    workspace = Workspace.find(os.fspath(path))
    upgrade_if_personal(workspace)
    return Store(workspace)


def init(path: Path = ".", *, dir: str | None = None) -> "Store":
    """Like `open`, but first makes the store if there is none, in the folder `dir` if given."""
    from wadachi.onboarding import initialise

    return Store(initialise(os.fspath(path), dir).workspace)


def audit(
    path: Path = ".",
    *,
    paths: Sequence[Path] = (),
    base: str | None = None,
    staged: bool = False,
    fix: bool = False,
    allow_incomplete: bool = False,
) -> "wadachi.Audit":
    """`Store.audit` for the repository that contains `path`, whether or not it has a store."""
    with Store(Workspace.around(os.fspath(path))) as store:
        result = store.audit(
            *_texts(paths), base=base, staged=staged, fix=fix, allow_incomplete=allow_incomplete
        )
        result.notices = store.warnings()
    return result


def upgrade_if_personal(workspace: Workspace) -> None:
    """Brings the personal store to the current format. The API, CLI and MCP all begin with this.

    A project's store waits for `migrate` instead, because a teammate may run an older release.
    """
    ours = workspace.layout.personal and not workspace.read_only
    if ours and workspace.config.format < FORMAT and os.path.isdir(workspace.layout.store_dir):
        from wadachi.archive.migrations import upgrade_on_start

        upgrade_on_start(workspace)


class Store:
    """An open store, from `wadachi.open`. It holds no lock, and always reads what is on disk.

    `ref` is anything the command line takes as a REF. `type` limits it to one type of record,
    which gives a bare number its meaning. Use one Store per thread.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace  # for wadachi's own commands, and not part of the public API

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self.workspace.close()

    def warnings(self) -> list[str]:
        """The warnings since the last call, followed by the files that can't be read."""
        return self.workspace.take_warnings()

    def get(self, ref: Ref, *, type: str | None = None, at: At = None) -> Record:
        """One record, now or `at` a commit or date."""
        from wadachi.recall import listing

        if at is None:
            return listing.get(self.workspace, str(ref), _optional_type(type))
        from wadachi.history.versions import record_at

        return record_at(self.workspace, str(ref), at, _optional_type(type))

    def records(
        self,
        *,
        types: Types = (),
        tags: Tags = (),
        status: Status = None,
        since: Since = None,
        project: Project = None,
        limit: Annotated[int | None, LIMIT] = None,
        all: All = False,
    ) -> list[Record]:
        """The records by type and number, with personal ones last. A limit keeps the newest."""
        from wadachi.recall import listing

        where = listing.filter_for(types, tags, since, all, status, project)
        return listing.listed(self.workspace, where, limit)

    def as_of(
        self,
        date: str,
        *,
        query: Annotated[str | None, "Only the best matches for these words."] = None,
        types: Types = (),
        project: Project = None,
        limit: Annotated[int | None, LIMIT] = None,
        all: All = False,
    ) -> list[Record]:
        """The records as they stood at a time, or at the end of a day in UTC."""
        from wadachi.recall import listing

        where = listing.filter_for(types, all=all, project=project)
        return listing.as_of(self.workspace, date, query or None, where, limit)

    def query(
        self,
        text: str,
        *,
        types: Types = (),
        tags: Tags = (),
        since: Since = None,
        project: Project = None,
        limit: Annotated[int, LIMIT] = 10,
        all: All = False,
        neighbors: Annotated[bool, "Add what is linked to the best hits."] = False,
        semantic: bool | None = None,
    ) -> list["wadachi.Hit"]:
        """The best matches for any of the words in `text`.

        `semantic` searches by meaning too. None leaves that to the store's setting.
        """
        from wadachi.recall import listing
        from wadachi.recall.search import query

        where = listing.filter_for(types, tags, since, all, project=project)
        return query(self.workspace, text, where, limit, neighbors, semantic)

    def trials(self, *records: Record) -> dict[str, "Trial"]:
        """For each pattern with a check, by id: where it matches now, and how often it did."""
        if not any(map(has_check, records)):
            return {}
        from wadachi.rules.trials import trials

        return trials(self.workspace, records)

    def prime(
        self,
        *,
        budget: Annotated[int, takes("integer", "A ceiling, in 4-byte tokens.", "TOKENS")] = 1500,
        task: Annotated[str, takes("prose", "What you are about to do.")] = "",
        paths: Annotated[
            Sequence[str] | None,
            takes("paths", "The files in play; by default, the branch's changes."),
        ] = None,
        tags: Annotated[Sequence[str], "Favour records with these tags."] = (),
        limit: Annotated[int | None, LIMIT] = None,
        for_tools: bool = False,
        cut_at: int | None = None,
    ) -> "wadachi.Briefing":
        """The hand-offs, the standing rules, and what else matters, within the budget.

        `for_tools` words it for an agent that has the MCP tools instead of the commands. If the
        reader takes only `cut_at` bytes, the hand-offs and then the rules are shortened to fit.
        """
        from wadachi.recall.briefing import prime

        paths = None if paths is None else _texts(paths)
        return prime(self.workspace, budget, task, paths, tags, limit, for_tools, cut_at)

    def relevant(
        self,
        *paths: Path,
        staged: Annotated[bool, "The files staged for the next commit."] = False,
        all: All = False,
    ) -> list["wadachi.Hit"]:
        """The records anchored to these files or folders, and with `staged`, to staged files."""
        from wadachi.recall.relevant import relevant_to

        return relevant_to(self.workspace, _texts(paths), staged=staged, include_all=all)

    def history(self, ref: Ref, *, type: str | None = None) -> list["wadachi.Version"]:
        """A record's versions, newest first. It works for a deleted record too."""
        from wadachi.history.versions import history

        return history(self.workspace, str(ref), _optional_type(type))

    def why(
        self, question: str, *, project: Project = None, limit: Annotated[int, LIMIT] = 5
    ) -> "Answer":
        """The decisions that answer a question or explain a file, and a file's `commits`."""
        from wadachi.recall.why import why

        return why(self.workspace, question, limit, project)

    def review(self, *, types: Types = ()) -> list["wadachi.Suspect"]:
        """The records that may no longer be true, each with its reasons, worst first."""
        from wadachi.recall.review import review

        return review(self.workspace, types)

    def audit(
        self,
        *paths: Path,
        base: Annotated[str | None, "Only what changed since this commit."] = None,
        staged: Annotated[bool, "Only what the staged changes break."] = False,
        fix: bool = False,
        allow_incomplete: AllowIncomplete = False,
    ) -> "wadachi.Audit":
        """What the usual documents and the records, or these `paths`, say that is no longer true.

        With a `base` revision or `staged`, only what that change breaks. With `base`, also what it
        confirms, rewrites, removes and adds. `fix` makes every automatic repair. What can't be
        judged makes `ok` false, unless `allow_incomplete` is set.
        """
        from wadachi.claims.audit import audit

        names = _texts(paths)
        result = audit(self.workspace, names, base=base, staged=staged)
        result.allow_incomplete = allow_incomplete
        if fix:
            from wadachi.writing.mending import mend

            mend(self.workspace, result, staged=staged)
        if base:
            from wadachi.pull_request.summary import summarise

            result = summarise(self.workspace, result, base, names)
        self.workspace.warn(*result.warnings())
        return result

    def doctor(
        self,
        *,
        base: str | None = None,
        fix: bool = False,
        fail_on: str | None = None,
        allow_incomplete: AllowIncomplete = False,
    ) -> "wadachi.Report":
        """Everything that needs attention. `fix` first makes the repairs that are safe.

        With a `base` revision, it leaves out what was already wrong there. `fail_on` is "changed",
        "suspect" or "broken", and overrides the setting. `allow_incomplete` is as in `audit`.
        """
        from wadachi.upkeep.doctor import examine

        report = examine(
            self.workspace, base, fix=fix, fail_on=fail_on, allow_incomplete=allow_incomplete
        )
        self.workspace.warn(*report.warnings())
        return report

    def drift(self, ref: Ref, *, type: str | None = None) -> "wadachi.Drift":
        """How a record's anchored code has changed since it was written or last confirmed."""
        from wadachi.claims.drift import explain

        record = self.workspace.record(self.workspace.view(), str(ref), _optional_type(type))
        return explain(self.workspace, record)

    def confirm(
        self,
        *refs: Ref,
        reason: Annotated[str | None, takes("prose", "Why it still holds.")] = None,
        quotes: Annotated[Sequence[str], QUOTES] = (),
        anchors: Annotated[Sequence[str], ANCHORS] = (),
        drop: Annotated[bool, "Let go of what is gone. It needs a reason."] = False,
        allow_secret: bool = False,
    ) -> "wadachi.Confirmation":
        """States that these records still hold for the code as it is now, and why.

        `quotes` and `anchors` take the place of those whose code is gone. `drop` lets those go
        instead, and needs a `reason`.
        """
        from wadachi.writing.confirm import confirm

        with self._writing(allow_secret) as workspace:
            return confirm(
                workspace, _texts(refs), reason=reason, quotes=quotes, anchors=anchors, drop=drop
            )

    def export(self, out: Path = ".") -> "wadachi.Exported":
        """Writes the store and its history to one archive. `out` is its file, or a folder."""
        from wadachi.archive.export import export

        return export(self.workspace, os.fspath(out))

    def create(
        self, type: str, /, *, force: bool = False, allow_secret: bool = False, **fields: Any
    ) -> Record:
        """Makes a record with `title`, `body`, `tags`, `anchors`, `quotes` and its own fields."""
        from wadachi.writing.records import create

        with self._writing(allow_secret) as workspace:
            return create(workspace, require_type(type), fields, force=force)

    def create_many(
        self, items: Iterable[Mapping[str, Any]], *, force: bool = False, allow_secret: bool = False
    ) -> list[Record]:
        """Makes all of the records or none. Each item has a `type` and what `create` takes."""
        from wadachi.writing.records import create_many

        with self._writing(allow_secret) as workspace:
            return list(create_many(workspace, dict(enumerate(items, 1)), force=force))

    def update(
        self,
        ref: Ref,
        /,
        *,
        type: str | None = None,
        force: bool = False,
        allow_secret: bool = False,
        **fields: Any,
    ) -> Record:
        """Sets these fields and no others. None clears one.

        `add_anchors`, `add_prs`, `remove_anchors` and `remove_prs` change those lists. `new_text`
        replaces `old_text`, which must occur once in the body, or else is appended.
        """
        from wadachi.writing.records import update

        with self._writing(allow_secret) as workspace:
            return update(workspace, str(ref), fields, _optional_type(type), force=force)

    def update_track(
        self,
        name: str | None = None,
        *,
        patch: Annotated[Json | None, takes("json", "Keys to set; null removes one.")] = None,
        content: Annotated[Json | None, takes("json", "The whole new state.")] = None,
        force: bool = False,
        allow_secret: bool = False,
        **fields: Any,
    ) -> Record:
        """Changes a hand-off, which it starts or reopens if need be.

        `content` replaces its state, an RFC 7386 `patch` changes it, and `texts` sets single keys.
        """
        from wadachi.writing.records import update_track

        given = fields | {"patch": patch, "content": content}
        with self._writing(allow_secret) as workspace:
            return update_track(workspace, name, given, force=force)

    def hand_off(self, name: str | None = None) -> Record:
        """The hand-off with this name, or the one that is current here, with author and date."""
        from wadachi.recall import listing

        return listing.hand_off(self.workspace, name)

    def flag_stale(
        self,
        ref: Ref,
        *,
        reason: Annotated[str, Field("", "prose", help="Why it no longer holds.", required=True)],
        superseded_by: Annotated[str | None, takes("ref", "What replaces it.")] = None,
        type: str = "memory",
        allow_secret: bool = False,
    ) -> Record:
        """Marks a memory or a pattern as no longer true. It stays, and raises no more alarms."""
        from wadachi.writing.records import flag_stale

        with self._writing(allow_secret) as workspace:
            return flag_stale(workspace, str(ref), reason, superseded_by, require_type(type))

    def supersede(self, old: Ref, *, by: Ref, type: str | None = None) -> Record:
        """Replaces one record with a later one, and returns the old record."""
        from wadachi.writing.links import supersede

        return supersede(self.workspace, str(old), str(by), _optional_type(type))

    def link(
        self, source: Ref, rel: str, target: Ref, *, note: str = "", allow_secret: bool = False
    ) -> bool:
        """Links two records, and returns whether that changed anything."""
        from wadachi.writing.links import add_link

        with self._writing(allow_secret) as workspace:
            return add_link(workspace, str(source), rel, str(target), note).changed

    def unlink(self, source: Ref, rel: str, target: Ref) -> "Linked":
        """Removes a link, or undoes a supersession."""
        from wadachi.writing.links import remove_link

        return remove_link(self.workspace, str(source), rel, str(target))

    def delete(self, ref: Ref, *, type: str | None = None) -> Record:
        """Removes the file. Its versions stay in the history."""
        from wadachi.writing.records import delete

        return delete(self.workspace, str(ref), _optional_type(type))

    def commit(self, message: str | None = None) -> str | None:
        """Commits the store alone. Returns the commit's id, or None if nothing had changed."""
        from wadachi.writing.commit import commit

        return commit(self.workspace, message).commit

    @contextmanager
    def _writing(self, allow_secret: bool) -> Iterator[Workspace]:
        """Gives the workspace for one write, so that `allow_secret` doesn't outlast it."""
        before = self.workspace.allow_secrets
        self.workspace.allow_secrets = before or allow_secret
        try:
            yield self.workspace
        finally:
            self.workspace.allow_secrets = before


def _texts(items: Path | Iterable[Ref]) -> list[str]:
    """One path may come without a list, and must not be taken for a list of letters."""
    return [str(items)] if isinstance(items, str | os.PathLike) else list(map(str, items))


def _optional_type(name: str | None) -> str | None:
    return None if name is None else require_type(name)
