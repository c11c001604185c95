"""The one reading of markdown: frontmatter, headings, sections, code and links, with their places.

markdown-it tells blocks apart. It is slow to load and to run, so it is asked only when a look at
the lines can't tell. It keeps no positions within a line, so spans and links are found here.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, Literal

from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

# These expressions may be built into larger ones.
FENCE = r" {0,3}(`{3,}+(?=[^`]*$)|~{3,})"
_WRAP = r"\n(?![ \t>]*(?:\r?\n|[-*+] |\d+[.)] |#+ |\|))"  # a line break inside a paragraph
CODE_SPAN = rf"(?<![`\\])(?P<ticks>`++)(?P<code>(?:[^\n]|{_WRAP}){{1,2000}}?)(?<!`)(?P=ticks)(?!`)"
WIKILINK = r"(?P<embed>!?)\[\[(?P<wiki>[^\[\]\n]{1,300})\]\]"
# The address of an inline link, of a link's definition or of an HTML tag. It needs MULTILINE.
LINK = (
    r"(?:\]\(|^ {0,3}\[[^\]^\n]+\]: *|\b(?:src|href)=[\"'])"
    r"(?:<(?P<spaced>[^<>\n]+)>|(?P<link>(?:[^\s()\"'<>]|\([^\s()]*\))+))"
)

# Expressions are compiled when they are first used, since hooks import this module.
_OPENING = r"\ufeff?(?:[ \t]*+\r?\n)*+(---|\+\+\+)[ \t]*\r?\n"
_KEY_LINE = r"""\s*(\{|([\w.$@-]+( [\w-]+)?|"[^"]*"|'[^']*') ?:(\s|$))"""
# An indented line that follows no paragraph. It starts with one character, which is quick to find.
_MAY_BE_INDENTED_CODE = r"\n(?:[ \t>]*|#.*|[-=*_ ]+)\r?\n[ >]{0,8}(?:    |\t)[ \t]*\S"
_LONGEST_PARSED_FOR_CODE = 100_000  # characters. One huge record must not stall every command.
_LONGEST_LAZY_QUOTATION = 20  # lines

Span = tuple[int, int]  # the offsets of its first character, and of the one after its last


class Frontmatter(NamedTuple):
    """What stands between two marks at the top of a text. The parts add up to its beginning."""

    opening: str
    header: str
    closing: str  # empty if it is never closed

    @property
    def end(self) -> int:
        return sum(map(len, self))

    @property
    def is_toml(self) -> bool:
        return "+" in self.opening

    @property
    def has_fields(self) -> bool:
        """Tells frontmatter from prose that happens to sit between two horizontal rules."""
        first = re.search(r"(?m)^[ \t]*[^\s#].*", self.header)
        return self.is_toml or bool(first and re.match(_KEY_LINE, first[0]))


def frontmatter(text: str) -> Frontmatter | None:
    if not (opening := re.match(_OPENING, text)):
        return None
    mark = r"---|\.\.\." if opening[1] == "---" else r"\+\+\+"
    closing = re.compile(rf"(?m)^(?:{mark})[ \t]*(?:\r?\n|\Z)").search(text, opening.end())
    header = text[opening.end() : closing.start() if closing else None]
    return Frontmatter(opening[0], header, closing[0] if closing else "")


class Block(NamedTuple):
    kind: Literal["text", "html", "fence", "indented"]  # "text" is a paragraph or a heading
    lines: range  # all of its lines, counted from 0
    content: range  # the same without a fence's own two
    language: str = ""

    @property
    def is_code(self) -> bool:
        return self.kind in ("fence", "indented")


class Heading(NamedTuple):
    level: int
    text: str  # as it was typed; see `plain`
    start: int  # its first line
    end: int  # the line after it
    is_nested: bool = False  # in a list or a quotation


class Section(NamedTuple):
    heading: Heading
    end: int  # the line of the next heading that is not below it, or the number of lines


class Link(NamedTuple):
    kind: Literal["address", "wikilink", "embed"]
    target: str  # an address with its `#fragment`, or all that stands between `[[` and `]]`
    start: int  # the offset of the target


class Markdown:
    """A text, whose parts are worked out when asked for. Its lines end in LF or CRLF."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = frontmatter(text)
        self._header = "".join(found) if found and found.closing and found.has_fields else ""
        self.body_start = len(self._header.rstrip("\n").split("\n")) if self._header else 0

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def blocks(self) -> list[Block]:
        """The blocks that hold text, in order. Lists and quotations only contain them."""
        blocks = []
        for token in self._tokens:
            lines = range(*token.map or (0, 0))
            if token.type == "fence":
                first = lines.start + 1
                content = range(first, first + len(re.findall(r".*\n|.+", token.content)))
                blocks.append(Block("fence", lines, content, _language(token.info)))
            elif token.type == "code_block":
                blocks.append(Block("indented", lines, lines))
            elif token.type in ("inline", "html_block"):
                blocks.append(Block("text" if token.type == "inline" else "html", lines, lines))
        return blocks

    @cached_property
    def headings(self) -> list[Heading]:
        return [
            Heading(int(token.tag[1]), inner.content, token.map[0], token.map[1], token.level > 0)
            for token, inner in pairwise(self._tokens)
            if token.type == "heading_open" and token.map
        ]

    @property
    def sections(self) -> list[Section]:
        return sections_under([h for h in self.headings if not h.is_nested], len(self.lines))

    @cached_property
    def code_blocks(self) -> list[Block]:
        """The blocks that are code, in order. Most texts need no parser for that."""
        if len(self.text) <= _LONGEST_PARSED_FOR_CODE and self._needs_parser():
            return [block for block in self.blocks if block.is_code]
        return [
            Block(
                "fence", lines, lines[1:-1], _language(self.lines[lines.start].strip("\ufeff `~"))
            )
            for lines in self._closed_fences
        ]

    @cached_property
    def code(self) -> list[Span]:
        """Every fence, indented block and inline span, with its marks, in order."""
        return self._with_spans(self._spans_of(block.lines for block in self.code_blocks))

    def is_code(self, offset: int) -> bool:
        before = bisect_left(self.code, (offset + 1,))
        return before > 0 and offset < self.code[before - 1][1]

    def without_code(self, filler: str = " ", *, parse: bool = True) -> str:
        """The text at the same length, with `filler` in place of each character of its code.

        A warm read can't afford to `parse`. Only closed fences and spans are then known as code.
        """
        code = self.code if parse else self._with_spans(self.closed_fences())
        return blanked(self.text, code, filler)

    @cached_property
    def links(self) -> list[Link]:
        """The links outside code, in order."""
        links = []
        for found in re.finditer(f"(?m){WIKILINK}|{LINK}", self.without_code("`")):
            start, end = found.span(found.lastgroup or 0)
            target = self.text[start:end]
            if found["wiki"]:
                links.append(Link("embed" if found["embed"] else "wikilink", target, start))
            else:
                links.append(Link("address", target, start))
        return links

    @cached_property
    def _tokens(self) -> list["Token"]:
        # The parser would take a lone carriage return for a line end, and miscount the lines.
        body = self.text[len(self._header) :].removeprefix("\ufeff").replace("\r", " ")
        return _block_parser().parse("\n" * self._header.count("\n") + body)

    def closed_fences(self) -> list[Span]:
        return self._spans_of(self._closed_fences) if self._closed_fences else []

    @cached_property
    def _closed_fences(self) -> list[range]:
        if "```" not in self.text and "~~~" not in self.text:
            return []
        return list(closed_fences([self.lines[0].lstrip("\ufeff"), *self.lines[1:]]))

    def _needs_parser(self) -> bool:
        """Whether a comment may hide a fence, or there may be code outside the closed fences."""
        text, fences = self.text, self.closed_fences()
        if any(text.rfind("<!--", 0, start) > text.rfind("-->", 0, start) for start, _ in fences):
            return True
        rest = "\n\n" + blanked(text, fences, "")
        return "```" in rest or "~~~" in rest or bool(re.search(_MAY_BE_INDENTED_CODE, rest))

    def _spans_of(self, runs: Iterable[range]) -> list[Span]:
        starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        return [(starts[lines.start], starts[lines.stop] - 1) for lines in runs]

    def _with_spans(self, blocks: list[Span]) -> list[Span]:
        if "`" not in self.text:
            return blocks
        spans = re.finditer(CODE_SPAN, blanked(self.text, blocks, "\n"))
        return sorted([*blocks, *(span.span() for span in spans)])


def _language(info: str) -> str:
    return "".join(info.lower().split()[:1])


def new_parser(**options: Any) -> "MarkdownIt":
    """A parser of CommonMark with tables, for those who need its tokens or its HTML."""
    from markdown_it import MarkdownIt  # A warm read must not load it.

    return MarkdownIt("commonmark", options).enable("table")


@cache
def _block_parser() -> "MarkdownIt":
    """Tables and the definitions of links stay paragraphs, so that every line is in one block."""
    parser = new_parser().disable(["inline", "text_join", "reference", "table"])
    parser.block.ruler.push("long_quotation", _ends_long_quotation, {"alt": ["blockquote"]})
    return parser


def _ends_long_quotation(state: "StateBlock", line: int, _end: int, only_asking: bool) -> bool:
    """The parser looks ahead for a quotation's unmarked lines, which could take quadratic time."""
    return only_asking and line - state.line > _LONGEST_LAZY_QUOTATION


def sections_under(headings: Sequence[Heading], line_count: int) -> list[Section]:
    """Each heading's section, which includes the sections of the lower headings after it."""
    sections: list[Section] = []
    ends = dict.fromkeys(range(1, 7), line_count)  # by level
    for heading in reversed(headings):
        sections.append(Section(heading, ends[heading.level]))
        ends |= dict.fromkeys(range(heading.level, 7), heading.start)
    return sections[::-1]


def closed_fences(lines: Sequence[str]) -> Iterator[range]:
    """The lines of each fence that is closed and not nested. It takes no parser."""
    openers, closers = {}, {}
    longest_below = {"`": 0, "~": 0}
    opens = re.compile(FENCE).match
    for index in reversed(range(len(lines))):
        if opener := opens(lines[index]):
            mark, length = opener[1][0], len(opener[1])
            if length <= longest_below[mark]:
                openers[index] = opener[1]
            if not lines[index][opener.end() :].strip():
                closers[index] = opener[1]
                longest_below[mark] = max(longest_below[mark], length)
    first = None
    for index in sorted(openers.keys() | closers.keys()):
        if first is None:
            first = index if index in openers else None
        elif closers.get(index, "").startswith(openers[first]):
            yield range(first, index + 1)
            first = None


def prose_lines(lines: Sequence[str]) -> Sequence[int]:
    """The indexes of the lines outside closed fences."""
    text = "".join(lines)
    if "```" not in text and "~~~" not in text:
        return range(len(lines))
    fenced = {index for fence in closed_fences(lines) for index in fence}
    return [index for index in range(len(lines)) if index not in fenced]


def first_heading(text: str) -> str:
    """The text of the first heading. Every untitled record needs it, so it takes no parser."""
    lines = text.split("\n")
    for index in prose_lines(lines):
        if heading := re.match(r" {0,3}#{1,6}[ \t]+(\S.*)", lines[index]):
            return re.sub(r"[ \t]#+$", "", heading[1].rstrip()).rstrip()
        if index and re.fullmatch(r"={3,}\s*", lines[index]) and lines[index - 1].strip():
            return lines[index - 1].strip()
    return ""


def plain(text: str) -> str:
    """A heading or a value on one line, without its links, bold type and comments."""
    text = re.sub(r"<!--.{0,200}?-->|\{#[\w-]+\}|\*\*", "", text)
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)", r"\1", text)
    return " ".join(text.split())


def blanked(text: str, spans: Iterable[Span], filler: str) -> str:
    """`text` with `filler` for each character of the spans, but for their line feeds."""
    parts, done = [], 0
    for start, end in spans:
        rows = text[start:end].split("\n")
        parts += [text[done:start], "\n".join(filler * len(row) for row in rows)]
        done = end
    return "".join([*parts, text[done:]])
