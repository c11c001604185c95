"""What an installing command would change. It can be shown first, and is applied as a whole."""

import codecs
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from wadachi.errors import InvalidInput
from wadachi.storage import files
from wadachi.storage.git.snapshot import Snapshot
from wadachi.storage.workspace import Workspace
from wadachi.value import Json


class Part(NamedTuple):
    """Something that we put into a file. Both functions take its text, which is "" for no file."""

    label: str
    add: Callable[[str], str]
    remove: Callable[[str], str]


class _File:
    """A file and the text that it will have. One that an edit leaves empty is deleted."""

    def __init__(self, name: str, place: str) -> None:
        self.name, self.place, self.saved = name, place, files.read(place)
        if b"\0" in (self.saved or b""):
            raise InvalidInput("It is not UTF-8.", "Save it as UTF-8.")
        self._encoding = "utf-8-sig" if (self.saved or b"").startswith(codecs.BOM_UTF8) else "utf-8"
        # Bytes that aren't UTF-8 survive the way back.
        self.text = self._saved_text = (self.saved or b"").decode(self._encoding, "surrogateescape")
        self.parts: list[Part] = []  # those that changed it
        self.stays_empty = False

    @property
    def is_changed(self) -> bool:
        return self.text != self._saved_text

    @property
    def data(self) -> bytes:
        return self.text.encode(self._encoding, "surrogateescape")

    def to_json(self) -> Json:
        stays, labels = self.text or self.stays_empty, (part.label for part in self.parts)
        action = "create" if self.saved is None else "change" if stays else "delete"
        return {"path": self.name, "action": action, "parts": list(dict.fromkeys(labels))}

    def return_to(self, committed: bytes) -> None:
        """Takes this content if adding our parts to it and removing them gives today's text."""
        text = original = committed.decode(self._encoding, "surrogateescape")
        with suppress(InvalidInput):
            for part in self.parts:
                text = part.remove(part.add(text))
            if text == self.text and all(part.remove(original) == original for part in self.parts):
                self.text, self.stays_empty = original, True


class Plan:
    """Files are known by where they really are, so one with two names is edited once."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.git, self.root = workspace, workspace.git, workspace.layout.repo.root
        self.steps: list[str] = []  # what happens to the store and the clone, in words
        self.actions: list[Callable[[], object]] = []  # what `apply` does besides editing
        self.advice: list[str] = []  # what the user still has to do by hand
        self.details: Json = {}  # what else this command has to say
        self._files: dict[str, _File] = {}
        self._gits_own: dict[str, str] = {}

    def advise(self, text: str) -> None:
        if text not in self.advice:
            self.advice.append(text)

    def admit(self, path: str) -> str:
        """The name for one of git's own files, which alone may lie outside the working tree."""
        name = path.removeprefix(os.path.join(self.root, "")).replace(os.sep, "/")
        self._gits_own[name] = os.path.realpath(path)
        return name

    def real_name(self, name: str) -> str:
        inside = name if name in self._gits_own else self.git.repo.relative(name, self.root)
        if inside is None:
            raise InvalidInput(f"{name} leads outside the repository.", "Replace the link.")
        return inside

    def exists(self, name: str) -> bool:
        """Whether the file is there, or will be once the plan is applied."""
        if (file := self._files.get(name)) and file.is_changed:
            return bool(file.text)
        return os.path.exists(os.path.join(self.root, name))

    def first_of(self, names: Sequence[str]) -> str:
        """Of the names that a file may have, the one in use, or else the first."""
        return next(filter(self.exists, names), names[0])

    def text(self, name: str) -> str:
        """The text of a file as it will be, or "" if it can't be read."""
        try:
            return self._file(name).text
        except (InvalidInput, OSError):
            return ""

    def has(self, name: str, part: Part) -> bool:
        """A file that can't be read has nothing of ours."""
        try:
            return part.remove(text := self.text(name)) != text
        except InvalidInput:
            return False

    def add(self, name: str, part: Part) -> None:
        self._edit(name, part, part.add)

    def remove(self, name: str, part: Part) -> None:
        self._edit(name, part, part.remove)

    def keep_committed_blanks(self) -> None:
        """An empty file or list goes with our entries, unless git had it before they came."""
        names = [file.name for file in self._changed() if file.name not in self._gits_own]
        for name, data in Snapshot.index(self.workspace).contents(names):
            self._files[name].return_to(data)

    @property
    def files(self) -> list[Json]:
        return [file.to_json() for file in self._changed()]

    @property
    def is_empty(self) -> bool:
        return not (self.steps or self.files)

    def to_json(self) -> Json:
        shown = {"root": self.root, "steps": self.steps, "files": self.files}
        return shown | self.details | {"advice": self.advice}

    def apply(self) -> None:
        changed = self._changed()
        for file in changed:
            if files.read(file.place) != file.saved:
                raise InvalidInput(f"{file.name} has changed meanwhile.", "Run the command again.")
        for file in changed:
            self._write(file)
        for action in self.actions:
            action()

    def _changed(self) -> list[_File]:
        """Git's own files come first, and the others in the order in which they were opened."""
        changed = (file for file in self._files.values() if file.is_changed)
        return sorted(changed, key=lambda file: file.name not in self._gits_own)

    def _edit(self, name: str, part: Part, edit: Callable[[str], str]) -> None:
        file = self._file(name)
        with _naming(name):
            text = edit(file.text)
        if text != file.text:
            file.text = text
            file.parts.append(part)

    def _file(self, name: str) -> _File:
        if (real := self.real_name(name)) not in self._files:
            with _naming(name):
                place = self._gits_own.get(real) or os.path.join(self.root, real)
                self._files[real] = _File(real, place)
        return self._files[real]

    def _write(self, file: _File) -> None:
        if file.text or file.stays_empty:
            files.replace(file.place, file.data)
            if file.saved is None and file.text.startswith("#!"):
                os.chmod(file.place, 0o755)
            return
        files.remove(file.place)
        if file.name not in self._gits_own:
            with suppress(OSError):  # It goes up to the first folder that isn't empty.
                os.removedirs(os.path.dirname(file.place))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Puts the file's name into a part's error, which begins with "It" for lack of the name."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(name + error.message.removeprefix("It"), error.hint) from None


def newline_of(text: str) -> str:
    return "\r\n" if "\r" in text else "\n"


def with_paragraph(text: str, paragraph: str) -> str:
    """Appends a paragraph, in such a way that `without_paragraph` gives the same bytes back."""
    newline = newline_of(text)
    paragraph = paragraph.replace("\n", newline)
    if not text:
        return paragraph + newline
    if text.endswith("\n"):
        return text + newline + paragraph + newline
    return text + newline + newline + paragraph


def without_paragraph(text: str, start: int, end: int) -> str:
    """Removes the lines in this span, with the blank line before them."""
    head, tail = text[:start], text[end:]
    if not tail:
        return re.sub(r"(\r?\n){1,2}\Z", "", head)
    return re.sub(r"(?<=\n)\r?\n\Z", "", head) + re.sub(r"\A\r?\n", "", tail)
