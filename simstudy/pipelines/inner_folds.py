"""Make the inner cross-validation of a scikit-learn estimator keep a subject's copies and a group's rows together."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Integers
from simstudy.errors import InputError
from simstudy.pipelines.adapters import Rows

# Replaces the closed-form leave-one-out of RidgeCV, which cannot hold out several rows at once.
_RIDGE_FOLD_COUNT = 10


class UnitSplitter:
    """A scikit-learn splitter that applies `splitter` to units, and gives all rows of a unit the unit's assignment.

    A unit is a group if `has_groups`, and otherwise a subject with its copies.
    """

    def __init__(self, splitter: Any, rows: Rows, *, has_groups: bool) -> None:
        self._splitter, self._rows, self._has_groups = splitter, rows, has_groups
        self._lost_groups = False

    def __deepcopy__(self, memo: object) -> "UnitSplitter":
        # A search clones its estimator for every fit, and `check_groups` must see the splits of all clones.
        return self

    def check_groups(self) -> None:
        """Raise InputError if a split could not identify the groups. An enclosing search hides the first such error."""
        if self._lost_groups:
            raise InputError(
                "the estimator cross-validates inside another search or after a sampler, where the group of a row "
                'cannot be recovered. Use a single search, or accept the leak with the model option copies="apart".'
            )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return sum(1 for _ in (self.split(self._rows.X, self._rows.y) if X is None else self.split(X, y)))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Integers, Integers]]:
        from sklearn.model_selection import KFold, StratifiedKFold

        units, splitter = self._find_units(X, y), copy.deepcopy(self._splitter)
        if splits_by_group(splitter):
            yield from splitter.split(X, y, units)
            return
        _, first_rows, units = np.unique(units, return_index=True, return_inverse=True)
        unit_y = None if y is None else np.asarray(y)[first_rows]
        if unit_y is not None and self._has_groups:
            # A group with both classes is stratified as one with events.
            np.maximum.at(unit_y, units, np.asarray(y))
        if isinstance(splitter, StratifiedKFold) and unit_y is not None:
            # Every fold needs a unit with each class, and scikit-learn needs one stratum that fills all folds.
            max_folds = min(
                pd.Series(units).groupby(np.asarray(y)).nunique().min(), pd.Series(unit_y).value_counts().max()
            )
            splitter.n_splits = max(2, min(splitter.n_splits, int(max_folds)))
        elif isinstance(splitter, KFold):
            splitter.n_splits = max(2, min(splitter.n_splits, len(first_rows)))
        for training_units, test_units in splitter.split(first_rows[:, None], unit_y):
            yield np.flatnonzero(np.isin(units, training_units)), np.flatnonzero(np.isin(units, test_units))

    def _find_units(self, X: Any, y: Any) -> Integers:
        """Return each row's unit. Below another search or a sampler, `X` holds other rows than the resample."""
        rows = self._rows
        if np.shape(X)[0] == len(rows.y) and (y is None or _have_equal_ties(y, rows.y)):
            return rows.groups
        hashes = _hash_rows(X)
        if not self._has_groups:
            return np.asarray(pd.factorize(hashes)[0], np.int64)
        pairs = pd.DataFrame({"hash": _hash_rows(rows.X), "group": rows.groups}).drop_duplicates()
        indices = pd.Index(pairs["hash"]).get_indexer(hashes) if pairs["hash"].is_unique else np.array([-1])
        self._lost_groups |= bool((indices < 0).any())
        self.check_groups()
        return np.asarray(pairs["group"].to_numpy()[indices], np.int64)


def keep_units_together(estimator: Any, rows: Rows, *, has_groups: bool, is_classification: bool) -> None:
    """Replace the `cv` of `estimator` by a `UnitSplitter` that otherwise splits in the same way."""
    from sklearn.linear_model import RidgeClassifierCV, RidgeCV
    from sklearn.model_selection import StratifiedShuffleSplit, check_cv

    cv = estimator.cv
    if cv is None and isinstance(estimator, RidgeCV | RidgeClassifierCV):
        cv = _RIDGE_FOLD_COUNT
        if estimator.scoring is None and isinstance(estimator, RidgeCV):
            estimator.scoring = "neg_mean_squared_error"
    if isinstance(cv, float):
        # The validation proportion of TunedThresholdClassifierCV.
        cv = StratifiedShuffleSplit(1, test_size=cv, random_state=estimator.random_state)
    elif cv is None or isinstance(cv, int | np.integer):
        cv = check_cv(cv, rows.y, classifier=is_classification)
    # "prefit" and lists of indices describe no way to split.
    if hasattr(cv, "get_n_splits"):
        estimator.cv = UnitSplitter(cv, rows, has_groups=has_groups)


def accepts_splitter(estimator: Any) -> bool:
    """Return whether `estimator` has a parameter `cv` that can be a splitter and not only a number of folds."""
    constraints = getattr(estimator, "_parameter_constraints", {}).get("cv", ["cv_object"])
    return hasattr(estimator, "cv") and "cv_object" in constraints


def splits_by_group(cv: Any) -> bool:
    return hasattr(cv, "get_metadata_routing") and bool(cv.get_metadata_routing().consumes("split", ["groups"]))


def _have_equal_ties(first: Any, second: Any) -> bool:
    """Return whether two outcome vectors are equal up to an encoding or a transformation."""
    return np.array_equal(pd.factorize(np.ravel(first))[0], pd.factorize(np.ravel(second))[0])


def _hash_rows(X: Any) -> Any:
    frame = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
    # Single precision, because a matrix product can differ in its last bits between identical rows.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("number").columns, np.float32))
    return pd.util.hash_pandas_object(frame, index=False).to_numpy()
