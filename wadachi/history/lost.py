"""Finds the changes that only the journal still has, after `git reset --hard` and the like.

A journal entry is a change from one text to another. It is lost if its effect is missing from the
file, was not carried into a commit, a stash or another worktree, and was not replaced by a later
change that started from it. The cheap tests come first: most changes are cleared by their content
keys, and texts are only read and compared for the rest.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from wadachi import dates
from wadachi.history.runs import Commits, Run, runs_of
from wadachi.history.version_index import Row, VersionIndex
from wadachi.records.model import Record
from wadachi.storage import files
from wadachi.storage.cache.memos import Memo
from wadachi.storage.cache.view import Entry, View
from wadachi.storage.layout import first_line
from wadachi.storage.workspace import Workspace
from wadachi.value import Value

if TYPE_CHECKING:
    from wadachi.history.loss_judging import LostChange

_PLACES = ("wadachi/journal.git/refs/heads", "packed-refs", "reftable", "logs/refs/stash")


class LostRecord(Value):
    """What one branch lost of a record. `record` is its last lost version, if that can be read.

    `missing` names the fields, and is empty if the whole record is gone.
    """

    id: str
    title: str
    path: str
    record: Record | None
    missing: list[str]
    branch: str | None
    branch_deleted: bool
    time: str
    version: str


def recoverable(workspace: Workspace, view: View) -> list[LostRecord]:
    return described(workspace, view, lost_changes(workspace, view))


def described(
    workspace: Workspace, view: View, changes: Sequence["LostChange"]
) -> list[LostRecord]:
    """One item for each record and branch, ordered by branch."""
    if not changes:
        return []
    from wadachi.history.facts import labels
    from wadachi.history.loss_judging import deleted_branches

    groups = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.row.branch or ""):
        groups[change.row.id, change.row.branch].append(change)
    here, deleted = view.with_ids(c.row.id for c in changes), deleted_branches(workspace, changes)
    found = []
    for (record_id, branch), group in groups.items():
        row, record = group[-1].row, group[-1].record(workspace)
        missing = {fact for change in group for fact in change.missing}
        item = LostRecord(
            id=record.id if record else record_id,
            title=record.title if record else row.path,
            path=workspace.layout.in_repo(row.path),
            record=record,
            missing=labels(missing) if record_id in here else [],
            branch=branch,
            branch_deleted=branch in deleted,
            time=dates.iso(row.time),
            version=row.commit_id,
        )
        found.append(item)
    return found


def lost_count(workspace: Workspace, view: View) -> int:
    """Worked out again only when the records, the journal, the branches or the worktrees change."""
    workspace.warn_if_journal_was_deleted()
    if not any(name.startswith("journal") for name in files.names_in(workspace.layout.local_dir)):
        return 0
    common = workspace.layout.repo.common_dir
    places = [trees := os.path.join(common, "worktrees")]
    places += [os.path.join(common, place) for place in _PLACES]
    places += [folder for folder, _, _ in os.walk(os.path.join(common, "refs"))]
    for name in files.names_in(trees):  # Git keeps listing one that was deleted by hand.
        places.append(os.path.join(trees, name, first_line(os.path.join(trees, name, "gitdir"))))
    stamp = f"{workspace.cache.generation()} {files.stamp_of(places)}"
    return workspace.cache.memos.answer(
        "lost", stamp, lambda: len({change.row.id for change in lost_changes(workspace, view)})
    )


def lost_changes(workspace: Workspace, view: View) -> list["LostChange"]:
    """Every lost change, oldest first."""
    unreadable = {workspace.layout.in_store(p.path) for p in view.problems() if p.fatal}
    with closing(VersionIndex(workspace, branch=False)) as index:  # The branch is slow to read.
        ends = index.loose_ends()
    here, ignore = view.with_ids({record_id for record_id, _, _ in ends}), workspace.config.ignore
    suspects = {
        record_id
        for record_id, path, key in ends
        if (record_id not in here or here[record_id].key != key)
        and path not in unreadable
        and files.is_record_path(path, ignore)
    }
    if not suspects:
        return []
    with closing(VersionIndex(workspace)) as index:
        # An entry that was recovered or dismissed still supplies a text, but is no longer a change.
        settled = index.settled()
        histories = {
            i: [r._replace(action="past") if (r.id, r.time) in settled else r for r in index.of(i)]
            for i in suspects
        }
        runs = [run for i in suspects for run in _loose_runs(i, histories[i], here.get(i))]
        renamed = _under_new_ids(index, view, [run.last for run in runs if run.last.id not in here])
        # What HEAD's commits and the journal clear stays clear while HEAD has the last of them.
        heads = {i: [r.commit_id for r in histories[i] if r.source == "branch"] for i in suspects}
        by_key = {f"not lost {run.last.id} {run.last.commit_id}": run for run in runs}
        for key, memo in workspace.cache.memos.get_many(by_key).items():
            if set(memo.answer).issubset(heads[by_key[key].last.id]):
                del by_key[key]
        if not (runs := [run for run in by_key.values() if run.last not in renamed]):
            return []
        from wadachi.history.loss_judging import Judge  # It loads YAML.

        judge = Judge(workspace, index, histories, here)
        still = {change.row for change in judge.lost(runs, in_files=False)} | renamed
        cleared = {key: run.last.id for key, run in by_key.items() if run.last not in still}
        workspace.cache.memos.keep({key: Memo(None, heads[i][-1:]) for key, i in cleared.items()})
        return judge.lost_everywhere([run for run in runs if run.last in still])


def _loose_runs(record_id: str, history: list[Row], entry: Entry | None) -> Iterator[Run]:
    """The record's runs whose last text is neither in the file nor in one of HEAD's commits.

    A run that ends in a deletion is never one, since undoing it loses no text. If the record was
    deleted through wadachi and is still gone, neither is any run from before that.
    """
    deletions = (row.time for row in history if row.source == "journal" and row.action == "delete")
    deleted = 0 if entry else max(deletions, default=0)
    commits = Commits(history)
    for run in runs_of(history):
        is_gone = run.last.id == record_id and run.last.key not in (None, entry and entry.key)
        if is_gone and run.last.time > deleted and (rest := commits.rest_of(run)):
            yield rest


def _under_new_ids(index: VersionIndex, view: View, rows: list[Row]) -> set[Row]:
    """Those whose record is still here under another id, after a rename or a repair."""
    if not rows:
        return set()
    from wadachi.records.ids import derived_id  # It loads hashlib, which would slow a briefing.

    entries = view.entries()
    keys, ids = {e.key for e in entries}, {view.layout.in_store(e.path): e.id for e in entries}
    last = {row.path: row.id for row in index.at(row.path for row in rows) if row.id}
    renamed = index.former_ids()

    def has_new_id(row: Row) -> bool:
        if row.key in keys or renamed.get(row.id, 0) + 1 > row.time:
            return True
        provisional = row.action == "edit" or row.id == derived_id("memory", row.path)
        return provisional and {ids.get(row.path, row.id), last[row.path]} != {row.id}

    return set(filter(has_new_id, rows))
