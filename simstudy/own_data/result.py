"""What `validate` returns: the estimates, what was read, and what the user should know about them."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.tables import Table
from simstudy.validation.estimate import COUNTS

_FLAGS = {
    "separated": "separated",
    "not_converged": "did not converge",
    "one_class": "had one class",
    "fallback": "had too little to tune on",
    "failed": "failed",
}
_LINE_WIDTH = 110


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    # A row per method and measure.
    table: pd.DataFrame
    # What was read: rows, events and which label they have, predictors.
    description: str
    # Sentences on the predictors and their types, any test rows and any decision thresholds.
    details: list[str]
    notes: list[str]
    # Of the table's intervals, if it has any.
    level: float

    @property
    def leading(self) -> pd.DataFrame:
        """The rows of `auto`, if it was among the methods."""
        return self.table[self.table["estimator"] != ""] if "estimator" in self.table else self.table[:0]

    @property
    def headlines(self) -> list[tuple[str, str]]:
        """For each row of `auto`, the measure with its estimate and uncertainty, and the reason for the estimator."""
        headlines = []
        for row in self.leading.to_dict("records"):
            text = f"{row['measure']} {self.written(row['estimate'])}"
            if not math.isnan(row.get("lower", math.nan)):
                text += (
                    f" ({self._format_level()} interval {self.written(row['lower'])} to {self.written(row['upper'])})"
                )
            elif row["estimate_mcse"] > 0:
                text += f" (Monte Carlo SE {row['estimate_mcse']:#.2g})"
            headlines.append((text, f"{row['reason']}."))
        return headlines

    @property
    def tables(self) -> list[Table]:
        """The other estimates with a column per measure, and any intervals of those."""
        rows, measures = self.table.drop(self.leading.index), list(self.table["measure"].unique())
        tables = []
        if len(rows):
            cells = rows.assign(text=rows["estimate"].map(self.written)).pivot(
                index="method", columns="measure", values="text"
            )
            cells = cells.reindex(index=rows["method"].unique(), columns=measures).fillna("-")
            lines = [
                [f"{method} *" if method in self._cautions else str(method), *texts]
                for method, texts in cells.iterrows()
            ]
            tables.append(Table("Other methods" if len(self.leading) else "Estimates", ["", *measures], lines, 1))
        if "lower" in rows and len(rows := rows.dropna(subset="lower")):
            rows = rows.iloc[rows["measure"].map(measures.index).argsort(kind="stable")]
            names = [f"{row.measure}, {row.method} with {row.interval}" for row in rows.itertuples()]
            numbers = rows[["estimate", "lower", "upper"]].map(self.written)
            lines = [[name, *texts] for name, texts in zip(names, numbers.to_numpy(), strict=True)]
            caption = f"{self._format_level()} intervals"
            if len(self.leading):
                caption += " of other methods. Each belongs to the estimate beside it, and not to that of auto"
            tables.append(Table(caption, ["", *numbers.columns], lines, 1))
        return tables

    @property
    def remarks(self) -> list[str]:
        """Whatever was marked, undefined or flagged."""
        remarks = [f"* For these data it is {text}." for text in dict.fromkeys(self._cautions.values())]
        for method, rows in self.table.groupby("method", sort=False):
            # An interval's own fits count only for the measures that have it.
            first = rows.iloc[rows["fits"].argmax()]
            texts = [f"{first[flag]} of {first['fits']} fits {text}" for flag, text in _FLAGS.items() if first[flag]]
            undefined = zip(rows["measure"], rows["undefined"], strict=True)
            texts += [f"{count} undefined {measure} left out" for measure, count in undefined if count]
            if texts:
                remarks.append(f"{method}: {'; '.join(texts)}")
        return remarks

    @staticmethod
    def written(estimate: float) -> str:
        return "undefined" if np.isnan(estimate) else f"{estimate:#.4g}"

    def __repr__(self) -> str:
        parts = [format_input(self.description, self.details)]
        if headlines := self.headlines:
            lines = (f"{text}\n{_wrap(reason, '    ', '    ')}" for text, reason in headlines)
            parts += [f"To expect in new subjects ({self.leading['method'].iloc[0]})", "\n".join(lines)]
        return "\n\n".join(filter(None, [*parts, *map(repr, self.tables), "\n".join(self.remarks)]))

    def _repr_html_(self) -> str:
        headlines = (f"{text}: {reason}" for text, reason in self.headlines)
        before, after = (
            [f"<p>{html.escape(text)}</p>" for text in texts]
            for texts in ((self.description, *self.details, *headlines), (*self.remarks, *self.notes))
        )
        return "\n".join([*before, *(table.to_html() for table in self.tables), *after])

    def _format_level(self) -> str:
        return f"{100 * self.level:.10g}%"

    @property
    def _cautions(self) -> dict[str, str]:
        texts = self.table.get("caution", ())
        return {method: text for method, text in zip(self.table["method"], texts, strict=False) if text}


def format_input(description: str, details: Sequence[str]) -> str:
    """Return what was read, wrapped for a terminal."""
    return "\n".join([description, *(_wrap(text, "", "    ") for text in details)])


def build_table(records: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """Return the table of estimates, with the optional columns only if some record has a value for them."""
    defaults: dict[str, Any] = dict.fromkeys(["method", "measure", "estimate", *COUNTS])
    if any(record["failure"] for record in records):
        defaults["failure"] = ""
    if any(record["interval"] or not math.isnan(record["lower"]) for record in records):
        defaults |= {"lower": math.nan, "upper": math.nan, "interval": ""}
    if any("estimator" in record for record in records):
        defaults |= {"estimator": "", "reason": "", "caution": "", "estimate_mcse": math.nan}
    return pd.DataFrame({name: [record.get(name, default) for record in records] for name, default in defaults.items()})


def _wrap(text: str, first_indent: str, indent: str) -> str:
    return textwrap.fill(
        text,
        _LINE_WIDTH,
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
