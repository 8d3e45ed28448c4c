"""The CPU seconds that scikit-learn or statsmodels needs for one resample. It takes and prints what peers.R does."""

import sys
import time
import warnings

import numpy as np
from scipy.special import expit, log_expit
from windows import time_call

given = dict(argument.split("=") for argument in sys.argv[1:])
n, is_binary = int(given["n"]), given["outcome"] == "binary"
X, y = np.ascontiguousarray(np.fromfile(given["x"]).reshape(-1, n).T), np.fromfile(given["y"])
rng = np.random.default_rng(1)

if given["peer"] == "statsmodels":
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.regression.linear_model import OLS

    def fit(X, y):
        design = np.column_stack([np.ones(len(y)), X])
        found = Logit(y, design).fit(disp=False).params if is_binary else OLS(y, design).fit().params
        return lambda new: new @ found[1:] + found[0]

else:
    import sklearn
    from sklearn import linear_model

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)

    def fit(X, y):
        """At the default tolerances, which are far wider than simstudy's. The predictors have SD 1 as they are."""
        found = _estimator(len(y)).fit(X, y)
        slopes, intercept = found.coef_.ravel(), found.intercept_
        return lambda new: new @ slopes + intercept


def _estimator(rows):
    kind = given["model"]
    share = {"ridge": 0.0, "lasso": 1.0}.get(kind, 0.5)
    if kind in ("logistic", "ols"):
        # Without a penalty, Ridge solves the normal equations, which is faster than LinearRegression.
        return linear_model.LogisticRegression(C=np.inf) if is_binary else linear_model.Ridge(0)
    if given["penalty"] == "tuned":
        if is_binary:
            return linear_model.LogisticRegressionCV(Cs=100, cv=5, scoring="neg_log_loss")
        # RidgeCV takes a shortcut that only leave-one-out allows, so it does less than the others.
        return (
            linear_model.ElasticNetCV(l1_ratio=share) if share else linear_model.RidgeCV(np.geomspace(1e-2, 1e6, 100))
        )
    penalty = float(given["penalty"])
    if is_binary:
        solver = "liblinear" if share else "lbfgs"
        return linear_model.LogisticRegression(C=1 / (rows * penalty), l1_ratio=share, solver=solver)
    return linear_model.ElasticNet(penalty, l1_ratio=share) if share else linear_model.Ridge(rows * penalty)


def pipeline(rows):
    """A function that predicts, after the step."""
    step = given["step"]
    if step in ("undersample", "oversample"):
        few, many = sorted((rows[y[rows] == 1], rows[y[rows] == 0]), key=len)
        drawn = rng.choice(many, len(few), False) if step == "undersample" else rng.choice(few, len(many) - len(few))
        rows = np.append(few if step == "undersample" else rows, drawn)
    training, outcomes = X[rows], y[rows]
    if step == "impute":
        filled = np.where(GAPS, np.nanmean(training, axis=0), X)
        predict = fit(filled[rows], outcomes)
        return lambda _: predict(filled)
    if step == "standardise":
        centre, scale = training.mean(axis=0), training.std(axis=0)
        predict = fit((training - centre) / scale, outcomes)
        return lambda new: predict((new - centre) / scale)
    if step == "filter":
        strength = np.abs((outcomes - outcomes.mean()) @ training) / training.std(axis=0)
        kept = np.argsort(-strength)[: int(given["keep"])]
        predict = fit(training[:, kept], outcomes)
        return lambda new: predict(new[:, kept])
    predict = fit(training, outcomes)
    if step == "threshold":
        scores = predict(training)
        order = scores.argsort()
        youden = np.cumsum(1 - outcomes[order]) / np.sum(1 - outcomes) - np.cumsum(outcomes[order]) / outcomes.sum()
        return lambda new: predict(new) - scores[order[youden.argmax()]]
    return predict


def auc(y, scores):
    events = y.sum()
    return (np.arange(1, len(y) + 1) @ y[scores.argsort()] - events * (events + 1) / 2) / events / (len(y) - events)


def recalibrated(y, design, offset):
    """Newton's method in numpy, which is faster here than either library."""
    found = np.zeros(design.shape[1])
    for _ in range(25):
        risks = expit(offset + design @ found)
        step = np.linalg.lstsq(design.T * (risks * (1 - risks)) @ design, design.T @ (y - risks))[0]
        found += step
        if np.abs(step).max() < 1e-4:
            break
    return found[-1]


def slope(y, scores):
    if is_binary:
        return 1 + recalibrated(y, np.column_stack([np.ones(len(y)), scores]), scores)
    centred = scores - scores.mean()
    return centred @ y / (centred @ centred)


def nagelkerke(y, scores):
    rate = y.mean()
    null = -rate * np.log(rate) - (1 - rate) * np.log(1 - rate)
    return np.expm1(2 * (MEASURES["log_loss"](y, scores) - null)) / np.expm1(-2 * null)


GAPS = np.isnan(X)
MEASURES = {
    "auc": auc,
    "brier": lambda y, scores: np.mean((y - expit(scores)) ** 2),
    "scaled_brier": lambda y, scores: 1 - MEASURES["brier"](y, scores) / y.var(),
    "log_loss": lambda y, scores: -log_expit((2 * y - 1) * scores).mean(),
    "nagelkerke_r2": nagelkerke,
    "calibration_slope": slope,
    "calibration_intercept": lambda y, scores: recalibrated(y, np.ones((len(y), 1)), scores),
    "error_rate": lambda y, scores: np.mean((scores >= 0) != y),
    "sensitivity": lambda y, scores: (scores >= 0) @ y / y.sum(),
    "specificity": lambda y, scores: (scores < 0) @ (1 - y) / (len(y) - y.sum()),
    "net_benefit": lambda y, scores: (scores >= 0) @ (2 * y - 1) / len(y),
    "mse": lambda y, scores: np.mean((y - scores) ** 2),
    "rmse": lambda y, scores: np.sqrt(MEASURES["mse"](y, scores)),
    "mae": lambda y, scores: np.abs(y - scores).mean(),
    "r2": lambda y, scores: 1 - MEASURES["mse"](y, scores) / y.var(),
}


def score(y, scores, *, is_training=False):
    # An unpenalised fit has a slope of 1 on its own rows, so there is no need to compute it.
    known = "calibration_slope" if is_training and given["model"] in ("logistic", "ols") else ""
    return [MEASURES[name](y, scores) for name in given["measures"].split(",") if name != known]


def resample():
    if given["held_out"] == "drawn":
        rows = rng.integers(n, size=n)
    else:
        rows = np.delete(np.arange(n), rng.choice(n, int(given["held_out"]), False))
    predict = pipeline(rows)
    if given["parts"] == "held_out":
        out = np.flatnonzero(np.bincount(rows, minlength=n) == 0)
        scores = predict(X[out])
        return score(y[out], scores) if len(out) > 1 else scores
    scores = predict(X)
    return score(y, scores), "training" in given["parts"] and score(y[rows], scores[rows], is_training=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    start = time.perf_counter()
    resample()
    print(time_call(resample, float(given["seconds"])), time.perf_counter() - start)
