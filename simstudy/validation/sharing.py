"""How a trial's fits are cut into blocks, and shared among cores. Neither changes a result."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pickle import PicklingError
from typing import TypeVar

from simstudy.cores import on_one_thread, processes
from simstudy.pipelines import Recipe
from simstudy.pipelines.block import block_size

Item = TypeVar("Item")
Result = TypeVar("Result")

# Resamples are handled in blocks of about this many predictions, which stay in cache and bound the memory.
BLOCK_CELLS = 2**16
# Counts take a byte each, so a block can hold more of them where few rows are distinct.
_BLOCK_COUNTS = 2**22
# Even on tall data, a block has enough resamples to share one read of the predictors. Resamples that are slow to
# fit come in blocks of this size too, so that the cores share them evenly.
_SMALLEST_BLOCK = 16
# With steps or a penalty, a block of resamples × rows × predictors of this size takes some milliseconds.
_BLOCK_WORK = 2**19
# A fit with steps or a penalty needs up to two copies of X. Threads beyond two are used only while all their copies
# hold no more than this.
_CELLS_IN_THREADS = 2**26
# Users' code cannot run in threads, and processes take some seconds to start.
_SECONDS_WORTH_PROCESSES = 8.0


def blocks_of(recipe: Recipe, resamples: int) -> list[slice]:
    size, sample = _SMALLEST_BLOCK, recipe.sample
    (n, p), m = sample.X.shape, len(sample.distinct.y)
    if recipe.batch_model is not None:
        size = max(size, min(BLOCK_CELLS // m, _BLOCK_COUNTS // n))
    elif recipe.pipeline.model.fits_blocks:
        quick = 0 if recipe.pipeline.searches else min(BLOCK_CELLS // n, _BLOCK_WORK // (m * (p + 1)))
        size = min(max(size, quick), block_size(sample))
    return [slice(first, first + size) for first in range(0, resamples, size)]


def shared(
    work: Callable[[Item], Result], items: Sequence[Item], recipe: Recipe, cores: int, seconds: float
) -> Iterator[Result]:
    """The result for each item, of work that fits the recipe and would take about so many seconds on one core."""
    cores, pipeline = min(cores, len(items)), recipe.pipeline
    if cores > 1 and not pipeline.runs_users_code:
        if recipe.batch_model is None:
            copies = 2 * recipe.sample.distinct.X.size
            cores = min(cores, max(2, _CELLS_IN_THREADS // max(copies, 1)))
        # The kernels release the interpreter's lock.
        with ThreadPoolExecutor(cores) as pool:
            yield from pool.map(work, items)
        return
    done = 0
    if cores > 1 and seconds > _SECONDS_WORTH_PROCESSES:
        import joblib

        # What cannot be sent to other processes gives the same numbers here.
        with suppress(PicklingError):
            tasks = (joblib.delayed(on_one_thread)(work, item) for item in items)
            for result in processes(cores, return_as="generator")(tasks):
                yield result
                done += 1
    yield from map(work, items[done:])
