"""The records as a graph: the links that they state, and edges derived from their files.

The walks are written out, because networkx takes longer to load than they take to run.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise, product

from wadachi.records import relations
from wadachi.records.model import Record, headline
from wadachi.records.types import HIDDEN_STATUSES
from wadachi.storage.cache.memos import Memo
from wadachi.storage.cache.view import Edge, Entry, View
from wadachi.storage.git import log
from wadachi.storage.sources import Joined
from wadachi.storage.workspace import Workspace
from wadachi.value import Json

Pair = tuple[str, str]
Link = tuple[str, str, float]  # source, target and weight
Reached = dict[str, tuple[int, str]]  # each node with its distance, and the node before it
_NODE_KEYS = ("id", "type", "number", "title", "status")
_DERIVED_WEIGHT = 0.3
# Each of these points from a record to a reason for it. `causes` points the other way.
_TOWARDS_REASONS = {"depends_on", "derived_from", "implements", "refines", "part_of"}
_TOWARDS_REASONS |= {"supersedes", "cites"}
_DAMPING = 0.85
_NEGLIGIBLE = 1e-7  # Every node starts with a rank of 1, so this is a relative error.
_MOST_CYCLES = 100
_COMMITS = 2000
# A commit of more files than this, such as a reformat, says nothing about what belongs together.
_SWEEPING_COMMIT = 30
# A record is joined to this many others on each file, or a popular file would join them all.
_PEERS = 6


class Graph:
    """A `ref` is anything that the command line takes as a REF."""

    def __init__(self, workspace: Workspace, view: View | None = None) -> None:
        self.workspace = workspace
        self.view = view or Joined(workspace)
        self.all_entries = self.view.entries()  # This also has the files that share an id.
        self.entries = {entry.id: entry for entry in self.all_entries}
        noted_last = sorted(self.view.edges(), key=lambda edge: edge.note)
        self.stated = sorted({edge[:3]: edge for edge in noted_last}.values())

    @cached_property
    def edges(self) -> list[Edge]:
        """The edges that records state, then the derived ones, whose `stated_by` is empty."""
        known = {edge[:3] for edge in self.stated}
        derived = {edge[:3]: edge for edge in self._derived()}
        return self.stated + sorted(edge for key, edge in derived.items() if key not in known)

    @cached_property
    def neighbours(self) -> dict[str, list[str]]:
        return _both_ways(self.edges)

    def records(self, ids: Iterable[str]) -> list[Record]:
        return self.view.load(self.entries[one] for one in ids)

    def among(self, nodes: Collection[str]) -> list[Json]:
        """The edges between these nodes."""
        return [_edge_json(e) for e in self.edges if e.source in nodes and e.target in nodes]

    def chains(self, label: str, through: str | None) -> list[list[str]]:
        """The chains of one relation, from source to target. Supersession runs oldest first."""
        rel, swapped = relations.canonical(label)
        pairs = [(edge.source, edge.target) for edge in self.stated if edge.rel == rel]
        if rel == "supersedes" or swapped:
            pairs = _reversed(pairs)
        ages = {node: (entry.moment, entry.number or 0) for node, entry in self.entries.items()}
        pairs.sort(key=lambda pair: ages[pair[0]])
        return _chains(pairs, through and self._node(through))

    def around(self, ref: str, depth: int | None) -> Reached:
        return _reach(self._node(ref), self.neighbours, depth)

    def reasons(self, ref: str, depth: int | None, *, down: bool) -> Reached:
        """What a record rests on, or with `down`, what rests on it."""
        pairs = [(e.source, e.target) for e in self.stated if e.rel in _TOWARDS_REASONS]
        pairs += [(e.target, e.source) for e in self.stated if e.rel == "causes"]
        return _reach(self._node(ref), _adjacency(_reversed(pairs) if down else pairs), depth)

    def path(self, start: str, goal: str, depth: int | None) -> list[str]:
        """A shortest way between two records. It is empty if nothing connects them."""
        found, nodes = self.around(start, depth), [self._node(goal)]
        if nodes[0] not in found:
            return []
        while found[nodes[-1]][0]:
            nodes.append(found[nodes[-1]][1])
        return nodes[::-1]

    def orphans(self) -> list[Entry]:
        """Current records, other than hand-offs, joined to at most one record, file or PR."""
        peers = _both_ways([*self.stated, *self._attachments()])
        joined = {node for node, others in peers.items() if others[1:]}
        # A derived edge comes on top of the file that it is derived from.
        joined.update(end for edge in self._derived() for end in (edge.source, edge.target))
        current = (e for e in self.entries.values() if e.status not in HIDDEN_STATUSES)
        return [entry for entry in current if entry.type != "track" and entry.id not in joined]

    def stats(self) -> Json:
        sizes: list[int] = []  # of the components
        seen: set[str] = set()
        for node in self.entries:
            if node not in seen:
                seen.update(members := _reach(node, self.neighbours))
                sizes.append(len(members))
        return {
            "nodes": len(self.entries),
            "edges": len(self.edges),
            "by_type": dict(Counter(entry.type for entry in self.entries.values())),
            "by_rel": dict(Counter(edge.rel for edge in (*self.edges, *self._attachments()))),
            "derived": len(self.edges) - len(self.stated),
            "components": len(sizes),
            "largest_component": max(sizes, default=0),
            "orphans": len(self.orphans()),
        }

    def central(self, limit: int) -> list[tuple[Record, float]]:
        """Highest first. Rank flows to what is depended on, and from a record to its successor."""
        links = []
        for edge in self.edges:
            backwards = edge.rel in ("supersedes", "causes")
            if not backwards:
                links.append((edge.source, edge.target, _weight(edge)))
            if backwards or edge.rel in relations.SYMMETRIC:
                links.append((edge.target, edge.source, _weight(edge)))
        ranks = pagerank(links)
        return [(record, ranks[record.id]) for record in self.records(list(ranks)[:limit])]

    def clusters(self) -> list[list[str]]:
        """Groups of two or more, largest first, each with its best-connected record first."""
        found = [
            sorted(members, key=lambda node: (-len(self.neighbours[node]), node))
            for members in communities([(e.source, e.target, _weight(e)) for e in self.edges])
            if len(members) > 1
        ]
        return sorted(found, key=lambda group: (-len(group), group))

    def export(self, around: str | None, depth: int, *, code: bool) -> Json:
        """The whole graph, or the part within `depth` steps of one record.

        With `code`, anchored files and pull requests are nodes too.
        """
        ids = self.around(around, depth) if around else self.entries
        nodes = [{key: getattr(self.entries[node], key) for key in _NODE_KEYS} for node in ids]
        attached = [edge for edge in self._attachments() if edge.source in ids] if code else []
        for name in dict.fromkeys(edge.target for edge in attached):
            known = {"id": name, "type": name.partition(":")[0], "title": name}
            nodes.append(dict.fromkeys(_NODE_KEYS) | known)
        return {"nodes": nodes, "edges": [*self.among(ids), *map(_edge_json, attached)]}

    def _node(self, ref: str) -> str:
        return self.workspace.linkable(self.view, ref).id

    def _derived(self) -> Iterator[Edge]:
        """What the last `rebuild` derived, between the records that still exist."""
        edges = _derive(*self.workspace.cache.memos.get("graph basis").answer or ({}, []))
        return (e for e in edges if e.source in self.entries and e.target in self.entries)

    def _attachments(self) -> list[Edge]:
        """Edges from records to their files and pull requests. Walks don't pass through those."""
        return [
            Edge(record_id, rel, f"{kind}:{name}", "", record_id, False)
            for record_id, paths, prs in self.view.attachments()
            for rel, kind, names in (("anchored_to", "file", paths), ("implemented_in", "pr", prs))
            for name in dict.fromkeys(names)
        ]


