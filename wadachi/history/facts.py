"""A record's text as separate facts, so that a change can be followed through merges.

A fact is as small as what merges by itself: a field, an item of a list, a key of a mapping or a
line of the body. Its name begins with its field. A change is then the facts to which it gave a
new value, where None stands for one that it removed. Which of two lines or items comes first is a
fact too.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from wadachi.errors import Unreadable
from wadachi.records import document, reader
from wadachi.records.anchor_spec import spec_of
from wadachi.records.document import headings
from wadachi.records.ids import content_key
from wadachi.records.merging.line_merge import has_clash, merge_lines
from wadachi.records.merging.value_merge import numbered
from wadachi.records.secrets import withheld
from wadachi.records.types import FIELDS, TYPES
from wadachi.records.values import fingerprint

Name = tuple[Any, ...]
Effect = set[tuple[Name, str | None]]

BODY = "body"
_LEFT_OUT = ("id", "path", "created", "extra", BODY)


class _Order(NamedTuple):
    """Ends the name of the fact that says which of two others comes first."""

    one: Name
    other: Name


class Facts(dict[Name, str]):
    """There are too many pairs to list the facts of order, so `value` works them out."""

    is_readable = True

    def value(self, name: Name) -> str | None:
        if not isinstance(pair := name[-1], _Order):
            return self.get(name)
        if pair.one in self and pair.other in self:
            return "before" if self.places[pair.one] < self.places[pair.other] else "after"
        return None

    @cached_property
    def places(self) -> dict[Name, int]:
        return {name: place for place, name in enumerate(self)}


class Text(NamedTuple):
    key: str | None
    data: bytes | None
    facts: Facts


class Edit(NamedTuple):
    """A step from one text to another. `resolves` is set if someone resolved a conflict in it."""

    before: Text
    after: Text
    effect: Effect
    resolves: bool = False


NO_TEXT = Text(None, None, Facts())


def text_of(data: bytes | None, path: str) -> Text:
    return NO_TEXT if data is None else Text(content_key(data), data, facts_of(data, path))


@lru_cache(maxsize=256)  # Each text is compared several times. Callers must not change the result.
def facts_of(data: bytes | None, path: str) -> Facts:
    """A field at its default is no fact. A file that can't be read counts as all body."""
    if data is None:
        return Facts()
    data = withheld(data)  # The journal's copy may lack a credential, and nothing is lost by that.
    try:
        record = reader.read_record(data, path)
    except Unreadable:
        return _all_as_body(data)
    kind = TYPES[record.type]
    defaults = {name: field.default for name, field in FIELDS[record.type].items()}
    defaults["status"] = kind.statuses[0]
    fields = record.extra | {
        name: value
        for name, value in record.to_json().items()
        if name not in (*_LEFT_OUT, *kind.sections) and value != defaults.get(name)
    }
    fields["anchors"] = {spec_of(anchor): fingerprint(anchor) for anchor in record.anchors}
    comments = [line for line in document.split(data).header.splitlines() if line.startswith("#")]
    body = _lines(BODY, record.body.splitlines(), kind.sections)
    return Facts(dict(_leaves((), fields)) | body | _lines("comments", comments))


def _all_as_body(data: bytes | None) -> Facts:
    found = Facts(_lines(BODY, withheld(data or b"").decode(errors="replace").splitlines()))
    found.is_readable = False
    return found


def effect(before: Facts, after: Facts) -> Effect:
    changed = {name for name, _ in before.items() ^ after.items()}
    return {(name, after.value(name)) for name in (*changed, *_reordered(before, after))}


def _reordered(before: Facts, after: Facts) -> Iterator[Name]:
    """Each two neighbours that stood the other way round. Any change of order has such a pair."""
    lists = defaultdict(list)
    for name in (name for name in after if name in before):
        if name[0] in (BODY, "anchors"):
            lists[name[:1]].append(name)
        elif isinstance(name[-1], tuple):
            lists[name[:-1]].append(name)
    for names in lists.values():
        for pair in pairwise(names):
            if before.places[pair[0]] > before.places[pair[1]]:
                order = _Order(*sorted(pair, key=repr))
                yield (*order.one[:-1], order)


