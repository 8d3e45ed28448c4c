"""Refuse tables whose rows are not one independent subject each, unless an option says how to treat them."""

import re
import shlex
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.arrays import Integers
from simstudy.errors import InputError, note_once
from simstudy.reading.cells import Origin, row_at
from simstudy.reading.columns import find_missing_values
from simstudy.reading.identifiers import find_subject_identifiers
from simstudy.reading.names import split_words

Hashes = NDArray[np.uint64]

_INDEPENDENT_ROWS = "If the rows are separate subjects, add --independent-rows."
_COUNT_NAME = re.compile(r"n|f|counts?|freq|frequency|weights?|cases|(n|num|number)_(of_)?(subjects|patients|obs)")
# Fewer duplicated rows barely change an estimate, and are only logged.
_MIN_DUPLICATES = 5
_MIN_DUPLICATE_PROPORTION = 0.01
# Identical pairs of rows are beyond chance if they are this many times as frequent as with independent columns, and
# as the pairs that differ in exactly one column. The second comparison allows for correlated discrete columns.
_MIN_RATIO_TO_INDEPENDENCE = 10
_MIN_RATIO_TO_NEIGHBOURS = 20
# With this many distinct rows, multiplicities have a common divisor by chance with a probability below 1e-6.
_MIN_STACKED_ROWS = 20


def check_repeated_identifiers(
    frame: pd.DataFrame, role_names: Collection[str], groups: Integers | None, origin: Origin
) -> None:
    """Raise InputError if a subject's identifier occurs in several rows that `groups` does not keep together."""
    for column in find_subject_identifiers(frame):
        if column.name in role_names or column.map(pd.api.types.is_list_like).any():
            continue
        rows = np.flatnonzero(~find_missing_values(column, origin))
        identifiers = pd.factorize(column.iloc[rows].astype(str).str.strip())[0]
        first_rows = rows[np.unique(identifiers, return_index=True)[1][identifiers]]
        is_separated = rows != first_rows if groups is None else groups[rows] != groups[first_rows]
        if is_separated.any() and identifiers.max() > 0:
            index = is_separated.argmax()
            raise InputError(
                f"column {column.name!r} looks like an identifier, and has the same value in "
                f"{row_at(frame.index, first_rows[index])} and {row_at(frame.index, rows[index])}"
                f"{'' if groups is None else ', which are in different groups'}. Rows of one subject would be in both "
                f"the training and the test set: add --group-column {shlex.quote(str(column.name))}. "
                f"{_INDEPENDENT_ROWS}"
            )


def check_duplicated_rows(frame: pd.DataFrame, used_names: Sequence[str]) -> None:
    """Raise InputError if rows repeat far beyond chance, in the columns `used_names` or in all columns."""
    tables = [frame[list(used_names)]]
    if len(used_names) < frame.shape[1]:
        tables.append(frame)
    for table in tables:
        hashes = _hash_cells(table)
        row_hashes = hashes.sum(axis=0)
        if not _are_duplicates_beyond_chance(hashes, row_hashes):
            continue
        is_duplicate = pd.Series(row_hashes).duplicated().to_numpy()
        row = is_duplicate.argmax()
        first_row = (row_hashes == row_hashes[row]).argmax()
        cause = (
            f"{is_duplicate.sum():,} of {len(frame):,} rows repeat another row in every value, far more than chance "
            f"explains: {row_at(frame.index, row)} repeats {row_at(frame.index, first_row)}"
        )
        if is_duplicate.sum() < max(_MIN_DUPLICATES, _MIN_DUPLICATE_PROPORTION * len(frame)):
            note_once(f"{cause}. They are treated as separate subjects.")
            return
        raise InputError(
            f"{cause}. Copies of a subject would be in both the training and the test set: remove them, or name the "
            f"subject's column with --group-column. {_INDEPENDENT_ROWS}"
        )


def _hash_cells(table: pd.DataFrame) -> Hashes:
    """Return a hash of each cell's value and column, (columns, rows). Equal rows have equal sums."""
    codes = (pd.factorize(column.astype(str) if column.dtype == object else column)[0] for _, column in table.items())
    return np.array([pd.util.hash_array(values + (index << 32)) for index, values in enumerate(codes)])


def _are_duplicates_beyond_chance(hashes: Hashes, row_hashes: Hashes) -> bool:
    """Test the rows, given a hash of each cell, (columns, rows), and the sum of those of each row."""
    multiplicities = np.unique(row_hashes, return_counts=True)[1]
    if len(multiplicities) >= _MIN_STACKED_ROWS and np.gcd.reduce(multiplicities) > 1:
        return True
    identical_count = _count_equal_pairs(row_hashes)
    pair_count = len(row_hashes) * (len(row_hashes) - 1) / 2
    expected_count = pair_count * np.prod([_count_equal_pairs(column) / pair_count for column in hashes])
    if identical_count <= _MIN_RATIO_TO_INDEPENDENCE * expected_count:
        return False
    neighbour_count = 0
    for column in hashes:
        neighbour_count += _count_equal_pairs(row_hashes - column) - identical_count
        if _MIN_RATIO_TO_NEIGHBOURS * neighbour_count > identical_count:
            return False
    return True


def _count_equal_pairs(values: Hashes) -> int:
    counts = np.unique(values, return_counts=True)[1]
    return int((counts * (counts - 1)).sum() // 2)


def check_frequency_table(frame: pd.DataFrame, outcome_name: str) -> None:
    """Raise InputError if `frame` lists combinations of values once for each outcome, beside a column of counts."""
    for name in frame.columns.unique().tolist():
        if name == outcome_name or not _COUNT_NAME.fullmatch(split_words(name)):
            continue
        counts, others = frame[name], frame.drop(columns=[name, outcome_name])
        if counts.ndim > 1 or counts.dtype.kind not in "iuf" or others.empty:
            continue
        if not ((counts >= 0) & (counts % 1 == 0)).all() or counts.max() < 2:
            continue
        patterns = _hash_cells(others).sum(axis=0)
        is_paired = pd.Series(patterns).duplicated(keep=False).mean() > 0.5
        if is_paired and not _count_equal_pairs(_hash_cells(frame.drop(columns=name)).sum(axis=0)):
            raise InputError(
                f"column {name!r} looks like the counts of a frequency table. If each row stands for that many "
                f"subjects, add --count-column {shlex.quote(str(name))}. {_INDEPENDENT_ROWS}"
            )
