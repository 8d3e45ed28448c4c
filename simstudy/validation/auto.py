"""The method that selects an estimator for each measure. docs/methods.md has the rule, and what it was chosen on."""

import math
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from simstudy import kernels
from simstudy.arrays import Floats
from simstudy.components import Positive, Whole, is_built_in
from simstudy.measures import AUC, MSE, CalibrationSlope, Measure, is_mean_loss, weighted_mean
from simstudy.records import BINARY
from simstudy.resampling import Resampler
from simstudy.validation.auto_rule import AutoRule
from simstudy.validation.estimate import Estimate
from simstudy.validation.method import Method
from simstudy.validation.methods import (
    OOB,
    Apparent,
    Bootstrapped,
    Optimism,
    Point632Plus,
    PooledCV,
    overfitting,
    point632plus,
)
from simstudy.validation.scoring import Part
from simstudy.validation.trial import Trial

RULE = AutoRule()


class Selection(NamedTuple):
    """The estimate of `auto` for one measure, and how it was obtained."""

    estimate: Estimate
    # The standard error that is due to the finite number of resamples. NaN if there is only one.
    mcse: float
    # Each contributing method with its weight, from the largest weight.
    estimators: tuple[tuple[Method, float], ...]
    # Completes "because".
    reason: str
    is_variance_weighted: bool = False
    # If so, the estimate is NaN, and `reason` says why.
    is_withheld: bool = False

    def withhold(self, reason: str) -> "Selection":
        estimate = self.estimate._replace(value=math.nan, lower=math.nan, upper=math.nan)
        return self._replace(estimate=estimate, mcse=math.nan, reason=reason, is_withheld=True)


class _PredictionVariance(Measure):
    """The variance of the predicted risks or means, which weights a fit's calibration slope."""

    kind, outcome, better = "prediction_variance", BINARY, None
    is_binary: bool

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        values = kernels.risks(prediction) if self.is_binary else prediction
        # Centred first, so that a nearly constant fit does not lose its variance to rounding.
        values = values - values.mean(axis=1, keepdims=True)
        return np.maximum(weighted_mean(values * values, weights) - weighted_mean(values, weights) ** 2, 0)


