"""The constants of the method `auto`. A run stores them, so that its methods text describes the rule that ran."""

from typing import NamedTuple


class AutoRule(NamedTuple):
    # Above this apparent AUC, a fit nearly interpolates the training data, and the AUC is the out-of-bag one.
    max_apparent_auc: float = 0.97
    # Above this apparent AUC, pooled cross-validation replaces the optimism bootstrap for the calibration slope.
    max_slope_apparent_auc: float = 0.9
    # Between these relative overfitting rates, the weight of the out-of-bag slope rises linearly from 0 to 1.
    min_blended_rate: float = 0.3
    max_blended_rate: float = 0.8
    # If a larger proportion of its fits fail, the estimate is withheld.
    max_failed_proportion: float = 0.2

    def get_oob_weight(self, overfitting_rate: float) -> float:
        """Return the weight of the out-of-bag calibration slope."""
        weight = (overfitting_rate - self.min_blended_rate) / (self.max_blended_rate - self.min_blended_rate)
        return min(max(weight, 0.0), 1.0)
