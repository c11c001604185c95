"""The table of agent clients. It drives finding and setting up each, and answering its hooks."""

import re
from collections.abc import Callable, Container
from typing import Any

from wadachi.controls import spelled_out
from wadachi.value import Json, NamedTuple

Shape = Callable[[str, str], Json]  # Makes a reply from an event's name and our text.

# Each role is a subcommand of `wadachi hook`.
ROLES = (
    *("session-start", "subagent-start", "prompt"),
    *("guard", "pre-edit", "post-edit", "compact", "stop"),
)
SHARED_FILE = "AGENTS.md"
# These find our hooks and our server in a file's text, also if someone has altered them.
SIGNS = {"hooks": "wadachi hook", "mcp": r'\bwadachi"?(\]|\s*:\s*\{)'}
_WRAPPERS = r"(?i)<(?=\s*/?\s*(?:system[-_]reminder|hook_context))"


def _specific(event: str, **fields: Any) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def _context(event: str, text: str) -> Json:
    return _specific(event, additionalContext=text)


def _denial(event: str, text: str) -> Json:
    return _specific(event, permissionDecision="deny", permissionDecisionReason=text)


def _in_both_forms(event: str, **fields: str) -> Json:
    """Copilot CLI and VS Code load one file. One reads the flat form, and the other the nested."""
    return fields | _specific(event, **fields)


class Client(NamedTuple):
    name: str
    title: str
    signs: tuple[str, ...]  # what shows that a repository uses it. Paths start at the root.
    hooks_file: str
    server_files: tuple[str, ...]  # the names that its file of MCP servers may have
    instructions: tuple[str, ...]  # the files and folders that it reads at every start
    # Where our block may go: it reads the files of the first group that has any.
    block_files: tuple[tuple[str, ...], ...]
    # The client's event for each role. Some clients take text only after a tool has run: they have
    # no `post-edit`, their `pre-edit` runs after the tool, and `guard` before it. A client that
    # calls `session-start` again after a compaction needs no `compact`.
    events: dict[str, str]
    known_as: tuple[str, ...] = ()  # its name in MCP, and a variable that it sets for its commands
    failure_event: str = ""  # what it sends in place of `post-edit`'s when a tool fails
    new_block_file: str = SHARED_FILE  # made if none of `block_files` exists
    follows_imports: bool = False  # It also reads the file that an `@path` names.
    hook_approval: str = ""  # what the user has to allow before our hooks run
    server_approval: str = "Allow the server's tools at first use."
    read_tools: str = ""  # a regular expression for the names of its tools that read files
    edit_tools: str = ""  # the same for those that change files, which include its shell
    # The tool that starts a subagent. Set it if the client has no event for that, and a subagent's
    # calls look just like its parent's.
    delegate_tool: str = ""
    context_shape: Shape = _context
    reminder_shape: Shape = lambda event, text: {"decision": "block", "reason": text}
    refusal_shape: Shape = _denial
    context_limit: int = 10_000
    counts_bytes: bool = False  # If not, the limit is in UTF-16 units, as JavaScript counts.
    always_json: bool = False  # It expects `{}` from a hook that has nothing to say.
    shows_messages: bool = True  # It shows a reply's `systemMessage`. If not, a reply has one key.
    prints_last_reply_only: bool = False  # when it runs unattended
    # The text that a compaction adds to its transcript. Set it if no event proves that one ran.
    compaction_mark: bytes = b""
    flat_entries: bool = False  # Its file has a version, and doesn't group hooks by matcher.
    names_entries: bool = False  # Its screen shows a running hook's name, or else its command.
    ticks_per_second: int = 1  # for timeouts

    def context(self, event: str, text: str) -> Json:
        """A reply with text for the model. We cut a long one, or only a preview would show."""
        text = _inert(text)  # first, since it makes the text longer
        encoding, unit = ("utf-8", 1) if self.counts_bytes else ("utf-16", 2)
        encoded = text.encode(encoding, "replace")
        if len(encoded) > unit * self.context_limit:
            note = "\n[Cut to fit. `wadachi prime` prints all of it.]"
            text = encoded[: unit * (self.context_limit - len(note))].decode(encoding, "ignore")
            text += note
        return self.context_shape(event, text)

    def delegation(self, given: Json, text: str) -> Json:
        """A reply to `delegate_tool` that adds our text to the task. It replaces every argument."""
        arguments = given | {"prompt": f"{given['prompt']}\n\n{_inert(text)}"}
        return _specific(self.events["subagent-start"], tool_input=arguments)

    def refusal(self, text: str) -> Json:
        """A reply before a tool that keeps it from running."""
        return self.refusal_shape(self.events.get("guard") or self.events["pre-edit"], _inert(text))

    def reminder(self, text: str, *, as_context: bool = False) -> Json:
        """A reply to a stop that makes the agent go on."""
        return (_context if as_context else self.reminder_shape)(self.events["stop"], _inert(text))


