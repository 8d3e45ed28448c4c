"""Any estimator or pipeline with scikit-learn's interface."""

import copy
import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from numbers import Number
from typing import Any, Literal, Self

import numpy as np
from pydantic import PrivateAttr, ValidationInfo, model_validator
from scipy.special import logit

from simstudy import kernels
from simstudy.errors import InputError, described
from simstudy.loading import users_object
from simstudy.pipelines.adapters import Adapter, Framing, Rows, UserFit, framing_of, logits_of
from simstudy.pipelines.inner_folds import UnitSplitter, accepts_splitter, keep_units_together, splits_by_group
from simstudy.pipelines.training import Training
from simstudy.records import Outcome


class _Prototype:
    """An unfitted estimator, and what each fit of a copy needs."""

    def __init__(self, estimator: Any, frame: bool | None) -> None:
        parameters = _get_parameters(estimator).values()
        parts = [estimator, *(value for value in parameters if hasattr(value, "get_params"))]
        all_parts = list({id(part): part for part in _iter_estimators(estimator)}.values())
        self.estimator = estimator
        self.takes_frame = any(hasattr(part, "transformers") for part in parts) if frame is None else frame
        unseeded = [part for part in parts if getattr(part, "random_state", 0) is None]
        # For LightGBM and XGBoost, unlike scikit-learn, None means all cores, whatever the OpenMP limit is.
        threaded = [part for part in all_parts if getattr(part, "n_jobs", 1) in (None, -1) and not _is_sklearn(part)]
        # Copied together, the parts stay those of the estimator.
        self._original = estimator, unseeded, threaded, list(filter(accepts_splitter, all_parts))
        self._takes_groups = "groups" in inspect.signature(estimator.fit).parameters
        self._searches = any(hasattr(part, "cv") for part in parts)
        self._parameters_are_valid = False
        code = [estimator, *(value for value in parameters if callable(value) or hasattr(value, "fit"))]
        # A search's grid may hold anyone's code.
        self.is_all_scikit_learn = not self._searches and all(map(_is_sklearn, code))
        self._is_alone = self.is_all_scikit_learn and len(code) == 1 and not self.takes_frame

    @cached_property
    def may_predict_risks(self) -> bool:
        return _may_predict_risks(self.estimator)

    def checks_for(self, X: Any) -> AbstractContextManager[None]:
        """Leaves out those of scikit-learn's checks that cannot fail, which are a sixth of a small fit."""
        from sklearn import config_context

        # In a pipeline, one part could hand another NaN.
        is_finite = self._is_alone and math.isfinite(X.sum())
        checks: AbstractContextManager[None] = config_context(
            assume_finite=is_finite, skip_parameter_validation=self._parameters_are_valid
        )
        return checks

    def fit_copy(self, rows: Rows, training: Training, *, keeps_copies_together: bool) -> Any:
        estimator, unseeded, threaded, cross_validating = copy.deepcopy(self._original)
        for index, part in enumerate(unseeded):
            part.random_state = rows.seed ^ index
        for part in threaded:
            part.n_jobs = 1
        for part in cross_validating:
            if splits_by_group(part.cv) or (keeps_copies_together and len(np.unique(rows.groups)) < len(rows.groups)):
                has_groups, is_binary = training.sample.groups is not None, training.sample.outcome.has_events
                keep_units_together(part, rows, has_groups=has_groups, is_classification=is_binary)
        try:
            with self.checks_for(rows.X):
                estimator.fit(rows.X, rows.y, **({"groups": rows.groups} if self._takes_groups else {}))
        finally:
            for part in cross_validating:
                if isinstance(part.cv, UnitSplitter):
                    part.cv.check_groups()
        # Only a search sets other values from one fit to the next.
        self._parameters_are_valid = not self._searches
        return estimator


class Sklearn(Adapter):
    """A scikit-learn estimator or pipeline.

    Each `random_state` that is None gets a seed, and each `cv` keeps a subject's copies and a group's rows together.
    """

    kind = "sklearn"
    # An estimator, its class or a function that makes one; or the name of one of those, as "module:name".
    estimator: Any
    params: dict[str, Any] | None = None
    # Gives it a DataFrame with the table's own columns. By default, only if it has a ColumnTransformer.
    frame: bool | None = None
    # "apart" lets inner folds separate copies and groups, which leaks. The default is "together".
    copies: Literal["together", "apart"] | None = None
    _prototype: _Prototype = PrivateAttr()

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        if not hasattr(self, "_prototype"):
            self._prototype = _Prototype(
                _unfitted(users_object(self.estimator, info.context), self.params or {}), self.frame
            )
        return self

    def own_code(self) -> Iterator[object]:
        # Not the estimator that was given, which the user may have fitted meanwhile.
        yield self._prototype.estimator

    def check(self, outcome: Outcome, p: int) -> None:
        unsuited = "regressor" if outcome.has_events else "classifier"
        if self._type == unsuited:
            raise InputError(
                f"{type(self._prototype.estimator).__name__} is a {unsuited}, but the outcome is {outcome.name}. "
                f"Use a {'classifier' if outcome.has_events else 'regressor'}."
            )

    @property
    def is_for_continuous(self) -> bool:
        return self._type == "regressor"

    @property
    def gives_risks(self) -> bool:
        return self._prototype.may_predict_risks

    @property
    def _predicts_tamely(self) -> bool:
        return self._prototype.is_all_scikit_learn

    @property
    def _type(self) -> str | None:
        from sklearn.base import is_classifier, is_regressor

        estimator = self._prototype.estimator
        if not hasattr(estimator, "__sklearn_tags__"):
            return None
        return "classifier" if is_classifier(estimator) else "regressor" if is_regressor(estimator) else None

    def _framing(self, training: Training) -> Framing | None:
        return framing_of(training) if self._prototype.takes_frame else None

    def _fit_rows(self, rows: Rows, training: Training) -> UserFit:
        prototype, is_binary, any_class = self._prototype, training.sample.outcome.has_events, rows.y[0]
        estimator = prototype.fit_copy(rows, training, keeps_copies_together=self.copies != "apart")

        def predict(X: Any) -> Any:
            with prototype.checks_for(X):
                return _predict_logits(estimator, int(any_class), X) if is_binary else estimator.predict(X)

        if not is_binary:
            return UserFit(predict)
        cut = _get_decision_threshold(estimator, rows.X, predict)
        return UserFit(predict, cut=cut, has_risks=hasattr(estimator, "predict_proba"))


