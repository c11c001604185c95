"""The store's files: listing them, reading them, and replacing them whole."""

import codecs
import errno
import os
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from operator import attrgetter

from wadachi.errors import WadachiError

Signature = tuple[int, int, int, int]  # mtime, ctime, size, inode
TEMP_SUFFIX = ".wadachi-tmp"
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 1, 2)  # in seconds
_BY_DESCRIPTOR = os.listdir in os.supports_fd  # spares the kernel a path walk for every file
Listing = dict[str, dict[str, int]]  # the hash of each file's signature, by its folder and name
signature: Callable[[os.stat_result], Signature]
signature = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")


def signature_of(path: str) -> Signature | None:
    try:
        return signature(os.lstat(path))
    except (OSError, ValueError):
        return None


def signatures(root: str, paths: Iterable[str]) -> list[Signature]:
    """Those of many paths, which may be relative to `root`. One that is absent has zeros."""
    found = []
    with _opened(root) as descriptor:
        for path in paths if _BY_DESCRIPTOR else (os.path.join(root, path) for path in paths):
            try:
                found.append(signature(os.stat(path, dir_fd=descriptor)))
            except (OSError, ValueError):
                found.append((0, 0, 0, 0))
    return found


@contextmanager
def _opened(folder: str) -> Iterator[int | None]:
    descriptor = os.open(folder, os.O_RDONLY) if _BY_DESCRIPTOR else None
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def stamp_of(paths: Iterable[str]) -> str:
    """A text that changes when any of git's files among these does. See `cache.memos`.

    It leaves out the ctime, which also changes when a folder is made read-only.
    """
    found = (signature_of(path) for path in paths)
    return str(hash(tuple((sign[0], *sign[2:]) if sign else () for sign in found)))


def is_settled(found: Signature) -> bool:
    """Whether the file is old enough that a further change would alter its signature.

    File times have a coarse resolution, so two quick changes can get the same time.
    """
    tick = 2_500_000_000 if found[0] % 10_000_000 == 0 else 30_000_000
    now = time.time_ns()
    return abs(now - found[0]) > tick and abs(now - found[1]) > tick


def folders_above(path: str) -> list[str]:
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def is_record_path(path: str, ignore: Sequence[str] = ()) -> bool:
    from wadachi.records.anchor_spec import covers
    from wadachi.records.names import is_record_name

    *folders, name = path.split("/")
    hidden = any(folder.startswith(".") for folder in folders)
    return is_record_name(name) and not hidden and not any(covers(glob, path) for glob in ignore)


def scan(store_dir: str, ignore: Sequence[str] = ()) -> dict[str, int]:
    return records_in(listing(store_dir), ignore)


def records_in(listed: Listing, ignore: Sequence[str]) -> dict[str, int]:
    """The hash of each record file's signature, by its path in the store."""
    from wadachi.records.anchor_spec import covers  # A hook that opens no store needs neither.
    from wadachi.records.names import is_record_name

    return {
        folder + name: signed
        for folder, names in listed.items()
        for name, signed in names.items()
        if not name or is_record_name(name)
        if not (ignore and any(covers(glob, folder + name) for glob in ignore))
    }


def listing(store_dir: str) -> Listing:
    """Every read does this for every file, so it leaves all else to `records_in`.

    A folder that can't be listed counts as a file with no name, so that it is reported.
    """
    found: Listing = {}
    folders = [""]
    while folders:
        folder = os.path.join(store_dir, prefix := folders.pop())
        try:
            found[prefix], inner = _contents(folder)
            folders += (f"{prefix}{name}/" for name in inner if not name.startswith("."))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except PermissionError:
            if not prefix:
                raise
            found[prefix[:-1]] = {"": hash(signature_of(folder[:-1]) or ())}
    return found


def _contents(folder: str) -> tuple[dict[str, int], list[str]]:
    """Its files, and its subfolders."""
    found, inner, lstat, is_folder = {}, [], os.lstat, stat.S_ISDIR
    with _opened(folder) as descriptor:
        for name in os.listdir(folder if descriptor is None else descriptor):
            try:
                info = lstat(name if _BY_DESCRIPTOR else folder + name, dir_fd=descriptor)
            except FileNotFoundError:
                continue
            if is_folder(info.st_mode):
                inner.append(name)
            else:
                found[name] = hash(signature(info))
    return found, inner


def fingerprint(found: Mapping[str, Signature | int]) -> str:
    names = "\0".join(found).encode(errors="surrogateescape")
    return f"{hash(tuple(found.values()))}:{zlib.crc32(names)}"


def names_in(folder: str) -> list[str]:
    """Returns the sorted names in a folder, or none if it can't be listed."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def walk(store_dir: str) -> Iterator[str]:
    """Yields every file and symbolic link in the store, except wadachi's temporary files."""
    for folder, subfolders, names in os.walk(store_dir):
        links = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        prefix = os.path.relpath(folder, store_dir).replace(os.sep, "/")
        for name in sorted(names + links):
            if not name.endswith(TEMP_SUFFIX):
                yield name if prefix == "." else f"{prefix}/{name}"
        subfolders[:] = sorted(name for name in subfolders if not name.endswith(TEMP_SUFFIX))


