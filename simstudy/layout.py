"""How the columns of X stand for a table's predictors."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Layout:
    names: Sequence[str]
    # By a category's position among the names. It has an indicator column for each level but the first.
    levels: Mapping[int, "pd.Index[Any]"] = field(default_factory=dict)
    outcome: str = "y"
    # Where the first missing value is, in words. Empty if there is none.
    missing: str = ""

    @classmethod
    @functools.lru_cache(maxsize=8)
    def numbered(cls, p: int) -> "Layout":
        return cls([f"x{number}" for number in range(1, p + 1)])

    @functools.cached_property
    def predictor_of_column(self) -> Integers:
        widths = np.ones(len(self.names), np.int64)
        widths[list(self.levels)] = [len(levels) - 1 for levels in self.levels.values()]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def column_names(self) -> list[str]:
        return [
            f"{name}{suffix}"
            for place, name in enumerate(self.names)
            for suffix in ([f"={level}" for level in self.levels[place][1:]] if place in self.levels else [""])
        ]

    def columns_of(self, name: str) -> Integers:
        return np.flatnonzero(self.predictor_of_column == self.names.index(name))

    def frame(self, X: Floats, columns: Integers, *, categorical: bool = False) -> pd.DataFrame:
        """The table that X stands for, given which of all the `columns` it holds."""
        predictors = self.predictor_of_column[columns]
        if not self.levels:
            return pd.DataFrame(X, columns=[self.names[predictor] for predictor in predictors], copy=True)
        table: dict[str, Any] = {}
        # A category with one level has no column.
        constant = [predictor for predictor, levels in self.levels.items() if len(levels) == 1]
        for predictor in sorted({*predictors, *constant}):
            own = predictors == predictor
            if predictor not in self.levels:
                table[self.names[predictor]] = X[:, own.argmax()]
                continue
            numbers = columns[own] - self.predictor_of_column.searchsorted(predictor) + 1
            # Standardised, an indicator is still positive where it was 1.
            codes = np.where(np.isnan(X[:, own]).any(axis=1), -1, (X[:, own] > 0) @ numbers)
            levels = self.levels[predictor]
            values = pd.Categorical.from_codes(codes, pd.Index(list(levels)))
            table[self.names[predictor]] = values if categorical else pd.Series(values).astype(levels.dtype)
        return pd.DataFrame(table, index=pd.RangeIndex(len(X)))
