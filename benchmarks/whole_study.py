"""Time `simstudy run steyerberg2001_gusto` beside the same fits and scores through rms, both on two cores.

Usage: python benchmarks/whole_study.py [--rscript PATH]
Each core times one replication of every scenario through rms, warm, which is scaled.
rms finds no truth and draws no figure.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import SIMSTUDY, frame_of, run, script

from simstudy import Study, kernels

NAME, CORES = "steyerberg2001_gusto", 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rscript", default="Rscript")
    rscript, study = parser.parse_args().rscript, Study.from_toml(NAME)
    kernels.compile_all()

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CORES) as pool:
        commands = []
        for replication in range(CORES):
            paths = [Path(folder, f"{replication}-{number}.csv") for number in range(len(study.scenarios))]
            for scenario, path in zip(study.scenarios, paths, strict=True):
                frame_of(scenario.trial("logistic", study.seed, replication)[0]).to_csv(path, index=False)
            commands.append([rscript, script("whole_study.R"), script("timing.R"), *paths])
        ours = run([SIMSTUDY, "run", NAME, "--jobs", CORES], folder).seconds
        each = sum(float(process.printed) for process in pool.map(run, commands)) / CORES
    theirs = each * study.replications / CORES
    print(f"| simstudy | rms | Ratio |\n|--:|--:|--:|\n| {ours:.1f} s | {theirs:,.0f} s | {theirs / ours:,.0f} |")


if __name__ == "__main__":
    main()
