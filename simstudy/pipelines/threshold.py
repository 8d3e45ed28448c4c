"""A decision threshold that is tuned on the training rows."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from simstudy import kernels
from simstudy.arrays import Floats
from simstudy.components import Whole
from simstudy.pipelines.steps import BinaryStep


class Threshold(BinaryStep):
    """The threshold with the largest sensitivity + specificity (Youden's index), or with the fewest errors."""

    kind = "threshold"
    by: Literal["youden", "error_rate"] = "youden"
    # Inner folds whose held-out predictions are used, in place of the fit's own.
    folds: Annotated[Whole, Field(ge=2)] | None = None

    def best_cuts(self, y: Floats, logits: Floats, counts: Floats) -> Floats:
        """For the logits and counts (B, n) of each fit. NaN where the rows cannot say."""
        logits, counts = np.ascontiguousarray(logits, float), np.ascontiguousarray(counts)
        return kernels.best_cuts(y, logits, np.argsort(logits), counts, self.by == "youden")
