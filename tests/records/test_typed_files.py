"""Files as people type them."""

import pytest

from wadachi.errors import InvalidInput, Unreadable
from wadachi.records.editor import edited_text
from wadachi.records.reader import read, read_record


def record_of(header, body="Text.", path="memories/note.md"):
    return read_record(f"---\n{header}\n---\n{body}\n".encode(), path)


@pytest.mark.parametrize(
    ("header", "field", "expected"),
    [
        ("title: Cache: the rules", "title", "Cache: the rules"),
        ("title: Broken by PR #9", "title", "Broken by PR #9"),
        ("title: Retry  # ask first", "title", "Retry"),
        ("title: [WIP] Retry", "title", "[WIP] Retry"),
        ('title: "Fast" isn\'t enough', "title", '"Fast" isn\'t enough'),
        ("title: `git gc` is safe", "title", "`git gc` is safe"),
        ("title:Retry", "title", "Retry"),
        ("title: 500", "title", "500"),
        ("title:\n  Folded by\n  a formatter", "title", "Folded by a formatter"),
        ("TITLE: Retry", "title", "Retry"),
        ("tags: a, b", "tags", ["a", "b"]),
        ("tags: [off, 2.50, 007]", "tags", ["off", "2.50", "007"]),
        ("tags: #a #b", "tags", ["a", "b"]),
        ("tags: [#a, #b]  # two", "tags", ["a", "b"]),
        ("tags:\n\t- a\n\t- b", "tags", ["a", "b"]),
        ("pr: #41", "prs", ["41"]),
        ("prs:\n  - #41\n  - 42", "prs", ["41", "42"]),
        ("status: STALE", "status", "stale"),
        ("status: parked", "status", "parked"),
        ("created: 2026/1/5", "created", "2026-01-05"),
        ("created: 2026-01-05 10:00:00+02:00", "created", "2026-01-05T08:00:00Z"),
        ("anchors: [src/db.py]", "anchors", [{"path": "src/db.py"}]),
        ("anchors: .\\src\\db.py:3-9", "anchors", [{"path": "src/db.py", "lines": "3-9"}]),
        ("anchors: a.py::A.b", "anchors", [{"path": "a.py", "symbol": "A.b"}]),
        ("depends_on: m-1", "links", [{"rel": "depends_on", "to": "m-1"}]),
        ("Depends-On: [[other]]", "links", [{"rel": "depends_on", "to": "other"}]),
        ("links:\n- refines: m-1", "links", [{"rel": "refines", "to": "m-1"}]),
        ("on: 010\nhandler: no", "extra", {"on": 10, "handler": "no"}),
        ("title: Broken by\n  PR #9: twice", "title", "Broken by PR #9: twice"),
        ("title:\n  Broken by\n  PR #9", "title", "Broken by PR #9"),
        ("description:\n  a: b # c", "extra", {"description": {"a": "b"}}),
        ("superseded_by: #12", "superseded_by", "#12"),
        ("superseded_by: # none yet", "superseded_by", None),
        ("superseded_by: None", "superseded_by", None),
        ("supersedes: N/A", "links", []),
        ("x: &x [a.py]\nanchors: *x", "anchors", [{"path": "a.py"}]),
        ("anchors: *file #it's all", "anchors", [{"path": "*file"}]),
        ("number: #7", "number", 7),
        ("supersedes: decision #3", "links", [{"rel": "supersedes", "to": "decision #3"}]),
        ("refines: [[#12]]", "links", [{"rel": "refines", "to": "#12"}]),
        ("anchors: [*.py, a.py]", "anchors", [{"path": "*.py"}, {"path": "a.py"}]),
        ("anchors:\n  - **/db/*  # all", "anchors", [{"path": "**/db/*"}]),
        ("type: Decision.", "type", "decision"),
        ("type: Progress_Entry", "type", "progress"),
    ],
)
def test_fields_read_as_meant(header, field, expected):
    assert getattr(record_of(header), field) == expected


def test_a_windows_file_reads_like_any_other():
    clean = b"---\ntitle: A: b\ntags: x, y\n---\n\nOne\n\nTwo\n"
    saved = b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")
    assert read_record(saved, "a.md") == read_record(clean, "a.md")


def test_a_file_without_frontmatter():
    record = read_record(b"```\n# not this\n```\n# Ship early\n", "decisions/old/ship.md")
    assert (record.type, record.title, record.number) == ("decision", "Ship early", None)
    assert read_record(b"No heading.", "ship.md").title == "ship"


