"""Another setting, in which the fits to a population's samples are tested."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from simstudy import limits
from simstudy.errors import InputError
from simstudy.layout import Layout
from simstudy.measures import Measure
from simstudy.populations.base import Population, Truth
from simstudy.populations.shift import Shift
from simstudy.populations.synthetic import Synthetic
from simstudy.records import Fitted, Sample, Size


@dataclass(frozen=True, eq=False)
class ExternalSetting:
    population: Population
    # Whether it holds the same real subjects as the source, so that those in a sample are not new to it.
    shares_subjects: bool

    @classmethod
    def beside(cls, source: Population, other: Population | Shift | None) -> "ExternalSetting":
        """Without another, the setting is the source itself."""
        if other is None:
            return cls(source, bool(source.checksum))
        if isinstance(other, Shift):
            if not isinstance(source, Synthetic):
                raise InputError(
                    "only a logistic or linear population can be shifted. Give a whole one, with its kind."
                )
            other = source.shifted(other)
        if other.outcome_type != source.outcome_type:
            raise InputError(
                f"its outcome is {other.outcome_type.name}, but the population's is {source.outcome_type.name}. "
                "Give both the same kind."
            )
        for there, here in zip_longest(_described(other.layout), _described(source.layout), fillvalue="nothing"):
            if there != here:
                raise InputError(f"it has {there} where the population has {here}. Give both the same predictors.")
        other.prepare(Size(1))
        return cls(other, bool(source.checksum) and source.checksum == other.checksum)

    def prepare(self, n: int, sample_n: int) -> None:
        """For external samples of n rows."""
        limits.SAMPLE_CELLS.enforce(n * self.population.dimension)
        self.population.prepare(Size(n + sample_n * self.shares_subjects))

    def draw(self, n: int, rng: np.random.Generator, sample: Sample) -> Sample:
        return self.population.draw_apart(n, rng, self._as_seen_there(sample))

    def truth(
        self, fitted: Fitted, sample: Sample, measures: Mapping[str, Measure], tuned_cut: float
    ) -> dict[str, Truth]:
        return self.population.truth(fitted, self._as_seen_there(sample), measures, tuned_cut)

    def _as_seen_there(self, sample: Sample) -> Sample:
        return sample if self.shares_subjects else replace(sample, drawn=None)


def _described(layout: Layout) -> list[str]:
    return [
        f"{name!r} with the levels {', '.join(map(str, layout.levels[place]))}"
        if place in layout.levels
        else repr(name)
        for place, name in enumerate(layout.names)
    ]
