"""Sources in this repository."""

import json
import sys
import tarfile
import time

import pytest

import wadachi
from wadachi.documents import reading
from wadachi.storage.cache import document_indexer
from wadachi.upkeep import sources

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
GUIDE = """---
title: Errors
---

Read this first.

## Retries

We retry three times with jitter.

```md
# Not a heading
<!-- wadachi: applies-to docs/** -->
```

## Timeouts
<!-- wadachi: applies-to src/*.{py,pyi} lib/ -->

Always set a deadline.

### Sockets

Close them too.
"""


def adr(number, title, status="Accepted", text="So be it.", files=""):
    header = f"---\nfiles: [{files}]\n---\n" if files else ""
    return f"{header}# {number}. {title}\n\n## Status\n\n{status}\n\n## Decision\n\n{text}\n"


@pytest.fixture
def docs(repo):
    repo.write("docs/errors.md", GUIDE)
    repo.write("docs/adr/0001-poll.md", adr(1, "Poll the queue", files='"src/*.py"'))
    for path in ("docs", "docs/adr"):
        sources.add(repo.store.workspace, path)
    repo.commit("Add the sources")
    return repo


def places(store, text, **options):
    hits = store.query(text, **options)
    return [(hit.scope, hit.record.path, hit.record.fields.get("line")) for hit in hits]


def test_adding_is_one_line_and_removing_keeps_the_comments(repo):
    repo.write("docs/errors.md", GUIDE)
    repo.write("GUIDE.md", "# Guide\n\nWords.\n")
    repo.write(".wadachi/config.yaml", "format: 1\r\nsources:\r\n  - GUIDE.md  # ours\r\n")
    repo.commit()
    for _ in range(2):
        assert repo.json("source", "add", ".", cwd="docs")["records"] == {
            "pattern": 2,
            "section": 2,
        }
    assert repo.git("diff", "--numstat") == "1\t0\t.wadachi/config.yaml"
    assert [one["name"] for one in repo.json("source", "list")["sources"]] == ["GUIDE.md", "docs"]
    repo.run("source", "remove", "docs/")
    assert repo.git("status", "--short") == "" and repo.titles("query", "jitter") == []


@pytest.mark.parametrize("path", ["gone", "build", ".wadachi", "src/worker.py", "..", "link"])
def test_what_cannot_be_a_source_is_refused(repo, path):
    repo.write(".gitignore", "build/\n")
    repo.write("build/notes.md", "Words.\n")
    (repo.root / "link").symlink_to(repo.root.parent)
    before = repo.snapshot()
    with pytest.raises(wadachi.WadachiError):
        sources.add(repo.store.workspace, path)
    assert repo.snapshot() == before


@pytest.mark.parametrize(
    "saved", [GUIDE, "\ufeff" + GUIDE.replace("\n", "\r\n"), GUIDE.encode("utf-16")]
)
def test_a_hit_gives_the_heading_the_line_and_the_passage(docs, saved):
    docs.write("docs/errors.md", saved)
    (hit,) = docs.json("query", "jitter")["records"]
    assert (hit["title"], hit["line"], hit["scope"]) == ("Retries", 7, "docs")
    assert (hit["path"], hit["snippet"]) == ("docs/errors.md", "We retry three times with jitter.")
    for ref in (hit["id"], "docs/errors.md:7"):
        assert "# Not a heading" in docs.run("show", ref).stdout


def test_other_formats_keep_their_own_lines():
    text = "Guide\n=====\n\nFirst.\n\nRetries\n-------\n\nThree times.\n"
    found = reading.records_in({"guide.rst": text})
    assert [(r.title, r.fields["line"]) for r in found] == [("Guide", 1), ("Retries", 6)]


