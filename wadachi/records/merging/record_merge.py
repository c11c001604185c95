"""The three-way merge of a record's file, as the git merge driver does it.

Frontmatter is merged field by field. Where it can, a field keeps the lines that one side wrote.
"""

import codecs
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from wadachi.errors import Unreadable
from wadachi.records import document, reader
from wadachi.records.document import headings
from wadachi.records.frontmatter import HeaderLines, splice
from wadachi.records.merging.line_merge import (
    Clash,
    Piece,
    contrast,
    has_clash,
    merge_lines,
    resolved,
    settle_markers,
    split_lines,
    with_markers,
)
from wadachi.records.merging.value_merge import (
    OURS,
    SIDES,
    merge_field,
    merge_value,
    merged_order,
    numbered,
)
from wadachi.records.reader import KNOWN_NAMES
from wadachi.records.relations import SHORTHAND_KEYS
from wadachi.records.types import FIELDS, TYPES, Field, canonical_key, status_when_superseded
from wadachi.records.values import LIST_KINDS, read_value, respelled, same
from wadachi.records.values import REMOVE as ABSENT

T = TypeVar("T")


class Merged(NamedTuple):
    data: bytes
    conflicts: list[str]  # fields, or "body", or "text" for a file that was merged as plain text


class _Parts(NamedTuple):
    """A file in parts, with LF line ends. Its padding is kept apart so that it can't conflict."""

    bom: bytes
    newline: str
    opening: str
    header: str
    closing: str
    gap: str
    body: list[str]
    is_unterminated: bool


def merge_record(base: bytes, ours: bytes, theirs: bytes, path: str) -> Merged:
    """Merges three versions of a record's file. `base` is empty if both sides added the file.

    `path` is relative to the store.
    """
    if base == ours:
        return Merged(theirs, [])
    if theirs in (base, ours):
        return Merged(ours, [])
    settled = {settle_markers(base.decode("latin-1"), side).encode("latin-1") for side in SIDES}
    if len(settled) > 1:
        # The base has conflict markers if two branches merged each other, so each side is tried.
        one, other = (merge_record(text, ours, theirs, path) for text in settled)
        return one if one == other else _as_conflict(ours, theirs)
    try:
        readings = [reader.read(data, path) for data in (base, ours, theirs)]
    except Unreadable:
        return merge_text(base, ours, theirs)
    ids = [reading.record.id if reading.has_id else None for reading in readings]
    if ids[1] != ids[2] and len(set(ids) - {None}) > 1:
        # Git takes a deleted record and a new one for a rename, since they share their layout.
        # An edit to the first must not land in the second.
        return Merged(_marked([Clash(_lines(ours), _lines(theirs))], ours), ["id"])
    parts = [_parts(data) for data in (base, ours, theirs)]
    type_name = _changed([reading.record.type for reading in readings])
    with suppress(Unreadable):
        return _merge_parts(parts, type_name, readings[0].record.title, path)
    try:
        if not (merged := merge_text(base, ours, theirs)).conflicts:
            reader.read(merged.data, path)
    except Unreadable:  # Merging line by line must not give a record that can't be read.
        return _as_conflict(ours, theirs)
    return merged


def merge_text(base: bytes, ours: bytes, theirs: bytes) -> Merged:
    """Merges files line by line, whatever their encoding."""
    sides = (base, ours, theirs)
    bom = _changed([codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b"" for data in sides])
    pieces = merge_lines(*map(_lines, sides))
    return Merged(bom + _marked(pieces, ours), ["text"] if has_clash(pieces) else [])


def _as_conflict(ours: bytes, theirs: bytes) -> Merged:
    """Marks every difference between the two sides as a conflict."""
    return Merged(_marked(contrast(_lines(ours), _lines(theirs)), ours), ["text"])


def _lines(data: bytes) -> list[str]:
    return split_lines(data.removeprefix(codecs.BOM_UTF8).decode("latin-1"))


def _marked(pieces: list[Piece], like: bytes) -> bytes:
    newline = "\r\n" if like.partition(b"\n")[0].endswith(b"\r") else "\n"
    return with_markers(pieces, newline).encode("latin-1")


def _changed(versions: Sequence[T]) -> T:
    base, ours, theirs = versions
    return theirs if ours == base else ours


def _parts(data: bytes) -> _Parts:
    doc = document.split(data)
    opening, header, closing, rest = (
        text.replace(doc.newline, "\n") for text in (doc.opening, doc.header, doc.closing, doc.rest)
    )
    gap = "\n" if rest.startswith("\n") else ""
    is_unterminated = bool(rest) and not rest.endswith("\n")
    body = split_lines(rest.removeprefix(gap) + ("\n" if is_unterminated else ""))
    closing = closing and closing.removesuffix("\n") + "\n"
    return _Parts(doc.bom, doc.newline, opening, header, closing, gap, body, is_unterminated)


