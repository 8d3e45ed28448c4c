"""Tables for a paper, and CSV for a spreadsheet."""

import csv
import io
import math
import re
import shutil
import subprocess

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drawn import HOSTILE, estimates_of, made_up_rows
from simstudy import Estimates, InputError
from simstudy.analysis.overview import overview
from simstudy.analysis.rounding import with_mcse
from simstudy.spreadsheets import csv_of, guarded, unguarded
from support import run

AWKWARD = (*HOSTILE, "[a] *b* | ~c^ #d", 'λ ≫ R² -- "é"', "two\n\nlines")


@pytest.mark.parametrize(
    ("value", "mcse", "expected"),
    [
        (0.03349, 0.0021, ("0.033", "0.002")),
        (0.7, 0.0096, ("0.70", "0.01")),
        (-0.0003, 0.002, ("0.000", "0.002")),
        (12345.6, 230, ("12300", "200")),
        (-1.234e15, 3.1e13, ("-1.23e+15", "3e+13")),
        (1.234e-9, 2e-11, ("1.23e-09", "2e-11")),
        (0.5, 0, ("0.500", "0")),
        (1e-17, 1e-18, ("0", "0")),
        (0.499992, 0.000006, ("0.5000", "0.000006")),
        (0.7234, math.nan, ("0.72", "")),
        (math.nan, 0.1, ("", "")),
    ],
)
def test_a_number_ends_at_the_first_digit_of_its_monte_carlo_error(value, mcse, expected):
    assert with_mcse(value, mcse, abs(value) if 1e-12 < abs(value) < 1e-6 else 0.5) == expected


@given(st.floats(-1e3, 1e3), st.floats(1, 1e3), st.integers(-12, 12))
def test_rounding_moves_a_number_by_less_than_its_error_and_leaves_that_one_digit(value, mcse, power):
    value, mcse = value * 10.0**power, mcse * 10.0**power
    texts = with_mcse(value, mcse, abs(value))
    assert abs(float(texts[0]) - value) <= 0.53 * mcse
    assert len(texts[1].partition("e")[0].replace(".", "").strip("0")) == 1


def test_every_form_of_a_table_has_the_same_numbers():
    table = Estimates(
        pd.DataFrame({"method": ["a"] * 4 + ["b"] * 4, "estimate": [0.5, 0.7, 0.5, 0.7] + [0.75] * 4, "truth": 0.75})
    ).table(show=["estimate", "bias"])
    # The SD of a's estimates is 0.115, so the MCSE of their mean is 0.058.
    assert table.to_csv().splitlines() == [
        "Method,estimate,estimate_mcse,bias,bias_mcse,used",
        "a,0.60,0.06,-0.15,0.06,4",
        "b,0.750,0,0,0,4",
    ]
    assert "| a | 0.60 (0.06) | -0.15 (0.06) |" in table.to_markdown()
    assert r"a & 0.60 (0.06) & $-$0.15 (0.06) \\" in table.to_latex()
    assert "<td>0.60 (0.06)</td><td>−0.15 (0.06)</td>" in table._repr_html_()
    assert ["a", "0.60", "(0.06)", "-0.15", "(0.06)"] in [line.split() for line in repr(table).splitlines()]


def test_an_error_beyond_the_fourth_digit_is_shown_as_a_bound():
    table = Estimates(pd.DataFrame({"estimate": [0.80001, 0.80002], "truth": 0.5})).table(show="estimate")
    assert (table.rows, table.to_csv().splitlines()[1]) == ([["0.8000 (<0.0001)"]], "0.8000,0.000005,2")


def test_the_mean_truth_has_its_own_monte_carlo_error():
    results = run(measures=["auc"], methods=["apparent"])
    for target in ("conditional", "expected"):
        assert results.summary(target)["truth_mcse"].item() == pytest.approx(results.estimates["truth"].sem())


def test_a_table_can_be_of_paired_differences_and_names_a_mistake():
    results = run()
    table, contrast = results.table("brier", against="split"), results.contrasts("split").iloc[1]
    assert list(table.rows[0][:2]) == ["Split, 30% held out", "Optimism bootstrap"]
    assert table.rows[0][4] == "{} ({})".format(
        *with_mcse(contrast["rmse_difference"], contrast["rmse_difference_mcse"], 0)
    )
    for options, message in (({"measure": "au"}, "Did you mean 'auc'"), ({"show": ["bais"]}, "Did you mean 'bias'")):
        with pytest.raises(InputError, match=message):
            results.table(**options)


@pytest.mark.parametrize("scenarios", [2, 200])
def test_the_overview_stays_small_and_finds_the_closest_method(scenarios):
    rows = made_up_rows({"sample.n": range(scenarios)}, 12, replications=10)
    rows.loc[rows["method"] == "cv", "estimate"] = rows["truth"] + 1e-4
    # One wild estimate gives an RMSE of 1.6 times that, whose own MCSE would cover the difference.
    rows.loc[rows["method"] == "oob", "estimate"] = rows["truth"] + 5e-4 * (rows["replication"] == 0)
    estimates = estimates_of(rows)
    lines = repr(overview(estimates.summary(), estimates.glossary)).splitlines()
    assert len(lines) <= 16
    assert max(map(len, lines)) <= 110
    assert [line.split()[0] for line in lines[-12:] if line.count("*") == 2 or "200 of 200" in line] == ["cv"]


def test_a_method_that_runs_alone_is_not_marked_as_the_closest():
    rows = made_up_rows({"sample.n": range(2)}, 12, replications=10)
    estimates = estimates_of(rows[(rows["sample.n"] == 0) | (rows["method"] == "cv")])
    shared, alone = zip(*(row[1:] for row in overview(estimates.summary(), estimates.glossary).rows), strict=True)
    assert "*" in "".join(shared)
    assert "*" not in "".join(alone)


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
def test_latex_tables_compile_and_print_labels_as_they_are(tmp_path):
    short, long = (
        estimates_of(made_up_rows(vary, AWKWARD, pipelines=["\\input{x} 5%"], replications=3)).table(show=["bias"])
        for vary in ({}, {"sample.n": range(12)})
    )
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,longtable}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{short.to_latex()}{long.to_latex()}\\end{{document}}", "utf-8")
    log = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL
    )
    assert log.returncode == 0, log.stdout.decode()
    printed = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path).decode()
    assert [printed.count(label) for label in (*AWKWARD[:6], "two lines", "\\input{x} 5%")] == [13] * 7 + [2]
    assert printed.count("\f") > 1


def test_labels_stay_text_in_markdown():
    from markdown_it import MarkdownIt

    table = estimates_of(made_up_rows(methods=AWKWARD, replications=3)).table(show=["bias"])
    cells = [token.children for token in MarkdownIt().enable("table").parse(table.to_markdown()) if token.children]
    assert {child.type for cell in cells for child in cell} == {"text"}
    assert [cell[0].content for cell in cells[3::2]] == [" ".join(label.split()) for label in AWKWARD]


@given(st.lists(st.text("=+-@' \t;\n\",a1", max_size=6), min_size=1, max_size=4))
def test_no_cell_of_a_csv_is_a_formula_and_the_guard_can_be_undone(texts):
    table = pd.DataFrame({texts[0]: texts, "number": -1.5})
    for separator in ",;\t":
        for cell in (cell for row in csv.reader(io.StringIO(csv_of(table)), delimiter=separator) for cell in row):
            assert not re.match(r"\s*[=+\-@]\s*[a(]|\s*=\s*1", cell)
    pd.testing.assert_frame_equal(unguarded(guarded(table)), table)
