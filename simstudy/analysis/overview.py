"""The short answer for one measure: how far off each method is, which comes closest, and how its intervals cover."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.columns import describe_incompleteness, scenario_columns
from simstudy.analysis.coverage import has_intervals, with_intervals
from simstudy.analysis.glossary import Glossary, capitalised
from simstudy.analysis.rounding import decimals_for, written
from simstudy.analysis.tables import Table
from simstudy.analysis.tabulation import bias_in_words, replications_in, sizes_of
from simstudy.analysis.tally import numbered

# A scenario has a column only if all of them fit this many characters.
_WIDTH, _CELL_WIDTH = 90, 18


def overviews(summary: pd.DataFrame, glossary: Glossary) -> list[Table]:
    """Of each measure in a run's summary, its errors, and then its intervals if it has any."""
    tables = []
    for _, rows in summary.groupby("measure", sort=False):
        tables.append(overview(rows, glossary))
        if has_intervals(rows):
            tables.append(_of_intervals(with_intervals(rows), glossary))
    return tables


class _MethodRows:
    """A row per pipeline and method, of one measure."""

    def __init__(self, summary: pd.DataFrame, glossary: Glossary) -> None:
        rows = summary.assign(setting=glossary.settings(summary, scenario_columns(summary)), size=sizes_of(summary))
        self.settings = list(rows["setting"].unique())
        self.has_room = sum(max(len(setting) + 2, _CELL_WIDTH) for setting in self.settings) <= _WIDTH
        self.measure = glossary.name("measure", rows["measure"].iloc[0])
        self._families = ["pipeline", "method"] if rows["pipeline"].nunique() > 1 else ["method"]
        self.rows = rows = rows.iloc[numbered(rows, ["pipeline"]).argsort(kind="stable")]
        self.by_method = [own for _, own in rows.groupby(numbered(rows, self._families))]
        self._labels = [[glossary.name(each, own[each].iloc[0]) for each in self._families] for own in self.by_method]

    def by_setting(self, text: Callable[["pd.Series[Any]"], str]) -> list[list[str]]:
        found = ({row["setting"]: text(row) for _, row in own.iterrows()} for own in self.by_method)
        return [[own.get(setting, "") for setting in self.settings] for own in found]

    def table(self, caption: str, headers: list[str], cells: list[list[str]]) -> Table:
        body = [[*own, *numbers] for own, numbers in zip(self._labels, cells, strict=True)]
        caption += describe_incompleteness(self.rows)
        return Table(caption, [*map(capitalised, self._families), *headers], body, len(self._families))


def overview(summary: pd.DataFrame, glossary: Glossary) -> Table:
    contest = numbered(summary, [*scenario_columns(summary), "pipeline"])
    # With the MCSE of the best, since that of a wild method would excuse it.
    lowest = (summary["rmse"] + summary["rmse_mcse"].fillna(0)).groupby(contest).transform("min")
    is_contested = summary["method"].groupby(contest).transform("size") > 1
    layout = _MethodRows(summary.assign(is_closest=is_contested & (summary["rmse"] <= lowest)), glossary)
    rows, settings, by_method, measure = layout.rows, layout.settings, layout.by_method, layout.measure
    # Few enough that most cells have the same number.
    decimals = min(int(np.quantile(_decimals(rows, name), 0.25)) for name in ("bias", "sd"))
    has_rivals = bool(is_contested.any())

    def text(row: "pd.Series[float]", name: str) -> str:
        own = decimals_for(row[name], row[f"{name}_mcse"], row["size"])
        # Beside wild methods, a precise one keeps two digits of its error.
        error = row["sd" if name == "sd" else "rmse"]
        wanted = max(decimals, decimals_for(error, math.nan, 0)) if error > 1e-3 * row["rmse"] else decimals
        return written(row[name], min(own, wanted), "+" * (name == "bias")) or "-"

    if layout.has_room:
        caption = f"{measure}: bias (SD) of the estimates in {replications_in(rows)}."
        key, headers = " * marks the lowest RMSE, give or take one MCSE." * has_rivals, settings
        cells = layout.by_setting(lambda row: f"{'* ' * row['is_closest']}{text(row, 'bias')} ({text(row, 'sd')})")
    else:
        caption = f"{measure}: the errors over {len(settings):,} scenarios, each of {replications_in(rows)}."
        key = " The lowest RMSE is give or take one MCSE." * has_rivals
        headers = ["Lowest bias", "Median bias", "Highest bias", "Median SD", "Median RMSE"]
        shown = (("bias", 0), ("bias", 0.5), ("bias", 1), ("sd", 0.5), ("rmse", 0.5))
        cells = [[text(_ranked(own, name, share), name) for name, share in shown] for own in by_method]
        if has_rivals:
            headers.append("Lowest RMSE in")
            for row, own in zip(cells, by_method, strict=True):
                row.append(f"{own['is_closest'].sum():,} of {len(own):,}")
    return layout.table(caption + bias_in_words(rows, glossary) + key, headers, cells)


def _of_intervals(summary: pd.DataFrame, glossary: Glossary) -> Table:
    layout = _MethodRows(summary, glossary)
    subject, replications = f"{layout.measure}: coverage", replications_in(summary)

    def width(row: "pd.Series[float]") -> str:
        digits = min(decimals_for(row["width"], row["width_mcse"], 0), decimals_for(row["width"], math.nan, 0) + 1)
        return written(row["width"], digits)

    if layout.has_room:
        cells = layout.by_setting(lambda row: f"{row['coverage']:.0%} ({width(row)})")
        return layout.table(f"{subject} (width) of {glossary.intervals} in {replications}.", layout.settings, cells)
    cells = [
        [*(f"{each:.0%}" for each in own["coverage"].quantile([0, 0.5, 1])), width(_ranked(own, "width", 0.5))]
        for own in layout.by_method
    ]
    caption = f"{subject} of {glossary.intervals} over {len(layout.settings):,} scenarios, each of {replications}."
    return layout.table(caption, ["Lowest", "Median", "Highest", "Median width"], cells)


def _decimals(rows: pd.DataFrame, name: str) -> list[int]:
    return list(map(decimals_for, rows[name], rows[f"{name}_mcse"], rows["size"]))


def _ranked(rows: pd.DataFrame, name: str, share: float) -> "pd.Series[float]":
    """The scenario at that quantile of a statistic. For a median of two, their mean with the larger MCSE."""
    ordered = rows.dropna(subset=name).sort_values(name)[list({name, f"{name}_mcse", "size", "rmse"})]
    place = share * (len(ordered) - 1)
    around = ordered.iloc[int(place) : int(place + 0.5) + 1]
    return pd.Series({**around.max(), name: around[name].mean()})
