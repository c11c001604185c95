"""The MCP tools. Each calls its command's operation, and shapes the answer for an agent.

A tool's docstring is the description that agents read.
"""

import re
from contextlib import suppress
from typing import Annotated, Any

from wadachi.arguments import arguments_of, takes, without
from wadachi.dates import seconds
from wadachi.errors import InvalidInput, NotFound, WadachiError
from wadachi.history.versions import version_texts
from wadachi.mcp import answers
from wadachi.mcp.answers import brief, hit_in_brief, hits_page, page, whole, written
from wadachi.mcp.arguments import Ref, Refs, to_create, to_update, tool
from wadachi.recall import listing
from wadachi.recall.hits import marks
from wadachi.recall.search import similar
from wadachi.recall.why import NO_ANSWER
from wadachi.records.model import Record
from wadachi.records.secrets import MASK, restored_in
from wadachi.records.types import CATEGORIES, TYPES, Field
from wadachi.store import Store
from wadachi.value import Json, as_json
from wadachi.writing import links, records

CORE = (
    *("get_context", "recall", "get_memory", "store_record", "amend_record", "flag_stale"),
    *("update_active_context", "audit", "confirm"),
)
_MOST_TOKENS = 6000  # what fits in one answer
_BRIEFING_BYTES = answers.ANSWER_BYTES - 6000  # The rest is for warnings.
_ADVISORY_SHOWN = 3
_PLACES_SHOWN = 20
# Any other empty text is a model's way to leave an argument out, and must not erase a field.
_MAY_BE_EMPTY = ("new_text", "valid_until", "review_reason")
_OFFSET = {"offset": Field("offset", "integer", 0, help="An earlier answer's next_offset.")}
_PAGED = without(arguments_of(Store.records), "types since") | _OFFSET
# In the tools for every type, the title and body stand for a progress entry's description.
_ANY_TYPE = ("memory", "decision", "pattern", "progress")
_ANY_STATUS = {"status": Field("status", "text", help="Such as retired, Todo or Done.")}

AnyRef = Annotated[str, takes("ref", "An id, or a handle such as decision:7.")]
MemoryRef = Annotated[str, takes("ref", "A memory's number, or any record's id.")]
Paths = Annotated[tuple[str, ...], takes("paths", "Documents, records or folders.")]
Files = Annotated[tuple[str, ...], takes("paths")]
Date = Annotated[str, "2026-03-01 means the end of that day, in UTC."]
Format = Annotated[str, Field("", "text", choices=("dense", "json"))]
Type = Annotated[str, Field("", "text", choices=tuple(name for name in TYPES if name != "track"))]
OldText = Annotated[str | None, "Must occur once. Omit it to append."]
ShowDrift = Annotated[bool, "Show how its code has changed instead."]
Close = Annotated[bool, "Done: briefings leave it out."]

# Reading


@tool(
    "reads",
    Store.prime,
    rare="budget tags limit format",
    task_description="task",
    max_tokens="budget",
)
def get_context(
    store: Store, budget: int = 1500, format: Format = "dense", **given: Any
) -> Json | str:
    """The briefing for the start of a session: where work stands, then one line for each record
    that matters most to the task."""
    budget = min(budget, _MOST_TOKENS)
    briefing = store.prime(budget=budget, for_tools=True, cut_at=_BRIEFING_BYTES, **given)
    if format != "json":
        return briefing.text
    tracks = [whole(store, track) for track in briefing.tracks]
    rest = page(map(hit_in_brief, briefing.records), len(briefing.records) + briefing.omitted)
    return briefing.to_json() | {"tracks": tracks} | rest


@tool("reads", Store.query, rare="tags since project neighbors")
def recall(store: Store, query: str, **given: Any) -> Json:
    """Search every kind of record for any of some words, best match first."""
    hits = store.query(query, **given)
    return hits_page(hits, "No record matches. Try other words, fewer filters, or include_all.")


@tool("reads", Store.relevant)
def relevant(store: Store, paths: Files = (), **given: Any) -> Json:
    """The records anchored to these files or folders. Ask before editing them."""
    hits = store.relevant(*paths, **given)
    return hits_page(hits, "No record is anchored there. `recall` searches their text.")


