"""The spread of each method's estimates over the replications."""

from typing import cast

import numpy as np
import pandas as pd

from simstudy.analysis import Summaries
from simstudy.analysis.columns import summary_keys
from simstudy.analysis.tabulation import replications_in
from simstudy.figures.drawings.base import Drawing, Legend, counted, each_measure, each_method, joined, rows_behind
from simstudy.figures.kinds import Histograms
from simstudy.figures.page import Page
from simstudy.figures.scales import limits_of_spread

_BINS = 40


class HistogramsDrawing(Drawing[Histograms]):
    def _summary(self, estimates: Summaries, target: str) -> pd.DataFrame:
        return estimates.spread(target)

    def _detailed(self, summary: pd.DataFrame, estimates: Summaries) -> pd.DataFrame:
        """The share of the estimates in each bin, and the number beyond them. A measure has the same bins all over."""
        edges = {
            measure: np.linspace(*self._limits(limits_of_spread(rows, ("estimate",), ("_min", "_max"))), _BINS + 1)
            for measure, rows in summary.groupby("measure")
        }
        summary = summary.reset_index(drop=True)
        counts = np.zeros((len(summary), _BINS), np.int64)
        for rows in rows_behind(summary, estimates):
            for row, own in rows.dropna(subset="estimate").groupby("row"):
                counts[cast(int, row)] += np.histogram(own["estimate"], edges[own["measure"].iloc[0]])[0]
        of_row, used = np.array([edges[measure] for measure in summary["measure"]]), summary["used"].to_numpy()
        shares = counts / np.maximum(used[:, None], 1)
        bins = {"from": of_row[:, :-1].ravel(), "to": of_row[:, 1:].ravel(), "share": shares.ravel()}
        kept = summary[[*summary_keys(summary), "target", "used", "truth"]].assign(clipped=used - counts.sum(axis=1))
        return kept.loc[kept.index.repeat(_BINS)].assign(**bins)

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        parts, settings = each_measure(table), list(table["setting"].unique())
        grid = page.grid(len(parts), len(settings), page.most_across(36), 48 if len(parts) * len(settings) <= 2 else 34)
        for (_, pipeline, rows), panels in zip(parts, grid, strict=True):
            for setting, panel in zip(settings, panels, strict=True):
                here, axes, clipped = rows[rows["setting"] == setting], panel.axes, 0
                for truth, style in self._truths(here):
                    axes.axvline(truth["truth"].mean(), **style)
                for method, bins in each_method(here):
                    edges, looks = [*bins["from"], bins["to"].iloc[-1]], self._looks[method]
                    outline = {name: looks[name] for name in ("color", "linestyle", "linewidth")}
                    axes.stairs(bins["share"], edges, zorder=2, **outline)
                    axes.stairs(bins["share"], edges, color=looks["color"], fill=True, alpha=0.15, linewidth=0)
                    if (peak := bins.iloc[bins["share"].argmax()])["share"]:
                        axes.plot((peak["from"] + peak["to"]) / 2, peak["share"], **looks)
                    clipped += bins["clipped"].iloc[0]
                axes.set(xlim=(rows["from"].min(), rows["to"].max()), ylim=(0, 1.06 * rows["share"].max() or 1))
                panel.heading = joined(self._pipeline_name(pipeline, table), setting)
                panel.x_label, panel.y_label = self._estimate_label(rows, is_upright=False), "Share of replications"
                panel.remark = counted(clipped, "estimate")
        return Legend(self._method_keys(table) + self._truth_keys(), f"From {replications_in(table)}.")
