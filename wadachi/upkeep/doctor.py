"""`doctor`: what needs attention in a store, as a work queue.

It applies the rules on records and on their claims, and sorts what they find into checks.
"""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from typing import Any, NamedTuple

from wadachi import blanks
from wadachi.claims import texts
from wadachi.claims.anchor_findings import anchor_findings
from wadachi.claims.audit import file_findings, on_imports
from wadachi.claims.findings import (
    GRADES,
    Finding,
    Level,
    Outcome,
    Remedy,
    command_line,
    edit,
    parted,
    run,
)
from wadachi.claims.scope import Scope, not_read
from wadachi.claims.settling import RETIRED
from wadachi.errors import InvalidInput, NotFound
from wadachi.history.scratch_store import store_at
from wadachi.history.version_index import VersionIndex
from wadachi.recall.briefing import rules_over_budget
from wadachi.records import relations
from wadachi.records.types import TYPES
from wadachi.rules.trials import Examiner
from wadachi.storage.cache.view import CURRENT, Edge, Entry, Filter, View
from wadachi.storage.config import FAIL_ON
from wadachi.storage.git import log
from wadachi.storage.git.snapshot import Snapshot
from wadachi.storage.sources import FETCH, Joined, unfetched
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.check import bad_names
from wadachi.upkeep.graph import Graph, cycles, is_current
from wadachi.upkeep.status import setup_fault, setup_faults
from wadachi.upkeep.stray_edits import stray_edits
from wadachi.upkeep.unimported import legacy_data
from wadachi.value import Json

# What hosts write when they merge: "Title (#41)", "Merge pull request #41", "Merged PR 41".
_MERGED_BY_PR = r"(?i)\([#!]\d+\)|\b(pull request|merge request|PR) ?[#!]?\d+"


class Check(NamedTuple):
    key: str
    heading: str
    can_fail: bool = False


CHECKS = (  # worst first
    Check("invalid_files", "Files that can't be used", can_fail=True),
    Check("stray_edits", "Edits that git puts into the wrong record", can_fail=True),
    Check("broken_checks", "Checks that don't work", can_fail=True),
    Check("stale_decisions", "Decisions whose code changed", can_fail=True),
    Check("missing_anchor_paths", "Anchors whose code is not there", can_fail=True),
    Check("dangling_links", "Links to nothing", can_fail=True),
    Check("unlinked_decisions", "Decisions with no pull request", can_fail=True),
    Check("broken_references", "Records whose text names something that is gone"),
    Check("outdated_imports", "Imported records whose originals have changed"),
    Check("undermined_records", "Records that a change near their code bears on"),
    Check("cycles", "Cycles"),
    Check("rival_successors", "Records with two successors"),
    Check("stale_records", "Other records whose code changed"),
    Check("unknown_anchors", "Anchors that can't be judged"),
    Check("invalid_fields", "Fields that can't be read"),
    Check("duplicate_numbers", "Numbers that two records share"),
    Check("unknown_statuses", "Statuses outside the vocabulary"),
    Check("standing_rules", "Rules that every briefing holds, beyond its budget"),
    Check("setup", "Set-up"),
    Check("orphan_nodes", "Records with at most one connection"),
)
_CAN_FAIL = {check.key for check in CHECKS if check.can_fail}
_MERE_ADVICE = ("standing_rules", "orphan_nodes")
_Named = list[tuple[str, str, str]]  # records, each with its id, title and path


