"""Finding the references in a page. It needs no repository.

Until a reference is placed on its line, its `column` is its offset in its block's text.
"""

import html
import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from urllib.parse import unquote

from wadachi.claims.prose.context import in_context, special_sections
from wadachi.claims.prose.documents import Document, Reference, line_end
from wadachi.claims.prose.manifests import package_name
from wadachi.claims.prose.markup import Block, blocks_in
from wadachi.claims.prose.references import Shell, drawn_paths, name_in, path_in, possible_name_in
from wadachi.claims.prose.source_text import declared_in
from wadachi.records.markdown import CODE_SPAN, LINK

_SHELLS = re.compile(r"|(?:ba|z|fi|pw|power)?sh(?:ell)?(?:-?session)?|console|te?xt|plain\w*|tree")
_COMMENT = r"^ *<!--.*?(?:-->|\Z)|(?<!`)(?:<!--|\{/\*).*?(?:-->|\*/\}|\n\n|\Z)"
_INLINE = re.compile(
    rf"{CODE_SPAN}"
    rf"|{_COMMENT}"
    r"|#\[\[file:(?P<kiro>[^\]\n]+)\]\]"
    r"|\[`?(?P<label>[^\s\[\]`]{1,200})`?(?=\]\((?:\w+:)?(?:[^\s():]*/)?(?P=label)/?[#)])"
    r"|\[`?[\w.-]{1,99}/[\w./-]{1,200}`?(?=\]\([^#])"  # where it leads is what counts
    rf"|{LINK}"
    r"|\w+://\S+"
    r"|(?<![\w.@/{])(?![A-Z]?[a-z]*+[.:]?(?:[\s,)]|$))(?P<word>[\w.@/][\w.@/*:+-]*(?:\(\))?)",
    re.DOTALL | re.MULTILINE,
)
# Outside backticks, a name counts only if no ordinary word is spelled like it.
_SPELLED_AS_CODE = re.compile(r"[A-Za-z\d]_[A-Za-z\d]|\(\)$|^[a-z]{2,}[A-Z][a-z]")
_SPELLED_AS_A_TYPE = re.compile(r"\b[A-Z]+[a-z\d]+[A-Z]+[a-z]|\w::\w")  # So is GitHub.
_VERSION = re.compile(
    r"(?<![\w./@-])(?P<tool>(?:@[\w-]+/)?[A-Za-z][\w.-]*+)[*`:|( \xa0]++(?:version[*`: ]+)?"
    r"(?:[>~^≥][=>]? ?)?v?(?P<number>\d++(?:\.\d+){0,2})(?![\w%]|\.\d)"
)
_LANGUAGES = ("python", "go", "node", "ruby", "rust", "elixir", "java", "php", "deno", "bun")
# Another number can't simply stand in a list of versions, or where one is ruled out or dates a
# feature.
_VERSION_IS_NO_REQUIREMENT = re.compile(
    r"\b(?:since|until|before|after|prior|below|older|earlier|add(?:ed|s)|introduc\w+|new|syntax"
    r"|features?|available|bugs?|chang\w+|dropp?\w*|remov\w+|deprecat\w+|w(?:as|ere)|if|when"
    r"|upgrad\w+|migrat\w+|lacks?|has|semantics)\b"
    r"|(?<!written )(?<!runs )(?<!built )\b(?:in|on|as of|from|not) \W*<here>"
    r"|\b(?:don.t|not|never|avoid)(?: \w+)? \W*<here>"
    r"|<here>[*`+]* (?:(?:is|are|does|will) )?(?:not|no longer|unsupported|\w+n['’]t)\b"
    r"|<here>\S* ?(?:[,/–-]|or|and|to|through) ?v?\d"
)
_MAY_BE_A_PACKAGE = re.compile(
    r"(?m)(?:`|\*\*|^[-*] |\b(?:[Uu]s(?:es?|ing)|with|via|on|and) |[:,+] )"
    r"(?P<name>(?:@[\w-]+/)?[A-Za-z][\w.-]+\w)(?![\w(/-])"
)
_PATH_WITH_SPACES = r"(?!(?:\./)?bin/|.*(?:\.\w+ | -| \S*/\S* ))[\w.-]+/[\w ./-]+\.\w+"
_IN_A_PACKAGE = r"(?:[\w.-]+/)+([a-z]\w*\.[A-Z].*)"  # as Go names a function
_GLOB = r"(?:\{[^{}]*\}|[^\s,\[\]\"'{}])+"
_SILENCER = re.compile(r"(?:<!--|#|//|/\*)\s*wadachi[:\s-]+ignore(?P<file>[ -]file)?\b", re.I)
_CODE_SPAN = re.compile(CODE_SPAN)
# In a sample of code, a call or a qualified name, unless it is in a comment or a string.
_IN_SAMPLE = r"""(?:#|//).*|".*?"|'.*?'|\b(?P<name>(?<=\.)[A-Z]\w+|\w++(?=\(|\.new\b|::))"""
_REMARK = r"(?<!\S)(?:(?:#|//|--|←|<-) .*|\([^()\n]*\))"
_WORD_IN_REMARK = r"(?<![^\s(])[\w./:-]++(?:\(\))?(?![*{<])"
_IS_A_WARNING = r"(?i)❌|\b(?:bad|wrong|incorrect|avoid|don.t|never|old|before|deprecated)\b"


