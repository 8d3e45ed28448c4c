"""What a run costs beside its replications, and how that grows. Each case is a process of its own. Linux only.

Usage: python benchmarks/long_runs.py [workers] [overhead] [growth] [summaries]
"""

import json
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from pathlib import Path

ROUNDS = 3
ROWS = 20_000_000
POPULATION = {"kind": "logistic", "p": 10, "prevalence": 0.2, "auc": 0.75}
USUAL = {"population": POPULATION, "sample": {"n": 500}, "replications": 1000}
# Here a replication is as cheap as it can be, so all else weighs the most.
CHEAP = {"population": {**POPULATION, "p": 2}, "sample": {"n": 50}, "methods": ["apparent", "split"]}
MAIN = {"file": "steyerberg2001", "replications": 1000}


def in_a_process(work: str, **options: object) -> dict[str, float]:
    """What the work reports, with the seconds on the clock, start-up included, and its own peak memory."""
    began = time.perf_counter()
    printed = subprocess.check_output([sys.executable, __file__, "--inside", work, json.dumps(options)], text=True)
    return {**json.loads(printed.splitlines()[-1]), "clock": time.perf_counter() - began}


def peak_megabytes() -> float:
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return int(peak.split()[1]) / 1024


def watched() -> dict[str, float]:
    """Filled as tasks end: the seconds in their replications, and this process's peak memory by the last of them."""
    from simstudy.study.backlog import Backlog

    seen, record = {"computing": 0.0}, Backlog.record

    def recorded(backlog, done):
        seen.update(computing=seen["computing"] + done.seconds, running=peak_megabytes())
        record(backlog, done)

    Backlog.record = recorded
    logging.getLogger("simstudy").setLevel(logging.ERROR)
    return seen


