"""A symbol and a quote as pieces for `claims.follow`: how each is recognised in a new place."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import Self

from wadachi.claims.anchors.excerpts import Excerpt, symbol_around
from wadachi.claims.anchors.vocabulary import is_common, plain, plain_words, terms_in
from wadachi.claims.follow import FileEdit, Follower, Move, Stamp, is_aside, is_related
from wadachi.code.text import Outline, Symbol, own_name
from wadachi.code.tokens import Span
from wadachi.storage.git.snapshot import Snapshot
from wadachi.value import NamedTuple

Parser = Callable[[str, bytes], Outline]

# A symbol with fewer words, such as `LIMIT = 30`, can equal an unrelated one by chance.
_TELLING_SIZE = 7
# A symbol that was also edited needs this many words, and this much likeness, to be recognised.
_EDITED_SIZE = 20
_ALIKE = 0.8
_ALIKE_IN_NAME = 0.5
_IN_EVERY_FILE = ("main", "run", "init", "setup", "handler", "usage")  # Such a name is no evidence.
_EMPTY_BODIES = (" pass", " . . .", " { }")
_CANDIDATES = 50
_LONG = 1000  # Beyond this many words, a rough comparison has to do.
_TELLING_QUOTE = 4  # A quote with this many different terms doesn't recur by chance.
_TELLING_LINE = 3  # Nor does one that has this many names beside it.
_NEAR_LINES = 2


class SymbolAt(NamedTuple):
    """A symbol's definition. `digest` is its stamp, which serves if its old text is lost."""

    path: str
    name: str
    digest: str | None
    parse: Parser

    @property
    def spec(self) -> str:
        return f"{self.path}::{self.name}"

    def may_be_in(self, data: bytes) -> bool:
        return all(word.encode() in data for word in re.findall(r"\w+", own_name(self.name))[:1])

    def is_in(self, data: bytes) -> bool:
        return self.found_in(self.path, data) is not None

    def definition(self, parsed: Outline) -> Symbol | None:
        """A name without a digest was typed, so it may be a shortened one."""
        found = parsed.find_again(self.name) if self.digest else parsed.find(self.name)
        return min(found, key=lambda s: (s.digest != self.digest, s.is_pointer), default=None)

    def found_in(self, path: str, data: bytes) -> Symbol | None:
        """A prototype or an import is not the symbol, unless that is what was anchored."""
        found = self.definition(self.parse(path, data)) if self.may_be_in(data) else None
        return None if found and found.is_pointer and found.digest != self.digest else found

    def followed(self, follower: Follower, stamp: Stamp) -> Move | None:
        """Where it is now. Code that a third file has too is boilerplate, and needs more evidence.

        An import in the old file is evidence enough, even of a copy that was made earlier.
        """
        move, left = follower.piece(self, stamp), follower.history.tree.read(self.path)
        if move and not (move.is_sure and move.to.endswith(f"::{self.name}")):
            return move
        copies = list(self._copies(follower.history.tree))
        used = [path for path in copies if left and self._is_used_from(left, path)]
        if move is None:
            return Move(f"{(used or copies)[0]}::{self.name}", len(used) == 1) if copies else None
        home = move.to.partition("::")[0]
        if set(copies) <= {home} or home in used:
            return move
        file = follower.place(self.path) if left is None else None
        return move._replace(is_sure=bool(file and file.is_sure and file.to == home))

    def _copies(self, tree: Snapshot) -> Iterator[str]:
        """The other files that define it as it was stamped."""
        words = re.findall(r"\w+", self.name.partition("(")[0])[-2:]
        paths = tree.files_with(words, whole_words=True) if words else []
        paths = [p for p in paths if is_related(self.path, p) and not is_aside(self.path, p)]
        for path, data in tree.contents([p for p in paths if p != self.path][:_CANDIDATES]):
            if (found := self.found_in(path, data)) and found.digest == self.digest:
                yield path

    def _is_used_from(self, data: bytes, other: str) -> bool:
        """Whether its old file still names it, and names the other file too."""
        module = posixpath.splitext(posixpath.basename(other))[0]
        words = {word.text for word in self.parse(self.path, data).words()}
        return {own_name(self.name), *filter(str.isidentifier, plain_words(module))} <= words

    def successors(
        self, home: FileEdit, others: list[FileEdit]
    ) -> Iterator[list[tuple[Self, bool]]]:
        """The same code in another file wins, then a new name, then a namesake that is like it."""
        old, was = self.parse(self.path, home.old), self.found_in(self.path, home.old)
        if home.path != self.path and self.found_in(home.path, home.new):
            yield [(self._replace(path=home.path), True)]
        namesakes = {
            file: symbol
            for file in others
            if (symbol := self.found_in(file.path, file.new))
            and not self.found_in(file.path, file.old)
        }
        digest = was.digest if was else self.digest
        same = [file for file, symbol in namesakes.items() if symbol.digest == digest]
        yield [(self._replace(path=file.path), True) for file in same]
        if was is None:
            return
        if symbol := _renamed(old, left := self.parse(home.path, home.new), was):
            yield [(self._as(home.path, symbol), True)]
        words = _own_words(old, was)
        theirs = {f.path: _own_words(self.parse(f.path, f.new), s) for f, s in namesakes.items()}
        least = _ALIKE if self.name.lower() in _IN_EVERY_FILE else _ALIKE_IN_NAME
        yield [
            (self._replace(path=path), True)
            for path, own in theirs.items()
            if SequenceMatcher(None, words, own).quick_ratio() >= least
        ]
        if not left.may_hide(self.name):
            alike = list(self._renamed_elsewhere(old, was, others))
            yield [one for one in alike if own_name(one[0].name) == own_name(self.name)] or alike

    def _renamed_elsewhere(
        self, old: Outline, was: Symbol, others: list[FileEdit]
    ) -> Iterator[tuple[Self, bool]]:
        """The symbols that other files gained, and that are much like it."""
        if len(_words(old, was)) < _EDITED_SIZE:
            return
        words = list(filter(str.isidentifier, _words(old, was)))
        clues = sorted(set(words) - {own_name(was.name)}, key=lambda word: (len(word), word))[-2:]
        for file in (f for f in others if all(clue.encode() in f.new for clue in clues)):
            now, known = self.parse(file.path, file.new), self.parse(file.path, file.old).all_names
            names = [name for name in now.names if name not in known and name != was.name]
            for symbol in (s for name in names[:_CANDIDATES] for s in now.find_again(name)[:1]):
                new_words = list(filter(str.isidentifier, _words(now, symbol)))
                if _are_alike(was, words, symbol, new_words):
                    yield self._as(file.path, symbol), True

    def _as(self, path: str, symbol: Symbol) -> Self:
        return self._replace(path=path, name=symbol.name, digest=symbol.digest)


