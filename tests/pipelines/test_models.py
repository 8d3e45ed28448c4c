import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog
from scipy.special import expit

from simstudy.kernels import Status
from simstudy.pipelines import OLS, Firth, Logistic
from simstudy.records import CONTINUOUS, Batch
from support import bootstrap_counts, fit_once, regression

both_models = pytest.mark.parametrize("model", [Logistic(), OLS()], ids=["logistic", "ols"])


def with_intercept(X):
    return np.column_stack([np.ones(len(X)), X])


@pytest.mark.parametrize(("n", "p"), [(50, 1), (200, 7), (1500, 12), (900, 47)])
def test_fits_equal_statsmodels(rng, n, p):
    counts = bootstrap_counts(rng, 3, n)
    for model, family in ((Logistic(), sm.families.Binomial()), (OLS(), sm.families.Gaussian())):
        X, y = regression(rng, n, p, model.outcome)
        fitted = model.fit(Batch(X, y, counts, fit_once(model, X, y)))
        expected = [sm.GLM(y, with_intercept(X), family, freq_weights=row).fit(tol=1e-13).params for row in counts]
        assert_allclose(fitted.coefficients, expected, atol=1e-9)


def test_firth_adds_a_half_to_each_cell_of_a_separated_table():
    X, y = np.array([[0.0], [0], [0], [0], [1], [1]]), np.array([0.0, 1, 0, 0, 1, 1])
    fitted = fit_once(Firth(), X, y)
    assert fitted.status[0] == Status.CONVERGED
    assert_allclose(fitted.predict(np.array([[0.0], [1]]))[0], np.log([1.5 / 3.5, 2.5 / 0.5]), atol=1e-10)


@given(seed=st.integers(0, 2**32), shape=st.sampled_from([np.positive, np.exp, lambda x: 1.0 * (x > 1)]))
def test_firth_solves_its_score_equations(seed, shape):
    rng = np.random.default_rng(seed)
    X, y = regression(rng, rng.integers(8, 60), rng.integers(1, 12))
    y[:2], design = [0, 1], with_intercept(shape(X))
    fitted = fit_once(Firth(), shape(X), y)
    risks = expit(design @ fitted.coefficients[0])
    weighted = design * np.sqrt(risks * (1 - risks))[:, None]
    leverages = (weighted @ np.linalg.pinv(weighted, rtol=1e-10)).diagonal()
    assert fitted.status[0] == Status.CONVERGED
    assert_allclose(design.T @ (y - risks + leverages * (0.5 - risks)), 0, atol=1e-8)


def is_separated(X, y):
    """Whether some direction harms no row and helps one, by linear programming."""
    signed = with_intercept(X / np.maximum(np.abs(X).max(axis=0), 1)) * (2 * y - 1)[:, None]
    return -linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(y)), bounds=(-1, 1)).fun > 1e-7


@given(seed=st.integers(0, 2**32), shape=st.sampled_from([np.positive, np.exp, lambda x: 1.0 * (x > 1)]))
def test_a_fit_is_flagged_exactly_when_the_data_are_separated(seed, shape):
    rng = np.random.default_rng(seed)
    X, y = regression(rng, rng.integers(8, 60), rng.integers(1, 9))
    X, counts = shape(X), bootstrap_counts(rng, 5, len(y))
    fitted = Logistic().fit(Batch(X, y, counts, fit_once(Logistic(), X, y)))
    assert np.isfinite(fitted.coefficients).all()
    assert Status.NOT_CONVERGED not in fitted.status
    assert list(fitted.status != Status.CONVERGED) == [is_separated(X[row > 0], y[row > 0]) for row in counts]


def test_quasi_separation_is_flagged_and_stops_where_glm_does():
    fitted = fit_once(Logistic(), np.array([[0.0, 0, 0, 0, 1, 1]]).T, np.array([0.0, 1, 0, 1, 1, 1]))
    assert fitted.status[0] == Status.SEPARATED
    assert_allclose(fitted.coefficients[0], [0, 19.5660685], atol=1e-5)


def test_an_iteration_limit_is_flagged_as_not_converged(rng):
    X, y = regression(rng, 200, 4)
    assert fit_once(Logistic(iterations=2), X, y).status[0] == Status.NOT_CONVERGED
    assert fit_once(Logistic(), X, y).status[0] == Status.CONVERGED


def test_a_far_outlier_is_not_mistaken_for_separation(rng):
    X = rng.normal(size=(200, 1))
    y = (rng.random(200) < expit(X[:, 0])).astype(float)
    X[0], y[0] = 99_999, 1
    fitted = fit_once(Logistic(), X, y)
    assert fitted.status[0] == Status.CONVERGED
    assert_allclose(fitted.coefficients, fit_once(Logistic(), X[1:], y[1:]).coefficients, atol=1e-8)


@both_models
def test_constant_and_aliased_columns_get_zero_from_any_start(rng, model):
    X, y = regression(rng, 150, 2, model.outcome)
    rounding_only = np.where(np.arange(150) % 2, 0.1 + 0.2, 0.3)
    padded = np.column_stack([X, np.zeros(150), X[:, 0], X @ [0.3, -2] + 5, rounding_only])
    counts = bootstrap_counts(rng, 5, 150)
    for start in (None, fit_once(model, padded, y)):
        coefficients = model.fit(Batch(padded, y, counts, start)).coefficients
        assert_array_equal(coefficients[:, 3:], 0)
        assert_allclose(coefficients[:, :3], model.fit(Batch(X, y, counts)).coefficients, atol=1e-9)


@both_models
def test_a_column_that_only_left_out_rows_tell_apart_gets_zero(rng, model):
    X, y = regression(rng, 100, 2, model.outcome)
    rare = np.arange(100) < 2
    y[:2] = 0, 1
    X = np.column_stack([X, rare, X[:, 0] + np.roll(rare, 2)])
    y[2:4] = 0, 1
    start = fit_once(model, X, y)
    assert start.status[0] == Status.CONVERGED
    assert start.coefficients.all()
    assert_array_equal(model.fit(Batch(X, y, 1.0 * (np.arange(100) >= 4)[None], start)).coefficients[0, 3:], 0)


@both_models
def test_nearly_collinear_columns_are_kept_and_fitted_accurately(rng, model):
    X, y = regression(rng, 300, 2, model.outcome)
    collinear = np.column_stack([X[:, 0], X[:, 0] + 1e-5 * X[:, 1]])
    assert_allclose(fit_once(model, collinear, y).predict(collinear), fit_once(model, X, y).predict(X), atol=1e-8)


def test_more_predictors_than_rows_use_the_first_ones(rng):
    X, y = regression(rng, 20, 50, CONTINUOUS)
    fitted = fit_once(OLS(), X, y)
    assert_allclose(fitted.predict(X)[0], y, atol=1e-9)
    assert_array_equal(np.flatnonzero(fitted.coefficients[0]), np.arange(20))


@both_models
def test_identical_rows_get_identical_predictions(rng, model):
    X, y = regression(rng, 200, 11, model.outcome)
    assert len(np.unique(fit_once(model, X, y).predict(np.tile(X[0], (1037, 1))))) == 1
