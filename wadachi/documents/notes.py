"""A markdown note as an item. Its frontmatter may be ours, Obsidian's or a site generator's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from wadachi import dates
from wadachi.documents import coerce
from wadachi.documents.coerce import Page, stem_of
from wadachi.documents.items import Item, Source
from wadachi.input_text import split_specs
from wadachi.records.adr.layout import headings_in
from wadachi.records.anchor_spec import tidy_path
from wadachi.records.markdown import Markdown, plain
from wadachi.records.names import ID_PATTERN, document_key, import_mark
from wadachi.records.relations import SHORTHAND_KEYS
from wadachi.records.types import FIELDS, TYPES, canonical_key, type_named
from wadachi.records.values import is_empty, typed

_TAG = r"#((?=[\w/-]*[^\W\d])[\w/-]+)"
REFERENCE_KEYS = {"links", "superseded_by", "parent", *SHORTHAND_KEYS}
DATE_KEYS = ("created", "date", "created_at", "date_created", "creation_date", "decided")
# How the months begin in German, French, Spanish, Portuguese and Italian.
_MONTHS = {
    "jan": "jan|ene|gen",
    "feb": "f[eé][bv]",
    "mar": "m[aä]r",
    "apr": "a[bpv]r",
    "may": "ma[iyg]",
    "jun": "jun|juin|giu",
    "jul": "jul|juil|lug",
    "aug": "aug|ago|ao[uû]",
    "sep": "se[pt]",
    "oct": "o[ckut]t",
    "nov": "nov",
    "dec": "d[eéi][cz]",
}
# The keys under which agents' rules and decision records say which files they apply to.
_GLOB_KEY = re.compile(
    r"(?i)globs?|paths|files|appl(?:y|ies)[-_ ]?to|file[-_ ]?(?:match[-_ ]?)?patterns?|scope"
)


def note_item(path: str, page: Page, type_name: str, title: str = "") -> Item:
    """Keys that refer to other files stay in `extra` until `links` has seen all the files."""
    item = Item(type_name, document_key(path), path, {"body": page.body}, file=path)
    item.home = path.removeprefix(f"{TYPES[type_name].folder}/")
    item.home = re.sub(r"(?i)\.(mdc|rst|adoc|asciidoc)$", ".md", item.home)
    for key, value in page.fields.items():
        _take(item, key, value)
    if not item.values.get("title", "").strip():
        item.values["title"] = title or first_title(page.body) or stem_of(path).strip() or path
    item.values["title"] = " ".join(item.values["title"].split())
    item.aliases += (item.values["title"],)
    stated = {canonical_key(key): value for key, value in page.fields.items()}
    item.dates = [coerce.text(stated[key]) for key in DATE_KEYS if key in stated]
    if type_name == "track":
        item.values["name"] = item.values.get("name") or item.home.rpartition(".")[0]
    return item


def add_inline_tags(item: Item, *, anywhere: bool) -> None:
    """Adds the text's `#tags`. Unless `anywhere`, only lines of tags count: `#fff` is a colour."""
    if "#" not in item.values["body"]:
        return
    prose = Markdown(item.values["body"]).without_code("`")
    if not anywhere:
        prose = "\n".join(re.findall(r"(?im)^(?:tags?: *)?(?:#[\w/-]+(?:[ ,]+|$))+$", prose))
    if found := re.findall(rf"(?<![^\s,]){_TAG}", prose):
        item.values["tags"] = list(dict.fromkeys([*item.values.get("tags", []), *found]))


def _take(item: Item, key: str, value: Any) -> None:
    name = canonical_key(key)
    field = FIELDS[item.type].get(name)
    is_record = item.type == "decision" or "id" in item.values  # in a note, `number` is free text
    if name == "id" and re.fullmatch(ID_PATTERN, coerce.text(value)):
        item.values["id"] = str(value)
    elif name == "number" and is_record and coerce.number(value) is not None:
        item.number = coerce.number(value)
    elif name == "type" and type_named(coerce.text(value)) == item.type:
        return
    elif field and name not in (*REFERENCE_KEYS, "number") and name not in item.values:
        item.put(name, value)
    elif not (is_empty(value) and name in REFERENCE_KEYS) and name != import_mark("markdown"):
        item.keep(key, typed(value))
    if name in ("id", "alias", "aliases"):
        item.aliases += tuple(coerce.tags(value))


