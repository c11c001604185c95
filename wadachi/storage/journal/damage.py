"""Finds damage in the journal, and mends it or sets the journal aside. Nothing is thrown away."""

import glob
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from wadachi.storage import files
from wadachi.storage.git.fast_import import new_repository
from wadachi.storage.journal.repository import DAMAGED_PREFIX, Journal, git_at, refs_of
from wadachi.storage.layout import DELETION_NOTE, journal_was_deleted

if TYPE_CHECKING:
    from wadachi.storage.workspace import Workspace

BAD_OBJECT = "an object is missing or can't be read"
SPOILT = ".damaged"  # ends the name of a file that git must no longer read
_SOUND_FILES = {  # what each must look like, and what replaces it
    "HEAD": (rb"ref: refs/heads/[\w./-]+\s*", b"ref: refs/heads/main\n"),
    "config": (
        rb"(?=[\s\S]*repositoryformatversion = 0\s)"
        rb"(?:[ \t]*(?:\[[\w.]+\]|\w+ = [\w./:~-]+|[#;].*)?\r?\n)+",
        b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
    ),
}
_DERIVED = ("objects/info/commit-graph", "objects/pack/multi-pack-index", "objects/pack/*.rev")
_PACKS = "objects/pack/pack-*.pack"
_CHECKSUM_BYTES = 20


def start(journal: Journal) -> None:
    """Makes an empty journal, unless there is one. The caller holds the lock."""
    if not os.path.isdir(journal.path):
        files.remove_tree(fresh := f"{journal.path}.new")
        new_repository(fresh)
        os.rename(fresh, journal.path)


def flaws(journal: Journal) -> list[str]:
    """The damage that shows without starting git, in words. This is quick enough for any write."""
    return list(_flaws(journal.path))


def _has_bad_objects(journal: Journal) -> bool:
    """Has git read every object, which takes a while in a long journal."""
    checks = ("fsck", "--no-dangling", "--no-progress")
    unset = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}  # `fsck.*` could fail it.
    return os.path.isdir(journal.path) and journal.git.attempt(*checks, env=unset).code != 0


def mend(journal: Journal, warn: Callable[[str], None], *, thorough: bool = False) -> bool:
    """Leaves a sound journal, if any. Returns whether it had to act. The caller holds the lock."""
    found = _flaws(journal.path)
    what = "; ".join(found) or BAD_OBJECT
    if all(found.values()):
        _mend_files(journal.path)
        if not (_flaws(journal.path) or ((found or thorough) and _has_bad_objects(journal))):
            if found:
                warn(f"The journal was damaged ({what}), and has been mended.")
            return bool(found)
    aside = _set_aside(journal)
    start(journal)
    warn(f"The journal was damaged ({what}). It is kept at {aside}, and a new one was started.")
    return True


def damage_in(workspace: "Workspace", *, thorough: bool) -> list[str]:
    """What is wrong with the journal, in words. With `thorough`, every object is read as well."""
    found = _found_in(workspace, thorough=thorough)
    if journal_was_deleted(workspace.layout):
        found.append("it was deleted, with the earlier changes that were never committed")
    return found


def mend_journal(workspace: "Workspace") -> bool:
    """Mends the journal, sets it aside or replaces a deleted one. Returns whether it had to."""
    if workspace.read_only or workspace.is_confined:
        return False
    if was_deleted := journal_was_deleted(layout := workspace.layout):
        with workspace.lock():
            start(Journal(layout))
            workspace.reindex()  # What is still uncommitted goes into the new one.
            files.remove(os.path.join(layout.local_dir, DELETION_NOTE))
    return _mend_if_damaged(workspace) or was_deleted


def checked_journal(workspace: "Workspace") -> bool:
    """Mends what it can, and returns whether every entry ever written can now be read."""
    layout, journal = workspace.layout, Journal(workspace.layout)
    _mend_if_damaged(workspace)
    damaged = journal.set_aside()
    if _found_in(workspace, thorough=True):
        damaged.append(journal.path)
    for path in damaged:
        workspace.warn(f"The journal at {path} is damaged. Only what is legible of it counts.")
    workspace.warn_if_journal_was_deleted()
    return not (damaged or journal_was_deleted(layout))


