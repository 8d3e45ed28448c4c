"""Measures of accuracy for a continuous outcome."""

import math

import numpy as np

from simstudy import kernels
from simstudy.arrays import Floats
from simstudy.measures.base import MeanLoss, Measure, weighted_mean
from simstudy.records import CONTINUOUS, Cases


def spreads(y: Floats, prediction: Floats, weights: Floats) -> Floats:
    """The weighted SDs of y and of the predictions, and their covariance over the latter, each (parts, B)."""
    fit = np.tile(np.arange(len(prediction)), len(weights))[:, None]
    _, sd, covariance = kernels.moments(prediction, y, weights.reshape(-1, len(y)), fit, np.empty((len(fit), 0)))
    return np.array([sd[:, 0], sd[:, 1], covariance[:, 1]]).reshape(3, *weights.shape[:2])


class SquaredErrorMeasure(Measure):
    outcome = CONTINUOUS

    def no_information(self, cases: Cases) -> float:
        # Only the mean and the variance of the predictions matter, so two of them stand for all n.
        mean = weighted_mean(cases.prediction, cases.weights)
        sd = np.sqrt(weighted_mean((cases.prediction - mean) ** 2, cases.weights))
        return self._on_pairs(cases.y, cases.weights, np.array([mean - sd, mean + sd]), np.ones(2))


class MSE(SquaredErrorMeasure, MeanLoss):
    """The mean squared error."""

    kind, title, better = "mse", "Mean squared error", "lower"
    bounds = 0, math.inf

    def losses(self, y: Floats, prediction: Floats) -> Floats:
        return (prediction - y) ** 2


class RMSE(SquaredErrorMeasure):
    """The root of the mean squared error."""

    kind, title, better = "rmse", "Root mean squared error", "lower"
    bounds = 0, math.inf

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        return np.sqrt(MSE().score(y, prediction, weights))


class R2(SquaredErrorMeasure):
    """1 − SSE / SST, both on the scored rows."""

    kind, title, better = "r2", "R²", "higher"
    bounds = -math.inf, 1

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        explained: Floats = 1 - MSE().score(y, prediction, weights) / spreads(y, prediction, weights)[0] ** 2
        return explained


class MAE(MeanLoss):
    """The mean absolute error."""

    kind, title, outcome, better = "mae", "Mean absolute error", CONTINUOUS, "lower"
    bounds = 0, math.inf

    def losses(self, y: Floats, prediction: Floats) -> Floats:
        return np.abs(prediction - y)

    def no_information(self, cases: Cases) -> float:
        # Each gap between neighbouring values counts once for every pair that it lies between.
        values = np.concatenate([cases.y, cases.prediction])
        order = values.argsort()
        shares = np.tile(cases.weights / cases.weights.sum(), 2)[order]
        is_outcome = order < len(cases.y)
        outcomes, predictions = np.cumsum(shares * is_outcome)[:-1], np.cumsum(shares * ~is_outcome)[:-1]
        return float(np.sum(np.diff(values[order]) * (outcomes * (1 - predictions) + predictions * (1 - outcomes))))
