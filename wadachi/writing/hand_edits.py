"""Puts the edits that people make by hand into the journal, as soon as the cache has seen them.

The cache notes every file whose text is new to it, and `Workspace.view` then calls this module.
Most of those texts were put there by git, so YAML is loaded only for the rest.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import closing

from wadachi import limits
from wadachi.history.version_index import VersionIndex
from wadachi.records.ids import content_key
from wadachi.storage import files
from wadachi.storage.git.user_branch import is_conflict
from wadachi.storage.journal import outbox
from wadachi.storage.workspace import Workspace

_MOST_PATHS_FOR_GIT = 100


def keep_hand_edits(workspace: Workspace, seen: Mapping[str, str]) -> dict[str, str]:
    """`seen` has each file's content key by its path in the store. Returns those dealt with."""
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
    if new := _not_in_journal(workspace, typed, seen):
        from wadachi.writing.journaling import Journaling

        Journaling(workspace, workspace.git.head()).keep_files(new)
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


def _not_in_journal(
    workspace: Workspace, codes: Mapping[str, str], keys: Mapping[str, str]
) -> list[str]:
    """Leaves out each file's last journaled text, and an earlier one that came from the index.

    `git restore` brings that back, and so does the pre-commit framework while its hooks run.
    """
    if not codes:
        return []
    known = defaultdict(list)
    with closing(VersionIndex(workspace, branch=False)) as index:
        for row in index.at(codes):
            if row.source == "journal" and row.action != "past":
                known[row.path].append(row.key)
    return [
        path
        for path, code in sorted(codes.items())
        if keys[path] not in (known[path] if code[1] == " " else known[path][-1:])
    ]
