"""Describe the input of `validate` and `advise`: rows, events, predictors, the pipeline and decision thresholds."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.special import expit

from simstudy.errors import listing, so_many
from simstudy.measures import Measure
from simstudy.measures.binary import ThresholdMeasure
from simstudy.own_data.request import Request
from simstudy.records import Sample
from simstudy.validation import Trial

_MAX_LISTED_PREDICTORS = 60
# A numeric predictor with at most this many distinct values may be a coded category, so they are shown.
_MAX_LISTED_VALUES = 10
# Most predictors already have more distinct values in this many rows.
_SCREENING_ROWS = 30


def describe_sample(request: Request, *, is_training_set: bool = False) -> str:
    """Return one line with the numbers of rows, events and predictors, and the pipeline."""
    sample, layout, (row_count, column_count) = request.sample, request.sample.layout, request.sample.X.shape
    noun = "rows" if request.table.options.count_column is None else "subjects"
    parts = [
        f"{row_count:,} {'training ' if is_training_set else ''}{noun}"
        + ("" if sample.groups is None else f" in {sample.group_count:,} groups")
    ]
    predictors = so_many(column_count, "predictor")
    if layout.levels:
        categories = (f"{layout.names[index]} has {len(levels)} levels" for index, levels in layout.levels.items())
        predictors += f" ({listing(categories)})"
    if sample.outcome.has_events:
        parts += [f"{int(sample.y.sum()):,} events ({layout.outcome} = {request.event})", predictors]
        if column_count:
            # Which class is called the event does not change how much the data can support.
            epv = min(map(len, sample.strata)) / column_count
            parts.append(f"EPV {epv:.{1 if epv >= 1 else 3}f}")
    else:
        parts += [f"continuous outcome {layout.outcome}", predictors]
    steps = ", ".join(f"frozen {step.kind}" if step.frozen else step.kind for step in request.pipeline.steps)
    return f"{', '.join(parts)}; {f'steps {steps}; ' if steps else ''}model {request.pipeline.model.kind}"


def describe_predictors(sample: Sample) -> str:
    """Return a sentence that lists the predictors with their types. Of many, those with few values come first."""
    layout = sample.layout
    types = dict.fromkeys(layout.names, "numeric")
    ordered_rows = np.sort(sample.X[:_SCREENING_ROWS], axis=0)
    has_few_values = np.count_nonzero(ordered_rows[1:] > ordered_rows[:-1], axis=0) < _MAX_LISTED_VALUES
    discrete_indices = np.unique(layout.predictor_of_column[has_few_values])[:_MAX_LISTED_PREDICTORS]
    for index in discrete_indices:
        if index in layout.levels:
            continue
        column = sample.X[:, layout.predictor_of_column.searchsorted(index)]
        if len(values := np.unique(column[~np.isnan(column)])) <= _MAX_LISTED_VALUES and not (values % 1).any():
            types[layout.names[index]] = f"numeric: {listing(f'{value:g}' for value in values)}"
    types |= {layout.names[index]: f"categorical: {listing(levels)}" for index, levels in layout.levels.items()}
    names = list(types)
    if len(names) > _MAX_LISTED_PREDICTORS:
        names.sort(key=lambda name: (not types[name].startswith("categorical"), types[name] == "numeric"))
    texts = [f"{name} ({types[name]})" for name in names[:_MAX_LISTED_PREDICTORS]]
    if len(names) > len(texts):
        texts.append(f"and {len(names) - len(texts):,} more")
    return f"Predictors: {', '.join(texts) or 'none'}."


def describe_test_rows(sample: Sample, test_column: str, separates_test_rows: bool) -> str:
    """Return a sentence on the test rows in `sample`, and on which estimates use them."""
    events = f" with {so_many(int(sample.y.sum()), 'event')}" if sample.outcome.has_events else ""
    text = f"Test set: {so_many(len(sample.y), 'row')}{events} ({test_column} = 1)."
    if separates_test_rows:
        return f"{text} Only auto and split score them; the other methods use the training rows alone."
    return f"{text} Only auto and split hold them out; any other method uses all rows."


def describe_thresholds(measures: Mapping[str, Measure], trial: Trial) -> Iterator[str]:
    """Yield a sentence for each decision threshold that one of `measures` uses."""
    labels_by_text: dict[str, list[str]] = {}
    for label, measure in measures.items():
        if not isinstance(measure, ThresholdMeasure):
            continue
        if measure.threshold is not None:
            text = f"a risk of {measure.threshold:g}"
        elif not trial.full_has_risks:
            text = f"the model's own, a score of {trial.full_cut:.3g} in the full-sample fit"
        elif trial.pipeline.threshold is not None or trial.full_cut != 0:
            text = f"that of each fit, a risk of {expit(trial.full_cut):.3g} in the full-sample fit"
        else:
            text = "a risk of 0.5 (set it with --threshold)"
        labels_by_text.setdefault(text, []).append(label)
    for text, labels in labels_by_text.items():
        yield f"Threshold of {listing(labels)}: {text}."
