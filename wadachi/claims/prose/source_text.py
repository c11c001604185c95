"""Whether code still uses a word, or declares it.

A dead name lives on in comments, messages, mocks, changelogs and backups, so those don't count.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache, lru_cache

from wadachi.claims.prose.documents import is_others_work
from wadachi.storage.git.snapshot import Snapshot

_SLASH_COMMENTS = (
    "astro c cc cjs cpp cs cts cxx dart go gradle groovy h hh hpp java js jsx kt kts m mjs mm mts "
    "php proto rs scala svelte swift ts tsx vue zig"
)
_HASH_COMMENTS = "cr ex exs jl nim pl py pyi r rake rb"
_OTHER_SOURCES = "bash clj el erl fish hs lua ml ps1 sh sql tf zsh"
_SOURCES = frozenset(f"{_SLASH_COMMENTS} {_HASH_COMMENTS} {_OTHER_SOURCES}".split())
_NO_CODE = (
    r"(?i)(?:\.(?:mdx?|mdc|markdown|rst|txt|adoc|bak|backup|old|orig|rej|patch|diff|log|jsonl|csv|tsv"
    r"|snap|golden|lock|sum|map|svg|png|jpe?g|gif|webp|ico|pdf|mp4|woff2?|ttf|gz|zip|jar|wasm|po"
    r"|min\.js)|~|[-.]lock\.(?:json|ya?ml|hcl)|rules)$"
    r"|(?:^|/)(?:(?:changelog|changes|news|history|readme)$|(?:cassettes|node_modules)/)"
)
_TESTS = (
    r"(?i:(?:^|[/._-])_*(?:tests?|spec|testdata|fixtures?|mocks|conftest)_*[/._-])|[a-z]Tests?[./]"
)
# What these match is no code, except for their groups: short strings, which may be names.
_STRINGS = rb""""(?:([^"\\\s]*+)"|(?:[^"\\\n]|\\.)*+")|'(?:([^'\\\s]*+)'|(?:[^'\\\n]|\\.)*+')"""
_SLASHES = rb"(?s)//[^\n]*|/\*.*?\*/|`([^`]*)`|" + _STRINGS
_HASHES = rb"(?s)#(?!\{)[^\n]*|\"\"\".*?\"\"\"|'''.*?'''|" + _STRINGS
_SYNTAXES = dict.fromkeys(_SLASH_COMMENTS.split(), _SLASHES)
_SYNTAXES |= dict.fromkeys(_HASH_COMMENTS.split(), _HASHES)
_ATOMS = rb"|(?<![\w:])[:@]\w+|\b\w++: "  # In Elixir, they are data.
_SYNTAXES |= dict.fromkeys(("ex", "exs"), _HASHES + _ATOMS)
_WHOLE_LINES = rb"(?m)^[ \t]*(?:#|//|\* |-- |;).*"
_SPACES = bytes(c if c < 128 and (chr(c).isalnum() or c == ord("_")) else 32 for c in range(256))
_KEYWORD = (
    rb"\b(?:class|def(?:delegate|guard|macro|module)?p?|enum|fn|fun|func|function|interface|mod"
    rb"|module|namespace|package|protocol|struct|trait) +(?:\([^()]*\) *)?(?:\w+(?:\.|::))*"
)
# A name that a line declares. A method or a constant may have no keyword.
_DEFINITION = (
    rb"(?m)(?:%b|\b(?:const|let|type|va[lr]) |^[ \t]*+(?:\S+ ){0,5}(?=\w+[(<].*\{|[A-Z]\w* =))(\w+)"
) % _KEYWORD
_LARGEST_SETTINGS = 500_000  # bytes. A larger file that is no code is data.
_FEW_WORDS = 16  # up to here, searching for each is quicker than splitting a file into words


@cache
def is_source(path: str) -> bool:
    return extension(path) in _SOURCES and not (is_others_work(path) or path.endswith(".min.js"))


@cache
def is_test(path: str) -> bool:
    return bool(re.search(_TESTS, path))


def extension(path: str) -> str:
    return path.rpartition(".")[2].lower()


def module_of(path: str) -> str:
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return folder.rpartition("/")[2] if stem in ("__init__", "index", "mod") else stem


@cache
def named_after(path: str) -> tuple[str, str]:
    """The `folded` names of the class, module or package that a file's path says it holds."""
    return folded(module_of(path)), folded(os.path.basename(os.path.dirname(path)))


def folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def identifiers(text: bytes) -> list[bytes]:
    return text.translate(_SPACES).split()


def words_in(text: bytes, wanted: set[bytes]) -> set[bytes]:
    is_hopeless = len(wanted) <= _FEW_WORDS and not any(word in text for word in wanted)
    return set() if is_hopeless else wanted.intersection(identifiers(text))


def declared_in(code: bytes) -> set[bytes]:
    return set(re.findall(_DEFINITION, code))


@lru_cache(maxsize=4)  # One file is asked about several names in a row.
def code_of(path: str, data: bytes) -> bytes:
    """A file less its comments, and less the strings that are sentences."""
    if syntax := _SYNTAXES.get(extension(path)):
        return b'"'.join(filter(None, re.split(syntax, data)))
    return re.sub(_WHOLE_LINES, b"", data)


def usage(
    tree: Snapshot, words: Collection[str], first: Collection[str], tracked: Collection[str] = ()
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """A file that uses each word, and all that mention those which are unused or `tracked`.

    The search ends once all are found, so `first` names the files that likely have them.
    """
    unused, always = {word.encode() for word in words}, {word.encode() for word in tracked}
    users, mentions = dict[str, str](), defaultdict(list)
    paths = [p for p in tree.paths if is_source(p) or not re.search(_NO_CODE, p)] if words else []
    paths.sort(key=lambda path: (path not in first, not is_source(path)))
    for path, data in tree.contents(paths):
        if not (wanted := unused | always):
            break
        if b"\0" in data[:4096] or (len(data) > _LARGEST_SETTINGS and not is_source(path)):
            continue
        for word in (hits := words_in(data, wanted)):
            mentions[word.decode()].append(path)
        if (hits := hits & unused) and is_test(path):  # Its mocks outlive what they stand for.
            hits = {word for word in hits if has_keyword_for(path, data, word.decode())}
        elif hits:
            hits = words_in(code_of(path, data), hits)
        unused -= hits
        users |= {word.decode(): path for word in hits}
    return users, mentions


def words_lost(path: str, removed: bytes, added: bytes, now: bytes) -> set[str]:
    """The words that may have gone with some lines of a file, from it or from one of its types."""
    words = {word for word in identifiers(removed) if not word.isdigit()}
    if is_test(path):
        words = {*re.findall(_KEYWORD + rb"(\w+)", removed), *filter(bytes.isupper, words)}
    else:
        words.difference_update(identifiers(code_of(path, now)))
        words |= declared_in(removed).difference(identifiers(added))
    return set(map(bytes.decode, words))


def found_in_code(tree: Snapshot, wanted: Mapping[bytes, Collection[str]]) -> dict[bytes, set[str]]:
    """For each expression, those of its texts that match some code in the place of NAME."""
    found = {pattern: set[str]() for pattern in wanted}
    asked = [(p, text, os.fsencode(text)) for p, texts in wanted.items() for text in texts]
    for path, data in tree.contents(filter(is_source, tree.paths)) if asked else ():
        for pattern, text, name in asked:
            is_open = text not in found[pattern]
            if is_open and (name in data or (text.isupper() and name.lower() in data)):
                exact = pattern.replace(b"NAME", re.escape(name))
                if re.search(exact, data) and re.search(exact, code_of(path, data)):
                    found[pattern].add(text)
    return found


def has_keyword_for(path: str, data: bytes, word: str) -> bool:
    """Whether one declares the word. That spares most parses, and serves any language."""
    return has_line(path, data, word, _KEYWORD + rb"NAME\b(?!(?:\.|::)\w)")


@lru_cache(maxsize=16)
def has_line(path: str, data: bytes, word: str, pattern: bytes) -> bool:
    """Whether a line of code matches, once NAME stands for the word.

    That spares compiling an expression for each word. Comments are taken out only after a first
    look, since that is slow too.
    """

    def is_in(text: bytes) -> bool:
        lines = b"\n".join(lines_with(word, text))
        return bool(lines and re.search(pattern, lines.replace(word.encode(), b"NAME")))

    return is_in(data) and is_in(code_of(path, data))


def lines_with(word: str, data: bytes) -> Iterator[bytes]:
    name, end = word.encode(), 0
    while (at := data.find(name, end)) >= 0:
        start, end = data.rfind(b"\n", 0, at) + 1, data.find(b"\n", at) % (len(data) + 1)
        yield data[start:end]
