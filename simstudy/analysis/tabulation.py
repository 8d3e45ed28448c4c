"""From a summary to a paper's tables: each statistic with its Monte Carlo error, and the failures."""

from collections.abc import Sequence
from decimal import Decimal

import pandas as pd

from simstudy.analysis.columns import (
    FAMILIES,
    FLAGS,
    RUN_COMPLETE,
    SIZES,
    describe_incompleteness,
    fixed_by_name,
    summary_keys,
    varied_columns,
)
from simstudy.analysis.coverage import with_intervals
from simstudy.analysis.glossary import (
    FAILURES,
    OF_INTERVALS,
    SHARES,
    STATISTICS,
    TRUTH_NAMES,
    Glossary,
    capitalised,
    value_texts,
)
from simstudy.analysis.rounding import with_mcse, written
from simstudy.analysis.tables import Table
from simstudy.errors import InputError, so_many, unknown

_USUAL = ("truth", "estimate", "bias", "sd", "rmse")


def statistics_table(summary: pd.DataFrame, glossary: Glossary, show: Sequence[str] | None = None) -> Table:
    """Of a summary, or of contrasts."""
    is_paired = "against" in summary
    suffix = "_difference" * is_paired
    known = [name for name in STATISTICS if f"{name}{suffix}" in summary]
    show = [show] if isinstance(show, str) else show or [name for name in _USUAL if name in known]
    if is_of_intervals := OF_INTERVALS.keys() >= set(show) and not is_paired:
        summary = with_intervals(summary)
    for name in (name for name in show if name not in known):
        raise InputError(unknown("statistic", name, known))

    labels, subject = _labels(summary, glossary)
    numbers, cells, sizes = {}, {}, sizes_of(summary)
    for name in show:
        column = f"{name}{suffix}"
        own = [1.0] * len(summary) if name in SHARES else sizes
        texts = list(map(with_mcse, summary[column], summary[f"{column}_mcse"], own))
        numbers[column], numbers[f"{column}_mcse"] = zip(*texts, strict=True)
        cells[STATISTICS[name]] = [_cell(*each) for each in texts]
    if summary["used"].nunique() > 1:
        cells["Used"] = [f"{count:,}" for count in summary["used"]]

    what = "each method less the one that it is against" if is_paired else "estimates beside truth"
    what = glossary.intervals if is_of_intervals else what
    caption = [
        f"{subject}: {what}" if subject else capitalised(what),
        f", in {replications_in(summary)}. Monte Carlo standard errors are in parentheses.",
        target_in_words(summary["target"].iloc[0]),
        bias_in_words(summary, glossary) if "bias" in show and not is_paired else "",
        " An interval is too low if all of it lies below truth." * ("too_low" in show),
    ]
    apart = labels.assign(**numbers, used=summary["used"].to_numpy())
    return _table("".join(caption), labels, cells, apart, summary)


def failures_table(failures: pd.DataFrame, glossary: Glossary) -> Table:
    """The counts that are not 0 in every row, beside what they are out of."""
    labels, subject = _labels(failures, glossary)
    headers = {"replications": "Replications", "missing": FAILURES["missing"], "fits": "Fits"}
    headers |= {name: text for name, text in FAILURES.items() if name in failures and failures[name].any()}
    counts = failures[[name for name in headers if name in failures]].reset_index(drop=True)
    cells = {headers[name]: [f"{count:,}" for count in counts[name]] for name in counts.columns}
    what = "missing estimates and undefined scores" * ("missing" in counts)
    what = ", and ".join(filter(None, [what, "flagged fits" * any(name in counts for name in FLAGS)]))
    caption = f"{subject}: {what}." if subject else f"{capitalised(what)}."
    return _table(caption, labels, cells, pd.concat([labels, counts], axis=1), failures)


def replications_in(summary: pd.DataFrame, column: str = "used") -> str:
    fewest, most = int(summary[column].min()), int(summary[column].max())
    return f"{fewest:,} to " * (fewest < most) + so_many(most, "replication")


def target_in_words(target: str) -> str:
    """A sentence, with a space before it, unless it is the usual target."""
    return "" if target == "conditional" else f" Errors are against the {TRUTH_NAMES[target].lower()}."


def bias_in_words(summary: pd.DataFrame, glossary: Glossary) -> str:
    """A sentence, with a space before it, if the summary has one measure whose optimistic side is known."""
    if "measure" not in summary or summary["measure"].nunique() > 1:
        return ""
    words = glossary.optimism(summary["measure"].iloc[0], summary["truth"], "0")
    return words and f" {'A bias ' + words if ' 0 is' in words else capitalised(words)}."


def sizes_of(summary: pd.DataFrame) -> "pd.Series[float]":
    """For each row, the size of its errors. It is never so small beside the estimates as to be mere rounding."""
    errors, values = (
        summary.filter(regex=names).abs().max(axis=1) for names in ("^rmse$|_difference$", "^(estimate|truth)$")
    )
    return errors.fillna(0).clip(lower=1e-3 * values)


def _cell(value: str, mcse: str) -> str:
    last_digit = int(Decimal(value or 0).as_tuple().exponent)
    if last_digit < 0 < Decimal(mcse or 0) < Decimal(10) ** last_digit:
        mcse = f"<{written(10.0**last_digit, -last_digit)}"
    return f"{value} ({mcse})" if mcse else value or "–"


def _labels(summary: pd.DataFrame, glossary: Glossary) -> tuple[pd.DataFrame, str]:
    """The columns that tell its rows apart, as text under their headers, and in words what all rows share."""
    keys, varied = summary_keys(summary), varied_columns(summary)
    if "pipeline" in keys and set(SIZES) <= set(keys):
        # In a run, the varied keys set the sizes.
        is_informative = "sample.n" not in varied and summary["n"].nunique() > 1
        implied = fixed_by_name(summary)
        said = [name for name in varied if name not in implied]
        keys = [*said, *["n"] * is_informative, *(name for name in keys if name not in (*varied, *SIZES))]
    keys.sort(key=lambda name: {"measure": -1, "against": 1, "method": 2}.get(name, 0))
    texts = {}
    for name in keys:
        family = "method" if name == "against" else name
        which, values = summary[name].factorize()
        shown = [glossary.name(family, value) for value in values] if family in FAMILIES else value_texts(values)
        texts[name] = pd.Series([*shown, ""]).take(which).to_numpy()
    apart = [name for name in keys if name in ("method", "against") or summary[name].nunique(dropna=False) > 1]
    shared = [name for name in keys if name not in apart]
    subject = [texts[name][0] for name in shared if name in FAMILIES]
    subject.append(glossary.settings(summary[:1], [name for name in shared if name not in FAMILIES]).iloc[0])
    labels = pd.DataFrame({name: texts[name] for name in apart}, range(len(summary)))
    headers = [glossary.heading(str(name)) for name in apart]
    return labels.set_axis(headers, axis=1), ", ".join(filter(None, subject))


def _table(
    caption: str, labels: pd.DataFrame, cells: dict[str, list[str]], apart: pd.DataFrame, summary: pd.DataFrame
) -> Table:
    if RUN_COMPLETE in summary:
        caption += describe_incompleteness(summary)
        apart = apart.assign(**{RUN_COMPLETE: False})
    rows = [[*own, *numbers] for own, *numbers in zip(labels.to_numpy().tolist(), *cells.values(), strict=True)]
    return Table(caption, [*labels.columns, *cells], rows, len(labels.columns), apart)
