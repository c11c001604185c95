"""Every write is a transaction, which locks, reads, journals, and then replaces the files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from wadachi import dates
from wadachi.errors import InvalidInput, Unreadable, WadachiError
from wadachi.records import editor, names, reader
from wadachi.records.ids import content_key, derived_id, random_id
from wadachi.records.model import GuestRecord, Record, amended, field_value
from wadachi.records.secrets import added_secrets
from wadachi.records.types import FIELDS, TYPES
from wadachi.records.values import same
from wadachi.storage import files
from wadachi.storage.cache.view import Entry, View
from wadachi.storage.git.user_branch import commit_turn
from wadachi.storage.journal.outbox import numbers_given_out
from wadachi.storage.journal.pending import Replacement
from wadachi.storage.journal.writer import Version
from wadachi.storage.lock import give_way
from wadachi.storage.sources import read_only
from wadachi.storage.workspace import Workspace
from wadachi.writing import credentials
from wadachi.writing.commit import commit_or_warn
from wadachi.writing.journaling import EarlierVersion, Journaling

if TYPE_CHECKING:
    from wadachi.claims.anchors.stamping import Stamper
    from wadachi.rules.trials import Examiner

# Numbering ignores a number this high, since its successors would soon have too many digits.
_STRAY_NUMBER = 10**14


@contextmanager
def transaction(workspace: Workspace, message: str = "") -> Iterator["Transaction"]:
    """Nothing is written until the block ends without an error.

    Afterwards `tx.view` shows the result, with no second scan.
    """
    workspace.require_writable()
    if not workspace.cache.is_filled():
        workspace.view()  # Reading every file is slow, and needs no lock.
    autocommit = workspace.config.autocommit and not workspace.is_confined
    with commit_turn(workspace) if autocommit else nullcontext():
        with workspace.lock():
            yield (tx := Transaction(workspace, workspace.view(), message))
            written = tx.finish()
        if written and autocommit:
            commit_or_warn(workspace, "Written", tx.message, written)
        elif written and workspace.config.autocommit:
            workspace.warn("Written, but not committed, because .git is read-only here.")


@contextmanager
def instalment(workspace: Workspace, message: str) -> Iterator["Transaction"]:
    """One of the many transactions of a long job. Writers who are waiting go first.

    It neither scans the store nor commits, since those cost as much as the store is large.
    """
    give_way(workspace.layout.local_dir)
    with workspace.lock():
        yield (tx := Transaction(workspace, View(workspace.cache), message))
        tx.finish()


class Transaction:
    """Collects changes in memory. Its paths are relative to the repository's root."""

    def __init__(self, workspace: Workspace, view: View, message: str) -> None:
        self.workspace, self.view, self.message = workspace, view, message
        self.allow_secrets = False  # for text that the store held before
        self._in_store = workspace.layout.in_store
        self._files: dict[str, Replacement] = {}  # all that were read, by their path in the store
        self._ids: dict[str, str] = {}
        self._earlier: list[EarlierVersion] = []
        self._numbers: dict[str, int] = {}
        self._code, self._stampers = workspace, dict[Workspace, "Stamper"]()
        # Git is asked once, however many lines of a batch name a revision.
        self.commit_id, self.head = cache(workspace.git.require_commit), cache(workspace.git.head)

    def about(self, project: str | None) -> None:
        """Says whose code the next anchors are on, which matters in the personal store."""
        self._code = self.workspace.of_code(project)

    @property
    def stamper(self) -> "Stamper":
        from wadachi.claims.anchors.stamping import Stamper  # It loads the parsers.

        if self._code not in self._stampers:
            self._stampers[self._code] = Stamper(self._code)
        return self._stampers[self._code]

    @cached_property
    def examiner(self) -> "Examiner":
        from wadachi.rules.trials import Examiner  # Only a write to a check needs it.

        return Examiner(self.workspace.snapshot())

    def next_number(self, type_name: str) -> int:
        """Returns one more than the highest number that any worktree of this clone has seen."""
        if type_name not in self._numbers:
            if self.workspace.has_outbox:
                self.workspace.local.saw_numbers(numbers_given_out(self.workspace.layout))
            seen = self.workspace.local.highest_numbers().get(type_name, 0)
            if (highest := max(seen, self.view.highest_number(type_name))) >= _STRAY_NUMBER:
                numbers = (e.number or 0 for e in self.view.entries() if e.type == type_name)
                highest = max((number for number in numbers if number < _STRAY_NUMBER), default=0)
            self._numbers[type_name] = highest
        self._numbers[type_name] += 1
        return self._numbers[type_name]

    def create(self, type_name: str, values: Mapping[str, Any], path: str | None = None) -> Record:
        """A new record. An id and a creation time are supplied unless `values` has them."""
        values = {"created": dates.iso(), **values}
        if type_name == "track":
            values["id"] = derived_id("track", values["name"])
            name = names.track_file(values["name"])
        else:
            values = {"id": random_id(type_name), "number": self.next_number(type_name), **values}
            name = names.file_name(type_name, values["number"], values["title"], values["id"])
        name = self._in_store(path := path or self.workspace.layout.in_repo(name))
        if not reader.is_blank(self.content(path) or b""):
            self._reading(path)
            raise InvalidInput(f"{path} already holds another record.", "Rename that file first.")
        if not files.is_record_path(name, self.workspace.config.ignore):
            self.workspace.warn(
                f"`ignore` in config.yaml hides a new {type_name}'s file from every command."
            )
        return self._put_record(path, *editor.new_text(type_name, name, values))

    def read(self, target: Entry | Record) -> Record:
        """The record as its file states it, including the earlier steps of this transaction."""
        return self.edit(target, {})

    def pin(self, target: Entry | Record) -> Record:
        """Writes the id into a hand-written file, so that a link to it survives a rename."""
        return target if isinstance(target, GuestRecord) else self.edit(target, {}, pin=True)

    def edit(
        self, target: Entry | Record, changes: Mapping[str, Any], *, pin: bool = False
    ) -> Record:
        """Changes fields, sections or the body. A hand-written file gains an id and a number."""
        if isinstance(target, GuestRecord):
            raise read_only(self.workspace, target)
        reading = self._reading(path := target.path)
        record = reading.record
        changes = {k: v for k, v in changes.items() if not same(field_value(record, k), v)}
        if (changes or pin) and not reading.has_id:
            changes = {"id": record.id} | changes
        if not changes:
            return amended(record, path=path)
        # A number that can't be read is left for its author to mend.
        flawed = any("number" in flaw.message.lower().split("`") for flaw in reading.flaws)
        if record.number is None and record.type != "track" and not (flawed or "number" in changes):
            changes["number"] = self.next_number(record.type)
        old = self.content(path) or b""
        return self._put_record(path, *editor.edited_text(old, self._in_store(path), changes))

    def content(self, path: str) -> bytes | None:
        if (name := self._in_store(path)) not in self._files:
            data = files.read(files.inside(self.workspace.layout.store_dir, name))
            self._files[name] = Replacement(data, data)
        return self._files[name].new

    def put(self, path: str, data: bytes | None, record_id: str | None = None) -> None:
        """Sets any file of the store, or removes it for None. `record_id` saves parsing it."""
        self.content(path)
        name = self._in_store(path)
        self._files[name], self._ids[name] = self._files[name]._replace(new=data), record_id or ""

    def remember(self, record_id: str, name: str, data: bytes, time: float, message: str) -> None:
        """Journals an earlier version under its own date. `name` is its path in the store."""
        version = Version(record_id, name, "past", data)
        self._earlier.append(EarlierVersion(time, message, None, version))

    def result(self, target: Entry | Record) -> Record:
        """The record as readers see it. Call this after the transaction has ended."""
        found = [target] if isinstance(target, GuestRecord) else self.view.at([target.path])
        return found[0] if found else self.read(target)  # `ignore` may hide the file from the cache

    def finish(self) -> list[str]:
        """Writes the changes, and returns the paths that changed."""
        workspace = self.workspace
        if not (changes := {name: one for name, one in self._files.items() if one.old != one.new}):
            return []
        self._check_for_secrets(changes)
        for stamper in self._stampers.values():
            stamper.keep_uncommitted_code()
        Journaling(workspace, self.head()).carry_out(
            self.message, changes, self._ids, self._earlier
        )
        workspace.cache.refresh_paths(changes, workspace.config.ignore)
        workspace.cache.mark_kept({n: content_key(new) for n, (_, new) in changes.items() if new})
        workspace.note_numbers()
        return list(map(workspace.layout.in_repo, changes))

    def _check_for_secrets(self, changes: Mapping[str, Replacement]) -> None:
        """One that the change only moves, as a merge of records does, is not new."""
        adding = {n: new for n, (old, new) in changes.items() if new and added_secrets(new, old)}
        before = b"\n".join(old or b"" for old, _ in self._files.values()) if adding else b""
        for name, data in adding.items():
            if self.workspace.allow_secrets:
                credentials.allow(self.workspace, added_secrets(data, before))
            elif not self.allow_secrets:
                refuse_secrets(data, before, name)

    def _put_record(self, path: str, data: bytes, reading: reader.Reading) -> Record:
        self.put(path, data, reading.record.id)
        return amended(reading.record, path=path)

    def _reading(self, path: str) -> reader.Reading:
        if (data := self.content(path)) is None:
            hint = "Run the command again."
            raise WadachiError(f"{path} is gone.", hint, code="changed_meanwhile")
        try:
            return reader.read(data, self._in_store(path))
        except Unreadable as error:
            raise Unreadable(f"{path}:{error.line}: {error.message}", error.line) from None


def refuse_secrets(new: bytes, old: bytes | None, name: str = "record.md") -> None:
    """`name` is the file's path in the store.

    In a record it counts lines within the field, since the writer has seen that text and no file.
    """
    if not (found := added_secrets(new, old)):
        return
    place = ""
    with suppress(Unreadable):
        record = reader.read_record(new, name)
        fields = (*TYPES[record.type].sections, "body", *FIELDS[record.type])
        for field in fields if name.lower().endswith(".md") else ():
            text = str(field_value(record, field)).encode(errors="replace")
            if within := added_secrets(text, old):
                found, place = within, f" of its {field}"
                break
    raise credentials.refusal(
        f"The text holds what looks like {found[0].kind}, on line {found[0].line}{place}. "
        "Nothing was written."
    )
