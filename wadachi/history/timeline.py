"""One record's versions as a graph, which tells what each of them was made from.

They come from the branch's commits and from the journal. After parallel edits, the version before
by date may be someone else's, which this one never saw.
"""

from collections.abc import Collection, Sequence
from itertools import groupby

from wadachi.history.runs import Commits, Fates, Read
from wadachi.history.version_index import Row


class _Node:
    def __init__(self, row: Row, parents: list["_Node"], place: int = -1) -> None:
        """`place` is a commit's among the commits. A draft has that of the one it stands on."""
        self.row, self.parents, self.place = row, parents, place
        self.is_held = False  # for a commit, whether the journal has the write that it holds


def timeline(
    rows: Sequence[Row], branch: str | None, current_key: str | None, read: Read
) -> "Lineage":
    """One record's versions, by date, but none before a version that it was made from.

    It reads texts only to tell the fate of a version that is nowhere but in the journal.
    """
    journaled = [row for row in rows if row.source == "journal"]
    committed = [row for row in rows if row.source == "branch"]
    commits = _commit_nodes(committed)
    if (ours := _from_this_line_of_work(journaled, committed, branch, current_key)) or committed:
        journaled = ours
    elif not current_key:
        journaled = [row._replace(fate="other branch") for row in journaled]
    drafts = _draft_nodes(journaled, commits, current_key, read) if journaled else []
    for node in commits:  # A rebased or squashed commit keeps its first date.
        latest = max((parent.row.time for parent in node.parents), default=0)
        if node.row.time < latest and not node.is_held:
            node.row = node.row._replace(time=latest, authored=node.row.time)
    places = _in_order(drafts, commits, current_key)
    parents = [[places[p] for p in node.parents if places[p] < at] for node, at in places.items()]
    return Lineage([node.row for node in places], read, parents)


def without_copies(rows: Sequence[Row], current_path: str | None) -> list[Row]:
    """Leaves out the versions of a second file that was committed with the same id."""
    committed = [row for row in rows if row.source == "branch"]
    if len({row.path for row in committed}) < 2:
        return list(rows)
    home: str | None = None
    copies, foreign = set(), set()
    commits = (group for _, group in groupby(committed, lambda row: row.commit_id))
    for row in (r for rows in commits for r in sorted(rows, key=lambda r: r.path != current_path)):
        if row.action == "add" and home is not None and row.path not in (home, current_path):
            copies.add(row.path)
        if row.path in copies or (not row.blob and home not in (None, row.path)):
            foreign.add(row)
        else:
            home = row.path if row.blob else None
    return [row for row in rows if row not in foreign]


def _from_this_line_of_work(
    journaled: list[Row], committed: list[Row], branch: str | None, current_key: str | None
) -> list[Row]:
    """The journal entries of this branch, and those of other branches whose text arrived here.

    Comparing texts finds a squashed, renamed or deleted branch as well as a merged one.
    """
    last_committed = {row.key: row.rank + 1 for row in committed}
    carried = {current_key} - last_committed.keys() - {None}
    arrived = {branch}
    kept = []
    for row in reversed(journaled):
        if row.action == "checkout":
            if row.branch in arrived and row.key not in last_committed:
                kept.append(row)  # Its commit was rewritten, so only the journal has it.
            continue
        if row.key in carried or row.time <= last_committed.get(row.key, -1e18):
            arrived.add(row.branch)
        if row.branch in arrived or row.action == "past":
            kept.append(row)
            carried |= {row.old_key} - last_committed.keys() - {None}
    return kept[::-1]


def _commit_nodes(committed: list[Row]) -> list[_Node]:
    """The commits that changed the text or merged two, parents first."""
    nodes: list[_Node] = []
    latest: dict[str | None, _Node] = {}
    for row in sorted(committed, key=lambda row: row.rowid):
        parents = [latest[key] for key in row.parent_keys if key in latest]
        if nodes and not (parents or nodes[-1].row.blob):
            parents = [nodes[-1]]  # A record that comes back follows its deletion.
        same = latest.get(row.key)
        if parents[1:] or same not in (*parents, *nodes[-1:]):
            latest[row.key] = _Node(row, parents, len(nodes))
            nodes.append(latest[row.key])
    return nodes


