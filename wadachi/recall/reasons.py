"""Finds the reason in a commit's message, and what is left of the lines that it explains.

The weights only order a list that a person or an agent then judges.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

from wadachi.dates import iso
from wadachi.records.anchor_spec import line_range
from wadachi.records.model import Anchor
from wadachi.records.secrets import MASK, redacted, redacted_part
from wadachi.storage.git import log
from wadachi.storage.git.log import Edit, Patch
from wadachi.storage.workspace import Workspace
from wadachi.value import Value

Cue = str | tuple[str, ...]


def cues(listed: str) -> frozenset[Cue]:
    """Words and pairs of words, in which `_` stands for the space."""
    return frozenset(tuple(cue.split("_")) if "_" in cue else cue for cue in listed.split())


CAUSE = cues("""
    because since otherwise due_to so_that or_else caused causes cause causing the_reason turns_out
    to_avoid avoids to_prevent prevents lead_to leads_to led_to result_in results_in resulted_in
    hence resulting_in therefore workaround work_around works_around deliberately intentionally
    on_purpose without_this without_it without_which weil porque parce perché omdat потому""")
HARM = cues("""
    breaks broke trips rejects refuses corrupts corrupted corruption hangs hang deadlock deadlocks
    crashes crash leaks leak overflow overflows race times_out timed_out throttles bans locks
    drops loses silently truncates kills chokes rate_limit rate_limits too_slow""")
_CONSTRAINT = cues("""
    must cannot can't doesn't does_not won't never requires only_accepts only_allows expects
    instead_of rather_than fails failed unsafe not_safe not_supported regression needs so_we
    avoid prevent only_works limit at_most revert""")
# What lies outside the repository can't be learnt from its code.
_OUTSIDE = cues("""
    kernel windows macos darwin linux android ios freebsd glibc musl safari firefox chrome browser
    browsers rfc spec specification posix upstream vendor provider their third_party compiler
    older versions platforms systems clients proxy proxies production customers reported
    apparently undocumented bug_in compatibility incident outage aws docker""")
# A consequence, a limit, and the words of cause in languages that are written without spaces.
_OTHER_CAUSES = re.compile(
    r",\s+so\s|(?:allow|accept|permit)s \d|因为|因為|否则|导致|避免|ため|ので|때문"
)
_CHORE = re.compile(
    r"(?i)\W*(?:(?:docs?|tests?|style|release|deps|lint)\b[^:]{0,20}:|\w+\(deps|bump |merge "
    r"|(?:fixup|squash)!)"
    r"|.*\b(?:typos?|changelog|readme|spelling|warnings?|lint\w*|docs|typing|mypy)\b"
)
# A feature or a tidying mostly explains itself.
_ROUTINE = re.compile(r"(?i)(?:feat|.*refactor|chore|(?:\S+: )?(?:add|update|rename|simplify))\b")
_NO_PROSE = re.compile(
    r"(?im)^[ \t]*(?:[\w-]+-(?:by|id|url|to|on|checkpoint|session): .*|This reverts commit \w+\.?"
    r"|(?:(?:fix(?:es)?|closes?|resolves?|refs?|see|link):? )?(?:https?://\S+|[\w/-]*#\d+)\.?"
    r"|\(cherry picked from .*|.{0,4}Generated with .*|[-*] \[[ x]\] .*|-{3,}|##+ .{0,30})"
    r"[ \t]*$\n?"
)
_COMMENT = re.compile(r"""\s*(?://|/\*|\*(?:[\s/]|$)|#(?:[\s#]|$)|--\s|<!--|\"\"\"|''')""")
_ENCODED = r"(?m)(?=[A-Za-z+/]{0,60}\d)(?:[A-Za-z0-9+/]{60,}=*|^[A-Za-z0-9+/]{12,}=*$)"
_LONGEST_READ = 6000
_LONGEST_REASON = 700
_LATEST = 15
_LINES_SHOWN = 8


class Reason(NamedTuple):
    subject: str
    body: str
    weight: float  # 0 if the message gives no reason

    @property
    def text(self) -> str:
        """The paragraphs that say most about the cause, in their order."""
        parts = [" ".join(part.split()) for part in re.split(r"\n\s*\n", redacted(self.body))]
        parts = [part for part in dict.fromkeys(parts) if part.lstrip("* ") not in self.subject]
        if self.body.startswith("* "):  # A squash lists its commits, and most give no reason.
            parts = [part for part in parts if not part.startswith("* ") or _weight(part)]
        if not parts or _weight(self.subject) > _weight(" ".join(parts)):
            parts.insert(0, redacted(self.subject))
        kept: list[str] = []
        for part in sorted(parts, key=_weight, reverse=True):
            if not kept or sum(map(len, kept)) + len(part) <= _LONGEST_REASON:
                kept.append(part)
        return shortened(" ".join(sorted(kept, key=parts.index)), _LONGEST_REASON)


class CommitReason(Value):
    commit: str
    subject: str
    reason: str
    when: str
    lines: list[str]  # those that it added and that are still there
    gone: list[str]  # those that are not
    overwritten: bool  # whether it added lines and none is left, or what it removed is back
    overwritten_by: str | None  # the commit that took the first of `gone` away, if it is known


def cues_in(text: str) -> set[Cue]:
    words = re.findall(r"[\w']+", text.lower().replace("’", "'"))
    return {*words, *pairwise(words)}


def shortened(text: str, width: int) -> str:
    """Mask credentials before this, since a cut one is no longer recognised."""
    return text if len(text) <= width else text[: width - 1].rsplit(" ", 1)[0] + "…"


def reason_in(message: str) -> Reason:
    subject, _, body = message.strip().partition("\n")
    body = _NO_PROSE.sub("", body.replace("\r", "")).strip() if body else ""
    # Alone, a subject such as "Fix a crash" says what was done, and not why.
    if weight := _weight(f"{subject}\n{body}") if body or CAUSE & cues_in(subject) else 0:
        prose, items = re.subn(r"(?m)^[-*] .*", "", body)
        weight += min(len(prose.strip()), 400) / 150
        if not _weight(f"{subject}\n{prose}"):
            weight /= 2  # An item, such as the title of a squashed commit, explains only a part.
        # A long list of changes has every word somewhere.
        weight /= 1 + max(items - 2, 0) / 8 + max(len(body) - 1200, 0) / 2000
        weight *= (0.7 if _ROUTINE.match(subject) else 1) / (3 if _CHORE.match(subject) else 1)
    return Reason(subject.strip(), body, weight)


def _weight(text: str) -> float:
    found = cues_in(text[:_LONGEST_READ])
    causes = len(found & CAUSE) + len(_OTHER_CAUSES.findall(text[:_LONGEST_READ])[:1])
    own = 1.5 * min(causes, 2) + 0.5 * min(len(found & HARM), 2)
    own += 0.5 * min(len(found & _CONSTRAINT), 2)
    return own and own + min(len(found & _OUTSIDE), 3)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def code_lines(lines: Iterable[str]) -> dict[str, str]:
    """The lines that say something, by a key that ignores spacing, quotes and a closing comment."""
    keyed = ((_key(line), line.strip()) for line in lines if not _COMMENT.match(line))
    return {key: line for key, line in keyed if len(key) > 3 and key.strip("{}()[]") != "else"}


def _key(line: str) -> str:
    code = line.partition(" # ")[0].partition(" // ")[0].lstrip("\ufeff")
    return "".join(code.split()).replace("'", '"').rstrip(",;")


class Remains(NamedTuple):
    """What has become of an edit."""

    lines: list[str]
    gone: list[str]
    is_undone: bool  # whether it only took lines out, and they are back

    @classmethod
    def of(cls, edit: Edit, now: dict[str, str]) -> "Remains":
        """`now` is the `code_lines` of today's file."""
        added, removed = code_lines(edit.added), code_lines(edit.removed)
        new = [key for key in added if key not in removed]
        return cls(
            [now[key] for key in new if key in now],
            [added[key] for key in new if key not in now],
            bool(removed) and not added and removed.keys() <= now.keys(),
        )


def size_factor(edits: Iterable[Edit]) -> float:
    """The reason for a small change is about each of its lines."""
    changed = sum(len(edit.added) + len(edit.removed) for edit in edits)
    return float(min(1, 30 / max(changed, 1)) ** 0.3)


def commits_behind(workspace: Workspace, anchor: Anchor, limit: int) -> list[CommitReason]:
    """The commits that give a reason for a file, a folder, a symbol or some lines, best first."""
    tree, history = workspace.snapshot(), _history(workspace, anchor, 2 * limit)
    is_folder = anchor["path"] == "." or tree.is_folder(anchor["path"])

    texts = []

    @cache
    def today(path: str) -> dict[str, str]:
        data = dict(tree.contents([path])).get(path, b"")
        texts.append(text := data.decode(errors="replace"))
        lines = text.split("\n")
        spans = _spans(anchor, data) if "symbol" in anchor else []
        return code_lines([line for a, b in spans for line in lines[a - 1 : b]] or lines)

    found = []
    for patch, reason in with_reasons(workspace, history)[: 2 * limit]:
        edits = list(patch.edits())
        is_binary = b"\nBinary files " in patch.diff
        if patch.diff and not is_binary and all(map(_is_cosmetic, edits)):
            continue
        each = [Remains.of(e, today(e.path if is_folder else anchor["path"])) for e in edits]
        lines, gone = [x for r in each for x in r.lines], [x for r in each for x in r.gone]
        is_undone = any(r.is_undone for r in each)
        answer = CommitReason(
            commit=patch.commit,
            subject=redacted(reason.subject),
            reason=reason.text,
            when=iso(patch.authored),
            lines=shown(lines, *texts),
            gone=gone,
            overwritten=not lines and (bool(gone) or is_undone),
            overwritten_by=_remover(history[: history.index(patch)], gone),
        )
        weight = reason.weight * size_factor(edits)
        found.append((weight * 0.7 if answer.overwritten else weight, patch, answer))
    best = sorted(found, key=lambda row: -row[0])[:limit]
    earlier = log.texts_around(workspace.git, (patch for _, patch, one in best if one.gone))
    for _, _, answer in best:
        answer.gone = shown(answer.gone, *earlier)
    return [answer for _, _, answer in best]


def with_reasons(workspace: Workspace, history: list[Patch]) -> list[tuple[Patch, Reason]]:
    """Those of the commits whose message gives a reason, the likeliest first."""
    if cut_off := workspace.git.shallow_commits():  # Such a commit seems to add every line.
        workspace.warn("Older commits are missing here. `git fetch --unshallow` gets them.")
    read = ((patch, reason_in(patch.message)) for patch in history if patch.commit not in cut_off)
    return sorted((pair for pair in read if pair[1].weight), key=lambda pair: -pair[1].weight)


def _history(workspace: Workspace, anchor: Anchor, most: int) -> list[Patch]:
    """The commits with the `most` likely reasons, and the latest, which may have undone one."""
    git, path = workspace.git, anchor["path"]
    spans = _spans(anchor, git.blob(f"HEAD:{path}")) if len(anchor) > 1 else []
    if traced := spans and log.patches_of_lines(git, path, spans):
        return traced

    def choose(listed: list[Patch]) -> list[Patch]:
        likely = with_reasons(workspace, listed)[: None if "symbol" in anchor else most]
        return [*(patch for patch, _ in likely), *listed[: _LATEST if likely else 0]]

    history = log.patches_of_path(git, path, choose)
    if history and not any(patch.diff for patch in history):
        workspace.warn("This clone lacks old files, so overwritten lines aren't marked.")
    if "symbol" not in anchor:
        return history
    name = re.split(r"[.:#]", anchor["symbol"].partition("(")[0])[-1]
    workspace.warn(f"{name} can't be traced in {path}, so these are the commits that name it.")
    word = re.compile(rf"\b{re.escape(name)}\b".encode())
    return [patch for patch in history if word.search(patch.diff + patch.message.encode())]


def shown(lines: list[str], *files: str) -> list[str]:
    """A diff may hold the middle of a private key, without the header that would mark it."""
    masked = re.sub(_ENCODED, MASK, redacted_part("\n".join(lines[:_LINES_SHOWN]), *files))
    return [shortened(line, 200) for line in masked.split("\n") if line]


def _is_cosmetic(edit: Edit) -> bool:
    return "".join(map(_key, edit.added)) == "".join(map(_key, edit.removed))


def _spans(anchor: Anchor, data: bytes | None) -> list[tuple[int, int]]:
    if data and "symbol" in anchor:
        return _symbol_spans(anchor["path"], anchor["symbol"], data)
    span, count = line_range(anchor), len((data or b"").removesuffix(b"\n").split(b"\n"))
    return (
        [(span[0], min(span[1], count))]
        if data and span and 0 < span[0] <= min(count, span[1])
        else []
    )


@lru_cache(maxsize=1)  # The file on disk is mostly the one in HEAD.
def _symbol_spans(path: str, symbol: str, data: bytes) -> list[tuple[int, int]]:
    from wadachi.code.outline import outline  # Only a symbol needs the parser.

    found = outline(path, data).find(symbol)
    return [span for one in found for span in one.pieces or [(one.start, one.end)]]


def _remover(later: list[Patch], gone: list[str]) -> str | None:
    for patch in reversed(later) if gone else ():
        if gone[0].encode() in patch.diff:
            for edit in patch.edits():
                if _key(gone[0]) in code_lines(edit.removed).keys() - code_lines(edit.added):
                    return patch.commit
    return None
