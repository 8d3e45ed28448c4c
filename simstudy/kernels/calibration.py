"""Logistic recalibration of predictions (B, n) under several sets of weights (parts, B, n)."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import CHUNK, FIRST_ROW, span
from simstudy.kernels.compiling import array, helper, kernel
from simstudy.kernels.design import list_rows
from simstudy.kernels.elementary import TIE, find_tails, from_ordinal, given_tail, log_loss, ordinal, risk_and_variance
from simstudy.kernels.memory import aligned

_ITERATIONS = 200
_PADDING = 8
# Newton's method squares the error, so a step of this many logits leaves about 1e-10.
_LAST_STEP = 1e-5
# Below this every risk is 0 or 1 to the machine, and a whole range of intercepts fits equally well.
_UNDERFLOW = 1e-280


class _Rows(NamedTuple):
    """Room for the rows that have a weight. A fold leaves most out."""

    # 1 for an event, and −1 for any other.
    signs: Floats
    logits: Floats
    weights: Floats
    source: Integers
    # Three vectors for a chunk of rows.
    scratch: Floats


@helper
def _empty_rows(n: int) -> _Rows:
    room = n + _PADDING
    return _Rows(
        aligned(room), aligned(room), aligned(room), np.empty(room, np.int64), aligned(3 * CHUNK).reshape(3, CHUNK)
    )


@helper
def _take(y: Floats, logits: Floats, weights: Floats, rows: _Rows) -> int:
    length = list_rows(weights, _PADDING, rows.source, rows.weights)[1]
    for i in span(0, length):
        row = np.uint64(rows.source[i])
        rows.signs[i], rows.logits[i] = 2 * y[row] - 1, logits[row]
    return length


@helper
def _range_of_class(rows: _Rows, length: int, sign: float) -> tuple[float, float, float]:
    """The lowest and highest logit of the rows with that sign, and their weight."""
    top, bottom = ordinal(math.inf), ordinal(-math.inf)
    lowest, highest, total = top, bottom, 0.0
    for i in span(0, length):
        weight, rank = rows.weights[i] * (rows.signs[i] == sign), ordinal(rows.logits[i])
        lowest = min(lowest, rank if weight > 0 else top)
        highest = max(highest, rank if weight > 0 else bottom)
        total += weight
    return from_ordinal(lowest), from_ordinal(highest), total


@helper
def _newton_step(rows: _Rows, length: int, centre: float, level: float, slope: float) -> tuple[float, float]:
    """The step from the recalibrated logit `level + slope × (logit − centre)`."""
    of_a_miss, tails, spare = rows.scratch[0], rows.scratch[1], rows.scratch[2]
    residual = residual_x = variance = variance_x = variance_xx = 0.0
    for start in range(0, length, CHUNK):
        first, size = np.uint64(start), min(CHUNK, length - start)
        for i in span(0, size):
            of_a_miss[i] = -rows.signs[first + i] * (level + slope * (rows.logits[first + i] - centre))
        find_tails(of_a_miss, FIRST_ROW, size, tails, spare)
        for i in span(0, size):
            x, weight = rows.logits[first + i] - centre, rows.weights[first + i]
            miss, spread = given_tail(of_a_miss[i], tails[i])
            miss, spread = weight * rows.signs[first + i] * miss, weight * spread
            residual += miss
            residual_x += miss * x
            variance += spread
            variance_x += spread * x
            variance_xx += spread * x * x
    mean = variance_x / variance
    slope_step = (residual_x - mean * residual) / (variance_xx - mean * variance_x)
    return residual / variance - mean * slope_step, slope_step


@helper
def _loss(rows: _Rows, length: int, centre: float, level: float, slope: float) -> float:
    total = 0.0
    for i in span(0, length):
        total += rows.weights[i] * log_loss(rows.signs[i] * (level + slope * (rows.logits[i] - centre)))
    return total


@helper
def _slope(rows: _Rows, length: int) -> float:
    low_event, high_event, events = _range_of_class(rows, length, 1.0)
    low_other, high_other, others = _range_of_class(rows, length, -1.0)
    if not (low_event < high_other - TIE and low_other < high_event - TIE):
        return math.nan
    # The classes overlap here, so this is where the weight ends up however steep the slope.
    centre = (max(low_event, low_other) + min(high_event, high_other)) / 2
    below, above = min(low_event, low_other) - centre, max(high_event, high_other) - centre

    # Start from predictions taken as they are, and from a flat line if that is far off.
    level, slope = centre, 1.0
    guarded = False
    allowed = 5.0
    for _ in range(_ITERATIONS):
        level_step, slope_step = _newton_step(rows, length, centre, level, slope)
        moved = max(abs(level_step + slope_step * below), abs(level_step + slope_step * above))
        if moved < _LAST_STEP:
            return slope + slope_step
        if not guarded and not moved < allowed:
            level, slope, guarded = math.log(events / others), 0.0, True
            continue
        allowed = max(moved * 0.8, 1.0)
        # A step of up to one logit always lowers the loss.
        if guarded and moved > 1:
            before = _loss(rows, length, centre, level, slope) * (1 + 1e-12)
            while moved > 1 and _loss(rows, length, centre, level + level_step, slope + slope_step) > before:
                level_step, slope_step, moved = level_step / 2, slope_step / 2, moved / 2
        level, slope = level + level_step, slope + slope_step
    return math.nan


@helper
def _intercept(rows: _Rows, length: int) -> float:
    low_event, high_event, events = _range_of_class(rows, length, 1.0)
    low_other, high_other, others = _range_of_class(rows, length, -1.0)
    if not (events > 0 and others > 0):
        return math.nan
    lower = math.log(events / others) - max(high_event, high_other)
    upper = math.log(events / others) - min(low_event, low_other)
    intercept = min(max(0.0, lower), upper)
    for _ in range(_ITERATIONS):
        # The score is split into whole rows and tails, which the extreme logits of a separated fit would
        # otherwise lose to rounding.
        whole = tails = variance = 0.0
        for i in span(0, length):
            logit, weight = intercept + rows.logits[i], rows.weights[i]
            tail, spread = risk_and_variance(-abs(logit))
            whole += weight * ((rows.signs[i] + 1) / 2 - (logit > 0))
            tails += weight * (tail if logit > 0 else -tail)
            variance += weight * spread
        if whole == 0 and variance < _UNDERFLOW:
            return math.nan
        step = (whole + tails) / variance
        if abs(step) < _LAST_STEP:
            return intercept + step
        lower, upper = (intercept, upper) if step > 0 else (lower, intercept)
        # Out in the tails Newton's method crawls, a logit at a time.
        trusted = abs(step) < 0.9 and lower < intercept + step < upper
        intercept = intercept + step if trusted else (lower + upper) / 2
    return math.nan


@kernel(array(1), array(2), array(3))
def calibration_slopes(y: Floats, logits: Floats, weights: Floats) -> Floats:
    """NaN where the predictions are constant or separate the scored rows, ties included."""
    slopes, rows = np.empty(weights.shape[:2]), _empty_rows(len(y))
    for fit in range(len(logits)):
        for part in range(len(weights)):
            slopes[part, fit] = _slope(rows, _take(y, logits[fit], weights[part, fit], rows))
    return slopes


@kernel(array(1), array(2), array(3))
def calibration_intercepts(y: Floats, logits: Floats, weights: Floats) -> Floats:
    """With the slope held at 1. NaN where the scored rows are of one class."""
    intercepts, rows = np.empty(weights.shape[:2]), _empty_rows(len(y))
    for fit in range(len(logits)):
        for part in range(len(weights)):
            intercepts[part, fit] = _intercept(rows, _take(y, logits[fit], weights[part, fit], rows))
    return intercepts
