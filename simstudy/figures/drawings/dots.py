"""A dot per method, in rows of pipelines or of scenarios."""

import numpy as np
import pandas as pd

from simstudy.analysis.tally import numbered
from simstudy.figures.drawings.base import Legend, counted, each_method, mark
from simstudy.figures.drawings.means import MeansDrawing
from simstudy.figures.kinds import Dots
from simstudy.figures.page import Page


class DotsDrawing(MeansDrawing[Dots]):
    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        rows, panels = ("setting", "pipeline") if self.declared.rows == "scenario" else ("pipeline", "setting")
        table = table.assign(row=numbered(table, [rows]), panel=numbered(table, [panels]))
        texts = {"setting": list(table["setting"].unique())}
        texts["pipeline"] = [
            self.glossary.name("pipeline", each) if rows == "pipeline" else self._pipeline_name(each, table)
            for each in table["pipeline"].unique()
        ]
        names, headings, methods = texts[rows], texts[panels], table["method"].nunique()
        table["place"] = table["row"] + (numbered(table, ["method"]) - (methods - 1) / 2) * 0.84 / methods
        # Here a measure's pipelines share their panels.
        facets = self._facets(table.assign(pipeline=""), is_upright=False)
        height = max(14, page.height_of_rows(names, 2.5 + 1.6 * methods))
        grid = page.grid(len(facets), len(headings), page.most_across(32, names), height)
        for facet, own in zip(facets, grid, strict=True):
            for number, panel in enumerate(own):
                here, axes, limits = facet.rows[facet.rows["panel"] == number], panel.axes, facet.limits
                self._set_axis(panel, facet, is_upright=False)
                axes.hlines(np.arange(1, len(names)) - 0.5, *limits, color="0.8", linewidth=0.4)
                for truth, style in self._truths(here, ["row"]) if facet.has_truth else ():
                    ends = truth["row"].iloc[0] + np.array([-0.5, 0.5])
                    axes.plot(limits.drawable([truth["truth"].mean()] * 2), ends, **style)
                clipped = 0
                for method, dots in each_method(here):
                    looks = self._looks[method]
                    axes.hlines(dots["place"], *limits.intervals(dots), color=looks["color"], linewidth=0.8)
                    clipped += mark(panel, dots["value"], dots["place"], looks, limits)
                panel.heading, panel.remark = headings[number], counted(clipped, "point")
                panel.x_label, panel.y_names = facet.label, names
        keys = self._method_keys(table, linestyle="") + self._keys_of_truth()
        return Legend(keys, self._note(table, ", with 95% Monte Carlo intervals"))
