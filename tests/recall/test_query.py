import random
import unicodedata

import pytest

from wadachi.recall import listing
from wadachi.storage.cache.view import View

AWKWARD = [
    *("can't", "C++", "src/db.py", "owner: ops", "cache OR", '"unclosed', "AND", "NOT NEAR(a b)"),
    *("*", "^", "title:", "{title}: x", "(", "a - b", "'; DROP TABLE words; --", "%", "\\", ""),
    *("   ", "\0", "a\0b", "\ud800", "🙂", "\u0301", "²³", "31 February 2026", "0000-00-00"),
    *("2026-99", "x" * 100_000, " ".join(f"w{n}" for n in range(5000))),
]


def test_no_query_raises(store, remember):
    remember("Cache", "The owner is ops. We can't use C++ in src/db.py.")
    rng = random.Random(1)
    pieces = [*"\"'*^():+-{}[].,/\\\0 \n_#", "OR", "NOT", "é", "検", "ก", "्", "may", "2026", "٣"]
    noise = ["".join(rng.choices(pieces, k=rng.randint(1, 12))) for _ in range(400)]
    for text in AWKWARD + noise:
        assert [hit.record.title for hit in store.query(text, neighbors=True)] in ([], ["Cache"])
    for text in AWKWARD:
        assert "Cache" in store.prime(task=text).text


@pytest.mark.parametrize("text", [*AWKWARD[:5], '"owner', "-cache", "--owner is ops"])
def test_punctuation_and_operators_are_just_text(repo, remember, text):
    remember("Cache", "The owner is ops. We can't use C++ in src/db.py.")
    assert repo.titles("query", text) == ["Cache"]


def test_a_miss_says_what_to_try(repo):
    assert "Try other or fewer words" in repo.run("query", "zebra").stdout
    answer = repo.json("query", "zebra", "--types", "memory")
    assert answer["records"] == [] and "fewer filters" in answer["hint"]


def test_spellings_meet(store, found):
    meetings = {
        "max_retry_count": ["maxRetryCount", "max-retry-count", "MaxRetryCount", "retry"],
        "parseHTTPHeader": ["parse_http_header", "http", "header"],
        "rate-limiter": ["RateLimiter", "rate_limiter", "ratelimiter"],
        "Crème brûlée": ["creme", "BRULEE", unicodedata.normalize("NFD", "brûlée")],
        "resume naive": ["résumé", "naïve"],
        "Łódź smørrebrød Straße": ["lodz", "smorrebrod", "strasse"],
        "Ελλάδα ёлка": ["ελλαδα", "елка"],
        "हिन्दी किताब": ["हिन्दी", "किताब"],
        "登山道の難易度を表示する": ["登山", "難易度", "表示"],
        "使用Redis缓存数据": ["缓存", "redis", "数据"],
        "데이터베이스 연결을 재사용": ["연결", "데이터베이스"],
        "ﾃﾞｰﾀ ＡＰＩ": ["データ", "api"],
        "We wrote the deployments": ["write", "deployment"],
    }
    store.create_many({"type": "memory", "title": text} for text in meetings)
    for text, queries in meetings.items():
        for query in queries:
            assert found(query) == [text], query


@pytest.mark.parametrize(
    "titles",
    [("Written in C++", "Written in C#", "Written in C"), ("Ship 1.2.3", "Ship 3.2.1", "Ship 2.1")],
)
def test_signs_and_versions_tell_records_apart(remember, found, titles):
    for title in titles:
        remember(title)
    for title in titles[:2]:
        assert found(title.split()[-1])[0] == title


def test_more_words_rarer_words_and_titles_rank_higher(remember, found):
    remember("Both", "The worker holds a semaphore.", days_ago=1)
    remember("Rare", "It holds a semaphore too.", days_ago=2)
    for n in range(3, 7):
        remember("Common", "The worker holds a thing.", days_ago=n)
    remember("Kafka", "It is a broker.", days_ago=7)
    remember("Brokers", "It is a kafka.", days_ago=0)
    assert found("which worker has the semaphore?")[:3] == ["Both", "Rare", "Common"]
    assert found("kafka") == ["Kafka", "Brokers"]


def test_filters(store, remember, found):
    remember("Old queue", days_ago=20, tags=["Ops"])
    remember("New queue")
    store.create("decision", title="Queue choice")
    store.create("decision", title="Rejected queue", status="rejected")
    assert found("queue", tags=["ops"]) == ["Old queue"]
    assert found("queue", types=["decision"]) == ["Queue choice"]
    assert found("queue", types=["memory"], since="7d") == ["New queue"]
    assert [len(found("queue", limit=n)) for n in (0, 2, 10)] == [0, 2, 3]
    assert "Rejected queue" in found("queue", all=True)


def test_a_superseded_decision_leads_to_the_one_in_force(repo, store, found):
    old = store.create("decision", title="Poll the queue", tags=["loop"])
    middle = store.create("decision", title="Use signals", supersedes=old.id)
    store.create("decision", title="Use LISTEN/NOTIFY", supersedes=middle.id)
    assert found("why don't we poll?") == ["Use LISTEN/NOTIFY"]
    assert found("poll", all=True) == ["Use LISTEN/NOTIFY", "Poll the queue"]
    assert found("poll", tags=["loop"]) == []
    assert f"[superseded by {middle.id}]" in repo.run("query", "poll", "--all").stdout


