"""What every measure has in common."""

import math
from abc import abstractmethod
from typing import ClassVar, Literal, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from simstudy.arrays import Floats
from simstudy.components import Component, is_built_in
from simstudy.errors import InputError
from simstudy.records import Cases, Outcome


class Measure(Component):
    outcome: ClassVar[Outcome]
    title: ClassVar[str] = ""
    # None where the best value lies in the middle, as for calibration.
    better: ClassVar[Literal["higher", "lower"] | None]
    # That value.
    ideal: ClassVar[float | None] = None
    # The values that it can take.
    bounds: ClassVar[tuple[float, float]] = (-math.inf, math.inf)

    def model_post_init(self, _: object, /) -> None:
        # Any other value would be taken for "lower".
        if getattr(self, "better", "") not in ("higher", "lower", None):
            raise InputError(f'{type(self).__name__} needs better = "higher", "lower" or None.')
        if not isinstance(getattr(self, "outcome", None), Outcome):
            raise InputError(f"{type(self).__name__} needs outcome = BINARY or CONTINUOUS, from simstudy.records.")

    @abstractmethod
    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        """Scores (parts, B) of link-scale predictions (B, n) of y (n,), under weights (parts, B, n).

        The parts, such as the rows in a resample and those left out, share the work on the predictions.
        """

    def __call__(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        """Scores in the shape of `weights` less its last axis, with NaN for each that is undefined."""
        y, prediction, weights = (np.ascontiguousarray(each, float) for each in (y, prediction, weights))
        prediction = prediction.reshape(-1, len(y))
        with np.errstate(all="ignore"):
            scores = self.score(y, prediction, weights.reshape(-1, *prediction.shape))
        # The empty index turns a single score into a number.
        return np.where(np.isfinite(scores), scores, np.nan).reshape(weights.shape[:-1])[()]

    @property
    def cut(self) -> float:
        """The prediction at which the score jumps, if it does. Exact truth puts a cell's edge there."""
        return 0.0

    def shift(self, tuned_cut: Floats | float) -> Floats | float:
        """What to take from the predictions of a pipeline that has tuned a threshold, so that `cut` stands there."""
        return 0.0

    @property
    def needs_risks(self) -> bool:
        """False if the order of the predictions, and their side of `cut`, are all that it uses."""
        return self.outcome.has_events

    def cut_to_bounds(self, values: ArrayLike) -> Floats:
        # Bounds that a user's class inherits are those of another measure.
        are_its_own = is_built_in(self) or "bounds" in vars(type(self))
        return np.asarray(np.clip(values, *(self.bounds if are_its_own else Measure.bounds)), float)

    def no_information(self, cases: Cases) -> float:
        """The score over all pairs of an outcome and a prediction."""
        outcomes, which = np.unique(cases.y, return_inverse=True)
        outcome_weights = np.bincount(which, cases.weights).astype(float)
        return self._on_pairs(outcomes, outcome_weights, cases.prediction, cases.weights)

    def _on_pairs(self, y: Floats, y_weights: Floats, prediction: Floats, prediction_weights: Floats) -> float:
        weights = np.outer(y_weights, prediction_weights).ravel()
        return float(self(np.repeat(y, len(prediction)), np.tile(prediction, len(y)), weights))

    def for_outcome(self, outcome: Outcome) -> "Measure":
        if outcome != self.outcome:
            raise InputError(
                f"{self.kind} is a measure for a {self.outcome.name} outcome, but this one is {outcome.name}. "
                f"Use one such as {outcome.default_measures[0]}."
            )
        return self


class MeanLoss(Measure):
    """A measure that is the mean of a value for each row, as nested cross-validation needs."""

    @abstractmethod
    def losses(self, y: Floats, prediction: Floats) -> Floats:
        """(B, n), of link-scale predictions (B, n)."""

    def score(self, y: Floats, prediction: Floats, weights: Floats) -> Floats:
        return weighted_mean(self.losses(y, prediction), weights)


def is_mean_loss(measure: Measure) -> TypeGuard[MeanLoss]:
    """A subclass with a score of its own has inherited the losses of another measure."""
    return type(measure).score is MeanLoss.score


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """The mean over the last axis. einsum needs no temporary array and, unlike BLAS, no threads."""
    mean: Floats = np.einsum("...i,...i->...", values, weights) / weights.sum(axis=-1)
    return mean
