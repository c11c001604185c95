"""Where journal entries wait while the journal is out of reach, as in some agents' sandboxes.

Each change leaves one file in the outbox before it touches a record, and the next process that may
write to `.git` moves those files into the journal. No folder is both safe from `git clean` and sure
to be seen from outside a sandbox, so there is a copy in each of `Layout.outboxes`.
"""

import errno
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from wadachi.errors import Unreadable, WadachiError
from wadachi.storage import files
from wadachi.storage.git.runner import Identity
from wadachi.storage.journal import pending
from wadachi.storage.journal.repository import Journal
from wadachi.storage.journal.writer import NewEntry, Stamp, Version, append, without_known
from wadachi.storage.layout import ALLOWED, OUTBOX, STAMPED, Layout
from wadachi.storage.local_state import LocalState

_DELIVERED = "outbox"  # Delivered files are noted like a session of this name.


class _Letter(NamedTuple):
    """One file of the outbox."""

    entries: list[NewEntry]
    worktree: str
    folders: list[str]  # where its copies are, since a sandbox may have its own temporary folder


def waiting(layout: Layout) -> dict[str, Version]:
    """The last version of each record that waits for this worktree."""
    own = (one for one in _letters(layout).values() if one.worktree == layout.worktree_key)
    return {version.id: version for letter in own for version in _versions(letter)}


def save(
    layout: Layout, entries: Sequence[NewEntry], changes: Mapping[str, pending.Replacement]
) -> None:
    """Saves the entries, and then changes the files."""
    last_texts = {record_id: version.data for record_id, version in waiting(layout).items()}
    if not (new := [entry[:3] for entry in without_known(entries, last_texts)]):
        return
    taken = (_number(path) for folder in _trusted(layout) for path in _letter_files(folder))
    name = f"{max(time.time_ns(), max(taken, default=0) + 1)}.v2.json"
    letter = {"entries": new, "worktree": layout.worktree_key, "folders": layout.outboxes}
    data = json.dumps(letter, default=lambda text: text.decode("latin-1")).encode()

    def withdraw() -> None:
        for folder in _trusted(layout):
            files.remove(os.path.join(folder, name))

    targets = {files.inside(layout.store_dir, path): change for path, change in changes.items()}
    pending.swap_in(targets, partial(put, layout, name, data), withdraw)


def put(layout: Layout, name: str, data: bytes) -> None:
    """Saves a file in every outbox that takes it. One of them must lie outside the worktree."""
    outside = [folder for folder in layout.outboxes[1:] if _put_in(folder, name, data)]
    if not outside:
        raise WadachiError(
            ".git is read-only here, and so are the home and temporary folders, so a change would "
            "not outlive `git clean`. Nothing was written.",
            "Run the command outside the sandbox, or let it write to the temporary folder.",
            code="read_only_git",
        )
    if os.path.isdir(layout.store_dir):
        _put_in(layout.outbox_dir, name, data)


def _put_in(folder: str, name: str, data: bytes) -> bool:
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        if not _is_ours(folder):
            return False
        if not os.path.exists(ignore := os.path.join(folder, ".gitignore")):
            files.replace(ignore, b"*\n")  # The store's own .gitignore may be missing.
        files.replace(os.path.join(folder, name), data)
    except OSError as error:
        if error.errno == errno.ENOSPC and os.path.basename(folder) == OUTBOX:
            raise
        return False
    files.sync_folder(folder)
    return True


