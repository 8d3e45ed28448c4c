"""The `simstudy` command. Each command imports its work when it runs, so that help answers at once."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from simstudy.cli.own_data import advise, validate
from simstudy.cli.plan import plan
from simstudy.cli.replay import replay
from simstudy.cli.report import redraw, report
from simstudy.cli.run import run
from simstudy.cli.starting import init, list_
from simstudy.cli.summary import summary

app = typer.Typer(
    help="Simulation studies of how prediction models are validated.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"simstudy {version('simstudy')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    # On Windows, a pipe or a file would otherwise get the ANSI code page, which lacks most symbols.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


# Python would search every object of pandas, numba and matplotlib for cycles as it exits, which takes up to a second.
atexit.register(gc.freeze)
app.command("list", short_help="List the experiments, and every kind with its options.")(list_)
app.command(short_help="Start a study file from a shipped experiment.")(init)
app.command(short_help="Run a simulation study.")(run)
app.command(short_help="Foresee a study's size, time and precision.")(plan)
app.command(short_help="Summarise a run, or a table made elsewhere.")(summary)
app.command(short_help="Write a run's figures, tables and report again.")(report)
app.command(short_help="Draw figures again from their CSVs.")(redraw)
app.command(short_help="Rebuild one replication alone.")(replay)
app.command(short_help="Validate a model on your own data.")(validate)
app.command(short_help="Learn which validation to trust for your own data.")(advise)