def edit_between(before: Text, after: Text) -> Edit:
    return Edit(before, after, effect(before.facts, after.facts))


def unmet(wanted: Effect, facts: Facts) -> Effect:
    """The part of an effect that `facts` don't show. A line that is gone has no order."""
    return {
        (name, value)
        for name, value in wanted
        if (found := facts.value(name)) != value and (found or not isinstance(name[-1], _Order))
    }


def steps_within(texts: list[Text], edit: Edit) -> tuple[int, int]:
    """The last step through `texts` that `edit` makes in whole, and in part. 0 stands for none."""
    whole = partly = 0
    for count, (before, after) in enumerate(pairwise(texts), 1):
        shared = (own := effect(before.facts, after.facts)) & edit.effect
        if shared and not unmet(own, edit.after.facts):
            whole = partly = count
        elif any(value is not None for _, value in shared):
            partly = count
    return whole, partly


def builds_on(texts: list[Text], edit: Edit, *, may_rewrite: bool) -> bool:
    """Whether a hand edit shows a trace of the run that went through `texts`.

    Nothing records which text an editor opened. An edit that leaves all that the run touched as it
    was before is taken to have come after the run was wiped, since a false alarm loses nothing.
    Without `may_rewrite`, only something that the run wrote and the edit kept is a trace.
    """
    if not (texts[-1].facts.is_readable and edit.after.facts.is_readable):
        # A slip in the frontmatter leaves only the lines to compare.
        plain = [t._replace(facts=_all_as_body(t.data)) for t in (*texts, edit.before, edit.after)]
        texts, edit = plain[:-2], edit_between(*plain[-2:])
    first, last = texts[0].facts, texts[-1].facts
    if edit.before.key in {text.key for text in texts}:
        first = edit.before.facts
        kept = effect(first, last) & edit.effect
        if any(may_rewrite or value is not None for _, value in kept):
            return True
    if not may_rewrite:
        return False
    # Otherwise it must have put something new in the very place that the run changed.
    new = edit.effect
    for text in texts:
        new = unmet(new, text.facts)
    rewritten = names_in(new) & names_in(effect(first, last))
    if any(
        edit.resolves or edit.before.facts.value(name) == first.value(name) for name in rewritten
    ):
        return True

    def clashes(text: Text) -> bool:
        return has_clash(merge_lines(*map(_body_lines, (first, text.facts, last))))

    in_body = any(name[0] == BODY and value is not None for name, value in new)
    return in_body and clashes(edit.after) and (edit.resolves or not clashes(edit.before))


def names_in(found: Effect) -> set[Name]:
    return {name for name, _ in found}


def labels(found: Effect) -> list[str]:
    """What a user calls the fields that hold these facts, such as `rationale` or `state.focus`."""
    named = ([part for part in name if isinstance(part, str)] for name in names_in(found))
    return sorted({parts[-1] if parts[0] == BODY else ".".join(parts) for parts in named})


def _body_lines(facts: Facts) -> list[str]:
    return [f"{name[2][0]}\n" for name in facts if name[0] == BODY]


def _leaves(name: Name, value: Any) -> Iterator[tuple[Name, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves((*name, str(key)), inner)
    elif isinstance(value, list):
        yield from (((*name, item), "") for item in numbered((fingerprint(x), x) for x in value))
    elif value is not None:
        yield name, fingerprint(value)


def _lines(field: str, lines: list[str], sections: Collection[str] = ()) -> dict[Name, str]:
    """A line's name is its field, its section or None, and its text with a count."""
    starts, section, kept = headings(lines) if sections else {}, None, []
    for number, line in enumerate(lines):
        section = starts.get(number, section)
        if line.strip():
            kept.append(((section if section in sections else None, line.rstrip()), None))
    return {(field, part, (line, count)): "" for (part, line), count in numbered(kept)}
