"""Writing many commits into a repository of our own, through `git fast-import`."""

import hashlib
import os
from collections.abc import Iterable, Sequence

from wadachi.limits import MIB
from wadachi.storage.git.program import quoted
from wadachi.storage.git.runner import Git

Change = tuple[str, str, str | None]  # a path, a mode, and a blob or None
FILE_MODE = "100644"
_ONE_PACK = ("fastimport.unpackLimit=0",)
# A few objects get a file each, as in any commit. Git before 2.36 knows only the last setting.
_FLUSHED = ("fastimport.unpackLimit=100", "core.fsync=objects", "core.fsyncObjectFiles=true")
_BLOB_BYTES_AT_ONCE = 8 * MIB


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def new_repository(folder: str, branch: str = "main", *, bare: bool = True) -> Git:
    """Makes a repository with SHA-1 ids and plain ref files, whatever the user's settings say."""
    os.makedirs(folder, exist_ok=True)
    git = Git.at(folder, bare=bare)
    git.require_version()
    options = ("--quiet", "--template=", "--object-format=sha1", f"--initial-branch={branch}")
    kind = "--bare" if bare else "--no-bare"
    git.run("init", *options, kind, env={"GIT_DEFAULT_REF_FORMAT": "files"})
    return git


def fetch(git: Git, source: str, *refspecs: str) -> None:
    """Fetches from a bundle or a repository on this disk."""
    options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--update-head-ok")
    git.run("fetch", *options, source, *refspecs, env={"GIT_ALLOW_PROTOCOL": "file"})


def write_bundle(git: Git, path: str) -> None:
    git.run("bundle", "create", "--quiet", path, "HEAD", "--branches")


def refs_in_bundle(git: Git, path: str) -> list[str]:
    return os.fsdecode(git.run("bundle", "list-heads", path)).split()[1::2]


def drop_unused_objects(git: Git) -> None:
    git.run("repack", "-a", "-d", "-q", "--no-write-bitmap-index")


def fill_index(git: Git) -> None:
    """Makes the index hold HEAD's files, without checking any out."""
    git.run("read-tree", "HEAD")


def refresh_index(git: Git) -> None:
    git.answer("update-index", "-q", "--refresh")


class FastImport:
    """Collects blobs and commits. No ref moves until `finish` is called."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self.blobs: set[str] = set()  # the ids of those that it was given
        self._texts = bytearray()
        self._commits = bytearray()
        self._marks = 0

    def blob(self, data: bytes) -> str:
        self._texts += b"blob\n" + _sized(data)
        if len(self._texts) > _BLOB_BYTES_AT_ONCE:
            self._run(b"", _ONE_PACK)
        self.blobs.add(name := blob_id(data))
        return name

    def commit(
        self,
        ref: str,
        people: tuple[str, str],
        message: str,
        parents: Sequence[str],
        changes: Iterable[Change],
    ) -> str:
        """Adds a commit, and returns the mark by which a later commit can name it as a parent.

        `people` are the author and the committer.
        """
        self._marks += 1
        mark = f":{self._marks}"
        head = f"commit {ref}\nmark {mark}\nauthor {people[0]}\ncommitter {people[1]}\n"
        self._commits += os.fsencode(head if parents else f"reset {ref}\n{head}")
        self._commits += _sized(message.encode(errors="replace"))
        for index, parent in enumerate(parents):
            self._commits += f"{'merge' if index else 'from'} {parent}\n".encode()
        for path, mode, blob in sorted(changes, key=lambda change: change[2] is not None):
            action = f"M {mode} {blob}" if blob else "D"
            self._commits += os.fsencode(f"{action} {quoted(path)}\n")
        return mark

    def finish(self) -> None:
        self._run(self._commits, _ONE_PACK)

    def finish_unpublished(self, ref: str) -> str:
        """Flushes it all to disk, but leaves `ref` as it was. Returns the last commit's id.

        It reads each blob back, since git stores none whose id a damaged object already has.
        """
        checks = "".join(f"cat-blob {name}\n" for name in self.blobs)
        ending = os.fsencode(f"reset {ref}\n\ncheckpoint\n{checks}get-mark :{self._marks}\n")
        return self._run(self._commits + ending, _FLUSHED)[-41:].decode().strip()

    def _run(self, commands: bytes | bytearray, settings: Sequence[str]) -> bytes:
        """Sends git the blobs that it lacks so far, and then the commands."""
        options = ("--quiet", "--force", "--done", "--date-format=raw-permissive")
        exact = " ".join(f"'{setting}'" for setting in ("core.ignorecase=false", *settings))
        stream = b"".join([self._texts, commands, b"done\n"])
        self._texts.clear()
        return self._git.run(
            "fast-import", *options, input=stream, env={"GIT_CONFIG_PARAMETERS": exact}
        )


def _sized(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)
