"""Decides whether the effect of a run of changes is missing, by comparing facts.

The evidence is what became of the record outside the journal: in commits, stashes and worktrees.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from wadachi.errors import Unreadable
from wadachi.history import facts, version_feed
from wadachi.history.facts import Edit, Effect, Text, edit_between, effect, facts_of, unmet
from wadachi.history.runs import CHANGES, Commits, Run
from wadachi.history.version_index import Row, VersionIndex, indexed_name
from wadachi.records.model import Record, amended
from wadachi.records.reader import read_record
from wadachi.storage import files
from wadachi.storage.cache.view import Entry
from wadachi.storage.git import log
from wadachi.storage.git.runner import Worktree
from wadachi.storage.journal import outbox, pending
from wadachi.storage.workspace import Workspace

_ELSEWHERE = "elsewhere"  # the action of a version that HEAD lacks
_MADE_HERE = re.compile(r"commit|.*\(continue\)")
_RESOLVED_HERE = re.compile(r"commit \(merge\)|commit \(cherry-pick\)|.*\(continue\)")
_InTrees = list[tuple[str | None, Edit]]  # each worktree's branch, and what it has not committed


class LostChange(NamedTuple):
    """What some journal entries did together. `missing` is the part of it that is nowhere."""

    steps: Sequence[Row]
    before: Text
    after: Text
    missing: Effect

    @property
    def row(self) -> Row:
        return self.steps[-1]

    def record(self, workspace: Workspace) -> Record | None:
        """The lost version, if it can be read."""
        path, data = self.row.path, self.after.data
        try:
            if data is not None:
                return amended(read_record(data, path), path=workspace.layout.in_repo(path))
            workspace.warn(f"The journal's copy of {path} is damaged.")
        except Unreadable as error:
            workspace.warn(f"The lost version of {path} can't be read: {error.message}")
        return None


class Judge:
    def __init__(
        self,
        workspace: Workspace,
        index: VersionIndex,
        histories: Mapping[str, Sequence[Row]],
        here: Mapping[str, Entry],
    ) -> None:
        """`histories` has the versions of each record to judge. Those in `here` have a file."""
        self._workspace, self._index, self._here = workspace, index, here
        self._by_key = {row.key: row for rows in histories.values() for row in rows}
        self._journal = {
            record_id: [row for row in rows if row.source == "journal" and row.action in CHANGES]
            for record_id, rows in histories.items()
        }

    def lost(self, runs: Sequence[Run], *, in_files: bool) -> list[LostChange]:
        """The runs that are lost, oldest first. Without `in_files`, no worktree is looked at.

        The newest is judged first, because a change that is itself lost replaces nothing.
        """
        unfinished = pending.unfinished(self._workspace.layout).values()
        cut_off = {note.key for notes in unfinished for note in notes}  # They reached no file.
        found: list[LostChange] = []
        lost_steps: set[Row] = set()
        for run in reversed(runs):
            later = [row for row in self._journal[run.last.id] if row.time > run.last.time]
            in_trees = list(self._in_worktrees(run.last)) if in_files else []
            change = self._unmet(run, in_trees, [row for row in later if row not in lost_steps])
            if change and (run.last.key in cut_off or not self._by_hand(run, later, in_trees)):
                found.append(change)
                lost_steps.update(change.steps)
        return found[::-1]

    def lost_everywhere(self, runs: Sequence[Run]) -> list[LostChange]:
        """Like `lost`, but it also looks on other branches, in stashes and in every worktree."""
        rests = []
        for run in runs:
            versions = self._elsewhere[run.last.id]
            # A text that git brought over, as `merge --squash` does, looks like a hand edit.
            is_brought = run.last.action == "edit" and run.last.key in (r.key for r in versions)
            if not is_brought and (rest := Commits(versions).rest_of(run)):
                rests.append(rest)
        # The journal doesn't know the last changes of the records that wait in the outbox.
        waiting = outbox.waiting(self._workspace.layout)
        found = (one for one in self.lost(rests, in_files=True) if one.row.id not in waiting)
        return sorted(found, key=lambda change: change.row.time)

    def _unmet(self, run: Run, in_trees: _InTrees, later: list[Row]) -> LostChange | None:
        """The part of a run that is not in the file, was not carried on and was not replaced."""
        edits = [*map(self._edit_in, run.commits), *(edit for _, edit in in_trees[1:])]
        carried = Counter(fact for edit in edits for fact in edit.effect)
        present = in_trees[0][1].after if in_trees else None
        replaced = {
            (name, edit.before.facts.value(name))
            for edit in (self._edit_in(row) for row in later if row.action == "write")
            for name, _ in edit.effect
        }

        def missing(wanted: Effect) -> Effect:
            absent = unmet(wanted, present.facts) if present and present.data else wanted
            return {fact for fact in absent - replaced if carried[fact] < 1}

        before, *texts = self._texts(run)
        after = texts[-1]
        if after.data is None:  # The journal's copy is damaged, so only its key can be compared.
            kept = any(edit.after.key == after.key for _, edit in in_trees)
            return None if kept else LostChange(run.steps, before, after, set())
        done = 0
        for count, text in enumerate(texts, 1):
            # Git takes whole files, so what it carried of a run is the run's beginning.
            if text.data and (wanted := effect(before.facts, text.facts)) and not missing(wanted):
                carried.subtract(wanted)
                before, done = text, count
        left = missing(effect(before.facts, after.facts))
        # A change of layout alters no fact. It is missing while the file is as before it.
        is_layout = before.key != after.key and not effect(before.facts, after.facts)
        moved_on = any(edit.before.key != edit.after.key for edit in edits)
        undone = is_layout and not moved_on and (present is None or present.key == before.key)
        return LostChange(run.steps[done:], before, after, left) if left or undone else None

    def _by_hand(self, run: Run, later: list[Row], in_trees: _InTrees) -> bool:
        """Whether someone took the run's result and edited it by hand, which replaces the run."""
        texts, journal = self._texts(run), self._journal[run.last.id]
        not_by_hand = {*run.keys, *(row.key for row in journal if row.action == "write")}
        was_wiped = any(row.is_afresh for row in later[:1])
        return any(
            facts.builds_on(texts, edit, may_rewrite=branch == run.last.branch and not was_wiped)
            for branch, edit in self._hand_edits(run, later, in_trees)
            if edit.after.data and edit.after.key not in not_by_hand
        )

    def _hand_edits(
        self, run: Run, later: list[Row], in_trees: _InTrees
    ) -> Iterator[tuple[str | None, Edit]]:
        """Each later edit with its branch, less what came from wadachi or from others' commits."""
        explained: Effect = set()
        explained.update(*(self._edit_in(row).effect for row in later if row.action == "write"))
        seen = [row for row in later if row.action == "edit"]
        # A commit's date is cut to the second, so it may be later than an entry of that second.
        for row in sorted([*seen, *run.commits], key=lambda row: int(row.rank)):
            edit = self._own_edit(row, run) if row.source == "branch" else self._edit_in(row)
            if edit:
                yield row.branch or run.last.branch, edit._replace(effect=edit.effect - explained)
            else:
                explained |= self._edit_in(row).effect
        for branch, edit in in_trees:
            yield branch, edit._replace(effect=edit.effect - explained)

    def _own_edit(self, commit: Row, run: Run) -> Edit | None:
        """A commit's edit, if the run's author may have made it by hand in this clone.

        The reflog tells their commits here from those that they made in another clone. It says
        nothing of a stash, of a branch that a host squashed, or of a time before it begins.
        """
        if commit.author != run.last.author:
            return None
        began, made = self._reflog
        if (how := made.get((commit.time, commit.message))) is not None:
            resolves = bool(_RESOLVED_HERE.match(how)) and commit.time + 1 > run.last.time
            return self._edit_in(commit)._replace(resolves=resolves)
        other_branch = commit.action == _ELSEWHERE or run.last.branch != self._worktrees[0].branch
        unknown = other_branch or began > run.last.time
        return self._edit_in(commit) if unknown else None

    @cached_property
    def _reflog(self) -> tuple[float, dict[tuple[float, str], str]]:
        """When HEAD's reflog begins, and how each commit was made here.

        A commit is named by its author's date and its subject, which a rebase keeps.
        """
        began = float("inf")
        made: dict[tuple[float, str], str] = {}
        for move in log.reflog(self._workspace.git):
            began = move.time
            if _MADE_HERE.match(how := move.action.partition(":")[0]):
                made.setdefault((move.authored, move.subject), how)
        return began, made

    def _in_worktrees(self, row: Row) -> Iterator[tuple[str | None, Edit]]:
        layout, entry = self._workspace.layout, self._here.get(row.id)
        for tree in self._worktrees:
            is_own = tree.root == layout.repo.root
            path, data = layout.in_store(entry.path) if entry and is_own else row.path, None
            with suppress(OSError):
                data = files.read(os.path.join(tree.root, layout.store, path))
            if version_feed.id_in(data, path) not in (None, row.id):
                data = None
            committed = self._in_commit(tree.head, path)
            yield tree.branch, edit_between(committed, facts.text_of(data, path))

    @cached_property
    def _worktrees(self) -> list[Worktree]:
        """Every worktree of the clone, this one first."""
        git = self._workspace.git
        trees = [Worktree(git.repo.root, "HEAD", git.branch()), *git.other_worktrees()]
        return [tree._replace(branch=indexed_name(tree.branch)) for tree in trees]

    @cached_property
    def _elsewhere(self) -> dict[str, list[Row]]:
        stashes = [move.commit for move in log.reflog(self._workspace.git, "refs/stash")]
        found = defaultdict(list)
        for row in version_feed.committed(self._workspace, [log.ALL_REFS, *stashes, "^HEAD"])[0]:
            found[row.id].append(row._replace(action=_ELSEWHERE))
            self._by_key.setdefault(row.key, row)
        return found

    def _edit_in(self, row: Row) -> Edit:
        """What a commit or a journal entry did to the record."""
        if row.source == "branch":
            before = self._in_commit(f"{row.commit_id}^", row.path)
        else:
            before = self._text(row.old_key, row.path)
        return edit_between(before, self._text(row.key, row.path))

    def _texts(self, run: Run) -> list[Text]:
        return [self._text(key, run.last.path) for key in run.keys]

    def _text(self, key: str | None, path: str) -> Text:
        """Its `data` is None if it is damaged or absent."""
        data = self._index.text(self._by_key[key]) if key in self._by_key else None
        return Text(key, data, facts_of(data, path))

    def _in_commit(self, revision: str, path: str) -> Text:
        name = f"{revision}:{self._workspace.layout.in_repo(path)}"
        return facts.text_of(self._index.blob("branch", name), path)


def deleted_branches(workspace: Workspace, changes: Sequence[LostChange]) -> set[str | None]:
    """The branches that these changes were made on, and that no longer exist under any name."""
    git = workspace.git
    gone = {change.row.branch for change in changes} - {None, indexed_name(git.branch())}
    if not gone:
        return gone
    names = [ref.removeprefix("refs/heads/") for ref in git.refs("refs/heads")]
    for move in log.reflog(git, log.ALL_BRANCHES, mentioning="^Branch: renamed"):
        names.append(move.action.partition("refs/heads/")[2].partition(" ")[0])
    return gone - set(map(indexed_name, names))
