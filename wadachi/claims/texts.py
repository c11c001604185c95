"""The rule on prose: what documents and records name that is gone.

References are remembered by content, so a text that has not changed is never parsed again.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from zlib import crc32

from wadachi import limits
from wadachi.claims.findings import Finding, worst_first
from wadachi.claims.prose import documents
from wadachi.claims.prose.documents import Document, Reference, is_page, joined
from wadachi.claims.prose.manifests import runners_of, targets_in
from wadachi.claims.prose.source_text import is_source, module_of, words_lost
from wadachi.claims.scope import Scope, readable
from wadachi.claims.settling import noted, text_remedies
from wadachi.errors import NotFound, Unreadable
from wadachi.records.anchor_spec import covers, is_glob
from wadachi.records.model import headline
from wadachi.storage import files
from wadachi.storage.cache.memos import CodeAnswer, Memo
from wadachi.storage.cache.search_text import code_words
from wadachi.storage.cache.view import Entry, Filter, View
from wadachi.storage.git.snapshot import Diff, Snapshot
from wadachi.storage.sources import source_views
from wadachi.storage.workspace import Workspace

# Progress entries and tracks report on work as it was, so they make no claim about today's code.
_IN_FORCE = Filter(
    ["decision", "memory", "pattern", "insight"], ["active", "revisited", "accepted"]
)
_KEPT_AT_ONCE = 200
_MOST_LOOKED_UP = 500


def findings(scope: Scope, *, documents: bool = True) -> tuple[list[Finding], list[Document]]:
    """What the records and the `documents` name that is gone, and the texts that were read."""
    workspace, tree = scope.workspace, scope.tree
    change = _Change(scope.diff, workspace.layout.store) if scope.bases else None
    read, found = _documents_in(scope, change) if documents else ([], [])
    if workspace.has_store and not workspace.layout.personal:
        listed = tree.view.entries if documents else tree.view.naming_code
        quick = change if scope.quick else None
        entries = quick.records_at_stake(tree.view) if quick else listed(_IN_FORCE)
        read += read_records(workspace, (entry for entry in entries if scope.includes(entry.path)))
    at_stake = change.narrowed(read) if change else read
    now = _judged(tree, at_stake, scope)[0]
    found += scope.new(now, partial(_findings_then, scope, at_stake, now))
    return _unsettled(tree, found), read


def answers_on(workspace: Workspace, paths: list[str]) -> dict[str, CodeAnswer]:
    """The alarms on each of these records or documents, and the files that they rest on."""
    tree, store = workspace.snapshot(), workspace.layout.store
    read = _read_documents(tree, [path for path in paths if not covers(store, path)], [])
    entries = (e for path in paths if covers(store, path) for e in tree.view.with_path(path))
    read += read_records(workspace, filter(_IN_FORCE.admits, entries))
    found, rests_on = _judged(tree, read)
    answers = {path: CodeAnswer([], [path]) for path in paths}
    answers |= {document.path: CodeAnswer([], rests_on(document)) for document in read}
    for finding in _unsettled(tree, [finding for finding in found if finding.is_alarm]):
        answers[finding.document].answer.append(finding)
    return answers


def _judged(
    tree: Snapshot, read: list[Document], scope: Scope | None = None
) -> tuple[list[Finding], Callable[[Document], set[str] | None]]:
    if not any(document.references for document in read):
        return [], lambda document: {document.path}
    from wadachi.claims.prose.judging import Judgement  # Most changes bear on no reference.

    judged = Judgement(tree, read, scope)
    return judged.findings, judged.rests_on


def _findings_then(
    scope: Scope, read: list[Document], found: list[Finding], base: Snapshot
) -> list[Finding]:
    """What the rule finds in a base, of the references behind `found` that its texts have too."""
    diff = scope.tree.since(base.commit, scope.edited)
    today = {finding.document: finding.document for finding in found}  # by the path in the base
    if not today.keys().isdisjoint(diff.added):
        today |= {old: c.renamed_to for old, c in diff.renames.items() if c.renamed_to in today}
    wanted = {(finding.document, finding.text) for finding in found}
    by_path, then = {document.path: document for document in read}, []
    for path, data in base.contents(today):
        own = (r for r in by_path[today[path]].references if (r.document, r.text) in wanted)
        kept, seen = [], Counter[str]()
        for reference in own:  # A mention that the change added has no counterpart there.
            seen[reference.text] += 1
            if seen[reference.text] <= data.count(reference.text.encode()):
                kept.append(reference._replace(document=path))
        then.append(by_path[today[path]]._replace(path=path, references=kept))
    return [f._replace(key=(f"{today[f.document]} {f.text}",)) for f in _judged(base, then)[0]]


def _unsettled(tree: Snapshot, found: list[Finding]) -> list[Finding]:
    """The findings, worst first, less those that a record was confirmed in spite of.

    One on a record gains that record's title, and the ways to settle it.
    """
    paths = list({finding.document for finding in found if finding.id})
    records = {record.path: record for record in tree.view.at(paths)} if paths else {}
    kept = []
    for finding in sorted(found, key=worst_first):
        if (record := records.get(finding.document)) is None:
            kept.append(finding)
        elif finding.text not in noted(record, "despite"):
            ways = text_remedies(record, finding) if finding.is_alarm else finding.remedies
            kept.append(finding._replace(title=headline(record.title), remedies=ways))
    return kept


def chosen_documents(tree: Snapshot, paths: Sequence[str]) -> list[str]:
    """The documents at or under `paths`, or with none, the usual ones. Records are left out."""
    config, root = tree.workspace.config, tree.workspace.layout.repo.root
    include = [*config.audit_include, *(listed.path for listed in config.sources if listed.path)]
    found = [] if paths else tree.picked(partial(documents.usual_documents, include=include))
    named = [path for path in paths if os.path.isfile(os.path.join(root, path))]
    for path in (path for path in paths if path not in named):
        inside = [known for known in tree.paths if covers(path, known)]
        if not (inside or os.path.isdir(os.path.join(root, path))):
            raise NotFound(f"{path} is not in this repository.", "Name a document or a folder.")
        found += documents.usual_documents(inside, [path])
    return _kept(tree, [*named, *found], named)


def unread_pages(tree: Snapshot, read: Iterable[Document]) -> list[str]:
    """The pages that an audit of them would read, and that no setting leaves out."""
    layout, known = tree.workspace.layout, {document.path for document in read}
    excluded = [layout.store, *tree.workspace.config.audit_exclude]
    return [
        path
        for path in filter(is_page, tree.paths)
        if not (path in known or any(covers(glob, path) for glob in excluded))
        and not (documents.tells_of_past(path) or documents.is_others_work(path))
        and not os.path.islink(os.path.join(layout.repo.root, path))
    ]


def _kept(tree: Snapshot, paths: Iterable[str], named: Sequence[str] = ()) -> list[str]:
    """A symbolic link stands for its target, so that twins are reported, or left out, together."""
    layout, excluded = tree.workspace.layout, tree.workspace.config.audit_exclude
    real = {path: layout.repo.relative(path, layout.repo.root) or "" for path in paths}
    chosen = dict.fromkeys(
        target
        for path, target in real.items()
        if path in named or not any(covers(glob, p) for glob in excluded for p in (path, target))
    )
    return [path for path in chosen if path and not covers(layout.store, path)]


def _documents_in(scope: Scope, change: "_Change | None") -> tuple[list[Document], list[Finding]]:
    """The documents that can be read, and why each of the others can't."""
    tree, skipped = scope.tree, list[Finding]()
    # Where a change removes no name, only the texts that it wrote are at stake.
    only = scope.diff.paths if change and not change.removes_a_name else None
    if scope.edited and only is not None and all(map(is_source, only)):
        return [], []  # A hook counts nothing, so it needn't even list them.
    read = {d.path: d for d in _read_documents(tree, chosen_documents(tree, scope.paths), skipped)}
    # Add the pages that agents' files import, however deeply, or send the agent to.
    for_agents = [] if scope.paths else [read[p] for p in read if documents.is_agents_file(p)]
    leading = [d for d in for_agents if d.is_guide or d.path.endswith("SKILL.md")]
    while named := _pages_named(tree, leading):
        imported = [
            p for p in named["import"] if p not in read or read[p].role in ("page", "guide")
        ]
        leading = _read_documents(tree, imported, skipped, is_imported=True)
        told = _read_documents(tree, [p for p in named["read"] if p not in read], [])
        read |= {document.path: document for document in told + leading}
    unread = {f.document: f for f in skipped if only is None or f.document in only}
    wanted = [path for path in (*read, *unread) if not scope.only or path in scope.only]
    return [read[p] for p in wanted if p in read], [unread[p] for p in wanted if p in unread]


