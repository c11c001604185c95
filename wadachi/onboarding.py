"""The installer behind `init`, `setup`, `deinit`, `hooks install` and `hooks uninstall`.

Each goes by what the files hold, and keeps no list of what it did, so it works in any clone.
"""

import os
import re
import shlex
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

from wadachi.archive import migrations
from wadachi.archive.backup import backup_folder
from wadachi.archive.export import export_brain, find_brain
from wadachi.errors import InvalidInput, NoStore, WadachiError, as_refusal
from wadachi.importers.importing import Imported, import_source
from wadachi.integrations import git_hook, instructions, json_text, settings
from wadachi.integrations.clients import CLIENTS, SHARED_FILE, SIGNS, Client
from wadachi.integrations.plan import Part, Plan
from wadachi.resources import install_command
from wadachi.storage import files, watch_link
from wadachi.storage.config import CONFIG_FILE, FORMAT, Listed, with_settings
from wadachi.storage.git.user_branch import ignoring_rule_command
from wadachi.storage.journal.repository import JOURNAL
from wadachi.storage.layout import (
    MARKER,
    PRIVATE_MARK,
    personal_home,
    personal_layout,
    require_repository,
)
from wadachi.storage.sources import FETCH, unfetched
from wadachi.storage.workspace import Progress, Workspace
from wadachi.upkeep import sources, unimported
from wadachi.value import Json
from wadachi.writing import store_setup

# The defaults are stricter, and have to stay so for the teams that rely on them.
NEW_TEAM_SETTINGS = {"fail_on": "broken", "require_pr": False}
_REVIEW_BOT_FILES = {"config.yaml", "styleguide.md"}
# Claude Code reads only its own folder of skills, and the other clients share one.
_SKILLS = [f"{top}/skills/wadachi-suggest/SKILL.md" for top in (".claude", ".agents")]
# For `setup --private`. Only Claude has a file of settings that is meant for one person.
_PRIVATE_CLIENTS = CLIENTS | {
    "claude": CLIENTS["claude"]._replace(hooks_file=".claude/settings.local.json")
}
_PRIVATE_END = "# end of wadachi's lines"
_PRIVATE_LINES = re.compile(rf"(?ms)^{PRIVATE_MARK}\r?\n(.*?)^{_PRIVATE_END}\r?\n?")


class Initialised(NamedTuple):
    workspace: Workspace
    created: bool
    steps: list[str]  # what was done, in words
    legacy: Sequence[Json] = ()  # other tools' data that could be imported
    adopted: Json | None = None  # a brain that was backed up and imported into the personal store
    imported: Imported | None = None  # what came of that

    def to_json(self) -> Json:
        layout = self.workspace.layout
        shown = {key: getattr(self, key) for key in ("created", "steps", "legacy", "adopted")}
        return {"root": layout.repo.root, "store": layout.store} | shown


def initialise(start: str, folder: str | None = None) -> Initialised:
    """Sets up a repository's store. Other tools' data is named, and the team may import it."""
    repo = require_repository(start)
    if brain := find_brain(os.path.join(repo.root, MARKER)):
        raise InvalidInput(
            f"{brain} is a brain of PyPI's wadachi, so it can't be this repository's store.",
            "`wadachi init --global` adopts it as your personal store.",
        )
    project = unimported.marked_project(repo)
    try:
        workspace, created, steps = store_setup.init(start, folder)
    except NoStore as error:
        if project and (command := unimported.brain_command(project)):
            error.hint += f" `{command}` then brings in this project's memories."
        raise
    steps += _migrate(workspace)
    legacy = _importable(workspace)
    if created and not project and not personal_layout() and (brain := find_brain()):
        old = unimported.Legacy(brain, "a brain of PyPI's wadachi", "wadachi init --global")
        legacy.append(old._asdict())
    return Initialised(workspace, created, steps, legacy)


def _importable(workspace: Workspace, but: Container[str] = ()) -> list[Json]:
    view = workspace.view()
    found = (*unimported.legacy_data(workspace, view), *unimported.agent_data(workspace, view))
    return [old._asdict() for old in found if old.path not in but]


