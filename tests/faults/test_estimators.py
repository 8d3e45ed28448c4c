import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, RidgeCV
from sklearn.metrics import recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import simstudy
from simstudy import InputError
from simstudy.pipelines import Recipe
from simstudy.pipelines.adapters import logits_of
from simstudy.records import BINARY, CONTINUOUS, Sample
from simstudy.seeds import Seed
from support import bootstrap_counts, frame_of, recipe_of, regression, run, validated


class OverlapRecorder(GaussianNB):
    """Records how many scored rows share their first predictor, which identifies a unit, with a training row."""

    overlaps = None

    def fit(self, X, y):
        self.units_ = set(X[:, 0])
        return super().fit(X, y)

    def predict(self, X):
        OverlapRecorder.overlaps.append(len(self.units_ & set(X[:, 0])))
        return super().predict(X)

    def predict_proba(self, X):
        self.predict(X)
        return super().predict_proba(X)


def make_search(cv, estimator=None):
    return GridSearchCV(estimator or OverlapRecorder(), {}, cv=cv, error_score="raise")


def count_overlaps(model, rng, *, has_groups=False):
    """Fit one bootstrap resample of 40 units, and return the overlaps of the inner training and test sets."""
    OverlapRecorder.overlaps = []
    units = np.arange(40).repeat(3 if has_groups else 1)
    X, y = np.column_stack([units, rng.normal(size=len(units))]), np.arange(len(units)) % 2.0
    order = rng.permutation(len(units))
    sample = Sample(X[order], y[order], BINARY, groups=units[order] if has_groups else None)
    pipeline = simstudy.pipelines.Pipeline.model_validate(model)
    Recipe(pipeline, sample, Seed().keyed(1)).fit(bootstrap_counts(rng, 1, 40)[0].astype(np.int64)[units[order]])
    assert OverlapRecorder.overlaps
    return sum(OverlapRecorder.overlaps)


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        *map(make_search, [None, 3, StratifiedKFold(5, shuffle=True), RepeatedStratifiedKFold(n_repeats=2)]),
        *map(make_search, [ShuffleSplit(3), LeaveOneOut(), GroupKFold(4)]),
        make_pipeline(StandardScaler(), make_search(StratifiedKFold(4, shuffle=True))),
        make_search(3, make_search(StratifiedKFold(3, shuffle=True))),
        CalibratedClassifierCV(OverlapRecorder(), cv=StratifiedKFold(3, shuffle=True)),
        StackingClassifier([("bayes", OverlapRecorder())], cv=StratifiedKFold(3, shuffle=True)),
    ],
)
def test_inner_folds_keep_copies_and_groups_together(model, rng, has_groups):
    assert count_overlaps(model, rng, has_groups=has_groups) == 0


def test_copies_apart_keeps_the_leak(rng):
    estimator = make_search(StratifiedKFold(5, shuffle=True))
    assert count_overlaps({"kind": "sklearn", "estimator": estimator, "copies": "apart"}, rng) > 0


def test_nested_search_after_a_transformer_keeps_copies_together_and_refuses_groups(rng):
    model = make_search(3, make_pipeline(StandardScaler(), make_search(StratifiedKFold(3, shuffle=True))))
    assert count_overlaps(model, rng) == 0
    with pytest.raises(InputError, match='copies="apart"'):
        count_overlaps(model.set_params(error_score=np.nan), rng, has_groups=True)


def test_inner_folds_are_no_more_than_the_subjects_with_an_event(rng):
    X, y = rng.normal(size=(30, 2)), (np.arange(30) < 3).astype(float)
    search = GridSearchCV(GaussianNB(), {}, cv=5, scoring="roc_auc", error_score="raise")
    assert recipe_of(search, X, y).fit(np.full(30, 2)).fitted.status[0] == 0


def test_search_on_distinct_subjects_is_unchanged(rng):
    X, y = regression(rng, 60, 2)
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 9, 25]}, cv=3)
    assert_allclose(
        recipe_of(search, X, y).fit_whole().fitted.predict(X)[0], logits_of(search.fit(X, y).predict_proba(X)[:, 1])
    )


def test_ridge_cv_does_not_predict_a_subject_from_its_copies(rng):
    X, y = rng.normal(size=(40, 60)), rng.normal(size=40)

    def get_training_error(copies):
        model = {"kind": "sklearn", "estimator": RidgeCV([1e-3, 1e4]), "copies": copies}
        return np.var(recipe_of(model, X, y, CONTINUOUS).fit(np.full(40, 2)).fitted.predict(X)[0] - y)

    assert get_training_error("apart") < 0.01 < 0.5 * y.var() < get_training_error("together")


