"""A stem from 0, or from truth, to each value."""

import math

import numpy as np
import pandas as pd

from simstudy.analysis.columns import varied_columns
from simstudy.analysis.tally import numbered
from simstudy.figures.drawings.base import Legend, counted, each_method, joined, mark
from simstudy.figures.drawings.cells import Side
from simstudy.figures.drawings.means import Facet, MeansDrawing
from simstudy.figures.kinds import Lollipops
from simstudy.figures.page import Page
from simstudy.figures.panels import Panel

# Millimetres: a row at its ease, and the height within which a facet's rows close up.
_ROW, _PAGE = 4.0, 200
# More scenarios than this are named by their values alone.
_MOST_IN_WORDS = 20


class LollipopsDrawing(MeansDrawing[Lollipops]):
    @property
    def most_settings(self) -> int:
        return 300

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        methods, settings = list(self._method_names(table).values()), list(table["setting"].unique())
        rows, panels = ("setting", "method") if len(settings) > 1 else ("method", "setting")
        names, headings, label = (settings, methods, "") if len(settings) > 1 else (methods, settings, "")
        if len(settings) > _MOST_IN_WORDS:
            label, names, *_ = Side.of(table, varied_columns(table), self.glossary)
        table = table.assign(row=numbered(table, [rows]), panel=numbered(table, [panels]))
        facets, across = self._facets(table, is_upright=False), page.most_across(17 if headings[1:] else 32, names)
        height = max(10, page.height_of_rows(names, _ROW))
        if len(settings) > _MOST_IN_WORDS:
            height = min(height, max(_PAGE / math.ceil(len(headings) / across), 0.45 * len(names)))
        for facet, own in zip(facets, page.grid(len(facets), len(headings), across, height), strict=True):
            for number, panel in enumerate(own):
                self._fill(panel, facet, facet.rows[facet.rows["panel"] == number], height / len(names))
                panel.heading, panel.x_label = joined(facet.pipeline, headings[number]), facet.label
                panel.y_label, panel.y_names = label, names
        return Legend(self._keys_of_truth(), self._note(table, ". Ticks bound 95% Monte Carlo intervals"))

    def _fill(self, panel: Panel, facet: Facet, rows: pd.DataFrame, row_height: float) -> None:
        axes, limits, clipped, scale = panel.axes, facet.limits, 0, min(1, 0.3 + 0.7 * row_height / _ROW)
        self._set_axis(panel, facet, is_upright=False)
        for truth, style in self._truths(rows) if facet.has_truth else ():
            axes.vlines(limits.drawable(truth["truth"]), truth["row"] - 0.5, truth["row"] + 0.5, **style)
        for method, stems in each_method(rows):
            looks, value, row = self._looks[method], stems["value"], stems["row"]
            root = limits.drawable(stems["truth"]) if facet.has_truth else 0
            axes.hlines(row, root, limits.drawable(value), color=looks["color"], linewidth=0.6 * scale)
            ends = np.concatenate(limits.intervals(stems))
            axes.plot(ends, [*row, *row], "|", color=looks["color"], markersize=5 * scale**2, markeredgewidth=0.6)
            clipped += mark(panel, value, row, looks | {"markersize": looks["markersize"] * scale}, limits)
        panel.remark = counted(clipped, "point")
