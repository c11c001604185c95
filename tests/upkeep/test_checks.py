"""Each check finds the fault planted for it, and only that, in a store that otherwise passes."""

import shlex
import shutil

import pytest

from wadachi.upkeep.doctor import CHECKS


@pytest.fixture
def repo(repo):
    store, anchors = repo.store, ["src/worker.py::poll"]
    repo.decision = store.create("decision", title="Poll", anchors=anchors, prs=["1"])
    repo.memory = store.create("memory", title="Stop", anchors=["src/worker.py::stop"], prs=["1"])
    store.link(repo.decision.id, "depends_on", repo.memory.id)
    repo.commit()
    return repo


def typed(repo, name, frontmatter, body=""):
    repo.write(f".wadachi/{name}.md", f"---\n{frontmatter}\n---\n{body}")


def found(repo, *options, status=0):
    report = repo.json("doctor", *options, status=status)
    assert report["ok"] == (status == 0)
    return {check.key: report[check.key] for check in CHECKS if report[check.key]}


def run_fix(repo, finding):
    line = finding["remedies"][0]["command"].replace("<NUMBER>", "5").replace("<TEXT>", "Checked.")
    program, *words = shlex.split(line.replace("<SPEC>", "src/worker.py"), comments=True)
    assert program == "wadachi"
    repo.run(*words)


def lose_a_file(repo):
    repo.write("gone.txt", "x")
    repo.store.update(repo.memory.id, anchors=["gone.txt"])
    (repo.root / "gone.txt").unlink()


def copy_a_record(repo):
    shutil.copy(repo.root / repo.memory.path, repo.root / ".wadachi/memories/copy.md")


def make_a_cycle(repo):
    link = f"links:\n  - {{rel: depends_on, to: {repo.decision.id}}}"
    repo.replace(repo.memory.path, "links:", link)


def claim_twice(repo):
    for name in "ab":
        typed(repo, f"decisions/{name}", f"supersedes: {repo.decision.id}")


FAULTS = [  # the check, whether it fails, whether its `fix` is all it takes, and the fault
    ("stale_decisions", 1, True, lambda r: r.replace("src/worker.py", "return 1", "return 3")),
    ("stale_records", 0, True, lambda r: r.replace("src/worker.py", "return 2", "return 3")),
    ("missing_anchor_paths", 1, True, lose_a_file),
    ("dangling_links", 1, True, lambda r: typed(r, "a", "depends_on: m-0000000000")),
    ("dangling_links", 1, True, lambda r: typed(r, "a", "superseded_by: m-0000000000")),
    ("dangling_links", 1, False, lambda r: typed(r, "a", "title: A", "See [[D99]].")),
    ("unlinked_decisions", 1, True, lambda r: r.store.create("decision", title="No PR")),
    ("invalid_files", 1, False, lambda r: typed(r, "a", "title: A\ntitle: B")),
    ("invalid_files", 1, False, lambda r: typed(r, "a", "<<<<<<< a\nx: 1\n=======\n>>>>>>> b")),
    ("invalid_files", 1, True, copy_a_record),
    ("invalid_fields", 0, False, lambda r: typed(r, "a", "importance: very")),
    ("cycles", 0, True, make_a_cycle),
    ("rival_successors", 0, True, claim_twice),
    ("unknown_anchors", 0, True, lambda r: typed(r, "a", "anchors: [src/worker.py]")),
    ("unknown_statuses", 0, True, lambda r: typed(r, "a", "status: pondering")),
    ("duplicate_numbers", 0, True, lambda r: typed(r, "a", "number: 1")),
    ("setup", 0, True, lambda r: r.git("config", "--remove-section", "merge.wadachi")),
]


def test_a_clean_store_passes_and_doctor_changes_no_file(repo):
    assert found(repo) == {}
    repo.git("mv", "src/worker.py", "src/moved.py")
    copy_a_record(repo)
    before = repo.snapshot()
    repo.run("doctor", status=1)
    assert repo.snapshot() == before