def initialise_personal(progress: Progress, *, allow_secrets: bool = False) -> Initialised:
    """Sets up the personal store, and adopts the user's brain if there is one."""
    unimported.refuse_home_in_brain()
    brain = find_brain()
    workspace, created, steps = store_setup.init_personal()
    workspace.progress, workspace.allow_secrets = progress, allow_secrets
    steps += _migrate(workspace)
    done = Initialised(workspace, created, steps)
    try:
        return _adopt(done, brain) if brain else done
    except WadachiError as error:
        message = f"The personal store is ready, but the brain at {brain} was not adopted"
        raise WadachiError(f"{message}: {error.message}", error.hint, code=error.code) from None


def _migrate(workspace: Workspace) -> list[str]:
    done = migrations.migrate(workspace)
    step = f"migrated the store ({', '.join(done.applied)}) after a backup, {done.backup}"
    return [step] if done.applied else []


def _adopt(done: Initialised, brain: str) -> Initialised:
    """Backs up and imports the brain, once. A dry run comes first, so a failure makes no backup."""
    workspace, rehearsal = done.workspace, import_source(done.workspace, brain, dry_run=True)
    if rehearsal.imported and rehearsal.already_imported:
        command = shlex.join(["wadachi", "import", "--global", brain])
        workspace.warn(f"The brain has gained {rehearsal.summary}; run `{command}`.")
    if rehearsal.already_imported or not rehearsal.imported:
        return done
    os.makedirs(folder := os.path.join(workspace.layout.local_dir, "backups"), exist_ok=True)
    backup, result = export_brain(brain, folder).archive, import_source(workspace, brain)
    done.steps.append(f"backed up the brain at {brain} to {backup}")
    done.steps.append(f"adopted {result.summary}; the brain itself is unchanged")
    adopted = {"brain": brain, "backup": backup, **result.to_json()}
    return done._replace(adopted=adopted, imported=result)


def plan_hooks(
    workspace: Workspace, agents: Sequence[str], *, remind: bool, mcp: bool, shared: bool
) -> Plan:
    """Installs these agents' hooks, and brings the hooks that other agents have up to date."""
    plan, tools = _new_plan(workspace), settings.ALL_TOOLS if mcp else ()
    for client in CLIENTS.values():
        if client.name in agents:
            for name, part in _parts(plan, client, remind, tools).values():
                plan.add(name, part)
        elif client.name in _installed(plan):
            plan.add(*_parts(plan, client)["hooks"])
    git_hook.add(plan, shared=shared)
    return plan


def plan_unhooking(workspace: Workspace, agents: Sequence[str]) -> Plan:
    """Removes all our entries, or only these agents'. Git's hook is removed with the last one."""
    plan, leaving = _new_plan(workspace), agents or CLIENTS
    staying = [name for name in _installed(plan) if name not in leaving]
    # Two clients may share a file of servers.
    kept = dict(_removable(CLIENTS[name] for name in staying))
    parts = _removable(CLIENTS[name] for name in leaving)
    _remove(plan, [(name, part) for name, part in parts if name not in kept])
    instructions.note_agents(plan, [a for a in instructions.noted_agents(plan) if a not in leaving])
    if not staying:
        git_hook.remove(plan, shared=True)
    return plan


