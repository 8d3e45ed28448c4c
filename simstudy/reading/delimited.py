"""Read text whose cells are parted by a separator."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError
from simstudy.reading import dialect
from simstudy.reading.cells import MISSING, ROW_OF_THE_FILE, decimal_mark_in, row_at
from simstudy.reading.files import TextOpener, make_text_opener, reading
from simstudy.reading.size_checks import check_field_count, check_table_shape, count_lines

_SPACES = ' \t\n"\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}'
_TOO_MANY_CELLS = "has more cells than the header. Name every column, and quote text that holds the separator."


class Delimited:
    """Whatever is not given is told from the first rows. `line_count` is checked against the limit on cells."""

    @dialect.allow_long_fields()
    def __init__(
        self,
        opener: TextOpener,
        separator: str | None = None,
        decimal: tuple[str, str] | None = None,
        *,
        has_header: bool = True,
        line_count: int = 0,
    ) -> None:
        self._open = opener
        with opener() as file:
            lines = dialect.first_lines(file)
        check_field_count("".join(lines[:1]))
        if declared := dialect.declared_separator(lines):
            lines[0] = "\n"
        self._separator = separator or declared or dialect.separator_of(lines)
        rows = list(dialect.rows_of(lines, self._separator))
        if (header := dialect.header_among(rows)) is None:
            raise InputError("it is empty. Save the table again.")

        self._rows_above = header + 1 if has_header else int(declared is not None)
        body = rows[self._rows_above :]
        check_table_shape(line_count - self._rows_above, max(map(len, rows[header:])))
        self.decimal, remark = decimal or dialect.decimal_mark_of(self._telling_cells(body), self._separator)
        self.remarks = [remark] if remark else []
        self.names = self._names_in(rows[:header], rows[header], body) if has_header else [""] * max(map(len, body))
        # With one to spare, since pandas drops some of the cells that it has no column for.
        self.width = max(map(len, [self.names, *body])) + 1
        if self._separator == dialect.WHITESPACE:
            self._check_field_counts()

    def frame(self, **options: Any) -> pd.DataFrame:
        with self._parser(**options) as parser:
            return self._labelled(parser.read())

    def frames(self, rows_at_once: int, **options: Any) -> Iterator[pd.DataFrame]:
        with self._parser(chunksize=rows_at_once, **options) as parser:
            yield from map(self._labelled, parser)

    def _names_in(self, above: list[dialect.Row], header: dialect.Row, body: list[dialect.Row]) -> dialect.Row:
        if dialect.looks_like_data(header, body):
            raise InputError(f"row {len(above) + 1} looks like data, so there is no header. Add a row of column names.")
        if any(map(any, above)):
            self.remarks.append(f"the header is in row {len(above) + 1}, and what is above it is skipped")
        if dialect.lacks_a_name_for_row_names(header, body):
            self.remarks.append("the header is one cell short")
            return ["", *header]
        return header

    def _check_field_counts(self) -> None:
        """Raise InputError if a row of aligned text lacks a field, which would shift the remaining ones."""
        with self._open() as file:
            rows = islice(enumerate(dialect.rows_of(file, self._separator), 1), self._rows_above, None)
            for number, row in rows:
                if any(row) and len(row) != len(self.names):
                    raise InputError(
                        f"row {number} of the file has {len(row)} whitespace-separated fields, but there are "
                        f"{len(self.names)} columns. Write NA for a missing value, and quote text that has spaces."
                    )

    def _telling_cells(self, first_rows: list[dialect.Row]) -> Iterator[str]:
        """Those of the first rows, or of later ones if the first have only whole numbers."""
        if self._separator == "," or any(map(decimal_mark_in, chain.from_iterable(first_rows))):
            return chain.from_iterable(first_rows)
        with self._open() as file:
            lines = dialect.first_lines(
                line for line in islice(file, self._rows_above, None) if "." in line or "," in line
            )
        return chain.from_iterable(dialect.rows_of(lines, self._separator))

    @contextmanager
    def _parser(self, na_values: Any = MISSING, **options: Any) -> Iterator[Any]:
        try:
            with self._open() as file:
                yield pd.read_csv(
                    file,
                    iterator=True,
                    header=None,
                    names=range(self.width),
                    index_col=False,
                    skiprows=self._skipped.tolist(),
                    skip_blank_lines=False,
                    decimal=self.decimal,
                    na_values=na_values,
                    keep_default_na=False,
                    low_memory=False,
                    **dialect.parser_options(self._separator),
                    **options,
                )
        except pd.errors.ParserError as error:
            if long := re.search(r"fields in line (\d+)", str(error)):
                raise InputError(f"row {long[1]} of the file {_TOO_MANY_CELLS}") from None
            if unclosed := re.search(r"string starting at row (\d+)", str(error)):
                raise InputError(f"row {int(unclosed[1]) + 1} of the file opens a quote. Close or remove it.") from None
            raise

    @cached_property
    @dialect.allow_long_fields()
    def _skipped(self) -> Integers:
        """Empty rows are not left to pandas, where they would change the types of the columns."""
        blank = _SPACES if self._separator == dialect.WHITESPACE else _SPACES + self._separator
        with self._open() as file:
            empty = np.fromiter((index for index, line in enumerate(file) if not line.strip(blank)), np.int64)
        with self._open() as file:
            has_quotes = len(empty) > 0 and any('"' in line for line in file)
        # A quoted cell can span lines, and only then is the slower count of rows needed.
        if has_quotes:
            with self._open() as file:
                empty = np.fromiter(dialect.empty_rows_of(file, self._separator), np.int64)
        return np.union1d(np.arange(self._rows_above), empty)

    def _labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With the names of its columns, and the numbers that its rows have in the file."""
        kept_before = self._skipped - np.arange(len(self._skipped))
        places = frame.index.to_numpy(np.int64)
        frame.index = pd.Index(places + kept_before.searchsorted(places, "right") + 1, name=ROW_OF_THE_FILE)
        if (is_long := frame.iloc[:, len(self.names) :].notna().to_numpy().any(axis=1)).any():
            raise InputError(f"{row_at(frame.index, is_long.argmax())} {_TOO_MANY_CELLS}")
        return frame.iloc[:, : len(self.names)].set_axis(self.names, axis=1)


def read_numbers(path: str | PathLike[str]) -> Floats:
    with reading(path, "A CSV file of numbers with no header is expected."):
        line_count = count_lines(Path(path))
        numbers = Delimited(make_text_opener(Path(path)), has_header=False, line_count=line_count).frame(dtype=float)
    return numbers.dropna(how="all", axis=1).to_numpy(np.float64)