def _pages_named(tree: Snapshot, read: list[Document]) -> dict[str, list[str]]:
    """The pages that these documents lead to, by the way in which they do."""
    named: dict[str, set[str]] = {"import": set(), "read": set()}
    for found in (r for d in read for r in d.references if r.cue in named and is_page(r.name)):
        named[found.cue].update(joined(folder, found.name) for folder in found.folders)
    if not (wanted := named["import"] | named["read"]):
        return {}
    there = tree.picked(lambda paths: [path for path in paths if path in wanted])
    return {cue: _kept(tree, (path for path in there if path in named[cue])) for cue in named}


def _read_documents(
    tree: Snapshot, paths: list[str], skipped: list[Finding], *, is_imported: bool = False
) -> list[Document]:
    """Of the pages that tell of the past, only a source's decisions in force make claims."""
    past = set(filter(documents.tells_of_past, paths))
    decisions = _decisions_of_sources(tree.workspace) if past else ()
    texts, stamps = {}, {}
    for path, data in readable(tree, "document", paths, skipped, limits.DOCUMENT_BYTES):
        try:
            text = documents.text_of(data) if path in decisions or path not in past else ""
        except Unreadable as error:
            cause = f"{error.message}; mend it, or list it in the setting `audit_exclude`"
            skipped.append(Finding("document", "unknown", cause, path))
        else:
            role = "adr" if path in past else documents.role_of(path, is_imported)
            texts[path], stamps[Document(path, role)] = text, f"{len(text)} {crc32(data)}"
    return _with_references(tree.workspace, stamps, texts.__getitem__)


