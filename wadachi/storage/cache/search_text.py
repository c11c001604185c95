"""Text as the full-text index sees it. Records and queries go through the same steps."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_CJK = "[\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\u0e00-\u0e7f]+"
_HUMP = r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})"
_ASKING = r"\b(?:(?:what|which) (?:kind|type|sort)s? of|how (?:many|much|long|often))(?= +\w)"
# It starts with one class of characters, which is quick to find.
_SPELLED_AS_CODE = r"[`_/.(A-Z](?:(?<=[`_/])|(?<=\.)[^\W\d]|(?<=\()\)|(?<=[a-z][A-Z]))"
_STROKED = dict(zip("øØłŁđĐðıæÆœŒ", [*"oOlLdDdi", "ae", "Ae", "oe", "Oe"], strict=True))
_LANGUAGES = {"c++": "cpp", "c#": "csharp", "f#": "fsharp"}
STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don during each for from had has hasn
    have haven having he her here hers him his how i if in into is isn it its just ll m me more
    most my no nor not of on once only or other our ours own re s same she should shouldn so some
    such t than that the their theirs them then there these they this those through to too until
    us ve very was wasn we were weren what when where which while who whom why will with would
    wouldn you your yours""".split()  # noqa: SIM905
)
_IRREGULAR = (
    "| become became | begin began begun | bind bound | break broke broken | bring brought | build "
    "built | buy bought | catch caught | child children | choose chose chosen | come came | deal "
    "dealt | draw drew drawn | drive drove driven | eat ate eaten | fall fell fallen | feed fed | "
    "feel felt | find found | fly flew flown | forbid forbade forbidden | forget forgot forgotten "
    "| freeze froze frozen | get got gotten | give gave given | go went gone | grow grew grown | "
    "hang hung | hear heard | hide hid hidden | hold held | index indices | keep kept | know knew "
    "known | lead led | learn learnt | leave left | lose lost | make made | mean meant | meet met "
    "| override overrode overridden | overwrite overwrote overwritten | pay paid | person people | "
    "rebuild rebuilt | rewrite rewrote rewritten | ride rode ridden | run ran | say said | see saw "
    "seen | sell sold | send sent | shoot shot | show shown | shrink shrank shrunk | sing sang "
    "sung | sleep slept | speak spoke spoken | spend spent | steal stole stolen | stick stuck | "
    "swim swam | take took taken | teach taught | tell told | think thought | throw threw thrown | "
    "understand understood | wake woke | wear wore worn | win won | write wrote written |"
)


def code_words(text: str) -> set[str]:
    """The words of whatever is spelled like a path or a name in code, such as `a/b.py` or `f()`."""
    is_code = re.compile(_SPELLED_AS_CODE).search
    if not is_code(text := text[:20_000]):
        return set()
    pieces = [piece for piece in text.split() if not (piece.isalpha() and piece.islower())]
    return set(re.findall(r"[^\W\d]\w*", " ".join(filter(is_code, pieces))))


def indexable(text: str) -> str:
    """`text`, plus the other spellings of its identifiers, with CJK runs cut into pairs."""
    if not text.isascii():
        text = _folded(text)
    spellings = [
        spelling
        for word in text.split()
        if not (word[1:].islower() and word.strip(".,:;!?()").isalpha())
        for spelling in _spellings(word)
    ]
    return " ".join([text, *spellings]).casefold()


def own_title(title: str, body: str) -> str:
    """The title, or nothing if it only repeats the start of the body and so deserves no weight."""
    start = title.rstrip("…. ")
    is_copy = body.lstrip().startswith(start) and (start.count(" ") >= 4 or title == body.strip())
    return "" if is_copy else title


def terms(text: str) -> list[str]:
    """A query's distinct words. Stop words count only when there is nothing else."""
    plain = re.sub(_ASKING, " ", indexable(text)).replace("won't", "will").replace("won’t", "will")
    words = list(dict.fromkeys(re.findall(r"[^\W_]+", plain)))
    return [word for word in words if word not in STOP_WORDS] or words


def forms(word: str) -> list[str]:
    """`word`, and those of its inflections that the stemmer can't tell belong to it."""
    at = _IRREGULAR.find(f" {word} ")
    if at < 0:
        return [word]
    return _IRREGULAR[_IRREGULAR.rfind("|", 0, at) + 1 : _IRREGULAR.find("|", at)].split()


def match_any(words: Iterable[str]) -> str:
    """An FTS5 expression in which no word can be taken for an operator."""
    return " OR ".join(f'"{word}"*' if _is_lone_ideograph(word) else f'"{word}"' for word in words)


def _is_lone_ideograph(word: str) -> bool:
    return len(word) == 1 and not word.isascii() and bool(re.match(_CJK, word))


@lru_cache(maxsize=4096)
def _spellings(word: str) -> list[str]:
    found = [name for sign, name in _LANGUAGES.items() if word[:3].lower().startswith(sign)]
    if len(word) > 200:
        return found
    if "." in word[:-1]:  # A version number becomes one word, since its parts say little.
        found += [version.replace(".", "x") for version in re.findall(r"\d+(?:\.\d+)+", word)]
    for name in re.findall(r"[^\W_]+(?:[_-][^\W_]+)*", word):
        if "_" in name or "-" in name:
            found.append(name.replace("_", "").replace("-", ""))
        if not name[1:].islower() and (parts := re.sub(_HUMP, " ", name)) != name:
            found.append(parts)
    return found


def _folded(text: str) -> str:
    """Removes accents and cuts CJK text into pairs.

    FTS5 itself removes only Latin accents, and takes the marks of other scripts for the ends of
    words.
    """
    text = unicodedata.normalize("NFKC", text)
    foreign = [letter for letter in set(text) if not letter.isascii()]
    if changes := {ord(letter): plain for letter in foreign if (plain := _plain(letter)) != letter}:
        text = text.translate(changes)
    return re.sub(_CJK, _pairs, text) if max(foreign, default="") >= "\u0e00" else text


@lru_cache(maxsize=4096)
def _plain(letter: str) -> str:
    if letter >= "\u3040" and unicodedata.category(letter) == "Lo":  # Keep kana and Hangul whole.
        return letter
    parts = unicodedata.normalize("NFD", _STROKED.get(letter, letter))
    return "".join(part for part in parts if unicodedata.category(part)[0] != "M")


def _pairs(run: re.Match[str]) -> str:
    text = run[0]
    return f" {' '.join(text[at : at + 2] for at in range(max(len(text) - 1, 1)))} "
