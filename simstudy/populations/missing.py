"""Predictors that are missing at random."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import expit

from simstudy.arrays import Floats, Integers
from simstudy.components import Component, Share
from simstudy.errors import InputError, unknown
from simstudy.populations.distribution import Distribution
from simstudy.populations.quadrature import Nodes
from simstudy.populations.score import Score
from simstudy.populations.targets import intercept_for, solved
from simstudy.records import renumbered


@dataclass(frozen=True, eq=False)
class Gaps:
    """Each of some predictors is missing by itself, with a logit that is linear in the column `cause`."""

    columns: Integers
    # Equal for the indicators of one category, which go missing together. From 0, with none skipped.
    predictor_of_column: Integers
    cause: int
    intercept: float
    slope: float

    def put_into(self, X: Floats, rng: np.random.Generator) -> Floats:
        chance = expit(self.intercept + self.slope * X[:, self.cause])
        is_missing = rng.random((self.predictor_of_column[-1] + 1, len(X))) < chance
        X = X.copy(order="F")
        X.T[self.columns] = np.where(is_missing[self.predictor_of_column], np.nan, X.T[self.columns])
        return X

    def within(self, kept: Integers) -> "Gaps":
        return replace(self, columns=kept.searchsorted(self.columns), cause=int(kept.searchsorted(self.cause)))


class Missing(Component):
    """Predictors that are missing at random."""

    # Of the values of each predictor that has gaps.
    share: Share
    # By default all but the one that it depends on.
    predictors: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    # A predictor that is never missing. By default the first one that is not among `predictors`.
    depends_on: str | None = None
    # For being missing, per SD of that predictor. 1 is missing completely at random.
    odds_ratio: Annotated[float, Field(ge=0.01, le=100)] = 2.0

    def gaps(self, distribution: Distribution) -> Gaps:
        layout = distribution.layout
        known, listed = {name: place for place, name in enumerate(layout.names)}, set(self.predictors or ())
        for name in (name for name in (*(self.predictors or ()), self.depends_on) if name and name not in known):
            raise InputError(unknown("predictor", name, known))
        causes = (name for name, place in known.items() if name not in listed and place not in layout.levels)
        cause = self.depends_on or next(causes, None)
        if cause is None or cause in listed or known[cause] in layout.levels or len(known) < 2:
            raise InputError(
                "being missing depends on another predictor, never missing and not a category. Keep one so."
            )
        places = [known[name] for name in listed or known if name != cause]
        columns = np.flatnonzero(np.isin(layout.predictor_of_column, places))
        predictor_of_column = renumbered(layout.predictor_of_column[columns])

        (column,) = layout.columns_of(cause)
        alone = Score(np.eye(1, len(layout.predictor_of_column) + 1, column + 1)[0])

        def slope_and_intercept(values: Nodes) -> tuple[float, float]:
            slope = math.log(self.odds_ratio) / (values.sd or 1)
            return slope, intercept_for(self.share, slope * values.fitted, values.weights)

        def share(values: Nodes, slope: float, intercept: float) -> dict[str, float]:
            return {"share": float(values.weights @ expit(intercept + slope * values.fitted))}

        _, slope, intercept = solved(distribution.score_nodes(alone), slope_and_intercept, share)
        return Gaps(columns, predictor_of_column, int(column), intercept, slope)