def plan_setup(
    start: str, folder: str | None, asked: Sequence[str], remind: bool, mcp: bool
) -> Plan:
    """The store, git's hook, and each agent's hooks, server and instructions. See `set_up`."""
    layout = store_setup.planned_layout(start, folder)
    with closing(Workspace(layout, start, read_only=True)) as workspace:
        plan = _new_plan(workspace)
        workspace.require_writable()
        if plan.has(plan.admit(layout.repo.exclude_file), _hiding(())):
            raise InvalidInput(
                "This clone was set up privately, which hides the agents' files from git.",
                "Run `wadachi deinit` first. Your personal records stay.",
            )
        for client, kind, name, part in _offer(plan, CLIENTS, asked, remind, mcp):
            source = _rulesyncs_source(plan, client, kind, name)
            if not source or plan.has(name, part):  # What we once put there is kept up to date.
                plan.add(name, part)
            elif not re.search(SIGNS[kind], plan.text(name)):
                plan.advise(
                    f"{name} is generated from {source}, so it gets no {part.label}. Run `wadachi "
                    f"hooks install --agent {client.name} --mcp`, and then `rulesync import`."
                )
        agents = plan.details["agents"]
        instructions.add_blocks(plan, agents)
        hooked = [agent for agent in agents if instructions.is_hooked(plan, CLIENTS[agent])]
        instructions.note_agents(plan, hooked)
        for name in dict.fromkeys(_SKILLS[0 if agent == "claude" else 1] for agent in agents):
            try:
                plan.add(name, settings.skill_part())
            except (InvalidInput, OSError) as error:  # The team's own, or behind a link.
                plan.advise(f"The wadachi-suggest skill was left out: {error}")
        plan.advice += _on_ignored_files(plan)
        git_hook.add(plan)
        _plan_store(plan)
    return plan


def set_up(plan: Plan, start: str, folder: str | None) -> Workspace:
    """Makes or repairs the store, applies `plan_setup`'s plan, and returns the store."""
    done = initialise(start, folder)
    if done.created:
        path = os.path.join(done.workspace.layout.store_dir, CONFIG_FILE)
        files.replace(path, with_settings(files.read(path) or b"", **NEW_TEAM_SETTINGS))
    plan.apply()
    sources.save(done.workspace, {path: Listed(path, path) for path in plan.details["sources"]})
    try:
        sources.fetch(done.workspace)
    except WadachiError as error:
        done.workspace.warn(f"{error.message} `{FETCH}` tries again.")
    return done.workspace


def _plan_store(plan: Plan) -> None:
    workspace, layout = plan.workspace, plan.workspace.layout
    if is_new := not any(files.walk(layout.store_dir)):
        chosen = " and ".join(f"`{k}: {str(v).lower()}`" for k, v in NEW_TEAM_SETTINGS.items())
        plan.steps.append(f"create the store in {layout.store}/, with {chosen}")
    else:
        plan.steps += (f"write {layout.in_repo(n)}" for n in store_setup.missing_git_files(layout))
        if workspace.config.format < FORMAT:
            plan.steps.append(f"migrate the store to format {FORMAT}, after a backup")
    if not store_setup.driver_is_registered(workspace):
        plan.steps.append("register the merge driver in this clone")
    # Once the settings have a list of sources, even an empty one, the team's choice stands.
    is_chosen = re.search("(?im)^sources *:", plan.text(layout.in_repo(CONFIG_FILE)))
    offered = {} if is_chosen else unimported.likely_sources(workspace, workspace.view())
    plan.steps += (f"read {path} in place, as a source ({what})" for path, what in offered.items())
    plan.steps += (f"fetch the source {one.name} from {one.url}" for one in unfetched(workspace))
    plan.details["store"], plan.details["sources"] = layout.store, list(offered)
    plan.details["settings"] = NEW_TEAM_SETTINGS if is_new else {}
    plan.details["importable"] = _importable(workspace, but=offered)


def plan_private(workspace: Workspace, asked: Sequence[str], remind: bool, mcp: bool) -> Plan:
    """Connects the agents to the personal store, and changes nothing that git tracks or shows."""
    plan = _new_plan(workspace)
    exclude_file = plan.admit(workspace.layout.repo.exclude_file)
    names = _hidden(plan.text(exclude_file))
    for client, _, name, part in _offer(plan, _PRIVATE_CLIENTS, asked, remind, mcp):
        if not plan.git.tracked([real := plan.real_name(name)]):
            plan.add(name, part)
            names.append(real)
        elif not plan.has(name, part):
            plan.advise(
                f"git tracks {name}, so {client.title} gets no {part.label} from it. "
                "Its settings in your home folder can hold the same."
            )
    plan.add(exclude_file, _hiding(names))
    if not personal_layout():
        unimported.refuse_home_in_brain()
        plan.steps.append(f"create your personal store in {personal_home()}")
        plan.actions.append(lambda: store_setup.init_personal().workspace.close())
    plan.details["store"] = personal_home()
    return plan


