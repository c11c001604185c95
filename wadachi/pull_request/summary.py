"""Adds to the audit of a branch all else that its reviewer should know about the memory."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import filterfalse
from operator import attrgetter
from typing import Any

from wadachi import limits
from wadachi.claims.anchors.grading import Grader
from wadachi.claims.anchors.verdict import rank
from wadachi.claims.assessment import assess
from wadachi.claims.findings import Audit, Finding, Remedy, parted
from wadachi.claims.prose.documents import is_markdown, is_page
from wadachi.claims.prose.markdown import silencer_in
from wadachi.claims.scope import Scope, not_read
from wadachi.claims.texts import chosen_documents
from wadachi.code import ranges
from wadachi.documents.reading import is_document, records_in
from wadachi.errors import NotFound
from wadachi.history.scratch_store import store_at
from wadachi.pull_request import changes
from wadachi.pull_request.changes import change, in_force, is_whole, listed, lost_check, only_in
from wadachi.records.anchor_spec import covers, spec_of
from wadachi.records.model import Anchor, Record, headline, scope_of
from wadachi.records.secrets import redacted
from wadachi.records.types import SECTION, counted
from wadachi.rules.changes import change_findings
from wadachi.storage import files
from wadachi.storage.cache.view import ANY, Entry, Filter, View
from wadachi.storage.config import CONFIG_FILE, FAIL_ON, Listed
from wadachi.storage.files import text_of
from wadachi.storage.git.snapshot import Diff, Snapshot
from wadachi.storage.layout import MARKER
from wadachi.storage.sources import FETCH, Joined, source_views
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.sources import Difference, differences, records_of
from wadachi.upkeep.stray_edits import stray_edits

Edited = tuple[Record, Record]  # as it was, and as it is
# The kinds of change, the most urgent first.
_KINDS = (
    *("stray_edit", "store_deleted", "check_weakened", "deleted", "unreadable", "hidden"),
    *("setting_loosened", "retired", "rewritten", "flagged", "anchor_removed", "quote_removed"),
    *("silenced", "demoted"),
)
_RULES = Filter(["decision", "pattern"], ["active", "revisited"])
# A record is followed by the first of these that fits. A file that states no id gets a new one
# when it is renamed, and a record that is deleted and written again keeps only its title.
_IDENTITIES: tuple[Callable[[Entry], Hashable], ...] = (
    lambda entry: (entry.id, entry.path),
    lambda entry: entry.id,
    lambda entry: entry.key,
    lambda entry: entry.path,
    lambda entry: (entry.type, entry.title),
)
# The settings that decide what is reported.
LOOSENED = ("require_pr", "fail_on", "ignore", "audit_exclude", "audit_allow", "audit_include")
_DECLARING = r"\b(?:def|class|func|function|fn|fun|const|let|var|type|struct|enum|interface)\b"


def summarise(workspace: Workspace, audit: Audit, base: str, paths: Sequence[str] = ()) -> Audit:
    """`audit` is the audit of these `paths` since `base`.

    The comparison is with the commit where the branch began, so that what has happened on `base`
    since is not blamed on the branch.
    """
    scope = Scope.of(workspace, paths, base=base)
    found, changed = list(_new_silencers(scope.diff)), scope.diff.paths
    places = [MARKER, workspace.layout.store, *(one.path for one in workspace.config.sources)]
    if any(covers(place, path) for place in places if place for path in changed):
        try:
            judged, unjudged = parted(_on_the_store(scope))
        except NotFound as error:  # A partial clone lacks the records as they were.
            judged, unjudged = [], [not_read("document", workspace.layout.store, error)]
        found += judged
        strays = stray_edits(workspace, scope.tree.view, base) if workspace.has_store else ()
        found += (one._replace(check="changes") for one in strays)
        audit.unjudged += unjudged
    if workspace.has_store and changed:
        breaches = change_findings(scope)
        shown, broken = {one.document for one in found}, {one.id for one in breaches}
        found += (f for f in _governing(scope) if f.document not in shown and f.id not in broken)
        waivers = (one for one in breaches if one.rule == "waiver")
        found += (one._replace(check="waivers", title="Waived") for one in waivers)
    audit.base = scope.diff.before.commit
    audit.findings = _with_evidence(audit.findings, scope.diff)
    audit.reviewed = sorted((f for f in found if scope.includes(f.document)), key=_urgency)
    return audit


def _urgency(found: Finding) -> tuple[int, bool]:
    if found.check == "changes":
        return _KINDS.index(found.rule), False
    return rank(found.details.get("grade")), bool(found.details.get("reason"))


def _about(record: Record, found: Finding, line: int = 1) -> Finding:
    """The finding, placed in its record. A file that is gone has no line."""
    handle = record.shown_handle if ":" in record.handle else record.id  # It has no number yet.
    found = found._replace(details={**found.details, "handle": handle})
    return found._replace(document=record.path, line=line, id=record.id, title=record.title)


def _on_the_store(scope: Scope) -> Iterator[Finding]:
    workspace, view = scope.workspace, scope.tree.view
    with store_at(workspace, scope.bases[0]) as then:
        edited, gone, added = _paired(then.view(), view)
        yield from _loosened_settings(then, workspace) if then.has_store else ()
        if workspace.has_store:
            yield from _relisted_sources(scope, then.config.sources)
            yield from _edited_sources(scope, then.config.sources)
            yield from _superseded_in_sources(scope)
    yield from _losses(scope, gone)
    for record in added:
        message = "new" if record.status == "active" else f"new, {record.status}"
        yield _about(record, Finding("new", "info", message, check="added"))
    with Grader(workspace, scope.tree) as grader:
        for old, new in edited:
            if old.type != "progress":  # It reports on work, and is meant to change.
                yield from (_about(new, found) for found in changes.edits(grader, old, new))


def _paired(then: View, now: View) -> tuple[list[Edited], list[Record], list[Record]]:
    """The records that were edited, that are gone, and that are new. Hand-offs are left out."""
    old, new = ({e.path: e for e in view.entries() if e.type != "track"} for view in (then, now))
    pairs: list[tuple[Entry, Entry]] = []
    for identity in _IDENTITIES:
        candidates = defaultdict(list)
        for entry in reversed(new.values()):
            candidates[identity(entry)].append(entry)
        for entry in list(old.values()):
            if same := candidates.get(identity(entry)):
                pairs.append((old.pop(entry.path), new.pop(same.pop().path)))
    # Another record's link can supersede this one, and its folder can decide its type.
    state = attrgetter("key", "type", "status", "successor")
    pairs = [(before, after) for before, after in pairs if state(before) != state(after)]
    edited = zip(then.load(p[0] for p in pairs), now.load(p[1] for p in pairs), strict=True)
    return list(edited), then.load(old.values()), now.load(new.values())


def _losses(scope: Scope, gone: Iterable[Record]) -> Iterator[Finding]:
    """Says of each record that the store no longer has what became of it."""
    workspace, layout = scope.workspace, scope.workspace.layout
    causes = {problem.path: problem for problem in scope.tree.view.problems() if problem.fatal}
    for record in gone:
        path, lost = record.path, lost_check(record)
        if problem := causes.get(path):
            message = f"it can no longer be read{lost}: {problem.cause}"
            yield _about(record, change("unreadable", message), problem.line)
        elif not os.path.lexists(os.path.join(layout.repo.root, path)):
            if path in scope.diff.paths:  # Otherwise it is only outside a sparse checkout.
                yield _about(record, change("deleted", f"it was deleted{lost}"), 0)
        elif not (workspace.has_store and covers(layout.store, path)):
            yield _about(record, change("hidden", f"it is no longer in the store's folder{lost}"))
        elif not files.is_record_path(layout.in_store(path), workspace.config.ignore):
            yield _about(record, change("hidden", f"the setting `ignore` now hides it{lost}"))
        else:
            yield _about(record, change("deleted", f"its file was emptied{lost}"))


def _loosened_settings(then: Workspace, now: Workspace) -> Iterator[Finding]:
    if not (now.has_store and os.path.isdir(now.layout.store_dir)):
        message = f"the whole store is gone, with {counted(len(then.view().entries()), 'record')}"
        yield change("store_deleted", message)._replace(document=MARKER, title="The store")
        return
    old, new, path = then.config, now.config, now.layout.in_repo(CONFIG_FILE)
    had, has = (os.path.lexists(os.path.join(w.layout.store_dir, CONFIG_FILE)) for w in (then, now))
    said = {"it was deleted, so the defaults apply": 0} if had and not has else {}
    if (problem := now.config_problem) and not then.config_problem:
        said[f"it can no longer be read, so the defaults apply: {problem.cause}"] = problem.line
    for key in LOOSENED:
        if how := _loosening(key, getattr(old, key), getattr(new, key)):
            lines = enumerate(dict(now.snapshot().contents([path])).get(path, b"").split(b"\n"), 1)
            said[f"`{key}` {how}"] = next((at for at, t in lines if t.startswith(key.encode())), 0)
    for text, line in said.items():
        yield change("setting_loosened", text)._replace(document=path, line=line, title="Settings")


def _loosening(key: str, old: Any, new: Any) -> str:
    if key == "require_pr":
        return "was turned off" if old and not new else ""
    if key == "fail_on":
        return f"went from {old} to {new}" if FAIL_ON.index(new) > FAIL_ON.index(old) else ""
    if key == "audit_include":
        return only_in(old, new) and f"lost {only_in(old, new)}"
    return only_in(new, old) and f"gained {only_in(new, old)}"


def _relisted_sources(scope: Scope, listed_then: Sequence[Listed]) -> Iterator[Finding]:
    """The sources that were added, removed or pinned anew, with what a new pin brings."""
    workspace, settings = scope.workspace, scope.workspace.layout.in_repo(CONFIG_FILE)
    old, new = ({one.name: one for one in side} for side in (listed_then, workspace.config.sources))
    for name in old | new:
        if (was := old.get(name)) == (now := new.get(name)):
            continue
        message = redacted(_how_relisted(was, now))
        yield Finding("source", "warn", message, settings, title=name, check="sources")
        try:
            if now and now.url:
                before = records_of(workspace, was) if was and was.url else []
                for found in differences(before, records_of(workspace, now)):
                    yield _in_source(found, name)._replace(document=settings)
        except NotFound:
            cause, ways = "it is not fetched", [Remedy(f"{FETCH} --base {scope.bases[0]}")]
            yield Finding("source", "unknown", cause, f"the source {name}", remedies=ways)


def _how_relisted(was: Listed | None, now: Listed | None) -> str:
    old, new = (one and (one.path or f"{one.url} at {one.commit[:10]}") for one in (was, now))
    if was and now:
        return f"this source moved from {old} to {new}"
    return f"{new} became a source" if now else "it is no longer a source"


def _edited_sources(scope: Scope, listed_then: Sequence[Listed]) -> Iterator[Finding]:
    """Those in this repository are read together, since one may supersede another's decision."""
    listed_now, store = scope.workspace.config.sources, scope.workspace.layout.store

    def source_of(path: str, sources: Sequence[Listed]) -> Listed | None:
        holding = (one for one in sources if one.path and covers(one.path, path))
        is_read = is_document(path) and not covers(store, path)
        return max(holding, key=lambda one: len(one.path), default=None) if is_read else None

    def read(tree: Snapshot, sources: Sequence[Listed]) -> list[Record]:
        paths = tree.picked(lambda every: [path for path in every if source_of(path, sources)])
        texts = {path: text_of(data) for path, data in tree.contents(paths)}
        return [record for record in records_in(texts) if record.type != SECTION.name]

    if listed_then == listed_now and not any(source_of(p, listed_now) for p in scope.diff.paths):
        return
    for found in differences(read(scope.diff.before, listed_then), read(scope.tree, listed_now)):
        was, now = (source_of(found.record.path, side) for side in (listed_then, listed_now))
        if was and now:  # A source that came or went is told of as a whole.
            yield _in_source(found, now.name)


