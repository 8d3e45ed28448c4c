"""Who performs the tasks: this process, or others on this machine."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pickle import PicklingError

import joblib
from joblib.externals.loky import BrokenProcessPool

from simstudy.cores import processes
from simstudy.errors import Stopped
from simstudy.study.shipping import Parcel, perform_remotely
from simstudy.study.tasks import Done, Job, Task, perform

# In a worker, the job that it was last given.
_unpacked: dict[str, Job] = {}


class WorkerLost(Exception):
    """With it, the tasks that were under way."""


class Workers(ABC):
    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def results(self, tasks: Iterator[Task]) -> Generator[Done, None, None]:
        """As they finish. Closing it stops the tasks."""


class ThisProcess(Workers):
    def __init__(self, job: Job) -> None:
        self._job = job

    def count(self) -> int:
        return 1

    def results(self, tasks: Iterator[Task]) -> Generator[Done, None, None]:
        return (perform(self._job, task) for task in tasks)


class Processes(Workers):
    def __init__(self, job: Job, count: int) -> None:
        self._parcel, self._count = Parcel.of(job), count

    def count(self) -> int:
        return self._count

    def results(self, tasks: Iterator[Task]) -> Generator[Done, None, None]:
        parallel = processes(self._count, return_as="generator_unordered", batch_size=1)
        try:
            yield from _iter_results(parallel, (joblib.delayed(_perform)(self._parcel, task) for task in tasks))
        except BrokenProcessPool as error:
            raise WorkerLost from error
        except PicklingError as error:
            # The parcel holds only arrays, so it is their temporary file that could not be written.
            raise Stopped("the study could not be handed to the workers. Make room in the temporary folder.") from error


def _iter_results(parallel: joblib.Parallel, calls: Iterable[object]) -> Generator[Done, None, None]:
    results = parallel(calls)
    try:
        # Not `yield from`, which would close it before the warning is turned off.
        for done in results:  # noqa: UP028
            yield done
    finally:
        with warnings.catch_warnings(), closing(results):
            # Of the tasks that are cancelled.
            warnings.simplefilter("ignore", UserWarning)


def _perform(parcel: Parcel, task: Task) -> Done:
    if parcel.name not in _unpacked:
        _unpacked.clear()
        _unpacked[parcel.name] = parcel.unpacked()
    return perform_remotely(_unpacked[parcel.name], task)
