"""A table of subjects, from a DataFrame, a file or a known data set, and the sample that it holds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError, located, note_once
from simstudy.layout import Layout
from simstudy.reading import columns, identifiers, leakage, repeated_subjects
from simstudy.reading.cells import PLACE_IN_THE_TABLE, ROW_OF_THE_FILE, Origin, row_at
from simstudy.reading.datasets import DATASETS
from simstudy.reading.delimited import Delimited
from simstudy.reading.files import reading
from simstudy.reading.formats import EXPECTED, log_remarks, read_contents
from simstudy.reading.levels import Categories, note_numbered_levels
from simstudy.reading.missing_codes import check_missing_codes, is_missing_code, mask_missing_codes
from simstudy.reading.names import as_in_the_table, column_named
from simstudy.reading.options import TableOptions
from simstudy.reading.outcomes import read_outcome
from simstudy.reading.stray_rows import refuse_stray_rows
from simstudy.reading.subtotals import check_subtotals
from simstudy.reading.typed_table import ValueLabels, apply_value_labels
from simstudy.records import CONTINUOUS, Outcome, Sample


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    options: TableOptions
    # For messages. Empty for a DataFrame.
    name: str = ""
    default_predictors: Sequence[str] | None = None
    # An outcome, and its event unless the user names another.
    default_event: tuple[str, str] | None = None
    origin: Origin = field(default_factory=Origin)
    # By column name.
    value_labels: Mapping[str, ValueLabels] = field(default_factory=dict)

    def sample(
        self,
        outcome: str,
        predictors: Sequence[str] | None,
        *,
        event: object = None,
        group: str | None = None,
        other_roles: Sequence[str] = (),
        continuous: bool = False,
    ) -> tuple[Sample, str]:
        """Return the sample and the label of its event, or raise InputError if the table could mislead.

        A category has an indicator for each level but the first, and a missing predictor value is NaN. The sample's
        `drawn` has the table row of each subject. `continuous` says that the model requires a continuous outcome.
        """
        with located(self.name):
            self._check_row_count()
            role_names = self.get_role_names(outcome, group, other_roles)
            names = self.get_predictor_names(predictors, role_names)
            used_names = [role_names[0], *as_in_the_table(names, self.frame)]
            table = self._mask_missing_codes(used_names)
            rows, counts = table._select_rows(role_names[0])
            table = table if len(rows) == len(self.frame) else table.take_rows(rows)
            table._check_row_count()
            check_subtotals(table.frame, used_names)

            y, family, event_label = table._read_outcome(role_names[0], event, has_continuous_model=continuous)
            groups = None if group is None else columns.read_groups(column_named(table.frame, group), self.origin)
            if not self.options.independent_rows:
                repeated_subjects.check_repeated_identifiers(table.frame, role_names, groups, self.origin)
                if counts is None and family.has_events:
                    repeated_subjects.check_frequency_table(table.frame, role_names[0])
            uses_all_columns = predictors is None and self.default_predictors is None
            X, layout = table._read_predictors(names, check_identifiers=uses_all_columns)
            sample = Sample(X, y, family, rows, replace(layout, outcome=str(outcome)), groups=groups)
            if uses_all_columns:
                leakage.check_follow_up_time(sample)
                leakage.check_defining_columns(sample)

            if counts is not None:
                limits.SAMPLE_CELLS.enforce(counts.sum() * X.shape[1])
                subjects = np.arange(len(rows)).repeat(counts)
                return replace(sample.of_rows(subjects), drawn=rows[subjects]), event_label
            if groups is None and not self.options.independent_rows and len(sample.distinct.y) < len(y):
                repeated_subjects.check_duplicated_rows(table.frame, used_names)
            return sample, event_label

    def predictors(self, names: Sequence[str] | None, without: Sequence[str] = ()) -> tuple[Floats, Layout]:
        """As in `sample`, for a table whose outcome, if it has one, is not used."""
        with located(self.name):
            self._check_row_count()
            outcome = self.default_event[:1] if self.default_event else ()
            selected_names = self.get_predictor_names(names, as_in_the_table([*outcome, *without], self.frame))
            table = self._mask_missing_codes(as_in_the_table(selected_names, self.frame))
            uses_all_columns = names is None and self.default_predictors is None
            return table._read_predictors(selected_names, check_identifiers=uses_all_columns)

    def take_rows(self, rows: Integers) -> "Table":
        """Return the table of these row positions. Messages still give the original row numbers."""
        frame = self.frame
        if frame.index.name not in (ROW_OF_THE_FILE, PLACE_IN_THE_TABLE):
            frame = frame.set_axis(pd.RangeIndex(len(frame), name=PLACE_IN_THE_TABLE))
        return replace(self, frame=frame.take(rows))

    def row(self, position: int) -> str:
        """How a message points to it."""
        return row_at(self.frame.index, position)

    @cached_property
    def _numeric_names(self) -> list[str]:
        return self._resolve_option("numeric")

    @cached_property
    def _categorical_names(self) -> list[str]:
        names = self._resolve_option("categorical")
        for name in names:
            if name in self._numeric_names:
                raise InputError(f"column {name!r} is in both categorical and numeric. Remove it from one of them.")
        return names

    def _resolve_option(self, option: str) -> list[str]:
        with located(option):
            return as_in_the_table(getattr(self.options, option) or (), self.frame)

    def _check_row_count(self) -> None:
        if len(self.frame) < 2:
            raise InputError(f"there are {len(self.frame)} rows of data, and at least two are needed.")

    def get_role_names(self, outcome: str, group: str | None, other_roles: Sequence[str]) -> list[str]:
        """Return the columns that cannot be predictors, with the outcome first."""
        roles = {"outcome": outcome, "group": group, "count column": self.options.count_column}
        role_of_name: dict[Any, str] = {}
        for role, name in roles.items():
            if (
                name is not None
                and (first_role := role_of_name.setdefault(column_named(self.frame, name).name, role)) != role
            ):
                raise InputError(f"column {name!r} is both the {first_role} and the {role}. Name another for one.")
        return [*role_of_name, *as_in_the_table(other_roles, self.frame)]

    def get_predictor_names(self, predictors: Sequence[str] | None, role_names: Sequence[str]) -> list[str]:
        """Return the names as they are given, since formulas and steps refer to them."""
        excluded_names = {*role_names, *self._resolve_option("exclude")}
        if predictors is None:
            candidates = self.default_predictors or self.frame.columns.tolist()
            return [name for name in candidates if name not in excluded_names]
        names = [predictors] if isinstance(predictors, str) else list(predictors)
        for name, use_count in Counter(as_in_the_table(names, self.frame)).items():
            if use_count > 1 or name in excluded_names:
                raise InputError(f"column {name!r} is named twice. Remove it from the predictors once.")
        return names

    def _mask_missing_codes(self, names: Sequence[str]) -> "Table":
        if not self.options.na_values:
            return self
        frame = mask_missing_codes(
            self.frame, names, self.options.na_values, self._numeric_names, self.value_labels, self.origin
        )
        return replace(self, frame=frame)

    def _select_rows(self, outcome_name: str) -> tuple[Integers, Integers | None]:
        """Return the positions of the rows that hold subjects, and their counts if there is a count column."""
        rows = np.arange(len(self.frame))
        if self.options.drop_missing_outcome:
            rows = rows[~columns.find_missing_values(self.frame[outcome_name], self.origin)]
            if dropped_count := len(self.frame) - len(rows):
                note_once(f"{dropped_count:,} of {len(self.frame):,} rows have no {outcome_name!r}, and are dropped.")
        if self.options.count_column is None:
            return rows, None
        counts = columns.read_counts(column_named(self.take_rows(rows).frame, self.options.count_column), self.origin)
        return rows[counts > 0], counts[counts > 0]

    def _read_outcome(self, name: str, event: object, *, has_continuous_model: bool) -> tuple[Floats, Outcome, str]:
        column, outcome_type = self.frame[name], self.options.declared_outcome_type
        if outcome_type is None and name in self._numeric_names:
            has_continuous_model = True
        if event is None and self.default_event and name == self.default_event[0]:
            event = self.default_event[1]
        is_continuous = outcome_type == CONTINUOUS.name
        values = columns.read_numeric_column(column, self.origin) if is_continuous else self._read_column(name)
        columns.refuse_gaps(column, values, "--drop-missing-outcome")
        labels = self.value_labels.get(name, {})
        y, family, event_label = read_outcome(
            column, values, event, outcome_type, labels, has_continuous_model=has_continuous_model
        )
        columns.check_scales(y[:, None], lambda _: f"column {name!r}")
        # With at most two other values, the user has had to confirm that the outcome is continuous.
        if not family.has_events and name not in self._numeric_names and len(np.unique(y[~is_missing_code(y)])) > 2:
            check_missing_codes(y[:, None], [name], self.frame)
        return y, family, event_label

    def _read_predictors(self, names: list[str], *, check_identifiers: bool) -> tuple[Floats, Layout]:
        if check_identifiers:
            identifiers.check_identifier_names(self.frame, names)
        table_names = as_in_the_table(names, self.frame)
        X, levels = self._read_numeric_block(table_names), {}
        if X is None:
            predictors = [self._read_predictor(name) for name in table_names]
            X = _build_predictor_matrix(predictors, len(self.frame))
            levels = {index: values.levels for index, values in enumerate(predictors) if isinstance(values, Categories)}
        layout = Layout([str(name) for name in names], levels)
        checked_names = [None if name in self._numeric_names else str(name) for name in table_names]
        check_missing_codes(X, [checked_names[index] for index in layout.predictor_of_column], self.frame)
        columns.check_scales(X, lambda index: f"column {table_names[layout.predictor_of_column[index]]!r}")
        if check_identifiers:
            identifiers.check_serial_numbers(X, layout, self.origin)
        if not (is_incomplete := np.isnan(X).any(axis=0)).any():
            return X, layout
        index = is_incomplete.argmax()
        cause = columns.describe_gaps(self.frame[table_names[layout.predictor_of_column[index]]], np.isnan(X[:, index]))
        return X, replace(layout, missing=f"{self.name}: {cause}" if self.name else cause)

    def _read_column(self, name: str) -> Floats | Categories:
        column = column_named(self.frame, name)
        if name in self._numeric_names:
            return columns.read_numeric_column(column, self.origin)
        if name in self.value_labels:
            column = apply_value_labels(column, self.value_labels[name])
        if name in self._categorical_names:
            return columns.read_categorical_column(column, self.origin)
        return columns.read_column(column, self.origin)

    def _read_predictor(self, name: str) -> Floats | Categories:
        values = self._read_column(name)
        if isinstance(values, Categories):
            column, is_missing = self.frame[name], columns.gaps_of(values)
            # Such missing values are as likely to mean "no", and there is no indicator to hold them.
            if len(values.levels) < 2 and is_missing.any():
                raise InputError(f"{columns.describe_gaps(column, is_missing)}, and one level elsewhere. Fill them in.")
            is_python_factor = not self.origin.is_a_file and isinstance(column.dtype, pd.CategoricalDtype)
            if not is_python_factor and name not in self._categorical_names:
                note_numbered_levels(name, values.levels)
        return values

    def _read_numeric_block(self, names: list[str]) -> Floats | None:
        """Read all columns at once, which is far faster on a wide table. Return None unless all are plain numbers."""
        if not {*self.value_labels, *self._categorical_names}.isdisjoint(names) or not self.frame.columns.is_unique:
            return None
        if ((indices := self.frame.columns.get_indexer(pd.Index(names))) < 0).any():
            return None
        if not all(dtype.kind in "biuf" for dtype in set(self.frame.dtypes.to_numpy()[indices])):
            return None
        limits.SAMPLE_CELLS.enforce(len(self.frame) * len(names))
        X = np.asfortranarray(self.frame.take(indices, axis=1).to_numpy(float, na_value=np.nan))
        lowest, highest = (extreme.reduce(X, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
        return X if lowest > -columns.LARGEST_NUMBER and highest < columns.LARGEST_NUMBER else None


def open_table(
    data: pd.DataFrame | str | PathLike[str],
    folder: Path = Path(),
    options: TableOptions | None = None,
    outcome: str | None = None,
) -> Table:
    """Open `data`. A relative path starts from `folder`, and `outcome` selects among a file's several tables."""
    options = options or TableOptions()
    if isinstance(data, pd.DataFrame):
        return Table(data, options)
    if not isinstance(data, str | PathLike):
        raise InputError(f"the data are of type {type(data).__name__}. Give a DataFrame or a file's path.")
    if isinstance(data, str) and data in DATASETS:
        dataset = DATASETS[data]
        return Table(dataset.read(dataset.fetch()), options, data, dataset.default_predictors, dataset.event)
    return _read_table(folder / Path(data).expanduser(), options, outcome)


