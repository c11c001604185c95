"""Checks a caller's input for a record. This happens once for each write, and needs no store."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from wadachi import limits
from wadachi.errors import InvalidInput, unknown_name
from wadachi.input_text import check_json, parse_object
from wadachi.records import names
from wadachi.records.anchor_spec import spec_of
from wadachi.records.document import read_sections
from wadachi.records.model import Link, headline
from wadachi.records.types import (
    NEW_LINKS,
    TYPES,
    Field,
    canonical_choice,
    canonical_key,
    inputs_of,
    require_type,
    shown_type,
)
from wadachi.records.values import LINKS, read_value, shorthand_links

LINK_KEYS = tuple(field.name for field in NEW_LINKS)
_LIST_EDITS = ("add_anchors", "add_prs", "remove_anchors", "remove_prs")
_BATCH_HINT = 'Give one object a line, such as {"type": "memory", "title": "...", "body": "..."}.'


class Change(NamedTuple):
    """A checked request to make or change a record. Its references are not yet looked up."""

    type: str
    fields: dict[str, Any]  # ready to store, except that `parent` and `commit` are as typed
    anchors: list[str] | None = None  # specs that replace the record's anchors
    quotes: Sequence[str] = ()  # they are added to the anchors that hold them
    add_anchors: Sequence[str] = ()
    add_prs: Sequence[str] = ()
    remove_anchors: Sequence[str] = ()
    remove_prs: Sequence[str] = ()
    links: Sequence[Link] = ()


def new_record(type_name: str, given: Mapping[str, Any], *, force: bool = False) -> Change:
    """Checks the input for a new record. Unlike `changed`, it takes links and needs a title."""
    own = {key: value for key, value in given.items() if key not in (*LINK_KEYS, "links")}
    change = _checked(type_name, own, force=force)
    fields = change.fields
    if type_name == "track":
        fields["name"] = fields.get("name") or names.track_name_from(fields.get("title", "default"))
        fields.setdefault("title", fields["name"])
    if "title" not in fields:
        raise InvalidInput(f"A {type_name} needs a title.", 'Add "title".')
    try:
        links = read_value(LINKS, given.get("links"))
        links += [link for rel in LINK_KEYS for link in shorthand_links(rel, given.get(rel))]
    except ValueError as wanted:
        raise InvalidInput(f"`links` should be {wanted}.", "Correct the value.") from None
    return change._replace(links=links)


def batch_item(item: Mapping[str, Any], *, force: bool) -> Change:
    given = _renamed(
        {key: value for key, value in item.items() if value is not None}, canonical_key
    )
    return new_record(require_type(str(given.pop("type", "memory"))), given, force=force)


def parse_lines(text: str) -> dict[int, dict[str, Any]]:
    """A batch's objects by line number. Only LF ends a line: JSON strings may hold other breaks."""
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    check_batch_size(len(lines))
    number, first = next(iter(lines.items()), (1, ""))
    if first.lstrip().startswith("[") or first.strip() == "{":
        raise InvalidInput(
            f"Line {number} starts a JSON array or an indented object, and batch takes JSON Lines.",
            f"{_BATCH_HINT} `jq -c '.[]'` turns an array into that, and `jq -c .` an object.",
        )
    if "}\r{" in first:
        hint = "Save them with LF or CRLF line ends."
        raise InvalidInput(f"Line {number}: The lines end in CR alone.", hint)
    return {at: parse_object(line, f"Line {at}", _BATCH_HINT) for at, line in lines.items()}


def check_batch_size(count: int) -> None:
    if count > limits.BATCH_RECORDS:
        raise InvalidInput(f"A batch holds {limits.BATCH_RECORDS:,} records at most.", "Split it.")


def changed(type_name: str, given: Mapping[str, Any], *, force: bool = False) -> Change:
    """Checks the input for an update, which may also add to a list or remove from it."""
    fields = inputs_of(type_name)
    edits = {
        key: _field(type_name, fields[key.partition("_")[2]], given[key], force)
        for key in _LIST_EDITS
        if given.get(key)
    }
    own = {key: value for key, value in given.items() if key not in _LIST_EDITS}
    return _checked(type_name, own, force=force)._replace(**edits)


