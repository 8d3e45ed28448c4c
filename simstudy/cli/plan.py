"""`simstudy plan`."""

from pathlib import Path
from typing import Annotated

import typer

from simstudy.cli.shared import Jobs, Replications, StudyName, StudySeed, mistakes_reported, opened


def plan(
    study: StudyName,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A run's folder, to plan only what it lacks.")] = None,
    reps: Replications = None,
    seed: StudySeed = None,
    jobs: Jobs = None,
    seconds: Annotated[float, typer.Option(metavar="S", min=0, help="The length of the pilot.")] = 10,
) -> None:
    """List a study's scenarios and fits, and from a short pilot its time, memory, disk and Monte Carlo error."""
    with mistakes_reported():
        typer.echo(opened(study, reps, seed).plan(out, jobs=jobs, seconds=seconds))
