import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import InputError
from simstudy.measures import AUC
from simstudy.pipelines import Logistic
from simstudy.validation import Optimism
from support import frame_of, regression, validated


@pytest.fixture
def frame(rng):
    return frame_of(*regression(rng, 60, 2))


def test_objects_and_plain_values_are_one_vocabulary(frame):
    objects = validated(frame, model=Logistic(), methods=[Optimism(resamples=30)], measures=[AUC()])
    plain = validated(
        frame, pipeline={"steps": [], "model": "logistic"}, methods=["optimism"], measures=["auc"], resamples=30
    )
    pd.testing.assert_frame_equal(objects, plain)
    assert plain["fits"].item() == 30


def test_the_seed_alone_decides_a_method_s_resamples(frame):
    alone = validated(frame, methods=["oob"])
    pd.testing.assert_frame_equal(validated(frame).loc[["oob"], alone.columns], alone)
    assert not validated(frame, methods=["oob"], seed=2).equals(alone)


def test_a_pair_that_makes_no_sense_is_left_out_with_a_note(frame):
    result = simstudy.validate(frame, outcome="y", methods=["632plus"])
    assert list(result.table["measure"]) == ["auc", "brier"]
    assert result.notes == ["Left out: 632plus is not defined for calibration_slope."]


def test_given_columns_are_never_predictors(frame):
    given = frame.assign(fold=np.arange(60) % 3, test=frame["y"])
    result = simstudy.validate(given, outcome="y", methods=["cv"], fold_column="fold", test_column="test")
    assert "2 predictors" in result.description
    assert set(result.table["fits"]) == {3}
    assert "test column" in result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["optimsm"]}, "Did you mean 'optimism'"),
        ({"methods": []}, "methods is empty"),
        ({"methods": ["cv", "cv"]}, "listed twice"),
        ({"methods": [{"kind": "cv", "folds": 61}]}, "61 folds need"),
        ({"methods": [{"kind": "split", "test": 0.001}]}, "leaves one part empty"),
        ({"methods": ["632plus"], "measures": ["calibration_slope"]}, "not defined for"),
        ({"measures": ["mse"]}, "mse is a measure for a continuous outcome"),
        ({"model": "ols"}, "Use logistic"),
        ({"model": "logistic", "pipeline": "file.toml"}, "Keep one"),
        ({"resamples": 0}, "resamples should be greater"),
        ({"resamples": 10**9}, "above the limit"),
        ({"jobs": 0}, "jobs is 0"),
        ({"predictors": ["x0", "y"]}, "named twice"),
        ({"predictors": ["xx1"]}, "Did you mean 'x1'"),
        ({"test_column": "x0"}, "must hold 1 for test rows"),
        ({"bootstrap_counts": np.ones((3, 59))}, "60 counts in each"),
        ({"bootstrap_counts": np.full((3, 60), 0.5)}, "whole number"),
        ({"bootstrap_counts": np.zeros((3, 60))}, "all zeros"),
        ({"bootstrap_counts": np.arange(60)[None]}, "not which"),
        ({"bootstrap_counts": np.ones((3, 60)), "resamples": 5}, "Leave out resamples"),
    ],
)
def test_mistakes_are_refused(frame, options, message):
    with pytest.raises(InputError, match=message):
        validated(frame, **options)


def test_more_predictors_than_rows_are_refused(rng):
    with pytest.raises(InputError, match="20 rows with 30 predictors"):
        validated(frame_of(*regression(rng, 20, 30)))


def test_wide_data_and_frozen_steps_get_their_warning(rng):
    frame, pipeline = (
        frame_of(*regression(rng, 30, 40)),
        {"steps": [{"kind": "filter", "keep": 2, "frozen": True}], "model": "firth"},
    )
    result = simstudy.validate(frame, "y", pipeline=pipeline, methods=["optimism"])
    assert result.description.endswith("steps frozen filter; model firth")
    assert ["held-out rows" in result.notes[0], "far too good" in result.notes[1]] == [True, True]


def test_a_test_column_gives_one_split(rng):
    frame = frame_of(*regression(rng, 30, 2)).assign(test=np.arange(30) % 2)
    with pytest.raises(InputError, match="the test column gives one split"):
        validated(frame, methods=[{"kind": "split", "best_of": 3}], test_column="test")
