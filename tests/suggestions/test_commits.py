"""`suggest` from commits and instructions, `why` on a path, and the skill."""

import re
import shlex

import pytest

import wadachi
from wadachi.integrations.settings import SKILL_TEMPLATE
from wadachi.recall.reasons import reason_in
from wadachi.resources import resource

REASON = "Seven attempts, because the eighth trips the bank's limiter."
RETRY = "import bank\n\n\ndef attempts():\n    return 3\n\n\ndef delay():\n    return 10\n"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
KEYS = {"key", "from", "text", "context", "paths", "when", "times", "commit", "conversation"}


def change(project, old, new, message, path="src/retry.py"):
    project.replace(path, old, new)
    project.commit(message)
    return project.git("rev-parse", "HEAD").strip()


def offered(project, *options):
    return project.json("suggest", *options)["candidates"]


@pytest.fixture
def seven(project):
    project.write("src/retry.py", RETRY)
    project.commit("Add retries")
    message = f"Retry more\n\n{REASON}\n\nReviewed-by: Someone <someone@example.com>"
    return change(project, "return 3", "return 7", message)


def test_a_commit_comes_with_a_quote_that_works_and_nothing_is_written(project, seven):
    before = sorted(project.root.rglob("*"))
    (found,) = offered(project)
    assert sorted(project.root.rglob("*")) == before and found.keys() >= KEYS
    assert (found["commit"], found["text"], found["paths"]) == (seven, REASON, ["src/retry.py"])
    assert (found["lines"], found["quote"]) == (["return 7"], "return 7")
    flags = re.search("--anchor .*", project.run("suggest").stdout)[0]
    project.run("init")
    project.run("decision", "log", "--summary", "Other", "--rationale", "x", *shlex.split(flags))
    assert offered(project) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return 7", "return 70"),
        ("return 7", "return 3  # not return 7"),
        ("return 7", "return 7  # the eighth of the attempts trips the bank's limiter"),
        (
            "    return 7",
            '    """Seven: the eighth trips the limiter of the bank."""\n    return 7',
        ),
    ],
)
def test_a_reason_that_is_overwritten_or_in_the_code_is_left_out(project, seven, old, new):
    change(project, old, new, "Change")
    assert offered(project) == []


def test_lines_survive_renames_and_other_line_ends(project, seven):
    project.git("mv", "src/retry.py", "src/b.py")
    project.commit("Move")
    project.git("mv", "src/b.py", 'src/é "c".py')
    project.commit("Move again, because the name was unclear")
    change(project, "10", "20", "Wait\n\nOtherwise the proxy hangs.", 'src/é "c".py')
    project.write('src/é "c".py', project.read('src/é "c".py').replace("\n", "\r\n").encode())
    for setting in ("diff.noprefix=true", "color.ui=always", "diff.renames=false"):
        project.git("config", *setting.split("="))
    assert [found["paths"] for found in offered(project)] == [['src/é "c".py']] * 2
    commits = project.json("why", 'src/é "c".py')["commits"]
    assert sorted((c["subject"], c["overwritten"]) for c in commits) == [
        ("Retry more", False),
        ("Wait", False),
    ]


def test_a_small_change_with_a_cause_leads_and_chores_are_not_offered(project, seven):
    project.write("src/big.py", "".join(f"value_{n} = {n}\n" for n in range(900)))
    project.commit("Add values\n\nThey are here because the table needs them.")
    project.write("README.md", "Some words of explanation\n")
    project.commit("Explain\n\nBecause people otherwise ask.")
    change(project, "10", "11", "Fix a crash")
    assert [found["paths"] for found in offered(project)] == [["src/retry.py"], ["src/big.py"]]
    assert len(offered(project, "--limit", "1")) == 1


def test_why_says_when_a_line_that_was_removed_is_back(project, seven):
    change(project, "import bank\n", "", "Drop it\n\nImporting it causes a deadlock on macOS.")
    assert not any(c["overwritten"] for c in project.json("why", "src/retry.py")["commits"])
    change(project, "def attempts", "import bank\ndef attempts", "Restore")
    assert [found["commit"] for found in offered(project)] == [seven]
    commits = project.json("why", "src/retry.py")["commits"]
    assert [found["subject"] for found in commits if found["overwritten"]] == ["Drop it"]


@pytest.mark.parametrize(
    "body", ["An eighth attempt trips the limiter. Seven do not.", "See HASH."]
)
def test_what_a_record_says_is_left_out(project, seven, body):
    with wadachi.init(project.root) as store:
        store.create("memory", title="The bank is slow", body="Wait for it.")
        assert len(offered(project)) == 1
        store.create("memory", title="Retries", body=body.replace("HASH", seven[:9]))
    assert offered(project) == []


