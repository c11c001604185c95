"""Tests the rules themselves, so that none is dead without anyone knowing."""

import posixpath
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from functools import cache, cached_property

from wadachi.claims.findings import Finding, edit
from wadachi.claims.history import History
from wadachi.claims.prose.source_text import is_source
from wadachi.errors import InvalidInput
from wadachi.records.anchor_spec import covers, is_glob
from wadachi.records.model import Record, has_check, headline
from wadachi.records.secrets import redacted
from wadachi.records.types import CHECK_PARTS, SEVERITIES, canonical_key, counted
from wadachi.rules.changes import in_commit, message_breaches, standing, stored_edits, waived_by
from wadachi.rules.checks import Check, Unjudged
from wadachi.storage.cache.literals import literals, may_match
from wadachi.storage.cache.view import Filter, View
from wadachi.storage.files import text_of
from wadachi.storage.git import log
from wadachi.storage.git.snapshot import Snapshot
from wadachi.storage.workspace import Workspace
from wadachi.value import Value

_COMMITS = 200
_SECONDS = 10  # after which no older commit is replayed
_KEYS = ("check", "regex", "severity", "anchors", *CHECK_PARTS)
_OPERATOR = r"(?:^| )(?:\||&&|2?>(?!=))"
_HINTS = {
    "command": "Each simple command is matched alone, and what it only quotes doesn't count.",
    "code": "Comments and docstrings are left out. A check on text sees them.",
    "file": "An example for a check on a file is a path.",
}


class Place(Value):
    path: str
    line: int


class Trial(Value):
    """How a check fares: where it matches today, and in how many of the last `commits`."""

    existing: list[Place]
    would_have_fired: int
    commits: int

    def summary(self, pattern: Record) -> str:
        said = []
        if count := len(self.existing):
            verb = "does" if count == 1 else "do"
            said.append(f"{counted(count, 'place')} {verb} this already, and only new ones count.")
        if self.commits:
            subject = "It" if pattern.fields["severity"] == "error" else "As an error, it"
            last = f"{self.would_have_fired} of the last {counted(self.commits, 'commit')}"
            said.append(f"{subject} would have stopped {last}.")
        return " ".join(said)


class Examiner:
    """Says what is wrong with patterns."""

    def __init__(self, tree: Snapshot) -> None:
        self._tree = tree

    def refuse_faults(self, pattern: Record) -> None:
        if fault := next(self.faults(pattern), None):
            hint = _HINTS.get(pattern.fields["on"], "Correct the check or its examples.")
            raise InvalidInput(f"Nothing was written, since {fault}.", hint, code="invalid_check")
        if pattern.fields["on"] == "command" and pattern.anchors:
            self._tree.workspace.warn("A check on a command applies everywhere, despite anchors.")
        for fault in (*self._misplaced(pattern, is_new=True), *_doubts(pattern)):
            self._tree.workspace.warn(f"The rule may not work, since {fault}.")

    def findings(self, view: View) -> Iterator[Finding]:
        """For `doctor`."""
        for pattern in view.records(Filter(["pattern"], ["active"])):
            faults = [*_slips(pattern), *self.faults(pattern), *self._misplaced(pattern)]
            for fault in faults:
                yield Finding(
                    *("broken_checks", "error", fault, pattern.path, 0, pattern.id, pattern.title),
                    key=(f"{pattern.id} {fault}",),
                    remedies=[edit(pattern.path, pattern.id)],
                    check="broken_checks",
                )

    def faults(self, pattern: Record) -> Iterator[str]:
        if fault := _contradiction(pattern):
            yield fault
        elif has_check(pattern):
            yield from self._failed_examples(Check(pattern))

    def _misplaced(self, pattern: Record, *, is_new: bool = False) -> Iterator[str]:
        """What keeps a check from working on today's files. A rule may forbid making a file."""
        check = Check(pattern)
        if self._tree.workspace.layout.personal or check.on == "command" or not has_check(pattern):
            return
        in_store = all(
            covers(self._tree.workspace.layout.store, a["path"]) for a in pattern.anchors
        )
        if pattern.anchors and (check.on != "file" or in_store) and not any(self._files(check)):
            yield "its anchors match no file that it can check, so it never runs"
        files = list(self._files(check)) if check.companions else []
        if files and all(check.is_excused([path]) for path in files):
            yield "`with` covers every file that it applies to, so nothing can break it"
        for place in check.companions:
            if any(covers(place, path) for path in self._paths):
                continue
            past = {one.path for one in History(self._tree).deletions if covers(place, one.path)}
            if past - {place}:  # A folder of release notes is empty after each release.
                continue
            # A team's first migration is still to come, so only a likely slip fails `doctor`.
            if (meant := _meant(place, self._paths)) or past or is_new:
                near = f" (nearest: {meant})" if meant else ""
                yield f"`with` names {place}, which matches no file{near}"

    def _failed_examples(self, check: Check) -> Iterator[str]:
        bad, good = check.pattern.fields["bad"], check.pattern.fields["good"]
        # Nothing says which language an example is in, so a comment of any likely one will do.
        names = self._likely_names(check) if check.on == "code" and bad + good else [""]
        for example in bad:
            if not _breaks(check, example, names[0]):
                yield f"the bad example `{headline(redacted(example))}` doesn't break the rule"
        for example in good:
            if all(_breaks(check, example, name) for name in names):
                yield f"the good example `{headline(redacted(example))}` breaks the rule"

    def _likely_names(self, check: Check) -> list[str]:
        paths = [*self._files(check), *(anchor["path"] for anchor in check.pattern.anchors)]
        counts = Counter(posixpath.splitext(path)[1] for path in paths if is_source(path))
        suffixes = [suffix for suffix, _ in counts.most_common(3)] or ["", ".py"]
        return [f"example{suffix}" for suffix in (*suffixes, "")]

    def _files(self, check: Check) -> Iterator[str]:
        return filter(check.applies_to, self._paths)

    @cached_property
    def _paths(self) -> list[str]:
        return self._tree.picked(list)  # No rule applies to the store.


