"""What every validation method has in common."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator, field_validator

from simstudy.components import Component, one_of
from simstudy.errors import InputError, listing
from simstudy.measures import Measure
from simstudy.measures.standard_errors import Tested
from simstudy.records import renumbered
from simstudy.resampling import Resampler, WholeSample
from simstudy.validation.estimate import Estimate
from simstudy.validation.intervals import INTERVALS, Interval
from simstudy.validation.scoring import Part
from simstudy.validation.trial import Trial


def _unless_none(interval: object) -> object:
    """A study file and a command line have no other way to say so."""
    if interval == "nested_cv":
        raise InputError("nested_cv is a method, which always gives its interval. Name it among the methods.")
    return None if interval == "none" else interval


OptionalInterval = Annotated[Annotated[Interval, one_of("interval", *INTERVALS)] | None, BeforeValidator(_unless_none)]


class Method(Component):
    title: ClassVar[str] = ""
    # What `estimate` will ask the trial for. Saying so lets it share fits with other methods.
    parts: ClassVar[tuple[Part, ...]] = ()

    @property
    def resampler(self) -> Resampler:
        return WholeSample.of()

    @abstractmethod
    def estimate(self, trial: Trial, measure: Measure) -> Estimate: ...

    def suits(self, measure: Measure) -> bool:
        return True

    @property
    def resamplers(self) -> tuple[Resampler, ...]:
        """Its own, and those of any other estimators."""
        return (self.resampler,)

    def estimators(self, measure: Measure) -> tuple["Method", ...]:
        """What does its work for that measure, each with one resampler."""
        return (self,)

    @property
    def second_stage(self) -> Resampler | None:
        """How each of its resamples is resampled in its turn, if it is."""
        return None

    def announce(self, trial: Trial) -> None:
        """Called for every method before any estimates."""
        trial.expect(self.resampler, self.parts)

    def reported(self, trial: Trial, measure: Measure) -> Estimate:
        """The estimate, with any interval cut to the values that the measure can take."""
        estimate = self._with_interval(trial, measure)
        if not isinstance(estimate, Estimate):
            raise InputError(
                f"{type(self).__name__}.estimate returned a {type(estimate).__name__}, which would hide undefined "
                "scores and flagged fits. Return what trial.average gives, or that with ._replace(value=...)."
            )
        if math.isnan(estimate.lower) and math.isnan(estimate.upper):
            return estimate
        ends = measure.cut_to_bounds([estimate.lower, estimate.upper])
        lower, upper = ends.tolist() if np.isfinite(ends).all() else (math.nan, math.nan)
        return estimate._replace(lower=lower, upper=upper)

    def interval_name(self, measure: Measure) -> str:
        """The kind of the interval that it gives for the measure, or else nothing."""
        return ""

    def training_part(self, trial: Trial, measure: Measure) -> int | None:
        """Which resample's fit the estimate is the score of, if it is that of a single one."""
        return None

    def _with_interval(self, trial: Trial, measure: Measure) -> Estimate:
        return self.estimate(trial, measure)


class OffersIntervals(Method):
    offers: ClassVar[tuple[type[Interval], ...]]
    interval: OptionalInterval = None

    @field_validator("interval")
    @classmethod
    def _is_offered(cls, interval: Interval | None) -> Interval | None:
        if interval is not None and type(interval) not in cls.offers:
            offered = listing(each.kind for each in cls.offers)
            raise InputError(f"{cls.kind} has no interval {interval.kind!r}. Choose from: {offered}.")
        return interval

    @property
    def second_stage(self) -> Resampler | None:
        return None if self.interval is None else self.interval.second_stage(self)

    def announce(self, trial: Trial) -> None:
        super().announce(trial)
        if self.interval is not None:
            self.interval.announce(self, trial)

    def interval_name(self, measure: Measure) -> str:
        return self.interval.name_for(measure) if self.interval and self.interval.suits(measure) else ""

    def _with_interval(self, trial: Trial, measure: Measure) -> Estimate:
        estimate = self.estimate(trial, measure)
        if self.interval is None or math.isnan(estimate.value) or not self.interval.suits(measure):
            return estimate
        return self.interval.around(estimate, self, trial, measure)


class Resampling(Method):
    # Groups stay together wherever the data have them. "group" also refuses data that have none.
    by: Literal["group", "row"] | None = None

    @property
    def by_row(self) -> bool:
        return self.by == "row"

    def test_sets(self, trial: Trial, measure: Measure) -> list[Tested]:
        """The held-out rows of each repeat that is in the estimate."""
        values = trial.held_out(self.resampler).get_predictions(measure)
        groups, sets = None if self.by_row else trial.sample.groups, []
        for repeat in self.tested_repeats(trial, measure):
            rows = np.flatnonzero(~np.isnan(values[repeat]))
            prediction = values[repeat, rows]
            sets.append(Tested(trial.sample.y[rows], prediction, None if groups is None else renumbered(groups[rows])))
        return sets

    def tested_repeats(self, trial: Trial, measure: Measure) -> Iterable[int]:
        (scores,) = trial.scores(self.resampler, measure, *self.parts)
        repeats = np.arange(len(scores)) if Part.POOLED in self.parts else trial.plan(self.resampler).repeat
        return map(int, np.unique(repeats[~np.isnan(scores)]))


def fits_of(methods: Iterable[Method], n: int, groups: int | None, events: float) -> int:
    """To the whole sample, and once to each resample that any of the methods uses."""
    stages = {(method.resampler, method.second_stage) for method in methods}
    first = {WholeSample(), *(outer for outer, _ in stages)}
    second = (outer.size(n) * (inner.size(n) + 1) for outer, inner in stages if inner is not None)
    return sum(each.usual_size(n, groups, events) for each in first) + sum(second)
