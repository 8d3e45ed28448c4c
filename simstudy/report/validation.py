"""Validation methods and measures in words."""

import math
import re
from collections.abc import Iterator

from simstudy.report.account import Plain, has_groups, own_class
from simstudy.report.intervals import of_interval
from simstudy.report.prose import Sentence, named, percent, say
from simstudy.validation.auto_rule import AutoRule

_OPTION = re.compile(r"\{(\w+)\}")
_RESAMPLES = "{resamples} bootstrap resamples"
# A name in braces stands for that option.
METHODS = {
    "apparent": "The fit to the whole sample was scored on that sample.",
    "split": "A random {test}% of the sample was held out, and the fit to the rest was scored on it.",
    "cv": "In {folds}-fold cross-validation, each fold was scored by itself and the scores were averaged.",
    "cv_pooled": "In {folds}-fold cross-validation, the held-out predictions of all folds were scored together.",
    "nested_cv": (
        "Nested {folds}-fold cross-validation, without stratification, gave a bias-corrected estimate, and an interval "
        "from the errors of cross-validation within each training part [@bates]."
    ),
    "loo": "Each subject was predicted by the fit to all others, and the predictions were scored together.",
    "leave_pair_out": "Each pair of an event and a non-event was left out in turn and scored [@airola].",
    "optimism": (
        f"The apparent score was corrected by the mean optimism of {_RESAMPLES}: the score of a resample's fit on "
        "that resample less its score on the sample [@harrell]."
    ),
    "oob": f"The fit to each of {_RESAMPLES} was scored on the rows left out, and the scores were averaged.",
    "632": f"The apparent score was weighted by 0.368, and the out-of-bag score of {_RESAMPLES} by 0.632 [@efron83].",
    "632plus": (
        f"The .632 estimate from {_RESAMPLES} was moved towards the out-of-bag score, by the relative rate of "
        "overfitting [@efron97]."
    ),
    "bootstrap_score": f"The fit to each of {_RESAMPLES} was scored on {{rows}}, and the scores were averaged.",
    "auto": (
        f"A rule selected an estimator for each measure, from {_RESAMPLES} and {{repeats}} repeats of {{folds}}-fold "
        "cross-validation."
    ),
    "external": "The fit to the whole sample was scored on {n} new subjects from {source}.",
}
MEASURES = {
    "auc": "the area under the ROC curve (AUC), with a tie counting one half",
    "brier": "the Brier score",
    "scaled_brier": "the Brier score, scaled by that of predicting the event rate",
    "log_loss": "the log loss",
    "nagelkerke_r2": "Nagelkerke's R² [@nagelkerke] of the predictions as they stood, without recalibration",
    "calibration_slope": "the calibration slope",
    "calibration_intercept": "the calibration intercept, with the slope fixed at 1",
    "error_rate": "the error rate at {}",
    "sensitivity": "the sensitivity at {}",
    "specificity": "the specificity at {}",
    "net_benefit": "the net benefit [@vickers] at {}",
    "mse": "the mean squared error",
    "rmse": "the root mean squared error",
    "mae": "the mean absolute error",
    "r2": "R², as 1 − SSE / SST on the scored rows",
}


def of_method(scenario: Plain, label: str) -> Iterator[Sentence]:
    plain = scenario["methods"][label]
    if own_class(scenario, f"methods.{label}") or plain.get("kind") not in METHODS:
        yield say("This was the study's own method, {}.", named(plain))
        return
    options = {
        **plain,
        "test": percent(plain.get("test", 0)),
        "rows": "the whole sample" if plain.get("rows") == "all" else "the rows that it had drawn, each once",
        "n": plain.get("n", scenario["n"]),
        "source": "the external population" if scenario.get("external") else "the same population",
    }
    pattern = METHODS[plain["kind"]]
    yield say(_OPTION.sub("{}", pattern), *(options[name] for name in _OPTION.findall(pattern)))
    if plain["kind"] == "auto":
        yield from _describe_auto_rule(scenario)
    if plain.get("best_of", 1) > 1:
        yield say("The best score of {} such splits was reported.", plain["best_of"])
    if plain.get("repeats", 1) > 1 and "{repeats}" not in pattern:
        yield say("That was repeated {} times, and averaged.", plain["repeats"])
    if plain.get("by") == "row" and has_groups(scenario):
        yield say("Single records were resampled, whatever their group.")
    elif plain["kind"] not in ("apparent", "external") and (has_groups(scenario) or plain.get("by") == "group"):
        yield say("Whole groups took the place of subjects.")
    if "interval" in plain:
        yield from of_interval(scenario, plain)


def _describe_auto_rule(scenario: Plain) -> Iterator[Sentence]:
    """Yield the parts of the rule that apply to the scenario's measures, from the constants that the run stored."""
    if "auto_rule" not in scenario:
        yield say("The documentation of the release of simstudy that made this run defines that rule.")
        return
    rule = AutoRule(**scenario["auto_rule"])
    kinds = {
        None if own_class(scenario, f"measures.{label}") else measure["kind"]
        for label, measure in scenario["measures"].items()
    }
    if "auc" in kinds:
        yield say(
            "The AUC was the out-of-bag one if the apparent AUC was above {}, and else the .632+ one [@efron97].",
            rule.max_apparent_auc,
        )
    if "calibration_slope" in kinds:
        yield say(
            "The calibration slope was a weighted mean of the optimism-corrected slope [@harrell] and the out-of-bag "
            "slope, whose weight rose linearly from 0 at a relative overfitting rate [@efron97] of {} to 1 at {}.",
            rule.min_blended_rate,
            rule.max_blended_rate,
        )
        yield say(
            "In both, each resample was weighted by the variance of its predictions, and the apparent slope was capped "
            "at the resamples' mean."
        )
        if not math.isnan(scenario["epv"]):
            yield say(
                "If the apparent AUC was above {}, pooled cross-validation replaced the optimism correction.",
                rule.max_slope_apparent_auc,
            )
    if kinds & {"auc", "calibration_slope"}:
        yield say("A fit with constant predictions kept its apparent value.")
    if kinds - {"auc", "calibration_slope"}:
        yield say("Any other measure was computed on the pooled held-out predictions of each repeat, and averaged.")
    yield say("No estimate was given if more than {}% of its fits failed.", percent(rule.max_failed_proportion))


def of_measure(scenario: Plain, label: str) -> Sentence:
    """A part of a sentence."""
    plain = scenario["measures"][label]
    if own_class(scenario, f"measures.{label}") or plain.get("kind") not in MEASURES:
        return say("the study's own measure {}", named(plain))
    if "{}" not in (pattern := MEASURES[plain["kind"]]):
        return say(pattern)
    at = f"a risk threshold of {plain.get('threshold', 0.5):g}"
    pipelines = () if "threshold" in plain else scenario["pipelines"].values()
    # Up to release 0.8, an estimator's own threshold was ignored.
    if scenario["release"] >= (0, 9) and any(pipeline["model"].get("kind") == "sklearn" for pipeline in pipelines):
        at = f"the estimator's decision threshold if it had its own, or else {at}"
    if any(step.get("kind") == "threshold" for pipeline in pipelines for step in pipeline["steps"]):
        at = f"the pipeline's tuned threshold, or else {at}"
    return say(pattern, at)
