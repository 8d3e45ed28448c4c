"""Rows of one group stay together in every split, fold and resample."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import simstudy
from simstudy import InputError
from simstudy.cli import app
from simstudy.pipelines.training import Training
from simstudy.records import BINARY, Sample
from simstudy.resampling import Bootstrap, EachPair, EachRow, Folds, Holdout
from simstudy.seeds import Seed
from simstudy.validation import METHODS, External
from support import frame_of, regression, validated

RESAMPLERS = [Holdout(test=0.3, splits=3), Folds(folds=4, repeats=2), EachRow(), EachPair(), Bootstrap(resamples=5)]


def grouped(y, groups):
    return Sample(np.arange(len(y), dtype=float)[:, None], np.asarray(y, float), BINARY, groups=np.asarray(groups))


def counts_of(resampler, sample, seed=1):
    return resampler.plan(sample, np.random.default_rng(seed)).counts(slice(None))


@pytest.fixture
def patients(rng):
    """40 patients with 3 rows each, in no order. The first predictor tells them apart."""
    patient = rng.permutation(np.repeat(np.arange(40), 3))
    X, y = regression(rng, 120, 3)
    X[:, 0] = patient
    return frame_of(X, y).assign(patient_id=[f"p{number}" for number in patient])


@pytest.mark.parametrize("resampler", RESAMPLERS, ids=lambda each: each.kind)
@given(sizes=st.lists(st.integers(1, 6), min_size=5, max_size=20), seed=st.integers(0, 2**32))
def test_a_group_s_rows_have_one_count(resampler, sizes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    counts = counts_of(resampler, grouped(rng.random(len(groups)) < 0.4, groups), seed)
    of_groups = counts[:, np.unique(groups, return_index=True)[1]]
    assert_array_equal(counts, of_groups[:, groups])
    if isinstance(resampler, Bootstrap):
        assert (of_groups.sum(axis=1) == len(sizes)).all()


@pytest.mark.parametrize("resampler", RESAMPLERS, ids=lambda each: each.kind)
def test_by_row_is_as_if_there_were_no_groups(rng, resampler):
    y = rng.random(30) < 0.4
    by_row = counts_of(resampler.model_copy(update={"by_row": True}), grouped(y, np.arange(30) // 3))
    assert_array_equal(by_row, counts_of(resampler, Sample(np.zeros((30, 1)), 1.0 * y, BINARY)))


@pytest.mark.parametrize("rare", [0, 1])
@given(rows_of_rare=st.lists(st.integers(1, 3), min_size=5, max_size=5), seed=st.integers(0, 2**32))
def test_five_groups_with_a_class_give_it_to_each_of_five_folds(rare, rows_of_rare, seed):
    is_rare = (np.arange(3) < np.array([*rows_of_rare, *[0] * 15])[:, None]).ravel()
    sample = grouped(is_rare == rare, np.arange(60) // 3)
    held_out = counts_of(Folds(folds=5, repeats=2), sample, seed) == 0
    assert (held_out & is_rare).any(axis=1).all()
    assert (held_out.sum(axis=1) == 12).all()


def test_no_patient_is_on_both_sides_of_an_inner_fold(rng):
    groups = rng.permutation(np.repeat(np.arange(40), 3))
    sample = grouped(rng.random(120) < 0.4, groups)
    for copies in counts_of(Bootstrap(resamples=10), sample):
        folds = Training(sample, copies.astype(np.int64), Seed().keyed(1)).folds(5)
        assert (folds.sum(axis=0) == copies).all()
        for held_out in folds:
            assert set(groups[held_out > 0]).isdisjoint(groups[copies > held_out])


def test_events_in_one_group_are_too_little_to_tune_on():
    sample = grouped(np.arange(60) < 5, np.arange(60) // 10)
    assert not len(Training(sample, np.ones(60, np.int64), Seed().keyed(1)).folds(5))


@pytest.mark.parametrize("method", [each.kind for each in METHODS if each is not External])
def test_every_method_and_inner_fold_fits_whole_patients(patients, method):
    seen = []

    def spy(X, y, groups):
        # The rows that a patient's label stands for are that patient's, and all three are there.
        assert len(set(zip(groups, X[:, 0], strict=True))) == len(set(groups)) == len(set(X[:, 0]))
        seen.append(set(pd.DataFrame(X).drop_duplicates().groupby(0).size()))
        return lambda new: 1 / (1 + np.exp(-new[:, 1]))

    steps = [] if method == "leave_pair_out" else [{"kind": "threshold", "folds": 3}]
    method, measure = ({"kind": method, "repeats": 1}, "brier") if method == "nested_cv" else (method, "auc")
    options = {"pipeline": {"steps": steps, "model": spy}, "methods": [method], "measures": [measure], "resamples": 3}
    table = validated(patients, group_column="patient_id", **options)
    assert table["failed"].item() == 0
    assert set.union(*seen) == {3}


def test_leaving_out_pairs_of_groups_equals_a_loop_over_pairs_of_rows(rng):
    X, y = regression(rng, 24, 1)
    groups = np.repeat(np.arange(6), [2, 3, 4, 4, 5, 6])

    def slope(X, y):
        return lambda new: 1 / (1 + np.exp(-new[:, 0] * np.cov(X[:, 0], y)[0, 1]))

    ordered = []
    for event, other in np.argwhere(np.outer(y, 1 - y) * (groups[:, None] != groups)):
        kept = ~np.isin(groups, groups[[event, other]])
        ordered.append(np.diff(slope(X[kept], y[kept])(X[[other, event]])) > 0)
    options = {"model": slope, "methods": ["leave_pair_out"], "measures": ["auc"], "group_column": "g"}
    assert validated(frame_of(X, y).assign(g=groups), **options)["estimate"].item() == pytest.approx(np.mean(ordered))


def test_few_groups_get_a_fold_each_unless_the_folds_are_stated(patients):
    centres = patients.drop(columns="patient_id").assign(centre=np.arange(120) % 4)
    table = validated(centres, group_column="centre", methods=["cv_pooled", "loo"], measures=["auc"])
    assert list(table["fits"]) == [4, 4]
    assert table["estimate"].iloc[0] == pytest.approx(table["estimate"].iloc[1])
    with pytest.raises(InputError, match="10 folds need at least as many groups, but there are 4"):
        validated(centres, group_column="centre", methods=[{"kind": "cv", "folds": 10}])


def test_the_command_gives_the_same_however_groups_are_named(patients, tmp_path):
    named = patients["patient_id"]
    patients.assign(patient_id=named + np.where(patients.index % 2, " ", "")).to_csv(tmp_path / "a.csv", index=False)
    arguments = ["validate", str(tmp_path / "a.csv"), "--outcome", "y", "--group-column", "patient_id"]
    result = CliRunner().invoke(app, [*arguments, "--format", "json"])
    assert "120 rows in 40 groups" in result.stderr
    expected = simstudy.validate(patients.assign(patient_id=-patients["x0"]), "y", group_column="patient_id").table
    assert [row["estimate"] for row in json.loads(result.stdout)] == pytest.approx(list(expected["estimate"]))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"patient_id": [None, *"ab" * 59, "a"]}, {}, "'patient_id' has no value in 1 of 120 rows"),
        ({"patient_id": ["P1", "p1", "p2"] * 40}, {}, "'P1' and 'p1'. Spell them alike if they are one group"),
        ({"patient_id": ["p1", "p1\u200b", "p2"] * 40}, {}, "Spell them alike"),
        ({"patient_id": 7}, {}, "at least two groups"),
        ({}, {"group_column": None}, "add --group-column patient_id"),
        ({}, {"group_column": "y"}, "both the outcome and the group"),
        ({}, {"predictors": ["x1", "patient_id"]}, "named twice"),
        ({"fold": np.arange(120) % 5}, {"fold_column": "fold"}, "of one group, but differ in the fold column"),
        ({"test": np.arange(120) % 2}, {"test_column": "test"}, "of one group, but differ in the test column"),
        ({}, {"bootstrap_counts": [np.arange(120) % 3]}, "of one group, but differ in the bootstrap counts"),
        (
            {"patient_id": range(120)},
            {"group_column": None, "predictors": ["x1"], "methods": [{"kind": "cv", "by": "group"}]},
            "needs groups",
        ),
    ],
)
def test_what_would_split_a_group_is_refused(patients, change, options, message):
    with pytest.raises(InputError, match=message):
        validated(patients.assign(**change), **{"group_column": "patient_id", **options})
