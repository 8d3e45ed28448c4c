"""The decision threshold that classifies weighted rows best."""

import math

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.kernels.compiling import INTEGER, array, kernel
from simstudy.kernels.elementary import TIE


@kernel(array(1), array(2), array(2, "int64"), array(2), INTEGER, arithmetic=frozenset())
def best_cuts(y: Floats, logits: Floats, order: Integers, counts: Floats, by_youden: int) -> Floats:
    """For logits (B, n) and their order, the cut with the largest Youden's index, or else with the fewest errors.

    It lies halfway between two logits, and is the middle one of equally good ones. NaN if the rows cannot say.
    """
    best, cuts = np.full(len(logits), math.nan), np.empty(len(y) + 1)
    for fit in range(len(logits)):
        events = others = 0.0
        for row in range(len(y)):
            if counts[fit, row]:
                events, others = events + counts[fit, row] * y[row], others + counts[fit, row] * (1 - y[row])
        # What calling a row negative gains. In whole numbers, so that ties are exact.
        of_other, of_event = (events, -others) if by_youden else (1.0, -1.0)
        gain = most = previous = 0.0
        candidates = equals = 0
        # Calling every row positive, or none, are candidates too.
        for position in range(len(y) + 1):
            is_end, row = position == len(y), order[fit, min(position, len(y) - 1)]
            if is_end or counts[fit, row]:
                logit = logits[fit, row]
                if is_end or not candidates or logit - previous > 2 * TIE:
                    if gain >= most:
                        equals, most = equals if gain == most else 0, gain
                        cuts[equals] = previous + 1 if is_end else (previous + logit) / 2 if candidates else logit - 1
                        equals += 1
                    candidates += 1
                gain, previous = gain + counts[fit, row] * (of_event if y[row] else of_other), logit
        if candidates > 2 and events and others:
            best[fit] = cuts[(equals - 1) // 2]
    return best
