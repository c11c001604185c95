"""Judging the names that a manifest or a page defines: commands, requirements and headings."""

import posixpath
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cache

from wadachi.claims.follow import FileEdit, Follower
from wadachi.claims.prose import manifests
from wadachi.claims.prose.cases import ALIKE, SAME, Loss, Name, NameJudge
from wadachi.claims.prose.documents import Reference, is_guide, joined
from wadachi.claims.prose.manifests import folder_served, has_target, package_name, targets_in
from wadachi.claims.prose.references import Shell
from wadachi.claims.prose.source_text import folded, is_source, is_test, named_after, usage
from wadachi.storage.git.runner import SUBMODULE

_DEFINITION = r'(?m)^[ \t]*"?%s"? ?[:=]'  # as most manifests write one
# A manifest gives a program its name as a package's, as a module's, or as a key for its code.
_OWN_PROGRAM = (
    rb'(?m)(?:\bname"? ?[=:] "(?:@.*/)?|^module .*/|^\W*(?=\S+ ?[=:] ".*(?:\w:\w+|js)"))%b["\s]'
)
_CAN_INCLUDE = ("make", "just", "task")
_MOVED_OUT = r"(?i)\b(?:mov(?:e|ed|ing)|extract\w*|split)\b.*\b(?:(?:in)?to|out)\b"


class _Target(Name):
    def may_be_defined_in(self, path: str) -> bool:
        return path in self.homes if self.homes else bool(folder_served(self.scope, path))

    def is_in(self, data: bytes) -> bool:
        targets = targets_in(self.scope, self.path, data)
        is_included = any(space for space, _ in manifests.includes(targets, self.word))
        return is_included or has_target(targets, self.word)

    def is_quoted(self, data: bytes) -> bool:
        """A subcommand that code still quotes may be an alias now, or be parsed by hand."""
        return any(f"{mark}{self.word}{mark}".encode() in data for mark in "\"'")

    def may_be_in(self, data: bytes) -> bool:
        """A manifest or a page has many versions, and few of them are worth parsing."""
        if self.scope == "requirement":
            tool, _, number = self.word.partition(" ")
            is_named = self.path.endswith(".json") or not number  # `.nvmrc` has only a number.
            sign = [re.split(r"\W", tool)[0] if is_named else "", number.rstrip(".0")]
            return bool(re.search(".*".join(filter(None, sign)).encode(), data.lower()))
        if self.scope == "subcommand":  # `set-key` may be spelled `set_key` or `SetKey`.
            return all(part[1:].encode() in data for part in re.split("[ -]", self.word))
        if self.scope == "script":  # Any line's first word could be one, and few are.
            return self.word.encode() in data
        return self.is_in(data)

    def rewrites(self, file: FileEdit) -> Iterator[tuple[str, str, str]]:
        before = targets_in(self.scope, self.path, file.old)
        for word, body in targets_in(self.scope, file.path, file.new).items():
            if word not in before and body.strip():
                yield word, before.get(self.word, ""), body


