"""Reading a source from the disk without changing it. Its content tells which format it has."""

import json
import math
import os
import re
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from tempfile import TemporaryDirectory

from wadachi import limits
from wadachi.archive.format import unpack
from wadachi.documents import coerce
from wadachi.documents.coerce import Row, Tables
from wadachi.documents.items import Source
from wadachi.documents.reading import is_document, is_markdown, read_documents
from wadachi.errors import InvalidInput, NotFound, Unreadable
from wadachi.importers.brain import Brain
from wadachi.importers.engrams import read_engrams
from wadachi.records import document
from wadachi.records.types import counted
from wadachi.storage import files
from wadachi.storage.config import CONFIG_FILE
from wadachi.storage.database import copy_in_use
from wadachi.storage.workspace import Workspace
from wadachi.upkeep.unimported import BRAIN_DATABASE, ENGRAMS_DATABASE

_DATABASES = (BRAIN_DATABASE, os.path.basename(ENGRAMS_DATABASE), ENGRAMS_DATABASE)
_ATTACHMENTS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".pdf")
_FORMATS = (
    "`import` takes a brain of PyPI's wadachi or its archive, engrams' context.db or "
    "engrams_export/, or a folder of decision records, markdown notes, agents' rules or a "
    "memory bank."
)
_MANIFEST = "manifest.json"
_EXPORTED = {  # the table that each folder or file of engrams' export holds
    "decisions": "decisions",
    "patterns": "system_patterns",
    "progress": "progress_entries",
    "custom_data": "custom_data",
    "links": "context_links",
    "anchors": "item_anchors",
    "product_context.md": "product_context",
    "active_context.md": "active_context",
}
_unknown = partial(InvalidInput, hint=_FORMATS, code="unknown_format")


def read_source(workspace: Workspace, given: str) -> Source:
    path, store = os.path.realpath(given), workspace.layout.store_dir
    if not os.path.exists(path):
        raise NotFound(f"{given} does not exist.", _FORMATS)
    if os.path.join(path, "").startswith(os.path.join(store, "")):
        raise InvalidInput(f"{given} is part of this store.", "Its files are records already.")
    source = _folder(workspace, path) if os.path.isdir(path) else _file(workspace, path)
    if source.tool == "markdown" and not (source.items or source.personal):
        cause = "".join(f" {item}: {reason}." for item, reason in list(source.skipped)[:3])
        raise _unknown(f"{given} holds no markdown that can be imported.{cause}")
    return source


def _folder(workspace: Workspace, folder: str) -> Source:
    for name in _DATABASES:
        if os.path.isfile(database := os.path.join(folder, name)):
            return _database(database)
    for place in (folder, os.path.join(folder, "engrams_export")):
        if _is_export(place):
            return _export(workspace, place)
    return _documents(workspace, folder, _walk(folder, workspace.layout.store_dir))


def _file(workspace: Workspace, path: str) -> Source:
    folder, name = os.path.split(path)
    if not os.path.isfile(path):
        raise _unknown(f"{path} is neither a file nor a folder.")
    with open(path, "rb") as file:
        start = file.read(16)
    if start.startswith(b"SQLite format 3") or name.endswith(".db"):
        return _database(path)
    if start.startswith(b"\x1f\x8b"):
        return _archive(path)
    if name == _MANIFEST and _is_export(folder):
        return _folder(workspace, folder)
    source = _documents(workspace, folder, [name])
    source.description = "a markdown file" if is_markdown(name) else "a file"
    return source


def _documents(workspace: Workspace, folder: str, places: list[str]) -> Source:
    source, is_store = Source("markdown", folder=folder), CONFIG_FILE in places

    def texts() -> Iterator[tuple[str, str]]:
        for done, place in enumerate(places):
            workspace.progress("Reading", done, len(places))
            path, target = coerce.file_name(place), os.path.join(folder, place)
            if is_store and path == "SCHEMA.md":
                source.skip(path, "this store has its own")
            elif is_document(path):
                try:
                    yield path, _text(folder, place)
                except Unreadable as error:
                    source.skip(path, error.message)
            elif path.lower().endswith(_ATTACHMENTS):
                source.attachments[path] = target
            else:
                source.skip(path, "a symbolic link" if os.path.islink(target) else "not markdown")

    is_vault = os.path.isdir(os.path.join(folder, ".obsidian"))
    root, for_team = folder.replace(os.sep, "/"), not workspace.layout.personal
    return read_documents(source, texts(), root, is_vault=is_vault, for_team=for_team)


def _archive(path: str) -> Source:
    with TemporaryDirectory(prefix="wadachi-") as scratch:
        unpack(path, scratch)
        for folder in ("", *sorted(os.listdir(scratch))):  # someone may have packed the folder
            if os.path.isfile(database := os.path.join(scratch, folder, BRAIN_DATABASE)):
                return _database(database)
    hint = "`wadachi restore` takes a store's archive. Unpack any other, and import its folder."
    raise _unknown(f"{path} is not the archive of a brain: it has no {BRAIN_DATABASE}.", hint=hint)


