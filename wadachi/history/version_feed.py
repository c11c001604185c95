"""Reads versions out of the user's commits and out of the journal, for the version index."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from wadachi.errors import GitError, Unreadable
from wadachi.history.version_index import Row, indexed_name
from wadachi.records.ids import content_key
from wadachi.records.names import ID_PATTERN
from wadachi.storage.database import IN_LIST
from wadachi.storage.files import is_record_path
from wadachi.storage.git import log
from wadachi.storage.journal import damage
from wadachi.storage.journal import repository as journal
from wadachi.storage.layout import MARKER
from wadachi.storage.workspace import Workspace

_INSERT = f"INSERT INTO versions VALUES ({', '.join('?' * len(Row._fields))})"
_OUR_HEADER = re.compile(rf"---\r?\ntype: \w+\r?\nid: ({ID_PATTERN})\r?\n".encode())
_RENAME_PAIRS = 400

_File = tuple[str, str]  # a path in the store, and a blob


class _Commit(NamedTuple):
    facts: log.Commit
    replaced: list[_File]  # for a merge, the versions of its parents that it joined
    made: dict[str, str | None]  # each path's new blob


class _Blob(NamedTuple):
    key: str
    id: Any  # None if the file can't be read, or isn't in this clone
    lacks_id: bool = False  # It has no `id:` line.
    text: bytes = b""  # kept only of a typed file, to recognise it after a rename


def read_journal(workspace: Workspace, db: sqlite3.Connection, known: Any) -> tuple[Any, bool]:
    """Indexes the entries after the tips `known`. Returns the new tips, and whether that is all."""
    source = journal.Journal(workspace.layout)
    known, tips = known or {}, source.tips()
    if flaws := damage.flaws(source):
        workspace.warn(
            f"The journal is damaged ({flaws[0]}), so history may be missing. "
            "Run `wadachi doctor --fix`."
        )
    old, new = known.get(source.path), tips.get(source.path) or {}
    is_same = old and new and not flaws and known.keys() == tips.keys()
    added = journal.entries_since(source.git, old, new) if is_same else None
    if added is None:
        db.execute("DELETE FROM versions WHERE source = 'journal'")
        db.execute("DELETE FROM settled")
        added = [entry for path in tips for entry in journal.legible_entries(path, tips[path])]
    for entry in added:
        db.executemany(_INSERT, _journal_rows(entry))
        db.executemany("INSERT INTO settled VALUES (?, ?)", entry.settled)
    return (None, False) if flaws else (tips, True)


def _journal_rows(entry: journal.Entry) -> Iterator[Row]:
    """A rename's deletion and its new file make one version."""
    made = (entry.commit, entry.time, entry.time, entry.author, entry.subject)
    branch = indexed_name(entry.branch)
    notes = [note for note in entry.notes if _has_history(note.path)]
    written = {note.id for note in notes if note.blob}
    removed = {note.id: note.old_key for note in notes if not note.blob}
    for note in notes:
        if note.blob or note.id not in written:
            facts = (note.id, note.path, note.blob, note.key, note.action)
            old_key = note.old_key or removed.get(note.id)
            yield Row("journal", *made, *facts, branch, old_key, parents=old_key, head=entry.head)


def read_branch(workspace: Workspace, db: sqlite3.Connection, known: Any) -> tuple[Any, bool]:
    """Like `read_journal`, for the commits of HEAD."""
    git, head = workspace.git, workspace.git.head()
    scope = [workspace.layout.store, *git.shallow_commits()]
    position = {"head": head, "scope": scope, "name": indexed_name(git.branch())}
    since, left_behind = known and known["scope"] == scope and known["head"], None
    if head and since == head:
        return position, True
    if head and since:
        with suppress(GitError):  # Git may have pruned the old commit.
            left_behind = log.commit_ids(git, [f"{head}..{since}"])
    if left_behind is None:
        db.execute("DELETE FROM versions WHERE source = 'branch'")
    elif left_behind:
        db.execute(f"DELETE FROM versions WHERE commit_id {IN_LIST}", [json.dumps(left_behind)])
    if not head:
        return position, True
    revisions = [head] if left_behind is None else [head, f"^{since}"]
    rows, is_whole = committed(workspace, revisions, lambda paths: _loose_ends(db, paths))
    if not is_whole:  # The next reader starts over.
        db.execute("DELETE FROM versions WHERE source = 'branch'")
        position["head"] = None
    db.executemany(_INSERT, rows)
    return position, is_whole


def _loose_ends(db: sqlite3.Connection, paths: set[str]) -> set[_File]:
    """The versions of these files that no commit has built on."""
    sql = f"""SELECT key, path, blob, parents FROM versions WHERE source = 'branch'
        AND id IN (SELECT id FROM versions WHERE path {IN_LIST}) ORDER BY rowid"""
    ends: dict[str, _File] = {}
    for key, path, blob, parents in db.execute(sql, [json.dumps(list(paths))]):
        for parent in parents.split():
            ends.pop(parent, None)
        ends[key] = path, blob
    return set(ends.values())


