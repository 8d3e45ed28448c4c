"""Validation methods. Each is a resampler and a little arithmetic on the scores of its fits."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy.components import Positive, Share, Whole
from simstudy.errors import InputError
from simstudy.measures import AUC, Measure, Sensitivity, Specificity, is_mean_loss
from simstudy.measures.standard_errors import Tested
from simstudy.resampling import Bootstrap, EachPair, EachRow, Folds, Holdout, NestedFolds, Resampler
from simstudy.validation.estimate import Estimate
from simstudy.validation.intervals import OF_A_TEST_SET, CorrectedT, LocationShifted, Naive, TwoStage, symmetric
from simstudy.validation.method import Method, OffersIntervals, Resampling
from simstudy.validation.nested import nested_estimate
from simstudy.validation.scoring import Part
from simstudy.validation.trial import Trial


class MeanScore(Method):
    """The mean over resamples of the score on one part."""

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        return trial.average(self.resampler, *trial.scores(self.resampler, measure, *self.parts))


class HeldOutMean(MeanScore):
    parts = (Part.HELD_OUT,)


class Pooled(MeanScore):
    parts = (Part.POOLED,)


class Folded(Resampling, OffersIntervals):
    offers = Naive, CorrectedT
    folds: Annotated[Whole, Field(ge=2)] = 10
    repeats: Positive = 1

    @property
    def resampler(self) -> Resampler:
        return Folds.of(folds=self.folds, repeats=self.repeats, by_row=self.by_row)

    def held_out_share(self, trial: Trial) -> float:
        plan = trial.plan(self.resampler)
        return float(plan.repeat[-1] + 1) / len(plan.repeat)


class Bootstrapped(Resampling):
    resamples: Positive = 200

    @property
    def resampler(self) -> Resampler:
        return Bootstrap.of(resamples=self.resamples, by_row=self.by_row)


class BootstrapEstimate(Bootstrapped, OffersIntervals):
    offers = LocationShifted, TwoStage

    def alone(self, resamples: int) -> Self:
        return self.model_copy(update={"resamples": resamples, "interval": None})


class Apparent(MeanScore):
    """The full-sample fit, scored on the sample."""

    kind, title, parts = "apparent", "Apparent", (Part.EVERYONE,)


class Split(Resampling, OffersIntervals, HeldOutMean):
    """Fitted on one part and scored on the other, stratified by a binary outcome."""

    kind, title = "split", "Split"
    offers = *OF_A_TEST_SET, CorrectedT
    test: Share = 0.3
    # The estimate is the mean over these.
    repeats: Positive = 1
    # Each repeat reports the best of this many splits, as someone does who peeks at the test score and tries again.
    best_of: Positive = 1

    @model_validator(mode="after")
    def _interval_suits_the_repeats(self) -> Self:
        if isinstance(self.interval, CorrectedT) and (self.repeats == 1 or self.best_of > 1):
            raise InputError("corrected_t needs several splits. Give repeats, and no best_of, or use test_set.")
        if isinstance(self.interval, OF_A_TEST_SET) and self.repeats > 1:
            raise InputError(f"{self.interval.kind} is for a single test set. Leave out repeats, or use corrected_t.")
        return self

    @property
    def resampler(self) -> Resampler:
        return Holdout.of(test=self.test, splits=self.repeats * self.best_of, by_row=self.by_row)

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        (scores,) = trial.scores(self.resampler, measure, *self.parts)
        if self.best_of == 1:
            return trial.average(self.resampler, scores)
        best = (np.fmax if measure.better == "higher" else np.fmin).reduce(scores.reshape(-1, self.best_of), axis=1)
        return trial.average(self.resampler, best)._replace(undefined=int(np.isnan(scores).sum()))

    def suits(self, measure: Measure) -> bool:
        return self.best_of == 1 or measure.better is not None

    def training_part(self, trial: Trial, measure: Measure) -> int | None:
        (scores,) = trial.scores(self.resampler, measure, *self.parts)
        if self.repeats > 1 or np.isnan(scores).all():
            return None
        return int(np.nanargmax(scores if measure.better == "higher" else -scores)) if self.best_of > 1 else 0

    def tested_repeats(self, trial: Trial, measure: Measure) -> Iterable[int]:
        return [self.training_part(trial, measure) or 0]

    def held_out_share(self, trial: Trial) -> float:
        counts = trial.plan(self.resampler).counts(slice(None))
        return 1 - np.count_nonzero(counts) / counts.size


class External(OffersIntervals):
    """The full-sample fit, scored on new subjects: from the study's external population, or else from its own."""

    kind, title = "external", "External sample"
    offers = OF_A_TEST_SET
    # As many as the sample has, by default.
    n: Annotated[Whole, Field(ge=2)] | None = None

    def announce(self, trial: Trial) -> None:
        # A user's function may refit one shared object, so that the first resample overwrites the full fit.
        trial.external_cases(self.n)

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        # For the flags of the full-sample fit.
        trial.apparent(measure)
        cases = trial.external_cases(self.n)
        if isinstance(cases, str):
            return Estimate(
                np.nan, fits=1, undefined=1, separated=0, not_converged=0, one_class=0, failed=1, failure=cases
            )
        (rows,) = self.test_sets(trial, measure)
        score = rows.score(measure) if trial.full_has_risks or not measure.needs_risks else np.nan
        return trial.average(self.resampler, np.array([score]))

    def test_sets(self, trial: Trial, measure: Measure) -> list[Tested]:
        cases = trial.external_cases(self.n)
        assert isinstance(cases, Tested)
        return [cases._replace(prediction=cases.prediction - measure.shift(trial.full_cut))]


