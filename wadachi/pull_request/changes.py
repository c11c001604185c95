"""What a branch did to one record: what it rewrote or weakened, and what it confirmed.

The old anchors are judged against today's code. So a stamp counts as confirmed however it was
renewed, and an anchor that only followed its code to a new place counts as kept.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from wadachi import dates
from wadachi.claims.anchors.excerpts import Excerpt, code
from wadachi.claims.anchors.grading import Grader
from wadachi.claims.anchors.verdict import Claim, rank
from wadachi.claims.drift import Explainer
from wadachi.claims.findings import Finding, Level
from wadachi.claims.settling import confirmations_of, noted
from wadachi.history.versions import unified_diff
from wadachi.pull_request.formats import DIFF_LINES
from wadachi.records.anchor_spec import covers, spec_of
from wadachi.records.model import Anchor, Record, has_check, is_replaced, quotes_of
from wadachi.records.secrets import redacted
from wadachi.records.types import SEVERITIES, counted


def change(kind: str, message: str, diff: Sequence[str] = ()) -> Finding:
    return Finding(kind, "warn", redacted(message), evidence=diff, check="changes")


def in_force(record: Record) -> bool:
    return record.status in ("active", "revisited", "accepted") and not is_replaced(record)


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(code, dict.fromkeys(names)))


def only_in(these: Iterable[str], those: Sequence[str]) -> str:
    return listed(name for name in these if name not in those)


def is_whole(anchor: Anchor) -> bool:
    """Whether it is on a file or a folder, and not on a part of a file."""
    return "symbol" not in anchor and "lines" not in anchor


def edits(grader: Grader, old: Record, new: Record) -> Iterator[Finding]:
    before, after = (f"{record.title}\n\n{record.body.strip()}".strip() for record in (old, new))
    # A past decision is history, and reflowing a text changes no word.
    if (in_force(old) or old.type == "decision") and before.split() != after.split():
        diff = _text_diff(_by_sentence(before), _by_sentence(after))
        is_cut = any(line.startswith("-") for line in diff)
        yield change("rewritten", "it was rewritten in place" if is_cut else "text was added", diff)
    if in_force(new):
        anchors = _AnchorEdits(grader, old, new)
        yield from anchors.confirmation()
        if in_force(old):
            yield from (*_weakened(grader, old, new), *_demotions(old, new), *anchors.losses())
        else:
            yield Finding("revived", "info", "now in force", check="added")
    elif in_force(old):
        yield from _retirement(grader, old, new)


def _retirement(grader: Grader, old: Record, new: Record) -> Iterator[Finding]:
    view, lost = grader.tree.view, lost_check(old)
    chain = view.with_ids(view.successions([new.id])).values() if new.superseded_by else ()
    if heir := next(filter(in_force, view.load(chain)), None):
        message = f"superseded by “{heir.title}” (`{heir.handle}`)"
        yield Finding("superseded", "info", message, check="superseded", details={"by": heir.id})
        for edit in _weakened(grader, old, heir):
            yield edit._replace(message=f"{heir.handle} supersedes it, and {edit.message}")
    elif new.superseded_by or new.status == "superseded":
        yield change("retired", f"it was superseded by no record that is in force{lost}")
    elif new.status == "stale":
        yield change("flagged", f"it was flagged stale{lost}{_review_reason(new)}")
    elif new.type != old.type:
        yield change("retired", f"its type was changed from {old.type} to {new.type}{lost}")
    else:
        yield change("retired", f"its status was changed to {new.status}{lost}")


def _demotions(old: Record, new: Record) -> Iterator[Finding]:
    """Edits after which a record that is still in force counts for less."""
    if new.type != old.type:
        yield change("demoted", f"its type was changed from {old.type} to {new.type}")
    if _review_reason(new) and not _review_reason(old):
        yield change("flagged", f"it was flagged for review{_review_reason(new)}")
    if new.type == old.type and _is_standing(old) and not _is_standing(new):
        yield change("demoted", "it gained an anchor or a check, so it leaves the briefing's rules")
    if new.importance < old.importance:
        yield change("demoted", f"its importance fell from {old.importance} to {new.importance}")
    if new.project and new.project != old.project:
        yield change("demoted", f"it now applies only to the project {code(new.project)}")
    if _expiry(new) < _expiry(old):
        yield change("demoted", f"it now expires on {new.fields['valid_until'][:10]}")


def _is_standing(record: Record) -> bool:
    return record.type == "pattern" and not (record.anchors or has_check(record))


def _review_reason(record: Record) -> str:
    return f": {reason}" if (reason := record.fields.get("review_reason")) else ""


def _expiry(record: Record) -> float:
    until = record.fields.get("valid_until")
    return dates.seconds(until, end_of_day=True) if until else float("inf")


def _weakened(grader: Grader, old: Record, new: Record) -> Iterator[Finding]:
    """`new` is the same pattern today, or the one that supersedes it."""
    if not (check := _check(old)):
        return
    kind, name, was, now = "check_weakened", _check_name(old), old.fields, new.fields
    if not _check(new):
        yield change(kind, f"its {name} was removed", _text_diff(check, ""))
        return
    if _check(new) != check:  # There is no telling whether one expression matches less.
        yield change(kind, f"its {name} was changed", _text_diff(check, _check(new)))
    if gained := only_in(now["with"], was["with"]):
        yield change(kind, f"a change to {gained} now excuses a breach")
    if lost := only_in(was["bad"], now["bad"]):
        yield change(kind, f"it no longer has the bad example {lost}")
    strictness = {severity: at for at, severity in enumerate(SEVERITIES)}
    if strictness.get(now["severity"], -1) < strictness.get(was["severity"], -1):
        yield change(kind, f"its check's severity fell from {was['severity']} to {now['severity']}")
    # A check with no anchors covers every file. A place that has no files left is no loss.
    before, after = ([anchor["path"] for anchor in record.anchors] for record in (old, new))
    under = (p for at in before if at not in after for p in grader.tree.paths if covers(at, p))
    if after and (not before or any(not any(covers(at, path) for at in after) for path in under)):
        scope = f"{listed(after)} instead of {listed(before) or 'every file'}"
        yield change(kind, f"its {name} now covers {scope}")


def _check(record: Record) -> str:
    """The expression, and a line for what it is on unless that is text."""
    if not (has_check(record) and in_force(record)):
        return ""
    on = record.fields["on"] + (", which must match" if record.fields["require"] else "")
    return "\n".join(filter(None, [record.fields["check"], on != "text" and f"(on {on})"]))


def _check_name(record: Record) -> str:
    return "blocking check" if record.fields["severity"] == "error" else "check"


def lost_check(record: Record) -> str:
    return f", so its {_check_name(record)} no longer runs" if _check(record) else ""


class _AnchorEdits:
    def __init__(self, grader: Grader, old: Record, new: Record) -> None:
        self._grader, self._old, self._new = grader, old, new
        # An anchor that has a new place, stamp or quote is in both lists.
        self._removed, self._gained = self._only_in(old, new), self._only_in(new, old)
        stood = {place for claim in self._removed for place in _places(claim)}
        self._fresh = [spec_of(one.anchor) for one in self._gained if not _places(one) & stood]
        # A reason that the record already had was given for other code.
        self._notes = [note for note in confirmations_of(new) if note not in confirmations_of(old)]
        confirmed = (one for one in self._removed if _is_in_doubt(one) and self._is_renewed(one))
        self._confirmed = sorted(confirmed, key=lambda one: rank(one.verdict.grade))

    def confirmation(self) -> Iterator[Finding]:
        """Its `notes` tell the claim, the reason, and what happened to the code, worst first."""
        if not (self._notes or self._confirmed):
            return
        claim = redacted(self._new.fields.get("rationale") or self._new.body)
        reason = redacted(" ".join(n.reason for n in self._notes if n.reason)).strip() or None
        despite = [n for n in noted(self._new, "despite") if n not in noted(self._old, "despite")]
        notes: list[tuple[str, list[str]]] = [(f"It says: {claim}", [])] if claim.strip() else []
        notes.append((f"The reason given: {reason}" if reason else "No reason was given.", []))
        if despite:
            notes.append((f"It is kept although the code no longer has {listed(despite)}.", []))
        for one in self._confirmed:
            notes.append((f"In `{spec_of(one.anchor)}`, {one.verdict.account}", self._diff(one)))
        if self._fresh:
            notes.append((f"It is now anchored to {listed(self._fresh)}.", []))
        grade = "broken" if despite else next((one.verdict.grade for one in self._confirmed), None)
        level: Level = "info" if reason and grade != "broken" else "warn"
        path, line = next(filter(None, map(self._place, self._confirmed)), (None, None))
        facts = {"claim": claim, "reason": reason, "despite": despite, "grade": grade}
        found = Finding("confirmed", level, "it was confirmed as still true", check="confirmations")
        yield found._replace(code_path=path, code_line=line, details=facts | {"notes": notes})

    def losses(self) -> Iterator[Finding]:
        """The quotes that are gone, and the anchors whose code no anchor covers any more."""
        gained = listed(spec_of(one.anchor) for one in self._gained)
        for one in self._removed:
            is_explained = gained and one in self._confirmed and one.verdict.state == "missing"
            if self._heirs(one) or is_explained:
                continue
            message = f"its anchor {code(spec_of(one.anchor))} was removed"
            message += f", and it now has {gained}" if gained else ""
            if _is_in_doubt(one):
                yield change("anchor_removed", f"{message}; {one.verdict.account}", self._diff(one))
            else:
                yield change("anchor_removed", message)
        was, now = ([q for a in r.anchors for q in quotes_of(a)] for r in (self._old, self._new))
        if lost := only_in(was, now):
            instead = f", but {only_in(now, was)}" if only_in(now, was) else ""
            yield change("quote_removed", f"it no longer quotes {lost}{instead}")

    def _only_in(self, record: Record, other: Record) -> list[Claim]:
        own = (anchor for anchor in record.anchors if anchor not in other.anchors)
        return [Claim(record, anchor, self._grader.graded(anchor, record)) for anchor in own]

    def _is_renewed(self, one: Claim) -> bool:
        if not (heirs := self._heirs(one)):
            return bool(self._notes or self._fresh)
        if "blob" not in one.anchor:  # `doctor --fix` stamps a typed anchor as it was at first.
            return not all(map(_is_in_doubt, heirs))
        stamp = ("blob", "digest")
        return all(any(new.anchor.get(k) != one.anchor.get(k) for k in stamp) for new in heirs)

    def _heirs(self, one: Claim) -> list[Claim]:
        """The changed anchors that are on the same code, or else on all of its file or folder."""
        if same := [new for new in self._gained if _places(new) & _places(one)]:
            return same
        path = one.verdict.moved_to or one.anchor["path"]
        # A folder has no stamp, so it can't stand in for an anchor that has one.
        strict = (new for new in self._gained if "blob" in new.anchor or "blob" not in one.anchor)
        return [new for new in strict if is_whole(new.anchor) and covers(new.anchor["path"], path)]

    def _diff(self, one: Claim) -> list[str]:
        """From the old stamp to today's code. A long one gives way to the lines that matter."""
        diff = _hunk_lines(Explainer(self._grader, one).diff())
        if 0 < len(diff) <= DIFF_LINES or not one.verdict.evidence:
            return diff
        others = sum(line[0] in "-+" for line in diff) - len(one.verdict.evidence)
        more = [f"… {counted(others, 'more changed line')}"] if others > 0 else []
        return [*map(redacted, one.verdict.evidence), *more]

    def _place(self, one: Claim) -> tuple[str, int] | None:
        home, verdict = one.verdict.home(one.anchor), one.verdict
        path = home["path"]
        if verdict.line:
            return path, verdict.line
        if verdict.state != "changed" or verdict.leaves_nothing_to_stamp(one.anchor):
            return None
        excerpt = Excerpt.of(home, self._grader.outline(path, self._grader.read(path) or b""))
        return (path, min(excerpt.lines, default=1)) if excerpt else None


