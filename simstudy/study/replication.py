"""One replication of one pipeline: every estimate, beside each truth that it can be held against."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from simstudy.errors import FitFailed
from simstudy.kernels import Status
from simstudy.pipelines import Fit
from simstudy.populations import ExternalSetting, Population, Truth
from simstudy.records import Sample
from simstudy.resampling import Resampler
from simstudy.study.scenario import Scenario
from simstudy.validation import Estimate, Trial
from simstudy.validation.comparison import Comparison


class Truths(NamedTuple):
    full_fit: Truth
    training_part: Truth
    external: Truth


class Replication(NamedTuple):
    # For each of the comparison's pairs.
    estimates: list[Estimate]
    truths: list[Truths]
    is_flagged: bool


def replicate(scenario: Scenario, comparison: Comparison, sample: Sample, trial: Trial) -> Replication:
    unknown = dict.fromkeys(comparison.measures, Truth())

    def truth_in(where: Population | ExternalSetting, fit: Callable[[], Fit]) -> tuple[dict[str, Truth], str]:
        """By measure, or else why there is none."""
        try:
            result = fit()
            measures = {
                label: measure
                for label, measure in comparison.measures.items()
                if result.has_risks or not measure.needs_risks
            }
            return unknown | where.truth(result.fitted, sample, measures, result.cut), ""
        except FitFailed as error:
            return unknown, str(error)

    def full_fit() -> Fit:
        return Fit(trial.full_fit, trial.full_cut)

    @functools.cache
    def of_part(resampler: Resampler, index: int) -> tuple[dict[str, Truth], str]:
        return truth_in(scenario.population, functools.partial(trial.refit, resampler, index))

    # These come first, since a user's function may refit one shared object, and so overwrite the full fit.
    here, failure = truth_in(scenario.population, full_fit)
    there, failure_there = truth_in(scenario.setting, full_fit) if scenario.external_options else (unknown, "")
    is_flagged = bool(failure) or trial.full_status != Status.CONVERGED

    estimates, truths = [], []
    for (method_label, label), estimate in zip(comparison.pairs, comparison.estimate(trial), strict=True):
        method = comparison.methods[method_label]
        index = method.training_part(trial, comparison.measures[label])
        part, failure_of_part = (unknown, "") if index is None else of_part(method.resampler, index)
        estimates.append(estimate._replace(failure=estimate.failure or failure or failure_there or failure_of_part))
        truths.append(Truths(here[label], part[label], there[label]))
    return Replication(estimates, truths, is_flagged)
