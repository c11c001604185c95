import json
import os
import re
import shutil
from itertools import product

import pytest

from tests.driving import quick_repo  # noqa: F401
from tests.support import Repo
from wadachi.integrations.clients import CLIENTS
from wadachi.integrations.settings import hook_entries

HOOK = ".git/hooks/pre-commit"
SETTINGS = ".claude/settings.json"


def blocks_a_broken_record(repo):
    repo.write(".wadachi/memories/bad.md", "---\ntags: [unclosed\n---\n")
    repo.git("add", "-A")
    done = repo.call("git", "commit", "-m", "Change")
    repo.git("rm", "-qf", ".wadachi/memories/bad.md")
    return done.returncode == 1 and "bad.md" in done.stdout + done.stderr


def test_installing_twice_and_uninstalling_leaves_nothing(repo):
    before = repo.snapshot(".git/hooks")
    assert repo.json("hooks", "install")["changed"] == [HOOK]
    assert repo.json("hooks", "install")["changed"] == []
    assert blocks_a_broken_record(repo)
    repo.run("hooks", "uninstall")
    assert repo.snapshot(".git/hooks") == before


@pytest.mark.parametrize(
    "script",
    [
        "#!/usr/bin/env bash\nset -eu\ntest ! -e veto\nexit $?\n",
        "#!/bin/sh\nexec test ! -e veto",
        "test ! -e veto\n",
    ],
)
def test_an_existing_shell_hook_still_runs_blocks_and_comes_back_as_it_was(repo, script):
    repo.write(HOOK, script).chmod(0o750)
    repo.run("hooks", "install")
    assert blocks_a_broken_record(repo)
    repo.commit()
    repo.write("veto", "")
    assert repo.call("git", "commit", "--allow-empty", "-m", "Vetoed").returncode == 1
    repo.run("hooks", "uninstall")
    assert repo.read(HOOK) == script
    assert (repo.root / HOOK).stat().st_mode & 0o777 == 0o750


def test_it_asks_git_where_hooks_live(repo):
    repo.git("worktree", "add", "-q", "../linked")
    linked = Repo(repo.root.parent / "linked")
    linked.run("hooks", "install", cwd="src")
    assert (repo.root / HOOK).exists() and blocks_a_broken_record(linked)
    repo.git("config", "core.hooksPath", "tools/hooks")
    assert repo.json("hooks", "install", cwd="src")["changed"] == ["tools/hooks/pre-commit"]
    assert blocks_a_broken_record(repo)


@pytest.mark.parametrize(
    ("path", "content", "named"),
    [
        (".husky/pre-commit", "npm test\n", "husky"),
        ("lefthook.yml", "pre-commit: {}\n", "lefthook"),
        (".pre-commit-config.yaml", "repos: []\n", ".pre-commit-config.yaml"),
        (HOOK, "#!/usr/bin/env python3\nprint()\n", "not a shell script"),
    ],
)
def test_another_tools_hook_is_left_alone_and_the_lines_are_printed(repo, path, content, named):
    repo.write(path, content).chmod(0o755)
    before = repo.snapshot(".git/hooks")
    said = repo.run("hooks", "install").stdout
    assert named in said and "wadachi hook pre-commit" in said
    assert repo.snapshot(".git/hooks") == before and repo.read(path) == content


def test_the_printed_lines_work_in_the_real_pre_commit(repo):
    repo.write(".pre-commit-config.yaml", "repos: []\n")
    lines = repo.json("hooks", "install")["advice"][0].partition("\n\n")[2]
    repo.write(".pre-commit-config.yaml", f"repos:\n{lines}\n")
    assert repo.call("pre-commit", "install").returncode == 0
    repo.commit()
    assert blocks_a_broken_record(repo)


@pytest.mark.parametrize("agent", CLIENTS)
def test_each_agents_files_come_and_go(repo, agent):
    names = sorted(os.listdir(repo.root))
    line = ("hooks", "install", "--agent", agent, "--remind", "--mcp")
    assert repo.json(*line)["changed"][1] == CLIENTS[agent].hooks_file
    text = repo.read(CLIENTS[agent].hooks_file)
    assert f"wadachi hook stop --agent {agent} --remind" in text or "REMIND = true" in text
    assert all(f'"{event}"' in text for event in CLIENTS[agent].events.values())
    assert repo.json(*line)["changed"] == repo.json("hooks", "install")["changed"] == []
    repo.run("hooks", "uninstall", "--agent", agent)
    assert sorted(os.listdir(repo.root)) == names and not (repo.root / HOOK).exists()


