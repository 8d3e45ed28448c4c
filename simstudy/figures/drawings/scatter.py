"""Estimate against truth."""

import pandas as pd

from simstudy.analysis import Summaries
from simstudy.analysis.columns import scenario_columns, summary_keys, truth_column
from simstudy.analysis.rounding import with_mcse
from simstudy.analysis.tabulation import replications_in
from simstudy.figures.drawings.base import (
    MOST_SCENARIOS,
    Drawing,
    Legend,
    counted,
    each_setting,
    joined,
    rows_behind,
    with_aside,
)
from simstudy.figures.kinds import Scatter
from simstudy.figures.looks import ZERO, changed
from simstudy.figures.page import Page
from simstudy.figures.panels import Panel
from simstudy.figures.scales import Limits, has_heavy_tail, limits_of_means, limits_of_spread

# More would hide each other, and swell the files.
_MOST_REPLICATIONS = 500
_QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "q75": 0.75, "q95": 0.95, "max": 1}


class ScatterDrawing(Drawing[Scatter]):
    @property
    def most_settings(self) -> int:
        return MOST_SCENARIOS if self._has_means else 6

    @property
    def _has_means(self) -> bool:
        return self.declared.points == "scenarios"

    def _detailed(self, summary: pd.DataFrame, estimates: Summaries) -> pd.DataFrame:
        if self._has_means:
            return summary.assign(heavy_tailed=has_heavy_tail(summary))
        (target,) = self.declared.targets
        points = pd.concat(
            rows.loc[rows["replication"] < _MOST_REPLICATIONS, ["row", "replication", "estimate", truth_column(target)]]
            for rows in rows_behind(summary, estimates)
        ).set_axis(["row", "replication", "estimate", "truth"], axis=1)
        points = points.sort_values(["row", "replication"]).set_index("row")
        if target == "expected":
            points["truth"] = summary["truth"]
        return summary[[*summary_keys(summary), "target", "used", "correlation", "correlation_mcse"]].join(points)

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        if self._has_means:
            table = table.assign(setting="")
        methods, across = self._method_names(table), page.most_across(22)
        parts = each_setting(table)
        side = min(70, page.width / min(across, len(methods) if len(methods) > 1 else min(len(parts), 3)) - 9)
        for (measure, pipeline, rows), panels in zip(
            parts, page.grid(len(parts), len(methods), across, side), strict=True
        ):
            of_measure = table[table["measure"] == measure]
            x, y = self._limits_of(of_measure)
            for (method, name), panel in zip(methods.items(), panels, strict=True):
                self._fill(panel, rows[rows["method"] == method], x, y)
                panel.heading = joined(
                    name, joined(self._pipeline_name(pipeline, table), rows["setting"].iloc[0]), by="\n"
                )
                panel.x_label = (
                    f"{self.glossary.name('measure', measure)}: {self._truth_name(table['target'].iloc[0]).lower()}"
                )
                panel.y_label = self._estimate_label(of_measure, is_upright=True, truth="the line")
        if self._has_means:
            scenarios = len(table[scenario_columns(table)].drop_duplicates())
            note = f"A point for each of {scenarios:,} scenarios: the means of {replications_in(table)}."
        else:
            first = f"the first {_MOST_REPLICATIONS} of " * int(
                table["replication"].max() + 1 == _MOST_REPLICATIONS < table["used"].max()
            )
            note = f"A point for each of {first}{replications_in(table)}. r is the correlation in all, with its MCSE."
        return Legend([("Estimate equals truth", ZERO)], note)

    def _limits_of(self, rows: pd.DataFrame) -> tuple[Limits, Limits]:
        """Of truth and of the estimates."""
        if self._has_means:
            both = [
                rows.assign(value=rows[name], mcse=rows[f"{name}_mcse"], margin=0.0) for name in ("estimate", "truth")
            ]
            limits = self._limits(limits_of_means(pd.concat(both, ignore_index=True), ()))
            return limits, limits
        groups = rows.groupby(["pipeline", "setting", "method"])[["estimate", "truth"]]
        quantiles = (groups.quantile(share).add_suffix(f"_{name}") for name, share in _QUANTILES.items())
        spread = pd.concat([groups.mean(), *quantiles], axis=1).reset_index()
        x, y = (limits_of_spread(spread, (name,), ("_min", "_max")) for name in ("truth", "estimate"))
        return x, self._limits(y)

    def _fill(self, panel: Panel, rows: pd.DataFrame, x: Limits, y: Limits) -> None:
        import seaborn as sns

        panel.axes.plot(x, x, **changed(ZERO, zorder=3))
        known = rows.dropna(subset=["estimate", "truth"])
        shown = known[known["truth"].between(*x) & known["estimate"].between(*y)]
        if len(shown):
            looks, is_crowded = self._looks[rows["method"].iloc[0]], len(shown) > 50
            style = {"color": looks["color"], "marker": looks["marker"], "alpha": 0.4 if is_crowded else 0.9}
            size = looks["markersize"] ** 2 * (0.6 if is_crowded else 1.2)
            sns.scatterplot(
                x=shown["truth"].to_numpy(), y=shown["estimate"].to_numpy(), s=size, linewidth=0, ax=panel.axes, **style
            )
        panel.axes.set(xlim=x, ylim=y)
        correlation = "" if self._has_means or rows.empty else _correlation(rows.iloc[0])
        panel.remark = joined(correlation, counted(len(known) - len(shown), "point"))


def _correlation(row: "pd.Series[float]") -> str:
    value, mcse = with_mcse(row["correlation"], row["correlation_mcse"], 1)
    return value and with_aside(f"r = {value.replace('-', '−')}", mcse)
