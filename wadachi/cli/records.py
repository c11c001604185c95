"""The commands that write records: a group for each type.

The flags come from the table of fields in `records/types.py`.
"""

from typing import Any

import click

from wadachi.arguments import changes_of
from wadachi.cli import options
from wadachi.cli.app import App
from wadachi.cli.options import REF, Decorator, command, flags, flags_of, group
from wadachi.cli.rendering import (
    NO_MATCH,
    answer_to_write,
    current_rows,
    emit_current,
    emit_deleted,
    emit_hits,
    emit_record,
    emit_written,
)
from wadachi.cli.terminal import join
from wadachi.recall.listing import hand_off_ref
from wadachi.records.anchor_spec import spec_of
from wadachi.records.types import NEW_LINKS, inputs_of
from wadachi.store import Store


def _creating_flags(type_name: str) -> Decorator:
    return flags(*inputs_of(type_name).values(), *NEW_LINKS)


def _updating_flags(type_name: str) -> Decorator:
    fields = changes_of(type_name).values()
    both = (f._replace(word=f"{f.name}/--no-{f.name}") if f.kind == "flag" else f for f in fields)
    return flags(*both)


def _group_for(kind: str, summary: str, verb: str, about: str, new: str, edit: str) -> click.Group:
    """The subcommands that every type has. `new` and `edit` are examples of flags."""
    commands = group(kind, summary, f"{kind} list")

    @command(verb, f"{kind} {verb} {new}", commands, writes=True, help_text=about)
    @_creating_flags(kind)
    def create(app: App, force: bool, **fields: Any) -> None:
        record = app.store.create(kind, force=force, **fields)
        # A quote or a predecessor can bring an anchor that the user never named, so it is shown.
        found = record.anchors[len(fields.get("anchors", ())) :]
        done = "Stored" if verb == "store" else "Logged"
        answer, said = answer_to_write(record, done, app.store.trials(record))
        lines = [said, *(join("  anchor:", spec_of(anchor)) for anchor in found)]
        if kind == "decision":
            from wadachi.recall.search import similar

            answer["similar"] = similar(app.workspace, record)
            lines += (join("  similar:", *row) for row in current_rows(app, answer["similar"]))
        app.emit(answer, lines)

    @command("update", f"{kind} update 3 {edit}", commands, writes=True)
    @_updating_flags(kind)
    def update(app: App, ref: str, force: bool, **fields: Any) -> None:
        """Set the fields given, and no others. "" clears one; --anchor, --quote and --pr add."""
        if not fields:
            raise click.UsageError("Give at least one field to change.")
        record = app.store.update(ref, type=kind, force=force, **fields)
        app.emit(*answer_to_write(record, "Updated", app.store.trials(record)))

    @command("delete", f"{kind} delete 3", commands)
    def delete(app: App, ref: str) -> None:
        """Remove one. `wadachi revert` brings it back."""
        emit_deleted(app, app.store.delete(ref, type=kind))

    add_reading(commands)
    if kind in ("memory", "pattern"):
        _add_flagging(commands)
    return commands


def add_reading(commands: click.Group) -> None:
    """Adds the subcommands `get`, `list` and `history`."""
    kind = str(commands.name)

    @command("get", f"{kind} get 3", commands)
    def get(app: App, ref: str) -> None:
        """Print one."""
        emit_record(app, app.store.get(ref, type=kind))

    _add_list(commands)

    @command("history", f"{kind} history 3", commands)
    def history(app: App, ref: str) -> None:
        """List one's versions, newest first."""
        from wadachi.cli.history import emit_history  # A listing needs no history.

        emit_history(app, app.store.history(ref, type=kind))


def _add_list(commands: click.Group) -> None:
    @command("list", f"{commands.name} list --all", commands)
    @flags_of(Store.records, but="types")
    def list_(app: App, **given: Any) -> None:
        """List them."""
        when_empty = "None." if "all" in given else "None. --all shows past ones too."
        emit_current(app, app.store.records(types=[str(commands.name)], **given), when_empty)


def _add_flagging(commands: click.Group) -> None:
    kind = str(commands.name)

    @command("flag-stale", f'{kind} flag-stale 3 --reason "Redis is gone"', commands, writes=True)
    @flags_of(Store.flag_stale)
    def flag_stale(app: App, ref: str, **given: Any) -> None:
        """Mark one as no longer true. It stays, marked, and raises no more alarms."""
        emit_written(app, app.store.flag_stale(ref, type=kind, **given), "Flagged")


