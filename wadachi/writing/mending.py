"""`--fix`: the repairs that need no judgement. They change no other byte, and confirm nothing."""

import codecs
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from wadachi.claims import texts
from wadachi.claims.anchor_findings import anchor_findings
from wadachi.claims.anchors.judge import Comparison, Judge
from wadachi.claims.anchors.verdict import Verdict
from wadachi.claims.assessment import verdicts_for
from wadachi.claims.findings import Audit, Finding, worst_first
from wadachi.claims.prose.documents import line_end
from wadachi.claims.scope import Scope
from wadachi.errors import InvalidInput
from wadachi.records.anchor_spec import spec_of
from wadachi.records.ids import derived_id, random_id
from wadachi.records.model import Anchor
from wadachi.records.names import track_name_from
from wadachi.storage import files
from wadachi.storage.journal.damage import mend_journal
from wadachi.storage.workspace import Workspace
from wadachi.writing import store_setup
from wadachi.writing.anchoring import at_home
from wadachi.writing.journaling import copies_among
from wadachi.writing.transaction import Transaction, transaction


def mend(workspace: Workspace, result: Audit, *, staged: bool = False) -> None:
    """Repairs what an audit found in the working files, and moves that to `result.fixed`."""
    found = [finding for finding in (*result.findings, *result.moves) if finding.is_automatic]
    fixed = _mend_records(workspace, [f for f in found if f.id], copies=not result.is_narrow)
    for path, findings in _by_document(finding for finding in found if not finding.id).items():
        target = os.path.join(workspace.layout.repo.root, path)
        data = files.read(target) or b""
        if staged:
            findings = _on_unchanged_lines(workspace, path, data, findings)
        data, done = _mended(data, findings)
        if done:
            files.replace(target, data)
            fixed += done
    if staged and fixed:
        workspace.warn("The fixes are in the working tree. Stage them with `git add`.")
    result.fixed = sorted(fixed, key=worst_first)
    result.findings = [finding for finding in result.findings if finding not in fixed]
    result.moves = [finding for finding in result.moves if finding not in fixed]


def repair(workspace: Workspace) -> list[str]:
    """Repairs the records, the journal and this clone's set-up, and says what was done."""
    done = ["mended the journal, or set it aside"] if mend_journal(workspace) else []
    scope = Scope.of(workspace)
    found = [finding for finding, _ in anchor_findings(scope)[0]]
    found += texts.findings(scope, documents=False)[0]
    automatic = [finding for finding in found if finding.is_automatic]
    done += map(str, _mend_records(workspace, automatic, copies=True))
    return done + store_setup.repair(workspace)


def _mend_records(workspace: Workspace, found: list[Finding], *, copies: bool) -> list[Finding]:
    """It is one journal entry. With `copies`, each copied file also gets an id of its own."""
    if not (found or (copies and workspace.has_store and workspace.view().sharing_an_id())):
        return []
    fixed = []
    with transaction(workspace, "Repair with --fix") as tx:
        # The texts go first, since their edits go by line and column.
        for path, findings in _by_document(f for f in found if f.replacement).items():
            data, done = _mended(tx.content(path) or b"", findings)
            if done:
                tx.put(path, data, done[0].id)
                fixed += done
        fixed += _separate_copies(tx) if copies else ()
        moves = _by_document(finding for finding in found if finding.anchor)
        records = [tx.read(entry) for path in moves for entry in tx.view.with_path(path)]
        verdicts = verdicts_for(workspace, records)
        for record in records:
            tx.about(record.project)
            pairs = zip(record.anchors, verdicts[record.path], strict=True)
            anchors = [_repointed(tx, record.id, anchor, verdict) for anchor, verdict in pairs]
            try:
                if tx.edit(record, {"anchors": anchors}) != record:
                    fixed += moves[record.path]
            except InvalidInput as error:
                workspace.warn(error.message)
    return fixed


