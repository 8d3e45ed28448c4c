"""Tell from a file's first rows what parts its cells, which row is its header, and which mark its decimals have."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from statistics import median_high
from typing import Any

from simstudy.errors import InputError
from simstudy.reading.cells import MISSING, decimal_mark_in, is_doubtful, is_number

Row = list[str]

FIRST_ROWS = 1000
# The separator of aligned text: any run of spaces and tabs.
WHITESPACE = r"\s+"
_FIRST_CHARACTERS = 2**17
# However wide they are.
_FEWEST_ROWS = 4
# A tie goes to the first, since commas also occur in numbers and spaces in anything.
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE, " ")
_MAX_FIELD_CHARACTERS = 2**31 - 1
_ANY_SEPARATOR = re.compile(r"[\t;|,]")
_DECLARATION = re.compile(r'"?sep=(.)"?[\t;, ]*\n', re.IGNORECASE)


def first_lines(file: Iterator[str]) -> list[str]:
    lines, characters = [], 0
    for line in islice(file, FIRST_ROWS):
        lines.append(line)
        if (characters := characters + len(line)) > _FIRST_CHARACTERS:
            break
    lines += islice(file, _FEWEST_ROWS)
    if any("\0" in line for line in lines):
        raise InputError("it holds bytes that are not text (NUL). Save the table as CSV in UTF-8.")
    return lines


def declared_separator(lines: list[str]) -> str | None:
    """Excel obeys a first line such as sep=;"""
    return match[1] if lines and (match := _DECLARATION.fullmatch(lines[0])) else None


def separator_of(lines: list[str]) -> str:
    if _is_plain_csv(lines):
        return ","
    candidates = (mark for mark in _SEPARATORS if mark == WHITESPACE or any(mark in line for line in lines))
    fits = {separator: _fit(lines, separator) for separator in candidates}
    # Tabs separate fields that may contain spaces or be empty, unless only runs of them give rows of equal length.
    if fits.get("\t"):
        is_aligned = not _is_rectangular(lines[1:], "\t") and _is_rectangular(lines, WHITESPACE)
        del fits["\t" if is_aligned else WHITESPACE]
    return max(fits, key=fits.__getitem__) if any(fits.values()) else ","


@contextmanager
def allow_long_fields() -> Iterator[None]:
    """Lift the csv module's process-wide limit on the length of a field, which pandas' parser does not have."""
    previous_limit = csv.field_size_limit(_MAX_FIELD_CHARACTERS)
    try:
        yield
    finally:
        csv.field_size_limit(previous_limit)


def parser_options(separator: str) -> dict[str, Any]:
    """For both pandas and the csv module, which must agree on what a row is."""
    return {"delimiter": separator, "skipinitialspace": separator != " "}


def rows_of(lines: Iterable[str], separator: str) -> Iterator[Row]:
    return ([cell.strip() for cell in row] for row in _split_lines(lines, separator))


def empty_rows_of(lines: Iterable[str], separator: str) -> Iterator[int]:
    return (index for index, row in enumerate(_split_lines(lines, separator)) if not any(map(str.strip, row)))


def _split_lines(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == WHITESPACE:
        return csv.reader(
            (line.replace("\t", " ").strip(" \n") for line in lines), delimiter=" ", skipinitialspace=True
        )
    return csv.reader(lines, **parser_options(separator))


def _is_plain_csv(lines: list[str]) -> bool:
    """Whatever its texts hold."""
    return bool(lines) and set(_ANY_SEPARATOR.findall(lines[0])) == {","} and _is_rectangular(lines, ",")


def _is_rectangular(lines: list[str], separator: str) -> bool:
    with suppress(csv.Error):
        return len({len(row) for row in rows_of(lines, separator) if any(row)}) == 1
    return False


def _fit(lines: list[str], separator: str) -> float:
    """How many rows it parts into about equally many cells, discounted for cells with another separator left in."""
    try:
        rows = [row for row in _split_lines(lines, separator) if any(map(str.strip, row))]
    except csv.Error:
        return 0
    if not rows or (width := median_high(map(len, rows))) < 2:
        return 0
    alike = [row for row in rows if len(row) > 1 and abs(len(row) - width) <= 1]
    if separator == WHITESPACE:
        # Aligned text has no empty fields, except in a header above row names.
        alike = [row for row in alike if len(row) == width or (row is rows[0] and len(row) < width)]
    # Spaces are also found in words, and between columns that are aligned.
    if separator == " " and (len(alike) < len(rows) or not all(rows[0][1:-1])):
        return 0
    doubtful = (cell for row in alike for cell in filter(_ANY_SEPARATOR.search, row))
    uncut = sum("\t" in cell or not is_number(cell.strip()) for cell in doubtful)
    return len(alike) * (1 - uncut / (sum(map(len, alike)) + 1))


def header_among(rows: list[Row]) -> int | None:
    """The fullest row above the first row of data. None if every row is empty."""
    values = {place: [cell for cell in row if cell not in MISSING] for place, row in enumerate(rows)}
    counts = {place: len(cells) for place, cells in values.items() if cells}
    if not counts:
        return None
    usual = median_high(counts.values())
    broad = [place for place, count in counts.items() if count > usual / 2]
    data = next((place for place in broad if counts[place] >= usual and any(map(is_number, values[place]))), 0)
    width = max(map(len, rows[data:]))
    # A title can have more commas than the table has columns.
    above = (place for place in broad if place < data and counts[place] <= width)
    return max(above, key=counts.__getitem__, default=broad[0])


def lacks_a_name_for_row_names(header: Row, body: list[Row]) -> bool:
    """As when R's write.table has written it."""
    body = [row for row in body if any(row)]
    firsts = [row[0] for row in body]
    return (
        _extent(header) > 1
        and all(len(row) == len(header) + 1 for row in body)
        # Else the rows may just end in a separator.
        and sum(_extent(row) == _extent(header) + 1 for row in body) > len(body) / 2
        and len(set(firsts)) == len(firsts)
        and not any(map(decimal_mark_in, firsts))
    )


def _extent(row: Row) -> int:
    return next((place for place in range(len(row), 0, -1) if row[place - 1]), 0)


def looks_like_data(header: Row, body: list[Row]) -> bool:
    """Each of its cells is a number, or comes again in its column. pandas numbers columns that have no names."""
    cells = {place: cell for place, cell in enumerate(header) if cell not in MISSING}
    is_numbering = len(cells) > 2 and list(cells.values()) == [str(number) for number in range(len(cells))]
    others = [row for row in body if row != header]
    return not is_numbering and all(
        is_number(cell) or any(row[place : place + 1] == [cell] for row in others) for place, cell in cells.items()
    )


def decimal_mark_of(cells: Iterable[str], separator: str) -> tuple[str, str]:
    """The mark, and what the user should know of it.

    Numbers with the other mark are refused when they are used. So where the mark might part thousands, as in 1,234,
    the other one is chosen.
    """
    marked = [(mark, cell) for cell in cells if (mark := decimal_mark_in(cell))]
    sure = Counter(mark for mark, cell in marked if not is_doubtful(cell))
    if sure[","] > sure["."]:
        return ",", "commas in numbers are read as decimal marks"
    examples = dict(marked)
    if sure["."] or separator == "," or "." not in examples:
        return ".", ""
    if separator == ";" and "," not in examples:
        return ",", ""
    return ".", f"the point in {examples['.']} is read as a decimal mark, and not as a thousands separator"
