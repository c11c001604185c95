import shutil

import pytest

import wadachi
from wadachi.pull_request.summary import LOOSENED
from wadachi.storage.config import Config

LISTS = ("findings", "confirmations", "changes", "added", "superseded")


def said(summary):
    return {name: summary[name] for name in LISTS if summary[name]}


def titles(items):
    return [item["title"] for item in items]


def test_a_branch_that_reverses_rewrites_deletes_and_disarms(branch):
    branch.replace("src/worker.py", "seconds=5", "seconds=1")
    branch.replace("src/worker.py", "retries=3", "retries=0")
    branch.run("confirm", branch.poll.id, "--reason", "Only a refactoring")
    branch.run("confirm", branch.retry.id, "--quote", "retries=0")
    branch.replace(branch.postgres.path, "We need transactions.", "Redis will do.")
    (branch.root / branch.drain.path).unlink()
    branch.run("pattern", "update", branch.rule.id, "--check", "")
    branch.commit()

    summary = branch.summary()
    retry, poll = summary["confirmations"]
    assert (poll["id"], poll["reason"]) == (branch.poll.id, "Only a refactoring")
    assert poll["claim"] == "The broker bans clients that ask more often."
    assert poll["notes"][2][1] == [
        " def poll():",
        "-    return sleep(seconds=5)",
        "+    return sleep(seconds=1)",
    ]
    assert (retry["reason"], retry["grade"]) == (None, "broken")
    assert [(c["kind"], c["id"]) for c in summary["changes"]] == [
        ("check_weakened", branch.rule.id),
        ("deleted", branch.drain.id),
        ("rewritten", branch.postgres.id),
        ("quote_removed", branch.retry.id),
    ]
    assert wadachi.audit(branch.root, base="main").to_json() == summary
    for form in ("text", "markdown", "github"):
        page = branch.page(form)
        for words in (
            *("Only a refactoring", "+    return sleep(seconds=1)", "No reason was given"),
            *("+Redis will do.", "Drain before stopping", "blocking check was removed"),
        ):
            assert words in page, (form, page)


def test_there_is_one_line_when_there_is_nothing_to_say(branch):
    branch.write("notes.txt", "Hello\n")
    branch.store.create("track", name="feature")
    branch.commit()
    assert [branch.page(form).count("\n") for form in ("text", "markdown", "github")] == [1, 1, 0]


def test_what_the_base_did_later_is_not_the_branchs_doing(branch):
    branch.git("switch", "-q", "main")
    branch.replace("src/worker.py", "seconds=5", "seconds=9")
    branch.run("confirm", branch.poll.id)
    branch.store.create("decision", title="Later")
    branch.configure(require_pr=False)
    branch.commit()
    branch.git("switch", "-q", "feature")
    branch.store.create("memory", title="Ours", body="Text.")
    branch.commit()
    for _ in ("before and", "after a merge"):
        summary = branch.summary()
        assert list(said(summary)) == ["added"] and titles(summary["added"]) == ["Ours"]
        branch.git("merge", "-q", "--no-edit", "main")


def by_hand(branch):
    blob = branch.git("hash-object", "src/worker.py")[:12]
    branch.replace(branch.poll.path, branch.poll.anchors[0]["blob"], blob)


def anchored_again(spec):
    def renew(branch):
        branch.run("anchor", "remove", branch.poll.id, "src/worker.py::poll")
        branch.run("anchor", "add", branch.poll.id, spec)

    return renew


def written_again(branch):
    (branch.root / branch.poll.path).unlink()
    old = branch.poll
    branch.store.create("decision", title=old.title, body=old.body, anchors=["src/worker.py::poll"])


@pytest.mark.parametrize(
    "renew",
    [
        by_hand,
        written_again,
        *map(anchored_again, ["src/worker.py::poll", "src/worker.py", "src/worker.py:1-2", "src/"]),
    ],
)
def test_any_renewed_stamp_is_a_confirmation_and_an_old_reason_is_not_its_reason(branch, renew):
    branch.run("confirm", branch.poll.id, "--reason", "Checked in spring")
    branch.start_again()
    branch.replace("src/worker.py", "seconds=5", "seconds=1")
    renew(branch)
    (confirmation,) = branch.summary()["confirmations"]
    assert confirmation["reason"] is None
    assert "+    return sleep(seconds=1)" in confirmation["notes"][2][1]


