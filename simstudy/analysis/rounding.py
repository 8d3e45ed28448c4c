"""Numbers with no more digits than their Monte Carlo standard error (MCSE) supports."""

import math

# An MCSE below this share of a number's size is rounding error, and the number is exact.
_ROUNDING = 1e-9
_MOST_DIGITS, _DIGITS_IF_EXACT, _DIGITS_IF_UNKNOWN = 4, 3, 2
# Beyond these, digits give way to an exponent.
_MOST_DECIMALS, _LARGEST = 6, 1e7


def decimals_for(value: float, mcse: float, size: float) -> int:
    """Up to the MCSE's first digit, and negative for tens or more. Digits far below `size` are of no interest."""
    if not math.isfinite(mcse):
        return _DIGITS_IF_UNKNOWN - 1 - _exponent(value, _DIGITS_IF_UNKNOWN)
    exponent = _exponent(max(abs(value), size), _MOST_DIGITS)
    if _is_exact(value, mcse, size):
        return _DIGITS_IF_EXACT - 1 - exponent
    return min(-_exponent(mcse, 1), _MOST_DIGITS - 1 - exponent)


def written(value: float, decimals: int, sign: str = "") -> str:
    """Empty if it is missing. With the `sign` "+", a positive number has one."""
    if not math.isfinite(value):
        return ""
    value = round(value, decimals)
    if value and (decimals > _MOST_DECIMALS or abs(value) >= _LARGEST):
        return f"{value:{sign}.{max(0, _exponent(value, 15) + decimals)}e}"
    return f"{value if value else 0.0:{sign if value else ''}.{0 if decimals > _MOST_DECIMALS else max(decimals, 0)}f}"


def with_mcse(value: float, mcse: float, size: float) -> tuple[str, str]:
    """The two as text."""
    if not math.isfinite(value):
        return "", ""
    text = written(value, decimals_for(value, mcse, size))
    if _is_exact(value, mcse, size):
        return text if float(text) else "0", "0"
    return text, written(mcse, -_exponent(mcse, 1))


def _is_exact(value: float, mcse: float, size: float) -> bool:
    return mcse <= _ROUNDING * max(abs(value), size)


def _exponent(value: float, digits: int) -> int:
    """Once it is rounded to so many digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2]) if value and math.isfinite(value) else 0
