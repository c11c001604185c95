"""`doctor`, `drift`, `confirm` and `check`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from wadachi.claims.assessment import Assessment
from wadachi.claims.findings import Finding, Outcome
from wadachi.cli.app import App
from wadachi.cli.options import REF, command, flags_of
from wadachi.cli.rendering import anchor_line, grade_label, line
from wadachi.cli.terminal import Styled, diff_lines, join, style
from wadachi.pull_request.formats import annotations, check_page, check_section
from wadachi.records.model import Record
from wadachi.records.secrets import redacted_in
from wadachi.records.types import counted
from wadachi.storage.config import FAIL_ON
from wadachi.store import Store
from wadachi.upkeep.check import CheckResult, check, explained

if TYPE_CHECKING:
    from wadachi.claims.drift import AnchorDrift, Drift
    from wadachi.upkeep.doctor import Report

_SHOWN = {True: 10, False: 3}  # A group that fails shows more of its findings than an advisory one.
# Nothing is wrong in these, and nearly every young store has them, so they share a line.
_OPTIONAL = {
    "unlinked_decisions": ("decision", "`--json` lists {} with no pull request"),
    "orphan_nodes": ("record", "`wadachi graph orphans` lists {} with at most one connection"),
}
_SHORT_DIFF = 20  # lines


@command("doctor", "doctor --base origin/main")
@click.option("--fix", is_flag=True, help="Make every automatic repair to the records and set-up.")
@click.option("--base", metavar="REV", help="Count only what the changes since REV bring about.")
@click.option(
    "--fail-on",
    type=click.Choice(FAIL_ON),
    help="Which change to anchored code fails. By default, the setting fail_on, or changed.",
)
@flags_of(Store.doctor)
def doctor_command(app: App, **given: Any) -> int:
    """List what needs attention, worst first, each with its fix."""
    report = app.store.doctor(**given)
    app.emit(_masked(report) if app.as_json else {}, _report_lines(report))
    return int(not report.ok)


def _masked(report: "Report") -> dict[str, Any]:
    """An optional list may name every record, and only its titles are what people wrote."""
    return {
        key: [one | {"title": redacted_in(one["title"])} for one in value]
        if key in _OPTIONAL
        else redacted_in(value)
        for key, value in report.to_json().items()
    }


def _report_lines(report: "Report") -> Iterator[str]:
    yield from (f"Fixed: {step}." for step in report.fixed)
    optional = []
    for (key, title, _), fails, findings in report.groups():
        if key in _OPTIONAL and not fails:
            noun, step = _OPTIONAL[key]
            optional.append(step.format(counted(len(findings), noun)))
            continue
        heading = f"{title} ({len(findings):,}{'' if fails else ', advisory'})"
        yield style(heading, "red" if fails else "yellow", bold=True)
        shown = findings[: _SHOWN[fails]]
        for finding in shown:
            yield from _finding_lines(finding)
        if len(findings) > len(shown):
            yield f"  and {len(findings) - len(shown):,} more; --json lists them all"
        if key == "stale_decisions":
            yield "  See `wadachi drift ID` first."
    if report.non_canonical:
        counts = (f"{label} ({count})" for label, count in report.non_canonical.items())
        yield redacted_in(f"Relations of your own: {', '.join(counts)}")
    if report.graph_rebuild_recommended:
        optional.append("`wadachi graph rebuild` renews the inferred links")
    if optional:
        yield style(f"Optional: {'; '.join(optional)}.", dim=True)
    yield from _incompleteness(report)
    yield style("OK.", "green") if report.ok else style("Not OK.", "red")


def _finding_lines(finding: Finding) -> Iterator[str]:
    place = finding.location if finding.check == "setup" else finding.place
    yield join(" ", style(place, "cyan"), grade_label(finding.grade), finding.sentence)
    ways = finding.remedies if finding.is_alarm else finding.remedies[:1]
    yield from (join("   ", style(str(way), dim=True)) for way in ways)


def _incompleteness(result: Outcome) -> Iterator[str]:
    if not result.complete:
        accept = "" if result.allow_incomplete else "; --allow-incomplete accepts that"
        yield f"{len(result.unjudged):,} could not be judged{accept}."


@command("drift", "drift decision:7")
@click.argument("ref", type=REF, required=False)
def drift_command(app: App, ref: str | None) -> None:
    """Show how a record's code changed since it was stamped.

    Without REF, list every record whose code changed, moved or went missing.
    """
    from wadachi.claims import drift

    if ref is None:
        found = drift.drifted(app.workspace)
        shown = [r.to_json() | {"drift": one.drift, "grade": one.grade} for r, one in found]
        lines = [text for record, one in found for text in _drifted_lines(record, one)]
        app.emit({"records": shown}, lines or "Nothing drifted.")
        return
    explained = drift.explain(app.workspace, app.store.get(ref))
    app.emit(explained, drift_lines(explained))


def drift_lines(drift: "Drift", *, with_commands: bool = True) -> Iterator[Styled]:
    yield line(drift.record)
    for finding in drift.references:
        yield join(grade_label(finding.grade), finding.message)
    for change in drift.changes:
        yield from _change_lines(change)
    if not (drift.references or drift.changes):
        yield join("Nothing drifted.")
    for way in drift.remedies if with_commands else ():
        yield style(str(way), dim=True)


def _drifted_lines(record: Record, found: Assessment) -> Iterator[Styled]:
    yield line(record)
    for anchor, verdict in zip(record.anchors, found.verdicts, strict=True):
        if verdict.is_drift or verdict.is_alarm:
            yield join(" ", anchor_line(anchor, verdict))


def _change_lines(change: "AnchorDrift") -> Iterator[Styled]:
    why = change.reason
    place = f", now in {change.now}" if change.now and change.now not in why else ""
    yield join(grade_label(change.grade), style(f"{change.anchor}: {why}{place}", "yellow"))
    if not change.diff or change.diff.count("\n") > _SHORT_DIFF:  # A short one shows them itself.
        yield from (join(" ", text) for text in diff_lines("\n".join([*change.evidence, ""])))
    if change.uncommitted:
        yield join("  not yet committed")
    for commit in change.commits:
        short_id = style(commit.commit[:10], "cyan")
        yield join(" ", short_id, commit.time[:10], f"{commit.author}:", commit.message)
    if change.approximate and change.diff:
        yield join("This diff is approximate: it starts at the commit that brought the stamp.")
    elif change.diff is None and change.verdict == "changed":
        yield join("The stamped code isn't in this clone, or isn't read, so there is no diff.")
    yield from diff_lines(change.diff or "")


@command("confirm", 'confirm decision:7 --reason "Only the log line changed"', writes=True)
@flags_of(Store.confirm)
def confirm_command(app: App, refs: tuple[str, ...], **given: Any) -> None:
    """Say that records still hold for the code as it is now.

    It settles every finding on them. Each quote or anchor that is gone needs a new one, or else
    --drop and a --reason. The record keeps the reason for a reviewer.
    """
    done = app.store.confirm(*refs, **given)
    lines = [
        line(record, "Confirmed" if record.id in done.confirmed else "Nothing to confirm in")
        for record in done.records
    ]
    app.emit(done, lines)


@command("check", "check --base origin/main", writes=True)
@click.option("--staged", is_flag=True, help="Check the lines staged for the next commit.")
@click.option("--base", metavar="REV", help="Check the lines added since REV.")
def check_command(
    app: App, paths: tuple[str, ...], allow_incomplete: bool, form: str, **given: Any
) -> int:
    """Run patterns' checks, and look for broken records and secrets."""
    if given["staged"] and given["base"]:
        raise click.UsageError("Give --staged or --base, not both.")
    result = check(app.workspace, paths, allow_incomplete=allow_incomplete, **given)
    app.workspace.warn(*result.warnings())
    app.emit(redacted_in(result.to_json()) if app.as_json else {}, _violation_lines(result, form))
    return int(not result.ok)


def _violation_lines(result: CheckResult, form: str) -> Iterator[str]:
    is_clear = result.complete and not result.findings
    if form == "github":
        yield from annotations([check_section(result)], result.warnings())
    elif form == "markdown":
        yield from () if is_clear else [check_page(result)]
    else:
        for found, more in explained(result.findings):
            label = style(f"{found.level}:", "red" if found.level == "error" else "yellow")
            yield join(label, str(found))
            yield from (style(f"  {text}", dim=True) for text in more)
        yield from (style(str(waiver), dim=True) for waiver in result.waivers)
        yield from ["Nothing found."] if is_clear else _incompleteness(result)
