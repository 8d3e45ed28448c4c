"""Nodes and weights for integrals over a population."""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats

# The mass beyond this many standard deviations is 1e-15.
NORMAL_REACH = 8.0
# The length of the part of a `staggered` grid that crowds towards 0. It ends 1e-12 short of it.
CROWDED = 3.2
# Its multiples spread more evenly over a cell than those of any other number.
_GOLDEN = (math.sqrt(5) - 1) / 2


class Nodes(NamedTuple):
    """Values of a fitted score with their probabilities. At each, the true score is normal."""

    fitted: Floats
    weights: Floats
    true_mean: Floats
    true_sd: float = 0.0

    @property
    def mean(self) -> float:
        """Of the fitted score."""
        return float(self.weights @ self.fitted / self.weights.sum())

    @property
    def sd(self) -> float:
        """Of the fitted score."""
        return math.sqrt(self.weights @ (self.fitted - self.mean) ** 2 / self.weights.sum())

    @property
    def quartiles(self) -> Floats:
        return np.asarray(np.quantile(self.fitted, [0.25, 0.5, 0.75], weights=self.weights, method="inverted_cdf"))

    @property
    def spread(self) -> float:
        """The SD, or the interquartile range where a heavy tail makes that the smaller."""
        sd, between = self.sd, float(np.ptp(self.quartiles))
        return min(sd, between) if between > 1e-9 * sd else sd

    @property
    def varies(self) -> bool:
        """By more than rounding error."""
        return self.sd > 1e-12 * abs(self.mean)

    def part(self, which: slice) -> "Nodes":
        return Nodes(self.fitted[which], self.weights[which], self.true_mean[which], self.true_sd)


def even_grid(step: float, edge: float = 0.0) -> tuple[Floats, Floats]:
    """For a standard normal variable: the middles of equal cells, two of which meet at `edge`.

    For a smooth integrand the error falls exponentially with the step, and with a jump at the edge, as its square.
    Gauss–Hermite nodes cannot be lined up with a jump.
    """
    cells = math.ceil(NORMAL_REACH / step)
    z = edge % step + step * (np.arange(-cells, cells) + 0.5)
    density = np.exp(-z * z / 2)
    return z, density / density.sum()


def staggered(rows: range, points: int, reach: float) -> tuple[Floats, Floats]:
    """For each of some numbered rows, nodes and cell widths: so many on each side of 0, as far as ±sinh(reach).

    They crowd towards 0, so that a kink there costs no accuracy, and spread out as sinh does, to reach a heavy tail.
    Each row's grid is shifted by another share of a cell, so that the errors at a jump cancel over the rows.
    """
    step = (reach + CROWDED) / points
    even = step * (np.arange(points) + np.array(rows)[:, None] * _GOLDEN % 1) - CROWDED
    stretched = even - np.exp(-even)
    bent = np.logaddexp(0, stretched)
    nodes, widths = np.sinh(bent), step * np.cosh(bent) * np.exp(stretched - bent) * (1 + np.exp(-even))
    return np.hstack([-nodes, nodes]), np.hstack([widths, widths])