@pytest.mark.parametrize(
    ("check", "status", "fixable", "plant"), FAULTS, ids=[f[0] for f in FAULTS]
)
def test_a_planted_fault_is_found_and_its_fix_mends_it(repo, check, status, fixable, plant):
    plant(repo)
    findings = found(repo, status=status)
    assert set(findings) - {"orphan_nodes"} == {check}
    assert all(finding["id"] and finding["message"] for finding in findings[check])
    if fixable:
        run_fix(repo, findings[check][0])
        assert check not in found(repo)


def test_orphans_own_relations_and_the_graphs_age_are_advice(repo):
    assert repo.json("doctor")["graph_rebuild_recommended"]
    repo.run("graph", "rebuild")
    report = repo.json("doctor")
    assert not report["graph_rebuild_recommended"]
    assert report["rel_vocabulary"] == {"non_canonical": {}}
    alone = repo.store.create("memory", title="Alone")
    repo.store.link(alone.id, "inspired_by", repo.memory.id)
    report = repo.json("doctor")
    assert [finding["id"] for finding in report["orphan_nodes"]] == [alone.id]
    assert report["rel_vocabulary"] == {"non_canonical": {"inspired_by": 1}}
    assert report["graph_rebuild_recommended"]


def test_a_superseded_decision_is_not_stale_until_it_is_revisited(repo):
    own = {"prs": ["2"], "anchors": ["src/worker.py::stop"]}  # or it would take over the old ones
    repo.store.create("decision", title="New", supersedes=repo.decision.id, **own)
    repo.replace("src/worker.py", "return 1", "return 3")
    assert "stale_decisions" not in found(repo)
    repo.store.update(repo.decision.id, status="revisited")
    assert "stale_decisions" in found(repo, status=1)


@pytest.mark.parametrize("squash", [True, False])
def test_a_pull_request_in_the_merging_commits_subject_counts(repo, squash):
    repo.git("switch", "-qc", "topic")
    repo.store.create("decision", title="No PR")
    repo.commit("Decide")
    assert "unlinked_decisions" in found(repo, status=1)
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash" if squash else "--no-ff", "--no-commit", "topic")
    repo.commit("Decide (#41)" if squash else "Merge pull request #41 from team/topic")
    assert "unlinked_decisions" not in found(repo)


def test_require_pr_false_makes_it_advice(repo):
    repo.store.create("decision", title="No PR")
    repo.configure(require_pr=False)
    assert "unlinked_decisions" in found(repo)


def test_fix_gives_the_copy_the_new_id_and_never_confirms_or_renumbers(repo):
    copy_a_record(repo)
    repo.replace("src/worker.py", "return 1", "return 3")
    original = repo.read(repo.memory.path)
    assert {"stale_decisions", "duplicate_numbers"} <= set(found(repo, "--fix", status=1))
    assert repo.read(repo.memory.path) == original
    assert repo.store.get(".wadachi/memories/copy.md").id != repo.memory.id


@pytest.mark.parametrize("journal_is_gone", [False, True])
def test_fix_leaves_the_original_its_id_when_only_the_copy_is_committed(repo, journal_is_gone):
    memory = repo.store.create("memory", title="Uncommitted")
    repo.write(".wadachi/memories/a-copy.md", repo.read(memory.path))
    repo.git("add", ".wadachi/memories/a-copy.md")
    repo.git("commit", "-q", "-m", "Add only the copy")
    if journal_is_gone:
        shutil.rmtree(repo.root / ".git/wadachi/journal.git")
    repo.run("doctor", "--fix")
    assert repo.store.get(memory.id).path == memory.path
    assert repo.store.get(".wadachi/memories/a-copy.md").id != memory.id


def test_the_terminal_gets_the_worst_first_and_only_a_few(repo):
    repo.store.create_many({"type": "decision", "title": f"No PR {n}"} for n in range(40))
    repo.replace("src/worker.py", "return 1", "return 3")
    said = repo.run("doctor", status=1).stdout
    assert said.index("whose code changed") < said.index("no pull request (40)")
    assert "and 30 more" in said and len(said.splitlines()) < 35


