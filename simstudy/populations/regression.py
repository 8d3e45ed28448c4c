"""The options of a population whose outcome is simulated from a regression, before its targets are met."""

from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy import limits
from simstudy.arrays import Floats
from simstudy.components import Positive, Whole, one_of
from simstudy.errors import InputError, located
from simstudy.layout import Layout
from simstudy.populations.base import Simulated
from simstudy.populations.clusters import Clusters
from simstudy.populations.correlation import CORRELATIONS, Correlation, Independent
from simstudy.populations.distribution import Distribution, RealRows
from simstudy.populations.missing import Missing
from simstudy.populations.predictors import AnyPredictors, Normal, Predictors, Real, distribution_of, fills_up
from simstudy.populations.score import Score, Term
from simstudy.populations.subjects import digest_of

# A decaying effect below this is none, so that the predictors that shape the score stay few.
_LEAST_EFFECT = 1e-6


class Regression(Simulated):
    p: Positive | None = None
    # How many predictors, counted from the first, have an effect. The rest have none. All, by default.
    signal: Annotated[Whole, Field(ge=0)] | None = None
    # Each effect as a share of the one before. By default they are equal.
    decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    # In place of those two. They are rescaled if a true AUC or R² is given too.
    coefficients: Annotated[tuple[float, ...], Field(min_length=1)] | None = None
    # Effects of terms such as "x1^2" and "x1 * x2", which are rescaled with the others.
    terms: dict[str, float] | None = None
    predictors: AnyPredictors = Normal()
    correlation: Annotated[Correlation, one_of("correlation", *CORRELATIONS)] = Independent()
    clusters: Clusters | None = None
    missing: Missing | None = None

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.coefficients is not None and (self.signal is not None or self.decay < 1):
            option = "decay" if self.signal is None else "signal"
            raise InputError(f"{option} and coefficients both say which predictors matter. Keep one.")
        if not isinstance(self.predictors, Real):
            # A category is one predictor here, however many columns it has.
            predictors = self.dimension - sum(
                kind.width - len(kind.margins) * (kind.count or 1) for kind in self._kinds
            )
            limits.SIMULATED_PREDICTORS.enforce(predictors)
            with located("correlation"):
                self.correlation.check(predictors)
        elif self.clusters or not isinstance(self.correlation, Independent):
            raise InputError(
                f"real predictors are taken as they are. Remove {'clusters' if self.clusters else 'correlation'}."
            )
        return self

    @cached_property
    def dimension(self) -> int:
        stated = {"p": self.p, "coefficients": self.coefficients and len(self.coefficients)}
        if isinstance(self.predictors, Real):
            stated["predictors"] = self.predictors.distribution.patterns.shape[1]
        else:
            fewest, given = sum(kind.width for kind in self._kinds), self.p or stated["coefficients"]
            # A kind that fills up takes any p from `fewest` on. Without a p it counts once, unless it stands alone.
            if not any(map(fills_up, self._kinds)) or (fewest > given if given else len(self._kinds) > 1):
                stated["predictors"] = fewest
        counts = {source: count for source, count in stated.items() if count}
        if not counts:
            raise InputError("p is missing. Give the number of predictors.")
        if len(set(counts.values())) > 1:
            said = " and ".join(f"{count} by {source}" for source, count in counts.items())
            raise InputError(f"the number of predictors is {said}. Make them agree.")
        p = next(iter(counts.values()))
        if self.signal is not None and self.signal > p:
            raise InputError(f"signal is {self.signal}, but there are only {p} predictors. Lower it.")
        return p

    @cached_property
    def layout(self) -> Layout:
        layout = self._distribution.layout
        return replace(layout, missing="the population has missing values") if self.missing else layout

    @property
    def checksum(self) -> str:
        return self.predictors.checksum if isinstance(self.predictors, Real) else ""

    @cached_property
    def digest(self) -> str:
        return digest_of(self.predictors.distribution.rows, self.layout) if isinstance(self.predictors, Real) else ""

    def identity(self) -> dict[str, Any]:
        of_table = {"predictors": self.checksum} if self.checksum else {}
        return {**super().identity(), "p": self.dimension, "signal": self._signal, **of_table}

    @property
    def _signal(self) -> int:
        return self.dimension if self.signal is None else self.signal

    @property
    def _kinds(self) -> tuple[Predictors, ...]:
        assert not isinstance(self.predictors, Real)
        return self.predictors if isinstance(self.predictors, tuple) else (self.predictors,)

    @cached_property
    def _distribution(self) -> Distribution:
        if isinstance(self.predictors, Real):
            return self.predictors.distribution
        return distribution_of(self._kinds, self.dimension, self.correlation)

    def _effects(self) -> Score:
        """Not yet scaled, and with no intercept."""
        terms = []
        for text, effect in (self.terms or {}).items():
            with located(f"terms: {text}"):
                terms.append(Term.parsed(text, effect, self.layout))
        return Score(np.append(0.0, self.coefficients or self._pattern()), tuple(term for term in terms if term.effect))

    def _pattern(self) -> Floats:
        effects = self.decay ** np.arange(self.dimension, dtype=float)
        effects[self._signal :] = 0
        effects[effects < _LEAST_EFFECT] = 0
        if not isinstance(self._distribution, RealRows):
            return effects
        # Real predictors have any units, so effects that are to be alike are per SD.
        sds = self._distribution.sds
        return effects / np.where(sds > 0, sds, np.inf)
