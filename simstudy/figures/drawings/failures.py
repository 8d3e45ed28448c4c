"""How often each method has no estimate, an undefined score or a flagged fit."""

import pandas as pd
from matplotlib.colors import Normalize

from simstudy.analysis import Summaries
from simstudy.analysis.columns import FLAGS, scenario_columns, summary_keys
from simstudy.analysis.glossary import FAILURES
from simstudy.figures.drawings.base import MOST_SCENARIOS, Drawing, Legend, counted, joined
from simstudy.figures.drawings.cells import Cells, Side
from simstudy.figures.kinds import Failures
from simstudy.figures.page import Page
from simstudy.figures.scales import Limits


class FailuresDrawing(Drawing[Failures]):
    @property
    def most_settings(self) -> int:
        return MOST_SCENARIOS

    def _summary(self, estimates: Summaries, target: str) -> pd.DataFrame:
        return estimates.failures()

    def _detailed(self, summary: pd.DataFrame, estimates: Summaries) -> pd.DataFrame:
        """A row for each cause that occurs, or else for missing estimates. Flags are of fits, whatever the measure."""
        keys, tables = summary_keys(summary), []
        for cause in (cause for cause in FAILURES if cause in summary):
            rows = summary.assign(measure="") if cause in FLAGS else summary
            total = rows["replications" if cause == "missing" else "fits"]
            rows = rows[keys].assign(cause=cause, count=rows[cause], of=total, percent=100 * rows[cause] / total)
            tables.append(rows.drop_duplicates(keys))
        table = pd.concat(tables, ignore_index=True)
        occurs = table.groupby(["cause", "measure", "pipeline"])["count"].transform("any")
        return table[occurs] if occurs.any() else tables[0]

    def _draw(self, page: Page, table: pd.DataFrame) -> Legend:
        import seaborn as sns

        x = Side.across(table, scenario_columns(table), self.glossary, table["percent"])
        y = Side.of(table, ["method"], self.glossary)
        limits = self._limits(Limits(0, table["percent"].max() or 1))
        cells = Cells(page, x, y, sns.color_palette("rocket_r", as_cmap=True), Normalize(*limits))
        cells.add_bar(*limits, "Per 100")
        parts = table.groupby(["pipeline", "cause", "measure"], sort=False)
        for ((pipeline, cause, measure), rows), panel in zip(parts, cells.add_panels(len(parts)), strict=True):
            cells.fill(panel, rows["percent"], rows["percent"].map(_percent))
            subject = joined(self._pipeline_name(str(pipeline), table), self.glossary.name("measure", measure))
            of = "replications" if cause == "missing" else "fits"
            panel.heading = joined(subject, f"{FAILURES[str(cause)]}, per 100 {of}", by="\n")
            panel.remark = counted(limits.clipped(rows["percent"]), "cell")
        if x.loops:
            x.loops.add_strip(page, self.glossary)
        return Legend([], "Only what occurs is shown." if table["count"].any() else "Nothing failed.")


def _percent(value: float) -> str:
    """Rounding hides neither a rare failure nor a rare success."""
    if 0 < value < 0.1 or 99 < value < 100:
        return "<0.1" if value < 1 else ">99"
    return f"{value:.1f}" if 0 < value < 10 else f"{value:.0f}"
