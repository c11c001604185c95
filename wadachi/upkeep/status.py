"""`status`: what is uncommitted, conflicted or recoverable, and whether this clone is set up."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress

from wadachi import limits
from wadachi.claims.audit import file_findings
from wadachi.claims.findings import REPAIR, Finding, Remedy, edit, run
from wadachi.errors import WadachiError
from wadachi.history.lost import LostRecord, recoverable
from wadachi.history.version_feed import id_in
from wadachi.integrations.instructions import erased
from wadachi.records.types import counted
from wadachi.resources import install_command
from wadachi.storage import files, watch_link
from wadachi.storage.cache.view import View
from wadachi.storage.config import CONFIG_FILE, FORMAT
from wadachi.storage.git import log
from wadachi.storage.git.runner import Git
from wadachi.storage.git.user_branch import (
    ignored_records,
    ignoring_rule_command,
    is_conflict,
    is_ignored,
    pending_files,
)
from wadachi.storage.journal import pending
from wadachi.storage.journal.damage import damage_in
from wadachi.storage.journal.repository import Journal
from wadachi.storage.layout import Layout, declared_store, find_repository, init_command
from wadachi.storage.sources import FETCH, unfetched
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.stray_edits import stray_edits
from wadachi.value import Json, Value
from wadachi.writing import store_setup


class OtherWorktree(Value):
    """`records` are the paths, in that worktree, of the records that this one lacks."""

    path: str
    branch: str | None
    records: list[str]


class UncommittedFile(Value):
    id: str | None
    title: str | None
    path: str
    change: str


class Status(Value):
    store: str
    format: int
    branch: str | None
    operation: str | None
    count: int
    uncommitted: list[UncommittedFile]
    conflicted: list[str]
    invalid: list[Finding]
    recoverable: list[LostRecord]
    other_worktrees: list[OtherWorktree]
    setup: list[Finding]
    watcher: watch_link.Watcher | None

    def to_json(self) -> Json:
        return super().to_json() | {"conflicted": [{"path": path} for path in self.conflicted]}


def status(workspace: Workspace) -> Status:
    view, layout = workspace.view(), workspace.layout
    changed = pending_files(workspace)
    problems = [problem for problem in workspace.problems(view) if problem.fatal]
    conflicted = {path for path, code in changed.items() if is_conflict(code)}
    conflicted |= {problem.path for problem in problems if problem.cause.startswith("conflict")}
    return Status(
        store=layout.store,
        format=workspace.config.format,
        branch=workspace.git.branch(),
        operation=workspace.git.operation(),
        count=sum(view.counts().values()),
        uncommitted=[_uncommitted(view, p, changed[p]) for p in changed if p not in conflicted],
        conflicted=sorted(conflicted),
        invalid=[found for found in file_findings(workspace, view) if found.level == "error"],
        recoverable=recoverable(workspace, view),
        other_worktrees=list(_records_elsewhere(workspace, view)),
        setup=[*setup_faults(workspace), *stray_edits(workspace, view)],
        watcher=watch_link.running(layout),
    )


def setup_fault(name: str, message: str, way: Remedy | str, path: str = "") -> Finding:
    remedy = Remedy(way) if isinstance(way, str) else way
    return Finding("setup", "warn", message, path, id=name, remedies=[remedy], check="setup")


def setup_faults(workspace: Workspace, *, every_object: bool = False) -> Iterator[Finding]:
    """What is wrong with this clone's set-up. `every_object` reads the whole journal."""
    layout = workspace.layout
    if not os.path.isdir(layout.store_dir):
        yield setup_fault("store", f"{layout.store} is gone", init_command(layout.store))
        return
    yield from (setup_fault("clone", message, REPAIR) for message in store_setup.faults(workspace))
    yield from (setup_fault("hooks", what, "wadachi setup --yes") for what in erased(workspace))
    yield from _settings_faults(workspace)
    if is_ignored(workspace):
        yield setup_fault("ignored", "git ignores the store", ignoring_rule_command(layout.store))
    elif left_out := ignored_records(workspace):
        message = f"git ignores {counted(len(left_out), 'record')}"
        yield setup_fault("ignored", message, ignoring_rule_command(left_out[0]))
    if pending.unfinished(layout):
        message = "a change was cut off, and its files have changed since"
        yield setup_fault("interrupted", message, "wadachi recover --all")
    if record_id := pending.purge_under_way(layout):
        yield setup_fault("purge", "a purge was cut off", run("purge", record_id, "--yes"))
    for command in workspace.local.reserved_numbers():
        yield setup_fault("import", "an import has not finished", command)
    for flaw in damage_in(workspace, thorough=every_object):
        yield setup_fault("journal", f"the journal is damaged: {flaw}", REPAIR)
    for path in Journal(layout).set_aside():
        fix = shlex.join(["git", "--git-dir", path, "fsck"])
        yield setup_fault("journal", "a damaged journal was set aside", fix)