def _decisions_of_sources(workspace: Workspace) -> set[str]:
    views = (view for view in source_views(workspace) if not view.layout.store)
    return {entry.path for view in views for entry in view.entries(_IN_FORCE)}


def read_records(workspace: Workspace, entries: Iterable[Entry]) -> list[Document]:
    """Each record that nothing replaces."""

    def text_of(path: str) -> str:
        data = files.read(os.path.join(workspace.layout.repo.root, path)) or b""
        return data.decode(errors="replace")

    stamps = {
        Document(e.path, "decision" if e.type == "decision" else "record", e.id): e.key
        for e in entries
        if e.successor is None or e.status == "revisited"
    }
    return _with_references(workspace, stamps, text_of)


def _with_references(
    workspace: Workspace, stamps: dict[Document, str], text_of: Callable[[str], str]
) -> list[Document]:
    """The documents with their references, less those that the settings allow."""
    keys = [f"{document.role} {document.path!a}" for document in stamps]
    memos, fresh, read = workspace.cache.memos.get_many(keys), {}, list[Document]()
    allowed = workspace.config.audit_allow
    for key, (document, stamp) in zip(keys, stamps.items(), strict=True):
        if not (memo := memos.get(key, Memo())).holds(stamp):
            from wadachi.claims.prose.markdown import references_in  # on a cache miss

            workspace.progress("Reading documents", len(read), len(stamps))
            memo = fresh[key] = Memo(stamp, references_in(document, text_of(document.path)))
        # A hook that runs out of time then has less to do the next time.
        if len(fresh) == _KEPT_AT_ONCE or (fresh and key == keys[-1]):
            workspace.cache.memos.keep(fresh)
            fresh = {}
        found = list(map(Reference._make, memo.answer))
        for glob in allowed:
            found = [r for r in found if not (covers(glob, r.text) or covers(glob, r.name))]
        read.append(document._replace(references=found))
    return read


