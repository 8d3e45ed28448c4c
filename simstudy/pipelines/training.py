"""One resample of a block, for whatever takes them one at a time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.pipelines.preparation import Preparation
from simstudy.records import Sample, renumbered
from simstudy.resampling import deal
from simstudy.seeds import Seed

# With this many subjects of each class, every inner fit keeps two, which is the least that glmnet accepts.
_FEWEST_TO_TUNE = 3


@dataclass(frozen=True, eq=False)
class Training:
    """`X`, `y` and `counts` are of the sample's distinct rows. Nothing may be read from a row with count 0."""

    sample: Sample
    # How many copies of each of the sample's subjects it holds.
    copies: Integers
    seed: Seed
    preparation: Preparation = field(default_factory=Preparation)

    @cached_property
    def X(self) -> Floats:
        return self.preparation.apply(self.sample.distinct.X)

    @property
    def y(self) -> Floats:
        return self.sample.distinct.y

    @cached_property
    def counts(self) -> Floats:
        return np.asarray(self.sample.distinct.merge(self.copies[None])[0])

    @property
    def columns(self) -> Integers:
        """Which of the sample's columns `X` holds."""
        return np.arange(self.sample.X.shape[1]) if self.preparation.keep is None else self.preparation.keep[0]

    @property
    def subjects(self) -> Integers:
        """Each subject's row of the sample, as often as it has copies."""
        return np.arange(len(self.copies)).repeat(self.copies)

    def seed_for(self, purpose: str) -> Seed:
        """Keyed by the resample's content, so that it does not depend on which others are fitted, or where."""
        return self.seed.keyed_by_bytes(purpose.encode() + self.copies.astype("<i4").tobytes())

    def folds(self, count: int, *, together: bool = True) -> Integers:
        """The copies that each stratified inner fold holds out, (folds, n). With too few subjects there is no fold.

        Copies and groups stay `together`, or else are dealt singly.
        """
        rows = np.flatnonzero(self.copies) if together else self.subjects
        outcome, y = self.sample.outcome, self.sample.y[rows]
        strata, unit_of_row = outcome.strata(y), np.arange(len(rows))
        if min(map(len, strata)) < _FEWEST_TO_TUNE:
            return self.copies[None][:0]
        if together and self.sample.groups is not None:
            unit_of_row = renumbered(self.sample.groups[rows])
            # Holding out the only group with events would leave a fit without any.
            if any(np.ptp(unit_of_row[stratum]) == 0 for stratum in strata):
                return self.copies[None][:0]
            strata = outcome.group_strata(y, unit_of_row)
        count = min(count, sum(map(len, strata)))
        fold_of_row = deal(strata, count, 1, self.seed_for("inner folds").generator())[0, unit_of_row]
        held_out = np.array(
            [np.bincount(rows[fold_of_row == fold], minlength=len(self.copies)) for fold in range(count)]
        )
        return held_out * self.copies if together else held_out
