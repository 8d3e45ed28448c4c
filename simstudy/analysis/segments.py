"""Arithmetic within each of many runs of neighbouring values. NaN stands for a value that is missing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.arrays import Floats, Integers

# About this many rows are worked on at once, which bounds the memory and stays in cache.
_ROWS_AT_ONCE = 2**15


class Segments:
    """Each has at least one row."""

    def __init__(self, sizes: Integers) -> None:
        self.sizes, self.starts = sizes, sizes.cumsum() - sizes

    def pieces(self) -> Iterator[tuple[slice, slice]]:
        """Some segments at a time, and their rows."""
        firsts = np.flatnonzero(np.diff(self.starts // _ROWS_AT_ONCE, prepend=-1)).tolist()
        for first, stop in pairwise([*firsts, len(self.sizes)]):
            yield slice(first, stop), slice(self.starts[first], self.starts[stop - 1] + self.sizes[stop - 1])

    def for_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.repeat(self.sizes)

    def numbers(self) -> Integers:
        """Each row's segment."""
        return self.for_rows(np.arange(len(self.sizes)))

    def count(self, values: Floats) -> Integers:
        missing: Integers = np.add.reduceat(np.isnan(values), self.starts, dtype=np.int64)
        return self.sizes - missing

    def mean(self, values: Floats) -> Floats:
        is_missing = np.isnan(values)
        if not is_missing.any():
            return np.asarray(np.add.reduceat(values, self.starts) / self.sizes)
        return np.asarray(np.add.reduceat(np.where(is_missing, 0, values), self.starts) / self.count(values))

    def deviations(self, values: Floats) -> Floats:
        """From their segment's mean. Those of equal values are exactly 0."""
        shifted: Floats = values - self.for_rows(np.fmax.reduceat(values, self.starts))
        shifted -= self.for_rows(self.mean(shifted))
        return shifted

    def sd(self, values: Floats) -> Floats:
        count = self.count(values)
        sd: Floats = np.sqrt(self.mean(self.deviations(values) ** 2) * count / (count - 1))
        return sd

    def quantiles(self, values: Floats, shares: Sequence[float]) -> Floats:
        """(shares, segments)."""
        grouped = pd.Series(values).groupby(self.numbers())
        found = grouped.median() if list(shares) == [0.5] else grouped.quantile(np.array(shares))
        return np.asarray(found, np.float64).reshape(len(self.sizes), -1).T
