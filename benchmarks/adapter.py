"""Time the optimism bootstrap of scikit-learn estimators beside a hand-written loop around the same estimator.

Usage: python benchmarks/adapter.py
"""

import functools

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from timing import data_of, seconds

import simstudy

ESTIMATORS = {
    "Naive Bayes": GaussianNB(),
    "Logistic regression": LogisticRegression(),
    "Scaler and nearest neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "Forest of 10 trees": RandomForestClassifier(10),
}
# A few percent show only over many pairs of runs, since the machine's speed drifts by more.
SECONDS_PER_CASE = 60


def by_hand(estimator, X, y):
    """As lean as a loop can be: the Brier score alone, in numpy."""
    rng, optimism = np.random.default_rng(1), []
    apparent = np.mean((clone(estimator).fit(X, y).predict_proba(X)[:, 1] - y) ** 2)
    for _ in range(200):
        rows = rng.integers(len(y), size=len(y))
        losses = (clone(estimator).fit(X[rows], y[rows]).predict_proba(X)[:, 1] - y) ** 2
        optimism.append(losses[rows].mean() - losses.mean())
    return apparent - np.mean(optimism)


def main() -> None:
    print("| Estimator | Data | Loop | Added |\n|---|---|--:|--:|")
    for shape in ("200x10", "100x2000"):
        frame = data_of(shape)
        X, y = np.ascontiguousarray(frame.drop(columns="y")), frame["y"].to_numpy()
        for name, estimator in ESTIMATORS.items():
            options = {"model": estimator, "methods": ["optimism"], "measures": ["brier"], "jobs": 1}
            both = (
                functools.partial(simstudy.validate, frame, "y", **options),
                functools.partial(by_hand, estimator, X, y),
            )
            pairs = []
            with threadpool_limits(1):
                while np.sum(pairs) < SECONDS_PER_CASE:
                    pairs.append([seconds(work, at_least=0) for work in both])
            ours, theirs = np.transpose(pairs)
            print(f"| {name} | {shape} | {np.median(theirs):.2g} s | {np.median(ours / theirs) - 1:+.0%} |", flush=True)


if __name__ == "__main__":
    main()
