"""What a study will take, and how precise it will be."""

import math
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from simstudy.study.backlog import parts_expected
from simstudy.study.checkpoint import Checkpoint
from simstudy.study.forecast import Forecast
from simstudy.study.parts import Cell, Gap, by_cell
from simstudy.study.pilot import Pilot
from simstudy.study.precision import Precision, most_of
from simstudy.study.running import how_to_replay, require_working_models, skipped_pairs
from simstudy.study.stored import SCENARIO, Stored
from simstudy.study.tasks import Job

# An SD of fewer errors is no guide.
_FEWEST_FOR_MCSE = 5
# What summarising holds of each row of a scenario.
_BYTES_PER_SUMMARISED_ROW = 50


def plan(job: Job, replications: int | Precision, checkpoint: Checkpoint, jobs: int, seconds: float) -> Forecast:
    require_working_models(job, checkpoint)
    fits = {
        Cell(number, pipeline): scenario.fits(pipeline)
        for number, scenario in enumerate(job.scenarios)
        for pipeline in scenario.pipelines
    }
    sizes = [scenario.sizes for scenario in job.scenarios]
    work = {cell: fits[cell] * sizes[cell.scenario][0] * (sizes[cell.scenario][1] + 1) for cell in fits}
    pilot = Pilot(job, work, partial(how_to_replay, job.source))
    pilot.run(seconds, most_of(replications))
    summary = _at_one_replication(checkpoint, pilot)
    counts = _counts(replications, checkpoint, summary)

    left = np.zeros((len(counts), 2))
    for gap in (gaps := checkpoint.find_gaps(counts)):
        own = job.scenarios[gap.cell.scenario].fits(gap.cell.pipeline, gap.pairs) * len(gap.replications)
        left[gap.cell.scenario] += own, pilot.seconds_each(gap.cell) * own / fits[gap.cell]
    jobs = max(1, min(jobs, sum(len(gap.replications) for gap in gaps)))
    table = pd.DataFrame(
        [{**each.varied, "n": n, "p": p} for each, (n, p, _) in zip(job.scenarios, sizes, strict=True)]
    )
    table = table.drop(columns=[name for name in ("sample.n", "population.p", "sample.events") if name in table])
    if any(scenario.population.outcome_type.has_events for scenario in job.scenarios):
        table["events"] = [round(scenario.events, 1) for scenario in job.scenarios]
    table = table.assign(replications=counts, fits=left[:, 0].astype(np.int64), seconds=left[:, 1] / jobs)
    statistic = replications.of if isinstance(replications, Precision) else "bias"
    largest = summary.groupby(["measure", SCENARIO], observed=True)[f"{statistic}_mcse"].max()
    for measure in dict.fromkeys(label for scenario in job.scenarios for label in scenario.comparison.measures):
        table[f"{measure} MCSE"] = largest.get(measure, pd.Series(dtype=float)) / table["replications"] ** 0.5

    whole = [
        Gap(cell, job.scenarios[cell.scenario].pairs_of(cell.pipeline), range(counts[cell.scenario])) for cell in fits
    ]
    rows: Counter[int] = Counter()
    for gap in whole:
        rows[gap.cell.scenario] += gap.rows
    memory = pilot.peak_bytes * (jobs + (jobs > 1)) + _BYTES_PER_SUMMARISED_ROW * max(rows.values())
    return Forecast(
        table,
        skipped_pairs(job),
        int(table["fits"].sum()),
        float(table["seconds"].sum()),
        jobs,
        memory,
        _disk_bytes(pilot, whole),
        _basis(pilot, statistic, replications, checkpoint),
    )


def _at_one_replication(checkpoint: Checkpoint, pilot: Pilot) -> pd.DataFrame:
    """The summary of the stored rows or of the pilot's, whichever are more, with MCSEs as of one replication."""
    summary = pd.concat(
        [Stored(checkpoint.manifest, parts).summary() for parts in (checkpoint.partitions, pilot.parts) if parts]
    )
    summary = summary.sort_values("used").drop_duplicates([SCENARIO, "pipeline", "method", "measure"], keep="last")
    summary = summary[summary["used"] >= _FEWEST_FOR_MCSE].reset_index(drop=True)
    return summary.assign(
        **{name: summary[name] * summary["replications"] ** 0.5 for name in summary.filter(like="_mcse").columns}
    )


def _counts(replications: int | Precision, checkpoint: Checkpoint, summary: pd.DataFrame) -> list[int]:
    if not isinstance(replications, Precision):
        return [replications] * len(checkpoint.count_replications())
    needed = (replications.excess(summary) ** 2).groupby(summary[SCENARIO]).max()
    return [
        replications.step_from(max(needed.get(number, math.inf), had))
        for number, had in enumerate(checkpoint.count_replications())
    ]


def _disk_bytes(pilot: Pilot, whole: list[Gap]) -> float:
    """A part has a fixed size, which that of one replication nearly is, and some bytes for each further row."""
    sizes = [
        [(part.rows, len(part.source)) for part in own if isinstance(part.source, bytes)]
        for own in by_cell(pilot.parts).values()
    ]
    fixed = float(np.mean([own[0][1] for own in sizes]))
    rows, grown = np.sum([np.subtract(max(own), own[0]) for own in sizes], axis=0)
    per_row = max(grown, 0) / rows if rows else pilot.parts[0].values().nbytes / pilot.parts[0].rows
    return float(sum(per_row * gap.rows + fixed * parts_expected(gap, pilot.seconds_each(gap.cell)) for gap in whole))


def _basis(pilot: Pilot, statistic: str, replications: int | Precision, checkpoint: Checkpoint) -> str:
    counts = list(pilot.replications.values())
    cells = f"of {len(counts):,} scenarios and pipelines"
    lines = [
        f"From a pilot of {sum(counts):,} replications, so rough. An MCSE is the largest of any method's {statistic}."
    ]
    if untimed := counts.count(0):
        lines.append(f"Times are scaled from others for {untimed:,} {cells}.")
    if few := sum(count < _FEWEST_FOR_MCSE for count in counts):
        lines.append(f"The pilot gives no MCSE for {few:,} {cells}. --seconds lengthens it.")
        lines += ["A scenario without any is counted at max replications."] * isinstance(replications, Precision)
    if checkpoint.partitions and checkpoint.directory:
        stored = sum(part.rows for part in checkpoint.partitions)
        lines.append(f"{checkpoint.directory.path} has {stored:,} estimates already. Fits and times are of the rest.")
    return "\n".join(lines)
