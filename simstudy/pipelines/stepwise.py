"""Stepwise selection of predictors, by an unpenalised logistic or linear regression."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator
from scipy.special import chdtrc, fdtrc

from simstudy import kernels, limits
from simstudy.arrays import Flags, Floats, Integers
from simstudy.errors import InputError
from simstudy.pipelines.block import Block
from simstudy.pipelines.steps import PredictorStep
from simstudy.records import Outcome

_ITERATIONS = 100
_NO_FILL = np.empty((1, 0))
# Deviances this close, relative to that of the intercept alone, are equal, and the earlier predictor moves.
_TIE = 1e-11
# A bound on a deviance is trusted to within this many ties.
_ROUNDING_IN_TIES = 1000


def _is_a_rule(rule: object) -> object:
    if isinstance(rule, str) and rule.lower() in ("aic", "bic"):
        return rule.lower()
    if not (isinstance(rule, float) and 0 < rule < 1):
        raise InputError(f'expected "aic", "bic" or a p-value such as 0.05, but found {rule!r}.')
    return rule


class _Fit(NamedTuple):
    inside: Flags
    coefficients: Floats
    converged: bool
    # For a continuous outcome, the residual sum of squares.
    deviance: float
    # The coefficients that are not aliased, with the intercept.
    rank: int


class Stepwise(PredictorStep):
    """Drops or adds the best predictor until the rule ("aic", "bic" or a p-value) says no, as R's `step` does.

    A category moves as a whole.
    """

    kind = "stepwise"
    direction: Literal["backward", "forward"] = "backward"
    # A number is the level of a likelihood-ratio test or, for a continuous outcome, an F test.
    rule: Annotated[str | float, BeforeValidator(_is_a_rule)] = "aic"

    def check(self, outcome: Outcome, p: int) -> int:
        if self.direction == "forward":
            # It ends before it has as many predictors as rows, and usually long before.
            return min(p, 1)
        limits.UNPENALISED_PREDICTORS.enforce(p)
        return p

    def decide(self, block: Block) -> dict[str, Any]:
        kept = [_Search(block, index, self.direction == "forward", self.rule).selected() for index in range(len(block))]
        keep = np.full((len(block), max(map(len, kept))), -1)
        for own, columns in zip(keep, kept, strict=True):
            own[: len(columns)] = columns
        return {"keep": keep}


class _Search:
    """Fits of subsets of one resample's predictors. On small data, calls of numpy cost more than the fits."""

    def __init__(self, block: Block, index: int, forward: bool, rule: str | float) -> None:
        self._forward, self._rule = forward, rule
        values, self._y, self._counts, _ = block.standardised(index, block.counts[index : index + 1])
        self._n, self._binary = float(self._counts.sum()), block.sample.outcome.has_events
        (varying,) = block.moments.sd[index, 1:].nonzero()
        self._columns, self._sources = values[varying], block.keep[index, varying]
        predictors = block.sample.layout.predictor_of_column[self._sources]
        # The columns of a category are neighbours, and `_ends` says for each column where its predictor's end.
        self._ends = predictors.searchsorted(predictors, "right")
        widths = self._ends - predictors.searchsorted(predictors)
        self._is_first, self._is_category = self._ends - widths == np.arange(len(widths)), widths > 1
        # A continuous outcome has been standardised too.
        self._tie = _TIE * self._n

    def selected(self) -> Integers:
        current = self._fit(np.full(len(self._columns), not self._forward))
        while True:
            most, best = 0.0, current
            for fit in self._best_moves(current):
                if (merit := self._merit(current, fit.deviance, fit.rank)) > most:
                    most, best = merit, fit
            if best is current:
                return np.asarray(self._sources[current.inside])
            current = best

    def _merit(self, current: _Fit, deviance: float, rank: int) -> float:
        """Positive where the rule prefers the move to a fit with this deviance and rank, the more so the clearer."""
        if self._forward:
            return self._merit_of_larger(current.deviance - deviance, rank - current.rank, deviance, rank)
        return -self._merit_of_larger(deviance - current.deviance, current.rank - rank, current.deviance, current.rank)

    def _merit_of_larger(self, gain: float, degrees: int, deviance: float, rank: int) -> float:
        n, gain, spare = self._n, max(gain, 0.0), self._n - rank
        if degrees <= 0 or (spare <= 0 and not self._binary):
            return -math.inf
        if isinstance(self._rule, str):
            likelihood_ratio = gain if self._binary else n * math.log1p(gain / deviance)
            return likelihood_ratio - degrees * (2 if self._rule == "aic" else math.log(n))
        p = chdtrc(degrees, gain) if self._binary else fdtrc(degrees, spare, gain / degrees / deviance * spare)
        return math.log(self._rule / max(p, 1e-300))

    def _best_moves(self, current: _Fit) -> Iterator[_Fit]:
        """For each number of coefficients that one move can lead to, the fit with the least deviance, if it may win."""
        (firsts,) = (self._is_first & (current.inside != self._forward)).nonzero()
        if not len(firsts):
            return
        single = current.rank + (1 if self._forward else -1)
        found: dict[int, list[tuple[int, _Fit]]] = defaultdict(list)
        best_single = math.inf
        for least, first in sorted(zip(self._least_deviances(current)[firsts].tolist(), firsts.tolist(), strict=True)):
            least -= _ROUNDING_IN_TIES * self._tie
            if least > best_single or (least > 0 and self._merit(current, least, single) < 0):
                break
            inside = current.inside.copy()
            inside[first : self._ends[first]] = self._forward
            fit = self._fit(inside, current)
            found[fit.rank].append((first, fit))
            if fit.rank == single:
                best_single = min(best_single, fit.deviance)
        for rank, fits in found.items():
            lowest = min([fit.deviance for _, fit in fits])
            tied = [(first, fit) for first, fit in fits if fit.deviance <= lowest + self._tie]
            # Of predictors that say the same, R drops the last.
            yield (max(tied) if rank == current.rank else min(tied))[1]

    def _least_deviances(self, current: _Fit) -> Floats:
        if not current.converged:
            return np.full(len(self._columns), -math.inf)
        (inside,) = current.inside.nonzero()
        changes = kernels.least_deviance_changes(
            self._columns, self._y, self._counts, inside, current.coefficients, self._binary, self._forward
        )
        changes[self._is_category] = -math.inf
        return current.deviance + changes

    def _fit(self, inside: Flags, near: _Fit | None = None) -> _Fit:
        columns, counts, converged = self._columns.compress(inside, axis=0), self._counts, True
        batch = columns, self._y, counts[None], np.arange(len(columns))[None], _NO_FILL
        if self._binary:
            start = _start(inside, near) if near and near.converged else np.full(len(columns) + 1, np.nan)
            fits, statuses = kernels.fit_logistic(*batch, start, _ITERATIONS)
            converged = statuses.item() == kernels.Status.CONVERGED
        else:
            fits = kernels.fit_least_squares(*batch)
        coefficients = fits[0]
        deviance = max(kernels.deviance(columns, self._y, counts, coefficients, self._binary), self._tie)
        # An aliased column has coefficient 0, but so can another.
        rank = int(np.linalg.matrix_rank(columns, rtol=1e-7)) if 0 in coefficients.tolist()[1:] else len(columns)
        return _Fit(inside, coefficients, converged, deviance, rank + 1)


def _start(inside: Flags, near: _Fit) -> Floats:
    slopes = np.zeros(len(inside))
    slopes[near.inside] = near.coefficients[1:]
    return np.concatenate([near.coefficients[:1], slopes[inside]])