def _inert(text: str) -> str:
    """Without credentials, and unable to close the tags that clients wrap a hook's text in."""
    from wadachi.records.secrets import redacted  # Most hooks have nothing to say.

    text = spelled_out(redacted(text))
    return re.sub(_WRAPPERS, "&lt;", text) if "<" in text else text


_CLAUDES_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
_COPILOTS_FILES = (".github/copilot-instructions.md", ".github/instructions")
_CLAUDES_EVENTS = {
    "session-start": "SessionStart",
    "subagent-start": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "pre-edit": "PreToolUse",
    "post-edit": "PostToolUse",
    "stop": "Stop",
}
CLIENTS = {
    client.name: client
    for client in (
        Client(
            "claude",
            "Claude Code",
            signs=(".claude", "CLAUDE.md", "CLAUDE.local.md"),
            hooks_file=".claude/settings.json",
            server_files=(".mcp.json",),
            instructions=(*_CLAUDES_FILES, "CLAUDE.local.md", ".claude/rules", SHARED_FILE),
            known_as=("claude-code", "CLAUDECODE"),
            block_files=(_CLAUDES_FILES, (SHARED_FILE,)),
            new_block_file="CLAUDE.md",
            follows_imports=True,
            hook_approval="Start it in the repository's root, and trust the folder.",
            server_approval="Approve the wadachi server, and each of its tools at first use.",
            events=_CLAUDES_EVENTS,
            failure_event="PostToolUseFailure",
            read_tools="Read",
            edit_tools="Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell",
            prints_last_reply_only=True,
        ),
        Client(
            "codex",
            "Codex",
            signs=(".codex", SHARED_FILE),
            hooks_file=".codex/hooks.json",
            server_files=(".codex/config.toml",),
            instructions=(SHARED_FILE, "AGENTS.override.md"),
            known_as=("codex-mcp-client", "CODEX_THREAD_ID"),
            block_files=(("AGENTS.override.md",), (SHARED_FILE,)),
            hook_approval="Trust the project, and then its hooks on the start screen. "
            "Until you do, `codex exec` skips them in silence.",
            server_approval="It asks before a tool that can overwrite text.",
            events=_CLAUDES_EVENTS,
            edit_tools="apply_patch|Edit|Write|Bash",
            context_limit=8_000,
            counts_bytes=True,
            prints_last_reply_only=True,
        ),
        Client(
            "gemini",
            "Gemini CLI",
            signs=(".gemini", "GEMINI.md", ".geminiignore"),
            hooks_file=".gemini/settings.json",
            server_files=(".gemini/settings.json",),
            instructions=("GEMINI.md",),
            known_as=("gemini-cli-mcp-client", "GEMINI_CLI"),
            block_files=(("GEMINI.md",),),
            new_block_file="GEMINI.md",
            follows_imports=True,
            hook_approval="Start it in the repository's root, and trust the folder.",
            events={
                "session-start": "SessionStart",
                "subagent-start": "BeforeTool",
                "prompt": "BeforeAgent",
                "guard": "BeforeTool",
                "pre-edit": "AfterTool",
                "compact": "PreCompress",
                "stop": "AfterAgent",
            },
            read_tools="read_file|read_many_files",
            edit_tools="write_file|replace|run_shell_command",
            delegate_tool="invoke_agent",
            reminder_shape=lambda event, text: {"decision": "deny", "reason": text},
            refusal_shape=lambda event, text: {"decision": "deny", "reason": text},
            always_json=True,
            compaction_mark=b'"Got it. Thanks for the additional context!"',
            names_entries=True,
            ticks_per_second=1000,
        ),
        Client(
            "cursor",
            "Cursor",
            signs=(".cursor", ".cursorrules", ".cursorignore"),
            hooks_file=".cursor/hooks.json",
            server_files=(".cursor/mcp.json",),
            instructions=(SHARED_FILE, "CLAUDE.md", ".cursorrules", ".cursor/rules"),
            known_as=("cursor-vscode", "CURSOR_AGENT"),
            block_files=((SHARED_FILE,),),
            hook_approval="Trust the workspace.",
            server_approval="Enable the wadachi server in its MCP settings.",
            events={
                "session-start": "sessionStart",
                "guard": "preToolUse",
                "pre-edit": "postToolUse",
                "compact": "preCompact",
                "stop": "stop",
            },
            read_tools="Read",
            edit_tools="Write|Delete|Shell",
            context_shape=lambda event, text: {"additional_context": text},
            reminder_shape=lambda event, text: {"followup_message": text},
            refusal_shape=lambda event, text: {
                "permission": "deny",
                "user_message": text,
                "agent_message": text,
            },
            always_json=True,
            shows_messages=False,
            flat_entries=True,
        ),
        # Given Claude's names for its events, Copilot also uses Claude's for fields and tools.
        Client(
            "copilot",
            "Copilot",
            signs=(*_COPILOTS_FILES, ".github/hooks", ".vscode/mcp.json"),
            hooks_file=".github/hooks/wadachi.json",
            server_files=(".mcp.json",),
            instructions=(*_COPILOTS_FILES, SHARED_FILE, "CLAUDE.md"),
            known_as=("github-copilot-developer",),
            block_files=((SHARED_FILE, ".github/copilot-instructions.md", "CLAUDE.md"),),
            hook_approval="Trust the folder, in the CLI or in VS Code.",
            events=_CLAUDES_EVENTS | {"compact": "PreCompact"},
            read_tools="Read",
            edit_tools="Edit|Write|Bash",
            context_shape=lambda event, text: _in_both_forms(event, additionalContext=text),
            reminder_shape=lambda event, text: _in_both_forms(event, decision="block", reason=text),
            refusal_shape=lambda event, text: _in_both_forms(
                event, permissionDecision="deny", permissionDecisionReason=text
            ),
            counts_bytes=True,
            flat_entries=True,
        ),
        # opencode has no settings for hooks. Our plugin, hooks/opencode.js, makes these calls.
        Client(
            "opencode",
            "opencode",
            signs=(".opencode", "opencode.json", "opencode.jsonc"),
            hooks_file=".opencode/plugins/wadachi.js",
            server_files=("opencode.json", "opencode.jsonc"),
            instructions=(SHARED_FILE, "CLAUDE.md"),
            block_files=((SHARED_FILE,), ("CLAUDE.md",)),
            server_approval="",
            events={
                "session-start": "experimental.chat.system.transform",
                "subagent-start": "experimental.chat.system.transform",
                "prompt": "chat.message",
                "guard": "tool.execute.before",
                "pre-edit": "tool.execute.after",
                "stop": "session.idle",
            },
            context_shape=lambda event, text: {"context": text},
            reminder_shape=lambda event, text: {"context": text},
            refusal_shape=lambda event, text: {"refusal": text},
            shows_messages=False,
        ),
    )
}


def files_known_to(names: Container[str]) -> tuple[str, ...]:
    """What the client that is known by one of these names loads by itself, if only one is."""
    found = [c for c in CLIENTS.values() if any(name in names for name in c.known_as)]
    return found[0].instructions if len(found) == 1 else ()
