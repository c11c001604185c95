"""Reads YAML within limits, and changes its fields in place.

It refuses custom tags and repeated keys, and guesses no types. PyYAML is slow to load, so this
module is imported only for an edit, or for a layout that is not wadachi's own.
"""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from wadachi import limits
from wadachi.errors import Unreadable
from wadachi.records.relations import SHORTHAND_KEYS
from wadachi.records.types import canonical_key
from wadachi.records.values import REMOVE, Plain, field_lines, fingerprint, item_line, same
from wadachi.value import Json

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CORE = "tag:yaml.org,2002:"
_STRING_TAGS = {"!", f"{_CORE}str"}
_TAGS = _STRING_TAGS | {_CORE + name for name in ("int", "float", "bool", "null", "map", "seq")}
_FLOW_STARTS = (yaml.FlowMappingStartToken, yaml.FlowSequenceStartToken)
_FLOW_ENDS = (yaml.FlowMappingEndToken, yaml.FlowSequenceEndToken)
_CHARACTERS_PER_VALUE = 100  # long text weighs more, since an alias can repeat it
_LINE = re.compile("[^\n\r\x85\u2028\u2029]*(?:\r\n|[\n\r\x85\u2028\u2029])")  # as YAML counts them

_IN_PATH = r"[^\s,\[\]{}'\"]"
_BRACES = r"\{(?:[^\s:{}'\"]|(?<=,) |\{[^\s:{}'\"]*\})+\}"
# Words that YAML would take for a comment, an alias or a mapping: `#db`, `*.py`, `{src,lib}/`.
_MISTAKEN_WORDS = {
    "tags": r"(?<![^\s,\[])#[^\s,\[\]#'\"]+",
    "refs": r"(?<![^\s,\[])#\d+\b",
    "globs": rf"(?<![^\s,\[])(?:\*|{_IN_PATH}*{_BRACES})(?:{_IN_PATH}|{_BRACES})*",
}
# What each key that is repaired holds.
_HOLDS = {
    **dict.fromkeys(("title", "summary", "description", "name"), "prose"),
    **dict.fromkeys(("review_reason", "check", "regex"), "prose"),
    **dict.fromkeys(("tags", "prs"), "tags"),
    **dict.fromkeys(("number", "superseded_by", "parent", "links", *SHORTHAND_KEYS), "refs"),
    **dict.fromkeys(("anchors", "with"), "globs"),
    **dict.fromkeys(("type", "id", "status", "category"), "word"),
}
_LONGEST_LINE = 4096

_ENTRY = re.compile(r"([A-Za-z_][\w -]{0,40}?)[ \t]*:([ \t\xa0]*+)(.*)")
_ITEM = re.compile(r"([ \t]*)(- +|(?=\[))(.*)")  # or a list in brackets on a line of its own
_CONTINUATION = re.compile(r"[ \t]+[^\s#]")
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*+"|'(?:[^']|'')*+')(\s+#.*)?""", re.DOTALL)
_NOT_PLAIN = re.compile(r""":(\s|$)|\s#|^[\[\]{}#&*!|>'"%@`,]|^[-?](\s|$)""")
_BLOCK_HEADER = re.compile(r"[|>][-+\d]{0,2}(\s+#.*)?")
# After one space, a hash is part of the title ("PR #412"). A comment needs two spaces before it.
_COMMENT = re.compile(r"(?<!\s)\s{2,}#\s.*|^#\s.*")


class UntypedHandler(YAMLHandler):
    """python-frontmatter's YAML handler, with every unquoted scalar left as `Plain`."""

    def load(self, fm: str, **kwargs: object) -> Any:
        try:
            return _Builder(_Loader(fm)).document()
        except yaml.MarkedYAMLError as error:
            mark = error.context_mark if "flow" in (error.context or "") else error.problem_mark
            line = mark.line + 1 if mark else 1
            raise Unreadable(f"broken YAML: {error.problem}", line) from None
        except yaml.reader.ReaderError as error:
            line = fm.encode()[: error.position].count(b"\n") + 1
            raise Unreadable(f"broken YAML: {error.reason}", line) from None


