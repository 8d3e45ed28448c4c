"""The groups of a table that comes in batches, with the sums of their counts."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy import limits
from simstudy.analysis.columns import COUNTS
from simstudy.arrays import Integers

# The columns of a group's number of rows, and of those that have the truth.
ROWS, ROWS_WITH_TRUTH = "_rows", "_truths"
_FEWEST_TO_MERGE = 2**17


def numbered(table: pd.DataFrame, columns: Sequence[str]) -> Integers:
    """Equal rows get one number, in order of appearance."""
    numbers, possible = np.zeros(len(table), np.int64), 1
    for name in columns:
        # NaN is a value like any other here: it is the EPV of a continuous outcome.
        codes, values = table[name].factorize()
        if possible * (len(values) + 1) > 2**62:
            numbers, possible = pd.factorize(numbers)[0], len(table)
        numbers, possible = numbers * (len(values) + 1) + (codes + 1), possible * (len(values) + 1)
    return pd.factorize(numbers)[0]


class Tally:
    def __init__(self, keys: Sequence[str], truth: str) -> None:
        self._keys, self._truth = list(keys), truth
        # A group may be in several of these, until they are merged.
        self._tables: list[pd.DataFrame] = []
        # For each row so far, its group's row in those tables. Merging leaves the first table's rows where they are.
        self._groups, self._rows_merged = bytearray(), 0

    def add(self, batch: pd.DataFrame) -> None:
        group, listed = numbered(batch, self._keys), sum(map(len, self._tables))
        self._groups += (group + listed).astype(np.int32).data

        def sums(values: "pd.Series[Any]") -> Integers:
            return np.bincount(group, values.to_numpy(float, na_value=0)).astype(np.int64)

        totals: dict[Hashable, Any] = {
            ROWS: np.bincount(group),
            ROWS_WITH_TRUTH: sums(batch[self._truth].notna()) if self._truth in batch else 0,
            **{name: sums(batch[name]) for name in COUNTS if name in batch},
        }
        if "failure" in batch:
            failed = np.flatnonzero(batch["failure"].notna() & (batch["failure"] != ""))
            first = failed[~pd.Index(group[failed]).duplicated()]
            totals["failure"] = np.full(len(totals[ROWS]), None)
            totals["failure"][group[first]] = batch["failure"].array.take(first)
        self._tables.append(pd.DataFrame(self._keys_of(batch, group) | totals))
        if listed > max(2 * len(self._tables[0]), _FEWEST_TO_MERGE):
            self._merge()

    def finished(self) -> tuple[pd.DataFrame, NDArray[np.int32]]:
        """A row for each group, in order of appearance, and the group of each row that was added."""
        self._merge()
        (totals,), groups, self._groups = self._tables, self._groups, bytearray()
        if "failure" in totals:
            totals["failure"] = totals["failure"].to_numpy(object, na_value="").astype(str)
        return totals, np.frombuffer(groups, np.int32)

    def _merge(self) -> None:
        table = pd.concat(self._tables, ignore_index=True)
        group = numbered(table, self._keys)
        totals = table.drop(columns=[*self._keys, "failure"], errors="ignore").groupby(group).sum()
        limits.GROUPS.enforce(len(totals))
        if "failure" in table:
            totals["failure"] = table["failure"].groupby(group).first()
        self._tables = [pd.DataFrame(self._keys_of(table, group) | dict(totals.items()))]
        rows = np.frombuffer(self._groups, np.int32)
        rows[self._rows_merged :] = group.astype(np.int32)[rows[self._rows_merged :]]
        self._rows_merged = len(rows)

    def _keys_of(self, table: pd.DataFrame, group: Integers) -> dict[Hashable, Any]:
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))
        return {name: table[name].array.take(firsts) for name in self._keys}
