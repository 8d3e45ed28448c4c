"""Resamples as rows of case counts. A row with count 0 is held out."""

from simstudy.resampling.plans import CountPlan, FoldPlan, NestedPlan, PairPlan, Plan, enforce_limits
from simstudy.resampling.resamplers import (
    Bootstrap,
    Drawn,
    EachPair,
    EachRow,
    Folds,
    Holdout,
    NestedFolds,
    Resampler,
    WholeSample,
)
from simstudy.resampling.units import deal, draw_counts

__all__ = [
    "Bootstrap",
    "CountPlan",
    "Drawn",
    "EachPair",
    "EachRow",
    "FoldPlan",
    "Folds",
    "Holdout",
    "NestedFolds",
    "NestedPlan",
    "PairPlan",
    "Plan",
    "Resampler",
    "WholeSample",
    "deal",
    "draw_counts",
    "enforce_limits",
]
