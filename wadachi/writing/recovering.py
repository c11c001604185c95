"""`revert` and `recover`: the writes that bring back an earlier text or a lost change."""

from collections import defaultdict
from collections.abc import Sequence

from wadachi.errors import NotFound, Unreadable, WadachiError
from wadachi.history.facts import Effect, effect, facts_of, labels, names_in, unmet
from wadachi.history.loss_judging import LostChange, deleted_branches
from wadachi.history.lost import LostRecord, described, lost_changes, recoverable
from wadachi.history.version_index import Row
from wadachi.history.versions import Past
from wadachi.records import editor, reader
from wadachi.records.ids import content_key
from wadachi.records.merging.line_merge import settle_markers
from wadachi.records.merging.record_merge import merge_record
from wadachi.records.merging.value_merge import OURS, THEIRS
from wadachi.records.model import Record, amended, field_value
from wadachi.records.secrets import STORED_MASK, restored, withheld
from wadachi.records.types import counted
from wadachi.storage import files
from wadachi.storage.cache.view import Entry
from wadachi.storage.journal import pending
from wadachi.storage.journal.damage import checked_journal
from wadachi.storage.journal.outbox import in_other_temporary_folders
from wadachi.storage.journal.repository import Journal, Note, Settled
from wadachi.storage.workspace import Workspace
from wadachi.value import Value
from wadachi.writing.credentials import cleared, committed, unaccepted
from wadachi.writing.journaling import Journaling
from wadachi.writing.store_setup import point_at_store
from wadachi.writing.transaction import Transaction, transaction


class Lost(Value):
    """`complete` is false if the journal is damaged or was deleted, so that more may be lost."""

    records: list[LostRecord]
    complete: bool


class Conflict(Value):
    """Fields that kept their present value. There are none if the record was deleted since."""

    id: str
    fields: list[str]
    version: str  # the journal's commit that has the lost value
    command: str  # takes the lost value


class Recovered(Value):
    records: list[Record]
    conflicts: list[Conflict]
    left_alone: list[LostRecord]  # edits that deleted branches made to records which exist here
    complete: bool


def revert(workspace: Workspace, ref: str, when: str | None) -> Record:
    """Makes an earlier text the newest version. By default it undoes the last change."""
    with transaction(workspace) as tx, Past(workspace, tx.view) as past:
        if workspace.has_outbox:
            workspace.require_journal()
        subject, present = past.subject(ref), None
        if entry := subject.entry:  # The journal's copy of the file may lack a credential.
            present = tx.content(entry.path) or b""
            journaled = cleared(workspace, workspace.layout.in_store(entry.path), present)
            subject = subject._replace(entry=entry._replace(key=content_key(journaled)))
        if when:
            *rows, earlier = past.text_at(subject, when)
        else:
            rows, earlier = past.before_last_change(subject)
        if not rows:
            raise NotFound(f"{subject.id} has no earlier version.", "Nothing to do.")
        row, text = rows[0], restored(earlier, present)
        record = _bring_back(tx, past.record(row, text), text, subject.id, in_place=True)
        # After parallel edits, the text may combine several versions.
        to = f" to {row.commit_id[:10]}" if row.key in (None, content_key(earlier)) else ""
        tx.message = f"Revert {record.shown_handle}{to}"
    return tx.result(record)


def lost(workspace: Workspace) -> Lost:
    complete = _gather_journal(workspace)
    return Lost(records=recoverable(workspace, workspace.view()), complete=complete)


