import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit

import simstudy
from simstudy import InputError
from simstudy.analysis import segments
from simstudy.populations import Logistic
from simstudy.study import backlog, results, stored
from simstudy.study.manifest import FORMAT_VERSION
from support import STORED_RUNS, STUDY, contents, run, study


def test_any_worker_count_gives_identical_numbers(tmp_path):
    design = {"population": {**STUDY["population"], "p": 40}, "vary": {"sample.n": [300, 900]}}
    one, two = run(tmp_path / "one", jobs=1, **design), run(tmp_path / "two", jobs=2, **design)
    assert_frame_equal(one.estimates, two.estimates, check_exact=True)
    assert (tmp_path / "one/summary.csv").read_bytes() == (tmp_path / "two/summary.csv").read_bytes()


def test_growing_a_study_or_spelling_out_defaults_changes_no_number():
    small = run().estimates
    large = run(
        replications=40,
        population={**STUDY["population"], "signal": 3, "correlation": "independent"},
        vary={"sample.n": [30, 60]},
        pipelines={"other": "logistic", "logistic": "logistic"},
        methods={"cv": "cv", "optimism": STUDY["methods"]["optimism"], "split": {"kind": "split", "test": 0.3}},
        measures=[{"kind": "sensitivity", "threshold": 0.2}, "brier", "auc"],
    ).estimates
    keys = ["n", "pipeline", "method", "measure", "replication"]
    assert_frame_equal(small[keys].merge(large)[small.columns], small, check_exact=True)


def test_replications_and_seeds_differ():
    truths = pd.concat([run(seed=seed, methods=["apparent"], measures=["auc"]).estimates for seed in (1, 2)])["truth"]
    assert truths.is_unique


def test_a_run_is_stored_and_opens_again(tmp_path):
    results = run(tmp_path, population={"kind": "linear", "p": 2, "r2": 0.3}, measures=None)
    assert_frame_equal(simstudy.load(tmp_path).estimates, results.estimates)
    assert_frame_equal(pd.read_parquet(tmp_path / "estimates"), results.estimates)
    assert_frame_equal(pd.read_csv(tmp_path / "summary.csv"), results.summary())
    assert results.summary()[["measure", "replications"]].to_numpy().tolist()[:2] == [["mse", 6], ["r2", 6]]
    assert json.loads((tmp_path / "manifest.json").read_text())["study"]["seed"] == 3


def test_results_outlive_a_temporary_folder_and_large_ones_are_read_on_demand(tmp_path, monkeypatch):
    small = run(tmp_path / "run")
    monkeypatch.setattr(results, "_HELD", 0)
    monkeypatch.chdir(tmp_path)
    large = simstudy.load("run")
    monkeypatch.chdir(tmp_path.parent)
    run(tmp_path / "run", replications=9)
    expected = large.estimates
    shutil.rmtree(tmp_path / "run")
    assert_frame_equal(small.estimates, expected)


@pytest.mark.parametrize("rows_at_once", [1, 30])
def test_no_statistic_depends_on_how_rows_are_cut_into_parts_and_batches(monkeypatch, rows_at_once):
    design = {
        "replications": 12,
        "vary": {"sample.n": [30, 60]},
        "pipelines": {"a": "logistic", "b": "firth"},
        "choices": {"best": {"among": ["a", "b"]}},
    }

    def tables(results):
        return [results.summary(), results.summary("expected", valid="common"), results.contrasts(), results.spread()]

    expected = tables(run(**design))
    monkeypatch.setattr(backlog, "_MOST_ROWS", 20)
    monkeypatch.setattr(stored, "_ROWS_AT_ONCE", rows_at_once)
    monkeypatch.setattr(stored, "_ROWS_TOGETHER", rows_at_once * 10)
    monkeypatch.setattr(segments, "_ROWS_AT_ONCE", rows_at_once)
    for table, whole in zip(tables(run(**design)), expected, strict=True):
        assert_frame_equal(table, whole, check_exact=True)


def test_a_model_that_seeds_numpy_changes_no_sample():
    def seeding(X, y):
        np.random.seed(1)  # noqa: NPY002
        return lambda X: expit(X[:, 0])

    alone = run().estimates
    both = run(pipelines={"seeding": seeding, "logistic": "logistic"}).estimates
    assert_frame_equal(both[both["pipeline"] == "logistic"].reset_index(drop=True), alone, check_exact=True)
    assert both.query("pipeline == 'seeding' and method == 'optimism' and measure == 'auc'")["estimate"].is_unique


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vary": {"population.p": range(1, 401), "sample.n": range(10, 410)}}, "scenarios is 160,000, above"),
        ({"replications": 10**9}, "scenarios × replications is 1,000,000,000, above"),
        ({"replications": {"mcse": 0.1, "max": 10**8}}, "estimates of one scenario is 400,000,000, above"),
        ({"vary": {"sample.n": [50, 10**8]}}, "rows × predictors is 300,000,000, above"),
        (
            {"vary": {"sample.n": [50, 10**6]}, "methods": [{"kind": "oob", "resamples": 5000}]},
            "resamples × rows is 5,000,000,000, above",
        ),
    ],
)
def test_a_design_past_a_limit_is_refused_before_any_population_is_solved(tmp_path, monkeypatch, changes, message):
    monkeypatch.setattr(Logistic, "prepare", pytest.fail)
    with pytest.raises(InputError, match=message):
        run(tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["summary.csv", "manifest.json", "report.html", "tables", "estimates"])
def test_files_of_other_programs_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError):
        study().run(tmp_path, jobs=1, progress=False)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_folder_in_use_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(simstudy.Results, "save_report", lambda *_: run(tmp_path))
    with pytest.raises(InputError, match="another run is using"):
        study().run(tmp_path, jobs=1, progress=False)


def test_results_are_on_disk_before_any_figure_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(simstudy.Results, "save_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        study().run(tmp_path, jobs=1, progress=False)
    assert len(pd.read_csv(tmp_path / "summary.csv")) == len(simstudy.load(tmp_path).summary()) == 4


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_run_in_each_stored_format_opens_whole(version, tmp_path):
    stored, results = (
        pd.read_csv(STORED_RUNS / f"format{version}/summary.csv"),
        simstudy.load(STORED_RUNS / f"format{version}"),
    )
    assert_frame_equal(results.summary()[stored.columns], stored)
    assert "data:image/svg+xml" in results.save_report(tmp_path).read_text("utf-8")
    assert results.is_complete
    rows = pd.read_parquet(STORED_RUNS / f"format{version}/estimates")
    keys = list(rows.loc[:, :"replication"].columns)
    assert_frame_equal(rows[keys].merge(results.estimates), rows, check_exact=True)


@pytest.mark.parametrize("version", range(4, FORMAT_VERSION + 1))
def test_stored_study_rerun_gives_stored_numbers(version):
    directory = STORED_RUNS / f"format{version}"
    kept = simstudy.load(directory)
    again = simstudy.Study.from_run(directory).run(jobs=1, progress=False)
    assert_frame_equal(again.estimates[kept.estimates.columns], kept.estimates, rtol=1e-6, atol=1e-8)
