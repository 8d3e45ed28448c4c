"""Which intervals `validate` shows."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import simstudy
from simstudy import InputError
from simstudy.cli import app
from simstudy.records import BINARY, CONTINUOUS
from support import frame_of, regression

RIDGE, LASSO = ({"kind": kind, "penalty": 0.1} for kind in ("ridge", "lasso"))
SCORES = {"auc": "cv corrected_t", "calibration_slope": "cv corrected_t"}
NESTED, NAIVE = "nested_cv nested_cv", "cv naive"
ASK_FOR_NESTED = "takes 2,750 fits. Ask for it with --methods nested_cv"


def first_predictor(X, y):
    return lambda new: 1 / (1 + np.exp(-np.asarray(new)[:, 0]))


def shown(frame, **options):
    validation = simstudy.validate(frame, "y", resamples=2, jobs=1, **options)
    rows = validation.table.dropna(subset="lower") if "lower" in validation.table else validation.table[:0]
    assert rows["measure"].is_unique
    return {row["measure"]: f"{row['method']} {row['interval']}" for _, row in rows.iterrows()}, " ".join(
        validation.notes
    )


@pytest.mark.parametrize(
    ("shape", "options", "expected", "note"),
    [
        ((150, 8), {}, SCORES | {"brier": NESTED}, ""),
        ((400, 3), {}, SCORES | {"brier": NAIVE}, ""),
        ((60, 100), {"model": RIDGE}, SCORES | {"brier": NESTED}, ""),
        ((60, 2000), {"model": RIDGE}, SCORES, ASK_FOR_NESTED),
        ((100, 8), {"model": "ridge"}, SCORES, ASK_FOR_NESTED),
        ((100, 8), {"pipeline": {"steps": ["stepwise"], "model": "logistic"}}, SCORES, ASK_FOR_NESTED),
        ((400, 3), {"model": first_predictor}, SCORES, ASK_FOR_NESTED),
        ((60, 100), {"model": LASSO}, {}, "may select among"),
        (
            (150, 8),
            {"pipeline": {"steps": [{"kind": "filter", "keep": 2, "frozen": True}], "model": "logistic"}},
            {},
            "is frozen",
        ),
        ((29, 1), {}, {}, "fewer than 30 rows"),
        ((150, 8), {"measures": ["auc", "sensitivity"]}, {"auc": "cv corrected_t"}, "sensitivity, whose coverage"),
        ((150, 8), {"interval": "none"}, {}, ""),
        ((150, 8), {"methods": ["cv"]}, {}, ""),
    ],
)
def test_by_default_an_interval_is_one_that_holds_or_a_note_says_why_there_is_none(rng, shape, options, expected, note):
    found, notes = shown(frame_of(*regression(rng, *shape)), **options)
    assert found == expected
    assert note in notes
    assert ("No interval" in notes) == bool(note)
    assert "nested_cv is not defined" not in notes


@pytest.mark.parametrize(
    ("n", "model", "of_mse"), [(100, "ols", NESTED), (250, "ols", NAIVE), (100, "ridge", "cv corrected_t")]
)
def test_a_continuous_outcome_has_its_own(rng, n, model, of_mse):
    found, _ = shown(frame_of(*regression(rng, n, 5, CONTINUOUS)), model=model)
    assert found == {"mse": of_mse, "r2": "cv corrected_t", "calibration_slope": "cv corrected_t"}


def test_few_events_few_groups_and_given_folds_get_none(rng):
    frame = frame_of(*regression(rng, 240, 2))
    assert "fewer than 12 events" in shown(frame.assign(y=(np.arange(240) < 11) * 1))[1]
    assert "for given folds" in shown(frame.assign(f=np.arange(240) % 10), fold_column="f")[1]
    assert "fewer than 12 groups" in shown(frame.assign(g=np.arange(240) % 11), group_column="g")[1]
    assert shown(frame.assign(g=np.arange(240) % 12), group_column="g")[0] == SCORES | {"brier": NESTED}


def test_folds_that_are_all_perfect_give_no_interval_of_no_width():
    found, notes = shown(pd.DataFrame({"x": np.r_[0:40, 100:140], "y": np.arange(80) // 40}), measures=["auc"])
    assert found == {}
    assert "cv has no interval for auc" in notes


def test_the_default_intervals_are_those_that_can_be_asked_for_and_change_no_estimate(rng):
    frame, keys = frame_of(*regression(rng, 150, 8)), ["method", "measure"]
    default = simstudy.validate(frame, "y", level=0.8).table
    asked = simstudy.validate(frame, "y", methods=["cv", "nested_cv"], interval="corrected_t", level=0.8).table
    assert len(default.dropna(subset="lower").merge(asked)) == 3
    without = simstudy.validate(frame, "y", interval="none").table
    pd.testing.assert_frame_equal(without[keys].merge(default)[without.columns], without)


def test_an_interval_goes_to_the_methods_that_offer_it_and_have_none(rng):
    methods = {"one": "split", "many": {"kind": "split", "repeats": 3}, "own": {"kind": "cv", "interval": "naive"}}
    frame = frame_of(*regression(rng, 80, 2))
    table = simstudy.validate(frame, "y", methods=methods, measures=["auc"], interval="corrected_t").table
    assert list(table["interval"]) == ["", "corrected_t", "naive"]
    with pytest.raises(InputError, match="It is for optimism, oob, 632, 632plus"):
        simstudy.validate(frame, "y", methods=["cv"], interval="two_stage")


@pytest.mark.parametrize(
    ("outcome", "method", "interval", "measure", "is_doubted"),
    [
        (BINARY, "cv", "corrected_t", "brier", True),
        (BINARY, "cv", "corrected_t", "auc", False),
        (CONTINUOUS, "cv", "corrected_t", "mse", False),
        (CONTINUOUS, "cv", "naive", "mse", True),
        (BINARY, "optimism", "two_stage", "calibration_slope", True),
        (BINARY, "optimism", "location_shifted", "auc", True),
    ],
)
def test_one_that_is_asked_for_and_known_to_be_narrow_comes_with_a_note(
    rng, outcome, method, interval, measure, is_doubted
):
    found, notes = shown(
        frame_of(*regression(rng, 80, 5, outcome)), methods=[method], interval=interval, measures=[measure]
    )
    assert found == {measure: f"{method} {interval}"}
    assert ("too narrow" in notes) == is_doubted


def test_the_command_names_each_interval_and_its_level(rng, tmp_path):
    frame_of(*regression(rng, 150, 8)).to_csv(tmp_path / "data.csv", index=False)
    command = ["validate", str(tmp_path / "data.csv"), "--outcome", "y", "--level", "0.9"]
    lines = CliRunner().invoke(app, command).stdout.splitlines()
    auc = (
        pd.read_csv(io.StringIO(CliRunner().invoke(app, [*command, "--format", "csv"]).stdout))
        .dropna(subset="lower")
        .iloc[0]
    )
    caption_index = next(index for index, line in enumerate(lines) if line.startswith("90% intervals"))
    ends = [f"{auc[name]:#.4g}" for name in ("estimate", "lower", "upper")]
    assert lines[caption_index + 3].split() == ["auc,", "cv", "with", "corrected_t", *ends]
