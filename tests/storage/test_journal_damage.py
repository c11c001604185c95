"""Damage to the journal is reported, mended where it can be, and never made worse."""

import json
import shutil

import pytest

from tests.driving import quick_repo  # noqa: F401 (the fixture `repo`)

# Shell commands, run in a journal that has one pack and one later entry.
MENDABLE = {
    "empty HEAD": ": > HEAD",
    "no HEAD": "rm HEAD",
    "garbled config": r"printf '[core\0\0' > config",
    "config of another format": "git config -f config core.repositoryformatversion 9",
    "cut index": "truncate -s 100 objects/pack/*.idx",
    "no index": "rm objects/pack/*.idx",
}
LEGIBLE = {
    "no refs folder": "rm -r refs",
    "no refs": "rm packed-refs refs/heads/*",
    "garbled packed refs": "echo garbage > packed-refs",
    "garbled index": "printf 12345678 | dd of=$(ls objects/pack/*.idx) bs=1 seek=1040 conv=notrunc",
}
LOSSY = {
    "cut pack": "truncate -s 300 objects/pack/*.pack",
    "no pack": "rm objects/pack/*",
    "no objects folder": "rm -r objects",
    "empty objects": "for f in objects/??/*; do : > $f; done",
}
EVERY_KIND = MENDABLE | LEGIBLE | LOSSY


@pytest.fixture
def records(repo):
    kept = repo.add("Kept", "one")
    repo.update(kept, "two")
    repo.journal("gc", "-q")
    later = repo.add("Later")
    assert repo.lost() == []  # The caches are warm, and must not hide the damage.
    return kept, later


def damage(repo, kind):
    script = f"chmod -R u+w .; {EVERY_KIND[kind]}"
    assert repo.call("sh", "-c", script, cwd=".git/wadachi/journal.git").returncode == 0


def is_reported(repo):
    return "journal" in [
        fault["id"]
        for fault in json.loads(repo.call("wadachi", "doctor", "--json").stdout)["setup"]
    ]


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_it_is_reported_and_later_writes_are_safe(repo, records, kind):
    damage(repo, kind)
    assert is_reported(repo)
    exported = repo.run("export", "--path", repo.root.parent / "pages").stderr
    assert "journal was damaged" in exported or kind == "garbled index"
    listed = repo.run("recover")
    assert "journal was damaged" in listed.stderr
    assert ("Nothing is lost" in listed.stdout) == (kind in MENDABLE)
    assert is_reported(repo) == (kind not in MENDABLE)
    repo.add("Afterwards")
    repo.git("clean", "-fdq")
    back = repo.titles("recover", "--all")
    assert "Afterwards" in back
    if kind not in LOSSY:
        assert sorted(back) == ["Afterwards", "Kept", "Later"]
        assert repo.bodies(records[0]) == ["one", "two"]


@pytest.mark.parametrize("kind", ["empty HEAD", "cut index", "no refs", "cut pack"])
@pytest.mark.parametrize("command", ["memory store --title New --content x", "backup"])
def test_a_write_or_backup_warns(repo, records, kind, command):
    damage(repo, kind)
    assert "journal was damaged" in repo.run(*command.split()).stderr
    assert kind in LOSSY or repo.bodies(records[0]) == ["one", "two"]


def test_history_warns_until_doctor_has_mended_it(repo, records):
    damage(repo, "empty HEAD")
    shutil.rmtree(repo.root / ".git/wadachi/worktrees")
    for _ in range(2):
        assert "doctor --fix" in repo.run("history", records[0]["id"]).stderr
    repo.call("wadachi", "doctor", "--fix")
    assert repo.bodies(records[0]) == ["one", "two"]


@pytest.mark.parametrize("kind", MENDABLE | LEGIBLE)
def test_purge_keeps_other_records_history(repo, records, kind):
    damage(repo, kind)
    repo.run("purge", records[1]["id"], "--yes")
    assert repo.bodies(records[0]) == ["one", "two"]
    assert not is_reported(repo)


@pytest.mark.parametrize("kind", ["cut pack", "empty objects"])
def test_purge_refuses_to_drop_what_it_cannot_read(repo, records, kind):
    damage(repo, kind)
    before = repo.snapshot()
    assert repo.error("purge", records[1]["id"], "--yes")["code"] == "journal_damaged"
    assert repo.snapshot() == before
    assert len(list(repo.root.glob(".git/wadachi/journal-damaged-*"))) == 1
    repo.run("purge", records[1]["id"], "--yes", "--drop-damaged")
    assert repo.titles("memory", "list") == ["Kept"]
    assert not is_reported(repo)


def test_a_file_in_the_journals_place_is_reported_and_kept(repo, records):
    shutil.rmtree(journal := repo.root / ".git/wadachi/journal.git")
    journal.write_text("left by a program that syncs folders")
    assert is_reported(repo)
    assert "not a folder" in repo.run("memory", "update", "1", "--title", "Afterwards").stderr
    assert journal.with_name("journal.git.damaged").is_file() and not is_reported(repo)


def test_the_users_settings_make_no_damage(repo, records, monkeypatch):
    repo.git("config", "--global", "fsck.skipList", ".fsck-skip-list")
    repo.git("config", "--global", "hook.veto.event", "reference-transaction")
    repo.git("config", "--global", "hook.veto.command", "false")
    monkeypatch.setenv("GIT_QUARANTINE_PATH", str(repo.root))  # as in a hook that receives a push
    assert repo.run("memory", "store", "--title", "A", "--content", "B").stderr == ""
    assert repo.run("recover").stderr == ""
