"""A record as the rest of the program sees it."""

from typing import TYPE_CHECKING, Any, Required, TypedDict, cast

from wadachi.value import Json, Value

PERSONAL = "personal"  # the scope of the user's own records


class Anchor(TypedDict, total=False):
    path: Required[str]
    symbol: str
    lines: str
    blob: str
    digest: str
    quotes: list[str]  # Read them with `quotes_of`, since a person may have typed anything here.
    optional: bool  # The anchor only says where the record applies, so it need match no file.
    was: str  # This is the spec under which the code was stamped, if it has had another since.


def quotes_of(anchor: Anchor) -> list[str]:
    """The pieces of the anchored code that make the record true."""
    given: Any = anchor.get("quotes")
    items = given if isinstance(given, list) else [given]
    return [str(item) for item in items if isinstance(item, str | int | float) and item != ""]


def with_quotes(anchor: Anchor, quotes: list[str]) -> Anchor:
    changed = anchor.copy()
    changed.pop("quotes", None)
    if quotes:
        changed["quotes"] = quotes
    return changed


class Link(TypedDict, total=False):
    rel: Required[str]
    to: Required[str]
    note: str


class Record(Value):
    """A memory, decision, pattern, progress entry, insight or track.

    `fields` holds the type's own fields and `extra` the frontmatter keys wadachi doesn't know.
    """

    id: str
    type: str
    number: int | None
    title: str
    status: str
    path: str
    created: str | None
    importance: int
    project: str | None
    tags: list[str]
    anchors: list[Anchor]
    links: list[Link]
    prs: list[str]
    superseded_by: str | None
    body: str
    fields: Json
    extra: Json

    @property
    def handle(self) -> str:
        """The name that people use for the record, such as `decision:7` or `track:default`."""
        if self.type == "track":
            return f"track:{self.fields['name']}"
        return self.type if self.number is None else f"{self.type}:{self.number}"

    @property
    def shown_handle(self) -> str:
        """The handle in the words of help and messages, which every command reads too."""
        return f"hand-off:{self.fields['name']}" if self.type == "track" else self.handle

    def to_json(self) -> Json:
        flat = dict(vars(self))
        flat.update(flat.pop("fields"))
        if not self.extra:
            del flat["extra"]
        return flat


class GuestRecord(Record):
    """A record of a source or of the personal store, which `scope` names.

    Its `path` is within the repository that it comes from.
    """

    scope: str

    @property
    def handle(self) -> str:
        """The number is left out, because in this repository it names another record."""
        return super().handle if self.type == "track" else self.type

    @property
    def origin(self) -> str:
        """Its source's name, unless its own place says more."""
        place = f"{self.path}:{self.fields['line']}" if "line" in self.fields else self.path
        is_named_by_path = self.scope == "." or f"{self.path}/".startswith(f"{self.scope}/")
        return place if is_named_by_path or "line" in self.fields else self.scope


def scope_of(record: object) -> str | None:
    return record.scope if isinstance(record, GuestRecord) else None


def amended(record: Record, **changes: Any) -> Record:
    return Record(**vars(record) | changes)


def field_value(record: Record, name: str) -> Any:
    return record.fields[name] if name in record.fields else getattr(record, name)


def is_replaced(record: Record) -> bool:
    """Whether a later record replaces this one. A revisited decision counts as current again."""
    return record.superseded_by is not None and record.status != "revisited"


def has_check(record: Record) -> bool:
    """Whether this is a rule that a program can test. A check on a file needs no expression."""
    return bool(record.fields.get("check")) or record.fields.get("on") == "file"


def headline(text: str, width: int = 120) -> str:
    """The first line of `text`, cut at a word."""
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= width else line[: width - 1].rsplit(" ", 1)[0] + "…"


if TYPE_CHECKING:
    # mypy must reject a misspelt field. If it stops doing so, it reports this comment as unused.
    _misspelt = cast(Record, None).titel  # type: ignore[attr-defined]
