"""The queries on an up-to-date cache. Paths in results are relative to the repository's root."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal

from wadachi.records.anchor_spec import covers, reaches
from wadachi.records.model import GuestRecord, Record
from wadachi.records.names import folded
from wadachi.records.types import HIDDEN_STATUSES
from wadachi.storage.cache.literals import may_match
from wadachi.storage.cache.tables import Cache
from wadachi.storage.database import IN_LIST
from wadachi.storage.files import folders_above
from wadachi.value import NamedTuple


class Entry(NamedTuple):
    """The fields of a record that ranking and listing need. `View.load` gives the rest."""

    path: str
    id: str
    type: str
    number: int | None
    title: str
    status: str
    successor: str | None
    importance: int
    moment: float  # when it was created, or else last modified
    project: str | None
    key: str  # the file's `content_key`
    has_id: bool
    row: int
    confidence: float | None
    valid_until: str | None

    @property
    def is_replaced(self) -> bool:
        return self.successor is not None and self.status != "revisited"


class Filter(NamedTuple):
    types: Sequence[str] = ()
    statuses: Sequence[str] = ()
    tags: Sequence[str] = ()  # any of them
    since: float | None = None
    # leaves out records that name a project not among these; `api@` stands for any `api@1a2b3c4d`
    projects: Sequence[str] = ()
    hidden: bool = True  # whether superseded, rejected, retired and closed records count
    checked: bool | None = None  # only the rules that have a check, or none of them
    outside: Sequence[str] = ()  # leaves out the files that have these names, or such a folder
    category: str | None = None  # of a memory

    def admits(self, entry: Entry) -> bool:
        """Whether an entry that is already loaded passes, as far as its own fields tell."""
        project = folded(entry.project or "") if self.projects else ""
        names = {project, project[: project.find("@") + 1] or project}
        return (
            (self.hidden or entry.status not in HIDDEN_STATUSES)
            and (not self.types or entry.type in self.types)
            and (not self.statuses or entry.status in self.statuses)
            and (self.since is None or entry.moment >= self.since)
            and (not self.projects or not names.isdisjoint(_project_spellings(self)))
            and not any(f"/{place}/" in f"/{entry.path}/" for place in self.outside)
        )


class Edge(NamedTuple):
    source: str
    rel: str
    target: str
    note: str
    stated_by: str  # the id of the record whose text says so
    cited: bool


class Dangling(NamedTuple):
    id: str
    rel: str
    handle: str
    swapped: bool
    cited: bool
    note: str


class Problem(NamedTuple):
    path: str
    line: int
    cause: str
    fatal: bool  # If not, only one field of the record is unreadable.

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.cause}"


ANY = Filter()
CURRENT = Filter(hidden=False)


_STANDING = """type = 'pattern' AND status = 'active' AND NOT checked
    AND NOT EXISTS (SELECT 1 FROM anchors WHERE row = records.row)"""
_LOAD_AT_ONCE = 1000
_COLUMNS = ", ".join(f"records.{name}" for name in Entry._fields)
Order = Literal["listed", "newest", "last read"]
_ORDERS = {
    "listed": "type, number IS NULL, number, moment, path",
    "newest": "moment DESC, number DESC, path",
    "last read": "row DESC",
}


class View:
    """`scope` names a source or the personal store, whose records are then marked with it.

    If sources share the cache, `tops` has their names by path. The narrowest marks a record.
    """

    def __init__(
        self, cache: Cache, scope: str | None = None, tops: dict[str, str] | None = None
    ) -> None:
        self.layout, self.scope, self._tops = cache.layout, scope, tops or {}
        self._prefix = cache.layout.in_repo("")
        self.cache = cache
        self.rows = cache.db.rows

    def scope_at(self, path: str) -> str | None:
        holding = [top for top in self._tops if f"{path}/".startswith(f"{top}/")]
        return self._tops[max(holding, key=len)] if holding else self._tops.get(".", self.scope)

    def entries(
        self, where: Filter = ANY, order: Order = "listed", limit: int | None = None
    ) -> list[Entry]:
        return self._entries("1", where=where, order=_ORDERS[order], limit=limit)

    def records(self, where: Filter = ANY) -> Iterator[Record]:
        for page in self.pages([entry.path for entry in self.entries(where)]):
            yield from page

    def pages(self, paths: Sequence[str]) -> Iterator[list[Record]]:
        """Like `at`, for more records than should be in memory at once."""
        for start in range(0, len(paths), _LOAD_AT_ONCE):
            yield self.at(paths[start : start + _LOAD_AT_ONCE])

    def load(self, entries: Iterable[Entry]) -> list[Record]:
        return self.at(entry.path for entry in entries)

    def at(self, paths: Iterable[str]) -> list[Record]:
        """Loads the records in these files, in order. Their status reflects any supersession."""
        records = list[Record]()
        for text, status, successor in self.rows(
            """SELECT documents.json, status, successor FROM json_each(?) wanted
            CROSS JOIN records ON records.path = wanted.value JOIN documents USING (row)""",
            json.dumps([self.layout.in_store(path) for path in paths]),
        ):
            values = json.loads(text)
            path = self.layout.in_repo(values["path"])
            values |= {"path": path, "status": status, "superseded_by": successor}
            scope = self.scope_at(path)
            records.append(GuestRecord(**values, scope=scope) if scope else Record(**values))
        return records

    def admits(self, where: Filter, entry: Entry) -> bool:
        """Whether an entry passes the filter. Unlike `Filter.admits`, it checks the tags too."""
        return bool(self._entries("id = ?", entry.id, where=where))

    def with_ids(self, ids: Iterable[str]) -> dict[str, Entry]:
        return {entry.id: entry for entry in self._entries(f"id {IN_LIST}", _list(ids))}

    def with_path(self, path: str) -> list[Entry]:
        """Returns the entry in a file. A name that isn't UTF-8 matches nothing."""
        name = self.layout.in_store(path).encode(errors="replace").decode()
        return self._entries("path = ?", name)

    def with_handle(self, handle: str) -> list[Entry]:
        return self._entries("row IN (SELECT row FROM handles WHERE handle = ?)", handle)

    def shared_handles(self, handles: Iterable[str]) -> set[str]:
        """Those of the handles that two records have, as may happen in a merge."""
        sql = f"SELECT handle FROM handles WHERE handle {IN_LIST} GROUP BY 1 HAVING count(*) > 1"
        return {handle for (handle,) in self.rows(sql, _list(handles))}

    def with_id_prefix(self, prefix: str) -> list[Entry]:
        return self._entries("id >= ? AND id < ?", prefix, prefix + "\U0010ffff", limit=20)

    def at_rows(self, rows: Iterable[int]) -> dict[int, Entry]:
        """Returns the entries for row numbers, such as those that `WordIndex` gives."""
        return {entry.row: entry for entry in self._entries(f"row {IN_LIST}", _list(rows))}

    def by_row(self, where: Filter) -> dict[int, Entry]:
        return {entry.row: entry for entry in self._entries("1", where=where)}

    def due_for_review(self, where: Filter, limit: int = -1) -> list[Entry]:
        """Returns the records that are due for review, the most recently due first."""
        due = "due < ? AND +successor IS NULL"
        return self._entries(
            due, time.time(), where=where, joined=True, order="due DESC", limit=limit
        )

    def replaced(self, where: Filter) -> list[Entry]:
        return self._entries("(successor IS NOT NULL OR status = 'superseded')", where=where)

    def replaced_by(self, ids: Iterable[str]) -> list[Entry]:
        return self._entries(f"successor {IN_LIST}", _list(ids), order="moment DESC")

    def with_anchors(self, where: Filter = ANY) -> list[Entry]:
        return self._entries("row IN (SELECT row FROM anchors)", where=where)

    def about_code(self, where: Filter) -> list[Entry]:
        """Returns the records that have an anchor, or whose text spells something as code."""
        rows = "SELECT row FROM anchors UNION SELECT row FROM mentions"
        return self._entries(f"row IN ({rows})", where=where)

    def naming_code(self, where: Filter) -> list[Entry]:
        """Returns the records whose text spells something as code."""
        return self._entries("row IN (SELECT row FROM mentions)", where=where)

    def successions(self, ids: Iterable[str]) -> dict[str, str | None]:
        """Maps these records and all their successors to the id that replaces each, or None."""
        sql = """WITH RECURSIVE chain(id) AS (
                SELECT value FROM json_each(?) UNION
                SELECT successor FROM chain CROSS JOIN records USING (id)
                WHERE status != 'revisited')
            SELECT id, iif(status = 'revisited', NULL, successor)
            FROM chain CROSS JOIN records USING (id)"""
        return dict(self.rows(sql, _list(ids)))

    def sharing_an_id(self) -> list[Entry]:
        return self._entries("shares_id", order="id")

    def count(self, where: Filter) -> int:
        clause, values = conditions(where)
        return int(self.rows(f"SELECT count(*) FROM records WHERE {clause}", *values)[0][0])

    def counts(self, projects: Sequence[str] = ()) -> dict[tuple[str, str], int]:
        """How many records there are of each type and status. `projects` is as in a Filter."""
        clause, values = conditions(Filter(projects=projects))
        sql = f"SELECT type, status, count(*) FROM records WHERE {clause} GROUP BY type, status"
        ask = partial(self.rows, sql, *values)
        cache = self.cache
        rows = ask() if projects else cache.memos.answer("counts", cache.generation(), ask)
        return {(type_name, status): count for type_name, status, count in rows}

    def weightiest(self, where: Filter, limit: int) -> list[Entry]:
        """The most important records, and among equals the newest, less the standing rules."""
        order = "importance DESC, moment DESC, number DESC"
        return self._entries(
            f"NOT ({_STANDING})", where=where, joined=True, order=order, limit=limit
        )

    def standing_rules(self, where: Filter) -> list[Entry]:
        """The rules that no file brings and no check enforces, the most important first."""
        return self._entries(
            _STANDING, where=where, joined=True, order="+importance DESC, moment, number"
        )

    def highest_number(self, type_name: str) -> int:
        return self.cache.db.value("SELECT max(number) FROM records WHERE type = ?", type_name) or 0

    def anchored_to(
        self, paths: Sequence[str], where: Filter = ANY, sample: int | None = None
    ) -> list[Entry]:
        """Returns the records that are anchored to these paths, above them or inside them.

        `sample` limits how many anchors are examined. Those on the paths themselves come first.
        """
        above = {".", *paths, *(folder for path in paths for folder in folders_above(path))}
        globs = self.rows("SELECT DISTINCT path FROM anchors WHERE glob = 1")
        above.update(glob for (glob,) in globs if any(covers(glob, path) for path in paths))
        inside = [["", "\U0010ffff"] if path == "." else [f"{path}/", f"{path}0"] for path in paths]
        rows = f"""SELECT row FROM anchors WHERE glob = 0 AND path {IN_LIST} UNION ALL
            SELECT row FROM anchors WHERE glob IN (0, 1) AND path {IN_LIST} UNION ALL
            SELECT row FROM json_each(?) span CROSS JOIN anchors ON glob IN (0, 1)
            AND anchors.path >= json_extract(span.value, '$[0]')
            AND anchors.path < json_extract(span.value, '$[1]') LIMIT ?"""
        values = *map(_list, (paths, above, inside)), -1 if sample is None else sample
        found = self._entries(f"row IN ({rows})", *values, where=where, joined=True)
        if self.layout.store or not self.rows("SELECT 1 FROM anchors WHERE path GLOB '!*' LIMIT 1"):
            return found  # Only a source's document can leave files out.
        kept = {record.id for record in self.load(found) if reaches(record.anchors, paths)}
        return [entry for entry in found if entry.id in kept]

    def anchor_marks(
        self, paths: Iterable[str], where: Filter
    ) -> dict[str, list[tuple[str, bytes, bytes]]]:
        """By file, the record, own name and quotes of each anchor that has a symbol or a quote."""
        clause, values = conditions(where, joined=True)
        sql = f"""SELECT anchors.path, records.path, CAST(leaf AS BLOB), CAST(quotes AS BLOB)
            FROM anchors CROSS JOIN records USING (row)
            WHERE glob = 0 AND anchors.path {IN_LIST}
            AND (leaf IS NOT NULL OR quotes != '') AND {clause}"""
        found: dict[str, list[tuple[str, bytes, bytes]]] = {}
        for place, record, leaf, quotes in self.rows(sql, _list(paths), *values):
            found.setdefault(place, []).append((self._prefix + record, leaf or b"", quotes or b""))
        return found

    def anchored_paths(self, limit: int = -1, *, globs: bool = False) -> list[str]:
        """Returns the anchored paths, except those that lead out of the repository."""
        sql = "SELECT DISTINCT glob, path FROM anchors WHERE glob <= ? LIMIT ?"
        paths = (path for _, path in self.rows(sql, globs, limit))
        return [path for path in paths if not path.startswith(("/", "../")) and "\0" not in path]

    def anchored_exactly(
        self, paths: Iterable[str], symbols: Iterable[str], where: Filter
    ) -> list[Entry]:
        """Returns the records anchored to one of these paths, or to one of these symbols.

        A symbol is matched by the last part of its name, such as `poll` in `Worker.poll`.
        """
        rows = f"""SELECT row FROM anchors WHERE glob = 0 AND path {IN_LIST}
            UNION SELECT row FROM anchors WHERE leaf {IN_LIST}"""
        return self._entries(
            f"row IN ({rows})", _list(paths), _list(symbols), where=where, joined=True
        )

    def checks(self, on: Collection[str], text: str | None, paths: Sequence[str]) -> list[str]:
        """The files of the active checks that are on these things, and could match `text`.

        With `paths`, a check must cover one of them. No expression is compiled.
        """
        # Every check searches the text, so repeated words are dropped.
        wanted, text = [], text and " ".join(set(text.casefold().split()))
        for row, target, words, places in self.rows("SELECT * FROM checks"):
            if (on and target not in on) or (text is not None and not may_match(words, text)):
                continue
            anchors = places.split("\0") if paths and places else ()
            if not anchors or any(covers(place, path) for place in anchors for path in paths):
                wanted.append(row)
        entries = self.at_rows(wanted).values() if wanted else ()
        return [entry.path for entry in entries if entry.status == "active"]

    def has_checks(self) -> bool:
        sql = "SELECT 1 FROM checks CROSS JOIN records USING (row) WHERE status = 'active' LIMIT 1"
        return bool(self.rows(sql))

    def mentioned(self, words: Iterable[str]) -> set[str]:
        """Returns those of the words that some record's text spells as code."""
        sql = """SELECT value FROM json_each(?)
            WHERE EXISTS (SELECT 1 FROM mentions WHERE word = value)"""
        return {word for (word,) in self.rows(sql, _list(words))}

    def mentioning(self, words: Iterable[str], where: Filter, limit: int) -> list[Entry]:
        """Returns the records that spell most of these words as code, at most `limit` of them."""
        clause, values = conditions(where, joined=True)
        rows = f"""SELECT row FROM mentions JOIN records USING (row)
            WHERE word {IN_LIST} AND {clause}
            GROUP BY row ORDER BY count(*) DESC, importance DESC, moment DESC LIMIT ?"""
        return self._entries(f"row IN ({rows})", _list(words), *values, limit)

    def attachments(self) -> Iterator[tuple[str, list[str], list[str]]]:
        """Each record's id, anchored paths and pull requests, without loading the records."""
        for record_id, paths, prs in self.rows(
            """SELECT records.id, (SELECT json_group_array(json_extract(value, '$.path'))
                FROM json_each(documents.json, '$.anchors')), json_extract(documents.json, '$.prs')
            FROM records JOIN documents USING (row)
            WHERE json_extract(documents.json, '$.anchors', '$.prs') != '[[],[]]'"""
        ):
            yield record_id, json.loads(paths), json.loads(prs)

    def edges(self, rel: str | None = None) -> list[Edge]:
        """Every stated link and citation whose two ends exist."""
        return self._edges("rel = ?", rel) if rel else self._edges("1")

    def edges_of(self, ids: Iterable[str]) -> list[Edge]:
        wanted = _list(ids)
        own = f"row IN (SELECT row FROM records WHERE id {IN_LIST})"
        return self._edges(f"({own} OR other {IN_LIST})", wanted, wanted)

    def reaches(self, start: str, rel: str, goal: str) -> bool:
        """Whether a chain of `rel` edges leads from `start` to `goal`. Cycles end the walk."""
        sql = """WITH RECURSIVE reached(id) AS (
                VALUES (?1)
                UNION SELECT other FROM reached CROSS JOIN records USING (id)
                    CROSS JOIN edges USING (row) WHERE +rel = ?2 AND NOT swapped
                UNION SELECT edges.id FROM reached CROSS JOIN edges ON other = reached.id
                    WHERE +rel = ?2 AND swapped)
            SELECT 1 FROM reached WHERE id = ?3 LIMIT 1"""
        return bool(self.rows(sql, start, rel, goal))

    def dangling(self) -> list[Dangling]:
        """Returns the edges whose target matches no record, or more than one."""
        sql = f"SELECT {', '.join(Dangling._fields)} FROM edges WHERE other IS NULL"
        return [Dangling(*row) for row in self.rows(sql)]

    def superseding_elsewhere(self) -> list[tuple[str, str]]:
        """Each handle that is superseded but names no record here, with the id of its successor."""
        return self.rows(
            """SELECT handle, edges.id FROM edges JOIN records USING (row)
            WHERE rel = 'supersedes' AND +other IS NULL AND NOT swapped AND own_status != 'rejected'
            AND handle NOT GLOB '*:[0-9]*' ORDER BY 1, 2"""
        )

    def problems(self) -> list[Problem]:
        found = [
            Problem(self.layout.in_repo(os.fsdecode(file)), line, cause, bool(fatal))
            for file, line, cause, fatal in self.rows("SELECT * FROM problems ORDER BY file")
        ]
        for entry in self.sharing_an_id():
            found.append(Problem(entry.path, 1, f"another file has the same id, {entry.id}", True))
        return found

    def _edges(self, clause: str, *values: Any) -> list[Edge]:
        ends = "iif(swapped, other, id), rel, iif(swapped, id, other)"
        sql = f"""SELECT DISTINCT {ends}, note, id, cited
            FROM edges WHERE other IS NOT NULL AND NOT (cited AND other = id) AND {clause}"""
        return [Edge(*row) for row in self.rows(sql, *values)]

    def _entries(
        self,
        clause: str,
        *values: Any,
        where: Filter = ANY,
        joined: bool = False,
        order: str = "",
        limit: int | None = None,
    ) -> list[Entry]:
        also, more_values = conditions(where, joined=joined)
        tail = f"ORDER BY {order} LIMIT ?" if order else "LIMIT ?"
        sql = f"SELECT {_COLUMNS} FROM records WHERE {clause} AND {also} {tail}"
        rows = self.rows(sql, *values, *more_values, -1 if limit is None else limit)
        return [Entry._make((self._prefix + row[0], *row[1:])) for row in rows]


