"""`consolidate`: what could be merged, let go or turned into a rule, each with its command."""

import math
import os
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wadachi.claims.findings import run
from wadachi.recall.ranking import decays
from wadachi.records.model import Record, headline
from wadachi.records.names import folded
from wadachi.storage.cache.indexes import postings
from wadachi.storage.cache.view import CURRENT, Entry, Filter, View
from wadachi.storage.workspace import Workspace
from wadachi.value import Json

_LASTING = CURRENT._replace(types=["memory", "decision", "pattern"])
_WORTH_A_RULE = 3.0
_WEIGHT = {"memory": 1.5, "progress": 1.0}  # Two bugfixes are enough, or three entries.
_FILE_NAME = r"[\w./-]+\.[A-Za-z]\w{0,7}\b"
_ALIKE = 0.45
_ROUNDS = 24
_SMALL_STORE = 20  # Among fewer records than this, a word's rarity says little.
_COMPARISONS_TO_SPARE = 2000  # For each round. A small store can compare more distant rows.


def consolidate(workspace: Workspace) -> dict[str, list[Json]]:
    """Looks at this store alone, so that no proposal carries a personal record into a team's."""
    view = workspace.view()
    return {
        "merges": [_merge(workspace, *group) for group in duplicate_groups(view)],
        "fading": list(_fading(workspace, view)),
        "patterns": list(_patterns(workspace, view)),
    }


def _members(entries: Sequence[Entry]) -> Json:
    return {"ids": [entry.id for entry in entries], "records": [_mention(e) for e in entries]}


def _mention(entry: Entry) -> Json:
    return {key: getattr(entry, key) for key in ("id", "type", "number", "title", "status", "path")}


def _merge(workspace: Workspace, entries: list[Entry], similarity: float) -> Json:
    members, title = _members(entries), f"--title={headline(entries[-1].title)}"
    command = _command(workspace, "memory", "merge", *members["ids"], title, "--content", "TEXT")
    return members | {"similarity": similarity, "command": command}


def _fading(workspace: Workspace, view: View) -> Iterator[Json]:
    """The records that nobody has opened lately, and that have no link.

    A link from an insight doesn't count, because no person made it.
    """
    guesses = {entry.id for entry in view.entries(CURRENT._replace(types=["insight"], hidden=True))}
    linked = {end for e in view.edges() if e.stated_by not in guesses for end in e[:3:2]}
    lone = [entry for entry in view.entries(_LASTING) if entry.id not in linked]
    decay = decays(workspace, lone)
    fading = (entry for entry in lone if decay.get(entry.id))
    for entry in sorted(fading, key=lambda e: (-decay[e.id], e.importance, e.moment)):
        retire = (entry.type, "update", entry.id, "--status", "retired")
        words = ("show", entry.id) if entry.type == "decision" else retire
        yield _mention(entry) | {"decay": decay[entry.id], "command": _command(workspace, *words)}


def _command(workspace: Workspace, *words: str) -> str:
    way = run(*words)
    return (way.for_personal_store() if workspace.layout.personal else way).command


def _patterns(workspace: Workspace, view: View) -> Iterator[Json]:
    """Files that keep needing fixes suggest a rule. Fixes older than a file's rule don't count."""
    patterns = sorted(view.with_anchors(Filter(["pattern"])), key=_age)
    loaded = zip(patterns, view.load(patterns), strict=True)
    ruled = {anchor["path"]: entry.moment for entry, rule in loaded for anchor in rule.anchors}
    where = CURRENT._replace(types=list(_WEIGHT))
    on_file: dict[str, list[Entry]] = defaultdict(list)
    by_path = {entry.path: entry for entry in view.entries(where)}
    for record in view.records(where):
        entry, is_fix = by_path.get(record.path), record.fields.get("category") in (None, "bugfix")
        if entry and is_fix and record.status != "Dropped" and not record.superseded_by:
            for path in _files_of(workspace.layout.repo.root, record):
                if entry.moment > ruled.get(path, -math.inf):
                    on_file[path].append(entry)
    together: dict[tuple[Entry, ...], list[str]] = defaultdict(list)
    for path, entries in sorted(on_file.items()):
        if sum(_WEIGHT[entry.type] for entry in entries) >= _WORTH_A_RULE:
            together[tuple(sorted(entries, key=_age))].append(path)
    for fixes, paths in sorted(together.items(), key=lambda item: -len(item[0])):
        flags = ("--name", "RULE", "--description", "TEXT", *(f"--anchor={p}" for p in paths))
        command = _command(workspace, "pattern", "log", *flags)
        yield {"paths": paths} | _members(fixes) | {"command": command}


