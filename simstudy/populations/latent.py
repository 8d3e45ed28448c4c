"""The correlation that normal variables need, so that predictors made from them have a given one.

Cutting or skewing a normal variable weakens its correlations. Only the rows of the k predictors that are not normal
need raising, so they are drawn given the others, which keep their structure. That takes k × p numbers, not p × p.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from simstudy import limits
from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError
from simstudy.populations.correlation import Root
from simstudy.populations.margins import Gaussian, Margin

_STRONGEST = 0.99
# Inverting by interpolation on this grid is exact to 1e-6.
_LATENT_GRID = _STRONGEST * np.sin(np.linspace(-np.pi / 2, np.pi / 2, 2001))
_REMEDY = "Weaken the correlation, or give it latent = true."


@dataclass(frozen=True, eq=False)
class Adjusted:
    """The `root`, with its `rows` replaced by a regression on the other rows, plus new independent variables."""

    root: Root
    rows: Integers
    regression: Floats
    residual_root: Floats

    @property
    def shared(self) -> int:
        return self.root.shared + len(self.rows)

    def mix(self, independent: Floats) -> Floats:
        mixed = self.root.mix(independent[: -len(self.rows)]).copy()
        mixed[self.rows] = self.regression @ mixed + self.residual_root @ independent[-len(self.rows) :]
        return mixed

    def loadings(self, coefficients: Floats) -> Floats:
        on_others = coefficients + self.regression.T @ coefficients[self.rows]
        on_others[self.rows] = 0
        return np.vstack([self.root.loadings(on_others), self.residual_root.T @ coefficients[self.rows]])


def adjusted(root: Root, margins: Sequence[Margin]) -> Root:
    """The root for the normal variables behind predictors that are to have the correlations of `root`."""
    rows = np.flatnonzero([not isinstance(margin, Gaussian) for margin in margins])
    if not len(rows):
        return root
    limits.ADJUSTED_CORRELATIONS.enforce(len(rows) * len(margins))
    units = np.zeros((len(margins), len(rows)))
    units[rows, np.arange(len(rows))] = 1
    latent = _latent_correlations(root.mix(root.loadings(units)), rows, margins)
    with_normal = latent.copy()
    with_normal[rows] = 0
    regression = _regression(root, with_normal, rows)
    try:
        residual_root = np.linalg.cholesky(latent[rows] - regression @ with_normal)
    except np.linalg.LinAlgError:
        raise InputError(
            "the normal variables behind these predictors would need a correlation matrix that is not positive "
            f"definite. {_REMEDY}"
        ) from None
    return Adjusted(root, rows, regression, np.asarray(residual_root, float))


def _latent_correlations(wanted: Floats, rows: Integers, margins: Sequence[Margin]) -> Floats:
    """For every predictor and each of the `rows`, (p, k)."""
    kinds = {margin: number for number, margin in enumerate(dict.fromkeys(margins))}
    kind_of = np.array([kinds[margin] for margin in margins])
    series = np.array([margin.hermite() for margin in kinds])
    powers = np.cumprod(np.broadcast_to(_LATENT_GRID, (series.shape[1], len(_LATENT_GRID))), axis=0)
    latent = np.empty_like(wanted)
    wanted[rows, np.arange(len(rows))] = 0
    for kind in np.unique(kind_of[rows]):
        columns = np.flatnonzero(kind_of[rows] == kind)
        for other, observed in enumerate((series * series[kind]) @ powers):
            others = np.flatnonzero(kind_of == other)
            pairs = wanted[others[:, None], columns]
            for j, k in np.argwhere((pairs < observed[0]) | (pairs > observed[-1])):
                first, second = sorted([others[j] + 1, rows[columns[k]] + 1])
                raise InputError(
                    f"x{first} and x{second} cannot have correlation {pairs[j, k]:.3g}: their distributions allow "
                    f"{observed[0]:.3f} to {observed[-1]:.3f}. {_REMEDY}"
                )
            latent[others[:, None], columns] = np.interp(pairs, observed, _LATENT_GRID)
    latent[rows, np.arange(len(rows))] = 1
    return latent


def _regression(root: Root, covariances: Floats, rows: Integers) -> Floats:
    """Coefficients (k, p) on the predictors that are not among the `rows`, from products with the root alone."""
    from scipy.sparse.linalg import LinearOperator, cg

    def times_correlation(vector: Floats) -> Floats:
        product = root.mix(root.loadings(vector.reshape(-1, 1))).flatten()
        product[rows] = 0
        return product

    matrix = LinearOperator((len(covariances),) * 2, times_correlation, dtype=float)
    return np.array([cg(matrix, column, rtol=1e-10)[0] for column in covariances.T])
