import random

import pytest

from wadachi.records.markdown import Link, Markdown, frontmatter
from wadachi.records.relations import citations

CODE = [
    *("`X`", "``X``", "`` ` X``", "```X```", "a `b\nX` c", "~~~\nX\n~~~", "```\nX"),
    *("````md\n```\nX\n```\n````", "~~~\n```\nX\n~~~", "Run:\n\n    X", "\tX", "# H\n    X"),
    *("- a\n  - b\n    ~~~\n\n    X\n    ~~~", "> ~~~\n> X\n> ~~~", "1. ~~~\n   X\n   ~~~"),
    *("```\na\n```\n    X", "- a\n\n      X", ">     X"),
]
PROSE = [
    *("X", "`a` X `b`", "\\`X\\`", "a ` b\n\nX ` c", "- a ` b\n- X ` c", "- a\n\n    X"),
    *("a\n    X", "```\na\n```\nX", "~~~\n```\n~~~\nX\n```", "`` a ` X", "- ```\n  a\n\nX"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("shape", CODE + PROSE)
def test_only_prose_cites(shape, newline):
    text = shape.replace("X", "[[#9]] decision #3").replace("\n", newline)
    assert citations(text) == ([] if shape in CODE else ["memory:9", "decision:3"])


def test_the_short_cut_finds_the_blocks_that_the_parser_finds():
    pieces = ["```", "````", "~~~", "```sh", "text", "", "", "    deep", "# H", "> q", "---"]
    chance = random.Random(1)
    for _ in range(1500):
        text = Markdown("\n".join(["top", *chance.choices(pieces, k=7), "end"]))
        blocks = (block for block in text.blocks if block.kind in ("fence", "indented"))
        expected = {at for block in blocks for at in block.lines}
        for at, line in enumerate(text.without_code("\0").split("\n")):
            if line.strip("\0`~") or at in expected:
                assert (not line.strip("\0")) == (at in expected), text.text


def test_a_fence_in_a_comment_is_no_code():
    text = Markdown("<!--\n```sh\nold\n```\n-->\n\n``` Sh title\nnew\n```\n")
    assert [(block.content, block.language) for block in text.code_blocks] == [(range(7, 8), "sh")]
    assert Markdown("``` Sh title\r\nnew\r\n```\r\n").code_blocks[0].language == "sh"


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_part_has_its_place(bom, newline):
    typed = (
        "---\ntitle: T\n---\n# A\n[b](<b c.md#x>) `[no](no.md)`\n## B\n```sh\n# no\n```\n"
        "C\n=\n![[pic.png]] [[d|`D`]]\n\n[e]: e(1).md"
    )
    text = Markdown(bom + typed.replace("\n", newline))
    assert text.body_start == 3
    sections = [(s.heading.text, s.heading.start, s.end) for s in text.sections]
    assert sections == [("A", 3, 9), ("B", 5, 9), ("C", 9, 14)]
    assert [(b.content, b.language) for b in text.blocks if b.kind == "fence"] == [
        (range(7, 8), "sh")
    ]
    wanted = {"b c.md#x": "address", "pic.png": "embed", "d|`D`": "wikilink", "e(1).md": "address"}
    assert text.links == [Link(kind, to, text.text.index(to)) for to, kind in wanted.items()]
    assert text.is_code(text.text.index("# no")) and not text.is_code(text.text.index("# A"))


def test_prose_between_two_rules_is_no_frontmatter():
    assert not frontmatter("---\nJust a line.\n---\n").has_fields
    assert Markdown("---\nJust a line.\n---\n").body_start == 0
    assert Markdown("+++\na = 1\n+++\n# A").body_start == 3
