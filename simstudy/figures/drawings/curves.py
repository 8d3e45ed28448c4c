"""Lines against a varied key."""

from itertools import cycle

import numpy as np
import pandas as pd

from simstudy.analysis.columns import fixed_by_name, varied_columns
from simstudy.analysis.glossary import value_texts
from simstudy.analysis.tally import numbered
from simstudy.arrays import Floats
from simstudy.figures.drawings.base import Legend, counted, each_method, first_targets, joined
from simstudy.figures.drawings.means import Facet, MeansDrawing
from simstudy.figures.kinds import Curves
from simstudy.figures.looks import RULE, Looks, changed, marked
from simstudy.figures.page import Keys, Page
from simstudy.figures.panels import Panel

_DASHES, _MARKERS = ("-", "--", ":", "-."), "osD^v<>"
# Values that span this factor, and are nearer to evenly spaced on it, get a logarithmic axis.
_WIDE_RANGE = 8
_MOST_MARKERS = 12
_BEHIND_SIZES = {"n": ["sample.n", "sample.epv"], "epv": ["sample.n", "sample.epv"], "p": ["population.p"]}


class CurvesDrawing(MeansDrawing[Curves]):
    def _x(self, table: pd.DataFrame) -> str:
        keys = [name for name in varied_columns(table) if name not in self.declared.lines]
        return self.declared.x or max(keys, key=lambda name: table[name].nunique(), default="n")

    def _apart(self, table: pd.DataFrame) -> list[str]:
        x, varied = self._x(table), varied_columns(table)
        within = [*_BEHIND_SIZES.get(x, [x]), *self.declared.lines, *(fixed_by_name(table) if x == "scenario" else ())]
        return [name for name in varied if name not in within]

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        x = self._x(table)
        is_number = table[x].dtype.kind in "if" and table[x].notna().all() and table[x].nunique() > 1
        table = table.assign(x=table[x] if is_number else numbered(table, [x]))
        if self.declared.lines:
            texts = map(joined, table["method"].map(self._method_names(table)), table["setting"])
            table = table.assign(heading=list(texts), panel=numbered(table, ["method", "setting"]))
            table["line"], looks, keys = self._lines_of_settings(table)
        else:
            table = table.assign(heading=table["setting"], panel=numbered(table, ["setting"]), line=table["method"])
            looks, keys = self._looks, self._method_keys(table)
        facets, headings = self._facets(table, is_upright=True), list(table.groupby("panel")["heading"].first())
        names = None if is_number else value_texts(table[x].drop_duplicates(), "none")
        for facet, panels in zip(facets, _panels(page, len(facets), len(headings)), strict=True):
            for number, panel in enumerate(panels):
                rows = facet.rows[facet.rows["panel"] == number].sort_values("x", kind="stable")
                self._fill(panel, facet, rows, looks, names)
                panel.x_label = self.declared.x_label or self.glossary.heading(x)
                if len(headings) == 1:
                    panel.heading, panel.y_label = joined(facet.pipeline, headings[0]), facet.label
                else:
                    panel.heading, panel.y_label = headings[number], joined(facet.pipeline, facet.label, by="\n")
                if is_number:
                    _scale_x(panel, table["x"].dropna().unique())
        errors = f", with 95% Monte Carlo {'bands' if is_number else 'intervals'}"
        return Legend(keys + self._keys_of_truth(), self._note(table, errors))

    def _fill(
        self, panel: Panel, facet: Facet, rows: pd.DataFrame, looks: dict[str, Looks], names: list[str] | None
    ) -> None:
        axes, limits, lines = panel.axes, facet.limits, list(facet.rows["line"].unique())
        self._set_axis(panel, facet, is_upright=True)
        panel.x_names, panel.remark = names, counted(limits.clipped(first_targets(rows)["value"]), "point")
        for own, style in self._truths(rows, ["line"] * bool(self.declared.lines)) if facet.has_truth else ():
            truth = own.groupby("x")["truth"].mean()
            if names is None and len(truth) > 1:
                axes.plot(truth.index, limits.drawable(truth), **style)
            else:
                axes.plot(truth.index, limits.drawable(truth), **style | _dash(style["linewidth"]))
        for _, of_method in each_method(rows):
            for line, own in of_method.groupby("line", sort=False):
                style, value, (low, high) = looks[str(line)], limits.drawable(own["value"]), limits.intervals(own)
                if names is None and len(own) > 1:
                    axes.fill_between(own["x"], low, high, color=style["color"], alpha=0.15, linewidth=0)
                    axes.plot(own["x"], value, markevery=max(1, len(own) // _MOST_MARKERS), **style)
                else:
                    # Names have no order, so nothing joins them, and each line's points can stand to one side.
                    aside = (lines.index(line) - (len(lines) - 1) / 2) * 0.7 / max(len(lines), 4)
                    x = own["x"] + aside * (names is not None)
                    axes.vlines(x, low, high, color=style["color"], linewidth=0.8)
                    axes.plot(x, value, **changed(style, linestyle=""))

    def _lines_of_settings(self, table: pd.DataFrame) -> tuple["pd.Series[str]", dict[str, Looks], Keys]:
        """Each row's line, the lines' looks, and the legend. The first key sets the colour, and a second the dashes."""
        import seaborn as sns

        keys = self.declared.lines
        first, second, lines = (self.glossary.settings(table, each) for each in (keys[:1], keys[1:], keys))
        # These are no methods, so they take no method's colour.
        shades = sns.color_palette("cividis", as_cmap=True)(np.linspace(0, 0.8, first.nunique()))
        colours = dict(zip(first.unique(), map(marked, map(tuple, shades), cycle(_MARKERS)), strict=True))
        dashes = {text: {"linestyle": each} for text, each in zip(second.unique(), cycle(_DASHES))}
        looks = {line: colours[a] | dashes[b] for line, a, b in zip(lines, first, second, strict=True)}
        legend = colours | {text: {"color": RULE, "linewidth": 0.8, **each} for text, each in dashes.items() if text}
        return lines, looks, list(legend.items())


def _panels(page: Page, facets: int, each: int) -> list[list[Panel]]:
    """By facet. Facets go down the page, or across it if the settings are too many to."""
    with_one_axis, with_own_axes = page.most_across(32), page.most_across(45)
    if with_one_axis < each and 1 < facets <= with_own_axes:
        rows = [page.panels(facets, facets, 36) for _ in range(each)]
        return [list(column) for column in zip(*rows, strict=True)]
    across = with_own_axes if each == 1 else with_one_axis
    return page.grid(facets, each, across, 48 if facets * each <= across else 38)


def _dash(width: float) -> Looks:
    return {"linestyle": "", "marker": "_", "markersize": 24, "markeredgewidth": width}


def _scale_x(panel: Panel, values: Floats) -> None:
    levels, panel.x_values = np.sort(values).astype(float), list(values)
    if 0 < levels[0] * _WIDE_RANGE <= levels[-1] and (
        len(levels) == 2 or np.median(levels) < levels[[0, -1]].mean() * 0.8
    ):
        panel.axes.set_xscale("log")
        panel.axes.set_xlim(*np.exp(_with_room(np.log(levels))))
    else:
        panel.axes.set_xlim(*_with_room(levels))


def _with_room(levels: Floats) -> Floats:
    ends: Floats = levels[[0, -1]] + 0.07 * np.ptp(levels) * np.array([-1, 1])
    return ends
