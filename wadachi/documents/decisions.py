"""A decision record as a decision, whether it is in markdown, reStructuredText or AsciiDoc."""

import posixpath
import re
import textwrap
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise

from wadachi.documents import coerce, notes
from wadachi.documents.coerce import Page, stem_of
from wadachi.documents.items import Item, Source
from wadachi.records.adr import status
from wadachi.records.adr.layout import Layout
from wadachi.records.markdown import Markdown, plain
from wadachi.records.model import headline
from wadachi.records.names import ADR_PREFIX, adr_number

_NUMBERED_TITLE = re.compile(rf"\[?({ADR_PREFIX})?(\d{{1,6}})\]?(\s*[.:)–—-]\s+|[:：]|\s+)(\S.*)")
_TEMPLATE_WORD = (
    r"templates?|vorlage|sjabloon|mod[eè]l[eo]|plantilla|szablon|шаблон|テンプレート|模板"
)
_TEMPLATE_NAME = re.compile(
    rf"(?i)[-_ .]*(?:(?:[\dxny]+|(?:\w+-)?m?adr\d*|decision|record|short|long)[-_ .]+)*"
    rf"(?:{_TEMPLATE_WORD})(?:[-_ .]+(?:[a-z]{{2}}|m?adr|bare|minimal|short|long|full|nygard))*"
)
_PLACEHOLDER = r"\{.*\}|<.* .*>|^\[[^\]]*\]$|\b(?:NNNN?|XXXX?|NUMBER|TITLE)\b"
_LONGEST_DATE_LINE = 60


_Rules = Sequence[tuple[str, str]]  # each pattern, and what replaces it

_RST_CODE = re.compile(
    r"(?m)^(?:\.\. (?:code-block|code|sourcecode):: *(\S*)|(?!\.\. )(.*)::) *\n((?:(?: +.*)?\n)*+)"
)
_RST_HEADING = re.compile(
    r"(?m)^(?:([=~^\"'`#*+_-])\1{2,} *\n *)?(\S.*)\n([=~^\"'`#*+_-])\3{2,} *$"
)
_RST_TARGET = re.compile(r"(?m)^\.\. _`?([^:`\n]+)`?: +(\S+)$")
_RST: _Rules = (
    (r"(?m)^ *\* - (.+)\n +- (.+)$(?!\n +- )", r"- \1: \2"),  # a list-table of two columns
    (r"(?m)^:([\w -]+):(?= |$)", r"- \1:"),
    (r"(?m)^\.\. (note|warning|attention|important|caution):: *(?:\n+ +)?", r"> \1: "),
    (r"(?m)^\.\. (?!\[)(.*)$", r"<!-- \1 -->"),
    (r":doc:`([^`<]+?)\s*<([^`>]+?)(?:\.rst)?>`", r"[\1](\2.rst)"),
    (r":doc:`([^`<]+?)(?:\.rst)?`", r"[\1](\1.rst)"),
    (r":ref:`([^`<]+?)\s*<([^`>]+)>`", r"\1 (\2)"),
    (r":ref:`([^`]+)`", r"\1"),
    (r"`([^`<]+?)\s*<([^`>]+)>`__?", r"[\1](\2)"),
    (r"(?m)^#\. ", "1. "),
)

_ADOC_CODE = re.compile(
    r"(?ms)^(?:\[source(?:, *([\w+-]+))?[^\]\n]*\]\n)?(-{4,}|\.{4,})\n(.*?)^\2$"
)
_ADOC_TABLE = re.compile(r"(?ms)^\|={3,} *\n(.*?)^\|={3,} *$")
_ADOC: _Rules = (
    (r"(?ms)^/{4,}\n(.*?)^/{4,}$", r"<!--\n\1-->"),
    (r"(?m)^(//.*|\[[^\]\n]*\]\]?|:(?:toc|icons|sectnums|imagesdir)[\w-]*:.*)$", r"<!-- \1 -->"),
    (r"(?m)^:(?:rev(?=date))?([\w-]+): ", r"- \1: "),
    (r"(?m)^(\w[\w ]{0,30})::\n(?=\n)", r"#### \1\n"),
    (r"(?m)^(\w[\w ]{0,30})::\s+", r"- \1: "),
    (r"(?m)^\. ", "1. "),
    (r"(?m)^\*\* ", "  * "),
    (r"\b(?:link:|xref:|(?=https?://))([^\s\[]+)\[\]", r"[\1](\1)"),
    (r"\b(?:link:|xref:|(?=https?://))([^\s\[]+)\[([^\]\n]+)\]", r"[\2](\1)"),
    (r"<<([^\s,<>#]+)#?[^,<>\n]*, *([^<>\n]+)>>", r"[\2](\1)"),
    (r"<<([^\s,<>#]+)#?[^,<>\n]*>>", r"[\1](\1)"),
)


