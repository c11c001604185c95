"""What a file defines that prose can name: a runner's targets, requirements, a page's headings.

A reader takes a file's path and text, and gives each name with what it stands for. It runs nothing.
"""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from typing import Any, NamedTuple

from wadachi.claims.prose.documents import EXTENSIONS, is_others_work
from wadachi.claims.prose.source_text import extension, is_source

Targets = dict[str, str]  # what each does, by its name, which may have a wildcard
MAYBE = "~"  # before a name that may be defined in some way that can't be read
INCLUDES = "<"  # before a namespace, a space and the path of a file whose targets it holds
UNPARSED, OPAQUE = {"*": ""}, {f"{MAYBE}*": ""}  # It is invalid, or may define anything unseen.
ANYWHERE = "*"

_USUAL_SCRIPTS = ("build", "check", "dev", "format", "lint", "start", "test")
_VARIABLES_EXPANDED = 4
_LISTS_REQUIREMENTS = r"(?i).*dependenc.*|require(?:-dev)?|engines|volta|tools"
_TOOL_OF = {"requires-python": "python", "rust-version": "rust", "channel": "rust"}
_REQUIREMENT = r"(?m)^(\w[\w.-]*)(?:\[.*\])?[ @]*([^;#+\n]*)"
# Each finds the names and versions in a file that is neither JSON nor TOML.
_REQUIREMENTS_IN = {
    r"go\.mod": r"(?m)^(?:require |\t|(?=go ))(\S+?)(?:/v\d+)? v?(\d\S*)$",
    r"Gemfile|.*\.gemspec": r"(?m)(?:^ *gem|dependency)[ (]+[\"']([\w-]+)[\"'](?:, *[\"'](.*))?",
    r"mix\.exs": r"(?:\{:|\b(?=elixir:))(\w+)[,:] \"([~>= ]*\d[^\"]*)",
    r"pom\.xml": r"<(java)\.version>([\d.]+)",
    r"requirements.*|\.tool-versions": _REQUIREMENT,
}
# How Click, Typer, argparse, Commander, yargs, Cobra, urfave/cli, Thor and clap name a subcommand.
_SUBCOMMANDS = {
    "py": [
        r"\.(?:command|group|add_(?:parser|typer|command))\((?:\w+, )?\s*"
        r"(?:name=)?[\"']([\w-]+)",
        r"\.(?:command|group)\((?![^)]*name=|\s*[\"'])(?s:.*?)def (\w+?)(?:_cmd|_command)?\(",
        r"\.add_command\((?:\w+\.)?(\w+?)(?:_cmd|_command)?\)",
    ],
    "js": [r"\.command\(\s*[\"'`]([\w-]+)", r"new Command\([\"'`]([\w-]+)"],
    "go": [r"Use: +[\"`]([\w-]+)", r"\.Command\{\s*Name: +\"([\w-]+)"],
    "rb": [r"  desc [\"']([\w-]+)"],
    "rs": [r"subcommand\(\s*\w+::new\(\"([\w-]+)"],
}


