"""`setup` and `deinit`, from the plan to the repository as it was."""

import json
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from tests.driving import Quick
from wadachi import onboarding
from wadachi.integrations import json_text
from wadachi.integrations.clients import CLIENTS

BEGIN = "<!-- wadachi:begin"
EVERY_AGENT = [word for name in CLIENTS for word in ("--agent", name)]
LIVED_IN = {
    "AGENTS.md": "\ufeff# Notes\r\n\r\nRun the tests.\r\n",
    "CLAUDE.md": b"Caf\xe9, with no last line end",
    "GEMINI.md": "",
    "AGENTS.override.md": "Old line ends.\r",
    ".claude/settings.json": '{\n\t"hooks": {\n\t\t"Stop": []\n\t},\n\t"model": "é"\n}\n',
    ".mcp.json": '{"mcpServers": {}}',
    ".codex/config.toml": '# Ours.\nmodel = "x"\n\n[mcp_servers.docs]\ncommand = "docs" # why\n',
    ".gemini/settings.json": '// Ours.\n{\n    "hooks": { /* none */ },\n    "a": [1,], // last\n}',
    ".cursor/hooks.json": '{"hooks": {"stop": [{"command": "./lint.sh"}]}}\n',
    "opencode.jsonc": '{\r\n  "theme": "//dark" // Not a comment.\r\n}\r\n',
}
LEFT_OVER = {
    ".claude/settings.json": '{\n\t"model": "é"\n}\n',
    ".gemini/settings.json": '// Ours.\n{\n    /* none */\n    "a": [1,], // last\n}',
    ".cursor/hooks.json": '{"hooks": {"stop": [{"command": "./lint.sh"}]}, "version": 1}\n',
}


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.setattr(onboarding, "find_spec", lambda name: object())
    return Quick(project.root)


def everything(repo, *, but=(".git",)):
    """The bytes of each file, and the name of each folder."""
    paths = (
        path for path in repo.root.rglob("*") if path.relative_to(repo.root).parts[0] not in but
    )
    return {path.relative_to(repo.root): path.is_file() and path.read_bytes() for path in paths}


def with_block(repo):
    names = repo.git("ls-files", "--cached", "--others", "*.md").split()
    paths = {name: repo.root / name for name in names}
    return {n for n, p in paths.items() if not p.is_symlink() and BEGIN.encode() in p.read_bytes()}


def test_nothing_changes_without_consent(project):
    project.write("CLAUDE.md", "Hello.\n")
    project.write("docs/adr/0001-poll.md", "# Poll\n")
    before = everything(project, but=())
    said = project.run("setup", status=1).stdout
    assert "change CLAUDE.md" in said and "Nothing was changed" in said and "--yes" in said
    plan = project.json("setup", "--dry-run", "--yes")
    assert (plan["applied"], plan["agents"]) == (False, {"claude": "found CLAUDE.md"})
    assert (plan["sources"], plan["importable"]) == (["docs/adr"], [])
    assert everything(project, but=()) == before

    done = project.json("setup", "--yes", cwd="src")
    assert done["applied"] and done["files"] == plan["files"]
    assert [hit["scope"] for hit in project.json("query", "poll")["records"]] == ["docs/adr"]
    before = everything(project, but=())
    assert not project.json("deinit", status=1)["applied"]
    assert project.json("deinit", "--dry-run")["files"]
    assert everything(project, but=()) == before


def test_a_new_team_gets_everything_and_an_audit(project):
    project.write("AGENTS.md", "The queue is polled in `src/worker.py`.\n")
    project.commit()
    project.git("mv", "src/worker.py", "src/queue.py")
    project.commit()
    said = project.run("setup", "--yes", *EVERY_AGENT).stdout
    assert said.index("Plan") < said.index("codex exec") < said.index("AGENTS.md:1  broken")
    config = project.read(".wadachi/config.yaml")
    assert "fail_on: broken" in config and "require_pr: false" in config
    assert project.git("config", "merge.wadachi.driver")
    assert "wadachi hook" in project.read(".git/hooks/pre-commit")
    assert all("wadachi" in project.read(client.hooks_file) for client in CLIENTS.values())
    core = ["mcp", "--tools", "core"]
    for name in (".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"):
        assert json.loads(project.read(name))["mcpServers"]["wadachi"]["args"] == core
    assert json.loads(project.read("opencode.json"))["mcp"]["wadachi"]["command"][1:] == core
    assert (
        tomllib.loads(project.read(".codex/config.toml"))["mcp_servers"]["wadachi"]["args"] == core
    )
    assert len(project.json("audit", status=1)["findings"]) == 1  # The block itself adds none.


