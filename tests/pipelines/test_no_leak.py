"""Held-out rows change nothing that a pipeline decides, unless the decision is frozen."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from simstudy.pipelines import MODELS, STEPS
from simstudy.records import BINARY, CONTINUOUS
from support import bootstrap_counts, recipe_of, regression


def noisy_means(X, y, seed):
    """A model that feels the location and scale of every predictor, and its seed."""
    direction = X[y > y.mean()].mean(axis=0) + np.random.default_rng(seed).normal(size=X.shape[1])
    return lambda new: new @ direction


FUNCTION = {"kind": "function", "function": noisy_means, "predicts": "logit"}
FOREST = {"kind": "sklearn", "estimator": "sklearn.ensemble.ExtraTreesClassifier", "params": {"n_estimators": 2}}
PENALISED = [
    {"kind": kind, **options}
    for kind in ("ridge", "lasso", "elastic_net")
    for options in ({"penalty": 0.05}, {"grid": 20}, {"grid": 20, "rule": "1se", "copies": "apart"})
]
FOR_BOTH = [
    {"kind": "impute"},
    {"kind": "impute", "by": "median"},
    {"kind": "standardise"},
    {"kind": "filter", "keep": 2},
    {"kind": "filter", "keep": 2, "by": "variance"},
    {"kind": "stepwise"},
    {"kind": "stepwise", "direction": "forward", "rule": 0.2},
]
FOR_BINARY = [{"kind": "undersample"}, {"kind": "oversample"}, {"kind": "threshold"}, {"kind": "threshold", "folds": 3}]
ALL_AT_ONCE = [{"kind": kind} for kind in ("impute", "oversample", "standardise", "stepwise", "threshold")]

PIPELINES = [
    *((BINARY, [], model) for model in [{"kind": "logistic"}, {"kind": "firth"}, FOREST]),
    (CONTINUOUS, [], {"kind": "ols"}),
    *(
        (outcome, [], model)
        for outcome in (BINARY, CONTINUOUS)
        for model in [*PENALISED, {"kind": "statsmodels"}, FUNCTION]
    ),
    *((CONTINUOUS, [step], FUNCTION) for step in FOR_BOTH),
    *((BINARY, [step], model) for step in FOR_BOTH + FOR_BINARY for model in (FUNCTION, {"kind": "lasso", "grid": 10})),
    (BINARY, ALL_AT_ONCE, {"kind": "ridge", "grid": 10}),
]


def name_of(value):
    parts = value if isinstance(value, list) else [value] if isinstance(value, dict) else [{"": value.name}]
    return "+".join("_".join(str(each) for each in part.values() if isinstance(each, str | float)) for part in parts)


def problem(seed, outcome, steps, model):
    rng = np.random.default_rng(seed)
    is_wide = "grid" in model and not steps and seed % 2
    X, y = regression(rng, 60, 80 if is_wide else 5, outcome)
    y[:15] = 0
    if steps and steps[0]["kind"] == "impute":
        X[rng.random(X.shape) < 0.1] = np.nan
    return X, y, bootstrap_counts(rng, 1, len(y))[0].astype(np.int64)


def decisions(recipe, copies, X):
    fit = recipe.fit(copies)
    return np.append(fit.fitted.predict(X), [fit.cut, fit.fitted.status[0]])


def test_every_model_and_step_is_covered():
    assert {model["kind"] for _, _, model in PIPELINES} == {model.kind for model in MODELS}
    assert {step["kind"] for _, steps, _ in PIPELINES for step in steps} == {step.kind for step in STEPS}


@pytest.mark.parametrize(("outcome", "steps", "model"), PIPELINES, ids=name_of)
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32), garbage=st.sampled_from([np.nan, np.inf, 1e12, None]))
def test_rows_with_count_zero_change_no_fit(outcome, steps, model, seed, garbage):
    X, y, copies = problem(seed, outcome, steps, model)
    corrupt_X, corrupt_y = X.copy(), y.copy()
    corrupt_X[copies == 0] = -3 * X[copies == 0] if garbage is None else garbage
    corrupt_y[copies == 0] = np.nan if garbage is np.nan else 1 - y[copies == 0]
    pipeline = {"steps": steps, "model": model}
    clean, corrupt = recipe_of(pipeline, X, y, outcome), recipe_of(pipeline, corrupt_X, corrupt_y, outcome)
    if garbage is None:
        # The whole-sample fit, which resamples may start from, has seen the corrupt rows.
        corrupt.fit_whole()
    assert_allclose(decisions(corrupt, copies, X), decisions(clean, copies, X), rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("outcome", "steps", "model"),
    [
        *((outcome, [], model) for outcome in (BINARY, CONTINUOUS) for model in PENALISED),
        *((CONTINUOUS, [step], {"kind": "ols"}) for step in FOR_BOTH),
        *((BINARY, [step], {"kind": "logistic"}) for step in FOR_BOTH + FOR_BINARY),
        (BINARY, [*ALL_AT_ONCE, {"kind": "filter", "keep": 2}], {"kind": "ridge", "grid": 10}),
        (BINARY, [{**step, "frozen": True} for step in FOR_BOTH[1:4] + FOR_BINARY[2:3]], {"kind": "firth"}),
    ],
    ids=name_of,
)
@settings(max_examples=4)
@given(seed=st.integers(0, 2**32))
def test_a_resample_is_fitted_alike_alone_and_in_a_block(outcome, steps, model, seed):
    X, y, _ = problem(seed, outcome, steps, model)
    recipe = recipe_of({"steps": steps, "model": model}, X, y, outcome)
    recipe.fit_whole()
    counts = bootstrap_counts(np.random.default_rng(seed), 5, len(y)).astype(np.uint8)
    together = recipe.predict(counts, recipe.sample.distinct.merge(counts), held_out_only=False)
    alone = [decisions(recipe, copies, X) for copies in counts]
    assert_allclose(np.column_stack(together[:3]), alone, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("steps", "model"),
    [
        *(([{**step, "frozen": True}], FUNCTION) for step in FOR_BOTH + FOR_BINARY[2:]),
        *(([], {"kind": kind, "frozen": True}) for kind in ("ridge", "lasso", "elastic_net")),
    ],
    ids=name_of,
)
def test_what_is_frozen_leaks_and_leaves_the_whole_sample_fit_alone(steps, model):
    X, y, copies = problem(0, BINARY, steps, model)
    corrupt_X = X.copy()
    corrupt_X[copies == 0] = np.outer(2 * y[copies == 0] - 1, [0, 0, 0, 9, 9]) + X[copies == 0] * [1, 1, 9, 1, 1]
    clean, corrupt = (recipe_of({"steps": steps, "model": model}, each, y) for each in (X, corrupt_X))
    whole, _ = clean.fit_whole(), corrupt.fit_whole()
    assert np.abs(decisions(corrupt, copies, X) - decisions(clean, copies, X)).max() > 1e-3

    steps, model = [{**step, "frozen": False} for step in steps], model if steps else {"kind": model["kind"]}
    honest = recipe_of({"steps": steps, "model": model}, X, y).fit_whole()
    assert honest.cut == whole.cut
    assert_allclose(honest.fitted.predict(X), whole.fitted.predict(X), rtol=0, atol=0)