def reindex(workspace: Workspace) -> int:
    """Rebuilds the cache, and any derived edges that it held. Counts the records."""
    was_built = workspace.cache.memos.get("graph built").stamp is not None
    view = workspace.reindex()
    if was_built:
        rebuild(workspace)
    return sum(view.counts().values())


def is_current(workspace: Workspace) -> bool:
    return workspace.cache.generation() == (workspace.cache.memos.get("graph built").stamp or "")


def rebuild(workspace: Workspace) -> int:
    """Counts the derived edges. Only their basis is kept, as there may be sixty for a record."""
    view, generation = workspace.view(), workspace.cache.generation()
    anchored = {record_id: paths for record_id, paths, _ in view.attachments()}
    by_path: dict[str, list[str]] = defaultdict(list)
    for entry in sorted(view.with_anchors(), key=lambda entry: (entry.moment, entry.id)):
        for path in dict.fromkeys(anchored.get(entry.id, ())):
            by_path[path].append(entry.id)
    pairs = list(_co_changes(workspace, by_path))
    workspace.cache.memos.keep(
        {"graph basis": Memo(generation, [by_path, pairs]), "graph built": Memo(generation)}
    )
    return len({hash(edge[:3]) for edge in _derive(by_path, pairs)})  # Hashes take less memory.