def _list(items: Iterable[Any]) -> str:
    """The parameter of `IN_LIST`."""
    return json.dumps(list(items))


def conditions(where: Filter, *, joined: bool = False) -> tuple[str, list[Any]]:
    """Returns `where` as an SQL condition on the table `records`, with its parameters.

    Set `joined` if another table should drive the query. It stops SQLite from starting with the
    index of types or tags, which would take it through a large part of the store.
    """
    clauses = [] if where.hidden else ["NOT hidden"]
    values: list[Any] = []
    unindexed = "+" if joined else ""
    for column, wanted in (("type", where.types), ("status", where.statuses)):
        if wanted:
            clauses.append(f"{unindexed}{column} IN ({', '.join('?' * len(wanted))})")
            values += wanted
    if where.tags:
        clauses.append(f"{unindexed}row IN (SELECT row FROM tags WHERE tag {IN_LIST})")
        values.append(json.dumps([folded(tag) for tag in where.tags]))
    for place in where.outside:
        clauses.append("NOT instr('/' || records.path || '/', ?)")
        values.append(f"/{place}/")
    if where.category is not None:
        stated = "SELECT json_extract(json, '$.fields.category') FROM documents d"
        clauses.append(f"({stated} WHERE d.row = records.row) = ?")
        values.append(where.category)
    if where.checked is not None:
        clauses.append("checked" if where.checked else "NOT checked")
    if where.since is not None:
        clauses.append("moment >= ?")
        values.append(where.since)
    if where.projects:
        stem = "nullif(lower(substr(project, 1, instr(project, '@'))), '')"
        clauses.append(f"(coalesce(lower(project), '') {IN_LIST} OR {stem} {IN_LIST})")
        values += [json.dumps(_project_spellings(where))] * 2
    return " AND ".join(clauses) or "1", values


def _project_spellings(where: Filter) -> list[str]:
    """Returns the project names to match. SQLite lowers only ASCII, so that form is included."""
    lowered = [name.encode(errors="replace").lower().decode() for name in where.projects]
    return ["", "global", *lowered, *map(folded, lowered)]
