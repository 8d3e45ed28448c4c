"""How far a job has come, on standard error."""

import math
import time
from datetime import timedelta
from typing import Any, Self

from rich import progress as bars
from rich.console import Console

# Work that ends sooner needs no bar, unless it is a study.
SHORT_WAIT = 2.0
# A log has no bar that moves, so it gets a line, at ever longer intervals between these two numbers of seconds.
_FIRST_LINE, _LONGEST_SILENCE = 5.0, 300.0
_LONGEST_COMPILING = 60.0


class Progress:
    def __init__(self, things: str, *, is_shown: bool, after: float = 0.0) -> None:
        """The bar appears once the work has taken `after` so many seconds."""
        self._things, self._after = things, after if is_shown else math.inf
        self._bar: bars.Progress | None = None
        self._began, self._next_line = time.monotonic(), _FIRST_LINE
        self._finished = self._total = 0.0

    def __enter__(self) -> Self:
        self._began = time.monotonic()
        self._show("")
        return self

    def __exit__(self, *error: Any) -> None:
        if self._bar is not None:
            self._bar.__exit__(*error)

    def expect(self, more: float) -> None:
        self._total = self._finished + more
        self._show("")

    def advance(self, done: float, seconds_left: float | None = None) -> None:
        self._finished += done
        self._total = max(self._total, self._finished)
        if seconds_left is None:
            seconds_left = self._elapsed * (self._total / (self._finished or 1) - 1)
        # The first of many may have waited for the compiler, and so say nothing about the rest.
        is_early = self._finished <= max(1, self._total / 100) and self._elapsed < _LONGEST_COMPILING
        self._show("" if is_early else f"left: {timedelta(seconds=round(seconds_left))}")

    @property
    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _show(self, left: str) -> None:
        if self._elapsed < self._after:
            return
        if self._bar is None:
            columns = (bars.TextColumn(self._things), bars.BarColumn(), bars.MofNCompleteColumn())
            clocks = (bars.TimeElapsedColumn(), bars.TextColumn("{task.description}"))
            self._bar = bars.Progress(
                *columns, *clocks, console=Console(stderr=True), refresh_per_second=2, get_time=time.monotonic
            )
            self._bar.add_task("")
            self._bar.tasks[0].start_time = self._began
            self._bar.start()
        done, total, console = round(self._finished), round(self._total), self._bar.console
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=left)
        if left and self._elapsed > self._next_line and not (console.is_terminal or console.is_jupyter):
            self._next_line = self._elapsed + min(self._elapsed, _LONGEST_SILENCE)
            console.print(f"{self._things}: {done:,} of {total:,}, {left}", highlight=False)
