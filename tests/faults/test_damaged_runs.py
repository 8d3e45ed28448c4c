"""A damaged run gives its original rows or one clear message."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import simstudy
from drawn import texts_of
from simstudy import InputError
from simstudy.study import backlog, results
from simstudy.study.manifest import FORMAT_VERSION
from support import STORED_RUNS, STUDY, assert_same_run, contents, invoke_cli, run

DESIGN = {"vary": {"sample.n": [40, 60]}, "replications": 3, "methods": ["split", "apparent"]}


@pytest.fixture(scope="module")
def original_runs(tmp_path_factory):
    """Two runs that differ only in their seed, with one partition for each replication."""
    root = tmp_path_factory.mktemp("runs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backlog, "_MOST_ROWS", 1)
        run(root / "run", **DESIGN)
        run(root / "other", **DESIGN, seed=4)
    return root / "run", root / "other"


@pytest.fixture
def run_directory(original_runs, tmp_path):
    return shutil.copytree(original_runs[0], tmp_path / "run")


@pytest.fixture(scope="module")
def expected(original_runs):
    return simstudy.load(original_runs[0])


def list_partitions(directory):
    return sorted(directory.glob("estimates/*.parquet"))


def flip_bit(path, bit_index):
    content = bytearray(path.read_bytes())
    content[bit_index // 8] ^= 1 << bit_index % 8
    path.write_bytes(content)


def damage_file(directory, other_directory, rng):
    paths = sorted(contents(directory))
    path = directory / "manifest.json" if rng.random() < 0.25 else paths[rng.integers(len(paths))]
    if not path.exists() or not (size := path.stat().st_size):
        return
    match rng.choice(["flip", "truncate", "delete", "swap", "replace"]):
        case "flip":
            flip_bit(path, rng.integers(8 * size))
        case "truncate":
            path.write_bytes(path.read_bytes()[: rng.integers(size)])
        case "delete":
            path.unlink()
        case "swap":
            other_path, content = paths[rng.integers(len(paths))], path.read_bytes()
            path.write_bytes(other_path.read_bytes())
            other_path.write_bytes(content)
        case "replace":
            shutil.copy(other_directory / path.relative_to(directory), path)


@pytest.mark.parametrize("seed", range(10))
def test_randomly_damaged_run_gives_original_rows_or_one_message(original_runs, expected, tmp_path, seed):
    rng = np.random.default_rng(seed)
    for case_index in range(15):
        directory = shutil.copytree(original_runs[0], tmp_path / str(case_index))
        for _ in range(rng.integers(1, 4)):
            damage_file(directory, original_runs[1], rng)
        before, messages = contents(directory), []
        try:
            loaded = simstudy.load(directory)
            assert len(loaded.estimates.merge(expected.estimates)) == len(loaded.estimates)
            assert loaded.is_complete == (len(loaded.estimates) == len(expected.estimates))
        except InputError as error:
            messages.append(str(error))
        try:
            run(directory, **DESIGN)
            assert_same_run(directory, expected)
        except InputError as error:
            messages.append(str(error))
            assert contents(directory) == before
        for message in messages:
            assert str(directory) in message
            assert "\n" not in message


def test_load_with_any_byte_of_a_partition_changed_is_refused(run_directory):
    for path in list_partitions(run_directory)[1:]:
        path.unlink()
    (path,) = list_partitions(run_directory)
    for byte_index in range(path.stat().st_size):
        flip_bit(path, bit_index := 8 * byte_index + byte_index % 8)
        with pytest.raises(InputError, match=path.name):
            simstudy.load(run_directory)
        flip_bit(path, bit_index)


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda path, _: flip_bit(path, 4000), "it is damaged"),
        (lambda path, _: path.write_bytes(path.read_bytes()[:100]), "it is damaged"),
        (lambda path, _: pd.read_parquet(path).assign(estimate=1.0).to_parquet(path), "it is damaged"),
        (lambda path, other: shutil.copy(other / "estimates" / path.name, path), "it belongs to another run"),
        (lambda path, _: shutil.copy(list_partitions(path.parents[1])[-1], path), "under another name"),
    ],
)
def test_invalid_partition_is_refused_by_name_and_recomputed(
    original_runs, run_directory, expected, computed, damage, reason
):
    path = list_partitions(run_directory)[0]
    damage(path, original_runs[1])
    damaged_content = path.read_bytes()
    result = invoke_cli("summary", run_directory)
    assert (result.exit_code, result.stdout) == (2, "")
    assert path.name in result.stderr
    assert reason in result.stderr
    run(run_directory, **DESIGN)
    assert len(computed) == 1
    assert_same_run(run_directory, expected)
    assert list(contents(run_directory / "quarantine").values()) == [damaged_content]


def test_partition_from_a_diverged_copy_of_the_run_is_refused(run_directory, tmp_path):
    copy = shutil.copytree(run_directory, tmp_path / "copy")
    for directory, fold_count in ((run_directory, 2), (copy, 3)):
        methods = {"split": "split", "apparent": "apparent", "cv": {"kind": "cv", "folds": fold_count}}
        run(directory, **DESIGN | {"methods": methods})
    shutil.copytree(copy / "estimates", run_directory / "estimates", dirs_exist_ok=True)
    with pytest.raises(InputError, match="belongs to another run"):
        simstudy.load(run_directory)


def test_unrelated_parquet_file_in_estimates_is_named_and_kept(run_directory):
    path = list_partitions(run_directory)[0]
    shutil.copy(path, path.with_stem(f"{path.stem} (1)"))
    before = contents(run_directory)
    for open_run in (simstudy.load, lambda directory: run(directory, **DESIGN)):
        with pytest.raises(InputError, match=r"\(1\)\.parquet is not a partition of this run"):
            open_run(run_directory)
    assert contents(run_directory) == before


def test_partition_damaged_after_a_large_run_was_opened_is_refused(run_directory, monkeypatch):
    monkeypatch.setattr(results, "_HELD", 0)
    loaded = simstudy.load(run_directory)
    flip_bit(list_partitions(run_directory)[0], 4000)
    with pytest.raises(InputError, match="it is damaged"):
        loaded.summary()


def test_summary_of_estimates_directory_verifies_checksums(run_directory):
    path = list_partitions(run_directory)[0]
    pd.read_parquet(path).head(2).to_parquet(run_directory / "subset.parquet")
    assert invoke_cli("summary", run_directory / "subset.parquet", "--by", "n,measure").exit_code == 0
    flip_bit(path, 4000)
    assert f"{path.name}: it is damaged" in invoke_cli("summary", run_directory / "estimates").stderr


def test_run_without_one_scenario_is_incomplete_in_every_output(run_directory, expected, caplog):
    for path in run_directory.glob("estimates/0000001-*"):
        path.unlink()
    loaded = simstudy.load(run_directory)
    sentence = "The run is incomplete: estimates are missing in 1 of its 2 planned scenarios (number 1)."
    assert not loaded.is_complete
    assert sentence in caplog.text
    for table in (loaded.summary(), loaded.contrasts(), loaded.failures()):
        assert not table["run_complete"].any()
    assert "incomplete" in repr(loaded)
    assert "incomplete" in loaded._repr_html_()
    assert sentence in loaded.methods_text()
    assert "Of 2 planned scenarios, 1 had estimates" in loaded.methods_text()
    assert "There was one scenario" not in loaded.methods_text()
    for options in ((), ("--failures",), ("--contrasts",)):
        assert "run_complete" in invoke_cli("summary", run_directory, *options).stdout
        assert "The run is incomplete" in invoke_cli("summary", run_directory, *options, "--format", "latex").stdout

    assert "The run is incomplete" in " ".join(invoke_cli("report", run_directory, "--jobs", 1).stdout.split())
    assert sentence in (run_directory / "report.html").read_text("utf-8")
    for path in run_directory.glob("tables/[!.]*"):
        assert ("run_complete" if path.suffix == ".csv" else "The run is incomplete") in path.read_text("utf-8")

    assert run(run_directory, **DESIGN).is_complete
    assert_same_run(run_directory, expected)
    assert "run_complete" not in expected.summary()


@pytest.mark.parametrize(
    "kind",
    ["distributions", "histograms", "scatter", "curves", "dots", "lollipops", "nested_loop", "heatmap", "winners"],
)
def test_figure_of_incomplete_run_says_so(run_directory, kind):
    list_partitions(run_directory)[-1].unlink()
    assert "The run is incomplete." in " ".join(" ".join(texts_of(simstudy.load(run_directory).figure(kind))).split())


def test_precision_run_without_its_last_partition_is_incomplete(tmp_path, small_tasks):
    design = {"replications": {"mcse": 1, "min": 20, "max": 50}, "methods": ["split"]}
    expected = run(tmp_path, **design)
    list_partitions(tmp_path)[-1].unlink()
    assert not simstudy.load(tmp_path).is_complete
    run(tmp_path, **design)
    assert_same_run(tmp_path, expected)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_run_of_any_format_without_a_partition_is_incomplete(tmp_path, version):
    for index in range(len(list_partitions(STORED_RUNS / f"format{version}"))):
        directory = shutil.copytree(STORED_RUNS / f"format{version}", tmp_path / str(index))
        list_partitions(directory)[index].unlink()
        assert not simstudy.load(directory).is_complete


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path, _: path.write_bytes(path.read_bytes()[:200]), "it is truncated or damaged"),
        (lambda path, _: path.unlink(), "No such file"),
        (lambda path, _: path.write_text(path.read_text().replace('"sample.n": 40', '"sample.n": 41')), "checksum"),
        (lambda path, _: path.write_text(json.dumps({"format_version": 1, "name": "app"})), "not the manifest of"),
        (lambda path, _: path.write_text("[]"), "not the manifest of a run"),
        (lambda path, other: shutil.copy(other / path.name, path), "it belongs to another run"),
        (lambda path, _: shutil.copy(STORED_RUNS / "format5" / path.name, path), "it belongs to another run"),
    ],
)
def test_invalid_manifest_gives_cause_and_working_recovery(original_runs, run_directory, expected, damage, cause):
    manifest_path, backup_path = run_directory / "manifest.json", run_directory / ".simstudy-manifest"
    damage(manifest_path, original_runs[1])
    before = contents(run_directory)
    for open_run in (simstudy.load, lambda directory: run(directory, **DESIGN)):
        with pytest.raises(InputError, match=f"{cause}.*copy {backup_path} to {manifest_path}"):
            open_run(run_directory)
    assert contents(run_directory) == before

    backup_content = backup_path.read_bytes()
    backup_path.unlink()
    assert f"`simstudy summary {run_directory / 'estimates'}`" in invoke_cli("summary", run_directory).stderr
    recovered = simstudy.Estimates(run_directory / "estimates").summary()
    assert recovered["bias"].tolist() == pytest.approx(expected.summary()["bias"].tolist())
    manifest_path.write_bytes(backup_content)
    assert_frame_equal(simstudy.load(run_directory).estimates, expected.estimates)


def test_manifest_with_windows_line_endings_opens(run_directory):
    path = run_directory / "manifest.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert simstudy.load(run_directory).manifest["study"]["seed"] == STUDY["seed"]


def test_manifest_of_later_format_asks_for_upgrade(run_directory):
    (run_directory / "manifest.json").write_text('{"format_version": 99, "versions": {"simstudy": "9.0"}}')
    with pytest.raises(InputError, match=r"later simstudy \(9\.0\)\. Upgrade"):
        simstudy.load(run_directory)
