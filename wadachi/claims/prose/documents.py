"""Which files are documents, what kind each is, and reading one."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from wadachi import limits
from wadachi.claims.prose.references import Reference
from wadachi.errors import Unreadable
from wadachi.records.anchor_spec import covers
from wadachi.value import NamedTuple

# A guide tells those who work on this code how it is today. Other pages also speak of their
# reader's project, of examples and of what was once done. An `import` is a guide in which `@path`
# starts at the file's own folder, as a link does. An `adr` is in force, but nobody rewrites one.
Role = Literal["page", "guide", "import", "adr", "record", "decision"]

_MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")
_PAGES = (*_MARKDOWN, ".rst", ".adoc", ".asciidoc")
_INSTRUCTIONS = (
    r"(?-i:AGENTS?|CLAUDE|GEMINI|QWEN|CRUSH|WARP|copilot-instructions)(?:\.\w+)?\.md"
    r"|^(?:agents|claude|gemini)\.md"  # Deeper down, such a page is about agents, not for them.
    r"|\.(?:cursor|windsurf|cline|roo)?rules|\.goosehints|\.junie/guidelines\.md"
    r"|(?:\.\w+/(?:rules[\w-]*|steering|instructions)|\.clinerules)/.*\.mdc?"
)
_SKILLS_AND_NOTES = (
    r"(?-i:SKILL)(?:\.\w+)?\.md"
    r"|(?:\.(?:cursor|claude|agents?|windsurf|roo|gemini|codex|opencode|github)"
    r"/(?:skills?|commands?|agents?|prompts|chatmodes|workflows(?<!github/workflows))"
    r"|\.\w+/memories|memory[-_]bank)/.*\.mdc?"
)
_BARE = ("README", "CONTRIBUTING", "ARCHITECTURE")
# These are compiled on first use, since the hook after an edit seldom needs them.
_FOR_AGENTS = rf"(?ai)(?:^|/)(?:{_INSTRUCTIONS}|{_SKILLS_AND_NOTES})$"
_GUIDE = rf"(?ai)(?:^|/)(?:{_INSTRUCTIONS}|(?:CONTRIBUTING|ARCHITECTURE)(?:\.\w+)?)$"
_FOR_PEOPLE = rf"(?ai)(?:^|/)(?:{'|'.join(_BARE)})(?:\.(?:mdx?|markdown|rst|a(?:scii)?doc))?$"
_IMPORTS_FROM_ITS_FOLDER = r"(?:^|/)(?:(?:AGENTS?|CLAUDE|GEMINI|QWEN)[\w.]*|\.claude/rules/.*)\.md$"
_OTHERS_WORK = (
    r"(?:^|/)(?:node_modules|vendor|vendored|third[-_]?party|testdata|_*fixtures_*|\.venv)/"
    r"|/skills/wadachi-suggest/"
)
_OF_THE_PAST = (
    r"(?:^|/)(?:(?:adrs?|(?:\w+[-_])?decisions|decision[-_]records|proposals|rfcs|keps|plans)/"
    r"|(?:done|completed|backlog/(?:tasks|drafts)|\.kiro/specs)/"
    r"|[^/]*(?:\b20\d\d-\d\d-\d\d|(?<![a-z])v\d+(?:\.|_v)\d)[^/]*$"
    r"|(?:\.changeset|changelogs?|archive|blog|_posts|versioned_docs|release(?:s|[-_]?notes))/"
    r"|(?:upgrad\w+|migrat(?:ing|ion)(?:[-_]guides?)?)/(?!readme)"
    r"|(?:change(?:log|s)|history|news|release[-_]?notes|releases|whats[-_]?new|adr-\d+)\b[^/]*$"
    r"|(?:[^/]*[-_.])?(?:upgrad(?:e|ing)|migrat(?:e|ing|ion)|breaking)(?![a-z])[^/]*$)"
)
_SHELVED = r"(?:^|[/._-])(?:archive/.*|archived|deprecated|obsolete|retired)/"
# The settings of site generators. The first few resolve a relative link to a file as GitHub does.
_SITE_SETTINGS = (
    r"(?P<folder>(?:.*/)??)(?:(?P<by_file>mkdocs.*\.ya?ml|(?:book|zensical)\.toml|conf\.py"
    r"|(?:docusaurus|rspress)\.config\.\w+|\.v(?:ite|ue)press/.*|_quarto\.yml|\.gitbook\.yaml)"
    r"|(?:hugo|config/_default/\w+)\.(?:toml|ya?ml|json)|(?:archetypes|content)/(?:default|_index)\.md"
    r"|(?:_config|antora)\.yml|(?:astro|theme|eleventy)\.config\.\w+|(?:docs|mint)\.json|mix\.exs)"
)


class Document(NamedTuple):
    """A text whose references are to be judged."""

    path: str
    role: Role
    id: str | None = None  # of a record
    references: Sequence[Reference] = ()

    @property
    def is_guide(self) -> bool:
        return self.role in ("guide", "import")


def is_page(path: str) -> bool:
    return path.lower().endswith(_PAGES)


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN)


def may_be_document(path: str) -> bool:
    return is_page(path) or path.endswith(("rules", "hints", *_BARE))


def is_guide(path: str) -> bool:
    return bool(re.search(_GUIDE, path))


def role_of(path: str, is_imported: bool) -> Role:
    if is_imported or (is_guide(path) and re.search(_IMPORTS_FROM_ITS_FOLDER, path)):
        return "import"
    return "guide" if is_guide(path) else "page"


def is_others_work(path: str) -> bool:
    """Copied code, tests' samples and our own skill speak of other projects."""
    return bool(re.search(_OTHERS_WORK, path))


def is_agents_file(path: str) -> bool:
    """Whether coding agents read it as instructions."""
    return bool(re.search(_FOR_AGENTS, path))


def tells_of_past(path: str) -> bool:
    """Changelogs, decisions, proposals and shelved pages name what is gone, and are right to."""
    is_dated = re.search(_OF_THE_PAST, path.lower()) and not is_agents_file(path)
    return bool(is_dated or re.search(_SHELVED, path.lower()))


def usual_documents(paths: Iterable[str], include: Sequence[str] = ()) -> list[str]:
    """What agents and newcomers read first, and the pages that `include` covers."""
    return [
        path
        for path in filter(may_be_document, paths)
        if ((re.search(_FOR_PEOPLE, path) or is_agents_file(path)) and not is_others_work(path))
        or (is_page(path) and any(covers(glob, path) for glob in include))
    ]


def site_of(page: str, paths: Iterable[str]) -> re.Match[str] | None:
    """The settings, among these files, of a generator that may make a page part of a site."""
    is_in_docs = re.search(r"(?:^|/)docs?/", page) and not is_agents_file(page)
    settings = filter(None, map(re.compile(_SITE_SETTINGS).fullmatch, paths))
    for found in sorted(settings, key=lambda found: not page.startswith(found["folder"])):
        is_below = page.startswith(found["folder"]) and not usual_documents([page])
        if (is_in_docs or is_below) and not is_others_work(found[0]):
            return found
    return None


def line_end(text: str) -> str:
    """A carriage return ends a line by itself only in a text that has no line feed."""
    return "\n" if "\n" in text else "\r"


def text_of(data: bytes) -> str:
    """Raises Unreadable for a file that is no document."""
    if len(data) > limits.DOCUMENT_BYTES:
        raise Unreadable(f"it is over {limits.DOCUMENT_BYTES // limits.MIB} MiB")
    if b"\0" in data:
        raise Unreadable("it is binary")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        raise Unreadable("it is not UTF-8") from None
