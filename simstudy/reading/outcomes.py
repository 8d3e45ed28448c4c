"""Determine whether an outcome is binary or continuous, and which of its labels is the event."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError, listing, unknown
from simstudy.reading.cells import row_at
from simstudy.reading.levels import Categories
from simstudy.reading.missing_codes import format_na_values, is_missing_code
from simstudy.reading.typed_table import ValueLabels
from simstudy.records import BINARY, CONTINUOUS, Outcome

_EVENT_OF_LABELS = {("0", "1"): "1", ("no", "yes"): "yes", ("false", "true"): "true", ("n", "y"): "y"}
# The largest proportion of rows outside the two most frequent values of a nearly binary outcome: if the values are
# consecutive integers, as counts are, and otherwise.
_MAX_OTHER_PROPORTION_OF_COUNTS = 0.02
_MAX_OTHER_PROPORTION = 0.1
_MAX_NEARLY_BINARY_VALUES = 8


def is_ambiguous_outcome(values: Floats, counts: Integers) -> bool:
    """Return whether a numeric outcome with these sorted distinct `values` may be a miscoded binary or ordinal one.

    That is the case with three values, or with two values and a few rows or missing-value codes besides.
    """
    if not 3 < len(values) <= _MAX_NEARLY_BINARY_VALUES:
        return len(values) == 3
    are_consecutive = (np.diff(values) == 1).all()
    if not are_consecutive and np.count_nonzero(~is_missing_code(values)) == 2:
        return True
    *other_counts, second_count, _ = np.sort(counts)
    max_proportion = _MAX_OTHER_PROPORTION_OF_COUNTS if are_consecutive else _MAX_OTHER_PROPORTION
    return bool(sum(other_counts) <= min(max_proportion * counts.sum(), second_count))


def read_outcome(
    column: "pd.Series[Any]",
    values: Floats | Categories,
    event: object,
    outcome_type: str | None,
    value_labels: ValueLabels,
    *,
    has_continuous_model: bool,
) -> tuple[Floats, Outcome, str]:
    """Return the outcome, its family and the label of its event, from the complete `values` of `column`.

    `has_continuous_model` settles the type of an ambiguous numeric outcome if `outcome_type` is None.
    """
    name = str(column.name)
    if outcome_type == CONTINUOUS.name and event is not None:
        raise InputError(f"event={event!r} conflicts with outcome_type='continuous'. Remove one of them.")
    if isinstance(values, Categories):
        codes, labels = values.codes, [str(level) for level in values.levels]
        remedy = "Declare a missing-value code with --na-values, or recode the outcome."
    else:
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        if outcome_type == CONTINUOUS.name and len(distinct) > 1:
            return values, CONTINUOUS, ""
        may_be_continuous = outcome_type is None and event is None and len(distinct) > 2
        if may_be_continuous and (has_continuous_model or not is_ambiguous_outcome(distinct, counts)):
            return values, CONTINUOUS, ""
        labels = [f"{value:.15g}" for value in distinct]
        other_values = np.sort(distinct[counts.argsort(kind="stable")[:-2]])[:_MAX_NEARLY_BINARY_VALUES]
        remedy = (
            f"Declare missing-value codes, as in {format_na_values(name, other_values)} --drop-missing-outcome, or "
            "recode the outcome. If it is continuous, add --outcome-type continuous."
        )
    if len(labels) == 1:
        raise InputError(f"outcome {name!r} is {labels[0]} in every row, so there is nothing to predict.")
    if len(labels) > 2:
        rarest = np.bincount(codes).argmin()
        raise InputError(
            f"outcome {name!r} has {len(labels):,} values ({listing(labels)}), but a binary one has two. The rarest, "
            f"{labels[rarest]}, is first in {row_at(column.index, (codes == rarest).argmax())}. {remedy}"
        )
    event_index = _find_event(labels, event, name, value_labels)
    return (codes == event_index).astype(float), BINARY, labels[event_index]


def _find_event(labels: list[str], event: object, name: str, value_labels: ValueLabels) -> int:
    """Return the index of the event among two `labels`. A labelled value is also recognised by its code."""
    code_of_label = {label.strip(): _format_event(code) for code, label in value_labels.items()}
    spellings = [label.casefold() for label in labels], [code_of_label.get(label, label) for label in labels]
    for texts in spellings:
        if event is None:
            expected = [_EVENT_OF_LABELS.get((min(texts), max(texts)))]
        else:
            # A column of true and false has been read as 1 and 0.
            expected = [_format_event(event), {"true": "1", "false": "0"}.get(_format_event(event))]
        for text in expected:
            if text is not None and text in texts:
                return texts.index(text)
    if event is not None:
        raise InputError(f"outcome {name!r}: {unknown('event', event, labels)}")
    raise InputError(
        f"outcome {name!r} is {labels[0]!r} or {labels[1]!r}, which does not say which is the event. "
        f"Name it, as in --event {labels[1]} (in Python or a study file, event = {labels[1]!r})."
    )


def _format_event(event: object) -> str:
    return f"{event:.15g}" if isinstance(event, float) else str(event).casefold()