def _in_source(found: Difference, name: str) -> Finding:
    record, message = found.record, f"this {found.record.type} was {found.change} in {name}"
    return Finding(
        *("source", "warn", message, record.path, 0, record.id, redacted(record.title)),
        evidence=redacted("\n".join(found.diff)).splitlines(),
        check="sources",
        details={"handle": record.id, "scope": name, "change": found.change},
    )


def _superseded_in_sources(scope: Scope) -> Iterator[Finding]:
    """A source's record that the branch takes out of force without touching that source."""
    joined = Joined(scope.workspace, scope.tree.view)
    for source in source_views(scope.workspace):
        for old in source.load(source.replaced(ANY)):
            for heir in joined.load(joined.with_ids([old.superseded_by or ""]).values()):
                if heir.path in scope.diff.paths and not source.with_ids([heir.id]):
                    message = f"it supersedes “{old.title}” of {scope_of(old)}{lost_check(old)}"
                    yield _about(heir, change("retired", message))


def _new_silencers(diff: Diff) -> Iterator[Finding]:
    """Any page counts, since another may import it. A comment that only moved is not new."""
    usual = set(chosen_documents(diff.after, []))
    texts = sorted(path for path in diff.paths if is_page(path) or path in usual)
    found = list(_silencers(diff.after, texts))
    known = Counter(lines for _, _, lines in _silencers(diff.before, texts if found else []))
    for path, number, lines in found:
        known[lines] -= 1
        if known[lines] < 0:
            what = "the whole file" if re.search("(?i)ignore[ -]file", lines[0]) else "this"
            shown = [sign + redacted(line) for sign, line in zip("+ ", lines, strict=False)]
            silenced = change("silenced", f"a comment keeps {what} from the audit", shown)
            yield silenced._replace(document=path, line=number, title="Silenced")


