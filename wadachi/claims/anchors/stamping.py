"""Makes anchors: checks what each names, remembers that code's content, and gives it its quotes."""

import os
import posixpath
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache

from wadachi.claims.anchors.excerpts import Excerpt, code, find_symbol, symbol_around
from wadachi.claims.follow import is_aside
from wadachi.code.outline import outline
from wadachi.code.text import Outline
from wadachi.code.tokens import split_words
from wadachi.errors import InvalidInput
from wadachi.records.anchor_spec import covers, is_glob, line_range, parse_spec, spec_of
from wadachi.records.model import Anchor, quotes_of, with_quotes
from wadachi.records.secrets import added_secrets
from wadachi.storage import files
from wadachi.storage.git.snapshot import Snapshot, Unread
from wadachi.storage.layout import STAMPED
from wadachi.storage.lookup import path_from_root
from wadachi.storage.workspace import Workspace

BLOB_DIGITS = 12
_FILES_SEARCHED = 200
_PLACES_SHOWN = 5
_PROSE = (".md", ".mdx", ".rst", ".txt")


def locate_spec(workspace: Workspace, spec: str) -> Anchor:
    """An anchor without a stamp. Its path is tried from the current folder, then from the root."""
    anchor = parse_spec(spec)
    repo, typed = workspace.layout.repo, anchor["path"]
    if not typed or (typed[1:2] == ":" and os.name != "nt"):
        raise InvalidInput(
            f"The anchor {spec!r} is not a path inside the repository.",
            "Name a file or folder of this project, such as src/db.py or src/db.py::Pool.acquire.",
        )
    path = path_from_root(repo, typed, workspace.cwd)
    is_folder = os.path.isdir(os.path.join(repo.root, path)) or typed.endswith("/")
    anchor["path"] = f"{path}/" if is_folder else path
    return anchor


