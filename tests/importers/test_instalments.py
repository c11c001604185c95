"""A large import is written in instalments: others write meanwhile, and it can be resumed."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import closing
from itertools import count

import pytest

import wadachi
from tests.driving import (
    Quick,
    at_step,
    fill_disk,
    in_child,
    kill,
    needs_fork,
    quick_repo,  # noqa: F401 (the fixture `repo`)
)
from tests.importers.legacy import decision, engrams, folder
from wadachi.importers import importing
from wadachi.storage.git import user_branch
from wadachi.storage.lock import Busy, folder_locked
from wadachi.storage.workspace import Workspace

SIZE = 6


@pytest.fixture(autouse=True)
def _small_is_large(monkeypatch):
    monkeypatch.setattr(importing, "_INSTALMENT", 2)
    monkeypatch.setattr(user_branch, "_NAMED_FILES", 1)


def ring(source):
    """Each decision cites the next by its number."""
    numbers = range(1, SIZE + 1)
    rows = [decision(n, f"D{n}", rationale=f"See decision #{n % SIZE + 1}.") for n in numbers]
    return engrams(source, decisions=rows)


def records_of(repo, type_name):
    with wadachi.open(repo.root) as store:
        return list(store.records(types=[type_name]))


def assert_whole(repo, others=0):
    records = records_of(repo, "decision")
    titles = {record.number: record.title for record in records}
    assert len(titles) == len(records) == SIZE + others
    cited = {
        record.title: titles[int(found[1])]
        for record in records
        if (found := re.search(r"#(\d+)", record.body))
    }
    assert cited == {f"D{n}": f"D{n % SIZE + 1}" for n in range(1, SIZE + 1)}
    assert (repo.lost(), unfinished(repo)) == ([], [])


def unfinished(repo):
    return [
        fault["remedies"][0]["command"]
        for fault in repo.json("status")["setup"]
        if fault["id"] == "import"
    ]


def log(repo, title):
    return repo.json("decision", "log", "--summary", title)


def import_with(repo, source, label, done, action):
    """Imports, and calls `action` once, when the progress has got that far."""
    actions = [action]

    def progress(*said):
        if said[:2] == (label, done) and actions:
            actions.pop()()

    with closing(Workspace.find(str(repo.root))) as workspace:
        workspace.progress = progress
        result = importing.import_source(workspace, str(source))
    assert not actions
    return result


def cut_off(repo, source):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        import_with(repo, source, "Writing", 2, interrupt)


@pytest.mark.parametrize("moment", [("Importing", 1), ("Writing", 2)])
def test_another_process_writes_meanwhile_and_no_number_is_shared(repo, source, moment):
    command = [sys.executable, "-m", "wadachi", "decision", "log", "--summary", "Meanwhile"]
    import_with(repo, ring(source), *moment, lambda: subprocess.run(command, cwd=repo.root))
    assert_whole(repo, others=1)


@needs_fork
def test_a_waiting_writer_goes_before_the_next_instalment(repo, source, monkeypatch):
    command = [sys.executable, "-m", "wadachi", "decision", "log", "--summary", "Waiting"]
    write, writers = importing._Job.write, []

    def write_once_another_waits(*args):
        if not writers:
            writers.append(subprocess.Popen(command, cwd=repo.root))
            while writers[0].poll() is None:
                try:
                    with folder_locked(str(repo.root / ".git/wadachi"), wait=0):
                        pass
                except Busy:
                    break
                time.sleep(0.01)
        write(*args)

    monkeypatch.setattr(importing._Job, "write", write_once_another_waits)
    repo.run("import", ring(source))
    assert writers[0].wait() == 0
    subjects = repo.journal("log", "--reverse", "--format=%s").splitlines()
    assert [subject.split()[0] for subject in subjects] == ["Import", "Add", "Import", "Import"]


@needs_fork
@pytest.mark.parametrize("fault", [kill, fill_disk])
def test_after_a_fault_at_any_step_the_same_command_finishes_it(repo, source, fault):
    for title in ("One", "Two", "Three"):  # so that half of the numbers must move
        log(repo, title)
    ring(source)
    counts = set()
    for step in count(1, 5):
        trial = Quick(shutil.copytree(repo.root, repo.root.parent / f"trial{step}"))
        if in_child(trial, ["import", source], at_step(step, trial.root, fault)) == 0:
            break
        log(trial, "Meanwhile")
        counts.add(trial.json("import", source)["already_imported"])
        assert_whole(trial, others=4)
    assert counts >= {0, 2, 4}


def test_status_names_the_command_and_another_import_leaves_its_numbers(repo, source, tmp_path):
    cut_off(repo, ring(source))
    assert unfinished(repo) == [f"wadachi import {source}/context.db"]
    adrs = {f"000{n}-x{n}.md": f"# Other {n}\n\n## Status\n\nAccepted\n" for n in range(1, 7)}
    assert len(repo.json("import", folder(tmp_path / "adr", adrs))["renumbered"]) == SIZE
    assert repo.json("import", source.rename(tmp_path / "moved"))["renumbered"] == []
    assert_whole(repo, others=SIZE)


def test_a_purge_between_two_goes_leaves_the_other_numbers_reserved(repo, source):
    cut_off(repo, ring(source))
    (command,), (purged, *_) = unfinished(repo), records_of(repo, "decision")
    repo.run("purge", purged.id, "--yes")
    assert unfinished(repo) == [command]
    assert purged.id.encode() not in b"".join(repo.snapshot(".git/wadachi").values())
    log(repo, "Between")
    repo.run("import", source)
    numbers = {record.title: record.number for record in records_of(repo, "decision")}
    assert all(numbers[f"D{n}"] == n for n in range(1, SIZE + 1) if n != purged.number)


def test_two_goes_give_the_files_that_one_would(repo, source, monkeypatch):
    notes = {f"{side}/{n}.md": f"[[{n + 1}]] ![](p.png)\n" for side in "ab" for n in range(4)}
    folder(source, notes | {"a/p.png": "picture"})
    teammate = repo.clone("teammate")
    cut_off(repo, source)
    repo.run("import", source)
    monkeypatch.setattr(importing, "_INSTALMENT", 100)
    teammate.run("import", source)
    assert repo.snapshot() == teammate.snapshot()


@pytest.mark.parametrize("name", ["z.md", "p.svg"])
def test_a_refused_source_leaves_nothing_and_uses_up_no_number(repo, source, name):
    notes = {f"{letter}.md": "![](p.svg)\n" for letter in "abc"}
    before = repo.snapshot()
    refusal = repo.call("wadachi", "import", folder(source, notes | {name: "ghp_" + "a1B2" * 9}))
    assert (refusal.returncode, repo.snapshot(), unfinished(repo)) == (1, before, [])
    assert repo.add("Next")["number"] == 1


def test_a_file_that_appears_meanwhile_is_never_replaced(repo, source):
    folder(source, {f"{letter}.md": "Theirs.\n" for letter in "abc"})
    with pytest.raises(importing.WadachiError, match=r"stopped after \d of 3 records.*c\.md was"):
        import_with(
            repo, source, "Importing", 1, lambda: repo.write(".wadachi/memories/c.md", "# Mine\n")
        )
    repo.run("import", source)
    assert sorted(record.title for record in records_of(repo, "memory")) == ["Mine", "a", "b", "c"]


def test_autocommit_makes_one_commit_of_both_goes_and_of_nothing_else(repo, source):
    edited = repo.add("Pool")["path"]
    repo.configure(autocommit=True)
    repo.commit()
    repo.write(edited, (repo.root / edited).read_text() + "Typed.\n")
    repo.write(".wadachi/memories/typed.md", "# Typed\n")
    cut_off(repo, ring(source))
    repo.run("import", source)
    assert len(repo.git("show", "--name-only", "--format=").splitlines()) == SIZE
    left = {os.path.basename(line) for line in repo.git("status", "--porcelain").splitlines()}
    assert left == {os.path.basename(edited), "typed.md"}
