"""Remembered answers to slow questions, and the one test of whether they are still good.

An answer is kept with a stamp: a cheap summary of everything that it depends on, such as the
signatures of some files. It is good for as long as the stamp comes out the same. A stamp of None
says that the caller can't tell, and never matches. Answers about the project's code take their
stamps from `CodeMemos`, so that none depends on which command ran before.
"""

import json
import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast
from zlib import crc32

from wadachi.storage import files
from wadachi.storage.database import IN_LIST, Database
from wadachi.storage.layout import Repository, first_line
from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from wadachi.storage.git.runner import Git
    from wadachi.storage.workspace import Workspace

# A database whose schema differs is started afresh, so raise `format` if answers change shape.
MEMOS_TABLE = """CREATE TABLE memos (
    key TEXT PRIMARY KEY, stamp TEXT, answer TEXT /* format 4 */) WITHOUT ROWID"""
T = TypeVar("T")
_SHARED_REFS = ("packed-refs", "shallow", "reftable/tables.list")


class Memo(NamedTuple):
    """An answer is stored as JSON, so a tuple in it comes back as a list."""

    stamp: str | None = None
    answer: Any = None

    def holds(self, stamp: str | None) -> bool:
        return stamp is not None and stamp == self.stamp


class Memos:
    def __init__(self, db: Database) -> None:
        self.db = db

    def answer(self, key: str, stamp: str | None, work: Callable[[], T]) -> T:
        """The remembered answer if it is still good, and otherwise what `work` gives."""
        if (memo := self.get(key)).holds(stamp):
            return cast(T, memo.answer)
        answer = work()
        self.put(key, stamp, answer)
        return answer

    def get(self, key: str) -> Memo:
        rows = self.db.rows("SELECT stamp, answer FROM memos WHERE key = ?", key)
        return Memo(rows[0][0], json.loads(rows[0][1])) if rows else Memo()

    def get_many(self, keys: Iterable[str]) -> dict[str, Memo]:
        rows = self.db.rows(f"SELECT * FROM memos WHERE key {IN_LIST}", json.dumps(list(keys)))
        return {key: Memo(stamp, json.loads(answer)) for key, stamp, answer in rows}

    def put(self, key: str, stamp: str | None, answer: Any = None) -> None:
        self.keep({key: Memo(stamp, answer)})

    def keep(self, memos: Mapping[str, Memo]) -> None:
        rows = [(key, memo.stamp, json.dumps(memo.answer)) for key, memo in memos.items()]
        self.db.change_many("INSERT OR REPLACE INTO memos VALUES (?, ?, ?)", rows)


class CodeAnswer(NamedTuple):
    """`rests_on` has the files whose change could alter the answer. None means any file."""

    answer: Any
    rests_on: Collection[str] | None
    rests_on_head: bool = True  # If not, it outlives commits that leave those files alone.


class CodeMemos:
    """Answers about the code on disk. Make one for each operation, before it reads any code.

    An answer holds while its question, HEAD and the files that it rests on stay the same. Only one
    that rests on any file takes a git process to check.
    """

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace = workspace
        self._memos = workspace.cache.memos
        self._repo = workspace.layout.repo
        self._started = time.time_ns()
        self._head = head_stamp(self._repo)
        self._state = cache(self._state_of)

    def answer(self, key: str, question: str, work: Callable[[], CodeAnswer]) -> Any:
        if key in (known := self.recall({key: question})):
            return known[key]
        self.keep({key: question}, {key: (found := work())})
        return found.answer

    def recall(self, questions: Mapping[str, str]) -> dict[str, Any]:
        """The answers that are still good. Each key's question has all its inputs but the code."""
        return {
            key: memo.answer[0]
            for key, memo in self._memos.get_many(questions).items()
            if memo.stamp and memo.holds(self.stamp(questions[key], *memo.answer[1:]))
        }

    def keep(self, questions: Mapping[str, str], answers: Mapping[str, CodeAnswer]) -> None:
        memos = {}
        for key, (answer, rests_on, on_head) in answers.items():
            paths = None if rests_on is None else sorted(rests_on)
            memos[key] = Memo(self.stamp(questions[key], paths, on_head), [answer, paths, on_head])
        self._memos.keep(memos)

    def stamp(
        self, question: str, rests_on: Iterable[str] | None, on_head: bool = True
    ) -> str | None:
        """It is None if a file changed too lately for its times to show a further change."""
        states = [self._tree] if rests_on is None else list(map(self._state, _with_rules(rests_on)))
        states.append(self._state(os.path.join(self._repo.common_dir, "info", "exclude")))
        if self._head is None or None in states:
            return None
        return f"{digest(question)} {digest(f'{on_head and self._head} {states}')}"

    @cached_property
    def _tree(self) -> str | None:
        git, store = self._workspace.git, self._workspace.layout.store
        index = self._state(os.path.join(self._repo.git_dir, "index"))
        unwatched = self._memos.answer("unwatched", index, lambda: git.unwatched(store))
        states = [self._changes_in(git, "", store), *map(self._state, unwatched)]
        return None if None in states else digest(ascii(states))

    def _changes_in(self, git: "Git", prefix: str, store: str = "") -> str | None:
        """The state of all that differs from HEAD outside the store, in submodules too."""
        status = git.status(outside=store)
        states = list(map(self._state, _with_rules(prefix + path for path in status)))
        for path in status:
            if os.path.exists(os.path.join(folder := os.path.join(git.repo.root, path), ".git")):
                inner = git.at(folder)
                states += [inner.head(), self._changes_in(inner, f"{prefix}{path}/")]
        return None if None in states else digest(ascii([status, states]))

    def _state_of(self, path: str) -> str | None:
        try:
            found = files.signature(os.stat(os.path.join(self._repo.root, path)))
        except (OSError, ValueError):
            return ""
        # A file that changed during this operation may have been read before it did.
        return str(found) if files.is_settled(found) and found[1] < self._started else None


def head_stamp(repo: Repository) -> str | None:
    """Changes when HEAD moves or the clone is deepened. It is None for a symbolic branch."""
    head = first_line(os.path.join(repo.git_dir, "HEAD"))
    tip = first_line(os.path.join(repo.common_dir, head.removeprefix("ref: ")))
    places = [os.path.join(repo.git_dir, "reftable", "tables.list")]
    places += (os.path.join(repo.common_dir, name) for name in _SHARED_REFS)
    return None if tip.startswith("ref:") else ascii([head, tip, *map(files.signature_of, places)])


def _with_rules(paths: Iterable[str]) -> list[str]:
    """These files, and those that could make git ignore one of them."""
    found = dict.fromkeys([".gitignore"])
    for path in paths:
        found |= dict.fromkeys([path, *(f"{up}/.gitignore" for up in files.folders_above(path))])
    return list(found)


def digest(text: str) -> str:
    """Importing hashlib would slow every read."""
    data = text.encode(errors="surrogatepass")
    return f"{len(data)}:{crc32(data)}:{crc32(data[::-1])}"
