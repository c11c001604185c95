"""A record's versions, from the journal and the branch together."""

import sys
import time
from itertools import count, pairwise

import pytest

TEAMMATE = {"GIT_AUTHOR_NAME": "Teammate", "GIT_AUTHOR_EMAIL": "teammate@example.com"}


def test_every_update_and_hand_edit_stays_readable(repo):
    record = repo.add("Pool", "one")
    repo.update(record, "two")
    repo.replace(record["path"], "two", "by hand")
    repo.update(record, "three")
    assert repo.bodies(record) == ["one", "two", "by hand", "three"]
    assert {version["source"] for version in repo.versions(record)} == {"journal"}


@pytest.mark.parametrize("committing", [False, True])
def test_a_b_a_is_three_versions(repo, committing):
    record = repo.add("Pool", "A")
    for text in ("B", "A", "A"):
        if committing:
            repo.commit()
        repo.update(record, text)
    assert repo.bodies(record) == ["A", "B", "A"]


def test_a_clone_shows_the_committed_versions_with_their_authors(repo):
    record = repo.add("Pool", "one")
    repo.commit("First")
    repo.update(record, "draft")
    repo.update(record, "two")
    repo.git("commit", "-qam", "Second", env=TEAMMATE)
    clone = repo.clone("clone")
    assert clone.bodies(record) == ["one", "two"]
    assert [(v["author"], v["message"], v["source"]) for v in clone.versions(record)] == [
        ("Teammate", "Second", "branch"),
        ("Test Author", "First", "branch"),
    ]
    assert repo.bodies(record) == ["one", "draft", "two"]


def test_history_follows_a_rename(repo):
    record = repo.add("Pool", "one")
    first = repo.commit()
    repo.git("mv", record["path"], ".wadachi/memories/renamed.md")
    repo.commit()
    repo.update(record, "two")
    repo.commit()
    for place in (repo, repo.clone("clone")):
        assert place.bodies(record) == ["one", "two"]
        assert place.json("show", record["id"], "--at", first)["body"] == "one"


def test_history_follows_a_rename_made_in_two_commits(repo):
    record = repo.add("Pool", "one")
    repo.commit()
    repo.write(".wadachi/memories/renamed.md", repo.read(record["path"]))
    repo.commit()
    repo.git("rm", "-q", record["path"])
    repo.commit()
    assert repo.bodies(record) == ["one"]


def test_history_follows_a_renamed_file_that_states_no_id(repo):
    repo.write(".wadachi/memories/a.md", "The pool is shared by all the workers.\n")
    repo.commit("Type it")
    repo.git("mv", ".wadachi/memories/a.md", ".wadachi/memories/b.md")
    repo.replace(".wadachi/memories/b.md", "all the", "no")
    repo.commit("Rename it")
    versions = repo.json("history", ".wadachi/memories/b.md")["versions"]
    assert [version["message"] for version in versions] == ["Rename it", "Type it"]


def test_history_follows_the_store_to_another_folder(repo):
    record = repo.add("Pool", "one")
    first = repo.commit()
    repo.git("mv", ".wadachi", "memory")
    repo.write(".wadachi", "dir: memory\n")
    repo.commit()
    repo.update(record, "two")
    assert repo.bodies(record) == ["one", "two"]
    assert repo.json("show", record["id"], "--at", "HEAD~")["body"] == "one"
    assert repo.json("show", record["id"], "--at", first)["body"] == "one"


def test_a_squash_keeps_the_steps_in_the_clone_that_made_them(repo):
    repo.git("switch", "-qc", "feature")
    record = repo.add("Pool", "one")
    repo.commit()
    repo.update(record, "two")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash", "feature")
    repo.commit("Squashed")
    repo.git("branch", "-D", "feature")
    assert repo.bodies(record) == ["one", "two"]
    assert repo.clone("clone").bodies(record) == ["two"]
    assert repo.lost() == []


def test_another_branchs_versions_and_checkouts_are_not_edits(repo):
    record = repo.add("Pool", "one")
    repo.commit()
    repo.git("switch", "-qc", "feature")
    repo.update(record, "feature")
    repo.commit()
    repo.git("switch", "-q", "main")
    assert repo.bodies(record) == ["one"]
    repo.update(record, "main")
    assert repo.bodies(record) == ["one", "main"]


def test_an_amended_commit_leaves_its_version_in_the_journal(repo):
    record = repo.add("Pool", "one")
    repo.commit()
    assert repo.bodies(record) == ["one"]
    repo.update(record, "two")
    repo.update(record, "three")
    repo.git("commit", "-qa", "--amend", "--no-edit", "--date=2025-01-01T00:00:00Z")
    assert repo.bodies(record) == ["one", "two", "three"]


