"""Applies a journaled change to the files, and finishes a change that was interrupted.

While a change is being applied, a marker file in the worktree's local folder describes it. If it is
interrupted before the journal's ref moves, it is dropped. Otherwise it is finished later.
"""

import json
import os
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from wadachi.errors import WadachiError
from wadachi.records.ids import content_key
from wadachi.storage import files
from wadachi.storage.git.fast_import import blob_id
from wadachi.storage.journal import repository
from wadachi.storage.layout import PENDING, Layout

PURGING = "purging.json"
UNFINISHED_PREFIX = "unfinished-"
MANY_FILES = 64  # beyond this, flushing the whole disk once is cheaper than flushing each file


class Replacement(NamedTuple):
    old: bytes | None
    new: bytes | None


class _Marker(NamedTuple):
    commit: str
    store: str
    head: str | None
    notes: list[repository.Note]


def _is_flushed_one_by_one(count: int) -> bool:
    return count <= MANY_FILES or not hasattr(os, "sync")


def apply(
    layout: Layout,
    entry: repository.Entry,
    changes: Mapping[str, Replacement],
    publish: Callable[[], None],
    withdraw: Callable[[], None],
) -> None:
    """Writes temporary files, publishes the journal entry, and renames the files into place."""
    marker = layout.worktree_file(PENDING)
    targets = {files.inside(layout.store_dir, path): change for path, change in changes.items()}
    described = _Marker(entry.commit, layout.store, entry.head, entry.notes)
    files.replace(marker, json.dumps(described).encode())
    files.sync_folder(layout.worktree_dir)

    def undo() -> None:
        withdraw()
        files.remove(marker)

    swap_in(targets, publish, undo)
    files.remove(marker)


def swap_in(
    targets: Mapping[str, Replacement], publish: Callable[[], None], undo: Callable[[], None]
) -> None:
    """Replaces all of these files or none. If it fails and has put them back, it calls `undo`."""
    one_by_one = _is_flushed_one_by_one(len(targets))
    done: list[str] = []
    try:
        for target, change in targets.items():
            if change.new is not None:
                files.write_temp(target, change.new, sync=one_by_one)
        if not one_by_one:
            os.sync()
        publish()
        for target, change in targets.items():
            files.patiently(partial(_swap_one, target, change), target)
            done.append(target)
    except (OSError, WadachiError):
        for target in targets:
            files.remove(files.temp_for(target))
        try:
            for target in done:
                _put(target, targets[target].old)
        except OSError as error:  # the marker stays, so the next command finishes the change
            raise WadachiError(
                f"The change could be neither finished nor undone: {error}.",
                "Mend that. The next wadachi command then finishes the change.",
                code="interrupted",
            ) from None
        undo()
        raise
    for folder in {os.path.dirname(target) for target in targets}:
        files.sync_folder(folder)


def _swap_one(target: str, change: Replacement) -> None:
    """Each try looks at the file anew, since whatever held it open may have changed it."""
    if files.read(target) != change.old:
        raise WadachiError(
            f"{target} was changed by something else meanwhile. Nothing was written.",
            "Run the command again.",
            code="changed_meanwhile",
        )
    if change.new is not None:
        os.replace(files.temp_for(target), target)
    elif change.old is not None:
        os.unlink(target)


def finish(layout: Layout) -> None:
    """Completes or drops the change that the marker names. The caller holds the lock."""
    marker = layout.worktree_file(PENDING)
    found = _read_marker(marker)
    if found is None or _settle(layout, found):
        files.remove(marker)
    else:
        files.move(marker, layout.worktree_file(f"{UNFINISHED_PREFIX}{time.time_ns()}"))


def _settle(layout: Layout, marker: _Marker) -> bool:
    """Finishes or drops a change. Returns False if HEAD or one of its files has changed since."""
    store_dir, journal = os.path.join(layout.repo.root, marker.store), repository.Journal(layout)
    notes = {files.inside(store_dir, note.path): note for note in marker.notes}
    for target in notes:
        files.remove(files.temp_for(target))
    left = {target: note for target, note in notes.items() if not _has_new_content(target, note)}
    # The ref may have been rewritten since, so a file with its new content is proof as well.
    published = len(left) < len(notes) or journal.tip() == marker.commit
    if not (left and published):
        return True
    blobs = [note.blob for note in left.values() if note.blob]
    contents = dict(zip(blobs, journal.contents(blobs), strict=True))
    untouched = all(_key(target) == note.old_key for target, note in left.items())
    if not untouched or None in contents.values() or layout.repo.git().head() != marker.head:
        return False
    one_by_one = _is_flushed_one_by_one(len(left))
    for target, note in left.items():
        _put(target, contents[note.blob] if note.blob else None, sync=one_by_one)
    if not one_by_one:
        os.sync()
    return True


def unfinished(layout: Layout) -> dict[str, list[repository.Note]]:
    """The interrupted changes that could not be finished safely, by their marker's path."""
    names = files.names_in(layout.worktree_dir)
    markers = [layout.worktree_file(name) for name in names if name.startswith(UNFINISHED_PREFIX)]
    return {path: found.notes for path in markers if (found := _read_marker(path))}


def purge_under_way(layout: Layout) -> str | None:
    """The id of the record whose purge was cut off."""
    begun = files.read(layout.worktree_file(PURGING))
    return json.loads(begun)[0] if begun else None


def forget(worktree_dir: str, doomed: Callable[[repository.Note], bool]) -> None:
    """Removes the notes that `doomed` selects from one worktree's markers, for a purge."""
    for name in os.listdir(worktree_dir):
        if name == PENDING or name.startswith(UNFINISHED_PREFIX):
            marker = os.path.join(worktree_dir, name)
            if found := _read_marker(marker):
                notes = [note for note in found.notes if not doomed(note)]
                files.replace(marker, json.dumps(found._replace(notes=notes)).encode())


def _read_marker(path: str) -> _Marker | None:
    try:
        commit, store, head, rows = json.loads(files.read(path) or b"")
        return _Marker(commit, store, head, [repository.Note(*row) for row in rows])
    except (ValueError, TypeError):
        return None


def _has_new_content(target: str, note: repository.Note) -> bool:
    """Compares blob ids, because a content key ignores a change of line ends."""
    data = files.read(target)
    return (None if data is None else blob_id(data)) == note.blob


def _key(target: str) -> str | None:
    data = files.read(target)
    return None if data is None else content_key(data)


def _put(target: str, data: bytes | None, *, sync: bool = True) -> None:
    if data is None:
        files.remove(target)
    else:
        files.replace(target, data, sync=sync)
