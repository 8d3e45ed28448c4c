"""The distribution of one predictor, as a rising function of a standard normal variable."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from simstudy.arrays import Floats

# The series for the correlation of two predictors is exact to 1e-5 up to a latent correlation of 0.99.
HERMITE_TERMS = 400


class Margin(ABC):
    # How many columns it fills.
    width = 1
    # Far out, it grows as exp(growth × z).
    growth = 0.0

    @abstractmethod
    def columns(self, latent: Floats) -> Floats:
        """From (predictors, n) to (predictors × width, n)."""

    @abstractmethod
    def hermite(self) -> Floats:
        """a, so that two predictors correlate as Σ aₘ a′ₘ ρᵐ, m from 1, if their normal variables do as ρ (Mehler)."""


@dataclass(frozen=True)
class Gaussian(Margin):
    def columns(self, latent: Floats) -> Floats:
        return latent

    def hermite(self) -> Floats:
        return np.append(1.0, np.zeros(HERMITE_TERMS - 1))


@dataclass(frozen=True)
class LogNormal(Margin):
    """With mean 0 and SD 1. A negative `growth` mirrors it."""

    growth: float

    @classmethod
    def with_skewness(cls, skewness: float) -> "LogNormal":
        # Its coefficient of variation c solves c³ + 3c = skewness.
        variation = 2 * math.sinh(math.asinh(skewness / 2) / 3)
        return cls(math.copysign(math.sqrt(math.log1p(variation**2)), skewness))

    def columns(self, latent: Floats) -> Floats:
        return np.expm1(self.growth * (latent - self.growth / 2)) / self._variation

    def hermite(self) -> Floats:
        return np.cumprod(self.growth / np.sqrt(np.arange(1, HERMITE_TERMS + 1))) / self._variation

    @property
    def _variation(self) -> float:
        return math.copysign(math.sqrt(math.expm1(self.growth**2)), self.growth)


@dataclass(frozen=True)
class Levels(Margin):
    """An indicator for each level but the first. Its correlation with others is that of the level's number."""

    shares: tuple[float, ...]

    @property
    def width(self) -> int:  # type: ignore[override]
        return len(self.shares) - 1

    def columns(self, latent: Floats) -> Floats:
        above = (latent[:, None] > self._thresholds[:, None]).astype(float)
        above[:, :-1] -= above[:, 1:]
        return above.reshape(-1, latent.shape[1])

    def hermite(self) -> Floats:
        thresholds, numbers = self._thresholds, np.arange(len(self.shares))
        before, term = np.zeros(self.width), np.exp(-(thresholds**2) / 2) / math.sqrt(2 * math.pi)
        coefficients = np.empty(HERMITE_TERMS)
        for m in range(1, HERMITE_TERMS + 1):
            coefficients[m - 1] = term.sum() / math.sqrt(m)
            before, term = term, (thresholds * term - math.sqrt(m - 1) * before) / math.sqrt(m)
        return coefficients / math.sqrt(self.shares @ numbers**2 - (self.shares @ numbers) ** 2)

    @property
    def _thresholds(self) -> Floats:
        return np.asarray(ndtri(np.cumsum(self.shares[:-1])))
