"""Finds out which of a record's journal entries the store went on from.

Most are settled by their content keys, because a commit or the file holds them word for word.
"""

from collections.abc import Callable

from wadachi.history.runs import Commits, Run, runs_of
from wadachi.history.version_index import Fate, Row

Read = Callable[[Row], bytes | None]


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
            if heir == later[0] and facts.builds_on(own, edit, same_branch=True):
                whole = len(steps)
            for step in steps[:whole]:
                self.of.pop(step, None)
