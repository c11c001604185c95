import json
import shlex
import sys
import time

import pytest

from tests.agents.playing import AGENTS, Agent, Refusal

WHY = "Workers have no console.\n\n" + "It is a long story. " * 60 + "Use the log."
PATCH = "*** Begin Patch\n{}\n*** End Patch"


def log(repo, line, why=WHY, *options):
    return repo.json(*options, "pattern", "log", "--description", why, *shlex.split(line))["id"]


@pytest.fixture
def no_print(repo):
    line = r"--name 'No print' --on code --check '\bprint\(' --anchor src/ --severity error"
    repo.write("src/old.py", "def f():\n    print(0)\n")
    made = log(repo, line)
    repo.commit()
    return made


@pytest.fixture
def no_touch(repo):
    return log(repo, "--name 'No touch' --on command --check '^touch ' --severity error", "Why.")


def started(repo, name="claude", **options):
    agent = Agent(repo, name, remind=False, **options)
    agent.start()
    time.sleep(0.02)  # What changed within a tick before a command counts as its work.
    return agent


def refused(told):
    return isinstance(told, Refusal)


@pytest.mark.parametrize("name", AGENTS)
def test_an_edit_or_a_command_is_refused_until_it_is_waived(repo, no_print, no_touch, name):
    agent = started(repo, name)
    for _ in range(2):
        told = agent.edit("    return 1", "    print(job)")
        assert refused(told) and "No print" in told and WHY in told and "print(job)" in told
    waiver = f"wadachi: allow {no_print}"
    assert waiver in told and refused(agent.edit("    return 1", f"    print(job)  # {waiver}"))
    assert agent.edit("    return 1", f"    print(job)  # {waiver} it is a CLI") == ""
    assert refused(agent.shell("true && X=1 touch a")) and not (repo.root / "a").exists()
    assert agent.shell("echo 'touch a'") == ""
    assert agent.shell(f"touch a # wadachi: allow {no_touch} asked for") == ""
    assert (repo.root / "a").exists() and agent.stop() is None


@pytest.mark.parametrize("name", ["cursor", "copilot", "codex"])
def test_a_client_that_loads_claudes_hooks_is_refused_in_its_own_way(repo, no_touch, name):
    assert refused(started(repo, name, settings=["claude"]).use("Bash", {"command": "touch a"}))


def test_a_command_is_held_to_the_rules_of_the_repository_that_it_enters(repo, no_touch):
    agent = Agent(repo, cwd=str(repo.root.parent))
    assert refused(agent.use("Bash", {"command": f"cd '{repo.root.name}' && touch a"}))


def _replace(old, new, **more):
    return {"file_path": "src/old.py", "old_string": old, "new_string": new, **more}


@pytest.mark.parametrize(
    ("tool", "given", "breaks"),
    [
        ("Write", {"file_path": "src/deep/new.py", "content": "print(1)\r\n"}, True),
        ("Write", {"file_path": "src/old.py", "content": "x = 1\nif x:\n  print(0)\n"}, False),
        ("Write", {"file_path": "src/old.py", "content": "print(0)\nprint(0)\n"}, True),
        ("Write", {"file_path": "tools/new.py", "content": "print(1)\n"}, False),
        ("Write", {"path": "src/new.py", "file_text": "print(1)\n"}, True),
        ("Edit", _replace("def f", "def g"), False),
        ("Edit", _replace("f():", "f():  # never print(1)"), False),
        ("Edit", _replace("(0)", "(1)"), True),
        ("Edit", _replace("def  f():", "def f():\n    print(1)"), True),  # matched loosely
        ("Edit", _replace("print(0)  ", "print(0)\nx = 1"), False),
        ("MultiEdit", {**_replace("f", "f"), "edits": [_replace("f()", "f(a=print(1))")]}, True),
        (
            "MultiEdit",
            {"file_path": "src/old.py", "edits": [_replace("(0)", "(1)"), _replace("print", "p")]},
            False,
        ),
        ("NotebookEdit", {"notebook_path": "src/a.ipynb", "new_source": "print(1)"}, True),
        ("NotebookEdit", {"notebook_path": "src/a.ipynb", "new_source": "x\nprint(5)"}, False),
        ("Bash", {"command": PATCH.format("*** Add File: src/new.py\n+print(1)")}, True),
        ("Bash", {"command": "cat <<'E'\n" + PATCH.format("*** Add File: src/n.py\n+print(1)")}, 0),
    ],
)
def test_only_what_a_tool_would_add_counts(repo, no_print, tool, given, breaks):
    repo.write("src/a.ipynb", json.dumps({"cells": [{"source": ["y\n", "print(5)"]}]}))
    assert refused(Agent(repo).use(tool, given)) == breaks


