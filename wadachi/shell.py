"""The one reading of a shell line: the simple commands that it would run. It is never run.

A comment, a quoted argument and a heredoc's text only mention commands. What stands in `$(...)`,
or is given to `bash -c`, `eval`, `trap` or `find -exec`, runs. A line that the grammar can't read
gives what it can.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_MOST_CHARACTERS = 100_000
_SYNTAX = frozenset("\n\r'\"\\`$;&|()<>{}#!")  # Without these, a line is only words.
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# The word after which a program runs the rest of its arguments as one line, and that program.
_RUN_THE_REST = {("eval", "eval"), ("/c", "cmd")}
_RUN_THE_REST |= {(word, name) for word in ("-c", "-command") for name in ("powershell", "pwsh")}
# The words that run the command after them, each with its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("builtin", "command", "corepack", "nohup", "pipx run", "poetry run"), ""),
    **dict.fromkeys(("python -m", "py -m", "setsid"), ""),
    "doas": "-u",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "nice": "-n",
    "stdbuf": "-i -o -e",
    "sudo": "-u -g -p -D --user --group",
    "time": "-f -o",
    "timeout": "-k -s",
    "uv run": "-p --python --with --group --extra --package --project --directory",
    "uvx": "-p --python --with --from",
    "watch": "-n",
    "xargs": "-a -d -E -I -L -n -P -s",
}
_WRAPPER_NAMES = {wrapper.split()[0] for wrapper in _WRAPPERS}
_RUNNERS = ("pipx", "poetry", "uv", "uvx")
# The programs that run a command on each file that they find, with the options that start one.
_FINDERS = {"find": "-exec -execdir -ok -okdir", "fd": "-x -X --exec --exec-batch"}
_GIT_OPTIONS = "-C -c --git-dir --work-tree"
_SIMPLE = ("command", "declaration_command", "test_command", "unset_command", "variable_assignment")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")


class Word(NamedTuple):
    text: str  # without its quotes. Variables and globs stay as they are written.
    start: int  # where it is written in the line
    end: int


class Command(NamedTuple):
    words: list[Word]  # the program and its arguments. A bare assignment has none.
    prefix: list[Word]  # assignments, wrappers such as `sudo`, and git's options such as `-C DIR`
    inputs: list[Word]  # the files that are redirected to it
    outputs: list[Word]  # and from it
    folder: str  # where the `cd`s before it lead, from where the line starts
    is_piped: bool  # It reads what the command before it prints.
    in_subshell: bool

    @property
    def program(self) -> str:
        return _name(self.words[0]) if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return [word.text for word in self.words[1:]]

    @property
    def spellings(self) -> list[list[str]]:
        """Its words with and without each wrapper, git's options and the program's folder.

        A runner such as `uv run` stays, since the program alone would be another one.
        """
        found: list[list[str]] = []
        written = sorted([*self.prefix, *self.words], key=lambda word: word.start)
        texts = [word.text for word in written]
        for at, word in enumerate(written if self.words else ()):
            if word == self.words[0] or _wrapper_name(word) in _WRAPPER_NAMES:
                found += [texts[at:], [_name(word), *texts[at + 1 :]]]
            if word == self.words[0]:
                found.append([self.program, *self.arguments])
            if word == self.words[0] or _name(word) in _RUNNERS:
                break
        return [words for at, words in enumerate(found) if words not in found[:at]]


def commands(line: str) -> list[Command]:
    """In the order in which they would start. The line may be a whole script."""
    reader = _Reader(line[:_MOST_CHARACTERS], 0, "", [])
    with suppress(RecursionError):
        reader.read(in_subshell=False)
    return reader.found


def comments(line: str) -> list[str]:
    found, pending = [], [_parsed(line[:_MOST_CHARACTERS])] if "#" in line else []
    while pending:
        node = pending.pop()
        pending += node.children
        if node.type == "comment":
            found.append(line[node.start_byte : node.end_byte])
    return found


class _Reader:
    def __init__(self, script: str, offset: int, folder: str, found: list[Command]) -> None:
        self._script, self._offset, self._folder, self.found = script, offset, folder, found
        self._is_piped = False
        self._printed: list[Word] = []  # by the last command, as far as the line itself tells

    def read(self, *, in_subshell: bool) -> None:
        if not _SYNTAX.isdisjoint(self._script):
            self._visit(_parsed(self._script), [], in_subshell)
        elif words := list(re.finditer(r"\S+", self._script)):  # Most commands need no grammar.
            at = self._offset
            self._add([Word(w[0], at + w.start(), at + w.end()) for w in words], [], in_subshell)

    def _visit(self, node: "Node", redirects: list["Node"], in_subshell: bool) -> None:
        """The grammar hangs a redirection on a whole list, but it belongs to the last command."""
        if node.type in _SIMPLE:
            self._visit_simple(node, redirects, in_subshell)
            return
        children = node.children
        if node.type == "redirected_statement":
            redirects = [c for c in children if c.type.endswith("_redirect")] + redirects
            children = [c for c in children if not c.type.endswith("_redirect")]
        folder, is_subshell = self._folder, node.type in _SUBSHELLS
        last = next((child for child in reversed(children) if child.is_named), None)
        for child in children:
            if child.type in ("|", "|&"):
                self._is_piped = True
            elif child.is_named:
                self._visit(child, redirects if child == last else [], in_subshell or is_subshell)
        if redirects and last is None:
            self._add([], redirects, in_subshell)
        if is_subshell:
            self._folder = folder

    def _visit_simple(self, node: "Node", redirects: list["Node"], in_subshell: bool) -> None:
        parts = [node] if node.type == "variable_assignment" else _operands(node)
        redirects = [part for part in parts if part.type.endswith("_redirect")] + redirects
        parts = [part for part in parts if not part.type.endswith(("_redirect", "comment"))]
        for redirect in redirects:  # The grammar takes the arguments after a file for more files.
            parts += redirect.children_by_field_name("destination")[1:]
            parts += redirect.children_by_field_name("argument")
        is_piped, self._is_piped = self._is_piped, False
        for part in parts:
            for inner in [part] if part.type in _SUBSHELLS else part.named_children:
                self._visit(inner, [], in_subshell)
        self._is_piped = is_piped
        words = (self._word(part) for part in parts if part.type != "subshell")
        self._add([word for word in words if word.end > word.start], redirects, in_subshell)

    def _add(self, written: list[Word], redirects: list["Node"], in_subshell: bool) -> None:
        prefix, words = _unwrapped(written)
        inputs, outputs = self._files(redirects, "<"), self._files(redirects, ">")
        command = Command(words, prefix, inputs, outputs, self._folder, self._is_piped, in_subshell)
        self._is_piped = False
        fed = self._fed(command, redirects)
        scripts, self._printed = _scripts(command, fed), _printed(command, fed)
        if not scripts or outputs:
            self.found.append(command)
        for script in scripts:
            start = script.start + (script.end - script.start - len(script.text) + 1) // 2
            _Reader(script.text, start, self._folder, self.found).read(in_subshell=True)
        for inner in _run_on_each(command):
            self._add(inner, [], in_subshell=True)
        if command.program in ("cd", "set-location") and command.arguments:
            self._folder = os.path.join(self._folder, os.path.expanduser(command.arguments[-1]))
        for redirect in redirects:  # A heredoc's node also holds the rest of its first line.
            self._visit(redirect, [], in_subshell)

    def _fed(self, command: Command, redirects: list["Node"]) -> list[Word]:
        """The text on a command's input, from a heredoc, a herestring or a pipe."""
        texts = [r.named_children[-1] for r in redirects if r.type == "herestring_redirect"]
        texts += (c for r in redirects for c in r.named_children if c.type == "heredoc_body")
        return list(map(self._word, texts)) or (self._printed if command.is_piped else [])

    def _files(self, redirects: Iterable["Node"], sign: str) -> list[Word]:
        found = []
        for node in redirects:
            targets = node.children_by_field_name("destination")
            operator = next((child.type for child in node.children if not child.is_named), "")
            is_descriptor = operator.endswith("&") and targets and targets[0].type == "number"
            if targets and sign in operator and not is_descriptor:
                found.append(self._word(targets[0]))
            found += self._files(node.children_by_field_name("redirect"), sign)
        return found

    def _word(self, node: "Node") -> Word:
        start, end = self._offset + node.start_byte, self._offset + node.end_byte
        return Word(self._unquoted(node), start, end)

    def _unquoted(self, node: "Node") -> str:
        text = self._script[node.start_byte : node.end_byte]
        if node.type in ("command_name", "concatenation", "variable_assignment"):
            return "".join(map(self._unquoted, node.children))
        if node.type in ("raw_string", "ansi_c_string"):
            return text.removeprefix("$")[1:-1]
        if node.type == "string":
            return re.sub(r'\\([$`"\\])', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
        if node.type == "word" and "\\" in text and os.sep != "\\":
            return re.sub(r"(?s)\\(.)", r"\1", text)
        return text


def _scripts(command: Command, fed: list[Word]) -> list[Word]:
    """What a shell, `eval` or `trap` is given to run."""
    words = command.words
    for at, word in enumerate(words[:-1]):
        if (word.text.lower(), command.program) in _RUN_THE_REST:
            return [_joined(words[at + 1 :])]
    if [word.text for word in command.prefix[-2:]] == ["env", "-S"]:
        return [_joined(words)]
    if command.program == "trap" and len(words) > 2 and not words[1].text.startswith("-"):
        return [words[1]]
    if command.program not in _SHELLS:
        return []
    for at, word in enumerate(words[1:-1], 1):
        if word.text.startswith("-") and word.text[1:].isalpha() and "c" in word.text:
            return [script for script in words[at + 1 :] if script.text[:1] != "-"][:1]
    runs_a_file = not all(word.startswith("-") for word in command.arguments)
    return [] if runs_a_file else fed


def _printed(command: Command, fed: list[Word]) -> list[Word]:
    """What a command prints, where its own words or its input tell."""
    said = command.words[_after_options(command.words, 1, "") :]
    if command.program == "tee" or (command.program == "cat" and not said):
        return fed
    if command.program not in ("echo", "printf") or not said:
        return []
    texts = said if command.program == "printf" else [_joined(said)]
    return [word._replace(text=word.text.replace("\\n", " \n")) for word in texts]


def _joined(words: list[Word]) -> Word:
    return Word(" ".join(word.text for word in words), words[0].start, words[-1].end)


def _operands(node: "Node") -> list["Node"]:
    """A node's children. The grammar nests those of a test, such as `[ ! -f FILE ]`."""
    nested = (_operands(c) if c.type.endswith("_expression") else [c] for c in node.children)
    return [operand for operands in nested for operand in operands]


def _run_on_each(command: Command) -> Iterator[list[Word]]:
    """The commands that `find` would run. Each ends at `;`, or at `{} +`."""
    words, starts = iter(command.words), _FINDERS.get(command.program, "").split()
    while any(word.text in starts for word in words):
        inner: list[Word] = []
        for word in words:
            if word.text == ";" or (word.text == "+" and inner and inner[-1].text == "{}"):
                break
            inner.append(word)
        yield inner


def _unwrapped(words: list[Word]) -> tuple[list[Word], list[Word]]:
    """Splits off what stands before the program. One that wraps nothing is the program itself."""
    at = 0
    while at < len(words):
        name, equals, _ = words[at].text.partition("=")
        if equals and name.removesuffix("+").isidentifier():
            at += 1
            continue
        one = _wrapper_name(words[at])
        two = f"{one} {words[at + 1].text}" if at + 1 < len(words) else one
        wrapper = two if two in _WRAPPERS else one
        if wrapper not in _WRAPPERS or two in ("command -v", "command -V"):
            break
        inner = _after_options(words, at + len(wrapper.split()), _WRAPPERS[wrapper])
        if wrapper == "timeout":  # A duration comes first.
            inner += 1
        if inner >= len(words):
            break
        at = inner
    verb = _after_options(words, at + 1, _GIT_OPTIONS)
    if verb < len(words) and _name(words[at]) == "git":
        return words[:at] + words[at + 1 : verb], [words[at], *words[verb:]]
    return words[:at], words[at:]


def _after_options(words: list[Word], at: int, with_value: str) -> int:
    while at < len(words) and words[at].text.startswith("-"):
        at += 2 if words[at].text in with_value.split() else 1
    return at


def _name(program: Word) -> str:
    name = os.path.basename(program.text).lower()
    return name[:-4] if name.endswith((".exe", ".cmd")) else name  # On Windows, npm is npm.cmd.


def _wrapper_name(program: Word) -> str:
    """Without a version, as in `python3.12`."""
    return _name(program).rstrip("0123456789.")


def _parsed(script: str) -> "Node":
    """With one byte for each character, the grammar's positions are those of the text."""
    return _parser().parse(script.encode("ascii", "replace").replace(b"?", b"_")).root_node


@cache
def _parser() -> "Parser":
    """It loads the grammar's binding alone, since the rest of its package would slow each hook."""
    from importlib.machinery import PathFinder

    from tree_sitter import Language, Parser

    package = PathFinder.find_spec("tree_sitter_bash")
    places = package.submodule_search_locations if package else None
    binding = PathFinder.find_spec("tree_sitter_bash._binding", places)
    assert binding and binding.loader
    module = binding.loader.create_module(binding)
    assert module
    binding.loader.exec_module(module)
    return Parser(Language(module.language()))
