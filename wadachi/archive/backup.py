"""`backup` is an export that is skipped when nothing changed, and that removes old archives."""

import hashlib
import json
import os
import re
import time
from typing import TYPE_CHECKING, Any

from wadachi import dates
from wadachi.archive.contents import PARTIAL, file_sum, require_outside, store_files, timestamp
from wadachi.storage import files
from wadachi.storage.git import log
from wadachi.storage.journal.repository import Journal
from wadachi.storage.layout import Layout
from wadachi.storage.lock import locked
from wadachi.storage.workspace import Workspace

if TYPE_CHECKING:
    from wadachi.archive.export import Exported

_DAYS_KEPT = 7
_NOTES = "backups.json"  # for each folder and owner, the last archive and what it holds


def backup(
    workspace: Workspace, *, keep: int = 10, folder: str | None = None, replaces: str | None = None
) -> str | None:
    """Writes an archive and returns its path, unless the last one still holds everything.

    `replaces` names an earlier backup, which is removed once the new one has been verified.
    """
    layout = workspace.layout
    folder = backup_folder(layout, folder)
    require_outside(folder, layout.store_dir)
    owner = _owner(layout, folder)
    with locked(os.path.join(layout.local_dir, "backup.lock")):
        notes = _notes(layout)
        last = notes.setdefault(folder, {}).get(owner, {})
        is_intact = last and files.stamp_of([last["archive"]]) == last["written"]
        if is_intact and last["state"] == _state(workspace):
            return None
        workspace.view()  # It journals hand edits, which must not look like a later change.
        state = _state(workspace)
        made = _write(workspace, folder, f"backup-{timestamp()}-{owner}").archive
        _rotate(made, owner, keep, replaces)
        notes[folder][owner] = {"archive": made, "written": files.stamp_of([made]), "state": state}
        files.replace(os.path.join(layout.local_dir, _NOTES), json.dumps(notes).encode())
    return made


def safety_export(workspace: Workspace, occasion: str) -> "Exported":
    """Writes an archive before a restore or a migration. Rotation never removes it."""
    return _write(workspace, _own_folder(workspace.layout), f"{occasion}-{timestamp()}")


def backup_folder(layout: Layout, given: str | None = None) -> str:
    folder = given or os.environ.get("WADACHI_BACKUP_DIR") or _own_folder(layout)
    return os.path.realpath(os.path.join(layout.repo.root, os.path.expanduser(folder)))


def known_folders(layout: Layout) -> list[str]:
    """The folders in which this clone has put a backup, if they still exist."""
    folders = {_own_folder(layout), backup_folder(layout), *_notes(layout)}
    return sorted(filter(os.path.isdir, folders))


def _write(workspace: Workspace, folder: str, name: str) -> "Exported":
    from wadachi.archive.export import export  # Most backups never get this far.

    return export(workspace, os.path.join(folder, f"{name}.tar.gz"))


def _own_folder(layout: Layout) -> str:
    return os.path.realpath(os.path.join(layout.local_dir, "backups"))


def _owner(layout: Layout, folder: str) -> str:
    """The part of a backup's name that says whose it is, so that rotation spares the others.

    Worktrees share the clone's own backup folder, and several clones may share any other folder.
    """
    key = name = layout.worktree_key
    if folder != _own_folder(layout):
        key, name = layout.repo.git_dir, os.path.basename(layout.repo.root)
    slug = "-".join(re.findall("[a-z0-9]+", name.lower()))[:40] or "store"
    return f"{slug}-{hashlib.sha256(os.fsencode(key)).hexdigest()[:8]}"


def _notes(layout: Layout) -> dict[str, Any]:
    try:
        return dict(json.loads(files.read(os.path.join(layout.local_dir, _NOTES)) or b"{}"))
    except (ValueError, TypeError):
        return {}


def _state(workspace: Workspace) -> list[str | None]:
    """Describes what a backup would hold now. It reads the files only if they seem changed."""
    layout, git, memos = workspace.layout, workspace.git, workspace.cache.memos
    found = store_files(layout).files

    def content() -> str:
        sums = [(name, file_sum(os.path.join(layout.store_dir, name))) for name in found]
        return hashlib.sha256(json.dumps(sums).encode()).hexdigest()

    def last_commit() -> str | None:
        """The search is slow if the store last changed long ago."""
        return log.last_commit(git, "HEAD", layout.pathspecs)

    signatures = files.fingerprint(found) if all(map(files.is_settled, found.values())) else None
    return [
        memos.answer("backup content", signatures, content),
        memos.answer("backup commit", git.head(), last_commit),
        *git.shallow_commits(),
        json.dumps(Journal(layout).tips(), sort_keys=True),
    ]


def _rotate(made: str, owner: str, keep: int, replaces: str | None) -> None:
    """Keeps the newest `keep` of the owner's archives, and the last of each recent day."""
    folder, newest = os.path.split(made)
    pattern = re.compile(rf"backup-\d{{8}}-\d{{6}}-\d{{6}}-{owner}\.tar\.gz({PARTIAL})?")
    ours = sorted(filter(pattern.fullmatch, os.listdir(folder)), reverse=True)
    others = {made, replaces and os.path.realpath(replaces)}
    older = [n for n in ours if not n.endswith(PARTIAL) and os.path.join(folder, n) not in others]
    kept = {newest, *older[: keep - 1]}
    for ago in range(1, _DAYS_KEPT + 1):
        day = dates.iso(time.time() - ago * dates.DAY)[:10].replace("-", "")
        kept.update([name for name in older if name.startswith(f"backup-{day}")][:1])
    for name in set(ours) - kept:
        files.remove(os.path.join(folder, name))
