"""Finds the edits that git puts into the wrong record.

Git takes a deleted file and a new one for a rename if they are alike enough. A merge without our
driver then applies an edit of the first to the second, with no conflict.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing
from itertools import permutations
from typing import TYPE_CHECKING

from wadachi.blanks import TEXT
from wadachi.claims.findings import Finding, Remedy, edit, run
from wadachi.history.runs import Commits, runs_of
from wadachi.history.version_feed import id_in
from wadachi.history.version_index import Row, VersionIndex
from wadachi.records.types import CONFIRMED
from wadachi.storage import files
from wadachi.storage.cache.view import View
from wadachi.storage.git import log
from wadachi.storage.workspace import Workspace

if TYPE_CHECKING:
    from wadachi.history.facts import Effect

_STRAY = Finding("stray_edit", "error", "", check="stray_edits")


def stray_edits(workspace: Workspace, view: View, base: str | None = None) -> Iterator[Finding]:
    """With `base`, those that this branch brought about, or will when a host merges it there."""
    git = workspace.git
    with closing(VersionIndex(workspace)) as index:
        # A merge shows both sides. After a squash or a rebase, only the author's journal does.
        rows = dict.fromkeys([*index.strays(), *_repeating_lost_edits(index, view)])
        here = view.with_ids(row.id for row in rows)
        for row in (row for row in rows if row.id in here):
            entry = here[row.id]
            is_old = base and git.is_ancestor(row.commit_id, git.fork_point(base))
            text = files.read(os.path.join(workspace.layout.repo.root, entry.path))
            if is_old or _is_settled(index, row, text):
                continue
            message = f"git may have merged an edit of a deleted record into {entry.id}"
            ways = [
                edit(entry.path, entry.id, "the edit doesn't belong there"),
                run("confirm", entry.id, "--reason", TEXT, when="it does"),
            ]
            found = _STRAY._replace(message=f"in {row.commit_id[:10]}, {message}", remedies=ways)
            yield found._replace(document=entry.path, id=entry.id, title=entry.title)
    yield from _foreseen(workspace, base) if base else ()


def _repeating_lost_edits(index: VersionIndex, view: View) -> Iterator[Row]:
    """The commits that did to one record what their author had done to one that is deleted now."""
    journaled = {record_id for record_id, _, _ in index.loose_ends()}
    for history in map(index.of, journaled - view.with_ids(journaled).keys()):
        commits = Commits(history)
        for whole in runs_of(history) if commits.rows and not commits.rows[-1].blob else ():
            if (lost := commits.rest_of(whole)) and lost.keys[0] and lost.last.blob:
                for row in index.commits_after(lost.last):
                    if _effect(index, row, row.parents) == _effect(index, lost.last, lost.keys[0]):
                        yield row


def _effect(index: VersionIndex, row: Row, old_key: str | None) -> "Effect":
    """What turned an earlier text into this version. Git keeps the new record's number."""
    from wadachi.history.facts import effect, facts_of  # It loads YAML.

    old = next((index.text(one) for one in index.of(row.id) if one.key == old_key), None)
    found = effect(facts_of(old, row.path), facts_of(index.text(row), row.path))
    return {(name, value) for name, value in found if name[0] != "number"}


def _is_settled(index: VersionIndex, row: Row, text: bytes | None) -> bool:
    """Whether the record's present text has undone this version, or was confirmed since."""
    from wadachi.history.facts import effect, facts_of, unmet

    made, now = _effect(index, row, row.parents), facts_of(text, row.path)
    since = effect(facts_of(index.text(row), row.path), now)
    return unmet(made, now) == made or any(name[0] == CONFIRMED for name, _ in since)


def _foreseen(workspace: Workspace, base: str) -> Iterator[Finding]:
    """One side has edited a record that the other deleted, and git sees a rename there."""
    git, layout = workspace.git, workspace.layout
    fork, tip = git.fork_point(base), git.commit_id(base) or git.require_commit(f"origin/{base}")
    if fork == tip:
        return
    changes = {side: log.difference(git, fork, side, [layout.store]) for side in ("HEAD", tip)}
    for deleting, editing in permutations(changes):
        paths = {change.path for change in changes[deleting] if not change.new}
        paths &= {change.path for change in changes[editing] if change.new}
        for moved in log.difference(git, fork, deleting, renames=True) if paths else ():
            if moved.path not in paths:
                continue
            name = layout.in_store(moved.path)
            old, new = (id_in(data, name) for data in git.blobs([moved.old or "", moved.new or ""]))
            if old and new and old != new:
                message = f"a host would merge an edit of the deleted record {old} into {new}"
                ways = [Remedy(shlex.join(["git", "merge", base]))]
                place = moved.renamed_to if deleting == "HEAD" else moved.path
                yield _STRAY._replace(message=message, document=place or "", remedies=ways)
