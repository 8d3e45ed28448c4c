"""The RMSE of the calibration slope of `auto` beside that of other methods, for tuned penalties and forests.

Usage: python benchmarks/auto_slope.py [MODEL ...]
Every sample has 150 rows and 20 normal predictors with equal effects. Prints a Markdown table.
"""

import sys

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import simstudy

FOREST_OPTIONS = {"n_estimators": 20, "min_samples_leaf": 5, "max_features": "sqrt"}
REPLICATIONS = {"ridge": 200, "lasso": 100, "ols": 500, "forest": 30}
POPULATIONS = [
    *({"kind": "logistic", "prevalence": 0.3, "auc": auc} for auc in (0.5, 0.7, 0.75, 0.8, 0.9)),
    *({"kind": "linear", "r2": r2} for r2 in (0.0, 0.15, 0.3, 0.6)),
]
METHODS = {
    "auto": {"kind": "auto", "resamples": 100},
    "cv_pooled": {"kind": "cv_pooled", "repeats": 10},
    "optimism": {"kind": "optimism", "resamples": 100},
    "oob": {"kind": "oob", "resamples": 100},
}


def measure_errors(model: str, population: dict) -> str:
    """Return a table row with each method's RMSE and median absolute error, where all methods are defined."""
    is_binary = population["kind"] == "logistic"
    forest = (RandomForestClassifier if is_binary else RandomForestRegressor)(**FOREST_OPTIONS)
    study = simstudy.Study(
        population={**population, "p": 20},
        sample={"n": 150},
        pipelines={model: forest if model == "forest" else model},
        methods=METHODS,
        measures=["calibration_slope"],
        replications=REPLICATIONS[model],
        seed=2027,
    )
    estimates = study.run(progress=False).estimates
    errors = estimates.assign(error=estimates["estimate"] - estimates["truth"])
    errors = errors.pivot_table("error", "replication", "method").dropna()
    cells = [f"{np.sqrt(np.mean(errors[label] ** 2)):.3g} ({errors[label].abs().median():.2g})" for label in METHODS]
    signal = f"AUC {population['auc']}" if is_binary else f"R² {population['r2']}"
    return f"| {model} | {signal} | {len(errors)} | {' | '.join(cells)} |"


def main(models: list[str]) -> None:
    print(f"| Model | Signal | Replications | {' | '.join(METHODS)} |\n|---|---|--:|{'--:|' * len(METHODS)}")
    for model in models:
        for population in POPULATIONS:
            is_excluded = model == "ols" and population["kind"] == "logistic"
            is_excluded |= model == "forest" and population.get("auc", population.get("r2")) not in (
                0.7,
                0.9,
                0.15,
                0.6,
            )
            if not is_excluded:
                print(measure_errors(model, population), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(REPLICATIONS))
