"""The processes and threads that a job uses."""

import atexit
import functools
import gc
import importlib
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

import psutil
from threadpoolctl import ThreadpoolController

from simstudy.errors import InputError
from simstudy.interrupts import wrap_signal_handlers
from simstudy.user_code import isolate_user_code

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.25
# A larger array goes to the workers once, through shared memory.
_SENT_WITH_EACH = 2**15
_LIMITING = threading.Lock()
_limits: list[Any] = []


def worker_count(jobs: int | None) -> int:
    """`jobs`, or every core that this process may use if it is None or −1."""
    if jobs is None or jobs == -1:
        from joblib import cpu_count

        return int(cpu_count())
    if not isinstance(jobs, Integral) or jobs < 1:
        raise InputError(f"jobs is {jobs!r}. Give a whole number from 1, or leave it out to use all cores.")
    return int(jobs)


def processes(count: int, **options: Any) -> Any:
    """A `joblib.Parallel` whose workers do not outlive this process."""
    from joblib import Parallel

    # It replaces a worker that has grown by 300 MB, as one does on wide data, and nothing is lost by that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    return Parallel(
        count, backend="loky", initializer=_serve, initargs=(os.getpid(),), max_nbytes=_SENT_WITH_EACH, **options
    )


@contextmanager
def importing_ahead(count: int, *modules: str) -> Iterator[None]:
    """Meanwhile, so many `processes` start and import these. A single one is this process, which would not gain."""
    from joblib import delayed

    started = processes(count, return_as="generator")([delayed(_import)(modules)] * count) if count > 1 else ()
    try:
        yield
    finally:
        list(started)


@contextmanager
def ending_in_order() -> Iterator[None]:
    """Makes SIGTERM, which a batch system sends before it kills, an exception like that of Ctrl-C."""
    is_free = (
        threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    )
    if is_free:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        if is_free:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def on_one_thread(work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Call with one BLAS or OpenMP thread. Their number changes last bits, and joblib does not always limit it."""
    with _LIMITING:
        _limits.append(_thread_pools(len(sys.modules)).limit(limits=1))
    try:
        with wrap_signal_handlers(), isolate_user_code():
            return work(*args, **kwargs)
    finally:
        with _LIMITING:
            # The newest, whoever set it: the first holds the original numbers, and must wait for every thread.
            _limits.pop().restore_original_limits()


def _import(modules: tuple[str, ...]) -> None:
    for module in modules:
        importlib.import_module(module)


def _serve(parent: int) -> None:
    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    # Ctrl-C reaches every process of the terminal, and it is the parent that ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    # The parent waits for its workers to exit, and their last search for cycles would be slow.
    atexit.register(gc.freeze)


@functools.lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    # The search takes milliseconds, so it is repeated only after an import, which may have brought another pool.
    return ThreadpoolController()
