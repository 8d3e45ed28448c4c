import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from simstudy import InputError
from simstudy.reading import open_table, read_numbers

CLEAN = "y,change,city\n1,-61.5,Köln\n0,48,Zürich\n0,1070,Málaga\n1,0.25,Zürich\n"
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace(".", ",")
DECIMAL_COMMAS = "commas in numbers are read as decimal marks."
ROW_NAMES = "the first column has no name, and is left out as row names."
SHORT_HEADER = f"the header is one cell short; {ROW_NAMES}"


def with_row_names(text, corner, separator=","):
    header, *rows = text.splitlines()
    return "\n".join([corner + header, *(f'"{number}"{separator}{row}' for number, row in enumerate(rows, 1))])


def zipped(text, *empty_members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", text)
        for name in empty_members:
            archive.writestr(name, "")
    return content.getvalue()


def header_in(row):
    return f"the header is in row {row}, and what is above it is skipped."


FORMS = {
    "clean": (CLEAN, None),
    "semicolons": (SEMICOLONS, None),
    "tabs": (CLEAN.replace(",", "\t"), None),
    "bars": (CLEAN.replace(",", "|"), None),
    "declared separator": ("sep=;\n" + SEMICOLONS, None),
    "decimal commas": (COMMAS, DECIMAL_COMMAS),
    "decimal commas and tabs": (COMMAS.replace(";", "\t"), DECIMAL_COMMAS),
    "quoted decimal commas": (CLEAN.replace("-61.5", '"-61,5"').replace("0.25", '"0,25"'), DECIMAL_COMMAS),
    "spaced thousands": (COMMAS.replace("1070", "1\u202f070,0"), DECIMAL_COMMAS),
    "minus sign": (CLEAN.replace("-", "−"), None),
    "byte-order mark": ("\ufeff" + CLEAN, None),
    "cp1252": (CLEAN.encode("cp1252"), None),
    "unicode text": (CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), None),
    "big-endian": (("\ufeff" + CLEAN).encode("utf-16-be"), None),
    "gzip": (gzip.compress(CLEAN.encode("cp1252")), None),
    "bzip2": (bz2.compress(CLEAN.encode()), None),
    "xz": (lzma.compress(CLEAN.encode()), None),
    "bzip2 at level 1": (bz2.compress(CLEAN.encode(), 1), None),
    "zip": (zipped(CLEAN), None),
    "zip from macOS": (zipped(CLEAN, "__MACOSX/", "__MACOSX/._data.csv", ".DS_Store"), None),
    "aligned": ("".join("{:>4}{:>9}  {:<8}\n".format(*line.split(",")) for line in CLEAN.splitlines()), None),
    "aligned with decimal commas": (COMMAS.replace(";", "   "), DECIMAL_COMMAS),
    "aligned with tabs": (CLEAN.replace(",", "\t").replace("48", "48\t"), None),
    "aligned with row names": (with_row_names(CLEAN.replace(",", "   "), "    ", "  "), SHORT_HEADER),
    "aligned under a title": ("Trial\n\n" + CLEAN.replace(",", "   ") + "\n", header_in(3)),
    "separate accents": (CLEAN.replace("ü", "u\u0308", 1).replace("á", "a\u0301"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "doubled line ends": (CLEAN.replace("\n", "\r\r\n"), None),
    "empty rows": ("\n" + CLEAN.replace("Köln\n", 'Köln\n,,\n  \n"",""\n') + ",,,,,,,\n\n", None),
    "spaces": (CLEAN.replace(",", " , "), None),
    "no-break spaces": (CLEAN.replace(",", "\xa0,\xa0") + "\xa0\n", None),
    "trailing separators": (CLEAN.replace("\n", ",\n"), None),
    "trailing separators in the data": (CLEAN.replace("\n", ",\n").replace("city,", "city"), None),
    "trailing separators in the header": (CLEAN.replace("city", "city,,"), None),
    "empty first column": ("," + CLEAN.replace("\n", "\n,"), None),
    "title": ("Trial 7\n\n" + CLEAN, header_in(3)),
    "padded title": ("Trial 7,,\n,,\n" + CLEAN, header_in(3)),
    "title with commas": ("Trial 7, Köln, May\n" + SEMICOLONS, header_in(2)),
    "title with more commas than the header": ("Trial 7, Köln, May, final\n" + CLEAN, header_in(2)),
    "details of an export": ("Exported by,Ann\nRows,4\n" + CLEAN, header_in(3)),
    "names of groups of columns": ("Outcome,Baseline,\n" + CLEAN, header_in(2)),
    "write.csv": (with_row_names(CLEAN, '"",'), ROW_NAMES),
    "write.table": (with_row_names(CLEAN.replace(",", " "), "", " "), SHORT_HEADER),
    "write.table with tabs": (with_row_names(CLEAN.replace(",", "\t"), "", "\t"), SHORT_HEADER),
}


@pytest.mark.parametrize(("text", "note"), FORMS.values(), ids=FORMS)
def test_a_file_gives_the_same_however_it_was_saved(read, notes, text, note):
    sample, _ = read(text)
    assert_array_equal(sample.X, [[-61.5, 0, 0], [48, 0, 1], [1070, 1, 0], [0.25, 0, 1]])
    assert_array_equal(sample.y, [1, 0, 0, 1])
    assert sample.layout.column_names == ["change", "city=Málaga", "city=Zürich"]
    assert notes() == ([note] if note else [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("level", ["é", "€", "±5 °C", "Öl–ß", "Ã"])
def test_a_single_character_tells_the_encoding_however_late_it_comes(read, encoding, level):
    text = "y,x\n" + "0,A\n1,A\n" * 2000 + f"1,{level}\n"
    assert read(text.encode(encoding))[0].layout.column_names == [f"x={level}"]


def test_the_numbers_of_a_clean_file_are_those_that_pandas_reads(read, tmp_path, rng):
    frame = pd.DataFrame(rng.normal(size=(200, 4)) * [1e-9, 1, 1e3, 1e20], columns=[*"yabc"])
    sample, _ = read(frame.to_csv(index=False))
    assert_array_equal(np.column_stack([sample.y, sample.X]), pd.read_csv(tmp_path / "data.csv"))


def test_an_empty_row_changes_no_column_s_type(read):
    rows = [f"{flag},{flag} ,{10**18 + number}\n\n" for number, flag in enumerate(["TRUE", "FALSE", "TRUE"])]
    sample, event = read("y,x,person\n" + "".join(rows), group="person")
    assert (event, sample.layout.column_names, list(sample.groups)) == ("1", ["x"], [0, 1, 2])


@pytest.mark.parametrize(
    ("text", "x", "note"),
    [
        ("y,x\n0,1.234\n1,987\n", [1.234, 987], None),
        ("y;x\n0;1.234\n1;0.987\n", [1.234, 0.987], None),
        ("y;x;z\n0;1,234;0,5\n1;987;1\n", [1.234, 987], DECIMAL_COMMAS),
        ("y\tx\n0\t1.234\n1\t987\n", [1.234, 987], "the point in 1.234 is read as a decimal mark"),
        ("y,x,z\n0,1,a;b\n1,2,a;c\n", [1, 2], None),
        ("y,x,z\n" + "0,1,a;b;c;d;e;f;g;h;i;j\n1,2,k;b;c;d;e;f;g;h;i;j\n" * 9, [1, 2] * 9, None),
        ("y;x;weight, kg\n0;1;70,5\n1;2;80,5\n", [1, 2], DECIMAL_COMMAS),
    ],
)
def test_the_rest_of_the_file_settles_what_a_mark_means(read, notes, text, x, note):
    assert list(read(text, predictors=["x"])[0].X[:, 0]) == x
    assert [each[: len(note or "")] for each in notes()] == ([note] if note else [])


def test_decimal_commas_are_noted_even_if_they_start_late(read, notes):
    sample, _ = read("y;x\n" + "0;1\n1;2\n" * 600 + "1;2,5\n")
    assert (sample.X[-1, 0], notes()) == (2.5, [DECIMAL_COMMAS])


@pytest.mark.parametrize("header", ["0,1,2", "y,2019,2020"])
def test_columns_may_be_named_by_numbers(tmp_path, header):
    (tmp_path / "data.csv").write_text(f"{header}\n0,5,6\n1,7,8\n")
    assert list(open_table(tmp_path / "data.csv").frame.columns) == header.split(",")


@pytest.mark.parametrize(
    "text",
    ["1,0,2\n0,3,0\n", "\ufeffsep=;\r\n1;0;2;\r\n\r\n0;3;0;\r\n", "1,0\t0,0\t2,0\n0,0\t3,0\t0,0\n", "1 0 2\n0 3 0"],
)
def test_counts_are_read_in_any_dialect(tmp_path, text):
    (tmp_path / "counts.csv").write_bytes(text.encode())
    assert_array_equal(read_numbers(tmp_path / "counts.csv"), [[1, 0, 2], [0, 3, 0]])


def test_counts_take_no_header(tmp_path):
    (tmp_path / "counts.csv").write_text("V1,V2\n1,1\n")
    with pytest.raises(InputError, match=r"'V1'.*no header"):
        read_numbers(tmp_path / "counts.csv")
