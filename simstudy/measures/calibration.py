"""Measures of calibration."""

import numpy as np

from simstudy import kernels
from simstudy.arrays import Floats
from simstudy.measures.base import Measure
from simstudy.measures.continuous import spreads
from simstudy.records import BINARY, CONTINUOUS, Outcome


class CalibrationSlope(Measure):
    """The coefficient of the linear predictor in a regression with its own intercept.

    Undefined where the predictions are constant, or separate the scored rows, ties included.
    """

    kind, title, outcome, better = "calibration_slope", "Calibration slope", BINARY, None
    ideal = 1.0

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        return kernels.calibration_slopes(y, prediction, weights)

    def for_outcome(self, outcome: Outcome) -> Measure:
        return LinearCalibrationSlope() if outcome == CONTINUOUS else CalibrationSlope()


class LinearCalibrationSlope(CalibrationSlope):
    outcome = CONTINUOUS

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        _, sd, covariance_over_sd = spreads(y, prediction, weights)
        # A continuous outcome has no natural unit, so predictions tie relative to its spread.
        return np.where(sd > kernels.TIE * y.std(), covariance_over_sd / sd, np.nan)


class CalibrationIntercept(Measure):
    """Calibration in the large: the intercept of a logistic regression with the linear predictor as offset."""

    kind, title, outcome, better = "calibration_intercept", "Calibration intercept", BINARY, None
    ideal = 0.0

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        return kernels.calibration_intercepts(y, prediction, weights)
