"""A trial: one pipeline on one sample, with its scores remembered for every method that asks."""

import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from simstudy.arrays import Floats
from simstudy.errors import FitFailed
from simstudy.kernels import Status
from simstudy.measures import Measure
from simstudy.measures.standard_errors import Tested
from simstudy.pipelines import Fit, Predictions, Recipe
from simstudy.records import Cases, Fitted, Sample
from simstudy.resampling import PairPlan, Plan, Resampler, WholeSample
from simstudy.seeds import Seed
from simstudy.validation.estimate import Estimate
from simstudy.validation.scoring import HeldOut, Part, Reduced, Scored, Scorer, reduced
from simstudy.validation.sharing import Item, Result, blocks_of, shared

Block = TypeVar("Block", Scored, Reduced)

_in_order_of_an_estimate = itemgetter(
    Status.SEPARATED, Status.NOT_CONVERGED, Status.ONE_CLASS, Status.FALLBACK, Status.FAILED
)


@dataclass
class _Resamples:
    """What is known so far of one resampler's resamples."""

    plan: Plan
    expected: set[Part] = field(default_factory=set)
    keeps_predictions: bool = False
    scores: dict[Measure, dict[Part, Floats]] = field(default_factory=dict)
    held_out: HeldOut | None = None
    fits: int = 0
    flagged: tuple[int, int, int, int, int] = (0, 0, 0, 0, 0)
    failure: str = ""
    failed_count: int = 0
    riskless_count: int = 0


class _Whole(NamedTuple):
    # None if it failed.
    fit: Fit | None
    predictions: Predictions
    seconds: float


