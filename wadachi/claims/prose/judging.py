"""Judging references by history: one is broken if it existed when written, and is gone now.

Dating one is `git blame` for a few words at a time. Reflowing a paragraph, or moving it to another
file, does not count as writing it, and one walk of the history serves every document.
"""

import re
import time
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import Any

from wadachi import dates
from wadachi.claims.findings import AUTOMATIC, Finding, Level, Remedy, edit
from wadachi.claims.follow import Follower
from wadachi.claims.history import History
from wadachi.claims.prose.cases import Loss, Question
from wadachi.claims.prose.documents import Document, Kind, Reference, may_be_document, words_of
from wadachi.claims.prose.paths import Paths
from wadachi.claims.prose.source_text import is_source
from wadachi.claims.prose.symbols import Symbols
from wadachi.claims.prose.targets import Manifests
from wadachi.claims.scope import Scope, history_remedy
from wadachi.storage.git import log
from wadachi.storage.git.log import UNCOMMITTED, Change, Commit
from wadachi.storage.git.snapshot import Snapshot

_SHALLOW = "this clone is shallow (in CI, set `fetch-depth: 0`)"
_PARTIAL = "this clone lacks older files"
_FORMERLY = r"(?i)\b(?:was|were|formerly|previously|used to|old|originally|lived)\b"
_MOVES_FOLLOWED = 3  # of a passage, from one document to another

_Passage = tuple[str, str, str]  # a document, a wording in it, and the commit to look back from


