"""What coding agents keep: rules become patterns, and an agent's memory becomes memories.

What an agent has noted about its user is told apart here, so that it never reaches a team.
"""

import os
import posixpath
import re
from typing import Any
from urllib.parse import unquote

from wadachi.documents import coerce
from wadachi.documents.coerce import Page, stem_of
from wadachi.documents.items import Item, Source
from wadachi.documents.notes import first_title, globs_in, note_item, take_globs
from wadachi.records.anchor_spec import tidy_path
from wadachi.records.markdown import LINK, WIKILINK, Markdown, frontmatter, plain
from wadachi.records.model import Anchor, headline
from wadachi.records.names import RULE_PLACES, folded

_RULE_KEYS = ("globs", "applyTo", "alwaysApply", "fileMatchPattern")
_ALWAYS_APPLIES = 8  # the importance that puts a rule early in every briefing
_OUR_BLOCK = re.compile(r"(?ms)^<!-- wadachi:begin\b.*?^<!-- wadachi:end -->\s*")
_CATEGORIES = {
    "user": "context",
    "feedback": "pattern",
    "project": "context",
    "reference": "reference",
}
# A key for the type and the first word of its value, in YAML, TOML or JSON.
_TYPE = re.compile(
    r"""(?m)(?:^|["'{,:])[ \t-]*(?:(?:memory|metadata)[-_. ]?)?(?:type|kind)[\\"' ]*[:=]"""
    r"""[\\"'\[ \t]*([a-z]+)"""
)
# A file's name or a heading, in an agent's memory. "User service" is about the project.
_ON_THE_USER = re.compile(
    r"(?i)(?:about[-_ ](?:the[-_ ])?)?(?:user(?:['’]?s)?|me|personal)"
    r"(?:[-_ ](?:profile|pref\w*|role|background|context|info\w*|details|notes?|memor\w+)\b.*)?"
)
_MENTION = re.compile(
    rf"(?m){WIKILINK}|(?:!?\[[^\[\]\n]*+)?(?:{LINK})(?:[^()\n]{{0,200}}\))?"
    r"|(?<![\w./-])(?P<file>[\w./-]+\.md)\b"
)
_LEFT_OUT = "(a personal note)"
# From the home folder: what an agent knows of its user in every project.
_USERS_OWN = r"\.(?:claude|gemini|codex|qwen|config/opencode)/(?:CLAUDE|GEMINI|AGENTS|QWEN)\.md"


def is_rule(place: str, page: Page) -> bool:
    """By its frontmatter, its name or its folder. `place` is the file's whole path."""
    if "type" in page.fields and "id" in page.fields:  # a record of another wadachi store
        return False
    return (
        not page.fields.keys().isdisjoint(_RULE_KEYS)
        or place.endswith((".mdc", ".instructions.md"))
        or any(f"/{known}/" in f"{place}/" for known in RULE_PLACES)
        or ("paths" in page.fields and page.fields.keys() <= {"paths", "description", "name"})
    )


def add_rule(source: Source, path: str, page: Page) -> None:
    body = page.body
    # The instructions that `wadachi setup` adds to such a file are no rule of the team's.
    for block in reversed(list(_OUR_BLOCK.finditer(Markdown(body).without_code("`")))):
        body = body[: block.start()] + body[block.end() :]
    fields = {key: value for key, value in page.fields.items() if value}
    title = first_title(body) or _line(fields.get("name")) or _line(fields.get("description"))
    item = source.add(note_item(path, Page(fields, body), "pattern", title))
    item.values.setdefault("anchors", [])
    take_globs(source, item, fields, is_rule=True)
    always, inclusion = (_line(fields.get(key)).lower() for key in ("alwaysApply", "inclusion"))
    if always == "true" or inclusion == "always":
        item.values.setdefault("importance", _ALWAYS_APPLIES)
    if not page.fields and re.match(r"---\n(?:.*\n)*?(?:globs|applyTo|paths):", body):
        source.skip(f"globs of {path}", "its frontmatter can't be read, and stays in the text")


def always_applies(item: Item) -> bool:
    """Whether the rule's own client loads it in every session, and not for some files or tasks."""
    always, inclusion = (_line(item.extra.get(key)).lower() for key in ("alwaysApply", "inclusion"))
    path = f"/{item.file}/"
    is_rule = item.type == "pattern" and any(f"/{place}/" in path for place in RULE_PLACES)
    by_default = is_rule and not (path.endswith((".mdc/", ".instructions.md/")) or inclusion)
    trigger = _line(item.extra.get("trigger"))  # Windsurf's
    is_narrowed = trigger != "always_on" if trigger else item.values.get("anchors")
    return always == "true" or inclusion == "always" or (by_default and not is_narrowed)


def where_it_applies(item: Item) -> list[Anchor]:
    """A rule in a package's own folder of rules, as `web/.cursor/rules`, is for that package.

    A source's record also keeps the globs that leave files out, which begin with `!`.
    """
    anchors = [] if always_applies(item) else item.values.get("anchors", [])
    skipped = globs_in(item.extra.get("source_globs")) if anchors else []
    left_out = [tidy_path(glob[1:]) for glob in skipped if glob.startswith("!")]
    home = max(f"/{item.file}/".rpartition(f"/{place}/")[0][1:] for place in RULE_PLACES)
    if home and item.type == "pattern":
        globs = [anchor["path"] for anchor in anchors] or ["**"]
        anchors = [{"path": _under(home, glob), "optional": True} for glob in globs]
        left_out = [_under(home, glob) for glob in left_out]
    exclusions: list[Anchor] = [{"path": f"!{glob}", "optional": True} for glob in left_out]
    return [*anchors, *exclusions]


