import sys

import cloudpickle
import pytest
from distributed import Client, LocalCluster
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from typer.testing import CliRunner

import simstudy
from simstudy import InputError, Stopped
from simstudy.cli import app
from simstudy.study import cluster as on_cluster
from simstudy.study.run_directory import RunDirectory
from support import STUDY, STUDY_FILE, assert_same_run, deadly, frame_of, light, regression, run, study

pytestmark = pytest.mark.slow
ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=2, **ON_LOOPBACK) as started:
        yield started


def run_on(scheduler, study, out=None):
    return study.run(out, scheduler=scheduler, progress=False, figures=False)


def test_one_job_two_jobs_and_a_cluster_give_identical_rows(cluster, tmp_path, small_tasks):
    design = {
        "population": {**STUDY["population"], "p": 40},
        "vary": {"sample.n": [300, 900]},
        "pipelines": {"plain": "logistic", "ridge": {"kind": "ridge", "penalty": 0.1}},
    }
    one = run(**design)
    run(tmp_path / "two", jobs=2, **design)
    run_on(cluster.scheduler_address, study(**design), tmp_path / "cluster")
    assert_same_run(tmp_path / "two", one)
    assert_same_run(tmp_path / "cluster", one)


def test_a_cohort_is_sent_once_to_each_worker_which_reads_no_file(cluster, tmp_path, small_tasks, rng):
    frame_of(*regression(rng, 20_000, 10)).to_csv(tmp_path / "cohort.csv", index=False)
    cohort = study(population={"kind": "cohort", "data": tmp_path / "cohort.csv", "outcome": "y"}, replications=30)
    expected, size = cohort.run(jobs=1, progress=False), 20_000 * 10 * 8
    (tmp_path / "cohort.csv").unlink()
    sizes = []

    class Weighing(Client):
        def submit(self, *arguments, **options):
            sizes.append(len(cloudpickle.dumps(arguments)))
            return super().submit(*arguments, **options)

        def scatter(self, *_, **__):
            pytest.fail("what is scattered is lost with its worker")

    with Weighing(cluster, set_as_default=False) as client:
        run_on(client, cohort, tmp_path / "run")
        assert not any(name.startswith("simstudy") for name in cluster.scheduler.worker_plugins)
    assert len(sizes) == 30
    assert sum(sizes) < size / 10
    assert_same_run(tmp_path / "run", expected)
    cohort.run(tmp_path / "two", jobs=2, progress=False, figures=False)
    assert_same_run(tmp_path / "two", expected)


def test_a_precision_is_reached_at_the_same_replication_from_the_command_line(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(simstudy.Results, "save_report", lambda *_: None)
    (tmp_path / "study.toml").write_text(
        STUDY_FILE.replace("replications = 4", "replications = { mcse = 0.008, max = 500 }")
    )
    command = ["run", str(tmp_path / "study.toml"), "--out", str(tmp_path / "run")]
    assert CliRunner().invoke(app, [*command, "--scheduler", cluster.scheduler_address]).exit_code == 0
    assert_same_run(tmp_path / "run", simstudy.Study.from_toml(tmp_path / "study.toml").run(jobs=1, progress=False))


def test_workers_with_other_versions_are_refused(cluster, monkeypatch, tmp_path):
    monkeypatch.setattr(on_cluster, "versions", lambda real=on_cluster.versions: {**real(), "numpy": "1.0"})
    with pytest.raises(InputError, match=r"a worker has numpy .*, not 1\.0"):
        run_on(cluster, study(), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("inner_job_count", [None, 2])
def test_run_with_nested_joblib_calls_gives_local_numbers(tmp_path, small_tasks, inner_job_count):
    search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=3, n_jobs=inner_job_count)
    design = {"pipelines": {"search": search}, "methods": ["split"]}
    with LocalCluster(n_workers=2, threads_per_worker=1, **ON_LOOPBACK) as small_cluster:
        run_on(small_cluster, study(**design), tmp_path)
    assert_same_run(tmp_path, run(**design))


def test_run_on_adaptive_cluster_without_workers_starts_them(tmp_path):
    with LocalCluster(n_workers=0, threads_per_worker=1, **ON_LOOPBACK) as adaptive_cluster:
        adaptive_cluster.adapt(minimum=0, maximum=2, interval="50ms")
        run_on(adaptive_cluster, study(), tmp_path)
    assert_same_run(tmp_path, run())


def test_extension_on_cluster_with_changed_input_is_refused(cluster, tmp_path):
    gain_path = tmp_path / "gain.txt"

    def fit_model(X, y):
        gain = float(gain_path.read_text())
        return lambda X: expit(gain * X[:, 0])

    gain_path.write_text("1")
    for replication_count in (2, 3):
        run_on(cluster, study(pipelines={"own": fit_model}, replications=replication_count), tmp_path / "run")
    gain_path.write_text("2")
    with pytest.raises(InputError, match="gave other numbers"):
        run_on(cluster, study(pipelines={"own": fit_model}), tmp_path / "run")


def test_losing_a_worker_loses_nothing(cluster, tmp_path, fused):
    expected, before = fused.run(jobs=1, progress=False), {worker.pid for worker in cluster.workers.values()}
    light(tmp_path, 300, "os._exit(1)")
    run_on(cluster, fused, tmp_path / "run")
    assert (tmp_path / "burnt").stat().st_size > 300
    assert {worker.pid for worker in cluster.workers.values()} != before
    assert_same_run(tmp_path / "run", expected)


def test_a_task_that_dask_gives_up_ends_the_run(cluster, monkeypatch):
    monkeypatch.setattr(cluster.scheduler, "allowed_failures", 0)
    monkeypatch.setattr("simstudy.study.runner.MAX_WORKER_LOSSES", 1)
    with pytest.raises(Stopped, match="workers have died"):
        run_on(cluster, study(measures=[deadly()], replications=1))


def test_a_run_waits_for_its_first_worker_and_stops_when_the_scheduler_does(tmp_path, monkeypatch, small_tasks):
    with LocalCluster(n_workers=0, threads_per_worker=1, processes=False, protocol="tcp", **ON_LOOPBACK) as empty:
        monkeypatch.setattr(on_cluster, "note", lambda _: empty.scale(1))
        monkeypatch.setattr(on_cluster, "CONNECTION_TIMEOUT_SECONDS", 2)
        write = RunDirectory.write_partition
        monkeypatch.setattr(RunDirectory, "write_partition", lambda *arguments: (write(*arguments), empty.close())[0])
        with pytest.raises(Stopped, match=r"connection to the cluster was lost.* estimates are kept"):
            run_on(empty.scheduler_address, study(replications=500), tmp_path)


def test_a_wrong_address_or_a_missing_extra_gets_one_message(monkeypatch):
    with pytest.raises(InputError, match="no Dask scheduler answers at nonsense://"):
        run_on("nonsense://", study())
    monkeypatch.setitem(sys.modules, "simstudy.study.cluster", None)
    with pytest.raises(InputError, match=r"\[dask\]"):
        run_on("nonsense://", study())
