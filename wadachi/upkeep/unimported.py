"""Other tools' data that lies in this repository and has not been imported yet."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wadachi.errors import InvalidInput
from wadachi.records.anchor_spec import covers
from wadachi.records.ids import imported_ids
from wadachi.records.model import Record
from wadachi.records.names import ADR_FOLDER_NAMES, RULE_PLACES, adr_number, import_mark
from wadachi.storage import files
from wadachi.storage.cache.view import Filter, View
from wadachi.storage.layout import MARKER, Repository, first_line, personal_home
from wadachi.storage.sources import personal_source
from wadachi.storage.workspace import Workspace

BRAIN_DATABASE = "brain.db"
ENGRAMS_DATABASE = "engrams/context.db"
_DOCUMENT = re.compile(r"(?i).*\.(md|mdc|markdown|rst|adoc)")
_GUIDES = ("docs", "doc", "ARCHITECTURE.md", "CONTRIBUTING.md")
_ADR_PARENTS = ("", "doc/", "docs/", "architecture/", "doc/architecture/", "docs/architecture/")


class Legacy(NamedTuple):
    path: str  # relative to the repository's root
    description: str
    command: str


def legacy_data(workspace: Workspace, view: View) -> Iterator[Legacy]:
    """Looks only in the places that those tools use, and opens no database."""
    repo = workspace.layout.repo
    for path, proof, description in (  # The database is preferred, since it has the histories too.
        (ENGRAMS_DATABASE, ENGRAMS_DATABASE, "a database of engrams"),
        ("engrams_export", "engrams_export/manifest.json", "an export of engrams"),
    ):
        if os.path.isfile(os.path.join(repo.root, proof)):
            if not _has_imported(view.records(), "engrams"):
                yield Legacy(path, description, _command(workspace, path))
            break
    yield from _unread(workspace, _decision_folders(workspace, view))
    project = marked_project(repo)
    command = project and brain_command(project)
    if command and not _has_imported(view.records(), "brain"):
        description = f"the marker of PyPI's wadachi, whose brain may hold the project {project}"
        yield Legacy(MARKER, description, command)


def agent_data(workspace: Workspace, view: View) -> Iterator[Legacy]:
    """What coding agents keep for this repository.

    `init` and `setup` offer these. A team may well go on using them, so `doctor` doesn't name them.
    """
    root = workspace.layout.repo.root
    claude = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    memory = os.path.join(claude, "projects", re.sub("[^A-Za-z0-9]", "-", root), "memory")
    for place, description in (
        *((place, "a set of rules for agents") for place in RULE_PLACES),
        ("memory-bank", "a memory bank"),
        (memory, "Claude's memory of this project"),
    ):
        paths = _documents_at(root, place)
        if place == memory and _are_all_personal(workspace, paths):
            continue
        # A small memory bank may have become nothing but a hand-off and decisions.
        tracks = view.records(Filter(["track"])) if place == "memory-bank" else ()
        if paths and not _holds_any(view, paths) and not _has_imported(tracks, "markdown"):
            yield from _unread(workspace, [Legacy(place, description, _command(workspace, place))])


def likely_sources(workspace: Workspace, view: View) -> dict[str, str]:
    """The decision records, rules and guides that git doesn't ignore, each with what it is."""
    found = {old.path: old.description for old in _decision_folders(workspace, view)}
    # Copilot's main file often repeats another client's, which would then get its words twice.
    rules = (old for old in agent_data(workspace, view) if "copilot" not in old.path)
    found |= {old.path: old.description for old in rules if old.path in RULE_PLACES}
    found |= dict.fromkeys(_GUIDES, "documents to search")
    listed = workspace.git.listing(found, outside=workspace.layout.store)
    paths = [path for path in listed if _DOCUMENT.fullmatch(path) or path in RULE_PLACES]
    paths = [p for p in paths if workspace.layout.repo.relative(p, workspace.layout.repo.root) == p]
    owners = {max((top for top in found if covers(top, path)), key=len) for path in paths}
    return {top: what for top, what in found.items() if top in owners}


def _unread(workspace: Workspace, found: Iterable[Legacy]) -> Iterator[Legacy]:
    """What is read in place needs no import."""
    tops = [listed.path for listed in workspace.config.sources if listed.path]
    return (old for old in found if not any(covers(top, old.path) for top in tops))


