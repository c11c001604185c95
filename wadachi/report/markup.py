"""A record's markdown as safe HTML: text and links, with no scripts and nothing fetched."""

import posixpath
import re
from collections.abc import Sequence
from html import escape
from typing import Any
from urllib.parse import quote, unquote

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from wadachi.records.markdown import new_parser
from wadachi.records.model import Record, headline
from wadachi.records.names import handle_for
from wadachi.records.secrets import redacted
from wadachi.storage.cache.view import Entry, View

_MOST_CHARACTERS = 100_000  # Parsing a longer body could be very slow.
_NESTING = 30  # The parser drops whatever is nested deeper.
_OUTSIDE = re.compile(r"(?i)(https?://|mailto:)")
_CITATION = re.compile(r"\[\[([^\[\]\n]{1,300})\]\]")


class Markup:
    def __init__(self, view: View) -> None:
        self._view = view
        self._parser = new_parser(html=False, xhtmlOut=False, maxNesting=_NESTING)
        self._parser.enable("strikethrough")
        self._parser.inline.ruler.before("link", "citation", self._citation)
        self._parser.add_render_rule("image", _image)

    def html(self, record: Record) -> str:
        """A body that is too long or too deeply nested to render is shown as it was typed."""
        body = redacted(record.body)  # Rendering would hide the places that give a password away.
        tokens = self._parser.parse(body) if len(body) <= _MOST_CHARACTERS else []
        if body and not (tokens and _is_tame(tokens)):
            return f"<pre>{escape(body)}</pre>"
        if tokens and tokens[0].tag == "h1" and tokens[1].content == redacted(record.title):
            del tokens[:3]  # The page already shows the title.
        self._fit_to_page(tokens, record.path)
        html = str(self._parser.renderer.render(tokens, self._parser.options, {}))
        # Rendering also undoes escapes, and one of those may have disguised a token.
        return redacted(html) if any(sign in body for sign in "\\&%") else html

    def _citation(self, state: StateInline, silent: bool) -> bool:
        """`[[REF]]` and `[[REF|label]]`. One that names no single record stays as it was typed."""
        found = None if silent else _CITATION.match(state.src, state.pos, state.posMax)
        entries = self._view.with_handle(handle_for(found[1], "memory")) if found else []
        if not found or len(entries) != 1 or state.linkLevel:
            return False
        label = found[1].partition("|")[2] or headline(redacted(entries[0].title))
        state.push("link_open", "a", 1).meta["cited"] = entries[0]
        state.push("text", "", 0).content = label
        state.push("link_close", "a", -1)
        state.pos = found.end()
        return True

    def _fit_to_page(self, tokens: Sequence[Token], path: str) -> None:
        for block in tokens:
            if block.type in ("heading_open", "heading_close"):  # Only the title may be an h1.
                block.tag = f"h{max(int(block.tag[1]), 2)}"
            if style := block.attrs.pop("style", None):  # The page forbids inline styles.
                block.attrs["class"] = str(style).removeprefix("text-align:")
            for token in block.children or ():
                if token.type == "link_open":
                    token.attrs = self._link_attributes(token, path)

    def _link_attributes(self, token: Token, path: str) -> dict[str, str | int | float]:
        """Links to the web, mail and other records work. Any other only shows its address."""
        address = str(token.attrs.get("href", ""))
        if _OUTSIDE.match(address):
            return {**token.attrs, "target": "_blank", "rel": "noopener noreferrer"}
        if entry := token.meta.get("cited") or self._record_at(address, path):
            return {"href": f"#/records/{quote(redacted(entry.id), safe='', errors='replace')}"}
        return {"title": unquote(address)}

    def _record_at(self, address: str, beside: str) -> Entry | None:
        name = unquote(address.partition("#")[0])
        folder = self._view.layout.store if name.startswith("/") else posixpath.dirname(beside)
        path = posixpath.normpath(f"{folder}/{name}")
        inside = path.startswith(f"{self._view.layout.store}/")
        return next(iter(self._view.with_path(path)), None) if inside else None


def _is_tame(tokens: Sequence[Token]) -> bool:
    """Whether the body can be rendered whole and at a sane size.

    One long address, referred to many times, could otherwise turn a small file into gigabytes.
    """
    inline = (token for block in tokens for token in block.children or ())
    addresses = sum(len(str(value)) for token in inline for value in token.attrs.values())
    return addresses <= _MOST_CHARACTERS and all(block.level < _NESTING - 1 for block in tokens)


def _image(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    """Shows an image's name. Fetching it would need the network, and tell its host who reads."""
    address = unquote(str(tokens[index].attrs.get("src", "")))[:300]
    label = tokens[index].content or address
    return f'<span class="image" title="{escape(address)}">{escape(label)}</span>'
