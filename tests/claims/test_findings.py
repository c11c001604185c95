"""One rule says what is new, what can't be judged is no pass, and no answer rests on order."""

import time

import pytest

import wadachi
from wadachi import limits
from wadachi.claims.audit import audit_scope
from wadachi.claims.findings import Finding, new_since
from wadachi.claims.scope import Scope
from wadachi.rules import checks
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.check import check

PAY = "def charge(card, amount):\n    cents = amount * 100\n    return call(cents, retries=0)\n"
FRAMEWORK = {"PRE_COMMIT": "1"}


def texts(result):
    return [finding.text for finding in result.findings]


def places(repo, *options, status=1):
    found = repo.json("check", *options, status=status)["violations"]
    return [(violation["path"], violation["line"]) for violation in found]


@pytest.fixture
def paying(repo):
    repo.write("src/pay.py", PAY)
    quotes = ["retries=0", "amount * 100"]
    repo.decision = repo.store.create("decision", title="Never retry", quotes=quotes, prs=["1"])
    repo.commit()
    return repo


@pytest.fixture
def no_print(repo):
    repo.rule = repo.store.create("pattern", title="Log", check=r"\bprint\(", severity="error")
    repo.commit()
    return repo


@pytest.mark.parametrize(
    ("before", "now", "new"),
    [
        (["warn a"], ["warn a", "warn b"], ["warn b"]),
        (["warn a"], ["error a"], ["error a"]),
        (["error a"], ["warn a"], []),
        (["error a"], ["error a", "error a"], ["error a"]),
        (["error a quote"], ["info a"], []),
        (["info a"], ["error a quote"], ["error a quote"]),
        (["unknown a"], ["unknown a"], ["unknown a"]),
    ],
)
def test_a_finding_is_new_unless_the_base_had_it_as_badly(before, now, new):
    def findings(rows):
        return [Finding("rule", r.split()[0], r, key=tuple(r.split()[1:])) for r in rows]

    assert [found.message for found in new_since(findings(now), findings(before))] == new


def test_each_quote_is_a_claim_of_its_own(paying):
    paying.replace("src/pay.py", "retries=0", "retries=3")
    base = paying.commit()
    paying.replace("src/pay.py", "cents = ", "log(card)\n    cents = ")
    assert paying.store.audit(base=base).ok and paying.store.doctor(base=base).ok
    paying.replace("src/pay.py", "amount * 100", "amount * 1000")
    assert texts(paying.store.audit(base=base)) == ["amount * 100"]
    assert texts(paying.store.doctor(base=base)) == ["amount * 100"]
    assert sorted(texts(paying.store.audit())) == ["amount * 100", "retries=0"]


def test_every_command_names_each_broken_quote(paying):
    paying.write("src/pay.py", PAY.replace("=0", "=3").replace("100", "10"))
    assert texts(paying.store.audit()) == [r.text for r in paying.store.review()[0].reasons]
    for command in (["drift"], ["show", "decision:1"], ["review"], ["doctor"]):
        said = paying.call("wadachi", *command).stdout
        assert "quoted `retries=0`" in said and "quoted `amount * 100`" in said


def test_renaming_a_broken_text_breaks_nothing_but_reviving_a_record_does(paying):
    paying.write("AGENTS.md", "# Notes\n\nThe loop is in `src/worker.py`.\n")
    paying.commit()
    paying.git("rm", "-q", "src/worker.py")
    paying.replace("src/pay.py", "retries=0", "retries=3")
    base = paying.commit()
    paying.git("mv", "AGENTS.md", "CLAUDE.md")
    paying.git("mv", paying.decision.path, ".wadachi/decisions/renamed.md")
    assert paying.store.audit(base=base).ok and paying.store.audit(staged=True).ok
    paying.store.update(paying.decision.id, status="retired")
    base = paying.commit()
    paying.store.update(paying.decision.id, status="active")
    assert texts(paying.store.audit(base=base)) == ["retries=0"]


