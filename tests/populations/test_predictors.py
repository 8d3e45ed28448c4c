"""The predictors have their distributions and their correlations."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, toeplitz
from scipy.special import logit
from scipy.stats import skew

from simstudy import measures
from simstudy.pipelines import Logistic as LogisticModel
from simstudy.populations import AR1, Binary, Blocks, Exchangeable, Factors, Independent, Linear, Matrix, Modules
from simstudy.populations.latent import adjusted
from simstudy.populations.margins import Gaussian, Levels, LogNormal
from simstudy.populations.predictors import distribution_of
from simstudy.records import Size
from support import assert_within_monte_carlo_error, fit_once, linear_fit

GIVEN = [[1, 0.3, -0.1], [0.3, 1, 0.2], [-0.1, 0.2, 1]]
MIXED = [
    "normal",
    {"kind": "binary", "prevalences": [0.3]},
    {"kind": "skewed", "skewness": 2},
    {"kind": "categorical", "shares": [0.5, 0.3, 0.2]},
    {"kind": "skewed", "skewness": -1},
]


def with_unit_diagonal(matrix):
    matrix = np.array(matrix, float)
    np.fill_diagonal(matrix, 1)
    return matrix


def from_loadings(*columns):
    return with_unit_diagonal(np.transpose(columns) @ np.array(columns))


STRUCTURES = [
    (Independent(), np.eye(5)),
    (Exchangeable(rho=0.4), toeplitz([1, 0.4, 0.4, 0.4, 0.4])),
    (Exchangeable(rho=-0.1), toeplitz([1, -0.1, -0.1, -0.1, -0.1])),
    (AR1(rho=-0.5), toeplitz((-0.5) ** np.arange(5))),
    (Blocks(size=3, rho=-0.2), with_unit_diagonal(block_diag(np.full((3, 3), -0.2), np.full((2, 2), -0.2)))),
    (Blocks(size=[1, 4], rho=0.5, between=0.2), with_unit_diagonal(0.2 + block_diag([[0]], np.full((4, 4), 0.3)))),
    (Modules(count=2, loading=[0.8, 0.4]), from_loadings([0.8, 0.4, 0, 0, 0], [0, 0, 0.8, 0.6, 0.4])),
    (Modules(count=2, size=2, loading=0.6), from_loadings([0.6, 0.6, 0, 0, 0], [0, 0, 0.6, 0.6, 0])),
    (
        Factors(values=[[0.5, 0], [0.5, 0.3], [0, -0.7], [0.1, 0.1], [0.6, 0.6]]),
        from_loadings([0.5, 0.5, 0, 0.1, 0.6], [0, 0.3, -0.7, 0.1, 0.6]),
    ),
    (Matrix(values=block_diag(GIVEN, np.eye(2))), block_diag(GIVEN, np.eye(2))),
]
every_structure = pytest.mark.parametrize(
    ("correlation", "expected"), STRUCTURES, ids=lambda each: getattr(each, "kind", "")
)


def draws(rng, count=30, n=10_000, **options):
    population = Linear(**{"r2": 0, **options})
    return [population.draw(Size(n), rng) for _ in range(count)]


def with_level_numbers(X):
    return np.column_stack([X[:, :3], X[:, 3:5] @ [1, 2], X[:, 5]])


@every_structure
def test_a_correlation_s_root_gives_its_matrix(correlation, expected):
    root = correlation.mix(np.eye(5 + correlation.shared))
    assert_allclose(root @ root.T, expected, atol=1e-14)
    assert_allclose(correlation.loadings(np.eye(5)), root.T, atol=1e-14)


@every_structure
def test_an_adjusted_root_has_its_closed_forms(correlation, expected):
    skewed = LogNormal.with_skewness(1)
    latent = adjusted(correlation, [Gaussian(), Levels((0.5, 0.5)), Levels((0.5, 0.5)), skewed, Gaussian()])
    root = latent.mix(np.eye(5 + latent.shared))
    assert_allclose(latent.loadings(np.eye(5)), root.T, atol=1e-14)
    found, variation = root @ root.T, np.sqrt(np.expm1(skewed.growth**2))
    assert_allclose(found.diagonal(), 1, atol=1e-8)
    assert found[0, 4] == pytest.approx(expected[0, 4])
    assert found[0, 1] == pytest.approx(expected[0, 1] * np.sqrt(np.pi / 2), abs=1e-6)
    assert found[1, 2] == pytest.approx(np.sin(np.pi / 2 * expected[1, 2]), abs=1e-6)
    assert found[3, 4] == pytest.approx(expected[3, 4] * variation / skewed.growth, abs=1e-6)


@every_structure
@pytest.mark.parametrize("predictors", ["normal", "binary", "mixed"])
def test_large_draws_have_the_correlations(rng, correlation, expected, predictors):
    options = {"normal": {"p": 5}, "binary": {"predictors": Binary(prevalences=[0.5], count=5)}}
    samples = draws(rng, correlation=correlation, **options.get(predictors, {"predictors": MIXED}))
    numbers = (with_level_numbers(each.X) if predictors == "mixed" else each.X for each in samples)
    assert_within_monte_carlo_error([np.corrcoef(X.T) for X in numbers], expected)


def test_a_latent_correlation_is_that_of_the_normal_variables(rng):
    samples = draws(rng, predictors=Binary(prevalences=[0.5, 0.5]), correlation=AR1(rho=0.6, latent=True))
    assert_within_monte_carlo_error([np.corrcoef(each.X.T)[0, 1] for each in samples], 2 / np.pi * np.arcsin(0.6))


def test_mixed_predictors_have_their_distributions(rng):
    samples = draws(rng, predictors=MIXED, correlation=Exchangeable(rho=0.3))
    assert_within_monte_carlo_error([each.X.mean(axis=0) for each in samples], [0, 0.3, 0, 0.3, 0.2, 0])
    assert_within_monte_carlo_error([each.X[:, [0, 2, 5]].var(axis=0) for each in samples], 1)
    assert_within_monte_carlo_error([skew(each.X[:, [0, 2, 5]]) for each in samples], [0, 2, -1])
    frame = samples[0].layout.frame(samples[0].X, np.arange(6))
    assert list(frame.columns) == ["x1", "x2", "x3", "x4", "x5"]
    assert set(frame["x4"]) == {"L1", "L2", "L3"}


def test_the_last_kind_without_a_count_fills_up_to_p(rng):
    predictors = [{"kind": "binary", "prevalences": [0.5], "count": 2}, "skewed", {"kind": "normal", "count": 1}]
    (sample,) = draws(rng, 1, predictors=predictors, p=6)
    assert list(skew(sample.X) > 1) == [False, False, True, True, True, False]


def test_binary_predictors_have_exactly_their_prevalences_and_correlations():
    distribution = distribution_of([Binary(prevalences=[0.2, 0.5, 0.35])], 3, Matrix(values=GIVEN))
    covariance = np.cov(distribution.patterns.T, aweights=distribution.probabilities)
    sds = np.sqrt(covariance.diagonal())
    assert_allclose(distribution.probabilities @ distribution.patterns, [0.2, 0.5, 0.35])
    assert_allclose(covariance / np.outer(sds, sds), GIVEN)


@pytest.mark.parametrize(
    "correlation",
    [AR1(rho=0.5), Exchangeable(rho=0.2), Blocks(size=50, rho=0.4, between=0.1), Modules(count=100, loading=0.6)],
    ids=lambda each: each.kind,
)
@pytest.mark.parametrize("predictors", ["normal", [*MIXED[1:3], "normal"]], ids=["normal", "mixed"])
def test_fifty_thousand_predictors_need_no_matrix(rng, correlation, predictors):
    population = Linear(p=50_000, signal=10, r2=0.5, correlation=correlation, predictors=predictors)
    tracemalloc.start()
    sample = population.draw(Size(3), rng)
    truth = population.truth(linear_fit(population.true_coefficients), sample, {"r2": measures.R2()})["r2"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sample.X.shape == (3, 50_000)
    assert truth.value == pytest.approx(0.5, abs=4 * truth.se + 1e-9)
    assert peak < 200e6


def test_values_are_missing_at_random(rng):
    missing = {"share": 0.2, "predictors": ["x3", "x4"], "depends_on": "x2", "odds_ratio": 3}
    found = []
    for sample in draws(rng, predictors=MIXED, missing=missing, r2=0.5):
        gaps = np.isnan(sample.X)
        assert not gaps[:, [0, 1, 5]].any()
        assert (gaps[:, 3] == gaps[:, 4]).all()
        # Given its cause, being missing says nothing of the outcome, and so nothing of the value.
        causes = np.column_stack([sample.X[:, 1] / np.sqrt(0.21), sample.y])
        found.append([*gaps[:, 2:4].mean(axis=0), *fit_once(LogisticModel(), causes, gaps[:, 2]).coefficients[0, 1:]])
    assert_within_monte_carlo_error(found, [0.2, 0.2, logit(0.75), 0])


@pytest.mark.parametrize("predictors", [{"p": 2}, {"predictors": Binary(prevalences=[0.2, 0.5])}])
def test_groups_have_their_intraclass_correlations(rng, predictors):
    clusters = {"size": 2, "icc": 0.3, "predictor_icc": 0.7}
    samples = draws(rng, clusters=clusters, noise={"df": 8}, **predictors)
    assert list(samples[0].groups[:5]) == [0, 0, 1, 1, 2]
    found = [[np.corrcoef(values[::2], values[1::2])[0, 1] for values in (each.y, *each.X.T)] for each in samples]
    assert_within_monte_carlo_error(found, [0.3, 0.7, 0.7])
