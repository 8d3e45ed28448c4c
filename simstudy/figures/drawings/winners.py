"""A map of the method with the lowest RMSE in each scenario."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap, NoNorm, to_rgb

from simstudy.analysis import Summaries
from simstudy.analysis.columns import summary_keys
from simstudy.analysis.tabulation import replications_in, target_in_words
from simstudy.figures.drawings.base import Drawing, Legend, each_setting, joined
from simstudy.figures.drawings.cells import Cells, Side, on_neither_side, shared_out
from simstudy.figures.kinds import Winners
from simstudy.figures.lettering import Lettering
from simstudy.figures.looks import changed
from simstudy.figures.page import Page
from simstudy.figures.panels import Panel

# Of white in a cell's colour, so that its marker and its number stand out.
_PALENESS = 0.62
# Millimetres that a marker needs.
_MARKER = 2.0


class WinnersDrawing(Drawing[Winners]):
    def _summary(self, estimates: Summaries, target: str) -> pd.DataFrame:
        summary = estimates.summary(target)
        return summary.assign(place=range(len(summary)))

    def _drawable(self, summary: pd.DataFrame) -> pd.DataFrame:
        """Each scenario's best row, beside the runner-up and the method that is held against them."""
        keys = [name for name in summary_keys(summary) if name != "method"]
        # The figure's list of methods has reordered the scenarios.
        rows = summary.sort_values("place")
        rows = rows[[*summary_keys(summary), "target", "replications", "used", "rmse"]]
        is_against = rows["method"] == self.declared.against
        ranks = (
            rows[~is_against]
            .groupby(keys, dropna=False)["rmse"]
            .rank(method="first", na_option="bottom")
            .reindex(rows.index)
        )
        second = rows.loc[ranks == 2, [*keys, "method", "rmse"]].rename(columns={"method": "second"})
        table = rows[ranks == 1].merge(second, on=keys, how="left", suffixes=("", "_of_second"))
        if self.declared.against is None:
            return table
        return table.merge(rows.loc[is_against, [*keys, "rmse"]], on=keys, how="left", suffixes=("", "_against"))

    def _detailed(self, summary: pd.DataFrame, estimates: Summaries) -> pd.DataFrame:
        return summary.fillna({"second": ""})

    def _sides(self, table: pd.DataFrame) -> tuple[list[str], list[str]]:
        x, y = list(self.declared.x), list(self.declared.y)
        free = on_neither_side(table, x, y)
        x, y = (x or free, y or free) if x or y else shared_out(table, free)
        return x or ["n"], y

    def _apart(self, table: pd.DataFrame) -> list[str]:
        return on_neither_side(table, *self._sides(table))

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        x, y = (Side.of(table, keys, self.glossary) for keys in self._sides(table))
        methods = [label for label in self._looks if label in {*table.dropna(subset="rmse")["method"]}]
        colours = np.array([to_rgb(self._looks[label]["color"]) for label in methods] or [(1, 1, 1)])
        cells = Cells(page, x, y, ListedColormap(_PALENESS + (1 - _PALENESS) * colours), NoNorm())
        parts = each_setting(table)
        for (measure, pipeline, rows), panel in zip(parts, cells.add_panels(len(parts), 7), strict=True):
            known = rows.dropna(subset="rmse")
            cells.paint(panel, known["method"].map(methods.index).astype(int))
            subject = (self.glossary.name("measure", measure), self._pipeline_name(pipeline, table))
            panel.heading = joined(*subject, rows["setting"].iloc[0])
            placed = known.assign(x=x.places[known.index], y=y.places[known.index])
            panel.once_sized = partial(self._mark, panel, placed, Lettering(page.lettering.size - 1))
        note = f"The method with the lowest RMSE in {replications_in(table)}. Close ones change places by chance."
        if (against := self.declared.against) is not None:
            name = self.glossary.name("method", against)
            note += f" Numbers give the RMSE of {name} as a percentage above that lowest one."
        keys = [(self.glossary.name("method", label), changed(self._looks[label], linestyle="")) for label in methods]
        return Legend(keys, note + target_in_words(self.declared.targets[0]))

    def _mark(self, panel: Panel, rows: pd.DataFrame, lettering: Lettering, width: float) -> None:
        """Markers tell methods apart in greyscale. Numbers stand beside them where there is room."""
        panel.axes.collections[0].set_edgecolor("white")
        room = width / len(panel.x_names or [""])
        excess = (100 * (rows.get("rmse_against", np.nan) / rows["rmse"] - 1)).dropna()
        texts = [f"{round(value):,}".replace("-", "−") if value < 99.5 else ">99" for value in excess]
        has_numbers = bool(texts) and lettering.widest(texts) + _MARKER + 1 <= room
        # In cells: the marker and the widest number together are centred.
        beside = lettering.widest(texts) / 2 / room * has_numbers
        for method, own in rows.groupby("method", sort=False):
            looks = changed(self._looks[str(method)], linestyle="")
            looks["markersize"] *= min(1, room / _MARKER)
            panel.axes.plot(own["x"] - beside, own["y"], **looks, scalex=False, scaley=False)
        for row, text in zip(excess.index, texts, strict=True) if has_numbers else ():
            start = rows["x"][row] - beside + 0.75 * _MARKER / room
            panel.axes.text(start, rows["y"][row], text, va="center_baseline", size=lettering.size)
