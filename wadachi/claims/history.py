"""A snapshot's files, and their past.

The first walk of a history finds its deletions, which are remembered, and also answers every later
question about a file. Otherwise a question takes one git process, however large it is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import TypeVar

from wadachi.errors import GitError
from wadachi.records.anchor_spec import covers, glob_start, is_glob
from wadachi.storage.cache.memos import Memo
from wadachi.storage.git import log
from wadachi.storage.git.log import UNCOMMITTED, Change, RawChange
from wadachi.storage.git.snapshot import Snapshot

T = TypeVar("T")
_IN_TREE = ":"  # before a path, it stands for the blob of an uncommitted file
_READ_AT_ONCE = 2500  # commits, between two steps of the progress bar
_MOST_KEPT = 50_000  # commits whose changes stay in memory
_COMPARED_AT_ONCE = 24  # bounds memory, since each comparison may list every file


class Listing:
    """Some files, and the folders that they lie in."""

    def __init__(self, files: Iterable[str]) -> None:
        self.files = set(files)
        self._all = self.files.copy()
        folders = self.files
        while folders := {path.rpartition("/")[0] for path in folders} - self._all:
            self._all |= folders
        self._by_name = defaultdict(list)
        for path in self._all:
            self._by_name[path.rpartition("/")[2]].append(path)

    def has(self, path: str) -> bool:
        return bool(self.file_at(path)) if is_glob(path) else path in self._all

    def file_at(self, path: str) -> str:
        """The file, or one that the folder or the glob covers. It is empty if there is none."""
        start = glob_start(path) if is_glob(path) else path
        near = [path] if path in self.files else self.files if start in self._all else ()
        return next((f for f in near if f == path or (f.startswith(start) and covers(path, f))), "")

    def is_behind_link(self, path: str) -> bool:
        """Git lists a symbolic link or a submodule as one file, whatever lies behind it."""
        return any(path[:at] in self.files for at, mark in enumerate(path) if mark == "/")

    def ending_with(self, path: str) -> list[str]:
        found = self._by_name.get(path.rpartition("/")[2], ())
        return sorted(known for known in found if f"/{known}".endswith(f"/{path}"))


class History:
    """The history that leads to a tree. What is not yet committed comes first in it."""

    def __init__(self, tree: Snapshot) -> None:
        self.tree = tree
        self.git = tree.git
        self.head = tree.head
        self.boundary = set(self.git.shallow_commits())
        self.is_cut_short = False  # whether git met a commit or a tree that the clone lacks
        self._commits: dict[str, list[Change]] = {}
        self._logs: dict[str, list[Change]] = {}
        self._walked: dict[str, list[RawChange]] = defaultdict(list)  # by path, all or nothing

    @cached_property
    def uncommitted(self) -> list[Change]:
        return list(map(_in_tree, self.tree.since().changes.values()))

    @cached_property
    def deletions(self) -> list[Change]:
        """Every deletion of a file, newest first. Only commits that are new to us are read."""
        pending = [change for change in self.uncommitted if not change.new]
        if not self.head:
            return pending
        memos, limits = self.tree.workspace.cache.memos, str(sorted(self.boundary))
        memo = memos.get("deletions")
        last, rows = memo.answer if memo.holds(limits) else (None, [])
        if last != self.head:
            if not (last and self.git.commit_id(last) and self.git.is_ancestor(last, self.head)):
                rows = self._deletions_in(self.head)
            elif later := self._deletions_in(f"{last}..{self.head}"):
                # A merge may have brought commits that are older than those we knew.
                order = {c: n for n, c in enumerate(log.commit_ids(self.git, [self.head]))}
                rows = sorted(later + rows, key=lambda row: order[row[0]])
            if not self.is_cut_short:
                memos.keep({"deletions": Memo(limits, (self.head, rows))})
        return pending + [Change(commit, path, (blob,), None) for commit, path, blob in rows]

    def _deletions_in(self, span: str) -> list[tuple[str, str, str]]:
        commits, deleted = log.commit_ids(self.git, [span]), []
        is_kept = span == self.head and len(commits) <= _MOST_KEPT
        for start in range(0, len(commits), _READ_AT_ONCE):
            self.tree.workspace.progress("Reading history", start, len(commits))
            some = commits[start : start + _READ_AT_ONCE]
            for raw in self._known(log.raw_changes(self.git, some)):
                if is_kept:
                    self._walked[raw[1]].append(raw)
                if raw[2].endswith("D"):
                    deleted.append(log.change_of(*raw))
        return [(change.commit, change.path, change.olds[0]) for change in deleted]

    def changes_to(self, paths: Collection[str]) -> dict[str, list[Change]]:
        """Every change to each of these files, on every side of a merge, newest first."""
        if unread := {path: list[Change]() for path in paths if path not in self._logs}:
            for change in chain(self.uncommitted, self._committed(unread)):
                if change.path in unread:
                    unread[change.path].append(change)
            self._logs |= unread
        return {path: self._logs[path] for path in paths}

    def _committed(self, paths: Collection[str]) -> Iterator[Change]:
        if self._walked or not self.head:
            return (log.change_of(*raw) for path in paths for raw in self._walked.get(path, ()))
        walk = log.commits(self.git, [self.head], paths, merges="all", every_side=True)
        return (change for commit in self._known(walk) for change in commit.changes)

    def changes_in(self, commits: Collection[str]) -> dict[str, list[Change]]:
        """All that each commit changed. For a merge, that is since its first parent."""
        self._commits[UNCOMMITTED] = self.uncommitted
        found: dict[str, list[Change]] = {c: [] for c in commits if c not in self._commits}
        for change in self._known(log.changes_in(self.git, list(found))):
            found[change.commit].append(change)
        self._commits |= found
        return {commit: self._commits[commit] for commit in commits}

    def renames_in(self, commits: Collection[str]) -> list[Change]:
        """The files that these commits renamed, as far as git can tell."""
        pending = self.tree.since().renames.values() if UNCOMMITTED in commits else ()
        return [*log.renames_in(self.git, list(filter(None, commits))), *map(_in_tree, pending)]

    def changes_since(self, commits: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """For each commit, the blobs of its files that have since been changed or deleted."""
        since_head = {change.path: change.olds[0] for change in self.uncommitted if change.olds}
        wanted = sorted(commits)
        for start in range(0, len(wanted), _COMPARED_AT_ONCE):
            self.tree.workspace.progress("Looking back", start, len(wanted))
            then = {c: since_head.copy() for c in wanted[start : start + _COMPARED_AT_ONCE]}
            # With HEAD as its parent, a commit seems to delete the many files that came later.
            pairs = [f"{commit} {self.head}" for commit in then]
            differing = log.raw_changes(self.git, pairs, only="" if since_head else "d")
            for commit, path, facts in self._known(differing):
                if facts.endswith("D"):
                    then[commit].pop(path, None)
                else:
                    then[commit][path] = facts[-2 - len(commit) : -2]
            yield from then.items()

    def contents(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        """Each blob with its content, which is None where a partial clone lacks it."""
        wanted = list(dict.fromkeys(blobs))
        paths = [blob.removeprefix(_IN_TREE) for blob in wanted if blob.startswith(_IN_TREE)]
        yield from ((_IN_TREE + path, data or b"") for path, data in self.tree.contents(paths))
        stored = [blob for blob in wanted if not blob.startswith(_IN_TREE)]
        yield from zip(stored, self.git.blobs(stored), strict=True)

    def _known(self, answers: Iterable[T]) -> Iterator[T]:
        """Git stops at an object that the clone lacks. What it said until then still holds."""
        try:
            yield from answers
        except GitError:
            if not self.git.is_partial:
                raise
            self.is_cut_short = True


def _in_tree(change: Change) -> Change:
    return change._replace(new=_IN_TREE + change.path) if change.new else change
