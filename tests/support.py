"""Small inputs that several test files share."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal
from scipy.special import expit
from typer.testing import CliRunner

import simstudy
from simstudy.cli import app
from simstudy.measures import Brier
from simstudy.pipelines import Pipeline, Recipe
from simstudy.pipelines.block import Block
from simstudy.pipelines.training import Training
from simstudy.records import BINARY, Batch, LinearFits, Sample
from simstudy.seeds import Seed

STORED_RUNS = Path(__file__).parent / "study" / "stored"

STUDY = {
    "seed": 3,
    "replications": 6,
    "population": {"kind": "logistic", "p": 3, "prevalence": 0.3, "auc": 0.75},
    "sample": {"n": 60},
    "methods": {"split": "split", "optimism": {"kind": "optimism", "resamples": 20}},
    "measures": ["auc", "brier"],
}

STUDY_FILE = """
replications = 4
measures = ["auc"]

[population]
kind = "logistic"
p = 3
prevalence = 0.3
auc = 0.75

[sample]
n = 60

[methods]
optimism = { kind = "optimism", resamples = 20 }
"""


def study(**changes):
    return simstudy.Study(**{**STUDY, **changes})


def run(out=None, jobs=1, **changes):
    return study(**changes).run(out, jobs=jobs, progress=False, figures=False)


def invoke_cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def regression(rng, n, p, outcome=BINARY):
    X = rng.normal(size=(n, p))
    score = X @ rng.normal(size=p) / np.sqrt(p)
    return X, (rng.random(n) < expit(score)).astype(float) if outcome == BINARY else score + rng.normal(size=n)


def frame_of(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def bootstrap_counts(rng, resamples, n):
    return rng.multinomial(n, np.full(n, 1 / n), resamples).astype(float)


def fit_once(model, X, y):
    return model.fit(Batch(X, y, np.ones((1, len(y)))))


def training_of(X, y, copies=None, outcome=BINARY):
    copies = np.ones(len(y)) if copies is None else copies
    return Training(Sample(X, y, outcome), np.asarray(copies, np.int64), Seed().keyed(1))


def block_of(*arguments, **options):
    training = training_of(*arguments, **options)
    return Block(training.sample, training.copies[None], training.seed)


def recipe_of(pipeline, X, y, outcome=BINARY):
    return Recipe(Pipeline.model_validate(pipeline), Sample(X, y, outcome), Seed().keyed(1))


def validated(frame, **options):
    """The table of `validate`, indexed by method and measure."""
    return simstudy.validate(frame, outcome="y", **{"jobs": 1, **options}).table.set_index(["method", "measure"])


def linear_fit(coefficients):
    return LinearFits(np.array([coefficients], float), np.zeros(1, int))


def assert_within_monte_carlo_error(values, expected, error_of_expected=0.0):
    values = np.array(values)
    margin = 4 * np.hypot(values.std(axis=0, ddof=1) / np.sqrt(len(values)), error_of_expected)
    assert (np.abs(values.mean(axis=0) - expected) <= margin + 1e-12).all(), (values.mean(axis=0), expected, margin)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def assert_same_run(folder, expected):
    """To simstudy and to other readers of the folder."""
    assert_frame_equal(simstudy.load(folder).estimates, expected.estimates, check_exact=True)
    assert (folder / "summary.csv").read_text() == expected.summary().to_csv(index=False, lineterminator="\n")
    read, keys = pd.read_parquet(folder / "estimates"), list(expected.estimates.loc[:, :"replication"].columns)
    assert_frame_equal(
        read.sort_values(keys, ignore_index=True),
        expected.estimates.sort_values(keys, ignore_index=True),
        check_exact=True,
    )


def deadly():
    class Deadly(Brier):
        def score(self, y, prediction, weights):
            os._exit(1)

    return Deadly()


def light(folder, fits, ending):
    """After so many more fits of the study `fused`, in whichever process, the last runs the code `ending`."""
    (folder / "burnt").write_text("")
    (folder / "fuse").write_text(f"{fits} {ending}")
