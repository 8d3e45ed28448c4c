"""New subjects whose predictors resemble a table's: each has its own distribution, and a normal copula joins them."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri

from simstudy import kernels
from simstudy.arrays import Floats, Integers
from simstudy.layout import Layout
from simstudy.records import Sample

# A predictor with no more values than this, or with only whole ones, takes no value in between.
_FEW_VALUES = 10


class Likeness:
    """Arrays have a row per predictor, with a category as the number of its level."""

    def __init__(self, sample: Sample) -> None:
        self._layout = sample.layout
        values = _by_predictor(sample.X, sample.layout)
        gaps, n = np.isnan(values), len(sample.y)
        self._gaps = gaps if gaps.any() else None
        # As many for each predictor, however many of its values are missing.
        places = (np.arange(n) + 0.5) / n * (~gaps).sum(axis=1, keepdims=True)
        self._quantiles = np.nan_to_num(np.take_along_axis(np.sort(values), places.astype(np.int64), axis=1))
        self._is_discrete = (np.count_nonzero(np.diff(self._quantiles), axis=1) < _FEW_VALUES) | ~(
            self._quantiles % 1
        ).any(axis=1)

        scores = _normal_scores(values)
        # Ties and gaps hide part of a normal variable. This is the correlation of its score with it.
        visible = np.sqrt((scores**2).mean(axis=1))
        visible[visible < 1e-9] = 1
        scores /= visible[:, None]
        self._loadings = _loadings(scores, visible)
        self._own_sd = np.sqrt((1 - (self._loadings**2).sum(axis=1, keepdims=True)).clip(0))
        within = np.zeros(len(values)) if sample.groups is None else intraclass_correlation(scores, sample.groups)
        self._icc = (within / visible**2).clip(0, 1)[:, None]

    def draw(self, n: int, rng: np.random.Generator, groups: Integers | None = None) -> Floats:
        """Predictors (n, p). Without `groups`, the subjects are independent."""
        normal = self._normal(n, rng)
        if groups is not None:
            of_group = self._normal(int(groups.max()) + 1, rng)[:, groups]
            normal = np.sqrt(self._icc) * of_group + np.sqrt(1 - self._icc) * normal
        values = kernels.quantiles_at(np.ascontiguousarray(normal), self._quantiles, self._is_discrete)
        if self._gaps is not None:
            values[self._gaps[:, rng.integers(self._gaps.shape[1], size=n)]] = np.nan
        return _by_column(values, self._layout)

    def _normal(self, n: int, rng: np.random.Generator) -> Floats:
        predictors, factors = self._loadings.shape
        normal = self._loadings @ rng.standard_normal((factors, n))
        if predictors > factors:
            own = rng.standard_normal((predictors, n))
            own *= self._own_sd
            normal += own
        return normal


def intraclass_correlation(values: Floats, groups: Integers) -> Floats:
    """Of each row of `values`, by one-way analysis of variance. 0 where nothing varies, or no group has two rows."""
    sizes, n = np.bincount(groups), len(groups)
    centred = values - values.mean(axis=1, keepdims=True)
    between = (pd.DataFrame(centred.T).groupby(groups).sum().to_numpy().T ** 2 / sizes).sum(axis=1)
    usual_size = (n - (sizes**2).sum() / n) / (len(sizes) - 1)
    with np.errstate(all="ignore"):
        within = ((centred**2).sum(axis=1) - between) / (n - len(sizes))
        of_groups = (between / (len(sizes) - 1) - within) / usual_size
        return np.asarray(np.nan_to_num(of_groups / (of_groups + within), posinf=0).clip(0, 1))


def _normal_scores(values: Floats) -> Floats:
    """The mean of a standard normal variable among the subjects with each value. 0 where it is missing."""
    table = pd.DataFrame(values.T)
    low, high = (table.rank(method="min") - 1) / table.count(), table.rank(method="max") / table.count()
    density_low, density_high = (np.exp(-(ndtri(end.to_numpy()) ** 2) / 2) for end in (low, high))
    return np.asarray(np.nan_to_num((density_low - density_high) / (high - low).to_numpy()).T / math.sqrt(2 * math.pi))


def _loadings(scores: Floats, visible: Floats) -> Floats:
    """On independent factors, such that predictors correlate as the standardised `scores` do beyond chance."""
    predictors, n = scores.shape
    products = (scores.T @ scores if predictors > n else scores @ scores.T) / n
    squares = scores**2
    # Over all pairs, the squared correlations, and their sampling variances (Schäfer and Strimmer 2005).
    seen = (products**2).sum() - (squares.mean(axis=1) ** 2).sum()
    by_chance = (((squares.sum(axis=0) ** 2).sum() - (squares**2).sum()) / n - seen) / max(n - 2, 1)
    # The usual shrinkage, by the square of this, is best for each pair but leaves too little correlation in all.
    kept = math.sqrt(max(0, 1 - by_chance / seen)) if seen > 1e-9 else 0.0
    if predictors > n:
        return scores * math.sqrt(kept / n)
    correlation = (kept * products / np.outer(visible, visible)).clip(-1, 1)
    np.fill_diagonal(correlation, 1)
    sizes, axes = np.linalg.eigh(correlation)
    # Unlike the axes themselves, the symmetric root is the same on every machine.
    root = (axes * np.sqrt(sizes.clip(0))) @ axes.T
    return np.asarray(root / np.linalg.norm(root, axis=1, keepdims=True))


def _level_numbers(layout: Layout) -> tuple[Integers, Integers]:
    """The columns that are indicators, and the number of each one's level."""
    of_column = layout.predictor_of_column
    columns = np.flatnonzero(np.isin(of_column, list(layout.levels)))
    return columns, columns - of_column.searchsorted(of_column[columns]) + 1


def _by_predictor(X: Floats, layout: Layout) -> Floats:
    (indicators, numbers), weights = _level_numbers(layout), np.ones(X.shape[1])
    weights[indicators] = numbers
    values = np.zeros((len(layout.names), len(X)))
    np.add.at(values, layout.predictor_of_column, X.T * weights[:, None])
    return values


def _by_column(values: Floats, layout: Layout) -> Floats:
    if not layout.levels:
        return values.T
    (indicators, numbers), columns = _level_numbers(layout), values[layout.predictor_of_column]
    levels = columns[indicators]
    columns[indicators] = np.where(np.isnan(levels), np.nan, levels == numbers[:, None])
    return columns.T
