"""Predictors made from correlated normal variables, one for each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from simstudy import limits
from simstudy.arrays import Flags, Floats, Integers
from simstudy.layout import Layout
from simstudy.populations.correlation import Cholesky, Root
from simstudy.populations.distribution import CELLS_DRAWN_AT_ONCE, Distribution, Grid
from simstudy.populations.margins import Gaussian, Margin
from simstudy.populations.quadrature import Nodes, even_grid
from simstudy.populations.score import Score, Term
from simstudy.populations.sobol import rounds_of_nodes
from simstudy.records import Fitted, LinearFits, Sample

# Link-scale predictions of neighbouring nodes differ by at most this, unless that takes too many nodes.
_COARSEST_STEP = 0.25
_MOST_NODES = 2**16
_NODES_FOR_TARGETS = 2**14


class Reduced(NamedTuple):
    """Some of the predictors, and then a normal one for each of some linear scores, which stands for all the rest."""

    copula: "Copula"
    kept: Integers
    # Of each score, with its intercept first.
    coefficients: Floats


@dataclass(frozen=True, eq=False)
class Copula(Distribution):
    # Each margin, and how many predictors in a row have it.
    runs: Sequence[tuple[Margin, int]]
    root: Root
    layout: Layout
    # Of the normal variables. None is 0.
    mean: Floats | None = None
    sd: float = 1.0

    @classmethod
    def of(cls, margins: Sequence[Margin], root: Root, layout: Layout) -> "Copula":
        return cls([(margin, len(list(run))) for margin, run in groupby(margins)], root, layout)

    def draw(self, n: int, rng: np.random.Generator) -> Floats:
        return self._from_independent(rng.standard_normal((self._sources, n)))

    def draw_in_groups(self, groups: Integers, icc: float, rng: np.random.Generator) -> Floats:
        own, typical = (rng.standard_normal((self._sources, n)) for n in (len(groups), groups[-1] + 1))
        return self._from_independent(math.sqrt(1 - icc) * own + math.sqrt(icc) * typical.take(groups, axis=1))

    def shifted(self, mean: Floats, sd: float) -> Distribution:
        return replace(self, mean=mean, sd=sd)

    def exact_nodes(self, true: Score, fitted: Fitted, sample: Sample, grid: Grid) -> Nodes | None:
        return self._normal_nodes(true, fitted.coefficients[0], grid) if isinstance(fitted, LinearFits) else None

    def score_nodes(self, score: Score, *, for_variance: bool = False) -> Iterator[list[Nodes]]:
        if exact := self._normal_nodes(score, score.coefficients, Grid(_NODES_FOR_TARGETS)):
            return iter([[exact]])
        needed = self.needed_by(score.coefficients[None], score.columns_in_terms)
        limits.SHAPING_PREDICTORS.enforce(len(needed))
        small, kept, (coefficients,) = self.reduced(score.coefficients[None], needed)
        small_score = score.within(kept, coefficients)
        tails = small._tails(small_score) if for_variance else np.empty((small._sources, 0))
        return rounds_of_nodes(lambda independent: small_score(small._from_independent(independent)), tails)

    def needed_by(self, coefficients: Floats, columns: Integers) -> Integers:
        """The predictors of these columns, and those that are not normal and are in one of these linear scores."""
        is_needed = coefficients[:, 1:].any(axis=0) & ~self._is_normal
        is_needed[columns] = True
        return np.unique(self.layout.predictor_of_column[is_needed])

    def reduced(self, coefficients: Floats, needed: Integers) -> Reduced:
        """All that linear scores and the `needed` predictors depend on, which is quick to draw whatever p is."""
        predictor_of_column = self.layout.predictor_of_column
        is_kept = np.isin(predictor_of_column, needed)
        rest = np.zeros((len(self.layout.names), len(coefficients)))
        rest[predictor_of_column[~is_kept]] = coefficients[:, 1:][:, ~is_kept].T
        with_rest = self.root.mix(self.root.loadings(rest))
        sds = np.sqrt(np.einsum("ij,ij->j", rest, with_rest).clip(0))
        # A score that the rest adds nothing to gets a variable all the same, with coefficient 0, so that its ties stay.
        rest, with_rest = (each / np.where(sds > 0, sds, 1) for each in (rest, with_rest))
        correlation = np.block([[self._among(needed), with_rest[needed]], [with_rest[needed].T, rest.T @ with_rest]])
        # Two scores may be the same but for their scale.
        np.fill_diagonal(correlation, 1 + 1e-10)
        margins = [*(self._margin_of(predictor) for predictor in needed), *[Gaussian()] * len(sds)]
        levels = {place: self.layout.levels[each] for place, each in enumerate(needed) if each in self.layout.levels}
        small = Copula.of(margins, Cholesky.of(correlation), Layout([""] * len(margins), levels))
        if self.mean is not None:
            small = replace(small, mean=np.append(self.mean[needed], self.mean @ rest), sd=self.sd)
        return Reduced(small, np.flatnonzero(is_kept), np.hstack([coefficients[:, [True, *is_kept]], np.diag(sds)]))

    def _normal_nodes(self, true: Score, fitted: Floats, grid: Grid) -> Nodes | None:
        """If both scores are linear in normal predictors alone, and so are jointly normal."""
        both = np.array([true.coefficients, fitted])
        if true.terms or (self._has_others and both[:, 1:][:, ~self._is_normal].any()):
            return None
        slopes = both[:, 1:].T
        if self.layout.levels:
            slopes = slopes[self.layout.predictor_of_column.searchsorted(np.arange(len(self.layout.names)))]
        true_mean, fitted_mean = both[:, 0] if self.mean is None else both[:, 0] + self.mean @ slopes
        true_loadings, fitted_loadings = self.sd * self.root.loadings(slopes).T
        fitted_sd = math.sqrt(fitted_loadings @ fitted_loadings)
        direction = fitted_loadings / fitted_sd if fitted_sd else fitted_loadings
        shared = float(true_loadings @ direction)
        # The steep predictions of a separated fit need a finer grid.
        step = min(16 / grid.resolution, max(_COARSEST_STEP / max(fitted_sd, abs(shared), 1.0), 16 / _MOST_NODES))
        z, weights = even_grid(step, edge=(grid.cut - fitted_mean) / fitted_sd if fitted_sd else 0.0)
        unshared = float(np.linalg.norm(true_loadings - shared * direction))
        return Nodes(fitted_mean + fitted_sd * z, weights, true_mean + shared * z, unshared)

    def _from_independent(self, independent: Floats) -> Floats:
        latent = self.root.mix(independent)
        if self.mean is not None:
            latent = self.mean[:, None] + self.sd * latent
        if not self._has_others:
            return latent.T
        parts = np.split(latent, self._ends[:-1])
        return np.concatenate([margin.columns(part) for (margin, _), part in zip(self.runs, parts, strict=True)]).T

    def _among(self, predictors: Integers) -> Floats:
        """The correlation matrix of their normal variables, a few columns at a time."""
        everyone, at_once = np.arange(len(self.layout.names))[:, None], max(1, CELLS_DRAWN_AT_ONCE // self._sources)
        matrix = np.empty((len(predictors),) * 2)
        for first in range(0, len(predictors), at_once):
            units = (everyone == predictors[first : first + at_once]).astype(float)
            matrix[:, first : first + at_once] = self.root.mix(self.root.loadings(units))[predictors]
        return matrix

    def _tails(self, score: Score) -> Floats:
        """Where, among the independent variables, the square of each heavy-tailed part of the score has its mass."""
        growth = np.repeat([margin.growth for margin, _ in self.runs], [count for _, count in self.runs])
        predictor_of_column = self.layout.predictor_of_column
        linear = np.eye(len(growth))[predictor_of_column[np.flatnonzero(score.coefficients[1:])]]

        def degrees(term: Term) -> Floats:
            predictors = [predictor_of_column[factor.columns[0]] for factor in term.factors]
            return np.bincount(predictors, [factor.degree for factor in term.factors], len(growth)).astype(float)

        powers = np.vstack([linear, *map(degrees, score.terms)])
        # z to the power 2d has its mass at ±√(2d), which matters from the cube on.
        of_normal = np.sqrt(2 * powers[powers.sum(axis=1) > 2]) * (growth == 0)
        skewed = 2 * growth * powers
        tilts = np.vstack([skewed, *(skewed[powers.sum(axis=1) > 2] + sign * of_normal for sign in (-1, 1))])
        return self.root.loadings(tilts[tilts.any(axis=1)].T)

    def _margin_of(self, predictor: int) -> Margin:
        return self.runs[int(self._ends.searchsorted(predictor, "right"))][0]

    @cached_property
    def _ends(self) -> Integers:
        return np.cumsum([count for _, count in self.runs])

    @cached_property
    def _is_normal(self) -> Flags:
        """For each column."""
        columns = [margin.width * count for margin, count in self.runs]
        return np.repeat([isinstance(margin, Gaussian) for margin, _ in self.runs], columns)

    @cached_property
    def _has_others(self) -> bool:
        return not self._is_normal.all()

    @property
    def _sources(self) -> int:
        return len(self.layout.names) + self.root.shared
