"""The base classes of records, results and named tuples. They cost little to define."""

from operator import itemgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

Json = dict[str, Any]

if TYPE_CHECKING:
    from typing import NamedTuple as NamedTuple

    # To a type checker a SimpleNamespace has every attribute, so a misspelt one would pass.
    _Attributes = object
else:
    from types import SimpleNamespace as _Attributes

    class NamedTuple(tuple):
        """For the modules that hooks and reads load, in place of the one in `typing`.

        That one compiles code for each class, which came to a tenth of a hook's time.
        """

        _make = classmethod(tuple.__new__)

        def __init_subclass__(cls) -> None:
            cls._fields = cls.__match_args__ = names = tuple(cls.__annotations__)
            cls._field_defaults = {name: vars(cls)[name] for name in names if name in vars(cls)}
            for at, name in enumerate(names):
                setattr(cls, name, property(itemgetter(at)))

        def __new__(cls, /, *values: Any, **named: Any) -> Self:
            for name in cls._fields[len(values) :]:
                values += (named.pop(name) if name in named else cls._field_defaults[name],)
            if named or len(values) > len(cls._fields):
                raise TypeError(f"{cls.__name__} takes each of {cls._fields} once")
            return tuple.__new__(cls, values)

        def __getnewargs__(self) -> tuple[Any, ...]:
            return tuple(self)

        def __repr__(self) -> str:
            fields = ", ".join(f"{name}={value!r}" for name, value in self._asdict().items())
            return f"{type(self).__name__}({fields})"

        def _asdict(self) -> Json:
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, /, **changes: Any) -> Self:
            values = tuple(map(changes.pop, self._fields, self))
            return type(self)(*values, **changes)


@dataclass_transform(kw_only_default=True)
class Value(_Attributes):
    """Declared and checked like a dataclass with keyword arguments.

    Real dataclasses would add milliseconds to every command's start. Give every field when you
    make one: a default on the class is not copied to the instance, so `to_json` would miss it.
    """

    _json_adds: ClassVar[tuple[str, ...]] = ()  # properties
    _json_omits: ClassVar[tuple[str, ...]] = ()

    def to_json(self) -> Json:
        """Each field under its own name, except that a `record` gives its keys to the whole."""
        names = [name for name in (*vars(self), *self._json_adds) if name not in self._json_omits]
        own = {name: as_json(getattr(self, name)) for name in names}
        found = (own.pop("record", None) or {}) | own
        return {key: value for key, value in found.items() if key not in self._json_omits}


def as_json(value: Any) -> Any:
    """`value`, with each result inside it replaced by what its `to_json` gives."""
    if hasattr(value, "to_json"):
        return value.to_json()
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return value
