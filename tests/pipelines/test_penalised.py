import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from simstudy import InputError
from simstudy.kernels import Status
from simstudy.pipelines import ElasticNet, Filter, Lasso, Ridge, paths
from simstudy.pipelines.block import Block
from simstudy.pipelines.paths import Paths
from simstudy.records import BINARY, CONTINUOUS
from support import bootstrap_counts, frame_of, recipe_of, regression, training_of, validated

seeds, outcomes = st.integers(0, 2**32), st.sampled_from([BINARY, CONTINUOUS])


def awkward(seed, outcome):
    """Tall or wide, and independent, nearly collinear, rare, duplicated or skewed on any scale."""
    rng = np.random.default_rng(seed)
    n, p = rng.choice([20, 60, 150]), rng.choice([1, 5, 40, 300])
    X, y = regression(rng, n, p, outcome)
    X = [
        X,
        0.03 * X + X[:, :1],
        1.0 * (X > 1.2),
        np.hstack([X, X]),
        np.exp(2 * X) * 10.0 ** rng.integers(-3, 9, p) + 2019,
    ][rng.integers(5)]
    y[:6] = [0, 1] * 3
    copies = bootstrap_counts(rng, 1, n)[0]
    copies[:6] = 1
    return training_of(X, y, copies, outcome)


@settings(max_examples=300)
@given(seed=seeds, outcome=outcomes, l1_ratio=st.sampled_from([0, 0.02, 0.5, 1]), power=st.floats(-4, 0))
def test_a_fit_meets_the_optimality_conditions_of_the_stated_objective(seed, outcome, l1_ratio, power):
    training, penalty = awkward(seed, outcome), 10**power
    fitted = ElasticNet(penalty=penalty, l1_ratio=l1_ratio).fit_one(training)
    X, y = training.sample.X[training.subjects], training.sample.y[training.subjects]
    sd = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 0)
    slopes, scores = fitted.coefficients[0, 1:] * sd, fitted.predict(X)[0]
    errors = y - (expit(scores) if outcome == BINARY else scores)
    gradient = errors @ (X - X.mean(axis=0)) / len(y) / np.where(sd > 0, sd, np.inf) - penalty * (1 - l1_ratio) * slopes
    bound = penalty * l1_ratio
    assert fitted.status[0] == Status.CONVERGED
    assert_allclose(errors.mean(), 0, atol=1e-7)
    assert_allclose(gradient, np.where(slopes != 0, bound * np.sign(slopes), gradient.clip(-bound, bound)), atol=1e-7)
    assert_array_equal(fitted.coefficients[0, 1:][sd == 0], 0)


@pytest.mark.parametrize("p", [5, 200])
def test_ridge_for_a_continuous_outcome_has_its_closed_form(rng, p):
    X, y = regression(rng, 40, p, CONTINUOUS)
    y, Z = 1000 * y + 50, (X - X.mean(axis=0)) / X.std(axis=0)
    slopes = np.linalg.solve(Z.T @ Z / 40 + 0.3 * np.eye(p), Z.T @ y / 40)
    fitted = Ridge(penalty=0.3).fit_one(training_of(X, y, outcome=CONTINUOUS))
    assert_allclose(fitted.predict(X)[0], y.mean() + Z @ slopes, atol=1e-6)


@settings(max_examples=30)
@given(seed=seeds, outcome=outcomes, model=st.sampled_from([Ridge(), ElasticNet()]))
def test_the_path_that_tuning_scores_is_that_of_exact_fits(seed, outcome, model):
    training = awkward(seed, outcome)
    block, rows = Block(training.sample, training.copies[None], training.seed), np.flatnonzero(training.counts)[:8]
    (candidates,), tested = model.candidates(block), np.bincount(rows, minlength=len(training.y)) * 1.0
    held_out = Paths(block).held_out(0, candidates, tested)
    exact = [Paths(block).fit(each[None]).predict(training.X[rows])[0] for each in candidates[::9]]
    assert held_out.converged
    assert_allclose(held_out.predictions[::9, : len(rows)], exact, atol=1e-3)