def references_in(document: Document, text: str) -> list[Reference]:
    """The references of a text, in order, less those that a comment silences."""
    lines = [line.removesuffix("\r") for line in text.removeprefix("\ufeff").split(line_end(text))]
    blocks, found = blocks_in(document.path, "\n".join(lines)), list[Reference]()
    lines.append("")  # It stands above the first line, and below the last.
    skipped, dated, on_naming = special_sections(blocks, document)
    skipped |= _silenced(blocks)
    for block in (Block(0, "\n".join(lines[: blocks[0].start]), "frontmatter"), *blocks):
        starts = [0, *accumulate(len(line) + 1 for line in block.text.split("\n"))]
        for one in _in_block(block, document):
            index = bisect_right(starts, one.column) - 1
            at, column = block.start + index, one.column - starts[index]
            if at not in skipped:
                one = one._replace(line=at + 1, column=column, tells_of_past=at in dated)
                if at in on_naming and one.kind == "symbol":
                    one = one._replace(is_sample=True)
                found += in_context(one, document, lines, is_prose=block.language is None)
    if document.id:  # A record is judged at every read, so only what surely names a thing counts.
        found = [one for one in found if not one.is_tentative or one.runner in ("cargo", "just")]
    made = {one.name for one in found if one.cue == "create"}
    if document.role == "page":  # What its own samples declare is what its prose then explains.
        code = "\n".join(block.text for block in blocks if block.language)
        made.update(map(bytes.decode, declared_in(code.encode())))
    found.sort(key=lambda one: (one.line, one.column))
    return [one._replace(is_sample=True) if one.name in made else one for one in found]


def silencer_in(line: str) -> re.Match[str] | None:
    """The comment that silences this line, the next one or the file. One in backticks is none."""
    return _SILENCER.search(_CODE_SPAN.sub("_", line)) if "wadachi" in line else None


def _in_block(block: Block, document: Document) -> Iterator[Reference]:
    _, text, language = block
    prompt = "".join(re.findall(r"\A[ \t]*([>❯]) ", text)) or "$"
    typed = list(re.finditer(rf"(?m)^[ \t]*[{prompt}] .*", text))
    is_code = language not in (None, "frontmatter")
    is_exemplary = is_code and document.is_guide and not re.search(_IS_A_WARNING, text)
    if language is None:
        yield from (*_in_prose(text), *_requirements(text, document.is_guide))
    elif language == "frontmatter":
        yield from _in_frontmatter(text)
    elif drawn := list(drawn_paths(text)):
        yield from (path._replace(cue="usage" if typed else "") for path in drawn)
    elif _SHELLS.fullmatch(language):
        shell = Shell()
        for line in typed or re.finditer(".+", text):  # After a prompt, the rest is output.
            if not language and _CODE_SPAN.search(line[0]):  # prose, after a fence inside a fence
                yield from _in_prose(text, *line.span())
            else:
                yield from shell.references(line[0], line.start())
    elif is_exemplary:
        yield from _in_sample(text)
    if is_exemplary:
        yield from _in_remarks(text)


def _in_remarks(code: str) -> Iterator[Reference]:
    """What a comment names, or an aside in a tree. Some of it is yet to be written."""
    for remark in re.finditer(_REMARK, code):
        for word in re.compile(_WORD_IN_REMARK).finditer(code, *remark.span()):
            for found in _in_word(word[0].rstrip(".:"), word.start()):
                is_path = found.kind == "path"
                yield found._replace(cue="usage") if is_path else found._replace(is_tentative=True)


def _in_sample(code: str) -> Iterator[Reference]:
    """What a guide's sample uses, and doesn't declare, is meant to exist."""
    own = declared_in(code.encode())
    for match in re.finditer(_IN_SAMPLE, code):
        if re.search("[a-z][A-Z_]", name := match["name"] or "") and name.encode() not in own:
            yield from possible_name_in(name, match.start())


def _in_prose(text: str, *span: int) -> Iterator[Reference]:
    for match in _INLINE.finditer(text, *span):
        if word := match["word"]:
            yield from _in_word(word.rstrip(".:*"), match.start())
        elif file := match["kiro"]:
            paths = path_in(file, match.start("kiro"), "exact")
            yield from (path._replace(cue="import") for path in paths)
        elif code := match["code"]:
            start = match.end("code") - len(code.lstrip())
            own = _in_span(code.strip().replace("\n", " "))
            yield from (found._replace(column=start + found.column) for found in own)
        elif match.lastgroup in ("link", "spaced"):  # a label that repeats its link is passed over
            yield from _in_link(match[match.lastgroup], match.start(match.lastgroup))


