"""`prime`: what someone should know before starting. Its cost follows the budget, not the store."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from wadachi.claims.assessment import broken_in
from wadachi.claims.findings import Finding
from wadachi.errors import WadachiError
from wadachi.history import unreviewed
from wadachi.history.lost import lost_count
from wadachi.input_text import wanted_tags
from wadachi.limits import abridged
from wadachi.recall.fitting import count_fitting, fitting, shortened, size
from wadachi.recall.hits import (
    Hit,
    byline,
    hit_marks,
    hits_of,
    marked,
    marks,
    state_lines,
)
from wadachi.recall.ranking import Match
from wadachi.recall.review import most_pressing, reason_text
from wadachi.records.model import Record, headline
from wadachi.records.secrets import redacted
from wadachi.records.types import HIDDEN_STATUSES, counted
from wadachi.storage import files, hand_offs
from wadachi.storage.cache.memos import digest
from wadachi.storage.cache.view import CURRENT, Entry, View
from wadachi.storage.sources import FETCH, Source, sources, unfetched
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, NamedTuple, Value

BUDGET, BYTES_PER_TOKEN = 1500, 4
_SUBAGENT_BUDGET, _LEAST_BUDGET_TO_TEACH = 300, 500
_MOST_RULE_BYTES = 40_000  # More than this would bury the task, so a larger budget must ask for it.
_SHARE = 0.3  # of the room, for a part that a longer one must not crowd out
_LEFT_FOR_RECORDS, _SHORTEST_LINE = 500, 20  # in bytes
_NOTES_SHOWN, _BROKEN_SHOWN, _REVIEWS_SHOWN, _OTHERS_SHOWN = 2, 5, 3, 10
_USUAL_IMPORTANCE, _RULES_AT_ONCE = 5, 20
_TASK_MATCHES, _ANCHORS_LOOKED_AT, _FILES_WATCHED, _MOST_PATHS = 20, 400, 300, 500

# Hand-offs have a part of their own, and an insight is only a proposal.
_LISTED = CURRENT._replace(types=["decision", "pattern", "memory", "progress"])
_SETTLED = {"Done", "Dropped", "stale"}
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md")
_BROKEN = "## Broken lines in the instructions (`wadachi audit` has all)"
_REVIEW = "## Needs review (`wadachi review` has all)"


class _Voice(NamedTuple):
    how_to_write: str
    how_to_read: str
    empty: str


_COMMANDS = _Voice(
    how_to_write="To write: `wadachi decision log --summary S --rationale R --quote CODE`, "
    "`wadachi memory store --title T --content C`, `wadachi hand-off update --set focus=F`. When "
    "corrected: `wadachi pattern log --name N --description WHY --check REGEX --bad CODE`.",
    how_to_read="`wadachi query WORDS` searches; `wadachi show REF` opens one.",
    empty="Nothing is recorded yet. `wadachi instructions` says how to start.",
)
_TOOLS = _Voice(
    how_to_write="To write: store_record (a correction is a pattern, with a check), and to hand "
    "off update_active_context.",
    how_to_read="recall searches; get_memory opens.",
    empty="Nothing is recorded yet. store_record makes the first record.",
)


class Briefing(Value):
    """What `prime` found. `text` is the whole briefing, as an agent should read it."""

    tracks: list[Record]
    records: list[Hit]  # The standing rules come first, each with its whole text as its snippet.
    needs_review: list[Json]
    broken_lines: list[Finding]  # of the agents' instruction files
    unreviewed: list[unreviewed.Note]
    omitted: int
    warnings: list[str]
    text: str
    _json_omits = ("text",)


def prime(
    workspace: Workspace,
    budget: int = BUDGET,
    task: str = "",
    paths: Sequence[str] | None = None,
    tags: Sequence[str] = (),
    limit: int | None = None,
    for_tools: bool = False,
    cut_at: int | None = None,
) -> Briefing:
    """The hand-offs and the standing rules, then as many other records as `budget` allows.

    `Store.prime` describes the arguments. Credentials are masked in the text.
    """
    voice, whole = _TOOLS if for_tools else _COMMANDS, budget * BYTES_PER_TOKEN
    with sources(workspace) as stores:
        view, total = stores[0].view, _total(stores)
        tracks = [track for store in stores for track in _hand_offs(store)]
        notes = unreviewed.notes(workspace, view)
        warnings, broken = warnings_on(workspace, view), _broken_lines(workspace)
        head = [f"! {warning}" for warning in warnings]
        if budget >= _LEAST_BUDGET_TO_TEACH and (total or tracks):
            head += [voice.how_to_write, ""]
        faults = [headline(f"{f.document}:{f.line} {f.message}", 160) for f in broken]
        head += _section(_BROKEN, faults[:_BROKEN_SHOWN])
        head += (line for note in notes[:_NOTES_SHOWN] for line in _note_lines(note))

        # The hand-offs and the rules come whole, unless the reader can't take that much.
        work = list(map(_track_text, tracks))
        left = cut_at - size(head) - _LEFT_FOR_RECORDS if cut_at else max(whole, _MOST_RULE_BYTES)
        owed = min(size(work), int(left * _SHARE)) if cut_at else 0
        rules, ruled = _rules(stores, left - owed, for_tools)
        if cut_at:
            work = shortened(work, left - size(ruled), "hand-off", "`wadachi prime` prints")
        ruled = _section("## Rules", ruled)

        used = size([*head, *work, *ruled, "## Records", _closing_line(total, voice)])
        room = whole - used
        if room < 0 and (work or ruled):  # Leaving out all else would not keep the budget either.
            room = int(whole * _SHARE)
        room = min(room, cut_at - used) if cut_at else room
        hits = _chosen(stores, rules, room, task, paths, tags)[:limit]
        suspects = most_pressing(stores, [*rules, *hits], _REVIEWS_SHOWN)
        doubted = _names(view, [suspect.record for suspect in suspects], for_tools)
        reviewed = [
            f"{name} {headline(one.record.title, 60)} [{headline(reason_text(one.reasons[0]))}]"
            for name, one in zip(doubted, suspects, strict=True)
        ]
        reviewed = fitting(reviewed, int(room * _SHARE) - size([_REVIEW, ""]))
        rest = _section(_REVIEW, reviewed)
        pointers = fitting(_record_lines(view, hits, for_tools), room - size(rest))
    rest += ["## Records", *pointers] if pointers else []
    records = [*rules, *hits[: len(pointers)]]
    if omitted := total - len(records):
        rest.append(_closing_line(omitted, voice))
    # The rules are masked already, and may be so long that doing it again would be felt.
    lines = [*map(redacted, head + work), *ruled, *map(redacted, rest)]
    return Briefing(
        tracks=tracks,
        records=records,
        needs_review=[suspect.to_json() for suspect in suspects[: len(reviewed)]],
        broken_lines=broken,
        unreviewed=notes,
        omitted=omitted,
        warnings=warnings,
        text="\n".join(lines).strip("\n") or voice.empty,
    )


def for_subagent(workspace: Workspace, cut_at: int) -> str:
    """The standing rules and a few titles. A subagent has its own task, so it gets no hand-off."""
    with sources(workspace) as stores:
        view, total = stores[0].view, _total(stores)
        room = _SUBAGENT_BUDGET * BYTES_PER_TOKEN
        rules, ruled = _rules(stores, cut_at - room)
        hits = _chosen(stores, rules, room)
        titles = _record_lines(view, [hit for hit in hits if hit.record.type != "progress"])
    titles = fitting(titles, room - size([_closing_line(total)]))
    lines = [*ruled, *titles]
    if lines and (omitted := total - len(rules) - len(titles)):
        lines.append(_closing_line(omitted))
    return "\n".join(lines)


def rules_over_budget(view: View) -> list[Entry]:
    """The standing rules that the usual budget has no room for: the least important and longest."""
    rules = view.standing_rules(CURRENT)
    sizes = {rule.path: size([rule.handle, rule.title, rule.body]) for rule in view.load(rules)}
    rules.sort(key=lambda rule: (-rule.importance, sizes[rule.path]))
    room = BUDGET * BYTES_PER_TOKEN - _LEFT_FOR_RECORDS
    return [rule for rule in rules if (room := room - sizes[rule.path]) < 0]


def _total(stores: Sequence[Source]) -> int:
    return sum(
        count
        for store in stores
        for (kind, status), count in store.view.counts(store.projects).items()
        if kind in _LISTED.types and status not in HIDDEN_STATUSES
    )


def _hand_offs(store: Source) -> list[Record]:
    tracks = hand_offs.current(store.workspace, store.view, store.narrowed(hand_offs.OPEN))
    return sorted(tracks, key=lambda track: track.fields["name"])


def _rules(stores: Sequence[Source], room: int, ids: bool = False) -> tuple[list[Hit], list[str]]:
    """The standing rules that fit in `room` bytes, and the lines that give them."""
    found = [Match(s, e) for s in stores for e in s.view.standing_rules(s.narrowed(CURRENT))]
    hits: list[Hit] = []
    texts: list[str] = []
    for start in range(0, len(found), _RULES_AT_ONCE):
        if count_fitting(texts, room) < len(texts):  # There may be hundreds.
            break
        hits += (more := hits_of(found[start : start + _RULES_AT_ONCE]))
        for hit, title in zip(more, _record_lines(stores[0].view, more, ids, 1000), strict=True):
            hit.snippet = hit.record.body.strip()
            # The text is indented, so that it can't pass for a part of the briefing.
            texts.append("\n  ".join([title, *hit.snippet.splitlines()]))
    # Masking hundreds of rules would take a tenth of a briefing's time, so the lines are kept.
    given = texts, room, "rule", "`wadachi pattern list` names", len(found) - len(hits)
    memos = stores[0].workspace.cache.memos
    lines = memos.answer("rules", digest(ascii(given)), lambda: shortened(*given))
    return hits[: sum(not line.startswith("! ") for line in lines)], lines


def _chosen(
    stores: Sequence[Source],
    rules: list[Hit],
    room: int,
    task: str = "",
    paths: Sequence[str] | None = None,
    tags: Sequence[str] = (),
) -> list[Hit]:
    """The records on the task and the important ones by turns, then a few others, less `rules`.

    A rule with a check speaks up when it is broken, so only the task's own words bring it.
    """
    most = max(room, 0) // _SHORTEST_LINE
    paths = _paths_in_play(stores[0], paths)
    on_task: list[Match] = []
    near_task: list[Match] = []
    if task:
        from wadachi.recall import search

        on_task, near_task = search.on_task(stores, task, _LISTED, _TASK_MATCHES)
    weightiest: list[Match] = []
    settled: list[Match] = []
    seen = {hit.record.id for hit in rules}
    for store in stores:
        view, where = store.view, store.narrowed(_LISTED._replace(checked=False))
        tagged = view.weightiest(where._replace(tags=wanted_tags(tags)), most) if tags else []
        anchored = view.anchored_to(paths, where, _ANCHORS_LOOKED_AT) if paths else []
        anchored.sort(key=lambda e: (e.type != "pattern", -e.importance, -e.moment))
        on_task += (Match(store, entry) for entry in tagged + anchored)
        present = {status for _, status in view.counts()}
        for found, statuses in ((weightiest, present - _SETTLED), (settled, present & _SETTLED)):
            if statuses:
                entries = view.weightiest(where._replace(statuses=list(statuses)), most)
                found += (Match(store, entry) for entry in entries)
    weightiest.sort(key=lambda match: -match.entry.importance)
    important = [match for match in weightiest if match.entry.importance > _USUAL_IMPORTANCE]

    def unseen(matches: Iterable[Match | None]) -> Iterator[Match]:
        for match in filter(None, matches):
            if match.entry.id not in seen and not match.entry.is_replaced:
                seen.add(match.entry.id)
                yield match

    chosen = list(unseen(chain(*zip_longest(on_task, important))))
    chosen += islice(unseen([*near_task, *weightiest, *settled]), _OTHERS_SHOWN)
    # Loading a record and checking its anchors is slow, so its title alone must fit first.
    titles = fitting((f"{m.entry.type}:1 {m.entry.title[:100]}" for m in chosen), room)
    return hits_of(chosen[: len(titles)])


def _paths_in_play(store: Source, typed: Sequence[str] | None) -> list[str]:
    """Unless typed, they are the current folder and the files that differ from the main branch."""
    workspace, repo = store.workspace, store.workspace.layout.repo
    if typed is not None:
        from wadachi.recall.relevant import repo_paths

        return repo_paths(workspace, typed)
    if not (anchored := store.view.anchored_paths(_FILES_WATCHED, globs=True)):
        return []
    # Git would take longer than the rest of a briefing. So its answer is kept for a minute, or
    # until a commit, a checkout, staging or an edit to an anchored file.
    watched = [f"{repo.git_dir}/{name}" for name in ("HEAD", "index", "logs/HEAD")]
    watched += (os.path.join(repo.root, path) for path in anchored)
    stamp = f"{files.stamp_of(watched)} {time.time() // 60}"
    changed = workspace.cache.memos.answer("changed", stamp, lambda: _changed(workspace))
    folder = repo.relative(workspace.cwd, repo.root)
    return [folder, *changed] if folder and folder != "." else changed


def _changed(workspace: Workspace) -> list[str]:
    from wadachi.storage.git import log

    git = workspace.git
    main = max(git.main_branches(), default="HEAD")  # A remote's copy sorts last.
    if not (fork := git.head() and git.merge_base(main, "HEAD")):
        return []
    changes = log.difference(git, fork, outside=workspace.layout.store)
    return [change.path.encode(errors="replace").decode() for change in changes][:_MOST_PATHS]


def warnings_on(workspace: Workspace, view: View) -> list[str]:
    """What a reader of this store would miss: unreadable files, sources and lost records."""
    unreadable = [f"Can't be read: {one}" for one in workspace.problems(view) if one.fatal]
    warnings = abridged(unreadable, 5, "{} more files can't be read; `wadachi doctor` names them.")
    warnings += (
        f"The rules of {one.name} are missing; run `{FETCH}`." for one in unfetched(workspace)
    )
    if lost := lost_count(workspace, view):
        kept = counted(lost, "record")
        warnings.append(f"Only the journal still has {kept}; see `wadachi recover`.")
    return warnings


def _broken_lines(workspace: Workspace) -> list[Finding]:
    """What the reader's instructions, at the root and in the current folder, name that is gone."""
    repo, names = workspace.layout.repo, workspace.known_to_reader or _INSTRUCTIONS
    named = (repo.relative(name, base) for base in {repo.root, workspace.cwd} for name in names)
    try:
        return broken_in(workspace, list(filter(None, named)))
    except WadachiError as error:
        workspace.warn(f"The instructions were not audited: {error}")
        return []


