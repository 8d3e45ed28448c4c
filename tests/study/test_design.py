import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import InputError
from simstudy.measures import AUC, Brier
from simstudy.populations import Logistic
from simstudy.records import Size
from simstudy.study import SampleSize
from simstudy.study.experiments import shipped_experiments
from simstudy.validation import Optimism, Split
from support import STUDY, STUDY_FILE, run, study


def population(**changes):
    return {**STUDY["population"], **changes}


@pytest.mark.parametrize(
    ("sample", "prevalence", "p", "size", "epv"),
    [
        ({"epv": 1}, 0.07, 7, Size(100, 7), 1),
        ({"epv": 10}, 0.1, 20, Size(2000, 200), 10),
        ({"epv": 80}, 2851 / 40830, 8, Size(9165, 640), 80),
        ({"epv": 5, "events": "random"}, 0.3, 2, Size(33), 5),
        ({"n": 100}, 0.3, 3, Size(100), 10),
        ({"n": 101, "events": "fixed"}, 0.3, 3, Size(101, 30), 10),
        ({"n": 100, "events": 12}, 0.3, 3, Size(100, 12), 4),
    ],
)
def test_sample_sizes(sample, prevalence, p, size, epv):
    assert SampleSize(**sample).resolve(Logistic(p=p, prevalence=prevalence, auc=0.7)) == (size, epv)


def test_the_grid_is_crossed_and_each_key_is_a_column(tmp_path):
    correlations = ["independent", {"kind": "ar1", "rho": 0.5}]
    vary = {"sample.epv": [5, 7.5], "population.p": np.array([2, 4]), "population.correlation": correlations}
    summary = run(tmp_path, sample=None, vary=vary, methods=["apparent"], measures=["auc"]).summary()
    assert list(summary["n"]) == [33, 33, 66, 66, 50, 50, 100, 100]
    assert list(summary["sample.epv"]) == list(summary["epv"])
    assert list(summary["population.p"]) == list(summary["p"])
    assert summary["population.correlation"].nunique() == 2


def test_an_option_of_a_method_can_vary_on_the_same_samples():
    estimates = run(methods=["cv"], vary={"methods": {"cv": {"folds": [2, 5]}}}).estimates
    two, five = (rows for _, rows in estimates.groupby("methods.cv.folds"))
    assert (set(two["fits"]), set(five["fits"])) == ({2}, {5})
    assert list(two["truth"]) == list(five["truth"])


def test_an_option_of_a_step_can_vary():
    pipelines = {"a": {"steps": ["standardise", "filter"], "model": "logistic"}}
    vary = {"pipelines.a.steps.filter.keep": [1, 2], "pipelines.a.steps.1.frozen": [True]}
    steps = [scenario.pipelines["a"].steps[1] for scenario in study(pipelines=pipelines, vary=vary).scenarios]
    assert [(step.keep, step.frozen) for step in steps] == [(1, True), (2, True)]


def test_objects_and_plain_values_give_the_same_study():
    vary = {"population.p": [4, 6], "population.signal": [4]}
    objects = run(
        population=Logistic(p=3, prevalence=0.3, auc=0.75),
        sample=SampleSize(n=60),
        methods=[Split(), Optimism(resamples=20)],
        measures=[AUC(), Brier()],
        vary=vary,
    )
    pd.testing.assert_frame_equal(objects.estimates, run(vary=vary).estimates)


def test_a_study_file_may_have_a_byte_order_mark(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY_FILE, encoding="utf-8-sig", newline="\r\n")
    assert simstudy.Study.from_toml(tmp_path / "study.toml").replications == 4


def test_the_shipped_experiments_load_without_their_data():
    assert {"steyerberg2001", "steyerberg2001_gusto"} <= set(shipped_experiments())
    assert all(simstudy.Study.from_toml(name).title for name in shipped_experiments())


TWO_SIZES = {"vary": {"sample.n": [40, 60]}, "pipelines": {"a": "logistic", "b": "firth"}}


def test_a_pipeline_can_run_in_only_some_scenarios_with_the_same_numbers():
    everywhere, some = (run(**TWO_SIZES, only=only).estimates for only in (None, {"a": {"sample.n": [60]}}))
    expected = everywhere.query("pipeline == 'b' or n == 60").reset_index(drop=True)
    pd.testing.assert_frame_equal(some, expected, check_exact=True)


def test_so_can_a_method():
    everywhere, some = (run(**TWO_SIZES, only=only) for only in (None, {"split": {"sample.n": [60]}}))
    expected = everywhere.estimates.query("method != 'split' or n == 60").reset_index(drop=True)
    pd.testing.assert_frame_equal(some.estimates, expected, check_exact=True)
    assert "It was run only where n was 60" in some.methods_text()


