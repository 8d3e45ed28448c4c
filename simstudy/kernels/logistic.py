"""Maximum-likelihood logistic regression for a batch of resamples.

A fit first tries Newton's method from a nearby solution. Where the maximum exists it is unique, so the start
leaves no trace. Otherwise the fit starts again as R's glm does and follows its iterations, because the
coefficients of a separated fit depend on the path that led to them.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import CHUNK, add_projection, combine, factorise, solve, span, weighted_gram
from simstudy.kernels.bfgs import MEMORY, bfgs_step
from simstudy.kernels.compiling import INTEGER, array, helper, kernel
from simstudy.kernels.design import (
    BATCH,
    Design,
    empty_design,
    gather,
    to_design_scale,
    to_predictor_scale,
    vector_like,
)
from simstudy.kernels.elementary import find_tails, from_ordinal, given_tail, log_loss, ordinal
from simstudy.kernels.least_squares import WELL_CONDITIONED, regress
from simstudy.kernels.status import Status

# In logits, and well inside the distance at which predictions tie.
_ACCURACY = 2e-11
# If a Newton step moves no logit by 1 or more, the maximum exists: the linearised risks lie in (0, 1) and solve
# the score equations, which separated data do not allow.
_PROOF_OF_MAXIMUM = 0.9
_SINGULAR = 1e-14
# Weights change by at most exp(drift), so within this a kept Hessian cannot make separation look like convergence.
_LONGEST_DRIFT = 8.0
_GLM_TOLERANCE, _GLM_ITERATIONS = 1e-8, 25
# glm starts from risks of 1/4 and 3/4, so its first step is least squares on this multiple of ±1.
_GLM_FIRST_RESPONSE = math.log(3) + 4 / 3


class _State(NamedTuple):
    coefficients: Floats
    # The gradient, until it is turned into the step.
    step: Floats
    hessian: Floats
    history: Floats
    # The logit of the observed outcome, per row.
    margins: Floats
    weights: Floats
    scratch: Floats


@helper
def _evaluate(design: Design, width: int, rows: int, state: _State) -> tuple[float, float]:
    """Update margins, weights and gradient. Returns the largest fall and the largest rise of any margin."""
    matrix, signs, counts = design.matrix, design.y, design.counts
    margins, weights, scratch = state.margins, state.weights, state.scratch
    for j in range(width):
        state.step[j] = 0.0
    fall = rise = 0.0
    for start in range(0, rows, CHUNK):
        stop = min(start + CHUNK, rows)
        combine(matrix, width, start, stop, state.coefficients, scratch)
        lowest, highest = _replace_margins(signs, scratch, margins, start, stop)
        fall, rise = max(fall, -lowest), max(rise, highest)
        find_tails(margins, start, stop, weights, scratch)
        for i in span(start, stop):
            miss, variance = given_tail(-margins[i], weights[i])
            weights[i] = counts[i] * variance
            scratch[i] = counts[i] * signs[i] * miss
        add_projection(matrix, width, start, stop, scratch, state.step)
    return fall, rise


@helper
def _replace_margins(signs: Floats, logits: Floats, margins: Floats, start: int, stop: int) -> tuple[float, float]:
    """Returns the lowest and the highest change. One that is not a number counts as an infinite rise."""
    lowest, highest = ordinal(math.inf), ordinal(-math.inf)
    for i in span(start, stop):
        margin = signs[i] * logits[i]
        change = margin - margins[i]
        rank = ordinal(math.inf if math.isnan(change) else change)
        lowest, highest = min(lowest, rank), max(highest, rank)
        margins[i] = margin
    return from_ordinal(lowest), from_ordinal(highest)


@helper
def _deviance(design: Design, rows: int, state: _State) -> float:
    total = 0.0
    for i in span(0, rows):
        total += design.counts[i] * log_loss(state.margins[i])
    return 2 * total


@helper
def _converge(design: Design, width: int, rows: int, state: _State, tolerance: float, limit: int) -> bool:
    """Newton's method from an evaluated state, with BFGS steps in place of most Hessians. May give up."""
    # A Hessian costs more the wider the design, so a wide one is kept through larger steps.
    small = width * width * 1e-3
    moved = drift = previous = math.inf
    rate = 1.0
    age = large_steps = 0
    for _ in range(limit):
        if moved > small or drift > _LONGEST_DRIFT or rate > 0.45 or age == MEMORY:
            weighted_gram(design.matrix, width, rows, state.weights, state.hessian)
            if not factorise(state.hessian, width, tolerance):
                return False
            drift, age = 0.0, 0
        size = bfgs_step(state.hessian, width, state.history, age, state.step)
        for j in range(width):
            state.coefficients[j] += state.step[j]
        rate = size / previous
        # This step moves the logits by about moved × rate, and leaves a small share of that to go.
        if moved < 1e-5 and (moved < _ACCURACY or moved * rate * max(rate, 0.1 if age else 0.01) < _ACCURACY):
            return True
        fall, rise = _evaluate(design, width, rows, state)
        moved = max(fall, rise)
        previous, drift, age = size, drift + moved, age + 1
        large_steps += moved > _PROOF_OF_MAXIMUM
        if large_steps > 5 or not moved < 20:
            return False
    return False


