"""What flows through a study: a sample, a batch of its resamples, their fits, and test cases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from simstudy import kernels
from simstudy.arrays import Counts, Floats, Integers
from simstudy.layout import Layout


class Outcome(NamedTuple):
    """A type of outcome, and all that follows from it outside the models and measures made for it."""

    name: str
    has_events: bool
    default_model: str
    default_measures: tuple[str, ...]

    def strata(self, y: Floats) -> list[Integers]:
        """The rows of each class of a binary outcome, events first, or else all rows as one stratum."""
        return [np.flatnonzero(y == 1), np.flatnonzero(y == 0)] if self.has_events else [np.arange(len(y))]

    def group_strata(self, y: Floats, groups: Integers) -> list[Integers]:
        """The groups with only events, with both classes and with no event, or else all groups as one stratum.

        In this order the groups with either class are neighbours, so dealing them in turn spreads both evenly.
        """
        if not self.has_events:
            return [np.arange(groups.max() + 1)]
        rate = np.bincount(groups, y) / np.bincount(groups)
        return [np.flatnonzero(which) for which in (rate == 1, (rate > 0) & (rate < 1), rate == 0)]


BINARY = Outcome("binary", True, "logistic", ("auc", "brier", "calibration_slope"))
CONTINUOUS = Outcome("continuous", False, "ols", ("mse", "r2", "calibration_slope"))


class Size(NamedTuple):
    n: int
    # None leaves the number of events to chance.
    events: int | None = None


@dataclass(frozen=True, eq=False)
class Distinct:
    """The m distinct rows of a sample. Fits and scores need no more, and discrete data have few."""

    X: Floats
    y: Floats
    # For each row of the sample, which distinct row it is.
    labels: Integers

    @cached_property
    def copies(self) -> Floats:
        return np.bincount(self.labels).astype(float)

    @cached_property
    def columns(self) -> Floats:
        """X in the order that the kernels read, (p, m)."""
        return np.ascontiguousarray(self.X.T, float)

    @cached_property
    def by_row(self) -> Floats:
        """X in the order that users' models and the gathering of rows prefer."""
        return np.ascontiguousarray(self.X)

    def of_subjects(self, subjects: Integers) -> Floats:
        """X for some of the sample's rows."""
        return self.X.T.take(self.labels[subjects], axis=1).T

    def copies_left(self, taken: Integers | None) -> Floats:
        """`copies`, without some of the sample's rows."""
        return self.copies if taken is None else self.copies - np.bincount(self.labels[taken], minlength=len(self.y))

    def merge(self, counts: Counts | Integers) -> Floats:
        """Turn counts of the sample's rows (B, n) into counts of the distinct rows (B, m)."""
        if len(self.y) == len(self.labels):
            return counts.astype(float)
        if counts.dtype != np.uint8:
            return np.array([np.bincount(self.labels, each) for each in counts], float)
        return kernels.merge_counts(np.asarray(counts, np.uint8), self.labels, len(self.y))


@dataclass(frozen=True, eq=False)
class Sample:
    """Predictors X (n, p) and outcomes y (n,). The kernels read X by column, so Fortran order saves a copy."""

    X: Floats
    y: Floats
    outcome: Outcome
    # For a sample of real subjects, the table's rows that it holds.
    drawn: Integers | None = None
    # For a sample from a table. Other samples have the predictors x1, x2 and so on.
    table_layout: Layout | None = None
    # For a simulated sample, the seed of the fresh cases on which its fits are tested where truth is not exact.
    test_seed: int = 0
    # For clustered data, each row's person or centre. They are numbered from 0, with none skipped.
    groups: Integers | None = None

    @property
    def layout(self) -> Layout:
        return self.table_layout or Layout.numbered(self.X.shape[1])

    @cached_property
    def distinct(self) -> Distinct:
        columns, y = np.ascontiguousarray(self.X.T), np.ascontiguousarray(self.y)
        labels, firsts = kernels.label_identical_rows(columns, y)
        if len(firsts) < len(y):
            columns, y = columns.take(firsts, axis=1), y[firsts]
        return Distinct(columns.T, y, labels)

    @cached_property
    def strata(self) -> list[Integers]:
        return self.outcome.strata(self.y)

    @property
    def group_count(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    def of_rows(self, rows: Integers) -> "Sample":
        groups = None if self.groups is None else renumbered(self.groups[rows])
        return replace(self, X=np.asfortranarray(self.X[rows]), y=self.y[rows], groups=groups)


def renumbered(labels: Integers) -> Integers:
    """From 0, with none skipped."""
    return np.unique(labels, return_inverse=True)[1]


class Fitted(Protocol):
    """B fits of one model."""

    @property
    def status(self) -> Integers:
        """A `kernels.Status` per fit."""

    def predict(self, X: Floats) -> Floats:
        """Link-scale predictions (B, rows of X)."""


def filled(X: Floats, fill: Floats) -> Floats:
    gaps = np.isnan(X)
    return np.where(gaps, fill, X) if gaps.any() else X


@dataclass(frozen=True, eq=False)
class LinearFits:
    # (B, p + 1), with the intercept first.
    coefficients: Floats
    status: Integers
    # What stands in for a missing value of each predictor, (B, p).
    fill: Floats | None = None

    def predict(self, X: Floats) -> Floats:
        columns = np.ascontiguousarray(X.T)
        if self.fill is None or not (gaps := np.isnan(columns)).any():
            return kernels.predict_linear(columns, self.coefficients)
        # A gap is an indicator whose coefficient is the fill's term, so that all fits share one copy of X.
        of_gaps = np.hstack([np.zeros((len(self.fill), 1)), self.coefficients[:, 1:] * self.fill])
        known = kernels.predict_linear(np.where(gaps, 0.0, columns), self.coefficients)
        return known + kernels.predict_linear(gaps.astype(float), of_gaps)


class Batch(NamedTuple):
    """B resamples, as counts (B, n) of the rows of one X (n, p) and y (n,)."""

    X: Floats
    y: Floats
    counts: Floats
    # The full-sample fit. A model may start from it, but its answer must not depend on it.
    start: Fitted | None = None
    # Each resample's columns and values for their gaps, as in a `Preparation`. Only built-in models are given them.
    keep: Integers | None = None
    fill: Floats | None = None


class Cases(NamedTuple):
    """Weighted test cases that stand for a population, with one model's predictions. Each is a vector."""

    y: Floats
    prediction: Floats
    weights: Floats
