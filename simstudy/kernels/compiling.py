"""Compile each kernel once, for one signature, and cache it on disk."""

import functools
import hashlib
import multiprocessing
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import platformdirs
from filelock import FileLock

from simstudy.errors import note_once
from simstudy.interrupts import call_compiled

# numba takes a run's folder or a script that is named coverage for that package, and then fails. It needs the package
# only where that is measuring, and so has been imported already.
sys.modules.setdefault("coverage", None)  # type: ignore[arg-type]
import numba  # noqa: E402
from numba.core import event  # noqa: E402

if sys.modules["coverage"] is None:
    del sys.modules["coverage"]

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums lets loops vectorise. The other fast-math flags would break tests for NaN.
REORDERED = frozenset({"reassoc", "contract"})
IN_ORDER = frozenset({"contract"})
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

INTEGER, NUMBER = numba.int64, numba.float64

# Loading changes numba's global settings for a moment, and threads may reach a kernel together.
_LOADING = threading.Lock()
_loaders: list[Callable[[], object]] = []


def array(dimensions: int, dtype: str = "float64") -> object:
    """The type of an argument. Read-only, so that arrays from pandas and joblib fit the one signature."""
    return numba.types.Array(getattr(numba, dtype), dimensions, "C", readonly=True)


def helper(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(function, fastmath=set(REORDERED), no_cpython_wrapper=True, **_OPTIONS))


def scalar(function: Function) -> Function:
    """Like `helper`, but inlined so that the calling loop vectorises, and with its arithmetic in order."""
    options = {"fastmath": set(IN_ORDER), "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, **options, **_OPTIONS))


def system_call(name: str) -> Callable[[int, int, int], int]:
    """A function of the C library that takes an address, a length and a flag, for compiled functions to call."""
    signature = numba.intc(numba.intp, numba.intp, numba.intc)
    return cast(Callable[[int, int, int], int], numba.types.ExternalFunction(name, signature))


def kernel(
    *signature: object, arithmetic: frozenset[str] = REORDERED
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Compile a function that Python calls. That waits for its first use, so a job compiles only what it needs."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.cache
        def load() -> Callable[Arguments, Result]:
            make_dispatcher = functools.partial(numba.njit, function, fastmath=set(arithmetic), **_OPTIONS)
            with _LOADING, event.install_listener("numba:compile", _CompilingNote()):
                dispatcher = _compile_with_cache(make_dispatcher, signature)
            dispatcher.disable_compile()
            return cast(Callable[Arguments, Result], dispatcher)

        @functools.wraps(function)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
            return call_compiled(load(), *args, **kwargs)

        _loaders.append(load)
        return call

    return decorate


def compile_all() -> None:
    for load in _loaders:
        load()


def _compile_with_cache(make_dispatcher: Callable[[], Any], signature: tuple[object, ...]) -> Any:
    """Return a compiled dispatcher, whether the cache is intact, damaged or unwritable."""
    dispatcher = make_dispatcher()
    directory = _enable_caching(dispatcher)
    with ExitStack() as stack:
        # numba's cache has no lock. With this one, the first worker compiles and the others load.
        with suppress(OSError):
            stack.enter_context(FileLock(directory / ".lock", fallback_to_soft=False))
        # A damaged file that cannot be deleted raises errors of every type. A failed write follows the compilation.
        with suppress(Exception):
            _compile_or_load(dispatcher, signature, directory)
    if not dispatcher.signatures:
        dispatcher = make_dispatcher()
        dispatcher.compile(signature)
    return dispatcher


def _compile_or_load(dispatcher: Any, signature: tuple[object, ...], directory: Path) -> None:
    """Load a kernel only if its files match their checksum, since numba would run damaged machine code."""
    name = f"{dispatcher.py_func.__module__.rpartition('.')[2]}.{dispatcher.__name__}"
    checksum_path = directory / f"{name}.crc"

    def list_files() -> list[Path]:
        return sorted(directory.glob(f"*/{name}-*.nb[ic]"))

    def compute_checksum() -> bytes:
        return b"%08x" % zlib.crc32(b"".join(path.read_bytes() for path in list_files()))

    if not checksum_path.exists() or checksum_path.read_bytes() != compute_checksum():
        for path in list_files():
            path.unlink()
    dispatcher.compile(signature)
    if dispatcher.stats.cache_misses:
        checksum_path.write_bytes(compute_checksum())


def _enable_caching(dispatcher: Any) -> Path:
    # numba notices a change only in a kernel's own file, and would keep the old code of a helper from another.
    # A directory named after all the sources cannot go stale. Two versions of numba would overwrite each other's files.
    configured = numba.config.CACHE_DIR
    root = Path(configured) if configured else platformdirs.user_cache_path("simstudy")
    directory = root / f"kernels-{numba.__version__}-{_source_digest()}"
    numba.config.CACHE_DIR = str(directory)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        note_once("No cache folder is writable, so every run compiles. Set NUMBA_CACHE_DIR to one that is.")
    finally:
        numba.config.CACHE_DIR = configured
    return directory


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


class _CompilingNote(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        # Every worker would say it again, across the progress bar.
        if multiprocessing.current_process().name == "MainProcess":
            note_once("Compiling kernels for this machine. Each is compiled once, in some seconds.")

    def on_end(self, _: object) -> None:
        pass
