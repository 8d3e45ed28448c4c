"""`simstudy list` and `simstudy init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from simstudy.cli.shared import mistakes_reported

_FIRST_EXPERIMENT = "steyerberg2001"


def list_(
    name: Annotated[str | None, typer.Argument(help="Only one family, such as methods, or one kind.")] = None,
) -> None:
    """List the shipped experiments, and every kind with its options and their defaults."""
    from simstudy.study.catalogue import catalogue

    with mistakes_reported():
        typer.echo(catalogue(name))


def init(
    experiment: Annotated[str, typer.Argument(help="The shipped experiment to start from.")] = _FIRST_EXPERIMENT,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: study.toml.")] = None,
) -> None:
    """Start a commented study file from a shipped experiment. No file is overwritten."""
    from simstudy.study.starting import start

    if out is None and experiment.lower().endswith(".toml"):
        experiment, out = _FIRST_EXPERIMENT, Path(experiment)
    out = out or Path("study.toml")
    with mistakes_reported():
        start(experiment, out)
    typer.echo(f"Wrote {out}. Edit it, and then: simstudy run {shlex.quote(str(out))}")
