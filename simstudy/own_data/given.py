"""Splits, folds and bootstrap resamples that the user gives in place of drawn ones."""

from collections.abc import Mapping
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from simstudy.arrays import Integers
from simstudy.errors import InputError, located
from simstudy.own_data.request import Request
from simstudy.pipelines import Pipeline, Rebalance
from simstudy.reading import Table, complete_column, read_numbers
from simstudy.resampling import Bootstrap, CountPlan, FoldPlan, Folds, Holdout, Plan, Resampler
from simstudy.validation import Method

GIVEN_AS: dict[type[Resampler], str] = {Holdout: "test column", Folds: "fold column", Bootstrap: "bootstrap counts"}
_LARGEST_COUNT = np.iinfo(np.uint8).max
# A resample of groups can be larger than the sample, but not by this factor.
_LARGEST_RESAMPLE = 5


def read_plans(
    table: Table, test_column: str | None, fold_column: str | None, counts: str | PathLike[str] | ArrayLike | None
) -> dict[type[Resampler], Plan]:
    plans: dict[type[Resampler], Plan] = {}
    with located(table.name):
        if test_column is not None:
            plans[Holdout] = _given_split(table.frame, test_column)
        if fold_column is not None:
            plans[Folds] = _given_folds(table.frame, fold_column)
    if counts is not None:
        plans[Bootstrap] = _given_counts(counts, len(table.frame))
    return plans


def assign_plans(
    plans: Mapping[type[Resampler], Plan], methods: Mapping[str, Method], request: Request
) -> dict[Resampler, Plan]:
    """The given plans, for the resamplers that they stand in for."""
    if Bootstrap in plans and request.options.resamples not in (None, len(plans[Bootstrap].repeat)):
        raise InputError("the bootstrap counts fix the number of resamples. Leave out resamples.")
    resamplers = [resampler for method in methods.values() for resampler in method.resamplers]
    given = {resampler: plans[type(resampler)] for resampler in resamplers if type(resampler) in plans}
    _refuse_conflicts(given, request.pipeline)
    if request.sample.groups is not None:
        _require_whole_groups(given, request.sample.groups, request.table)
    return given


def _given_split(frame: pd.DataFrame, name: str) -> Plan:
    column = complete_column(frame, name)
    if set(column.unique()) != {0, 1}:
        raise InputError(f"test column {name!r} must hold 1 for test rows and 0 for training rows, and some of each.")
    return CountPlan(np.asarray(column == 0, np.uint8)[None])


def _given_folds(frame: pd.DataFrame, name: str) -> Plan:
    fold_of_row, folds = complete_column(frame, name).factorize()
    if len(folds) < 2:
        raise InputError(f"fold column {name!r} has one value. Cross-validation needs at least two folds.")
    return FoldPlan(np.asarray(fold_of_row, np.int64)[None])


def _given_counts(source: str | PathLike[str] | ArrayLike, n: int) -> Plan:
    with located("bootstrap counts"):
        try:
            counts = read_numbers(source) if isinstance(source, str | PathLike) else np.asarray(source, float)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None
        if counts.ndim != 2 or counts.shape[1] != n or not len(counts):
            raise InputError(f"their shape is {counts.shape}. Give a row per resample, with {n} counts in each.")
        whole = (counts >= 0) & (counts == np.floor(counts))
        if not whole.all():
            row, column = np.argwhere(~whole)[0]
            raise InputError(
                f"row {row + 1}, column {column + 1} is {counts[row, column]:g}. A count is a whole number from 0."
            )
        totals = counts.sum(axis=1)
        if not totals.all():
            raise InputError(f"row {totals.argmin() + 1} is all zeros. A resample needs rows to be fitted to.")
        if counts.max() > _LARGEST_COUNT or totals.max() > _LARGEST_RESAMPLE * n:
            raise InputError(
                f"row {totals.argmax() + 1} adds up to {totals.max():,.0f} for {n} data rows, and the largest value "
                f"is {counts.max():,.0f}. Give how often each row was drawn (at most {_LARGEST_COUNT}), not which."
            )
    return CountPlan(np.ascontiguousarray(counts, np.uint8))


def _require_whole_groups(given: Mapping[Resampler, Plan], groups: Integers, table: Table) -> None:
    first_of_group = np.unique(groups, return_index=True)[1][groups]
    for resampler, plan in given.items():
        for index in () if resampler.by_row else range(len(plan.repeat)):
            (counts,) = plan.counts(slice(index, index + 1))
            if len(apart := np.flatnonzero(counts != counts[first_of_group])):
                raise InputError(
                    f"{table.row(first_of_group[apart[0]])} and {table.row(apart[0])} are of one group, but differ in "
                    f"the {GIVEN_AS[type(resampler)]}. Make them agree, or leave out one of the two options."
                )


def _refuse_conflicts(given: Mapping[Resampler, Plan], pipeline: Pipeline) -> None:
    if any(isinstance(resampler, Holdout) and resampler.splits > 1 for resampler in given):
        raise InputError("the test column gives one split. Leave it out, or leave out repeats and best_of.")
    if given and any(isinstance(step, Rebalance) and step.frozen for step in pipeline.steps):
        raise InputError(
            "frozen over- or undersampling changes the rows, so given splits, folds and counts no longer fit them. "
            "Leave those out."
        )
