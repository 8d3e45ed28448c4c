"""Components: the populations, models, methods and measures that users name, and their form as plain data."""

import inspect
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from simstudy.errors import InputError, listing, unknown
from simstudy.loading import users_object

_PLAIN = (bool, int, float, str, type(None), PurePath)
# Far above every other limit, and within the range of a 64-bit integer.
MAX_INTEGER = 10**18


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise InputError("expected a number, not true or false.")
    return value


def _check_integer_range(value: int) -> int:
    if abs(value) > MAX_INTEGER:
        raise InputError(f"the value is above the limit of {MAX_INTEGER:,}. Give a smaller number.")
    return value


# A seed is only hashed, so it can have any size.
SeedValue = Annotated[int, BeforeValidator(_not_a_flag)]
Whole = Annotated[SeedValue, AfterValidator(_check_integer_range)]
Positive = Annotated[Whole, Field(ge=1)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Component(BaseModel):
    """Options and behaviour, with no state. The fields are the only declaration of the options."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True, defer_build=True
    )

    # The name in a study file. Empty for a table that has no kinds, such as [sample].
    kind: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: object) -> object:
        valid_keys = cls.get_keys()
        for key in values if isinstance(values, Mapping) else ():
            if key not in valid_keys:
                raise UnknownKey(key, valid_keys)
        return values

    @classmethod
    def get_keys(cls) -> list[str]:
        """Return the names of the options, as a study file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]

    def plain(self, *, defaults: bool = True) -> dict[str, Any]:
        """The component as a study file would give it, with or without the options at their defaults."""
        fields = type(self).model_fields
        options = {
            fields[name].alias or name: to_plain(value, defaults=defaults)
            for name, value in self
            if name in fields and value is not None and (defaults or not _is_default(value, fields[name].default))
        }
        return {"kind": self.kind, **options} if self.kind else options

    @property
    def has_own_code(self) -> bool:
        return any(True for _ in self.own_code())

    def own_code(self) -> Iterator[object]:
        """The classes, functions and objects in it that are the user's, of which `plain` gives only the names."""
        if not is_built_in(self):
            yield type(self)
        for name in type(self).model_fields:
            yield from _own_code_in(getattr(self, name))


def is_built_in(component: Component) -> bool:
    return type(component).__module__.startswith("simstudy.")


def _own_code_in(value: object) -> Iterator[object]:
    if isinstance(value, Component):
        yield from value.own_code()
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _own_code_in(each)
    elif not isinstance(value, _PLAIN):
        yield value


def is_plain(value: object) -> bool:
    """Whether `to_plain` loses nothing."""
    if isinstance(value, Component):
        fields = [getattr(value, name) for name in type(value).model_fields]
        return is_built_in(value) and is_plain(fields)
    if isinstance(value, Mapping):
        return all(isinstance(key, str) and is_plain(each) for key, each in value.items())
    return all(map(is_plain, value)) if isinstance(value, list | tuple) else isinstance(value, _PLAIN)


def _is_default(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default


class UnknownKey(InputError):
    def __init__(self, key: object, valid_keys: Iterable[str]) -> None:
        super().__init__(unknown("key", key, valid_keys))
        self.key = key


def to_plain(value: object, *, defaults: bool = True) -> Any:
    match value:
        case Component():
            return value.plain(defaults=defaults)
        case Mapping():
            return {key: to_plain(each, defaults=defaults) for key, each in value.items()}
        case list() | tuple():
            return [to_plain(each, defaults=defaults) for each in value]
        case bool() | int() | float() | str() | None:
            return value
        case PurePath():
            return str(value)
    if hasattr(value, "__qualname__"):
        return f"<{value.__qualname__}>"
    if hasattr(value, "get_params"):
        return re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))
    return to_plain(value.tolist()) if hasattr(value, "tolist") else f"<{type(value).__name__}>"


def one_of(family: str, *members: type[Component], base: type[Component] | None = None) -> BeforeValidator:
    """Lets a field take a component as an object, as its kind, or as a table of its kind and options.

    With a `base`, the kind can also be a subclass of the user's, named as "module:name".
    """
    by_kind = {member.kind: member for member in members}

    def resolve(value: object, info: ValidationInfo) -> object:
        if isinstance(value, Component):
            return value
        if isinstance(value, str | int):
            value = {"kind": str(value)}
        elif isinstance(value, type) and issubclass(value, Component):
            value = {"kind": value}
        if not isinstance(value, Mapping) or "kind" not in value:
            raise InputError(f"expected the kind of a {family}, or a table with a kind: {listing(by_kind)}.")
        kind = value["kind"]
        if base is not None and isinstance(kind, str) and ":" in kind:
            kind = users_object(kind, info.context)
            if not (isinstance(kind, type) and issubclass(kind, base)):
                raise InputError(f"{value['kind']!r} is no {family}. Name a subclass of {base.__name__}.")
        member = kind if isinstance(kind, type) and issubclass(kind, Component) else by_kind.get(str(kind))
        if member is None:
            raise InputError(unknown(family, kind, by_kind))
        if inspect.isabstract(member):
            raise InputError(f"{member.__name__} lacks {listing(sorted(member.__abstractmethods__))}. Define it.")
        return member.model_validate({key: value[key] for key in value if key != "kind"}, context=info.context)

    return BeforeValidator(resolve)


def by_label(items: object) -> object:
    """Turn a list of components into a table of them, labelled by their kinds."""
    if isinstance(items, str | Component):
        items = [items]
    if not isinstance(items, list | tuple):
        return items
    labelled = {}
    for item in items:
        named = item.get("kind") if isinstance(item, Mapping) else item
        label = str(getattr(named, "kind", None) or to_plain(named))
        if label in labelled:
            raise InputError(f"{label!r} is listed twice. Remove one, or use a table that gives each a label.")
        labelled[label] = item
    return labelled


@contextmanager
def explained() -> Iterator[None]:
    """Turn pydantic's report into one message: the path of the first wrong value, and what is wrong with it."""
    try:
        yield
    except ValidationError as report:
        error = report.errors()[0]
        path, cause = list(error["loc"]), error.get("ctx", {}).get("error")
        if isinstance(cause, UnknownKey):
            path.append(str(cause.key))
        if cause is not None:
            problem = str(cause)
        elif error["type"] == "missing":
            problem = "is missing. Add it."
        elif error["type"] == "too_short":
            problem = "is empty. Give at least one."
        elif error["type"] in ("model_type", "dict_type"):
            problem = f"should be a table, but is {error['input']!r}."
        else:
            problem = f"{error['msg'].removeprefix('Input ').replace('tuple', 'list')}, but is {error['input']!r}."
        where = ".".join(map(str, path))
        raise InputError(f"{where}{':' if cause else ''} {problem}" if where else problem) from None