def _by_document(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    found = defaultdict(list)
    for finding in findings:
        found[finding.document].append(finding)
    return found


def _separate_copies(tx: Transaction) -> Iterator[Finding]:
    entries = {tx.workspace.layout.in_store(e.path): e for e in tx.view.sharing_an_id()}
    for path in sorted(copies_among(tx.workspace, {path: e.id for path, e in entries.items()})):
        copy = entries[path]
        changes = {"id": random_id(copy.type)}
        if copy.type == "track":
            name = track_name_from(path.removeprefix("tracks/")[: -len(".md")])
            name += "-copy" if tx.view.with_handle(f"track:{name}") else ""
            changes = {"id": derived_id("track", name), "name": name}
        tx.edit(copy, changes)
        message = f"it was a copy of {copy.id}, and now has the id {changes['id']}"
        yield Finding("invalid_files", "error", message, copy.path, id=changes["id"])


def _repointed(tx: Transaction, record_id: str, anchor: Anchor, verdict: Verdict) -> Anchor:
    """The anchor with its new path or name. Its stamp stays, so a change still shows as one.

    An anchor without a stamp is compared with the commit that added it. A new path would reset
    that, so it first gets the stamp of that commit.
    """
    if verdict.moved_to is None:
        return anchor
    moved = anchor.copy()
    if "blob" not in anchor:
        with Judge(tx.workspace) as judge:
            moved = Comparison(judge, anchor, record_id).stamped_as_added()
    if verdict.new_spec is None:
        moved["path"] = verdict.moved_to
        return moved
    if verdict.state == "moved" and not (verdict.is_alarm or verdict.signal == "dependency"):
        return tx.stamper.stamp(at_home(moved, verdict))  # Only its name differs from its stamp.
    moved.setdefault("was", spec_of(moved))
    return at_home(moved, verdict)


def _on_unchanged_lines(
    workspace: Workspace, path: str, data: bytes, findings: list[Finding]
) -> list[Finding]:
    """The findings on the staged document whose line is the same in the working file.

    Another line may have the same text in the same place, as the start of a longer name.
    """
    both = workspace.git.blob(f":0:{path}") or b"", data
    staged, working = (re.split(rb"\r?\n" if b"\n" in text else b"\r", text) for text in both)
    same = [f for f in findings if staged[f.line - 1 : f.line] == working[f.line - 1 : f.line]]
    if same != findings:
        workspace.warn(f"Lines of {path} that have unstaged changes were left. Stage them first.")
    return same


def _mended(data: bytes, findings: list[Finding]) -> tuple[bytes, list[Finding]]:
    """The new content, and the findings whose text was still where the audit saw it."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    text = data.removeprefix(mark).decode(errors="surrogateescape")
    lines = text.split(line_end(text))
    done = []
    # From the right, so that no edit shifts another. `make a b` has two that start together.
    for finding in sorted(findings, key=lambda f: (f.column, len(f.text)), reverse=True):
        start, line = (finding.column or 1) - 1, "".join(lines[finding.line - 1 : finding.line])
        if line.startswith(finding.text, start):
            rest = line[start + len(finding.text) :]
            before = _relabelled(line[:start], finding)
            lines[finding.line - 1] = f"{before}{finding.replacement}{rest}"
            done.append(finding)
    return mark + line_end(text).join(lines).encode(errors="surrogateescape"), done


def _relabelled(before: str, finding: Finding) -> str:
    """The line up to a link's address. A label that repeats the address's end changes with it."""
    label = re.search(r"\[`?([^\s\[\]`]+)`?\]\((?:mdc:)?$", before)
    if not (label and f"/{finding.text}".endswith(f"/{label[1]}")):
        return before
    parts = (finding.replacement or "").split("/")
    kept = parts if label[1] == finding.text else parts[-1 - label[1].count("/") :]
    return before[: label.start(1)] + "/".join(kept) + before[label.end(1) :]