def test_only_a_section_that_says_where_it_applies_is_pushed(docs, read, hook):
    told = read(docs, "src/worker.py")
    assert all(text in told for text in ("Always set a deadline", "Close them too", "Poll the"))
    assert "applies-to" not in told and read(docs, "docs/errors.md") == ""
    asked = hook(docs, "prompt", prompt="How many retries with jitter do we make?")
    assert "jitter" not in asked + told and "Retries" not in docs.store.prime().text


def test_an_edit_and_a_switch_of_branch_show_in_the_next_read(docs, store):
    def in_force():
        return [record.title for record in store.records(types=["decision"])]

    assert in_force() == ["Poll the queue"]
    docs.git("switch", "-qc", "listen")
    docs.write(
        "docs/adr/0002-listen.md", adr(2, "Listen", "Accepted. Supersedes [1](0001-poll.md)")
    )
    docs.write("docs/deep/er/new.md", "# New\n\nA zebra.\n")
    assert in_force() == ["Listen"] and places(store, "zebra") == [
        ("docs", "docs/deep/er/new.md", 1)
    ]
    assert store.why("poll")[0].replaces[0].record.title == "Poll the queue"
    docs.commit()
    docs.git("switch", "-q", "main")
    assert in_force() == ["Poll the queue"] and places(store, "zebra") == []


def test_an_edit_rereads_only_that_guide_and_a_warm_read_nothing(docs, store, monkeypatch):
    docs.write("docs/other.md", "# Other\n\nWords.\n")
    store.query("words")
    read, real = [], document_indexer.records_in
    monkeypatch.setattr(document_indexer, "records_in", lambda t, p: read.extend(t) or real(t, p))
    docs.replace("docs/other.md", "Words", "Zebras")
    assert places(store, "zebras") and read == ["docs/other.md"]
    time.sleep(0.05)  # Only a file that has rested can be trusted by its times.
    command = (sys.executable, "-X", "importtime", "-m", "wadachi", "query", "jitter")
    for _ in ("cold", "warm"):
        done = docs.call(*command)
    loaded = {row.rpartition("|")[2].strip() for row in done.stderr.splitlines()}
    assert "Retries" in done.stdout and not loaded & {"subprocess", "markdown_it", "yaml"}


def test_indexing_reports_its_progress(docs, store):
    steps = []
    store.workspace.progress = lambda *step: steps.append(step)
    docs.write("docs/other.md", "# One\n\nWords.\n\n# Two\n\nWords.\n")
    store.query("words")
    assert ("Indexing documents", 1, 2) in steps


def test_an_ignored_file_or_a_link_is_never_read(docs, store, home):
    (home / "outside.md").write_text("# Outside\n\nA zebra.\n")
    (docs.root / "docs/link.md").symlink_to(home / "outside.md")
    docs.write("docs/private.md", "# Private\n\nA zebra.\n")
    time.sleep(0.05)
    assert places(store, "zebra") == [("docs", "docs/private.md", 1)]
    docs.write(".gitignore", "private.md\n")
    assert places(store, "zebra") == []
    docs.git("add", "-f", "docs/private.md")
    time.sleep(0.05)
    assert places(store, "zebra")
    docs.git("rm", "-q", "--cached", "docs/private.md")
    assert places(store, "zebra") == []


def test_a_credential_is_masked(docs):
    docs.write("docs/deploy.md", f"# Deploy {TOKEN}\n\nUse the token {TOKEN} here.\n")
    docs.write("docs/adr/0002-token.md", adr(2, "Deploy by token", text=f"It is {TOKEN}."))
    commands = [("query", "deploy"), ("show", "docs/deploy.md:1"), ("why", "deploy")]
    for command in commands:
        shown = docs.run(*command).stdout + docs.run(*command, "--json").stdout
        assert "[secret]" in shown and TOKEN[4:] not in shown


def test_sections_do_not_crowd_out_a_record(docs, store, remember):
    remember("The importer is slow", "It waits for a backoff after each of its many long batches.")
    docs.write("docs/many.md", "".join(f"## Backoff {n}\n\nUse backoff.\n\n" for n in range(80)))
    assert "project" in [scope for scope, _, _ in places(store, "backoff")]
    assert {hit.record.type for hit in store.query("backoff", types=["section"])} == {"section"}


