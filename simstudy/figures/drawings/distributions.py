"""The middle of each method's estimates, beside that of truth."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from simstudy.analysis import Summaries
from simstudy.analysis.tabulation import replications_in
from simstudy.analysis.tally import numbered
from simstudy.figures.drawings.base import Drawing, Legend, counted, each_measure, first_targets, joined, mark
from simstudy.figures.kinds import Distributions
from simstudy.figures.looks import RULE, TRUTH_BAND, Looks, changed
from simstudy.figures.page import Keys, Page
from simstudy.figures.panels import Panel
from simstudy.figures.scales import Limits, limits_of_spread

_BARS = {"Middle 50%": ("q25", "q75", 2.2), "Middle 90%": ("q05", "q95", 0.7)}

# Panels whose own axes differ in length by this factor cannot share one.
_FLAT = 25
_OWN_AXES = "Each panel has its own scale."
_TAILS = "Where a tail runs far off the axis, its outliers (beyond 3 IQR) are counted at that side."


class _Scale(NamedTuple):
    limits: Limits
    tails: pd.DataFrame


class DistributionsDrawing(Drawing[Distributions]):
    def _summary(self, estimates: Summaries, target: str) -> pd.DataFrame:
        return estimates.spread(target)

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        names, settings = list(self._method_names(table).values()), list(table["setting"].unique())
        parts, notes = each_measure(table.assign(row=numbered(table, ["method"]))), dict[str, bool]()
        height = max(9, page.height_of_rows(names, 3.6))
        grid = page.grid(len(parts), len(settings), page.most_across(21, names), height)
        scales = {measure: self._scales(rows) for measure, rows in table.groupby("measure")}
        for (measure, pipeline, rows), panels in zip(parts, grid, strict=True):
            label = self._estimate_label(table[table["measure"] == measure], is_upright=False)
            notes[_OWN_AXES] = notes.get(_OWN_AXES) or len({each.limits for each in scales[measure].values()}) > 1
            for setting, panel in zip(settings, panels, strict=True):
                here = rows[rows["setting"] == setting]
                if len(here):
                    limits, tails = scales[measure][pipeline, setting]
                    panel.axes.set_xlim(limits)
                    self._truth(panel, here, limits)
                    self._estimates(panel, first_targets(here), limits)
                    _count(panel, first_targets(here)["row"], tails, page.lettering.size - 1.5)
                    notes[_TAILS] = notes.get(_TAILS) or bool(tails.any(axis=None))
                size = f"n = {here['n'].iloc[0]:,}" if len(here) and "sample.n" not in here else ""
                panel.heading = joined(joined(self._pipeline_name(pipeline, table), setting), size, by="\n")
                panel.x_label, panel.x_names, panel.y_names = label, None if len(here) else [], names
        return Legend(self._keys(), " ".join([f"From {replications_in(table)}.", *filter(notes.get, notes)]))

    def _scales(self, rows: pd.DataFrame) -> dict[Hashable, _Scale]:
        """For each panel of a measure. They share one, unless that would flatten some of them."""
        shared = self._scale(rows)
        own = {panel: self._scale(each) for panel, each in rows.groupby(["pipeline", "setting"])}
        lengths = [np.ptp(each.limits) for each in (shared, *own.values())]
        is_flattened = min(lengths) * _FLAT < max(lengths)
        return {panel: each if is_flattened else shared for panel, each in own.items()}

    def _scale(self, rows: pd.DataFrame) -> _Scale:
        limits = self._limits(limits_of_spread(rows, ("estimate", "truth"), ("_q05", "_q95"), reach=0.4))
        tails = _tails(rows, limits)
        # Room for their counts.
        left, right = 0.14 * np.ptp(limits) * tails.any() * (self.declared.limits is None)
        return _Scale(Limits(limits.low - left, limits.high + right), tails)

    def _truth(self, panel: Panel, rows: pd.DataFrame, limits: Limits) -> None:
        for number, target in enumerate(self.declared.targets):
            own = rows[rows["target"] == target].sort_values("row")
            if not number:
                across = np.add.outer(own["row"].to_numpy(), [-0.5, 0.5]).ravel()
                low, high = (limits.drawable(own[name]).repeat(2) for name in ("truth_q05", "truth_q95"))
                panel.axes.fill_betweenx(across, low, high, color=TRUTH_BAND, linewidth=0)
            means = limits.drawable(own["truth"])
            panel.axes.vlines(means, own["row"] - 0.5, own["row"] + 0.5, **self._of_truth(number))

    def _estimates(self, panel: Panel, rows: pd.DataFrame, limits: Limits) -> None:
        colours = [self._looks[method]["color"] for method in rows["method"]]
        for *quantiles, width in _BARS.values():
            low, high = (limits.drawable(rows[f"estimate_{name}"]) for name in quantiles)
            panel.axes.hlines(rows["row"], low, high, colors=colours, linewidth=width)
        means = 0
        for method, estimate, row in zip(rows["method"], rows["estimate"], rows["row"], strict=True):
            looks = changed(self._looks[method], markersize=1.25 * self._looks[method]["markersize"])
            if looks.get("fillstyle") == "full":
                # Else it would melt into the bar.
                looks = changed(looks, markeredgecolor="white", markeredgewidth=0.4)
            means += mark(panel, [estimate], [row], looks, limits)
        bars = int(((rows["estimate_q05"] < limits.low) | (rows["estimate_q95"] > limits.high)).sum())
        panel.remark = joined(counted(means, "mean"), counted(bars, "bar"))

    def _of_truth(self, number: int) -> Looks:
        """The first target has a band, so its line is thin."""
        return self._truth_looks[self.declared.targets[number]] if number else {"color": RULE, "linewidth": 0.7}

    def _keys(self) -> Keys:
        names = [self._truth_name(target) for target in self.declared.targets]
        upright = {"marker": "|", "markersize": 8, "markeredgewidth": 0.7, "linestyle": ""}
        return [
            ("Mean estimate", {"color": "black", "marker": "o", "markersize": 4, "linestyle": ""}),
            *((name, {"color": "black", "linewidth": width}) for name, (_, _, width) in _BARS.items()),
            (f"{names[0]}: mean", self._of_truth(0) | upright),
            (f"{names[0]}: middle 90%", {"color": TRUTH_BAND, "linewidth": 7}),
            *((name, self._of_truth(number)) for number, name in enumerate(names) if number),
        ]


def _tails(spread: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    """The far outliers on each side, where they reach beyond the axis by more than its length."""
    length = limits.high - limits.low
    below = spread["far_below"] * (spread["estimate_min"] < limits.low - length)
    return pd.DataFrame({"left": below, "right": spread["far_above"] * (spread["estimate_max"] > limits.high + length)})


def _count(panel: Panel, rows: "pd.Series[int]", tails: pd.DataFrame, size: float) -> None:
    style: Looks = {"size": size, "color": RULE, "va": "center_baseline", "transform": panel.axes.get_yaxis_transform()}
    for side, place in (("left", 0.02), ("right", 0.99)):
        for row, count in zip(rows, tails.loc[rows.index, side], strict=True):
            if count:
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
                panel.axes.text(place, row, f"{count:,}", ha=side, bbox=backing, **style)
