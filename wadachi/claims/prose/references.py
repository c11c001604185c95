"""What a word, a drawn tree or a command line names. It asks nothing of git or the disk."""

import posixpath
import re
from collections.abc import Iterator
from itertools import pairwise

from wadachi import shell
from wadachi.claims.prose.documents import EXTENSIONS, TEMPLATE, Reach, Reference
from wadachi.value import NamedTuple

_BRANCH = r"(?:[├└┣┗][─━]+ ?|[|`+\\]-- )(?:[📁📂📄] )?[\w.]"
_ENTRY = r"(?m)^(?:[^\S\n]|[│┃|]|[├└┣┗][─━]*|[`+\\]?--|- |[📁📂📄])*+(?P<name>[^\s#│]+)(?P<rest>.*)"
_PLAIN_NAME = r"[\w.@\[\]()+-]+"
_REMARK = r"\s*$|\s{2}|\s+(?:[#(←<—–:-]|//)"
_FILE_NAME = (
    rf".+\.(?:{EXTENSIONS.replace(' ', '|')})(?:{TEMPLATE})?"
    r"|\.[a-z][\w.-]+|[A-Z][a-z]+file(?:\.\w+)?|justfile"
)
_PATH = r"[\w.@+~*?()\[\]/ $-]+"
_PLACEHOLDER = r"[<{$%…]|\.\.\.|(?<=/)\[[^/]*\]/?$"
_PROJECTS_FOLDER = r"\$\{?\w*(?:ROOT|PROJECT_DIR|SKILL_DIR|WORKSPACE)\}?/"
_PLACE_IN_FILE = r"(?::L?\d[\d:,L–-]*|#[\w-]*|::?(?P<symbol>[A-Za-z_][\w.:]*)(?:\(\))?)$"
_SYMBOL = (
    r"(?as)(?:(?:await|new|class|def|fn|func|function|struct|type|interface|trait) +|[@&*.<]|#\["
    r"|\(\*?\w+\)\.)?"
    r"(?P<name>[A-Za-z_]\w*(?:(?:\.|::|#|->)[A-Za-z_]\w*)*)(?:!?[(<\[].*|[!?\]]| ?/?>)?"
)
_WITH_ARITY = r"(?a)&?(?P<name>(?:\w+\.)*[a-z_]\w+)[!?]?/\d"
_VARIABLE = r"(?:\$\{?|process\.env\.)?(?P<name>[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)\}?(?:=.*)?"
# A language calls these by itself, so they mean something even if no code here defines them.
_OF_THE_LANGUAGE = r"__\w+__|(?:method|const|respond_to)_missing"
_SHORTEST_SYMBOL = 4
_LONGEST = 300

_EVERY_PACKAGE = ("-r", "--recursive", "--workspaces", "-ws")
# These make or delete what they name, so it need not be there.
_WRITERS = ("mkdir", "touch", "rm", "echo", "curl", "wget")
_COPIERS = ("cp", "mv", "ln")  # these make the last thing that they name
_LAUNCHERS = r"(?:(?:bundle|pnpm|yarn) exec|npx|bunx|pdm run|(?:pnpm|yarn|bun)(?= turbo )) "
# What any other program is given may be an example of its use on the reader's files.
_WORKS_ON_THE_PROJECT = (
    r"(?:ba|z)?sh|bun|cargo|cat|cd|chmod|code|cp|deno|docker.*|git|go|helm|jest|kubectl|less|ls"
    r"|make|mypy|node|p?np[mx]|pip3?|pytest|python[\d.]*|rspec|ruby|ruff|source|tsx|uv|vi.*|yarn|\."
)
_MAKES_A_CHECKOUT = re.compile(r"\b(?:clone|worktree add) ")
_READS_HISTORY = re.compile(r"\bgit (?:log|show|checkout [^\s-]\S* --|restore (?:--source|-s))\W")
_PROGRAM = re.compile(r"[a-z][\w.+-]*|\S*[/\\]\S*|[.\[]+|-.*|[\w-]+\.\w+")  # or a continued line
_TARGET = re.compile(r"\w[\w:.,/+-]*(?<![.,:])")
_SUBCOMMAND = r" [a-z][a-z-]+(?![^\s`;|)])"  # A word with a digit is mostly an argument.
# The last name in what tells Go, Gradle, Maven, Cargo, pytest and their like which test to run.
_CHOSEN_TEST = (
    r"(?<= )(?:-run|-bench|--tests|--filter|-k|-Dtest|(?<=cargo )test)[ =][\"'^]*"
    r"(?:\w++(?:[.#]|::))*+((?=\w+?[A-Z_])\w++)\$?(?![^\s\"'`])"
)
_PROMPT = re.compile(r"^\s*(?:[$%>❯]\s+)+")
# What a shell would take for syntax: a placeholder, an arrow, an apostrophe or an aside.
_PROSE = re.compile(r"</?\w[^<>]*(?<! )>|[-=]>|(?<=\w)'(?=\w)|(?<=[\w/\]]) *\([^()]*\)")
_PIECE = re.compile(r"""[^\s"'`;&|]+""")


