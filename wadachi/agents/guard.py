"""Tells an agent what its change breaks: a rule before and after it, and a record afterwards.

The packages `rules` and `claims` judge. They are given what the agent is about to do, or has done.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING
from zlib import crc32

from wadachi import limits
from wadachi.agents.events import content_of
from wadachi.agents.session import Session
from wadachi.claims.findings import UNDO, Finding, one_for_each_subject, parted, unjudged_causes
from wadachi.rules.breaches import Edit, checks_in, command_findings, edit_findings
from wadachi.rules.checks import explanation
from wadachi.storage.files import text_of
from wadachi.storage.sources import sources

if TYPE_CHECKING:
    from wadachi.history.unreviewed import Work

_MOST_RULES, _MOST_PLACES, _MOST_RECORDS = 10, 3, 5
_MOST_PATHS = 200
_REFUSED = "wadachi refused this call, and none of it ran. It would break a rule of this project."
_TO_MEND = "wadachi finds that this broke a rule of this project. Mend it before you go on."
_WARNED = "wadachi let this through, but it goes against a rule of this project."
_STILL_BROKEN = (
    "This session's changes break a rule of this project. Mend them, or tell the user why not."
)
_UNTRUE = f"wadachi finds that these may no longer be true. {UNDO} If it was meant, settle each:"


def refusal(found: list[Finding]) -> str:
    return _report(_REFUSED, found) if _has_error(found) else ""


def warning(session: Session, found: list[Finding]) -> str:
    """Each breach is told once, though the hooks before and after a tool both find it."""
    new = session.tell(map(_key, found))
    found = [one for one in found if _key(one) in new]
    return _report(_TO_MEND if _has_error(found) else _WARNED, found)


def after_tool(session: Session, work: "Work") -> str:
    """The rules that the call broke. A companion may still follow, so those rules wait."""
    found = _in_work(session, work, with_companions=False)
    examined = tuple(f"rule:{path!a}:" for path in work.files)
    for key in session.told() - set(map(_key, found)):
        if key.startswith(examined):  # It was mended, and may be broken anew.
            session.forget(key)
    if session.event.shell_line and "guard" in session.event.client.events:
        found += in_call(session, {})  # This client took no text before the tool.
    return warning(session, found)


def at_stop(session: Session, work: "Work") -> tuple[str, bool]:
    """The errors that stand and the warnings that are news, once, and whether there is an error."""
    if not session.has_checks():
        return "", False
    found, told = _in_work(session, session.own_part(work), with_companions=True), session.told()
    new = session.once((_key(f) for f in found if _has_error([f]) or _key(f) not in told), "stop ")
    found = [one for one in found if _key(one) in new]
    return _report(_STILL_BROKEN, found), _has_error(found)


def _has_error(found: list[Finding]) -> bool:
    return any(one.level == "error" for one in found)


def in_call(session: Session, texts: Mapping[str, tuple[bytes, bytes]]) -> list[Finding]:
    """The breaches in the event's command, and in these files as they are and as they would be."""
    edits = [Edit(path, *pair) for path, pair in texts.items()]
    workspace, line, found = session.workspace, session.event.shell_line, list[Finding]()
    with sources(workspace) as stores:
        for store in stores:
            found += edit_findings(workspace, store.view, edits, store.projects) if edits else ()
            found += command_findings(store.view, line, store.projects) if line else ()
    return _breaches(session, found)


def _in_work(session: Session, work: "Work", *, with_companions: bool) -> list[Finding]:
    """The breaches in the agent's own lines and commits."""
    if not (work.files or work.commits):
        return []
    is_small, text = 0 < len(work.files) <= _MOST_PATHS, None
    if is_small and not work.commits:  # Only the checks that could match are loaded.
        text = "\n".join(text_of(content_of(f"{session.repo.root}/{path}")) for path in work.files)
    with sources(session.workspace) as stores:
        checks = [c for s in stores for c in checks_in(s.view, (), text, (), s.projects)]
    if not (checks := [check for check in checks if with_companions or not check.companions]):
        return []
    from wadachi.claims.scope import Scope  # It asks git.
    from wadachi.rules.changes import change_findings

    def is_own(one: Finding) -> bool:
        if one.document in work.files:
            return not session.was_there(one.document, one.line, len(one.evidence))
        return one.place.endswith(tuple(work.commits))

    def among(paths: list[str]) -> list[Finding]:
        scope = Scope.of_edits(session.workspace, paths, work.before)
        return _breaches(session, list(filter(is_own, change_findings(scope, None, checks))))

    # These files alone are quick to judge, but a line may have moved here from any other.
    return among([]) if not is_small or among(work.files) else []


def _breaches(session: Session, found: list[Finding]) -> list[Finding]:
    """A rule that can't be applied stops nothing, and the user is warned of it."""
    judged, unknown = parted(found)
    session.workspace.warn(*unjudged_causes(unknown))
    return sorted((one for one in judged if one.rule == "pattern"), key=lambda one: one.rank)


def _key(found: Finding) -> str:
    """A checksum stands for the offending text, which may hold a credential."""
    return f"rule:{found.document!a}:{crc32(ascii(found.key).encode()):08x}"


def _report(heading: str, found: list[Finding]) -> str:
    """Each rule once: its name, the places with their text, its reason, and how to waive it."""
    parts = []
    for rule in dict.fromkeys(one.id for one in found):
        first, *others = (one for one in found if one.id == rule)
        lines, at = [str(first), *explanation(first)], 1 + len(first.evidence)
        more = [" ".join([f"and {one.place}:", *one.evidence[:1]]) for one in others]
        lines[at:at] = limits.abridged(more, _MOST_PLACES)
        parts.append("\n".join(lines))
    parts = limits.abridged(parts, _MOST_RULES, "It breaks {} more.")
    return "\n\n".join([heading, *parts]) if parts else ""


def made_untrue(session: Session, work: "Work", occasion: str) -> str:
    """Each record or line that the work broke, once, with the commands that settle it."""
    if not work.files:
        return ""
    from wadachi.claims.audit import audit_scope  # A call that changed no file needs no audit.
    from wadachi.claims.scope import Scope

    paths = work.files if len(work.files) <= _MOST_PATHS else ()
    scope = Scope.of_edits(session.workspace, paths, work.before)
    found = audit_scope(scope, trace=False).findings
    # A record that was settled can break anew. Line numbers are left out, since they shift.
    records = scope.tree.view.with_ids(f.id for f in found if f.id)
    versions: dict[str | None, str] = {entry.id: entry.key for entry in records.values()}
    keys = [ascii([versions.get(f.id, f.document), f.text, f.grade]) for f in found]
    new, parts = session.once(keys, "found"), []
    for worst in one_for_each_subject(f for f, key in zip(found, keys, strict=True) if key in new):
        name = f"{worst.subject} {worst.title or ''}".rstrip()
        # An agent can't work an editor, so it is told which line to change instead.
        by_hand = f"edit line {worst.line} of {worst.document}"
        ways = (w._replace(command=by_hand) if w.action == "edit" else w for w in worst.remedies)
        head = f"{name} [{worst.grade}]: {worst.message}"
        parts.append("\n  ".join(map(str, [head, *ways])))
    parts = limits.abridged(parts, _MOST_RECORDS, "`wadachi audit --all` lists {} more.")
    return "\n".join([f"{occasion}, {_UNTRUE}", *parts]) if parts else ""
