import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_series_equal
from scipy.special import expit

import simstudy
from support import validated

EXTERNAL = "external_cohort.csv --test-column external --measures auc,calibration_intercept"


@pytest.mark.parametrize("methods", ["", "--methods auto"])
def test_headline_with_test_column_is_the_test_score_with_its_interval(get_table, methods):
    headline = get_table(f"{EXTERNAL} {methods}").loc["auto"]
    split = get_table(f"{EXTERNAL} --methods split --interval test_set").loc["split"]
    assert_allclose(headline["estimate"], [0.703125, 1.0211], atol=5e-5)
    assert_allclose(headline[["lower", "upper"]], split[["lower", "upper"]])
    assert (headline["lower"] < headline["estimate"]).all()


def test_default_methods_with_test_column_use_the_training_rows(run_validate, get_table, tmp_path):
    frame = pd.read_csv("external_cohort.csv")
    frame[frame.pop("external") == 0].to_csv(tmp_path / "training.csv", index=False)
    expected = get_table(f"{tmp_path / 'training.csv'} --measures auc,calibration_intercept").drop(
        ["auto", "split"], level="method"
    )
    assert_series_equal(get_table(EXTERNAL).drop(["auto", "split"], level="method")["estimate"], expected["estimate"])
    assert "400 training rows" in run_validate(EXTERNAL).stdout


def test_named_methods_with_test_column_use_all_rows(get_table):
    expected = get_table("external_cohort.csv --exclude external --measures auc --methods apparent,optimism")
    actual = get_table("external_cohort.csv --test-column external --measures auc --methods apparent,optimism")
    assert_series_equal(actual["estimate"], expected["estimate"])


def test_headline_with_one_training_group_is_given_without_internal_methods():
    frame = pd.read_csv("external_cohort.csv")
    result = simstudy.validate(
        frame.assign(site=frame["external"]), "died", test_column="external", group_column="site"
    )
    assert set(result.table["method"]) == {"auto", "split"}
    assert result.leading["estimate"].iloc[0] == pytest.approx(0.703125)
    assert any("internal methods are left out" in text for text in result.notes)


def test_report_with_test_column_shows_the_test_rows(run_validate, tmp_path):
    run_validate(f"{EXTERNAL} --resamples 20", "--out", tmp_path)
    tenths = pd.read_csv(tmp_path / "figures/calibration.csv").query("curve == 'tenths'")
    assert (tenths["rows"].sum(), (tenths["rows"] * tenths["observed"]).sum()) == pytest.approx((200, 96))
    assert len(pd.read_csv(tmp_path / "figures/instability.csv")) == 200
    assert not (tmp_path / "figures/splits.csv").exists()


def test_headline_with_fold_column_uses_the_given_folds_for_every_measure(get_table):
    headline = get_table("centres.csv --fold-column centre").loc["auto", "estimate"]
    named = get_table("centres.csv --fold-column centre --methods cv,cv_pooled")["estimate"]
    assert headline["auc"] == pytest.approx(0.470, abs=5e-4)
    assert list(headline) == [named["cv", "auc"], named["cv_pooled", "brier"], named["cv_pooled", "calibration_slope"]]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_slope_of_tuned_ridge_is_near_the_truth(get_table, seed):
    table = get_table(
        f"ridge_sample.csv --outcome y --model ridge --methods auto --measures calibration_slope --seed {seed}"
    )
    assert abs(table["estimate"].item() - 0.85) < 4 * table["estimate_mcse"].item() < 0.5


def test_slope_of_small_regression_is_stable_over_seeds(get_table):
    arguments = "small_regression.csv --outcome y --methods auto --measures calibration_slope"
    table = pd.concat([get_table(arguments, "--seed", seed) for seed in range(1, 13)])
    assert (np.abs(table["estimate"] - table["estimate"].mean()) < 4 * table["estimate_mcse"]).all()
    assert table["estimate_mcse"].max() < 0.05


def test_headline_prints_its_monte_carlo_error(run_validate, get_table):
    assert f"Monte Carlo SE {get_table('base.csv')['estimate_mcse'].iloc[0]:#.2g}" in run_validate("base.csv").stdout


def test_headline_weights_a_mean_loss_by_rows(get_table):
    table = get_table("unequal_centres.csv --group-column centre")["estimate"]
    assert (table["auto", "brier"], table["cv", "brier"]) == pytest.approx((0.057, 0.153), abs=5e-4)


def test_headline_of_a_mostly_failing_model_is_withheld(get_table):
    formula = "died ~ bs(marker, df=4, extrapolation='raise')"
    row = get_table("base.csv --resamples 50 --methods auto --measures auc", "--model", formula).iloc[0]
    assert np.isnan(row["estimate"])
    assert f"{row['failed']} of 50 fits failed (the first with {row['failure']})" in row["reason"]


def test_intervals_stand_beside_their_own_estimates(run_validate, get_table):
    table, lines = get_table("base.csv"), run_validate("base.csv").stdout.splitlines()
    assert table.loc["auto", "lower"].isna().all()
    assert any("not to that of auto" in line for line in lines)
    for (method, measure), row in table.dropna(subset="lower").iterrows():
        (line,) = (line for line in lines if line.startswith(f"{measure}, {method} "))
        assert line.split()[-3:] == [f"{row[name]:#.4g}" for name in ("estimate", "lower", "upper")]


def test_epv_is_that_of_the_smaller_class(run_validate):
    assert (
        "38 events (died = 1), 2 predictors, EPV 1.0;" in run_validate("common_outcome.csv --methods apparent").stdout
    )


def test_threshold_is_shown_and_can_be_set(run_validate, get_table):
    arguments = "base.csv --methods apparent --measures sensitivity"
    assert "a risk of 0.5" in run_validate(arguments).stdout
    assert "a risk of 0.7" in run_validate(f"{arguments} --threshold 0.7").stdout
    expected = simstudy.validate(
        "base.csv", "died", methods=["apparent"], measures=[{"kind": "sensitivity", "threshold": 0.7}]
    )
    assert get_table(f"{arguments} --threshold 0.7")["estimate"].item() == pytest.approx(
        expected.table["estimate"].item()
    )
    assert get_table(arguments)["estimate"].item() > expected.table["estimate"].item()


def test_threshold_without_a_threshold_measure_is_refused(get_error):
    assert "threshold=0.2 applies to none of the measures" in get_error("base.csv --threshold 0.2")


def test_pooled_auc_of_a_constant_model_is_zero_with_the_reason():
    result = simstudy.validate("constant.csv", "died", methods=["loo"], measures=["auc"])
    assert result.table["estimate"].item() == 0
    assert "pools the predictions of different fits" in result.notes[0]


def test_headline_of_a_forest_counts_risks_of_zero_or_one(get_table):
    table = get_table(
        "base.csv --pipeline forest.toml --measures calibration_slope,log_loss --methods auto --resamples 20"
    )
    assert table["reason"].str.contains(r"\d+ of 400 held-out risks are exactly 0 or 1").all()
    assert list(table["estimate"].isna()) == [False, True]


def test_headline_slope_leaves_out_rows_with_risks_of_zero_or_one():
    frame = pd.read_csv("external_cohort.csv").rename(columns={"died": "y"})

    def fit(X, y):
        return lambda new: np.where(new[:, 0] > 70, 1, expit((new[:, 0] - 60) / 10))

    options = {"model": fit, "measures": ["calibration_slope"], "test_column": "external"}
    headline = validated(frame, methods=["auto"], **options)["estimate"].item()
    assert headline == pytest.approx(
        validated(frame.query("age <= 70"), methods=["split"], **options)["estimate"].item()
    )
