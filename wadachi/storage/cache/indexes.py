"""The indexes that a search asks: the records' words, and their embeddings."""

import json
import math
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property

from wadachi.storage.cache.search_text import STOP_WORDS, match_any
from wadachi.storage.cache.view import Filter, View, conditions
from wadachi.storage.database import IN_LIST, Database
from wadachi.storage.layout import Layout

VECTORS_FILE = "vectors.db"
_VECTORS = "CREATE TABLE vectors (model TEXT, key TEXT, data BLOB, PRIMARY KEY (model, key))"
_TITLE_WEIGHT, _BODY_WEIGHT = 2.0, 1.0
_SAMPLE = 200
_FTS_K1, _FTS_LEAST_IDF = 1.2, 1e-6
_ONE_MENTION = (_FTS_K1 + 1) * _BODY_WEIGHT / (_BODY_WEIGHT + _FTS_K1)
TITLE_STRENGTH = (_FTS_K1 + 1) * _TITLE_WEIGHT / (_TITLE_WEIGHT + _FTS_K1) / _ONE_MENTION
_WORDS_AT_ONCE = 500


class WordIndex:
    """Searches only the records that pass `where`, but counts words over the whole store.

    Records are row numbers here; `View.at_rows` names them.
    """

    def __init__(self, view: View, where: Filter) -> None:
        self.view = view
        self.where = where

    @cached_property
    def size(self) -> int:
        return int(self.view.rows("SELECT count(*) FROM words_docsize")[0][0])

    def frequency(self, word: str, exact_up_to: int) -> int:
        """How many records hold `word`. Above `exact_up_to`, it is estimated from samples."""
        count, first, last = self._sample(word, "ASC", _SAMPLE)
        if count < _SAMPLE:
            return count
        _, late_first, late_last = self._sample(word, "DESC", _SAMPLE)
        density = 2 * count / (last - first + late_last - late_first + 2)
        estimate = min(self.size, round(density * (late_last - first + 1)))
        if estimate > exact_up_to:
            return estimate
        return self._sample(word, "ASC", exact_up_to + 1)[0]

    def _sample(self, word: str, direction: str, most: int) -> tuple[int, int, int]:
        sql = f"""SELECT count(*), min(rowid), max(rowid) FROM (
            SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid {direction} LIMIT ?)"""
        return self.view.rows(sql, match_any([word]), most)[0]

    def strengths(self, word: str, frequency: int) -> dict[int, float]:
        """BM25 without its rarity factor: 1 for one mention in a body of average length.

        `frequency` must be exact, since it is what undoes the factor that FTS5 applies.
        """
        if not frequency:
            return {}
        rarity = math.log((max(self.size - frequency, 0) + 0.5) / (frequency + 0.5))
        scale = -1 / ((rarity if rarity > 0 else _FTS_LEAST_IDF) * _ONE_MENTION)
        source, values = self._matching(self.where._replace(hidden=True))
        score = f"bm25(words, {_TITLE_WEIGHT}, {_TITLE_WEIGHT}, {_BODY_WEIGHT})"
        sql = f"SELECT words.rowid, ? * {score} {source}"
        return dict(self.view.rows(sql, scale, match_any([word]), *values))

    def holding(
        self, groups: Sequence[Sequence[str]], *, in_title: bool = False, limit: int
    ) -> list[int]:
        """Records with a word from each group, the last indexed first."""
        source, values = self._matching(self.where)
        sql = f"SELECT words.rowid {source} ORDER BY words.rowid DESC LIMIT ?"
        return [row for (row,) in self.view.rows(sql, _all_of(groups, in_title), *values, limit)]

    def beside(
        self, groups: Sequence[Sequence[str]], others: Sequence[str], *, in_title: bool = False
    ) -> list[int]:
        """Records with a word from each group and one of `others`, whatever `where` says."""
        expression = f"{_all_of(groups, in_title)} AND ({match_any(others)})"
        sql = "SELECT rowid FROM words WHERE words MATCH ?"
        return [row for (row,) in self.view.rows(sql, expression)]

    @staticmethod
    def _matching(where: Filter) -> tuple[str, list[object]]:
        clause, values = conditions(where, joined=True)
        join = "" if clause == "1" else "CROSS JOIN records ON row = words.rowid"
        return f"FROM words {join} WHERE words MATCH ? AND {clause}", values


def _all_of(groups: Sequence[Sequence[str]], in_title: bool) -> str:
    expression = " AND ".join(f"({match_any(group)})" for group in groups)
    return f"({{title tags}} : ({expression}))" if in_title else expression


def postings(view: View, most: int | None = None) -> Iterator[tuple[str, list[int]]]:
    """Each indexed stem, with the rows that hold it.

    Stop words are left out, and so is any stem that more than `most` records hold.
    """
    db, stop, last = view.cache.db, set(stems(STOP_WORDS).values()), ""
    for kind in ("row", "instance"):
        db.rows(
            f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{kind}s USING fts5vocab(main, words, {kind})"
        )
    while page := db.rows(
        """SELECT term, (SELECT json_group_array(DISTINCT doc) FROM instances WHERE term = r.term)
        FROM rows r WHERE term > ? AND doc <= coalesce(?, doc) LIMIT ?""",
        *(last, most, _WORDS_AT_ONCE),
    ):
        yield from ((stem, json.loads(rows)) for stem, rows in page if stem not in stop)
        last = page[-1][0]


def stems(words: Iterable[str]) -> dict[str, str]:
    """Each word as the index spells it. SQLite's stemmer can only be reached through a table."""
    wanted = list(words)
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            """CREATE VIRTUAL TABLE words USING fts5(
                word, tokenize = 'porter unicode61 remove_diacritics 2');
            CREATE VIRTUAL TABLE instances USING fts5vocab(words, instance)"""
        )
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(wanted))
        return {wanted[row]: stem for stem, row in db.execute("SELECT term, doc FROM instances")}


class Vectors:
    """Embeddings by model and content. Worktrees share them, and they are safe to delete."""

    def __init__(self, layout: Layout, model: str, *, read_only: bool = False) -> None:
        path = os.path.join(layout.local_dir, VECTORS_FILE)
        self._db = Database(path, _VECTORS, read_only=read_only)
        self._model = model

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        sql = f"SELECT key, data FROM vectors WHERE model = ? AND key {IN_LIST}"
        return dict(self._db.rows(sql, self._model, json.dumps(list(keys))))

    def put(self, vectors: Mapping[str, bytes]) -> None:
        rows = [(self._model, key, data) for key, data in vectors.items()]
        self._db.change_many("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._db.close()