def _derive(by_path: dict[str, list[str]], pairs: list[tuple[str, str, int]]) -> Iterator[Edge]:
    """`by_path` has the ids that are anchored to each file, oldest first. An edge may repeat."""

    def edges(rel: str, ones: list[str], others: list[str], note: str) -> list[Edge]:
        ends = ((min(pair), max(pair)) for pair in product(ones, others))
        return [Edge(one, rel, other, note, "", False) for one, other in ends if one != other]

    for path, ids in by_path.items():
        note = f"both are anchored to {path}"
        for at, record_id in enumerate(ids, 1):
            yield from edges("relates_to", [record_id], ids[at : at + _PEERS], note)
    for one, other, count in pairs:
        note, newest = f"{one} and {other} changed together {count} times", -_PEERS // 2
        yield from edges("co_changes", by_path[one][newest:], by_path[other][newest:], note)


def _co_changes(workspace: Workspace, paths: Collection[str]) -> Iterator[tuple[str, str, int]]:
    """The pairs of these files that tend to change together, and how often they did.

    That means in two commits or more, and in at least a third of the commits of one of them.
    """
    commits = log.commits(workspace.git, ["HEAD"], merges="skip", limit=_COMMITS) if paths else ()
    alone: Counter[str] = Counter()
    together: Counter[Pair] = Counter()
    for commit in commits:
        names = [change.path for change in commit.changes]
        names = [name for name in names if not name.startswith(f"{workspace.layout.store}/")]
        if len(names) <= _SWEEPING_COMMIT:
            alone.update(anchored := sorted(name for name in names if name in paths))
            together.update(combinations(anchored, 2))
    for (one, other), count in together.items():
        if count >= 2 and 3 * count >= min(alone[one], alone[other]):
            yield one, other, count


def step_labels(edges: Sequence[Json]) -> dict[Pair, str]:
    """How each step reads. A derived edge is named only where no record states one."""
    labels = defaultdict(list)
    for edge in edges:  # The stated ones come first.
        source, target = edge["source"], edge["target"]
        if not (edge["derived"] and (source, target) in labels):
            labels[source, target].append(f"{edge['rel']} ->")
            labels[target, source].append(f"<- {edge['rel']}")
    return {step: ", ".join(found) for step, found in labels.items()}


def _edge_json(edge: Edge) -> Json:
    ends = {"source": edge.source, "rel": edge.rel, "target": edge.target}
    return ends | {"note": edge.note, "derived": not edge.stated_by}


def _weight(edge: Edge) -> float:
    return 1 if edge.stated_by else _DERIVED_WEIGHT


def _reversed(pairs: Iterable[Pair]) -> list[Pair]:
    return [(target, source) for source, target in pairs]


def _adjacency(pairs: Iterable[Pair]) -> dict[str, list[str]]:
    following: dict[str, list[str]] = defaultdict(list)
    for source, target in dict.fromkeys(pairs):
        following[source].append(target)
    return following


def _both_ways(edges: Iterable[Edge]) -> dict[str, list[str]]:
    ends = [(edge.source, edge.target) for edge in edges]
    return _adjacency(ends + _reversed(ends))


def _reach(start: str, following: Mapping[str, Sequence[str]], depth: int | None = None) -> Reached:
    """The nodes within `depth` steps, nearest first."""
    found = {start: (0, start)}
    queue = [start]
    for node in queue:
        if depth is None or found[node][0] < depth:
            for other in following.get(node, ()):
                if other not in found:
                    found[other] = (found[node][0] + 1, node)
                    queue.append(other)
    return found


def _chains(pairs: Sequence[Pair], through: str | None) -> list[list[str]]:
    """End-to-end paths that together cover every edge. There may be too many to list them all."""
    if through:
        after, before = (_reach(through, _adjacency(way)) for way in (pairs, _reversed(pairs)))
        pairs = [pair for pair in pairs if pair[0] in after or pair[1] in before]
    forward, backward = _adjacency(pairs), _adjacency(_reversed(pairs))
    untaken, found = set(pairs), []

    def extend(path: list[str], following: Mapping[str, list[str]]) -> list[str]:
        seen = set(path)
        while options := [node for node in following.get(path[-1], ()) if node not in seen]:
            path.append(max(options, key=lambda node: (path[-1], node) in untaken))
            seen.add(path[-1])
        return path

    for pair in sorted(pairs, key=lambda pair: pair[0] in backward):
        if pair in untaken:
            found.append(chain := extend(extend([pair[1], pair[0]], backward)[::-1], forward))
            untaken -= set(pairwise(chain))
    return found


