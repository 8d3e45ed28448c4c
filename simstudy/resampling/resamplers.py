"""The ways to resample, each of which makes a plan for a sample."""

import functools
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.components import Component
from simstudy.errors import InputError
from simstudy.records import Sample
from simstudy.resampling.plans import CountPlan, FoldPlan, NestedPlan, PairPlan, Plan, enforce_limits
from simstudy.resampling.units import Units, deal, draw_counts


class Resampler(Component):
    """A way to resample. Equal resamplers share their resamples and their fits."""

    # Ignores the sample's groups, so that one can fall on both sides.
    by_row: bool = False

    @classmethod
    @functools.lru_cache(maxsize=1024)
    def of(cls, **options: Any) -> "Resampler":
        """Checking the options takes longer than many an estimate, so each set of them is checked once."""
        return cls(**options)

    @abstractmethod
    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan: ...

    def size(self, units: int) -> int:
        """The number of resamples of so many rows or groups."""
        return 1

    def usual_size(self, n: int, groups: int | None, events: float) -> int:
        return self.size(n if groups is None or self.by_row else groups)

    def check(self, n: int, groups: int | None = None) -> None:
        units, noun = (n, "row") if groups is None or self.by_row else (groups, "group")
        if units < 2 and not isinstance(self, WholeSample):
            raise InputError(f"the sample's {n:,} rows are one group, so none can be held out. Use more groups.")
        self._check_units(units, noun)
        enforce_limits(self.size(units), n)

    def identity(self) -> dict[str, Any]:
        """What keys its random stream."""
        return {name: value for name, value in self.plain().items() if name != "by_row"}

    def units(self, sample: Sample) -> Units:
        if sample.groups is None or self.by_row:
            return Units(sample.strata, None)
        return Units(sample.outcome.group_strata(sample.y, sample.groups), sample.groups)

    def _check_units(self, units: int, noun: str) -> None:
        """Refuse a number of rows or groups that it cannot divide."""


class Drawn(Resampler):
    """Says how often each unit is in each resample. The units are the sample's groups, or else its rows."""

    @abstractmethod
    def draw(self, units: int, rng: np.random.Generator) -> ArrayLike:
        """Counts (resamples, units)."""

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        units = self.units(sample)
        drawn = np.asarray(self.draw(units.total, rng))
        with np.errstate(invalid="ignore"):
            counts = drawn.astype(np.uint8, order="C", copy=False)
        is_exact = counts is drawn or (counts == drawn).all()
        if counts.shape[1:] != (units.total,) or not (is_exact and len(counts) and counts.any(axis=1).all()):
            raise InputError(
                f"{type(self).__name__}.draw gave an array of shape {drawn.shape}. Give a row for each resample, with "
                f"{units.total:,} whole counts from 0 to 255 that are not all 0."
            )
        return CountPlan(units.for_rows(counts))


class WholeSample(Resampler):
    kind = "whole_sample"

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        return CountPlan(np.ones((1, len(sample.y)), np.uint8))


class Holdout(Resampler):
    """Splits whose test part has the nearest whole number of units, and of those with events, to its share."""

    kind = "holdout"
    test: float
    splits: int = 1

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        units = self.units(sample)
        counts = np.ones((self.splits, units.total), np.uint8)
        quotas = np.diff([0, *map(self._test_units, np.cumsum([len(stratum) for stratum in units.strata]))])
        for split in counts:
            for stratum, quota in zip(units.strata, quotas, strict=True):
                split[rng.choice(stratum, quota, replace=False, shuffle=False)] = 0
        return CountPlan(units.for_rows(counts))

    def size(self, units: int) -> int:
        return self.splits

    def identity(self) -> dict[str, Any]:
        # The first of several splits is then the single split, so that their comparison is paired.
        return {"kind": self.kind, "test": self.test}

    def _check_units(self, units: int, noun: str) -> None:
        if not 0 < self._test_units(units) < units:
            raise InputError(f"test = {self.test} of {units} {noun}s leaves one part empty. Choose a share nearer 0.5.")

    def _test_units(self, units: int) -> int:
        return int(units * self.test + 0.5)


class Folds(Resampler):
    kind = "folds"
    folds: int
    repeats: int

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        units = self.units(sample)
        return FoldPlan(units.for_rows(deal(units.strata, self.folds, self.repeats, rng)))

    def size(self, units: int) -> int:
        return self.folds * self.repeats

    def _check_units(self, units: int, noun: str) -> None:
        if self.folds > units:
            raise InputError(
                f"{self.folds} folds need at least as many {noun}s, but there are {units}. Use fewer folds."
            )


class NestedFolds(Resampler):
    """Unstratified, since folds that all have the same event rate would hide that part of the sampling error."""

    kind = "nested_folds"
    folds: int
    repeats: int

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        units = self.units(sample)
        return NestedPlan(units.for_rows(deal([np.arange(units.total)], self.folds, self.repeats, rng)), self.folds)

    def size(self, units: int) -> int:
        return self.repeats * self.folds * (self.folds + 1) // 2

    def _check_units(self, units: int, noun: str) -> None:
        if 2 * self.folds > units:
            remedy = "Use fewer folds" if units >= 6 else "Use another method"
            raise InputError(f"{self.folds} nested folds need two {noun}s each, but there are {units}. {remedy}.")


class EachRow(Resampler):
    """Each row, or each group, held out in turn."""

    kind = "each_row"

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        units = self.units(sample)
        return FoldPlan(units.for_rows(np.arange(units.total)[None]))

    def size(self, units: int) -> int:
        return units


class EachPair(Resampler):
    kind = "each_pair"

    def plan(self, sample: Sample, rng: np.random.Generator) -> Plan:
        units = self.units(sample)
        plan = PairPlan(sample.y, units.for_rows(np.arange(units.total)[None])[0])
        # With no pair, no row is held out, so the score is undefined.
        return plan if len(plan.repeat) else WholeSample().plan(sample, rng)

    def size(self, units: int) -> int:
        """The fewest that there can be."""
        return units - 1

    def usual_size(self, n: int, groups: int | None, events: float) -> int:
        if groups is None or self.by_row:
            return max(1, round(events * (n - events)))
        return max(1, round(min(events, groups) * (min(n - events, groups) - 1)))

    def _check_units(self, units: int, noun: str) -> None:
        if units < 3:
            raise InputError(f"leaving out a pair needs at least three {noun}s. Use another method.")


class Bootstrap(Drawn):
    """As many units as there are, drawn with replacement, unstratified. A resample with one class is kept."""

    kind = "bootstrap"
    resamples: int

    def draw(self, units: int, rng: np.random.Generator) -> ArrayLike:
        return draw_counts(self.resamples, units, rng)

    def size(self, units: int) -> int:
        return self.resamples
