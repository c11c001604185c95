"""config.yaml: the store's format and the team's settings.

The YAML libraries are imported late, since most reads find the settings in the cache.
"""

import codecs
import io
import re
from typing import Any

from wadachi import limits
from wadachi.errors import Unreadable
from wadachi.input_text import split_specs
from wadachi.records.anchor_spec import tidy_path
from wadachi.records.types import canonical_key
from wadachi.resources import resource
from wadachi.storage.layout import CONFIG_FILE as CONFIG_FILE
from wadachi.value import NamedTuple

FORMAT = 1
FAIL_ON = ("changed", "suspect", "broken")
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Listed(NamedTuple):
    """A source: a `path` in this repository, or the store at a `url` as it is at a `commit`."""

    name: str
    path: str = ""
    url: str = ""
    ref: str = ""  # what `source update` follows, if not the default branch
    commit: str = ""

    def as_setting(self) -> str | dict[str, str]:
        stated = {key: value for key, value in self._asdict().items() if value}
        return self.path if self.name == self.path else stated


class Config(NamedTuple):
    format: int = 0  # Format 0 is a folder of records that states no format.
    autocommit: bool = False
    stage_records: bool = False
    track_per_branch: bool = False
    require_pr: bool = True
    fail_on: str = "changed"
    semantic: bool = False
    session_notes: bool = True
    auto_watch: bool = True
    ignore: tuple[str, ...] = ()
    audit_include: tuple[str, ...] = ()
    audit_exclude: tuple[str, ...] = ()
    audit_allow: tuple[str, ...] = ()
    sources: tuple[Listed, ...] = ()
    unknown: tuple[str, ...] = ()  # keys that aren't settings


def parse_settings(data: bytes) -> dict[str, Any]:
    """The settings that the file states. Raises Unreadable."""
    from wadachi.records import document, frontmatter
    from wadachi.records.values import is_empty

    stated = frontmatter.load(text := _as_yaml(data))
    if not is_empty(stated) and not isinstance(stated, dict):
        raise Unreadable("it should be a list of `key: value` lines")
    place = document.BLANK._replace(opening="", header=text)
    settings: dict[str, Any] = {"unknown": []}
    for spelling, value in ({} if is_empty(stated) else stated).items():
        key, line = canonical_key(spelling), place.line_of(spelling)
        if key not in Config._fields or key == "unknown":
            settings["unknown"].append(key)
        elif key in settings:
            raise Unreadable(f"the key {key!r} is repeated", line)
        elif not is_empty(value):
            settings[key] = _setting(key, value, line)
    return settings


def config_of(settings: dict[str, Any]) -> Config:
    """From what `parse_settings` gave, which may have been kept as JSON."""
    values: dict[str, Any] = {
        key: tuple(v) if isinstance(v, list) else v for key, v in settings.items()
    }
    return Config(**values)._replace(sources=tuple(map(_listed, values.get("sources", ()))))


def with_settings(data: bytes, **settings: Any) -> bytes:
    """Returns the file with these settings changed, and all other settings and comments kept."""
    if (wanted := parse_settings(data) | settings) == parse_settings(data):
        return data
    if parse_settings(edited := _with_values(data, settings)) != wanted:
        raise Unreadable(f"{CONFIG_FILE} can't be edited safely; write one setting a line")
    return edited


def first_config(*, personal: bool) -> bytes:
    """The config.yaml of a new store."""
    template = resource("templates/config.yaml").encode()
    return with_settings(template, autocommit=True, require_pr=False) if personal else template


def _setting(key: str, value: Any, line: int) -> Any:
    if key == "sources":
        given = split_specs(value) if isinstance(value, str) else value
        return [_source(one, line) for one in (given if isinstance(given, list) else [given])]
    if Config._field_defaults[key] == ():
        globs = split_specs(value) if isinstance(value, str) else value
        if isinstance(globs, list) and all(isinstance(glob, str) for glob in globs):
            return [tidy_path(glob) for glob in globs if glob.strip()]
        raise Unreadable(f"`{key}` should be a list of globs", line)
    word = str(value).strip().lower()
    if key == "format":
        if word.removesuffix(".0").isdecimal() and len(word) < 9:
            return int(word.removesuffix(".0"))
        raise Unreadable("`format` should be a whole number", line)
    if key == "fail_on":
        if word in FAIL_ON:
            return word
        raise Unreadable(f"`fail_on` should be one of {', '.join(FAIL_ON)}", line)
    if word not in _SWITCH:
        raise Unreadable(f"`{key}` should be true or false", line)
    return _SWITCH[word]


