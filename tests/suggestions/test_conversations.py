"""`suggest --from conversations`, on files shaped like the clients' own."""

import json
import shutil
import tracemalloc
from itertools import count

import pytest

from tests.support import Repo
from wadachi.storage.workspace import Workspace
from wadachi.suggestions import choosing

PNPM = "no, use pnpm here, npm breaks the lockfile"
NOT_THEIRS = "Never use zebras, because they break the build."
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def claude(cwd, name, kind, text):
    if kind == "edit":
        edit = {"file_path": f"{cwd}/{text}", "old_string": "n = 3", "new_string": "n = 10"}
        kind, text = "assistant", [{"type": "tool_use", "name": "Edit", "input": edit}]
    return [{"type": kind, "cwd": cwd, "sessionId": name, "message": {"content": text}}]


def codex(cwd, name, kind, text):
    if kind == "edit":
        patch = f"*** Begin Patch\n*** Update File: {text}\n-n = 3\n+n = 10\n*** End Patch"
        call = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        return [{"type": "response_item", "payload": call}]
    message = {"type": "message", "role": kind, "content": [{"type": "input_text", "text": text}]}
    event = {"type": "user_message" if kind == "user" else "agent_message", "message": text}
    return [{"type": "response_item", "payload": message}, {"type": "event_msg", "payload": event}]


def copilot(cwd, name, kind, text):
    if kind == "edit":
        edit = {"toolName": "edit", "arguments": {"path": f"{cwd}/{text}", "new_str": "n = 10"}}
        return [{"type": "tool.execution_start", "data": edit}]
    return [{"type": f"{kind}.message", "data": {"content": text}}]


@pytest.fixture
def talk(project, home, monkeypatch):
    """Writes a conversation. A text is the user's, a pair is (kind, text), and a dict is a row."""
    for variable in ("CODEX_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(variable, raising=False)
    days = count(1)

    def talk(*turns, client=claude, cwd=project.root):
        name, cwd = f"talk-{(day := next(days))}", str(cwd)
        start = {"sessionId": name, "context": {"cwd": cwd}}
        place, rows = {
            claude: (f".claude/projects/slug/{name}.jsonl", []),
            codex: (
                f".codex/sessions/2026/03/01/rollout-x-{name}.jsonl",
                [{"type": "session_meta", "payload": {"id": name, "cwd": cwd}}],
            ),
            copilot: (
                f".copilot/session-state/{name}/events.jsonl",
                [{"type": "session.start", "data": start}],
            ),
        }[client]
        for turn in turns:
            pair = ("user", turn) if isinstance(turn, str) else turn
            rows += [turn] if isinstance(turn, dict) else client(cwd, name, *pair)
        stamps = (f"2026-03-{day:02}T10:00:{second:02}Z" for second in count())
        (home / place).parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(row | {"timestamp": next(stamps)}) + "\n" for row in rows)
        (home / place).write_text("".join(lines))
        return home / place

    return talk


@pytest.fixture
def heard(project):
    def heard():
        workspace = Workspace.around(str(project.root))
        try:
            return choosing.suggest(workspace, ["conversations"], 20).candidates
        finally:
            workspace.close()

    return heard


@pytest.mark.parametrize("client", [claude, codex, copilot])
def test_a_short_correction_comes_with_its_exchange(talk, heard, client):
    said = ("assistant", "It now makes ten attempts.")
    talk("Raise the retries", ("edit", "src/retry.py"), said, "no, seven", client=client)
    (found,) = heard()
    assert (found["text"], found["paths"], found["times"]) == ("no, seven", ["src/retry.py"], 1)
    assert (found["conversation"], found["when"][:10], found["commit"]) == (
        "talk-1",
        "2026-03-01",
        None,
    )
    assert all(part in found["context"] for part in ("Raise the retries", "n = 10", "ten attempts"))


