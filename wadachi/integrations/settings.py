"""Our hooks, our MCP server and our skill, as parts of the clients' files."""

import json
import re
import tomllib
from collections.abc import Iterator
from functools import partial
from typing import Any

from wadachi.errors import InvalidInput
from wadachi.integrations.clients import ROLES, Client
from wadachi.integrations.json_text import END, MEND, parse, value_at, with_value, without_value
from wadachi.integrations.plan import Part, newline_of, with_paragraph, without_paragraph
from wadachi.resources import resource
from wadachi.value import Json

Path = tuple[str | int, ...]
ALL_TOOLS = ("mcp",)
CORE_TOOLS = ("mcp", "--tools", "core")
SKILL_TEMPLATE = "templates/suggest-skill.md"

# One committed line has to run under sh and under PowerShell, and to succeed in silence for a
# teammate who has no wadachi, since Gemini and Copilot take a failed hook for a refusal.
#
# PowerShell skips from `<#` to `#>`. There sh adds pipx's folder, which a desktop client's PATH
# often lacks, and gives `$null` its meaning. sh skips what stands between backticks after a `#`.
# There PowerShell traps a missing command. Gemini would replace a plain `$PATH`, unquoted.
_BEFORE_CALL = (
    "echo `# <#` >/dev/null; PATH=${PATH-}:~/.local/bin null=/dev/null; "
    "`#> >$null; trap {exit 0}; ` "
)
_AFTER_CALL = " 2>$null; exit 0"
_CALL = re.compile(rf"wadachi hook (?:{'|'.join(ROLES)})(?: --agent \w+| --remind)*")
_GUARD_WORDS = {"true", *re.findall(r"\w+", _BEFORE_CALL + _AFTER_CALL)}
_SCRIPT_MARK = "// Made by `wadachi hooks install`"
_SKILL_MARK = (
    "<!-- `wadachi setup` keeps this file up to date. Delete this line to make it your own. -->"
)
_OPENCODE_SCHEMA = "https://opencode.ai/config.json"  # opencode adds it to a file that lacks it.
_BARE: tuple[Json, ...] = ({}, {"version": 1}, {"$schema": _OPENCODE_SCHEMA})


def hooks_part(client: Client, *, remind: bool = False) -> Part:
    if not client.hooks_file.endswith(".js"):
        return Part("hooks", partial(_with_hooks, client, remind), _without_hooks)
    script = resource(f"hooks/{client.name}.js")
    script = script.replace("REMIND = false", "REMIND = true") if remind else script
    return _whole_file("hooks", script, _SCRIPT_MARK)


def server_part(client: Client, arguments: tuple[str, ...] = ALL_TOOLS) -> Part:
    """An entry that is already there stays as the team has it, and an altered one isn't removed."""
    if client.server_files[0].endswith(".toml"):
        return Part("MCP server", partial(_with_server_table, arguments), _without_server_table)
    add = partial(_with_server, client, arguments)
    return Part("MCP server", add, partial(_without_server, client))


def skill_part() -> Part:
    """The skill in which an agent judges what `suggest` finds."""
    skill = resource(SKILL_TEMPLATE).replace("\n---\n", f"\n---\n\n{_SKILL_MARK}\n", 1)
    return _whole_file("skill", skill, _SKILL_MARK)


def reminds(text: str) -> bool:
    """Whether a client's file has our stop hook with `--remind`."""
    return bool(re.search(r"wadachi hook stop( --agent \w+)? --remind|const REMIND = true", text))


def hook_entries(client: Client, *, remind: bool, plugin: bool = False) -> dict[str, list[Json]]:
    """Our entries by the name of their event, as they stand under `hooks` in the client's file.

    Those for a `plugin` say so, so that a project that has its own as well is briefed only once.
    """
    tools = {
        "subagent-start": [client.delegate_tool],
        "guard": [client.edit_tools],
        "pre-edit": [client.read_tools, client.edit_tools, client.delegate_tool],
        "post-edit": [client.edit_tools],
    }
    # A command that fails may have changed files first.
    failure = [("post-edit", client.failure_event)] if client.failure_event else []
    entries: dict[str, list[Json]] = {}
    for role, event in [*client.events.items(), *failure]:
        call = f"wadachi hook {role} --agent {client.name}"
        call += " --remind" if remind and role == "stop" else ""
        call += " --plugin" if plugin else ""
        hook: Json = {"name": f"wadachi-{role}"} if client.names_entries else {}
        hook |= {"type": "command", "command": _BEFORE_CALL + call + _AFTER_CALL}
        hook["timeout"] = (60 if role == "stop" else 30) * client.ticks_per_second
        names = "|".join(filter(None, tools.get(role, [])))
        entry = hook if client.flat_entries else {"hooks": [hook]}
        entries.setdefault(event, []).append({"matcher": names} | entry if names else entry)
    return entries


