"""A table from a file that stores the types of its columns, and the conversion of labelled codes to factors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

# The label of each code of one column, as SPSS, Stata and R's haven store them.
ValueLabels = Mapping[Any, str]


class TypedTable(NamedTuple):
    # Labelled columns hold their codes.
    frame: pd.DataFrame
    remarks: list[str]
    # By column name.
    value_labels: Mapping[str, ValueLabels]


def apply_value_labels(column: "pd.Series[Any]", labels: ValueLabels) -> "pd.Series[Any]":
    """Return `column` as a factor in the order of its codes, or unchanged if none of its values has a label.

    Codes that share a label are one level.
    """
    codes = sorted(column.dropna().unique())
    if labels.keys().isdisjoint(codes):
        return column
    levels = {code: labels.get(code) or (code if isinstance(code, str) else f"{code:.15g}") for code in codes}
    return column.map(levels).astype(pd.CategoricalDtype(list(dict.fromkeys(levels.values()))))
