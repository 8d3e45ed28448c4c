import datetime
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
import xlwt
from numpy.testing import assert_array_equal
from rdata.conversion.to_r import build_r_list, build_r_object
from rdata.parser import RObjectType

from simstudy import InputError
from simstudy.reading import open_table

# rdata cannot write pandas' own type of text.
CITIES = pd.Series(["Köln", "Graz", "Graz", "Köln"], dtype=object)
FRAME = pd.DataFrame({"y": [1, 0, 0, 1], "age": [61.5, 48, np.nan, 55], "city": CITIES})
ROWS = [list(FRAME), *FRAME.astype(object).where(FRAME.notna(), None).to_numpy().tolist()]
X = [[61.5, 1], [48, 0], [np.nan, 0], [55, 1]]


def save_xlsx(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


def save_xls(path, **sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                if cell in ("#DIV/0!", "#N/A"):
                    sheet.row(row).set_cell_error(column, cell.replace("#N/A", "#N/A!"))
                else:
                    form = "yyyy-mm-dd" if isinstance(cell, datetime.date) else "general"
                    sheet.write(row, column, cell, xlwt.easyxf(num_format_str=form))
    book.save(path)


WITH_FACTORS = {
    "parquet": lambda frame, path: frame.to_parquet(path),
    "stata": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "old stata": lambda frame, path: frame.to_stata(path, write_index=False, version=114),
    "rds": lambda frame, path: rdata.write_rds(path, frame),
    "rds as text": lambda frame, path: rdata.write_rds(path, frame, file_format="ascii", compression=None),
    "rda": lambda frame, path: rdata.write_rda(path, {"ward": frame}, compression="xz"),
}
with_factors = pytest.mark.parametrize("save", WITH_FACTORS.values(), ids=WITH_FACTORS)
workbooks = pytest.mark.parametrize("save", [save_xlsx, save_xls])


@pytest.fixture
def path(tmp_path):
    """The extension is wrong for all of them."""
    return tmp_path / "data.csv"


def sample_in(path, predictors=None):
    return open_table(path).sample("y", predictors)[0]


def with_age(cell):
    return [*ROWS[:3], [0, cell, "Graz"], *ROWS[4:]]


@with_factors
def test_each_kind_of_file_gives_the_same(path, notes, save):
    save(FRAME, path)
    sample = sample_in(path)
    assert_array_equal(sample.X, X)
    assert (list(sample.y), sample.layout.column_names, notes()) == ([1, 0, 0, 1], ["age", "city=Köln"], [])
    assert sample.layout.missing.endswith("first in data row 3")


@with_factors
def test_a_factor_keeps_its_order_and_its_gaps(path, save):
    save(FRAME.assign(city=pd.Categorical(["low", "high", None, "high "], ["none", "low", "high", "high "])), path)
    sample = sample_in(path, ["city"])
    assert sample.layout.column_names == ["city=high"]
    assert_array_equal(sample.X[:, 0], [0, 1, np.nan, 1])


@with_factors
@pytest.mark.parametrize(
    ("levels", "message"),
    [
        (["Male", "male"] * 20, "'Male' and 'male'.*data row 1 and data row 2"),
        ([str(age) for age in range(40, 50)] * 4, "a factor whose 10 levels are all numbers"),
        ([*map(str, range(39)), "unknown"], "'unknown' in data row 40"),
    ],
)
def test_a_factor_s_levels_are_checked(path, save, levels, message):
    save(pd.DataFrame({"y": [0, 1] * 20, "x": pd.Categorical(levels)}), path)
    with pytest.raises(InputError, match=message):
        sample_in(path)


@with_factors
def test_a_factor_of_a_few_numbers_is_categories_with_a_note(path, notes, save):
    save(pd.DataFrame({"y": pd.Categorical([*"0110"]), "stage": pd.Categorical([*"1231"])}), path)
    sample = sample_in(path)
    assert (list(sample.y), sample.layout.column_names) == ([0, 1, 1, 0], ["stage=2", "stage=3"])
    assert notes() == ["Column 'stage' is read as 3 categories, of which '1' looks like a number."]


def test_numbers_with_one_stata_label_do_not_become_categories(path):
    frame = pd.DataFrame({"y": [0, 1] * 20, "age": [*range(40, 59), 99] * 2})
    frame.to_stata(path, write_index=False, value_labels={"age": {99: "unknown"}})
    with pytest.raises(InputError, match="'unknown' in data row 20"):
        sample_in(path)
    frame[:19].to_stata(path, write_index=False, value_labels={"age": {99: "unknown"}})
    assert list(sample_in(path, ["age"]).X[:, 0]) == list(range(40, 59))


def test_an_archive_of_several_files_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    with pytest.raises(InputError, match=r"an archive of 2 files \(a.csv, b.csv\)"):
        open_table(path)


def test_the_index_in_a_parquet_file_is_left_out(path, notes):
    FRAME.set_axis([7, 3, 9, 1]).to_parquet(path)
    assert_array_equal(sample_in(path).X, X)
    assert notes() == ["pandas' index is left out."]


@pytest.mark.parametrize("save", [*WITH_FACTORS.values(), lambda frame, path: save_xlsx(path, data=ROWS)])
def test_a_damaged_file_gets_a_message(path, save):
    save(FRAME, path)
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(InputError, match=r"data\.csv: .* Stata or R file is expected"):
        open_table(path)


@workbooks
@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        with_age("#N/A"),
        [["Trial 7"], [], *([None, *row] for row in ROWS), []],
        [[cell if cell is None else f" {cell}" for cell in row] for row in ROWS],
        [ROWS[0], [1, "61,5", "Köln"], *ROWS[2:]],
        [ROWS[0], *([bool(y), *rest] for y, *rest in ROWS[1:])],
    ],
)
def test_a_sheet_gives_the_same_however_it_is_laid_out_and_typed(path, save, rows):
    save(path, data=rows)
    assert_array_equal(sample_in(path).X, X)
    assert_array_equal(sample_in(path).y, FRAME["y"])


