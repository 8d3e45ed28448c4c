import gzip

import numpy as np
import pandas as pd
import pytest

from simstudy import InputError
from simstudy.reading import open_table

WARD = "name,y,age,sex\nAnn,1.5,61,f\nBo,2.5,48,m\nCy,3.5,70,m\nDi,0.5,55,f\n"
NUMBERS = "y,age\n" + "".join(f"{y / 2},{40 + y * y}\n" for y in range(12))


def column_of(*cells, name="x"):
    return f"y,{name}\n" + "".join(f"{row % 2},{cell}\n" for row, cell in enumerate(cells))


OUTCOMES = [
    ("y,x\ndead,1\nsurvived,2\n", "does not say which is the event. Name it, as in --event"),
    ("y,x\n1,1\n2,2\n", "does not say which is the event"),
    ("y,x\n0,1\n1,2\n9,3\n0,1\n1,1\n", "has 3 values .* The rarest, 9, is first in row 4 of the file"),
    ("y,x\nyes,1\nno,2\nYes,3\n", "'Yes' and 'yes'"),
    ("y,x\n1,1\n1,2\n", "nothing to predict"),
    ("y,x\n0,1\n,2\n", "'y' has no value in 1 of 2 rows, first in row 3 of the file"),
    ("y,x\n0,1\nNA,NA\n1,2\n", "'y' has no value in 1 of 3 rows, first in row 3 of the file"),
]
NUMBER_COLUMNS = [
    (column_of("", 2, 3, "unknown"), "'x' .* 'unknown' in row 5 of the file, which is not a plain number"),
    (column_of("low", "low", "low", 1.5, 2.5), "'low' in row 2 of the file"),
    (column_of(*(f"{60 + n % 10} kg" for n in range(30))), "'60 kg' in row 2 of the file"),
    (column_of(1, "inf"), "inf in row 3 of the file"),
    (column_of(1, 2, "#DIV/0!"), "'#DIV/0!' in row 4 of the file, which is a spreadsheet's error"),
    (column_of("1.5-", "2.5-", "3"), "'1.5-' in row 2"),
    (column_of('"1,234"', 987), "'1,234' in row 2 of the file, which has a thousands separator"),
    (column_of(0.5, 1.5, '"2,5"'), "'2,5' in row 4 of the file, .* unclear decimal mark"),
    ("y;x\n0;1,234\n1;987\n", "'1,234' in row 2 of the file, which has a thousands separator"),
    ("y;x\n0;1.234\n1;987\n", "'1.234' in row 2 of the file, which has a thousands separator"),
    ("y;x;z\n0;1.234;0,5\n1;987;1,5\n", "'1.234' in row 2 of the file, which has a thousands separator"),
    *(
        (column_of(date, date), "in row 2 of the file, which is a date")
        for date in ("2020-01-05", "5.1.2020", "1/5/20 14:00", "05JAN2020", '"Jan 5, 2020"', "2020-01", "14:05")
    ),
]
CATEGORIES = [
    (column_of("yes", ""), "'x' has no value in 1 of 2 rows, first in row 3 of the file, and one level elsewhere"),
    (column_of("male", "f", "Male"), "'Male' and 'male'.* first in row 4 of the file and row 2 of the file"),
    (column_of("male", "male!"), "'male' and 'male!'"),
    (column_of("male", "\uff4dale"), "'male' and '\uff4dale'"),
]
IDENTIFIERS = [
    (column_of(1, 2, name="patient_id"), "'patient_id' looks like an identifier"),
    (column_of(*(f"p{n}" for n in range(20))), "like an identifier"),
    (column_of(*range(1, 13), name="line"), "'line' numbers the rows from 1 to 12, like an identifier"),
    (column_of(*range(1012, 1000, -1)), "from 1001 to 1012"),
    (column_of(*(n for n in range(60) if n % 4)), "from 1 to 59"),
    (",y,x\n1,0,1\n1,1,5\n", "no name, but it repeats a value in row 3 of the file"),
    (",y,x\n0.5,0,1\n1.7,1,5\n", "no name, but it has decimals in row 2 of the file"),
    ("y,,x\n0,,1\n1,4,5\n", "no name, but has a value in row 3 of the file"),
]
SHAPES = [
    ("y,x,x\n0,1,2\n1,2,3\n", r"2 columns are named 'x' \(columns 2, 3\)"),
    ("y,x\n1,0,1\n1,1,5\n", "row 2 of the file has more cells than the header"),
    ("y,x\n0.5,0,1\n1.5,1,5\n", "row 2 of the file has more cells than the header"),
    ("y,x\n0,1\n\n1,5,5\n0,2\n", "row 4 of the file has more cells than the header"),
    (column_of(*[1] * 1200, "1,2,3,4"), "row 1202 of the file has more cells than the header"),
    ('y,x\n0,a\n\n1,"b\n0,c\n', "row 4 of the file opens a quote"),
    ("0,61,f\n1,48,m\n0,70,f\n", "row 1 looks like data"),
    ("y   x   z\n0   1   2\n1      15\n0   3   4\n", "row 3 of the file has 2 whitespace-separated fields"),
    ("Trial, May\ny,x\n0,1\n1,2\n0,4\n", "row 2 of the file has 'y' .* the title above it"),
    ("y,x\n", "0 rows"),
    ("", "it is empty"),
    (" \n,,\n", "it is empty"),
    (b"%PDF-1.7\n\x00\x01", "not text"),
    (b"y,x\n0,\x81\x8d\n", "not text in UTF-8, UTF-16 or Windows-1252"),
    (gzip.compress(WARD.encode(), mtime=0)[:-12], "ended before"),
]