def _hiding(names: Iterable[str]) -> Part:
    """Our lines in git's list of what this clone alone ignores."""
    lines = "\n".join([PRIVATE_MARK, *(f"/{name}" for name in dict.fromkeys(names)), _PRIVATE_END])
    remove = partial(_PRIVATE_LINES.sub, "")
    return Part("what only this clone ignores", lambda text: f"{lines}\n{remove(text)}", remove)


def _hidden(text: str) -> list[str]:
    return re.findall(r"(?m)^/(.*?)\r?$", "".join(_PRIVATE_LINES.findall(text)))


def _plan_unprivate(plan: Plan, exclude_file: str) -> None:
    """Undoes `plan_private` alone, since anything else of ours in this repository is the team's."""
    own = [name for name in _hidden(plan.text(exclude_file)) if not plan.git.tracked([name])]
    parts = _removable(_PRIVATE_CLIENTS.values())
    _remove(plan, [(name, part) for name, part in parts if name in own])
    others = [
        other.root
        for other in plan.git.other_worktrees()
        if any(b"wadachi" in (files.read(os.path.join(other.root, name)) or b"") for name in own)
    ]
    plan.advice += (f"The worktree {root} is still set up. Run it there too." for root in others)
    if not others:
        plan.remove(exclude_file, _hiding(own))
    plan.details = {"store": personal_home()}


def plan_deinit(workspace: Workspace) -> Plan:
    """Takes out what `init`, `setup` and `hooks install` put in, and keeps the records."""
    plan, layout, git = _new_plan(workspace), workspace.layout, workspace.git
    if plan.has(exclude_file := plan.admit(layout.repo.exclude_file), _hiding(())):
        _plan_unprivate(plan, exclude_file)
        return plan
    parts = list(_removable(CLIENTS.values()))
    parts += ((name, instructions.BLOCK) for name in instructions.possible_files(plan))
    _remove(plan, parts + [(name, settings.skill_part()) for name in _SKILLS])
    sign = "|".join([*SIGNS.values(), "wadachi prime"])
    for name in (plan.real_name(name) for name, _ in parts if re.search(sign, plan.text(name))):
        plan.advise(f"{name} keeps the lines for wadachi that someone wrote or altered.")
    git_hook.remove(plan)
    if store_setup.has_own_driver(git):
        plan.steps.append("remove the merge driver from this clone")
        plan.actions.append(lambda: store_setup.unregister_driver(git))
    if (watcher := watch_link.running(layout)) and watcher.automatic:  # not one started by hand
        plan.steps.append("end the watcher that an agent's session started")
        plan.actions.append(lambda: watch_link.stop(layout))
    kept = {"journal": os.path.join(layout.local_dir, JOURNAL), "backups": backup_folder(layout)}
    plan.details = {"store": layout.store if workspace.has_store else None}
    plan.details |= {key: path if os.path.exists(path) else None for key, path in kept.items()}
    return plan


def _new_plan(workspace: Workspace) -> Plan:
    if workspace.layout.personal:
        raise InvalidInput(
            "Hooks are installed in one repository at a time, not in the personal store.",
            "Run it in a project, whose hooks read the personal store too.",
        )
    return Plan(workspace)


def _installed(plan: Plan) -> list[str]:
    return [name for name, c in CLIENTS.items() if plan.has(c.hooks_file, settings.hooks_part(c))]


def _parts(
    plan: Plan, client: Client, remind: bool | None = None, tools: tuple[str, ...] = ()
) -> dict[str, tuple[str, Part]]:
    """Its hooks and, with `tools`, its server, each with its file. By default a reminder stays."""
    if remind is None:
        remind = settings.reminds(plan.text(client.hooks_file))
    parts = {"hooks": (client.hooks_file, settings.hooks_part(client, remind=remind))}
    if tools:
        parts["mcp"] = plan.first_of(client.server_files), settings.server_part(client, tools)
    return parts


def _removable(clients: Iterable[Client]) -> Iterator[tuple[str, Part]]:
    """What these agents may have been given, each with its file."""
    for client in clients:
        yield client.hooks_file, settings.hooks_part(client)
        yield from ((name, settings.server_part(client)) for name in client.server_files)