def _database(path: str) -> Source:
    """It reads a copy, since opening a database leaves files beside it."""
    with TemporaryDirectory(prefix="wadachi-") as scratch:
        copy_in_use(os.path.realpath(path), copy := os.path.join(scratch, "copy"), shutil.copyfile)
        try:
            with closing(sqlite3.connect(copy)) as db:
                tables = dict(_tables(db))
        except sqlite3.DatabaseError as error:
            raise InvalidInput(
                f"{path} can't be read as a database: {error}. Nothing was imported.",
                "Use another copy of it, or an export that the other tool made.",
                code="invalid_source",
            ) from None
    if "memories" in tables:
        folder = os.path.dirname(path)
        source = Brain(_walk(folder), partial(_text, folder)).read(tables)
    elif tables.keys() & {"progress_entries", "system_patterns", "product_context"}:
        for row in tables.get("custom_data", []):
            row["value"] = coerce.decoded(row.get("value"))  # as an export has it
        source = read_engrams(Source("engrams", "a database of engrams"), tables)
    else:
        raise _unknown(f"{path} is not a database of engrams or of PyPI's wadachi.")
    for name, rows in tables.items():
        if rows:
            source.skip(f"table {name}", f"wadachi doesn't know it ({counted(len(rows), 'row')})")
    return source


def _tables(db: sqlite3.Connection) -> Iterator[tuple[str, list[Row]]]:
    """Every table but the search indexes, with whatever columns it has.

    A schema's number can't be trusted. Embeddings are left out, since wadachi makes its own.
    """
    db.text_factory, db.row_factory = _plain, sqlite3.Row
    found = db.execute("SELECT name, rootpage FROM sqlite_master WHERE type = 'table'").fetchall()
    internal = ("sqlite_", *(f"{name}_" for name, page in found if not page))
    for table, page in found:
        if page and not table.startswith(internal):
            rows = map(dict, db.execute('SELECT * FROM "{}"'.format(table.replace('"', '""'))))
            yield table, [{k: _plain(v) for k, v in r.items() if k != "embedding"} for r in rows]


def _plain(value: object) -> object:
    """The value in a form that JSON can hold."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _is_export(folder: str) -> bool:
    """Engrams' export is known by its manifest or, without one, by the first file of a table."""
    for name in _EXPORTED:
        place = os.path.join(folder, name)
        first = os.path.join(name, min(files.names_in(place), default="")).rstrip(os.sep)
        with suppress(Unreadable):
            keys = _exported_row(folder, first).keys()
            if keys >= {"id", "timestamp", "uuid"} or keys >= {"content", "version", "updated_at"}:
                return True
    return bool(_exported_counts(folder))


def _export(workspace: Workspace, folder: str) -> Source:
    source = Source("engrams", "an export of engrams")
    tables: Tables = defaultdict(list)
    for path in _walk(folder):
        if table := _EXPORTED.get(path.partition("/")[0]):
            try:
                tables[table].append(_exported_row(folder, path))
            except Unreadable as error:
                source.skip(path, error.message)
        elif path != _MANIFEST:
            source.skip(path, "not part of an export")
    for name, count in _exported_counts(folder).items():
        held = len(tables[_EXPORTED.get(name) or _EXPORTED.get(f"{name}.md", "")])
        if isinstance(count, int) and held < count:
            source.skip(f"{counted(count - held, 'file')} of {name}", "missing from the export")
        elif isinstance(count, int) and held > count:
            workspace.warn(
                f"The export has {counted(held, 'file')} of {name} where its manifest counts "
                f"{count}. An export keeps the files of deleted rows, and these were imported too."
            )
    return read_engrams(source, tables)


def _exported_counts(folder: str) -> Row:
    with suppress(Unreadable):
        match coerce.decoded(_text(folder, _MANIFEST)):
            case {"exported_at": _, "counts": dict(counts)}:
                return counts
    return {}


def _exported_row(folder: str, path: str) -> Row:
    """The row is the file's last block of JSON, since the heading above may quote another."""
    text = _text(folder, path)
    openings = list(re.finditer(r"(?m)^```json\s*(?=\{)", text))
    if not openings:
        raise Unreadable("it has no block of JSON")
    if re.search(r"(?m)^<{7} ", text[openings[0].start() :]):
        raise Unreadable("it has conflict markers (<<<<<<<); resolve the merge")
    try:
        return dict(json.JSONDecoder(parse_constant=str).raw_decode(text, openings[-1].end())[0])
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"its JSON is broken: {error}") from None


def _text(folder: str, path: str) -> str:
    """Raises Unreadable. Line ends become LF, so that every checkout gives the same record."""
    try:
        data = files.read(os.path.join(folder, path), limits.RECORD_BYTES)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    if data is None:
        raise Unreadable("the file is missing")
    return re.sub(r"\r\n?", "\n", document.decode(data))


def _walk(folder: str, apart: str = "") -> list[str]:
    """The paths below `folder`, in the same order on every system. Links are not followed.

    Hidden files and folders hold a tool's settings or its rubbish, and are left out.
    """
    found, waiting = [], [""]
    while waiting:
        for name in os.listdir(os.path.join(folder, prefix := waiting.pop())):
            place = os.path.normpath(os.path.join(folder, prefix, name))
            if name.startswith(".") and name != ".md":
                continue
            if os.path.islink(place) or not os.path.isdir(place):
                found.append(prefix + name)
            elif name != "node_modules" and place != apart:
                waiting.append(f"{prefix}{name}/")
    return sorted(found, key=_in_counting_order)


def _in_counting_order(path: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), coerce.file_name(path)), path
