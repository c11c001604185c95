"""The project's files in the working tree, in the index or at a commit, and what differs between.

Code is read only through a snapshot. It never gives the content of a file that git ignores, or that
lies outside the repository, so that no record can make wadachi print the reader's secrets.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from wadachi import limits
from wadachi.records.anchor_spec import covers
from wadachi.storage import files
from wadachi.storage.cache.view import View
from wadachi.storage.git import log
from wadachi.storage.git.log import UNCOMMITTED, Change
from wadachi.storage.git.program import AS_TEXT, among
from wadachi.storage.git.runner import FOLDER, LINK, SUBMODULE, Git, TreeFile

if TYPE_CHECKING:
    from wadachi.storage.workspace import Workspace

NOT_IN_SPARSE_CHECKOUT = "it is outside the sparse checkout"
NO_SUBMODULE = "its submodule is not checked out"
_NOT_STORED = "git can't read it; resolve its conflict, or run `git fsck`"
_INDEX = ":0"
_FILES_KEPT = 20  # Each rule reads the few files of a commit, and one git process serves them all.


class Unread(Exception):
    """The file is there, but its content can't be had. The message says why."""


class TooLarge(Unread):
    def __str__(self) -> str:
        return "the file is too large to compare"


class Ignored(Unread):
    def __str__(self) -> str:
        return "git ignores the file, so wadachi doesn't read it"


