"""The joint distribution of the predictors: how to draw from it, and how to integrate over it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError
from simstudy.layout import Layout
from simstudy.populations.patterns import all_patterns, pattern_probabilities
from simstudy.populations.quadrature import Nodes
from simstudy.populations.score import Score
from simstudy.records import Distinct, Fitted, Sample

CELLS_DRAWN_AT_ONCE = 2**22


def in_blocks(rows: int, p: int, most: int = CELLS_DRAWN_AT_ONCE) -> list[int]:
    """The numbers of rows to draw in turn, so that memory does not grow with p."""
    at_once = max(1, min(most, CELLS_DRAWN_AT_ONCE // p))
    return [min(at_once, rows - first) for first in range(0, rows, at_once)]


class Grid(NamedTuple):
    """For a continuous fitted score: about so many nodes, none of which stands for both sides of `cut`."""

    resolution: int
    cut: float = 0.0


class Distribution(ABC):
    layout: Layout

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        """Predictors (n, p) of independent subjects."""

    @abstractmethod
    def exact_nodes(self, true: Score, fitted: Fitted, sample: Sample, grid: Grid) -> Nodes | None:
        """For a fit to `sample`. None if they can only be simulated."""

    @abstractmethod
    def score_nodes(self, score: Score, *, for_variance: bool = False) -> Iterator[list[Nodes]]:
        """A score's own distribution. Unless it is exact, as independent approximations, in ever finer rounds."""

    @abstractmethod
    def shifted(self, mean: Floats, sd: float) -> "Distribution":
        """With the normal variable behind each predictor given this mean and SD."""

    def draw_in_groups(self, groups: Integers, icc: float, rng: np.random.Generator) -> Floats:
        """A row repeats its group's typical one by chance, so that two rows of a group correlate as `icc`."""
        own, typical = self.draw(len(groups), rng), self.draw(int(groups[-1]) + 1, rng)
        return np.where(rng.random((len(groups), 1)) < icc**0.5, typical[groups], own)

    def not_drawn(self, sample: Sample) -> "Distribution":
        """Where test cases come from."""
        return self


@dataclass(frozen=True, eq=False)
class Listed(Distribution):
    """Every possible row, with its probability."""

    patterns: Floats
    probabilities: Floats
    layout: Layout

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self.patterns[rng.choice(len(self.patterns), n, p=self.probabilities)]

    def exact_nodes(self, true: Score, fitted: Fitted, sample: Sample, grid: Grid) -> Nodes:
        return Nodes(fitted.predict(self.patterns)[0], self.not_drawn(sample).probabilities, true(self.patterns))

    def score_nodes(self, score: Score, *, for_variance: bool = False) -> Iterator[list[Nodes]]:
        values = score(self.patterns)
        yield [Nodes(values, self.probabilities, values)]

    def not_drawn(self, sample: Sample) -> "Listed":
        return self


@dataclass(frozen=True, eq=False)
class BinaryPatterns(Listed):
    prevalences: Floats
    correlation: Floats

    @classmethod
    def of(cls, prevalences: Floats, correlation: Floats) -> "BinaryPatterns":
        p, probabilities = len(prevalences), pattern_probabilities(prevalences, correlation)
        return cls(all_patterns(p), probabilities, Layout.numbered(p), prevalences, correlation)

    def shifted(self, mean: Floats, sd: float) -> Distribution:
        return self.of(ndtr((ndtri(self.prevalences) + mean) / sd), self.correlation)


@dataclass(frozen=True, eq=False)
class RealRows(Listed):
    """A table's subjects. Test cases are those that a sample did not draw."""

    rows: Distinct

    @property
    def sds(self) -> Floats:
        deviations = self.patterns - self.patterns[0]
        deviations -= self.probabilities @ deviations
        return np.asarray(np.sqrt(self.probabilities @ deviations**2))

    def not_drawn(self, sample: Sample) -> Listed:
        left = self.rows.copies_left(sample.drawn)
        return replace(self, probabilities=left / left.sum())

    def shifted(self, mean: Floats, sd: float) -> Distribution:
        raise InputError("real predictors have no mean or sd to set. Give a population with another table instead.")
