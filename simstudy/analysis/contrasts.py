"""Differences between two methods on the same samples, whose Monte Carlo error is that of paired values."""

import numpy as np
import pandas as pd

from simstudy.analysis.gathered import Gathered
from simstudy.analysis.segments import Segments
from simstudy.analysis.summary import Columns, Errors, table_of
from simstudy.arrays import Integers


def contrasts_of(gathered: Gathered, target: str, against: str | None) -> pd.DataFrame:
    """Each method less `against`, or else less each method before it."""
    rivals, methods = gathered.rivals, gathered.keys["method"]
    pairs = Segments(rivals.for_rows(rivals.sizes))
    own, other = pairs.numbers(), _counted_from(rivals.for_rows(rivals.starts), pairs)
    wanted = other < own if against is None else (other != own) & (methods.astype(str) == against).to_numpy()[other]
    own, other = own[wanted], other[wanted]
    if not len(own):
        return pd.DataFrame()
    pieces = Segments(gathered.groups.sizes[own]).pieces()
    return table_of(
        gathered.keys.iloc[own], (_differences(gathered, own[some], other[some], target) for some, _ in pieces)
    )


def _counted_from(starts: Integers, segments: Segments) -> Integers:
    numbers: Integers = np.arange(segments.sizes.sum()) + segments.for_rows(starts - segments.starts)
    return numbers


def _differences(gathered: Gathered, own: Integers, other: Integers, target: str) -> Columns:
    groups = gathered.groups
    pairs, of_others = Segments(groups.sizes[own]), Segments(groups.sizes[other])
    own_rows, other_rows = _counted_from(groups.starts[own], pairs), _counted_from(groups.starts[other], of_others)
    codes = gathered.replications(np.append(pairs.numbers(), of_others.numbers()), np.append(own_rows, other_rows))
    partner = pd.Index(codes[len(own_rows) :]).get_indexer(pd.Index(codes[: len(own_rows)]))

    sides = [gathered.rows(pairs, rows) for rows in (own_rows, other_rows[partner])]
    sides = [side._replace(truth=np.where(partner < 0, np.nan, side.truth)) for side in sides]
    is_wanted = (partner >= 0) & ~np.isnan(Errors(sides[0], target).error - Errors(sides[1], target).error)
    first, second = (Errors(side._replace(is_wanted=is_wanted), target) for side in sides)
    columns: Columns = {
        "against": gathered.keys["method"].iloc[other].to_numpy(),
        "target": np.full(len(own), target, object),
        "used": first.used,
    }
    for name in ("bias", "sd", "rmse"):
        columns[f"{name}_difference"] = getattr(first, name) - getattr(second, name)
        columns[f"{name}_difference_mcse"] = first.mcse(first.influence(name) - second.influence(name))
    return columns