def test_base_counts_only_what_the_branch_itself_breaks(repo):
    repo.replace("src/worker.py", "return 1", "return 3")
    typed(repo, "a", "depends_on: m-0000000000")
    typed(repo, "b", "title: A\ntitle: B")
    repo.write("src/db.py", "SIZE = 1\n")
    mine = repo.store.create("decision", title="Size", anchors=["src/db.py::SIZE"])
    repo.commit("Someone else's faults")
    repo.git("switch", "-qc", "topic")
    repo.store.create("decision", title="No PR yet")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.write("src/db.py", "SIZE = 9\n")
    repo.commit("Main moves on")
    repo.git("switch", "-q", "topic")
    assert found(repo, "--base", "main") == {}
    repo.write("src/db.py", "SIZE = 2\n")
    repo.store.delete(repo.memory.id)
    repo.commit()
    findings = found(repo.clone("ci"), "--base", "main", status=1)
    ids = {check: [finding["id"] for finding in own] for check, own in findings.items()}
    assert ids == {"stale_decisions": [mine.id], "dangling_links": [repo.decision.id]}


def test_base_counts_a_worse_grade(repo):
    repo.store.update(repo.decision.id, quotes=["return 1"])
    repo.replace("src/worker.py", "    return 1", "    log()\n    return 1")
    base = repo.commit("Someone else's change")
    assert found(repo, "--base", base, "--fail-on", "broken") == {}
    repo.replace("src/worker.py", "return 1", "return 3")
    repo.commit()
    assert set(found(repo, "--base", base, status=1)) == {"stale_decisions"}
    (worse,) = found(repo, "--base", base, "--fail-on", "broken", status=1)["stale_decisions"]
    assert worse["grade"] == "broken"


@pytest.mark.parametrize("base", ["nowhere", "--output=x"])
def test_an_unknown_base_is_refused(repo, base):
    assert repo.error("doctor", f"--base={base}")["code"] == "not_found"


def test_fixes_for_the_personal_store_say_so(repo):
    repo.run("init", "--global")
    repo.run("--global", "memory", "store", "--title", "Alone", "--content", "See [[D9]].")
    (found,) = repo.json("--global", "doctor", status=1)["dangling_links"]
    assert found["remedies"][0]["command"] == f"wadachi --global edit {found['id']}"


def test_check_names_a_path_that_it_could_not_check(repo):
    assert "nope.py could not be judged" in repo.run("check", "nope.py", status=1).stderr
    assert not repo.run("check", "--staged", "src").stderr


def test_a_decision_keeps_the_pull_request_that_merged_it_when_it_is_renamed(repo):
    merged = repo.store.create("decision", title="Merged")
    repo.commit("Decide (#4)")
    pushed = repo.store.create("decision", title="Pushed")
    repo.git("mv", merged.path, ".wadachi/decisions/renamed.md")
    repo.commit()
    found = repo.store.doctor().findings
    assert [one.id for one in found if one.check == "unlinked_decisions"] == [pushed.id]


def test_a_staged_copy_of_a_record_fails(repo):
    record = repo.store.create("memory", title="Pool")
    repo.commit()
    repo.write(".wadachi/copy.md", repo.read(record.path))
    repo.git("add", "-A")
    (found,) = repo.json("check", "--staged", status=1)["violations"]
    assert (found["path"], found["message"]) == (
        ".wadachi/copy.md",
        f"{record.path} has the same id",
    )


def test_a_rule_that_was_saved_as_utf16_makes_the_check_incomplete(repo):
    repo.write(".wadachi/patterns/loud.md", "---\ncheck: print\n---\n# Quiet\n".encode("utf-16"))
    repo.commit()
    repo.write("src/loud.py", "print(1)\n")
    assert not repo.json("check", "--base", "HEAD", status=1)["complete"]
