import ast
import json
import re
import sys
import time
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module

import pytest

import wadachi
from tests.support import PROJECT

LEAVES = ("value", "controls", "errors", "blanks", "limits", "dates", "resources", "version")
LAYERS = (
    *LEAVES,
    "input_text",
    "shell",
    "records",
    "arguments",
    "documents",
    "code",
    "storage",
    "history",
    "claims",
    "rules",
    "writing",
    "recall",
)
LAYERS += (
    "suggestions",
    "integrations",
    "upkeep",
    "pull_request",
    "archive",
    "importers",
    "team",
    "onboarding",
    "store",
)
LAYERS += ("__init__", "agents", "mcp", "report", "cli", "__main__")
FACES = ("cli", "mcp", "agents", "report", "store", "__init__")
SOURCES = sorted((PROJECT / "wadachi").rglob("*.py"))
HEAVY = {"pygit2", "yaml", "ruamel", "frontmatter", "tree_sitter", "watchdog", "mcp"}
HEAVY |= {"networkx", "numpy", "markdown_it", "tarfile"}


def layer_of(path):
    return path.relative_to(PROJECT / "wadachi").parts[0].removesuffix(".py")


@cache
def nodes_of(path):
    """The first is the module itself."""
    return list(ast.walk(ast.parse(path.read_bytes())))


def imports_of(path, at_the_top=False):
    for node in nodes_of(path)[0].body if at_the_top else nodes_of(path):
        if isinstance(node, ast.Import):
            names = (alias.name for alias in node.names if alias.name != "wadachi")  # It is lazy.
            yield from (name.split(".") for name in names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    wrong = [
        (path.name, ".".join(name))
        for path in SOURCES
        for name in imports_of(path)
        if name[0] == "wadachi" and LAYERS.index(name[1]) > LAYERS.index(layer_of(path))
    ]
    # A read journals the edits by hand that it meets, and is the one caller below `writing`.
    assert len(SOURCES) > 100
    assert wrong == [("workspace.py", "wadachi.writing.journaling.keep_hand_edits")]


def module_of(name):
    """The module that an import means, since its last word may name something in that module."""
    whole = PROJECT.joinpath(*name)
    return name if whole.is_dir() or whole.with_suffix(".py").is_file() else name[:-1]


def test_no_module_needs_itself_in_order_to_load():
    needs = {
        path.relative_to(PROJECT).with_suffix("").parts: {
            tuple(module_of(name)) for name in imports_of(path, at_the_top=True)
        }
        for path in SOURCES
    }
    order = list(TopologicalSorter(needs).static_order())  # It raises an error for a cycle.
    assert order.index(("wadachi", "errors")) < order.index(("wadachi", "store"))


def entry_modules(package):
    return import_module(f"wadachi.{package}").ENTRY_MODULES


def test_the_faces_import_only_entry_modules():
    imported = {
        (path.name, name[1], ".".join(module_of(name)[2:]))
        for path in SOURCES
        if layer_of(path) in FACES
        for name in imports_of(path)
        if name[0] == "wadachi" and name[1] != layer_of(path)
    }
    wrong = [
        (file, package, module)
        for file, package, module in sorted(imported)
        if module and module not in entry_modules(package)
    ]
    assert ("store.py", "storage", "workspace") in imported and wrong == []


def test_each_package_names_a_few_entry_modules():
    for package in {layer_of(path) for path in SOURCES if path.parent.name != "wadachi"} - {"cli"}:
        names = entry_modules(package)
        assert 0 < len(names) <= 10, package
        for name in names:
            assert PROJECT / "wadachi" / package / f"{name.replace('.', '/')}.py" in SOURCES


def test_no_package_has_more_than_15_modules_side_by_side():
    sizes = Counter(path.parent for path in SOURCES if not path.name.startswith("__"))
    large = {folder.relative_to(PROJECT).as_posix() for folder, n in sizes.items() if n > 15}
    assert large <= {"wadachi/cli", "wadachi/code/languages"}


def test_a_refusal_that_reaches_the_api_or_mcp_names_flags_only_in_whole_commands():
    refusals = [
        (path.name, ast.unparse(node))
        for path in SOURCES
        if layer_of(path) not in ("cli", "agents", "importers")  # only the CLI reaches these
        for node in nodes_of(path)
        if isinstance(node, ast.Raise)
    ]
    wrong = [
        (file, text)
        for file, text in refusals
        if re.search(r"[ '`]--[a-z]", re.sub("`(wadachi|git) [^`]*`", "", text))
    ]
    assert len(refusals) > 100 and wrong == []


def test_only_the_cli_knows_click_and_no_posix_only_module_is_needed():
    for path in SOURCES:
        modules = {name[0] for name in imports_of(path)}
        assert "click" not in modules or layer_of(path) == "cli", path
        if path.name == "lock.py":  # It does without on Windows, as tests/writing checks.
            modules -= {"fcntl"}
        assert not modules & {"fcntl", "pwd", "grp", "resource", "termios", "pty"}, path


def runs_git(node):
    """Whether this is a call that hands a command to a `Git`, or to the program itself."""
    if not (isinstance(node, ast.Call) and node.args):
        return False
    called = ast.unparse(node.func)
    if called.startswith(("subprocess.", "os.")):
        return bool(re.match(r"[(\[]?f?'git\b", ast.unparse(node.args[0])))
    return bool(re.search(r"(?i)git([.(].*\))?\.(run|answer|fields)$|\.attempt$", called))


def test_only_two_packages_spell_a_git_command():
    found = {
        path.parent.relative_to(PROJECT).as_posix()
        for path in SOURCES
        if any(map(runs_git, nodes_of(path)))
    }
    assert found == {"wadachi/storage/git", "wadachi/storage/journal"}


def test_everything_in_all_exists():
    assert "open" in wadachi.__all__
    assert all(getattr(wadachi, name) for name in wadachi.__all__)


@pytest.mark.parametrize(
    "line",
    [
        *("query poll", "prime", "relevant src/worker.py", "show decision:1"),
        *("hook session-start", "hook pre-edit", "hook stop"),
    ],
)
def test_a_warm_read_imports_no_heavy_library(repo, line):
    repo.store.create("decision", title="Poll", anchors=["src/worker.py::poll"])
    repo.replace("src/worker.py", "return 1", "return 3")
    time.sleep(0.05)  # files younger than the clock's tick are read again
    command = (sys.executable, "-X", "importtime", "-m", "wadachi", *line.split())
    for session in ("cold", "warm"):
        event = {"session_id": session, "tool_input": {"file_path": "src/worker.py"}}
        done = repo.call(*command, input=json.dumps(event))
    loaded = {row.rpartition("|")[2].strip().split(".")[0] for row in done.stderr.splitlines()}
    assert done.returncode == 0 and "sqlite3" in loaded and not loaded & HEAVY
