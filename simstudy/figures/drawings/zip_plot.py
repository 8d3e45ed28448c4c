"""Intervals around truth, ranked by how nearly they miss it. Morris, White and Crowther 2019, Stat Med 38:2074."""

import numpy as np
import pandas as pd

from simstudy.analysis import Summaries
from simstudy.analysis.columns import ENDS, summary_keys, truth_column
from simstudy.analysis.coverage import misses, with_intervals
from simstudy.analysis.glossary import capitalised
from simstudy.analysis.rounding import with_mcse
from simstudy.analysis.tabulation import replications_in
from simstudy.figures.drawings.base import Drawing, Legend, counted, each_setting, joined, rows_behind, with_aside
from simstudy.figures.kinds import Zip
from simstudy.figures.lettering import POINT
from simstudy.figures.looks import NOMINAL, ZERO, changed
from simstudy.figures.page import Page
from simstudy.figures.panels import Panel
from simstudy.figures.scales import Limits

# Each is then about as thin as a printer can draw.
_MOST_INTERVALS = 200
_HOLDING, _MISSING = "0.75", "#A50F15"
# Of the ends that an axis always shows.
_CORE = [0.02, 0.98]


class ZipDrawing(Drawing[Zip]):
    @property
    def most_settings(self) -> int:
        return 6

    def _drawable(self, summary: pd.DataFrame) -> pd.DataFrame:
        return with_intervals(summary)

    def _detailed(self, summary: pd.DataFrame, estimates: Summaries) -> pd.DataFrame:
        (target,) = self.declared.targets
        batches = (rows[["row", *ENDS, truth_column(target), "estimate"]] for rows in rows_behind(summary, estimates))
        rows = pd.concat(batches).set_axis(["row", *ENDS, "truth", "estimate"], axis=1).set_index("row")
        if target == "expected":
            rows["truth"] = summary["truth"]
        ranked = {row: _ranked(own) for row, own in rows.dropna().groupby("row")}
        kept = summary[[*summary_keys(summary), "target", "used", "coverage", "coverage_mcse"]]
        return kept.join(pd.concat(ranked).droplevel(1))

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        methods, across = self._method_names(table), page.most_across(24)
        parts = each_setting(table)
        truth = self._truth_name(table["target"].iloc[0]).lower()
        grid = page.grid(len(parts), len(methods), across, 50 if len(parts) == 1 else 36)
        for (measure, pipeline, rows), panels in zip(parts, grid, strict=True):
            ends = table.loc[table["measure"] == measure, ["from", "to"]].to_numpy()
            limits = self._limits(Limits.around([0, *np.quantile(ends, _CORE)], ends))
            for (method, name), panel in zip(methods.items(), panels, strict=True):
                self._fill(panel, rows[rows["method"] == method], limits)
                setting = joined(self._pipeline_name(pipeline, table), rows["setting"].iloc[0])
                panel.heading, panel.y_label = joined(name, setting, by="\n"), "Centile"
                panel.x_label = f"{self.glossary.name('measure', measure)}: interval less {truth}"
        keys = [
            (text, {"color": colour, "linewidth": 2.5})
            for text, colour in (("Holds truth", _HOLDING), ("Misses it", _MISSING))
        ]
        thinned = f", of which {_MOST_INTERVALS} at even steps are drawn" * int(table["used"].max() > _MOST_INTERVALS)
        note = (
            f"{capitalised(self.glossary.intervals)} from {replications_in(table)}{thinned}. They are ranked by the "
            "distance of truth from their middle, as a share of their width. Coverage has its MCSE in parentheses."
        )
        return Legend([*keys, *self._nominal_keys()], note)

    def _fill(self, panel: Panel, rows: pd.DataFrame, limits: Limits) -> None:
        axes = panel.axes
        axes.set(xlim=limits, ylim=(0, 100))
        if rows.empty:
            return
        colours = np.where(rows["side"] == 0, _HOLDING, _MISSING).tolist()
        thickness = min(2.5, panel.height / POINT / len(rows))
        lower, upper = limits.drawable(rows["from"]), limits.drawable(rows["to"])
        axes.hlines(rows["centile"], lower, upper, colors=colours, linewidth=thickness, capstyle="butt")
        # An interval without width would leave no trace.
        points = rows[rows["from"] == rows["to"]]
        axes.plot(limits.drawable(points["from"]), points["centile"], ".", color=_MISSING, markersize=1)
        axes.axvline(0, **changed(ZERO, zorder=3))
        if self.glossary.level is not None:
            axes.axhline(100 * self.glossary.level, **NOMINAL)
        coverage, mcse = with_mcse(100 * rows["coverage"].iloc[0], 100 * rows["coverage_mcse"].iloc[0], 100)
        clipped = int(((rows["from"] < limits.low) | (rows["to"] > limits.high)).sum())
        panel.remark = joined(with_aside(f"{coverage}%", mcse), counted(clipped, "interval"))


def _ranked(rows: pd.DataFrame) -> pd.DataFrame:
    """Those that hold the truth come first, so that the misses start at the centile of the coverage."""
    lower, upper, truth = (rows[name].to_numpy() for name in (*ENDS, "truth"))
    side = misses(lower, upper, truth)
    with np.errstate(all="ignore"):
        distance = np.abs((lower + upper) / 2 - truth) / (upper - lower)
    shown = min(len(rows), _MOST_INTERVALS)
    shares = (np.arange(shown) + 0.5) / shown
    chosen = np.lexsort([lower - truth, distance, side != 0])[(shares * len(rows)).astype(int)]
    columns = {"from": lower - truth, "to": upper - truth, "side": side}
    return pd.DataFrame({"centile": 100 * shares} | {name: values[chosen] for name, values in columns.items()})