class Stamper:
    """Stamps many anchors while reading and parsing each file once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.tree = Snapshot(workspace)
        self._blobs: dict[str, str] = {}
        self._outline = lru_cache(maxsize=256)(self._parse)
        self._stamps: dict[str, Anchor] = {}
        self._uncommitted: dict[str, tuple[str, bytes]] = {}

    def prepare(self, specs: Iterable[str]) -> None:
        """Stamps these anchors ahead of use, so that one git process serves all their files."""
        anchors = {spec: locate_spec(self.workspace, spec) for spec in sorted(set(specs))}
        self._hash([anchor["path"] for anchor in anchors.values()])
        for spec, anchor in anchors.items():
            self._stamps[spec] = self.stamp(anchor)

    def from_spec(self, spec: str) -> Anchor:
        if spec not in self._stamps:
            self.prepare([spec])
        return self._stamps[spec].copy()

    def existing(self, spec: str) -> Anchor:
        """Like `from_spec`, but it refuses a file that is yet to be written."""
        path = locate_spec(self.workspace, spec)["path"]
        if not self._matches_a_file(path):
            raise InvalidInput(f"The anchor {path} matches no file.", "Name code that exists.")
        return self.from_spec(spec)

    def stamp(self, anchor: Anchor) -> Anchor:
        """`anchor` with today's blob and digest. Keys that wadachi doesn't know stay."""
        path, stamped = anchor["path"], anchor.copy()
        self._hash([path])
        if path not in self._blobs:
            if "blob" in anchor:
                self.workspace.warn(f"{spec_of(anchor)} is not here, so it keeps its stamp.")
            else:
                self._check_place(anchor)
            return stamped
        stamped.pop("digest", None)
        stamped.pop("was", None)
        stamped["blob"] = self._blobs[path]
        if parsed := self._outline(path):
            found = _anchored(parsed, anchor)
            if found.symbol:
                stamped["symbol"] = found.symbol.name
            stamped["digest"] = found.digest
        elif "symbol" in anchor or "lines" in anchor:
            is_ignored = self.tree.is_ignored(path)
            why = "is ignored by git, so it isn't read" if is_ignored else "is too large to parse"
            raise InvalidInput(f"{path} {why}.", "Anchor the whole file.")
        return stamped

    def excerpt(self, anchor: Anchor) -> Excerpt | None:
        """The anchored code as it is now. It is None for a folder, a glob or missing code."""
        parsed = self._outline(anchor["path"])
        return Excerpt.of(anchor, parsed) if parsed else None

    def holds(self, anchors: Iterable[Anchor], quote: str) -> bool:
        return any(found and found.find(quote) for found in map(self.excerpt, anchors))

    def with_quotes(self, anchors: Sequence[Anchor], quotes: Iterable[str]) -> list[Anchor]:
        """The anchors with the quotes in them, and new ones for quotes that stand elsewhere.

        A quote that has no one place is refused.
        """
        placed = list(anchors)
        for quote in quotes:
            if not (words := split_words(quote)):
                raise InvalidInput(f"The quote {quote!r} holds no code.", "Quote a line of it.")
            if not (holders := _holders(self, placed, quote)):
                placed.append(self.from_spec(_only_place(self, anchors, quote)))
                holders = [len(placed) - 1]
            for at in holders:
                if words not in map(split_words, own := quotes_of(placed[at])):
                    placed[at] = with_quotes(placed[at], [*own, quote.strip()])
        return placed

    def keep_uncommitted_code(self) -> None:
        """Saves copies of stamped code that git lacks. Call it only when the write will succeed."""
        for blob, (path, data) in self._uncommitted.items():
            copy, layout = zlib.compress(os.fsencode(path) + b"\0" + data), self.workspace.layout
            if self.workspace.is_confined:
                from wadachi.storage.journal import outbox  # No hook needs to load it.

                outbox.put(layout, _copy_name(blob), copy)
            else:
                files.replace(os.path.join(layout.local_dir, _copy_name(blob)), copy)

    def _hash(self, paths: list[str]) -> None:
        root, git = self.workspace.layout.repo.root, self.workspace.git
        wanted = [
            path
            for path in dict.fromkeys(paths)
            if path not in self._blobs
            and self.tree.is_safe(path)
            and os.path.isfile(os.path.join(root, path))
        ]
        names = git.hashes(wanted)
        for (path, name), stored in zip(names.items(), git.blobs(names.values()), strict=True):
            self._blobs[path] = name[:BLOB_DIGITS]
            data = self._read(path) if stored is None else None
            # A new credential stays in its file alone, so that file's anchors get no baseline.
            if data is not None and not (
                added_secrets(data) and added_secrets(data, git.blob(f"HEAD:{path}"))
            ):
                self._uncommitted[name] = path, data

    def _matches_a_file(self, path: str) -> bool:
        return any(covers(path, name) for name in self.tree.paths)

    def _read(self, path: str) -> bytes | None:
        with suppress(Unread):
            return self.tree.read(path)
        return None

    def _parse(self, path: str) -> Outline | None:
        data = self._read(path)
        return None if data is None else outline(path, data)

    def _check_place(self, anchor: Anchor) -> None:
        """A file may be anchored before it is written, but a part of one may not."""
        path = anchor["path"]
        exists = self._matches_a_file(path) if is_glob(path) else self.tree.is_folder(path)
        whole = "symbol" not in anchor and "lines" not in anchor
        if exists and whole:
            return
        file, _, rest = path.replace("#", ":").partition(":")
        if rest and file in self.tree.paths:
            raise InvalidInput(
                f"{path} is neither a file, a symbol nor a range of lines.",
                f"Write a symbol as {file}::NAME, and lines as {file}:FIRST-LAST.",
            )
        names = {posixpath.basename(name): name for name in self.tree.paths}
        near = [names[name] for name in get_close_matches(posixpath.basename(path), names, 3)]
        suggestion = f"Did you mean {' or '.join(near)}?" if near and not exists else ""
        if not whole:
            raise InvalidInput(
                f"{spec_of(anchor)} can't be anchored: {path} is not a file.",
                suggestion or "Name a file that exists.",
            )
        self.workspace.warn(f"The anchor {path} matches no file yet. {suggestion}".strip())


def stamped_content(tree: Snapshot, blob: str) -> bytes | None:
    """The file as it was when stamped, from git or from our copy of uncommitted code.

    A copy starts with its file's path. It is withheld if git has come to ignore that file, under
    whatever path a record asks for it.
    """
    if len(blob) < 7 or blob.strip("0123456789abcdef"):
        return None
    for folder in (tree.workspace.layout.local_dir, tree.workspace.layout.outbox_dir):
        copy = files.read(os.path.join(folder, _copy_name(blob))) or b""
        with suppress(zlib.error):
            path, _, data = zlib.decompress(copy).partition(b"\0")
            if not tree.is_ignored(os.fsdecode(path)):
                return data
    return tree.workspace.git.blob(blob)


def _copy_name(blob: str) -> str:
    """Copies without the suffix are not read. They name no path, and may be of ignored files."""
    return f"{STAMPED}/{blob[:BLOB_DIGITS]}.v2"


def _anchored(parsed: Outline, anchor: Anchor) -> Excerpt:
    """The one piece of code that the anchor names. Anything else is refused."""
    path, name = anchor["path"], anchor.get("symbol")
    if name is None:
        lines = Excerpt(path, parsed, line_range(anchor))
        if "lines" not in anchor or (lines.place and lines.is_within_file):
            return lines
        raise InvalidInput(
            f"{spec_of(anchor)} is not a range in that file, which has {parsed.line_count} lines.",
            "Write it as path:FIRST-LAST, counting from 1.",
        )
    if parsed.language is None:
        raise InvalidInput(
            f"wadachi can't find symbols in a file like {path}.",
            f"Anchor the whole file, or lines of it as in {path}:10-40.",
        )
    found = find_symbol(parsed, anchor) if name else []
    if len(found) == 1:
        return Excerpt(path, parsed, found[0])
    if found:
        choices = ", ".join(symbol.name for symbol in found)
        raise InvalidInput(
            f"{name!r} could mean several symbols in {path}.", f"Use one of: {choices}."
        )
    near = parsed.nearest(name) or parsed.names[:5]
    raise InvalidInput(
        f"{path} has no symbol {name!r}"
        + (", or a syntax error hides it." if parsed.broken else "."),
        f"The nearest names are: {', '.join(near)}." if near else "Anchor the whole file instead.",
        code="unknown_symbol",
    )


def _holders(stamper: Stamper, anchors: Sequence[Anchor], quote: str) -> list[int]:
    """The anchors that hold the quote. Of several on the very same lines, it is the narrowest."""
    by_place: dict[str, tuple[int, int]] = {}
    for at, anchor in enumerate(anchors):
        if (excerpt := stamper.excerpt(anchor)) and (spans := excerpt.find(quote)):
            place, mine = f"{excerpt.path} {spans[0]}", (len(excerpt.lines), at)
            by_place[place] = min(by_place.get(place, mine), mine)
    return [at for _, at in by_place.values()]


def _only_place(stamper: Stamper, anchors: Sequence[Anchor], quote: str) -> str:
    """The spec for a quote that no anchor holds. Folders and globs say where to look for it."""
    wide = [path for a in anchors if is_glob(path := a["path"]) or path.endswith("/")]
    paths = _files_with(stamper, quote, every=True) if wide or not anchors else []
    paths = [path for path in paths if not wide or any(covers(scope, path) for scope in wide)]
    places = list(dict.fromkeys(_places(stamper, paths, quote)))
    # Tests and docs often repeat a line of the code, and the code is what is meant.
    files = {place: place.partition("::")[0] for place in places}
    in_code = [p for p, file in files.items() if not (is_aside("*", file) or file.endswith(_PROSE))]
    if len(places := in_code or places) == 1:
        return places[0]
    if places:
        more = " and others" if len(places) > _PLACES_SHOWN else ""
        raise InvalidInput(
            f"The quote {code(quote)} is in {len(places)} places.",
            f"Quote more, or anchor one of them: {', '.join(places[:_PLACES_SHOWN])}{more}.",
            code="ambiguous_quote",
        )
    if ignored := next((a["path"] for a in anchors if stamper.tree.is_ignored(a["path"])), None):
        raise InvalidInput(f"{ignored} is ignored by git, so it isn't read.", "Omit the quote.")
    where = ", ".join(map(spec_of, anchors)) or "this repository"
    raise InvalidInput(
        f"The quote {code(quote)} is not in {where}.",
        _advice(stamper, anchors, quote),
        code="unknown_quote",
    )


def _places(stamper: Stamper, paths: Iterable[str], quote: str) -> Iterator[str]:
    for path in paths:
        if excerpt := stamper.excerpt({"path": path}):
            names = (symbol_around(excerpt.outline, span) for span in excerpt.find(quote))
            yield from (f"{path}::{name}" if name else path for name in names)


def _files_with(stamper: Stamper, quote: str, *, every: bool) -> list[str]:
    """The files that have all of the quote's longest words, or else its longest one."""
    words = sorted(filter(str.isidentifier, split_words(quote)), key=len)[-4 if every else -1 :]
    paths = stamper.tree.files_with(words or quote.split()[:1])
    if every and len(paths) > _FILES_SEARCHED:
        raise InvalidInput(
            f"The words of the quote {code(quote)} are in {len(paths):,} files.",
            "Anchor the code that holds it.",
            code="ambiguous_quote",
        )
    return paths


def _advice(stamper: Stamper, anchors: Sequence[Anchor], quote: str) -> str:
    paths = list(dict.fromkeys(anchor["path"] for anchor in anchors))
    if elsewhere := next(_places(stamper, paths, quote), None):
        return f"It is in {elsewhere}. Anchor that too."
    excerpts: list[Excerpt] = list(filter(None, map(stamper.excerpt, anchors)))
    if not excerpts:
        others = _files_with(stamper, quote, every=False)[:20]
        excerpts = [found for path in others if (found := stamper.excerpt({"path": path}))]
    words = split_words(quote.strip().partition("\n")[0])
    nearest = [(*excerpt.most_like(words, excerpt.lines), excerpt) for excerpt in excerpts]
    _, line, excerpt = max(nearest, key=lambda found: found[0], default=(0, 0, None))
    if not (line and excerpt):
        return "Copy it from the code as it is now."
    return f"The nearest line is {excerpt.path}:{line}: {excerpt.masked(line)}"
