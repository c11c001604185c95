import json
import random
import re
import sys
from contextlib import closing
from itertools import combinations

import pytest

from wadachi.storage.cache import view
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.doctor import examine
from wadachi.upkeep.graph import Graph, communities, pagerank, rebuild


def make(repo, names, *links, type="memory"):
    records = repo.store.create_many({"type": type, "title": name} for name in names)
    ids = {record.title: record.id for record in records}
    for source, rel, target in map(str.split, links):
        repo.store.link(ids[source], rel, ids[target])
    return ids


def test_supersession_runs_from_oldest_to_newest(repo):
    links = ("b supersedes a", "b superseded_by c", "e supersedes d")
    a, b, c, d, e = make(repo, "abcde", *links, type="decision").values()
    assert repo.json("graph", "chain", "--rel", "supersedes")["chains"] == [[a, b, c], [d, e]]
    assert repo.json("graph", "chain", "--rel", "supersedes", "--node", b)["chains"] == [[a, b, c]]


def test_link_add_holds_the_relations_rules(repo):
    a, b, c = make(repo, "abc", "b supersedes a", "a depends_on b", "b depends_on c").values()
    decision = repo.store.create("decision", title="d").id
    before = repo.snapshot()
    for words in ((c, "supersedes", a), (c, "depends_on", a), (decision, "supersedes", c)):
        assert repo.error("link", "add", *words)["hint"]
    assert repo.error("link", "add", c, "part_of", c)["hint"]
    assert b in repo.run("link", "add", a, "supersedes", b).stdout
    assert repo.snapshot() == before
    repo.run("link", "remove", b, "supersedes", a)
    assert repo.store.get(a).status == "active"


def test_neighbors_path_and_why(repo):
    ids = make(repo, "abcde", "a depends_on b", "c causes b", "d relates_to a")
    a, c, d, e = (ids[name] for name in "acde")
    assert repo.titles("graph", "neighbors", "--node", a) in (["b", "d"], ["d", "b"])
    assert len(repo.titles("graph", "neighbors", "--node", a, "--depth", "2")) == 3
    assert repo.titles("graph", "path", "--from", d, "--to", c) == list("dabc")
    assert repo.json("graph", "path", "--from", d, "--to", e)["path"] == []
    assert repo.titles("graph", "why", "--node", a) == ["b", "c"]
    assert repo.titles("graph", "why", "--node", c, "--down") == ["b", "a"]
    assert repo.titles("graph", "orphans") == ["c", "d", "e"]
    stats = repo.json("graph", "stats")
    assert (stats["nodes"], stats["edges"], stats["components"]) == (5, 3, 2)
    repo.json("hand-off", "update", "--set", "focus=Export")
    assert "hand-off 1" in repo.run("graph", "stats").stdout


def test_citations_are_current_without_a_rebuild(repo):
    make(repo, "a")
    make(repo, "b", type="decision")
    repo.write(".wadachi/note.md", "# Note\n\nSee [[#1]] and decision #1.\n")
    assert sorted(repo.titles("graph", "neighbors", "--node", ".wadachi/note.md")) == ["a", "b"]
    repo.write(".wadachi/note.md", "# Note\n")
    assert repo.titles("graph", "neighbors", "--node", ".wadachi/note.md") == []


def test_central_and_clusters(repo):
    links = [f"{s} depends_on {t}" for s, t in ("ba", "ca", "da", "bc", "xy", "yz", "xz")]
    ids = make(repo, "abcdxyz", *links)
    assert repo.titles("graph", "central", "--limit", "1") == ["a"]
    groups = [set(group) for group in repo.json("graph", "clusters")["clusters"]]
    assert groups == [{ids[name] for name in group} for group in ("abcd", "xyz")]


def test_pagerank_solves_its_equations():
    ranks = pagerank([("a", "b", 3), ("a", "c", 1), ("b", "a", 1), ("d", "c", 0.3)])
    base = (0.15 + 0.85 * ranks["c"]) / 4  # c leads nowhere, so its rank is spread over all
    inflow = {"a": ranks["b"], "b": 0.75 * ranks["a"], "c": 0.25 * ranks["a"] + ranks["d"], "d": 0}
    assert ranks == pytest.approx({node: base + 0.85 * flow for node, flow in inflow.items()})


def test_communities_are_told_apart_across_single_links():
    cliques = [[f"{group}{n}" for n in range(5)] for group in "abcdef"]
    links = [(one, other, 1) for clique in cliques for one, other in combinations(clique, 2)]
    links += [(cliques[n - 1][0], cliques[n][1], 1) for n in range(6)]
    for seed in range(10):
        random.Random(seed).shuffle(links)
        assert sorted(map(sorted, communities(links))) == cliques


