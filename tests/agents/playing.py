"""Plays an agent client: it sends the installed hooks events that are shaped like the real ones."""

import json
import re
import time

from tests.driving import Quick
from wadachi.agents import hooks
from wadachi.integrations.clients import CLIENTS
from wadachi.integrations.settings import hook_entries

hooks._STATUS_SECONDS = 60  # A test's next step follows at once, and must not overtake git.
AGENTS = list(CLIENTS)
_TOOLS = {  # Each client's tools to read, edit and run a command, and the names of their arguments.
    "claude": ("Read", "Edit", "Bash", "file_path", "old_string", "new_string"),
    "gemini": (
        "read_file",
        "replace",
        "run_shell_command",
        "file_path",
        "old_string",
        "new_string",
    ),
    "cursor": ("Read", "Write", "Shell", "file_path", "old_string", "new_string"),
    "copilot": ("Read", "Edit", "Bash", "path", "old_str", "new_str"),
    "opencode": ("read", "edit", "bash", "filePath", "oldString", "newString"),
    "codex": (None, "apply_patch", "Bash", None, None, None),
}
_CONTEXT = {  # where each client looks for a reply's text
    "cursor": lambda reply: reply.get("additional_context"),
    "copilot": lambda reply: reply.get("additionalContext"),
    "opencode": lambda reply: reply.get("context"),
}
_TAKE_TEXT_BEFORE = {"claude", "codex", "copilot"}
_REFUSAL = {  # and for the reason why it must not run a tool
    "gemini": lambda reply: reply.get("decision") == "deny" and reply["reason"],
    "cursor": lambda reply: reply.get("permission") == "deny" and reply["agent_message"],
    "opencode": lambda reply: reply.get("refusal"),
}


def _denial(reply):
    own = reply.get("hookSpecificOutput", {})
    assert own.get("permissionDecision") in (None, "deny")
    return own.get("permissionDecisionReason")


class Refusal(str):
    """What the model gets in place of the result of a tool that did not run."""


class Agent:
    """`settings` names the clients whose hooks it loads. A method returns what the model gets."""

    def __init__(self, repo, name="claude", session="one", settings=None, remind=True, **fields):
        self.repo, self.name, self.remind = Quick(repo.root), name, remind
        self.settings = settings or [name]
        self.transcript = repo.root.parent / f"{'rollout-' * (name == 'codex')}{session}.jsonl"
        self.fields = self._common(session) | fields
        self.read_tool, self.edit_tool, self.shell_tool, *self.keys = _TOOLS[name]

    def _common(self, session):
        root = str(self.repo.root)
        if self.name == "cursor":
            return {"conversation_id": session, "cursor_version": "2.4", "workspace_roots": [root]}
        fields = {"session_id": session, "cwd": root, "transcript_path": str(self.transcript)}
        if self.name in ("gemini", "copilot"):
            fields["timestamp"] = "2026-03-02T10:15:00.000Z"
        return fields

    def send(self, role, only=AGENTS, **fields):
        """The replies of each hook that the settings have for this role and tool."""
        replies = []
        for client in (CLIENTS[name] for name in self.settings if name in only):
            event = client.events.get(role)
            for entry in hook_entries(client, remind=True).get(event, []):
                tool = fields.get("tool_name", "")
                if f"hook {role} " not in json.dumps(entry):
                    continue
                if entry.get("matcher") and not re.fullmatch(entry["matcher"], tool):
                    continue
                values = json.dumps(self.fields | {"hook_event_name": event} | fields)
                options = ["--remind"] if role == "stop" and self.remind else []
                done = self.repo.run("hook", role, "--agent", client.name, *options, input=values)
                assert done.stderr == ""
                replies += filter(None, [json.loads(done.stdout or "{}")])
        return replies

    def context(self, role, **fields):
        return self._text(self.send(role, **fields))

    def _text(self, replies):
        nested = lambda reply: reply["hookSpecificOutput"]["additionalContext"]  # noqa: E731
        return "\n".join(map(_CONTEXT.get(self.name, nested), replies))

    def start(self, source="startup"):
        return self.context("session-start", source=source)

    def ask(self, prompt):
        time.sleep(0.02)  # A process would take longer to start, and files' times are coarse.
        return self.context("prompt", prompt=prompt)

    def use(self, tool, arguments, effect=lambda: None):
        """What the model gets with the tool's result."""
        call = {"tool_name": tool, "tool_input": arguments}
        replies = self.send("guard", **call) + self.send("pre-edit", only=_TAKE_TEXT_BEFORE, **call)
        if refusals := list(filter(None, map(_REFUSAL.get(self.name, _denial), replies))):
            return Refusal(refusals[0])
        effect()
        replies += self.send("pre-edit", only=set(AGENTS) - _TAKE_TEXT_BEFORE, **call)
        return self._text(replies + self.send("post-edit", **call))

    def read(self, path="src/worker.py", **arguments):
        if self.name == "codex":
            return self.shell(f"nl -ba {path} | sed -n '1,200p'")
        return self.use(self.read_tool, {self.keys[0]: str(self.repo.root / path), **arguments})

    def edit(self, old, new, path="src/worker.py"):
        arguments = dict(zip(self.keys, (str(self.repo.root / path), old, new), strict=True))
        if self.name == "codex":
            patch = f"*** Update File: {path}\n@@\n-{old}\n+{new}\n"
            arguments = {"command": f"*** Begin Patch\n{patch}*** End Patch"}
        return self.use(self.edit_tool, arguments, lambda: self.repo.replace(path, old, new))

    def shell(self, command):
        run = lambda: self.repo.call("sh", "-c", command)  # noqa: E731
        return self.use(self.shell_tool, {"command": command}, run)

    def stop(self, said="Done.", **fields):
        """The one reply to a stop, or None."""
        key = "prompt_response" if self.name == "gemini" else "last_assistant_message"
        if self.name == "copilot":
            line = {"type": "assistant.message", "data": {"content": said}}
            self.transcript.write_text(f"{json.dumps(line)}\n{{}}\n")
        elif self.name != "cursor":
            fields[key] = said
        (reply,) = self.send("stop", **fields) or [None]
        return reply
