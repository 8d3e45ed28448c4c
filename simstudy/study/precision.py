"""A Monte Carlo error to reach, in place of a number of replications."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Annotated, Literal, Self

import pandas as pd
from pydantic import Field, PlainValidator, TypeAdapter, model_validator

from simstudy.components import Component, Positive, Whole
from simstudy.errors import InputError, unknown

# A scenario is judged at these numbers and their multiples of ten. They do not follow from its estimates or from how
# far a run has come, so neither the workers nor an interruption can change where it stops.
_STEPS = (10, 13, 16, 20, 25, 32, 40, 50, 64, 80)
# An MCSE from fewer estimates is too often small by chance.
_FEWEST_USED = 20
_DEFAULT_MIN = 50

_Target = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]


def _one_or_by_measure(value: object) -> object:
    by_measure = Annotated[dict[str, _Target], Field(min_length=1)]
    return TypeAdapter(by_measure if isinstance(value, Mapping) else _Target).validate_python(value)


class Precision(Component):
    """A Monte Carlo error to reach, in place of a number."""

    # For every measure, or by label for some.
    mcse: Annotated[float | dict[str, float], PlainValidator(_one_or_by_measure)]
    of: Literal["bias", "sd", "rmse"] = "bias"
    min: Annotated[Whole, Field(ge=_FEWEST_USED)] | None = None
    max: Positive

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.min is not None and self.min > self.max:
            raise InputError(f"min is {self.min:,}, above max, {self.max:,}. Lower it.")
        return self

    def check(self, measures: Collection[str]) -> None:
        for label in self.mcse if isinstance(self.mcse, dict) else ():
            if label not in measures:
                raise InputError(f"replications.mcse: {unknown('measure', label, measures)}")

    def step_from(self, replications: float) -> int:
        """The first number at which a scenario is judged, of at least so many."""
        if replications <= (first := self.min or _DEFAULT_MIN):
            return min(first, self.max)
        steps = (step * 10**power for power in count() for step in _STEPS)
        return next(min(step, self.max) for step in steps if step >= min(replications, self.max))

    def excess(self, summary: pd.DataFrame) -> "pd.Series[float]":
        """Each row's MCSE as a multiple of its target: 0 if it has no target, and infinite if it has no MCSE."""
        measures = summary["measure"].astype(str)
        targets = measures.map(self.mcse) if isinstance(self.mcse, dict) else pd.Series(self.mcse, summary.index)
        return (summary[f"{self.of}_mcse"] / targets).fillna(float("inf")).mask(targets.isna(), 0)

    def is_met(self, summary: pd.DataFrame) -> "pd.Series[bool]":
        excess = self.excess(summary)
        has_target = summary["measure"].isin(self.mcse) if isinstance(self.mcse, dict) else True
        return (excess <= 1) & ~(has_target & (summary["used"] < _FEWEST_USED))


def _count_or_precision(value: object) -> object:
    return TypeAdapter(Precision if isinstance(value, Mapping | Precision) else Positive).validate_python(value)


Replications = Annotated[int | Precision, PlainValidator(_count_or_precision)]


def most_of(replications: int | Precision) -> int:
    return replications.max if isinstance(replications, Precision) else replications
