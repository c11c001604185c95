"""A frontmatter's values: their types, how each kind of field reads them, and how they are spelled.

A value that doesn't fit its field raises ValueError, whose message says what was expected. Values
are quoted so that every YAML parser reads them alike.
"""

import json
import math
import re
from contextlib import suppress
from typing import Any, cast

from wadachi import dates, limits
from wadachi.input_text import split_specs, split_words
from wadachi.records import relations
from wadachi.records.anchor_spec import parse_spec, tidy_path
from wadachi.records.model import Anchor, Link
from wadachi.records.types import Field, Kind, canonical_choice, canonical_key

REMOVE: Any = object()
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {
    spelling: word == "true"
    for word in ("true", "false")
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,4000}|0o[0-7]{1,999}|0x[0-9a-fA-F]{1,999}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_COUNT = re.compile(r"[#+]?(\d{1,15})(\.0+)?")
_FRACTION = re.compile(r"((?:\d{0,9}[.,])?\d{1,40}(?:e-\d{1,3})?) ?(%?)")
LINKS = Field("links", "links")
LIST_KINDS = ("words", "texts", "anchors", "links")
_EXPECTED = {
    "integer": "a whole number",
    "fraction": "a number from 0 to 1",
    "flag": "true or false",
    "date": "a date with the year first, such as 2026-03-02",
    "json": "a mapping of keys to values",
}
_WORDS_OF_OTHER_TYPES = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_LONGEST_KEY = 100  # YAML allows 1,024 characters before the colon, escapes included
_SAFE = re.compile(r"[^\W\d_][\w ./@+()'=-]*(?<! )")
_SAFE_AS_TYPED = re.compile(r"(?:[\w.~+/]|-\w)(?:[\w ./@+()'=-]|:\w)*(?<! )")
_NEEDS_ESCAPE = r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]'
_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True))


class Plain(str):
    """An unquoted scalar. Its type is decided by the field that it belongs to."""

    __slots__ = ()


def typed(value: Any) -> Any:
    """Converts unquoted scalars to numbers, booleans and None, by the rules of YAML 1.2."""
    if isinstance(value, Plain):
        return _typed_scalar(str(value))
    if isinstance(value, list):
        return [typed(item) for item in value]
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    return value


def _typed_scalar(text: str) -> Any:
    if text in _NULLS:
        return None
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    if _INTEGER.fullmatch(text):
        return int(text, 0 if text[1:2] in ("o", "x") else 10)
    if _FLOAT.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    return text


def same(left: Any, right: Any) -> bool:
    """Whether two values mean the same. Unlike `==`, it tells 1 from 1.0 and from true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if type(left) is type(right) is str:
        return left == right
    return repr(typed(left)) == repr(typed(right))


def fingerprint(value: Any) -> str:
    """Text that is equal for two values exactly when they are the `same`."""
    return json.dumps(typed(value), sort_keys=True)


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, Plain) and value in _NULLS)


def read_value(field: Field, value: Any) -> Any:
    if field.kind in LIST_KINDS:
        return [item for raw in raw_items(field, value) for item in read_item(field, raw)]
    if is_empty(value) or (value == "" and field.kind not in ("text", "prose")):
        return {} if field.kind == "json" else field.default
    result = _scalar(field.kind, value)
    return canonical_choice(result, field.choices) if field.choices else result


def raw_items(field: Field, value: Any) -> list[Any]:
    """Returns a list field's items, even if they were written as `a, b` or as a single item."""
    if isinstance(value, (list, tuple)):
        return list(value)
    if is_empty(value):
        return []
    if not isinstance(value, str) or field.kind == "texts":
        return [value]
    parts = split_words(value) if field.kind == "words" else split_specs(value)
    if len(parts) > limits.FRONTMATTER_VALUES:
        raise ValueError(f"a list of {limits.FRONTMATTER_VALUES:,} items at most")
    return parts


def read_item(field: Field, raw: Any) -> list[Any]:
    """Returns the values in one list item. That is usually one, and none for a blank item."""
    if raw is None or raw == "":
        return []
    if field.kind == "anchors":
        return [_anchor(raw)]
    if field.kind == "links":
        return _links(raw)
    if field.kind == "texts":
        return [_text(raw)]
    word = _text(raw).strip().removeprefix("#")
    return [word] if word else []


def respelled(field: Field, items: list[Any], *sources: Any) -> list[Any]:
    """Returns `items`, each spelled as it is in `sources`, so that its line isn't rewritten."""
    spellings = {
        repr(read_item(field, raw)): raw for source in sources for raw in raw_items(field, source)
    }
    return [spellings.get(repr([item]), item) for item in items]


def shorthand_links(key: str, value: Any) -> list[Link]:
    """The links in a field such as `depends_on: ID`."""
    items = raw_items(LINKS, value)
    return [{"rel": key, "to": _ref(raw)} for raw in items if not _names_nothing(raw)]