@pytest.mark.parametrize("files", [{}, LIVED_IN], ids=["bare", "lived in"])
@pytest.mark.parametrize("where", ["uncommitted", "another clone"])
def test_deinit_gives_the_repository_back(project, files, where):
    for name, content in files.items():
        project.write(name, content)
    if where != "uncommitted":
        project.commit()
    ours = (".git", ".wadachi")
    before, own = everything(project), (project.read(".git/config"), project.snapshot(".git/hooks"))
    project.run("setup", "--yes", *EVERY_AGENT)
    assert project.json("setup")["files"] == []
    for name in (name for name in files if ".json" in name):
        kept = json_text.comments_in(project.read(name))
        assert "wadachi" in project.read(name) and kept == json_text.comments_in(files[name])
    project.add("Kept")
    if where != "uncommitted":
        project.commit()
        project.run("setup", "--yes", "--remind")
        project.commit()
    clone = project.clone("other") if where == "another clone" else project
    store = clone.snapshot()
    done = clone.json("deinit", "--yes")
    if files:  # What held nothing but our entries goes with them.
        del before[Path("GEMINI.md")], before[Path(".mcp.json")]
        before |= {Path(name): text.encode() for name, text in LEFT_OVER.items()}
    assert everything(clone, but=ours) == before and clone.snapshot() == store
    assert done["advice"] == [] and clone.titles("memory", "list") == ["Kept"]
    if clone is project:
        assert (project.read(".git/config"), project.snapshot(".git/hooks")) == own
        assert os.path.isdir(done["journal"]) and done["journal"] in clone.run("deinit").stdout


@pytest.mark.parametrize(
    "text",
    [
        f"Example:\n```\n{BEGIN} -->\nRun `wadachi prime`.\n<!-- wadachi:end -->\n```\n",
        f"\ufeff~~~~md\r\n```\r\n{BEGIN} -->\r\nMine.\r\n<!-- wadachi:end -->\r\n~~~~\r\n",
        f"Half:\n\n```\n{BEGIN} -->\n```\n",
        f"Never closed:\n```\n{BEGIN} -->\nMine.\n<!-- wadachi:end -->\n",
        f"```\n{BEGIN} -->\nMine.\n<!-- wadachi:end -->",
        f"A span: ``\n{BEGIN} -->\nMine.\n<!-- wadachi:end --> ``\n",
    ],
)
def test_markers_in_code_are_the_users_own(project, text):
    path = project.write("CLAUDE.md", text)
    project.run("setup", "--yes")
    assert path.read_bytes().count(BEGIN.encode()) == 2 and project.json("setup")["files"] == []
    project.commit()
    clone = project.clone("other")
    clone.run("deinit", "--yes")
    assert (clone.root / "CLAUDE.md").read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({".ruler/a.md": "A", "AGENTS.md": "<!-- Generated by Ruler -->\nA"}, ".ruler/wadachi.md"),
        ({".ruler/a.md": "A"}, ".ruler/wadachi.md"),
        ({".rulesync/rules/overview.md": "A", "AGENTS.md": "A"}, "rulesync generate"),
    ],
)
def test_a_generated_file_gets_no_block(project, files, named):
    for name, content in files.items():
        project.write(name, content)
    done = project.json("setup", "--yes", "--agent", "codex")
    assert named in done["advice"][0] and with_block(project) == set()


def test_a_block_that_an_import_repeats_is_taken_out(project):
    project.write("CLAUDE.md", "@AGENTS.md\n")
    project.run("setup", "--yes")
    assert with_block(project) == {"CLAUDE.md"}
    project.run("setup", "--yes", "--agent", "codex")
    assert with_block(project) == {"AGENTS.md"} and project.read("CLAUDE.md") == "@AGENTS.md\n"