load = UntypedHandler().load


class _Builder:
    """Builds values from parser events, so that limits apply before memory is spent."""

    def __init__(self, parser: Any) -> None:
        self._next = parser.get_event
        self._count = 0
        self._deepest = 0
        self._anchors: dict[str, tuple[Any, int, int]] = {}

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(event := self._next(), yaml.StreamEndEvent):
            raise _fault("a second YAML document", event)
        return value

    def _value(self, event: Any, depth: int) -> Any:
        kind, before = type(event), self._count
        if kind is yaml.AliasEvent:
            if (name := event.anchor) not in self._anchors:
                raise _fault(f"*{name} is not defined; quote a value that starts with '*'", event)
            value, size, height = self._anchors[name]
            self._spend(size, depth + height, event)
            return value
        self._spend(1, depth, event)
        if event.tag and event.tag not in _TAGS:
            raise _fault(f"the YAML tag {event.tag} is not supported; quote the value", event)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag in _STRING_TAGS else Plain(event.value)
            self._count += len(value) // _CHARACTERS_PER_VALUE
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._count - before, self._deepest - depth)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise _fault("a key that is not text; quote a value that starts with '{'", event)
            if event.value in mapping:
                raise _fault(f"the key {event.value!r} is repeated", event)
            self._count += len(event.value) // _CHARACTERS_PER_VALUE
            mapping[event.value] = self._value(self._next(), depth + 1)
        return mapping

    def _spend(self, values: int, depth: int, event: Any) -> None:
        self._count += values
        if self._count > limits.FRONTMATTER_VALUES:
            raise _fault(f"more than {limits.FRONTMATTER_VALUES:,} values", event)
        if depth > limits.NESTING_DEPTH:
            raise _fault(f"nested more than {limits.NESTING_DEPTH} levels deep", event)
        self._deepest = max(self._deepest, depth)


def _fault(cause: str, event: Any) -> Unreadable:
    return Unreadable(cause, event.start_mark.line + 1)


def repaired(header: str, others_hold: str = "") -> str:
    """Repairs common slips in hand-written YAML, such as an unquoted colon in a title.

    Keys that no record has are left alone, unless `others_hold` says how to take them. No line is
    added or removed, so the line numbers in errors stay right.
    """
    written = header.split("\n")
    lines = [line.rstrip(" \t\r") for line in written]
    aliases = {f"*{name}" for name in re.findall(r"&([\w-]+)", header)}
    mended, kind = lines.copy(), ""
    for index, line in enumerate(lines):
        if len(line) > _LONGEST_LINE:
            kind = kind if line[0] in " \t-" else ""
        elif entry := _ENTRY.fullmatch(line):
            if kind := _HOLDS.get(canonical_key(entry[1]), others_hold):
                stop = index + 1
                while stop < len(lines) and _CONTINUATION.match(lines[stop]):
                    stop += 1
                mended[index:stop] = _entry(kind, entry, lines[index + 1 : stop], aliases)
        elif line[:1] not in ("", " ", "\t", "-", "#"):
            kind = ""
        elif kind and (item := _ITEM.fullmatch(line)) and mended[index] == line:
            mended[index] = item[1].replace("\t", "  ") + item[2] + _words(kind, item[3], aliases)
    return "\n".join(
        new + whole[len(old) :] for new, old, whole in zip(mended, lines, written, strict=True)
    )


def _entry(kind: str, entry: re.Match[str], below: list[str], aliases: set[str]) -> list[str]:
    """Repairs a field's first line and the indented lines right below it."""
    name, gap, value = entry.groups()
    if kind == "prose":
        value, *below = _folded_prose([value, *below]) if below else [_prose(value)]
    elif not below or value.startswith("["):
        value = _words(kind, value, aliases)
    if not value or (value == entry[3] and gap == " "):
        return [entry[0], *below]
    return [f"{name}: {value}", *below]


