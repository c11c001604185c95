"""A record's past, even if the record is gone: `history`, `show --at`, `diff` and `activity`.

Listing versions must start quickly, so the parser and git are imported only when needed.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

from wadachi import dates
from wadachi.errors import Ambiguous, InvalidInput, NotFound, Unreadable, WadachiError
from wadachi.history.timeline import Lineage, timeline, without_copies
from wadachi.history.version_index import Row, VersionIndex
from wadachi.records.model import Record, amended
from wadachi.records.names import folded, handle_for, handles_of
from wadachi.records.relations import stated_edges
from wadachi.records.types import status_when_superseded
from wadachi.storage import files
from wadachi.storage.cache.view import Entry, View
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, NamedTuple, Value


class Version(Value):
    """One version of a record. `commit` can be given to `Store.get(at=...)`.

    `parents` are the versions that it was made from: two for a merge, and after parallel edits not
    always the one before it by date. A `discarded` version was thrown away or stashed.
    """

    commit: str
    time: str
    author: str
    source: Literal["branch", "journal"]
    message: str
    deleted: bool
    discarded: bool
    parents: list[str]


class VersionTexts(Value):
    """Some of a record's versions, each with the record as it was, if that can be read."""

    id: str
    versions: list[tuple[Version, Record | None]]
    remaining: int  # these versions and all the older ones


class Activity(Version):
    """A version, with the record that it belongs to and what happened to that record."""

    id: str
    type: str | None
    number: int | None
    title: str
    change: Literal["created", "updated", "deleted"]
    path: str


class Subject(NamedTuple):
    """The record that a question is about. `entry` is None if its file is gone."""

    id: str
    entry: Entry | None


