"""The one type that every rule reports, and the one test of whether a finding is new.

Briefings and hooks import this, so it loads nothing heavy.
"""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from wadachi.limits import abridged
from wadachi.records.model import headline
from wadachi.records.secrets import redacted, redacted_in
from wadachi.records.types import counted
from wadachi.value import Json, NamedTuple, Value, as_json

# `unknown` says that the rule could not be applied.
Level = Literal["error", "warn", "info", "unknown"]
LEVELS: tuple[Level, ...] = ("error", "warn", "info", "unknown")
# These are the names of the first three levels for a claim about code.
Grade = Literal["broken", "suspect", "touched"]
GRADES: tuple[Grade, ...] = ("broken", "suspect", "touched")
_CLAIM_RULES = {
    *("path", "command", "symbol", "variable", "heading", "version", "document"),  # on prose
    *("anchor", "quote", "name", "change", "dependency", "moved"),  # on anchors
}
Action = Literal["run", "fix", "edit"]
BRANCH_PARTS = (
    "confirmations",
    "changes",
    "sources",
    "waivers",
    "superseded",
    "added",
    "governing",
)
UNDO = "If the change was a mistake, undo it."


class Remedy(NamedTuple):
    """A command, and the case that calls for it. The user fills in blanks such as <TEXT>.

    A `fix` needs no judgement, and an `edit` opens an editor.
    """

    command: str
    when: str = ""
    action: Action = "run"

    def for_personal_store(self) -> "Remedy":
        """Without `--global`, it would act on whichever repository it is run in."""
        return self._replace(
            command=re.sub("^wadachi (?!--global)", r"\g<0>--global ", self.command)
        )

    def to_json(self) -> Json:
        return {"when": self.when, "command": self.command}

    def __str__(self) -> str:
        return redacted(f"If {self.when}: {self.command}" if self.when else self.command)


AUTOMATIC = Remedy("wadachi audit --fix", action="fix")
REPAIR = Remedy("wadachi doctor --fix", action="fix")


def command_line(*words: str) -> str:
    """A command that is safe to paste, whatever a teammate's record put into it."""
    return shlex.join(["wadachi", *words])


def run(*words: str, when: str = "") -> Remedy:
    return Remedy(command_line(*words), when)


def edit(path: str, record_id: str | None = None, when: str = "") -> Remedy:
    if record_id:
        return Remedy(command_line("edit", record_id), when, "edit")
    return Remedy(f"${{EDITOR:-vi}} {shlex.quote(path)}", when, "edit")


class Finding(NamedTuple):
    """What one rule has to say about one record, or about one place in a file."""

    rule: str
    level: Level
    message: str  # It repeats neither the place nor the record's title.
    document: str = ""  # from the repository's root
    line: int = 0
    id: str | None = None  # of the record, or of the pattern that the place breaks
    title: str | None = None
    # The same fault has the same key in every revision. It goes from the general to the particular.
    key: tuple[str, ...] = ()
    evidence: Sequence[str] = ()  # lines of code, each starting with - or +
    remedies: Sequence[Remedy] = ()  # The first keeps a record in force.
    # Only a finding on a claim has the rest.
    text: str = ""  # the name, quote or anchor as it is written
    column: int | None = None  # where `text` starts in its line, from 1
    broken_by: str | None = None  # None for a change that is not yet committed
    now: str | None = None  # the new name or place
    replacement: str | None = None  # what `audit --fix` writes in place of `text`
    anchor: str | None = None
    code_path: str | None = None  # where the evidence is
    code_line: int | None = None
    check: str | None = None  # the key under which `doctor` or a branch's audit lists it
    details: Mapping[str, Any] = {}  # further keys for its JSON

    @classmethod
    def restored(cls, values: Sequence[Any]) -> "Finding":
        """A finding that was remembered as JSON, where tuples become lists."""
        found = cls(*values)
        remedies = [Remedy(*way) for way in found.remedies]
        return found._replace(key=tuple(found.key), remedies=remedies)

    @property
    def kind(self) -> str:
        """The rule, as the API and the JSON call it."""
        return self.rule

    @property
    def grade(self) -> Grade | None:
        is_graded = self.rule in _CLAIM_RULES and self.level != "unknown"
        return GRADES[self.rank] if is_graded else None

    @property
    def rank(self) -> int:
        return LEVELS.index(self.level)

    @property
    def is_alarm(self) -> bool:
        return self.level in ("error", "warn")

    @property
    def is_automatic(self) -> bool:
        return any(way.action == "fix" for way in self.remedies)

    @property
    def fix(self) -> str | None:
        """The first remedy's command."""
        return self.remedies[0].command if self.remedies else None

    @property
    def location(self) -> str:
        return f"{self.document}:{self.line}" if self.line else self.document

    @property
    def subject(self) -> str:
        """What has to be settled: a record as a whole, or else a place."""
        return self.id if self.id and self.rule not in ("pattern", "waiver") else self.location

    @property
    def place(self) -> str:
        """Where a reader should look. A line of frontmatter would say less than the record's id."""
        place = self.subject if self.anchor or not self.document else self.location
        return str(self.details.get("handle", place))

    @property
    def sentence(self) -> str:
        """The message, for a reader who isn't shown the record's title beside it."""
        title = f"{headline(redacted(self.title), 60)}: " if self.title else ""
        return title + redacted(self.message)

    def __str__(self) -> str:
        return f"{self.place}: {self.sentence}"

    def ways(self, as_code: Callable[[str], str] = str, *, can_undo: bool = False) -> list[str]:
        """A sentence for each way to settle it. That a file can be edited goes without saying."""
        ways = [
            f"{f'If {way.when}' if way.when else 'To settle it'}: {as_code(way.command)}"
            for way in self.remedies
            if way.when or way.action != "edit"
        ]
        return [UNDO, *ways] if can_undo and self.id and self.grade else ways

    def for_personal_store(self) -> "Finding":
        return self._replace(remedies=[way.for_personal_store() for way in self.remedies])

    def to_json(self) -> Json:
        shown: Json = {"kind": self.rule, "id": self.id, "title": self.title}
        if self.rule in _CLAIM_RULES:
            shown |= {name: getattr(self, name) or None for name in _CLAIM_KEYS}
        else:
            shown |= {"severity": self.level, "path": self.document or None}
            shown["line"] = self.line or None
        shown["message"], shown["evidence"] = self.message, list(self.evidence)
        return {**shown, "remedies": as_json(self.remedies), **self.details}


