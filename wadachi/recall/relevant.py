"""The records that are anchored to some files or name them, for `relevant` and for the hooks."""

import math
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from wadachi import limits
from wadachi.claims.ties import tied_to
from wadachi.recall.ranking import Match, ranked
from wadachi.records.anchor_spec import covers, line_range, parse_spec
from wadachi.records.model import Anchor, Record
from wadachi.storage import files
from wadachi.storage.cache.view import Entry, Filter, View
from wadachi.storage.lookup import path_from_root
from wadachi.storage.sources import Source, sources
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from wadachi.recall.hits import Hit

Lines = tuple[int, int]

_TYPE_WEIGHT = {"pattern": 4.0, "decision": 1.0, "memory": 0.8}  # Rules come before facts.
# An agent is given these unasked. A rule with a check speaks up when it is broken.
_ON_FILES = Filter(["decision", "pattern", "memory"], hidden=False, checked=False)
_MOST_ON_FILES = 13  # One more than is shown, to tell whether any is left out.
_FILES_READ = 50
_BYTES_SEARCHED_FOR_NAMES = 1 << 20


def relevant_to(
    workspace: Workspace, typed: Sequence[str], *, staged: bool = False, include_all: bool = False
) -> list["Hit"]:
    """The records anchored to paths as a person typed them, and with `staged`, to staged files."""
    from wadachi.recall.hits import hits_of  # A hook that finds nothing is quicker without it.

    paths = repo_paths(workspace, typed)
    if staged:
        from wadachi.storage.git.snapshot import Snapshot

        paths += Snapshot.index(workspace).since().paths
    with sources(workspace) as stores:
        return hits_of(matches_on(stores, paths, Filter(hidden=include_all)))


def matches_on(
    stores: Sequence[Source], paths: Sequence[str], where: Filter, *, successors: bool = False
) -> list[Match]:
    """The records on these paths. Rules come first, then those anchored to the file itself."""
    found = [_closeness(store, paths, store.narrowed(where)) for store in stores]
    return ranked(stores, found, where, successors=successors) if any(found) else []


def _closeness(store: Source, paths: Sequence[str], where: Filter) -> dict[Entry, float]:
    entries = store.view.anchored_to(paths, where)
    if store.is_here:
        root = store.workspace.layout.repo.root
        words = {path: set[str]() for path in paths}
        places = {path: os.path.join(root, path) for path in paths[:_FILES_READ]}
        words |= {path: _words_in(at) for path, at in places.items() if os.path.isfile(at)}
        entries += [] if store.is_guest else _moved_here(store.workspace, store.view, words, where)
        entries += tied_to(store.workspace, store.view, words, where)
    exact = {entry.path for entry in store.view.anchored_exactly(paths, (), where)}
    return {
        e: (_TYPE_WEIGHT.get(e.type, 0.5) + e.importance / 10 + (e.path in exact)) / 6
        for e in entries
    }


def repo_paths(workspace: Workspace, typed: Sequence[str]) -> list[str]:
    """Typed paths or anchors, as paths from the root."""
    names = (parse_spec(text)["path"] or "." for text in typed)
    return [path_from_root(workspace.layout.repo, name, workspace.cwd) for name in names]


def _moved_here(
    workspace: Workspace, view: View, words: dict[str, set[str]], where: Filter
) -> list[Entry]:
    """The records whose anchored code has moved into the files that `words` holds the words of.

    Only two kinds of anchor need checking: those whose file is gone, and those whose symbol is
    named in these files.
    """
    root = workspace.layout.repo.root
    gone = files.absent(root, view.anchored_paths())
    if not (suspects := view.anchored_exactly(gone, set().union(*words.values()), where)):
        return []
    from wadachi.claims.assessment import verdicts_for

    verdicts = verdicts_for(workspace, view.load(suspects))
    return [
        entry
        for entry in suspects
        for verdict in verdicts.get(entry.path, ())
        if verdict.moved_to
        and any(covers(verdict.moved_to, path) or covers(path, verdict.moved_to) for path in words)
    ]


