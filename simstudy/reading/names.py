"""Find a column or a table by the name that the user gives it."""

import functools
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import InputError, listing, unknown


def as_in_the_table(names: Iterable[str], frame: pd.DataFrame) -> list[str]:
    """Each name as the table spells it. An exact match wins over one in another letter case."""
    wanted = list(names)
    if all(name in frame.columns for name in wanted):
        return wanted
    spellings: dict[str, list[str]] = defaultdict(list)
    for column in frame.columns.unique().tolist():
        spellings[_folded(column)].append(column)
    return [name if name in frame.columns else _only(name, spellings[_folded(name)], frame) for name in wanted]


def column_named(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    (name,) = as_in_the_table([name], frame)
    column = frame[name]
    if isinstance(column, pd.DataFrame):
        places = listing(np.flatnonzero(frame.columns == name) + 1)
        raise InputError(f"{column.shape[1]} columns are named {name!r} (columns {places}). Give each its own name.")
    return column


def select_table(
    names: Sequence[str],
    sheet: str | None,
    required_column: str | None,
    get_header: Callable[[str], Sequence[str]],
    noun: str,
) -> str:
    """Return the one of a file's `names` that matches `sheet`, or else the only one that has `required_column`.

    `get_header` returns the column names of a candidate, which are empty if it holds no table. `noun` is for messages.
    """
    if sheet is not None:
        matches = [sheet] if sheet in names else [name for name in names if _folded(name) == _folded(sheet)]
        if len(matches) != 1:
            raise InputError(f"--sheet: {unknown(noun, sheet, names)}")
        return matches[0]
    if len(names) == 1:
        return names[0]
    if required_column is None:
        matches, requirement = [name for name in names if get_header(name)], "rows and columns"
    else:
        matches = [name for name in names if _folded(required_column) in map(_folded, get_header(name))]
        requirement = f"the column {required_column!r}"
    if len(matches) == 1:
        return matches[0]
    count = f"{len(matches)} {noun}s have" if matches else f"no {noun} has"
    raise InputError(f"{count} {requirement} ({listing(matches or names)}). Select one with --sheet.")


# Several checks split every name of a wide table.
@functools.lru_cache(maxsize=2**16)
def split_words(name: Hashable) -> str:
    """Return a column name as lower-case words joined by underscores: "patientID (n)" gives "patient_id_n"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name).replace("#", " no "))
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def format_exclusion(name: object) -> str:
    """Return the remedy for a default predictor that is refused."""
    return f"Leave it out with --exclude {shlex.quote(str(name))}, or name the predictors with --predictors."


def _folded(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _only(name: str, matches: list[str], frame: pd.DataFrame) -> str:
    if not matches:
        raise InputError(unknown("column", name, frame.columns))
    if len(matches) > 1:
        raise InputError(f"column {name!r} could be {' or '.join(map(repr, matches))}. Spell it as the table does.")
    return matches[0]
