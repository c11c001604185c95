"""Where a repository, its store and its local data are.

Git is started only for a store that is not in its place. One that is out of sight must be told from
one that doesn't exist, so that none is made twice.
"""

import os
import posixpath
import re
import sys
import zlib
from contextlib import suppress
from typing import TYPE_CHECKING

from wadachi import limits
from wadachi.errors import InvalidInput, NoStore, OutOfSight
from wadachi.storage import files
from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from wadachi.storage.git.runner import Git

MARKER = ".wadachi"
CONFIG_FILE = "config.yaml"
PRIVATE_MARK = "# wadachi setup --private"  # in git's list of what this clone alone ignores
REPORT_FILE = "report.html"  # in a worktree's local folder
ALLOWED = "allowed"  # in the local folder: a hash of each credential that a user allowed
PENDING = "pending.json"  # in a worktree's local folder; see `journal.pending`
STAMPED = "stamped"  # in the local folder: copies of anchored code that git lacks
OUTBOX = f".outbox{files.TEMP_SUFFIX}"  # in the store; see `journal.outbox`
_PROJECT_NAME = "wadachi/project"  # in git's folder
_HOST = r"^\w+://[^/]*/|^[^/]+:/?"  # It differs between ssh and https, and with an alias.
DELETION_NOTE = "deleted-journal"  # in the local folder, until `doctor --fix` has run
DELETED_JOURNAL = (
    "The journal was deleted, so earlier changes that were never committed can't be recovered. "
    "A backup may have them. `wadachi doctor --fix` ends this warning."
)


class Repository(NamedTuple):
    root: str
    git_dir: str
    common_dir: str

    @property
    def sparse_file(self) -> str:
        """It exists if this worktree is a sparse checkout, or once was."""
        return os.path.join(self.git_dir, "info", "sparse-checkout")

    @property
    def exclude_file(self) -> str:
        return os.path.join(self.common_dir, "info", "exclude")

    def git(self) -> "Git":
        from wadachi.storage.git.runner import Git  # A warm read starts no process.

        return Git(self)

    def relative(self, path: str, cwd: str) -> str | None:
        """`path` as git spells it, or None if it leads out of the working tree or into `.git`."""
        if "\0" in path:
            return None
        real = os.path.realpath(os.path.join(cwd, path))
        if real != self.root and not real.startswith(os.path.join(self.root, "")):
            return None
        inside = os.path.relpath(real, self.root).replace(os.sep, "/")
        return None if ".git" in inside.lower().split("/") else inside


class Layout(NamedTuple):
    repo: Repository
    store: str  # from the repository's root; empty for the documents of a source
    personal: bool = False

    @property
    def store_dir(self) -> str:
        return os.path.join(self.repo.root, self.store)

    @property
    def local_dir(self) -> str:
        """The folder for local data. All worktrees share it, and `git clean` leaves it alone."""
        return os.path.join(self.repo.common_dir, "wadachi")

    @property
    def outbox_dir(self) -> str:
        return os.path.join(self.store_dir, OUTBOX)

    @property
    def outboxes(self) -> list[str]:
        """`outbox_dir`, and then the clone's outboxes that lie outside the worktree."""
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        places = [state, "/tmp", os.environ.get("TMPDIR", ""), os.environ.get("TEMP", "")]
        # The inode tells this clone from an earlier one in the same folder.
        inode = (files.signature_of(self.repo.common_dir) or (0,))[-1]
        name = f"wadachi-outbox-{zlib.crc32(os.fsencode(self.repo.common_dir)):x}-{inode:x}"
        found = (os.path.join(place, name) for place in places if os.path.isabs(place))
        inside = os.path.join(self.repo.root, "")
        return [self.outbox_dir, *dict.fromkeys(f for f in found if not f.startswith(inside))]

    @property
    def has_config(self) -> bool:
        return os.path.lexists(os.path.join(self.store_dir, CONFIG_FILE))

    @property
    def worktree_key(self) -> str:
        linked = self.repo.git_dir != self.repo.common_dir
        return f"linked-{os.path.basename(self.repo.git_dir)}" if linked else "main"

    @property
    def worktree_dir(self) -> str:
        return os.path.join(self.local_dir, "worktrees", self.worktree_key)

    def worktree_file(self, name: str) -> str:
        return os.path.join(self.worktree_dir, name)

    @property
    def pathspecs(self) -> list[str]:
        """Everything tracked that belongs to the store."""
        return list(dict.fromkeys([self.store, MARKER]))

    def in_repo(self, store_path: str) -> str:
        return f"{self.store}/{store_path}" if self.store else store_path

    def in_store(self, repo_path: str) -> str:
        return repo_path.removeprefix(f"{self.store}/")