@pytest.mark.parametrize(
    ("patch", "breaks"),
    [
        ("*** Update File: old.py\n@@ def f():\n     print(0)\n+    print(1)", True),
        ("*** Update File: old.py\n@@\n+    x = 1\n     print(0)\n*** End of File", False),
        ("*** Update File: old.py\n*** Move to: new.py\n@@\n-def f():\n+def g():", False),
        ("*** Update File: old.py\n*** Move to: new.py\n@@\n def f():\n+    print(1)", True),
        ("*** Add File: new.py\n+print(0)\n*** Delete File: old.py", False),
        ("*** Add File: new.py\n+print(0)", True),
    ],
)
def test_a_patch_is_judged_whole_however_it_is_given(repo, no_print, patch, breaks):
    agent, patch = Agent(repo, "codex"), PATCH.format(patch)
    for tool, given in (
        ("apply_patch", {"command": patch, "workdir": "src"}),
        ("Bash", {"command": f"cd src && apply_patch <<'EOF'\n{patch}\nEOF"}),
        ("Bash", {"command": ["apply_patch", patch], "workdir": "src"}),
    ):
        assert refused(agent.use(tool, given)) == breaks


@pytest.mark.parametrize(
    ("check", "text", "old", "new"),
    [
        (r"retry\([^)]*\bforever", "retry(\n" + "a,\n" * 20 + "b)\n", "b)", "forever)"),
        (r"\bprint\(", '"""\n' + "a = 1\n" * 20 + 'print(1)\n# """\n', '"""\n', "\n"),
        (r"\bprint\(", "# wadachi: allow pattern:1 a CLI\nprint(1)\n", "wadachi", "once"),
    ],
)
def test_an_edit_can_break_a_rule_on_a_line_that_it_leaves(repo, check, text, old, new):
    repo.write("src/old.py", text)
    log(repo, f"--name Rule --on code --check '{check}' --severity error")
    repo.commit()
    assert refused(Agent(repo).use("Edit", _replace(old, new)))


def test_an_old_breach_far_from_an_edit_loads_no_parser(repo, no_print):
    repo.write("src/old.py", "print(0)\n" + "\n" * 9 + "x = 1\n")
    event = json.dumps({"tool_name": "Edit", "tool_input": _replace("x = 1", "x = 2")})
    command = (sys.executable, "-X", "importtime", "-m", "wadachi", "hook", "pre-edit")
    for _ in ("cold", "warm"):
        done = repo.call(*command, input=event)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "wadachi.rules.checks" in loaded and not loaded & {"regex", "tree_sitter", "subprocess"}


def test_a_line_may_move_in_two_steps(repo, no_print):
    agent = started(repo)
    agent.edit("    print(0)", "    pass", "src/old.py")
    assert agent.edit("    return 1", "    print(0)") == "" and agent.stop() is None


@pytest.mark.parametrize("name", AGENTS)
def test_a_warning_comes_once_with_the_result(repo, name):
    log(repo, "--name 'No todo' --check TODO", "File it.")
    log(repo, "--name 'No ls' --on command --check '^ls'", "Use the tool.")
    agent = started(repo, name)
    told = agent.edit("    return 1", "    return TODO")
    assert not refused(told) and told.count("File it.") == 1
    told = agent.shell("ls")
    assert not refused(told) and told.count("Use the tool.") == 1
    assert agent.stop() is None


@pytest.mark.parametrize("name", AGENTS)
def test_what_a_command_wrote_is_told_then_and_once_more_at_the_stop(repo, no_print, name):
    agent = started(repo, name)
    told = agent.shell("echo 'print(9)' >> src/old.py; false")
    assert "src/old.py:3" in told and WHY in told and "print(0)" not in told
    assert agent.shell("echo >> src/old.py") == ""
    assert agent.stop(stop_hook_active=True) is None
    assert "print(9)" in json.dumps(agent.stop()) and agent.stop() is None


def test_a_breach_that_was_mended_is_news_when_it_returns(repo, no_print):
    agent = started(repo)
    for _ in range(2):
        assert "print(9)" in agent.shell("echo 'print(9)' > src/a.py")
        assert agent.shell("echo pass > src/a.py") == ""


