"""Imported records whose originals, in this repository, have changed since."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from wadachi.claims.findings import Finding, run
from wadachi.claims.scope import Scope
from wadachi.documents.coerce import are_alike, stem_of
from wadachi.documents.items import Item, Source
from wadachi.documents.reading import is_document, read_documents
from wadachi.records.ids import imported_ids
from wadachi.records.model import Record, headline
from wadachi.records.names import import_mark
from wadachi.storage.files import text_of
from wadachi.storage.git.snapshot import Snapshot


def outdated_imports(scope: Scope, digests: Mapping[str, str]) -> Iterator[Finding]:
    """`digests` has what each imported record's original said at the time, by the record's id.

    That id derives from the original's path below the imported folder, which gives both away.
    """
    tree, found = scope.tree, defaultdict[str, dict[str, str]](dict)
    paths = tree.picked(lambda listed: list(filter(is_document, listed)))
    for path in paths:
        for folder, record_id in imported_ids(path):
            if record_id in digests:
                found[folder][path.removeprefix(folder)] = record_id
    for folder, ids_by_name in found.items():
        inside = [path for path in paths if path.startswith(folder)]
        if scope.bases and scope.diff.paths.isdisjoint(inside):
            continue
        for item in _items(tree, folder, inside):
            record_id = ids_by_name.get(item.file, "")
            if digests.get(record_id, item.digest) == item.digest:
                continue
            involved = {f"{folder}{one.file}" for one in (item, item.successor) if one}
            if scope.bases and scope.diff.paths.isdisjoint(involved):
                continue
            for record in tree.view.load(tree.view.with_ids([record_id]).values()):
                if scope.includes(record.path) and _has_changed(tree, folder, item, record):
                    yield _finding(record, folder, item, is_alone=len(ids_by_name) == 1)


def _items(tree: Snapshot, folder: str, paths: list[str]) -> list[Item]:
    texts = ((path.removeprefix(folder), text_of(data)) for path, data in tree.contents(paths))
    root = os.path.normpath(os.path.join(tree.workspace.layout.repo.root, folder))
    is_vault = os.path.isdir(os.path.join(root, ".obsidian"))
    source = read_documents(Source("markdown"), texts, root.replace(os.sep, "/"), is_vault=is_vault)
    for item in source.items:
        item.take_digest()
    return source.items


def _has_changed(tree: Snapshot, folder: str, item: Item, record: Record) -> bool:
    """The digest also differs for a namesake, a file that was imported alone, or another reader."""
    has_its_title = item.values["title"] == record.title != stem_of(item.file)
    is_its_own = has_its_title or are_alike(item.values["body"], record.body)
    if record.status != "active" or not is_its_own:
        return False
    if item.successor or item.values.get("status", "active") != "active":
        return True
    alone = _items(tree, folder, [f"{folder}{item.file}"])
    is_same = any(one.digest == record.extra.get(import_mark("markdown")) for one in alone)
    return not is_same and _words(item.values["body"]) != _words(record.body)


def _words(text: str) -> list[str]:
    """An import rewrites the addresses of links."""
    return re.findall(r"\w+", re.sub(r"\]\([^()]*\)", "", text))


def _finding(record: Record, folder: str, item: Item, *, is_alone: bool) -> Finding:
    path = f"{folder}{item.file}"
    how = f"is superseded by {folder}{item.successor.file}" if item.successor else "has changed"
    given = path if is_alone and "/" not in item.file and not item.successor else folder
    message = f"its original, {path}, {how} since it was imported"
    return Finding(
        *("document", "warn", message, record.path, 1, record.id, headline(record.title)),
        key=(f"original {record.id}",),
        remedies=[run("import", "--update", f"./{given}", when="the original is right")],
        text=path,
    )
