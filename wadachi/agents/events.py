"""What a client sends a hook, read in one way whichever client sent it.

Each client has its own names for tools, so they are told apart by parts of those and by arguments.
"""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from wadachi import limits
from wadachi.integrations.clients import CLIENTS
from wadachi.storage import files
from wadachi.value import Json, NamedTuple

if TYPE_CHECKING:
    from wadachi.shell import Command

REMINDER_HEADING = "Outstanding in this project's memory (wadachi). Each point is said only once."
_TRANSCRIPT_BYTES = 1 << 18
_REPLY_KINDS = {"copilot": "assistant.message", "gemini": "gemini"}  # of a transcript's entries
# Clients put such blocks into a prompt. The user didn't write them.
_INSERTED = r"(?s)<(hook_context|hook_prompt|system[-_]reminder|task-notification)\b.*?(?:</\1>|\Z)"
Lines = tuple[int, int]  # the first and the last, from 1

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path", "files", "include")
_COMMAND_KEYS = ("command", "cmd", "input", "patch", "patchText")
_FOLDER_KEYS = ("workdir", "dir_path", "cwd", "working_directory")
_OLD_KEYS = ("old_string", "oldString", "old_str", "oldText")
_NEW_KEYS = ("new_string", "newString", "new_str", "newText", "insert_text")
_WHOLE_KEYS = ("content", "contents", "file_text", "code")
_EVERYWHERE_KEYS = ("replace_all", "replaceAll", "allow_multiple")
_EDITING = ("edit", "write", "replace", "create", "insert", "patch", "delete")
_SHELLS = ("bash", "shell", "terminal", "exec")
_PATCH_START = "*** Begin Patch"
_PATCH = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+?) *(?:\n\*\*\* Move to: (.+?) *)?$"
_MOST_FILES = 50
_DRIVE = r"^(?:\\\\\?\\|/)([A-Za-z]):?(?:[/\\]|$)"

_WHOLE_READERS = frozenset(("cat", "nl", "less", "more", "bat", "type", "get-content", "gc"))
_READERS = _WHOLE_READERS | {"head", "tail", "sed", "awk", "grep", "egrep", "rg"}
# These change no file either.
_LOOKERS = {"ls", "pwd", "echo", "wc", "cut", "tree", "which", "true", "wadachi"}
_LOOKERS |= {"", "cd", "set-location", "[", "[[", "test"}  # An assignment has no program.
_GIT_LOOKERS = {"status", "diff", "log", "show", "blame", "branch", "add", "ls-files", "rev-parse"}
_BREAKS = dict.fromkeys(map(ord, ";&|()<>'\"`=,/"), " ")  # between words, roughly


