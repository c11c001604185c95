"""The parts of a decision record: its title, its sections, and facts such as `Status: accepted`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from wadachi.records.adr import ties, vocabulary
from wadachi.records.markdown import Heading, Markdown, blanked, plain
from wadachi.records.types import TYPES, canonical_key

_LIST_MARKER = r"(?:[*+-]|\d{1,2}[.)])\s"
# `Status: x`, `**Status** x`, `Status - x`, or a row of a table that is laid out with spaces.
_LABELLED = re.compile(
    r"[^\w\[`]*+_*(\w[\w -]{0,24}?)"
    r"(?:[*_]* ?[:：]:?(?:[*_]+(?=\s|$))?|\*\*(?=\s)| [–—=-] | {2})\s*(.*)"
)
_ONLY_A_LABEL = re.compile(r"[\s>]*(?:#+ .+|\*\*[^*]+\*\*|.*[:：][*_]*|\w+(?: by)?)\s*")
# What separates several facts on one line.
_NEXT_LABEL = re.compile(
    r"\s[|·•]\s+(?=[*_]*\w[\w -]{0,24}[*_]*:)|<br ?/?>"
    r"|(?<=[\w)])(?:[,;]? +(?=\*\*[A-Z][a-z ]{2,20}(?::\*\*|\*\*:))|[,;] (?=[A-Z][a-z]+: ))"
)
_GONE = "\0"  # marks the underline of a heading that was rewritten
_LONGEST_LINE = 1000
_MOST_FACTS = 60  # a text without headings is all header, and only its top can hold facts


class Section(NamedTuple):
    role: str | None
    heading: Heading
    end: int


class Layout:
    """`header` has the statements above the first section, and `facts` the labelled values."""

    def __init__(self, body: str) -> None:
        self._lines = body.split("\n")
        self._headings = found = headings_in(body)
        is_title = bool(found) and (not role_of(found[0].text) or _stands_above(found))
        inner = found[1:] if is_title else found
        level = min((h.level for h in inner if role_of(h.text)), default=2)
        outer = [heading for heading in inner if heading.level <= level]
        starts = [*(heading.start for heading in outer), len(self._lines)]
        self.sections = [
            Section(_role_of_section(heading), heading, end)
            for heading, (_, end) in zip(outer, pairwise(starts), strict=True)
        ]
        self._top = top = self._lines[: starts[0]]
        if is_title:
            del top[found[0].start : found[0].end]
        # Some teams put the facts in a code block, so a block without a language counts here.
        top_text = re.sub(r"(?ms)^(```|~~~)\n(.*?)^\1$", r"\2", "\n".join(top))
        self.header = [*_statements(top_text.split("\n")), *self.lines_of("metadata")]
        del self.header[_MOST_FACTS:]
        self.facts = self._facts([*self.header, *(heading.text for heading in inner)])
        self.title = plain(self.facts.get("title", [found[0].text if is_title else ""])[0])

    @cached_property
    def prose(self) -> str:
        """Enough of the text to tell its language by."""
        return Markdown("\n".join(self._lines)[:5000]).without_code(parse=False)

    def has(self, role: str) -> bool:
        """Whether a section or a label, such as `**Decision:**`, has this role."""
        roles = (*(section.role for section in self.sections), *map(role_of, self.facts))
        return role in roles

    def lines_of(self, *roles: str | None) -> list[str]:
        return [line for s in self.sections if s.role in roles for line in self.lines_in(s)]

    def lines_in(self, section: Section) -> list[str]:
        return _statements(self._lines[section.heading.end : section.end])

    def names_a_status(self) -> bool:
        """Whether a heading, a label or a table's cell stands for a status, filled in or not."""
        cells = (cell for line in self._top[:_MOST_FACTS] for cell in line.split("|"))
        labels = (re.split("[:：]", cell)[0] for cell in cells)
        return self.has("status") or "status" in map(role_of, labels)

    def with_our_sections(self) -> str:
        """The text with wadachi's heading above each part's own. Nothing is moved or dropped."""
        lines = self._lines.copy()
        stated = {
            _name(s.heading) for s in self.sections if lines[s.heading.start].startswith("## ")
        }
        for role, run in groupby(self.sections, key=lambda section: section.role):
            group = list(run)
            names = [_name(section.heading) for section in group]
            if role not in TYPES["decision"].sections or role in stated:
                continue
            stated.add(role)
            first = group[0].heading
            for heading in self._headings:
                if first.start <= heading.start < group[-1].end:
                    depth = min(heading.level + 3 - first.level, 6)
                    _rewrite(lines, heading, 2 if heading is first and names[0] == role else depth)
            if names[0] != role:
                lines[first.start] = f"## {role.title()}\n\n{lines[first.start]}"
        return "\n".join(line for line in lines if line != _GONE)

    def _facts(self, lines: list[str]) -> dict[str, list[str]]:
        facts = defaultdict(list)
        for key, value in _labelled(lines):
            facts[key].append(value)
        for role in ("title", "date"):
            facts[role] += self.lines_of(role)
        facts["status"] += _from_tables(self.lines_of("status")[:_MOST_FACTS])
        facts["date"] += (v for key, v in _labelled(self.lines_of("status")) if key == "date")
        for role in ("status", "date"):
            if not facts[role]:
                # Further down, several such labels describe options or tasks, not the record.
                below = _labelled(self.lines_of(None, "rationale", "details", "links"))
                values = [value for key, value in below if key == role]
                facts[role] = values if len(values) == 1 else []
        return {key: values for key, values in facts.items() if values}


