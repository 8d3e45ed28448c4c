"""The headline of `validate`: the method `auto`, adapted to the user's design and to risks of exactly 0 or 1."""

import math

import numpy as np

from simstudy.arrays import Flags, Floats
from simstudy.measures import AUC, CalibrationSlope, Measure
from simstudy.pipelines.adapters import CLIPPED_LOGIT
from simstudy.resampling import Resampler
from simstudy.validation import CV, Auto, Method, Split, Trial
from simstudy.validation.auto import Selection
from simstudy.validation.method import OptionalInterval


class _UnclippedSlope(CalibrationSlope):
    """The calibration slope of the rows whose risk is strictly between 0 and 1, as in R's rms::val.prob."""

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        return super().score(y, prediction, weights * ~_is_clipped(prediction))


class Headline(Auto):
    """`auto`, without estimates that depend on where risks of 0 and 1 are clipped."""

    @property
    def test_resampler(self) -> Resampler:
        """The resampler that holds out each test row once per repeat."""
        return self.folded

    def request_scores(self, trial: Trial) -> None:
        """Declare what `select` needs, before any fit is scored."""
        if any(_may_depend_on_clip(trial, measure) for measure in trial.measures):
            trial.expect(self.test_resampler, (), predictions=True)
            if CalibrationSlope() in trial.measures:
                trial.measures.add(_UnclippedSlope())

    def select(self, trial: Trial, measure: Measure) -> Selection:
        select = self._select_without_clip if _may_depend_on_clip(trial, measure) else super().select
        return trial.remembered((self, measure), lambda: select(trial, measure))

    def _select_without_clip(self, trial: Trial, measure: Measure) -> Selection:
        predictions = trial.held_out(self.test_resampler).get_predictions(measure)
        is_clipped, is_scored = _is_clipped(predictions), ~np.isnan(predictions)
        if not is_clipped.any():
            return super().select(trial, _UnclippedSlope() if self._scores_resamples(measure) else measure)
        cause = f"{is_clipped.sum():,} of {is_scored.sum():,} held-out risks are exactly 0 or 1"
        if type(measure) is CalibrationSlope:
            selection = super().select(trial, _UnclippedSlope())
            if selection.is_withheld:
                return selection
            return selection._replace(reason=f"{selection.reason}. {cause}, and such rows are left out")
        selection, predictions = super().select(trial, measure), np.where(is_scored, predictions, 0)
        score, rescaled_score = (
            measure(trial.sample.y, np.where(is_clipped, factor * predictions, predictions), 1.0 * is_scored)
            for factor in (1, 2)
        )
        if selection.is_withheld or np.allclose(score, rescaled_score, rtol=1e-6, equal_nan=True):
            return selection
        return selection.withhold(f"{cause}, and its value depends on the bound at which they are clipped")

    def _scores_resamples(self, measure: Measure) -> bool:
        """Return whether the slope uses bootstrap fits, whose risks can be clipped although no held-out one is."""
        return type(measure) is CalibrationSlope and self in self.estimators(measure)


class GivenFoldsHeadline(Headline):
    """Every measure from the folds of a fold column."""

    def estimators(self, measure: Measure) -> tuple[Method, ...]:
        # Pooling would rank the predictions of different fits against each other.
        return (CV(folds=self.folds, repeats=self.repeats, by=self.by) if type(measure) is AUC else self.pooled,)

    def _apply_rule(self, trial: Trial, measure: Measure) -> Selection:
        (method,), reason = self.estimators(measure), "the fold column defines the design"
        if isinstance(method, CV):
            return Selection(method.estimate(trial, measure), 0.0, ((method, 1),), reason)
        return self._select_pooled(trial, measure, reason)._replace(mcse=0.0)


class HoldoutHeadline(Headline):
    """Every measure from the test rows of a test column, for the fit to the training rows."""

    interval: OptionalInterval = None

    @property
    def split(self) -> Split:
        return Split(interval=self.interval, by=self.by)

    @property
    def test_resampler(self) -> Resampler:
        return self.split.resampler

    @property
    def resamplers(self) -> tuple[Resampler, ...]:
        return (self.split.resampler,)

    def estimators(self, measure: Measure) -> tuple[Method, ...]:
        return (self.split,)

    def interval_name(self, measure: Measure) -> str:
        return self.split.interval_name(measure)

    def _apply_rule(self, trial: Trial, measure: Measure) -> Selection:
        estimate = self.split.reported(trial, measure)
        reason = "the test column defines the design"
        if math.isnan(estimate.value):
            reason += ". The measure is undefined on those rows"
        return Selection(estimate, 0.0, ((self.split, 1),), reason)


def _may_depend_on_clip(trial: Trial, measure: Measure) -> bool:
    return trial.pipeline.runs_users_code and measure.needs_risks


def _is_clipped(logits: Floats) -> Flags:
    return np.abs(np.abs(logits) - CLIPPED_LOGIT) < 1e-9
