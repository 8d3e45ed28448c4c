"""`simstudy validate` and `simstudy advise`."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from simstudy.cli.shared import Jobs, mistakes_reported, names_in

if TYPE_CHECKING:
    from simstudy import Advice, Validation


class Format(StrEnum):
    table = auto()
    csv = auto()
    json = auto()


Data = Annotated[
    str, typer.Argument(help="A text, spreadsheet, Parquet, SPSS, SAS, Stata or R file with a row per subject.")
]
Outcome = Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
Predictors = Annotated[str | None, Option(metavar="A,B", help="Default: every column with no other role.")]
Event = Annotated[str | None, Option(metavar="LABEL", help="The event, if the labels do not say.")]
Model = Annotated[str | None, Option(metavar="KIND", help="Such as ridge. Default: logistic or ols.")]
Pipeline = Annotated[Path | None, Option(metavar="FILE", help="A TOML file with steps and a model.")]
Methods = Annotated[str | None, Option(metavar="A,B", help="Such as cv,oob. Default: auto and the usual ones.")]
Measures = Annotated[str | None, Option(metavar="A,B", help="Such as auc,brier or mse,r2.")]
Resamples = Annotated[int | None, Option(metavar="B", help="Bootstrap resamples. Default: 200.")]
Level = Annotated[float, Option(metavar="L", help="Of intervals.")]
Seed = Annotated[int, Option(metavar="S", help="For all that is random.")]
Group = Annotated[str | None, Option(metavar="C", help="Rows of one group stay together.")]
Threshold = Annotated[float | None, Option(metavar="T", help="The risk threshold of the threshold measures.")]
IndependentRows = Annotated[
    bool, Option("--independent-rows", help="Rows are separate subjects, although some repeat.")
]
OutcomeType = Annotated[str | None, Option(metavar="binary|continuous", help="Settles the outcome's type.")]
Exclude = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that are not predictors.")]
Categorical = Annotated[list[str] | None, Option(metavar="A,B", help="Columns that hold categories.")]
Numeric = Annotated[list[str] | None, Option(metavar="A,B", help="Columns of measurements with no missing-value code.")]
NaValues = Annotated[list[str] | None, Option(metavar="999,C=0", help="Missing-value codes, of all columns or of one.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="A worksheet, or a data frame in an R file.")]
DropMissingOutcome = Annotated[bool, Option("--drop-missing-outcome", help="Drop the rows that have no outcome.")]
CountColumn = Annotated[str | None, Option(metavar="C", help="The number of subjects that each row stands for.")]
OutputFormat = Annotated[Format, Option("--format", help="csv and json have full precision.")]


def validate(
    data: Data,
    outcome: Outcome,
    predictors: Predictors = None,
    event: Event = None,
    model: Model = None,
    pipeline: Pipeline = None,
    methods: Methods = None,
    measures: Measures = None,
    threshold: Threshold = None,
    resamples: Resamples = None,
    interval: Annotated[
        str | None,
        Option(metavar="KIND", help="Such as corrected_t, or none. Default, without --methods: one that holds."),
    ] = None,
    level: Level = 0.95,
    seed: Seed = 1,
    jobs: Jobs = None,
    test_column: Annotated[
        str | None, Option(metavar="C", help="Rows with 1 are the test set of auto and split.")
    ] = None,
    fold_column: Annotated[str | None, Option(metavar="C", help="The folds of auto, cv and cv_pooled.")] = None,
    group_column: Group = None,
    independent_rows: IndependentRows = False,
    outcome_type: OutcomeType = None,
    exclude: Exclude = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    na_values: NaValues = None,
    sheet: Sheet = None,
    drop_missing_outcome: DropMissingOutcome = False,
    count_column: CountColumn = None,
    bootstrap_counts: Annotated[
        Path | None, Option(metavar="FILE", help="CSV without header: a row per resample, a count per data row.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A folder for a report with figures.")] = None,
    output_format: OutputFormat = Format.table,
) -> None:
    """Estimate how well a model fitted to your data will do on new subjects."""
    from simstudy.own_data import validating

    table_arguments = _get_table_arguments(locals())
    with mistakes_reported(), _redirect_output():
        result = validating.validate(
            data,
            outcome,
            predictors=names_in(predictors),
            event=event,
            model=model,
            pipeline=pipeline,
            methods=names_in(methods),
            measures=names_in(measures),
            threshold=threshold,
            resamples=resamples,
            interval=interval,
            level=level,
            seed=seed,
            jobs=jobs,
            test_column=test_column,
            fold_column=fold_column,
            group_column=group_column,
            **table_arguments,
            bootstrap_counts=bootstrap_counts,
            out=out,
        )
    _show(result, output_format)
    if out is not None:
        typer.echo(f"\nReport: {out / 'report.html'}", err=output_format != Format.table)


def advise(
    data: Data,
    outcome: Outcome,
    predictors: Predictors = None,
    event: Event = None,
    model: Model = None,
    pipeline: Pipeline = None,
    methods: Methods = None,
    measures: Measures = None,
    threshold: Threshold = None,
    resamples: Resamples = None,
    interval: Annotated[str | None, Option(metavar="KIND", help="Such as corrected_t, to learn its coverage.")] = None,
    level: Level = 0.95,
    seed: Seed = 1,
    jobs: Jobs = None,
    group_column: Group = None,
    independent_rows: IndependentRows = False,
    outcome_type: OutcomeType = None,
    exclude: Exclude = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    na_values: NaValues = None,
    sheet: Sheet = None,
    drop_missing_outcome: DropMissingOutcome = False,
    count_column: CountColumn = None,
    reps: Annotated[int | None, Option(metavar="N", help="Replications. Default: 200, or 50 of costly fits.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For the study and its run. Default: in runs/.")] = None,
    output_format: OutputFormat = Format.table,
) -> None:
    """Simulate data like yours, to see how far each method is off and what more subjects would bring."""
    from simstudy.own_data import advising

    table_arguments = _get_table_arguments(locals())
    with mistakes_reported(), _redirect_output():
        result = advising.advise(
            data,
            outcome,
            predictors=names_in(predictors),
            event=event,
            model=model,
            pipeline=pipeline,
            methods=names_in(methods),
            measures=names_in(measures),
            threshold=threshold,
            resamples=resamples,
            interval=interval,
            level=level,
            seed=seed,
            jobs=jobs,
            group_column=group_column,
            **table_arguments,
            replications=reps,
            out=out,
            under="runs",
        )
    _show(result, output_format)
    if output_format != Format.table:
        typer.echo(result.basis, err=True)


def _get_table_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of a command's `arguments` that describe the table, with its repeatable lists split at commas."""
    from simstudy.reading import TableOptions

    values = {key: arguments[key] for key in TableOptions.get_keys()}
    return {key: names_in(",".join(value)) if isinstance(value, list) else value for key, value in values.items()}


@contextmanager
def _redirect_output() -> Iterator[None]:
    """Send to standard error whatever a user's model prints, also from native code or from a worker process."""
    stdout_descriptor = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout_descriptor, 1)
        os.close(stdout_descriptor)


def _show(result: "Validation | Advice", output_format: Format) -> None:
    from simstudy.spreadsheets import csv_of

    if output_format == Format.table:
        typer.echo(repr(result))
        return
    typer.echo("\n".join([result.description, *result.details]), err=True)
    if output_format == Format.csv:
        typer.echo(csv_of(result.table), nl=False)
    else:
        rows = result.table.astype(object).where(result.table.notna(), None)
        typer.echo(json.dumps(rows.to_dict("records"), indent=1))