class Snapshot:
    """The working tree, unless `index` or `at` made it. It asks git each question only once."""

    def __init__(self, workspace: "Workspace", source: str = "", git: Git | None = None) -> None:
        self.workspace = workspace
        self.git = git or workspace.git  # Another one is a submodule's.
        self.is_working, self.is_index = not source, source == _INDEX
        self.commit = None if self.is_working or self.is_index else source
        self.revision = self.commit or "HEAD"  # the end of the history that leads here
        self.unread: dict[str, str] = {}  # the files that `contents` had to leave out, and why
        self._source = source or _INDEX
        self._root = self.git.repo.root
        self._store = workspace.layout.store
        self._blobs: dict[str, bytes | None] = {}
        self._visible: set[str] = set()  # files that git is known not to ignore
        self._diffs: dict[tuple[str, ...], Diff] = {}
        self._submodule = cache(self._open_submodule)
        self._is_plain_folder = cache(lambda path: self._resolved(path) == path)

    @classmethod
    def index(cls, workspace: "Workspace") -> "Snapshot":
        return cls(workspace, _INDEX)

    @classmethod
    def at(cls, workspace: "Workspace", commit: str) -> "Snapshot":
        return cls(workspace, commit)

    @cached_property
    def view(self) -> View:
        """The records on disk. All that judge one snapshot share one scan of the store."""
        return self.workspace.view()

    @cached_property
    def head(self) -> str | None:
        """The id of `revision`. It is None before the first commit."""
        return self.git.commit_id(self.revision)

    @cached_property
    def paths(self) -> list[str]:
        """Every file that git doesn't ignore. A link or a submodule counts as one file."""
        if not self.is_working:
            return list(self.entries)
        return self._on_disk(self._listing, self._listing)

    @cached_property
    def entries(self) -> dict[str, TreeFile]:
        """Each file's mode and blob. For the working tree, they are those in the index."""
        found = self.git.tree_entries(self.commit) if self.commit else self.git.staged_files()
        return {entry.path: entry for entry in found}

    def picked(self, pick: Callable[[Iterable[str]], list[str]]) -> list[str]:
        """What `pick` takes of the `paths` outside the store. A large store doesn't slow it."""
        if self.is_index:
            return pick(self.git.tracked(outside=self._store))
        if self.commit:
            return pick(path for path in self.paths if not path.startswith(f"{self._store}/"))
        tags = self.git.listing(outside=self._store)
        self._visible.update(tags)
        return self._on_disk(pick(tags), tags)

    def is_safe(self, path: str) -> bool:
        """Whether the path stays inside the repository and out of `.git`."""
        return not os.path.isabs(path) and self._resolved(path) is not None

    def is_folder(self, path: str) -> bool:
        if self.is_working:
            return self.is_safe(path) and os.path.isdir(os.path.join(self._root, path))
        prefix = path.rstrip("/") + "/"
        if prefix == "./" or any(f"{name}/".startswith(prefix) for name in self.paths):
            return True
        return any(inner.is_folder(rest) for inner, rest in self._in_submodule(path))

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores the file on disk that the path leads to, by a submodule's rules too.

        The store's own records count as not ignored, since showing them is what wadachi is for.
        """
        if (real := self._resolved(path)) is None or real in self._visible:
            return False
        in_store = real.removeprefix(f"{self._store}/")
        if (in_store != real and files.is_record_path(in_store)) or real in self._tracked:
            return False
        for folder in files.folders_above(real):
            if os.path.exists(os.path.join(self._root, folder, ".git")):
                inner = Snapshot(self.workspace, git=Git.at(os.path.join(self._root, folder)))
                return self.is_ignored(folder) or inner.is_ignored(real[len(folder) + 1 :])
        if self.git.ignored([real]):
            return True
        self._visible.add(real)
        return False

    def is_generated(self, path: str) -> bool:
        """Whether git ignores the file and never had it, so that a clone must build it."""
        return self.is_ignored(path) and not log.last_commit(self.git, self.revision, [path])

    def why_absent(self, path: str) -> str | None:
        """A reason, other than its removal, for a path not to be here."""
        if self.is_working and any(covers(path, name) for name in self._outside_sparse_checkout):
            return NOT_IN_SPARSE_CHECKOUT
        for folder in self._submodules_above(path):
            inner = self._submodule(folder)
            return inner.why_absent(path[len(folder) + 1 :]) if inner else NO_SUBMODULE
        return None

    def preload(self, paths: Iterable[str]) -> None:
        """Says that these files will be read soon, so that one git process serves them all."""
        if not self.is_working:
            self._keep(filter(self.is_safe, paths))

    def read(self, path: str) -> bytes | None:
        """A file's content, or None if there is no such file. It may raise `Unread`.

        A symbolic link on disk is followed, within the repository.
        """
        if not self.is_safe(path):
            return None
        if self.is_working:
            target = os.path.realpath(os.path.join(self._root, path))
            if not os.path.isfile(target):
                return None
            if self.is_ignored(path):
                raise Ignored
            data = files.read(target, limits.CODE_BYTES)
        else:
            self.preload([path])
            if (data := self._blobs[path]) is None:
                if reason := self._why_not_stored(path):
                    raise Unread(reason)
                return next((inner.read(rest) for inner, rest in self._in_submodule(path)), None)
        if data and len(data) > limits.CODE_BYTES:
            raise TooLarge
        return data

    def contents(
        self, paths: Iterable[str], limit: int = limits.CODE_BYTES
    ) -> Iterator[tuple[str, bytes]]:
        """Many files, one at a time, each cut off a byte after `limit`.

        Links on disk and submodules are left out, and so is what `unread` then lists.
        """
        stored = []
        for path in paths:
            if not self.is_working:
                stored.append(path)
            elif (data := self._from_disk(path, limit)) is not None:
                yield path, data
            elif path in self._outside_sparse_checkout:
                stored.append(path)
        if is_few := len(stored) <= _FILES_KEPT:
            self._keep(stored)
        texts = map(self._blobs.get, stored) if is_few else self._stored(stored)
        for path, data in zip(stored, texts, strict=True):
            if data is not None:
                yield path, data[: limit + 1]
            elif reason := self._why_not_stored(path):
                self.unread[path] = reason

    def blob_name(self, path: str) -> str:
        """The id that git has or would have for the file, or an empty text."""
        if not self.is_working:
            return self.git.object_id(f"{self._source}:{path}") or ""
        is_file = self.is_safe(path) and os.path.isfile(os.path.join(self._root, path))
        return self.git.hashes([path])[path] if is_file else ""

    def files_with(self, texts: Collection[str], *, whole_words: bool = False) -> list[str]:
        """The text files outside the store that have all these texts."""
        command = ["grep", "-l", "-z", "-I", "-F", "--all-match", "--no-color"]
        command += ["-w"] if whole_words else []
        command += (word for text in texts for word in ("-e", text))
        command.append(self.commit or ("--cached" if self.is_index else "--untracked"))
        result = self.git.attempt(*AS_TEXT, *among(command, (), outside=self._store))
        if result.code > 1 and not (self.commit and self.git.is_partial):
            self.git.require_success(result, command)
        found = os.fsdecode(result.out).split("\0")[:-1]
        return [name.removeprefix(f"{self.commit}:") for name in found] if self.commit else found

    def since(self, commit: str | None = None, among: Sequence[str] = ()) -> "Diff":
        """What differs from a commit, by default HEAD: in all files, or only `among` these."""
        before = commit or self.head or self.git.empty_tree()
        if (key := (before, *among)) not in self._diffs:
            self._diffs[key] = Diff(Snapshot(self.workspace, before, self.git), self, among)
        return self._diffs[key]

    def _resolved(self, path: str) -> str | None:
        return self.git.repo.relative(path, self._root)

    def _from_disk(self, path: str, limit: int) -> bytes | None:
        if not self._is_plain_folder(os.path.dirname(path) or "."):
            return None
        if path not in self._visible:
            if not self.is_safe(path) or os.path.islink(os.path.join(self._root, path)):
                return None
            if self.is_ignored(path):
                self.unread[path] = str(Ignored())
                return None
        try:
            return files.read(os.path.join(self._root, path), limit)
        except OSError as error:
            if error.errno:  # Without one, it is a link or a folder.
                self.unread[path] = f"the file can't be read: {error.strerror}"
            return None

    def _keep(self, paths: Iterable[str]) -> None:
        wanted = [path for path in dict.fromkeys(paths) if path not in self._blobs]
        self._blobs.update(zip(wanted, self._stored(wanted), strict=True))

    def _stored(self, paths: list[str]) -> Iterator[bytes | None]:
        return self.git.blobs(f"{self._source}:{path}" for path in paths)

    def _why_not_stored(self, path: str) -> str | None:
        """Why git gave no content for a path, unless that is because there is no such file."""
        if all(entry.mode in (SUBMODULE, FOLDER) for entry in self._entries_at([path])):
            return None
        if self.git.is_partial:
            return f"this clone lacks older files; run `{self.git.refetch_command}`"
        return _NOT_STORED

    def _entries_at(self, paths: list[str]) -> list[TreeFile]:
        """It spares listing a whole commit for the sake of a few paths."""
        if self.commit and paths and "entries" not in vars(self):
            found = self.git.tree_entries(self.commit, *paths, deep=False)
            return [entry for entry in found if entry.path in paths]
        return [self.entries[path] for path in paths if path in self.entries]

    def _on_disk(self, paths: Iterable[str], tags: dict[str, str]) -> list[str]:
        """A file that a sparse checkout leaves out is still one of the project's."""
        return [p for p in paths if tags[p] == "S" or os.path.lexists(f"{self._root}/{p}")]

    @cached_property
    def _listing(self) -> dict[str, str]:
        tags = self.git.listing()
        self._visible.update(tags)
        return tags

    @cached_property
    def _tracked(self) -> set[str]:
        return set(self.git.tracked(outside=self._store))

    @cached_property
    def _outside_sparse_checkout(self) -> set[str]:
        tags = vars(self).get("_listing") or self.git.listing(untracked=False)
        return {path for path, tag in tags.items() if tag == "S"}

    def _submodules_above(self, path: str) -> list[str]:
        if not (os.path.exists(os.path.join(self._root, ".gitmodules")) and self.is_safe(path)):
            return []
        entries = self._entries_at(files.folders_above(path))
        return [entry.path for entry in entries if entry.mode == SUBMODULE]

    def _in_submodule(self, path: str) -> Iterator[tuple["Snapshot", str]]:
        for folder in self._submodules_above(path):
            if inner := self._submodule(folder):
                yield inner, path[len(folder) + 1 :]

    def _open_submodule(self, folder: str) -> "Snapshot | None":
        """It is None unless the submodule is checked out, and has the commit that is pinned."""
        if not os.path.exists(os.path.join(self._root, folder, ".git")):
            return None
        git = Git.at(os.path.join(self._root, folder))
        if self.is_working:
            return Snapshot(self.workspace, git=git)
        pin = git.commit_id(self.blob_name(folder))
        return Snapshot(self.workspace, pin, git) if pin else None


