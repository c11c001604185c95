"""One open store in one worktree. Every operation in the layers above takes one."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

from wadachi import limits
from wadachi.errors import NoStore, NotFound, ReadOnly, Unreadable, WadachiError
from wadachi.records.model import Record
from wadachi.records.names import folded
from wadachi.records.types import TYPES
from wadachi.storage import files, watch_link
from wadachi.storage.cache.memos import CodeMemos
from wadachi.storage.cache.tables import Cache, prune_dead_worktrees
from wadachi.storage.cache.view import Entry, Problem, View
from wadachi.storage.config import CONFIG_FILE, FORMAT, Config, config_of, parse_settings
from wadachi.storage.layout import (
    DELETED_JOURNAL,
    MARKER,
    PENDING,
    Layout,
    find_layout,
    find_repository,
    is_private,
    is_served_by_personal,
    journal_was_deleted,
    left_out,
    note_if_journal_was_deleted,
    personal_home,
    personal_layout,
    project_names,
    require_repository,
    sparse_error,
)
from wadachi.storage.local_state import LocalState
from wadachi.storage.lock import Busy, folder_locked, locked, queued
from wadachi.storage.lookup import resolve

if TYPE_CHECKING:
    from wadachi.storage.git.runner import Git
    from wadachi.storage.git.snapshot import Snapshot

Progress = Callable[[str, int, int], None]  # what is being done, how many are done, of how many
_FILES_WORTH_WATCHING = 2000  # Scanning fewer takes only a few milliseconds.
READERS_WAIT = 0.5  # for the lock, in seconds


def read_only_git(consequence: str) -> WadachiError:
    return WadachiError(
        f".git is read-only here, so {consequence}. An agent's sandbox may forbid writing to it.",
        "Run the command outside the sandbox. The records are safe in their files.",
        code="read_only_git",
    )


class Workspace:
    """A `read_only` workspace keeps its caches in memory and changes no byte on disk."""

    def __init__(self, layout: Layout, cwd: str | None = None, *, read_only: bool = False) -> None:
        self.layout = layout
        self.cwd = os.path.realpath(cwd or layout.repo.root)
        self.read_only = read_only
        self.has_store = True
        self._notices: dict[str, None] = {}  # each once, in order
        self.progress: Progress = lambda label, done, total: None
        self.allow_secrets = False
        # A hook changes no file and ends at once, so one look at the disk serves all its steps.
        self.looks_once = False
        # The files that the agent which is being answered loads by itself.
        self.known_to_reader: Sequence[str] = ()
        self.caches: dict[str, Cache] = {}  # those of the sources
        self._guest: Workspace | None = None
        # For the personal store: the repository that the user works in, and whether every new
        # record is about that one.
        self.host: Workspace | None = None
        self.keeps_to_host = False
        self._snapshot: Snapshot | None = None
        self._code_memos: CodeMemos | None = None
        self._last_view: View | None = None
        self.config_problem: Problem | None = None
        self._config = b"", Config()  # the file that was last read, and what it says
        self._locked = False
        if not read_only and not os.path.isdir(layout.local_dir):
            with suppress(OSError):
                note_if_journal_was_deleted(layout)

    @classmethod
    def find(cls, start: str, *, missing_ok: bool = False, read_only: bool = False) -> "Workspace":
        return cls(find_layout(start, missing_ok=missing_ok), start, read_only=read_only)

    @classmethod
    def serving(cls, start: str, *, reading: bool, missing_ok: bool = False) -> "Workspace":
        """Like `find`. In a repository with no store, the personal store serves instead.

        Every read gets its records. Other operations go to it only after `setup --private`.
        """
        try:
            return cls.find(start, missing_ok=missing_ok)
        except NoStore as error:
            if not is_served_by_personal(start, error):
                raise
            if reading:
                return cls.around(start)
            if not is_private(require_repository(start)):
                error.hint += " `wadachi --global` uses your personal store."
                raise
        workspace = cls.personal(start)
        workspace.keeps_to_host = True
        return workspace

    @classmethod
    def without_store(cls, start: str) -> "Workspace":
        """For work on the repository around `start` that needs no records."""
        return cls(Layout(require_repository(start), MARKER), start)

    @classmethod
    def around(cls, start: str) -> "Workspace":
        """Like `find`, for an operation that also works in a repository with no store."""
        try:
            return cls.find(start)
        except NoStore:
            workspace = cls.without_store(start)
            workspace.has_store = False
            return workspace

    @classmethod
    def personal(cls, start: str | None = None, *, read_only: bool = False) -> "Workspace":
        """`start` is where the user works, perhaps in the repository that a record is about."""
        if not (layout := personal_layout()):
            hint = "Run `wadachi init --global`."
            raise NoStore(f"There is no personal store at {personal_home()}.", hint)
        workspace = cls(layout, read_only=read_only)
        if start and not read_only and find_repository(start) not in (None, layout.repo):
            workspace.host = cls.around(start)
        return workspace

    def guest(self, layout: Layout) -> "Workspace":
        """The personal store, as this repository's reads see it."""
        if not self._guest:
            self._guest = Workspace(layout, read_only=self.read_only)
            self._guest.progress, self._guest.looks_once = self.progress, self.looks_once
            self._guest.host = self
        return self._guest

    def is_named(self, project: str | None) -> bool:
        return bool(project) and folded(project or "") in map(folded, self.names)

    def of_code(self, project: str | None) -> "Workspace":
        """The repository with the code that a record of this `project` is about."""
        return self.host if self.host and self.host.is_named(project) else self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return project_names(self.layout.repo)

    @cached_property
    def git(self) -> "Git":
        return self.layout.repo.git()

    @cached_property
    def cache(self) -> Cache:
        cache = Cache(self.layout, read_only=self.read_only)
        cache.db.refill = lambda: cache.refresh(self._config[1].ignore)
        return cache

    @cached_property
    def local(self) -> LocalState:
        return LocalState(self.layout, read_only=self.read_only)

    @property
    def is_confined(self) -> bool:
        """Whether this process may not write to `.git`, as in an agent's sandbox."""
        return files.is_read_only(self.layout.local_dir)

    @property
    def has_outbox(self) -> bool:
        """Whether changes that a confined process made are still missing from the journal."""
        return any(map(os.path.exists, self.layout.outboxes))

    def snapshot(self) -> "Snapshot":
        """The working tree."""
        from wadachi.storage.git.snapshot import Snapshot

        if not (self.looks_once and self._snapshot):
            self._snapshot = Snapshot(self)
        return self._snapshot

    def code_memos(self) -> CodeMemos:
        """Call it before reading the code."""
        if not (self.looks_once and self._code_memos):
            self._code_memos = CodeMemos(self)
        return self._code_memos

    @property
    def config(self) -> Config:
        """The settings on disk now. If they are unreadable, defaults apply and writes fail."""
        path, self.config_problem = self.layout.in_repo(CONFIG_FILE), None
        try:
            data = files.read(os.path.join(self.layout.repo.root, path), limits.RECORD_BYTES) or b""
            if data != self._config[0]:
                parse = partial(parse_settings, data)
                stated = self.cache.memos.answer("settings", data.hex(), parse) if data else {}
                self._config = data, config_of(stated)
            return self._config[1]
        except Unreadable as error:
            self.config_problem = Problem(path, error.line, error.message, True)
        except OSError as error:
            self.config_problem = Problem(path, 1, str(error.strerror), True)
        self._config = b"", Config()
        return Config()

    def view(self, *, scan: bool = False) -> View:
        """Brings the cache up to date with the files, and returns a view of it.

        Call it once per operation and pass the view on. A running watcher is trusted to keep the
        cache current, unless `scan` is set. Whatever was edited by hand goes into the journal.
        """
        if self.looks_once and self._last_view and not (scan or self._locked):
            return self._last_view
        if not self.read_only and not self._locked:
            self._finish_unfinished_work()
        ignore = self.config.ignore
        may_ask = not (scan or self.read_only)
        watched = may_ask and watch_link.synced(self.layout, is_writing=self._locked)
        if not (watched and self.cache.is_filled()) and self.cache.refresh(ignore):
            self.note_numbers()
        self.keep_hand_edits()
        if patterns := files.signature_of(self.layout.repo.sparse_file):
            stamp = str([patterns, self.cache.generation()])
            is_whole = self.cache.memos.answer("whole", stamp, lambda: not left_out(self.layout))
            if not is_whole and (error := sparse_error(self.layout)):
                self.warn(f"{error.message} {error.hint}")
        self._last_view = View(self.cache)
        return self._last_view

    def keep_hand_edits(self) -> None:
        """Journals those of the texts new to the cache that neither git nor wadachi wrote."""
        if self.read_only or not (seen := self.cache.unkept()):
            return
        from wadachi.writing.journaling import keep_hand_edits  # the one import that points up

        try:
            self.cache.mark_kept(keep_hand_edits(self, seen))
        except (OSError, WadachiError) as error:
            self.warn(f"Any edits by hand can't be journaled yet: {error}")

    def warn_if_journal_was_deleted(self) -> None:
        """For an answer that rests on the journal."""
        if journal_was_deleted(self.layout):
            self.warn(DELETED_JOURNAL)

    def start_watcher_if_large(self) -> None:
        """For an agent's session, whose many reads would each have to scan the store."""
        if self.read_only or not self.has_store or os.environ.get("WADACHI_NO_WATCHER"):
            return
        nth_file = "SELECT 1 FROM files LIMIT 1 OFFSET ?"
        is_large = self.cache.db.rows(nth_file, _FILES_WORTH_WATCHING - 1)
        if is_large and self.config.auto_watch and not self.config_problem:
            with suppress(OSError):
                if watch_link.may_start(self.layout, self.local):
                    self.start_in_the_background("watch", "--auto")

    def start_in_the_background(self, *command: str) -> None:
        """The command shares no pipe or process group with us, so no client waits for it."""
        import subprocess
        import threading

        # -P keeps the current folder off the import path.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "wadachi", "-C", self.layout.repo.root, *command],
            cwd=self.layout.repo.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=child.wait, daemon=True).start()  # A server must leave no zombie.

    def reindex(self) -> View:
        self.cache.rebuild(self.config.ignore)
        for name in files.names_in(self.layout.worktree_dir):
            if name.startswith("source-"):  # The next read makes these caches again.
                files.remove(self.layout.worktree_file(name))
        prune_dead_worktrees(self.layout)
        return self.view(scan=True)

    def entry(self, view: View, ref: str, type_name: str | None = None) -> Entry:
        """The store's record. For one of a source, it raises `ReadOnly`."""
        try:
            return resolve(view, ref, self.cwd, type_name)
        except NotFound:
            from wadachi.storage.sources import refuse_if_of_a_source  # It needs this module.

            refuse_if_of_a_source(self, ref, type_name)
            raise

    def linkable(self, view: View, ref: str, type_name: str | None = None) -> Entry | Record:
        """A record of the store or of a source."""
        try:
            return self.entry(view, ref, type_name)
        except ReadOnly as error:
            return cast(Record, error.record)

    def record(self, view: View, ref: str, type_name: str | None = None) -> Record:
        return view.load([self.entry(view, ref, type_name)])[0]

    def problems(self, view: View) -> list[Problem]:
        return [*filter(None, [self.config_problem]), *view.problems()]

    @contextmanager
    def lock(self, wait: float = 120) -> Iterator[None]:
        """Holds the clone's write lock, and finishes what earlier writes left. Calls may nest.

        The lock on git's folder is the one that a confined process can take too.
        """
        if self._locked:
            yield
            return
        with ExitStack() as stack:
            with queued(self.layout.local_dir):
                has_folder = stack.enter_context(folder_locked(self.layout.repo.common_dir, wait))
            if not (confined := self.is_confined):
                stack.enter_context(locked(os.path.join(self.layout.local_dir, "lock"), wait))
            elif not has_folder:
                raise read_only_git("the store can't be locked for writing")
            self._locked = True
            try:
                if not confined:
                    self.finish_earlier_writes()
                yield
            finally:
                self._locked = False

    def finish_earlier_writes(self, outboxes: Sequence[str] = ()) -> None:
        """The caller holds the clone's lock, which it may have taken in another worktree."""
        if os.path.exists(self.layout.worktree_file(PENDING)):
            from wadachi.storage.journal import pending

            pending.finish(self.layout)
        if self.has_outbox or outboxes:
            from wadachi.storage.journal import outbox

            try:
                outbox.deliver(self.layout, self.local, self.warn, outboxes)
            except (OSError, WadachiError) as error:
                self.warn(f"Changes made while .git was read-only can't be journaled yet: {error}")

    def require_writable(self) -> None:
        repo = self.layout.repo
        if any(map(files.has_another_owner, (repo.root, repo.git_dir))):
            self.git.require_access()
        if error := sparse_error(self.layout):
            raise error  # A write could replace a file that it can't see.
        found = self.config.format
        if problem := self.config_problem:
            raise WadachiError(str(problem), "Mend the file first.", code="invalid_config")
        if found > FORMAT:
            raise WadachiError(
                f"This store is in format {found}, and this wadachi writes format {FORMAT}.",
                "Upgrade wadachi. Reading and `wadachi export` still work.",
                code="newer_format",
            )

    def require_journal(self) -> None:
        """For an operation that changes the journal itself, or needs all of it."""
        self.require_writable()
        if self.is_confined:
            raise read_only_git("the journal can't be brought up to date")

    def note_numbers(self) -> None:
        view = View(self.cache)
        self.local.saw_numbers({name: view.highest_number(name) for name in TYPES})

    def warn(self, *messages: str) -> None:
        self._notices.update(dict.fromkeys(messages))

    def take_warnings(self) -> list[str]:
        """Returns the warnings since the last call, followed by the files that can't be read."""
        notices, self._notices = list(self._notices), {}
        notices += self.host.take_warnings() if self.host and self.host._guest is not self else ()
        return [*notices, *map(str, self.problems(self._last_view) if self._last_view else ())]

    def close(self) -> None:
        for name in ("cache", "local"):
            if name in vars(self):
                vars(self)[name].db.close()
        for cache in self.caches.values():
            cache.db.close()
        if self._guest:
            self._guest.close()
        if self.host and self.host._guest is not self:
            self.host.close()

    def _finish_unfinished_work(self) -> None:
        """Taking the lock does it. Only a half-made change is worth a long wait."""
        if os.path.exists(self.layout.worktree_file(PENDING)) and not self.is_confined:
            with self.lock():
                pass
        elif self.has_outbox and not self.is_confined:
            from wadachi.storage.journal import damage, repository

            if not damage.flaws(repository.Journal(self.layout)):  # A read doesn't mend it.
                with suppress(Busy), self.lock(READERS_WAIT):
                    pass