def test_reindex_keeps_derived_edges_and_makes_none_unasked(repo):
    for title in ("One", "Two"):
        repo.store.create("memory", title=title, anchors=["src/worker.py"])
    repo.run("reindex")
    assert repo.json("graph", "stats")["derived"] == 0
    repo.run("graph", "rebuild")
    repo.run("reindex")
    assert repo.json("graph", "stats")["derived"] == 1


def test_rebuild_derives_shared_anchors_and_files_that_change_together(repo):
    for n in range(3):
        repo.write("a.txt", str(n))
        repo.write("b.txt", str(n))
        repo.commit()
    paths = ("a.txt", "b.txt", "src/worker.py", "src/worker.py::poll")
    a, b, c, d = (repo.store.create("memory", title=p, anchors=[p]).id for p in paths)
    before = repo.snapshot()
    repo.run("graph", "rebuild")
    edges = repo.json("graph", "export", "--format", "json")["edges"]
    found = {edge["rel"]: {edge["source"], edge["target"]} for edge in edges}
    assert found == {"co_changes": {a, b}, "relates_to": {c, d}} and repo.snapshot() == before
    repo.store.delete(a)
    assert repo.json("graph", "stats")["edges"] == 1


def test_records_on_one_glob_are_joined_to_their_six_nearest_in_time(repo, monkeypatch):
    monkeypatch.setattr(view, "_LOAD_AT_ONCE", 4)
    ids = [f"m-{n * 7 % 15:010}" for n in range(15)]
    for n, own in enumerate(ids):
        header = f"id: {own}\ncreated: 2026-01-{n + 1:02}\nanchors: ['lib/**']"
        repo.write(f".wadachi/{n}.md", f"---\n{header}\n---\n# Note {n}\n")
    with closing(Workspace.find(str(repo.root))) as workspace:
        assert len(Graph(workspace).orphans()) == 15
        assert rebuild(workspace) == 15 * 6 - 21
        network = Graph(workspace)
        assert set(network.neighbours[ids[7]]) == set(ids[1:14]) - {ids[7]}
        assert network.orphans() == []
        assert sorted(found.id for found in examine(workspace).findings) == sorted(ids)


def test_labels_stay_text(repo):
    title = 'x"]; click n0 "javascript:alert(1)" <script> \\" %%{init}%% `b`'
    a, b = make(repo, [title, "b"]).values()
    repo.write(".wadachi/c.md", f"---\nlinks:\n  - {{rel: 'a\"|-->', to: {a}}}\n---\n")
    repo.store.link(a, "depends_on", b)
    for line in repo.run("graph", "export").stdout.splitlines()[1:]:
        assert re.fullmatch(r'  n\d\["[^"<>`%\[\]]*"\]|  n\d -->\|"[^"<>|]*"\| n\d', line)
    dot = repo.run("graph", "export", "--format", "dot").stdout
    assert "click" in dot and "click" not in re.sub(r'"(?:[^"\\]|\\.)*"', "", dot)
    graph = json.loads(repo.run("graph", "export", "--format", "json").stdout)
    assert title in [node["title"] for node in graph["nodes"]]


@pytest.mark.parametrize("words", ["stats", "central", "clusters", "orphans", "rebuild", "export"])
def test_an_empty_store_has_an_empty_graph(repo, words):
    assert repo.run("graph", words).stdout.strip()


def test_a_chain_too_long_for_recursion_and_then_a_cycle(repo):
    ids = [f"d-{n:010}" for n in range(2 * sys.getrecursionlimit() + 400)]
    for n, own in enumerate(ids):
        header = f"id: {own}\ntitle: Step {n}\nsupersedes: {ids[n - 1] if n else ''}"
        repo.write(f".wadachi/decisions/{n}.md", f"---\n{header}\n---\n")
    chain = ("graph", "chain", "--rel", "supersedes", "--node", ids[len(ids) // 2])
    assert repo.json(*chain)["chains"] == [ids]
    assert repo.json("graph", "path", "--from", ids[0], "--to", ids[-1])["path"] == ids
    assert "cycle" in str(repo.error("decision", "supersede", ids[-1], "--by", ids[0]))
    repo.replace(".wadachi/decisions/0.md", "supersedes: ", f"supersedes: {ids[-1]}")
    assert len(repo.json("doctor")["cycles"][0]["nodes"]) == len(ids)
    assert {node for found in repo.json(*chain)["chains"] for node in found} == set(ids)
    assert len(repo.titles("graph", "why", "--node", ids[0])) == len(ids) - 1
    assert repo.titles("query", "step 17") == []


def test_a_step_names_every_link_between_its_ends(repo):
    choice = repo.store.create("decision", title="Choice")
    fact = repo.store.create("memory", title="Fact", body="See decision #1.")
    repo.run("link", "add", choice.id, "depends_on", fact.id)
    shown = repo.run("graph", "why", "--node", fact.id, "--down").stdout
    assert "<- depends_on, cites ->" in shown
