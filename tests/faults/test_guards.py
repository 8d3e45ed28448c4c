import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.datasets
from pandas.testing import assert_frame_equal
from sklearn import datasets

import simstudy
from simstudy import InputError
from simstudy.reading import TableOptions, open_table
from support import frame_of, regression

VISITS = "visits_noise.csv --predictors x1,x2,x3,x4,x5,x6,x7,x8,lab"


def read_sample(frame, outcome="y", predictors=None, **options):
    return open_table(frame, options=TableOptions(**options)).sample(outcome, predictors)[0]


@pytest.fixture
def frame(rng):
    return frame_of(*regression(rng, 200, 3))


@pytest.mark.parametrize(
    ("arguments", "message", "remedies"),
    [
        (
            "follow_up_time.csv --outcome status",
            "'futime' .* follow-up time",
            ["--exclude futime", "--predictors futime"],
        ),
        ("defining_column.csv --outcome ckd", "'egfr' alone has an AUC of 1.000", ["--predictors age,egfr"]),
        ("pid.csv", "'pid' looks like an identifier", ["--exclude pid", "--predictors age,pid"]),
        (VISITS, "'patient_id' .* same value", ["--group-column patient_id", "--independent-rows"]),
        ("stacked_copies.csv", "240 of 300 rows repeat", ["--independent-rows"]),
        ("sentinel_999.csv --pipeline impute.toml", "'marker' is 999", ["--na-values marker=999", "--numeric marker"]),
        (
            "outcome_codes.csv",
            "has 4 values",
            ["--outcome-type continuous", "--na-values 8,9 --drop-missing-outcome --exclude marker"],
        ),
        ("frequency_counts.csv --predictors band", "'count' .* frequency table", ["--count-column count"]),
    ],
)
def test_misleading_table_is_refused_with_the_options_that_settle_it(
    get_error, run_validate, arguments, message, remedies
):
    error = get_error(arguments)
    assert re.search(message, error)
    for remedy in remedies:
        assert remedy.split()[0] in error
        run_validate(f"{arguments} {remedy} --methods apparent")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("follow_up_time.csv --outcome status --exclude futime", 0.658),
        ("pid.csv --exclude pid", 0.561),
        ("single_copy.csv", 0.497),
    ],
)
def test_auc_without_the_leak(get_table, arguments, expected):
    assert get_table(f"{arguments} --methods auto --measures auc")["estimate"].item() == pytest.approx(
        expected, abs=5e-4
    )


def test_labelled_subtotals_are_refused(get_error):
    assert "row 22 of the file has 'A Total'" in get_error("subtotals.csv --outcome stay")


@pytest.mark.parametrize(("step", "side"), [(1, "above"), (-1, "below")])
def test_unlabelled_subtotals_are_refused(step, side):
    with pytest.raises(InputError, match=f"holds the sums of the rows {side} it"):
        read_sample(pd.read_csv("subtotals.csv").drop(columns="ward")[::step], "stay")


@pytest.mark.parametrize("name", ["user_missing.rds", "user_missing.sav"])
def test_declared_missing_code_is_missing(get_table, name):
    options = "--pipeline impute.toml --methods apparent,cv"
    assert_frame_equal(get_table(f"{name} {options}"), get_table(f"missing_predictor.csv {options}"))


def test_predictors_are_listed_with_their_types(run_validate):
    assert "age (numeric), marker (numeric), grade (numeric: 1, 2, 3, 4)" in run_validate("rare_code.csv").stdout
    output = run_validate("rare_code.csv --categorical grade --methods apparent --format csv").stderr
    assert "grade (categorical: 1, 2, 3, 4)" in output


@pytest.mark.parametrize(
    "name",
    ["time", "FollowUpDays", "os_months", "time.to.event", "Survival (years)", "days", "t2", "icu_days", "status_dt"],
)
def test_follow_up_time_is_refused_under_its_usual_names(name):
    with pytest.raises(InputError, match="follow-up time"):
        read_sample(pd.read_csv("follow_up_time.csv").rename(columns={"futime": name}), "status")


