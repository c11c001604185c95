"""What git runs to merge a file of the store. It takes no lock and touches no cache."""

import os
from contextlib import suppress
from pathlib import Path

from wadachi.errors import WadachiError
from wadachi.records.merging.record_merge import merge_record, merge_text
from wadachi.storage import files
from wadachi.storage.config import CONFIG_FILE, parse_settings
from wadachi.storage.layout import MARKER, find_layout
from wadachi.value import Value


class MergedFile(Value):
    path: str
    conflicts: list[str]  # the fields or parts that both sides changed


def merge_files(start: str, base: str, ours: str, theirs: str, path: str) -> MergedFile:
    """Writes the merged text to the file `ours`. `path` is the file's name in the repository."""
    base, ours, theirs = (os.path.abspath(os.path.join(start, p)) for p in (base, ours, theirs))
    old, mine, other = (Path(name).read_bytes() for name in (base, ours, theirs))
    # A plain merge is saved first. If this process died, git would keep our side alone.
    merged = merge_text(old, mine, other)
    files.replace(ours, merged.data)
    if name := _record_name(start, path):
        merged = merge_record(old, mine, other, name)
        files.replace(ours, merged.data)
    return MergedFile(path=path, conflicts=merged.conflicts)


def _record_name(start: str, path: str) -> str | None:
    name, ignore = path, []
    with suppress(WadachiError, OSError):  # The store may be arriving with this very merge.
        layout = find_layout(start)
        name = layout.in_store(path)
        settings = files.read(os.path.join(layout.store_dir, CONFIG_FILE))
        ignore = parse_settings(settings or b"").get("ignore", [])
    name = name.rpartition(f"{MARKER}/")[2]
    return name if files.is_record_path(name, ignore) else None
