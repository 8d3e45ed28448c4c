"""Missing-value codes such as 999: apply those that the user declares, and refuse those that remain."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Flags, Floats
from simstudy.errors import InputError, listing, located, note_once
from simstudy.reading.cells import Origin, numbers_in, plain_texts, row_at
from simstudy.reading.names import as_in_the_table, column_named
from simstudy.reading.typed_table import ValueLabels

# 77, 88 and 96 to 99, their longer forms such as 777 and 9998, and 99.9 and its relatives.
_LARGE_CODES = [
    float(code)
    for width in range(2, 10)
    for code in (
        "7" * width,
        "8" * width,
        *("9" * (width - 1) + suffix for suffix in ("6", "7", "8", "9", "9.9", "9.99")),
    )
]
_DOUBLE_CODES = np.concatenate([[7, 8, 9], _LARGE_CODES, -np.array([*range(1, 10), *_LARGE_CODES])])
# Sorted. A file may store 99.9 in single precision.
_CODES = np.union1d(_DOUBLE_CODES, _DOUBLE_CODES.astype(np.float32))
# A code is separated from the other values by more than this multiple of the steps between those.
_MIN_GAP_RATIO = 3
# The largest accepted probability that some column of measurements has such values by chance.
_MAX_FALSE_POSITIVE_RATE = 0.01


def mask_missing_codes(
    frame: pd.DataFrame,
    names: Sequence[str],
    na_values: Iterable[str],
    numeric_names: Collection[str],
    value_labels: Mapping[str, ValueLabels],
    origin: Origin,
) -> pd.DataFrame:
    """Return `frame` with the codes in `na_values` replaced by NaN, and log the counts.

    An item "column=code" applies to that column. Any other applies to the columns in `names`, except that a number
    does not apply to `numeric_names`. A code matches a cell's text, its numeric value or its value label.
    """
    shared_codes = [item for item in na_values if "=" not in item[1:]]
    shared_texts = [
        code for code, number in zip(shared_codes, numbers_in(shared_codes, "."), strict=True) if number != number
    ]
    codes_by_name = {name: [*(shared_texts if name in numeric_names else shared_codes)] for name in names}
    for item in na_values:
        if item not in shared_codes:
            name, _, code = item.rpartition("=")
            with located(f"na_values {item!r}"):
                (name,) = as_in_the_table([name.strip()], frame)
            codes_by_name.setdefault(name, []).append(code.strip())

    masked_frame, counts = frame.copy(deep=False), []
    numbers_by_codes = {codes: numbers_in(codes, ".") for codes in {*map(tuple, codes_by_name.values())}}
    for name, codes in codes_by_name.items():
        column = column_named(frame, name)
        is_code = _match_codes(column, codes, numbers_by_codes[tuple(codes)], value_labels.get(name, {}), origin)
        if is_code.any():
            masked_frame[name] = column.mask(is_code)
            counts.append(f"{is_code.sum():,} in {name!r}")
    if counts:
        note_once(f"Values that match na_values are missing: {listing(counts)}.")
    return masked_frame


def _match_codes(
    column: "pd.Series[Any]", codes: Collection[str], numbers: Floats, labels: ValueLabels, origin: Origin
) -> Flags:
    labelled_codes = [code for code, label in labels.items() if label.strip() in codes]
    if column.dtype.kind in "iuf":
        values = column.to_numpy(float, na_value=np.nan)
        return np.isin(values, [*numbers, *numbers.astype(np.float32), *labelled_codes])
    indices, texts = plain_texts(column).factorize()
    is_code = pd.Index(texts).isin([*codes, *labelled_codes]) | np.isin(numbers_in(texts, origin.decimal), numbers)
    return np.asarray(np.append(is_code, False)[indices])


def check_missing_codes(X: Floats, names: Sequence[str | None], frame: pd.DataFrame) -> None:
    """Raise InputError if a column of `X`, read from `frame`, has an undeclared code. A name of None skips it."""
    has_code = is_missing_code(np.fmax.reduce(X, initial=-np.inf)) | is_missing_code(np.fmin.reduce(X, initial=np.inf))
    for column_index in np.flatnonzero(has_code).tolist():
        name, values = names[column_index], X[:, column_index]
        if name is not None and len(codes := _find_outlying_codes(values, frame.shape[1])):
            is_code = np.isin(values, codes)
            others = values[~is_code]
            raise InputError(
                f"column {name!r} is {listing(f'{code:.7g}' for code in codes)} in {is_code.sum():,} of "
                f"{len(values):,} rows, first in {row_at(frame.index, is_code.argmax())}, and otherwise between "
                f"{np.nanmin(others):.4g} and {np.nanmax(others):.4g}. If that is a missing-value code, add "
                f"{format_na_values(name, codes)}. If it is a measurement, add --numeric {shlex.quote(name)}."
            )


def format_na_values(name: str, codes: Iterable[float]) -> str:
    """Return the command-line option that declares `codes` as missing in column `name`."""
    items = (f"{name}={code:.7g}" if code % 1 else f"{name}={code:.0f}" for code in codes)
    return f"--na-values {shlex.quote(','.join(items))}"


def is_missing_code(values: Floats) -> Flags:
    """Return which values are conventional missing-value codes, in double or single precision."""
    return np.asarray(_CODES.take(_CODES.searchsorted(values), mode="clip") == values)


def _find_outlying_codes(values: Floats, column_count: int) -> Floats:
    """Return the conventional codes at either end of `values` that are too isolated to be measurements."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    for sign in (1, -1):
        # Ordered so that the candidates come last.
        ordered, ordered_counts = sign * distinct[::sign], counts[::sign]
        is_code = is_missing_code(sign * ordered) & (ordered > 0)
        for start in range(len(ordered) - 1, 1, -1):
            if not is_code[start]:
                break
            chance = _estimate_chance(ordered[:start], ordered[start:], ordered_counts[start:].sum(), sign)
            if chance * column_count < _MAX_FALSE_POSITIVE_RATE:
                return np.asarray(sign * ordered[start:])
    return distinct[:0]


def _estimate_chance(others: Floats, codes: Floats, code_count: int, sign: int) -> float:
    """Return a rough probability that `code_count` measurements equal `codes`, which lie above the sorted `others`.

    Each must fall that far into a heavy tail, and then equal the code exactly. For `sign` = −1, both are negated.
    """
    steps, gap = np.diff(others), codes[0] - others[-1]
    # A negative value among non-negative ones is already implausible, so the gap need not exceed those of the tail.
    is_only_negative = sign < 0 and others[-1] <= 0
    if gap <= _MIN_GAP_RATIO * (np.median(steps) if is_only_negative else steps.max()):
        return 1.0
    spread = others[-1] - others[0]
    tail_probability = spread / (spread + gap) * (0.1 if is_only_negative else 1)
    match_probability = (0.1 if (others % 1).any() else 1) / max(codes[0], 9)
    return float((tail_probability * match_probability) ** code_count)