class Event:
    """A field that is absent or of the wrong kind reads as empty.

    `agent` is the client whose settings hold the hook. `client` is the one that really calls it.
    """

    def __init__(self, data: bytes, agent: str) -> None:
        values = json_object(data)
        self.is_garbled = values is None and bool(data.strip())
        self.values = values or {}
        self.transcript = self.text("transcript_path")
        self.client = CLIENTS[self._caller() if agent == "claude" else agent]
        self.subagent = self.text("agent_id")
        self.tool, given = self.text("tool_name").lower(), self.values.get("tool_input")
        # A tool that takes free text has it as its `command`.
        self.arguments = given if isinstance(given, dict) else {"command": given}
        self.shell_line = self._shell_line()
        is_task = self.tool == self.client.delegate_tool and first_text(self.arguments, "prompt")
        self.delegation = self.arguments if self.tool and is_task else {}  # to a subagent

    def _caller(self) -> str:
        """Other clients load Claude's settings and plugins too, and want their own replies."""
        if "cursor_version" in self.values or "conversation_id" in self.values:
            return "cursor"
        if "timestamp" in self.values:
            return "copilot"
        is_rollout = os.path.basename(self.transcript).startswith("rollout-")
        return "codex" if is_rollout or "turn_id" in self.values else "claude"

    def _shell_line(self) -> str:
        """What the tool gives a shell to run."""
        line, is_shell = _command(self.arguments), any(word in self.tool for word in _SHELLS)
        if (self.tool and not is_shell) or line.lstrip().startswith(_PATCH_START):
            return ""
        # In PowerShell a backslash may end a folder's name, and never escapes what follows.
        if "powershell" in self.tool or (os.sep == "\\" and self.client.name != "claude"):
            return re.sub(r'\\(?=[;"\s])', "/", line)
        return line

    def text(self, *keys: str) -> str:
        return first_text(self.values, *keys)

    def name(self, role: str) -> str:
        """The client's name for this event, which a reply has to repeat."""
        sent = self.text("hook_event_name")
        return sent if sent and sent == self.client.failure_event else self.client.events[role]

    @property
    def session(self) -> str:
        return ascii(self.text("session_id", "conversation_id", "sessionId") or os.getppid())

    @property
    def prompt(self) -> str:
        """What the user asked. Some clients pass our own reminder on as a prompt."""
        if "copilot-chat" in self.transcript:  # VS Code would drop records that count as given.
            return ""
        prompt = self.text("prompt").partition(REMINDER_HEADING)[0]
        return re.sub(_INSERTED, " ", prompt) if "<" in prompt else prompt

    def folders(self) -> list[str]:
        """The folders where the agent may be working, the most likely first."""
        named = [self.text("cwd"), *strings(self.values.get("workspace_roots"))]
        named.append(os.environ.get("CLAUDE_PROJECT_DIR", ""))
        return [folder for folder in map(_joined, named) if os.path.isdir(folder)] or ["."]

    def command_folder(self) -> str:
        """Where a command runs, as far as that shows without reading all of it."""
        first = re.match(r"""\s*cd +(["']?)([^\n;&|]+?)\1 *[\n;&]""", self.shell_line)
        place = os.path.expanduser(first[2]) if first else ""
        return _joined(self.folders()[0], first_text(self.arguments, *_FOLDER_KEYS), place)

    def is_attended(self) -> bool | None:
        """Whether a person sees each reply on a screen. None if the client doesn't say."""
        if self.client.name == "codex":
            source = re.search(rb'"source": ?"(\w+)"', self.transcript_from(0).partition(b"\n")[0])
            return source[1] != b"exec" if source else None
        # These variables are inherited, so they may speak of a session that started this one.
        own = self.text("session_id")
        if self.client.name != "claude" or os.environ.get("CLAUDE_CODE_SESSION_ID", own) != own:
            return None
        if os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk"):
            return False
        return {"1": True, "0": False}.get(os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", ""))

    def last_message(self) -> str:
        """The agent's last reply.

        Copilot has it only in its transcript. Gemini sends all that the agent said in the turn.
        """
        said = self.text("last_assistant_message", "prompt_response")
        if not (kind := _REPLY_KINDS.get(self.client.name)):
            return said
        for line in reversed(self.transcript_from(-_TRANSCRIPT_BYTES).splitlines()):
            if (entry := json_object(line) or {}).get("type") == kind:
                data = entry.get("data", entry)
                last = "".join(strings(data.get("content"))) if isinstance(data, dict) else ""
                return last if not said or (last.strip() and last.strip() in said) else said
        return said

    def transcript_from(self, offset: int, most: int = _TRANSCRIPT_BYTES) -> bytes:
        """A part of the transcript, or nothing. A negative offset counts from its end."""
        if not os.path.isfile(self.transcript):
            return b""
        try:
            with open(self.transcript, "rb") as file:
                file.seek(offset if offset >= 0 else max(file.seek(0, os.SEEK_END) + offset, 0))
                return file.read(most)
        except OSError:
            return b""


def _joined(*parts: str) -> str:
    r"""For `C:\a`, Git Bash writes `/c/a`, editors `/c:/a`, and Rust programs `\\?\C:\a`."""
    if os.sep == "\\":
        parts = tuple(re.sub(_DRIVE, r"\1:\\", part) for part in parts)
    return os.path.join(*parts)


def json_object(data: bytes) -> Json | None:
    try:
        values = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return values if isinstance(values, dict) else None


def first_text(values: Json, *keys: str) -> str:
    """The first of these fields that holds text."""
    return next(iter(strings(*map(values.get, keys))), "")


def strings(*values: Any) -> list[str]:
    """The texts in values that should each be one text, or a list of them."""
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, str) and item]


class Replacement(NamedTuple):
    """One step of an edit. Without `old`, the text is the whole file. An empty `old` appends it."""

    old: str | None
    new: str
    everywhere: bool = False


_DELETION = Replacement(None, "", everywhere=True)


