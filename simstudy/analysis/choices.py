"""A pipeline that is chosen by its own estimate, as someone does who tries several and reports the best."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from simstudy.analysis.columns import group_columns
from simstudy.analysis.tally import numbered
from simstudy.components import Component
from simstudy.errors import InputError, unknown
from simstudy.measures import Measure


class Choice(Component):
    """In each replication, every method picks the pipeline that it finds best, and reports that one's estimates."""

    among: Annotated[tuple[str, ...], Field(min_length=2)]
    # A measure's label. By default the first.
    by: str | None = None

    def check(self, label: str, pipelines: Collection[str], measures: Mapping[str, Measure]) -> None:
        if label in pipelines:
            raise InputError("a pipeline has this label too. Give each its own.")
        for name in (name for name in self.among if name not in pipelines):
            raise InputError(unknown("pipeline", name, pipelines))
        if (by := self.by or next(iter(measures))) not in measures:
            raise InputError(unknown("measure", by, measures))
        if measures[by].better is None:
            raise InputError(f"{by} is best in the middle, so it cannot rank pipelines. Name another measure as by.")

    def resolved(self, better: Mapping[str, str | None]) -> dict[str, Any]:
        """The options of `chosen_rows`, given each measure's direction."""
        by = self.by or next(iter(better))
        return {"among": list(self.among), "by": by, "better": better[by]}


def chosen_rows(estimates: pd.DataFrame, label: str, among: Sequence[str], by: str, better: str) -> pd.DataFrame:
    """Of equals the first listed wins. Only replications that all of them have run count."""
    rows = pd.concat([estimates[estimates["pipeline"] == name] for name in dict.fromkeys(among)])
    contest = [*(name for name in group_columns(rows.columns) if name not in ("pipeline", "measure")), "replication"]
    scores = rows[rows["measure"] == by].sort_values("estimate", ascending=better == "lower", kind="stable")
    contests = scores.groupby(contest, dropna=False, sort=False, observed=True)
    winners = scores[(contests.cumcount() == 0) & (contests["pipeline"].transform("size") == len(set(among)))]
    chosen = estimates.merge(winners[[*contest, "pipeline"]])
    chosen["pipeline"] = pd.Series(label, chosen.index, estimates["pipeline"].dtype)
    return chosen.iloc[numbered(chosen, group_columns(chosen.columns)).argsort(kind="stable")]
