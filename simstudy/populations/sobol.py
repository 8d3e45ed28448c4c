"""The distribution of a function of independent normal variables, by randomised quasi-Monte Carlo."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import ndtri

from simstudy.arrays import Floats
from simstudy.populations.quadrature import Nodes

_COPIES = 16
_POINTS_BY_ROUND = (2**14, 2**16, 2**18)
_POINTS_AT_ONCE = 2**12
_BITS = 30
# Values are merged into cells this wide near their middle, in units of their spread, and wider in the tails.
_CELL = 2e-3


def rounds_of_nodes(function: Callable[[Floats], Floats], tails: Floats) -> Iterator[list[Nodes]]:
    """Independent copies, with more points in each round. The same on every call.

    `tails` (variables, m) are places far out that matter. Half of the points go there, with weights to match.
    """
    # scipy.stats takes half a second to import.
    from scipy.stats import qmc

    rng, sequence = np.random.default_rng(0), qmc.Sobol(len(tails), scramble=False, bits=_BITS)
    # A digital shift, which unlike scipy's scrambling is the same in every version.
    shifts = rng.integers(2**_BITS, size=(_COPIES, len(tails), 1))
    drawn: list[list[tuple[Floats, Floats]]] = [[] for _ in shifts]
    for points in _POINTS_BY_ROUND:
        while sequence.num_generated < points:
            digits = (sequence.random(_POINTS_AT_ONCE).T * 2**_BITS).astype(np.int64, order="C")
            for parts, shift in zip(drawn, shifts, strict=True):
                independent, weights = _with_tails(ndtri(((digits ^ shift) + 0.5) / 2**_BITS), tails, rng)
                parts.append((function(independent), weights))
        yield [merged(*map(np.concatenate, zip(*parts, strict=True))) for parts in drawn]


def merged(values: Floats, weights: Floats) -> Nodes:
    """A few thousand nodes in place of many."""
    some = Nodes(values, weights, values).part(slice(None, None, 1 + len(values) // _POINTS_AT_ONCE))
    cells = np.floor(np.arcsinh((values - some.quartiles[1]) / (some.spread or values.std() or 1)) / _CELL)
    cells = (cells - cells.min()).astype(np.int64)
    totals, sums = (np.bincount(cells, each) for each in (weights, weights * values))
    means = sums[totals > 0] / totals[totals > 0]
    return Nodes(means, totals[totals > 0] / totals.sum(), means)


def _with_tails(independent: Floats, tails: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    points, places = independent.shape[1], tails.shape[1]
    if not places:
        return independent, np.ones(points)
    # Neighbouring points share a place, since a run of them is spread evenly too.
    place = (np.arange(points // 2) * places // (points // 2) + rng.integers(places)) % places
    independent[:, points // 2 :] += tails[:, place]
    ratios = np.exp(tails.T @ independent - (tails**2).sum(axis=0)[:, None] / 2)
    return independent, points / (points / 2 + np.bincount(place, minlength=places) @ ratios)
