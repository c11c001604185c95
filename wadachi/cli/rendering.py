"""Records and hits as text."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from wadachi.claims.anchors.verdict import Verdict
from wadachi.claims.assessment import Assessment
from wadachi.claims.settling import Confirmed, confirmations_of
from wadachi.cli.app import App
from wadachi.cli.terminal import Styled, join, style, table
from wadachi.recall.hits import Hit, assessed, byline, hit_marks, marks, state_lines
from wadachi.records.anchor_spec import spec_of
from wadachi.records.model import Anchor, Record, headline, quotes_of
from wadachi.records.types import CONFIRMED, own_facts
from wadachi.value import Json

if TYPE_CHECKING:
    from wadachi.rules.trials import Trial

NO_MATCH = "No record matches. Try other or fewer words, or fewer filters. --all adds past records."
_GRADE_COLOURS = {"broken": "red", "suspect": "yellow"}


def row(record: Record, notes: Sequence[str] | None = None, title: str = "") -> list[str]:
    notes = marks(record) if notes is None else notes
    noted = style(f"[{', '.join(notes)}]" if notes else "", "yellow")
    return [
        style(record.id, "cyan"),
        style(record.shown_handle, dim=True),
        join(title or headline(record.title), noted),
    ]


def line(record: Record, verb: str = "", notes: Sequence[str] | None = None) -> Styled:
    return join(verb, *row(record, notes))


def current_rows(app: App, records: Sequence[Record]) -> list[list[str]]:
    """The records' rows, each marked by how it fares against today's code."""
    judged = zip(records, assessed(app.workspace, records), strict=True)
    return [row(record, marks(record, found.drift, found.grade)) for record, found in judged]


def emit_written(app: App, record: Record, verb: str) -> None:
    app.emit(record, line(record, verb))


def answer_to_write(
    record: Record, verb: str, trials: Mapping[str, "Trial"]
) -> tuple[Json, Styled]:
    """The answer to a write, which for a check says how it fares."""
    if (trial := trials.get(record.id)) is None:
        return record.to_json(), line(record, verb)
    said = join(verb, style(f"{record.handle}.", "cyan"), trial.summary(record), separator=" ")
    return record.to_json() | trial.to_json(), said


def emit_deleted(app: App, record: Record) -> None:
    lines = [line(record, "Deleted"), f"`wadachi revert {record.id}` brings it back."]
    app.emit(record.to_json() | {"deleted": True}, lines)


def emit_current(app: App, records: Sequence[Record], when_empty: str) -> None:
    """Like `emit_records`, for records that the reader may take to be true today."""

    def graded() -> Iterator[Json]:
        yield from map(_graded, records, assessed(app.workspace, records))

    app.emit({"records": graded()}, lambda: table(current_rows(app, records)) or when_empty)


def emit_records(app: App, records: Iterable[Record], when_empty: str) -> None:
    app.emit(
        {"records": iter(records)}, lambda: table([row(record) for record in records]) or when_empty
    )


def emit_hits(app: App, hits: Sequence[Hit], when_empty: str) -> None:
    def text() -> Iterable[str]:
        headings = table([row(hit.record, hit_marks(hit)) for hit in hits])
        for hit, heading in zip(hits, headings, strict=True):
            yield heading
            if hit.snippet:
                yield style(f"  {hit.snippet}", dim=True)

    payload = {"records": hits} if hits else {"records": hits, "hint": when_empty}
    app.emit(payload, text() if hits else when_empty)


def emit_record(app: App, record: Record, *, current: bool = True) -> None:
    """Prints a record in full. A past version's anchors are not checked against today's code."""
    found = assessed(app.workspace, [record])[0] if current else Assessment()
    app.emit(_graded(record, found) if current else record, _full_text(record, found))


def _graded(record: Record, found: Assessment) -> Json:
    return record.to_json() | {"drift": found.drift, "grade": found.grade}


def grade_label(grade: str | None) -> Styled:
    return style(grade or "", _GRADE_COLOURS.get(grade or ""), dim=grade == "touched")


def anchor_line(anchor: Anchor, verdict: Verdict | None) -> Styled:
    if verdict is None or (verdict.state == "fresh" and not verdict.is_alarm):
        shifted = verdict and verdict.lines not in (None, anchor.get("lines"))
        return join(spec_of(anchor), f"(now lines {verdict.lines})" if verdict and shifted else "")
    label = verdict.grade if verdict.is_alarm else verdict.state
    return join(spec_of(anchor), style(f"[{label}: {verdict.account}]", "yellow"))


def _full_text(record: Record, found: Assessment) -> Iterable[str]:
    notes, verdicts = marks(record, found.drift, found.grade), found.verdicts
    yield join(*row(record, notes, style(record.title, bold=True)))
    own = own_facts(record.type, record.fields)
    facts = {key: getattr(record, key) for key in ("status", "created", "importance", "project")}
    facts |= {"tags": ", ".join(record.tags), "prs": ", ".join(record.prs), **own}
    facts |= {"updated": byline(record)} if "updated" in record.fields else {}
    facts |= {key: json.dumps(value, ensure_ascii=False) for key, value in record.extra.items()}
    if notes_left := confirmations_of(record):
        facts[CONFIRMED] = "; ".join(map(_confirmation_text, notes_left))
    for name, value in (facts | {"path": record.path, "state": None}).items():
        for item in value if isinstance(value, list) else [value]:
            if item not in (None, ""):
                yield join(style(f"{name}:", dim=True), str(item))
    for index, anchor in enumerate(record.anchors):
        yield join(
            style("anchor:", dim=True), anchor_line(anchor, verdicts[index] if verdicts else None)
        )
        yield from (join(style("  quote:", dim=True), quote) for quote in quotes_of(anchor))
    yield from (join(grade_label(one.grade), one.message) for one in found.references)
    for link in record.links:
        yield join(style("link:", dim=True), link["rel"], link["to"], link.get("note", ""))
    if state := record.fields.get("state"):
        yield from ("", *state_lines(state))
    if record.body:
        yield from ("", record.body)


def _confirmation_text(note: Confirmed) -> str:
    despite = note.despite and f"(despite {', '.join(note.despite)})"
    return " ".join(text for text in (note.at, note.reason, despite) if isinstance(text, str))