def _draft_nodes(
    journaled: list[Row], nodes: list[_Node], current_key: str | None, read: Read
) -> list[_Node]:
    """The journal's versions that no commit holds. The others give their commit its time."""
    commits = Commits([*(node.row for node in nodes), *journaled])
    fates = Fates(journaled, commits, current_key, read)
    drafts: list[_Node] = []
    latest: dict[str | None, _Node] = {c.row.key: c for c in reversed(nodes) if c.row.key}
    last: _Node | None = None  # the latest version that the store went on from
    ahead = {*fates.holders.values(), len(nodes)}  # the commits that hold the rows to come
    for row in journaled:
        if twin := fates.repeated.get(row):
            if twin.commit_id in commits.places:
                latest.setdefault(row.key, nodes[commits.places[twin.commit_id]])
            continue
        base = latest.get(row.old_key)
        for at in range(base.place + 1 if base else 0, min(ahead)):  # The text may have come back.
            if nodes[at].row.key == row.old_key and commits.came_before(at, row, surely=False):
                base = nodes[at]
        floor, fate = base.place if base else -1, row.fate or fates.of.get(row)
        previous = None if fate else last
        is_imported = previous and previous.row.action == "past"
        # The journal notes a hand edit against HEAD's text, but it was made on the last write.
        # Imported versions may name no earlier text, and form one line.
        follows = row.action == "edit" or (is_imported and not row.old_key)
        if follows and previous and (previous.row.source, previous.place) == ("journal", floor):
            base = previous
        if row in fates.holders:
            _hold(node := nodes[fates.holders[row]], row, base)
            ahead.remove(node.place)
        elif previous and previous.row.key == row.key and (is_imported or previous.place >= floor):
            node = previous
        else:
            drafts.append(node := _Node(row._replace(fate=fate), [base] if base else [], floor))
        if not fate:
            latest[row.key] = last = node
        latest.setdefault(row.key, node)
    return drafts


def _hold(commit: _Node, write: Row, base: _Node | None) -> None:
    """Makes one version of a write and its commit. Teammates have the commit, so it names both."""
    commit.is_held = True
    if base and [parent.place for parent in commit.parents] in ([], [base.place]):
        commit.parents = [base]
    if write.time < commit.row.rank + 1:
        commit.row = commit.row._replace(time=write.time)
    while base and base.row.source == "journal" and base.row.time > commit.row.time:
        base.row = base.row._replace(time=commit.row.time)  # The commit was backdated.
        base = base.parents[0] if base.parents else None


def _in_order(
    drafts: list[_Node], commits: list[_Node], current_key: str | None
) -> dict[_Node, int]:
    """Each version's position."""

    def moment(node: _Node) -> float:
        row = node.row
        if row.source == "branch":  # Its date is cut to the second, so it counts as the end.
            return row.time if node.is_held else int(row.time) + 1
        # A pull may replace a draft with a commit that is older by date.
        was_replaced = node.place < len(commits) - 1 and not row.fate and row.key != current_key
        return min(row.time, moment(commits[-1])) if was_replaced else row.time

    places: dict[_Node, int] = {}
    entered, stack = set(), sorted([*drafts, *commits], key=moment)[::-1]
    while stack:
        if (node := stack[-1]) in entered:
            places.setdefault(stack.pop(), len(places))
        else:
            entered.add(node)
            stack += sorted((p for p in node.parents if p not in entered), key=moment)[::-1]
    return places


