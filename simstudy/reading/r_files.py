"""Read a data frame that R saved with saveRDS or save."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import rdata
from rdata.parser import RObject, RObjectType

from simstudy.errors import InputError
from simstudy.reading.names import select_table
from simstudy.reading.typed_table import TypedTable, ValueLabels


class _LabelledColumn(NamedTuple):
    codes: Any
    labels: ValueLabels


def read_r(file: IO[bytes], sheet: str | None, required_column: str | None) -> TypedTable:
    """Read the data frame named `sheet`, or else the only one that has `required_column`.

    Other objects of a workspace are not converted, because rdata fails on functions.
    """
    with warnings.catch_warnings():
        # They are about the file's extension, and about classes that add nothing to a column, such as Hmisc's.
        warnings.simplefilter("ignore")
        parsed = rdata.parser.parse_data(file.read())

        def convert(r_object: RObject) -> Any:
            return rdata.conversion.convert(replace(parsed, object=r_object), _CONSTRUCTORS)

        def get_header(name: str) -> list[str]:
            return [str(column) for column in convert(attributes[name]["names"])]

        objects = dict(_iter_pairlist(parsed.object)) or {"": parsed.object}
        attributes = {name: dict(_iter_pairlist(r_object.attributes)) for name, r_object in objects.items()}
        names = [name for name in objects if {"row.names", "names"} <= attributes[name].keys()]
        if not names:
            raise InputError("it holds no data frame. Save one, as with saveRDS(as.data.frame(x), file).")
        if sheet is not None and names == [""]:
            raise InputError(f"sheet={sheet!r} was given, but the file holds one unnamed data frame. Omit --sheet.")
        name = select_table(names, sheet, required_column, get_header, "data frame")
        frame, value_labels = _convert_data_frame(objects[name], get_header(name), convert)
    remarks = [f"the data frame {name!r} is read"] if len(objects) > 1 and sheet is None else []
    return TypedTable(frame, remarks, value_labels)


def _iter_pairlist(pairs: RObject | None) -> Iterator[tuple[str, RObject]]:
    """Yield the names and values of a pairlist, in which R stores a workspace's objects and an object's attributes."""
    while pairs is not None and pairs.info.type is RObjectType.LIST and pairs.tag is not None:
        yield str(rdata.conversion.convert(pairs.tag, default_encoding="utf-8")), pairs.value[0]
        pairs = pairs.value[1]


def _convert_data_frame(
    data_frame: RObject, names: list[str], convert: Callable[[RObject], Any]
) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    """Convert each column separately, so that a matrix or list column matters only if it is used."""
    vectors, value_labels = {}, {}
    for index, r_column in enumerate(data_frame.value):
        if r_column.info.type is RObjectType.VEC:
            continue
        column = convert(r_column)
        if isinstance(column, _LabelledColumn):
            column, value_labels[names[index]] = column
        # scale() returns a matrix with one column.
        if np.shape(column)[1:] == (1,):
            column = column[:, 0]
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            column = _convert_to_floats(column)
        if np.ndim(column) == 1:
            vectors[str(index)] = column
    row_count = max(map(len, vectors.values()), default=0)
    frame = rdata.conversion.dataframe_constructor(vectors, {"row.names": np.arange(row_count)})
    keys = [str(index) for index in range(len(names))]
    # read_column refuses a column of tuples.
    nested_columns: dict[str, Any] = {key: [()] * row_count for key in keys if key not in vectors}
    return frame.reset_index(drop=True).assign(**nested_columns)[keys].set_axis(names, axis=1), value_labels


def _convert_factor(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """rdata writes the code 0 for a missing value, and would read it back as the last level."""
    levels = np.array([None, *attributes["levels"].tolist()], object)
    return pd.Categorical(levels[np.ma.filled(codes, 0)], pd.Index(levels).dropna().unique())


def _convert_to_floats(values: Any) -> Any:
    """R's NA is a signalling NaN, on which numpy's arithmetic warns, so it is replaced by a quiet one."""
    floats = np.ma.filled(np.ma.asarray(values).astype(float), np.nan)
    return np.where(np.isnan(floats), np.nan, floats)


def _convert_dates(values: Any, unit: Any) -> Any:
    return pd.to_datetime(_convert_to_floats(values), unit=unit, errors="coerce").array


def _convert_integer64(values: Any, _: Mapping[str, Any]) -> Any:
    """bit64 stores 64-bit integers in the bits of doubles."""
    integers = np.asarray(values).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


def _convert_labelled(values: Any, attributes: Mapping[str, Any]) -> _LabelledColumn:
    """Convert a column that haven imported from SPSS or Stata. Its declared missing values become NaN."""
    codes = pd.Series(_convert_to_floats(values) if values.dtype.kind in "iuf" else values)
    is_missing = codes.isin(np.ravel(attributes.get("na_values", ())))
    if "na_range" in attributes:
        is_missing |= codes.between(*np.ravel(attributes["na_range"]))
    labels: Any = attributes.get("labels")
    named_codes = labels.to_series().items() if hasattr(labels, "to_series") else ()
    return _LabelledColumn(codes.mask(is_missing).array, {code: str(label) for label, code in named_codes})


_CONSTRUCTORS: dict[Any, Any] = {
    "factor": _convert_factor,
    "haven_labelled": _convert_labelled,
    # rdata would return these as plain numbers.
    "Date": lambda days, _: _convert_dates(days, "D"),
    "POSIXct": lambda seconds, _: _convert_dates(seconds, "s"),
    "integer64": _convert_integer64,
}
