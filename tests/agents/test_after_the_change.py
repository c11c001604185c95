import json
import shlex

import pytest

from tests.agents.playing import AGENTS, Agent

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def rule(repo):
    line = "decision log --summary 'Take one job' --anchor src/worker.py::poll --quote 'return 1'"
    record = repo.json(*shlex.split(line))
    repo.write("AGENTS.md", "Jobs are taken in `src/worker.py`.\n")
    repo.write("tidy.sh", "sed -i.bak 's/return 1/return 8/' src/worker.py; rm src/*.bak\n")
    repo.commit(date="2020-01-01T00:00:00Z")
    return record


def started(repo, name="claude", **options):
    agent = Agent(repo, name, **options)
    agent.start()
    return agent


def note(repo):
    return repo.run("prime").stdout.partition("## Unreviewed")[2].partition("\n\n")[0]


@pytest.mark.parametrize("name", AGENTS)
def test_an_edit_that_breaks_a_record_is_told_then_and_once(repo, rule, name):
    agent = started(repo, name)
    agent.read()
    assert agent.edit("    return 2", "    return 3") == ""
    told = agent.edit("    return 1", "    return 7")
    assert f"{rule['id']} Take one job [broken]" in told
    assert f"\n  If it still holds: wadachi confirm {rule['id']}" in told
    assert f"--supersedes {rule['id']}\n" in told and "undo it" in told
    assert agent.edit("    return 7", "    return 9") == ""
    repo.store.update_track(patch={"focus": "done"})
    assert agent.stop() is None


def test_an_edit_that_breaks_two_quotes_is_told_of_both(repo):
    repo.store.create("decision", title="Count", quotes=["return 1", "return 2"])
    repo.commit(date="2020-01-01T00:00:00Z")
    agent = started(repo)
    repo.replace("src/worker.py", "return 2", "return 8")
    told = agent.edit("    return 1", "    return 7")
    assert "`return 1` is now `return 7`" in told and "`return 2` is now `return 8`" in told


def test_a_harmless_edit_to_anchored_code_asks_nothing(repo, rule):
    agent = started(repo)
    agent.read()
    assert agent.edit("def poll():", "def poll():  # Called each second.") == ""


def test_a_shell_command_that_names_the_file_is_told_at_once(repo, rule):
    told = started(repo).shell("cd src && git mv worker.py jobs.py")
    assert "AGENTS.md:1 [broken]" in told and "src/jobs.py" in told


@pytest.mark.parametrize("name", AGENTS)
def test_a_script_that_names_no_file_is_told_at_once_too(repo, rule, name):
    agent = started(repo, name)
    assert agent.shell("git --version") == ""
    records, _, broken = agent.shell("sh tidy.sh && git commit -qam Tidy").partition("After this")
    assert "records on src/worker.py" in records and f"wadachi confirm {rule['id']}" in broken
    assert agent.shell("git --version") == ""


def test_what_was_broken_before_the_session_is_not_laid_to_a_command(repo, rule):
    repo.call("sh", "tidy.sh")
    assert started(repo).shell("touch other.txt") == ""


@pytest.mark.parametrize("commits", [False, True])
def test_stop_names_what_no_hook_saw_and_asks_for_nothing_that_is_done(repo, rule, commits):
    agent = started(repo)
    repo.call("sh", "-c", "sh tidy.sh" + " && git commit -qam Tidy" * commits)
    repo.store.update_track(patch={"focus": "done"})
    reason = agent.stop()["reason"]
    assert f"{rule['id']} Take one job [broken]" in reason and "hand-off update" not in reason
    assert agent.stop() is None


def test_stop_is_quiet_about_what_was_settled(repo, rule):
    agent = started(repo)
    agent.shell("sh tidy.sh")
    repo.run("confirm", rule["id"], "--quote", "return 8")
    reason = agent.stop()["reason"]
    assert "hand-off update" in reason
    assert rule["id"] not in reason and "decision log" not in reason


@pytest.mark.parametrize(
    ("name", "key", "word"),
    [
        ("claude", "reason", "block"),
        ("codex", "reason", "block"),
        ("gemini", "reason", "deny"),
        ("copilot", "reason", "block"),
        ("cursor", "followup_message", None),
        ("opencode", "context", None),
    ],
)
def test_each_client_is_asked_once_for_a_hand_off_in_its_own_way(repo, name, key, word):
    repo.write("already-dirty.txt", "x")
    agent = started(repo, name)
    assert agent.stop() is None
    repo.replace("src/worker.py", "return 1", "return 5")
    assert agent.stop(stop_hook_active=True) is agent.stop(status="aborted") is None
    reply = agent.stop()
    assert "hand-off update" in reply[key] and reply.get("decision") == word
    assert agent.stop() is None
    assert name == "cursor" or agent.ask(reply[key]) == ""


def test_a_subagents_stop_is_not_the_end_of_the_session(repo):
    started(repo, "copilot")
    repo.replace("src/worker.py", "return 1", "return 5")
    assert Agent(repo, "copilot", agent_id="a1").stop() is None and not note(repo)


def test_where_only_the_last_reply_is_printed_the_turn_is_not_prolonged(repo, rule, monkeypatch):
    claude, codex = started(repo), started(repo, "codex", session="two")
    repo.call("sh", "tidy.sh")
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    codex.transcript.write_text('{"type":"session_meta","payload":{"source":"exec"}}\n')
    for agent in (claude, codex):
        reply = agent.stop()
        assert list(reply) == ["systemMessage"] and rule["id"] in reply["systemMessage"]


