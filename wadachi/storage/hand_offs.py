"""Which hand-offs are current in this checkout, and who last wrote each, and when.

Git is asked for all of it. A date or a name in the file itself would conflict in every merge.
"""

import os
from typing import TYPE_CHECKING

from wadachi import dates
from wadachi.errors import GitError
from wadachi.records.model import Record, amended
from wadachi.records.names import track_name, track_name_from
from wadachi.storage import files
from wadachi.storage.cache.memos import head_stamp
from wadachi.storage.cache.view import CURRENT, Filter, View
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from wadachi.storage.git.runner import Git

OPEN = CURRENT._replace(types=["track"])


class Writing(NamedTuple):
    """The last change to a hand-off. A shallow clone may not reach back to it."""

    updated: str | None = None
    author: str | None = None


def chosen(workspace: Workspace, name: str | None) -> tuple[str, str | None]:
    """The name of the hand-off to use here, and its branch if it is that branch's own."""
    if name is not None:
        return track_name(name), None
    if workspace.host and workspace.keeps_to_host:
        return track_name_from(workspace.host.names[0]), None
    if not workspace.config.track_per_branch:
        return "default", None
    if not (branch := workspace.git.branch()):
        if len(tips := set(workspace.git.branches_at_head())) != 1:
            return "default", None
        branch = tips.pop()
    name, view = track_name_from(branch), workspace.view()
    if branch in workspace.git.main_branches().values():
        # Earlier releases gave the main branch one of its own too. It serves until it is closed.
        own = view.load(view.with_handle(f"track:{name}"))
        if not any(track.status == "open" and track.fields["branch"] for track in own):
            return "default", None
    return (f"branch/{name}" if name in ("default", "product") else name), branch


def current(workspace: Workspace, view: View, where: Filter = OPEN) -> list[Record]:
    """The open hand-offs that bear on this checkout. Each gains `updated` and `author`."""
    if not (entries := view.entries(where)):
        return []

    def ask_git() -> dict[str, Writing]:
        git, tracks = workspace.git, view.load(entries)
        if workspace.config.track_per_branch:
            here = (None, *_branches_here(git))
            tracks = [track for track in tracks if track.fields["branch"] in here]
        return {t.path: _last_writing(git, t.path) for t in tracks if not is_finished(git, t)}

    stamp = _refs_stamp(workspace)
    question = [stamp, workspace.config.track_per_branch, [entry.key for entry in entries]]
    try:
        found = workspace.cache.memos.answer("hand-offs", stamp and ascii(question), ask_git)
    except GitError as error:
        workspace.warn(f"Some of these hand-offs may be finished, or another branch's: {error}")
        found = {entry.path: Writing() for entry in entries}
    return [
        amended(track, fields=track.fields | Writing(*found[track.path])._asdict())
        for track in view.at(found)
    ]


def signed(git: "Git", track: Record) -> Record:
    return amended(track, fields=track.fields | _last_writing(git, track.path)._asdict())


def is_finished(git: "Git", track: Record) -> bool:
    """Whether this is a branch's hand-off, and the work that it tells of was merged or deleted.

    However a branch is merged, the main branch then has the same text. A text that was never
    committed can't get there, so the branch's own history must tell.
    """
    if not (branch := track.fields["branch"]) or branch in (main := git.main_branches()).values():
        return False
    blob = git.hashes([track.path])[track.path]
    if any(git.object_id(f"{ref}:{track.path}") == blob for ref in main):
        return True
    written = _uncommitted_since(git, track.path)
    return bool(written) and _has_ended(git, branch, list(main), written)


def _branches_here(git: "Git") -> list[str]:
    """The checked-out branch and its former names, or those whose tip is the detached HEAD."""
    from wadachi.storage.git import log

    if not (branch := git.branch()):
        return git.branches_at_head()
    renames = log.reflog(git, f"refs/heads/{branch}", mentioning="^Branch: renamed")
    return [branch, *(move.action.split()[2].removeprefix("refs/heads/") for move in renames)]


def _has_ended(git: "Git", branch: str, main: list[str], moment: float) -> bool:
    """Whether the branch was made anew after `moment`, or its last commit was merged after it."""
    from wadachi.storage.git import log

    moves = log.reflog(git, f"refs/heads/{branch}")
    if moves and moves[-1].action.startswith("branch: Created") and moves[-1].time > moment:
        return True
    last = [move.commit for move in moves if move.action.startswith("commit")][:1]
    work = {(change.path, change.new) for change in log.changes_in(git, last)}
    if not (work and main):
        return False
    paths = [path for path, _ in work]
    later = log.commits(git, main, paths, merges="first", every_side=True, since=moment + 1)
    return work <= {(change.path, change.new) for commit in later for change in commit.changes}


def _last_writing(git: "Git", path: str) -> Writing:
    from wadachi.storage.git import log

    if written := _uncommitted_since(git, path):
        return Writing(dates.iso(written), git.identity().name)
    commit = log.last_commit(git, "HEAD", [path])
    if not commit or commit in git.shallow_commits():
        return Writing()
    (facts,) = log.details(git, [commit])
    return Writing(dates.iso(facts.authored), facts.author)


def _uncommitted_since(git: "Git", path: str) -> float:
    """When the file was written, or 0 if it is as HEAD has it."""
    if git.object_id(f"HEAD:{path}") == git.hashes([path])[path]:
        return 0
    return os.path.getmtime(os.path.join(git.repo.root, path))


def _refs_stamp(workspace: Workspace) -> str | None:
    """Changes when any branch moves, since git does that by renaming a file into its folder."""
    repo = workspace.layout.repo
    tops = (os.path.join(repo.common_dir, "refs", name) for name in ("heads", "remotes"))
    folders = [folder for top in tops for folder, _, _ in os.walk(top)]
    return (head := head_stamp(repo)) and f"{head} {files.stamp_of(folders)}"
