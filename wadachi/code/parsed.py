"""A parse by tree-sitter: its normalised tree, its words without comments, and its damage.

After an error the parser may end a definition too early, and an edit to the rest would go unseen.
So near an error, the end is also worked out from brackets and indentation, which need no grammar.
Any text within that reach that the parser left out of the definition is added to its digest.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tree_sitter import Node

from wadachi.code.finders import Definition
from wadachi.code.languages import Dialect, Parse
from wadachi.code.syntax import GAP, Syntax, decode, lines_of, text_of
from wadachi.code.text import Outline
from wadachi.code.tokens import FIRST_SCHEME, Token, blanked, tokens_of


class ParsedOutline(Outline):
    def __init__(self, source: bytes, parsed: Parse) -> None:
        super().__init__(source, parsed.language, parsed.scheme, parsed.root.has_error)
        self._parse = parsed

    @cached_property
    def _syntax(self) -> Syntax:
        return normalise([self._parse.root], self._parse)

    @cached_property
    def _tokens(self) -> list[Token]:
        root, source = self._parse.root, self._parse.source
        is_empty = not root.child_count and not self.broken
        tokens = [] if is_empty else tokens_of(self._syntax)
        if self.scheme == FIRST_SCHEME:
            return tokens
        # Masked text, such as the template of a Vue file, may lie outside the tree.
        start, end = (0, 0) if is_empty else root.byte_range
        after = _loose_tokens(source[end:], source.count(b"\n", 0, end) + 1)
        return [*_loose_tokens(source[:start], 1), *tokens, *after]

    @cached_property
    def _nodes(self) -> list[Node]:
        nodes = [self._parse.root]
        for node in nodes:  # The loop appends to this list.
            nodes += node.children
        return nodes

    @cached_property
    def code_lines(self) -> list[bytes]:
        dialect = self._parse.dialect
        comments = (n for n in self._nodes if dialect.is_comment(n) or dialect.is_docstring(n))
        return _without(comments, self._parse.source).split(b"\n")

    @cached_property
    def _lines_without_hints(self) -> list[bytes]:
        hints = filter(self._parse.dialect.is_hint, self._nodes)
        return _without(hints, b"\n".join(self.code_lines)).split(b"\n")


def _without(nodes: Iterable[Node], source: bytes) -> bytes:
    """Put spaces in the place of these nodes."""
    rest = bytearray(source)
    for start, end in (node.byte_range for node in nodes):
        rest[start:end] = blanked(source[start:end])
    return bytes(rest)


def _loose_tokens(text: bytes, first_line: int) -> list[Token]:
    lines = enumerate(text.split(b"\n"), first_line)
    return [Token(decode(word), at, at) for at, line in lines for word in line.split()]


def normalise(nodes: Sequence[Node], parsed: Parse) -> Syntax:
    """Copy nodes into a tree that is the same however their code was formatted.

    This uses no recursion, because generated code can nest deeper than Python's stack allows.
    """
    dialect = parsed.dialect
    root = Syntax("", 1, 1, children=list(map(_copy, nodes)))
    copies = root.children.copy()
    for copy in copies:  # The loop appends to this list, so parents come before their children.
        if copy.origin is not None:
            _fill(copy, copy.origin, parsed.source, dialect)
            copies += copy.children
    for node in reversed(copies):
        _drop_grouping(node, dialect)
        if node.kind not in dialect.meaningful_commas:
            node.drop_trailing_comma()
        if rule := dialect.rules.get(node.kind):
            rule(node)
    _drop_grouping(root, dialect)
    if dialect.finish:
        for node in root.walk():
            dialect.finish(node)
    return root


def _drop_grouping(parent: Syntax, dialect: Dialect) -> None:
    for index, child in enumerate(parent.children):
        if child.kind in dialect.grouping and len(child.children) == 3:
            inner = child.children[1]
            if not dialect.needs_parentheses(parent, index, inner):
                parent.children[index] = inner


def _copy(node: Node) -> Syntax:
    return Syntax(node.type, *lines_of(node), origin=node)


def _fill(copy: Syntax, node: Node, source: bytes, dialect: Dialect) -> None:
    """Give the copy of a node its text or its children, without comments and white space."""
    # In an error, the layout may matter, if only because it is that of a string.
    quotes = (child.type.endswith(('"', "'")) for child in node.children) if node.is_error else ()
    if node.is_error and (not dialect.free_form or any(quotes)):
        lines = enumerate(decode(source[node.start_byte : node.end_byte]).split("\n"), copy.start)
        copy.children = [Syntax(GAP, number, number, line) for number, line in lines]
    elif not node.child_count or copy.kind in dialect.verbatim:
        text = decode(source[node.start_byte : node.end_byte])
        copy.text = text if node.is_named else "".join(text.split())
    else:
        spaced = copy.kind in dialect.spaced
        position, row = node.start_byte, node.start_point[0]
        for child in node.children:
            if child.start_byte > position:
                copy.children += _gap(source[position : child.start_byte], row, spaced)
            position, row = child.end_byte, child.end_point[0]
            if not dialect.is_comment(child):
                copy.children.append(_copy(child))
        if node.end_byte > position:
            copy.children += _gap(source[position : node.end_byte], row, spaced)


def _gap(data: bytes, row: int, spaced: bool) -> list[Syntax]:
    """Keep the text between two children, because grammars give some tokens no node."""
    if spaced:
        return [Syntax(GAP, row + 1, row + 1 + data.count(b"\n"), decode(data))]
    if data.isspace():
        return []
    words = _loose_tokens(data.replace(b"\\\n", b"\n"), row + 1)
    return [Syntax(GAP, word.start, word.end, word.text) for word in words]


# A line that starts like this goes on with the definition above, even at the same indentation.
_CONTINUATION = re.compile(rb"\s*(?:[{})\]>]|(?:end|where)\b)")
_DECORATOR = re.compile(rb"\s*(?:@|#?\[|template\b)")


class Damage:
    """The syntax errors of one file. Rows count from 0 here, as they do in tree-sitter."""

    def __init__(self, parsed: Parse, nodes: Iterable[Node], code_lines: Sequence[bytes]) -> None:
        self._dialect = parsed.dialect
        self._lines = parsed.source.split(b"\n")
        self._code = code_lines
        self._errors: list[Node] = []
        self._opened: Counter[int] = Counter()  # Each row's opening brackets less its closing ones.
        for node in nodes:
            if node.is_error or (node.has_error and not any(c.has_error for c in node.children)):
                self._errors.append(node)
            if not (node.child_count or node.is_named or node.is_missing):
                opened = sum(map(node.type.count, "([{")) - sum(map(node.type.count, ")]}"))
                self._opened[node.start_point[0]] += opened

    def strays(self, found: Sequence[Definition]) -> list[Token]:
        """Return the text that may belong to these definitions but is not in their nodes."""
        parts = [part for definition in found for part in definition.parts]
        rows = {row for one in found for row in (*self._reach(one), *self._lost_namesakes(one))}
        tokens = []
        for row in sorted(rows):
            if _outside(parts, row, self._code[row]).strip(b" \t,;"):
                # Comments count here, because the parser may have taken code for one.
                text = _outside(parts, row, self._lines[row])
                pieces = text.split() if self._dialect.free_form else [text.rstrip()]
                tokens += [Token(decode(piece), row + 1, row + 1) for piece in pieces]
        return tokens

    def _reach(self, definition: Definition) -> range:
        """Return the rows that the definition seems to have, or none if its parse looks sound."""
        start = min(part.start_point[0] for part in definition.parts)
        end = max(lines_of(part)[1] for part in definition.parts) - 1
        if definition.node.type.startswith("preproc_"):  # A macro ends with its line.
            return range(0)
        first, last = self._first_row(start), self._last_row(start, end)
        is_near = any(e.start_point[0] <= last and first <= e.end_point[0] for e in self._errors)
        # After a stray `}`, the rest of a body may parse well, with the error only much later.
        return range(first, last + 1) if is_near or start < end < last else range(0)

    def _first_row(self, first: int) -> int:
        """Go up over the decorators that stand directly above a definition."""
        margin = self._indent(first)
        for row in reversed(range(first)):
            line = self._code[row]
            if self._indent(row) == margin and _DECORATOR.match(line):
                first = row
            elif not line.strip() or not (self._indent(row) > margin or _CONTINUATION.match(line)):
                break
        return first

    def _last_row(self, first: int, last: int) -> int:
        """Go on while a bracket is open, the statement has not ended, or lines are indented."""
        margin, terminator = self._indent(first), self._dialect.terminator
        depth = sum(self._opened[row] for row in range(first, last + 1))
        for row in range(last + 1, len(self._code)):
            line, indent = self._code[row], self._indent(row)
            is_unfinished = depth > 0 or terminator not in self._code[last]
            # A closing bracket belongs to the definition only if it has an indented body.
            may_close = self._indent(last) > margin or line.lstrip().startswith(b"{")
            goes_on = indent > margin or (
                indent == margin and may_close and _CONTINUATION.match(line)
            )
            if not line.strip() or (line.startswith(b"#") and not is_unfinished):
                continue
            if not (is_unfinished or goes_on):
                break
            last, depth = row, depth + self._opened[row]
        return last

    def _lost_namesakes(self, definition: Definition) -> Iterator[int]:
        """Yield the rows of errors beside a definition that may hold an overload of it."""
        margin = self._indent(definition.node.start_point[0])
        for row in self._lost_calls.get(definition.name.rpartition(".")[2], ()):
            if self._indent(row) == margin:
                yield from range(row, self._last_row(row, row) + 1)

    @cached_property
    def _lost_calls(self) -> dict[str, list[int]]:
        """The rows of each `name(` that is inside an error and in no definition within it."""
        dialect = self._dialect
        understood = {*dialect.definitions, *dialect.constants, *dialect.functions}
        rows: dict[str, list[int]] = {}
        pending = [error for error in self._errors if error.is_error and dialect.parameters]
        while pending:
            node = pending.pop()
            pending += [c for c in node.named_children if not (c.type in understood or c.is_error)]
            row, column = node.end_point
            if not node.child_count and self._code[row][column:].lstrip()[:1] in (b"(", b"<"):
                rows.setdefault(text_of(node), []).append(row)
        return rows

    def _indent(self, row: int) -> int:
        line = self._lines[row].expandtabs()
        return len(line) - len(line.lstrip())


def _outside(parts: Sequence[Node], row: int, line: bytes) -> bytes:
    """Blank what these nodes cover of a line."""
    for part in parts:
        (first, start), (last, end) = part.start_point, part.end_point
        if first <= row <= last:
            start, end = start if first == row else 0, end if last == row else len(line)
            line = line[:start] + blanked(line[start:end]) + line[end:]
    return line
