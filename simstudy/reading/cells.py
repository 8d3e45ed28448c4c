"""What the text of a cell stands for, and how a message points to its row."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.arrays import Floats

# pandas' own list would also take the levels "None" and "null" for missing.
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "."]
# The name of an index that counts rows as a spreadsheet does, titles and empty rows included.
ROW_OF_THE_FILE = "row of the file"
# The name of an index that counts a table's rows from 0, of which a frame may hold only some.
PLACE_IN_THE_TABLE = "place in the table"

# With either decimal mark, and any thousands separator.
_NUMBER = re.compile(r"[-+−]?(\d+|\d{1,3}([.,'\s]\d{3})+|(?=[.,]\d))([.,]\d+)?([eE][-+−]?\d+)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_MARK = re.compile(r"[-+−]?[\d\s]*([.,])\d+([eE][-+−]?\d+)?")
_SPACED_THOUSANDS = re.compile(r"[-+]?\d{1,3}(\s\d{3})+(\.\d+)?")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = re.compile(
    rf"(\d{{1,4}}([-/.])\w{{1,3}}\2\d{{1,4}}|\d\d?[-. ]*{_MONTH}([- ]?\d{{2,4}})?|{_MONTH}[- ](\d\d?,? )?\d{{2,4}}"
    r"|(19|20)\d\d[-/](0\d|1[0-2])|\d\d?:\d\d(:[\d.]+)?)([ T].*)?"
)


class Origin(NamedTuple):
    """A file's cells are trusted less than a DataFrame's, whose types the user has chosen."""

    is_a_file: bool = False
    decimal: str = "."


def row_at(index: "pd.Index[Any]", position: int | np.integer[Any]) -> str:
    if index.name == ROW_OF_THE_FILE:
        return f"row {index[int(position)]} of the file"
    return f"data row {(index[int(position)] if index.name == PLACE_IN_THE_TABLE else position) + 1}"


def plain_texts(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Without spaces around them, and with accents joined to their letters, which macOS can store apart."""
    return cells.astype(str).str.strip().str.normalize("NFC")


def is_number(text: str) -> bool:
    """In any convention."""
    return _NUMBER.fullmatch(text) is not None


def is_doubtful(text: str) -> bool:
    """As 1,234 and 1.234 are."""
    return _THOUSANDS_OR_DECIMALS.fullmatch(text) is not None


def decimal_mark_in(text: str) -> str:
    """Empty if it has none."""
    return match[1] if (match := _DECIMAL_MARK.fullmatch(text)) else ""


def numbers_in(texts: Iterable[str], decimal: str) -> Floats:
    """With NaN for a text that is no number, or has the other mark."""
    plain = pd.Series([plain_number(text, decimal) for text in texts], dtype=object)
    return np.asarray(pd.to_numeric(plain, errors="coerce"), np.float64)


def plain_number(text: str, decimal: str) -> str:
    """As Python writes it, if it is a number."""
    if decimal == "," and "." in text:
        return ""
    text = text.replace("−", "-").replace(decimal, ".")
    return "".join(text.split()) if _SPACED_THOUSANDS.fullmatch(text) else text


def why_no_number(text: str, otherwise: str) -> str:
    """The cause and the remedy."""
    if is_number(text) and any(mark in text for mark in ".,'"):
        return (
            "which has a thousands separator or an unclear decimal mark. Save the numbers with decimal points and "
            "no thousands separators, in a comma-separated file."
        )
    if DATE.fullmatch(text):
        return "which is a date or a time. Turn it into a number, such as days since a start, or leave the column out."
    if text.startswith("#"):
        return "which is a spreadsheet's error. Correct it, or empty the cell if the value is missing."
    return f"which is not a plain number. {otherwise}"
