"""The journal's format, and reading it. It is a bare repository with one ref per worktree.

A commit's message is a subject, a blank line, a JSON object (time, branch, HEAD, and the lost
changes that it settles) and then one JSON array per changed file. Hooks import this module, so it
loads what runs git only when it must.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from wadachi.storage import files
from wadachi.storage.layout import Layout, Repository, first_line
from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from wadachi.storage.git.runner import Git

JOURNAL = "journal.git"
DAMAGED_PREFIX = "journal-damaged-"
PUBLISHED = "published"  # This empty file says that the journal has had a ref, so losing it shows.
_OBJECT_ID = "[0-9a-f]{40}"
_LAST_TIME = 6e10  # dates further from 1970 can't be printed
_COMMIT = r"(?s)author (.*?) ?<(.*?)>.*?\n\n(.*)"

# "edit" is a hand edit that we saw; "checkout" is content that git put there, kept as a baseline;
# "past" is an imported earlier version.
Action = Literal["write", "delete", "edit", "checkout", "past"]


class Note(NamedTuple):
    """What a journal commit says about one file."""

    id: str
    path: str  # relative to the store
    action: Action
    blob: str | None
    key: str | None  # the new content's `content_key`
    old_key: str | None


class Settled(NamedTuple):
    """Says that the change made to a record at this time was recovered or dismissed."""

    id: str
    time: float  # Unlike a commit's id, it survives a purge and a restore.


class Entry(NamedTuple):
    commit: str
    time: float
    author: str
    subject: str
    branch: str | None
    head: str | None
    notes: list[Note]
    email: str = ""
    settled: Sequence[Settled] = ()


def message_for(entry: Entry) -> str:
    facts: dict[str, Any] = {"time": entry.time, "branch": entry.branch, "head": entry.head}
    if entry.settled:
        facts["settled"] = entry.settled
    lines = [json.dumps(value) for value in (facts, *entry.notes)]
    return "\n".join([" ".join(entry.subject.replace("\0", " ").split()), "", *lines, ""])


def _note(*fields: Any) -> Note:
    """Checks a note, since a restored journal is untrusted. It ignores fields of later releases."""
    note = Note(*fields[: len(Note._fields)])
    texts = (note.id, note.path, note.action, note.key or "", note.old_key or "")
    if (
        not all(isinstance(text, str) for text in texts)
        or {"", ".."} & set(note.path.split("/"))
        or not (note.blob is None or re.fullmatch(_OBJECT_ID, note.blob))
    ):
        raise ValueError("not a journal note")
    return note


class Journal:
    def __init__(self, layout: Layout, worktree_key: str = "") -> None:
        self.layout = layout
        self.path = os.path.join(layout.local_dir, JOURNAL)
        self.ref = f"refs/heads/{worktree_key or layout.worktree_key}"

    @cached_property
    def git(self) -> "Git":
        return git_at(self.path)

    def tip(self) -> str | None:
        """This worktree's newest entry."""
        return (refs_of(self.path) or {}).get(self.ref)

    def stored_at(self, commit: str) -> float:
        """The mtime of an entry's file, in nanoseconds. It is infinite once the entry is packed."""
        found = files.signature_of(os.path.join(self.path, "objects", commit[:2], commit[2:]))
        return found[0] if found else float("inf")

    def set_aside(self) -> list[str]:
        """The journals that were found damaged. Their readable entries still count as history."""
        names = files.names_in(folder := self.layout.local_dir)
        return [os.path.join(folder, name) for name in names if name.startswith(DAMAGED_PREFIX)]

    def tips(self) -> dict[str, dict[str, str] | None]:
        """The refs of each journal by its path, oldest first. A damaged one's can't be trusted."""
        found: dict[str, dict[str, str] | None] = dict.fromkeys(self.set_aside())
        if os.path.isdir(self.path):
            found[self.path] = refs_of(self.path)
        return found

    def contents(self, blobs: Sequence[str]) -> Iterator[bytes | None]:
        """Each blob's text, from whichever journal has it. It is None if none can read it."""
        sources = (git_at(path).blobs(blobs) for path in self.tips())
        for _, *copies in zip(blobs, *sources, strict=True):
            yield next((data for data in copies if data is not None), None)


