"""The anchored code in one version of its file, and the words in which two versions differ."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from wadachi.claims.anchors.vocabulary import plain, plain_words, terms_in
from wadachi.code.ranges import diff
from wadachi.code.text import Dependency, Outline, Place, Symbol, own_name
from wadachi.code.tokens import Word, occurrences, split_words, words_in
from wadachi.records.anchor_spec import line_range
from wadachi.records.model import Anchor, headline
from wadachi.records.secrets import MASK, redacted, redacted_part
from wadachi.value import NamedTuple

_ALIKE = 0.5
_LINES_SHOWN = 4
_LINE_WIDTH = 160


def code(text: str) -> str:
    """A piece of code as a message shows it."""
    return f"`{headline(' '.join(redacted(text).split()), 70)}`"


def symbol_around(outline: Outline, span: tuple[int, int]) -> str | None:
    """The name of the smallest symbol that holds these lines."""
    symbols = (symbol for name in outline.names for symbol in outline.find_again(name)[:1])
    holding = [s for s in symbols if s.start <= span[0] and span[1] <= s.end]
    best = min(holding, key=lambda s: (s.end - s.start, -len(s.name)), default=None)
    return best.name if best else None


def find_symbol(parsed: Outline, anchor: Anchor) -> list[Symbol]:
    name = anchor["symbol"]
    found = parsed.find_again(name) if "digest" in anchor else []
    # A namesake may have appeared since, such as a second heading, or a method beside a field.
    unchanged = [symbol for symbol in found if symbol.digest == anchor["digest"]]
    exact = [symbol for symbol in found if symbol.name == name]
    return (unchanged or exact)[:1] or found or parsed.find(name)


class Excerpt:
    def __init__(self, path: str, outline: Outline, place: Place = None) -> None:
        self.path = path
        self.outline = outline
        self.place = place
        self.symbol = place if isinstance(place, Symbol) else None
        self._key = path, outline, place
        self._found: dict[str, list[tuple[int, int]]] = {}

    def __eq__(self, other: object) -> bool:
        """Equal excerpts let the records on one piece of code share one reading of its edit."""
        return isinstance(other, Excerpt) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @classmethod
    def of(cls, anchor: Anchor, outline: Outline) -> "Excerpt | None":
        """The part of the file that an anchor names, or None if the file has no such symbol."""
        if "symbol" not in anchor:
            return cls(anchor["path"], outline, line_range(anchor))
        found = find_symbol(outline, anchor) or outline.find_again(anchor["symbol"])
        return cls(anchor["path"], outline, found[0]) if found else None

    @property
    def span(self) -> tuple[int, int]:
        if isinstance(self.place, Symbol):
            return self.place.start, self.place.end
        return self.place or (1, self.outline.line_count)

    @property
    def is_within_file(self) -> bool:
        return 1 <= self.span[0] <= self.span[1] <= self.outline.line_count

    @property
    def digest(self) -> str:
        if self.symbol:
            return self.symbol.digest
        return self.outline.range_digest(*self.span) if self.place else self.outline.digest

    @cached_property
    def words(self) -> list[Word]:
        """Type hints are left out, because a change to them alone is nearly always harmless."""
        return plain(self.outline.words(self.place, hints=False))

    @cached_property
    def lines(self) -> dict[int, list[Word]]:
        """The words of each line that has any."""
        lines: dict[int, list[Word]] = {}
        for word in self.words:
            lines.setdefault(word.line, []).append(word)
        return lines

    @cached_property
    def spellings(self) -> dict[int, tuple[str, ...]]:
        return {line: tuple(w.text for w in words) for line, words in self.lines.items()}

    @cached_property
    def own_name(self) -> str | None:
        name = own_name(self.symbol.name) if self.symbol else ""
        return next(reversed(plain_words(name)), None)

    @cached_property
    def terms(self) -> dict[int, set[str]]:
        """The terms on each line. A symbol's own name is left out, as it says nothing new."""
        return {
            line: {t for word in words if word.text != self.own_name for t in terms_in(word.text)}
            for line, words in self.lines.items()
        }

    @cached_property
    def term_counts(self) -> Counter[str]:
        return Counter(term for terms in self.terms.values() for term in terms)

    @cached_property
    def uses(self) -> Counter[str]:
        """How often the whole file has each word."""
        return Counter(word.text.lstrip("_") for word in self.outline.words())

    def find(self, quote: str) -> list[tuple[int, int]]:
        if quote not in self._found:
            exact, wanted = self.outline.find_quote(quote, self.place), plain_words(quote)
            is_comment = quote.lstrip().startswith("#")
            words = [] if exact or is_comment else plain(self.outline.words(self.place))
            self._found[quote] = exact or occurrences(wanted, words)
        return self._found[quote]

    def lines_of(self, quote: str) -> set[int]:
        return {line for first, last in self.find(quote) for line in range(first, last + 1)}

    def text(self, line: int) -> str:
        return headline(self.outline.line(line), _LINE_WIDTH)

    def masked(self, line: int) -> str:
        """A line for a message. Another line may be what gives a credential in it away."""
        return headline(redacted_part(self.outline.line(line), self.whole), _LINE_WIDTH)

    def indent(self, line: int) -> int:
        text = self.outline.line(line)
        return len(text) - len(text.lstrip())

    def shown(self, sign: str, lines: Iterable[int]) -> list[str]:
        """The first few of these lines, as a diff would show them."""
        return [f"{sign} {self.masked(line)}" for line in sorted(set(lines))[:_LINES_SHOWN]]

    @cached_property
    def whole(self) -> str:
        return self.written(1, self.outline.line_count)

    def written(self, first: int, last: int) -> str:
        return "".join(f"{self.outline.line(line)}\n" for line in range(first, last + 1))

    def most_like(self, wanted: Sequence[str], lines: Iterable[int]) -> tuple[float, int]:
        """The line whose words are most like these, after a measure of the likeness from 0 to 1."""
        matcher = SequenceMatcher(None, [], _without_marks(wanted), autojunk=False)

        def likeness(line: int) -> float:
            matcher.set_seq1(_without_marks(split_words(self.text(line))))
            return matcher.ratio()

        return max(((likeness(line), line) for line in lines), key=lambda x: x[0], default=(0, 0))


