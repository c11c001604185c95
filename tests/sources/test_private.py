"""The personal store in a repository that has no store."""

import pytest

from tests.support import Repo

QUOTE = ("memory", "store", "--title", "Polling gives one", "--content", "x", "--quote", "return 1")
BY_NAME = ("--project", "project")


@pytest.fixture
def mine(project):
    project.run("init", "--global")
    return project


def test_it_is_searched_pushed_and_judged_in_every_worktree(mine, read, hook, tmp_path):
    assert hook(mine, "session-start") == ""
    assert "--global" in mine.error(*QUOTE)["hint"]
    record = mine.json("--global", *QUOTE)
    mine.git("worktree", "add", "-q", "../second")
    second = Repo(mine.root.parent / "second")
    second.replace("src/worker.py", "return 1", "return 5")
    assert "Polling gives one" in read(second, "src/worker.py")
    grades = [one.json("query", "polling")["records"][0]["grade"] for one in (mine, second)]
    assert grades == [None, "broken"] and mine.json("audit")["ok"]
    (found,) = second.json("audit", status=1)["findings"]
    assert found["remedies"][0]["command"].startswith(f"wadachi --global confirm {record['id']}")
    assert second.json("--global", "doctor")["stale_records"]
    second.run("--global", "confirm", record["id"], "--quote", "return 5")
    assert second.json("audit")["ok"] and mine.git("status", "--short", "--ignored") == ""
    other = Repo.create(tmp_path / "other")
    assert other.titles("query", "polling") == []
    assert other.json("--global", "show", record["id"])["grade"] is None


def test_its_rules_are_enforced(mine, hook):
    rule = ("--name", "No print", "--description", "Log it.", "--severity", "error")
    mine.run("--global", "pattern", "log", *rule, "--check", r"print\(")
    write = {"file_path": "src/loud.py", "content": "print(1)\n"}
    assert '"deny"' in hook(mine, "pre-edit", tool_name="Write", tool_input=write)
    mine.write("src/loud.py", "print(1)\n")
    assert "No print" in mine.run("check", status=1).stdout
    hook(mine, "stop")
    assert not (mine.root / ".wadachi").exists()


def test_a_private_setup_shows_nothing_to_git_and_is_undone(project, connect):
    project.write(".cursor/hooks.json", '{"version": 1}\n')
    project.write(".claude/settings.json", "{}\n")
    project.commit()
    excluded = project.read(".git/info/exclude")
    done = project.json("setup", "--private", "--yes", "--remind")
    assert ".cursor/hooks.json" in done["advice"][0] and project.git("status", "--short") == ""
    assert "wadachi hook pre-edit" in project.read(".claude/settings.local.json")
    again = project.json("setup", "--private", "--dry-run")
    assert again["steps"] == again["files"] == []
    assert "`wadachi deinit`" in project.error("setup", "--yes")["hint"]
    assert project.json(*QUOTE)["project"].startswith("project@")
    agent = connect(project.root)
    agent.call("store_record", type="decision", title="Keep polling", rationale="Simple.")
    agent.call("update_active_context", patch={"focus": "the poller"})
    assert set(agent.titles("recall", query="polling")) == {"Keep polling", "Polling gives one"}
    assert "the poller" in project.run("prime").stdout
    assert "the poller" not in Repo.create(project.root.parent / "other").run("prime").stdout
    project.run("deinit", "--yes")
    assert project.git("status", "--short", "--ignored") == ""
    assert project.read(".git/info/exclude") == excluded and project.titles("query", "polling")


def test_undoing_it_in_one_worktree_exposes_nothing_in_another(project):
    project.git("worktree", "add", "-q", "../second")
    second = Repo(project.root.parent / "second")
    for one in (project, second):
        one.run("setup", "--private", "--agent", "codex", "--yes")
    project.run("deinit", "--yes")
    assert second.git("status", "--short") == ""
    second.run("deinit", "--yes")
    assert "wadachi" not in project.read(".git/info/exclude")


@pytest.mark.parametrize("remote", [None, "git@example.com:them/project.git"])
def test_a_namesake_gets_none_of_a_projects_records(mine, tmp_path, remote):
    mine.git("remote", "add", "origin", "git@example.com:us/project.git")
    mine.run("--global", *QUOTE)
    mine.run("--global", "memory", "store", "--title", "By name", "--content", "Polling.", *BY_NAME)
    both = {"Polling gives one", "By name"}
    namesake = Repo.create(tmp_path / "elsewhere/project")
    if remote:
        namesake.git("remote", "add", "origin", remote)
    assert namesake.titles("query", "polling") == ["By name"] and namesake.json("audit")["ok"]
    assert set(namesake.titles("--global", "query", "polling", *BY_NAME)) == both
    namesake.git("remote", "add", "ours", "https://me@example.com/Us/project/")
    mine.git("remote", "remove", "origin")
    moved = Repo(mine.root.rename(tmp_path / "renamed"))
    assert set(namesake.titles("query", "polling")) == both
    assert moved.titles("query", "polling") == ["Polling gives one"]


def test_namesakes_keep_their_own_hand_offs(project, tmp_path):
    namesake = Repo.create(tmp_path / "elsewhere/project")
    for one, focus in ((project, "the poller"), (namesake, "the zebra")):
        one.run("setup", "--private", "--agent", "codex", "--yes")
        one.run("hand-off", "update", "--patch", f'{{"focus": "{focus}"}}')
    told = project.run("prime").stdout
    assert "the poller" in told and "the zebra" not in told
