"""Penalised fits along a path of penalties: a standardised and perhaps smaller problem, and the way back."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from simstudy import kernels
from simstudy.arrays import Floats
from simstudy.kernels import Status
from simstudy.pipelines.block import Block
from simstudy.records import Fitted, LinearFits

# The largest gradient that is left, relative to the penalty or to 0.1 if that is less: in a fit that is kept, and in
# one that only scores a candidate.
_EXACT, _FOR_TUNING = 1e-10, 1e-4
_STEPS = 20_000
# The logit of a fit to one class, whose intercept has no finite best value.
_CERTAIN = math.log(1e12)
# With more predictors than this, their cross-products cost more than a sparse fit to all rows.
_MOST_CONDENSED = 200
# A start pays only with a Hessian, which costs little beside the steps from so many rows per predictor.
_ROWS_TO_START = 10
_NO_START = np.empty(0)


class HeldOut(NamedTuple):
    """Rows that have the mean loss of the held-out ones, and their predictions (penalties, rows)."""

    y: Floats
    counts: Floats
    predictions: Floats
    converged: bool


class _Problem(NamedTuple):
    """Standardised. The first `used` rows are fitted, and the others predicted."""

    values: Floats
    y: Floats
    counts: Floats
    used: int


class Paths:
    """Of a block's resamples. A penalty is a pair (l1, l2), for l1 × ‖β‖₁ + l2 / 2 × ‖β‖²."""

    def __init__(self, block: Block) -> None:
        self._block, self._binary = block, block.sample.outcome.has_events
        mean, sd, covariance = block.moments
        self._is_constant = sd[:, 0] == 0
        self._constant_prediction = _CERTAIN * (2 * mean[:, 0] - 1) if self._binary else mean[:, 0]
        self.outcome_sd = np.where(self._is_constant | self._binary, 1.0, sd[:, 0])
        # The least L1 penalty that keeps every predictor out.
        self.largest_l1 = np.abs(covariance[:, 1:]).max(axis=1, initial=0.0)
        rows, p = (block.counts > 0).sum(axis=1), (block.keep >= 0).sum(axis=1)
        # Above 1, condensing the rows to their moments costs less than it saves a path of fits.
        self._tallness = np.where((p > _MOST_CONDENSED) | self._binary, 0, rows / (20 * (p + 10)))

    def fit(self, penalties: Floats, near: Fitted | None = None) -> LinearFits:
        """At a penalty for each resample. The coefficients are those of the predictors that it keeps.

        `near` is a fit to the same predictors, on which the answer does not depend.
        """
        block, (centres, factors) = self._block, self._block.scaling
        coefficients, status = np.zeros(centres.shape), np.full(len(block), Status.CONVERGED.value)
        starts = self._starts(near, penalties)
        for index in np.flatnonzero(~self._is_constant).tolist():
            problem = self._problem(index, block.counts[index : index + 1])
            _, solution, converged = self._solve(index, problem, penalties[index : index + 1], _EXACT, starts[index])
            coefficients[index, : len(solution)] = solution
            if not converged:
                status[index] = Status.NOT_CONVERGED
        coefficients *= self.outcome_sd[:, None]
        coefficients[:, 1:] *= factors[:, 1:]
        intercepts = coefficients[:, 0] + centres[:, 0] - np.einsum("ij,ij->i", coefficients[:, 1:], centres[:, 1:])
        coefficients[:, 0] = np.where(self._is_constant, self._constant_prediction, intercepts)
        status[self._is_constant & self._binary] = Status.ONE_CLASS
        return LinearFits(coefficients, status)

    def held_out(self, index: int, penalties: Floats, counts: Floats) -> HeldOut:
        """Of one resample's fits at falling, log-spaced penalties, for the distinct rows with these counts."""
        block = self._block
        if self._is_constant[index]:
            rows = np.flatnonzero(counts)
            predictions = np.full((len(penalties), len(rows)), self._constant_prediction[index])
            return HeldOut(block.sample.distinct.y[rows], counts[rows], predictions, True)
        problem = self._problem(index, np.array([block.counts[index], counts]))
        span = math.log(penalties[0].sum() / penalties[-1].sum())
        nodes = 8 + math.ceil(1.5 * span)
        if penalties[0, 0] > 0 or nodes >= len(penalties):
            predictions, _, converged = self._solve(index, problem, penalties, _FOR_TUNING)
        else:
            # A ridge path is smooth in the log of the penalty, so a few fits give all the others.
            positions, interpolation = _chebyshev(nodes, len(penalties))
            at_nodes = np.exp(-span * positions)[:, None] * penalties[0]
            predictions, _, converged = self._solve(index, problem, at_nodes, _FOR_TUNING / 10)
            predictions = interpolation @ predictions
        y = problem.y[problem.used :]
        if not self._binary:
            y, predictions = (each * self.outcome_sd[index] + block.scaling[0][index, 0] for each in (y, predictions))
        return HeldOut(y, problem.counts[problem.used :], predictions, converged)

    def _starts(self, near: Fitted | None, penalties: Floats) -> Floats:
        """Standardised. Only ridge has a single solution, and only a logistic one takes many steps to reach it."""
        block, (mean, sd, _) = self._block, self._block.moments
        may_start = self._binary and block.preparation.keep is None and not penalties[:, 0].any()
        if not (may_start and isinstance(near, LinearFits) and near.status.item(0) == Status.CONVERGED):
            return np.empty((len(block), 0))
        starts = near.coefficients * sd
        starts[:, 0] = near.coefficients[0, 0] + np.einsum("ij,j->i", mean[:, 1:], near.coefficients[0, 1:])
        return starts

    def _problem(self, index: int, counts: Floats) -> _Problem:
        is_single_fit = len(counts) == 1
        if self._tallness[index] <= (4 if is_single_fit else 1):
            return _Problem(*self._block.standardised(index, counts))
        rows = np.hstack([_same_moments(self._block.cross_products(index, part)) for part in counts])
        return _Problem(rows[1:], rows[0], np.ones(rows.shape[1]), rows.shape[1] // len(counts))

    def _solve(
        self, index: int, problem: _Problem, penalties: Floats, accuracy: float, start: Floats = _NO_START
    ) -> tuple[Floats, Floats, bool]:
        """The predictions, the last fit, and whether all converged. The fit is usable only with no row to predict."""
        (values, y, counts, used), largest, unit = problem, self.largest_l1.item(index), self.outcome_sd.item(index)
        is_wide = len(values) > used and penalties[0, 0] == 0 and largest > 0
        features = _same_inner_products(values, used) if is_wide else values
        start, path = start if len(values) * _ROWS_TO_START < used else _NO_START, penalties / (unit, 1)
        predictions, solution, converged = kernels.penalised_path(
            features, y[:used], counts[:used], self._binary, path, start, largest / unit, accuracy, _STEPS
        )
        if is_wide and used == len(y):
            per_row = solve_triangular(features, solution[1:], check_finite=False)
            solution = np.concatenate([solution[:1], values @ per_row])
        return predictions, solution, converged


def _same_inner_products(values: Floats, used: int) -> Floats:
    """As many predictors as there are training rows, whose ridge fits predict as those to all of `values` do."""
    gram = values.T @ values
    # Centring and repeated rows make it singular. This is about the rounding error of its factorisation.
    gram[np.diag_indices_from(gram)] += 1e-14 * gram[:used, :used].trace() + 1e-12 * gram.diagonal()
    return np.ascontiguousarray(np.linalg.cholesky(gram).T[:used], float)


def _same_moments(products: Floats) -> Floats:
    """Two rows for each variable, with the means and covariances of many. A squared error depends on nothing else."""
    mean = products[1:, :1] / products[0, 0]
    variances, directions = np.linalg.eigh(products[1:, 1:] / products[0, 0] - mean * mean.T)
    spread = directions * np.sqrt(np.maximum(variances, 0) * len(mean))
    return np.hstack([mean + spread, mean - spread])


@functools.cache
def _chebyshev(nodes: int, points: int) -> tuple[Floats, Floats]:
    """Chebyshev's nodes from 0 to 1, and the matrix that interpolates from them to evenly spaced points."""
    x, basis = -np.cos(np.linspace(0, np.pi, nodes)), np.polynomial.chebyshev.chebvander
    return (x + 1) / 2, basis(np.linspace(-1, 1, points), nodes - 1) @ np.linalg.inv(basis(x, nodes - 1))
