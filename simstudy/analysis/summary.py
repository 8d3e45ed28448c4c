"""Bias, spread and RMSE of estimates, each with its Monte Carlo standard error (MCSE)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy.analysis.coverage import coverage_of
from simstudy.analysis.gathered import Gathered, Rows
from simstudy.arrays import Floats
from simstudy.errors import InputError

Columns = dict[str, NDArray[Any]]

# Values that vary by less than this share of their mean are constant but for rounding.
_ROUNDING = 1e-9
_QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q95": 0.95, "max": 1}


class Errors:
    """Every statistic of a group comes from the same replications: the `used` ones, with an estimate and a truth.

    A statistic's influence is each replication's share in its Monte Carlo error, to first order.
    """

    def __init__(self, rows: Rows, target: str) -> None:
        self._groups = groups = rows.groups
        self._averaged = rows.truth if target == "expected" else None
        self._aim = _aim_of(rows, target)
        self.error = np.where(rows.is_wanted, rows.estimate - self._aim, np.nan)
        self.estimate = self.where_used(rows.estimate)
        self.used = groups.count(self.error)
        self.bias, self.rmse = groups.mean(self.error), np.sqrt(groups.mean(self.error**2))
        self.sd = groups.sd(self.estimate)

    @property
    def truth(self) -> Floats:
        return self.where_used(self._aim)

    def where_used(self, values: Floats) -> Floats:
        return np.where(np.isnan(self.error), np.nan, values)

    def influence(self, statistic: str) -> Floats:
        groups = self._groups
        if statistic == "bias":
            return self._on_mean(self.error, -np.ones_like(self.bias))
        if statistic == "rmse":
            on_square, root = self._on_mean(self.error**2, -2 * self.bias), self.rmse
        else:
            on_square, root = self._on_mean(groups.deviations(self.estimate) ** 2, None), self.sd
        on_square /= groups.for_rows(np.where(root == 0, np.inf, 2 * root))
        return on_square

    def mcse(self, influence: Floats) -> Floats:
        return np.where(self.used > 1, self._groups.sd(influence) * self._groups.count(influence) ** 0.5, np.nan)

    def _on_mean(self, values: Floats, slope: Floats | None) -> Floats:
        """The mean of `values` moves by `slope` for each unit of error in an expected truth."""
        groups = self._groups
        own = groups.deviations(values)
        own /= groups.for_rows(self.used)
        if self._averaged is None or slope is None:
            return own
        # The expected truth is itself a mean over the replications, so each of them counts twice.
        through = groups.deviations(self._averaged) * groups.for_rows(slope / groups.count(self._averaged))
        return np.where(np.isnan(through), own, np.nan_to_num(own) + through)


def table_of(keys: pd.DataFrame, pieces: Iterable[Columns]) -> pd.DataFrame:
    # A statistic of too few values is NaN, and no cause for a warning.
    with np.errstate(all="ignore"):
        columns = list(pieces)
    for name in (name for name in columns[0] if name in keys):
        raise InputError(f"the column {name} has the name of a statistic. Rename it.")
    joined = {name: np.concatenate([piece[name] for piece in columns]) for name in columns[0]}
    return pd.concat([keys, pd.DataFrame(joined, keys.index)], axis=1)


def summary_of(gathered: Gathered, target: str) -> pd.DataFrame:
    def of(rows: Rows) -> Columns:
        errors = Errors(rows, target)
        return _statistics(rows, errors, target) | (coverage_of(rows, errors.truth) if gathered.has_intervals else {})

    return table_of(gathered.keys, map(of, gathered.pieces())).join(gathered.totals)


def spread_of(gathered: Gathered, target: str) -> pd.DataFrame:
    """The mean, quantiles and far outliers of the estimates of each method, and of the truth in their scenario."""

    def of(rows: Rows) -> Columns:
        groups = rows.groups
        columns: Columns = {"target": np.full(len(groups.sizes), target, object), "used": groups.count(rows.estimate)}
        truth = _aim_of(rows, target)
        for name, values in (("estimate", rows.estimate), ("truth", truth)):
            quantiles = zip(_QUANTILES, groups.quantiles(values, list(_QUANTILES.values())), strict=True)
            columns |= {name: groups.mean(values)} | {f"{name}_{suffix}": each for suffix, each in quantiles}
        low, high = map(groups.for_rows, fences(columns["estimate_q25"], columns["estimate_q75"]))
        for side, is_far in (("below", rows.estimate < low), ("above", rows.estimate > high)):
            columns[f"far_{side}"] = np.add.reduceat(is_far, groups.starts, dtype=np.int64)
        return columns

    return table_of(gathered.keys, map(of, gathered.pieces()))


def fences(lower_quartile: Floats, upper_quartile: Floats) -> tuple[Floats, Floats]:
    """Tukey's, beyond which a value is far out: three times the width of the middle half away from it."""
    reach = 3 * (upper_quartile - lower_quartile) + _ROUNDING * np.abs(upper_quartile)
    return lower_quartile - reach, upper_quartile + reach


def _aim_of(rows: Rows, target: str) -> Floats:
    """What each row's estimate is held against."""
    return rows.groups.for_rows(rows.groups.mean(rows.truth)) if target == "expected" else rows.truth


def _statistics(rows: Rows, errors: Errors, target: str) -> Columns:
    groups, used, sd = rows.groups, errors.used, errors.sd
    # The variance of a sample variance, from the fourth moment: calibration slopes are far from normal.
    fourth_moment = groups.mean(np.square(groups.deviations(errors.estimate) ** 2))
    variance_mcse = np.sqrt((fourth_moment - sd**4 * (used - 3) / (used - 1)).clip(min=0) / used)
    # An expected truth is the mean of them all, whether they have an estimate or not.
    truths = rows.truth if target == "expected" else errors.truth
    return {
        "target": np.full(len(used), target, object),
        "replications": groups.sizes,
        "missing": groups.sizes - groups.count(rows.estimate),
        "used": used,
        "estimate": groups.mean(errors.estimate),
        "truth": groups.mean(errors.truth),
        "truth_se": np.sqrt(groups.mean(errors.where_used(rows.truth_se) ** 2)),
        "bias": errors.bias,
        "bias_mcse": errors.mcse(errors.influence("bias")),
        "sd": sd,
        "sd_mcse": np.where(sd == 0, 0, variance_mcse / (2 * sd)),
        "rmse": errors.rmse,
        "rmse_mcse": errors.mcse(errors.influence("rmse")),
        **_correlation(rows, errors),
        "median_error": groups.quantiles(errors.error, [0.5])[0],
        "estimate_mcse": sd / used**0.5,
        "truth_mcse": groups.sd(truths) / groups.count(truths) ** 0.5,
    }


def _correlation(rows: Rows, errors: Errors) -> Columns:
    """Pearson's, and its MCSE by the delta method, which assumes no normality. Undefined if either is constant."""
    groups = rows.groups

    def standardised(values: Floats) -> Floats:
        deviations = groups.deviations(values)
        sd = np.sqrt(groups.mean(deviations**2))
        deviations /= groups.for_rows(np.where(sd > _ROUNDING * np.abs(groups.mean(values)), sd, np.nan))
        return deviations

    x, y = standardised(errors.estimate), standardised(errors.truth)
    influence = x * y
    correlation = np.where(errors.used > 2, groups.mean(influence), np.nan)
    # In place, since one group may have millions of rows.
    for values in (x, y):
        values *= values
        values *= groups.for_rows(correlation / 2)
        influence -= values
    del x, y, values
    return {"correlation": correlation, "correlation_mcse": groups.sd(influence) / errors.used**0.5}
