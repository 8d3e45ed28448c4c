"""Signals, caches, locks, encodings and open files. Stand-ins replace the platforms that are not at hand."""

import errno
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import matplotlib.font_manager
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from scipy.special import expit

import simstudy
from simstudy import InputError, Stopped
from simstudy.cores import ending_in_order, on_one_thread
from simstudy.measures import Brier
from simstudy.pipelines import Logistic
from simstudy.records import Batch
from simstudy.study import tasks
from support import STUDY_FILE, assert_same_run, bootstrap_counts, frame_of, invoke_cli, regression, run, study

CLI = [sys.executable, "-c", "from simstudy.cli import app; app()"]
KERNEL_CALL = "import numpy; from simstudy import kernels; print(kernels.risks(numpy.zeros((1, 1))).item())"
OWN_PIPELINE = '[pipelines.own]\nmodel = { kind = "function", function = "models:fit_model" }\n'


@pytest.mark.parametrize("is_in_job", [False, True])
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_inside_kernel_raises_exception_of_its_handler(rng, signal_number, is_in_job):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    def call_kernel_until_signal():
        threading.Timer(0.005, os.kill, (os.getpid(), signal_number)).start()
        while True:
            Logistic().fit(batch)

    # The fault needs a kernel that returns several arrays.
    batch = Batch(*regression(rng, 2000, 30), bootstrap_counts(rng, 50, 2000))
    previous_handler = signal.signal(signal_number, raise_interrupt)
    try:
        for _ in range(20):
            with pytest.raises(KeyboardInterrupt):
                on_one_thread(call_kernel_until_signal) if is_in_job else call_kernel_until_signal()
        assert signal.getsignal(signal_number) is raise_interrupt
    finally:
        signal.signal(signal_number, previous_handler)


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_run_on_one_job_ends_with_status_of_signal(tmp_path, signal_number):
    text = STUDY_FILE.replace("p = 3", "p = 30").replace("n = 60", "n = 2000").replace("= 20 ", "= 200 ")
    (tmp_path / "study.toml").write_text(text)
    for attempt in range(3):
        with subprocess.Popen(
            [*CLI, "run", "study.toml", "--reps", "100000", "--jobs", "1", "--out", str(attempt)],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while process.poll() is None and not list(tmp_path.glob(f"{attempt}/estimates/*.parquet")):
                time.sleep(0.05)
            time.sleep(0.1)
            process.send_signal(signal_number)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == 128 + signal_number


def test_model_that_calls_exit_gives_failed_fit():
    def fit_model(X, y):
        if len(y) < 60:
            sys.exit(0)
        return lambda X: expit(X[:, 0])

    estimates = run(pipelines={"own": fit_model}, methods=["split"]).estimates
    assert set(estimates["failure"]) == {"SystemExit: 0"}
    assert estimates["estimate"].isna().all()


def test_sigterm_inside_model_is_not_a_failed_fit(rng):
    def fit_model(X, y):
        signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="143"), ending_in_order():
        simstudy.validate(frame_of(*regression(rng, 50, 2)), "y", model=fit_model, jobs=1)


def test_measure_or_generator_that_calls_exit_is_refused():
    class ExitingBrier(Brier):
        def score(self, y, prediction, weights):
            sys.exit(0)

    for changes in ({"measures": [ExitingBrier()]}, {"population": {"kind": lambda n, rng: sys.exit(0)}}):
        with pytest.raises(InputError, match=r"called sys\.exit\(0\) in .*test_machine_faults\.py, line"):
            run(**changes)


def test_module_that_calls_exit_on_import_is_refused(tmp_path):
    (tmp_path / "models.py").write_text("import sys\nsys.exit(0)\n")
    (tmp_path / "study.toml").write_text(STUDY_FILE + OWN_PIPELINE)
    result = invoke_cli("run", tmp_path / "study.toml", "--out", tmp_path / "run")
    assert result.exit_code == 2
    assert "sys.exit(0)" in result.stderr


def test_model_that_changes_working_directory_does_not_move_outputs(tmp_path, monkeypatch, rng):
    (other_directory := tmp_path / "other").mkdir()
    change = f"os.chdir({str(other_directory)!r})"
    (tmp_path / "models.py").write_text(
        f"import os\n{change}\ndef fit_model(X, y):\n    {change}\n    return lambda X: 0.4 + (X[:, 0] > 0) / 5\n"
    )
    (tmp_path / "study.toml").write_text(STUDY_FILE + OWN_PIPELINE)
    (tmp_path / "pipeline.toml").write_text(OWN_PIPELINE.partition("\n")[2])
    frame_of(*regression(rng, 50, 2)).to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.chdir(tmp_path)
    for command in (
        "run study.toml --jobs 1 --out run",
        "replay run --replication 0 --out replay",
        "validate data.csv --outcome y --pipeline pipeline.toml --methods oob --resamples 5 --jobs 1 --out validation",
    ):
        assert invoke_cli(*command.split()).exit_code == 0
        assert list((tmp_path / command.split()[-1]).iterdir())
    assert Path.cwd() == tmp_path
    assert not list(other_directory.iterdir())


