"""What every population offers."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from simstudy.arrays import Floats
from simstudy.components import Component, Whole, is_built_in
from simstudy.errors import InputError, note_once
from simstudy.layout import Layout
from simstudy.measures import Measure
from simstudy.records import Cases, Fitted, LinearFits, Outcome, Sample, Size

# Simulated test cases come in this many independent batches, whose spread gives the error of their truth.
BATCHES = 10


class Truth(NamedTuple):
    value: float = math.nan
    # 0 where nothing is simulated.
    se: float = math.nan


class Population(Component):
    @property
    @abstractmethod
    def outcome_type(self) -> Outcome: ...

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The number of predictors, p, with a category counted once for each level but the first."""

    @property
    def layout(self) -> Layout:
        return Layout.numbered(self.dimension)

    @property
    def event_rate(self) -> float:
        """The prevalence of a binary outcome."""
        return np.nan

    @property
    def checksum(self) -> str:
        """Of the real subjects that it holds, if any. Populations with the same one share them."""
        return ""

    @property
    def digest(self) -> str:
        """Of its table, if it has one: what tells whether that has been edited."""
        return ""

    def fewest_groups(self, n: int) -> int | None:
        """In a sample of n rows. None if rows are independent."""
        return None

    @abstractmethod
    def prepare(self, size: Size) -> None:
        """Do the work that all replications share, and refuse a target or a size that cannot be reached."""

    @abstractmethod
    def draw(self, size: Size, rng: np.random.Generator) -> Sample: ...

    def draw_apart(self, n: int, rng: np.random.Generator, sample: Sample) -> Sample:
        """n subjects that are not in `sample`."""
        return self.draw(Size(n), rng)

    @abstractmethod
    def cases(self, fitted: Fitted, sample: Sample, cut: float) -> Cases:
        """Test cases for one fit to `sample`. They must also serve a measure that jumps at the prediction `cut`."""

    def batches(self, fitted: Fitted, sample: Sample, cut: float, *, in_detail: bool) -> list[Cases]:
        """The test cases: in one batch if they are exact, and else in several of about equal weight.

        A user's measure may jump anywhere, and so needs them `in_detail`. A built-in one jumps only at `cut` and, of a
        continuous outcome, sees only the errors' mean, mean square and mean absolute value at each prediction.
        """
        return [self.cases(fitted, sample, cut)]

    def truth(
        self, fitted: Fitted, sample: Sample, measures: Mapping[str, Measure], tuned_cut: float = 0.0
    ) -> dict[str, Truth]:
        """`tuned_cut` is the threshold that the pipeline chose, on the link scale."""
        known: dict[tuple[float, bool], list[Cases]] = {}
        truths, is_placed = {}, isinstance(fitted, LinearFits)
        for label, measure in measures.items():
            shift, in_detail = float(measure.shift(tuned_cut)), not is_built_in(measure)
            cut = measure.cut + shift
            batches = known.get((cut if is_placed else 0.0, in_detail))
            if batches is None:
                batches = self.batches(fitted, sample, cut, in_detail=in_detail)
                # Only the exact cases of a linear fit are placed by its predictions.
                is_placed = is_placed and len(batches) == 1
                known[cut if is_placed else 0.0, in_detail] = batches
            truths[label] = _scored(measure, batches, shift)
        return truths

    def identity(self) -> dict[str, Any]:
        """What keys the random streams: the content of the population, however it was written."""
        return self.plain(defaults=False)


class Simulated(Population):
    """A population that can draw its test cases."""

    # Fresh subjects per replication, where truth cannot be exact.
    test_cases: Annotated[Whole, Field(ge=100, le=200_000)] = 10_000

    @abstractmethod
    def batches(self, fitted: Fitted, sample: Sample, cut: float, *, in_detail: bool) -> list[Cases]: ...

    def cases(self, fitted: Fitted, sample: Sample, cut: float) -> Cases:
        return joined(self.batches(fitted, sample, cut, in_detail=True))

    def identity(self) -> dict[str, Any]:
        return {name: value for name, value in super().identity().items() if name != "test_cases"}


def joined(batches: Sequence[Cases]) -> Cases:
    return batches[0] if len(batches) == 1 else Cases(*map(np.concatenate, zip(*batches, strict=True)))


def as_event_and_not(prediction: Floats, risks: Floats, weights: Floats) -> Cases:
    """Each subject twice, weighted by how often it is an event and how often it is not."""
    shares = np.concatenate([weights * risks, weights * np.maximum(1 - risks, 0)])
    return Cases(np.repeat([1.0, 0.0], len(risks)), np.concatenate([prediction, prediction]), shares)


def batch_sizes(cases: int) -> list[int]:
    return [(cases + batch) // BATCHES for batch in range(BATCHES)]


def refuse_fixed_events(size: Size) -> None:
    if size.events is not None:
        raise InputError(
            'whole groups cannot be drawn with a fixed number of events. Give the sample events = "random".'
        )


def _scored(measure: Measure, batches: Sequence[Cases], shift: float) -> Truth:
    def score(cases: Cases) -> float:
        return float(measure(cases.y, cases.prediction - shift, cases.weights))

    value = score(cases := joined(batches))
    # A correction such as n − 1 hardly matters among a cohort's many subjects.
    if not is_built_in(measure) and abs(score(cases._replace(weights=4 * cases.weights)) - value) > 1e-3 * abs(value):
        note_once(f"{measure.kind} changes with the number of rows, and so has no true value in a population.")
        return Truth()
    if len(batches) == 1 or math.isnan(value):
        return Truth(value, math.nan if math.isnan(value) else 0.0)
    defined = [each for each in map(score, batches) if not math.isnan(each)]
    return Truth(value, float(np.std(defined, ddof=1)) / math.sqrt(len(batches)) if defined[1:] else math.nan)
