"""The commands that find records: prime, query, relevant, show, why and as-of."""

import os
from typing import Any

import click

from wadachi.cli import options
from wadachi.cli.app import App
from wadachi.cli.options import command, flags_of
from wadachi.cli.rendering import NO_MATCH, emit_hits, emit_record, emit_records
from wadachi.cli.terminal import is_interactive
from wadachi.records.secrets import redacted_in
from wadachi.store import Store


class Searching(click.Command):
    """A command that reads `-Wall` or "--force is ignored" as search words, not as options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def is_text(arg: str) -> bool:
            name = arg.partition("=")[0]
            return arg.startswith("-") and (" " in name or (len(name) > 2 and name[1] != "-"))

        return super().parse_args(ctx, [f" {arg}" if is_text(arg) else arg for arg in args])


@command("prime", 'prime --budget 600 --task "add retries to the worker"')
@flags_of(Store.prime)
def prime_command(app: App, **given: Any) -> None:
    """Show the briefing that an agent gets when it starts."""
    from wadachi.integrations.clients import files_known_to  # The other reads need no client.

    workspace = app.open(missing_ok=True)
    workspace.known_to_reader = () if is_interactive() else files_known_to(os.environ)
    briefing = app.store.prime(**given)
    app.emit(redacted_in(briefing.to_json()) if app.as_json else {}, briefing.text)


@command("query", 'query "why don\'t we poll?" --types decision', cls=Searching)
@click.argument("text", nargs=-1, required=True, type=options.TEXT)
@flags_of(Store.query)
@click.option(
    "--semantic/--no-semantic",
    default=None,
    help="Search by meaning too. The first use downloads a model.",
)
def query_command(app: App, text: tuple[str, ...], **given: Any) -> None:
    """Search for any of some words, best match first."""
    emit_hits(app, app.store.query(" ".join(text), **given), NO_MATCH)


@command("relevant", "relevant src/db.py")
@flags_of(Store.relevant)
def relevant_command(app: App, paths: tuple[str, ...], **given: Any) -> None:
    """List the records anchored to some files."""
    if not paths and "staged" not in given:
        raise click.UsageError("Name at least one PATH, or pass --staged.")
    hits = app.store.relevant(*paths, **given)
    emit_hits(app, hits, "No record is anchored there. `wadachi query WORDS` searches their text.")


@command("show", "show decision:7 --at 2026-03-01")
@flags_of(Store.get)
def show_command(app: App, ref: str, at: str | None = None) -> None:
    """Print one record, as it is or as it was."""
    emit_record(app, app.store.get(ref, at=at), current=at is None)


@command("why", "why src/db.py", cls=Searching)
@click.argument("question", nargs=-1, required=True, type=options.TEXT, metavar="QUESTION|PATH")
@flags_of(Store.why)
def why_command(app: App, question: tuple[str, ...], **given: Any) -> None:
    """Explain a choice or a file: the decisions, and the commits.

    For PATH or PATH::SYMBOL it adds the commits whose message gives a reason, and needs no store.
    """
    from wadachi.recall.why import NO_ANSWER, why_text

    app.open_repository()
    answer = app.store.why(" ".join(question), **given)
    hint = {} if answer or answer.commits else {"hint": NO_ANSWER}
    app.emit({"records": answer, "commits": answer.commits, **hint}, lambda: why_text(answer))


@command("as-of", 'as-of 2026-03-01 --query "job queue"')
@click.argument("date")
@flags_of(Store.as_of)
def as_of_command(app: App, date: str, **given: Any) -> None:
    """List the records as they stood at the end of a day, or at a time."""
    emit_records(app, app.store.as_of(date, **given), f"Nothing matches as of {date}.")
