"""An index of every version in the journal and in HEAD's commits, extended as they grow."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal

from wadachi.storage.cache.memos import MEMOS_TABLE, Memo, Memos, head_stamp
from wadachi.storage.database import IN_LIST, Database
from wadachi.storage.journal.repository import Journal, git_at
from wadachi.storage.layout import Layout
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple
from wadachi.version import __version__

if TYPE_CHECKING:
    from wadachi.storage.git.program import BlobReader

RESTORED_COMMIT = " (restored commit)"  # ends the message of such a version in the journal
EDITED_AFRESH = "Edited by hand, after git had put the file back"  # the message of such an entry
# "discarded" covers a stash too. A "draft" is of a change that was rebased or recovered later.
Fate = Literal["discarded", "draft", "other branch"]
_VERSION = f"{__version__}:9"  # Raise the number when the meaning of a row changes.


class Row(NamedTuple):
    """One version of one record. `key` is a hash of its text, and `old_key` of the text before."""

    source: Literal["branch", "journal"]
    commit_id: str
    time: float
    rank: float  # This is the committer's time, which orders rows even after a rebase.
    author: str
    message: str
    id: str  # None in the index if the file can't be read or isn't in this clone
    path: str  # relative to the store
    blob: str | None  # None for a deletion
    key: str | None = None  # It repeats `blob` if this clone lacks the text.
    action: str = "write"  # A commit's is "add", "write", "delete" or "stray". Or a journal's.
    branch: str | None = None
    old_key: str | None = None
    former_id: str | None = None  # A file without an `id:` changes id with its name.
    parents: str | None = None  # the keys of the texts that it was made from, joined by spaces
    head: str | None = None  # for a journal entry, the commit that was HEAD then
    rowid: Any = None  # The index sets this. It is higher than that of the commit's parents.
    authored: float | None = None  # The timeline sets this where it has moved `time` later.
    fate: Fate | None = None  # The timeline sets this where the store never went on from it.

    @property
    def own_time(self) -> float:
        """When its author made it. A rebase can put it behind a version that was made later."""
        return self.authored if self.authored and self.rank > self.authored else self.time

    @property
    def was_committed(self) -> bool:
        """Whether a commit has held it, here or in the clone that a restored archive came from."""
        is_restored = self.action == "past" and self.message.endswith(RESTORED_COMMIT.strip())
        return self.source == "branch" or is_restored

    @property
    def is_afresh(self) -> bool:
        """Whether this is a hand edit that is known not to build on the entries before it."""
        return self.message == EDITED_AFRESH

    @property
    def parent_keys(self) -> list[str]:
        return (self.parents or "").split()


_SCHEMA = f"""
{MEMOS_TABLE};
CREATE TABLE versions ({", ".join(Row._fields).replace("rowid", "rowid INTEGER PRIMARY KEY")});
CREATE TABLE settled (id TEXT, time REAL);
CREATE INDEX versions_by_id ON versions (id);
CREATE INDEX versions_without_id ON versions (path) WHERE id IS NULL
"""


class VersionIndex:
    def __init__(self, workspace: Workspace, *, branch: bool = True) -> None:
        """With `branch` false, only the journal's part is brought up to date."""
        self._workspace = workspace
        path = os.path.join(workspace.layout.worktree_dir, "versions.db")
        self._db = Database(path, _SCHEMA, _VERSION, read_only=workspace.read_only)
        self._memos = Memos(self._db)
        self.complete = True  # A partial clone may lack the earlier commits.
        self._readers: dict[str, list[BlobReader]] = {}
        self.blob = lru_cache(maxsize=1024)(self._blob)
        self._db.refill = lambda: self._catch_up(branch)
        self._catch_up(branch)

    def close(self) -> None:
        self._db.close()
        for readers in self._readers.values():
            for reader in readers:
                reader.close()

    def branch(self) -> str | None:
        """The checked-out branch."""
        name: str | None = self._memos.get("branch").answer["name"]
        return name

    def text(self, row: Row) -> bytes | None:
        """None stands for a deletion, or a version that is damaged or not in this clone."""
        return self.blob(row.source, row.blob) if row.blob else None

    def of(self, record_id: str, paths: Iterable[str] = ()) -> list[Row]:
        """One record's rows, with those of its earlier ids and its unreadable versions."""
        rows, ids = list[Row](), [record_id]
        for one in ids:
            rows += self._rows("id = ?", one)
            ids += {row.former_id for row in rows if row.former_id}.difference(ids)
        known = json.dumps([*paths, *{row.path for row in rows}])
        rows += self._rows(f"id IS NULL AND path {IN_LIST}", known)
        return sorted(rows, key=lambda row: (row.rank, row.rowid))

    def plainly_of(self, ids: Iterable[str]) -> dict[str, list[Row]]:
        """What `of` gives, in one query, for those of the records that need no more than that."""
        if self._db.rows("SELECT 1 FROM versions WHERE id IS NULL LIMIT 1"):
            return {}
        groups = defaultdict(list)
        for row in self._rows(f"id {IN_LIST}", json.dumps(list(ids))):
            groups[row.id].append(row)
        return {one: rows for one, rows in groups.items() if not any(r.former_id for r in rows)}

    def by_record(self, since: float = float("-inf")) -> Iterable[list[Row]]:
        """Each record's rows, for records with a version at or after `since`."""
        groups = defaultdict(list)
        for row in self._rows("id IN (SELECT id FROM versions WHERE time >= ?)", since):
            groups[row.id].append(row)
        return groups.values()

    def at(self, paths: Iterable[str]) -> list[Row]:
        """The versions of these files, whichever record each held."""
        return self._rows(f"path {IN_LIST}", json.dumps(list(paths)))

    def former_ids(self) -> dict[str, float]:
        """Ids that a rename replaced, and when."""
        return {row.former_id or "": row.time for row in self._rows("former_id IS NOT NULL")}

    def loose_ends(self) -> list[tuple[str, str, str]]:
        """Id, path and content key of each journaled text that no later change started from."""
        sql = """SELECT id, path, key, old_key FROM versions
            WHERE source = 'journal' AND action NOT IN ('checkout', 'past')"""
        ends: dict[tuple[str, str], str] = {}
        for record_id, path, key, old_key in self._db.rows(sql):
            ends.pop((record_id, old_key), None)
            ends[record_id, key] = path
        return [(record_id, path, key) for (record_id, key), path in ends.items() if key]

    def strays(self) -> list[Row]:
        """The versions in which a merge changed one record while it dropped an edit to another."""
        return self._rows("action = 'stray' AND id IS NOT NULL")

    def commits_after(self, step: Row) -> list[Row]:
        """The changes that this step's author has committed since, and that the journal lacks."""
        clause = """source = 'branch' AND action = 'write' AND author = ? AND rank + 1 > ? AND key
            NOT IN (SELECT key FROM versions WHERE action != 'checkout' AND source = 'journal'
                AND key IS NOT NULL)"""
        return self._rows(clause, step.author, step.time)

    def settled(self) -> set[tuple[str, float]]:
        """The record and time of each lost change that was recovered or dismissed."""
        return set(self._db.rows("SELECT id, time FROM settled"))

    def ids_like(self, prefix: str) -> list[str]:
        sql = "SELECT DISTINCT id FROM versions WHERE id >= ? AND id < ? LIMIT 20"
        return [record_id for (record_id,) in self._db.rows(sql, prefix, prefix + "\U0010ffff")]

    def latest_paths(self) -> dict[str, str]:
        """Every record's id, with the last path that it had."""
        sql = "SELECT id, path, max(rank) FROM versions WHERE id IS NOT NULL GROUP BY id"
        return {record_id: path for record_id, path, _ in self._db.rows(sql)}

    def _rows(self, clause: str, *values: Any) -> list[Row]:
        sql = f"SELECT * FROM versions WHERE {clause} ORDER BY rank, rowid"
        return [Row(*row) for row in self._db.rows(sql, *values)]

    def _blob(self, source: str, name: str) -> bytes | None:
        if not self._readers:
            from wadachi.storage.git.program import BlobReader  # Listing versions starts no git.

            journals = map(git_at, reversed(Journal(self._workspace.layout).tips()))
            self._readers["journal"] = list(map(BlobReader, journals))
            self._readers["branch"] = [BlobReader(self._workspace.git)]
        texts = (reader.read(name) for reader in self._readers[source])
        return next((text for text in texts if text is not None), None)

    def _catch_up(self, branch: bool) -> None:
        """Reads the new versions. It starts no git while the refs' files are unchanged."""
        for source in ("journal", "branch") if branch else ("journal",):
            if not self._memos.get(source).holds(stamp := _stamp(self._workspace.layout, source)):
                self._db.write(partial(self._extend, source, stamp))

    def _extend(self, source: str, stamp: str | None, db: sqlite3.Connection) -> None:
        from wadachi.history.version_feed import read_branch, read_journal

        read = read_branch if source == "branch" else read_journal
        position, self.complete = read(self._workspace, db, self._memos.get(source).answer)
        has_moved = _stamp(self._workspace.layout, source) != stamp
        self._memos.keep(
            {source: Memo(stamp if self.complete and not has_moved else None, position)}
        )


def indexed_name(branch: str | None) -> str | None:
    """Git lets a branch's name be any bytes, and SQLite takes only Unicode."""
    return branch and branch.encode(errors="backslashreplace").decode()


def _stamp(layout: Layout, source: str) -> str | None:
    """A text that changes when HEAD moves, or a ref of the journal or of one that was set aside."""
    if source == "branch":
        return (head := head_stamp(layout.repo)) and f"{head} {layout.store!a}"
    return ascii(Journal(layout).tips())
