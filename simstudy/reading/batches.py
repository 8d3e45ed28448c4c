"""Read a long table some rows at a time."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy import checksums, limits
from simstudy.arrays import Floats
from simstudy.errors import InputError, listing, note_once
from simstudy.reading.cells import (
    MISSING,
    PLACE_IN_THE_TABLE,
    is_doubtful,
    numbers_in,
    plain_number,
    plain_texts,
    row_at,
    why_no_number,
)
from simstudy.reading.delimited import Delimited
from simstudy.reading.files import reading
from simstudy.reading.formats import EXPECTED, PANDAS_INDEX, FileFormat, detect_format, log_remarks, read_contents
from simstudy.reading.stray_rows import refuse_stray_rows, refuse_totals_among
from simstudy.reading.typed_table import apply_value_labels

_ROWS = 2**18
# Enough to tell whether a row's words come again.
_ROWS_OF_CONTEXT = 1000
# These hold names, even if one looks like a number, as 632 does.
_LABELS = ("pipeline", "method", "measure", "failure")


def batches_of(source: pd.DataFrame | Path, numbers: Collection[str]) -> Iterator[pd.DataFrame]:
    """Each is indexed by its rows' places in the table. A file's columns that are not `numbers` hold few values."""
    if isinstance(source, pd.DataFrame):
        batches = _of_frame(source)
    else:
        batches = _of_folder(source) if source.is_dir() else _of_file(source, numbers)
    is_empty = True
    for batch in _placed(batches):
        yield batch.set_axis(_spelled(batch.columns, numbers), axis=1)
        is_empty = False
    if is_empty:
        where = "" if isinstance(source, pd.DataFrame) else f"{source}: "
        raise InputError(f"{where}there are no rows of estimates. Give the folder of a run, or a table of them.")


def numbers_of(column: "pd.Series[Any]", decimal: str = ".") -> Floats:
    """With NaN for what is missing or infinite."""
    if column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
    else:
        texts = column.astype(str).str.strip().mask(column.isna(), "")
        values = numbers_in(texts, decimal)
        for position in np.flatnonzero(np.isnan(values) & ~texts.isin(MISSING).to_numpy()):
            text, why = texts.iloc[position], why_no_number(texts.iloc[position], "Correct it.")
            raise InputError(f"column {column.name!r} is {text!r} in {row_at(column.index, position)}, {why}")
    return np.where(np.isinf(values), np.nan, values)


def _spelled(names: Iterable[str], numbers: Collection[str]) -> list[str]:
    """Those with a meaning may come in any letter case."""
    known = {*numbers, *_LABELS, "replication"}
    return [name.lower() if str(name).lower() in known else name for name in names]


def _of_frame(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    return _placed(frame.iloc[first : first + _ROWS] for first in range(0, len(frame), _ROWS))


def _placed(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    rows = 0
    for batch in filter(len, batches):
        yield batch.set_axis(pd.RangeIndex(rows, rows + len(batch), name=PLACE_IN_THE_TABLE))
        rows += len(batch)


def _of_folder(folder: Path) -> Iterator[pd.DataFrame]:
    columns = None
    for path in sorted(folder.glob("[!._]*.parquet")):
        with reading(path, "A Parquet file is expected."):
            for batch in _of_parquet(path):
                if set(columns := columns or list(batch.columns)) != set(batch.columns):
                    odd = listing(sorted({*columns} ^ {*batch.columns}))
                    raise InputError(f"it and the files before it differ in {odd}. Give all the same columns.")
                yield batch[columns]


def _of_file(path: Path, numbers: Collection[str]) -> Iterator[pd.DataFrame]:
    with reading(path, EXPECTED):
        is_parquet = detect_format(path) is FileFormat.PARQUET
        for batch in _of_parquet(path) if is_parquet else _of_contents(path, numbers):
            for name, column in batch.items():
                if str(name).lower() == "method":
                    refuse_totals_among(column)
            yield batch


def _of_contents(path: Path, numbers: Collection[str]) -> Iterator[pd.DataFrame]:
    contents = read_contents(path, required_column="estimate", is_streamed=True)
    log_remarks(path, contents.remarks)
    if isinstance(contents, Delimited):
        return _of_text(contents, numbers)
    columns = {name: apply_value_labels(contents.frame[name], labels) for name, labels in contents.value_labels.items()}
    frame = contents.frame.assign(**columns)
    refuse_stray_rows(frame, check_annotations=False)
    return _of_frame(frame)


def _of_parquet(path: Path) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, pre_buffer=False) as file:
        limits.STREAMED_ROWS.enforce(file.metadata.num_rows)
        is_partition = checksums.FOOTER_KEY.encode() in (file.metadata.metadata or {})
        if is_partition and checksums.read_identity(path.read_bytes()) is None:
            raise InputError(f"{checksums.DAMAGED}. Restore it from a backup, or move it to another directory.")
        names = [name for name in file.schema_arrow.names if not name.startswith(PANDAS_INDEX)]
        batches = file.iter_batches(_ROWS, columns=names)
        yield from _placed(batch.replace_schema_metadata().to_pandas() for batch in batches)


def _of_text(text: Delimited, numbers: Collection[str]) -> Iterator[pd.DataFrame]:
    names = _spelled(text.names, numbers)
    keys = [place for place, name in enumerate(names) if name and name not in (*numbers, "replication")]
    batches = text.frames(
        _ROWS,
        # Left to pandas, a column's type could differ from one batch to the next.
        dtype=dict.fromkeys(keys, object),
        na_values={place: [""] if place in keys else MISSING for place in range(text.width)},
    )
    for batch in _without_stray_rows(batches):
        batch = batch.set_axis(names, axis=1)
        for place, name in enumerate(names):
            if place in keys:
                batch.isetitem(place, _values_of(batch.iloc[:, place], text.decimal))
            elif name in numbers:
                batch.isetitem(place, numbers_of(batch.iloc[:, place], text.decimal))
        yield batch.loc[:, batch.columns != ""]


def _without_stray_rows(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    before: list[pd.DataFrame] = []
    for batch, following in pairwise(chain(batches, [None])):
        assert batch is not None
        is_end = following is None
        refuse_stray_rows(pd.concat([*before, batch]) if is_end else batch, is_start=not before, is_end=is_end)
        before = [batch.tail(_ROWS_OF_CONTEXT).copy()]
        yield batch


def _values_of(column: "pd.Series[Any]", decimal: str) -> Any:
    which, found = column.factorize()
    texts = plain_texts(pd.Series(found)).astype(object)
    if column.name not in _LABELS:
        texts = texts.mask(texts.isin(MISSING))
        plain = texts.map(lambda text: plain_number(text, decimal), na_action="ignore")
        values = pd.to_numeric(plain, errors="coerce")
        if values.count() == texts.count():
            return pd.api.extensions.take(values.to_numpy(), which, allow_fill=True)
        if text := next(filter(is_doubtful, texts[values.isna()].dropna()), None):
            note_once(f"In column {column.name!r}, {text!r} is kept as a label, since its mark may part thousands.")
        # Another batch may hold only the numbers among them.
        texts[values.notna()] = plain[values.notna()].map(pd.to_numeric).astype(object)
    codes, levels = texts.factorize()
    return pd.Categorical.from_codes(np.append(codes, -1)[which], pd.Index(levels))
