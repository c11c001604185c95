"""`link`, `anchor`, `pr` and `graph`: what records point at."""

from itertools import pairwise
from typing import TYPE_CHECKING

import click

from wadachi.claims.assessment import verdicts_for
from wadachi.cli import options
from wadachi.cli.app import App
from wadachi.cli.options import REF, TEXT, command, count_option, group, stacked
from wadachi.cli.rendering import anchor_line, current_rows, emit_current, emit_written
from wadachi.cli.terminal import join, section, table
from wadachi.recall.listing import links_of
from wadachi.records.anchor_spec import spec_of
from wadachi.records.secrets import redacted_in
from wadachi.records.types import QUOTES, counted, require_type, shown_type
from wadachi.upkeep.graph import FORMATS, Graph, Reached, rebuild, step_labels

if TYPE_CHECKING:  # The commands that only read do without the write path.
    from wadachi.writing.links import Linked

link_command = group(
    "link", "Relations between records.", "link add decision:2 depends_on memory:5"
)
anchor_command = group("anchor", "The code that a record is about.", "anchor list decision:2")
pr_command = group("pr", "The pull requests behind a record.", "pr add decision:2 41")

_ends = stacked(
    click.argument("words", nargs=-1, type=REF, metavar="SOURCE REL TARGET"),
    click.option("--source-type", help="With the next four, instead of the arguments."),
    click.option("--source-id", type=REF, help="The source's number or id."),
    click.option("--target-type", help="The target's type."),
    click.option("--target-id", type=REF, help="The target's number or id."),
    click.option("--rel", help="The relation."),
)


def _triple(words: tuple[str, ...], flags: dict[str, str | None]) -> tuple[str, str, str]:
    def end(side: str) -> str:
        type_name, ref = flags[f"{side}_type"], flags[f"{side}_id"] or ""
        type_name = type_name and require_type(type_name)
        is_name = ref.isdigit() or (type_name == "track" and not ref.startswith(("t-", "track:")))
        return f"{type_name}:{ref}" if type_name and is_name else ref

    if len(words) == 3 and not any(flags.values()):
        return words[0], words[1], words[2]
    if not words and flags["rel"] and flags["source_id"] and flags["target_id"]:
        return end("source"), flags["rel"], end("target")
    raise click.UsageError(
        "Give SOURCE REL TARGET, or --source-id, --rel and --target-id with their types."
    )


@command("add", "link add decision:2 depends_on memory:5", link_command, writes=True)
@_ends
@click.option("--description", type=TEXT, default="", help="A note on the link.")
def add_link(app: App, words: tuple[str, ...], description: str, **flags: str | None) -> None:
    """Link two records.

    REL is relates_to, conflicts_with, supersedes, depends_on, part_of, refines, causes, implements,
    derived_from, an inverse such as caused_by, or a label of your own.
    """
    from wadachi.writing import links

    linked = links.add_link(app.workspace, *_triple(words, flags), description)
    source, target = (f"{end.id} ({end.shown_handle})" for end in (linked.source, linked.target))
    if linked.rel == "supersedes":
        text = f"{target} is {'now' if linked.changed else 'already'} superseded by {source}."
    else:
        verb = "Linked" if linked.changed else "Already linked"
        text = f"{verb}: {source} {linked.rel} {target}."
    _emit_link(app, linked, text if linked.changed else f"{text} Nothing changed.")


@command("remove", "link remove decision:2 supersedes decision:1", link_command)
@_ends
def remove_link(app: App, words: tuple[str, ...], **flags: str | None) -> None:
    """Remove a link, or undo a supersession."""
    triple = _triple(words, flags)
    _emit_link(app, app.store.unlink(*triple), f"Removed: {' '.join(triple)}.")


def _emit_link(app: App, linked: "Linked", message: str) -> None:
    written = linked.target if linked.rel == "supersedes" else linked.source
    app.emit(written.to_json() | linked.to_json() | {"message": message}, message)


@command("list", "link list decision:2", link_command)
def list_links(app: App, ref: str) -> None:
    """List a record's links and citations, both ways."""
    links, records = links_of(app.workspace, ref)
    titles = {r.id: join(*row) for r, row in zip(records, current_rows(app, records), strict=True)}
    rows = []
    for link in links:
        other = titles.get(link["id"], f"{link['id']} [not found]")
        rows.append(
            ["->" if link["direction"] == "out" else "<-", link["rel"], other, link["note"]]
        )
    app.emit({"links": links, "records": records}, table(rows) or "No links.")