def test_a_branch_answers_for_deleting_code_that_had_moved_before(paying):
    paying.git("mv", "src/pay.py", "src/billing.py")
    base = paying.commit()
    paying.git("rm", "-q", "src/billing.py")
    paying.commit()
    assert [found.id for found in paying.store.audit(base=base).broken] == [paying.decision.id]


def test_a_merge_answers_only_for_what_neither_parent_had(paying, no_print):
    repo = paying
    repo.write("AGENTS.md", "The loop is in `src/worker.py`.\n")
    repo.commit()
    repo.git("switch", "-qc", "topic")
    repo.write("README.md", "Start at `src/worker.py`.\n")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("rm", "-q", "src/worker.py")
    repo.replace("src/pay.py", "retries=0)", "retries=3)\nprint(1)")
    repo.write(".wadachi/memories/bad.md", "---\ntags: [\n---\n")
    repo.commit()
    repo.git("switch", "-q", "topic")
    repo.git("merge", "--no-commit", "main")
    assert [found.document for found in repo.store.audit(staged=True).findings] == ["README.md"]
    assert places(repo, "--staged", status=0) == []
    repo.write("src/new.py", "print(2)\n")
    repo.git("add", "-A")
    assert places(repo, "--staged") == [("src/new.py", 1)]


def test_a_line_that_only_moved_breaks_no_pattern_but_a_copy_does(no_print):
    no_print.write("src/z.py", "x = 1\nprint(x)\n")
    base = no_print.commit()
    no_print.write("src/z.py", "x = 1\n")
    no_print.write("src/b.py", "if x:\n    print(x)\n")
    assert places(no_print, "--base", base, status=0) == []
    no_print.write("src/z.py", "x = 2\nprint(x)\n")
    assert places(no_print, "--base", base) == [("src/b.py", 2)]


def test_a_check_that_runs_out_of_time_is_no_pass(repo, monkeypatch):
    monkeypatch.setattr(checks, "_SECONDS", 0.2)
    repo.store.create("pattern", title="Slow", check="(a|aa)+$", severity="error")
    repo.write("a.txt", "a" * 80 + "!\n")
    repo.write("b.txt", "a\n")
    workspace = Workspace.find(str(repo.root))
    result = check(workspace, ["a.txt", "b.txt"])
    assert [found.document for found in result.findings] == ["b.txt"]
    assert "a.txt" in result.warnings()[0] and "too slow" in result.warnings()[0]
    assert not check(workspace, ["a.txt"]).ok
    assert check(workspace, ["a.txt"], allow_incomplete=True).ok
    workspace.close()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("print", "print(", "not a regular expression"), ("status: active", "status: [", "YAML")],
)
def test_a_pattern_that_is_broken_by_hand_is_no_pass(no_print, old, new, cause):
    no_print.replace(no_print.rule.path, old, new)
    command = ("check", "--base", no_print.commit())
    no_print.write("src/new.py", "print(1)\n")
    assert cause in no_print.run(*command, status=1).stderr
    assert "Not judged" in no_print.run(*command, "--format=markdown", status=1).stdout
    no_print.run(*command, "--allow-incomplete")
    no_print.git("add", "-A")
    assert "could not be judged" in no_print.run("hook", "pre-commit").stderr


def test_a_large_binary_file_hides_nothing_from_a_check(no_print):
    no_print.write("film.bin", b"\0" * (limits.CODE_BYTES + 1))
    assert no_print.json("check")["complete"]


def test_code_that_is_too_large_to_judge_fails_audit_and_doctor(paying):
    paying.write("src/pay.py", PAY + "#" * limits.CODE_BYTES)
    for judge in (paying.store.audit, paying.store.doctor):
        result = judge()
        assert not (result.ok or result.complete) and result.unjudged[0].id == paying.decision.id
        assert judge(allow_incomplete=True).ok
    assert not paying.store.audit(base="HEAD").ok


def test_a_shallow_clone_fails_only_where_it_hides_something(paying):
    paying.store.create("memory", title="Polling", body="It is in `src/worker.py`.")
    paying.commit()
    with wadachi.open(paying.clone("whole", "--depth=1").root) as store:
        assert store.audit().ok and store.doctor().ok
    paying.git("rm", "-q", "src/worker.py")
    paying.commit()
    clone = paying.clone("cut", "--depth=1")
    for command in ("audit", "doctor"):
        assert "git fetch --unshallow" in clone.run(command, status=1).stderr
        assert clone.json(command, "--allow-incomplete")["complete"] is False


