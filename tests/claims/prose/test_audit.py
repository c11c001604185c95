"""The operation: what it reads, what it says, and how it is reached."""

import sys
import time

import pytest

import wadachi
from wadachi.claims.audit import audit_scope
from wadachi.claims.scope import Scope
from wadachi.storage.workspace import Workspace

GUIDE = "# Guide\n\nThe worker is in `src/worker.py`.\n"
PLACE = ("document", "line", "text")


def test_it_needs_no_store_and_writes_nothing_in_the_working_tree(site):
    site.add_files({"AGENTS.md": f"{GUIDE}Run `make lint`.\n", "Makefile": "lint:\n\truff .\n"})
    site.move("src/worker.py", "src/jobs/worker.py")
    site.write("Makefile", "check:\n\tmypy\n")
    commit = site.commit()
    assert site.run("audit", status=1).stdout.splitlines() == [
        f"AGENTS.md:3  broken  src/worker.py moved to src/jobs/worker.py in {commit[:7]}, today",
        f"AGENTS.md:4  broken  `make lint` was removed in {commit[:7]}, today; "
        "the Makefile has `check`",
        "2 of 2 references in 1 document are broken. `wadachi audit --fix` mends 1.",
    ]
    result = site.audit()
    keys = ("grade", "kind", "id", "broken_by", "now")
    first = result["findings"][0]
    assert [first[key] for key in keys] == ["broken", "path", None, commit, "src/jobs/worker.py"]
    assert first["remedies"] == [{"when": "", "command": "wadachi audit --fix"}]
    assert (result["touched"], result["documents"], result["references"]) == (0, 1, 2)
    assert wadachi.audit(site.root).to_json() == result
    assert site.git("status", "--porcelain", "--ignored") == ""


def test_the_usual_documents_are_read_and_others_only_when_named(site):
    usual = [
        *("AGENTS.md", "a/b/CLAUDE.md", "GEMINI.md", ".cursorrules", ".cursor/rules/x.mdc"),
        *(".claude/rules/x.md", ".claude/skills/x/SKILL.md", ".github/copilot-instructions.md"),
        *(".github/instructions/x.instructions.md", ".serena/memories/x.md", "memory-bank/x.md"),
        *("README.md", "CONTRIBUTING.md", "docs/architecture.md"),
        *(".roo/rules-code/x.md", ".windsurf/workflows/x.md", ".goosehints", "a/README"),
    ]
    others = [
        ".github/skills-deprecated/x/SKILL.md",
        "archive/2024/CLAUDE.md",
        "docs/proposals/cache/README.md",
        ".github/workflows/notes.md",
        "web/agents.md",
        "docs/guide.md",
        "docs/adr/0001-x.md",
        "docs/CHANGELOG.md",
        "vendor/x/README.md",
    ]
    site.add_files(dict.fromkeys(usual + others, GUIDE))
    (site.root / "CLAUDE.md").symlink_to("AGENTS.md")
    site.commit()
    site.remove("src")
    assert site.found(keys=["document"]) == sorted(usual)
    assert site.found("docs", keys=["document"]) == ["docs/architecture.md", "docs/guide.md"]
    assert site.found("CLAUDE.md", "AGENTS.md", keys=["document"]) == ["AGENTS.md"]
    assert site.json("audit", "guide.md", cwd="docs", status=1)["documents"] == 1
    assert site.error("audit", "nowhere.md")["code"] == "not_found"
    assert site.error("audit", "..")["code"] == "invalid_input"


def test_settings_add_documents_and_silence_files_and_references(site):
    site.add_files(
        {"src/gen.py": "x = 1\n", "docs/a.md": f"{GUIDE}`src/gen.py`", "README.md": GUIDE}
    )
    (site.root / "CLAUDE.md").symlink_to("README.md")
    site.remove("src")
    site.configure(audit_include=["docs/"], audit_exclude=["README.md"], audit_allow=["src/gen.*"])
    assert site.found(keys=PLACE) == [("docs/a.md", 3, "src/worker.py")]


