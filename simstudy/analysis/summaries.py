"""What can be asked of a table of estimates and truths, wherever it is kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain

import pandas as pd

from simstudy.analysis.columns import COUNTS, RUN_COMPLETE, TARGETS, group_columns, summary_keys
from simstudy.analysis.contrasts import contrasts_of
from simstudy.analysis.gathered import Gathered
from simstudy.analysis.glossary import Glossary
from simstudy.analysis.summary import spread_of, summary_of
from simstudy.analysis.tables import Table
from simstudy.analysis.tabulation import statistics_table
from simstudy.errors import InputError, unknown

_NEEDS = {"training": "the method split, with one repeat", "external": "an [external] population"}
_VALID = ("own", "common")


class Summaries(ABC):
    """`target` is the truth that estimates are held against: the performance of the replication's full-sample fit
    ("conditional"), its mean over the scenario ("expected"), that of a split's fit ("training"), or that of the
    full-sample fit in the external population ("external").

    `valid` says which replications a method's statistics use: all in which it has an estimate and a truth ("own"), or
    only those in which every method has, for that pipeline and measure ("common"). `methods` keeps only some.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, pd.DataFrame] = {}

    def summary(
        self, target: str = "conditional", *, valid: str = "own", methods: Collection[str] | None = None
    ) -> pd.DataFrame:
        """A row per scenario, pipeline, method and measure, with Monte Carlo errors."""
        table = self._of_target(self._remembered(summary_of, target, valid, methods), target)
        return table if "failure" not in table or (table["failure"] != "").any() else table.drop(columns="failure")

    def contrasts(
        self,
        against: str | None = None,
        target: str = "conditional",
        *,
        valid: str = "own",
        methods: Collection[str] | None = None,
    ) -> pd.DataFrame:
        """Bias, SD and RMSE of each method less those of `against`, or else of each method before it.

        Both sides of a difference use the same replications, and its Monte Carlo error is that of paired values.
        """
        present: set[str] = set()

        def paired(gathered: Gathered) -> pd.DataFrame:
            present.update(_methods_in(gathered.keys))
            return contrasts_of(gathered, target, None if against is None else str(against))

        table = self._table(paired, target, valid, methods)
        if present and against is not None and str(against) not in present:
            raise InputError(unknown("method", against, sorted(present)))
        if present and table.empty:
            raise InputError("no two methods have estimates for one scenario and measure, so none can be compared.")
        return self._of_target(table, target)

    def failures(self, *, methods: Collection[str] | None = None) -> pd.DataFrame:
        """For every scenario, pipeline, method and measure, what is missing or flagged, and how often."""
        table = self._remembered(summary_of, "conditional", "own", methods)
        counts = [
            name for name in ("replications", "missing", "used", *COUNTS, "failure", RUN_COMPLETE) if name in table
        ]
        return table[[*summary_keys(table), *counts]].copy()

    def table(
        self,
        measure: str | None = None,
        *,
        show: Sequence[str] | None = None,
        against: str | None = None,
        target: str = "conditional",
        valid: str = "own",
        methods: Collection[str] | None = None,
    ) -> Table:
        """The summary, or the contrasts `against` a method, rounded for a paper. `show` names its statistics."""
        if against is None:
            rows = self.summary(target, valid=valid, methods=methods)
        else:
            rows = self.contrasts(against, target, valid=valid, methods=methods)
        if measure is not None:
            if measure not in (measures := rows["measure"].unique() if "measure" in rows else ()):
                raise InputError(unknown("measure", measure, measures))
            rows = rows[rows["measure"] == measure]
        return statistics_table(rows, self.glossary, show)

    def spread(self, target: str = "conditional") -> pd.DataFrame:
        """The mean and some quantiles of the estimates and the truths."""
        return self._of_target(self._remembered(spread_of, target, "own", None), target)

    @property
    def is_complete(self) -> bool:
        """Whether no rows are known to be missing."""
        return True

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary()

    def batches(self) -> Iterator[pd.DataFrame]:
        """All rows, some at a time."""
        return chain.from_iterable(self._collections())

    @abstractmethod
    def _collections(self) -> Iterator[Iterator[pd.DataFrame]]:
        """The batches of some scenarios at a time. Only one collection's numbers are in memory at once."""

    def _gathered(self, batches: Iterator[pd.DataFrame], target: str) -> Gathered:
        first = next(batches)
        return Gathered(chain([first], batches), group_columns(first.columns), target)

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table about its groups, as users see it."""
        return table.sort_index(kind="stable").reset_index(drop=True)

    def _remembered(
        self,
        tabulate: Callable[[Gathered, str], pd.DataFrame],
        target: str,
        valid: str,
        methods: Collection[str] | None,
    ) -> pd.DataFrame:
        if (key := (tabulate, target, valid, str(methods))) not in self._known:
            self._known[key] = self._table(lambda gathered: tabulate(gathered, target), target, valid, methods)
        return self._known[key]

    def _table(
        self, tabulate: Callable[[Gathered], pd.DataFrame], target: str, valid: str, methods: Collection[str] | None
    ) -> pd.DataFrame:
        for what, value, known in (("target", target, TARGETS), ("choice of replications", valid, _VALID)):
            if value not in known:
                raise InputError(unknown(what, value, known))
        wanted = [methods] if isinstance(methods, str) else [str(method) for method in methods or ()]
        present: set[str] = set()

        def of_wanted(batch: pd.DataFrame) -> pd.DataFrame:
            present.update(_methods_in(batch))
            return batch[batch["method"].isin([each for each in batch["method"].unique() if str(each) in wanted])]

        def table_of(batches: Iterator[pd.DataFrame]) -> pd.DataFrame:
            gathered = self._gathered(map(of_wanted, batches) if wanted else batches, target)
            if not len(gathered.keys):
                return pd.DataFrame()
            if valid == "common":
                gathered.keep_common()
            return tabulate(gathered)

        tables = [table for table in map(table_of, self._collections()) if len(table)]
        for method in (method for method in wanted if method not in present):
            raise InputError(unknown("method", method, sorted(present)))
        return self._labelled(_joined(tables)) if tables else pd.DataFrame()

    @staticmethod
    def _of_target(table: pd.DataFrame, target: str) -> pd.DataFrame:
        if table.empty:
            raise NoSuchTruth(f"there is no {target} truth here. It needs {_NEEDS[target]}, and simstudy 0.3 or later.")
        return table.copy()


class NoSuchTruth(InputError):
    pass


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Only some may have the columns of intervals."""
    table = pd.concat(tables)[max((each.columns for each in tables), key=len)]
    return table.fillna({"intervals": 0}).astype({"intervals": int}) if "coverage" in table else table


def _methods_in(table: pd.DataFrame) -> Sequence[str]:
    if "method" not in table:
        raise InputError("methods cannot be told apart without a column method. Add one.")
    return [str(method) for method in table["method"].unique()]


def first_errors(summary: pd.DataFrame) -> dict[str, str]:
    """By pipeline, the first message of those whose fits raised any."""
    raised = summary[summary["failure"] != ""].drop_duplicates("pipeline") if "failure" in summary else summary[:0]
    return {row["pipeline"]: row["failure"] for _, row in raised.iterrows()}