class _Syntax(NamedTuple):
    """How a program is told which target to run. Each field lists words."""

    verbs: str = ""  # a target follows one of these
    bare: bool = True  # whether a target may also come with no verb
    shorthands: str = ""  # if not, the targets that may all the same
    own: str = ""  # the program's own commands, which are no targets
    folder_options: str = ""
    elsewhere_options: str = ""  # those that take another manifest
    package_options: str = ""  # those that name a package of the workspace
    value_options: str = ""  # the others that take a value
    several: bool = False  # It takes several targets. If not, what follows one is its arguments.
    fillers: str = ""  # words that may come before the verb
    runner: str = ""  # the row of `RUNNERS` that has its targets, if that has another name


_PACKAGE_COMMANDS = (
    "add audit bin cache ci config create dedupe deploy dlx exec fetch global i info init install "
    "link list ls outdated pack patch prune publish rebuild remove setup store up update "
    "upgrade version why x"
)
_COMPOSER_COMMANDS = (
    "audit bump config create-project dump-autoload exec global init install outdated remove "
    "require self-update show update validate why"
)
_CARGO_COMMANDS = "add bench build check clean clippy doc fmt install publish run test update"
_TURBO_COMMANDS = "gen link login ls prune"
_MIX_COMMANDS = "clean cmd compile deps do format help hex local phx release run test xref"
_NODE = _Syntax("run", own=_PACKAGE_COMMANDS, folder_options="--cwd", runner="npm")
_PROGRAMS = {
    "make": _Syntax("", True, "", "", "-C --directory", "-f -I", value_options="-j", several=True),
    "just": _Syntax(folder_options="-d", elsewhere_options="-f --justfile"),
    "task": _Syntax(folder_options="-d --dir", elsewhere_options="-t"),
    "npm": _Syntax("run run-script", False, "test start", "", "--prefix", "", "-w --workspace"),
    "pnpm": _NODE._replace(folder_options="-C --dir", package_options="-F --filter"),
    "yarn": _NODE._replace(package_options="workspace"),
    "bun": _NODE._replace(own=f"{_PACKAGE_COMMANDS} build test", package_options="--filter"),
    "deno": _Syntax("task", False, folder_options="--cwd", elsewhere_options="-c -f --filter"),
    "turbo": _Syntax("run watch", own=_TURBO_COMMANDS, value_options="-F --filter", several=True),
    "composer": _Syntax("run run-script", True, "", _COMPOSER_COMMANDS, "-d --working-dir"),
    "cargo": _Syntax(own=_CARGO_COMMANDS),
    "mix": _Syntax(own=_MIX_COMMANDS),
    "rake": _Syntax(folder_options="-C", elsewhere_options="-f", several=True),
    "mise": _Syntax("run r", bare=False, folder_options="-C --cd"),
    "tox": _Syntax("-e", bare=False, elsewhere_options="-c", fillers="run r run-parallel p"),
    "nox": _Syntax("-s -e --session --sessions", bare=False, elsewhere_options="-f -p"),
    "poe": _Syntax(folder_options="-C --directory"),
}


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
            yield symbol._replace(cue="call") if f"{text}(" in code else symbol
            if found.re.pattern == _WITH_ARITY:
                *_, scope, last = "", *(whole := code.lstrip("&")).split(".")
                symbol = symbol._replace(text=whole, name=last, runner="function", scope=scope)
                yield symbol._replace(is_tentative=True)


def possible_name_in(code: str, column: int) -> Iterator[Reference]:
    """Like `name_in`, for a word that is more often no name of ours."""
    return (found._replace(is_tentative=True) for found in name_in(code, column))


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


class Shell:
    """Reads the lines of one code block in order, since a `cd` that ends one holds for the rest."""

    _folder = ""

    def references(self, line: str, column: int = 0) -> Iterator[Reference]:
        script = _PROMPT.sub(lambda found: " " * len(found[0]), line).replace("`", " ")
        script = _PROSE.sub(lambda found: re.sub(r"[<>'()]", "%", found[0]), script)
        before = self._folder
        for command in (commands := shell.commands(script)):
            start = _after_cd(before, command.folder)
            for found in _in_command(command, line):
                folder = posixpath.join(start, found.folder)
                yield found._replace(column=found.column + column, folder=folder)
            is_last = command is commands[-1] and not command.in_subshell
            if is_last and command.program == "cd" and len(command.words) == 2:
                self._folder = _after_cd(before, posixpath.join(command.folder, *command.arguments))


def _after_cd(folder: str, way: str) -> str:
    """Two `cd`s in a block are more often two examples than two steps."""
    start = folder if way.startswith("..") else ""
    return posixpath.normpath(posixpath.join(start, way.replace("\\", "/"))) if way else folder