@pytest.mark.parametrize(
    ("path", "header", "owner"),
    [
        (".cursor/rules/py.mdc", "globs: *.py,*.pyi\nalwaysApply: false", "cursor"),
        (".claude/rules/py.md", 'paths:\n  - "src/**/*.{py,pyi}"', "claude"),
        (".github/instructions/py.instructions.md", 'applyTo: "**/*.py"', "copilot"),
        (".kiro/steering/py.md", 'inclusion: fileMatch\nfileMatchPattern: "src/*.py"', None),
    ],
)
def test_a_rule_reaches_every_client_but_its_own(repo, read, path, header, owner):
    repo.write(path, f"---\n{header}\n---\nAnnotate everything.\n")
    sources.add(repo.store.workspace, path.partition("/")[0])
    for agent in ("claude", "cursor", "copilot"):
        assert ("Annotate everything" in read(repo, "src/worker.py", agent)) == (agent != owner)


def test_a_rule_is_not_given_for_the_files_that_it_leaves_out(repo, read):
    repo.write(".cursor/rules/a.mdc", "---\nglobs: src/**,!src/gen/\n---\nAnnotate everything.\n")
    repo.write("src/gen/api.py", "")
    sources.add(repo.store.workspace, ".cursor/rules")
    assert read(repo, "src/gen/api.py") == "" and "Annotate" in read(repo, "src/worker.py")
    assert not repo.store.relevant("src/gen/api.py", "README.md")
    assert repo.store.relevant("src") and repo.store.audit().ok


def test_only_a_rule_that_always_applies_is_in_the_briefing(repo, hook):
    repo.write(".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\nBe brief.\n")
    repo.write(".cursor/rules/asked.mdc", "---\ndescription: Releases\nglobs:\n---\nTag it.\n")
    sources.add(repo.store.workspace, ".cursor/rules")
    briefing = hook(repo, "session-start")
    assert "Be brief" in briefing and "Tag it" not in briefing and repo.store.query("tag")
    assert "Be brief" not in hook(repo, "session-start", "cursor")


def test_a_record_links_to_a_sources_and_no_write_reaches_it(docs, store, remember):
    poll, note = store.get("docs/adr/0001-poll.md"), remember("Polling is cheap")
    assert store.link(note.id, "refines", poll.id) and not store.link(note.id, "refines", poll.id)
    assert store.link(poll.id, "relates_to", note.id)
    assert store.why(poll.id)[0].cited_by[0].record.id == note.id
    assert poll.id in docs.run("graph", "neighbors", "--node", note.id).stdout
    page = docs.json("report")["path"]
    assert "Poll the queue" in docs.read(page) and store.doctor().ok
    for write in (
        lambda: store.update(poll.id, title="Other"),
        lambda: store.delete(poll.id),
        lambda: store.confirm(poll.id),
        lambda: store.link(poll.id, "refines", note.id),
        lambda: store.create("decision", title="Listen", supersedes=[poll.id]),
    ):
        with pytest.raises(wadachi.WadachiError) as refused:
            write()
        assert "docs/adr/0001-poll.md" in refused.value.hint
    assert docs.git("status", "--short", "docs") == ""
    docs.git("rm", "-q", "docs/adr/0001-poll.md")
    assert docs.json("doctor", status=1)["dangling_links"]


def test_the_store_alone_is_exported_and_numbered(docs, store):
    assert store.create("decision", title="Ours").number == 1
    assert store.get("decision:1").title == "Ours"
    with tarfile.open(store.export(docs.root.parent).archive) as archive:
        assert [name for name in archive.getnames() if "ours" in name or "poll" in name][1:] == []


