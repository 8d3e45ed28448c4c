"""Samples with a given number of events, from a population that draws them by chance."""

import math
from collections.abc import Callable

import numpy as np

from simstudy import limits
from simstudy.arrays import Floats
from simstudy.populations.distribution import CELLS_DRAWN_AT_ONCE
from simstudy.records import Size


def require_findable(size: Size, p: int, prevalence: float) -> None:
    if size.events is not None:
        limits.SAMPLE_CELLS.enforce(_rows_to_find(size.events, size.n - size.events, prevalence) * p)


def with_fixed_events(
    draw: Callable[[int], tuple[Floats, Floats]], size: Size, p: int, prevalence: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Subjects are drawn until each class has its number, so each class keeps its own distribution."""
    X, y = np.empty((size.n, p), order="F"), np.zeros(size.n)
    places = rng.permutation(size.n)
    vacant = [places[size.events :], places[: size.events]]
    y[vacant[1]] = 1
    while len(vacant[0]) or len(vacant[1]):
        rows = min(1.1 * _rows_to_find(len(vacant[1]), len(vacant[0]), prevalence), CELLS_DRAWN_AT_ONCE / p)
        drawn_X, drawn_y = draw(math.ceil(rows))
        for outcome in (0, 1):
            found = np.flatnonzero(drawn_y == outcome)[: len(vacant[outcome])]
            X[vacant[outcome][: len(found)]] = drawn_X[found]
            vacant[outcome] = vacant[outcome][len(found) :]
    return X, y


def _rows_to_find(events: int, others: int, prevalence: float) -> float:
    return max(events / prevalence, others / (1 - prevalence))
