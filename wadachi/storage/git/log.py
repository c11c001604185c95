"""Questions about commits and the files and lines that they changed.

Git stops at an object that the clone lacks. The questions that yield give what it said until then,
and raise `GitError` afterwards. `revisions` are names, `^NAME`, `A..B`, or the constants below.
"""

import codecs
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal

from wadachi.errors import GitError
from wadachi.storage.git.program import AS_TEXT, among, lines
from wadachi.storage.git.runner import Git
from wadachi.value import NamedTuple

ALL_REFS, ALL_BRANCHES, ALL_REFLOGS = "--all", "--branches", "--reflog"
UNCOMMITTED = ""  # stands for a commit, in a comparison that is not one commit's
# What a merge is compared with. `all` gives the files that differ from every parent.
Merges = Literal["skip", "none", "first", "each", "all"]
RawChange = tuple[str, str, str]  # a commit, a path, and `:modes blobs status`
_MERGES = {
    "skip": "--no-merges",
    "none": "--diff-merges=off",
    "first": "--diff-merges=first-parent",
    "each": "--diff-merges=separate",
    "all": "--diff-merges=combined",
}
_RAW = ("--raw", "-r", "-z", "--no-abbrev", "--ignore-submodules=none")
_LOG = ("log", "--no-color", "--no-relative", "--no-textconv", "--root")
_EACH_COMMIT = ("diff-tree", "--stdin", "--root")
_HEADING = "--format=%x01%H%n%P%n%ct%n%at%n%aN%n%s%n%aN <%aE> %ad%n%cN <%cE> %cd%n%B"
_PATCH_LOG = (
    *("-c", "core.quotePath=true", *_LOG, "--no-ext-diff", "--no-notes", "--no-merges"),
    *("--ignore-missing", "--src-prefix=a/", "--dst-prefix=b/", "--format=%x00%H %at%n%B%x00"),
)
_DIFFS = ("-U0", "-M", "--diff-algorithm=myers", "--submodule=short")
_BUFFERED = {"GIT_FLUSH": "0"}  # Into a pipe, git would otherwise write after every commit.
_LACKS_A_FILE = "(?i)unable to read|cannot read|promisor"
_NO_FILE = "000000"
_RENAMES = ("-l5000", "--diff-filter=R")


class Change(NamedTuple):
    """What a commit, or a comparison, did to a file."""

    commit: str
    path: str
    olds: tuple[str, ...]  # its blob in each parent that has it
    new: str | None  # None if it was deleted, and all zeros if it has yet to be staged
    renamed_to: str | None = None
    similarity: int = 0  # of a rename, in percent
    modes: tuple[str, ...] = ()  # in each parent, and last the new one

    @property
    def old(self) -> str | None:
        return self.olds[0] if self.olds else None


class Commit(NamedTuple):
    id: str
    parents: list[str]
    committed: int
    authored: int
    author: str
    subject: str
    people: tuple[str, str]  # the author and committer, each with address and date
    message: str
    changes: list[Change]


class Move(NamedTuple):
    """An entry of a reflog, and the commit that it led to."""

    time: int
    action: str
    commit: str
    authored: int
    subject: str


class Edit(NamedTuple):
    path: str
    added: list[str]
    removed: list[str]


class Patch(NamedTuple):
    commit: str
    authored: int
    message: str
    diff: bytes  # empty if it wasn't asked for, or if the clone lacks the files

    def edits(self) -> Iterator[Edit]:
        """The change to each text file that the commit did not delete."""
        for section in self.diff.split(b"\ndiff --git ")[1:]:
            head, _, hunks = section.partition(b"\n@@ ")
            if name := re.search(rb'(?m)^\+\+\+ (?:"b/(.*)"|b/(.*?))\t?$', head):
                path = name[2] or codecs.decode(name[1], "unicode_escape").encode("latin-1")
                text = hunks.decode(errors="replace")
                yield Edit(os.fsdecode(path), *(re.findall(rf"\n\{s}(.*)", text) for s in "+-"))