@pytest.mark.parametrize(
    "content, reason",
    [(b"\0`src/worker.py`", "binary"), (b"caf\xe9", "not UTF-8"), (b"word " * 300_000, "over 1")],
    ids=["binary", "latin-1", "huge"],
)
def test_a_document_that_cannot_be_read_is_named_and_skipped(site, content, reason):
    site.add_files({"AGENTS.md": content, "README.md": GUIDE})
    done = site.run("audit", status=1)
    assert "AGENTS.md could not be judged" in done.stderr and reason in done.stderr
    assert "Not fully audited" in done.stdout and not site.audit()["complete"]
    assert site.audit("--allow-incomplete")["ok"]


def test_a_command_in_a_document_is_never_run(site):
    site.add_files(
        {"AGENTS.md": "`make lint` `$(touch ran)`", "Makefile": "X := $(shell touch ran)"}
    )
    assert site.audit()["ok"] and not (site.root / "ran").exists()


def test_a_repository_with_no_commit_has_nothing_broken(site):
    fresh = type(site).create(site.root.parent / "fresh")
    assert "no document" in fresh.run("audit").stdout
    fresh.write("AGENTS.md", GUIDE)
    fresh.git("add", "-A")
    assert fresh.audit()["ok"] and fresh.audit("--staged")["references"] == 1


def test_a_shallow_clone_says_what_it_could_not_judge(site):
    site.add_files({"AGENTS.md": f"{GUIDE}And `src/late.py`.\n", "src/late.py": "x = 1\n"})
    site.remove("src/worker.py")
    site.remove("src/late.py")
    clone = site.clone("shallow", "--depth=2")
    result = clone.audit()
    assert [f["text"] for f in result["findings"]] == ["src/late.py"]
    assert [item["text"] for item in result["unjudged"]] == ["src/worker.py"]
    done = site.clone("shallowest", "--depth=1").run("audit", status=1)
    assert "Not fully audited" in done.stdout and "git fetch --unshallow" in done.stderr
    clone.git("fetch", "-q", "--unshallow")
    assert clone.found() == ["src/worker.py", "src/late.py"] and clone.audit()["complete"]


def test_a_partial_clone_fetches_nothing_and_says_what_it_lacks(site):
    site.add_files({"AGENTS.md": f"{GUIDE}Call `poll()`.\n"})
    site.remove("src")
    site.git("config", "uploadpack.allowFilter", "true")
    clone = site.clone("partial", "--filter=blob:none")
    packs = clone.snapshot(".git/objects")
    result = clone.audit()
    assert [f["text"] for f in result["findings"]] == ["src/worker.py"]
    assert [item["text"] for item in result["unjudged"]] == ["poll"]
    assert clone.snapshot(".git/objects") == packs
    clone.git(*result["unjudged"][0]["remedies"][0]["command"].split()[1:])
    assert clone.found() == ["src/worker.py", "poll"]


def test_a_sparse_checkout_still_has_the_code_that_it_leaves_out(site):
    site.add_files({"AGENTS.md": f"{GUIDE}Call `poll()`.\n"})
    site.add_files({"src/worker.py": "def poll():\n    return 3\n"})
    site.git("sparse-checkout", "set", "docs")
    assert not (site.root / "src").exists() and site.found() == []


def test_a_second_run_loads_no_parser_and_still_sees_every_change(site):
    site.add_files({"AGENTS.md": f"{GUIDE}Call `poll()` and `stop()`.\n"})
    site.add_files({"src/worker.py": "def stop():\n    return 2\n"})
    assert site.found() == ["poll"]
    done = site.call(sys.executable, "-X", "importtime", "-m", "wadachi", "audit")
    assert "`poll`" in done.stdout and "sqlite3" in done.stderr
    assert "markdown_it" not in done.stderr and "tree_sitter" not in done.stderr
    for code, broken in (("", ["poll", "stop"]), ("def poll(): pass\n", ["stop"])):
        site.write("src/worker.py", code)
        time.sleep(0.05)  # until the file's times can be trusted
        assert site.found() == site.found() == broken


