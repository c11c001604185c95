"""What raises an alarm and what does not, through real git history."""

import pytest

import wadachi
from tests.support import Repo

CODE = '''\
import os

LIMIT = 10


class Pool:
    def acquire(self, a, b, c):
        """Takes one."""
        if a:
            self.count = (a + b) * c
            self.log('taken')
        return self.free.pop()

    def release(self):
        return None
'''
FILE = "src/db.py"
ACQUIRE = f"{FILE}::Pool.acquire"


@pytest.fixture
def repo(repo):
    repo.write(FILE, CODE)
    repo.commit("Add the pool")
    return repo


def anchor(repo, *specs):
    return repo.store.create("decision", title="Pool", anchors=list(specs), prs=["1"])


def drift(repo):
    with wadachi.open(repo.root) as store:
        return store.query("pool")[0].drift


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Takes one.", "Takes a free connection."),
        ("        if a:", "        # a comment\n        if a:"),
        ("self.log('taken')", 'self.log(\n                "taken",\n            )'),
        ("return self.free.pop()", "return (\n            self.free.pop()\n        )"),
        ("return None", "return 1"),
        ("import os\n", "import os\nimport sys\n\n"),
        ("\n", "\r\n"),
    ],
)
def test_no_alarm(repo, old, new):
    anchor(repo, ACQUIRE)
    repo.replace(FILE, old, new)
    assert drift(repo) == "fresh"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(a + b) * c", "a + b * c"),
        ("            self.log", "        self.log"),
        ("'taken'", "'Taken'"),
        ("    def acquire", "    @cached\n    def acquire"),
    ],
)
def test_an_alarm_committed_or_not_that_ends_when_the_code_returns(repo, old, new):
    anchor(repo, ACQUIRE)
    assert drift(repo) == "fresh"
    repo.replace(FILE, old, new)
    assert drift(repo) == "changed"
    repo.commit()
    assert drift(repo) == "changed"
    repo.write(FILE, CODE)
    assert drift(repo) == "fresh"


def test_uncommitted_code_a_squash_and_a_shallow_clone_neither_raise_nor_hide_an_alarm(repo):
    repo.git("switch", "-qc", "topic")
    repo.replace(FILE, "* c", "* c * 2")
    anchor(repo, ACQUIRE, f"{FILE}:9-11")
    repo.replace(FILE, "import os", "import os\nimport sys")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "--squash", "topic")
    repo.commit()
    repo.git("branch", "-D", "topic")
    clone = repo.clone("shallow", "--depth=1", "-c", "core.autocrlf=true")
    assert "\r\n" in clone.read(FILE)
    assert drift(repo) == drift(clone) == "fresh"
    clone.replace(FILE, "* 2", "* 3")
    assert drift(clone) == "changed"


def test_a_range_is_followed_as_lines_shift(repo):
    record = anchor(repo, f"{FILE}:9-11")
    repo.write(FILE, "import re\nimport sys\n" + CODE.replace("return None", "return 1"))
    assert drift(repo) == "fresh"
    assert "now lines 11-13" in repo.run("show", record.id).stdout
    repo.replace(FILE, "a + b", "a - b")
    assert drift(repo) == "changed"
    assert repo.json("confirm", record.id)["anchors"][0]["lines"] == "11-13"
    assert drift(repo) == "fresh"


def test_other_files_compare_as_text_line_ends_aside(repo):
    repo.write("pool.ini", "size = 1\n")
    anchor(repo, "pool.ini")
    repo.write("pool.ini", "size = 1\r\n")
    assert drift(repo) == "fresh"
    repo.write("pool.ini", "size =  1\n")
    assert drift(repo) == "changed"


@pytest.mark.parametrize("spec", ["src/", "src/*.py", "**/db.py"])
def test_folders_and_globs_go_missing_but_never_stale(repo, spec):
    anchor(repo, spec)
    repo.write(FILE, "")
    assert drift(repo) == "fresh"
    repo.git("rm", "-rqf", "src")
    assert drift(repo) == "missing"


