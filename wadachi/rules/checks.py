"""What breaks one pattern's check, and what waives it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from wadachi import blanks, limits, shell
from wadachi.claims.findings import LEVELS, Finding, Level, edit
from wadachi.records.anchor_spec import covers, is_glob
from wadachi.records.model import Record, headline, scope_of
from wadachi.records.secrets import redacted, redacted_part
from wadachi.records.types import TARGETS
from wadachi.storage.cache.literals import literals, may_match

if TYPE_CHECKING:
    from regex import Pattern

_SECONDS = 2.0  # for one expression on one file, and a second more for each MiB
_MOST_TIMEOUTS = 3  # of one expression, which is then tried on nothing else
_MOST_LINES_SHOWN = 5
_PROSE = (".md", ".markdown", ".mdc", ".rst", ".adoc")
_WAIVER = r"(?im)\bwadachi: *allow[ \t]+([\w.-]+(?::\d+)?)(?!\w)[:,]?(.*?)(?:\*/|-->|$)"
_WAIVER_PLACES = {"command": "in a comment on the command", "message": "in the message"}
# A string is matched only so that it is passed over.
_COMMENT_START = (
    r""""(?:[^"\\]|\\.)*"|(?<![&<])'(?:[^'\\]|\\.)*'|`[^`]*`"""
    r"|(#|//|/\*|<!--|(?:--|[;%*]|\.\.|(?i:rem)) *(?=wadachi:))"
)
# Git words these messages itself, so nobody can be asked to give them a form.
_BY_GIT = r'Revert "|Reapply "|(?:fixup|squash|amend)! '
# Whatever these programs are given is text to show or to find, and never runs.
_QUOTERS = ("echo", "printf", "grep", "egrep", "rg", "ag", "man", "which", "wadachi")
_TAKE_MESSAGES = ("git", "gh", "glab", "jj", "hg")


class Unjudged(Exception):
    """The check can't be applied. The message says why."""


