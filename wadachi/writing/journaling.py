"""Puts versions in the journal: those that a transaction writes, and edits made by hand."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import groupby
from typing import NamedTuple

from wadachi import limits
from wadachi.history.version_feed import id_in
from wadachi.history.version_index import EDITED_AFRESH, Row, VersionIndex
from wadachi.records import reader
from wadachi.records.ids import content_key, derived_id
from wadachi.records.secrets import redacted
from wadachi.storage import files
from wadachi.storage.cache.view import View
from wadachi.storage.git.runner import Identity
from wadachi.storage.git.user_branch import is_conflict
from wadachi.storage.journal import damage, outbox
from wadachi.storage.journal.pending import Replacement
from wadachi.storage.journal.repository import Journal, Settled
from wadachi.storage.journal.writer import NewEntry, Stamp, Version, append
from wadachi.storage.lock import Busy
from wadachi.storage.workspace import READERS_WAIT, Workspace
from wadachi.writing.credentials import cleared

_EDITED = "Edited by hand"
_MOST_PATHS_FOR_GIT = 100
_id_by_path = partial(derived_id, "memory")


class EarlierVersion(NamedTuple):
    time: float
    message: str
    author: str | None  # None means the current user
    version: Version


class Journaling:
    """Adds entries under one stamp. Its paths are relative to the store."""

    def __init__(self, workspace: Workspace, head: str | None) -> None:
        self._workspace, self._journal = workspace, Journal(workspace.layout)
        self._origin = (workspace.git.identity(), workspace.git.branch(), head)

    def carry_out(
        self,
        message: str,
        changes: Mapping[str, Replacement],
        ids: Mapping[str, str],
        earlier: Sequence[EarlierVersion],
    ) -> None:
        """Journals the changes together with the texts that they replace, and then makes them."""
        workspace = self._workspace
        replaced, written = self._versions(changes, ids)
        entries = [*self._past(earlier), *self._found(replaced)]
        entries.append(NewEntry(redacted(message), self._withheld(written), self._stamp()))
        if workspace.is_confined:
            outbox.save(workspace.layout, entries, changes)
        else:
            append(self._journal, workspace.warn, entries, changes)

    def keep_files(self, paths: Sequence[str], subject: str = _EDITED) -> None:
        """Journals those of the files whose text is in neither the journal nor HEAD.

        A reader neither waits for a long write nor mends the journal, so they may go to the outbox.
        """
        workspace = self._workspace
        texts = {path: data for path in paths if (data := _legible(workspace, path))}
        ids = {path: _journal_id(path, data) for path, data in texts.items()}
        ids |= {path: _id_by_path(path) for path in copies_among(workspace, ids)}
        found = [Version(ids[path], path, "edit", data) for path, data in texts.items()]
        if found and not (workspace.is_confined or damage.flaws(self._journal)):
            with suppress(Busy), workspace.lock(READERS_WAIT):
                # A writer that held the lock has journaled whatever it replaced.
                found = [one for one in found if _legible(workspace, one.path) == one.data]
                _, edits = self._found(found, subject)
                append(self._journal, workspace.warn, [edits])
                return
        _, edits = self._found(found, subject)
        outbox.save(workspace.layout, [edits], {})

    def settle(self, subject: str, marks: Sequence[Settled]) -> None:
        """Notes that some lost changes are dealt with. It goes in the journal, to last as long."""
        with self._workspace.lock():
            entry = NewEntry(subject, [], self._stamp(), marks)
            append(self._journal, self._workspace.warn, [entry])

    def _stamp(self) -> Stamp:
        return Stamp(*self._origin, time.time())

    def _versions(
        self, changes: Mapping[str, Replacement], ids: Mapping[str, str]
    ) -> tuple[list[Version], list[Version]]:
        """Returns the versions that the changes replace, and those that they write.

        A copied file must not enter its original's history. It is journaled under the new id that
        the change gives it, or else under an id made from its path.
        """
        stated = {path: _journal_id(path, old) for path, (old, _) in changes.items() if old}
        copies = copies_among(self._workspace, stated)
        replaced, written = [], []
        for path, (old, new) in changes.items():
            record_id = ids.get(path) or _journal_id(path, new or old or b"")
            if path in copies:
                record_id = _id_by_path(path) if record_id == stated[path] else record_id
                stated[path] = record_id
            if old:
                replaced.append(Version(stated[path], path, "edit", old))
            written.append(Version(record_id, path, "delete" if new is None else "write", new, old))
        return replaced, written

    def _past(self, earlier: Sequence[EarlierVersion]) -> Iterator[NewEntry]:
        """Imported versions with the same time, message and author share an entry."""
        by_time = sorted(earlier, key=lambda old: old.time)
        for (moment, message, author), group in groupby(by_time, lambda old: old[:3]):
            stamp = self._stamp()._replace(time=moment)
            if author:
                stamp = stamp._replace(who=Identity(author, ""))
            yield NewEntry(message, [old.version for old in group], stamp)

    def _found(self, found: list[Version], subject: str = _EDITED) -> tuple[NewEntry, NewEntry]:
        """One entry for the texts that HEAD has, and one for those that were edited by hand.

        The first kind is worth keeping before a write, because the commit may be rewritten one day.
        """
        git, layout = self._workspace.git, self._workspace.layout
        in_head = git.blobs(f"HEAD:{layout.in_repo(version.path)}" for version in found)
        checked_out, edits = [], []
        for version, committed in zip(self._withheld(found), in_head, strict=True):
            if version.has_text(committed):
                checked_out.append(version._replace(action="checkout"))
            else:
                edits.append(version._replace(old=committed))
        return (
            NewEntry("Checked out", checked_out, self._stamp()),
            NewEntry(subject, edits, self._stamp()),
        )

    def _withheld(self, versions: list[Version]) -> list[Version]:
        """The versions without the credentials that the journal may not keep."""
        return [
            version._replace(
                data=version.data and cleared(self._workspace, version.path, version.data),
                old=version.old and cleared(self._workspace, version.path, version.old),
            )
            for version in versions
        ]


def keep_hand_edits(workspace: Workspace, seen: Mapping[str, str]) -> dict[str, str]:
    """`seen` has each file's content key by its path in the store. Returns those dealt with.

    The cache notes every file whose text is new to it. Most of those texts were put there by git.
    """
    layout, paths = workspace.layout, set(seen)
    if workspace.has_outbox:
        waiting = outbox.waiting(layout).values()
        paths -= {v.path for v in waiting if seen.get(v.path) == content_key(v.data or b"")}
    asked = [layout.store] if len(paths) > _MOST_PATHS_FOR_GIT else list(map(layout.in_repo, paths))
    status = workspace.git.status(asked, ignored=True) if paths else {}
    codes = {path: code for path in paths if (code := status.get(layout.in_repo(path)))}
    undecided = _being_checked_out(workspace, codes)
    typed = {
        path: code
        for path, code in codes.items()
        if path not in undecided and not _was_merged(workspace, path, code)
    }
    if typed:
        _keep_typed(workspace, typed, seen)
    return {path: key for path, key in seen.items() if path not in undecided}


def _being_checked_out(workspace: Workspace, paths: Collection[str]) -> set[str]:
    """A checkout makes files look edited while it runs, but their texts are among git's objects.

    A commit holds the index's lock too, and names the index to its hooks.
    """
    git, layout = workspace.git, workspace.layout
    is_busy = os.path.exists(os.path.join(git.repo.git_dir, "index.lock"))
    if not is_busy or "GIT_INDEX_FILE" in os.environ:
        return set()
    present = [path for path in paths if os.path.isfile(os.path.join(layout.store_dir, path))]
    texts = git.blobs(git.hashes(list(map(layout.in_repo, present))).values())
    return {path for path, text in zip(present, texts, strict=True) if text is not None}


def _was_merged(workspace: Workspace, path: str, code: str) -> bool:
    """Whether the file is as a merge, a rebase or the like left it when it stopped."""
    target = os.path.join(workspace.layout.store_dir, path)
    stopped = files.signature_of(os.path.join(workspace.layout.repo.git_dir, "MERGE_MSG"))
    if stopped and workspace.git.operation() and (is_conflict(code) or code[1] == " "):
        return (files.signature_of(target) or stopped)[0] <= stopped[0]
    return is_conflict(code) and b"<<<<<<< " in (files.read(target, limits.RECORD_BYTES) or b"")


def _keep_typed(workspace: Workspace, codes: Mapping[str, str], keys: Mapping[str, str]) -> None:
    """Leaves out each file's last journaled text, and an earlier one that came from the index.

    `git restore` brings that back, and so does the pre-commit framework while its hooks run.
    """
    known, last = defaultdict(list), {}
    with closing(VersionIndex(workspace, branch=False)) as index:
        for row in index.at(codes):
            if row.source == "journal" and row.action != "past":
                known[row.path].append(row.key)
                last[row.path] = row
    new = [
        path
        for path, code in sorted(codes.items())
        if keys[path] not in (known[path] if code[1] == " " else known[path][-1:])
    ]
    if not new:
        return
    journaling = Journaling(workspace, head := workspace.git.head())
    drafts = [last[p] for p in new if codes[p] == " M" and p in last and last[p].head == head]
    if afresh := _put_back_since(workspace, drafts):
        journaling.keep_files(afresh, EDITED_AFRESH)
    if others := sorted(set(new).difference(afresh)):
        journaling.keep_files(others)


def _put_back_since(workspace: Workspace, entries: Sequence[Row]) -> list[str]:
    """The files that have had the index's text since these entries, as after a reset or a stash."""
    layout, journal = workspace.layout, Journal(workspace.layout)
    stored = {layout.in_repo(row.path): journal.stored_at(row.commit_id) for row in entries}
    asked = [layout.store] if len(stored) > _MOST_PATHS_FOR_GIT else stored
    times = workspace.git.last_unchanged(asked) if stored else {}
    return [layout.in_store(path) for path in stored if times.get(path, 0) > stored[path]]


