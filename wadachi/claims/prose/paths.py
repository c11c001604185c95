"""Judging the paths that prose names."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable
from urllib.parse import quote

from wadachi.claims.follow import Follower, Move, is_related
from wadachi.claims.history import Listing
from wadachi.claims.prose.cases import Judge, Loss, Question
from wadachi.claims.prose.documents import (
    EXTENSIONS,
    TEMPLATE,
    Reference,
    is_markdown,
    is_others_work,
    joined,
)
from wadachi.claims.prose.source_text import extension, found_in_code, is_source, is_test
from wadachi.records.anchor_spec import covers, is_glob
from wadachi.storage.git.log import UNCOMMITTED, Change

_LEFT_BEHIND = "was left behind when this document moved"
_MADE = r"(?:^|[/._-])(?:dist|out|target|gen|generated|local|version)[/._-]"
_MADE_UP = (
    r"(?i)name|specific|example|sample|(?<![a-z])(?:foo|my|new|some|your|x+|to)(?![a-z])|^\.\w|\["
)
_SPELLED_IN_CODE = rb"[\"'`/]NAME[\"'`]"
_INTERPRETER = (
    r"(?:\b(?:python[\d.]*|node|bash|z?sh|source|ruby|perl|php|pwsh|run)|(?<![^\s`])\.)"
    r"(?: -\S+(?: [^\s`-][^\s`]*)?)*"
)
_SCRIPTS = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd")
# A skill in no agent's own folder, and the manuals of any skill, may be written for any project.
_PORTABLE_SKILL = r"(?!(?:.*/)?\..*/SKILL\.md$)(?:[^/]+/)*?skills/[^/]+/"
_TRANSLATION = r"/(?:i18n|de|es|fr|ja|ko|pt|ru|zh)(?:[-_]\w+)?/"  # It falls back on other pages.


class Paths(Judge):
    def __init__(self, follower: Follower, references: Collection[Reference]) -> None:
        super().__init__(follower, references)
        self._asked: set[Reference] = set()
        self._lost: dict[Reference, str] = {}  # each with the place that it led to
        self._left_behind: dict[Reference, Loss] = {}

    def missing(self) -> list[Reference]:
        """The references that lead nowhere now, and may once have led somewhere."""
        return [r for r in self._references if not self._is_there(r) and self._may_be_lost(r)]

    def mistaken(self, references: Iterable[Reference]) -> dict[Reference, Loss]:
        """Those that never led anywhere, though they spell out a place in a folder that is here."""
        places = {
            reference: place
            for reference in references
            if reference.kind == "path" and self._is_meant_to_exist(reference)
            for place in reversed(self._places(reference))
            if reference.is_link or self._present.has(posixpath.dirname(place))
        }
        ignored = self._ignored(places.values())
        never = Loss(None, "is not there, and never was", is_doubtful=True)
        return {reference: never for reference, place in places.items() if place not in ignored}

    def witnesses(self, reference: Reference) -> list[str]:
        found = list(filter(self._present.has, self._places(reference)))
        found = found or self._present.ending_with(posixpath.basename(reference.name))
        return list(map(self._present.file_at, found))

    def look_back(self, questions: list[Question], then: dict[str, str]) -> None:
        """Notes where each reference led in the commit that wrote it, if it led anywhere."""
        present, gone = self._present, Listing(then.keys() - self._present.files)
        for reference, _, document, _ in questions:
            self._asked.add(reference)
            old_places, whole = self._places(reference._replace(document=document)), reference.whole
            found = [p for p in self._meant(reference) + old_places if gone.has(p)]
            found = [place for place in found if not present.has(place)]
            is_slash_command = reference.text.rfind("/") == 0
            if not (reference.is_link or is_slash_command or present.ending_with(whole)):
                found += [path for path in gone.ending_with(whole) if _may_mean(reference, path)]
            if found:
                self._lost[reference] = found[0]
            elif reference.is_link and (place := next(filter(present.has, old_places), None)):
                loss = Loss(self._remover(document), _LEFT_BEHIND, place, remark=f"it is {place}")
                new = _respelled(reference, place, place)
                self._left_behind[reference] = loss._replace(replacement=new)

    def losses(self) -> dict[Reference, Loss | None]:
        """One that was written too late counts if it spells out a path that once existed."""
        late = {
            reference: place
            for reference in self._asked.difference(self._lost, self._left_behind)
            for place in reversed(self._meant(reference))
            if self._follower.departed.has(place) and self._is_spelled_out(reference, place)
        }
        lost = self._lost | late
        trails = self._follower.trails(set(lost.values()))
        for trail in trails.values():
            trail += self._under_new_suffix(trail[-1])
        moved = {place for place, trail in trails.items() if self._present.has(trail[-1].to)}
        made, losses = self._made_when_run(lost, moved), self._left_behind.copy()
        for reference, place in ((r, place) for r, place in lost.items() if r not in made):
            loss = self._loss(reference, trails[place])
            if not reference.is_link:
                loss = loss._replace(is_vague=self._is_vague(reference, place, loss.now))
                skill = re.match(_PORTABLE_SKILL, reference.document)
                if skill and not place.startswith(skill[0]):
                    loss = loss._replace(is_doubtful=True)
            losses[reference] = loss
        # What is drawn under a folder that moved is right again once that folder's line is mended.
        mended = [(r, loss.now) for r, loss in losses.items() if loss.replacement]
        return dict.fromkeys(self._lost) | {
            r: loss._replace(is_doubtful=True) if self._may_work_on_a_site(r, loss) else loss
            for r, loss in losses.items()
            if not (r.folder and any(loss.now == _carried(r, *folder) for folder in mended))
        }

    def _places(self, reference: Reference) -> list[str]:
        """The paths from the root that a reference may mean, likeliest first."""
        places = (joined(folder, reference.name) for folder in self._folders(reference))
        return [place for place in dict.fromkeys(places) if not place.startswith("..")]

    def _meant(self, reference: Reference) -> list[str]:
        """The places, and for a link, the one that its author had in mind if it was the root's."""
        from_root = reference.name.rpartition("../")[2]
        is_lost = reference.is_link and not self._present.has(from_root)
        return [*self._places(reference), from_root] if is_lost else self._places(reference)

    def _is_there(self, reference: Reference) -> bool:
        present, places = self._present, self._places(reference)
        if not places or any(map(present.has, places)) or any(map(present.is_behind_link, places)):
            return True
        is_bare = reference.reach == "loose" and "/" not in reference.name
        return is_bare and bool(present.ending_with(reference.name))

    def _is_meant_to_exist(self, found: Reference) -> bool:
        whole, is_plain = (
            found.whole,
            not (found.is_tentative or found.is_sample or is_glob(found.name)),
        )
        is_stated = "/" in whole and not (found.tells_of_past or found.cue in ("create", "usage"))
        is_named = extension(whole) in EXTENSIONS.split() or found.text.endswith("/")
        if not (is_plain and is_named and (found.is_link or is_stated)) or self._is_there(found):
            return False
        is_known = self._present.ending_with(whole) or self._follower.departed.ending_with(whole)
        return not (is_known or re.search(_MADE_UP, whole) or self._site_of(found.document))

    def _ignored(self, places: Iterable[str]) -> set[str]:
        """Those that git would ignore as a file or as a folder."""
        both = [place + ending for place in set(places) for ending in ("", "/")]
        return {place.rstrip("/") for place in self._tree.git.matching_ignore_rules(both)}

    def _may_be_lost(self, reference: Reference) -> bool:
        """A quick test that spares dating most examples, slugs and build output."""
        name, gone = posixpath.basename(reference.name), self._follower.departed
        if (self._history.boundary or self._history.is_cut_short) and not reference.is_tentative:
            return not self._present.ending_with(reference.whole) or gone.has(reference.whole)
        if reference.is_tentative or is_glob(reference.name):
            return any(map(gone.has, self._places(reference)))
        is_link_to_a_file_here = reference.is_link and self._present.ending_with(name)
        return bool(gone.ending_with(name) or is_link_to_a_file_here)

    def _is_spelled_out(self, reference: Reference, place: str) -> bool:
        name = reference.name
        # A path such as `.cursor/rules` is as likely to be in the reader's project as in this one.
        is_for_a_tool = name.startswith(".") and not name.startswith("..")
        is_whole = "/" in name.strip("/") and not (is_glob(name) or reference.folder)
        is_unclear = is_for_a_tool or reference.tells_of_past or self._present.ending_with(name)
        # A folder with no code in it may be a program's output that was committed by accident.
        files = [change.path for change in self._follower.last_from(place)]
        was_kept = files == [place] or any(map(is_source, files))
        return reference.is_link or (is_whole and was_kept and not is_unclear)

    def _is_vague(self, reference: Reference, place: str, now: str | None) -> bool:
        """Whether it takes a guess to get from the words to the place."""
        folder = posixpath.dirname(reference.document)
        # A template or an example that has such a path shows what the reader's project has.
        others = set(self._present.ending_with(reference.whole)) - {now}
        if (
            others
            or place not in self._places(reference)
            or (folder and reference not in self._lost)
        ):
            return True
        if "/" in reference.whole:  # a tool's own folder is in every project that uses the tool
            return bool(re.match(r"\.\w", reference.whole)) and not folder.startswith(".")
        is_in_any_root = not folder and "." in posixpath.basename(place) and not is_source(place)
        return is_in_any_root or posixpath.dirname(place) != folder

    def _may_work_on_a_site(self, reference: Reference, loss: Loss) -> bool:
        """In a site's page, a link may be an address that only the generator can resolve."""
        is_rooted, suffix = reference.text.startswith("/"), posixpath.splitext(reference.name)[1]
        if not ((reference.is_link or is_rooted) and (site := self._site_of(reference.document))):
            return False
        if is_rooted or suffix in ("", ".html") or re.search(_TRANSLATION, reference.document):
            return True
        if not site["by_file"]:
            return bool(loss.now)
        places = self._places(reference._replace(reach="exact"))
        return "docusaurus" in site[0] and any(map(self._present.has, places))

    def _made_when_run(self, lost: dict[Reference, str], moved: Collection[str]) -> set[Reference]:
        """A file may leave git and still be real: the build makes it, or the program reads it."""
        lost = {r: place for r, place in lost.items() if not r.is_link or r.cue == "import"}
        ignored = {p for p in self._ignored(lost.values()) if self._is_kept_out(p, p in moved)}
        data_files = {
            reference: reference.whole if place in moved or is_markdown(place) else name
            for reference, place in lost.items()
            if "." in (name := posixpath.basename(place)) and not is_source(place)
            if reference.cue != "import"
        }
        (named,) = found_in_code(self._tree, {_SPELLED_IN_CODE: set(data_files.values())}).values()
        return {r for r, place in lost.items() if place in ignored or data_files.get(r) in named}

    def _is_kept_out(self, place: str, has_moved: bool) -> bool:
        """Whether an ignored path lives on. A pattern may fit a deleted file by chance."""
        is_written = is_source(place) or is_markdown(place) or re.search(f"{TEMPLATE}$", place)
        is_made = re.search(_MADE, place) or not is_written
        is_on_disk = os.path.lexists(os.path.join(self._tree.git.repo.root, place))
        rules = (change.path.endswith(".gitignore") for change in self._removed_with(place))
        return bool(is_made and not has_moved) or is_on_disk or any(rules)

    def _under_new_suffix(self, last: Move) -> list[Move]:
        """The file that took another's name as that went. Git sees no rename in a rewrite."""
        if self._present.has(last.to) or self._remover(last.to) is None:
            return []
        stem = posixpath.splitext(last.to)[0]
        added = (change.path for change in self._removed_with(last.to) if not change.olds)
        found = [p for p in added if posixpath.splitext(p)[0] == stem and self._present.has(p)]
        return [Move(p, last.is_sure and is_related(last.to, p)) for p in found if len(found) == 1]

    def _remover(self, place: str) -> str | None:
        return next((change.commit for change in self._follower.last_from(place)), None)

    def _removed_with(self, place: str) -> list[Change]:
        commit = self._remover(place) or UNCOMMITTED
        return self._history.changes_in([commit])[commit]

    def _loss(self, reference: Reference, trail: list[Move]) -> Loss:
        move, places = trail[-1], self._places(reference)
        # It still held after a move that took its document along, or that kept its bare name.
        bare = reference.name if reference.reach == "loose" else None
        gone = (step.to for step in trail[:0:-1] if not self._present.has(step.to))
        place = next((p for p in gone if p in places or posixpath.basename(p) == bare), trail[0].to)
        commit = self._remover(place)
        if is_glob(place):
            return Loss(commit, "lost the last file that it matched")
        if self._present.has(move.to) and not move.is_sure:
            return Loss(commit, now=move.to, remark=f"it may be {move.to}")
        if self._present.has(move.to):
            remark = "the link starts at its document's folder" if move.to == reference.name else ""
            new = self._replacement(reference, place, move.to)
            return Loss(commit, "moved to", move.to, new, remark)
        nearby = posixpath.dirname(reference.document) or "."
        for other in self._present.ending_with(reference.whole) if bare else ():
            if covers(nearby, other) and _may_mean(reference, other):
                return Loss(commit, remark=f"it may mean {other}", is_doubtful=True)
        return Loss(commit, path="" if reference.is_link else place)

    def _replacement(self, reference: Reference, place: str, now: str) -> str | None:
        """The new path, in a form that still runs where the old one did."""
        if (new := _respelled(reference, place, now)) is None or reference.is_link:
            return new
        before = self._line_of(reference)[: reference.column][-200:]
        is_run = re.search(rf"{_INTERPRETER} [\"']?$", before)
        if is_run and posixpath.splitext(place)[1] != posixpath.splitext(now)[1]:
            return None
        folder = rf"(?<![\w.-]){re.escape(posixpath.dirname(place))}/(?![\w.-])"
        if "/" in new and "/" not in reference.text and self._is_said_nearby(reference, folder):
            return None  # The text would go on placing it in the folder that it left.
        is_bare = "/" in reference.text and "/" not in new  # A shell would look for it on its PATH.
        is_program = is_bare and (now.endswith(_SCRIPTS) or self._text(now).startswith("#!"))
        return f"./{new}" if is_program else new


