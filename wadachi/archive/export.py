"""`export` writes the store and its history to an archive, or to a folder of plain markdown.

It also archives a brain, which is the data folder of PyPI's `wadachi` or of Engram, as it is.
"""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from tempfile import TemporaryDirectory

from wadachi import limits
from wadachi.archive import format
from wadachi.archive.contents import file_sum, list_folder, require_outside, store_files
from wadachi.archive.history import INDEX, LOG, History
from wadachi.errors import GitError, InvalidInput, NotFound
from wadachi.storage import files
from wadachi.storage.config import CONFIG_FILE
from wadachi.storage.database import copy_in_use
from wadachi.storage.git.fast_import import blob_id
from wadachi.storage.journal import damage
from wadachi.storage.journal.repository import Journal
from wadachi.storage.layout import PENDING
from wadachi.storage.lock import folder_locked, locked
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.unimported import BRAIN_DATABASE
from wadachi.upkeep.unimported import find_brain as find_brain
from wadachi.value import Value
from wadachi.writing import credentials

_LEDGER = ".wadachi-export.json"  # each exported file, with the checksums that it may have
_DISPOSABLE = ("backups", "logs", ".constellation", "brain.db.migrate.lock", "brain.db-shm")
_FACTS = {
    "memories": "SELECT count(*) FROM memories",
    "decisions": "SELECT count(*) FROM decisions",
    "schema_version": "SELECT max(version) FROM schema_version",
}


class Exported(format.WithManifest):
    """An archive that was written and verified."""

    archive: str  # its absolute path


class Browsable(Value):
    path: str
    counts: dict[str, int]
    written: int
    removed: int


def export(workspace: Workspace, out: str | None = None) -> Exported:
    """Writes an archive to `out`, a file or a folder. A read-only workspace stays untouched."""
    layout = workspace.layout
    archive = format.destination(out, layout.store_dir)
    with TemporaryDirectory(prefix="wadachi-") as scratch, format.writing(archive) as writer:

        def add(name: str, data: bytes | None, path: str) -> None:
            writer.add(f"{format.STORE}/{name}", data, path=path)

        history, skipped = _copy_store(workspace, add)
        for name, page in history.pages(f"{format.STORE}/").items():
            writer.add(name, page)
        writer.add(format.BUNDLE, path=history.write_bundle(scratch))
        manifest = writer.add_manifest(
            format=workspace.config.format,
            store=layout.store,
            personal=layout.personal,
            branch=history.branch,
            head=history.head,
            history_complete=not history.gaps,
            history_gaps=history.gaps,
            ids=sorted(history.ids),
            counts=history.counts,
            skipped=skipped,
        )
    return Exported(archive=archive, manifest=manifest)


def export_folder(workspace: Workspace, folder: str) -> Browsable:
    """Writes markdown to browse. A ledger in the folder lists the files that it made.

    A later export to the same folder changes only the listed files that nobody has edited. If any
    other file is in the way, it writes nothing.
    """
    if os.path.lexists(folder := os.path.realpath(folder)) and not os.path.isdir(folder):
        raise InvalidInput(f"{folder} is not a folder.", "Name a folder, new or not.")
    pages = {}

    def add(name: str, data: bytes | None, path: str) -> None:
        if name != CONFIG_FILE and "/." not in f"/{name}":
            name = f"{name[:-3]} (from the store).md" if name.lower() in (INDEX, LOG) else name
            pages[name] = data or files.read(path) or b""

    history, _ = _copy_store(workspace, add)
    pages |= history.pages("")
    sums = {name: hashlib.sha256(data).hexdigest() for name, data in pages.items()}
    ledger = _read_ledger(folder)
    names = sums.keys() | ledger.keys()
    for place in {os.path.dirname(os.path.join(folder, name)) for name in names}:
        require_outside(place, workspace.layout.store_dir)
    found = {name: _sum_at(files.inside(folder, name)) for name in names}
    ours = {name for name in names if found[name] is None or found[name] in ledger.get(name, ())}
    changed = [name for name in sums if found[name] != sums[name]]
    if clashes := [name for name in changed if name not in ours]:
        raise _in_the_way(folder, clashes)
    stale = [name for name in ours - sums.keys() if found[name]]
    # The ledger lists both checksums until the end, so that an interrupted run can be repeated.
    _write_ledger(folder, {n: [s for s in (found[n], sums.get(n)) if s] for n in ours})
    for name in changed:
        files.replace(os.path.join(folder, name), pages[name], sync=False)
    for name in stale:
        files.remove(os.path.join(folder, name))
    _write_ledger(folder, {name: [sums[name]] for name in ours & sums.keys()})
    return Browsable(path=folder, counts=history.counts, written=len(changed), removed=len(stale))


def _copy_store(
    workspace: Workspace, add: Callable[[str, bytes | None, str], None]
) -> tuple[History, list[dict[str, str]]]:
    """Calls `add` with each file's name, content and path. A file too large for text has None.

    Returns the history of that moment, and what was left out.
    """
    layout, committed = workspace.layout, {}
    with _between_writes(workspace):
        with suppress(GitError):  # There may be no commit yet.
            committed = {f.path: f.blob for f in workspace.git.tree_files("HEAD", layout.store)}
        listing = store_files(layout)
        for done, name in enumerate(listing.files):
            workspace.progress("Archiving", done, len(listing.files))
            data = files.read(path := os.path.join(layout.store_dir, name), limits.RECORD_BYTES)
            if data is None or len(data) > limits.RECORD_BYTES:
                data = None
            elif blob_id(data) != committed.get(layout.in_repo(name)):  # Scanning is slow.
                data = _without_credentials(workspace, name, data)
            with suppress(FileNotFoundError):  # An editor's temporary file may be gone by now.
                add(name, data, path)
        history = History(workspace)
    for item in listing.skipped:
        workspace.warn(f"Left out {layout.in_repo(item['path'])}: {item['reason']}.")
    return history, listing.skipped