def find_repository(start: str) -> Repository | None:
    folder = os.path.realpath(start)
    if (git_dir := os.environ.get("GIT_DIR")) and (tree := os.environ.get("GIT_WORK_TREE")):
        tree = os.path.realpath(tree)
        if os.path.join(folder, "").startswith(os.path.join(tree, "")):
            return _repository(tree, os.path.realpath(git_dir))
    while True:
        git_dir = os.path.join(folder, ".git")
        if os.path.isfile(git_dir):
            git_dir = os.path.join(folder, first_line(git_dir).removeprefix("gitdir:").strip())
        if os.path.exists(os.path.join(git_dir, "HEAD")):
            return _repository(folder, os.path.realpath(git_dir))
        if folder == (parent := os.path.dirname(folder)):
            return None
        folder = parent


def _repository(root: str, git_dir: str) -> Repository:
    common = first_line(os.path.join(git_dir, "commondir"))
    return Repository(root, git_dir, os.path.realpath(os.path.join(git_dir, common)))


def require_repository(start: str) -> Repository:
    if not os.path.isdir(start):
        raise NoStore(f"{start} is not a folder.", "Name a folder inside a git repository.")
    if repo := find_repository(start):
        return repo
    raise NoStore(
        f"{os.path.abspath(start)} is not in a git repository.",
        "Run `git init` and then `wadachi init`. `wadachi --global` uses your personal store.",
        code="no_repository",
    )


def remembered_store(repo: Repository) -> str:
    """The store's folder at this clone's last write. `recover` needs it if the folder is lost."""
    return first_line(os.path.join(Layout(repo, MARKER).local_dir, "store"))


def remember_store(layout: Layout) -> None:
    if remembered_store(layout.repo) != layout.store:
        files.replace(os.path.join(layout.local_dir, "store"), os.fsencode(layout.store))


def journal_was_deleted(layout: Layout) -> bool:
    """A journal's first entry remembers the store, and `init` leaves its driver in git's config."""
    if not os.path.isdir(layout.local_dir):
        return b'[merge "wadachi"]' in files.content(os.path.join(layout.repo.common_dir, "config"))
    names = files.names_in(layout.local_dir)
    has_journal = any(name.startswith("journal") for name in names)
    return DELETION_NOTE in names or ("store" in names and not has_journal)


def note_if_journal_was_deleted(layout: Layout) -> bool:
    """Call it before making the local folder or the journal anew, which would hide that."""
    if was_deleted := journal_was_deleted(layout):
        files.replace(os.path.join(layout.local_dir, DELETION_NOTE), b"")
    return was_deleted


def init_command(store: str) -> str:
    """Returns the command that makes a missing store again in the same folder."""
    from shlex import quote  # Every hook imports this module, and none gets here.

    return "wadachi init" if store in ("", MARKER) else f"wadachi init --dir {quote(store)}"


def can_point_at(store: str) -> bool:
    """Whether a marker file's `dir:` line would read back as this folder."""
    plain = store.isprintable() and store == store.strip(" '\"") and " #" not in f" {store}"
    return plain and "\\" not in store and store.lower().partition("/")[0] != MARKER


def declared_store(repo: Repository) -> str | None:
    marker = os.path.join(repo.root, MARKER)
    if not os.path.lexists(marker):
        return None
    if os.path.islink(marker) or os.path.isdir(marker):
        return checked_store(repo, MARKER)
    with open(marker, "rb") as file:
        if (folder := folder_named_in(file.read(4096))) is not None:
            return checked_store(repo, folder)
    raise NoStore(
        f"{marker} is a file with no `dir:` line. One that says `project: NAME` is the marker of "
        "another tool, the `wadachi` on PyPI.",
        "Run `wadachi init --dir docs/memory`, which keeps that file working for both tools, or "
        "move the file away and run `wadachi init`.",
        code="foreign_marker",
    )