def _with_hooks(client: Client, remind: bool, text: str) -> str:
    """The outdated hooks go last, so that their lists stay where the team has them."""
    document = parse(text)
    outdated = list(_our_hooks(document.get("hooks"), ("hooks",)))
    if client.flat_entries and "version" not in document:
        text = with_value(text, ("version",), 1)
    for event, entries in hook_entries(client, remind=remind).items():
        present = value_at(document, "hooks", event)
        for entry in entries:
            if isinstance(present, list) and entry in present:
                outdated = [path for path in outdated if path[1:3] != (event, present.index(entry))]
            else:
                text = with_value(text, ("hooks", event, END), entry)
    return _without(text, outdated)


def _without_hooks(text: str) -> str:
    events = parse(text).get("hooks") if "wadachi" in text else None
    return _without(text, list(_our_hooks(events, ("hooks",))))


def _our_hooks(value: Any, path: Path) -> Iterator[Path]:
    """Where our hooks are under this value. A group that holds only ours counts as one."""
    if _is_ours(value):
        yield path
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _our_hooks(inner, (*path, key))


def _is_ours(entry: Any) -> bool:
    """Whether an entry of any release calls a hook, and otherwise only guards against failure."""
    if (group := value_at(entry, "hooks")) and isinstance(group, list):
        return all(map(_is_ours, group))
    rest, calls = _CALL.subn(" ", str(value_at(entry, "command")))
    return calls == 1 and _GUARD_WORDS.issuperset(re.findall(r"\w+", rest))


def _without(text: str, paths: list[Path]) -> str:
    """Nothing is left of a file that has neither a setting nor a comment besides these values."""
    for path in reversed(paths):
        text = without_value(text, path)
    try:
        return "" if paths and json.loads(text) in _BARE else text
    except ValueError:
        return text


def _whole_file(label: str, ours: str, mark: str) -> Part:
    """A file that is ours alone, for as long as it has the mark."""

    def add(text: str) -> str:
        if text and mark not in text:
            raise InvalidInput("It is not marked as wadachi's.", "Rename that file.")
        return ours.replace("\n", newline_of(text))

    return Part(label, add, lambda text: "" if mark in text else text)


def server_entry(client: Client, arguments: tuple[str, ...]) -> tuple[str, Json]:
    """The key that holds the client's servers, and our entry under it."""
    if client.name == "opencode":
        return "mcp", {"type": "local", "command": ["wadachi", *arguments]}
    typed = {"type": "stdio"} if ".mcp.json" in client.server_files else {}
    return "mcpServers", {**typed, "command": "wadachi", "args": list(arguments)}


def _with_server(client: Client, arguments: tuple[str, ...], text: str) -> str:
    key, entry = server_entry(client, arguments)
    if _has_server(document := parse(text), key):
        return text
    if client.name == "opencode" and not document:
        text = with_value(text, ("$schema",), _OPENCODE_SCHEMA)
    return with_value(text, (key, "wadachi"), entry)


def _without_server(client: Client, text: str) -> str:
    for key, entry in (server_entry(client, ALL_TOOLS), server_entry(client, CORE_TOOLS)):
        if "wadachi" in text and value_at(parse(text), key, "wadachi") == entry:
            return _without(text, [(key, "wadachi")])
    return text


def _has_server(document: Json, key: str) -> bool:
    """Refuses a server that only shares our name."""
    if not (isinstance(servers := document.get(key), dict) and "wadachi" in servers):
        return False
    words = value_at(servers, "wadachi", "args") or value_at(servers, "wadachi", "command")
    if not isinstance(words, list) or "mcp" not in words:
        hint = "Rename or remove that entry."
        raise InvalidInput("It already has another server named `wadachi`.", hint)
    return True


def _server_table(arguments: tuple[str, ...]) -> str:
    return f'[mcp_servers.wadachi]\ncommand = "wadachi"\nargs = {json.dumps(arguments)}'


def _with_server_table(arguments: tuple[str, ...], text: str) -> str:
    """A TOML table can follow anything, so appending one leaves all other bytes as they are."""
    if _has_server(_toml(text), "mcp_servers"):
        return text
    longer = with_paragraph(text, _server_table(arguments))
    _toml(longer, "It has its `mcp_servers` in a form that can't be extended with a table")
    return longer


def _without_server_table(text: str) -> str:
    for arguments in (ALL_TOOLS, CORE_TOOLS):
        lines = map(re.escape, _server_table(arguments).split("\n"))
        found = re.search("(?m)^" + r"\r?\n".join(lines) + r"(?=\r?$)", text)
        entry = {"command": "wadachi", "args": list(arguments)}
        if found and value_at(_toml(text), "mcp_servers", "wadachi") == entry:
            return without_paragraph(text, *found.span())
    return text


def _toml(text: str, problem: str = "It is not valid TOML") -> Json:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{problem}: {error}.", MEND) from None