def test_a_supersession_typed_on_the_new_record_counts(repo, store, found):
    old = store.create("decision", title="Poll the queue")
    repo.write(".wadachi/decisions/new.md", f"---\nsupersedes: {old.id}\n---\n# Listen\n")
    assert found("poll") == ["Listen"]
    assert "Poll the queue" not in store.prime().text


def test_a_cycle_of_supersession_ends(repo, found):
    for one, other in ("ab", "ba"):
        repo.write(f".wadachi/memories/{one}.md", f"---\nsuperseded_by: {other}\n---\n# Loop {one}")
    assert sorted(found("loop")) == ["Loop a", "Loop b"]


def test_drift_is_marked(repo, store):
    store.create("decision", title="Poll once", anchors=["src/worker.py::poll"])
    store.create("decision", title="Stop once", anchors=["src/worker.py::stop"])
    repo.replace("src/worker.py", "return 1", "return 10")
    hits = repo.json("query", "once")["records"]
    assert {hit["title"]: hit["drift"] for hit in hits} == {
        "Poll once": "changed",
        "Stop once": "fresh",
    }
    for command in (["query", "once"], ["prime"], ["relevant", "src/worker.py"], ["why", "once"]):
        text = repo.run(*command).stdout
        assert "Poll once [code changed]" in text and "Stop once\n" in text


def test_a_broken_record_is_marked_in_every_list(repo, store):
    near = store.create("decision", title="Stop the queue")
    far = store.create("decision", title="Poll the queue", anchors=["src/worker.py::poll"])
    repo.write("src/worker.py", "")
    marked = "Poll the queue [code missing, broken]"
    assert marked in repo.run("graph", "orphans").stdout
    repo.run("link", "add", near.id, "depends_on", far.id)
    listed = repo.json("decision", "list")["records"]
    assert [record["grade"] for record in listed] == [None, "broken"]
    for command in (
        "decision list",
        f"link list {near.id}",
        "graph chain --rel depends_on",
        f"graph neighbors --node {near.id}",
        f"graph why --node {far.id}",
        f"graph path --from {near.id} --to {far.id}",
        "graph central",
        "graph clusters",
    ):
        assert marked in repo.run(*command.split()).stdout, command
    assert marked in repo.run("decision", "log", "--summary", "Poll the queue").stdout


def test_neighbors_say_through_which_link(repo, store, remember, found):
    hit, cause, far = remember("Outage in March"), remember("Full disk"), remember("Log rotation")
    citing = remember("Checklist", f"See [[{hit.id}]].")
    gone = remember("Old theory", status="retired")
    store.link(cause.id, "causes", hit.id, note="it filled up")
    store.link(far.id, "causes", cause.id)
    store.link(hit.id, "relates_to", gone.id)
    assert found("outage") == ["Outage in March"]
    records = repo.json("query", "outage", "--neighbors")["records"]
    assert [record["id"] for record in records] == [hit.id, cause.id, citing.id]
    via = {"rel": "causes", "id": hit.id, "direction": "out", "note": "it filled up"}
    assert records[1]["via"] == via
    assert f"Full disk [causes {hit.id}]" in repo.run("query", "outage", "--neighbors").stdout


def test_a_record_gains_nothing_from_its_neighbours_or_its_label(store):
    notes = ["Ops: archive region", "Support: archive", "Idle", "Idle too", "Billing: archive"]
    store.create_many({"type": "memory", "title": note} for note in notes)
    scores = {hit.record.title: hit.score for hit in store.query("ops archive region")}
    assert scores["Support: archive"] == scores["Billing: archive"] < scores[notes[0]]


def test_common_words_still_count_when_there_are_too_many_to_score(store, found, monkeypatch):
    monkeypatch.setattr("wadachi.recall.search._SCORED_IN_FULL", 20)
    monkeypatch.setattr("wadachi.storage.cache.indexes._SAMPLE", 5)
    items = [("Worker timeout", ""), ("Both", "quorum worker"), ("One", "quorum thing")]
    items += [("Filler", word) for word in ("worker", "timeout") * 60]
    store.create_many({"type": "memory", "title": title, "body": body} for title, body in items)
    assert found("worker timeout")[0] == "Worker timeout"
    assert found("quorum worker")[:2] == ["Both", "One"]
    assert len(found("worker")) == 10


def test_a_page_loads_only_its_own_records_and_never_repeats_one(store, monkeypatch):
    items = ({"title": f"Note {n}", "created": "2026-01-01"} for n in range(30))
    store.create_many(item | {"category": "bugfix"} for item in items)
    store.create("memory", title="Of another kind")
    loaded, load = [], View.load
    monkeypatch.setattr(View, "load", lambda *args: loaded.extend(found := load(*args)) or found)
    where = listing.filter_for(category="Bugfix")
    pages = [listing.page(store.workspace, where, offset, 4) for offset in (0, 4)]
    assert [hit.record.number for hits, _ in pages for hit in hits] == list(range(30, 22, -1))
    assert [total for _, total in pages] == [30, 30] and len(loaded) == 8


def test_a_limit_on_a_list_keeps_the_newest_in_their_order(store, remember):
    for days in (3, 2, 1):
        remember(f"{days} days old", days_ago=days)
    assert [record.title for record in store.records(limit=2)] == ["2 days old", "1 days old"]


def test_the_snippet_of_a_long_line_shows_the_word(store, remember):
    remember("Long", "And so on. " * 30 + "A zebra.")
    (hit,) = store.query("zebra")
    assert hit.snippet.startswith("…") and hit.snippet.endswith("A zebra.")