def _without_credentials(workspace: Workspace, name: str, data: bytes) -> bytes:
    if (kept := credentials.cleared(workspace, name, data)) != data:
        workspace.warn(
            f"The copy of {workspace.layout.in_repo(name)} lacks what looks like a credential. "
            "If it is none, run `wadachi commit --allow-secret` and export again."
        )
    return kept


@contextmanager
def _between_writes(workspace: Workspace) -> Iterator[None]:
    """For a read-only workspace it neither makes the lock's file nor finishes a cut-off change."""
    layout = workspace.layout
    workspace.view()  # Updating the cache is slow, so it happens before locking.
    with ExitStack() as stack:
        if not workspace.read_only:
            stack.enter_context(workspace.lock())
            damage.mend(Journal(layout), workspace.warn)
        else:
            stack.enter_context(folder_locked(layout.repo.common_dir))
            if os.path.exists(lock := os.path.join(layout.local_dir, "lock")):
                with suppress(OSError):  # The lock's file may be read-only.
                    stack.enter_context(locked(lock))
        if os.path.exists(layout.worktree_file(PENDING)):
            workspace.warn(
                "A change was cut off, and the files may hold only part of it. "
                "`wadachi status` finishes it; then export again."
            )
        workspace.view()
        yield


def _sum_at(path: str) -> str | None:
    if not os.path.lexists(path):
        return None
    return file_sum(path) if os.path.isfile(path) and not os.path.islink(path) else "not a file"


def _in_the_way(folder: str, names: list[str]) -> InvalidInput:
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")
    return InvalidInput(
        f"{folder} has files that an export didn't make, or that were edited since: {listed}. "
        "Nothing was written.",
        "Move them away, or name another folder.",
        code="in_the_way",
    )


def _read_ledger(folder: str) -> dict[str, list[str]]:
    try:
        stated = json.loads(files.read(os.path.join(folder, _LEDGER)) or b'{"files": {}}')["files"]
        return {name: list(sums) for name, sums in stated.items() if "/." not in f"/{name}"}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise _in_the_way(folder, [_LEDGER]) from None


def _write_ledger(folder: str, ledger: dict[str, list[str]]) -> None:
    text = json.dumps({"files": ledger}, indent=1, sort_keys=True)
    files.replace(os.path.join(folder, _LEDGER), f"{text}\n".encode())


def export_brain(brain_dir: str, out: str | None) -> Exported:
    """Archives a brain to `out`, a file or a folder. SQLite opens only a copy of its database."""
    if (brain := find_brain(brain_dir)) is None:
        raise NotFound(
            f"{brain_dir} is not a brain: it has no {BRAIN_DATABASE}.",
            "Name the folder that holds that file, usually ~/.wadachi or ~/.engram.",
        )
    archive = format.destination(out, brain)
    logs = (f"{BRAIN_DATABASE}-wal", f"{BRAIN_DATABASE}-journal")
    apart = (BRAIN_DATABASE, format.MANIFEST, *logs, *_DISPOSABLE)
    listing = list_folder(brain, tuple(os.path.join(brain, name) for name in apart))
    with TemporaryDirectory(prefix="wadachi-") as scratch, format.writing(archive) as writer:
        copy, opened = os.path.join(scratch, "copy"), os.path.join(scratch, "opened")
        os.mkdir(copy)
        original = os.path.realpath(os.path.join(brain, BRAIN_DATABASE))
        copy_in_use(original, os.path.join(copy, BRAIN_DATABASE), shutil.copy2)
        shutil.copytree(copy, opened, copy_function=shutil.copyfile)
        facts = dict.fromkeys(_FACTS)  # An old schema or a damaged database may lack any.
        with closing(sqlite3.connect(os.path.join(opened, BRAIN_DATABASE))) as connection:
            for name, sql in _FACTS.items():
                with suppress(sqlite3.DatabaseError):
                    facts[name] = connection.execute(sql).fetchone()[0]
        # Opening the copy merged SQLite's log into it. A damaged database is archived as it was.
        database = opened if len(os.listdir(copy)) > 1 and facts["memories"] is not None else copy
        for folder, names in ((database, sorted(os.listdir(database))), (brain, listing.files)):
            for name in names:
                writer.add(name, path=os.path.join(folder, name))
        notes = [name for name in listing.files if name.startswith(("global/", "projects/"))]
        manifest = writer.add_manifest(
            format=format.BRAIN_FORMAT,
            source=os.path.basename(brain),
            contents=[BRAIN_DATABASE, *sorted({n.split("/")[0] for n in listing.files})],
            markdown_files=sum(name.endswith(".md") for name in notes),
            counts={"memory": facts["memories"], "decision": facts["decisions"]},
            skipped=listing.skipped,
            restore="wadachi restore ARCHIVE --to DIR",
            **facts,
        )
    return Exported(archive=archive, manifest=manifest)
