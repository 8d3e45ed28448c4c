"""Pipelines: everything that is fitted, and so must be fitted again in every resample."""

from simstudy.pipelines.adapters import Function
from simstudy.pipelines.formulas import Statsmodels
from simstudy.pipelines.models import OLS, Firth, Fitter, Logistic, Model
from simstudy.pipelines.penalised import ElasticNet, Lasso, Ridge
from simstudy.pipelines.pipeline import MODELS, STEPS, Pipeline
from simstudy.pipelines.recipe import Fit, Predictions, Recipe
from simstudy.pipelines.scikit_learn import Sklearn
from simstudy.pipelines.steps import Filter, Impute, Oversample, Rebalance, Standardise, Undersample
from simstudy.pipelines.stepwise import Stepwise
from simstudy.pipelines.threshold import Threshold

__all__ = [
    "MODELS",
    "OLS",
    "STEPS",
    "ElasticNet",
    "Filter",
    "Firth",
    "Fit",
    "Fitter",
    "Function",
    "Impute",
    "Lasso",
    "Logistic",
    "Model",
    "Oversample",
    "Pipeline",
    "Predictions",
    "Rebalance",
    "Recipe",
    "Ridge",
    "Sklearn",
    "Standardise",
    "Statsmodels",
    "Stepwise",
    "Threshold",
    "Undersample",
]
