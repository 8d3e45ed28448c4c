"""A scenario as it is asked for, and what can be refused before its population is solved."""

import math
from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from simstudy import limits
from simstudy.components import Component, Whole, by_label
from simstudy.errors import InputError, located
from simstudy.measures import Measures
from simstudy.pipelines import Pipeline
from simstudy.populations import AnyExternal, AnyPopulation, Population
from simstudy.records import Size
from simstudy.validation.comparison import Comparison
from simstudy.validation.kinds import Methods


def _is_a_rule_or_a_count(events: object) -> object:
    if events in ("fixed", "random", None):
        return events
    if isinstance(events, bool) or not hasattr(events, "__index__"):
        raise InputError(f'expected "fixed", "random" or a number of events, but found {events!r}.')
    return events.__index__()


class SampleSize(Component):
    """Its size, as n or as events per variable, and whether the events are "fixed" or "random"."""

    n: Annotated[Whole, Field(ge=2)] | None = None
    epv: Annotated[float, Field(gt=0, lt=1e12)] | None = None
    # "fixed" (the default with epv), "random" (the default with n), or with n, their number.
    events: Annotated[str | int | None, BeforeValidator(_is_a_rule_or_a_count)] = None
    # With false, every replication has the first one's sample, and only its splits, folds and resamples differ.
    redraw: bool = True

    @model_validator(mode="after")
    def _states_one_size(self) -> Self:
        if (self.n is None) == (self.epv is None):
            raise InputError("give either n or epv, and not both.")
        if isinstance(self.events, int):
            if self.n is None:
                raise InputError("epv already sets the number of events. Give n with events, or remove events.")
            _require_both_classes(self.n, self.events)
        return self

    def resolve(self, population: Population) -> tuple[Size, float]:
        """The size of each sample, and its events per variable (expected ones, if they are random)."""
        p, rate = population.dimension, population.event_rate
        if not population.outcome_type.has_events:
            if self.n is None or self.events is not None:
                raise InputError("a continuous outcome has no events. Give n alone.")
            return Size(self.n), math.nan
        if self.n is None:
            assert self.epv is not None
            # The factor keeps a quotient such as 7 / 0.07 from falling just short of its whole number.
            n, expected = math.floor(min(self.epv * p / rate * (1 + 1e-12), 1e18)), self.epv * p
        else:
            n, expected = self.n, self.n * rate
        if self.events == "random" or (self.events is None and self.epv is None):
            if n < 2:
                raise InputError(f"this gives {n} rows, and at least two are needed. Raise epv.")
            return Size(n), self.epv or _per_variable(expected, p)
        events = self.events if isinstance(self.events, int) else math.floor(expected + 0.5)
        _require_both_classes(n, events)
        return Size(n, events), self.epv or _per_variable(events, p)


def _per_variable(events: float, p: int) -> float:
    return round(events / p, 10) if p else math.nan


def _require_both_classes(n: int, events: int) -> None:
    if not 0 < events < n:
        raise InputError(
            f"{events:,} events in {n:,} rows is impossible: a sample needs at least one event and one non-event. "
            "Change its size or its events."
        )


class Settings(Component):
    """The part of a study that can differ between scenarios, before any data is read."""

    population: AnyPopulation
    external: AnyExternal | None = None
    sample: SampleSize
    pipelines: Annotated[dict[str, Pipeline], Field(min_length=1), BeforeValidator(by_label)] | None
    methods: Methods
    measures: Measures | None


class Outline(NamedTuple):
    """What can be known of a scenario, and refused, before its population is solved, which may take seconds."""

    size: Size
    epv: float
    pipelines: Mapping[str, Pipeline]
    comparison: Comparison

    @classmethod
    def checked(cls, settings: Settings, replications: int) -> "Outline":
        population = settings.population
        with located("population"):
            outcome, p = population.outcome_type, population.dimension
        with located("sample"):
            size, epv = settings.sample.resolve(population)
            limits.SAMPLE_CELLS.enforce(size.n * p)
        pipelines = settings.pipelines or {outcome.default_model: Pipeline(model=outcome.default_model)}
        for label, pipeline in pipelines.items():
            with located(f"pipelines.{label}"):
                pipeline.check(outcome, p)
        with located("population"):
            groups = population.fewest_groups(size.n)
        comparison = Comparison.checked(settings.methods, settings.measures, outcome, size.n, groups)
        limits.ESTIMATES.enforce(len(pipelines) * len(comparison.pairs) * replications)
        return cls(size, epv, pipelines, comparison)
