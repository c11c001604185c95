"""The short cuts that keep daily work quick: what they leave out, and that they lose nothing."""

import json
import sys

import pytest

from wadachi.claims.audit import audit_scope
from wadachi.claims.scope import Scope
from wadachi.history.unreviewed import work_since
from wadachi.storage import files
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.pre_commit import judge_commit

WRITE = {"file_path": "src/worker.py", "content": "x = 1"}
READ = {"tool_name": "Read", "tool_input": {"file_path": "src/worker.py"}}


@pytest.fixture
def workspace(repo):
    opened = Workspace.find(str(repo.root))
    yield opened
    opened.close()


@pytest.mark.parametrize(
    ("line", "needless"),
    [
        ("hook pre-edit", {"click", "subprocess", "wadachi.recall.hits"}),
        ("relevant src/worker.py", {"subprocess", "hashlib", "wadachi.integrations.clients"}),
        ("history decision:1", {"hashlib", "wadachi.cli.rendering"}),
        ("memory store --title Slow --content Text", {"tree_sitter", "markdown_it", "yaml"}),
    ],
)
def test_a_command_loads_only_what_it_uses(repo, line, needless):
    repo.store.create("decision", title="Poll")
    command = (sys.executable, "-X", "importtime", "-m", "wadachi", *line.split())
    for _ in ("cold", "warm"):
        done = repo.call(*command, input=json.dumps(READ))
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert done.returncode == 0 and "sqlite3" in loaded and not loaded & needless


@pytest.mark.parametrize(
    ("role", "event", "needless"),
    [
        ("prompt", {"prompt": "yes"}, {"subprocess", "sqlite3", "wadachi.records.model"}),
        ("pre-edit", {"tool_input": WRITE}, {"subprocess", "wadachi.rules.checks"}),
    ],
)
def test_a_hook_with_nothing_to_say_loads_little(repo, role, event, needless):
    repo.store.create("pattern", title="No print", check=r"print\(")
    command = (sys.executable, "-X", "importtime", "-m", "wadachi", "hook", role)
    for _ in ("cold", "warm"):
        done = repo.call(*command, input=json.dumps(event))
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "wadachi.agents.session" in loaded and not loaded & needless


@pytest.mark.parametrize(
    ("text", "path", "content", "read"),
    [
        ("Call `drain_queue()` first.", "src/queue.py", "def flush():\n    pass\n", 1),
        ("It is all in src/queue.py.", "src/queue.py", None, 1),
        ("Run this:\n\n```sh\nmake lint\n```", "Makefile", "test:\n\ttrue\n", 2),
    ],
)
def test_after_an_edit_only_the_records_at_stake_are_read(
    repo, workspace, text, path, content, read
):
    repo.write("src/queue.py", "def drain_queue():\n    pass\n")
    repo.write("Makefile", "lint:\n\ttrue\ntest:\n\ttrue\n")
    repo.commit(date="2020-01-01T00:00:00Z")
    record = repo.store.create("memory", title="How to", body=text)
    repo.store.create("memory", title="Elsewhere", body="A queue may pass, says `poll()`.")
    repo.commit(date="2020-01-02T00:00:00Z")
    repo.write(path, content) if content else (repo.root / path).unlink()
    found = audit_scope(Scope.of_edits(workspace, [path]))
    assert [finding.id for finding in found.findings] == [record.id] and found.documents == read


def test_judging_a_change_scans_the_store_once(repo, workspace, monkeypatch):
    repo.write("src/queue.py", "def drain_queue():\n    pass\n")
    repo.commit()
    repo.store.create("memory", title="Call `drain_queue()` first")
    repo.store.create("decision", title="Drain it", anchors=["src/queue.py::drain_queue"])
    repo.commit()
    repo.git("rm", "-q", "src/queue.py")
    scans, scan = [], files.listing
    monkeypatch.setattr(files, "listing", lambda *args: scans.append(args) or scan(*args))
    assert len(audit_scope(Scope.of_edits(workspace)).broken) == 2 and len(scans) == 1
    assert len(judge_commit(str(repo.root), 60).warnings) == 2 and len(scans) == 2


def test_a_sessions_own_records_are_found_among_many(repo, workspace):
    for n in range(80):
        repo.write(f".wadachi/memories/{n}.md", f"# Note {n}\n")
    repo.commit()
    workspace.view()
    repo.write("src/new.py", "")
    assert not work_since(workspace, 0).recorded
    repo.write(".wadachi/memories/0.md", "# Corrected\n")
    workspace.view()
    assert work_since(workspace, 0).recorded


def test_an_open_store_asked_the_same_again_sees_each_change(repo):
    def found():
        return [hit.record.title for hit in repo.store.query("retry")]

    assert found() == []
    record = repo.store.create("memory", title="Retry once")
    assert found() == found() == ["Retry once"]
    repo.replace(record.path, "Retry once", "Retry twice")
    assert found() == ["Retry twice"]
    repo.run("reindex")
    repo.run("delete", record.id)
    assert found() == []
