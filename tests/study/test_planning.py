import numpy as np
import pytest
from typer.testing import CliRunner

from simstudy.cli import app
from simstudy.pipelines import Recipe
from simstudy.study import pilot, tasks
from simstudy.study.parts import Cell
from support import STUDY_FILE, contents, run, study

# Longer than any of these pilots, which end at 100 replications.
AMPLE = 1e6


def test_the_fits_are_those_that_a_run_makes(monkeypatch):
    design = {
        "sample": {"n": 20, "events": 6},
        "methods": ["apparent", "cv", "cv_pooled", "loo", "leave_pair_out", "optimism", "oob"],
        "pipelines": {"a": "logistic", "b": "firth"},
        "replications": 2,
    }
    planned, made, predict = study(**design).plan(seconds=0), [], Recipe.predict
    monkeypatch.setattr(
        Recipe,
        "predict",
        lambda self, counts, *more, **options: (made.append(len(counts)), predict(self, counts, *more, **options))[1],
    )
    run(**design)
    assert planned.fits == sum(made) + 2 * 2 == 2 * 2 * (1 + 10 + 20 + 6 * 14 + 200)
    assert planned.skipped == ["Left out: leave_pair_out is not defined for brier."]


def test_the_expected_mcse_and_disk_are_near_the_run_s(tmp_path):
    design = {"replications": 1000, "methods": ["apparent"], "vary": {"sample.n": [60, 240]}}
    planned, summary = study(**design).plan(seconds=AMPLE), run(tmp_path, **design).summary()
    # An SD of 100 errors has a relative error of 1 / √200.
    actual = summary.query("measure == 'auc'")["bias_mcse"]
    assert list(planned.scenarios["auc MCSE"]) == pytest.approx(list(actual), rel=4 / np.sqrt(200))
    files = contents(tmp_path / "estimates").values()
    assert 2 * 8 * 4000 < planned.disk_bytes < 3 * sum(map(len, files))
    assert planned.memory_bytes > 50e6


def test_a_target_is_planned_as_the_replications_that_it_needs():
    design = {"replications": {"mcse": 0.003, "max": 10_000}, "methods": ["apparent"], "vary": {"sample.n": [60, 9000]}}
    needed = list(study(**design).plan(seconds=AMPLE).scenarios["replications"])
    spread = run(methods=["apparent"], replications=400).summary()["bias_mcse"].max() * 400**0.5
    # A variance of 100 errors against one of 400, and then a step of up to a third.
    margin = np.exp(4 * np.sqrt(2 / 100 + 2 / 400))
    assert 1 / margin < needed[0] / (spread / 0.003) ** 2 < margin * 4 / 3
    assert needed[1] == 50


def test_only_what_a_folder_lacks_is_planned_and_nothing_is_written(tmp_path):
    run(tmp_path)
    before = contents(tmp_path)
    assert study(replications=10).plan(tmp_path, seconds=0).fits == 4 * (1 + 1 + 20)
    assert study().plan(tmp_path, seconds=0).seconds == 0
    assert contents(tmp_path) == before


def test_a_short_pilot_times_the_ends_of_each_pipeline_and_scales_the_rest(monkeypatch):
    """On a simulated clock, where a replication takes n² microseconds."""
    sizes, now, perform = [100, 200, 400, 800, 1600], [0.0], tasks.perform

    def timed(job, task):
        done = perform(job, task)
        seconds = done.finished * sizes[task.gap.cell.scenario] ** 2 / 1e6
        now[0] += seconds
        return done._replace(seconds=seconds)

    monkeypatch.setattr(pilot, "perform", timed)
    monkeypatch.setattr(pilot.time, "monotonic", lambda: now[0])
    job = tasks.Job(study(vary={"sample.n": sizes}).scenarios, 1)
    short = pilot.Pilot(job, {Cell(number, "logistic"): n for number, n in enumerate(sizes)}, str)
    short.run(2, 100)
    assert list(short.replications.values()) == [1, 0, 0, 0, 1]
    assert short.seconds_each(Cell(2, "logistic")) == pytest.approx(0.16)


def test_the_command_prints_the_design_and_its_cost(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = STUDY_FILE.replace("n = 60", "epv = 10").replace('["auc"]', '["auc", "calibration_slope"]')
    (tmp_path / "study.toml").write_text(f'{text}632plus = "632plus"\n[vary]\n"population.p" = [3, 6]\n')
    result = CliRunner().invoke(app, ["plan", "study.toml", "--reps", "1000", "--jobs", "2", "--seconds", "0"])
    rows = [line.split()[:6] for line in result.stdout.splitlines()]
    assert rows[1:3] == [["0", "100", "3", "30", "1,000", "221,000"], ["1", "200", "6", "60", "1,000", "221,000"]]
    for expected in ("632plus is not defined for calibration_slope", "442,000", "on 2 cores", "Memory", "Disk", "MCSE"):
        assert expected in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["study.toml"]