def _checked(type_name: str, given: Mapping[str, Any], *, force: bool) -> Change:
    """None or "" clears a field. `force` accepts a word that is not in the vocabulary."""
    fields, sections = inputs_of(type_name), TYPES[type_name].sections
    values = _renamed(given, lambda key: key if key in fields else _field_called(type_name, key))
    if "description" in values:  # It gives a progress entry its title, and a body if it is longer.
        description = _text("description", values.pop("description"))
        if description != values.setdefault("title", headline(description)):
            if values.get("body"):
                raise _given_twice("body")
            values["body"] = description
        values.setdefault("body", "")
    # Anchors in the form that `--json` prints bring their quotes.
    holders = [anchor for anchor in _as_list(values.get("anchors")) if isinstance(anchor, dict)]
    quotes = [quote for anchor in holders for quote in checked_quotes(anchor.get("quotes"))]
    quotes += checked_quotes(values.pop("quotes", None))
    for name, value in values.items():
        if name == "body" or name in sections:
            values[name] = _text(name, value)
        else:
            values[name] = _field(type_name, fields[name], value, force)
    for name, text in read_sections(values.get("body", ""), sections).items():
        if text and values.get(name, text) != text:
            raise InvalidInput(f"`{name}` is given twice: it is in the body.", "Keep one of them.")
    return Change(type_name, values, values.pop("anchors", None), quotes)


def checked_quotes(value: Any) -> list[str]:
    """One quote may be given without a list. It is never split, because code has commas."""
    items = _as_list(value)
    if not all(isinstance(item, str) for item in items):
        raise InvalidInput("`quotes` should be a list of texts.", 'Write it as ["retries = 3"].')
    return items


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _field_called(type_name: str, word: str) -> str:
    """A field may also go by its flag's name, such as `summary` for a decision's title."""
    fields = inputs_of(type_name)
    for field in fields.values():
        if word and word in (field.word, f"{field.name}_"):  # Python reserves `with`.
            return field.name
    raise unknown_name(
        f"A {shown_type(type_name)} has no field {word!r} that can be set.", word, fields
    )


def _renamed(given: Mapping[str, Any], name_of: Callable[[str], str]) -> dict[str, Any]:
    """Renames the keys. It refuses two spellings of one key, since one value would be lost."""
    values: dict[str, Any] = {}
    for key, value in given.items():
        if (name := name_of(key)) in values and values[name] != value:
            raise _given_twice(name)
        values[name] = value
    return values


def _given_twice(name: str) -> InvalidInput:
    return InvalidInput(f"`{name}` is given twice, under two names.", "Keep one of them.")


def _field(type_name: str, field: Field, value: Any, force: bool) -> Any:
    if field.kind == "json":
        if not isinstance(value, dict):
            raise InvalidInput("A hand-off's state must be a JSON object.", "Wrap it in {...}.")
        check_json(value, "The state")
        return value
    if field.name in ("title", "status") and not _text(field.name, value).strip():
        raise InvalidInput(
            f"A {shown_type(type_name)}'s {field.name} can't be empty.", "Give it a few words."
        )
    if value is None or value == "":
        return read_value(field, None)
    if field.kind == "anchors":
        return _anchor_specs(value)
    try:
        value = read_value(field, value)
    except ValueError as wanted:
        raise InvalidInput(f"`{field.name}` should be {wanted}.", "Correct the value.") from None
    if field.choices:
        return _choice(type_name, field.name, value, field.choices, force)
    if field.name == "importance" and value > 10:
        raise InvalidInput("`importance` runs from 0 to 10.", "5 is the default.")
    if field.name == "name":
        return names.track_name(value)
    if field.name == "check":
        try:
            re.compile(value)
        except (re.error, RecursionError, OverflowError) as error:
            message = f"The check is not a regular expression: {error}."
            raise InvalidInput(message, "It uses Python's `re` syntax.") from None
    return list(dict.fromkeys(value)) if field.kind == "words" else value


def _choice(type_name: str, name: str, value: str, choices: tuple[str, ...], force: bool) -> str:
    word = canonical_choice(value, choices)
    if word not in choices and not force:
        noun = "target" if name == "on" else name
        raise InvalidInput(
            f"{value!r} is not a {noun} of a {shown_type(type_name)}.",
            f"Use one of: {', '.join(choices)}. force=True keeps your own word.",
            code="unknown_status" if name == "status" else None,
        )
    return word


def _anchor_specs(value: Any) -> list[str]:
    """Turns anchors into specs. It also accepts anchors in the form that `--json` prints."""
    items = _as_list(value)
    paths = (item.get("path") if isinstance(item, dict) else item for item in items)
    if not all(isinstance(path, str) for path in paths):
        raise InvalidInput("`anchors` should be a list of paths.", 'Write it as ["src/db.py"].')
    return list(dict.fromkeys(item if isinstance(item, str) else spec_of(item) for item in items))


def _text(name: str, value: Any) -> str:
    if isinstance(value, list | dict | bool):
        raise InvalidInput(f"`{name}` should be text.", "Pass a string.")
    return "" if value is None else str(value)
