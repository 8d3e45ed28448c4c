"""Measures of a model's performance on weighted rows."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from simstudy.components import by_label, one_of
from simstudy.measures.base import MeanLoss, Measure, is_mean_loss, weighted_mean
from simstudy.measures.binary import (
    AUC,
    Brier,
    ErrorRate,
    LogLoss,
    NagelkerkeR2,
    NetBenefit,
    ScaledBrier,
    Sensitivity,
    Specificity,
)
from simstudy.measures.calibration import CalibrationIntercept, CalibrationSlope, LinearCalibrationSlope
from simstudy.measures.continuous import MAE, MSE, R2, RMSE

__all__ = [
    "AUC",
    "MAE",
    "MEASURES",
    "MEASURES_BY_KIND",
    "MSE",
    "R2",
    "RMSE",
    "Brier",
    "CalibrationIntercept",
    "CalibrationSlope",
    "ErrorRate",
    "LinearCalibrationSlope",
    "LogLoss",
    "MeanLoss",
    "Measure",
    "Measures",
    "NagelkerkeR2",
    "NetBenefit",
    "ScaledBrier",
    "Sensitivity",
    "Specificity",
    "is_mean_loss",
    "weighted_mean",
]

MEASURES: tuple[type[Measure], ...] = (
    AUC,
    Brier,
    ScaledBrier,
    LogLoss,
    NagelkerkeR2,
    CalibrationSlope,
    CalibrationIntercept,
    ErrorRate,
    Sensitivity,
    Specificity,
    NetBenefit,
    MSE,
    RMSE,
    MAE,
    R2,
)
MEASURES_BY_KIND = {measure.kind: measure for measure in MEASURES}

Measures = Annotated[
    dict[str, Annotated[Measure, one_of("measure", *MEASURES, base=Measure)]],
    Field(min_length=1),
    BeforeValidator(by_label),
]
