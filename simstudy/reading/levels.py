"""Check that the levels of a column are categories, and not numbers, dates, identifiers or slips of the pen."""

import re
import shlex
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.arrays import Flags, Integers
from simstudy.errors import InputError, note_once
from simstudy.reading.cells import DATE, row_at, why_no_number

# Digits with nothing but signs, separators and units' symbols: "1,5", "45%", "$3".
_LIKE_A_NUMBER = re.compile(r"[-+−–($€£]*\s*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[-%)€]?")
# A few of these can be doses or bands, but not many: "61 kg", "<5".
_LIKE_A_MEASUREMENT = re.compile(r"[-+−<>≤≥=~ ]*\d[\d.,]*\D*")
# Below this many levels, a column with nearly as many levels as rows may simply belong to a tiny table.
_MANY_LEVELS = 10
_FINAL_PUNCTUATION = ".,;:!?*。、 "


class Categories(NamedTuple):
    # −1 where the value is missing.
    codes: Integers
    # The first is the reference.
    levels: "pd.Index[Any]"

    def first_row(self, level: int | np.integer[Any], rows: "pd.Index[Any]") -> str:
        return row_at(rows, (self.codes == level).argmax())


def refuse_false_categories(column: "pd.Series[Any]", text: Categories, is_number: Flags, is_factor: bool) -> None:
    """A factor was made on purpose, so a few levels that look like numbers can be categories."""
    levels, codes = text.levels.tolist(), text.codes[text.codes >= 0]
    are_many = len(levels) >= _MANY_LEVELS
    patterns = [_LIKE_A_NUMBER, DATE, *[_LIKE_A_MEASUREMENT] * are_many]
    number_like = is_number | [any(pattern.fullmatch(level) for pattern in patterns) for level in levels]
    if (are_many or not is_factor) and max(number_like[codes].mean(), number_like.mean()) > 0.5:
        raise make_non_numeric_error(column, text, is_number)
    if are_many and len(levels) > len(codes) / 2:
        raise InputError(
            f"column {column.name!r} has {len(levels):,} different texts in {len(codes):,} rows, like an identifier. "
            "Leave it out with --exclude or --predictors, or declare it with --categorical."
        )
    refuse_near_spellings(str(column.name), levels, "category", lambda level: text.first_row(level, column.index))


def make_non_numeric_error(column: "pd.Series[Any]", text: Categories, is_number: Flags) -> InputError:
    """Return the error for a column that is expected to be numeric. `is_number` has an entry for each level."""
    name = column.name
    if is_number.all():
        return InputError(
            f"column {name!r} is a factor whose {len(is_number):,} levels are all numbers. Declare its type with "
            "--numeric or --categorical."
        )
    row = np.append(is_number, True)[text.codes].argmin()
    value = text.levels[text.codes[row]][:60]
    cause = why_no_number(value, f"If it marks a missing value, add --na-values {shlex.quote(f'{name}={value}')}.")
    return InputError(
        f"column {name!r} looks like numbers or dates, but has {value!r} in {row_at(column.index, row)}, {cause} "
        "Declare a column of categories with --categorical, and one of labelled measurements with --numeric."
    )


def note_numbered_levels(name: str, levels: "pd.Index[Any]") -> None:
    if number := next(filter(_LIKE_A_NUMBER.fullmatch, map(str, levels)), None):
        note_once(f"Column {name!r} is read as {len(levels)} categories, of which {number!r} looks like a number.")


def refuse_near_spellings(name: str, levels: list[str], what: str, row_of: Callable[[int], str] | None = None) -> None:
    """`row_of` says where the level at a position is found."""
    spellings: dict[str, int] = {}
    for place, level in enumerate(levels):
        spaced = " ".join(unicodedata.normalize("NFKC", level).casefold().split())
        other = spellings.setdefault("".join(filter(str.isprintable, spaced)).rstrip(_FINAL_PUNCTUATION), place)
        if other != place:
            # They may look the same on the screen.
            shown = ascii if len({unicodedata.normalize("NFC", levels[each]) for each in (other, place)}) == 1 else repr
            where = f" They are first in {row_of(other)} and {row_of(place)}." if row_of else ""
            raise InputError(
                f"column {name!r} has the levels {shown(levels[other])} and {shown(level)}. Spell them alike if they "
                f"are one {what}, and less alike if they are two.{where}"
            )
