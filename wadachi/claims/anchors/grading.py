"""Gives a verdict its grade: whether what happened to the code bears on what the record says."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache

from wadachi.claims.anchors.excerpts import Edit, code, symbol_around
from wadachi.claims.anchors.judge import Comparison, Judge
from wadachi.claims.anchors.pieces import QuoteAt
from wadachi.claims.anchors.signals import Sign, Signs
from wadachi.claims.anchors.verdict import FRESH, Verdict, claims_to_hold, rank
from wadachi.claims.anchors.vocabulary import Vocabulary
from wadachi.claims.follow import Move, is_aside
from wadachi.claims.settling import noted
from wadachi.records.anchor_spec import covers, is_glob_anchor, parse_spec, spec_of
from wadachi.records.model import Anchor, Record, quotes_of, with_quotes
from wadachi.storage.cache.memos import CodeAnswer
from wadachi.storage.git.snapshot import Snapshot, Unread, is_blob
from wadachi.storage.workspace import Workspace


class Grader(Judge):
    """Gives graded verdicts on one tree, by default the working tree. Use it in a `with` block."""

    def __init__(self, workspace: Workspace, tree: Snapshot | None = None) -> None:
        super().__init__(workspace, tree)
        self._states: dict[str, Verdict] = {}
        self.edit = lru_cache(maxsize=16)(Edit)

    def graded(self, anchor: Anchor, record: Record) -> Verdict:
        verdict, quotes = self._by_worst_sign(anchor, record), quotes_of(anchor)
        if not verdict.is_alarm or len(quotes) < 2 or verdict.state == "missing":
            return verdict
        rest = (quote for quote in quotes if quote != verdict.subject)
        alone = {quote: self._by_worst_sign(with_quotes(anchor, [quote]), record) for quote in rest}
        return verdict._replace(
            others=[own for quote, own in alone.items() if own.is_alarm and own.subject == quote],
            was_sought=any(own.was_sought for own in (verdict, *alone.values())),
        )

    def _by_worst_sign(self, anchor: Anchor, record: Record) -> Verdict:
        # Records that share a stamped anchor share its state, though not its grade.
        key = json.dumps([None if "blob" in anchor else record.id, anchor])
        if key not in self._states:
            self._states[key] = self.verdict(anchor, record.id)
        verdict = self._states[key]
        if verdict.state == "unknown" or not claims_to_hold(record):
            return verdict
        if not (is_glob_anchor(anchor) or anchor["path"].endswith("/")):
            with suppress(Unread, OSError):
                return _Case(self, record, anchor, verdict).graded()
        return _by_state(verdict, anchor)


def answers(tree: Snapshot, jobs: Mapping[str, tuple[Anchor, Record]]) -> dict[str, CodeAnswer]:
    """Each job's graded verdict, and the files that it rests on."""
    found: dict[str, CodeAnswer] = {}
    tree.preload(anchor["path"] for anchor, _ in jobs.values())
    with Grader(tree.workspace, tree) as grader:
        for key, (anchor, record) in sorted(jobs.items(), key=lambda job: spec_of(job[1][0])):
            tree.workspace.progress("Checking anchors", len(found), len(jobs))
            found[key] = _answer(tree, anchor, grader.graded(anchor, record))
    return found


def _answer(tree: Snapshot, anchor: Anchor, verdict: Verdict) -> CodeAnswer:
    """That code is nowhere, or in only one other place, could be changed by any file."""
    fields = FRESH[:1] if verdict == FRESH else verdict  # Most are fresh, which is quick to recall.
    if verdict.state in ("missing", "unknown") or verdict.was_sought or verdict.moved_to:
        return CodeAnswer(fields, None)
    if is_glob_anchor(anchor):
        match = next((path for path in tree.paths if covers(anchor["path"], path)), None)
        return CodeAnswer(fields, [match] if match else None)
    # Only a stamp that could be compared with today's code needs no history.
    is_compared = "blob" in anchor and (
        verdict.state == "fresh" or verdict.evidence or not verdict.is_alarm
    )
    return CodeAnswer(fields, [anchor["path"]], rests_on_head=not is_compared)


