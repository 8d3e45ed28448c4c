"""Several records of each person or centre."""

import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.arrays import Integers
from simstudy.components import Component, Positive, Whole
from simstudy.errors import InputError


class Clusters(Component):
    """Records in groups of a given size, or in a given number of groups."""

    # Records in each group but perhaps the last, or else the number of groups, which share the records equally.
    size: Positive | None = None
    count: Annotated[Whole, Field(ge=2)] | None = None
    # The share of the outcome's variance, given the predictors, that lies between groups. For a binary one, in logits.
    icc: Annotated[float, Field(ge=0, lt=1)]
    # The same share for each predictor. By default `icc`.
    predictor_icc: Annotated[float, Field(ge=0, le=1)] | None = None

    @model_validator(mode="after")
    def _states_one_size(self) -> Self:
        if (self.size is None) == (self.count is None):
            raise InputError("give either size, the records in a group, or count, the number of groups.")
        return self

    @property
    def icc_of_predictors(self) -> float:
        return self.icc if self.predictor_icc is None else self.predictor_icc

    def groups(self, n: int) -> Integers:
        if self.size is not None:
            return np.arange(n) // self.size
        assert self.count is not None
        return np.arange(n) * min(self.count, n) // n


def logit_sd_of(icc: float) -> float:
    """Of the groups' effects. Within a group, the latent outcome has the logistic distribution's variance, π² / 3."""
    return math.pi * math.sqrt(icc / (1 - icc) / 3)
