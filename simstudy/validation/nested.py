"""The arithmetic of nested cross-validation. Bates, Hastie and Tibshirani 2024, JASA 119:1434."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.measures import MeanLoss, Measure, is_mean_loss
from simstudy.measures.standard_errors import Variance
from simstudy.pipelines import Predictions
from simstudy.records import Distinct
from simstudy.resampling import NestedPlan, Resampler
from simstudy.validation.trial import Trial


class Sums(NamedTuple):
    """Over the units of a fold, each with m rows whose losses add up to s. Sums of folds are those of their union."""

    units: Floats
    m: Floats
    mm: Floats
    s: Floats
    sm: Floats
    ss: Floats

    @property
    def mean(self) -> Floats:
        return self.s / self.m

    @property
    def unit_variance(self) -> Floats:
        """Divided by a number of units, the variance of their mean loss. For single rows, that of the losses."""
        squares = self.ss - 2 * self.mean * self.sm + self.mean**2 * self.mm
        variance: Floats = np.maximum(squares, 0) / (self.units - 1) / (self.m / self.units) ** 2
        return variance


@dataclass(frozen=True, eq=False)
class _Summer:
    """Reduces each fit of a block to the `Sums` of its two folds, so that no predictions need be kept."""

    plan: NestedPlan
    rows: Distinct
    groups: Integers | None
    measures: list[MeanLoss]

    def __call__(self, block: slice, predictions: Predictions) -> Floats:
        """(measures, sums, 2, fits)."""
        n, fits = len(self.rows.labels), len(predictions.status)
        place, subject = np.divmod(np.flatnonzero(self.plan.rows_of_folds(block)), n)
        cell = place % fits * len(self.rows.y) + self.rows.labels[subject]
        sizes, unit = np.ones(len(place), np.intp), None
        if self.groups is not None:
            units, unit, sizes = np.unique(place * n + self.groups[subject], return_inverse=True, return_counts=True)
            place = units // n
        # Frozen undersampling can leave a fold empty.
        starts = np.flatnonzero(np.diff(place, prepend=-1))
        filled, sums = place[starts], np.zeros((len(self.measures), len(Sums._fields), 2 * fits))
        sums[:, :3, filled] = np.add.reduceat([np.ones(len(sizes)), sizes, sizes**2], starts, axis=1)
        for own, measure in zip(sums, self.measures, strict=True):
            with np.errstate(all="ignore"):
                shifted = predictions.values - measure.shift(predictions.cuts[:, None])
                losses = measure.losses(self.rows.y, shifted).take(cell)
                totals = losses if unit is None else np.bincount(unit, losses)
                own[3:, filled] = np.add.reduceat([totals, totals * sizes, totals**2], starts, axis=1)
        is_unusable = np.array([predictions.find_unusable_fits(measure) for measure in self.measures])
        return np.where(is_unusable[:, None, None], np.nan, sums.reshape(len(sums), -1, 2, fits))


class Nested(NamedTuple):
    value: float
    variance: Variance
    # The repeats that are left out, since one of their fits failed or has a loss beyond floating point.
    undefined: int


def nested_estimate(trial: Trial, resampler: Resampler, measure: Measure, groups: Integers | None) -> Nested:
    plan, measures = trial.plan(resampler), list(filter(is_mean_loss, {measure, *trial.measures}))
    assert isinstance(plan, NestedPlan)
    sums: dict[Measure, Floats] = trial.remembered(resampler, dict)
    if measure not in sums:
        summer = _Summer(plan, trial.sample.distinct, groups, measures)
        sums.update(zip(measures, trial.reduced(resampler, summer), strict=True))
    with np.errstate(all="ignore"):
        return _from_sums(plan, sums[measure], is_grouped=groups is not None)


def _from_sums(plan: NestedPlan, sums: Floats, *, is_grouped: bool) -> Nested:
    """From one measure's sums (sums, 2, fits)."""
    folds, repeats = int(plan.folds.max()) + 1, int(plan.repeat[-1]) + 1
    # By repeat, outer fold and scored fold. The two are the same for the outer fit.
    table, (first, second) = np.empty((len(sums), repeats, folds, folds)), plan.folds
    table[:, plan.repeat, second, first], table[:, plan.repeat, first, second] = sums[:, 0], sums[:, 1]
    table = table[:, np.isfinite(table).all(axis=(0, 2, 3))]
    if not table.size:
        return Nested(math.nan, Variance(math.nan, math.inf), repeats)
    is_outer = np.eye(folds, dtype=bool)
    outer, inner = Sums(*table[..., is_outer]), Sums(*np.where(is_outer, 0, table).sum(axis=-1))
    all_outer, all_inner = (Sums(*np.sum(each, axis=(1, 2))) for each in (outer, inner))

    units = float(outer.units[0].sum())
    excess = np.mean((inner.mean - outer.mean) ** 2) - np.mean(outer.unit_variance / outer.units)
    naive = float(all_inner.unit_variance) / units
    variance = min(max((folds - 1) / folds * float(excess), naive), folds * naive)
    value = all_inner.mean - (1 + (folds - 2) / folds) * (all_inner.mean - all_outer.mean)
    return Nested(float(value), Variance(variance, units - 1 if is_grouped else math.inf), repeats - table.shape[1])