class Past:
    def __init__(self, workspace: Workspace, view: View) -> None:
        self.workspace = workspace
        self.view = view
        self.index = VersionIndex(workspace)
        if workspace.has_outbox:
            workspace.warn("The history still lacks the changes made while .git was read-only.")
        workspace.warn_if_journal_was_deleted()
        self._branch = self.index.branch()

    def __enter__(self) -> "Past":
        return self

    def __exit__(self, *details: object) -> None:
        self.index.close()

    def subject(self, ref: str, type_name: str | None = None) -> Subject:
        try:
            entry = self.workspace.entry(self.view, ref, type_name)
        except WadachiError as error:
            is_gone = error.code in ("not_found", "invalid_file")
            ids = self._former_records(ref, type_name) if is_gone else []
            if len(ids) > 1:
                raise Ambiguous(f"{ref!r} has meant {' and '.join(ids)}.", "Use the id.") from None
            if not ids:
                raise
            return Subject(ids[0], None)
        return Subject(entry.id, entry)

    def rows(self, subject: Subject) -> list[Row]:
        path = self._path_of(subject.entry)
        return without_copies(self.index.of(subject.id, [path] if path else []), path)

    def lineage(self, subject: Subject) -> Lineage:
        return self._lineage(self.rows(subject), subject.entry)

    def lineages_of(self, entries: Sequence[Entry]) -> Iterator[Lineage]:
        known = self.index.plainly_of(entry.id for entry in entries)
        for entry in entries:
            if rows := known.get(entry.id):
                yield self._lineage(without_copies(rows, self._path_of(entry)), entry)
            else:
                yield self.lineage(Subject(entry.id, entry))

    def before_last_change(
        self, subject: Subject, *, whole_merge: bool = False
    ) -> tuple[list[Row], bytes]:
        """The text that undoes the last change to the record's file, and the versions behind it.

        With `whole_merge`, a merge is compared with what joining its parents gives by itself.
        """
        lineage, key = self.lineage(subject), subject.entry and subject.entry.key
        rows, at = lineage.rows, lineage.last_by(float("inf"))
        if at is None or not key or rows[at].key != key:  # It is gone, or was edited since.
            others = [row for row in reversed(rows) if row.blob and row.key != key]
            others.sort(key=lambda row: bool(row.fate))  # What was thrown away comes last.
            if others and others[0].path in self.unreadable:
                others = [row for row, _ in islice(self.readable(others), 1)]
            return others[:1], self.content(others[0]) if others else b""
        if whole_merge and lineage.is_merge(at) and (text := lineage.starting_text(at)):
            return [rows[parent] for parent in lineage.parents[at]], text
        if undone := lineage.without_last_change(at):
            return [rows[undone[0]]], undone[1] or self.content(rows[undone[0]])
        return [], b""

    def lineages(self, since: float = float("-inf")) -> Iterator[Lineage]:
        """One for each record that has a version at or after `since`."""
        living = {entry.id: entry for entry in self.view.entries()}
        for rows in self.index.by_record(since):
            entry = living.get(rows[0].id)
            yield self._lineage(without_copies(rows, self._path_of(entry)), entry)

    def text_at(self, subject: Subject, when: str) -> tuple[Row, bytes]:
        """The version and its text at a journal commit, a revision of the repository, or a date."""
        rows, found, text = self.rows(subject), None, None
        named = [row for row in rows if len(when) >= 4 and row.commit_id.startswith(when.lower())]
        if len({row.commit_id for row in named}) == 1:
            found = named[-1]
        elif commit := self._commit_named(when):
            found = self._version_in_commit(subject, rows, commit)
        else:
            try:
                moment = dates.parse_moment(when, end_of_day=True)
            except InvalidInput:
                raise NotFound(
                    f"{when!r} is neither a commit nor a date.",
                    "Take a commit from `wadachi history`, or write a date such as 2026-03-02.",
                ) from None
            if (at := (lineage := self.lineage(subject)).last_by(moment)) is not None:
                found, text = lineage.rows[at], lineage.with_parallel_changes(at, moment)
        if found is None or found.blob is None:
            raise NotFound(
                f"{subject.id} did not exist at {when}.",
                f"`wadachi history {subject.id}` lists its versions.",
            )
        return found, self.content(found) if text is None else text

    def content(self, row: Row) -> bytes:
        if (data := self.index.text(row)) is None:
            raise NotFound(
                f"The version in {row.commit_id[:10]} is not in this clone, or is damaged.",
                f"In a partial clone, `git show {row.commit_id[:10]}` fetches it.",
            )
        return data

    def record(self, row: Row, data: bytes | None = None) -> Record:
        from wadachi.records.reader import read_record

        try:
            record = read_record(self.content(row) if data is None else data, row.path)
        except Unreadable as error:
            message = f"{row.path} could not be read in {row.commit_id[:10]}: {error.message}"
            raise Unreadable(message, error.line) from None
        return amended(record, path=self.workspace.layout.in_repo(row.path))

    def _lineage(self, rows: list[Row], entry: Entry | None) -> Lineage:
        key = entry and entry.key
        if rows and not entry and rows[-1].path in self.unreadable:
            key = "unreadable"  # Its file is still there, so nothing was thrown away.
        return timeline(rows, self._branch, key, self.index.text)

    @cached_property
    def unreadable(self) -> set[str]:
        return {self.workspace.layout.in_store(p.path) for p in self.view.problems() if p.fatal}

    def _path_of(self, entry: Entry | None) -> str | None:
        return entry and self.workspace.layout.in_store(entry.path)

    def _commit_named(self, when: str) -> str | None:
        """A restored repository also knows each commit by the id that it had before the export."""
        from wadachi.storage.git import log

        git = self.workspace.git
        commit = git.commit_id(when)
        if commit is None and re.fullmatch(r"[0-9a-f]{7,64}", when) and not when.isdigit():
            found = log.commits(git, ["HEAD"], mentioning=f"^Original-Commit: {when}", limit=1)
            return next((one.id for one in found), None)
        return commit

    def _version_in_commit(self, subject: Subject, rows: list[Row], commit: str) -> Row | None:
        from wadachi.history.version_feed import id_in

        layout, git = self.workspace.layout, self.workspace.git
        ids = {subject.id, None, *(row.id for row in rows)}
        paths = [*(row.path for row in reversed(rows)), self._path_of(subject.entry)]
        for path in dict.fromkeys(filter(None, paths)):
            for store in layout.pathspecs:  # The store may have been in the default folder then.
                blob = git.object_id(f"{commit}:{store}/{path}")
                if blob and id_in(self.index.blob("branch", blob), path) in ids:
                    return Row("branch", commit, 0, 0, "", "", subject.id, path, blob)
        return None

    def _former_records(self, ref: str, type_name: str | None) -> list[str]:
        """Ids of records that are gone from the working tree and that `ref` once meant."""
        ref = ref.encode(errors="replace").decode().strip()
        if re.fullmatch(r"\w-\w+", ref) and (ids := self.index.ids_like(ref.lower())):
            return ids
        is_name = type_name == "track" and ":" not in ref
        handle = f"track:{folded(ref)}" if is_name else handle_for(ref, type_name)
        paths = self.index.latest_paths()
        gone = paths.keys() - {entry.id for entry in self.view.entries()}
        if named := [i for i in gone if folded(os.path.basename(paths[i])) == f"{handle}.md"]:
            return named
        last = [row for i in gone for row in [r for r in self.index.of(i) if r.blob][-1:]]
        return [row.id for row, record in self.readable(last) if handle in handles_of(record)]

    def readable(self, rows: Iterable[Row]) -> Iterator[tuple[Row, Record]]:
        """The records in these versions. One that is missing or unreadable gives a warning."""
        for row in rows:
            try:
                yield row, self.record(row)
            except (Unreadable, NotFound) as error:
                self.workspace.warn(error.message)


def version_of(lineage: Lineage, at: int) -> Version:
    row = lineage.rows[at]
    return Version(
        commit=row.commit_id,
        time=dates.iso(row.own_time),
        author=row.author,
        source=row.source,
        message=row.message,
        deleted=not row.blob,
        discarded=row.fate == "discarded",
        parents=[lineage.rows[parent].commit_id for parent in lineage.parents[at]],
    )


def history(workspace: Workspace, ref: str, type_name: str | None = None) -> list[Version]:
    """A record's versions, newest first. It works for a deleted record too."""
    with Past(workspace, workspace.view()) as past:
        lineage = past.lineage(past.subject(ref, type_name))
    return [version_of(lineage, at) for at in reversed(range(len(lineage.rows)))]