def run(design: dict, jobs: int = 2, dask: bool = False) -> dict[str, float]:
    import simstudy

    seen = watched()
    cluster = nullcontext()
    if dask:
        from distributed import LocalCluster

        cluster = LocalCluster(n_workers=jobs, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with tempfile.TemporaryDirectory() as folder, cluster as scheduler:
        # So that the workers have started.
        simstudy.Study(**CHEAP, replications=50).run(jobs=jobs, scheduler=scheduler, progress=False)
        seen["computing"] = 0
        began = time.perf_counter()
        study = simstudy.Study.from_toml(design.pop("file"), **design) if "file" in design else simstudy.Study(**design)
        _ = study.scenarios
        solved = time.perf_counter()
        study.run(folder, jobs=jobs, scheduler=scheduler, progress=False, figures=False)
        ended = time.perf_counter()
    return {**seen, "seconds": ended - began, "other": 1 - seen["computing"] / jobs / (ended - solved)}


def command(arguments: list[str]) -> dict[str, float]:
    from simstudy.cli import app

    seen = watched()
    with tempfile.TemporaryFile("w") as unseen, redirect_stdout(unseen), redirect_stderr(unseen):
        status = app(arguments, standalone_mode=False)
    if status:
        raise SystemExit(f"failed: {arguments}")
    return seen


def write_rows(folder: str, scenarios: int) -> dict[str, float]:
    """A run of 10 methods and 2 measures whose estimates are random numbers, and its rows as one table, shuffled."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet as pq

    import simstudy
    from simstudy.study import tasks

    def made_up(job, task):
        rows = len(task.gap.pairs) * len(task.gap.replications)
        table = real.take(np.arange(rows) % len(real))
        numbers = {name: rng.normal(size=rows) for name in ("estimate", "truth", "truth_se")}
        for name, values in {**numbers, "replication": np.repeat(task.gap.replications, len(task.gap.pairs))}.items():
            table = table.set_column(table.column_names.index(name), name, [values])
        keys = job.scenarios[task.gap.cell.scenario].keys(task.gap.cell.pipeline)
        return tasks.Done(task, len(task.gap.replications), tasks.encoded(keys, task.gap.pairs, table), 1e-6, None)

    design = {**CHEAP, "methods": {f"m{number}": "apparent" for number in range(10)}, "measures": ["auc", "brier"]}
    rng, (part,) = np.random.default_rng(1), simstudy.Study(**design, replications=1).run(jobs=1, progress=False)._parts
    real, tasks._perform = part.values(), made_up
    study = simstudy.Study(**design, vary={"sample.n": range(50, 50 + scenarios)}, replications=ROWS // 20 // scenarios)
    study.run(Path(folder, "run"), jobs=1, progress=False, figures=False)
    columns = ["n", "p", "method", "measure", "replication", "estimate", "truth"]
    table = pq.read_table(Path(folder, "run/estimates"), columns=columns).take(rng.permutation(ROWS))
    pq.write_table(table, Path(folder, "rows.parquet"))
    pa.csv.write_csv(table, Path(folder, "rows.csv"))
    return {}


def workers() -> None:
    def through_python(jobs: int) -> dict[str, float]:
        return in_a_process("cold", design=MAIN, jobs=jobs)

    def through_the_command(jobs: int) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            arguments = ["run", MAIN["file"], "--reps", str(MAIN["replications"]), "--jobs", str(jobs), "--out", folder]
            report = in_a_process("command", arguments=arguments)
        return {**report, "seconds": report["clock"]}

    print("| Timed | One worker | Two | Ratio in each round | At equal speed |\n|---|--:|--:|--:|--:|")
    for name, timed in (("`Study.run`, without figures", through_python), ("`simstudy run`", through_the_command)):
        rounds = [(timed(1), timed(2)) for _ in range(ROUNDS)]
        cells = [f"{statistics.median(each['seconds'] for each in side):.1f} s" for side in zip(*rounds, strict=True)]
        # The machine's speed drifts. The second ratio takes the replications to last as long on both sides.
        for weight in (0, 0.5):
            ratios = (
                one["seconds"] / (two["seconds"] - weight * (two["computing"] - one["computing"]))
                for one, two in rounds
            )
            cells.append(", ".join(f"{ratio:.2f}" for ratio in ratios))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def cold(design: dict, jobs: int) -> dict[str, float]:
    """With the start of the workers."""
    from simstudy import Study

    seen = watched()
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        Study.from_toml(design.pop("file"), **design).run(folder, jobs=jobs, progress=False, figures=False)
        return {**seen, "seconds": time.perf_counter() - began}


def overhead() -> None:
    cases = {
        "`steyerberg2001`": {**MAIN, "replications": 500},
        "500 scenarios of 20 replications": {**USUAL, "vary": {"sample.n": list(range(100, 600))}, "replications": 20},
        "30,000 replications of two fits": {**CHEAP, "replications": 30_000},
    }
    print("| Study | One process | Two workers | Two Dask workers |\n|---|--:|--:|--:|")
    for name, design in cases.items():
        shares = [in_a_process("run", design=design, **how)["other"] for how in ({"jobs": 1}, {}, {"dask": True})]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


def growth() -> None:
    def of_scenarios(count: int) -> dict:
        effects = [0.7 + 0.1 * number / count for number in range(count)]
        return {**USUAL, "sample": {"n": 200}, "vary": {"population.auc": effects}, "replications": 10}

    many = {"methods": {f"m{number}": "apparent" for number in range(10)}}
    fixed = {
        **USUAL,
        "replications": 100,
        "pipelines": {"ridge": {"kind": "ridge", "penalty": 0.1}},
        "sample": {"n": 100},
    }
    cases = {
        "Replications, from 1,000": (2, lambda k: {**USUAL, "replications": 1000 * k}),
        "Estimates, from 300,000": (2, lambda k: {**CHEAP, **many, "replications": 10_000 * k}),
        "Scenarios, from 200": (2, lambda k: of_scenarios(200 * k)),
        "Rows, from 5,000": (1, lambda k: {**USUAL, "sample": {"n": 5000 * k}, "replications": 40}),
        "Predictors of ridge, from 1,000": (
            1,
            lambda k: {**fixed, "population": {**POPULATION, "p": 1000 * k}, "replications": 15},
        ),
        "Resamples, from 2,000": (
            1,
            lambda k: {**USUAL, "methods": [{"kind": "optimism", "resamples": 2000 * k}], "replications": 25},
        ),
    }
    print("| Ten times the | Workers | Seconds | MB while running | MB with the summary |\n|---|--:|--:|--:|--:|")
    for name, (jobs, design) in cases.items():
        small, large = (in_a_process("run", design=design(k), jobs=jobs) for k in (1, 10))
        columns = {"seconds": ".1f", "running": ".0f", "MB": ".0f"}
        cells = (f"{small[key]:{form}} to {large[key]:{form}}" for key, form in columns.items())
        print(f"| {name} | {jobs} | {' | '.join(cells)} |", flush=True)


def summaries() -> None:
    cases = {
        "A run": ["run"],
        "A run, `--valid common`": ["run", "--valid", "common"],
        "A run, `--against`": ["run", "--against", "m0"],
        "One Parquet file, shuffled": ["rows.parquet"],
        "One CSV file, shuffled": ["rows.csv"],
    }
    cells: dict[str, list[str]] = {name: [] for name in cases}
    for scenarios in (1, 1000):
        with tempfile.TemporaryDirectory() as folder:
            in_a_process("write_rows", folder=folder, scenarios=scenarios)
            for name, (source, *options) in cases.items():
                took = in_a_process("command", arguments=["summary", str(Path(folder, source)), *options])
                cells[name].append(f"{took['clock']:.1f} s, {took['MB']:,.0f} MB")
    print(f"| {ROWS:,} estimates in | One scenario | 1,000 scenarios |\n|---|--:|--:|")
    print("\n".join(f"| {name} | {' | '.join(each)} |" for name, each in cells.items()))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        report = globals()[sys.argv[2]](**json.loads(sys.argv[3]))
        print(json.dumps({**report, "MB": peak_megabytes()}))
    else:
        subprocess.run([sys.executable, "-c", "from simstudy import kernels; kernels.compile_all()"], check=True)
        for table in sys.argv[1:] or ["workers", "overhead", "growth", "summaries"]:
            globals()[table]()
            print()