def test_what_the_team_wrote_since_stays(project):
    project.write("AGENTS.md", "Before.\n")
    project.run("setup", "--yes", "--agent", "codex", "--agent", "gemini")
    project.write("AGENTS.md", project.read("AGENTS.md") + "\nAfter.\n")
    project.write(".codex/config.toml", project.read(".codex/config.toml") + 'cwd = "app"\n')
    project.replace(".gemini/settings.json", '"hooks": {', '"hooks": { // Ask Kim.')
    server = project.read(".codex/config.toml")
    assert project.json("setup")["files"] == []
    assert ".codex/config.toml" in project.json("deinit", "--yes")["advice"][0]
    assert project.read("AGENTS.md") == "Before.\n\nAfter.\n"
    assert project.read(".codex/config.toml") == server
    assert project.read(".gemini/settings.json") == "{\n  // Ask Kim.\n}\n"


def test_running_again_updates_and_keeps_the_teams_choices(project):
    project.run("init")
    project.write("GEMINI.md", "Unused.\n")
    project.run("hooks", "install", "--agent", "claude", "--mcp", "--remind")
    project.run("setup", "--yes", "--agent", "claude")
    wanted = everything(project)
    assert "require_pr: true" in project.read(".wadachi/config.yaml")
    assert "core" not in project.read(".mcp.json") and "--remind" in project.read(
        CLIENTS["claude"].hooks_file
    )
    project.replace("CLAUDE.md", "Project memory", "An older text")
    project.replace(".claude/settings.json", " 2>$null; exit 0", "")
    done = project.json("setup", "--yes")
    assert everything(project) == wanted and "--agent gemini" in done["advice"][0]
    project.commit()
    teammate = project.clone("teammate")
    assert [c["path"] for c in teammate.json("setup", "--yes")["files"]] == [
        ".git/hooks/pre-commit"
    ]
    assert teammate.git("status", "--porcelain") == ""


GEMINI_READS_AGENTS = '{"context": {"fileName": ["AGENTS.md"]}}'


@pytest.mark.parametrize(
    ("files", "agents", "expected"),
    [
        ({}, "", "AGENTS.md"),
        ({}, "claude", "CLAUDE.md"),
        ({}, "claude codex copilot opencode cursor", "AGENTS.md"),
        ({"AGENTS.md": "A"}, "claude gemini", "AGENTS.md GEMINI.md"),
        ({"AGENTS.md": "A", "CLAUDE.md": "C"}, "", "AGENTS.md CLAUDE.md"),
        ({"AGENTS.md": "A", "CLAUDE.md": "See @AGENTS.md\n"}, "", "AGENTS.md"),
        ({"AGENTS.md": "A", ".claude/CLAUDE.md": "@../AGENTS.md\n"}, "", "AGENTS.md"),
        ({"AGENTS.md": "A", "CLAUDE.md": "@b.md", "b.md": "@AGENTS.md @b.md"}, "", "AGENTS.md"),
        ({"AGENTS.md": "A", "CLAUDE.md": "Not `x @AGENTS.md`"}, "", "AGENTS.md CLAUDE.md"),
        ({"GEMINI.md": "G", "CLAUDE.md": "@./GEMINI.md"}, "", "GEMINI.md"),
        ({"AGENTS.md": "A", "CLAUDE.md": "-> AGENTS.md"}, "", "AGENTS.md"),
        ({"AGENTS.md": "-> docs/ai.md", "docs/ai.md": "A"}, "claude codex", "docs/ai.md"),
        ({"AGENTS.md": "A", "CLAUDE.md": "AGENTS.md"}, "", "AGENTS.md"),
        (
            {".claude/CLAUDE.md": "C", "AGENTS.override.md": "O"},
            "claude codex",
            ".claude/CLAUDE.md AGENTS.override.md",
        ),
        ({"CLAUDE.md": "C"}, "claude opencode copilot", "CLAUDE.md"),
        ({".github/copilot-instructions.md": "C"}, "", ".github/copilot-instructions.md"),
        ({".gemini/settings.json": GEMINI_READS_AGENTS}, "", "AGENTS.md"),
        ({".gemini/agents/dev.md": "D"}, "", "GEMINI.md"),
        ({".gemini/styleguide.md": "S"}, "", "AGENTS.md"),
        ({"AGENTS.md": "Start with `wadachi prime`."}, "", ""),
    ],
)
def test_the_block_goes_where_each_client_reads(project, files, agents, expected):
    for name, content in files.items():
        if content.startswith("-> "):
            (project.root / name).symlink_to(content[3:])
        else:
            project.write(name, content)
    before = everything(project)
    project.run("setup", "--yes", *(word for name in agents.split() for word in ("--agent", name)))
    assert with_block(project) == set(expected.split())
    assert all(project.read(name).count(BEGIN) == 1 for name in expected.split())
    assert project.json("setup")["files"] == []
    project.run("deinit", "--yes")
    assert everything(project, but=(".git", ".wadachi")) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("AGENTS.md", "Notes".encode("utf-16"), "not UTF-8"),
        ("AGENTS.md", f"{BEGIN} -->\nThe end was lost.\n", "without the other"),
        (".codex/config.toml", "model = ", "not valid TOML"),
        (".codex/config.toml", 'mcp_servers = { docs = { command = "d" } }', "can't be extended"),
        (".codex/config.toml", '[mcp_servers.wadachi]\ncommand = "wadachi"', "another server"),
        (".codex/hooks.json", '{"hooks": {}, "hooks": {}}', "not valid JSON"),
    ],
)
def test_a_file_that_cannot_be_edited_stops_setup_before_any_change(project, name, content, cause):
    project.write(name, content)
    before = everything(project, but=())
    message = project.error("setup", "--yes", "--agent", "codex")["message"]
    assert message.startswith(name) and cause in message
    assert everything(project, but=()) == before


