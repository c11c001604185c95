"""What a line of a decision record says of other records, such as "Supersedes ADR-3"."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from wadachi.records.adr import vocabulary
from wadachi.records.adr.vocabulary import STATUS, VERB
from wadachi.records.names import ADR_PREFIX, ID_PATTERN

IN_PART = "supersedes it in part"
_IN_PART_MEANS = {"supersedes": "refines", "superseded_by": "refined_by"}

_LINK_TEXT = r"(?:[^\[\]\n]|\[[^\[\]\n]*\]){0,300}+"
_LINK = (
    r"\[\[(?P<name>[^\[\]|#\n]++)[^\[\]\n]*\]\]"
    rf"|\[(?P<words>{_LINK_TEXT})\]\(<?(?P<path>[^()#<>\n]*+)[^()\n]*\)"
)
_BY_NUMBER = rf"\b(?P<prefix>{ADR_PREFIX})(?P<number>\d{{1,6}})(?![\da-zA-Z]|-\d)"
MENTION = f"{_LINK}|{_BY_NUMBER}"
# After a verb, a bare number, file name or id counts as well; a date or `3 cron jobs` does not.
_OTHER_END = re.compile(
    rf"{_LINK}|(?P<file>[\w./-]+\.(?:md|rst|adoc)\b|\b\d{{3,8}}-[^\W\d][\w-]*|\b{ID_PATTERN}\b)"
    rf"|{_BY_NUMBER}"
    r"|(?:^|[,&]|\band|\b[Dd]ecisions?|\bADRs)[\s:*_\[#]*+(?P<bare>\d{1,6})(?![^\[\]]*\]\()"
    r"(?=[*_]*(?:\]?\s*(?:$|[,&)]|and\b)|\.(?:\s|$)|:)|(?<=0\d\d)\b|(?<=0\d\d\d)\b)"
)
_SENTENCE = re.compile(r"[\s*_.,:(—–-]*(?:\((?=(?i:m?adr))|[^.;(—。]|\.(?!\s))*")
# What follows the last record that a verb applies to, as in "ADR-3, which builds on ADR-1".
_AN_ASIDE = re.compile(r"(?i)\b(?:which|because|since|but|see|as|per|after|while|keeps)\b")
_RANGE, _LONGEST_RANGE = r" *(?:through|thru|to|–) *", 50
_OWN_LINK = re.compile(r"([A-Za-z ]{3,30}?)(?<! by) (\[\d+\. .*)")


class Mention(NamedTuple):
    """Another record, as a text names it: by a name, a link's path or a number."""

    text: str
    name: str | None
    path: str | None
    number: int | None  # in a link, the number that its words begin with
    prefix: str  # what stands before the number, such as `SHOP-ADR-`


class Tie(NamedTuple):
    rel: str
    other: Mention
    note: str = ""


def mention_of(found: re.Match[str]) -> Mention:
    parts = found.groupdict()
    path, digits, prefix = parts["path"], parts["number"] or parts.get("bare"), parts["prefix"]
    if path is not None:
        path = path.split(' "')[0].strip()
        numbered = re.match(rf"({ADR_PREFIX})?(\d{{1,6}})\b", parts["words"])
        prefix, digits = numbered.groups() if numbered else (None, None)
    name, number = parts["name"] or parts.get("file"), int(digits) if digits else None
    return Mention(found[0].strip(" ,:&"), name, path, number, prefix or "")


def ties_in(line: str) -> Iterator[Tie]:
    masked = without_links(line)
    verbs = list(VERB.finditer(masked))
    own = _OWN_LINK.fullmatch(line[: verbs[0].start()].strip() if verbs else line)
    if own and not STATUS.match(own[1]):  # adr-tools links records under any name that is given
        yield from (
            Tie(own[1], mention_of(found)) for found in _others(line, own.start(2), own.end())
        )
    for verb, following in zip_longest(verbs, verbs[1:]):
        if re.search(vocabulary.NOT_YET, masked[: verb.start()][-40:].lower()):
            continue
        rel, start = verb.lastgroup or "", verb.start()
        for found in _others(line, verb.end(), following.start() if following else len(line)):
            if rel in _IN_PART_MEANS and _is_in_part(
                masked.lower(), verb.start(), start, found.span()
            ):
                yield Tie(_IN_PART_MEANS[rel], mention_of(found), IN_PART)
            elif rel in _IN_PART_MEANS or _surely_names_a_record(found):
                yield Tie(rel, mention_of(found))
            if rel == "supersedes" and re.fullmatch(_RANGE, line[start : found.start()]):
                yield from (Tie(rel, other) for other in _between(line[:start], mention_of(found)))
            start = found.end()