def _carried(reference: Reference, folder: Reference, now: str | None) -> str:
    """Where an entry is if it moved with a folder that its text puts it under."""
    is_under = reference.document == folder.document and covers(folder.whole, reference.folder)
    return f"{now}{reference.whole.removeprefix(folder.whole)}" if is_under else ""


def _may_mean(reference: Reference, path: str) -> bool:
    """Whether a path that only ends like the reference can be what it means.

    Tests and vendored code hold a namesake of almost everything.
    """
    among_tests = is_test(f"{reference.document}/{reference.whole}/")
    return not is_others_work(path) and (among_tests or not is_test(path))


def _respelled(reference: Reference, place: str, now: str) -> str | None:
    """The new path, written the way that the old one was."""
    text, name = reference.text, reference.name.lstrip("/")
    if reference.is_link:
        new = posixpath.relpath(f"/{now}", f"/{posixpath.dirname(reference.document)}")
        new = re.sub(r"[ %#&?()<>\"'\\]", lambda found: quote(found[0]), new)
    else:
        starts = (folder for folder in reference.folders if joined(folder, name) == place)
        new = posixpath.relpath(f"/{now}", f"/{next(starts, place.removesuffix(name))}")
        if new.startswith("..") and not name.startswith(".."):
            new = "" if reference.folder else now
        is_drawn = reference.folder and "/" not in text.rstrip("/")
        is_plain = re.fullmatch(r"[\w./@+\[\]()-]+", new.replace(" ", "") if " " in text else new)
        if not is_plain or (is_drawn and "/" in new):
            return None
    if text.startswith("/"):
        new = f"/{new}"
    elif text.startswith("./") and not new.startswith("../"):
        new = f"./{new}"
    if text.endswith("/"):
        new += "/"
    return new.replace("/", "\\") if "\\" in text and not reference.is_link else new
