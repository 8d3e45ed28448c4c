"""What users' own models have in common, and the plainest of them: a function."""

import functools
import inspect
import math
import sys
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import PrivateAttr, ValidationInfo, model_validator
from scipy.special import expit, logit

from simstudy.arrays import Floats, Integers
from simstudy.errors import FitFailed, InputError, described, note_once
from simstudy.kernels import Status
from simstudy.loading import users_object
from simstudy.pipelines.models import OLS, Fitter, Logistic
from simstudy.pipelines.training import Training
from simstudy.records import Fitted
from simstudy.seeds import global_stream
from simstudy.user_code import is_raised_by_signal_handler

_LEAST_RISK = 1e-12
# The magnitude of the logit of a risk of 0 or 1.
CLIPPED_LOGIT = -math.log(_LEAST_RISK)
# Nearer than this to 0 or 1, a risk has lost digits that its logit would need.
_EXTREME = 1e-6
_FLAGGED_WARNINGS = {"ConvergenceWarning": Status.NOT_CONVERGED, "PerfectSeparationWarning": Status.SEPARATED}

# From predictors, in the form in which the model was given them, to link-scale predictions.
Predict = Callable[[Any], Any]
Framing = Callable[[Floats], pd.DataFrame]


class Rows(NamedTuple):
    """A resample, with every copy as a row of its own."""

    X: Floats | pd.DataFrame
    # Integers, if the outcome is binary.
    y: Floats | Integers
    # Equal for the copies of one subject, and for the rows of one group.
    groups: Integers
    seed: int


class UserFit(NamedTuple):
    """What an adapter's fit to one resample provides."""

    predict: Predict
    status: Status = Status.CONVERGED
    # The model's own decision threshold, on the scale of its predictions.
    cut: float = 0.0
    # False if the predictions of a binary outcome are scores that only rank and classify.
    has_risks: bool = True


class Adapter(Fitter):
    """Rows are really repeated, since for many models a weight is not the same as a copy."""

    takes_missing = True

    @abstractmethod
    def _fit_rows(self, rows: Rows, training: Training) -> UserFit: ...

    @abstractmethod
    def _framing(self, training: Training) -> Framing | None:
        """None if the model takes arrays."""

    @property
    def _predicts_tamely(self) -> bool:
        """Whether predicting is known to accept read-only rows, and to leave numpy's global stream alone."""
        return False

    def fit_one(self, training: Training, start: Fitted | None = None) -> Fitted:
        if training.preparation.keep is not None and not len(training.columns):
            # Most models refuse to have no predictors, and leaving such resamples out would flatter the selection.
            return (Logistic() if training.sample.outcome.has_events else OLS()).fit_one(training)
        subjects, framing, distinct = training.subjects, self._framing(training), training.sample.distinct
        groups = subjects if training.sample.groups is None else training.sample.groups[subjects]
        y, binary = training.sample.y[subjects], training.sample.outcome.has_events
        seed = int.from_bytes(training.seed_for("model").digest[:4]) >> 1
        status = np.array(
            [Status.ONE_CLASS if binary and np.count_nonzero(y) in (0, len(y)) else Status.CONVERGED], np.int64
        )
        X = training.preparation.apply(distinct.by_row[distinct.labels[subjects]])
        rows = Rows(framing(X) if framing else X, y.astype(np.int64) if binary else y, groups, seed)
        with global_stream(seed), _guarded(status):
            fit = self._fit_rows(rows, training)
        status[0] = max(status[0], fit.status)
        return GuardedFit(fit.predict, framing, seed, status, self._predicts_tamely, fit.cut, fit.has_risks)


@dataclass(frozen=True, eq=False)
class GuardedFit:
    """A fit of a user's model, whose predictions are validated and cannot modify the sample."""

    link: Predict
    framing: Framing | None
    seed: int
    status: Integers
    is_tame: bool
    cut: float
    has_risks: bool

    def predict(self, X: Floats) -> Floats:
        with nullcontext() if self.is_tame else global_stream(self.seed ^ 1), _guarded(self.status):
            values = np.asarray(self.link(self._protected(X)), float)
        if values.size != len(X):
            raise FitFailed(f"the predictions for {len(X)} rows have shape {values.shape}, not one value for each")
        if not np.isfinite(values).all():
            raise FitFailed("a prediction is missing or infinite")
        return values.reshape(1, -1)

    def _protected(self, X: Floats) -> Floats | pd.DataFrame:
        """Rows through which the model cannot change the sample."""
        if self.framing:
            return self.framing(X)
        if not self.is_tame:
            return X.copy()
        view = X.view()
        view.flags.writeable = False
        return view


