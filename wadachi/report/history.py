"""The past that the page shows: each record's versions, and the titles and statuses it has had.

The page is made to be shared, so it has only what was committed, and the present text.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from wadachi.errors import Unreadable
from wadachi.history.timeline import Lineage
from wadachi.history.versions import Past, unified_diff, version_of
from wadachi.records.model import Record, is_replaced
from wadachi.records.reader import read_record
from wadachi.records.secrets import redacted, redacted_in
from wadachi.storage.cache.view import Edge, Entry, View
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.graph import Graph
from wadachi.value import Json

_SHALLOW = (
    "This page was made in a shallow clone, so older changes and their authors are unknown. "
    "`git fetch --unshallow` gets them."
)
_PARTIAL = "This page was made in a partial or damaged clone, which lacks older versions."
AT_ONCE = 1000  # records, so that memory stays bounded
_DIFFS = 20  # A record's older versions are listed without a diff.
_DIFF_CHARACTERS = 20_000


class Era(NamedTuple):
    since: int
    title: str
    status: str  # A record of any type is "superseded" here once it names a successor.


class Changelog:
    """One record's versions. `cuts` are the commits whose parents this clone lacks, and why."""

    def __init__(self, lineage: Lineage, cuts: Mapping[str, str]) -> None:
        self._lineage, self._cuts, self.rows = lineage, cuts, lineage.rows  # oldest first
        # The text of a record's only version is known already.
        self._texts = [lineage.text(at) if self.rows[1:] else None for at in range(len(self.rows))]
        self.records: dict[int, Record] = {}  # those that can be read, by their position
        for at, text in enumerate(self._texts):
            with suppress(Unreadable):
                if text is not None:
                    self.records[at] = read_record(text, self.rows[at].path)
        is_unread = any(row.blob and row.key == row.blob for row in self.rows)
        gaps = (cuts[row.commit_id] for row in self.rows if row.commit_id in cuts)
        self.gap = _PARTIAL if is_unread else next(gaps, None)

    def eras(self) -> list[Era]:
        """Oldest first, and none if its title and status never changed."""
        titles = self._changes({at: then.title for at, then in self.records.items()})
        statuses = self._changes(
            {at: "superseded" if is_replaced(r) else r.status for at, r in self.records.items()}
        )
        eras, title, status = [], "", ""
        for time in sorted({*titles, *statuses}):
            title, status = titles.get(time, title), statuses.get(time, status)
            eras.append(Era(time, title, status))
        return eras if eras[1:] else []

    def first_said(self, words: str) -> int:
        """Since when the file has held `words`; 0 if it always has, or if that can't be told."""
        wanted = words.encode(errors="replace")
        changes = self._changes({at: wanted in text for at, text in enumerate(self._texts) if text})
        return max(changes) if changes and changes[max(changes)] else 0

    def _changes(self, values: dict[int, Any]) -> dict[int, Any]:
        """Takes each version's value, and gives it by the time at which it was set, or 0 at first.

        A version that only carries a value along, as a merge or a parallel edit does, sets nothing.
        """
        changes, latest = dict[int, Any](), 0
        for at, value in values.items():
            is_inherited = [values.get(parent) for parent in self._lineage.parents[at]] == [value]
            if not changes or not (is_inherited or value == changes[max(changes)]):
                latest = max(latest, int(self.rows[at].authored or self.rows[at].time))
                changes[latest if changes else 0] = value
        return changes

    def last_changed(self) -> float | None:
        """When someone last changed the record, if it has more than one version."""
        places = range(len(self.rows) - 1, 0, -1)
        return next((self.rows[at].time for at in places if not self._lineage.only_joins(at)), None)

    def to_json(self, shown: Callable[[Record], Json]) -> list[Json]:
        """The versions, newest first. `then` is what `shown` makes of one, if that is known."""
        versions: list[Json] = []
        for at in reversed(range(len(self.rows))):
            version, record = version_of(self._lineage, at), self.records.get(at)
            then = (record and shown(record)) if self.rows[1:] else {}
            facts: Json = {"time": version.time, "cutOff": True}
            if version.commit not in self._cuts:  # Git credits a cut with all that came before it.
                facts = vars(version) | {
                    "author": redacted_in(version.author),
                    "message": redacted_in(version.message),
                    "parents": [parent[:10] for parent in version.parents],
                    "diff": self._diff(at) if at >= len(self.rows) - _DIFFS else None,
                }
            versions.append(facts | {"commit": version.commit[:10], "then": then})
        return versions

    def _diff(self, at: int) -> str | None:
        old = self._lineage.starting_text(at)
        if old is None or (new := self._lineage.text(at)) is None:
            return None
        old, new = (redacted(text.decode(errors="replace")).encode() for text in (old, new))
        text = redacted(unified_diff(old, new, "", "", context=2).split("\n", 2)[-1])
        if len(text) > _DIFF_CHARACTERS:
            return f"{text[:_DIFF_CHARACTERS]}\n… `wadachi diff` shows the rest"
        return text