class QuoteAt(NamedTuple):
    """A quote in a symbol, or with no name, anywhere in a file."""

    path: str
    name: str | None
    quote: str
    parse: Parser
    is_name: bool = False  # It is one name that a record's text gives.

    @property
    def spec(self) -> str:
        return f"{self.path}::{self.name}" if self.name else self.path

    def may_be_in(self, data: bytes) -> bool:
        names = filter(str.isidentifier, plain_words(self.quote))
        return all(name.encode() in data for name in names)

    def is_in(self, data: bytes) -> bool:
        return bool(self._lines(self.parse(self.path, data)))

    def successors(
        self, home: FileEdit, others: list[FileEdit]
    ) -> Iterator[list[tuple[Self, bool]]]:
        """The places that gained the quote.

        That is no evidence by itself. The old place must now use the new one, or the rest of the
        quote's line must have come along, or the quote must be too long to recur by chance.
        """
        words = plain_words(self.quote)
        old, left = self.parse(self.path, home.old), self.parse(home.path, home.new)
        here = self._lines(old)
        # Something like `break` or `= 3` turns up in many changes by chance.
        is_plain = len(words) < 3 or not any(terms_in(word) for word in words if len(word) > 2)
        if not here or (is_plain and not self.is_name):
            return
        is_telling = len({term for word in words for term in terms_in(word)}) >= _TELLING_QUOTE
        rest = left.find_again(self.name)[:1] if self.name else []
        used = {word.text for word in left.words(rest[0] if rest else None)}
        was_cut_out = bool(rest) and self._context(old, here[0]) <= used  # Its line is still there.
        found: dict[Self, bool] = {}
        for file in (file for file in (home, *others) if self.may_be_in(file.new)):
            then = old if file is home else self.parse(file.path, file.old)
            now = self.parse(file.path, file.new)
            had = Counter(symbol_around(then, span) for span in then.find_quote(self.quote))
            spans = now.find_quote(self.quote)
            if len(spans) <= had.total() - (len(here) if file is home else 0):
                continue
            for span in spans:
                if (name := symbol_around(now, span)) not in had or (name is None and not rest):
                    is_used = bool(name and (rest or file is not home) and own_name(name) in used)
                    is_only = file is home and had.total() == len(here) and not was_cut_out
                    came_along = self._came_along(old, here[0], now, span, is_only=is_only)
                    place = self._replace(path=file.path, name=name)
                    found[place] = found.get(place) or is_telling or is_used or came_along
        yield list(found.items())

    def _lines(self, parsed: Outline) -> list[Span]:
        places = parsed.find_again(self.name)[:1] if self.name else [None]
        return [span for at in places for span in Excerpt(self.path, parsed, at).find(self.quote)]

    def _came_along(
        self, old: Outline, was: Span, new: Outline, now: Span, *, is_only: bool
    ) -> bool:
        """A short line such as `db.commit()` recurs whole, so the lines around it count too.

        They needn't if it `is_only` in its file, and has stayed in that file.
        """
        line, new_line = self._context(old, was), self._context(new, now)
        is_same = 2 * len(line & new_line) >= len(line) if line else not new_line
        if not is_same or is_only or len(line & new_line) >= _TELLING_LINE:
            return is_same
        near = self._context(old, was, _NEAR_LINES) - line
        return 3 * len(near & self._context(new, now, _NEAR_LINES)) >= len(near)

    def _context(self, parsed: Outline, span: Span, margin: int = 0) -> set[str]:
        """The names and numbers that share the quote's lines, or are within `margin` lines."""
        span = max(span[0] - margin, 1), span[1] + margin
        words = {word.text for word in plain(parsed.words(span))} - set(plain_words(self.quote))
        return {word for word in words if word[0].isalnum() and not is_common(word)}


