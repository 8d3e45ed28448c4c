"""Simulated populations meet their targets, and their truth is what a large test set gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import toeplitz
from scipy.special import expit, logit

from simstudy import measures
from simstudy.pipelines import Pipeline, Recipe
from simstudy.populations import AR1, Binary, Blocks, Exchangeable, Linear, Logistic, Matrix, Modules, Shift
from simstudy.records import BINARY, CONTINUOUS, Sample, Size
from simstudy.seeds import Seed
from support import assert_within_monte_carlo_error, linear_fit

GIVEN = [[1, 0.3, -0.1], [0.3, 1, 0.2], [-0.1, 0.2, 1]]
BINARY_PREDICTORS = Binary(prevalences=[0.2, 0.5, 0.35])
MIXED = [
    {"kind": "binary", "prevalences": [0.3]},
    "skewed",
    {"kind": "categorical", "shares": [0.5, 0.3, 0.2]},
    "normal",
]
TERMS = {"x4^2": 0.5, "x1 * x2": -1, "(x3 == L1) * sin(x5)": 1, "x4 > 0.5": 1}
LOGISTIC = {"prevalence": 0.15, "auc": 0.8}
POPULATIONS = {
    "logistic": Logistic(p=6, signal=3, correlation=AR1(rho=0.5), **LOGISTIC),
    "logistic noise": Logistic(p=2, prevalence=0.5, auc=0.5),
    "logistic binary": Logistic(predictors=BINARY_PREDICTORS, correlation=Matrix(values=GIVEN), **LOGISTIC),
    "logistic modules": Logistic(p=9, decay=0.7, correlation=Modules(count=2, loading=0.7), **LOGISTIC),
    "logistic mixed": Logistic(p=7, predictors=MIXED, terms=TERMS, correlation=AR1(rho=0.3), **LOGISTIC),
    "logistic mixed, wide": Logistic(p=24, predictors=MIXED, terms=TERMS, correlation=AR1(rho=0.3), **LOGISTIC),
    "logistic binary interaction": Logistic(predictors=BINARY_PREDICTORS, terms={"x1 * x2": -3}, **LOGISTIC),
    "logistic clusters": Logistic(p=3, clusters={"size": 4, "icc": 0.4}, **LOGISTIC),
    "logistic gaps": Logistic(p=12, missing={"share": 0.3, "predictors": ["x2", "x3"]}, **LOGISTIC),
    "linear": Linear(p=5, signal=2, r2=0.4, correlation=Exchangeable(rho=0.3)),
    "linear binary": Linear(predictors=BINARY_PREDICTORS, coefficients=[1, -2, 0.5], r2=0.6),
    "linear heavy": Linear(p=4, r2=0.5, noise={"df": 5}, correlation=Blocks(size=2, rho=0.5)),
    "linear uneven": Linear(p=4, r2=0.5, noise={"df": 9, "sd_ratio": 6}, clusters={"size": 2, "icc": 0.3}),
    "linear mixed": Linear(p=7, predictors=MIXED, terms={**TERMS, "x2^2": 0.2}, r2=0.5, noise={"sd_ratio": 0.3}),
    "linear binary gaps": Linear(predictors=BINARY_PREDICTORS, r2=0.6, missing={"share": 0.2}),
}
SHIFTS = {
    "logistic": Shift(mean=[0.5, 0, -1, 0, 0, 2], sd=0.7, effects=0.8),
    "logistic binary": Shift(mean=0.4, effects=[1, 0, 2], intercept=0.5),
    "logistic mixed, wide": Shift(mean=0.2, sd=1.2, prevalence=0.3),
    "linear uneven": Shift(mean=0.3, intercept=-1),
}
every_population = pytest.mark.parametrize("population", POPULATIONS.values(), ids=POPULATIONS)


class CubedError(measures.Measure):
    """It needs more of the noise than the built-in measures do."""

    outcome, better = CONTINUOUS, "lower"

    def score(self, y, prediction, weights):
        return measures.weighted_mean(np.tanh(np.abs(y - prediction) ** 3), weights)


def truth(population, fitted, measure):
    return population.truth(fitted, Sample(None, None, None), {"it": measure})["it"].value


def fitted_to(sample, model=None):
    pipeline = Pipeline(steps=["impute"], model=model or sample.outcome.default_model)
    return Recipe(pipeline, sample, Seed().keyed(1)).fit_whole().fitted


def measures_of(outcome):
    every = [each() for each in measures.MEASURES if each.outcome == outcome]
    extra = [measures.NetBenefit(threshold=0.2)] if outcome == BINARY else [CubedError()]
    return dict(enumerate([*every, *extra, measures.CalibrationSlope().for_outcome(outcome)]))


def assert_truth_equals_brute_force(population, fitted, sample, rng):
    every = measures_of(sample.outcome)
    tests = (population.draw(Size(20_000), rng) for _ in range(50))
    cases = ((each.y, fitted.predict(each.X)[0], np.ones(20_000)) for each in tests)
    scores = [[measure(*each) for measure in every.values()] for each in cases]
    truths = population.model_copy(update={"test_cases": 50_000}).truth(fitted, sample, every)
    assert_within_monte_carlo_error(scores, *np.transpose(list(truths.values())))


@pytest.mark.parametrize("name", [name for name in POPULATIONS if "gaps" not in name])
def test_large_draws_hit_the_targets(rng, name):
    population = POPULATIONS[name]
    binary = population.outcome_type == BINARY
    measure = measures.AUC() if binary else measures.R2()
    samples = [population.draw(Size(20_000), rng) for _ in range(30)]
    scores = [measure(each.y, population.true_score(each.X), np.ones(20_000)) for each in samples]
    assert_within_monte_carlo_error(scores, population.auc if binary else population.r2)
    if binary:
        assert_within_monte_carlo_error([each.y.mean() for each in samples], population.prevalence)


def test_targets_that_take_simulation_are_met_to_a_thousandth():
    # On a grid of its own, since no draw that a test can afford is that precise.
    z = np.linspace(-9, 9, 1201)
    weights = np.outer(stats.norm.pdf(z), stats.norm.pdf(z)).ravel()
    weights /= weights.sum()
    growth = np.sqrt(np.log(2))
    X = np.column_stack([np.expm1(growth * z.repeat(len(z)) - growth**2 / 2), np.tile(z, len(z))])
    design = {"predictors": [{"kind": "skewed", "skewness": 4}, "normal"], "terms": {"x1^2": 0.3, "x1 * x2": 1}}

    score = Linear(r2=0.5, **design).true_score(X)
    variance = weights @ score**2 - (weights @ score) ** 2
    assert variance / (variance + 1) == pytest.approx(0.5, abs=0.001)

    score = Logistic(prevalence=0.3, auc=0.85, **design).true_score(X)
    events, others = weights * expit(score), weights * expit(-score)
    assert events.sum() == pytest.approx(0.3, abs=0.001)
    assert measures.AUC()(np.repeat([1, 0], len(X)), np.tile(score, 2), np.append(events, others)) == pytest.approx(
        0.85, abs=0.001
    )


@every_population
def test_truth_equals_brute_force(rng, population):
    sample = population.draw(Size(80), rng)
    assert_truth_equals_brute_force(population, fitted_to(sample), sample, rng)


@pytest.mark.parametrize("name", ["logistic clusters", "logistic binary", "linear uneven", "linear binary gaps"])
@pytest.mark.slow
def test_the_truth_of_any_model_equals_brute_force(rng, name):
    def bent(X, y):
        return lambda new: expit(np.sin(3 * new[:, 0]) + new[:, 1] * new[:, 2] - 1)

    sample = POPULATIONS[name].draw(Size(80), rng)
    assert_truth_equals_brute_force(POPULATIONS[name], fitted_to(sample, bent), sample, rng)


@pytest.mark.parametrize("name", SHIFTS)
@pytest.mark.slow
def test_truth_in_a_shifted_population_equals_brute_force(rng, name):
    sample = POPULATIONS[name].draw(Size(80), rng)
    assert_truth_equals_brute_force(POPULATIONS[name].shifted(SHIFTS[name]), fitted_to(sample), sample, rng)


def test_a_shift_changes_what_it_names_and_no_more(rng):
    source = POPULATIONS["logistic"]
    other = source.shifted(SHIFTS["logistic"])
    assert_allclose(other.true_coefficients, source.true_coefficients * [1, *[0.8] * 6])
    samples = [other.draw(Size(5000), rng).X for _ in range(30)]
    assert_within_monte_carlo_error([X.mean(axis=0) for X in samples], SHIFTS["logistic"].mean)
    assert_within_monte_carlo_error([np.cov(X.T)[0, :2] for X in samples], [0.49, 0.49 * 0.5])

    other = POPULATIONS["logistic mixed, wide"].shifted(SHIFTS["logistic mixed, wide"])
    samples = [other.draw(Size(5000), rng) for _ in range(30)]
    expected = [0.3, stats.norm.cdf((stats.norm.ppf(0.3) + 0.2) / 1.2)]
    assert_within_monte_carlo_error([[each.y.mean(), each.X[:, 0].mean()] for each in samples], expected)


@pytest.mark.parametrize("name", ["logistic mixed", "logistic gaps", "linear binary gaps"])
def test_simulated_truth_is_fresh_in_each_replication_and_knows_its_error(rng, name):
    population = POPULATIONS[name].model_copy(update={"test_cases": 2000})
    fitted, every = fitted_to(population.draw(Size(80), rng)), {"it": measures_of(population.outcome_type)[0]}
    values, errors = np.transpose(
        [population.truth(fitted, population.draw(Size(2), rng), every)["it"] for _ in range(300)]
    )
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(ddof=1), rel=4 / np.sqrt(2 * 300))


def test_effects_decay_and_terms_are_scaled_with_them(rng):
    population = Linear(p=4, signal=3, decay=0.5, terms={"x1 * x4": 2}, r2=0.5)
    scale, X = 1 / np.sqrt(1 + 0.25 + 0.0625 + 4), rng.normal(size=(5, 4))
    expected = scale * (X @ [1, 0.5, 0.25, 0] + 2 * X[:, 0] * X[:, 3])
    # An R² within 0.001 of one half leaves the scale this open.
    assert_allclose(population.true_score(X), expected, rtol=0.002)


def test_each_form_of_term():
    terms = {"x2**3": 1, "abs(x2)": 10, "x2 < -1": 100, "x1 == 'L1'": 1e3, "x1==L3*x2": 1e4}
    predictors = [{"kind": "categorical", "shares": [0.33, 0.33, 0.33]}, "normal"]
    population = Linear(predictors=predictors, coefficients=[0, 0, 0], terms=terms)
    assert list(population.true_score(np.array([[0.0, 0, -2], [0, 1, 1]]))) == [1112, 10011]


def test_noise_has_its_shape(rng):
    population = Linear(p=2, r2=0.5, noise={"df": 4, "sd_ratio": 5})
    sample = population.draw(Size(50_000), rng)
    mean = population.true_score(sample.X)
    sd = 5 ** stats.norm.cdf(mean) / np.sqrt(24 / np.log(25))
    assert stats.kstest((sample.y - mean) / sd * np.sqrt(2), stats.t(4).cdf).pvalue > 1e-4


def test_a_binary_outcome_has_its_latent_intraclass_correlation(rng):
    population = Logistic(p=1, prevalence=0.5, auc=0.5, clusters={"size": 2, "icc": 0.4})
    group_sd = np.sqrt(0.4 / 0.6 * np.pi**2 / 3)
    both = [np.mean(each.y[::2] * each.y[1::2]) for each in (population.draw(Size(10_000), rng) for _ in range(30))]
    assert_within_monte_carlo_error(both, stats.norm.expect(lambda z: expit(group_sd * z) ** 2))


def test_linear_truth_has_its_closed_form():
    population, error = POPULATIONS["linear"], np.array([0.3, -0.2, 0.1, 0.4, 0, -0.5])
    fitted = linear_fit(population.true_coefficients + error)
    mean, sd = error[0], np.sqrt(1 + error[1:] @ toeplitz([1, 0.3, 0.3, 0.3, 0.3]) @ error[1:])
    mae = 2 * sd * stats.norm.pdf(mean / sd) + mean * (2 * stats.norm.cdf(mean / sd) - 1)
    assert truth(population, fitted, measures.MSE()) == pytest.approx(mean**2 + sd**2, abs=1e-9)
    assert truth(population, fitted, measures.MAE()) == pytest.approx(mae, abs=1e-9)
    assert measures.MAE()(*population.cases(fitted, None, 0)) == pytest.approx(mae, abs=1e-9)


@pytest.mark.parametrize("df", [3, 4.5, 30, 1e6])
def test_heavy_tailed_truth_has_its_closed_form(df):
    population, fitted = Linear(p=1, r2=0, noise={"df": df}), linear_fit([0.7, 0])
    scale = np.sqrt(1 - 2 / df)
    t = 0.7 / scale
    mae = scale * (t * (2 * stats.t.cdf(t, df) - 1) + 2 * (df + t**2) / (df - 1) * stats.t.pdf(t, df))
    for measure, expected in ((measures.MSE(), 1.49), (measures.MAE(), mae)):
        assert truth(population, fitted, measure) == pytest.approx(expected, abs=1e-5)
        assert measure(*population.cases(fitted, None, 0)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("steepness", [0.3, 1, 200])
def test_truth_of_a_threshold_has_its_closed_form_on_noise(steepness):
    fitted = linear_fit(steepness * np.array([-0.37, 0.6, 0.8]))
    expected = stats.norm.sf(logit(0.3) / steepness + 0.37)
    found = truth(POPULATIONS["logistic noise"], fitted, measures.Sensitivity(threshold=0.3))
    assert found == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("prevalence", "auc"), [(0.001, 0.6), (0.1, 0.75), (0.9, 0.999)])
def test_the_true_model_has_its_auc_and_is_calibrated(prevalence, auc):
    population = Logistic(p=3, prevalence=prevalence, auc=auc)
    every = (measures.AUC(), measures.CalibrationSlope(), measures.CalibrationIntercept())
    found = [truth(population, linear_fit(population.true_coefficients), each) for each in every]
    assert found == pytest.approx([auc, 1, 0], abs=1e-5)


def test_a_constant_fit_has_chance_performance():
    constant = linear_fit([logit(0.15), 0, 0, 0, 0, 0, 0])
    assert truth(POPULATIONS["logistic"], constant, measures.AUC()) == pytest.approx(0.5)
    assert truth(POPULATIONS["logistic"], constant, measures.Brier()) == pytest.approx(0.15 * 0.85)
    assert truth(POPULATIONS["logistic mixed, wide"], linear_fit([1] + [0] * 24), measures.AUC()) == pytest.approx(0.5)
    slope = measures.CalibrationSlope().for_outcome(CONTINUOUS)
    assert np.isnan(truth(POPULATIONS["linear"], linear_fit([1, 0, 0, 0, 0, 0]), slope))


@pytest.mark.parametrize("events", [30, 150])
def test_fixed_events_keep_each_class_s_distribution(rng, events):
    population = POPULATIONS["logistic"]
    samples = [population.draw(Size(200, events), rng) for _ in range(400)]
    assert {each.y.sum() for each in samples} == {events}
    scores = [measures.AUC()(each.y, each.X @ population.true_coefficients[1:], np.ones(200)) for each in samples]
    assert_within_monte_carlo_error(scores, population.auc)


@pytest.fixture
def plasmode(rng):
    table = pd.DataFrame({"age": rng.gamma(9, 7, 600), "stage": rng.choice(["I", "II", "III"], 600), "died": 0})
    predictors = {"kind": "real", "data": table, "without": ["died"]}
    return Logistic(predictors=predictors, terms={"log(age) * stage == III": 0.2}, **LOGISTIC)


def test_a_plasmode_meets_its_targets_on_the_table(plasmode):
    X = plasmode.predictors.distribution.patterns
    per_sd, risks = plasmode.true_coefficients[1:] * X.std(axis=0), expit(plasmode.true_score(X))
    assert_allclose(per_sd, per_sd[0])
    assert risks.mean() == pytest.approx(0.15)
    assert measures.AUC()(np.repeat([1, 0], 600), np.tile(risks, 2), np.append(risks, 1 - risks)) == pytest.approx(0.8)


@pytest.mark.parametrize("size", [Size(200), Size(200, 50)])
def test_a_plasmode_draws_real_rows_and_tests_on_the_others(rng, plasmode, size):
    X, samples = plasmode.predictors.distribution.patterns, [plasmode.draw(size, rng) for _ in range(200)]
    assert all(len(set(each.drawn)) == 200 and (X[each.drawn] == each.X).all() for each in samples)
    assert size.events is None or {each.y.sum() for each in samples} == {50}
    assert_within_monte_carlo_error(
        [measures.AUC()(each.y, plasmode.true_score(each.X), np.ones(200)) for each in samples], 0.8
    )

    fitted, rest = fitted_to(samples[0]), np.delete(X, samples[0].drawn, axis=0)
    risks, predicted = expit(plasmode.true_score(rest)), expit(fitted.predict(rest)[0])
    brier = np.mean((risks - predicted) ** 2 + risks * (1 - risks))
    assert plasmode.truth(fitted, samples[0], {"it": measures.Brier()})["it"] == pytest.approx((brier, 0))
    assert set(plasmode.draw_apart(400, rng, samples[0]).drawn).isdisjoint(samples[0].drawn)
