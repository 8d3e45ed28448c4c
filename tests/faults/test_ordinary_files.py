from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import rdata
from pandas.testing import assert_frame_equal
from xopen import xopen

BASE_BRIER_SCORE = 0.219613
APPARENT = "--methods apparent --measures brier"


@pytest.fixture
def base():
    return pd.read_csv("base.csv")


@pytest.fixture
def assert_equals_base(get_table):
    def assert_equals_base(arguments):
        assert get_table(f"{arguments} {APPARENT}")["estimate"].item() == pytest.approx(BASE_BRIER_SCORE, abs=5e-7)

    return assert_equals_base


@pytest.mark.parametrize(
    "arguments",
    [
        "base.csv",
        "patients.sav",
        "patients.sas7bdat",
        "patients.xpt",
        "aligned.dat",
        "with_codebook.xlsx",
        "with_codebook.xlsx --sheet DATA",
        "surv_column.rds --predictors age,marker",
        "repeated_labels.dta --predictors age,marker",
    ],
)
def test_file_equals_base(assert_equals_base, arguments):
    assert_equals_base(arguments)


def test_opendocument_file_equals_base(assert_equals_base, base, tmp_path):
    base.to_excel(tmp_path / "data.ods", index=False)
    assert_equals_base(tmp_path / "data.ods")


def test_huge_cell_in_an_unused_column_is_ignored(assert_equals_base, base, tmp_path):
    text = base.assign(remark=["a, b " * 10**6, *[""] * 39]).to_csv(index=False)
    (tmp_path / "data.csv").write_text(text + "\n\n")
    assert_equals_base(f"{tmp_path / 'data.csv'} --predictors age,marker")


def test_list_column_of_a_parquet_file_matters_only_if_it_is_used(assert_equals_base, get_error, base, tmp_path):
    base.assign(codes=[[1, 2]] * 40).to_parquet(tmp_path / "data.parquet")
    assert_equals_base(f"{tmp_path / 'data.parquet'} --exclude codes")
    assert "'codes' is itself a table or a list" in get_error(str(tmp_path / "data.parquet"))


def test_r_file_in_zstandard_equals_base(assert_equals_base, base, tmp_path):
    rdata.write_rds(tmp_path / "plain.rds", base, compression=None)
    with xopen(tmp_path / "data.rds", "wb", format="zst", threads=0) as file:
        file.write((tmp_path / "plain.rds").read_bytes())
    assert_equals_base(tmp_path / "data.rds")


def test_uncompressed_file_with_the_extension_gz_equals_base(assert_equals_base, tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(Path("base.csv").read_bytes())
    assert_equals_base(tmp_path / "data.csv.gz")


@pytest.mark.parametrize("event", ["", "--event 1", "--event dead"])
def test_labelled_outcome_is_recognised_by_its_code_or_label(assert_equals_base, run_validate, base, tmp_path, event):
    pyreadstat.write_sav(base, tmp_path / "data.sav", variable_value_labels={"died": {0: "alive", 1: "dead"}})
    assert_equals_base(f"{tmp_path / 'data.sav'} {event}")
    assert "25 events (died = dead)" in run_validate(f"{tmp_path / 'data.sav'} {event} {APPARENT}").stdout


def test_labelled_measurement_can_be_declared_numeric(assert_equals_base, base, tmp_path):
    pyreadstat.write_sav(base, tmp_path / "data.sav", variable_value_labels={"age": {82: "oldest"}})
    assert_equals_base(f"{tmp_path / 'data.sav'} --numeric age")


@pytest.mark.parametrize("suffix", ["xlsx", "rda"])
def test_several_tables_with_the_outcome_need_a_sheet(assert_equals_base, get_error, base, tmp_path, suffix):
    path, tables = tmp_path / f"data.{suffix}", {"pilot": base[:9], "main": base}
    if suffix == "rda":
        rdata.write_rda(path, tables)
    else:
        with pd.ExcelWriter(path) as writer:
            for name, table in tables.items():
                table.to_excel(writer, sheet_name=name, index=False)
    assert "have the column 'died' (pilot, main). Select one with --sheet" in get_error(str(path))
    assert "Did you mean 'main'" in get_error(f"{path} --sheet mian")
    assert_equals_base(f"{path} --sheet main")


def test_aligned_text_without_a_header_says_so(get_error):
    assert "there is no header" in get_error("aligned_no_header.dat")


def test_question_mark_needs_na_values(get_error, get_table):
    options = f"--pipeline impute.toml {APPARENT}"
    assert "--na-values 'marker=?'" in get_error(f"question_mark.csv {options}")
    assert_frame_equal(
        get_table(f"question_mark.csv --na-values ? {options}"), get_table(f"missing_predictor.csv {options}")
    )


def test_labelled_missing_code_needs_na_values(get_error, get_table):
    arguments = f"partly_labelled.dta --pipeline impute.toml {APPARENT}"
    assert "--na-values age=unknown" in get_error(arguments)
    assert_frame_equal(get_table(f"{arguments} --na-values age=unknown"), get_table(f"{arguments} --na-values 999"))


def test_merged_levels_need_categorical(get_error, run_validate):
    assert "--categorical" in get_error("merged_levels.csv")
    assert (
        "grade (categorical: 1/2, 3, 4, 5/6)"
        in run_validate(f"merged_levels.csv --categorical grade {APPARENT}").stdout
    )


def test_rows_without_an_outcome_are_dropped_on_request(get_error, run_validate, caplog):
    arguments = f"redcap_repeating.csv --predictors age --group-column record_id {APPARENT}"
    assert "--drop-missing-outcome" in get_error(arguments)
    assert run_validate(f"{arguments} --drop-missing-outcome").stdout.startswith("40 rows in 20 groups")
    assert "20 of 60 rows have no 'died'" in caplog.text


def test_empty_record_has_a_missing_outcome(get_error):
    assert "'died' has no value in 1 of 40 rows, first in data row 39" in get_error(
        "empty_record.dta --predictors age,marker"
    )


def test_count_column_equals_repeated_rows(get_table, tmp_path):
    frame = pd.read_csv("frequency_counts.csv").assign(fold=[1, 2, 2, 1, 1, 2])
    frame.to_csv(tmp_path / "counts.csv", index=False)
    frame.loc[frame.index.repeat(frame.pop("count"))].to_csv(tmp_path / "subjects.csv", index=False)
    table = get_table(f"{tmp_path / 'counts.csv'} --count-column count --fold-column fold")
    assert_frame_equal(table, get_table(f"{tmp_path / 'subjects.csv'} --fold-column fold"))
    assert table.loc[("apparent", "auc"), "estimate"] == pytest.approx(0.7947, abs=5e-5)


@pytest.mark.parametrize(
    ("count", "message"), [(1.5, "non-negative integer"), (-1, "non-negative integer"), (1e12, "above the limit")]
)
def test_invalid_count_is_refused(get_error, tmp_path, count, message):
    pd.read_csv("frequency_counts.csv").assign(count=[count, *range(1, 6)]).to_csv(tmp_path / "data.csv", index=False)
    assert message in get_error(f"{tmp_path / 'data.csv'} --count-column count")