def test_the_reviewer_sees_what_governs_and_what_changed(docs, store):
    docs.git("switch", "-qc", "change")
    docs.replace("src/worker.py", "return 1", "return 3")
    docs.replace("docs/errors.md", "Always set", "Never set")
    page = docs.json("audit", "--base", "main")
    assert "Poll the queue" in [found["title"] for found in page["governing"]]
    assert [(f["title"], f["evidence"][-1]) for f in page["sources"]] == [
        ("Timeouts", "+Never set a deadline.")
    ]


@pytest.mark.parametrize("is_new_source", [False, True])
def test_the_reviewer_sees_a_supersession_from_another_source(docs, store, is_new_source):
    docs.write("pay/adr/0001-cards.md", adr(1, "Take cards"))
    if not is_new_source:
        sources.add(store.workspace, "pay/adr")
    docs.commit()
    docs.git("switch", "-qc", "change")
    status = "Accepted. Supersedes [ADR-1](../../docs/adr/0001-poll.md)"
    docs.write("pay/adr/0002-listen.md", adr(2, "Listen", status))
    sources.add(store.workspace, "pay/adr")
    found = {one.title: one for one in store.audit(base="main").part("sources")}
    assert set(found) == {"Poll the queue", "pay/adr" if is_new_source else "Listen"}
    assert "+status: superseded" in found["Poll the queue"].evidence


def test_setup_adds_what_it_finds_once(project):
    project.write("docs/adr/0001-poll.md", adr(1, "Poll the queue"))
    project.write("docs/errors.md", GUIDE)
    project.write(".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\nBe brief.\n")
    project.write(".claude/rules/mine.md", "Mine.\n")
    project.write(".gitignore", ".claude/rules\n")
    done = project.json("setup", "--yes")
    assert done["sources"] == ["docs/adr", ".cursor/rules", "docs"]
    assert [old["path"] for old in done["importable"]] == [".claude/rules"]
    assert "import" not in json.dumps(project.json("doctor")["setup"])
    for name in done["sources"]:
        project.run("source", "remove", name)
    assert project.json("setup", "--yes")["sources"] == []


def test_an_import_whose_original_changed_is_a_finding(repo, store):
    repo.write("docs/adr/0001-poll.md", adr(1, "Poll the queue"))
    repo.write("docs/adr/0002-batch.md", adr(2, "Batch", text="Ten at once, as [1](0001-poll.md)."))
    repo.run("import", "docs/adr")
    repo.commit()
    store.update("decision:2", tags=["ours"])
    assert store.audit().findings == []
    repo.git("switch", "-qc", "listen")
    repo.write(
        "docs/adr/0003-listen.md", adr(3, "Listen", "Accepted. Supersedes [1](0001-poll.md)")
    )
    repo.replace("docs/adr/0002-batch.md", "Ten", "Twenty")
    found = store.audit(base="main").findings
    assert [finding.text for finding in found] == [
        f"docs/adr/000{n}.md" for n in ("1-poll", "2-batch")
    ]
    assert len(repo.json("doctor")["outdated_imports"]) == 2
    repo.run(*found[0].fix.split()[1:])
    assert store.audit().findings == []


def test_doctor_names_a_source_that_is_gone(docs):
    docs.git("mv", "docs", "manual")
    ways = [found["remedies"][0]["command"] for found in docs.json("doctor")["setup"]]
    assert ways == ["wadachi source remove docs", "wadachi source remove docs/adr"]


