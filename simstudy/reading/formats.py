"""Read a table from a file of any supported format. The content identifies the format, not the extension."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from io import BytesIO
from pathlib import Path
from typing import IO

from simstudy import limits
from simstudy.errors import InputError, note_once
from simstudy.reading.delimited import Delimited
from simstudy.reading.files import ZIP_SIGNATURE, make_text_opener, open_bytes
from simstudy.reading.size_checks import check_decompressed_size, check_table_shape, count_lines
from simstudy.reading.typed_table import TypedTable
from simstudy.reading.workbooks import read_workbook

EXPECTED = "A table in a CSV, Excel, OpenDocument, Parquet, SPSS, SAS, Stata or R file is expected."
PANDAS_INDEX = "__index_level_"


class FileFormat(Enum):
    TEXT = auto()
    WORKBOOK = auto()
    PARQUET = auto()
    R = auto()
    STATA = auto()
    SPSS = auto()
    SAS = auto()
    SAS_TRANSPORT = auto()


_SIGNATURES = {
    FileFormat.WORKBOOK: ZIP_SIGNATURE + b"|\xd0\xcf\x11\xe0",
    FileFormat.PARQUET: rb"PAR1[\x00-\x08\x15]",
    FileFormat.R: rb"RD[ABX][23]\r?\n|[BX]\n[\x00\x02\x03]\x00|A\r?\n[23]\r?\n\d{6}\r?\n",
    FileFormat.STATA: rb"<stata_dta>|[f-s][\x01\x02]\x01",
    FileFormat.SPSS: rb"\$FL[23]@\(#\)",
    FileFormat.SAS: rb"\x00{12}\xc2\xea\x81\x60",
    FileFormat.SAS_TRANSPORT: rb"HEADER RECORD\*{7}LIB",
}
# These can hold several tables, and state no shape before they are parsed.
_PARSED_FORMATS = (FileFormat.WORKBOOK, FileFormat.R)
_READSTAT_FUNCTIONS = {
    FileFormat.STATA: "read_dta",
    FileFormat.SPSS: "read_sav",
    FileFormat.SAS: "read_sas7bdat",
    FileFormat.SAS_TRANSPORT: "read_xport",
}


def detect_format(path: Path) -> FileFormat:
    with open_bytes(path) as file:
        prefix = file.read(32)
    return next((name for name, signature in _SIGNATURES.items() if re.match(signature, prefix)), FileFormat.TEXT)


def read_contents(
    path: Path, sheet: str | None = None, required_column: str | None = None, *, is_streamed: bool = False
) -> Delimited | TypedTable:
    """Read the table in `path`. `sheet`, or else `required_column`, selects it in a workbook or an R workspace.

    `is_streamed` says that the caller reads a text file in chunks, so that it can be longer.
    """
    file_format = detect_format(path)
    if sheet is not None and file_format not in _PARSED_FORMATS:
        raise InputError(f"sheet={sheet!r} was given, but the file is neither a workbook nor an R file. Omit --sheet.")
    if file_format is FileFormat.TEXT:
        line_count = count_lines(path, is_streamed=is_streamed)
        return Delimited(make_text_opener(path), line_count=0 if is_streamed else line_count)
    check_decompressed_size(path, limits.PARSED_BYTES if file_format in _PARSED_FORMATS else limits.FILE_BYTES)
    with open_bytes(path) as file:
        if file_format is FileFormat.WORKBOOK:
            return read_workbook(file, sheet, required_column)
        if file_format is FileFormat.R:
            from simstudy.reading.r_files import read_r

            table = read_r(file, sheet, required_column)
        elif file_format is FileFormat.PARQUET:
            table = _read_parquet(file)
        else:
            table = _read_with_readstat(file, _READSTAT_FUNCTIONS[file_format])
    if table.frame.columns.empty:
        raise InputError("it is empty. Save the table again.")
    value_labels = {name.strip(): labels for name, labels in table.value_labels.items()}
    return TypedTable(table.frame.rename(columns=str.strip), table.remarks, value_labels)


def log_remarks(path: Path, remarks: Iterable[str]) -> None:
    """Log the reader's decisions once, however many scenarios read the file."""
    if text := "; ".join(remarks):
        note_once(f"{path}: {text}.")


def _read_parquet(file: IO[bytes]) -> TypedTable:
    import pyarrow.parquet as pq

    parquet_file = pq.ParquetFile(file)
    check_table_shape(parquet_file.metadata.num_rows, parquet_file.metadata.num_columns)
    # Without pandas' metadata, an index that has a name is a column like any other.
    frame = parquet_file.read().replace_schema_metadata().to_pandas()
    is_index = frame.columns.astype(str).str.startswith(PANDAS_INDEX)
    return TypedTable(frame.loc[:, ~is_index], ["pandas' index is left out"] if is_index.any() else [], {})


def _read_with_readstat(file: IO[bytes], function_name: str) -> TypedTable:
    """Read a Stata, SPSS or SAS file. Values that the file declares as missing become NaN."""
    import pyreadstat

    read = getattr(pyreadstat, function_name)
    _, metadata = read(file, metadataonly=True)
    # A SAS transport file does not state its number of rows.
    check_table_shape(metadata.number_rows or 0, metadata.number_columns)
    file.seek(0)
    frame, metadata = read(BytesIO(file.read()))
    return TypedTable(frame, [], metadata.variable_value_labels)