def copies_among(workspace: Workspace, claims: Mapping[str, str]) -> set[str]:
    """Those of the files that only copy another's id. `claims` has each one's id by its path.

    The original is the file that wadachi named, or the first to have the id, or the oldest. The
    name comes first because history may know only the copy, if only the copy was committed.
    """
    view, store_dir = View(workspace.cache), workspace.layout.store_dir
    claimants = defaultdict(set)
    for path, record_id in claims.items():
        claimants[record_id].add(path)
    for entry in (*view.with_ids(claimants).values(), *view.sharing_an_id()) if claims else ():
        path = workspace.layout.in_store(entry.path)
        # The file itself is read, because the cache may not have seen a rename yet.
        if path not in claims and id_in(_legible(workspace, path), path) == entry.id:
            claimants[entry.id].add(path)

    def seniority(record_id: str, path: str) -> tuple[bool, float, tuple[int, ...]]:
        track = derived_id("track", path.removeprefix("tracks/").removesuffix(".md"))
        is_named = path.endswith(f"-{record_id[2:8]}.md") or record_id == track
        ranks = (row.rank for row in index.of(record_id) if row.path == path)
        signature = files.signature_of(os.path.join(store_dir, path))
        return not is_named, min(ranks, default=float("inf")), signature or ()

    if not (shared := {i: claimants[i] for i in claims.values() if len(claimants[i]) > 1}):
        return set()
    with closing(VersionIndex(workspace)) as index:
        originals = {min(paths, key=partial(seniority, i)) for i, paths in shared.items()}
    return {path for path, record_id in claims.items() if record_id in shared} - originals


def _legible(workspace: Workspace, path: str) -> bytes | None:
    try:
        data = files.read(os.path.join(workspace.layout.store_dir, path), limits.RECORD_BYTES)
    except OSError:
        return None
    return data if data and len(data) <= limits.RECORD_BYTES and not reader.is_blank(data) else None


def _journal_id(path: str, data: bytes) -> str:
    """The id under which a file is journaled: its record's id, or else one made from its path."""
    stated = id_in(data, path) if files.is_record_path(path) else None
    return stated or _id_by_path(path)