@pytest.mark.parametrize("name", ["protime", "symptom_duration", "education_years", "year", "time_to_treatment"])
def test_baseline_time_is_a_predictor(frame, rng, name):
    assert (
        name
        in read_sample(
            frame.assign(**{name: rng.gamma(4, size=200)}).rename(columns={"y": "died"}), "died"
        ).layout.names
    )


def test_status_is_refused_as_a_predictor_of_follow_up_time():
    with pytest.raises(InputError, match="'status' looks like the censoring status"):
        read_sample(pd.read_csv("follow_up_time.csv"), "futime")


@pytest.mark.parametrize(
    "make_column",
    [
        lambda y, rng: y,
        lambda y, rng: np.where(y, rng.choice(["cancer", "stroke"], len(y)), "none"),
        lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
        lambda y, rng: -1e-12 * (y + rng.random(len(y))),
    ],
    ids=["copy", "category", "missingness", "small_scale"],
)
def test_column_that_determines_a_binary_outcome_is_refused(frame, rng, make_column):
    with pytest.raises(InputError, match=r"column 'leak' .* may define the outcome"):
        read_sample(frame.assign(leak=make_column(frame["y"], rng)))


def test_transformation_of_a_continuous_outcome_is_refused(frame):
    with pytest.raises(InputError, match="'leak' has a rank correlation of 1"):
        read_sample(frame.assign(leak=np.exp(frame["x0"])), "x0")


def test_separation_by_chance_in_a_wide_table_is_accepted(rng):
    X, y = rng.normal(size=(12, 5000)), np.arange(12) % 2
    assert (X[y == 1].min(axis=0) > X[y == 0].max(axis=0)).any()
    assert read_sample(frame_of(X, y)).X.shape == (12, 5000)


@pytest.mark.parametrize(
    "name", ["MRN", "patient", "Patient No.", "subjid", "case #", "Fallnr", "seqno", "hospital_number"]
)
def test_identifier_is_refused_under_its_usual_names(frame, rng, name):
    with pytest.raises(InputError, match="looks like an identifier"):
        read_sample(frame.assign(**{name: rng.choice(10**7, 200, replace=False)}))


@pytest.mark.parametrize("values", [np.arange(200) * 37 + 5, np.arange(200) * 3 % 601], ids=["sorted", "dense"])
def test_serial_number_under_any_name_is_refused_in_a_file(frame, tmp_path, values):
    frame.assign(kartei=values).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match="'kartei' numbers the rows"):
        read_sample(tmp_path / "data.csv")


def test_subject_in_several_groups_is_refused():
    frame = pd.read_csv("visits_noise.csv")
    options = {"predictors": ["x1"], "group_column": "site", "methods": ["apparent"]}
    assert "in 7 groups" in simstudy.validate(frame.assign(site=frame["patient_id"] % 7), "died", **options).description
    with pytest.raises(InputError, match="which are in different groups"):
        simstudy.validate(frame.assign(site=frame.index % 7), "died", **options)


def test_oversampled_rows_are_refused_even_with_few_named_predictors(frame):
    oversampled = pd.concat([frame, frame.query("y == 1")]).assign(sex=lambda rows: rows["x0"] > 0)
    for predictors in (None, ["sex"]):
        with pytest.raises(InputError, match="rows repeat another row"):
            read_sample(oversampled, predictors=predictors)


