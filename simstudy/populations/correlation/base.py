"""What every correlation offers: the two products of its root."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from simstudy.arrays import Floats
from simstudy.components import Component


class Root(Protocol):
    """A matrix L (p, p + shared), known by its products."""

    @property
    def shared(self) -> int:
        """How many more independent variables there are than predictors. They come last."""

    def mix(self, independent: Floats) -> Floats:
        """L z, for each column z of a matrix."""

    def loadings(self, coefficients: Floats) -> Floats:
        """Lᵀ β, for each column β of a matrix: the score βᵀx as a combination of the independent variables."""


@dataclass(frozen=True, eq=False)
class Cholesky:
    """Unlike a root from eigenvectors, it is the same on every processor."""

    matrix: Floats
    shared = 0

    @classmethod
    def of(cls, correlation: ArrayLike) -> "Cholesky":
        return cls(np.asarray(np.linalg.cholesky(np.asarray(correlation, float)), float))

    def mix(self, independent: Floats) -> Floats:
        return self.matrix @ independent

    def loadings(self, coefficients: Floats) -> Floats:
        return self.matrix.T @ coefficients


class Correlation(Component):
    # Sets the correlation of the normal variables behind the predictors, in place of their own.
    latent: bool = False

    @property
    def shared(self) -> int:
        return 0

    @abstractmethod
    def mix(self, independent: Floats) -> Floats: ...

    @abstractmethod
    def loadings(self, coefficients: Floats) -> Floats: ...

    def check(self, p: int) -> None:
        """Refuse a number of predictors for which this is no correlation matrix."""
