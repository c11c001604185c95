"""Answers an agent's hook. The texts state facts, since clients distrust a hook's orders.

Hooks run on every prompt and tool call, and most have nothing to say. So this module first sees
whether the event can matter, and only then imports and opens the store.
"""

import os
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import TYPE_CHECKING

from wadachi.agents.events import Event, FileUse, content_of, files_used
from wadachi.agents.session import Session, begin_turn
from wadachi.controls import spelled_out, spelled_out_in
from wadachi.errors import NoStore, OutOfSight, WadachiError
from wadachi.storage import layout
from wadachi.value import Json, NamedTuple

if TYPE_CHECKING:
    from wadachi.recall.hits import Hit

_WARNINGS_PER_REPLY = 10
_BYTES = 1900  # of records in one reply, which is a little under 500 tokens
_RECORDS_PER_PROMPT = 3
_MOST_EDITED = 50
_STATUS_SECONDS = 0.05  # If git takes longer, the turn's next hook reads its answer.
_MEMORY = "This project's memory (wadachi)"
_TOO_OLD = "{}'s hooks are too old to refuse a call. Run `wadachi setup`."


class Call(NamedTuple):
    """A hook's command line."""

    role: str
    agent: str = "claude"
    remind: bool = False
    plugin: bool = False  # A plugin installed the hook, and not the project's settings.
    start: str | None = None  # the folder that the user named, if not the event's


class Reply(NamedTuple):
    """`payload` is in the client's own JSON, and is empty if there is no news."""

    payload: Json
    warnings: list[str]


def answer(call: Call, event: Event) -> Reply | None:
    """Returns None if there is no store. A hook that fails says so among its warnings."""
    if (role := _role(call, event)) not in event.client.events:
        return None
    folders, uses = [call.start] if call.start else event.folders(), []
    if role in ("guard", "pre-edit", "post-edit"):
        uses = files_used(event, folders[0], done=_is_after_tool(role, event))
    if event.shell_line and not call.start:
        folders.insert(0, _nearest_folder(event.command_folder()))
    try:
        place, folder, exists = _first_store([*(_nearest_folder(u.path) for u in uses), *folders])
    except WadachiError as error:
        # An agent that isn't told of a store that can't be reached would think that there is none.
        warnings = [] if isinstance(error, NoStore) else [error.message]
        if role == "session-start" and (warnings or isinstance(error, OutOfSight)):
            text = f"{_MEMORY} can't be read. {error.message} {error.hint}"
            return Reply(event.client.context(event.name(role), text), warnings)
        return Reply({}, warnings) if warnings else None
    if role == "prompt" and not event.subagent:
        begin_turn(place, event)
    if not _can_matter(role, event, uses):
        return Reply({}, [])
    from wadachi.storage.workspace import Workspace

    with closing(Workspace(place, folder)) as workspace:
        workspace.has_store = exists
        workspace.looks_once, workspace.known_to_reader = role != "stop", event.client.instructions
        session, payload = Session(workspace, event), {}
        try:
            payload = _payload(call._replace(role=role), session, uses)
            workspace.start_watcher_if_large()
        except (WadachiError, OSError) as error:
            workspace.warn(f"`wadachi hook {role}` failed: {error}")
        if event.is_garbled:
            workspace.warn("The hook's input is not a JSON object.")
        return _with_warnings(spelled_out_in(payload), role, session)


def _role(call: Call, event: Event) -> str:
    """The role that this call has for the calling client.

    That is usually `call.role`. But Cursor also runs Claude's hooks, and takes text only after a
    tool has run, so Claude's `pre-edit` serves as its `guard`, and `post-edit` as its `pre-edit`.
    """
    if (guard := event.client.events.get("guard")) and call.role == "pre-edit":
        is_before = event.text("hook_event_name") == guard or event.client.name != call.agent
        return "guard" if is_before else "pre-edit"
    return "pre-edit" if guard and call.role == "post-edit" else call.role


def _is_after_tool(role: str, event: Event) -> bool:
    return role == "post-edit" or (role == "pre-edit" and "guard" in event.client.events)


