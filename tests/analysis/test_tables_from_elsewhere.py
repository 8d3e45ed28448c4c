import io
import re

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from simstudy import Estimates
from simstudy.cli import app
from simstudy.reading import batches
from support import run

TABLE = """n,link,method,replication,estimate,truth
50,None,632,1,0.5,0.25
50,None,632,2,1.5,0.25
50,None,.632,1,NA,0.25
50,None,.632,2,1.0,0.25
50,7,632,1,2.0,1
50,7,632,2,4.0,1
"""


def summary_of(path, *options):
    return CliRunner().invoke(app, ["summary", str(path), *options])


def written(folder, text):
    (folder / "table.csv").write_text(text, "utf-8")
    return folder / "table.csv"


@pytest.mark.parametrize(
    "options", [[], ["--contrasts"], ["--against", "split"], ["--failures"], ["--valid", "common"]]
)
def test_a_run_s_rows_give_the_same_answer_as_csv_and_as_parquet(tmp_path, options):
    results = run(tmp_path / "run", vary={"sample.n": [12, 60]})
    results.estimates.to_csv(tmp_path / "rows.csv.gz")
    results.estimates.sample(frac=1, random_state=1).to_parquet(tmp_path / "shuffled.parquet")
    expected, *others = (
        pd.read_csv(io.StringIO(summary_of(tmp_path / name, "--methods", "split, optimism", *options).stdout))
        for name in ("run", "run/estimates", "rows.csv.gz", "shuffled.parquet")
    )
    for table in others[:2] if options == ["--contrasts"] else others:
        keys = ["n", "method", "measure"]
        assert_frame_equal(table.sort_values(keys, ignore_index=True), expected.sort_values(keys, ignore_index=True))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("method,replication,estimate", "Method,Replication,ESTIMATE"),
        lambda text: text.replace("\n50", "\n\n,,,,,\n50"),
        lambda text: text.replace("0.25\n", "0.25,\n").replace(",1\n", ",1,\n"),
        lambda text: "".join(f'"{number or ""}",{line}\n' for number, line in enumerate(text.splitlines())),
        lambda text: text.replace(",1,", ",first,").replace(",2,", ",second,").replace("NA", "Inf"),
        lambda text: text.replace("50,None,632,2", "50.0,None,632,2"),
        lambda text: re.sub(r"(?<=\d)\.", ",", text.replace(",", ";")),
        lambda text: "sep=;\nEstimates, May\n\n" + text.replace(",", ";"),
        lambda text: text.replace(",", "\t").replace("\n", "\r"),
        lambda text: "".join(f"{number}," * bool(number) + f"{line}\n" for number, line in enumerate(text.split())),
    ],
)
@pytest.mark.parametrize("rows_at_once", [2, 100])
def test_a_table_as_people_save_it(tmp_path, monkeypatch, saved, rows_at_once):
    monkeypatch.setattr(batches, "_ROWS", rows_at_once)
    summary = Estimates(written(tmp_path, saved(TABLE))).summary()
    assert summary[["n", "link", "method", "missing", "bias"]].to_numpy().tolist() == [
        [50, "None", "632", 0, 0.75],
        [50, "None", ".632", 1, 0.75],
        [50, 7, "632", 0, 2],
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
        lambda frame, path: frame.to_stata(path, write_index=False),
        lambda frame, path: frame.to_csv(path, sep="\t", decimal=",", encoding="utf-16", compression="gzip"),
        lambda frame, path: frame.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    ],
)
def test_other_kinds_of_file_give_the_same_summary(tmp_path, save):
    frame = pd.DataFrame({"share": [0.5, 1.5] * 2, "method": "é", "estimate": [0.5, 1, 1.5, 1], "truth": 0.25})
    save(frame, tmp_path / "table.xlsx")
    summary = Estimates(tmp_path / "table.xlsx").summary()
    assert summary[["share", "method", "bias"]].to_numpy().tolist() == [[0.5, "é", 0.75], [1.5, "é", 0.75]]


