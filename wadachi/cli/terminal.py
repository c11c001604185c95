"""Writes to the terminal. Control characters in records are spelled out, never obeyed."""

import json
import os
import re
import sys
import time
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

import click

from wadachi.controls import CONTROLS, spelled_out
from wadachi.limits import abridged
from wadachi.records.secrets import redacted

_BAR_AFTER_SECONDS = 0.5


class Styled(str):
    """Text that was cleaned and may since have been coloured."""

    __slots__ = ()


def is_interactive() -> bool:
    """Whether a person can be asked a question."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def clean(text: str) -> str:
    return text if isinstance(text, Styled) else spelled_out(text)


def style(
    text: str, colour: str | None = None, *, stream: TextIO | None = None, **look: Any
) -> Styled:
    wanted = (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR")
    coloured = wanted and text and os.environ.get("TERM") != "dumb"
    return Styled(click.style(clean(text), colour, **look) if coloured else clean(text))


def join(*parts: str, separator: str = " ") -> Styled:
    return Styled(separator.join(clean(part) for part in parts if part))


def table(rows: Sequence[Sequence[str]]) -> list[Styled]:
    """Aligns columns on a terminal. In a pipe it doesn't, since spaces cost an agent tokens."""
    if not sys.stdout.isatty():
        return [join(*row) for row in rows]
    cells = [[clean(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=False)]
    return [
        Styled(
            "  ".join(c + " " * (w - _width(c)) for c, w in zip(row, widths, strict=False)).rstrip()
        )
        for row in cells
    ]


def section(
    heading: str, items: Iterable[str], most: int = sys.maxsize, rest: str = "and {} more"
) -> list[Styled]:
    """A heading with its first items indented below it, or nothing if there are none."""
    shown = [Styled(f"  {clean(item)}".rstrip()) for item in abridged(list(items), most, rest)]
    return [style(heading, bold=True), *shown] if shown else []


def diff_lines(diff: str) -> list[Styled]:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    return [style(text, colours.get(text[:1])) for text in diff.split("\n")[:-1]]


def say(*lines: str) -> None:
    sys.stdout.write("".join(f"{clean(line)}\n" for line in lines))


def complain(label: str, text: str, colour: str) -> None:
    text = redacted(text)
    sys.stderr.write(f"{style(label, colour, stream=sys.stderr, bold=True)} {clean(text)}\n")


def say_json(payload: dict[str, Any]) -> None:
    """Prints one object on one line. An iterator in it is printed item by item."""
    write = sys.stdout.write
    write("{")
    for index, (key, value) in enumerate(payload.items()):
        write(f"{', ' if index else ''}{_json(key)}: ")
        if isinstance(value, Iterator):
            write("[")
            for position, item in enumerate(value):
                write((", " if position else "") + _json(item))
            write("]")
        else:
            write(_json(value))
    write("}\n")


class ProgressBar:
    """Shows on a terminal's stderr, and only once the work turns out to be slow."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + _BAR_AFTER_SECONDS
        self._drawn = False

    def __call__(self, label: str, done: int, total: int) -> None:
        if time.monotonic() >= self._next_draw and sys.stderr.isatty():
            self._next_draw, self._drawn = time.monotonic() + 0.1, True
            filled = 30 * done // max(total, 1)
            sys.stderr.write(f"\r{label} [{'#' * filled:<30}] {done:,}/{total:,}\x1b[K")
            sys.stderr.flush()

    def erase(self) -> None:
        if self._drawn:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
        self._drawn = False


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=lambda item: item.to_json())
    if text.isprintable():
        return text
    return re.sub(CONTROLS, lambda found: f"\\u{ord(found[0]):04x}", text)


def _width(cell: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in click.unstyle(cell))
