"""The rule on anchors: it turns verdicts into findings, with one for each quote that fails."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial

from wadachi.claims.anchors.verdict import Claim, Verdict, claims_to_hold
from wadachi.claims.assessment import claims_of
from wadachi.claims.findings import AUTOMATIC, Finding, Level, Remedy, edit, run
from wadachi.claims.prose.documents import is_page
from wadachi.claims.prose.source_text import identifiers
from wadachi.claims.scope import Scope, history_remedy
from wadachi.errors import Unreadable
from wadachi.records.anchor_spec import covers, spec_of
from wadachi.records.model import Anchor, Record
from wadachi.storage import files
from wadachi.storage.cache.view import CURRENT, View
from wadachi.storage.git import log
from wadachi.storage.git.snapshot import NO_SUBMODULE, NOT_IN_SPARSE_CHECKOUT, Snapshot

_FEW_WORDS = 4
_GIT_REMEDIES = {
    NO_SUBMODULE: "git submodule update --init",
    NOT_IN_SPARSE_CHECKOUT: "git sparse-checkout disable",
}


def anchor_findings(
    scope: Scope, personal: View | None = None, *, with_touched: bool = True
) -> tuple[list[tuple[Finding, Claim]], int]:
    """The findings, each with the claim that it is about, and how many anchors were judged.

    They are on the store's records, or else on the `personal` ones that are about this repository.
    """
    tree, view = scope.tree, personal or scope.tree.view
    found, count = list[tuple[Finding, Claim]](), 0
    for page in view.pages(_records_at_stake(scope, view)):
        records = [r for r in page if not personal or scope.workspace.is_named(r.project)]
        claims = claims_of(tree, records)
        if scope.bases:
            claims = [one for one in claims if _is_affected(one, scope.diff.paths)]
        count += len(claims)
        found += _findings(tree, claims)
    if not with_touched:  # That spares a hook parsing the base for what it would never tell.
        found = [pair for pair in found if pair[0].grade != "touched" or pair[0].rule == "moved"]
    if scope.bases:
        records = list({one.record.path: one.record for _, one in found}.values())
        then = partial(_findings_then, scope, records)
        new = set(map(id, scope.new((finding for finding, _ in found), then)))
        found = [pair for pair in found if id(pair[0]) in new]
    return found, count


def _records_at_stake(scope: Scope, view: View) -> list[str]:
    if scope.bases and not scope.diff.paths:
        return []
    # A file or a folder of code stands for the records on it.
    places = [*scope.only, *(path for path in scope.paths if not is_page(path))]
    on_code = [entry.path for entry in view.anchored_to(places, CURRENT)] if places else []
    if scope.quick:
        edited = [path for path in scope.diff.paths if covers(view.layout.store, path)]
        written = (entry for path in edited for entry in view.with_path(path))
        code = scope.diff.paths.difference(edited)
        entries = [*view.anchored_to(list(code), CURRENT), *filter(CURRENT.admits, written)]
        paths = [entry.path for entry in entries]
        paths += _moved_into_change(scope, view, code, set(paths)) if code else ()
        return [path for path in dict.fromkeys(paths) if scope.includes(path) or path in on_code]
    paths = [entry.path for entry in view.with_anchors(CURRENT)]
    found = [*filter(scope.includes, paths), *on_code]
    if scope.only:
        found += _moved_into(scope.only, scope.tree, view.at(paths))
    return list(dict.fromkeys(found))


def _moved_into_change(scope: Scope, view: View, changed: set[str], known: set[str]) -> list[str]:
    """Other records whose code is in these files, while their anchors still name its old place.

    A hook has no time to judge every anchor. It takes the strays, those whose symbol a changed file
    names, since an import may stay behind, and those whose record names a word that was removed.
    """
    if not (places := set(view.anchored_paths())):
        return []
    texts = list(scope.diff.texts(changed.intersection(scope.diff.changes)))
    old, new = _words_of(old for _, old, _ in texts), _words_of(new for _, _, new in texts)
    entries = view.anchored_exactly((), old | new, CURRENT)
    entries += view.mentioning(old - new, CURRENT, -1)
    strays = _strays(scope, view, places - changed)
    records = view.at(sorted({*strays, *(entry.path for entry in entries)} - known))
    found = _moved_into(changed, scope.diff.before, records)
    homes = {anchor["path"] for record in records for anchor in record.anchors} & places
    if not (homes and scope.edited):
        return found
    # An earlier edit may have moved it, and not be committed yet.
    pending = scope.tree.since(scope.bases[0], sorted(homes))
    records = [r for r in records if any(anchor["path"] in pending.paths for anchor in r.anchors)]
    gained = {word for _, old, new in texts for word in _words_only_in(new, old)}
    lost = {path: _words_only_in(old, new) for path, old, new in pending.texts(pending.changes)}
    for record, anchor, verdict in claims_of(scope.tree, records):
        if verdict.grade == "broken" and _look_alike(lost.get(anchor["path"], set()), gained):
            found.append(record.path)
    return found + _moved_into(changed, scope.tree, records)


def _words_of(texts: Iterable[bytes | None]) -> set[str]:
    return {word.decode() for text in texts for word in set(identifiers(text or b""))}


def _words_only_in(text: bytes | None, other: bytes | None) -> set[str]:
    """The words on those lines of one version of a file that the other version lacks."""
    return _words_of(set((text or b"").splitlines()) - set((other or b"").splitlines()))


def _look_alike(lost: set[str], gained: set[str]) -> bool:
    """Code that was moved and then broken can't be followed, but most of its words are there."""
    return 2 * len(lost & gained) >= min(len(lost), max(len(gained), _FEW_WORDS)) > 0