class CV(Folded, HeldOutMean):
    """The mean of the scores of the folds, stratified by a binary outcome."""

    kind, title = "cv", "Cross-validation"


class PooledCV(Folded, Pooled):
    """The held-out predictions of a repeat scored together, and the mean taken over repeats."""

    kind, title = "cv_pooled", "Cross-validation, pooled"


class NestedCV(Resampling):
    """Cross-validation of a mean loss, with an interval from its errors within each training part.

    Bates, Hastie and Tibshirani 2024, JASA 119:1434.
    """

    kind, title = "nested_cv", "Nested cross-validation"
    folds: Annotated[Whole, Field(ge=3)] = 10
    repeats: Positive = 50

    @property
    def resampler(self) -> Resampler:
        return NestedFolds.of(folds=self.folds, repeats=self.repeats, by_row=self.by_row)

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        groups = None if self.by_row else trial.sample.groups
        value, variance, undefined = nested_estimate(trial, self.resampler, measure, groups)
        estimate = trial.average(self.resampler, np.array([value]))._replace(undefined=undefined)
        return symmetric(estimate, variance, trial.level)

    def suits(self, measure: Measure) -> bool:
        return is_mean_loss(measure)

    def interval_name(self, measure: Measure) -> str:
        return self.kind


class LOO(Resampling, OffersIntervals, Pooled):
    """Each row or group predicted by the fit to all others, and the predictions scored together."""

    kind, title = "loo", "Leave-one-out"
    offers = (Naive,)

    @property
    def resampler(self) -> Resampler:
        return EachRow.of(by_row=self.by_row)


class LeavePairOut(Resampling, HeldOutMean):
    """The mean score on each pair of an event and a non-event, left out in turn. Airola et al. 2011, CSDA 55:1828."""

    kind, title = "leave_pair_out", "Leave-pair-out"

    @property
    def resampler(self) -> Resampler:
        return EachPair.of(by_row=self.by_row)

    def suits(self, measure: Measure) -> bool:
        # Half of every pair is an event, which would bias a measure that depends on the prevalence.
        return isinstance(measure, AUC | Sensitivity | Specificity)


class BootstrapScore(Bootstrapped, MeanScore):
    """The mean score of the resamples' fits on the sample, which `optimism` takes for a test score, or on some rows."""

    kind, title = "bootstrap_score", "Bootstrap score"
    # "drawn" are the rows that were in the resample, each once. `oob` scores the others.
    rows: Literal["all", "drawn"] = "all"

    @property
    def parts(self) -> tuple[Part, ...]:  # type: ignore[override]
        return (Part.EVERYONE if self.rows == "all" else Part.DRAWN,)


class Optimism(BootstrapEstimate):
    """apparent − mean(score on the resample − score on the sample). Harrell et al. 1996, Stat Med 15:361."""

    kind, title = "optimism", "Optimism bootstrap"
    parts = Part.TRAINING, Part.EVERYONE

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        training, everyone = trial.scores(self.resampler, measure, *self.parts)
        optimism = trial.average(self.resampler, training - everyone)
        return optimism._replace(value=trial.apparent(measure) - optimism.value)


class OOB(BootstrapEstimate, HeldOutMean):
    """The mean over resamples of the score on the rows left out."""

    kind, title = "oob", "Out-of-bag bootstrap"


class Point632(BootstrapEstimate, HeldOutMean):
    """0.368 × apparent + 0.632 × oob. Efron 1983, JASA 78:316."""

    kind, title = "632", ".632 bootstrap"

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        oob = super().estimate(trial, measure)
        return oob._replace(value=point632(trial.apparent(measure), oob.value))


class Point632Plus(BootstrapEstimate, HeldOutMean):
    """.632, moved towards oob as overfitting nears its most. Efron and Tibshirani 1997, JASA 92:548."""

    kind, title = "632plus", ".632+ bootstrap"

    def estimate(self, trial: Trial, measure: Measure) -> Estimate:
        oob = super().estimate(trial, measure)
        sign = -1 if measure.better == "higher" else 1
        apparent, chance = trial.apparent(measure), trial.no_information(measure)
        return oob._replace(value=sign * point632plus(sign * apparent, sign * oob.value, sign * chance))

    def suits(self, measure: Measure) -> bool:
        return measure.better is not None


def point632(apparent: float, oob: float) -> float:
    return 0.368 * apparent + 0.632 * oob


def point632plus(apparent: float, oob: float, chance: float) -> float:
    """.632 + (oob′ − apparent) × 0.368 × 0.632 R / (1 − 0.368 R) for a loss, where oob′ = min(oob, chance)."""
    excess, rate = min(oob, chance) - apparent, overfitting(apparent, oob, chance)
    return point632(apparent, oob) + excess * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def overfitting(apparent: float, oob: float, chance: float) -> float:
    """R, for a loss: the share of the apparent lead over chance that is lost out of bag."""
    excess = min(oob, chance) - apparent
    return excess / (chance - apparent) if excess > 0 else 0.0