def version_texts(workspace: Workspace, ref: str, offset: int, limit: int) -> VersionTexts:
    """One page of `history`, with the text of each version."""
    with Past(workspace, workspace.view()) as past:
        subject = past.subject(ref)
        lineage = past.lineage(subject)
        older = list(enumerate(lineage.rows))[::-1][offset:]
        records = dict(past.readable([row for _, row in older[:limit] if row.blob]))
    versions = [(version_of(lineage, at), records.get(row)) for at, row in older[:limit]]
    return VersionTexts(id=subject.id, versions=versions, remaining=len(older))


def record_at(workspace: Workspace, ref: str, when: str, type_name: str | None = None) -> Record:
    """A record at a commit or date. It shows as superseded only if it already was by then."""
    with Past(workspace, workspace.view()) as past:
        subject = past.subject(ref, type_name)
        record = past.record(*past.text_at(subject, when))
        successor = record.superseded_by or _typed_successor(past, subject, when)
    if successor is None:
        return record
    status = status_when_superseded(record.type, record.status)
    return amended(record, superseded_by=successor, status=status)


def diff(workspace: Workspace, ref: str, start: str | None, end: str | None) -> Json:
    """By default, it compares the file with the text that its last change started from.

    If it shows what a merge changed, `merged` names the versions that the merge joined.
    """
    with Past(workspace, workspace.view()) as past:
        subject, new = past.subject(ref), b""
        if end:
            new = past.text_at(subject, end)[1]
        elif subject.entry:
            new = files.read(os.path.join(workspace.layout.repo.root, subject.entry.path)) or b""
        if start:
            *rows, old = past.text_at(subject, start)
        else:
            rows, old = past.before_last_change(subject, whole_merge=True)
    commits, end = [row.commit_id for row in rows], end or "working tree"
    name = " merged with ".join(commit[:10] for commit in commits) or "/dev/null"
    sides = {"from": next(iter(commits), None), "to": end}
    merged = commits if commits[1:] else []
    return {"id": subject.id, **sides, "diff": unified_diff(old, new, name, end), "merged": merged}


def activity(workspace: Workspace, since: str, limit: int | None = None) -> list[Activity]:
    """Every change to any record since a date or an age, newest first."""
    moment = dates.parse_moment(since)
    with Past(workspace, workspace.view()) as past:
        steps = [
            (lineage, at)
            for lineage in past.lineages(moment)
            for at, row in enumerate(lineage.rows)
            if row.own_time >= moment and row.action != "checkout" and not lineage.only_joins(at)
        ]
        steps.sort(key=lambda step: (step[0].rows[step[1]].own_time, step[1]), reverse=True)
        living = past.view.with_ids(lineage.rows[at].id for lineage, at in steps[:limit])
        named: dict[str, Entry | Record] = dict(living)
        events = []
        for lineage, at in steps[:limit]:
            row, *before = reversed(lineage.rows[max(at - 1, 0) : at + 1])
            if row.id not in named:  # It is gone, so its last version with any text names it.
                for _, then in past.readable(one for one in (*before, row) if one.blob):
                    named[row.id] = then
            record, existed = named.get(row.id), before and (row.parents or before[0].blob)
            event = Activity(
                id=row.id,
                type=record.type if record else None,
                number=record.number if record else None,
                title=record.title if record else row.path,
                change="deleted" if not row.blob else "updated" if existed else "created",
                path=workspace.layout.in_repo(row.path),
                **vars(version_of(lineage, at)),
            )
            events.append(event)
    return events


def changed_in_merges(workspace: Workspace, merges: Collection[str]) -> Iterator[Row]:
    """The versions in which one of these commits did more than to join its parents' changes."""
    with Past(workspace, workspace.view()) as past:
        for lineage in past.lineages():
            for at, row in enumerate(lineage.rows):
                if row.commit_id in merges and not lineage.only_joins(at):
                    yield row


def unified_diff(old: bytes, new: bytes, old_name: str, new_name: str, context: int = 3) -> str:
    import pygit2
    from pygit2.enums import DiffOption

    old, new = (data.replace(b"\r\n", b"\n") for data in (old, new))
    patch = pygit2.Patch.create_from(old, new, flag=DiffOption.FORCE_TEXT, context_lines=context)
    hunks = patch.data.decode(errors="replace").partition("\n@@")[2]
    return f"--- {old_name}\n+++ {new_name}\n@@{hunks}" if hunks else ""


def _typed_successor(past: Past, subject: Subject, when: str) -> str | None:
    """The record's present successor, if its file already said `supersedes:` at that time."""
    successor = subject.entry and subject.entry.successor
    if not successor:
        return None
    try:
        then = past.record(*past.text_at(past.subject(successor), when))
    except NotFound:
        return None
    claims = (edge for edge in stated_edges(then) if edge.rel == "supersedes" and not edge.swapped)
    meant = {entry.id for edge in claims for entry in past.view.with_handle(edge.target)}
    return successor if subject.id in meant else None
