"""The tables of a report."""

from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from simstudy.analysis import Table
from simstudy.analysis.columns import FAMILIES, FLAGS, RUN_COMPLETE, SIZES, TARGETS
from simstudy.analysis.coverage import has_intervals
from simstudy.analysis.glossary import FAILURES, OF_INTERVALS, value_text
from simstudy.analysis.tabulation import failures_table, statistics_table
from simstudy.report.account import Account
from simstudy.writing import unused_name

_WRITERS = {"tex": Table.to_latex, "md": Table.to_markdown, "csv": Table.to_csv}


def full_tables(account: Account) -> Iterator[tuple[str, Table]]:
    """Each with the name of its files: one for each measure and target, and one for its intervals."""
    names = ["failures"]
    for target in account.targets:
        for measure, rows in account.estimates.summary(target).groupby("measure", sort=False):
            stem = _get_stem(str(measure), target)
            for suffix, show in [("", None), *[("_intervals", list(OF_INTERVALS))] * has_intervals(rows)]:
                names.append(unused_name(stem + suffix, names))
                yield names[-1], statistics_table(rows, account.estimates.glossary, show)


def failures(account: Account) -> Table | None:
    """The rows in which anything failed."""
    return _of_failures(account.estimates.failures(), account)


def total_failures(account: Account) -> list[Table]:
    """Over all scenarios: those of estimates and scores, and those of fits, which are the same for every measure."""
    rows = account.estimates.failures()
    flags = [name for name in FLAGS if name in rows]
    counts = ["replications", "missing", "fits", "undefined", *flags]
    totals = rows.groupby(list(FAMILIES), sort=False, as_index=False)[counts].sum()
    of_fits = totals.groupby(["pipeline", "method"], sort=False, as_index=False)[["replications", "fits", *flags]].max()
    return [table for each in (totals.drop(columns=flags), of_fits) if (table := _of_failures(each, account))]


def _of_failures(rows: pd.DataFrame, account: Account) -> Table | None:
    if account.missing_rows_text:
        rows = rows.assign(**{RUN_COMPLETE: False})
    rows = rows[rows.filter(items=list(FAILURES)).any(axis=1)]
    if "measure" in rows:
        rows = rows.iloc[pd.factorize(rows["measure"])[0].argsort(kind="stable")]
    return failures_table(rows, account.estimates.glossary) if len(rows) else None


def scenarios(account: Account) -> Table:
    keys = [*account.varied, *(name for name in SIZES if account.scenarios[name].notna().any())]
    rows = account.scenarios[keys].round({"epv": 2}).sort_index()
    # A size that is varied would stand twice.
    shown = {account.estimates.glossary.heading(key): key for key in reversed(keys)}
    keys = [key for key in keys if key in shown.values() or key in account.varied]
    counts = account.summary.groupby("number")["replications"].max()
    body = [
        [str(number), *map(value_text, values), f"{counts[number]:,}"]
        for number, *values in rows[keys].itertuples(name=None)
    ]
    headers = ["Number", *(account.estimates.glossary.heading(key) for key in keys), "Replications"]
    return Table("The scenarios that were run.", headers, body, len(headers) - 1)


def render_tables(tables: Mapping[str, Table]) -> dict[str, bytes]:
    """Return the content of the files of `tables`, by path relative to the report."""
    return {
        f"tables/{name}.{suffix}": write(table).encode()
        for name, table in tables.items()
        for suffix, write in _WRITERS.items()
    }


def list_table_files(measures: Collection[str]) -> list[str]:
    """Return every path that the tables of these measures can have."""
    names = ["failures"]
    for target in TARGETS:
        for measure in measures:
            for suffix in ("", "_intervals"):
                names.append(unused_name(_get_stem(measure, target) + suffix, names))
    return [f"tables/{name}.{suffix}" for name in names for suffix in _WRITERS]


def _get_stem(measure: str, target: str) -> str:
    return measure if target == "conditional" else f"{measure}_{target}"