def _meant(place: str, paths: list[str]) -> str | None:
    """The file or folder whose name is nearly that of the first part of `place` that is missing."""
    folder = ""
    for name in place.strip("/").split("/"):
        inside = (path.removeprefix(folder) for path in paths if path.startswith(folder))
        names = {path.partition("/")[0] for path in inside}
        if name not in names:
            # A folder of migrations is no misspelling of the file migrations.py.
            alike = {one.lower(): one for one in names if ("." in one[1:]) == ("." in name[1:])}
            near = [] if is_glob(name) else get_close_matches(name.lower(), alike, 1, 0.75)
            return folder + alike[near[0]] if near else None
        folder += f"{name}/"
    return None


def _contradiction(pattern: Record) -> str | None:
    """Why the check's parts make no rule that could ever fire."""
    fields = pattern.fields
    on, source = fields["on"], fields["check"]
    if fields["require"] and on != "message":
        return "`require` is only for a check on a message"
    if fields["with"] and on == "command":
        return "`with` needs a commit, which a command is no part of"
    if on == "file":
        if source:
            return "a rule on a file forbids any change, so it takes no `check`"
        return None if pattern.anchors or fields["with"] else "a rule on a file needs an anchor"
    if not source:
        given = [name for name in CHECK_PARTS if fields[name] not in ("text", False, [])]
        return f"`{given[0]}` is set, but there is no `check`" if given else None
    try:
        Check(pattern).expression  # noqa: B018
    except Unjudged as cause:
        return str(cause)
    if "\b" in source:
        return "its check holds a backspace, which is what YAML makes of \\b in double quotes"
    if on == "command" and not fields["bad"]:  # An example would show whether it can match.
        if all(re.search(_OPERATOR, words) for words in literals(source)):
            return "its check needs a pipe, a list or a redirection, which are no part of a command"
        if re.match(r"\^\w+=", source):
            return "its check starts with NAME=value, which is left out of each command"
    if on in ("text", "code") and re.fullmatch(r"\^?\(\?<?[=!][^()]*\)\$?", source):
        return "its check is only a lookaround, which matches no text; add `.+` after it"
    return None


