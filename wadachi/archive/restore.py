"""`restore` unpacks an archive into a new repository, or replaces this store with it."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from tempfile import TemporaryDirectory

from wadachi.archive import format
from wadachi.archive.backup import safety_export
from wadachi.archive.contents import is_safe_name
from wadachi.archive.format import BadArchive, unpack
from wadachi.archive.history import JOURNAL_BRANCHES
from wadachi.errors import GitError, InvalidInput, Unreadable, WadachiError
from wadachi.history.version_index import RESTORED_COMMIT
from wadachi.history.versions import Past
from wadachi.records.secrets import restored
from wadachi.storage import files
from wadachi.storage.config import CONFIG_FILE, parse_settings
from wadachi.storage.git import fast_import
from wadachi.storage.git.fast_import import fetch, new_repository
from wadachi.storage.journal.pending import Replacement
from wadachi.storage.journal.repository import Journal
from wadachi.storage.journal.writer import Version
from wadachi.storage.layout import MARKER, Layout, can_point_at
from wadachi.storage.lock import locked
from wadachi.storage.workspace import Workspace
from wadachi.value import Json
from wadachi.writing import credentials, store_setup
from wadachi.writing.journaling import EarlierVersion, Journaling

_STAGE = f".restoring{files.TEMP_SUFFIX}"


class Restored(format.WithManifest):
    root: str


class Replaced(format.WithManifest):
    safety_export: str
    written: int
    removed: int


def restore_to(archive_path: str, folder: str) -> Restored:
    """Restores to `folder`, which must be new or empty. It is filled completely or not at all."""
    folder = os.path.realpath(folder)
    if os.path.lexists(folder) and (not os.path.isdir(folder) or {*os.listdir(folder)} - {_STAGE}):
        raise InvalidInput(
            f"{folder} is not a new or empty folder.",
            "Name another. `wadachi restore ARCHIVE --replace` replaces this repository's store.",
            code="not_empty",
        )
    manifest = _restorable_manifest(archive_path)
    with _staged(folder) as stage:
        if format.is_brain(manifest):
            unpack(archive_path, os.path.join(stage, "ready"))
            files.remove(os.path.join(stage, "ready", format.MANIFEST))
        else:
            git = _build_repository(archive_path, manifest, stage).git
            store_setup.register_driver(git)  # Unlike `init`, this adds no file.
            fast_import.refresh_index(git)
    return Restored(root=folder, manifest=manifest)


def replace_store(workspace: Workspace, archive_path: str) -> Replaced:
    """Replaces the store's files with the archive's, after a safety export.

    The change is one journal entry. It is never committed to the branch, even with `autocommit`.
    """
    manifest = _restorable_manifest(archive_path)
    if format.is_brain(manifest):
        raise InvalidInput(
            f"{archive_path} holds a brain of the `wadachi` on PyPI, not a store.",
            "`wadachi import` adds its memories to this store; "
            "`wadachi restore ARCHIVE --to DIR` unpacks it.",
        )
    workspace.view()
    if not workspace.config_problem:  # a restore may be the way to mend unreadable settings
        workspace.require_writable()
    with TemporaryDirectory(prefix="wadachi-") as scratch:
        source = _build_repository(archive_path, manifest, os.path.realpath(scratch))
        with closing(source), workspace.lock():
            safety = safety_export(workspace, "pre-restore")
            changes = dict(_changes(workspace, source.layout, safety.manifest, manifest))
            if (earlier := list(_versions_lacking(workspace, source))) or changes:
                message = f"Restore {os.path.basename(archive_path)!a}"
                Journaling(workspace, workspace.git.head()).carry_out(message, changes, {}, earlier)
            _tidy(workspace.layout, source.layout, changes)
    workspace.view()
    removed = sum(change.new is None for change in changes.values())
    return Replaced(
        safety_export=safety.archive,
        manifest=manifest,
        written=len(changes) - removed,
        removed=removed,
    )


def _restorable_manifest(archive_path: str) -> Json:
    manifest = format.verified_manifest(archive_path)
    if not format.is_brain(manifest):
        format.require_known_format(archive_path, manifest["format"])
    return manifest


def _build_repository(archive_path: str, manifest: Json, scratch: str) -> Workspace:
    """Builds a repository from the archive, in the folder `ready` inside `scratch`.

    The files are the archive's verified copies. Nothing is checked out of its history, because that
    could hold symbolic links.
    """
    unpack(archive_path, unpacked := os.path.join(scratch, "unpacked"))
    source, bundle = os.path.join(unpacked, format.STORE), os.path.join(unpacked, format.BUNDLE)
    if os.path.isfile(source):
        raise BadArchive(archive_path, f"holds a file in place of the folder {format.STORE}/")
    os.makedirs(source, exist_ok=True)
    with suppress(Unreadable, OSError):
        settings = parse_settings(files.read(os.path.join(source, CONFIG_FILE)) or b"")
        format.require_known_format(archive_path, settings.get("format", 0))
    branch, store = manifest.get("branch"), manifest["store"]
    branch = branch if isinstance(branch, str) and "\0" not in branch else "main"
    try:
        git = new_repository(os.path.join(scratch, "ready"), branch, bare=False)
        layout = Layout(git.repo, store if can_point_at(store) else MARKER)
        fetch(git, bundle, f"refs/heads/{branch}:refs/heads/{branch}")
        fast_import.fill_index(git)
        journal, prefix = new_repository(Journal(layout).path), f"refs/heads/{JOURNAL_BRANCHES}/"
        if any(ref.startswith(prefix) for ref in fast_import.refs_in_bundle(git, bundle)):
            # Each fetch copies the whole bundle, so both then drop what they don't use.
            fetch(journal, bundle, f"{prefix}*:refs/heads/*")
            fast_import.drop_unused_objects(git)
            fast_import.drop_unused_objects(journal)
    except GitError as error:
        hint = "Check the free space. `tar xzf` still gives you the records, in store/."
        raise BadArchive(archive_path, f"has a history that git refuses ({error})", hint) from None
    os.makedirs(os.path.dirname(layout.store_dir), exist_ok=True)
    os.rename(source, layout.store_dir)
    store_setup.point_at_store(layout)
    return Workspace(layout, read_only=True)


@contextmanager
def _staged(folder: str) -> Iterator[str]:
    """Gives a staging folder. When the block ends, the folder `ready` in it becomes `folder`.

    The staging folder has a fixed name, so the next attempt clears what a killed one left behind.
    """
    # No rename can replace a mount point, the current directory, or one in a read-only folder.
    swap = not os.path.isdir(folder) or (
        os.access(os.path.dirname(folder), os.W_OK)
        and not (os.path.ismount(folder) or os.path.samefile(folder, os.curdir))
    )
    stage = files.temp_for(folder) if swap else os.path.join(folder, _STAGE)
    ready = os.path.join(stage, "ready")
    with locked(os.path.join(stage, "lock"), wait=0):
        try:
            for name in ("ready", "unpacked"):
                files.remove_tree(os.path.join(stage, name))
            yield stage
            if not swap:
                for name in sorted(os.listdir(ready), key=lambda name: name == ".git"):
                    os.rename(os.path.join(ready, name), os.path.join(folder, name))
            else:
                if os.path.isdir(folder):
                    shutil.copymode(folder, ready)
                    os.rmdir(folder)
                os.rename(ready, folder)
        finally:
            with suppress(OSError):
                files.remove_tree(ready)  # `rmtree` would leave git's read-only objects on Windows.
            shutil.rmtree(stage, ignore_errors=True)
    shutil.rmtree(stage, ignore_errors=True)  # Windows can't remove the lock while it is held
    files.sync_folder(os.path.dirname(folder))


def _changes(
    workspace: Workspace, source: Layout, safety: Json, manifest: Json
) -> Iterator[tuple[str, Replacement]]:
    """The changes to make. It refuses to touch a file that differs from the safety export's."""
    layout, prefix = workspace.layout, f"{format.STORE}/"
    for member in sorted(safety["files"].keys() | manifest["files"].keys()):
        name = member.removeprefix(prefix)
        saved, wanted = safety["files"].get(member), manifest["files"].get(member)
        if saved == wanted or name == member or name.endswith(files.TEMP_SUFFIX):
            continue
        target = obstacle = files.inside(layout.store_dir, name)
        while not os.path.lexists(obstacle):
            obstacle = os.path.dirname(obstacle)
        fitting = os.path.isfile if obstacle == target else os.path.isdir
        if os.path.islink(obstacle) or not fitting(obstacle):
            raise WadachiError(
                f"{obstacle} is in the way of the archive's {name}. Nothing was restored.",
                "Move it out of the store, then run the command again.",
                code="in_the_way",
            )
        old = files.read(target)
        copy = old and credentials.cleared(workspace, name, old)
        if saved not in {None if one is None else sha256(one).hexdigest() for one in (old, copy)}:
            raise WadachiError(
                f"{layout.in_repo(name)} is not as the safety export has it. Nothing was restored.",
                "Run the command again. If two names differ only in case, rename that file first.",
                code="changed_meanwhile",
            )
        new = files.read(files.inside(source.store_dir, name)) if wanted else None
        yield name, Replacement(old, new and restored(new, old))


