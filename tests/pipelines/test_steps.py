import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from simstudy import InputError, kernels
from simstudy.pipelines import Filter, Impute, Oversample, Standardise, Stepwise, Threshold, Undersample
from simstudy.pipelines.stepwise import _Search
from simstudy.records import BINARY, CONTINUOUS
from support import block_of, bootstrap_counts, frame_of, recipe_of, regression, run, validated

seeds = st.integers(0, 2**32)


def resample(seed, n=60, p=6, outcome=BINARY):
    rng = np.random.default_rng(seed)
    return block_of(*regression(rng, n, p, outcome), bootstrap_counts(rng, 1, n)[0], outcome)


def subjects_of(block):
    return next(iter(block)).subjects


@given(seed=seeds)
def test_standardise_and_filter_take_counts_as_repeated_rows(seed):
    block = resample(seed)
    X, y = block.sample.X[subjects_of(block)], block.sample.y[subjects_of(block)]
    decided = Standardise().decide(block)
    assert_allclose([decided["centre"][0], decided["scale"][0]], [X.mean(axis=0), X.std(axis=0)], atol=1e-12)
    for by, strength in (("correlation", np.abs(np.corrcoef(X.T, y)[-1, :-1])), ("variance", X.var(axis=0))):
        assert_array_equal(Filter(keep=2, by=by).decide(block)["keep"][0], np.sort(np.argsort(-strength)[:2]))


def test_filter_prefers_the_first_of_equals_and_anything_to_a_constant(rng):
    X, y = regression(rng, 40, 1)
    block = block_of(np.hstack([np.ones((40, 1)), 0.1 * X + 7, -3 * X, X]), y)
    assert list(Filter(keep=2).decide(block)["keep"][0]) == [1, 2]
    assert list(Filter(keep=9).decide(block)["keep"][0]) == [0, 1, 2, 3]


@given(seed=seeds)
def test_impute_takes_counts_as_repeated_rows(seed):
    block = resample(seed)
    X = np.where(np.random.default_rng(seed).random((60, 6)) < 0.3, np.nan, block.sample.X)
    block = block_of(X, block.sample.y, block.copies[0])
    for by, statistic in (("mean", np.nanmean), ("median", np.nanmedian)):
        assert_allclose(Impute(by=by).decide(block)["fill"][0], statistic(X[subjects_of(block)], axis=0), atol=1e-12)


def test_impute_fills_numbers_and_categories_of_a_table(rng):
    frame = frame_of(*regression(rng, 80, 2)).assign(stage=["I", "II", "III", "II"] * 20)
    gaps = frame.assign(x0=frame["x0"].mask(frame.index < 9), stage=frame["stage"].mask(frame.index % 7 == 0))
    filled = gaps.fillna({"x0": gaps["x0"].mean(), "stage": "II"})
    frozen = {"steps": [{"kind": "impute", "frozen": True}], "model": "logistic"}
    assert_allclose(
        validated(gaps, pipeline=frozen)["estimate"], validated(filled, interval="none")["estimate"], atol=1e-9
    )
    with pytest.raises(InputError, match=r"'x0' has no value in 9 of 80 rows, first in data row 1\..*impute step"):
        validated(gaps)


def test_a_cohort_with_missing_values_needs_impute(rng):
    frame = frame_of(*regression(rng, 200, 2))
    population = {"kind": "cohort", "data": frame.assign(x1=frame["x1"].mask(frame.index % 50 == 3)), "outcome": "y"}
    estimates = run(population=population, pipelines={"filled": {"steps": ["impute"], "model": "ridge"}}).estimates
    assert estimates[["estimate", "truth"]].notna().all(axis=None)
    with pytest.raises(InputError, match="'x1' has no value in 4 of 200 rows"):
        run(population=population)


@pytest.mark.parametrize("model", ["logistic", "firth", "ridge"])
def test_standardising_changes_no_built_in_model(rng, model):
    X, y = regression(rng, 70, 3)
    plain, standardised = (
        recipe_of({"steps": steps, "model": model}, 5 * X + 2019, y).fit_whole().fitted.coefficients
        for steps in ([], ["standardise"])
    )
    assert_allclose(standardised, plain, rtol=1e-8)


