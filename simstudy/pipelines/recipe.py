"""A pipeline applied to one sample: what is frozen is decided there, and all else again in every resample."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from simstudy.arrays import Counts, Flags, Floats, Integers
from simstudy.errors import FitFailed
from simstudy.kernels import Status
from simstudy.measures import Measure
from simstudy.pipelines.adapters import GuardedFit
from simstudy.pipelines.block import Block, block_size, inner_blocks
from simstudy.pipelines.models import Model
from simstudy.pipelines.paths import Paths
from simstudy.pipelines.penalised import Penalised
from simstudy.pipelines.pipeline import Pipeline
from simstudy.pipelines.preparation import get_unprepared_fit
from simstudy.pipelines.steps import PredictorStep, Rebalance, Standardise
from simstudy.pipelines.threshold import Threshold
from simstudy.records import Batch, Fitted, LinearFits, Sample
from simstudy.seeds import Seed

Decision = TypeVar("Decision")


class Fit(NamedTuple):
    fitted: Fitted
    # The threshold of the pipeline or of the user's model, on the link scale. 0, a risk of one half, if there is none.
    cut: float = 0.0

    @property
    def has_risks(self) -> bool:
        """False if the fit predicts scores that only rank and classify, such as the margins of an SVM."""
        model_fit = get_unprepared_fit(self.fitted)
        return not isinstance(model_fit, GuardedFit) or model_fit.has_risks


class Predictions(NamedTuple):
    """Of B fits, for the sample's m distinct rows. Those that were not asked for, or failed, are 0."""

    values: Floats
    cuts: Floats
    status: Integers
    # The message of the first fit that failed.
    failure: str = ""
    # For each fit, or for all.
    has_risks: Flags | bool = True

    def find_unusable_fits(self, measure: Measure) -> Flags:
        """Return which fits failed, or lack the risks that `measure` needs."""
        is_failed: Flags = self.status == Status.FAILED
        return is_failed | np.logical_not(self.has_risks) if measure.needs_risks else is_failed