class Adr:
    """A page, seen as a decision record."""

    def __init__(self, path: str, page: Page) -> None:
        self._path, self._page = path, page
        self._layout = Layout(page.body)
        self._numbered = adr_number(path)

    @cached_property
    def outcome(self) -> status.Outcome:
        folder = posixpath.basename(posixpath.dirname(self._path))
        return status.read_outcome(self._layout, self._page.fields, folder)

    def is_one(self) -> bool:
        """A meeting's notes may have a `## Decision` too, so it takes two signs."""
        has = self._layout.has
        is_called_so = re.match(rf"\[?{ADR_PREFIX}(?![a-z'’])", self._layout.title)
        if is_called_so or (self._numbered and self._numbered[0]):
            return has("rationale") or has("context") or bool(self.outcome.lines)
        if not (self._numbered or has("rationale")):
            return False
        outcome = self.outcome
        is_known = bool(outcome.lines) and outcome.is_understood
        if self._numbered:
            is_decided = is_known and outcome.status != "draft"
            # The chapters of a guide are numbered too, as `001-intro.md`, and may have a `## Why`.
            is_chapter = re.match(r"\d{1,3}\D", stem_of(self._path))
            is_dated = re.search(r"\b20\d\d\b", " ".join(self._layout.header))
            # In a language that we don't know, a name such as `0007-x.md` has to tell.
            is_padded = re.match(r"0\d{2,3}\D", stem_of(self._path)) and self._layout.sections[1:]
            is_likely = not is_chapter or is_dated or has("status") or has("context")
            return (
                (has("rationale") and (not is_chapter or is_known or has("context")))
                or (is_decided and (has("context") or has("status")))
                or bool(is_padded and is_likely and not outcome.is_understood)
            )
        return is_known or (has("context") and "decision outcome" in self._page.body.lower())

    def could_be_one(self) -> bool:
        """Among decision records, one sign is enough. A glossary or a guide has none."""
        is_counted = self._numbered or re.match(r"\d", stem_of(self._path))
        return bool(is_counted or self.outcome.lines or self._layout.has("rationale"))

    def is_template(self) -> bool:
        """`0007-email-templates.md` is a decision, so a name alone must say nothing else."""
        folders, name = self._path.split("/")[:-1], stem_of(self._path)
        if any(_TEMPLATE_NAME.fullmatch(part) for part in [*folders, name]):
            return True
        has_placeholder = re.search(_PLACEHOLDER, self._layout.title)
        is_named_so = re.search(f"(?i){_TEMPLATE_WORD}", name)
        if self.outcome.is_unfilled:
            return bool(has_placeholder or is_named_so)
        return bool(has_placeholder and is_named_so)

    def add_to(self, source: Source) -> None:
        item = source.add(notes.note_item(self._path, self._page, "decision", self._layout.title))
        item.values["body"] = self._layout.with_our_sections()
        self._take_number(item)
        take_status(source, item, self.outcome)
        lines = (plain(line).replace("`", "") for line in self._layout.facts.get("tags", []))
        tags = [tag for line in lines if line[:1] not in "[{" for tag in coerce.tags(line)]
        item.values["tags"] = coerce.tags([*item.values.get("tags", []), *tags])
        notes.take_globs(source, item, self._page.fields)
        item.dates, item.ties = self._dates(item.dates), self.outcome.ties

    def _dates(self, in_frontmatter: Sequence[str]) -> list[str]:
        """The date labelled as such, or else the earliest in the header, status or changelog."""
        facts = self._layout.facts
        own = [line for key in notes.DATE_KEYS for line in facts.get(key, [])]
        own += in_frontmatter
        fields = [
            coerce.text(v) for k, v in self._page.fields.items() if re.search("(?i)dat|decid", k)
        ]
        labelled = [value for values in facts.values() for value in values[:1]]
        lines = (re.sub(r"\[.*|_", "", t) for t in [*self._layout.header, *labelled, *fields])
        others = [line for line in lines if len(line) <= _LONGEST_DATE_LINE]
        others += (re.sub(r"\[.*", "", line) for line in self.outcome.lines)
        others += self._layout.lines_of("history")
        # A date such as 02/03/2024 sorts last. It is read, or reported, with the folder's others.
        days = {
            text: notes.parse_date(text) or "?" for text in others if notes.parse_date(text, True)
        }
        vague = [line for line in self.outcome.lines[:1] if re.search(r"\(\w*\W*20\d\d\)", line)]
        return own or sorted(days, key=days.__getitem__) or vague

    def _take_number(self, item: Item) -> None:
        """A title loses its number only if that is the record's own: `3 replicas` keeps its 3."""
        if item.number is None and self._numbered:
            item.number = self._numbered[1]
        if found := _NUMBERED_TITLE.fullmatch(item.values["title"]):
            prefix, digits, separator, rest = found.groups()
            is_marked = prefix or separator.strip() or digits.startswith("0")
            if is_marked and (item.number == int(digits) or prefix or separator.strip() == "."):
                item.values["title"] = rest
                item.number = int(digits) if item.number is None else item.number