@pytest.mark.parametrize("how", ["on disk", "staged", "committed"])
def test_a_renamed_file_is_found_and_repointed(repo, how):
    record = anchor(repo, ACQUIRE)
    repo.commit()
    (repo.root / FILE).rename(repo.root / "src/pool.py")
    if how != "on disk":
        repo.commit() if how == "committed" else repo.git("add", "-A")
    assert repo.titles("relevant", "src/pool.py") == ["Pool"]
    (found,) = repo.json("doctor", status=1)["missing_anchor_paths"]
    assert (found["id"], found["path"], found["now"]) == (
        record.id,
        FILE,
        "src/pool.py::Pool.acquire",
    )
    assert repo.json("doctor", "--fix")["ok"]
    assert repo.store.get(record.id).anchors == [record.anchors[0] | {"path": "src/pool.py"}]


def test_a_symbol_that_moved_and_changed_is_still_changed_after_the_fix(repo):
    record = anchor(repo, ACQUIRE)
    repo.write(FILE, "LIMIT = 10\n")
    repo.write("src/pool.py", CODE.replace("* c", "/ c").replace("LIMIT = 10", ""))
    repo.commit()
    report = repo.json("doctor", "--fix", status=1)
    assert report["missing_anchor_paths"] == []
    assert [found["id"] for found in report["stale_decisions"]] == [record.id]
    assert repo.store.get(record.id).anchors[0]["path"] == "src/pool.py"
    repo.run("revert", record.id, "--to", repo.store.history(record.id)[-1].commit)
    assert repo.store.get(record.id).anchors == record.anchors


def test_an_unrelated_namesake_is_not_taken_for_a_move(repo):
    anchor(repo, "src/worker.py::poll")
    repo.write("src/other.py", "def poll(url, *, retries):\n    yield from fetch(url, retries)\n")
    repo.commit()
    repo.write("src/worker.py", "def stop():\n    return 2\n")
    assert drift(repo) == "missing"


def test_a_typed_anchor_is_measured_from_the_commit_that_added_it(repo):
    repo.write(".wadachi/decisions/pool.md", f"---\nanchors: [{ACQUIRE}]\n---\n# Pool\n")
    assert drift(repo) == "unknown"
    repo.commit()
    repo.replace(FILE, "return None", "return 1")
    assert drift(repo) == "fresh"
    repo.replace(FILE, "* c", "/ c")
    repo.commit()
    assert drift(repo) == "changed"
    (unknown,) = repo.clone("shallow", "--depth=1").json("doctor", status=1)["unknown_anchors"]
    assert "no commit in this clone" in unknown["message"]


@pytest.mark.parametrize("spec", [ACQUIRE, f"{FILE}:9-11", FILE])
@pytest.mark.parametrize(("sign", "state"), [("*", "fresh"), ("/", "changed")])
def test_a_typed_anchor_keeps_its_baseline_when_it_is_repointed(repo, spec, sign, state):
    repo.write(".wadachi/decisions/pool.md", f"---\nanchors: ['{spec}']\n---\n# Pool\n")
    repo.commit()
    (repo.root / FILE).unlink()
    repo.write("src/pool.py", CODE.replace("*", sign))
    assert repo.store.audit(fix=True).fixed
    repo.commit()
    assert repo.store.records()[0].anchors[0]["path"] == "src/pool.py" and drift(repo) == state


def test_a_digest_of_another_scheme_is_recomputed_or_unknown(repo):
    record = anchor(repo, ACQUIRE)
    repo.replace(record.path, record.anchors[0]["digest"], "99:abcdef")
    repo.replace(FILE, "return None", "return 1")
    repo.commit()
    assert drift(repo) == "fresh"
    assert drift(repo.clone("shallow", "--depth=1")) == "unknown"


def test_a_file_outside_a_sparse_checkout_is_unknown(repo):
    anchor(repo, ACQUIRE)
    repo.commit()
    repo.git("sparse-checkout", "set", ".wadachi")
    assert drift(repo) == "unknown"


