"""A host merges line by line, with no driver."""

import re
from itertools import combinations

import pytest

from wadachi.records.editor import edited_text, new_text
from wadachi.records.model import field_value
from wadachi.records.reader import read_record

COMMON = {
    "title": "New",
    "status": "parked",
    "superseded_by": "d-2",
    "importance": 9,
    "project": "billing",
    "tags": ["a", "b"],
    "prs": ["1", "2"],
    "anchors": [{"path": "a.py"}, {"path": "b.py"}],
    "links": [{"rel": "refines", "to": "d-3"}, {"rel": "refines", "to": "d-4"}],
}
OWN = {
    "memory": {
        "category": "config",
        "confidence": 0.9,
        "valid_until": "2030-01-01",
        "review_reason": "Why",
        "body": "New",
    },
    "decision": {"commit": "bb", "rationale": "New", "alternatives": "New"},
    "pattern": {"check": "x", "severity": "error", "body": "New"},
    "progress": {"parent": "g-2", "body": "New"},
    "track": {"state": {"focus": "New"}, "body": "New"},
}
FIXED = {"id": "d-1", "number": 1, "created": "2026-01-01", "title": "Old", "name": "t"}


@pytest.mark.parametrize("filled", [False, True])
@pytest.mark.parametrize("type_name", OWN)
def test_edits_to_any_two_fields_merge_cleanly(project, type_name, filled):
    start = {**FIXED, "commit": "aa", "rationale": "Old", "alternatives": "Old"}
    if type_name != "decision":
        start = FIXED | ({"body": "Old", "state": {"focus": "Old"}} if filled else {})
    start = {key: value for key, value in start.items() if key in FIXED or key in OWN[type_name]}
    start |= {key: value[:1] for key, value in COMMON.items() if filled and type(value) is list}
    if type_name != "track":
        del start["name"]
    base, changes = new_text(type_name, "a.md", start)[0], COMMON | OWN[type_name]
    pairs = {f"{one}-{other}.md": (one, other) for one, other in combinations(changes, 2)}

    def commit(side):
        for path, names in pairs.items():
            change = {name: changes[name] for name in names[side]}
            project.write(path, edited_text(base, path, change)[0])
        project.commit()

    commit(slice(0))
    project.git("branch", "other")
    commit(slice(0, 1))
    project.git("switch", "-q", "other")
    commit(slice(1, 2))
    project.git("merge", "--no-edit", "main")
    for path, names in pairs.items():
        record = read_record(project.read(path).encode(), path)
        assert [field_value(record, name) for name in names] == [changes[name] for name in names]


def test_new_records_and_branch_tracks_squash_cleanly(repo):
    repo.configure(track_per_branch=True)
    repo.commit()
    for branch in ("one", "two"):
        repo.git("switch", "-q", "-c", branch, "main")
        repo.store.create("memory", title="The same title")
        repo.store.update_track(patch={"focus": branch})
        repo.commit()
    host = repo.clone("host", "--branch", "main")
    for branch in ("one", "two"):
        host.git("merge", "--squash", f"origin/{branch}")
        host.commit()
    assert host.titles("memory", "list") == ["The same title"] * 2
    assert sorted(host.titles("active-context", "list")) == ["one", "two"]


def reject_one_and_replace_it(repo, rationale, *, with_ruler):
    """One branch rejects a decision. Main deletes it and logs another, and has no driver."""

    def log(title):
        made = repo.store.create("decision", title=title, rationale=rationale, tags=["db"])
        if not with_ruler:  # as earlier releases wrote it
            repo.write(made.path, re.sub(r"(?m)^# .*\n", "", repo.read(made.path)))
        repo.commit()
        return made

    old = log("Use Redis")
    repo.git("switch", "-qc", "edit")
    repo.store.update(old.id, status="rejected")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.store.delete(old.id)
    repo.git("config", "--remove-section", "merge.wadachi")
    return log("Use Postgres")


@pytest.mark.parametrize("rationale", ["", "It is fast.", "It is fast, and we know it well. " * 4])
def test_an_edit_to_a_deleted_record_conflicts(repo, rationale):
    new = reject_one_and_replace_it(repo, rationale.strip(), with_ruler=True)
    assert "modify/delete" in repo.git("merge", "edit", check=False)
    assert repo.store.get(new.id).status == "active"


@pytest.mark.parametrize("settle", ["confirm --reason=Meant", "decision update --status=active"])
@pytest.mark.parametrize("how", ["--no-squash", "--squash"])
def test_an_edit_that_git_put_into_another_record_is_reported(repo, how, settle):
    new = reject_one_and_replace_it(repo, "It is fast.", with_ruler=False)
    assert "may have merged" not in repo.run("status").stdout
    repo.git("merge", "--no-commit", how, "edit")
    repo.commit()
    assert repo.store.get(new.id).status == "rejected"
    witness = repo if how == "--squash" else repo.clone("clone")
    witness.run("decision", "update", new.id, "--importance", "9")
    for command in ("status", "doctor"):
        assert f"deleted record into {new.id}" in witness.call("wadachi", command).stdout
    assert [f["id"] for f in witness.json("doctor", status=1)["stray_edits"]] == [new.id]
    assert "may have merged" in witness.run("audit", "--base=HEAD~", "--format=markdown").stdout
    assert witness.json("doctor", "--base=HEAD")["stray_edits"] == []
    witness.run(*settle.split(), new.id)
    for command in ("status", "doctor"):
        assert "may have merged" not in witness.call("wadachi", command).stdout


@pytest.mark.parametrize(("branch", "base"), [("edit", "main"), ("main", "edit")])
def test_an_edit_that_a_host_would_put_into_another_record_is_foreseen(repo, branch, base):
    new = reject_one_and_replace_it(repo, "It is fast. " * 200, with_ruler=True)
    clone = repo.clone("clone", "--branch", branch)
    (found,) = clone.json("doctor", "--base", base, status=1)["stray_edits"]
    assert found["message"].endswith(f"into {new.id}")
    assert "A host would merge" in clone.run("audit", "--base", base, "--format=markdown").stdout


def test_an_edit_to_a_renamed_record_is_no_stray(repo):
    made = repo.store.create("decision", title="Use Redis")
    repo.commit()
    repo.git("branch", "edit")
    repo.git("mv", made.path, ".wadachi/decisions/redis.md")
    repo.commit()
    repo.git("switch", "-q", "edit")
    repo.store.update(made.id, status="rejected")
    repo.commit()
    assert repo.json("doctor", "--base", "main")["stray_edits"] == []
