"""Runs the `git` program.

No setting or variable of the user's changes an answer, no question takes the index's lock or uses
the network, and a git that fails raises `GitError`.
"""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import IO, Self

from wadachi.errors import GitError
from wadachi.storage.layout import Repository, find_repository
from wadachi.value import NamedTuple

OLDEST_GIT = (2, 34)
_PIPE_BYTES = 4096  # what a pipe holds on every system
_LOCATION_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
)
_SWAYING_VARIABLES = (
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
    *("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_CONFIG"),
)
# wadachi reads and writes commit messages as UTF-8, whatever the user has set git to.
_UTF8 = ("-c", "i18n.logOutputEncoding=UTF-8", "-c", "i18n.commitEncoding=UTF-8")
_PLUMBING = (
    *("--no-optional-locks", "--literal-pathspecs", *_UTF8),
    *("-c", "log.showSignature=false", "-c", "log.follow=false"),
    *("-c", "submodule.recurse=false", "-c", f"diff.orderFile={os.devnull}"),
)
# These settings could make git take any file for binary, and leave it out of a search or a diff.
AS_TEXT = ("-c", f"core.attributesFile={os.devnull}", "-c", "core.bigFileThreshold=512m")
# A newer git also runs hooks that its settings define, and this one could refuse every write.
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}", "-c", "hook.reference-transaction.enabled=false")
# Before 2.39.4, only a ban on every protocol stops a partial clone from fetching what it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "LC_ALL": "C"}


class Result(NamedTuple):
    code: int
    out: bytes
    err: str