@helper
def _follow_glm(design: Design, width: int, rows: int, state: _State, limit: int) -> Status:
    """Iterate from the least-squares start until the maximum is found, or is seen not to exist."""
    coefficients = state.coefficients
    direction, at_glm_stop = np.empty(width), np.empty(width)
    for j in range(width):
        coefficients[j] *= _GLM_FIRST_RESPONSE
    _evaluate(design, width, rows, state)
    deviance = _deviance(design, rows, state)
    glm_stopped = False
    for iteration in range(2, limit + 1):
        weighted_gram(design.matrix, width, rows, state.weights, state.hessian)
        regular = factorise(state.hessian, width, _SINGULAR)
        solve(state.hessian, width, state.step)
        for j in range(width):
            direction[j] = state.step[j]
            coefficients[j] += direction[j]
        fall, rise = _evaluate(design, width, rows, state)
        if regular and max(fall, rise) < _PROOF_OF_MAXIMUM:
            converged = _converge(design, width, rows, state, _SINGULAR, limit - iteration)
            return Status.CONVERGED if converged else Status.NOT_CONVERGED

        previous, deviance = deviance, _deviance(design, rows, state)
        # glm would carry on from a step that made the fit worse, and can then end anywhere.
        for _ in range(60):
            if not deviance > previous * (1 + _GLM_TOLERANCE):
                break
            for j in range(width):
                direction[j] /= 2
                coefficients[j] -= direction[j]
            _evaluate(design, width, rows, state)
            deviance = _deviance(design, rows, state)

        if not glm_stopped:
            glm_stopped = iteration == _GLM_ITERATIONS or previous - deviance < _GLM_TOLERANCE * (deviance + 0.1)
            for j in range(width):
                at_glm_stop[j] = coefficients[j]
        # Separation shows as a step that harms no row, as a fit that misses none (one miss alone has a deviance
        # above 1), or as a direction in which all weight has vanished.
        if glm_stopped and (fall < 1e-7 * rise or deviance < 1 or not regular) and not math.isnan(deviance):
            for j in range(width):
                coefficients[j] = at_glm_stop[j]
            return Status.SEPARATED
    return Status.NOT_CONVERGED


@kernel(*BATCH, array(1), INTEGER)
def fit_logistic(
    columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats, start: Floats, limit: int
) -> tuple[Floats, Integers]:
    """Intercept and coefficients (B, kept + 1) and a status (B,).

    `start` is a nearby solution, or NaN if there is none.
    """
    predictors = keep.shape[1]
    design = empty_design(predictors, len(y))
    margins, weights, scratch = vector_like(design), vector_like(design), vector_like(design)
    hessian, basis = np.empty((predictors + 3, predictors + 3)), np.empty((predictors + 1, predictors + 1))
    history = np.empty((2, MEMORY, predictors + 1))
    state = _State(np.empty(predictors + 1), np.empty(predictors + 1), hessian, history, margins, weights, scratch)
    coefficients, statuses = np.zeros((len(counts), predictors + 1)), np.zeros(len(counts), np.int64)
    for fit in range(len(counts)):
        width, rows = gather(columns, y, counts[fit], keep[fit % len(keep)], fill[fit % len(fill)], design)
        events = 0.0
        for i in range(rows):
            events += design.y[i]
            design.y[i] = 2 * design.y[i] - 1
        done = rotated = False
        if not math.isnan(start[0]):
            to_design_scale(design, width, start, state.coefficients)
            _evaluate(design, width, rows, state)
            done = _converge(design, width, rows, state, WELL_CONDITIONED, limit)
        if not done:
            width, rotated = regress(design, width, rows, hessian, basis, scratch, state.coefficients)
            status = _follow_glm(design, width, rows, state, limit)
            statuses[fit] = (Status.ONE_CLASS if events in (0.0, float(rows)) else status).value
        to_predictor_scale(design, width, basis, rotated, state.coefficients, coefficients[fit])
    return coefficients, statuses
