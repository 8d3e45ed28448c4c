"""`simstudy summary`."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from simstudy.cli.shared import mistakes_reported, names_in
from simstudy.errors import InputError


class Format(StrEnum):
    csv = auto()
    table = auto()
    latex = auto()
    markdown = auto()


def summary(
    source: Annotated[
        Path, typer.Argument(metavar="DIR|TABLE", help="A run's folder, or a CSV or Parquet table made elsewhere.")
    ],
    target: Annotated[
        str, typer.Option(metavar="T", help="The truth: conditional, expected, training or external.")
    ] = "conditional",
    valid: Annotated[
        str,
        typer.Option(metavar="own|common", help="Use each method's own valid replications, or those common to all."),
    ] = "own",
    methods: Annotated[str | None, typer.Option(metavar="A,B", help="Only these methods.")] = None,
    contrasts: Annotated[bool, typer.Option("--contrasts", help="Paired differences between all methods.")] = False,
    against: Annotated[str | None, typer.Option(metavar="METHOD", help="Paired differences from this method.")] = None,
    failures: Annotated[
        bool, typer.Option("--failures", help="Only the counts of what is missing or flagged.")
    ] = False,
    by: Annotated[
        str | None, typer.Option(metavar="A,B", help="The columns that group a table's rows. Default: all others.")
    ] = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="csv has full precision, and the others what the MCSE supports.")
    ] = Format.csv,
) -> None:
    """Print the summary of a run, finished or not, or of any table of estimates and truths."""
    from simstudy.analysis import Summaries, Table
    from simstudy.analysis.coverage import has_intervals
    from simstudy.analysis.estimates import Estimates
    from simstudy.analysis.glossary import OF_INTERVALS
    from simstudy.analysis.tabulation import failures_table, statistics_table
    from simstudy.spreadsheets import csv_of
    from simstudy.study import load
    from simstudy.study.run_directory import RunDirectory

    labels = names_in(methods)
    with mistakes_reported():
        if failures and (contrasts or against or valid != "own" or target != "conditional"):
            raise InputError("--failures counts every replication. Remove the other options, but for --methods.")
        estimates: Summaries
        if RunDirectory(source).is_run or (source.is_dir() and not any(source.glob("*.parquet"))):
            if by is not None:
                raise InputError("a run is grouped by its scenarios. Remove --by.")
            estimates = load(source)
        else:
            estimates = Estimates(source, by=names_in(by))
        if failures:
            table = estimates.failures(methods=labels)
        elif contrasts or against:
            table = estimates.contrasts(against, target, valid=valid, methods=labels)
        else:
            table = estimates.summary(target, valid=valid, methods=labels)
    if output_format == Format.csv:
        typer.echo(csv_of(table), nl=False)
        return
    rounded = [(failures_table if failures else statistics_table)(table, estimates.glossary)]
    if has_intervals(table):
        rounded.append(statistics_table(table, estimates.glossary, list(OF_INTERVALS)))
    form = {Format.table: Table.__repr__, Format.latex: Table.to_latex, Format.markdown: Table.to_markdown}
    typer.echo("\n\n".join(form[output_format](each).rstrip("\n") for each in rounded))
