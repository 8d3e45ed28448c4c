"""Refuse rows that hold the sums of the adjacent block of rows."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.cells import row_at
from simstudy.reading.names import column_named

# The outcome and a few predictors suffice, since a subtotal without an outcome is refused or dropped anyway.
_MAX_COLUMNS = 4
_MAX_BLOCKS = 20
# A subtotal may have been rounded.
_RELATIVE_TOLERANCE = 1e-3
# Fewer summands, sums or additions in all occur by chance in a table of small counts, as 1 + 2 = 3 does.
_MIN_SUMMANDS = 3
_MIN_SUMS = 2
_MIN_ADDITIONS = 10


def check_subtotals(frame: pd.DataFrame, names: Sequence[str]) -> None:
    """Raise InputError if rows of `frame` sum the block above or below them in the first numeric columns of `names`."""
    used_columns = (column_named(frame, name) for name in names)
    columns = list(islice((column for column in used_columns if column.dtype.kind in "iuf"), _MAX_COLUMNS))
    if not columns:
        return
    values = np.nan_to_num(
        np.array([column.to_numpy(float, na_value=np.nan) for column in columns]).T, posinf=0, neginf=0
    )
    for step, side in ((1, "above"), (-1, "below")):
        with np.errstate(all="ignore"):
            subtotal = _find_subtotal(values[::step])
        if subtotal is not None:
            row_index, column_index = subtotal
            raise InputError(
                f"{row_at(frame.index, range(len(frame))[::step][row_index])} holds the sums of the rows {side} it, "
                f"as in column {columns[column_index].name!r}, like a subtotal. Remove every row of totals."
            )


def _find_subtotal(values: Floats) -> tuple[int, int] | None:
    """Return the row and a column of the first subtotal, following consecutive blocks from the first row."""
    first_subtotal, sum_count, addition_count, start = None, 0, 0, 0
    for _ in range(_MAX_BLOCKS):
        candidates = values[start + 1 :]
        sums = values[start:-1].cumsum(axis=0)
        is_sum = np.abs(candidates - sums) < _RELATIVE_TOLERANCE * np.abs(sums)
        # Other columns of a subtotal's row may hold the block's key.
        is_subtotal = is_sum.any(axis=1) & (2 * is_sum.sum(axis=1) >= np.count_nonzero(candidates, axis=1))
        if not is_subtotal.any():
            break
        offset = int(is_subtotal.argmax())
        end = start + 1 + offset
        block = values[start:end]
        is_evidence = is_sum[offset] & (np.abs(values[end]) > np.abs(block).max(axis=0))
        is_evidence &= np.count_nonzero(block, axis=0) >= _MIN_SUMMANDS
        if is_evidence.any():
            first_subtotal = first_subtotal or (end, int(is_evidence.argmax()))
            sum_count += int(is_evidence.sum())
            addition_count += int(np.count_nonzero(block[:, is_evidence]) - is_evidence.sum())
        if sum_count >= _MIN_SUMS and addition_count >= _MIN_ADDITIONS:
            return first_subtotal
        start = end + 1
    return None
