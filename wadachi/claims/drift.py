"""`drift`: how anchored code differs from its stamp, and who changed it."""

from collections.abc import Iterator
from contextlib import suppress

from wadachi import dates
from wadachi.claims.anchors.judge import Comparison, Judge
from wadachi.claims.anchors.verdict import Claim, State, rank
from wadachi.claims.assessment import Assessment, assess, verdicts_for
from wadachi.claims.findings import Finding, Grade, Remedy
from wadachi.errors import GitError
from wadachi.history.versions import unified_diff
from wadachi.records.anchor_spec import is_glob_anchor, spec_of
from wadachi.records.model import Record
from wadachi.records.secrets import redacted_part
from wadachi.storage.cache.view import CURRENT
from wadachi.storage.git import log
from wadachi.storage.git.snapshot import Unread
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, Value, as_json

_MOST_COMMITS = 100


class CodeCommit(Value):
    commit: str
    time: str
    author: str
    message: str


class AnchorDrift(Value):
    """What happened to the code of one anchor that is not fresh, or has a grade."""

    anchor: str
    verdict: State
    reason: str  # This says what earned the grade, or else the verdict.
    now: str | None  # This is its spec today, if it has moved.
    grade: Grade | None
    evidence: list[str]  # These lines earned the grade. Each starts with - or +.
    remedies: list[Remedy]
    approximate: bool  # The stamped code is lost, so the diff starts at the anchor's first commit.
    diff: str | None  # It is None if this clone has nothing to compare with.
    commits: list[CodeCommit]
    uncommitted: bool


class Drift(Value):
    """A record, the worst verdict on its anchors, and what happened to each that is not fresh."""

    record: Record
    state: State | None
    grade: Grade | None
    changes: list[AnchorDrift]  # The worst comes first.
    references: list[Finding]  # These are about what the record's text names.

    @property
    def remedies(self) -> list[Remedy]:
        """The ways to settle its worst anchor, or else what its text names."""
        own = next((change.remedies for change in self.changes), [])
        return own or next((list(found.remedies) for found in self.references), [])

    def to_json(self) -> Json:
        found = {"changes": as_json(self.changes), "references": as_json(self.references)}
        return self.record.to_json() | {"drift": self.state, "grade": self.grade} | found


def explain(workspace: Workspace, record: Record) -> Drift:
    found = assess(workspace, [record])[record.path]
    with Judge(workspace.of_code(record.project)) as judge:
        changes = [
            Explainer(judge, Claim(record, anchor, verdict)).explanation()
            for anchor, verdict in zip(record.anchors, found.verdicts, strict=True)
            if verdict.state != "fresh" or verdict.grade
        ]
    if workspace.layout.personal:
        for change in changes:
            change.remedies = [way.for_personal_store() for way in change.remedies]
    return Drift(
        record=record,
        state=found.drift,
        grade=found.grade,
        changes=sorted(changes, key=lambda change: rank(change.grade)),
        references=list(found.references),
    )


def drifted(workspace: Workspace) -> list[tuple[Record, Assessment]]:
    """Every current record with an anchor that changed, moved or went missing, the worst first."""
    view, found = workspace.view(), []
    for records in view.pages([entry.path for entry in view.with_anchors(CURRENT)]):
        verdicts = verdicts_for(workspace, records)
        for record in records:
            if any(verdict.is_drift or verdict.is_alarm for verdict in verdicts[record.path]):
                found.append((record, Assessment(verdicts[record.path])))
    return sorted(found, key=lambda pair: rank(pair[1].grade))


class Explainer(Comparison):
    def __init__(self, judge: Judge, claim: Claim) -> None:
        super().__init__(judge, claim.anchor, claim.record.id)
        self._claim, self._verdict = claim, claim.verdict
        self._home = claim.verdict.home(claim.anchor)

    def explanation(self) -> AnchorDrift:
        verdict, path = self._verdict, self._home["path"]
        found = AnchorDrift(
            anchor=spec_of(self.anchor),
            verdict=verdict.state,
            reason=verdict.account,
            now=spec_of(self._home) if verdict.moved_to else None,
            grade=verdict.grade,
            evidence=[line for own in self._claim.by_quote() for line in own.verdict.evidence],
            remedies=self._claim.remedies if verdict.is_alarm else [],
            approximate=self.exact is None and self.data is not None,
            diff=self.diff(),
            commits=[],
            uncommitted=False,
        )
        if verdict.is_drift and not (is_glob_anchor(self.anchor) or path.endswith("/")):
            with suppress(Unread):
                now, committed = self._judge.read(path), self._judge.file_at("HEAD", path)
                found.uncommitted = self._digest(path, now) != self._digest(path, committed)
                found.commits = list(self._commits())
        return found

    def diff(self) -> str | None:
        """From the anchor's stamped code to today's, if this clone has both."""
        if not (self._verdict.is_drift and self.code):
            return None
        try:
            new = self.code_now(self._verdict)
        except Unread:
            return None
        old, (first, last) = self.code, new.span if new else (1, 0)
        texts = old.written(*old.span).encode(), new.written(first, last).encode() if new else b""
        names = f"{old.path}:{old.span[0]} (stamped)", f"{self._home['path']}:{first} (now)"
        return redacted_part(unified_diff(*texts, *names), old.whole, new.whole if new else "")

    def _digest(self, path: str, data: bytes | None) -> str | None:
        """The digest of the anchored code in one version of a file, by its new name or its old."""
        home = self.anchor | self._home
        found = (self.find(place, data) for place in (home, self.place) if place["path"] == path)
        return next((code.digest for code in found if code), None)

    def _commits(self) -> Iterator[CodeCommit]:
        """The commits that changed the anchored code since it was stamped, newest first."""
        # The stored digest may be of an earlier scheme, so the stamped file is preferred.
        stamped = self.code.digest if self.code and self.exact else self.anchor.get("digest")
        commits = list(self._log())
        blobs = list({b for one in commits for c in one.changes for b in (c.old, c.new) if b})
        texts = dict(zip(blobs, self._judge.tree.git.blobs(blobs), strict=True))
        for commit in commits:
            before = [self._digest(c.path, texts.get(c.old or "")) for c in commit.changes]
            after = [self._digest(c.path, texts.get(c.new or "")) for c in commit.changes]
            if stamped and stamped in after and self._verdict.state != "moved":
                return
            if before != after:
                when, who = dates.iso(commit.authored), commit.author
                yield CodeCommit(commit=commit.id, time=when, author=who, message=commit.subject)
                if (stamped and stamped in before) or not any(before):
                    return

    def _log(self) -> Iterator[log.Commit]:
        """The search stops at the stamped code. If no commit has that, it stops at the record's."""
        git, blob = self._judge.tree.git, self.anchor.get("blob")
        start = self.origin.commit if self.origin else self._claim.record.fields.get("commit")
        first = git.commit_id(start) if start and not (blob and git.blob(blob)) else None
        span = f"{first}..HEAD" if first else "HEAD"
        paths = sorted({self.place["path"], self._home["path"]})
        try:
            yield from log.commits(git, [span], paths, limit=_MOST_COMMITS)
        except GitError as error:
            self._judge.tree.workspace.warn(f"Older commits are left out. {error.message}")
