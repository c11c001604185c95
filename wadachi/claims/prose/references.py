"""What a reference is, and which words look like one. It asks nothing of git or the disk."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal

from wadachi.value import NamedTuple

Kind = Literal["path", "command", "symbol", "variable", "heading", "version", "dependency"]
# How a path or a command's folder is found. A link starts at the document's folder. An exact one
# starts there or at any folder above. A loose one may also leave out its first folders.
Reach = Literal["link", "exact", "loose"]
# What the text does with a path: loads it, sends its reader to it, has them make it, or may be
# showing what they could give to a program.
Cue = Literal["", "import", "read", "create", "usage"]

_BRANCH = r"(?:[├└┣┗][─━]+ ?|[|`+\\]-- )(?:[📁📂📄] )?[\w.]"
_ENTRY = r"(?m)^(?:[^\S\n]|[│┃|]|[├└┣┗][─━]*|[`+\\]?--|- |[📁📂📄])*+(?P<name>[^\s#│]+)(?P<rest>.*)"
_PLAIN_NAME = r"[\w.@\[\]()+-]+"
_REMARK = r"\s*$|\s{2}|\s+(?:[#(←<—–:-]|//)"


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


EXTENSIONS = (
    "adoc astro bash bat bazel bzl c cc cfg cjs clj cmake conf cpp cs csproj css csv cts cxx dart "
    "db el erb erl ex exs fish fs gemspec gif go gql gradle graphql h hcl hh hpp hs htm html ini "
    "ipynb j2 java jl jpg js json json5 jsonc jsonl jsx kt kts less lock lua m md mdc mdx mjs mk "
    "ml mm mod mts nix php pl plist png properties props proto ps1 py pyi r rake rb rs rst scala "
    "scss sh sln slnx sql svelte svg swift tf tmpl toml tpl ts tsx txt vue xml yaml yml zig zsh"
)
_FILE_NAME = (
    rf".+\.(?:{EXTENSIONS.replace(' ', '|')})|\.[a-z][\w.-]+|[A-Z][a-z]+file(?:\.\w+)?|justfile"
)
_PATH = r"[\w.@+~*?()\[\]/ $-]+"
_PLACEHOLDER = r"[<{$%…]|\.\.\.|(?<=/)\[[^/]*\]/?$"
_PROJECTS_FOLDER = r"\$\{?\w*(?:ROOT|PROJECT_DIR|SKILL_DIR|WORKSPACE)\}?/"
_PLACE_IN_FILE = r"(?::L?\d[\d:,L–-]*|#[\w-]*|::?(?P<symbol>[A-Za-z_][\w.:]*)(?:\(\))?)$"
_SYMBOL = (
    r"(?as)(?:(?:await|new|class|def|fn|func|function|struct|type|interface|trait) +|[@&*.<]|#\[)?"
    r"(?P<name>[A-Za-z_]\w*(?:(?:\.|::|#|->)[A-Za-z_]\w*)*)(?:!?[(<\[].*|[!?\]]| ?/?>)?"
)
_WITH_ARITY = r"(?a)&?(?P<name>(?:\w+\.)*[a-z_]\w+)[!?]?/\d"
_VARIABLE = r"(?:\$\{?|process\.env\.)?(?P<name>[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)\}?(?:=.*)?"
# A language calls these by itself, so they mean something even if no code here defines them.
_OF_THE_LANGUAGE = r"__\w+__|(?:method|const|respond_to)_missing"
_SHORTEST_SYMBOL = 4
_LONGEST = 300

# Every byte that is no part of a word or a path becomes a space.
_SPACES = bytes(c if c > 127 or chr(c).isalnum() or chr(c) in "_-./" else 32 for c in range(256))


def words_of(text: bytes) -> list[bytes]:
    """A text less its markup and line breaks, so that reflowing it changes nothing."""
    return text.translate(_SPACES).split()


def path_in(word: str, column: int, reach: Reach = "loose") -> Iterator[Reference]:
    """The path that a word names, if it looks like one, and the symbol of `path::symbol`."""
    if len(word) > _LONGEST or "://" in word or re.fullmatch(_WITH_ARITY, word):
        return
    if start := re.match(_PROJECTS_FOLDER, word):
        word, column, reach = word[start.end() :], column + start.end(), "exact"
    if place := re.search(_PLACE_IN_FILE, word):
        word = word[: place.start()]
    if blank := re.search(_PLACEHOLDER, word):  # only the folders before it are a real name
        word = word[: word.rfind("/", 0, blank.start()) + 1]
    name = word.replace("\\", "/")
    if not re.fullmatch(_PATH, name) or name.startswith(("~", "-", "//")) or not name.strip("./*"):
        return
    if "/" in name or ("*" not in name and re.fullmatch(_FILE_NAME, name)):
        reach = "exact" if reach == "loose" and name.startswith(("./", "../", "/")) else reach
        yield Reference("path", word, posixpath.normpath(name), column, reach)
        if place and place["symbol"]:
            yield from name_in(place["symbol"], column + place.start("symbol"))


def name_in(code: str, column: int) -> Iterator[Reference]:
    """The environment variable or the symbol that a piece of code consists of."""
    if len(code) > _LONGEST:
        return
    if found := re.fullmatch(_VARIABLE, code):
        yield Reference("variable", found["name"], found["name"], column + found.start("name"))
    elif found := re.fullmatch(_SYMBOL, code) or re.fullmatch(_WITH_ARITY, code):
        text = found["name"]
        is_telling = len(text) >= _SHORTEST_SYMBOL or "(" in code or "/" in code
        if is_telling and not re.fullmatch(_OF_THE_LANGUAGE, text):
            name = re.sub("::|#|->", ".", text)
            symbol = Reference("symbol", text, name, column + found.start("name"))
            yield symbol
            if found.re.pattern == _WITH_ARITY:
                *_, scope, last = "", *(whole := code.lstrip("&")).split(".")
                symbol = symbol._replace(text=whole, name=last, runner="function", scope=scope)
                yield symbol._replace(is_tentative=True)


def joined(folder: str, path: str) -> str:
    whole = posixpath.normpath(posixpath.join(folder, path.lstrip("/")))
    return "" if whole == "." else whole


def drawn_paths(text: str) -> Iterator[Reference]:
    """The entries of a folder tree, if a block of code draws one with branches or by indenting.

    An entry's `folder` is the entries that it hangs from.
    """
    entries = list(re.finditer(_ENTRY, text))
    is_list = all(re.match(_REMARK, entry["rest"]) for entry in entries)
    is_indented = is_list and any(entry["name"].endswith("/") for entry in entries)
    above: dict[int, str] = {}  # by their columns
    for entry in entries if is_indented or re.search(_BRANCH, text) else ():
        name, start = entry["name"], entry.start("name")
        above = {at: parent for at, parent in above.items() if at < start - entry.start()}
        folder = posixpath.join("", *above.values())
        above[start - entry.start()] = name.lstrip("/")
        if found := next(path_in(name, start), None):
            yield found._replace(folder=folder, name=found.name.lstrip("/"), reach="exact")
        elif folder and re.fullmatch(_PLAIN_NAME, name) and name.strip("."):
            yield Reference("path", name, name, start, "exact", folder=folder)