class Auto(Bootstrapped):
    """For each measure, the estimator that came closest to the truth in simulated samples like this one."""

    kind, title = "auto", "Auto"
    parts = Part.TRAINING, Part.HELD_OUT, Part.EVERYONE
    folds: Annotated[Whole, Field(ge=2)] = 10
    repeats: Positive = 10

    @property
    def pooled(self) -> PooledCV:
        return PooledCV(folds=self.folds, repeats=self.repeats, by=self.by)

    @property
    def folded(self) -> Resampler:
        return self.pooled.resampler

    @property
    def resamplers(self) -> tuple[Resampler, ...]:
        return self.resampler, self.folded

    def estimators(self, measure: Measure) -> tuple[Method, ...]:
        if type(measure) is AUC:
            return (self,)
        if not _is_slope(measure):
            return (self.pooled,)
        return (self, self.pooled) if measure.outcome.has_events else (self,)

    def announce(self, trial: Trial) -> None:
        super().announce(trial)
        if any(map(_is_slope, trial.measures)):
            trial.measures |= {_get_reference_measure(trial), _get_variance_measure(trial)}

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        return self.select(trial, measure).estimate

    def select(self, trial: Trial, measure: Measure) -> Selection:
        """Apply the rule. The estimate is withheld if too many of the fits behind it cannot be scored."""
        selection = self._apply_rule(trial, measure)
        for method, _ in selection.estimators:
            unusable_count, fit_count = trial.count_unusable_fits(method.resampler, measure)
            if unusable_count > RULE.max_failed_proportion * fit_count:
                failure = selection.estimate.failure
                cause = f"failed (the first with {failure})" if failure else "predict no risks"
                return selection.withhold(f"{unusable_count:,} of {fit_count:,} fits {cause}")
        return selection

    def _apply_rule(self, trial: Trial, measure: Measure) -> Selection:
        if type(measure) is not AUC and not _is_slope(measure):
            weighting = "weights every row equally" if is_mean_loss(measure) else "fits to nearly all"
            return self._select_pooled(trial, measure, f"it tests only on unseen rows, and {weighting}")
        if trial.predicts_a_constant:
            reason = "the fit predicts the same for everyone, so there is nothing to correct"
            return Selection(Apparent().estimate(trial, measure), 0.0, ((Apparent(), 1),), reason)
        return self._select_for_auc(trial, measure) if type(measure) is AUC else self._select_for_slope(trial, measure)

    def _select_pooled(self, trial: Trial, measure: Measure, reason: str) -> Selection:
        """Score each repeat's held-out predictions together, without the rows whose fit cannot be scored."""
        (scores,) = trial.scores(self.folded, measure, Part.POOLED)
        if trial.count_unusable_fits(self.folded, measure)[0]:
            predictions = trial.held_out(self.folded).get_predictions(measure)
            scores = measure(
                trial.sample.y, np.where(np.isnan(predictions), 0, predictions), 1.0 - np.isnan(predictions)
            )
        return Selection(trial.average(self.folded, scores), _compute_mean(scores)[1], ((self.pooled, 1),), reason)

    def _select_for_auc(self, trial: Trial, measure: Measure) -> Selection:
        apparent, oob = trial.apparent(measure), OOB(resamples=self.resamples, by=self.by)
        mean, mcse = _compute_mean(*trial.scores(self.resampler, measure, Part.HELD_OUT))
        if math.isnan(apparent):
            reason = "the fit to the whole sample has no score to correct"
            return Selection(oob.estimate(trial, measure), mcse, ((oob, 1),), reason)
        if apparent > RULE.max_apparent_auc:
            reason = f"with an apparent AUC of {apparent:.3f}, only unseen rows can test the fit"
            return Selection(oob.estimate(trial, measure), mcse, ((oob, 1),), reason)
        lower, upper = (-point632plus(-apparent, -mean - offset, -0.5) for offset in (-mcse, mcse))
        method = Point632Plus(resamples=self.resamples, by=self.by)
        reason = f"an apparent AUC of {apparent:.3f} leaves room to see how far the fit overfits"
        return Selection(method.estimate(trial, measure), abs(upper - lower) / 2, ((method, 1),), reason)

    def _select_for_slope(self, trial: Trial, measure: Measure) -> Selection:
        """Move from the optimism-corrected or pooled slope to the out-of-bag slope as the overfitting rate grows.

        A resample's slope is a ratio with the variance of its predictions as the denominator, so it is unbounded for
        a nearly constant fit. Weighting it by that variance gives such a fit no influence.
        """
        reference = _get_reference_measure(trial)
        training, test, oob_slopes = trial.scores(self.resampler, measure, Part.TRAINING, Part.EVERYONE, Part.HELD_OUT)
        variances, oob_variances = trial.scores(
            self.resampler, _get_variance_measure(trial), Part.EVERYONE, Part.HELD_OUT
        )
        (oob_scores,) = trial.scores(self.resampler, reference, Part.HELD_OUT)
        apparent_score, apparent_slope = trial.apparent(reference), trial.apparent(measure)
        oob = OOB(resamples=self.resamples, by=self.by)

        def compute_rate(oob_score: float) -> float:
            sign = -1 if reference.better == "higher" else 1
            return overfitting(sign * apparent_score, sign * oob_score, sign * trial.no_information(reference))

        oob_slope, oob_errors = _linearize_mean(oob_slopes, oob_variances)
        oob_estimate = trial.average(self.resampler, oob_slopes)._replace(value=oob_slope)
        oob_score, score_errors = _linearize_mean(oob_scores)
        rate = 1.0 if math.isnan(apparent_score) else compute_rate(oob_score)
        weight = RULE.get_oob_weight(rate)
        reason = f"on unseen rows the fit loses {rate:.0%} of its apparent lead over chance"
        if math.isnan(apparent_score):
            reason = "the fit to the whole sample has no score to correct"

        method: Method = Optimism(resamples=self.resamples, by=self.by)
        # The apparent slope of a nearly constant full-sample fit is unbounded too, so the resamples' mean caps it.
        is_capped = apparent_slope > _linearize_mean(np.where(np.isnan(test), np.nan, training), variances)[0]
        corrected_slopes = (training if is_capped else apparent_slope) - (training - test)
        corrected_slope, base_errors = _linearize_mean(corrected_slopes, variances)
        base, base_mcse = trial.average(self.resampler, corrected_slopes)._replace(value=corrected_slope), 0.0
        if weight < 1 and type(reference) is AUC and apparent_score > RULE.max_slope_apparent_auc:
            reason += f", and its apparent AUC of {apparent_score:.3f} is too high to correct for optimism"
            base, base_mcse = self._select_pooled(trial, measure, reason)[:2]
            method, base_errors = self.pooled, np.zeros(len(test))
        if weight < 1 and math.isnan(base.value):
            weight, reason = 1.0, "the slope is undefined on the rows that were fitted"

        if weight == 1:
            return Selection(oob_estimate, _sum_errors(oob_errors), ((oob, 1),), reason, True)
        if weight == 0 or math.isnan(oob_slope):
            mcse = math.hypot(_sum_errors(base_errors), base_mcse)
            return Selection(base, mcse, ((method, 1),), reason, isinstance(method, Optimism))
        # The weight is itself estimated from the resamples, in which it is locally linear.
        step = 1e-6 * abs(trial.no_information(reference) - apparent_score)
        weight_errors = (RULE.get_oob_weight(compute_rate(oob_score + step)) - weight) / step * score_errors
        errors = (1 - weight) * base_errors + weight * oob_errors + (oob_slope - base.value) * weight_errors
        estimate = base.counting([oob_estimate]) if method == self.pooled else oob_estimate
        estimators = sorted(((method, 1 - weight), (oob, weight)), key=lambda pair: -pair[1])
        return Selection(
            estimate._replace(value=(1 - weight) * base.value + weight * oob_slope),
            math.hypot(_sum_errors(errors), (1 - weight) * base_mcse),
            tuple(estimators),
            reason,
            True,
        )