decision_command = _group_for(
    "decision",
    "Choices, with their reasons and alternatives.",
    "log",
    "Log a decision. Similar ones are pointed out, never refused.",
    '--summary "Poll the queue" --rationale "Simplest." --quote "return 1"',
    "--status retired",
)
memory_command = _group_for(
    "memory",
    "Things learned: fixes, set-up, how parts fit.",
    "store",
    "Store a new memory.",
    '--title "Tests need Redis" --content "Run make services."',
    "--confidence 0.9",
)
pattern_command = _group_for(
    "pattern",
    "Rules to follow, which a regex can check.",
    "log",
    "Log a pattern.",
    """--name "No print" --description "Use the logger." --check 'print\\(' --pr 7""",
    "--severity error",
)
progress_command = _group_for(
    "progress",
    "Work that is planned, under way or done.",
    "log",
    "Log a piece of work.",
    '--status Done --description "Moved the worker"',
    "--status Done",
)


@command("supersede", "decision supersede 1 --by 2", decision_command)
@click.argument("old", type=REF)
@click.option("--by", type=REF, required=True, help="The decision that replaces it.")
def supersede(app: App, old: str, by: str) -> None:
    """Replace a decision with a later one."""
    emit_written(app, app.store.supersede(old, by=by, type="decision"), "Superseded")


@command("search", "decision search queue", decision_command)
@click.argument("text", nargs=-1, required=True, type=options.TEXT)
@flags_of(Store.query, but="types")
def search(app: App, text: tuple[str, ...], **given: Any) -> None:
    """Search the decisions."""
    emit_hits(app, app.store.query(" ".join(text), types=["decision"], **given), NO_MATCH)


@command(
    "merge", 'memory merge 3 8 --title "Test services" --content "..."', memory_command, writes=True
)
@_creating_flags("memory")
def merge(app: App, refs: tuple[str, ...], force: bool, **fields: Any) -> None:
    """Replace several memories with one. They stay, stale and superseded."""
    from wadachi.writing.records import merge_memories  # `memory list` does without it.

    emit_written(app, merge_memories(app.workspace, refs, fields, force=force), "Merged into")


hand_off_command = group("hand-off", "Where work stands, for the next session.", "hand-off get")
product_context_command = group(
    "product-context", "The hand-off named `product`.", "product-context get"
)
_name = click.option("--name", help="Which one. By default `default`, or the branch's own.")
_changes = options.stacked(
    click.option("--set", "pairs", multiple=True, metavar="KEY=TEXT", help="Set one key to text."),
    flags_of(Store.update_track),
    _updating_flags("track"),
)


@command("update", 'hand-off update --set focus="Retry failed jobs"', hand_off_command, writes=True)
@_name
@_changes
def update_hand_off(app: App, name: str | None, force: bool, **given: Any) -> None:
    """Say where work stands. It starts or reopens the hand-off if need be."""
    _hand_off(app, name, force=force, **given)


@command("get", "hand-off get --name billing", hand_off_command)
@_name
def get_hand_off(app: App, name: str | None) -> None:
    """Print a hand-off."""
    emit_record(app, app.store.hand_off(name))


@command("close", "hand-off close --name billing", hand_off_command)
@click.argument("named", required=False, metavar="[NAME]")
@_name
def close(app: App, named: str | None, name: str | None) -> None:
    """Close a hand-off, so that briefings leave it out."""
    ref = hand_off_ref(app.workspace, name or named)
    emit_written(app, app.store.update(ref, status="closed"), "Closed")


_add_list(hand_off_command)


@command("update", "product-context update --set for=teams", product_context_command, writes=True)
@_changes
def update_product(app: App, force: bool, **given: Any) -> None:
    """Change what is known of the product."""
    _hand_off(app, "product", force=force, **given)


@command("get", "product-context get", product_context_command)
def get_product(app: App) -> None:
    """Print what is known of the product."""
    emit_record(app, app.store.hand_off("product"))


def _hand_off(
    app: App, name: str | None, /, pairs: tuple[str, ...], force: bool, **given: Any
) -> None:
    if "patch" in given and "content" in given:
        raise click.UsageError("Give --patch or --content, not both.")
    if not (pairs or given):
        raise click.UsageError("Give --patch, --content or --set.")
    texts = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (key and equals):
            raise click.UsageError(f"--set takes KEY=TEXT, not {pair!r}.")
        texts[key] = app.stdin() if text == "-" else text
    emit_written(app, app.store.update_track(name, texts=texts, force=force, **given), "Updated")
