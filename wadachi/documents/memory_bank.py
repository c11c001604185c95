"""A memory bank of Cline or Roo: its active context becomes a track, and its log decisions.

Agents append to the log in whatever form they like. An entry may begin with a timestamp, with a
heading of its own, or with a "Decision" heading or label, and it may be a row of a table.
"""

import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from wadachi.documents import coerce, notes
from wadachi.documents.coerce import Page, stem_of
from wadachi.documents.decisions import take_status
from wadachi.documents.items import Item, Source
from wadachi.records.adr.layout import Layout, headings_in, role_of
from wadachi.records.adr.status import read_outcome
from wadachi.records.markdown import plain, prose_lines, sections_under
from wadachi.records.model import headline
from wadachi.records.names import document_key
from wadachi.records.types import TYPES

_CATEGORIES = {
    **dict.fromkeys(("projectbrief", "productcontext", "activecontext", "progress"), "context"),
    **dict.fromkeys(("systempatterns", "techcontext"), "architecture"),
}
_HAND_OFF = r"(?i)focus|next|open (?:questions|issues)|blockers"
_DECISIONS = (
    r"(?i)\W*(?:(?:key|active|important|recent|technical|design|architectur\w+) )+decisions.*"
)
_TRACK_LENGTH = 2000  # A briefing shows a track whole, so a longer context is cut for it.
_SECTIONS = TYPES["decision"].sections
_STAMP = r"(\d{4}-\d\d?-\d\d?|\d\d?/\d\d?/\d{4}|YYYY-MM-DD)(?:[ T]([\dH]{1,2}:[\dM]{2}(?::\w\w)?))?"
_OPENING_STAMP = re.compile(rf"(?:[*+-] +|#+ +)?\**\[?{_STAMP}(?: ?[AP]M| ?UTC|Z)?\]?\**[\s:–—|-]*")
# A heading or a bold label, and the words that follow it.
_LABEL = re.compile(r"(?:#{1,6} +\**|(?:[*-] +)?\*\*)([^:：*]{1,40})(?:[:：*]+\s*(.*))?")
_DECISION = re.compile(
    r"(?i)\W*(?:decisi[oó]n|décision|decisão|entscheidung|решение|決定|决策|决定)"
    r"(?: ?\(.*\)| #?\d+)?\W*"
)
_DETAILS = re.compile(r"(?i)\W*(?:implementation|impact|детали|实现|実装).*")
# A rule, an empty list item, or a line of Roo's template.
_FILLER = re.compile(
    r"(?:[*-] +)?[*_-]+\s*|.*Log of updates made\.?\s*|This file records architectural.*"
)


def is_bank(folder: str, paths: list[str]) -> bool:
    names = set(map(_name, paths))
    return "activecontext" in names or ("decisionlog" in names and _name(folder) == "memorybank")


def add_bank(source: Source, pages: Mapping[str, Page]) -> None:
    source.description = "a memory bank"
    has_log = "decisionlog" in map(_name, pages)
    for path, page in pages.items():
        name = _name(path)
        decisions = _entries(page.body) if name == "decisionlog" else []
        decisions = decisions if any(entry.is_a_decision for entry in decisions) else []
        is_context = name == "activecontext"
        fits_a_track = is_context and len(page.body) <= _TRACK_LENGTH
        if not decisions and not fits_a_track:
            item = source.add(notes.note_item(path, page, "memory"))
            item.values.setdefault("category", _CATEGORIES.get(name, "note"))
        if is_context:
            source.add(_track(path, page.body if fits_a_track else _hand_off(path, page.body)))
        if name in _CATEGORIES and not has_log:
            decisions = list(_listed_decisions(page.body))
        for entry in decisions:
            _add_entry(source, path, entry)


def _name(path: str) -> str:
    return re.sub(r"[\W\d_]", "", stem_of(path)).lower()


def _track(path: str, body: str) -> Item:
    body = re.sub(r"(?m)^## ", "### ", re.sub(r"\A# .*\s*", "", body))  # below the briefing's own
    values = {"name": "default", "title": "Active context", "body": body}
    return Item("track", document_key(path), f"{path} (as a hand-off)", values, file=path)


def _hand_off(path: str, body: str) -> str:
    """The focus, next steps and open questions, each cut to its share of the track."""
    sections = [(title, text) for title, text in _sections(body, 2) if text] or [("Focus", body)]
    chosen = ([part for part in sections if re.search(_HAND_OFF, part[0])] or sections[:1])[:3]
    parts = [f"### {title}\n\n{_cut(text, _TRACK_LENGTH // len(chosen))}" for title, text in chosen]
    return "\n\n".join([*parts, f"The whole text is in [[{stem_of(path)}]]."])


