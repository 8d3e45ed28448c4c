import subprocess
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import simstudy
from simstudy import InputError
from simstudy.records import CONTINUOUS
from simstudy.validation import sharing
from support import STUDY_FILE, bootstrap_counts, frame_of, recipe_of, regression, run, validated

QUICK = {"methods": ["apparent", "cv_pooled", "optimism", "oob"], "resamples": 10}


def maximum_likelihood():
    return LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)


def first_predictor(X, y):
    return lambda new: 1 / (1 + np.exp(-new[:, 0]))


@pytest.fixture
def frame(rng):
    return frame_of(*regression(rng, 150, 2)).assign(stage=rng.choice(["I", "II", "III"], 150))


@pytest.mark.parametrize(
    "model",
    [
        maximum_likelihood(),
        make_pipeline(StandardScaler(), maximum_likelihood()),
        make_pipeline(
            make_column_transformer((OneHotEncoder(drop="first"), ["stage"]), remainder="passthrough"),
            maximum_likelihood(),
        ),
        "y ~ x0 + x1 + C(stage)",
        "statsmodels",
        {"kind": "statsmodels", "formula": "~ . - x0 + np.negative(x0 * .5)"},
        lambda X, y: lambda new, fit=maximum_likelihood().fit(X, y): fit.predict_proba(new)[:, 1],  # noqa: B008
    ],
    ids=["estimator", "pipeline", "by_name", "formula", "default_formula", "dot", "function"],
)
def test_an_adapted_logistic_regression_equals_the_built_in_one(frame, model):
    assert_allclose(
        validated(frame, model=model, **QUICK)["estimate"], validated(frame, **QUICK)["estimate"], atol=1e-6
    )


@pytest.mark.parametrize("model", [LinearRegression(), LinearRegression, "y ~ ."])
def test_adapted_least_squares_equals_the_built_in_one(frame, model):
    frame["y"] += frame["x0"] ** 2
    assert_allclose(
        validated(frame, model=model, **QUICK)["estimate"], validated(frame, **QUICK)["estimate"], atol=1e-9
    )


def test_a_function_gets_repeated_rows_their_groups_and_a_seed_of_the_resample(rng):
    X, y = regression(rng, 30, 2)
    X[1], y[1] = X[0], y[0]
    calls, counts = [], bootstrap_counts(rng, 3, 30)

    def watch(X, y, seed, groups, label):
        calls.append((X.copy(), y.copy(), seed, groups))
        X[:], y[:] = 0, 0
        return lambda new: np.full(len(new), label)

    model = {"kind": "function", "function": watch, "params": {"label": 0.5}}
    for _ in range(2):
        validated(frame_of(X, y), model=model, methods=["oob"], bootstrap_counts=counts)
    for (seen_X, seen_y, _, groups), copies in zip(calls, [np.ones(30), *counts] * 2, strict=True):
        assert_array_equal(np.bincount(groups, minlength=30), copies)
        assert_array_equal(np.column_stack([seen_X, seen_y]), np.column_stack([X, y])[groups])
    seeds = [seed for _, _, seed, _ in calls]
    assert seeds[:4] == seeds[4:]
    assert len(set(seeds)) == 4


def test_random_models_repeat_on_any_number_of_cores_and_leave_the_user_untouched(frame, monkeypatch):
    def careless(X, y):
        noise = np.random.random()  # noqa: NPY002
        np.random.seed(1)  # noqa: NPY002
        return lambda new: np.full(len(new), noise)

    forest, options = ExtraTreesClassifier(2), {"methods": ["oob"], "resamples": 20}
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    monkeypatch.setattr(sharing, "_SECONDS_WORTH_PROCESSES", 0)
    for model in (forest, careless):
        first = validated(frame, model=model, **options)
        assert_frame_equal(validated(frame, model=model, jobs=2, **options), first, check_exact=True)
        assert not validated(frame, model=model, seed=2, **options).equals(first)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    estimates = run(pipelines={"careless": careless, "plain": "logistic"}).estimates.query("pipeline == 'plain'")
    assert_array_equal(estimates["estimate"], run().estimates["estimate"])


@pytest.mark.parametrize("steps", [[], [{"kind": "threshold", "folds": 3}]])
def test_a_function_may_refit_one_shared_object(steps):
    shared = LogisticRegression()

    def refit(X, y):
        shared.fit(X, y)
        return lambda new: shared.predict_proba(new)[:, 1]

    design = {"methods": ["apparent", "split"], "measures": ["brier", "error_rate"], "replications": 2}
    theirs, fresh = (
        run(pipelines={"a": {"steps": steps, "model": each}}, **design).estimates
        for each in (refit, LogisticRegression())
    )
    assert_frame_equal(theirs, fresh)


