"""What is resampled, rows or groups, and the two ways to do so at random."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy import kernels
from simstudy.arrays import Counts, Integers

_DRAWS_AT_ONCE = 2**17


class Units(NamedTuple):
    """What a resampler deals or draws: a sample's rows, or its groups."""

    strata: list[Integers]
    # None if they are the rows.
    groups: Integers | None

    @property
    def total(self) -> int:
        return sum(map(len, self.strata))

    def for_rows(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a column per unit to a column per row."""
        return values if self.groups is None else values.take(self.groups, axis=1)


def deal(strata: list[Integers], folds: int, repeats: int, rng: np.random.Generator) -> Integers:
    """Each unit's fold (repeats, units). Folds differ by at most one unit in size, and by at most one of a stratum."""
    fold_of_unit = np.empty((repeats, sum(map(len, strata))), np.int64)
    dealt = 0
    for stratum in strata:
        in_turn = np.arange(dealt, dealt + len(stratum)) % folds
        fold_of_unit[:, stratum] = rng.permuted(np.tile(in_turn, (repeats, 1)), axis=1)
        dealt += len(stratum)
    return fold_of_unit


def draw_counts(resamples: int, units: int, rng: np.random.Generator) -> Counts:
    """How often each unit is among as many drawn with replacement (resamples, units)."""
    counts, at_once = np.empty((resamples, units), np.uint8), max(1, _DRAWS_AT_ONCE // units)
    for first in range(0, resamples, at_once):
        block = counts[first : first + at_once]
        block[:] = kernels.count_draws(rng.integers(units, size=block.shape, dtype=np.uint32))
    return counts