@pytest.mark.parametrize("agent", [name for name in CLIENTS if name != "opencode"])
def test_an_installed_command_works_and_is_silent_without_wadachi_or_with_another(
    repo, tmp_path, agent
):
    repo.add("Poll")
    repo.run("hooks", "install", "--agent", agent)
    commands = re.findall(r'"command": "(.*)"', repo.read(CLIENTS[agent].hooks_file))
    assert "Poll" in repo.call("sh", "-c", commands[0], input="{}").stdout
    other = Repo(tmp_path).write("other/wadachi", "#!/bin/sh\necho No such command >&2; exit 2")
    other.chmod(0o755)
    for command, folder in product(commands, (tmp_path, other.parent)):
        done = repo.call("/bin/sh", "-c", command, input="{}", env={"PATH": str(folder)})
        assert (done.returncode, done.stderr) == (0, "") and done.stdout in ("", "{}\n")


@pytest.mark.skipif(not shutil.which("pwsh"), reason="it needs PowerShell")
@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_an_installed_command_runs_under_powershell_too(repo, tmp_path, agent):
    repo.add("Poll")
    (entry,) = hook_entries(CLIENTS[agent], remind=False)["SessionStart"]
    command = entry["hooks"][0]["command"]
    assert "||" not in command and "&&" not in command  # Version 5.1 has neither.
    line = (shutil.which("pwsh"), "-NoProfile", "-Command")
    assert "Poll" in repo.call(*line, command, input="{}").stdout
    done = repo.call(*line, command.replace("wadachi", "not-installed"), input="{}")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_hooks_find_a_copy_that_pipx_installed_off_the_path(repo, home):
    repo.add("Poll")
    repo.run("hooks", "install", "--agent", "copilot")
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/wadachi").symlink_to(shutil.which("wadachi"))
    bare = {"PATH": f"{os.path.dirname(shutil.which('git'))}:/usr/bin:/bin"}
    (entry,) = hook_entries(CLIENTS["copilot"], remind=False)["SessionStart"]
    assert "Poll" in repo.call("sh", "-c", entry["command"], input="{}", env=bare).stdout
    repo.write(".wadachi/memories/bad.md", "---\ntags: [unclosed\n---\n")
    repo.git("add", "-A")
    assert "bad.md" in repo.call("git", "commit", "-m", "Change", env=bare).stderr


@pytest.mark.parametrize("command", ["uvx wadachi hook stop", "wadachi hook stop && ./notify.sh"])
def test_a_command_that_someone_altered_is_theirs(repo, command):
    repo.write(SETTINGS, text := json.dumps({"hooks": {"Stop": [{"command": command}]}}))
    repo.run("hooks", "uninstall")
    assert repo.read(SETTINGS) == text


@pytest.mark.parametrize("guard", ["", " 2>/dev/null || true", " 2>/dev/null || echo {}"])
def test_hooks_of_earlier_releases_are_upgraded_and_keep_their_reminder(repo, guard):
    old = {"type": "command", "command": f"wadachi hook stop --agent claude --remind{guard}"}
    repo.write(SETTINGS, json.dumps({"hooks": {"Stop": [{"hooks": [old]}]}}))
    assert repo.json("hooks", "install")["changed"] == [HOOK, SETTINGS]
    assert json.loads(repo.read(SETTINGS))["hooks"] == hook_entries(CLIENTS["claude"], remind=True)


def test_a_server_that_two_clients_share_stays_for_the_other(repo):
    repo.run("hooks", "install", "--agent", "claude", "--agent", "copilot", "--mcp")
    repo.run("hooks", "uninstall", "--agent", "copilot")
    assert "wadachi" in repo.read(".mcp.json") and not (repo.root / ".github").exists()


def test_a_plugin_that_someone_else_wrote_is_left_alone(repo):
    repo.write(path := CLIENTS["opencode"].hooks_file, "// Mine\n")
    assert path in repo.error("hooks", "install", "--agent", "opencode")["message"]
    repo.run("hooks", "uninstall")
    assert repo.read(path) == "// Mine\n"


THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./audit.sh"}]}


@pytest.mark.parametrize(
    "text",
    [
        '// Ours.\n{\n  /* no hooks yet */\n  "model": "x", // fast\n}\n',
        '{"permissions": {"allow": []}, "model": "é"}',
        "\ufeff"
        + json.dumps({"hooks": {"PreToolUse": [THEIRS]}}, indent="\t").replace("\n", "\r\n"),
    ],
)
def test_settings_come_back_byte_for_byte(repo, text):
    repo.write(SETTINGS, text)
    repo.run("hooks", "install", "--agent", "claude")
    repo.run("hooks", "install", "--agent", "claude", "--remind")
    assert repo.read(SETTINGS).count("wadachi hook") == 7
    assert ("\r\n" in repo.read(SETTINGS)) == ("\r\n" in text)
    repo.run("hooks", "uninstall")
    assert repo.read(SETTINGS) == text