def test_a_confirmation_in_spite_of_a_name_that_is_gone(branch):
    note = branch.store.create("memory", title="Limits", body="They are in `src/jobs.py`.")
    branch.start_again()
    branch.git("rm", "-q", "src/jobs.py")
    branch.commit()
    assert [found["id"] for found in branch.summary(status=1)["findings"]] == [note.id]
    branch.run("confirm", note.id)
    assert branch.summary()["confirmations"][0]["despite"] == ["src/jobs.py"]


def test_moving_and_reflowing_are_no_changes(branch):
    branch.write(".wadachi/memories/plain.md", "# Plain\n\nIt has no id.\n")
    branch.start_again()
    branch.git("mv", ".wadachi/memories/plain.md", ".wadachi/memories/other.md")
    branch.git("mv", branch.drain.path, ".wadachi/decisions/renamed.md")
    branch.replace(branch.postgres.path, "We need ", "We need\n")
    branch.git("mv", "src", "lib")
    branch.commit()
    branch.run("doctor", "--fix", status=1)
    assert "lib/worker.py" in branch.read(branch.poll.path)
    assert said(branch.summary()) == {}
    branch.git("mv", ".wadachi", "memory")
    branch.write(".wadachi", "dir: memory\n")
    assert said(branch.summary()) == {}


@pytest.mark.parametrize(
    ("old", "new", "kind", "words"),
    [
        ("severity: error", "severity: warn", "check_weakened", "fell from error to warn"),
        ("print", "prnt", "check_weakened", "blocking check was changed"),
        ("path: src/", "path: src/jobs.py", "check_weakened", "`src/jobs.py` instead of `src/`"),
        ("status: active", "status: stale", "flagged", "blocking check no longer runs"),
        ("status: active", "status: retired", "retired", "changed to retired"),
        ("status: active", "status: actve", "retired", "blocking check no longer runs"),
        ("status: active", "status: [", "unreadable", "can no longer be read"),
        ("superseded_by:", "superseded_by: p-0000000000", "retired", "by no record"),
        ("type: pattern", "type: memory", "check_weakened", "blocking check was removed"),
        ("project:", "project: other", "demoted", "only to the project `other`"),
    ],
)
def test_ways_to_weaken_a_rule(branch, old, new, kind, words):
    branch.replace(branch.rule.path, old, new)
    first = branch.changes(status=int(kind == "unreadable"))[0]
    assert first[0] == kind and words in first[1]


def test_a_stricter_rule_is_no_change_and_a_first_anchor_narrows_one(branch):
    loose = branch.store.create("pattern", title="No eval", check="eval")
    branch.start_again()
    branch.replace(branch.rule.path, "path: src/", "path: .")
    branch.store.update(loose.id, severity="error")
    assert branch.changes() == []
    branch.run("anchor", "add", loose.id, "src/")
    assert branch.changes() == [
        ("check_weakened", "its check now covers `src/` instead of every file")
    ]


@pytest.mark.parametrize("fields", [{"add_anchors": ["src/jobs.py"]}, {"check": "never"}])
def test_a_rule_for_everyone_that_stops_being_told_is_demoted(branch, fields):
    rule = branch.store.create("pattern", title="Ask before adding a dependency")
    branch.start_again()
    branch.store.update(rule.id, **fields)
    assert [kind for kind, _ in branch.changes()] == ["demoted"]


def test_each_way_to_make_a_memory_count_for_less(branch):
    note = branch.store.create("memory", title="Tests need Redis")
    branch.start_again()
    branch.store.update(note.id, importance=2, valid_until="2030-01-01", review_reason="Ask")
    assert branch.changes() == [
        ("flagged", "it was flagged for review: Ask"),
        ("demoted", "its importance fell from 5 to 2"),
        ("demoted", "it now expires on 2030-01-01"),
    ]


