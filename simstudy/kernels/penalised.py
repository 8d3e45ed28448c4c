"""Ridge, lasso and elastic-net fits along a path of penalties, each starting from the one before.

While the coefficients keep their signs the objective is smooth, and preconditioned conjugate gradients minimise
it. A predictor leaves when its coefficient reaches 0, and enters when its gradient exceeds the L1 penalty. A fit
ends when the optimality conditions hold for every predictor.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats
from simstudy.kernels.active_set import ActiveSet, append, fits_factor, intercept_only, precondition, remove, renew
from simstudy.kernels.algebra import FIRST_ROW, add_projection, combine, span
from simstudy.kernels.compiling import INTEGER, NUMBER, array, helper, kernel
from simstudy.kernels.elementary import find_tails, from_ordinal, given_tail, ordinal
from simstudy.kernels.memory import aligned

# With a fresh factor, a fit takes about this many steps. Further ones count towards the price of a new factor.
_USUAL_STEPS = 3
# A sparse fit is reached through penalties that fall by this factor, so that few predictors enter in error.
_DESCENT = 0.7
# The accuracy of those on the way, and the least gradient that rounding allows.
_PASSING, _ROUNDING = 1e-2, 1e-14


class _Rows(NamedTuple):
    y: Floats
    shares: Floats
    predictions: Floats
    errors: Floats
    # Errors and variances, each times the row's share.
    residuals: Floats
    weights: Floats
    # The change of the predictions along the search direction.
    change: Floats


class _Screen(NamedTuple):
    """Spares most checks of unused predictors.

    By Cauchy–Schwarz, a standardised predictor's gradient over l1 changes by no more than the distance that the
    errors over l1 have travelled. So each is due for a check only once that distance has used up its slack.
    """

    last: Floats
    travelled: Floats
    due: Floats
    gradients: Floats


@helper
def _largest(vector: Floats, length: int) -> float:
    rank = ordinal(0.0)
    for i in span(0, length):
        rank = max(rank, ordinal(abs(vector[i])))
    return from_ordinal(rank)


@helper
def _gradient(active: ActiveSet, width: int, rows: _Rows, binary: int, l1: float, l2: float, result: Floats) -> None:
    """Update errors and weights, and give the direction of steepest descent."""
    find_tails(rows.predictions, FIRST_ROW, len(rows.y) if binary else FIRST_ROW, rows.weights, rows.errors)
    for i in span(0, len(rows.y)):
        risk, variance = given_tail(rows.predictions[i], rows.weights[i]) if binary else (rows.predictions[i], 1.0)
        rows.errors[i] = rows.y[i] - risk
        rows.residuals[i], rows.weights[i] = rows.shares[i] * rows.errors[i], rows.shares[i] * variance
    for j in span(0, width):
        result[j] = -l2 * active.coefficients[j] - l1 * active.signs[j]
    result[0] = 0.0
    add_projection(active.matrix, width, FIRST_ROW, len(rows.y), rows.residuals, result)


@helper
def _worst_excess(values: Floats, rows: _Rows, screen: _Screen, l1: float) -> float:
    """By how much the gradient of any unused predictor exceeds l1. Those that do are left due."""
    distance = 0.0
    for i in span(0, len(rows.y)):
        distance += rows.shares[i] * (rows.errors[i] / l1 - screen.last[i]) ** 2
        screen.last[i] = rows.errors[i] / l1
    screen.travelled[0] += math.sqrt(distance)
    travelled, worst = screen.travelled[0], 0.0
    due, residuals = screen.due, rows.residuals
    for j in span(0, len(values)):
        if due[j] <= travelled:
            gradient = 0.0
            for i in span(0, len(residuals)):
                gradient += values[j, i] * residuals[i]
            screen.gradients[j], due[j] = gradient, travelled + 1 - abs(gradient) / l1
            worst = max(worst, abs(gradient) - l1)
    return worst


@helper
def _admit(
    values: Floats, active: ActiveSet, width: int, screen: _Screen, bar: float, l2: float, factored: bool
) -> int:
    """Add the predictors whose gradient is over the bar, and return the new width."""
    before = width
    for j in range(len(values)):
        if screen.due[j] <= screen.travelled[0] and abs(screen.gradients[j]) > bar:
            independent = append(active, width, values, j, l2, factored and fits_factor(active, width + 1))
            # Of identical predictors only the first enters. Alone, an aliased one takes another's place.
            if independent or width == before:
                active.signs[width], screen.due[j] = math.copysign(1.0, screen.gradients[j]), math.inf
                width += 1
            if not independent:
                break
    return width


@helper
def _step(active: ActiveSet, width: int, rows: _Rows, binary: int, l2: float, direction: Floats, slope: float) -> int:
    """Newton's step along a direction, cut short where a coefficient reaches 0. Returns its entry, or else 0."""
    used, coefficients = len(rows.y), active.coefficients
    combine(active.matrix, width, FIRST_ROW, used, direction, rows.change)
    curvature = 1e-300
    for i in span(0, used):
        curvature += rows.weights[i] * rows.change[i] ** 2
    for j in span(1, width):
        curvature += l2 * direction[j] ** 2
    length, leaving = slope / curvature, 0
    # When a logit moves by d, its weight grows by at most exp(d). So a step of this length always descends.
    reach = length * _largest(rows.change, used) if binary else 0.0
    if reach > 1:
        length *= max(1.0, math.log1p(reach)) / reach
    for j in range(1, width):
        if (coefficients[j] + length * direction[j]) * active.signs[j] < 0:
            length, leaving = max(-coefficients[j] / direction[j], 0.0), j
    for j in span(0, width):
        coefficients[j] += length * direction[j]
    for i in span(0, used):
        rows.predictions[i] += length * rows.change[i]
    return leaving


