"""Correlation between predictors, as a root L with LLᵀ = Σ."""

from simstudy.populations.correlation.base import Cholesky, Correlation, Root
from simstudy.populations.correlation.given import Factors, Matrix
from simstudy.populations.correlation.structured import AR1, Blocks, Exchangeable, Independent, Modules

__all__ = [
    "AR1",
    "CORRELATIONS",
    "Blocks",
    "Cholesky",
    "Correlation",
    "Exchangeable",
    "Factors",
    "Independent",
    "Matrix",
    "Modules",
    "Root",
]

CORRELATIONS: tuple[type[Correlation], ...] = (Independent, Exchangeable, AR1, Blocks, Modules, Factors, Matrix)