@pytest.mark.parametrize(
    ("in_place", "copying"),
    [
        (StandardScaler(copy=False), StandardScaler()),
        (FunctionTransformer(lambda X: np.multiply(X, 2, out=X)), FunctionTransformer(lambda X: 2 * X)),
    ],
)
def test_a_model_may_change_the_rows_that_it_is_given(frame, in_place, copying):
    theirs, expected = (
        validated(frame, model=make_pipeline(step, LogisticRegression()), **QUICK) for step in (in_place, copying)
    )
    assert_frame_equal(theirs, expected)


def test_a_model_that_cannot_be_sent_to_workers(frame, monkeypatch):
    lock = threading.Lock()

    def locked(X, y):
        with lock:
            return first_predictor(X, y)

    monkeypatch.setattr(sharing, "_SECONDS_WORTH_PROCESSES", 0)
    assert list(validated(frame, model=locked, methods=["oob"], resamples=20, jobs=2)["fits"]) == [20] * 3
    with pytest.raises(InputError, match="use one core"):
        run(pipelines=[locked], jobs=2)


def test_risks_are_clipped_and_logits_are_not():
    X, y = np.array([[-2.0], [-1], [1], [2]]), np.array([0.0, 0, 1, 1])
    far = np.array([[-1000.0], [100], [1000]])
    logits = recipe_of(LogisticRegression(), X, y).fit_whole().fitted.predict(far)[0]
    assert_allclose(logits, LogisticRegression().fit(X, y).decision_function(far))
    clipped = recipe_of(KNeighborsClassifier(1), X, y).fit_whole().fitted.predict(far)[0]
    assert_allclose(clipped, np.log(1e12) * np.array([-1, 1, 1]))


@pytest.mark.parametrize("only", [0.0, 1.0])
def test_a_forest_fitted_to_one_class_predicts_that_class(rng, only):
    fitted = recipe_of(ExtraTreesClassifier(2), rng.normal(size=(9, 2)), np.full(9, only)).fit_whole().fitted
    assert fitted.status[0] == simstudy.kernels.Status.ONE_CLASS
    assert np.sign(fitted.predict(np.zeros((1, 2)))) == 2 * only - 1


def test_a_selection_of_no_predictors_leaves_the_intercept(frame):
    steps = [{"kind": "stepwise", "rule": 1e-30}]
    theirs, ours = (
        validated(frame, pipeline={"steps": steps, "model": each}, **QUICK)
        for each in (maximum_likelihood(), "logistic")
    )
    assert_frame_equal(theirs, ours)


def test_a_model_without_risks_gets_only_the_measures_that_need_none(frame):
    measures = ["auc", "brier", "error_rate"]
    result = simstudy.validate(frame, "y", model=RidgeClassifier(), methods=["split"], measures=measures)
    assert list(result.table["measure"]) == ["auc", "error_rate"]
    assert "brier needs risks" in result.notes[0]


def test_a_pipeline_of_scikit_learn_may_impute_for_itself(frame):
    frame.loc[::5, "x0"] = np.nan
    theirs = validated(frame, model=make_pipeline(SimpleImputer(), maximum_likelihood()), **QUICK)
    ours = validated(frame, pipeline={"steps": ["impute"], "model": "logistic"}, **QUICK)
    assert_allclose(theirs["estimate"], ours["estimate"], atol=1e-6)
    with pytest.raises(InputError, match="contains NaN"):
        validated(frame, model=KNeighborsClassifier(), **QUICK)


@pytest.mark.parametrize("where", ["fit", "predict", "result"])
def test_a_model_that_fails_on_some_resamples_is_counted_with_its_message(rng, where):
    frame, counts = frame_of(*regression(rng, 60, 2)), bootstrap_counts(rng, 30, 60)

    def fussy(X, y, groups):
        if 0 in groups:
            return first_predictor(X, y)
        if where == "fit":
            raise KeyError("subject 0")
        return lambda new: {}["subject 0"] if where == "predict" else np.full(len(new), np.nan)

    options = {"methods": ["optimism", "oob", "cv_pooled"], "measures": ["auc", "error_rate"]}
    result = simstudy.validate(frame, "y", model=fussy, bootstrap_counts=counts, **options)
    table, message = result.table.set_index(["method", "measure"]), "missing" if where == "result" else "'subject 0'"
    rest = validated(frame, model=first_predictor, bootstrap_counts=counts[counts[:, 0] > 0], **options)
    assert_allclose(table["estimate"][:4], rest["estimate"][:4])
    assert table["estimate"]["cv_pooled"].isna().all()
    assert list(table["failed"]) == [(counts[:, 0] == 0).sum()] * 4 + [1, 1]
    assert table["failure"].str.contains(message).all()
    assert message in result.notes[0]