def _predict_logits(estimator: Any, any_class: int, X: Any) -> Any:
    if not hasattr(estimator, "predict_proba"):
        return estimator.decision_function(X) if hasattr(estimator, "decision_function") else estimator.predict(X) - 0.5
    risks = np.asarray(estimator.predict_proba(X), float)
    if risks.ndim == 2:
        # A fit to one class has one column.
        risks = risks[:, 1] if risks.shape[1] > 1 else np.full(len(risks), float(any_class))
    return logits_of(
        risks, (lambda: estimator.decision_function(X)) if hasattr(estimator, "decision_function") else None
    )


def _get_decision_threshold(estimator: Any, X: Any, predict: Any) -> float:
    """Return the prediction from which a fitted classifier calls a row positive: 0 unless it has a threshold."""
    classifier = estimator
    while hasattr(classifier, "best_estimator_") or hasattr(classifier, "steps"):
        classifier = classifier.steps[-1][1] if hasattr(classifier, "steps") else classifier.best_estimator_
    threshold = getattr(classifier, "best_threshold_", getattr(classifier, "threshold", "auto"))
    if not hasattr(classifier, "response_method") or isinstance(threshold, str):
        return 0.0
    scorer = getattr(classifier, "_curve_scorer", None)
    positive_label = getattr(classifier, "pos_label", None) if scorer is None else scorer._get_pos_label()
    sign = -1 if positive_label == 0 else 1
    if not hasattr(estimator, "predict_proba"):
        cut = sign * threshold
    elif classifier.response_method != "decision_function":
        # Clipped as the predictions are.
        cut = sign * (logits_of([threshold])[0] if 0 <= threshold <= 1 else logit(np.clip(threshold, 0, 1)))
    else:
        from scipy.interpolate import make_interp_spline

        scores, indices = np.unique(estimator.decision_function(X), return_index=True)
        cut = make_interp_spline(scores, predict(X)[indices], k=min(1, len(scores) - 1))(sign * threshold)
    # A row at the threshold belongs to the positive label.
    return float(cut) + (0 if sign > 0 else 2 * kernels.TIE)


def _may_predict_risks(estimator: Any) -> bool:
    """Return whether an unfitted estimator can have predict_proba once it is fitted."""
    from sklearn.base import clone

    if hasattr(estimator, "predict_proba") or getattr(estimator, "final_estimator", "") is None:
        return True
    if hasattr(estimator, "steps"):
        return _may_predict_risks(estimator.steps[-1][1])
    if not (candidates := list(_iter_search_candidates(estimator))):
        return False
    for name, value in candidates:
        # A parameter may exist only together with another candidate of the grid.
        with suppress(ValueError, AttributeError):
            if _may_predict_risks(clone(estimator.estimator).set_params(**{name: value})):
                return True
    return _may_predict_risks(estimator.estimator)


def _iter_search_candidates(estimator: Any) -> Iterator[tuple[str, Any]]:
    """Yield each parameter name and non-numeric value that `estimator` tries, if it is a search."""
    grids = getattr(estimator, "param_grid", getattr(estimator, "param_distributions", ()))
    for grid in [grids] if isinstance(grids, Mapping) else grids:
        for name, values in grid.items():
            if isinstance(values, list | tuple):
                yield from (
                    (name, value) for value in values if isinstance(value, bool) or not isinstance(value, Number)
                )


def _iter_estimators(estimator: Any) -> Iterator[Any]:
    """Yield `estimator` and all estimators nested in it, including the candidates of its searches."""
    for part in (estimator, *_get_parameters(estimator).values()):
        if part is estimator or (hasattr(part, "get_params") and not isinstance(part, type)):
            yield part
            for _, candidate in _iter_search_candidates(part):
                if hasattr(candidate, "get_params") and not isinstance(candidate, type):
                    yield from _iter_estimators(candidate)


def _is_sklearn(code: Any) -> bool:
    return str(getattr(code, "__module__", "")).startswith("sklearn.")


def _unfitted(source: Any, params: dict[str, Any]) -> Any:
    from sklearn.base import clone

    try:
        if isinstance(source, type) or (callable(source) and not hasattr(source, "fit")):
            source, params = source(**params), {}
        estimator = clone(source, safe=False)
        if params:
            estimator.set_params(**params)
    except Exception as error:
        raise InputError(f"the estimator could not be made ({described(error)}). Check its params.") from error
    if not hasattr(estimator, "fit"):
        raise InputError(f"a {type(estimator).__name__} has no fit method. Give an estimator with fit and predict.")
    return estimator


def _get_parameters(estimator: Any) -> dict[str, Any]:
    return dict(estimator.get_params(deep=True)) if hasattr(estimator, "get_params") else {}