class Report(Outcome):
    """What `doctor` found. An anchor whose symbol is gone is listed under two checks."""

    advisory: set[str]  # These checks can fail, but the store's settings say that they don't.
    fail_on: str  # This is `changed`, or the mildest grade that fails.
    graph_rebuild_recommended: bool
    non_canonical: dict[str, int]
    fixed: list[str]

    def fails(self, finding: Finding) -> bool:
        """Under `fail_on: changed`, the check decides. Otherwise a finding's own grade does."""
        if finding.grade and self.fail_on in GRADES:
            return finding.rank <= GRADES.index(self.fail_on)
        return finding.check in _CAN_FAIL and finding.check not in self.advisory

    def groups(self) -> list[tuple[Check, bool, list[Finding]]]:
        """Each check, whether it fails, and its findings. Failures lead, and none comes twice."""
        found = [(c, any(map(self.fails, own)), own) for c, own in self._by_check().items()]
        shown: set[tuple[str, ...]] = set()
        groups = []
        for check, fails, findings in sorted(found, key=lambda group: not group[1]):
            if own := [f for f in findings if not (f.anchor and f.key in shown)]:
                groups.append((check, fails, own))
                shown.update(finding.key for finding in own if finding.anchor)
        return groups

    def _by_check(self) -> dict[Check, list[Finding]]:
        own = defaultdict(list)
        for finding in self.findings:
            own[finding.check].append(finding)
        return {check: sorted(own[check.key], key=lambda f: f.rank) for check in CHECKS}

    def to_json(self) -> Json:
        return super().to_json() | {
            **{check.key: [f.to_json() for f in own] for check, own in self._by_check().items()},
            "graph_rebuild_recommended": self.graph_rebuild_recommended,
            "rel_vocabulary": {"non_canonical": self.non_canonical},
            "fixed": self.fixed,
        }


def examine(
    workspace: Workspace,
    base: str | None = None,
    *,
    fix: bool = False,
    fail_on: str | None = None,
    allow_incomplete: bool = False,
) -> Report:
    """It changes files only with `fix`. With `base`, it leaves out what was already wrong there.

    `fail_on` overrides the setting of that name.
    """
    if (fail_on := fail_on or workspace.config.fail_on) not in FAIL_ON:
        hint = f"Use one of: {', '.join(FAIL_ON)}."
        raise InvalidInput(f"Doctor can't fail on {fail_on!r}.", hint)
    fixed = []
    if fix:
        from wadachi.writing.mending import repair  # Only a repair needs the write path.

        fixed = repair(workspace)
    scope = Scope.of(workspace, base=base)
    view = scope.tree.view
    # A survey looks at every record and link, so it is kept until one of them or the graph changes.
    stamp = f"{view.cache.generation()} {is_current(workspace)} {workspace.layout.store}"
    faults, chores, labels = view.cache.memos.answer("survey 3", stamp, lambda: _survey(scope))
    found = _on_records(scope, list(map(Finding.restored, faults)))
    found += _on_upkeep(workspace, view, *chores) if base is None else ()
    found += stray_edits(workspace, view, base)
    found += _on_anchors(scope)
    named = texts.findings(scope, documents=False)[0]
    found += (finding._replace(check="broken_references") for finding in named)
    found += (finding._replace(check="outdated_imports") for finding in on_imports(scope))
    if workspace.layout.personal:
        found = [finding.for_personal_store() for finding in found]
    findings, unjudged = parted(found)
    return Report(
        findings=findings + [finding for finding in unjudged if finding.anchor],
        unjudged=unjudged,
        allow_incomplete=allow_incomplete,
        advisory=set() if workspace.config.require_pr else {"unlinked_decisions"},
        fail_on=fail_on,
        graph_rebuild_recommended=not (base or is_current(workspace)) and view.count(CURRENT) > 0,
        non_canonical=labels,
        fixed=fixed,
    )


def _on_anchors(scope: Scope) -> Iterator[Finding]:
    """A record's findings of changed code count as one, however many anchors changed."""
    for _, pairs in groupby(anchor_findings(scope)[0], lambda pair: pair[1].record.path):
        stale = []
        for finding, (record, anchor, verdict) in pairs:
            state = verdict.state
            details = {"path": anchor["path"], "symbol": anchor.get("symbol"), "verdict": state}
            found = finding._replace(details=details)
            if found.rule == "unchecked":
                yield found._replace(check="unknown_anchors")
                continue
            if found.rule == "moved" or state == "missing":
                yield found._replace(check="missing_anchor_paths")
            elif state != "changed" and found.is_alarm:
                yield found._replace(check="undermined_records")
            is_stale = state == "changed" or (state == "missing" and "symbol" in anchor)
            if is_stale and found.rule != "moved":
                check = "stale_decisions" if record.type == "decision" else "stale_records"
                stale.append(found._replace(check=check))
        if stale:
            yield _joined(sorted(stale, key=lambda f: (f.rank, f.details["verdict"] != "missing")))