def _found_in(workspace: "Workspace", *, thorough: bool) -> list[str]:
    journal = Journal(workspace.layout)
    if (found := flaws(journal)) or not thorough:
        return found
    tree = os.walk(journal.path)
    stamp = files.stamp_of(os.path.join(at, name) for at, _, names in tree for name in names)
    check = partial(_has_bad_objects, journal)
    return [BAD_OBJECT] if workspace.cache.memos.answer("journal is bad", stamp, check) else []


def _mend_if_damaged(workspace: "Workspace") -> bool:
    if workspace.read_only or workspace.is_confined or not _found_in(workspace, thorough=True):
        return False
    with workspace.lock():
        return mend(Journal(workspace.layout), workspace.warn, thorough=True)


def _flaws(path: str) -> dict[str, Callable[[], object] | None]:
    """Each flaw in words, with what mends it, if anything does."""
    if not os.path.isdir(path):
        return {"it is not a folder": partial(_put_away, path)} if os.path.lexists(path) else {}
    found: dict[str, Callable[[], object] | None] = {}
    for name, (pattern, sound) in _SOUND_FILES.items():
        if not re.fullmatch(pattern, files.content(target := os.path.join(path, name))):
            found[f"its {name} is garbled"] = partial(_put_away, target, sound)
    gone = [name for name in ("objects", "refs") if not os.path.isdir(os.path.join(path, name))]
    found |= {f"its {name} folder is missing": None for name in gone}
    if not gone and refs_of(path) is None:
        found["a ref is torn or missing"] = None
    if cut := [pack for pack in matching(path, _PACKS) if not _matches_its_index(pack)]:
        found["a pack or its index is cut"] = lambda: [_index_anew(path, pack) for pack in cut]
    return found


def _matches_its_index(pack: str) -> bool:
    """An index ends with its pack's checksum and then its own, so a cut in either one shows."""
    with suppress(OSError), open(pack, "rb") as objects, open(_index_of(pack), "rb") as index:
        objects.seek(-_CHECKSUM_BYTES, os.SEEK_END)
        index.seek(-2 * _CHECKSUM_BYTES, os.SEEK_END)
        return objects.read() == index.read(_CHECKSUM_BYTES)
    return False


def _mend_files(path: str) -> None:
    for remedy in filter(None, _flaws(path).values()):
        remedy()


def _set_aside(journal: Journal) -> str:
    """Renames the journal, after making as much of it readable as can be.

    Its entries are then found without refs, so a garbled list of refs is put out of git's way.
    """
    path = journal.path
    for folder in ("objects", "refs"):
        os.makedirs(os.path.join(path, folder), exist_ok=True)
    _mend_files(path)
    for derived in (found for pattern in _DERIVED for found in matching(path, pattern)):
        files.remove(derived)
    for pack in matching(path, _PACKS):
        if not _index_anew(path, pack):
            files.move(pack, pack + SPOILT)
            journal.git.attempt("unpack-objects", "-q", "-r", input=files.content(pack + SPOILT))
    aside = os.path.join(os.path.dirname(path), f"{DAMAGED_PREFIX}{time.time_ns()}")
    os.rename(path, aside)
    _put_away(os.path.join(aside, "packed-refs"))
    return aside


def _index_anew(path: str, pack: str) -> bool:
    files.remove(_index_of(pack))
    return git_at(path).attempt("index-pack", pack).code == 0


def _put_away(target: str, replacement: bytes = b"") -> None:
    with suppress(FileNotFoundError):
        files.move(target, target + SPOILT)
    if replacement:
        files.replace(target, replacement)


def _index_of(pack: str) -> str:
    return pack.removesuffix(".pack") + ".idx"


def matching(path: str, pattern: str) -> list[str]:
    return sorted(glob.glob(os.path.join(glob.escape(path), pattern)))
