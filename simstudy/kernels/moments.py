"""Means, spreads and covariances in resamples, and the standardised rows that follow from them.

`keep` and `fill` are as in `design.gather`. The values of a row with count 0 have no effect, whatever they are.
"""

import math

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import CHUNK, add_weighted_gram, span
from simstudy.kernels.compiling import array, helper, kernel
from simstudy.kernels.design import BATCH, CONSTANT, copy_rows, fill_of, list_rows, or_fill, width_of
from simstudy.kernels.memory import aligned

# Less than that of a design, since a wide fit pays for the square of its rows.
_PADDING = 8
# Sums of squares lose digits about a point that is further from the mean than so many SDs.
_FURTHEST_ORIGIN = 4.0


@helper
def _moments(
    values: Floats, fill: float, first: int, counts: Floats, total: float, y: Floats, y_mean: float
) -> tuple[float, float, float]:
    origin = or_fill(values[first], fill)
    mean = variance = covariance = 0.0
    for _ in range(2):
        sums = squares = products = 0.0
        for i in span(0, len(counts)):
            deviation, y_deviation = or_fill(values[i], fill) - origin, y[i] - y_mean
            deviation, y_deviation = (deviation if counts[i] else 0.0), (y_deviation if counts[i] else 0.0)
            weighted = counts[i] * deviation
            sums, squares, products = sums + weighted, squares + weighted * deviation, products + weighted * y_deviation
        distance = sums / total
        mean, variance, covariance = origin + distance, squares / total - distance**2, products / total
        if distance**2 <= _FURTHEST_ORIGIN**2 * variance:
            break
        origin = mean
    sd = math.sqrt(max(variance, 0.0))
    return (mean, 0.0, 0.0) if sd <= CONSTANT * abs(mean) else (mean, sd, covariance / sd)


@kernel(*BATCH)
def moments(columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats) -> Floats:
    """(3, B, 1 + kept): for y and then each predictor, the mean, the SD and the standardised form's covariance with y.

    A constant has SD 0. `keep` and `fill` have a row for each resample.
    """
    fits = len(counts)
    found, totals, firsts = np.zeros((3, fits, keep.shape[1] + 1)), np.zeros(fits), np.zeros(fits, np.int64)
    for fit in range(fits):
        total = 0.0
        for i in span(0, len(y)):
            total += counts[fit, i]
        totals[fit] = total
        while firsts[fit] < len(y) - 1 and not counts[fit, firsts[fit]]:
            firsts[fit] += 1
    # A column is read from memory once, for all resamples.
    for place in range(keep.shape[1] + 1):
        for fit in range(fits):
            j = keep[fit, place - 1] if place else 0
            if j >= 0:
                values, stand_in = (columns[j], fill_of(fill[fit], j)) if place else (y, math.nan)
                found[0, fit, place], found[1, fit, place], found[2, fit, place] = _moments(
                    values, stand_in, firsts[fit], counts[fit], totals[fit], y, found[0, fit, 0]
                )
    return found


@kernel(array(2), array(2))
def observed_means(columns: Floats, counts: Floats) -> Floats:
    """(B, p), of the values that are not missing. 0 if all are."""
    means = np.empty((len(counts), len(columns)))
    for j in range(len(columns)):
        for fit in range(len(counts)):
            sums = total = 0.0
            for i in span(0, columns.shape[1]):
                value = columns[j, i]
                count = 0.0 if math.isnan(value) else counts[fit, i]
                sums, total = sums + count * (value if count else 0.0), total + count
            means[fit, j] = sums / max(total, 1.0)
    return means


@kernel(array(2), array(1), array(2), array(1, "int64"), array(1), array(1), array(1))
def standardised(
    columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats, centres: Floats, factors: Floats
) -> tuple[Floats, Floats, Floats, int]:
    """(value − centre) × factor, in the rows with a count in each row of `counts` in turn.

    Returns the predictors (kept, rows), y, the counts, and the number of rows of the first part. `centres` and
    `factors` begin with y's.
    """
    source, ends = np.empty(counts.size + len(counts) * _PADDING, np.int64), np.zeros(len(counts) + 1, np.int64)
    weights = np.empty(len(source))
    for part in range(len(counts)):
        ends[part + 1] = ends[part] + list_rows(counts[part], _PADDING, source[ends[part] :], weights[ends[part] :])[1]
    rows, width = ends[-1], width_of(keep)
    values, outcomes = aligned(width * rows).reshape(width, rows), np.empty(rows)
    copy_rows(y, source, rows, math.nan, centres[0], factors[0], outcomes)
    for place in range(width):
        j = keep[place]
        copy_rows(columns[j], source, rows, fill_of(fill, j), centres[place + 1], factors[place + 1], values[place])
    return values, outcomes, weights[:rows], ends[1]


@kernel(array(2), array(1), array(1), array(1, "int64"), array(1), array(1), array(1))
def cross_products(
    columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats, centres: Floats, factors: Floats
) -> Floats:
    """The lower triangle of the counted products of 1, y and the predictors, standardised as above but never stored."""
    source, weights = np.empty(len(y) + _PADDING, np.int64), np.empty(len(y) + _PADDING)
    rows, width = list_rows(counts, _PADDING, source, weights)[1], width_of(keep) + 2
    chunk, products = aligned(width * (CHUNK + 8)).reshape(width, CHUNK + 8), np.zeros((width + 2, width + 2))
    for i in range(CHUNK):
        chunk[0, i] = 1.0
    for start in range(0, rows, CHUNK):
        length, these = min(CHUNK, rows - start), source[start:]
        copy_rows(y, these, length, math.nan, centres[0], factors[0], chunk[1])
        for place in range(1, width - 1):
            j = keep[place - 1]
            copy_rows(columns[j], these, length, fill_of(fill, j), centres[place], factors[place], chunk[place + 1])
        add_weighted_gram(chunk, width, length, weights[start:], products)
    return products[:width, :width]