@helper
def _extrapolate(active: ActiveSet, width: int, rows: _Rows, predicted: Floats, share: float) -> None:
    """Go on by a share of the way from the earlier fit to this one, which then becomes the earlier. No sign changes."""
    coefficients, earlier, predictions = active.coefficients, active.earlier, rows.predictions
    for j in range(1, width):
        towards_zero = (earlier[j] - coefficients[j]) * active.signs[j]
        if towards_zero > 0:
            share = min(share, 0.99 * abs(coefficients[j]) / towards_zero)
    for j in span(0, width):
        earlier[j], coefficients[j] = coefficients[j], coefficients[j] + share * (coefficients[j] - earlier[j])
    for i in span(0, len(predictions)):
        predicted[i], predictions[i] = predictions[i], predictions[i] + share * (predictions[i] - predicted[i])


@helper
def _conjugate(search: Floats, width: int, previous: float) -> tuple[float, float]:
    """Polak and Ribière's direction. Returns the slope along it, and the next call's `previous` (inf restarts)."""
    gradient, earlier, descent, direction = search[0], search[1], search[2], search[3]
    size = overlap = along = 0.0
    for j in span(0, width):
        size += gradient[j] * descent[j]
        overlap += earlier[j] * descent[j]
        along += gradient[j] * direction[j]
        earlier[j] = gradient[j]
    memory = (size - overlap) / previous
    if not (memory > 0 and memory * along > -size / 2):
        memory = 0.0
    for j in span(0, width):
        direction[j] = descent[j] + memory * direction[j]
    return size + memory * along, size


