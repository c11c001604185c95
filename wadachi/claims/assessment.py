"""How true each record still is, by its anchors and by what its text names.

Every read that marks records asks this. So each answer is remembered for as long as the files that
it rests on stay the same, and a warm call parses nothing.
"""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wadachi.claims.anchors.verdict import Claim, State, Verdict, claims_to_hold, worst_grade
from wadachi.claims.findings import Finding, Grade
from wadachi.records.model import Anchor, Record
from wadachi.records.types import CONFIRMED
from wadachi.storage.cache.memos import CodeAnswer, Memo, digest
from wadachi.storage.cache.search_text import code_words
from wadachi.storage.workspace import Workspace
from wadachi.value import NamedTuple

if TYPE_CHECKING:
    from wadachi.storage.git.snapshot import Snapshot

_WORST_FIRST: tuple[State, ...] = ("missing", "changed", "moved", "unknown", "fresh")
_Jobs = dict[str, tuple[Anchor, Record]]


class Assessment(NamedTuple):
    verdicts: Sequence[Verdict] = ()  # There is one for each anchor.
    references: Sequence[Finding] = ()  # These are about what the text names.

    @property
    def drift(self) -> State | None:
        return min((v.state for v in self.verdicts), key=_WORST_FIRST.index, default=None)

    @property
    def grade(self) -> Grade | None:
        grades = [verdict.grade for verdict in self.verdicts]
        return worst_grade([*grades, *(finding.grade for finding in self.references)])


def assess(workspace: Workspace, records: Collection[Record]) -> dict[str, Assessment]:
    """Each record's assessment, keyed by its path."""
    verdicts = verdicts_for(workspace, records)
    naming = (r for r in records if claims_to_hold(r) and code_words(f"{r.title} {r.body}"))
    questions = {
        r.path: f"{r.status} {r.superseded_by} {r.extra} {r.title} {r.body}" for r in naming
    }
    references = {} if workspace.layout.personal else _references(workspace, questions)
    return {path: Assessment(own, references.get(path, ())) for path, own in verdicts.items()}


def broken_in(workspace: Workspace, documents: Sequence[str]) -> list[Finding]:
    """What these documents name that is gone. Their paths are from the root."""
    root = workspace.layout.repo.root
    real = (workspace.layout.repo.relative(path, root) for path in documents)
    paths = [path for path in real if path and os.path.isfile(os.path.join(root, path))]
    found = _references(workspace, dict.fromkeys(paths, ""))
    return [one for path in sorted(found) for one in found[path] if one.level == "error"]


def _references(workspace: Workspace, texts: Mapping[str, str]) -> dict[str, list[Finding]]:
    """The findings on each record or document. `texts` has what each record says, by its path."""
    if not texts:
        return {}
    memos, config = workspace.code_memos(), workspace.config
    paths = {f"references {path!a}": path for path in texts}
    questions = {key: f"{config} {texts[path]}" for key, path in paths.items()}
    found = {
        paths[key]: list(map(Finding.restored, own)) for key, own in memos.recall(questions).items()
    }
    if unknown := {key: path for key, path in paths.items() if path not in found}:
        from wadachi.claims.texts import answers_on  # Only a cache miss loads git and the parsers.

        answers = answers_on(workspace, list(unknown.values()))
        memos.keep(questions, {key: answers[path] for key, path in unknown.items()})
        found |= {path: answers[path].answer for path in unknown.values()}
    return found


def claims_of(tree: "Snapshot", records: Collection[Record]) -> list[Claim]:
    verdicts = verdicts_for(tree.workspace, records, tree)
    return [
        Claim(record, anchor, verdict)
        for record in records
        for anchor, verdict in zip(record.anchors, verdicts[record.path], strict=True)
    ]


def verdicts_for(
    workspace: Workspace, records: Collection[Record], tree: "Snapshot | None" = None
) -> dict[str, list[Verdict]]:
    """Each record's verdicts in the order of its anchors, keyed by the record's path.

    They are on the working tree, unless `tree` is another snapshot.
    """
    found, jobs, keys = dict[str, list[Verdict]](), _Jobs(), dict[str, list[str]]()
    for record in records:
        project = record.project or "global"
        if not (workspace.layout.personal and record.anchors) or project.lower() == "global":
            keys[record.path] = [json.dumps([record.id, anchor]) for anchor in record.anchors]
            jobs.update(zip(keys[record.path], ((a, record) for a in record.anchors), strict=True))
        elif (host := workspace.of_code(project)) is not workspace and _is_on_disk(tree):
            found |= verdicts_for(host, [record])
        else:  # A personal record that names a project can be judged only within that repository.
            elsewhere = Verdict("unknown", f"its code is in the project {project}")
            found[record.path] = [elsewhere for _ in record.anchors]
    verdicts = _remembered(workspace, jobs, tree) if jobs else {}
    return found | {path: [verdicts[key] for key in own] for path, own in keys.items()}


def _is_on_disk(tree: "Snapshot | None") -> bool:
    return tree is None or tree.is_working


def _remembered(workspace: Workspace, jobs: _Jobs, tree: "Snapshot | None") -> dict[str, Verdict]:
    questions = {
        key: f"{r.type} {r.status} {r.extra.get(CONFIRMED)} {r.title}\n{r.body}"
        for key, (_, r) in jobs.items()
    }
    memos = _StoredMemos(tree, jobs) if tree and not tree.is_working else workspace.code_memos()
    found = {key: Verdict(*answer) for key, answer in memos.recall(questions).items()}
    if unknown := {key: job for key, job in jobs.items() if key not in found}:
        from wadachi.claims.anchors.grading import answers  # Only a cache miss loads the parsers.

        judged = answers(tree or workspace.snapshot(), unknown)
        memos.keep(questions, judged)
        found |= {key: Verdict(*one.answer) for key, one in judged.items()}
    return found


class _StoredMemos:
    """Like `CodeMemos`, for the index or a commit.

    A verdict is remembered by its file's content if it rests on that alone, or else by the commit.
    """

    def __init__(self, tree: "Snapshot", jobs: _Jobs) -> None:
        self._tree, self._memos = tree, tree.workspace.cache.memos
        self._side = "index" if tree.is_index else "commit"
        paths = filter(tree.is_safe, {a["path"] for a, _ in jobs.values() if "blob" in a})
        texts = {path: digest(data.decode("latin-1")) for path, data in tree.contents(paths)}
        self._contents = {key: texts.get(anchor["path"]) for key, (anchor, _) in jobs.items()}

    def recall(self, questions: Mapping[str, str]) -> dict[str, Any]:
        known = self._memos.get_many(f"{self._side} {key}" for key in questions)
        return {
            key: memo.answer
            for key, question in questions.items()
            for code in (self._contents[key], self._tree.commit)
            if (memo := known.get(f"{self._side} {key}")) and memo.holds(_stamp(code, question))
        }

    def keep(self, questions: Mapping[str, str], answers: Mapping[str, CodeAnswer]) -> None:
        kept = {}
        for key, (answer, _, rests_on_head) in answers.items():
            # A fetch could show more of the history.
            if not (rests_on_head and (answer[0] == "unknown" or self._tree.git.is_incomplete)):
                code = self._tree.commit if rests_on_head else self._contents[key]
                kept[f"{self._side} {key}"] = Memo(_stamp(code, questions[key]), answer)
        self._memos.keep(kept)


def _stamp(code: str | None, question: str) -> str | None:
    return code and f"{code} {digest(question)}"
