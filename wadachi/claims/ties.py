"""The code that a record's text names, which ties the record to it without being an anchor."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from wadachi.records.anchor_spec import covers, is_glob
from wadachi.records.model import Anchor, Record
from wadachi.storage.cache.memos import CodeAnswer, CodeMemos
from wadachi.storage.cache.search_text import code_words
from wadachi.storage.cache.view import Entry, Filter, View
from wadachi.storage.workspace import Workspace

if TYPE_CHECKING:  # Every read of a file asks for ties, and most find none without these.
    from wadachi.claims.prose.documents import Reference
    from wadachi.storage.git.snapshot import Snapshot

# Many folders have a file with one of these names, so the name alone points at none of them.
_COMMON_STEMS = ("index", "__init__", "mod", "main", "lib", "readme", "types", "utils")
_FUNCTION = r"\b(\w+)(?:<\w+>)?\(|\bdef (?:self\.)?(\w+)|\b(\w+) = (?:async )?\(.*=>"
_RECORDS_READ = 100
_NAMES_LOOKED_UP = 8
_FILES_PARSED = 10
_SUGGESTIONS = 4


def tied_to(
    workspace: Workspace, view: View, words: Mapping[str, set[str]], where: Filter
) -> list[Entry]:
    """The records that name one of some files, or a symbol that one of them declares.

    `words` has the words of each of those files, by its path. The index narrows the records down
    first, so that neither a record nor a file is parsed when nothing can match.
    """
    declared = {p: _symbols_mentioned(workspace, view, p, own, where) for p, own in words.items()}
    clues = {word for path, own in declared.items() for word in (*own, *_path_words(path))}
    if not (entries := view.mentioning(clues, where, _RECORDS_READ)):
        return []
    from wadachi.claims import texts

    def is_named(path: str, reference: "Reference", anchors: list[Anchor]) -> bool:
        if reference.kind == "path":
            return _is_path(reference.name.lstrip("/"), path)
        *scopes, name = reference.name.split(".")
        if reference.runner or name not in declared[path]:
            return False
        if scopes and declared[path][name]:  # Many types have such a field, so it must be ours.
            return scopes[-1] in _declared(workspace, path)
        if scopes:
            return scopes[-1] in words[path] or scopes[-1] in path
        # Many files declare a `close`. In a record with anchors, it means the one that is anchored.
        is_plain = name.isalpha() and name.islower()
        is_elsewhere = any(is_plain or name in _declared(workspace, a["path"]) for a in anchors)
        return not (declared[path][name] or is_elsewhere)

    anchors = {record.path: record.anchors for record in view.load(entries)}
    tied = {
        document.path
        for document in texts.read_records(workspace, entries)
        for reference in document.references
        if any(is_named(path, reference, anchors[document.path]) for path in words)
    }
    return [entry for entry in entries if entry.path in tied]


def _path_words(path: str) -> list[str]:
    """The longest word of each part of a path, less the top folder and the extension."""
    parts = posixpath.splitext(path)[0].split("/")
    return [max(code_words(f"/{part}"), key=len, default="") for part in parts[1:] or parts]


def _symbols_mentioned(
    workspace: Workspace, view: View, path: str, words: set[str], where: Filter
) -> dict[str, bool]:
    """Those of `_declared`, and of the file's environment variables, that some record mentions."""
    if not (words and (found := view.mentioned(words)) and view.mentioning(found, where, 1)):
        return {}
    from wadachi.claims.prose.source_text import is_source, is_test

    if not is_source(path):
        return {}
    variables = (word for word in found if word.isupper() and "_" in word and not is_test(path))
    own = {name: is_field for name, is_field in _declared(workspace, path).items() if name in found}
    return own | dict.fromkeys(variables, False)


def _is_path(name: str, path: str) -> bool:
    """Whether the name is this file's, or lies in this folder, or is a narrow folder around it."""
    if covers(path, name) or ("/" in name and covers(name, path)):
        return True
    is_telling = "/" in name or posixpath.splitext(name)[0].lower() not in _COMMON_STEMS
    return is_telling and path.endswith(f"/{name}")


def _declared(workspace: Workspace, path: str) -> dict[str, bool]:
    """The file's own names, and whether each is only a field. Parsing is slow, so they are kept."""

    def parse() -> CodeAnswer:
        from wadachi.code.outline import outline
        from wadachi.storage.git.snapshot import Snapshot

        names: dict[str, bool] = {}
        for _, data in Snapshot(workspace).contents([path]):
            parts = [name.split(".") for name in outline(path, data).all_names]
            others = {word for part in parts for word in (part[0], *part[:-1])}
            others.update(map("".join, re.findall(_FUNCTION, data.decode(errors="replace"))))
            names = {name: name not in others and not name.isupper() for *_, name in parts}
        return CodeAnswer(names, [path], rests_on_head=False)

    return dict(CodeMemos(workspace).answer(f"names {path!a}", "", parse))


def anchors_named(workspace: Workspace, record: Record) -> list[str]:
    """The specs of the files and symbols that a record's text names, where there is just one."""
    if not code_words(f"{record.title} {record.body}"):
        return []
    from wadachi.claims import texts
    from wadachi.storage.git.snapshot import Snapshot

    entries = workspace.view().with_path(record.path)
    references = [r for one in texts.read_records(workspace, entries) for r in one.references]
    tree = Snapshot(workspace)
    distinct = {(reference.kind, reference.name): reference for reference in references}
    found = [list(_places(tree, r)) for r in list(distinct.values())[:_NAMES_LOOKED_UP]]
    specs = list(dict.fromkeys(places[0] for places in found if len(places) == 1))
    narrowest = [spec for spec in specs if not any(s.startswith(f"{spec}::") for s in specs)]
    return narrowest[:_SUGGESTIONS]


def _places(tree: "Snapshot", reference: "Reference") -> Iterator[str]:
    from wadachi.claims.prose.source_text import is_source, is_test
    from wadachi.code.outline import outline

    name = reference.name.lstrip("/")
    if reference.kind == "path":
        if name in tree.paths or (is_glob(name) and any(covers(name, p) for p in tree.paths)):
            yield name
        elif tree.is_folder(name):
            yield f"{name}/"
        else:
            yield from (path for path in tree.paths if path.endswith(f"/{name}"))
    elif not reference.runner:
        naming = tree.files_with(name.split(".")[-2:], whole_words=True)
        paths = [p for p in naming if is_source(p) and not is_test(p)]
        for path, data in tree.contents(paths if len(paths) <= _FILES_PARSED else ()):
            found = outline(path, data).find(name)
            yield from (f"{path}::{symbol.name}" for symbol in found if not symbol.is_pointer)
