"""From match scores to the order of the results: trust, decay and supersession."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NotRequired, TypedDict

from wadachi import dates
from wadachi.records.types import SECTION
from wadachi.storage.cache.view import Entry, Filter
from wadachi.storage.sources import Source
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

_STALE, _DOUBTFUL, _LOW_CONFIDENCE = 0.8, 0.9, 0.5
_INSIGHT = 0.5  # An insight quotes the records that it joins, and should not outrank them.
_BELOW_SUCCESSOR = 0.95
# A document counts for less than a record, and each further section for less again, so that a
# manual can't crowd out the store.
_DOCUMENT, _SECTION = 0.8, 0.9
_MONTH, _DECAY_PER_MONTH, _MOST_DECAY = 30 * dates.DAY, 0.02, 0.12


class Via(TypedDict):
    """The link that led to a hit. `id` names the record at its other end."""

    rel: str
    id: str
    direction: str
    note: NotRequired[str]


class Match(NamedTuple):
    """A record that was found, and is not yet loaded."""

    store: Source
    entry: Entry
    score: float = 1.0
    via: Via | None = None


_Held = tuple[Source, Entry]


def ranked(
    stores: Sequence[Source],
    found: Sequence[Mapping[Entry, float]],
    where: Filter,
    *,
    successors: bool = False,
    decay: bool = True,
) -> list[Match]:
    """Each store's scores as one list, best first. The project's record wins a tie.

    No record outranks the one in force in its place. With `successors`, that one takes its score:
    "why don't we poll?" is answered by the decision that ended polling, even without the word.
    """
    scores: dict[_Held, float] = {}
    for store, own in zip(stores, found, strict=True):
        scores |= {(store, entry): score for entry, score in _weighed(store, own, decay).items()}
    vias: dict[_Held, Via] = {}
    replaced = sorted((old for old in scores if old[1].is_replaced), key=lambda old: -scores[old])
    heirs = _heirs(stores, [entry for _, entry in replaced]) if replaced else {}
    for old in replaced:
        store, entry = heir = heirs.get(old[1].id, old)
        if successors and (not where.tags or store.view.admits(where, entry)):
            if heir not in scores:
                vias[heir] = Via(rel="supersedes", id=old[1].id, direction="out")
            scores[heir] = max(scores.get(heir, 0), scores[old])
        scores[old] = min(scores[old], scores.get(heir, scores[old])) * _BELOW_SUCCESSOR
    wanted = {store: store.narrowed(where) for store in stores}
    matches = [Match(*held, score, vias.get(held)) for held, score in scores.items()]
    matches = [match for match in matches if wanted[match.store].admits(match.entry)]

    def place(match: Match) -> tuple[object, ...]:
        store, e, score, _ = match
        return -score, store.is_guest, -e.importance, -e.moment, -(e.number or 0), e.id

    sections = sorted((m for m in matches if m.entry.type == SECTION.name), key=place)
    matches = [match for match in matches if match.entry.type != SECTION.name]
    matches += (m._replace(score=m.score * _SECTION**at) for at, m in enumerate(sections))
    return sorted(matches, key=place)


def _weighed(store: Source, scores: Mapping[Entry, float], decay: bool) -> dict[Entry, float]:
    """The scores, lowered for records that are stale, expired, doubtful or long unopened."""
    lost = decays(store.workspace, scores) if decay else {}
    weighed = {}
    for entry, score in scores.items():
        score *= _STALE if entry.status == "stale" or is_expired(entry.valid_until) else 1
        score *= _DOUBTFUL if is_doubtful(entry.confidence) else 1
        score *= _INSIGHT if entry.type == "insight" else 1
        score *= _DOCUMENT if store.is_guest and store.is_here else 1
        weighed[entry] = score * (1 - lost.get(entry.id, 0))
    return weighed


def _heirs(stores: Sequence[Source], replaced: list[Entry]) -> dict[str, _Held]:
    """What is in force in place of each, by its id. The project may have replaced a source's."""
    successors = {entry.id: entry.successor for entry in replaced}
    for store in reversed(stores):
        successors |= store.view.successions(filter(None, successors.values()))
    ends = _chain_ends(successors)
    last = set(filter(None, ends.values()))
    held = {e.id: (store, e) for store in stores[::-1] for e in store.view.with_ids(last).values()}
    return {old: held[end] for old, end in ends.items() if end in held}


def _chain_ends(successors: dict[str, str | None]) -> dict[str, str | None]:
    """Each id's last successor, or None if its chain breaks off or runs in a circle."""
    ends: dict[str, str | None] = {one: one for one, newer in successors.items() if not newer}
    for one in successors:
        walked = []
        while one not in ends:
            ends[one] = None
            walked.append(one)
            one = successors.get(one) or one
        ends.update(dict.fromkeys(walked, ends[one]))
    return ends


def decays(workspace: Workspace, entries: Iterable[Entry]) -> dict[str, float]:
    """The share of its score that each record loses for lying unopened, by id, if it loses any."""
    now = time.time()
    old = {entry.id: entry.moment for entry in entries if now - entry.moment > _MONTH}
    for record_id, last in workspace.local.last_reads(old).items() if old else ():
        old[record_id] = max(old[record_id], last)
    idle = {record_id: (now - since) / _MONTH - 1 for record_id, since in old.items()}
    return {
        record_id: round(min(months * _DECAY_PER_MONTH, _MOST_DECAY), 3)
        for record_id, months in idle.items()
        if months > 0
    }


def is_expired(valid_until: str | None) -> bool:
    """A date without a time holds to the end of that day, in UTC."""
    return bool(valid_until and dates.seconds(valid_until, end_of_day=True) < time.time())


def is_doubtful(confidence: float | None) -> bool:
    return confidence is not None and confidence < _LOW_CONFIDENCE
