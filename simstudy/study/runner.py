"""Compute replications on any workers, until a study has its number of replications or its precision."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Self

from simstudy.errors import InputError, Stopped, listing, note
from simstudy.progress import SHORT_WAIT, Progress
from simstudy.study.backlog import Backlog
from simstudy.study.checkpoint import Checkpoint
from simstudy.study.parts import Gap
from simstudy.study.precision import Precision
from simstudy.study.stored import SCENARIO, Stored
from simstudy.study.tasks import Done, HowToReplay, Job, Task
from simstudy.study.workers import Processes, ThisProcess, WorkerLost, Workers

MAX_WORKER_LOSSES = 3


class Runner:
    """Start workers when they are first needed, and release them on exit."""

    def __init__(
        self, job: Job, max_worker_count: int, scheduler: Any, shows_progress: bool, how_to_replay: HowToReplay
    ) -> None:
        self._job = job
        self._max_worker_count = max_worker_count
        self._scheduler = scheduler
        self._shows_progress = shows_progress
        self._how_to_replay = how_to_replay
        self._stack = ExitStack()
        self._workers: Workers | None = None
        self._backlog = Backlog()
        self._loss_count = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    @property
    def local_process_count(self) -> int:
        return self._workers.count() if isinstance(self._workers, Processes) else 1

    def repeat(self, gaps: Sequence[Gap]) -> list[Done]:
        """Return the results of single replications, without storing them."""
        remaining_gaps = dict.fromkeys(gaps)
        with Progress("Stored replications repeated", is_shown=self._shows_progress, after=SHORT_WAIT) as bar:
            bar.expect(len(gaps))
            results = []
            while remaining_gaps:
                tasks = iter([Task(gap, 0) for gap in remaining_gaps])
                workers = self._get_workers(len(remaining_gaps))
                with self._count_worker_losses(), closing(workers.results(tasks)) as round_results:
                    for result in round_results:
                        if result.error is not None:
                            raise result.error_with(self._how_to_replay)
                        del remaining_gaps[result.filled]
                        results.append(result)
                        bar.advance(1)
        return results

    def complete(self, checkpoint: Checkpoint, target: int | Precision) -> None:
        """Compute and store the rows that `checkpoint` lacks."""
        stored_counts = checkpoint.count_replications()
        counts = [target.step_from(count) if isinstance(target, Precision) else target for count in stored_counts]
        undecided = set(range(len(counts))) if isinstance(target, Precision) else set()
        capped: list[int] = []
        bar = None
        while (gaps := checkpoint.find_gaps(counts)) or undecided:
            if gaps:
                workers = self._get_workers(self._max_worker_count if undecided else _count_replications(gaps))
                bar = bar or self._stack.enter_context(Progress("Replications", is_shown=self._shows_progress))
                self._fill(checkpoint, gaps, workers, bar)
            elif isinstance(target, Precision):
                imprecise = _find_imprecise_scenarios(checkpoint, target, undecided)
                capped += [index for index in imprecise if counts[index] == target.max]
                undecided = imprecise - set(capped)
                for index in undecided:
                    counts[index] = target.step_from(counts[index] + 1)
        if capped:
            note(f"The target MCSE is not met within max replications in scenario {listing(sorted(capped))}.")

    def _fill(self, checkpoint: Checkpoint, gaps: list[Gap], workers: Workers, bar: Progress) -> None:
        """Run one round of tasks, which may leave gaps."""
        self._backlog.start_with(gaps)
        bar.expect(_count_replications(gaps))
        with self._count_worker_losses(), closing(workers.results(self._backlog.tasks(workers.count))) as results:
            for result in results:
                if result.finished:
                    checkpoint.add(result.filled, result.rows)
                if result.error is not None:
                    raise result.error_with(self._how_to_replay)
                self._backlog.record(result)
                bar.advance(result.finished, self._backlog.seconds_left / workers.count())

    def _get_workers(self, task_count: int) -> Workers:
        """Return the cluster, or as many local workers as `task_count` tasks can use. Their number never shrinks."""
        if self._scheduler is None:
            worker_count = min(self._max_worker_count, task_count)
            if self._workers is None or self._workers.count() < worker_count:
                self._workers = ThisProcess(self._job) if worker_count == 1 else Processes(self._job, worker_count)
        elif self._workers is None:
            try:
                from simstudy.study.cluster import connect_to_cluster
            except ImportError:
                raise InputError(
                    "a scheduler needs Dask. Install simstudy with its extra: pip install '.[dask]'."
                ) from None
            self._workers = self._stack.enter_context(connect_to_cluster(self._scheduler, self._job))
        return self._workers

    @contextmanager
    def _count_worker_losses(self) -> Iterator[None]:
        """Suppress the loss of a worker, so that the caller runs its tasks again, or raise Stopped after too many."""
        try:
            yield
        except WorkerLost as error:
            self._loss_count += 1
            if self._loss_count == MAX_WORKER_LOSSES:
                raise Stopped(
                    f"workers have died {MAX_WORKER_LOSSES} times. If memory ran out, use fewer (--jobs). Otherwise a "
                    "model may crash its process, which --jobs 1 would show."
                ) from error
            note("A worker died. Its replications are run again, with the same numbers.")


def _find_imprecise_scenarios(checkpoint: Checkpoint, target: Precision, indices: set[int]) -> set[int]:
    partitions = [partition for partition in checkpoint.partitions if partition.cell.scenario in indices]
    summary = Stored(checkpoint.manifest, partitions).summary()
    return set(summary.loc[~target.is_met(summary), SCENARIO].tolist())


def _count_replications(gaps: list[Gap]) -> int:
    return sum(len(gap.replications) for gap in gaps)