def commit_ids(
    git: Git, revisions: Sequence[str], *, merges: bool = True, missing_ok: bool = False
) -> list[str]:
    """The newest is first. `missing_ok` passes over a revision that this clone doesn't have."""
    options = _chosen({"--no-merges": not merges, "--ignore-missing": missing_ok})
    listed = git.run("rev-list", "--date-order", *options, *revisions, "--", env=_BUFFERED)
    return listed.decode().split()


def last_commit(
    git: Git, revision: str, paths: Sequence[str], *, deleting: bool = False, text: str = ""
) -> str | None:
    """The latest commit that changed one of these paths, deleted it, or added or removed `text`.

    It is None too before the first commit, and if a partial clone lacks what it takes to tell.
    """
    options = _chosen({"--diff-filter=D": deleting, f"-S{text}": text})
    command = (*_LOG, "-1", "--no-patch", "--no-renames", "--format=%H", "--ignore-missing")
    return git.available(*command, *options, revision, "--", *paths).decode().strip() or None


def commits(
    git: Git,
    revisions: Sequence[str],
    paths: Iterable[str] = (),
    *,
    merges: Merges = "none",
    changes: bool = True,
    only: str = "",
    every_side: bool = False,
    mentioning: str = "",
    since: float | None = None,
    limit: int | None = None,
) -> Iterator[Commit]:
    """The commits that changed these paths, newest first, each with its changes to them.

    `only` keeps the changes of these kinds, such as `A` or `D`. `mentioning` is an extended
    expression for the message, in any case. `every_side` also follows the side of a merge whose
    changes were not kept. With `each`, a merge comes once for every parent from which it differs.
    """
    options = [_MERGES[merges], "--no-renames", "--ignore-missing", "-i", "-E"]
    options += _chosen({f"--diff-filter={only}": only, f"--grep={mentioning}": mentioning})
    bounds = {f"-{limit}": limit is not None, f"--since=@{int(since or 0)}": since is not None}
    options += _chosen(bounds) or ["--date-order"]  # Sorting makes git walk all of history first.
    options += [*_chosen({"--full-history": every_side}), *(_RAW if changes or only else ())]
    options += revisions
    if all(map(str.isprintable, paths := list(paths))):  # There may be too many for arguments.
        return _commits(git, [*options, "--stdin"], ["--", *paths])
    return _commits(git, [*options, "--", *paths])


def details(git: Git, commits: Collection[str]) -> list[Commit]:
    """These commits, without their changes."""
    return list(_commits(git, ["--no-walk=unsorted", "--stdin"], commits)) if commits else []


def changes_in(
    git: Git,
    commits: Collection[str],
    paths: Sequence[str] = (),
    *,
    merges: Merges = "first",
    only: str = "",
) -> Iterator[Change]:
    """What each commit changed. An item `A B` compares the commit A with B as its parent."""
    options = [_MERGES[merges], "--no-renames", *_chosen({f"--diff-filter={only}": only})]
    if commits:
        yield from _changes(git, [*_EACH_COMMIT, *_RAW, *options, "--", *paths], commits)


def renames_in(git: Git, commits: Collection[str]) -> list[Change]:
    """The files that these commits renamed, as far as git can tell."""
    command = [*_EACH_COMMIT, _MERGES["first"], *_RAW]
    return _renames(git, command, [], commits) if commits else []


def difference(
    git: Git,
    before: str,
    after: str | None = None,
    paths: Sequence[str] = (),
    *,
    staged: bool = False,
    outside: str = "",
    renames: bool = False,
) -> list[Change]:
    """What differs from a commit in the commit `after`, or else in the index or on disk.

    On disk, that includes files that were only touched. `Snapshot.since` leaves those out.
    `renames` gives the renamed files instead.
    """
    command = ["diff-tree"] if after else ["diff-index", *_chosen({"--cached": staged})]
    command += _RAW
    sides = [before, after] if after else [before]
    if renames:
        return _renames(git, command, [*sides, "--"])
    return list(_changes(git, among([*command, "--no-renames", *sides], paths, outside)))


