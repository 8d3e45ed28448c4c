"""What populations of real subjects share: their table, and samples from it without replacement."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, PrivateAttr, ValidationInfo, model_validator

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError
from simstudy.layout import Layout
from simstudy.reading import ColumnOptions, Table, TableOptions, open_table
from simstudy.records import Distinct, Sample, Size


def _is_a_source(data: object) -> object:
    if not isinstance(data, str | Path | pd.DataFrame):
        raise InputError("expected a known data set's name, a file's path or a DataFrame.")
    return data


class FromTable(ColumnOptions):
    data: Annotated[Any, BeforeValidator(_is_a_source)]
    _folder: Path = PrivateAttr(Path())

    @model_validator(mode="after")
    def _remember_the_study_folder(self, info: ValidationInfo) -> Self:
        if info.context:
            self._folder = info.context["folder"]
        return self

    def own_code(self) -> Iterator[object]:
        # A table is known by the values that are used.
        return (each for each in super().own_code() if each is not self.data)

    def table(self, outcome: str | None = None) -> Table:
        options = TableOptions.from_arguments(self.model_dump(by_alias=True, include=set(TableOptions.model_fields)))
        return open_table(self.data, self._folder, options, outcome)


def checksum_of(*columns: Floats | Integers) -> str:
    """By the values, so that moving or renaming a file changes no number."""
    # Single precision, because parsers may differ in a number's last bit.
    with np.errstate(over="ignore"):
        return hashlib.sha256(np.vstack(columns, dtype="<f4").tobytes()).hexdigest()


def checksum_of_table(everyone: Sample) -> str:
    return checksum_of(everyone.X.T, everyone.y, *([] if everyone.groups is None else [everyone.groups]))


def digest_of(rows: Distinct, layout: Layout, groups: Integers | None = None) -> str:
    """Unlike the checksum, which keys the samples, this misses no digit and no name."""
    digest = hashlib.sha256(repr((list(layout.names), [list(each) for each in layout.levels.values()])).encode())
    for values in (rows.X.T, rows.y, rows.labels, *([] if groups is None else [groups])):
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()


def require_enough(size: Size, subjects: int, events: int, source: str) -> None:
    needs = [("subjects", size.n, subjects)]
    if size.events is not None:
        needs += [("events", size.events, events), ("non-events", size.n - size.events, subjects - events)]
    for what, wanted, available in needs:
        if wanted >= available:
            raise InputError(
                f"a sample needs {wanted:,} {what}, but the {source} has {available:,} and some must be left "
                "for measuring truth. Use a smaller sample."
            )


def draw_rows(
    size: Size, strata: Sequence[Integers], rng: np.random.Generator, taken: Integers | None = None
) -> Integers:
    """Those already `taken` can be left out where the events are left to chance."""
    if size.events is None:
        subjects = sum(map(len, strata))
        return rng.choice(subjects if taken is None else np.delete(np.arange(subjects), taken), size.n, replace=False)
    quotas = zip(strata, (size.events, size.n - size.events), strict=True)
    return rng.permutation(np.concatenate([rng.choice(*quota, replace=False) for quota in quotas]))