def ends_in_part(line: str, word_at: int) -> bool:
    """Whether a word such as "superseded" leaves part of the record in force."""
    other = _OTHER_END.search(line, word_at)
    span = other.span() if other else (word_at + len(re.split(r"[.;] ", line[word_at:])[0]),) * 2
    return _is_in_part(without_links(line).lower(), word_at, word_at, span)


def up_to_first_record(line: str) -> str:
    """The line as far as the end of the first record's name in it."""
    names = (found for found in re.finditer(MENTION, line) if "://" not in found[0])
    return line[: next((found.end() for found in names), len(line))]


def without_links(line: str) -> str:
    """The line at the same length with its links blanked, since a title may hold any word."""
    link = rf"\[{_LINK_TEXT}\](?:\([^()]*\))?"
    return re.sub(link, lambda found: "[" + "_" * (len(found[0]) - 1), line)


def _is_in_part(words: str, verb_at: int, start: int, name: tuple[int, int]) -> bool:
    """Judges one record that a verb applies to. Its clause begins at `start`."""
    subject = re.split(r"[.;,] ", words[:verb_at])[-1]
    before, after = words[start : name[0]], words[name[1] :]
    clause = re.split(r"[.;] | and ", after)[0]
    # Anything else after the name may be the other record's title, which could hold any word.
    beside = re.match(r"\s*(?:\([^()]*|,? ?(?:for|in|on|except|only|section|§).*)", clause)
    verb_itself = words[verb_at:].partition(":")[0][:25].partition(" and ")[0]
    return bool(
        re.search(vocabulary.IN_PART, f"{subject} {verb_itself} {before} {clause}")
        or re.search(vocabulary.A_PART, f"{subject} {before} {beside[0] if beside else ''}")
        or re.search(vocabulary.THE_REST_STANDS, after)
        or (words.startswith(("supersedes", "replaces"), verb_at) and _is_narrow(before, clause))
    )


def _is_narrow(before: str, after: str) -> bool:
    """As "the retry policy of ADR-3" and "ADR-3 for tills" are, but not "the decision in ADR-3"."""
    if re.search(r"\w \w.* (?:of|in|from)\W*$", before):
        return not re.search(vocabulary.THE_WHOLE, before)
    return bool(re.match(vocabulary.A_SCOPE, after))


def _others(line: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The records that a verb applies to, which the sentence from `start` names."""
    masked = without_links(line)
    sentence = _SENTENCE.match(masked, start, end)
    if not sentence or re.match(rf"(?i)\W*(?:{vocabulary.NOTHING})\b", sentence[0]):
        return
    # The verb is blanked and not cut off, so that each match keeps its place in the line.
    previous = None
    for found in _OTHER_END.finditer(" " * start + line[start : sentence.end()]):
        if previous and _AN_ASIDE.search(masked, previous.end(), found.start()):
            return
        yield (previous := found)


def _between(words: str, last: Mention) -> Iterator[Mention]:
    """The records inside a range such as "ADR-1 through ADR-4". `words` ends with its first."""
    numbers = [mention_of(found).number for found in re.finditer(MENTION, words)]
    if numbers and numbers[-1] and last.number:
        for number in range(numbers[-1] + 1, last.number)[:_LONGEST_RANGE]:
            yield Mention(f"ADR-{number}", None, None, number, last.prefix)


def _surely_names_a_record(found: re.Match[str]) -> bool:
    """A bare `#12` may be an issue, and a URL is a page elsewhere."""
    return (found["bare"] or "0").startswith("0") and "://" not in (found["path"] or "")
