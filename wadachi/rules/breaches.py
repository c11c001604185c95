"""Finds the rules that could apply, and what an edit, a command or a diff does to them.

Each function gives findings whose rule is `pattern`, at the pattern's severity or at the level
`unknown`, and findings whose rule is `waiver`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from wadachi import limits
from wadachi.claims.findings import Finding, Remedy, new_since
from wadachi.errors import NotFound
from wadachi.rules.checks import Check
from wadachi.storage import files
from wadachi.storage.cache.view import Filter, View
from wadachi.storage.files import text_of
from wadachi.storage.sources import FETCH, open_source, sources
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

if TYPE_CHECKING:  # A hook asks git only once a rule matches.
    from wadachi.storage.git.snapshot import Diff

ON_FILES = ("text", "code", "file")
_NEAR_LINES = 5
_BLOCK_MARKS = ('"""', "'''", "/*", "*/", "<!--", "-->")  # They can turn a far comment into code.


class Edit(NamedTuple):
    """A file's content before and after. It is empty where the file doesn't exist."""

    path: str  # from the repository's root
    before: bytes
    after: bytes


def checks_in(
    view: View,
    on: Collection[str] = (),
    text: str | None = None,
    paths: Sequence[str] = (),
    projects: Sequence[str] = (),
) -> list[Check]:
    """The checks in force that could match `text` in one of `paths`. Those that block are first.

    `projects` is as in a Filter.
    """
    paths = view.checks(on, text, paths)
    if projects:
        paths = [p for p in paths if all(map(Filter(projects=projects).admits, view.with_path(p)))]
    return sorted(map(Check, view.at(paths)), key=lambda check: check.level != "error")


def team_checks(workspace: Workspace, on: Collection[str] = ()) -> list[Check]:
    """The store's and its sources', so that all get one verdict. With no store, the user's."""
    with sources(workspace, personal=not workspace.has_store) as stores:
        found = [c for store in stores for c in checks_in(store.view, on, projects=store.projects)]
    return sorted(found, key=lambda check: check.level != "error")


def unread_sources(workspace: Workspace) -> Iterator[Finding]:
    """Nobody knows what the rules that can't be read would say."""
    if not workspace.config.sources and (problem := workspace.config_problem):
        with suppress(OSError):
            if b"url" in (files.read(f"{workspace.layout.repo.root}/{problem.path}") or b""):
                yield Finding("pattern", "unknown", problem.cause, "the sources")
    for listed in (listed for listed in workspace.config.sources if listed.url):
        unread = Finding("pattern", "unknown", "it is not fetched", f"the source {listed.name}")
        try:
            problems = open_source(workspace, listed).problems()
            yield from (unread._replace(message=str(one)) for one in problems if one.fatal)
        except NotFound:
            yield unread._replace(remedies=[Remedy(FETCH)])


def edit_findings(
    workspace: Workspace, view: View, edits: Sequence[Edit], projects: Sequence[str] = ()
) -> list[Finding]:
    """What a tool call would add. A rule that asks for a companion waits for the whole change."""
    own = {e.path: e for e in edits if e.before != e.after and is_ruled(workspace, e.path)}
    text = "\n".join(text_of(edit.after) for edit in own.values())
    checks = checks_in(view, ON_FILES, text, list(own), projects) if own else []
    near = "\n".join(map(_around_the_change, own.values())) if checks else ""
    checks = [c for c in checks if not c.companions and (c.reaches_far or c.could_match(near))]
    found = added(checks, list(own), lambda paths: (own[path] for path in paths))
    if not any(finding.is_alarm for finding in found):
        return found
    # A line that an earlier edit removed has only moved, and one that HEAD has is put back.
    whole = in_diff(checks, workspace.snapshot().since(), {p: e.after for p, e in own.items()})
    ignored = workspace.git.ignored(own)
    found = [finding for finding in found if finding.document not in ignored]
    return also_in(found, [finding for finding in whole if finding.rule != "waiver"])


def command_findings(view: View, line: str, projects: Sequence[str] = ()) -> list[Finding]:
    unquoted = re.sub(r"""\\\n|['"\\]""", "", line)
    checks = checks_in(view, ["command"], f"{line} {unquoted}", (), projects)
    return [found for check in checks for found in check.in_command(line)]


