"""Give a lookalike population a signal with which the user's pipeline does as well as it honestly does on the data."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import brentq
from scipy.special import expit

from simstudy.arrays import Floats
from simstudy.errors import FitFailed, InputError
from simstudy.measures import AUC, MSE, R2, LogLoss, Measure
from simstudy.own_data.request import Request, require_a_working_model
from simstudy.pipelines import Impute, Lasso, Pipeline, Recipe, Ridge
from simstudy.populations import Lookalike
from simstudy.populations.base import joined
from simstudy.populations.clusters import logit_sd_of
from simstudy.populations.distribution import in_blocks
from simstudy.populations.likeness import intraclass_correlation
from simstudy.populations.lookalike import moments_of
from simstudy.populations.quadrature import even_grid
from simstudy.populations.targets import intercept_for
from simstudy.progress import Progress
from simstudy.records import Fitted, LinearFits, Sample
from simstudy.resampling import Bootstrap
from simstudy.seeds import Seed
from simstudy.validation import OOB, Method, PooledCV, Trial
from simstudy.validation.method import fits_of

# The pipeline is tried at each of these strengths, on so many samples. At the last, outcomes are nearly certain.
_STRENGTHS, _SAMPLES = (0.0, 0.15, 0.3, 0.5, 0.75, 1.0, 1.4, 2.0, 3.0, 5.0, 10.0, 30.0), 30
_CANDIDATE_PENALTIES, _FOLDS = 30, 5
_LARGEST_ICC = 0.95


class Pattern(NamedTuple):
    """The relative effects that a penalised fit to the data suggests."""

    source: str
    coefficients: tuple[float, ...]
    icc: float


class Match(NamedTuple):
    # Of the `Lookalike`.
    options: dict[str, Any]
    source: str
    measure: Measure
    # Its honest estimate: on the data, as expected in the population, and as expected without any signal.
    honest: float
    reached: float
    without_signal: float


class _Yardstick(NamedTuple):
    """An estimate that scores fits only on rows that they have not seen."""

    pipeline: Pipeline
    method: Method
    measure: Measure

    @classmethod
    def of(cls, request: Request) -> "_Yardstick":
        """Nothing stays frozen, which would leak, and which changes no fit to the whole sample."""
        *steps, model = (
            part.model_copy(update={"frozen": False}) if getattr(part, "frozen", False) else part
            for part in (*request.pipeline.steps, request.pipeline.model)
        )
        pipeline, auto = request.pipeline.model_copy(update={"steps": tuple(steps), "model": model}), request.auto
        if request.sample.outcome.has_events:
            return cls(pipeline, OOB(resamples=auto.resamples, by=auto.by), AUC())
        # Least squares on a bootstrap resample has too wild an error.
        return cls(pipeline, auto.pooled, R2())

    def estimate(self, sample: Sample, seed: Seed, cores: int, bar: Progress) -> float:
        trial = Trial(Recipe(self.pipeline, sample, seed), [self.measure], seed, cores=cores, on_fits=bar.advance)
        bar.expect(fits_of([self.method], len(sample.y), sample.group_count, sample.y.sum()))
        require_a_working_model(trial, self.measure)
        if math.isnan(value := self.method.estimate(trial, self.measure).value):
            raise InputError(
                f"the model's {self.measure.title} cannot be estimated on these data, so no population can be matched "
                "to it. See what validate reports."
            )
        return value

    def fit_to_a_resample(self, sample: Sample, seed: Seed) -> Fitted:
        """The estimate is of the performance of such fits, which can be far below that of a fit to all rows."""
        resampler = self.method.resampler
        one = resampler.model_copy(update={"resamples" if isinstance(resampler, Bootstrap) else "repeats": 1})
        (copies,) = one.plan(sample, seed.keyed("resample").generator()).counts(slice(1))
        return Recipe(self.pipeline, sample, seed).fit(copies.astype(np.int64)).fitted


def matched(request: Request, table_options: dict[str, Any], cores: int, bar: Progress) -> Match:
    """`table_options` are those of a `Lookalike`, but for those of its signal."""
    sample, seed, yardstick = request.sample, Seed().keyed(request.options.seed), _Yardstick.of(request)
    honest, matches = yardstick.estimate(sample, seed, cores, bar), []
    for pattern in _patterns(sample, seed, cores):
        signal = {**({"icc": pattern.icc} if pattern.icc else {}), "coefficients": pattern.coefficients}
        scores = _expected(yardstick, Lookalike(**table_options, **signal, strength=0), len(sample.y), seed, bar)
        strength, reached = _strength_for(honest, scores)
        options = {**table_options, "strength": strength, **signal}
        matches.append(Match(options, pattern.source, yardstick.measure, honest, reached, float(scores[0])))
        if honest <= scores.max():
            break
    return max(matches, key=lambda match: match.reached)


def _patterns(sample: Sample, seed: Seed, cores: int) -> Iterator[Pattern]:
    """Many small effects or few large ones, first whichever predicts the data better."""
    loss = LogLoss() if sample.outcome.has_events else MSE()
    folds, steps = min(_FOLDS, sample.group_count or len(sample.y)), [Impute()] * bool(sample.layout.missing)
    pipelines = (Pipeline(steps=tuple(steps), model=model(grid=_CANDIDATE_PENALTIES)) for model in (Ridge, Lasso))
    trials = [Trial(Recipe(pipeline, sample, seed), [loss], seed, cores=cores) for pipeline in pipelines]
    for trial in sorted(trials, key=lambda trial: PooledCV(folds=folds).estimate(trial, loss).value):
        fit = trial.full_fit
        assert isinstance(fit, LinearFits)
        effects, kind = fit.coefficients[0, 1:] * moments_of(sample.X)[1], trial.pipeline.model.kind
        if effects.any() or kind == Ridge.kind:
            relative = effects / (np.abs(effects).max() or 1)
            yield Pattern(kind, tuple(float(f"{each:.3g}") for each in relative), _icc_of_noise(trial))


def _icc_of_noise(trial: Trial) -> float:
    """From the residuals. For a binary outcome, that of the logits which gives theirs."""
    sample, prediction = trial.sample, trial.full_predictions
    if sample.groups is None:
        return 0.0
    residuals = sample.y - (expit(prediction) if sample.outcome.has_events else prediction)
    seen = float(intraclass_correlation(residuals[None], sample.groups)[0])
    if not sample.outcome.has_events or seen < 1e-6:
        return round(min(seen, _LARGEST_ICC), 3)
    rate, (z, weights) = float(sample.y.mean()), even_grid(0.05)

    def excess(icc: float) -> float:
        logits = logit_sd_of(icc) * z
        risks = expit(intercept_for(rate, logits, weights) + logits)
        return float(weights @ (risks - rate) ** 2 / (rate * (1 - rate)) - seen)

    return _LARGEST_ICC if excess(_LARGEST_ICC) <= 0 else round(float(brentq(excess, 0, _LARGEST_ICC)), 3)


def _expected(yardstick: _Yardstick, population: Lookalike, n: int, seed: Seed, bar: Progress) -> Floats:
    """The mean of its estimate at each strength. They share their subjects, so that the curve is smooth."""
    scores = np.full((_SAMPLES, len(_STRENGTHS)), np.nan)
    bar.expect(scores.size)
    for number, own in enumerate(scores):
        of_sample = seed.keyed("matching", number)
        rng = of_sample.generator()
        subjects = population.subjects(n, rng)
        sizes = in_blocks(population.test_cases // 2, population.dimension)
        tested = [population.subjects(size, rng, in_groups=False) for size in sizes]
        for place, strength in enumerate(_STRENGTHS):
            with suppress(FitFailed):
                fitted = yardstick.fit_to_a_resample(population.sample_of(subjects, strength), of_sample)
                own[place] = yardstick.measure(
                    *joined([population.cases_of(each, fitted, strength) for each in tested])
                )
            bar.advance(1)
    if np.isnan(scores).all(axis=0).any():
        raise InputError("the model fails on simulated subjects that resemble yours, so nothing can be advised.")
    return np.asarray(np.nanmean(scores, axis=0))


def _strength_for(target: float, scores: Floats) -> tuple[float, float]:
    """The least that gives the target, or else the best score, and what it gives."""
    rising = np.maximum.accumulate(scores)
    target = float(np.clip(target, rising[0], rising[-1]))
    above = int(rising.searchsorted(target))
    if rising[above] == target:
        return _STRENGTHS[above], target
    curve = PchipInterpolator(_STRENGTHS, rising - target)
    strength = brentq(lambda each: float(curve(each)), _STRENGTHS[above - 1], _STRENGTHS[above])
    return float(f"{strength:.4g}"), target
