"""Code as a flat sequence: tokens for digests, and words for quotes.

Tokens come from a syntax tree, and any range of their lines is digested in constant time.

A quote is a fragment that no grammar can parse, so it can't be compared with syntax trees. The
file and the quote are both split here instead. Quote marks, commas and semicolons are left out,
because formatters add, remove and exchange them. One that is a whole string, as in `split(",")`,
is a value and stays, and so does an empty string.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import accumulate
from typing import NamedTuple
from zlib import crc32

from wadachi.code.syntax import Syntax, decode

# A digest starts with the number of the scheme that introduced its language. Scheme 1 has ten
# programming languages, and compares every other file as text. Scheme 2 parses more kinds of file.
FIRST_SCHEME = 1
SCHEME = 2

Span = tuple[int, int]

_PRIME = 2**89 - 1
_BASE = 0x1B873593_CC9E2D51_85EBCB
# A range's digest ends with its token count modulo this, so a search knows which lengths to try.
_COUNTS = 16**3
_CONTROL = re.compile(
    r"(if|else|elif|elsif|unless|for|foreach|enhanced_for|while|until|loop|do|try|except|catch"
    r"|finally|rescue|ensure|with|using|lock|synchronized|switch|match|case|when|preproc_(if|el)\w*)"
    r"(_in)?(_statement|_clause|_expression|_block)?"
)


class Token(NamedTuple):
    text: str
    start: int
    end: int
    shape: str = ""  # The groups that closed and opened since the previous token.
    control: int = 0  # A checksum of the kinds of branch and loop around the token.


def tokens_of(root: Syntax) -> list[Token]:
    tokens: list[Token] = []
    shape: list[str] = []
    controls = [0]
    pending: list[Syntax | str] = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            controls.pop()
            if shape and shape[-1] == f"({node}":
                shape.pop()
            else:
                shape.append(f"){node}")
        elif node.children:
            shape.append(f"({node.kind}")
            controls.append(_inside(controls[-1], node.kind))
            pending.append(node.kind)
            pending.extend(reversed(node.children))
        elif node.text:
            if node.kind == "else":  # Some grammars have no node for the else branch.
                controls[-1] = _inside(controls[-1], node.kind)
            tokens.append(Token(node.text, node.start, node.end, "".join(shape), controls[-1]))
            shape.clear()
    return tokens


@lru_cache(maxsize=4096)
def _inside(control: int, kind: str) -> int:
    return crc32(kind.encode(), control) if _CONTROL.fullmatch(kind) else control


def scheme_of(digest: str) -> int | None:
    """Return the scheme of a digest, or None if this version doesn't know it."""
    return next((n for n in range(1, SCHEME + 1) if digest.startswith(f"{n}:")), None)


def digest_of(tokens: Iterable[Token], scheme: int = FIRST_SCHEME) -> str:
    return f"{scheme}:{_hash(''.join(map(_spelling, tokens)))[:12]}"


def digest_of_texts(texts: Iterable[str], scheme: int = FIRST_SCHEME) -> str:
    return digest_of((Token(text, 0, 0) for text in texts), scheme)


def _spelling(token: Token) -> str:
    return f"{token.shape} {len(token.text)} {token.text}"


def _hash(text: str) -> str:
    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


