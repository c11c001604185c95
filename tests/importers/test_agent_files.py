"""Rules, auto memory and memory banks."""

import re

import pytest

from tests.driving import Quick
from tests.importers.legacy import folder
from wadachi.documents.items import Source
from wadachi.documents.reading import read_documents


def items(root, texts):
    return read_documents(Source("markdown"), texts.items(), root.as_posix()).items


@pytest.mark.parametrize(
    ("name", "header", "globs"),
    [
        ("a.mdc", "globs: **/*.py, db/**\nalwaysApply: false", ["**/*.py", "db/**"]),
        ("a.mdc", "globs: *.{ts,tsx},{app,lib}/**/*.js", ["*.{ts,tsx}", "{app,lib}/**/*.js"]),
        ("a.mdc", "description: Why: this\nglobs: [**/*.ts, *.tsx]", ["**/*.ts", "*.tsx"]),
        ("a.mdc", 'globs: "a/**", "./b/[id].tsx"', ["a/**", "b/[id].tsx"]),
        ("a.mdc", "globs:\n  - **/*.{a,b}\n  - /src/", ["**/*.{a,b}", "src/"]),
        ("a.mdc", "description:\nglobs:\nalwaysApply: true", []),
        ("a.md", 'paths:\n  - "src/**/*.{ts,tsx}"', ["src/**/*.{ts,tsx}"]),
        ("a.instructions.md", "applyTo: '**/*.ts, !**/*.d.ts'", ["**/*.ts"]),
        ("x/.claude/rules/a.md", "", []),
    ],
)
def test_a_rule_is_a_pattern_anchored_to_its_globs(source, name, header, globs):
    path = source / name
    (item,) = items(path.parent, {path.name: f"---\n{header}\n---\n# Queries\n\nBind them."})
    assert (item.type, item.values["title"]) == ("pattern", "Queries")
    assert [anchor["path"] for anchor in item.values["anchors"]] == globs


def test_init_offers_rules_until_they_are_imported_and_they_show_for_a_file(repo):
    repo = Quick(repo.root)
    repo.write(".cursor/rules/sql.mdc", "---\ndescription: Bind\nglobs: **/*.py\n---\nAlways.")
    assert [old["command"] for old in repo.json("init")["legacy"]] == [
        "wadachi import .cursor/rules"
    ]
    assert ".cursor" not in repo.run("doctor").stdout
    repo.run("import", ".cursor/rules")
    assert "Bind" in repo.run("relevant", "src/worker.py").stdout
    assert repo.json("init")["legacy"] == []


def test_auto_memory(bring, repo, source):
    texts = {
        "MEMORY.md": "- [Never edit one](feedback_a.md) - add a new one\n- [B](b.md)",
        "feedback_a.md": "---\nname: Never edit one\ntype: feedback\n---\n[[the-b]]",
        "b.md": "---\nname: the-b\ndescription: Runbooks are in the wiki\nmetadata:\n"
        "  type: reference\n---\nAsk Ops.",
    }
    place = folder(
        source / "projects" / re.sub("[^A-Za-z0-9]", "-", str(repo.root)) / "memory", texts
    )
    offered = Quick(repo.root).json("init", env={"CLAUDE_CONFIG_DIR": str(source)})["legacy"]
    assert [old["path"] for old in offered] == [str(place)]
    assert bring(place).imported == {"memory": 2}
    assert bring.titled("Never edit one").tags == ["feedback"]
    assert bring.titled("Runbooks are in the wiki").fields["category"] == "reference"
    assert (len(bring.edges()), bring.skipped()) == (1, "MEMORY.md: an index of the other files")


def test_a_memory_file_that_holds_facts_is_no_index(source):
    (item,) = items(source, {"MEMORY.md": "# Shop\n\n- Ports start at 8000\n- See [db](db.md)"})
    assert item.values["title"] == "Shop"


ROO = "# Decision Log\n\n2025-01-01 09:00:00 - Log of updates made.\n\n*\n\n## Decision\n\n*\n\n"
A, B = "[2025-03-01 10:00:00]", "[2025-03-09 11:00:00]"