def _is_slope(measure: Measure) -> bool:
    return isinstance(measure, CalibrationSlope) and is_built_in(measure)


def _get_reference_measure(trial: Trial) -> Measure:
    """Return the measure on which the rate of overfitting is computed."""
    return AUC() if trial.sample.outcome.has_events else MSE()


def _get_variance_measure(trial: Trial) -> Measure:
    return _PredictionVariance(is_binary=trial.sample.outcome.has_events)


def _linearize_mean(scores: Floats, weights: Floats | None = None) -> tuple[float, Floats]:
    """Return the weighted mean of the defined `scores`, and each score's first-order contribution to its error."""
    weights = np.where(np.isnan(scores), 0, 1 if weights is None else np.nan_to_num(weights))
    defined_count = np.count_nonzero(weights)
    if not defined_count:
        return math.nan, np.full(len(scores), np.nan)
    proportions, scores = weights / weights.sum(), np.nan_to_num(scores)
    mean = float(np.sum(proportions * scores))
    correction = math.sqrt(defined_count / (defined_count - 1)) if defined_count > 1 else math.nan
    return mean, correction * proportions * (scores - mean)


def _sum_errors(errors: Floats) -> float:
    """Return the standard error of a sum of independent contributions."""
    return float(np.hypot.reduce(errors, initial=0))


def _compute_mean(scores: Floats) -> tuple[float, float]:
    """Return the mean of the defined `scores` and its Monte Carlo standard error."""
    mean, errors = _linearize_mean(scores)
    return mean, _sum_errors(errors)
