import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from sklearn.ensemble import RandomForestClassifier

import simstudy
from simstudy.records import BINARY, CONTINUOUS
from support import assert_within_monte_carlo_error, bootstrap_counts, frame_of, regression, run, study, validated

RIDGE = {"kind": "ridge", "penalty": 0.1}
CANDIDATES = [
    "auto",
    "apparent",
    "optimism",
    "oob",
    "632plus",
    {"kind": "cv", "repeats": 10},
    {"kind": "cv_pooled", "repeats": 10},
]


def noise(rng, n, p):
    return frame_of(rng.normal(size=(n, p)), rng.permutation(n) % 2)


def get_estimators(frame, **options):
    """Return the method that `auto` names for each measure, after checking that an unweighted one has its estimate."""
    table = validated(frame, methods=CANDIDATES, resamples=40, **options)
    estimators = table.loc["auto", "estimator"].to_dict()
    for measure, method in estimators.items():
        if "weighted by the variance" not in table.loc[("auto", measure), "reason"]:
            assert_equal(table.loc[("auto", measure), "estimate"], table.loc[(method, measure), "estimate"])
    return estimators


def test_a_regression_with_ample_rows_gets_the_corrected_bootstraps(rng):
    measures = ["auc", "calibration_slope", "brier", "scaled_brier"]
    estimators = get_estimators(frame_of(*regression(rng, 1000, 3)), measures=measures)
    assert estimators == dict(zip(measures, ["632plus", "optimism", "cv_pooled", "cv_pooled"], strict=True))


def test_an_interpolating_fit_is_scored_only_on_unseen_rows(rng):
    estimators = get_estimators(noise(rng, 40, 200), model=RIDGE)
    assert estimators == {"auc": "oob", "brier": "cv_pooled", "calibration_slope": "oob"}


def test_the_slope_of_an_interpolated_real_signal_is_pooled_over_folds(rng):
    y = np.arange(80) % 2
    estimators = get_estimators(frame_of(rng.normal(size=(80, 100)) + 0.4 * y[:, None], y), model=RIDGE)
    assert estimators == {"auc": "oob", "brier": "cv_pooled", "calibration_slope": "cv_pooled"}


def test_a_fit_that_selects_nothing_has_the_auc_of_chance_and_no_slope(rng):
    frame, model = noise(rng, 60, 3), {"kind": "lasso", "penalty": 10}
    estimators = get_estimators(frame, model=model)
    assert estimators == {"auc": "apparent", "brier": "cv_pooled", "calibration_slope": "apparent"}
    estimates = validated(frame, model=model, methods=["auto"]).loc["auto", "estimate"]
    assert estimates["auc"] == 0.5
    assert np.isnan(estimates["calibration_slope"])


@pytest.mark.parametrize(("n", "p", "slope"), [(500, 2, "optimism"), (30, 20, "oob")])
def test_a_continuous_outcome_s_slope_goes_by_its_squared_error(rng, n, p, slope):
    estimators = get_estimators(frame_of(*regression(rng, n, p, CONTINUOUS)))
    assert estimators == {"mse": "cv_pooled", "r2": "cv_pooled", "calibration_slope": slope}


@pytest.mark.parametrize(("predictor_count", "oob_weight_bounds"), [(2, (0, 0)), (12, (0.05, 0.95)), (30, (1, 1))])
def test_slope_equals_a_plain_loop_over_the_documented_rule(rng, predictor_count, oob_weight_bounds):
    X, y = regression(rng, 60, predictor_count, CONTINUOUS)
    design, counts = np.column_stack([np.ones(60), X]), bootstrap_counts(rng, 50, 60).astype(int)
    records = []
    for resample in counts:
        rows, is_out = np.arange(60).repeat(resample), resample == 0
        prediction = design @ np.linalg.lstsq(design[rows], y[rows])[0]
        slopes = [np.polyfit(prediction[part], y[part], 1)[0] for part in (slice(None), is_out)]
        records.append([*slopes, prediction.var(), prediction[is_out].var(), np.mean((y - prediction)[is_out] ** 2)])
    test_slopes, oob_slopes, variances, oob_variances, oob_errors = np.array(records).T
    fitted = design @ np.linalg.lstsq(design, y)[0]
    apparent, chance = np.mean((y - fitted) ** 2), np.mean((y[:, None] - fitted) ** 2)
    weight = np.clip(((oob_errors.mean() - apparent) / (chance - apparent) - 0.3) / 0.5, 0, 1)
    # Least squares has a slope of 1 on its training rows, so the corrected slope is the mean test slope.
    expected = (1 - weight) * np.average(test_slopes, weights=variances)
    expected += weight * np.average(oob_slopes, weights=oob_variances)

    table = validated(frame_of(X, y), methods=["auto"], measures=["calibration_slope"], bootstrap_counts=counts)
    assert oob_weight_bounds[0] <= weight <= oob_weight_bounds[1]
    assert table["estimate"].item() == pytest.approx(expected)


@pytest.mark.parametrize("outcome", [BINARY, CONTINUOUS])
@pytest.mark.parametrize("predictor_count", [2, 10])
def test_mcse_equals_the_standard_deviation_over_seeds(rng, outcome, predictor_count):
    frame, seed_count = frame_of(*regression(rng, 100, predictor_count, outcome)), 60
    tables = pd.concat([validated(frame, methods=["auto"], seed=seed) for seed in range(seed_count)]).groupby("measure")
    ratios = tables["estimate"].std() / tables["estimate_mcse"].apply(lambda errors: np.sqrt(np.mean(errors**2)))
    assert (np.abs(np.log(ratios)) < 4 / np.sqrt(2 * (seed_count - 1))).all(), ratios