def test_it_says_what_it_could_not_do(project, monkeypatch):
    monkeypatch.setattr(onboarding, "find_spec", lambda name: None)
    project.write(".gitignore", ".codex/\nmemory/\n")
    project.write("AGENTS.md", "Long.\n" * 6000)
    project.write(".husky/pre-commit", "npm test\n")
    advice = "\n".join(project.json("setup", "--yes", "--dir", "docs/memory")["advice"])
    assert all(word in advice for word in ("[mcp]", "32 KiB", "ignores .codex/hooks.json", "husky"))
    assert "ignores the store" in advice and not (project.root / ".codex/config.toml").exists()
    assert "fail_on: broken" in project.read("docs/memory/config.yaml")
    project.write(".husky/pre-commit", "wadachi hook pre-commit\n")
    assert ".husky/pre-commit" in project.json("deinit", "--yes")["advice"][0]


def test_importing_a_file_of_rules_leaves_our_block_out(project):
    project.write(".github/copilot-instructions.md", "Bind every query.\n")
    (offer,) = project.json("setup", "--yes")["importable"]
    project.run(*offer["command"].split()[1:])
    rule = project.json("show", "pattern:1")
    assert (rule["body"].strip(), "memory" in rule["title"]) == ("Bind every query.", False)


def test_the_commands_that_agents_are_taught_run(project):
    project.run("setup", "--yes")
    project.write("pay.py", "retries = 3\n")
    taught = re.findall(r"`wadachi ((?!setup|deinit)[^`]+)`", project.read("AGENTS.md"))
    for line in sorted(taught, key=lambda line: "ID" in line):
        line = line.replace("KIND", "code").replace("REGEX", "rejected")
        filled = line.replace("...", "Words").replace("PATH", "pay.py").replace("ID", "decision:1")
        project.run(*shlex.split(filled.replace("::symbol", "::retries")))
    assert "focus: Words" in project.run("prime").stdout


def test_deinit_spares_a_hook_that_other_repositories_share(project, home):
    project.git("config", "--global", "core.hooksPath", "~/hooks")
    project.run("init")
    project.run("hooks", "install", "--shared")
    assert "share" in project.json("deinit", "--yes")["advice"][0]
    assert (home / "hooks/pre-commit").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_at_a_terminal_it_asks(project):
    import pty
    import subprocess

    project.write("docs/adr/0001-poll.md", "# Poll the queue\n\n## Status\n\nAccepted\n")
    for answers, status, titles in ((b"n\n", 1, None), (b"\n", 0, ["Poll the queue"])):
        keyboard, screen = pty.openpty()
        os.write(keyboard, answers)
        done = subprocess.run(
            ["wadachi", "setup"],
            cwd=project.root,
            stdin=screen,
            stdout=screen,
            stderr=screen,
            timeout=120,
        )
        assert b"Go ahead?" in os.read(keyboard, 10_000) and done.returncode == status
        os.close(keyboard), os.close(screen)
        assert project.titles("decision", "list") == titles if titles else not project.snapshot()


