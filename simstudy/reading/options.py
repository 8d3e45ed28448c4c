"""The options that describe a table. `validate`, `advise` and the populations that read a table share them."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from simstudy.components import Component, explained

# The option `outcome_type`. Its field has another name, because a population has a property of that name.
DeclaredOutcomeType = Annotated[Literal["binary", "continuous"] | None, Field(alias="outcome_type")]


def _parse_texts(value: object) -> tuple[str, ...]:
    """Accept one value or several, each a string or a number."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        value = [value]
    return tuple(str(item).strip() for item in value)


def _parse_missing_codes(value: object) -> object:
    """Also accept a mapping from a column name to its codes, which becomes "column=code" items."""
    if isinstance(value, Mapping):
        return tuple(f"{name}={code}" for name, codes in value.items() for code in _parse_texts(codes))
    return _parse_texts(value)


ColumnNames = Annotated[tuple[str, ...], BeforeValidator(_parse_texts)]


class ColumnOptions(Component):
    """Which table of a file is read, and how its columns are interpreted."""

    # A worksheet, or a data frame in an R workspace.
    sheet: str | None = None
    categorical: ColumnNames | None = None
    # Measurements, none of whose numbers is a missing-value code unless `na_values` names the column.
    numeric: ColumnNames | None = None
    # Each is a code for every predictor and the outcome, or "column=code".
    na_values: Annotated[tuple[str, ...], BeforeValidator(_parse_missing_codes)] | None = None


class TableOptions(ColumnOptions):
    """The options of a table that has an outcome."""

    declared_outcome_type: DeclaredOutcomeType = None
    # Columns that are not predictors.
    exclude: ColumnNames | None = None
    drop_missing_outcome: bool | None = None
    # Frequency weights.
    count_column: str | None = None
    # The rows are separate subjects, although an identifier or whole rows repeat.
    independent_rows: bool | None = None

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "TableOptions":
        """Return the options that are among `arguments`, which may hold other keys too."""
        keys = [key for key in cls.get_keys() if arguments.get(key, False) is not False]
        with explained():
            return cls.model_validate({key: arguments[key] for key in keys})
