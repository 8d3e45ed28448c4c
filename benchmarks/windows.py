"""Time a call over a window that is long enough. It imports nothing of simstudy, so that a peer can use it."""

import time
from collections.abc import Callable

MAX_RELATIVE_CHANGE = 0.1


def time_call(work: Callable[[], object], min_seconds: float) -> float:
    """Return the CPU seconds of one call of `work`, which must be warm.

    The window starts at `min_seconds`, and doubles until that changes the result by under 10%, as in timing.R.
    """

    def time_window(call_count: int) -> float:
        start = time.process_time()
        for _ in range(call_count):
            work()
        return (time.process_time() - start) / call_count

    call_count = 1
    while (previous := time_window(call_count)) * call_count < min_seconds:
        call_count *= 2
    while True:
        call_count *= 2
        current = time_window(call_count)
        if abs(current / previous - 1) < MAX_RELATIVE_CHANGE:
            return current
        previous = current
