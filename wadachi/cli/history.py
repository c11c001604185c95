"""`history`, `diff` and `activity`."""

from collections.abc import Sequence
from itertools import zip_longest

import click

from wadachi.cli import options
from wadachi.cli.app import App
from wadachi.cli.options import command
from wadachi.cli.terminal import diff_lines, style, table
from wadachi.history.versions import Version, activity, diff
from wadachi.records.model import headline


@command("history", "history decision:7")
def history_command(app: App, ref: str) -> None:
    """List a record's versions, newest first."""
    emit_history(app, app.store.history(ref))


@command("diff", "diff decision:7 2026-03-01")
@click.argument("start", required=False, metavar="[FROM")
@click.argument("end", required=False, metavar="[TO]]")
def diff_command(app: App, ref: str, start: str | None, end: str | None) -> None:
    """Show what changed in a record.

    FROM and TO are commits or dates: by default the version that the file was made from, and the
    file as it is. After a merge, that shows only what the merge itself changed.
    """
    found = diff(app.workspace, ref, start, end)
    sides = [commit[:10] for commit in found["merged"]]
    joined = (
        f"No difference: the merge only joined {' and '.join(sides)}. Give one of them as FROM."
    )
    app.emit(found, diff_lines(found["diff"]) or (joined if sides else "No difference."))


@command("activity", "activity --since 2w")
@click.option("--since", metavar="DATE", default="7d", show_default=True, help="A date or an age.")
@options.count_option("--limit", None, "At most this many.")
def activity_command(app: App, since: str, limit: int | None) -> None:
    """List recent changes to any record, newest first."""
    events = activity(app.workspace, since, limit)
    rows = [
        [e.time, e.author, e.change, style(e.id, "cyan"), version_text(e, headline(e.title))]
        for e in events
    ]
    app.emit({"records": events}, table(rows) or f"Nothing changed since {since}.")


def emit_history(app: App, versions: Sequence[Version]) -> None:
    rows = [
        [
            style(v.commit[:10], "cyan"),
            v.time,
            v.source,
            v.author,
            version_text(v) + _origin(v, below),
        ]
        for v, below in zip_longest(versions, versions[1:])
    ]
    app.emit(
        {"versions": versions}, table(rows) or "No version yet: it was typed, and never committed."
    )


def version_text(version: Version, text: str = "") -> str:
    text = text or version.message
    return f"{text} (discarded or stashed)" if version.discarded else text


def _origin(version: Version, below: Version | None) -> str:
    """Names what a version was made from, where that is not simply the line below it."""
    if not version.parents or (below and version.parents == [below.commit]):
        return ""
    verb = "joins" if version.parents[1:] else "made from"
    return f" ({verb} {' and '.join(parent[:10] for parent in version.parents)})"
