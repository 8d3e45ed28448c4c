"""Each truth that an estimate can be held against."""

import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import simstudy
from simstudy import InputError, populations
from simstudy.cli import app
from simstudy.measures import AUC
from simstudy.pipelines import Logistic
from support import STUDY, fit_once, frame_of, regression, run, study, validated

EXTERNAL = {"methods": ["split", "external"], "measures": ["auc", "brier"]}


def assert_unbiased(summary):
    assert (summary["bias"].abs() < 4 * summary["bias_mcse"]).all()


def test_the_command_summarises_a_stored_run_against_each_target(tmp_path):
    results = run(tmp_path, external={"sd": 0.5}, **EXTERNAL)
    for target, column, rows in (
        ("expected", "truth", 4),
        ("training", "truth_training", 2),
        ("external", "truth_external", 4),
    ):
        summary = pd.read_csv(
            io.StringIO(CliRunner().invoke(app, ["summary", str(tmp_path), "--target", target]).stdout)
        )
        means = results.estimates.groupby(["method", "measure"], sort=False)[column].mean().dropna()
        assert list(summary["target"]) == [target] * rows
        assert list(summary["truth"]) == pytest.approx(list(means))
    refused = CliRunner().invoke(app, ["summary", str(tmp_path), "--target", "train"])
    assert (refused.exit_code, "Did you mean 'training'?" in refused.stderr) == (2, True)


@pytest.mark.parametrize(("target", "message"), [("training", "one repeat"), ("external", "an .external. population")])
def test_a_target_that_the_run_lacks_is_refused(target, message):
    with pytest.raises(InputError, match=message):
        run(methods=[{"kind": "split", "repeats": 2}, "cv"]).summary(target)


def test_a_holdout_auc_is_unbiased_for_the_training_part():
    results = run(methods=[{"kind": "split", "test": 0.7}], measures=["auc"], replications=1000)
    assert_unbiased(results.summary("training"))
    assert (results.summary()["bias"] < -4 * results.summary()["bias_mcse"]).all()


def test_the_training_part_of_peeking_is_that_of_the_split_reported():
    design = {"methods": [{"kind": "split", "best_of": 5}], "measures": ["auc"], "replications": 1}
    (scenario,), row = study(**design).scenarios, run(**design).estimates.iloc[0]
    sample, trial = scenario.trial("logistic", STUDY["seed"], 0)
    found = {}
    for index in range(5):
        counts = trial._resamples(scenario.comparison.methods["split"].resampler).plan.counts(slice(None))[index]
        fitted = fit_once(Logistic(), sample.X[counts == 1], sample.y[counts == 1])
        score = AUC()(sample.y, fitted.predict(sample.X)[0], counts == 0)
        found[score] = scenario.population.truth(fitted, sample, {"auc": AUC()})["auc"].value
    assert (row["estimate"], row["truth_training"]) == pytest.approx(max(found.items()))


def test_a_population_of_one_s_own_is_prepared_for_its_sample_size_alone():
    sizes = []

    class Mine(populations.Logistic):
        def prepare(self, size):
            sizes.append(size.n)

    assert len(study(population=Mine(p=2, prevalence=0.3, auc=0.7)).scenarios) == 1
    assert sizes == [60]


def test_an_external_population_changes_nothing_in_the_source():
    alone, beside = run().estimates, run(external={"prevalence": 0.6}).estimates
    columns = [name for name in alone.columns if "external" not in name]
    assert_frame_equal(alone[columns], beside[columns])
    assert alone["truth_external"].isna().all()


@pytest.mark.parametrize(
    "external",
    [None, {"mean": 0.5, "effects": 0.5}, {**STUDY["population"], "auc": 0.6, "terms": {"x1^2": 1}, "test_cases": 500}],
    ids=["itself", "shifted", "whole"],
)
def test_the_external_method_is_unbiased_for_truth_where_it_samples(external):
    results = run(external=external, methods=["external"], replications=300)
    assert_unbiased(results.summary("external" if external else "conditional"))


def test_external_validation_uses_the_tuned_threshold_and_the_full_fit_of_a_shared_object():
    kept = {}

    def overwriting(X, y):
        kept["slopes"] = np.linalg.lstsq(X, y - y.mean())[0]
        return lambda new: 1 / (1 + np.exp(-3 - new @ kept["slopes"]))

    design = {"pipelines": {"a": {"steps": ["threshold"], "model": overwriting}}, "measures": ["error_rate"]}
    after, alone = (run(methods=methods, **design).estimates for methods in (["cv", "external"], ["external"]))
    assert list(after.query("method == 'external'")["estimate"]) == list(alone["estimate"])
    assert alone["estimate"].mean() < 0.5


def test_another_cohort_is_tested_whole_and_the_same_one_without_the_sample(rng):
    first, second = (frame_of(*regression(rng, 100, 2)) for _ in range(2))
    design = {"population": {"kind": "cohort", "data": first, "outcome": "y"}, "measures": ["auc"]}
    same = run(external=design["population"], methods=[{"kind": "external", "n": 39}], **design).estimates
    assert list(same["truth_external"]) == list(same["truth"])
    with pytest.raises(InputError, match=r"methods\.external: a sample needs 120 subjects"):
        run(methods=["external"], **design)

    design["external"] = {"kind": "cohort", "data": second, "outcome": "y"}
    sample, _ = study(**design).scenarios[0].trial("logistic", STUDY["seed"], 0)
    prediction = fit_once(Logistic(), sample.X, sample.y).predict(second[["x0", "x1"]].to_numpy())[0]
    assert run(**design).estimates["truth_external"][0] == pytest.approx(AUC()(second["y"], prediction, np.ones(100)))


@pytest.mark.parametrize(
    ("external", "message"),
    [
        ({"mean": [1, 2]}, "external: mean has 2 values. Give one, or one for each of 3 predictors"),
        ({"prevalence": 0.2, "intercept": 1}, "both set the intercept"),
        ({"prevalance": 0.2}, "Did you mean 'prevalence'"),
        ({**STUDY["population"], "p": 4}, "it has 'x4' where the population has nothing"),
        ({"kind": "linear", "p": 3, "r2": 0.2}, "its outcome is continuous"),
        ({**STUDY["population"], "auc": 0.9, "signal": 0}, "external: auc = 0.9 cannot be reached"),
        ({**STUDY["population"], "missing": {"share": 0.1}}, "Add an impute step"),
    ],
)
def test_an_external_population_that_does_not_fit_is_refused(external, message):
    with pytest.raises(InputError, match=message):
        _ = study(external=external).scenarios


def test_validate_says_how_to_validate_externally(rng):
    with pytest.raises(InputError, match="test column, and use split"):
        validated(frame_of(*regression(rng, 50, 2)), methods=["external"])


def test_an_older_run_has_the_expected_target_too(request):
    summary = simstudy.load(request.path.parent / "stored/format1").summary("expected")
    assert summary["rmse"].notna().all()