def _silencers(tree: Snapshot, paths: Iterable[str]) -> Iterator[tuple[str, int, tuple[str, ...]]]:
    """Each comment's place, and its line along with the next one if it silences that."""
    for path, data in tree.contents(paths, limits.DOCUMENT_BYTES):
        lines = [line.strip() for line in data.decode("utf-8-sig", "replace").split("\n")]
        for at, line in enumerate(lines):
            if found := silencer_in(line):
                is_alone = found.start() == 0 and not found["file"]
                after = next(filter(None, lines[at + 1 :]), "") if is_alone else ""
                yield path, at + 1, (line, after) if after else (line,)


def _governing(scope: Scope) -> Iterator[Finding]:
    """The rules on the changed code against which nothing was found.

    A rule can be reversed in code that shares no word with it, so one whose very code changed is
    marked as touched. An anchor on a symbol or on lines counts only then.
    """
    workspace, view = scope.workspace, scope.tree.view
    code = sorted(path for path in scope.diff.paths if not covers(workspace.layout.store, path))
    rule = Finding("rule", "info", "", check="governing")

    def is_changed(anchor: Anchor) -> bool:
        return any(covers(anchor["path"], path) for path in code)

    for source in source_views(workspace):  # Their anchors only say where they apply.
        where = _RULES._replace(types=["pattern"]) if source.layout.store else _RULES
        for record in source.load(source.anchored_to(code, where)):
            message = f"on {listed(a['path'] for a in record.anchors if is_changed(a))}"
            yield _about(record, rule._replace(message=message), record.fields.get("line", 1))
    records = view.load(view.anchored_to(code, _RULES))
    records = [r for r in records if in_force(r) and not r.fields.get("review_reason")]
    assessments = assess(workspace, records)
    for record in sorted(records, key=lambda record: (-record.importance, record.path)):
        found = assessments[record.path]
        pairs = zip(record.anchors, found.verdicts, strict=True)
        reached = [a for a, v in pairs if v.is_drift or (is_whole(a) and v.state == "fresh")]
        reached = list(filter(is_changed, reached))
        if reached and found.grade in (None, "touched"):
            parts = listed(spec_of(anchor) for anchor in reached if not is_whole(anchor))
            message = f"{parts} itself changed" if parts else f"on {listed(map(spec_of, reached))}"
            details = {"grade": "touched" if parts else None}
            yield _about(record, rule._replace(message=message, details=details))


