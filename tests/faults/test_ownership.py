"""simstudy replaces or deletes only files that it wrote, and writes nothing before a refusal."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import simstudy
from simstudy import InputError, Stopped
from simstudy.outputs import STUDY_REPORT, save_outputs
from simstudy.study import tasks
from support import STORED_RUNS, contents, frame_of, invoke_cli, regression, run, study


def make_figures(*names):
    return [{"kind": "dots", "name": name, "dpi": 72} for name in names]


def run_with_figures(directory, *names, **changes):
    design = {"figures": make_figures(*names or ["first"]), "measures": ["auc"], "methods": ["split"], **changes}
    return study(**design).run(directory, jobs=1, progress=False)


def write_user_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("mine")
    return path


def remove_records(directory):
    """Make the outputs in `directory` as release 0.8 wrote them."""
    for path in directory.rglob(".simstudy-outputs"):
        path.unlink()
    for path in directory.rglob("report.html"):
        path.write_bytes(path.read_bytes().replace(b'<meta name="generator" content="simstudy">', b""))
    for path in directory.glob("figures/*.json"):
        metadata = json.loads(path.read_bytes())
        del metadata["format_version"], metadata["run_status"]
        path.write_text(json.dumps(metadata))


@pytest.fixture(scope="module")
def results():
    return run_with_figures(None)


@pytest.mark.parametrize("name", ["report.html", "tables/auc.tex", "figures/first.png"])
@pytest.mark.parametrize("is_modified_output", [False, True])
def test_save_report_with_user_file_changes_nothing(results, tmp_path, name, is_modified_output):
    if is_modified_output:
        results.save_report(tmp_path)
    write_user_file(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(
        InputError, match=f"{name} would be overwritten.*{'modified' if is_modified_output else 'no record'}"
    ):
        results.save_report(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (lambda results, directory: results.save_figures(directory), "first.pdf"),
        (lambda _, directory: study().replay(0).save(directory), "sample.csv"),
        (lambda _, directory: study().replay(0).save(directory), "resamples/split.csv"),
    ],
)
def test_save_call_replaces_only_its_own_files(results, tmp_path, save, name):
    path = write_user_file(tmp_path / name)
    with pytest.raises(InputError, match="no record of writing it"):
        save(results, tmp_path)
    assert contents(tmp_path) == {path: b"mine"}
    path = path.rename(tmp_path / "notes.txt")
    save(results, tmp_path)
    first_contents = contents(tmp_path)
    save(results, tmp_path)
    assert contents(tmp_path) == first_contents
    assert path.read_text() == "mine"


@pytest.mark.parametrize("name", ["figures/brier_errors.svg", "tables/brier.md", "tables/failures.tex", "summary.csv"])
def test_run_with_user_file_at_output_path_is_refused_before_computing(tmp_path, computed, name):
    run(tmp_path, measures=["auc"])
    write_user_file(tmp_path / name)
    before = contents(tmp_path)
    computed.clear()
    with pytest.raises(InputError, match=name):
        study(measures=["auc", "brier"]).run(tmp_path, jobs=1, progress=False)
    assert not computed
    assert contents(tmp_path) == before


def test_run_keeps_user_files_with_other_names(tmp_path):
    names = (".paper.tex.draft", "figures/.plot.draft", "figures/flow.png", "tables/baseline.tex", ".lock")
    paths = [write_user_file(tmp_path / name) for name in names]
    for replication_count in (2, 3):
        run_with_figures(tmp_path, replications=replication_count)
    assert {path.read_text() for path in paths} == {"mine"}


def test_refused_run_creates_no_directory(tmp_path):
    with pytest.raises(InputError, match="failed on each"):
        run(tmp_path / "a/b", pipelines={"broken": lambda X, y: 1 / 0})
    assert not list(tmp_path.iterdir())


def test_second_validation_deletes_only_its_own_stale_figures(tmp_path, rng):
    table = frame_of(*regression(rng, 80, 3))
    options = {"methods": ["oob"], "measures": ["auc"], "resamples": 10, "jobs": 1, "out": tmp_path}
    selecting_pipeline = {"steps": [{"kind": "filter", "keep": 1}], "model": "logistic"}
    simstudy.validate(table, "y", pipeline=selecting_pipeline, **options)
    assert (tmp_path / "figures/selection.png").exists()
    simstudy.validate(table, "y", **options)
    assert not (tmp_path / "figures/selection.png").exists()
    path = write_user_file(tmp_path / "figures/selection.png")
    simstudy.validate(table, "y", **options)
    assert path.read_text() == "mine"


def test_validation_into_study_report_is_refused(results, tmp_path, rng):
    results.save_report(tmp_path)
    with pytest.raises(InputError, match=r"another kind of output \(study report\)"):
        simstudy.validate(frame_of(*regression(rng, 80, 3)), "y", out=tmp_path)


def test_extension_without_a_figure_deletes_it(tmp_path):
    first_results = run_with_figures(tmp_path, "first", "second")
    first_results.save_figures(tmp_path / "figures", figures=make_figures("extra"))
    run_with_figures(tmp_path, "first", replications=8)
    assert {path.stem for path in tmp_path.glob("figures/[!.]*")} == {"first", "extra"}


def test_save_report_deletes_stale_tables_and_keeps_edited_figures(results, tmp_path, caplog):
    run_with_figures(None, "first", "edited", measures=["auc", "brier"]).save_report(tmp_path)
    write_user_file(tmp_path / "figures/edited.svg")
    results.save_report(tmp_path)
    assert {path.stem for path in tmp_path.glob("tables/[!.]*")} == {"auc"}
    assert len(list(tmp_path.glob("figures/edited.*"))) == 5
    assert "Out of date, but kept because you modified them: edited.svg" in caplog.text


def test_rerun_without_figures_keeps_report_only_if_no_row_is_added(tmp_path):
    design = {"figures": make_figures("first"), "measures": ["auc"], "methods": ["split"]}
    run_with_figures(tmp_path)
    before = contents(tmp_path)
    run(tmp_path, **design)
    assert contents(tmp_path) == before
    run(tmp_path, **design, replications=7)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"estimates", "manifest.json", "summary.csv"}


def test_stopped_extension_leaves_no_output_of_the_smaller_run(tmp_path, monkeypatch, computed):
    run_with_figures(tmp_path, replications=2)
    replicate = tasks.replicate

    def replicate_until_interrupt(*arguments):
        if len(computed) == 4:
            raise KeyboardInterrupt
        return replicate(*arguments)

    monkeypatch.setattr(tasks, "replicate", replicate_until_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_with_figures(tmp_path, replications=9)
    assert not (tmp_path / "report.html").exists()
    assert (tmp_path / "summary.csv").read_text().endswith(",False\n")


@pytest.mark.parametrize("rename_count", range(8))
def test_save_outputs_stopped_at_any_rename_can_be_repeated(tmp_path, monkeypatch, rename_count):
    save_outputs(tmp_path, {"report.html": "old", "tables/a.md": "old", "tables/stale.md": "old"}, STUDY_REPORT)
    replace, remaining_renames = os.replace, iter(range(rename_count))

    def replace_until_failure(source, destination):
        if next(remaining_renames, None) is None:
            raise OSError("stopped")
        replace(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_until_failure)
        with pytest.raises(Stopped):
            save_outputs(tmp_path, {"report.html": "new", "tables/a.md": "new", "tables/b.md": "new"}, STUDY_REPORT)
    save_outputs(tmp_path, {"report.html": "last", "tables/a.md": "last"}, STUDY_REPORT)
    assert {path.name for path in contents(tmp_path)} == {"report.html", "a.md", ".simstudy-outputs"}


def test_save_report_replaces_outputs_of_a_release_without_records(results, tmp_path):
    run_with_figures(None, "first", "second").save_report(tmp_path)
    remove_records(tmp_path)
    user_path = write_user_file(tmp_path / "tables/brier.tex")
    results.save_figures(tmp_path / "figures")
    results.save_report(tmp_path)
    assert {path.stem for path in tmp_path.glob("figures/[!.]*")} == {"first"}
    assert user_path.read_text() == "mine"


def test_run_replaces_outputs_that_a_release_without_records_wrote_over_recorded_ones(tmp_path):
    run_with_figures(tmp_path)
    records = {path: path.read_bytes() for path in tmp_path.rglob(".simstudy-outputs")}
    run_with_figures(tmp_path, replications=7)
    remove_records(tmp_path)
    for path, content in records.items():
        path.write_bytes(content)
    run_with_figures(tmp_path, replications=8)
    assert set(pd.read_csv(tmp_path / "figures/first.csv")["replications"]) == {8}


def test_validation_replaces_report_of_a_release_without_records(tmp_path, rng):
    options = {"methods": ["oob"], "measures": ["auc"], "resamples": 10, "jobs": 1, "out": tmp_path}
    simstudy.validate(frame_of(*regression(rng, 80, 3)), "y", **options)
    page = tmp_path / "report.html"
    page.write_bytes(page.read_bytes().replace(b'content="simstudy"', b'content="simstudy validate"'))
    remove_records(tmp_path)
    result = simstudy.validate(frame_of(*regression(rng, 80, 3)), "y", **options)
    assert pd.read_csv(tmp_path / "estimates.csv")["estimate"].item() == pytest.approx(result.table["estimate"].item())


def test_copy_without_hidden_files_is_replaceable_only_as_part_of_a_run(results, tmp_path):
    run_with_figures(tmp_path / "run")
    shutil.copytree(tmp_path / "run", tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    assert run_with_figures(tmp_path / "copy", replications=7).is_complete
    shutil.copytree(tmp_path / "run", tmp_path / "paper", ignore=shutil.ignore_patterns(".*", "estimates"))
    with pytest.raises(InputError, match="no record of writing it"):
        results.save_report(tmp_path / "paper")


def test_report_of_older_run_keeps_user_report(tmp_path):
    directory = shutil.copytree(STORED_RUNS / "format5", tmp_path / "run")
    path = write_user_file(directory / "report.html")
    assert invoke_cli("report", directory, "--jobs", 1).exit_code == 2
    assert path.read_text() == "mine"


def test_redraw_keeps_modified_image(results, tmp_path):
    results.save_figures(tmp_path)
    write_user_file(tmp_path / "first.svg")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"first\.svg would be overwritten"):
        simstudy.redraw(tmp_path)
    assert contents(tmp_path) == before


def test_redraw_ignores_macos_metadata_files(results, tmp_path):
    results.save_figures(tmp_path)
    for suffix in ("json", "csv"):
        (tmp_path / f"._first.{suffix}").write_bytes(b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X")
    assert simstudy.redraw(tmp_path) == [Path(tmp_path, "first.pdf")]