def test_a_filter_may_write_a_file_by_itself(repo, no_print):
    agent = started(repo)
    assert "print(8)" in agent.shell("""echo 'print(8)' | awk '{print > "src/a.py"}'""")
    assert "print(9)" in agent.shell("echo 'print(9)' | uniq - src/b.py")


def test_a_file_that_is_moved_under_a_rule_is_checked(repo, no_print):
    agent = started(repo)
    assert agent.shell("echo 'print(9)' > loose.py") == ""
    assert "print(9)" in agent.shell("mv loose.py src")


def test_the_users_lines_are_not_laid_to_the_agent(repo, no_print):
    def write(path, text):
        repo.write(path, text)
        time.sleep(0.02)

    write("src/before.py", "print(1)\n")
    agent = started(repo)
    assert agent.shell("sed -i 's/^/ /' src/b*") == ""
    write("src/worker.py", "print(2)\nx = 1\n")
    write("src/between.py", "print(3)\n")
    agent.ask("go on")
    assert agent.edit("x = 1", "x = 2") == agent.shell("git --version") == ""
    told = agent.shell("echo 'print(4)' >> src/before.py")
    assert "print(4)" in told and "print(1)" not in told
    agent.ask("go on")
    reason = agent.stop()["reason"]
    assert [n for n in range(5) if f"print({n})" in reason] == [4]


def test_what_the_user_wrote_between_turns_survives_a_script_that_names_no_file(repo, no_print):
    agent = started(repo)
    agent.shell("git --version")
    repo.write("src/between.py", "print(3)\n")
    agent.ask("yes")
    told = agent.shell("sed -i '$a print(4)' src/b*")
    assert "print(4)" in told and "print(3)" not in told


@pytest.mark.parametrize("opening", ["start", "rework the polling", "yes"])
def test_a_tool_with_no_hook_does_not_inherit_the_users_lines(repo, no_print, opening):
    agent = Agent(repo, remind=False) if opening == "start" else started(repo)
    repo.write("src/worker.py", "print(1)\n")
    repo.write("src/untracked.py", "print(2)\n")
    agent.start() if opening == "start" else agent.ask(opening)
    time.sleep(0.02)
    repo.write("src/worker.py", "print(1)\nprint(3)\n")
    repo.write("src/untracked.py", "print(2)\nx = 1\n")
    told = agent.shell("echo 'print(4)' | tee -a src/w* src/u*") + json.dumps(agent.stop())
    # After small talk only the files' names are known, and no line in them goes unreported.
    blamed = [1, 2, 3, 4] if opening == "yes" else [3, 4]
    assert [n for n in range(5) if f"print({n})" in told] == blamed


def test_the_users_lines_stay_theirs_when_the_agent_renames_the_file(repo, no_print):
    repo.write("src/draft.py", "print(1)\n")
    agent = started(repo)
    told = agent.shell("mv src/draft.py src/final.py; echo 'print(2)' >> src/final.py")
    assert "print(2)" in told and "print(1)" not in told + json.dumps(agent.stop())


def test_after_small_talk_a_breach_in_the_users_file_is_still_told(repo, no_print):
    repo.write("src/worker.py", "print(1)\n")
    agent = started(repo)
    agent.ask("yes")
    repo.write("src/worker.py", "print(1)\nprint(2)\n")
    reason = agent.stop()["reason"]
    assert "print(2)" in reason and "print(1)" not in reason


def test_a_prompt_begins_a_turn_of_its_own_session_only(repo, no_print):
    agent = started(repo)
    agent.ask("rework the polling")
    agent.shell("git --version")
    repo.write("src/new.py", "print(9)\n")
    time.sleep(0.02)
    started(repo, session="two").ask("rework the queue")
    assert "print(9)" in json.dumps(agent.stop())


def test_a_session_starts_without_loading_the_checks(repo, no_print):
    command = (sys.executable, "-X", "importtime", "-m", "wadachi", "hook", "session-start")
    done = repo.call(*command, input="{}")
    assert "memory" in done.stdout and "wadachi.agents.guard" not in done.stderr


def test_a_new_commit_is_checked_with_its_message(repo, no_print):
    log(repo, "--name Typed --on message --require --check '^(feat|fix): '", "For the changelog.")
    repo.commit("The user's own")
    agent = started(repo)
    told = agent.shell("echo 'print(9)' > src/a.py; git add .; git commit -qm 'Add a'")
    assert "print(9)" in told and "Add a" in told and "The user's own" not in told
    assert agent.shell("git rm -q src/a.py; git commit -qm 'fix: drop a'") == ""
    assert agent.stop() is None