def test_a_partial_clone_says_that_it_lacks_the_bases_records(paying):
    paying.store.update(paying.decision.id, rationale="The bank bills twice.")
    paying.commit()
    paying.git("config", "uploadpack.allowFilter", "true")
    clone = paying.clone("partial", "--filter=blob:none")
    assert "could not be judged" in clone.run("audit", "--base", "HEAD~1", status=1).stderr
    clone.run("audit", "--base", "HEAD~1", "--allow-incomplete")


def test_under_the_framework_the_hooks_judge_its_range_or_its_files(paying, no_print):
    repo = paying
    repo.write("src/loud.py", "print(1)\n")
    repo.replace("src/pay.py", "retries=0", "retries=3")
    repo.commit()
    repo.commit()
    for command, bad in ((("hook", "pre-commit"), "loud"), (("audit", "--staged"), "pay")):
        for start, status in (("HEAD~2", 1), ("HEAD~1", 0)):
            span = {"PRE_COMMIT_FROM_REF": start, "PRE_COMMIT_TO_REF": "HEAD"}
            repo.run(*command, env=FRAMEWORK | span, status=status)
        repo.run(*command, env=FRAMEWORK, status=1)
        repo.run(*command, f"src/{bad}.py", env=FRAMEWORK, status=1)
        repo.run(*command, "src/worker.py", env=FRAMEWORK)
        repo.run(*command, env=FRAMEWORK | {"GIT_INDEX_FILE": ".git/index"})


def test_a_suspect_record_is_put_to_whoever_changed_it_and_to_nobody_else(repo):
    repo.write("src/f.py", "def fields(api):\n    return api.list_fields()\n")
    title = "Do not call the private validate endpoint"
    record = repo.store.create("decision", title=title, anchors=["src/f.py::fields"])
    base = repo.commit()
    repo.replace("src/f.py", "    return", "    api.call_private_validate_endpoint()\n    return")
    repo.git("add", "-A")
    asked = [repo.run("hook", "pre-commit").stderr]
    for form in ("text", "markdown", "github"):
        asked.append(repo.run("audit", "--base", base, "--format", form).stdout)
    for text in asked:
        assert all(way in text for way in ("undo", "confirm", "--supersedes", "retired")), text
    repo.commit()
    (line,) = repo.run("audit").stdout.splitlines()
    assert "1 may no longer hold" in line and record.id in repo.run("audit", "--all").stdout
    assert [found["grade"] for found in repo.json("audit")["findings"]] == ["suspect"]
    briefing = repo.store.prime()
    assert title in briefing.text and "suspect" not in briefing.text and not briefing.needs_review


def test_one_fix_mends_a_records_text_and_its_anchor(repo):
    body = "It is in `src/worker.py`."
    record = repo.store.create("memory", title="Polling", body=body, anchors=["src/worker.py"])
    repo.commit()
    repo.git("mv", "src/worker.py", "src/jobs.py")
    repo.commit()
    result = repo.store.audit(fix=True)
    assert result.ok and [found.rule for found in result.fixed] == ["path", "moved"]
    assert "src/worker.py" not in repo.read(record.path) and repo.store.doctor().ok


@pytest.mark.parametrize(
    ("given", "path", "content"),
    [
        ({"body": "It is in `src/worker.py`."}, "src/worker.py", None),
        ({"body": "Call `drain_queue()` first."}, "src/queue.py", "x = 1\n"),
        ({"anchors": ["src/**/*.sql"]}, "src/db/one.sql", None),
    ],
)
def test_a_read_sees_a_change_with_no_audit_before_it(repo, given, path, content):
    def grade():
        time.sleep(0.05)  # until the files' times can be trusted, so that the answer is kept
        return repo.store.query("polling")[0].grade

    repo.write("src/queue.py", "def drain_queue():\n    pass\n")
    repo.write("src/db/one.sql", "select 1;\n")
    repo.commit()
    repo.store.create("memory", title="Polling", **given)
    repo.commit()
    assert grade() is None
    repo.write(path, content) if content else (repo.root / path).unlink()
    assert grade() == "broken"
    repo.git("checkout", "-q", "--", path)
    assert grade() is None


