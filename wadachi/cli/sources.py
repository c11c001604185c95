"""`source`: documents and other repositories that are read where they are."""

from collections.abc import Iterator, Sequence

import click

from wadachi import limits
from wadachi.cli import options
from wadachi.cli.app import App
from wadachi.cli.options import command
from wadachi.cli.rendering import line
from wadachi.cli.terminal import diff_lines, join, table
from wadachi.upkeep import sources

_DIFF_LINES = 20
source_command = options.group(
    "source", "Read documents, or another repository's store, in place.", "source add docs/adr"
)


@command("add", "source add docs/adr", source_command)
@click.argument("target", metavar="PATH|URL")
@click.option("--name", default="", help="What its records are marked with.")
@click.option("--ref", default="", help="The branch or tag to follow, if not the default one.")
def _add(app: App, target: str, name: str, ref: str) -> None:
    """Read a file or folder of this repository, or another repository's store.

    Another repository is pinned at a commit, so that the whole team reads the same records.
    """
    added = sources.add(app.workspace, target, name, ref)
    pin = f" at {added.source.commit[:10]}" if added.source.url else ""
    app.emit(added, f"The source {added.source.name}{pin} gives {added.summary}.")


@command("list", "source list", source_command)
def _list(app: App) -> None:
    """List the sources, and what each gives."""
    found = [sources.describe(app.workspace, listed) for listed in app.workspace.config.sources]
    _emit(app, found, "There are no sources. `wadachi source add PATH` adds one.")


@command("remove", "source remove docs/adr", source_command)
@click.argument("name")
def _remove(app: App, name: str) -> None:
    """Stop reading a source. Its files stay as they are."""
    removed = sources.remove(app.workspace, name).name
    app.emit({"name": removed, "removed": True}, f"{removed} is no longer a source.")


@command("fetch", "source fetch", source_command)
@click.option("--base", metavar="REV", help="Also get its pins, to compare. By default, main's.")
def _fetch(app: App, base: str | None) -> None:
    """Get the pinned commits that this clone lacks."""
    _emit(app, sources.fetch(app.workspace, base), "No source is in another repository.")


@command("update", "source update platform", source_command)
@click.argument("name", required=False)
def _update(app: App, name: str | None) -> None:
    """Move the pins to the newest commits, and show what changed."""
    done = sources.update(app.workspace, name)

    def text() -> Iterator[str]:
        for one in done:
            moved = f"moved from {one.was[:10]} to" if one.was != one.commit else "is still at"
            yield f"{one.name} {moved} {one.commit[:10]}."
            for found in one.changes:
                yield line(found.record, found.change.capitalize(), [])
                shown = limits.abridged(found.diff, _DIFF_LINES, "and {} more lines")
                yield from (join("", "", one) for one in diff_lines("\n".join([*shown, ""])))

    app.emit({"sources": done}, list(text()) or "No such source is in another repository.")


def _emit(app: App, found: Sequence[sources.Described], when_empty: str) -> None:
    def place(one: sources.Described) -> str:
        name, path, url, _, commit = one.source
        return f"{url} at {commit[:10]}" if url else "in place" if path == name else path

    rows = [[one.source.name, place(one), one.summary] for one in found]
    app.emit({"sources": found}, table(rows) or when_empty)
