import io
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import simstudy
from simstudy.cli import app
from simstudy.study.catalogue import FAMILIES
from simstudy.study.experiments import shipped_experiments
from simstudy.study.manifest import versions
from support import STUDY_FILE, contents, frame_of, regression


@pytest.fixture(autouse=True)
def _in_a_folder_with_inputs(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(STUDY_FILE)
    (tmp_path / "typo.toml").write_text(STUDY_FILE.replace("resamples", "nboot"))
    (tmp_path / "broken.toml").write_text("seed = ")
    X, _ = regression(rng, 30, 2)
    frame_of(X, ["dead"] * 2 + ["survived"] * 28).to_csv(tmp_path / "data.csv", index=False)


def test_the_version_is_the_package_s():
    assert simstudy_command("--version").stdout == f"simstudy {versions()['simstudy']}\n"


def simstudy_command(arguments):
    return CliRunner().invoke(app, arguments.split())


def test_run_writes_its_folder_and_prints_the_answer(tmp_path):
    result = simstudy_command("run small.toml --reps 3 --seed 9 --jobs 1")
    assert result.exit_code == 0
    assert "optimism" in result.stdout
    assert "3/3" in result.stderr
    assert simstudy.load("runs/small").manifest["study"]["seed"] == 9
    assert pd.read_csv("runs/small/summary.csv")["replications"].item() == 3
    assert {path.suffix for path in (tmp_path / "runs/small/figures").glob("[!.]*")} == {
        ".csv",
        ".json",
        ".pdf",
        ".png",
        ".svg",
    }
    assert result.stdout.endswith(f"Report: {Path('runs/small/report.html')}\n")


def test_the_answer_keeps_the_order_of_the_study_and_leaves_blank_what_was_not_run(tmp_path):
    pipelines = '[pipelines]\nplain = "logistic"\nfirth = "firth"\n[only]\nfirth = { "population.p" = [2] }\n'
    (tmp_path / "two.toml").write_text(f'{STUDY_FILE}[vary]\n"population.p" = [2, 3]\n{pipelines}')
    rows = [line for line in simstudy_command("run two.toml --jobs 1").stdout.splitlines() if "optimism" in line]
    assert [(row.split()[0], row.count("(")) for row in rows] == [("plain", 2), ("firth", 1)]
    assert "NaN" not in rows[1]


def test_report_writes_the_same_files_again_and_simulates_nothing(tmp_path, computed):
    first = simstudy_command("run small.toml --jobs 1")
    written = contents(tmp_path / "runs/small")
    for path in (path for path in written if path.parent.name in ("figures", "tables") or path.suffix == ".html"):
        path.unlink()
    computed.clear()
    assert simstudy_command("report runs/small --jobs 1").stdout == first.stdout
    assert (contents(tmp_path / "runs/small"), computed) == (written, [])
    assert "auc_errors.pdf" in simstudy_command("redraw runs/small --jobs 1").stdout
    table = simstudy_command("summary runs/small --format latex").stdout
    assert table == (tmp_path / "runs/small/tables/auc.tex").read_text("utf-8")


def test_list_shows_every_experiment_kind_and_option():
    everything = simstudy_command("list").stdout
    assert all(f"\n  {name} " in everything for name in shipped_experiments())
    for members in FAMILIES.values():
        for name, member in members.items():
            shown = simstudy_command(f"list {name}").stdout
            assert member.__doc__
            assert all((field.alias or option) in shown for option, field in member.model_fields.items())
    assert "folds = 10" in simstudy_command("list cv").stdout
    assert "ridge" not in simstudy_command("list methods").stdout


@pytest.mark.parametrize("name", shipped_experiments())
def test_init_keeps_an_experiment_s_design_and_leaves_its_findings_as_comments(name):
    assert simstudy_command(f"init {name} --out new/mine.toml").exit_code == 0
    text, shipped = Path("new/mine.toml").read_text("utf-8"), shipped_experiments()[name].read_text("utf-8")
    design = {
        key: value for key, value in tomllib.loads(shipped).items() if key not in ("aim", "names", "style", "figures")
    }
    assert tomllib.loads(text) == design
    assert "# [[figures]]" in text
    assert "# Samples per scenario" in text


def test_init_overwrites_nothing():
    assert [simstudy_command(each).exit_code for each in ("init", "init other.toml", "init small.toml")] == [0, 0, 2]
    assert simstudy.Study.from_toml("study.toml").replications == 500
    assert Path("other.toml").read_text("utf-8") == Path("study.toml").read_text("utf-8")
    assert Path("small.toml").read_text() == STUDY_FILE


def test_validate_names_the_event_and_shows_flagged_fits():
    output = simstudy_command("validate data.csv --outcome y --event dead").stdout
    assert output.startswith("30 rows, 2 events (y = dead), 2 predictors, EPV 1.0")
    assert "of 200 fits had one class" in output
    assert "8 undefined auc left out" in output


def test_advise_prints_a_row_per_method_and_measure_and_says_where_its_study_is():
    options = "--outcome y --event dead --methods auto,split --measures brier --resamples 5 --reps 3 --jobs 1"
    result = simstudy_command(f"advise data.csv {options} --format csv")
    table, (study,) = pd.read_csv(io.StringIO(result.stdout)), Path("runs").glob("advice-data-*/study.toml")
    assert list(table["method"]) == ["auto", "split"]
    assert (table["rmse"] >= table["bias"].abs()).all()
    assert all(text in result.stderr for text in ("30 rows, 2 events", "Assumptions", str(study)))


def test_csv_and_json_hold_the_table_in_full_precision():
    table = simstudy.validate("data.csv", outcome="y", event="dead").table
    command = "validate data.csv --outcome y --event dead --format"
    csv, as_json = simstudy_command(f"{command} csv"), simstudy_command(f"{command} json")
    numbers = dict.fromkeys(["estimate", "estimate_mcse"], lambda text: float(text or "nan"))
    read = pd.read_csv(io.StringIO(csv.stdout), converters=numbers, keep_default_na=False)
    pd.testing.assert_frame_equal(read, table, check_exact=True)
    rows = json.loads(as_json.stdout, parse_constant=pytest.fail)
    pd.testing.assert_frame_equal(pd.DataFrame(rows), table, check_exact=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run typo.toml", "typo.toml: methods.optimism.nboot: unknown key 'nboot'. Did you mean 'resamples'?"),
        ("run broken.toml", "broken.toml: Invalid value"),
        ("run absent.toml", "no such file"),
        ("run steyerberg", "Did you mean 'steyerberg2001'?"),
        ("run small.toml --reps 0", "replications should be greater"),
        ("run small.toml --out data.csv", "data.csv cannot be an output directory"),
        ("report .", "no manifest.json"),
        ("redraw .", "no figure's CSV and JSON"),
        ("list method", "Did you mean 'methods'?"),
        ("init leak", "Did you mean 'leakage'?"),
        ("validate data.csv --outcome death", "unknown column 'death'"),
        ("validate data.csv --outcome y", "--event"),
        ("validate data.csv --outcome y --event dead --pipeline small.toml", "small.toml: replications: unknown key"),
        ("validate data.csv --outcome y --event dead --bootstrap-counts data.csv", "no header"),
        ("validate . --outcome y", "folder"),
        ("validate data.csv --outcome y --event dead --out data.csv", "data.csv is a file"),
        ("advise data.csv --outcome y", "--event"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(arguments, message):
    result = simstudy_command(arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_help_imports_nothing_heavy():
    code = "import sys, simstudy.cli; print({'numpy', 'pandas', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
