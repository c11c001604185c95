"""The decorators and parameter types that commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from wadachi import blanks
from wadachi.arguments import arguments_of, without
from wadachi.cli.app import App
from wadachi.cli.terminal import clean
from wadachi.errors import WadachiError
from wadachi.input_text import parse_object, split_specs, split_words
from wadachi.records.types import Field
from wadachi.store import Store

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Handler = Callable[..., int | None]
Decorator = Callable[[Any], Any]


def command(
    name: str,
    example: str,
    group: click.Group | None = None,
    *,
    writes: bool = False,
    cls: type[click.Command] = click.Command,
    help_text: str | None = None,
) -> Callable[[Handler], click.Command]:
    """A command whose function takes the App first, and may return an exit status.

    It gains --json, --global, those of `_SHARED` that the function has a parameter for, and, if it
    `writes` text that a user gave, --allow-secret.
    Such a command also refuses a blank that was left in a suggested command.
    """

    def decorate(handler: Handler) -> click.Command:
        @wraps(handler)
        def callback(
            as_json: bool, personal: bool, allow_secret: bool = False, **values: Any
        ) -> int | None:
            ctx = click.get_current_context()
            for flag in (str(param.name) for param in made.params if isinstance(param, _Flag)):
                if ctx.get_parameter_source(flag) is ParameterSource.DEFAULT:
                    del values[flag]
            app = ctx.ensure_object(App)
            app.as_json, app.allow_secret = as_json, allow_secret
            app.personal |= personal
            if writes:
                blanks.refuse_left_in(values)
            return handler(app, **values)

        made = click.command(name, cls, help=help_text, epilog=_epilog(example))(callback)
        wanted = set(signature(handler).parameters) - {param.name for param in made.params}
        shared = [param for param in _SHARED if param.name in wanted]
        made.params = [*(param for param in shared if param.required), *made.params]
        made.params += (param for param in shared if not param.required)
        if writes:
            about = "Accept text that looks like a credential."
            made.params.append(click.Option(["--allow-secret"], is_flag=True, help=about))
        made.params += [
            click.Option(["--global", "personal"], is_flag=True, help="Use your personal store."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object."),
        ]
        if group:
            group.add_command(made)
        return made

    return decorate


def group(name: str, summary: str, example: str) -> click.Group:
    return click.Group(name, help=summary, epilog=_epilog(example))


def stacked(*decorators: Decorator) -> Decorator:
    def decorate(handler: Any) -> Any:
        for decorator in reversed(decorators):
            handler = decorator(handler)
        return handler

    return decorate


def _epilog(example: str) -> str:
    return f"\b\nExample:\n  wadachi {example}"


class _Text(click.ParamType):  # type: ignore[type-arg]
    """Long text, or `-` for stdin."""

    name = "text|-"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if value == "-" and ctx and not ctx.resilient_parsing:
            return ctx.ensure_object(App).stdin()
        return value


class _Ref(click.ParamType):  # type: ignore[type-arg]
    name = "ref"

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        from wadachi.recall.listing import completions

        app, top = App(), ctx.find_root().params
        app.start, app.personal = top.get("start") or ".", bool(top.get("personal"))
        try:
            with ctx.scope(cleanup=False):  # No command is running, but opening a store asks which.
                found = completions(
                    app.workspace, incomplete, ctx.parent.info_name if ctx.parent else None
                )
        except WadachiError:
            return []
        return [CompletionItem(ref, help=clean(title)) for ref, title in found]


class _Flag(click.Option):
    """A field's flag. Unless it is given, the command's function doesn't get it."""


def flags(*fields: Field, integer: Any = str) -> Decorator:
    """A flag for each of these fields that has help. The library checks their values."""
    return stacked(*(_flag(field, integer) for field in fields if field.help))


def flags_of(operation: Callable[..., Any], but: str = "") -> Decorator:
    """A flag for each argument of a method of `Store`."""
    return flags(*without(arguments_of(operation), but).values(), integer=COUNT)


def _flag(field: Field, integer: Any) -> Decorator:
    flag, kind = "--" + (field.word or field.name).replace("_", "-"), field.kind
    choices = f" One of {', '.join(field.choices)}." if field.choices else ""
    types = {"prose": TEXT, "json": TEXT, "ref": REF, "refs": REF, "integer": integer}
    how: dict[str, Any] = {
        "type": types.get(kind),
        "metavar": field.metavar or _METAVARS.get(kind),
        "multiple": kind in ("refs", "words", "texts", "paths", "anchors"),
        "required": field.required,
    }
    if field.default not in (None, ()):
        how |= {"default": field.default, "show_default": bool(field.default)}
    if kind == "flag":
        how = {"is_flag": True}
    elif split := {"words": split_words, "paths": split_specs}.get(kind):
        how["callback"] = lambda _, __, values: [word for value in values for word in split(value)]
    elif kind == "json":
        how["callback"] = lambda _, __, text: None if text is None else parse_object(text, flag)
    return click.option(flag, field.name, cls=_Flag, help=field.help + choices, **how)


def count_option(name: str, default: int | None, help_text: str, allowed: Any = None) -> Decorator:
    return click.option(
        name, type=allowed or COUNT, metavar="N", default=default, show_default=True, help=help_text
    )


def path_option(name: str, metavar: str, help_text: str) -> Decorator:
    return click.option(name, type=click.Path(), metavar=metavar, help=help_text)


TEXT = _Text()
REF = _Ref()
COUNT = click.IntRange(0, 10**9)
_METAVARS = {
    "integer": "N",
    "fraction": "0-1",
    "date": "DATE",
    "words": "A,B",
    "paths": "A,B",
    "anchors": "SPEC",
    "json": "JSON|-",
}
_FORMS = click.Choice(["text", "markdown", "github"])
_FORMS_HELP = "Print text, a page for a reviewer, or annotations for GitHub Actions."
_INCOMPLETE = arguments_of(Store.audit)["allow_incomplete"].help
_SHARED = (
    click.Argument(["ref"], type=REF),
    click.Argument(["refs"], type=REF, nargs=-1, required=True),
    click.Argument(["paths"], type=click.Path(), nargs=-1),
    click.Option(["--force"], is_flag=True, help="Accept a status outside the vocabulary."),
    click.Option(["--allow-incomplete"], is_flag=True, help=_INCOMPLETE),
    click.Option(["--format", "form"], type=_FORMS, default="text", help=_FORMS_HELP),
)
