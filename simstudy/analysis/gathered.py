"""A table of estimates in the few bytes per row that its statistics need, with each group's rows side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis.columns import ENDS, truth_column
from simstudy.analysis.segments import Segments
from simstudy.analysis.tally import ROWS, ROWS_WITH_TRUTH, Tally, numbered
from simstudy.arrays import Flags, Floats, Integers
from simstudy.errors import InputError


class Rows(NamedTuple):
    groups: Segments
    estimate: Floats
    truth: Floats
    truth_se: Floats
    lower: Floats
    upper: Floats
    # False where a replication is left out although it may have an estimate and a truth.
    is_wanted: Flags


class Gathered:
    """A group is one method's rows for a scenario, a pipeline and a measure. Groups that differ only in their method
    are rivals, and lie together. Groups that cannot have the target are left out.
    """

    def __init__(self, batches: Iterable[pd.DataFrame], keys: Sequence[str], target: str) -> None:
        truth = truth_column(target)
        names = {"estimate": "estimate", truth: "truth", f"{truth}_se": "truth_se", "replication": "replication"}
        # These grow in place. Many small arrays, once joined, would leave their memory with the process.
        buffers: dict[str, bytearray] = defaultdict(bytearray)
        tally = Tally(keys, truth)
        for batch in batches:
            tally.add(batch)
            for name in names.keys() & batch.columns:
                buffers[names[name]] += np.ascontiguousarray(batch[name], np.float64).data
            # Most tables have no intervals, and then they take no room.
            for name in (name for name in ENDS if name in buffers or (name in batch and batch[name].notna().any())):
                earlier = (len(buffers["estimate"]) - len(buffers[name])) // 8 - len(batch)
                buffers[name] += np.append(np.full(earlier, np.nan), np.asarray(batch[name], np.float64)).data
        totals, group = tally.finished()
        kept = totals if truth == "truth" else totals[totals[ROWS_WITH_TRUTH] > 0]
        rivalry = numbered(kept, [key for key in keys if key != "method"])
        kept = kept.iloc[rivalry.argsort(kind="stable")]
        place = np.full(len(totals), len(kept), np.min_scalar_type(len(kept)))
        place[kept.index] = np.arange(len(kept))
        group = place[group]
        order = group.argsort(kind="stable")[: kept[ROWS].sum()]
        self._columns = {name: np.frombuffer(buffers.pop(name))[order] for name in list(buffers)}

        # A row for each group, whose index is its place in order of appearance.
        self.keys = kept[list(keys)]
        self.totals = kept.drop(columns=[*keys, ROWS, ROWS_WITH_TRUTH])
        self.groups = Segments(kept[ROWS].to_numpy())
        # Of groups, not of rows.
        self.rivals = Segments(np.bincount(rivalry))
        self.has_intervals = self._columns.keys() >= set(ENDS)
        self._is_wanted = np.ones(len(order), bool)

    def pieces(self) -> Iterator[Rows]:
        for groups, rows in self.groups.pieces():
            yield self.rows(Segments(self.groups.sizes[groups]), rows)

    def rows(self, groups: Segments, which: slice | Integers) -> Rows:
        estimate = self._columns["estimate"][which]
        truth, truth_se, lower, upper = (
            self._columns[name][which] if name in self._columns else np.broadcast_to(np.nan, len(estimate))
            for name in ("truth", "truth_se", *ENDS)
        )
        return Rows(groups, estimate, truth, truth_se, lower, upper, self._is_wanted[which])

    def has_replications(self) -> bool:
        """Whether its rows may be of more than one."""
        numbers = self._columns.get("replication")
        return len(self._is_wanted) > 1 if numbers is None else bool((numbers != numbers[0]).any())

    def replications(self, segment: Integers, which: slice | Integers) -> Integers:
        """A number for each replication in each segment, given the segment of each of these rows."""
        if "replication" not in self._columns:
            raise InputError("methods cannot be paired without a column replication. Add one.")
        return segment << 32 | pd.factorize(self._columns["replication"][which])[0]

    def keep_common(self) -> None:
        """Leave out each replication in which any rival lacks an estimate or a truth."""
        contests = Segments(np.add.reduceat(self.groups.sizes, self.rivals.starts))
        for some, which in contests.pieces():
            segments = Segments(contests.sizes[some])
            rows, code = self.rows(segments, which), pd.factorize(self.replications(segments.numbers(), which))[0]
            valid = np.bincount(code[~np.isnan(rows.estimate - rows.truth)], minlength=code.max() + 1)
            self._is_wanted[which] = valid[code] == segments.for_rows(self.rivals.sizes[some])

    def first_repeat(self) -> "pd.Series[Any] | None":
        """The keys of a group that has one replication twice. Those that are in rising order need no search."""
        for some, which in self.groups.pieces() if "replication" in self._columns else ():
            groups, numbers = Segments(self.groups.sizes[some]), self._columns["replication"][which]
            if np.isin(np.flatnonzero(numbers[1:] <= numbers[:-1]) + 1, groups.starts).all():
                continue
            codes = pd.Index(self.replications(groups.numbers(), which))
            if not codes.is_unique:
                return self.keys.iloc[int(some.start + (codes[codes.duplicated()][0] >> 32))]
        return None
