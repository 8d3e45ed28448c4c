"""The kinds of predictors that a study can name."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, PlainValidator, TypeAdapter, ValidationInfo, model_validator

from simstudy.components import Component, Share, Whole, one_of
from simstudy.errors import InputError, located
from simstudy.layout import Layout
from simstudy.populations.copula import Copula
from simstudy.populations.correlation import Correlation, Independent
from simstudy.populations.distribution import BinaryPatterns, Distribution, RealRows
from simstudy.populations.latent import adjusted
from simstudy.populations.margins import Gaussian, Levels, LogNormal, Margin
from simstudy.populations.subjects import FromTable, checksum_of
from simstudy.records import CONTINUOUS, Sample

_MOST_LISTED = 16


class Predictors(Component):
    # How often they are repeated. Once, except that the last normal or skewed kind without a count fills up to p.
    count: Annotated[Whole, Field(ge=1, le=100_000_000)] | None = None

    @property
    @abstractmethod
    def margins(self) -> list[Margin]:
        """Of one repeat."""

    @property
    def width(self) -> int:
        """The number of its columns, unless it fills up."""
        return sum(margin.width for margin in self.margins) * (self.count or 1)


class Normal(Predictors):
    """Standard normal."""

    kind = "normal"

    @property
    def margins(self) -> list[Margin]:
        return [Gaussian()]


class Skewed(Predictors):
    """Log-normal, with mean 0 and SD 1."""

    kind = "skewed"
    skewness: Annotated[float, Field(ge=-10, le=10)] = 2.0

    @property
    def margins(self) -> list[Margin]:
        return [LogNormal.with_skewness(self.skewness) if abs(self.skewness) > 1e-6 else Gaussian()]


class Binary(Predictors):
    """0 or 1: a predictor for each prevalence."""

    kind = "binary"
    prevalences: Annotated[tuple[Share, ...], Field(min_length=1)]

    @property
    def margins(self) -> list[Margin]:
        return [Levels((1 - prevalence, prevalence)) for prevalence in self.prevalences]


class Categorical(Predictors):
    """With the levels L1, L2 and so on, and a column for each but the first."""

    kind = "categorical"
    shares: Annotated[tuple[Share, ...], Field(min_length=2)]

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if abs(sum(self.shares) - 1) > 0.011:
            raise InputError(f"the shares add up to {sum(self.shares):.4g}. Make that 1.")
        return self

    @property
    def margins(self) -> list[Margin]:
        # Thirds are typed as 0.33.
        return [Levels(tuple(share / sum(self.shares) for share in self.shares))]


class Real(FromTable):
    """A table's rows, to which the population adds a simulated outcome: a plasmode."""

    kind = "real"
    # By default a known data set's usual predictors, or else every column but those `without`.
    columns: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    without: tuple[str, ...] = ()

    @cached_property
    def distribution(self) -> RealRows:
        X, layout = self.table().predictors(self.columns, self.without)
        if layout.missing:
            raise InputError(f"{layout.missing}. A true outcome needs every value: fill them in, or leave them out.")
        if not X.shape[1]:
            raise InputError("no column is left as a predictor. Name some.")
        rows = Sample(X, np.zeros(len(X)), CONTINUOUS).distinct
        return RealRows(rows.X, rows.copies / len(X), layout, rows)

    @cached_property
    def checksum(self) -> str:
        rows = self.distribution.rows
        return checksum_of(rows.X.T.take(rows.labels, axis=1))


PREDICTORS: tuple[type[Component], ...] = (Normal, Skewed, Binary, Categorical, Real)
_OneKind = Annotated[Component, one_of("kind of predictors", *PREDICTORS)]


def _one_or_several(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, list | tuple):
        return TypeAdapter(_OneKind).validate_python(value, context=info.context)
    kinds = TypeAdapter(Annotated[tuple[_OneKind, ...], Field(min_length=1)]).validate_python(
        value, context=info.context
    )
    if any(isinstance(kind, Real) for kind in kinds):
        raise InputError("real predictors cannot be mixed with simulated ones. Give them alone, and not in a list.")
    return kinds


AnyPredictors = Annotated[Predictors | Real | tuple[Predictors, ...], PlainValidator(_one_or_several)]


def fills_up(kind: Predictors) -> bool:
    return kind.count is None and isinstance(kind, Normal | Skewed)


def distribution_of(kinds: Sequence[Predictors], p: int, correlation: Correlation) -> Distribution:
    filler = max((place for place, kind in enumerate(kinds) if fills_up(kind)), default=None)
    spare = p - sum(kind.width for kind in kinds)
    margins: list[Margin] = []
    levels: dict[int, pd.Index[Any]] = {}
    for place, kind in enumerate(kinds):
        own = kind.margins * (1 + spare if place == filler else kind.count or 1)
        if isinstance(kind, Categorical):
            labels = pd.Index([f"L{number}" for number in range(1, len(kind.shares) + 1)])
            levels |= dict.fromkeys(range(len(margins), len(margins) + len(own)), labels)
        margins += own
    with located("correlation"):
        if p <= _MOST_LISTED and not correlation.latent and all(isinstance(kind, Binary) for kind in kinds):
            root = correlation.mix(np.eye(p + correlation.shared))
            prevalences = [each for kind in kinds for each in getattr(kind, "prevalences", ()) * (kind.count or 1)]
            return BinaryPatterns.of(np.array(prevalences), root @ root.T)
        is_given = correlation.latent or isinstance(correlation, Independent)
        layout = Layout(Layout.numbered(len(margins)).names, levels)
        return Copula.of(margins, correlation if is_given else adjusted(correlation, margins), layout)
