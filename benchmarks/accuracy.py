"""The largest error in any logit along a tuning path, of simstudy and of glmnet with its defaults.

Usage: python benchmarks/accuracy.py [--rscript PATH] [DATA ...]
Data are ROWSxPREDICTORS, or a CSV file with the outcome first. The reference is glmnet converged to 1e-20.
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import data_of, run, script

from simstudy.pipelines import Pipeline
from simstudy.pipelines.block import Block
from simstudy.pipelines.paths import Paths
from simstudy.reading import open_table
from simstudy.seeds import Seed


def errors(rscript: str, model: str, frame: pd.DataFrame, path: Path) -> str:
    sample, _ = open_table(frame).sample("y", None)
    block = Block(sample, np.ones((1, len(sample.y)), np.int64), Seed())
    (candidates,) = Pipeline(model=model).model.candidates(block)
    ours = Paths(block).held_out(0, candidates, block.counts[0]).predictions[:, sample.distinct.labels]
    printed = run([rscript, script("glmnet_path.R"), path, int(model == "lasso"), *candidates.sum(axis=1)]).printed
    default, converged = np.split(np.loadtxt(io.StringIO(printed)), 2)
    return f"{np.abs(ours - converged).max():.0e} | {np.abs(default - converged).max():.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="*", default=["100x5000", "1000x50"])
    parser.add_argument("--rscript", default="Rscript")
    arguments = parser.parse_args()

    print("| Model | Data | simstudy | glmnet |\n|---|---|--:|--:|")
    for shape in arguments.data:
        frame = data_of(shape, signal=5)
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder, "data.csv"), index=False)
            for model in ("ridge", "lasso"):
                name = Path(shape).name.split(".")[0]
                print(f"| {model} | {name} | {errors(arguments.rscript, model, frame, path)} |", flush=True)


if __name__ == "__main__":
    main()