@pytest.mark.parametrize("is_written", [False, True])
def test_a_companion_is_asked_for_only_at_the_stop(repo, is_written):
    log(repo, "--name News --on file --anchor src/ --with NEWS.md", "Users read it.")
    repo.commit()
    agent = started(repo)
    assert agent.edit("    return 1", "    return 5") == ""
    if is_written:
        agent.shell("echo Five >> NEWS.md")
    assert ("Users read it." in json.dumps(agent.stop())) != is_written
    assert agent.stop() is None


def test_an_unattended_run_goes_on_for_an_error(repo, no_print, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    agent = started(repo)
    agent.shell("echo 'print(9)' >> src/old.py")
    reply = agent.stop()
    assert reply["decision"] == "block" and "repeat your answer" in reply["reason"]


def test_a_backup_that_fails_hides_no_breach_at_the_stop(repo, no_print):
    started(repo)
    repo.write("src/new.py", "print(9)\n")
    env = {"WADACHI_BACKUP_DIR": str(repo.root / "src/new.py" / "backups")}
    done = repo.call("wadachi", "hook", "stop", input='{"session_id": "one"}', env=env)
    reply = json.loads(done.stdout)
    assert "print(9)" in reply["reason"] and "failed to back up" in reply["systemMessage"]


def test_a_file_that_must_not_change_can_be_read(repo):
    log(repo, "--name Generated --on file --anchor src/worker.py --severity error", "Run make.")
    agent = started(repo)
    assert not refused(agent.read()) and refused(agent.edit("return 1", "return 5"))


def test_an_empty_file_may_not_be_made_where_none_may_change(repo):
    log(repo, "--name Generated --on file --anchor gen/ --severity error", "Run make.")
    empty = {"file_path": "gen/__init__.py", "content": ""}
    assert refused(Agent(repo).use("Write", empty))
    repo.write("gen/__init__.py", "")
    assert not refused(Agent(repo).use("Write", empty))


def test_a_change_that_leaves_the_same_words_is_a_change_to_the_file(repo):
    log(repo, "--name Generated --on file --anchor gen/ --severity error", "Run make.")
    repo.write("gen/__init__.py", "")
    repo.write("gen/api.py", "x=1\n")
    repo.commit()
    agent = started(repo)
    assert refused(agent.use("Edit", {"command": PATCH.format("*** Delete File: gen/__init__.py")}))
    assert "gen/__init__.py: breaks" in agent.shell("rm gen/__init__.py")
    assert not refused(agent.use("Write", {"file_path": "gen/__init__.py", "content": ""}))
    assert "gen/api.py: breaks" in agent.shell("echo 'x = 1' > gen/api.py")


def test_personal_rules_hold_too(repo):
    repo.run("init", "--global")
    log(repo, "--name Mine --check TODO --severity error", "Why.", "--global")
    log(repo, "--name Other --check return --severity error --project elsewhere", "W.", "--global")
    agent = started(repo)
    assert refused(agent.edit("return 1", "TODO")) and not agent.edit("return 1", "return 5")
    assert "Mine" in agent.shell("echo TODO > a.txt")


def test_a_rule_that_cannot_be_applied_blocks_nothing_and_is_named(repo, no_print):
    (path,) = (repo.root / ".wadachi/patterns").glob("*.md")
    path.write_text(path.read_text().replace(r"print\\", "print"))
    given = {"file_path": "src/a.py", "content": "print(1)"}
    event = json.dumps({"tool_name": "Write", "tool_input": given})
    reply = json.loads(repo.run("hook", "pre-edit", input=event).stdout)
    assert "deny" not in json.dumps(reply) and no_print in reply["systemMessage"]


def test_hooks_that_cannot_refuse_are_named(repo, no_print):
    def warning(session):
        event = json.dumps({"session_id": session})
        done = repo.run("hook", "session-start", "--agent", "gemini", input=event)
        return json.loads(done.stdout).get("systemMessage", "")

    old = {"hooks": [{"type": "command", "command": "wadachi hook pre-edit --agent gemini"}]}
    repo.write(".gemini/settings.json", json.dumps({"hooks": {"AfterTool": [old]}}))
    assert "too old to refuse" in warning("one")
    repo.run("setup", "--yes")
    assert warning("two") == ""


def test_another_tools_argument_is_no_shell_command(repo, no_touch):
    event = json.dumps({"tool_name": "mcp_notes_add", "tool_input": {"input": "touch a"}})
    assert repo.run("hook", "pre-edit", input=event).stdout == ""