def test_a_person_is_shown_a_lost_symbol_once_though_two_checks_list_it(paying):
    paying.write("src/pay.py", "x = 1\n")
    report = paying.store.doctor()
    listed = report.to_json()
    assert len(listed["stale_decisions"]) == len(listed["missing_anchor_paths"]) == 1
    assert [len(findings) for _, fails, findings in report.groups() if fails] == [1]


CHARGE = PAY.replace("charge", "bill")
MOVES = {
    "its file": {"src/pay.py": None, "src/billing.py": PAY},
    "its symbol": {"src/pay.py": "x = 1\n", "src/billing.py": PAY},
    "leaving an import": {"src/pay.py": "from billing import charge\n", "src/billing.py": PAY},
    "under a new name": {"src/pay.py": "x = 1\n", "src/billing.py": CHARGE},
    "its quotes": {"src/pay.py": "def charge():\n    return bill()\n", "src/billing.py": CHARGE},
}


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("move", MOVES)
def test_a_hook_sees_code_break_in_the_place_that_it_had_moved_to(paying, move, is_committed):
    for path, text in MOVES[move].items():
        paying.write(path, text) if text else paying.git("rm", "-q", path)
    if is_committed:
        paying.commit()
    assert paying.store.audit().ok
    paying.replace("src/billing.py", "retries=0", "retries=3")
    paying.write("src/other.py", "charge()\n")
    workspace = Workspace.find(str(paying.root))

    def broken(scope):
        return {found.id for found in audit_scope(scope).broken}

    expected = {paying.decision.id}
    assert broken(Scope.of_edits(workspace, ["src/billing.py"])) == expected
    assert not broken(Scope.of_edits(workspace, ["src/other.py"]))
    paying.git("add", "-A")
    assert broken(Scope.of(workspace, staged=True)) == expected
    assert broken(Scope(workspace.snapshot(), only={"src/billing.py"})) == expected
    workspace.close()


@pytest.mark.parametrize(
    ("before", "left", "moved"),
    [
        (
            "def charge(card):\n    log(card)\n    post(retries=0)\n",
            "x = 1\n",
            "def bill(card):\n    log(card)\n",
        ),
        ("retries=0\n", "from billing import retries\n", "retries=3\n"),
    ],
)
def test_a_hook_sees_a_break_that_leaves_nothing_to_follow(repo, before, left, moved):
    repo.write("src/pay.py", before)
    record = repo.store.create("decision", title="Never retry", quotes=["retries=0"])
    repo.commit()
    repo.write("src/pay.py", left)
    repo.write("src/billing.py", moved)
    found = audit_scope(Scope.of_edits(repo.store.workspace, ["src/billing.py"])).broken
    assert [finding.id for finding in found] == [record.id]


def test_a_remembered_grade_follows_a_name_into_another_file(repo):
    body = "    first = prepare(card)\n    log(first)\n    audit(first)\n"
    repo.write("src/pay.py", f"def charge(card):\n{body}    return call(card, retry_limit)\n")
    repo.store.create("decision", title="Heed `retry_limit`", anchors=["src/pay.py::charge"])
    repo.commit()
    repo.write("src/pay.py", f"def charge(card):\n{body}    return send(card)\n")
    repo.write("src/send.py", "def send(card):\n    return call(card, retry_limit)\n")
    repo.commit()
    time.sleep(0.05)  # until the files' times can be trusted
    assert repo.store.drift("decision:1").grade in ("touched", "suspect")
    repo.write("src/send.py", "def send(card):\n    return call(card)\n")
    assert repo.store.drift("decision:1").grade == "broken"
    repo.git("add", "-A")
    assert [found.kind for found in repo.store.audit(staged=True).broken] == ["name"]