def _names_nothing(value: Any) -> bool:
    return is_empty(value) or str(value).lower() in ("none", "n/a", "-")


def _text(value: Any) -> str:
    if isinstance(value, (list, dict)):
        raise ValueError("text")
    return str(value)


def _scalar(kind: Kind, value: Any) -> Any:
    if kind in ("text", "prose"):
        return _text(value)
    if kind == "ref":
        return None if _names_nothing(value) else _ref(value)
    if kind == "json" and isinstance(value, dict):
        return typed(value)
    text = str(value).strip().lower()
    if kind == "integer" and (found := _COUNT.fullmatch(text)):
        return int(found[1])
    if kind == "fraction" and (found := _FRACTION.fullmatch(text)):
        number = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
        if number <= 1:
            return number
    if kind == "flag" and text in ("true", "false", "yes", "no"):
        return text in ("true", "yes")
    if kind == "date":
        with suppress(ValueError):
            return dates.normalise(str(value))
    raise ValueError(_EXPECTED[kind])


def _ref(value: Any) -> str:
    while isinstance(value, list) and len(value) == 1:  # an unquoted [[wikilink]]
        value = value[0]
    if isinstance(value, list | dict):
        raise ValueError("one record's id")
    return str(value).strip()


def _entry(raw: dict[str, Any], text_keys: tuple[str, ...]) -> dict[str, Any]:
    entry = {}
    for key, value in raw.items():
        name = key if key in text_keys else canonical_key(key)
        if name not in text_keys:
            entry[key] = typed(value)
        elif not is_empty(value):
            entry[name] = _ref(value) if name == "to" else _text(value)
    return entry


def _anchor(raw: Any) -> Anchor:
    if isinstance(raw, str):
        return parse_spec(raw)
    entry = (
        _entry(raw, ("path", "symbol", "lines", "blob", "digest")) if isinstance(raw, dict) else {}
    )
    if not entry.get("path"):
        raise ValueError("a list of paths, or of {path: ...}")
    return cast(Anchor, entry | {"path": tidy_path(entry["path"])})


def _links(raw: Any) -> list[Link]:
    if not isinstance(raw, dict):
        rel, _, target = _ref(raw).partition(" ")
        if target and relations.canonical(rel)[0] in relations.CANONICAL:
            return [{"rel": relations.label(rel), "to": target.strip()}]
        return [{"rel": "relates_to", "to": _ref(raw)}]
    entry = _entry(raw, ("rel", "to", "note"))
    if "to" in entry:
        return [cast(Link, entry | {"rel": relations.label(entry.get("rel", "relates_to"))})]
    if len(raw) != 1 or "rel" in entry:
        raise ValueError("a list of {rel: ..., to: ...}")
    ((key, value),) = raw.items()
    return shorthand_links(relations.label(key), value)


def field_lines(key: str, value: Any, *, flow: bool = False, spaced: bool = False) -> list[str]:
    """`key: value`, with a line for each item or key below it, unless `flow` asks for `[a, b]`.

    `spaced` puts a blank line between a mapping's keys, so that git can merge edits to them.
    """
    name = _inline(key)
    flow = flow or (isinstance(value, dict) and any(len(inner) > _LONGEST_KEY for inner in value))
    if flow or not value or not isinstance(value, list | dict):
        is_nothing = value is None or (isinstance(value, Plain) and not value)
        return [f"{name}:" if is_nothing else f"{name}: {_inline(value)}"]
    if isinstance(value, list):
        return [f"{name}:", *(f"  {item_line(item)}" for item in value)]
    lines = [f"{name}:"]
    for inner, item in value.items():
        if spaced and len(lines) > 1:
            lines.append("")
        lines += [f"  {line}" for line in field_lines(inner, item)]
    return lines


def item_line(value: Any) -> str:
    """Returns `- value` on a single line, so that git can merge lists line by line."""
    return f"- {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, Plain):
        return value if _SAFE_AS_TYPED.fullmatch(value) else _inline(typed(value))
    if isinstance(value, str):
        is_safe = _SAFE.fullmatch(value) and value.lower() not in _WORDS_OF_OTHER_TYPES
        return value if is_safe else f'"{re.sub(_NEEDS_ESCAPE, _escaped, value)}"'
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_key(key)}: {_inline(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    return re.sub(r"^(-?\d)e", r"\1.0e", json.dumps(value))  # YAML 1.1 needs a float's point.


def _escaped(found: re.Match[str]) -> str:
    code = ord(found[0])
    return "\\" + _ESCAPES.get(found[0], f"x{code:02X}" if code < 0x100 else f"u{code:04X}")


def _key(key: str) -> str:
    return f"? {_inline(key)}" if len(key) > _LONGEST_KEY else _inline(key)