def take_status(source: Source, item: Item, outcome: status.Outcome) -> None:
    """Sets the status that the record's words give, and reports one that is not understood."""
    as_typed, item.values["status"] = item.values.get("status"), outcome.status
    if as_typed and as_typed.lower() != outcome.status.lower():
        item.keep("status", as_typed)
    if not outcome.is_understood:
        what = f"status of {item.label} ({headline(plain(outcome.lines[0]), 60)})"
        source.skip(what, f"unread, so the decision is marked [{outcome.status}] and not active")


# The two converters rewrite headings, links, fields and code blocks. Everything else stays as it
# was typed, which reads well enough and loses no word.
def from_rst(text: str) -> str:
    """A heading's level is the order in which its kind of underline first appears."""
    styles: list[tuple[bool, str]] = []

    def heading(found: re.Match[str]) -> str:
        if not re.search(r"\w", found[2]):
            return found[0]
        if (style := (bool(found[1]), found[3])) not in styles:
            styles.append(style)
        return f"{'#' * min(styles.index(style) + 1, 6)} {found[2].strip()}"

    def code(found: re.Match[str]) -> str:
        lead, block = f"{found[2]}:\n\n" if found[2] else "", textwrap.dedent(found[3]).strip("\n")
        return f"{lead}```{found[1] or ''}\n{block}\n```\n\n" if block else found[0]

    for name, address in _RST_TARGET.findall(text):
        reference = rf"`{re.escape(name)}`_\b|(?<![\w`]){re.escape(name)}_\b"
        text = re.sub(reference, f"[{name}]({address})".replace("\\", r"\\"), text)
    text = _RST_CODE.sub(code, _RST_HEADING.sub(heading, text) + "\n")
    return _outside_code(text, _RST)


def from_asciidoc(text: str) -> str:
    text = _ADOC_CODE.sub(lambda found: f"```{found[1] or ''}\n{found[3]}```", text)
    text = _ADOC_TABLE.sub(_table, text)
    headings = [(rf"(?m)^={{{level}}} +(?=\S)", "#" * level + " ") for level in range(1, 7)]
    return _outside_code(text, [*headings, *_ADOC])


def _table(found: re.Match[str]) -> str:
    """A row is either one line of cells, or a paragraph with a cell on each line."""
    rows: list[str] = []
    for paragraph in re.split(r"\n\s*\n", re.sub(r"(?m)^[ahs]\|", "|", found[1]).strip()):
        lines = paragraph.split("\n")
        rows += lines if lines[0].count("|") > 1 else [" ".join(lines)]
    rule = "|" + "---|" * rows[0].count("|")
    first, *rest = (f"{row} |" for row in rows)
    return "\n".join([first, rule, *rest])


def _outside_code(text: str, rules: _Rules) -> str:
    edges = [0, *chain.from_iterable(Markdown(text).closed_fences()), len(text)]
    parts = [text[start:end] for start, end in pairwise(edges)]
    for pattern, replacement in rules:
        parts[::2] = [re.sub(pattern, replacement, part) for part in parts[::2]]
    return "".join(parts)
