"""Compares anchored code with its baseline, and gives a verdict.

An anchor that wadachi made has a stamp, which names the code as it was. An anchor that was typed by
hand has none, so its baseline is in the commit that added it.
"""

from contextlib import ExitStack, closing, suppress
from functools import cache, cached_property, lru_cache, partial

from wadachi.claims.anchors.excerpts import Excerpt, find_symbol
from wadachi.claims.anchors.pieces import SymbolAt
from wadachi.claims.anchors.stamping import BLOB_DIGITS, stamped_content
from wadachi.claims.anchors.verdict import FRESH, Verdict
from wadachi.claims.follow import Follower, Move, Stamp
from wadachi.code.outline import outline
from wadachi.code.ranges import follow
from wadachi.code.text import Outline, Symbol
from wadachi.code.tokens import FIRST_SCHEME, SCHEME, scheme_of
from wadachi.errors import Unreadable
from wadachi.history.version_index import Row, VersionIndex
from wadachi.records.anchor_spec import (
    covers,
    glob_start,
    is_glob_anchor,
    line_range,
    parse_spec,
    spec_of,
)
from wadachi.records.model import Anchor
from wadachi.storage.git.snapshot import Snapshot, Unread, is_blob
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

_CHANGED = Verdict("changed", "the code changed")
_MISREAD = "its stamp covers only part of the code, and the stamped file is not in this clone"


class Origin(NamedTuple):
    commit: str
    path: str


class Judge(ExitStack):
    """Gives verdicts on one tree, by default the working tree. Use it in a `with` block."""

    def __init__(self, workspace: Workspace, tree: Snapshot | None = None) -> None:
        super().__init__()
        self.tree = tree = tree or Snapshot(workspace)
        on_disk = tree if tree.is_working else workspace.snapshot()
        # Many anchors share a file, and the versions of it.
        self.read = lru_cache(maxsize=16)(tree.read)
        self.stamped = lru_cache(maxsize=64)(partial(stamped_content, on_disk))
        self.file_at = lru_cache(maxsize=64)(self._file_at)
        self._outline = lru_cache(maxsize=256)(outline)
        self._anchors_in = lru_cache(maxsize=4096)(self._read_anchors)
        self._glob_matches = cache(lambda glob: any(covers(glob, path) for path in tree.paths))

    @cached_property
    def follower(self) -> Follower:
        return Follower(self.tree)

    def outline(self, path: str, data: bytes, scheme: int = SCHEME) -> Outline:
        return self._outline(path, data, scheme)

    def verdict(self, anchor: Anchor, record_id: str) -> Verdict:
        """`record_id` is needed to find the commit that added the anchor."""
        path = anchor["path"]
        if not self.tree.is_safe(path):
            return Verdict("unknown", "it leads outside the repository")
        if "lines" in anchor and line_range(anchor) is None:
            return Verdict("unknown", "its `lines` should be FIRST-LAST")
        try:
            found = self._judge_place(anchor) or Comparison(self, anchor, record_id).verdict()
        except Unread as error:
            # A file that is too large to parse, or that git ignores, can still be compared whole.
            if (blob := anchor.get("blob")) and self.tree.blob_name(path).startswith(blob):
                return FRESH
            if blob and anchor.keys().isdisjoint(("symbol", "lines", "digest")):
                return _CHANGED
            return _hidden(str(error), needs_stamp=True)
        except OSError as error:
            return _hidden(f"the file can't be read: {error.strerror}")
        return FRESH if found.state == "missing" and anchor.get("optional") is True else found

    def with_guess(self, verdict: Verdict, move: Move | None) -> Verdict:
        """The verdict on something that is gone, with the place where it may be."""
        if move and move.commit in self.follower.history.boundary:
            why = f"it may have moved to {move.to}, but this clone is shallow"
            return _hidden(f"{why}; run `git fetch --unshallow`")
        return verdict._replace(guess=move.to) if move else verdict

    def origin(self, anchor: Anchor, record_id: str) -> Origin | None:
        """Where the anchor was added, if this clone has that commit."""
        first = None
        for row in reversed([row for row in self._index.of(record_id) if row.source == "branch"]):
            if same := [old for old in self._anchors_in(row) if _is_same(old, anchor)]:
                first = Origin(row.commit_id, same[0]["path"])
            elif first:
                break
        return first if first and first.commit not in self.tree.git.shallow_commits() else None

    def _judge_place(self, anchor: Anchor) -> Verdict | None:
        """The verdict on a folder, a glob, or a file that needs no comparison."""
        path = anchor["path"]
        if is_glob_anchor(anchor):
            if self._glob_matches(path):
                return FRESH
            return self._follow_folder(path, glob_start(path), "no file matches it")
        if (data := self.read(path)) is not None:
            return FRESH if is_blob(data, anchor.get("blob", "")) and "was" not in anchor else None
        may_be_folder = anchor.keys().isdisjoint(("blob", "symbol", "lines"))
        if may_be_folder and self.tree.is_folder(path):
            return FRESH
        if absent := self.tree.why_absent(path):
            return _hidden(absent)
        folder = path.rstrip("/")
        if path != folder or (may_be_folder and self.follower.was_folder(folder)):
            return self._follow_folder(f"{folder}/", folder, "the folder is gone")
        return None

    def _follow_folder(self, glob: str, folder: str, reason: str) -> Verdict:
        """`folder` is where the glob starts, or all of it."""
        gone = Verdict("missing", reason)
        if not folder or self.tree.is_folder(folder) or not (move := self.follower.place(folder)):
            return gone
        move = move._replace(to=move.to + glob.removeprefix(folder))
        if not self._glob_matches(move.to):
            return gone
        moved = Verdict("moved", "the folder was moved", move.to)
        return moved if move.is_sure else self.with_guess(gone, move)

    def _file_at(self, commit: str, path: str) -> bytes | None:
        with suppress(Unread):
            return Snapshot.at(self.tree.workspace, commit).read(path)
        return None

    @cached_property
    def _index(self) -> VersionIndex:
        return self.enter_context(closing(VersionIndex(self.tree.workspace)))

    def _read_anchors(self, row: Row) -> list[Anchor]:
        from wadachi.records.reader import read_record  # A stamped anchor seldom needs YAML.

        with suppress(Unreadable):
            if row.blob and (data := self.tree.git.blob(row.blob)):
                return read_record(data, row.path).anchors
        return []


