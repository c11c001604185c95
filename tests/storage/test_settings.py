"""config.yaml as people type it."""

import pytest

from wadachi.errors import Unreadable
from wadachi.resources import resource
from wadachi.storage.config import Config, parse_settings, with_settings


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\ufeffformat: 1\r\nautocommit: true\r\n", {"format": 1, "autocommit": True}),
        ("---\nRequire-PR: No  # for now\n", {"require_pr": False}),
        ('format: "1.0"\nsemantic: "ON"', {"format": 1, "semantic": True}),
        ("format:1\nautocommit:\xa0true", {"format": 1, "autocommit": True}),
        ("autocommit:\n# nothing else", {}),
        ("ignore: *.draft.md, old/  # two", {"ignore": ["*.draft.md", "old/"]}),
        ("ignore: [*.draft.md, ./old/]", {"ignore": ["*.draft.md", "old/"]}),
        ("ignore:\n\t- **/x.md\n\t- old\\notes", {"ignore": ["**/x.md", "old/notes"]}),
        ("ignore: old/, *draft #two", {"ignore": ["old/", "*draft"]}),
        ("ignore: [{a,b}/*, *.{c,d},\n  e]", {"ignore": ["{a,b}/*", "*.{c,d}", "e"]}),
        ("ignore:\n  - {a,b}/*.md  # don't read", {"ignore": ["{a,b}/*.md"]}),
        ("ignored: *.md", {"unknown": ["ignored"]}),
        ("ignore:\n  [*.a, b]", {"ignore": ["*.a", "b"]}),
        ("auto_commit: true", {"unknown": ["auto_commit"]}),
        ("null", {}),
    ],
)
def test_settings_read_as_meant(text, expected):
    assert parse_settings(text.encode()) == {"unknown": [], **expected}


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"format: 1\nautocommit: maybe", 2, "true or false"),
        (b"format: one", 1, "whole number"),
        (b"semantic: true\nSemantic: false", 2, "repeated"),
        (b"ignore: {a: b}", 1, "list of globs"),
        (b"autocommit = true", 1, "key: value"),
        (b"format: 1\n<<<<<<< HEAD\nsemantic: true\n=======\n>>>>>>> x\n", 2, "conflict"),
        ("format: 1".encode("utf-16"), 1, "UTF-8"),
        pytest.param(b"# x\n" * 20_000, 1, "limit", id="size"),
    ],
)
def test_what_is_unclear_is_named(data, line, cause):
    with pytest.raises(Unreadable, match=cause) as raised:
        parse_settings(data)
    assert raised.value.line == line


def test_the_template_states_every_default():
    stated = parse_settings(resource("templates/config.yaml").encode())
    # An older store keeps one hand-off, and the lack of `sources` lets `setup` offer some.
    defaults = Config(format=1, track_per_branch=True)._asdict()
    del defaults["sources"]
    assert stated == {key: [] if value == () else value for key, value in defaults.items()}


def test_changing_a_setting_keeps_the_comments_and_the_other_lines():
    typed = '# Ours.\nRequire-PR: true  # why\n\nignore:\n  - "*.draft.md"\n  - old/\n'
    edited = with_settings(typed.encode(), require_pr=False, semantic=True).decode()
    assert edited == typed.replace("true  #", "false #") + "semantic: true\n"


@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("last", ["- a\n", "- a  # why\n", "- name: a\n{0}  path: b\n"])
@pytest.mark.parametrize("rest", ["\n# Search by meaning.\nsemantic: true\n", "# semantic: true\n"])
@pytest.mark.parametrize("new", ["docs", {"name": "d", "path": "docs"}])
def test_a_new_item_goes_above_the_next_settings_comment(indent, last, rest, new):
    listed = f"sources:\n{indent}{last.format(indent)}"
    old = parse_settings((listed + rest).encode())["sources"]
    edited = with_settings((listed + rest).encode(), sources=[*old, new]).decode()
    assert edited.startswith(listed) and edited.endswith(f"docs\n{rest}")
