"""Rows are added only to a run whose stored rows this code and this release would compute."""

import json
import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit

import simstudy
from simstudy import InputError
from simstudy.measures import Brier
from simstudy.study import manifest
from support import STORED_RUNS, STUDY, assert_same_run, contents, invoke_cli, run, study


@pytest.fixture
def study_directory(tmp_path):
    return shutil.copytree("changed_input", tmp_path / "study")


def run_changed_input(study_directory, name, replication_count, jobs=1, **options):
    changed_input = simstudy.Study.from_toml(study_directory / "study.toml", replications=replication_count)
    return changed_input.run(study_directory / name, jobs=jobs, progress=False, figures=False, **options)


@pytest.mark.parametrize("replication_count", [10, 20])
@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_rerun_after_change_of_model_input_is_refused(study_directory, replication_count, jobs):
    run_changed_input(study_directory, "run", 10)
    (study_directory / "column_count.txt").write_text("2")
    before = contents(study_directory)
    with pytest.raises(InputError, match=r"pipelines\.own gave other numbers .* Nothing was changed"):
        run_changed_input(study_directory, "run", replication_count, jobs)
    assert contents(study_directory) == before
    (study_directory / "column_count.txt").write_text("8")
    run_changed_input(study_directory, "run", 20, jobs)
    assert_same_run(study_directory / "run", run_changed_input(study_directory, "unbroken", 20))


def test_reuse_after_change_of_model_input_recomputes_its_rows(study_directory, caplog):
    run_changed_input(study_directory, "old", 3)
    run_changed_input(study_directory, "same", 4, reuse=study_directory / "old")
    assert "Reused 3 estimates" in caplog.text
    (study_directory / "column_count.txt").write_text("2")
    run_changed_input(study_directory, "new", 4, reuse=study_directory / "old")
    assert "Reused 0 estimates" in caplog.text
    assert_same_run(study_directory / "new", run_changed_input(study_directory, "unbroken", 4))


def test_extension_after_change_in_one_scenario_is_refused(tmp_path):
    gains = {40: 1.0, 50: 1.0, 60: 1.0}

    def fit_model(X, y):
        gain = gains[len(y)]
        return lambda X: expit(gain * X[:, 0])

    design = {"pipelines": {"own": fit_model}, "methods": ["apparent"], "vary": {"sample.n": list(gains)}}
    run(tmp_path, **design)
    gains[50] = 1 + 1e-13
    run(tmp_path, **design, replications=7)
    gains[50] = 1.01
    with pytest.raises(InputError, match="of scenario 1"):
        run(tmp_path, **design, replications=8)


def test_extension_after_change_of_measure_input_is_refused(tmp_path):
    factors = [1e-12]

    class ScaledBrier(Brier):
        def score(self, y, prediction, weights):
            return factors[0] * super().score(y, prediction, weights)

    run(tmp_path, measures=[ScaledBrier()], replications=1)
    factors[0] *= 2
    with pytest.raises(InputError, match=r"measures\.brier gave other numbers"):
        run(tmp_path, measures=[ScaledBrier()], replications=2)


def test_extension_with_unseeded_model_is_refused(tmp_path):
    def fit_model(X, y):
        coefficients = np.random.default_rng().normal(size=X.shape[1])
        return lambda X: expit(X @ coefficients)

    run(tmp_path, pipelines={"own": fit_model}, replications=1)
    with pytest.raises(InputError, match="seed any random generator"):
        run(tmp_path, pipelines={"own": fit_model}, replications=2)


def test_extension_after_edit_of_rarely_used_constant_is_refused(study_directory):
    path = study_directory / "models.py"
    source = path.read_text().replace("    model =", "    assert y.sum() > MIN_EVENTS\n    model =")
    path.write_text(f"MIN_EVENTS = 1\n{source}")
    run_changed_input(study_directory, "run", 2)
    path.write_text(f"MIN_EVENTS = 2\n{source}")
    with pytest.raises(InputError, match=r"was different \(in MIN_EVENTS\)"):
        run_changed_input(study_directory, "run", 3)


