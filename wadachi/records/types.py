"""The one table of record types and their fields.

Parsing, validation, merging, the commands' flags and the MCP tools' arguments all read it, so a
new field is one row here.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, Literal

from wadachi.errors import InvalidInput
from wadachi.value import NamedTuple

Kind = Literal[
    "text",
    "prose",  # text that may be long, which a command can read from stdin
    "integer",
    "fraction",
    "flag",
    "date",
    "ref",
    "refs",
    "words",  # a list whose items may also be given with commas between them
    "texts",  # a list whose items are never split
    "paths",
    "anchors",
    "links",
    "json",
]


class Field(NamedTuple):
    """A record's field, or an operation's argument.

    One that has `help` becomes a flag of the commands and an argument of the MCP tools.
    """

    name: str
    kind: Kind
    default: Any = None
    choices: tuple[str, ...] = ()
    help: str = ""
    word: str = ""  # the flag's name, if it is not `name`
    metavar: str = ""
    required: bool = False  # by the command that makes a record
    rare: bool = False  # The short list of MCP tools accepts it, but doesn't spend tokens on it.


class RecordType(NamedTuple):
    name: str
    letter: str
    folder: str
    statuses: tuple[str, ...]  # the first is the default
    texts: tuple[Field, ...] = ()  # what stands below the frontmatter
    fields: tuple[Field, ...] = ()  # its own part of the frontmatter

    @property
    def sections(self) -> tuple[str, ...]:
        return tuple(text.name for text in self.texts if text.name not in _NOT_SECTIONS)


_NOT_SECTIONS = ("title", "body", "description")
CATEGORIES = ("architecture", "bugfix", "config", "pattern", "context", "reference", "note")
SEVERITIES = ("info", "warn", "error")
TARGETS = ("text", "code", "command", "message", "file")  # what a check can be on
ON_COMMITS = ("text", "code", "message", "file")
CHECK_PARTS = ("on", "require", "with", "bad", "good")
PROGRESS_STATUSES = ("Todo", "InProgress", "InReview", "Blocked", "Done", "Dropped")
HIDDEN_STATUSES = ("superseded", "rejected", "retired", "closed")
_BODY = Field("body", "prose")
_REVIEW_REASON = Field("review_reason", "prose", help="Why to look at it again.", rare=True)

_MEMORY = RecordType(
    "memory",
    "m",
    "memories",
    ("active", "stale", "retired"),
    (
        Field("title", "prose", help="The claim itself, in one line.", required=True),
        Field(
            "body", "prose", help="Markdown. [[ID]] cites a record.", word="content", required=True
        ),
    ),
    (
        Field("category", "text", "note", CATEGORIES, help="Its kind.", rare=True),
        Field("confidence", "fraction", 0.7, help="How sure you are.", rare=True),
        Field("valid_until", "date", help="When it stops being true.", rare=True),
        _REVIEW_REASON,
    ),
)
_DECISION = RecordType(
    "decision",
    "d",
    "decisions",
    ("active", "superseded", "rejected", "revisited", "retired"),
    (
        Field("title", "prose", help="What was decided, in a line.", word="summary", required=True),
        Field("rationale", "prose", help="Why."),
        Field("alternatives", "prose", help="What was rejected, and why."),
        Field("context", "prose", help="What called for a decision.", rare=True),
        Field("details", "prose", help="How it is carried out.", rare=True),
    ),
    (
        Field(
            "commit", "text", help="Where it was made; HEAD by default.", metavar="REV", rare=True
        ),
    ),
)
_PATTERN = RecordType(
    "pattern",
    "p",
    "patterns",
    ("active", "stale", "retired"),
    (
        Field("title", "prose", help="The rule, in a line.", word="name", required=True),
        Field("body", "prose", help="What to do, and why.", word="description", required=True),
    ),
    (
        Field("check", "text", help="A regex for what breaks the rule.", metavar="REGEX"),
        Field("on", "text", "text", TARGETS, help="What is checked."),
        Field("require", "flag", False, help="The message must match instead.", rare=True),
        Field("with", "texts", help="Fine if such a file changes too.", metavar="GLOB", rare=True),
        Field("bad", "texts", help="Examples that break it.", metavar="TEXT"),
        Field("good", "texts", help="Examples that don't.", metavar="TEXT"),
        Field("severity", "text", "warn", SEVERITIES, help="Only an error blocks."),
        _REVIEW_REASON,
    ),
)
_PROGRESS = RecordType(
    "progress",
    "g",
    "progress",
    PROGRESS_STATUSES,
    # The description is not stored as such. It gives the title, and a body if it is longer.
    (Field("description", "prose", help="The work.", required=True),),
    (Field("parent", "ref", help="The entry that it is part of.", word="parent_id", rare=True),),
)
_INSIGHT = RecordType("insight", "i", "insights", ("proposed", "accepted", "rejected"))
# People know it as a hand-off. `track` is how files and JSON spell its type.
_TRACK = RecordType(
    "track",
    "t",
    "tracks",
    ("open", "closed"),
    fields=(Field("name", "text"), Field("branch", "text"), Field("state", "json")),
)
TYPES = {kind.name: kind for kind in (_MEMORY, _DECISION, _PATTERN, _PROGRESS, _INSIGHT, _TRACK)}
# A part of a source's document. It is only ever read, so no store has one.
SECTION = RecordType("section", "s", "", ("active",))

ANCHORS = Field(
    "anchors", "anchors", help="A path, path:10-40, path::symbol, dir/ or glob.", word="anchor"
)
QUOTES = Field(
    "quotes", "texts", help="The code that makes it true, verbatim.", word="quote", metavar="CODE"
)
COMMON_FIELDS = (
    Field("number", "integer"),
    Field("created", "date"),
    Field("title", "text"),
    Field("status", "text"),
    Field("superseded_by", "ref"),
    Field("importance", "integer", 5, help="From 0 to 10."),
    Field("project", "text", help="The one project that it holds for.", rare=True),
    Field("tags", "words", help="Its tags."),
    Field("prs", "words", help="Pull requests, by number or URL.", word="pr", rare=True),
    ANCHORS,
    Field("links", "links"),
)
# What each type keeps in a file.
FIELDS = {
    kind.name: {field.name: field for field in COMMON_FIELDS + kind.fields}
    for kind in TYPES.values()
}
# These may accompany a new record's fields. They name records to link it to.
NEW_LINKS = (
    Field("supersedes", "refs", help="What it replaces."),
    Field("conflicts_with", "refs", help="What it is at odds with.", rare=True),
)


@cache
def inputs_of(type_name: str) -> dict[str, Field]:
    """What a caller may set in a record of this type."""
    kind = TYPES[type_name]
    status = Field("status", "text", kind.statuses[0], kind.statuses, help="Where it stands.")
    found: dict[str, Field] = {}
    for field in (*kind.texts, *kind.fields, status, _BODY, *COMMON_FIELDS, QUOTES):
        if field.name not in ("number", "superseded_by", "links", "branch"):
            found.setdefault(field.name, field)
    return found


_TYPE_SPELLINGS = {
    **{kind.name: kind.name for kind in TYPES.values()},
    **{kind.folder: kind.name for kind in TYPES.values()},
    "systempattern": "pattern",
    "progressentry": "progress",
    "handoff": "track",
    "handoffs": "track",
    "activecontext": "track",
}
CONFIRMED = "confirmed"  # `confirm` keeps its notes under this key, which is not a field.
_KEY_SPELLINGS = {"tag": "tags", "pr": "prs", "anchor": "anchors", "parent_id": "parent"}


def _bare(word: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", word)).lower().removesuffix(".")


def type_named(word: str) -> str | None:
    return _TYPE_SPELLINGS.get(word) or _TYPE_SPELLINGS.get(_bare(word))


def require_type(word: str) -> str:
    if name := type_named(word):
        return name
    raise InvalidInput(
        f"{word!r} is not a record type.", f"Use one of: {', '.join(map(shown_type, TYPES))}."
    )


def shown_type(name: str) -> str:
    """The word for a type in help and messages, which `type_named` reads too."""
    return "hand-off" if name == "track" else name


@lru_cache(maxsize=1024)
def canonical_key(key: str) -> str:
    """`Valid-Until` and `valid until` both mean `valid_until`."""
    key = key.strip().lower().replace("-", "_").replace(" ", "_")
    return _KEY_SPELLINGS.get(key, key)


def canonical_choice(word: str, choices: tuple[str, ...]) -> str:
    """The vocabulary's spelling of `word` (`in_progress` is `InProgress`), or `word` itself."""
    if word in choices:
        return word
    bare = {"warning": "warn"}.get(_bare(word), _bare(word))
    return next((choice for choice in choices if choice.lower() == bare), word.strip())


def key_of_check(fields: Mapping[str, Any]) -> str:
    """Where a file keeps a pattern's expression.

    Release 0.2 takes every `check` for one on added text, so the other kinds have a key that it
    leaves alone.
    """
    return "check" if fields.get("on") in (None, "text") and not fields.get("with") else "regex"


def status_when_superseded(type_name: str, status: str) -> str:
    """Returns the status that a record has once another one supersedes it."""
    if type_name == "decision":
        return status if status == "revisited" else "superseded"
    return "stale" if status == "active" else status


def own_facts(type_name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """A type's own fields as they are shown, less the parts of a check that are not set."""
    return {
        field.name: fields[field.name]
        for field in TYPES.get(type_name, SECTION).fields
        if field.name not in CHECK_PARTS or fields[field.name] not in ([], field.default)
    }


def counted(count: int, noun: str) -> str:
    """Returns a count with its noun, such as `1 memory` or `2 memories`."""
    noun = "progress entry" if noun == "progress" else shown_type(noun)
    return f"{count:,} {noun if count == 1 else re.sub('y$', 'ie', noun) + 's'}"
