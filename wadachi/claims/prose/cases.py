"""What the judges of paths, symbols and targets have in common.

A judge is made with the references of its kind, and says which are `missing`. Then `look_back`
shows it the commit that wrote each of those, and `losses` says what became of the ones that existed
there. A loss of None says that the thing lives on.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from difflib import SequenceMatcher
from functools import cache, partial
from typing import Generic, NamedTuple, Self, TypeVar

from wadachi.claims.follow import FileEdit, Follower
from wadachi.claims.prose.documents import Reference, line_end, site_of

SAME, ALIKE = 1.0, 0.75  # of two definitions' words, for one to be the other under a new name
_FEWEST_WORDS = 5  # Any two shorter definitions of a symbol look alike.
_FEWEST_LETTERS = 3
_LINES_NEARBY = 8


class Question(NamedTuple):
    """Did the commit that wrote a reference have what it names?"""

    reference: Reference
    commit: str
    document: str  # the document's path in that commit
    is_certain: bool = True  # false where the clone's history ends before the writing


class Loss(NamedTuple):
    """How what a reference named went away."""

    commit: str | None  # UNCOMMITTED for a pending change, None if history doesn't show it
    what: str = "was removed"  # or "moved to", "was renamed to", which `now` then follows
    now: str | None = None
    replacement: str | None = None  # for the reference's text, where there is one clear answer
    remark: str = ""
    is_doubtful: bool = False  # there is a sign that the text means something else
    is_vague: bool = False  # the text doesn't single the thing out, and may fit it by chance
    path: str = ""  # where code was that has no new place


class Judge:
    def __init__(self, follower: Follower, references: Collection[Reference]) -> None:
        self._references = references
        self._follower, self._present = follower, follower.present
        self._history, self._tree = follower.history, follower.history.tree
        self._site_of = cache(partial(site_of, paths=self._tree.paths))
        self._lines = cache(self._read_lines)

    def _folders(self, reference: Reference) -> list[str]:
        """Where a reference may start from, likeliest first."""
        top, _, below = reference.folder.partition("/")
        if not top or any(map(self._present.has, reference._replace(folder=top).folders)):
            return reference.folders
        # The first folder is the clone's own name, after `cd` or atop a drawn tree.
        return reference.folders + reference._replace(folder=below).folders

    def _is_said_nearby(self, reference: Reference, words: str) -> bool:
        """Whether the document's path, or the lines around the reference, match an expression."""
        lines = self._lines(reference.document)
        nearby = lines[max(reference.line - _LINES_NEARBY, 0) : reference.line + _LINES_NEARBY]
        return bool(re.search(words, " ".join([reference.document, *nearby]), re.IGNORECASE))

    def _line_of(self, reference: Reference) -> str:
        return "".join(self._lines(reference.document)[reference.line - 1 : reference.line])

    def _read_lines(self, document: str) -> list[str]:
        text = self._text(document).removeprefix("\ufeff")
        return text.split(line_end(text))

    def _text(self, path: str) -> str:
        return "".join(data.decode(errors="replace") for _, data in self._tree.contents([path]))


