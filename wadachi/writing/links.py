"""Adding and removing links, under the rules of their relations."""

import re

from wadachi.errors import Ambiguous, InvalidInput, NotFound, ReadOnly
from wadachi.records import relations
from wadachi.records.model import Link, Record, scope_of
from wadachi.records.names import handle_for, handles_of
from wadachi.records.types import shown_type, status_when_superseded
from wadachi.storage.cache.view import Entry
from wadachi.storage.sources import Joined
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, Value
from wadachi.writing.transaction import Transaction, transaction

End = Entry | Record
_COMMON = "relates_to, depends_on, part_of, refines, causes, implements, supersedes"


class Linked(Value):
    """How two records stand after `add_link` or `remove_link`."""

    source: Record
    rel: str
    target: Record
    changed: bool

    def to_json(self) -> Json:
        """The two records appear by their ids."""
        return vars(self) | {"source": self.source.id, "target": self.target.id}


def add_link(workspace: Workspace, source: str, rel: str, target: str, note: str = "") -> Linked:
    with transaction(workspace) as tx:
        ends = [workspace.linkable(tx.view, ref) for ref in (source, target)]
        one, rel, other, changed = link_in(tx, ends[0], rel, ends[1], note)
    return Linked(source=tx.result(one), rel=rel, target=tx.result(other), changed=changed)


def supersede(workspace: Workspace, old: str, new: str, type_name: str | None) -> Record:
    """Supersedes `old`. Unlike `add_link`, it refuses if `old` already supersedes `new`."""
    with transaction(workspace) as tx:
        before, after = (workspace.entry(tx.view, ref, type_name) for ref in (old, new))
        supersede_in(tx, before, after)
    return tx.result(before)


def link_in(
    tx: Transaction, source: End, label: str, target: End, note: str = ""
) -> tuple[End, str, End, bool]:
    rel, swapped = relations.canonical(label)
    if not re.fullmatch(r"\w[\w.:/]{0,63}", rel):
        raise InvalidInput(f"{label!r} can't be a relation.", f"Use one such as {_COMMON}.")
    if swapped or (scope_of(source) and rel in relations.SYMMETRIC):
        source, target = target, source
    # Another repository's record can't be edited here, so a link alone takes it out of force.
    pinned = [listed.name for listed in tx.workspace.config.sources if listed.url]
    if rel == "supersedes" and scope_of(target) not in pinned:
        if _successor(tx, source) == target.id:
            return target, rel, source, False
        return source, rel, target, supersede_in(tx, target, source, note)
    if source.id == target.id:
        raise InvalidInput("A record can't be linked to itself.", "Name two different records.")
    if rel not in relations.CANONICAL:
        tx.workspace.warn(
            f"{rel} is not one of wadachi's relations ({_COMMON}); it is kept as it is."
        )
    view = Joined(tx.workspace, tx.view) if scope_of(target) else tx.view
    for edge in view.edges_of([source.id]):
        is_this_way = edge.source == source.id or rel in relations.SYMMETRIC
        is_same = edge.rel == rel and is_this_way and target.id in (edge.source, edge.target)
        if is_same and not edge.cited and note in ("", edge.note):
            return source, rel, target, False
    if rel in relations.TRANSITIVE:
        refuse_cycle(tx, source.id, rel, target.id)
    _drop_links(tx, source, rel, target.id if scope_of(target) else target)
    _append(tx, source, {"rel": rel, "to": tx.pin(target).id}, note)
    tx.message = f"Link {source.id} {rel} {target.id}"
    return source, rel, target, True