@workbooks
@pytest.mark.parametrize(
    ("cell", "cause"),
    [("#DIV/0!", "is a spreadsheet's error"), (datetime.date(2020, 5, 1), "is a date"), ("1,234", "has a thousands")],
)
def test_a_cell_that_is_no_number_is_refused_with_the_sheet_s_row(path, save, cell, cause):
    save(path, data=[[], ["Trial 7"], *with_age(cell)])
    with pytest.raises(InputError, match=f"'age' .* in row 6 of the file, which {cause}"):
        sample_in(path)


@workbooks
def test_one_sheet_must_hold_a_table(path, notes, save):
    save(path, about=[["Made in May"], ["by", "Ann"]], data=ROWS, empty=[])
    assert_array_equal(sample_in(path).X, X)
    assert notes() == ["the sheet 'data' is read."]
    for sheets, message in (({"a": ROWS, "b": ROWS}, r"2 sheets have .* \(a, b\)"), ({"a": [], "b": []}, "no sheet")):
        save(path, **sheets)
        with pytest.raises(InputError, match=message):
            open_table(path)


def test_one_r_object_must_be_a_table(path, notes):
    rdata.write_rda(path, {"seed": 1.0, "ward": FRAME})
    assert_array_equal(sample_in(path).X, X)
    assert notes() == ["the data frame 'ward' is read."]
    for objects, message in (
        ({"a": FRAME, "b": FRAME}, r"2 data frames have .* \(a, b\)"),
        ({"a": np.eye(2)}, "no data"),
    ):
        rdata.write_rda(path, objects)
        with pytest.raises(InputError, match=message):
            open_table(path)


def as_r(value, kind=None, **attributes):
    converted = (
        rdata.conversion.convert_python_to_r_object(value) if kind is None else build_r_object(kind, value=value)
    )
    if attributes:
        pairs = [
            (build_r_object(RObjectType.SYM, value=as_r(name).value[0]), each) for name, each in attributes.items()
        ]
        converted.attributes = build_r_list(pairs)
        converted.info.attributes, converted.info.object = True, "class" in attributes
    return converted


def save_r_column(path, column, name="x"):
    """rdata writes no classes of its own accord."""
    attributes = {"names": np.array(["y", name]), "class": "data.frame", "row.names": np.arange(1, 4, dtype=np.int32)}
    data = rdata.conversion.convert_python_to_r_data(None)
    columns = [as_r(np.array([0.0, 1, 0])), column]
    data.object = as_r(columns, RObjectType.VEC, **{key: as_r(each) for key, each in attributes.items()})
    rdata.unparser.unparse_file(path, data)


@pytest.mark.parametrize("kind", ["Date", "POSIXct"])
def test_r_s_dates_are_not_taken_for_numbers(path, kind):
    save_r_column(path, as_r(np.array([18262.0, 18263, np.nan]), **{"class": as_r(kind)}))
    with pytest.raises(InputError, match="'x' holds dates"):
        sample_in(path)


def test_r_s_long_integers_are_read_as_their_values(path):
    save_r_column(path, as_r(np.array([5, 2**40, -(2**63)]).view(float), **{"class": as_r("integer64")}))
    assert_array_equal(sample_in(path).X[:, 0], [5, 2**40, np.nan])


def test_haven_s_labels_name_the_categories(path):
    labels = as_r(np.array([1.0, 2]), names=as_r(np.array(["male", "female"])))
    save_r_column(path, as_r(np.array([2.0, 1, 2]), labels=labels, **{"class": as_r("haven_labelled")}))
    sample = sample_in(path)
    assert (sample.layout.column_names, list(sample.X[:, 0])) == (["x=female"], [1, 0, 1])
    save_r_column(path, as_r(np.array([5.0, 7, 9]), labels=labels, **{"class": as_r("haven_labelled")}))
    assert list(sample_in(path).X[:, 0]) == [5, 7, 9]


def test_a_matrix_in_an_r_data_frame_must_have_one_column(path):
    save_r_column(path, as_r(np.array([[0.5], [2], [1]])))
    assert_array_equal(sample_in(path).X, [[0.5], [2], [1]])
    save_r_column(path, as_r(np.ones((3, 2))))
    with pytest.raises(InputError, match="'x' is itself a table"):
        sample_in(path)


def test_two_r_columns_of_one_name_are_refused(path):
    save_r_column(path, as_r(np.array([1.0, 0, 1])), name="y")
    with pytest.raises(InputError, match="2 columns are named 'y'"):
        sample_in(path)