def _note_lines(note: unreviewed.Note) -> list[str]:
    more = f" and {note.more_files:,} more" if note.more_files else ""
    return [
        f"## Unreviewed note: an agent stopped on {note.branch} at {note.time} with no hand-off",
        f"files: {', '.join(note.files)}{more}",
        *([f"commits: {'; '.join(note.commits)}"] if note.commits else []),
        *([f"its last message: {note.message}"] if note.message else []),
        "",
    ]


def _track_text(track: Record) -> str:
    name = track.fields["name"]
    title = f": {track.title}" if track.title.lower() != name else ""
    heading = marked(f"## Hand-off {name}{title} ({byline(track)})", marks(track))
    body = [track.body.strip()] if track.body.strip() else []
    return "\n".join([heading, *state_lines(track.fields["state"]), *body, ""])


def _record_lines(
    view: View, hits: Sequence[Hit], with_ids: bool = False, width: int = 120
) -> list[str]:
    """That a record is suspect is a question for whoever changed its code, and is left out."""
    lines = []
    for name, hit in zip(_names(view, [hit.record for hit in hits], with_ids), hits, strict=True):
        title = headline(" ".join(hit.record.title.split()), width)
        lines.append(marked(f"{name} {title}", [m for m in hit_marks(hit) if m != "suspect"]))
    return lines


def _names(view: View, records: Sequence[Record], with_ids: bool) -> list[str]:
    """An id costs three times the tokens of a handle, so it shows only if the handle won't do."""
    handles = {record.handle for record in records if ":" in record.handle}
    enough = set() if with_ids else handles - view.shared_handles(handles)
    return [r.handle if r.handle in enough else f"{r.id} {r.handle}" for r in records]


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *lines, ""] if lines else []


def _closing_line(omitted: int, voice: _Voice = _COMMANDS) -> str:
    return f"{omitted:,} more left out. {voice.how_to_read}"
