"""One agent's session: what the agent has been told, and which changes are its own.

A file is the agent's work if it changed during one of its turns. A checksum is kept of each line
that is uncommitted when a turn begins, or before a tool changes it, so those lines stay the user's.
"""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from wadachi.agents.events import Event, FileUse, content_of
from wadachi.storage import files
from wadachi.storage.git import early_status
from wadachi.storage.layout import Layout

if TYPE_CHECKING:
    from wadachi.history.unreviewed import Work
    from wadachi.storage.workspace import Workspace

Moment = tuple[float, str]  # Git's times are whole seconds, so a commit just made is named too.
_OWED = "owed a briefing"
_RIVAL_SECONDS, _WEEK = 60, 7 * 24 * 3600
_TRANSCRIPT_BYTES = 1 << 26
_MOST_SET_ASIDE, _MOST_WORDS = 1000, 100
_TICK = 0.01  # A file's times come from a clock that lags by up to this many seconds.
_TURN = "turn-"


def begin_turn(layout: Layout, event: Event) -> None:
    """Writes the moment to a file of the session's, and git then adds what is uncommitted.

    So a mere "yes" opens no database and waits for nothing.
    """
    with suppress(OSError):
        files.remove(path := _turn_file(layout, event))
        with open(path, "xb", buffering=0) as file:
            file.write(f"{_mark(layout, time.time() - _TICK)}\n".encode())
            early_status.ask(layout, file.fileno())


def _turn_file(layout: Layout, event: Event) -> str:
    owner = ascii([event.session, layout.repo.root])
    return os.path.join(layout.local_dir, f"{_TURN}{crc32(owner.encode())}")


def _mark(layout: Layout, now: float) -> str:
    reflog, head = os.path.join(layout.repo.git_dir, "logs", "HEAD"), b""
    if os.path.isfile(reflog) and os.path.getmtime(reflog) >= int(now):
        head = b"".join(content_of(reflog).rstrip().rpartition(b"\n")[2].split()[1:2])
    return f"{now} {head.decode('ascii', 'ignore')}"


def _moment(mark: str | None) -> Moment:
    when, _, head = (mark or "0").partition(" ")
    return float(when), head