def _by_state(verdict: Verdict, anchor: Anchor) -> Verdict:
    """The grade of a verdict in which no sign was found."""
    if verdict.leaves_nothing_to_stamp(anchor):
        why = verdict.reason
        if name := anchor.get("symbol"):
            why = why.replace("the symbol", code(name))
        return verdict._replace(grade="broken", why=why)
    return verdict._replace(grade="touched", why=verdict.reason) if verdict.is_drift else verdict


class _Case(Comparison):
    """One anchor of one record. Its verdict gains what is learnt about quotes and names."""

    def __init__(self, judge: Grader, record: Record, anchor: Anchor, verdict: Verdict) -> None:
        super().__init__(judge, anchor, record.id)
        self._edit = judge.edit
        self._record = record
        self._verdict = verdict
        self._quotes = quotes_of(anchor)

    @cached_property
    def _said(self) -> Vocabulary:
        return Vocabulary(self._record)

    def graded(self) -> Verdict:
        if self._is_as_stamped():
            return self._verdict
        gone = self._follow_quotes()
        verdict, old, new = self._verdict, self.code, self.code_now(self._verdict)
        if verdict.state == "unknown":
            return verdict
        if new is None:
            quoted = [first for q in self._quotes for first, _ in (old.find(q) if old else ())]
            evidence = old.shown("-", quoted or old.lines) if old else ()
            return _by_state(verdict, self.anchor)._replace(evidence=evidence)
        if gone:
            signs = Signs(self._edit(old or new, new), self._said)
            return self._graded(min(map(signs.quote_is_gone, gone), key=lambda s: rank(s.grade)))
        if self._record.type == "pattern":  # Its anchor says where it applies. Only a move is news.
            if not verdict.moved_to:
                return verdict._replace(state="fresh", reason="", guess=None)
            verdict = verdict._replace(state="moved", reason="the code was moved")
        elif old:
            return self._by_signs(list(self._signs(self._edit(old, new))))
        elif verdict.state == "changed" and not self._quotes:
            why = "the code changed, and this clone lacks the stamped code to compare it with"
            return verdict._replace(grade="suspect", why=why)
        return _by_state(verdict, self.anchor)

    def _by_signs(self, signs: list[Sign]) -> Verdict:
        """The first alarm that no confirmation has answered gives the grade."""
        answered = noted(self._record, "answered")
        if alarms := [s for s in signs if s.grade != "touched" and s.name not in answered]:
            return self._graded(alarms[0])._replace(signs=[s.name for s in alarms if s.name])
        if signs and not self._verdict.is_drift:
            return self._graded(signs[0]._replace(grade="touched"))
        return _by_state(self._verdict, self.anchor)

    def _graded(self, sign: Sign) -> Verdict:
        return self._verdict._replace(
            grade=sign.grade,
            signal=sign.signal,
            subject=sign.subject,
            why=sign.why,
            evidence=[*sign.edit.old.shown("-", sign.old), *sign.edit.new.shown("+", sign.new)],
            line=min(sign.new or sign.edit.new.lines, default=None),
        )

    def _is_as_stamped(self) -> bool:
        """Whether the file is untouched and plainly has the quotes, so that it needs no parse."""
        if self._verdict.state != "fresh" or "was" in self.anchor:
            return False
        data = self._judge.read(self.anchor["path"])
        if data is None or not all(q.encode(errors="replace") in data for q in self._quotes):
            return data is None
        is_part = "symbol" in self.anchor or bool(self._quotes)
        return not is_part or is_blob(data, self.anchor.get("blob", ""))

    def _signs(self, edit: Edit) -> Iterator[Sign]:
        """The surest come first."""
        verdict, said, signs = self._verdict, self._said, Signs(edit, self._said)
        is_followed = bool(verdict.new_spec) or "was" in self.anchor
        if verdict.state == "changed" or is_followed:
            left = [name for name in said.names if name in edit.lost_words][:5]
            for name in sorted(left, key=said.is_sure_of, reverse=True):
                if not self._has_moved(name):
                    sign = signs.name_left(name, verdict.new_spec)
                    is_sure = not self._quotes and said.is_sure_of(name)
                    yield sign._replace(grade="broken") if is_sure else sign
        if is_followed and self._quotes and edit.is_rewrite:
            # The quotes led to other code, which is new in every line. Only the edits count that
            # came after the commit which pointed the anchor at it.
            home = Comparison(self._judge, verdict.home(self.anchor), self._record.id)
            arrived = home.code if "was" in self.anchor else None
            signs = Signs(self._edit(arrived or edit.new, edit.new), said)
        if verdict.state == "changed":
            in_place = [quote for quote in self._quotes if edit.new.find(quote)]
            yield from (sign for quote in in_place for sign in signs.around_quote(quote))
            if in_place == self._quotes:
                # A record that outlived its quote has shown that it doesn't hang on wording.
                quotes = [noted(self._record, "dropped"), *map(quotes_of, self._record.anchors)]
                yield from signs.touches_subject(is_quoted=any(quotes))
                yield from signs.changes_value(is_quoted=bool(self._quotes))
                if edit.old.symbol and not any(quotes):
                    yield from signs.changes_exits()
        yield from signs.dependencies_changed(self._quotes)

    def _follow_quotes(self) -> list[str]:
        """Notes in the verdict where quotes have moved to, and returns those that are gone."""
        new = self.code_now(self._verdict)
        left = absent = [quote for quote in self._quotes if not (new and new.find(quote))]
        if absent and new and self.code:
            # A quote whose value was edited has not moved, though other code may now have its like.
            signs = Signs(self._edit(self.code, new), self._said)
            left = [quote for quote in absent if not signs.replaces_a_value_of(quote)]
        moves = {quote: move for quote in left if (move := self._follow(quote))}
        homes = {quote: move.to for quote, move in moves.items() if move.is_sure}
        guess = next((move for move in moves.values() if not move.is_sure), None)
        self._verdict = self._judge.with_guess(self._verdict, guess)
        if homes and self._verdict.state != "unknown":
            quote, spec = next(iter(homes.items()))
            self._verdict = self._verdict._replace(moved_quotes=list(homes.items()))
            # A pattern goes on applying where it did, though its example has left.
            is_tied = self._record.type != "pattern" or new is None
            if is_tied and len(homes) == len(self._quotes) and len(set(homes.values())) == 1:
                self._verdict = self._verdict._replace(
                    state="changed",
                    reason=f"the quoted {code(quote)} moved",
                    moved_to=parse_spec(spec)["path"],
                    new_spec=spec,
                    lines=None,
                    guess=None,
                )
        return [quote for quote in absent if quote not in homes]

    def _follow(self, quote: str, *, is_name: bool = False) -> Move | None:
        """It may have left the anchored code before that moved, or after."""
        if self.code is None or not (spans := self.code.find(quote)):
            return None
        self._verdict = self._verdict._replace(was_sought=True)
        anchor, judge = self.anchor, self._judge
        name = symbol_around(self.code.outline, spans[0]) if "lines" in anchor else None
        for place in {spec_of(a): a for a in (self._verdict.home(anchor), anchor)}.values():
            piece = QuoteAt(place["path"], place.get("symbol", name), quote, judge.outline, is_name)
            if move := judge.follower.piece(piece, self.stamp):
                return move
        return None

    def _has_moved(self, name: str) -> bool:
        move = None if name[0].isdigit() else self._follow(name, is_name=True)
        if move is None or is_aside(self.anchor["path"], move.to):
            return False
        self._verdict = self._verdict._replace(moved_names=[*self._verdict.moved_names, move.to])
        return True
