"""The design matrix of one resample: its rows gathered, and its constant and aliased columns left out."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import FIRST_ROW, add_projection, back_substitute, combine, span
from simstudy.kernels.compiling import array, helper, scalar
from simstudy.kernels.memory import aligned

# Loops over a multiple of this have no scalar remainder. The padding rows have count 0.
_PADDING = 16
# A column is constant if it varies by less than this share of its size, which is rounding error.
CONSTANT = 1e-13
# A column is aliased if the earlier ones leave less than this share of its spread. The value is that of R's lm.
_ALIASED = 1e-7
# What a kernel takes of a batch: the predictors (p, n), y (n,), counts (B, n), and `keep` and `fill` as in `gather`.
BATCH = array(2), array(1), array(2), array(2, "int64"), array(2)


class Design(NamedTuple):
    """Room for one resample at a time. Column 0 is the intercept."""

    matrix: Floats
    y: Floats
    counts: Floats
    source_rows: Integers
    source_columns: Integers
    # Subtracted from each predictor, so that one far from 0, such as a year, loses no accuracy.
    shifts: Floats


@helper
def empty_design(predictors: int, rows: int) -> Design:
    # An odd number of cache lines, so that the columns do not compete for the same few cache sets.
    room = (rows // _PADDING + 1) * _PADDING + 8
    return Design(
        aligned((predictors + 1) * room).reshape(predictors + 1, room),
        aligned(room),
        aligned(room),
        np.empty(room, np.int64),
        np.empty(predictors + 1, np.int64),
        np.empty(predictors),
    )


@helper
def vector_like(design: Design) -> Floats:
    """Room for a value per row, aligned for vector loads."""
    return aligned(len(design.y))


@scalar
def list_rows(counts: Floats, padding: int, source: Integers, weights: Floats) -> tuple[int, int]:
    """Note the rows with a count, and their counts. Returns how many there are, and that number padded."""
    used = 0
    for row in range(len(counts)):
        source[used], weights[used] = row, counts[row]
        used += counts[row] != 0
    rows = (used + padding - 1) // padding * padding
    for i in range(used, rows):
        source[i], weights[i] = source[0], 0.0
    return used, rows


@scalar
def width_of(keep: Integers) -> int:
    width = len(keep)
    while width and keep[width - 1] < 0:
        width -= 1
    return width


@scalar
def fill_of(fill: Floats, column: int) -> float:
    return fill[column] if len(fill) else math.nan


@scalar
def or_fill(value: float, fill: float) -> float:
    return fill if math.isnan(value) else value


@scalar
def copy_rows(
    values: Floats, source: Integers, rows: int, fill: float, shift: float, factor: float, result: Floats
) -> None:
    for i in span(0, rows):
        result[i] = (values[np.uint64(source[i])] - shift) * factor
    # The loop above does not vectorise, so a test within it would cost more than this one does.
    for i in span(0, 0 if math.isnan(fill) else rows):
        result[i] = or_fill(result[i], (fill - shift) * factor)


@helper
def gather(columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats, design: Design) -> tuple[int, int]:
    """Copy the rows with a count, and return the width and the padded length. No other row is read.

    The predictors are the columns in `keep`, up to any −1. `fill` is empty, or has for every column what stands in for
    a missing value. A kernel that takes either for a batch takes one row for all resamples, or a row for each.
    """
    matrix, source = design.matrix, design.source_rows
    used, rows = list_rows(counts, _PADDING, source, design.counts)
    for i in range(rows):
        matrix[0, i], design.y[i] = 1.0, y[source[i]]

    width = 1
    for place in range(width_of(keep) if used else 0):
        values, stand_in = columns[keep[place]], fill_of(fill, keep[place])
        first, middle, last = values[source[0]], values[source[used // 2]], values[source[used - 1]]
        shift = design.shifts[place] = _median(
            or_fill(first, stand_in), or_fill(middle, stand_in), or_fill(last, stand_in)
        )
        copy_rows(values, source, rows, stand_in, shift, 1.0, matrix[width])
        for i in range(used):
            if not abs(matrix[width, i]) <= CONSTANT * abs(shift):
                design.source_columns[width] = place
                width += 1
                break
    return width, rows


@scalar
def _median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@helper
def orthonormalise(design: Design, width: int, rows: int, basis: Floats) -> int:
    """Replace the columns by orthonormal ones, leave out the aliased, and return the new width.

    This is Gram–Schmidt, done twice, which is as accurate as a QR decomposition. `basis` receives the triangle
    that leads back, in the form of a factor for `back_substitute`.
    """
    matrix, counts = design.matrix, design.counts
    scratch = vector_like(design)
    overlap = np.empty(width)
    kept = 0
    for j in range(width):
        total = mean = spread = 0.0
        for i in range(rows):
            matrix[kept, i] = matrix[j, i]
            total += counts[i]
            mean += counts[i] * matrix[j, i]
        for i in range(rows):
            spread += counts[i] * (matrix[kept, i] - mean / total) ** 2
        for k in range(kept):
            basis[kept, k] = 0.0
        for _ in range(2):
            for k in range(kept):
                overlap[k] = 0.0
            for i in range(rows):
                scratch[i] = counts[i] * matrix[kept, i]
            add_projection(matrix, kept, FIRST_ROW, rows, scratch, overlap)
            combine(matrix, kept, FIRST_ROW, rows, overlap, scratch)
            for i in range(rows):
                matrix[kept, i] -= scratch[i]
            for k in range(kept):
                basis[kept, k] += overlap[k]
        left = 0.0
        for i in range(rows):
            left += counts[i] * matrix[kept, i] ** 2
        rounding = total * (CONSTANT * design.shifts[design.source_columns[j]]) ** 2 if j else 0.0
        if not left <= max(_ALIASED**2 * spread, rounding):
            basis[kept, kept] = 1 / math.sqrt(left)
            for i in range(rows):
                matrix[kept, i] *= basis[kept, kept]
            design.source_columns[kept] = design.source_columns[j]
            kept += 1
    return kept


@helper
def to_design_scale(design: Design, width: int, coefficients: Floats, result: Floats) -> None:
    """Restate an intercept and a coefficient per predictor for the gathered columns."""
    result[0] = coefficients[0]
    for j in range(len(design.shifts)):
        result[0] += coefficients[j + 1] * design.shifts[j]
    for k in range(1, width):
        result[k] = coefficients[design.source_columns[k] + 1]


@helper
def to_predictor_scale(
    design: Design, width: int, basis: Floats, rotated: bool, coefficients: Floats, result: Floats
) -> None:
    """The reverse of `to_design_scale`. `result` starts as zeros, which the columns left out keep."""
    if rotated:
        back_substitute(basis, width, coefficients)
    result[0] = coefficients[0]
    for k in range(1, width):
        j = design.source_columns[k]
        result[j + 1] = coefficients[k]
        result[0] -= coefficients[k] * design.shifts[j]
