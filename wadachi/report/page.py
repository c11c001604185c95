"""Gathers the report's data in named parts, and writes them into one page.

Records go in batches, so that memory stays bounded. Whatever people wrote is masked as it is put
into a part.
"""

import base64
import hashlib
import json
import os
import posixpath
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from html import escape
from itertools import chain, islice, repeat
from string import Template
from typing import Any

from wadachi import blanks
from wadachi.claims.anchors.verdict import FRESH
from wadachi.claims.assessment import Assessment
from wadachi.claims.audit import audit
from wadachi.claims.findings import Finding
from wadachi.errors import InvalidInput
from wadachi.recall.briefing import warnings_on
from wadachi.recall.hits import assessed, marks
from wadachi.recall.review import review
from wadachi.records.anchor_spec import spec_of
from wadachi.records.model import Anchor, GuestRecord, Record, amended, is_replaced, quotes_of
from wadachi.records.secrets import MASK, redacted, redacted_in
from wadachi.records.types import HIDDEN_STATUSES, counted, own_facts
from wadachi.report.history import AT_ONCE, NO_HISTORY, Changelog, Dates, changelogs
from wadachi.report.markup import Markup
from wadachi.resources import resource
from wadachi.storage import files
from wadachi.storage.config import Config
from wadachi.storage.git.user_branch import ignored_records, is_ignored
from wadachi.storage.layout import REPORT_FILE
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.doctor import examine
from wadachi.upkeep.graph import Graph
from wadachi.upkeep.sources import first_commits
from wadachi.value import Json, Value
from wadachi.version import __version__

_STYLES = ("base", "records", "graph/graph")
_SCRIPTS = (  # The order matters, because they share one scope.
    *("dom", "data", "past", "address", "pieces", "commands", "search", "findings", "history"),
    *("record", "list", "records", "overview", "doctor", "chains"),
    *(f"graph/{name}" for name in ("neighbourhood", "layout", "labels", "drawing", "slider")),
    *("graph/view", "keys", "theme", "main"),
)
_SHOWN_AS_WRITTEN = ("title", "status", "path", "tags", "prs")
_LEFT_OUT = "This page was made with --no-history, so it can't say who changed what, or when."
_GRADES = {
    "broken": ("Broken: what they name or quote is gone", "bad"),
    "suspect": ("Suspect: a change touches what they say", "warn"),
}
# A record's page shows its links, and what the audit says of its text.
_NOT_ON_A_RECORD = ("orphan_nodes", "broken_references")


class Written(Value):
    path: str
    records: int
    bytes: int


def write_report(workspace: Workspace, out: str | None = None, *, history: bool = True) -> Written:
    """Writes the page, by default inside `.git`, so that the working tree stays clean."""
    target = _target(workspace, out)
    if not (private := ignored_records(workspace)) or is_ignored(workspace):
        return _write(workspace, target, history)
    workspace.warn(f"Left out, because git ignores them: {counted(len(private), 'record')}.")
    with closing(_Without(workspace, private)) as shared:
        written = _write(shared, target, history)
        workspace.warn(*shared.take_warnings())
    return written


class _Without(Workspace):
    """The store as if its settings ignored these files too. Its caches are in memory."""

    def __init__(self, workspace: Workspace, paths: list[str]) -> None:
        super().__init__(workspace.layout, workspace.cwd, read_only=True)
        self.progress = workspace.progress
        ignore = (*workspace.config.ignore, *map(workspace.layout.in_store, paths))
        self._narrowed = workspace.config._replace(ignore=ignore)

    @property
    def config(self) -> Config:
        return self._narrowed


def _write(workspace: Workspace, target: str, history: bool) -> Written:
    workspace.looks_once = True  # The page shows the store at one moment.
    graph = Graph(workspace)
    temp = files.temp_for(f"{target}.{os.getpid()}")
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(temp, "x", encoding="utf-8", errors="replace", newline="\n") as file:
            file.writelines(_page(workspace, _parts(workspace, graph, history)))
        files.move(temp, target)
    except OSError as error:
        if error.filename == temp:
            error.filename = target
        raise
    finally:
        files.remove(temp)
    return Written(path=target, records=len(graph.all_entries), bytes=os.path.getsize(target))