def first_title(body: str) -> str:
    """The first top-level heading, or an opening heading that stands above all the others."""
    if opening := re.match(r"# +(\S[^\n#]*)(?:\n|\Z)", body):  # spares most notes the parser
        return plain(opening[1])
    found = headings_in(body) if "#" in body or "==" in body else []
    titles = [heading for heading in found if heading.level == 1]
    if found and found[0].start == 0 and all(h.level > found[0].level for h in found[1:]):
        titles = found
    return plain(titles[0].text) if titles else ""


def date_items(source: Source, items: list[Item]) -> None:
    """`01/02/2024` is read only if the folder's other dates show which number is the day."""
    found = ((text, date) for item in items for text in item.dates for date in _days_in(text))
    orders = {
        text.startswith(str(date.day), date.start)
        for text, date in found
        if date.form == "year last" and date.day > 12
    }
    day_first = orders.pop() if len(orders) == 1 else None
    for item in items:
        texts = [*item.dates, _date_in_name(item.file)]
        parsed = (parse_date(text, day_first) for text in texts)
        if created := item.values.get("created") or next(filter(None, parsed), None):
            item.values["created"] = created
        elif unclear := next((text for text in item.dates if re.search(r"\d", text)), None):
            reason = "it is not clear which day that is; write it year first, as 2026-03-02"
            source.skip(f"date of {item.label} ({unclear})", reason)


def parse_date(text: str, day_first: bool | None = None) -> str | None:
    if re.match(r"\s*\d{4}-\d\d-\d\d[T ]", text):
        with suppress(ValueError):
            return dates.normalise(text)
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", re.sub(r"~~.*?~~", "", text))
    for name, spellings in _MONTHS.items():
        text = re.sub(rf"(?i)(?<=[\d.] )(?:de )?(?:{spellings})\w*\.?(?: de)?(?= \d)", name, text)
    text = re.sub(r"(\d{4})-([A-Za-z]{3})-(\d\d)", r"\3 \2 \1", text)
    date = next(_days_in(text), None)
    if date is None or (date.is_ambiguous and day_first is None):
        return None
    year, month, day, *_ = date.swapped() if date.is_ambiguous and day_first else date
    try:
        return dates.normalise(f"{year}-{month}-{day}")
    except ValueError:
        return None


def _date_in_name(path: str) -> str:
    """The date that a name such as `20200926-use-lunr.md` or `2024-01-05.md` begins with."""
    found = re.match(r"((?:19|20)\d\d)([-_.]?)([01]\d)\2([0-3]\d)(?:\d{4,6})?(?!\d)", stem_of(path))
    return f"{found[1]}-{found[3]}-{found[4]}" if found else ""


def _days_in(text: str) -> Iterator[dates.Written]:
    return (date for date in dates.written_in(text) if date.year and date.day)


def take_globs(source: Source, item: Item, fields: coerce.Row, *, is_rule: bool = False) -> None:
    """Turns the globs that say where a page applies into anchors.

    Outside a rule, and under `scope`, the value may be prose. It then stays as it is.
    """
    if "id" in item.values:  # a record of another store has its anchors already
        return
    for key in filter(_GLOB_KEY.fullmatch, fields):
        globs = globs_in(fields[key])
        are_paths = globs and all(re.fullmatch(r"[^\s:]*[*/.][^\s:]*", glob) for glob in globs)
        if not (are_paths or (is_rule and key.lower() != "scope") or "*" in "".join(globs)):
            continue
        item.extra.pop(key, None)
        anchors = item.values.setdefault("anchors", [])
        for glob in globs:
            if glob.startswith(("!", "../")) or not glob.isprintable():
                reason = "an anchor can only include files of the repository"
                source.skip(f"glob {glob} of {item.label}", reason)
                item.extra.setdefault("source_globs", []).append(glob)
            elif (anchor := {"path": glob, "optional": True}) not in anchors:
                anchors.append(anchor)  # Rules often list kinds of file that the project lacks.


def globs_in(value: Any) -> list[str]:
    """Cursor writes globs unquoted, so even a list of them often arrives as one text."""
    if isinstance(value, dict):
        return []
    if isinstance(value, list):
        return [glob for inner in value for glob in globs_in(inner)]
    text = re.sub(r"(?m)(^|\s)# .*", "", coerce.text(value)).strip()
    text = text[1:-1] if re.fullmatch(r"\[.*\]", text, re.DOTALL) else text
    parts = (part.removeprefix("- ").strip(" \"'") for part in split_specs(text.replace("\n", ",")))
    return [tidy_path(part.lstrip("/")) for part in parts if part.strip("/") not in ("", "null")]
