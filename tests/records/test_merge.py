"""The three-way merge of one record's text."""

import re

import pytest

from wadachi.errors import Unreadable
from wadachi.records.editor import edited_text, new_text
from wadachi.records.merging.record_merge import merge_record
from wadachi.records.reader import read_record

PATH = "decisions/a.md"
ANCHOR = {"path": "a.py", "blob": "aa11", "digest": "1:aa"}


def written(type_name="decision", **fields):
    return new_text(type_name, PATH, {"id": "d-0123456789", "title": "Poll", **fields})[0]


def merge(base, ours, theirs):
    sides = [edited_text(base, PATH, changes)[0] for changes in (ours, theirs)]
    return merge_record(base, *sides, PATH)


def cleanly(merged):
    assert merged.conflicts == []
    return read_record(merged.data, PATH)


def typed(*headers):
    return merge_record(*(f"---\n{header}\n---\nText\n".encode() for header in headers), PATH)


def blocks(merged):
    return re.findall(r"<{7} ours\n(.*?)={7}\n(.*?)>{7} theirs\n", merged.data.decode(), re.DOTALL)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [("a", "ab", "ac", "abc"), ("ab", "b", "abc", "bc"), ("ab", "a", "b", ""), ("", "x", "x", "x")],
)
def test_additions_join_and_removals_stay_removed(base, ours, theirs, expected):
    merged = merge(written(tags=list(base)), {"tags": list(ours)}, {"tags": list(theirs)})
    assert cleanly(merged).tags == list(expected)


def test_unknown_keys_merge_too():
    base = "title: T\nowner: a\nteams: [x]\nmeta: {p: 1, q: 1}"
    ours = "title: T\nowner: b\nteams: [x, y]\nmeta: {p: 2, q: 1}"
    theirs = "title: T\nowner: a\nteams: [z]\nmeta: {p: 1, q: 1.10}\nnew: no"
    merged = typed(base, ours, theirs)
    assert cleanly(merged).extra == {
        "owner": "b",
        "teams": ["y", "z"],
        "meta": {"p": 2, "q": 1.1},
        "new": "no",
    }
    assert b"1.10" in merged.data


def test_two_values_for_one_field_conflict_and_the_rest_merges():
    merged = merge(written(), {"title": "A", "tags": ["x"]}, {"title": "B", "tags": ["y"]})
    assert merged.conflicts == ["title"]
    assert blocks(merged) == [("title: A\n", "title: B\n")]
    assert b'tags:\n  - x\n  - "y"\n' in merged.data
    with pytest.raises(Unreadable, match="conflict"):
        read_record(merged.data, PATH)


def test_two_successors_conflict():
    ours, theirs = ({"status": "superseded", "superseded_by": new} for new in ("d-1", "d-2"))
    merged = merge(written(), ours, theirs)
    assert blocks(merged) == [("superseded_by: d-1\n", "superseded_by: d-2\n")]


def test_reopening_a_decision_never_hides_a_successor_that_it_did_not_see():
    merged = typed("title: T", "title: T\nstatus: revisited", "title: T\nsuperseded_by: d-1")
    assert merged.conflicts == ["status"]


def test_a_removed_key_against_a_changed_one_conflicts():
    assert blocks(typed("title: T\nx: 1", "title: T", "title: T\nx: 2")) == [("", "x: 2\n")]


def test_another_spelling_is_no_change():
    merged = typed("status: active\ntags: a", "Status: ACTIVE\ntags: [a]", "status: rejected")
    assert (cleanly(merged).status, cleanly(merged).tags) == ("rejected", [])


def test_comments_of_both_sides_stay():
    ours, theirs = "# mine\ntags: [a, b]  # why b", "# yours\ntags: [a, c]  # why c"
    merged = typed("tags: [a]", ours, theirs)
    assert cleanly(merged).tags == ["a", "b", "c"]
    assert set(re.findall("# (.*)", merged.data.decode())) == {"mine", "yours", "why b", "why c"}


def test_a_comment_stays_though_it_is_the_start_of_another():
    merged = typed("tags: [a]", "tags: [a, b]  # why not", "tags: [a, c]  # why")
    assert re.findall("# (.*)", merged.data.decode()) == ["why not", "why"]


def test_a_comment_stays_beside_its_item_when_both_sides_edit_the_list():
    base = "tags:\n- a\n- b"
    merged = typed(base, "tags:\n- x\n- a\n- b", f"{base}\n- c  # why\n- d")
    assert b"tags:\n- x\n- a\n- b\n- c  # why\n- d\n" in merged.data


