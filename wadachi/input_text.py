"""Lists and JSON that come as one text. Files, the CLI, the API and MCP all read them here."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from wadachi import limits
from wadachi.errors import InvalidInput
from wadachi.value import Json

DELETE = "__DELETE__"
_EXAMPLE = """Pass one object, such as '{"goals": ["ship 0.9.0"]}'."""


def split_specs(text: str) -> list[str]:
    """Splits anchors or globs at commas, except at those inside braces, as in `*.{py,pyi}`."""
    parts, start, depth = [], 0, 0
    if text.count("{") != text.count("}"):
        return _trimmed(text.split(","))
    for mark in re.finditer("[{},]", text):
        depth += (mark[0] == "{") - (mark[0] == "}")
        if mark[0] == "," and depth <= 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return _trimmed([*parts, text[start:]])


def split_words(text: str) -> list[str]:
    """Splits tags or the like: `db`, `db, ops`, `#db #ops`, `["db", "ops"]` or `[db, ops]`."""
    text = text.strip()
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            items = json.loads(text, parse_int=str, parse_float=str)
            if all(isinstance(item, str) for item in items):
                return _trimmed(items)
    if bracketed := re.fullmatch(r"\[([^\[\]]*)\]", text):  # A shell may have eaten the quotes.
        return _trimmed([word.strip("'\"") for word in split_words(bracketed[1])])
    return _trimmed(re.split(r"[,;、，]|\s(?=#)", text))


def wanted_tags(tags: str | Sequence[str]) -> list[str]:
    """The tags to look for, spelled as records store them."""
    words = split_words(tags) if isinstance(tags, str) else tags
    return [word.strip().removeprefix("#") for word in words]


def _trimmed(parts: list[str]) -> list[str]:
    return [part.strip() for part in parts if part.strip()]


def parse_object(text: str, source: str, hint: str = _EXAMPLE) -> Json:
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise InvalidInput(f"{source} is not valid JSON: {cause}.", hint) from None
    except ValueError as error:
        raise InvalidInput(f"{source} is not valid JSON: {error}.", hint) from None
    except RecursionError:
        raise _too_deep(source) from None
    if not isinstance(value, dict):
        raise InvalidInput(f"{source} must be a JSON object.", hint)
    check_json(value, source)
    return value


def check_json(value: Any, source: str, depth: int = 1) -> None:
    if depth > limits.NESTING_DEPTH:
        raise _too_deep(source)
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            check_json(item, source, depth + 1)
    elif not isinstance(value, str | int | None) and not (
        isinstance(value, float) and math.isfinite(value)
    ):
        raise InvalidInput(
            f"{source} holds {value!r}, which JSON can't express.", "Pass it as text."
        )


def merge_patch(target: Any, patch: Any) -> Any:
    """Applies a merge patch, as RFC 7386 defines it."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None or value == DELETE:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    found: Json = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is repeated")
        found[key] = value
    return found


def _too_deep(source: str) -> InvalidInput:
    return InvalidInput(
        f"{source} is nested more than {limits.NESTING_DEPTH} levels deep.", "Flatten it."
    )
