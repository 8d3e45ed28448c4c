"""Reduced runs of shipped experiments give their findings, each by four Monte Carlo standard errors."""

import numpy as np
import pytest

import simstudy

pytestmark = pytest.mark.slow


def reduced(name, replications, **changes):
    study = simstudy.Study.from_toml(name, replications=replications, figures=[], **changes)
    return study.run(jobs=1, progress=False)


def errors_of(results, columns, truth="truth"):
    """A row per replication, so that a difference of two columns is paired."""
    estimates = results.estimates
    return estimates.assign(error=estimates["estimate"] - estimates[truth]).pivot_table("error", "replication", columns)


def is_above_zero(values):
    return values.mean() > 4 * values.sem()


def is_zero(values):
    return abs(values.mean()) < 4 * values.sem()


def exceeds(first, second, statistic):
    margin = 4 * np.hypot(first[f"{statistic}_mcse"], second[f"{statistic}_mcse"])
    return first[statistic] - second[statistic] > margin


def test_splits_of_one_sample_scatter_and_cross_validation_hardly_does():
    split, cv = reduced("split_lottery", 200, scenarios=[{"sample.redraw": False}]).summary().to_dict("records")
    assert split["sd"] - 4 * split["sd_mcse"] > 5 * (cv["sd"] + 4 * cv["sd_mcse"])


def test_peeking_gains_more_with_every_try_and_the_truth_does_not_follow():
    key = "methods.split.best_of"
    errors = errors_of(
        reduced("split_lottery", 300, scenarios=None, methods=["split"], vary={key: [1, 3, 10]}), key, "truth_training"
    )
    assert is_zero(errors[1])
    assert is_above_zero(errors[3])
    assert is_above_zero(errors[10] - errors[3])


def test_the_best_test_fraction_lies_in_the_middle():
    results = reduced(
        "split_lottery", 500, scenarios=None, methods=["split"], vary={"methods.split.test": [0.1, 0.5, 0.8]}
    )
    small, middle, large = results.summary().to_dict("records")
    assert exceeds(small, middle, "sd")
    assert exceeds(middle, large, "bias")
    assert exceeds(small, middle, "rmse")
    assert exceeds(large, middle, "rmse")


def test_a_holdout_mse_is_right_for_the_training_part_unless_it_chose_the_model():
    results = reduced("holdout_regression", 400, vary={"methods.split.test": [0.3]})
    of_part, of_whole = (errors_of(results, ["pipeline", "measure"], truth) for truth in ("truth_training", "truth"))
    for measure in ("mse", "mae"):
        assert is_zero(of_part["all", measure])
        assert is_above_zero(of_whole["all", measure])
        assert is_above_zero(-of_part["chosen", measure])
    assert is_above_zero(-of_whole["chosen", "mse"])


def test_splitting_records_flatters_a_flexible_model_most_and_splitting_people_does_not():
    methods = {by: {"kind": "cv", "folds": 5, "by": by} for by in ("row", "group")}
    results = reduced("clustered", 60, methods=methods, vary={"population.clusters.icc": [0.6]})
    errors = errors_of(results, ["pipeline", "method"])
    for pipeline in ("logistic", "neighbours"):
        assert is_above_zero(errors[pipeline, "row"])
        assert is_zero(errors[pipeline, "group"])
    assert is_above_zero(errors["neighbours", "row"] - errors["logistic", "row"])


@pytest.fixture(scope="module")
def transported():
    return reduced("transportability", 60, methods=[{"kind": "optimism", "resamples": 30}, "external"])


@pytest.mark.parametrize(
    ("scenario", "measure", "sign"),
    [
        ("Narrower case mix", "auc", 1),
        ("Higher prevalence", "calibration_intercept", -1),
        ("Weaker effects", "calibration_slope", 1),
    ],
)
def test_only_external_validation_sees_a_shift(transported, scenario, measure, sign):
    columns = ["scenario", "measure", "method"]
    here, there = (errors_of(transported, columns, truth)[scenario, measure] for truth in ("truth", "truth_external"))
    assert is_zero(here["optimism"])
    assert is_above_zero(sign * there["optimism"])
    assert is_zero(there["external"])


def test_events_per_variable_nearly_account_for_p_but_not_for_prevalence():
    vary = {"sample.epv": [5, 20], "population.prevalence": [0.05, 0.5], "population.p": [12, 30]}
    results = reduced("epv_grid", 200, methods=["apparent"], measures=["auc"], vary=vary)
    optimism = {tuple(row[key] for key in vary): row for row in results.summary().to_dict("records")}
    for prevalence in (0.05, 0.5):
        few, many = optimism[5, prevalence, 12], optimism[5, prevalence, 30]
        assert exceeds(many, optimism[20, prevalence, 30], "bias")
        # Two and a half times the predictors change the optimism by less than half.
        assert abs(many["bias"] - few["bias"]) + 4 * np.hypot(many["bias_mcse"], few["bias_mcse"]) < many["bias"] / 2
    assert exceeds(optimism[5, 0.5, 30], optimism[5, 0.05, 30], "bias")


def test_on_noise_the_default_intervals_cover_far_more_often_than_their_rivals():
    kept = ["naive", "corrected", "nested", "shifted"]
    methods = {label: simstudy.Study.from_toml("coverage").methods[label] for label in kept}
    scenario = {"population": {"kind": "logistic", "p": 10, "prevalence": 0.2, "auc": 0.5}, "sample.n": 250}
    design = {"scenarios": [scenario | {"methods.nested.repeats": 10}], "measures": ["auc", "brier"]}
    summary = reduced("coverage", 400, methods=methods, **design).summary().set_index(["measure", "method"])
    for measure, default, rivals in (("auc", "corrected", ["naive", "shifted"]), ("brier", "nested", ["corrected"])):
        best = summary.loc[measure, default]
        assert best["coverage"] + 4 * best["coverage_mcse"] > 0.9
        assert all(exceeds(best, summary.loc[measure, rival], "coverage") for rival in rivals)
    assert summary.loc[("auc", "shifted"), "too_high"] > 0.5