class _Change:
    """Narrows an audit to what one change breaks. Most changes touch no reference, and end here."""

    def __init__(self, diff: Diff, store: str) -> None:
        self._diff, self._store = diff, f"{store}/"
        self._names = {name for path in diff.deleted for name in path.split("/")}
        self._words = set(map(module_of, filter(is_source, diff.deleted)))
        self._manifests: set[tuple[str, str]] = set()  # each runner that lost a name, and its page
        self._is_unclear = False  # A partial clone lacks an old file, which may have had any word.
        edited = (p for p, c in diff.changes.items() if c.olds and not p.startswith(self._store))
        for path, old, new in diff.texts(p for p in edited if is_source(p) or runners_of(p)):
            self._is_unclear |= old is None
            lines = Counter((old or b"").splitlines())
            lines.subtract(new.splitlines())
            if not (old and (removed := b"\n".join(+lines))):
                continue
            if is_source(path):
                self._words |= words_lost(path, removed, b"\n".join(-lines), new)
            for runner in runners_of(path):
                if targets_in(runner, path, old).keys() - targets_in(runner, path, new).keys():
                    page = os.path.basename(path) if runner == "heading" else ""
                    self._manifests.add((runner, page))
        # If not, only a text that the change wrote can have a new finding.
        self.removes_a_name = any((self._names, self._words, self._manifests, self._is_unclear))

    def records_at_stake(self, view: View) -> list[Entry]:
        """The records that were edited, or that spell as code a word which the change took away.

        Hooks read only these, so that a large store doesn't slow them.
        """
        edited = [path for path in self._diff.changes if path.startswith(self._store)]
        pages = {page for _, page in self._manifests}
        if len(edited) > _MOST_LOOKED_UP or "" in pages or self._is_unclear:
            return view.entries(_IN_FORCE)
        words = {word for name in self._names | pages for word in code_words(f"/{name}")}
        found = view.mentioning(words | self._words, _IN_FORCE, -1)
        found += (e for path in edited for e in view.with_path(path) if _IN_FORCE.admits(e))
        return list(dict.fromkeys(found))

    def narrowed(self, read: Sequence[Document]) -> list[Document]:
        """The documents, with only the references that the change wrote or may have broken."""
        edited = (document.path for document in read if document.path in self._diff.changes)
        edits = {path: (old or b"", new) for path, old, new in self._diff.texts(edited)}
        return [
            document._replace(references=own)
            for document in read
            if (own := [r for r in document.references if self._bears_on(r, edits.get(r.document))])
        ]

    def _bears_on(self, reference: Reference, edit: tuple[bytes, bytes] | None) -> bool:
        kind, name, text = reference.kind, reference.name, reference.text.encode()
        old, new = edit or (text, text)
        is_written = text not in old or new.count(text) > old.count(text)
        if kind == "path":
            is_deleted = self._names and (os.path.basename(name) in self._names or is_glob(name))
            return is_written or bool(is_deleted)
        # A name that came and went within some commits is in neither side of their difference.
        if self._is_unclear or (is_written and self._diff.commits):
            return True
        if reference.runner:
            page = (reference.scope or reference.document) if kind == "heading" else ""
            return (reference.runner, os.path.basename(page)) in self._manifests
        return not self._words.isdisjoint(name.split("."))
