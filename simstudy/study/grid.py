"""The scenarios of a study: those that it lists, each crossed with every combination of the varied values."""

import itertools
import json
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

from simstudy import limits
from simstudy.components import explained, to_plain
from simstudy.errors import InputError, listing, located, unknown
from simstudy.study.keys import path_of, value_at, with_value
from simstudy.study.settings import Settings

_VARIABLE = ("population", "external", "sample", "pipelines", "methods")
# The column of a listed scenario's name.
_NAME = "scenario"

# Values by their dotted keys.
Factors = dict[str, list[Any]]
Point = dict[str, Any]


class Draft(NamedTuple):
    # The varied values, as they appear in the result tables.
    varied: Point
    settings: Settings
    # For messages.
    place: str


def cross(
    base: Mapping[str, Any],
    listed: Sequence[Mapping[str, Any]],
    vary: Mapping[str, Any],
    only: Mapping[str, Any],
    folder: Path,
) -> list[Draft]:
    """`only` gives, for some pipelines or methods, the varied values with which they run."""
    with located("vary"):
        factors = _factors(vary)
    is_named = any("name" in entry for entry in listed)
    grids = []
    for position, entry in enumerate(listed):
        with located(f"scenarios.{position}"):
            grids.append(_listed_factors(entry, factors, f"{position + 1}" if is_named else None))
    limits.SCENARIOS.enforce(sum(math.prod(map(len, grid.values())) for grid in grids or [factors]))
    points = [
        dict(zip(grid, values, strict=True))
        for grid in grids or [factors]
        for values in itertools.product(*grid.values())
    ]
    settings = list(_settings_at(points, base, folder))
    # A scenario that leaves a key alone shows the value that it has there.
    columns = {
        key: [
            point[key] if key in point else value_at(each, path_of(key))
            for point, each in zip(points, settings, strict=True)
        ]
        for key in dict.fromkeys(key for point in points for key in point)
    }
    shown = {key: _column_values(values) for key, values in columns.items()}
    with located("only"):
        runs = {label: _where_it_runs(label, wanted, columns, settings) for label, wanted in only.items()}

    drafts, seen = [], set()
    for index, (point, each) in enumerate(zip(points, settings, strict=True)):
        varied = {key: values[index] for key, values in shown.items()}
        if (text := str(varied)) in seen:
            raise InputError(
                f"scenarios: two are the same, {_place(point) or 'with nothing set'}. Remove one, or name them apart."
            )
        seen.add(text)
        if absent := {label for label, where in runs.items() if not where[index]}:
            each = _without(each, absent)
        if each.pipelines != {} and each.methods:
            drafts.append(Draft(varied, each, _place(point)))
    return drafts


def _without(settings: Settings, labels: set[str]) -> Settings:
    """A label that a pipeline shares with a method is the pipeline's."""
    pipelines = settings.pipelines and {
        label: each for label, each in settings.pipelines.items() if label not in labels
    }
    of_methods = labels - set(settings.pipelines or ())
    methods = {label: each for label, each in settings.methods.items() if label not in of_methods}
    return settings.model_copy(update={"pipelines": pipelines, "methods": methods})


def _settings_at(points: Iterable[Point], base: Mapping[str, Any], folder: Path) -> Iterator[Settings]:
    # Scenarios with one population share the object, so that it is read or solved once.
    shared: dict[tuple[str, Hashable], object] = {}
    context = {"folder": folder}
    for point in points:
        values: Any = base
        # A whole table is set before a key inside it.
        for key in sorted(point.keys() - {_NAME}, key=lambda key: (len(key), key)):
            with located(key if _NAME in point else f"vary: {key}"):
                values = with_value(values, path_of(key), point[key])
        which = {table: _varied_within(point, table) for table in ("population", "external")}
        values = {**values, **{table: shared[table, each] for table, each in which.items() if (table, each) in shared}}
        with located(_place(point)), explained():
            settings = Settings.model_validate(values, context=context)
        shared |= {(table, each): getattr(settings, table) for table, each in which.items()}
        yield settings


