"""Dense linear algebra on the first `width` columns and `rows` rows of a design matrix.

A design is stored column by column: `design[j, i]` is column j at row i. Three columns are taken at a time,
which fills the registers of common processors. Past the last column the last is repeated, which is cheaper than
a second loop for the remainder. Row indices are unsigned, because the check for negative ones stops vectorising.
"""

import math
from typing import cast

import numpy as np

from simstudy.arrays import Floats
from simstudy.kernels.compiling import helper, scalar

# Rows handled together, so that tall data is read from memory once per pass.
CHUNK = 512
# For a literal 0, numba would compile the function that it is passed to a second time.
FIRST_ROW = cast(int, np.int64(0))


@scalar
def span(start: int, stop: int) -> range:
    return range(np.uint64(start), np.uint64(stop))


@scalar
def _three_from(first: int, width: int) -> tuple[int, int, int]:
    return first, min(first + 1, width - 1), min(first + 2, width - 1)


@scalar
def combine(design: Floats, width: int, start: int, stop: int, coefficients: Floats, result: Floats) -> None:
    """result = design × coefficients, on rows start to stop. The order of the sum is the same for every row."""
    for i in span(start, stop):
        result[i] = 0.0
    add_combination(design, width, start, stop, coefficients, result)


@scalar
def add_combination(design: Floats, width: int, start: int, stop: int, coefficients: Floats, result: Floats) -> None:
    for first in range(0, width, 3):
        a, b, c = _three_from(first, width)
        of_a, of_b, of_c = coefficients[a], coefficients[b] * (b > a), coefficients[c] * (c > b)
        if of_a == of_b == of_c == 0:
            continue
        for i in span(start, stop):
            result[i] = result[i] + of_a * design[a, i] + of_b * design[b, i] + of_c * design[c, i]


@helper
def add_projection(design: Floats, width: int, start: int, stop: int, vector: Floats, result: Floats) -> None:
    """result += designᵀ × vector, on rows start to stop."""
    for first in range(0, width, 3):
        a, b, c = _three_from(first, width)
        on_a = on_b = on_c = 0.0
        for i in span(start, stop):
            on_a += design[a, i] * vector[i]
            on_b += design[b, i] * vector[i]
            on_c += design[c, i] * vector[i]
        result[a] += on_a
        result[b] += on_b * (b > a)
        result[c] += on_c * (c > b)


@helper
def weighted_gram(design: Floats, width: int, rows: int, weights: Floats, gram: Floats) -> None:
    """The lower triangle of designᵀ × diag(weights) × design. `gram` needs two spare rows and columns."""
    for j in range(width + 2):
        for k in range(width + 2):
            gram[j, k] = 0.0
    add_weighted_gram(design, width, rows, weights, gram)


@helper
def add_weighted_gram(design: Floats, width: int, rows: int, weights: Floats, gram: Floats) -> None:
    for start in range(0, rows, CHUNK):
        for j in range(0, width, 3):
            a, b, c = _three_from(j, width)
            for k in range(0, j + 1, 3):
                d, e, f = _three_from(k, width)
                ad = ae = af = bd = be = bf = cd = ce = cf = 0.0
                for i in span(start, min(start + CHUNK, rows)):
                    at_a, at_b, at_c = (design[a, i] * weights[i], design[b, i] * weights[i], design[c, i] * weights[i])
                    at_d, at_e, at_f = design[d, i], design[e, i], design[f, i]
                    ad, ae, af = ad + at_a * at_d, ae + at_a * at_e, af + at_a * at_f
                    bd, be, bf = bd + at_b * at_d, be + at_b * at_e, bf + at_b * at_f
                    cd, ce, cf = cd + at_c * at_d, ce + at_c * at_e, cf + at_c * at_f
                for offset, sums in enumerate(((ad, ae, af), (bd, be, bf), (cd, ce, cf))):
                    gram[j + offset, k] += sums[0]
                    gram[j + offset, k + 1] += sums[1]
                    gram[j + offset, k + 2] += sums[2]


@helper
def factorise(gram: Floats, width: int, tolerance: float) -> bool:
    """Cholesky's factor in place, with reciprocals on its diagonal. Tells whether every column was kept.

    A column that keeps less than `tolerance` of its squared length beside the earlier ones is left out: `solve`
    gives it 0.
    """
    complete = True
    for j in range(width):
        for k in range(j + 1):
            remainder = gram[j, k]
            for earlier in span(0, k):
                remainder -= gram[j, earlier] * gram[k, earlier]
            if k < j:
                gram[j, k] = remainder * gram[k, k]
            elif remainder > tolerance * gram[j, j]:
                gram[j, j] = 1 / math.sqrt(remainder)
            else:
                gram[j, j] = 0.0
                complete = False
    return complete


@helper
def solve(factor: Floats, width: int, vector: Floats) -> None:
    """Replace v by gram⁻¹ v, given the factor."""
    for j in range(width):
        remainder = vector[j]
        for k in span(0, j):
            remainder -= factor[j, k] * vector[k]
        vector[j] = remainder * factor[j, j]
    back_substitute(factor, width, vector)


@helper
def back_substitute(factor: Floats, width: int, vector: Floats) -> None:
    """Replace v by the solution x of factorᵀ x = v."""
    for j in range(width - 1, -1, -1):
        solved = vector[j] * factor[j, j]
        vector[j] = solved
        for k in span(0, j):
            vector[k] -= factor[j, k] * solved
