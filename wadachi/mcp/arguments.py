"""A tool's arguments: the schema that a client is shown, and the check of what it sends."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from inspect import signature
from typing import Annotated, Any, Literal, NamedTuple

from mcp.types import Tool as ListedTool
from mcp.types import ToolAnnotations
from pydantic import NonNegativeInt, StrictInt, TypeAdapter, ValidationError

from wadachi.arguments import KIND_OF, arguments_of, changes_of
from wadachi.errors import InvalidInput, unknown_name
from wadachi.input_text import split_words
from wadachi.records.types import NEW_LINKS, Field, Kind, inputs_of
from wadachi.value import Json

Run = Callable[..., Json | str]
# A tool "adds" a record, a link, a mark or the next hand-off. One that "overwrites" can replace or
# remove what someone wrote.
Effect = Literal["reads", "adds", "overwrites"]
Ref = Annotated[str, Field("", "ref")]
Refs = Annotated[list[str], Field("", "refs")]
_WORTH_ITS_TOKENS = 28  # A shorter description adds little to an argument's name.
_LARGEST_NUMBER = 10**9
CWD = Field("cwd", "text", "")
_REF = StrictInt | str  # if it weren't strict, `true` would mean record 1
_REF_SCHEMA = {"anyOf": [{"type": "integer"}, {"type": "string"}]}
_STRINGS = {"type": "array", "items": {"type": "string"}}
_REFS = {"type": "array", "items": _REF_SCHEMA}
# For each kind of field: what we accept, and the JSON schema that describes it.
_KINDS: dict[str, tuple[Any, Json]] = {
    **dict.fromkeys(("text", "prose", "date"), (str, {"type": "string"})),
    **dict.fromkeys(("texts", "paths", "anchors"), (list[str], _STRINGS)),
    "words": (list[_REF], _STRINGS),
    "integer": (NonNegativeInt, {"type": "integer"}),
    "fraction": (float, {"type": "number"}),
    "flag": (bool, {"type": "boolean"}),
    "ref": (_REF, _REF_SCHEMA),
    "refs": (list[_REF], _REFS),
    "json": (Json, {"type": "object"}),
}


class Tool(NamedTuple):
    run: Run
    effect: Effect
    arguments: dict[str, Field]  # by the names that agents know

    def listed(self, *, core: bool) -> ListedTool:
        fields = (self.arguments | {"cwd": CWD}).items()
        properties = {key: _described(f, core=core) for key, f in fields if not (core and f.rare)}
        schema: Json = {"type": "object", "properties": properties}
        if required := [key for key, field in fields if field.required]:
            schema["required"] = required
        hints = ToolAnnotations(
            read_only_hint=self.effect == "reads",
            destructive_hint=self.effect == "overwrites",
            open_world_hint=False,
        )
        name, about = self.run.__name__, " ".join((self.run.__doc__ or "").split())
        return ListedTool(name=name, description=about, input_schema=schema, annotations=hints)

    def given(self, arguments: Json) -> Json:
        """The checked arguments. An unknown one is refused, since dropping it would lose text."""
        name, given = self.run.__name__, {}
        for key, value in arguments.items():
            if key not in (*self.arguments, "cwd"):
                raise unknown_name(f"{name} has no argument {key!r}.", key, self.arguments)
            if key != "cwd" and value is not None:  # Some clients fill every argument with null.
                given[self.arguments[key].name] = checked(key, self.arguments[key], value)
        for key, field in self.arguments.items():
            if field.required and given.get(field.name) in (None, []):
                raise InvalidInput(f"{name} needs the argument {key}.", field.help or "Add it.")
        return given


TOOLS: dict[str, Tool] = {}


def tool(
    effect: Effect, *shared: Callable[..., Any] | Mapping[str, Field], rare: str = "", **known: str
) -> Callable[[Run], Run]:
    """Makes a tool of a function. Its arguments are its own, and those of a method or a record.

    `known` maps the name that agents know an argument by to the one that the function takes. Some
    clients send every schema with every request, so the core set doesn't list the arguments that
    are `rare`, although it accepts them.
    """

    def add(run: Run) -> Run:
        fields, own = arguments_of(run), {}
        for group in shared:
            fields |= arguments_of(group) if callable(group) else group
        for name, p in list(signature(run).parameters.items())[1:]:
            if p.kind != p.VAR_KEYWORD:
                field = fields.pop(name, None) or Field(name, KIND_OF.get(p.annotation, "text"))
                default = None if p.default is p.empty else p.default
                own[name] = field._replace(default=default, required=p.default is p.empty)
        names = {"all": "include_all"} | {name: key for key, name in known.items()}
        arguments = {
            names.get(name, name): field._replace(rare=field.rare or name in rare.split())
            for name, field in (own | fields).items()
        }
        TOOLS[run.__name__] = Tool(run, effect, arguments)
        return run

    return add


def to_create(*type_names: str) -> dict[str, Field]:
    links = {field.name: field._replace(kind="ref") for field in NEW_LINKS}
    return _offered(map(inputs_of, type_names)) | links


def to_update(*type_names: str) -> dict[str, Field]:
    return _offered(map(changes_of, type_names))


def _offered(tables: Iterable[Mapping[str, Field]]) -> dict[str, Field]:
    """Where several types have a field, the first describes it."""
    found: dict[str, Field] = {}
    for field in (field for table in tables for field in table.values() if field.help):
        kind: Kind = "refs" if field.word == "pr" else field.kind  # A number will do.
        # With a default, a model would fill in the fields of other types.
        found.setdefault(field.name, field._replace(kind=kind, default=None))
    return found


def _described(field: Field, *, core: bool) -> Json:
    """An argument's schema. The core list leaves out defaults, and that null means "not given"."""
    schema = dict(_KINDS[field.kind][1])
    if field.choices:  # The library enforces them, and accepts other spellings too.
        schema["enum"] = list(field.choices)
    if not core and field.default not in (None, ()):
        schema["default"] = field.default
    elif not (core or field.required):
        schema = {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}
    if len(field.help) >= _WORTH_ITS_TOKENS:
        schema["description"] = field.help
    return schema


def checked(key: str, field: Field, value: Any) -> Any:
    wanted, schema = _KINDS[field.kind]
    if isinstance(value, str) and schema.get("type") in ("array", "object"):
        with suppress(ValueError, RecursionError):  # Models often send these as JSON in a string.
            value = json.loads(value) if value.lstrip().startswith(("[", "{")) else value
    if schema in (_STRINGS, _REFS) and not isinstance(value, list):
        is_words = field.kind == "words" and isinstance(value, str)
        value = split_words(value) if is_words else [] if value == "" else [value]
    try:
        value = TypeAdapter(wanted).validate_python(value)
    except ValidationError as error:
        cause = error.errors()[-1]["msg"]
        raise InvalidInput(f"`{key}` is not valid. {cause}.", "Correct the value.") from None
    if field.kind == "integer":
        return min(value, _LARGEST_NUMBER)
    if isinstance(value, list):
        return [str(item) for item in value]
    return str(value) if field.kind == "ref" else value
