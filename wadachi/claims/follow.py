"""Finds where a file, a folder, a name or a quote went, for anchors and for prose alike.

A move needs evidence. The thing must have arrived in the change that removed it, have stayed since,
and be the only candidate. Boilerplate that looks alike, a retired copy and a fixture are not its
new place. Anything less is a guess, which may be shown and is never applied.
"""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, takewhile
from typing import Protocol, Self, TypeVar

from wadachi.claims.history import History, Listing
from wadachi.claims.prose.documents import is_page
from wadachi.claims.prose.source_text import is_source, is_test
from wadachi.records.anchor_spec import covers, glob_start, is_glob
from wadachi.storage.git.log import UNCOMMITTED, Change
from wadachi.storage.git.snapshot import Snapshot, is_blob
from wadachi.value import NamedTuple

_MOVES_FOLLOWED = 20
_VERSIONS_PARSED = _VERSIONS_KEPT = 100
_FILES_READ = 1000  # of one change, the nearest first
_FEW = 100  # the most new files that a deleted one is compared with
_PEERS = 10
_SHORT = 600  # bytes
# These are shares of a file's text, in percent. Under a new name it must keep more of it.
_ALIKE, _ALIKE_UNDER_NEW_NAME, _SAME = 50, 70, 100
_SET_ASIDE = re.compile(
    r"(?<![a-z])(?:old|bak|backup|orig|archived?|attic|deprecated|obsolete|retired|legacy|unused"
    r"|disabled|example|sample|fake|mock|trash|graveyard|defunct|outdated|removed|previous"
    r"|bkp|do.?not.?use)(?=s?(?![a-z]))|~$"
)
_IN_EVERY_SERVICE = {
    *("settings", "config", "conf", "configuration", "constants", "env", "readme"),
    *("main", "app", "server", "manage", "wsgi", "setup", "__init__"),
    *("dockerfile", "makefile", "package", "pyproject", "requirements", "tsconfig", "cargo"),
    *("values", "deployment", "application", "appsettings", "docker-compose"),
}
_FAMILIES = (
    {".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inl"},
    {".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"},
    {".py", ".pyi", ".pyw"},
    {".rb", ".rake"},
    {".sh", ".bash"},
    {".yaml", ".yml"},
)


class Move(NamedTuple):
    to: str  # a path, or the spec of a symbol
    is_sure: bool
    commit: str = UNCOMMITTED


class Stamp(NamedTuple):
    """What an anchor knows of its file, which counts if no commit in this clone has the code."""

    blob: str
    data: bytes | None
    origin: Callable[[], str | None]  # It finds the commit that added the anchor.


class FileEdit(NamedTuple):
    """A file before and after a change. It is empty where it didn't exist."""

    path: str
    old: bytes
    new: bytes


class Piece(Protocol):
    """A symbol, a command's target or a quote in one place."""

    @property
    def path(self) -> str: ...

    @property
    def spec(self) -> str: ...

    def may_be_in(self, data: bytes) -> bool:
        """Whether a version of its file has its words. It takes no parse."""

    def is_in(self, data: bytes) -> bool: ...

    def successors(
        self, home: FileEdit, others: list[FileEdit]
    ) -> Iterator[list[tuple[Self, bool]]]:
        """What may have taken its place in one change, each with whether that is evident.

        Each list has the candidates of one kind, and the likeliest kind comes first.
        """


P = TypeVar("P", bound=Piece)


def is_aside(old: str, new: str) -> bool:
    """Whether the new place is for tests, examples or retired code, and the old one was not."""
    before, after = old.partition("::")[0], new.partition("::")[0]
    has_gained_suffix = posixpath.basename(after).startswith(f"{posixpath.basename(before)}.")
    is_disarmed = is_source(before) and after.endswith((".txt", ".off", "_off"))
    is_marked = is_test(after) > is_test(before) or bool(_marks(new) - _marks(old))
    return has_gained_suffix or is_disarmed or is_marked


