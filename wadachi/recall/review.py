"""`review`: the records that have likely gone stale, and why. It changes nothing."""

import time
from collections.abc import Iterable, Iterator, Sequence

from wadachi import blanks
from wadachi.claims.anchors.verdict import Claim, worst_grade
from wadachi.claims.assessment import Assessment
from wadachi.claims.findings import Finding, Grade, Remedy, edit, run
from wadachi.recall.hits import Hit, assessed, marks
from wadachi.recall.listing import filter_for
from wadachi.records.model import Record, is_replaced
from wadachi.records.review_reasons import doubts
from wadachi.storage.cache.view import CURRENT, Entry
from wadachi.storage.sources import Source, sources
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, Value

# Worst first. A superseded record comes last, since it already says what holds instead.
_KINDS = ("code_changed", "expired", "deadline", "flagged", "provisional", "touched", "superseded")
_BELIEFS = CURRENT._replace(types=["memory", "decision", "pattern"])


class Suspect(Value):
    """A record that may be stale, with the reasons for thinking so, worst first."""

    record: Record
    reasons: list[Finding]
    _json_adds, _json_omits = ("reason", "grade", "fix"), ("body",)

    @property
    def reason(self) -> str:
        return "; ".join(map(reason_text, self.reasons))

    @property
    def grade(self) -> Grade | None:
        return worst_grade(reason.grade for reason in self.reasons)

    @property
    def fix(self) -> str | None:
        """The command that settles the worst reason, for someone who has checked the record."""
        return self.reasons[0].fix

    def to_json(self) -> Json:
        reasons = [
            {"kind": _kind(reason), "message": reason_text(reason), "grade": reason.grade}
            for reason in self.reasons
        ]
        found = {"reasons": reasons, "marks": marks(self.record, grade=self.grade)}
        return super().to_json() | found


def reason_text(reason: Finding) -> str:
    return f"{reason.grade}: {reason.message}" if reason.grade else reason.message


def review(workspace: Workspace, types: Sequence[str] = ()) -> list[Suspect]:
    """Every record of these types that needs a look, worst first, personal ones included."""
    wanted = filter_for(types, all=True)
    found: list[Suspect] = []
    with sources(workspace) as stores:
        for store in (store for store in stores if store.is_store):
            view, where = store.view, store.narrowed(wanted)
            replaced = (e for e in view.replaced(where) if e.status not in ("retired", "rejected"))
            on_code = view.about_code(store.narrowed(_BELIEFS))
            entries = [*view.due_for_review(where._replace(hidden=False)), *on_code, *replaced]
            found += _suspects(store, filter(where.admits, dict.fromkeys(entries)))
    return _worst_first(found)


def most_pressing(stores: Sequence[Source], hits: Sequence[Hit], limit: int) -> list[Suspect]:
    """The worst few, for a briefing. To stay quick, it checks only the code of `hits`.

    A suspect claim is left out, since it is a question for whoever changed the code.
    """
    drifted = [hit.record.id for hit in hits if hit.grade == "broken"][:limit]
    found: list[Suspect] = []
    for store in stores:
        due = store.view.due_for_review(store.narrowed(CURRENT), 2 * limit)
        found += _suspects(store, [*store.view.with_ids(drifted).values(), *due])
    for one in found:
        one.reasons = [reason for reason in one.reasons if reason.grade in (None, "broken")]
    return _worst_first(one for one in found if one.reasons)[:limit]


def _suspects(store: Source, entries: Iterable[Entry]) -> Iterator[Suspect]:
    moments = {entry.path: entry.moment for entry in entries}
    for records in store.view.pages(list(moments)):
        judged = [r for r in records if r.type in _BELIEFS.types and not is_replaced(r)]
        found = dict(zip((r.path for r in judged), assessed(store.workspace, judged), strict=True))
        for record in records:
            assessment = found.get(record.path, Assessment())
            if reasons := _reasons(record, moments[record.path], assessment):
                if store.workspace.layout.personal:
                    reasons = [reason.for_personal_store() for reason in reasons]
                yield Suspect(record=record, reasons=reasons)


def _worst_first(suspects: Iterable[Suspect]) -> list[Suspect]:
    def place(suspect: Suspect) -> tuple[tuple[int, int], int, str, int]:
        record = suspect.record
        return _urgency(suspect.reasons[0]), -record.importance, record.type, -(record.number or 0)

    return sorted(suspects, key=place)


def _urgency(reason: Finding) -> tuple[int, int]:
    """Code that was only touched asks nothing of anyone, so it comes after every other doubt."""
    return _KINDS.index("touched" if reason.grade == "touched" else _kind(reason)), reason.rank


def _kind(reason: Finding) -> str:
    return "code_changed" if reason.grade else reason.rule


def _reasons(record: Record, written: float, found: Assessment) -> list[Finding]:
    due = (doubt for doubt in doubts(record, written) if doubt.due < time.time())
    own = [_doubt(record, doubt.kind, doubt.message) for doubt in due]
    if is_replaced(record) or record.status == "superseded":
        by = f" by {record.superseded_by}" if record.superseded_by else ""
        flagged = (reason for reason in own if reason.rule == "flagged")
        return [_doubt(record, "superseded", f"superseded{by}"), *flagged]
    on_anchors = (
        claim.graded_finding()
        for anchor, verdict in zip(record.anchors, found.verdicts, strict=False)
        if verdict.is_alarm or (verdict.grade and verdict.state == "changed")
        for claim in Claim(record, anchor, verdict).by_quote()
    )
    for reason in (*found.references, *on_anchors):  # It has to be seen before it is settled.
        own.append(reason._replace(remedies=[run("drift", record.id), *reason.remedies]))
    return sorted(own, key=_urgency)


def _doubt(record: Record, kind: str, message: str) -> Finding:
    """With the command that settles it, for someone who has checked the record."""
    update, ways = (record.type, "update", record.id), [edit(record.path, record.id)]
    if kind == "superseded" and record.type not in ("memory", "pattern"):
        ways = []
    elif kind in ("superseded", "flagged") and record.status == "stale":
        ways = [run(*update, "--status", "retired")]
    elif kind == "expired":
        ways = [run(*update, "--valid-until", blanks.DATE)]
    elif kind == "flagged":
        ways = [Remedy(f'{run(*update).command} --review-reason ""')]
    return Finding(kind, "warn", message, id=record.id, title=record.title, remedies=ways)
