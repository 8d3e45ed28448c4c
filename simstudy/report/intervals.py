"""Intervals in words."""

from collections.abc import Iterator

from simstudy.report.account import Plain, has_groups, own_class
from simstudy.report.prose import Sentence, say

MEAN_LOSSES = ("brier", "log_loss", "error_rate", "net_benefit", "mse", "mae")


def of_interval(scenario: Plain, method: Plain) -> Iterator[Sentence]:
    interval = method["interval"]
    match interval["kind"]:
        case "corrected_t":
            yield say(
                "Its interval came from the t distribution, with the variance of the held-out scores corrected for "
                "the overlap of their training rows [@nadeau]."
            )
        case "location_shifted":
            yield say(
                "Its interval was the percentile interval of the resamples' apparent scores, shifted by the estimate "
                "less the apparent score [@noma]."
            )
        case "two_stage":
            yield say(
                "Its interval was the percentile interval of the whole estimate, made again within each resample from "
                "{} resamples of that [@noma].",
                interval.get("inner", method["resamples"]),
            )
        case "naive" if method["kind"] == "cv":
            yield say(
                "Its naive interval came from the standard error of the held-out losses for a mean loss, and else from "
                "that of the folds' scores, with the t distribution, as if they were independent."
            )
        case kind:
            if kind == "naive":
                yield say("Its naive interval took the held-out predictions for one test set.")
            yield from _of_a_test_set(scenario, interval, is_grouped=has_groups(scenario) and method.get("by") != "row")


def _of_a_test_set(scenario: Plain, interval: Plain, *, is_grouped: bool) -> Iterator[Sentence]:
    measures = scenario["measures"].items()
    kinds = {plain.get("kind") for label, plain in measures if not own_class(scenario, f"measures.{label}")}
    kind, by_formula = interval["kind"], {"auc", "calibration_slope", *MEAN_LOSSES}
    if kind != "bootstrap" and "auc" in kinds:
        clustered = ", in its form for groups [@obuchowski]" * is_grouped
        yield say(f"The interval of the AUC was DeLong's [@delong]{clustered}.")
    if kind not in ("bootstrap", "delong"):
        error = f"its {'cluster-robust ' * is_grouped}standard error in the test rows"
        if not kinds.isdisjoint(MEAN_LOSSES):
            yield say(f"The interval of a mean loss came from {error}.")
        if "calibration_slope" in kinds:
            yield say(f"The interval of the calibration slope came from {error}.")
    if kind == "bootstrap" or ("resamples" in interval and kinds - by_formula):
        subject = "Intervals" if kind == "bootstrap" or kinds.isdisjoint(by_formula) else "Other intervals"
        units = "groups" if is_grouped else "rows"
        yield say(
            f"{subject} were percentiles over {{}} bootstrap resamples of the test {units}.", interval["resamples"]
        )