def test_records_that_are_hidden_emptied_rejected_or_unanchored(branch):
    branch.configure(ignore=["patterns/"])
    branch.write(branch.postgres.path, "")
    branch.store.update(branch.drain.id, status="rejected")
    branch.replace("src/worker.py", "seconds=5", "seconds=1")
    branch.run("anchor", "remove", branch.poll.id, "src/worker.py::poll")
    changes = {change["kind"]: change for change in branch.summary()["changes"]}
    assert list(changes) == ["deleted", "hidden", "setting_loosened", "retired", "anchor_removed"]
    assert changes["hidden"]["id"] == branch.rule.id
    assert "seconds=1" in changes["anchor_removed"]["evidence"][-1]


def test_a_supersession_is_a_title_unless_it_drops_a_check(branch):
    branch.run("decision", "log", "--summary", "Use Redis", "--supersedes", branch.postgres.id)
    summary = branch.summary()
    assert [(s["id"], s["by"]) for s in summary["superseded"]] == [
        (branch.postgres.id, summary["added"][0]["id"])
    ]
    assert summary["changes"] == [] and branch.page().count("Use Redis") == 1
    successor = ("--name", "Log well", "--description", "Do.", "--supersedes", branch.rule.id)
    branch.run("pattern", "log", *successor)
    assert branch.changes() == [
        ("check_weakened", "pattern:2 supersedes it, and its blocking check was removed")
    ]


def test_each_setting_counts_when_it_is_loosened_and_not_when_it_is_tightened(branch):
    neutral = {"format", "autocommit", "stage_records", "track_per_branch", "semantic", "unknown"}
    neutral |= {"auto_watch", "session_notes", "sources"}  # The last has a part of its own.
    assert set(Config._fields) - neutral == set(LOOSENED)
    strict = {"audit_include": ["docs/"]}
    loose = {"require_pr": False, "fail_on": "broken", "ignore": ["x"]}
    loose |= {"audit_exclude": ["README.md"], "audit_allow": ["*"]}
    branch.configure(**strict)
    branch.start_again()
    branch.configure(**loose)
    assert [message.split("`")[1] for _, message in branch.changes()] == list(LOOSENED)
    branch.start_again()
    branch.configure(**strict)
    assert branch.changes() == []


def test_settings_or_the_store_deleted(branch):
    branch.write(".wadachi/config.yaml", "require_pr: perhaps\n")
    assert "can no longer be read" in branch.changes(status=1)[0][1]
    (branch.root / ".wadachi/config.yaml").unlink()
    assert branch.changes() == [("setting_loosened", "it was deleted, so the defaults apply")]
    shutil.rmtree(branch.root / ".wadachi")
    first, *rest = branch.changes()
    assert first == ("store_deleted", "the whole store is gone, with 5 records")
    assert [kind for kind, _ in rest] == ["deleted"] * 5


def test_a_new_silencing_comment_counts_and_a_moved_one_does_not(branch):
    branch.write("README.md", "Once `src/a.py`. <!-- wadachi: ignore -->\n")
    branch.write("AGENTS.md", "Write `<!-- wadachi: ignore -->`.\n\nSee `src/jobs.py`.\n")
    branch.start_again()
    branch.git("mv", "README.md", "CONTRIBUTING.md")
    branch.replace("AGENTS.md", "See", "<!-- wadachi: ignore -->\nSee")
    branch.git("rm", "-q", "src/jobs.py")
    (change,) = branch.summary()["changes"]
    assert (change["kind"], change["path"], change["line"]) == ("silenced", "AGENTS.md", 3)
    assert change["evidence"] == ["+<!-- wadachi: ignore -->", " See `src/jobs.py`."]