class Lineage:
    """What each version really changed. Versions are named by their position in the timeline."""

    def __init__(self, rows: Sequence[Row], read: Read, parents: Sequence[list[int]] = ()) -> None:
        """`rows` are oldest first. `read` gives a version's text, if it is at hand."""
        self.rows, self.parents, self._read = rows, parents, read

    def only(self, kept: Collection[int]) -> "Lineage":
        """These versions alone. Each descends from the nearest of them among its ancestors."""
        nearest: list[list[int]] = []  # for each row, its new position, or else its parents'
        rows, parents = list[Row](), []
        for at, row in enumerate(self.rows):
            found = list(dict.fromkeys(one for p in self.parents[at] for one in nearest[p]))
            nearest.append([len(rows)] if at in kept else found)
            if at in kept:
                rows.append(row)
                parents.append(found)
        return Lineage(rows, self._read, parents)

    def text(self, at: int) -> bytes | None:
        row = self.rows[at]
        return None if row.key == row.blob else self._read(row)

    def is_merge(self, at: int) -> bool:
        return len(self.parents[at]) > 1

    def last_by(self, moment: float) -> int | None:
        """The newest version that was made by then, and that the store went on from."""
        places = (at for at in reversed(range(len(self.rows))) if not self.rows[at].fate)
        return next((at for at in places if self.rows[at].time <= moment), None)

    def starting_text(self, at: int) -> bytes | None:
        """The text that this version's author started from, if it is known.

        For a merge it is what merging the parents gives by itself, conflict markers and all, so
        that the difference is only what the person who merged did.
        """
        if not self.parents[at]:
            return None
        first, *others = self.parents[at]
        text = self.text(first)
        for other in others:
            base = self._common_ancestor(first, other)
            texts = (b"" if base is None else self.text(base), text, self.text(other))
            text = _merged(texts, self.rows[at].path, expected=self.text(at))[0]
        return text

    def only_joins(self, at: int) -> bool:
        """Whether this is a merge that changed nothing itself."""
        return self.is_merge(at) and _alike(self.starting_text(at), self.text(at))

    def without_last_change(self, at: int) -> tuple[int, bytes | None] | None:
        """The text that undoes this version, and the earlier version that it comes from.

        A merge that only joined its parents has nothing to undo, so the newest of the changes that
        it joined is undone, and the others stay.
        """
        if not self.is_merge(at):
            # It is the parent, or the version before a deletion. Without one, the date decides.
            for earlier in range(self.parents[at][0] if self.parents[at] else at - 1, -1, -1):
                row = self.rows[earlier]
                if row.blob and not row.fate and row.key != self.rows[at].key:
                    return earlier, self.text(earlier)
            return None
        other = next(p for p in self.parents[at] if self.rows[p].key != self.rows[at].key)
        if not self.only_joins(at):
            start = self.starting_text(at)
            return other, self.text(other) if b"\n<<<<<<< " in b"\n%b" % (start or b"") else start
        newest = max(self.parents[at])
        undone = self.without_last_change(newest)
        texts = (self.text(newest), self.text(at), undone and undone[1])
        text, is_clean = _merged(texts, self.rows[at].path)
        if not is_clean or _alike(text, self.text(at)):
            return other, self.text(other)
        return next((p for p in self.parents[at] if _alike(self.text(p), text)), other), text

    def with_parallel_changes(self, at: int, moment: float) -> bytes | None:
        """A version's text, with what others had committed by `moment` and was merged only later.

        Without this, a superseded decision would be in force again from a teammate's parallel edit
        until the merge. A change that conflicts is left out, since it wasn't settled yet.
        """
        text = self.text(at)
        for other in self._parallel_to(at, moment):
            is_rebased = self.rows[other].time > moment
            base = self.parents[other][0] if is_rebased else self._common_ancestor(at, other)
            if base is not None:
                texts = (self.text(base), text, self.text(other))
                merged, is_clean = _merged(texts, self.rows[at].path)
                text = merged if is_clean else text
        return text

    def _parallel_to(self, at: int, moment: float) -> list[int]:
        """What other lines of work had committed by `moment`, and merged or rebased only later."""
        early: set[int] = set()
        late: set[int] = set()
        for row, parents in zip(self.rows, self.parents, strict=True):
            (early if row.time <= moment else late).update(parents)
        rows = ((other, self.rows[other]) for other in sorted(late - early - {at}))
        merged = [other for other, row in rows if row.source == "branch" and row.time <= moment]
        rebased = (i for i, row in enumerate(self.rows) if row.own_time <= moment < row.time)
        return [*merged, *(other for other in rebased if self.parents[other])]

    def _common_ancestor(self, one: int, other: int) -> int | None:
        lines = {one}, {other}
        for at in range(max(one, other), -1, -1):
            if at in lines[0] and at in lines[1]:
                return at
            for line in lines:
                line.update(self.parents[at] if at in line else ())
        return None


def _merged(
    texts: Sequence[bytes | None], path: str, expected: bytes | None = None
) -> tuple[bytes | None, bool]:
    """Merges a base and two sides, and says whether that went without a conflict.

    A code host merges line by line, without wadachi's driver. That result counts too, if it is the
    `expected` one.
    """
    from wadachi.records.merging.record_merge import merge_record, merge_text  # loads YAML

    base, ours, theirs = texts
    if base is None or ours is None or theirs is None:
        return None, False
    merged = merge_text(base, ours, theirs)
    if not _alike(merged.data, expected):
        merged = merge_record(base, ours, theirs, path)
    return merged.data, not merged.conflicts


def _alike(one: bytes | None, other: bytes | None) -> bool:
    if one is None or other is None:
        return False
    return one.replace(b"\r\n", b"\n") == other.replace(b"\r\n", b"\n")
