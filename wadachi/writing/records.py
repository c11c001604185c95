"""Creates, changes and deletes records of every type."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

from wadachi.errors import InvalidInput, NotFound, Unreadable, WadachiError
from wadachi.input_text import check_json, merge_patch
from wadachi.records import reader
from wadachi.records.anchor_spec import covers, parse_spec, spec_of
from wadachi.records.model import Anchor, Record, amended, headline, scope_of
from wadachi.records.secrets import added_secrets
from wadachi.records.types import CATEGORIES, CHECK_PARTS, FIELDS
from wadachi.records.values import read_value
from wadachi.storage import files, hand_offs
from wadachi.storage.layout import kept_project_name
from wadachi.storage.workspace import Workspace
from wadachi.value import Json
from wadachi.writing import anchoring, inputs, links
from wadachi.writing.inputs import Change, changed, new_record
from wadachi.writing.transaction import Transaction, refuse_secrets, transaction


def create(
    workspace: Workspace, type_name: str, given: Mapping[str, Any], *, force: bool = False
) -> Record:
    change = new_record(type_name, given, force=force)
    with transaction(workspace) as tx:
        record = create_in(tx, change)
        tx.message = f"Add {record.shown_handle}"
    anchoring.suggest_anchors(tx, record, change.anchors or ())
    return tx.result(record)


def create_many(
    workspace: Workspace, items: Mapping[int, Mapping[str, Any]], *, force: bool = False
) -> Iterator[Record]:
    """Writes all the records or none. The iterator that it returns loads them as needed."""
    inputs.check_batch_size(len(items))
    changes, paths = {}, []
    for line, item in items.items():
        with _on_line(line):
            changes[line] = inputs.batch_item(item, force=force)
    with transaction(workspace) as tx:
        with suppress(WadachiError):  # The loop below raises it again, with the line's number.
            tx.stamper.prepare(spec for c in changes.values() for spec in c.anchors or ())
        for line in items:
            with _on_line(line):
                paths.append(create_in(tx, changes.pop(line)).path)
                if not workspace.allow_secrets:
                    refuse_secrets(tx.content(paths[-1]) or b"", None)
            workspace.progress("Preparing", len(paths), len(items))
        tx.message = f"Add {len(items)} records"
    return chain.from_iterable(tx.view.pages(paths))


@contextmanager
def _on_line(line: int) -> Iterator[None]:
    try:
        yield
    except WadachiError as error:
        error.message = f"Line {line}: {error.message}"
        error.args = (error.message,)
        raise


def create_in(tx: Transaction, change: Change) -> Record:
    """Creates a record as one step of a larger transaction."""
    if host := _host_meant(tx.workspace, change):
        change.fields["project"] = kept_project_name(host.layout.repo)
    tx.about(change.fields.get("project"))
    values = _looked_up(tx, change)
    if change.type == "track" and tx.view.with_handle(f"track:{values['name']}"):
        raise InvalidInput(
            f"There is already a hand-off named {values['name']}.",
            "Change it with `wadachi hand-off update`.",
        )
    if change.type == "decision":
        values.setdefault("commit", tx.head())
    targets = []
    for link in change.links:
        is_number = link["rel"] in inputs.LINK_KEYS and link["to"].lstrip("#").isdigit()
        own_type = change.type if is_number else None
        targets.append((link, tx.workspace.linkable(tx.view, link["to"], own_type)))
    if not values.get("anchors"):
        older = (target for link, target in targets if link["rel"] == "supersedes")
        replaced = [tx.read(target) for target in older if not scope_of(target)]
        if anchors := anchoring.taken_over(tx, replaced, change.quotes):
            values["anchors"] = anchors
    if change.quotes:
        values["anchors"] = tx.stamper.with_quotes(values.get("anchors") or [], change.quotes)
    record = _settled_rule(tx, tx.create(change.type, values), values)
    for link, target in targets:
        links.link_in(tx, record, link["rel"], target, link.get("note", ""))
    return record


def _host_meant(workspace: Workspace, change: Change) -> Workspace | None:
    """A personal record that quotes this repository, or states a fact of its code, is about it."""
    if not (host := workspace.host) or change.fields.get("project"):
        return None
    paths = (parse_spec(spec)["path"] for spec in change.anchors or () if change.type != "pattern")
    is_here = any(os.path.isfile(os.path.join(host.cwd, path)) for path in paths)
    return host if workspace.keeps_to_host or change.quotes or is_here else None


def _update_in(tx: Transaction, record: Record, change: Change) -> Record:
    tx.about(change.fields.get("project", record.project))
    values = _looked_up(tx, change)
    if "name" in values:
        _refuse_new_track_name(record, values["name"])
    if values.get("parent"):
        links.refuse_cycle(tx, record.id, "part_of", values["parent"])
    if change.add_prs:
        values["prs"] = list(dict.fromkeys([*values.get("prs", record.prs), *change.add_prs]))
    if change.remove_prs:
        prs = values.get("prs", record.prs)
        if absent := [pr for pr in change.remove_prs if pr not in prs]:
            hint = f"See `wadachi pr list {record.id}`."
            raise NotFound(f"{record.id} has no PR {absent[0]}.", hint)
        values["prs"] = [pr for pr in prs if pr not in change.remove_prs]
    if values.get("anchors"):
        values["anchors"] = anchoring.keeping_quotes(tx, record, values["anchors"], change.quotes)
    if change.add_anchors:
        anchors = values.get("anchors", record.anchors)
        # An existing anchor keeps its stamp, because only `confirm` may renew one.
        known = {spec_of(anchor) for anchor in anchors}
        added = map(tx.stamper.from_spec, change.add_anchors)
        values["anchors"] = anchors + [a for a in added if spec_of(a) not in known]
    if change.remove_anchors:
        meant = [_anchors_meant(tx.workspace, record, spec) for spec in change.remove_anchors]
        anchors = values.get("anchors", record.anchors)
        values["anchors"] = [one for one in anchors if not any(one in own for own in meant)]
    if change.quotes:
        anchors = values.get("anchors", record.anchors)
        values["anchors"] = anchoring.with_more_quotes(tx, record, anchors, change.quotes)
    if record.fields.get("check") and values.get("check", "kept") is None:
        # The parts of a check mean nothing without it, unless it becomes a rule on a file.
        parts = ("bad", "good", "require") if values.get("on") == "file" else CHECK_PARTS
        values = {name: read_value(FIELDS["pattern"][name], None) for name in parts} | values
    updated = _settled_rule(tx, tx.edit(record, values), values)
    tx.message = f"Update {updated.shown_handle} ({', '.join(values)})"
    return updated


def _settled_rule(tx: Transaction, record: Record, changed: Collection[str]) -> Record:
    """Tries a rule's check. It may forbid an absent file, if a bad example shows that is meant."""
    _try_check(tx, record, changed)
    if record.fields.get("on") != "file":
        return record
    anchors = [anchor.copy() for anchor in record.anchors]
    for anchor in anchors:
        if any(covers(anchor["path"], path) for path in record.fields["bad"]) and not any(
            covers(anchor["path"], path) for path in tx.stamper.tree.paths
        ):
            anchor["optional"] = True
    return tx.edit(record, {"anchors": anchors})