def test_deinit_names_the_folder_that_backups_go_to_from_any_subfolder(project, monkeypatch):
    monkeypatch.setenv("WADACHI_BACKUP_DIR", "../kept")
    project.run("init")
    archive = project.json("backup")["archive"]
    assert project.json("deinit", "--dry-run", cwd="src")["backups"] == os.path.dirname(archive)


def test_erased_hooks_are_noticed_in_any_clone_and_put_back(project):
    def faults(repo):
        found = [fault["message"] for fault in repo.json("status")["setup"]]
        return [message for message in found if "hooks" in message]

    project.write(".gitignore", ".cursor/\n")
    project.run("setup", "--yes", "--agent", "claude", "--agent", "gemini", "--agent", "cursor")
    project.commit()
    sparse = project.clone("sparse")
    sparse.git("sparse-checkout", "set", ".wadachi")
    assert faults(project) == faults(sparse) == []
    project.run("hooks", "uninstall", "--agent", "gemini")
    project.write(".claude/settings.json", '{"model": "x"}')
    project.commit()
    other = project.clone("other")
    assert faults(other) == ["Claude Code's hooks are no longer in .claude/settings.json"]
    assert "Claude Code's hooks" in other.call("wadachi", "doctor").stdout
    assert list(other.json("setup", "--yes")["agents"]) == ["claude", "cursor"]
    assert faults(other) == []


@pytest.mark.parametrize(
    ("files", "spared"),
    [
        ({".rulesync/hooks.jsonc": "{}"}, {".claude/settings.json", ".codex/hooks.json"}),
        ({".rulesync/mcp.json": "{}"}, {".mcp.json", ".codex/config.toml"}),
        (
            {".rulesync/mcp.json": "{}", "rulesync.jsonc": '{"targets": ["codexcli",]} // Ours.'},
            {".codex/config.toml"},
        ),
    ],
)
def test_settings_that_rulesync_generates_are_left_to_it(project, files, spared):
    for name, content in files.items():
        project.write(name, content)
    done = project.json("setup", "--yes", *EVERY_AGENT[:4], "--agent", "copilot")
    names = {".claude/settings.json", ".codex/hooks.json", ".mcp.json", ".codex/config.toml"}
    assert {name for name in names if not (project.root / name).exists()} == spared
    assert {text.split()[0] for text in done["advice"] if "rulesync import" in text} == spared
    assert (project.root / ".github/hooks/wadachi.json").exists()
    assert project.json("status")["setup"] == []


def test_a_new_agents_file_does_not_hide_the_teams_instructions_from_opencode(project):
    project.write("CLAUDE.md", "Run the tests.\n")
    project.run("setup", "--yes", "--agent", "codex", "--agent", "opencode")
    assert "read CLAUDE.md" in project.read("AGENTS.md") and project.json("setup")["files"] == []


def test_the_step_that_init_suggests_passes_doctor(project):
    for line in re.findall(r"`wadachi ([^`]+)`", project.run("init").stdout):
        project.run(*shlex.split(line.replace("...", "Words")))
    assert project.titles("query", "words") == ["Words"] and project.json("doctor")["ok"]


def test_what_setup_writes_needs_no_history_to_pass_an_audit(project):
    project.run("setup", "--yes", "--agent", "claude")
    project.commit()
    project.git("commit", "-q", "--allow-empty", "--no-verify", "-m", "Later")
    project.git("clone", "-q", "--depth=1", project.root.as_uri(), "../shallow")
    assert project.json("audit", cwd="../shallow")["complete"]


def test_the_loss_of_the_hook_that_refuses_is_noticed(project):
    project.run("setup", "--yes", "--agent", "claude", "--agent", "opencode")
    project.replace(".claude/settings.json", "wadachi hook pre-edit", "their-tool")
    (fault,) = project.json("status")["setup"]
    assert fault["message"].startswith("Claude Code's hooks are no longer in")


def test_a_setup_that_was_never_committed_is_undone_byte_for_byte(project):
    for name, content in LIVED_IN.items():
        project.write(name, content)
    project.commit()
    before = everything(project, but=(".git", ".wadachi"))
    project.run("setup", "--yes", *EVERY_AGENT)
    project.run("deinit", "--yes")
    assert everything(project, but=(".git", ".wadachi")) == before