def deliver(
    layout: Layout, local: LocalState, warn: Callable[[str], None], others: Sequence[str] = ()
) -> None:
    """Moves everything from the outboxes, and from these `others`, into the journal.

    The caller holds the lock.
    """
    folders = [*_trusted(layout), *filter(_is_ours, others)]
    if layout.outbox_dir in folders and layout.repo.git().tracked([layout.in_repo(OUTBOX)]):
        warn(f"{layout.in_repo(OUTBOX)} was committed, so it is not read. Remove it from git.")
        folders.remove(layout.outbox_dir)
    names = (OUTBOX, os.path.basename(layout.outboxes[-1]))
    for letter in _letters(layout, folders).values():
        copies = (one for one in letter.folders if os.path.basename(one) in names)
        folders += [one for one in copies if one not in (*folders, layout.outbox_dir)]
    folders = list(filter(_is_ours, folders))
    found = [os.path.join(at, n) for one in folders for at, _, ns in os.walk(one) for n in ns]
    for path in found:
        kind, name = os.path.basename(os.path.dirname(path)), os.path.basename(path)
        if kind in (STAMPED, ALLOWED) and (data := files.read(path)):
            files.replace(os.path.join(layout.local_dir, kind, name), data)
    for name, letter in _letters(layout, folders, warn).items():
        key = f"{name} {max((entry.stamp.time for entry in letter.entries), default=0)}"
        if local.session_note(_DELIVERED, key) is None:
            local.saw_numbers(_numbers_in([letter]))
            append(Journal(layout, letter.worktree), warn, letter.entries)
            local.note_session(_DELIVERED, key)  # A copy that can't be removed is not read twice.
    for path in found:
        files.remove(path)
    for folder in folders:
        _remove_if_empty(os.path.join(folder, STAMPED), os.path.join(folder, ALLOWED), folder)
    if layout.outbox_dir in folders:  # On a branch with no store, only the outbox kept it there.
        _remove_if_empty(layout.store_dir)


def in_other_temporary_folders(layout: Layout) -> list[str]:
    """Outboxes one level further down, where sandboxes keep temporary folders of their own."""
    places = map(os.path.split, layout.outboxes[1:])
    found = (os.path.join(at, sub, name) for at, name in places for sub in files.names_in(at))
    return list(filter(_is_ours, found))


def numbers_given_out(layout: Layout) -> dict[str, int]:
    """The highest of each type. Those records may be in a stash or another worktree by now."""
    return _numbers_in(list(_letters(layout).values()))


def _numbers_in(letters: list[_Letter]) -> dict[str, int]:
    from wadachi.records.reader import read_record  # It loads YAML.

    found = []
    for version in (version for letter in letters for version in _versions(letter)):
        if version.data and not version.old and files.is_record_path(version.path):
            with suppress(Unreadable):
                record = read_record(version.data, version.path)
                found.append((record.type, record.number or 0))
    return dict(sorted(found))


def _versions(letter: _Letter) -> Iterator[Version]:
    return (version for entry in letter.entries for version in entry.versions)


def _letters(
    layout: Layout, folders: list[str] | None = None, warn: Callable[[str], None] = lambda _: None
) -> dict[str, _Letter]:
    """The waiting files by name, oldest first. Of each, it takes the first sound copy."""
    found: dict[str, _Letter | None] = {}
    folders = _trusted(layout) if folders is None else folders
    for path in sorted((p for folder in folders for p in _letter_files(folder)), key=_number):
        if not found.setdefault(name := os.path.basename(path)):
            try:
                found[name] = _parse(files.read(path) or b"", layout)
            except (ValueError, TypeError, AttributeError, KeyError):
                warn(f"A copy of a change made while .git was read-only is damaged: {path}.")
    if None in found.values():
        warn("A change that was made while .git was read-only is missing from the history.")
    return {name: letter for name, letter in found.items() if letter}


def _parse(data: bytes, layout: Layout) -> _Letter:
    if isinstance(fields := json.loads(data), list):  # as version 0.2 wrote it
        fields = {"entries": fields, "worktree": layout.worktree_key, "folders": []}
    entries = []
    for subject, rows, (who, *place) in fields["entries"]:
        versions = [
            Version(i, p, action, _bytes(new), _bytes(old)) for i, p, action, new, old in rows
        ]
        entries.append(NewEntry(subject, versions, Stamp(Identity(*who), *place)))
    return _Letter(entries, os.path.basename(fields["worktree"]), fields["folders"])


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")


def _letter_files(folder: str) -> list[str]:
    names = (name for name in files.names_in(folder) if name.partition(".")[0].isdecimal())
    return [os.path.join(folder, name) for name in names]


def _number(path: str) -> int:
    return int(os.path.basename(path).partition(".")[0])


def _trusted(layout: Layout) -> list[str]:
    return list(filter(_is_ours, layout.outboxes))


def _is_ours(folder: str) -> bool:
    """Anyone can take that name in the temporary folder, and a commit can hold a link."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        return False
    in_store = os.path.basename(folder) == OUTBOX
    return in_store or os.name == "nt" or not files.has_another_owner(folder)


def _remove_if_empty(*folders: str) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)
