"""Puts changed files into the cache's tables."""

import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from wadachi import dates, limits
from wadachi.errors import Unreadable
from wadachi.records import reader
from wadachi.records.anchor_spec import is_glob, spec_of
from wadachi.records.ids import content_key
from wadachi.records.model import Record, amended, has_check, quotes_of
from wadachi.records.names import folded, handles_of
from wadachi.records.relations import stated_edges
from wadachi.records.review_reasons import first_due
from wadachi.records.secrets import redacted, redacted_in
from wadachi.records.types import CONFIRMED, HIDDEN_STATUSES, status_when_superseded
from wadachi.storage import files
from wadachi.storage.cache.literals import literals
from wadachi.storage.cache.search_text import code_words, indexable, own_title

_PARTS = ("documents", "handles", "tags", "anchors", "checks", "mentions", "edges")


class Indexer:
    """Call `update` or `forget` once for each path, then `finish`. Rows are written in batches."""

    def __init__(self, connection: sqlite3.Connection, store_dir: str, *, masks: bool) -> None:
        self._db = connection
        self._masks = masks  # A source's text has passed no gate, so it may hold a credential.
        self._store_dir = store_dir
        self._handles: set[str] = set()  # These may now refer to different records.
        self._changed = False
        last_row = connection.execute("SELECT max(row) FROM records").fetchone()[0]
        self._row_numbers = count((last_row or 0) + 1)
        self._unwritten: dict[str, list[tuple[Any, ...]]] = defaultdict(list)  # by table
        self._unwritten_bytes = 0

    def update(self, path: str) -> int | None:
        """Reads one file, and parses it if its content is new.

        Returns the hash of its signature, unless it is gone or too new for that to be trusted.
        """
        target, name = os.path.join(self._store_dir, path), os.fsencode(path)
        found = files.signature_of(target)
        signed = hash(found) if found and files.is_settled(found) else None
        try:
            data: bytes | OSError | None = files.read(target, limits.RECORD_BYTES)
        except OSError as error:
            data = error
        if found is None or data is None:
            self.forget(path)
            return None
        key = content_key(data) if isinstance(data, bytes) else str(data.strerror)
        known = self._db.execute("SELECT key FROM files WHERE path = ?", (name,)).fetchall()
        if known != [(key,)]:
            if known:
                self.forget(path)
            self._changed = True
            self._unwritten["unkept"].append((name, key))
            try:
                if isinstance(data, OSError):
                    raise Unreadable(key)
                flaws = self._parse(path, data, key, found[0] / 1e9)
                self._unwritten["problems"] += [(name, f.line, f.message, False) for f in flaws]
            except Unreadable as fault:
                self._unwritten["problems"].append((name, fault.line, fault.message, True))
        self._unwritten["files"].append((name, signed, key))
        self._unwritten_bytes += found[2]
        if self._unwritten_bytes > limits.MIB:
            self._write_rows()
        return signed

    def forget(self, path: str) -> None:
        name = os.fsencode(path)
        if self._db.execute("DELETE FROM files WHERE path = ?", (name,)).rowcount:
            self._changed = True
        self._db.execute("DELETE FROM problems WHERE file = ?", (name,))
        query = "SELECT row FROM records WHERE path = ?"
        for row in self._db.execute(query, (name.decode(errors="replace"),)).fetchall():
            handles = self._db.execute("SELECT handle FROM handles WHERE row = ?", row)
            self._handles.update(handle for (handle,) in handles)
            for table in ("records", *_PARTS):
                self._db.execute(f"DELETE FROM {table} WHERE row = ?", row)
            self._db.execute("DELETE FROM words WHERE rowid = ?", row)

    def finish(self, claims: Iterable[tuple[str, str]] | None = None) -> bool:
        """Resolves links, shared ids and supersessions. Returns whether anything changed.

        `claims` are the handles that another cache's records supersede, with those records' ids.
        """
        self._write_rows()
        if self._handles or claims is not None:
            touched = (json.dumps(list(self._handles)),)
            self._db.execute(
                """UPDATE edges SET other = (
                    SELECT max(id) FROM handles WHERE handle = edges.handle
                    GROUP BY handle HAVING count(DISTINCT id) = 1)
                WHERE handle IN (SELECT value FROM json_each(?))""",
                touched,
            )
            self._db.execute(
                """UPDATE records SET shares_id = NOT shares_id
                WHERE row IN (SELECT row FROM handles JOIN json_each(?) ON handle = value)
                AND shares_id != (SELECT count(*) > 1 FROM records r WHERE r.id = records.id)""",
                touched,
            )
            self._settle_succession(claims or ())
        return self._changed

    def _parse(self, path: str, data: bytes, key: str, modified: float) -> Sequence[Unreadable]:
        """Returns the fields that can't be read, and raises `Unreadable` if none can."""
        if not path.isascii() and os.fsencode(path).decode(errors="replace") != path:
            raise Unreadable("its name is not UTF-8; rename it")
        if reader.is_blank(data):
            return []
        reading = reader.read(data, path)
        self._insert_ties(reading, self._insert_text(reading, path, key, modified))
        return reading.flaws

    def _insert_text(self, reading: reader.Reading, path: str, key: str, modified: float) -> int:
        """What a search or a file finds the record by. Returns its row."""
        record, has_id = _masked(reading.record) if self._masks else reading.record, reading.has_id
        row, rows = next(self._row_numbers), self._unwritten
        moment = dates.seconds(record.created) if record.created else modified
        rows["records"].append(
            (
                *(row, path, record.id, record.type, record.number, record.title),
                *(record.status, None, record.importance, moment, record.project, key, has_id),
                *(record.status, record.superseded_by, record.status in HIDDEN_STATUSES),
                *(has_check(record), 0, None if self._masks else first_due(record, moment)),
                *(record.fields.get("confidence"), record.fields.get("valid_until")),
            )
        )
        rows["documents"].append((row, _encode(vars(record))))
        rows["tags"] += [(tag, row) for tag in set(map(folded, record.tags))]
        for anchor in record.anchors:
            leaf = re.split(r"\.|::|#", anchor["symbol"])[-1] if "symbol" in anchor else None
            path, quotes = anchor["path"], "\n".join(quotes_of(anchor))
            rows["anchors"].append((row, path.rstrip("/"), leaf, is_glob(path), quotes))
        if has_check(record):
            on, places = record.fields["on"], "\0".join(a["path"] for a in record.anchors)
            words = [""] if on == "file" else literals(record.fields["check"])
            rows["checks"] += [(row, on, one, places) for one in words]
        rows["words (rowid, title, tags, body)"].append((row, *map(indexable, searchable(record))))
        return row

    def _insert_ties(self, reading: reader.Reading, row: int) -> None:
        """What joins the record to others, and to the code that it names."""
        record, rows = reading.record, self._unwritten
        handles = handles_of(record)
        rows["handles"] += [(handle, row, record.id) for handle in handles]
        rows["mentions"] += [(word, row) for word in code_words(f"{record.title} {record.body}")]
        for edge in [*stated_edges(record), *(reading.worded_ties or ())]:
            handles.add(edge.target)
            rows["edges"].append((row, record.id, *edge, None))
        self._handles |= handles

    def _write_rows(self) -> None:
        for table, rows in self._unwritten.items():
            if rows:
                places = ", ".join("?" * len(rows[0]))
                self._db.executemany(f"INSERT INTO {table} VALUES ({places})", rows)
        self._unwritten.clear()
        self._unwritten_bytes = 0

    def _settle_succession(self, claims: Iterable[tuple[str, str]]) -> None:
        """Works out each record's successor. Either record may state it, but the old one wins."""
        successors: dict[str, str] = {}
        for old, new in self._db.execute(
            """SELECT iif(swapped, edges.id, other),
                iif(swapped, coalesce(other, own_successor, handle), edges.id)
            FROM edges JOIN records USING (row) WHERE rel = 'supersedes'
            AND (swapped OR records.own_status != 'rejected') ORDER BY swapped DESC, edges.id"""
        ):
            if old is not None and old != new:
                successors.setdefault(old, new)
        named = "SELECT id FROM records WHERE id = ? UNION SELECT id FROM handles WHERE handle = ?"
        for handle, new in claims:
            if len(found := self._db.execute(named, (handle, handle)).fetchall()) == 1:
                successors.setdefault(found[0][0], new)
        select = "SELECT row, id, type, own_status, successor FROM records WHERE"
        for row, record_id, type_name, status, before in self._db.execute(
            f"""{select} successor IS NOT NULL
            UNION {select} id IN (SELECT value FROM json_each(?))""",
            (json.dumps(list(successors)),),
        ).fetchall():
            if (successor := successors.get(record_id)) != before:
                self._changed = True
                status = status_when_superseded(type_name, status) if successor else status
                self._db.execute(
                    "UPDATE records SET successor = ?, status = ?, hidden = ? WHERE row = ?",
                    (successor, status, status in HIDDEN_STATUSES, row),
                )


