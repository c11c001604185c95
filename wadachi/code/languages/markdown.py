"""The outline of a markdown file, whose symbols are the sections under its headings."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

from markdown_it.token import Token as Block

from wadachi.code.syntax import decode
from wadachi.code.text import Outline, Symbol
from wadachi.code.tokens import SCHEME, Token, blanked, digest_of
from wadachi.records.markdown import Heading, new_parser, sections_under

# Stored digests depend on this rule, so it can't follow `records.markdown.frontmatter`.
_FRONTMATTER = re.compile(rb"---[ \t]*\n(?=\S).*?\n---[ \t]*(?=\n|\Z)", re.S)
_COMMENT = r"(?s)<!--.*?-->"
_PARSER = new_parser()


class _Section(NamedTuple):
    path: tuple[str, ...]  # The headings above it, and then its own.
    start: int
    body: int  # The line after its heading.
    end: int


class MarkdownOutline(Outline):
    """A section is named by its heading, after as many of the headings above as make it unique."""

    def __init__(self, source: bytes) -> None:
        super().__init__(source, "markdown", SCHEME)
        self._frontmatter = match[0] if (match := _FRONTMATTER.match(source)) else b""

    @cached_property
    def names(self) -> list[str]:
        return list(self._sections)

    def find(self, name: str) -> list[Symbol]:
        """Headings may be typed as they stand, or as the fragment of a link: `getting-started`."""
        name = re.sub(r"\s*(?:::|\s>\s)\s*", ".", name.lstrip("# "))
        return [self._symbol(name)] if name in self._sections else self.find_again(name)

    def find_again(self, name: str) -> list[Symbol]:
        for spell in (str, _letters):
            found = [
                known
                for known, (first, *_) in self._sections.items()
                if spell(name) and spell(name) in map(spell, _endings(first.path))
            ]
            if found:
                return [self._symbol(known) for known in sorted(found, key=lambda k: k != name)]
        return []

    def nameless_digest(self, symbol: Symbol) -> str:
        return self._digest([(part.body, part.end) for part in self._sections[symbol.name]])

    def _symbol(self, name: str) -> Symbol:
        pieces = tuple((section.start, section.end) for section in self._sections[name])
        return Symbol(name, pieces[0][0], pieces[-1][1], self._digest(pieces), pieces=pieces)

    def _digest(self, spans: Sequence[tuple[int, int]]) -> str:
        tokens = [token for a, b in spans for token in self._tokens if a <= token.start <= b]
        return digest_of(tokens, self.scheme)

    @cached_property
    def _blocks(self) -> list[Block]:
        body = blanked(self._frontmatter) + self._source[len(self._frontmatter) :]
        # The parser would take a lone carriage return for a line end, and miscount the lines.
        return _PARSER.parse(normalize("NFC", decode(body)).replace("\r", " "))

    @cached_property
    def _sections(self) -> dict[str, list[_Section]]:
        """Sections that have the same heading under the same headings are one symbol."""
        sections = list(self._read_sections())
        counts = Counter(name for path in {s.path for s in sections} for name in _endings(path))
        named: dict[str, list[_Section]] = {}
        for section in sections:
            endings = _endings(section.path)
            name = next((name for name in endings if counts[name] == 1), endings[-1])
            named.setdefault(name, []).append(section)
        return named

    def _read_sections(self) -> Iterator[_Section]:
        headings = [
            Heading(int(block.tag[1]), _inline_text(text, plain=True), block.map[0], block.map[1])
            for block, text in pairwise(self._blocks)
            if block.type == "heading_open" and block.map and not block.level
        ]
        above: dict[int, str] = {}
        for (level, words, start, body, _), end in sections_under(headings, self.line_count):
            title = " ".join(words.split())
            above = {tag: text for tag, text in above.items() if tag < level} | {level: title}
            while end > body and self.is_blank(end):
                end -= 1
            if title:
                yield _Section(tuple(above.values()), start + 1, body + 1, end)

    @cached_property
    def _tokens(self) -> list[Token]:
        tokens = list(_lines(decode(self._frontmatter), 1)) if self._frontmatter else []
        shape, line = "", 1
        for block in self._blocks:
            line = block.map[0] + 1 if block.map else line
            if block.nesting:
                shape += f"({block.tag}" if block.nesting > 0 else ""
            elif new := list(_block_tokens(block, line)):
                tokens += [new[0]._replace(shape=shape), *new[1:]]
                shape = ""
        return tokens

    @cached_property
    def code_lines(self) -> list[bytes]:
        return re.sub(_COMMENT.encode(), lambda match: blanked(match[0]), self._source).split(b"\n")


def _block_tokens(block: Block, line: int) -> Iterator[Token]:
    """Prose is compared word by word, so that rewrapping is no change, and code line by line."""
    if block.type in ("fence", "code_block"):
        yield Token(f"```{block.info.strip()}", line, line)
        yield from _lines(block.content.rstrip("\n"), line + (block.type == "fence"))
        return
    text = _inline_text(block) if block.type == "inline" else _uncommented(block.content)
    for number, row in enumerate(text.split("\n"), line):
        yield from (Token(word, number, number) for word in row.split())


def _inline_text(block: Block, *, plain: bool = False) -> str:
    """Return the text that a reader sees and, unless `plain`, its links' targets and HTML."""
    pieces = []
    for child in block.children or []:
        if child.type.endswith("break"):
            pieces.append("\n")
        elif child.type != "html_inline":
            target = "" if plain else child.attrs.get("href") or child.attrs.get("src")
            pieces += [f"<{target}>" if target else "", child.content]
        elif not plain:
            pieces.append(_uncommented(child.content))
    return "".join(pieces)


def _uncommented(html: str) -> str:
    return re.sub(_COMMENT, lambda match: "\n" * match[0].count("\n"), html)


def _lines(text: str, first: int) -> Iterator[Token]:
    return (Token(row.rstrip(), at, at) for at, row in enumerate(text.split("\n"), first))


def _endings(path: tuple[str, ...]) -> list[str]:
    return [".".join(path[-length:]) for length in range(1, len(path) + 1)]


def _letters(name: str) -> str:
    return re.sub(r"[^\w+#]|_", "", normalize("NFC", name).casefold())
