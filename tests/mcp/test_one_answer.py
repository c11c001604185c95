"""The command, the MCP tool and the Python API give one answer to one question."""

import shlex

import pytest

import wadachi
from tests.driving import Quick
from wadachi.records.types import NEW_LINKS, TYPES, inputs_of


def ids(found):
    records = found["records"] if isinstance(found, dict) else [one.to_json() for one in found]
    return [record["id"] for record in records]


def test_reads_agree(repo, store, agent):
    cli = Quick(repo.root)
    cli.run("init", "--global")
    mine = cli.json("--global", "decision", "log", "--summary", "Poll gently")["id"]
    old = store.create("decision", title="Poll often", anchors=["src/worker.py"], tags=["queue"])
    new = store.create("decision", title="Poll once", quotes=["return 1"], supersedes=old.id)
    web = store.create("decision", title="Poll the page", project="web", tags=["queue"])
    note = store.create("memory", title="Polling is slow", anchors=["src/"])
    repo.commit()
    repo.replace("src/worker.py", "return 1", "return 5")
    repo.git("add", "src")

    current = {mine, new.id, web.id}
    for line, tool, arguments, ask, expected in [
        (
            "query poll",
            "recall",
            {"query": "poll"},
            lambda: store.query("poll"),
            {*current, note.id},
        ),
        (
            "query poll --tags queue --all",
            "recall",
            {"query": "poll", "tags": ["queue"], "include_all": True},
            lambda: store.query("poll", tags=["queue"], all=True),
            {old.id, web.id},
        ),
        (
            "query poll --types decision --project api",
            "recall",
            {"query": "poll", "types": ["decision"], "project": "api"},
            lambda: store.query("poll", types=["decision"], project="api"),
            {mine, new.id},
        ),
        (
            "relevant src",
            "relevant",
            {"paths": ["src"]},
            lambda: store.relevant("src"),
            {new.id, note.id},
        ),
        (
            "relevant --staged",
            "relevant",
            {"staged": True},
            lambda: store.relevant(staged=True),
            {new.id, note.id},
        ),
        ("why poll", "why", {"question": "poll"}, lambda: store.why("poll"), {*current, old.id}),
        (
            "prime",
            "get_context",
            {"format": "json"},
            lambda: store.prime().records,
            {*current, note.id},
        ),
        (
            "as-of now --query poll",
            "as_of",
            {"date": "now", "query": "poll"},
            lambda: store.as_of("now", query="poll"),
            {*current, note.id},
        ),
    ]:
        found = ids(cli.json(*shlex.split(line)))
        assert found == ids(agent.call(tool, **arguments)) == ids(ask()), line
        assert set(found) == expected, line

    # An agent gets a list newest first.
    listed = ids(cli.json("decision", "list"))
    assert listed == ids(store.records(types=["decision"])) == [new.id, web.id, mine]
    assert set(ids(agent.call("list_decisions"))) == current
    assert ids(cli.json("as-of", "now", "--types", "decision")) == listed
    assert set(ids(agent.call("as_of", date="now", types=["decision"]))) == current
    assert store.as_of("2001-01-01") == []

    for flags, arguments in [((), {}), (("--base", "HEAD"), {"base": "HEAD"})]:
        answer = agent.call("audit", **arguments)
        assert answer == cli.json("audit", *flags, status=1) == store.audit(**arguments).to_json()
        assert [finding["id"] for finding in answer["findings"]] == [new.id]
    health = cli.json("doctor", status=1)
    assert health == store.doctor().to_json()
    assert agent.call("doctor")["stale_decisions"] == health["stale_decisions"] != []
    store.update_track("product", patch={"for": "teams"})
    product = store.hand_off("product").to_json().items()
    assert product <= cli.json("product-context", "get").items()
    assert product <= agent.call("get_active_context", name="product").items()
    drift = cli.json("drift", new.id)
    assert drift == store.drift(new.id).to_json()
    assert agent.call("drift", id=new.id)["changes"] == drift["changes"] != []


@pytest.mark.parametrize("kind", ["memory", "decision", "pattern", "progress"])
def test_every_field_can_be_written_in_every_way(repo, store, agent, kind):
    cli, first = Quick(repo.root), store.create(kind, title="First")
    examples = {"integer": 7, "fraction": 0.5, "date": "2099-01-01", "ref": first.id}
    examples |= {"words": ["a"], "texts": ["return 1"], "anchors": ["src/worker.py"]}
    fields = [field for field in inputs_of(kind).values() if field.help]
    values = {f.name: f.choices[-1] if f.choices else examples.get(f.kind, "HEAD") for f in fields}
    if kind == "pattern":  # A check's parts must agree with each other.
        values |= {"on": "message", "require": True, "good": ["HEAD"]}
    flags = []
    for field in fields:
        value = values[field.name]
        flags += ["--" + (field.word or field.name).replace("_", "-")]
        if field.kind != "flag":
            flags += value if isinstance(value, list) else [value]
    by_tool = {"title" if name == "description" else name: v for name, v in values.items()}
    made = [
        store.create(kind, **values).id,
        store.create_many([{"type": kind, **values}])[0].id,
        cli.json(kind, "store" if kind == "memory" else "log", *flags)["id"],
        agent.call("store_record", type=kind, **by_tool)["id"],
    ]
    own = dict.fromkeys(("id", "number", "path", "created"))
    first, *others = (store.get(ref).to_json() | own for ref in made)
    assert all(other == first for other in others) and first["importance"] == 7
    assert first["status"] == TYPES[kind].statuses[-1] and first["anchors"][0]["quotes"]
    assert {link.name for link in NEW_LINKS} <= set(
        agent.tools()["store_record"].input_schema["properties"]
    )


def test_refusals_agree(repo, store, agent):
    with pytest.raises(wadachi.InvalidInput) as refusal:
        store.create("memory", title="T", body="x", importance=11)
    error = {key: getattr(refusal.value, key) for key in ("code", "message", "hint")}
    flags = ("--title", "T", "--content", "x", "--importance", "11")
    assert Quick(repo.root).error("memory", "store", *flags) == error
    assert agent.error("store_memory", title="T", content="x", importance=11) == error
