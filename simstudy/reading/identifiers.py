"""Keep columns that only name or number the rows from becoming predictors.

Row numbers predict well in a file sorted by outcome, and mean nothing.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.layout import Layout
from simstudy.reading.cells import Origin, row_at
from simstudy.reading.names import column_named, format_exclusion, split_words

# pandas reads row names under an empty header back as "Unnamed: 0".
_IDENTIFIER_NAME = re.compile(r"Unnamed: \d+|(?i:(.*[ _.])?id|index|rownames)|.*[a-z]I[dD]")
# The other patterns match the output of split_words.
_SUBJECT = r"(patient|pat|pt|subject|subj|usubj|sub|person|participant|individual|respondent|record|animal|child)"
_NUMBER = r"(id|no|nr|num|number|nummer|code|key)"
# These identify a subject whatever their values are.
_SUBJECT_IDENTIFIER_NAME = re.compile(rf"id|mrn|{_SUBJECT}(en)?_?{_NUMBER}")
# These do so if they have many distinct values.
_SUBJECT_NAME = re.compile(
    rf"{_SUBJECT}|[psu]id|seqn|(.*_)?{_SUBJECT}_?{_NUMBER}|(study|case|user|customer)_?{_NUMBER}"
)
# These do so if nearly all of their values are distinct.
_SERIAL_NUMBER_NAME = re.compile(
    rf"(.*_)?({_NUMBER}|serial|accession|identifier)|.*(nr|nummer)|(seq|obs|row|case|rec|hosp|sample|chart)(id|no|num)?"
)
# A design can vary these in steps of one.
_MEASUREMENT_NAME = re.compile(r"year|quarter|month|week|day|time|period|age|height|dose")
# Fewer integers can be consecutive by chance, and twice as many can be distinct and close together.
_MIN_SUBJECTS = 10
_MIN_UNIQUE_PROPORTION = 0.95
# No tie then has a probability below 1e-6.
_MIN_EXPECTED_TIES = 14
_MIN_SORTED_ROWS = 30


def without_row_names(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """R and pandas write them as a first column with no name. With what the user should know."""
    if frame.columns[0] == "" and not _why_no_row_names(frame.iloc[:, 0]):
        return frame.iloc[:, 1:], ["the first column has no name, and is left out as row names"]
    return frame, []


def _why_no_row_names(column: "pd.Series[Any]") -> str:
    signs = {"is empty": column.isna(), "repeats a value": column.duplicated()}
    if column.dtype.kind == "f":
        signs["has decimals"] = column != column.round()
    rows = ((sign, found.to_numpy().argmax()) for sign, found in signs.items() if found.any())
    return next((f"it {sign} in {row_at(column.index, row)}" for sign, row in rows), "")


def check_identifier_names(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Raise InputError if one of the default predictors `names` is unnamed, or is named like an identifier."""
    for name in names:
        if name == "":
            index = frame.columns.tolist().index("")
            column = frame.iloc[:, index]
            doubt = _why_no_row_names(column) if index == 0 else ""
            first_row = row_at(column.index, column.notna().to_numpy().argmax())
            cause = f"{doubt}, as row names do not" if doubt else f"has a value in {first_row}"
            raise InputError(f"a column has no name, but {cause}. Give it a name, remove it, or name the predictors.")
        words = split_words(name)
        is_identifier = bool(_IDENTIFIER_NAME.fullmatch(str(name)) or _SUBJECT_IDENTIFIER_NAME.fullmatch(words))
        if not is_identifier and _SUBJECT_NAME.fullmatch(words):
            is_identifier = _has_subject_labels(column_named(frame, name))
        if not is_identifier and _SERIAL_NUMBER_NAME.fullmatch(words):
            column = column_named(frame, name).dropna()
            is_identifier = _has_subject_labels(column) and column.nunique() >= _MIN_UNIQUE_PROPORTION * len(column)
        if is_identifier:
            raise InputError(f"column {name!r} looks like an identifier. {format_exclusion(name)}")


def find_subject_identifiers(frame: pd.DataFrame) -> Iterator["pd.Series[Any]"]:
    """Yield the columns whose names and values are those of a subject's identifier."""
    for index, name in enumerate(frame.columns.tolist()):
        words = split_words(name)
        if _SUBJECT_IDENTIFIER_NAME.fullmatch(words) or (
            _SUBJECT_NAME.fullmatch(words) and _has_subject_labels(frame.iloc[:, index])
        ):
            yield frame.iloc[:, index]


def _has_subject_labels(column: "pd.Series[Any]") -> bool:
    """Return whether `column` has enough distinct integers or texts to label subjects."""
    values = column.dropna()
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        return False
    return values.astype(str).nunique() >= _MIN_SUBJECTS


def check_serial_numbers(X: Floats, layout: Layout, origin: Origin) -> None:
    """Raise InputError for a column of distinct integers that are too dense or too regular to be measurements.

    The only predictor of a DataFrame is exempt, since the user has selected it.
    """
    row_count = len(X)
    if row_count < _MIN_SUBJECTS or (len(layout.names) == 1 and not origin.is_a_file):
        return
    lowest, highest = X.min(axis=0), X.max(axis=0)
    spans = highest - lowest
    # n measurements among R integers have at least n² / 2R tied pairs on average.
    max_span = max(row_count, 2 * (row_count - _MIN_SUBJECTS), row_count**2 / (2 * _MIN_EXPECTED_TIES))
    for index in np.flatnonzero((spans >= row_count - 1) & (lowest % 1 == 0) & (highest % 1 == 0)):
        values = X[:, index]
        is_sorted = row_count >= _MIN_SORTED_ROWS and (np.diff(values) > 0).all()
        if (spans[index] < max_span or is_sorted) and not (values % 1).any() and len(np.unique(values)) == row_count:
            name = layout.names[layout.predictor_of_column[index]]
            if _MEASUREMENT_NAME.fullmatch(split_words(name)):
                continue
            raise InputError(
                f"column {name!r} numbers the rows from {lowest[index]:.0f} to {highest[index]:.0f}, like an "
                f"identifier. {format_exclusion(name)}"
            )