_CLAIM_KEYS = (
    *("grade", "document", "line", "column", "text", "broken_by", "now", "replacement"),
    *("anchor", "code_path", "code_line"),
)


def worst_first(finding: Finding) -> tuple[int, str, int, int]:
    """The key by which findings are listed."""
    return finding.rank, finding.document, finding.line, finding.column or 0


def by_subject(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The findings on each record together, since it is settled once, and the worst first.

    Within a level, a record's code comes before a name in a text.
    """
    subjects: dict[str, list[Finding]] = {}
    for found in sorted(findings, key=lambda found: (found.rank, not found.anchor)):
        subjects.setdefault(found.subject, []).append(found)
    return list(subjects.values())


def one_for_each_subject(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The worst on each record, which also tells of the rest, since `confirm` settles them all."""
    for own in by_subject(findings):
        messages = abridged([headline(found.message, 300) for found in own], 3, "and {} more")
        yield own[0]._replace(message="; ".join(messages))


def new_since(now: Iterable[Finding], before: Iterable[Finding]) -> Iterator[Finding]:
    """The findings that are new, or worse than they were.

    Each earlier finding excuses one that is no worse, and whose key is its own or more general.
    What can't be judged is never excused, since it may hide something new.
    """
    earlier: dict[tuple[str, ...], list[Finding]] = {}
    for old in before:
        for end in range(1, len(old.key) + 1):
            earlier.setdefault(old.key[:end], []).append(old)
    for found in now:
        alike = () if found.level == "unknown" else earlier.get(found.key, ())
        if excuse := next((old for old in alike if old.rank <= found.rank), None):
            earlier[found.key].remove(excuse)
        else:
            yield found


class Outcome(Value):
    """What some rules found. What they could not judge is no pass, unless that was allowed."""

    findings: list[Finding]
    unjudged: list[Finding]
    allow_incomplete: bool
    notices: Sequence[str] = ()  # the warnings of a store that was closed before they were taken

    @property
    def complete(self) -> bool:
        return not self.unjudged

    @property
    def ok(self) -> bool:
        return (self.complete or self.allow_incomplete) and not any(map(self.fails, self.findings))

    def fails(self, finding: Finding) -> bool:
        return finding.level == "error"

    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self.notices, *unjudged_causes(self.unjudged)]))

    def to_json(self) -> Json:
        return {"ok": self.ok, "complete": self.complete, "unjudged": as_json(self.unjudged)}


def unjudged_causes(unjudged: Iterable[Finding]) -> list[str]:
    """What could not be judged, why, and what mends it. Each cause is given once."""
    causes: dict[tuple[str, str | None], list[Finding]] = {}
    for found in unjudged:
        causes.setdefault((found.message, found.fix), []).append(found)
    said = []
    for (message, fix), (first, *others) in causes.items():
        more = f" and {counted(len(others), 'other')}" if others else ""
        mend = f"; run `{fix}`" if fix else ""
        said.append(f"{first.place}{more} could not be judged: {message}{mend}.")
    return said


def parted(findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those that were judged, and those that could not be."""
    found = list(findings)
    return [f for f in found if f.level != "unknown"], [f for f in found if f.level == "unknown"]


class Audit(Outcome):
    """What an audit found. `touched`, `documents` and `references` are counts."""

    moves: list[Finding]  # of anchored code, which are no alarm
    fixed: list[Finding]
    touched: int
    documents: int
    references: int
    unread: list[str]  # the pages that an audit of the usual documents left out
    is_change: bool
    is_narrow: bool  # It is of a change, or of some paths.
    # A suspect claim is a question for whoever changed the code, so a whole tree only counts them.
    lists_suspects: bool
    # For a branch: the commit where it began, and what else it does to the memory.
    base: str | None
    reviewed: list[Finding]

    @property
    def broken(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "error"]

    @property
    def listed(self) -> list[Finding]:
        return self.findings if self.lists_suspects else self.broken

    def part(self, key: str) -> list[Finding]:
        return [finding for finding in self.reviewed if finding.check == key]

    def to_json(self) -> Json:
        names = ("findings", "fixed", "touched", "documents", "references", "unread")
        shown = super().to_json() | {name: as_json(getattr(self, name)) for name in names}
        if self.base:
            shown |= {"base": self.base} | {key: as_json(self.part(key)) for key in BRANCH_PARTS}
        masked: Json = redacted_in(shown)
        return masked