def _source(value: Any, line: int) -> str | dict[str, str]:
    stated = {"path": value} if isinstance(value, str) else value
    if not isinstance(stated, dict) or not all(isinstance(v, str) for v in stated.values()):
        raise Unreadable("each of `sources` should be a path, or a name, url and commit", line)
    found = {key: str(stated.get(key, "")).strip() for key in Listed._fields}
    path, commit = tidy_path(found["path"]).strip("/"), found["commit"].lower()
    if found["url"] and found["name"] and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit):
        return Listed(**found | {"path": "", "commit": commit}).as_setting()
    if found["url"] or not path:
        raise Unreadable("a source needs a `path`, or a `name`, a `url` and a whole `commit`", line)
    return Listed(found["name"] or path, path).as_setting()


def _listed(setting: str | dict[str, str]) -> Listed:
    return Listed(setting, setting) if isinstance(setting, str) else Listed(**setting)


def _with_values(data: bytes, values: dict[str, Any]) -> bytes:
    """`data` with these keys set. Comments, quotes, indentation and line ends stay."""
    from difflib import SequenceMatcher

    from ruamel.yaml import YAML, util

    text = _as_yaml(data).replace("\r\n", "\n")
    yaml = YAML(pure=True)
    yaml.preserve_quotes, yaml.width = True, limits.CONFIG_BYTES
    yaml.explicit_start = bool(re.search(r"(?m)^---", text))
    settings, indent, dash_offset = util.load_yaml_guess_indent(text, yaml=yaml)
    yaml.indent(sequence=indent, offset=dash_offset)
    output = io.StringIO()
    if settings is None:  # ruamel has nothing to hang the comments on
        output.write(text.removesuffix("\n") + "\n" if text else "")
        settings, yaml.explicit_start = {}, False
    spellings = {canonical_key(str(key)): key for key in settings}
    for key, value in ((spellings.get(key, key), value) for key, value in values.items()):
        if isinstance(value, list) and isinstance(items := settings.get(key), list):
            steps = SequenceMatcher(None, list(map(_name_of, items)), list(map(_name_of, value)))
            for tag, start, end, first, last in reversed(steps.get_opcodes()):
                if tag != "equal":  # The other items keep their comments.
                    items[start:end] = value[first:last]
            for item, new in zip(items, value, strict=True):
                if isinstance(item, dict) and isinstance(new, dict):
                    item.update(new)
        else:
            settings[key] = value
    yaml.dump(settings, output)
    edited = _with_comments_of(text, output.getvalue())
    edited = edited.replace("\n", "\r\n" if b"\r\n" in data else "\n")
    return edited.encode("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8")


def _with_comments_of(text: str, edited: str) -> str:
    """ruamel drops the comments below an item of a list together with that item.

    It also adds a last item below them, though they are about the next setting.
    """
    from difflib import SequenceMatcher

    old, lines = text.splitlines(keepends=True), edited.splitlines(keepends=True)
    for tag, start, end, first, last in reversed(SequenceMatcher(None, old, lines).get_opcodes()):
        if tag == "insert" and lines[first].lstrip().startswith("- "):
            while first and lines[first - 1].startswith(("#", "\n")):
                first, last = first - 1, last - 1
                lines.insert(last, lines.pop(first))
        elif tag != "equal":
            kept = {line.strip() for line in lines[first:last]}
            comments = (line for line in old[start:end] if line.strip()[:1] in ("", "#"))
            lines[last:last] = [line for line in comments if line.strip() not in kept]
    return "".join(lines)


def _name_of(item: Any) -> str:
    return str(item.get("name") or item.get("path") if isinstance(item, dict) else item)


def _as_yaml(data: bytes) -> str:
    from wadachi.records import document, frontmatter

    if len(data) > limits.CONFIG_BYTES:
        raise Unreadable(f"larger than the limit of {limits.CONFIG_BYTES // 1024} KiB")
    return frontmatter.repaired(document.without_conflicts(document.decode(data)), "globs")