class Session:
    """A subagent has a context of its own, so what it was told is noted separately."""

    def __init__(self, workspace: "Workspace", event: Event) -> None:
        self.workspace, self.event, self.repo = workspace, event, workspace.layout.repo
        self.id, self._local = event.session, workspace.local
        self._turn_file = _turn_file(workspace.layout, event)
        self._told = f"told:{event.subagent!a}:{self.repo.root!a}:"
        self._lines = f"lines:{self.repo.root!a}:"
        self._command = f"began:{crc32(event.shell_line.encode(errors='replace'))}"

    def noted(self, key: str) -> str | None:
        return self._local.session_note(self.id, key)

    def once(self, keys: Iterable[str], prefix: str = "") -> set[str]:
        """Notes the keys, and returns the new ones. Of hooks that run at once, one gets each."""
        claimed = self._local.claim(self.id, (prefix + key for key in keys))
        return {key.removeprefix(prefix) for key in claimed}

    def tell(self, keys: Iterable[str]) -> set[str]:
        """Like `once`, but these keys count as new again after a compaction."""
        return self.once(keys, self._told)

    def told(self) -> set[str]:
        notes = self._local.session_notes(self.id, self._told)
        return {key.removeprefix(self._told) for key in notes}

    def forget(self, key: str | None = None) -> None:
        """Takes back one key that `tell` was given, or all of the agent's and its subagents'."""
        self._local.forget_session(self.id, "told:" if key is None else self._told + key)

    def is_first_to_brief(self, caller: str) -> bool:
        """A client may load our hooks twice, as from a plugin and its settings. One briefs it."""
        event = self.event
        key = ascii(["briefed", event.client.name, event.text("source"), event.subagent])
        return self._local.hold(self.id, key, caller, _RIVAL_SECONDS)

    def note_compaction(self) -> None:
        self.forget()
        self.once([_OWED])

    def look_for_compaction(self) -> None:
        """For a client that shows one only in its transcript."""
        if (mark := self.event.client.compaction_mark) and not self.event.subagent:
            offset = int(self.noted("transcript") or 0)  # It was read this far at the last look.
            if gained := self.event.transcript_from(offset, _TRANSCRIPT_BYTES):
                self._local.note_session(self.id, "transcript", str(offset + len(gained)))
            if mark in gained:
                self.note_compaction()

    def take_owed_briefing(self) -> bool:
        """Whether a compaction has dropped the briefing. Only one caller learns of each."""
        if self.event.subagent or "compact" not in self.event.client.events:
            return False
        return self.noted(_OWED) is not None and self._local.forget_session(self.id, _OWED)

    def begin(self) -> None:
        """Notes that the session begins now, unless it has begun."""
        if self.noted("began") is not None:
            return
        self._local.forget_old_sessions()
        with suppress(OSError), os.scandir(self.workspace.layout.local_dir) as entries:
            for entry in entries:
                if entry.name.startswith(_TURN) and entry.stat().st_mtime < time.time() - _WEEK:
                    os.unlink(entry)
        # By this, `suggest` knows the conversation as ours after its worktree is removed.
        self._local.note_session(self.id, "worktree", json.dumps(self.repo.root))
        self._local.note_session(self.id, "began", _mark(self.workspace.layout, time.time()))

    def before_tool(self, changed: Iterable[str]) -> None:
        """Notes which lines are not the agent's, and when a command begins."""
        self.begin()
        if line := self.event.shell_line:
            folder, words = self.event.command_folder(), re.findall(r"[\w./@+-]+", line)
            named = (w for w in words[:_MOST_WORDS] if os.path.isfile(os.path.join(folder, w)))
            self.set_aside(filter(None, {self.repo.relative(word, folder) for word in named}))
            if not os.path.exists(self._turn_file):  # The turn began in another worktree.
                begin_turn(self.workspace.layout, self.event)
                self.set_aside_users_files(is_late=False)
        self.set_aside_users_files()
        self.set_aside(changed)
        if line:
            mark = _mark(self.workspace.layout, time.time() - _TICK)
            self._local.note_session(self.id, self._command, mark)

    def start(self) -> Moment:
        """When the session began. The time is 0 if no hook has seen it or a prompt."""
        return _moment(mark) if (mark := self.noted("began")) else self.start_of_turn()

    def start_of_turn(self) -> Moment:
        return max(_moment(self.noted("began")), self._turn()[0])

    def _turn(self) -> tuple[Moment, bytes]:
        """When the last prompt came, and git's answer if that is there yet."""
        mark, _, status = files.content(self._turn_file).partition(b"\n")
        return _moment(mark.decode()), status

    def has_checks(self, text: str = "", paths: Sequence[str] = ()) -> bool:
        """Whether there is a check, or with `paths` one that could match `text` in them."""
        from wadachi.storage.sources import sources  # A mere "yes" loads no store.

        with sources(self.workspace) as stores:
            views = [store.view for store in stores]
        return any(v.checks((), text, paths) if paths else v.has_checks() for v in views)

    def set_aside_users_files(self, patience: float = 5, *, is_late: bool = True) -> None:
        """Once a turn, it sets aside the files that were uncommitted when the turn began.

        `is_late` says that the agent has had time to act. A file that it may have changed by then
        keeps only the lines that were set aside earlier, so that no breach passes for the user's.
        """
        began, status = self._turn()
        while not status and time.time() < began[0] + patience and self.has_checks():
            time.sleep(0.002)
            began, status = self._turn()
        paths = early_status.paths_in(status)
        if paths and self.has_checks() and self.once([f"turn {began}"]):
            found = zip(paths, files.signatures(self.repo.root, paths), strict=True)
            self.set_aside(
                p for p, (_, ctime, *_) in found if not is_late or ctime / 1e9 < began[0]
            )

    def work_of_tool(self, uses: Sequence[FileUse]) -> "Work":
        """What a finished tool call changed, less the files that were examined as they are now.

        A script or a formatter names no file, so every change since the command began counts.
        """
        from wadachi.history.unreviewed import Work, work_since

        work = Work([])
        if any(use.is_folder for use in uses):
            mark = self.noted(self._command)
            work = work_since(self.workspace, *(_moment(mark) if mark else self.start_of_turn()))
            self.once(work.commits, "made:")
        named = (self.path_of(use) for use in uses if use.changes and not use.is_folder)
        store = f"{self.workspace.layout.store}/"
        code = [path for path in named if path and not path.startswith(store)]
        return work._replace(files=self.unexamined(code + work.files, "edit"))

    def own_part(self, work: "Work") -> "Work":
        """The session's work, less what the user did between the agent's turns."""
        from wadachi.history.unreviewed import work_since

        self.set_aside_users_files()
        if (began := self.start_of_turn()) == self.start():
            return work
        turn = work_since(self.workspace, *began)
        self.once(turn.commits, "made:")
        made = {c: s for c, s in work.commits.items() if self.noted(f"made:{c}") is not None}
        paths = [path for path in work.files if path in turn.files or self._is_as_left(path)]
        return work._replace(files=paths, commits=made)

    def path_of(self, use: FileUse) -> str | None:
        return self.repo.relative(use.path, self.repo.root)

    def unexamined(self, paths: Sequence[str], occasion: str) -> list[str]:
        """The files that differ from when they were last examined on such an occasion."""
        keys = {path: self._version(path) for path in paths}
        new = self.once(keys.values(), occasion)
        return [path for path, key in keys.items() if key in new]

    def set_aside(self, paths: Iterable[str]) -> None:
        """Keeps the lines of those files that the agent wasn't the last to change."""
        for path in list(paths)[:_MOST_SET_ASIDE]:
            if not self._is_as_left(path):
                key = self._lines + json.dumps(path)
                self._local.note_session(self.id, key, " ".join(self._checksums(path)))

    def was_there(self, path: str, line: int, count: int) -> bool:
        """Whether these lines, or without a `line` all of them, are among those set aside.

        Those of a file that is gone count too, since it may have been renamed.
        """
        now, then = self._checksums(path), list[str]()
        for key, kept in self._local.session_notes(self.id, self._lines).items():
            owner = json.loads(key.removeprefix(self._lines))
            if owner == path or (line and not os.path.lexists(f"{self.repo.root}/{owner}")):
                then += kept.split()
        added = Counter(now) - Counter(then)
        return added.keys().isdisjoint(now[line - 1 : line - 1 + count]) if line else now == then

    def _is_as_left(self, path: str) -> bool:
        """Whether the file is as one of the agent's tools left it."""
        return self.noted(f"edit{self._version(path)}") is not None

    def _version(self, path: str) -> str:
        return ascii([path, files.signature_of(os.path.join(self.repo.root, path))])

    def _checksums(self, path: str) -> list[str]:
        """One for each line without its white space, which a formatter may change, and one for all.

        The last has the size, which tells an empty or a huge file from a missing one.
        """
        data = content_of(place := os.path.join(self.repo.root, path))
        lines, found = data.translate(None, b" \t\r").split(b"\n"), files.signature_of(place)
        return [*map(hex, map(crc32, lines)), f"{found and found[2]}:{crc32(data)}"]