class Name(NamedTuple):
    """A symbol or a target in one file. It is a `Piece` that can be followed with no parser."""

    kind: str
    word: str
    scope: str = ""  # a target's runner, or the owner of a member whose word other code still uses
    homes: tuple[str, ...] = ()  # the only files that count, if the reference singles some out
    path: str = ""
    likeness: float = 0  # of its definition, to that of the name which it took the place of

    @property
    def spec(self) -> str:
        return f"{self.path}::{self.word}"

    def may_be_defined_in(self, path: str) -> bool:
        raise NotImplementedError

    def is_in(self, data: bytes) -> bool:
        raise NotImplementedError

    def may_be_in(self, data: bytes) -> bool:
        return self.is_in(data)

    def rewrites(self, file: FileEdit) -> Iterator[tuple[str, str, str]]:
        """Each name that a change gave a file, with this one's old definition and its own."""
        raise NotImplementedError

    def successors(
        self, home: FileEdit, others: list[FileEdit]
    ) -> Iterator[list[tuple[Self, bool]]]:
        """The same name in another file wins, then a new name for the same or a like definition."""
        files = (f for f in (home._replace(old=b""), *others) if self.may_be_defined_in(f.path))
        moved = ((self._replace(path=file.path), file) for file in files)
        yield [(name, True) for name, f in moved if name.is_in(f.new) and not name.is_in(f.old)]
        newcomers = [
            self._replace(path=home.path, word=word, likeness=self._likeness(word, old, new))
            for word, old, new in self.rewrites(home)
        ]
        for least in (SAME, ALIKE):
            if len(alike := {name.word: name for name in newcomers if name.likeness >= least}) == 1:
                yield [(name, True) for name in alike.values()]
        if self.kind in ("command", "heading") and len(newcomers) == 1:
            yield [(newcomers[0], False)]

    def _likeness(self, word: str, old: str, new: str) -> float:
        """A symbol's own name is left out. In a command it is an argument, as in `vite build`."""
        before, after = (re.findall(r"\w+|\S", definition)[:200] for definition in (old, new))
        if is_code := self.kind in ("symbol", "method", "variable"):
            before, after = [w for w in before if w != self.word], [w for w in after if w != word]
        if len(before) < (_FEWEST_WORDS if is_code else 1):
            return 0
        # Fields are all declared alike, so a changed one must keep a part of its name.
        kept = SequenceMatcher(None, self.word.lower(), word.lower()).find_longest_match().size
        ratio = SequenceMatcher(None, before, after, autojunk=False).ratio()
        return 0 if is_code and ratio < SAME and kept < _FEWEST_LETTERS else ratio


N = TypeVar("N", bound=Name)


class NameJudge(Judge, Generic[N]):
    def __init__(self, follower: Follower, references: Collection[Reference]) -> None:
        super().__init__(follower, references)
        self.lacking: set[Question] = set()  # those that a partial clone can't answer
        self._witnesses: dict[Reference, list[str]] = {}
        self._end_of = cache(self._follow)
        self._names: dict[Reference, N] = {}  # what each missing reference lacks
        self._asked: dict[tuple[str, str], list[dict[N, list[Question]]]] = defaultdict(list)

    def witnesses(self, reference: Reference) -> list[str]:
        return self._witnesses.get(reference, [])

    def look_back(self, questions: list[Question], then: dict[str, str]) -> None:
        """It only notes the old files, so that each is read once, whichever commits had it."""
        asked = defaultdict(list)
        for question in questions:
            asked[self._names[question.reference]].append(question)
        kinds = {name._replace(word="") for name in asked}
        for path, blob in then.items():
            if any(kind.may_be_defined_in(path) for kind in kinds):
                self._asked[path, blob].append(asked)

    def _older_files(self, sign: Callable[[N], str]) -> Iterator[tuple[Question, N, bytes]]:
        """Each question, with its name in each old file whose path or text has its `sign`."""
        files = sorted(self._asked)  # Versions of one file are read fastest together.
        for done, data in enumerate(self._tree.git.blobs(blob for _, blob in files)):
            self._tree.workspace.progress("Reading older code", done, len(files))
            path = files[done][0]
            has = cache((os.fsencode(path) + (data or b"")).__contains__)
            for asked in self._asked[files[done]]:
                for name, questions in asked.items():
                    if data is None and name.may_be_defined_in(path):
                        self.lacking.update(questions)
                    elif data and has(sign(name).encode()) and name.may_be_defined_in(path):
                        yield from ((q, name._replace(path=path), data) for q in questions)

    def _follow(self, name: N) -> tuple[str | None, N | None]:
        """The commit that took a name out of its last file, and the name that it put there."""
        commit = None
        for commit, heir, _ in self._follower.steps(name):
            if heir and heir.word != name.word:
                return commit, heir
        return commit, None
