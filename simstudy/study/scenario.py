"""A scenario: one population, one sample size, and what is done with each sample."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from simstudy.analysis.columns import SIZES
from simstudy.components import Component, is_built_in, to_plain
from simstudy.cores import on_one_thread
from simstudy.errors import InputError, located
from simstudy.pipelines import Pipeline, Recipe
from simstudy.populations import Cohort, ExternalSetting, Population
from simstudy.populations.subjects import checksum_of
from simstudy.records import Sample, Size
from simstudy.seeds import Seed
from simstudy.study.settings import Outline, Settings
from simstudy.validation.auto import RULE, Auto
from simstudy.validation.comparison import Comparison
from simstudy.validation.method import fits_of
from simstudy.validation.methods import External
from simstudy.validation.trial import Trial

# A user's model that fails on this many samples in a row is taken to fail on all.
_SAMPLES_TRIED = 20


@dataclass(frozen=True, eq=False)
class Scenario:
    varied: Mapping[str, Any]
    population: Population
    size: Size
    epv: float
    pipelines: Mapping[str, Pipeline]
    comparison: Comparison
    redraws: bool
    # Where `external` draws its samples. Truth is taken there too, if the study gives its options.
    setting: ExternalSetting
    external_options: dict[str, Any] | None
    # Of intervals.
    level: float
    # For messages.
    place: str

    @classmethod
    def checked(
        cls, settings: Settings, outline: Outline, varied: Mapping[str, Any], level: float, place: str
    ) -> "Scenario":
        """Solve the population, and refuse whatever cannot be run."""
        population, (size, epv, pipelines, comparison) = settings.population, outline
        with located("population"):
            population.prepare(size)
        with located("external"):
            setting = ExternalSetting.beside(population, settings.external)
        for label, method in settings.methods.items():
            if isinstance(method, External):
                with located(f"methods.{label}"):
                    setting.prepare(method.n or size.n, size.n)
        for label, pipeline in pipelines.items():
            with located(f"pipelines.{label}"):
                for each in (population, setting.population):
                    pipeline.check_missing(each.layout.missing, is_simulated=not isinstance(each, Cohort))
                comparison.for_pipeline(pipeline)
        options = {**settings.external.plain(), "checksum": setting.population.checksum} if settings.external else None
        redraws = settings.sample.redraw
        return cls(varied, population, size, epv, pipelines, comparison, redraws, setting, options, level, place)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """What keys the samples. Pipelines and methods are left out, so that their comparisons are paired."""
        return {"population": self.population.identity(), **self.size._asdict()}

    @property
    def sizes(self) -> tuple[int, int, float]:
        return self.size.n, self.population.dimension, float(self.epv)

    @property
    def events(self) -> float:
        """In a sample, or as many as are expected."""
        return self.size.n * self.population.event_rate if self.size.events is None else self.size.events

    def fits(self, pipeline: str, pairs: Iterable[tuple[str, str]] | None = None) -> int:
        """Of the pipeline in one replication: to the whole sample, and once to each resample that a method uses."""
        methods = self.comparison.estimators(pairs or self.pairs_of(pipeline))
        return fits_of(methods, self.size.n, self._groups, self.events)

    @cached_property
    def _groups(self) -> int | None:
        return self.population.fewest_groups(self.size.n)

    @cached_property
    def runs_users_code(self) -> bool:
        return any(component.has_own_code for _, component in self._components())

    def keys(self, pipeline: str) -> dict[str, Any]:
        """The columns that name it and the pipeline."""
        return {**dict(zip(SIZES, self.sizes, strict=True)), **self.varied, "pipeline": pipeline}

    def comparison_of(self, pipeline: str) -> Comparison:
        return self.comparison.for_pipeline(self.pipelines[pipeline])

    def pairs_of(self, pipeline: str) -> tuple[tuple[str, str], ...]:
        return tuple(self.comparison_of(pipeline).pairs)

    def trial(self, pipeline: str, study_seed: int, replication: int) -> tuple[Sample, Trial]:
        """A replication's sample, and a pipeline's trial on it."""
        of_scenario, chosen = Seed().keyed(study_seed, self.identity), self.pipelines[pipeline]
        seed = of_scenario.keyed(replication)
        of_sample = seed if self.redraws else of_scenario.keyed(0)
        sample = self.population.draw(self.size, of_sample.keyed("sample").generator())
        if not self.redraws:
            # Even the replications of one sample share no test cases.
            sample = replace(sample, test_seed=int.from_bytes(seed.keyed("test").digest))

        def draw_external(n: int | None) -> Sample:
            return self.setting.draw(n or self.size.n, seed.keyed("external").generator(), sample)

        measures = filter(chosen.suits, self.comparison.measures.values())
        return sample, Trial(
            Recipe(chosen, sample, seed), measures, seed, draw_external=draw_external, level=self.level
        )

    def require_working_model(self, pipeline: str, study_seed: int) -> None:
        if not self.pipelines[pipeline].runs_users_code:
            return

        def failure_in(replication: int) -> str:
            return self.trial(pipeline, study_seed, replication)[1].full_failure

        with located(f"pipelines.{pipeline}"):
            for replication in range(_SAMPLES_TRIED):
                if not (failure := on_one_thread(failure_in, replication)):
                    return
            raise InputError(f"the model failed on each of {_SAMPLES_TRIED} samples ({failure}). Correct it.")

    def plain(self) -> dict[str, Any]:
        data = {"population": _digest_of(self.population, self.size)}
        if self.external_options:
            data["external"] = _digest_of(self.setting.population, Size(self.size.n))
        has_auto = any(isinstance(method, Auto) for method in self.comparison.methods.values())
        return {
            # JSON has no NaN, which stands where a key does not apply.
            "varied": {key: None if pd.isna(value) else value for key, value in self.varied.items()},
            "population": self.population.plain(),
            "external": self.external_options,
            "samples": self.identity,
            "epv": None if math.isnan(self.epv) else self.epv,
            "redraw": self.redraws,
            "grouped": self._groups is not None,
            "data": {place: digest for place, digest in data.items() if digest},
            "pipelines": to_plain(self.pipelines),
            "methods": to_plain(self.comparison.methods),
            "measures": to_plain(self.comparison.measures),
            **({"auto_rule": RULE._asdict()} if has_auto else {}),
            "classes": [place for place, each in self._components() if not is_built_in(each)],
        }

    def _components(self) -> Iterator[tuple[str, Component]]:
        yield "population", self.population
        if self.external_options:
            yield "external", self.setting.population
        for label, pipeline in self.pipelines.items():
            yield f"pipelines.{label}.model", pipeline.model
            yield from ((f"pipelines.{label}.steps.{place}", step) for place, step in enumerate(pipeline.steps))
        yield from ((f"methods.{label}", each) for label, each in self.comparison.methods.items())
        yield from ((f"measures.{label}", each) for label, each in self.comparison.measures.items())


def _digest_of(population: Population, size: Size) -> str:
    if population.digest or not population.has_own_code:
        return population.digest
    # Users' code may read a file, whose change would show in nothing but its draws.
    sample = population.draw(size, Seed().keyed("digest").generator())
    return checksum_of(sample.X.T, sample.y)
