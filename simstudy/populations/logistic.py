"""A population with a binary outcome."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit

from simstudy import limits
from simstudy.arrays import Floats
from simstudy.components import Share
from simstudy.errors import InputError
from simstudy.measures import AUC
from simstudy.populations.base import as_event_and_not
from simstudy.populations.clusters import logit_sd_of
from simstudy.populations.distribution import Distribution
from simstudy.populations.quadrature import Nodes
from simstudy.populations.score import Score
from simstudy.populations.synthetic import Synthetic
from simstudy.populations.targets import intercept_for, mean_risks, solved
from simstudy.populations.true_model import TrueModel
from simstudy.records import BINARY, Cases, Outcome

# The steepest true model that is tried for a target AUC, as the spread of its logit.
_STEEPEST = 256.0


class Logistic(Synthetic):
    """A binary outcome whose logit is the true score, plus a normal effect of its group if it has one."""

    kind = "logistic"
    prevalence: Share
    # Of the true model, in new groups. 0.5 is pure noise.
    auc: Annotated[float, Field(ge=0.5, lt=1)] | None = None

    # Ranks and thresholds converge as the square of the grid's step, and this many nodes bring them within 1e-5.
    resolution = 2048

    @model_validator(mode="after")
    def _has_a_strength(self) -> Self:
        if self.auc is None and self.coefficients is None:
            raise InputError("auc is missing. Give the AUC of the true model, or its coefficients.")
        return self

    @property
    def outcome_type(self) -> Outcome:
        return BINARY

    @property
    def event_rate(self) -> float:
        return self.prevalence

    @property
    def _group_sd(self) -> float:
        return logit_sd_of(self._icc)

    def _outcomes(self, score: Floats, of_group: Floats | float, rng: np.random.Generator) -> Floats:
        return (rng.random(len(score)) < expit(score + self._group_sd * of_group)).astype(float)

    def _cases_at(self, nodes: Nodes, in_detail: bool) -> Cases:
        risks = mean_risks(nodes.true_mean, math.hypot(nodes.true_sd, self._group_sd))
        return as_event_and_not(nodes.fitted, risks, nodes.weights)

    def _solve(self, distribution: Distribution, effects: Score) -> TrueModel:
        _, scale, intercept = solved(distribution.score_nodes(effects), self._scale_and_intercept, self._reached)
        return TrueModel(distribution, effects.scaled(scale, intercept))

    def _intercept_for(self, prevalence: Share, distribution: Distribution, effects: Score) -> float:
        def solve(score: Nodes) -> tuple[float, float]:
            return 1.0, intercept_for(prevalence, score.fitted, score.weights, self._group_sd)

        return solved(distribution.score_nodes(effects), solve, self._reached)[2]

    def _reached(self, score: Nodes, scale: float, intercept: float) -> dict[str, float]:
        risks = mean_risks(intercept + scale * score.fitted, self._group_sd)
        auc = AUC()(*as_event_and_not(score.fitted, risks, score.weights))
        return {"prevalence": float(score.weights @ risks), "auc": float(auc)}

    def _scale_and_intercept(self, score: Nodes) -> tuple[float, float]:
        from scipy.optimize import brentq

        def intercept(scale: float) -> float:
            return intercept_for(self.prevalence, scale * score.fitted, score.weights, self._group_sd)

        def auc(scale: float) -> float:
            return self._reached(score, scale, intercept(scale))["auc"]

        target, spread = self.auc, score.spread
        if target is None or target == 0.5:
            scale = float(target is None)
            limits.LOGIT_SD.enforce(scale * spread)
        else:
            highest = auc(_STEEPEST / spread) if score.varies else 0.5
            if highest <= target:
                raise InputError(
                    f"auc = {target} cannot be reached: these predictors and effects give at most {highest:.6g}. "
                    "Lower it, or give more predictors an effect."
                )
            scale = float(brentq(lambda each: auc(each / spread) - target, 0, _STEEPEST, xtol=1e-10)) / spread
        return scale, intercept(scale)
