"""The short form of an anchor: `path`, `path:10-40`, `path::Class.method`, `dir/` or a glob."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from wadachi.records.model import Anchor

_CHOICE = r"\{([^{},]*,[^{}]*)\}"
_MOST_EXPANSIONS = 4096


def parse_spec(spec: str) -> Anchor:
    path, separator, symbol = spec.strip().partition("::")
    if separator:
        return {"path": tidy_path(path), "symbol": symbol.strip()}
    if ranged := re.fullmatch(r"(.+?)(?::L?|#L)(\d{1,9})(?:[-–]L?(\d{1,9}))?", path):
        return {"path": tidy_path(ranged[1]), "lines": f"{ranged[2]}-{ranged[3] or ranged[2]}"}
    return {"path": tidy_path(path)}


def tidy_path(path: str) -> str:
    path = path.strip().replace("\\", "/")
    if not path:
        return ""
    return f"{posixpath.normpath(path)}/" if path.endswith("/") else posixpath.normpath(path)


def spec_of(anchor: Anchor) -> str:
    if "symbol" in anchor:
        return f"{anchor['path']}::{anchor['symbol']}"
    return f"{anchor['path']}:{anchor['lines']}" if "lines" in anchor else anchor["path"]


def line_range(anchor: Anchor) -> tuple[int, int] | None:
    found = re.fullmatch(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?", anchor.get("lines", ""))
    return (int(found[1]), int(found[2] or found[1])) if found else None


def is_glob(path: str) -> bool:
    """Whether a path has `*`, `?` or a choice such as `{py,pyi}`.

    Brackets and braces without a comma are common in names: `[slug].tsx`, `{{project}}/`.
    """
    return "*" in path or "?" in path or ("{" in path and bool(re.search(_CHOICE, path)))


def is_glob_anchor(anchor: Anchor) -> bool:
    """Only a file has a stamp, so an anchor with one is to a file whose name looks like a glob."""
    return "blob" not in anchor and is_glob(anchor["path"])


def glob_start(glob: str) -> str:
    """Returns the folder before the first wildcard, or an empty text for the root."""
    common = posixpath.commonprefix(_alternatives(glob))
    return re.split("[*?]", posixpath.commonprefix([glob, common]))[0].rpartition("/")[0]


def covers(anchor_path: str, path: str) -> bool:
    """Whether an anchor on a file, folder or glob applies to the file `path`."""
    for one in _alternatives(anchor_path) if "{" in anchor_path else (anchor_path,):
        if "*" in one or "?" in one:
            if _glob_matches(one, path):
                return True
        elif (folder := one.strip("/")) in (path, ".") or path.startswith(folder + "/"):
            return True
    return anchor_path == path


def reaches(anchors: Sequence[Anchor], paths: Sequence[str]) -> bool:
    """Whether an anchor is on, above or inside one of the paths that no `!GLOB` leaves out."""
    places = [anchor["path"] for anchor in anchors]
    left_out = [place[1:] for place in places if place.startswith("!")]
    wanted = (path for path in paths if not any(covers(glob, path) for glob in left_out))
    return any(covers(place, path) or covers(path, place) for path in wanted for place in places)


@lru_cache(maxsize=1024)
def _alternatives(glob: str) -> tuple[str, ...]:
    """Expands braces as a shell does. A glob with too many alternatives is taken as it stands."""
    globs = [glob]
    for text in globs:  # The loop appends to this list.
        if len(globs) > _MOST_EXPANSIONS:
            return (glob,)
        if choice := re.search(_CHOICE, text):
            before, after = text[: choice.start()], text[choice.end() :]
            globs += (before + word.strip() + after for word in set(choice[1].split(",")))
    return tuple(sorted({text for text in globs if not re.search(_CHOICE, text)}))


def _glob_matches(glob: str, path: str) -> bool:
    """As in .gitignore: `*` stays in a folder, `**` crosses any, a bare name matches anywhere."""
    parts = path.split("/")
    reached = {0}
    for pattern in glob.strip("/").split("/") if "/" in glob else ["**", glob]:
        if pattern == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            matches = _name_pattern(pattern).match
            reached = {at + 1 for at in reached if at < len(parts) and matches(parts[at])}
        if not reached:
            return False
    return True


@lru_cache(maxsize=4096)
def _name_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]")))
