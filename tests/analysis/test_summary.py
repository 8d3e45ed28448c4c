import numpy as np
import pandas as pd
import pytest

from simstudy import Estimates


def summary_of(estimate, truth, target="conditional"):
    estimates = pd.DataFrame({"epv": np.nan, "method": "m", "estimate": estimate, "truth": truth}, dtype=object)
    return Estimates(estimates.infer_objects()).summary(target).iloc[0]


def test_statistics_by_hand():
    row = summary_of([1.0, 2, 5, 6], [1.0, 2, 3, 4])
    assert (row["estimate"], row["truth"], row["bias"], row["median_error"]) == (3.5, 2.5, 1, 1)
    assert row["rmse"] == pytest.approx(2**0.5)
    assert row["sd"] == pytest.approx(np.std([1, 2, 5, 6], ddof=1))
    assert row["bias_mcse"] == pytest.approx(np.std([0, 0, 2, 2], ddof=1) / 2)
    assert row["rmse_mcse"] == pytest.approx(np.std([0, 0, 4, 4], ddof=1) / (2 * 2**0.5 * 2))


def test_all_statistics_use_the_same_replications():
    row = summary_of([1.0, 3, np.nan, 50], [0.0, 0, 70, np.nan])
    assert (row["replications"], row["missing"], row["used"]) == (4, 1, 2)
    assert (row["estimate"], row["truth"], row["bias"]) == (2, 0, 2)


def test_too_few_estimates_give_missing_statistics_and_keep_their_row():
    assert np.isnan(summary_of([np.nan, np.nan], [1.0, 1])["bias"])
    assert summary_of([1.0], [1.0])[["bias_mcse", "sd", "sd_mcse", "rmse_mcse"]].isna().all()
    assert (summary_of([1.0, 1], [1.0, 1])[["bias_mcse", "sd", "sd_mcse", "rmse_mcse"]] == 0).all()


def test_the_expected_target_is_the_mean_of_every_truth():
    row = summary_of([1.0, 5, np.nan], [0.0, 1, 5], "expected")
    assert (row["truth"], row["bias"], row["used"]) == (2, 1, 2)
    assert row["rmse"] == pytest.approx(5**0.5)
    assert np.isnan(row["correlation"])


def test_the_correlation_is_pearson_s_unless_truth_is_constant():
    estimate, truth = [1.0, 2, 5, 6], [1.0, 3, 2, 4]
    assert summary_of([*estimate, 9], [*truth, np.nan])["correlation"] == pytest.approx(
        np.corrcoef(estimate, truth)[0, 1]
    )
    assert np.isnan(summary_of(estimate, 0.5 + 1e-15 * np.array(truth))["correlation"])


@pytest.mark.parametrize(
    ("statistic", "target"),
    [
        *((each, "conditional") for each in ("bias", "sd", "rmse", "correlation")),
        ("bias", "expected"),
        ("rmse", "expected"),
    ],
)
def test_monte_carlo_errors_match_the_spread_over_many_studies_with_heavy_tails(rng, statistic, target):
    studies, replications = 400, 1000
    truth = rng.normal(size=studies * replications)
    estimate = 0.5 * truth + 0.2 + rng.laplace(size=len(truth))
    if target == "expected":
        estimate = np.where(rng.random(len(truth)) < 0.3, np.nan, estimate - 2)
    study = np.repeat(np.arange(studies), replications)
    summary = Estimates(pd.DataFrame({"study": study, "estimate": estimate, "truth": truth})).summary(target)
    reported = np.sqrt(np.mean(summary[f"{statistic}_mcse"] ** 2))
    assert reported == pytest.approx(summary[statistic].std(), rel=4 / np.sqrt(2 * studies))
