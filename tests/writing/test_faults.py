"""After any fault an operation is whole or absent, and the next command works."""

import ctypes
import os
import shutil
import signal
import sys
from itertools import count

import pytest

from tests.driving import (
    Quick,
    at_step,
    fill_disk,
    in_child,
    kill,
    needs_fork,
    quick_repo,  # noqa: F401 (the fixture `repo`)
)
from wadachi.storage import files

KILLED = -getattr(signal, "SIGKILL", 9)
BATCH = "".join(f'{{"type": "memory", "title": "Batch {n}"}}\n' for n in range(2))


def state(repo):
    """What a user sees, less ids and times, which differ between two runs."""
    records = repo.json("memory", "list", "--all")["records"]
    names = [name for name in repo.snapshot() if "/memories/" not in name]
    facts = [(r["title"], r["body"], r["status"], bool(r["superseded_by"])) for r in records]
    return sorted(facts), sorted(names), len(repo.snapshot())


def copy_of(repo):
    target = repo.root.parent / "trial"
    shutil.rmtree(target, ignore_errors=True)
    return Quick(shutil.copytree(repo.root, target))


def assert_sound(repo):
    assert repo.lost() == []
    assert [f for f in repo.json("status")["setup"] if f["id"] in ("interrupted", "journal")] == []
    assert repo.bodies(repo.add("Afterwards", "fine")) == ["fine"]
    assert repo.call("git", "fsck", "--no-dangling").returncode == 0


def command_for(operation, repo):
    repo.add("First", "one")
    repo.commit()
    repo.add("Second", "two")
    if operation == "restore":
        archive = repo.export()
        repo.run("memory", "update", "1", "--content", "later")
        repo.run("delete", "memory:2")
        repo.add("Third")
        return ["restore", archive, "--replace"]
    if operation == "migrate":
        repo.git("rm", "-q", ".wadachi/config.yaml", ".wadachi/SCHEMA.md")
    if operation == "autocommit":
        repo.configure(autocommit=True)
    return {
        "write": ["memory", "update", "1", "--content", "changed"],
        "autocommit": ["memory", "store", "--title", "New", "--content", "new"],
        "batch": ["batch"],
        "merge": ["memory", "merge", "1", "2", "--title", "Both", "--content", "both"],
        "migrate": ["migrate"],
    }[operation]


def whole_state(repo, args):
    done = copy_of(repo)
    done.run(*args, input=BATCH)
    assert state(done) != state(repo)
    return state(done)


@needs_fork
@pytest.mark.parametrize(
    "operation", ["write", "autocommit", "batch", "merge", "restore", "migrate"]
)
def test_a_kill_at_every_step(repo, operation):
    args = command_for(operation, repo)
    absent, whole, outcomes = state(repo), whole_state(repo, args), []
    for step in count(1):
        trial = copy_of(repo)
        status = in_child(trial, args, at_step(step, trial.root, kill), BATCH)
        assert status in (0, KILLED)
        found = state(trial)
        assert found in (absent, whole), step
        outcomes.append(found == whole)
        assert_sound(trial)
        if status == 0:
            break
    assert outcomes == sorted(outcomes), "there is one point of no return"
    assert not outcomes[0] and outcomes[-2]


@needs_fork
@pytest.mark.parametrize("operation", ["merge", "restore", "migrate"])
def test_a_disk_that_fills_at_every_step(repo, operation):
    args = command_for(operation, repo)
    absent, whole = state(repo), whole_state(repo, args)
    for step in count(1):
        trial = copy_of(repo)
        status = in_child(trial, args, at_step(step, trial.root, fill_disk), BATCH)
        assert (status, state(trial)) in ((1, absent), (0, whole)), step
        if status == 0:
            break
        assert_sound(trial)
    assert step > 3


