"""From paths and their texts to items or records: what each file is, and who reads it.

`import` takes the items. A source takes records, which are read where they are.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from urllib.parse import unquote

from wadachi.documents import agent_files, coerce, decisions, memory_bank, notes
from wadachi.documents.coerce import Page, stem_of
from wadachi.documents.decisions import Adr
from wadachi.documents.items import Item, Source
from wadachi.documents.links import DocumentLinks
from wadachi.records import reader
from wadachi.records.adr import vocabulary
from wadachi.records.adr.status import UNDECIDED
from wadachi.records.document import read_sections
from wadachi.records.ids import derived_id
from wadachi.records.markdown import Heading, Markdown, plain
from wadachi.records.model import Anchor, Record, amended
from wadachi.records.names import (
    ADR_FOLDER_NAMES,
    ID_PATTERN,
    RULE_PLACES,
    adr_number,
    document_key,
)
from wadachi.records.types import SECTION, TYPES, canonical_key, status_when_superseded, type_named

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc", *(p for p in RULE_PLACES if "/" not in p))
# Only decision records are taken in these formats.
_CONVERTERS = {
    ".rst": decisions.from_rst,
    ".adoc": decisions.from_asciidoc,
    ".asciidoc": decisions.from_asciidoc,
}
# This spares most notes the search for a decision record's parts.
_MAY_BE_ADR = re.compile(
    r"(?im)^[\W\d_]{0,12}(?:m?adr|"
    + "|".join(words for role in ("status", "rationale") for words in vocabulary.ROLES[role])
    + r")\b|\bstatus\b"
)
_SCAFFOLDING = re.compile(
    r"(?i)(?:0+[-_ ])?(?:m?adrs?[-_ ])?"
    r"(?:readme|_?index|toc|log|summary|_sidebar)(?:[._-][a-z]{2})?"
    r"|agents?|claude(?:\.local)?|gemini|skill|copilot-instructions|contributing|changelog|licen[cs]e"
)
_DESCRIPTIONS = {"decision": "decision records", "pattern": "rules for agents", "memory": "notes"}
_APPLIES_TO = r"(?is)<!--\s*wadachi:\s*applies[-_ ]to\b:?(.*?)-->[ \t]*\n?"
_GLOB = r"""(?:\{[^{}]*\}|[^\s,"'`])+"""
_HEADINGS_ID = r"\s*\{(?:#[\w-]+|/\*.*\*/)\}$"


def is_document(path: str) -> bool:
    return path.lower().endswith((*_MARKDOWN, *_CONVERTERS))


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN)


def _as_markdown(path: str, text: str) -> str:
    return _CONVERTERS.get(posixpath.splitext(path)[1].lower(), str)(text)


def read_documents(
    source: Source,
    texts: Iterable[tuple[str, str]],
    root: str = "",
    *,
    is_vault: bool = False,
    for_team: bool = True,
) -> Source:
    """Adds the items that some paths and their texts hold, linked to each other, to `source`.

    Give a folder's files together, since a file's neighbours help to tell what it is. So does the
    name of `root`, the folder that the paths start from. `is_vault` says that it is Obsidian's.
    `for_team` puts the notes about the user in `source.personal`.
    """
    pages = {}
    for path, text in texts:
        fields, body = coerce.page_of(text)
        if body or fields:
            body = body if is_markdown(path) else _as_markdown(path, body).strip()
            pages[path] = Page(fields, body)
        else:
            source.skip(path, "the file is empty")
    if for_team and (personal := agent_files.set_apart_personal(source, pages, root)):
        source.personal = Source(source.tool, folder=source.folder)
        text = unquote("\n".join(page.body for page in personal.values()))
        shown = (path for path in source.attachments if posixpath.basename(path) in text)
        source.personal.attachments = {path: source.attachments[path] for path in shown}
        _read(source.personal, personal, root, is_vault)
    _read(source, pages, root, is_vault)
    return source


def _read(source: Source, pages: Mapping[str, Page], root: str, is_vault: bool) -> None:
    by_folder: dict[str, dict[str, Page]] = defaultdict(dict)
    for path, page in pages.items():
        if page.body or page.fields:  # It may have held nothing but what was set apart.
            by_folder[posixpath.dirname(path)][path] = page
    for own in by_folder.values():
        _add_folder(source, own, root, is_vault)
    notes.date_items(source, source.items)
    DocumentLinks(source).join()
    types = {item.type for item in source.items}
    named = [words for name, words in _DESCRIPTIONS.items() if name in types] or ["notes"]
    if any("id" in item.values for item in source.items):
        source.description, source.numbered = "a folder of records", tuple(types)
    else:
        source.description = source.description or f"a folder of {' and '.join(named)}"
        # The entries of a memory bank's log have no file of their own, and no numbers.
        has_files = any(item.type == "decision" and item.home for item in source.items)
        source.numbered = ("decision",) if has_files else ()


def _add_folder(source: Source, pages: Mapping[str, Page], root: str, is_vault: bool) -> None:
    name = posixpath.dirname(next(iter(pages)))
    whole = posixpath.join(posixpath.basename(root), name).rstrip("/")
    if memory_bank.is_bank(whole, list(pages)) and not any(map(_is_ours, pages.values())):
        memory_bank.add_bank(source, pages)
        return
    doubtful = {} if all(map(_is_ours, pages.values())) else pages
    likely = (p for p, page in doubtful.items() if adr_number(p) or _MAY_BE_ADR.search(page.body))
    adrs = {path: one for path in likely if (one := Adr(path, pages[path])).is_one()}
    proper = {path for path in pages if not _SCAFFOLDING.fullmatch(stem_of(path))}
    if name and len(pages) == 1:  # as `use-x/index.md`, a record with a folder to itself
        proper |= {path for path, adr in adrs.items() if adr.outcome.lines or adr_number(path)}
    is_named_so = not {n.lower() for n in ADR_FOLDER_NAMES}.isdisjoint(whole.lower().split("/"))
    among_adrs = is_named_so or 2 * len(adrs.keys() & proper) > len(proper)
    has_numbers = any(map(adr_number, adrs))
    for path, page in pages.items():
        stated = _stated_type(page)
        is_rule = agent_files.is_rule(f"{root}/{path}", page)
        may_be = stated == "decision" or (stated is None and (among_adrs or path in adrs))
        may_be = may_be and not is_rule and not _is_ours(page)
        adr = (adrs.get(path) or Adr(path, page)) if may_be else None
        if adr and (path not in proper or adr.is_template()):
            source.skip(path, "an index, a template or a guide, not a decision")
        elif adr and (stated or path in adrs or not has_numbers or adr.could_be_one()):
            if path not in adrs and not adr_number(path) and _is_index(page):
                source.skip(path, "an index, not a decision")
            else:
                adr.add_to(source)
        elif not is_markdown(path):
            source.skip(path, "not markdown, and not a decision record")
        elif agent_files.is_memory_index(path) and _is_index(page):
            source.skip(path, "an index of the other files")
        elif is_rule:
            agent_files.add_rule(source, path, page)
        elif memory_kind := agent_files.memory_kind(page):
            agent_files.add_memory(source, path, page, memory_kind)
        else:
            item = source.add(notes.note_item(path, page, stated or "memory"))
            notes.add_inline_tags(item, anywhere=is_vault)
            notes.take_globs(source, item, page.fields)


def _is_index(page: Page) -> bool:
    """Whether nearly every line links to another file."""
    lines = [line for line in page.body.split("\n") if re.search(r"\w", line) and line[0] != "#"]
    links = sum(bool(re.search(r"\]\((?!\w+:)[^()]+\)|\[\[", line)) for line in lines)
    return links > 0 and links >= len(lines) - min(2, links - 1)


def _is_ours(page: Page) -> bool:
    """A record of another wadachi store is in our layout already."""
    return bool(re.fullmatch(ID_PATTERN, coerce.text(page.fields.get("id"))))


def _stated_type(page: Page) -> str | None:
    stated = (value for key, value in page.fields.items() if canonical_key(key) == "type")
    word = coerce.text(next(stated, ""))
    return "decision" if word.lower() == "adr" else type_named(word)


def records_in(
    texts: Mapping[str, str], progress: Callable[[int], object] = lambda done: None
) -> Iterator[Record]:
    """What these files hold. Their paths are from the repository's root, and give the ids.

    A decision record, or a rule that says where it applies, is one record. Any other document
    gives one for each section, which has a `line` among its fields.
    """
    progress(0)
    source = read_documents(Source("markdown"), texts.items(), for_team=False)
    items = {item.file: item for item in source.items if item.key == document_key(item.file)}
    kinds = {item: kind for item in items.values() if (kind := _kind(item))}
    ids = {item: derived_id(kind, f"source/{item.file}") for item, kind in kinds.items()}
    left_out = {what for what, _ in source.skipped}
    for done, (path, text) in enumerate(texts.items()):
        progress(done)
        if (item := items.get(path)) in kinds:
            yield _record(item, kinds[item], ids)
        elif not (path in left_out and "template" in path.lower()):
            yield from _sections(path, text, item.values["title"] if item else "")


def _kind(item: Item) -> str | None:
    says_where = item.values.get("anchors") or agent_files.always_applies(item)
    is_a_rule = says_where and item.values["body"].strip()
    return "decision" if item.type == "decision" else "pattern" if is_a_rule else None


def _record(item: Item, kind: str, ids: Mapping[Item, str]) -> Record:
    blank, values = _blank(kind), item.values
    wanted = ("title", "body", "created", "tags", "importance")
    status = values.get("status", blank.status) if kind == item.type else blank.status
    successor = ids.get(item.successor) if item.successor else None
    links = [{"rel": rel, "to": ids[to], "note": note} for rel, to, note in item.links if to in ids]
    for rel, other, _ in () if status in UNDECIDED else item.ties:
        if rel == "supersedes" and re.fullmatch(ID_PATTERN, other.name or ""):
            links.append({"rel": rel, "to": other.name or ""})  # It may be another repository's.
    return amended(
        blank,
        **{name: values[name] for name in wanted if name in values},
        id=ids[item],
        path=item.file,
        number=item.number,
        status=status_when_superseded(kind, status) if successor else status,
        superseded_by=successor,
        anchors=agent_files.where_it_applies(item),
        links=links,
        fields=blank.fields | read_sections(values["body"], TYPES[kind].sections),
    )


@cache
def _blank(kind: str) -> Record:
    return reader.read_record(f"---\ntype: {kind}\nstatus: active\n---\n".encode(), "blank.md")


def _sections(path: str, text: str, title: str) -> Iterator[Record]:
    """A section ends at the next heading. Where it applies holds for the sections below it too."""
    text = re.sub(r"\r\n?", "\n", text)
    page, as_typed = Markdown(_as_markdown(path, text)), text.split("\n")
    title = title or notes.first_title(page.text) or stem_of(path)
    top = Heading(0, title, page.body_start, page.body_start)
    headings = [top, *(heading for heading in page.headings if not heading.is_nested)]
    ends = [*(heading.start for heading in headings[1:]), len(page.lines)]
    above: list[tuple[int, str, list[Anchor]]] = []
    names, line, blank = Counter[str](), 0, _blank("pattern")
    for heading, end in zip(headings, ends, strict=True):
        name = re.sub(_HEADINGS_ID, "", plain(heading.text)) or title
        body, anchors = _without_marks("\n".join(page.lines[heading.end : end]))
        above = [outer for outer in above if outer[0] < heading.level]
        within = " > ".join(dict.fromkeys(outer[1] for outer in above if outer[1] != name))
        anchors = anchors or (above[-1][2] if above else [])
        above.append((heading.level, name, anchors))
        if is_markdown(path):
            line = heading.start
        elif heading is not top:  # Converting it has moved the lines.
            below = range(line, len(as_typed))
            line = next((at for at in below if as_typed[at].strip("= ") == heading.text), line)
        if re.search(r"\w", re.sub(r"(?s)<!--.*?-->", "", body)):
            names[name] += 1
            key = derived_id("pattern", f"source/{path}#{name}#{names[name]}")
            extra, place = {"within": within} if within else {}, {"line": line + 1}
            part = amended(blank, path=path, title=name, body=body, anchors=anchors, extra=extra)
            if anchors:  # One that says where it applies is a rule.
                yield amended(part, id=key, fields=blank.fields | place)
            else:
                yield amended(part, id=SECTION.letter + key[1:], type=SECTION.name, fields=place)


def _without_marks(body: str) -> tuple[str, list[Anchor]]:
    """The text less its `applies-to` comments, and their globs. One in code is an example."""
    globs: list[str] = []
    if "wadachi" in body.lower():
        for mark in reversed(list(re.finditer(_APPLIES_TO, Markdown(body).without_code("`")))):
            globs[:0] = notes.globs_in(re.findall(_GLOB, body[mark.start(1) : mark.end(1)]))
            body = body[: mark.start()] + body[mark.end() :]
    return body.strip(), [{"path": glob, "optional": True} for glob in globs]
