"""Which files are documents, what kind each is, and what a reference in one is."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from wadachi import limits
from wadachi.errors import Unreadable
from wadachi.records.anchor_spec import covers
from wadachi.value import NamedTuple

# A guide tells those who work on this code how it is today. Other pages also speak of their
# reader's project, of examples and of what was once done. An `import` is a guide in which `@path`
# starts at the file's own folder, as a link does. An `adr` is in force, but nobody rewrites one.
Role = Literal["page", "guide", "import", "adr", "record", "decision"]
Kind = Literal["path", "command", "symbol", "variable", "heading", "version", "dependency"]
# How a path or a command's folder is found. A link starts at the document's folder. An exact one
# starts there or at any folder above. A loose one may also leave out its first folders.
Reach = Literal["link", "exact", "loose"]
# What the text does with a path: loads it, sends its reader to it, has them make it, or may be
# showing what they could give to a program. A symbol may be written as a call.
Cue = Literal["", "import", "read", "create", "usage", "call"]

EXTENSIONS = (
    "adoc astro bash bat bazel bzl c cc cfg cjs clj cmake conf cpp cs csproj css csv cts cxx dart "
    "db el erb erl ex exs fish fs gemspec gif go gql gradle graphql h hcl hh hpp hs htm html ini "
    "ipynb j2 java jl jpg js json json5 jsonc jsonl jsx kt kts less lock lua m md mdc mdx mjs mk "
    "ml mm mod mts nix php pl plist png properties props proto ps1 py pyi r rake rb rs rst scala "
    "scss sh sln slnx sql svelte svg swift tf tmpl toml tpl ts tsx txt vue xml yaml yml zig zsh"
)
TEMPLATE = r"\.(?:example|sample|template)"  # the suffix of a file that its reader copies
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
# Every byte that is no part of a word or a path becomes a space.
_SPACES = bytes(c if c > 127 or chr(c).isalnum() or chr(c) in "_-./" else 32 for c in range(256))


class Reference(NamedTuple):
    kind: Kind
    text: str  # as written
    name: str  # a tidy path or glob, a command's target, or a dotted symbol
    column: int = 0  # where `text` starts in its line, from 0
    reach: Reach = "loose"
    runner: str = ""  # the row of `RUNNERS` that reads where it is defined: make, npm and so on
    folder: str = ""  # that a `cd`, an option or a drawn tree puts before it
    line: int = 1
    wording: str = ""  # it and the words around it, by which its writing is dated
    tells_of_past: bool = False  # its sentence has a word such as "formerly"
    is_sample: bool = False  # it may only show what such names look like
    scope: str = ""  # the package that a command names, a heading's page or a function's module
    cue: Cue = ""
    is_tentative: bool = False  # Most such words name nothing, so only history makes it count.
    document: str = ""

    @property
    def is_link(self) -> bool:
        return self.reach == "link"

    @property
    def whole(self) -> str:
        """A path with the folder that is put before it."""
        return joined(self.folder, self.name)

    @property
    def folders(self) -> list[str]:
        """Where it may start from, nearest first. The root is the empty string."""
        if self.name.startswith("/"):
            return [""]
        parts = self.document.split("/")[:-1]
        above = ["/".join(parts[:end]) for end in range(len(parts), -1, -1)]
        return [joined(start, self.folder) for start in (above[:1] if self.is_link else above)]


class Document(NamedTuple):
    """A text whose references are to be judged."""

    path: str
    role: Role
    id: str | None = None  # of a record
    references: Sequence[Reference] = ()

    @property
    def is_guide(self) -> bool:
        return self.role in ("guide", "import")


def joined(folder: str, path: str) -> str:
    whole = posixpath.normpath(posixpath.join(folder, path.lstrip("/")))
    return "" if whole == "." else whole


def words_of(text: bytes) -> list[bytes]:
    """A text less its markup and line breaks, so that reflowing it changes nothing."""
    return text.translate(_SPACES).split()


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