def _marks(spec: str) -> set[str]:
    """A file that is simply called `backup.py` is about backups, and is not one."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", spec).lower()
    return set(_SET_ASIDE.findall(re.sub(r"(?<![^/])[a-z]+(?=\.\w+(?:$|::))", "", words)))


class Follower:
    """Follows things from history into one snapshot. A place is a file, a folder or a glob."""

    def __init__(self, tree: Snapshot) -> None:
        self.history = History(tree)
        self._tree = tree
        self._texts: dict[str, bytes] = {}
        self._changes = cache(lambda c: {one.path: one for one in self.history.changes_in([c])[c]})
        self._added = cache(self._find_added)
        self._arrivals = cache(lambda commit: Listing(self._added(commit)))
        self._lives_on = cache(self._find_if_it_lives_on)
        self._renames: dict[str, dict[str, Change]] = {}

    @cached_property
    def present(self) -> Listing:
        return Listing(self._tree.paths)

    @cached_property
    def departed(self) -> Listing:
        """The files that history has and the snapshot lacks."""
        return Listing(self._deleted)

    def last_from(self, place: str) -> list[Change]:
        """What the commit that emptied a place took out of it."""
        pending = self._changes(UNCOMMITTED).get(place)
        if pending and not pending.new:  # A hook need not wait for history to be read.
            return [pending]
        if place in self._deleted:
            return [self._deleted[place]]
        start = glob_start(place) if is_glob(place) else f"{place}/"
        inside = [c for p, c in self._deleted.items() if p.startswith(start) and covers(place, p)]
        return [change for change in inside if change.commit == inside[0].commit]

    def was_folder(self, place: str) -> bool:
        return any(change.path != place for change in self.last_from(place)[:1])

    def trails(self, places: Collection[str]) -> dict[str, list[Move]]:
        """Each place, and then those that it moved to in turn. The last may be gone too."""
        self._read_renames(c.commit for place in places for c in self.last_from(place))
        return {p: [Move(p, True), *self._trail(p, self.last_from(p))] for p in places}

    def place(self, place: str, stamp: Stamp | None = None) -> Move | None:
        """Where a file or a folder that is gone is now."""
        trails = [self._trail(place, deleted := self.last_from(place))]
        if stamp and stamp.blob and (not deleted or deleted[0].commit == UNCOMMITTED):
            trails += (self._trail(place, [c], stamp) for c in self._as_stamped(place, stamp))
        ends = [trail[-1] for trail in trails if trail and self.present.has(trail[-1].to)]
        return max(ends, key=lambda move: move.is_sure, default=None)

    def steps(self, piece: P, first: Change | None = None) -> Iterator[tuple[str, P | None, bool]]:
        """Each commit that took a piece from a place, what it became, and if that is evident."""
        removal = first or self._removal_of(piece)
        for _ in range(_MOVES_FOLLOWED):
            if removal is None:
                return
            heir, is_evident = self._piece_step(piece, removal)
            yield removal.commit, heir, is_evident
            if not heir or removal.commit == UNCOMMITTED or heir.is_in(self._today(heir.path)):
                return
            piece, removal = heir, self._last_removal(heir, self._after(removal.commit, heir.path))

    def piece(self, piece: P, stamp: Stamp) -> Move | None:
        """Where a symbol or a quote that has left its place is now."""
        if removal := self._removal_of(piece):
            return self._followed(piece, removal)
        # It was stamped and moved before any commit that this clone has.
        self._texts[today := f"today {piece.path}"] = self._today(piece.path)
        changes = self._as_stamped(piece.path, stamp, today)
        return next(filter(None, (self._followed(piece, change) for change in changes)), None)

    def _trail(self, place: str, deleted: list[Change], stamp: Stamp | None = None) -> list[Move]:
        trail: list[Move] = []
        while deleted and not is_glob(place) and len(trail) < _MOVES_FOLLOWED:
            if deleted[0].path == place:
                step = self._file_step(deleted[0], stamp)
            else:
                step = self._folder_step(place, deleted)
            if step is None:
                break
            trail.append(step._replace(is_sure=step.is_sure and (not trail or trail[-1].is_sure)))
            place, stamp = step.to, None
            deleted = self._next_deletion(step)
            if not (deleted or self.present.has(place)):
                deleted = self.last_from(place)
        if deleted and trail:  # What stands in the last place now came later.
            trail[-1] = trail[-1]._replace(is_sure=False)
        return trail

    def _next_deletion(self, step: Move) -> list[Change]:
        if step.commit == UNCOMMITTED or step.to not in self._last_deletions:
            return []
        later = takewhile(lambda change: change.commit != step.commit, self.history.deletions)
        return [change for change in later if change.path == step.to][-1:]

    def _file_step(self, deleted: Change, stamp: Stamp | None = None) -> Move | None:
        commit, path = deleted.commit, deleted.path
        scores = self._candidates(deleted, stamp)
        if not scores or _was_empty(deleted):
            return None
        live = {to: score for to, score in scores.items() if not is_aside(path, to)}
        alike = {to: score for to, score in live.items() if score >= _ALIKE}
        best = [to for to, score in alike.items() if score == _SAME] or list(alike)
        if not best and commit in self.history.boundary:
            return None
        if len(best) != 1:
            return Move(max(scores, key=scores.__getitem__), False, commit)
        (to,) = best
        is_sure = (
            commit not in self.history.boundary  # Every file is new where a shallow clone begins.
            and scores[to] >= (_ALIKE if _name(to) == _name(path) else _ALIKE_UNDER_NEW_NAME)
            and not self._is_in_another_project(commit, path, to)
            and not self._has_twin(deleted, to)
            and (scores[to] == _SAME or self._keeps_its_own_lines(deleted, to))
        )
        return Move(to, is_sure, commit)

    def _candidates(self, deleted: Change, stamp: Stamp | None) -> dict[str, int]:
        """The files that arrived as one was deleted and may be it, with their likeness to it.

        Git names only one, and sees none that is untracked or was rewritten.
        """
        path, renames = deleted.path, self._renamed_in(deleted.commit)
        known = renames.get(path)
        scores = {known.renamed_to: known.similarity} if known and known.renamed_to else {}
        added, blob = self._added(deleted.commit), stamp.blob if stamp else deleted.olds[0]
        scores |= {to: _SAME for to, new in added.items() if new.startswith(blob)}
        is_open = deleted.commit == UNCOMMITTED or stamp or any(is_aside(path, to) for to in scores)
        others = [
            to for to in self._arrivals(deleted.commit).ending_with(_name(path)) if to in added
        ]
        if is_open:
            others = [*others, *sorted(added, key=lambda to: _suffix(to) != _suffix(path))]
        if others := [to for to in dict.fromkeys(others) if to not in scores][:_FEW]:
            old, *news = self._read([deleted.olds[0], *map(added.__getitem__, others)])
            for to, new in zip(others, news, strict=True):
                score = _SAME if new and is_blob(new, blob) else _likeness(old, new)
                if score >= _ALIKE or _name(to) == _name(path):
                    scores[to] = score
        return scores

    def _has_twin(self, deleted: Change, to: str) -> bool:
        """Whether an equal file, deleted with this one, has as good a claim to the new one."""
        commit, path = deleted.commit, deleted.path
        equal = (p for p, c in self._changes(commit).items() if not c.new and c.old == deleted.old)
        twins = (
            other for other in equal if other != path and other not in self._renamed_in(commit)
        )
        return any(_name(twin) == _name(to) or _name(path) != _name(to) for twin in twins)

    def _keeps_its_own_lines(self, deleted: Change, to: str) -> bool:
        """Whether the new file has what set the old one apart from the files of its kind."""
        changes, folder = self._changes(deleted.commit), posixpath.dirname(deleted.path)
        near = (p for p in self.present.files if p.startswith(folder) and _suffix(p) == _suffix(to))
        beside = sorted(path for path in near if posixpath.dirname(path) == folder)
        peers = [*self.present.ending_with(_name(deleted.path)), *beside]
        peers = [p for p in peers if p not in changes or changes[p].olds][:_PEERS]
        old, new = self._read([deleted.olds[0], changes[to].new])
        own = set(_lines(old)).difference(*(_lines(data) for _, data in self._tree.contents(peers)))
        kept = own.intersection(_lines(new))
        is_its_own = not peers or 2 * len(kept) >= len(own) > 0
        return is_its_own and not _are_twins(_name(deleted.path), old, _name(to), new)

    def _is_in_another_project(self, commit: str, path: str, to: str) -> bool:
        """Whether the new file is only the old one's counterpart in another folder.

        Services and packages resemble each other in a few files, such as their settings.
        """
        old, new = path.split("/")[:-1], to.split("/")[:-1]
        while old and new and old[-1] == new[-1]:
            old, new = old[:-1], new[:-1]
        if not (old and new):
            return False
        # While the old folder stays, only what every service has is in doubt, and only next door.
        if self.present.has("/".join(old)) and not (old[:-1] == new[:-1] and _is_stock(path)):
            return False
        if _name(to) not in (_name(path), _name(path).replace(old[-1], new[-1])):
            return False
        changes, folder = self._changes(commit), "/".join(new)
        is_copy = path in changes and changes[path].old == changes[to].new
        came_alone = not any(covers(folder, other) for other in self._added(commit) if other != to)
        return not ((is_copy and came_alone) or self._lives_on(commit, "/".join(old)))

    def _find_if_it_lives_on(self, commit: str, folder: str) -> bool:
        """Whether most of what a change deleted from a folder arrived somewhere else.

        Files that every service has count only if there are no others, and only as exact copies.
        """
        deleted = [c for p, c in self._changes(commit).items() if not c.new and covers(folder, p)]
        deleted = [change for change in deleted if not _was_empty(change)]
        own = [change for change in deleted if not _is_boilerplate(change.path)]
        sample, least = (own or deleted)[:_PEERS], _ALIKE if own else _SAME
        scores = [max(self._candidates(change, None).values(), default=0) for change in sample]
        return 2 * sum(score >= least for score in scores) > len(scores) or not sample

    def _folder_step(self, folder: str, deleted: list[Change]) -> Move | None:
        """Where most of a folder's files went."""
        commit = deleted[0].commit
        renames, arrivals = self._renamed_in(commit), self._arrivals(commit)
        deleted = [change for change in deleted if not _was_empty(change)]
        homes: dict[str, list[Change]] = defaultdict(list)
        for change in deleted:
            known, inner = renames.get(change.path), change.path.removeprefix(folder)
            for to in [known.renamed_to] if known else arrivals.ending_with(inner[1:]):
                if to and to.endswith(inner):
                    homes[to.removesuffix(inner)].append(change)
        home = max(homes, key=lambda home: len(homes[home]), default=None)
        if home is None or 2 * len(homes[home]) < len(deleted):
            return None
        is_split = any(change.path in renames for change in set(deleted) - set(homes[home]))
        steps = map(self._file_step, [] if is_split else homes[home][:_PEERS])
        is_sure = any(step and step.is_sure and step.to.startswith(f"{home}/") for step in steps)
        return Move(home, is_sure and 2 * len(homes[home]) > len(deleted), commit)

    def _followed(self, piece: P, removal: Change) -> Move | None:
        is_sure = True
        for commit, heir, is_evident in self.steps(piece, removal):
            is_hidden = commit in self.history.boundary
            if heir is None or (is_hidden and not is_evident):
                break
            is_sure &= is_evident and not is_hidden
            if commit == UNCOMMITTED:
                return Move(heir.spec, is_sure)
            if heir.is_in(self._today(heir.path)):
                later = self._read([change.new for change in self._after(commit, heir.path)])
                return Move(heir.spec, is_sure and all(map(heir.may_be_in, later)), commit)
        return None

    def _piece_step(self, piece: P, removal: Change) -> tuple[P | None, bool]:
        home = FileEdit(piece.path, *self._read([removal.old, removal.new]))
        changes = [c for c in self._changes(removal.commit).values() if c.new]
        changes = [c for c in changes if c.path != piece.path and is_related(piece.path, c.path)]
        changes.sort(key=lambda change: -len(posixpath.commonpath([piece.path, change.path])))
        changes = [change for change in changes if not self._is_record(change.path)][:_FILES_READ]
        texts = iter(self._read([blob for change in changes for blob in (change.old, change.new)]))
        others = [FileEdit(change.path, next(texts), next(texts)) for change in changes]
        if not removal.new and (file := self._file_step(removal)) and file.is_sure:
            (text,) = self._read([self._changes(file.commit)[file.to].new])
            home = FileEdit(file.to, home.old, text)
            others = [other for other in others if other.path != file.to]
        twins = {f.path for f in others if _are_twins(piece.path, home.old, f.path, f.new)}
        guess = None
        for found in piece.successors(home, others):
            live = [
                new
                for new, is_evident in found
                if is_evident
                and new.path not in twins
                and not is_aside(piece.spec, new.spec)
                and not self._is_in_another_project(removal.commit, piece.path, new.path)
            ]
            if live:
                return live[0], len(live) == 1
            guess = guess or next((new for new, _ in found), None)
        return guess, False

    def _removal_of(self, piece: Piece) -> Change | None:
        """A hook need not wait for history to be read."""
        pending = self._changes(UNCOMMITTED).get(piece.path)
        found = pending and self._last_removal(piece, [pending])
        return found or self._last_removal(piece, self._after(None, piece.path))

    def _last_removal(self, piece: Piece, changes: list[Change]) -> Change | None:
        """The newest of these changes that took the piece from its place."""
        changes = [change for change in changes if change.olds]
        # Only the newest texts stay in memory.
        self._read([blob for c in changes[:_VERSIONS_KEPT] for blob in (*c.olds, c.new)])
        older = self._tree.git.blobs(blob for c in changes[_VERSIONS_KEPT:] for blob in c.olds)
        versions = (
            (c, self._read(c.olds) if at < _VERSIONS_KEPT else [next(older) or b"" for _ in c.olds])
            for at, c in enumerate(changes)
        )
        likely = (pair for pair in versions if all(map(piece.may_be_in, pair[1])))
        for change, olds in islice(likely, _VERSIONS_PARSED):
            if all(map(piece.is_in, olds)) and not piece.is_in(*self._read([change.new])):
                return change
        return None

    def _after(self, commit: str | None, path: str) -> list[Change]:
        """The changes to a file since a commit, or all of them, the newest first."""
        changes = self.history.changes_to([path])[path]
        return list(takewhile(lambda change: change.commit != commit, changes))

    def _today(self, path: str) -> bytes:
        return b"".join(data for _, data in self._tree.contents([path]))

    def _is_record(self, path: str) -> bool:
        return path.startswith(f"{self._tree.workspace.layout.store}/")

    def _as_stamped(self, path: str, stamp: Stamp, now: str | None = None) -> Iterator[Change]:
        """Each change that may have moved code which no commit of this clone has in its place."""
        self._texts[blob := f"stamp {stamp.blob} {path}"] = stamp.data or b""
        is_pending = now is None and self.last_from(path)
        origin = None if is_pending else stamp.origin()
        earlier = [origin] if origin else () if is_pending else self.history.boundary
        return (Change(commit, path, (blob,), now) for commit in (*earlier, UNCOMMITTED))

    def _read(self, blobs: Sequence[str | None]) -> list[bytes]:
        """A blob that is absent, or that this clone lacks, is an empty text."""
        if unread := [blob for blob in blobs if blob and blob not in self._texts]:
            self._texts |= dict.fromkeys(unread, b"")
            self._texts |= {blob: data or b"" for blob, data in self.history.contents(unread)}
        return [self._texts[blob] if blob else b"" for blob in blobs]

    def _find_added(self, commit: str) -> dict[str, str]:
        """The new files in which git sees no rename, each with its blob."""
        paired = {change.renamed_to for change in self._renamed_in(commit).values()}
        new = {p: c.new for p, c in self._changes(commit).items() if c.new and not c.olds}
        return {p: blob for p, blob in new.items() if not (p in paired or self._is_record(p))}

    def _renamed_in(self, commit: str) -> dict[str, Change]:
        self._read_renames([commit])
        return self._renames[commit]

    def _read_renames(self, commits: Iterable[str]) -> None:
        """One git process serves all these commits."""
        if unread := set(commits) - self._renames.keys():
            self.history.changes_in(unread)
            self._renames |= {commit: {} for commit in unread}
            for change in self.history.renames_in(unread):
                self._renames[change.commit][change.path] = change

    @cached_property
    def _last_deletions(self) -> dict[str, Change]:
        """The last deletion of each file, the newest first."""
        found: dict[str, Change] = {}
        for change in self.history.deletions:
            found.setdefault(change.path, change)
        return found

    @cached_property
    def _deleted(self) -> dict[str, Change]:
        return {p: c for p, c in self._last_deletions.items() if p not in self.present.files}


