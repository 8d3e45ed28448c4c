"""The workers of a Dask cluster, which need not share a disk with this machine."""

from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any

import joblib
from distributed import Client, Future, KilledWorker, WorkerPlugin, as_completed, get_worker

from simstudy.errors import InputError, Stopped, described, note
from simstudy.study.manifest import versions
from simstudy.study.shipping import Parcel, perform_remotely
from simstudy.study.tasks import Done, Job, Task
from simstudy.study.workers import WorkerLost, Workers

CONNECTION_TIMEOUT_SECONDS = 10
# One running, and two queued: they keep a worker busy, and tell an adaptive cluster that it can grow.
_TASKS_PER_THREAD = 3
# The packages that can change a number.
_CHECKED_PACKAGES = ("simstudy", "numpy", "scipy", "numba", "scikit-learn", "statsmodels")
_PACKAGES_REMEDY = "Give every worker the packages of this machine, in the same versions."


@contextmanager
def connect_to_cluster(scheduler: Any, job: Job) -> Iterator[Workers]:
    """Send `job` to the cluster. `scheduler` is an address, or a Dask cluster or client, which stays open."""
    plugin = _JobPlugin(Parcel.of(job))
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(client, Client):
            try:
                client = Client(scheduler, timeout=CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError) as error:
                raise InputError(
                    f"no Dask scheduler answers at {scheduler} ({described(error)}). Check the address, such as "
                    "tcp://host:8786."
                ) from None
            stack.callback(client.close)
        try:
            try:
                client.register_plugin(plugin)
            except Exception as error:
                raise InputError(
                    f"the cluster cannot load the study ({described(error)}). {_PACKAGES_REMEDY}"
                ) from None
            yield _Cluster(client, plugin.name)
        finally:
            # The scheduler may be gone.
            with suppress(Exception):
                client.unregister_worker_plugin(plugin.name)


class _JobPlugin(WorkerPlugin):  # type: ignore[misc]
    """The scheduler keeps it and gives it to each worker once, also to one that joins later or replaces a lost one."""

    def __init__(self, parcel: Parcel) -> None:
        self.name = f"simstudy-{parcel.name}"
        self._parcel = parcel
        self._versions = versions()
        self._job: Job | None = None

    def load_job(self) -> Job:
        """Unpack the job in the first task, since an error in a plugin's set-up would only end a worker that joins."""
        if self._job is None:
            worker_versions = versions()
            for name in _CHECKED_PACKAGES:
                if worker_versions[name] != self._versions[name]:
                    raise InputError(
                        f"a worker has {name} {worker_versions[name]}, not {self._versions[name]}. {_PACKAGES_REMEDY}"
                    )
            try:
                self._job = self._parcel.unpacked()
            except Exception as error:
                raise InputError(f"a worker cannot load the study ({described(error)}). {_PACKAGES_REMEDY}") from None
        return self._job


class _Cluster(Workers):
    def __init__(self, client: Client, plugin_name: str) -> None:
        self._client = client
        self._plugin_name = plugin_name
        self._thread_count = 0

    def count(self) -> int:
        # Tasks are submitted to a cluster without workers too, which makes an adaptive one start them.
        return max(self._thread_count, 1)

    def results(self, tasks: Iterator[Task]) -> Generator[Done, None, None]:
        pending_futures: set[Future] = set()
        completed_futures = as_completed(loop=self._client.loop)

        def submit_tasks() -> None:
            self._thread_count = sum(self._client.nthreads().values())
            for task in islice(tasks, max(_TASKS_PER_THREAD * self.count() - len(pending_futures), 0)):
                future = self._client.submit(_run_task, self._plugin_name, task, pure=False)
                pending_futures.add(future)
                completed_futures.add(future)

        try:
            submit_tasks()
            if not self._thread_count:
                note("Waiting for the cluster's first worker.")
            for future in completed_futures:
                pending_futures.remove(future)
                yield future.result()
                submit_tasks()
        except KilledWorker as error:
            raise WorkerLost from error
        except (OSError, CancelledError) as error:
            raise Stopped(f"the connection to the cluster was lost ({described(error)}).") from error
        finally:
            for future in pending_futures:
                future.release()


def _run_task(plugin_name: str, task: Task) -> Done:
    # An estimator's own joblib calls must not go to the cluster, whose threads are waiting for them.
    with joblib.parallel_config(backend="sequential"):
        return perform_remotely(get_worker().plugins[plugin_name].load_job(), task)
