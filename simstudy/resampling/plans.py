"""Plans: the case counts of many resamples, made a block at a time."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from simstudy import limits
from simstudy.arrays import Counts, Flags, Floats, Integers
from simstudy.errors import located


class Plan(Protocol):
    """B resamples of n rows. Counts are asked for in blocks, since all of leave-one-out's would fill memory."""

    @property
    def repeat(self) -> Integers:
        """For each resample, the repeat that it belongs to."""

    def counts(self, block: slice) -> Counts: ...


@dataclass(frozen=True, eq=False)
class CountPlan:
    matrix: Counts

    @property
    def repeat(self) -> Integers:
        return np.arange(len(self.matrix))

    def counts(self, block: slice) -> Counts:
        return self.matrix[block]


class FoldPlan:
    """Each fold of each repeat held out in turn, given every row's fold (repeats, n), numbered from 0."""

    def __init__(self, fold_of_row: Integers) -> None:
        folds = int(fold_of_row.max()) + 1
        label_type = np.min_scalar_type(folds)
        self.repeat, fold = np.divmod(np.arange(len(fold_of_row) * folds), folds)
        self._fold, self._fold_of_row = fold.astype(label_type), fold_of_row.astype(label_type)

    def counts(self, block: slice) -> Counts:
        training: Counts = (self._fold_of_row[self.repeat[block]] != self._fold[block, None]).view(np.uint8)
        return training


class NestedPlan:
    """Each fold and each pair of folds of each repeat held out in turn, given every row's fold (repeats, n).

    The fit without two folds serves the inner cross-validation of both.
    """

    def __init__(self, fold_of_row: Integers, folds: int) -> None:
        first, second = np.triu_indices(folds)
        label_type = np.min_scalar_type(folds)
        self.repeat, pair = np.divmod(np.arange(len(fold_of_row) * len(first)), len(first))
        # (2, resamples). Where one fold is held out, both name it.
        self.folds = np.array([first, second], label_type)[:, pair]
        self._fold_of_row = fold_of_row.astype(label_type)

    def counts(self, block: slice) -> Counts:
        first, second = self.rows_of_folds(block)
        training: Counts = (~(first | second)).view(np.uint8)
        return training

    def rows_of_folds(self, block: slice) -> Flags:
        """(2, resamples, n)."""
        rows: Flags = self._fold_of_row[self.repeat[block]] == self.folds[:, block, None]
        return rows


class PairPlan:
    """Each pair of units, rows or groups, held out in turn: the first for its events, the second for its others."""

    def __init__(self, y: Floats, unit_of_row: Integers) -> None:
        self._is_event, self._unit_of_row = y == 1, unit_of_row
        events, others = np.bincount(unit_of_row, y), np.bincount(unit_of_row, 1 - y)
        with located("leave_pair_out has a resample for each event and non-event"):
            enforce_limits(int(np.count_nonzero(events) * np.count_nonzero(others)), len(y))
        first, second = np.meshgrid(np.flatnonzero(events), np.flatnonzero(others), indexing="ij")
        self._first, self._second = first[first != second], second[first != second]
        self.repeat = np.arange(len(self._first))
        # How many pairs of an event and a non-event each resample is scored on.
        self.pairs: Floats = (events[self._first] * others[self._second]).astype(float)

    def counts(self, block: slice) -> Counts:
        first, second = self._rows_of(block)
        training: Counts = (~(first | second)).view(np.uint8)
        return training

    def tested(self, block: slice) -> Counts:
        """Two rows of one group share its risk, so they are no pair of new subjects."""
        return np.where(self._is_event, *self._rows_of(block)).view(np.uint8)

    def _rows_of(self, block: slice) -> tuple[Flags, Flags]:
        return self._unit_of_row == self._first[block, None], self._unit_of_row == self._second[block, None]


def enforce_limits(resamples: int, n: int) -> None:
    limits.RESAMPLES.enforce(resamples)
    limits.RESAMPLE_CELLS.enforce(resamples * n)