@kernel(array(2), array(1), array(1), INTEGER, array(2), array(1), NUMBER, NUMBER, INTEGER)
def penalised_path(
    values: Floats,
    y: Floats,
    counts: Floats,
    binary: int,
    path: Floats,
    start: Floats,
    largest_l1: float,
    accuracy: float,
    limit: int,
) -> tuple[Floats, Floats, bool]:
    """Predictions for the rows of `values` (p, rows) beyond those of y, the last fit, and whether all converged.

    Each row of `path` is an L1 and an L2 penalty. If the first L1 penalty is not 0, none is, the predictors are
    standardised, and `largest_l1` keeps them all out. `accuracy` is the largest gradient that is left, relative to the
    penalty or to 0.1 if that is less. `start` is empty or, for ridge with fewer predictors than rows, a nearby fit.
    """
    predictors, used, all_rows = len(values), len(y), values.shape[1]
    active = intercept_only(predictors, used, all_rows)
    shares, total = np.empty(used), 0.0
    for i in range(used):
        total += counts[i]
    for i in range(used):
        shares[i] = counts[i] / total
    room = aligned(4 * used + all_rows)
    rows = _Rows(
        y, shares, np.zeros(used), room[:used], room[used : 2 * used], room[2 * used : 3 * used], room[4 * used :]
    )
    screen = _Screen(np.zeros(used), np.zeros(1), np.zeros(predictors), np.empty(predictors))
    search = np.zeros((4, predictors + 1))
    gradient, descent = search[0], search[2]
    held_out = np.empty((len(path), all_rows - used))
    width, sparse = FIRST_ROW + 1, path[0, 0] > 0
    factored, converged = sparse, True
    for j in range(0 if sparse else predictors):
        append(active, width, values, j, path[0, 1], factored)
        width += 1
    if len(start):
        factored = fits_factor(active, width)
        for j in range(width):
            active.coefficients[j] = start[j]
        combine(active.matrix, width, FIRST_ROW, used, active.coefficients, rows.predictions)
    _gradient(active, width, rows, binary, 0.0, 0.0, gradient)
    if factored:
        renew(active, width, rows.weights, 0.0 if sparse else path[0, 1], factored)

    # A sparse path is nearly straight in l1 until a predictor leaves.
    predicted, last_l1, last_fall, is_straight = np.zeros(used), math.inf, 0.0, False
    spent = 0
    passing = int(math.log(path[0, 0] / largest_l1) / math.log(_DESCENT)) if 0 < path[0, 0] < largest_l1 else 0
    for point in range(-passing, len(path)):
        above = _DESCENT ** float(min(point, 0))
        l1, l2 = above * path[max(point, 0), 0], above * path[max(point, 0), 1]
        tolerance = max(min(l1 + l2, 0.1) * (_PASSING if point < 0 else accuracy), _ROUNDING)
        if sparse:
            fall = last_l1 - l1
            _extrapolate(active, width, rows, predicted, fall / last_fall if is_straight else 0.0)
            last_l1, last_fall, is_straight = l1, fall, 0 < fall < math.inf
        if not factored:
            spent = 0
            renew(active, width, rows.weights, l2, factored)
        previous, look_at, steps = math.inf, 0.02 * l1, 0
        for iteration in range(limit + 1):
            _gradient(active, width, rows, binary, l1, l2, gradient)
            worst = _largest(gradient, width)
            if sparse and worst <= max(look_at, tolerance):
                excess, noise, look_at = _worst_excess(values, rows, screen, l1), 2 * max(worst, tolerance), 0.0
                if excess > noise:
                    width = _admit(values, active, width, screen, l1 + max(excess / 4, noise), l2, factored)
                    factored &= fits_factor(active, width)
                    _gradient(active, width, rows, binary, l1, l2, gradient)
                    previous, look_at, steps, worst = math.inf, excess / 10, 0, excess
            if worst <= tolerance or iteration == limit:
                converged &= worst <= tolerance
                break
            steps += 1
            spent += steps > _USUAL_STEPS
            if spent > 2 + width // 6 and fits_factor(active, width):
                factored, previous, steps, spent = True, math.inf, 1, 0
                renew(active, width, rows.weights, l2, factored)
            for j in span(0, width):
                descent[j] = gradient[j]
            precondition(active, width, factored, descent)
            slope, previous = _conjugate(search, width, previous)
            leaving = _step(active, width, rows, binary, l2, search[3], slope)
            if leaving:
                screen.due[active.sources[leaving]] = 0.0
                remove(active, width, leaving, factored)
                width, previous, steps, is_straight = width - 1, math.inf, 0, False
        if point >= 0:
            combine(active.matrix, width, used, all_rows, active.coefficients, rows.change)
            for i in range(used, all_rows):
                held_out[point, i - used] = rows.change[i]

    coefficients = np.zeros(predictors + 1)
    for j in range(width):
        coefficients[active.sources[j] + 1 if j else 0] = active.coefficients[j]
    return held_out, coefficients, converged