class Trial:
    def __init__(
        self,
        recipe: Recipe,
        measures: Iterable[Measure],
        seed: Seed,
        given: Mapping[Resampler, Plan] | None = None,
        cores: int = 1,
        draw_external: Callable[[int | None], Sample] | None = None,
        level: float = 0.95,
        on_fits: Callable[[float], None] | None = None,
    ) -> None:
        """All `measures` are scored whenever one is. `given` plans stand in for those that would be drawn.

        `draw_external` gives new subjects: so many, or else as many as the sample has. `level` is that of intervals.
        `on_fits` hears how many more fits have been made.
        """
        self.recipe, self.sample, self.pipeline = recipe, recipe.sample, recipe.pipeline
        self.measures, self.seed, self.level = set(measures), seed, level
        self._given, self._cores, self._on_fits = given or {}, cores, on_fits
        self._known: dict[Resampler, _Resamples] = {}
        self._draw_external = draw_external
        self._remembered: dict[Hashable, Any] = {}

    @property
    def full_fit(self) -> Fitted:
        """Raises `FitFailed` if the pipeline's fit to the whole sample did."""
        if self._whole.fit is None:
            raise FitFailed(self.full_failure)
        return self._whole.fit.fitted

    @property
    def full_status(self) -> Status:
        return Status(self._whole.predictions.status[0])

    @property
    def full_failure(self) -> str:
        return self._whole.predictions.failure

    @property
    def full_has_risks(self) -> bool:
        """False if the full-sample fit predicts scores that only rank and classify."""
        return bool(self._whole.predictions.has_risks)

    @property
    def full_cut(self) -> float:
        """The threshold that the full-sample fit tuned, on the link scale, or else 0."""
        return float(self._whole.predictions.cuts[0])

    @property
    def full_predictions(self) -> Floats:
        """For each row, on the link scale. 0 if the fit failed."""
        return np.asarray(self._whole.predictions.values[0, self.sample.distinct.labels])

    @property
    def predicts_a_constant(self) -> bool:
        """Whether the full-sample fit gives every row the same prediction."""
        values = self._whole.predictions.values
        return self._whole.fit is not None and bool((values == values[0, 0]).all())

    def apparent(self, measure: Measure) -> float:
        return float(self.scores(WholeSample.of(), measure, Part.EVERYONE)[0][0])

    def no_information(self, measure: Measure) -> float:
        """The score over all pairs of an outcome and a full-sample prediction."""
        rows, prediction = self.sample.distinct, self._whole.predictions.values[0]
        return measure.no_information(Cases(rows.y, prediction - measure.shift(self.full_cut), rows.copies))

    def external_cases(self, n: int | None) -> Tested | str:
        """An external sample with the full-sample fit's predictions, or else why there are none."""

        def predicted() -> Tested | str:
            assert self._draw_external is not None
            sample = self._draw_external(n)
            try:
                return Tested(sample.y, self.full_fit.predict(sample.X)[0], sample.groups)
            except FitFailed as error:
                return str(error)

        return self.remembered(("external", n), predicted)

    def remembered(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """What several methods or measures share. It is made when the first asks."""
        if key not in self._remembered:
            self._remembered[key] = make()
        result: Result = self._remembered[key]
        return result

    def shared(self, work: Callable[[Item], Result], items: Sequence[Item], fits: int) -> list[Result]:
        """The result for each item, of work that makes so many fits in all."""
        results = []
        for result in shared(work, items, self.recipe, self._cores, self._whole.seconds * fits):
            results.append(result)
            if self._on_fits is not None:
                self._on_fits(fits / len(items))
        return results

    def refit(self, resampler: Resampler, index: int) -> Fit:
        """One resample's fit, made again. Raises `FitFailed` if it fails."""
        (copies,) = self._resamples(resampler).plan.counts(slice(index, index + 1))
        return self.recipe.fit(copies.astype(np.int64))

    def plan(self, resampler: Resampler) -> Plan:
        return self._resamples(resampler).plan

    def expected(self, resampler: Resampler) -> list[Part]:
        """What has been asked for."""
        return [part for part in Part if part in self._resamples(resampler).expected]

    def expect(self, resampler: Resampler, parts: Iterable[Part], *, predictions: bool = False) -> None:
        """Say what will be asked for. Fits are not kept, so a part that comes unannounced has them made again."""
        known = self._resamples(resampler)
        known.expected.update(parts)
        known.keeps_predictions |= predictions

    def scores(self, resampler: Resampler, measure: Measure, *parts: Part) -> list[Floats]:
        """For each part, the score of every resample's fit, or for `POOLED` of every repeat."""
        known = self._resamples(resampler)
        scores = known.scores.get(measure)
        if scores is None or not all(map(scores.__contains__, parts)):
            known.expected.update(parts)
            self.measures.add(measure)
            self._score(known, isinstance(resampler, WholeSample))
            scores = known.scores[measure]
        return [scores[part] for part in parts]

    def held_out(self, resampler: Resampler) -> HeldOut:
        known = self._resamples(resampler)
        if known.held_out is None:
            known.keeps_predictions = True
            self._score(known, is_whole=False)
        assert known.held_out is not None
        return known.held_out

    def reduced(self, resampler: Resampler, reduce: Callable[[slice, Predictions], Floats]) -> Floats:
        """What `reduce` makes of the held-out predictions of each block of fits, joined along its last axis."""
        known = self._resamples(resampler)
        blocks = self._fitted(known, partial(reduced, self.recipe, known.plan, reduce))
        return np.concatenate([block.values for block in blocks], axis=-1)

    def count_unusable_fits(self, resampler: Resampler, measure: Measure) -> tuple[int, int]:
        """Return the number of a scored resampler's fits that `measure` cannot score, and the number of all."""
        resamples = self._resamples(resampler)
        return resamples.failed_count + (resamples.riskless_count if measure.needs_risks else 0), resamples.fits

    def average(self, resampler: Resampler, scores: Floats) -> Estimate:
        """The mean of the scores that are defined, with a count of the rest and of the flagged fits."""
        known, is_defined = self._resamples(resampler), ~np.isnan(scores)
        defined = scores[is_defined]
        if not len(defined):
            mean = np.nan
        elif isinstance(known.plan, PairPlan):
            mean = float(np.average(defined, weights=known.plan.pairs[is_defined]))
        else:
            mean = float(np.add.reduce(defined)) / len(defined)
        return Estimate(mean, known.fits, len(scores) - len(defined), *known.flagged, known.failure)

    @cached_property
    def _whole(self) -> _Whole:
        X, began = self.sample.distinct.X, time.perf_counter()
        try:
            fit = self.recipe.fit_whole()
            predictions = Predictions(
                fit.fitted.predict(X), np.array([fit.cut]), fit.fitted.status, has_risks=fit.has_risks
            )
        except FitFailed as error:
            failed = Predictions(np.zeros((1, len(X))), np.zeros(1), np.array([Status.FAILED.value]), str(error))
            return _Whole(None, failed, 0.0)
        return _Whole(fit, predictions, time.perf_counter() - began)

    def _resamples(self, resampler: Resampler) -> _Resamples:
        if (known := self._known.get(resampler)) is None:
            plan = self._given.get(resampler)
            if plan is None:
                plan = resampler.plan(self.sample, self.seed.keyed(resampler.identity()).generator())
            known = self._known[resampler] = _Resamples(plan)
        return known

    def _score(self, known: _Resamples, is_whole: bool) -> None:
        whole = self._whole.predictions if is_whole else None
        scorer = Scorer(self.recipe, known.plan, list(self.measures), known.expected, known.keeps_predictions, whole)
        blocks = self._fitted(known, scorer)
        held_out = scorer.held_out(blocks)
        # With unusable fits, `auto` scores the remaining predictions.
        keeps_predictions = known.keeps_predictions or known.failed_count or known.riskless_count
        known.scores, known.held_out = scorer.gather(blocks, held_out), held_out if keeps_predictions else None

    def _fitted(self, known: _Resamples, work: Callable[[slice], Block]) -> list[Block]:
        fits = len(known.plan.repeat)
        blocks = self.shared(work, blocks_of(self.recipe, fits), fits)
        counts = np.bincount(np.concatenate([block.status for block in blocks]), minlength=len(Status)).tolist()
        known.fits, known.flagged = fits, _in_order_of_an_estimate(counts)
        known.failed_count = counts[Status.FAILED]
        known.riskless_count = sum(int(np.count_nonzero(np.logical_not(block.has_risks))) for block in blocks)
        known.failure = next((block.failure for block in blocks if block.failure), "")
        return blocks