@tool("reads", Store.why)
def why(store: Store, question: str, **given: Any) -> Json:
    """The decisions behind a choice or a file: rationale, rejected alternatives, what they replaced
    and what replaced them. For a path or path::symbol, also the commits that give a reason."""
    found, decisions = [], store.why(question, **given)
    for answer in as_json(decisions):
        repeated = "body" if answer["rationale"] else None  # the sections give it
        found.append({k: v for k, v in answer.items() if k != repeated and v not in (None, "", [])})
    hint = {} if found or decisions.commits else {"hint": answers.for_agents(NO_ANSWER)}
    return page(found, len(found)) | {"commits": as_json(decisions.commits)} | hint


@tool("reads", Store.as_of)
def as_of(store: Store, date: Date, limit: int = 15, **given: Any) -> Json:
    """The records with the text and status that they had on a date: the newest, or with a query,
    the best matches in full."""
    if given.get("query"):
        found = store.as_of(date, limit=limit, **given)
        return page((whole(store, record, current=False) for record in found), len(found))
    found = store.as_of(date, **given)
    found.sort(key=lambda record: (seconds(record.created or "1970-01-01"), record.number or 0))
    return page(map(brief, found[::-1][:limit]), len(found))


@tool("reads", Store.get, _OFFSET, rare="at", drift="show_drift")
def get_memory(
    store: Store, memory_id: MemoryRef, at: str = "", offset: int = 0, show_drift: ShowDrift = False
) -> Json | str:
    """One record of any type, in full."""
    ref = _memory_by_default(memory_id)
    if show_drift:
        return drift(store, ref)
    return whole(store, store.get(ref, at=at or None), offset, current=not at)


@tool("reads")
def expand_memory(store: Store, ids: Refs) -> Json:
    """Several records of any type in full, by the ids that other tools give."""
    found, failures = [], {}
    for ref in dict.fromkeys(ids):
        try:
            found.append(whole(store, store.get(_memory_by_default(ref))))
        except WadachiError as error:
            failures[ref] = error
    if not found:
        raise next(iter(failures.values()))
    answer = page(found, len(found))
    if later := found[len(answer["records"]) :]:
        answer["ask_again_for"] = [record["id"] for record in later]
    return answer | ({"errors": {k: e.message for k, e in failures.items()}} if failures else {})


@tool("reads", _OFFSET)
def memory_history(store: Store, memory_id: Ref, limit: int = 10, offset: int = 0) -> Json:
    """A record's versions with their text, newest first. Compare each with its `parents`. It works
    for a deleted record too."""
    texts = version_texts(store.workspace, _memory_by_default(memory_id), offset, limit)
    found = (answers.version_in_brief(version, record) for version, record in texts.versions)
    return {"id": texts.id} | page(found, texts.remaining, "versions", offset)


def _memory_by_default(ref: str) -> str:
    """A bare number means a memory, while an id or a handle may name any record."""
    number = re.fullmatch(r"#?(\d+)", ref.strip())
    return f"memory:{number[1]}" if number else ref


@tool("reads", _PAGED, {"category": Field("category", "text", choices=CATEGORIES)})
def list_memories(store: Store, limit: int = 50, **given: Any) -> Json:
    """Memories in brief, newest first."""
    return _list(store, "memory", limit, **given)


@tool("reads", _PAGED)
def list_decisions(store: Store, limit: int = 20, **given: Any) -> Json:
    """Decisions in brief, newest first."""
    return _list(store, "decision", limit, **given)


@tool("reads", _PAGED)
def list_progress(store: Store, limit: int = 20, **given: Any) -> Json:
    """Progress entries, newest first."""
    return _list(store, "progress", limit, **given)


def _list(store: Store, type_name: str, limit: int, offset: int = 0, **given: Any) -> Json:
    where = listing.filter_for([type_name], **given)
    hits, total = listing.page(store.workspace, where, offset, limit)
    return page(map(hit_in_brief, hits), total - offset, offset=offset)


@tool("reads")
def get_active_context(store: Store, name: str = "") -> Json:
    """A hand-off: its `state` says where work stands. `product` is the product's."""
    return whole(store, store.hand_off(name or None))


# Writing