def test_what_was_said_often_is_one_candidate_and_leads(project, talk):
    project.write("AGENTS.md", "Never run `rm`.\n")
    talk(("edit", "src/retry.py"), "Seven attempts. The eighth trips their limiter.")
    talk("Always sign your commits, because the server rejects others.")
    talk("I said pnpm, not npm!", client=codex)
    talk("Don't use npm, we use pnpm", client=copilot)
    resumed = talk(PNPM)
    shutil.copy(resumed, resumed.with_name("resumed.jsonl"))
    assert [found["from"] for found in project.json("suggest")["candidates"]] == ["instructions"]
    said = project.run("suggest", "--from", "conversations", "--from", "instructions").stdout
    assert said.startswith("1. Said 3 times, last in March") and f': "{PNPM}"' in said
    assert "On src/retry.py, in March" in said and "\n4. " in said and "\n5. " not in said


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (PNPM, "use npm, not pnpm"),
        (PNPM, "Actually we switched to yarn, don't use pnpm any more."),
        ("Always use tabs for indentation", "I changed my mind: use spaces for indentation"),
        ("no, the upload timeout must be 30 seconds", "no, the upload timeout must be 60 seconds"),
        ("Always squash the migrations", "Never squash the migrations"),
    ],
)
def test_the_latest_word_leads_even_after_a_dismissal(project, talk, heard, first, then):
    talk(first)
    talk(first)
    project.run("suggest", "--dismiss", heard()[0]["key"])
    talk(first)
    assert heard() == []
    talk(then)
    (found,) = heard()
    assert (found["text"], found["times"]) == (then, 1) and first in found["context"]


def test_different_rules_stay_apart_and_chat_is_not_offered(talk, heard):
    rules = ["Never edit the generated client", "Never edit old migrations", PNPM]
    chat = ["yes", "no", "no thanks", "run the tests", "why don't we use redis?", "Add a cache"]
    talk(*rules, *chat, "don't commit yet", "never mind", "no, that's fine")
    talk(*chat)
    assert sorted(found["text"] for found in heard()) == sorted(rules)


def test_only_the_users_own_words_are_offered(project, talk, heard):
    (row,) = claude(str(project.root), "x", "user", NOT_THEIRS)
    refusal = "The user doesn't want to proceed with this tool use. To go on, the user said:\n"
    talk(
        *(row | {flag: True} for flag in ("isMeta", "isSidechain", "isCompactSummary")),
        ("user", [{"type": "tool_result", "content": NOT_THEIRS, "is_error": True}]),
        row | {"origin": {"kind": "task-notification"}},
        f"Stop hook feedback:\n{NOT_THEIRS}",
        f"<system-reminder>{NOT_THEIRS}</system-reminder>Go on",
        f"<bash-stdout>{NOT_THEIRS}</bash-stdout>",
        f"Look:\n```\n{NOT_THEIRS}\n```",
        ("assistant", NOT_THEIRS),
        ("user", [{"type": "tool_result", "content": refusal + PNPM, "is_error": True}]),
    )
    wrapped = f'<hook_prompt hook_run_id="1">{NOT_THEIRS}</hook_prompt>'
    talk(wrapped, f"# AGENTS.md instructions for /x\n\n{NOT_THEIRS}", client=codex)
    hook = {"type": "hook.end", "data": {"output": {"decision": "block", "reason": NOT_THEIRS}}}
    talk(hook, NOT_THEIRS, client=copilot)
    talk({"type": "user.message", "agentId": "a", "data": {"content": NOT_THEIRS}}, client=copilot)
    delegated = talk(NOT_THEIRS, client=codex)
    delegated.write_text(delegated.read_text().replace('"id":', '"source": {"subagent": 1}, "id":'))
    assert [found["text"] for found in heard()] == [PNPM]


@pytest.mark.parametrize("client", [claude, codex, copilot])
def test_worktrees_count_and_other_projects_do_not(project, talk, heard, client):
    for name in ("linked", "deleted"):
        project.git("worktree", "add", f"../{name}")
    shutil.rmtree(project.root.parent / "deleted")
    for place in ("src", "../linked", "../deleted/src", ".claude/worktrees/pruned"):
        talk(PNPM, cwd=project.root / place, client=client)
    for other in (f"{project.root}-two", project.root / "nested"):
        talk(NOT_THEIRS, cwd=Repo.create(project.root / other).root, client=client)
    talk(NOT_THEIRS, cwd=project.root.parent, client=client)
    assert [(found["text"], found["times"]) for found in heard()] == [(PNPM, 4)]


