"""Find the scale and the intercept of a score that meet targets, such as a prevalence and an AUC."""

import math
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from scipy.special import expit, logit

from simstudy import kernels, limits
from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.populations.quadrature import NORMAL_REACH, Nodes, even_grid
from simstudy.populations.sobol import merged

# Four of these are the 0.001 to which a target is met.
_LARGEST_SE = 0.00025


def solved(
    rounds: Iterable[list[Nodes]],
    solve: Callable[[Nodes], tuple[float, float]],
    reached: Callable[[Nodes, float, float], Mapping[str, float]],
) -> tuple[Nodes, float, float]:
    """The score's nodes, its scale and its intercept, from the first round whose copies agree on what is reached."""
    for copies in rounds:
        if len(copies) == 1:
            return copies[0], *solve(copies[0])
        pooled = merged(
            np.concatenate([each.fitted for each in copies]), np.concatenate([each.weights for each in copies])
        )
        scale, intercept = solve(pooled)
        found = [reached(each, scale, intercept) for each in copies]
        errors = {name: np.std([each[name] for each in found], ddof=1) / math.sqrt(len(found)) for name in found[0]}
        if all(error <= _LARGEST_SE for error in errors.values()):
            return pooled, scale, intercept
    name = max(errors, key=lambda name: errors[name])
    raise InputError(
        f"{name} cannot be met to 0.001, since the true score's tails are too heavy. Use lower powers or less skewness."
    )


def mean_risks(logits: Floats, sd: float) -> Floats:
    """The mean risk at each logit, once normal noise with this SD is added to it."""
    if not sd:
        return np.asarray(expit(logits))
    limits.LOGIT_SD.enforce(sd)
    z, weights = even_grid(0.8 / max(sd, 1))
    return kernels.averaged_risks(logits, sd * z, weights)


def intercept_for(share: float, logits: Floats, weights: Floats, sd: float = 0.0) -> float:
    """What to add to the logits for a mean risk of `share`."""
    from scipy.optimize import brentq

    def excess(intercept: float) -> float:
        return float(weights @ mean_risks(intercept + logits, sd) - share)

    reach = np.abs(logits).max() + 1 + 2 * NORMAL_REACH * sd
    return float(brentq(excess, logit(share) - reach, logit(share) + reach))