def supersede_in(tx: Transaction, old: End, new: End, note: str = "") -> bool:
    if old.id == new.id:
        raise InvalidInput(
            "A record can't supersede itself.", "Name two different records.", code="cycle"
        )
    if old.type != new.type:
        raise InvalidInput(
            f"A {shown_type(new.type)} can't supersede a {shown_type(old.type)}.",
            "Supersession joins records of one type; link others with relates_to or refines.",
        )
    if (successor := _successor(tx, old)) == new.id:
        return False
    if successor:
        raise InvalidInput(
            f"{old.id} is already superseded by {successor}, and a record has one successor.",
            f"Supersede {successor} instead, or undo that with `wadachi link remove`.",
            code="second_successor",
        )
    refuse_cycle(tx, new.id, "supersedes", old.id)
    record = tx.read(old)
    status = status_when_superseded(old.type, record.status)
    if old.type == "decision":  # an ending is kept, so that undoing this revives nothing
        status = record.status if record.status in ("rejected", "retired") else "superseded"
    after = tx.pin(new)
    before = tx.edit(old, {"status": status, "superseded_by": new.id})
    if note:
        _append(tx, new, {"rel": "supersedes", "to": old.id}, note)
    tx.message = f"Supersede {before.handle} by {after.handle}"
    return True


def remove_link(workspace: Workspace, source: str, label: str, target: str) -> Linked:
    rel, swapped = relations.canonical(label)
    with transaction(workspace) as tx:
        refs = (target, source) if swapped else (source, target)
        one, other = (_entry_or_gone(tx, ref) for ref in refs)
        if not _drop_links(tx, one, rel, other):
            raise NotFound(
                f"There is no link {refs[0]} {rel} {refs[1]}.",
                f"See `wadachi link list {source}`. To remove a citation, edit the text.",
            )
        tx.message = f"Unlink {rel}"
    living = [end for end in (one, other) if isinstance(end, Entry)]
    return Linked(source=tx.result(living[0]), rel=rel, target=tx.result(living[-1]), changed=True)


def refuse_cycle(tx: Transaction, source: str, rel: str, target: str) -> None:
    if source == target or tx.view.reaches(target, rel, source):
        raise InvalidInput(
            f"That would make a cycle: a chain of {rel} leads from {target} to {source}.",
            f"`wadachi graph chain --rel {rel} --node {source}` shows the chain.",
            code="cycle",
        )


def _entry_or_gone(tx: Transaction, ref: str) -> Entry | str:
    """Looks up a reference, or returns its text, so that a dead link can be removed too."""
    try:
        return tx.workspace.entry(tx.view, ref)
    except ReadOnly as error:
        return str(error.record.id)
    except (NotFound, Ambiguous, InvalidInput):
        return ref


def _successor(tx: Transaction, target: End) -> str | None:
    known = target.successor if isinstance(target, Entry) else None
    return known or tx.read(target).superseded_by


def _append(tx: Transaction, owner: End, link: Link, note: str) -> None:
    if note:
        link["note"] = note
    if link not in (links := tx.read(owner).links):
        tx.edit(owner, {"links": [*links, link]})


def _drop_links(tx: Transaction, source: End | str, rel: str, target: End | str) -> bool:
    """Removes a link from whichever record states it, however it is spelt there."""
    from_source = _drop_stated(tx, source, rel, target, swapped=False)
    return _drop_stated(tx, target, rel, source, swapped=True) or from_source


def _drop_stated(
    tx: Transaction, owner: End | str, rel: str, other: End | str, *, swapped: bool
) -> bool:
    if isinstance(owner, str):
        return False
    record = tx.read(owner)
    names = (
        {handle_for(other, owner.type)} if isinstance(other, str) else handles_of(tx.read(other))
    )

    def names_other(ref: str | None) -> bool:
        return ref is not None and handle_for(ref, record.type) in names

    def is_edge(link: Link) -> bool:
        name, reverse = relations.canonical(link["rel"])
        points_this_way = reverse == swapped or rel in relations.SYMMETRIC
        return name == rel and points_this_way and names_other(link["to"])

    changes: Json = {"links": [link for link in record.links if not is_edge(link)]}
    if rel == "part_of" and not swapped and names_other(record.fields.get("parent")):
        changes["parent"] = None
    if rel == "supersedes" and swapped and names_other(record.superseded_by):
        changes["superseded_by"] = None
        if record.status in ("superseded", "stale") and not record.fields.get("review_reason"):
            changes["status"] = "active"
    return tx.edit(owner, changes) != record