@tool("adds", without(to_create(*_ANY_TYPE), "description"), _ANY_STATUS, rare="tags")
def store_record(store: Store, type: Type, title: str, body: Any = None, **fields: Any) -> Json:
    """Keep a decision (quote its code), a memory (a lesson), progress, or a pattern: any
    correction or rule, with a check and the rejected code as bad if you can."""
    return _create(store, type, fields | {"title": title, "body": body or ""})


@tool("adds", to_create("memory"), content="body")
def store_memory(store: Store, **fields: Any) -> Json:
    """Keep a lesson for later sessions and for teammates: a fix, a set-up step, how parts fit."""
    return _create(store, "memory", fields)


@tool("adds", to_create("decision"), decision="title")
def store_decision(store: Store, **fields: Any) -> Json:
    """Log a choice that someone could question later. With quotes or anchors, it is flagged once
    its code no longer bears it out. Decisions like it come back under `similar`."""
    return _create(store, "decision", fields)


@tool("adds", to_create("progress"), parent_id="parent")
def log_progress(store: Store, **fields: Any) -> Json:
    """Log a piece of work that is planned, under way or done."""
    return _create(store, "progress", fields)


@tool(
    "overwrites",
    {"new_text": Field("new_text", "text")},
    without(to_update(*_ANY_TYPE), "body description") | _ANY_STATUS,
    rare="rationale alternatives check on bad good severity importance tags",
)
def amend_record(store: Store, id: AnyRef, old_text: OldText = None, **given: Any) -> Json:
    """Replace part of any record's text, or change its fields. To change what was decided,
    supersede the decision instead."""
    removal = {"new_text": ""} if old_text and given.get("new_text") == "" else {}
    return _update(store, id, None, _filled(given | {"old_text": old_text or ""}) | removal)


@tool("overwrites", to_update("memory"), content="body")
def update_memory(store: Store, memory_id: Ref, **fields: Any) -> Json:
    """Replace the fields given, and no others. The old version stays in the history."""
    return _update(store, memory_id, "memory", fields)


@tool("overwrites", without(to_update("decision"), "title rationale alternatives context details"))
def update_decision(store: Store, decision_id: Ref, **fields: Any) -> Json:
    """Reopen (`revisited`), retire, reject or annotate a decision. To change what was decided,
    store a new one that supersedes it."""
    return _update(store, decision_id, "decision", fields)


@tool("overwrites", to_update("progress"), parent_id="parent")
def update_progress(store: Store, progress_id: Ref, **fields: Any) -> Json:
    """Change a progress entry's status, description or other fields."""
    return _update(store, progress_id, "progress", fields)


def _create(store: Store, type_name: str, fields: Json) -> Json:
    defaults = (("on", "text"), ("require", False))  # A model can't leave a choice empty.
    fields = dict(pair for pair in fields.items() if pair not in defaults)
    record = store.create(type_name, **_filled(fields))
    if record.type != "decision":
        return _tried(store, record)
    others = similar(store.workspace, record)
    return written(record) | {"similar": [brief(other) for other in others]}


def _update(store: Store, ref: str, type_name: str | None, fields: Json) -> Json:
    clearing = {k: v for k, v in fields.items() if v == [] or (v == "" and k in _MAY_BE_EMPTY)}
    if not (fields := _filled(fields) | clearing):
        raise InvalidInput("There is nothing to change.", "Give at least one field.")
    if MASK in str(fields):  # The agent never saw the credential, and doesn't mean to replace it.
        fields = restored_in(fields, store.get(ref, type=type_name).to_json())
    return _tried(store, store.update(ref, type=type_name, **fields))


def _filled(fields: Json) -> Json:
    """Some models fill in every argument: with an empty value, or with "global" for no project."""
    if str(fields.get("project")).strip().lower() == "global":
        fields = fields | {"project": ""}
    return {name: value for name, value in fields.items() if value not in ("", [])}


def _tried(store: Store, record: Record) -> Json:
    """The answer to a write, which for a check says how it fares."""
    if (trial := store.trials(record).get(record.id)) is None:
        return written(record)
    places = as_json(trial.existing[:_PLACES_SHOWN])
    return written(record) | trial.to_json() | {"existing": places, "note": trial.summary(record)}


@tool("overwrites")
def delete_memory(store: Store, memory_id: Ref) -> Json:
    """Remove a memory's file; its history stays. For one that stopped being true, prefer
    flag_stale."""
    return written(store.delete(memory_id, type="memory")) | {"deleted": True}