def _try_check(tx: Transaction, record: Record, changed: Collection[str]) -> None:
    """A fault in a check doesn't stand in the way of changing something else, such as a status."""
    names = ["check", *CHECK_PARTS, *(["anchors"] if record.fields.get("on") == "file" else [])]
    if record.type == "pattern" and any(name in changed for name in names):
        tx.examiner.refuse_faults(record)


def _looked_up(tx: Transaction, change: Change) -> dict[str, Any]:
    """The values to store, with anchors stamped and the parent and the commit resolved to ids."""
    values = dict(change.fields)
    if change.anchors is not None:
        values["anchors"] = [tx.stamper.from_spec(spec) for spec in change.anchors]
    if parent := values.get("parent"):
        values["parent"] = tx.pin(tx.workspace.entry(tx.view, parent, change.type)).id
    if commit := values.get("commit"):
        values["commit"] = tx.commit_id(commit)
    return values


def update(
    workspace: Workspace, ref: str, given: Json, type_name: str | None, *, force: bool
) -> Record:
    given = dict(given)
    old, new = given.pop("old_text", ""), given.pop("new_text", None)
    if old and new is None:
        raise InvalidInput("old_text was given without new_text.", 'To remove it, give "".')
    with transaction(workspace) as tx:
        record = tx.read(workspace.entry(tx.view, ref, type_name))
        if old or new:
            given["body"] = _amended(record, old, new)
        has_own_title = record.body and record.title != headline(record.body)
        if record.type == "progress" and given.get("description") and has_own_title:
            given = {"title": record.title, **given}
        change = changed(record.type, given, force=force)
        record = _update_in(tx, record, change)
    result = tx.result(record)
    if specs := change.anchors or change.add_anchors:
        anchoring.suggest_anchors(tx, result, specs)
    if result.status != change.fields.get("status", result.status):
        workspace.warn(
            f"{result.id} still counts as {result.status}, because {result.superseded_by} "
            "supersedes it. `wadachi link remove` undoes that; a decision can also be `revisited`."
        )
    return result


