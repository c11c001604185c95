"""Reading dates as people write them, and spelling them as records store them (UTC)."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime
from typing import Literal

from wadachi.errors import InvalidInput
from wadachi.value import NamedTuple

DAY = 86_400
_UNIT_SECONDS = {"m": 60, "h": 3600, "d": DAY, "w": 7 * DAY, "mo": 30 * DAY, "y": 365 * DAY}

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
# Between a day and a year any ending will do, which reads "Januar" and "septembre" too.
_MONTH_STEM = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th)?\b", r"(?:19|20)\d\d(?!\d)"
_WRITTEN = (
    rf"(?<!\d){_YEAR}[-/.年] ?\d\d?[-/.月] ?\d\d?(?!\d)|(?<!\d)\d\d?([-/.])\d\d?\1{_YEAR}"
    rf"|\b(?:{_YEAR}-\d\d\b|{_DAY}\.?[ -](?:of )?{_MONTH_STEM},?[ -]{_YEAR}"
    rf"|{_MONTH_STEM} {_DAY}\.?,? {_YEAR}|{_DAY} (?:of )?{_MONTH}|{_MONTH}(?:,? {_YEAR}| {_DAY})?"
    rf"|[qh][1-4][ /-]{_YEAR}|{_YEAR}[ -]?q[1-4]|{_YEAR})"
)


class Written(NamedTuple):
    """A date in a text. A part that the text doesn't give is 0."""

    year: int
    month: int  # of a quarter or a half year, its last month
    day: int
    form: Literal["year first", "year last", "named month", "part of a year", "year"]
    start: int
    end: int

    @property
    def is_ambiguous(self) -> bool:
        """Whether day and month could be swapped. They are given here with the month first."""
        return self.form == "year last" and self.month != self.day <= 12

    def swapped(self) -> "Written":
        return self._replace(month=self.day, day=self.month)


def written_in(text: str) -> Iterator[Written]:
    """Every date in a text: 2026-03-02, 2/3/2026, 2 March, March 2026, Q1 2026 or 2026.

    It doesn't check that the day exists, or that a lone "may" is meant as a month.
    """
    for found in re.finditer(_WRITTEN, text, re.IGNORECASE | re.ASCII):
        spelled = found[0].lower()
        numbers = [int(digits) for digits in re.findall(r"\d+", spelled)]
        year = next((number for number in numbers if number > 99), 0)
        rest = [number for number in numbers if number <= 99]
        if name := re.search("|".join(_MONTHS), spelled):
            yield Written(year, _MONTHS.index(name[0]) + 1, sum(rest), "named month", *found.span())
        elif "q" in spelled or "h" in spelled:
            last_month = rest[0] * (3 if "q" in spelled else 6)
            yield Written(year, last_month, 0, "part of a year", *found.span())
        elif found[1]:
            month, day = reversed(rest) if rest[0] > 12 else rest
            yield Written(year, month, day, "year last", *found.span())
        else:
            month, day, *_ = (*rest, 0, 0)
            yield Written(year, month, day, "year first" if rest else "year", *found.span())


def iso(moment: float | None = None) -> str:
    when = datetime.fromtimestamp(time.time() if moment is None else moment, UTC)
    return when.isoformat(timespec="seconds").replace("+00:00", "Z")


def ago(moment: float) -> str:
    """How long ago that was, such as `3 days ago`."""
    age = time.time() - moment
    for unit, length in (("year", 365 * DAY), ("month", 30 * DAY), ("day", DAY), ("hour", 3600)):
        if age >= 2 * length:
            return f"{age // length:.0f} {unit}s ago"
    return f"{age // 60:.0f} minutes ago" if age >= 120 else "a moment ago"


def normalise(text: str) -> str:
    """A date or date-time in canonical spelling. Raises ValueError unless the year comes first."""
    text = text.strip()
    if re.fullmatch(r"[1-8]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ", text) and datetime.fromisoformat(text):
        return text  # Every record has such a time, so it is spared the rest.
    if day := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", text):
        return date(*map(int, day.groups())).isoformat()
    try:
        return iso(seconds(re.sub(r" ?(UTC|z)$", "Z", text)))
    except (OverflowError, OSError) as error:
        raise ValueError(text) from error


def seconds(stamp: str, *, end_of_day: bool = False) -> float:
    when = datetime.fromisoformat(stamp)
    moment = when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    return moment + DAY - 1e-3 if end_of_day and len(stamp) == len("2026-01-01") else moment


def parse_moment(text: str, *, end_of_day: bool = False) -> float:
    """A moment typed on the command line: a date, a date-time, `today`, or an age like `7d`."""
    word = text.strip().lower()
    if word == "now":
        return time.time()
    if word in ("today", "yesterday"):
        text = iso(time.time() - (DAY if word == "yesterday" else 0))[:10]
    elif age := re.fullmatch(r"(\d{1,4}) ?(mo|[mhdwy])(?:[a-z]*)(?: ago)?", word):
        return time.time() - int(age[1]) * _UNIT_SECONDS[age[2]]
    try:
        stamp = normalise(text)
    except ValueError:
        raise InvalidInput(
            f"{text!r} is not a date.",
            "Write it year first (2026-03-02, 2026-03-02T10:15:00Z) or as an age (7d, 2w).",
        ) from None
    if end_of_day and "T" in stamp:
        return seconds(stamp) + 0.999  # the whole of that second
    return seconds(stamp, end_of_day=end_of_day)
