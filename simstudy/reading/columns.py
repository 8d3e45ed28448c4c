"""Turn one column of a table into numbers. Whatever could be misread is refused, with its row."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.arrays import Flags, Floats, Integers
from simstudy.errors import InputError
from simstudy.reading.cells import MISSING, Origin, numbers_in, plain_texts, row_at
from simstudy.reading.levels import Categories, make_non_numeric_error, refuse_false_categories, refuse_near_spellings
from simstudy.reading.names import column_named

# Past this, sums of squares overflow.
LARGEST_NUMBER = 1e100


def check_scales(X: Floats, get_name: Callable[[int], str]) -> None:
    """Raise InputError if the values of a column are all so near 0 that their squares would underflow."""
    min_magnitude = 1 / LARGEST_NUMBER
    # The first row settles it for most tables.
    if (np.abs(X[0]) >= min_magnitude).all():
        return
    magnitudes = np.fmax(np.fmax.reduce(X, axis=0), -np.fmin.reduce(X, axis=0))
    if (is_too_small := (magnitudes > 0) & (magnitudes < min_magnitude)).any():
        index = int(is_too_small.argmax())
        raise InputError(
            f"the largest magnitude in {get_name(index)} is {magnitudes[index]:.3g}, below the limit of "
            f"{min_magnitude:g}. Rescale it."
        )


def read_column(column: "pd.Series[Any]", origin: Origin) -> Floats | Categories:
    """Numbers if the column holds numbers, and categories if it holds text or is categorical. Either may have gaps."""
    if column.dtype.kind in "biuf":
        return _finite(column, column.to_numpy(float, na_value=np.nan))
    if column.dtype.kind not in "OU":
        raise InputError(f"column {column.name!r} holds {_described(column)}. Turn it into numbers, or leave it out.")
    is_factor = isinstance(column.dtype, pd.CategoricalDtype)
    if is_factor and not origin.is_a_file:
        used = column.cat.remove_unused_categories().cat
        return Categories(np.asarray(used.codes, np.int64), pd.CategoricalIndex(used.categories, dtype=column.dtype))

    text = _levels_of(column, origin)
    numbers = _numbers_of(text, origin)
    if len(numbers) == 0 or not (is_factor or np.isnan(numbers).any()):
        return _finite(column, np.append(numbers, np.nan)[text.codes])
    refuse_false_categories(column, text, ~np.isnan(numbers), is_factor)
    return text if is_factor else text._replace(levels=text.levels.astype(column.dtype))


def read_numeric_column(column: "pd.Series[Any]", origin: Origin) -> Floats:
    """Read a column that is declared to hold numbers, which may be stored as text or as the levels of a factor."""
    if column.dtype.kind in "biuf":
        return _finite(column, column.to_numpy(float, na_value=np.nan))
    text = _levels_of(column, origin)
    numbers = _numbers_of(text, origin)
    if np.isnan(numbers).any():
        raise make_non_numeric_error(column, text, ~np.isnan(numbers))
    return _finite(column, np.append(numbers, np.nan)[text.codes])


def read_categorical_column(column: "pd.Series[Any]", origin: Origin) -> Categories:
    """Read a column that is declared to hold categories. Numeric codes are ordered by value."""
    text = _levels_of(column, origin)
    numbers = _numbers_of(text, origin)
    if isinstance(column.dtype, pd.CategoricalDtype) or not np.isfinite(numbers).all():
        refuse_near_spellings(
            str(column.name), text.levels.tolist(), "category", lambda level: text.first_row(level, column.index)
        )
        return text
    levels, codes = np.unique(numbers, return_inverse=True)
    return Categories(np.append(codes, -1)[text.codes], pd.Index(pd.to_numeric(levels, downcast="integer")))


def read_counts(column: "pd.Series[Any]", origin: Origin) -> Integers:
    """Read frequency weights: the number of subjects that each row stands for."""
    counts = read_numeric_column(column, origin)
    refuse_gaps(column, counts)
    is_invalid = (counts < 0) | (counts % 1 != 0)
    if is_invalid.any():
        row = is_invalid.argmax()
        raise InputError(
            f"count column {column.name!r} is {counts[row]:g} in {row_at(column.index, row)}. A count is a "
            "non-negative integer; sampling weights are not supported."
        )
    limits.COUNTED_SUBJECTS.enforce(counts.sum())
    return counts.astype(np.int64)


def find_missing_values(column: "pd.Series[Any]", origin: Origin) -> Flags:
    """Return which rows have no value, without validating the other rows."""
    return column.isna().to_numpy() if column.dtype.kind in "biuf" else gaps_of(_levels_of(column, origin))


def read_groups(column: "pd.Series[Any]", origin: Origin) -> Integers:
    """Each row's group, numbered in order of appearance, so that how the groups are named changes nothing."""
    groups = _complete_levels(column, origin, "group")
    if len(groups.levels) < 2:
        raise InputError(f"group column {column.name!r} has one value. Resampling needs at least two groups.")
    return np.asarray(pd.factorize(groups.codes)[0], np.int64)


