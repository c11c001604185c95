"""The past of a store holds only the versions that it went on from."""

import shutil

import pytest

from tests.history.test_parallel_edits import Team


@pytest.fixture
def team(repo, monkeypatch):
    return Team(repo, monkeypatch)


def marks(clone):
    return [v["discarded"] for v in clone.json("history", "decision:1")["versions"]]


def titles_on(clone, day):
    date = f"2025-03-{day:02}"
    found = clone.titles("as-of", date)
    assert found[-1:] == [clone.json("show", "decision:1", "--at", date)["title"]]
    return found


def retitle(clone, old, new, *, by_hand):
    if by_hand:
        clone.replace(clone.json("show", "decision:1")["path"], f"title: {old}", f"title: {new}")
        clone.run("status")
    else:
        clone.run("decision", "update", "1", "--summary", new)


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("later", ["nothing", "write", "edit", "commit", "recover"])
@pytest.mark.parametrize("accident", ["git reset -q --hard && git clean -fdq", "git stash -uq"])
def test_what_was_thrown_away_is_not_how_the_store_stood(team, accident, later, by_hand):
    bob, path = team.bob, team.bob.json("show", "decision:1")["path"]
    team.on(2)
    retitle(bob, "Poll", "Wrong", by_hand=by_hand)
    bob.add("Draft")
    bob.call("sh", "-c", accident)
    team.on(5)
    if later == "write":
        bob.run("decision", "update", "1", "--importance", "9")
    elif later == "recover":
        bob.git("stash", "clear")
        bob.run("recover", "decision:1")
    elif later != "nothing":
        bob.replace(path, "Simple.", "Cheap.")
        bob.commit() if later == "commit" else bob.run("status")
    team.on(7)
    assert titles_on(bob, 3) == ["Poll"]
    assert titles_on(bob, 6) == ["Wrong" if later == "recover" else "Poll"]
    assert marks(bob)[-2:] == [later != "recover", False] and not any(marks(bob)[:-2])
    listed = bob.run("history", "decision:1").stdout
    assert ("(discarded or stashed)" in listed) == (later != "recover")


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize("seen", [False, True])
def test_a_draft_that_was_edited_further_did_stand(team, by_hand, seen):
    bob, path = team.bob, team.bob.json("show", "decision:1")["path"]
    team.on(2)
    retitle(bob, "Poll", "Ask", by_hand=by_hand)
    team.on(5)
    bob.replace(path, "title: Ask", "title: Listen")
    if seen:
        bob.run("status")
    bob.commit()
    assert marks(bob) == [False] * 3 and titles_on(bob, 3) == ["Ask"] and bob.lost() == []


def test_a_deletion_that_was_undone_by_git_never_counts(team):
    team.on(2)
    team.bob.run("delete", "decision:1")
    team.bob.git("restore", ".")
    assert marks(team.bob) == [True, False] and titles_on(team.bob, 3) == ["Poll"]


def test_rebased_changes_are_listed_once_under_their_own_dates(team):
    for day, option in ((2, "--summary=Ask"), (3, "--tags=queue")):
        team.on(day)
        team.bob.run("decision", "update", "1", option)
        team.bob.run("commit")
    team.on(5)
    team.alice.run("decision", "update", "1", "--importance", "10")
    team.alice.run("sync")
    team.on(9)
    team.bring_together("rebase")
    for clone in (team.alice, team.bob):
        versions = clone.json("history", "decision:1")["versions"]
        days = [(v["author"], int(v["time"][8:10])) for v in versions]
        assert days == [("Bob", 3), ("Bob", 2), ("Alice", 5), ("Test Author", 1)]
        then = clone.json("show", "decision:1", "--at", "2025-03-02")
        assert (then["title"], then["tags"], then["importance"]) == ("Ask", [], 5)


@pytest.mark.parametrize("folder", [".git/wadachi/journal.git", ".git/wadachi"])
def test_a_deleted_journal_is_reported_until_doctor_has_run(repo, folder):
    repo.add("Gone")
    shutil.rmtree(repo.root / folder)
    repo.git("clean", "-fdq")
    for later in ("Before", "After"):
        assert not repo.json("recover")["complete"]
        for line in ("recover", "prime", "activity", "status", "doctor"):
            done = repo.run(line)
            assert "was deleted" in done.stdout + done.stderr
        repo.add(later)
    repo.run("doctor", "--fix")
    assert repo.run("recover").stdout == "Nothing is lost.\n"


def test_a_clone_that_never_had_a_journal_misses_none(repo):
    repo.add("Pool")
    repo.commit()
    clone = repo.clone("clone")
    for line in ("status", "init", "status"):
        clone.run(line)
        assert clone.json("recover")["complete"]


@pytest.mark.parametrize("alices_day", [2, 5])
def test_a_revert_that_a_pull_overtook_was_not_thrown_away(team, alices_day):
    team.on(alices_day)
    team.alice.run("decision", "update", "1", "--importance", "10")
    team.alice.run("sync")
    team.on(3)
    team.bob.run("decision", "update", "1", "--summary", "Ask")
    team.on(4)
    team.bob.run("revert", "decision:1")
    team.on(6)
    team.bob.git("pull", "-q")
    assert marks(team.bob) == [False] * 4 and team.bob.lost() == []
    assert team.bob.json("history", "decision:1")["versions"][0]["author"] == "Alice"
    assert team.bob.json("show", "decision:1", "--at", "2025-03-06")["importance"] == 10


def test_a_rebased_change_is_listed_once_even_if_its_text_is_written_again(team):
    team.on(2)
    team.alice.run("decision", "update", "1", "--importance", "10")
    team.alice.run("sync")
    team.bob.run("decision", "update", "1", "--summary", "Ask")
    team.bring_together("rebase")
    team.on(3)
    for _ in range(2):
        team.bob.run("revert", "decision:1")
    assert marks(team.bob) == [False] * 5


@pytest.mark.parametrize("is_deleted", [False, True])
def test_revert_and_diff_pass_over_what_was_thrown_away(repo, is_deleted):
    record = repo.add("Pool", "one")
    repo.update(record, "two")
    repo.commit()
    repo.update(record, "wrong")
    repo.git("checkout", ".")
    if is_deleted:
        repo.run("delete", record["id"])
    assert "wrong" not in repo.run("diff", record["id"]).stdout
    assert repo.json("revert", record["id"])["body"] == ("two" if is_deleted else "one")


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.parametrize(
    ("between", "is_gone"),
    [
        ("git reset -q --hard", True),
        ("git restore .wadachi", True),
        ("git stash -q && git stash pop -q", False),
        ("git add -A && git status && git reset -q", False),
    ],
)
def test_an_edit_in_the_same_place_does_not_hide_a_wiped_one(team, between, is_gone, by_hand):
    bob = team.bob
    team.on(2)
    retitle(bob, "Poll", "Wrong", by_hand=by_hand)
    bob.call("sh", "-c", between)
    team.on(5)
    retitle(bob, "Poll" if is_gone else "Wrong", "Listen", by_hand=True)
    for _ in range(2):
        assert marks(bob) == [False, is_gone, False]
        assert titles_on(bob, 3) == ["Poll" if is_gone else "Wrong"]
        assert ("Wrong" in bob.run("recover").stdout) == is_gone
        bob.commit()
