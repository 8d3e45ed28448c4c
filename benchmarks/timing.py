"""What the benchmarks share: their data, and the time of a call or of a process. Linux only."""

import logging
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.populations import Logistic
from simstudy.records import Sample, Size

SIMSTUDY = str(Path(sys.executable).with_name("simstudy"))
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# A process starts with the peak memory of its parent, so a small one stands in between.
_LAUNCHER = """
import os, subprocess, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss / 1024}")
sys.exit(status != 0)
"""
# Notes on the data would repeat with every timed call.
logging.getLogger("simstudy").setLevel(logging.ERROR)


class Process(NamedTuple):
    printed: str
    # On the clock.
    seconds: float
    # The peak of its largest process.
    megabytes: float


def frame_of(sample: Sample) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(sample.X).add_prefix("x"), pd.Series(sample.y, name="y")], axis=1)


def data_of(shape: str, signal: int | None = None) -> pd.DataFrame:
    """ROWSxPREDICTORS for normal data with a binary outcome, or a CSV file with the outcome first."""
    if Path(shape).is_file():
        frame = pd.read_csv(shape)
        return frame.rename(columns={frame.columns[0]: "y"})
    n, p = map(int, shape.split("x"))
    population = Logistic(p=p, signal=signal and min(signal, p), prevalence=0.25, auc=0.75)
    return frame_of(population.draw(Size(n), np.random.default_rng(1))).astype({"y": int})


def seconds(work: Callable[[], object], at_least: float = 0.5) -> float:
    """The median CPU time of a call, repeated for so many seconds."""
    spent: list[float] = []
    while sum(spent) <= at_least:
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return statistics.median(spent)


def run(command: Sequence[object], folder: str | Path = ".", settings: Mapping[str, str] = ONE_THREAD) -> Process:
    launched = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launched, cwd=folder, env={**os.environ, **settings}, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"failed: {' '.join(launched[4:])}\n{done.stderr}")
    printed, _, usage = done.stdout.rstrip().rpartition("\n")
    return Process(printed, *map(float, usage.split()))


def script(name: str) -> Path:
    return Path(__file__).resolve().with_name(name)
