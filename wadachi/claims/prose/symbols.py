"""Judging the symbols and the environment variables that prose names."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache, partial

from wadachi.claims.follow import FileEdit, Follower
from wadachi.claims.prose import source_text
from wadachi.claims.prose.cases import Loss, Name, NameJudge
from wadachi.claims.prose.documents import Reference, is_guide
from wadachi.claims.prose.source_text import code_of, identifiers, is_source, is_test, named_after

# Other people's libraries read such variables themselves, so our code may rightly stop doing so.
_OTHERS_PREFIXES = (
    "ALL ANTHROPIC AWS AZURE CARGO DOCKER GEMINI GH GIT GITHUB GOOGLE GROQ HF HTTP HTTPS NO NODE "
    "NPM OPENAI OTEL RUST SSL XDG"
)
# A variable is read by `getenv("X")` and its like, is a constant's value, or has a shell's default.
# Setting one is not enough: that is how other programs' variables appear.
_READING = (
    rb"(?i:(?<!set)env(?![\w.:]*set))[\w.:]*(?:\s*[(\[=:]\s*[\"']|\.)NAME\b(?![\"']?\]? ?=[^=])"
    rb"|= *[\"']NAME[\"']|\$\{NAME:?[-=?]"
)
# A word where a declaration could have it. That spares parsing the files that only use it.
_MAY_BE_DECLARED = (
    rb"(?m)(?:^[ \t]*|[\w>\]*&?,{](?<!await)(?<!return)(?<!new) \$?|self\.|this\.|exports\.)NAME\b"
)
# The declaration of the type or module NAME, or one that gives it methods, and its body.
_OPENING = (
    rb"\b(?:class|(?:def)?module|enum|extension|impl\b.*|interface|mod|namespace|object|package"
    rb"|struct|trait|type|func \(\w*) \*?(?:\w+(?:\.|::))*NAME\b|\bNAME = \{"
)
_PART = (
    rb"(?m)^(?:(?:module|namespace|package) [\w.:]*\bNAME\b(?s:.*)"
    rb"|(?:[ \t]*(?:@|#\[).*\n)*([ \t]*+).*?(?:%b).*"
    rb"(?:\n(?!\1(?:class |def|module |\w+ = |\w+[ (].*\{)).*)*)" % _OPENING
)
# A method is called, declared, assigned or listed. A local variable that has its name is none.
_AS_A_METHOD = (
    rb"\bNAME[!?]?(?: ?[(<]|: (?:async|func|\())|(?:\bdef\w* (?:self\.)?|[:@\"'])NAME\b"
    rb"|(?<!const )(?<!let )\bNAME = "
)
# Signs that a type or a module also has members which its file doesn't spell out.
_INHERITING = (
    rb"(?m)\bclass \w+ *(?:<|: *\w|\((?!(?:str, )?(?:\w*Enum|ABC|Protocol|NamedTuple|TypedDict)\)))"
    rb"|\b(?:class|interface) \w+(?:<.*>)?\s+(?:extends|implements)\b|\b(?:derive|impl .* for)\b"
    rb"|__getattr__|\btype NAME(?:<.*>)? = (?!\{$)"
    rb"|^ +(?:include|extend|use) [A-Z]|(?:import|export) \*|::\*|^\t\*?[\w.]+$|method_missing"
)
_BUILDS_VARIABLES = rb"(?i:prefix\w*\W{1,5}NAME_?\b)|[\"'`]NAME_[\"'`{$%]"  # from a prefix
_ENDS_A_VARIABLE = rb"(?:\}|%s|\+ ?[\"'])_NAME[\"'`]"
_STARTS_NAMES = rb"\bNAME_[a-z]"  # A page may then mean their whole family.
_AS_A_BRAND = rb"(?<![A-Za-z])NAME(?![a-z])"
_EXAMPLES = r"(?:.*/)?_*(?:example|sample|demo|template|scaffold|starter)s?_*/"


class _Symbol(Name):
    def may_be_defined_in(self, path: str) -> bool:
        return is_source(path)

    def is_in(self, data: bytes) -> bool:
        """A symbol is taken to leave a file with its last use, so no version is parsed."""
        if self._is_module or self.word.encode() not in data:
            return self._is_module and bool(data)
        code = _part_of(self.path, data, self.scope) if self.scope else code_of(self.path, data)
        return self.is_in_code(code)

    def is_in_code(self, code: bytes) -> bool:
        if self.kind == "method":
            return source_text.has_line("", code, self.word, _AS_A_METHOD)
        return bool(source_text.words_in(code, {self.word.encode()}))

    def is_defined_by(self, data: bytes, may_parse: bool) -> bool:
        has = partial(source_text.has_line, self.path, data, self.word)
        if self._is_module or (self.kind == "variable" and has(_READING)):
            return True
        if source_text.has_keyword_for(self.path, data, self.word):
            return True
        # A shell script that sets a variable does so for others.
        is_exported = self.word.isupper() and self.path.endswith((".bash", ".fish", ".sh", ".zsh"))
        if is_exported or not (may_parse and has(_MAY_BE_DECLARED)):
            return False
        from wadachi.code.outline import outline  # Most names are settled with no parser.

        names = outline(self.path, data).all_names
        return any(name.rpartition(".")[2] == self.word for name in names)

    def rewrites(self, file: FileEdit) -> Iterator[tuple[str, str, str]]:
        """The new name is on a line that starts as one with the old name did."""
        (path, old, new), word, known = file, self.word, set(identifiers(file.old))
        lines = [s for s in source_text.lines_with(word, old) if word.encode() in identifiers(s)]
        declarations = [line for line in lines if source_text.has_keyword_for(path, line, word)]
        for line in declarations[:1] or lines[:3]:
            start, before = re.escape(line.partition(word.encode())[0]), _block(old, old.find(line))
            for found in re.finditer(rb"(?m)^%b(?:\w+::)*([A-Za-z_]\w*)" % start, new):
                if found[1] not in known:
                    yield found[1].decode(), before, _block(new, found.start())

    @property
    def _is_module(self) -> bool:
        is_namesake = source_text.module_of(self.path) == self.word
        return is_namesake and self.kind == "symbol" and not self.scope


class Symbols(NameJudge[_Symbol]):
    def __init__(self, follower: Follower, references: Collection[Reference]) -> None:
        super().__init__(follower, references)
        self._parts = {reference: reference.name.split(".") for reference in references}
        words = {word for own in self._parts.values() for word in own}
        types = {own[-2] for own in self._parts.values() if own[1:] and own[-2][0].isupper()}
        changed = {change.path for change in self._history.uncommitted}
        self._users, self._mentions = source_text.usage(self._tree, words, changed, types)
        self._sources = list(filter(is_source, self._tree.paths)) if references else []

    def missing(self) -> list[Reference]:
        modules = set(map(source_text.module_of, self._sources))
        look_up = cache(self._look_up)  # Many references name the same member.
        for reference, own in self._parts.items():
            self._witnesses[reference] = [self._users[word] for word in own if word in self._users]
            if gone := [word for word in own if word not in self._users and word not in modules]:
                self._names[reference] = _Symbol(reference.kind, gone[-1])
            elif own[1:] and own[-1] not in modules:
                kind = "method" if reference.cue == "call" and own[-2][0].isupper() else "symbol"
                path, is_ours = look_up(member := _Symbol(kind, own[-1], own[-2]))
                if path:
                    self._witnesses[reference].append(path)
                elif is_ours:
                    self._names[reference._replace(is_tentative=True)] = member
        return list(self._names)

    def _look_up(self, member: _Symbol) -> tuple[str | None, bool]:
        """A file that has the member, and whether its type is ours. Most are a library's."""
        name = source_text.folded(member.scope)
        files = [path for path in self._sources if name in named_after(path)]
        files += (p for p in self._mentions[member.scope] if is_source(p) and not is_test(p))
        path, code = self._search(member, files)
        gone = self._follower.departed.files if not (path or code) else ()
        return path, bool(code) or any(name in named_after(path) for path in gone)

    def _search(self, member: _Symbol, paths: Iterable[str]) -> tuple[str | None, bytes]:
        """One of these files that has the member or uses it, or else all the code of its type."""
        owner, word = member.scope, member.word.encode()
        spellings, parts = {owner, owner.title().replace("_", "")}, list[bytes]()
        spelled = rb"(?i:%b)(?:\.|::|->)%b\b" % (owner.encode(), word)
        for path, data in self._tree.contents(paths):
            parts += (own := [_part_of(path, data, spelling) for spelling in spellings])
            is_used = word in data and re.search(spelled, code_of(path, data))
            if is_used or any(map(member.is_in_code, own)):
                return path, b""
        return None, b"\n".join(filter(None, parts))

    def losses(self) -> dict[Reference, Loss | None]:
        names: dict[Reference, _Symbol] = {}  # each in a file that declared it when it was written
        older = self._older_files(lambda name: name.word)
        using = [(q, name, data) for q, name, data in older if not name.scope or name.is_in(data)]
        parsed = set()  # A version needs no parse if it has the name on the same lines as another.
        # A keyword spares a parse, and a test counts only if nothing else had the name.
        for in_tests, may_parse in ((False, False), (False, True), (True, False)):
            for question, name, data in using:
                if question.reference in names or is_test(name.path) != in_tests:
                    continue
                uses = (name, *source_text.lines_with(name.word, data)) if may_parse else ()
                if name.is_defined_by(data, may_parse and uses not in parsed):
                    names[question.reference] = name
                else:
                    parsed.add(uses)
        # A brand that was once a type too lives on in lower case, as in `provider == "deepseek"`.
        plain = {r: r.text.lower() for r in names if r.is_tentative and r.text[0].isupper()}
        (brands,) = source_text.found_in_code(self._tree, {_AS_A_BRAND: {*plain.values()}}).values()
        names = {r: name for r, name in names.items() if plain.get(r) not in brands}
        self._history.changes_to({name.path for name in names.values()})
        variables = [n.word.partition("_") for n in names.values() if n.kind == "variable"]
        in_pages = {
            n.word for r, n in names.items() if n.word.islower() and not is_guide(r.document)
        }
        starts = set(_OTHERS_PREFIXES.split())
        wanted = {
            _BUILDS_VARIABLES: {first for first, _, _ in variables} - starts,
            _ENDS_A_VARIABLE: {rest for _, _, rest in variables if rest},
            _STARTS_NAMES: in_pages,
        }
        in_code = source_text.found_in_code(self._tree, wanted)
        starts |= in_code[_BUILDS_VARIABLES] | in_code[_STARTS_NAMES]
        ends = in_code[_ENDS_A_VARIABLE]
        return {found: self._loss(found, name, starts, ends) for found, name in names.items()}

    def _loss(
        self, reference: Reference, name: _Symbol, starts: set[str], ends: set[str]
    ) -> Loss | None:
        """Other names begin with `starts`, or code builds names from them and from `ends`."""
        # Tests are parsed only for a name of theirs, since mocks outlive the rest.
        is_of_tests = is_test(name.path)
        everywhere = (path for path in self._sources if is_of_tests or not is_test(path))
        holder, parts = self._search(name, everywhere if name.scope else ())
        left = self._tree.contents(
            () if name.scope else filter(is_source, self._mentions[name.word])
        )
        if holder or any(
            name._replace(path=p).is_defined_by(data, is_of_tests) for p, data in left
        ):
            return None
        commit, heir = self._end_of(name)
        if parts and re.search(_INHERITING.replace(b"NAME", name.scope.encode()), parts):
            return Loss(commit, remark="it may be inherited", is_doubtful=True)
        if is_of_tests and not self._is_said_nearby(reference, r"test|\bspecs?\b"):
            return Loss(commit, remark="only tests had that name", is_doubtful=True)
        (first, _, rest), is_variable = name.word.partition("_"), name.kind == "variable"
        if rest and (rest in ends if is_variable else f'}}_{rest}"' in self._text(name.path)):
            return Loss(commit, remark="code may build the name", is_doubtful=True)
        is_readers = is_variable or (reference.is_tentative and not name.scope)
        example = is_readers and re.match(_EXAMPLES, name.path)
        if example and not reference.document.startswith(example[0]):  # Readers have copies of it.
            return Loss(commit, remark="only an example had it", is_doubtful=True)
        is_one_word = bool(re.fullmatch("[A-Z]?[a-z]+|[A-Z]+", reference.text))
        loss = Loss(commit, is_vague=is_one_word or name.word in starts, path=name.path)
        if heir and source_text.usage(self._tree, [heir.word], [heir.path])[0]:
            return loss._replace(what="was renamed to", now=heir.word)
        if is_variable and first in starts:
            return Loss(commit, remark="a library may still read it", is_doubtful=True)
        return loss


@lru_cache(maxsize=16)
def _part_of(path: str, data: bytes, owner: str) -> bytes:
    """The code in a file that belongs to a type or a module."""
    if source_text.folded(owner) in named_after(path):
        return code_of(path, data)
    if not source_text.has_line(path, data, owner, _OPENING):
        return b""
    parts = re.finditer(_PART.replace(b"NAME", owner.encode()), code_of(path, data))
    return b"\n".join(part[0] for part in parts)


def _block(data: bytes, at: int) -> str:
    """The line that starts there, and those that are indented under it."""
    found = re.match(rb"([ \t]*).*(?:\s*\n\1[ \t{].*)*", data[at : at + 4000])
    return found[0].decode(errors="replace") if found else ""
