"""The predictors that a penalised fit is using, and a preconditioner that follows them as they come and go.

The preconditioner is the Hessian at some earlier weights: its Cholesky factor, or only its diagonal. It decides
how fast a fit converges, and never where.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import FIRST_ROW, add_projection, factorise, solve, span, weighted_gram
from simstudy.kernels.compiling import helper
from simstudy.kernels.memory import aligned

_LARGEST_FACTOR = 2048
# Added to the diagonal, so that aliased columns give a long step along which the fit is flat, and not a failure.
_DAMPING = 1e-11
_ALIASED = 1e-8


class ActiveSet(NamedTuple):
    """The first `width` entries are in use. Entry 0 is the intercept."""

    matrix: Floats
    sources: Integers
    coefficients: Floats
    # Those at the penalty before.
    earlier: Floats
    # The sign that each coefficient must keep, or 0 if it is free.
    signs: Floats
    factor: Floats
    diagonal: Floats
    # The weights of the rows in the preconditioner.
    weights: Floats
    scratch: Floats


@helper
def intercept_only(predictors: int, rows: int, all_rows: int) -> ActiveSet:
    most = predictors + 1
    # With many more columns than rows, the factor would cost more than the steps that it saves.
    factored = min(most, 2 * rows, _LARGEST_FACTOR) + 2
    matrix = aligned(most * all_rows).reshape(most, all_rows)
    weights = aligned(rows)
    for i in range(all_rows):
        matrix[0, i] = 1.0
    for i in range(rows):
        weights[i] = 0.0
    vectors = np.zeros((4, most))
    factor = np.empty((factored, factored))
    return ActiveSet(
        matrix, np.empty(most, np.int64), vectors[0], vectors[3], vectors[1], factor, vectors[2], weights, aligned(rows)
    )


@helper
def fits_factor(active: ActiveSet, width: int) -> bool:
    return width + 2 <= len(active.factor)


@helper
def renew(active: ActiveSet, width: int, weights: Floats, l2: float, factored: bool) -> None:
    """Make the preconditioner that of these weights."""
    matrix, rows = active.matrix, len(weights)
    for i in range(rows):
        active.weights[i] = weights[i]
    if factored:
        weighted_gram(matrix, width, rows, weights, active.factor)
    for j in range(width):
        curvature = l2 if j else 0.0
        for i in span(0, rows):
            curvature += weights[i] * matrix[j, i] ** 2
        active.diagonal[j] = curvature
        if factored:
            active.factor[j, j] = curvature * (1 + _DAMPING)
    if factored:
        factorise(active.factor, width, 0.0)


@helper
def precondition(active: ActiveSet, width: int, factored: bool, vector: Floats) -> None:
    if factored:
        solve(active.factor, width, vector)
    else:
        for j in span(0, width):
            vector[j] /= active.diagonal[j]


@helper
def append(active: ActiveSet, width: int, values: Floats, source: int, l2: float, factored: bool) -> bool:
    """Put a predictor in entry `width`, with coefficient 0. Tells whether it adds to the span of the others."""
    matrix, factor, scratch = active.matrix, active.factor, active.scratch
    for i in span(0, matrix.shape[1]):
        matrix[width, i] = values[source, i]
    curvature = l2
    for i in span(0, len(scratch)):
        scratch[i] = active.weights[i] * matrix[width, i]
        curvature += scratch[i] * matrix[width, i]
    active.sources[width], active.coefficients[width], active.diagonal[width] = source, 0.0, curvature
    active.earlier[width] = 0.0
    if not factored:
        return True
    row = factor[width]
    for j in range(width):
        row[j] = 0.0
    add_projection(matrix, width, FIRST_ROW, len(scratch), scratch, row)
    left = curvature
    for j in range(width):
        remainder = row[j]
        for k in span(0, j):
            remainder -= factor[j, k] * row[k]
        row[j] = remainder * factor[j, j]
        left -= row[j] ** 2
    row[width] = 1 / math.sqrt(max(left, _DAMPING * curvature))
    return bool(left > _ALIASED * curvature)


@helper
def remove(active: ActiveSet, width: int, entry: int, factored: bool) -> None:
    matrix, factor = active.matrix, active.factor
    for j in range(entry, width - 1):
        source, target = matrix[j + 1], matrix[j]
        for i in span(0, len(target)):
            target[i] = source[i]
        active.sources[j], active.coefficients[j] = active.sources[j + 1], active.coefficients[j + 1]
        active.signs[j], active.diagonal[j] = active.signs[j + 1], active.diagonal[j + 1]
    if not factored:
        return
    # Without its row the factor has an entry above the diagonal in each later row, which a rotation clears.
    for j in range(entry, width - 1):
        for k in span(0, j + 1):
            factor[j, k] = factor[j + 1, k]
        factor[j, j + 1] = 1 / factor[j + 1, j + 1]
    for j in range(entry, width - 1):
        reciprocal = 1 / math.sqrt(factor[j, j] ** 2 + factor[j, j + 1] ** 2)
        cosine, sine = factor[j, j] * reciprocal, factor[j, j + 1] * reciprocal
        factor[j, j] = reciprocal
        for k in range(j + 1, width - 1):
            first, second = factor[k, j], factor[k, j + 1]
            factor[k, j], factor[k, j + 1] = cosine * first + sine * second, cosine * second - sine * first
