"""All that a read draws on: the project's store, its sources, and the user's personal store.

Each has a cache of its own, so whatever works on the store alone never meets the others' records.
The sources in this repository share one, since their documents may supersede each other.
No write comes through here, and nothing uses the network.
"""

import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from wadachi.errors import NotFound, ReadOnly, WadachiError
from wadachi.records.model import PERSONAL, Record, scope_of
from wadachi.records.names import folded
from wadachi.storage import files
from wadachi.storage.cache.memos import Memo
from wadachi.storage.cache.tables import Cache
from wadachi.storage.cache.view import ANY, Dangling, Edge, Entry, Filter, Order, View
from wadachi.storage.config import Listed
from wadachi.storage.layout import Layout, Repository, first_line, personal_layout
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

FETCH = "wadachi source fetch"
DOCUMENTS_FILE = "source-documents.db"
SHARED_TYPES = ("decision", "pattern", "memory")  # what another repository's store gives
_HOLD_HERE = ("decision", "pattern")  # of a source in this repository


class Source(NamedTuple):
    """One set of records. Any but the workspace's own store is a "guest"."""

    workspace: Workspace  # the project's, unless this is the personal store
    view: View
    projects: tuple[str, ...] = ()  # the repository's names, if records may be about another
    types: tuple[str, ...] = ()  # if only some are wanted

    @property
    def name(self) -> str:
        return self.view.scope or (PERSONAL if self.workspace.layout.personal else "project")

    @property
    def is_guest(self) -> bool:
        return self.view.scope is not None

    @property
    def is_store(self) -> bool:
        """Whether the user can change its records, and they have a history."""
        return self.view.scope in (None, PERSONAL)

    @property
    def is_here(self) -> bool:
        """Whether its files are in this repository."""
        return self.view.scope is None or not self.view.layout.store

    def narrowed(self, where: Filter) -> Filter:
        """`where`, also leaving out what a guest has for other projects, readers or uses."""
        if self.projects:
            where = where._replace(projects=self.projects)
        if self.types:
            types = [name for name in where.types or self.types if name in self.types]
            where = where._replace(types=types or ["none"], outside=self.workspace.known_to_reader)
        return where


@contextmanager
def sources(
    workspace: Workspace, *, searching: bool = False, personal: bool = True
) -> Iterator[list[Source]]:
    """The workspace's own store, then its sources, then the personal store.

    Unless someone is `searching`, a source gives only what holds here: its rules, and this
    repository's decision records.
    """
    found = [Source(workspace, workspace.view())]
    for view in source_views(workspace):
        if not view.layout.store:
            found.append(Source(workspace, view, (), () if searching else _HOLD_HERE))
        elif searching:
            found.append(Source(workspace, view, (), SHARED_TYPES))
        else:
            found.append(Source(workspace, view, workspace.names, ("pattern",)))
    with personal_source(workspace) if personal else nullcontext() as guest:
        yield [*found, guest] if guest else found


@contextmanager
def personal_source(workspace: Workspace) -> Iterator[Source | None]:
    """The personal store, if there is one. If it can't be opened, the read goes on and warns."""
    guest = None
    try:
        if not workspace.layout.personal and (layout := personal_layout()):
            other = workspace.guest(layout)
            view = View(other.view().cache, PERSONAL)
            guest = Source(other, view, workspace.names)
    except (WadachiError, OSError) as error:
        workspace.warn(f"Your personal store was left out: {error}")
    yield guest
    for warning in guest.workspace.take_warnings() if guest else ():
        workspace.warn(f"In your personal store: {warning}")


def source_views(workspace: Workspace) -> list[View]:
    """The sources that can be read. The others are named in warnings."""
    views: dict[str, View] = {}  # by commit, which those in this repository lack
    # Those in this repository come first, since they may supersede the others' records.
    for listed in sorted(workspace.config.sources, key=lambda listed: bool(listed.url)):
        try:
            views[listed.commit] = open_source(workspace, listed, views.get(listed.commit))
        except (WadachiError, OSError) as error:
            hint = error.hint if isinstance(error, WadachiError) else ""
            workspace.warn(f"The source {listed.name} was left out. {error} {hint}".strip())
    for view in views.values():
        for problem in view.problems():
            workspace.warn(f"In the source {view.scope_at(problem.path)}: {problem}")
    return list(views.values())


