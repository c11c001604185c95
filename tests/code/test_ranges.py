"""Range digests, and finding a range again with and without the old file."""

import pytest

from wadachi.code.outline import outline
from wadachi.code.ranges import follow
from wadachi.code.text import Outline

BEFORE = "import os\nfirst = 1\n"
BLOCK = "if ready(a, b):\n    send(a)\n    log('sent')\n"
AFTER = "".join(f"last{number} = {number}\n" for number in range(5))
REWRAPPED = 'if ready(\n  a,\n  b,\n):\n  # why\n  send(a)\n  log(\n    "sent"\n  )\n'
EDITED = BLOCK.replace("send(a)", "send(b)")
OLD = BEFORE + BLOCK + AFTER

UNCHANGED = [
    (OLD, (3, 5)),
    ("# why\nx = 1\n" + OLD, (5, 7)),
    (BLOCK + AFTER, (1, 3)),
    (BEFORE + AFTER + BLOCK, (8, 10)),
    (BEFORE + REWRAPPED + AFTER, (3, 11)),
    (BEFORE + AFTER + REWRAPPED, (8, 16)),
]


def python(source: str) -> Outline:
    return outline("a.py", source.encode())


@pytest.mark.parametrize(("source", "span"), UNCHANGED)
def test_unchanged_code_is_found(source: str, span: tuple[int, int]) -> None:
    old, new = python(OLD), python(source)
    digest = old.range_digest(3, 5)
    assert follow(old, new, 3, 5) == new.locate(digest, 3, 3) == span
    assert new.range_digest(*span) == digest


@pytest.mark.parametrize(
    ("source", "span"),
    [
        (BEFORE + EDITED + AFTER, (3, 5)),
        ("x = 1\n" + BEFORE + BLOCK.replace("    log", "    more()\n    log") + AFTER, (4, 7)),
        (BEFORE + BLOCK.replace("    log", "log") + AFTER, (3, 5)),
        (BEFORE + BLOCK.replace("    log('sent')\n", "") + AFTER, (3, 4)),
        ("import os\nfirst = 2\nx = 3\n" + BLOCK.replace("b)", "c)") + AFTER, (4, 6)),
        (BEFORE + AFTER, None),
        ("", None),
    ],
)
def test_changed_code_is_followed_but_not_located(
    source: str, span: tuple[int, int] | None
) -> None:
    old, new = python(OLD), python(source)
    assert follow(old, new, 3, 5) == span
    assert new.locate(old.range_digest(3, 5), 3, 3) is None


def test_a_twin_does_not_hide_an_edit() -> None:
    assert follow(python(OLD + BLOCK), python(BEFORE + EDITED + AFTER + BLOCK), 3, 5) == (3, 5)
    assert follow(python(OLD + BLOCK), python(BEFORE + AFTER + BLOCK), 3, 5) is None


def test_the_closest_twin_is_located() -> None:
    digest = python(OLD).range_digest(3, 5)
    assert python(OLD + BLOCK).locate(digest, 3, 9) == (11, 13)


def test_a_single_line_leaving_its_block_is_a_change() -> None:
    dedented = python(OLD.replace("    log", "log"))
    assert dedented.range_digest(5, 5) != python(OLD).range_digest(5, 5)


def test_comments_at_the_ends_stay_in_the_range() -> None:
    source = f"{BEFORE}# why\n{BLOCK}# done\n{AFTER}"
    old, new = python(source), python("x = 1\n" * 3 + source)
    assert follow(old, new, 3, 7) == new.locate(old.range_digest(3, 7), 5, 3) == (6, 10)


def test_lines_without_code_are_compared_as_text() -> None:
    old, new = python("a\n# one\nb\n"), python("x\na\n# one\nb\n")
    assert follow(old, new, 2, 2) == new.locate(old.range_digest(2, 2), 1, 2) == (3, 3)
    assert python("a\n# two\nb\n").range_digest(2, 2) != old.range_digest(2, 2)


@pytest.mark.parametrize("span", [(2, 3), (3, 3), (3, 4), (4, 5)])
def test_a_range_that_cuts_a_long_string(span: tuple[int, int]) -> None:
    source = 'a = 1\nquery = """\n  select\n  b"""\nc = 1\n'
    old, new = python(source), python("x = 1\n" + source)
    assert follow(old, new, *span) == (span[0] + 1, span[1] + 1)
    assert python(source.replace("select", "drop")).range_digest(*span) != old.range_digest(*span)


def test_text_files() -> None:
    old, new = outline("a.txt", b"a\nb\n\nc\nd\n"), outline("a.txt", b"x\r\na\r\nb\r\n\r\nc\r\n")
    assert follow(old, new, 2, 4) == new.locate(old.range_digest(2, 4), 3, 2) == (3, 5)


def test_a_range_past_the_end_is_nowhere() -> None:
    assert follow(python(OLD), python(OLD), 50, 60) is None


@pytest.mark.parametrize("digest", ["", "1:nonsense", "2:0123456789ab"])
def test_a_foreign_digest_is_not_located(digest: str) -> None:
    assert python(OLD).locate(digest, 3, 3) is None


def test_a_long_range_in_a_long_file() -> None:
    lines = "".join(f"line {number}\n" for number in range(20_000)).encode()
    old, new = outline("a.txt", lines), outline("a.txt", b"new\n" * 7 + lines)
    digest = old.range_digest(9_001, 19_000)
    assert follow(old, new, 9_001, 19_000) == new.locate(digest, 10_000, 1) == (9_008, 19_007)


def test_a_range_that_ends_inside_a_template() -> None:
    file = outline("a.js", b"a = `\nb\n${c}\nd\n`\n")
    assert follow(file, file, 1, 2) == (1, 2)
