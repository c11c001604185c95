"""Defines the cache's tables, and keeps them up to date with the record files."""

import os
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from wadachi.storage import files
from wadachi.storage.cache.memos import MEMOS_TABLE, Memos, digest
from wadachi.storage.database import Database
from wadachi.storage.layout import Layout
from wadachi.version import __version__

CACHE_FILE = "cache.db"
_SCHEMA = f"""
{MEMOS_TABLE};
CREATE TABLE files (
    path BLOB PRIMARY KEY ON CONFLICT REPLACE, signature INT, key TEXT) WITHOUT ROWID;
CREATE TABLE unkept (path BLOB PRIMARY KEY ON CONFLICT REPLACE, key TEXT) WITHOUT ROWID;
CREATE TABLE problems (file BLOB, line INT, cause TEXT, fatal INT);
CREATE INDEX problems_by_file ON problems (file);
CREATE TABLE records (
    row INTEGER PRIMARY KEY, path TEXT UNIQUE, id TEXT, type TEXT, number INT, title TEXT,
    status TEXT, successor TEXT, importance INT, moment REAL, project TEXT, key TEXT,
    has_id INT, own_status TEXT, own_successor TEXT, hidden INT, checked INT,
    shares_id INT DEFAULT 0, due REAL, confidence REAL, valid_until TEXT);
CREATE INDEX records_by_id ON records (id);
CREATE INDEX records_by_number ON records (type, number);
CREATE INDEX records_by_status ON records (type, status);
CREATE INDEX records_by_weight ON records (importance, moment);
CREATE INDEX records_by_age ON records (moment);
CREATE INDEX records_replaced ON records (successor) WHERE successor IS NOT NULL;
CREATE INDEX records_sharing ON records (id) WHERE shares_id;
CREATE TABLE documents (row INTEGER PRIMARY KEY, json TEXT);
CREATE INDEX records_due ON records (due) WHERE due IS NOT NULL;
CREATE TABLE handles (handle TEXT, row INT, id TEXT, PRIMARY KEY (handle, row)) WITHOUT ROWID;
CREATE INDEX handles_by_row ON handles (row);
CREATE TABLE tags (tag TEXT, row INT, PRIMARY KEY (tag, row)) WITHOUT ROWID;
CREATE INDEX tags_by_row ON tags (row);
CREATE TABLE anchors (row INT, path TEXT, leaf TEXT, glob INT, quotes TEXT);
CREATE INDEX anchors_by_row ON anchors (row);
CREATE INDEX anchors_by_path ON anchors (glob, path);
CREATE INDEX anchors_by_leaf ON anchors (leaf) WHERE leaf IS NOT NULL;
CREATE TABLE checks (row INT, target TEXT, words TEXT, places TEXT);
CREATE INDEX checks_by_row ON checks (row);
CREATE TABLE mentions (word TEXT, row INT, PRIMARY KEY (word, row)) WITHOUT ROWID;
CREATE INDEX mentions_by_row ON mentions (row);
CREATE TABLE edges (
    row INT, id TEXT, rel TEXT, handle TEXT, swapped INT, note TEXT, cited INT, other TEXT);
CREATE INDEX edges_by_row ON edges (row);
CREATE INDEX edges_by_handle ON edges (handle);
CREATE INDEX edges_by_other ON edges (other);
CREATE INDEX edges_superseding ON edges (row) WHERE rel = 'supersedes';
CREATE VIRTUAL TABLE words USING fts5 (
    title, tags, body, tokenize = 'porter unicode61 remove_diacritics 2')
"""


