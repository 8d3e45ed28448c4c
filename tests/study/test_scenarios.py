"""Scenarios that are listed, samples that are not redrawn, and pipelines that are chosen."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import simstudy
from simstudy import InputError
from support import STUDY, STUDY_FILE, run, study

ONE_ROW = {"methods": ["split"], "measures": ["auc"]}


def test_listed_scenarios_are_the_grid_s_cells_and_each_key_is_a_column(tmp_path):
    listed = [{"sample.n": 40, "population": {"p": 2}}, {"sample": {"n": 80}}, {"methods.split.test": 0.5}]
    summary = run(tmp_path, scenarios=listed, **ONE_ROW).summary()
    shown = summary[["sample.n", "population.p", "methods.split.test"]].to_numpy().tolist()
    assert shown == [[40, 2, 0.3], [80, 3, 0.3], [60, 3, 0.5]]
    grid = run(vary={"sample.n": [40, 80], "population.p": [2, 3]}, **ONE_ROW).summary()
    assert list(summary["bias"][:2]) == list(grid["bias"][[0, 3]])


def test_listed_scenarios_are_crossed_with_the_grid_and_with_their_own(tmp_path):
    (tmp_path / "study.toml").write_text(
        STUDY_FILE
        + """
        [vary]
        "sample.n" = [50, 70]

        [[scenarios]]
        name = "plain"

        [[scenarios]]
        name = "correlated"
        population.correlation = { kind = "ar1" }
        population.terms."x1 > 0.5" = 1
        vary = { "population.correlation.rho" = [0.2, 0.5] }
        """
    )
    summary = simstudy.Study.from_toml(tmp_path / "study.toml").run(tmp_path, jobs=1, progress=False).summary()
    # Run again, it finds that the folder holds this very study.
    assert_frame_equal(
        simstudy.Study.from_toml(tmp_path / "study.toml").run(tmp_path, figures=False).summary(), summary
    )
    assert list(summary["scenario"]) == ["plain"] * 2 + ["correlated"] * 4
    assert list(summary["n"]) == [50, 70] * 3
    assert list(summary["population.correlation"].unique()) == ["independent", "ar1"]
    assert list(summary["population.correlation.rho"].fillna(-1)) == [-1, -1, 0.2, 0.2, 0.5, 0.5]
    assert list(summary["population.terms.x1 > 0.5"].fillna(0)) == [0, 0, 1, 1, 1, 1]
    assert list(pd.read_csv(tmp_path / "figures/auc_errors.csv")["bias"]) == pytest.approx(
        list(summary["bias"]), rel=1e-5
    )


def test_scenarios_can_size_their_samples_differently_and_have_their_own_pipelines():
    listed = [{"name": "small", "sample.n": 40}, {"name": "large", "sample.epv": 20}]
    design = {"pipelines": ["logistic", "firth"], "only": {"firth": {"scenario": ["small"]}}, "sample": None}
    summary = run(scenarios=listed, **design, **ONE_ROW).summary()
    assert summary[["n", "pipeline"]].to_numpy().tolist() == [[40, "logistic"], [40, "firth"], [200, "logistic"]]


def test_the_model_of_a_pipeline_that_is_only_a_model_can_vary():
    listed = [{}, {"pipelines.a.model": "firth"}, {"pipelines.a.iterations": 5}]
    varied = [list(each.varied.values()) for each in study(pipelines={"a": "logistic"}, scenarios=listed).scenarios]
    assert varied == [["logistic", 100], ["firth", 500], ['{"kind": "logistic", "iterations": 5}', 5]]


def test_an_option_of_one_kind_of_predictors_can_vary():
    population = {**STUDY["population"], "predictors": ["skewed", "normal"]}
    scenarios = study(population=population, vary={"population.predictors.skewed.skewness": [1, 3]}).scenarios
    assert [each.population.predictors[0].skewness for each in scenarios] == [1, 3]


def test_one_sample_is_split_anew_in_each_replication():
    once, redrawn = (run(sample={"n": 60, "redraw": redraw}, **ONE_ROW).estimates for redraw in (False, True))
    assert_frame_equal(once[:1], redrawn[:1])
    assert (once["truth"].nunique(), once["truth_training"].nunique()) == (1, 6)
    population = {**STUDY["population"], "terms": {"x1^2": 1}}
    assert run(sample={"n": 60, "redraw": False}, population=population).estimates["truth"].nunique() == 12


CHOICE = {
    "pipelines": {"all": "logistic", "one": {"steps": [{"kind": "filter", "keep": 1}], "model": "logistic"}},
    "choices": {"best": {"among": ["all", "one"], "by": "brier"}},
}


def test_a_choice_has_the_rows_of_the_pipeline_that_each_method_finds_best(tmp_path):
    estimates = run(tmp_path, vary={"sample.n": [40, 60]}, **CHOICE).estimates
    assert_frame_equal(simstudy.load(tmp_path).estimates, estimates)
    wide = estimates.pivot_table(["estimate", "truth"], ["n", "method", "replication"], ["measure", "pipeline"])
    is_all = wide["estimate", "brier", "all"] <= wide["estimate", "brier", "one"]
    assert 0 < is_all.mean() < 1
    for column in ("estimate", "truth"):
        auc = wide[column]["auc"]
        assert list(auc["best"]) == list(np.where(is_all, auc["all"], auc["one"]))


def test_a_choice_can_be_added_to_a_stored_run_and_waits_for_all_its_pipelines(tmp_path, small_tasks):
    run(tmp_path, pipelines=CHOICE["pipelines"])
    assert set(run(tmp_path, **CHOICE).summary()["replications"]) == {6}
    max(tmp_path.glob("estimates/*")).unlink()
    assert list(simstudy.load(tmp_path).summary().groupby("pipeline", sort=False)["replications"].max()) == [6, 5, 5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scenarios": []}, "scenarios is empty"),
        ({"scenario": [{}]}, "Did you mean 'scenarios'"),
        ({"scenarios": [{"n": 50}]}, "scenarios.0: n: unknown table"),
        ({"scenarios": [{"sample.n": 50}, {"sample.n": 1}]}, "with sample.n = 1: sample.n should be"),
        ({"scenarios": [{"sample.n": 60}, {}]}, "two are the same"),
        ({"scenarios": [{"sample.n": 50}], "vary": {"sample.n": [40]}}, "sample.n is both set here and varied"),
        ({"scenarios": [{"vary": [1]}]}, "scenarios.0: vary needs a table"),
        ({**CHOICE, "choices": {"all": {"among": ["all", "one"]}}}, "choices.all: a pipeline has this label"),
        ({**CHOICE, "choices": {"best": {"among": ["all", "on"]}}}, "Did you mean 'one'"),
        ({**CHOICE, "measures": {"brier": "calibration_slope"}}, "cannot rank pipelines"),
        ({"figures": [{"kind": "dots", "name": "a", "targets": "external"}]}, r"needs an \[external\] population"),
        ({"figures": [{"kind": "dots", "name": "a", "where": {"n": 1}}]}, "where: unknown varied key"),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        run(**changes)
