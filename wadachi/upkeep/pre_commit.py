"""What git's hooks do. They judge what is staged, and never hold git up for long.

Git calls `pre-commit` before there is a message. So that hook leaves the patterns' checks to
`commit-msg`, wherever git will call that one too.
"""

import os
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain

from wadachi.claims.audit import audit_scope, file_findings
from wadachi.claims.findings import Audit, Finding, one_for_each_subject, unjudged_causes
from wadachi.claims.scope import Scope
from wadachi.errors import NoStore, WadachiError
from wadachi.integrations import git_hook
from wadachi.limits import abridged, first_warnings
from wadachi.records.model import headline
from wadachi.records.types import ON_COMMITS, counted
from wadachi.rules.breaches import team_checks
from wadachi.rules.changes import change_findings
from wadachi.storage import files
from wadachi.storage.git.user_branch import pending_files
from wadachi.storage.layout import Layout, find_layout
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.check import explained, violations
from wadachi.value import Json, Value

_MOST_SHOWN = 10


class Judgement(Value):
    """Only errors stop the commit. A message has a further line for each way to settle it."""

    errors: list[str]
    warnings: list[str]

    def to_json(self) -> Json:
        return {"ok": not self.errors} | super().to_json()


def judge_commit(
    start: str, seconds: float, names: Sequence[str] = (), message_file: str | None = None
) -> Judgement:
    """Judges what is staged in the repository around `start`.

    After `seconds` it returns what it has found so far. What can't be judged is a warning. Where
    the pre-commit framework asks about other files or commits, it judges those, to the end.
    """
    try:
        layout = find_layout(start)
    except NoStore:
        return Judgement(errors=[], warnings=[])
    with closing(_Hook(layout, must_be_complete=True)) as hook:
        if not message_file and (scope := Scope.of_framework(hook, names)):
            hook.judge(scope)
            return hook.judgement()
    hook = _Hook(layout, must_be_complete=False)
    worker = threading.Thread(target=hook.judge_staged, args=[message_file], daemon=True)
    worker.start()
    worker.join(seconds)
    if worker.is_alive():
        hook.warn(f"gave up after {seconds:g} seconds; `wadachi check --staged` runs to the end")
    return hook.judgement()


class _Hook(Workspace):
    """A workspace that notes each finding as it comes, so that none is lost at the deadline."""

    def __init__(self, layout: Layout, *, must_be_complete: bool) -> None:
        super().__init__(layout)
        self.looks_once = True
        self._must_be_complete = must_be_complete
        self._errors: list[str] = []

    def judgement(self) -> Judgement:
        return Judgement(errors=list(self._errors), warnings=list(self._notices))

    def judge_staged(self, message_file: str | None) -> None:
        with closing(self):
            try:
                if not message_file:
                    self._see_to_unstaged_records()
                    self.judge(Scope.of(self, staged=True))
                elif checks := team_checks(self, ON_COMMITS):
                    message = self._message_in(message_file)
                    self._tell(change_findings(Scope.of(self, staged=True), message, checks))
            except (WadachiError, OSError) as error:
                self.warn(f"the commit was not fully checked: {error}")

    def judge(self, scope: Scope) -> None:
        """`check` can stop the commit. The audit only warns, and comes last, as it may be slow."""
        named = self._tell(chain(violations(scope), self._breaches(scope)))
        faulty = [f for f in file_findings(self, scope.tree.view) if f.document not in named]
        named.update(found.document for found in faulty)
        self.warn(*first_warnings(list(map(str, faulty))))
        audit = audit_scope(scope, trace=False)
        self.warn(*_on_claims(audit))
        self.warn(*unjudged_causes(f for f in audit.unjudged if f.document not in named or f.id))

    def _see_to_unstaged_records(self) -> None:
        with ThreadPoolExecutor(1) as pool:  # Git and our own scan both look at every file.
            pending = pool.submit(pending_files, self)
            self.view()
        unstaged = [path for path, code in pending.result().items() if code[1] != " "]
        # `git commit PATH` uses a temporary index, so the real one would miss what we stage.
        is_partial = os.path.basename(os.environ.get("GIT_INDEX_FILE", "")).startswith("next-index")
        if unstaged and self.config.stage_records and not is_partial:
            self.git.stage(unstaged)
        elif left := [p for p in unstaged if files.is_record_path(self.layout.in_store(p))]:
            message = f"{counted(len(left), 'record')} left uncommitted"
            self.warn(f"{message} ({', '.join(abridged(left, 3, '...'))}); run `wadachi commit`")

    def _message_in(self, path: str) -> str:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            message = file.read()
        if os.environ.get("GIT_EDITOR") == ":":  # Git drops comments only from what was edited.
            return message
        mark = re.escape(self.git.setting("core.commentChar") or "#").replace("auto", "#")
        return re.sub(rf"(?m)^{mark}(?: -+ >8 -+$(?s:.*)|.*\n?)", "", message)

    def _breaches(self, scope: Scope) -> Iterator[Finding]:
        """Those of the change, unless `commit-msg` is about to judge it."""
        checks = team_checks(self, ON_COMMITS)
        is_commit = "GIT_INDEX_FILE" in os.environ  # Git sets it for the hooks of a commit.
        if not checks or (is_commit and git_hook.reads_messages(self)):
            return
        found = change_findings(scope, checks=checks)
        blocks = any(finding.level == "error" for finding in found)
        if is_commit and (blocks or any(check.on == "message" for check in checks)):
            if name := git_hook.complete(self):
                self.warn(f"added {name}, since rules and waivers need the commit's message")
                return
            self.warn("no hook reads the commit's message yet; run `wadachi hooks install`")
        yield from found

    def _tell(self, findings: Iterable[Finding]) -> set[str]:
        """Returns the files that the findings name."""
        unjudged, named = [], set()
        for found, more in explained(one for one in findings if one.rule != "waiver"):
            named.add(found.document)
            if found.level == "unknown":
                unjudged.append(found)
            else:
                text = "\n  ".join([str(found), *more])
                (self._errors.append if found.level == "error" else self.warn)(text)
        for cause in unjudged_causes(unjudged):
            (self._errors.append if self._must_be_complete else self.warn)(cause)
        return named


def _on_claims(audit: Audit) -> Iterator[str]:
    """A message for each record or line that is broken or suspect, and one for moved code."""
    worst = list(one_for_each_subject(audit.listed))
    questions = [_question(found, audit.is_change) for found in worst]
    command = "wadachi audit --staged" if audit.is_change else "wadachi audit"
    yield from abridged(questions, _MOST_SHOWN, f"and {{}} more; see `{command}`.")
    alarmed = {found.id for found in worst if found.anchor}
    # One command mends them all, and a renamed folder may have hundreds.
    if moved := [found for found in audit.moves if found.id not in alarmed]:
        count = len({found.id for found in moved}) - 1
        others = f", as did the code of {counted(count, 'more record')}" if count else ""
        yield f"{moved[0]}{others}; run `{moved[0].fix}`"


def _question(found: Finding, is_change: bool) -> str:
    text = str(found)
    if found.anchor and is_change:
        verb, title = "makes" if found.level == "error" else "may make", found.title or ""
        text = f"this commit {verb} {found.id} stale ({headline(title, 60)}): {found.message}"
    return "\n  ".join([f"{found.grade}: {text}", *found.ways(can_undo=is_change)])