def test_one_duplicated_row_is_noted(frame, caplog):
    assert len(read_sample(pd.concat([frame, frame[:1]])).y) == 201
    assert "data row 201 repeats data row 1" in caplog.text


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
@pytest.mark.parametrize(("row_count", "column_count"), [(60, 3), (500, 12), (5000, 8), (2000, 30)])
def test_discrete_table_is_accepted(rng, correlation, row_count, column_count):
    latent = np.sqrt(correlation) * rng.normal(size=(row_count, 1))
    latent = latent + np.sqrt(1 - correlation) * rng.normal(size=(row_count, column_count + 1))
    for values in (latent > 1, np.digitize(latent, [0.5, 1, 2]), rng.poisson(np.exp(latent / 2))):
        assert len(read_sample(frame_of(values[:, 1:], latent[:, 0] > 0.5)).y) == row_count


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.arange(200) % 2, [9, 9, 9]),
        (np.arange(200) % 5 + 1, [98, 99]),
        (np.arange(200) % 50 + 30, [-1, -1, -1]),
        (np.arange(200) / 10, [-9, -9]),
        (np.arange(200) / 10 + 15, [np.float32(99.9)] * 2),
        (np.arange(200) % 90 * 7, [9999]),
    ],
)
def test_missing_value_code_is_refused_until_it_is_declared(frame, values, codes):
    frame["lab"] = np.concatenate([codes, values[len(codes) :]])
    with pytest.raises(InputError, match="'lab' is") as error:
        read_sample(frame)
    na_values = re.search(r"--na-values (\S+)\. ", str(error.value))[1].split(",")
    assert np.isnan(read_sample(frame, na_values=na_values).X).sum() == len(codes)


@pytest.mark.parametrize(
    "values", [[-1, 0, 1], [-1, 1], range(80, 100), range(1, 10), [1, 3, 9], range(-1, 12), [0, 99]]
)
def test_measurement_that_equals_a_code_is_accepted(frame, values):
    assert not read_sample(frame.assign(lab=np.resize(values, 200))).layout.missing


def test_code_applies_to_one_column_or_to_all_but_numeric_ones(frame):
    frame.loc[:4, ["x0", "x1"]] = 0
    for options in ({"na_values": {"x0": 0}}, {"na_values": [0], "numeric": ["x1", "y"]}):
        assert list(np.isnan(read_sample(frame, **options).X).sum(axis=0)) == [5, 0, 0]


@pytest.mark.parametrize("mean", [0.7, 3])
def test_count_outcome_is_continuous(frame, rng, mean):
    assert read_sample(frame.assign(y=rng.poisson(mean, 200))).outcome.name == "continuous"


@pytest.mark.parametrize("name", ["breast_cancer", "diabetes", "digits"])
def test_data_set_of_scikit_learn_is_accepted(name):
    frame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    assert read_sample(frame, "target").X.shape == (len(frame), frame.shape[1] - 1)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("anes96", "vote"),
        ("fair", "affairs"),
        ("randhie", "mdvis"),
        ("spector", "GRADE"),
        ("longley", "TOTEMP"),
        ("star98", "NABOVE"),
    ],
)
def test_data_set_of_statsmodels_is_accepted(tmp_path, name, outcome):
    frame = getattr(statsmodels.datasets, name).load_pandas().data
    frame.to_csv(tmp_path / "data.csv", index=False)
    assert read_sample(tmp_path / "data.csv", outcome).X.shape == (len(frame), frame.shape[1] - 1)


def test_cohort_has_the_same_guards_and_options():
    design = {"sample": {"n": 50}, "methods": ["apparent"], "replications": 2}
    cohort = {"kind": "cohort", "data": "outcome_codes.csv", "outcome": "died"}
    with pytest.raises(InputError, match="has 4 values"):
        simstudy.Study(population=cohort, **design).run(progress=False)
    cohort |= {"na_values": ["died=8", "died=9"], "drop_missing_outcome": True}
    assert "auc" in set(simstudy.Study(population=cohort, **design).run(jobs=1, progress=False).estimates["measure"])


def test_advise_passes_the_table_options_to_its_study(tmp_path):
    options = {"methods": ["split"], "replications": 2, "resamples": 5, "jobs": 1, "progress": False}
    advice = simstudy.advise(
        "frequency_counts.csv", "died", count_column="count", outcome_type="binary", out=tmp_path, **options
    )
    assert list(advice.sizes["n"].unique()) == [150, 300, 600, 1200]
    assert 'outcome_type = "binary"\ncount_column = "count"' in advice.study_file.read_text()