def _can_matter(role: str, event: Event, uses: list[FileUse]) -> bool:
    client = event.client
    if role == "compact":  # Gemini calls this before every request, even if it compacts nothing.
        is_routine = client.compaction_mark and event.text("trigger") == "auto"
        return not (is_routine and os.path.isfile(event.transcript))
    if role == "stop":
        return not event.subagent
    if role.endswith("-start") or event.is_garbled or "compact" in client.events:
        return True  # A client that tells of compactions may be owed a briefing at any call.
    if role == "prompt":
        return _has_subject(event)
    is_command = bool(event.shell_line) and role != "post-edit"
    return is_command or any(use.changes or role == "pre-edit" for use in uses)


def _has_subject(event: Event) -> bool:
    from wadachi.recall.subjects import subject_of

    return not event.subagent and bool(subject_of(event.prompt))


def _first_store(folders: list[str]) -> tuple[layout.Layout, str, bool]:
    """The first store around these folders, that folder, and whether the store exists.

    A repository with none still gets the personal records. Failing that, the first error is raised.
    """
    errors = {}
    for folder in dict.fromkeys(folders):
        try:
            return layout.find_layout(folder), folder, True
        except NoStore as error:
            errors[folder] = error
    for folder, cause in errors.items():
        if layout.is_served_by_personal(folder, cause):
            return layout.Layout(layout.require_repository(folder), layout.MARKER), folder, False
    raise errors[folders[0]]


def _nearest_folder(path: str) -> str:
    """The closest folder that exists, since a new file's folder may not have been made yet."""
    while not os.path.isdir(path) and path != (parent := os.path.dirname(path)):
        path = parent
    return path


def _payload(call: Call, session: Session, uses: list[FileUse]) -> Json:
    role, event, client = call.role, session.event, session.event.client
    if role == "stop":
        from wadachi.agents.stopping import stop

        return stop(session, remind=call.remind)
    if role == "compact":
        session.note_compaction()
        return {}
    if event.delegation or event.tool.endswith("subagent"):  # as VS Code's `runSubagent` does
        session.forget()  # A subagent starts or ends. Its calls look like its parent's.
    session.look_for_compaction()  # It comes first, since the agent must then be told all anew.
    texts, is_doing = [], event.shell_line or any(use.changes for use in uses)
    if role.endswith("-start"):
        texts = [_at_start(call, session)]
    elif role == "prompt":
        texts = [_on_task(session)]
    elif is_doing and _is_after_tool(role, event):
        texts = _after_tool(session, uses)
    elif is_doing:
        changed = {path: use for use in uses if use.changes and (path := session.path_of(use))}
        session.before_tool(changed)
        edits = {path: use.texts() for path, use in changed.items() if use.steps}
        after = b"\n".join(text for _, text in edits.values()).decode(errors="replace")
        if event.shell_line or (edits and session.has_checks(after, list(edits))):
            from wadachi.agents import guard

            if refusal := guard.refusal(found := guard.in_call(session, edits)):
                return client.refusal(refusal)
            texts = [guard.warning(session, found)] if role == "pre-edit" else []
        if role == "pre-edit":
            texts.append(_on_files(session, uses))
    elif role != "guard":
        texts = [_on_files(session, uses)]
    if role in ("prompt", "pre-edit", "post-edit") and session.take_owed_briefing():
        texts.append(_briefing(session))  # It comes last, since a reply that is too long is cut.
    if role in ("session-start", "prompt"):
        session.set_aside_users_files(_STATUS_SECONDS, is_late=False)
    if not (text := "\n\n".join(filter(None, texts))):
        return {}
    if event.delegation and role == "subagent-start":
        return client.delegation(event.delegation, text)
    return client.context(event.name(role), text)


def _after_tool(session: Session, uses: list[FileUse]) -> list[str]:
    work = session.work_of_tool(uses)
    # A client with a `guard` took no text before the tool, so it hears of the command now.
    if not (work.files or work.commits or "guard" in session.event.client.events):
        return [_on_files(session, uses)]
    from wadachi.agents import guard

    rules, records = guard.after_tool(session, work), _on_files(session, uses, work.files)
    return [rules, records, guard.made_untrue(session, work, "After this change")]


def _at_start(call: Call, session: Session) -> str:
    from wadachi.recall.briefing import for_subagent

    client, source = session.event.client, session.event.text("source")
    if not session.is_first_to_brief("plugin" if call.plugin else call.agent):
        return ""
    if call.role == "subagent-start":
        text = for_subagent(session.workspace, client.context_limit - _BYTES)
        return text and f"{_MEMORY} has these records in force:\n{text}"
    if source in ("compact", "clear"):
        session.forget()
    if source != "compact":
        begin_turn(session.workspace.layout, session.event)
        session.begin()
    hooks = content_of(os.path.join(session.repo.root, client.hooks_file))
    is_old = "guard" in client.events and b"pre-edit" in hooks and b"guard" not in hooks
    if is_old and session.has_checks():
        session.workspace.warn(_TOO_OLD.format(client.title))
    session.take_owed_briefing()
    return _briefing(session)


