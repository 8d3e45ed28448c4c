"""One run from start to end: what is checked first, and what is left behind however it ends."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.analysis.summaries import first_errors
from simstudy.errors import InputError, Stopped, listing, located, note
from simstudy.outputs import STUDY_REPORT, SUMMARY, check_outputs, remove_outputs, save_outputs
from simstudy.spreadsheets import csv_of
from simstudy.study.checkpoint import Checkpoint
from simstudy.study.continuation import Change, find_version_change
from simstudy.study.manifest import Manifest
from simstudy.study.other_release import has_all_rows, replace_presentation
from simstudy.study.parts import Cell, Gap, Part
from simstudy.study.precision import Precision, most_of
from simstudy.study.repetition import find_mismatches, get_user_code_paths
from simstudy.study.results import Results, list_report_files
from simstudy.study.run_directory import RunDirectory, StoredRun
from simstudy.study.runner import Runner
from simstudy.study.tasks import Job

_SUMMARY_NAME = "summary.csv"


class RunOptions(NamedTuple):
    worker_count: int
    scheduler: Any = None
    reuse: RunDirectory | None = None
    progress: bool = True
    figures: bool = True
    # Called once no check can refuse the run, and before its first rows are stored.
    on_first_write: Callable[[], object] | None = None


def run_study(
    job: Job, replications: int | Precision, manifest: Manifest, directory: RunDirectory | None, options: RunOptions
) -> Results:
    with directory.lock() if directory else nullcontext():
        stored = read_stored_run(directory)
        if directory is not None:
            check_outputs(directory.path, [_SUMMARY_NAME], SUMMARY)
            if options.figures:
                check_outputs(directory.path, list_report_files(manifest), STUDY_REPORT)

        version_change = stored and find_version_change(stored.manifest, manifest)
        if directory and stored and version_change and has_all_rows(stored, manifest, job.scenarios):
            note(f"Nothing is computed, and user code is not checked: in {directory.path}, {version_change.text}.")
            results, worker_count = _update_presentation(directory, stored, manifest), 1
        else:
            checkpoint = Checkpoint(manifest, job.scenarios, directory, stored, options.on_first_write)
            worker_count = _compute_missing_rows(job, replications, checkpoint, options)
            results = Results(checkpoint.manifest, checkpoint.partitions)

        for pipeline, message in first_errors(results.summary()).items():
            note(f"Some fits of {pipeline} failed, and are counted under `failed`. The first: {message}.")
        if directory is not None:
            try:
                _save_summary(results, directory.path)
            finally:
                # A summary that is open in a spreadsheet program does not hold up the report.
                if options.figures:
                    results.save_report(directory.path, worker_count)
        return results


def read_stored_run(directory: RunDirectory | None) -> StoredRun | None:
    """Return the run in `directory`, or None if a new one can start there."""
    if directory is None:
        return None
    if directory.is_run:
        return directory.read()
    directory.check_unused()
    return None


def require_working_models(job: Job, checkpoint: Checkpoint) -> None:
    """Raise InputError if a user's model that has no rows yet fails on every sample."""
    stored_cells = {partition.cell for partition in checkpoint.partitions}
    for index, scenario in enumerate(job.scenarios):
        for pipeline in scenario.pipelines:
            if Cell(index, pipeline) not in stored_cells:
                with located(scenario.place):
                    scenario.require_working_model(pipeline, job.seed)


def skipped_pairs(job: Job) -> list[str]:
    comparisons = (scenario.comparison_of(pipeline) for scenario in job.scenarios for pipeline in scenario.pipelines)
    return list(dict.fromkeys(message for comparison in comparisons for message in comparison.notes))


def how_to_replay(source: Sequence[str], cell: Cell, replication: int) -> str:
    """`source` is what tells the command the study, if anything can."""
    if not source:
        return f"study.replay({replication}, scenario={cell.scenario}, pipeline={cell.pipeline!r})"
    where = ["--scenario", str(cell.scenario), "--pipeline", cell.pipeline, "--replication", str(replication)]
    return shlex.join(["simstudy", "replay", *source, *where])