@pytest.mark.parametrize(
    "log",
    [
        f"{ROO}## Decision\n\n* {A} Cents\n\n## Rationale\n\n* Drift\n\n---\n\n"
        f"## Decision\n\n* {B} Cards\n\n## Rationale\n\n* Fraud",
        f"## Decision\n\n* {A} - Cents\n* {B} - Cards\n\n## Rationale\n\n* Drift\n* Fraud",
        f"{ROO}{A} - **Cents**\n## Decision\nUse them\n## Rationale\nDrift\n\n"
        f"{B} - Cards\n- **Rationale**: Fraud",
        f"### Decision (Code)\n{A} - Cents\n\n**Rationale:**\nDrift\n\n"
        f"### Decision\n{B} - Cards\n\n**Rationale:**\nFraud",
        "# Log\n\n## Decisions\n\n### 1. Cents\n**Date:** 2025-03-01\n**Decision:** Yes\n"
        "**Rationale:** Drift\n\n### Cards (2025-03-09)\n**Rationale:** Fraud\n\n"
        "### [Title]\n**Decision:** [What]",
        "## 2025-03-01\n\n### Cents\n\n#### Rationale\nDrift\n\n"
        "## 2025-03-09\n\n### Cards\n\n#### Rationale\nFraud",
        "## Decision 1: Cents\n- Date: 2025-03-01\n- **Decision**: Yes\n- **Rationale**: Drift\n\n"
        "## Decision 2: Cards\n- Date: 2025-03-09\n- **Decision**: No\n- **Rationale**: Fraud",
        "| Date | Decision | Rationale |\n|-|-|-|\n| 2025-03-01 | Cents | Drift |\n"
        "| 2025-03-09 | Cards | Fraud |",
    ],
)
def test_layouts_of_a_decision_log(source, log):
    found = [item.values for item in items(source / "memory-bank", {"decisionLog.md": log})]
    assert [(v["title"], v["created"][:10], v["rationale"].strip("* ")) for v in found] == [
        ("Cents", "2025-03-01", "Drift"),
        ("Cards", "2025-03-09", "Fraud"),
    ]


def test_a_memory_bank_gives_the_briefing_its_focus(bring, repo, source):
    texts = {
        "activeContext.md": "# Active Context\n\n## Current Focus\n\nRefunds are half done.",
        "decisionLog.md": f"{A} Cents\n\n{B} Floats\n**Status:** Reverted",
        "techContext.md": "# Tech\n\nPython.",
    }
    assert bring(folder(source, texts)).imported == {"memory": 1, "decision": 2, "track": 1}
    briefing = Quick(repo.root).run("prime").stdout
    assert "Refunds are half done." in briefing and "Cents" in briefing and "Floats" not in briefing
    assert (bring(source).imported, bring.skipped()) == ({}, "")


def test_a_long_context_is_kept_whole_beside_a_short_track(bring, source):
    focus = "\n".join(
        f"* [2025-03-{day:02} 10:00] Step {day}. {'More. ' * 30}" for day in range(1, 29)
    )
    texts = {
        "activeContext.md": f"# Now\n\n## Current Focus\n\n{focus}\n\n## Recent Changes\n\nMany.",
        "systemPatterns.md": "# System\n\n## Key Technical Decisions\n\n- Use queues\n- Use cents",
    }
    assert bring(folder(source, texts)).imported == {"memory": 2, "decision": 2, "track": 1}
    track = bring["track:default"].body
    assert "Step 28." in track and "Step 1." not in track and len(track) < 2200
    assert bring.titled("Now").body == texts["activeContext.md"]
    assert bring.edges() == {"track:default cites memory:1"}


def test_a_rules_glob_need_match_no_file_and_still_follows_a_move(repo):
    repo = Quick(repo.root)
    repo.write(".cursor/rules/a.mdc", "---\nglobs: src/*.py, *.tsx, db/, Dockerfile\n---\n# Bind")
    repo.run("import", ".cursor/rules")
    repo.run("pattern", "update", "1", "--tags", "sql")
    repo.commit()
    assert repo.json("doctor")["missing_anchor_paths"] == []
    assert "missing" not in repo.run("relevant", "src/worker.py").stdout
    repo.git("mv", "src", "lib")
    repo.commit()
    repo.run("doctor", "--fix")
    assert "Bind" in repo.run("relevant", "lib/worker.py").stdout


