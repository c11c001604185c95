"""Starting to use wadachi, from `setup` to `import`, and stopping with `deinit`."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import click

from wadachi import onboarding
from wadachi.claims.audit import audit
from wadachi.cli import options, terminal
from wadachi.cli.app import App
from wadachi.cli.audit import audit_lines
from wadachi.cli.options import command
from wadachi.importers.importing import Imported, import_source
from wadachi.integrations.clients import CLIENTS
from wadachi.integrations.plan import Plan
from wadachi.limits import abridged
from wadachi.onboarding import initialise, initialise_personal
from wadachi.records.types import counted
from wadachi.resources import resource
from wadachi.storage.workspace import Workspace
from wadachi.suggestions import choosing
from wadachi.value import Json

# With the settings of `init`, a decision would fail `doctor` until it names a pull request.
_FIRST_STEP = 'Next: `wadachi memory store --title "..." --content "..."`, then `wadachi commit`.'
_NOT_ASKED = "Nothing was changed, since there is no terminal to ask in. Add --yes to go ahead."
_COMMIT = " Commit these files, and have each teammate run `wadachi setup` in their clone."
_OTHER_CLONES = " Other clones keep their merge driver and git hook until it is run there."
_consent_options = options.stacked(
    click.option("--yes", "-y", is_flag=True, help="Go ahead without asking."),
    click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing."),
)
_agents_option = click.option(
    "--agent",
    "agents",
    multiple=True,
    type=click.Choice(list(CLIENTS), case_sensitive=False),
    help="This agent. Repeat it for several.",
)
_folder_option = click.option(
    "--dir", "folder", type=click.Path(), help="A visible folder instead of .wadachi."
)
hooks_command = options.group(
    "hooks", "Install or remove git's hook and agents' hooks.", "hooks install --agent claude"
)


@command("setup", "setup --agent claude --agent codex --yes")
@_agents_option
@_consent_options
@_folder_option
@click.option("--remind", is_flag=True, help="Ask the agent once to hand off before it stops.")
@click.option("--no-mcp", is_flag=True, help="Don't register the MCP server.")
@click.option(
    "--private", is_flag=True, help="Use your personal store, and change no tracked file."
)
def setup_command(app: App, private: bool, folder: str | None, **given: Any) -> int:
    """Set up this repository for your team and its agents.

    Unless --agent names them, it finds which agents the repository uses. It shows its plan: the
    store, git's hook, and each agent's hooks, MCP server, instructions and skill. It ends with an
    audit, and counts what `suggest` would offer. Run it again to update what it wrote, and once
    in each new clone.
    """
    _refuse_personal(app)
    if private and folder:
        raise click.UsageError("--private makes no store here, so it takes no --dir.")
    choices = given["agents"], given["remind"], not given["no_mcp"]
    if private:
        plan = onboarding.plan_private(app.open_repository(), *choices)
    else:
        plan = onboarding.plan_setup(app.start, folder, *choices)
    offers = _offers(plan.details.get("importable", []))
    chosen = [f"{CLIENTS[name].title} ({why})" for name, why in plan.details["agents"].items()]
    if chosen and not app.as_json:
        terminal.say(f"Agents: {', '.join(chosen)}.")
    if not _is_approved(app, plan, "change", given, offers):
        return 0 if given["dry_run"] else 1
    if private:
        plan.apply()
        lines = _after_setup(plan, " There is nothing to commit, and `wadachi deinit` undoes it.")
        app.emit(plan.to_json() | {"applied": True}, lines + _listed("Notes:", plan.advice))
        return 0
    workspace = app.adopt(onboarding.set_up(plan, app.start, folder))
    is_shared = plan.details["settings"] or plan.details["sources"]
    is_shared = is_shared or any("/.git/" not in f"/{change['path']}" for change in plan.files)
    lines = _after_setup(plan, _COMMIT if is_shared else "")
    lines += _listed("Notes:", plan.advice + offers)
    result, counts = audit(workspace), choosing.counts(workspace)
    workspace.warn(*result.warnings())
    *findings, summary = audit_lines(result)
    findings = abridged(findings, 10, "And {} more, which `wadachi audit` lists.")
    lines += ["", *terminal.section("Audit:", [*findings, summary])]
    lines += ["", _invitation(counts, has_skill=bool(chosen))]
    done = {"applied": True, "audit": result.to_json(), "candidates": counts}
    app.emit(plan.to_json() | done, lines)
    return 0


def _after_setup(plan: Plan, next_step: str) -> list[str]:
    asked = [f"{CLIENTS[name].title}: {text}" for name, text in plan.details["approvals"].items()]
    approvals = _listed("Each agent will ask for your approval:", asked)
    return [] if plan.is_empty else ["", f"Done.{next_step}", *approvals]


def _invitation(counts: dict[str, int], *, has_skill: bool) -> str:
    if not any(counts.values()):
        return (
            "Commits and instructions hold no candidates for records. "
            "`wadachi suggest --from conversations` looks in what you have told your agents."
        )
    commits, rules = (f"{n} or more" if n == choosing.MOST_COUNTED else n for n in counts.values())
    start = " To start, ask your agent to use the wadachi-suggest skill." if has_skill else ""
    return (
        f"Candidates for records: {commits} in commits and {rules} in instructions. "
        f"`wadachi suggest` lists them.{start}"
    )


@command("init", "init --dir docs/memory", writes=True)
@_folder_option
def init_command(app: App, folder: str | None) -> None:
    """Make a store, or set up a new clone of one. Safe to repeat.

    It migrates a store of an older format, and names other tools' data that could be imported.
    With --global, it backs up a brain of PyPI's wadachi (BRAIN_DIR, ~/.engram or ~/.wadachi) and
    imports it into your personal store.
    """
    if folder and app.personal:
        raise click.UsageError("The personal store's place is set by WADACHI_HOME, not by --dir.")
    if app.personal:
        done = initialise_personal(app.progress, allow_secrets=app.allow_secret)
    else:
        done = initialise(app.start, folder)
    layout = app.adopt(done.workspace).layout
    lines = [f"{step[0].upper()}{step[1:]}." for step in done.steps] or ["Already set up."]
    lines += _offers(done.legacy)
    if done.created and not layout.personal:
        if broken := audit(done.workspace).broken:
            count = counted(len(broken), "broken reference")
            lines.append(f"Your documents have {count}. See `wadachi audit`.")
        lines.append(_FIRST_STEP)
    if done.imported:
        lines += import_details(done.imported)
    app.emit(done, lines)


@command("import", "import docs/adr --dry-run", writes=True)
@click.argument("path", type=click.Path())
@click.option("--dry-run", is_flag=True, help="Say what would be imported, and write nothing.")
@click.option("--project", metavar="NAME", help="Only this project of a brain.")
@click.option("--update", is_flag=True, help="Also replace records whose originals have changed.")
def import_command(app: App, path: str, **given: Any) -> None:
    """Bring in another tool's memory, ADRs or notes.

    PATH is a brain of PyPI's wadachi or Engram, or its archive; engrams' context.db or
    engrams_export/; a folder of decision records or of markdown notes; Cursor, Claude or Copilot
    rules; Claude's auto memory; or a Cline or Roo memory bank. It is only read. Importing again
    adds only what is new, and so finishes an import that was cut off.
    """
    done = import_source(app.workspace, os.path.normpath(app.place(path)), **given)
    verb = "Would import" if given["dry_run"] else "Imported"
    lines = [f"{verb} {done.summary} from {done.description}.", *import_details(done)]
    app.emit(done, lines)


def import_details(done: Imported) -> Iterator[str]:
    if done.earlier_versions:
        yield f"With {counted(done.earlier_versions, 'earlier version')}, for `wadachi history`."
    if done.personal:
        notes = counted(done.personal, "note")
        yield f"Kept from the team: {notes} about you, for your personal store (--global)."
    if done.already_imported:
        yield f"An earlier import brought {counted(done.already_imported, 'record')}."
    moves = [f"{move['from']} is {move['to']}" for move in done.renumbered]
    skipped = [" ".join(f"{item}: {reason}".split()) for item, reason in done.skipped]
    for heading, lines in (
        ("Already taken here, so these moved, and references to them follow:", moves),
        ("Skipped:", skipped),
    ):
        yield from terminal.section(heading, lines, 30, "and {} more, which --json lists")


@command("instructions", "instructions >> AGENTS.md")
def instructions_command(app: App) -> None:
    """Print the text that tells agents how to use wadachi."""
    text = resource("templates/AGENTS.md")
    app.emit({"text": text}, text.rstrip())


@command("deinit", "deinit --dry-run")
@_consent_options
def deinit_command(app: App, **given: bool) -> int:
    """Undo `init`, `setup` and `hooks install`. The records stay.

    It removes wadachi's hooks, MCP server, instructions, skill and merge driver, and leaves
    everything else in those files as it is. It works in any clone.
    """
    _refuse_personal(app)
    plan = onboarding.plan_deinit(app.open_repository())
    if not _is_approved(app, plan, "remove", given):
        return 0 if given["dry_run"] else 1
    plan.apply()
    rest = _OTHER_CLONES if "journal" in plan.details else ""
    lines = [] if plan.is_empty else ["", f"Done.{rest}"]
    places = {"records" if key == "store" else key: place for key, place in plan.details.items()}
    lines += _listed("Kept:", [f"{what}: {place}" for what, place in places.items() if place])
    app.emit(plan.to_json() | {"applied": True}, lines + _listed("Notes:", plan.advice))
    return 0


@command("install", "hooks install --agent claude --remind", hooks_command)
@_agents_option
@click.option("--remind", is_flag=True, help="Ask the agent for what is outstanding when it stops.")
@click.option("--mcp", is_flag=True, help="Register the MCP server with the agent too.")
@click.option("--shared", is_flag=True, help="Edit git's hook even if other repositories share it.")
def _install(app: App, agents: tuple[str, ...], remind: bool, mcp: bool, shared: bool) -> None:
    """Install git's pre-commit hook, and with --agent that agent's hooks."""
    if (remind or mcp) and not agents:
        raise click.UsageError("--remind and --mcp need --agent.")
    plan = onboarding.plan_hooks(app.workspace, agents, remind=remind, mcp=mcp, shared=shared)
    _apply_unasked(app, plan, "Installed in", "Already installed.")


@command("uninstall", "hooks uninstall", hooks_command)
@_agents_option
def _uninstall(app: App, agents: tuple[str, ...]) -> None:
    """Remove what `install` added, and nothing else.

    With --agent, git's hook stays for as long as another agent's hooks do.
    """
    workspace = app.workspace if app.personal else app.adopt(Workspace.without_store(app.start))
    plan = onboarding.plan_unhooking(workspace, agents)
    _apply_unasked(app, plan, "Removed from", "Nothing was installed.")


def _apply_unasked(app: App, plan: Plan, verb: str, otherwise: str) -> None:
    plan.apply()
    changed = [change["path"] for change in plan.files]
    lines = [f"{verb} {path}" for path in changed] + plan.advice
    app.emit({"changed": changed, "advice": plan.advice}, lines or otherwise)


def _refuse_personal(app: App) -> None:
    if app.personal:
        raise click.UsageError(f"`{app.command}` is for a project, not for the personal store.")


def _is_approved(
    app: App, plan: Plan, verb: str, given: dict[str, Any], offers: Sequence[str] = ()
) -> bool:
    """Shows the plan and asks. If the answer is no, it also prints the command's result."""
    edits = [f"{one['action']} {one['path']} ({', '.join(one['parts'])})" for one in plan.files]
    if not app.as_json:
        shown: Sequence[str] = terminal.section(f"Plan for {plan.root}:", plan.steps + edits)
        terminal.say(*shown or [f"There is nothing to {verb}."])
    can_ask = not app.as_json and terminal.is_interactive()
    if not given["dry_run"] and (
        given["yes"] or plan.is_empty or (can_ask and click.confirm("Go ahead?", verb != "remove"))
    ):
        return True
    message = "Nothing was changed." if given["dry_run"] or can_ask else _NOT_ASKED
    lines = [*_listed("Notes:", [*plan.advice, *offers]), "", message]
    app.emit(plan.to_json() | {"applied": False, "message": message}, lines)
    return False


def _offers(importable: Sequence[Json]) -> list[str]:
    return ["{path} is {description}. To import it: {command}".format(**old) for old in importable]


def _listed(heading: str, items: Sequence[str]) -> list[str]:
    lines = [line for item in items for line in f"- {item}".replace("\n", "\n  ").split("\n")]
    return ["", *terminal.section(heading, lines)] if lines else []
