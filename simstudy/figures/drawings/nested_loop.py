"""A stepped line per method through every scenario. Rücker and Schwarzer 2014, BMC Med Res Methodol 14:129."""

import numpy as np
import pandas as pd

from simstudy.analysis.columns import scenario_columns
from simstudy.figures.drawings.base import MOST_SCENARIOS, Legend, counted, each_method, first_targets
from simstudy.figures.drawings.loops import Loops
from simstudy.figures.drawings.means import MeansDrawing, largest_mcse
from simstudy.figures.kinds import NestedLoop
from simstudy.figures.looks import changed
from simstudy.figures.page import Page

_MARKERS_ON_A_LINE = 12


class NestedLoopDrawing(MeansDrawing[NestedLoop]):
    @property
    def most_settings(self) -> int:
        return MOST_SCENARIOS

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        leading = table[self._column(self.declared.show[0])]
        loops = Loops(table, scenario_columns(table), leading, self.declared.loops)
        facets = self._facets(table.assign(place=loops.places), is_upright=True, with_margins=False)
        methods, places = list(table["method"].unique()), range(loops.count)
        every = max(1, loops.count // _MARKERS_ON_A_LINE)
        for facet, panel in zip(facets, page.panels(len(facets), 1, 60 if len(facets) == 1 else 42), strict=True):
            axes, limits = panel.axes, facet.limits
            self._set_axis(panel, facet, is_upright=True)
            for own, style in self._truths(facet.rows) if facet.has_truth else ():
                axes.plot(*loops.steps(limits.drawable(own.groupby("place")["truth"].mean().reindex(places))), **style)
            for method, own in each_method(facet.rows):
                looks, value = self._looks[method], limits.drawable(own.set_index("place")["value"].reindex(places))
                axes.plot(*loops.steps(value), **changed(looks, marker="", linewidth=0.6))
                # Each method's markers stand at other scenarios.
                some = np.arange(methods.index(method) * every // len(methods), loops.count, every)
                axes.plot(some, value[some], **changed(looks, linestyle=""))
            axes.set_xlim(loops.ends)
            panel.heading, panel.y_label, panel.x_names = facet.pipeline, facet.label, []
            panel.remark = counted(limits.clipped(first_targets(facet.rows)["value"]), "point")
        loops.add_strip(page, self.glossary)
        return Legend(self._method_keys(table) + self._keys_of_truth(), self._note(table, largest_mcse(facets)))
