"""Lower bounds on the deviance after adding or dropping one predictor, so that hopeless candidates need no refit.

One Newton step from the current fit gives linearised risks that solve the candidate's score equations. By duality,
twice the entropy of any such risks is at most the candidate's deviance. For least squares the step is exact.
"""

import math

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import FIRST_ROW, add_projection, combine, factorise, solve, span, weighted_gram
from simstudy.kernels.compiling import INTEGER, array, helper, kernel
from simstudy.kernels.elementary import from_ordinal, log_loss, ordinal, risk_and_variance
from simstudy.kernels.least_squares import WELL_CONDITIONED

# The share of the way to 0 or 1 that a linearised risk may go.
_FURTHEST = 0.9


@kernel(array(2), array(1), array(1), array(1), INTEGER)
def deviance(columns: Floats, y: Floats, counts: Floats, coefficients: Floats, binary: int) -> float:
    """Of a linear fit with the intercept first. For a continuous outcome it is the residual sum of squares."""
    scores = np.empty(len(y))
    combine(columns, len(columns), FIRST_ROW, len(y), coefficients[1:], scores)
    total, intercept = 0.0, coefficients[0]
    for i in span(0, len(y)):
        score = intercept + scores[i]
        total += counts[i] * (2 * log_loss((2 * y[i] - 1) * score) if binary else (y[i] - score) ** 2)
    return total


@helper
def _least_rise(logits: Floats, risks: Floats, weights: Floats, change: Floats, may_shorten: bool) -> float:
    """A lower bound on the rise of twice the entropy, as each risk moves by its variance times `change`."""
    rank = ordinal(0.0)
    for i in span(0, len(logits)):
        rank = max(rank, ordinal(change[i] * risks[i]), ordinal(change[i] * (risks[i] - 1)))
    share = min(1.0, _FURTHEST / from_ordinal(rank))
    if share < 1 and not may_shorten:
        return -math.inf
    rise = 0.0
    for i in span(0, len(logits)):
        moved = share * change[i]
        # The entropy's curvature is convex in the risk, so its values at the two ends bound the remainder.
        steepening = 1 / ((1 + moved * (1 - risks[i])) * (1 - moved * risks[i]))
        rise -= weights[i] * moved * (2 * logits[i] + moved * (2 + steepening) / 3)
    return rise


@kernel(array(2), array(1), array(1), array(1, "int64"), array(1), INTEGER, INTEGER)
def least_deviance_changes(
    columns: Floats, y: Floats, counts: Floats, inside: Integers, coefficients: Floats, binary: int, forward: int
) -> Floats:
    """For each predictor, at least how much the deviance rises if it is added (`forward`) or dropped; −inf if unknown.

    `coefficients` are the converged fit to the centred predictors `inside`.
    """
    rows, width = len(y), len(inside) + 1
    design, room = np.empty((width, rows)), np.empty((6, rows))
    scores, risks, weights, residuals, change, scratch = room[0], room[1], room[2], room[3], room[4], room[5]
    factor, vector = np.empty((width + 2, width + 2)), np.empty(width)
    for j in range(width):
        for i in span(0, rows):
            design[j, i] = columns[inside[j - 1], i] if j else 1.0
    combine(design, width, FIRST_ROW, rows, coefficients, scores)
    for i in span(0, rows):
        risks[i], variance = risk_and_variance(scores[i]) if binary else (scores[i], 1.0)
        weights[i], residuals[i] = counts[i] * variance, counts[i] * (y[i] - risks[i])
    weighted_gram(design, width, rows, weights, factor)
    bounds = np.full(len(columns), -math.inf)
    if not factorise(factor, width, WELL_CONDITIONED):
        return bounds

    for candidate in range(len(columns) if forward else len(inside)):
        for j in range(width):
            vector[j] = not forward and j == candidate + 1
        whole = left = along = 0.0
        if forward:
            for i in span(0, rows):
                scratch[i] = weights[i] * columns[candidate, i]
                whole += scratch[i] * columns[candidate, i]
            add_projection(design, width, FIRST_ROW, rows, scratch, vector)
        solve(factor, width, vector)
        combine(design, width, FIRST_ROW, rows, vector, change)
        for i in span(0, rows):
            change[i] = columns[candidate, i] - change[i] if forward else change[i]
            left += weights[i] * change[i] ** 2
            along += residuals[i] * change[i]
        if not left > WELL_CONDITIONED * whole:
            continue
        length = (along if forward else -coefficients[candidate + 1]) / left
        for i in span(0, rows):
            change[i] *= length
        # A shortened step still solves the score equations of a smaller model, but not those of a larger one.
        rise = (
            _least_rise(scores, risks, weights, change, not forward) if binary else length**2 * left * (1 - 2 * forward)
        )
        bounds[candidate if forward else inside[candidate]] = rise
    return bounds