def _joined(findings: list[Finding]) -> Finding:
    worst, *others = findings
    details = {**worst.details, "anchors": list(dict.fromkeys(f.anchor for f in findings))}
    named = (f.text if f.text == f.anchor else f"the quoted `{f.text}`" for f in others)
    also = "".join(f"; also {text}" for text in dict.fromkeys(named))
    return worst._replace(message=worst.message + also, details=details)


def _survey(scope: Scope) -> tuple[list[Finding], list[_Named], dict[str, int]]:
    """The faults, the orphans and decisions with no pull request, and the team's own relations."""
    view = scope.tree.view
    graph, decisions = Graph(scope.workspace, view), view.records(Filter(["decision"], ["active"]))
    orphans = [(entry.id, entry.title, entry.path) for entry in graph.orphans()]
    unlinked = [(r.id, r.title, r.path) for r in decisions if r.fields["commit"] and not r.prs]
    labels = Counter(edge.rel for edge in graph.stated)
    labels.update(edge.rel for edge in view.dangling())
    own = {rel: count for rel, count in labels.most_common() if rel not in relations.CANONICAL}
    return _faults(graph), [orphans, unlinked], own


def _on_records(scope: Scope, faults: list[Finding]) -> list[Finding]:
    """What is wrong in the store's files. A branch can bring any of it about."""
    workspace, view = scope.workspace, scope.tree.view

    def found_in(base: Snapshot) -> list[Finding]:
        try:
            with store_at(workspace, base.revision) as then:
                view = then.view()
                links = [*_faults(Graph(then, view)), *_dangling(view)]
                return [*file_findings(then, view), *Examiner(base).findings(view), *links]
        except NotFound as error:
            return [not_read("invalid_files", workspace.layout.store, error)]

    now = [*file_findings(workspace, view), *faults, *Examiner(scope.tree).findings(view)]
    now += _dangling(Joined(workspace, view), is_fetched=not unfetched(workspace))
    return scope.new(now, found_in)


def _on_upkeep(
    workspace: Workspace, view: View, orphans: _Named, unlinked: _Named
) -> Iterator[Finding]:
    """What is left to do in this clone, and is no branch's fault."""
    for record_id, title, _ in _never_merged(workspace, unlinked) if unlinked else ():
        way = run("pr", "add", record_id, blanks.NUMBER)
        yield _finding("unlinked_decisions", record_id, "it names no pull request", [way], title)
    yield from setup_faults(workspace, every_object=True)
    yield from (found._replace(check="setup", id="name") for found in bad_names(workspace))
    for path, description, command in legacy_data(workspace, view):
        yield setup_fault("legacy", f"it is {description}, not yet imported", command, path)
    for pattern in rules_over_budget(view):
        update = command_line("pattern", "update", pattern.id)
        ways = [
            Remedy(f"{update} --anchor {blanks.SPEC}", "it holds only for some files"),
            Remedy(f"{update} --check {blanks.TEXT}", "an expression can tell a breach"),
        ]
        message = "it has neither an anchor nor a check, so it costs tokens in every session"
        yield _finding("standing_rules", pattern.id, message, ways, pattern.title)
    end = shlex.join(["relates_to", blanks.REF])  # There may be thousands, so it is quoted once.
    for record_id, title, _ in orphans:
        way = Remedy(f"wadachi link add {shlex.quote(record_id)} {end}")
        yield _finding("orphan_nodes", record_id, "it has at most one connection", [way], title)


def _finding(
    rule: str, record_id: str, message: str, ways: list[Remedy], title: str = "", **details: Any
) -> Finding:
    """A record's links to nothing, and its cycles, are told apart by their relation and target."""
    level: Level = "error" if rule in _CAN_FAIL else "info" if rule in _MERE_ADVICE else "warn"
    key = (f"{rule} {record_id} {details.get('rel')} {details.get('to')}",)
    return Finding(
        *(rule, level, message, "", 0, record_id, title or None, key),
        remedies=ways,
        check=rule,
        details=details,
    )


def _faults(graph: Graph) -> list[Finding]:
    on_links = [*_cycles(graph.stated), *_rivals(graph.stated)]
    return [*on_links, *_numbers(graph.all_entries), *_statuses(graph.all_entries)]


