"""Refuse rows that are no data: units, totals, footnotes and a repeated header. None is ever dropped."""

import re
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.cells import MISSING, is_number, row_at

_TOTAL = re.compile(r"(?i)(grand |sub-? ?)?(total[es]?|totaal|sum|summe|gesamt)\b[\s:.]*(\(.*\))?")
_AVERAGE = re.compile(r"(?i)(mean|average|median|overall|mittelwert|moyenne)\b[\s:.]*(\(.*\))?")
# As the Subtotal command of a spreadsheet writes it.
_SUBTOTAL_LABEL = re.compile(r"(?i)(?P<level>.+) ((sub-?)?total|sum|average|mean|count|result|ergebnis|summe)")
# With fewer values above it, a cell is too easily their sum by chance.
_FEWEST_SUMMED = 3
_FEWEST_AVERAGED = 10
_FEWEST_NAMES = 10
# Rows such as SD and n can follow the one that is labelled Mean.
_LAST_ROWS = 5
# A total may have been rounded.
_TOLERANCE = 1e-3


def refuse_stray_rows(
    frame: pd.DataFrame, *, is_start: bool = True, is_end: bool = True, check_annotations: bool = True
) -> None:
    """Raise InputError for a row that is not an observation. `frame` may be a part of a table.

    `check_annotations` also rejects leading and trailing rows with text but no number, such as units and footnotes.
    """
    if len(frame) < 3:
        return
    _refuse_repeated_header(frame)
    if is_start:
        annotation = "units or a second header. Remove the row, or if it is the header, the title above it"
        _refuse_words(frame, 0, annotation if check_annotations else None)
    if is_end:
        may_be_footnote = check_annotations
        for position in reversed(range(len(frame))[-_LAST_ROWS:]):
            _refuse_words(frame, position, "a footnote. Remove the row" if may_be_footnote else None)
            may_be_footnote = may_be_footnote and not _has_numbers(frame, position)
        _refuse_unlabelled_totals(frame)
    for place in (place for place, dtype in enumerate(frame.dtypes) if dtype.kind == "O"):
        column = frame.iloc[:, place].astype(str)
        frequencies = column.value_counts(sort=False)
        # Among categories a subtotal may be one of them, but not among the names of subjects.
        if len(frequencies) > max(_FEWEST_NAMES, len(frame) / 2):
            refuse_totals_among(column)
        else:
            _check_subtotal_labels(column, frequencies)


def refuse_totals_among(names: "pd.Series[Any]") -> None:
    """For a column in which no row, wherever it stands, can rightly be called a total."""
    for name in (name for name in names.unique() if _TOTAL.fullmatch(str(name).strip())):
        raise _make_total_error(names, name)


def _check_subtotal_labels(column: "pd.Series[Any]", frequencies: "pd.Series[int]") -> None:
    """Raise InputError for a single label such as "A Total" in a column that also has the level "A"."""
    for label in frequencies.index[frequencies == 1]:
        match = _SUBTOTAL_LABEL.fullmatch(label.strip())
        if match and match["level"] in frequencies.index:
            raise _make_total_error(column, label)


def _make_total_error(column: "pd.Series[Any]", label: object) -> InputError:
    row = row_at(column.index, column.isin([label]).to_numpy().argmax())
    return InputError(f"{row} has {label!r} in column {column.name!r}, like a row of totals. Remove the row.")


def _refuse_repeated_header(frame: pd.DataFrame) -> None:
    name, column = frame.columns[-1], frame.iloc[:, -1]
    for position in np.flatnonzero(column.astype(str).str.strip() == name)[:1] if column.dtype.kind == "O" else ():
        repeats = sum(str(cell).strip() == name for name, cell in frame.iloc[position].items())
        if repeats > max(1, len(frame.columns) / 2):
            raise InputError(f"{row_at(frame.index, position)} repeats the header. Remove it.")


def _refuse_words(frame: pd.DataFrame, position: int, likeness_and_remedy: str | None) -> None:
    words = _words_in(frame, position)
    total = next((place for place, word in words.items() if _TOTAL.fullmatch(word) or _AVERAGE.fullmatch(word)), None)
    if total is None and (likeness_and_remedy is None or not words):
        return
    if total is None and (_has_numbers(frame, position) or not _has_numbers(frame, len(frame) // 2)):
        return
    # A subject shares its categories with others.
    if any((frame.iloc[:, place].astype(str).str.strip() == word).sum() > 1 for place, word in words.items()):
        return
    place = next(iter(words)) if total is None else total
    cause = f"and no number, like {likeness_and_remedy}" if total is None else "like a row of totals. Remove the row"
    column = repr(frame.columns[place]) if frame.columns[place] else place + 1
    raise InputError(f"{row_at(frame.index, position)} has {words[place][:60]!r} in column {column}, {cause}.")


def _words_in(frame: pd.DataFrame, position: int) -> dict[int, str]:
    texts = {place: cell.strip() for place, cell in enumerate(frame.iloc[position]) if isinstance(cell, str)}
    return {place: text for place, text in texts.items() if text not in MISSING and not is_number(text)}


def _has_numbers(frame: pd.DataFrame, position: int) -> bool:
    cells = frame.iloc[position].dropna()
    return any(is_number(cell.strip()) if isinstance(cell, str) else True for cell in cells)


def _refuse_unlabelled_totals(frame: pd.DataFrame) -> None:
    numbers = frame.iloc[:, [dtype.kind in "iuf" for dtype in frame.dtypes]]
    values = numbers.to_numpy(float, na_value=np.nan)
    with np.errstate(all="ignore"):
        found = _statistic_in(values[-1], values[:-1])
    if found is not None:
        statistic, place = found
        raise InputError(
            f"{row_at(frame.index, len(frame) - 1)} holds the {statistic} of the rows above it, as in column "
            f"{numbers.columns[place]!r}, like a row of totals. Remove the row."
        )


def _statistic_in(last: Floats, above: Floats) -> tuple[str, int] | None:
    """Which one the last row holds, and a column that shows it."""
    is_given = ~np.isnan(above)
    sums, counts = above.sum(axis=0, where=is_given), is_given.sum(axis=0)
    lowest, highest = np.fmin.reduce(above), np.fmax.reduce(above)

    summable = ~np.isnan(last) & ((is_given & (above != 0)).sum(axis=0) >= _FEWEST_SUMMED)
    is_sum = summable & (np.abs(last - sums) <= _TOLERANCE * np.abs(sums))
    if is_sum.sum() > summable.sum() / 2 and (is_extreme := is_sum & ((last > highest) | (last < lowest))).any():
        return "sums", int(is_extreme.argmax())

    varied = ~np.isnan(last) & (highest > lowest) & (counts >= _FEWEST_AVERAGED)
    is_mean = varied & (np.abs(last - sums / counts) <= _TOLERANCE * (highest - lowest))
    if is_mean.sum() == varied.sum() > 1 and (is_new := is_mean & (above != last).all(axis=0)).any():
        return "means", int(is_new.argmax())
    return None