def changelogs(workspace: Workspace, view: View) -> Iterator[Changelog]:
    """One for each of the view's entries."""
    with Past(workspace, view) as past:
        cuts = dict.fromkeys(workspace.git.shallow_commits(), _SHALLOW)
        if not past.index.complete:  # Only HEAD's files could be read.
            cuts[workspace.git.head() or ""] = _PARTIAL
        entries = view.entries()
        batches = (entries[at : at + AT_ONCE] for at in range(0, len(entries), AT_ONCE))
        lineages = chain.from_iterable(map(past.lineages_of, batches))
        for entry, lineage in zip(entries, lineages, strict=True):
            kept = [at for at, row in enumerate(lineage.rows) if row.was_committed]
            if not kept or lineage.rows[kept[-1]].key != entry.key:  # The present text counts too.
                kept += [at for at, row in enumerate(lineage.rows) if row.key == entry.key][-1:]
            is_all = len(set(kept)) == len(lineage.rows)
            yield Changelog(lineage if is_all else lineage.only(set(kept)), cuts)


NO_HISTORY = Changelog(Lineage((), lambda _: None), {})


class Dates:
    """When records and links came and changed. One record's dates can depend on another's.

    `added` has the time at which each of the sources' files was first committed.
    """

    def __init__(self, graph: Graph, added: Mapping[str, int]) -> None:
        self._graph, self._added = graph, added
        self._stated: dict[str, list[Edge]] = defaultdict(list)
        for edge in graph.stated:
            self._stated[edge.stated_by].append(edge)
        self._since: dict[Edge, int] = {}
        self._eras: list[tuple[list[Era], str]] = []  # of each record, with its successor
        self._born: dict[tuple[str, int], int] = {}  # by a record's id and its first commit's time

    def add(self, entry: Entry, record: Record, log: Changelog) -> Json:
        """Gives the record's own dates. Without `created`, it is as old as its first version."""
        for edge in self._stated.get(record.id, ()):
            other = edge.target if edge.source == record.id else edge.source
            self._since[edge] = log.first_said(other)
        first = log.rows[0].time if log.rows and not record.created else entry.moment
        is_whole = log is not NO_HISTORY and not log.gap
        if record.path in self._added and not record.created:
            first, is_whole = self._added[record.path], True
        born, changed = int(min(first, entry.moment)), int(log.last_changed() or first)
        if commit := next((row for row in log.rows if row.source == "branch"), None):
            self._born[record.id, int(commit.rank)] = born
        self._eras.append((log.eras(), record.superseded_by or ""))
        return {"born": born, "changed": changed, "undated": not (record.created or is_whole)}

    def parts(self) -> Iterator[tuple[str, Any]]:
        # A squash dates a whole branch's work to the day of the merge. If the successor came in
        # the same commit, the day on which it was written is the better date.
        for eras, successor in self._eras:
            if eras and eras[-1].status == "superseded" != eras[-2].status:
                since = eras[-1].since
                since = min(since, self._born.get((successor, since), since))
                eras[-1] = eras[-1]._replace(since=max(eras[-2].since, since))
        yield "eras", redacted_in({at: eras for at, (eras, _) in enumerate(self._eras) if eras})
        at = {entry.id: place for place, entry in enumerate(self._graph.all_entries)}
        edges = []
        for edge in self._graph.edges:
            source, target, since = at[edge.source], at[edge.target], self._since.get(edge, 0)
            rel, note = redacted_in(edge.rel), redacted_in(edge.note)
            edges.append((source, rel, target, since, note, not edge.stated_by))
        yield "edges", edges
