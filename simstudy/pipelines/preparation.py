"""What a pipeline's steps have decided about the predictors, and a fit that takes them as they were before."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.records import Fitted, LinearFits, filled


class Preparation(NamedTuple):
    """Applied in this order. Each has a row per resample, and the first three a value for each of the p columns."""

    fill: Floats | None = None
    centre: Floats | None = None
    scale: Floats | None = None
    # A resample that keeps fewer columns than another ends with −1.
    keep: Integers | None = None

    def of_resample(self, index: int) -> "Preparation":
        fill, centre, scale = (None if each is None else each[index : index + 1] for each in self[:3])
        keep = None if self.keep is None else self.keep[index, self.keep[index] >= 0][None]
        return Preparation(fill, centre, scale, keep)

    def apply(self, X: Floats) -> Floats:
        """For a single resample."""
        kept = slice(None) if self.keep is None else self.keep[0]
        # Taken by column, which is how the kernels read them.
        X = X.T[kept].T
        if self.fill is not None:
            X = filled(X, self.fill[0, kept])
        if self.centre is not None and self.scale is not None:
            X = (X - self.centre[0, kept]) / self.scale[0, kept]
        return X

    def before(self, fitted: Fitted, p: int, status: Integers) -> Fitted:
        """`fitted`, for unprepared predictors. A linear fit stays linear, so that its truth stays exact."""
        if not isinstance(fitted, LinearFits):
            return _PreparedFit(self, fitted, status)
        intercepts, slopes = fitted.coefficients[:, 0], fitted.coefficients[:, 1:]
        if self.keep is not None:
            # The spare column takes the entries of −1.
            spread = np.zeros((len(slopes), p + 1))
            spread[np.arange(len(slopes))[:, None], self.keep] = slopes
            slopes = spread[:, :p]
        if self.centre is not None and self.scale is not None:
            slopes = slopes / self.scale
            intercepts = intercepts - (slopes * self.centre).sum(axis=1)
        return LinearFits(np.concatenate([intercepts[:, None], slopes], axis=1, dtype=float), status, self.fill)


def get_unprepared_fit(fitted: Fitted) -> Fitted:
    """Return the model's own fit, which takes prepared predictors."""
    return fitted.fitted if isinstance(fitted, _PreparedFit) else fitted


def columns_used(fitted: Fitted) -> Integers | None:
    """Those that a fit's predictions can depend on. None for a user's model after no selection, which does not say."""
    if isinstance(fitted, LinearFits):
        return np.flatnonzero(fitted.coefficients[0, 1:])
    keep = fitted.preparation.keep if isinstance(fitted, _PreparedFit) else None
    return None if keep is None else keep[0]


@dataclass(frozen=True, eq=False)
class _PreparedFit:
    preparation: Preparation
    fitted: Fitted
    status: Integers

    def predict(self, X: Floats) -> Floats:
        return self.fitted.predict(self.preparation.apply(X))