def test_what_someone_added_since_stays(repo):
    repo.write(".mcp.json", '{"mcpServers": {"other": {"command": "other"}}}')
    repo.run("hooks", "install", "--agent", "claude", "--mcp")
    assert json.loads(repo.read(".mcp.json"))["mcpServers"]["wadachi"]["args"] == ["mcp"]
    settings = json.loads(repo.read(SETTINGS))
    settings["hooks"]["Stop"][0]["hooks"] += THEIRS["hooks"]
    repo.write(SETTINGS, json.dumps(settings))
    repo.run("hooks", "uninstall")
    assert json.loads(repo.read(SETTINGS)) == {"hooks": {"Stop": [{"hooks": THEIRS["hooks"]}]}}
    assert list(json.loads(repo.read(".mcp.json"))["mcpServers"]) == ["other"]


def test_gits_hook_stays_while_another_agent_needs_it(repo):
    repo.run("hooks", "install", "--agent", "claude", "--agent", "cursor")
    assert repo.json("hooks", "uninstall", "--agent", "cursor")["changed"] == [".cursor/hooks.json"]


@pytest.mark.parametrize(
    "text", ['{"a": 1 "b": 2}', "[]", '{"hooks": []}', '{"hooks": {"Stop": 1}}']
)
def test_settings_that_cannot_be_read_are_named_and_nothing_changes(repo, text):
    repo.write(SETTINGS, text)
    assert SETTINGS in repo.error("hooks", "install", "--agent", "claude")["message"]
    assert repo.read(SETTINGS) == text and not (repo.root / HOOK).exists()


def test_a_pulled_link_does_not_lead_the_settings_outside(repo, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (repo.root / ".claude").symlink_to(tmp_path / "elsewhere")
    assert "outside" in repo.error("hooks", "install", "--agent", "claude")["message"]
    assert not os.listdir(tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("path", "line"),
    [
        (".husky/pre-commit", "wadachi hook pre-commit\n"),
        ("lefthook.yml", "      run: wadachi hook pre-commit\n"),
        (".pre-commit-config.yaml", "      - id: wadachi\n"),
        (".pre-commit-config.yaml", "      - id: wadachi"),
    ],
)
def test_advice_that_was_followed_is_not_repeated(repo, path, line):
    repo.write(path, f"# {line}")
    assert repo.json("hooks", "install")["advice"]
    repo.write(path, line)
    assert repo.json("hooks", "install") == {"changed": [], "advice": []}


def test_hooks_are_not_installed_globally(repo):
    repo.run("init", "--global")
    assert "in a project" in repo.error("--global", "hooks", "install")["hint"]


@pytest.mark.parametrize("way", ["--global", "--local", "linked folder", "linked file"])
def test_a_hook_that_other_repositories_share_is_edited_only_when_asked(repo, home, way):
    script = "#!/bin/sh\necho scan\n"
    (shared := Repo(home)).write("hooks/pre-commit", script).chmod(0o755)
    if way == "linked folder":
        (repo.root / ".git/hooks").rename(repo.root / ".git/unused")
        (repo.root / ".git/hooks").symlink_to(home / "hooks")
    elif way == "linked file":
        (repo.root / HOOK).symlink_to(home / "hooks/pre-commit")
    else:
        repo.git("config", way, "core.hooksPath", "~/hooks")
    outcome = repo.json("hooks", "install", "--agent", "claude")
    assert outcome["changed"] == [SETTINGS] and "--shared" in outcome["advice"][0]
    assert shared.read("hooks/pre-commit") == script
    repo.run("hooks", "install", "--shared")
    assert blocks_a_broken_record(repo)


def test_a_global_setting_that_names_a_folder_in_each_repository_is_not_shared(repo):
    repo.git("config", "--global", "core.hooksPath", ".githooks")
    assert repo.json("hooks", "install")["changed"] == [".githooks/pre-commit"]


@pytest.mark.parametrize("marker", [None, "project: other\n", "dir: gone\n"])
def test_uninstalling_needs_no_store(repo, marker):
    repo.run("hooks", "install", "--agent", "claude")
    repo.git("rm", "-rq", ".wadachi")
    if marker:
        repo.write(".wadachi", marker)
    assert repo.json("hooks", "uninstall")["changed"] == [HOOK, SETTINGS]
    assert not (repo.root / HOOK).exists() and not (repo.root / SETTINGS).exists()