@settings(max_examples=20)
@given(seed=seeds, kind=st.sampled_from(["ridge", "lasso", "elastic_net"]), is_tuned=st.booleans())
def test_tall_data_give_the_same_fit_from_their_moments_as_from_their_rows(seed, kind, is_tuned):
    rng = np.random.default_rng(seed)
    X, y = regression(rng, 3000, 4, CONTINUOUS)
    X = np.column_stack([np.exp(2 * X[:, 0]) * 1e6, X + 2019, X[:, 1] + 2019, np.ones(3000), X[:, 2] > 2.8])
    X[rng.random(X.shape) < [0.1] + [0] * 7] = np.nan
    pipeline = {"steps": ["impute"], "model": {"kind": kind} if is_tuned else {"kind": kind, "penalty": 0.5}}
    copies, fits = bootstrap_counts(rng, 1, 3000)[0].astype(np.int64), []
    for most in (200, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(paths, "_MOST_CONDENSED", most)
            fits.append(recipe_of(pipeline, X, 50 * y + 1e4, CONTINUOUS).fit(copies).fitted)
    assert_array_equal(fits[0].coefficients == 0, fits[1].coefficients == 0)
    assert_allclose(fits[0].predict(X), fits[1].predict(X), rtol=0, atol=1e-6)


def test_of_identical_predictors_the_lasso_takes_the_first(rng):
    X, y = regression(rng, 80, 6)
    once, twice = (Lasso(penalty=0.01).fit_one(training_of(each, y)).coefficients[0] for each in (X, np.hstack([X, X])))
    assert_allclose(twice, np.append(once, np.zeros(6)), atol=1e-9)


@pytest.mark.parametrize("kind", ["ridge", "lasso", "elastic_net"])
def test_tuning_does_not_depend_on_units(rng, kind):
    X, y = regression(rng, 50, 8, CONTINUOUS)
    plain = recipe_of(kind, X, y, CONTINUOUS).fit_whole().fitted.predict(X)
    scaled = recipe_of(kind, X * 1e9 + 2019, y * 1e5, CONTINUOUS).fit_whole().fitted.predict(X * 1e9 + 2019)
    assert_allclose(scaled / 1e5, plain, atol=1e-7)


@given(seed=seeds, together=st.booleans())
def test_inner_folds_are_stratified_and_keep_copies_together_unless_asked(seed, together):
    rng = np.random.default_rng(seed)
    X, y = regression(rng, 80, 2)
    training = training_of(X, y, bootstrap_counts(rng, 1, 80)[0])
    held_out = training.folds(5, together=together)
    assert_array_equal(held_out.sum(axis=0), training.copies)
    assert ((held_out > 0).sum(axis=0).max() == 1) == together
    assert np.ptp((held_out > 0 if together else held_out) @ y) <= 1


def test_subjects_with_identical_rows_are_not_taken_for_copies():
    X, y = np.tile([[0.0], [1.0]], (50, 1)), np.repeat([0.0, 1.0], 50)
    training = training_of(X, y)
    assert training.sample.distinct.merge(training.copies - training.folds(5)).all()


def test_copies_in_different_inner_folds_make_tuning_overfit_noise(rng):
    X, y = rng.normal(size=(80, 300)), np.arange(80) % 2.0
    kept = {}
    for copies in ("together", "apart"):
        recipe = recipe_of({"kind": "lasso", "copies": copies}, X, y)
        resamples = bootstrap_counts(np.random.default_rng(2), 20, 80).astype(np.int64)
        kept[copies] = np.array([np.count_nonzero(recipe.fit(each).fitted.coefficients) for each in resamples])
    more = kept["apart"] - kept["together"]
    assert more.mean() > 4 * more.std(ddof=1) / np.sqrt(len(more))


def test_steps_are_redone_inside_the_inner_folds(rng):
    rows_seen = []

    class Watched(Filter):
        def decide(self, block):
            rows_seen.extend(block.copies.sum(axis=1))
            return super().decide(block)

    recipe_of({"steps": [Watched(keep=3)], "model": "ridge"}, *regression(rng, 50, 20)).fit_whole()
    assert rows_seen == [50, 40, 40, 40, 40, 40]


@pytest.mark.parametrize("events", [1, 2])
def test_tuning_with_too_few_events_falls_back_on_the_largest_penalty_and_says_so(rng, events):
    frame = frame_of(rng.normal(size=(30, 4)), 1 * (np.arange(30) < events))
    row = validated(frame, model={"kind": "lasso", "folds": 10}, methods=["apparent"], measures=["auc"]).iloc[0]
    assert (row["estimate"], row["fallback"]) == (0.5, 1)


def test_selecting_nothing_differs_from_reaching_the_iteration_limit(rng, monkeypatch):
    training = training_of(*regression(rng, 60, 10))
    nothing = Lasso(penalty=5).fit_one(training)
    assert nothing.status[0] == Status.CONVERGED
    assert_array_equal(nothing.coefficients[0, 1:], 0)
    monkeypatch.setattr(paths, "_STEPS", 1)
    assert Lasso(penalty=0.01).fit_one(training).status[0] == Status.NOT_CONVERGED


@pytest.mark.parametrize("model", ["ridge", "lasso", "firth"])
def test_one_class_and_constant_predictors(rng, model):
    fitted = recipe_of(model, rng.normal(size=(20, 3)), np.zeros(20)).fit_whole().fitted
    assert fitted.status[0] == Status.ONE_CLASS
    assert (fitted.predict(np.zeros((1, 3))) < 0).all()
    table = validated(frame_of(np.ones((30, 3)), np.arange(30) % 2), model=model, methods=["optimism"], resamples=9)
    assert table.loc[("optimism", "auc"), "estimate"] == 0.5


def test_options_for_tuning_are_refused_beside_a_penalty(rng):
    with pytest.raises(InputError, match="model: folds is for tuning, but the penalty is given"):
        validated(frame_of(*regression(rng, 30, 2)), model={"kind": "ridge", "penalty": 1, "folds": 3})
