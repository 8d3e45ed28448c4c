"""What the user should know about the fits behind the estimates of `validate`."""

import math
from collections.abc import Iterator, Sequence

from simstudy.kernels import Status
from simstudy.measures import AUC
from simstudy.validation import LOO, Estimate, Optimism, Point632, PooledCV, Trial
from simstudy.validation.auto import RULE
from simstudy.validation.comparison import Comparison

_FULL_FIT_NOTES = {
    Status.SEPARATED: (
        "The predictors separate some or all of the events from the non-events, so the full-sample fit has no "
        "finite maximum. Estimates that use it (apparent, optimism, 632, 632plus) can be far too good."
    ),
    Status.NOT_CONVERGED: "The full-sample fit reached its iteration limit without converging.",
    Status.FALLBACK: (
        "The full-sample fit had too little to tune on, and fell back on the largest penalty or a threshold of 0.5."
    ),
    Status.FAILED: "The full-sample fit failed, so estimates that use it are undefined.",
}


def describe_estimates(trial: Trial, comparison: Comparison, estimates: Sequence[Estimate]) -> Iterator[str]:
    """Yield a note for each circumstance that makes `estimates` misleading or incomplete."""
    row_count, column_count = trial.sample.X.shape
    if trial.pipeline.is_frozen:
        yield "What is frozen has seen the held-out rows, so every estimate can be too good."
    if any(isinstance(method, Optimism | Point632) for method in comparison.methods.values()) and (
        column_count >= row_count or (trial.sample.outcome.has_events and trial.apparent(AUC()) > RULE.max_apparent_auc)
    ):
        yield (
            "With as many predictors as rows, or a fit that interpolates its training data, optimism and 632 can be "
            "far too good: on pure noise their AUC nears 0.93 and 0.68. Rely on auto."
        )
    if trial.full_status in _FULL_FIT_NOTES:
        yield _FULL_FIT_NOTES[trial.full_status]
    for message in dict.fromkeys([trial.full_failure, *(estimate.failure for estimate in estimates)]):
        if message:
            yield f"Fits that failed are left out: {message}."
    for (method, measure), interval, estimate in zip(comparison.pairs, comparison.intervals, estimates, strict=True):
        if interval and math.isnan(estimate.lower) and not math.isnan(estimate.value):
            yield f"{method} has no interval for {measure}: too few of its held-out rows or scores differ."
        is_pooled = isinstance(comparison.methods[method], LOO | PooledCV)
        if is_pooled and type(comparison.measures[measure]) is AUC and estimate.value < 0.5:
            yield (
                f"The {measure} of {method} is biased downwards, because it pools the predictions of different fits: "
                "holding out an event lowers the predicted risk of that event. For an intercept-only model, loo gives "
                "0. cv and leave_pair_out compare predictions within one fit."
            )
