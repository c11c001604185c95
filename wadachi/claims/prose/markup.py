"""The prose, code blocks and headings of a page in markdown, MDX, reStructuredText or AsciiDoc.

Every name keeps its line and column, which `--fix` needs and the converters of `import` don't give.
"""

import re
from collections.abc import Iterator
from functools import partial

from wadachi.records.markdown import Heading, Markdown
from wadachi.value import NamedTuple

# Each finds a block's `code`, as whole lines, and its `language`.
_LITERAL = (
    r"^( *)(?:\.\. (?:code-block|code|sourcecode):: *(?P<language>\S*)|(?!\.\. )\S.*::|::) *\n"
    r"(?:\1 +:.*\n)* *\n(?P<code>(?:(?: *\n)*\1 +\S.*\n)+)"
)
_DELIMITED = (
    r"(?:^\[(?:source)?, *(?P<language>[\w-]+).*\n)?^(?P<mark>-{4,}|\.{4,}|```)\w* *\n"
    r"(?P<code>(?:.*\n)*?)(?:(?P=mark) *$|\Z)"
)
_FENCE = r"^[ \t>*+.\d-]*+(?:`{3,}|~{3})[^`\n]*$"
_HEADING = r"(?m)^[ >]*(?P<marks>#{1,6})[ \t]+(.*[^\s#])|^(\S.*)\n(?P<line>=+|-+) *$"
# These turn prose into markdown. A replacement is padded on its left to the match's length.
_RST = (
    (r"^([=~^\"'`#*+_-])\1{2,} *$", "==="),
    (r"\.\. (?:(?:literal)?include|image|figure):: +", "]("),
    (r":(?:ref|doc|term|option|pep|rfc|issue|pr):`[^`\n]*`", ""),
    (r"`[^`<\n]*<([^`>\n]+)>`_", r"](\1)  "),
    (r"`~(?=\w)", "`"),
    (r"^\.\. (?!.*::)(.*)", r"<!--\1-->"),
)
_ASCIIDOC = (
    (r"^=(?= )", "#"),
    (r"^==+(?= )", "##"),
    (r"\b(?:link:|xref:|include::)([^\s\[]+)\[", r"](\1)"),
    (r"`\+([^`\n]+)\+`", r"`\1` "),
    (r"^////+(\n(?s:.*?))^////+$|^//(.*)", r"<!--\1\2-->"),
)
_CODE_IN = {"rst": _LITERAL, "adoc": _DELIMITED, "asciidoc": _DELIMITED}
_REWRITES_IN = {"rst": _RST, "adoc": _ASCIIDOC, "asciidoc": _ASCIIDOC}


class Block(NamedTuple):
    start: int  # its first line, from 0
    text: str
    language: str | None = None  # None for prose

    @property
    def lines(self) -> range:
        return range(self.start, self.start + self.text.count("\n"))


def blocks_in(path: str, text: str) -> list[Block]:
    """All that follows the frontmatter, in order. The text's lines must end in line feeds."""
    suffix, lines = path.rpartition(".")[2].lower(), [f"{line}\n" for line in text.split("\n")]
    blocks, done = [], Markdown(text).body_start
    for code, language in _code_in(suffix, f"{text}\n"):
        if code and code.start >= done:
            blocks.append(Block(done, "".join(lines[done : code.start])))
            blocks.append(Block(code.start, "".join(lines[code.start : code.stop]), language))
            done = code.stop
    blocks.append(Block(done, "".join(lines[done:])))
    for pattern, new in ((_FENCE, ""), *_REWRITES_IN.get(suffix, ())):
        rewrite = partial(re.compile(pattern, re.MULTILINE).sub, partial(_padded, new))
        blocks = [b._replace(text=rewrite(b.text)) if b.language is None else b for b in blocks]
    return blocks


def headings_in(blocks: list[Block]) -> Iterator[Heading]:
    for line, text, _ in (block for block in blocks if block.language is None):
        done = 0
        for found in re.finditer(_HEADING, text):
            line, done = line + text.count("\n", done, found.start()), found.start()
            level = len(found["marks"] or "") or (1 if "=" in found["line"] else 2)
            yield Heading(level, found[2] or found[3], line, line + (2 if found["line"] else 1))


def _code_in(suffix: str, text: str) -> Iterator[tuple[range, str]]:
    """The lines and the language of each block of code."""
    if suffix == "mdx":  # There, indenting makes no block of code.
        text = re.sub(r"(?m)^[ \t]+", "", text)
    if suffix not in _CODE_IN:
        yield from ((block.content, block.language) for block in Markdown(text).code_blocks)
        return
    line = done = 0
    for found in re.finditer(_CODE_IN[suffix], text, re.MULTILINE):
        line, done = line + text.count("\n", done, found.start("code")), found.start("code")
        yield range(line, line + found["code"].count("\n")), (found["language"] or "").lower()


def _padded(replacement: str, found: re.Match[str]) -> str:
    new = found.expand(replacement)
    return new if new == "===" else new.rjust(len(found[0]))