def test_relative_folder_in_study_file_starts_from_that_file(tmp_path):
    for name in ("models", "studies"):
        (tmp_path / name).mkdir()
    (tmp_path / "models/models.py").write_text("def fit_model(X, y):\n    return lambda X: 0.4 + (X[:, 0] > 0) / 5\n")
    (tmp_path / "studies/study.toml").write_text(f'folder = "../models"\n{STUDY_FILE}{OWN_PIPELINE}')
    results = simstudy.Study.from_toml(tmp_path / "studies/study.toml").run(jobs=1, progress=False)
    assert results.estimates["estimate"].notna().all()


def call_kernel_in_subprocess(cache_directory, prelude=""):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache_directory)}
    command = [sys.executable, "-c", f"{prelude}\n{KERNEL_CALL}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.stdout == "0.5\n", result.stderr
    return result.stderr


@pytest.mark.slow
def test_damaged_kernel_cache_is_rebuilt(tmp_path):
    call_kernel_in_subprocess(tmp_path)
    for suffix, damage in (
        ("nbi", lambda content: b""),
        ("nbc", lambda content: content[:500]),
        ("nbc", lambda content: content[:500] + bytes(500) + content[1000:]),
    ):
        (path,) = tmp_path.rglob(f"*.{suffix}")
        path.write_bytes(damage(path.read_bytes()))
        assert "Compiling" in call_kernel_in_subprocess(tmp_path)
    assert call_kernel_in_subprocess(tmp_path) == ""


@pytest.mark.slow
def test_failed_write_to_kernel_cache_is_ignored(tmp_path):
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    assert "Compiling" in call_kernel_in_subprocess(tmp_path, prelude)
    assert "Compiling" in call_kernel_in_subprocess(tmp_path)
    assert call_kernel_in_subprocess(tmp_path) == ""


@pytest.mark.parametrize("error_number", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def test_run_on_file_system_without_flock_still_excludes_second_run(tmp_path, monkeypatch, error_number):
    def refuse_lock(*_):
        raise OSError(error_number, os.strerror(error_number))

    def replicate_beside_second_run(*arguments, replicate=tasks.replicate):
        with pytest.raises(InputError, match=r"another run is using .* delete .*\.simstudy-lock"):
            run(tmp_path)
        return replicate(*arguments)

    monkeypatch.setattr("fcntl.flock", refuse_lock)
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "replicate", replicate_beside_second_run)
        run(tmp_path, replications=1)
    run(tmp_path)
    assert_same_run(tmp_path, run())


def test_output_with_windows_code_page_is_utf8(tmp_path):
    run(tmp_path, methods={"α=0": "split"})
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([*CLI, "summary", str(tmp_path)], env=environment)
    assert "α=0" in output.decode("utf-8")


def test_summary_held_open_gives_true_cause_and_report(tmp_path, monkeypatch):
    def replace_unless_open(source, destination, replace=os.replace):
        if Path(destination).name == "summary.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(source, destination)

    small_study = study(figures=[{"kind": "dots", "dpi": 72}])
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_unless_open)
        with pytest.raises(Stopped, match=r"summary\.csv \(Access is denied\)\. If it is open in another program"):
            small_study.run(tmp_path, jobs=1, progress=False)
    assert (tmp_path / "report.html").is_file()
    assert_same_run(tmp_path, small_study.run(tmp_path, jobs=1, progress=False))


def build_cff_font(path, family):
    """Write an OpenType font with PostScript outlines, in which every ASCII character is a box."""
    pen = T2CharStringPen(600, None)
    pen.moveTo((100, 0))
    for point in ((100, 700), (500, 700), (500, 0)):
        pen.lineTo(point)
    pen.closePath()
    glyph_names = {code: f"uni{code:04X}" for code in range(32, 127)}
    names = [".notdef", *glyph_names.values()]
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(glyph_names)
    builder.setupCFF(family, {}, {name: pen.getCharString() for name in names}, {})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (600, 100)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)


def test_pdf_with_cff_font_does_not_declare_it_as_truetype(tmp_path, monkeypatch):
    build_cff_font(tmp_path / "boxes.otf", "Boxes")
    manager = matplotlib.font_manager.fontManager
    monkeypatch.setattr(manager, "ttflist", list(manager.ttflist))
    manager.addfont(tmp_path / "boxes.otf")
    pdf = run().figure("dots", font="Boxes").as_bytes("pdf")
    assert re.search(rb"/BaseFont /\w+\+Boxes", pdf)
    assert b"/Subtype /Type3" in pdf
    assert b"/FontFile2" not in pdf


def test_documented_cholesky_draw_depends_only_on_the_covariance():
    """The default SVD may return other vectors on another processor. A Cholesky factor is unique."""
    assert 'method="cholesky"' in (Path(__file__).parents[2] / "docs/long-runs.md").read_text("utf-8")
    covariance = np.full((4, 4), 0.5) + np.eye(4) / 2
    rounding_error = np.diag([0, 1e-15, 0, 2e-15])
    first, second = (
        np.random.default_rng(1).multivariate_normal(np.zeros(4), matrix, 5, method="cholesky")
        for matrix in (covariance, covariance + rounding_error)
    )
    np.testing.assert_allclose(first, second, atol=1e-12)
