"""Following a range of lines from one version of a file to the next."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from wadachi.code.text import Outline
from wadachi.code.tokens import Span, Token, TokenRun

Line = list[Token]


class Block(NamedTuple):
    """A part of a diff: some items of the old sequence, and the new items that replace them."""

    old: range
    new: range
    same: bool


def follow(old: Outline, new: Outline, start: int, end: int) -> tuple[int, int] | None:
    """Find lines `start` to `end` of `old` in `new`. Return None if they are gone."""
    before = old.run_for(start, end)
    after = new.code if before is old.code else new.text
    extent = before.extent(start, end)
    if extent is None:
        return None
    digest = before.digest(start, end)
    alignment = _Alignment(before, after)
    margins = extent[0] - start, min(end, old.line_count) - extent[1]
    found = alignment.place((extent[0], min(end, extent[1])))
    if found and min(margins) < 0:  # The range begins or ends inside a multi-line string.
        first = min(found[0] - min(margins[0], 0), found[1])
        found = first, max(found[1] + min(margins[1], 0), first)
    if found is None or after.digest(*found) != digest:
        found = _unchanged_copy(alignment, extent, digest, found) or found
    if found is None:
        return None
    margins = max(margins[0], 0), max(margins[1], 0)
    return _with_margins(found, margins, (old.is_blank(start), old.is_blank(end)), new)


def _unchanged_copy(
    alignment: "_Alignment", extent: Span, digest: str, estimate: Span | None
) -> Span | None:
    """Find the same code after it was moved or rewrapped.

    An identical copy that was already in the old file doesn't count, because choosing it would
    hide an edit to the anchored lines.
    """
    copies = list(alignment.after.occurrences(digest))
    originals = list(alignment.before.occurrences(digest))
    if len(copies) < len(originals):
        return None
    if len(copies) == len(originals) == 1:
        return copies[0]
    taken = {alignment.place(other) for other in originals if other != extent}
    near = (estimate or extent)[0]
    free = [copy for copy in copies if copy not in taken]
    return min(free, key=lambda copy: abs(copy[0] - near), default=None)


def _with_margins(span: Span, margins: Span, blank: tuple[bool, bool], new: Outline) -> Span:
    """Add the blank or comment lines that the range had at each end, if they are still there."""
    start, end = span
    digest = new.range_digest(start, end)

    def fits(first: int, last: int) -> bool:
        return 1 <= first <= last <= new.line_count and new.range_digest(first, last) == digest

    if new.is_blank(start - margins[0]) == blank[0] and fits(start - margins[0], end):
        start -= margins[0]
    if new.is_blank(end + margins[1]) == blank[1] and fits(start, end + margins[1]):
        end += margins[1]
    return start, end


class _Alignment:
    """A diff of two files' lines of code, in which comments and indentation play no part."""

    def __init__(self, before: TokenRun, after: TokenRun) -> None:
        self.before, self.after = before, after
        self._numbers = list(before.lines)
        self._old, self._new = list(before.lines.values()), list(after.lines.values())
        self._token_pairs: dict[Block, dict[int, Token]] = {}

    @cached_property
    def _blocks(self) -> list[Block]:
        return list(diff(list(map(_texts, self._old)), list(map(_texts, self._new))))

    def place(self, span: Span) -> Span | None:
        wanted = range(bisect_left(self._numbers, span[0]), bisect_right(self._numbers, span[1]))
        first = bisect_right(self._blocks, wanted.start, key=lambda block: block.old.stop)
        stop = bisect_left(self._blocks, wanted.stop, key=lambda block: block.old.start)
        tokens = [
            token for block in self._blocks[first:stop] for token in self._replacing(block, wanted)
        ]
        return (tokens[0].start, tokens[-1].end) if tokens else None

    def _replacing(self, block: Block, wanted: range) -> list[Token]:
        """Return the new tokens that replace the wanted lines of one block."""
        inside = range(max(block.old.start, wanted.start), min(block.old.stop, wanted.stop))
        if inside == block.old:
            return _tokens(self._new, block.new)
        if not block.same and (survivors := self._survivors(block, inside)):
            return survivors
        if len(block.old) == len(block.new):
            shift = block.new.start - block.old.start
            return _tokens(self._new, range(inside.start + shift, inside.stop + shift))
        return []

    def _survivors(self, block: Block, inside: range) -> list[Token]:
        """Return the range's tokens that survived the edit, or none if fewer than half did.

        This is for an edit that reaches beyond the range, where whole lines can't be paired.
        """
        if block not in self._token_pairs:
            old, new = _tokens(self._old, block.old), _tokens(self._new, block.new)
            self._token_pairs[block] = {
                id(old[was]): new[now]
                for run in diff(_texts(old), _texts(new))
                if run.same
                for was, now in zip(run.old, run.new, strict=True)
            }
        pairs, tokens = self._token_pairs[block], _tokens(self._old, inside)
        survivors = [pairs[id(token)] for token in tokens if id(token) in pairs]
        return survivors if 2 * len(survivors) >= len(tokens) else []


def _tokens(lines: list[Line], indexes: range) -> list[Token]:
    return [token for index in indexes for token in lines[index]]


def _texts(tokens: list[Token]) -> tuple[str, ...]:
    return tuple(token.text for token in tokens)


def diff(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Block]:
    """Split both sequences into equal and differing blocks."""
    was = now = 0
    for removed, added in _changes(old, new):
        yield Block(range(was, removed.start), range(now, added.start), same=True)
        yield Block(removed, added, same=False)
        was, now = removed.stop, added.stop
    yield Block(range(was, len(old)), range(now, len(new)), same=True)


def _changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[range, range]]:
    """Most edits replace one stretch by another. Those don't need pygit2, which is slow to load."""
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    removed, added = range(start, len(old) - end), range(start, len(new) - end)
    if {old[at] for at in removed}.isdisjoint(new[at] for at in added):
        return [(removed, added)] if removed or added else []
    import pygit2

    lines = {item: b"%d\n" % at for at, item in enumerate((*old, *new))}
    before, after = (b"".join(lines[item] for item in items) for items in (old, new))
    flag = pygit2.enums.DiffOption.PATIENCE
    patch = pygit2.Patch.create_from(before, after, flag=flag, context_lines=0)
    return [
        (_indexes(hunk.old_start, hunk.old_lines), _indexes(hunk.new_start, hunk.new_lines))
        for hunk in patch.hunks
    ]


def _common_start(old: Sequence[Hashable], new: Sequence[Hashable]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((at for at, (was, now) in pairs if was != now), min(len(old), len(new)))


def _indexes(start: int, count: int) -> range:
    """Convert one side of a hunk, which counts from 1 and, if empty, gives the line before it."""
    return range(start - 1, start - 1 + count) if count else range(start, start)
