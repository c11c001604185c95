"""What is read from a source, before any of it has a place in the store."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wadachi.documents import coerce
from wadachi.documents.coerce import Row
from wadachi.records import relations
from wadachi.records.adr.ties import Tie
from wadachi.records.model import headline
from wadachi.records.reader import KNOWN_NAMES
from wadachi.records.types import FIELDS, TYPES, canonical_choice, canonical_key
from wadachi.records.values import is_empty, read_value, typed


class Relation(NamedTuple):
    rel: str
    target: "Item"
    note: str = ""


@dataclass(eq=False, slots=True)
class Item:
    """A record to be. It refers to other items directly, since none has an id yet."""

    type: str
    key: str  # what its id derives from; the same in every copy of the source
    label: str  # what a report calls it
    values: Row  # as `editor.new_text` takes them, less the links, the successor and the parent
    number: int | None = None
    extra: Row = field(default_factory=dict)  # values that wadachi has no field for
    file: str = ""  # its path in the source, by which other texts link to it
    home: str = ""  # the path that it keeps if that is free, below its type's folder
    aliases: tuple[str, ...] = ()
    # What its text says, which can be read only once its neighbours are known.
    dates: Sequence[str] = ()
    ties: Sequence[Tie] = ()
    links: dict[Relation, None] = field(default_factory=dict)  # each once, in order
    successor: "Item | None" = None
    parent: "Item | None" = None
    # When each version began, and how it differs from today's, which is the last.
    versions: list[tuple[float, Row]] = field(default_factory=list)
    commit: str = ""  # the commit at which the anchors were made
    reads: tuple[int, float] | None = None  # how often it was read, and when last
    digest: str = ""

    def put(self, name: str, value: Any) -> None:
        """Sets a field. A value that doesn't fit the field is kept as an extra key instead."""
        if is_empty(value) or not coerce.text(value).strip():
            return
        wanted = FIELDS[self.type][name]
        try:
            found = read_value(wanted, value)
        except ValueError:
            self.keep(name, typed(value))
            return
        if name == "status":
            found = canonical_choice(found, TYPES[self.type].statuses)
        self.values[name] = coerce.tags(found) if wanted.kind == "words" else found

    def take(self, row: Row, **columns: str) -> None:
        """Sets each field from the column named for it, and takes that column out of the row."""
        for name, column in columns.items():
            self.put(name, row.pop(column, None))

    def take_reads(self, row: Row, count: str, last: str) -> None:
        times, when = coerce.number(row.pop(count, None)), coerce.moment(row.pop(last, None))
        self.reads = (times, when) if times and when else None

    def put_text(self, title: str, body: str = "") -> None:
        """A title of several lines is cut to its first, and opens the body whole."""
        lead = title.strip() if "\n" in title.strip() else ""
        self.values["title"] = (headline(lead) if lead else title.strip()) or self.label
        self.values["body"] = coerce.paragraphs(lead, body)

    def keep(self, key: str, value: Any) -> None:
        """Keeps a value as an extra key, renamed if wadachi would read that key as a field."""
        name = canonical_key(key)
        clashes = name in KNOWN_NAMES and any(canonical_key(other) == name for other in self.extra)
        if clashes or name in ("id", "type", *relations.SHORTHAND_KEYS, *FIELDS[self.type]):
            key = f"source_{name}"
        while self.extra.get(key, value) != value:
            key += "_"
        self.extra[key] = value

    def keep_the_rest(self, row: Row) -> None:
        """Keeps the columns that nothing took, which a newer schema may have added."""
        for key, value in row.items():
            if value not in (None, ""):
                self.keep(key, value)

    def add_version(self, values: Row, since: float, until: float) -> None:
        """Adds the next earlier version. Any but the first began when the one before it ended."""
        began = self.versions.pop()[0] if self.versions else since
        self.versions += [(began, values), (max(began, until), {})]

    def was_active_until(self, time: float | None, *cleared: str) -> None:
        """Adds the versions from before `time`, when it was active and had no `cleared`."""
        created = coerce.moment(self.values.get("created"))
        if time is None or created is None or time <= created:
            return
        held = {"status": "active", "superseded_by": None, **dict.fromkeys(cleared)}
        versions = self.versions or [(created, {})]
        before = [version for version in versions if version[0] < time] or versions[:1]
        self.versions = [(began, values | held) for began, values in before]
        self.versions += [(time, before[-1][1]), *versions[len(before) :]]

    def take_digest(self) -> None:
        """Notes what the source says now, so that a later import can tell whether it changed."""
        ends = [end and end.key for end in (self.successor, self.parent)]
        links = [(link.rel, link.target.key, link.note) for link in self.links]
        text = json.dumps([self.values, self.extra, links, ends], sort_keys=True)
        self.digest = hashlib.sha256(text.encode()).hexdigest()[:12]


@dataclass
class Source:
    """Everything that was read from one path. Its items link by the store's rules for links."""

    tool: str  # brain, engrams or markdown
    description: str = ""
    numbered: tuple[str, ...] = ()  # the types that its texts cite by number
    folder: str | None = None  # the folder that each item's `file` is relative to
    items: list[Item] = field(default_factory=list)
    attachments: dict[str, str] = field(default_factory=dict)  # path in the source, and on disk
    skipped: dict[tuple[str, str], None] = field(default_factory=dict)  # each once, in order
    personal: "Source | None" = None  # the part that is about the user, and not for a team

    def add(self, item: Item) -> Item:
        self.items.append(item)
        return item

    def skip(self, what: str, reason: str) -> None:
        self.skipped[what, reason] = None

    def skip_link(self, start: str, rel: str, end: str, reason: str, note: str = "") -> None:
        self.skip(f"link: {start} {rel} {end}" + (f" ({note})" if note else ""), reason)

    def link(self, start: Item, label: str, end: Item, note: str = "") -> None:
        rel, swapped = relations.canonical(label)
        if swapped:
            start, end = end, start
        if start is end:
            self.skip_link(start.label, rel, end.label, "it links to itself", note)
        elif rel != "supersedes":
            rel = re.sub(r"\s", "_", rel) or "relates_to"
            if rel not in relations.SYMMETRIC or (rel, start, note) not in end.links:
                start.links[Relation(rel, end, note)] = None
        elif end.successor is not start and (obstacle := _obstacle(end, start)):
            self.link(start, "relates_to", end, f"supersedes it in the source. {note}".strip())
            self.skip_link(start.label, rel, end.label, f"{obstacle}; kept as relates_to")
        else:
            end.successor = start
            if note:
                start.links[Relation(rel, end, note)] = None


def _obstacle(old: Item, new: Item) -> str | None:
    """Why `new` can't be the successor of `old`."""
    if old.type != new.type:
        return "supersession joins records of one type"
    if old.successor:
        return f"a record has one successor, here {old.successor.label}"
    while new.successor:
        new = new.successor
    return "it would make a cycle" if new is old else None