class Judgement:
    """What some documents name that the tree no longer has. A `scope` may review one change."""

    def __init__(self, tree: Snapshot, documents: Sequence[Document], scope: Scope | None) -> None:
        self.findings: list[Finding] = []
        base, reviewed = (scope.bases[0], scope.diff.commits) if scope and scope.bases else ("", ())
        self._tree, self._reviewed = tree, {UNCOMMITTED, *reviewed}
        self._documents = {document.path: document for document in documents}
        self._at_stake: set[str] = set()  # the documents that name something which is gone
        follower, every = Follower(tree), [found for one in documents for found in one.references]
        self._history = follower.history
        self._paths = Paths(follower, [found for found in every if found.kind == "path"])
        self._manifests = Manifests(follower, [found for found in every if found.runner])
        symbols = [found for found in every if found.kind != "path" and not found.runner]
        with ThreadPoolExecutor(1) as pool:  # Git reads the history while we read the code.
            others = pool.submit(lambda: self._paths.missing() + self._manifests.missing())
            self._symbols = Symbols(follower, symbols)
        missing = others.result() + self._symbols.missing()
        for reference, path in self._manifests.unparsed.items():
            self._add(reference, "unknown", f"{path} is not valid", edit(path))
        if missing and tree.head:
            questions = _questions_on(self._history, missing)
            # A guide may be older than its code, but a change answers for what it takes away.
            if base or self._history.uncommitted:
                stated = (r for r in missing if self._documents[r.document].role != "page")
                start = base or tree.head
                questions += (Question(r, start, r.document) for r in stated if not r.tells_of_past)
            self._judge(list(dict.fromkeys(questions)))
        if tree.head and not (self._history.boundary or self._history.is_cut_short):
            judged = {(finding.document, finding.text) for finding in self.findings}
            in_guides = (found for one in documents if one.is_guide for found in one.references)
            left = (found for found in in_guides if (found.document, found.text) not in judged)
            self._report(self._paths.mistaken(left))

    def rests_on(self, document: Document) -> set[str] | None:
        """The files whose change could alter a document's findings, or None if any could."""
        witnesses = (self._judge_of(found).witnesses(found) for found in document.references)
        return None if document.path in self._at_stake else {document.path}.union(*witnesses)

    def _judge_of(self, reference: Reference) -> Paths | Symbols | Manifests:
        if reference.kind == "path":
            return self._paths
        return self._manifests if reference.runner else self._symbols

    def _judge(self, questions: list[Question]) -> None:
        history, judges = self._history, (self._paths, self._symbols, self._manifests)
        asked = defaultdict(list)
        for question in questions:
            asked[question.commit, self._judge_of(question.reference)].append(question)
        for commit, then in history.changes_since({question.commit for question in questions}):
            for judge in (judge for judge in judges if (commit, judge) in asked):
                judge.look_back(asked[commit, judge], then)
        existed = {found: loss for judge in judges for found, loss in judge.losses().items()}
        self._at_stake.update(found.document for found in existed)
        self._report({reference: loss for reference, loss in existed.items() if loss})
        lacking = self._symbols.lacking | self._manifests.lacking
        unclear = {
            q.reference: _SHALLOW if q.commit in history.boundary else _PARTIAL
            for q in questions
            if not (q.reference in existed or q.reference.is_tentative)
            and (not q.is_certain or q in lacking or history.is_cut_short)
        }
        for found, cause in unclear.items():
            self._add(found, "unknown", cause, history_remedy(self._tree.git))

    def _report(self, losses: dict[Reference, Loss]) -> None:
        tree, ids = self._tree, {loss.commit for loss in losses.values() if loss.commit}
        commits, seen = {commit.id: commit for commit in log.details(tree.git, ids)}, set()
        self._history.changes_in(ids)
        unread = next(filter(is_source, tree.unread), None)  # It may be where a name is now.
        for found in sorted(losses, key=lambda found: found.is_tentative):
            loss, commit = losses[found], commits.get(losses[found].commit or "")
            place = found.document, found.line, found.column, found.kind == "command" and found.name
            if place in seen or self._names_its_heir(found, loss, within=0):
                continue  # The words were read in two ways, or the line tells of the move.
            seen.add(place)
            if package := self._manifests.dependency_with(loss, commit.subject if commit else ""):
                loss = loss._replace(remark=f"it may be in {package}", is_doubtful=True)
            if unread and self._judge_of(found) is self._symbols:
                self._add(found, "unknown", f"{unread}: {tree.unread[unread]}", edit(unread))
            else:
                self._raise_alarm(found, loss, commit)

    def _raise_alarm(self, found: Reference, loss: Loss, commit: Commit | None) -> None:
        is_sure = not (loss.is_doubtful or found.is_sample or self._is_weak(found, loss))
        # A text that gives the new name too, or dates the old one, tells of the move.
        before = "" if found.is_link else found.wording.partition(found.text)[0]
        is_told = self._names_its_heir(found, loss, within=2) or re.search(_FORMERLY, before)
        new = loss.replacement if is_sure and not is_told else None
        message = f"{_quoted(found.text, found.kind)} {loss.what}"
        message += f" {_quoted(loss.now or '', found.kind)}" if loss.what.endswith(" to") else ""
        if commit:
            message += f" in {commit.id[:7]}, {_age(commit.committed)}"
        elif loss.commit == UNCOMMITTED:
            is_staged = self._tree.is_index
            message += " in this commit" if is_staged else " in a change that is not yet committed"
        message += f"; {loss.remark}" if loss.remark else ""
        way = AUTOMATIC if new else edit(found.document)
        facts = {"broken_by": loss.commit or None, "now": loss.now, "replacement": new}
        self._add(found, "error" if is_sure else "warn", message, way, **facts)

    def _is_weak(self, found: Reference, loss: Loss) -> bool:
        """Outside a guide, only an exact reference in a plain statement is taken at its word."""
        document = self._documents[found.document]
        if document.id or loss.commit in self._reviewed:  # Its author can tell what a line meant.
            return False
        is_hedged = found.tells_of_past and not found.is_link and found.kind != "command"
        # A text that names the folder from which a moved path is right again may start there.
        starts = document.references if found.reach == "loose" else ()
        is_explained = any(f"{start.name}/{found.name}" == loss.now for start in starts)
        return is_explained or ((loss.is_vague or is_hedged) and not document.is_guide)

    def _names_its_heir(self, found: Reference, loss: Loss, within: int) -> bool:
        """Whether another reference, within so many lines, is the new name or place."""
        old, new = f"/{found.name}", f"/{(loss.now or '').rpartition(' ')[2]}"
        every = self._documents[found.document].references
        near = (r for r in every if abs(r.line - found.line) <= within and not r.is_tentative)
        endings = (f"/{r.name.rpartition('../')[2]}" for r in near if r.name != found.name)
        return any(end == new or (new.endswith(end) and not old.endswith(end)) for end in endings)

    def _add(self, found: Reference, level: Level, message: str, way: Remedy, **facts: Any) -> None:
        path, text = found.document, found.text
        facts |= {"key": (f"{path} {text}",), "text": text, "column": found.column + 1}
        place = path, found.line, self._documents[path].id
        self.findings.append(Finding(found.kind, level, message, *place, remedies=[way], **facts))
        self._at_stake.update([path] if level == "unknown" else [])


