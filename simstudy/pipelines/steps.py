"""Steps that prepare the predictors or rebalance the classes."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from simstudy import kernels
from simstudy.arrays import Floats, Integers
from simstudy.components import Component, Positive
from simstudy.errors import InputError
from simstudy.pipelines.block import Block
from simstudy.records import Outcome


class Step(Component):
    # Decides the step once, on the whole sample. That leaks, and is offered so that the leak can be studied.
    frozen: bool = False

    def check(self, outcome: Outcome, p: int) -> int:
        """Refuse data that the step cannot take, and return the most predictors that it leaves."""
        return p


class BinaryStep(Step):
    def check(self, outcome: Outcome, p: int) -> int:
        if not outcome.has_events:
            raise InputError(f"{self.kind} is a step for a binary outcome, but this one is {outcome.name}. Remove it.")
        return p


class PredictorStep(Step):
    @abstractmethod
    def decide(self, block: Block) -> dict[str, Any]:
        """Values for the fields of a `Preparation`."""


class Impute(PredictorStep):
    """Fills a missing number with the mean or median, and a missing category with the most frequent level."""

    kind = "impute"
    by: Literal["mean", "median"] = "mean"

    def decide(self, block: Block) -> dict[str, Any]:
        columns, layout = block.sample.distinct.columns, block.sample.layout
        # A predictor that is missing in every training row is filled with 0, and so is constant.
        means = kernels.observed_means(columns, block.counts)
        fill = means if self.by == "mean" else _medians(columns, block.counts)
        for predictor in layout.levels:
            indicators = np.flatnonzero(layout.predictor_of_column == predictor)
            shares = np.column_stack([1 - means[:, indicators].sum(axis=1), means[:, indicators]]).round(12)
            fill[:, indicators] = np.arange(1, shares.shape[1]) == shares.argmax(axis=1, keepdims=True)
        return {"fill": fill}


def _medians(columns: Floats, counts: Floats) -> Floats:
    order = np.argsort(columns, axis=1)
    ordered, medians = np.take_along_axis(columns, order, axis=1), np.zeros((len(counts), len(columns)))
    is_known, every = ~np.isnan(ordered), np.arange(len(columns))
    for own, each in zip(medians, counts, strict=True):
        below = (each[order] * is_known).cumsum(axis=1)
        half = below[:, -1:] / 2
        lower, upper = ordered[every, (below >= half).argmax(axis=1)], ordered[every, (below > half).argmax(axis=1)]
        own[:] = np.where(half[:, 0] > 0, (lower + upper) / 2, 0)
    return medians


class Standardise(PredictorStep):
    """To mean 0 and SD 1, with divisor n. A constant predictor is only centred."""

    kind = "standardise"

    def decide(self, block: Block) -> dict[str, Any]:
        # For every column, since a frozen decision may meet another selection than the whole sample's.
        mean, sd, _ = (each[:, 1:] for each in block.prepared(keep=None).moments)
        return {"centre": mean, "scale": np.where(sd > 0, sd, 1.0)}


class Filter(PredictorStep):
    """Keeps the predictors with the largest absolute correlation with the outcome, or the largest variance."""

    kind = "filter"
    keep: Positive
    by: Literal["correlation", "variance"] = "correlation"

    def check(self, outcome: Outcome, p: int) -> int:
        return min(p, self.keep)

    def decide(self, block: Block) -> dict[str, Any]:
        if self.keep >= block.keep.shape[1]:
            return {"keep": block.keep}
        strength = np.abs(block.moments.covariance if self.by == "correlation" else block.moments.sd)[:, 1:]
        bar = np.partition(strength, -self.keep)[:, -self.keep, None]
        # Of predictors that are equal but for rounding, the first are kept.
        kept = strength > bar * (1 + 1e-12)
        tied = ~kept & (strength >= bar * (1 - 1e-12))
        kept |= tied & (tied.cumsum(axis=1) <= self.keep - kept.sum(axis=1, keepdims=True))
        return {"keep": block.keep[kept].reshape(len(block), self.keep)}


class Rebalance(BinaryStep):
    """Changes the copies of one class until the smaller has `ratio` times as many as the larger."""

    ratio: Annotated[float, Field(gt=0, le=1)] = 1.0

    def apply(self, block: Block) -> Block:
        copies, strata = block.copies.copy(), block.sample.strata
        sizes = np.array([copies[:, stratum].sum(axis=1) for stratum in strata]).T.tolist()
        for training, own, (events, others) in zip(block, copies, sizes, strict=True):
            if 0 < min(events, others) < self.ratio * max(events, others):
                smaller, larger = (each[own[each] > 0] for each in (strata if events <= others else strata[::-1]))
                self._redraw(own, smaller, larger, training.seed_for(self.kind).generator())
        return block.with_copies(copies)

    @abstractmethod
    def _redraw(self, copies: Integers, smaller: Integers, larger: Integers, rng: np.random.Generator) -> None: ...


class Undersample(Rebalance):
    """Keeps a random part of the larger class, drawn without replacement."""

    kind = "undersample"

    def _redraw(self, copies: Integers, smaller: Integers, larger: Integers, rng: np.random.Generator) -> None:
        copies[larger] = rng.multivariate_hypergeometric(copies[larger], int(copies[smaller].sum() / self.ratio + 0.5))


class Oversample(Rebalance):
    """Adds random copies of the smaller class, drawn with replacement."""

    kind = "oversample"

    def _redraw(self, copies: Integers, smaller: Integers, larger: Integers, rng: np.random.Generator) -> None:
        total = copies[smaller].sum()
        copies[smaller] += rng.multinomial(
            int(copies[larger].sum() * self.ratio + 0.5) - total, copies[smaller] / total
        )