class FileUse(NamedTuple):
    path: str  # absolute
    changes: bool = False
    lines: Sequence[Lines] = ()  # the lines that are read, if not all
    steps: Sequence[Replacement] = ()
    moved_from: str = ""  # absolute
    is_folder: bool = False  # A command ran here. Only git can tell which files it changed.

    @property
    def code(self) -> list[str]:
        """What an edit takes out or puts in, by which its place is found."""
        return [text for old, new, _ in self.steps if old is not None for text in (old, new)]

    def texts(self) -> tuple[bytes, bytes]:
        """The file as it is, and as the tool would leave it.

        An empty file is given as one blank line, or it would pass for no file.
        """
        before = content_of(self.path)
        old_text = files.text_of(before)
        text = files.text_of(content_of(self.moved_from)) if self.moved_from else old_text
        for old, new, everywhere in self.steps:
            old, new = old and old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
            if old is None:
                text = new
            elif old and old in text:
                text = text.replace(old, new, -1 if everywhere else 1)
            elif old or new:  # Clients also match loosely. The two fragments are compared instead.
                pairs = (old_text, old), (text, new)
                old_text, text = ("\n".join(filter(None, pair)) for pair in pairs)
        was, now = old_text.encode(errors="replace"), text.encode(errors="replace")
        if not was and os.path.lexists(self.path):
            was = before or b"\n"
        return was, b"" if _DELETION in self.steps else now or b"\n"


def files_used(event: Event, folder: str, *, done: bool) -> list[FileUse]:
    """`done` says that the tool has run. Only then can we see what a shell command changed."""
    given = event.arguments
    folder = _joined(folder, first_text(given, *_FOLDER_KEYS))
    if line := event.shell_line:
        uses = _in_shell(line, folder, done=done)
    else:
        uses = [*_named(given, event.tool, folder)]
        uses = uses or [*_patched(_command(given), folder)]
    return [
        use._replace(path=os.path.abspath(_joined(folder, use.path)))
        for use in uses
        if use.path.isprintable()
    ]


def _named(given: Json, tool: str, folder: str) -> Iterator[FileUse]:
    """The files in a tool's arguments. VS Code calls a hook for every tool, searches included."""
    is_read = "read" in tool or "view" in tool or given.get("command") == "view"
    changes = not is_read and (not tool or any(word in tool for word in _EDITING))
    if not (changes or is_read):
        return
    steps: dict[str, list[Replacement]] = {}
    for edit in [given, *_objects(given.get("edits")), *_objects(given.get("replacements"))]:
        for path in strings(*map(edit.get, _PATH_KEYS)) or strings(*map(given.get, _PATH_KEYS)):
            own = _steps(edit, tool, _joined(folder, path)) if changes else []
            steps.setdefault(path, []).extend(own)
    for path in list(steps)[:_MOST_FILES]:
        yield FileUse(path, changes, _lines_read(given), steps[path])


def _steps(edit: Json, tool: str, path: str) -> list[Replacement]:
    if "delete" in tool:
        return [_DELETION]
    if "notebook" in tool:
        is_new = "insert" in (edit.get("edit_mode"), edit.get("editType"))
        source = "\n".join(strings(edit.get("new_source") or edit.get("newCode")))
        return [Replacement("" if is_new else _cells(path), source)]
    if any(isinstance(edit.get(key), str) for key in _NEW_KEYS):
        everywhere = any(map(edit.get, _EVERYWHERE_KEYS))
        everywhere |= edit.get("expected_replacements") not in (None, 1)
        return [Replacement(first_text(edit, *_OLD_KEYS), first_text(edit, *_NEW_KEYS), everywhere)]
    return [Replacement(None, edit[key]) for key in _WHOLE_KEYS if isinstance(edit.get(key), str)]


def _cells(path: str) -> str:
    """The text of all a notebook's cells, since clients number them in ways of their own."""
    cells = _objects((json_object(content_of(path)) or {}).get("cells"))
    return "\n".join("".join(strings(cell.get("source"))) for cell in cells)


def content_of(path: str) -> bytes:
    """It is empty for whatever is not a file that can be read."""
    try:
        return files.read(os.path.realpath(path), limits.CODE_BYTES) or b""
    except (OSError, ValueError):
        return b""


def _lines_read(given: Json) -> list[Lines]:
    first = given.get("start_line") or given.get("startLine") or given.get("offset")
    last = given.get("end_line") or given.get("endLine")
    if isinstance(shown := given.get("view_range"), list) and len(shown) == 2:
        first, last = shown
    first = first if isinstance(first, int) and first > 0 else 1
    if isinstance(count := given.get("limit"), int):
        last = first + count - 1
    last = last if isinstance(last, int) and last > 0 else sys.maxsize
    return [] if (first, last) == (1, sys.maxsize) else [(first, last)]