def _words_in(path: str) -> set[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return set(re.findall(r"\w+", file.read(_BYTES_SEARCHED_FOR_NAMES)))
    return set()


class Place(NamedTuple):
    """A file that is read or edited, with the lines or the code at hand if they are known."""

    path: str
    lines: Sequence[Lines] = ()
    code: Sequence[str] = ()


def for_files(
    workspace: Workspace, places: Sequence[Place], known: Collection[str]
) -> tuple[list["Hit"], list["Hit"]]:
    """The rules and the records on the code at hand, then the files' others, less `known` ids."""
    with sources(workspace) as stores:
        view, paths = stores[0].view, [place.path for place in places]
        found = matches_on(stores, paths, _ON_FILES) if paths else []
        if not (found := [m for m in found if m.entry.id not in known and not m.entry.is_replaced]):
            return [], []  # as for most files that an agent reads
        from wadachi.recall.hits import hits_of

        exact = (e for e in view.anchored_exactly(paths, (), _ON_FILES) if e.id not in known)
        widths = _widths_at_hand(workspace, view.load(exact), places)
        found.sort(key=lambda m: (m.entry.type != "pattern", widths.get(m.entry.id, math.inf)))
        hits = hits_of(found[:_MOST_ON_FILES])
    first = sum(hit.record.type == "pattern" or hit.record.id in widths for hit in hits)
    return hits[:first], hits[first:]


def _widths_at_hand(
    workspace: Workspace, records: list[Record], places: Sequence[Place]
) -> dict[str, int]:
    """The records whose symbol or lines are at hand, by id, with the anchor's length in lines."""
    widths = {}
    for place in (place for place in places if place.lines or place.code):
        on_file = ((r, a) for r in records for a in r.anchors if a["path"] == place.path)
        if not (anchors := [(r, a) for r, a in on_file if "symbol" in a or "lines" in a]):
            continue
        path = os.path.join(workspace.layout.repo.root, place.path)
        source = (files.read(path, limits.CODE_BYTES) if os.path.isfile(path) else None) or b""
        length = source.count(b"\n")
        wanted = [(first, last) for first, last in place.lines if first > 1 or last < length]
        if not (wanted := wanted + _lines_of(place.code, source)):
            continue  # In a file that is read whole, no part comes first.
        spans = _spans(workspace, place.path, source, [anchor for _, anchor in anchors])
        for (record, _), own in zip(anchors, spans, strict=True):
            for first, last in own:
                if any(first <= end and start <= last for start, end in wanted):
                    widths[record.id] = last - first
    return widths


def _lines_of(pieces: Sequence[str], source: bytes) -> list[Lines]:
    """Where each piece of code stands in the file, if it is there."""
    text, found = source.decode(errors="replace").replace("\r\n", "\n"), []
    for piece in filter(None, map(str.strip, pieces)):
        if (at := text.find(piece)) >= 0:
            first = text.count("\n", 0, at) + 1
            found.append((first, first + piece.count("\n")))
    return found


def _spans(
    workspace: Workspace, path: str, source: bytes, anchors: list[Anchor]
) -> list[list[Lines]]:
    """The lines that each anchor covers now. Parsing is slow, so the answer is remembered."""

    def find() -> list[list[Lines]]:
        from wadachi.claims.anchors.excerpts import find_symbol
        from wadachi.code.outline import outline

        parsed = outline(path, source)
        return [
            [(symbol.start, symbol.end) for symbol in find_symbol(parsed, anchor)]
            if "symbol" in anchor
            else list(filter(None, [line_range(anchor)]))
            for anchor in anchors
        ]

    stamp = ascii([len(source), crc32(source), anchors])
    return workspace.cache.memos.answer(f"spans {path!a}", stamp, find)