@command("add", "anchor add decision:2 src/db.py::Pool.acquire", anchor_command, writes=True)
@click.argument("specs", nargs=-1, type=click.Path(), metavar="SPEC...")
@options.flags(QUOTES)
def add_anchor(app: App, ref: str, specs: tuple[str, ...], quotes: tuple[str, ...] = ()) -> None:
    """Anchor a record to path, path:10-40, path::symbol, dir/ or a glob."""
    if not (specs or quotes):
        raise click.UsageError("Give a SPEC or --quote.")
    emit_written(app, app.store.update(ref, add_anchors=specs, quotes=quotes), "Anchored")


@command("remove", "anchor remove decision:2 src/db.py", anchor_command)
@click.argument("specs", nargs=-1, required=True, type=click.Path(), metavar="SPEC...")
def remove_anchor(app: App, ref: str, specs: tuple[str, ...]) -> None:
    """Remove anchors."""
    emit_written(app, app.store.update(ref, remove_anchors=specs), "Updated")


@command("list", "anchor list decision:2", anchor_command)
def list_anchors(app: App, ref: str) -> None:
    """List a record's anchors with their verdicts."""
    record = app.store.get(ref)
    verdicts = verdicts_for(app.workspace, [record])[record.path]
    pairs = list(zip(record.anchors, verdicts, strict=True))
    judged = [
        {**anchor, "verdict": v.state, "grade": v.grade, "reason": v.why or v.reason}
        | {"now": spec_of(v.home(anchor)) if v.moved_to or v.new_spec else None}
        for anchor, v in pairs
    ]
    lines = [anchor_line(*pair) for pair in pairs]
    app.emit({"id": record.id, "anchors": judged}, lines or "No anchors.")


@command("add", "pr add decision:2 41", pr_command, writes=True)
@click.argument("prs", nargs=-1, required=True, metavar="PR...")
def add_pr(app: App, ref: str, prs: tuple[str, ...]) -> None:
    """Name pull requests, by number or URL."""
    emit_written(app, app.store.update(ref, add_prs=prs), "Updated")


@command("remove", "pr remove decision:2 41", pr_command)
@click.argument("prs", nargs=-1, required=True, metavar="PR...")
def remove_pr(app: App, ref: str, prs: tuple[str, ...]) -> None:
    """Remove pull requests."""
    emit_written(app, app.store.update(ref, remove_prs=prs), "Updated")


@command("list", "pr list decision:2", pr_command)
def list_prs(app: App, ref: str) -> None:
    """List a record's pull requests."""
    record = app.store.get(ref)
    app.emit({"id": record.id, "prs": record.prs}, record.prs or "No pull requests.")


graph_command = group("graph", "How records connect.", "graph chain --rel supersedes")
_node = click.option("--node", type=REF, required=True, help="The record to start from.")
_STEPS = "At most N steps."


@command("chain", "graph chain --rel supersedes --node decision:7", graph_command)
@click.option("--rel", required=True, help="The relation to follow.")
@click.option("--node", type=REF, help="Only the chains through this record.")
def chain(app: App, rel: str, node: str | None) -> None:
    """List the chains of one relation. Supersession runs from oldest to newest."""
    graph = Graph(app.workspace)
    found = graph.chains(rel, node)
    rows = current_rows(app, [record for own in found for record in graph.records(own)])
    arrows = ("  ->" if step != own[0] else "" for own in found for step in own)
    lines = (join(arrow, *row) for arrow, row in zip(arrows, rows, strict=True))
    app.emit({"chains": found}, lines if found else f"No chain of {rel}.")


@command("neighbors", "graph neighbors --node decision:7 --depth 2", graph_command)
@_node
@count_option("--depth", 1, _STEPS)
def neighbors(app: App, node: str, depth: int) -> None:
    """List the records within some steps of one."""
    graph = Graph(app.workspace)
    _emit_walk(app, graph, graph.around(node, depth))


@command("why", "graph why --node decision:7 --down", graph_command)
@_node
@count_option("--depth", None, _STEPS)
@click.option("--down", is_flag=True, help="List what rests on it instead.")
def why(app: App, node: str, depth: int | None, down: bool) -> None:
    """List what a record rests on: its causes, dependencies and predecessors."""
    graph = Graph(app.workspace)
    _emit_walk(app, graph, graph.reasons(node, depth, down=down))