def recover(
    workspace: Workspace, refs: Sequence[str] = (), *, overwrite: bool = False
) -> Recovered:
    """Merges the named records' lost changes, or all, into the present files.

    Where a field was changed again since, it stays as it is unless `overwrite` is set.
    """
    workspace.require_journal()
    complete, records, conflicts, done = _gather_journal(workspace), [], [], []
    with transaction(workspace) as tx, Past(workspace, tx.view) as past:
        tx.allow_secrets = True  # This text was in the store, and a refusal would leave it lost.
        changes, by_record, skipped = _chosen(past, refs), defaultdict(list), []
        here = tx.view.with_ids(change.row.id for change in changes)
        # Deleting a branch usually means that its edits were turned down.
        turned_down = set() if refs else deleted_branches(workspace, changes)
        for change in changes:
            if change.row.branch in turned_down and change.row.id in here:
                skipped.append(change)
            elif change.after.data is None:
                path = change.row.path
                workspace.warn(f"The journal's copy of {path} is damaged, so it stays lost.")
            else:
                by_record[change.row.id].append(change)
        left_alone = described(workspace, tx.view, skipped)
        for record_id, own in by_record.items():
            record, left_out = _recover_one(tx, past, own, here.get(record_id), overwrite)
            records += [record] if record else []
            done += [change for change in own if change.row not in left_out]
            for fields, row in {tuple(fields): row for row, fields in left_out.items()}.items():
                conflicts.append(_conflict(workspace, row, list(fields)))
        cut_off = {} if refs else pending.unfinished(workspace.layout)
        _finish_other_files(tx, [note for notes in cut_off.values() for note in notes])
        tx.message = f"Recover {counted(len(records), 'record')}"
    for marker in cut_off:
        files.remove(marker)
    if by_record:
        point_at_store(workspace.layout)
    _settle(workspace, done, "Recovered")
    records = [tx.result(record) for record in records]
    return Recovered(records=records, conflicts=conflicts, left_alone=left_alone, complete=complete)


def dismiss(workspace: Workspace, refs: Sequence[str] = ()) -> Lost:
    """Stops the named records' lost changes, or all, from being reported. Their texts stay."""
    workspace.require_journal()
    complete = _gather_journal(workspace)
    with workspace.lock(), Past(workspace, view := workspace.view()) as past:
        _settle(workspace, changes := _chosen(past, refs), "Dismissed")
        return Lost(records=described(workspace, view, changes), complete=complete)


def _recover_one(
    tx: Transaction, past: Past, changes: list[LostChange], entry: Entry | None, overwrite: bool
) -> tuple[Record | None, dict[Row, list[str]]]:
    """Returns the record if it changed, and the fields of each change that were left out."""
    workspace, row = tx.workspace, changes[-1].row
    if entry:
        present = tx.content(entry.path)
    else:
        commits = [one for one in past.index.of(row.id) if one.source == "branch"]
        present = past.index.text(commits[-1]) if commits else None
        if commits and not commits[-1].blob and changes[0].before.key and not overwrite:
            return None, {change.row: [] for change in changes}  # A commit has deleted it since.
    data, left_out = _reapplied(changes, present, overwrite=overwrite)
    path, now = workspace.layout.in_repo(row.path), present or b""
    if any(step.action == "edit" for change in changes for step in change.steps):
        # The first release journaled a hand edit whole, whatever it held.
        before = b"\n".join([now, changes[0].before.data or b"", committed(workspace, data)])
        data = withheld(data, unaccepted(workspace, path, data, before))
    if (mask := STORED_MASK.encode()) in data + (changes[-1].after.data or b"") and mask not in now:
        workspace.warn(f"A credential that was typed into {path} was not kept. Check its line.")
    try:
        if not entry or data != present:
            return _bring_back(tx, past.record(row, data), data, row.id), left_out
    except Unreadable:  # It comes back as it was typed, so that it can be mended.
        tx.put(entry.path if entry else _free_path(tx, path, row.id), data, row.id)
    return None, left_out


def _conflict(workspace: Workspace, row: Row, fields: list[str]) -> Conflict:
    scope = "--global " if workspace.layout.personal else ""
    command = f"wadachi {scope}recover {row.id} --overwrite"
    return Conflict(id=row.id, fields=fields, version=row.commit_id, command=command)


def _gather_journal(workspace: Workspace) -> bool:
    """Mends it, and adds what a sandbox left in a folder of its own. Says if it is complete."""
    complete = checked_journal(workspace)
    if not workspace.is_confined and (found := in_other_temporary_folders(workspace.layout)):
        with workspace.lock():
            workspace.finish_earlier_writes(found)
    return complete


def _chosen(past: Past, refs: Sequence[str]) -> list[LostChange]:
    changes = lost_changes(past.workspace, past.view)
    ids = {past.subject(ref).id for ref in refs}
    if whole := sorted(ids - {change.row.id for change in changes}):
        raise NotFound(
            f"The journal shows no lost change to {whole[0]}.",
            f"`wadachi revert {whole[0]}` brings back a deleted or earlier version.",
        )
    return [change for change in changes if not ids or change.row.id in ids]


