"""The logistic function and its loss, in arithmetic that vectorises. A call to libm's exp does not."""

import math

import numpy as np

from simstudy.arrays import Floats
from simstudy.kernels.algebra import span
from simstudy.kernels.compiling import array, kernel, scalar

# Logits this close are tied. Fits are accurate to well within it, so predictions that are equal in exact
# arithmetic, as with a coefficient that is truly 0, are not ranked by their rounding error.
TIE = 1e-9

_LOG2_E = 1 / math.log(2)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
# Adding this rounds to an integer and leaves it, with the exponent's bias, in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(1, 13))
_ATANH_SERIES = tuple(1 / power for power in range(1, 24, 2))
_SQRT2, _LN2 = math.sqrt(2), math.log(2)


@scalar
def _polynomial(x: float, c: tuple[float, ...]) -> float:
    """Twelve terms by Estrin's scheme, whose products do not wait for each other as Horner's do."""
    square = x * x
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * square
    middle = (c[4] + c[5] * x) + (c[6] + c[7] * x) * square
    high = (c[8] + c[9] * x) + (c[10] + c[11] * x) * square
    return low + (middle + high * (square * square)) * (square * square)


@scalar
def _reduced(logit: float) -> tuple[float, float]:
    """−|logit| as a whole multiple of log 2, in the lowest bits of the first, and a remainder."""
    x = -700.0 if abs(logit) > 700 else -abs(logit)
    shifted = x * _LOG2_E + _ROUNDER
    exponent = shifted - _ROUNDER
    return shifted, x - exponent * _LN2_HIGH - exponent * _LN2_LOW


@scalar
def _exponential(shifted: float, remainder: float) -> float:
    series = 1 + remainder * _polynomial(remainder, _EXP_SERIES)
    return series * np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)


@scalar
def _tail(logit: float) -> float:
    """exp(−|logit|), to a relative error below 1e-15, and never under exp(−700)."""
    shifted, remainder = _reduced(logit)
    return _exponential(shifted, remainder)


@scalar
def find_tails(logits: Floats, start: int, stop: int, tails: Floats, spare: Floats) -> None:
    """`_tail` of rows start to stop. A processor overlaps more rows in several short loops than in one long one."""
    for i in span(start, stop):
        spare[i], tails[i] = _reduced(logits[i])
    for i in span(start, stop):
        tails[i] = _exponential(spare[i], tails[i])


@scalar
def given_tail(logit: float, tail: float) -> tuple[float, float]:
    """The risk r and r(1 − r), both with full relative accuracy far into the tails."""
    larger = 1 / (1 + tail)
    smaller = tail * larger
    return (larger if logit >= 0 else smaller), larger * smaller


@scalar
def risk_and_variance(logit: float) -> tuple[float, float]:
    return given_tail(logit, _tail(logit))


@scalar
def log_loss(margin: float) -> float:
    """log(1 + exp(−margin)), where the margin is the logit of the outcome that was observed."""
    tail = _tail(margin)
    halved = tail > _SQRT2 - 1
    ratio = (tail - 1 if halved else tail) / (tail + 3 if halved else tail + 2)
    series = _polynomial(ratio * ratio, _ATANH_SERIES)
    return 2 * ratio * series + (_LN2 if halved else 0.0) + (-margin if margin < 0 else 0.0)


@scalar
def ordinal(value: float) -> int:
    """An integer that orders as the value does. Loops vectorise over a maximum of integers, not of floats."""
    bits = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)  # type: ignore[return-value]


@scalar
def from_ordinal(rank: int) -> float:
    return np.int64(rank ^ ((rank >> 63) & 0x7FFFFFFFFFFFFFFF)).view(np.float64)


@kernel(array(2))
def risks(logits: Floats) -> Floats:
    result = np.empty(logits.shape)
    for fit in range(logits.shape[0]):
        for row in range(logits.shape[1]):
            result[fit, row] = risk_and_variance(logits[fit, row])[0]
    return result


@kernel(array(1), array(1), array(1))
def averaged_risks(logits: Floats, offsets: Floats, weights: Floats) -> Floats:
    """For each logit, the weighted sum of the risks at it plus each offset."""
    result = np.zeros(len(logits))
    for node in range(len(offsets)):
        offset, weight = offsets[node], weights[node]
        for row in range(len(logits)):
            result[row] += weight * risk_and_variance(logits[row] + offset)[0]
    return result


@kernel(array(1), array(2))
def log_losses(y: Floats, logits: Floats) -> Floats:
    result = np.empty(logits.shape)
    for fit in range(logits.shape[0]):
        for row in range(logits.shape[1]):
            result[fit, row] = log_loss((2 * y[row] - 1) * logits[fit, row])
    return result
