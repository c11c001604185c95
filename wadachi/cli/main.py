"""The entry point. It imports as little as it can, since agents' hooks start here at every step."""

import gc
import io
import os
import sys
from contextlib import suppress
from typing import NoReturn

# Agents and their users wait for these commands, so they exit without Python's own clean-up.
_HURRIED = {"prime", "query", "relevant", "show", "history", "hook", "audit"}


def run(args: list[str]) -> int:
    """Runs one command line and returns its exit status."""
    if args[:1] == ["hook"]:
        from wadachi.cli import agent_hooks

        if call := agent_hooks.parse(args[1:]):
            agent_hooks.run(call)
            return 0
        message_file = args[2] if args[1:-1] == ["commit-msg"] and args[2][:1] != "-" else None
        is_gits = args[1:] == ["pre-commit"] or message_file
        if is_gits and "WADACHI_HOOK_DEADLINE" not in os.environ:
            with suppress(Exception):  # The usual way then meets the error again, and reports it.
                return agent_hooks.run_gits_hook(".", message_file=message_file)
    from wadachi.cli import table

    return table.run(args)


def main() -> NoReturn:
    gc.set_threshold(200_000)  # Most of what a command makes lives until it exits.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = run(sys.argv[1:])
    if _HURRIED.intersection(sys.argv[1:2]):
        sys.stderr.flush()
        os._exit(status)  # everything is closed, and Python's own exit would add a tenth
    gc.freeze()
    sys.exit(status)
