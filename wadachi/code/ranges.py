"""Following a range of lines from one version of a file to the next."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from wadachi.code.text import Outline
from wadachi.code.tokens import Span, Token, TokenRun

_LONG = 3000  # Beyond this many items an exact diff is too slow, so the commonest are skipped.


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
    margins = extent[0] - start, min(end, old.line_count) - extent[1]
    found = _aligned(before, after, extent[0], min(end, extent[1]))
    if found and min(margins) < 0:  # The range begins or ends inside a multi-line string.
        first = min(found[0] - min(margins[0], 0), found[1])
        found = first, max(found[1] + min(margins[1], 0), first)
    if found is None or after.digest(*found) != digest:
        found = _only_copy(before, after, digest) or found
    if found is None:
        return None
    margins = max(margins[0], 0), max(margins[1], 0)
    return _with_margins(found, margins, (old.is_blank(start), old.is_blank(end)), new)


def _only_copy(before: TokenRun, after: TokenRun, digest: str) -> Span | None:
    """Find the same code after it was moved or rewrapped.

    If the old file had it twice, choosing the other copy would hide an edit to the anchored lines.
    """
    originals, copies = list(before.occurrences(digest)), list(after.occurrences(digest))
    return copies[0] if len(copies) == len(originals) == 1 else None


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


def _aligned(before: TokenRun, after: TokenRun, start: int, end: int) -> Span | None:
    """Where a diff of the lines of code, without comments and indentation, puts these lines."""
    numbers, old, new = list(before.lines), list(before.lines.values()), list(after.lines.values())
    tokens = []
    for block in diff(list(map(_texts, old)), list(map(_texts, new))):
        if not (inside := [at for at in block.old if start <= numbers[at] <= end]):
            continue
        replaced, replacing = _tokens(old, block.old), _tokens(new, block.new)
        if len(inside) == len(block.old):
            tokens += replacing
        elif not block.same and (kept := _survivors(_tokens(old, inside), replaced, replacing)):
            tokens += kept
        elif len(block.old) == len(block.new):
            tokens += _tokens(new, [at + block.new.start - block.old.start for at in inside])
    return (tokens[0].start, tokens[-1].end) if tokens else None


def _survivors(wanted: list[Token], old: list[Token], new: list[Token]) -> list[Token]:
    """Return what an edit left of some of the old tokens, or nothing if that is less than half.

    This is for an edit that reaches beyond the range, where whole lines can't be paired.
    """
    pairs = {
        id(old[was]): new[now]
        for run in diff(_texts(old), _texts(new))
        if run.same
        for was, now in zip(run.old, run.new, strict=True)
    }
    survivors = [pairs[id(token)] for token in wanted if id(token) in pairs]
    return survivors if 2 * len(survivors) >= len(wanted) else []


def _tokens(lines: list[list[Token]], indexes: Iterable[int]) -> list[Token]:
    return [token for index in indexes for token in lines[index]]


def _texts(tokens: list[Token]) -> tuple[str, ...]:
    return tuple(token.text for token in tokens)


def diff(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Block]:
    """Split both sequences into equal and differing blocks."""
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _LONG)
    for kind, start, stop, first, end in matcher.get_opcodes():
        yield Block(range(start, stop), range(first, end), same=kind == "equal")
