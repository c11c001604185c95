"""Sources in another repository."""

import shutil

import pytest

import wadachi
from tests.support import Repo
from wadachi.storage.config import with_settings
from wadachi.storage.git import remote
from wadachi.upkeep import sources


@pytest.fixture
def platform(tmp_path):
    other = Repo.create(tmp_path / "platform")
    other.git("config", "uploadpack.allowFilter", "true")
    other.write("src/worker.py", "QUEUE = 'sqs'\n")
    other.write("lib/queue.py", "LIMIT = 5\n")
    other.commit()
    with wadachi.init(other.root, dir="docs/memory") as other.store:
        rule = {"check": r"print\(", "severity": "error", "anchors": ["**/*.py"]}
        other.rule = other.store.create("pattern", title="No print", body="Log it.", **rule)
        other.store.create("pattern", title="Write in English", body="Everyone reads it.")
        anchors = ["src/worker.py", "lib/queue.py"]
        other.store.create("decision", title="Queues are managed", anchors=anchors)
        other.commit()
        yield other


@pytest.fixture
def team(repo, platform):
    sources.add(repo.store.workspace, "../platform", "org")
    repo.commit("Add the source")
    return repo


def test_its_rules_apply_and_the_rest_is_found_by_search(team, store, hook, read):
    briefing = store.prime().text
    assert "Write in English [org]" in briefing and "Queues" not in briefing
    assert "Queues" not in read(team, "src/worker.py") + hook(
        team, "prompt", prompt="managed queues"
    )
    assert [(h.scope, h.grade) for h in store.query("queues")] == [("org", None)]
    assert store.why("queues") and not store.why("src/worker.py")
    assert store.audit().ok and store.doctor().ok
    write = {"file_path": "src/loud.py", "content": "print(1)\n"}
    assert '"deny"' in hook(team, "pre-edit", tool_name="Write", tool_input=write)
    team.write("src/loud.py", "print(1)  # wadachi: allow pattern:1 that is our own number\n")
    assert "No print [org]" in team.run("check", status=1).stdout
    team.git("add", "-A")
    assert "No print" in team.run("hook", "pre-commit", status=1).stderr


def test_only_an_update_moves_the_pin_and_the_reviewer_sees_it(team, platform, store):
    platform.store.update(platform.rule.id, severity="warn")
    commit = platform.commit()
    team.run("source", "fetch")
    assert store.get(platform.rule.id).fields["severity"] == "error"
    team.git("switch", "-qc", "update")
    (done,) = team.json("source", "update")["sources"]
    diff = ["-severity: error", "+severity: warn"]
    assert done["commit"] == commit and [change["diff"] for change in done["changes"]] == [diff]
    assert team.git("diff", "--numstat") == "1\t1\t.wadachi/config.yaml"
    team.commit()
    reviewer = team.clone("reviewer")
    assert not reviewer.json("audit", "--base", "origin/main", status=1)["complete"]
    reviewer.run("source", "fetch")
    page = reviewer.run("audit", "--base", "origin/main", "--format", "markdown").stdout
    assert "No print" in page and "+severity: warn" in page


def test_a_clone_says_what_it_lacks_and_then_needs_no_network(team, platform):
    clone = team.clone("clone")
    assert "wadachi source fetch" in clone.run("query", "queues").stderr
    assert not clone.json("check", status=1)["complete"]
    assert "wadachi source fetch" in clone.run("prime").stdout
    clone.run("setup", "--yes")
    shutil.rmtree(platform.root)
    clone.git("worktree", "add", "-q", "../second")
    assert Repo(clone.root.parent / "second").titles("query", "queues") == ["Queues are managed"]
    before = clone.snapshot()
    assert clone.error("source", "update")["code"] == "fetch_failed"
    assert clone.snapshot() == before and clone.json("check")["complete"]


def test_a_ref_is_followed_and_a_sources_own_sources_are_not(repo, platform):
    platform.write("GUIDE.md", "# Guide\n\nA zebra.\n")
    sources.add(platform.store.workspace, "GUIDE.md")
    pinned = platform.commit()
    platform.git("tag", "-am", "Stable", "stable")
    platform.commit("Later")
    assert repo.json("source", "add", platform.root.as_uri(), "--ref", "stable")["commit"] == pinned
    assert repo.json("source", "update", "platform")["sources"][0]["commit"] == pinned
    assert repo.store.query("zebra") == []


def test_it_fetches_no_file_that_it_was_not_asked_for(platform):
    with remote.fetched(platform.root.as_uri(), "HEAD") as (git, commit):
        code, other = (git.tree_files(commit, path)[0].blob for path in ("src", "lib"))
        remote.fetch_blobs(git, [code])
        assert list(git.blobs([code, other])) == [b"QUEUE = 'sqs'\n", None]