def _files_of(root: str, record: Record) -> set[str]:
    """The record's anchored files or, if it has none, the existing files that its text names."""
    if record.anchors:
        return {anchor["path"] for anchor in record.anchors}
    words = (word for word in f"{record.title} {record.body[:5000]}".split() if "." in word[:-1])
    names = {name for word in words for name in re.findall(_FILE_NAME, word[:300])}
    inside = (name for name in names if not name.startswith("/") and ".." not in name)
    return {n.removeprefix("./") for n in inside if os.path.isfile(os.path.join(root, n))}


def duplicate_groups(view: View) -> list[tuple[list[Entry], float]]:
    """Groups of memories that say nearly the same, each with the likeness of its weakest join."""
    entries = view.by_row(Filter(["memory"], ["active"]))
    texts = _Texts(view, entries)
    projects = {row: folded(entry.project or "") for row, entry in entries.items()}
    pairs = ((a, b) for a, b in texts.neighbours() if projects[a] == projects[b])
    alike = {pair: found for pair in pairs if (found := texts.similarity(*pair)) >= _ALIKE}
    group_of: dict[int, list[int]] = {}
    weakest: dict[int, float] = {}  # by the group's first row
    for pair in sorted(alike, key=alike.__getitem__, reverse=True):
        small, large = sorted((group_of.setdefault(row, [row]) for row in pair), key=len)
        # The first members must be alike too, or a chain of small differences could join anything.
        if small is not large and texts.similarity(small[0], large[0]) >= _ALIKE:
            large += small
            group_of.update(dict.fromkeys(small, large))
            weakest.pop(small[0], None)
            weakest[large[0]] = round(alike[pair], 2)
    groups = [(sorted((entries[r] for r in group_of[k]), key=_age), weakest[k]) for k in weakest]
    return sorted(groups, key=lambda group: (-group[1], _age(group[0][0])))


class _Texts:
    """Likeness is the Jaccard overlap of two records' words, each weighted by its rarity."""

    def __init__(self, view: View, entries: dict[int, Entry]) -> None:
        self._weights: list[float] = []
        self._shared: dict[int, list[int]] = defaultdict(list)  # the words that are not unique
        self._mass: dict[int, float] = defaultdict(float)
        for word, (_, everywhere) in enumerate(postings(view)):
            rows = [row for row in everywhere if row in entries]
            self._weights.append(math.log(1 + (len(entries) + _SMALL_STORE) / max(len(rows), 3)))
            for row in rows:
                self._mass[row] += self._weights[word]
                if len(rows) > 1:
                    self._shared[row].append(word)

    def similarity(self, one: int, other: int) -> float:
        words = set(self._shared[one]).intersection(self._shared[other])
        both = sum(map(self._weights.__getitem__, words))
        return both / (self._mass[one] + self._mass[other] - both)

    def neighbours(self) -> Iterator[tuple[int, int]]:
        """The pairs of rows that are worth comparing, by weighted MinHash. A pair may repeat.

        Each round draws a number for every word, and a record keeps its lowest. Sorted by a few
        rounds, alike records tend to land side by side.
        """
        draw, rounds = random.Random(0).expovariate, []
        for _ in range(_ROUNDS):
            drawn = list(map(draw, self._weights)).__getitem__
            rounds.append([min(map(drawn, words)) for words in self._shared.values()])
        reach = max(1, _COMPARISONS_TO_SPARE // (len(self._shared) or 1))
        agree = 1 if reach > 1 else 2  # in this many rounds, for a pair to be compared
        for first in range(_ROUNDS):
            order = sorted(zip(*(rounds + rounds)[first : first + 4], self._shared, strict=True))
            for step in range(1, min(reach, len(order)) + 1):
                pairs = zip(order, order[step:], strict=False)
                yield from ((a[-1], b[-1]) for a, b in pairs if a[:agree] == b[:agree])


def _age(entry: Entry) -> tuple[float, int, str]:
    return entry.moment, entry.number or 0, entry.id
