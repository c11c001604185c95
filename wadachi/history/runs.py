"""Groups a record's journal entries into runs, and finds the commits that hold them word for word.

Commits are dated to the second and by any clock. So an entry is placed among them by the commit
that was HEAD when it was made, or by the text that it began with, and only then by dates.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from wadachi.history.version_index import Row
from wadachi.value import NamedTuple

CHANGES = ("write", "edit", "delete")


class Run(NamedTuple):
    """Changes of which each started from the text that the one before it left."""

    steps: Sequence[Row]
    commits: Sequence[Row] = ()  # the committed versions that may have come of it

    @property
    def last(self) -> Row:
        return self.steps[-1]

    @property
    def keys(self) -> list[str | None]:
        """The content key of the text that it began with, and of the text after each step."""
        return [self.steps[0].old_key, *(step.key for step in self.steps)]


def runs_of(history: Sequence[Row]) -> list[Run]:
    """A record's runs, in the order in which they ended.

    A write that starts from an unknown text follows a damaged entry, so it continues the last run.
    """
    known = {None, *(row.key for row in history)}
    runs: list[list[Row]] = []
    ending_with: dict[str | None, list[Row]] = {}
    for row in history:
        if row.source == "journal" and row.action in CHANGES:
            after_gap = runs and row.action == "write" and row.old_key not in known
            if not (steps := ending_with.pop(runs[-1][-1].key if after_gap else row.old_key, [])):
                runs.append(steps)
            steps.append(row)
            if row.key:
                ending_with[row.key] = steps
    return sorted(map(Run, runs), key=lambda run: run.last.time)


class Commits:
    """One record's committed versions, parents first. Each is named by its place in `rows`."""

    def __init__(self, history: Sequence[Row]) -> None:
        committed = (row for row in history if row.source == "branch")
        self.rows = sorted(committed, key=lambda row: row.rowid or 0)
        self.places = {row.commit_id: at for at, row in enumerate(self.rows)}
        self.with_key: dict[str | None, list[int]] = {}
        for at, row in enumerate(self.rows):
            self.with_key.setdefault(row.key, []).append(at)
        journaled = (row for row in history if row.source == "journal")
        # The steps that the next one replaced before HEAD had moved.
        self._replaced = {one for one, after in pairwise(journaled) if one.head == after.head}

    def came_before(self, at: int, step: Row, *, surely: bool = True) -> bool:
        """Unless HEAD tells, a commit of the step's own second may be earlier or later."""
        if step.head in self.places:
            return at <= self.places[step.head]
        return self.rows[at].rank + (1 if surely else 0) <= step.time

    def holders(self, runs: Sequence[Run]) -> dict[Row, int]:
        """The commit that holds each step, if one does. A text may come back, so order counts."""
        by_key = defaultdict(list)
        for number, run in enumerate(runs):
            start = self._first_after(run.steps[0])
            for step in run.steps:
                by_key[step.key].append((step, number, start))
        found, reached = {}, dict[int, float]()  # for each run, the time of its last held step
        for at, commit in enumerate(self.rows):
            able = {
                step: number
                for step, number, start in by_key[commit.key]
                if start <= at and step not in found and step.time >= reached.get(number, step.time)
                if self._may_hold(at, step)
            }
            if able:
                step = self.taken_by(commit, sorted(able, key=lambda step: step.time))
                found[step], reached[able[step]] = at, step.time
        return found

    def taken_by(self, commit: Row, steps: Sequence[Row]) -> Row:
        """Of several steps that left the same text, the last that was made before the commit."""
        taken = steps[0]
        for step in steps:
            if step.time < commit.time or step.head in self.places or taken in self._replaced:
                taken = step
        return taken

    def rest_of(self, run: Run, held: dict[Row, int] | None = None) -> Run | None:
        """What remains of a run after the last step that a commit holds."""
        held = self.holders([run]) if held is None else held
        done = max((count for count, step in enumerate(run.steps, 1) if step in held), default=0)
        if not (steps := run.steps[done:]):
            return None
        start = max(self._first_after(steps[0]), held[run.steps[done - 1]] + 1 if done else 0)
        return Run(steps, [*run.commits, *self.rows[start:]])

    def _may_hold(self, at: int, step: Row) -> bool:
        """A commit that the step's own author made may have been given an earlier date."""
        is_own = step.head not in self.places and self.rows[at].author == step.author
        return is_own or not self.came_before(at, step)

    def _first_after(self, step: Row) -> int:
        """The first commit that may be later than the step."""
        bases = self.with_key.get(step.old_key, [])
        if step.head in self.places:
            return self.places[step.head] + 1
        if earlier := [at for at in bases if self.came_before(at, step)]:
            return earlier[-1] + 1
        if step.old_key is None:
            return 0
        if bases and self.came_before(bases[0], step, surely=False):
            return bases[0] + 1
        later = (at for at in range(len(self.rows)) if not self.came_before(at, step))
        return next(later, len(self.rows))
