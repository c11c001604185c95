"""`why`: the decisions behind a question or a file, and the commits that give a reason."""

import os
import re
from collections.abc import Iterable, Iterator

from wadachi.errors import GitError, InvalidInput
from wadachi.recall.hits import Hit, hit_marks, hits_of, marks, pointer, records_of
from wadachi.recall.listing import filter_for
from wadachi.recall.ranking import Match
from wadachi.recall.reasons import CommitReason, commits_behind
from wadachi.recall.relevant import matches_on, repo_paths
from wadachi.recall.search import best_matches
from wadachi.recall.subjects import tidy
from wadachi.records.anchor_spec import parse_spec, spec_of
from wadachi.records.model import Anchor, Record, is_replaced
from wadachi.records.names import ID_PATTERN
from wadachi.storage.cache.search_text import terms
from wadachi.storage.cache.view import Edge, Filter, View
from wadachi.storage.layout import find_layout, personal_layout
from wadachi.storage.sources import Joined, Source, find, sources
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, Value

NO_ANSWER = "No decision matches. Try other words, or `wadachi query`, which searches every type."
_WEAKEST = 0.3  # Answers are long, so one below this share of the best score is left out.
_LONGEST_CHAIN = 50
_MENTIONS_SHOWN = 10


class Mention(Value):
    """Another record in a decision's story. `edge` is set if it cites or links to the decision."""

    record: Record
    edge: Edge | None

    def to_json(self) -> Json:
        keys = ("id", "type", "number", "title", "status")
        link = {"rel": self.edge.rel, "note": self.edge.note} if self.edge else {}
        values = {key: getattr(self.record, key) for key in keys}
        return values | {"marks": marks(self.record)} | link


class Explanation(Value):
    """A decision and its story. `replaces` and `replaced_by` list the nearest record first."""

    hit: Hit
    replaces: list[Mention]
    replaced_by: list[Mention]
    cited_by: list[Mention]

    @property
    def record(self) -> Record:
        return self.hit.record

    def to_json(self) -> Json:
        story = super().to_json()
        values: Json = self.record.to_json() | story.pop("hit") | story
        del values["snippet"]
        return values


class Answer(list[Explanation]):
    """The decisions, best first. For a path, `commits` has the reasons that history gives."""

    def __init__(self, decisions: Iterable[Explanation], commits: list[CommitReason]) -> None:
        super().__init__(decisions)
        self.commits = commits


def why(workspace: Workspace, question: str, limit: int = 5, project: str | None = None) -> Answer:
    """The decisions that answer a question or explain a path. A path needs no store.

    Rejected and superseded decisions are included, because they answer "why not?".
    """
    text = tidy(question).strip()
    code, commits = _code_named(workspace, text), []
    try:
        if code and not workspace.layout.personal:
            commits = commits_behind(workspace, code, limit)
    except GitError as error:  # The decisions need no git.
        workspace.warn(f"Commits were left out: {error.message}")
    if not (workspace.has_store or personal_layout()):
        if not code:
            find_layout(workspace.cwd)  # It raises the error that says how to get a store.
        return Answer([], commits)
    where = filter_for(["decision"], all=True, project=project)
    with sources(workspace, searching=True) as stores:
        found = _named(stores, text) or _anchored(stores, text, code, where)
        words = [] if found else terms(text)
        hits = hits_of((found or _matching(stores, text, where, limit))[:limit], words)
        joined = Joined(workspace, stores[0].view)
        views = {store.name: store.view for store in stores if not store.is_here}
        return Answer((_explain(views.get(hit.scope, joined), hit) for hit in hits), commits)


def why_text(answer: Answer) -> str:
    """What `why` returned, for people and agents to read."""
    parts = [*map(_lines, answer), *map(_commit_lines, answer.commits)]
    return "\n\n".join(map("\n".join, parts)) or NO_ANSWER


def _code_named(workspace: Workspace, text: str) -> Anchor | None:
    """The code that `text` names, if it is a path. The file may have been deleted."""
    anchor = parse_spec(text)
    is_like_a_path = re.fullmatch(r"\S*(?:/|\.\w)[^\s?]*", anchor["path"])
    if not (text and (is_like_a_path or _is_in_repository(workspace, anchor["path"]))):
        return None
    try:
        anchor["path"] = repo_paths(workspace, [text])[0]
    except (InvalidInput, OSError):
        return None
    return {"path": anchor["path"]} if anchor.get("symbol") == "" else anchor


def _named(stores: list[Source], text: str) -> list[Match]:
    """The decision that `text` names by its id or handle, if it does."""
    if not re.fullmatch(rf"{ID_PATTERN}|decision:\d+", text):
        return []
    own, guest = stores[0], find(stores, text, "decision")
    return [Match(*guest) if guest else Match(own, own.workspace.entry(own.view, text, "decision"))]