def _amended(record: Record, old: str, new: str) -> str:
    if not old:
        return f"{record.body}\n\n{new}" if record.body else new
    if (count := record.body.count(old)) != 1:
        raise InvalidInput(
            f"That passage occurs {count} times in the body of {record.id}, and must occur once.",
            "Give more of the text around it." if count else f"See `wadachi show {record.id}`.",
        )
    return record.body.replace(old, new)


def _refuse_new_track_name(record: Record, name: str | None) -> None:
    if record.type == "track" and name != record.fields["name"]:
        raise InvalidInput("A hand-off's name is its identity.", "Start one with the new name.")


def _anchors_meant(workspace: Workspace, record: Record, spec: str) -> list[Anchor]:
    def matching(wanted: Anchor) -> list[Anchor]:
        name = spec_of(wanted).rstrip("/")
        exact = [anchor for anchor in record.anchors if spec_of(anchor).rstrip("/") == name]
        return exact or [anchor for anchor in record.anchors if anchor["path"] == name]

    from wadachi.claims.anchors.stamping import locate_spec  # It loads the parsers.

    if found := matching(parse_spec(spec)) or matching(locate_spec(workspace, spec)):
        return found
    raise NotFound(f"{record.id} has no anchor {spec}.", f"See `wadachi anchor list {record.id}`.")


def update_track(workspace: Workspace, name: str | None, given: Json, *, force: bool) -> Record:
    given = dict(given)
    content, patch, texts = (given.pop(key, None) for key in ("content", "patch", "texts"))
    if name and (found := added_secrets(name.encode(errors="replace"))):
        raise InvalidInput(
            f"The hand-off's name holds what looks like {found[0].kind}, and would name its file.",
            "Choose another name.",
            code="secret",
        )
    name, branch = hand_offs.chosen(workspace, name)
    check_json(patch, "The patch")
    with transaction(workspace) as tx:
        if tx.view.with_handle(f"track:{name}"):
            record = tx.read(workspace.entry(tx.view, f"track:{name}"))
            if branch and record.fields["branch"]:
                # Work that was merged must not come back under a branch name that is used again.
                is_over = hand_offs.is_finished(workspace.git, record)
                emptied = {"state": {}, "body": ""} if is_over else {}
                record = tx.edit(record, {"branch": branch, **emptied})
        else:
            values: Json = {"name": name, "title": name, "branch": branch, "state": {}}
            host = workspace.host if workspace.keeps_to_host else None
            values["project"] = host and kept_project_name(host.layout.repo)
            record = tx.create("track", values)
        state = record.fields["state"] if content is None else content
        state = merge_patch(state, patch) if patch is not None else state
        reopened = {"status": "open"} if record.status == "closed" else {}
        change = changed("track", reopened | given | {"state": state}, force=force)
        change.fields["state"] = {**state, **(texts or {})}
        record = _update_in(tx, record, change)
        tx.message = f"Update hand-off:{name}"
    return tx.result(record)


