"""`check`: what must not be committed. That is a faulty record, a secret, or a pattern's breach."""

import posixpath
import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import count

from wadachi import limits
from wadachi.claims.audit import unreadable_records
from wadachi.claims.findings import REPAIR, Finding, Outcome, Remedy, parted, run
from wadachi.claims.scope import Scope, not_read
from wadachi.errors import Unreadable
from wadachi.records.anchor_spec import covers
from wadachi.records.ids import content_key
from wadachi.records.names import UNPORTABLE, WINDOWS_DEVICE
from wadachi.records.secrets import PASSWORD, added_secrets, redacted
from wadachi.rules.breaches import is_ruled, unread_sources
from wadachi.rules.changes import change_findings
from wadachi.rules.checks import explanation
from wadachi.storage import files
from wadachi.storage.cache.view import View
from wadachi.storage.config import CONFIG_FILE, parse_settings
from wadachi.storage.git.snapshot import Snapshot, TooLarge, Unread
from wadachi.storage.workspace import Workspace
from wadachi.value import Json, as_json

# Windows allows 260 characters in a path, and the clone's own folder takes some of them.
_LONGEST_PATH = 230


class CheckResult(Outcome):
    waivers: list[Finding]

    def to_json(self) -> Json:
        found = {"violations": as_json(self.findings), "waivers": as_json(self.waivers)}
        return super().to_json() | found


def check(
    workspace: Workspace,
    paths: Sequence[str] = (),
    *,
    staged: bool = False,
    base: str | None = None,
    allow_incomplete: bool = False,
) -> CheckResult:
    """Checks whole files, or only what is `staged` or was added since `base`."""
    scope = Scope.of(workspace, paths, base=base, staged=staged)
    missing = [
        Finding("pattern", "unknown", "it is no file here, or git ignores it", path)
        for path in scope.paths
        if not any(covers(path, known) for known in scope.tree.paths)
        and not (scope.bases and any(covers(path, gone) for gone in scope.diff.deleted))
    ]
    breaches = [*change_findings(scope), *missing, *unread_sources(workspace)]
    found, unjudged = parted([*violations(scope), *breaches])
    return CheckResult(
        findings=[finding for finding in found if finding.rule != "waiver"],
        waivers=[finding for finding in found if finding.rule == "waiver"],
        unjudged=unjudged,
        allow_incomplete=allow_incomplete,
    )


def explained(findings: Iterable[Finding]) -> Iterator[tuple[Finding, list[str]]]:
    """Each finding with the lines to print below it. A rule's reason is given only once."""
    told = set()
    for found in findings:
        more = found.evidence if found.id in told else explanation(found)
        told.add(found.id if found.level != "unknown" else None)
        yield found, [*more, *found.ways()]


def violations(scope: Scope) -> Iterator[Finding]:
    """What is wrong in the store's own files. A pattern that can't be read may hide a breach."""
    workspace, tree, layout = scope.workspace, scope.tree, scope.workspace.layout
    present = [p for p, c in scope.diff.changes.items() if c.new] if scope.bases else tree.paths
    paths = list(filter(scope.includes, present))
    names = {path: layout.in_store(path) for path in paths if not is_ruled(workspace, path)}
    if names:
        is_record = partial(files.is_record_path, ignore=workspace.config.ignore)
        wanted = [path for path, name in names.items() if is_record(name) or name == CONFIG_FILE]
        found = list(_faulty_files(tree, tree.view, wanted))
        faulty = [finding.document for finding in found]
        yield from scope.new(found, lambda base: _faulty_files(base, tree.view, faulty))
        yield from () if workspace.allow_secrets else _secrets(scope, names)
        yield from bad_names(workspace, names, tracked_only=tree.is_index)
    for one in unreadable_records(workspace, tree.view) if len(paths) > len(names) else ():
        if one.document not in names and _may_have_a_check(workspace, one.document):
            yield one


def _may_have_a_check(workspace: Workspace, path: str) -> bool:
    try:
        data = files.read(f"{workspace.layout.repo.root}/{path}") or b""
        data = data.replace(b"\0", b"")  # It may be unreadable because it was saved as UTF-16.
        return bool(re.search(rb"(?i)check|regex|\bon\W*file", data))
    except OSError:
        return True


def _faulty_files(tree: Snapshot, view: View, paths: list[str]) -> Iterator[Finding]:
    """The files that can't be read, and those whose id another file in the same tree has."""
    tree.preload(paths)
    owners: dict[str, str] = {}
    checked = set(paths)
    for path in paths:
        try:
            record_id = _id_in(view, tree.read(path) or b"", path)
        except TooLarge:
            yield _invalid(path, 1, "far larger than a record may be")
        except Unreadable as error:
            yield _invalid(path, error.line, redacted(error.message))
        except (Unread, OSError) as error:
            yield not_read("invalid_files", path, error)
        else:
            if record_id is None:
                continue
            known = (e.path for e in view.with_handle(record_id.lower()) if e.id == record_id)
            others = (p for p in known if p not in checked and tree.read(p) is not None)
            if (twin := next(others, owners.setdefault(record_id, path))) != path:
                yield _invalid(path, 1, f"{twin} has the same id")._replace(remedies=[REPAIR])


