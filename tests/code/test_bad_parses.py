"""An edit to a symbol shows in its digest even where the parser gave up on it."""

import pytest

from wadachi.code.outline import outline

GET = """\
interface Get {
  <K>(k: K): string // One key.
  /** With a default. */
  <K>(k: K, d: number): string
}
export type * from './types'
export type * as more from './more'
export const later = 1
"""


def digest(path, source, name, scheme=2):
    return outline(path, source.encode(), scheme).find(name)[0].digest


@pytest.mark.parametrize("path", ["a.ts", "a.tsx"])
def test_typescript_that_the_grammar_misreads_is_mended(path):
    file = outline(path, GET.encode())
    assert (file.broken, file.names, file.find("Get")[0].end) == (False, ["Get", "later"], 5)
    assert digest(path, GET, "Get") != digest(path, GET.replace("number", "bigint"), "Get")


# In each, the parser ends `f` before the word OLD.
CUT_SHORT = [
    ("a.ts", "interface f {\n<K>(k: K): string\n<K>(k: K, d: OLD): string\n}\n"),
    ("a.js", "function f() {\n  if (a) b() }\n  g(OLD)\n}\n"),
    ("a.c", "int f() {\n#if A\n  }\n#endif\n  g(OLD);\n}\n"),
    ("a.rs", "fn f() {\n    a }\n    g(OLD);\n}\n"),
    ("a.go", "package p\nfunc f() {\n\ta }\n\tg(OLD)\n}\n"),
    ("a.sql", "create table f (a int)\nstrange option OLD;\n"),
    ("a.kt", "fun f() {\n  a }\n  g(OLD)\n}\n"),
]


@pytest.mark.parametrize(("path", "source"), CUT_SHORT)
def test_what_the_parser_cut_off_still_counts(path, source):
    (symbol,) = outline(path, source.encode()).find("f")
    assert outline(path, source.encode()).broken and symbol.end == source.count("\n")
    assert symbol.digest != digest(path, source.replace("OLD", "NEW"), "f")


def test_a_symbol_is_in_doubt_even_if_the_error_shows_much_later():
    source = "class P {\n  class f {\n    int a; }\n    int OLD;\n  }\n  class Q {}\n}\n"
    assert digest("P.java", source, "f") != digest("P.java", source.replace("OLD", "NEW"), "f")


def test_declarations_in_a_guarded_header_keep_their_digests():
    source = '#if X\nextern "C" {\n#endif\n#define A 1\nint f();\n#if X\n}\n#endif\n'
    assert outline("a.h", source.encode()).broken
    assert all(digest("a.h", source, name) == digest("a.h", source, name, 1) for name in "Af")


def test_the_first_scheme_is_kept_as_it_was():
    path, source = CUT_SHORT[0]
    assert digest(path, source, "f", 1) == digest(path, source.replace("OLD", "NEW"), "f", 1)
    assert outline("a.ts", GET.encode(), 1).broken


@pytest.mark.parametrize(
    ("path", "clean", "damage"),
    [
        ("a.py", "def f():\n  a\n", "def g(:\n  b\n"),
        ("a.c", "int f() {\n  return 1;\n}\n", "int g() { $ @ }\n"),
    ],
)
def test_an_error_in_a_neighbour_is_no_change(path, clean, damage):
    assert digest(path, clean, "f") == digest(path, clean + damage, "f")
