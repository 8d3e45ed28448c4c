"""Refuse default predictors that are known only with the outcome: follow-up time, and columns that define it."""

import math
import re

import numpy as np
import pandas as pd

from simstudy import kernels
from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.names import format_exclusion, split_words
from simstudy.records import Sample

# The patterns match the output of split_words.
_UNIT = r"(time|times|days?|weeks?|months?|mos?|years?|yrs?|hours?|duration)"
_ENDPOINT = r"(event|death|died|censor(ing)?|cens|relapse|recurrence|progression|failure|last_[a-z_]+)"
_FOLLOW_UP_NAME = re.compile(
    rf"(.*_)?(follow_?up|fu|fup|surv|survival|os|pfs|dfs|rfs|efs|dss|obs|person|{_ENDPOINT})_?{_UNIT}(_.*)?"
    rf"|(.*_)?{_UNIT}_?((to|until|of)_?)?(follow_?up|fu|fup|surv|survival|os|pfs|dfs|rfs|{_ENDPOINT})(_{_UNIT})?"
    rf"|(follow_?up|fup?|survival|tte|lenfol|tstop|[dersp]time)(_in)?(_{_UNIT}|_[dmy])?"
)
_GENERIC_TIME_NAME = re.compile(rf"(time|t|stop|exit|os|pfs|dfs|rfs)\d?(_in)?(_{_UNIT}|_[dmy])?")
_DURATION_NAME = re.compile(rf"(times|days|weeks|months|years|yrs|hours|duration)(_in)?(_{_UNIT})?")
_ANY_TIME_NAME = re.compile(rf"{_FOLLOW_UP_NAME.pattern}|{_GENERIC_TIME_NAME.pattern}|(.*_)?{_UNIT}(_.*)?|.*time")
_STATUS_NAME = re.compile(
    r"((vital|os|pfs|dfs|rfs|fu|surv|survival)_)?"
    r"(status|fustat|event|death|died|dead|alive|cens|censors?|censored|fail(ed|ure)?|relapse|recur(rence)?)"
    r"(_(event|status))?"
)
_MIN_OUTCOME_NAME_LENGTH = 3
_MIN_DISTINCT_TIMES = 5
_CALENDAR_YEARS = 1900, 2100
# Events are observed earlier than censorings. The less a name says, the more evidence of that is required: these bound
# the z statistic of the rank test, and the AUC.
_MAX_Z_WITH_STATUS = -1.5
_MAX_Z_WITH_TIME_NAME = -3
_MAX_Z = -5
_MAX_AUC = 0.25

_MIN_SEPARATING_AUC = 0.995
_MIN_DEFINING_CORRELATION = 0.9998
_MIN_CORRELATED_ROWS = 30
_MAX_FALSE_POSITIVE_RATE = 1e-6
# A column is ranked in full only if it orders this proportion of a few pairs of rows as the outcome does, or inversely.
_SCREENING_PAIRS = 64
_MIN_SCREENING_AGREEMENT = 0.8


def check_follow_up_time(sample: Sample) -> None:
    """Raise InputError if a predictor is the follow-up time of a binary outcome, or the status of a time outcome."""
    layout, outcome_name = sample.layout, split_words(sample.layout.outcome)
    if not sample.outcome.has_events:
        if any(pattern.fullmatch(outcome_name) for pattern in (_FOLLOW_UP_NAME, _GENERIC_TIME_NAME, _DURATION_NAME)):
            for name in layout.names:
                if _STATUS_NAME.fullmatch(split_words(name)):
                    raise InputError(
                        f"column {name!r} looks like the censoring status of the follow-up time {layout.outcome!r}, "
                        f"which is not known at the time of prediction. {format_exclusion(name)}"
                    )
        return
    for index, name in enumerate(layout.names):
        words = split_words(name)
        # A time can also be named after its event, as edrel is after rel.
        names_outcome = len(outcome_name) >= _MIN_OUTCOME_NAME_LENGTH and outcome_name in words
        if index not in layout.levels and (names_outcome or _ANY_TIME_NAME.fullmatch(words)):
            (column_index,) = layout.columns_of(name)
            if _is_follow_up_time(words, sample.X[:, column_index], sample.y, outcome_name):
                raise InputError(
                    f"column {name!r} looks like the follow-up time of the outcome {layout.outcome!r}, which is not "
                    f"known at the time of prediction. {format_exclusion(name)}"
                )


