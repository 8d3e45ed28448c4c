"""Correlations of a few parameters, for any number of predictors. None builds a p × p matrix."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.linalg import lapack

from simstudy.arrays import Floats, Integers
from simstudy.components import Positive, Whole
from simstudy.errors import InputError
from simstudy.populations.correlation.base import Correlation

Rho = Annotated[float, Field(gt=-1, lt=1)]


class Independent(Correlation):
    """No correlation."""

    kind = "independent"

    def mix(self, independent: Floats) -> Floats:
        return independent

    def loadings(self, coefficients: Floats) -> Floats:
        return coefficients


class Exchangeable(Correlation):
    """Every pair has correlation rho."""

    kind = "exchangeable"
    rho: Rho

    def mix(self, independent: Floats) -> Floats:
        own, shared = math.sqrt(1 - self.rho), math.sqrt(1 + (len(independent) - 1) * self.rho)
        mixed: Floats = own * independent + (shared - own) * independent.mean(axis=0)
        return mixed

    def loadings(self, coefficients: Floats) -> Floats:
        # This root is symmetric.
        return self.mix(coefficients)

    def check(self, p: int) -> None:
        if 1 + (p - 1) * self.rho <= 0:
            raise InputError(
                f"{p} predictors cannot all have correlation {self.rho}. Raise rho above {-1 / (p - 1):.3g}."
            )


class AR1(Correlation):
    """Predictors j and k have correlation rho^|j − k|."""

    kind = "ar1"
    rho: Rho

    def mix(self, independent: Floats) -> Floats:
        return self._solve(independent, "N")

    def loadings(self, coefficients: Floats) -> Floats:
        return self._solve(coefficients, "T")

    def _solve(self, vectors: Floats, transposed: Literal["N", "T"]) -> Floats:
        # L⁻¹ has two bands, since x[j] = rho × x[j − 1] + √(1 − rho²) × z[j].
        bands = np.outer([1, -self.rho], np.ones(len(vectors))) / math.sqrt(1 - self.rho**2)
        bands[0, 0] = 1
        solved: Floats = lapack.dtbtrs(bands, vectors, uplo="L", trans=transposed)[0]
        return solved


class Blocks(Correlation):
    """Runs of predictors with correlation rho within each, and `between` across them."""

    kind = "blocks"
    # Of every block but perhaps the last, or of each in turn.
    size: Positive | Annotated[tuple[Positive, ...], Field(min_length=1)]
    rho: Rho
    between: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @property
    def shared(self) -> int:
        return 1

    def mix(self, independent: Floats) -> Floats:
        mixed: Floats = self._within(independent[:-1]) + math.sqrt(self.between) * independent[-1]
        return mixed

    def loadings(self, coefficients: Floats) -> Floats:
        return np.vstack([self._within(coefficients), math.sqrt(self.between) * coefficients.sum(axis=0)])

    def check(self, p: int) -> None:
        sizes = self._sizes(p)
        if sizes.sum() != p:
            raise InputError(f"the blocks hold {sizes.sum():,} predictors, but there are {p:,}. Make them agree.")
        if self._variances_of_sums(sizes).min() <= 0:
            lowest = (sizes.max() * self.between - 1) / (sizes.max() - 1)
            raise InputError(
                f"blocks of {sizes.max()} cannot have rho = {self.rho} with between = {self.between}. "
                f"Raise rho above {lowest:.3g}."
            )

    def _within(self, vectors: Floats) -> Floats:
        """The symmetric root of what is left once `between` is taken from every entry."""
        sizes, own = self._sizes(len(vectors)), math.sqrt(1 - self.rho)
        sums = np.add.reduceat(vectors, sizes.cumsum() - sizes)
        common = ((np.sqrt(self._variances_of_sums(sizes)) - own) / sizes)[:, None] * sums
        mixed: Floats = own * vectors + common.repeat(sizes, axis=0)
        return mixed

    def _variances_of_sums(self, sizes: Integers) -> Floats:
        return 1 - self.rho + sizes * (self.rho - self.between)

    def _sizes(self, p: int) -> Integers:
        return np.diff(np.arange(0, p, self.size), append=p) if isinstance(self.size, int) else np.array(self.size)


class Modules(Correlation):
    """Runs of predictors that each follow one factor, as co-expressed genes do. Any further ones are independent."""

    kind = "modules"
    count: Annotated[Whole, Field(ge=1, le=1_000_000)]
    # By default, the modules share out all predictors.
    size: Positive | None = None
    # A predictor's correlation with its factor: one for all, or falling evenly from a module's first to its last.
    loading: Rho | tuple[Rho, Rho]

    @property
    def shared(self) -> int:
        return self.count

    def mix(self, independent: Floats) -> Floats:
        own, factors = independent[: -self.count], independent[-self.count :]
        sizes, loadings = self._shape(len(own))
        mixed: Floats = np.sqrt(1 - loadings**2) * own
        mixed[: sizes.sum()] += loadings[: sizes.sum()] * factors.repeat(sizes, axis=0)
        return mixed

    def loadings(self, coefficients: Floats) -> Floats:
        sizes, loadings = self._shape(len(coefficients))
        on_factors = np.add.reduceat(loadings * coefficients, sizes.cumsum() - sizes)
        return np.vstack([np.sqrt(1 - loadings**2) * coefficients, on_factors])

    def check(self, p: int) -> None:
        if (needed := self.count * (self.size or 1)) > p:
            raise InputError(f"the modules need {needed:,} predictors, but there are {p:,}. Use fewer or smaller ones.")

    def _shape(self, p: int) -> tuple[Integers, Floats]:
        """The size of each module, and every predictor's loading as a column."""
        sizes = np.full(self.count, self.size) if self.size else np.diff(np.arange(self.count + 1) * p // self.count)
        place = np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)
        first, last = np.broadcast_to(self.loading, 2)
        loadings = np.zeros((p, 1))
        loadings[: len(place), 0] = first + (last - first) * place / np.maximum(sizes - 1, 1).repeat(sizes)
        return sizes, loadings
