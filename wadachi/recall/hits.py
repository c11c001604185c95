"""A record that a read turned up, and the one line that points at it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from wadachi import dates
from wadachi.claims.assessment import Assessment, assess, verdicts_for
from wadachi.recall.ranking import Match, Via, decays, is_doubtful, is_expired
from wadachi.records.model import PERSONAL, GuestRecord, Record, headline, scope_of
from wadachi.records.secrets import redacted
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, Value

_QUIET_STATUSES = ("active", "open", "accepted")
_DRIFTS = ("changed", "missing", "moved", "unknown")
_SNIPPET_WIDTH = 160


class Hit(Value):
    """A record that a read found.

    `drift` is the worst verdict on its anchors, and `grade` the worst grade of those and of what
    its text names. `via` is the link that led to it, if its own words did not. `decay` is the share
    of its score that it lost because nobody has opened it.
    """

    record: Record
    score: float
    drift: str | None
    grade: str | None
    scope: str
    snippet: str
    via: Via | None
    decay: float
    _json_omits = ("body",)

    def to_json(self) -> Json:
        return super().to_json() | {"marks": hit_marks(self)}


def hits_of(matches: Sequence[Match], words: Sequence[str] = ()) -> list[Hit]:
    """Loads the matches, in the same order. `words` choose each snippet."""
    hits = {}
    for store in dict.fromkeys(match.store for match in matches):
        own = [(at, match) for at, match in enumerate(matches) if match.store == store]
        records = store.view.load(match.entry for _, match in own)
        decay = decays(store.workspace, (match.entry for _, match in own))
        judged = assessed(store.workspace, records)
        for (at, match), record, found in zip(own, records, judged, strict=False):
            hits[at] = Hit(
                record=record,
                score=round(match.score, 4),
                drift=found.drift,
                grade=found.grade,
                decay=decay.get(record.id, 0.0),
                scope=scope_of(record) or store.name,
                snippet=snippet(record.body if words else gist(record), words),
                via=match.via,
            )
    return [hits[at] for at in sorted(hits)]


def records_of(matches: Iterable[Match]) -> list[Record]:
    """Loads the matches without checking them against the code."""
    runs = groupby(matches, lambda match: match.store)
    return [record for store, run in runs for record in store.view.load(m.entry for m in run)]


def assessed(workspace: Workspace, records: Sequence[Record]) -> list[Assessment]:
    """How true each record still is. Of the guests, only a personal one on this code is judged."""
    own = [record for record in records if not isinstance(record, GuestRecord)]
    found, here = assess(workspace, own) if own else {}, workspace.host or workspace
    mine = [
        r for r in records if scope_of(r) == PERSONAL and r.anchors and here.is_named(r.project)
    ]
    verdicts = verdicts_for(here, mine) if mine else {}
    return [Assessment(verdicts.get(r.path, ())) if scope_of(r) else found[r.path] for r in records]


def gist(record: Record) -> str:
    """The text to show if there is room for little. A decision record starts with preliminaries."""
    is_of_a_source = scope_of(record) not in (None, PERSONAL)
    return (is_of_a_source and record.fields.get("rationale")) or record.body


def snippet(body: str, words: Sequence[str] = ()) -> str:
    """The line of `body` that holds most of `words`, or else its first line."""
    body = body[:20_000]
    if any(sign in body for sign in ("|", "-----", "</", "\\")):
        body = redacted(body)  # Here only another line, such as a heading, gives a credential away.
    every = (line.strip() for line in body.split("\n"))
    lines = (line for line in every if line and not line.startswith(("#", "```", "~~~")))
    if not words:
        return headline(next(lines, ""), _SNIPPET_WIDTH)
    stems = [word[: max(4, len(word) - 3)] for word in words[:20]]
    best = max(lines, key=lambda line: sum(map(line.lower().__contains__, stems)), default="")
    first = min((at for stem in stems if (at := best.lower().find(stem)) >= 0), default=0)
    if first > _SNIPPET_WIDTH - 40:
        best = redacted(best)
        best = "…" + best[best.find(" ", first - 40, first) + 1 or first :]
    return headline(best, _SNIPPET_WIDTH)


def marks(record: Record, drift: str | None = None, grade: str | None = None) -> list[str]:
    """Everything that a reader must know before taking the record as fact."""
    found = [] if record.status in _QUIET_STATUSES else [record.status]
    if record.superseded_by:
        found = [mark for mark in found if mark != "superseded"]
        found.append(f"superseded by {record.superseded_by}")
    if drift in _DRIFTS:
        found.append("code unchecked" if drift == "unknown" else f"code {drift}")
    if grade in ("broken", "suspect"):
        found.append(grade)
    if is_expired(until := record.fields.get("valid_until")):
        found.append(f"expired {until!s:.10}")
    if is_doubtful(confidence := record.fields.get("confidence")):
        found.append(f"low confidence {confidence:g}")
    if record.fields.get("review_reason") and record.status == "active":
        found.append("needs review")
    return [*found, record.origin] if isinstance(record, GuestRecord) else found


def hit_marks(hit: Hit) -> list[str]:
    """The record's marks, and the link that led to it."""
    found = marks(hit.record, hit.drift, hit.grade)
    if via := hit.via:
        inward = via.get("direction") == "in"
        found.append(f"{via['id']} {via['rel']} this" if inward else f"{via['rel']} {via['id']}")
    return found


def pointer(record: Record, notes: Sequence[str]) -> str:
    """The record on one line: its id, handle, title and `notes`."""
    title = headline(" ".join(record.title.split()))
    return marked(f"{record.id} {record.shown_handle} {title}", notes)


def marked(line: str, notes: Sequence[str]) -> str:
    return f"{line} [{', '.join(notes)}]" if notes else line


def state_lines(state: Mapping[str, Any]) -> list[str]:
    """A track's state, with one line for each key."""

    def shown(value: Any) -> str:
        is_line = isinstance(value, str) and value.strip() and "\n" not in value
        return value if is_line else json.dumps(value, ensure_ascii=False)

    return [f"{shown(key)}: {shown(value)}" for key, value in state.items()]


def byline(track: Record) -> str:
    """Such as `by Ada, 3 days ago`, for a hand-off that has `updated` and `author`."""
    if not (updated := track.fields["updated"]):
        return "of unknown age and author"
    return f"by {track.fields['author']}, {dates.ago(dates.seconds(updated))}"