@given(seed=seeds, ratio=st.sampled_from([0.5, 1.0]), rare=st.sampled_from([0, 1]))
def test_rebalancing_reaches_its_ratio_and_leaves_the_other_class_alone(seed, ratio, rare):
    is_rare = np.arange(100) < 10
    copies = bootstrap_counts(np.random.default_rng(seed), 1, 100)[0] + (np.arange(100) == 0)
    block = block_of(np.arange(100.0)[:, None], 1.0 * (is_rare == rare), copies)
    under, over = (step(ratio=ratio).apply(block).copies[0] for step in (Undersample, Oversample))
    for each in (under, over):
        assert each[is_rare].sum() == pytest.approx(ratio * each[~is_rare].sum(), abs=0.5)
        assert not each[copies == 0].any()
    assert_array_equal(under[is_rare], copies[is_rare])
    assert_array_equal(over[~is_rare], copies[~is_rare])
    assert (under <= copies).all()
    assert (over >= copies).all()


def test_frozen_oversampling_makes_copies_into_subjects(rng):
    X, y = rng.normal(size=(50, 2)), 1.0 * (np.arange(50) < 10)
    pipeline = {"steps": [{"kind": "oversample", "frozen": True}], "model": "logistic"}
    sample = recipe_of(pipeline, X, y).sample
    assert (len(sample.y), sample.y.sum(), len(sample.distinct.y)) == (80, 40, 50)
    with pytest.raises(InputError, match="given splits, folds and counts no longer fit"):
        validated(frame_of(X, y).assign(fold=np.arange(50) % 5), pipeline=pipeline, fold_column="fold")


@given(seed=seeds, outcome=st.sampled_from([BINARY, CONTINUOUS]), forward=st.booleans())
def test_no_candidate_of_stepwise_beats_its_bound(seed, outcome, forward):
    search = _Search(resample(seed, 50, 6, outcome), 0, forward, "aic")
    current = search._fit(np.arange(6) < 3)
    for column in np.flatnonzero(current.inside != forward):
        deviance = search._fit(current.inside ^ (np.arange(6) == column)).deviance
        assert search._least_deviances(current)[column] <= deviance + 1e-8


@given(seed=seeds, direction=st.sampled_from(["backward", "forward"]))
def test_stepwise_selects_as_if_it_refitted_every_candidate(seed, direction):
    block, step = resample(seed, 50, 8), Stepwise(direction=direction)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "least_deviance_changes", lambda columns, *_: np.full(len(columns), -np.inf))
        refitted = step.decide(block)["keep"][0]
    assert_array_equal(step.decide(block)["keep"][0], refitted)


@pytest.mark.parametrize("direction", ["backward", "forward"])
@pytest.mark.parametrize("outcome", [BINARY, CONTINUOUS])
def test_stepwise_keeps_the_first_of_identical_predictors_and_no_constant(rng, direction, outcome):
    X, y = regression(rng, 300, 1, outcome)
    X = np.column_stack([np.ones(300), y + X[:, 0], y + X[:, 0], 2 * (y + X[:, 0]) + 1])
    assert list(Stepwise(direction=direction).decide(block_of(X, y, outcome=outcome))["keep"][0]) == [1]


@pytest.mark.parametrize(("outcome", "model"), [(BINARY, "logistic"), (CONTINUOUS, "ols")])
def test_forward_selection_ends_on_wide_data(rng, outcome, model):
    pipeline = {"steps": [{"kind": "stepwise", "direction": "forward"}], "model": model}
    fitted = recipe_of(pipeline, *regression(rng, 20, 100, outcome), outcome).fit_whole().fitted
    assert 1 < np.count_nonzero(fitted.coefficients) < 20