class Manifests(NameJudge[_Target]):
    def __init__(self, follower: Follower, references: Collection[Reference]) -> None:
        super().__init__(follower, references)
        self.unparsed: dict[Reference, str] = {}  # each with its manifest, which is not valid
        self._files, self._targets = cache(self._read_files), cache(self._read_targets)
        self._provides, self._defined = cache(self._is_own_program), cache(self._all_defined)
        self._unclear: set[Reference] = set()  # A manifest may define these in an unreadable way.

    def missing(self) -> list[Reference]:
        for reference in self._references:
            if reference.runner != "subcommand":
                self._look_up(reference)
            elif self._provides(reference.scope):
                self._look_up_subcommand(reference)
        return list(self._names)

    def dependency_with(self, loss: Loss, subject: str) -> str | None:
        """The dependency that code may have moved into, as the commit that removed it shows."""
        if loss.now or not loss.path or loss.commit is None:
            return None
        folders = set(map(package_name, re.split("[/.]", loss.path)))
        for _, path, olds, new, *_, modes in self._history.changes_in([loss.commit])[loss.commit]:
            if SUBMODULE in modes[-1:] and not olds:
                return path
            if not (olds and folder_served("requirement", path)):
                continue
            texts = [data or b"" for _, data in self._history.contents([olds[0], new or olds[0]])]
            old, now = (targets_in("requirement", path, texts[side]) for side in (0, -1))
            # If the code was a package of this repository, others may still require that.
            was_ours = not new and loss.path.startswith(f"{posixpath.dirname(path)}/")
            for package in (name for name in self._defined("requirement") if " " not in name):
                is_added = package in now and package not in old
                is_namesake = package.rpartition("/")[2] in folders
                is_told = re.search(_MOVED_OUT, subject) if is_added else package in subject
                is_updated = package in now and now[package] != old.get(package)
                if (is_namesake and (is_added or was_ours)) or (is_told and is_updated):
                    return package
        return None

    def _all_defined(self, runner: str) -> dict[str, str]:
        """Each name that a manifest defines, with such a manifest."""
        return {name: path for path in self._files(runner) for name in self._targets(runner, path)}

    def _having(self, runner: str, word: str) -> list[str]:
        """The manifests that define a name, wherever they lie."""
        return [p for p in self._files(runner) if has_target(self._targets(runner, p), word)]

    def losses(self) -> dict[Reference, Loss | None]:
        names: dict[Reference, _Target] = {}
        for (reference, _, document, _), name, data in self._older_files(lambda _: ""):
            known = names.get(reference)
            if known and known.path.count("/") >= name.path.count("/"):
                continue  # The nearest manifest is the one that a command would have read.
            if not (name.may_be_in(data) and name.is_in(data)):
                continue
            is_near = name.homes or self._is_near(reference._replace(document=document), name.path)
            if is_near or not (known or self._having(name.scope, name.word)):
                names[reference] = name
                script = targets_in(name.scope, name.path, data).get(name.word, "")
                if name.scope == "npm" and script.split()[:1] == [name.word]:
                    self._unclear.add(reference)  # It only called a dependency's program.
        self._history.changes_to({name.path for name in names.values()})
        return {reference: self._loss(reference, name) for reference, name in names.items()}

    def _look_up(self, reference: Reference) -> None:
        kind, runner, homes = reference.kind, reference.runner, self._singled_out(reference)
        if not homes and kind in ("heading", "version", "symbol"):
            return
        near = homes or [path for path in self._files(runner) if self._is_near(reference, path)]
        is_free = kind == "symbol" and not reference.scope  # It may have been in any file.
        name = _Target(kind, reference.name, runner, () if is_free else homes)
        reached = {
            one: self._targets(runner, one.path)
            for path in near
            for one in self._reached(name._replace(path=path), near)
        }
        having = [one for one, targets in reached.items() if has_target(targets, one.word)]
        self._witnesses[reference] = [one.path for one in having] or list(near)
        if having:
            is_unparsed = all(reached[one] is manifests.UNPARSED for one in having)
            if is_unparsed and not reference.is_tentative:
                self.unparsed[reference] = having[0].path
        elif inner := next((one for one in reached if one.word != name.word), None):
            if inner.path:
                self._names[reference] = inner._replace(path="", homes=(inner.path,))
        elif not reference.is_tentative or (near and runner != "just") or runner == "cargo":
            paths = tuple(one.path for one in reached if one.path)  # An include may have any name.
            is_usual = all(map(name.may_be_defined_in, paths))
            self._names[reference] = name if is_usual else name._replace(homes=paths)
        if any(has_target(reached[one], manifests.MAYBE + one.word) for one in reached):
            self._unclear.add(reference)

    def _is_own_program(self, program: str) -> bool:
        name = program.encode()
        manifests = (data for data in self._files("requirement").values() if name in data)
        is_named = any(re.search(_OWN_PROGRAM % name, data) for data in manifests)
        return is_named or any(self._present.has(f"{top}/{program}") for top in ("cmd", "exe"))

    def _look_up_subcommand(self, reference: Reference) -> None:
        """A word that follows no subcommand is an argument, or goes with the one that is gone."""
        known, (group, _, word) = self._defined("subcommand"), reference.name.rpartition(" ")
        if word in known and any(name.startswith(f"{group} ") for name in known):
            word = reference.name  # Another group may be the one that has it.
        if word in known:
            self._witnesses[reference] = [known[word]]
        elif known and (not group or group in known):
            self._names[reference] = _Target("command", word, "subcommand")

    def _singled_out(self, reference: Reference) -> tuple[str, ...]:
        """A heading's page, a function's module, a package's manifest, or those with a version."""
        runner, scope, document = reference.runner, reference.scope, reference.document
        if reference.kind == "heading":
            start = "" if scope.startswith("/") else posixpath.dirname(document)
            page = joined(start, scope) if scope else document
            return (page,) if page in self._present.files and folder_served(runner, page) else ()
        files = self._files(runner)
        if reference.kind == "symbol" and scope:
            return tuple(path for path in files if folded(scope) in named_after(path))
        if reference.kind == "symbol":
            word = reference.name.partition("/")[0].rstrip("!?")
            having = (path for path, data in files.items() if word.encode() in data)
            return tuple(path for path in having if word in self._targets(runner, path))
        if reference.kind == "version":
            giving = [p for p in files if self._targets(runner, p).get(reference.name.split()[0])]
            return tuple([path for path in giving if self._is_near(reference, path)] or giving)
        own = rf'"name"\s*:\s*"(?:@[^/"]+/)?{re.escape(scope)}"'.encode()
        place = joined(scope, "package.json")
        return tuple(p for p in files if scope and (p == place or re.search(own, files[p])))

    def _reached(self, name: _Target, seen: Collection[str]) -> Iterator[_Target]:
        """The name in its manifest, and in each that this includes. An unknown file has no path."""
        yield name
        targets = self._targets(name.scope, name.path) if name.scope in _CAN_INCLUDE else {}
        for space, spec in manifests.includes(targets, name.word):
            place = joined(posixpath.dirname(name.path), spec)
            files = [
                path
                for path in self._files(name.scope)
                if place in (posixpath.dirname(path), posixpath.splitext(path)[0])
                or (fnmatchcase(path, place) and not place.endswith("*"))
            ]
            for path in [place] if place in self._present.files else files or [""]:
                if space or path not in seen:
                    inner = name._replace(path=path, word=name.word.removeprefix(space))
                    yield from self._reached(inner, [*seen, path])

    def _read_files(self, runner: str) -> dict[str, bytes]:
        return dict(self._tree.contents(p for p in self._tree.paths if folder_served(runner, p)))

    def _read_targets(self, runner: str, path: str) -> manifests.Targets:
        known = {} if runner == "heading" else self._files(runner)
        texts = known if path in known or not path else dict(self._tree.contents([path]))
        return targets_in(runner, path, texts[path]) if path in texts else manifests.OPAQUE

    def _is_near(self, reference: Reference, manifest: str) -> bool:
        """Whether a command, run where its document suggests, would read this manifest."""
        folder = folder_served(reference.runner, manifest)
        is_anywhere = folder == manifests.ANYWHERE or reference.reach == "loose"
        return is_anywhere or folder in [start or "." for start in self._folders(reference)]

    def _loss(self, reference: Reference, name: _Target) -> Loss | None:
        is_used = reference.kind == "dependency" and usage(self._tree, [name.word], ())[0]
        files = self._files(name.scope).values() if name.scope == "subcommand" else ()
        if is_used or any(map(name.is_quoted, files)):
            return None
        commit, heir = self._end_of(name)
        if reference.kind == "dependency":
            return Loss(commit, "left the dependencies", is_doubtful=True)
        if reference.kind == "version":
            return self._loss_of_version(reference, name, commit)
        if self._may_still_work(reference, name):
            return Loss(commit, remark="it may still work in another way", is_doubtful=True)
        if not name.homes and (others := self._having(name.scope, name.word)):
            # The text around it may say to run it in another package.
            names = {path: re.escape(path.split("/")[-2]) for path in others if "/" in path}
            meant = [p for p in names if self._is_said_nearby(reference, rf"\b{names[p]}\b")]
            remark = f"{(meant or others)[0]} has it"
            return Loss(commit, remark=remark, is_doubtful=bool(meant), is_vague=True)
        if not (heir and heir.word in self._targets(name.scope, heir.path)):
            return Loss(commit)
        now = self._respelled(reference, name.word, heir) if heir.likeness >= ALIKE else None
        is_same = heir.likeness == SAME or reference.kind == "heading"
        if now and is_same and (heir.path in name.homes or self._is_near(reference, heir.path)):
            return Loss(commit, "was renamed to", now, now)
        remark = f"the {posixpath.basename(heir.path)} has `{heir.word}`"
        return Loss(commit, now=now, remark=remark)

    def _may_still_work(self, reference: Reference, name: _Target) -> bool:
        program, folder = reference.text.split()[0], posixpath.dirname(name.path)
        if reference in self._unclear and program != "npm":  # It runs no dependency's program.
            return True
        if reference.runner == "subcommand":  # Its code may have moved to a file of any name.
            code = self._tree.contents(
                p for p in self._tree.paths if is_source(p) and not is_test(p)
            )
            likely = ((path, data) for path, data in code if name.may_be_in(data))
            return any(name.is_quoted(d) or name._replace(path=p).is_in(d) for p, d in likely)
        if reference.kind == "heading" and self._site_of(reference.document):
            headings = self._targets(name.scope, name.path)  # Generators differ over punctuation.
            return folded(name.word) in map(folded, headings)
        page = "" if is_guide(reference.document) else self._text(reference.document)
        if reference.kind == "command" and re.search(_DEFINITION % re.escape(name.word), page):
            return True  # The page has its reader define it.
        # This is what npm and its like do with a name that the package has no script for.
        files = ["server.js"] if name.word == "start" else []
        files += (f"{name.word}.{suffix}" for suffix in ("ts", "js") if program == "bun")
        if name.scope == "npm" and any(self._present.has(joined(folder, file)) for file in files):
            return True
        return program == "yarn" and ":" in name.word and bool(self._having("npm", name.word))

    def _loss_of_version(self, reference: Reference, name: _Target, commit: str | None) -> Loss:
        """The new version is given to as many places as the old one was."""
        tool, old = name.word.split()
        whole = {path: f"{self._targets(name.scope, path)[tool]}.0.0" for path in name.homes}
        given = {path: ".".join(v.split(".")[: old.count(".") + 1]) for path, v in whole.items()}
        now = reference.text.removesuffix(old) + given[name.path]
        # A file that pins a version says nothing against a minimum that another file gives.
        is_pin = re.search(r"(?:^|/)(?:\.|mise|rust-toolchain)[^/]*$", name.path)
        is_unclear = len(set(given.values())) > 1 and bool(is_pin or len(name.homes) > 2)
        remark, is_library = f"see {name.path}", reference.is_tentative
        # A line that gives the number again, as in `nvm use 18`, would contradict itself.
        numbers = re.findall(rf"(?<![\d.]){re.escape(old)}(?!\d)", self._line_of(reference))
        new = now if len(numbers) < 2 else None
        return Loss(commit, "was changed to", now, new, remark, is_unclear, is_library)

    def _respelled(self, reference: Reference, old: str, heir: _Target) -> str | None:
        """The same link or command for another name. Only a few of npm's scripts need no `run`."""
        new = heir.word
        if reference.kind == "heading":
            # Site generators agree with GitHub only on a heading of plain words.
            plain = rf"(?aim)^#+ {re.sub('[^a-z0-9]+', '[ -]', new)}\s*$"
            if self._site_of(reference.document) and not re.search(plain, self._text(heir.path)):
                return None
            return f"{reference.text.rpartition('#')[0]}#{new}"
        start, wanted = reference.text.removesuffix(old), reference.name.removesuffix(old) + new
        for command in (f"{start}{new}", f"{start}run {new}"):
            if any((r.runner, r.name) == (heir.scope, wanted) for r in Shell().references(command)):
                return command
        return None