def _target(workspace: Workspace, out: str | None) -> str:
    if out is None:
        return os.path.join(workspace.layout.worktree_dir, REPORT_FILE)
    target = os.path.abspath(out)
    if os.path.isdir(target) or out.endswith(("/", os.sep)):
        target = os.path.join(target, f"wadachi-{REPORT_FILE}")
    is_ours = os.path.isfile(target) and _is_empty_or_a_page(target)
    if target.lower().endswith(".md") or (os.path.lexists(target) and not is_ours):
        raise InvalidInput(f"{out} is not a place for a web page.", "Name a file ending in .html.")
    return target


def _is_empty_or_a_page(path: str) -> bool:
    with open(path, "rb") as file:
        start = file.read(1000)
    is_report = b'<meta name="generator" content="wadachi">' in start
    return not start or is_report or path.lower().endswith((".html", ".htm"))


def _page(workspace: Workspace, parts: Iterable[tuple[str, Any]]) -> Iterator[str]:
    style = "\n".join(resource(f"templates/report/{name}.css") for name in _STYLES)
    script = "\n".join(resource(f"templates/report/{name}.js") for name in _SCRIPTS)
    values = {"name": escape(os.path.basename(workspace.layout.repo.root))}
    for key, text in (("style", style), ("script", script)):
        digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
        values |= {key: text, f"{key}_hash": f"sha256-{digest}"}
    head, tail = resource("templates/report/page.html").split("<!-- data -->\n")
    yield Template(head).substitute(values)
    for name, value in parts:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        text = text.replace("<", "\\u003c")  # No text may end the script element.
        yield f'<script type="application/json" data-part="{name}">{text}</script>\n'
    yield Template(tail).substitute(values)


def _parts(workspace: Workspace, graph: Graph, has_history: bool) -> Iterator[tuple[str, Any]]:
    """The other parts refer to a record by its position among the records."""
    yield from _findings(workspace)
    entries, markup, gap = graph.all_entries, Markup(graph.view), None
    # The store's own records come first. A source's have no history here.
    logs = chain(changelogs(workspace, workspace.view()) if has_history else (), repeat(NO_HISTORY))
    dates = Dates(graph, first_commits(workspace) if has_history else {})
    for start in range(0, len(entries), AT_ONCE):
        workspace.progress("Writing the report", start, len(entries))
        records = graph.view.load(batch := entries[start : start + AT_ONCE])
        # Taking each step for the whole batch is much quicker than going record by record.
        own_logs = list(islice(logs, len(batch)))
        bodies = list(map(markup.html, records))
        shown = list(map(_record, records, assessed(workspace, records), own_logs, bodies))
        histories = []
        for entry, record, log, one in zip(batch, records, own_logs, shown, strict=True):
            gap = gap or log.gap
            one |= dates.add(entry, record, log)
            histories.append(log.to_json(partial(_then, markup, record)))
        yield from (("records", shown), ("histories", histories))
    yield from dates.parts()
    if gap:
        workspace.warn(f"History is missing. {gap}")
    about = {
        "name": os.path.basename(workspace.layout.repo.root),
        "branch": workspace.git.branch(),
        "commit": (workspace.git.head() or "")[:10],
        "time": int(time.time()),
        "version": __version__,
        "history": has_history,
        "gap": gap if has_history else _LEFT_OUT,
        "program": "wadachi --global" if workspace.layout.personal else "wadachi",
        "blanks": blanks.MEANINGS,
        "batch": AT_ONCE,
    }
    yield "about", redacted_in(about)


