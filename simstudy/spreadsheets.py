"""CSV in which users' text stays text. A spreadsheet runs a cell that starts with =, +, - or @ as a formula."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

# Where a cell starts, also for a spreadsheet that splits at semicolons or tabs.
_START = r"(?:^|(?<=[;\t\r\n]))"
# Apostrophes that are there already count too, so that the guard can be undone. A lone sign is no formula.
_FORMULA = r"(?='* *[=+\-@]\s*\S)"
_UNGUARDED, _GUARD = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")
_NUMBER = re.compile(r"[+-][0-9]+\.?[0-9]*(e[+-]?[0-9]+)?")


def csv_of(table: pd.DataFrame, **options: Any) -> str:
    return str(guarded(table).to_csv(index=False, lineterminator="\n", **options))


def guarded(table: pd.DataFrame) -> pd.DataFrame:
    """Text that would be a formula gets an apostrophe before it."""
    return _with_texts(table, lambda text: text if _NUMBER.fullmatch(text) else _UNGUARDED.sub("'", text))


def unguarded(table: pd.DataFrame) -> pd.DataFrame:
    """A table that was read from such a file, with its text as it was."""
    return _with_texts(table, lambda text: _GUARD.sub("", text))


def _with_texts(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    table = table.rename(columns=lambda name: change(name) if isinstance(name, str) else name)
    for place in (place for place, dtype in enumerate(table.dtypes) if dtype.kind == "O"):
        column = table.iloc[:, place]
        texts = (text for text in column.unique() if isinstance(text, str))
        if changed := {text: new for text in texts if (new := change(text)) != text}:
            table.isetitem(place, [changed.get(value, value) for value in column])
    return table
