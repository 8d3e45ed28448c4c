"""Known answers, each within four Monte Carlo standard errors."""

import numpy as np
import pytest

import simstudy
from simstudy.measures import AUC
from simstudy.records import LinearFits
from support import run

# Bias and SD of the estimated AUC at EPV 5 in the real cohort, from a separate R implementation.
GUSTO_IN_R = {
    "apparent": (0.035, 0.036),
    "split50": (-0.028, 0.070),
    "cv10": (-0.004, 0.045),
    "optimism": (-0.001, 0.042),
    "oob": (-0.024, 0.047),
    "632": (-0.002, 0.042),
}
REPLICATIONS_IN_R = 500


@pytest.fixture(scope="module")
def twin():
    study = simstudy.Study.from_toml("steyerberg2001", vary={"sample.epv": [5]}, measures=["auc"], replications=600)
    return study.run(jobs=1, progress=False).summary().set_index("method")


def test_the_twin_has_the_sample_sizes_and_the_auc_of_the_cohort():
    scenarios = simstudy.Study.from_toml("steyerberg2001").scenarios
    assert [each.size for each in scenarios] == [(572, 40), (1145, 80), (2291, 160), (4582, 320), (9165, 640)]
    population = scenarios[0].population
    true_model = LinearFits(population.true_coefficients[None], np.zeros(1, int))
    assert population.truth(true_model, None, {"auc": AUC()})["auc"].value == pytest.approx(0.793, abs=0.005)


def test_a_single_split_is_pessimistic_and_noisy_and_the_bootstrap_nearly_unbiased(twin):
    split, bootstrap = twin.loc["split50"], twin.loc["optimism"]
    assert split["bias"] < -4 * split["bias_mcse"]
    assert abs(bootstrap["bias"]) < 4 * bootstrap["bias_mcse"]
    ratio = split["sd"] / bootstrap["sd"]
    ratio_mcse = ratio * np.hypot(split["sd_mcse"] / split["sd"], bootstrap["sd_mcse"] / bootstrap["sd"])
    assert ratio == pytest.approx(1.7, abs=4 * ratio_mcse)


@pytest.mark.parametrize("method", GUSTO_IN_R)
def test_the_twin_agrees_with_r_on_the_cohort(twin, method):
    row = twin.loc[method]
    of_difference = np.sqrt(1 + row["used"] / REPLICATIONS_IN_R)
    for statistic, expected in zip(("bias", "sd"), GUSTO_IN_R[method], strict=True):
        assert row[statistic] == pytest.approx(expected, abs=4 * of_difference * row[f"{statistic}_mcse"])


def test_least_squares_has_its_expected_errors():
    n, p = 40, 8
    population = {"kind": "linear", "p": p, "r2": 0.4, "correlation": {"kind": "ar1", "rho": 0.5}}
    design = {"population": population, "sample": {"n": n}, "methods": ["apparent", "split"], "measures": ["mse"]}
    estimates = run(replications=1500, **design).estimates.set_index("method")

    def expected_mse(rows):
        return (1 + 1 / rows) * (rows - 2) / (rows - p - 2)

    for values, expected in (
        (estimates.loc["apparent", "estimate"], (n - p - 1) / n),
        (estimates.loc["apparent", "truth"], expected_mse(n)),
        (estimates.loc["split", "estimate"], expected_mse(28)),
        (estimates.loc["split", "truth_training"], expected_mse(28)),
    ):
        assert values.mean() == pytest.approx(expected, abs=4 * values.sem())


def test_the_truth_of_a_logistic_fit_is_pavlou_s():
    population = {"kind": "logistic", "p": 10, "prevalence": 0.2, "auc": 0.85}
    design = {"sample": {"n": 309}, "methods": ["apparent"], "measures": ["calibration_slope", "auc"]}
    truth = run(population=population, replications=1000, **design).estimates.groupby("measure")["truth"]
    slope, auc = truth.get_group("calibration_slope"), truth.get_group("auc")
    # The source's figures have three decimals, and are taken to be of 1,000 replications, as its examples are.
    of_difference, rounding = np.sqrt(2), 0.0005
    sd_mcse = ((slope - slope.mean()) ** 2).sem() / (2 * slope.std())
    for found, expected, mcse in (
        (slope.mean(), 0.837, slope.sem()),
        (slope.std(), 0.123, sd_mcse),
        (auc.mean(), 0.836, auc.sem()),
    ):
        assert found == pytest.approx(expected, abs=4 * of_difference * mcse + rounding)