@contextmanager
def _guarded(status: Integers) -> Iterator[None]:
    """Runs users' code with its warnings made flags, its errors `FitFailed`, and its prints on standard error."""
    try:
        with warnings.catch_warnings(record=True) as caught, redirect_stdout(sys.stderr):
            warnings.simplefilter("always")
            yield
    except (FitFailed, InputError):
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and is_raised_by_signal_handler(error):
            raise
        raise FitFailed(described(error)) from error
    for warning in caught:
        if flag := _FLAGGED_WARNINGS.get(warning.category.__name__):
            status[0] = max(status[0], flag)
        elif not issubclass(warning.category, DeprecationWarning | PendingDeprecationWarning):
            note_once(f"The model warned: {described(warning.message)}", key=(warning.filename, warning.lineno))


def logits_of(risks: Any, scores: Callable[[], Any] | None = None) -> Floats:
    """`scores` gives what may be the logits themselves, and is asked only if the risks have lost digits."""
    risks = np.asarray(risks, float)
    lowest, highest = risks.min(), risks.max()
    if lowest > _EXTREME and highest < 1 - _EXTREME:
        return np.asarray(logit(risks))
    if lowest < -1e-9 or highest > 1 + 1e-9:
        raise FitFailed(f"the predicted risks run from {lowest:.3g} to {highest:.3g}, not within 0 to 1")
    if scores is not None:
        given = np.asarray(scores(), float).ravel()
        # For some models, such as a support vector machine, the scores are not the logits of the risks.
        if given.shape == risks.shape and np.abs(expit(given) - risks).max() < _EXTREME:
            return given
    # Each side is clipped by itself, since 1 − (1 − 1e-12) is not 1e-12 in floating point.
    logits: Floats = np.log(np.maximum(risks, _LEAST_RISK) / np.maximum(1 - risks, _LEAST_RISK))
    return logits


def framing_of(training: Training, *, categorical: bool = False) -> Framing:
    return functools.partial(training.sample.layout.frame, columns=training.columns, categorical=categorical)


class Function(Adapter):
    """`function(X, y)` fits, and returns a function of X that predicts. It also gets `seed` and `groups` if it asks."""

    kind = "function"
    # The function, or its name as "module:name".
    function: Any
    params: dict[str, Any] | None = None
    # What it predicts for a binary outcome.
    predicts: Literal["risk", "logit"] = "risk"
    # Gives it a DataFrame with the table's own columns, in place of an array with indicators for categories.
    frame: bool = False
    _fit: Callable[..., Any] = PrivateAttr()
    _asks_for: tuple[str, ...] = PrivateAttr()

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        if not hasattr(self, "_fit"):
            function = users_object(self.function, info.context)
            if not callable(function):
                raise InputError(f"{self.function!r} is not a function. Name one that takes X and y.")
            self._fit, named = function, inspect.signature(function).parameters
            self._asks_for = tuple(name for name in ("seed", "groups") if name in named)
        return self

    def own_code(self) -> Iterator[object]:
        yield from (self._fit, *super().own_code())

    def _framing(self, training: Training) -> Framing | None:
        return framing_of(training) if self.frame else None

    def _fit_rows(self, rows: Rows, training: Training) -> UserFit:
        extras = {name: getattr(rows, name) for name in self._asks_for}
        predict: Predict = self._fit(rows.X, rows.y, **{**extras, **(self.params or {})})
        if not callable(predict):
            raise InputError(
                f"the model's function returned a {type(predict).__name__}. Return a function that takes X and "
                "gives a prediction for each row, such as lambda X: model.predict_proba(X)[:, 1]."
            )
        if training.sample.outcome.has_events and self.predicts == "risk":
            return UserFit(lambda X: logits_of(predict(X)))
        return UserFit(predict)
