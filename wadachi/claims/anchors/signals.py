"""The signs that an edit bears on what a record says. docs/figures.md has their measured worth."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from wadachi.claims.anchors.excerpts import Edit, Excerpt, Hunk, code
from wadachi.claims.anchors.verdict import Signal
from wadachi.claims.anchors.vocabulary import Vocabulary, is_common, parts_of, plain_words, terms_in
from wadachi.claims.findings import Grade
from wadachi.code.source import SourceOutline
from wadachi.code.text import Dependency
from wadachi.code.tokens import Word
from wadachi.value import NamedTuple

# A term of the record scores the share of its lines that changed, and half of that if it is not in
# the title. The change's share is the sum, out of what the terms that the code has could score.
_BODY_WEIGHT = 0.5
_ENOUGH_SHARE = 0.12
_ENOUGH_OF_TITLE = 0.2
_ENOUGH_FOCUS = 0.7  # of the share of all lines that changed, so that a rewrite has to hit harder
_ENOUGH_SHARE_BESIDE_QUOTE = 0.4
_ENOUGH_TURNOVER = 0.65  # of the uses of one word of the title, which came or went
_LINES_OF_A_SMALL_CHANGE = 4
_LINES_OF_A_VALUE = 10
_LINES_OF_A_SHORT_FUNCTION = 30
_BRANCHES = ("if", "elif", "elsif", "elseif", "else", "unless")
_VERSION = re.compile(r"(\d+)\.\d+\.\d")
_PART_OF_A_VERSION = re.compile(r"v?\d.*|[\da-f]{7,}|[.-]")
# Gaining or losing one of these changes nothing that a record is likely to say.
_FILLER = re.compile(r"[{}()]|pub|export|const|let|var|mut")


class Sign(NamedTuple):
    signal: Signal
    subject: str
    why: str
    edit: Edit
    old: Collection[int]  # the lines that show it, before and after the edit
    new: Collection[int]
    name: str | None = None  # With one, a confirmation answers it for good.
    grade: Grade = "suspect"


class Signs:
    """Reads one edit of one anchor's code in the light of one record."""

    def __init__(self, edit: Edit, said: Vocabulary) -> None:
        self.edit = edit
        self._said = said
        self._worded = [hunk for hunk in edit.hunks if not _all_match(_FILLER, hunk)]
        self._renames = list(filter(self._is_rename, self._worded))
        hunks = [h for h in self._worded if not (h in self._renames or self._is_version_bump(h))]
        old, new = edit.old.spellings, edit.new.spellings
        before, after = Counter(old.values()), Counter(new.values())
        lost, gained = before - after, after - before
        # The lines that changed in substance: not by a rename, a bracket, a minor bump or a move.
        self._old = {w.line for hunk in hunks for w in hunk.removed if old[w.line] in lost}
        self._new = {w.line for hunk in hunks for w in hunk.added if new[w.line] in gained}

    def quote_is_gone(self, quote: str) -> Sign:
        """It is only suspect if it had a variable renamed, or gained a last item or argument."""
        edit, lines = self.edit, self.edit.old.lines_of(quote)
        edited = sorted(lines & edit.old_lines or lines)
        now = edit.successors(edited)
        first = next(filter(edit.successor, edited), 0)
        what = f"is now {code(edit.counterpart(quote, first, now[0]))}" if now else "is gone"
        renames = {old[0].text: " ".join(w.text for w in new) for old, new in self._renames}
        respelled = " ".join(renames.get(word, word) for word in plain_words(quote))
        opened = re.sub(r"(?<=\w)[ )\]}]+$", "", respelled)
        is_near = len(edit.new.find(opened)) >= max(len(edit.old.find(opened)), 1)
        sign = Sign("quote", quote, f"the quoted {code(quote)} {what}", edit, edited, now)
        return sign if is_near else sign._replace(grade="broken")

    def replaces_a_value_of(self, quote: str) -> bool:
        """Whether a number, string or keyword of the quote gave way to another where it stood."""
        old, new = self.edit.old, self.edit.new
        lines, words = old.lines_of(quote), plain_words(quote)
        return any(
            len(removed) == len(added) == 1
            and removed[0].line in lines
            and removed[0].text in words
            and not (_is_name(old, removed[0]) or _is_name(new, added[0]))
            for removed, added in self._worded
        )

    def around_quote(self, quote: str) -> Iterator[Sign]:
        """The signs that a quote which is still there may no longer mean what it did."""
        edit, quoted = self.edit, f"the quoted {code(quote)}"
        before, after = edit.old.find(quote), edit.new.find(quote)
        if len(after) < len(before):  # The record may rest on the very copy that was changed.
            lines = [first for first, _ in before if first in edit.old_lines]
            why = f"{quoted} is left in {len(after)} of its {len(before)} places"
            yield Sign("quote", quote, why, edit, lines, edit.successors(lines))
        # A new word before or after it may extend or qualify it.
        old, new = self._old & edit.old.lines_of(quote), self._new & edit.new.lines_of(quote)
        if (old or new) and not _neighbours(edit.new, quote) <= _neighbours(edit.old, quote):
            why = f"the code beside {quoted} changed"
            yield Sign("change", quote, why, edit, old, new, f"beside {quote}")
        if len(before) == len(after) == 1:
            yield from self._placement(quote, before[0][0], after[0][0])

    def _placement(self, quote: str, was_at: int, is_at: int) -> Iterator[Sign]:
        """The quote moved into or out of an `if`, or past a line that the record speaks of."""
        edit, quoted = self.edit, f"the quoted {code(quote)}"
        old, new = _branches_around(edit.old, was_at), _branches_around(edit.new, is_at)
        if len(old) != len(new):
            more = "more" if len(new) > len(old) else "fewer"
            why = f"{quoted} is under {more} conditions"
            yield Sign("change", quote, why, edit, old, new, f"{more} ifs {quote}")
        lines_now = _unique_lines(edit.new) if self._said.claims_order else {}
        for words, was in _unique_lines(edit.old).items():
            now = lines_now.get(words)
            has_crossed = now and (was < was_at) != (now < is_at)
            if now and has_crossed and not edit.new.terms[now].isdisjoint(self._said.terms):
                side = "before" if now < is_at else "after"
                why = f"{code(edit.new.masked(now))} now comes {side} {quoted}"
                yield Sign("change", quote, why, edit, [was], [now], f"{side} {quote}")
                return

    def name_left(self, name: str, new_spec: str | None) -> Sign:
        """A name or literal that the record gives is no longer in the code."""
        edit = self.edit
        lines = [word.line for word in edit.old.words if word.text == name]
        now, what = edit.successors(lines), "is gone from the code"
        if new_spec and name == edit.old.own_name:
            what = f"is now {new_spec}"
        elif now:
            what += f": it now has {code(edit.new.masked(now[0]))}"
        return Sign("name", name, f"{code(name)}, which the record names, {what}", edit, lines, now)

    def touches_subject(self, *, is_quoted: bool) -> Iterator[Sign]:
        """The changed lines hold much of what the anchored code has of the record's words.

        If the record rests on a quote that is intact, a word of its title must also come or go.
        """
        edit, said = self.edit, self._said
        everywhere = edit.old.term_counts + edit.new.term_counts
        changed = Counter(term for line in self._old for term in edit.old.terms[line])
        changed.update(term for line in self._new for term in edit.new.terms[line])
        shared = said.terms & everywhere.keys()
        worth = {term: 1 if term in said.title_terms else _BODY_WEIGHT for term in shared}
        weights = {t: worth[t] * changed[t] / everywhere[t] for t in sorted(worth) if changed[t]}
        if not weights:
            return
        share, size = sum(weights.values()) / sum(worth.values()), len(self._old) + len(self._new)
        titled = [term for term in weights if term in said.title_terms]
        if is_quoted:
            turnover = max((_turnover(edit, term) for term in titled), default=0)
            is_enough = share >= _ENOUGH_SHARE_BESIDE_QUOTE and turnover >= _ENOUGH_TURNOVER
        else:
            by_chance = size / (len(edit.old.lines) + len(edit.new.lines))
            is_enough = share >= max(_ENOUGH_SHARE, _ENOUGH_FOCUS * by_chance)
            is_enough &= sum(weights[term] for term in titled) >= _ENOUGH_OF_TITLE
        if not is_enough:
            return
        terms = sorted(weights, key=lambda term: (-weights[term], term))[:2]
        words = list(dict.fromkeys(said.terms[term] for term in terms))
        why = "the change touches " + " and ".join(f'"{word}"' for word in words)
        old = {line for line in self._old if not edit.old.terms[line].isdisjoint(terms)}
        new = {line for line in self._new if not edit.new.terms[line].isdisjoint(terms)}
        # A larger change is a new question, though it has the same words.
        name = f"words {' '.join(weights)}" if size <= _LINES_OF_A_SMALL_CHANGE else None
        yield Sign("change", words[0], why, edit, old, new.union(edit.successors(old)), name)

    def changes_value(self, *, is_quoted: bool) -> Iterator[Sign]:
        """A record on a short constant, a key or a single line can only be about its value."""
        edit = self.edit
        is_value = edit.old.symbol and all(word.text != "(" for word in edit.old.words)
        most_lines = _LINES_OF_A_VALUE if is_value and not is_quoted else 1
        if self._worded and len(edit.old.lines) <= most_lines:
            now = min(edit.new_lines or edit.new.lines, default=0)
            why = f"it is now {code(edit.new.masked(now))}" if now else "it is now empty"
            name = f"value of {edit.new.own_name or edit.new.path}"
            yield Sign("change", "", why, edit, edit.old_lines, edit.new_lines, name)

    def changes_exits(self) -> Iterator[Sign]:
        """A new way out of a short function can undo a record without using any of its words."""
        edit = self.edit
        old, new = (
            [w.line for w in side.words if w.text == "return"] for side in (edit.old, edit.new)
        )
        if len(old) != len(new) and len(edit.old.lines) <= _LINES_OF_A_SHORT_FUNCTION:
            more = "more" if len(new) > len(old) else "fewer"
            why, name = f"it returns in {more} places", f"{more} returns {edit.new.own_name}"
            yield Sign("change", "", why, edit, edit.old_lines, edit.new_lines, name)

    def dependencies_changed(self, quotes: Sequence[str]) -> Iterator[Sign]:
        """A constant, import or guard of the same file changed what the symbol means."""
        said, quoted = self._said, {word for quote in quotes for word in plain_words(quote)}
        for used, was, now in self.edit.dependencies:
            edit = Edit(_definition(self.edit.old, was), _definition(self.edit.new, now))
            own = next(filter(str.isidentifier, reversed(plain_words(used.name))), "")
            # An import mostly changes because a file has moved, so a word in passing doesn't count.
            is_named = own in quoted or said.speaks_of(own, in_title=used.kind == "import")
            is_minor = used.kind == "constant" and (self._only_grew(edit) or _is_retyped(edit))
            lost = {term for word in edit.lost_words for term in terms_in(word)}
            subjects = sorted(edit.lost_words & set(said.names) | lost & said.title_terms.keys())
            what = "changed" if was and now else "was removed" if was else "was added"
            why = f"the {used.kind} {code(used.name)}, which it depends on, {what}"
            grade: Grade = "suspect" if subjects or (is_named and not is_minor) else "touched"
            old, new = edit.old_lines or edit.old.lines, edit.new_lines or edit.new.lines
            # To lose what the record speaks of is another sign than to change in some other way.
            name = " ".join([used.kind, used.name, *(f"less {subject}" for subject in subjects)])
            yield Sign("dependency", used.name, why, edit, old, new, name, grade)

    def _only_grew(self, edit: Edit) -> bool:
        """Whether a list gained entries that the record neither speaks of nor rules out."""
        if self._said.claims_absence or any(hunk.removed for hunk in edit.hunks):
            return False
        before, after = edit.old.words, edit.new.words
        is_list = bool(before) and before[-1].text == after[-1].text in ")]}"
        gained = edit.new.term_counts.keys() - edit.old.term_counts.keys()
        has_operator = any(w.text in "+-*/%" for hunk in edit.hunks for w in hunk.added[:1])
        return is_list and not has_operator and gained.isdisjoint(self._said.terms)

    def _is_rename(self, hunk: Hunk) -> bool:
        """Whether a name gave way to one like it, or to any other wherever it was used."""
        old, now = self.edit.old, [w.text for w in hunk.added if w.text not in (".", "::")]
        if len(hunk.removed) != 1 or len(now) not in (1, 2) or not _is_name(old, hunk.removed[0]):
            return False
        if not all(word.isidentifier() and not is_common(word) for word in now):
            return False
        was, said = hunk.removed[0].text, self._said
        before, after = parts_of(was), parts_of(" ".join(now))
        if before == after:
            return True
        is_spoken_of = any(terms_in(part) & said.terms.keys() for part in before ^ after)
        if is_spoken_of or was in said.words or {"no", "not"} & (before ^ after):
            return False
        is_alike = before < after or after < before
        return was in self.edit.lost_words and (is_alike or old.uses[was] > 1)

    def _is_version_bump(self, hunk: Hunk) -> bool:
        """A record that gives no number is not about the minor version of what it names."""
        gives_a_number = any(name[0].isdigit() for name in self._said.names)
        if gives_a_number or not _all_match(_PART_OF_A_VERSION, hunk):
            return False
        sides = (self.edit.old, hunk.removed), (self.edit.new, hunk.added)
        versions = [
            _VERSION.search(side.text(word.line)) for side, words in sides for word in words
        ]
        return all(versions) and len({found[1] for found in versions if found}) == 1