def _is_follow_up_time(words: str, values: Floats, y: Floats, outcome_name: str) -> bool:
    y, values = y[~np.isnan(values)], values[~np.isnan(values)]
    if len(np.unique(values)) < _MIN_DISTINCT_TIMES or values.min() < 0:
        return False
    has_status, is_generic = _STATUS_NAME.fullmatch(outcome_name), _GENERIC_TIME_NAME.fullmatch(words)
    if _FOLLOW_UP_NAME.fullmatch(words) or (is_generic and has_status):
        return True
    if _CALENDAR_YEARS[0] <= values.min() <= values.max() <= _CALENDAR_YEARS[1]:
        return False
    auc = _compute_auc(values, y)
    z = (auc - 0.5) * math.sqrt(12 * y.sum() * (1 - y).sum() / (len(y) + 1))
    if is_generic or _DURATION_NAME.fullmatch(words):
        return z <= (_MAX_Z_WITH_STATUS if has_status else _MAX_Z_WITH_TIME_NAME)
    return z <= _MAX_Z and auc <= _MAX_AUC


def check_defining_columns(sample: Sample) -> None:
    """Raise InputError if one of several predictors determines the outcome far beyond chance."""
    layout = sample.layout
    if len(layout.names) < 2:
        return
    for index in _find_candidates(sample):
        name, values = layout.names[index], sample.X[:, layout.predictor_of_column == index]
        if cause := _describe_dependence(values, sample, is_categorical=index in layout.levels):
            raise InputError(
                f"column {name!r} {cause}, so it may define the outcome {layout.outcome!r} or be recorded after it. "
                f"{format_exclusion(name)}"
            )


def _find_candidates(sample: Sample) -> list[int]:
    """Return the indices of the categories, and of the predictors that have missing values or pass the screening."""
    order = sample.y.argsort(kind="stable")
    split_index = int((sample.y == 0).sum()) if sample.outcome.has_events else len(order) // 2
    lower, upper = (
        rows[np.linspace(0, len(rows) - 1, _SCREENING_PAIRS).astype(np.int64)]
        for rows in np.split(order, [split_index])
    )
    signs = np.sign(sample.X[upper] - sample.X[lower])
    is_candidate = ~(np.abs(signs.mean(axis=0)) < 2 * _MIN_SCREENING_AGREEMENT - 1)
    return sorted({*sample.layout.predictor_of_column[is_candidate].tolist(), *sample.layout.levels})


def _describe_dependence(values: Floats, sample: Sample, *, is_categorical: bool) -> str:
    """Return how the columns `values` of one predictor determine the outcome, or an empty string if they do not."""
    if not values.size:
        return ""
    is_missing, predictor_count = np.isnan(values[:, 0]), len(sample.layout.names)
    y, values = sample.y[~is_missing], values[~is_missing]
    if not sample.outcome.has_events:
        if (
            is_categorical
            or len(y) < max(_MIN_CORRELATED_ROWS, len(sample.y) / 2)
            or not (np.ptp(values) and np.ptp(y))
        ):
            return ""
        correlation = pd.DataFrame({"x": values[:, 0], "y": y}).rank().corr().to_numpy()[0, 1]
        is_defining = abs(correlation) >= _MIN_DEFINING_CORRELATION
        return f"has a rank correlation of {correlation:.4f} with the outcome" if is_defining else ""
    if is_missing.any() and _find_separating_auc(is_missing.astype(float), sample.y, predictor_count):
        return "is missing in one class of the outcome and present in the other"
    scores, comparison_count = values[:, 0], predictor_count
    if is_categorical:
        levels = (values @ np.arange(1, values.shape[1] + 1)).astype(np.int64)
        scores = (np.bincount(levels, y) / np.maximum(np.bincount(levels), 1))[levels]
        # Any subset of the levels could have been that of the events.
        comparison_count *= 2 ** values.shape[1]
    auc = _find_separating_auc(scores, y, comparison_count)
    return f"alone has an AUC of {auc:.3f}" if auc else ""


def _find_separating_auc(scores: Floats, y: Floats, comparison_count: int) -> float | None:
    """Return the AUC of `scores`, in its better direction, if it is nearly 1 and chance cannot explain that.

    Of the C(n, k) orderings of k events among n rows, at most exp(π √(2u / 3)) have u or fewer discordant pairs,
    which is the bound on the number of integer partitions.
    """
    row_count, event_count = len(y), int(y.sum())
    if event_count in (0, row_count):
        return None
    auc = 0.5 + abs(_compute_auc(scores, y) - 0.5)
    discordant_count = max(1 - auc, 0) * event_count * (row_count - event_count)
    log_orderings = math.lgamma(row_count + 1) - math.lgamma(event_count + 1) - math.lgamma(row_count - event_count + 1)
    log_probability = math.pi * math.sqrt(2 * discordant_count / 3) - log_orderings + math.log(2 * comparison_count)
    return auc if auc >= _MIN_SEPARATING_AUC and log_probability < math.log(_MAX_FALSE_POSITIVE_RATE) else None


def _compute_auc(scores: Floats, y: Floats) -> float:
    # The kernel ties values within a fixed tolerance, so it is given ranks.
    ranks = np.unique(scores, return_inverse=True)[1].astype(float)
    return float(kernels.concordance(np.ascontiguousarray(y), ranks[None], np.ones((1, 1, len(y))))[0, 0])