def _doubts(pattern: Record) -> Iterator[str]:
    """What is seldom meant. A bad example would show that the check can match all the same."""
    on, source = (
        pattern.fields["on"],
        "" if pattern.fields["bad"] else pattern.fields["check"] or "",
    )
    if on == "code" and re.match(r"\^?(\\s\*)?(#( |\\s)|//|/\\\*|<!--)", source):
        yield "it looks for a comment, and only a check on text sees those"
    if re.fullmatch(r"\\r(\\n|\$)?", source):
        yield "every line's end is read as \\n"


def _slips(pattern: Record) -> Iterator[str]:
    """What a hand may have mistyped. Unknown keys are otherwise kept in silence."""
    for key in pattern.extra:
        name = canonical_key(key)
        if name in ("regex", "regexp", "pattern", "match"):
            yield f"`{key}` is not read here, since the expression belongs under `check`"
        elif near := get_close_matches(name, _KEYS, 1, 0.8):
            yield f"`{key}` can't be read" if name in _KEYS else f"`{key}` should be `{near[0]}`"
    if (severity := pattern.fields["severity"]) not in SEVERITIES and has_check(pattern):
        yield f"`severity` is {severity!r}, and not one of {', '.join(SEVERITIES)}"


def _breaks(check: Check, example: str, name: str) -> bool:
    if check.on == "file":
        return check.applies_to(example) and not check.is_excused([example])
    if check.on == "command":
        found = check.in_command(example)
    elif check.on == "message":
        found = check.in_message(example)
    else:
        found = check.in_text(name, example.replace("\r\n", "\n"))
    return any(finding.rule == "pattern" and finding.level != "unknown" for finding in found)


def trials(workspace: Workspace, records: Sequence[Record]) -> dict[str, Trial]:
    """A trial for each record that has a check, by its id. Commands leave no trace to try."""
    checks = [Check(record) for record in records if has_check(record)]
    found = {c.pattern.id: Trial(existing=[], would_have_fired=0, commits=0) for c in checks}
    if workspace.layout.personal or not (checks := [c for c in checks if c.on != "command"]):
        return found
    tree = Snapshot(workspace)
    for breach in standing(tree, checks, tree.paths):
        if breach.rule == "pattern" and breach.line:
            found[str(breach.id)].existing.append(Place(path=breach.document, line=breach.line))
    for broken in _replayed(workspace, checks):
        for check in checks:
            found[check.pattern.id].commits += 1
            found[check.pattern.id].would_have_fired += check.pattern.id in broken
    return found


def _replayed(workspace: Workspace, checks: list[Check]) -> Iterator[set[str | None]]:
    """The ids of the rules that each commit broke, newest first."""
    git, deadline = workspace.git, time.monotonic() + _SECONDS
    if git.is_partial:  # It lacks the files as they were.
        return
    commits = list(log.commits(git, ["HEAD"], merges="skip", limit=_COMMITS))
    commits = [commit for commit in commits if commit.id not in git.shallow_commits()]
    places = cache(lambda path: [c for c in checks if c.on != "message" and c.applies_to(path)])
    wanted = [[change for change in commit.changes if places(change.path)] for commit in commits]
    edits = stored_edits(git, [change for own in wanted for change in own])
    for commit, own in zip(commits, wanted, strict=True):
        likely = set[Check]()
        for change, (_, before, after) in zip(own, edits, strict=False):
            # Parsing every version of every file would take minutes.
            new = Counter(text_of(after).split("\n")) - Counter(text_of(before).split("\n"))
            texts = text_of(after).casefold(), "\n".join(new).casefold()
            likely.update(check for check in places(change.path) if _may_break(check, *texts))
        paths = [change.path for change in commit.changes]
        on_messages = [c for c in checks if c.on == "message" and not c.is_excused(paths)]
        found = in_commit(workspace, [c for c in likely if not c.is_excused(paths)], commit)
        found += message_breaches(workspace, on_messages, commit.message, paths)
        found = waived_by(commit.message, checks, found)
        yield {f.id for f in found if f.rule == "pattern" and f.level != "unknown"}
        if time.monotonic() > deadline:
            return


def _may_break(check: Check, text: str, new_lines: str) -> bool:
    return any(
        may_match(words, text) and (not words or any(word in new_lines for word in words.split()))
        for words in literals(check.pattern.fields["check"] or "")
    )