def _remove(plan: Plan, parts: Iterable[tuple[str, Part]]) -> None:
    """A file that can't be edited doesn't hold up the others."""
    for name, part in parts:
        try:
            if plan.exists(name):
                plan.remove(name, part)
        except (InvalidInput, OSError) as error:
            plan.advise(f"{as_refusal(error).message} It was left as it is.")
    plan.keep_committed_blanks()


def _offer(
    plan: Plan, clients: dict[str, Client], asked: Sequence[str], remind: bool, mcp: bool
) -> Iterator[tuple[Client, str, str, Part]]:
    """Chooses the agents for `setup`, and gives each one's `_parts`."""
    agents, has_extra = _choose_agents(plan, asked), find_spec("mcp") is not None
    if agents and mcp and not has_extra:
        command = install_command("mcp")
        plan.advise(f"For the MCP server too, run `{command}` and then `wadachi setup`.")
    tools = settings.CORE_TOOLS if mcp and has_extra else ()
    plan.details = {"agents": agents, "approvals": {}}
    for client in (clients[agent] for agent in agents):
        if approval := f"{client.hook_approval} {client.server_approval if tools else ''}".strip():
            plan.details["approvals"][client.name] = approval
        for kind, (name, part) in _parts(plan, client, remind or None, tools).items():
            yield client, kind, name, part


def _choose_agents(plan: Plan, asked: Sequence[str]) -> dict[str, str]:
    """Each with the reason. Once a team has run `setup`, its choice stands until someone asks."""
    signs = {name: [s for s in c.signs if _is_sign(plan, s)] for name, c in CLIENTS.items()}
    used = {name: f"found {found[0]}" for name, found in signs.items() if found}
    before = [*_installed(plan), *instructions.noted_agents(plan)]
    chosen = {} if asked or (before and instructions.files_with_block(plan)) else dict(used)
    chosen |= dict.fromkeys(before, "set up before") | dict.fromkeys(asked, "asked for")
    if not chosen:
        hint = f"`wadachi setup --agent NAME` adds one of: {', '.join(CLIENTS)}."
        plan.advise(f"No agent's files were found. {hint}")
    elif others := [name for name in used if name not in chosen]:
        command = " --agent ".join(["wadachi setup", *others])
        titles = ", ".join(CLIENTS[name].title for name in others)
        plan.advise(f"There are also signs of {titles}. To set that up too: `{command}`.")
    return {name: chosen[name] for name in CLIENTS if name in chosen}


def _is_sign(plan: Plan, name: str) -> bool:
    if name == ".gemini":  # The bot that reviews pull requests keeps its files there too.
        inside = set(files.names_in(os.path.join(plan.root, name)))
        if inside and inside <= _REVIEW_BOT_FILES:
            return False
    if name == SHARED_FILE and plan.has(name, instructions.BLOCK):
        return bool(instructions.own_text(plan, name))  # Our block alone is no sign.
    return plan.exists(name)


def _rulesyncs_source(plan: Plan, client: Client, kind: str, name: str) -> str | None:
    """The file from which rulesync writes the client's hooks or servers anew, if it does."""
    targets = str(json_text.setting(plan.text("rulesync.jsonc"), "targets") or "*")
    if "wadachi" in name or not (client.name in targets or "*" in targets):
        return None  # It leaves alone a file that is only ours.
    names = (f".rulesync/{kind}.jsonc", f".rulesync/{kind}.json", f".rulesync/.{kind}.json")
    return next(filter(plan.exists, names), None)


def _on_ignored_files(plan: Plan) -> Iterator[str]:
    config = plan.workspace.layout.in_repo(CONFIG_FILE)
    ignored = plan.git.ignored([config, *(change["path"] for change in plan.files)])
    if config in ignored:
        rule = ignoring_rule_command(config)
        yield f"git ignores the store, so no record can be shared. `{rule}` shows the rule."
    if others := sorted(ignored - {config}):
        yield f"git ignores {', '.join(others)}, which your teammates therefore won't get."