@pytest.mark.parametrize(
    "url",
    [
        *("--upload-pack=false", "ext::false", "fd::3", "ssh://-oProxyCommand=false/x"),
        *("-oProxyCommand=false:x", "http://example.invalid/x", "git://example.invalid/x"),
        *("https://me:hunter22@example.invalid/x", "a\nb"),
    ],
)
def test_an_address_is_only_data(url):
    with pytest.raises(wadachi.InvalidInput) as refused:
        remote.checked_url(url, "/")
    assert "hunter22" not in refused.value.message


@pytest.mark.parametrize(
    "url", ["https://example.invalid/a.git", "git@example.invalid:a/b", "ssh://me@host:22/a"]
)
def test_https_and_ssh_are_accepted(url):
    assert remote.checked_url(url, "/") == url


def test_a_committed_option_never_reaches_git(repo):
    source = {"name": "org", "url": "--upload-pack=false", "commit": "a" * 40}
    repo.configure(sources=[source])
    assert repo.error("source", "fetch")["code"] == "invalid_input"
    repo.configure(sources=[source | {"commit": "../../x"}])
    assert repo.error("source", "fetch")["code"] == "invalid_config"
    assert not repo.json("check", "src", status=1)["complete"]


def test_a_repository_with_no_store_changes_nothing(repo, tmp_path):
    Repo.create(tmp_path / "empty").commit()
    assert "no wadachi store" in repo.error("source", "add", "../empty")["message"]
    assert repo.git("status", "--short") == ""


def test_a_write_names_the_repository_to_edit(team, platform):
    hint = team.error("pattern", "update", platform.rule.id, "--severity", "info")["hint"]
    assert platform.rule.path in hint and "../platform" in hint


def test_a_link_into_a_source_that_is_not_fetched_is_not_to_be_removed(team, platform, store):
    team.run(
        "link", "add", store.create("memory", title="Logging").id, "depends_on", platform.rule.id
    )
    team.commit()
    clone = team.clone("clone")
    said = clone.run("doctor", status=1).stdout
    assert "wadachi source fetch" in said and "link remove" not in said


def test_a_change_of_the_sources_loses_no_comment_or_key_of_another():
    entry = f"- name: org  # ask first\n  url: ../p\n  owner: me\n  commit: {'a' * 40}\n"
    text = f"sources:\n- docs\n# The rules.\n{entry}\n# Why so strict.\nfail_on: changed\n"
    moved = {"name": "org", "url": "../p", "commit": "b" * 40}

    def saved(*listed):
        return with_settings(text.encode(), sources=list(listed)).decode()

    assert saved("docs", moved) == text.replace("a" * 40, "b" * 40)
    assert saved("docs") == text.replace(entry, "")
    assert saved() == "sources: []\n# The rules.\n\n# Why so strict.\nfail_on: changed\n"
    assert saved(moved | {"commit": "a" * 40}) == text.replace("- docs\n", "")
    assert saved("docs", moved, "x").replace("- x\n", "") == saved("docs", moved)


@pytest.mark.parametrize("type_name", ["decision", "pattern"])
def test_a_record_here_may_supersede_its_rule(team, platform, store, type_name):
    team.git("switch", "-qc", "loud")
    team.write("src/loud.py", "print(1)\n")
    ours = store.create(type_name, title="Scripts may print", supersedes=[platform.rule.id])
    assert store.get(platform.rule.id).superseded_by == ours.id and team.json("check")["ok"]
    assert [hit.record.status for hit in store.query("print")] == ["active", "stale"]
    team.commit()
    page = team.run("audit", "--base", "main", "--format", "markdown").stdout
    assert "supersedes “No print” of org" in page
    team.git("worktree", "add", "-q", "../second", "main")
    assert Repo(team.root.parent / "second").titles("query", "print") == ["No print"]
    store.unlink(ours.id, "supersedes", platform.rule.id)
    assert "No print [org]" in team.run("check", "src/loud.py", status=1).stdout


def test_a_file_written_by_hand_may_supersede_its_decision(team, store):
    (old,) = (hit.record for hit in store.query("queues"))
    team.write(".wadachi/decisions/own.md", f"---\nsupersedes: {old.id}\n---\n# We run RabbitMQ\n")
    assert store.get(old.id).status == "superseded"
    (hit,) = store.query("managed queues")
    assert (hit.record.title, hit.via["id"]) == ("We run RabbitMQ", old.id)
    assert store.why("RabbitMQ")[0].replaces[0].record.id == old.id


def test_a_decision_record_may_supersede_its_rule_once_it_is_accepted(team, platform, store):
    text = f"# 1. Print\n\nStatus: Proposed\nSupersedes {platform.rule.id}\n\n## Decision\n\nDo.\n"
    team.write("adr/0001-print.md", text)
    sources.add(store.workspace, "adr")
    assert store.get(platform.rule.id).status == "active"
    team.replace("adr/0001-print.md", "Proposed", "Accepted")
    assert store.get(platform.rule.id).superseded_by == store.get("adr/0001-print.md").id
    assert "supersedes “No print” of org" in team.run("audit", "--base", "HEAD", "--json").stdout