def folder_named_in(marker: bytes) -> str | None:
    for line in marker.decode("utf-8-sig", "replace").splitlines():
        key, _, value = line.partition(":")
        if key.strip().lower() == "dir":
            return value.partition(" #")[0].strip().strip("'\"")
    return None


def checked_store(repo: Repository, folder: str) -> str:
    inside = repo.relative(folder.replace("\\", "/"), repo.root)
    if inside is None or inside == ".":
        raise InvalidInput(
            f"The store's folder {folder!r} is not a folder inside the repository.",
            "Use one such as docs/memory.",
        )
    return inside


def personal_home() -> str:
    """Returns the personal store's folder. Importing platformdirs for it would slow every read."""
    if home := os.environ.get("WADACHI_HOME"):
        return os.path.realpath(os.path.expanduser(home))
    if sys.platform == "win32":
        data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        data = "~/Library/Application Support"
    else:
        data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return os.path.realpath(os.path.join(os.path.expanduser(data), "wadachi"))


def find_layout(start: str, *, missing_ok: bool = False) -> Layout:
    """The store of the repository around `start`.

    With `missing_ok`, a store whose folder is gone is still found if this clone has its journal.
    """
    repo = require_repository(start)
    personal = repo.root == personal_home()
    store = declared_store(repo)
    layout = Layout(repo, store or MARKER, personal)
    if store and layout.has_config:
        return layout
    remembered = remembered_store(repo)
    # This guess spares hooks from starting git in a repository that never had a store.
    may_have_one = store or remembered or os.path.exists(repo.sparse_file)
    if may_have_one or b"SCHEMA.md" in files.content(os.path.join(repo.git_dir, "index")):
        refuse_if_out_of_sight(layout, was_here=bool(store or remembered == MARKER))
    if store:
        return layout
    if remembered and missing_ok:
        return Layout(repo, checked_store(repo, remembered), personal)
    raise NoStore(
        f"{repo.root} has no wadachi store.",
        f"Run `{init_command(remembered)}`. `wadachi recover` lists what the journal still has."
        if remembered
        else "Run `wadachi setup`, or `wadachi init` to make the store alone.",
    )


def personal_layout() -> Layout | None:
    home = personal_home()
    if all(os.path.exists(os.path.join(home, name)) for name in (".git", MARKER)):
        return find_layout(home)
    return None


def refuse_if_out_of_sight(layout: Layout, *, was_here: bool) -> None:
    """For a store with no config.yaml. `was_here` says that the marker or the journal names it."""
    if error := sparse_error(layout):
        raise error
    if moved := _moved_to(layout, was_here=was_here):
        hint = f"`{init_command(moved)}`, run at the repository's root, points wadachi at it."
        if os.path.isdir(os.path.join(layout.repo.root, MARKER)):
            hint = f"Move what is left in {MARKER} there, and remove that folder. {hint}"
        raise OutOfSight(f"The store's folder was moved from {layout.store} to {moved}.", hint)


def left_out(layout: Layout) -> list[str]:
    """The records and settings that a sparse checkout leaves out of this worktree."""
    if not os.path.exists(layout.repo.sparse_file):
        return []
    tags = layout.repo.git().listing(layout.pathspecs, untracked=False)
    skipped = (path for path, tag in tags.items() if tag == "S")
    settings = (MARKER, layout.in_repo(CONFIG_FILE))
    needed = (p for p in skipped if p in settings or files.is_record_path(layout.in_store(p)))
    return [path for path in needed if not os.path.lexists(os.path.join(layout.repo.root, path))]


def sparse_error(layout: Layout) -> OutOfSight | None:
    """The error to give if a sparse checkout leaves out a part of the store."""
    if not left_out(layout):
        return None
    import shlex

    git = layout.repo.git()
    is_cone = git.is_on("core.sparseCheckoutCone")
    wanted = [layout.store] if is_cone else [f"/{spec}" for spec in layout.pathspecs]
    if not is_cone and layout.store == MARKER and b":" in (git.blob(f":{MARKER}") or b""):
        wanted += [f"/{folder}" for folder in _stores(git)]  # The marker is left out too.
    return OutOfSight(
        f"This sparse checkout leaves out the store in {layout.store}, or a part of it.",
        f"Run `{shlex.join(['git', 'sparse-checkout', 'add', *wanted])}` at the repository's root.",
    )