def _neighbours(excerpt: Excerpt, quote: str) -> set[tuple[str, str]]:
    """The words on either side of each copy of the quote, within its lines, less brackets."""
    wanted, found = plain_words(quote), set()
    for first, last in excerpt.find(quote):
        words = [w.text for line in range(first, last + 1) for w in excerpt.lines.get(line, ())]
        for at in (at for at in range(len(words)) if words[at : at + len(wanted)] == wanted):
            before = (word for word in reversed(words[:at]) if word not in "([{")
            after = (word for word in words[at + len(wanted) :] if word not in ")]}{")
            found.add((next(before, ""), next(after, "")))
    return found


def _is_retyped(edit: Edit) -> bool:
    """Whether a constant changed only before its name, where its type and modifiers stand."""
    old, new = ([word.text for word in side.words] for side in (edit.old, edit.new))
    name = edit.new.own_name
    if old == new or name not in old or name not in new:
        return False
    return old[old.index(name) :] == new[new.index(name) :]


def _turnover(edit: Edit, term: str) -> float:
    """The share of a term's uses that came or went."""
    old, new = (sum(term in terms_in(w.text) for w in side.words) for side in (edit.old, edit.new))
    return abs(old - new) / max(old, new)


def _branches_around(excerpt: Excerpt, line: int) -> list[int]:
    """The lines that open the branches which hold this one."""
    openers = [line]
    # A bracket on a line of its own belongs to the line that opens the block.
    worded = [n for n, words in excerpt.lines.items() if any(w.text.isalpha() for w in words)]
    for above in reversed(worded):
        if above < openers[-1] and excerpt.indent(above) < excerpt.indent(openers[-1]):
            openers.append(above)
    return [n for n in openers[1:] if any(word.text in _BRANCHES for word in excerpt.lines[n])]


def _unique_lines(excerpt: Excerpt) -> dict[tuple[str, ...], int]:
    copies = Counter(excerpt.spellings.values())
    return {words: line for line, words in excerpt.spellings.items() if copies[words] == 1}


def _definition(user: Excerpt, used: Dependency | None) -> Excerpt:
    """The code that defines something that a symbol depends on. It is empty for None."""
    return Excerpt(user.path, user.outline, used.place if used else (0, 0))


def _all_match(pattern: re.Pattern[str], hunk: Hunk) -> bool:
    return all(pattern.fullmatch(word.text) for word in (*hunk.removed, *hunk.added))


def _is_name(excerpt: Excerpt, word: Word) -> bool:
    """A word in a string or in a data file is a value, and so is a keyword such as `true`."""
    before = excerpt.outline.line(word.line).partition(word.text)[0]
    is_in_string = len(re.findall("[\"']", before)) % 2 == 1
    is_code = isinstance(excerpt.outline, SourceOutline) and not is_in_string
    return is_code and word.text.isidentifier() and not is_common(word.text)