def test_codex_is_asked_to_repeat_the_answer_that_its_screen_folds_away(repo):
    agent = started(repo, "codex")
    agent.transcript.write_text('{"type":"session_meta","payload":{"source":"cli"}}\n')
    repo.replace("src/worker.py", "return 1", "return 5")
    assert "repeat your answer" in agent.stop()["reason"]


def test_on_claudes_screen_the_reminder_is_context_and_not_a_fault(repo, monkeypatch):
    agent, other = started(repo), started(repo, session="two")
    repo.replace("src/worker.py", "return 1", "return 5")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    reply = agent.stop()
    assert list(reply) == ["hookSpecificOutput"] and "repeat" not in json.dumps(reply)
    assert "repeat your answer" in other.stop()["reason"]


@pytest.mark.parametrize("name", AGENTS)
def test_a_session_that_writes_nothing_leaves_a_note_in_the_clone(repo, name):
    agent = started(repo, name)
    agent.stop("Nothing to do.")
    assert not note(repo)
    agent.shell("echo x > a.txt && git add . && git commit -qm 'Add a' && echo y > b.txt")
    agent.stop("I added two files.")
    agent.stop("Noted.", stop_hook_active=True)
    assert "on main" in note(repo) and "files: b.txt, a.txt" in note(repo) and "Add a" in note(repo)
    assert name == "cursor" or "message: I added two files." in note(repo)
    assert repo.git("status", "--porcelain").strip() == "?? b.txt"


@pytest.fixture
def agent(repo):
    agent = started(repo)
    repo.replace("src/worker.py", "return 1", "return 5")
    return agent


def test_the_note_shows_on_its_branch_until_a_track_is_updated(repo, agent):
    agent.stop("Half done.")
    assert "Half done." in Agent(repo, session="next").start()
    repo.git("checkout", "-qb", "other")
    assert not note(repo)
    repo.git("checkout", "-q", "main")
    assert repo.json("prime")["unreviewed"][0]["files"] == ["src/worker.py"]
    repo.store.update_track(patch={"focus": "reviewed"})
    assert not note(repo)
    agent.stop("All done.")
    assert not note(repo)


def test_commits_that_were_only_pulled_are_not_the_sessions(repo):
    teammate = repo.clone("teammate")
    agent = started(repo)
    teammate.write("theirs.txt", "x")
    teammate.commit("Their work")
    repo.git("pull", "-q", "--ff-only", teammate.root)
    assert agent.stop() is None and not note(repo)


@pytest.mark.parametrize(
    ("said", "secret"),
    [
        (f"I used {TOKEN} for it", TOKEN[:10]),
        ("x " * 243 + TOKEN, "ghp_"),
        ("Set DB_PASSWORD=hunter2 first", "hunter2"),
        ('with {"api_key": "open sesame"}', "sesame"),
        ("at postgres://app:hunter2@db/main", "hunter2"),
        ("curl -H 'Authorization: Bearer hunter2'", "hunter2"),
        ("**Password:** hunter2", "hunter2"),
        ("The staging token is `hunter2` now", "hunter2"),
        ("curl -u admin:hunter2 localhost", "hunter2"),
        ("I signed in with 9f3Kq72LmZx81bTw4Rv0Yh5C as agreed", "9f3Kq72L"),
    ],
)
def test_the_note_is_short_and_holds_no_credential(repo, agent, said, secret):
    agent.stop(said + "\n\n## More" + " and more" * 200)
    assert said[:4] in note(repo) and len(note(repo)) < 700
    kept = b"".join(path.read_bytes() for path in (repo.root / ".git/wadachi").glob("local.db*"))
    assert b"src/worker.py" in kept and secret.encode() not in kept


def test_the_note_keeps_words_that_are_no_credentials(repo, agent):
    said = "The token is cached in src/oauth2_store/v2.py by parseHttp2Settings since 4f9a1c2."
    agent.stop(said)
    assert said in note(repo)


def test_geminis_note_has_its_last_message_and_not_all_that_it_said_in_the_turn(repo):
    agent = started(repo, "gemini")
    repo.replace("src/worker.py", "return 1", "return 5")
    said = ["I will look first.", "It now takes five."]
    lines = [json.dumps({"type": "gemini", "content": text}) for text in said]
    agent.transcript.write_text("\n".join([*lines, '{"$set": {}}']))
    agent.stop("\n".join(said))
    assert "message: It now takes five." in note(repo)


def test_a_setting_turns_the_note_off(repo, agent):
    config = repo.read(".wadachi/config.yaml")
    repo.replace(".wadachi/config.yaml", "session_notes: true", "session_notes: false")
    agent.stop("Private.")
    repo.write(".wadachi/config.yaml", config)
    assert not note(repo)


def test_purge_erases_the_notes_since_they_may_repeat_the_record(repo, agent, remember):
    record = remember("The vault is in the cellar")
    agent.stop("I noted that the vault is in the cellar.")
    assert "cellar" in note(repo)
    repo.store.close()
    repo.run("purge", record.id, "--yes")
    kept = b"".join(path.read_bytes() for path in (repo.root / ".git/wadachi").glob("local.db*"))
    assert kept and b"cellar" not in kept