def is_related(path: str, other: str) -> bool:
    """Whether code could move from one file to the other, as it can within a language."""
    suffixes = {_suffix(path), _suffix(other)} - {""}  # A script may have no suffix.
    return len(suffixes) <= 1 or any(suffixes <= family for family in _FAMILIES)


def _was_empty(change: Change) -> bool:
    """Any two empty files look like a rename."""
    return change.olds[0].startswith(("e69de29bb2d1", "473a0f4c3be8"))


def _are_twins(name: str, old: bytes, other: str, new: bytes) -> bool:
    """Whether two short files of settings are one template, with each one's name in it."""
    if len(old) > _SHORT or re.search(rb"\b(?:def|fn|func?|function|class|interface) ", old):
        return False  # A file of definitions is often renamed along with one of them.
    was, now = (set(re.findall(rb"[a-z]{3,}", os.fsencode(n).lower())) for n in (name, other))
    has_lost = any(old.lower().count(word) > new.lower().count(word) for word in was - now)
    has_gained = any(new.lower().count(word) > old.lower().count(word) for word in now - was)
    return has_lost and has_gained and _likeness(old, new) >= _ALIKE


def _is_boilerplate(path: str) -> bool:
    return _is_stock(path) or not (is_source(path) or is_page(path))


def _is_stock(path: str) -> bool:
    return _name(path).lstrip(".").partition(".")[0].lower() in _IN_EVERY_SERVICE


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1]


def _lines(data: bytes) -> list[bytes]:
    return [line for line in map(bytes.strip, data.splitlines()) if line]


def _likeness(old: bytes, new: bytes) -> int:
    """The share of the longer text that is on lines which both have, as git measures it."""
    before, after = Counter(_lines(old)), Counter(_lines(new))
    shared, *sizes = (sum(map(len, lines.elements())) for lines in (before & after, before, after))
    return min(100 * shared // max(*sizes, 1), _SAME - 1)
