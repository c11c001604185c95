"""Judging references by history: one is broken if it existed when written, and is gone now.

Dating one is `git blame` for a few words at a time. Reflowing a paragraph, or moving it to another
file, does not count as writing it, and one walk of the history serves every document.
"""

import re
import time
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain

from wadachi import dates
from wadachi.claims.findings import AUTOMATIC, Finding, Remedy, edit
from wadachi.claims.follow import Follower
from wadachi.claims.history import History
from wadachi.claims.prose.cases import Loss, Question
from wadachi.claims.prose.documents import Document, may_be_document
from wadachi.claims.prose.paths import Paths
from wadachi.claims.prose.references import Reference, words_of
from wadachi.claims.prose.source_text import is_source
from wadachi.claims.prose.symbols import Symbols
from wadachi.claims.prose.targets import Manifests
from wadachi.claims.scope import history_remedy
from wadachi.storage.git import log
from wadachi.storage.git.log import UNCOMMITTED, Change, Commit
from wadachi.storage.git.snapshot import Snapshot
from wadachi.value import NamedTuple

_SHALLOW = "this clone is shallow (in CI, set `fetch-depth: 0`)"
_PARTIAL = "this clone lacks older files"
_FORMERLY = r"(?i)\b(?:was|were|formerly|previously|used to|old|originally|lived)\b"
_MOVES_FOLLOWED = 3  # of a passage, from one document to another


class _Passage(NamedTuple):
    path: str
    wording: str
    until: str = "HEAD"  # the commit to look back from


class Judgement:
    """What some documents name that the tree no longer has.

    `reviewed` has the commits of the change that is being audited, if there is one.
    """

    def __init__(
        self, tree: Snapshot, documents: Sequence[Document], reviewed: Collection[str] = ()
    ) -> None:
        self.findings: list[Finding] = []
        self._tree, self._reviewed = tree, reviewed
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
            self._leave_unjudged(reference, f"{path} is not valid", edit(path))
        if missing and tree.head:
            self._judge(_questions_on(self._history, missing))

    def rests_on(self, document: Document) -> set[str] | None:
        """The files whose change could alter a document's findings, or None if any could."""
        if document.path in self._at_stake:
            return None
        witnesses = (self._judge_of(found).witnesses(found) for found in document.references)
        return {document.path}.union(*witnesses)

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
            q.reference: q.commit in history.boundary
            for q in questions
            if not (q.reference in existed or q.reference.is_tentative)
            and (not q.is_certain or q in lacking or history.is_cut_short)
        }
        for found, is_shallow in unclear.items():
            cause = _SHALLOW if is_shallow else _PARTIAL
            self._leave_unjudged(found, cause, history_remedy(self._tree.git))

    def _report(self, losses: dict[Reference, Loss]) -> None:
        tree, ids = self._tree, {loss.commit for loss in losses.values() if loss.commit}
        commits = {commit.id: commit for commit in log.details(tree.git, ids)}
        self._history.changes_in(ids)
        unread = next(filter(is_source, tree.unread), None)  # It may be where a name is now.
        for reference, loss in self._weighed(losses):
            commit = commits.get(loss.commit or "")
            if package := self._manifests.dependency_with(loss, commit.subject if commit else ""):
                loss = loss._replace(remark=f"it may be in {package}", is_doubtful=True)
            if unread and self._judge_of(reference) is self._symbols:
                self._leave_unjudged(reference, f"{unread}: {tree.unread[unread]}", edit(unread))
            else:
                self.findings.append(self._finding(reference, loss, commit))

    def _weighed(self, losses: dict[Reference, Loss]) -> list[tuple[Reference, Loss]]:
        """The losses, once the rest of their documents is taken into account."""
        kept: dict[tuple[str, int, int, str], tuple[Reference, Loss]] = {}
        for found, loss in sorted(losses.items(), key=lambda pair: pair[0].is_tentative):
            document = self._documents[found.document]
            # A text that gives the new name too, or dates the old one, tells of the move.
            nearby = [other for other in document.references if abs(other.line - found.line) <= 2]
            if _names_its_heir(found, loss.now or "", [r for r in nearby if r.line == found.line]):
                continue
            before = "" if found.is_link else found.wording.partition(found.text)[0]
            if _names_its_heir(found, loss.now or "", nearby) or re.search(_FORMERLY, before):
                loss = loss._replace(replacement=None)
            # Outside a guide, only an exact reference in a plain statement is taken at its word.
            is_hedged = found.tells_of_past and not found.is_link and found.kind != "command"
            is_weak = (loss.is_vague or is_hedged) and not document.is_guide
            # A text that names the folder from which a moved path is right again may start there.
            if found.reach == "loose" and loss.now and loss.now.endswith(f"/{found.name}"):
                start = loss.now.removesuffix(f"/{found.name}")
                is_weak |= any(other.name == start for other in document.references)
            # The author of the change at hand can best tell what a line meant.
            if document.id or loss.commit == UNCOMMITTED or loss.commit in self._reviewed:
                is_weak = False
            if is_weak or loss.is_doubtful or found.is_sample:
                loss = loss._replace(is_doubtful=True, replacement=None)
            target = found.name if found.kind == "command" else ""
            kept.setdefault((document.path, found.line, found.column, target), (found, loss))
        return list(kept.values())  # Words that were read in two ways are reported once.

    def _finding(self, reference: Reference, loss: Loss, commit: Commit | None) -> Finding:
        document, mark = reference.document, "" if reference.kind == "path" else "`"
        message = f"{mark}{reference.text}{mark} {loss.what}"
        if loss.what.endswith(" to"):
            message += f" {mark}{loss.now}{mark}"
        if commit:
            message += f" in {commit.id[:7]}, {_age(commit.committed)}"
        elif loss.commit == UNCOMMITTED:
            is_staged = self._tree.is_index
            message += " in this commit" if is_staged else " in a change that is not yet committed"
        return Finding(
            reference.kind,
            "warn" if loss.is_doubtful else "error",
            f"{message}; {loss.remark}" if loss.remark else message,
            document,
            reference.line,
            self._documents[document].id,
            key=(f"{document} {reference.text}",),
            remedies=[AUTOMATIC if loss.replacement else edit(document)],
            text=reference.text,
            column=reference.column + 1,
            broken_by=loss.commit or None,
            now=loss.now,
            replacement=loss.replacement,
        )

    def _leave_unjudged(self, reference: Reference, cause: str, way: Remedy) -> None:
        place = reference.document, reference.line, self._documents[reference.document].id
        found = Finding(reference.kind, "unknown", cause, *place, text=reference.text)
        self.findings.append(found._replace(remedies=[way]))
        self._at_stake.add(reference.document)


