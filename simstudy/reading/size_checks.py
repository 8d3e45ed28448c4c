"""Refuse an oversized file while it is streamed, before any of it is parsed or held in memory."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from simstudy import limits
from simstudy.reading.files import open_bytes

# No longer than the limit on a line, so that a line within one chunk needs no check.
_CHUNK_BYTES = 2**20
_NEWLINE, _CARRIAGE_RETURN = b"\n", b"\r"


def count_lines(path: Path, *, is_streamed: bool = False) -> int:
    """Return the number of line ends in a text file, or raise InputError as soon as it passes a limit."""
    row_limit = limits.STREAMED_ROWS if is_streamed else limits.TABLE_ROWS
    byte_count = line_count = line_length = 0
    with open_bytes(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            byte_count += len(chunk)
            line_end = _NEWLINE if _NEWLINE in chunk else _CARRIAGE_RETURN
            if (first_end := chunk.find(line_end)) < 0:
                line_length += len(chunk)
                limits.LINE_BYTES.enforce(line_length, is_lower_bound=True)
            else:
                limits.LINE_BYTES.enforce(line_length + first_end)
                line_length = len(chunk) - chunk.rfind(line_end) - 1
                line_count += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord(line_end)))
            row_limit.enforce(line_count - 1, is_lower_bound=True)
            if not is_streamed:
                limits.FILE_BYTES.enforce(byte_count, is_lower_bound=True)
    return line_count


def check_field_count(header: str) -> None:
    """Raise InputError if `header` has too many fields under any separator, before each one is tried."""
    max_count = limits.TABLE_COLUMNS.most
    if len(header) > max_count:
        field_count = max(len(header.split(maxsplit=max_count)), *(header.count(mark) + 1 for mark in "\t;|,"))
        limits.TABLE_COLUMNS.enforce(field_count, is_lower_bound=True)


def check_table_shape(row_count: int, column_count: int) -> None:
    limits.TABLE_ROWS.enforce(row_count)
    limits.TABLE_COLUMNS.enforce(column_count)
    limits.TABLE_CELLS.enforce(row_count * column_count)


def check_decompressed_size(path: Path, limit: limits.Limit) -> None:
    byte_count = 0
    with open_bytes(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            byte_count += len(chunk)
            limit.enforce(byte_count, is_lower_bound=True)


def check_workbook_size(file: IO[bytes]) -> None:
    """Raise InputError if the members of a zipped workbook are too large. calamine limits the cells of a sheet."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            limits.PARSED_BYTES.enforce(sum(member.file_size for member in archive.infolist()))
    file.seek(0)
