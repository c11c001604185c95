"""The Python API gives the command line's answers, and hints that a program can follow."""

import pytest

import wadachi
from tests.driving import Quick, members

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def drifted(repo):
    anchors = ["src/worker.py::poll"]
    record = repo.store.create("decision", title="Poll the queue", anchors=anchors, prs=["7"])
    repo.commit("Record why we poll")
    repo.replace("src/worker.py", "return 1", "return 3")
    return record


def test_drift_is_found_explained_and_confirmed(repo, store, drifted):
    report, drift, (suspect,) = store.doctor(), store.drift("1", type="decision"), store.review()
    assert isinstance(report, wadachi.Report) and not report.ok
    assert [f.id for f in report.findings if f.check == "stale_decisions"] == [drifted.id]
    assert isinstance(drift, wadachi.Drift) and "+    return 3" in drift.changes[0].diff
    assert drift.to_json() == Quick(repo.root).json("drift", drifted.id)
    assert isinstance(suspect, wadachi.Suspect) and suspect.record.id == drifted.id
    assert store.review(types=["memory"]) == []

    done = store.confirm(drifted.id)
    assert isinstance(done, wadachi.Confirmation) and done.confirmed == [drifted.id]
    assert store.drift(drifted.id).state == "fresh" and store.review() == []
    assert store.doctor().to_json() == Quick(repo.root).json("doctor")


def test_why_answers_a_question_or_a_path(store, drifted):
    for question in ("why poll?", "src/worker.py"):
        (answer,) = store.why(question)
        assert isinstance(answer, wadachi.Explanation) and answer.record.id == drifted.id


def test_export_writes_an_archive(store, drifted, tmp_path):
    made = store.export(tmp_path / "memory.tar.gz")
    assert isinstance(made, wadachi.Exported) and made.count == 1
    assert drifted.path.replace(".wadachi", "store") in members(tmp_path / "memory.tar.gz")


@pytest.mark.parametrize(
    "write",
    [
        lambda store, **how: store.create("memory", title="Key", body=TOKEN, **how),
        lambda store, **how: store.create_many([{"title": "Key", "body": TOKEN}], **how),
        lambda store, **how: store.update("memory:1", body=TOKEN, **how),
        lambda store, **how: store.update_track(patch={"key": TOKEN}, **how),
        lambda store, **how: store.link("memory:1", "refines", "memory:2", note=TOKEN, **how),
    ],
)
def test_the_hint_about_a_secret_can_be_followed_and_holds_for_one_write(repo, store, write):
    store.create_many([{"title": "One"}, {"title": "Two"}])
    with pytest.raises(wadachi.InvalidInput) as refusal:
        write(store)
    assert "allow_secret=True" in refusal.value.hint and "--" not in refusal.value.hint
    write(store, allow_secret=True)
    assert any(TOKEN in path.read_text() for path in repo.root.glob(".wadachi/*/*.md"))
    with pytest.raises(wadachi.InvalidInput):
        store.create("memory", title="Again", body=TOKEN)


def test_each_caller_is_told_its_own_spelling(repo, store):
    with pytest.raises(wadachi.InvalidInput) as refusal:
        store.create("memory", title="Odd", status="shelved")
    assert "force=True" in refusal.value.hint
    words = ("memory", "store", "--title", "Odd", "--content")
    assert " --force " in Quick(repo.root).error(*words, "x", "--status", "shelved")["hint"]
    assert " --allow-secret " in Quick(repo.root).error(*words, TOKEN)["hint"]


def test_opening_the_personal_store_upgrades_it(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("WADACHI_HOME", str(tmp_path / "personal"))
    Quick(repo.root).run("init", "--global")
    (tmp_path / "personal/.wadachi/config.yaml").write_text("format: 0\n")
    with wadachi.open(tmp_path / "personal") as personal:
        assert "pre-migration-" in personal.warnings()[0]


def test_a_project_reads_a_personal_record_and_is_told_how_to_change_it(repo, store):
    cli = Quick(repo.root)
    cli.run("init", "--global")
    mine = cli.json("--global", "memory", "store", "--title", "Mine", "--content", "x")["id"]
    with pytest.raises(wadachi.NotFound) as refusal:
        store.update(mine, title="Ours")
    assert "`wadachi --global`" in refusal.value.hint and store.get(mine).title == "Mine"


def test_an_update_adds_to_and_removes_from_lists_and_takes_one_item_without_a_list(repo):
    record = repo.store.create("memory", title="Poll", prs=["7"])
    record = repo.store.update(
        record.id, add_anchors="src/worker.py", add_prs="41", remove_prs="#7"
    )
    assert ([anchor["path"] for anchor in record.anchors], record.prs) == (
        ["src/worker.py"],
        ["41"],
    )
    assert repo.store.update(record.id, remove_anchors=["src/worker.py"]).anchors == []
    both = {"prs": ["1"], "add_prs": ["2"], "anchors": ["src/"], "add_anchors": ["src/worker.py"]}
    record = repo.store.update(record.id, **both)
    assert (record.prs, len(record.anchors)) == (["1", "2"], 2)
    with pytest.raises(wadachi.InvalidInput):
        repo.store.create("memory", title="Poll", add_prs=["7"])


def test_a_number_a_path_object_and_a_lone_path_mean_what_they_do_in_a_command(repo, store):
    record = store.create("decision", title="Poll", anchors=["src/worker.py"])
    code = repo.root / "src/worker.py"
    assert store.get(1, type="decision") == store.get(repo.root / record.path) == record
    assert store.update(1, type="decision", importance=7).importance == 7
    assert [hit.record.id for hit in store.relevant(code)] == [record.id]
    assert store.prime(paths="src/worker.py").text == store.prime(paths=["src/worker.py"]).text
    repo.write("AGENTS.md", "Poll.\n")
    assert wadachi.audit(repo.root, paths="AGENTS.md").documents == 1


def test_a_parent_and_a_noted_supersession_are_links_that_can_be_removed(store):
    whole = store.create("progress", title="Whole")
    part = store.create("progress", title="Part", parent=whole.id)
    with pytest.raises(wadachi.InvalidInput, match="cycle"):
        store.update(whole.id, parent=part.id)
    store.unlink(part.id, "part_of", whole.id)
    assert store.get(part.id).fields["parent"] is None
    with pytest.raises(wadachi.NotFound, match="no link"):
        store.unlink(part.id, "part_of", whole.id)

    old, new = (store.create("decision", title=title) for title in ("Old", "New"))
    store.link(new.id, "supersedes", old.id, note="It is faster.")
    assert store.update(old.id, status="active").status == "superseded"
    assert "still counts as superseded" in store.warnings()[0]
    store.unlink(new.id, "supersedes", old.id)
    assert (store.get(old.id).status, store.get(new.id).links) == ("active", [])