def _versions_lacking(workspace: Workspace, source: Workspace) -> Iterator[EarlierVersion]:
    """The archive's versions that this clone's history lacks, with their dates and authors."""
    with Past(workspace, workspace.view()) as past:
        known = Counter((row.id, row.key) for lineage in past.lineages() for row in lineage.rows)
    with Past(source, source.view()) as past:
        for lineage in past.lineages():
            for at, (row, parents) in enumerate(zip(lineage.rows, lineage.parents, strict=True)):
                known[row.id, row.key] -= 1
                if known[row.id, row.key] >= 0 or not is_safe_name(row.path):
                    continue
                if (data := lineage.text(at)) is None and row.blob:
                    continue
                # The journal notes one parent. A merge names itself, and so shows no change.
                old = lineage.text(at if parents[1:] else parents[0]) if parents else None
                message = row.message + (RESTORED_COMMIT if row.source == "branch" else "")
                version = Version(row.id, row.path, "past", data, old)
                yield EarlierVersion(row.time, message, row.author, version)


def _tidy(layout: Layout, source: Layout, changes: dict[str, Replacement]) -> None:
    """Gives new files the archive's permissions, and removes folders that became empty."""
    os.makedirs(layout.store_dir, exist_ok=True)
    for name, change in changes.items():
        with suppress(OSError):
            if change.old is None:
                shutil.copymode(*(os.path.join(at.store_dir, name) for at in (source, layout)))
            while change.new is None and (name := os.path.dirname(name)):
                os.rmdir(os.path.join(layout.store_dir, name))
    store_setup.point_at_store(layout)
