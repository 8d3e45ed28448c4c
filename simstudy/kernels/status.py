"""How a fit ended."""

from enum import IntEnum


class Status(IntEnum):
    """A fit to which several apply has the last of them."""

    CONVERGED = 0
    # Too few subjects to tune on, so a stated default was used.
    FALLBACK = 1
    SEPARATED = 2
    NOT_CONVERGED = 3
    ONE_CLASS = 4
    # A user's model raised an error.
    FAILED = 5
