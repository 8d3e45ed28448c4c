"""The columns of a table of estimates, and of its summary."""

from collections.abc import Iterable
from typing import Literal, get_args

import pandas as pd

Target = Literal["conditional", "expected", "training", "external"]
TARGETS: tuple[str, ...] = get_args(Target)
SIZES = ("n", "p", "epv")
FAMILIES = ("pipeline", "method", "measure")
TRUTHS = ("truth", "truth_se", "truth_training", "truth_training_se", "truth_external", "truth_external_se")
# Of an estimate's interval.
ENDS = ("lower", "upper")
# How a fit can end, other than well.
FLAGS = ("separated", "not_converged", "one_class", "fallback", "failed")
COUNTS = ("fits", "undefined", *FLAGS, "full_fit_flagged")
NUMBERS = ("estimate", *ENDS, *TRUTHS, *COUNTS)
PER_REPLICATION = ("replication", *NUMBERS, "failure")
# False in every row of a summary of an incomplete run, and absent otherwise.
RUN_COMPLETE = "run_complete"
INCOMPLETE_RUN_TEXT = "The run is incomplete."


def group_columns(columns: Iterable[str]) -> list[str]:
    """Those that name a scenario, a pipeline, a method and a measure."""
    return [name for name in columns if name not in PER_REPLICATION]


def summary_keys(summary: pd.DataFrame) -> list[str]:
    """The same, of a summary or of its failures."""
    names = list(summary.columns)
    return names[: names.index("target" if "target" in names else "replications")]


def describe_incompleteness(summary: pd.DataFrame) -> str:
    """Return a sentence for a caption, with a leading space, if `summary` is of an incomplete run."""
    return f" {INCOMPLETE_RUN_TEXT}" if RUN_COMPLETE in summary else ""


def truth_column(target: str) -> str:
    return "truth" if target in ("conditional", "expected") else f"truth_{target}"


def varied_columns(table: pd.DataFrame) -> list[str]:
    names = map(str, table.columns)
    return [name for name in names if "." in name or name in ("scenario", "population", "external", "sample")]


def scenario_columns(table: pd.DataFrame) -> list[str]:
    """Those that tell a run's scenarios apart. A single one goes by its n."""
    return varied_columns(table) or ["n"]


def fixed_by_name(table: pd.DataFrame) -> list[str]:
    """The varied keys that have one value under each name of a scenario, which therefore stands for them."""
    keys = [name for name in varied_columns(table) if name != "scenario"] if "scenario" in table else []
    return [name for name in keys if (table.groupby("scenario")[name].nunique(dropna=False) == 1).all()]