def headings_in(body: str) -> list[Heading]:
    """The headings, including one typed as `##Status` or pasted with no-break spaces."""
    mended = re.sub(r"(?m)^#{2,6}(?=[A-Z])", r"\g<0> ", body.replace("\xa0", " "))
    return [heading for heading in Markdown(mended).headings if not heading.is_nested]


@lru_cache(maxsize=1024)
def role_of(text: str) -> str | None:
    """What a heading or a label stands for. In `背景 / Context`, either half may tell."""
    whole = unicodedata.normalize("NFC", plain(text[:200]).lower().replace("_", " "))
    for words in (whole, *re.split(r" [/-] |[(（]", whole, maxsplit=1)):
        if found := vocabulary.ROLE.fullmatch(re.sub(r"^[\W\d]+|\W+$", "", words)):
            return found.lastgroup
    return None


def _role_of_section(heading: Heading) -> str | None:
    """What follows `## Status: Accepted` is about the status too."""
    is_status = any(key == "status" for key, _ in _labelled([heading.text]))
    return "status" if is_status else role_of(heading.text)


def _name(heading: Heading) -> str:
    return heading.text.strip("#: \t").lower()


def _stands_above(headings: list[Heading]) -> bool:
    """A title may happen to read like a section's name, as in `# Logging options`."""
    if role_of(headings[0].text) == "title":
        return False
    return len(headings) > 1 and all(other.level > headings[0].level for other in headings[1:])


def _rewrite(lines: list[str], heading: Heading, level: int) -> None:
    underline = [_GONE] * (heading.end - heading.start - 1)
    lines[heading.start : heading.end] = [f"{'#' * level} {heading.text}", *underline]