def _words(kind: str, text: str, aliases: set[str]) -> str:
    comment = r"(?:^|\s)#" if kind == "globs" else r"(?:^|\s)#\s"
    words = re.split(comment, text, maxsplit=1)[0].rstrip()
    mistaken = _MISTAKEN_WORDS.get(kind)
    if not mistaken or re.search("['\"]|: " if kind == "globs" else "['\"{]|: ", words):
        return text
    if aliases.issuperset(re.findall(mistaken, words)):
        return text
    quoted = re.sub(mistaken, r"'\g<0>'", words) if words.startswith("[") else _quote(words)
    return quoted + text[len(words) :]


def _prose(text: str) -> str:
    if not _NOT_PLAIN.search(text) or _QUOTED.fullmatch(text) or _BLOCK_HEADER.fullmatch(text):
        return text
    comment = _COMMENT.search(text)
    words = text[: comment.start()] if comment else text
    return _quote(words) + text[len(words) :] if words else text


def _folded_prose(lines: list[str]) -> list[str]:
    """Repairs unquoted text that runs over several lines, such as a title that was wrapped."""
    text = "\n".join(lines)
    words = text.lstrip()
    is_structure = not lines[0] and re.match(r"[^\n]*:(\s|$)", words)
    if is_structure or not words[:1].isalnum() or _COMMENT.search("\n".join(lines[:-1])):
        return lines
    return (text.removesuffix(words) + _prose(words)).split("\n")


def _quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Span(NamedTuple):
    """A field or an item runs from `start` to `stop`. Blank and comment lines follow to `limit`."""

    start: int
    stop: int
    limit: int


def splice(header: str, changes: Mapping[str, Any], newline: str) -> str:
    """`header` with each key of `changes` set, added or (for REMOVE) taken out."""
    source = HeaderLines(header, newline)
    old, end = source.values, len(source.lines)
    new = {key: value for key, value in {**old, **changes}.items() if value is not REMOVE}
    if source.spans(0, end):
        return "".join(source.with_mapping(0, end, old, new))
    fresh = [line for key, value in new.items() for line in field_lines(key, value)]
    return "".join(source.rewritten(0, end, fresh, 0))


