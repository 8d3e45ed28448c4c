"""A block of resamples on its way through a pipeline. On small data, a call of numpy costs more than a whole fit."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy import kernels
from simstudy.arrays import Floats, Integers
from simstudy.pipelines.preparation import Preparation
from simstudy.pipelines.training import Training
from simstudy.records import Batch, Fitted, Sample
from simstudy.seeds import Seed

# A block keeps a few numbers for each resample and each row or predictor.
_MOST_CELLS = 2**21


class Moments(NamedTuple):
    """Each is (B, 1 + kept), with the outcome first. They are of the filled values, not centred or scaled."""

    mean: Floats
    # With divisor n, and exactly 0 for a constant.
    sd: Floats
    # Of the standardised predictor with the outcome.
    covariance: Floats


class Block:
    def __init__(self, sample: Sample, copies: Integers, seed: Seed, preparation: Preparation = Preparation()) -> None:  # noqa: B008
        """`copies` (B, n) are of the sample's subjects."""
        self.sample, self.copies, self.seed, self.preparation = sample, copies, seed, preparation

    def __len__(self) -> int:
        return len(self.copies)

    def __iter__(self) -> Iterator[Training]:
        for index, copies in enumerate(self.copies):
            yield Training(self.sample, copies, self.seed, self.preparation.of_resample(index))

    @cached_property
    def counts(self) -> Floats:
        """(B, m), of the sample's distinct rows."""
        return self.sample.distinct.merge(self.copies)

    @cached_property
    def keep(self) -> Integers:
        """(B, kept) of the sample's columns. A resample that keeps fewer than another ends with −1."""
        keep = self.preparation.keep
        return np.arange(self.sample.X.shape[1])[None].repeat(len(self), axis=0) if keep is None else keep

    @cached_property
    def fill(self) -> Floats:
        """(B, p), or (B, 0) if nothing is filled."""
        return np.empty((len(self), 0)) if self.preparation.fill is None else self.preparation.fill

    @cached_property
    def moments(self) -> Moments:
        rows = self.sample.distinct
        return Moments(*kernels.moments(rows.columns, rows.y, self.counts, self.keep, self.fill))

    @cached_property
    def scaling(self) -> tuple[Floats, Floats]:
        """The centres and factors that standardise, in the order of `moments`. A binary outcome stays as it is."""
        centres, sd = self.moments.mean.copy(), self.moments.sd
        factors = 1 / np.where(sd > 0, sd, np.inf)
        if self.sample.outcome.has_events:
            centres[:, 0], factors[:, 0] = 0, 1
        return centres, factors

    def standardised(self, index: int, counts: Floats) -> tuple[Floats, Floats, Floats, int]:
        """The rows in each part of `counts` (parts, m), on the scale of one resample. See `kernels.standardised`."""
        return kernels.standardised(*self._arguments(index, counts))

    def cross_products(self, index: int, counts: Floats) -> Floats:
        return kernels.cross_products(*self._arguments(index, counts))

    def batch(self, start: Fitted | None) -> Batch:
        rows = self.sample.distinct
        return Batch(rows.X, rows.y, self.counts, start, self.preparation.keep, self.preparation.fill)

    def prepared(self, **decided: Any) -> "Block":
        """A decision for a single resample, as a frozen one is, goes to all."""
        for name, value in decided.items():
            decided[name] = value if value is None or len(value) == len(self) else value.repeat(len(self), axis=0)
        block = Block(self.sample, self.copies, self.seed, self.preparation._replace(**decided))
        block.counts = self.counts
        return block

    def with_copies(self, copies: Integers) -> "Block":
        return Block(self.sample, copies, self.seed, self.preparation)

    def _arguments(self, index: int, counts: Floats) -> tuple[Floats, Floats, Floats, Integers, Floats, Floats, Floats]:
        rows, (centres, factors) = self.sample.distinct, self.scaling
        return rows.columns, rows.y, counts, self.keep[index], self.fill[index], centres[index], factors[index]


# Runs a pipeline's steps.
Prepare = Callable[[Block], Block]


def block_size(sample: Sample) -> int:
    """The most resamples that a block should hold."""
    return max(1, _MOST_CELLS // max(sample.X.shape))


def inner_blocks(training: Training, held_out: Integers, size: int) -> Iterator[tuple[Block, Floats]]:
    """The training parts of so many inner folds at a time, each block with the counts of the rows that it holds out."""
    for first in range(0, len(held_out), size):
        copies = held_out[first : first + size]
        yield Block(training.sample, training.copies - copies, training.seed), training.sample.distinct.merge(copies)