def _patched(patch: str, folder: str) -> Iterator[FileUse]:
    """Each file of a patch, with the text of each hunk as it was and as it will be."""
    parts = re.split(_PATCH, patch.replace("\r\n", "\n").partition("\n*** End Patch")[0])[1:]
    for at in range(0, len(parts), 4):
        action, name, new_name, hunks = parts[at : at + 4]
        path = _joined(folder, name)
        steps = [Replacement(_side(hunk, "-"), _side(hunk, "+")) for hunk in hunks.split("\n@@")]
        if action != "Update":
            steps = [Replacement(None, _side(hunks, "+")) if action == "Add" else _DELETION]
        if new_name:
            yield FileUse(_joined(folder, new_name), True, steps=steps, moved_from=path)
            steps = [_DELETION]
        yield FileUse(path, True, steps=steps)


def _side(hunk: str, sign: str) -> str:
    lines = hunk.split("\n")[1:]
    return "\n".join(line[1:] for line in lines if line[:1] in ("", " ", sign)).strip("\n")


def _in_shell(line: str, folder: str, *, done: bool) -> list[FileUse]:
    """The files that it shows or patches and, once it is `done`, the folders where it may write."""
    has_patch = _PATCH_START in line
    if not (done or has_patch) and _READERS.isdisjoint(line.lower().translate(_BREAKS).split()):
        return []
    from wadachi import shell  # Most calls are of other tools.

    commands = shell.commands(line)
    uses = _shown(commands, folder)[-_MOST_FILES:]
    patchers = (c for c in commands if c.program in ("apply_patch", "applypatch"))
    for command, heredoc in zip(patchers, line.split(_PATCH_START)[1:], strict=False):
        patch = next((word for word in command.arguments if _PATCH_START in word), heredoc)
        uses += _patched(patch, _joined(folder, command.folder))
    places = dict.fromkeys(c.folder for c in commands if done and _may_write(c))
    return uses + [FileUse(place, changes=True, is_folder=True) for place in places]


def _program(command: "Command") -> str:
    """`git grep` reads as `grep` does."""
    is_grep = command.program == "git" and command.arguments[:1] == ["grep"]
    return "grep" if is_grep else command.program


def _may_write(command: "Command") -> bool:
    program, arguments = _program(command), command.arguments
    if any(output.text not in ("/dev/null", "$null") for output in command.outputs):
        return True
    if program in ("sed", "awk"):
        return any(re.match(r'-[a-zA-Z]*i|--in-place|.*> *"', word) for word in arguments)
    if program == "git":
        return _GIT_LOOKERS.isdisjoint(arguments[:1])
    return program not in _READERS and program not in _LOOKERS


def _shown(commands: list["Command"], folder: str) -> list[FileUse]:
    found: list[FileUse] = []
    has_whole_file = False  # whether the last command printed every line of `found[-1]`
    for command in commands:
        program, place = _program(command), _joined(folder, command.folder)
        words = command.words[1:] + command.inputs if program in _READERS else []
        paths = [path for w in words for path in _paths(place, w.text) if os.path.isfile(path)]
        lines, is_fed = _lines_shown(command), command.is_piped and has_whole_file
        if paths:
            found += (FileUse(path, lines=lines) for path in paths)
        elif is_fed:  # as in `nl -ba FILE | sed -n 10,40p`
            found[-1] = found[-1]._replace(lines=lines)
        has_whole_file = program in _WHOLE_READERS and bool(paths or is_fed)
    return found


def _paths(folder: str, word: str) -> list[str]:
    if "*" not in word or word.count("*") > 2:
        return [_joined(folder, word)]
    from glob import glob

    return [_joined(folder, name) for name in sorted(glob(word, root_dir=folder))]


def _lines_shown(command: "Command") -> list[Lines]:
    program, words = command.program, command.arguments
    if program == "sed":
        ranges = re.findall(r"(?<![\w/,+~])(\d{1,9})(?:,(\+?)(\d{1,9}))?p", " ".join(words))
        return [
            (int(first), int(first) + int(last) if plus else int(last or first))
            for first, plus, last in ranges
        ]
    if program == "head":
        count = re.search(r"(?:^| )-n? ?(\d{1,9})\b", " ".join(words))
        return [(1, int(count[1]) if count else 10)]
    return []


def _command(given: Json) -> str:
    """A shell command or a patch. One given as a list is a shell and its script, or plain words."""
    words = next((found for key in _COMMAND_KEYS if (found := strings(given.get(key)))), [])
    if len(words) < 2 or words[-2] in ("-c", "-lc", "-Command"):
        return "".join(words[-1:])
    import shlex  # Few clients send such a list.

    return shlex.join(words)


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
