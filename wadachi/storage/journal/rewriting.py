"""Writes journal entries anew: into an export, or in place without the versions of a purge.

Unchanged entries keep their ids. A purge rewrites one ref at a time, so an interruption loses no
other history.
"""

import os
from collections.abc import Callable, Collection, Sequence

from wadachi.errors import WadachiError
from wadachi.storage import files
from wadachi.storage.git.fast_import import FastImport, blob_id, drop_unused_objects
from wadachi.storage.journal import damage, repository
from wadachi.storage.journal.repository import Entry, Journal, Note, git_at
from wadachi.storage.journal.writer import add_commit

_LEFTOVERS = (
    "fast_import_crash_*",
    "packed-refs.lock",
    "refs/heads/*.lock",
    "objects/tmp_*",
    "objects/??/tmp_*",
    "objects/pack/*.keep",
    "objects/pack/tmp_*",
    "objects/pack/.tmp-*",
    "objects/pack/multi-pack-index*",
    "objects/info/commit-graph*",
    "logs",
    f"*{damage.SPOILT}",
)
SALVAGED = "salvaged-"  # begins the name of a chain that was read out of a damaged journal


def illegible(journal: Journal, doomed: Callable[[Note], bool]) -> str | None:
    """A journal that was set aside and holds more than a purge could copy out of it."""
    for path in journal.set_aside():
        git = git_at(path)
        partly_read = damage.matching(path, f"objects/pack/*.pack{damage.SPOILT}")
        if partly_read or git.attempt("rev-parse", "--git-dir").code:
            return path
        entries = repository.salvage(git)
        notes = [note for entry in entries for note in entry.notes]
        kept = list({note.blob for note in notes if note.blob and not doomed(note)})
        named = {*(entry.commit for entry in entries), *(note.blob for note in notes)}
        stray = {name for name, kind in repository.objects(git).items() if kind != "tree"} - named
        if stray or None in journal.contents(kept):
            return path
    return None


def drop_versions(journal: Journal, ids: Collection[str], doomed: Callable[[Note], bool]) -> int:
    """Erases the versions that `doomed` selects and all else about `ids`. Returns their number.

    The journal must be sound. The readable entries of those that were set aside are moved into it.
    """
    if not journal.tips():
        return 0
    damage.start(journal)
    _remove_leftovers(journal)
    target, gone, needed, emptied = FastImport(journal.git), set(), set(), []
    for name, chain in all_chains(journal).items():
        kept = []
        for entry in chain:
            notes = [note for note in entry.notes if not doomed(note)]
            gone |= {note.blob for note in set(entry.notes).difference(notes) if note.blob}
            needed |= {note.blob for note in notes}
            if (marks := [mark for mark in entry.settled if mark.id not in ids]) or notes:
                kept.append(entry._replace(notes=notes, settled=marks))
        copy_chain(journal, kept, target, f"refs/heads/{name}")
        emptied += [] if kept else [name]
    target.finish()
    for name in emptied:
        files.remove(os.path.join(journal.path, repository.PUBLISHED))
        journal.git.run("update-ref", "-d", f"refs/heads/{name}")
    _remove_leftovers(journal)
    drop_unused_objects(journal.git)
    journal.git.run("prune", "--expire=now")
    # Without any ref, repack keeps the old packs.
    packs = [] if journal.git.refs() else damage.matching(journal.path, "objects/pack/*")
    for path in (*packs, *journal.set_aside()):
        files.remove_tree(path)
    if any(data is not None for data in journal.contents(list(gone - needed))):
        raise WadachiError(
            f"git kept a version of the record in {journal.path}.",
            "Run the command again. If it stays, remove that folder: all other uncommitted "
            "history goes with it, so run `wadachi export` first.",
            code="purge_incomplete",
        )
    return len(gone)


def _remove_leftovers(journal: Journal) -> None:
    """Removes what killed processes left, which could block a ref or keep an object alive."""
    for pattern in _LEFTOVERS:
        for path in damage.matching(journal.path, pattern):
            files.remove_tree(path)


def all_chains(journal: Journal) -> dict[str, list[Entry]]:
    """The entries of each ref and the readable ones of each damaged journal, by name."""
    found: dict[str, list[Entry]] = {}
    for path, refs in journal.tips().items():
        git = git_at(path)
        chains = {ref: repository.entries(git, [tip]) for ref, tip in (refs or {}).items()}
        if refs is None or None in chains.values() or damage.flaws(journal):
            name = os.path.basename(path).removeprefix(repository.DAMAGED_PREFIX)
            found[f"{SALVAGED}{name}"] = repository.salvage(git)
        else:
            found |= {ref.removeprefix("refs/heads/"): chains[ref] or [] for ref in sorted(chains)}
    return found


def copy_chain(
    journal: Journal,
    entries: Sequence[Entry],
    target: FastImport,
    ref: str,
    clear: Callable[[bytes], bytes] = bytes,
) -> int:
    """Copies entries to `ref`, each text through `clear`. Returns how many were too damaged."""
    wanted = list(dict.fromkeys(note.blob for e in entries for note in e.notes if note.blob))
    copies: dict[str | None, str] = {
        blob: target.blob(clear(data))
        for blob, data in zip(wanted, journal.contents(wanted), strict=True)
        if data is not None and blob_id(data) == blob
    }
    parents: list[str] = []
    for entry in entries:
        notes = [note._replace(blob=copies.get(note.blob, note.blob)) for note in entry.notes]
        parents = [add_commit(target, ref, entry._replace(notes=notes), parents)]
    return len(wanted) - len(copies)