class Hunk(NamedTuple):
    """Words that were replaced. Either list may be empty."""

    removed: list[Word]
    added: list[Word]


class Edit:
    """What became of the anchored code. Comments and formatting play no part in it."""

    def __init__(self, old: Excerpt, new: Excerpt) -> None:
        self.old, self.new = old, new

    @cached_property
    def hunks(self) -> list[Hunk]:
        """Lines are matched first, so that words pair up only within one piece of the edit."""
        return [
            hunk
            for old, new in _differences(
                list(self.old.lines.values()), list(self.new.lines.values())
            )
            for hunk in _differences([[w] for w in old], [[w] for w in new])
        ]

    @cached_property
    def old_lines(self) -> set[int]:
        """The old lines that lost a word."""
        return {word.line for hunk in self.hunks for word in hunk.removed}

    @cached_property
    def new_lines(self) -> set[int]:
        """The new lines that gained a word."""
        return {word.line for hunk in self.hunks for word in hunk.added}

    @property
    def is_rewrite(self) -> bool:
        """Whether the two versions differ in more words than they share."""
        differing = sum(len(hunk.removed) + len(hunk.added) for hunk in self.hunks)
        return 2 * differing > len(self.old.words) + len(self.new.words)

    @cached_property
    def lost_words(self) -> set[str]:
        """The words that the old code had, and that are nowhere in the new."""
        kept = {word.text for word in plain(self.new.outline.words(self.new.place))}
        return {word.text for word in self.old.words} - kept

    @cached_property
    def dependencies(self) -> list[tuple[Dependency, Dependency | None, Dependency | None]]:
        """Each constant, import or guard of the symbol that changed, as it was and as it is."""
        old, new = self.old, self.new
        if not (old.symbol and new.symbol):
            return []
        before = {used.name: used for used in old.outline.dependencies(old.symbol)}
        after = {used.name: used for used in new.outline.dependencies(new.symbol)}
        pairs = ((before.get(name), after.get(name)) for name in before | after)
        # A name that only one side uses is part of the edit itself, but a guard is not.
        return [
            (used, was, now)
            for was, now in pairs
            if (used := was or now)
            and (was.digest != now.digest if was and now else used.kind == "guard")
            and not old.symbol.name.startswith(f"{used.name}.")  # A key is not its whole object.
        ]

    def successor(self, line: int) -> int | None:
        """The new line that an old one was edited into, if one is much like it."""
        likeness, found = self.new.most_like(split_words(self.old.text(line)), self.new_lines)
        return found if likeness >= _ALIKE else None

    def successors(self, lines: Iterable[int]) -> list[int]:
        return list(filter(None, map(self.successor, sorted(lines)[:3])))

    def counterpart(self, quote: str, old_line: int, new_line: int) -> str:
        """The part of a new line that stands where the quote stood, or else the whole line."""
        old, wanted = split_words(self.old.outline.line(old_line)), split_words(quote)
        text = self.new.outline.line(new_line).encode()
        new = list(words_in(text))
        starts = (at for at in range(len(old)) if old[at : at + len(wanted)] == wanted)
        start = next(starts, len(old))
        spans = [
            (c + max(start - a, 0), d - max(b - start - len(wanted), 0))
            if tag == "equal"
            else (c, d)
            for tag, a, b, c, d in SequenceMatcher(None, old, [w for _, w in new]).get_opcodes()
            if a < start + len(wanted) and start < b
        ]
        part = [word for _, word in new[spans[0][0] : spans[-1][1]]] if spans else []
        whole_line = self.new.masked(new_line)  # A part of it could be a piece of a credential.
        if MASK in whole_line or not _without_marks(part) or _left_open(part) != _left_open(wanted):
            return whole_line
        offsets = [*(at for at, _ in new), len(text)]
        first, end = offsets[spans[0][0]], offsets[spans[-1][1]]
        first -= text[:first].endswith((b'"', b"'"))
        return re.sub(r"[\s,;]+[\"']?$", "", text[first:end].decode(errors="replace"))


def _without_marks(words: Iterable[str]) -> list[str]:
    """Any two calls have their dots and brackets in common, so those make no likeness."""
    return [word for word in words if word[0].isalnum() or word[0] == "_"]


def _left_open(words: Iterable[str]) -> int:
    return sum((word in "([{") - (word in ")]}") for word in words)


def _differences(old: list[list[Word]], new: list[list[Word]]) -> Iterator[Hunk]:
    """Compares two lists of lines, or of single words."""
    spelled = ([tuple(word.text for word in item) for item in side] for side in (old, new))
    for block in diff(*spelled):
        if not block.same:
            removed = [word for at in block.old for word in old[at]]
            yield Hunk(removed, [word for at in block.new for word in new[at]])