_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


def _masked(record: Record) -> Record:
    """A heading can give away the credential below it. A check's expression must stay whole."""
    title, _, body = redacted(f"# {' '.join(record.title.split())}\n{record.body}").partition("\n")
    texts = {name: value for name, value in record.fields.items() if value and name != "check"}
    rest = redacted_in({"extra": record.extra, "tags": record.tags, "links": record.links})
    fields = record.fields | redacted_in(texts)
    return amended(record, **rest, title=title.removeprefix("# "), body=body, fields=fields)


def searchable(record: Record) -> tuple[str, str, str]:
    """A record's title, tags and other text, as far as a search should see them."""
    body = record.body
    if record.type == "decision":
        body = re.sub(r"(?m)^## (Rationale|Alternatives|Context|Details)$", "", body)
    own = [record.fields.get(name) for name in ("state", "check", "review_reason")]
    notes = [link.get("note") for link in record.links]
    # The time and the reason of a confirmation say nothing of what a record is about.
    extra = [v for key, v in record.extra.items() if key != CONFIRMED or isinstance(v, str)]
    rest = _strings([body, *own, *map(spec_of, record.anchors), *notes, *extra])
    return own_title(record.title, record.body), " ".join(record.tags), "\n".join(rest)


def _strings(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, (dict, list)):
            yield from _strings([*value, *value.values()] if isinstance(value, dict) else value)
