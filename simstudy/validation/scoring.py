"""Fit a block of resamples, and score each fit on the rows that methods ask for."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Counts, Flags, Floats, Integers
from simstudy.kernels import Status
from simstudy.measures import Measure
from simstudy.pipelines import Predictions, Recipe
from simstudy.resampling import PairPlan, Plan


class Part(IntEnum):
    """The rows on which a resample's fit is scored."""

    # The resample, with its copies.
    TRAINING = auto()
    # The subjects that are in the resample, each once.
    DRAWN = auto()
    HELD_OUT = auto()
    EVERYONE = auto()
    # The held-out rows of all of a repeat's resamples together. Each row must be held out once.
    POOLED = auto()


class HeldOut(NamedTuple):
    """Each row's prediction (repeats, n), and the threshold that its fit tuned. NaN where no fit has held it out."""

    values: Floats
    cuts: Floats
    has_risks: Flags

    def get_predictions(self, measure: Measure) -> Floats:
        """Return the predictions as `measure` scores them, with NaN for those that it cannot score."""
        predictions = self.values - measure.shift(self.cuts)
        return np.where(self.has_risks, predictions, np.nan) if measure.needs_risks else predictions


class _Predicted(NamedTuple):
    """A block's held-out predictions, each with its resample's repeat and tuned threshold."""

    repeat: Integers
    subject: Integers
    value: Floats
    cut: Floats
    has_risks: Flags


class Scored(NamedTuple):
    # (parts, resamples) for each measure.
    scores: list[Floats]
    held_out: _Predicted | None
    status: Integers
    failure: str
    has_risks: Flags | bool


class Reduced(NamedTuple):
    values: Floats
    status: Integers
    failure: str
    has_risks: Flags | bool


def reduced(recipe: Recipe, plan: Plan, reduce: Callable[[slice, Predictions], Floats], block: slice) -> Reduced:
    counts = plan.counts(block)
    predictions = recipe.predict(counts, recipe.sample.distinct.merge(counts), held_out_only=True)
    return Reduced(reduce(block, predictions), predictions.status, predictions.failure, predictions.has_risks)


@dataclass(frozen=True, eq=False)
class Scorer:
    recipe: Recipe
    plan: Plan
    measures: Sequence[Measure]
    parts: Collection[Part]
    keeps_predictions: bool = False
    # Predictions that are known already, if the plan is of one block.
    known: Predictions | None = None

    def __call__(self, block: slice) -> Scored:
        rows, counts = self.recipe.sample.distinct, self.plan.counts(block)
        merged = rows.merge(counts)
        held_out_only = {Part.HELD_OUT, Part.POOLED}.issuperset(self.parts)
        predictions = self.known or self.recipe.predict(counts, merged, held_out_only=held_out_only)
        values, cuts, status, failure, has_risks = predictions

        scores = []
        if parts := self._separate_parts:
            weights = np.empty((len(parts), *merged.shape))
            for index, part in enumerate(parts):
                weights[index] = merged if part is Part.TRAINING else self._weights(part, block, counts)
            has_cuts = cuts.any()
            for measure in self.measures:
                scores.append(measure(rows.y, values - measure.shift(cuts[:, None]) if has_cuts else values, weights))
                if self.recipe.pipeline.runs_users_code or failure:
                    scores[-1][:, predictions.find_unusable_fits(measure)] = np.nan
        held_out = None
        if self.keeps_predictions or Part.POOLED in self.parts:
            resample, subject = np.divmod(np.flatnonzero(counts == 0), counts.shape[1])
            value = np.where(status[resample] == Status.FAILED, np.nan, values[resample, rows.labels[subject]])
            are_risks = np.broadcast_to(has_risks, len(counts))[resample]
            held_out = _Predicted(self.plan.repeat[block][resample], subject, value, cuts[resample], are_risks)
        return Scored(scores, held_out, status, failure, has_risks)

    def held_out(self, blocks: Sequence[Scored]) -> HeldOut | None:
        """Those of all the plan's blocks, if they were kept."""
        if not (kept := [block.held_out for block in blocks if block.held_out]):
            return None
        values, cuts = np.full((2, self.plan.repeat[-1] + 1, len(self.recipe.sample.y)), np.nan)
        has_risks = np.ones(values.shape, bool)
        for predicted in kept:
            indices = predicted.repeat, predicted.subject
            values[indices], cuts[indices], has_risks[indices] = predicted.value, predicted.cut, predicted.has_risks
        return HeldOut(values, cuts, has_risks)

    def gather(self, blocks: Sequence[Scored], held_out: HeldOut | None) -> dict[Measure, dict[Part, Floats]]:
        """The scores of all the plan's blocks."""
        scores: dict[Measure, dict[Part, Floats]] = {measure: {} for measure in self.measures}
        for index, measure in enumerate(self.measures if self._separate_parts else ()):
            together = np.concatenate([block.scores[index] for block in blocks], axis=1)
            scores[measure].update(zip(self._separate_parts, together, strict=True))
        if held_out and Part.POOLED in self.parts:
            for measure in self.measures:
                values = held_out.get_predictions(measure)
                is_missing = np.isnan(values)
                pooled = measure(self.recipe.sample.y, np.where(is_missing, 0, values), np.ones_like(values))
                scores[measure][Part.POOLED] = np.where(is_missing.any(axis=1), np.nan, pooled)
        return scores

    @cached_property
    def _separate_parts(self) -> list[Part]:
        return [part for part in Part if part in self.parts and part is not Part.POOLED]

    def _weights(self, part: Part, block: slice, counts: Counts) -> Floats:
        rows = self.recipe.sample.distinct
        if part is Part.EVERYONE:
            return rows.copies
        if part is Part.HELD_OUT and isinstance(self.plan, PairPlan):
            return rows.merge(self.plan.tested(block))
        return rows.merge((counts == 0 if part is Part.HELD_OUT else counts > 0).view(np.uint8))
