"""The vocabulary of links, and the edges that a record's text states."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wadachi.records.markdown import Markdown
from wadachi.records.model import Record
from wadachi.records.names import ID_PATTERN, handle_for
from wadachi.value import NamedTuple

SYMMETRIC = frozenset({"relates_to", "conflicts_with", "co_changes"})
TRANSITIVE = ("supersedes", "depends_on", "part_of", "refines", "causes")
DERIVED = frozenset({"cites", "anchored_to", "implemented_in", "co_changes"})
CANONICAL = SYMMETRIC | DERIVED | {*TRANSITIVE, "implements", "derived_from"}
INVERSES = {
    "superseded_by": "supersedes",
    "depended_on_by": "depends_on",
    "contains": "part_of",
    "refined_by": "refines",
    "caused_by": "causes",
    "implemented_by": "implements",
    "derives": "derived_from",
    "cited_by": "cites",
}
# Relations that may be typed as a key of their own, such as `depends_on: ID`.
SHORTHAND_KEYS = (CANONICAL - DERIVED) | INVERSES.keys() - {"superseded_by", "contains"}
_BY_NUMBER = r"(?i)\b(?:decisione?|memor(?:y|ia)|pattern|insight) #\d+"


class Stated(NamedTuple):
    """An edge that a record states. If it is `swapped`, it runs from `target` to the record."""

    rel: str
    target: str  # a handle
    swapped: bool = False
    note: str = ""
    cited: bool = False


@lru_cache(maxsize=256)
def label(text: str) -> str:
    return re.sub(r"[\s-]+", "_", text.strip().lower())


def canonical(text: str) -> tuple[str, bool]:
    """Returns the relation that `text` names, and whether `text` is its inverse (`caused_by`)."""
    name = label(text)
    return INVERSES.get(name, name), name in INVERSES


def stated_edges(record: Record) -> Iterator[Stated]:
    if record.superseded_by:
        yield Stated("supersedes", handle_for(record.superseded_by, record.type), swapped=True)
    if parent := record.fields.get("parent"):
        yield Stated("part_of", handle_for(parent, record.type))
    for link in record.links:
        rel, swapped = canonical(link["rel"])
        yield Stated(rel, handle_for(link["to"], record.type), swapped, link.get("note", ""))
    for target in citations(record.body):
        yield Stated("cites", target, cited=True)


def citations(body: str) -> list[str]:
    """Returns the handles that prose cites: `[[file]]`, `[[ID]]`, `[[D7]]` or "decision #7"."""
    if "[[" not in body and not (" #" in body and re.search(_BY_NUMBER, body)):
        return []
    text = Markdown(body)
    found = [link.target for link in text.links if link.kind == "wikilink"]
    found += re.findall(_BY_NUMBER, text.without_code())
    spelled = (
        re.sub("(?i)^memoria", "memory", re.sub("(?i)^decisione", "decision", ref)) for ref in found
    )
    return list(dict.fromkeys(filter(None, (handle_for(ref, "memory") for ref in spelled))))


def names_a_record(handle: str) -> bool:
    """Whether a citation can only mean a record. `[[Some page]]` may be a note elsewhere."""
    return bool(re.fullmatch(rf"{ID_PATTERN}|[a-z]+:\d+", handle))