def _strays(scope: Scope, view: View, places: set[str]) -> list[str]:
    """The records with an anchor whose place is gone, or no longer spells out its symbol or quote.

    Each file's strays are remembered until it or the store changes.
    """
    memos, generation = view.cache.memos, str(view.cache.generation())
    known = memo.answer if (memo := memos.get("strays by file")).holds(generation) else {}
    now = dict(zip(places, files.signatures(scope.workspace.layout.repo.root, places), strict=True))
    if stale := [path for path in now if path not in known or known[path][0] != list(now[path])]:
        marks = view.anchor_marks(stale, CURRENT)
        known |= {path: (now[path] if files.is_settled(now[path]) else None, []) for path in stale}
        for path, data in scope.workspace.snapshot().contents(marks):
            for record, name, quotes in marks[path]:
                if not all(text in data for text in identifiers(name)[:1] + quotes.splitlines()):
                    known[path][1].append(record)
        memos.put("strays by file", generation, known)
    gone = [path for path, signature in now.items() if not any(signature)]
    entries = view.anchored_to(gone, CURRENT) if gone else []
    return [*(entry.path for entry in entries), *(r for path in now for r in known[path][1])]


def _moved_into(paths: Collection[str], tree: Snapshot, records: list[Record]) -> list[str]:
    """Those of the records whose code or quotes the tree has in one of these files."""
    return [
        record.path
        for record, _, verdict in claims_of(tree, records)
        if any(covers(home, path) for home in verdict.other_files for path in paths)
    ]


def _is_affected(one: Claim, changed: set[str]) -> bool:
    """Code that is gone may have been in any of these files, since it may have moved before."""
    path = one.anchor["path"]
    own = [path, one.record.path, *one.verdict.other_files]
    is_lost = one.verdict.grade == "broken" or (one.verdict.is_alarm and one.verdict.was_sought)
    if is_lost or not changed.isdisjoint(own):
        return True
    is_wide = "blob" not in one.anchor or one.verdict.state == "unknown"
    return is_wide and any(covers(path, name) or covers(name, path) for name in changed)


def _findings(tree: Snapshot, claims: Iterable[Claim]) -> Iterator[tuple[Finding, Claim]]:
    for one in claims:
        verdict = one.verdict
        if verdict.moved_to:
            home = spec_of(verdict.home(one.anchor))
            moved = one.finding("moved", "info", f"it moved to {home}", [AUTOMATIC])
            yield moved._replace(key=(f"{moved.key[0]} {home}",)), one
        if verdict.state == "unknown" and claims_to_hold(one.record):
            yield _unchecked(tree, one), one
        elif verdict.is_alarm or (verdict.grade and verdict.state != "moved"):
            yield from ((own.graded_finding(), own) for own in one.by_quote())
        # An alarm with nothing behind it says that there was no stamped code to compare with.
        is_blind = verdict.grade == "suspect" and not (verdict.evidence or verdict.subject)
        if is_blind and tree.git.is_incomplete:
            ways = [history_remedy(tree.git)]
            yield one.finding("unchecked", "unknown", verdict.why, ways), one


