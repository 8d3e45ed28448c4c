"""The noise of a continuous outcome, and the test cases that stand for it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import erf, ndtr

from simstudy.arrays import Floats
from simstudy.components import Component
from simstudy.populations.base import joined
from simstudy.populations.quadrature import CROWDED, NORMAL_REACH, Nodes, even_grid, staggered
from simstudy.records import Cases

_CELLS_AT_ONCE = 2**18
# Tails are followed until they hold exp(−this) of the variance.
_TAIL = 16
# For a user's measure: the widest step of the outcome's grid at a node, and the fewest cases at all nodes together.
_WIDEST_STEP, _LEAST_CASES = 0.2, 2**13
# In SDs: a mean error up to this has its grid centred on 0.
_NEAR = 3.0


class Noise(Component):
    """Of a linear population. Its SD over the whole population is always 1."""

    # Makes it Student's t.
    df: Annotated[float, Field(ge=3, le=1e6)] | None = None
    # Its SD where the true mean is highest, over that where it is lowest.
    sd_ratio: Annotated[float, Field(ge=0.01, le=100)] = 1.0

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal(n) if self.df is None else rng.standard_t(self.df, n) * math.sqrt(1 - 2 / self.df)


@dataclass(frozen=True)
class Spread:
    """An SD in proportion to ratio^Φ(z), where z is the standardised true score."""

    ratio: float
    mean: float
    sd: float
    factor: float = 1.0

    @classmethod
    def averaging_one(cls, ratio: float, score: Nodes) -> "Spread":
        variance = score.weights @ cls(ratio, score.mean, score.sd)(score.fitted) ** 2
        return cls(ratio, score.mean, score.sd, 1 / math.sqrt(variance))

    def __call__(self, score: Floats) -> Floats:
        return np.asarray(self.factor * self.ratio ** ndtr((score - self.mean) / self.sd))


@dataclass(frozen=True)
class Outcomes:
    """The outcome at each node, as a mixture of normal distributions. Student's t is one, over its scale."""

    df: float | None
    spread: Spread | None
    # The share of the noise's variance that a group has in common. That part is normal, with one SD everywhere.
    icc: float

    def cases(self, nodes: Nodes, *, in_detail: bool) -> Cases:
        count = len(nodes.fitted)
        at_once = max(1, _CELLS_AT_ONCE // (len(self._variances[0]) * len(self._unseen(nodes)[0])))
        blocks = [range(first, min(first + at_once, count)) for first in range(0, count, at_once)]
        if in_detail:
            return joined([self._in_full(nodes.part(slice(rows.start, rows.stop)), rows, count) for rows in blocks])
        return joined([self._three_points(nodes.part(slice(rows.start, rows.stop))) for rows in blocks])

    def _three_points(self, nodes: Nodes) -> Cases:
        """At each node, errors of −c, 0 and c with the true mean, mean square and mean absolute value."""
        errors, variances, weights = self._mixture(nodes)
        z = errors / np.sqrt(2 * variances)
        absolute = (errors * erf(z) + np.sqrt(2 / math.pi * variances) * np.exp(-z * z)) @ weights
        reach, mean = (errors**2 + variances) @ weights / absolute, nodes.true_mean - nodes.fitted
        shares = np.array([absolute - mean, 2 * (reach - absolute), absolute + mean]).clip(0) / (2 * reach)
        y = nodes.fitted + reach * np.array([[-1], [0], [1]])
        return Cases(y.ravel(), np.tile(nodes.fitted, 3), (nodes.weights * shares).ravel())

    def _in_full(self, nodes: Nodes, rows: range, count: int) -> Cases:
        """At some `rows` of so many nodes."""
        errors, variances, weights = self._mixture(nodes)
        mean = (nodes.true_mean - nodes.fitted)[:, None]
        sd = np.sqrt(((errors - mean) ** 2 + variances) @ weights)[:, None]
        reach = math.asinh(NORMAL_REACH + _NEAR) + (self.spread is not None) + (_TAIL / (self.df - 2) if self.df else 0)
        z, shares = staggered(rows, max(math.ceil((reach + CROWDED) / _WIDEST_STEP), _LEAST_CASES // count), reach)
        # The absolute error has a kink at 0. Far from it too, neighbouring nodes share the grid's centre, so that only
        # the stagger moves it past a jump at a fixed error.
        grid = sd * (np.where(np.abs(mean) < _NEAR * sd, 0, np.round(mean / sd)) + z)
        heights, steepness = (weights / np.sqrt(2 * math.pi * variances))[..., None], -0.5 / variances[:, None]
        at_once = max(1, _CELLS_AT_ONCE // errors.size)
        for first in range(0, z.shape[1], at_once):
            exponents = (grid[:, first : first + at_once, None] - errors[:, None]) ** 2 * steepness
            shares[:, first : first + at_once] *= (np.exp(exponents, out=exponents) @ heights)[..., 0]
        shares *= nodes.weights[:, None] * sd
        return Cases((nodes.fitted[:, None] + grid).ravel(), np.repeat(nodes.fitted, z.shape[1]), shares.ravel())

    def _mixture(self, nodes: Nodes) -> tuple[Floats, Floats, Floats]:
        """The mean and the variance of outcome − prediction (nodes, components), and the components' weights."""
        (scales, scale_weights), (offsets, offset_weights) = self._variances, self._unseen(nodes)
        scores = nodes.true_mean[:, None] + offsets
        own = np.ones_like(scores) if self.spread is None else self.spread(scores) ** 2
        normal = self.icc + (nodes.true_sd**2 if self.spread is None else 0)
        variances = normal + (1 - self.icc) * own[:, :, None] * scales
        errors = (scores - nodes.fitted[:, None]).repeat(len(scales), axis=1)
        return errors, variances.reshape(errors.shape), np.outer(offset_weights, scale_weights).ravel()

    def _unseen(self, nodes: Nodes) -> tuple[Floats, Floats]:
        """Nodes for the part of the true score that the fitted one leaves open. Unless it sets the SD, it is noise."""
        if self.spread is None or not nodes.true_sd:
            return np.zeros(1), np.ones(1)
        least_sd = self.spread.factor * min(self.spread.ratio, 1)
        z, weights = even_grid(float(np.clip(0.5 * least_sd / nodes.true_sd, 1 / 32, 0.4)))
        return nodes.true_sd * z, weights

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        """The variances of the normal distributions that make up the noise, and their weights."""
        if self.df is None:
            return np.ones(1), np.ones(1)
        # An even grid on the logarithm of χ² / df.
        sd = math.sqrt(2 / self.df)
        logs = np.arange(-2 * _TAIL / (self.df - 2) - 6 * sd, 6 * sd, min(0.5, 0.7 * sd))
        weights = np.exp(self.df / 2 * (logs - np.expm1(logs)))
        weights /= weights.sum()
        return np.exp(-logs) / (weights @ np.exp(-logs)), weights