def all_text(place):
    return "\n".join(f"{path.name}\n{path.read_text()}" for path in place.rglob("*.md"))


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("hunt.md", "name: hunt\ntype: user"),
        ("hunt.md", 'Type: "User"  # about them'),
        ("hunt.md", "name: hunt\nmetadata:\n  type: user"),
        ("hunt.md", "type: project\nmetadata: {type: [user]}"),
        ("hunt.md", "name: a\nname: b\ntype: user"),
        ("hunt.md", """metadata: '{"memory_type": "user"}'"""),
        ("user_hunt.md", "name: hunt"),
        ("user_hunt.md", "type:\nproject: shop\ndescription: Their file type: reference"),
        ("user/hunt.md", "name: hunt"),
        ("CLAUDE.local.md", "name: hunt"),
    ],
)
def test_a_note_about_the_user_is_set_apart_however_it_says_so(name, header):
    texts = {
        name: f"---\r\n{header}\r\n---\r\nThey want a new job.",
        "MEMORY.md": f"# Shop\n\nPorts start at 8000.\nOne\nTwo\nThree\n- [Job]({name}) - a job\n"
        "\n## User preferences\n\nA quiet job.",
        "build.md": f"---\nname: build\ntype: project\nrelated: [{name}]\n---\n"
        f'Run make, says [the job]({name} "job") and [[{name[:-3]}|job]].\n- {name}: a job',
    }
    found = read_documents(Source("markdown"), texts.items())
    shared = repr([(item.values, item.extra) for item in found.items])
    assert not re.search("(?i)job|hunt", shared)
    assert "Run make" in shared and "Ports start" in shared
    theirs = repr([item.values for item in found.personal.items])
    assert "a new job" in theirs and "A quiet job" in theirs


def test_notes_about_the_user_go_to_the_personal_store(repo, source):
    repo = Quick(repo.root)
    texts = {
        "MEMORY.md": "- [Me](me.md) - job hunting\n- [Build](build.md)",
        "me.md": "---\nname: Me\ntype: user\n---\nI am job hunting.",
        "build.md": "---\nname: Build\ntype: project\n---\nRun make.",
    }
    place = str(folder(source, texts))
    assert repo.json("import", place, "--dry-run")["personal"] == 1
    assert repo.json("query", "hunting")["records"] == []
    done = repo.json("import", place)
    assert (done["imported"], done["personal"]) == ({"memory": 1}, 1)
    assert "hunting" not in all_text(repo.root / ".wadachi")
    assert [hit["scope"] for hit in repo.json("query", "hunting")["records"]] == ["personal"]
    again = repo.json("import", place)
    assert (again["imported"], again["personal"]) == ({}, 0)


@pytest.mark.parametrize(
    ("path", "header", "globs"),
    [
        ("adr/0001-a.md", 'files: ["src/**/*.ts", db/a.sql]', ["src/**/*.ts", "db/a.sql"]),
        ("a.md", "inclusion: fileMatch\nfileMatchPattern: '*.tsx'", ["*.tsx"]),
        ("a.md", "applies-to: src/api/", ["src/api/"]),
        ("a.md", "scope: the billing team\nfiles: https://example.test/a.pdf", []),
    ],
)
def test_the_globs_of_any_page_become_anchors(source, path, header, globs):
    (item,) = items(source, {path: f"---\n{header}\n---\n# A\n\n## Decision\n\nPage it."})
    assert [anchor["path"] for anchor in item.values.get("anchors", [])] == globs
    assert globs or item.extra.keys() == {"scope", "files"}


def test_an_example_of_our_block_stays_in_a_rule(source):
    body = "# A\n\n~~~\n<!-- wadachi:begin -->\nx\n<!-- wadachi:end -->\n~~~"
    assert items(source, {"a.mdc": body})[0].values["body"] == body


@pytest.mark.parametrize("name", [".claude/CLAUDE.md", ".gemini/GEMINI.md", ".codex/AGENTS.md"])
def test_an_agents_file_in_the_home_folder_is_the_users_own(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    for top, is_personal in ((tmp_path, True), (tmp_path / "shop", False)):
        path = top.resolve() / name
        texts = [(path.name, "# Notes\n\nI work late.")]
        source = read_documents(Source("markdown"), texts, path.parent.as_posix())
        assert (bool(source.personal), bool(source.items)) == (is_personal, not is_personal)