def _settings_faults(workspace: Workspace) -> Iterator[Finding]:
    config, root = workspace.config, workspace.layout.repo.root
    path = workspace.layout.in_repo(CONFIG_FILE)
    if config.format < FORMAT and not workspace.config_problem:
        is_there = os.path.lexists(os.path.join(root, path))
        message = "the store is in an older format" if is_there else f"{path} is missing"
        yield setup_fault("format", message, "wadachi migrate")
    if config.format > FORMAT:
        message = "the store is in a newer format, so this wadachi only reads it"
        yield setup_fault("format", message, install_command())
    for key in config.unknown:
        yield setup_fault("config", f"`{key}` is not a setting", edit(path))
    for listed in unfetched(workspace):
        yield setup_fault("source", f"the source {listed.name} is not fetched", FETCH)
    for listed in config.sources:
        if listed.path and not os.path.exists(os.path.join(root, listed.path)):
            way = run("source", "remove", listed.name)
            yield setup_fault("source", f"the source {listed.path} is gone", way)


def _uncommitted(view: View, path: str, code: str) -> UncommittedFile:
    entry = next(iter(view.with_path(path)), None)
    change = "deleted" if "D" in code else "new" if code[0] in "?A" else "modified"
    return UncommittedFile(
        id=entry and entry.id, title=entry and entry.title, path=path, change=change
    )


def _records_elsewhere(workspace: Workspace, view: View) -> Iterator[OtherWorktree]:
    if not files.names_in(os.path.join(workspace.layout.repo.common_dir, "worktrees")):
        return
    for tree in workspace.git.other_worktrees():
        repo, store = find_repository(tree.root), None
        with suppress(WadachiError):
            store = declared_store(repo) if repo and repo.root == tree.root else None
        with suppress(OSError):  # It may be on a disk that can't be read just now.
            if repo and store and (paths := _lacking(workspace, view, Layout(repo, store))):
                yield OtherWorktree(path=repo.root, branch=Git(repo).branch(), records=paths)


def _lacking(workspace: Workspace, view: View, other: Layout) -> list[str]:
    """Leaves out what this branch has renamed or deleted. The other worktree is merely behind."""
    layout, git = workspace.layout, workspace.git
    names = set(files.scan(other.store_dir, workspace.config.ignore))
    if not (names := names - files.scan(layout.store_dir).keys()):
        return []
    deleted = [
        c for one in log.commits(git, ["HEAD"], [layout.store], only="D") for c in one.changes
    ]
    deleted += log.difference(git, "HEAD", paths=[layout.store]) if git.head() else ()
    names -= {layout.in_store(change.path) for change in deleted if not change.new}
    ids = {name: _id_of(other, name) for name in sorted(names)}
    here = view.with_ids(filter(None, ids.values()))
    return [other.in_repo(name) for name, found in ids.items() if found and found not in here]


def _id_of(layout: Layout, name: str) -> str | None:
    with suppress(OSError):
        return id_in(files.read(os.path.join(layout.store_dir, name), limits.RECORD_BYTES), name)
    return None