def _under(folder: str, glob: str) -> str:
    glob = f"**/{glob}" if glob != "**" and "/" not in glob else glob
    return f"{folder}/{glob.removeprefix(f'{folder}/')}"


def memory_kind(page: Page) -> str | None:
    """The `type` of a file of Claude's auto memory, or None if it is no such file."""
    kinds = _stated_kinds(page) if "name" in page.fields else set()
    return next((kind for kind in _CATEGORIES if kind in kinds), None)


def add_memory(source: Source, path: str, page: Page, kind: str) -> None:
    """A name such as `feedback-commit-style` says less than the description, which then serves."""
    name, description = _line(page.fields["name"]), _line(page.fields.get("description"))
    is_slug = re.fullmatch(r"[a-z0-9_-]*", name)
    title = description if is_slug and description else name
    item = source.add(note_item(path, page, "memory", title))
    item.aliases += (name,)
    item.values.setdefault("category", _CATEGORIES[kind])
    item.values["tags"] = coerce.tags([*item.values.get("tags", []), kind])


def is_memory_index(path: str) -> bool:
    return posixpath.basename(path).lower() == "memory.md"


def set_apart_personal(source: Source, pages: dict[str, Page], root: str) -> dict[str, Page]:
    """Takes what is about the user out of `pages`, and returns it.

    A link's words and a file's name can tell as much as the note, so those go too.
    """
    is_memory = posixpath.basename(root) == "memory" or any(
        is_memory_index(path) or memory_kind(page) for path, page in pages.items()
    )
    home = os.path.realpath(os.path.expanduser("~")).replace(os.sep, "/")
    own = [p for p in pages if re.fullmatch(_USERS_OWN, f"{root}/{p}".removeprefix(f"{home}/"))]
    chosen = [p for p, page in pages.items() if p in own or _is_personal(p, page, is_memory)]
    personal = {path: pages.pop(path) for path in chosen}
    names = {folded(stem_of(path)) for path in personal}
    names |= {folded(_line(page.fields.get("name"))) for page in personal.values()} - {""}
    for path, page in pages.items():
        if is_memory and not _stated_kinds(page):
            body, sections = _without_sections_on_the_user(page.body)
            if sections:
                personal[f"{path.rpartition('.')[0]} (about you).md"] = Page({}, sections)
                page = pages[path] = page._replace(body=body)
        if names and (shared := _without_mentions(page, names, is_memory_index(path))) != page:
            source.skip(f"what {path} says of notes about you", "it is not for the team")
            pages[path] = shared
    return personal


def _is_personal(path: str, page: Page, is_memory: bool) -> bool:
    if kinds := _stated_kinds(page):
        return "user" in kinds
    if re.search(r"(?:CLAUDE|AGENTS|GEMINI)\.local\.md$", path):
        return True
    names = [*path.split("/")[:-1], stem_of(path)]
    # Claude begins a file's name with its type.
    return is_memory and any(re.match("(?i)user_", n) or _ON_THE_USER.fullmatch(n) for n in names)


def _stated_kinds(page: Page) -> set[str]:
    """The kinds of memory that the frontmatter names, at any depth, even if it is broken."""
    header = coerce.text(page.fields)
    if not page.fields and (broken := frontmatter(page.body)):
        header = broken.header if broken.closing else broken.header.partition("\n\n")[0]
    return _CATEGORIES.keys() & _TYPE.findall(header.lower())


def _without_sections_on_the_user(body: str) -> tuple[str, str]:
    """The text without sections such as "User preferences", and those sections."""
    text = Markdown(body)
    theirs = {
        at
        for heading, end in text.sections
        if _ON_THE_USER.fullmatch(plain(heading.text).strip(":"))
        for at in range(heading.start, end)
    }
    kept = (line for at, line in enumerate(text.lines) if at not in theirs)
    return "\n".join(kept).strip(), "\n".join(text.lines[at] for at in sorted(theirs)).strip()


def _without_mentions(page: Page, names: set[str], is_index: bool) -> Page:
    """An entry of an index sums its note up, so the whole entry goes. Elsewhere, only the link."""

    def is_named(target: str) -> bool:
        return folded(stem_of(re.split(r"\\?[|#]", unquote(target))[0].strip("[] "))) in names

    def replaced(found: re.Match[str]) -> str:
        target = found["wiki"] or found["link"] or found["spaced"] or found["file"]
        return _LEFT_OUT if "://" not in target and is_named(target) else found[0]

    def cleaned(value: str) -> str:
        new = _LEFT_OUT if is_named(value) else _MENTION.sub(replaced, value)
        return value if new == value else new  # An unquoted value must stay `Plain`.

    kept = []
    for entry in re.split(r"\n(?![ \t]+\S)", page.body):  # a line, with those indented below it
        new = _MENTION.sub(replaced, entry)
        is_an_entry = is_index or re.match(rf"\W*(?:\d+\W+)?{re.escape(_LEFT_OUT)}", new)
        if new == entry or not is_an_entry:
            kept.append(new)
    return Page(coerce.map_texts(cleaned, page.fields), "\n".join(kept).strip("\n"))


def _line(value: Any) -> str:
    return headline(coerce.text(value))
