"""The stop hook: it keeps what the session did, and asks for what is still outstanding.

After each reply it journals hand edits and renews one backup.
"""

import os

from wadachi.agents.events import REMINDER_HEADING
from wadachi.agents.session import Session
from wadachi.errors import WadachiError
from wadachi.history import unreviewed
from wadachi.history.unreviewed import Work
from wadachi.integrations.clients import CLIENTS
from wadachi.storage import files
from wadachi.storage.config import CONFIG_FILE
from wadachi.storage.workspace import Workspace
from wadachi.value import Json

_SETTINGS = [name for c in CLIENTS.values() for name in (c.hooks_file, *c.server_files)]
_HAND_OFF = (
    "Code changed in this session and there is no new hand-off. This records one: "
    """`wadachi hand-off update --set focus='<TEXT>'`"""
)
_DECISION = (
    "No decision or lesson was recorded. If a choice was made that someone may question: "
    "`wadachi decision log --summary '<TEXT>' --rationale '<TEXT>' --quote '<CODE>'`"
)
_ANSWER_AGAIN = "The user may see only your last reply, so it has to repeat your answer in full."
_RECORDS_BACKED_UP_WHILE_WAITING = 500
_BACKUP_WARNINGS = "backup warnings"


def stop(session: Session, *, remind: bool) -> Json:
    workspace, event = session.workspace, session.event
    try:
        _keep_safe(workspace, session.id)
    except (WadachiError, OSError) as error:  # The rules are put to the agent all the same.
        workspace.warn(f"`wadachi hook stop` failed to back up: {error}")
    if event.is_garbled:
        return {}
    workspace.looks_once = True  # Only the backup had to see every change up to its own moment.
    work = unreviewed.work_since(workspace, *session.start(), _SETTINGS)
    is_reminded = event.values.get("stop_hook_active") or event.values.get("loop_count")
    was_cut_short = event.text("status", "stop_reason") not in ("", "completed", "end_turn")
    if workspace.config.session_notes:
        # After a reminder the last message is only the reply to it, so the earlier one stays.
        message = "" if is_reminded else event.last_message()
        unreviewed.keep_note(workspace, session.id, work, message)
    if not (work.files or work.commits) or is_reminded or was_cut_short:
        return {}
    return _reminder(session, work, remind=remind and bool(work.files))


def _reminder(session: Session, work: Work, *, remind: bool) -> Json:
    """Broken rules are always put to the agent, and the rest only with `remind`."""
    from wadachi.agents import guard  # Most turns change nothing.
    from wadachi.records.secrets import redacted

    client = session.event.client
    is_attended = session.event.is_attended() if client.prints_last_reply_only else None
    breaches, has_error = guard.at_stop(session, work)
    # A tool that has no hook may have broken a record, and then the agent has not been told.
    is_new = remind and session.unexamined(work.files, "stop")
    untrue = guard.made_untrue(session, work, "After this session's changes") if is_new else ""
    parts = [redacted(text) for text in (breaches, untrue) if text]
    # Unattended, the reply is printed in place of the answer. Only an error is worth that.
    if is_attended is False and not has_error:
        return {"systemMessage": "\n".join(parts)} if parts else {}
    if remind and not work.handed_off and session.once(["reminded"]):
        parts += [_HAND_OFF] if work.recorded else [_HAND_OFF, _DECISION]
    if not parts:
        return {}
    # Claude's screen shows a blocked stop as a fault, but not one that is given context.
    as_context = bool(is_attended) and client.name == "claude"
    if client.prints_last_reply_only and not as_context:
        parts.append(_ANSWER_AGAIN)  # Codex's screen folds away every reply of a turn but the last.
    return client.reminder("\n".join([REMINDER_HEADING, *parts]), as_context=as_context)


def _keep_safe(workspace: Workspace, session: str) -> None:
    """If nothing has changed since the last call, it starts no process and loads no library."""
    if not workspace.has_store:
        return
    view, memos = workspace.view(), workspace.cache.memos
    if left := memos.get(_BACKUP_WARNINGS).answer:
        memos.put(_BACKUP_WARNINGS, None)
        workspace.warn(*left)
    kept = memos.get("kept")
    if kept.holds(_state(workspace)) and (kept.answer is None or os.path.exists(kept.answer)):
        return
    if workspace.is_confined:  # The next hook that may write to `.git` does the work.
        return
    if sum(view.counts().values()) <= _RECORDS_BACKED_UP_WHILE_WAITING:
        _back_up(workspace, session)
    else:
        memos.put("kept", _state(workspace))
        workspace.start_in_the_background("hook", "backup", "--", session)


def back_up_unattended(workspace: Workspace, session: str) -> None:
    """The background backup. Nobody reads its output, so the next stop hook gives its warnings."""
    try:
        _back_up(workspace, session)
    except (WadachiError, OSError) as error:
        workspace.warn(f"The last backup failed: {error}")
        raise
    finally:
        if warnings := workspace.take_warnings():
            workspace.cache.memos.put(_BACKUP_WARNINGS, None, warnings)


def _back_up(workspace: Workspace, session: str) -> None:
    from wadachi.archive.backup import backup
    from wadachi.storage.lock import locked

    key, state = f"backup:{workspace.layout.worktree_key!a}", _state(workspace)
    try:
        with locked(os.path.join(workspace.layout.worktree_dir, "session-backup.lock")):
            earlier = workspace.local.session_note(session, key)
            if made := backup(workspace, replaces=earlier):
                workspace.local.note_session(session, key, made)
    except BaseException:
        workspace.cache.memos.put("kept", None)  # The next stop hook will try again.
        raise
    workspace.cache.memos.put("kept", state, made)


def _state(workspace: Workspace) -> str:
    config = files.signature_of(os.path.join(workspace.layout.store_dir, CONFIG_FILE))
    return str([workspace.cache.generation(), config, os.environ.get("WADACHI_BACKUP_DIR")])
