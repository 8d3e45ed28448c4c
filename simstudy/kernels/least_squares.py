"""Least squares for a batch of resamples, and the predictions of linear fits."""

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import (
    CHUNK,
    FIRST_ROW,
    add_combination,
    add_projection,
    factorise,
    solve,
    span,
    weighted_gram,
)
from simstudy.kernels.compiling import IN_ORDER, array, helper, kernel
from simstudy.kernels.design import BATCH, Design, empty_design, gather, orthonormalise, to_predictor_scale, vector_like

# The normal equations square the condition number, so they are trusted only while every column keeps this share
# of its squared length beside the earlier ones.
WELL_CONDITIONED = 1e-6
# So many stay in cache while every fit reads them.
_COLUMNS_AT_ONCE = 60


@helper
def regress(
    design: Design, width: int, rows: int, gram: Floats, basis: Floats, scratch: Floats, coefficients: Floats
) -> tuple[int, bool]:
    """Regress the design's y on its columns. Returns the width, and whether the columns were orthonormalised."""
    rotated = width > rows
    if not rotated:
        weighted_gram(design.matrix, width, rows, design.counts, gram)
        rotated = not factorise(gram, width, WELL_CONDITIONED)
    if rotated:
        width = orthonormalise(design, width, rows, basis)
    for i in range(rows):
        scratch[i] = design.counts[i] * design.y[i]
    for j in range(width):
        coefficients[j] = 0.0
    add_projection(design.matrix, width, FIRST_ROW, rows, scratch, coefficients)
    if not rotated:
        solve(gram, width, coefficients)
    return width, rotated


@kernel(*BATCH)
def fit_least_squares(columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats) -> Floats:
    """Intercept and coefficients (B, kept + 1)."""
    predictors = keep.shape[1]
    design = empty_design(predictors, len(y))
    scratch = vector_like(design)
    gram, basis = np.empty((predictors + 3, predictors + 3)), np.empty((predictors + 1, predictors + 1))
    solution = np.empty(predictors + 1)
    coefficients = np.zeros((len(counts), predictors + 1))
    for fit in range(len(counts)):
        width, rows = gather(columns, y, counts[fit], keep[fit % len(keep)], fill[fit % len(fill)], design)
        # Shifted like the predictors, so that a constant outcome gives coefficients of exactly 0.
        level = design.y[0]
        for i in range(rows):
            design.y[i] -= level
        width, rotated = regress(design, width, rows, gram, basis, scratch, solution)
        to_predictor_scale(design, width, basis, rotated, solution, coefficients[fit])
        coefficients[fit, 0] += level
    return coefficients


@kernel(array(2), array(2), arithmetic=IN_ORDER)
def predict_linear(columns: Floats, coefficients: Floats) -> Floats:
    """Predictions (B, n). Identical rows get identical predictions, which BLAS does not promise."""
    rows = columns.shape[1]
    predictions = np.zeros((len(coefficients), rows))
    for start in range(0, rows, CHUNK):
        stop = min(start + CHUNK, rows)
        for first in range(0, len(columns), _COLUMNS_AT_ONCE):
            width = min(_COLUMNS_AT_ONCE, len(columns) - first)
            for fit in range(len(coefficients)):
                add_combination(columns[first:], width, start, stop, coefficients[fit, first + 1 :], predictions[fit])
        for fit in range(len(coefficients)):
            intercept = coefficients[fit, 0]
            for i in span(start, stop):
                predictions[fit, i] += intercept
    return predictions
