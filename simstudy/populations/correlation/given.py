"""Correlations that are given value by value, with a row for each predictor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.linalg import lapack

from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.populations.correlation.base import Cholesky, Correlation

Rows = Annotated[tuple[Annotated[tuple[float, ...], Field(min_length=1)], ...], Field(min_length=1)]


@dataclass(frozen=True, eq=False)
class _Loadings:
    # A column per factor, and one of the SD that each predictor has of its own.
    common: Floats
    own: Floats


class Factors(Correlation):
    """A factor model with given loadings: a row per predictor, of its correlations with independent factors."""

    kind = "factors"
    values: Rows

    @model_validator(mode="after")
    def _leaves_each_predictor_some_variance(self) -> Self:
        if len({len(row) for row in self.values}) > 1:
            raise InputError("the rows differ in length. Give each predictor a loading on every factor.")
        if (explained := np.square(self.values).sum(axis=1)).max() >= 1:
            raise InputError(
                f"the squared loadings of predictor {explained.argmax() + 1} add up to {explained.max():.3g}. "
                "Keep them below 1."
            )
        return self

    @property
    def shared(self) -> int:
        return len(self.values[0])

    def mix(self, independent: Floats) -> Floats:
        return self._parts.own * independent[: -self.shared] + self._parts.common @ independent[-self.shared :]

    def loadings(self, coefficients: Floats) -> Floats:
        return np.vstack([self._parts.own * coefficients, self._parts.common.T @ coefficients])

    def check(self, p: int) -> None:
        _require_a_row_each("matrix of loadings", len(self.values), p)

    @cached_property
    def _parts(self) -> _Loadings:
        common = np.array(self.values)
        return _Loadings(common, np.sqrt(1 - (common**2).sum(axis=1, keepdims=True)))


class Matrix(Correlation):
    """A correlation matrix given in full."""

    kind = "matrix"
    values: Rows

    @model_validator(mode="after")
    def _is_a_correlation_matrix(self) -> Self:
        if any(len(row) != len(self.values) for row in self.values):
            raise InputError(f"the matrix has {len(self.values)} rows, so each needs {len(self.values)} values.")
        matrix = np.array(self.values)
        if not (np.allclose(matrix, matrix.T) and np.allclose(matrix.diagonal(), 1)):
            raise InputError("a correlation matrix is symmetric, with 1 on its diagonal. Check the values.")
        if failing := lapack.dpotrf(matrix - 1e-12 * np.eye(len(matrix)), lower=1)[1]:
            smallest = np.linalg.eigvalsh(matrix)[0]
            raise InputError(
                f"the matrix is not positive definite (its smallest eigenvalue is {smallest:.2g}), so no predictors "
                f"have it. Weaken the correlations among the first {failing} predictors."
            )
        return self

    def mix(self, independent: Floats) -> Floats:
        return self._root.mix(independent)

    def loadings(self, coefficients: Floats) -> Floats:
        return self._root.loadings(coefficients)

    def check(self, p: int) -> None:
        _require_a_row_each("correlation matrix", len(self.values), p)

    @cached_property
    def _root(self) -> Cholesky:
        return Cholesky.of(self.values)


def _require_a_row_each(what: str, rows: int, p: int) -> None:
    if rows != p:
        raise InputError(f"the {what} has {rows:,} rows, but there are {p:,} predictors. Make them agree.")
