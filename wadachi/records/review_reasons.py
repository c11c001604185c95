"""Finds the reasons to review a record in its own fields and words, such as a passed deadline."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from wadachi import dates
from wadachi.records.model import Record, headline
from wadachi.value import NamedTuple

_MOST_CHARACTERS = 20_000
_FINISHED = ("Done", "Dropped", "retired", "rejected")
# These words are looked for first, because the full expression is too slow to run on every record.
_HINTS = ("for now", "for the ", "tempor", "gap", "provision", "interim", "until ", "revisit")
_PROVISIONAL = (
    r"\b(?:for now|for the (?:time being|moment)|stop-?gap|provisional(?:ly)?|in the interim"
    r"|interim (?:fix|solution|measure)|until (?:we|further notice|upstream)"
    r"|revisit (?:this |it )?(?:later|when|once|after)"
    r"|temporarily(?! (?:un\w+|down|fail\w*))"
    r"|temporary(?=[.,:;!)]| *$| *\n| (?:until|and|but|while)\b)"
    r"|temporary (?:\w+ )?(?:fix|work-?around|solution|hack|measure|shim|patch|pin|limit|cap|rule"
    r"|override|exception|flag|set-?up|decision|choice|approach|change|freeze|arrangement)s?)\b"
)
_MAY_HOLD_A_DATE = r"20\d\d|Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec"
_CUE_BEFORE = (
    r"\b(?:(?:by|until|till|before|through|no later than)"
    r"|(?:deadline|due|cut-?off|expir(?:es?|y|ing|ation)|end.of.life|eol|sunsets?|ends|will"
    r"|remove|revisit|renew|scheduled|planned)\b[^.;\n\d]{0,40}?)"
    r"[\s:*_]*(?:the )?(?:(?:end|start|beginning) of |early |late |mid-)?$"
)
_CUE_AFTER = r"[*_]* (?:deadline|cut-?off|at the latest)"
_PAST = r"\b(?:was|were|had|did|ran|(?:we|they|i|it) \w+ed)\b"
_PRESENT = r"\b(?:is|are|must|will|should|shall|needs?|has to|have to|deadline|agreed|promised)\b"


class Doubt(NamedTuple):
    """One reason to review a record. It applies from the time `due` on."""

    kind: str
    message: str
    due: float = 0


def doubts(record: Record, written: float) -> Iterator[Doubt]:
    if record.status in _FINISHED or record.type in ("insight", "track"):
        return
    note = headline(record.fields.get("review_reason") or "")
    if note or (record.status == "stale" and not record.superseded_by):
        label = "flagged stale" if record.status == "stale" else "flagged"
        yield Doubt("flagged", f"{label}: {note}" if note else label)
    if until := record.fields.get("valid_until"):
        end = dates.seconds(until, end_of_day=True)
        yield Doubt("expired", f"expired: past valid_until {until[:10]}", end)
    # What a record asserts excludes the alternatives that it rejects, and its code.
    body = record.body[:_MOST_CHARACTERS].replace(record.fields.get("alternatives") or "", "")
    lower = f"{record.title}\n{body}".lower()
    has_hint = any(hint in lower for hint in _HINTS)
    if not (has_hint or re.search(_MAY_HOLD_A_DATE, record.title + body)):
        return
    if "`" in body or "~~~" in body:
        from wadachi.records.markdown import Markdown  # Few records of a briefing get this far.

        flat = re.sub(r"(?m)^[ \t>]+", "", body)  # so that nested fences are seen without a parser
        body = re.sub(" {2,}", " ", Markdown(flat).without_code(parse=False))
    text = f" {record.title}\n {body}"
    if deadline := min(deadlines(text, written), key=lambda doubt: doubt.due, default=None):
        yield deadline
    if has_hint and record.type != "progress" and (found := re.search(_PROVISIONAL, text.lower())):
        yield Doubt("provisional", f'provisional wording: "{found[0]}"')


def first_due(record: Record, written: float) -> float | None:
    """Returns the time from which the record needs review, or None if it never does."""
    return min((doubt.due for doubt in doubts(record, written)), default=None)


def deadlines(text: str, written: float) -> Iterator[Doubt]:
    """Finds deadlines such as "migrate by 2026-03-01" or "the key expires in Q3 2026".

    A date with no year means the first such date after the time `written`.
    """
    for line in filter(re.compile(_MAY_HOLD_A_DATE).search, text.split("\n")):
        for date in dates.written_in(line):
            spelled = line[date.start : date.end]
            before = line[max(date.start - 120, 0) : date.start].rpartition(". ")[2]
            after = line[date.end : date.end + 120].partition(". ")[0]
            cue = re.search(_CUE_BEFORE, before, re.IGNORECASE)
            tail = re.match(_CUE_AFTER, after, re.IGNORECASE)
            if not (cue or tail) or not _is_a_date(date, before, spelled, after):
                continue
            # A sentence like "We used Redis until March 2023" only tells what happened.
            sentence = f"{before} {after}".lower()
            is_history = re.search(_PAST, sentence) and not re.search(_PRESENT, sentence)
            if (end := _end_of(date, written)) and not (end < written and is_history):
                words = f"{cue[0] if cue else ''}{spelled}{tail[0] if tail else ''}"
                words = words.replace("*", "").rstrip(".")
                yield Doubt("deadline", f'its deadline has passed: "{words}"', end)


def _is_a_date(date: dates.Written, before: str, spelled: str, after: str) -> bool:
    """Tells a date from a number ("by 2048 bytes"), a verb ("may") or a name ("by June")."""
    if date.form == "year":
        ends_a_clause = 2020 <= date.year < 2040 and re.match(r"[,;)]|\.?$", after)
        return bool(ends_a_clause) or before.lower().endswith("end of ")
    if date.year:
        return date.year >= 2000
    is_name = spelled.rstrip(".") in ("Jan", "Mar", "April", "May", "Jun", "June", "August")
    return not spelled.islower() and not (is_name and re.search(r"(?:ed|en|and) by $", before))


def _end_of(date: dates.Written, written: float) -> float | None:
    """The moment at which the day, month, quarter or year is over, in UTC."""
    if date.is_ambiguous:  # 3/4/2026 is read whichever way ends later
        date = max(date, date.swapped())
    month, day = date.month or 12, date.day
    try:
        if date.year:
            return _end(date.year, month, day)
        year = datetime.fromtimestamp(written, UTC).year
        return end if (end := _end(year, month, day)) > written else _end(year + 1, month, day)
    except (ValueError, OverflowError, OSError):
        return None


def _end(year: int, month: int, day: int) -> float:
    start = datetime(year, month, day or 1, tzinfo=UTC)
    after = start + timedelta(1) if day else (start + timedelta(31)).replace(day=1)
    return after.timestamp()