def _requirements(text: str, is_guide: bool) -> Iterator[Reference]:
    """The versions that prose gives, and the words that may name a dependency."""
    text = re.sub(f"(?ms){_COMMENT}", lambda comment: " " * len(comment[0]), text)
    for match in _VERSION.finditer(text):
        tool, (start, end) = package_name(match["tool"]), match.span()
        before = re.split(r"[.;] |\n", text[max(start - 200, 0) : start])[-1]
        after = re.split(r"[.;] |\n", text[end : end + 200])[0].replace(f"{match['tool']} ", "")
        is_sample = bool(_VERSION_IS_NO_REQUIREMENT.search(f"{before}<here>{after}".lower()))
        name, is_library = f"{tool} {match['number']}", tool not in _LANGUAGES
        found = Reference("version", match[0], name, start, "exact", "requirement")
        yield found._replace(is_sample=is_sample, is_tentative=is_library)
    for match in _MAY_BE_A_PACKAGE.finditer(text) if is_guide else ():
        if (name := package_name(match["name"])) not in _LANGUAGES:
            found = Reference("dependency", match["name"], name, match.start("name"))
            yield found._replace(runner="requirement", is_tentative=True)


def _in_word(word: str, column: int) -> Iterator[Reference]:
    bare, start = word.removeprefix("@"), column + (1 if word[:1] == "@" else 0)
    if re.fullmatch(r"@(?!/)(?:[\w./-]+\.[a-z]\w*|README)", word):
        yield Reference("path", bare, posixpath.normpath(bare), start, cue="import")
    elif ("/" in word or "." in word) and (paths := list(path_in(bare, start))):
        yield from (path for path in paths if re.search(r"\w\.\w|/$|/.*/", path.text))
        if re.fullmatch(r"[\w-]+/[\w-]+", word):  # Most are like "and/or".
            yield paths[0]._replace(reach="exact", is_tentative=True)
    elif _SPELLED_AS_CODE.search(word):
        yield from name_in(word, column)
    elif _SPELLED_AS_A_TYPE.search(word):
        yield from possible_name_in(word, column)


@lru_cache(maxsize=2048)  # Pages name the same things again and again.
def _in_span(code: str) -> list[Reference]:
    is_one_word = " " not in code or re.fullmatch(_PATH_WITH_SPACES, code)
    paths = list(path_in(code, 0)) if is_one_word else []
    if member := re.fullmatch(_IN_A_PACKAGE, code):
        paths += possible_name_in(member[1], member.start(1))
    return paths or list(name_in(code, 0)) or list(Shell().references(code))


def _in_link(address: str, column: int) -> Iterator[Reference]:
    text = re.split(r"(?<!&)#|\?", address)[0]
    inner = unquote(html.unescape(re.sub(r"\\([^A-Za-z\d])", r"\1", text)))
    is_local = not re.match(r"[\w+.-]+:(?!\d)|//", text)
    fragment = re.fullmatch(r"#(?:user-content-)?(?!L\d|top$|readme$)(.+)", address[len(text) :])
    if is_local and fragment:
        name = unquote(fragment[1]).replace("\\", "").lower()
        yield Reference("heading", address, name, column, "link", "heading", scope=inner)
    if is_local and text.strip("./"):
        if text.startswith("/") or not inner.isprintable():
            yield from path_in(text, column)
        else:
            yield Reference("path", text, posixpath.normpath(inner), column, "link", cue="read")
    elif text.startswith("mdc:"):  # Cursor's links start at the root
        yield from path_in(text[4:], column + 4, "exact")


def _in_frontmatter(text: str) -> Iterator[Reference]:
    """Rules' globs are read as text, since Cursor writes them unquoted, which YAML refuses."""
    for field in re.finditer(r"(?m)^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)", text):
        if field[1].lower() in ("title", "description"):
            yield from _in_prose(text, *field.span(2))
        elif field[1].lower() in ("globs", "paths", "applyto", "filematchpattern"):
            for glob in re.compile(_GLOB).finditer(text, *field.span(2)):
                if (name := glob[0]).strip("-+*/.") and not name.startswith(("!", "#")):
                    yield Reference("path", name, posixpath.normpath(name), glob.start(), "exact")


def _silenced(blocks: list[Block]) -> set[int]:
    """A comment silences its line or, where it stands alone, the line or code block after it."""
    lines = [""] * blocks[0].start + "".join(block.text for block in blocks).split("\n")
    code = {at: block.lines for block in blocks if block.language is not None for at in block.lines}
    silenced = set()
    for index, line in enumerate(lines):
        if not (found := silencer_in(line)):
            continue
        if found["file"] and index not in code:
            return set(range(len(lines)))
        silenced.add(index)
        if not line[: found.start()].strip("{ \t"):
            after = next((at for at in range(index + 1, len(lines)) if lines[at].strip()), index)
            silenced.update([after] if index in code else code.get(after, [after]))
    return silenced
