"""What `advise` returns: each method's error, the performance at other sizes, and what both rest on."""

import html
import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis import Table
from simstudy.analysis.coverage import has_intervals
from simstudy.analysis.rounding import decimals_for, written
from simstudy.analysis.tabulation import sizes_of
from simstudy.own_data.description import describe_predictors, describe_sample
from simstudy.own_data.matching import Match
from simstudy.own_data.request import Request
from simstudy.own_data.result import format_input
from simstudy.study import Results, Study
from simstudy.validation import OOB, Apparent, Auto

# By the column of its truth.
SIZE_FACTORS = {"truth_half": 0.5, "truth": 1, "truth_double": 2, "truth_fourfold": 4}
_STATISTICS = ["bias", "bias_mcse", "rmse", "rmse_mcse", "sd", "estimate", "replications", "missing"]
_OF_INTERVALS = ["coverage", "coverage_mcse", "width"]
_PATTERNS = {"ridge": "many small ones, as in a ridge fit", "lasso": "a few, as in a lasso fit"}


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    # A row per method and measure, at the data's own size. Its last columns have the mean truth at each size.
    table: pd.DataFrame
    # A row per size and measure: the mean truth, and the middle 90% of truths.
    sizes: pd.DataFrame
    description: str
    # A sentence on the predictors and their types.
    details: list[str]
    assumptions: list[str]
    study: Study
    results: Results
    # None if none was saved.
    study_file: Path | None

    @property
    def tables(self) -> list[Table]:
        return [self._errors(), self._by_size()]

    @property
    def basis(self) -> str:
        """The assumptions, and where the study is."""
        items = (textwrap.fill(text, 100, initial_indent="- ", subsequent_indent="  ") for text in self.assumptions)
        saved = [f"\nStudy: {file}\nReport: {file.with_name('report.html')}" for file in [self.study_file] if file]
        return "\n".join(["Assumptions\n", *items, *saved])

    def __repr__(self) -> str:
        return "\n\n".join([format_input(self.description, self.details), *map(repr, self.tables), self.basis])

    def _repr_html_(self) -> str:
        before, after = (
            [f"<p>{html.escape(text)}</p>" for text in texts]
            for texts in ((self.description, *self.details), self.assumptions)
        )
        return "\n".join([*before, *(table.to_html() for table in self.tables), *after])

    def _errors(self) -> Table:
        rows, cells = self.table.assign(size=sizes_of(self.table)), []
        # A few lucky samples can have a low RMSE.
        rows["is_rare"] = rows["missing"] > rows["replications"] / 2
        shown = {"bias": "Bias", "rmse": "RMSE"} | ({"coverage": "Coverage"} if "coverage" in rows else {})
        for measure, own in rows.groupby("measure", sort=False):
            for _, row in own.sort_values(["is_rare", "rmse"]).iterrows():
                numbers = (
                    written(
                        row[name], decimals_for(row[name], row[f"{name}_mcse"], row["size"]), "+" * (name == "bias")
                    )
                    for name in shown
                )
                cells.append([str(measure), row["method"], *numbers, f"{row['missing']:,}" * bool(row["missing"])])
        headers = ["Measure", "Method", *shown.values(), "Undefined" * bool(rows["missing"].any())]
        caption = (
            f"How far each method's estimate is from the truth in {rows['replications'].max():,} samples like yours, "
            "from the lowest RMSE. The last digit is uncertain, so close methods may change places."
        ) + " Those that are mostly undefined come last." * bool(rows["is_rare"].any())
        return Table(caption, headers, cells, 2)

    def _by_size(self) -> Table:
        # Without signal the true slope is 0, but for rounding errors.
        negligible = 1e-6 * sizes_of(self.table).groupby(self.table["measure"]).median()

        def cell(row: "pd.Series[Any]") -> str:
            if pd.isna(row["truth"]):
                return "undefined"
            values = row[["truth", "truth_q05", "truth_q95"]]
            mean, low, high = ("0" if abs(each) < negligible[row["measure"]] else f"{each:#.3g}" for each in values)
            return f"{mean} ({low} to {high})"

        cells = [[f"{n:,}", *(cell(row) for _, row in own.iterrows())] for n, own in self.sizes.groupby("n")]
        caption = "True performance to expect from a sample of each size: the mean, and the middle 90% of samples."
        return Table(caption, ["Rows", *self.sizes["measure"].unique()], cells, 1)