@pytest.mark.parametrize("path", ["../secret.py", "/etc/hostname", "link.py", ".git/config"])
def test_a_pulled_anchor_is_never_followed_outside(repo, path):
    repo.write("../secret.py", "PASSWORD = 'private words'\n")
    (repo.root / "link.py").symlink_to(repo.root.parent / "secret.py")
    anchors = f"anchors:\n  - {{path: {path}, blob: '0123456789ab', digest: '1:0'}}"
    repo.write(".wadachi/decisions/pool.md", f"---\n{anchors}\n---\n# Pool\n")
    assert drift(repo) == "unknown"
    assert "private words" not in repo.run("drift", "pool").stdout
    repo.error("decision", "log", "--summary", "x", "--anchor", path)


def test_a_symbol_that_is_not_there_is_refused_with_the_nearest_names(repo):
    error = repo.error("decision", "log", "--summary", "x", "--anchor", f"{FILE}::Pool.aquire")
    assert "Pool.acquire" in error["hint"] and repo.store.records() == []


def test_drift_shows_the_diff_and_only_the_commits_behind_it(repo):
    record = anchor(repo, ACQUIRE)
    repo.commit()
    repo.replace(FILE, "* c", "/ c")
    repo.git("commit", "-qam", "Divide", "--author", "Teammate <mate@example.com>")
    repo.replace(FILE, "return None", "return 1")
    repo.commit("Elsewhere")
    (change,) = repo.json("drift", record.id)["changes"]
    assert [(c["author"], c["message"]) for c in change["commits"]] == [("Teammate", "Divide")]
    assert "+            self.count = (a + b) / c" in change["diff"]
    assert "return 1" not in change["diff"] and not change["approximate"]
    assert repo.titles("drift") == ["Pool"]


def test_drift_is_approximate_where_the_stamped_blob_never_arrived(repo):
    repo.replace(FILE, "LIMIT = 10", "LIMIT = 11")
    record = anchor(repo, ACQUIRE)
    repo.replace(FILE, "LIMIT = 11", "LIMIT = 12")
    repo.commit()
    repo.replace(FILE, "* c", "/ c")
    repo.commit()
    clone = repo.clone("clone")
    said = clone.run("drift", record.id).stdout
    assert "approximate" in said and "+            self.count = (a + b) / c" in said
    assert "approximate" not in repo.run("drift", record.id).stdout


def test_confirm_stamps_anew_and_writes_nothing_if_nothing_drifted(repo):
    record = anchor(repo, ACQUIRE)
    repo.replace(FILE, "return None", "return 1")
    before = repo.snapshot()
    assert repo.json("confirm", record.id)["confirmed"] == [] and repo.snapshot() == before
    repo.replace(FILE, "* c", "/ c")
    assert repo.json("confirm", record.id)["confirmed"] == [record.id]
    assert drift(repo) == "fresh"
    repo.write(FILE, "")
    assert repo.error("confirm", record.id)["code"] == "missing_anchor"


def test_sha256_repositories_stamp_and_explain(tmp_path):
    repo = Repo.create(tmp_path / "sha256", "--object-format=sha256")
    repo.write(FILE, CODE)
    repo.commit()
    repo.run("init")
    repo.run("decision", "log", "--summary", "Pool", "--anchor", ACQUIRE)
    assert drift(repo) == "fresh"
    repo.replace(FILE, "* c", "/ c")
    assert "-            self.count = (a + b) * c" in repo.run("drift", "decision:1").stdout


def test_the_remedies_for_a_personal_record_name_that_store(repo):
    repo.run("--global", "init")
    given = ("--title", "Pool", "--content", "It holds.", "--project", repo.root.name)
    record = repo.json("--global", "memory", "store", *given, "--anchor", ACQUIRE)
    repo.write(FILE, "")
    (change,) = repo.json("--global", "drift", record["id"])["changes"]
    commands = [way["command"] for way in change["remedies"]]
    assert commands and all(command.startswith("wadachi --global ") for command in commands)