@tool("adds", Store.flag_stale)
def flag_stale(store: Store, memory_id: Ref, **given: Any) -> Json:
    """Mark a memory or pattern as no longer true. It stays, and every reader sees the mark."""
    return written(store.flag_stale(memory_id, **given))


@tool("adds", to_create("memory"), content="body")
def merge_memories(store: Store, source_ids: Refs, **fields: Any) -> Json:
    """Replace overlapping memories with one that you wrote, which inherits their tags. They stay,
    stale and superseded."""
    return written(records.merge_memories(store.workspace, source_ids, _filled(fields)))


@tool("adds")
def supersede(store: Store, old: Ref, new: Ref) -> Json:
    """Replace a record with a later one of its type. A bare number means a decision."""
    has_number = any(ref.lstrip("#").isdigit() for ref in (old, new))
    return written(store.supersede(old, by=new, type="decision" if has_number else None))


@tool("adds")
def link(store: Store, source: str, rel: str, target: str, note: str = "") -> Json:
    """Link two records. rel: relates_to, conflicts_with, depends_on, part_of, refines, causes,
    implements or derived_from."""
    return links.add_link(store.workspace, source, rel, target, note).to_json()


@tool("overwrites")
def unlink(store: Store, source: str, rel: str, target: str) -> Json:
    """Remove a link, or with rel `supersedes`, undo a supersession."""
    return store.unlink(source, rel, target).to_json()


@tool("adds", Store.update_track, rare="content")
def update_active_context(store: Store, name: str = "", close: Close = False, **new: Any) -> Json:
    """Leave the hand-off for the next session, as in patch={"focus": "...", "next": ["..."]}.
    Earlier ones stay in its history."""
    if len(new) > 1:
        raise InvalidInput("patch and content were both given.", "Give one of them.")
    if not (new or close):
        raise InvalidInput("There is nothing to change.", "Give patch, content or close.")
    ref = listing.hand_off_ref(store.workspace, name or None)
    if MASK in str(new):
        with suppress(NotFound):
            state = store.get(ref).fields["state"]
            new = {key: restored_in(value, state) for key, value in new.items()}
    if new:
        new |= {"status": "closed"} if close else {}
        record = store.update_track(name or None, **new)
    else:
        record = store.update(ref, status="closed")
    return written(record) | {"state": record.fields["state"]}


# Keeping records true


@tool("reads", Store.audit, rare="staged allow_incomplete")
def audit(store: Store, paths: Paths = (), **given: Any) -> Json:
    """What docs and records name that is gone, with the commit that broke it and its new place."""
    answer = store.audit(*paths, **_filled(given)).to_json()
    return answer | {"unjudged": answer["unjudged"][:_ADVISORY_SHOWN]}  # The warnings count them.


@tool("reads", Store.doctor)
def doctor(store: Store, limit: int = 10, **given: Any) -> Json:
    """What needs attention, worst first: drifted decisions, broken links, unreadable files. Each
    finding names its remedies. `limit` is for each kind."""
    answer = store.doctor(**given).to_json()
    counts = {key: len(value) for key, value in answer.items() if isinstance(value, list)}
    for key in counts:
        answer[key] = answer[key][: min(limit, _ADVISORY_SHOWN) if key == "orphan_nodes" else limit]
    found = {key: value for key, value in answer.items() if value != []}
    return found | {"counts": {key: count for key, count in counts.items() if count}}


@tool("reads")
def drift(store: Store, id: AnyRef) -> Json:
    """How a record's anchored code has changed since it was written or confirmed: diff and
    commits."""
    found = store.drift(id)
    repeated = found.record.to_json()
    details = {key: value for key, value in found.to_json().items() if key not in repeated}
    return brief(found.record, marks(found.record, found.state, found.grade)) | details


@tool("overwrites", Store.confirm)
def confirm(store: Store, ids: Annotated[list[str], takes("texts")], **given: Any) -> Json:
    """Say that records still hold for the code as it is now, and why. Read their drift first.
    quotes and anchors replace those that are gone."""
    done = store.confirm(*ids, **given)
    return done.to_json() | {"records": [written(record) for record in done.records]}