@pytest.mark.parametrize(
    ("path", "header", "globs"),
    [
        ("web/.cursor/rules/a.mdc", "globs: *.tsx, src/*.ts", ["web/**/*.tsx", "web/src/*.ts"]),
        ("web/.cursor/rules/a.mdc", "globs: web/src/**", ["web/src/**"]),
        ("web/.cursor/rules/a.mdc", "alwaysApply: true", ["web/**"]),
        ("web/.cursor/rules/a.mdc", "globs: src/**, !*.css", ["web/src/**", "!web/**/*.css"]),
        (".windsurf/rules/a.md", "trigger: always_on", []),
    ],
)
def test_a_rule_applies_where_its_own_client_would_load_it(path, header, globs):
    (rule,) = reading.records_in({path: f"---\n{header}\n---\nUse hooks.\n"})
    assert (rule.type, [anchor["path"] for anchor in rule.anchors]) == ("pattern", globs)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("docs/01-intro.md", "# Intro\n\n## Why\n\nIt is quick.\n\n## How\n\nInstall it.\n"),
        (
            "docs/001-setup.md",
            "# Setup\n\n## Install\n\nRun `make`.\n\n## Configure\n\nEdit config.\n",
        ),
        (
            "docs/001-setup.md",
            "# Setup\n\nLevel: beginner\n\n## Why\n\nIt is quick.\n\n## How\n\nRun.\n",
        ),
        ("docs/sorular/index.md", "### ADR'yi kim yazar?\n\n" + "Bunu ekipte herkes yazar. " * 9),
    ],
)
def test_a_guide_that_resembles_a_decision_record_gives_sections(path, text):
    assert {record.type for record in reading.records_in({path: text})} == {"section"}


def test_an_original_that_was_rewritten_whole_is_a_finding_too(repo):
    repo.write("notes/port.md", "# The server's port\n\nUse 80.\n")
    repo.run("import", "notes")
    repo.write(
        "notes/port.md", "# The server's port\n\n" + "Ask the registry, which picks one. " * 9
    )
    assert "notes/port.md, has changed" in repo.run("doctor").stdout


def test_a_decision_that_another_invalidated_is_superseded():
    texts = {
        "adr/0001-a.md": adr(1, "A", "Invalidated by [B](0002-b.md)"),
        "adr/0002-b.md": adr(2, "B"),
    }
    old, new = reading.records_in(texts)
    assert (old.status, old.superseded_by) == ("superseded", new.id)


@pytest.mark.parametrize(
    ("old", "replaced"),
    [
        ("[ADR-1](../../../docs/adr/0001-poll.md)", "Poll the queue"),
        ("[ADR-1](/docs/adr/0001-poll.md)", "Poll the queue"),
        ("[ADR-1](https://example.com/a/b/blob/main/docs/adr/0001-poll.md)", "Poll the queue"),
        ("ADR-1", "Take cards"),
    ],
)
def test_a_successor_may_be_in_another_source(docs, store, old, replaced):
    docs.write("services/pay/adr/old/0001-cards.md", adr(1, "Take cards"))
    docs.write("services/pay/adr/0002-listen.md", adr(2, "Listen", f"Accepted. Supersedes {old}"))
    assert sources.add(store.workspace, "services/pay/adr", "pay").records == {"decision": 2}
    in_force = {record.title: record.scope for record in store.records(types=["decision"])}
    every = {"Poll the queue": "docs/adr", "Take cards": "pay", "Listen": "pay"}
    assert in_force == {title: every[title] for title in every.keys() - {replaced}}
    assert store.why(replaced)[0].replaces[0].record.title == replaced
    sources.remove(store.workspace, "pay")
    assert [record.title for record in store.records(types=["decision"])] == ["Poll the queue"]


@pytest.mark.parametrize("by_id", [True, False])
def test_a_record_of_the_store_may_say_that_it_supersedes_a_sources(docs, store, by_id):
    (old,) = store.records(types=["decision"])
    header = f"---\ntype: decision\nsupersedes: {old.id if by_id else old.path}\n---\n"
    docs.write(".wadachi/decisions/listen.md", f"{header}# Listen\n\nIt is quicker.\n")
    (new,) = store.records(types=["decision"])
    assert (new.title, store.get(old.id).superseded_by) == ("Listen", new.id)
    (docs.root / new.path).unlink()
    assert [record.id for record in store.records(types=["decision"])] == [old.id]
