"""From normal variables to a table's own distributions."""

import math

import numpy as np

from simstudy.arrays import Flags, Floats
from simstudy.kernels.compiling import IN_ORDER, array, kernel


@kernel(array(2), array(2), array(1, "boolean"), arithmetic=IN_ORDER)
def quantiles_at(normal: Floats, ordered: Floats, is_discrete: Flags) -> Floats:
    """Row by row, the values of `ordered` at the same shares as `normal`. Only discrete ones are not interpolated."""
    values, last = np.empty(normal.shape), ordered.shape[1] - 1
    for j in range(len(normal)):
        for i in range(normal.shape[1]):
            place = min(max((last + 1) / 2 * math.erfc(-normal[j, i] * math.sqrt(0.5)) - 0.5, 0.0), last)
            if is_discrete[j]:
                values[j, i] = ordered[j, int(place + 0.5)]
            else:
                below = min(int(place), last - 1)
                values[j, i] = ordered[j, below] + (place - below) * (ordered[j, below + 1] - ordered[j, below])
    return values
