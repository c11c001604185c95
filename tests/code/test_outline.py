"""Finding symbols, and surviving any input."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wadachi.code.outline import outline
from wadachi.code.text import Symbol

SOURCES = {
    "a.py": (
        "A = B = 1\nc, *d = e\ntype T[U] = int\nclass P:\n  n: int\n"
        "  def m(self):\n    local = 1\n    def inner(): pass\n",
        "A B c d T P P.n P.m P.m.inner",
    ),
    "a.js": (
        "export const f = () => { const local = 1, g = () => 2 }, {h} = i\n"
        "class P { n = 1; #m() {} }\nP.prototype.q = function () {}\nexports.r = 1\n"
        "export default { s() {}, t: () => 1 }\n",
        "f h f.g P P.n P.#m P.q r default default.s default.t",
    ),
    "a.ts": (
        "interface I { m(): void }\ntype T = 1\nenum E { A }\n"
        "namespace N { export abstract class P { abstract m(): void } }\n",
        "I I.m T E E.A N N.P N.P.m",
    ),
    "a.tsx": ("export function V() { return <p/> }\n", "V"),
    "a.go": (
        "package p\nconst (\nA = iota\nB\n)\nvar c, d int\ntype P[T any] struct{}\n"
        "type I interface{ M() }\nfunc (p *P[T]) M() { var local int }\nfunc F() {}\n",
        "A B c d P I I.M P.M F",
    ),
    "a.rs": (
        "const A: u8 = 1;\nstruct P<T>(T);\nimpl<T> Tr for &a::P<T> { fn m() {} }\n"
        "trait Tr { fn m(); }\nmod n { enum E { X } }\nmacro_rules! k { () => {} }\n",
        "A P P.m Tr Tr.m n n.E n.E.X k",
    ),
    "A.java": (
        "class P { int a, b; P() {} void m() { int local; } record R() {} enum E { X } }",
        "P P.a P.b P.P P.m P.R P.E P.E.X",
    ),
    "a.c": (
        "#define A 1\ntypedef struct s { int n; } t;\nenum { X };\nint (*hook)(void);\n"
        "static char *f(struct s *p) { int local; }\n",
        "A t s s.n X hook f",
    ),
    "a.cpp": (
        "namespace n { class LIB_API P { ~P(); bool operator==(P); };\n"
        "template <class T> T &Q<T>::m() {} using U = int; }\n",
        "n.P n.P.~P n.P.operator== n.Q.m n.U",
    ),
    "qt.hpp": (
        "class P {\n  Q_OBJECT\npublic slots:\n  void m() {}\nsignals:\n  void n();\n};\n",
        "P P.m P.n",
    ),
    "bin/tool": ("#!/usr/bin/env python3\ndef main(): pass\n", "main"),
    "a.h": ("int class(int new, int *this) { return new; }\n", "class"),
    "a.cs": (
        "namespace N.O;\nclass P { const int A = 1, B = 2; int Q { get; } void M() { int l; } }",
        "N.O.P N.O.P.A N.O.P.B N.O.P.Q N.O.P.M",
    ),
    "a.rb": (
        "module M\n  A = 1\n  class P::Q\n    def m?; end\n    def self.n; end\n  end\nend\n",
        "M M.A M.P.Q M.P.Q.m? M.P.Q.n",
    ),
}
# These languages came with the second scheme of digests.
LATER_SOURCES = {
    "a.kt": (
        "const val A = 1\ntypealias T = Int\nclass P(val a: Int) {\n  var n = 1\n"
        "  constructor() : this(1)\n  companion object {\n    fun m() { val local = 1 }\n  }\n}\n"
        "enum class E { X }\nobject O\nfun String.ext(): Int = 1\n",
        "A T P P.n P.constructor P.m E E.X O String.ext",
    ),
    "a.swift": (
        "let A = 1, B = 2\nstruct P {\n  var n: Int { let local = 1 }\n  init() {}\n}\n"
        "extension P { func m() {} }\nenum E { case x, y(Int) }\n"
        "protocol I {\n  func m()\n  var v: Int { get }\n}\n",
        "A B P P.n P.init P.m E E.x E.y I I.m I.v",
    ),
    "a.php": (
        "<?php\nnamespace N;\nconst A = 1;\ndefine('B', 2);\nfunction f() {}\n"
        "class P { const C = 1, D = 2; function m() {} }\nenum E { case X; }\ntrait T {}\n",
        "A B f P P.C P.D P.m E E.X T",
    ),
    "a.sh": ("A=1\nexport B=2\nC=3 run\nf() { local l=1; }\nfunction g { :; }\n", "A B f g"),
    "bin/deploy": ("#!/usr/bin/env bash\nmain() { :; }\n", "main"),
    "a.sql": (
        'CREATE TABLE app."Users" (id int);\ncreate index i on t (n);\ncreate view v as select 1;',
        "app.users i v",
    ),
    "a.tf": (
        'resource "s3" "b" {\n  acl = 1\n}\ndata "s3" "b" {}\n'
        'variable "v" {}\nlocals {\n  l = 1\n}\n',
        "s3.b s3.b.acl data.s3.b var.v local local.l",
    ),
    "a.vue": (
        "<template><p>é</p></template>\n<!-- <script>let z</script> -->\n"
        '<script setup lang="ts" generic="T extends A<B>">\nconst a: number = 1\n</script>\n',
        "a",
    ),
    "a.svelte": ("<script module>let a</script>\n<p/>\n<script>function f() {}</script>", "a f"),
    "a.json": ('{"a": {"b": [1]}, // why\n"c": 2,}', "a c a.b"),
    "a.yml": ("a:\n  b: &x [1]\nc: *x\n", "a c a.b"),
    "a.toml": ("c = 1\n[a]\nb = [1]\n[[d]]\ne.f = 1\n", "c a d a.b d[0] d[0].e d[0].e.f"),
    "a.md": ("# A\n\n## B\n\n```\n# not one\n```\nC\n---\n", "A B C"),
}
EVERY_SOURCE = SOURCES | LATER_SOURCES

# A file, a symbol, an edit that changes the symbol, and one that doesn't.
EDITS = [
    ("a.c", "int g;\nint f(int a) { return 1; }", "f", "1>2", "int g;>int f(int);"),
    ("a.cpp", "void f(int a = 1);\nvoid f(int a) {}\nint g;", "f", "1>2", "g;>z;"),
    ("a.cs", "enum E { A, B, C }", "B", "A,>A, Z,", "C>Z"),
    ("a.ts", "enum E { A = 1, B, C }", "B", "1>2", "C>Z"),
    ("a.py", "@a\ndef f(): b\ndef g(): c", "f", "@a>@z", ": c>: z"),
    ("a.py", "class P:\n  def f(): a\n  x = 1\n  def f(): b", "f", ": b>: z", "1>2"),
    ("a.js", "export const f = 1, g = 2", "g", "export >", "1>3"),
    ("a.ts", "class P { @a() m() {} @b n() {} }", "m", "@a>@z", "@b>@z"),
    ("a.ts", "@a export class P {}\nlet b", "P", "@a>@z", "let>var"),
    ("a.go", "package p\n//go:a\n// Doc.\nfunc F() {}", "F", "go:a>go:z", "Doc>Why"),
    ("a.go", "package p\n//go:embed a\nvar V T\nvar W U", "V", "embed a>embed z", "U>Z"),
    ("a.go", "package p\nconst (\nA = iota\nB\nC\n)", "B", "\nB>\nZ\nB", "\nC>\nZ\nC"),
    ("a.go", "package p\nconst (\nA = 1\nB\nC = 2\n)", "B", "1>3", "2>3"),
    ("a.rs", "#[a]\n/// Doc.\nstruct P;\n#[b]\nstruct Q;", "P", "[a]>[z]", "[b]>[z]"),
    ("a.rs", "impl A for P { fn m() {} fn n() {} }", "m", "A>Z", "fn n>fn z"),
    ("A.java", "class P { static int a = 1, b = 2; }", "a", "static>", "2>3"),
    ("a.cs", "class P { [A] static int a = 1, b = 2; }", "b", "[A]>", "1>3"),
    ("a.c", "enum { A = 1, B, C };", "B", "1>2", "C>Z"),
    ("a.cpp", "template <class T> void f() {} int a;", "f", "class T>int T", "int a>int z"),
    ("a.rb", "A = <<~E\n  b\nE\nC = 1\n", "A", "  b>  z", "1>2"),
    ("a.kt", "@A\nfun f() = 1\nfun g() = 2\n", "f", "@A>@Z", "2>3"),
    ("a.swift", "struct P { let a = 1 }\nextension P { func m() { b } }", "m", " b > z ", "1>2"),
    ("a.php", "<?php class P { #[A] private const B = 1, C = 2; }", "P::B", "private>", "2>3"),
    ("a.php", "<?php class P { var $a = 1; var $b = 2; }", "$a", "1>3", "2>3"),
    (
        "a.php",
        "<?php class P { function __construct(public A $a, B $b) {} }",
        "N\\P::$a",
        "A>Z",
        "B>Z",
    ),
    ("a.php", "<?php const C = ['a' => 1, 'b' => 2];", "C.a", "1>3", "2>3"),
    ("a.sh", "export A=1\nB=2\n", "$A", "export >", "2>3"),
    ("a.sh", "f() {\n  cat <<E\n a $b\nE\n}\ng=1\n", "f", " a $>  a $", "1>2"),
    (
        "a.sql",
        "create table t (a int);\nalter table t add b text;\nselect 1;",
        "T",
        "text>int",
        "1>2",
    ),
    ("a.sql", "create table t (a int, b text);", "t.a", "int>date", "text>date"),
    ("a.tf", 'resource "a" "b" { c = 1 }\ndata "a" "b" { c = 2 }', "resource.a.b", "1>3", "2>3"),
    ("a.vue", "<p>1</p>\n<script>\nconst a = 2\n</script>", "a", "2>3", "1>3"),
    ("a.go", "package p\ntype P struct {\nA int `x`\nB bool\n}", "P.A", "`x`>`z`", "bool>int"),
    ("a.go", "package p\ntype P struct {\nsync.Mutex\nB bool\n}", "Mutex", "sync>z", "bool>int"),
    ("a.go", "package p\nvar V = T{A: 1, B: 2}", "V.A", "1>3", "2>3"),
    ("a.rs", "struct P { #[a] n: u8, m: u16 }", "P.n", "[a]>[z]", "u16>u32"),
    ("a.ts", "interface I { a?: 1; b: 2 }", "I.a", "?>", "2>3"),
    ("a.ts", "const C = { a: { b: 1, c: 2 } } as const", "C.a.b", "1>3", "2>3"),
    ("a.py", "C = {'a': 1, 'b': 2}", "C.a", "1>3", "2>3"),
    ("a.rb", "C = { a: 1, :b => 2 }.freeze", "C.b", "2>3", "1>3"),
    ("A.java", "record R(int a, long b) {}", "R.a", "int>byte", "long>byte"),
    ("a.kt", "class P(val a: Int = 1, val b: Int = 2)\n", "P.a", "1>3", "2>3"),
    ("a.rb", "private def f; end\ndef g; end", "f", "private >", "g>z"),
]


def only(path: str, source: str, name: str) -> Symbol:
    (symbol,) = outline(path, source.encode()).find(name)
    return symbol


@pytest.mark.parametrize("path", EVERY_SOURCE)
def test_symbols_of_each_language(path: str) -> None:
    source, names = EVERY_SOURCE[path]
    file = outline(path, source.encode())
    assert (file.names, file.broken) == (names.split(), False)
    pattern = ("1" if path in SOURCES else "2") + ":[0-9a-f]{12}"
    assert all(re.fullmatch(pattern, file.find(name)[0].digest) for name in file.names)


@pytest.mark.parametrize(("path", "source", "name", "inside", "outside"), EDITS)
def test_what_belongs_to_a_symbol(
    path: str, source: str, name: str, inside: str, outside: str
) -> None:
    def after(edit: str) -> str:
        old, new = edit.split(">")
        assert old in source
        return only(path, source.replace(old, new), name).digest

    assert after(inside) != only(path, source, name).digest == after(outside)


def test_a_moved_symbol_keeps_its_digest() -> None:
    before = only("a.py", "@d\ndef f():\n  g()\n", "f")
    after = only("b/c.py", "x = 1\nclass P:\n    @d\n    def f():\n        g()\n", "f")
    assert (after.name, after.start, after.end, after.digest) == ("P.f", 3, 5, before.digest)


def test_a_c_function_keeps_its_digest_in_a_header() -> None:
    source = "static int f(int a) { if (a) return g(NULL); while (a--) {} return 0; }"
    assert only("a.c", source, "f").digest == only("a.h", source, "f").digest


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("f", ["f"]),
        ("go", ["A.go", "B.go"]),
        ("A::go", ["A.go"]),
        ("B#go", ["B.go"]),
        ("(*A).go", ["A.go"]),
        ("def A.go(self)", ["A.go"]),
        ("o", []),
        ("", []),
    ],
)
def test_find(query: str, names: list[str]) -> None:
    file = outline("a.py", b"f = 1\nclass A:\n  f = go = 1\nclass B:\n  go = 1\n")
    assert [symbol.name for symbol in file.find(query)] == names


@pytest.mark.parametrize(
    ("path", "source", "typed", "name"),
    [
        ("a.go", "package p\ntype P struct{ Get int }\nfunc (q Q) Get() {}", "Get", "Q.Get"),
        ("a.rs", "struct P { size: u8 }\nimpl P { fn size() {} }", "size", "P.size"),
        ("a.js", "const o = { a: { f() {} }, b: { f: 1 } }", "f", "o.f"),
        ("a.py", "C = {'run': 1}\nclass P:\n  def run(): a", "run", "P.run"),
    ],
)
def test_a_field_leaves_other_symbols_as_they_were(path, source, typed, name) -> None:
    symbol = only(path, source, typed)
    assert (symbol.name, symbol.start) == (name, source.count("\n") + 1)


def test_a_stamped_field_is_still_found_beside_a_new_method_of_its_name() -> None:
    field = only("a.rs", "struct P { size: u8 }", "size")
    later = outline("a.rs", b"struct P { size: u8 }\nimpl P { fn size() {} }")
    assert field in later.find_again("P.size")


def test_a_class_is_not_ambiguous_with_its_constructor() -> None:
    assert only("a.cs", "namespace N { class P { P() {} } }", "P").name == "N.P"


@pytest.mark.parametrize("query", ["aquire", "Pool.aquire", "pool::acquire", "Elsewhere.acquire"])
def test_nearest(query: str) -> None:
    file = outline("a.py", b"class Pool:\n  def release(): a\n  def acquire(): a\n")
    assert file.nearest(query)[0] == "Pool.acquire"


def test_a_syntax_error_breaks_only_its_own_symbol() -> None:
    file = outline("a.py", b"def f():\n  a = 1 $ 2\n\ndef g():\n  b\n")
    assert file.broken and file.find("f")[0].end == 2
    assert file.find("g")[0].digest == only("a.py", "def g():\n  b\n", "g").digest


@pytest.mark.parametrize(("source", "count"), [(b"", 0), (b"a", 1), (b"a\n", 1), (b"a\r\n\n", 2)])
def test_other_files_are_text(source: bytes, count: int) -> None:
    file = outline("notes.txt", source)
    assert (file.language, file.names, file.line_count) == (None, [], count)


def test_other_encodings() -> None:
    source = "x = 'é'\n"
    wide = outline("a.py", source.encode("utf-16"))
    assert wide.digest == outline("a.py", source.encode()).digest
    assert outline("a.py", b"x = '\xe9'").digest != outline("a.py", b"x = '\xe8'").digest


@pytest.mark.parametrize(
    ("path", "start", "opener", "closer"),
    [("a.py", "top = ", "[", "]"), ("a.js", "var top = ", "{f(){ return ", "}}")],
)
def test_deep_nesting(path: str, start: str, opener: str, closer: str) -> None:
    def digest(heart: str) -> str:
        return only(path, start + opener * 3000 + heart + closer * 3000, "top").digest

    assert digest("1") != digest("2")


@settings(max_examples=700, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(list(EVERY_SOURCE)),
    st.integers(0, 200),
    st.integers(0, 9),
    st.binary(max_size=4),
)
def test_damaged_source_is_still_measured(path: str, at: int, cut: int, junk: bytes) -> None:
    source = EVERY_SOURCE[path][0].encode()
    file = outline(path, source[:at] + junk + source[at + cut :])
    for name in file.all_names:
        symbol = file.find_again(name)[0]
        assert file.find(name) and file.nameless_digest(symbol)
        assert all(dependency.digest for dependency in file.dependencies(symbol))
    assert file.digest.startswith(("1:", "2:") if path in LATER_SOURCES else "1:")
    assert all(1 <= word.line <= file.line_count for word in file.words())


def test_only_the_grammar_in_use_is_loaded() -> None:
    script = (
        "import sys; from wadachi.code.outline import outline; outline('a.go', b'').digest;"
        "print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert set(re.findall(r"\b(?:tree_sitter_\w+|pygit2)", output)) == {"tree_sitter_go"}


def test_a_namesake_in_another_namespace_is_another_symbol() -> None:
    file = outline("a.cpp", b"namespace a { int g; } namespace b { int f; }")
    assert file.find_again("a.f") == file.find("c.f") == []
    assert [symbol.name for symbol in file.find_again("c.f")] == ["b.f"]
