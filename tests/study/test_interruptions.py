import errno
import io
import os
import shlex
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pandas as pd
import psutil
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit
from typer.testing import CliRunner

import simstudy
from simstudy import InputError, Stopped
from simstudy.cli import app
from simstudy.measures import Brier
from simstudy.study import backlog, tasks
from simstudy.study.parts import Cell, Gap
from support import assert_same_run, deadly, light, run, study

# With small tasks, so that a short run has many.
DRIVER = """
import signal, sys
import simstudy
from simstudy.study import backlog
signal.signal(signal.SIGINT, signal.default_int_handler)
backlog._MOST_ROWS = 6
simstudy.Study.from_toml("study.toml").run("run", jobs=int(sys.argv[1]), progress=False, figures=False)
"""
ONCE_A_PART_IS_STORED = """import glob
while len(glob.glob("run/estimates/0*")) <= {parts}:
    time.sleep(0.01)
leader = os.getsid(0)
{ending}
time.sleep(600)
"""


def processes_left_in(folder):
    for _ in range(600):
        if not (left := [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]):
            break
        time.sleep(0.1)
    return left


@pytest.mark.slow
def test_a_run_that_is_killed_again_and_again_ends_with_the_rows_of_an_unbroken_one(tmp_path, fused, rng):
    unbroken, kept = fused.run(jobs=1, progress=False), 0
    endings = [
        (1, "os.kill(leader, signal.SIGKILL)", -signal.SIGKILL),
        (2, "os.killpg(leader, signal.SIGINT)", -signal.SIGINT),
        (2, "os.kill(leader, signal.SIGTERM)", 128 + signal.SIGTERM),
        (2, "os.kill(leader, signal.SIGKILL)", -signal.SIGKILL),
    ]
    for jobs, ending, status in endings:
        parts = len(list(tmp_path.glob("run/estimates/0*")))
        light(tmp_path, rng.integers(90, 130), ONCE_A_PART_IS_STORED.format(parts=parts, ending=ending))
        command = [sys.executable, "-c", DRIVER, str(jobs)]
        assert subprocess.run(command, cwd=tmp_path, start_new_session=True, check=False).returncode == status
        assert not processes_left_in(tmp_path)
        stored = pd.read_parquet(tmp_path / "run/estimates")
        assert kept < (kept := len(stored)) < len(unbroken.estimates)
        assert len(stored.merge(unbroken.estimates)) == len(stored) == len(stored.drop_duplicates())
        assert not simstudy.load(tmp_path / "run").is_complete
    (tmp_path / f"run/estimates/.simstudy-{'0' * 32}.tmp").write_text("half")
    assert fused.run(tmp_path / "run", jobs=1, progress=False, figures=False).is_complete
    assert_same_run(tmp_path / "run", unbroken)
    assert not list(tmp_path.glob("run/*/.*"))


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_one_that_always_dies_ends_the_run(tmp_path, fused, caplog, monkeypatch):
    unbroken = fused.run(jobs=1, progress=False)
    light(tmp_path, 100, "os._exit(1)")
    fused.run(tmp_path / "run", jobs=2, progress=False, figures=False)
    assert "A worker died" in caplog.text
    assert_same_run(tmp_path / "run", unbroken)

    monkeypatch.setattr("simstudy.study.runner.MAX_WORKER_LOSSES", 1)
    with pytest.raises(Stopped, match=r"workers have died .* --jobs"):
        run(jobs=2, measures=[deadly()])


def failing_at(monkeypatch, replication, error):
    calls, replicate = count(), tasks.replicate

    def failing(*arguments):
        if next(calls) == replication:
            raise error
        return replicate(*arguments)

    monkeypatch.setattr(tasks, "replicate", failing)


def test_stopped_after_7_of_100_the_7_are_kept_and_the_summary_says_so(tmp_path, monkeypatch, computed):
    failing_at(monkeypatch, 7, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, replications=100)
    assert set(pd.read_csv(tmp_path / "summary.csv")["replications"]) == {7}
    printed = CliRunner().invoke(app, ["summary", str(tmp_path)])
    assert printed.stdout == (tmp_path / "summary.csv").read_text()
    run(tmp_path, replications=100)
    assert len(computed) == 100
    assert_same_run(tmp_path, run(replications=100))


