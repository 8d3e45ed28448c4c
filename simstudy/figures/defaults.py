"""The figures of a study that declares none, chosen so that each fits a page."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import pandas as pd

from simstudy.analysis import Glossary
from simstudy.analysis.columns import scenario_columns
from simstudy.analysis.coverage import has_intervals, with_intervals
from simstudy.analysis.glossary import FAILURES
from simstudy.figures.declared import Declared
from simstudy.figures.kinds import Curves, Distributions, Dots, Failures, Heatmap, Lollipops, NestedLoop, Scatter, Zip
from simstudy.writing import unused_name

# What a page holds: distributions, and their rows of methods; rows of curves; names along an axis; dots.
_MOST_DISTRIBUTIONS, _MOST_BARS, _MOST_ROWS_OF_CURVES, _MOST_NAMES, _MOST_DOTS = 30, 200, 4, 5, 100
# More stepped lines than this hide each other.
_MOST_LINES = 4
_MOST_ROWS_OF_ZIPS, _MOST_ZIPS = 4, 20

_KindAndOptions = tuple[type[Declared], dict[str, Any]]


def default_figures(summary: pd.DataFrame, glossary: Glossary) -> list[Declared]:
    """For each pipeline and measure its estimates, errors and any intervals, and for each pipeline any failures."""
    figures: list[Declared] = []
    stems: list[str] = []
    for pipeline, rows in summary.groupby("pipeline", sort=False):
        only = [str(pipeline)] if summary["pipeline"].nunique() > 1 else []
        names = [glossary.name("pipeline", label) for label in only]
        # The title names it.
        shown = dict.fromkeys(only, "") or None
        for measure, own in rows.groupby("measure", sort=False):
            stems.append(unused_name("_".join([*only, str(measure)]), stems))
            subject = ", ".join([glossary.name("measure", measure), *names])
            for suffix, text, (kind, options) in _of_measure(own):
                options |= {"name": f"{stems[-1]}_{suffix}", "title": f"{subject}: {text}", "measures": [measure]}
                figures.append(kind(**options, pipelines=shown))
        if rows.filter(items=list(FAILURES)).to_numpy().any():
            name = unused_name("_".join([*only, "failures"]), [each.stem for each in figures])
            figures.append(Failures(name=name, title=", ".join(["Failures", *names]), pipelines=shown))
    return figures


def list_default_stems(pipelines: Sequence[str], measures: Collection[str]) -> list[str]:
    """Return every name that `default_figures` can give to a figure of these pipelines and measures."""
    prefixes = [f"{pipeline}_" for pipeline in pipelines] if len(pipelines) > 1 else [""]
    stems: list[str] = []
    for prefix in prefixes:
        for measure in measures:
            stems.append(unused_name(prefix + measure, stems))
    names = [f"{stem}_{suffix}" for stem in stems for suffix in ("estimates", "errors", "coverage", "zip")]
    return [*names, *(unused_name(f"{prefix}failures", ()) for prefix in prefixes)]


def _of_measure(rows: pd.DataFrame) -> Iterator[tuple[str, str, _KindAndOptions]]:
    """The end of each figure's name and title, and its kind and options."""
    yield "estimates", "estimates beside true performance", _of_estimates(rows)
    yield "errors", "errors of the estimates", _of_statistics(rows, ["bias", "sd", "rmse"])
    if has_intervals(rows):
        rows = with_intervals(rows)
        yield "coverage", "coverage and width of the intervals", _of_statistics(rows, ["coverage", "width"])
        if len(_scenarios_of(rows)) <= _MOST_ROWS_OF_ZIPS and len(rows) <= _MOST_ZIPS:
            yield "zip", "the intervals around truth", (Zip, {})


def _of_estimates(rows: pd.DataFrame) -> _KindAndOptions:
    if len(_scenarios_of(rows)) <= _MOST_DISTRIBUTIONS and len(rows) <= _MOST_BARS:
        return Distributions, {}
    return Scatter, {"points": "scenarios"}


def _of_statistics(rows: pd.DataFrame, show: list[str]) -> _KindAndOptions:
    scenarios, options = _scenarios_of(rows), {"show": show}
    if len(scenarios) == 1:
        return Lollipops, options
    levels = scenarios.nunique(dropna=False)
    is_a_grid = "scenario" not in scenarios and math.prod(levels) == len(scenarios) and scenarios.notna().all(axis=None)
    has_an_axis = scenarios[levels.idxmax()].dtype.kind in "if" or levels.max() <= _MOST_NAMES
    if is_a_grid and has_an_axis and len(scenarios) <= _MOST_ROWS_OF_CURVES * levels.max():
        return Curves, options
    if len(scenarios) <= _MOST_DISTRIBUTIONS and len(rows) <= _MOST_DOTS:
        return Dots, options | {"rows": "scenario"}
    if rows["method"].nunique() <= _MOST_LINES:
        return NestedLoop, options
    return Heatmap, options | {"y": "method"}


def _scenarios_of(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[scenario_columns(rows)].drop_duplicates()