def test_a_dismissal_holds_in_the_whole_clone_and_outlives_a_rebase(project, seven):
    key, clone = offered(project)[0]["key"], project.clone("clone")
    assert project.error("suggest", "--dismiss", key, "1")["code"] == "invalid_input"
    assert len(offered(project)) == 1
    project.run("suggest", "--dismiss", key)
    project.git("commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00")
    project.git("worktree", "add", "../linked")
    assert offered(project) == [] == project.json("suggest", cwd="../linked")["candidates"]
    assert project.git("status", "--porcelain") == "" and len(offered(clone)) == 1


def test_credentials_are_masked(project, seven):
    change(project, "10", f'send("{TOKEN}")', f"Send {TOKEN}\n\nBecause {TOKEN} never expires.")
    for command in (["suggest"], ["suggest", "--json"], ["why", "src/retry.py", "--json"]):
        said = project.run(*command).stdout
        assert "never expires" in said and TOKEN[4:20] not in said


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_clone_that_lacks_history_says_so(project, seven, option):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", option, project.root.as_uri(), "../thin")
    for command in (["suggest"], ["why", "src/retry.py"], ["why", "src/retry.py::attempts"]):
        assert "warning:" in project.run(*command, cwd="../thin").stderr


def test_a_repository_without_commits(project):
    project.git("checkout", "--orphan", "empty")
    assert offered(project) == [] == project.json("why", "src/worker.py::poll")["commits"]


def test_why_a_symbol_through_a_rename_says_what_was_overwritten(project, seven):
    slow = change(project, "10", "30", "Wait longer\n\nOtherwise the proxy drops the call.")
    project.git("mv", "src/retry.py", "src/again.py")
    project.commit("Move")
    ten = change(project, "return 7", "return 9", "Tune", "src/again.py")
    (found,) = project.json("why", "again.py::attempts", cwd="src")["commits"]
    assert (found["commit"], found["subject"], found["reason"]) == (seven, "Retry more", REASON)
    assert (found["overwritten"], found["gone"], found["overwritten_by"]) == (
        True,
        ["return 7"],
        ten,
    )
    assert f"overwritten by {ten[:10]}: return 7" in project.run("why", "src/again.py").stdout
    for spec in ("src/again.py::delay", "src/again.py:8-9"):
        assert [c["commit"] for c in project.json("why", spec)["commits"]] == [slow]
    assert project.json("why", "src/again.py::absent")["commits"] == []
    assert len(project.json("why", "src")["commits"]) == 2
    assert project.error("why", "do we retry?")["code"] == "no_store"


def test_why_gives_one_answer_with_and_without_a_store(project, seven):
    commits = project.json("why", "src/retry.py")["commits"]
    with wadachi.init(project.root) as store:
        assert [c.to_json() for c in store.why("src/retry.py").commits] == commits
        store.create("decision", title="Retry", anchors=["src/retry.py"])
        answer = store.why("src/retry.py")
        assert (len(answer), answer.commits[0].commit) == (1, seven)
        assert store.why("why retry?").commits == []


RULES = """\
# Rules

Be kind, and never rush. We use `make`. The `cli` never prints errors.

- **Never** run `git push --force`. It loses work.
- Tests must live in tests/unit/ and
  nowhere else.

Never:

- edit `dist/app.js`

```sh
# never run `this`
```

<!-- wadachi:begin -->
Always run `wadachi prime`.
<!-- wadachi:end -->
"""


@pytest.mark.parametrize("text", [RULES, "\ufeff" + RULES.replace("\n", "\r\n")])
def test_the_rules_that_could_have_a_check(project, text):
    project.write("AGENTS.md", text.encode())
    project.write("CLAUDE.md", "Never run `git push --force`!\n")
    project.write("GEMINI.md", b"\xff")
    project.write("README.md", "Never run `rm`.\n")
    assert [(f["text"], f["line"], f["paths"]) for f in offered(project)] == [
        ("Never run `git push --force`.", 5, ["AGENTS.md", "CLAUDE.md"]),
        ("Never: edit `dist/app.js`", 11, ["AGENTS.md"]),
        ("Tests must live in tests/unit/ and nowhere else.", 6, ["AGENTS.md"]),
    ]
    assert "GEMINI.md was left out" in project.run("suggest").stderr
    assert offered(project, "--from", "commits") == []


def test_setup_installs_the_skill_and_counts_and_deinit_removes_it(project, seven):
    project.write("AGENTS.md", "Never run `npm install`.\n")
    project.commit()
    said = project.run("setup", "--yes", "--agent", "claude", "--agent", "codex").stdout
    assert "1 in commits and 1 in instructions. `wadachi suggest`" in said.splitlines()[-1]
    claudes, shared = (f"{top}/skills/wadachi-suggest/SKILL.md" for top in (".claude", ".agents"))
    assert project.read(claudes).startswith("---\nname: wadachi-suggest\n")
    own = re.sub("<!-- .* -->", "Ours.", project.read(shared))
    project.write(shared, own)
    assert project.json("setup", "--yes")["files"] == []
    project.run("deinit", "--yes")
    assert not (project.root / ".claude").exists() and project.read(shared) == own


