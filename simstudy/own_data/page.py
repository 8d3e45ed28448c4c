"""The report of a validation: one page that needs no other file, and its figures and numbers beside it."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from simstudy.measures import Measure
from simstudy.outputs import VALIDATION_REPORT, check_outputs, save_outputs
from simstudy.own_data.diagnostics import Findings
from simstudy.own_data.result import Validation
from simstudy.spreadsheets import csv_of

_PAGE, _ESTIMATES = "report.html", "estimates.csv"
_FIGURES, _SUFFIXES = ("calibration", "splits", "instability", "selection"), ("csv", "pdf", "svg", "png")


def check_report_directory(directory: Path) -> None:
    """Raise InputError if the report would overwrite a user's file. `write_report` checks the optional figure."""
    figure_files = [f"figures/{name}.{suffix}" for name in _FIGURES if name != "selection" for suffix in _SUFFIXES]
    check_outputs(directory, [_PAGE, _ESTIMATES, *figure_files], VALIDATION_REPORT)


def write_report(result: Validation, findings: Findings, measures: Mapping[str, Measure], directory: Path) -> None:
    # Only a report should wait for matplotlib and Jinja.
    from simstudy.own_data.pictures import figures_of
    from simstudy.report.markup import image_source, rendered

    titles = {
        label: measure.title if label == measure.kind and measure.title else label
        for label, measure in measures.items()
    }
    leading = dict(zip(result.leading["measure"], result.leading["estimate"], strict=True))
    figures = dict(figures_of(findings, titles, leading))
    files = {
        f"{name}.{suffix}": figure.as_bytes(suffix) for name, figure in figures.items() for suffix in _SUFFIXES[1:]
    }
    pictures = {name: (image_source(files[f"{name}.svg"]), each.style.width) for name, each in figures.items()}
    files |= {
        f"{name}.csv": csv_of(table).encode() for name in _FIGURES if (table := getattr(findings, name)) is not None
    }
    page = rendered(
        "own_data/report.html",
        title="Validation of a prediction model",
        result=result,
        findings=findings,
        pictures=pictures,
        splits=[] if findings.splits is None else _middle_of(findings.splits),
    )
    contents = {f"figures/{name}": content for name, content in files.items()}
    contents |= {_ESTIMATES: csv_of(result.table).encode(), _PAGE: page.encode()}
    save_outputs(directory, contents, VALIDATION_REPORT)


def _middle_of(splits: pd.DataFrame) -> list[str]:
    texts = []
    for label, scores in splits.items():
        low, high = scores.quantile([0.025, 0.975])
        undefined = f" (it is undefined in {scores.isna().sum():,})" * bool(scores.isna().any())
        texts.append(f"{label} from {low:#.3g} to {high:#.3g}{undefined}" if scores.count() else f"{label} undefined")
    return texts