def _cut(text: str, length: int) -> str:
    """Roo adds dated lines at either end of a section, so the newest of those are kept."""
    if len(text) <= length:
        return text
    items = re.split(r"\n(?=[*-] |\[\d)", text)
    items.sort(key=lambda item: _stamp_in(item.partition("\n")[0]), reverse=True)
    cut = "\n".join(items)[:length]
    return (cut.rpartition("\n")[0] or cut).rstrip() + "\n…"


def _sections(body: str, level: int) -> Iterator[tuple[str, str]]:
    """The title and the text of each section of this level."""
    lines = body.split("\n")
    for heading, end in sections_under(headings_in(body), len(lines)):
        if heading.level == level:
            yield plain(heading.text), "\n".join(lines[heading.end : end]).strip()


def _listed_decisions(body: str) -> Iterator["Entry"]:
    """Cline keeps no log, but lists decisions under a heading such as "Key Technical Decisions"."""
    for title, text in _sections(body, 2):
        if re.fullmatch(_DECISIONS, title):
            listed = re.split(r"(?m)^(?:[*-]|\d+\.) +(?:\[[ x]\] )?", text)[1:]
            for item in [f"{name}\n\n{more}" for name, more in _sections(text, 3)] or listed:
                yield Entry({"decision": item.strip().split("\n")})


@dataclass
class Entry:
    """The lines of each part. "lead" is what precedes them, and "decision" what was decided."""

    parts: dict[str, list[str]] = field(default_factory=dict)
    level: int = 0  # of the heading that began it
    day: str = ""  # from a heading above it that is only a date

    def text(self, part: str) -> str:
        return textwrap.dedent("\n".join(self.parts.get(part, []))).strip()

    @property
    def stamp(self) -> str:
        texts = [self.text("lead"), self.text("decision")]
        labelled = re.findall(r"(?im)^\W*(?:date|timestamp)\W.*", "\n".join(texts))
        lines = [*(text.partition("\n")[0] for text in texts), *labelled]
        return next(filter(None, map(_stamp_in, lines)), self.day)

    @property
    def title(self) -> str:
        """The first line of the lead or of the decision that says more than a date."""
        for line in [*self.parts.get("lead", [])[:1], *self.parts.get("decision", [])]:
            words = plain(line).lstrip("# ")
            words = words[found.end() :] if (found := _OPENING_STAMP.match(words)) else words
            words = re.sub(rf"^(?:[*+-] |\d+\. )|[\s(\[–—-]*{_STAMP}[\])]?$", "", words).strip(" :")
            if re.search(r"\w", words) and not re.match(r"(?i)(date|status):", words):
                return headline(re.sub(r"(?i)^decision: *", "", words))
        return ""

    @property
    def is_a_decision(self) -> bool:
        """A contents list or an introduction is none, and nor is a `[Decision Title]` template."""
        has_parts = self.text("decision") or self.text("rationale")
        return bool(self.title and (self.stamp or (has_parts and self.title[0] != "[")))


def _stamp_in(line: str) -> str:
    found = re.search(_STAMP, line)
    return " ".join(filter(None, found.groups())) if found and found[1][0] != "Y" else ""


def _entries(body: str) -> list[Entry]:
    """A log cut into pieces, of which most are decisions."""
    body = body.replace("\xa0", " ")
    found = [entry for block in _blocks(_with_rows_as_labels(body)) for entry in _one_each(block)]
    return [entry for entry in found if entry.title]


def _add_entry(source: Source, path: str, entry: Entry) -> None:
    title, stamp = entry.title, entry.stamp
    label = f"{path} ({headline(title, 50)})"
    body = coerce.paragraphs(entry.text("lead"), entry.text("decision"))
    if entry.is_a_decision:
        values = {"title": title, "body": re.sub(r"(?m)^#{1,2} ", "### ", body)}
        values |= {name: entry.text(name) for name in _SECTIONS}
        key = document_key(f"{path}#{stamp} {title}")
        item = source.add(Item("decision", key, label, values, file=path, dates=[stamp]))
        take_status(source, item, read_outcome(Layout(_status_text(entry)), {}))
    elif "\n" in body:
        source.skip(label, "this part of the log is not a decision")


