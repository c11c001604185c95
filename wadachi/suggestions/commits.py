"""Commits whose message gives a reason that the code doesn't, and whose change still stands."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from wadachi.claims.prose.documents import is_markdown, is_others_work
from wadachi.claims.prose.source_text import is_test
from wadachi.dates import iso
from wadachi.recall import reasons
from wadachi.recall.reasons import Reason, Remains, code_lines, is_comment
from wadachi.records.secrets import redacted
from wadachi.storage.files import text_of
from wadachi.storage.git import log
from wadachi.storage.git.log import Edit, Patch
from wadachi.storage.workspace import Workspace
from wadachi.suggestions.candidate import candidate, key_of, terms_of
from wadachi.value import Json

_FIRST_BATCH = 200
_MOST_FILES = 12
_LONGEST_QUOTE = 160
_FULL_REASON = 300  # characters. A shorter one seldom says enough to make a record of.
_NO_CODE = re.compile(
    r"(?i)\.(?:rst|rdoc|adoc|lock|sum|snap|svg|map|key|pem|crt|min\.js)$|-lock\.\w+$|(?:^|/)docs?/"
    r"|(?:^|/)(?:change(?:s|log)|history|news|authors|readme|license)(?:\.txt)?$"
)
_REMARK = re.compile(r" (?:#|//|/\*) ")
_LONG_COMMENT = re.compile(r"""(?ms)^[ \t]*(?:/\*.*?\*/|r?(\"\"\"|''').*?\1)""")


def from_commits(workspace: Workspace, dismissed: Collection[str]) -> Iterator[Json]:
    """Best first. Reading a message is cheap and a diff is not, so diffs are read in batches."""
    git, code = workspace.git, _Code(workspace)
    waiting = reasons.with_reasons(workspace, log.messages(git))
    seen, total, size = set(dismissed), len(waiting), _FIRST_BATCH
    while waiting:
        workspace.progress("Reading commits", total - len(waiting), total)
        batch, waiting, size = {p.commit: r for p, r in waiting[:size]}, waiting[size:], 3 * size
        files = Counter(change.commit for change in log.changes_in(git, batch))
        narrow = [commit for commit in batch if 0 < files[commit] <= _MOST_FILES]
        weighed = []
        if len(readable := log.patches(git, narrow)) < len(narrow):
            workspace.warn("Commits were left out, since this clone lacks their files.")
        for patch in readable:
            edits = list(patch.edits())
            left = code.remains(edits)
            if weight := _weight(batch[patch.commit], edits, left, code):
                weighed.append((weight, patch, left))
        for _, patch, left in sorted(weighed, key=lambda row: -row[0]):
            reason = batch[patch.commit]
            if (key := key_of(f"{reason.subject} {reason.body}")) not in seen:
                seen.add(key)
                yield _candidate(key, patch, reason, left, code)


class _File(NamedTuple):
    lines: list[str]  # stripped, and with a mark on each line of a long comment
    code: dict[str, str]

    def unique(self, lines: list[str]) -> list[str]:
        return [line for line in lines[:40] if self.lines.count(line) == 1]

    def comments_near(self, lines: list[str]) -> str:
        places = [self.lines.index(line) for line in self.unique(lines[:10]) or lines[:1]]
        near = {n for at in places for n in range(max(at - 8, 0), min(at + 2, len(self.lines)))}
        texts = (self.lines[n] for n in near)
        return " ".join(t if is_comment(t) else " ".join(_REMARK.split(t)[1:]) for t in texts)


class _Code:
    """Today's files, which may have had other names."""

    def __init__(self, workspace: Workspace) -> None:
        self._tree, self._store = workspace.snapshot(), f"{workspace.layout.store}/"
        self._paths = set(self._tree.paths)
        self.file = lru_cache(maxsize=500)(self._read)

    def _read(self, path: str) -> _File:
        text = text_of(dict(self._tree.contents([path])).get(path, b""))
        marked = _LONG_COMMENT.sub(lambda found: "// " + found[0].replace("\n", "\n// "), text)
        lines = [line.strip() for line in marked.split("\n")]
        return _File(lines, code_lines(lines))

    def remains(self, edits: list[Edit]) -> dict[str, Remains]:
        found = {}
        for edit in filter(_is_code, edits):
            path = edit.path if edit.path in self._paths else self._new_names.get(edit.path, "")
            if path in self._paths and not path.startswith(self._store):
                found[path] = Remains.of(edit, self.file(path).code)
        return found

    @cached_property
    def _new_names(self) -> dict[str, str]:
        git = self._tree.git
        names: dict[str, str] = {}
        deleting = [commit.id for commit in log.commits(git, ["HEAD"], only="D")]
        for change in log.renames_in(git, deleting):  # newest first
            new = change.renamed_to or ""
            names.setdefault(change.path, names.get(new, new))
        return names


def _is_code(edit: Edit) -> bool:
    path = edit.path
    return not (is_test(path) or is_markdown(path) or is_others_work(path) or _NO_CODE.search(path))


def _weight(reason: Reason, edits: list[Edit], left: dict[str, Remains], code: _Code) -> float:
    kept = sum(len(remains.lines) for remains in left.values())
    gone = sum(len(remains.gone) for remains in left.values())
    if not kept:
        return 0
    weight = reason.weight * reasons.size_factor(filter(_is_code, edits))
    weight *= math.sqrt(kept / (kept + gone)) * math.sqrt(min(len(reason.text) / _FULL_REASON, 1))
    if not any(code.file(path).unique(remains.lines) for path, remains in left.items()):
        weight *= 0.6  # Common lines may be there although this commit's own are gone.
    comments = (code.file(path).comments_near(remains.lines) for path, remains in left.items())
    if commented := terms_of(" ".join(comments)):
        said = terms_of(reason.body or reason.subject)
        shared = len(said & commented)
        if shared >= max(3, 0.6 * len(said)):
            return 0
        weight /= 1 + (min(shared, 10) / 5) ** 2
    return weight * 0.75 if any(is_test(edit.path) for edit in edits) else weight


def _candidate(key: str, patch: Patch, why: Reason, left: dict[str, Remains], code: _Code) -> Json:
    paths = [path for path, remains in left.items() if remains.lines]
    said = terms_of(f"{why.subject} {why.body}")
    texts = ["\n".join(code.file(path).lines) for path in paths]
    # The best quote has the message's words, and is neither a fragment nor very long.
    quotes = [
        (len(terms_of(line) & said), -abs(len(line) - 40), path, line)
        for path in paths
        for line in code.file(path).unique(left[path].lines)
        if len(line) <= _LONGEST_QUOTE and "\ufffd" not in line and re.search(r"\w\W+\w", line)
    ]
    ranked = (row[2:] for row in sorted(quotes, reverse=True))
    usable = ((path, line) for path, line in ranked if reasons.shown([line], *texts) == [line])
    path, quote = next(usable, (paths[0], None))
    quote = quote and _REMARK.split(quote)[0].strip()
    paths.sort(key=lambda other: other != path)
    return candidate(
        "commits",
        key,
        why.text,
        paths,
        context=reasons.shortened(redacted(f"{why.subject}\n\n{why.body}".strip()), 2000),
        when=iso(patch.authored),
        commit=patch.commit,
        lines=reasons.shown([line for path in paths for line in left[path].lines], *texts),
        quote=quote,
    )
