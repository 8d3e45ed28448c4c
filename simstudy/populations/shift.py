"""How another setting differs from a study's population."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.arrays import Floats
from simstudy.components import Component, Share
from simstudy.errors import InputError


class Shift(Component):
    """Another setting. What it does not name stays as in the population, the true intercept and effects included."""

    kind = "shift"
    # Of the normal variable behind each predictor, which is 0 and 1 in the population.
    mean: float | tuple[float, ...] = 0.0
    sd: Annotated[float, Field(ge=0.01, le=100)] = 1.0
    # Multiplies every effect and term, or each coefficient in turn.
    effects: float | tuple[float, ...] = 1.0
    # Added to the true intercept.
    intercept: float = 0.0
    # The intercept is solved again for it.
    prevalence: Share | None = None

    @model_validator(mode="after")
    def _sets_the_intercept_once(self) -> Self:
        if self.intercept and self.prevalence is not None:
            raise InputError("intercept and prevalence both set the intercept. Keep one.")
        return self

    def for_each(self, option: str, count: int, what: str) -> Floats:
        values = np.array(getattr(self, option), float)
        if values.ndim and len(values) != count:
            raise InputError(f"{option} has {len(values):,} values. Give one, or one for each of {count:,} {what}.")
        return np.full(count, values)