class Check:
    """Each `in_` method gives a finding for each breach, or one of the level `unknown`.

    A breach that is waived is a finding too, whose rule is `waiver`.
    """

    def __init__(self, pattern: Record) -> None:
        self.pattern = pattern
        self.on: str = pattern.fields["on"]
        self.companions: list[str] = list(map(_from_root, pattern.fields["with"]))
        self._source: str = pattern.fields["check"] or ""
        self._timeouts = 0
        severity = pattern.fields["severity"]
        self.level: Level = severity if severity in LEVELS[:3] else "warn"

    def applies_to(self, path: str) -> bool:
        places = [anchor["path"] for anchor in self.pattern.anchors]
        if self.on == "code" and path.lower().endswith(_PROSE):  # It only mentions code.
            return any(covers(place, path) for place in places if place.lower().endswith(_PROSE))
        return not places or any(covers(place, path) for place in places)

    def is_excused(self, changed: Iterable[str]) -> bool:
        """Whether one of these files is the companion that the rule asks for."""
        return any(covers(place, path) for place in self.companions for path in changed)

    @property
    def reaches_far(self) -> bool:
        """Whether a match may run over many lines that are not blank."""
        return bool(re.search(r"\\[nWDAZ]|\n|\[[\^\\]|\\s[\]|]|\(\?[a-z]*s", self._source))

    def could_match(self, text: str) -> bool:
        """A quick test, which compiles nothing."""
        return any(may_match(words, _folded(text)) for words in literals(self._source))

    def in_text(self, path: str, text: str) -> list[Finding]:
        """One for each line on which a match starts. Its key holds the lines, but not the place."""
        if not self.could_match(text):
            return []
        searched = _code_in(path, text) if self.on == "code" else text
        try:
            spans = self._spans(searched)
        except Unjudged as cause:
            return [self.unjudged(path, str(cause))]
        places, line, at = dict[int, int](), 0, 0
        for start, end in spans:
            if words := (match := searched[start:end]).strip():  # `^\s*` takes in the lines above.
                start += match.index(words)
                end = start + len(words)
            line, at = line + searched.count("\n", at, start), start
            places.setdefault(line, line + searched.count("\n", start, end - 1) + 1)
        found, lines, searched_lines = [], text.split("\n"), searched.split("\n")
        for first, stop in places.items():
            # A waiver on a line that breaks the rule itself is for that line alone.
            near = lines[first if first - 1 in places else max(first - 1, 0) : stop]
            key = " ".join(" ".join(searched_lines[first:stop]).split())
            breach = self._breach(path, first + 1, key, lines[first:stop], text)
            if path.endswith(".ipynb"):  # Each line of a cell is a JSON string.
                near = [re.sub(r'^\s*"|(\\n)?",?$|\\(?=")', "", text) for text in near]
            found.append(self.waived(breach, map(_comment_in, near)))
        return found

    def in_file(self, path: str, before: str, after: str) -> list[Finding]:
        """For a file that must not change. A waiver counts only in the change that adds it."""
        known = set(before.split("\n"))
        added = (line for line in after.split("\n") if "wadachi" in line and line not in known)
        return [self.waived(self._breach(path, 0, path, []), map(_comment_in, added))]

    def in_command(self, line: str) -> list[Finding]:
        try:
            broken = [text for one in shell.commands(line) if (text := self._matched(one, line))]
        except Unjudged as cause:
            return [self.unjudged("the command", str(cause))]
        breaches = (self._breach("the command", 0, text, [text]) for text in dict.fromkeys(broken))
        return [self.waived(breach, shell.comments(line)) for breach in breaches]

    def in_message(self, message: str, commit: str = "") -> list[Finding]:
        place = f"the message of {commit[:7]}" if commit else "the commit's message"
        message = message.replace("\r\n", "\n").strip()
        try:
            spans = self._spans(message)
        except Unjudged as cause:
            return [self.unjudged(place, str(cause))]
        if not self.pattern.fields["require"]:
            starts = [start for start, _ in spans]
        else:
            starts = [] if spans or re.match(_BY_GIT, message) else [0]
        lines = [message.split("\n")[message.count("\n", 0, start)] for start in starts[:1]]
        breach = self._breach("", 0, place, lines, message)
        breach = breach._replace(details={**breach.details, "handle": place})
        return [self.waived(breach, [message])] if lines else []

    def matched_comment(self, line: str) -> str | None:
        """The line's comment, if the breach lies there alone."""
        comment = _comment_in(line)
        code = line.removesuffix(comment)
        is_there = self.in_text("", comment) if comment and self.on == "text" else []
        return comment.strip() if is_there and not self.in_text("", code) else None

    def waived(self, found: Finding, texts: Iterable[str]) -> Finding:
        """The finding as a waiver, if one of the texts allows it and gives a reason."""
        names = (self.pattern.id.lower(), self.pattern.handle)
        waivers = (waiver for text in texts for waiver in re.findall(_WAIVER, text))
        for name, words in waivers if found.rule == "pattern" and found.level != "unknown" else ():
            reason = redacted(words.strip(" \t\r-:"))
            is_blank = reason in (blanks.TEXT, "REASON", "<REASON>") or not re.search(r"\w", reason)
            if name.lower() in names and not is_blank:
                message = f"waives {self._name}: {reason}"
                details = {**found.details, "reason": reason}
                return found._replace(rule="waiver", level="info", message=message, details=details)
        return found

    def unjudged(self, place: str, cause: str) -> Finding:
        pattern = self.pattern
        message = f"{pattern.id} ({headline(pattern.title, 60)}) was not checked, since {cause}"
        ways = [edit(pattern.path, pattern.id)]
        return Finding("pattern", "unknown", message, place, id=pattern.id, remedies=ways)

    @cached_property
    def expression(self) -> "Pattern[str]":
        """It raises `Unjudged`. Unlike `re`, the library can give up on a slow match."""
        import regex

        if self.on not in TARGETS:
            raise Unjudged(f"`on` is {self.on!r}, and not one of {', '.join(TARGETS)}")
        try:
            return regex.compile(self._source, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError) as error:
            raise Unjudged(f"its check is not a regular expression: {error}") from None

    @property
    def _name(self) -> str:
        name = f"{self.pattern.id} {headline(self.pattern.title, 80)}"
        return f"{name} [{scope}]" if (scope := scope_of(self.pattern)) else name

    def _spans(self, text: str) -> list[tuple[int, int]]:
        if self._timeouts < _MOST_TIMEOUTS:
            seconds = _SECONDS + len(text) / limits.MIB
            try:
                matches = self.expression.finditer(text, timeout=seconds, concurrent=True)
                # A lookahead alone, such as ^(?!feat), is a natural check on a message.
                return [m.span() for m in matches if m[0] or self.on in ("message", "command")]
            except TimeoutError:
                self._timeouts += 1
        raise Unjudged("its check is too slow")

    def _matched(self, command: shell.Command, line: str) -> str | None:
        """A message among the arguments, such as a commit's, only mentions things."""
        hides = command.program in (*_TAKE_MESSAGES, *_QUOTERS)
        for words in command.spellings:
            shown = ["…" if hides and len(word.split()) > 1 else word for word in words]
            if self._is_said(command, shown):
                return " ".join(words)
            # A check that names a quote mark, and can't match without it, sees those typed.
            if re.search("[\"']", self._source) and not self._is_said(command, words):
                typed = {word.text: line[word.start : word.end] for word in command.words[1:]}
                if self._is_said(command, quoted := [typed.get(word, word) for word in words]):
                    return " ".join(quoted)
        return None

    def _is_said(self, command: shell.Command, words: list[str]) -> bool:
        """Whether a match starts in the command, and not in something that it quotes."""
        own = words[: len(words) - len(command.arguments)] if command.program in _QUOTERS else words
        spans = self._spans(" ".join(words).replace("\n", " "))
        return any(_starts_outside_a_sentence(own, start) for start, _ in spans)

    def _breach(
        self, place: str, line: int, key: str, lines: list[str], whole: str = ""
    ) -> Finding:
        pattern, needs = self.pattern, " or ".join(self.companions)
        message = f"breaks {self._name}" + (f", unless {needs} changes too" if needs else "")
        shown = redacted_part("\n".join(lines[:_MOST_LINES_SHOWN]), whole).split("\n")
        where = _WAIVER_PLACES.get(self.on, "in a comment there, or in the commit's message")
        waiver = f"If this is a rightful exception, write {where}: wadachi: allow {pattern.id}"
        return Finding(
            *("pattern", self.level, message, place, line, pattern.id),
            key=(f"{pattern.id} {key}",),
            evidence=[f"+{text[:300]}" for text in shown if lines],
            details={"description": pattern.body, "waiver": f"{waiver} {blanks.TEXT}"},
        )


def explanation(found: Finding) -> Iterator[str]:
    """The lines that follow a breach: the offending text, the rule's reason, and the way out."""
    if found.rule == "pattern" and "waiver" in found.details:
        yield from found.evidence
        yield from redacted(found.details["description"]).splitlines()
        yield found.details["waiver"]


def _from_root(place: str) -> str:
    """In a glob, a leading slash keeps it from matching in every folder."""
    place = posixpath.normpath(place.strip().replace("\\", "/"))
    return place if is_glob(place) else place.lstrip("/")


def _starts_outside_a_sentence(words: list[str], start: int) -> bool:
    for word in words:
        if start <= len(word):
            return start == len(word) or len(word.split()) < 2
        start -= len(word) + 1
    return False


def _comment_in(line: str) -> str:
    return next((line[m.start() :] for m in re.finditer(_COMMENT_START, line) if m[1]), "")


@lru_cache(maxsize=2)  # Every check asks about the same file in turn, as it is and as it was.
def _folded(text: str) -> str:
    return text.casefold()


@lru_cache(maxsize=2)
def _code_in(path: str, text: str) -> str:
    from wadachi.code.outline import without_comments  # It loads the parsers.

    return without_comments(path, text)