def test_a_silencing_comment_counts_on_a_page_that_is_only_imported(branch):
    branch.write("CLAUDE.md", "@notes/style.md\n")
    branch.write("notes/style.md", "See `src/jobs.py`.\n")
    branch.start_again()
    branch.git("rm", "-q", "src/jobs.py")
    assert branch.summary(status=1)["findings"][0]["document"] == "notes/style.md"
    branch.replace("notes/style.md", "`.", "`. <!-- wadachi: ignore -->")
    (change,) = branch.summary()["changes"]
    assert (change["kind"], change["path"], change["line"]) == ("silenced", "notes/style.md", 1)


def test_a_finding_in_a_document_has_the_line_that_did_it_with_no_store(project):
    project.write("src/a.py", "from worker import drain_queue\n")
    project.write("src/queue.py", "import os\n\ndef drain_queue():\n    return os.sync()\n")
    project.write("Makefile", "lint:\n\truff .\n")
    project.write("AGENTS.md", "Call `drain_queue()`.\nRun `make lint`.\n")
    base = project.commit()
    project.replace("src/queue.py", "drain_queue", "flush")
    project.write("src/a.py", "")
    project.replace("Makefile", "lint", "check")
    symbol, command = wadachi.audit(project.root, base=base).findings
    assert symbol.evidence == ["- def drain_queue():", "+ def flush():"]
    assert (symbol.code_path, symbol.code_line) == ("src/queue.py", 3)
    assert command.evidence == ["- lint:", "+ check:"]


def test_only_rules_that_cover_the_change_and_hold_are_folded_away(branch):
    branch.replace("src/worker.py", "retries=3", "retries=0")
    branch.start_again()
    branch.replace("src/worker.py", "    return drain()", "    log()\n    return drain()")
    assert set(titles(branch.summary()["governing"])) == {"Drain before stopping", "No print"}
    branch.replace("src/worker.py", "log()", "print()")
    assert titles(branch.summary()["governing"]) == ["Drain before stopping"]


def test_paths_narrow_the_summary(branch):
    branch.git("rm", "-q", branch.drain.path)
    branch.replace(branch.rule.path, "severity: error", "severity: info")
    assert [c["kind"] for c in branch.summary(".wadachi/decisions")["changes"]] == ["deleted"]


def test_a_rule_whose_own_code_changed_says_so_and_comes_first(branch):
    branch.store.update(branch.rule.id, importance=10)
    branch.start_again()
    branch.replace("src/worker.py", "    return drain()", "    log()\n    return drain()")
    first, second = (line for line in branch.page().split("\n") if line.startswith("- "))
    assert first.endswith("`src/worker.py::stop` itself changed") and second.endswith("on `src/`")


def test_the_gravest_confirmation_comes_first_with_the_lines_that_matter(branch):
    branch.replace("src/worker.py", "def poll():\n", "def poll():\n    log()\n")
    branch.replace("src/worker.py", "def send(job):\n", "def send(job):\n" + "    log()\n" * 20)
    branch.replace("src/worker.py", "retries=3", "retries=0")
    branch.run("confirm", branch.poll.id, branch.retry.id, "--drop", "--reason", "Fine")
    assert titles(branch.summary()["confirmations"]) == [branch.retry.title, branch.poll.title]
    assert "retries=0)\n  … 20 more changed lines" in branch.page()


def test_a_store_that_is_new_on_the_branch_has_only_new_records(branch):
    branch.git("branch", "-f", "main", "main^")
    summary = branch.summary()
    assert list(said(summary)) == ["added"] and len(summary["added"]) == 5


@pytest.mark.parametrize("start", ["It is so. " * 60, "and so on " * 60])
def test_a_change_at_the_end_of_a_long_paragraph_is_shown(branch, start):
    branch.store.update(branch.postgres.id, rationale=f"{start}Never Redis.")
    branch.start_again()
    branch.replace(branch.postgres.path, "Never", "Always")
    assert all(words in branch.page() for words in ("Never Redis.\n", "Always Redis.\n"))


def test_a_link_in_the_store_that_was_never_a_record_is_not_reported_as_lost(branch):
    (branch.root / ".wadachi/decisions/notes.md").symlink_to("../../src/jobs.py")
    branch.start_again()
    branch.store.create("memory", title="Tests need Redis")
    assert branch.changes(status=1) == []
