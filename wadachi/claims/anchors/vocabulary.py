"""What a record speaks of, in a form that can be compared with code."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from wadachi.code.tokens import Word, split_words
from wadachi.records.model import Record
from wadachi.records.secrets import MASK, redacted

_MOST_CHARACTERS = 20_000
# These sections of a decision tell of the past, and of what was not chosen.
_PAST_SECTIONS = ("alternatives", "context")
_PARTS = re.compile(r"\d+(?:\.\d+)*|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"(?<=..([a-z]))\1$")  # as in "capped"
_CODE_SPAN = re.compile(r"`([^`\n]+)`|(?<!\w)'([^'\s]+)'(?!\w)|\"([^\"\s]+)\"")
# Outside backticks, a name gives itself away by an underscore, an inner capital, a call or an `=`.
_BARE_NAME = re.compile(r"\b(?:\w*(?:[^\W_]_|_[^\W_]|[a-z][A-Z]|[A-Z]{2}[a-z]{2})\w*|\w+(?=[(=]))")
_NUMBER = re.compile(r"(?<![\w#.])\d[\d_]*(?:\.\d+)*")
# A section's heading, or the number of another record or of a pull request.
_NOT_ABOUT_CODE = re.compile(r"(?m)^#+ \w+$|(?<![\w`'\"])#\d+\b")
_ABSENCE = re.compile(r"(?i)\b(?:only|always|never|no|not|none|nothing|without|cannot)\b|n['’]t\b")
_ORDER = re.compile(r"(?i)\b(?:before|after|first|last|then|until|order|earl\w+|later)\b")
# These are too common in English or in code to say what a record is about.
_COMMON_WORDS = """
    a about after all also always an and any are as at be because before both but by can could do
    does don each else every for from get go goes has have how if in into is it its just keep let
    may more must never new no none nor not null of off on once one only or other our out over own
    same self set should so some such than that the their them then there these they this those
    through to too under until up use used very via was we were what when where which while who why
    will with without would you your async await class const def false fn func function import mut
    nil pub return true var
"""
_COMMON = frozenset(_COMMON_WORDS.split())


def plain(words: Iterable[Word]) -> list[Word]:
    """The words without the marks that make a name private, as in `_size` and `#size`."""
    return [
        word._replace(text=word.text.lstrip("_") or "_") if word.text[0] == "_" else word
        for word in words
        if word.text != "#"
    ]


def plain_words(text: str) -> list[str]:
    return [word.text for word in plain(Word(word, 0) for word in split_words(text))]


@lru_cache(maxsize=1 << 16)
def terms_in(word: str) -> frozenset[str]:
    """The stems of a word's parts, so that `max_retries` and "retry" have one in common."""
    parts = (part.lower() for part in _PARTS.findall(word))
    kept = (p for p in parts if p not in _COMMON and (len(p) > 2 or p[0].isdigit()))
    return frozenset(_DOUBLED.sub("", _ENDING.sub("", part)) for part in kept)


def parts_of(name: str) -> set[str]:
    return {part.lower() for part in _PARTS.findall(name)}


def is_common(word: str) -> bool:
    return word.lower() in _COMMON


class Vocabulary:
    def __init__(self, record: Record) -> None:
        body = record.body[:_MOST_CHARACTERS]
        for section in filter(None, map(record.fields.get, _PAST_SECTIONS)):
            body = body.replace(section, "")
        # An alarm repeats these words out of their place, where a password can't be recognised.
        self._title, body = (redacted(text).replace(MASK, " ") for text in (record.title, body))
        self._body = _NOT_ABOUT_CODE.sub("", body)
        # If the title says that something is not there, new code can undo it.
        self.claims_absence = bool(_ABSENCE.search(self._title))
        self.claims_order = bool(_ORDER.search(self._title))

    @cached_property
    def title_terms(self) -> dict[str, str]:
        """Each term of the title, with the word that it comes from."""
        return _terms_of(self._title)

    @cached_property
    def terms(self) -> dict[str, str]:
        return _terms_of(self._body) | self.title_terms

    @cached_property
    def names(self) -> list[str]:
        """The names and literals that the text spells as code does, the title's first."""
        text = f"{self._title}\n{self._body}"
        found = [
            (match.start(), word)
            for pattern in (_CODE_SPAN, _BARE_NAME, _NUMBER)
            for match in pattern.finditer(text)
            for word in plain_words(match[0])
            if word.lower() not in _COMMON and (len(word) > 2 or word[0].isdigit())
        ]
        return list(dict.fromkeys(word for _, word in sorted(found)))

    @cached_property
    def words(self) -> set[str]:
        return set(plain_words(f"{self._title} {self._body}"))

    def is_sure_of(self, name: str) -> bool:
        """Whether the name is surely the code's. A lone digit outside the title may be any."""
        return len(name) > 1 or name in split_words(self._title)

    def speaks_of(self, name: str, *, in_title: bool = False) -> bool:
        """Whether the text has this name, or half of the words that the name is made of."""
        own, terms = terms_in(name), self.title_terms if in_title else self.terms
        return name in self.names or 2 * len(own & terms.keys()) >= len(own) > 0


def _terms_of(text: str) -> dict[str, str]:
    return {term: word for word in reversed(split_words(text)) for term in terms_in(word)}