BINARY_PAIR = {"kind": "binary", "prevalences": [0.05, 0.9]}
BINARY_TRIO = {"kind": "binary", "prevalences": [0.5, 0.5, 0.5]}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"methods": {"b": {"kind": "oob", "nboot": 500}}}, "methods.b.nboot: .* Did you mean 'resamples'"),
        ({"replicatons": 5}, "Did you mean 'replications'"),
        ({"replications": True}, "replications: expected a number"),
        ({"replications": 10**9}, "above the limit"),
        ({"population": None}, "population is missing"),
        ({"population": {"p": 3}}, "population: expected the kind"),
        ({"population": population(prevalance=0.2)}, "population.prevalance: .* Did you mean 'prevalence'"),
        ({"population": population(auc=1.2)}, "population.auc should be less than 1, but is 1.2"),
        ({"population": population(auc=float("nan"))}, "population.auc should be"),
        ({"population": population(signal=4)}, "only 3 predictors"),
        ({"population": population(signal=0)}, "cannot be reached"),
        ({"population": population(coefficients=[1, 2])}, "3 by p and 2 by coefficients"),
        ({"population": population(predictors=BINARY_TRIO, signal=1, auc=0.95)}, "cannot be reached"),
        ({"population": population(correlation={"kind": "ar1", "rho": 1})}, "population.correlation.rho should"),
        ({"population": population(correlation={"kind": "exchangeable", "rho": -0.6})}, "Raise rho above -0.5"),
        ({"population": population(p=2, correlation={"kind": "matrix", "values": [[1, 2], [2, 1]]})}, "definite"),
        ({"population": population(p=2, predictors=BINARY_PAIR, correlation={"kind": "ar1", "rho": 0.5})}, "1 and 2"),
        (
            {"population": population(predictors=BINARY_TRIO, correlation={"kind": "exchangeable", "rho": -0.45})},
            "no binary predictors have",
        ),
        ({"population": {"kind": "linear", "p": 2, "r2": 0.3}, "sample": {"epv": 5}}, "has no events"),
        ({"sample": {"n": 50, "epv": 5}}, "either n or epv"),
        ({"sample": {"n": 50, "events": 80}}, "80 events in 50 rows is impossible"),
        ({"sample": {"n": 50, "events": "fixd"}}, "sample.events: expected"),
        ({"sample": {"epv": 0.1}}, "0 events in 1 rows"),
        ({"sample": {"n": 10**9}}, "above the limit"),
        ({"sample": {"n": [50, 100]}}, "sample.n should be a valid integer"),
        ({"pipelines": {"a": {"model": "ols"}}}, "pipelines.a: ols is a model for a continuous outcome"),
        ({"pipelines": {"a": {"modle": "ols"}}}, "Did you mean 'model'"),
        ({"pipelines": {"a": {"steps": ["impuet"], "model": "logistic"}}}, "pipelines.a.steps.0: .*'impute'"),
        ({**TWO_SIZES, "only": {"c": {"sample.n": [40]}}}, "only: unknown pipeline or method 'c'"),
        ({**TWO_SIZES, "only": {"a": {"sample.n": [41]}}}, "only: a: sample.n is never 41"),
        ({**TWO_SIZES, "only": {"a": {"population.p": [3]}}}, "only: a: unknown varied key 'population.p'"),
        ({"figures": [{"kind": "dots", "name": "../a"}]}, "figures.0.name"),
        ({"figures": [{"kind": "dots", "name": "a", "methods": ["splt"]}]}, "figures.0: unknown method 'splt'"),
        ({"figures": [{"kind": "dots", "name": "a"}] * 2}, "figures.1: two figures are named 'a'"),
        ({**TWO_SIZES, "figures": [{"kind": "curves", "name": "a", "x": "sample.m"}]}, "figures.0: x: .*'sample.n'"),
        ({"vary": {"sample.m": [1]}}, "sample.m: unknown key"),
        ({"vary": {"smaple.n": [50]}}, "Did you mean 'sample'"),
        ({"vary": {"sample.n": 50}}, "needs a list"),
        ({"vary": {"sample.n": [50, 50.0]}}, "a value twice"),
        ({"vary": {"methods.splt.test": [0.5]}}, "Did you mean 'split'"),
        ({"vary": {"population.auc": [0.7, 1.2]}}, "with population.auc = 1.2: "),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        study(**changes).run(tmp_path / "out")
    assert not (tmp_path / "out").exists()