@pytest.mark.parametrize(
    "model",
    [
        FixedThresholdClassifier(LogisticRegression(), threshold=0.15),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.4, pos_label=0),
        FixedThresholdClassifier(LogisticRegression(), threshold=-0.7, response_method="decision_function"),
        FixedThresholdClassifier(RidgeClassifier(), threshold=-0.3),
        FixedThresholdClassifier(KNeighborsClassifier(), threshold=0.2),
        make_pipeline(StandardScaler(), TunedThresholdClassifierCV(LogisticRegression(), scoring="f1", cv=3)),
    ],
)
def test_threshold_measures_use_the_estimator_s_threshold(rng, model):
    X, y = regression(rng, 200, 3)
    calls = model.fit(X, y).predict(X)
    table = validated(frame_of(X, y), model=model, methods=["apparent"], measures=["sensitivity", "specificity"])
    assert_allclose(table["estimate"], [recall_score(y, calls), recall_score(y, calls, pos_label=0)])


def test_estimator_s_threshold_applies_to_every_resample_and_to_the_truth():
    design = {"methods": ["cv", "cv_pooled", {"kind": "oob", "resamples": 5}], "replications": 2}
    fixed = FixedThresholdClassifier(LogisticRegression(), threshold=0.15)
    actual = run(pipelines={"model": fixed}, measures=["sensitivity"], **design)
    expected = run(
        pipelines={"model": LogisticRegression()}, measures=[{"kind": "sensitivity", "threshold": 0.15}], **design
    )
    assert_frame_equal(actual.estimates, expected.estimates)


def make_selecting_search(template, *candidates):
    return GridSearchCV(Pipeline([("model", template)]), {"model": list(candidates)}, cv=2)


def test_search_that_selects_a_model_without_risks_has_no_brier_score(rng):
    search = make_selecting_search(LogisticRegression(), SVC())
    result = simstudy.validate(frame_of(*regression(rng, 60, 2)), "y", model=search, methods=["split"])
    assert list(result.table["measure"]) == ["auc"]
    assert "brier needs risks" in result.notes[0]
    methods = ["split", {"kind": "cv_pooled", "folds": 3}, {"kind": "nested_cv", "folds": 3, "repeats": 1}, "external"]
    estimates = run(pipelines={"search": search}, methods=methods, replications=1).estimates.set_index("measure")
    assert estimates.loc["brier", ["estimate", "truth"]].isna().all(axis=None)
    assert estimates.loc["auc", ["estimate", "truth"]].notna().all(axis=None)


@pytest.mark.parametrize(
    "model", [StackingClassifier([("bayes", GaussianNB())], cv=2), make_selecting_search(SVC(), GaussianNB())]
)
def test_estimator_that_gains_predict_proba_by_fitting_has_a_brier_score(rng, model):
    X, y = regression(rng, 60, 2)
    table = validated(frame_of(X, y), model=model, methods=["apparent"], measures=["brier"])
    assert table["estimate"].item() == pytest.approx(np.mean((model.fit(X, y).predict_proba(X)[:, 1] - y) ** 2))


def test_lightgbm_gets_one_thread(rng):
    from lightgbm import LGBMClassifier

    class ThreadRecorder(LGBMClassifier):
        def fit(self, X, y):
            thread_counts.append(self.n_jobs)
            return super().fit(X, y)

    thread_counts = []
    validated(frame_of(*regression(rng, 60, 2)), model=ThreadRecorder(n_estimators=2), methods=["split"])
    assert thread_counts == [1, 1]


def test_prints_of_a_model_go_to_standard_error(capsys):
    def fit(X, y):
        print("fitting")
        return lambda new: np.full(len(new), 0.5)

    simstudy.validate("base.csv", "died", model=fit, methods=["apparent"])
    assert capsys.readouterr() == ("", "fitting\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "params", "log"),
    [
        ("lightgbm.LGBMClassifier", "n_estimators = 2", "[LightGBM]"),
        ("sklearn.svm.SVC", "verbose = true", "optimization finished"),
    ],
)
def test_json_output_has_no_log_of_the_model(tmp_path, estimator, params, log):
    (tmp_path / "model.toml").write_text(
        f'model = {{ kind = "sklearn", estimator = "{estimator}", params = {{ {params} }} }}'
    )
    options = ["--outcome", "died", "--pipeline", tmp_path / "model.toml", "--methods", "split", "--format", "json"]
    command = [Path(sys.executable).with_name("simstudy"), "validate", "base.csv", *options]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(process.stdout)[0]["method"] == "split"
    assert log in process.stderr


def test_generator_with_three_outcome_values_needs_its_type():
    def generate(n, rng):
        return pd.DataFrame({"x": rng.normal(size=n)}), rng.integers(3, size=n)

    design = {"methods": ["apparent"], "measures": ["mse"], "replications": 1}
    with pytest.raises(InputError, match=r"3 values \(0, 1, 2\).*outcome_type"):
        run(population=generate, **design)
    assert run(population={"kind": generate, "outcome_type": "continuous"}, **design).estimates["estimate"].item() > 0