@pytest.mark.parametrize("files", [0, 1, 2, 5, 8, 9, 10, 11])
def test_a_full_disk_leaves_whole_files_and_one_message(tmp_path, monkeypatch, small_tasks, files):
    written = count()

    def fsync(descriptor):
        if next(written) >= files:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(Stopped, match=r"cannot write .*No space left on device"):
            run(tmp_path)
    parts = list(tmp_path.glob("estimates/*"))
    # The manifest and its backup come first.
    assert [len(pd.read_parquet(part)) for part in parts] == [4] * np.clip(files - 2, 0, 6)
    run(tmp_path)
    assert_same_run(tmp_path, run())


def test_an_unexpected_error_keeps_what_is_finished_and_gives_a_command_that_replays_it(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        failing_at(patch, 4, ZeroDivisionError("a bug"))
        with pytest.raises(ZeroDivisionError) as raised:
            run(tmp_path / "my run")
    assert set(simstudy.load(tmp_path / "my run").estimates["replication"]) == {0, 1, 2, 3}
    program, *arguments = shlex.split(raised.value.__notes__[-1].partition(": ")[2])
    assert CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "one")]).exit_code == 0
    rebuilt = pd.read_csv(tmp_path / "one/estimates.csv")["estimate"]
    assert program == "simstudy"
    assert list(rebuilt) == pytest.approx(list(run().estimates.query("replication == 4")["estimate"]), rel=1e-14)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_error_in_one_s_own_code_comes_with_its_trace_and_the_call_that_repeats_it(jobs):
    class Stubborn(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    class Buggy(Brier):
        def score(self, y, prediction, weights):
            raise Stubborn("this", "that")

    buggy = study(measures=[Buggy()], replications=2)
    with pytest.raises(Exception, match="this and that") as raised:
        buggy.run(jobs=jobs, progress=False)
    assert "in score" in f"{raised.value.__notes__}{raised.getrepr(style='native')}"
    replay = eval(raised.value.__notes__[-1].partition(": ")[2], {"study": buggy})
    assert len(replay.sample) == 60
    with pytest.raises(Stubborn):
        _ = replay.estimates


def test_a_mistake_that_shows_only_in_one_replication_stays_one_message():
    def draw(n, rng):
        X = rng.normal(size=(n, 1))
        return X, (rng.random(n) < expit(X[:, 0])) * (2 if n == 60 and X[0, 0] > 1 else 1)

    with pytest.raises(InputError, match=r"^the generator's y is 0 or 1 .* study\.replay\(\d+, .*\)$"):
        run(population={"kind": draw, "test_cases": 100}, replications=50)


@pytest.mark.parametrize("workers", [1, 2, 64])
def test_no_task_runs_over_30_seconds_and_workers_end_together(monkeypatch, workers):
    """On a simulated clock, with cells from a millisecond to nine seconds per replication."""
    speeds, now = [0.001, 9.0, 0.05, 1.0], [0.0]
    monkeypatch.setattr(backlog.time, "monotonic", lambda: now[0])
    work, seen = backlog.Backlog(), []
    work.start_with(Gap(Cell(number, ""), (("m", "m"),), range(3000)) for number in range(len(speeds)))
    running = []
    while True:
        while len(running) < workers and (task := next(work.tasks(lambda: workers), None)):
            each = speeds[task.gap.cell.scenario]
            finished = max(1, min(len(task.gap.replications), int(task.seconds / each)))
            running.append((now[0] + finished * each, tasks.Done(task, finished, b"", finished * each, None)))
        if not running:
            break
        now[0], done = running.pop(np.argmin([end for end, _ in running]))
        work.record(done)
        seen += [(done.filled.cell.scenario, number) for number in done.filled.replications]
        assert done.seconds <= 20
    assert sorted(seen) == [(scenario, number) for scenario in range(4) for number in range(3000)]
    assert now[0] < 1.03 * 3000 * sum(speeds) / workers


def test_a_task_stops_before_a_replication_that_would_pass_its_time(monkeypatch):
    monkeypatch.setattr(tasks.time, "perf_counter", count(0, 3).__next__)
    scenarios = study().scenarios
    gap = Gap(Cell(0, "logistic"), tuple(scenarios[0].comparison.pairs), range(10, 90))
    done = tasks.perform(tasks.Job(scenarios, 3), tasks.Task(gap, 20))
    assert 0 < done.seconds <= 20
    assert done.left.replications == range(10 + done.finished, 90)
    assert_frame_equal(pd.read_parquet(io.BytesIO(done.rows))[:4], study().replay(10).estimates)