def _read_table(path: Path, options: TableOptions, outcome: str | None) -> Table:
    with reading(path, EXPECTED):
        contents = read_contents(path, options.sheet, outcome)
        if isinstance(contents, Delimited):
            frame, decimal_mark, value_labels = contents.frame(), contents.decimal, {}
        else:
            frame, decimal_mark, value_labels = contents.frame, ".", dict(contents.value_labels)
        frame = _drop_blank_columns(frame)
        # A footnote has no outcome, so it is dropped with the other such rows.
        refuse_stray_rows(frame, check_annotations=isinstance(contents, Delimited) and not options.drop_missing_outcome)
        frame, remarks = identifiers.without_row_names(frame)
    log_remarks(path, [*contents.remarks, *remarks])
    return Table(frame, options, str(path), origin=Origin(True, decimal_mark), value_labels=value_labels)


def _drop_blank_columns(frame: pd.DataFrame) -> pd.DataFrame:
    is_kept = np.asarray(frame.columns != "")
    is_kept[~is_kept] = frame.iloc[:, ~is_kept].notna().any()
    # The copy joins the columns' arrays, which makes all that follows far faster on a wide table.
    return frame.iloc[:, is_kept].copy()


def _build_predictor_matrix(predictors: list[Floats | Categories], row_count: int) -> Floats:
    widths = [len(values.levels) - 1 if isinstance(values, Categories) else 1 for values in predictors]
    limits.SAMPLE_CELLS.enforce(row_count * sum(widths))
    X = np.empty((row_count, sum(widths)), order="F")
    start = 0
    for values, width in zip(predictors, widths, strict=True):
        if isinstance(values, Categories):
            X[:, start : start + width] = values.codes[:, None] == np.arange(1, width + 1)
            X[columns.gaps_of(values), start : start + width] = np.nan
        else:
            X[:, start] = values
        start += width
    return X