def _blocks(text: str, opening: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each line that matches, with the rest of it and the lines that are indented below it."""
    body = r"(?P<body>.*(?:\n+(?P=indent)[ \t]+\S.*)*)"
    for found in re.finditer(rf"(?m)^(?P<indent> *){opening}{body}", text):
        yield found, found["body"].partition("##")[0] + found["body"].partition("\n")[2]


@lru_cache(maxsize=64)  # A reader asks for several parts of one file.
def _settings(path: str, text: str, *keys: str) -> Any:
    """What a JSON or TOML file has under these keys."""
    if keys:
        return _settings(path, text, *keys[:-1]).get(keys[-1]) or {}
    if "json" not in posixpath.splitext(path)[1]:
        import tomllib  # few changes need it, and the pre-commit hook loads this module

        return tomllib.loads(text)
    if not path.endswith("package.json"):  # The others may have comments and trailing commas.
        text = re.sub(r'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', r"\1", text)
        text = re.sub(r",(?=\s*[}\]])", "", text)
    return json.loads(text)


def _as_targets(*tables: dict[str, Any]) -> Targets:
    return {name: str(body) for table in tables for name, body in table.items()}


def make(path: str, text: str) -> Targets:
    text = text.replace("\\\n", " ")
    values: dict[str, str] = {}
    for name, value in re.findall(r"(?m)^(?:export +)?(\w+)\s*[:+?]*=([^#\n]*)", text):
        values[name] = f"{values.get(name, '')} {value}".strip()

    def expanded(words: str) -> list[str]:
        """Whatever takes more than a variable's value to work out becomes a wildcard."""
        for _ in range(_VARIABLES_EXPANDED):
            words = re.sub(r"\$[({](\w+)[)}]", lambda m: values.get(m[1], "*"), words[:10_000])
        while (simpler := re.sub(r"%|\$[({][^(){}]*[)}]", "*", words)) != words:
            words = simpler
        return words.split()

    targets: Targets = {}
    for found, body in _blocks(text, r"(?P<names>[^\s#:=][^#:=\n]*)::?(?!:?=)"):
        if found["names"].strip() != "%" or re.search(r"\n\t@?+(?!:|true|#)", body):
            names = expanded(found["names"])  # A rule that only swallows arguments is none.
            targets |= {name if name.strip("*") else f"{MAYBE}*": body for name in names}
    included = expanded(" ".join(re.findall(r"(?m)^ *[-s]?include +([^#\n]*)", text)))
    return targets | {f"{INCLUDES} {p}": "" for p in included if not re.search(r"\.(d$|env)", p)}


def just(path: str, text: str) -> Targets:
    """A recipe's parameters count as its body, since a command that lacks one doesn't run."""
    recipes = _blocks(text, r"@?(?P<name>[\w-]+)(?P<takes>(?:[ \t][^:\n]*)?):(?!=)")
    others = re.findall(r"(?m)^(?:alias|mod\??) +([\w-]+)", text)
    for name, file in re.findall(r"(?m)^(?:mod|import)\?? +([\w-]*) *(?:['\"](.+)['\"])?", text):
        others.append(f"{INCLUDES}{name and f'{name}::'} {file or name}")
    return dict.fromkeys(others, "") | {one["name"]: one["takes"] + body for one, body in recipes}


def task(path: str, text: str) -> Targets:
    def aliases(text: str) -> list[str]:
        return re.findall(r"\w[\w:-]*", " ".join(body for _, body in _blocks(text, "aliases:")))

    if not re.search(r"(?m)^(?:tasks|includes):", text):
        return {}
    entry = r"(?<= )[\"']?(?P<name>[\w:*-]+)[\"']?:(?!\S)"
    others = aliases(text)
    for found, body in _blocks("\n".join(body for _, body in _blocks(text, "includes:")), entry):
        file = "".join(re.findall(r"[^\s\"',]+", body.rpartition("taskfile:")[2])[:1])
        spaces = [f"{name}:" for name in (found["name"], *aliases(body))]
        others += (f"{INCLUDES}{s} {file}" for s in ([""] if "flatten: true" in body else spaces))
    return dict.fromkeys(others, "") | {found["name"]: body for found, body in _blocks(text, entry)}


def npm(path: str, text: str) -> Targets:
    """A dependency counts, since yarn, pnpm and bun run its program under the same words."""
    package = _settings(path, text)
    programs = [*package.get("dependencies", ()), *package.get("devDependencies", ())]
    parts = re.findall(r"[\w-]+", " ".join(programs).replace("typescript", "tsc"))
    guesses = [MAYBE + part.removesuffix("-cli") for part in parts if part not in _USUAL_SCRIPTS]
    return dict.fromkeys(programs + guesses, "") | _as_targets(package.get("scripts", {}))


def _under(*keys: str) -> Callable[[str, str], Targets]:
    """A reader of the tables that these keys name."""
    return lambda path, text: _as_targets(*(_settings(path, text, key) for key in keys))


def turbo(path: str, text: str) -> Targets:
    tasks = _under("tasks", "pipeline")(path, text)
    return {name.rpartition("#")[2]: "" for name in tasks}  # Their settings are all alike.


def composer(path: str, text: str) -> Targets:
    """It also takes the start of a name, and a plugin may bring a command."""
    scripts = _as_targets(_settings(path, text, "scripts"))
    starts = [name[:end] for name in scripts for end in range(1, len(name))]
    others = re.findall(r"[\w:-]+", str(_settings(path, text, "scripts-aliases")))
    others += re.findall(r"/composer-([\w-]+)", text)
    return {MAYBE + name: "" for name in starts + others} | scripts


def poe(path: str, text: str) -> Targets:
    own = _settings(path, text, "tool", "poe") or ("poe_tasks" in path and _settings(path, text))
    groups = [own, *own.get("groups", {}).values()] if own else []
    others = OPAQUE if own and any(key.startswith("include") for key in own) else {}
    return _as_targets(others, *(group.get("tasks", {}) for group in groups))


def scripts(path: str, text: str) -> Targets:
    """The programs that a Python project installs. A dependency may bring its namesake."""
    project, poetry = _settings(path, text, "project"), _settings(path, text, "tool", "poetry")
    tables = (project.get("scripts"), project.get("gui-scripts"), poetry.get("scripts"))
    namesakes = {MAYBE + name: "" for name in requirements(path, text)}
    return _as_targets(namesakes, *filter(None, tables))


def rake(path: str, text: str, prefix: str = "") -> Targets:
    name = r"[ (]+:?[\"']?(?P<name>\w+(?::\w+)*)"
    targets: Targets = {}
    for found, _ in _blocks(text, f"namespace{name}"):
        targets |= rake(path, found["body"], f"{prefix}{found['name']}:")
        text = text.replace(found[0], "")
    for found, body in _blocks(text, rf"(?:(?:multi)?task|file|\S+Task\.(?:new|create)){name}"):
        targets[prefix + found["name"]] = body
    libraries = {"gem_tasks|GemHelper": "build install release", "TestTask": "test"}
    for sign, names in (libraries | {"RSpec": "spec", "RuboCop": "rubocop"}).items():
        for own in names.split() if re.search(rf"(?:{sign})(?![\w:.]*\(:)", text) else ():
            targets = {prefix + own: "", f"{prefix}{own}:*": ""} | targets
    return targets


def mix(path: str, text: str) -> Targets:
    """An alias, a task's module, or a dependency, whose name starts as its tasks do."""
    if path.endswith(".ex"):
        modules = re.findall(r"defmodule Mix\.Tasks\.([\w.]+)", text)
        return {re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", name).lower(): "" for name in modules}
    lists = "\n".join(body for _, body in _blocks(text, r"(?:defp? )?aliases\b"))
    aliases = _blocks(lists, r"\[?\"?(?P<name>[\w.-]+)\"?: ")
    packages = re.findall(r'(?m)^  "(\w+)":' if path.endswith(".lock") else r"\{:(\w+),", text)
    tasks = (task for name in packages for task in (name, f"{name.partition('_')[0]}.*"))
    own = {found["name"]: body for found, body in aliases if f'"{found["name"]}' not in body}
    return dict.fromkeys(tasks, "") | own  # An alias that calls itself wraps another's task.


def mise(path: str, text: str) -> Targets:
    if not path.endswith(".toml"):
        name = posixpath.splitext(path.rpartition("tasks/")[2])[0].removesuffix("/_default")
        aliases = re.findall(r"[\w:-]+", " ".join(re.findall(r"MISE\]? alias\w*=(.*)", text)))
        return dict.fromkeys(aliases, "") | {name.replace("/", ":"): text}
    tasks = _settings(path, text) if path.endswith("tasks.toml") else _settings(path, text, "tasks")
    targets: Targets = {}
    for name, task in tasks.items():
        fields = task if isinstance(task, dict) else {"run": task}
        aliases = fields.get("alias", [])
        targets |= dict.fromkeys([aliases] if isinstance(aliases, str) else aliases, "")
        targets[name] = str(fields.get("run", fields))
    return targets


def tox(path: str, text: str) -> Targets:
    """Any combination of the factors that it names is an environment, and so is any Python."""
    heading = r"(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)([^\]\n]+)\]((?:\n(?!\[).*)*)"
    sections = {name.strip("\"'"): body for name, body in re.findall(heading, text)}
    lists = [body for _, body in _blocks(text, r"env_?list *=")]
    conditions = re.findall(r"(?m)^[ \t]+([\w,!{}-]+): ", text) if lists or sections else []
    generated = [name for name in sections if "{" in name]
    factors = re.findall(r"\w+", " ".join(lists + conditions + generated))
    patterns = [pattern for f in factors for pattern in (f, f"{f}-*", f"*-{f}")]
    return dict.fromkeys([*patterns, "py", "py[0-9p]*"] if patterns else [], "") | sections


def nox(path: str, text: str) -> Targets:
    session = r"(?ms)^@(?:nox\.|nox_\w+\.)?session\b(.*?)^def (\w+)([^\n]*(?:\n+[ \t)][^\n]*)*)"
    targets: Targets = {}
    for options, function, body in re.findall(session, text):
        named = re.search(r"\bname=[\"']([^\"']+)", options)
        name = named[1] if named else function
        targets |= {name: body, f"{name}-[0-9]*": ""}
    return targets


def functions(path: str, text: str) -> Targets:
    """An Elixir function is known by its name and its number of arguments. Some are optional."""
    targets: Targets = {}
    for found in re.finditer(r"(?m)^ *(?:def\w*|@\w*callback) ([a-z_]\w*)([!?]?)(\()?", text):
        rest = text[found.end() : found.end() + 2000].partition(" do\n")[0] if found[3] else ""
        nested = r'"(?:[^"\\]|\\.)*"|<<.*?>>|[(\[{][^()\[\]{}]*[)\]}]'
        while (flatter := re.sub(nested, "_", rest)) != rest:
            rest = flatter
        arguments = re.findall(r"[^,\s][^,]*", rest.partition(")")[0])
        counts = range(sum("\\\\" not in one for one in arguments), len(arguments) + 1)
        targets |= dict.fromkeys([found[1], *(f"{found[1]}{found[2]}/{n}" for n in counts)], "")
    return targets


def subcommands(path: str, text: str) -> Targets:
    """Each alone, and after its group where that shows, as in `@cloud_app.command("sync")`."""
    names = []
    patterns = _SUBCOMMANDS.get(extension(path), _SUBCOMMANDS["js"])
    for found in (found for pattern in patterns for found in re.finditer(pattern, text)):
        line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        group = re.fullmatch(r"@?(\w+?)(?:_app|_group|_cli)?", line)
        names += [found[1], f"{group[1]} {found[1]}"] if group else [found[1]]
    if path.endswith(".rs") and "Subcommand" in text:
        names += re.findall(r"(?m)^    ([A-Z]\w*)(?:[,(]| \{)", text)  # the variants of its enums
    return {re.sub(r"_|(?<=[a-z])(?=[A-Z])", "-", name).lower(): "" for name in names}


def package_name(written: str) -> str:
    """One spelling for `Node.js` and `nodejs`, or for `Flask_Login` and `flask-login`."""
    name = re.sub(r"(?<=\w)\.?js$", "", written.lower().replace("_", "-"))
    return {"golang": "go", "jdk": "java"}.get(name, name)


def requirements(path: str, text: str) -> Targets:
    """Each tool and dependency, and each way to say its version: `go 1`, `go 1.22`, `go 1.22.0`."""
    file = posixpath.basename(path)
    if file.endswith((".json", ".toml")):
        pairs = list(_required(_settings(path, text)))
    elif pattern := next((p for f, p in _REQUIREMENTS_IN.items() if re.fullmatch(f, file)), None):
        pairs = re.findall(pattern, text)
        pairs += [(name.rpartition("/")[2], spec) for name, spec in pairs]
    else:
        pairs = [(file.replace("nvmrc", "node")[1:].removesuffix("-version"), text)]
    targets: Targets = {}
    for written, spec in pairs:
        versions = re.findall(r"(?<![\w.])v?(\d+(?:\.\d+)*)", re.sub(r"[<!]=? *[\d.]+", "", spec))
        name = package_name(written)
        targets[name] = targets.get(name) or "".join(versions[:1])
        for parts in (f"{version}.0.0".split(".") for version in versions):
            targets |= {f"{name} {'.'.join(parts[:end])}": "" for end in (1, 2, 3)}
    return targets


def _required(settings: dict[str, Any], is_listed: bool = False) -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        is_list = is_listed or bool(re.fullmatch(_LISTS_REQUIREMENTS, key))
        if isinstance(value, dict) and is_listed:
            yield key, str(value.get("version", ""))
        elif isinstance(value, dict):
            yield from _required(value, is_list)
        elif key == "packageManager" or (isinstance(value, list) and is_list):
            lines = map(str, value) if isinstance(value, list) else [value]
            yield from re.findall(_REQUIREMENT, "\n".join(lines))
        elif is_listed or key in _TOOL_OF:
            yield _TOOL_OF.get(key, key), str(value)


def headings(path: str, text: str) -> Targets:
    """The fragments that lead into a page on GitHub, each with the start of its section."""
    from wadachi.claims.prose.markup import blocks_in, headings_in  # Few edits need them.
    from wadachi.records.markdown import plain, sections_under

    ids = re.findall(r"(?:\b(?:id|name)=[\"']?|\{[:/* ]*#)([\w.-]+)", text)
    targets, seen, lines = dict.fromkeys(map(str.lower, ids), ""), Counter[str](), text.split("\n")
    for heading, end in sections_under(list(headings_in(blocks_in(path, text))), len(lines)):
        # Markup goes, but not what only looks like it inside a code span.
        title = re.sub(r"(`.*?`)|<[^<>]*>|&\w+;|\b_([^_]+)_\b", r"\1\2", plain(heading.text))
        slug = re.sub(r"[^\w \u0300-\u0963\u0e31-\u0e4e\ufe0f-]", "", title.lower())
        slug = slug.replace(" ", "-")
        section = "\n".join(lines[heading.end : end][:40]).strip()
        targets[f"{slug}-{seen[slug]}" if seen[slug] else slug] = section or title
        seen[slug] += 1
    return targets


class _Runner(NamedTuple):
    read: Callable[[str, str], Targets]
    files: str = "$^"  # an expression for the end of a path. The runner is run in the rest of it.
    included: str = "$^"  # the same for files that a manifest anywhere may pull in
    opaque: str = "(?!)"  # A manifest with this in it can define targets that can't be read.


_MAKE_INCLUDES = r".*\.(?:mk|make)|.*Makefile[.-][\w.-]+"
_INCLUDES_A_PAGE = r"^(?::::+ \w+\.|--8<--|\{[%!]|\{\{[#<% ]|<!-- ?@include|```\{include)"
_OPAQUE_MAKE = r"^\.DEFAULT *:|^ *\$[({](?:eval|call|foreach) "
_OPAQUE_NOX = r"import \*|^[ \t]+@?nox\.session\(|session\(.*name=\w|^from .*sessions import"
_OPAQUE_RAKE = (
    r"^ *(?:task|namespace)[ (]+(?:\w+(?![\w:])|:?\"[^\"]*#)|^ *(?:rule\b|load .*\.rb)"
    r"|^ *require(?:_relative|.*(?:/rake|(?<!gem_)tasks)['\"])|(?:load|define)_task|Hoe\."
    r"|^(?!.*(?:Test|RSpec|RuboCop)).*Task\.new(?!\(:)"
)
_MISE_FILES = (
    r"(?:\.config/)?(?:\.?mise(?:\.\w+|/config)?\.toml|\.?mise[-/]tasks/.+)|tasks\.toml|xtasks/.+"
)
_REQUIREMENT_FILES = (
    r"(?:package|composer)\.json|(?:pyproject|Cargo|\.?mise|rust-toolchain)\.toml|go\.mod|Gemfile"
    r"|[^/]*\.gemspec|mix\.exs|pom\.xml|requirements[^/]*\.txt|\.nvmrc|\.[a-z]+-versions?"
)
_COMMAND_LINE_CODE = (
    r"(?:(?:[^/]*[-_])?(?:cli|cmd|commands?)[/_.-].*|(?:_*main_*|args)\.)(?<=\.)(?:py|[jt]s|go|r[bs])"
    r"(?<!_test\.go)(?<!\.test\.[jt]s)"
)
RUNNERS = {
    "make": _Runner(make, "(?:GNUm|[Mm])akefile", _MAKE_INCLUDES, _OPAQUE_MAKE),
    "just": _Runner(just, r"\.?[Jj]ustfile", r".*\.just"),
    "task": _Runner(task, included=r"(?:[Tt]askfile(?:\.\w+)?|\.?task(?:file)?s/\w+)\.ya?ml"),
    "npm": _Runner(npm, r"package\.json"),
    "deno": _Runner(_under("tasks", "scripts"), r"deno\.jsonc?|package\.json"),
    "turbo": _Runner(turbo, included=r"turbo\.jsonc?"),
    "composer": _Runner(composer, r"composer\.json"),
    "cargo": _Runner(_under("alias"), r"\.cargo/config(?:\.toml)?"),
    "mix": _Runner(mix, included=r"mix\.(?:exs|lock)|mix/tasks/.+\.ex"),
    "rake": _Runner(rake, r"[Rr]akefile", r".*\.rake", _OPAQUE_RAKE),
    "mise": _Runner(mise, _MISE_FILES, opaque=r"^includes *="),
    "tox": _Runner(tox, r"tox\.(?:ini|toml)|pyproject\.toml|setup\.cfg"),
    "nox": _Runner(nox, r"noxfile\.py", opaque=_OPAQUE_NOX),
    "poe": _Runner(poe, r"pyproject\.toml|poe_tasks\.toml"),
    # No one program reads the rest, but their names come and go just as targets do.
    "script": _Runner(scripts, included=r"pyproject\.toml", opaque=r"maturin|^dynamic.*scripts"),
    "subcommand": _Runner(subcommands, included=_COMMAND_LINE_CODE),
    "requirement": _Runner(requirements, _REQUIREMENT_FILES),
    "function": _Runner(functions, included=r".*\.exs?", opaque=r"^ *use |unquote"),
    "heading": _Runner(headings, included=r".*\.(?:mdx?|markdown)", opaque=_INCLUDES_A_PAGE),
}


@cache
def folder_served(runner: str, path: str) -> str | None:
    """The folder, such as `.`, in which a file's targets can be run. None if it is no manifest."""
    row = RUNNERS[runner]
    found = re.fullmatch(rf"(?:(.*?)/)??(?:{row.files})|(?:.*/)?({row.included})", path)
    if not found or is_others_work(path):
        return None
    return ANYWHERE if found[2] else found[1] or "."


@lru_cache(maxsize=256)
def targets_in(runner: str, path: str, data: bytes) -> Targets:
    """A manifest that can't be parsed may define anything, so it raises no alarm."""
    text = "\n".join(data.decode("utf-8-sig", "replace").splitlines())
    try:
        targets = RUNNERS[runner].read(path, text) if text else {}
    except (ValueError, AttributeError, TypeError, RecursionError):
        return UNPARSED
    return targets | OPAQUE if re.search(RUNNERS[runner].opaque, text, re.MULTILINE) else targets


def runners_of(path: str) -> list[str]:
    """The runners that may read a file. A manifest can include one of any name."""
    # Little code is a manifest, and the hook after an edit is spared compiling the patterns.
    if is_source(path) and not re.search(r"nox|rake|task|\.exs?$", path):
        return ["subcommand"] if folder_served("subcommand", path) else []
    runners = [runner for runner in RUNNERS if folder_served(runner, path)]
    if runners or path.endswith((".yml", ".yaml")):
        return runners or ["task"]
    return [] if extension(path) in EXTENSIONS.split() else ["make", "just"]


def has_target(targets: Targets, name: str) -> bool:
    return name in targets or any(fnmatchcase(name, known) for known in targets if "*" in known)


def includes(targets: Targets, name: str) -> list[tuple[str, str]]:
    """The namespace and the path of each included file that the name could come from."""
    found = (key[1:].partition(" ") for key in targets if key.startswith(INCLUDES))
    return [(space, path) for space, _, path in found if name.startswith(space)]
