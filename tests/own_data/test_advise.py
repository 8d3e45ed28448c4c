import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import InputError
from simstudy.records import CONTINUOUS
from support import assert_within_monte_carlo_error, contents, frame_of, regression, validated

RIDGE = {"kind": "ridge", "penalty": 0.1}
TRUTHS = ["truth_half", "truth", "truth_double", "truth_fourfold"]


def advised(data, **options):
    quick = {"methods": ["optimism"], "resamples": 10, "replications": 4, "jobs": 1, "progress": False}
    return simstudy.advise(data, "y", **quick | options)


@pytest.fixture
def frame(rng):
    return frame_of(*regression(rng, 120, 3))


@pytest.mark.parametrize(("measure", "method"), [("auc", "oob"), ("r2", "cv_pooled")])
@pytest.mark.slow
def test_the_population_gives_the_data_s_honest_estimate_and_truth_grows_with_the_size(rng, measure, method):
    frame = frame_of(*(regression(rng, 150, 6) if measure == "auc" else regression(rng, 60, 6, CONTINUOUS)))
    advice = advised(frame, methods=[method], measures=[measure], replications=120)
    honest = validated(frame, methods=["oob" if method == "oob" else "auto"], measures=[measure], resamples=10)
    rows = advice.results.estimates.query("method == @method")
    # The signal is matched on thirty samples.
    assert_within_monte_carlo_error(rows["estimate"], honest["estimate"].item(), rows["truth"].std() / 30**0.5)
    assert list(advice.table["method"]) == [method]
    assert (np.diff(advice.table[TRUTHS].iloc[0]) > 0).all()
    assert list(advice.sizes["n"]) == [len(frame) // 2, len(frame), 2 * len(frame), 4 * len(frame)]


@pytest.mark.slow
def test_it_foresees_the_optimism_bootstrap_s_bias_with_far_more_predictors_than_rows():
    options = {"methods": [{"kind": "optimism", "resamples": 10}], "measures": ["auc"]}
    population = {"kind": "logistic", "p": 150, "prevalence": 0.5, "auc": 0.8}
    study = simstudy.Study(population=population, sample={"n": 40}, pipelines={"a": RIDGE}, replications=200, **options)
    real = study.run(jobs=1, progress=False).summary().iloc[0]
    biases = [advised(study.replay(number).sample, model=RIDGE, **options).table["bias"].item() for number in range(6)]
    assert real["bias"] > 0.3
    assert_within_monte_carlo_error(biases, real["bias"], real["bias_mcse"])


def test_the_signal_is_matched_without_a_frozen_step_s_leak(rng):
    frame = frame_of(rng.normal(size=(50, 60)), np.arange(50) % 2)
    honest, leaky = (
        advised(frame, pipeline={"steps": [{"kind": "filter", "keep": 5, "frozen": frozen}], "model": RIDGE})
        for frozen in (False, True)
    )
    assert honest.study.population["strength"] == leaky.study.population["strength"]


def test_data_that_do_no_better_than_noise_give_a_population_of_noise():
    # Each value of the predictor has an event and a non-event, so every resample's slope points the wrong way.
    advice = advised(frame_of(np.arange(60)[:, None] // 2 / 7, np.arange(60) % 2), measures=["auc"])
    assert advice.table[TRUTHS].to_numpy() == pytest.approx(0.5)
    assert any("There is no signal" in text for text in advice.assumptions)


def test_a_method_that_is_mostly_undefined_comes_last_and_a_slope_of_noise_is_0():
    frame = frame_of(np.arange(16)[:, None] % 8 / 7, np.arange(16) % 8 == 3)
    advice = advised(frame, methods=["cv", "split", "apparent"], measures=["calibration_slope"], replications=30)
    errors, sizes = advice.tables
    assert errors.rows[0][1] == "apparent"
    assert "mostly undefined" in errors.caption
    assert sizes.rows[-1][1] == "0 (0 to 0)"


def test_groups_gaps_and_categories_carry_over(rng):
    person = np.arange(200) // 4
    frame = pd.DataFrame({"person": person, "ward": rng.choice(["a", "b", "c"], 50)[person], "x": rng.normal(size=200)})
    frame["y"] = 1 * (frame["x"] + 3 * rng.normal(size=50)[person] + rng.logistic(size=200) > 0)
    frame.loc[::9, "x"] = np.nan
    advice = advised(frame, pipeline={"steps": ["impute"], "model": "logistic"}, group_column="person")
    sample = advice.study.replay(0, scenario=1).sample
    assert (sample["group"].nunique(), set(sample["ward"]), sample["x"].isna().any()) == (50, {"a", "b", "c"}, True)
    assert advice.study.population["icc"] > 0.3
    assert advice.table["bias"].notna().all()


def test_columns_may_be_named_by_numbers(rng):
    X, y = regression(rng, 40, 2, CONTINUOUS)
    options = {"methods": ["split"], "measures": ["mse"], "replications": 2, "jobs": 1, "progress": False}
    numbered = simstudy.advise(pd.DataFrame(np.column_stack([X, y])), 2, predictors=pd.Index([0, 1]), **options)
    pd.testing.assert_frame_equal(numbered.table, simstudy.advise(frame_of(X, y), "y", **options).table)


def test_the_saved_study_gives_the_same_numbers_and_no_other_is_overwritten(frame, tmp_path):
    frame.to_csv(data := tmp_path / "ward.csv", index=False)
    advice = advised(data, measures=["auc"], under=tmp_path / "runs")
    folder = advice.study_file.parent
    again = simstudy.Study.from_toml(advice.study_file).run(jobs=1, progress=False)
    pd.testing.assert_frame_equal(again.estimates, advice.results.estimates)
    assert (folder / "report.html").is_file()
    before = contents(folder)
    with pytest.raises(InputError, match="is of another study"):
        advised(data, measures=["brier"], out=folder)
    assert contents(folder) == before
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="no record of writing it"):
        advised(data, out=tmp_path)
    assert not (tmp_path / "study.toml").exists()


def test_advise_with_edited_study_file_leaves_it_unchanged(frame, tmp_path):
    frame.to_csv(data := tmp_path / "ward.csv", index=False)
    options = {"measures": ["auc"], "out": tmp_path / "advice"}
    study_file = advised(data, replications=3, **options).study_file
    study_file.write_text(edited_text := f"# My note.\n{study_file.read_text()}")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"replications reach 3, not 2\. Nothing was changed"):
        advised(data, replications=2, **options)
    assert contents(tmp_path) == before
    assert advised(data, replications=4, **options).results.summary()["replications"].max() == 4
    assert study_file.read_text() == edited_text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replications": 0}, "replications"),
        ({"methods": ["external"]}, "second population"),
        ({"measures": ["mse"]}, "continuous outcome"),
        ({"model": lambda X, y: 1 / 0}, "the model failed"),
    ],
)
def test_mistakes_are_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        advised(frame, **options)
