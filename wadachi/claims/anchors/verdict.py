"""A verdict says what happened to an anchor's code, and its grade says how much that matters.

`judge` works out the state, `grading` adds the grade, and `claims.assessment` remembers both.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from wadachi.blanks import CODE, SPEC, TEXT
from wadachi.claims.findings import GRADES, LEVELS, Finding, Grade, Level, Remedy, run
from wadachi.claims.settling import ways_out
from wadachi.records.anchor_spec import parse_spec, spec_of
from wadachi.records.model import Anchor, Record, headline, quotes_of
from wadachi.records.types import HIDDEN_STATUSES
from wadachi.value import NamedTuple

State = Literal["fresh", "changed", "moved", "missing", "unknown"]
Signal = Literal["anchor", "quote", "name", "change", "dependency"]
# Finished work and beliefs that were given up describe the past, so the code may leave them behind.
_PAST_STATUSES = {*HIDDEN_STATUSES, "Done", "Dropped", "stale"}


class Verdict(NamedTuple):
    state: State
    reason: str = ""
    moved_to: str | None = None  # It is also set when the code both moved and changed.
    lines: str | None = None  # This is where an anchored range of lines is now.
    needs_stamp: bool = False  # The state is unknown only because there is no stamp to compare.
    new_spec: str | None = None  # It is set with `moved_to` when more than the path differs.
    grade: Grade | None = None
    signal: Signal = "anchor"  # This is the kind of thing that earned the grade.
    subject: str = ""  # This is the quote, name or word that earned it.
    why: str = ""  # This explains the grade in the record's own terms.
    evidence: Sequence[str] = ()  # These lines of code earned it. Each starts with - or +.
    line: int | None = None  # This is where the evidence is in today's file.
    moved_quotes: Sequence[Sequence[str]] = ()  # Each is a quote and the spec of its new place.
    moved_names: Sequence[str] = ()  # These are the new places of names that the text gives.
    signs: Sequence[str] = ()  # These name what made it suspect, and a confirmation answers them.
    guess: str | None = None  # What is gone may be there. Nothing is ever repointed to it.
    is_hidden: bool = False  # The state is unknown because something can't be seen or read.
    was_sought: bool = False  # Something left the code, and other files were searched for it.
    others: Sequence[Sequence[Any]] = ()  # Each is the verdict on a further quote that fails.

    @property
    def is_drift(self) -> bool:
        return self.state in ("changed", "moved", "missing")

    @property
    def is_alarm(self) -> bool:
        return self.grade in ("broken", "suspect")

    @property
    def other_files(self) -> list[str]:
        """The files that the anchor's code, its quotes or the record's names have moved to."""
        specs = [self.moved_to, *(spec for _, spec in self.moved_quotes), *self.moved_names]
        return [spec.partition("::")[0] for spec in specs if spec]

    def leaves_nothing_to_stamp(self, anchor: Anchor) -> bool:
        lines_are_lost = "lines" in anchor and self.state == "changed" and self.lines is None
        return self.state == "missing" or (lines_are_lost and not self.new_spec)

    def lacking(self, anchor: Anchor) -> Literal["anchor", "quote"] | None:
        """What a confirmation has to bring, because the old one is gone."""
        if self.leaves_nothing_to_stamp(anchor):
            return "anchor"
        return "quote" if self.signal == "quote" else None

    def home(self, anchor: Anchor) -> Anchor:
        """Where the anchor's code is now, as an anchor without a stamp."""
        if self.new_spec:
            return parse_spec(self.new_spec)
        place = Anchor(path=self.moved_to or anchor["path"])
        if "symbol" in anchor:
            place["symbol"] = anchor["symbol"]
        elif "lines" in anchor:
            place["lines"] = self.lines or anchor["lines"]
        return place

    @property
    def account(self) -> str:
        """Why it has its grade, or else its state, and where the code went."""
        why, home = self.why or self.reason, self.new_spec or self.moved_to
        if home and home not in why:
            why += f", now in {home}"
        why += f"; it may be in {self.guess}" if self.guess else ""
        return "; ".join([why, *(Verdict(*other).why for other in self.others)])


FRESH = Verdict("fresh")


class Claim(NamedTuple):
    """One anchor of one record, and the verdict on it."""

    record: Record
    anchor: Anchor
    verdict: Verdict

    def by_quote(self) -> list["Claim"]:
        """Each quote that fails is a claim of its own. The worst comes first."""
        verdicts = self.verdict._replace(others=()), *(Verdict(*o) for o in self.verdict.others)
        return [self._replace(verdict=verdict) for verdict in verdicts]

    @property
    def remedies(self) -> list[Remedy]:
        """The ways to settle it. The first keeps the record in force."""
        confirm, reason = ("confirm", self.record.id), ("--reason", TEXT)
        if not (what := self.verdict.lacking(self.anchor)):
            return [run(*confirm, *reason, when="it still holds"), *ways_out(self.record)]
        renew = (f"--{what}", SPEC if what == "anchor" else CODE)
        return [
            run(*confirm, *renew, *reason, when="it still holds"),
            *ways_out(self.record),
            run(*confirm, "--drop", *reason, when=f"it holds without that {what}"),
        ]

    def graded_finding(self) -> Finding:
        """An alarm's key has the quote or name behind it, so that a second one counts as new."""
        verdict, level = self.verdict, LEVELS[rank(self.verdict.grade)]
        found = self.finding(verdict.signal, level, verdict.account, self.remedies)
        cause = [f"{verdict.signal} {verdict.subject}"] if found.is_alarm else []
        new_lines = (line[2:] for line in verdict.evidence if line.startswith("+"))
        return found._replace(
            key=(*found.key, *cause),
            text=verdict.subject if verdict.subject in quotes_of(self.anchor) else found.text,
            now=found.now or next(new_lines, None),
            evidence=list(verdict.evidence),
        )

    def finding(self, rule: str, level: Level, cause: str, ways: list[Remedy]) -> Finding:
        """Its key is the stamp, which stays when the code moves and goes when it is confirmed."""
        record, anchor, verdict = self
        spec = spec_of(anchor)
        stamp = f"{anchor.get('digest')} {anchor['blob']}" if "blob" in anchor else spec
        return Finding(
            rule,
            level,
            f"{spec}: {cause}",
            document=record.path,
            id=record.id,
            title=headline(record.title),
            key=(f"{record.id} {stamp}",),
            remedies=ways,
            text=spec,
            now=spec_of(verdict.home(anchor)) if verdict.moved_to else None,
            anchor=spec,
            code_path=verdict.moved_to or anchor["path"],
            code_line=verdict.line,
        )


def worst_grade(grades: Iterable[Grade | None]) -> Grade | None:
    return min(filter(None, grades), key=GRADES.index, default=None)


def rank(grade: Grade | None) -> int:
    """A key that sorts the worst grade first, and no grade last."""
    return GRADES.index(grade) if grade else len(GRADES)


def claims_to_hold(record: Record) -> bool:
    """Whether the record speaks of today's code. Only such a record gets a grade."""
    return record.status not in _PAST_STATUSES
