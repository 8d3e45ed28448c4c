"""Whether `advise` foresees the errors of real studies, and whether `validate` sees through shuffled outcomes.

python benchmarks/own_data.py gusto | wide | shuffled [FILE:OUTCOME ...]
"""

import logging
import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import simstudy
from simstudy.reading import open_table
from simstudy.validation.kinds import DEFAULT_METHODS

SAMPLES = 20
SIGNATURE = {"steps": [{"kind": "filter", "keep": 50}], "model": {"kind": "ridge", "penalty": 0.1}}


def advice_on_samples(study, **options):
    """The tables of `advise`, each from one sample of the study."""

    def advised(frame):
        logging.getLogger("simstudy").setLevel(logging.ERROR)
        return simstudy.advise(frame, frame.columns[-1], measures=["auc"], jobs=1, progress=False, **options).table

    frames = (study.replay(number).sample for number in range(SAMPLES))
    return pd.concat(joblib.Parallel(-1)(map(joblib.delayed(advised), frames))).groupby("method", sort=False)


def gusto():
    for epv in (5, 10):
        study = simstudy.Study(
            population={"kind": "cohort", "data": "gusto", "outcome": "day30"},
            sample={"epv": epv},
            methods=["auto", *DEFAULT_METHODS],
            measures=["auc"],
            replications=1000,
        )
        real = study.run(progress=False).summary().set_index("method")["rmse"]
        table = pd.DataFrame({"real": real, "advised": advice_on_samples(study)["rmse"].median()})
        print(f"\nRMSE of the AUC at EPV {epv}\n{table.assign(ratio=table['advised'] / real).round(3)}")


def wide():
    ridge, lasso = {"kind": "ridge", "penalty": 0.1}, {"kind": "lasso", "penalty": 0.05}
    blocks = {"kind": "blocks", "size": 20, "rho": 0.3}
    for model, options in (
        (ridge, {"auc": 0.5}),
        (ridge, {"auc": 0.9, "correlation": blocks}),
        (lasso, {"auc": 0.5}),
        (lasso, {"auc": 0.9}),
    ):
        shared = {"methods": [{"kind": "optimism", "resamples": 50}]}
        study = simstudy.Study(
            population={"kind": "logistic", "p": 1000, "signal": 10, "prevalence": 0.5, **options},
            sample={"n": 100},
            pipelines={"model": model},
            measures=["auc"],
            replications=300,
            **shared,
        )
        real = study.run(progress=False).summary().iloc[0]
        advised = advice_on_samples(study, model=model, replications=20, **shared)["bias"]
        print(
            f"{model['kind']}, {options}: bias {real['bias']:.3f} ({real['bias_mcse']:.3f}), "
            f"advised {advised.mean().item():.3f} ({advised.sem().item():.3f})"
        )


def shuffled(*sources):
    pipelines = {
        "ridge": {"model": "ridge"},
        "lasso": {"model": "lasso"},
        "signature": SIGNATURE,
        "forest": {"model": RandomForestClassifier()},
    }

    def validated(frame, outcome, pipeline, number):
        logging.getLogger("simstudy").setLevel(logging.ERROR)
        frame = frame.assign(**{outcome: np.random.default_rng(number).permutation(frame[outcome])})
        options = {"methods": ["auto", "optimism"], "measures": ["auc"], "resamples": 50, "jobs": 1, "progress": False}
        return simstudy.validate(frame, outcome, pipeline=pipeline, event=frame[outcome].iloc[0], **options).table

    for data, outcome in (source.rsplit(":", 1) for source in ("gravier:y", *sources)):
        frame = open_table(data).frame
        for name, pipeline in pipelines.items():
            tasks = (joblib.delayed(validated)(frame, outcome, pipeline, number) for number in range(SAMPLES))
            estimates = pd.concat(joblib.Parallel(-1)(tasks)).groupby("method")["estimate"]
            print(data, name, estimates.agg(["mean", "sem", "max"]).round(3).T.to_dict(), flush=True)


if __name__ == "__main__":
    {"gusto": gusto, "wide": wide, "shuffled": shuffled}[sys.argv[1]](*sys.argv[2:])
