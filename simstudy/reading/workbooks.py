"""Read a worksheet of an Excel or OpenDocument workbook as tab-separated text, which shares the rules of CSV files."""

import csv
import io
from collections.abc import Sequence
from typing import IO, Any

from simstudy.errors import InputError
from simstudy.reading import dialect
from simstudy.reading.delimited import Delimited
from simstudy.reading.names import select_table
from simstudy.reading.size_checks import check_workbook_size

Rows = Sequence[Sequence[Any]]

_SEPARATOR = "\t"
# Includes the header.
_MIN_TABLE_ROWS = 3


def read_workbook(file: IO[bytes], sheet: str | None, required_column: str | None) -> Delimited:
    """Read the worksheet named `sheet`, or else the only one that has `required_column`."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    content = io.BytesIO(file.read())
    check_workbook_size(content)
    workbook = CalamineWorkbook.from_filelike(content)
    names = [metadata.name for metadata in workbook.sheets_metadata if metadata.typ == SheetTypeEnum.WorkSheet]

    def read_rows(name: str, max_rows: int | None = None) -> Rows:
        # Without preserve_errors, a cell such as #DIV/0! would be read as a missing value.
        return workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, nrows=max_rows, preserve_errors=True
        )

    name = select_table(
        names, sheet, required_column, lambda name: _get_header(read_rows(name, dialect.FIRST_ROWS)), "sheet"
    )
    table = _convert_to_text(read_rows(name))
    if len(names) > 1 and sheet is None:
        table.remarks.insert(0, f"the sheet {name!r} is read")
    return table


def _get_header(rows: Rows) -> list[str]:
    """Return the column names of the table in `rows`, or an empty list if they hold no table."""
    if sum(sum(cell != "" for cell in row) > 1 for row in rows) < _MIN_TABLE_ROWS:
        return []
    try:
        return _convert_to_text(rows).names
    except InputError:
        return []


def _convert_to_text(rows: Rows) -> Delimited:
    from python_calamine import CellError

    texts = (cell.strip() for row in rows[: dialect.FIRST_ROWS] for cell in row if isinstance(cell, str))
    decimal_mark, remark = dialect.decimal_mark_of(texts, _SEPARATOR)

    def format_cell(cell: object) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal_mark)
        return cell.value if isinstance(cell, CellError) else str(cell)

    buffer = io.StringIO()
    csv.writer(buffer, delimiter=_SEPARATOR, lineterminator="\n").writerows(map(format_cell, row) for row in rows)
    return Delimited(lambda: io.StringIO(buffer.getvalue(), newline=None), _SEPARATOR, (decimal_mark, remark))