def _own_words(parsed: Outline, symbol: Symbol) -> list[str]:
    """Punctuation and all before its name are left out, since every namesake has those."""
    words = [w.text for w in parsed.words(symbol) if w.text[0].isalnum() or w.text[0] == "_"]
    name = own_name(symbol.name)
    return words[words.index(name) + 1 if name in words else 0 :] or words


def _renamed(old: Outline, new: Outline, was: Symbol) -> Symbol | None:
    """The one symbol that took the place of `was`. A name that the old file had is never it."""
    known = set(old.all_names)
    names = [name for name in new.all_names if name not in known]
    scope, own = _parts(was)
    names.sort(key=lambda name: (not name.endswith(f".{own}"), not name.startswith(scope)))
    arrivals = [symbol for name in names[:_CANDIDATES] for symbol in new.find_again(name)[:1]]
    arrivals = [s for s in arrivals if not s.is_pointer and _may_succeed(old, new, was, s)]
    digest, words = old.nameless_digest(was), _words(old, was)
    found = [symbol for symbol in arrivals if new.nameless_digest(symbol) == digest]
    if respelled := [s for s in arrivals if _parts(s)[0] == scope and _bare(s) == _bare(was)]:
        found = respelled
    elif found and _is_commonplace(old, was, words, digest):
        found = [symbol for symbol in found if _is_named_alike(old, new, was, symbol)]
    elif not found and len(words) >= _EDITED_SIZE:
        found = [s for s in arrivals if _are_alike(was, words, s, _words(new, s))]
    return found[0] if len(found) == 1 else None


def _parts(symbol: Symbol) -> tuple[str, str]:
    scope, _, own = symbol.name.partition("(")[0].rpartition(".")
    return scope, own


def _bare(symbol: Symbol) -> str:
    """`_get_user`, `#getUser` and `GetUser` are one name."""
    return symbol.name.rpartition(".")[2].replace("_", "").replace("#", "").lower()


def _may_succeed(old: Outline, new: Outline, was: Symbol, symbol: Symbol) -> bool:
    """A symbol changes its own name, or its class changes its name. It doesn't do both."""
    (old_scope, old_name), (new_scope, new_name) = _parts(was), _parts(symbol)
    if old_scope == new_scope:
        return True
    return old_name == new_name and not (new.find_again(old_scope) and old.find_again(new_scope))


def _is_commonplace(old: Outline, was: Symbol, words: list[str], digest: str) -> bool:
    """Whether an unrelated symbol may well have the same code, as every bare exception does."""
    if len(words) >= _EDITED_SIZE:
        return False
    if len(words) < _TELLING_SIZE or " ".join(words).endswith(_EMPTY_BODIES):
        return True
    others = (s for name in old.all_names if name != was.name for s in old.find_again(name)[:1])
    return digest in map(old.nameless_digest, others)


def _is_named_alike(old: Outline, new: Outline, was: Symbol, symbol: Symbol) -> bool:
    """Whether one name has the other's words, or the file now uses one where it used the other."""
    before, after = _parts(was)[1], _parts(symbol)[1]
    shorter, longer = sorted((terms_in(before), terms_in(after)), key=len)
    uses = Counter(word.text for word in old.words()), Counter(word.text for word in new.words())
    is_swapped = uses[0][before] == uses[1][after] > 1 and not uses[1][before]
    return before == after or bool(shorter and shorter <= longer) or is_swapped


def _words(outline: Outline, symbol: Symbol) -> list[str]:
    return [word.text for word in plain(outline.words(symbol))]


def _are_alike(was: Symbol, old: list[str], symbol: Symbol, new: list[str]) -> bool:
    """Less likeness is enough if only the class, or the case of the name, is another."""
    least = _ALIKE_IN_NAME if _bare(symbol) == _bare(was) else _ALIKE
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _LONG)
    return matcher.quick_ratio() >= least and matcher.ratio() >= least
