"""The arguments that a command and an MCP tool share with a method of `Store`.

A parameter that is annotated with its help becomes a flag and a tool's argument, with the default
that the method gives it. `takes` gives it a kind that its type doesn't tell.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from wadachi.records.types import Field, Kind, inputs_of

KIND_OF: dict[Any, Kind] = {bool: "flag", int: "integer", Sequence[str]: "words"}


def takes(kind: Kind, help_text: str = "", metavar: str = "") -> Field:
    return Field("", kind, help=help_text, metavar=metavar)


def arguments_of(method: Callable[..., Any]) -> dict[str, Field]:
    """The parameters of an operation that commands and tools offer."""
    defaults, found = method.__kwdefaults__ or {}, {}
    for name, hint in method.__annotations__.items():
        for field in getattr(hint, "__metadata__", ()):
            if isinstance(field, str):
                field = takes(KIND_OF.get(hint.__origin__, "text"), field)
            found[name] = field._replace(name=name, default=defaults.get(name))
    return found


def changes_of(type_name: str) -> dict[str, Field]:
    """What an update takes: any of a new record's fields, except that it adds anchors and PRs."""
    fields = inputs_of(type_name)
    added = [fields[name]._replace(name=f"add_{name}") for name in ("anchors", "prs")]
    kept = without(fields, "anchors prs").values()
    return {field.name: field._replace(required=False, default=None) for field in [*kept, *added]}


def without(fields: Mapping[str, Field], names: str) -> dict[str, Field]:
    return {name: field for name, field in fields.items() if name not in names.split()}