def _varied_within(point: Point, table: str) -> Hashable:
    return tuple(
        (key, repr(value) if isinstance(value, Number | str) else id(value))
        for key, value in point.items()
        if key.startswith(table)
    )


def _place(point: Point) -> str:
    settings = (f"{key} = {_column_values([value])[0]}" for key, value in point.items())
    return f"with {', '.join(settings)}" if point else ""


def _listed_factors(entry: Mapping[str, Any], crossed: Factors, default_name: str | None) -> Factors:
    fixed = {key: [value] for key, value in _leaves({k: v for k, v in entry.items() if k not in ("name", "vary")})}
    if not isinstance(vary := entry.get("vary", {}), Mapping):
        raise InputError('vary needs a table, such as { "sample.n" = [50, 100] }.')
    with located("vary"):
        own = _factors(vary)
    for key in (fixed.keys() & own) | (crossed.keys() & {*fixed, *own}):
        raise InputError(f"{key} is both set here and varied. Keep one of the two.")
    name = {} if default_name is None else {_NAME: [str(entry.get("name", default_name))]}
    return name | fixed | own | crossed


def _leaves(table: Mapping[str, Any], prefix: str = "", *, keeps_kinds: bool = True) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = f"{prefix}{name}"
        # TOML reads a dotted key without quotes as nested tables. A table with a kind replaces the whole component.
        if isinstance(value, Mapping) and value and not (keeps_kinds and "kind" in value):
            yield from _leaves(value, f"{key}.", keeps_kinds=keeps_kinds)
        elif key.split(".")[0] not in _VARIABLE:
            raise InputError(f'{key}: {unknown("table", key.split(".")[0], _VARIABLE)} A key looks like "sample.n".')
        elif key in ("pipelines", "methods"):
            raise InputError(f"a scenario has no {key} of its own. List them under [{key}], and limit some with only.")
        else:
            yield key, value


def _factors(vary: Mapping[str, Any]) -> Factors:
    return {key: _listed(key, values) for key, values in _leaves(vary, keeps_kinds=False)}


def _listed(key: str, values: object) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise InputError(f"{key} needs a list of values, such as [5, 10], but is {values!r}.")
    if len(set(_column_values(listed))) < len(listed):
        raise InputError(f"{key} lists a value twice. Remove one.")
    return listed


def _where_it_runs(label: str, wanted: object, columns: Factors, settings: Sequence[Settings]) -> list[bool]:
    if label not in (known := [*(settings[0].pipelines or ()), *settings[0].methods]):
        raise InputError(unknown("pipeline or method", label, known))
    if not isinstance(wanted, Mapping):
        raise InputError(f'{label} needs a table of varied keys and their values, such as {{ "sample.n" = [100] }}.')
    with located(label):
        factors = _factors({key: values for key, values in wanted.items() if key != _NAME})
        factors |= {_NAME: _listed(_NAME, wanted[_NAME])} if _NAME in wanted else {}
        for key, values in factors.items():
            if key not in columns:
                raise InputError(unknown("varied key", key, columns))
            for value in (value for value in values if value not in columns[key]):
                raise InputError(
                    f"{key} is never {value!r}. Choose from: {listing(dict.fromkeys(map(str, columns[key])))}."
                )
    return [all(columns[key][index] in values for key, values in factors.items()) for index in range(len(settings))]


def _column_values(values: list[Any]) -> list[Any]:
    """The values as one type, since all Parquet parts must agree on a column's."""
    plain = to_plain(values, defaults=False)
    types = {type(value) for value in plain}
    if types in ({int}, {float}, {bool}):
        return list(plain)
    if types <= {int, float, type(None)}:
        return [math.nan if value is None else float(value) for value in plain]
    return [_as_text(value) for value in plain]


def _as_text(value: object) -> str:
    if isinstance(value, dict) and list(value) == ["kind"]:
        value = value["kind"]
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, default=str)
