"""Brace globs, and lists that were typed as one text."""

import pytest

from tests.driving import quick_repo  # noqa: F401
from wadachi import open as open_store
from wadachi.records.anchor_spec import covers, glob_start, is_glob
from wadachi.records.reader import read_record

TAGS = ['["db","ops"]', "db,ops", " db, ops,", "#db #ops", "[db,ops]", "['db', 'ops']"]


@pytest.mark.parametrize(
    ("glob", "start", "inside", "outside"),
    [
        ("src/**/*.{py,pyi}", "src", "src/a/b.pyi", "src/a/b.pyc"),
        ("*.{ts, tsx}", "", "web/a.tsx", "web/a.js"),
        ("{src,lib}/", "", "lib/a.py", "test/lib/a.py"),
        ("a/{b/c,b/d}.py", "a", "a/b/d.py", "a/b/e.py"),
        ("a/{b,c/{d,e}}/*.go", "a", "a/c/e/x.go", "a/c/x.go"),
        ("a{,.test}.js", "", "a.js", "a.spec.js"),
        ("{{name}}/[id]/*.{a,b}", "{{name}}/[id]", "{{name}}/[id]/x.b", "name/i/x.b"),
        ("odd/{a,b}.txt", "odd", "odd/{a,b}.txt", "odd/c.txt"),
    ],
)
def test_braces_are_choices(glob, start, inside, outside):
    assert is_glob(glob) and glob_start(glob) == start
    assert covers(glob, inside) and not covers(glob, outside)


def test_a_leading_slash_means_the_root_as_in_gitignore():
    assert covers("/docs/old", "docs/old/a.md") and not covers("/old", "docs/old/a.md")


def test_other_braces_are_part_of_a_name_and_a_huge_choice_is_not_expanded():
    assert not any(map(is_glob, ["{{name}}/a.py", "a{b.py", "a,b}.py"]))
    assert not covers("{a,b}" * 60, "a" * 60)


@pytest.mark.parametrize(
    "typed",
    [
        "*.{py,pyi}, {src,lib}/db/, a.py",
        "[*.{py,pyi}, {src,lib}/db/, a.py]",
        "'*.{py,pyi},{src,lib}/db/,a.py'",
        "\n  - *.{py,pyi}\n  - {src,lib}/db/\n  - {path: a.py}",
    ],
)
def test_a_typed_list_of_anchors_is_not_split_inside_braces(typed):
    record = read_record(f"---\nanchors: {typed}\n---\n# A\n".encode(), "memories/a.md")
    assert [anchor["path"] for anchor in record.anchors] == ["*.{py,pyi}", "{src,lib}/db/", "a.py"]


def test_a_brace_glob_scopes_a_check_and_a_setting(repo):
    glob = "src/**/*.{py,pyi}"
    options = ("--check", "return 1", "--severity", "error", "--anchor", glob)
    assert repo.run("pattern", "log", "--name", "No", "--description", "d", *options).stderr == ""
    assert "src/worker.py:2" in repo.run("check", status=1).stdout
    assert repo.titles("relevant", "src/worker.py") == ["No"]
    repo.configure(ignore="{drafts,old}/*, x.md")
    repo.write(".wadachi/old/a.md", "# Old\n")
    assert repo.titles("memory", "list") == []


@pytest.mark.parametrize(("typed", "tags"), [*((t, ["db", "ops"]) for t in TAGS), ("db", ["db"])])
def test_tags_mean_the_same_in_a_file_the_cli_and_the_api(repo, typed, tags):
    quoted = typed.replace("'", "''")
    repo.write(".wadachi/memories/a.md", f"---\ntags: '{quoted}'\n---\n# File\n")
    repo.run("memory", "store", "--title", "CLI", "--content", "x", "--tags", typed)
    with open_store(repo.root) as store:
        store.create("memory", title="API", tags=typed)
        store.create("memory", title="Other", tags="d")
        assert [record.tags for record in store.records(tags=typed)] == [tags] * 3
    assert sorted(repo.titles("memory", "list", "--tags", typed)) == ["API", "CLI", "File"]