class HeaderLines:
    """A frontmatter's lines as they are written, and the new text of any span of them."""

    def __init__(self, header: str, newline: str = "\n") -> None:
        text = repaired(header)
        self.values: dict[str, Any] = load(text) or {}  # This checks the limits first.
        self.lines: list[str] = _LINE.findall(header)
        self._parsed: list[str] = _LINE.findall(text)
        self._newline = newline
        self._scalar_ends: dict[int, int] = {}  # for each line with a scalar, its last column
        self._leads: dict[int, tuple[int, type]] = {}  # the column of a line's first key or dash
        brackets = 0
        for token in yaml.scan(text, _Loader):
            brackets += isinstance(token, _FLOW_STARTS) - isinstance(token, _FLOW_ENDS)
            if isinstance(token, yaml.ScalarToken) and token.value:
                self._note_scalar(token)
            elif isinstance(token, yaml.KeyToken | yaml.BlockEntryToken) and not brackets:
                mark = token.start_mark
                assert mark  # The scanner marks every token.
                self._leads.setdefault(mark.line, (mark.column, type(token)))

    def spans(self, top: int, end: int) -> list[Span]:
        """The outermost fields or items on these lines. Those in brackets don't count."""
        led = [line for line in range(top, end) if line in self._leads]
        starts = [line for line in led if self._leads[line] == self._leads[led[0]]]
        spans = []
        for start, limit in pairwise([*starts, end]):
            stop = limit
            while stop > start + 1 and self._is_gap(stop - 1):
                stop -= 1
            spans.append(Span(start, stop, limit))
        return spans

    def comments(self, start: int, stop: int) -> list[str]:
        return [text.strip() for index in range(start, stop) if (text := self._comment(index))]

    def rewritten(self, start: int, stop: int, fresh: list[str], indent: int) -> list[str]:
        """Returns `fresh` to replace the lines from `start` to `stop`, and keeps their comments."""
        if fresh and start < stop and (comment := self._comment(start)).startswith((" ", "\t")):
            fresh, start = [fresh[0] + comment, *fresh[1:]], start + 1
        lines = fresh + self.comments(start, stop)
        return [(" " * indent + line if line else "") + self._newline for line in lines]

    def with_mapping(self, top: int, end: int, old: Json, new: Json) -> list[str]:
        spans = self.spans(top, end)
        indent, out = self._leads[spans[0].start][0], self.lines[top : spans[0].start]
        above = last_end = len(out)
        for key, (start, stop, limit) in zip(old, spans, strict=True):
            if key not in new:
                out += self.rewritten(start, stop, [], indent)
            elif same(old[key], new[key]):
                out += self.lines[start:stop]
            else:
                out += self._with_field(key, start, stop, old[key], new[key])
            last_end = len(out)
            gap = self.lines[stop:limit]
            out += gap if key in new or "".join(gap).strip() else []
        spaced = len(spans) == 1 or any(not self.lines[s.start - 1].strip() for s in spans[1:])
        gap = [""] if spaced and indent else []
        added = [line for key in new if key not in old for line in gap + field_lines(key, new[key])]
        while last_end > above and not added and not out[last_end - 1].strip():
            last_end -= 1
            del out[last_end]  # the gap before a removed last key
        return out[:last_end] + self.rewritten(end, end, added, indent) + out[last_end:]

    def _with_field(self, key: str, start: int, stop: int, old: Any, new: Any) -> list[str]:
        indent, is_alike = self._leads[start][0], type(old) is type(new)
        if is_alike and new and self.spans(start + 1, stop):
            edit = self._with_list if isinstance(new, list) else self.with_mapping
            return [self.lines[start], *edit(start + 1, stop, old, new)]
        flow = is_alike and bool(old) and isinstance(new, list)  # It was written as `[a, b]`.
        flow = flow and not any(isinstance(item, dict) for item in new)
        fresh = field_lines(key, new, flow=flow, spaced=indent == 0)
        return self.rewritten(start, stop, fresh, indent)

    def _with_list(self, top: int, end: int, old: Any, new: Any) -> list[str]:
        starts = [*(span.start for span in self.spans(top, end)), end]
        indent, items = self._leads[starts[0]][0], list(map(item_line, new))
        out = self.lines[top : starts[0]]
        matcher = SequenceMatcher(None, list(map(fingerprint, old)), list(map(fingerprint, new)))
        for action, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            start, stop = starts[old_from], starts[old_to]
            if action == "equal":
                out += self.lines[start:stop]
            else:
                out += self.rewritten(start, stop, items[new_from:new_to], indent)
        return out

    def _comment(self, index: int) -> str:
        """The comment on a line. One that follows a value begins with white space."""
        line = self._parsed[index].rstrip()
        before, mark, text = line[self._scalar_ends.get(index, 0) :].partition("#")
        if line.lstrip() == mark + text:
            return mark + text
        return (before.removeprefix(before.rstrip()) or " ") + mark + text if mark else ""

    def _is_gap(self, index: int) -> bool:
        return index not in self._scalar_ends and self._parsed[index].strip()[:1] in ("", "#")

    def _note_scalar(self, token: Any) -> None:
        first, last = token.start_mark.line, token.end_mark.line - (token.end_mark.column == 0)
        if token.style in ("|", ">"):
            first += 1  # Its header may have a comment.
            while not token.value.endswith("\n\n") and not self._parsed[last].strip():
                last -= 1
        for index in range(first, last + 1):
            is_cut = index == token.end_mark.line
            self._scalar_ends[index] = token.end_mark.column if is_cut else len(self._parsed[index])
