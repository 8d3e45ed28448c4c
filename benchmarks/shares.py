"""Where the CPU time of a study goes on one core, found by sampling its stack. Linux only.

Usage: python benchmarks/shares.py [--reps N] [EXPERIMENT ...]
"""

import argparse
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from types import FrameType

from simstudy import Study

# The innermost function that starts like one of these decides, but all that truth needs is its own.
PHASES = {
    "Drawing": ("Scenario.trial", "Trial._resamples", "Sample.distinct", "Distinct.merge", "FoldPlan.", "NestedPlan."),
    "Fitting": ("Recipe.",),
    "Scoring": ("Measure.", "Scorer.", "_Summer."),
    "Truth": ("replicate.<locals>.truth_in",),
    "Figures and report": ("Results.save_report",),
}
OTHER = "All else"
_SECONDS_BETWEEN_SAMPLES = 0.002


def phase_of(frame: FrameType | None) -> str:
    found = OTHER
    while frame is not None:
        name = frame.f_code.co_qualname
        for phase, starts in PHASES.items():
            if name.startswith(starts) and (found == OTHER or phase == "Truth"):
                found = phase
        frame = frame.f_back
    return found


def seconds_by_phase(work: Callable[[], object]) -> Counter[str]:
    spent: Counter[str] = Counter()
    last = time.process_time()

    def sample(_: int, frame: FrameType | None) -> None:
        nonlocal last
        # A signal waits for a kernel to return, so a sample can stand for far more than the interval.
        spent[phase_of(frame)] += time.process_time() - last
        last = time.process_time()

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, _SECONDS_BETWEEN_SAMPLES, _SECONDS_BETWEEN_SAMPLES)
    work()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "experiments", nargs="*", default=["steyerberg2001", "steyerberg2001_gusto", "transportability"]
    )
    parser.add_argument("--reps", type=int)
    arguments = parser.parse_args()
    changes = {"replications": arguments.reps} if arguments.reps else {}

    print(f"| Experiment | CPU time | {' | '.join([*PHASES, OTHER])} |\n|---|--:|{'--:|' * (len(PHASES) + 1)}")
    for name in arguments.experiments:
        # This loads the kernels.
        Study.from_toml(name, replications=1).run(jobs=1, progress=False)
        study = Study.from_toml(name, **changes)
        with tempfile.TemporaryDirectory() as folder:
            spent = seconds_by_phase(lambda study=study, out=folder: study.run(out, jobs=1, progress=False))
        shares = " | ".join(f"{spent[phase] / spent.total():.1%}" for phase in (*PHASES, OTHER))
        print(f"| `{name}` | {spent.total():.1f} s | {shares} |", flush=True)


if __name__ == "__main__":
    main()