def _questions_on(history: History, references: list[Reference]) -> list[Question]:
    """The commits to look at for each reference. One that no commit shows is judged as of HEAD.

    A line that was reworded still makes its old claim, unless it now speaks of the past.
    """
    passages = [(found, _Passage(found.document, found.wording)) for found in references]
    passages += (
        (found, _Passage(found.document, b" ".join(words_of(found.text.encode())).decode()))
        for found in references
        if not (found.tells_of_past or found.folder)
    )
    written, head = _writings(history, {passage for _, passage in passages}), history.head or ""
    asked = (Question(r, *written.get(passage, (head, r.document))) for r, passage in passages)
    return list(dict.fromkeys(asked))


def _writings(
    history: History, passages: set[_Passage], moves: int = _MOVES_FOLLOWED
) -> dict[_Passage, tuple[str, str, bool]]:
    """The commit that wrote each passage, its document then, and whether that is certain."""
    logs, found = history.changes_to({passage.path for passage in passages}), {}
    held = _wordings_held(history, passages, chain(*logs.values()))
    for passage in passages:
        path, wording, until = passage
        later = [change.commit for change in logs[path]]
        for commit, _, olds, new, *_ in logs[path][
            later.index(until) + 1 if until in later else 0 :
        ]:
            if wording in held.get(new, ()) and not any(wording in held.get(b, ()) for b in olds):
                is_certain = commit not in history.boundary and all(b in held for b in olds)
                found[passage] = commit, path, is_certain
                break
    # The commit that brought a passage may have taken it out of another document.
    commits = history.changes_in({commit for commit, *_ in found.values()} - history.boundary)
    edits = [c for c in chain(*commits.values()) if c.olds and may_be_document(c.path)]
    held = _wordings_held(history, passages, edits if moves else ())
    lost = {
        (edit.commit, wording): _Passage(edit.path, wording, edit.commit)
        for edit in edits
        for wording in held.get(edit.old, set()) - held.get(edit.new, set())
    }
    sources = {p: lost[key] for p in found if (key := (found[p][0], p.wording)) in lost}
    earlier = _writings(history, set(sources.values()), moves - 1) if sources else {}
    found |= {passage: earlier[source] for passage, source in sources.items() if source in earlier}
    return {passage: writing for passage, writing in found.items() if writing[0] != UNCOMMITTED}


def _wordings_held(
    history: History, passages: set[_Passage], changes: Iterable[Change]
) -> dict[str | None, set[str]]:
    """Which of the wordings each version has, for the versions that this clone has."""
    by_word = defaultdict(set)
    for wording in (passage.wording for passage in passages):
        by_word[max(wording.encode().split(b" "), key=len)].add(wording)

    @cache  # Most paragraphs are as they were in the last version.
    def held_by(paragraph: bytes) -> list[str]:
        words = words_of(paragraph.removeprefix(BOM_UTF8))
        text, likely = b" %b " % b" ".join(words), map(by_word.__getitem__, by_word.keys() & words)
        return [wording for wording in chain(*likely) if f" {wording} ".encode() in text]

    blobs = (blob for change in changes for blob in (change.new, *change.olds) if blob)
    return {
        blob: set(chain(*map(held_by, data.split(b"\n\n"))))
        for blob, data in history.contents(blobs)
        if data is not None
    }


def _names_its_heir(reference: Reference, now: str, neighbours: list[Reference]) -> bool:
    """Whether one of these other references is the new name or place."""
    old, new = f"/{reference.name}", f"/{now.rpartition(' ')[2]}"
    others = (r.name for r in neighbours if not r.is_tentative and r.name != reference.name)
    endings = (f"/{name.rpartition('../')[2]}" for name in others)
    return any(end == new or (new.endswith(end) and not old.endswith(end)) for end in endings)


def _age(moment: int) -> str:
    days = (time.time() - moment) // dates.DAY  # An audit is remembered for a day.
    return dates.ago(moment) if days > 1 else "yesterday" if days == 1 else "today"