@pytest.mark.parametrize(
    ("package", "version", "message"),
    [
        ("simstudy", "0.2.0", r"Install that version \(simstudy 0\.2\.0\)"),
        ("simstudy", "99.0", r"Install that version \(simstudy 99\.0\)"),
        ("numpy", "1.26.4", r"numpy is 1\.26\.4, not .* Install that version"),
        ("pandas", "1.0", None),
    ],
)
def test_extension_needs_same_release_and_numpy(tmp_path, monkeypatch, package, version, message):
    stored_versions = manifest.versions() | {package: version}
    with monkeypatch.context() as patch:
        patch.setattr(manifest, "versions", lambda: stored_versions)
        run(tmp_path)
    if message is None:
        assert run(tmp_path, replications=7).manifest["earlier_versions"] == [stored_versions]
    else:
        with pytest.raises(InputError, match=message):
            run(tmp_path, replications=7)


def get_stored_settings(version):
    if version == 1:
        return STUDY | {"replications": 2, "vary": {"sample.n": [40, 60]}}
    if version == 3:
        return STUDY | {
            "replications": 2,
            "scenarios": [{"name": "shifted", "external.sd": 0.5}],
            "pipelines": {"logistic": "logistic", "firth": "firth"},
            "methods": ["split", "external"],
            "choices": {"best": {"among": ["logistic", "firth"]}},
        }
    return json.loads((STORED_RUNS / f"format{version}/manifest.json").read_bytes())["study"]["settings"]


@pytest.mark.parametrize("version", [1, 3, 4, 5])
def test_run_of_older_release_takes_new_figures(tmp_path, computed, version):
    directory = shutil.copytree(STORED_RUNS / f"format{version}", tmp_path / "run")
    stored, partitions = simstudy.load(directory), contents(directory / "estimates")
    figures = [{"kind": "dots", "name": "new", "dpi": 72}]
    simstudy.Study(**get_stored_settings(version) | {"figures": figures}).run(directory, jobs=1, progress=False)
    assert invoke_cli("report", directory, "--jobs", 1).exit_code == 0
    assert {path.stem for path in directory.glob("figures/[!.]*")} == {"new"}
    assert not computed
    assert contents(directory / "estimates") == partitions
    reopened = simstudy.load(directory)
    assert_frame_equal(reopened.estimates, stored.estimates)
    for key in ("format_version", "versions"):
        assert reopened.manifest[key] == stored.manifest[key]


@pytest.mark.parametrize("version", [1, 3, 4, 5])
@pytest.mark.parametrize(
    "change_settings",
    [
        lambda settings: {"replications": 3},
        lambda settings: {"seed": 4},
        lambda settings: {"measures": ["auc", "brier", "log_loss"]},
        lambda settings: {"measures": ["auc"]},
        lambda settings: {"population": settings["population"] | {"prevalence": 0.4}},
        lambda settings: {"methods": {label: {"kind": "split", "repeats": 2} for label in settings["methods"]}},
    ],
)
def test_run_of_older_release_refuses_other_rows_and_names_release(tmp_path, version, change_settings):
    directory = shutil.copytree(STORED_RUNS / f"format{version}", tmp_path / "run")
    before, settings = sorted(directory.rglob("*")), get_stored_settings(version)
    release = simstudy.load(directory).manifest["versions"]["simstudy"]
    with pytest.raises(InputError, match=rf"Install that version \(simstudy {release}\) to add rows"):
        simstudy.Study(**settings | change_settings(settings)).run(directory, jobs=1, progress=False)
    assert sorted(directory.rglob("*")) == before
    assert list(contents(directory).values()) == [
        (STORED_RUNS / f"format{version}" / path.relative_to(directory)).read_bytes() for path in contents(directory)
    ]


def test_reuse_of_older_release_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"can be reused: .* simstudy is 0\.1\.0"):
        study().run(tmp_path / "new", reuse=STORED_RUNS / "format1")
    assert not list(tmp_path.iterdir())