class Diff:
    """What differs between a commit and a later snapshot. `Snapshot.since` makes it."""

    def __init__(self, before: Snapshot, after: Snapshot, among: Sequence[str]) -> None:
        self.before, self.after, self.among = before, after, among
        self._git = after.git
        self._olds: dict[str, bytes | None] = {}  # Several rules read the same files.

    @cached_property
    def changes(self) -> dict[str, Change]:
        """Each file that differs, untracked ones too. A rename is a deletion and an addition."""
        after = self.after
        if after.commit == self.before.commit:
            return {}
        among = [*self.among, *(f for path in self.among for f in after._submodules_above(path))]
        sides = self.before.revision, after.commit
        found = {c.path: c for c in log.difference(self._git, *sides, among, staged=after.is_index)}
        if not after.is_working:
            return found
        after._visible.update(tracked := {path for path, change in found.items() if change.new})
        may_have_untracked = not (among and tracked.issuperset(among))
        for path in self._git.untracked(among) if may_have_untracked else ():
            if was := found.get(path):  # It left the index, but is still on disk.
                found[path] = was._replace(new="0", modes=(was.modes[0], was.modes[0]))
            else:
                found[path] = Change(UNCOMMITTED, path, (), "0")
        for path in self._only_touched(found.values()):
            del found[path]
        return found

    @cached_property
    def paths(self) -> set[str]:
        """The paths of `changes`, and of the files that differ inside submodules."""
        found = set(self.changes)
        for folder in (path for path, c in self.changes.items() if SUBMODULE in c.modes):
            was, now = self.before._submodule(folder), self.after._submodule(folder)
            if inner := now or was:
                inside = inner.since(was.commit).paths if was and now else inner.paths
                found.update(f"{folder}/{path}" for path in inside)
        return found

    @property
    def added(self) -> list[str]:
        return [path for path, change in self.changes.items() if not change.olds]

    @property
    def deleted(self) -> list[str]:
        return [path for path, change in self.changes.items() if not change.new]

    @cached_property
    def renames(self) -> dict[str, Change]:
        """The renames that git can see, by the old path. It doesn't look at untracked files."""
        if not (self.deleted or self.among):
            return {}
        sides = self.before.revision, self.after.commit
        found = log.difference(self._git, *sides, staged=self.after.is_index, renames=True)
        return {change.path: change for change in found}

    @cached_property
    def commits(self) -> set[str]:
        """The commits that lie between the two."""
        if self.after.head in (None, self.before.commit):
            return set()
        return set(log.commit_ids(self._git, [f"{self.before.commit}..{self.after.head}"]))

    def texts(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None, bytes]]:
        """Each of these changed files as it was and as it is, with an empty text where it isn't.

        What it was is None if a partial clone lacks it.
        """
        changes = [self.changes[path] for path in paths]
        changes = [change for change in changes if SUBMODULE not in change.modes]
        news = dict(self.after.contents(change.path for change in changes if change.new))
        olds = [change.old for change in changes if change.old and change.old not in self._olds]
        self._olds.update(zip(olds, self._git.blobs(olds), strict=True))
        for change in changes:
            old = self._olds[change.old] if change.old else b""
            yield change.path, old, news.pop(change.path, b"")

    def _only_touched(self, changes: Iterable[Change]) -> list[str]:
        """Git would have to refresh the index, under its lock, to leave these out itself."""
        root, olds, same = self._git.repo.root, {}, []
        for _, path, was, new, *_, modes in changes:
            if not (was and new) or new.strip("0") or modes[0] != modes[1] or SUBMODULE in modes:
                continue
            if os.path.islink(place := os.path.join(root, path)):
                if LINK in modes and is_blob(os.fsencode(os.readlink(place)), was[0]):
                    same.append(path)
            elif os.path.isfile(place) and os.access(place, os.R_OK):
                olds[path] = was[0]
        return same + [path for path, blob in self._git.hashes(olds).items() if blob == olds[path]]


def is_blob(data: bytes, blob: str) -> bool:
    """Whether git would store `data` under this name, with either hash and either line end."""
    import hashlib  # It is slow to load, and a hook that meets no anchor has no use for it.

    return len(blob) >= 7 and any(
        algorithm(b"blob %d\0%b" % (len(text), text)).hexdigest().startswith(blob)
        for algorithm in (hashlib.sha1, hashlib.sha256)
        for text in {data, data.replace(b"\r\n", b"\n")}
    )