def complete_column(frame: pd.DataFrame, name: str) -> "pd.Series[Any]":
    """A column that marks folds or test rows, as numbers if it can be."""
    column, origin = column_named(frame, name), Origin(is_a_file=True)
    text = _complete_levels(column, origin, "value")
    numbers = _numbers_of(text, origin)
    return pd.Series((text.levels if np.isnan(numbers).any() else numbers)[text.codes], column.index, name=column.name)


def gaps_of(values: Floats | Categories) -> Flags:
    return values.codes < 0 if isinstance(values, Categories) else np.isnan(values)


def describe_gaps(column: "pd.Series[Any]", gaps: Flags) -> str:
    first = row_at(column.index, gaps.argmax())
    return f"column {column.name!r} has no value in {gaps.sum():,} of {len(gaps):,} rows, first in {first}"


def refuse_gaps(column: "pd.Series[Any]", values: Floats | Categories, option: str = "") -> None:
    if (gaps := gaps_of(values)).any():
        raise InputError(
            f"{describe_gaps(column, gaps)}. Fill them in, or leave out those rows{option and f' with {option}'}."
        )


def _levels_of(column: "pd.Series[Any]", origin: Origin) -> Categories:
    """Its texts in sorted order, or a factor's in its own."""
    if column.dtype == object and any(map(pd.api.types.is_list_like, column.dropna().head(1))):
        raise InputError(
            f"column {column.name!r} is itself a table or a list. Store each of its parts as a column, or leave it "
            "out with --exclude."
        )
    texts = plain_texts(column) if origin.is_a_file else column.astype(str).str.strip()
    texts = texts.mask(column.isna() | texts.isin(MISSING if origin.is_a_file else ["", "NA"]))
    if isinstance(column.dtype, pd.CategoricalDtype):
        in_order = pd.Index(texts.iloc[column.cat.codes.to_numpy().argsort()].dropna().unique())
        return Categories(np.asarray(in_order.get_indexer(pd.Index(texts)), np.int64), in_order)
    codes, levels = texts.factorize(sort=True)
    return Categories(np.asarray(codes, np.int64), pd.Index(levels))


def _numbers_of(text: Categories, origin: Origin) -> Floats:
    """One for each level, which is NaN if it is no number."""
    levels = text.levels.tolist()
    # pandas reads true and false as 1 and 0, but not with spaces around them.
    if origin.is_a_file and all(level.lower() in ("true", "false") for level in levels) and not gaps_of(text).any():
        return np.array([level.lower() == "true" for level in levels], float)
    return numbers_in(levels, origin.decimal)


def _complete_levels(column: "pd.Series[Any]", origin: Origin, what: str) -> Categories:
    text = _levels_of(column, origin)
    refuse_gaps(column, text)
    refuse_near_spellings(str(column.name), text.levels.tolist(), what, lambda at: text.first_row(at, column.index))
    return text


def _described(column: "pd.Series[Any]") -> str:
    if column.dtype.kind != "M":
        return str(column.dtype)
    row = column.notna().to_numpy().argmax()
    return f"dates, such as {column.iloc[row]} in {row_at(column.index, row)}"


def _finite(column: "pd.Series[Any]", values: Floats) -> Floats:
    unusable = np.abs(values) >= LARGEST_NUMBER
    if unusable.any():
        row = unusable.argmax()
        where = row_at(column.index, row)
        raise InputError(f"column {column.name!r} is {values[row]} in {where}. Correct or rescale it.")
    return values