def _questions_on(history: History, references: list[Reference]) -> list[Question]:
    """The commits to look at for each reference. One that no commit shows is judged as of HEAD.

    A line that was reworded still makes its old claim, unless it now speaks of the past.
    """
    passages = [(found, (found.document, found.wording, "HEAD")) for found in references]
    passages += (
        (found, (found.document, b" ".join(words_of(found.text.encode())).decode(), "HEAD"))
        for found in references
        if not (found.tells_of_past or found.folder)
    )
    written, head = _writings(history, {passage for _, passage in passages}), history.head or ""
    asked = [Question(r, *written.get(passage, (head, r.document))) for r, passage in passages]
    # A link that moved along with its heading is true anew in the page that it came to.
    moved = {passage for passage, (_, page, _) in written.items() if page != passage[0]}
    links = [(r, passage) for r, passage in passages if r.kind == "heading" and passage in moved]
    came = _writings(history, {passage for _, passage in links}, moves=0) if links else {}
    return asked + [Question(r, *came[passage]) for r, passage in links if passage in came]


def _writings(
    history: History, passages: set[_Passage], moves: int = _MOVES_FOLLOWED
) -> dict[_Passage, tuple[str, str, bool]]:
    """The commit that wrote each passage, its document then, and whether that is certain."""
    logs, found = history.changes_to({path for path, *_ in passages}), {}
    held = _wordings_held(history, passages, chain(*logs.values()))
    for path, wording, until in passages:
        start = next((at + 1 for at, change in enumerate(logs[path]) if change.commit == until), 0)
        for commit, _, olds, new, *_ in logs[path][start:]:
            if wording in held.get(new, ()) and not any(wording in held.get(b, ()) for b in olds):
                is_certain = commit not in history.boundary and all(b in held for b in olds)
                found[path, wording, until] = commit, path, is_certain
                break
    # The commit that brought a passage may have taken it out of another document.
    commits = history.changes_in({commit for commit, *_ in found.values()} - history.boundary)
    edits = [c for c in chain(*commits.values()) if moves and c.olds and may_be_document(c.path)]
    held = _wordings_held(history, passages, edits)
    lost = {
        (edit.commit, wording): (edit.path, wording, edit.commit)
        for edit in edits
        for wording in held.get(edit.old, set()) - held.get(edit.new, set())
    }
    sources = {p: lost[key] for p in found if (key := (found[p][0], p[1])) in lost}
    earlier = _writings(history, set(sources.values()), moves - 1) if sources else {}
    found |= {passage: earlier[source] for passage, source in sources.items() if source in earlier}
    return {passage: writing for passage, writing in found.items() if writing[0] != UNCOMMITTED}


def _wordings_held(
    history: History, passages: set[_Passage], changes: Iterable[Change]
) -> dict[str | None, set[str]]:
    """Which of the wordings each version has, for the versions that this clone has."""
    by_word = defaultdict(list)
    for wording in {wording for _, wording, _ in passages}:
        words = wording.encode().split(b" ")
        by_word[max(words, key=len)].append((wording, words))

    @cache  # Most paragraphs are as they were in the last version.
    def held_by(paragraph: bytes) -> list[str]:
        own = set(words := words_of(paragraph.removeprefix(BOM_UTF8)))
        text, likely = (
            b" %b " % b" ".join(words),
            chain(*map(by_word.__getitem__, own & by_word.keys())),
        )
        return [w for w, parts in likely if own.issuperset(parts) and f" {w} ".encode() in text]

    blobs = (blob for change in changes for blob in (change.new, *change.olds) if blob)
    return {
        blob: set(chain(*map(held_by, data.split(b"\n\n"))))
        for blob, data in history.contents(blobs)
        if data is not None
    }


def _quoted(text: str, kind: Kind) -> str:
    """A version's text may run across markup, as in `**Go**: 1.22`."""
    return text if kind == "path" else f"`{re.sub('[*`]', '', text)}`"


def _age(moment: int) -> str:
    days = (time.time() - moment) // dates.DAY  # An audit is remembered for a day.
    return dates.ago(moment) if days > 1 else "yesterday" if days == 1 else "today"