def _emit_walk(app: App, graph: Graph, reached: Reached) -> None:
    (start, *others), edges = graph.records(reached), graph.among(reached)
    labels, records, rows = step_labels(edges), [], []
    first, *shown = current_rows(app, [start, *others])
    for record, row in zip(others, shown, strict=True):
        depth, previous = reached[record.id]
        records.append(record.to_json() | {"depth": depth, "from": previous})
        rows.append([f"  {previous}", labels[previous, record.id], *row])
    lines = [join(*first), *(table(rows) or [join("  Nothing.")])]
    app.emit({"node": start.id, "records": records, "edges": edges}, lines)


@command("path", "graph path --from decision:2 --to memory:5", graph_command)
@click.option("--from", "start", type=REF, required=True, help="One record.")
@click.option("--to", "goal", type=REF, required=True, help="The other.")
@count_option("--depth", None, _STEPS)
def path(app: App, start: str, goal: str, depth: int | None) -> None:
    """Show a shortest way between two records, along links in either direction."""
    graph = Graph(app.workspace)
    ids = graph.path(start, goal, depth)
    records, edges = graph.records(ids), graph.among(set(ids))
    labels = step_labels(edges)
    steps = ["", *(f"  {labels[step]}" for step in pairwise(ids))]
    lines = (join(step, *row) for step, row in zip(steps, current_rows(app, records), strict=False))
    found = {"path": ids, "records": records, "edges": edges}
    app.emit(found, lines if ids else "Nothing connects them.")


@command("stats", "graph stats", graph_command)
def stats(app: App) -> None:
    """Count nodes, edges and components."""
    found, rows = Graph(app.workspace).stats(), []
    for key, value in found.items():
        if isinstance(value, dict):
            value = ", ".join(f"{shown_type(name)} {n}" for name, n in value.items())
        rows.append([f"{key.replace('_', ' ')}:", str(value)])
    app.emit(found, table(rows))


@command("central", "graph central --limit 5", graph_command)
@count_option("--limit", 10, "At most this many.")
def central(app: App, limit: int) -> None:
    """List the records that most rests on, by PageRank."""
    found = Graph(app.workspace).central(limit)
    shown = current_rows(app, [record for record, _ in found])
    rows = [[f"{score:.4f}", *row] for (_, score), row in zip(found, shown, strict=True)]
    records = [record.to_json() | {"score": round(score, 6)} for record, score in found]
    app.emit({"records": records}, table(rows) or "No links yet.")


@command("clusters", "graph clusters", graph_command)
def clusters(app: App) -> None:
    """List groups of closely linked records."""
    graph = Graph(app.workspace)
    found = graph.clusters()
    lines: list[str] = []
    for ids in found:
        rows = current_rows(app, graph.records(ids[:5]))
        lines += section(counted(len(ids), "record"), (join(*row) for row in rows))
    app.emit({"clusters": found}, lines or "No links yet.")


@command("orphans", "graph orphans", graph_command)
def orphans(app: App) -> None:
    """List the records with at most one connection."""
    graph = Graph(app.workspace)
    emit_current(app, graph.view.load(graph.orphans()), "No orphans.")


@command("rebuild", "graph rebuild", graph_command)
def rebuild_graph(app: App) -> None:
    """Derive edges from shared anchors and from files that change together."""
    count = rebuild(app.workspace)
    app.emit({"derived": count}, f"Derived {counted(count, 'edge')}.")


@command("export", "graph export --format dot", graph_command)
@click.option("--format", type=click.Choice(list(FORMATS)), default="mermaid", show_default=True)
@click.option("--node", type=REF, help="Only the neighbourhood of this record.")
@count_option("--depth", 2, _STEPS)
@click.option("--code", is_flag=True, help="Draw anchored files and pull requests too.")
def export(app: App, format: str, node: str | None, depth: int, code: bool) -> None:
    """Print the graph for a drawing tool."""
    drawing = redacted_in(Graph(app.workspace).export(node, depth, code=code))
    text = FORMATS[format](drawing)
    app.emit(drawing | ({} if format == "json" else {"format": format, "text": text}), text)