class Recipe:
    """`fit_whole` comes before any other fit, if anything is frozen."""

    def __init__(self, pipeline: Pipeline, sample: Sample, seed: Seed) -> None:
        self.pipeline, self._seed = pipeline, seed
        for step in pipeline.steps:
            if isinstance(step, Rebalance) and step.frozen:
                (rebalanced,) = step.apply(self._block(sample))
                sample = sample.of_rows(rebalanced.subjects)
        # Frozen rebalancing has made copies into subjects of their own.
        self.sample = sample
        self._frozen: dict[object, Any] = {}
        self._start: Fitted | None = None
        self._is_whole = False

    @property
    def batch_model(self) -> Model | None:
        """The model, if it is all that the pipeline holds and can fit many resamples at once."""
        model = self.pipeline.model
        return model if isinstance(model, Model) and not self.pipeline.steps else None

    def on(self, resample: Sample, seed: Seed) -> "Recipe":
        """With a resample in place of the sample. What is frozen stays as it was decided on the sample."""
        recipe = copy.copy(self)
        recipe.sample, recipe._seed, recipe._frozen, recipe._start = resample, seed, dict(self._frozen), None
        return recipe

    def fit_whole(self) -> Fit:
        if (model := self.batch_model) is not None:
            rows = self.sample.distinct
            self._start = model.fit(Batch(rows.X, rows.y, rows.copies[None]))
            return Fit(self._start)
        self._is_whole = True
        try:
            return self._fit_one(self._block(self.sample))
        finally:
            self._is_whole = False

    def fit(self, copies: Integers) -> Fit:
        """To the resample with so many copies of each subject."""
        if not copies.any():
            raise FitFailed("frozen undersampling left too few rows to hold any out")
        return self._fit_one(self._block(self.sample, copies[None]))

    def predict(self, counts: Counts, merged: Floats, *, held_out_only: bool) -> Predictions:
        """Fit each resample, given as counts of subjects and of distinct rows. Fits are not kept, to bound memory."""
        rows, cuts = self.sample.distinct, np.zeros(len(counts))
        if (model := self.batch_model) is not None:
            fitted = model.fit(Batch(rows.X, rows.y, merged, self._start))
            return Predictions(fitted.predict(rows.X), cuts, fitted.status)
        if self.pipeline.model.fits_blocks and counts.any(axis=1).all():
            block = self._block(self.sample, counts)
            block.counts = merged
            fitted, cuts = self._fit(block)
            return Predictions(fitted.predict(rows.X), cuts, fitted.status)
        values, status, failure = np.zeros(merged.shape), np.full(len(counts), Status.FAILED.value), ""
        has_risks = np.ones(len(counts), bool)
        for index, copies in enumerate(counts):
            try:
                fit = self.fit(copies.astype(np.int64))
                fitted, cuts[index], has_risks[index] = fit.fitted, fit.cut, fit.has_risks
                if isinstance(fitted, LinearFits):
                    values[index] = fitted.predict(rows.X)[0]
                elif not held_out_only:
                    values[index] = fitted.predict(rows.by_row)[0]
                elif len(wanted := np.unique(rows.labels[copies == 0])):
                    values[index, wanted] = fitted.predict(rows.by_row[wanted])[0]
                status[index] = fitted.status[0]
            except FitFailed as error:
                failure = failure or str(error)
        return Predictions(values, cuts, status, failure, has_risks)

    def _block(self, sample: Sample, copies: Counts | Integers | None = None) -> Block:
        """Without `copies`, of the whole sample."""
        copies = np.ones((1, len(sample.y)), np.int64) if copies is None else copies
        return Block(sample, np.asarray(copies, np.int64), self._seed)

    def _fit_one(self, block: Block) -> Fit:
        fitted, cuts = self._fit(block)
        return Fit(fitted, float(cuts[0]))

    def _fit(self, block: Block) -> tuple[Fitted, Floats]:
        """The fits and their thresholds. Unless the model `fits_blocks`, the block has one resample."""
        fitted, threshold = self._fit_model(block), self.pipeline.threshold
        if threshold is None:
            model_fit = get_unprepared_fit(fitted)
            return fitted, np.full(len(block), model_fit.cut if isinstance(model_fit, GuardedFit) else 0.0)
        cuts = self._decide("threshold", threshold.frozen, lambda: self._tune_threshold(threshold, block, fitted))
        if threshold.folds and self.pipeline.runs_users_code and (self._is_whole or not threshold.frozen):
            # A user's function may refit one shared object, which the inner folds have then overwritten.
            fitted = self._fit_model(block)
        is_untuned = np.isnan(cuts).repeat(len(block) // len(cuts))
        fitted.status[is_untuned] = np.maximum(fitted.status[is_untuned], Status.FALLBACK.value)
        return fitted, np.where(is_untuned, 0.0, cuts)

    def _fit_model(self, block: Block) -> Fitted:
        model, prepared = self.pipeline.model, self._prepare(block)
        if isinstance(model, Penalised):
            choose = partial(model.choose, block, prepared, self._prepare)
            penalties, status = self._decide("model", model.frozen, choose)
            fitted: Fitted = Paths(prepared).fit(penalties.repeat(len(block) // len(penalties), axis=0), self._start)
            status = np.maximum(fitted.status, status)
        else:
            if model.fits_blocks and isinstance(model, Model):
                fitted = model.fit(prepared.batch(self._start))
            else:
                (training,) = prepared
                fitted = model.fit_one(training, self._start)
            status = np.array(fitted.status, np.int64)
        if self._is_whole and self._start is None and isinstance(fitted, LinearFits):
            self._start = fitted if prepared.preparation.keep is None else None
        return prepared.preparation.before(fitted, self.sample.X.shape[1], status)

    def _prepare(self, block: Block) -> Block:
        for position, step in enumerate(self.pipeline.steps):
            if isinstance(step, Standardise) and self.pipeline.model.fits_blocks:
                continue
            if isinstance(step, PredictorStep):
                block = block.prepared(**self._decide(position, step.frozen, partial(step.decide, block)))
            elif isinstance(step, Rebalance) and not step.frozen:
                block = step.apply(block)
        return block

    def _tune_threshold(self, threshold: Threshold, block: Block, fitted: Fitted) -> Floats:
        y, cuts = self.sample.distinct.y, np.full(len(block), np.nan)
        if threshold.folds is None:
            return threshold.best_cuts(y, self._logits(fitted, block.counts), block.counts)
        size = block_size(self.sample) if self.pipeline.model.fits_blocks else 1
        for index, training in enumerate(block):
            parts = []
            for inner, tested in inner_blocks(training, training.folds(threshold.folds), size):
                fold, row = tested.nonzero()
                parts.append([y[row], self._logits(self._fit_model(inner), tested)[fold, row], tested[fold, row]])
            if parts:
                outcomes, logits, counts = np.hstack(parts)
                (cuts[index],) = threshold.best_cuts(outcomes, logits[None], counts[None])
        return cuts

    def _logits(self, fitted: Fitted, counts: Floats) -> Floats:
        """Of the distinct rows. A user's model is shown only those with a count."""
        X = self.sample.distinct.X
        if isinstance(fitted, LinearFits):
            return fitted.predict(X)
        logits, rows = np.zeros(counts.shape), np.flatnonzero(counts[0])
        logits[:, rows] = fitted.predict(X[rows])
        return logits

    def _decide(self, what: object, frozen: bool, decide: Callable[[], Decision]) -> Decision:
        if not frozen:
            return decide()
        if what not in self._frozen:
            if not self._is_whole:
                raise FitFailed("the fit to the whole sample failed, so nothing could be frozen")
            self._frozen[what] = decide()
        return cast(Decision, self._frozen[what])