def test_the_middle_of_a_private_key_is_not_shown(project):
    old, new = ("MIIEpQIBAAKCAQEA" + part * 6 for part in ("r8LZx+5d", "q7Tn/2Wc"))
    header = "-----BEGIN RSA PRIVATE" + " KEY-----"
    project.write("deploy.yaml", f"name: web\nkey: |\n  {header}\n  {old}\n")
    project.commit()
    project.replace("deploy.yaml", "name: web", "name: site")
    change(project, old, new, "Rotate\n\nBecause the old one expired.", "deploy.yaml")
    for command in (["suggest"], ["why", "deploy.yaml"]):
        said = project.run(*command, "--json").stdout
        assert "name: site" in said and "MIIEpQ" not in said


def test_the_skills_commands_work(repo):
    repo.write("src/pay.py", "def retries():\n    return 3\n")
    lines = re.findall(r"(?m)^wadachi (.*)", resource(SKILL_TEMPLATE))
    for line in lines:
        repo.run(*shlex.split(line.replace("PATH", "src/pay.py")))
    assert len(repo.store.records()) == len(lines) == 2


def test_a_record_with_the_offered_quote_settles_a_long_commit(project):
    project.write("src/limits.py", "".join(f"n{n} = {n}\n" for n in range(12)) + "ATTEMPTS = 7\n")
    project.commit(f"Set limits\n\n{REASON}")
    (found,) = offered(project)
    assert found["quote"] == "ATTEMPTS = 7" and found["quote"] not in found["lines"]
    with wadachi.init(project.root) as store:
        store.create("decision", title="Other", anchors=found["paths"], quotes=[found["quote"]])
    assert offered(project) == []


def test_a_squash_gives_only_the_items_that_hold_a_reason():
    items = ("Lint", "Cap the pool because the proxy drops more", "Update the changelog")
    message = "Pool limits (#9)\n\n" + "\n\n".join(f"* {item}" for item in items)
    assert reason_in(message).text == "* Cap the pool because the proxy drops more"


def test_a_password_in_a_row_that_was_deleted_is_not_shown(project):
    path, row = "deploy/logins.cfg", "| shop | Zq8vLm2xTr9w |\n"
    project.write(path, "| User | Password |\n|---|---|\n| demo | <yours> |\n")
    project.commit()
    change(project, "| demo", f"{row}| demo", "Add shop\n\nBecause the proxy drops guests.", path)
    change(project, row, "", "Drop shop\n\nBecause its sessions leak.", path)
    said = project.run("why", path, "--json").stdout
    assert "| shop |" in said and "Zq8vLm2xTr9w" not in said + project.run("suggest").stdout


@pytest.mark.parametrize(
    "message",
    [
        "Sleep first\n\nWithout this the device returns stale data.",
        "Batch by 499\n\nThe database allows 500 writes, and the timestamp is one.",
        "Wait 29 s\n\nThe balancer closes at 30, so nobody sees a later answer.",
        'Revert "Sort descending"\n\nThis reverts commit 12ab.\n\nIt made the export miss rows.',
    ],
)
def test_a_reason_needs_no_because(message):
    assert reason_in(message).weight
    assert not reason_in(message.partition("\n")[0] + "\n\nThis reverts commit 12ab.").weight


def test_an_item_of_a_squash_counts_for_less_than_the_same_words_as_a_subject():
    item = reason_in("Pool (#9)\n\n* Lint\n\n* Cap the pool to avoid a hang")
    assert 0 < item.weight < reason_in("Cap the pool to avoid a hang").weight


def test_why_gives_the_reason_for_a_binary_file(project):
    project.write("logo.png", b"\x89PNG\0\1")
    project.commit("Shrink the logo\n\nThe store rejects a larger one.")
    assert [c["subject"] for c in project.json("why", "logo.png")["commits"]] == ["Shrink the logo"]


def test_a_rule_is_offered_until_a_record_other_than_its_own_file_says_it(project):
    project.write(
        ".claude/rules/a.md", "- **Never run `make deploy`**.\n- Never edit `gen/a.py`.\n"
    )
    project.run("init")
    project.run("source", "add", ".claude/rules")
    texts = ["Never run `make deploy`.", "Never edit `gen/a.py`."]
    assert [found["text"] for found in offered(project)] == texts
    project.run("pattern", "log", "--name", "Never run make deploy", "--description", "CI does.")
    assert [found["text"] for found in offered(project)] == texts[1:]


def test_a_full_explanation_leads_a_quip(project, seven):
    change(project, "10", "20", "Wait\n\nBecause why not, therefore.")
    assert offered(project)[0]["commit"] == seven