@pytest.mark.parametrize(
    ("text", "message"), OUTCOMES + NUMBER_COLUMNS + CATEGORIES + IDENTIFIERS + SHAPES, ids=lambda text: text[:30]
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WARD + "Total,8,234,\n", "row 6 of the file has 'Total' in column 'name', like a row of totals"),
        (WARD + "\nMean:,2,58.5,-\n", "row 7 of the file has 'Mean:' in column 'name'"),
        (WARD.replace("sex\n", "sex\nTOTAL,8,234,\n"), "row 2 of the file has 'TOTAL'"),
        (WARD.replace("name", "") + "Sum,8,234,\n", "row 6 of the file has 'Sum' in column 1"),
        (WARD + "Everyone,8,234,\n", "row 6 of the file holds the sums of the rows above it, as in column 'y'"),
        (NUMBERS + "33,986\n", "row 14 of the file holds the sums"),
        (NUMBERS + "2.75,82.17\n", "row 14 of the file holds the means"),
        (WARD.replace("sex\n", "sex\n,mg,years,\n"), "row 2 of the file has 'mg' in column 'y', .* like units"),
        (WARD + "\nSource: registry, May\n", "row 7 of the file has 'Source: registry' .* like a footnote"),
        (WARD + "Mean,2,58.5,\nSD,1.3,9.3,\n", "row 6 of the file has 'Mean'"),
        (WARD + "Subtotal,8,234,\n" + "".join(f"p{n},{n},50,f\n" for n in range(9)), "row 6 of the file has 'Subt"),
        (WARD + WARD, "row 6 of the file repeats the header"),
        ((WARD + WARD).replace("\n", ",\n"), "row 6 of the file repeats the header"),
    ],
)
def test_a_row_that_is_no_data_is_refused_whichever_columns_are_used(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, predictors=["age"])


@pytest.mark.parametrize("last", ["total,3,50,f", "Ed,8,50,f", "Ed,NA,NA,f"])
def test_a_subject_in_the_last_row_is_not_taken_for_a_total_or_a_footnote(tmp_path, last):
    (tmp_path / "data.csv").write_text(WARD + last)
    assert len(open_table(tmp_path / "data.csv").frame) == 5


def test_small_tables_of_counts_are_not_taken_to_end_in_totals(tmp_path, rng):
    for _ in range(40):
        frame = pd.DataFrame(rng.poisson([0.1, 0.5, 3], (12, 3)), columns=[*"abc"]).assign(y=np.arange(12) % 2)
        frame.to_csv(tmp_path / "data.csv", index=False)
        assert len(open_table(tmp_path / "data.csv").frame) == 12


def test_a_row_is_numbered_as_a_spreadsheet_shows_it(read):
    text = 'Trial 7\n\ny,x,remark\n0,1,"two\n\nlines"\n\n,,\n1,2,\n0,high,\n1,3,\n'
    with pytest.raises(InputError, match="'high' in row 8 of the file"):
        read(text, predictors=["x"])


@pytest.mark.parametrize(("name", "message"), [("", "this is a folder"), ("absent.csv", "there is no such file")])
def test_a_path_that_is_no_file_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_table(tmp_path / name)
