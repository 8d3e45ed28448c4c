"""What `validate` and `advise` are asked: a table, a pipeline and methods, checked against each other."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import ValidationError

from simstudy.arrays import Integers
from simstudy.components import Component, Positive, SeedValue, Share, explained
from simstudy.errors import InputError, listing, located
from simstudy.kernels import Status
from simstudy.measures import Measure, Measures
from simstudy.measures.binary import ThresholdMeasure
from simstudy.pipelines import Pipeline, Statsmodels
from simstudy.reading import Table, TableOptions, open_table, read_toml
from simstudy.records import Sample
from simstudy.validation import CV, METHODS, Auto, External, Method, Methods, NestedCV, Trial
from simstudy.validation.intervals import Interval
from simstudy.validation.kinds import DEFAULT_METHODS
from simstudy.validation.method import OffersIntervals, OptionalInterval
from simstudy.validation.methods import Bootstrapped, Folded

Data = pd.DataFrame | str | PathLike[str]


class Options(Component):
    methods: Methods
    measures: Measures | None
    threshold: Share | None
    resamples: Positive | None
    seed: SeedValue
    interval: OptionalInterval
    level: Share

    @classmethod
    def checked(cls, methods: object, **others: object) -> "Options":
        """Each method that offers the interval has it, and each threshold measure without its own has the threshold."""
        with explained():
            options = cls.model_validate(
                {"methods": (Auto.kind, *DEFAULT_METHODS) if methods is None else methods, **others}
            )
        if any(isinstance(method, External) for method in options.methods.values()):
            raise InputError(
                "external needs a second population, which only a study has. Put both data sets in one table, mark "
                "the external rows with 1 in a test column, and use split."
            )
        if options.threshold is not None:
            options = options.model_copy(
                update={"measures": _with_threshold(options.measures or {}, options.threshold)}
            )
        if options.interval is None:
            return options
        return options.model_copy(update={"methods": _with_interval(options.methods, options.interval)})


class Columns(NamedTuple):
    outcome: str
    predictors: Sequence[str] | None
    event: object
    group: str | None
    table_options: TableOptions
    other_roles: Sequence[str] = ()


class Request(NamedTuple):
    options: Options
    # With the predictors that a formula selects.
    columns: Columns
    # With a row for each subject of the sample.
    table: Table
    sample: Sample
    # The label of a binary outcome's event.
    event: str
    pipeline: Pipeline

    @classmethod
    def checked(cls, data: Data, columns: Columns, model: object, pipeline: object, options: Options) -> "Request":
        chosen = _chosen_pipeline(model, pipeline)
        table = open_table(data, options=columns.table_options, outcome=columns.outcome)
        if chosen is not None and isinstance(chosen.model, Statsmodels):
            columns = _select_formula_columns(chosen.model, table, columns)
            table = replace(table, options=columns.table_options)
        sample, event = table.sample(
            columns.outcome,
            columns.predictors,
            event=columns.event,
            group=columns.group,
            other_roles=columns.other_roles,
            continuous=chosen is not None and chosen.model.is_for_continuous,
        )
        if sample.drawn is not None and not np.array_equal(sample.drawn, np.arange(len(table.frame))):
            table = table.take_rows(sample.drawn)
        chosen = chosen or Pipeline(model=sample.outcome.default_model)
        chosen.check_missing(sample.layout.missing)
        request = cls(options, columns, table, sample, event, chosen)
        request.check_pipeline()
        return request

    def check_pipeline(self) -> None:
        row_count, column_count = self.sample.X.shape
        self.pipeline.check(self.sample.outcome, column_count, rows=row_count)

    def take_rows(self, rows: Integers) -> "Request":
        return self._replace(table=self.table.take_rows(rows), sample=self.sample.of_rows(rows))

    @property
    def methods(self) -> dict[str, Method]:
        return {label: self.completed(method) for label, method in self.options.methods.items()}

    @property
    def auto(self) -> Auto:
        """Whether or not it is among the methods."""
        own = next((each for each in self.options.methods.values() if type(each) is Auto), None)
        folds = min(Auto().folds, self.sample.group_count or len(self.sample.y))
        completed = self.completed(own or Auto(folds=folds))
        assert isinstance(completed, Auto)
        return completed

    def completed(self, method: Method) -> Method:
        """With the options that it leaves open taken from the call and from the data."""
        resamples, groups, changes = self.options.resamples, self.sample.group_count, {}
        if resamples and isinstance(method, Bootstrapped):
            changes["resamples"] = resamples
        if groups and isinstance(method, Folded | Auto) and not method.by_row:
            changes["folds"] = min(method.folds, groups)
        if groups and isinstance(method, NestedCV) and not method.by_row:
            changes["folds"] = max(3, min(method.folds, groups // 2))
        return method.model_copy(update={key: changes[key] for key in changes.keys() - method.model_fields_set})


def folder_of(pipeline: object) -> Path:
    """Where its own code is looked for."""
    return Path(pipeline).parent if isinstance(pipeline, str | PathLike) else Path()


def require_a_working_model(trial: Trial, measure: Measure) -> None:
    if trial.full_status == Status.FAILED:
        tried = CV(folds=min(10, trial.sample.group_count or len(trial.sample.y))).estimate(trial, measure)
        if tried.failed == tried.fits:
            raise InputError(
                f"the model failed on the whole sample and on {tried.fits} parts of it ({trial.full_failure}). "
                "Correct the model."
            )


def _chosen_pipeline(model: object, pipeline: object) -> Pipeline | None:
    if model is not None and pipeline is not None:
        raise InputError("a model and a pipeline are both given. Keep one: a pipeline names its own model.")
    where, folder = "", folder_of(pipeline)
    if isinstance(pipeline, str | PathLike):
        where, pipeline = str(pipeline), read_toml(Path(pipeline))
    with located(where), explained():
        chosen = pipeline if model is None else model
        return None if chosen is None else Pipeline.model_validate(chosen, context={"folder": folder})


def _select_formula_columns(model: Statsmodels, table: Table, columns: Columns) -> Columns:
    """Return `columns` without the predictors that the formula does not use."""
    with located(table.name):
        role_names = table.get_role_names(columns.outcome, columns.group, columns.other_roles)
        candidates = [str(name) for name in table.get_predictor_names(columns.predictors, role_names)]
    used_names, has_dot = model.select_columns(str(columns.outcome), candidates)
    if columns.predictors is not None or not has_dot:
        return columns._replace(predictors=used_names)
    # A dot does not name the predictors, so they are checked as default ones.
    exclude = (*(columns.table_options.exclude or ()), *sorted({*candidates} - {*used_names}))
    return columns._replace(table_options=columns.table_options.model_copy(update={"exclude": exclude or None}))


def _with_threshold(measures: Mapping[str, Measure], threshold: float) -> dict[str, Measure]:
    changed = {
        label: measure.model_copy(update={"threshold": threshold})
        for label, measure in measures.items()
        if isinstance(measure, ThresholdMeasure) and measure.threshold is None
    }
    if not changed:
        raise InputError(
            f"threshold={threshold:g} applies to none of the measures. Add one such as sensitivity or net_benefit "
            "with --measures."
        )
    return {**measures, **changed}


def _with_interval(methods: Mapping[str, Method], interval: Interval) -> dict[str, Method]:
    """Those that offer it get it, unless they have their own."""
    changed: dict[str, Method] = {}
    for label, method in methods.items():
        if isinstance(method, OffersIntervals) and "interval" not in method.model_fields_set:
            # A single split, for one, takes no corrected_t.
            with suppress(ValidationError):
                options = {name: getattr(method, name) for name in method.model_fields_set}
                changed[label] = type(method)(**options, interval=interval)
    if not changed:
        offering = (
            each.kind for each in METHODS if issubclass(each, OffersIntervals) and type(interval) in each.offers
        )
        raise InputError(
            f"none of the methods takes the interval {interval.kind} as it stands. It is for {listing(offering)}."
        )
    return {**methods, **changed}