def _merge_parts(parts: list[_Parts], type_name: str, old_title: str, path: str) -> Merged:
    frame = _Parts(*map(_changed, zip(*parts, strict=True)))
    header, conflicts = _merge_headers([part.header for part in parts], type_name, old_title)
    body = merge_lines(*(part.body for part in parts))
    if has_clash(body) and TYPES[type_name].sections:
        body = _merge_sections([part.body for part in parts])
    opening = closing = ""
    if header or frame.opening:
        opening, closing = frame.opening or "---\n", frame.closing or "---\n"
    pieces = [opening, *header, closing, frame.gap, *body]
    for side in SIDES if has_clash(pieces) else [OURS]:
        data = "".join(resolved(pieces, side)).encode()
        reader.read(data, path)
        if document.split(data).header != "".join(resolved(header, side)):
            raise Unreadable("the merged frontmatter would be taken for text, or text for it")
    text = with_markers(pieces)
    if frame.is_unterminated and body and isinstance(body[-1], str) and body[-1] != "\n":
        text = text.removesuffix("\n")
    data = frame.bom + text.replace("\n", frame.newline).encode()
    return Merged(data, [*conflicts, "body"] if has_clash(body) else conflicts)


def _merge_sections(bodies: list[list[str]]) -> list[Piece]:
    """Merges section by section, so that two sections added at one place don't conflict."""
    base, ours, theirs = map(_sections, bodies)
    pieces: list[Piece] = []
    for name in merged_order(base, ours, theirs):
        if section := merge_lines(base.get(name, []), ours.get(name, []), theirs.get(name, [])):
            pieces += ["\n", *section] if pieces else section
    return pieces


def _sections(lines: list[str]) -> dict[tuple[str | None, int], list[str]]:
    names = headings(lines)
    starts = sorted({0, *names})
    return numbered(
        (names.get(start), lines[start : end - (end in names and lines[end - 1] == "\n")])
        for start, end in pairwise([*starts, len(lines)])
    )


class _Entry(NamedTuple):
    """A field as one file has it."""

    key: str
    raw: Any
    above: list[str]  # blank and comment lines
    text: str
    comments: list[str]  # those in `text`


_NO_ENTRY = _Entry("", ABSENT, [], "", [])
_END = "\n"  # the name of an entry that holds only the lines below the last field


class _Versions(NamedTuple):
    """One field in the base and on both sides. `field` is None for a free-form value."""

    field: Field | None
    entries: list[_Entry]
    meanings: list[Any]

    def merged(self, favoured: int) -> Any:
        base, ours, theirs = self.meanings
        if self.field is None:
            return merge_value(base, ours, theirs, favoured)
        return merge_field(self.field, base, ours, theirs, favoured)

    def states(self, entry: _Entry, value: Any) -> bool:
        try:
            return same(_meaning(self.field, entry.raw), value)
        except ValueError:
            return False


def _merge_headers(
    headers: Sequence[str], type_name: str, old_title: str
) -> tuple[list[Piece], list[str]]:
    """The merged lines of base, ours and theirs, and the fields in conflict.

    Raises Unreadable where the fields can't be taken apart, as when YAML aliases tie them together.
    """
    parsed = [_entries(header) for header in headers]
    fields = {name: _versions(name, type_name, parsed) for name in merged_order(*parsed)}
    wanted = {name: [field.merged(side) for side in SIDES] for name, field in fields.items()}
    if old_title in (titles := wanted.get("title", [])):
        # A new title wins over one that only repeats what the heading or file name gave before.
        wanted["title"] = [titles[1] if titles[0] == old_title else titles[0]] * 2
    _settle_status(type_name, fields, wanted, is_new=parsed[0].keys() == {_END})
    pieces = [piece for name in fields for piece in _field_pieces(fields[name], *wanted[name])]
    conflicts = [name for name in fields if not same(*wanted[name])]
    for side in SIDES if conflicts else [OURS]:
        found = _entries("".join(resolved(pieces, side)))
        for name, field in fields.items():
            if not field.states(found.get(name, _NO_ENTRY), wanted[name][side]):
                raise Unreadable(f"`{name}` can't be merged by itself")
    return pieces, conflicts