def test_versions_of_one_second_are_put_in_order(repo, monkeypatch):
    for text in ("one", "two"):
        repo.write(".wadachi/pool.md", text)
        repo.commit(date="2025-03-01T00:00:00Z")
    with monkeypatch.context() as frozen:
        frozen.setattr("time.time", lambda: 1_740_787_200.5)
        record = repo.json("memory", "update", "pool.md", "--content", "three")
    assert repo.bodies(record) == ["one", "two", "three"]


@pytest.mark.parametrize(
    "steps", ["A B A commit C commit", "A B C commit A commit", "A commit B typed A typed C"]
)
def test_a_text_that_comes_back_within_one_second_keeps_its_place(repo, monkeypatch, steps):
    """`typed` commits a text that the journal never saw."""
    ticks = count()
    monkeypatch.setattr("time.time", lambda: 1_740_787_200 + next(ticks) / 10**6)
    record, text = repo.add("Pool", "First"), "First"
    for step, after in pairwise([*steps.split(), None]):
        if step in ("commit", "typed"):
            repo.commit(date="2025-03-01T00:00:00Z")
        elif after == "typed":
            repo.replace(record["path"], f"\n{text}\n", f"\n{(text := step)}\n")
        else:
            repo.update(record, text := step)
    assert repo.bodies(record) == ["First", *filter(str.isupper, steps.split())]
    events = repo.json("activity", "--since", "2025-01-01")["records"]
    assert [one["commit"] for one in events] == [one["commit"] for one in repo.versions(record)]


def test_autocommit_commits_just_the_written_file(repo):
    repo.configure(autocommit=True)
    repo.write("src/new.py", "")
    repo.git("add", "src/new.py")
    record = repo.add("Pool", "one")
    repo.update(record, "two")
    assert repo.git("show", "--format=", "--name-only") == record["path"]
    assert repo.git("diff", "--cached", "--name-only") == "src/new.py"
    assert [version["source"] for version in repo.versions(record)] == ["branch", "branch"]


@pytest.mark.parametrize("seen_by", ["doctor", "commit", "git", "update"])
def test_a_copy_that_shares_an_id_stays_out_of_the_originals_history(repo, seen_by):
    record = repo.add("Pool", "original")
    repo.commit()
    copy = ".wadachi/memories/0-copy.md"
    repo.write(copy, repo.read(record["path"]).replace("original", "copied"))
    if seen_by == "commit":
        repo.run("commit")
    elif seen_by == "git":
        repo.commit()
    elif seen_by == "update":
        repo.run("memory", "update", copy, "--tags", "x")
    repo.call("wadachi", "doctor", "--fix")
    repo.commit()
    assert repo.bodies(record) == ["original"]
    assert set(repo.bodies(repo.json("show", copy))) == {"copied"}
    assert repo.lost() == []


def test_deleting_a_copy_is_not_a_deletion_of_the_original(repo):
    record = repo.add("Pool", "original")
    repo.write(".wadachi/copy.md", repo.read(record["path"]).replace("original", "copied"))
    repo.run("delete", ".wadachi/copy.md")
    assert repo.bodies(record) == ["original"]
    assert repo.json("revert", "copy.md")["body"] == "copied"
    assert repo.json("show", record["id"])["body"] == "original"


def test_revert_is_a_new_version(repo):
    record = repo.add("Pool", "one")
    first = repo.read(record["path"])
    repo.update(record, "two")
    repo.update(record, "three")
    repo.run("revert", record["id"], "--to", repo.versions(record)[-1]["commit"][:8])
    assert repo.read(record["path"]) == first
    assert repo.json("revert", "memory:1")["body"] == "three"
    assert repo.bodies(record) == ["one", "two", "three", "one", "three"]
    assert repo.error("revert", record["id"], "--to", "--hard")["code"] == "not_found"
    assert repo.error("revert", record["id"], "--to", "2019-01-01")["code"] == "not_found"


def test_delete_is_reversible(repo):
    record = repo.add("Pool", "one")
    before = repo.snapshot()
    repo.run("delete", "memory:1")
    assert repo.titles("memory", "list") == []
    repo.run("revert", "memory:1")
    assert repo.snapshot() == before
    assert repo.bodies(record) == ["one", None, "one"]


def test_bringing_back_a_committed_deletion_is_a_version_of_its_own(repo):
    record = repo.add("Pool", "one")
    repo.commit(date="2025-02-01T10:00:00Z")
    repo.run("delete", "memory:1")
    repo.commit(date="2025-03-01T10:00:00Z")
    clone = repo.clone("clone")
    clone.run("revert", record["id"])
    assert clone.bodies(record) == ["one", None, "one"]