def committed(
    workspace: Workspace,
    revisions: Sequence[str],
    earlier: Callable[[set[str]], set[_File]] = lambda _: set(),
) -> tuple[list[Row], bool]:
    """The versions in these commits, parents first, and whether they are complete.

    A partial clone may give only HEAD's files. `earlier` tells of the commits before these.
    """
    git, layout = workspace.git, workspace.layout
    try:
        made, is_whole = list(_commits(workspace, revisions, earlier)), True
    except GitError as error:
        workspace.warn(
            "Earlier commits of the store can't be read, and are left out. In a partial clone, "
            f"`git log --raw -- {layout.store}` fetches them. {error.message}"
        )
        made, is_whole = [], False
        for head in log.commits(git, ["HEAD"], changes=False, limit=1):
            tree = {layout.in_store(f.path): f.blob for f in git.tree_files(head.id, layout.store)}
            made = [_Commit(head, [], {p: blob for p, blob in tree.items() if _has_history(p)})]
    versions = (file for commit in made for file in (*commit.replaced, *commit.made.items()))
    wanted = list({(path, blob) for path, blob in versions if blob})
    blobs = {
        (path, name): _Blob(name, None) if data is None else _identify(data, path)
        for (path, name), data in zip(wanted, git.blobs(name for _, name in wanted), strict=True)
    }
    return [row for commit in made for row in _rows_in(commit, blobs)], is_whole


def _commits(
    workspace: Workspace, revisions: Sequence[str], earlier: Callable[[set[str]], set[_File]]
) -> Iterator[_Commit]:
    """A merge counts only for the files in which it joined parallel changes or overruled one.

    Those are the files that differ from every parent, and those in which it drops a loose end.
    """
    git, layout = workspace.git, workspace.layout
    found: dict[str, tuple[log.Commit, list[list[log.Change]]]] = {}  # with a diff for each parent
    for one in log.commits(git, revisions, layout.pathspecs, merges="each", every_side=True):
        _, diffs = found.setdefault(one.id, (one, [[] for _ in one.parents or [""]]))
        changes = next(diff for diff in diffs if not diff)
        for change in sorted(one.changes, key=lambda change: bool(change.new)):  # deletions first
            if _has_history(path := layout.in_store(change.path.removeprefix(f"{MARKER}/"))):
                changes.append(change._replace(path=path))
    merged = {c.path for _, diffs in found.values() if diffs[1:] for diff in diffs for c in diff}
    loose = earlier(merged) if merged else set()
    for facts, diffs in reversed(found.values()):
        everywhere = set.intersection(*({change.path for change in diff} for diff in diffs))
        own = [c for d in diffs for c in d if c.path in everywhere or (c.path, c.old) in loose]
        made = {c.path: c.new for c in own if c.new or c.path in everywhere}
        replaced = [(path, kept) for path, kept in made.items() if kept and path not in everywhere]
        replaced += [(change.path, change.old) for change in own if change.old]
        loose.difference_update(replaced)
        loose.update((path, blob) for path, blob in made.items() if blob)
        yield _Commit(facts, replaced, made)


def _rows_in(commit: _Commit, blobs: dict[_File, _Blob]) -> Iterator[Row]:
    """Records are followed by id, so a rename is one version and not a deletion."""
    facts, replaced, made = commit
    after = {path: blobs[path, name] for path, name in made.items() if name}
    gone = {path: blobs[path, name] for path, name in replaced if path not in after}
    homes = {blob.id: path for path, blob in after.items() if blob.id}
    moved = {path: homes[blob.id] for path, blob in gone.items() if blob.id in homes}
    typed = {path: blob for path, blob in gone.items() if blob.lacks_id and path not in moved}
    moved |= _renames(typed, {path: after[path] for path in after.keys() - dict(replaced).keys()})
    before = defaultdict(list)
    for path, name in replaced:
        before[moved.get(path, path)].append(blobs[path, name])
    drops_an_edit = facts.parents[1:] and gone.keys() - moved.keys() - typed.keys()
    origin = (facts.id, facts.authored, facts.committed, facts.author, facts.subject)
    for path in (path for path in made if path not in moved):
        keys = list(dict.fromkeys(old.key for old in before[path]))
        blob = after.get(path) or gone[path]
        row = Row("branch", *origin, blob.id, path, made[path], parents=" ".join(keys))
        if path not in after:
            yield row._replace(action="delete")
            continue
        action = "write" if keys else "add"
        if drops_an_edit and len(keys) == 1 and blob.key not in keys:
            action = "stray"  # Only one side had the record, so a merge had no cause to change it.
        former = (old.id for old in before[path] if old.lacks_id and old.id != blob.id)
        yield row._replace(key=blob.key, action=action, former_id=next(former, None))


def _renames(removed: dict[str, _Blob], added: dict[str, _Blob]) -> dict[str, str]:
    """The new path of each removed file that has the text of an added one, or half its words."""
    by_key = defaultdict(list)
    for path, blob in sorted(added.items()):
        by_key[blob.key].append(path)
    pairs = {old: by_key[blob.key].pop() for old, blob in removed.items() if by_key[blob.key]}
    free = sorted(added.keys() - pairs.values())
    left = sorted(removed.keys() - pairs.keys())
    for old in left if len(left) * len(free) <= _RENAME_PAIRS else ():
        words = removed[old].text.split()
        ratios = {
            new: SequenceMatcher(None, words, added[new].text.split()).ratio() for new in free
        }
        if free and ratios[best := max(free, key=ratios.__getitem__)] >= 0.5:
            pairs[old] = best
            free.remove(best)
    return pairs


def _identify(data: bytes, path: str) -> _Blob:
    if ours := _OUR_HEADER.match(data):
        return _Blob(content_key(data), ours[1].decode())
    from wadachi.records.reader import read  # It loads YAML, and few files come this far.

    try:
        reading = read(data, path)
    except Unreadable:
        return _Blob(content_key(data), None, True)
    return _Blob(content_key(data), reading.record.id, not reading.has_id, data[:20_000])


def id_in(data: bytes | None, path: str) -> str | None:
    return None if data is None else _identify(data, path).id


def _has_history(path: str) -> bool:
    """Only records have a history, and only those whose file name is valid UTF-8."""
    return is_record_path(path) and path == path.encode(errors="replace").decode()