@pytest.mark.parametrize(("failure_count", "is_withheld"), [(4, False), (5, True)])
def test_estimate_is_withheld_if_over_a_fifth_of_its_fits_fail(rng, failure_count, is_withheld):
    frame, counts = frame_of(*regression(rng, 60, 2)), bootstrap_counts(rng, 20, 60)
    counts[:, 0] = np.arange(20) >= failure_count

    def fit(X, y, groups):
        if 0 not in groups:
            raise ValueError("subject 0 is absent")
        return lambda new: 1 / (1 + np.exp(-new[:, 0]))

    table = validated(frame, model=fit, methods=["auto"], bootstrap_counts=counts).loc["auto"]
    assert np.isnan(table.loc["auc", "estimate"]) == is_withheld
    expected = "5 of 20 fits failed (the first with ValueError: subject 0" if is_withheld else "of which 4 failed"
    assert expected in table.loc["auc", "reason"]
    # One fold in ten fails, and the other rows are scored.
    assert 0 < table.loc["brier", "estimate"] < 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "population", [{"kind": "logistic", "prevalence": 0.3, "auc": 0.75}, {"kind": "linear", "r2": 0.2}]
)
def test_slope_of_tuned_ridge_is_no_worse_than_that_of_pooled_cross_validation(population):
    methods = [{"kind": "auto", "resamples": 50, "repeats": 3}, {"kind": "cv_pooled", "repeats": 3}]
    design = {"sample": {"n": 150}, "pipelines": ["ridge"], "measures": ["calibration_slope"], "replications": 40}
    estimates = run(population={**population, "p": 20}, methods=methods, **design).estimates
    errors = estimates.assign(error=(estimates["estimate"] - estimates["truth"]) ** 2)
    squared_errors = errors.pivot_table("error", "replication", "method")
    differences = squared_errors["auto"] - squared_errors["cv_pooled"]
    assert differences.mean() < 4 * differences.sem()
    assert estimates.loc[estimates["method"] == "auto", "estimate"].abs().max() < 3


def test_a_slope_is_the_same_with_or_without_the_auc_that_decides_it(rng):
    frame = frame_of(*regression(rng, 80, 6))
    alone, beside = (validated(frame, methods=["auto"], measures=each) for each in (["calibration_slope"], None))
    pd.testing.assert_frame_equal(alone, beside.loc[alone.index])


@pytest.mark.parametrize(
    "pipeline",
    [
        {"model": RIDGE},
        {"model": {"kind": "lasso", "penalty": 0.05}},
        {"steps": [{"kind": "filter", "keep": 5}], "model": "firth"},
        {"model": RandomForestClassifier(3)},
    ],
    ids=["ridge", "lasso", "signature", "forest"],
)
def test_the_leading_auc_of_noise_is_chance_where_optimism_s_is_not(rng, pipeline):
    options = {"pipeline": pipeline, "methods": ["auto", "optimism"], "measures": ["auc"], "resamples": 8}
    estimates = pd.concat([validated(noise(rng, 60, 200), **options) for _ in range(20)])["estimate"]
    assert_within_monte_carlo_error(estimates["auto"], 0.5)
    assert estimates["optimism"].mean() - 4 * estimates["optimism"].sem() > 0.6


def test_in_a_study_it_shares_the_others_fits_and_changes_none_of_their_numbers():
    others = {"632plus": {"kind": "632plus", "resamples": 20}, "cv": {"kind": "cv_pooled", "repeats": 2}}
    both = {**others, "auto": {"kind": "auto", "resamples": 20, "repeats": 2}}
    assert study(methods=both).scenarios[0].fits("logistic") == 1 + 20 + 20
    assert study(methods={"auto": both["auto"]}, measures=["auc"]).scenarios[0].fits("logistic") == 1 + 20
    assert study(methods={"auto": both["auto"]}, measures=["calibration_slope"]).scenarios[0].fits("logistic") == 41
    with_auto, without = (
        run(methods=each).estimates.set_index(["method", "measure", "replication"]).sort_index()
        for each in (both, others)
    )
    pd.testing.assert_frame_equal(with_auto.drop("auto"), without)
    for measure, method in (("auc", "632plus"), ("brier", "cv")):
        pd.testing.assert_frame_equal(with_auto.loc["auto", measure], with_auto.loc[method, measure])


def test_a_replay_has_both_of_its_resamplers():
    replay = study(methods=[{"kind": "auto", "resamples": 7, "repeats": 2}]).replay(0)
    assert {label: len(counts) for label, counts in replay.resamples.items()} == {"auto": 7, "auto.folds": 20}
    brier = replay.scores.query("method == 'auto' and measure == 'brier'")["score"]
    assert brier.mean() == pytest.approx(replay.estimates.set_index("measure").loc["brier", "estimate"])


def test_validate_leads_with_it_says_why_and_marks_what_flatters(rng):
    result = simstudy.validate(noise(rng, 40, 200), "y", model=RIDGE, resamples=30)
    table, text = result.table, repr(result)
    assert list(table["method"][:3]) == ["auto"] * 3
    assert set(table.loc[table["caution"] != "", "method"]) == {"apparent", "optimism", "632"}
    assert text.index("Out-of-bag bootstrap (30 resamples), because with an apparent AUC of 1.000") < text.index(
        "optimism *"
    )


def test_it_takes_given_folds_and_says_so(rng):
    frame = frame_of(*regression(rng, 60, 2)).assign(fold=np.arange(60) % 3)
    table = validated(frame, fold_column="fold", measures=["brier"])
    assert table.loc[("auto", "brier"), "estimate"] == pytest.approx(table.loc[("cv", "brier"), "estimate"])
    assert "the given folds" in table.loc[("auto", "brier"), "reason"]
