"""A population with a continuous outcome."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.arrays import Floats
from simstudy.components import Share
from simstudy.errors import InputError
from simstudy.populations.distribution import Distribution
from simstudy.populations.noise import Noise, Outcomes, Spread
from simstudy.populations.quadrature import Nodes
from simstudy.populations.score import Score
from simstudy.populations.synthetic import Synthetic
from simstudy.populations.targets import solved
from simstudy.populations.true_model import TrueModel
from simstudy.records import CONTINUOUS, Cases, Outcome


class Linear(Synthetic):
    """A continuous outcome that is the true score plus noise of SD 1."""

    kind = "linear"
    # Of the true model, in new groups. 0 is pure noise.
    r2: Annotated[float, Field(ge=0, lt=1)] | None = None
    noise: Noise = Noise()

    resolution = 256

    @model_validator(mode="after")
    def _has_a_strength(self) -> Self:
        if self.r2 is None and self.coefficients is None:
            raise InputError("r2 is missing. Give the R² of the true model, or its coefficients.")
        return self

    @property
    def outcome_type(self) -> Outcome:
        return CONTINUOUS

    def _outcomes(self, score: Floats, of_group: Floats | float, rng: np.random.Generator) -> Floats:
        own = self.noise.draw(len(score), rng) * (self._model.spread(score) if self._model.spread else 1)
        return score + math.sqrt(1 - self._icc) * own + math.sqrt(self._icc) * of_group

    def _cases_at(self, nodes: Nodes, in_detail: bool) -> Cases:
        return Outcomes(self.noise.df, self._model.spread, self._icc).cases(nodes, in_detail=in_detail)

    def _solve(self, distribution: Distribution, effects: Score) -> TrueModel:
        score, scale, _ = solved(distribution.score_nodes(effects, for_variance=True), self._scale, self._reached)
        is_uneven = self.noise.sd_ratio != 1 and scale and score.varies
        spread = (
            Spread.averaging_one(self.noise.sd_ratio, score._replace(fitted=scale * score.fitted))
            if is_uneven
            else None
        )
        return TrueModel(distribution, effects.scaled(scale, 0.0), spread=spread)

    def _intercept_for(self, prevalence: Share, distribution: Distribution, effects: Score) -> float:
        raise InputError("a continuous outcome has no prevalence. Shift its mean with intercept.")

    def _scale(self, score: Nodes) -> tuple[float, float]:
        if not self.r2:
            return float(self.r2 is None), 0.0
        if not score.varies:
            raise InputError(f"r2 = {self.r2} cannot be reached when no predictor has an effect. Give one an effect.")
        return math.sqrt(self.r2 / (1 - self.r2)) / score.sd, 0.0

    def _reached(self, score: Nodes, scale: float, intercept: float) -> dict[str, float]:
        return {"r2": 1 - 1 / (1 + (scale * score.sd) ** 2)} if self.r2 else {}
