"""The outline of source code, whose symbols are its definitions and their overloads."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from wadachi.code.finders import Definition, ancestors, children_of, descendants, name_of
from wadachi.code.languages import Dialect, Parse
from wadachi.code.parsed import Damage, ParsedOutline, normalise
from wadachi.code.syntax import lines_of, text_of
from wadachi.code.text import Dependency, Symbol, own_name
from wadachi.code.tokens import Span, Token, digest_of, digest_of_texts, tokens_of

Definitions = dict[str, list[Definition]]

# People may type `::` or `#` for a dot. After a dot, `#` is part of the name, as in `Pool.#size`.
_SEPARATOR = re.compile(r"::|(?<=[^.:])#")
# This matches what people type around a name, as in `struct pool`, `(*Pool).Get` or `get(self)`.
_TRIMMINGS = re.compile(
    r"^(?:class|def|enum|fn|fun|func|function|struct|type) +|^\(\*?|\)(?=\.)|\(.*\)$"
)
_PARAMETERS = re.compile(r"(.+?(?:operator\(\))?)(?<!operator)\((.*)\)")


class SourceOutline(ParsedOutline):
    """Fields and the keys of constants are *members*. A name finds one only if it finds no other
    symbol, so a field never makes the name of a function ambiguous.
    """

    def __init__(self, source: bytes, parsed: Parse, *, trusts_bad_parses: bool = False) -> None:
        super().__init__(source, parsed)
        self._dialect = parsed.dialect
        self._doubts_parse = self.broken and not trusts_bad_parses
        self._symbols: dict[tuple[str, int], Symbol] = {}
        self._sources: dict[Symbol, list[Definition]] = {}

    @cached_property
    def names(self) -> list[str]:
        return list(self._definitions)

    @cached_property
    def all_names(self) -> list[str]:
        return list(self._definitions | self._members)

    def find(self, name: str) -> list[Symbol]:
        """Find the symbol with this qualified name, or else all whose names end with it."""
        name = self._dialect.spell_name(name)
        matches = _matches(name, self._definitions) or _matches(name, self._members)
        chosen: Definitions = {}
        if typed := _PARAMETERS.fullmatch(name):
            for known, found in matches.items():
                overloads = _overloads_meant(found, typed[2], self._dialect)
                chosen |= {f"{known}({types})": overloads[types] for types in overloads}
        return [self._symbol(known, found) for known, found in (chosen or matches).items()]

    def find_again(self, name: str) -> list[Symbol]:
        """Find the symbol that once had this qualified name, even if its namespace was renamed."""
        typed = None if name in self._definitions else _PARAMETERS.fullmatch(name)
        bare = typed[1] if typed else name
        known = bare if bare in self._definitions else self._in_renamed_namespace(bare)
        found = self._definitions[known] if known else []
        if typed:
            overload = _by_signature(found, self._dialect).get(typed[2])
            return [self._symbol(f"{known}({typed[2]})", overload)] if overload else []
        symbols = [self._symbol(known, found)] if known else []
        if "." in name and name in self._members:
            symbols.append(self._symbol(name, self._members[name]))
        return symbols

    def may_hide(self, name: str) -> bool:
        return self.broken and own_name(name).encode(errors="replace") in self._source

    def nameless_digest(self, symbol: Symbol) -> str:
        own, tokens = own_name(symbol.name), self._tokens_of(self._sources[symbol])
        places = [at for at, token in enumerate(tokens) if token.text.strip("\"'`") == own]
        for at in places:
            # `client.get` is not a use of the method `get`, but `self.get` is.
            before = [token.text for token in tokens[max(at - 2, 0) : at]]
            if at == places[0] or before[-1] != "." or before[0] in ("self", "this"):
                tokens[at] = tokens[at]._replace(text="")
        return digest_of(tokens, self.scheme)

    def dependencies(self, symbol: Symbol) -> list[Dependency]:
        constants, words = self._constants_used_by(symbol)
        return [
            *(Dependency("constant", used.name, used.digest, used) for used in constants),
            *(found for found in self._imports if found.name in words),
            *self._guards(symbol).values(),
        ]

    def _guards(self, symbol: Symbol) -> dict[str, Dependency]:
        """Find the conditions, such as `#ifdef X`, under which a symbol exists."""
        guards = {}
        for node in (node for found in self._sources[symbol] for node in ancestors(found.node)):
            for nodes in self._dialect.guards(node):
                name = " ".join(" ".join(map(text_of, nodes)).split())
                guards[name] = Dependency("guard", name, name, _first_line(nodes[0]))
        return guards

    def _constants_used_by(self, symbol: Symbol) -> tuple[list[Symbol], set[str]]:
        """Follow the constants that it names, then the ones that they name, and so on.

        Uses are judged by words alone, so shadowing is not taken into account.
        """
        users, seen, named = [symbol], {symbol.name}, set[str]()
        for user in users:  # The loop appends to this list.
            texts = ["", *(word.text for word in self.words(user))]
            words, unqualified = set(texts), {text for dot, text in pairwise(texts) if dot != "."}
            named |= unqualified
            for name, found in self._constants.items():
                scope, _, own = name.rpartition(".")
                is_in_reach = user.name.startswith(f"{scope}.") or scope.rpartition(".")[2] in words
                is_used = own in words and is_in_reach if scope else own in unqualified
                if is_used and name not in seen and not name.startswith(f"{symbol.name}."):
                    seen.add(name)
                    users.append(self._symbol(name, found))
        return users[1:], named

    @cached_property
    def _constants(self) -> Definitions:
        is_value = self._dialect.is_value
        return {name: found for name, found in self._definitions.items() if is_value(found[0].node)}

    @cached_property
    def _imports(self) -> list[Dependency]:
        """Each imported name by itself, so that sorting or regrouping imports changes nothing."""
        origins: dict[str, dict[str, Span]] = {}
        pending = [self._parse.root]
        while pending:
            node = pending.pop()
            if reader := self._dialect.imports.get(node.type):
                for name, origin in reader(node):
                    origins.setdefault(name, {})[origin] = _first_line(node)
            elif node.type not in self._dialect.functions:
                pending += node.named_children
        return [
            Dependency("import", name, digest_of_texts(sorted(lines)), min(lines.values()))
            for name, lines in sorted(origins.items())
        ]

    def _in_renamed_namespace(self, name: str) -> str | None:
        matches = []
        for known, (first, *_) in self._definitions.items():
            own = known.removeprefix(first.namespace)
            if first.namespace and name.endswith(own):
                matches.append((known, f"{name.removesuffix(own)}."))
        if len(matches) != 1 or any(f".{matches[0][1]}" in f".{known}" for known in self.names):
            return None
        return matches[0][0]

    @cached_property
    def _definitions(self) -> Definitions:
        return _collect(self._parse.root, self._dialect)

    @cached_property
    def _members(self) -> Definitions:
        dialect = self._dialect
        if not dialect.members:
            return {}
        wider = dialect._replace(constants={**dialect.constants, **dialect.members})
        members: Definitions = {}
        for name, found in _collect(self._parse.root, wider).items():
            taken = {definition.node.id for definition in self._definitions.get(name, ())}
            if "." in name and (new := [one for one in found if one.node.id not in taken]):
                members[name] = new
        return members

    @cached_property
    def _damage(self) -> Damage:
        return Damage(self._parse, self._nodes, self.code_lines)

    def _symbol(self, name: str, found: list[Definition]) -> Symbol:
        if (key := (name, found[0].node.id)) in self._symbols:
            return self._symbols[key]
        found = _without_pointers(found)
        parts = [part for definition in found for part in definition.parts]
        strays = self._strays(found)
        pieces = tuple(sorted({*map(lines_of, parts), *((one.start, one.end) for one in strays)}))
        digest = digest_of(self._tokens_of(found), self.scheme)
        start, end = pieces[0][0], max(end for _, end in pieces)
        symbol = Symbol(name, start, end, digest, found[0].is_pointer, pieces)
        self._symbols[key], self._sources[symbol] = symbol, found
        return symbol

    def _tokens_of(self, found: list[Definition]) -> list[Token]:
        tokens: list[Token] = []
        for definition in found:
            nodes = [*definition.inherited, *definition.parts]
            tokens.append(Token(str(definition.ordinal), 0, 0))
            tokens += tokens_of(normalise(nodes, self._parse))
        return tokens + self._strays(found)

    def _strays(self, found: list[Definition]) -> list[Token]:
        return self._damage.strays(found) if self._doubts_parse else []


def _matches(name: str, known: Definitions) -> Definitions:
    if name not in known:
        name = _SEPARATOR.sub(".", name)
    if name not in known and not f".{name}".endswith(".operator()"):
        head, operator, _ = name.partition("operator()")
        name = head + operator if operator else _TRIMMINGS.sub("", name)
    if name in known:
        return {name: known[name]}
    matches = [match for match in known if match.endswith(f".{name}")]
    # A class in a namespace would otherwise be ambiguous with its own constructor.
    constructors = {f"{match}.{name}" for match in matches}
    return {match: known[match] for match in matches if match not in constructors}


def _first_line(node: Node) -> Span:
    return node.start_point[0] + 1, node.start_point[0] + 1


def _without_pointers(found: list[Definition]) -> list[Definition]:
    return [definition for definition in found if not definition.is_pointer] or found


# A name has at most this many parts. Without a limit, deep nesting would take quadratic space.
_DEEPEST_NAME = 32


class _Place(NamedTuple):
    scope: tuple[str, ...] = ()
    inherited: Sequence[Node] = ()
    in_function: bool = False
    namespace: str = ""


_Visit = tuple[Node, _Place, Sequence[Node], Sequence[Node]]  # with its prefixes and suffixes


def _collect(root: Node, dialect: Dialect) -> Definitions:
    """Collect the definitions of each qualified name in source order, with their decorators."""
    found: Definitions = {}
    scopes: dict[int, Definition] = {}
    pending: list[_Visit] = [(root, _Place(), (), ())]
    while pending:
        node, place, before, after = pending.pop()
        finder = None if place.in_function else dialect.constants.get(node.type)
        finder = finder or dialect.definitions.get(node.type)
        for own in finder(node) if finder else ():
            if own.name:
                scopes[own.node.id] = own
            if own.name and own.parts:
                whole = own._replace(
                    parts=(*before, *own.parts, *after),
                    inherited=(*place.inherited, *own.inherited),
                    namespace=place.namespace,
                )
                found.setdefault(".".join((*place.scope, own.name)), []).append(whole)
        if owner := scopes.pop(node.id, None):
            scope = (*place.scope, owner.name)
            within = ".".join(scope) if owner.namespace else place.namespace
            place = _Place(scope, owner.inherited, place.in_function, within)
        if node.type in dialect.functions:
            place = place._replace(in_function=True)
        if len(place.scope) < _DEEPEST_NAME:
            pending.extend(reversed(list(_children(node, place, before, dialect))))
    return found


def _children(
    node: Node, place: _Place, above: Sequence[Node], dialect: Dialect
) -> Iterator[_Visit]:
    wraps = node.type in dialect.wrappers
    carried = above if wraps or node.type in dialect.carriers else ()
    before: list[Node] = []
    children = [child for child in node.children if not dialect.is_comment(child)]
    for index, child in enumerate(children):
        kind, stop = child.type, index + 1
        if child.child_count:
            while stop < len(children) and children[stop].type in dialect.suffixes:
                stop += 1
            yield child, place, (*carried, *before), children[index + 1 : stop]
        if kind in dialect.file_scopes:
            place = place._replace(scope=(name_of(child),), namespace=name_of(child))
        if kind in dialect.prefixes or kind in dialect.comments or (wraps and kind != ","):
            before.append(child)
        else:
            before.clear()


# Overloads.

_WORD = re.compile(r"\w+|::|[-=]>|\S")
_ANNOTATION = re.compile(r"@\w+(?:\([^()]*\))?|^\[[^\]]*\]|\bfinal\b|/\*.*?\*/", re.S)
_HOLD_PARAMETERS = ("parameters", "parameter_list", "declarator")
_RECEIVERS = ("self", "cls")


def _by_signature(found: list[Definition], dialect: Dialect) -> Definitions:
    """Group definitions by the types of their parameters, which is how a stamp names them."""
    groups: Definitions = {}
    for definition in found:
        if (parameters := _parameters(definition.node, dialect)) is not None:
            groups.setdefault(",".join(map(_type, parameters)), []).append(definition)
    if dialect.overloads_share_body and found and found[-1].node.child_by_field_name("body"):
        for group in groups.values():
            if group[-1] is not found[-1]:
                group.append(found[-1])
    return groups


def _overloads_meant(found: list[Definition], typed: str, dialect: Dialect) -> Definitions:
    """Pick the overloads that fit the parameters a person typed: types, names or both.

    A function that has no overloads is not picked, so that it keeps its plain name.
    """
    groups = _by_signature(_without_pointers(found), dialect)
    if len(groups) < 2:
        return {}
    wanted = [words for words in _split(typed) if words[0] not in _RECEIVERS]
    if (signature := ",".join(map(_joined, wanted))) in groups:
        return {signature: groups[signature]}
    spare_words = {}
    for signature, group in groups.items():
        written = [_words(node) for node in _parameters(group[0].node, dialect) or []]
        if len(written) == len(wanted) and all(map(_is_within, wanted, written)):
            spare_words[signature] = sum(map(len, written))
    fewest = min(spare_words.values(), default=0)
    return {name: groups[name] for name, count in spare_words.items() if count == fewest}


def _parameters(definition: Node, dialect: Dialect) -> list[Node] | None:
    """Return the parameters of a function, or None for any other definition."""
    pending = [definition]
    while pending:
        node = pending.pop(0)
        if children_of(node, "("):
            own = children_of(node, *dialect.parameters)
            return [child for child in own if text_of(child) not in _RECEIVERS]
        pending += [child for child in node.children if child.type.endswith(_HOLD_PARAMETERS)]
    return None


def _words(parameter: Node) -> list[str]:
    words = _WORD.findall(_ANNOTATION.sub("", text_of(parameter)))
    return words[: words.index("=")] if "=" in words else words


def _type(parameter: Node) -> str:
    """Spell a parameter without its name, but with the label that Swift's callers write."""
    words = _words(parameter)
    if ":" in words:
        label = [words[0], ":"] if children_of(parameter, "simple_identifier") else []
        return _joined(label + words[words.index(":") + 1 :])
    names = set(map(text_of, descendants(parameter, "identifier")))
    last = max((at for at, word in enumerate(words) if word in names), default=0)
    return _joined(words[:last] + words[last + 1 :] if last else words)


def _split(typed: str) -> list[list[str]]:
    """Split at the commas that are outside brackets. Swift's `_:to:` needs no commas."""
    if re.fullmatch(r"(\w+:)+", typed):
        return [[label, ":"] for label in typed.split(":")[:-1]]
    parameters: list[list[str]] = [[]]
    depth = 0
    for word in _WORD.findall(typed):
        depth += (word in ("(", "[", "<", "{")) - (word in (")", "]", ">", "}"))
        if word == "," and not depth:
            parameters.append([])
        else:
            parameters[-1].append(word)
    return [words for words in parameters if words]


def _is_within(wanted: list[str], written: list[str]) -> bool:
    remaining = iter(written)
    return all(word in remaining for word in wanted)


def _joined(words: list[str]) -> str:
    return re.sub(r" (?=\W)|(?<=\W) ", "", " ".join(words))
