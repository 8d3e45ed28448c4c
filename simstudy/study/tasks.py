"""What a worker does: some replications of one scenario and pipeline, for no longer than it may."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from simstudy.analysis.columns import ENDS, TRUTHS
from simstudy.cores import on_one_thread
from simstudy.errors import InputError
from simstudy.study.parts import Cell, Gap, encoded
from simstudy.study.replication import Replication, replicate
from simstudy.study.scenario import Scenario
from simstudy.user_code import isolate_user_code
from simstudy.validation.estimate import COUNTS, by_field

# The command or the call that replays a replication.
HowToReplay = Callable[[Cell, int], str]

# Just under the most that glibc adapts to.
_LARGEST_KEPT = 31 * 2**20


class Job(NamedTuple):
    """What all tasks share."""

    scenarios: Sequence[Scenario]
    seed: int
    # The arguments by which a command names the study, if it has a file.
    source: Sequence[str] = ()


class Task(NamedTuple):
    gap: Gap
    # After its first replication, it starts none that would end later than this.
    seconds: float


class Done(NamedTuple):
    task: Task
    # How many of its replications, from the first, are in `rows`.
    finished: int
    rows: bytes
    # Spent on those.
    seconds: float
    # What ended the next one. Raised, it would cost the finished ones.
    error: BaseException | None

    @property
    def filled(self) -> Gap:
        return self.task.gap._replace(replications=self.task.gap.replications[: self.finished])

    @property
    def left(self) -> Gap:
        return self.task.gap._replace(replications=self.task.gap.replications[self.finished :])

    def error_with(self, how_to_replay: HowToReplay) -> BaseException:
        assert self.error is not None
        replay = f"To rebuild that replication alone: {how_to_replay(self.left.cell, self.left.replications[0])}"
        if isinstance(self.error, InputError):
            return InputError(f"{self.error} {replay}")
        if isinstance(self.error, Exception):
            self.error.add_note(replay)
        return self.error


def perform(job: Job, task: Task) -> Done:
    _keep_freed_memory()
    return on_one_thread(_perform, job, task)


@functools.cache
def _keep_freed_memory() -> None:
    """glibc hands back to the system what is larger than any block freed so far, and then pays for every page again."""
    np.empty(_LARGEST_KEPT, np.uint8)


def _perform(job: Job, task: Task) -> Done:
    (number, pipeline), pairs, replications = task.gap
    scenario = job.scenarios[number]
    comparison = scenario.comparison_of(pipeline)
    if list(pairs) != comparison.pairs:
        comparison = comparison._replace(only=pairs)
    done: list[Replication] = []
    began, spent, error = time.perf_counter(), 0.0, None
    try:
        with isolate_user_code():
            for replication in replications:
                done.append(replicate(scenario, comparison, *scenario.trial(pipeline, job.seed, replication)))
                spent = time.perf_counter() - began
                if spent + spent / len(done) > task.seconds:
                    break
    except BaseException as raised:
        error = raised
    rows = encoded(scenario.keys(pipeline), pairs, values_of(done, replications.start)) if done else b""
    return Done(task, len(done), rows, spent, error)


def values_of(done: Sequence[Replication], first: int) -> pa.Table:
    pairs = len(done[0].estimates)
    fields = by_field(estimate for each in done for estimate in each.estimates)
    truths = np.array([number for each in done for own in each.truths for truth in own for number in truth], float)
    numbers = {
        "estimate": np.array(fields["value"], float),
        **{name: np.array(fields[name], float) for name in ENDS},
        **dict(zip(TRUTHS, truths.reshape(len(done) * pairs, -1).T, strict=True)),
    }
    return pa.table(
        {
            "replication": np.arange(first, first + len(done)).repeat(pairs),
            # As nulls, which R reads as NA.
            **{name: pa.array(values, from_pandas=True) for name, values in numbers.items()},
            **{name: np.array(fields[name], np.int64) for name in COUNTS},
            "failure": pa.array(fields["failure"], pa.string()),
            "full_fit_flagged": np.repeat([each.is_flagged for each in done], pairs),
        }
    )