@needs_fork
@pytest.mark.parametrize("room", [0, 200, 3000, 30_000])
def test_a_write_that_the_system_has_no_room_for(repo, room):
    """A limit on the size of files fails git's and SQLite's writes too, part of the way in."""
    import resource

    record = repo.add("Pool", "one")
    text = os.urandom(20_000).hex()

    def limit():
        sys.dont_write_bytecode = True  # A cut file would break every later import of its module.
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert in_child(repo, ["memory", "update", "1", "--content", text], limit) == 1
    assert repo.bodies(record) == ["one"]
    assert in_child(repo, ["query", "pool"], limit) == 0
    assert in_child(repo, ["backup"], limit) == (0 if room == 30_000 else 1)
    assert not any(name.endswith(".partial") for name in repo.snapshot(".git/wadachi"))
    assert_sound(repo)


@needs_fork
def test_a_change_that_cant_be_undone_is_finished_later(repo):
    args = command_for("merge", repo)
    whole, renames = whole_state(repo, args), []

    def fail_after_one_file(event, values):
        if event == "os.rename" and "/memories/" in str(values[1]):
            renames.append(event)
            if len(renames) > 1:
                fill_disk("open")

    assert in_child(repo, args, lambda: sys.addaudithook(fail_after_one_file)) == 1
    assert state(repo) == whole


def cut_off_a_merge(repo):
    """Killed with the journal written and one file of three replaced."""
    args, renames = command_for("merge", repo), []

    def kill_after_one_file(event, values):
        if event == "os.rename" and "/memories/" in str(values[1]):
            renames.append(event)
            if len(renames) > 1:
                kill(event)

    whole = whole_state(repo, args)
    assert in_child(repo, args, lambda: sys.addaudithook(kill_after_one_file)) == KILLED
    return whole


@needs_fork
def test_a_cut_off_change_is_only_offered_once_head_has_moved(repo):
    whole = cut_off_a_merge(repo)
    repo.git("commit", "-q", "--allow-empty", "-m", "Move on")
    assert "interrupted" in [fault["id"] for fault in repo.json("status")["setup"]]
    assert state(repo) != whole
    repo.run("recover", "--all")
    assert state(repo) == whole
    assert_sound(repo)


@needs_fork
def test_a_cut_off_change_never_overwrites_a_later_edit(repo):
    cut_off_a_merge(repo)
    [path] = (repo.root / ".wadachi/memories").glob("0002-*.md")
    path.write_text(path.read_text() + "Typed after the crash.\n")
    assert "Typed after the crash." in repo.json("show", "memory:2")["body"]
    repo.run("recover", "--all")
    assert any("Typed after" in body for body in repo.bodies(repo.json("show", "memory:2")))


@needs_fork
def test_export_leaves_a_cut_off_change_as_it_is(repo):
    cut_off_a_merge(repo)
    before = repo.snapshot(".")
    assert "cut off" in repo.run("export", "--out", repo.root.parent / "a.tar.gz").stderr
    assert repo.snapshot(".") == before


@needs_fork
def test_a_killed_restore_leaves_no_folder_and_can_be_repeated(repo, tmp_path):
    repo.add("Pool")
    archive = repo.export()
    for step in count(1):
        target = tmp_path / f"to-{step}" / "restored"
        args = ["restore", archive, "--to", target]
        status = in_child(repo, args, at_step(step, target.parent, kill))
        if not target.exists():
            assert status == KILLED
            repo.run(*args)
            assert os.listdir(target.parent) == ["restored"]
        assert Quick(target).snapshot() == repo.snapshot()
        if status == 0:
            break
    assert step > 5


@needs_fork
def test_a_killed_purge_harms_no_other_record_and_can_be_repeated(repo):
    kept, doomed = repo.add("Kept", "one"), repo.add("Doomed", "unspeakable")
    repo.update(kept, "two")
    repo.run("delete", doomed["id"])
    args = ["purge", doomed["id"], "--yes"]
    for step in count(1):
        trial = copy_of(repo)
        if in_child(trial, args, at_step(step, trial.root, kill)) == 0:
            break
        assert trial.bodies(kept) == ["one", "two"]
        trial.run(*args)
        assert "unspeakable" not in trial.call("sh", "-c", _ALL_OBJECTS).stdout
    assert step > 5


_ALL_OBJECTS = (
    "git --git-dir .git/wadachi/journal.git cat-file --batch --batch-all-objects | tr -cd a-z"
)


def obey_permissions():
    """Root ignores them, unless it gives up its capabilities."""
    if os.geteuid() == 0:
        header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0