def _entries(header: str) -> dict[str, _Entry]:
    """A frontmatter's fields, by their canonical names."""
    source, entries, at = HeaderLines(header), {}, 0
    spans = source.spans(0, len(source.lines))
    if len(spans) != len(source.values):
        raise Unreadable("the fields are not on lines of their own")
    for (key, raw), (start, stop, _) in zip(source.values.items(), spans, strict=True):
        name = canonical_key(key)
        above, text = source.lines[at:start], "".join(source.lines[start:stop])
        entry = _Entry(key, raw, above, text, source.comments(start, stop))
        entries[name if name in KNOWN_NAMES else key], at = entry, stop
    return entries | {_END: _NO_ENTRY._replace(above=source.lines[at:])}


def _versions(name: str, type_name: str, headers: list[dict[str, _Entry]]) -> _Versions:
    field = Field(name, "words") if name in SHORTHAND_KEYS else FIELDS[type_name].get(name)
    if name == "status":
        field = Field(name, "text", TYPES[type_name].statuses[0], TYPES[type_name].statuses)
    entries = [header.get(name, _NO_ENTRY) for header in headers]
    try:
        return _Versions(field, entries, [_meaning(field, entry.raw) for entry in entries])
    except ValueError:
        return _Versions(None, entries, [entry.raw for entry in entries])


def _meaning(field: Field | None, raw: Any) -> Any:
    """Raises ValueError for a value that doesn't suit the field."""
    if field is None or (field.kind == "json" and isinstance(raw, dict)):
        return raw  # untyped, so that 1.10 is not written back as 1.1
    return read_value(field, None if raw is ABSENT else raw)


def _settle_status(
    type_name: str, fields: Mapping[str, _Versions], wanted: dict[str, list[Any]], *, is_new: bool
) -> None:
    """Adjusts the merged status where it depends on the merged `superseded_by`.

    If the sides name different successors, or one supersedes the record while the other gives it a
    status that contradicts that, each side keeps its own status.
    """
    if "status" not in fields or fields["status"].field is None:
        return
    before, *statuses = fields["status"].meanings
    if type_name == "track" and is_new and "open" in statuses:
        # Both sides started this track, so the one that closed it never saw the other's work.
        wanted["status"] = ["open", "open"]
    if "superseded_by" not in fields:
        return
    old, *successors = fields["superseded_by"].meanings
    overruled = any(
        successors[side] not in (None, old, successors[1 - side])
        and (other := statuses[1 - side]) != before
        and (other == "revisited" or status_when_superseded(type_name, other) != other)
        for side in SIDES
    )
    if overruled or not same(*wanted["superseded_by"]):
        wanted["status"] = statuses


def _field_pieces(field: _Versions, for_ours: Any, for_theirs: Any) -> list[Piece]:
    """Comments merge as a list does. One that is on no line that was used follows the field."""
    base, ours, theirs = field.entries
    drafts = _drafts(base, ours, theirs)
    mine = _stating(field, for_ours, drafts)
    # A list or a mapping is edited from one text for both sides, so only disputed items differ.
    has_items = isinstance(for_ours, list | dict) and isinstance(for_theirs, list | dict)
    other = _stating(field, for_theirs, [mine] if has_items else drafts)
    above = merge_value(base.above, ours.above, theirs.above, OURS)
    comments = merge_value(base.comments, ours.comments, theirs.comments, OURS)
    used = {*mine.comments, *other.comments}
    below = [f"{comment}\n" for comment in comments if comment not in used]
    return [*above, *contrast(split_lines(mine.text), split_lines(other.text)), *below]


def _drafts(base: _Entry, ours: _Entry, theirs: _Entry) -> list[_Entry]:
    """Texts of a field that may have the merged value, the best first.

    If both sides changed it, a merge of its lines keeps their comments and spelling in place.
    """
    if ours.text == base.text:
        return [theirs, ours]
    if ours.text and theirs.text not in ("", base.text, ours.text):
        pieces = merge_lines(*(split_lines(entry.text) for entry in (base, ours, theirs)))
        with suppress(Unreadable):
            source = HeaderLines(text := "".join(resolved(pieces, OURS)))
            if isinstance(source.values, dict) and len(source.values) == 1:
                ((key, raw),) = source.values.items()
                comments = source.comments(0, len(source.lines))
                return [_Entry(key, raw, [], text, comments), ours, theirs]
    return [ours, theirs]


def _stating(field: _Versions, value: Any, drafts: list[_Entry]) -> _Entry:
    """The first draft that has this value, or else one that is edited to have it."""
    for draft in drafts:
        if field.states(draft, value):
            return draft
    written = [entry for entry in (*drafts, *field.entries) if entry.text]
    if field.field and field.field.kind in LIST_KINDS:
        value = respelled(field.field, value, *(entry.raw for entry in written[::-1])) or None
    draft = written[0]
    return draft._replace(raw=value, text=splice(draft.text, {draft.key: value}, "\n"))