def test_it_works_where_nothing_can_be_remembered(site):
    site.add_files({"AGENTS.md": GUIDE})
    site.remove("src")
    site.write(".git/wadachi", "a file where the folder would be")
    assert site.found() == ["src/worker.py"]


def test_a_change_answers_only_for_what_it_breaks(site):
    text = "`src/a.py`, `src/b.py`, `src/c.py` and `poll()` matter.\n"
    site.add_files({"AGENTS.md": text} | {f"src/{n}.py": f"{n} = 1\n" for n in "abc"})
    site.remove("src/a.py")
    site.git("switch", "-qc", "topic")
    site.remove("src/b.py")
    site.git("rm", "-q", "src/c.py")
    site.write("src/worker.py", "")
    assert site.found() == ["src/a.py", "src/b.py", "src/c.py", "poll"]
    assert site.found("--base", "main") == ["src/b.py", "src/c.py", "poll"]
    assert site.found("--staged", keys=("text", "broken_by")) == [("src/c.py", None)]
    site.write("README.md", "Start at `src/a.py`.\n")
    assert site.found("--base", "main", keys=PLACE)[-1] == ("README.md", 1, "src/a.py")
    site.run("audit", "--staged", "--base", "main", status=2)


def test_an_edit_answers_only_for_its_files(site):
    site.add_files({"AGENTS.md": "`poll()` and `send_mail`", "mail.py": "def send_mail(): pass\n"})
    site.write("src/worker.py", "")
    site.write("mail.py", "")
    result = audit_scope(Scope.of_edits(Workspace.around(str(site.root)), ["mail.py"]))
    assert [finding.text for finding in result.findings] == ["send_mail"]


def test_the_pre_commit_hook_warns_and_lets_the_commit_through(repo):
    repo.write("AGENTS.md", GUIDE)
    repo.commit()
    repo.git("mv", "src/worker.py", "src/jobs.py")
    done = repo.run("hook", "pre-commit")
    assert "AGENTS.md:3: src/worker.py moved to src/jobs.py" in done.stdout + done.stderr


def test_records_in_force_are_read_with_no_anchor(repo):
    store = repo.store
    kept = store.create("memory", title="Polling", body="Always go through poll() to wait.")
    old = store.create("decision", title="Wait with `poll()`")
    new = store.create("decision", title="Push", alternatives="`poll()`", context="Had `poll()`.")
    store.supersede(old.id, by=new.id)
    store.create("progress", title="Wrote `poll()`")
    repo.commit()
    repo.write("src/worker.py", "def stop():\n    return 2\n")
    commit = repo.commit()
    (finding,) = store.audit().findings
    assert (finding.id, finding.document, finding.broken_by) == (kept.id, kept.path, commit)
    assert "poll()" in repo.read(kept.path).split("\n")[finding.line - 1]
    assert store.audit(new.path).ok and not store.audit(kept.path).ok


def test_init_mentions_what_is_broken(site):
    site.add_files({"AGENTS.md": GUIDE})
    site.remove("src")
    assert "1 broken reference" in site.run("init").stdout


def test_a_clone_that_lacks_an_old_file_and_is_not_marked_partial_is_treated_alike(site):
    site.add_files({"AGENTS.md": f"{GUIDE}Call `poll()`.\n"})
    blob = site.git("rev-parse", "HEAD:src/worker.py").strip()
    site.write("src/jobs.py", "x = 1\n")
    site.remove("src/worker.py")
    (site.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    result = site.audit()
    assert [f["text"] for f in result["findings"]] == ["src/worker.py"]
    assert [item["text"] for item in result["unjudged"]] == ["poll"]
