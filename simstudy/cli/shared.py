"""What the commands have in common."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simstudy.errors import InputError, Stopped

if TYPE_CHECKING:
    from simstudy.study import Results, Study

Jobs = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. Default: all.")]
StudyName = Annotated[str, typer.Argument(help="A TOML file, or the name of a shipped experiment.")]
Replications = Annotated[int | None, typer.Option(metavar="N", help="Replications, in place of the study's.")]
StudySeed = Annotated[int | None, typer.Option(metavar="S", help="A seed, in place of the study's.")]


@contextmanager
def mistakes_reported() -> Iterator[None]:
    try:
        yield
    except (InputError, Stopped) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        typer.echo(f"Error: {error.filename}: {error.strerror}. Give a shorter path.", err=True)
        raise typer.Exit(2) from None


def opened(study: str, replications: int | None, seed: int | None) -> "Study":
    from simstudy.study import Study

    overrides = {"replications": replications, "seed": seed}
    return Study.from_toml(study, **{key: value for key, value in overrides.items() if value is not None})


def names_in(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def answer(results: "Results", folder: Path) -> str:
    """How far off each method is for the first measure, and where the rest is."""
    from simstudy.analysis.overview import overviews

    summary, glossary = results.summary(), results.glossary
    # Pipelines and methods keep the labels that other commands take.
    labelled = glossary.model_copy(update={"names": {**glossary.names, "pipeline": {}, "method": {}}})
    lines = [f"{table!r}\n" for table in overviews(summary[summary["measure"] == summary["measure"].iloc[0]], labelled)]
    if missing := summary["missing"].sum():
        lines.append(f"{missing:,} of {summary['replications'].sum():,} estimates are undefined: see the report.")
    if any(scenario.get("external") for scenario in results.manifest["study"]["scenarios"]):
        lines.append(f"That is against truth in the source. For the other: simstudy summary {folder} --target external")
    return "\n".join([*lines, f"Report: {folder / 'report.html'}"])