def _dangling(view: View, *, is_fetched: bool = True) -> Iterator[Finding]:
    """While a source is not fetched, a link may lead into it, and must not be removed."""
    for record_id, rel, handle, swapped, cited, _ in dict.fromkeys(view.dangling()):
        if cited and not relations.names_a_record(handle):
            continue
        candidates = [entry.id for entry in view.with_handle(handle)[:5]]
        cause = f"which could be {' or '.join(candidates)}" if candidates else "which is no record"
        verb = "is superseded by" if swapped and rel == "supersedes" else rel
        ends = (handle, rel, record_id) if swapped else (record_id, rel, handle)
        way = edit("", record_id) if cited or candidates else run("link", "remove", *ends)
        message = f"{verb} {handle}, {cause}"
        ways = [way if is_fetched else Remedy(FETCH)]
        yield _finding("dangling_links", record_id, message, ways, rel=rel, to=handle)


def _cycles(edges: list[Edge]) -> Iterator[Finding]:
    for rel in relations.TRANSITIVE:
        for ring in cycles((edge.source, edge.target) for edge in edges if edge.rel == rel):
            shown = ring if len(ring) < 8 else [*ring[:6], "..."]
            message = f"{rel}: {' -> '.join([*shown, ring[0]])}"
            way = run("link", "remove", ring[-1], rel, ring[0])
            yield _finding("cycles", ring[0], message, [way], rel=rel, nodes=ring)


def _rivals(edges: list[Edge]) -> Iterator[Finding]:
    successors = defaultdict(set)
    for edge in (edge for edge in edges if edge.rel == "supersedes"):
        successors[edge.target].add(edge.source)
    for old, rivals in successors.items():
        if len(newer := sorted(rivals)) > 1:
            way = run("link", "remove", newer[-1], "supersedes", old)
            message = f"{' and '.join(newer)} both claim to supersede it"
            yield _finding("rival_successors", old, message, [way], successors=newer)


def _numbers(entries: list[Entry]) -> Iterator[Finding]:
    holders = defaultdict(list)
    for entry in (entry for entry in entries if entry.number is not None):
        holders[entry.type, entry.number].append(entry)
    for (type_name, number), sharing in holders.items():
        if len(set(ids := [entry.id for entry in sharing])) > 1:
            first, *later = sorted(sharing, key=lambda entry: (entry.moment, entry.id))
            rule, message = "duplicate_numbers", f"{type_name}:{number} is also {first.id}"
            for one in later:
                ways = [run("renumber", one.id)]
                yield _finding(rule, one.id, message, ways, one.title, number=number, ids=ids)


def _statuses(entries: list[Entry]) -> Iterator[Finding]:
    """Only a person knows what the word meant, and a deprecated record must not be revived."""
    for one in (entry for entry in entries if entry.status not in TYPES[entry.type].statuses):
        statuses, ways = TYPES[one.type].statuses, [edit(one.path, one.id)]
        if retired := RETIRED.get(one.type):
            update = (one.type, "update", one.id, "--status")
            keep = run(*update, statuses[0], when="it still holds")
            retire = run(*update, retired, when="it no longer holds")
            ways = [retire, keep] if one.status == "deprecated" else [keep, retire]
        message = f"{one.status!r} is not one of {', '.join(statuses)}"
        yield _finding("unknown_statuses", one.id, message, ways, one.title, status=one.status)


def _never_merged(workspace: Workspace, decisions: _Named) -> _Named:
    """Those whose file, under any name, no commit added whose subject names a pull request."""
    layout, git = workspace.layout, workspace.git

    def ask_git() -> list[str]:
        store, hint = [layout.store], "([#!]|PR ?|request )[0-9]"
        found = log.commits(
            git, ["HEAD"], store, merges="first", only="A", every_side=True, mentioning=hint
        )
        merges = (commit for commit in found if re.search(_MERGED_BY_PR, commit.subject))
        return [change.path for commit in merges for change in commit.changes]

    stamp = f"{git.head()} {git.shallow_commits()}"
    merged = set(workspace.cache.memos.answer("merged", stamp, ask_git))
    renamed = {path for path in merged if not os.path.exists(os.path.join(layout.repo.root, path))}
    left = [decision for decision in decisions if decision[2] not in merged]
    if not (renamed and left):
        return left
    with closing(VersionIndex(workspace)) as index:
        return [
            d for d in left if all(layout.in_repo(r.path) not in renamed for r in index.of(d[0]))
        ]
