"""The links between markdown files, made once all the files are known."""

import re
from collections import defaultdict
from collections.abc import Iterable
from posixpath import commonpath, dirname, join, normpath
from typing import Any
from urllib.parse import unquote

from wadachi.documents.coerce import SUFFIX
from wadachi.documents.items import Item, Source
from wadachi.documents.notes import REFERENCE_KEYS
from wadachi.records.adr import ties
from wadachi.records.adr.status import UNDECIDED, WOULD_SUPERSEDE
from wadachi.records.adr.ties import Mention, Tie
from wadachi.records.markdown import Markdown
from wadachi.records.names import adr_number, folded, handle_for
from wadachi.records.types import canonical_key
from wadachi.records.values import LINKS, read_value, shorthand_links

_MENTION = re.compile(rf"<!--[^>]*-->|{ties.MENTION}")


def linked_path(file: str, target: str) -> str | None:
    """The path from the source's root that a relative link in `file` leads to."""
    if not target or re.match(r"[/#]|[A-Za-z][\w+.-]*:", target):
        return None
    return normpath(join(dirname(file), unquote(target)))


class FileNames:
    """Finds the item that a link means, by the rules of markdown and of Obsidian."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._by_path: dict[str, Item] = {}
        self._by_name: dict[str, list[Item]] = defaultdict(list)  # by each tail of the path
        self._by_alias: dict[str, Item] = {}
        for item in items:
            if item.file:
                path = _key(item.file)
                self._by_path.setdefault(path, item)
                parts = path.split("/")
                for start in range(len(parts)):
                    self._by_name["/".join(parts[start:])].append(item)
            for alias in item.aliases:
                self._by_alias.setdefault(folded(alias), item)

    def at(self, path: str) -> Item | None:
        return self._by_path.get(_key(path))

    def named(self, name: str, start: Item) -> Item | None:
        """The item that `[[name]]` means in `start`: the nearest other file with that name."""
        key = _key(name.strip())
        beside = self.at(normpath(join(start.file, "..", key)))
        candidates = [
            beside,
            self._by_path.get(key.lstrip("/")),
            *self._by_name.get(key, [])[:2],
            self._by_alias.get(key),
        ]
        return min(filter(None, candidates), key=lambda item: item is start, default=None)


def _key(path: str) -> str:
    return re.sub(SUFFIX, "", folded(path))


class DocumentLinks:
    def __init__(self, source: Source) -> None:
        self._source, self._names = source, FileNames(source.items)
        self._in_part: set[tuple[Item, Item]] = set()  # an old record, and what replaces some of it
        self._numbered: dict[tuple[str, str], list[Item]] = defaultdict(list)  # by series, handle
        for item in source.items:
            # Each folder or series may number its records from one.
            prefix, _ = adr_number(item.file) or ("", 0)
            for series in {_series(prefix), ""}:
                self._numbered[series, f"{item.type}:{item.number}"].append(item)

    def join(self) -> None:
        items = self._source.items
        claims = [(item, tie) for item in items for tie in item.ties]
        # What a record says of its own successor counts first.
        for item, tie in sorted(claims, key=lambda claim: claim[1].rel == "supersedes"):
            self._make_claimed(item, tie)
        for item in items:
            self._make_typed(item)
        tied = {(item, item.successor) for item in items}
        tied |= {(item, link.target) for item in items for link in item.links}
        for item in items:
            self._make_citations(item, tied)

    def _make_claimed(self, item: Item, tie: Tie) -> None:
        other = self._meant(item, tie.other, claimed=True)
        if other is None:
            if item.values.get("status") != "rejected":  # as "Reverted by" a discussion is
                reason = "no record of this folder; it stays in the text"
                self._source.skip_link(item.label, tie.rel, tie.other.text, reason)
        elif other is not item:
            if tie.note == ties.IN_PART:
                self._in_part.add((item, other) if tie.rel == "refined_by" else (other, item))
            self._link(item, tie.rel, other, tie.note)

    def _link(self, item: Item, rel: str, other: Item, note: str) -> None:
        """A proposal retires nothing, and nor does what either record calls partial elsewhere."""
        is_proposal = item.values.get("status") in UNDECIDED
        if rel == "supersedes" and is_proposal and other.values.get("status") != "superseded":
            self._source.link(item, "relates_to", other, WOULD_SUPERSEDE)
        elif rel != "supersedes" or (other, item) not in self._in_part:
            self._source.link(item, rel, other, note)

    def _make_typed(self, item: Item) -> None:
        """Turns a key such as `depends_on:` into links. It stays if it names an unknown file."""
        for key, value in list(item.extra.items()):
            name = canonical_key(key).removeprefix("source_")
            if name not in REFERENCE_KEYS or not (links := _typed_links(name, value)):
                continue
            ends = [self._named(item, link["to"]) for link in links]
            if all(ends):
                del item.extra[key]
            for link, end in zip(links, ends, strict=True):
                if end and name == "parent" and item.type == end.type == "progress":
                    item.parent = end
                elif end:
                    rel = "part_of" if name == "parent" else link["rel"]
                    self._link(item, rel, end, link.get("note", ""))

    def _make_citations(self, item: Item, tied: set[tuple[Item, Item | None]]) -> None:
        """Links to what the text cites by a path or as `ADR-0012`. The store finds `[[links]]`."""
        text = Markdown(item.values["body"])
        for found in _MENTION.finditer(text.text):
            if (found["path"] or found["number"]) and not text.is_code(found.start()):
                other = self._meant(item, ties.mention_of(found))
                if other and other is not item and tied.isdisjoint([(item, other), (other, item)]):
                    self._source.link(item, "cites", other)

    def _meant(self, item: Item, mention: Mention, *, claimed: bool = False) -> Item | None:
        if mention.name:
            return self._named(item, mention.name)
        if mention.path is not None:
            path = linked_path(item.file, mention.path)
            from_root = re.sub(r"^/|.*?/blob/[^/]+/", "", mention.path) if claimed else ""
            other = self._names.at(path or from_root)
            # A supersession may link to a file that was renamed since, or to its page on the web.
            is_near = path and not path.startswith("../")
            if other or not claimed or not (is_near or mention.prefix):
                return other
        if mention.number is None:
            return None
        handle = f"decision:{mention.number}"
        in_series = self._with_handle(item, handle, _series(mention.prefix))
        return in_series or self._with_handle(item, handle)

    def _named(self, item: Item, name: str) -> Item | None:
        name = name.strip("[] ").partition("|")[0]
        handle = handle_for(re.sub(r"(?i)^m?adr[-_ ]*(?=\d+$)", "decision:", name), item.type)
        return self._names.named(name.partition("#")[0], item) or self._with_handle(item, handle)

    def _with_handle(self, item: Item, handle: str, series: str = "") -> Item | None:
        """The one in the nearest folder. If two folders are as near, nobody can tell."""
        home = dirname(item.file)
        by_folder = {dirname(i.file): i for i in reversed(self._numbered[series, handle])}
        shared = {folder: len(commonpath([home, folder])) for folder in by_folder}
        most = max(shared.values(), default=0)
        nearest = [by_folder[folder] for folder in shared if shared[folder] == most]
        return by_folder.get(home) or (nearest[0] if len(nearest) == 1 else None)


def _series(prefix: str) -> str:
    """What tells `SHOP-ADR-UI-0007` from another record 7. A plain `ADR-` tells nothing."""
    return re.sub(r"[\W_]|m?adr", "", prefix.lower())


def _typed_links(name: str, value: Any) -> list[Any]:
    try:
        return list(read_value(LINKS, value) if name == "links" else shorthand_links(name, value))
    except ValueError:
        return []