class TokenRun:
    """The tokens of one file. A token that spans several lines counts as being on each of them."""

    def __init__(self, tokens: list[Token], scheme: int) -> None:
        self._scheme = scheme
        self._tokens = tokens
        # Bisection needs sorted lists. If a rule reordered tokens, a range takes in a few more.
        self._starts = list(accumulate((token.start for token in reversed(tokens)), min))[::-1]
        self._ends = list(accumulate((token.end for token in tokens), max))

    @cached_property
    def lines(self) -> dict[int, list[Token]]:
        """The tokens, grouped by the line on which they begin."""
        lines: dict[int, list[Token]] = {}
        for start, token in zip(self._starts, self._tokens, strict=True):
            lines.setdefault(start, []).append(token)
        return lines

    def extent(self, start: int, end: int) -> Span | None:
        """Return the first and last line that the tokens on these lines cover, if there are any."""
        first, stop = self._indexes(start, end)
        return (self._starts[first], self._ends[stop - 1]) if first < stop else None

    def digest(self, start: int, end: int) -> str:
        return self._digest(*self._indexes(start, end))

    def occurrences(self, digest: str) -> Iterator[Span]:
        """Yield every range of lines that has this digest, however its code is wrapped."""
        if not re.fullmatch(rf"{self._scheme}:[0-9a-f]{{12}}", digest):
            return
        count = int(digest[-3:], 16) or _COUNTS
        lines = range(1, max(self._ends, default=0) + 1)
        stops = {bisect_right(self._starts, line) for line in lines}
        for first in sorted({bisect_left(self._ends, line) for line in lines}):
            for stop in range(first + count, len(self._tokens) + 1, _COUNTS):
                if stop in stops and self._digest(first, stop) == digest:
                    start, end = self._own_lines(first, stop)
                    if start <= end:
                        yield start, end

    def _own_lines(self, first: int, stop: int) -> Span:
        """Return the lines of these tokens, without a line that they share with other tokens."""
        start, end = self._starts[first], self._ends[stop - 1]
        if first:
            start = max(start, self._ends[first - 1] + 1)
        if stop < len(self._tokens):
            end = min(end, self._starts[stop] - 1)
        return start, end

    def _indexes(self, start: int, end: int) -> tuple[int, int]:
        return bisect_left(self._ends, start), bisect_right(self._starts, end)

    def _digest(self, first: int, stop: int) -> str:
        if first >= stop:
            return digest_of([], self._scheme)
        # The first token's shape depends on the code before the range, so it is left out.
        head, sums = self._tokens[first], self._running_sums
        rest = (sums[stop] - sums[first + 1] * pow(_BASE, stop - first - 1, _PRIME)) % _PRIME
        checksum = _hash(f"{head.control} {rest} {head.text}")[:9]
        return f"{self._scheme}:{checksum}{(stop - first) % _COUNTS:03x}"

    @cached_property
    def _running_sums(self) -> list[int]:
        """A polynomial hash of each prefix. Any two give the hash of the tokens between them."""
        spellings = [_spelling(token) for token in self._tokens]
        values = {spelling: int(_hash(spelling)[:22], 16) for spelling in set(spellings)}
        sums = [0]
        for spelling in spellings:
            sums.append((sums[-1] * _BASE + values[spelling]) % _PRIME)
        return sums


_WORD = re.compile(
    rb"""(?P<number>\d\w*(?:\.\d\w*)*)|[\w\x80-\xff]+|[<>=!]=+|&&|\|\||[-=]>|::|[^\s,;'"`\\]"""
    rb"""|(?<=['"])(?<![^\s(\[=,].)[,;](?=['"](?:[\s)\].,;]|$))"""
    rb"""|(?<![\w'"\\])(?P<empty>''|"")(?![\w'"])"""
)


class Word(NamedTuple):
    text: str
    line: int


def words_in(line: bytes) -> Iterator[tuple[int, str]]:
    """Yield each word with its offset. `10_000` and `10000` are the same word."""
    for match in _WORD.finditer(line):
        text = match[0].replace(b"_", b"").lower() if match["number"] else match[0]
        yield match.start(), '""' if match["empty"] else decode(text)


def split_words(text: str) -> list[str]:
    """Split a quote or a title as `Outline.words` splits a file."""
    return [word for _, word in words_in(text.encode("utf-8", "replace"))]


def occurrences(wanted: list[str], words: Sequence[Word]) -> list[Span]:
    """Return the first and last line of each place where `wanted` occurs in `words`."""
    texts, count = [word.text for word in words], len(wanted)
    return [
        (words[at].line, words[at + count - 1].line)
        for at, text in enumerate(texts)
        if wanted and text == wanted[0] and texts[at : at + count] == wanted
    ]


def blanked(text: bytes) -> bytes:
    """Replace everything but the line ends with spaces, so that nothing after it moves."""
    return b"\n".join(b" " * len(line) for line in text.split(b"\n"))