def flag_stale(
    workspace: Workspace, ref: str, reason: str, successor: str | None, type_name: str
) -> Record:
    """`type_name` says what a bare number means."""
    with transaction(workspace) as tx:
        is_number = ref.strip().lstrip("#").isdigit()
        entry = workspace.entry(tx.view, ref, type_name if is_number else None)
        if entry.type != "pattern":
            entry = workspace.entry(tx.view, ref, "memory")
        if successor:
            links.supersede_in(tx, entry, workspace.entry(tx.view, successor, entry.type))
        record = tx.edit(entry, {"status": "stale", "review_reason": reason or None})
        tx.message = f"Flag {record.handle} as stale"
    return tx.result(record)


def merge_memories(
    workspace: Workspace, refs: Sequence[str], given: Mapping[str, Any], *, force: bool = False
) -> Record:
    """Supersedes memories with a new one, which inherits their tags, PRs and stamped anchors."""
    with transaction(workspace) as tx:
        entries = list(dict.fromkeys(workspace.entry(tx.view, ref, "memory") for ref in refs))
        sources = [tx.read(entry) for entry in entries]
        categories = {source.fields["category"] for source in sources}
        projects = {source.project for source in sources}
        category, project = (one.pop() if len(one) == 1 else None for one in (categories, projects))
        inherited = {
            "tags": [tag for source in sources for tag in source.tags],
            "prs": [pr for source in sources for pr in source.prs],
            "importance": min(max(source.importance for source in sources), 10),
            "category": category if category in CATEGORIES else None,
            "project": project,
        }
        record = create_in(tx, new_record("memory", inherited | dict(given), force=force))
        anchors = anchoring.united(a for source in (*sources, record) for a in source.anchors)
        record = tx.edit(record, {"anchors": anchors})
        for entry in entries:
            links.supersede_in(tx, entry, record)
        tx.message = f"Merge {len(entries)} memories into {record.handle}"
    return tx.result(record)


def renumber(workspace: Workspace, ref: str) -> Record:
    with transaction(workspace) as tx:
        entry = workspace.entry(tx.view, ref)
        if entry.type == "track":
            raise InvalidInput("Hand-offs have names, not numbers.", "Nothing to do.")
        record = tx.edit(entry, {"number": tx.next_number(entry.type)})
        tx.message = f"Renumber as {record.handle}"
    return tx.result(record)


def delete(workspace: Workspace, ref: str, type_name: str | None = None) -> Record:
    """Removes a record's file. The journal keeps its text, so `revert` can bring it back."""
    with transaction(workspace) as tx:
        record = workspace.record(tx.view, ref, type_name)
        pointing = {edge.stated_by for edge in tx.view.edges_of([record.id])} - {record.id}
        tx.put(record.path, None, record.id)
        tx.message = f"Delete {record.shown_handle}"
    if pointing:
        workspace.warn(f"Still pointing at {record.id}: {', '.join(sorted(pointing)[:10])}.")
    return record


def text_to_edit(workspace: Workspace, ref: str) -> tuple[str, bytes]:
    workspace.require_writable()
    path = workspace.entry(workspace.view(), ref).path
    return path, files.read(os.path.join(workspace.layout.repo.root, path)) or b""


def replace_text(workspace: Workspace, path: str, old: bytes, new: bytes) -> Record:
    """Saves what someone made of `old` in an editor."""
    name = workspace.layout.in_store(path)
    if reader.is_blank(new):
        raise InvalidInput("The text is empty.", "`wadachi delete` removes a record.")
    try:
        after = reader.read(new, name)
        if after.flaws:
            raise after.flaws[0]
    except Unreadable as error:
        raise Unreadable(f"Line {error.line} can't be read: {error.message}.", error.line) from None
    with transaction(workspace, f"Edit {after.record.shown_handle}") as tx:
        if tx.content(path) != old:
            message = f"{path} changed while it was being edited."
            raise WadachiError(message, code="changed_meanwhile")
        if any(entry.has_id and entry.id != after.record.id for entry in tx.view.with_path(path)):
            raise InvalidInput("The id was changed, and links to the record depend on it.")
        record = amended(after.record, path=path)
        was = tx.read(record)
        _refuse_new_track_name(was, record.fields.get("name"))
        _try_check(tx, record, [k for k, v in record.fields.items() if was.fields.get(k) != v])
        tx.put(path, new, record.id)
        if new != old:
            tx.pin(record)
    return tx.result(record)
