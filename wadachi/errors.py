"""Errors that name their cause and the way out."""

from collections.abc import Collection
from typing import Any


class WadachiError(Exception):
    """A refusal. `code` is stable for programs; `message` and `hint` are for people."""

    code = "refused"

    def __init__(self, message: str, hint: str = "", *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        if code:
            self.code = code


class NoStore(WadachiError):
    """There is no store at or above the given folder."""

    code = "no_store"


class OutOfSight(NoStore):
    """The repository has a store, but not where this worktree would look for it."""


class NotFound(WadachiError):
    """A reference matches no record or version."""

    code = "not_found"


class Ambiguous(WadachiError):
    """A reference matches several records; the message lists them."""

    code = "ambiguous"


class ReadOnly(WadachiError):
    """A reference names a source's `record`, which only its own file can change."""

    code = "read_only_source"
    record: Any


class InvalidInput(WadachiError):
    """A value can't be accepted. Nothing was written."""

    code = "invalid_input"


class GitError(WadachiError):
    """The git program failed."""

    code = "git_failed"


class Unreadable(WadachiError):
    """A file's text can't be read as what it should be."""

    code = "invalid_file"

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause, "Mend the file in an editor.")
        self.line = line


def unknown_name(message: str, name: str, known: Collection[str]) -> InvalidInput:
    """Refuses a name, and points to the known one that is most like it."""
    from difflib import get_close_matches

    near = get_close_matches(name, list(known), 1)
    hint = f"Did you mean {near[0]}?" if near else f"It takes: {', '.join(known)}."
    return InvalidInput(message, hint)


def as_refusal(error: Exception) -> WadachiError:
    """Describes a failure of the file system, or a fault of ours, as any other refusal."""
    if isinstance(error, WadachiError):
        return error
    if not isinstance(error, OSError):
        hint = "This is a fault in wadachi. WADACHI_DEBUG=1 shows where it happened."
        return WadachiError(repr(error), hint, code="internal_error")
    place = f": {error.filename}" if error.filename else ""
    hint = "Check the path, its permissions and the free space, then try again."
    return WadachiError(f"{error.strerror or error}{place}", hint, code="io_error")