@given(seed=seeds, by=st.sampled_from(["youden", "error_rate"]))
def test_no_threshold_is_better_than_the_tuned_one(seed, by):
    rng = np.random.default_rng(seed)
    y, logits, counts = np.arange(30) % 2.0, rng.normal(size=30).round(1), rng.integers(0, 4, 30) * 1.0

    def loss(cut):
        wrong = counts * ((logits >= cut) != y)
        return wrong.sum() if by == "error_rate" else sum(wrong[y == k].sum() / counts[y == k].sum() for k in (0, 1))

    (cut,) = Threshold(by=by).best_cuts(y, logits[None], counts[None])
    assert loss(cut) == pytest.approx(min(map(loss, [*logits, np.inf])))


def test_a_threshold_is_the_middle_one_of_equals_and_needs_two_classes_and_two_logits():
    y, logits = np.array([0.0, 1, 0, 1, 0, 1, 1]), np.array([[1.0, 2, 3, 4, 5, 6, np.nan]] * 2 + [[1.0] * 7])
    counts = np.array([[1.0] * 6 + [0], [1, 0, 1, 0, 1, 0, 0], [1] * 7])
    assert_array_equal(Threshold().best_cuts(y, logits, counts), [3.5, np.nan, np.nan])


def test_a_tuned_threshold_serves_only_the_measures_that_set_none():
    frame = pd.DataFrame({"x": np.arange(20.0), "y": np.isin(np.arange(20), [10, 13, 16, 19]) * 1})
    measures = {
        "tuned": "sensitivity",
        "specificity": "specificity",
        "half": {"kind": "sensitivity", "threshold": 0.5},
        "net_benefit": "net_benefit",
        "brier": "brier",
    }
    plain, tuned = (
        validated(frame, pipeline={"steps": steps, "model": "logistic"}, methods=["apparent"], measures=measures)[
            "estimate"
        ]["apparent"]
        for steps in ([], ["threshold"])
    )
    assert list(tuned[["tuned", "specificity", "net_benefit"]]) == pytest.approx([1, 10 / 16, (4 - 6) / 20])
    assert list(tuned[["half", "brier"]]) == pytest.approx(list(plain[["tuned", "brier"]]))


def test_a_tuned_threshold_is_judged_alike_by_truth_and_by_every_method():
    population = {"kind": "logistic", "p": 2, "prevalence": 0.1, "auc": 0.8}
    methods = ["split", "cv", "cv_pooled", {"kind": "oob", "resamples": 10}, {"kind": "632plus", "resamples": 10}]
    pipelines = {"youden": {"steps": ["threshold"], "model": "logistic"}}
    design = {"population": population, "sample": {"n": 8000}, "methods": methods, "pipelines": pipelines}
    summary = run(replications=30, measures=["sensitivity", "error_rate"], **design).summary()
    assert (summary.query("measure == 'sensitivity'")["truth"] > 0.6).all()
    assert (summary["bias"].abs() < 4 * summary["bias_mcse"]).all()


@pytest.mark.parametrize(
    ("steps", "model", "message"),
    [
        (["standardise", "impute"], "ols", "Put impute first"),
        (["standardise", {"kind": "filter", "keep": 1, "by": "variance"}], "ols", "all variances are equal"),
        (["threshold", "threshold"], "ols", "listed twice"),
        (["oversample"], "ols", "steps.0: oversample is a step for a binary outcome"),
        ([{"kind": "stepwise", "rule": "p"}], "ols", "steps.0.rule: .* a p-value such as 0.05"),
        (["filter"], "ols", "steps.0.keep is missing"),
        (
            ["stepwise"],
            "ridge",
            'backward selection cannot be fitted to 10 rows with 12 predictors. Use direction = "f',
        ),
        (["standardise"], "ols", r"ols cannot be fitted to 10 rows with 12 predictors. Use a penalised model \(ridge"),
    ],
)
def test_a_pipeline_that_cannot_work_is_refused(rng, steps, model, message):
    with pytest.raises(InputError, match=message):
        validated(frame_of(*regression(rng, 10, 12, CONTINUOUS)), pipeline={"steps": steps, "model": model})
