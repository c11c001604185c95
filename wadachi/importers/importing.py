"""`import`: read a source whole, then write all that is new of it."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

from wadachi import dates
from wadachi.claims.anchors.stamping import BLOB_DIGITS
from wadachi.documents import coerce
from wadachi.documents.items import Item, Source
from wadachi.errors import NotFound, WadachiError, as_refusal
from wadachi.importers.composing import Composer
from wadachi.importers.destinations import Destinations
from wadachi.importers.formats import read_source
from wadachi.records.ids import derived_id
from wadachi.records.model import Anchor
from wadachi.records.names import folded
from wadachi.records.types import TYPES, counted
from wadachi.storage.cache.view import View
from wadachi.storage.git import log
from wadachi.storage.git.user_branch import commit_turn
from wadachi.storage.journal.writer import tree_path
from wadachi.storage.layout import personal_layout
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.unimported import refuse_home_in_brain
from wadachi.value import Json, Value
from wadachi.writing.commit import commit_or_warn
from wadachi.writing.store_setup import init_personal
from wadachi.writing.transaction import Transaction, instalment, refuse_secrets, transaction

_INSTALMENT = 2500  # versions, which take a second or two to write


class Imported(Value):
    """What an import brought, or would bring."""

    format: str
    description: str
    dry_run: bool
    imported: dict[str, int]  # how many records of each type
    skipped: list[tuple[str, str]]  # each item, and the reason
    earlier_versions: int
    already_imported: int
    renumbered: list[dict[str, str]]  # each with `id`, and the handles `from` and `to`
    personal: int  # how many notes about the user went to the personal store instead
    _json_omits = ("description",)

    @property
    def summary(self) -> str:
        return ", ".join(counted(count, name) for name, count in self.imported.items()) or "nothing"

    def to_json(self) -> Json:
        skipped = [{"item": item, "reason": reason} for item, reason in self.skipped]
        return super().to_json() | {"skipped": skipped}


def import_source(
    workspace: Workspace,
    path: str,
    *,
    dry_run: bool = False,
    project: str | None = None,
    update: bool = False,
) -> Imported:
    """`update` also rewrites the records whose originals have changed since they were imported."""
    workspace.require_writable()
    source = read_source(workspace, path)
    theirs = source.personal if project is None else None
    for item in [*source.items, *(theirs.items if theirs else ())]:
        item.take_digest()  # before git's facts are added, since those depend on the clone
    _date_files(workspace, source)
    _stamp_anchors(workspace, source.items)

    def bring(store: Workspace, part: Source, items: list[Item], dry_run: bool) -> Imported:
        # A sandbox can't reserve numbers, so it writes all at once.
        if dry_run or (len(items) > _INSTALMENT and not store.is_confined):
            job = _Job(store, store.view(), part, items, update)
            if not dry_run:
                job.write_in_instalments(_command(workspace, path, project, update))
        else:
            with transaction(store) as tx:
                job = _Job(store, tx.view, part, items, update)
                job.write(tx, list(job.made))
        return job.result(dry_run)

    wanted = _of_project(source, project)
    if not (theirs and (home := _personal_store(workspace, source, theirs, dry_run))):
        done = bring(workspace, source, wanted, dry_run)
        done.personal = len(theirs.items) if theirs and dry_run else 0
        return done
    with closing(home):
        home.allow_secrets = workspace.allow_secrets
        bring(home, theirs, theirs.items, dry_run=True)  # A refused note stops both parts.
        done = bring(workspace, source, wanted, dry_run)
        done.personal = sum(bring(home, theirs, theirs.items, dry_run).imported.values())
        done.skipped += theirs.skipped
        for warning in home.take_warnings():
            workspace.warn(f"In your personal store: {warning}")
    return done


def _personal_store(
    workspace: Workspace, source: Source, theirs: Source, dry_run: bool
) -> Workspace | None:
    """The store for the notes about the user. It is made if need be."""
    ids = [derived_id(item.type, item.key) for item in theirs.items]
    for record_id in workspace.view().with_ids(ids):  # An earlier release put them there.
        workspace.warn(
            f"{record_id} in the team's store came from a note about you. "
            f"`wadachi purge {record_id}` removes it."
        )
    try:
        if personal_layout():
            home = Workspace.personal()
            home.require_writable()
            return home
        if not dry_run:
            refuse_home_in_brain()
            return init_personal().workspace
    except (WadachiError, OSError) as error:
        for item in theirs.items:
            source.skip(item.label, f"it is about you, and your personal store failed: {error}")
    return None


def _command(workspace: Workspace, path: str, project: str | None, update: bool) -> str:
    words = ["wadachi", "--global"] if workspace.layout.personal else ["wadachi"]
    words += ["import", os.path.abspath(path)]
    words += [] if project is None else ["--project", project]
    flags = {"--update": update, "--allow-secret": workspace.allow_secrets}
    return shlex.join([*words, *filter(flags.get, flags)])


def _of_project(source: Source, project: str | None) -> list[Item]:
    """The items of one project. An insight belongs to the project of its evidence."""
    if project is None:
        return source.items

    def belongs(item: Item) -> bool:
        if item.type == "insight" and "project" not in item.values:
            return any(belongs(link.target) for link in item.links if link.target.type == "memory")
        return folded(item.values.get("project", "")) == folded(project)

    if wanted := list(filter(belongs, source.items)):
        return wanted
    known = sorted({item.values.get("project", "") for item in source.items} - {""})
    hint = f"It has: {', '.join(known)}." if known else "Leave --project out."
    raise NotFound(f"The source has no project {project!r}.", hint)


class _Job:
    """Makes every file in memory first, so that a source that is refused leaves nothing behind."""

    def __init__(
        self, workspace: Workspace, view: View, source: Source, wanted: list[Item], update: bool
    ) -> None:
        self._workspace, self._source = workspace, source
        self._places = places = Destinations(workspace, view, source, wanted)
        self._composer = composer = Composer(workspace, source, places)
        self._present = sum(places[item].state != "new" for item in wanted)
        chosen = []
        for item in wanted:
            state, record_id = places[item].state, places[item].id
            if state == "new" or (state == "changed" and update):
                chosen.append(item)
            elif state == "changed":
                reason = f"differs from {record_id}, which stays; --update replaces it"
                source.skip(item.label, reason)
            elif state == "deleted":
                reason = f"deleted from this store; see `wadachi history {record_id}`"
                source.skip(item.label, reason)
        self.made, self._attachments = composer.compose(chosen), dict(composer.attachments())
        if not self._present:  # otherwise a note that was imported earlier may show them
            for path in sorted(source.attachments.keys() - composer.shown.values()):
                source.skip(path, "not markdown, and no note shows it")
        self._message = f"Import {self.result().summary} from {source.description}"

    def result(self, dry_run: bool = False) -> Imported:
        counts = Counter(item.type for item in self.made)
        return Imported(
            format=self._source.tool,
            description=self._source.description,
            dry_run=dry_run,
            imported={name: counts[name] for name in TYPES if counts[name]},
            skipped=list(self._source.skipped),
            earlier_versions=sum(len(versions[1:]) for _, versions in self.made.values()),
            personal=0,
            already_imported=self._present,
            renumbered=list(self._renumbered()),
        )

    def write(self, tx: Transaction, items: list[Item]) -> None:
        """The pictures go with the first items, since a later run looks only for new notes' own."""
        tx.message, places = self._message, self._places
        earlier = f"As it was in {self._source.description}"
        while self._attachments:
            _put(tx, *self._attachments.popitem())
        for item in items:
            place, (data, versions) = places[item], self.made[item]
            if item.type != "track":  # Writing needs the memory, and the result only their names.
                item.values.clear()
            if _put(tx, place.path, data, place.id, is_new=place.state == "new"):
                for time, old in versions:
                    tx.remember(place.id, place.path, old, time, earlier)
        tx.workspace.local.adopt_reads((places[i].id, *i.reads) for i in items if i.reads)

    def write_in_instalments(self, command: str) -> None:
        """Other writers get their turn between two instalments, and `command` takes up the rest."""
        workspace, places, done = self._workspace, self._places, 0
        for path, data in () if workspace.allow_secrets else self._attachments.items():
            refuse_secrets(data, None, path)
        if places.reserve_numbers(command):
            self.made = self._composer.compose(list(self.made))
        ours = [p.path for i, p in places.items() if i in self.made or p.id in places.reserved]
        paths = [workspace.layout.in_repo(path) for path in (*ours, *self._attachments)]
        try:
            for items in self._instalments():
                with instalment(workspace, self._message) as tx:
                    self.write(tx, items)
                done += len(items)
                workspace.progress("Writing", done, len(self.made))
        except (WadachiError, OSError) as error:
            cause = as_refusal(error)
            raise WadachiError(
                f"The import stopped after {done:,} of {len(self.made):,} records: "
                + cause.message.removesuffix(" Nothing was written."),
                f"{cause.hint} `{command}` brings the rest.".strip(),
                code=cause.code,
            ) from None
        if workspace.config.autocommit and ours:
            with commit_turn(workspace):
                commit_or_warn(workspace, "Written", self._message, paths)
        workspace.local.release_numbers(command)

    def _instalments(self) -> Iterator[list[Item]]:
        """Tracks go first, as another writer may take their names.

        The rest go in the order of the journal's folders, so each instalment rewrites few of those.
        """
        items = sorted(self.made, key=lambda i: (i.type != "track", tree_path(self._places[i].id)))
        first = versions = 0
        for end, item in enumerate(items, 1):
            versions += 1 + len(item.versions)
            if versions >= _INSTALMENT or end == len(items):
                yield items[first:end]
                first, versions = end, 0

    def _renumbered(self) -> Iterator[dict[str, str]]:
        for item in self.made:
            place = self._places[item]
            old = item.values["name"] if place.name else item.number
            if old not in (None, new := place.name or place.number):
                yield {"id": place.id, "from": f"{item.type}:{old}", "to": f"{item.type}:{new}"}