def _briefing(session: Session) -> str:
    from wadachi.recall.briefing import prime

    workspace, client = session.workspace, session.event.client
    cut_at = client.context_limit - _BYTES  # The same reply may hold a file's records too.
    found = prime(workspace, cut_at=cut_at)
    is_empty = not (found.tracks or found.records or found.omitted or found.unreviewed)
    if is_empty and not (workspace.has_store or layout.is_private(session.repo)):
        return ""  # Nobody has asked for a memory here.
    return f"This project's memory, from `wadachi prime`:\n\n{found.text}"


def _on_task(session: Session) -> str:
    if not _has_subject(session.event):
        return ""
    from wadachi.recall.search import for_task

    hits = for_task(session.workspace, session.event.prompt, _RECORDS_PER_PROMPT)
    new = session.tell(hit.record.id for hit in hits)
    heading = f"{_MEMORY} has records that may bear on this request:"
    return _listed(heading, [hit for hit in hits if hit.record.id in new])[0]


def _on_files(session: Session, uses: Sequence[FileUse], edited: Sequence[str] = ()) -> str:
    """The records on these files that the agent has not had. `edited` are paths from the root.

    A file whose records didn't all fit is noted as crowded. One that was left out is given later
    only when the agent reaches its very code, or another file that it is anchored to.
    """
    inside = [(session.path_of(use), use) for use in uses if not use.is_folder]
    if not (inside or edited):
        return ""
    from wadachi.recall.relevant import Place, for_files

    places = [Place(path, use.lines, use.code) for path, use in inside if path and path != "."]
    places += map(Place, edited[:_MOST_EDITED])
    names, told = list(dict.fromkeys(place.path for place in places)), session.told()
    crowded = [f"crowded:{name!a}" for name in names]
    at_hand, others = for_files(session.workspace, places, told)
    hits = at_hand if told.issuperset(crowded) else at_hand + others
    shown = "the files at hand" if names[3:] else ", ".join(names)
    heading = f"{_MEMORY} has these records on {shown}:"
    text, count = _listed(heading, hits, "More are left out; `wadachi relevant PATH` lists them.")
    ids = [hit.record.id for hit in hits[:count]]
    new = session.tell(ids + crowded if count < len(hits) else ids)
    # Clients read files in parallel, so another hook may just have given some of these.
    ours = [hit for hit in hits[:count] if hit.record.id in new]
    return text if len(ours) == count else _listed(heading, ours)[0]


def _listed(heading: str, hits: Sequence["Hit"], more: str = "") -> tuple[str, int]:
    """As many of the records as fit with enough of their text, and how many that is."""
    if not hits:
        return "", 0
    from wadachi.recall.fitting import passages

    room = _BYTES - len(f"{heading}\n{more}".encode(errors="replace"))
    found = passages(hits, room)
    lines = [heading, *found, more] if len(found) < len(hits) else [heading, *found]
    return "\n".join(lines), len(found)


def _with_warnings(payload: Json, role: str, session: Session) -> Reply:
    """Clients hide the stderr of a hook that succeeds, so the reply carries the warnings too.

    Each is shown once in a session, and those over the limit wait for the next reply. A client
    that has no message for the user passes them to the model, before our other text.
    """
    if not (warnings := session.workspace.take_warnings()):
        return Reply(payload, [])
    from wadachi.records.secrets import redacted

    event, warnings = session.event, [spelled_out(redacted(text)) for text in warnings]
    can_show = event.client.shows_messages or role not in ("guard", "compact", "stop")
    shown = warnings if can_show and not event.is_garbled else []
    new = (f"wadachi warning: {text}" for text in shown if session.once([f"warned:{text!a}"]))
    if (message := "\n".join(islice(new, _WARNINGS_PER_REPLY))) and event.client.shows_messages:
        payload["systemMessage"] = message
    elif message:
        payload = event.client.context(event.name(role), "\n\n".join([message, *payload.values()]))
    return Reply(payload, warnings)
