"""`simstudy report` and `simstudy redraw`."""

from pathlib import Path
from typing import Annotated

import typer

from simstudy.cli.shared import Jobs, answer, mistakes_reported

# Each takes seconds to start, and a run seldom has figures for more.
_MOST_DRAWERS = 8


def report(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")], jobs: Jobs = None) -> None:
    """Write the figures, the tables and report.html of a run again, finished or not. Nothing is simulated."""
    from simstudy.cores import importing_ahead, worker_count

    with mistakes_reported():
        jobs = min(worker_count(jobs), _MOST_DRAWERS)
        with importing_ahead(jobs, "simstudy.figures.sheets", "simstudy.figures.drawings", "seaborn"):
            from simstudy.study import load

            results = load(folder)
            results.summary()
        results.save_report(folder, jobs)
    typer.echo(answer(results, folder))


def redraw(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Runs, or folders of figures.")],
    jobs: Jobs = None,
) -> None:
    """Draw figures again from the CSV and the JSON beside each. It needs no run."""
    from simstudy.figures import redrawing

    with mistakes_reported():
        typer.echo("\n".join(map(str, redrawing.redraw(*folders, jobs=jobs))))
