"""The outline of a file as lines of text. The outlines of parsed files build on it."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Literal, NamedTuple

from wadachi.code import tokens
from wadachi.code.syntax import decode
from wadachi.code.tokens import FIRST_SCHEME, Span, Token, TokenRun, Word, digest_of, occurrences

SUGGESTIONS = 5
_COMMENT_MARKS = ("#", "//", "/*", "--", "<!--", '"""', "'''")


class Symbol(NamedTuple):
    """A named part of a file: a definition, a key or a section under a heading."""

    name: str
    start: int
    end: int
    digest: str
    is_pointer: bool = False
    # The lines of each piece, if it can be in several, as overloads and TOML tables are.
    pieces: tuple[Span, ...] = ()


# A symbol, a range of lines, or None for the whole file.
Place = Symbol | Span | None


class Dependency(NamedTuple):
    """Something elsewhere in its file that a symbol's meaning depends on."""

    kind: Literal["constant", "import", "guard"]
    name: str
    digest: str
    place: Place


class Outline:
    """One version of one file. Lines count from 1, and a range includes both its ends."""

    def __init__(
        self,
        source: bytes,
        language: str | None = None,
        scheme: int = FIRST_SCHEME,
        broken: bool = False,
    ) -> None:
        self._source = source
        self._lines = source.removesuffix(b"\n").split(b"\n") if source else []
        self.language = language
        self.scheme = scheme
        self.broken = broken
        self.line_count = len(self._lines)
        self._split = cache(_words_on)  # Each line is split once, however many records ask.

    @cached_property
    def digest(self) -> str:
        if b"\0" in self._source:  # In a binary file every byte counts, even a final newline.
            return digest_of([Token(decode(self._source), 1, 1)])
        return digest_of(self._tokens, self.scheme)

    @cached_property
    def names(self) -> list[str]:
        """The qualified name of each symbol, without fields and the keys of constants."""
        return []

    @cached_property
    def all_names(self) -> list[str]:
        return self.names

    def find(self, name: str) -> list[Symbol]:
        """Find the symbols that a person may mean by this name. Several make it ambiguous."""
        return []

    def find_again(self, name: str) -> list[Symbol]:
        """Find the symbol that a stamp gave this name. Namesakes follow the likeliest one."""
        return []

    def may_hide(self, name: str) -> bool:
        """Say whether a syntax error could be the reason that this symbol is not found."""
        return self.broken

    def nearest(self, name: str) -> list[str]:
        """Suggest a few names that resemble this one, the likeliest first."""
        wanted = name.replace("::", ".").replace("#", ".").lower()
        by_ending: dict[str, list[str]] = {}
        for known in self.all_names:
            parts = known.lower().split(".")
            for length in (wanted.count(".") + 1, 1):
                by_ending.setdefault(".".join(parts[-length:]), []).append(known)
        close = [
            known
            for query in (wanted, wanted.rpartition(".")[2])
            for ending in get_close_matches(query, by_ending, SUGGESTIONS)
            for known in by_ending[ending]
        ]
        return list(dict.fromkeys(close))[:SUGGESTIONS]

    def suggested_keys(self, text: str = "") -> list[str]:
        """Suggest a few keys of a manifest to anchor, first those that `text` speaks of."""
        return []

    def nameless_digest(self, symbol: Symbol) -> str:
        """Digest a symbol without its own name, so that the digest survives a rename."""
        return symbol.digest

    def dependencies(self, symbol: Symbol) -> list[Dependency]:
        """List the constants and imports of this file that a symbol names, and its guards."""
        return []

    def words(self, place: Place = None, *, hints: bool = True) -> list[Word]:
        """Return the words of a place, without its comments and docstrings."""
        return self._words(self.code_lines if hints else self._lines_without_hints, place)

    def find_quote(self, quote: str, place: Place = None) -> list[Span]:
        """Find the lines of each occurrence of a quote, however it is formatted.

        A quote may run on into a comment, but it begins in one only if it begins with the
        comment's mark. Otherwise a line that was commented out would pass for one that is there.
        """
        wanted = tokens.split_words(quote)
        if in_code := occurrences(wanted, self.words(place)):
            return in_code
        has_mark = quote.lstrip().startswith(_COMMENT_MARKS)
        anywhere = occurrences(wanted, self._words(self._lines, place))
        return [span for span in anywhere if self._begins_on(span[0], wanted, has_mark)]

    def line(self, number: int) -> str:
        """Return a line as it is written, or nothing if the file has no such line."""
        data = self._lines[number - 1] if 1 <= number <= self.line_count else b""
        return data.decode(errors="replace")

    def is_blank(self, line: int) -> bool:
        return not (1 <= line <= self.line_count and self._lines[line - 1].strip())

    def range_digest(self, start: int, end: int) -> str:
        """Digest the code on these lines, together with the kinds of branch and loop around it."""
        return self.run_for(start, end).digest(start, end)

    def locate(self, digest: str, length: int, near: int) -> Span | None:
        """Find the range with this digest nearest to line `near`. It had `length` lines before."""
        if self._is_range(digest, near, near + length - 1):
            return near, near + length - 1
        spans = list(self.code.occurrences(digest)) or [
            span for span in self.text.occurrences(digest) if self._is_range(digest, *span)
        ]
        if not spans:
            return None
        closest = min(spans, key=lambda span: abs(span[0] - near))
        return self._padded(closest, length, digest)

    @cached_property
    def code(self) -> TokenRun:
        return TokenRun(self._tokens, self.scheme)

    @cached_property
    def text(self) -> TokenRun:
        if self.language is None:
            return self.code
        return TokenRun(_line_tokens(map(bytes.strip, self._lines)), self.scheme)

    def run_for(self, start: int, end: int) -> TokenRun:
        """Choose the tokens to compare. Lines that hold only comments are compared as text."""
        return self.code if self.code.extent(start, end) else self.text

    def _begins_on(self, line: int, wanted: list[str], has_mark: bool) -> bool:
        """Whether the words begin before the line's first comment or, with a mark, right at it."""
        code = [word.text for word in self.words((line, line))]
        written = [word.text for word in self._words(self._lines, (line, line))]
        starts = (at for at in range(len(written)) if written[:at] == code[:at])
        return any(
            has_mark or code[at : at + 1] == wanted[:1]
            for at in starts
            if written[at : at + len(wanted)] == wanted[: len(written) - at]
        )

    def _is_range(self, digest: str, start: int, end: int) -> bool:
        return 1 <= start <= end <= self.line_count and self.range_digest(start, end) == digest

    def _padded(self, span: Span, length: int, digest: str) -> Span:
        """Widen `span` to its old length with lines that add no tokens, such as comments."""
        for start in range(span[0], max(span[1] - length, 0), -1):
            end = start + length - 1
            has_blank_end = self.is_blank(start) or self.is_blank(end)
            if not has_blank_end and self._is_range(digest, start, end):
                return start, end
        return span

    def _words(self, lines: Sequence[bytes], place: Place) -> list[Word]:
        if isinstance(place, Symbol):
            spans = place.pieces or ((place.start, place.end),)
        else:
            spans = (place or (1, len(lines)),)
        numbers = {at for a, b in spans for at in range(max(a, 1), min(b, len(lines)) + 1)}
        return [word for at in sorted(numbers) for word in self._split(lines[at - 1], at)]

    @cached_property
    def code_lines(self) -> list[bytes]:
        """The lines with spaces in place of their comments."""
        return self._lines

    @cached_property
    def _lines_without_hints(self) -> list[bytes]:
        return self.code_lines

    @cached_property
    def _tokens(self) -> list[Token]:
        return _line_tokens(self._lines)


def own_name(name: str) -> str:
    """`get`, for `Pool.get(int)`."""
    return name.partition("(")[0].rpartition(".")[2]


def _words_on(line: bytes, number: int) -> list[Word]:
    return [Word(text, number) for _, text in tokens.words_in(line)]


def _line_tokens(lines: Iterable[bytes]) -> list[Token]:
    return [Token(decode(line), at, at) for at, line in enumerate(lines, 1)]