def _status_text(entry: Entry) -> str:
    """An entry's status may be in its title, or under a label or a heading in any of its parts."""
    text = "\n".join(line for lines in entry.parts.values() for line in lines)
    found = re.findall(r"(?im)^[#*\s-]*(status|super[sc]eded by)[*:\s]+(.+)", text)
    return "\n\n".join([f"# {entry.title}", *(f"{label}: {value}" for label, value in found)])


def _part_named(label: str) -> str | None:
    if _DECISION.fullmatch(label):
        return "decision"
    # "Decisions" heads a list of them, and "Context windows are tracked" is a title.
    if label.strip().lower() == "decisions" or len(label.split()) > 3:
        return None
    role = "details" if _DETAILS.fullmatch(label) else role_of(label)
    return role if role in _SECTIONS else None


def _with_rows_as_labels(body: str) -> list[str]:
    """Rewrites each row of a table that has a "Decision" column as labelled lines."""
    lines = []
    header: list[str] = []
    for line in body.split("\n"):
        cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
        if not line.startswith("|"):
            header = []
            lines.append(line)
        elif header and re.search(r"\w", line):
            # The decision comes first, then facts such as its date, and then the other parts.
            pairs = list(zip(header, cells, strict=False))
            pairs.sort(key=lambda pair: {"decision": 0, None: 1}.get(_part_named(pair[0]), 2))
            lines += [f"**{name}:** {value}" for name, value in pairs]
        elif any(map(_DECISION.fullmatch, cells)):
            header = list(map(plain, cells))
        elif not header:
            lines.append(line)
    return lines


def _blocks(lines: list[str]) -> Iterator[Entry]:
    entry, part, prose = Entry(), "lead", set(prose_lines(lines))
    day, day_level = "", 0
    for at, line in enumerate(lines):
        if at in prose:
            if _FILLER.fullmatch(line):
                continue
            level = len(line) - len(line.lstrip("#")) if re.match("#+ ", line) else 0
            if level and (level <= day_level or _OPENING_STAMP.fullmatch(line)):
                day, day_level = (_stamp_in(line), level) if _stamp_in(line) else ("", 0)
            label = _LABEL.fullmatch(line.rstrip())
            named = _part_named(label[1]) if label else None
            if _begins_entry(entry, part, line, level, named):
                yield entry
                entry, part = Entry(level=level, day=day), "lead"
            if label and named:
                part, line = named, label[2] or ""
        if line.strip() or entry.parts.get(part):
            entry.parts.setdefault(part, []).append(line)
    yield entry


def _begins_entry(entry: Entry, part: str, line: str, level: int, named: str | None) -> bool:
    if named == "decision":
        # It continues an entry that so far has only its heading or one dated line.
        decided = entry.text("decision")
        is_a_title = "\n" not in decided and re.match(r"\**\[?\d{4}-", decided)
        is_begun = is_a_title if decided else entry.level > 1 or _stamp_in(entry.text("lead"))
        if entry.level and "lead" not in entry.parts and not level:
            is_begun = True  # a `**Decision:**` label below a heading such as `## Decision 7: X`
        has_its_own_title = level and re.search(r"[:：]\W*\w", line)
        return bool(has_its_own_title or not is_begun or entry.text("rationale"))
    if named or role_of(line) in ("status", "date"):
        return False
    if level:
        is_a_group = list(entry.parts) == ["lead"] and "\n" not in entry.text("lead")
        return level <= entry.level or entry.level <= 1 or is_a_group
    if not _OPENING_STAMP.match(line):
        return False
    # Inside a part, a dated list item or a dated first line belongs to that part.
    return part == "lead" or (not re.match(r"[*+-] ", line) and bool(entry.text(part)))


def _one_each(block: Entry) -> Iterator[Entry]:
    """Roo may list several dated decisions under one heading, and their reasons under the next."""
    decisions = _items(block.text("decision"))
    if sum(bool(_OPENING_STAMP.match(item)) for item in decisions) < 2:
        yield block
        return
    for at, decision in enumerate(decisions):
        parts = {"decision": decision.split("\n")}
        for name in _SECTIONS:
            items = _items(block.text(name))
            stamps = ("", _stamp_in(decision[:40]))
            shared = [item for item in items if _stamp_in(item[:40]) in stamps]
            parts[name] = [items[at]] if len(items) == len(decisions) else shared
        yield Entry(parts)


def _items(text: str) -> list[str]:
    return re.split(r"\n+(?=[*+-] )", text)