class Comparison:
    """One anchor on a file or on a part of one, then and now. It looks up each when needed."""

    def __init__(self, judge: Judge, anchor: Anchor, record_id: str) -> None:
        self._judge = judge
        self._record_id = record_id
        self._scheme = scheme_of(anchor.get("digest", ""))  # None if it has no digest that we know
        self.anchor = anchor
        self.place = _as_stamped(anchor)

    @cached_property
    def origin(self) -> Origin | None:
        return self._judge.origin(self.anchor, self._record_id)

    @cached_property
    def exact(self) -> bytes | None:
        """The file that the anchor was made on, if this clone has it."""
        if "blob" in self.anchor:
            return self._judge.stamped(self.anchor["blob"])
        return self._judge.file_at(*self.origin) if self.origin else None

    @cached_property
    def data(self) -> bytes | None:
        """A squash can remove the stamped file. The anchor's first commit then comes closest."""
        is_lost = self.exact is None
        return self._judge.file_at(*self.origin) if is_lost and self.origin else self.exact

    @cached_property
    def code(self) -> Excerpt | None:
        """The baseline."""
        if self.data is None:
            return None
        path, span = self.place["path"], line_range(self.place)
        parsed = self._judge.outline(path, self.data)
        if span and self.exact is None and "digest" in self.place:
            reading = self._judge.outline(path, self.data, self._scheme or SCHEME)
            span = reading.locate(self.place["digest"], span[1] - span[0] + 1, span[0])
            return Excerpt(path, parsed, span) if span else None
        return Excerpt.of(self.place, parsed)

    @cached_property
    def stamp(self) -> Stamp:
        blob = self.anchor.get("blob", "")
        return Stamp(blob, self.exact, lambda: self.origin.commit if self.origin else None)

    def code_now(self, verdict: Verdict) -> Excerpt | None:
        if verdict.leaves_nothing_to_stamp(self.anchor):
            return None
        home = verdict.home(self.anchor)
        if "digest" in self.anchor:  # It tells the symbol from a new namesake.
            home["digest"] = self.anchor["digest"]
        data = self._judge.read(home["path"])
        return None if data is None else Excerpt.of(home, self._judge.outline(home["path"], data))

    def find(self, place: Anchor, data: bytes | None, scheme: int = SCHEME) -> Excerpt | None:
        """The anchored code in any version of a file, under the path and name of `place`."""
        if data is None:
            return None
        parsed = self._judge.outline(place["path"], data, scheme)
        found: Symbol | tuple[int, int] | None
        if "symbol" in place:
            found = self._symbol(place).definition(parsed)
        elif not (span := line_range(place)):
            return Excerpt(place["path"], parsed)
        elif self.code and self.data is not None:
            before = self._judge.outline(self.code.path, self.data, scheme)
            found = follow(before, parsed, *self.code.span)
        else:
            found = parsed.locate(place.get("digest", ""), span[1] - span[0] + 1, span[0])
        return Excerpt(place["path"], parsed, found) if found else None

    def verdict(self) -> Verdict:
        here = self._compare(self.anchor) if self._scheme else None
        if here and here.state == "fresh":
            return here
        # A stored digest may differ only because another version of a parser made it.
        here = self._compare(place := self._measured)
        # A move may leave a prototype or an import behind.
        now = self.find(place, self._judge.read(place["path"])) if here == _CHANGED else None
        if here and not (now and now.symbol and now.symbol.is_pointer):
            return here
        if "symbol" in place:
            move = self._symbol(place).followed(self._judge.follower, self.stamp)
        else:
            move = self._judge.follower.place(place["path"], self.stamp)
        if move and move.is_sure and (moved := self._moved(place, move.to)):
            return moved
        gone = (here or self._missing(place))._replace(was_sought=True)
        return self._judge.with_guess(gone, move) if gone.state == "missing" else gone

    def stamped_as_added(self) -> Anchor:
        """Gives a typed anchor the stamp that it would have had in the commit that added it."""
        if not ("digest" in self._measured and self.origin):
            return self.anchor.copy()
        blob = self._judge.tree.git.object_id(":".join(self.origin)) or ""
        return self.anchor | {"blob": blob[:BLOB_DIGITS]} | self._measured

    @cached_property
    def _measured(self) -> Anchor:
        """The anchor with the digest and full name that its baseline gives, or else its own."""
        anchor, code = self.anchor.copy(), None if self.exact is None else self.code
        if code and code.symbol and len(find_symbol(code.outline, self.place)) == 1:
            anchor["digest"] = code.digest
            if "was" not in anchor:
                anchor["symbol"] = code.symbol.name
        elif code and not code.symbol and (not code.place or code.is_within_file):
            anchor["digest"] = code.digest
        elif not self._scheme:
            anchor.pop("digest", None)
        return anchor

    def _compare(self, place: Anchor) -> Verdict | None:
        """The verdict on the code in one place, or None if the file or the symbol is not there."""
        verdict = self._compare_by(SCHEME, place)
        is_settled = verdict is not None and verdict.state != "changed"
        if is_settled or self._scheme != FIRST_SCHEME or self.exact is not None:
            return verdict
        # The digest can't be made again, so the file is read as the first release read it.
        earlier = self._compare_by(FIRST_SCHEME, place)
        if not (earlier and earlier.state == "fresh"):
            return verdict
        # The two readings of a symbol differ only if the first one parsed it badly.
        return _hidden(_MISREAD, needs_stamp=True) if "symbol" in place else earlier

    def _compare_by(self, scheme: int, place: Anchor) -> Verdict | None:
        data = self._judge.read(place["path"])
        new, is_range = self.find(place, data, scheme), "lines" in place and "symbol" not in place
        if data is None or not (new or is_range):
            return None
        if "digest" not in place:
            return self._without_baseline()
        if new is None:
            return Verdict("changed", "those lines are gone or rewritten")
        if is_range:
            verdict = FRESH if new.digest == place["digest"] else _CHANGED
            return verdict._replace(lines=f"{new.span[0]}-{new.span[1]}")
        # A new file extension can mean another parser, which gives other digests for the same code.
        is_same = new.digest == place["digest"] or is_blob(data, place.get("blob", ""))
        if "was" in self.anchor or place.get("symbol") != self.anchor.get("symbol"):
            is_same = not self._has_left_its_class(place) and (is_same or self._is_renamed(new))
        return FRESH if is_same else _CHANGED

    def _moved(self, place: Anchor, spec: str) -> Verdict | None:
        """The verdict on the code in its new place."""
        path, _, name = spec.partition("::")
        is_renamed, home = name != place.get("symbol", ""), place | {"path": path}
        home |= {"symbol": name} if name else {}
        if (found := self._compare(home)) is None or found.reason == _MISREAD:
            return found
        if is_renamed and self._has_left_its_class(home):
            found = Verdict("changed", "it moved to another class")
        elif is_renamed and found.state == "fresh":
            found = Verdict("moved", "it was renamed")
        elif is_renamed:
            found = Verdict("changed", "it was renamed and changed")
        elif found.state == "changed":
            found = found._replace(reason="the code moved and changed")
        else:
            found = found._replace(state="moved", reason="the code was moved")
        return found._replace(moved_to=path, new_spec=spec if is_renamed else None)

    def _has_left_its_class(self, home: Anchor) -> bool:
        """A method of another class in another file has another `self`, though it reads alike."""
        was = self.place if "was" in self.anchor else self._measured
        scopes = {place.get("symbol", "").rpartition(".")[0] for place in (was, home)}
        return home["path"] != was["path"] and len(scopes) > 1

    def _is_renamed(self, new: Excerpt) -> bool:
        """Whether it differs from the baseline in nothing but its name."""
        old = self.code
        # Without the stamped file, `old` comes from a commit, and may not be what was stamped.
        if not (old and old.symbol and new.symbol) or old.digest != self._measured.get("digest"):
            return False
        return old.outline.nameless_digest(old.symbol) == new.outline.nameless_digest(new.symbol)

    def _symbol(self, place: Anchor) -> SymbolAt:
        return SymbolAt(place["path"], place["symbol"], place.get("digest"), self._judge.outline)

    def _without_baseline(self) -> Verdict:
        is_stamped = "blob" in self.anchor
        if is_stamped and self.exact is None:
            why = "it has no digest of this version, and the stamped file is not in this clone"
        elif is_stamped or self.origin:
            why = "what it names was missing or ambiguous when it was anchored"
        else:
            why = "it has no stamp, and no commit in this clone shows it being added"
        is_hidden = is_stamped or self._judge.tree.git.is_incomplete
        return Verdict("unknown", why, needs_stamp=True, is_hidden=is_hidden)

    def _missing(self, place: Anchor) -> Verdict:
        judge, path, name = self._judge, place["path"], place.get("symbol", "")
        if (data := judge.read(path)) is None:
            if judge.tree.is_generated(path):
                return Verdict("unknown", "git ignores the file, and it is not in this clone")
            return Verdict("missing", "the file is gone" if "digest" in place else "no such file")
        if (now := judge.outline(path, data)).language is None:
            return Verdict("unknown", "symbols can't be found in this kind of file")
        if now.may_hide(name) and not (self.exact and judge.outline(path, self.exact).broken):
            return _hidden("a syntax error in the file may hide the symbol")
        reason = "the symbol is gone" if "digest" in place else "no such symbol"
        near = now.nearest(name)
        return Verdict("missing", reason + (f" (nearest: {', '.join(near)})" if near else ""))


def _as_stamped(anchor: Anchor) -> Anchor:
    """The anchor at the place that its stamp describes, which a fix may have changed."""
    if "was" not in anchor:
        return anchor
    place = parse_spec(str(anchor["was"]))
    for key in ("blob", "digest"):
        if key in anchor:
            place[key] = anchor[key]
    return place


def _is_same(old: Anchor, anchor: Anchor) -> bool:
    """Stamped anchors are compared without their paths, which `doctor --fix` may have changed."""
    if "blob" not in anchor:
        return spec_of(old) == spec_of(anchor)
    old, anchor = _as_stamped(old), _as_stamped(anchor)
    return all(old.get(key) == anchor.get(key) for key in ("blob", "digest", "symbol", "lines"))


def _hidden(reason: str, *, needs_stamp: bool = False) -> Verdict:
    return Verdict("unknown", reason, needs_stamp=needs_stamp, is_hidden=True)
