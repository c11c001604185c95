"""Reads and edits JSON that may have comments and trailing commas, as clients' settings do.

An edit touches one member, and all other bytes stay. The libraries that read such JSON don't give
positions, so we blank the comments and let the standard decoder find the spans.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from wadachi.errors import InvalidInput
from wadachi.input_text import parse_object
from wadachi.integrations.plan import newline_of
from wadachi.value import Json

END = -1  # the index at which a list is appended to
MEND = "Mend the file and try again."
_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[}}\]])")
_DECODER = json.JSONDecoder()


def parse(text: str) -> Json:
    """An empty file is an empty object. Raises InvalidInput."""
    strict = _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))
    return parse_object(strict, "It", MEND) if strict.strip() else {}


def value_at(value: Any, *keys: str) -> Any:
    """What these keys lead to in a parsed document, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def setting(text: str, *keys: str) -> Any:
    """What these keys lead to in a text, or None, also if the text can't be read."""
    try:
        return value_at(parse(text), *keys)
    except InvalidInput:
        return None


def comments_in(text: str) -> list[str]:
    return [comment for comment in _COMMENT.findall(text) if comment]


def with_value(text: str, path: Sequence[str | int], value: Any) -> str:
    """Adds a value that valid JSON lacks, along with the objects and lists that lead to it."""
    if not _blanked(_COMMENT, text).strip():
        newline = newline_of(text)
        text += ("" if text[-1:] in "\n" else newline) + "{}" + newline
    at = _blanked(_COMMENT, text).index("{")
    for depth, key in enumerate(path):
        empty, kind = ("[]", "a list") if isinstance(key, int) else ("{}", "an object")
        if text.startswith("null", at):
            text = text[:at] + empty + text[at + len("null") :]
        if text[at] != empty[0]:
            raise InvalidInput(f"It should have {kind} under `{path[depth - 1]}`.", MEND)
        if key not in (container := _Container(text, at)).members:
            break
        at = container.members[key].value_start
    for inner in reversed(path[depth + 1 :]):
        value = [value] if inner == END else {inner: value}
    return container.with_member(key, value)


def without_value(text: str, path: Sequence[str | int]) -> str:
    """Removes a value, along with the objects and lists that held nothing else."""
    at, steps = _blanked(_COMMENT, text).index("{"), []
    for key in path:
        steps.append((container := _Container(text, at), key))
        at = container.members[key].value_start
    container, key = next((step for step in steps[::-1] if len(step[0].members) > 1), steps[0])
    return container.without(key)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Puts spaces in place of the pattern's group, so that positions and line numbers hold."""
    return pattern.sub(lambda m: re.sub(r"[^\r\n]", " ", m[1]) if m[1] else m[0], text)


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int
    comma: int | None  # the position of the comma that follows it


class _Container:
    """An object or a list in a text. Each edit returns the whole new text.

    `without` undoes `with_member` exactly, so removing our entries needs no copy of the file.
    """

    def __init__(self, text: str, opening: int) -> None:
        self._text, self._opening = text, opening
        self._newline = newline_of(text)
        code = _blanked(_COMMENT, text)
        strict = _blanked(_TRAILING_COMMA, code)
        self.members: dict[str | int, _Member] = {}
        at = _after_space(strict, opening + 1)
        while strict[at] not in "}]":
            key, value_start = len(self.members), at
            if strict[opening] == "{":
                key, key_end = _DECODER.raw_decode(strict, at)
                value_start = _after_space(strict, strict.index(":", key_end) + 1)
            end = _DECODER.raw_decode(strict, value_start)[1]
            after = _after_space(code, end)
            comma = after if code[after] == "," else None
            self.members[key] = _Member(at, value_start, end, comma)
            at = after if comma is None else _after_space(code, comma + 1)
        self._closing = at

    def with_member(self, key: str | int, value: Any) -> str:
        """Appends a member, laid out like the one before it."""
        text, label = self._text, "" if key == END else f"{json.dumps(key)}: "
        head = text[: self._closing].rstrip()
        tail = text[len(head) :]
        last = next(reversed(self.members.values()), None)
        if "\n" in text[self._opening : self._closing] or not last:
            outer = self._indent_at(self._opening)
            indent = self._indent_at(last.start) if last else outer + _indent_unit(text)
            lines = f"\n{label}{json.dumps(value, indent=_indent_unit(text))}"
            member = lines.replace("\n", self._newline + indent)
            if not last and "\n" not in text[len(head) : self._closing]:
                tail = self._newline + outer + text[self._closing :]
        else:
            member = f" {label}{json.dumps(value)}"
        if last and last.comma is None:
            head = f"{head[: last.end]},{head[last.end :]}"
        return head + member + ("," if last and last.comma else "") + tail

    def without(self, key: str | int) -> str:
        """Removes a member. Any comments inside it stay in its place."""
        text, member = self._text, self.members[key]
        head, tail = text[: member.start], text[member.end :]
        if member.comma:
            tail = text[member.end : member.comma] + text[member.comma + 1 :]
        elif comma := max(other.comma or 0 for other in self.members.values()):  # It is the last.
            head = head[:comma] + head[comma + 1 :]
        ends_line = re.match(r"[ \t]*\r?\n", tail)
        if comments := comments_in(text[member.start : member.end]):
            line_break = self._newline + self._indent_at(member.start)
            tail = tail.lstrip(" \t") if ends_line else line_break + tail
            return head + line_break.join(comments) + tail
        if not head[self._opening + 1 :].strip() and tail.lstrip()[0] in "}]":  # It is empty now.
            return head.rstrip() + tail.lstrip()
        # If the line goes on, joining it to the one before could put its rest into a comment.
        follows_comment = _blanked(_COMMENT, f"{head.rstrip()}x").endswith(" ")
        if follows_comment and not ends_line:
            return head + tail.lstrip(" \t")
        return head.rstrip() + tail

    def _indent_at(self, position: int) -> str:
        line = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    first = re.search(r'\n([ \t]+)"', text)
    return first[1] if first else "  "


def _after_space(text: str, position: int) -> int:
    return len(text) - len(text[position:].lstrip())