# Mean estimated AUC of ridge on pure noise, from scikit-learn, to two decimals.
WIDE_METHODS = ("apparent", "optimism", "632", "oob", "cv")
WIDE_IN_SCIKIT_LEARN = {
    20: (0.76, 0.61, 0.60, 0.51, 0.53),
    200: (1.00, 0.90, 0.67, 0.48, 0.48),
    2000: (1.00, 0.93, 0.69, 0.50, 0.51),
}
REPLICATIONS_IN_SCIKIT_LEARN = 40
NEIGHBOUR = {"kind": "sklearn", "estimator": "sklearn.neighbors.KNeighborsClassifier", "params": {"n_neighbors": 1}}


def on_noise(n, p, **design):
    population = {"kind": "logistic", "p": p, "prevalence": 0.5, "auc": 0.5, "test_cases": 100}
    summary = run(population=population, sample={"n": n}, **design).summary()
    return summary.assign(mcse=summary["sd"] / np.sqrt(summary["used"]))


def bootstrapped(*kinds, resamples):
    return [{"kind": kind, "resamples": resamples} for kind in kinds]


@pytest.mark.parametrize("p", WIDE_IN_SCIKIT_LEARN)
def test_the_optimism_bootstrap_fails_when_predictors_outnumber_rows(p):
    methods = ["apparent", *bootstrapped("optimism", "632", "oob", resamples=40), {"kind": "cv", "folds": 5}]
    ridge = [{"kind": "ridge", "penalty": 0.1}]
    summary = on_noise(100, p, methods=methods, pipelines=ridge, measures=["auc"], replications=40).set_index("method")
    assert list(summary["truth"]) == pytest.approx([0.5] * 5)
    for method, expected in zip(WIDE_METHODS, WIDE_IN_SCIKIT_LEARN[p], strict=True):
        row = summary.loc[method]
        of_difference, rounding = np.sqrt(1 + row["used"] / REPLICATIONS_IN_SCIKIT_LEARN), 0.005
        assert row["estimate"] == pytest.approx(expected, abs=4 * of_difference * row["mcse"] + rounding), method


def test_one_nearest_neighbour_on_noise():
    methods = ["apparent", *bootstrapped("optimism", "632", "oob", "632plus", resamples=10)]
    summary = on_noise(500, 2, methods=methods, pipelines=[NEIGHBOUR], measures=["error_rate"], replications=20)
    assert list(summary["truth"]) == pytest.approx([0.5] * 5)
    for row, expected in zip(summary.itertuples(), (0, 0.184, 0.316, 0.5, 0.5), strict=True):
        assert row.estimate == pytest.approx(expected, abs=4 * row.mcse), row.method


def test_frozen_selection_finds_signal_in_noise():
    pipelines = {
        label: {"steps": [{"kind": "filter", "keep": 100, "frozen": label == "frozen"}], "model": NEIGHBOUR}
        for label in ("frozen", "honest")
    }
    design = {"methods": [{"kind": "cv", "folds": 5}], "measures": ["error_rate"], "replications": 20}
    frozen, honest = on_noise(50, 5000, pipelines=pipelines, **design).itertuples()
    assert frozen.estimate < 0.06
    assert honest.estimate == pytest.approx(0.5, abs=4 * honest.mcse)


def test_peeking_reports_the_better_of_two_splits_that_are_alike():
    methods = {"one": "split", "mean": {"kind": "split", "repeats": 2}, "best": {"kind": "split", "best_of": 2}}
    estimates = run(methods=methods, replications=300).estimates
    for measure, best_of in (("auc", np.maximum), ("brier", np.minimum)):
        wide = estimates[estimates["measure"] == measure].pivot_table("estimate", "replication", "method")
        second = 2 * wide["mean"] - wide["one"]
        assert list(wide["best"]) == pytest.approx(list(best_of(wide["one"], second)))
        assert (second - wide["one"]).mean() == pytest.approx(0, abs=4 * (second - wide["one"]).sem())


def test_frozen_selection_and_oversampling_leak_under_every_method():
    study = simstudy.Study.from_toml("leakage")
    pipelines = {label: each for label, each in study.pipelines.items() if label.startswith(("selection", "over"))}
    methods = ["split", "cv", *bootstrapped("optimism", "oob", resamples=10)]
    changes = {"vary": {"population.auc": [0.5]}, "figures": [], "measures": ["auc"], "replications": 30}
    results = simstudy.Study.from_toml("leakage", pipelines=pipelines, methods=methods, **changes).run(
        jobs=1, progress=False
    )
    wide = results.estimates.pivot_table("estimate", ["method", "replication"], "pipeline")
    for decision in ("selection", "oversampling"):
        gain = (wide[f"{decision}_frozen"] - wide[decision]).groupby("method")
        assert (gain.mean() > 4 * gain.sem()).all()