def raw_changes(git: Git, commits: Collection[str], only: str = "") -> Iterator[RawChange]:
    """Like `changes_in` with `merges="all"`, but five times as quick, since it parses nothing."""
    command = [*_EACH_COMMIT, *_RAW, _MERGES["all"], "--no-renames"]
    command += _chosen({f"--diff-filter={only}": only})
    result = git.attempt(*command, input=lines(commits), env=_BUFFERED)
    fields, commit = iter(os.fsdecode(result.out).split("\0")[:-1]), ""
    for field in fields:
        if field[0] == ":":
            yield commit, next(fields), field
        else:
            commit = field
    git.require_success(result, command)


def change_of(commit: str, path: str, facts: str) -> Change:
    *words, status = facts.lstrip(":").split(" ")
    modes, blobs = tuple(words[: len(words) // 2]), words[len(words) // 2 :]
    olds = tuple(blob for at, blob in enumerate(blobs[:-1]) if modes[at] != _NO_FILE)
    # A file with a conflict has no blob yet, but is not deleted.
    new = blobs[-1] if modes[-1] != _NO_FILE or status == "U" else None
    return Change(commit, path, olds, new, modes=modes)


def graph(git: Git, head: str, paths: Sequence[str]) -> dict[str, list[str]]:
    """Each commit that changed these paths, parents first, with its nearest ancestors that did."""
    options = ("--full-history", "--simplify-merges", "--topo-order", "--reverse", "--parents")
    listed = git.run("rev-list", *options, head, "--", *paths).decode().splitlines()
    return {commit: parents for commit, *parents in map(str.split, listed)}


def reflog(git: Git, ref: str = "HEAD", *, mentioning: str = "") -> list[Move]:
    """Where a ref has been, latest first. `mentioning` is an expression for the action."""
    options = ["--walk-reflogs", "--date=unix", "--format=%gd%x01%gs%x01%H%x01%at%x01%s", "-E"]
    options += _chosen({f"--grep-reflog={mentioning}": mentioning})
    out = git.run(*_LOG, *options, "--ignore-missing", ref, "--").decode(errors="replace")
    rows = (line.split("\x01", 4) for line in out.split("\n")[:-1])
    return [
        Move(int(when.rpartition("{")[2][:-1]), action, commit, int(authored or 0), subject)
        for when, action, commit, authored, subject in rows
    ]


def messages(git: Git) -> list[Patch]:
    """Every commit that led to HEAD, newest first, without its diff."""
    return _patches(git, "HEAD", "--") or []


def patches(git: Git, commits: Sequence[str], following: str = "") -> list[Patch]:
    """Those of the commits whose files this clone has. Git stops at the first that it lacks."""
    paths = ("--follow", "--", following) if following else ()
    options = (*_DIFFS, "--no-walk=unsorted", "--stdin", *paths)
    if (found := _patches(git, *options, request=commits) if commits else []) is not None:
        return found
    if len(commits) == 1 or following or git.is_partial:
        return []
    return patches(git, commits[::2]) + patches(git, commits[1::2])


def patches_of_path(
    git: Git, path: str, choose: Callable[[list[Patch]], Iterable[Patch]]
) -> list[Patch]:
    """Some of the commits that changed a path, through renames, newest first.

    Diffs are slow to make, so `choose` picks from the commits by their messages.
    """
    options = ("--summary", "--follow", "HEAD", "--", path)
    listed = _patches(git, *options) or _patches(git, "-M100%", *options) or []
    chosen = {patch.commit for patch in choose(listed)}
    # Git can follow the file only if it is also shown the commits that renamed it.
    kept = [p for p in listed if p.commit in chosen or re.search(b"\n (?:rename|copy) ", p.diff)]
    return patches(git, [p.commit for p in kept], path) or [p._replace(diff=b"") for p in kept]


def patches_of_lines(git: Git, path: str, spans: Sequence[tuple[int, int]]) -> list[Patch]:
    """The commits that changed these lines of HEAD, or none if the clone lacks the old files."""
    ranges = (f"-L{first},{last}:{path}" for first, last in spans)
    return _patches(git, "-M", *ranges, "HEAD") or []


def texts_around(git: Git, found: Iterable[Patch]) -> list[str]:
    """The files that these commits edited, as each found them and as it left them."""
    edited = ((patch.commit, edit.path) for patch in found for edit in patch.edits())
    names = (f"{commit}{side}:{path}" for commit, path in edited for side in ("^", ""))
    return [data.decode(errors="replace") for data in git.blobs(names) if data]


def _patches(git: Git, *options: str, request: Iterable[str] = ()) -> list[Patch] | None:
    """It is None if the clone lacks a file that git needs."""
    result = git.attempt(*AS_TEXT, *_PATCH_LOG, *options, input=lines(request), env=_BUFFERED)
    if result.code and re.search(_LACKS_A_FILE, result.err):
        return None
    git.require_success(result, _LOG)
    found = []
    # A line of a diff may hold a NUL, but never begins with one.
    for entry in re.split(rb"\n\0(?=[0-9a-f]{40})", b"\n" + result.out)[1:]:
        said, _, diff = entry.partition(b"\0")
        heading, _, message = said.decode(errors="replace").partition("\n")
        commit, _, authored = heading.partition(" ")
        found.append(Patch(commit, int(authored or 0), message, diff.rstrip(b"\n")))
    return found


def _chosen(options: Mapping[str, object]) -> list[str]:
    return [option for option, is_wanted in options.items() if is_wanted]


def _commits(git: Git, options: list[str], request: Iterable[str] = ()) -> Iterator[Commit]:
    for heading, found in _read(git, [*_LOG, "-z", "--date=raw", _HEADING, *options], request):
        text = heading[1:].encode(errors="surrogateescape").decode(errors="replace")
        name, parents, committed, authored, author, subject, *people, message = text.split("\n", 8)
        times, both = (int(committed or 0), int(authored or 0)), (people[0], people[1])
        yield Commit(name, parents.split(), *times, author, subject, both, message, found)


def _changes(git: Git, command: list[str], commits: Collection[str] = ()) -> Iterator[Change]:
    return (change for _, found in _read(git, command, commits) for change in found)


def _renames(
    git: Git, command: list[str], sides: list[str], commits: Collection[str] = ()
) -> list[Change]:
    """Without the files' content, a partial clone can still see a rename that changed nothing."""
    found: list[Change] = []
    for detection in ("-M", "-M100%"):
        found.clear()
        try:
            found.extend(_changes(git, [*command, detection, *_RENAMES, *sides], commits))
            break
        except GitError as error:
            if not (re.search(_LACKS_A_FILE, error.message) or git.is_partial):
                raise
    return found


def _read(
    git: Git, command: list[str], request: Iterable[str]
) -> Iterator[tuple[str, list[Change]]]:
    """Reads git's raw format: a commit's heading, then `:modes blobs status` and paths by file."""
    env = _BUFFERED if "--stdin" in command else None  # The rest may run the user's filters.
    result = git.attempt(*command, input=lines(request), env=env)
    fields = iter(os.fsdecode(result.out).split("\0")[:-1])
    heading = commit = UNCOMMITTED
    found: list[Change] = []
    for field in fields:
        if (field := field.lstrip("\n")).startswith(":"):
            change = change_of(commit, next(fields, ""), field)
            if field[-1].isdecimal():  # Only a rename or a copy has a score.
                change = change._replace(renamed_to=next(fields, ""), similarity=int(field[-3:]))
            found.append(change)
        elif field:
            if heading:
                yield heading, found
            heading, commit, found = field, field.lstrip("\x01").partition("\n")[0], []
    if heading or found:
        yield heading, found
    git.require_success(result, command)