def _places(one: Claim) -> set[str]:
    return {spec_of(one.anchor), spec_of(one.verdict.home(one.anchor))}


def _is_in_doubt(one: Claim) -> bool:
    """Whether someone has to vouch for the record before this anchor is stamped again."""
    is_blind = one.verdict.state == "unknown" and "blob" in one.anchor
    return one.verdict.state in ("changed", "missing") or one.verdict.is_alarm or is_blind


def _hunk_lines(unified: str | None) -> list[str]:
    """A unified diff without its headers and without credentials. A … stands between two hunks."""
    lines = redacted(unified or "").split("\n")[3:]
    return ["…" if line.startswith("@@") else line for line in lines if line and line[0] != "\\"]


def _text_diff(old: str, new: str) -> list[str]:
    """Credentials go first, since a part of a private key could not be recognised in a diff."""
    before, after = (f"{redacted(t)}\n".encode(errors="replace") if t else b"" for t in (old, new))
    return _hunk_lines(unified_diff(before, after, "", "", context=1))


def _by_sentence(text: str) -> str:
    """A paragraph is often one long line, and the part of it that is shown may miss the change."""
    sentences = re.split(r"\n|(?<=[^\W\d][.!?]) +", redacted(text))
    return "\n".join(line for sentence in sentences for line in textwrap.wrap(sentence, 160))
