"""The words that say what a request is about. A "yes" has none, so it costs no search."""

import os
import re
from functools import lru_cache
from typing import TYPE_CHECKING

from wadachi.storage.cache.search_text import STOP_WORDS, terms

if TYPE_CHECKING:
    from wadachi.records.model import Record

_MOST_CHARACTERS = 4000
_CHORE_PENALTY = 8
_LONGER_REQUESTS = (3, 7, 20, 40)  # in words of the subject. Each needs one more point.
# Words of conversation, and those that any request to a programmer may hold.
_SMALL_TALK = """
    absolutely agree agreed ahead almost already alright anything anyway awesome back bad best
    better between bit bye carry cheers continue cool correct course done else enough even ever
    every everything exactly excellent fine first go good got great guess hello help hey hi hmm
    however idea keep know last later let lgtm like little look lot love many may maybe mean might
    mind morning much must need never next nice nope nothing now ok okay one perfect please pls
    proceed quick quite rather ready really rest right said say second see seem something soon sorry
    sound still sure tell thank thing think thought thx today two understand wait want way well
    wonder worry wrong yeah yep yes yesterday yet yup
"""
_ANY_TASK = """
    add allow always apply ask change check chore clean code commit create down drop end ensure
    explain feat file find finish fix get give implement improve instead introduce issue leave make
    move new off old open option out over pr pull push put read redo refactor remove rename replace
    resume revert review run set ship show simplify start step stop summarise summarize support take
    task test tidy time try undo up update use via without work write
"""
_PLAIN = frozenset((_SMALL_TALK + _ANY_TASK).split())
# These are no subject alone ("it still fails"), though they can be a part of one.
_VAGUE_WORDS = """
    api bug data default description empty error fail feature include list main merge message
    missing mode name number output problem request result setting status type user value
"""
_VAGUE = frozenset(_VAGUE_WORDS.split())
# A request about one of these names the code only in passing, as in "fix a typo in the retry docs".
_CHORE_WORDS = """
    bump changelog ci clarify comment dependency dependencies deps doc docstring document
    documentation example flaky javadoc licence license readme release template test typo version
"""
_CHORES = frozenset(_CHORE_WORDS.split())
_NO_SUBJECT = (  # a fork's owner, an issue's number, a commit's kind, and a file's extension
    r"^Merge .* from [\w-]+/|#\d+|^(?:build|perf|style|docs|ci|\w+\([^)]*\))!?: "
    r"|(?i:\[(?:ci skip|skip ci)\])|(?<=\w)\.(?:md|py|rb|ya?ml|sh|json|toml|[jt]s|go|rs)\b"
)


@lru_cache(maxsize=1)  # The hook on a prompt asks once for each record that it weighs.
def subject_of(request: str) -> list[str]:
    """The request's words, less those that could stand in any request."""
    if all(word.strip(",.!?") in _PLAIN for word in request.lower().split()):
        return []  # Compiling the expressions would be a tenth of the hook's time.
    words = terms(re.sub(_NO_SUBJECT, " ", tidy(request[:_MOST_CHARACTERS])))
    words = [word for word in words if len(word) > 1 or not word.isascii()]  # "b" picks a choice.
    words = [word for word in words if word not in STOP_WORDS and not _is_in(_PLAIN, word)]
    return [] if all(_is_in(_VAGUE, word) for word in words) else words


def bears_on(record: "Record", request: str) -> bool:
    """Whether the record shares more than a stray word with the request.

    A shared word earns two points in the title or tags, and one each in an anchor's name and in the
    text. A vague word earns one in all. A longer request needs more, since more matches by chance.
    """
    from wadachi.storage.cache.indexes import stems

    subject = subject_of(request)
    opening = terms(re.split(r"[,.;] | (?:and|then) ", tidy(request[:_MOST_CHARACTERS]))[0])
    chores = [word for word in opening if _is_in(_CHORES, word)]
    vague = [word for word in subject if _is_in(_VAGUE | _CHORES, word)]
    places = [os.path.basename(a["path"].rstrip("/")).partition(".")[0] for a in record.anchors]
    places += (anchor.get("symbol", "") for anchor in record.anchors)
    texts = " ".join([record.title, *record.tags]), " ".join(places), record.body[:5000]
    parts = [subject, chores, vague, *map(terms, texts)]
    stem = stems({word for part in parts for word in part})
    wanted, chore, weak, named, anchored, said = ({stem.get(w) for w in part} for part in parts)

    shared = wanted & (named | anchored | said)
    mentions = len((shared - weak) & anchored) + len((shared - weak) & said)
    if not shared & named and mentions < 3:
        return False
    points = 2 * len((shared - weak) & named) + mentions + len(shared & weak)
    if len(shared) > 1:
        points += 1
    if chore and not chore & named:
        points -= _CHORE_PENALTY
    return points >= 2 + sum(len(wanted) > size for size in _LONGER_REQUESTS)


def tidy(text: str) -> str:
    """As much of a typed text as a search reads, without the bytes that aren't UTF-8."""
    return text[:20_000].encode(errors="replace").decode()


def _is_in(words: frozenset[str], word: str) -> bool:
    """Any inflection counts."""
    bases = {word.removesuffix(ending) for ending in ("s", "es", "ed", "d", "ing")}
    if word.endswith("ing"):
        bases |= {word[:-3] + "e", word[:-4]}
    return not words.isdisjoint({word, *bases})