def _in_command(command: shell.Command, line: str) -> Iterator[Reference]:
    words = command.prefix + command.words + command.inputs
    for piece in _pieces(words + command.outputs, line):
        if "=" in piece[0] or piece[0].startswith("$"):
            yield from (r for r in name_in(piece[0], piece.start()) if r.kind == "variable")
    span = (command.words[0].start, command.words[-1].end) if command.words else (0, 0)
    for test in re.compile(_CHOSEN_TEST).finditer(line, *span):
        yield from possible_name_in(test[1], test.start(1))
    if launcher := re.match(_LAUNCHERS, " ".join(word.text for word in command.words)):
        command = command._replace(words=command.words[launcher[0].count(" ") :])
    first = command.words[0] if command.words else shell.Word(".", 0, 0)
    program = line[first.start : first.end] or "."
    if program in _PROGRAMS:
        yield from _targets(command, line)
    elif re.fullmatch(rf"(?!(?:{_WORKS_ON_THE_PROJECT})$)[a-z][\w-]+", program):
        found = Reference("command", program, program, first.start, runner="script")
        yield (found := found._replace(is_tentative=True))
        yield from _subcommands(found, line)
    made = command.words[-1:] if program in ("touch", *_COPIERS) else []
    for piece in _pieces(made + command.outputs, line):
        paths = path_in(piece[0], piece.start())
        yield from (path._replace(cue="create", is_tentative=True) for path in paths)
    if program in _WRITERS or _MAKES_A_CHECKOUT.search(line):
        return
    if _PROGRAM.fullmatch(program.strip("\"'")):
        is_usage = "/" not in program and not re.fullmatch(_WORKS_ON_THE_PROJECT, program)
        pieces = _pieces(words[:-1] if program in _COPIERS else words, line)
        for at, piece in enumerate(pieces):
            if not at or pieces[at - 1][0] not in ("-o", "--output", "--out"):
                value = piece[0].rpartition("=")[2]
                for path in path_in(value, piece.end() - len(value)):
                    path = path._replace(is_sample=True) if _READS_HISTORY.search(line) else path
                    yield path._replace(cue="usage") if is_usage and at else path


def _subcommands(program: Reference, line: str) -> Iterator[Reference]:
    """The first two plain words after a program. Later ones are mostly arguments."""
    found = program._replace(runner="subcommand", scope=program.name)
    for words in (_SUBCOMMAND, _SUBCOMMAND * 2):
        if match := re.compile(words).match(line, found.column + len(found.text)):
            yield found._replace(text=found.text + match[0], name=match[0].lstrip())


def _pieces(words: list[shell.Word], line: str) -> list[re.Match[str]]:
    """The words as they are written. One in quotes may hold several."""
    return [piece for word in words for piece in _PIECE.finditer(line, word.start, word.end)]


def _targets(command: shell.Command, line: str) -> Iterator[Reference]:
    first, rest = command.words[0], iter(command.words[1:])
    syntax = _PROGRAMS[first.text]
    runner = syntax.runner or first.text
    naming = f"{syntax.elsewhere_options} {syntax.package_options}".split()
    words = [part for word in command.arguments for part in word.split("=", 1)]
    is_elsewhere = any(word in (*_EVERY_PACKAGE, *naming) for word in words)
    packages = [name for flag, name in pairwise(words) if flag in syntax.package_options.split()]
    found = Reference("command", "", "", first.start, "loose" if is_elsewhere else "exact", runner)
    # Most of Cargo's other commands are programs that were installed.
    found = found._replace(scope=" ".join(packages), is_tentative=runner == "cargo")
    with_value = [*naming, *f"{syntax.folder_options} {syntax.value_options}".split()]
    has_verb = False
    for word in rest:
        option, equals, value = word.text.partition("=")
        if word.text in syntax.verbs.split() and not has_verb:
            has_verb = True
        elif option in with_value:
            value = value if equals else next(rest, word).text
            if option in syntax.folder_options.split():
                found = found._replace(folder=value)
        elif not (option.startswith("-") or equals or option in syntax.fillers.split()):
            is_bare = syntax.bare and word.text.partition(".")[0] not in syntax.own.split()
            is_target = has_verb or is_bare or word.text in syntax.shorthands.split()
            if not (is_target and _TARGET.fullmatch(word.text)):
                return
            start = line.find(word.text, word.start)
            for name in re.finditer("[^,]+", word.text if start >= 0 else ""):
                yield found._replace(text=line[first.start : start + name.end()], name=name[0])
            if runner == "just" and (inner := next(rest, None)) and _TARGET.fullmatch(inner.text):
                text, path = line[first.start : inner.end], f"{word.text}::{inner.text}"
                yield found._replace(text=text, name=path, is_tentative=True)  # if it is a module
            if not syntax.several:
                return
