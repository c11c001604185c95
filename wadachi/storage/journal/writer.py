"""Appends entries to the journal. The caller holds the store's lock."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from wadachi.errors import GitError
from wadachi.records.ids import content_key, derived_id
from wadachi.records.names import ID_PATTERN
from wadachi.storage import files
from wadachi.storage.git.fast_import import FILE_MODE, FastImport
from wadachi.storage.git.runner import Identity
from wadachi.storage.journal import damage, pending, repository
from wadachi.storage.journal.repository import Action, Entry, Journal, Note, Settled
from wadachi.storage.layout import DELETED_JOURNAL, note_if_journal_was_deleted, remember_store

_LOOSE_OBJECTS = 2048


class Version(NamedTuple):
    id: str
    path: str
    action: Action
    data: bytes | None
    old: bytes | None = None

    @property
    def was_found(self) -> bool:
        """Whether its text was only seen in a file, so that the journal may have it already."""
        return self.action in ("edit", "checkout")

    def has_text(self, text: bytes | None) -> bool:
        return text is not None and content_key(self.data or b"") == content_key(text)


class Stamp(NamedTuple):
    """Who made a change, where, and when."""

    who: Identity
    branch: str | None
    head: str | None
    time: float


class NewEntry(NamedTuple):
    subject: str
    versions: Sequence[Version]
    stamp: Stamp
    settled: Sequence[Settled] = ()


def append(
    journal: Journal,
    warn: Callable[[str], None],
    entries: Sequence[NewEntry],
    changes: Mapping[str, pending.Replacement] | None = None,
) -> None:
    """Journals the entries, and makes the changes to files that the last of them describes.

    A damaged journal is mended or set aside first.
    """
    damage.mend(journal, warn)
    if not os.path.isdir(journal.path) and note_if_journal_was_deleted(journal.layout):
        warn(DELETED_JOURNAL)
    damage.start(journal)
    remember_store(journal.layout)
    try:
        last = _stored(journal, entries)
    except GitError as error:
        if not damage.mend(journal, warn, thorough=True):  # The disk may be full.
            raise OSError(0, f"can't write the journal ({error})", journal.path) from None
        last = _stored(journal, entries)
    if last and changes:
        publish, withdraw = (partial(_point_at, journal, c) for c in (last.commit, journal.tip()))
        pending.apply(journal.layout, last, changes, publish, withdraw)
    elif last:
        _point_at(journal, last.commit)
    _pack_if_needed(journal)


def without_known(entries: Sequence[NewEntry], texts: Mapping[str, bytes | None]) -> list[NewEntry]:
    """Leaves out each text that was found as the journal last had it. `texts` has those by id."""
    last, kept = dict(texts), []
    for entry in entries:
        new = [v for v in entry.versions if not (v.was_found and v.has_text(last.get(v.id)))]
        last |= {version.id: version.data for version in new}
        if new or entry.settled:
            kept.append(entry._replace(versions=new))
    return kept


def add_commit(target: FastImport, ref: str, entry: Entry, parents: Sequence[str]) -> str:
    """Returns the commit's mark. A text that `target` was not given stays out of its tree."""
    name, email = (re.sub(r"[<>\n\0]", "", part) for part in (entry.author, entry.email))
    who = f"{name} <{email}> {max(int(entry.time), 0)} +0000".encode(errors="replace").decode()
    notes = [note for note in entry.notes if note.blob is None or note.blob in target.blobs]
    changes = [(tree_path(note.id), FILE_MODE, note.blob) for note in notes]
    return target.commit(ref, (who, who), repository.message_for(entry), parents, changes)


def tree_path(record_id: str) -> str:
    """A record's path in the journal. Two levels of folders keep each tree small."""
    name = record_id if re.fullmatch(ID_PATTERN, record_id) else derived_id("memory", record_id)
    return f"{name[2]}/{name[3]}/{name}.md"


def _stored(journal: Journal, entries: Sequence[NewEntry]) -> Entry | None:
    """Stores the commits, which no reader sees until the ref moves. Returns the last, if any."""
    tip, target = journal.tip(), FastImport(journal.git)
    ids = [v.id for entry in entries for v in entry.versions if v.was_found] if tip else []
    texts = dict(zip(ids, journal.git.blobs(f"{tip}:{tree_path(i)}" for i in ids), strict=True))
    entry = None
    for subject, versions, (who, branch, head, time), settled in without_known(entries, texts):
        notes = [_note(target, version) for version in versions]
        email = who.email or "unknown"
        entry = Entry("", time, who.name, subject, branch, head, notes, email, settled)
        tip = add_commit(target, journal.ref, entry, [tip] if tip else [])
    return entry and entry._replace(commit=target.finish_unpublished(journal.ref))


def _note(target: FastImport, version: Version) -> Note:
    old_key = None if version.old is None else content_key(version.old)
    if version.data is None:
        return Note(version.id, version.path, version.action, None, None, old_key)
    blob, key = target.blob(version.data), content_key(version.data)
    return Note(version.id, version.path, version.action, blob, key, old_key)


def _point_at(journal: Journal, commit: str | None) -> None:
    """Writes the ref's file itself, since git before 2.36 doesn't flush one to disk."""
    ref, published = (os.path.join(journal.path, n) for n in (journal.ref, repository.PUBLISHED))
    if commit == journal.tip():  # Undoing a move that failed must need no room on the disk.
        return
    if commit is None:
        files.remove(published)
        files.remove(ref)
        return
    os.makedirs(os.path.dirname(ref), exist_ok=True)
    # A temporary file that a crash left among the refs would count as damage.
    files.move(files.write_temp(os.path.join(journal.path, "ref"), f"{commit}\n".encode()), ref)
    files.sync_folder(os.path.dirname(ref))
    with suppress(OSError):
        os.close(os.open(published, os.O_CREAT, 0o666))


def _pack_if_needed(journal: Journal) -> None:
    """Packs the journal if it has many loose objects. Like git, it samples one folder."""
    if len(files.names_in(os.path.join(journal.path, "objects", "17"))) > _LOOSE_OBJECTS // 256:
        settings = ("-c", f"gc.auto={_LOOSE_OBJECTS}", "-c", "gc.autoDetach=false")
        journal.git.attempt(*settings, "gc", "--auto", "--quiet")