def _holds_any(view: View, paths: Iterable[str]) -> bool:
    """Whether the store has imported one of these documents."""
    return bool(view.with_ids(one for path in paths for _, one in imported_ids(path)))


def _are_all_personal(workspace: Workspace, paths: list[str]) -> bool:
    """An import of nothing but notes about the user leaves no trace in the team's store."""
    notes = [path for path in paths if not path.endswith("/MEMORY.md")]
    with personal_source(workspace) as personal:
        return bool(notes and personal and all(_holds_any(personal.view, [n]) for n in notes))


def _documents_at(root: str, place: str) -> list[str]:
    top = os.path.join(root, place)
    below = (path for path in files.walk(top) if not os.path.islink(os.path.join(top, path)))
    documents = [f"{place}/{path}" for path in filter(_DOCUMENT.fullmatch, below)]
    return [place] if os.path.isfile(top) else documents


def marked_project(repo: Repository) -> str | None:
    """The project that a `.wadachi` file of PyPI's wadachi declares."""
    names = _settings(os.path.join(repo.root, MARKER), "project")
    return names[0] if names else None


def brain_command(project: str) -> str | None:
    """The command that imports one project of this user's brain database, if they have one."""
    brain = find_brain()
    return brain and shlex.join(["wadachi", "import", brain, f"--project={project}"])


def find_brain(explicit: str | None = None) -> str | None:
    """Finds the brain in `explicit`, or else the first at BRAIN_DIR, ~/.engram or ~/.wadachi.

    A folder counts only if it has the database, because ~/.wadachi may also be one of our stores.
    """
    places = [explicit] if explicit else [os.environ.get("BRAIN_DIR"), "~/.engram", "~/.wadachi"]
    folders = (os.path.realpath(os.path.expanduser(place)) for place in places if place)
    return next((f for f in folders if os.path.isfile(os.path.join(f, BRAIN_DATABASE))), None)


def refuse_home_in_brain() -> None:
    """A brain is only ever read, so the personal store is not made inside one."""
    brain = find_brain()
    if brain and os.path.join(personal_home(), "").startswith(os.path.join(brain, "")):
        raise InvalidInput(
            f"The personal store would be made inside the brain at {brain}.",
            "Set WADACHI_HOME to another folder, or unset it. The brain is then adopted.",
        )


def _decision_folders(workspace: Workspace, view: View) -> Iterator[Legacy]:
    repo = workspace.layout.repo
    places = [first_line(os.path.join(repo.root, ".adr-dir"))]
    places += _settings(os.path.join(repo.root, ".log4brains.yml"), "adrFolder")
    places += [parent + name for parent in _ADR_PARENTS for name in ADR_FOLDER_NAMES]
    found = [repo.relative(place, repo.root) for place in places if place and _is_in(repo, place)]
    for folder in dict.fromkeys(filter(None, found)):
        if f"{folder}/".startswith(f"{workspace.layout.store}/"):
            continue
        listed = filter(_DOCUMENT.fullmatch, files.names_in(os.path.join(repo.root, folder)))
        paths = [f"{folder}/{n}" for n in listed if adr_number(n) and "template" not in n.lower()]
        if paths and not _holds_any(view, paths):
            yield Legacy(folder, "a folder of decision records", _command(workspace, folder))


def _is_in(repo: Repository, folder: str) -> bool:
    """Compares exact names, so a disk that ignores case doesn't find both `adr` and `ADR`."""
    parent, name = os.path.split(os.path.normpath(os.path.join(repo.root, folder)))
    return folder.isprintable() and name in files.names_in(parent)


def _has_imported(records: Iterable[Record], tool: str) -> bool:
    return any(import_mark(tool) in record.extra for record in records)


def _command(workspace: Workspace, path: str) -> str:
    if not os.path.isabs(path):
        path = os.path.relpath(os.path.join(workspace.layout.repo.root, path), workspace.cwd)
    return shlex.join(["wadachi", "import", path.replace(os.sep, "/")])


def _settings(path: str, key: str) -> list[str]:
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            values = re.findall(rf"(?m)^[ \t-]*{key}:[ \t]*([^#\n]*)", file.read(65_536))
    except OSError:
        return []
    return list(filter(None, (value.strip(" \t'\"") for value in values)))
