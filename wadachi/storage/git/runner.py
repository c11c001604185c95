"""The questions that git is asked about refs, settings, files and objects."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing

from wadachi.errors import NotFound
from wadachi.storage import files
from wadachi.storage.git.program import BlobReader, Program, among, lines, quoted
from wadachi.storage.layout import first_line
from wadachi.value import NamedTuple

LINK, SUBMODULE, FOLDER = "120000", "160000", "040000"  # modes
_WORKTREE = r"(?ms)^worktree (.*?)\n(?:bare$|HEAD (\w+)\n(?:branch refs/heads/(\S+))?)"
_BRANCHES = ("refs/heads", "refs/remotes")
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Identity(NamedTuple):
    name: str
    email: str
    configured: bool = True


class Worktree(NamedTuple):
    root: str
    head: str
    branch: str | None


class TreeFile(NamedTuple):
    path: str
    mode: str
    blob: str

    @property
    def is_link(self) -> bool:
        return self.mode == LINK


class Git(Program):
    def object_id(self, name: str) -> str | None:
        """The id of a revision or of `REV:path`, or None if this clone has no such thing."""
        if name.startswith("-") or "\0" in name:
            return None
        result = self.attempt("rev-parse", "--verify", "--quiet", name)
        if result.code > 1:  # Git also exits so for some names, such as `@{99}`.
            self.require_access()
        return None if result.code else result.out.decode().strip()

    def commit_id(self, revision: str) -> str | None:
        return self.object_id(f"{revision}^{{commit}}")

    def require_commit(self, revision: str) -> str:
        if commit := self.commit_id(revision):
            return commit
        raise NotFound(
            f"{revision!r} is not a commit in this clone.",
            "Check the name with `git log`; in a shallow clone, fetch more history first.",
        )

    def fork_point(self, base: str, tip: str = "HEAD") -> str:
        """Returns the commit where `tip` branched from `base`. It also tries `origin/`, for CI."""
        found = self.commit_id(base) or self.commit_id(f"origin/{base}")
        commit = found or self.require_commit(base)
        if fork := self.merge_base(commit, tip) if self.head() else None:
            return fork
        raise NotFound(
            f"{tip} and {base} have no common commit in this clone.",
            "Fetch the whole history: `git fetch --unshallow`, or `fetch-depth: 0` in CI.",
        )

    def merge_base(self, one: str, other: str) -> str | None:
        return self.answer("merge-base", one, other)

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.answer("merge-base", "--is-ancestor", older, newer) is not None

    def empty_tree(self) -> str:
        """Returns the id of the empty tree, to compare with before there is a first commit."""
        return self.run("hash-object", "-t", "tree", "--stdin").decode().strip()

    def head(self) -> str | None:
        return self.commit_id("HEAD")

    def branch(self) -> str | None:
        """The checked-out branch, also while it is being rebased."""
        for name in ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name"):
            ref = first_line(os.path.join(self.repo.git_dir, name)).removeprefix("ref: ")
            if ref == "refs/heads/.invalid":  # reftable keeps HEAD elsewhere
                ref = self.answer("symbolic-ref", "--quiet", "HEAD") or ""
            if ref.startswith("refs/heads/"):
                return ref.removeprefix("refs/heads/")
        return None

    def refs(self, *prefixes: str, shown: str = "%(refname)") -> list[str]:
        """The full names of the refs that are, or lie under, one of these."""
        listed = self.run("for-each-ref", f"--format={shown}", *prefixes)
        return os.fsdecode(listed).split("\n")[:-1]

    def branches_at_head(self) -> list[str]:
        """The names of the local and remote branches whose tip is HEAD."""
        return list(map(_branch_name, self.refs("--points-at=HEAD", *_BRANCHES)))

    def main_branches(self) -> dict[str, str]:
        """The name of each local or remote ref that stands for the main branch.

        That is a remote's default branch, and the one with a usual name. Failing both, it is the
        only branch, or the one on which this clone made the first commit.
        """
        rows = [row.split(" ") for row in self.refs(*_BRANCHES, shown="%(refname) %(symref)")]
        refs = {ref: _branch_name(ref) for ref, target in rows if not target}
        if branch := self.branch():  # It has no ref until its first commit.
            refs[f"refs/heads/{branch}"] = branch
        names = {_branch_name(target) for ref, target in rows if target and ref.endswith("/HEAD")}
        names.update([name for name in ("main", "master", "trunk") if name in refs.values()][:1])
        for ref, name in () if names else refs.items():
            began = first_line(os.path.join(self.repo.common_dir, "logs", ref))
            if len(refs) == 1 or "\tcommit (initial)" in began:
                names.add(name)
        return {ref: name for ref, name in refs.items() if name in names}

    def other_worktrees(self) -> list[Worktree]:
        """The clone's other checkouts. Git also lists those whose folder was deleted by hand."""
        listed = os.fsdecode(self.run("worktree", "list", "--porcelain"))  # `-z` needs git 2.36.
        return [
            Worktree(root, head, branch or None)
            for folder, head, branch in re.findall(_WORKTREE, listed)
            if head and (root := os.path.realpath(folder)) != self.repo.root
        ]

    def operation(self) -> str | None:
        """The merge, rebase or the like that is under way."""
        for name, operation in _OPERATIONS.items():
            if os.path.exists(os.path.join(self.repo.git_dir, name)):
                return operation
        return None

    def merge_heads(self) -> list[str]:
        """The commits that are being merged into HEAD."""
        return files.content(os.path.join(self.repo.git_dir, "MERGE_HEAD")).decode().split()

    def shallow_commits(self) -> list[str]:
        return files.content(os.path.join(self.repo.common_dir, "shallow")).decode().split()

    @property
    def is_incomplete(self) -> bool:
        return bool(self.shallow_commits()) or self.is_partial

    @property
    def refetch_command(self) -> str:
        """What a user runs to fill a partial clone. An older git fetches only what it must show."""
        if () < self.version < (2, 36):
            return "git --no-pager log --all -m --root --shortstat --format="
        return "git fetch --refetch --no-filter"

    def setting(self, key: str, *, local: bool = False) -> str | None:
        """A value of git's configuration. With `local`, only this clone's own file counts."""
        return self.answer("config", *(["--local"] if local else []), "--get", key)

    def is_on(self, key: str) -> bool | None:
        """A boolean setting, or None if it is not set. A word such as `merges` counts as true."""
        value = self.answer("config", "--type=bool-or-str", "--get", key)
        return None if value is None else value != "false"

    def configure(self, key: str, value: str) -> None:
        self.run("config", "--local", key, value)

    def remove_section(self, section: str) -> None:
        self.run("config", "--local", "--remove-section", section)

    def hooks_folder(self) -> str:
        """Worktrees and `core.hooksPath` move it."""
        folder = self.answer("rev-parse", "--git-path", "hooks") or ""
        return os.path.normpath(os.path.join(self.repo.root, folder))

    def has_machine_hooks(self) -> bool:
        """Whether the user's or the system's settings give all repositories one hooks folder."""
        setting = self.answer("config", "--show-scope", "--type=path", "core.hooksPath") or ""
        scope, _, folder = setting.partition("\t")
        return scope in ("global", "system") and os.path.isabs(folder)

    def identity(self) -> Identity:
        if not (result := self.attempt("var", "GIT_AUTHOR_IDENT")).code:
            name, _, rest = os.fsdecode(result.out).partition(" <")
            return Identity(name, rest.partition(">")[0])
        login = os.environ.get("USER") or os.environ.get("USERNAME") or "unknown"
        return Identity(self.setting("user.name") or login, f"{login}@localhost", False)

    def status(
        self, paths: Iterable[str] = (), *, outside: str = "", ignored: bool = False
    ) -> dict[str, str]:
        """Git's two status letters for each file that differs from HEAD, or `!!` if ignored."""
        command = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]
        command += ["--ignore-submodules=none", f"--ignored={'traditional' if ignored else 'no'}"]
        return {line[3:]: line[:2] for line in self.fields(*among(command, paths, outside))}

    def listing(
        self, paths: Iterable[str] = (), *, outside: str = "", untracked: bool = True
    ) -> dict[str, str]:
        """The index's files, and others that aren't ignored, whether or not they are on disk.

        Each has git's tag: `?` if it is untracked, and `S` if a sparse checkout leaves it out.
        """
        command = ["ls-files", "-z", "-t", "--cached"]
        if untracked:
            command += ["--others", "--exclude-standard"]
            if outside:  # Git would otherwise walk the folder, and drop its files afterwards.
                command.append("--exclude=/" + re.sub(r"[\\*?[]", r"\\\g<0>", outside) + "/")
        return {line[2:]: line[0] for line in self.fields(*among(command, paths, outside))}

    def tracked(self, paths: Iterable[str] = (), *, outside: str = "") -> list[str]:
        return list(self.listing(paths, outside=outside, untracked=False))

    def unwatched(self, outside: str) -> list[str]:
        """The files on disk whose changes `status` overlooks, as after `--assume-unchanged`."""
        rows = self.fields(*among(["ls-files", "-z", "-v"], (), outside))
        flagged = (row[2:] for row in rows if row[0] in "hsS")
        return [path for path in flagged if os.path.lexists(f"{self.repo.root}/{path}")]

    def untracked(self, paths: Iterable[str] = (), *, ignored: bool = False) -> list[str]:
        """The untracked files that git doesn't ignore, or else those that it does."""
        options = ("--others", "--ignored") if ignored else ("--others",)
        return self.fields("ls-files", "-z", *options, "--exclude-standard", "--", *paths)

    def matching_ignore_rules(self, paths: Iterable[str]) -> set[str]:
        """The paths that a rule ignores, even if they are tracked or don't exist."""
        # Git refuses the whole request if one path leads through a link or out of the repository.
        folders = {path: os.path.dirname(path) or "." for path in paths}
        plain = {f for f in set(folders.values()) if self.repo.relative(f, self.repo.root) == f}
        request = lines((f"./{path}" for path, folder in folders.items() if folder in plain), "\0")
        command = ("--no-literal-pathspecs", "check-ignore", "--no-index", "--stdin", "-z")
        found = self.answer(*command, input=request) if request else None
        return {path.removeprefix("./") for path in (found or "").split("\0")[:-1]}

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """The paths that git ignores. It never ignores a file that it tracks."""
        matching = self.matching_ignore_rules(paths)
        return matching.difference(self.tracked(matching)) if matching else matching

    def staged_files(self) -> list[TreeFile]:
        """Everything in the index, submodules included."""
        rows = (line.split("\t", 1) for line in self.fields("ls-files", "-z", "--stage"))
        return [TreeFile(path, *facts.split()[:2]) for facts, path in rows]

    def last_unchanged(self, paths: Iterable[str]) -> dict[str, int]:
        """Each file's mtime, in nanoseconds, when git last wrote or saw the index's text in it."""
        listed = os.fsdecode(self.run("ls-files", "-z", "--debug", "--", *paths))
        found = re.findall(r"(?m)^(.+)\0.*\n *mtime: (\d+):(\d+)", listed)
        return {path: int(seconds) * 10**9 + int(rest) for path, seconds, rest in found}

    def stage(self, paths: Iterable[str]) -> None:
        """Puts these files into the index as they are on disk, which may be deleted."""
        self.run("update-index", "--add", "--remove", "-z", "--stdin", input=lines(paths, "\0"))

    def tree_entries(self, commit: str, *paths: str, deep: bool = True) -> list[TreeFile]:
        """What a commit has at or under these paths. Unless `deep`, a folder is one entry."""
        command = ("ls-tree", "-r") if deep else ("ls-tree",)
        rows = (line.split("\t", 1) for line in self.fields(*command, "-z", commit, "--", *paths))
        return [TreeFile(path, *facts.split()[::2]) for facts, path in rows]

    def tree_files(self, commit: str, *paths: str) -> list[TreeFile]:
        """The files and symbolic links that a commit has at or under these paths."""
        return [entry for entry in self.tree_entries(commit, *paths) if entry.mode != SUBMODULE]

    def files_holding(self, texts: Iterable[bytes], commit: str, folder: str) -> list[str]:
        """Each `COMMIT:path` with any of these texts, which stay off the command line."""
        command = ("grep", "-lzaF", "--no-color", "-f", "-", commit, "--", folder)
        return os.fsdecode(self.available(*command, input=b"\n".join(texts))).split("\0")[:-1]

    def hashes(self, paths: Collection[str]) -> dict[str, str]:
        """The id that each file on disk would have as a blob. Nothing is stored."""
        request = lines(map(quoted, paths))
        out = self.run("hash-object", "--stdin-paths", input=request) if paths else b""
        return dict(zip(paths, out.decode().split(), strict=True))

    def unreachable_blobs(self, most_bytes: int) -> list[str]:
        """The blobs that no commit holds, such as those of files that were only staged."""
        command = ("fsck", "--unreachable", "--connectivity-only", "--no-progress")
        if (result := self.attempt(*command)).code > 127:  # Lower codes report damaged objects.
            self.require_success(result, command)
        stray = b"".join(re.findall(rb"(?m)^unreachable blob (\w+\n)", result.out))
        sizes = self.run("cat-file", "--batch-check", input=stray).decode()
        found = re.findall(r"(?m)^(\w+) blob (\d+)$", sizes)
        return [name for name, size in found if int(size) <= most_bytes]

    def blobs(self, names: Iterable[str], kind: str = "blob") -> Iterator[bytes | None]:
        """The content of each object name or `REV:path`, None for one that isn't here."""
        with closing(BlobReader(self, kind)) as reader:
            yield from reader.read_all(names)

    def blob(self, name: str) -> bytes | None:
        return next(self.blobs([name]))


def _branch_name(ref: str) -> str:
    return ref.split("/", 3 if ref.startswith("refs/remotes/") else 2)[-1]