def read(path: str, limit: int | None = None) -> bytes | None:
    """Returns a regular file's bytes, or None if it doesn't exist.

    It reads one byte beyond `limit` at most, so the caller can tell that a file is too large.
    """
    try:
        info = os.lstat(path)
        if not stat.S_ISREG(info.st_mode):
            kind = "a symbolic link" if stat.S_ISLNK(info.st_mode) else "not a readable file"
            raise OSError(0, f"{kind}, which wadachi doesn't follow or read", path)
        with open(path, "rb", buffering=0) as file:
            return file.read(limit + 1) if limit and info.st_size > limit else file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return None


def content(path: str, most: int = -1) -> bytes:
    """The first bytes of one of git's files or our own. It is empty if that can't be read."""
    try:
        with open(path, "rb") as file:
            return file.read(most)
    except OSError:
        return b""


def text_of(data: bytes) -> str:
    """A binary file has no text."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace").replace("\r\n", "\n")
    text = "" if b"\0" in data[:8000] else data.decode(errors="replace")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def absent(root: str, paths: Iterable[str]) -> list[str]:
    """The paths that don't exist. Listing each folder once is quicker than testing each file."""
    listed = cache(lambda folder: set(names_in(f"{root}/{folder}")))
    parts = (path.rpartition("/") for path in paths if path not in ("", "."))
    return [folder + slash + name for folder, slash, name in parts if name not in listed(folder)]


def inside(store_dir: str, path: str) -> str:
    """Returns a store file's full path, unless a link or `..` would lead out of the store."""
    target = os.path.join(store_dir, *path.split("/"))
    folder = os.path.dirname(target)
    escapes = {"..", "", ".git"} & set(path.lower().split("/"))
    if escapes or os.path.normcase(os.path.realpath(folder)) != os.path.normcase(
        os.path.normpath(folder)
    ):
        raise WadachiError(
            f"{path} leads out of the store, through a symbolic link or `..`.",
            "Replace the link with a real folder.",
            code="unsafe_path",
        )
    return target


def temp_for(target: str) -> str:
    folder, name = os.path.split(target)
    encoded = os.fsencode(name)
    return os.path.join(folder, f".{zlib.crc32(encoded):x}{zlib.adler32(encoded):x}{TEMP_SUFFIX}")


def write_temp(target: str, data: bytes, *, sync: bool = True) -> str:
    """Writes the file that will replace `target`, with the same permissions."""
    temp = temp_for(target)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    remove(temp)
    try:
        with open(temp, "xb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(temp, stat.S_IMODE(os.stat(target).st_mode))
    except OSError:
        remove(temp)
        raise
    return temp


def replace(target: str, data: bytes, *, sync: bool = True) -> None:
    move(write_temp(target, data, sync=sync), target)


def move(source: str, target: str) -> None:
    """Renames a file. One at `target` is replaced in one step."""
    patiently(lambda: os.replace(source, target), target)


def remove(path: str) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        patiently(lambda: os.unlink(path), path)


def remove_tree(folder: str) -> None:
    """Removes a folder and all that it holds, if it is there. It follows no link."""
    if os.path.islink(folder) or not os.path.isdir(folder):
        remove(folder)
        return
    for name in os.listdir(folder):
        remove_tree(os.path.join(folder, name))
    with suppress(FileNotFoundError):
        patiently(lambda: os.rmdir(folder), folder)


def patiently(change: Callable[[], None], path: str) -> None:
    """Windows won't replace or remove a file that is read-only, or while anyone reads it."""
    for pause in _PAUSES:
        try:
            return change()
        except PermissionError:
            if not os.access(os.path.dirname(path) or ".", os.W_OK):  # Waiting won't mend that.
                raise
            with suppress(OSError):
                if stat.S_ISREG(mode := os.lstat(path).st_mode) and not mode & stat.S_IWUSR:
                    os.chmod(path, mode | stat.S_IWUSR)
                    continue
            time.sleep(pause)
    return change()


def has_another_owner(path: str) -> bool:
    """On Windows, where that is hard to tell, it assumes so."""
    return not hasattr(os, "geteuid") or os.stat(path).st_uid != os.geteuid()


def is_read_only(folder: str) -> bool:
    """Whether it is forbidden to make a file in this folder, or to make the folder.

    It tries, because the permissions don't show what some sandboxes forbid.
    """
    probe = os.path.join(folder, TEMP_SUFFIX)
    try:
        os.makedirs(folder, exist_ok=True)
        os.close(os.open(probe, os.O_CREAT | os.O_WRONLY, 0o666))
        remove(probe)
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
    return False


def sync_folder(folder: str) -> None:
    with suppress(OSError), _opened(folder) as descriptor:
        if descriptor is not None:  # Windows can't open a folder, and needs no flush of one.
            os.fsync(descriptor)