def _anchored(stores: list[Source], text: str, code: Anchor | None, where: Filter) -> list[Match]:
    """The decisions on a file or folder, with those on the symbol first."""
    if not code:
        return []
    own, paths = stores[0], [code["path"]]
    is_known = _is_in_repository(own.workspace, paths[0])
    if not ("/" in text or is_known or own.view.anchored_exactly(paths, (), where)):
        return []  # It may be a word such as node.js, which a glob would cover.
    ours = [store for store in stores if store.is_here or store.is_store]
    found = matches_on(ours, paths, where, successors=True)
    if symbol := code.get("symbol"):
        first = {record.id for record in records_of(found) if _is_on(record, symbol)}
        found.sort(key=lambda match: match.entry.id not in first)
    return found


def _matching(stores: list[Source], text: str, where: Filter, limit: int) -> list[Match]:
    """The decisions that match the words. For a path, sharing `src` or `py` is not enough."""
    path = parse_spec(text)["path"].rstrip("/")
    name = path.rpartition("/")[2].lower()
    if " " not in text and ("/" in path or "." in name):
        found = best_matches(stores, name, where, 10 * limit)
        naming = {
            record.id
            for record in records_of(found)
            if name in f"{record.title} {record.body}".lower()
            or any(anchor["path"].endswith(f"/{path}") for anchor in record.anchors)
        }
        if naming or ("/" in path and "." in name) or _is_in_repository(stores[0].workspace, path):
            return [match for match in found if match.entry.id in naming]
    found = best_matches(stores, text, where, limit, semantic=None)
    return [match for match in found if match.score >= _WEAKEST * found[0].score]


def _is_in_repository(workspace: Workspace, path: str) -> bool:
    places = (workspace.cwd, workspace.layout.repo.root)
    return any(os.path.lexists(os.path.join(place, path)) for place in places)


def _is_on(record: Record, symbol: str) -> bool:
    names = (anchor.get("symbol", "") for anchor in record.anchors)
    return not is_replaced(record) and any(f".{symbol}." in f".{name}." for name in names)


def _explain(view: View, hit: Hit) -> Explanation:
    record = hit.record
    edges = [e for e in view.edges_of([record.id]) if e.rel != "supersedes"]
    citing = {e.source: e for e in sorted(edges, reverse=True) if e.target == record.id}
    newest_first = sorted(view.with_ids(citing).values(), key=lambda entry: -entry.moment)
    return Explanation(
        hit=hit,
        replaces=[Mention(record=older, edge=None) for older in _predecessors(view, record)],
        replaced_by=[Mention(record=newer, edge=None) for newer in _successors(view, record)],
        cited_by=[Mention(record=r, edge=citing[r.id]) for r in view.load(newest_first)],
    )


def _predecessors(view: View, record: Record) -> list[Record]:
    found, frontier = {record.id: record}, [record.id]
    while frontier and len(found) <= _LONGEST_CHAIN:
        older = [entry for entry in view.replaced_by(frontier) if entry.id not in found]
        found |= {other.id: other for other in view.load(older)}
        frontier = [entry.id for entry in older]
    return list(found.values())[1:]


def _successors(view: View, record: Record) -> list[Record]:
    """The decisions that followed this one. A very long chain gives its start and its end."""
    successors = view.successions([record.superseded_by] if record.superseded_by else [])
    chain, wanted = [], record.superseded_by
    while wanted in successors and wanted != record.id:
        chain.append(wanted)
        wanted = successors.pop(wanted)
    shown = [*chain[:-1][:_LONGEST_CHAIN], *chain[-1:]]
    entries = view.with_ids(shown)
    return view.load(entries[one] for one in shown if one in entries)


def _lines(answer: Explanation) -> Iterator[str]:
    record, fields = answer.record, answer.record.fields
    yield pointer(record, hit_marks(answer.hit))
    sections = {
        "Why": fields["rationale"],
        "Rejected": fields["alternatives"],
        "Context": fields["context"],
    }
    if not fields["rationale"]:  # A file that a person wrote need not use our headings.
        sections = {"Text": record.body}
    facts = {
        "Decided": (record.created or "")[:10],
        "PRs": ", ".join(f"#{pr}" if pr.isdigit() else pr for pr in record.prs),
        "Code": ", ".join(spec_of(anchor) for anchor in record.anchors),
    }
    for label, text in (sections | facts).items():
        if text.strip():
            yield f"  {label}: " + "\n    ".join(filter(str.strip, text.strip().splitlines()))
    story = {
        "Replaces": answer.replaces,
        "Replaced by": answer.replaced_by,
        "Cited by": answer.cited_by,
    }
    for label, others in story.items():
        for other in others[:_MENTIONS_SHOWN]:
            how = f" ({other.edge.rel})" if other.edge and other.edge.rel != "cites" else ""
            yield f"  {label}{how}: {pointer(other.record, marks(other.record))}"
        if (more := len(others) - _MENTIONS_SHOWN) > 0:
            yield f"  {label}: {more:,} more"


def _commit_lines(found: CommitReason) -> Iterator[str]:
    mark = " [overwritten]" if found.overwritten else " [partly overwritten]" if found.gone else ""
    yield f"commit {found.commit[:10]} {found.when[:10]} {found.subject}{mark}"
    yield f"  Why: {found.reason}"
    if found.gone:
        by = f" by {found.overwritten_by[:10]}" if found.overwritten_by else ""
        yield f"  Since overwritten{by}: {found.gone[0]}"