def in_diff(
    checks: Sequence[Check], diff: "Diff", pending: Mapping[str, bytes] | None = None
) -> list[Finding]:
    """`pending` has the content that some files are about to get: a blank line, if it is empty."""
    tree, news, unread = diff.after, pending or {}, dict[str, str]()

    def read(paths: list[str]) -> Iterator[Edit]:
        own = [path for path in paths if path in news]
        was = {p: data or b"\n" for p, data in diff.before.contents(own)} if own else {}
        yield from (Edit(p, was.get(p, b""), news[p]) for p in own if was.get(p, b"") != news[p])
        for path, before, after in diff.texts(path for path in paths if path not in news):
            if before is None:
                unread[path] = f"this clone lacks older files; run `{tree.git.refetch_command}`"
            elif path in tree.unread:
                unread[path] = tree.unread[path]
            else:
                yield Edit(path, before, after)

    changed = [p for p in {**diff.changes, **news} if is_ruled(tree.workspace, p)] if checks else []
    found = added(checks, changed, read)
    wanted = (path for path in unread if any(check.applies_to(path) for check in checks))
    return found + [Finding("pattern", "unknown", unread[path], path) for path in wanted]


def also_in(found: list[Finding], others: list[Finding]) -> list[Finding]:
    """The findings that are new against another base too. What can't be judged always stays."""
    keys = {(finding.document, finding.key) for finding in others}
    return [f for f in found if f.level == "unknown" or (f.document, f.key) in keys]


def is_ruled(workspace: Workspace, path: str) -> bool:
    """No rule applies to the store, whose records give examples of breaches."""
    return not path.startswith(f"{workspace.layout.store}/")


def added(
    checks: Sequence[Check], changed: Sequence[str], read: Callable[[list[str]], Iterable[Edit]]
) -> list[Finding]:
    """The breaches in the `changed` files, less the lines that were there or have only moved."""
    wanted = {path: own for path in changed if (own := [c for c in checks if c.applies_to(path)])}
    found, gone = _compared(wanted, read(list(wanted)))
    ids = {finding.id for finding in found if finding.line}
    broken = [check for check in checks if check.pattern.id in ids]
    # A line may also have come from a file that its rule doesn't cover.
    if others := {p: own for p in changed if (own := [c for c in broken if not c.applies_to(p)])}:
        gone += _compared(others, read(list(others)))[1]
    return list(new_since(found, gone))


def _around_the_change(edit: Edit) -> str:
    """The lines where a short match could be new. An old breach elsewhere then costs no parsing."""
    before, after = text_of(edit.before).split("\n"), text_of(edit.after).split("\n")
    start = _lines_alike(before, after)
    same = _lines_alike(before[start:][::-1], after[start:][::-1])
    changed = "\n".join(before[start : len(before) - same] + after[start : len(after) - same])
    if any(mark in changed for mark in _BLOCK_MARKS):
        return "\n".join(after)
    return "\n".join(after[max(start - _NEAR_LINES, 0) : len(after) - same + _NEAR_LINES])


def _lines_alike(one: list[str], other: list[str]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _compared(
    checks: Mapping[str, list[Check]], edits: Iterable[Edit]
) -> tuple[list[Finding], list[Finding]]:
    """The findings that the files gained, and those that they lost. `checks` are by file."""
    gained, lost = list[Finding](), list[Finding]()
    for path, old, new in edits:
        before, after = text_of(old), text_of(new)
        for check in checks[path]:
            if check.on == "file":
                gained += check.in_file(path, before, after)
            elif after and len(new) > limits.CODE_BYTES:
                limit = f"{limits.CODE_BYTES // limits.MIB} MiB"
                gained.append(check.unjudged(path, f"the file is over {limit}; narrow its anchors"))
            else:
                now, then = check.in_text(path, after), check.in_text(path, before)
                if now and then and then[0].level == "unknown":
                    now = then
                elif then and any(new_since(now, then)):
                    now = _lined_up(check, now, then, before.split("\n"), after.split("\n"))
                gained += sorted(new_since(now, then), key=lambda found: found.line)
                lost += (found for found in new_since(then, now) if found.key)
    return gained, lost


def _lined_up(
    check: Check, now: list[Finding], then: list[Finding], old: list[str], new: list[str]
) -> list[Finding]:
    """The findings with those first that stayed in place, so that a copy is the one reported.

    A breach keeps its key if its lines were only wrapped anew, or if it lies in a comment and only
    the code before that comment changed.
    """
    from difflib import SequenceMatcher

    stayed, others = [], []
    for kind, start, stop, first, end in SequenceMatcher(None, old, new).get_opcodes():
        earlier = [found for found in then if start < found.line <= stop]
        here = [found for found in now if first < found.line <= end]
        is_same = bool(earlier and here) and _bare(old[start:stop]) == _bare(new[first:end])
        for found in here:
            comment = check.matched_comment(new[found.line - 1]) if earlier else None
            twins = (
                e for e in earlier if is_same or comment == check.matched_comment(old[e.line - 1])
            )
            if kind == "equal":
                stayed.append(found)
            elif (is_same or comment) and (twin := next(twins, None)):
                earlier.remove(twin)
                stayed.append(found._replace(key=twin.key))
            else:
                others.append(found)
    return stayed + others


def _bare(lines: list[str]) -> str:
    """Without what a formatter adds or changes."""
    return re.sub(r"""[\s,;'"()]""", "", "".join(lines))
