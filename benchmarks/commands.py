"""Time the command line as a user meets it, start-up included, with an empty kernel cache at first. Linux only.

Usage: python benchmarks/commands.py
"""

import shutil
import sys
import tempfile
from pathlib import Path

from timing import SIMSTUDY, data_of, run

FIGURES = Path(__file__).parents[1] / "figures"
COMPILE = "from simstudy import kernels; kernels.compile_all()"
WIDE = {
    "tuned ridge": ["--model", "ridge"],
    "tuned lasso": ["--model", "lasso"],
    "signature": ["--pipeline", "signature.toml"],
}
SIGNATURE = (
    'steps = ["impute", "standardise", { kind = "filter", keep = 50 }]\nmodel = { kind = "ridge", penalty = 0.1 }'
)


def main() -> None:
    commands = {
        "Compiling every kernel, once": [sys.executable, "-c", COMPILE],
        "`simstudy --help`": [SIMSTUDY, "--help"],
        "`simstudy validate`, 1,000 × 10": [SIMSTUDY, "validate", "1000x10.csv", "--outcome", "y"],
        "The same with its report": [SIMSTUDY, "validate", "1000x10.csv", "--outcome", "y", "--out", "report"],
        "`simstudy advise`, 1,000 × 10": [SIMSTUDY, "advise", "1000x10.csv", "--outcome", "y"],
        "`simstudy validate`, 100,000 × 50": [SIMSTUDY, "validate", "100000x50.csv", "--outcome", "y"],
        **{
            f"`simstudy validate`, 300 × 20,000, {name}": [
                SIMSTUDY,
                "validate",
                "300x20000.csv",
                "--outcome",
                "y",
                *options,
            ]
            for name, options in WIDE.items()
        },
        "`simstudy run steyerberg2001`": [SIMSTUDY, "run", "steyerberg2001"],
        "`simstudy report` of that, nine figures": [SIMSTUDY, "report", "runs/steyerberg2001"],
        "The same on one core": [SIMSTUDY, "report", "runs/steyerberg2001", "--jobs", "1"],
        "`simstudy redraw` of all of `figures/`": [
            SIMSTUDY,
            "redraw",
            *(f"figures/{each.name}" for each in FIGURES.iterdir()),
        ],
    }
    print("| Command | Time | Largest process |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "signature.toml").write_text(SIGNATURE)
        for shape in ("1000x10", "100000x50", "300x20000"):
            data_of(shape).to_csv(Path(folder, f"{shape}.csv"), index=False, float_format="%.4f")
        shutil.copytree(FIGURES, Path(folder, "figures"))
        for name, command in commands.items():
            _, seconds, megabytes = run(command, folder, {"NUMBA_CACHE_DIR": folder})
            print(f"| {name} | {seconds:.3g} s | {megabytes:,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
