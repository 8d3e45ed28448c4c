import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from simstudy import InputError
from simstudy.reading import complete_column, open_table
from simstudy.records import BINARY, CONTINUOUS

CLEAN = "y,age,smoking\n1,61.5,None\n0,48,light\n0,70,heavy\n1,55,light\n"


def test_text_columns_become_indicators(read):
    sample, _ = read(CLEAN)
    assert_array_equal(sample.X, [[61.5, 0, 0], [48, 0, 1], [70, 1, 0], [55, 0, 1]])
    assert_array_equal(sample.y, [1, 0, 0, 1])


def test_missing_predictors_are_kept_and_the_first_is_located(read):
    sample, _ = read(CLEAN.replace("heavy", " NA ").replace("55", "") + "0,50,heavy\n")
    assert_array_equal(np.isnan(sample.X), [[0, 0, 0], [0, 0, 0], [0, 1, 1], [1, 0, 0], [0, 0, 0]])
    assert sample.layout.missing.endswith("'age' has no value in 1 of 5 rows, first in row 5 of the file")


def test_the_layout_leads_back_to_the_table():
    frame = pd.DataFrame(
        {"stage": pd.Categorical([3, None, 1]), "age": [1, 2, np.nan], "sex": ["m", "f", "m"], "ward": "A"}
    )
    sample, _ = open_table(frame.assign(y=[0, 1, 0])).sample("y", None)
    pd.testing.assert_frame_equal(sample.layout.frame(sample.X, np.arange(3)), frame)


def test_a_categorical_column_keeps_its_order_and_drops_unused_levels():
    frame = pd.DataFrame({"y": [0, 1, 0], "stage": pd.Categorical([1, 3, 2], categories=[4, 3, 2, 1])})
    assert_array_equal(open_table(frame).sample("y", None)[0].X, [[0, 1], [0, 0], [1, 0]])


@pytest.mark.parametrize(
    ("labels", "event", "named"),
    [
        (("yes", "no"), None, "yes"),
        (("TRUE", "FALSE"), None, "1"),
        (("TRUE", "FALSE"), "TRUE", "1"),
        (("dead", "survived"), "dead", "dead"),
        (("2", "1"), "2", "2"),
        (("0", "1"), 0, "0"),
    ],
)
def test_the_event_is_named(read, labels, event, named):
    sample, label = read("y,x\n{0},1\n{1},2\n{1},3\n".format(*labels), event=event)
    assert (sample.outcome, label) == (BINARY, named)
    assert_array_equal(sample.y, [1, 0, 0])


def test_three_values_are_continuous_only_on_request(read):
    assert read("y,x\n0,1\n1,2\n9,3\n", continuous=True)[0].outcome == CONTINUOUS


def test_columns_that_are_not_used_may_hold_anything(read):
    sample, _ = read("id,y,x,remark\n1,0,3,\n2,1,4,see notes\n", predictors=["x"])
    assert_array_equal(sample.X, [[3], [4]])


def test_dates_in_a_dataframe_are_refused():
    frame = pd.DataFrame({"y": [0, 1], "seen": np.array(["2020-01-01", "2021-01-01"], "datetime64[D]")})
    with pytest.raises(InputError, match="'seen' holds dates, such as 2020-01-01 00:00:00 in data row 1"):
        open_table(frame).sample("y", None)


def test_columns_are_found_in_any_letter_case_and_keep_the_names_given():
    frame = pd.DataFrame({"Y": [0, 1, 0], "AGE": [3, 5, 4], "Ward": [1, 1, 2], "Fold": ["a", "b ", "b"]})
    for predictors, names in ((["age"], ["age"]), (None, ["AGE"])):
        sample, _ = open_table(frame).sample("y", predictors, group="ward", other_roles=["fold"])
        assert (sample.layout.names, sample.X.tolist(), list(sample.groups)) == (names, [[3], [5], [4]], [0, 0, 1])
    assert list(complete_column(frame, "FOLD")) == ["a", "b", "b"]
    assert open_table(frame).predictors(None, ["y", "ward", "fold"])[1].names == ["AGE"]


def test_an_exact_name_wins_and_two_others_are_ambiguous(read):
    text = "y,age,Age\n0,1,5\n1,2,6\n"
    assert_array_equal(read(text, predictors=["Age"])[0].X, [[5], [6]])
    with pytest.raises(InputError, match="'AGE' could be 'age' or 'Age'"):
        read(text, predictors=["AGE"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictors": ["age", "AGE"]}, "'age' is named twice"),
        ({"predictors": ["Y"]}, "'y' is named twice"),
        ({"group": "Y"}, "both the outcome and the group"),
    ],
)
def test_another_letter_case_gives_no_column_a_second_role(read, options, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, **options)


def test_folds_that_differ_only_in_letter_case_are_refused():
    with pytest.raises(InputError, match=r"'A' and 'a'.*data row 3 and data row 1"):
        complete_column(pd.DataFrame({"fold": ["a", "b", "A"]}), "fold")


def test_levels_that_look_the_same_are_shown_apart():
    with pytest.raises(InputError, match=r"'cafe\\u0301' and 'caf\\xe9'"):
        open_table(pd.DataFrame({"y": [0, 1], "x": ["café", "cafe\u0301"]})).sample("y", None)


def test_a_categorical_from_python_is_taken_as_it_is(notes):
    frame = pd.DataFrame({"y": [0, 1, 0], "x": pd.Categorical(["a", "A", "1"])})
    assert open_table(frame).sample("y", None)[0].layout.column_names == ["x=A", "x=a"]
    assert notes() == []


def test_a_column_that_counts_is_used_only_if_it_is_named_or_the_only_predictor_of_a_dataframe(read):
    frame = pd.DataFrame({"y": np.arange(12) % 2, "line": range(12)})
    assert read(frame.to_csv(index=False), predictors=["line"])[0].X.shape == (12, 1)
    assert open_table(frame).sample("y", None)[0].X.shape == (12, 1)
    with pytest.raises(InputError, match="'line' numbers the rows from 0 to 11"):
        open_table(frame.assign(x=0.5)).sample("y", None)


def test_a_number_among_categories_is_noted(read, notes):
    assert read("y,x\n0,low\n1,high\n0,9\n")[0].layout.column_names == ["x=high", "x=low"]
    assert notes() == ["Column 'x' is read as 3 categories, of which '9' looks like a number."]