def open_source(workspace: Workspace, listed: Listed, opened: View | None = None) -> View:
    """An up-to-date view of all that a source's cache holds. `opened` is one that will serve."""
    if listed.url:
        return opened or View(_pinned(workspace, listed.commit), listed.name)
    repo = workspace.layout.repo
    if not os.path.exists(os.path.join(repo.root, listed.path)):
        raise NotFound(f"{listed.path} does not exist.", "See `wadachi source remove --help`.")
    if repo.relative(listed.path, repo.root) != listed.path:
        raise NotFound(f"{listed.path} leads out of the repository, or through a link.")
    if not (cache := workspace.caches.get(name := DOCUMENTS_FILE)):
        cache = Cache(workspace.layout._replace(store=""), name, read_only=workspace.read_only)
        workspace.caches[name] = cache
        cache.db.refill = partial(_refresh_documents, workspace, cache)
        _refresh_documents(workspace, cache)
    elif not (opened or workspace.looks_once):
        _refresh_documents(workspace, cache)
    return View(cache, ".", {one.path: one.name for one in workspace.config.sources if one.path})


def _refresh_documents(workspace: Workspace, cache: Cache) -> None:
    """A new file changes its folder, so an unchanged source needs no listing and no git."""
    tops = [listed.path for listed in workspace.config.sources if listed.path]
    store, claims = workspace.layout.store, View(workspace.cache).superseding_elsewhere()
    root, memo = workspace.layout.repo.root, cache.memos.get("scan")

    def stamp(found: list[files.Signature]) -> str:
        return f"{hash(tuple(found))} {[tops, store, claims]!a}"

    if memo.stamp and memo.holds(stamp(files.signatures(root, memo.answer))):
        return
    from wadachi.storage.cache.document_indexer import DocumentIndexer, documents_at  # a miss

    started = time.time_ns()
    paths, watched = documents_at(workspace.git, tops, store)
    found = files.signatures(root, watched)
    is_sure = all(files.is_settled(one) and one[1] < started for one in found if one[3])

    def update(connection: sqlite3.Connection) -> None:
        signatures = dict(zip(watched, map(hash, found), strict=True))
        indexer = DocumentIndexer(connection, root, workspace.progress)
        if indexer.catch_up(paths, signatures, claims):
            cache.memos.keep({"generation": Memo(os.urandom(8).hex())})
        cache.memos.keep({"scan": Memo(stamp(found) if is_sure else None, watched)})

    cache.db.write(update)


def copy_folder(layout: Layout, commit: str) -> str:
    """Where another repository's store is kept, as it is at a commit. Worktrees share it."""
    return os.path.join(layout.local_dir, "sources", commit)


def unfetched(workspace: Workspace) -> list[Listed]:
    pinned = (listed for listed in workspace.config.sources if listed.url)
    return [one for one in pinned if not os.path.isdir(copy_folder(workspace.layout, one.commit))]


def _pinned(workspace: Workspace, commit: str) -> Cache:
    """Branches may supersede different records of it, so each such set has a cache of its own."""
    folder = copy_folder(workspace.layout, commit)
    if not (store := first_line(os.path.join(folder, "store"))):
        raise NotFound(f"It is not fetched at {commit[:10]}.", f"Run `{FETCH}`.")
    ours = filter(None, [workspace.cache, workspace.caches.get(DOCUMENTS_FILE)])
    superseded = [pair for cache in ours for pair in View(cache).superseding_elsewhere()]
    name = f"{commit}-{zlib.crc32(ascii(superseded).encode()):08x}.db"
    if not (cache := workspace.caches.get(name)):
        layout = Layout(Repository(os.path.join(folder, "files"), folder, folder), store)
        cache = Cache(layout, name, read_only=workspace.read_only, masks=True)
        cache.superseded, cache.db.refill = superseded, lambda: cache.refresh(())
        workspace.caches[name] = cache
    if not cache.was_scanned():  # A commit never changes.
        cache.refresh(())
    return cache