@needs_fork
@pytest.mark.parametrize("folder", [".wadachi", "."])
def test_a_read_only_store_is_read_and_refuses_writes(repo, folder):
    record = repo.add("Pool", "one")
    repo.write(".wadachi/typed.md", "# Typed since the last read\n")
    before = state(copy_of(repo))
    repo.call("chmod", "-R", "a-w", folder)
    try:
        out = repo.root.parent / "a.tar.gz"
        for args in ("show .wadachi/typed.md", "prime", "history memory:1", f"export --out {out}"):
            assert in_child(repo, args.split(), obey_permissions) == 0, args
        assert in_child(repo, ["status"], obey_permissions) == 0
        assert in_child(repo, ["memory", "update", "1", "--content", "two"], obey_permissions) == 1
    finally:
        repo.call("chmod", "-R", "u+w", folder)
    assert state(repo) == before
    assert repo.bodies(record) == ["one"]
    assert_sound(repo)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 500,
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
    ],
    ids=["garbage", "emptied", "cut", "overwritten"],
)
def test_corrupt_databases_are_rebuilt_without_a_word(repo, damage):
    record = repo.add("Pool", "one")
    repo.update(record, "two")
    repo.run("history", "memory:1")
    local = repo.root / ".git/wadachi"
    for path in [*local.rglob("*.db"), local / "lock"]:
        path.write_bytes(damage(path.read_bytes()))
    assert repo.run("query", "pool").stderr == ""
    assert repo.bodies(record) == ["one", "two"]
    assert repo.add("Next")["number"] == 2


@pytest.mark.parametrize("kind", ["HEAD", "HEAD^{tree}", "HEAD~", "blob", "ref"])
@pytest.mark.parametrize("length", [0, 20])
def test_a_torn_journal_stops_nothing(repo, kind, length):
    record = repo.add("Pool", "one")
    for text in ("two", "three"):
        repo.update(record, text)
    name = repo.git("hash-object", record["path"]) if kind == "blob" else None
    name = name or repo.journal("rev-parse", "HEAD" if kind == "ref" else kind)
    place = "refs/heads/main" if kind == "ref" else f"objects/{name[:2]}/{name[2:]}"
    torn = repo.root / ".git/wadachi/journal.git" / place
    data = torn.read_bytes()
    torn.unlink()
    torn.write_bytes(data[:length])
    assert repo.lost() == []
    manifest = repo.json("export", "--out", repo.root.parent)["manifest"]
    assert manifest["history_complete"] is False or kind == "HEAD^{tree}"
    repo.update(record, "four")
    repo.update(record, "three")
    assert repo.bodies(record) == ["one", *["two"] * (kind != "HEAD~"), "three", "four", "three"]
    assert repo.call("git", "fsck").returncode == 0


@pytest.mark.parametrize("is_first", [False, True])
def test_a_write_that_an_editor_overtakes_is_taken_out_of_the_journal(repo, monkeypatch, is_first):
    record = repo.add("Pool", "one")
    repo.commit()
    place = repo.clone("clone") if is_first else repo
    write_temp = files.write_temp

    def save_meanwhile(target, data, **options):
        if target.endswith(".md"):
            place.replace(record["path"], "one", "saved")
        return write_temp(target, data, **options)

    with monkeypatch.context() as patched:
        patched.setattr(files, "write_temp", save_meanwhile)
        assert place.error("memory", "update", "1", "--content", "2")["code"] == "changed_meanwhile"
    assert place.bodies(record) == ["one", "saved"]
    assert_sound(place)


def test_a_hook_for_all_of_the_users_repositories_is_not_run_in_the_journal(repo):
    hook = repo.root.parent / "hooks" / "reference-transaction"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    repo.git("config", "--global", "core.hooksPath", hook.parent)
    assert repo.bodies(repo.add("Pool", "one")) == ["one"]


def test_a_stale_lock_on_the_journals_ref_is_cleared(repo):
    record = repo.add("Pool", "one")
    repo.write(".git/wadachi/journal.git/refs/heads/main.lock", "")
    repo.update(record, "two")
    assert repo.bodies(record) == ["one", "two"]