def cycles(pairs: Iterable[Pair]) -> list[list[str]]:
    """Enough cycles that cutting each would leave none. Each starts at its smallest node."""
    preceding = _adjacency(_reversed(sorted(pairs)))
    found: list[list[str]] = []
    while len(found) < _MOST_CYCLES:
        try:
            TopologicalSorter(preceding).prepare()
            break
        except CycleError as error:
            ring = error.args[1][:-1]
        first = ring.index(min(ring))
        found.append(ring := ring[first:] + ring[:first])
        preceding[ring[0]].remove(ring[-1])
    return found


def pagerank(links: Sequence[Link]) -> dict[str, float]:
    """Each node's share of the whole rank, highest first. networkx would need SciPy for it.

    A node hands on the rank that it has gained since its last turn, until none has any to speak of.
    """
    totals: dict[str, float] = defaultdict(float)
    for source, _, weight in links:
        totals[source] += weight
    shares = defaultdict(list)
    for source, target, weight in links:
        shares[source].append((target, _DAMPING * weight / totals[source]))
    ranks = {node: 1.0 for link in links for node in link[:2]}
    handed_on = dict.fromkeys(shares, 0.0)
    while turns := [node for node in shares if ranks[node] - handed_on[node] > _NEGLIGIBLE]:
        for node in turns:
            gain, handed_on[node] = ranks[node] - handed_on[node], ranks[node]
            for other, share in shares[node]:
                ranks[other] += gain * share
    total = sum(ranks.values())
    order = sorted(ranks, key=lambda node: (-round(ranks[node], 4), node))
    return {node: ranks[node] / total for node in order}


def communities(links: Sequence[Link]) -> list[list[str]]:
    """Groups that are linked more within than between, whichever way the links point."""
    import networkx  # It takes longer to load than `graph central` takes to run.

    graph = networkx.MultiGraph()
    graph.add_weighted_edges_from(sorted(links))
    # Sets of strings are ordered differently in each process, and sets of numbers are not.
    names = list(graph)
    numbered = networkx.convert_node_labels_to_integers(graph)
    groups = networkx.community.louvain_communities(numbered, seed=0) if links else []
    return [[names[number] for number in group] for group in groups]


def _mermaid(graph: Json) -> str:
    def text(words: str) -> str:
        return re.sub(r"[^\w .,:/'-]", lambda found: f"#{ord(found[0])};", words)

    names = {node["id"]: f"n{index}" for index, node in enumerate(graph["nodes"])}
    lines = [f'  {names[node["id"]]}["{text(_label(node))}"]' for node in graph["nodes"]]
    for edge in graph["edges"]:
        arrow = "-.->" if edge["derived"] else "-->"
        source, target = names[edge["source"]], names[edge["target"]]
        lines.append(f'  {source} {arrow}|"{text(edge["rel"])}"| {target}')
    return "\n".join(["flowchart LR", *lines])


def _dot(graph: Json) -> str:
    def text(words: str) -> str:
        return '"' + words.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    lines = [f"  {text(node['id'])} [label={text(_label(node))}];" for node in graph["nodes"]]
    for edge in graph["edges"]:
        look = f"label={text(edge['rel'])}" + (", style=dashed" if edge["derived"] else "")
        lines.append(f"  {text(edge['source'])} -> {text(edge['target'])} [{look}];")
    return "\n".join(["digraph wadachi {", "  rankdir=LR;", "  node [shape=box];", *lines, "}"])


def _label(node: Json) -> str:
    title = headline("".join(c if c.isprintable() else " " for c in node["title"]), 60)
    if (status := node["status"]) is None:
        return title
    return f"{node['id']} {title}" + ("" if status in ("active", "open") else f" ({status})")


# Each writes what `export` gives. Titles are escaped, so they are never read as syntax.
FORMATS: dict[str, Callable[[Json], str]] = {"mermaid": _mermaid, "dot": _dot, "json": json.dumps}