def _invalid(path: str, line: int, message: str) -> Finding:
    return Finding("invalid_files", "error", message, path, line, key=(f"{path} {message}",))


def _id_in(view: View, data: bytes, path: str) -> str | None:
    """The record's id. The cache has usually read these very bytes already."""
    if known := [entry for entry in view.with_path(path) if entry.key == content_key(data)]:
        return known[0].id
    from wadachi.records.reader import is_blank, read_record

    if (name := view.layout.in_store(path)) == CONFIG_FILE:
        parse_settings(data)
        return None
    return None if is_blank(data) else read_record(data, name).id


def _secrets(scope: Scope, paths: Collection[str]) -> Iterator[Finding]:
    """Reports new secrets. Without a base, a password that is committed already only warns."""
    workspace, is_review = scope.workspace, scope.is_branch and scope.bases
    for path, data in scope.tree.contents(paths, limits.CODE_BYTES):
        if not added_secrets(data):
            continue
        from wadachi.writing.credentials import committed, unaccepted  # It loads the journal.

        earlier = b"\n".join(committed(workspace, data, commit) for commit in scope.bases)
        new = added_secrets(data, workspace.git.blob(f"HEAD:{path}"))
        for found in unaccepted(workspace, path, data, earlier):
            message = f"holds what looks like {found.kind}"
            if not scope.bases and found.kind == PASSWORD and found not in new:
                yield Finding("secret", "warn", message, path, found.line)
            else:
                # Permission stays in the clone that gave it, so a branch's reviewer gives it anew.
                again = ("check", "--base", scope.bases[0][:12]) if is_review else ("commit",)
                allow = run(*again, "--allow-secret", when="it is none")
                yield Finding("secret", "error", message, path, found.line, remedies=[allow])


def bad_names(
    workspace: Workspace, among: Collection[str] | None = None, *, tracked_only: bool = False
) -> Iterator[Finding]:
    """The names in the store that would break a checkout on Windows or macOS.

    With `among`, only those that concern one of these files count. It asks git for the names,
    since its index can hold two that this disk takes for one.
    """
    listed = workspace.git.listing([workspace.layout.store], untracked=not tracked_only)
    names = _with_folders(set(listed))
    concerned = names if among is None else _with_folders(set(among))
    causes = {path: cause for path in concerned & names if (cause := _refused_by_windows(path))}
    seen: dict[tuple[str, str], str] = {}
    for path in sorted(names, reverse=True):  # Of two twins, the one with capitals is renamed.
        folder, _, name = path.rpartition("/")
        twin = seen.setdefault((folder, unicodedata.normalize("NFC", name).lower()), path)
        if twin != path and not concerned.isdisjoint((path, twin)):
            causes.setdefault(path, f"it differs only in case from {twin}, so some disks keep one")
    tracked = _with_folders({path for path in listed if listed[path] != "?"}) if causes else ()
    for path, cause in sorted(causes.items()):
        command = ["git", "mv"] if path in tracked else ["mv"]
        rename = Remedy(shlex.join([*command, path, _better(path, names)]))
        yield Finding("file_name", "warn", cause, path, remedies=[rename])


def _with_folders(paths: set[str]) -> set[str]:
    folders = {path.rpartition("/")[0] for path in paths} - {""}
    return paths | _with_folders(folders) if folders else paths


def _refused_by_windows(path: str) -> str | None:
    name, refused = path.rpartition("/")[2], "Windows can't check it out, because its"
    if found := re.search(UNPORTABLE, name):
        return f"{refused} name has {found[0]!r}"
    if re.match(WINDOWS_DEVICE, name.lower()):
        return f"{refused} name is that of a device"
    if name.endswith((".", " ")):
        return f"{refused} name ends in a dot or a space"
    is_long = len(path) > _LONGEST_PATH
    return f"{refused} path is over {_LONGEST_PATH} characters" if is_long else None


def _better(path: str, taken: set[str]) -> str:
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(re.sub(UNPORTABLE, "", name).rstrip(". "))
    stem, lowered = stem.replace(".", "-")[:60] or "note", set(map(str.lower, taken))
    choices = (f"{stem}-{n}{extension}" if n > 1 else stem + extension for n in count(1))
    allowed = (posixpath.join(folder, n) for n in choices if not _refused_by_windows(n))
    return next(choice for choice in allowed if choice.lower() not in lowered)
