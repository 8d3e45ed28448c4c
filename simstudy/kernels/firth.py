"""Logistic regression with Firth's penalty, half the log determinant of the information, for a batch of resamples."""

import math

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.algebra import FIRST_ROW, add_projection, combine, factorise, span, weighted_gram
from simstudy.kernels.bfgs import MEMORY, bfgs_step
from simstudy.kernels.compiling import INTEGER, helper, kernel
from simstudy.kernels.design import BATCH, Design, empty_design, gather, orthonormalise, to_predictor_scale
from simstudy.kernels.elementary import log_loss, risk_and_variance
from simstudy.kernels.status import Status

# Of a step, in standard errors.
_ACCURACY = 1e-11
# BFGS steps begin once steps are this small, and so the curvature has settled.
_NEAR = 0.3


@helper
def _evaluate(
    design: Design, width: int, rows: int, coefficients: Floats, factor: Floats, room: Floats, gradient: Floats
) -> float:
    """The penalised log-likelihood and its gradient. Leaves the weights of an approximate Hessian in `room[-1]`."""
    matrix, y, counts = design.matrix, design.y, design.counts
    logits, scratch, leverages, weights = room[-4], room[-3], room[-2], room[-1]
    combine(matrix, width, FIRST_ROW, rows, coefficients, logits)
    objective = 0.0
    for i in span(0, rows):
        weights[i], leverages[i] = counts[i] * risk_and_variance(logits[i])[1], 0.0
        objective -= counts[i] * log_loss((2 * y[i] - 1) * logits[i])
    weighted_gram(matrix, width, rows, weights, factor)
    if not factorise(factor, width, 1e-14):
        return -math.inf
    for j in range(width):
        reciprocal, whitened = factor[j, j], room[j]
        objective -= math.log(reciprocal)
        combine(room, j, FIRST_ROW, rows, factor[j], scratch)
        for i in span(0, rows):
            whitened[i] = (matrix[j, i] - scratch[i]) * reciprocal
            leverages[i] += weights[i] * whitened[i] ** 2
        gradient[j] = 0.0
    for i in span(0, rows):
        risk, variance = risk_and_variance(logits[i])
        scratch[i] = counts[i] * (y[i] - risk) + leverages[i] * (0.5 - risk)
        weights[i] += leverages[i] * variance
    add_projection(matrix, width, FIRST_ROW, rows, scratch, gradient)
    return objective


@kernel(*BATCH, INTEGER)
def fit_firth(
    columns: Floats, y: Floats, counts: Floats, keep: Integers, fill: Floats, limit: int
) -> tuple[Floats, Integers]:
    """Intercept and coefficients (B, kept + 1) and a status (B,).

    Every fit starts from 0, since the penalised likelihood can have more than one maximum.
    """
    most = keep.shape[1] + 1
    design = empty_design(most - 1, len(y))
    room, history = np.empty((most + 4, len(design.y))), np.empty((2, MEMORY, most))
    squares, vectors = np.empty((3, most + 2, most + 2)), np.empty((2, most))
    basis, factor, hessian, solution, step = squares[0], squares[1], squares[2], vectors[0], vectors[1]
    coefficients, statuses = np.zeros((len(counts), most)), np.zeros(len(counts), np.int64)
    for fit in range(len(counts)):
        width, rows = gather(columns, y, counts[fit], keep[fit % len(keep)], fill[fit % len(fill)], design)
        width = orthonormalise(design, width, rows, basis)
        for j in range(width):
            solution[j] = 0.0
        objective = _evaluate(design, width, rows, solution, factor, room, step)
        size, age = math.inf, FIRST_ROW
        for _ in range(limit):
            if size > _NEAR or age == MEMORY:
                weighted_gram(design.matrix, width, rows, room[-1], hessian)
                factorise(hessian, width, 0.0)
                age = FIRST_ROW
            size = bfgs_step(hessian, width, history, age, step)
            if size < _ACCURACY:
                break
            taken, before = history[0, age], objective
            for j in range(width):
                solution[j] += taken[j]
            for _ in range(60):
                objective = _evaluate(design, width, rows, solution, factor, room, step)
                if objective >= before - 1e-12 * (1 + abs(before)):
                    break
                for j in range(width):
                    taken[j] /= 2
                    solution[j] -= taken[j]
            age += 1
        events = 0.0
        for i in range(rows):
            events += design.y[i]
        status = Status.CONVERGED if size < _ACCURACY else Status.NOT_CONVERGED
        statuses[fit] = (Status.ONE_CLASS if events in (0.0, float(rows)) else status).value
        to_predictor_scale(design, width, basis, width > 0, solution, coefficients[fit])
    return coefficients, statuses