def test_revert_mends_a_file_that_cant_be_read(repo):
    record = repo.add("Pool", "one")
    before = repo.snapshot()
    repo.replace(record["path"], "status: active", "status: [active")
    repo.run("revert", record["id"])
    assert repo.snapshot() == before


def test_a_decision_superseded_in_may_is_active_in_march(repo):
    old = repo.json("decision", "log", "--summary", "Poll the queue", "--rationale", "Simple.")
    repo.commit(date="2025-02-01T10:00:00Z")
    new = repo.json("decision", "log", "--summary", "Listen")
    repo.run("decision", "supersede", old["id"], "--by", new["id"])
    repo.run("decision", "update", old["id"], "--rationale", "Too slow.")
    repo.commit(date="2025-05-01T10:00:00Z")
    for place in (repo, repo.clone("clone")):
        [then] = place.json("as-of", "2025-03-15")["records"]
        assert (then["id"], then["status"], then["rationale"]) == (old["id"], "active", "Simple.")
        assert place.json("show", "decision:1", "--at", "2025-03-15")["status"] == "active"
        assert place.json("show", "decision:1", "--at", "2025-05-01")["status"] == "superseded"
        assert place.titles("as-of", "2025-06-01") == ["Listen"]
        assert place.titles("as-of", "2025-03-15", "--query", "queue") == ["Poll the queue"]
        assert place.titles("as-of", "2025-01-31") == []
        assert place.error("show", new["id"], "--at", "2025-03-15")["code"] == "not_found"
        assert place.lost() == []


def test_as_of_shows_a_record_that_was_deleted_later(repo):
    repo.write(".wadachi/memories/old.md", "# Old\n")
    repo.commit(date="2025-02-01T10:00:00Z")
    repo.git("rm", "-q", ".wadachi/memories/old.md")
    repo.commit(date="2025-04-01T10:00:00Z")
    assert repo.titles("as-of", "2025-03-01") == ["Old"]
    assert repo.titles("as-of", "2025-05-01") == []


def test_diff_and_activity(repo):
    record = repo.add("Pool", "one")
    repo.update(record, "two")
    assert "-one\n+two" in repo.json("diff", "memory:1")["diff"]
    repo.run("delete", "memory:1")
    events = repo.json("activity")["records"]
    assert [(event["change"], event["title"]) for event in events] == [
        ("deleted", "Pool"),
        ("updated", "Pool"),
        ("created", "Pool"),
    ]


def test_a_second_history_starts_no_git_yet_sees_every_move_of_a_ref(repo):
    record = repo.add("Pool", "one")
    time.sleep(0.05)  # files younger than the clock's tick are read again
    code = (
        "import sys, wadachi; found = wadachi.open('.').history('memory:1');"
        "print(found[0].message, {'subprocess', 'pygit2', 'yaml'} & set(sys.modules))"
    )
    for change, message in [
        ("true", "Add memory:1"),
        ("git add -A && git commit -qm First && git pack-refs --all", "First"),
        ("git commit -q --amend -m Again && git pack-refs --all", "Again"),
        ("git switch -q --detach && git commit -q --amend -m Alone", "Alone"),
    ]:
        repo.call("sh", "-c", change)
        assert repo.versions(record)[0]["message"] == message
        repo.versions(record)
        assert repo.call(sys.executable, "-c", code).stdout.strip() == f"{message} set()"


def test_a_write_adds_a_few_kilobytes_to_a_large_journal(repo):
    def size():
        return sum(map(len, repo.snapshot(".git/wadachi/journal.git").values()))

    repo.run("batch", input='{"type": "memory", "title": "Note"}\n' * 1000)
    before = size()
    repo.run("memory", "update", "500", "--content", "Changed.")
    assert 0 < size() - before < 5000


def test_backdated_commits_do_not_repeat_the_writes_that_they_hold(repo):
    record = repo.add("Pool", "one")
    repo.commit(date="2026-03-01T12:00:00Z")
    repo.update(record, "draft")
    repo.update(record, "two")
    repo.commit(date="2026-05-01T12:00:00Z")
    repo.update(record, "one")
    assert repo.bodies(record) == ["one", "draft", "two", "one"]
    assert repo.json("show", record["id"], "--at", "2026-04-01")["body"] == "one"
    assert repo.json("show", record["id"], "--at", "2026-06-01")["body"] == "two"


def test_a_deleted_hand_off_is_found_by_its_name(repo):
    repo.run("active-context", "update", "--set", "focus=Pool")
    repo.run("delete", "track:default")
    assert repo.json("revert", "track:default")["state"] == {"focus": "Pool"}
