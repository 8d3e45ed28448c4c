"""A coloured cell for each scenario and method."""

import math
from collections import defaultdict

import pandas as pd
from matplotlib.colors import Normalize

from simstudy.analysis.glossary import SHARES
from simstudy.analysis.rounding import decimals_for, written
from simstudy.analysis.tabulation import sizes_of
from simstudy.figures.drawings.base import Legend, counted, joined
from simstudy.figures.drawings.cells import Cells, Side, on_neither_side, shared_out
from simstudy.figures.drawings.means import Facet, MeansDrawing, largest_mcse
from simstudy.figures.kinds import Heatmap
from simstudy.figures.page import Page


class HeatmapDrawing(MeansDrawing[Heatmap]):
    def _sides(self, table: pd.DataFrame) -> tuple[list[str], list[str]]:
        x, y = list(self.declared.x), list(self.declared.y)
        free = on_neither_side(table, x, y)
        if x or y:
            rest = free if "method" in (*x, *y) else ["method"]
            return x or rest, y or rest
        if (table[free].nunique(dropna=False) > 1).sum() < 2 or "scenario" in free:
            return free or ["n"], ["method"]
        return shared_out(table, free)

    def _apart(self, table: pd.DataFrame) -> list[str]:
        return on_neither_side(table, *self._sides(table))

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        import seaborn as sns

        keys = self._sides(table)
        x = Side.across(table, keys[0], self.glossary, table[self._column(self.declared.show[0])])
        y = Side.of(table, keys[1], self.glossary)
        apart = ["setting"] if "method" in (*keys[0], *keys[1]) else ["setting", "method"]
        facets = self._facets(table, is_upright=False, with_margins=False)
        by_scale = defaultdict(list)
        for facet in facets:
            by_scale[facet.label, facet.limits].append(facet)
        for (label, (low, high)), own in by_scale.items():
            parts = [(facet, rows) for facet in own for _, rows in facet.rows.groupby(apart, sort=False)]
            if own[0].statistic == "bias" or self.declared.against is not None:
                palette, norm = "vlag", Normalize(-max(-low, high), max(-low, high))
            else:
                palette, norm = "rocket" if own[0].statistic == "coverage" else "rocket_r", Normalize(low, high)
            cells = Cells(page, x, y, sns.color_palette(palette, as_cmap=True), norm)
            cells.add_bar(low, high, label)
            for (facet, rows), panel in zip(parts, cells.add_panels(len(parts)), strict=True):
                cells.fill(panel, rows["value"], _texts(rows, facet))
                method = self.glossary.name("method", rows["method"].iloc[0]) * ("method" in apart)
                panel.heading = joined(facet.pipeline, method, rows["setting"].iloc[0])
                panel.remark = counted(facet.limits.clipped(rows["value"]), "cell")
        if x.loops:
            x.loops.add_strip(page, self.glossary)
        signs = " A cell below 0 has a minus or a dot." * any((each.rows["value"] < 0).any() for each in facets)
        return Legend([], self._note(table, largest_mcse(facets)) + signs)


def _texts(rows: pd.DataFrame, facet: Facet) -> "pd.Series[str]":
    """The values, with no more digits than they support, and three at most, or of a share two."""
    most = 2 if facet.statistic in SHARES else 2 - math.floor(math.log10(facet.limits.high - facet.limits.low))
    decimals = map(decimals_for, rows["value"], rows["mcse"], sizes_of(rows))
    return pd.Series(
        [written(value, min(most, own)) for value, own in zip(rows["value"], decimals, strict=True)], rows.index
    )
