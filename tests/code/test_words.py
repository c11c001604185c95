"""Words, quotes and renames: what grading an alarm needs from an outline."""

from collections import Counter

import pytest

from wadachi.code.outline import outline
from wadachi.code.tokens import split_words

POLL = b'''def poll(wait: int = 10_000) -> str:
    """Retries."""
    # retries = 2
    return get(
        'a b',  # why
        retries=3,
    )
'''


def test_words_have_their_lines_and_leave_out_comments():
    file = outline("a.py", POLL)
    assert [(word.text, word.line) for word in file.words((2, 5))] == [
        *(("return", 4), ("get", 4), ("(", 4), ("a", 5), ("b", 5))
    ]
    assert file.words(file.find("poll")[0]) == file.words()


@pytest.mark.parametrize(
    ("path", "source", "hints"),
    [
        ("a.py", POLL, ": int -> str"),
        ("a.py", b"class P:\n  a: int\n  b: str = ''", ": str"),
        ("a.ts", b"interface I { a: A }\nconst b: /* why */ B = f<C>()", ": B < C >"),
        ("a.go", b"package p\nvar a int", ""),
    ],
)
def test_type_hints(path, source, hints):
    file = outline(path, source)
    left_out = Counter(file.words()) - Counter(file.words(hints=False))
    assert sorted(word.text for word in left_out.elements()) == sorted(hints.split())


@pytest.mark.parametrize(
    ("path", "source", "quote", "places"),
    [
        ("a.py", POLL, 'get("a b", retries = 3)', [(4, 7)]),
        ("a.py", POLL, "= 10000", [(1, 1)]),
        ("a.py", POLL, "= 10", []),
        ("a.py", POLL, "retries = 2", []),
        ("a.py", POLL, "'a b',  # why", [(5, 5)]),
        ("a.py", POLL, "", []),
        ("a.py", b"# url = 'http://a#b'\n", "url = 'http://a#b'", []),
        ("a.py", b"n = 5  # was n = 3\n", "n = 3", []),
        ("a.py", b"n = 5  # at most\n", "# at most", [(1, 1)]),
        ("a.py", POLL, '"""Retries."""', [(2, 2)]),
        ("a.c", b"// #define N 3\n", "#define N 3", []),
        ("a.sh", b"pip install \\\n  # --no-cache\n", "--no-cache", []),
        ("a.yml", b"# v: 3.1\nv: '3.10'\nw: 3.1\n", "3.1", [(3, 3)]),
        ("a.toml", b"a = '>=3'\r\n", 'a=">=3"', [(1, 1)]),
        ("a.md", b"Use the\npool. <!-- the pool -->", "the pool", [(1, 2)]),
        ("a.vue", b"<p :max='3'/>\n<script>// :max=3\n</script>", ':max="3"', [(1, 1)]),
        ("Makefile", b"a:\n\tgo  test\n\tgo test\n", "go test", [(2, 2), (3, 3)]),
    ],
)
def test_find_quote(path, source, quote, places):
    assert outline(path, source).find_quote(quote) == places


def test_the_words_of_a_scattered_table_leave_out_what_lies_between():
    file = outline("a.toml", b"[a.b]\n[other]\n[a.c]\n")
    assert [word.text for word in file.words(file.find("a")[0])] == split_words("[a.b] [a.c]")


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "class P:\n  def NAME(self):\n    self.NAME(client.old, 1)"),
        ("a.js", "exports.NAME = () => 1"),
        ("A.java", "class NAME { NAME() { f(1); } }"),
        ("a.tf", 'module "NAME" { a = 1 }'),
        ("a.yml", "NAME: {a: 1}"),
        ("a.md", "# NAME\nStep 1"),
    ],
)
def test_a_rename_keeps_the_nameless_digest(path, source):
    def digest(text, name):
        file = outline(path, text.replace("NAME", name).encode())
        return file.nameless_digest(file.find(name)[0])

    assert digest(source, "old") == digest(source, "new") != digest(source.replace("1", "2"), "new")