def test_a_study_counts_failures_and_keeps_their_message(tmp_path, caplog):
    def fussy(X, y):
        if y.sum() % 2:
            raise ValueError("an odd number of events")
        return first_predictor(X, y)

    results = run(tmp_path, pipelines={"fussy": fussy}, replications=12)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert (summary["failed"] > 0).all()
    assert set(summary["failure"]) == {"ValueError: an odd number of events"}
    assert_array_equal(results.estimates["truth"].isna(), results.estimates["full_fit_flagged"])
    assert "an odd number of events" in caplog.text


def test_a_model_that_always_fails_stops_at_once(frame, tmp_path):
    calls = []

    def broken(X, y):
        calls.append(1)
        raise RuntimeError("never works")

    with pytest.raises(InputError, match="RuntimeError: never works"):
        validated(frame, model=broken)
    with pytest.raises(InputError, match=r"pipelines.broken: .*RuntimeError: never works"):
        run(tmp_path / "run", pipelines={"fine": "logistic", "broken": broken}, replications=1000)
    assert len(calls) < 40
    assert not (tmp_path / "run").exists()


def test_warnings_become_flags_or_one_note(frame, caplog):
    def talkative(X, y):
        warnings.warn(f"{y.sum()} events", stacklevel=1)
        return first_predictor(X, y)

    assert validated(frame, model=LogisticRegression(max_iter=1), **QUICK)["not_converged"].iloc[-1] == 10
    validated(frame, model=talkative, **QUICK)
    assert caplog.text.count("events") == 1


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LinearRegression(), "LinearRegression is a regressor, but the outcome is binary"),
        ({"kind": "sklearn", "estimator": "sklearn.svm.Nothing"}, "could not load 'sklearn.svm.Nothing'"),
        ({"kind": "sklearn", "estimator": "sklearn.svm.SVC", "params": {"depth": 1}}, "unexpected keyword.*'depth'"),
        ({"kind": "sklearn", "estimator": "sklearn.svm.SVC", "params": {"C": -1}}, "'C' parameter of SVC"),
        ("np.log(y) ~ x0", "the formula predicts 'np.log"),
        ("y ~ x0 + weight", "unknown predictor 'weight'"),
        (lambda X, y: LogisticRegression().fit(X, y), "returned a LogisticRegression. Return a function"),
        (lambda X, y: LogisticRegression().fit(X, y).predict_proba, r"shape \(\d+, 2\)"),
        (lambda X, y: lambda new: new[:, 0], "not within 0 to 1"),
    ],
)
def test_a_mistake_in_a_model_gets_one_message(frame, model, message):
    with pytest.raises(InputError, match=message):
        validated(frame, model=model)


def test_code_beside_a_study_reaches_the_workers_and_is_never_stale(tmp_path):
    (tmp_path / "study.toml").write_text(
        f'{STUDY_FILE}\n[pipelines.mine]\nmodel = {{ kind = "function", function = "models:fit", predicts = "logit" }}'
    )
    (tmp_path / "models.py").write_text("import signs\ndef fit(X, y):\n    return lambda new: signs.SIGN * new[:, 0]\n")
    truths = []
    for sign in ("+1", "-1"):
        (tmp_path / "signs.py").write_text(f"SIGN = {sign}\n")
        truths.append(simstudy.Study.from_toml(tmp_path / "study.toml").run(jobs=2, progress=False).estimates["truth"])
    assert (truths[0] > 0.6).all()
    assert_allclose(truths[0] + truths[1], 1)


@pytest.mark.slow
def test_a_class_defined_in_a_notebook_reaches_the_workers():
    code = """
import simstudy
from sklearn.naive_bayes import GaussianNB
class Mine(GaussianNB): pass
population = {"kind": "logistic", "p": 2, "prevalence": 0.5, "auc": 0.7}
study = simstudy.Study(population=population, sample={"n": 40}, pipelines=[Mine()], methods=["split"], replications=4)
print(study.run(jobs=2, progress=False).summary()["used"].min())
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "4\n"


@pytest.mark.parametrize(
    ("population", "built_in", "adapted", "measures"),
    [
        ({"kind": "logistic", "prevalence": 0.3, "auc": 0.8}, "logistic", maximum_likelihood(), ["auc", "brier"]),
        ({"kind": "linear", "r2": 0.4}, "ols", LinearRegression(), CONTINUOUS.default_measures),
    ],
)
def test_the_truth_of_an_adapted_model_is_drawn_afresh_around_the_exact_one(population, built_in, adapted, measures):
    design = {"population": {**population, "p": 3, "test_cases": 2000}, "methods": ["apparent"], "measures": measures}
    estimates = run(pipelines={"exact": built_in, "drawn": adapted}, replications=30, **design).estimates
    truths = estimates.pivot_table("truth", ["measure", "replication"], "pipeline")
    errors = (truths["drawn"] - truths["exact"]).groupby("measure")
    assert (errors.mean().abs() < 4 * errors.sem()).all()
    assert (errors.std() < 0.03).all()
