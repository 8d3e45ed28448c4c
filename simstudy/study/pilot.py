"""A few replications, timed, from which a whole run can be foreseen."""

import math
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import psutil

from simstudy import kernels
from simstudy.study.parts import Cell, Gap, Part
from simstudy.study.tasks import HowToReplay, Job, Task, perform

# Each round brings the cells up to so many replications, the fastest first.
_ROUNDS = (6, 12, 25, 50, 100)
_SECONDS_BETWEEN_LOOKS = 0.005


class Pilot:
    """`work` is any measure of a replication's size, by which a cell that was not timed is scaled from one that was."""

    def __init__(self, job: Job, work: Mapping[Cell, float], how_to_replay: HowToReplay) -> None:
        self._job, self._work, self._how_to_replay = job, work, how_to_replay
        self.parts: list[Part] = []
        self.replications = dict.fromkeys(work, 0)
        self.peak_bytes = 0
        # By pipeline.
        self._timed: dict[str, dict[Cell, float]] = {cell.pipeline: {} for cell in work}

    def run(self, seconds: float, most: int) -> None:
        """Each pipeline gets one replication, however long that takes."""
        kernels.compile_all()
        end = time.monotonic() + seconds
        with self._watching_memory():
            for cell in self._spread_out():
                left = end - seconds / 3 - time.monotonic()
                if not self._timed[cell.pipeline] or (left > 0 and self.seconds_each(cell) < left):
                    self._extend(cell, 1, 0)
            for count in _ROUNDS:
                timed = {cell: each for own in self._timed.values() for cell, each in own.items()}
                for cell in sorted(timed, key=timed.__getitem__):
                    if timed[cell] < (left := end - time.monotonic()):
                        self._extend(cell, min(count, most), left)

    def seconds_each(self, cell: Cell) -> float:
        timed = self._timed[cell.pipeline]
        if cell in timed:
            return timed[cell]
        known = sorted(timed, key=self._work.__getitem__)
        below = [each for each in known if self._work[each] <= self._work[cell]]
        if 0 < len(below) < len(known):
            low, high = below[-1], known[len(below)]
            share = math.log(self._work[cell] / self._work[low]) / math.log(self._work[high] / self._work[low])
            return float(timed[low] * (timed[high] / timed[low]) ** share)
        nearest = known[-1] if below else known[0]
        return timed[nearest] * self._work[cell] / self._work[nearest]

    def _extend(self, cell: Cell, count: int, seconds: float) -> None:
        if not (replications := range(self.replications[cell], count)):
            return
        scenario = self._job.scenarios[cell.scenario]
        done = perform(self._job, Task(Gap(cell, scenario.pairs_of(cell.pipeline), replications), seconds))
        if done.error is not None:
            raise done.error_with(self._how_to_replay)
        self.parts.append(Part(*done.filled, scenario.sizes, done.rows))
        self.replications[cell] += done.finished
        # The latest are the most, and the least slowed by first uses.
        self._timed[cell.pipeline][cell] = done.seconds / done.finished

    def _spread_out(self) -> list[Cell]:
        """Of each pipeline the smallest, then the largest, and then those that halve the distances."""
        turns: dict[Cell, float] = {}
        for pipeline in self._timed:
            cells = sorted((cell for cell in self._work if cell.pipeline == pipeline), key=self._work.__getitem__)
            turns |= {cell: len(cells) / (place & -place) if place else 0 for place, cell in enumerate(cells)}
            turns[cells[-1]] = min(turns[cells[-1]], 1)
        return sorted(turns, key=turns.__getitem__)

    @contextmanager
    def _watching_memory(self) -> Iterator[None]:
        process, has_ended = psutil.Process(), threading.Event()
        self.peak_bytes = process.memory_info().rss

        def watch() -> None:
            while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
                self.peak_bytes = max(self.peak_bytes, process.memory_info().rss)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            has_ended.set()
