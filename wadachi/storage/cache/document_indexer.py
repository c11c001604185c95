"""Lists the documents of the sources in this repository, and caches the changed ones."""

import os
import posixpath
import sqlite3
from collections.abc import Callable, Sequence

from wadachi import limits
from wadachi.documents.reading import is_document, records_in
from wadachi.errors import Unreadable
from wadachi.records.ids import content_key
from wadachi.records.model import Record
from wadachi.records.reader import Reading
from wadachi.storage.cache.indexer import Indexer
from wadachi.storage.files import text_of
from wadachi.storage.git.runner import Git

_USERS_RULES = ("~/.gitconfig", "~/.config/git/config", "~/.config/git/ignore")


def documents_at(git: Git, tops: Sequence[str], store: str) -> tuple[list[str], list[str]]:
    """The documents at `tops` that git doesn't ignore, and the places whose change may alter that.

    It follows no link, and enters neither another repository nor the store.
    """
    repo = git.repo
    found, level = list[str](), [top for top in tops if repo.relative(top, repo.root) == top]
    listed = set(git.listing(level)) if level else set()
    holding = {path[:at] for path in listed for at, mark in enumerate(path) if mark == "/"}
    folders = [top[:at] for top in level for at, mark in enumerate(f"/{top}") if mark == "/"]
    watched = [f"{folder}.gitignore" for folder in folders]
    watched += (os.path.join(repo.common_dir, name) for name in ("info/exclude", "config"))
    watched += map(os.path.expanduser, (*_USERS_RULES, git.setting("core.excludesFile") or ""))
    while level:
        if matching := git.matching_ignore_rules(level):  # Git may start or stop tracking them.
            watched.append(os.path.join(repo.git_dir, "index"))
        below = list[str]()
        for path in level:
            place = os.path.join(repo.root, path)
            if os.path.islink(place) or (path != "." and os.path.exists(f"{place}/.git")):
                continue
            if path in listed and is_document(path):
                found.append(path)
            elif os.path.isdir(place) and (path in holding or path not in matching):
                watched += [path, f"{path}/.gitignore"]
                below += (posixpath.normpath(f"{path}/{name}") for name in _worth_a_look(place))
        level = [path for path in below if path not in (store, *tops) and path.isprintable()]
    return found, list(dict.fromkeys(filter(None, [*tops, *watched, *found])))


def _worth_a_look(folder: str) -> list[str]:
    with os.scandir(folder) as entries:
        return [e.name for e in entries if e.name != ".git" and (e.is_dir() or is_document(e.name))]


class DocumentIndexer(Indexer):
    """A section's row has its file's path and its line, as in `docs/errors.md/12`."""

    def __init__(
        self, connection: sqlite3.Connection, root: str, progress: Callable[[str, int, int], None]
    ) -> None:
        super().__init__(connection, root, masks=True)
        self._progress = progress
        self._texts: dict[str, str] = {}
        self._modified: dict[str, float] = {}

    def catch_up(
        self, paths: Sequence[str], signatures: dict[str, int], claims: list[tuple[str, str]]
    ) -> bool:
        """Returns whether anything changed."""
        rows = self._db.execute("SELECT path, signature FROM files")
        known = {os.fsdecode(path): signature for path, signature in rows}
        decided = self._db.execute("SELECT path FROM records WHERE type = 'decision'")
        folders = {posixpath.dirname(path) for (path,) in decided}
        for path in (gone := known.keys() - set(paths)):
            self.forget(path)
        for path in (path for path in paths if known.get(path) != signatures[path]):
            self.update(path)
        records = self._read()
        # What a decision record is, and whether it still holds, depends on the others.
        folders |= {posixpath.dirname(r.path) for r in records if r.type == "decision"}
        others = [p for p in paths if posixpath.dirname(p) in folders and p not in self._texts]
        if others and not folders.isdisjoint(map(posixpath.dirname, [*gone, *self._texts])):
            self._write_rows()
            for path in others:
                self.forget(path)
                self.update(path)
            records = self._read()
        for done, record in enumerate(records):
            self._progress("Indexing documents", done, len(records))
            self._add(record)
        self._unwritten.pop("unkept", None)
        return self.finish(claims)

    def forget(self, path: str) -> None:
        sections = "SELECT path FROM records WHERE path > ?1 || '/' AND path < ?1 || '0'"
        for (own,) in [(path,), *self._db.execute(sections, (path,)).fetchall()]:
            super().forget(own)

    def _parse(self, path: str, data: bytes, key: str, modified: float) -> Sequence[Unreadable]:
        if len(data) > limits.RECORD_BYTES:
            raise Unreadable(f"larger than {limits.RECORD_BYTES // limits.MIB} MiB")
        self._texts[path], self._modified[path] = text_of(data), modified
        return []

    def _read(self) -> list[Record]:
        texts, label = dict(sorted(self._texts.items())), "Reading documents"
        return list(records_in(texts, lambda done: self._progress(label, done, len(texts))))

    def _add(self, record: Record) -> None:
        key = content_key(ascii(vars(record)).encode())
        place = f"{record.path}/{record.fields['line']}" if "line" in record.fields else record.path
        reading, modified = Reading(record, True, []), self._modified[record.path]
        row = self._insert_text(reading, place, key, modified)
        if record.type == "decision":
            self._insert_ties(reading, row)
