"""The command that offers candidates for records: suggest."""

import shlex
from collections.abc import Iterator
from datetime import datetime

import click

from wadachi.cli import options
from wadachi.cli.app import App
from wadachi.cli.options import command
from wadachi.records.types import counted
from wadachi.suggestions import choosing
from wadachi.value import Json

_NEXT = (
    "Check each against the code before you record it, or have your agent use the wadachi-suggest "
    "skill. `wadachi suggest --dismiss KEY` drops one for good."
)


@command("suggest", "suggest --from conversations")
@click.option(
    "--from",
    "sources",
    multiple=True,
    type=click.Choice(sorted(choosing.SOURCES)),
    help="Where to look. Repeat it for several. Conversations are read only when named.",
)
@options.count_option("--limit", 20, "At most this many.")
@click.option("--dismiss", is_flag=True, help="Never offer these KEYS again in this clone.")
@click.argument("keys", nargs=-1)
def suggest_command(
    app: App, sources: tuple[str, ...], limit: int, dismiss: bool, keys: tuple[str, ...]
) -> None:
    """List lessons in commits, instructions and conversations.

    They are candidates for records, best first. It writes no record, and needs no store.
    """
    if app.personal:
        raise click.UsageError("`suggest` is for a project, not for the personal store.")
    if dismiss != bool(keys):
        raise click.UsageError("Give --dismiss together with the keys of candidates.")
    workspace = app.open_repository()
    if dismiss:
        choosing.dismiss(workspace, keys)
        app.emit({"dismissed": list(keys)}, f"Dismissed {counted(len(keys), 'candidate')}.")
        return
    result = choosing.suggest(workspace, sources or choosing.USUAL_SOURCES, limit)
    lines = [line for item in enumerate(result.candidates, 1) for line in _lines(*item)]
    more = "" if sources else " `wadachi suggest --from conversations` reads what you told agents."
    app.emit(result._asdict(), [*lines, _NEXT] if lines else f"There is nothing to suggest.{more}")


def _lines(number: int, found: Json) -> Iterator[str]:
    paths, context = found["paths"], found["context"].split("\n")
    if found["from"] == "instructions":
        origin, context = f"In {paths[0]}:{found['line']}", []
    elif found["times"] > 1:
        origin = f"Said {found['times']} times, last {_when(found['when'])}"
    else:
        origin = f"{f'On {paths[0]},' if paths else 'Said'} {_when(found['when'])}"
    yield f'{number}. {origin}: "{found["text"]}"'
    if found["commit"]:
        context = [f"commit {found['commit'][:10]} {context[0]}"]
        context += [f"+ {line}" for line in found["lines"][:3]]
        if found["quote"]:
            context.append(shlex.join(["--anchor", paths[0], "--quote", found["quote"]]))
    yield from (f"   {line}" for line in context if line != f"User: {found['text']}")
    yield f"   key {found['key']}"
    yield ""


def _when(stamp: str) -> str:
    then, now = datetime.fromisoformat(stamp).astimezone(), datetime.now().astimezone()
    if 0 <= (days := (now.date() - then.date()).days) < 7:
        return f"on {then:%A}" if days else "today"
    return f"in {then:%B}" if then.year == now.year else f"in {then:%B %Y}"
