"""Groups a record's journal entries into runs, and finds out what became of each.

Most are held word for word by a commit or by the file, so their content keys settle it. Commits are
dated to the second and by any clock. So an entry is placed among them by the commit that was HEAD
when it was made, or by the text that it began with, and only then by dates.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise

from wadachi.history.version_index import Fate, Row
from wadachi.value import NamedTuple

CHANGES = ("write", "edit", "delete")
Read = Callable[[Row], bytes | None]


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
        by_key, run_of = defaultdict(list), {}
        for number, run in enumerate(runs):
            start = self._first_after(run.steps[0])
            for step in run.steps:
                by_key[step.key].append((start, step))
                run_of[step] = number
        found: dict[Row, int] = {}
        reached = [float("-inf")] * len(runs)  # the time of each run's last step that is held
        for at, commit in enumerate(self.rows):
            steps = [step for start, step in by_key[commit.key] if start <= at]
            steps = [s for s in steps if s not in found and s.time >= reached[run_of[s]]]
            if steps := [step for step in steps if self._may_hold(at, step)]:
                step = self.taken_by(commit, sorted(steps, key=lambda step: step.time))
                found[step], reached[run_of[step]] = at, step.time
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


class Fates:
    """What became of each entry. `holders` has the place of the commit that holds it."""

    def __init__(
        self, journaled: list[Row], commits: Commits, current_key: str | None, read: Read
    ) -> None:
        self._history, self._commits, self._read = [*commits.rows, *journaled], commits, read
        runs = runs_of(self._history)
        imported = [Run([row]) for row in journaled if row.action == "past"]
        self.holders = commits.holders([*runs, *imported])
        self.of: dict[Row, Fate] = {}  # only the rows that the store never went on from
        self.repeated: dict[Row, Row] = {}  # each row's later twin, from a rebase or a recovery
        self._kept: list[Row] = []  # the steps of later runs that were not thrown away
        # These commits hold a write, so they are no one's hand edit and no rebased copy.
        self._written = {commits.rows[at] for s, at in self.holders.items() if s.action == "write"}
        wanted = {current_key}  # the file's text, and those that such steps began from
        if runs and current_key not in {None, *(row.key for row in self._history)}:
            wanted = {runs[-1].last.key}  # The file is ahead of the journal.
        for run in reversed(runs):
            ends = [count for count, step in enumerate(run.steps, 1) if step.key in wanted]
            wanted -= {step.key for step in run.steps}
            if rest := run.steps[max(ends, default=0) :]:
                self._judge(Run(rest))
            self._kept += [step for step in run.steps if self.of.get(step) != "discarded"]
            if (first := run.steps[0]) not in self.of:
                wanted.add(first.old_key)
                if first.action == "edit":  # A new journal begins with the last one's text.
                    wanted.add(first.key)
        # The text of a rewritten commit shares the fate of the write that began from it.
        by_start = {run.steps[0].old_key: self.of.get(run.steps[0]) for run in runs}
        for row in journaled:
            if row.action == "checkout" and (fate := by_start.get(row.key)):
                self.of[row] = fate
                if fate == "draft":
                    self.repeated[row] = row

    def _judge(self, run: Run) -> None:
        """Gives their fates to steps that neither the file nor a later run goes back to."""
        if not (loose := self._commits.rest_of(run, self.holders)):
            return
        if again := self._redoing(loose):
            self.of |= dict.fromkeys(loose.steps, "draft")
            self.repeated[loose.last] = again
            return
        start, *keys = loose.keys
        is_committed = start in self._commits.with_key
        # Steps that led back to the committed text, as a revert does, left nothing to throw away.
        undone = [count for count, key in enumerate(keys, 1) if key == start and is_committed]
        self.of |= dict.fromkeys(loose.steps[max(undone, default=0) :], "discarded")
        self._follow(loose)

    def _redoing(self, run: Run) -> Row | None:
        """A later write, such as a recovery, that had to make the same change again."""
        change = (run.keys[0], run.last.key, run.last.branch)
        writes = (step for step in self._kept if step.action == "write")
        return next((w for w in writes if (w.old_key, w.key, w.branch) == change), None)

    def _changes_after(self, run: Run) -> list[Row]:
        """Its author's later commits and steps. The one that came right after it is first."""
        own = [row for row in (*run.commits, *self._kept) if row.author == run.last.author]
        commits = [row for row in own if row.source == "branch" and row not in self._written]
        steps = sorted((row for row in own if row.source == "journal"), key=lambda row: row.time)
        if commits and steps and steps[0].time < commits[0].rank + 1:
            began_from_one = steps[0].old_key in (commit.key for commit in commits)
            return commits + steps if began_from_one else steps + commits
        return commits + steps

    def _follow(self, run: Run) -> None:
        """A later commit or hand edit by the same author may have carried the change on."""
        later = self._changes_after(run)
        heirs = [r for r in later if r.blob and (r.source == "branch" or r.action == "edit")]
        if not heirs:
            return
        from wadachi.history import facts  # It loads YAML.

        keys = {*run.keys, *(key for row in heirs for key in (row.key, *row.parent_keys))}
        rows = {row.key: row for row in self._history if row.blob and row.key in keys}
        texts = {key: facts.text_of(self._read(row), row.path) for key, row in rows.items()}
        own, done = [texts.get(key, facts.NO_TEXT) for key in run.keys], 0
        was_wiped = any(row.is_afresh and row.old_key == run.keys[0] for row in later)
        for heir in heirs:
            base, steps = next(iter(heir.parent_keys), None), run.steps[done:]
            edit = facts.edit_between(texts.get(base, facts.NO_TEXT), texts[heir.key])
            whole, partly = facts.steps_within(own[done:], edit)
            if heir.source == "branch" and base not in run.keys and partly:  # It was rebased.
                self.of |= dict.fromkeys(steps[:partly], "draft")
                if whole and heir not in self.repeated.values():
                    alike = [step for step in steps if step.key == steps[whole - 1].key]
                    self.repeated[twin := self._commits.taken_by(heir, alike)] = heir
                    done = run.steps.index(twin) + 1
                continue
            if heir == later[0] and facts.builds_on(own, edit, may_rewrite=not was_wiped):
                whole = len(steps)
            for step in steps[:whole]:
                self.of.pop(step, None)
