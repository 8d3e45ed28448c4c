"""Samples and test cases from a regression whose targets are met."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.components import Share
from simstudy.errors import located
from simstudy.populations.base import refuse_fixed_events
from simstudy.populations.distribution import Distribution, Grid, RealRows
from simstudy.populations.fixed_events import require_findable, with_fixed_events
from simstudy.populations.quadrature import Nodes
from simstudy.populations.regression import Regression
from simstudy.populations.score import Score
from simstudy.populations.shift import Shift
from simstudy.populations.subjects import draw_rows, require_enough
from simstudy.populations.true_model import TrueModel
from simstudy.records import Cases, Fitted, Sample, Size

# The error from a jump that falls within a cell shrinks only in step with the cell.
_FINER = 16


class Synthetic(Regression):
    # Nodes on a continuous fitted score.
    resolution: ClassVar[int]

    @property
    def true_coefficients(self) -> Floats:
        """The true model's intercept and coefficients."""
        return self._model.score.coefficients

    def true_score(self, X: Floats) -> Floats:
        """The true model's logit or mean for each row, terms included."""
        return self._model.score(X)

    def fewest_groups(self, n: int) -> int | None:
        return int(self.clusters.groups(n)[-1]) + 1 if self.clusters else None

    def prepare(self, size: Size) -> None:
        if self.clusters:
            refuse_fixed_events(size)
        if isinstance(self._distribution, RealRows):
            subjects = len(self._distribution.rows.labels)
            require_enough(size, subjects, 0 if size.events is None else round(subjects * self.event_rate), "table")
        else:
            require_findable(size, self.dimension, self.event_rate)
        _ = self._model

    def draw(self, size: Size, rng: np.random.Generator) -> Sample:
        return self._draw(size, rng, None)

    def draw_apart(self, n: int, rng: np.random.Generator, sample: Sample) -> Sample:
        return self._draw(Size(n), rng, sample.drawn)

    def batches(self, fitted: Fitted, sample: Sample, cut: float, *, in_detail: bool) -> list[Cases]:
        batches = self._model.nodes(
            fitted, sample, Grid(self.resolution * (_FINER if in_detail else 1), cut), self.test_cases
        )
        return [self._cases_at(nodes, in_detail) for nodes in batches]

    def shifted(self, shift: Shift) -> Self:
        model, other = self._model, self.model_copy()
        mean = shift.for_each("mean", len(self.layout.names), "predictors")
        distribution = model.distribution.shifted(mean, shift.sd) if mean.any() or shift.sd != 1 else model.distribution
        scale: float | Floats = shift.for_each("effects", self.dimension, "coefficients")
        scale = scale if isinstance(shift.effects, tuple) else shift.effects
        effects, intercept = model.score.scaled(scale, 0.0), model.score.coefficients[0] + shift.intercept
        if shift.prevalence is not None:
            intercept = self._intercept_for(shift.prevalence, distribution, effects)
        # The copy takes this for its cached model, and so solves none of its own.
        vars(other)["_model"] = replace(model, distribution=distribution, score=effects.scaled(1.0, intercept))
        return other

    @abstractmethod
    def _solve(self, distribution: Distribution, effects: Score) -> TrueModel:
        """With the scale of the effects and the intercept that meet the targets."""

    @abstractmethod
    def _intercept_for(self, prevalence: Share, distribution: Distribution, effects: Score) -> float: ...

    @abstractmethod
    def _outcomes(self, score: Floats, of_group: Floats | float, rng: np.random.Generator) -> Floats:
        """`of_group` is a standard normal variable that the rows of a group share."""

    @abstractmethod
    def _cases_at(self, nodes: Nodes, in_detail: bool) -> Cases: ...

    @property
    def _icc(self) -> float:
        return self.clusters.icc if self.clusters else 0.0

    @cached_property
    def _model(self) -> TrueModel:
        with located("missing"):
            gaps = self.missing.gaps(self._distribution) if self.missing else None
        return replace(self._solve(self._distribution, self._effects()), gaps=gaps)

    def _draw(self, size: Size, rng: np.random.Generator, taken: Integers | None) -> Sample:
        distribution, drawn, groups = self._model.distribution, None, None

        def independent(n: int) -> tuple[Floats, Floats]:
            X = distribution.draw(n, rng)
            return X, self._outcomes(self.true_score(X), 0.0, rng)

        if isinstance(distribution, RealRows):
            drawn, y = self._draw_real(distribution, size, rng, taken)
            X = distribution.rows.of_subjects(drawn)
        elif self.clusters:
            groups = self.clusters.groups(size.n)
            X = distribution.draw_in_groups(groups, self.clusters.icc_of_predictors, rng)
            y = self._outcomes(self.true_score(X), rng.standard_normal(groups[-1] + 1)[groups], rng)
        elif size.events is None:
            X, y = independent(size.n)
        else:
            X, y = with_fixed_events(independent, size, self.dimension, self.event_rate, rng)
        X = self._model.observed(X, rng)
        return Sample(X, y, self.outcome_type, drawn, self.layout, int(rng.integers(2**63)), groups)

    def _draw_real(
        self, table: RealRows, size: Size, rng: np.random.Generator, taken: Integers | None
    ) -> tuple[Integers, Floats]:
        """Everyone gets an outcome, and the sample is drawn as from a cohort."""
        scores = self.true_score(table.patterns)[table.rows.labels]
        while True:
            y = self._outcomes(scores, 0.0, rng)
            if size.events is None or size.events <= y.sum() <= len(y) - size.n + size.events:
                drawn = draw_rows(size, self.outcome_type.strata(y), rng, taken)
                return drawn, y[drawn]
