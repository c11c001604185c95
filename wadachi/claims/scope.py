"""What a rule is asked to judge: a snapshot of the code, whole or since some earlier commits."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from wadachi.claims.findings import Finding, Remedy, new_since, parted
from wadachi.errors import InvalidInput, WadachiError
from wadachi.records.anchor_spec import covers
from wadachi.storage.git.runner import Git
from wadachi.storage.git.snapshot import Diff, Snapshot
from wadachi.storage.lookup import path_from_root
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple


class Scope(NamedTuple):
    """Its paths are from the root, and an empty list of them means everything."""

    tree: Snapshot
    paths: Sequence[str] = ()  # the places to report on
    # Only what none of these commits had is reported. The change began at the first, and any
    # others are being merged into it.
    bases: Sequence[str] = ()
    edited: Sequence[str] = ()  # the only files whose changes count
    only: Collection[str] = ()  # like `paths`, but exact files, of which none becomes a document
    quick: bool = False  # It leaves out the records that the changed files can't bear on directly.
    is_branch: bool = False  # The first base was named as the start of the whole branch.

    @classmethod
    def of(
        cls,
        workspace: Workspace,
        typed: Sequence[str] = (),
        *,
        base: str | None = None,
        staged: bool = False,
    ) -> "Scope":
        """The scope that a command's arguments ask for."""
        if base and staged:
            raise InvalidInput("A base and what is staged can't be judged at once.", "Choose one.")
        paths = [path_from_root(workspace.layout.repo, path, workspace.cwd) for path in typed]
        if staged:
            return cls(Snapshot.index(workspace), paths, _parents(workspace), quick=True)
        bases = _parents(workspace, workspace.git.fork_point(base)) if base else ()
        return cls(workspace.snapshot(), paths, bases, is_branch=True)

    @classmethod
    def of_edits(
        cls, workspace: Workspace, edited: Sequence[str] = (), before: str | None = None
    ) -> "Scope":
        """What was done to these files since HEAD, or since the commit `before`."""
        bases = _parents(workspace, before)
        return cls(workspace.snapshot(), (), bases, edited=edited, quick=bool(edited))

    @classmethod
    def of_framework(cls, workspace: Workspace, names: Sequence[str]) -> "Scope | None":
        """What the pre-commit framework asks about, if that is not the staged change.

        It names a range of commits in variables, and gives the `names` of files as arguments. A
        hook that is given no names can't tell which were meant, so it takes them all.
        """
        git = workspace.git
        # Git tells the hooks of a commit where its index is.
        if not is_under_framework() or "GIT_INDEX_FILE" in os.environ:
            return None
        first, last = (os.environ.get(f"PRE_COMMIT_{end}_REF") for end in ("FROM", "TO"))
        if first and last:
            tree = Snapshot.at(workspace, git.require_commit(last))
            return cls(tree, (), [git.fork_point(first, tree.revision)], is_branch=True)
        staged = Snapshot.index(workspace).since().changes
        if staged and staged.keys() >= set(names):
            return None
        return cls(workspace.snapshot(), only=set(names))

    @property
    def workspace(self) -> Workspace:
        return self.tree.workspace

    def includes(self, path: str) -> bool:
        if self.only:
            return path in self.only
        return not self.paths or any(covers(place, path) for place in self.paths)

    @property
    def diff(self) -> Diff:
        """What differs from the first base. Every rule shares it."""
        return self.tree.since(self.bases[0], self.edited)

    def new(
        self, now: Iterable[Finding], found_in: Callable[[Snapshot], Iterable[Finding]]
    ) -> list[Finding]:
        """Those of a rule's findings that no base had. `found_in` applies the rule to a base.

        If some remain, so does what couldn't be judged in a base, which might have excused them.
        """
        found = new = list(now)
        hidden = []
        for commit in self.bases:
            if any(finding.level != "unknown" for finding in new):
                before, unknown = parted(found_in(self.tree.since(commit, self.edited).before))
                unexcused = set(map(id, new_since(found, before)))
                new = [finding for finding in new if id(finding) in unexcused]
                hidden += unknown
        return new + hidden if new else []


def is_under_framework() -> bool:
    return bool(os.environ.get("PRE_COMMIT"))


def _parents(workspace: Workspace, first: str | None = None) -> list[str]:
    git = workspace.git
    return [first or git.head() or git.empty_tree(), *git.merge_heads()]


def history_remedy(git: Git) -> Remedy:
    """How to get the history that a shallow or partial clone lacks."""
    return Remedy("git fetch --unshallow" if git.shallow_commits() else git.refetch_command)


def readable(
    tree: Snapshot, rule: str, paths: Iterable[str], unread: list[Finding], limit: int
) -> Iterator[tuple[str, bytes]]:
    """Like `Snapshot.contents`, but it adds a finding to `unread` for each file it can't read."""
    yield from tree.contents(wanted := list(dict.fromkeys(paths)), limit)
    unread += (Finding(rule, "unknown", tree.unread[p], p) for p in wanted if p in tree.unread)


def not_read(rule: str, path: str, error: Exception) -> Finding:
    """Says that a file, or a folder at an earlier commit, could not be had."""
    if isinstance(error, WadachiError):
        return Finding(rule, "unknown", f"{error.message} {error.hint}".rstrip("."), path)
    cause = f"it can't be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    return Finding(rule, "unknown", cause, path)