def git_at(path: str) -> "Git":
    return Repository(path, path, path).git()


def refs_of(path: str) -> dict[str, str] | None:
    """Each ref's commit, or None if one is torn or missing. It starts no git."""
    names = files.names_in(os.path.join(path, "refs", "heads"))
    loose = [f"refs/heads/{name}" for name in names if not re.search(r"^\.|\.lock$", name)]
    found = {ref: first_line(os.path.join(path, ref)) for ref in loose}
    for line in os.fsdecode(files.content(os.path.join(path, "packed-refs"))).splitlines():
        if not line.startswith("#"):
            commit, _, ref = line.partition(" ")
            found.setdefault(ref, commit)
    if not found and os.path.exists(os.path.join(path, PUBLISHED)):
        return None
    is_sound = all(re.fullmatch(f"{_OBJECT_ID} refs/.+", f"{found[ref]} {ref}") for ref in found)
    return found if is_sound else None


def entries_since(git: "Git", old: dict[str, str], new: dict[str, str]) -> list[Entry] | None:
    """What was added between two states of the refs. None if an entry has gone, as in a purge."""
    left_behind = git.attempt("rev-list", "-1", *old.values(), "--not", *new.values())
    return None if left_behind.code or left_behind.out else entries(git, new.values(), old.values())


def legible_entries(path: str, refs: dict[str, str] | None) -> list[Entry]:
    """All of one journal's entries, oldest first, or as many as damage has left."""
    found = None if refs is None else entries(git_at(path), refs.values())
    return salvage(git_at(path)) if found is None else found


def salvage(git: "Git") -> list[Entry]:
    """Every entry that can be read, so that one damaged commit doesn't hide those before it."""
    commits = [name for name, kind in objects(git).items() if kind == "commit"]
    found: list[Entry] = []
    for commit, data in zip(commits, git.blobs(commits, "commit"), strict=True):
        if parts := re.search(_COMMIT, (data or b"").decode(errors="replace")):
            found += _legible(commit, parts[1], parts[2], parts[3].rstrip())
    return sorted(found, key=lambda entry: entry.time)


def objects(git: "Git") -> dict[str, str]:
    """The type of every object, or "missing" for one whose file can't be read."""
    listing = git.attempt("cat-file", "--batch-all-objects", "--batch-check").out.decode()
    return {name: kind for name, kind, *_ in map(str.split, listing.splitlines())}


def entries(git: "Git", newest: Iterable[str], known: Iterable[str] = ()) -> list[Entry] | None:
    """Those that lead to `newest` but not to `known`, oldest first. None if a chain is broken."""
    revisions = "".join([*(f"{tip}\n" for tip in newest), *(f"^{tip}\n" for tip in known)])
    if not revisions:
        return []
    options = ("-z", "--format=%H%n%an%n%ae%n%B", "--encoding=UTF-8", "--stdin")
    result = git.attempt("log", *options, input=revisions.encode())
    if result.code:
        return None
    texts = reversed(result.out.decode(errors="replace").split("\0")[:-1])
    return [entry for text in texts for entry in _legible(*text.split("\n", 3))]


def _legible(commit: str, author: str, email: str, message: str) -> list[Entry]:
    """The entry that a commit holds, or none if its message is not one."""
    subject, _, body = message.partition("\n\n")
    with suppress(ValueError, LookupError, TypeError):
        facts, *rows = map(json.loads, body.splitlines())
        time, branch, head = facts["time"], facts["branch"], facts["head"]
        notes = [_note(*row) for row in rows]
        settled = [Settled(str(record_id), float(at)) for record_id, at in facts.get("settled", ())]
        if abs(time) < _LAST_TIME and all(isinstance(name or "", str) for name in (branch, head)):
            return [Entry(commit, time, author, subject, branch, head, notes, email, settled)]
    return []
