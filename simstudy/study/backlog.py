"""Cut the missing replications into tasks by the time that they take. No row depends on how they are cut."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from simstudy.study.parts import Cell, Gap, Pairs
from simstudy.study.tasks import Done, Task

# Tasks lengthen as a run goes on: the first rows are stored at once, and a long run has few files.
_SHORTEST, _LONGEST, _SHARE_OF_ELAPSED = 0.5, 15.0, 0.25
# A task is cut off when it takes this much longer than was meant, so a crash costs a worker at most 20 seconds.
_OVERRUN = 4 / 3
# Where the speed is only guessed, a task is cut off sooner, so that others can share what it leaves.
_LONGEST_GUESSED = 2.0
_FIRST_REPLICATIONS = 16
# The last tasks shorten to this, so that the workers end together.
_LAST = 0.1
# One process writes them all, perhaps to a network disk.
_MOST_PARTS_A_SECOND = 50
# Bounds a worker's memory.
_MOST_ROWS = 20_000


def parts_expected(gap: Gap, seconds_each: float) -> float:
    """Roughly: a task of each length on the way to the longest, and then only those."""
    seconds = len(gap.replications) * seconds_each
    tasks = max(math.log2(2 + seconds / _SHORTEST) + seconds / _LONGEST, gap.rows / _MOST_ROWS)
    return min(tasks, len(gap.replications))


@dataclass
class _Line:
    """The replications that wait for the same pairs of one cell."""

    cell: Cell
    pairs: Pairs
    waiting: list[range] = field(default_factory=list)
    # Those that wait or are being run.
    left: int = 0
    seconds_each: float | None = None


class Backlog:
    """joblib takes tasks in a thread of its own."""

    def __init__(self) -> None:
        self._began, self._lock = time.monotonic(), threading.Lock()
        self._lines: dict[tuple[Cell, Pairs], _Line] = {}
        # They take turns, so that a stopped run has some replications of every scenario.
        self._turns: deque[_Line] = deque()
        self._spent, self._finished = 0.0, 0
        self._timed_seconds, self._untimed = 0.0, 0

    def start_with(self, gaps: Iterable[Gap]) -> None:
        """In place of what is left. The speeds are remembered."""
        with self._lock:
            self._turns.clear()
            self._timed_seconds, self._untimed = 0.0, 0
            for line in self._lines.values():
                line.waiting, line.left = [], 0
            for cell, pairs, replications in gaps:
                line = self._lines.setdefault((cell, pairs), _Line(cell, pairs))
                self._queue(line, replications)
                self._count(line, len(replications))

    @property
    def seconds_left(self) -> float:
        """Of one worker."""
        return max(self._timed_seconds, 0) + self._untimed * self._usual_seconds

    def tasks(self, get_worker_count: Callable[[], int]) -> Iterator[Task]:
        while task := self._next(get_worker_count()):
            yield task

    def record(self, done: Done) -> None:
        with self._lock:
            line = self._lines[done.left.cell, done.left.pairs]
            left = line.left - done.finished
            self._count(line, -line.left)
            if done.finished:
                line.seconds_each = done.seconds / done.finished
            self._count(line, left)
            self._spent, self._finished = self._spent + done.seconds, self._finished + done.finished
            if done.left.replications:
                self._queue(line, done.left.replications)

    @property
    def _usual_seconds(self) -> float:
        return self._spent / max(self._finished, 1)

    def _next(self, workers: int) -> Task | None:
        with self._lock:
            if not self._turns:
                return None
            line = self._turns.popleft()
            shortest = workers / _MOST_PARTS_A_SECOND
            seconds = min(max((time.monotonic() - self._began) * _SHARE_OF_ELAPSED, _SHORTEST, shortest), _LONGEST)
            # Up to three tasks are submitted for each worker.
            shares = 1 if workers == 1 else 4 * workers
            if each := line.seconds_each or self._usual_seconds:
                size = min(seconds, max(self.seconds_left / shares, _LAST, shortest)) / each
            else:
                size = min(_FIRST_REPLICATIONS, self._untimed / shares)
            size = max(1, min(math.ceil(size), _MOST_ROWS // len(line.pairs)))
            replications = line.waiting.pop()
            line.waiting += [replications[size:]] * (size < len(replications))
            self._turns += [line] * bool(line.waiting)
            allowed = seconds * _OVERRUN if line.seconds_each else min(seconds, _LONGEST_GUESSED)
            return Task(Gap(line.cell, line.pairs, replications[:size]), allowed)

    def _queue(self, line: _Line, replications: range) -> None:
        self._turns += [line] * (not line.waiting)
        # The lowest comes last, and so goes first.
        line.waiting = sorted([*line.waiting, replications], key=lambda each: -each.start)

    def _count(self, line: _Line, replications: int) -> None:
        line.left += replications
        if line.seconds_each is None:
            self._untimed += replications
        else:
            self._timed_seconds += replications * line.seconds_each