def test_two_stamps_of_one_anchor_do_not_conflict_and_stay_whole():
    stamps = [ANCHOR | {"blob": "bb22", "digest": "1:ff"}, ANCHOR | {"blob": "cc", "digest": "1:0"}]
    ours, theirs = ({"anchors": [stamp]} for stamp in stamps)
    base = written(anchors=[ANCHOR])
    anchors = cleanly(merge(base, ours, theirs)).anchors
    assert anchors in (stamps[:1], stamps[1:])
    assert cleanly(merge(base, theirs, ours)).anchors == anchors


def test_a_removed_anchor_stays_removed_though_the_other_side_confirmed_it():
    confirmed = {"anchors": [ANCHOR | {"digest": "1:bb"}]}
    assert cleanly(merge(written(anchors=[ANCHOR]), {"anchors": []}, confirmed)).anchors == []


def test_two_notes_on_one_link_conflict():
    ours, theirs = ({"links": [{"rel": "refines", "to": "d-1", "note": n}]} for n in "ab")
    assert merge(written(), ours, theirs).conflicts == ["links"]


def test_a_track_merges_key_by_key():
    state = {"focus": "a", "gone": 1, "next": ["x"], "tasks": [{"id": 1, "done": False, "n": 0}]}
    ours = {"focus": "b", "next": ["x", "y"], "tasks": [{"id": 1, "done": True, "n": 0}]}
    theirs = state | {"next": ["z"], "tasks": [{"id": 1, "done": False, "n": 5}], "new": None}
    merged = merge(written("track", name="t", state=state), {"state": ours}, {"state": theirs})
    assert cleanly(merged).fields["state"] == {
        "focus": "b",
        "next": ["y", "z"],
        "tasks": [{"id": 1, "done": True, "n": 5}],
        "new": None,
    }


def test_only_the_disputed_key_of_a_track_is_marked():
    base = written("track", name="t", state={"focus": "a"})
    merged = merge(base, {"state": {"focus": "b", "p": 1}}, {"state": {"focus": "c", "q": 2}})
    assert blocks(merged) == [("  focus: b\n", "  focus: c\n")]


def test_two_clones_start_the_same_track():
    ours = written("track", name="t", created="2026-01-02", state={"a": 1, "next": ["x"]})
    theirs = written("track", name="t", created="2026-01-01", state={"b": 2, "next": ["z"]})
    record = cleanly(merge_record(b"", ours, theirs, PATH))
    assert record.fields["state"] == {"a": 1, "b": 2, "next": ["x", "z"]}
    assert record.created == "2026-01-01"


def test_two_clones_number_the_same_typed_file():
    ours, theirs = {"id": "d-1", "number": 3, "tags": ["a"]}, {"id": "d-1", "number": 5}
    record = cleanly(merge(b"# Typed\n\nText\n", ours, theirs))
    assert (record.number, record.tags, record.body) == (5, ["a"], "# Typed\n\nText")


def test_the_body_merges_as_text():
    base = written("memory", body="a\nb\nc")
    assert cleanly(merge(base, {"body": "A\nb\nc"}, {"body": "a\nb\nC"})).body == "A\nb\nC"
    merged = merge(base, {"body": "a\nB\nc"}, {"body": "a\nβ\nc"})
    assert (merged.conflicts, blocks(merged)) == (["body"], [("B\n", "β\n")])


def test_sections_added_on_both_sides_join():
    merged = merge(written(rationale="R"), {"rationale": "S", "context": "C"}, {"details": "D"})
    assert cleanly(merged).body == "## Rationale\n\nS\n\n## Context\n\nC\n\n## Details\n\nD"


def test_line_ends_and_a_bom_are_no_conflict():
    base = written(rationale="R")
    ours = b"\xef\xbb\xbf" + edited_text(base, PATH, {"title": "A"})[0].replace(b"\n", b"\r\n")
    theirs = edited_text(base, PATH, {"rationale": "S"})[0]
    assert merge_record(base, ours, theirs, PATH).data == ours.replace(b"\nR\r", b"\nS\r")


def test_an_edit_never_lands_in_another_record():
    base = written()
    edited, other = edited_text(base, PATH, {"importance": 9})[0], written(id="d-9", title="New")
    merged = merge_record(base, edited, other, PATH)
    assert (merged.conflicts, blocks(merged)) == (["id"], [(edited.decode(), other.decode())])


def test_an_unreadable_side_is_merged_as_text():
    merged = merge_record(b"a\nb\nc\n", b"\xe9\nb\nc\n", b"a\nb\nC\n", PATH)
    assert merged == (b"\xe9\nb\nC\n", [])


def test_a_base_that_holds_a_conflict():
    start = written()
    base = merge(start, {"title": "A"}, {"title": "B"}).data

    def side(title, tag):
        return edited_text(start, PATH, {"title": title, "tags": [tag]})[0]

    assert cleanly(merge_record(base, side("A", "a"), side("A", "b"), PATH)).tags == ["a", "b"]
    assert merge_record(base, side("A", "a"), side("B", "b"), PATH).conflicts
