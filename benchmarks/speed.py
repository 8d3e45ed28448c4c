"""Time every model, step, method and measure beside its peers, on one core and in one run. Prints a Markdown table.

Usage: python benchmarks/speed.py [--rscript PATH] [--seed S] [--quick] [PATTERN]
PATTERN is a regular expression that picks rows, such as "lasso.*60 × 5". R needs rms, fastglm, glmnet and logistf.
"""

import argparse
import functools
import math
import re
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomli_w
from timing import SIMSTUDY, frame_of, run, script
from windows import time_call
from work import Work, every_work

import simstudy
from simstudy.records import BINARY
from simstudy.validation.method import fits_of

HEADER = "Work | Data | Fits | Fastest peer | `validate()` | `Study.run` | Command | MB | Peer's MB | Other peers"
# The CPU time of the first window on either side. The last window is at least twice as long.
SECONDS = 1.0
# The share or number of rows that a peer holds out, where it does not draw with replacement, and the rows it scores.
HELD_OUT = {"apparent": 0, "external": 0, "split": 0.3, "cv": 0.1, "cv_pooled": 0.1, "nested_cv": 0.2, "loo": 1}
HELD_OUT |= {"leave_pair_out": 2}
PARTS = {"optimism": "training,all", "auto": "training,all", "apparent": "all", "external": "all"}
PARTS |= {"bootstrap_score": "all"}


class Peer(NamedTuple):
    seconds: float
    name: str
    # On the clock, with its start-up.
    as_a_script: float
    megabytes: float


class Case:
    """One row's work, with its data in a folder."""

    def __init__(self, work: Work, seed: int, folder: Path) -> None:
        self.work, self._folder, self._seed = work, folder, seed
        (scenario,) = self.study(1).scenarios
        self._sample, _ = scenario.trial("timed", seed, 0)
        self._frame = frame_of(self._sample)
        methods = scenario.comparison.estimators(scenario.comparison.pairs)
        # A method that needs no fit to the whole sample gets one all the same, which the peers are spared.
        self.fits = max(1, fits_of(methods, work.shape.n, None, self._sample.y.sum()) - 1)
        self._sample.X.T.tofile(folder / "x")
        self._sample.y.tofile(folder / "y")

    @property
    def _method(self) -> dict:
        work = self.work
        options = {} if work.method in HELD_OUT else {"resamples": work.shape.resamples}
        return {"kind": work.method, **options, **({"interval": work.interval} if work.interval else {})}

    def study(self, replications: int) -> simstudy.Study:
        work = self.work
        outcome = {"kind": "logistic", "prevalence": 0.3, "auc": 0.78}
        population = {"p": work.shape.p, "signal": min(work.shape.p, 8), "correlation": {"kind": "ar1", "rho": 0.4}}
        population |= outcome if work.outcome == BINARY else {"kind": "linear", "r2": 0.35}
        if work.step == {"kind": "impute"}:
            population["missing"] = {"share": 0.1}
        return simstudy.Study(
            population=population,
            sample={"n": work.shape.n},
            pipelines={"timed": work.pipeline},
            methods=[self._method],
            measures=work.measures,
            replications=replications,
            seed=self._seed,
        )

    def validate_seconds(self) -> float:
        options = {"pipeline": self.work.pipeline, "methods": [self._method], "measures": self.work.measures}
        call = functools.partial(simstudy.validate, self._frame, "y", **options, jobs=1, progress=False)
        call()
        return time_call(call, SECONDS)

    def study_seconds(self, roughly: float) -> float:
        """For each replication, which also draws a sample and finds its truth."""
        replications = math.ceil(min(SECONDS / roughly, 300))
        study = self.study(replications)
        return time_call(lambda: study.run(jobs=1, progress=False), 0) / replications

    def command(self) -> tuple[float, float]:
        work = self.work
        self._frame.to_parquet(self._folder / "data.parquet", compression=None, use_dictionary=False)
        (self._folder / "pipeline.toml").write_text(tomli_w.dumps(work.pipeline))
        options = {"outcome": "y", "pipeline": "pipeline.toml", "methods": work.method, "jobs": 1}
        options |= {"measures": ",".join(work.measures), "resamples": work.shape.resamples}
        options |= {"interval": work.interval} if work.interval else {}
        flags = [f"--{name}={value}" for name, value in options.items()]
        return run([SIMSTUDY, "validate", "data.parquet", *flags], self._folder)[1:]

    def peer(self, name: str, rscript: str) -> Peer:
        work, (n, p, _) = self.work, self.work.shape
        held_out = HELD_OUT.get(work.method, "drawn")
        step = dict(work.step or {"kind": "none"})
        given = {"peer": name, "x": "x", "y": "y", "n": n, "p": p, "outcome": work.outcome.name, "seconds": SECONDS}
        given |= {"model": work.fitter["kind"], "penalty": work.fitter.get("penalty", "tuned")}
        given |= {"step": step.pop("kind"), **step, "measures": ",".join(work.measures)}
        given |= {"held_out": round(held_out * n) if isinstance(held_out, float) else held_out}
        given |= {"parts": PARTS.get(work.method, "held_out"), "fits": self.fits, "timing": script("timing.R")}
        is_python = name in ("scikit-learn", "statsmodels")
        program = [sys.executable, script("peers.py")] if is_python else [rscript, script("peers.R")]
        process = run([*program, *(f"{key}={value}" for key, value in given.items())], self._folder)
        each, timing = map(float, process.printed.split())
        return Peer(each * self.fits, name, process.seconds - timing + each * self.fits, process.megabytes)


def shown(time: float) -> str:
    value, unit = (time, "s") if time >= 1 else (time * 1000, "ms")
    return f"{np.format_float_positional(value, 3, fractional=False, trim='-')} {unit}"


def ratio(value: float) -> str:
    return f"{value:,.{0 if value >= 9.95 else 1 if value >= 0.95 else 2}f}×"


def row(case: Case, rscript: str, *, is_quick: bool) -> str:
    work = case.work
    fastest, *others = sorted(case.peer(name, rscript) for name in work.peers)
    cells = [work.name, str(work.shape), f"{case.fits:,}", f"{fastest.name}, {shown(fastest.seconds)}"]

    def beside(ours: float, theirs: float = fastest.seconds) -> str:
        return f"{shown(ours)}, {ratio(theirs / ours)}"

    if work.method == "external":
        return " | ".join([*cells, "", beside(case.study_seconds(fastest.seconds)), "", "", "", ""])
    ours = case.validate_seconds()
    cells.append(beside(ours))
    if not is_quick:
        command, megabytes = case.command()
        cells.append(beside(case.study_seconds(ours)))
        cells.append(beside(command, min(peer.as_a_script for peer in (fastest, *others))))
        cells += [f"{megabytes:,.0f}", f"{fastest.megabytes:,.0f}"]
    return " | ".join([*cells, "; ".join(f"{peer.name} {ratio(peer.seconds / ours)}" for peer in others)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="time only validate()")
    arguments = parser.parse_args()

    print(f"| {HEADER} |\n|---|---|--:|--:|--:|--:|--:|--:|--:|---|")
    family = ""
    for work in every_work():
        if re.search(arguments.pattern, f"{work.family} {work.name} {work.shape}"):
            if work.family != family:
                print(f"| **{(family := work.family)}** |")
            with tempfile.TemporaryDirectory() as folder:
                case = Case(work, arguments.seed, Path(folder))
                print(f"| {row(case, arguments.rscript, is_quick=arguments.quick)} |", flush=True)


if __name__ == "__main__":
    main()