class Program:
    def __init__(self, repo: Repository) -> None:
        self.repo = repo

    @classmethod
    def at(cls, folder: str, *, bare: bool = False) -> Self:
        """Returns a runner for a repository that wadachi made, or is about to make, in `folder`."""
        git_dir = folder if bare else os.path.join(folder, ".git")
        return cls(Repository(folder, git_dir, git_dir))

    def attempt(
        self,
        *args: str,
        input: bytes = b"",
        env: Mapping[str, str] | None = None,
        porcelain: bool = False,
    ) -> Result:
        """Runs git and returns the result, even if it failed.

        Set `porcelain` for a command that runs the user's hooks or uses the network. It leaves out
        the options that could upset those hooks, to which git would pass them on.
        """
        with self._start(args, subprocess.PIPE, env, porcelain) as process:
            try:
                out, err = process.communicate(input)
            except BaseException:
                process.kill()
                raise
        return Result(process.returncode, out, err.decode(errors="replace").strip())

    def run(self, *args: str, input: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        result = self.attempt(*args, input=input, env=env)
        self.require_success(result, args)
        return result.out

    def require_success(self, result: Result, args: Sequence[str]) -> None:
        if result.code:
            self.require_version()
            said = result.err or result.out.decode(errors="replace").strip()
            name = next((word for word in args if not word.startswith("--")), args[0])
            raise GitError(f"`git {name}` failed: {said}", "Mend what git reports and try again.")

    def answer(self, *args: str, input: bytes = b"") -> str | None:
        """Returns what git prints, or None if it says no, which it does by exiting with 1."""
        result = self.attempt(*args, input=input)
        if result.code == 1:
            return None
        self.require_success(result, args)
        return os.fsdecode(result.out).removesuffix("\n")

    def available(self, *args: str, input: bytes = b"") -> bytes:
        """Runs a search, which may find nothing, or stop at a file that a partial clone lacks."""
        result = self.attempt(*args, input=input)
        if result.code not in (0, 1) and not self.is_partial:
            self.require_success(result, args)
        return result.out

    def fields(self, *args: str) -> list[str]:
        """Runs a command that has the option `-z`, and splits its output."""
        return os.fsdecode(self.run(*args)).split("\0")[:-1]

    @cached_property
    def version(self) -> tuple[int, ...]:
        """It is empty if git doesn't say."""
        found = re.search(rb"\d+(\.\d+)+", self.attempt("version").out)
        return tuple(map(int, found[0].split(b"."))) if found else ()

    def require_version(self) -> None:
        if () < self.version < OLDEST_GIT:
            found, oldest = (".".join(map(str, parts)) for parts in (self.version, OLDEST_GIT))
            raise GitError(
                f"This is git {found}, and wadachi needs {oldest} or later.",
                "Install a newer git, and put it first on PATH.",
                code="old_git",
            )

    def require_access(self) -> None:
        """Fails if git won't open the repository, as when `safe.directory` doesn't allow it."""
        if self.repo.root != self.repo.git_dir:  # The journal looks for its own damage.
            self.run("rev-parse", "--git-dir")

    @cached_property
    def is_partial(self) -> bool:
        """Whether this is a partial clone, which may lack the files of other commits."""
        return self.answer("config", "--get-regexp", r"^remote\..*\.promisor$", "true") is not None

    def _start(
        self,
        args: Sequence[str],
        stderr: int,
        env: Mapping[str, str] | None = None,
        porcelain: bool = False,
    ) -> "subprocess.Popen[bytes]":
        options, extra = (_UTF8, {}) if porcelain else (_PLUMBING, _OFFLINE)
        if self.repo.root == self.repo.git_dir:  # The user's hooks aren't meant for the journal.
            args = (*_NO_HOOKS, *args)
        try:
            return subprocess.Popen(
                ["git", *options, *args],
                cwd=self.repo.root,
                env={**self._environment, **extra, **(env or {})},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        except FileNotFoundError as error:
            raise GitError(f"Can't run git: {error}.", "Install git and put it on PATH.") from None

    @cached_property
    def _environment(self) -> dict[str, str]:
        """The environment for git, without variables that point at a different repository.

        A hook is given variables such as GIT_INDEX_FILE, which hold only for its own repository.
        """
        env = {name: value for name, value in os.environ.items() if name not in _SWAYING_VARIABLES}
        given = {key: os.path.abspath(env.pop(key)) for key in _LOCATION_VARIABLES if key in env}
        if self.repo.root == self.repo.git_dir:
            return env | {"GIT_DIR": self.repo.git_dir}
        if given and find_repository(os.getcwd()) == self.repo:
            if "GIT_WORK_TREE" not in given:
                given.pop("GIT_DIR", None)
            env |= given
        return env


class BlobReader:
    """Reads blobs from one git process as the caller asks, so memory holds one at a time."""

    def __init__(self, git: Program, kind: str = "blob") -> None:
        self._git, self._kind = git, kind.encode()
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, name: str) -> bytes | None:
        return next(self.read_all([name]))

    def read_all(self, names: Iterable[str]) -> Iterator[bytes | None]:
        wanted, done, has_stopped = [name.replace("\n", "?") for name in names], 0, False
        # Git reads no further while its answers wait, so a request must fit into the pipe.
        at_once = _PIPE_BYTES // max((len(os.fsencode(n)) + 1 for n in wanted), default=1) or 1
        while batch := wanted[done : done + at_once]:
            answers = self._ask(batch)
            try:
                for _ in batch:
                    done += 1
                    yield _next_object(answers, self._kind)
            except EOFError:  # Git stops at each object that is damaged or was never fetched.
                self._require_a_working_git(is_first=not has_stopped)
                if not has_stopped:
                    lacking, has_stopped = self._lacking(wanted[done:]), True
                    wanted = ["" if name in lacking else name for name in wanted]
                yield None

    def close(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
        self._process = None

    def _require_a_working_git(self, *, is_first: bool) -> None:
        """An object doesn't count as absent if git was killed, or can't read any object."""
        assert self._process
        code, git = self._process.wait(), self._git
        self.close()
        if code < 0:
            git.require_success(Result(code, b"", f"it was ended by signal {-code}"), ["cat-file"])
        if is_first and git.repo.root != git.repo.git_dir:  # The journal looks for its own damage.
            git.run("cat-file", "--batch")

    def _ask(self, names: list[str]) -> IO[bytes]:
        git = self._process or self._git._start(("cat-file", "--batch"), subprocess.DEVNULL)
        self._process = git
        assert git.stdin and git.stdout
        with suppress(OSError):  # Git may have ended.
            os.write(git.stdin.fileno(), lines(names))
        return git.stdout

    def _lacking(self, names: list[str]) -> set[str]:
        """The full ids among these names that a partial clone has not fetched."""
        git, ids = self._git, set(filter(re.compile("[0-9a-f]{40,64}").fullmatch, names))
        if not (ids and git.repo.root != git.repo.git_dir and git.is_partial):
            return set()
        options = ("--objects", "--ignore-missing", "--missing=allow-any", "--stdin")
        return ids - set(git.run("rev-list", *options, input=lines(ids)).decode().split())


def _next_object(answers: IO[bytes], kind: bytes) -> bytes | None:
    """Reads one answer of `cat-file --batch`. It is None for an object of another kind."""
    if not (header := answers.readline()):
        raise EOFError
    *head, size = header.rstrip().rsplit(b" ", 2)
    if not size.isdigit():
        return None
    data = answers.read(int(size))
    if not answers.read(1):
        raise EOFError
    return data if head[-1] == kind else None


def among(command: Sequence[str], paths: Iterable[str], outside: str = "") -> list[str]:
    """A command for these paths, or with none for all, less those in the folder `outside`."""
    if not outside:
        return [*command, "--", *paths]
    specs = [*(f":(literal){path}" for path in paths), f":(exclude,literal){outside}"]
    return ["--no-literal-pathspecs", *command, "--", *specs]


def lines(items: Iterable[str], end: str = "\n") -> bytes:
    return os.fsencode("".join(item + end for item in items))


def quoted(path: str) -> str:
    """A path as git reads it from a line of its input."""
    escaped = re.sub(r'["\\\r\n]', lambda found: f"\\{ord(found[0]):03o}", path)
    return f'"{escaped}"'