def _put(
    tx: Transaction, name: str, data: bytes, record_id: str | None = None, *, is_new: bool = True
) -> bool:
    """Returns False if the file is so already. One that came or went since we looked is refused."""
    path = tx.workspace.layout.in_repo(name)
    if (found := tx.content(path)) != data and (found is None) != is_new:
        message = f"{path} was changed by something else meanwhile."
        raise WadachiError(message, code="changed_meanwhile")
    tx.put(path, data, record_id)
    return found != data


def _stamp_anchors(workspace: Workspace, items: Sequence[Item]) -> None:
    """Stamps anchors with the files of the item's own commit, so that later drift shows."""
    git = workspace.git
    by_commit: dict[str, list[Anchor]] = defaultdict(list)
    for item in items:
        if re.fullmatch("[0-9a-f]{7,64}", item.commit):
            by_commit[item.commit] += item.values.get("anchors", [])
    for commit, anchors in by_commit.items():
        if anchors and git.object_id(f"{commit}^{{tree}}"):  # This clone may not have it.
            found = git.tree_files(commit, *{anchor["path"] for anchor in anchors})
            blobs = {file.path: file.blob[:BLOB_DIGITS] for file in found}
            for anchor in anchors:
                if anchor["path"] in blobs:
                    anchor["blob"] = blobs[anchor["path"]]


def _date_files(workspace: Workspace, source: Source) -> None:
    """Gives a file that states no date the date of the commit that added it."""
    repo, git = workspace.layout.repo, workspace.git
    undated = [item for item in source.items if item.file and "created" not in item.values]
    folder = repo.relative(source.folder, repo.root) if source.folder and undated else None
    if folder is None or git.head() is None:
        return
    shallow = git.shallow_commits()
    added = {  # The oldest commit comes last, and counts.
        coerce.file_name(change.path): commit.authored
        for commit in log.commits(git, ["HEAD"], [folder], only="A")
        if commit.id not in shallow
        for change in commit.changes
    }
    for item in undated:
        if moment := added.get(f"{folder}/{item.file}".removeprefix("./")):
            item.values["created"] = dates.iso(moment)