def _settle(workspace: Workspace, changes: Sequence[LostChange], verb: str) -> None:
    if marks := [Settled(step.id, step.time) for change in changes for step in change.steps]:
        subject = f"{verb} {counted(len(changes), 'lost change')}"
        Journaling(workspace, workspace.git.head()).settle(subject, marks)


def _finish_other_files(tx: Transaction, notes: list[Note]) -> None:
    """Finishes the rest of an interrupted write: its deletions, and files that aren't records."""
    journal = Journal(tx.workspace.layout)
    for note in notes:
        path = tx.workspace.layout.in_repo(note.path)
        present = tx.content(path)
        if (content_key(present) if present is not None else None) == note.old_key:
            if note.blob is None:
                tx.put(path, None)
            elif (data := next(journal.contents([note.blob]))) is not None:
                tx.put(path, data)


def _free_path(tx: Transaction, path: str, record_id: str) -> str:
    stem, tries = f"{path[: -len('.md')]}-{record_id[2:8]}", 1
    while tx.content(path):
        path, tries = f"{stem}-{tries}.md" if tries > 1 else f"{stem}.md", tries + 1
    return path


def _bring_back(
    tx: Transaction, record: Record, data: bytes, record_id: str, *, in_place: bool = False
) -> Record:
    """Writes an earlier text to the record's file, or to a free path if the record has none.

    With `in_place`, it replaces a file at the earlier path that can't be read.
    """
    if entry := tx.view.with_ids([record_id]).get(record_id):
        record = amended(record, path=entry.path)
    elif tx.view.with_path(record.path) or not in_place:
        record = amended(record, path=_free_path(tx, record.path, record_id))
    tx.put(record.path, data, record_id)
    return tx.edit(record, {"id": record_id})


def _reapplied(
    changes: Sequence[LostChange], present: bytes | None, *, overwrite: bool
) -> tuple[bytes, dict[Row, list[str]]]:
    """Merges a record's lost changes, oldest first, into its present text.

    Where two of them disagree only with each other, the later wins. Where one disagrees with
    `present`, the present stays unless `overwrite` is set. It also returns the fields of each
    change that were left out.
    """
    text, path = present, changes[-1].row.path
    for change in changes:
        fits = text != present and not unmet(
            change.missing, facts_of(_merged(change, present, path, False), path)
        )
        text = _merged(change, text, path, overwrite or fits)
    replaced: Effect = set()
    left_out = {}
    for change in reversed(changes):
        if not overwrite and (absent := unmet(change.missing, facts_of(text, path)) - replaced):
            left_out[change.row] = labels(absent)
        replaced |= effect(change.after.facts, change.before.facts)
    return text or b"", dict(reversed(left_out.items()))


def _merged(change: LostChange, present: bytes | None, path: str, overwrite: bool) -> bytes:
    # The journal's texts may lack a credential that the file has, and a mask must not replace it.
    base, lost = (restored(text.data or b"", present) for text in (change.before, change.after))
    if present is None:
        return lost
    data, conflicts = merge_record(base, present, lost, path)
    if conflicts:
        side = THEIRS if overwrite else OURS
        data = settle_markers(data.decode("latin-1"), side).encode("latin-1")
    overstepped = _overstepped(change, present, data, path)
    if overwrite:
        overstepped -= {name[0] for name in names_in(change.missing)}
    if not overstepped:
        return data
    try:
        record = reader.read_record(present, path)
        return editor.edited_text(data, path, {f: field_value(record, f) for f in overstepped})[0]
    except (WadachiError, AttributeError):  # Only the fields that wadachi knows can be set back.
        return present


def _overstepped(change: LostChange, present: bytes, merged: bytes, path: str) -> set[str]:
    """The fields in which the merge did more than supply what is missing.

    It does so where it settles a dispute by a rule of its own, as for an anchor's stamp, and where
    a part of the change did arrive and was then undone on purpose.
    """
    before, now = change.before.facts, facts_of(present, path)
    own = effect(before, change.after.facts)
    allowed = {
        (name, value) for name, value in change.missing if now.value(name) == before.value(name)
    }
    done = effect(now, facts_of(merged, path))
    return {name[0] for name, value in done - allowed if name in now or (name, value) in own}