def _compute_missing_rows(job: Job, replications: int | Precision, checkpoint: Checkpoint, options: RunOptions) -> int:
    """Complete `checkpoint`, and return the number of worker processes that are then running on this machine."""
    directory = checkpoint.directory
    reusable_rows = checkpoint.find_reusable_rows(options.reuse, most_of(replications)) if options.reuse else []
    require_working_models(job, checkpoint)
    for message in skipped_pairs(job):
        note(message)

    def describe_replay(cell: Cell, replication: int) -> str:
        has_study = directory and checkpoint.has_started and checkpoint.manifest["study"]["settings"]
        return how_to_replay([str(directory.path)] if directory and has_study else job.source, cell, replication)

    try:
        with Runner(job, options.worker_count, options.scheduler, options.progress, describe_replay) as runner:
            _check_stored_rows(checkpoint, runner)
            if options.reuse:
                checkpoint.copy_rows(_drop_unrepeatable_rows(checkpoint.manifest, reusable_rows, runner))
            runner.complete(checkpoint, replications)
        checkpoint.finish()
    except BaseException as error:
        if directory is None or not checkpoint.has_started or not checkpoint.partitions:
            raise
        # What stopped the run, such as a full disk, may stop this too.
        with suppress(Stopped, InputError):
            _save_summary(Results(checkpoint.manifest, checkpoint.partitions), directory.path)
        kept = f"{sum(partition.rows for partition in checkpoint.partitions):,} estimates are kept in {directory.path}"
        if isinstance(error, Stopped):
            raise Stopped(f"{error} {kept}, and the same command continues.") from error
        if not isinstance(error, InputError):
            note(f"Stopped. {kept}, and the same command continues.")
        raise
    return runner.local_process_count


def _check_stored_rows(checkpoint: Checkpoint, runner: Runner) -> None:
    """Raise InputError if users' code does not repeat the stored rows."""
    stored_rows = [(partition, partition.gap) for partition in checkpoint.partitions]
    if gap := next(find_mismatches(checkpoint.manifest, stored_rows, runner.repeat), None):
        text = (
            f"your own code of {listing(get_user_code_paths(checkpoint.manifest, gap))} gave other numbers than it "
            f"does now, in replication {gap.replications[0]} of scenario {gap.cell.scenario}"
        )
        remedy = "Restore the files and values that it reads and seed any random generator that it creates"
        raise checkpoint.make_refusal(Change(text, remedy))


def _drop_unrepeatable_rows(
    manifest: Manifest, reusable_rows: list[tuple[Part, Gap]], runner: Runner
) -> list[tuple[Part, Gap]]:
    """Drop all rows that depend on users' code which gave other numbers in any scenario."""
    get_paths = partial(get_user_code_paths, manifest)
    changed_paths = {path for gap in find_mismatches(manifest, reusable_rows, runner.repeat) for path in get_paths(gap)}
    if changed_paths:
        note(f"Rows of {listing(sorted(changed_paths))} are not reused, since a repeated replication differs.")
    return [(partition, gap) for partition, gap in reusable_rows if changed_paths.isdisjoint(get_paths(gap))]


def _update_presentation(directory: RunDirectory, stored: StoredRun, manifest: Manifest) -> Results:
    updated_manifest = replace_presentation(stored.manifest, manifest)
    if updated_manifest != stored.manifest:
        remove_outputs(directory.path, STUDY_REPORT)
        directory.write_manifest(updated_manifest)
    return Results(updated_manifest, stored.partitions)


def _save_summary(results: Results, directory: Path) -> None:
    save_outputs(directory, {_SUMMARY_NAME: csv_of(results.summary())}, SUMMARY)
