"""A job on its way to other processes, which unpack it once, and the results on their way back."""

import importlib
import io
import pickle
import sys
import threading
import traceback
import uuid
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from simstudy.errors import InputError, described
from simstudy.study.origins import is_own_module
from simstudy.study.tasks import Done, Job, Task, perform

# Arrays of this size travel apart, so that joblib can map one copy into all of a machine's workers.
_LARGE = 2**20
_CANNOT_BE_SENT = (pickle.PicklingError, TypeError, ValueError, RuntimeError)
# Users' code may change what a process shares, such as numpy's global stream, and a Dask worker may have threads.
_USERS_CODE = threading.Lock()


class Parcel(NamedTuple):
    name: str
    pickled: NDArray[np.uint8]
    arrays: Sequence[NDArray[np.uint8]]
    # The user's, whose code is in it.
    modules: Sequence[str]

    @classmethod
    def of(cls, job: Job) -> "Parcel":
        try:
            # A module with something that cannot be sent, such as a lock, may still be imported by the workers.
            with suppress(*_CANNOT_BE_SENT):
                return _Packer(copies_modules=True).packed(job)
            return _Packer(copies_modules=False).packed(job)
        except _CANNOT_BE_SENT as error:
            raise InputError(
                f"your own code holds something that cannot be sent to other processes ({described(error)}), such as "
                "an open file or a lock. Create it inside the function, or use one core (--jobs 1)."
            ) from None

    def unpacked(self) -> Job:
        for module in self.modules:
            # For what importing it sets up elsewhere. A cluster's worker may not have it.
            with suppress(Exception):
                importlib.import_module(module)
        buffers: list[Any] = [np.asarray(array).data for array in self.arrays]
        job: Job = pickle.loads(np.asarray(self.pickled).data, buffers=buffers)
        return job


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Copies the code of users' modules as this process has it. A worker's own import may be older, newer or absent."""

    def __init__(self, *, copies_modules: bool) -> None:
        self._file, self._copies_modules = io.BytesIO(), copies_modules
        self._arrays: list[NDArray[np.uint8]] = []
        self._copied: list[ModuleType] = []
        super().__init__(self._file, protocol=5, buffer_callback=self._is_small)

    def packed(self, job: Job) -> Parcel:
        try:
            self.dump(job)
        finally:
            for module in self._copied:
                cloudpickle.unregister_pickle_by_value(module)
        pickled = np.frombuffer(self._file.getvalue(), np.uint8)
        return Parcel(uuid.uuid4().hex, pickled, self._arrays, [module.__name__ for module in self._copied])

    def reducer_override(self, value: object) -> object:
        if self._copies_modules and isinstance(value, FunctionType | type | ModuleType):
            name = value.__name__ if isinstance(value, ModuleType) else value.__module__
            module, known = sys.modules.get(name), ("__main__", *cloudpickle.list_registry_pickle_by_value())
            if (
                module
                and name not in known
                and str(vars(module).get("__file__")).endswith(".py")
                and is_own_module(module)
            ):
                cloudpickle.register_pickle_by_value(module)
                self._copied.append(module)
        return super().reducer_override(value)

    def _is_small(self, buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes > _LARGE:
            self._arrays.append(np.frombuffer(buffer.raw(), np.uint8))
        return buffer.raw().nbytes <= _LARGE


def perform_remotely(job: Job, task: Task) -> Done:
    with _USERS_CODE if job.scenarios[task.gap.cell.scenario].runs_users_code else nullcontext():
        done = perform(job, task)
    return done if done.error is None else done._replace(error=_sendable(done.error))


def _sendable(error: BaseException) -> BaseException:
    trace = "".join(traceback.format_exception(error))
    try:
        copy: BaseException = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(described(error))
    if not isinstance(error, InputError):
        copy.add_note(f"\nIn the worker:\n{trace}")
    return copy