class Cache:
    def __init__(
        self, layout: Layout, name: str = CACHE_FILE, *, read_only: bool, masks: bool = False
    ) -> None:
        self.layout, self._name, self._masks = layout, name, masks
        self.superseded: list[tuple[str, str]] | None = None  # by another cache's records
        path = layout.worktree_file(name)
        self.db = Database(path, _SCHEMA, __version__, read_only=read_only)
        self.memos = Memos(self.db)
        if not (read_only or os.path.exists(path)):
            self._start_from_sibling()

    def refresh(self, ignore: Sequence[str]) -> bool:
        """Scans the store's folders and updates the cache. Returns whether any record changed."""
        version = self.db.value("PRAGMA data_version")
        found = files.listing(self.layout.store_dir)
        if self.memos.get("scan").holds(_stamp(found, ignore)):
            return False

        def update(connection: sqlite3.Connection) -> bool:
            # Another process may have indexed a file that is newer than our scan.
            is_outdated = self.db.value("PRAGMA data_version") != version
            listed = files.listing(self.layout.store_dir) if is_outdated else found
            return self._catch_up(connection, listed, ignore)

        return self.db.write(update)

    def refresh_paths(self, paths: Iterable[str], ignore: Sequence[str]) -> bool:
        """Like `refresh`, but looks only at these files, which the caller knows to have changed."""
        wanted = [path for path in dict.fromkeys(paths) if files.is_record_path(path, ignore)]

        def update(connection: sqlite3.Connection) -> bool:
            self.memos.put("scan", None, self.was_scanned())
            return self._index(connection, wanted, [])[0]

        return bool(wanted) and self.db.write(update)

    def unkept(self) -> dict[str, str]:
        """The key of each file whose text is new to the cache, and may be an edit by hand."""
        return {os.fsdecode(path): key for path, key in self.db.rows("SELECT * FROM unkept")}

    def mark_kept(self, keys: Mapping[str, str]) -> None:
        """Says that git or the journal has these texts. A file that changed again stays unkept."""
        rows = [(os.fsencode(path), key) for path, key in keys.items()]
        self.db.change_many("DELETE FROM unkept WHERE path = ? AND key = ?", rows)

    def is_filled(self) -> bool:
        """Whether the cache is on disk and was scanned. If not, a watcher can't vouch for it."""
        return self.was_scanned() and self.db.path is not None

    def rebuild(self, ignore: Sequence[str]) -> None:
        """Rebuilds the cache in one transaction, so that no other process sees it half done."""

        def refill(connection: sqlite3.Connection) -> None:
            for table in re.findall(r"TABLE (\w+)", _SCHEMA):
                connection.execute(f"DROP TABLE {table}")
            for statement in _SCHEMA.split(";"):
                connection.execute(statement)
            self._catch_up(connection, files.listing(self.layout.store_dir), ignore)

        self.db.write(refill)

    def generation(self) -> str:
        """A stamp for answers that depend on the records. It changes whenever one of them does."""
        return self.memos.get("generation").stamp or ""

    def extra_values(self, key: str) -> dict[str, Any]:
        """What the records that have this key of their own say under it, by id."""
        sql = """SELECT id, json_extract(json, ?1) FROM documents JOIN records USING (row)
            WHERE json_extract(json, ?1) IS NOT NULL"""
        ask = partial(self.db.rows, sql, f"$.extra.{key}")
        return dict(self.memos.answer(f"extra {key}", self.generation(), ask))

    def was_scanned(self) -> bool:
        return bool(self.memos.get("scan").answer)

    def _catch_up(
        self, connection: sqlite3.Connection, listed: files.Listing, ignore: Sequence[str]
    ) -> bool:
        found = files.records_in(listed, ignore)
        rows = connection.execute("SELECT path, signature FROM files")
        known = {os.fsdecode(path): signature for path, signature in rows}
        paths = [path for path, signature in found.items() if known.pop(path, None) != signature]
        changed, seen = self._index(connection, paths, known) if paths or known else (False, [])
        is_current = seen == [found[path] for path in paths]
        self.memos.put("scan", _stamp(listed, ignore) if is_current else None, True)
        return changed

    def _index(
        self, connection: sqlite3.Connection, paths: list[str], gone: Iterable[str]
    ) -> tuple[bool, list[int | None]]:
        # The indexer loads YAML, which a read of an unchanged store never needs.
        from wadachi.storage.cache.indexer import Indexer

        indexer = Indexer(connection, self.layout.store_dir, masks=self._masks)
        for path in gone:
            indexer.forget(path)
        seen = list(map(indexer.update, paths))
        if changed := indexer.finish(self.superseded):
            self.memos.put("generation", os.urandom(8).hex())
        return changed, seen

    def _start_from_sibling(self) -> None:
        """Starts from a copy of another worktree's cache, since most files will be the same."""
        home = os.path.dirname(self.layout.worktree_dir)
        siblings = [os.path.join(home, name, self._name) for name in files.names_in(home)]
        if usable := [path for path in siblings if os.path.exists(path)]:
            self.db.copy_from(max(usable, key=os.path.getmtime))
            self.db.change("DELETE FROM memos")
        prune_dead_worktrees(self.layout)


def _stamp(listed: files.Listing, ignore: Sequence[str]) -> str:
    return digest(ascii([*ignore, *listed, *map(files.fingerprint, listed.values())]))


def prune_dead_worktrees(layout: Layout) -> None:
    """Drops the caches of worktrees that git no longer knows. Their journal refs stay."""
    home = os.path.dirname(layout.worktree_dir)
    linked = files.names_in(os.path.join(layout.repo.common_dir, "worktrees"))
    for name in set(files.names_in(home)) - {"main", *(f"linked-{one}" for one in linked)}:
        with suppress(OSError):
            files.remove_tree(os.path.join(home, name))