def _with_evidence(findings: Sequence[Finding], diff: Diff) -> list[Finding]:
    """Gives each finding about a name in prose the line of code that removed that name."""
    names = {_name(found) for found in findings} - {""}
    removals = list(_removals(diff, names)) if names else []
    return [_with_line(found, removals) if _name(found) else found for found in findings]


def _name(finding: Finding) -> str:
    """The last word of the reference. A path has none, since its message tells all."""
    if finding.anchor or finding.rule == "path":
        return ""
    word = r"[\w:.-]*\w" if finding.rule == "command" else r"\w+"
    return "".join(re.findall(word, finding.text.partition("(")[0])[-1:])


def _removals(diff: Diff, names: set[str]) -> Iterator[tuple[str, int, list[str]]]:
    """The lines lost by files that had these names, each with its place and what replaced it."""
    for path, before, after in diff.texts(filterfalse(is_markdown, sorted(diff.changes))):
        if not before or b"\0" in before or not any(name.encode() in before for name in names):
            continue
        old, new = (text.decode(errors="replace").split("\n") for text in (before, after))
        for removed, added, is_same in ranges.diff(old, new):
            for at, index in enumerate(() if is_same else removed):
                if len(added) == len(removed):
                    yield path, added[at] + 1, [old[index], new[added[at]]]
                else:
                    yield path, added.start + 1 if added else max(added.start, 1), [old[index]]


def _with_line(finding: Finding, removals: list[tuple[str, int, list[str]]]) -> Finding:
    name = rf"(?<!\w){re.escape(_name(finding))}(?!\w)"
    for pattern in (rf"{_DECLARING}[^=]*{name}|^\W*{name}\W?\s*[:=]", name):
        for path, number, lines in removals:
            if re.search(pattern, lines[0]):
                signed = zip("-+", map(redacted, lines), strict=False)
                evidence = [f"{sign} {headline(line, 160)}" for sign, line in signed]
                return finding._replace(evidence=evidence, code_path=path, code_line=number)
    return finding
