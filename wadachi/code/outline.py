"""A file's symbols, and digests that change only when the code's meaning may have changed."""

import codecs
import re
from contextlib import suppress

from wadachi.code.finders import descendants
from wadachi.code.languages import parse
from wadachi.code.source import SourceOutline
from wadachi.code.text import Outline
from wadachi.code.tokens import FIRST_SCHEME, SCHEME

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
# The comments that most languages have. A string is matched only so that it is passed over.
_COMMENT = (
    r"""(?m)"(?:[^"\\\n]|\\.)*"|(?<!\w)'(?:[^'\\\n]|\\.)*'"""
    r"|((?s:<!--.*?-->|(?<!\S)/\*.*?\*/)|(?<!\S)(?://|#+(?!\S)).*|^[ \t]*(?:--|;+|%+)(?!\S).*)"
)


def outline(path: str, source: bytes, scheme: int = SCHEME) -> Outline:
    """Outline any file. One that is binary or in no known language is compared as it is.

    With an earlier `scheme`, the file is read as it was when that scheme made its digests.
    """
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with suppress(UnicodeDecodeError):
            source = source.decode("utf-16").encode()
    if b"\0" in source:
        return Outline(source)
    line_end = b"\r\n" if b"\n" in source else b"\r"
    source = source.removeprefix(codecs.BOM_UTF8).replace(line_end, b"\n")
    if scheme > FIRST_SCHEME and path.lower().endswith(_MARKDOWN):
        from wadachi.code.languages.markdown import MarkdownOutline  # Its parser is slow to load.

        return MarkdownOutline(source)
    if (parsed := parse(path, source, scheme)) is None:
        return Outline(source)
    if parsed.language not in ("json", "yaml", "toml"):
        return SourceOutline(source, parsed, trusts_bad_parses=scheme == FIRST_SCHEME)
    from wadachi.code.languages.data import DataOutline  # Its readers are slow to load.

    if not parsed.root.has_error:
        with suppress(ValueError, RecursionError):
            return DataOutline(source, parsed)
    # An error can put any key under the wrong parent, so such a file is compared as text.
    return Outline(source, parsed.language, broken=True)


def without_comments(path: str, text: str) -> str:
    """Spaces take the place of comments and docstrings, so every line keeps its number."""
    if (parsed := parse(path, text.encode(errors="replace"), SCHEME)) is None:
        return re.sub(_COMMENT, lambda found: _spaces(found[0]) if found[1] else found[0], text)
    dialect, code = parsed.dialect, bytearray(parsed.source)
    for node in reversed(list(descendants(parsed.root))):
        if node.type in dialect.comments or dialect.is_docstring(node):
            at = slice(*node.byte_range)
            code[at] = _spaces(code[at].decode(errors="replace")).encode()
    text = code.decode(errors="replace")
    if parsed.language in ("vue", "svelte"):
        return re.sub(r"(?s)<!--.*?-->", lambda found: _spaces(found[0]), text)
    return text


def _spaces(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