def test_a_scenario_s_number_with_a_doubtful_mark_stays_as_it_is_written(tmp_path, caplog):
    result = summary_of(written(tmp_path, TABLE.replace("50,7", '"7,500",7')))
    assert result.stdout.splitlines()[-1].startswith('"7,500",7,632')
    assert "In column 'n', '7,500' is kept as a label" in caplog.text


def test_a_row_of_missing_values_is_counted_and_an_empty_row_is_not(tmp_path):
    summary = Estimates(written(tmp_path, "estimate,truth\n1,2\nNA,NA\n\n,\n3,2\n")).summary()
    assert summary[["replications", "missing"]].to_numpy().tolist() == [[3, 1]]


@pytest.mark.parametrize(("last", "message"), [("Total,,,,9,3", "has 'Total'"), ("50,7,632,3,x,1", "is 'x'")])
def test_rows_keep_their_numbers_from_batch_to_batch(tmp_path, monkeypatch, last, message):
    monkeypatch.setattr(batches, "_ROWS", 2)
    stderr = summary_of(written(tmp_path, TABLE.replace("\n", "\n\n") + last)).stderr
    assert message in stderr
    assert "row 15 of the file" in stderr


def test_a_column_that_differs_between_replications_needs_the_groups_named(tmp_path):
    path = written(tmp_path, pd.read_csv(io.StringIO(TABLE), dtype=str).assign(seed=range(6)).to_csv(index=False))
    assert "since 'seed' differs" in summary_of(path).stderr
    assert len(summary_of(path, "--by", "n,link").stdout.splitlines()) == 4
    assert "have the same replication" in summary_of(path, "--by", "n").stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("truth", "true"), "no column truth. Give that name to one of: n, link"),
        (TABLE.replace("1.5", "failed"), "column 'estimate' is 'failed' in row 3 of the file"),
        (TABLE.replace("1.5", '"1,5"'), "column 'estimate' is '1,5' in row 3 of the file"),
        (TABLE + TABLE.splitlines()[-1], "two rows with n = 50, link = 7, method = 632 have the same replication"),
        (TABLE.replace("None,632,2", "none,632,2"), "has the levels 'None' and 'none'"),
        (TABLE.replace("link", "n"), "two columns are named 'n'"),
        (TABLE.replace("link", "sd"), "the column sd has the name of a statistic"),
        (TABLE.replace(",2,1.5", ",,1.5"), "a row has no replication"),
        (TABLE.replace("replication", "run").replace(",1,2", ",3,2").replace(",2,4", ",4,4"), "rename it replication"),
        (TABLE + ",,Total,,9,3\n", "row 8 of the file has 'Total' in column 'method', like a row of totals"),
        (TABLE + "\nMean,,,,1.8,0.5\n", "row 9 of the file has 'Mean' in column 'n', like a row of totals"),
        (TABLE.replace("None,632,2", "None,Total,2"), "row 3 of the file has 'Total' in column 'method'"),
        ("estimate,truth\n1,2\n2,2\n4,3\n7,7\n", "row 5 of the file holds the sums"),
        (TABLE + "Run in May\n", "row 8 of the file has 'Run in May' in column 'n', and no number, like a footnote"),
        (TABLE + TABLE, "row 8 of the file repeats the header"),
        (TABLE.replace("truth\n", "truth\n,,,,AUC,AUC\n"), "row 2 of the file has 'AUC' in column 'estimate'"),
        (TABLE.replace("2.0,1", "2,0,1"), "row 6 of the file has more cells than the header"),
        (TABLE.splitlines()[0], "no rows"),
        ("", "table.csv: it is empty"),
    ],
)
def test_an_unclear_table_gets_one_message(tmp_path, text, message):
    result = summary_of(written(tmp_path, text))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