def test_a_removed_worktree_counts_for_the_sessions_that_began_there(project, talk, heard):
    project.run("init")
    project.commit()
    project.git("worktree", "add", "../removed")
    removed = Repo(project.root.parent / "removed")
    for session in ("talk-1", "talk-2"):
        event = json.dumps({"session_id": session, "cwd": str(removed.root)})
        removed.run("hook", "session-start", "--agent", "claude", input=event)
    project.git("worktree", "remove", "../removed")
    talk(("edit", "worker.py"), PNPM, cwd=removed.root / "src")
    talk(NOT_THEIRS, cwd=project.root.parent / "gone")
    talk(NOT_THEIRS, cwd=removed.root)  # Another project had that folder at another time.
    assert [(found["text"], found["paths"]) for found in heard()] == [(PNPM, ["src/worker.py"])]


def test_credentials_are_masked_before_a_text_is_cut(talk, heard):
    for filler in range(170, 200, 6):
        talk("x" * filler + f" {TOKEN}", ("assistant", f"{TOKEN} " + "y" * 2 * filler), PNPM)
        talk(f"Never deploy with {TOKEN}, it is revoked")
        said = json.dumps(heard())
        assert "revoked" in said and "a1B2c3" not in said and "f6G7h8" not in said


def test_what_a_record_says_is_left_out(project, talk, heard):
    talk(PNPM, "The upload timeout must be 60 seconds")
    project.run("init")
    project.run("memory", "store", "--title", "Use pnpm", "--content", "npm ruins the lockfile.")
    project.run("memory", "store", "--title", "Upload timeout", "--content", "It is 30 seconds.")
    assert [found["text"] for found in heard()] == ["The upload timeout must be 60 seconds"]


def test_a_file_that_is_not_understood_is_named_and_the_rest_go_on(project, talk):
    running, damaged, *strange = (talk(PNPM) for _ in range(6))
    running.write_bytes(b"\xef\xbb\xbf" + running.read_bytes().replace(b"\n", b"\r\n") + b'{"ty')
    damaged.write_bytes(b"[1]\n" + damaged.read_bytes())
    texts = (b"\xff\0", b'{"v": 9}\n', b'{"type": "user", "cwd": [1]}\n', b"[" * 100_000)
    for file, text in zip(strange, texts, strict=True):
        file.write_bytes(text)
    talk().write_text('{"type": "summary", "summary": "A title"}\n')
    done = project.run("suggest", "--from", "conversations", "--json")
    answer = json.loads(done.stdout)
    assert answer["candidates"][0]["times"] == 2
    assert answer["unreadable"] == [str(file) for file in (damaged, *strange)]
    assert "5 conversations could not be understood" in done.stderr and damaged.name in done.stderr


def test_a_huge_row_is_never_held_whole(talk, heard):
    file = talk(PNPM)
    file.write_bytes(b'{"image": "' + b"A" * (60 << 20) + b'"}\n' + file.read_bytes())
    tracemalloc.start()
    found, peak = heard(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found) == 1 and peak < 40 << 20


def test_a_tag_that_the_user_names_stays_in_their_words(talk, heard):
    said = "Never use <my-button> directly, always return Result<user_id> from it"
    talk(f"{said}\n<system-reminder>{NOT_THEIRS}</system-reminder>\n<ide_selection>{NOT_THEIRS}")
    assert [found["text"] for found in heard()] == [said]


def test_a_curt_reminder_is_one_more_saying(talk, heard):
    talk(PNPM)
    talk("I told you, we use pnpm in this repo")
    assert [found["times"] for found in heard()] == [2]


def test_a_rule_may_be_put_as_a_polite_question(talk, heard):
    talk("Can you please never touch the generated folder?", "Can you add a test?")
    assert [found["text"] for found in heard()] == ["never touch the generated folder."]
