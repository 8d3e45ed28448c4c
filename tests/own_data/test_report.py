import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.svm import LinearSVC

import simstudy
from simstudy import InputError
from simstudy.records import CONTINUOUS
from support import contents, frame_of, regression, validated

HOSTILE = "=<script>$a$</script>"


def reported(frame, folder, **options):
    result = simstudy.validate(frame, "y", out=folder, jobs=1, **{"resamples": 40, **options})
    return result, {path.stem: pd.read_csv(path) for path in folder.glob("figures/*.csv")}


@pytest.fixture(scope="module")
def selecting(tmp_path_factory):
    rng, folder = np.random.default_rng(8), tmp_path_factory.mktemp("report")
    X = rng.normal(size=(300, 60))
    frame = frame_of(X, 1 * (rng.random(300) < expit(1.5 * X[:, 0]))).rename(columns={"x0": HOSTILE})
    pipeline = {"steps": [{"kind": "filter", "keep": 15}], "model": "logistic"}
    return frame, pipeline, folder, *reported(frame, folder, pipeline=pipeline)


def test_a_report_changes_no_estimate_and_has_its_four_figures(selecting):
    frame, pipeline, folder, result, _ = selecting
    pd.testing.assert_frame_equal(
        result.table.set_index(["method", "measure"]), validated(frame, pipeline=pipeline, resamples=40)
    )
    page = (folder / "report.html").read_text("utf-8")
    assert page.count("<img") == len([*folder.glob("figures/*.pdf")]) == 4
    assert "<script" not in page


def test_the_spread_is_that_of_single_splits(selecting):
    *_, result, tables = selecting
    split = result.table.query("method == 'split'").set_index("measure")["estimate"]
    assert len(tables["splits"]) == 40
    assert tables["splits"].iloc[0].to_dict() == pytest.approx(split.to_dict())


def test_selection_finds_the_one_real_predictor_and_adds_up_to_what_is_kept(selecting):
    selection = selecting[-1]["selection"]
    assert (selection["predictor"][0], selection["share"][0]) == (f"'{HOSTILE}", 1)
    assert selection["share"].sum() == pytest.approx(selection["in_full_fit"].sum()) == 15


def test_the_validated_curve_of_an_overfitted_model_is_flatter_than_the_apparent_one(selecting):
    curves = selecting[-1]["calibration"].groupby("curve")
    slopes = {name: np.polyfit(rows["predicted"], rows["observed"], 1)[0] for name, rows in curves}
    assert slopes["validated"] < 0.85 < slopes["apparent"]
    assert curves.get_group("tenths")["rows"].sum() == 300


def test_instability_is_the_standard_error_of_a_least_squares_prediction(rng, tmp_path):
    X, y = regression(rng, 1500, 2, CONTINUOUS)
    _, tables = reported(frame_of(X, y), tmp_path, methods=["apparent"], measures=["mse"], resamples=400)
    # A prediction's variance averages 3 / n, and a normal change has the mean size √(2 / π) of its SD.
    changes = tables["instability"]["mean_change"]
    assert (changes**2).mean() * np.pi / 2 == pytest.approx(3 / 1500, rel=4 * np.sqrt(2 / 3 / 400 + 2 / 1500))
    assert len(changes) == 1000
    assert "every predictor was in all 400" in (tmp_path / "report.html").read_text("utf-8")


def test_a_second_report_replaces_the_first_and_says_what_a_model_cannot_give(rng, tmp_path):
    frame = frame_of(*regression(rng, 50, 2))
    reported(frame, tmp_path, methods=["apparent"], measures=["auc"], resamples=5)
    _, tables = reported(frame, tmp_path, model=LinearSVC(), methods=["apparent"], measures=["auc"], resamples=5)
    assert tables.keys() == {"splits", "instability"}
    assert all(text in (tmp_path / "report.html").read_text("utf-8") for text in ("gives no risks", "cannot be seen"))


@pytest.mark.parametrize("name", ["report.html", "estimates.csv", "figures"])
def test_a_file_of_the_user_s_is_never_replaced(rng, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=r"no record of writing it|figures is a file"):
        reported(frame_of(*regression(rng, 50, 2)), tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}