def test_prose_between_rules_is_not_frontmatter():
    assert "Just a line." in read_record(b"---\nJust a line.\n---\n# T\n", "a.md").body


def test_a_field_that_makes_no_sense_is_reported_and_the_record_kept():
    reading = read(b"---\ntitle: T\ncreated: 01/02/2026\n---\n", "a.md")
    assert reading.record.created is None
    assert [(flaw.line, "year first" in flaw.message) for flaw in reading.flaws] == [(3, True)]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"---\ntitle: T\n\nNo fence.\n", 1, "no closing"),
        (b"---\ntitle: T\nx: 1\nx: 2\n---\n", 4, "repeated"),
        (b"---\ntitle: T\nTitle: U\n---\n", 3, "repeats"),
        (b"---\ntitle: T\ntags: [a\n---\n", 3, "broken YAML"),
        (b"One\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n", 2, "conflict"),
        ("A\nGröße".encode("cp1252"), 2, "UTF-8"),
        ("Text".encode("utf-16"), 1, "UTF-8"),
        ("Text".encode("utf-16-le"), 1, "UTF-8"),
        (b"---\rtitle: T\r---\r", 1, "CR alone"),
        (b"---\nid: ../../x\n---\n", 2, "`id`"),
        (b"---\nx: !!python/object/apply:os.getcwd []\n---\n", 2, "tag"),
        pytest.param(b"---\nx: " + b"[" * 200_000 + b"\n---\n", 2, "nest", id="nesting"),
        pytest.param(f"---\n{BOMB}---\n".encode(), 16, "values", id="aliases"),
        pytest.param(b"x" * (5 << 20), 1, "larger", id="size"),
    ],
)
def test_unreadable_files_name_line_and_cause(data, line, cause):
    with pytest.raises(Unreadable, match=cause) as raised:
        read_record(data, "a.md")
    assert raised.value.line == line


HAND_MADE = (
    "\ufeff---\r\n# keep me\r\nTitle: Proxy: timeouts\r\nstatus:   active   # for now\r\n"
    "mine: {a:  1}\r\ntags:\r\n    - ops   # first\r\n    - 010\r\n# about links\r\n"
    "depends_on: m-1\r\nprs: [1,  2]\r\n---\r\n\r\n    indented\r\n\r\n\r\n"
)


@pytest.mark.parametrize(
    ("changes", "old", "new"),
    [
        ({"status": "stale"}, "status:   active   #", "status: stale   #"),
        ({"title": "no"}, "Title: Proxy: timeouts", 'Title: "no"'),
        ({"tags": ["ops", "010", "new"]}, "    - 010\r\n", "    - 010\r\n    - new\r\n"),
        ({"tags": ["010"]}, "    - ops   # first\r\n", "    # first\r\n"),
        ({"prs": ["1", "2", "3"]}, "[1,  2]", '[1, 2, "3"]'),
        ({"links": []}, "depends_on: m-1\r\n", ""),
        ({"importance": 9}, "2]\r\n", "2]\r\nimportance: 9\r\n"),
        ({"body": "New\ntext"}, "    indented\r\n\r\n\r\n", "New\r\ntext\r\n"),
    ],
)
def test_an_edit_changes_only_its_own_lines(changes, old, new):
    data, _ = edited_text(HAND_MADE.encode(), "a.md", changes)
    assert data.decode() == HAND_MADE.replace(old, new)


def test_a_patch_keeps_the_comments_of_a_track():
    text = (
        "---\ntype: track\nstate:\n    a: 1  # one\n    # about b\n    b: |\n        # text\n---\n"
    )
    data, _ = edited_text(text.encode(), "t.md", {"state": {"a": 2, "b": "# text\n"}})
    assert data.decode() == text.replace("a: 1", "a: 2")


def test_editing_a_section_keeps_the_sections_after_it():
    text = b"## Context\nOld.\n\n## Consequences\nKept.\n"
    _, reading = edited_text(text, "decisions/a.md", {"context": "New."})
    assert reading.record.body == "## Context\n\nNew.\n\n## Consequences\nKept."


def test_an_edit_that_would_alter_another_field_is_refused():
    with pytest.raises(InvalidInput):
        edited_text(b"---\ntags: &t [a]\nmine: *t\n---\n", "a.md", {"tags": ["b"]})


def test_yaml_anchors_that_share_a_name_survive_an_edit():
    data, _ = edited_text(b"---\na: &x 1\nb: &x 2\n---\n", "a.md", {"tags": ["b"]})
    assert data == b"---\na: &x 1\nb: &x 2\ntags:\n  - b\n---\n"