def sizes_around(n: int) -> dict[str, int]:
    """The sample sizes that are tried, by the column of their truth."""
    return {name: max(2, int(factor * n)) for name, factor in SIZE_FACTORS.items()}


def advice_from(request: Request, match: Match, study: Study, results: Results, file: Path | None) -> Advice:
    n, summary, spread = len(request.sample.y), results.summary(), results.spread()
    sizes = spread.loc[spread["method"] == Apparent.kind, ["n", "measure", "truth", "truth_q05", "truth_q95"]]
    rows = summary[(summary["n"] == n) & summary["method"].isin(list(request.methods))]
    rows = rows.iloc[rows["method"].map(list(request.methods).index).argsort(kind="stable")]
    table = rows[["method", "measure", *_STATISTICS, *_OF_INTERVALS * has_intervals(rows)]].reset_index(drop=True)
    for name, size in sizes_around(n).items():
        truths = sizes[sizes["n"] == size].set_index("measure")["truth"]
        table[name] = table["measure"].map(truths)
    assumptions = list(_assumptions(request, match, table))
    return Advice(
        table,
        sizes.reset_index(drop=True),
        describe_sample(request),
        [describe_predictors(request.sample)],
        assumptions,
        study,
        results,
        file,
    )


def _assumptions(request: Request, match: Match, table: pd.DataFrame) -> Iterator[str]:
    sample, name = request.sample, match.measure.title
    yield (
        "Subjects are simulated anew. Each predictor has its distribution in your data, and they correlate about as "
        "much as yours do beyond chance. Any other dependence among them is lost."
    )
    noise = "on the logit scale" if sample.outcome.has_events else "with normal noise of one SD everywhere"
    yield (
        f"The outcome follows a linear model {noise}. Its effects are {_PATTERNS[match.source]} to your data. A model "
        "that gains from curves or interactions may learn more from further subjects than is shown."
    )
    method, how = (OOB, "out-of-bag") if sample.outcome.has_events else (Auto, "cross-validated")
    estimate = f"your model's {how} {name} on your data, {match.honest:.3f}"
    if match.honest <= match.without_signal:
        yield f"There is no signal, since {estimate}, is no better than noise gives. A weak one may have gone unseen."
    elif match.reached < match.honest:
        yield (
            f"No such signal gives {estimate}. The strongest gives {match.reached:.3f} and is used, so either that "
            "estimate was lucky, or your data have a structure that this population lacks."
        )
    else:
        yield f"The signal is set so that samples of your size give on average {estimate}."
    errors = table.loc[table["measure"] == match.measure.kind].set_index("method")["sd"]
    if match.honest > match.without_signal:
        error = float(errors.get(method.kind, math.nan))
        by = "" if math.isnan(error) else f" by about {error:.2g}"
        doubt = " Your data could also be pure noise, in which case no sample size helps."
        is_doubtful = match.honest - 2 * error < match.without_signal
        yield f"That estimate is itself uncertain{by}, and the performance at every size with it.{doubt * is_doubtful}"
    if sample.groups is not None:
        yield (
            "Groups have your groups' sizes, and their rows are as alike as yours: the noise has an intraclass "
            f"correlation of {match.options.get('icc', 0):.2f}. Performance is in new groups."
        )
    if sample.layout.missing:
        yield "Values are missing in the same patterns as yours, but completely at random."
    yield "New subjects come from the same setting. Nothing here says how the model does in another."