def _statements(lines: list[str]) -> list[str]:
    """The lines without comments and code, rearranged so that each can be read by itself."""
    text = unicodedata.normalize("NFC", "\n".join(line[:_LONGEST_LINE] for line in lines))
    text = re.sub("[\xa0\u202f]", " ", text)  # French puts one before every colon
    text = blanked(text, Markdown(text).closed_fences(), "")
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)|\[//\]: #[^\n]*", "", text)
    text = re.sub(r"</t[dh]>\s*<t[dh][^>]*>", " | ", text)
    text = re.sub(r"</?(?:table|t[rdh]|span|b|strong|em|p|div|font)\b[^>\n]*>", "", text)
    # A sentence may wrap before a link, or before any lowercase word once its line is full.
    text = re.sub(
        r"(?i)(\bby|\band|sedes|,)[*_:]* *\n[> ]*(?=\[|m?adr\b|\d+\b(?!\. ))", r"\1 ", text
    )
    text = re.sub(r"\n(?<=[^\n]{50}[\w,]\n)[> ]*(?=[a-z](?![\w -]*:))", " ", text)
    parts = _NEXT_LABEL.sub("\n", text).split("\n")
    return list(_with_their_labels([part for part in parts if re.search(r"\w", part)]))


def _with_their_labels(lines: list[str]) -> Iterator[str]:
    """Repeats a label that stands alone, such as `Supersedes:`, on each item of the list below."""
    label, depth, is_first = "", 0, False
    for line in lines:
        if label and _depth(line) > depth:
            yield f"{label}: " + re.sub(rf"^[\s>]*{_LIST_MARKER}", "", line).strip()
        elif _is_a_label(line):
            label, depth, is_first = line.strip(" \t#>*_+-:："), _depth(line), True
            continue
        elif label and is_first and not _depth(line) and not _is_a_fact(line):
            yield f"{label}: {line.strip()}"
        else:
            yield line
            label = ""
        is_first = False


def _is_a_label(line: str) -> bool:
    """Whether the line is a role's name, or a verb that still lacks the records it applies to."""
    if not _ONLY_A_LABEL.fullmatch(line) or re.search(ties.MENTION, line):
        return False
    return bool(role_of(line) or vocabulary.VERB.search(line))


def _is_a_fact(line: str) -> bool:
    return bool(re.match(r"[\s>*_]*(?!(?i:m?adr|http))\w[\w ]{0,24}[*_]*[:：]", line))


def _depth(line: str) -> int:
    """How far a list item is indented, counting from one. Any other line has depth 0."""
    found = re.match(rf"([\s>]*){_LIST_MARKER}", line)
    return len(found[1]) + 1 if found else 0


def _labelled(lines: list[str]) -> Iterator[tuple[str, str]]:
    plain_lines = (line for line in lines if not line.lstrip().startswith("|"))
    pairs = (found.groups() for found in map(_label_of, plain_lines) if found)
    for key, value in [*_in_tables(lines), *pairs]:
        role = role_of(key)
        name = canonical_key(plain(key).strip("_*: "))
        if value.strip():
            yield role if role in ("status", "date") else name, value.strip()


def _label_of(line: str) -> re.Match[str] | None:
    """`Status Accepted` needs no colon, but `Status codes` is no status."""
    bare = re.match(r"(?i)\W*(status) +(\w.*)", line)
    return bare if bare and vocabulary.STATUS.match(bare[2]) else _LABELLED.match(line)


def _in_tables(lines: list[str]) -> Iterable[tuple[str, str]]:
    """A table has a fact in each row or, if its header names the status, in each column."""
    rows = [_cells(line) for line in lines if "|" in line]
    if _has_a_status_column(rows):
        return (pair for row in rows[1:] for pair in zip(rows[0], row, strict=False))
    return ((row[0], " | ".join(row[1:])) for row in rows if len(row) > 1)


def _from_tables(lines: list[str]) -> list[str]:
    """In a status section, each row of a table such as `Date | Status` is one dated status."""
    table = [line for line in lines if line.lstrip().startswith("|")]
    rows = list(map(_cells, table))
    if not _has_a_status_column(rows):
        return [re.sub(r"^\s*\|", "", line).replace("|", ":", line in table) for line in lines]
    order = sorted(range(len(rows[0])), key=lambda at: role_of(rows[0][at]) != "status")
    dated = (", ".join(row[at] for at in order if at < len(row)) for row in rows[1:])
    return [*(line for line in lines if line not in table), *dated]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().strip("|").split("|")]


def _has_a_status_column(rows: list[list[str]]) -> bool:
    roles = [role_of(cell) for cell in rows[0]] if rows else []
    is_below = len(rows) > 1 and vocabulary.STATUS.match(plain(rows[1][0]))
    return "status" in roles[1:] or (roles[:1] == ["status"] and bool(is_below or "date" in roles))