def _findings_then(scope: Scope, records: list[Record], base: Snapshot) -> Iterator[Finding]:
    """What the rule finds in a base, on these records as that commit has them."""
    diff, layout = scope.tree.since(base.commit, scope.edited), scope.workspace.layout
    # A hook's diff may leave out the store, so each record's own file is compared.
    texts = dict(base.contents(record.path for record in records))
    if len(texts) < len(records):  # A record may have been renamed.
        texts |= base.contents(p for p in diff.deleted if files.is_record_path(layout.in_store(p)))
    today, ids, known = {r.path: r for r in records}, {r.id for r in records}, []
    for path, data in texts.items():
        if path in today and _lines(scope.tree, path) == data.splitlines():
            known.append(today[path])
            continue
        from wadachi.records.reader import read_record  # only for a record that was edited

        with suppress(Unreadable):
            if (record := read_record(data, layout.in_store(path))).id in ids:
                record.path = path
                known.append(record)
    return (finding for finding, _ in _findings(base, claims_of(base, known)))


def _unchecked(tree: Snapshot, one: Claim) -> Finding:
    """An anchor that was typed with no stamp, or wrongly, claims nothing yet and hides nothing."""
    record, _, verdict = one
    if command := _GIT_REMEDIES.get(verdict.reason):
        ways = [Remedy(command)]
    elif not verdict.needs_stamp:
        ways = [edit(record.path, record.id)]
    elif verdict.is_hidden and tree.git.is_incomplete:
        ways = [history_remedy(tree.git), run("confirm", record.id, when="that doesn't help")]
    else:
        ways = [run("confirm", record.id)]
    level: Level = "unknown" if verdict.is_hidden else "info"
    return one.finding("unchecked", level, verdict.reason, ways)


def located(tree: Snapshot, finding: Finding, one: Claim, *, with_cause: bool) -> Finding:
    """The finding with its line in the record's file, and the commit that caused it."""
    commit = _cause(tree, one.anchor, one.verdict) if with_cause else None
    message = f"{finding.message} (in {commit[:7]})" if commit else finding.message
    return finding._replace(line=_line_of(tree, one), broken_by=commit, message=message)


def _cause(tree: Snapshot, anchor: Anchor, verdict: Verdict) -> str | None:
    """The last commit that removed or added a line of the evidence.

    It is None if that change is not yet committed.
    """
    from wadachi.claims.anchors.stamping import stamped_content  # It loads the parsers.

    path, git = verdict.moved_to or anchor["path"], tree.git
    if not verdict.evidence:
        is_there = git.object_id(f"{tree.revision}:{path.rstrip('/')}")
        return None if is_there else log.last_commit(git, tree.revision, [path])
    now, committed = tree.read(path) or b"", git.blob(f"{tree.revision}:{path}") or b""
    stamped = stamped_content(tree, anchor["blob"]) if "blob" in anchor else None
    lines = (line[2:].removesuffix("…").encode(errors="replace") for line in verdict.evidence)
    # A line that is shown only for context would lead to the commit that first wrote it.
    wanted = next((x for x in lines if stamped is None or stamped.count(x) != now.count(x)), None)
    if not wanted or b"\0" in wanted or committed.count(wanted) != now.count(wanted):
        return None
    return log.last_commit(git, tree.revision, [anchor["path"], path], text=wanted.decode())


def _line_of(tree: Snapshot, one: Claim) -> int:
    """The line of the record's file that states the anchor."""
    parts = [one.anchor["path"], one.anchor.get("symbol", ""), one.anchor.get("blob", "")]
    lines = enumerate((line.decode(errors="replace") for line in _lines(tree, one.record.path)), 1)
    return next((number for number, line in lines if all(part in line for part in parts)), 1)


def _lines(tree: Snapshot, record_path: str) -> list[bytes]:
    """A record's file as it is on disk, which is what the view has read."""
    return (files.read(f"{tree.workspace.layout.repo.root}/{record_path}") or b"").splitlines()
