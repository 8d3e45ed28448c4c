"""`simstudy run`."""

from pathlib import Path
from typing import Annotated

import typer

from simstudy.cli.shared import Jobs, Replications, StudyName, StudySeed, answer, mistakes_reported, opened


def run(
    study: StudyName,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: runs/ and the study's name.")] = None,
    reps: Replications = None,
    seed: StudySeed = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None,
    reuse: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Take over another run's rows, where they are this study's too.")
    ] = None,
) -> None:
    """Run a simulation study, and write its estimates, figures, tables and report. Only what DIR lacks is computed."""
    out = out or Path("runs", Path(study).stem)
    with mistakes_reported():
        results = opened(study, reps, seed).run(out, jobs=jobs, scheduler=scheduler, reuse=reuse)
    typer.echo(answer(results, out))