def _findings(workspace: Workspace) -> Iterator[tuple[str, Json]]:
    """What `doctor` says, and what `audit`, `review` and `prime` point out, in like groups."""
    groups = [
        _group(check.key, check.heading, "bad" if fails else "quiet", findings)
        | {"fails": fails, "label": None if check.key in _NOT_ON_A_RECORD else "Doctor"}
        for check, fails, findings in examine(workspace).groups()
    ]
    yield "doctor", {"groups": groups}
    audited = audit(workspace)
    groups = [
        _group(grade, heading, tone, [found for found in audited.findings if found.grade == grade])
        for grade, (heading, tone) in _GRADES.items()
    ]
    # The audit reports changed code, and personal records stay out of a project's page.
    due = [
        reason
        for suspect in review(workspace)
        if suspect.reasons[0].rule != "superseded" and not isinstance(suspect.record, GuestRecord)
        for reason in suspect.reasons
        if not reason.grade
    ]
    groups.append(_group("review", "Due for review", "warn", due))
    groups = [group for group in groups if group["findings"]]
    notes = [*warnings_on(workspace, workspace.view()), *audited.warnings()]
    yield "attention", {"groups": groups, "notes": redacted_in(notes), "touched": audited.touched}


def _group(key: str, heading: str, tone: str, findings: Iterable[Finding]) -> Json:
    """`label` introduces a finding on its record's page, and None keeps it off that page."""
    items = [
        {
            "id": redacted_in(found.id) if found.id != found.document else None,
            "grade": found.grade,
            "message": redacted_in(found.message),
            "evidence": list(map(redacted, found.evidence)),
            "place": redacted(found.location) or None,
            "steps": [(w.when and f"If {w.when}:", redacted(w.command)) for w in found.remedies],
        }
        for found in findings
    ]
    label = heading.partition(":")[0]
    return {"key": key, "heading": heading, "label": label, "tone": tone, "findings": items}


def _record(record: Record, found: Assessment, log: Changelog, html: str) -> Json:
    fields = own_facts(record.type, record.fields)
    state = fields.pop("state", None)
    facts = {"importance": record.importance, "project": record.project} | fields
    successor = f"superseded by {record.superseded_by}"
    notes = [mark for mark in marks(record, found.drift, found.grade) if mark != successor]
    notes.sort(key=lambda mark: mark != found.grade)  # A narrow row may show only the first.
    verdicts = zip(record.anchors, chain(found.verdicts, repeat(FRESH)), strict=False)
    written = {key: getattr(record, key) for key in _SHOWN_AS_WRITTEN} | {
        "successor": record.superseded_by if is_replaced(record) else None,
        "marks": ["superseded", *notes] if is_replaced(record) else notes,
        "facts": {name: value for name, value in facts.items() if value not in (None, "")},
        "extra": _numbers_as_text(record.extra),
        "state": _numbers_as_text(state),
        "anchors": [
            _anchor(anchor) | {"verdict": one.state, "grade": one.grade, "reason": one.account}
            for anchor, one in verdicts
        ],
    }
    shown: Json = {key: value and redacted_in(value) for key, value in written.items()}
    # The first release named a file after its title, whatever that held.
    old_titles = {then.title for then in log.records.values()}
    if shown["title"] != record.title or any(redacted(title) != title for title in old_titles):
        shown["path"] = f"{posixpath.dirname(shown['path'])}/{MASK}.md"
    return shown | {
        "id": redacted(record.id),
        "type": record.type,
        "handle": record.handle if record.number else redacted(record.shown_handle),
        "past": record.status in (*HIDDEN_STATUSES, "stale") or is_replaced(record),
        "isGuest": isinstance(record, GuestRecord),
        "grade": found.grade,
        "html": html,
    }


def _then(markup: Markup, now: Record, then: Record) -> Json:
    """What an earlier version of a record showed, as far as that differs from today."""
    shown: Json = {}
    if then.body != now.body:
        shown["html"] = markup.html(amended(then, path=now.path))
    if then.tags != now.tags:
        shown["tags"] = then.tags
    if then.anchors != now.anchors:
        shown["anchors"] = list(map(_anchor, then.anchors))
    if (state := then.fields.get("state")) != now.fields.get("state"):
        shown["state"] = _numbers_as_text(state)
    return {key: redacted_in(value) for key, value in shown.items()}


def _anchor(anchor: Anchor) -> Json:
    return {"spec": spec_of(anchor), "quotes": quotes_of(anchor)}


def _numbers_as_text(value: Any) -> Any:
    """JavaScript would round a long integer, and one NaN would make it refuse all the JSON."""
    if not value:
        return None
    return json.loads(json.dumps(value), parse_int=str, parse_float=str, parse_constant=str)
