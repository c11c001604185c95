"""Notes on what an agent's session did, for when the agent itself hands nothing off.

Nobody has checked a note, so it stays in the clone's local database and never becomes a record.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from wadachi import dates
from wadachi.records.anchor_spec import covers
from wadachi.records.secrets import redacted
from wadachi.storage.cache.view import ANY, Filter, View
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple, Value

if TYPE_CHECKING:
    from wadachi.storage.git.log import Commit

NOTES = "unreviewed"  # Notes are kept as if by a session of this name.
_FILES_KEPT, _COMMITS_KEPT = 8, 4
_MESSAGE_WIDTH, _LINE_WIDTH = 500, 90
_RECORDS_SEEN = 50
_MOST_SCANNED = 20_000
# Nobody chose to keep this text, so more is left out than the known formats of secrets.
_LIKELY_SECRET = (
    r"""(?i)((?:passw(?:or)?d|pwd|secret|token|key|credentials?)[*`"']*\s*[:=][*\s]*"""
    r"""|(?:password|passphrase) (?:is|to|was) |\b(?:bearer|authorization: basic) +"""
    r"""|(?:key|secret|token) (?:is|to|was) (?=\S*\d)| (?:-u|--user) [^\s:]+:"""
    r"""|(?<![a-z\d])(?=[a-z\d]{20})(?=(?:[a-z]*\d){3})"""  # a long run of letters and digits
    r"""|--password |://[^\s/:@]*:(?=\S+@))(?:"[^"\n]*"|'[^'\n]*'|`[^`\n]*`|\S+(?=@)|\S+)"""
)


class Work(NamedTuple):
    """What has happened in a worktree since some moment."""

    files: list[str]  # outside the store
    commits: Mapping[str, str] = {}  # the subject of each by its short id, oldest first
    before: str | None = None  # the commit before them, if it is not HEAD
    recorded: bool = False  # A decision, lesson or pattern was written.
    handed_off: bool = False  # A track was updated.
    after_hand_off: bool = False  # A file changed later than any track.


class Note(Value):
    time: str
    branch: str
    files: list[str]
    more_files: int
    commits: list[str]
    message: str


def work_since(
    workspace: Workspace, moment: float, head: str = "", ignored: Sequence[str] = ()
) -> Work:
    """The files that were changed since `moment`, committed or not, and the commits made here.

    `head` is a commit that was there by then.
    """
    layout, commits = workspace.layout, _commits_since(workspace, moment, head)
    committed = [change.path for commit in commits for change in commit.changes]
    uncommitted = workspace.git.status(outside=layout.store)
    times = _times_since(workspace, [*uncommitted, *committed], moment)
    ours = [*layout.pathspecs, *ignored]
    code = [path for path in times if not any(covers(name, path) for name in ours)]
    view = View(workspace.cache)
    # Git would look at every record. A session's own are among those that the cache read last.
    latest = [*view.entries(Filter(["track"])), *view.entries(ANY, "last read", _RECORDS_SEEN)]
    if code and (written := _times_since(workspace, [entry.path for entry in latest], moment)):
        times |= _times_since(workspace, workspace.git.status(written), moment)
    types = {path: entry.type for path in times.keys() - code for entry in view.with_path(path)}
    hand_off = max((times[path] for path in types if types[path] == "track"), default=0)
    return Work(
        files=code,
        commits={commit.id[:7]: commit.subject for commit in commits},
        before=(commits[0].parents or [workspace.git.empty_tree()])[0] if commits else None,
        recorded=not {"decision", "memory", "pattern"}.isdisjoint(types.values()),
        handed_off=bool(hand_off),
        after_hand_off=any(times[path] > hand_off for path in code),
    )


def _times_since(workspace: Workspace, paths: Iterable[str], moment: float) -> dict[str, float]:
    times = {path: _touched(os.path.join(workspace.layout.repo.root, path)) for path in paths}
    return {path: touched for path, touched in times.items() if touched >= moment}


def _commits_since(workspace: Workspace, moment: float, head: str) -> list["Commit"]:
    """Oldest first. The reflog tells ours from those that were pulled."""
    git = workspace.git
    reflog = os.path.join(git.repo.git_dir, "logs", "HEAD")
    if not moment or (os.path.exists(reflog) and _touched(reflog) < moment):
        return []
    from wadachi.storage.git import log  # A briefing reads the notes, and starts no git.

    moves = log.reflog(git, mentioning="^(commit|revert)")
    ours = {move.subject for move in moves if move.time >= int(moment)}
    revisions = ["HEAD", f"^{head}"] if head else ["HEAD"]
    made = list(log.commits(git, revisions, merges="skip", since=moment)) if ours else []
    return [commit for commit in reversed(made) if commit.subject in ours]


def _touched(path: str) -> float:
    """When the file last changed or was moved. For one that is gone, its folder tells."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    info = os.lstat(path)
    return max(info.st_mtime, info.st_ctime)


def keep_note(workspace: Workspace, session: str, work: Work, message: str) -> None:
    """Replaces the session's note on this branch. An empty `message` keeps the earlier one."""
    local, branch = workspace.local, _branch(workspace)
    key = f"{branch!a} {session}"
    earlier = local.session_note(NOTES, key)
    if not work.after_hand_off:
        if earlier:
            local.forget_session(NOTES, key)
        return
    commits = list(work.commits.items())[-_COMMITS_KEPT:]
    note = Note(
        time=dates.iso(time.time()),
        branch=branch,
        files=[_tidied(path, _LINE_WIDTH) for path in work.files[:_FILES_KEPT]],
        more_files=len(work.files[_FILES_KEPT:]),
        commits=[_tidied(" ".join(one), _LINE_WIDTH) for one in commits],
        message=_tidied(message, _MESSAGE_WIDTH),
    )
    if earlier and not message:
        note.message = json.loads(earlier)["note"]["message"]
    kept = {"note": note.to_json(), "tracks": _track_versions(View(workspace.cache))}
    local.note_session(NOTES, key, json.dumps(kept))


def notes(workspace: Workspace, view: View) -> list[Note]:
    """The notes on this branch that no update of a track has followed, newest first."""
    if not workspace.config.session_notes or not (kept := workspace.local.session_notes(NOTES)):
        return []
    prefix, tracks = f"{_branch(workspace)!a} ", set(_track_versions(view))
    found = [json.loads(text) for key, text in kept.items() if key.startswith(prefix)]
    return [Note(**one["note"]) for one in found if tracks.issubset(one["tracks"])]


def _branch(workspace: Workspace) -> str:
    return workspace.git.branch() or f"the detached HEAD of {workspace.layout.worktree_key}"


def _track_versions(view: View) -> list[str]:
    return [entry.key for entry in view.entries(Filter(["track"]))]


def _tidied(text: str, width: int) -> str:
    """The text on one line, without credentials. They go first, since a cut one isn't known."""
    text = re.sub(_LIKELY_SECRET, r"\1[secret]", redacted(text[:_MOST_SCANNED]))
    text = " ".join(text.encode(errors="replace").decode().split())
    return text if len(text) <= width else text[: width - 1] + "…"