def _moved_to(layout: Layout, *, was_here: bool) -> str | None:
    """The folder that holds the store now. One that existed beside it is some other store."""
    from wadachi.storage.git import log

    git = layout.repo.git()
    if not (others := [folder for folder in _stores(git) if folder != layout.store]):
        return None
    config = layout.in_repo(CONFIG_FILE)
    removal = log.last_commit(git, "HEAD", [config], deleting=True)
    last_seen = "HEAD" if git.blob(f"HEAD:{config}") is not None else removal and f"{removal}~"
    if not last_seen:
        return others[0] if was_here and not files.scan(layout.store_dir) else None
    return next((f for f in others if git.blob(f"{last_seen}:{f}/{CONFIG_FILE}") is None), None)


def _stores(git: "Git") -> list[str]:
    """The folders that have a config.yaml and the .gitattributes that `init` writes."""
    listed = git.listing()
    folders = (posixpath.dirname(path) for path in listed if path.endswith("/.gitattributes"))
    return sorted(f for f in folders if f"{f}/{CONFIG_FILE}" in listed and is_store(git, f))


def is_store(git: "Git", folder: str) -> bool:
    path = f"{folder}/.gitattributes"
    target = os.path.join(git.repo.root, path)
    data = None if os.path.islink(target) else files.read(target)
    return b"merge=wadachi" in (data or git.blob(f":{path}") or b"")


def is_served_by_personal(start: str, error: NoStore) -> bool:
    """Whether `find_layout` failed only for lack of a store, and the user has a personal one."""
    if type(error) is not NoStore or error.code != NoStore.code or not os.path.isdir(start):
        return False
    return bool(personal_layout()) and not remembered_store(require_repository(start))


def is_private(repo: Repository) -> bool:
    """Whether `setup --private` was run in this clone."""
    return PRIVATE_MARK in _lines(repo.exclude_file)


def project_names(repo: Repository) -> tuple[str, ...]:
    """What a record's `project` may call this repository.

    That is its folder, the last part of a remote's address, or a `project:` in a marker file.
    Unrelated repositories may share those, so each also comes with a digest of an address, as
    `api@1a2b3c4d`. The first name is of that kind, and is the one that new records get.
    """
    home, name = os.path.split(repo.common_dir)
    names = [os.path.basename(home) if name == ".git" else name, os.path.basename(repo.root)]
    for line in _lines(os.path.join(repo.root, MARKER)):
        if line.startswith("project:"):
            names.append(line.partition(":")[2].strip(" '\""))
    section, addresses = "", [repo.common_dir]
    # The file is read directly, because running git would take longer than the search.
    for line in _lines(os.path.join(repo.common_dir, "config")):
        section = line if line.startswith("[") else section
        key, _, url = line.partition("=")
        if section.startswith("[remote ") and key.strip() == "url":
            address = re.sub(_HOST, "", url.strip(' "').rstrip("/")).removesuffix(".git")
            names.append(re.split(r"[/\\:]", address)[-1])
            addresses.insert(0 if '"origin"' in section else len(addresses), address.lower())
    names = [name.removesuffix(".git") for name in names]
    exact = [f"{name}@{zlib.crc32(os.fsencode(one)):08x}" for one in addresses for name in names]
    kept = first_line(os.path.join(repo.common_dir, _PROJECT_NAME))
    return tuple(dict.fromkeys(filter(None, [kept, *exact, *names])))


def kept_project_name(repo: Repository) -> str:
    """The name for a new record. The clone keeps it, since its folder or remote may change."""
    name = project_names(repo)[0]
    if not os.path.exists(path := os.path.join(repo.common_dir, _PROJECT_NAME)):
        with suppress(OSError):
            files.replace(path, os.fsencode(name))
    return name


def first_line(path: str) -> str:
    return os.fsdecode(files.content(path, 4096).partition(b"\n")[0]).strip()


def _lines(path: str) -> list[str]:
    text = files.content(path, limits.MIB).decode("utf-8-sig", "replace")
    return [line.strip() for line in text.splitlines()]