def find(stores: Sequence[Source], ref: str, type_name: str | None) -> tuple[Source, Entry] | None:
    """The one guest's record that `ref` names by its id, or by its file in this repository.

    A number always means a record of the workspace's own store.
    """
    ref, found = ref.encode(errors="replace").decode().strip(), list[tuple[Source, Entry]]()
    for store in (store for store in stores if store.is_guest):
        entries = store.view.with_id_prefix(folded(ref)) if len(ref) > 4 else []
        if store.is_here:
            name, repo = re.sub(r":(\d+)$", r"/\1", ref), store.view.layout.repo
            paths = {repo.relative(name, base) for base in (store.workspace.cwd, repo.root)}
            for path in filter(None, paths):
                entries += store.view.with_path(path)
        found += ((store, entry) for entry in entries if type_name in (None, entry.type))
    return found[0] if len({entry.id for _, entry in found}) == 1 else None


def refuse_if_of_a_source(workspace: Workspace, ref: str, type_name: str | None) -> None:
    stores = [Source(workspace, view) for view in source_views(workspace)]
    if found := find(stores, ref, type_name):
        raise read_only(workspace, found[0].view.load([found[1]])[0])


def read_only(workspace: Workspace, record: Record) -> ReadOnly:
    listed = next(one for one in workspace.config.sources if one.name == scope_of(record))
    place = f"{record.path}:{record.fields['line']}" if "line" in record.fields else record.path
    error = ReadOnly(
        f"{record.id} belongs to the source {listed.name}, which wadachi only reads.",
        f"Edit {place} in {listed.url}, and then run `wadachi source update`. "
        f"To overrule it here, write a record with `--supersedes {record.id}`."
        if listed.url
        else f"Edit {place} itself. `git log` has its history.",
    )
    error.record = record
    return error


class Joined(View):
    """The store together with its sources, for following links, which may lead into a source.

    Its `entries` are the records of this repository, and whatever else those link to.
    """

    def __init__(self, workspace: Workspace, own: View | None = None) -> None:
        self._own, guests = own or workspace.view(), source_views(workspace)
        super().__init__(self._own.cache)
        self._all = [self._own, *guests]
        self._here = [self._own, *(view for view in guests if not view.layout.store)]
        self._into_sources: dict[Dangling, Entry] = {}
        for edge in self._own.dangling() if guests else ():
            if len(found := self.with_handle(edge.handle)) == 1:
                self._into_sources[edge] = found[0]

    def entries(
        self, where: Filter = ANY, order: Order = "listed", limit: int | None = None
    ) -> list[Entry]:
        guests = [entry for view in self._here[1:] for entry in view.entries(Filter(_HOLD_HERE))]
        guests += self._into_sources.values()
        own = self._own.entries(where, order, limit)
        return [*own, *filter(where.admits, dict.fromkeys(guests))][:limit]

    def at(self, paths: Iterable[str]) -> list[Record]:
        if len(self._all) == 1:
            return self._own.at(paths)
        found = ([record for view in self._all for record in view.at([path])] for path in paths)
        return [records[0] for records in found if records]

    def with_handle(self, handle: str) -> list[Entry]:
        """A number always means a record of the store."""
        if (found := self._own.with_handle(handle)) or re.fullmatch(r"\w+:\d+", handle):
            return found
        return list(self.with_ids([handle]).values()) or super().with_handle(handle)

    def dangling(self) -> list[Dangling]:
        return [edge for edge in self._own.dangling() if edge not in self._into_sources]

    def edges(self, rel: str | None = None) -> list[Edge]:
        edges = [edge for view in self._here for edge in view.edges(rel)]
        return edges + [edge for edge in self._across() if rel in (None, edge.rel)]

    def edges_of(self, ids: Iterable[str]) -> list[Edge]:
        wanted = set(ids)
        edges = [edge for view in self._all for edge in view.edges_of(wanted)]
        return edges + [edge for edge in self._across() if wanted & {edge.source, edge.target}]

    def attachments(self) -> Iterator[tuple[str, list[str], list[str]]]:
        return (row for view in self._here for row in view.attachments())

    def successions(self, ids: Iterable[str]) -> dict[str, str | None]:
        wanted = list(ids)
        return {old: new for view in self._all for old, new in view.successions(wanted).items()}

    def _across(self) -> Iterator[Edge]:
        for edge, other in self._into_sources.items():
            source, target = (other.id, edge.id) if edge.swapped else (edge.id, other.id)
            yield Edge(source, edge.rel, target, edge.note, edge.id, edge.cited)

    def _entries(self, clause: str, *values: Any, **how: Any) -> list[Entry]:
        return [e for view in self._all for e in view._entries(clause, *values, **how)]
