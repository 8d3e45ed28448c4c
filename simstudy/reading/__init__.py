"""Users' files and code, known data sets, and how a table becomes a sample."""

from simstudy.reading.batches import batches_of, numbers_of
from simstudy.reading.columns import complete_column
from simstudy.reading.delimited import read_numbers
from simstudy.reading.levels import refuse_near_spellings
from simstudy.reading.options import ColumnOptions, TableOptions
from simstudy.reading.table import Table, open_table
from simstudy.reading.toml_files import read_toml

__all__ = [
    "ColumnOptions",
    "Table",
    "TableOptions",
    "batches_of",
    "complete_column",
    "numbers_of",
    "open_table",
    "read_numbers",
    "read_toml",
    "refuse_near_spellings",
]
