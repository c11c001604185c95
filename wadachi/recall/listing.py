"""Reading records without searching: one, a list, a list at a past date, or one's links."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress

from wadachi import dates
from wadachi.errors import NotFound
from wadachi.input_text import split_words, wanted_tags
from wadachi.recall.hits import Hit, hits_of, records_of
from wadachi.recall.ranking import Match
from wadachi.records.model import Record, headline
from wadachi.records.types import (
    CATEGORIES,
    SECTION,
    TYPES,
    canonical_choice,
    require_type,
    type_named,
)
from wadachi.storage import hand_offs
from wadachi.storage.cache.view import Filter, View
from wadachi.storage.lookup import resolve
from wadachi.storage.sources import Joined, Source, find, sources
from wadachi.storage.workspace import Workspace
from wadachi.value import Json

_SECTIONS = ("section", "sections")


def filter_for(
    types: Sequence[str] = (),
    tags: Sequence[str] = (),
    since: str | None = None,
    all: bool = False,
    status: str | None = None,
    project: str | None = None,
    category: str = "",
) -> Filter:
    """A filter from a user's options. A status that is asked for is shown even if it is past."""
    types = split_words(types) if isinstance(types, str) else types
    status = status and status.encode(errors="replace").decode()
    statuses = (
        {canonical_choice(status, kind.statuses) for kind in TYPES.values()} if status else ()
    )
    return Filter(
        types=[SECTION.name if name.lower() in _SECTIONS else require_type(name) for name in types],
        statuses=sorted(statuses),
        tags=wanted_tags(tags),
        since=dates.parse_moment(since) if since else None,
        hidden=all or bool(status),
        projects=[project, f"{project}@"] if project else (),
        category=canonical_choice(category, CATEGORIES) or None,
    )


def get(workspace: Workspace, ref: str, type_name: str | None = None) -> Record:
    """One record, which counts as opened and so loses its decay.

    What this store doesn't have is looked up in the sources and the personal store.
    """
    view = workspace.view()
    try:
        store, entry = Source(workspace, view), resolve(view, ref, workspace.cwd, type_name)
    except NotFound:
        with sources(workspace) as stores:
            if not (found := find(stores, ref, type_name)):
                raise
        store, entry = found
    store.workspace.local.note_read(entry.id)
    return store.view.load([entry])[0]


def hand_off(workspace: Workspace, name: str | None) -> Record:
    """With its author and date. A branch that has none yet goes on from `default`."""
    view, own = workspace.view(), hand_off_ref(workspace, name)
    for ref in [own] if name else [own, "track:default"]:
        with suppress(NotFound):  # A file that can't be read is another error, which names it.
            entry = resolve(view, ref, workspace.cwd)
            workspace.local.note_read(entry.id)
            return hand_offs.signed(workspace.git, view.load([entry])[0])
    raise NotFound(
        f"There is no hand-off {own.removeprefix('track:')!r} yet.",
        "`wadachi hand-off update` starts one, and `wadachi hand-off list` shows the others.",
    )


def hand_off_ref(workspace: Workspace, name: str | None) -> str:
    return f"track:{hand_offs.chosen(workspace, name)[0]}"


def listed(workspace: Workspace, where: Filter, limit: int | None = None) -> list[Record]:
    """The records by type and number, with personal ones last. A limit keeps the newest."""
    with sources(workspace) as stores:
        return _listed_in(stores, where, limit)


def _listed_in(stores: Sequence[Source], where: Filter, limit: int | None) -> list[Record]:
    if limit is None:
        return [record for s in stores for record in s.view.records(s.narrowed(where))]
    oldest_first = _newest(stores, where, limit)[::-1]
    return records_of(sorted(oldest_first, key=lambda match: match.store.is_guest))


def page(workspace: Workspace, where: Filter, offset: int, limit: int) -> tuple[list[Hit], int]:
    with sources(workspace) as stores:
        total = sum(store.view.count(store.narrowed(where)) for store in stores)
        return hits_of(_newest(stores, where, offset + limit)[offset:]), total


def _newest(stores: Sequence[Source], where: Filter, most: int) -> list[Match]:
    found = [Match(s, e) for s in stores for e in s.view.entries(s.narrowed(where), "newest", most)]
    found.sort(key=lambda m: (-m.entry.moment, -(m.entry.number or 0), m.entry.path))
    return found[:most]


def completions(workspace: Workspace, typed: str, kind: str | None) -> list[tuple[str, str]]:
    """REFs that start with `typed`, newest first, with titles. `kind` may name a type."""
    view, type_name = workspace.view(), type_named(kind or "")
    entries = view.entries(Filter(types=[type_name] if type_name else ()), "newest")
    tracks = {track.id: track.handle for track in view.records(Filter(types=["track"]))}
    found = []
    for entry in entries:
        handle = tracks.get(entry.id) or (
            entry.number is not None and f"{entry.type}:{entry.number}"
        )
        if ref := next((ref for ref in (handle, entry.id) if ref and ref.startswith(typed)), None):
            found.append((ref, headline(entry.title, 60)))
    return found[:200]


def as_of(
    workspace: Workspace, date: str, text: str | None, where: Filter, limit: int | None = None
) -> list[Record]:
    """What `listed` would have given at `date`, or the best matches for `text` then.

    A date without a time means the end of that day, in UTC.
    """
    from wadachi.history.scratch_store import snapshot
    from wadachi.history.versions import Past
    from wadachi.recall.search import best_matches

    moment = dates.parse_moment(date, end_of_day=True)
    with sources(workspace) as present, ExitStack() as stack:
        stores = []
        for store in (store for store in present if store.is_store):
            past = stack.enter_context(Past(store.workspace, store.view))
            then = stack.enter_context(snapshot(past, moment))
            stores.append(
                store._replace(workspace=then, view=View(then.view().cache, store.view.scope))
            )
        if text is None:
            return _listed_in(stores, where, limit)
        limit = 10 if limit is None else limit
        return records_of(best_matches(stores, text, where, limit, decay=False))


def links_of(workspace: Workspace, ref: str) -> tuple[list[Json], list[Record]]:
    """A record's links and citations both ways, and the records at their other ends.

    A link's `id` names its other end, which may not exist.
    """
    view = Joined(workspace)
    own = workspace.linkable(view, ref).id
    edges = {edge[:3]: edge.note for edge in sorted(view.edges_of([own]), key=lambda e: e.note)}
    for edge in view.dangling():
        if edge.id == own and not edge.cited:
            source, target = (edge.handle, own) if edge.swapped else (own, edge.handle)
            edges[source, edge.rel, target] = ""
    links = []
    for (source, rel, target), note in sorted(edges.items()):
        other, direction = (target, "out") if source == own else (source, "in")
        ends = {"source": source, "rel": rel, "target": target, "note": note}
        links.append({"id": other, "direction": direction, **ends})
    return links, view.load(view.with_ids(link["id"] for link in links).values())
