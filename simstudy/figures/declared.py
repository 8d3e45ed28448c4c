"""What the declarations of all figures have in common: their style, and the rows that they show."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from simstudy.analysis.columns import Target
from simstudy.components import Component, Whole
from simstudy.errors import InputError, listing, unknown


def _as_list(values: object) -> object:
    return values if isinstance(values, list | tuple) else [values]


def _with_texts(labels: object) -> object:
    labels = labels if isinstance(labels, Mapping | list | tuple | None) else [labels]
    return dict.fromkeys(map(str, labels), True) if isinstance(labels, list | tuple) else labels


_ONE_OR_MORE = BeforeValidator(_as_list)
# A list of labels, or a table that gives each the text to show. With true, a label keeps its usual name.
Shown = Annotated[Annotated[dict[str, Any], Field(min_length=1)] | None, BeforeValidator(_with_texts)]
Keys = Annotated[tuple[str, ...], _ONE_OR_MORE]
# As a number, 632 is a label too.
Label = Annotated[str, Field(coerce_numbers_to_str=True)]
Statistic = Literal["estimate", "bias", "sd", "rmse", "coverage", "too_low", "too_high", "width"]
Statistics = Annotated[tuple[Statistic, ...], Field(min_length=1), _ONE_OR_MORE]
OneTarget = Annotated[tuple[Target], _ONE_OR_MORE]
Labels = Mapping[str, Collection[str]]
Varied = Sequence[Mapping[str, object]]


class Style(Component):
    """What a journal asks of every figure."""

    # Millimetres. A column is about 85, and a full page about 180.
    width: Annotated[float, Field(ge=60, le=500)] = 180.0
    font: str = "DejaVu Sans"
    # Points.
    font_size: Annotated[float, Field(ge=5, le=12)] = 7.0
    # Of the PNG.
    dpi: Annotated[Whole, Field(ge=72, le=1200)] = 300


class Declared(Style):
    # Of its files. By default its kind.
    name: Annotated[str, Field(pattern=r"^[\w-]{1,100}$")] | None = None
    title: str = ""
    # Truth is drawn for each of these.
    targets: Annotated[tuple[Target, ...], Field(min_length=1), _ONE_OR_MORE] = ("conditional",)
    # All, by default.
    measures: Shown = None
    pipelines: Shown = None
    methods: Shown = None
    # The values to show, for some varied keys or for `scenario`.
    where: dict[str, Annotated[tuple[Any, ...], Field(min_length=1), _ONE_OR_MORE]] | None = None
    # Of the axis or the colours of the values. By default they leave out what a heavy tail has thrown far off.
    limits: tuple[float, float] | None = None

    limits_shape_its_table: ClassVar[bool] = False

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.limits is not None and self.limits[0] >= self.limits[1]:
            raise InputError("limits do not rise. Give the lower one first.")
        for column, shown in self._shown.items():
            for label in (label for label, text in shown.items() if text is not True and not isinstance(text, str)):
                raise InputError(f"{column}s.{label} is {shown[label]!r}. Give the text to show, in quotes.")
        return self

    @property
    def stem(self) -> str:
        return self.name or self.kind

    @property
    def names(self) -> dict[str, dict[str, str]]:
        """The texts that it gives to labels, by family."""
        return {
            column: {label: text for label, text in shown.items() if isinstance(text, str)}
            for column, shown in self._shown.items()
        }

    @property
    def choice_of_rows(self) -> dict[str, Any]:
        """The options on which its table depends, as plain data."""
        plain = self.plain() | {f"{column}s": list(shown) for column, shown in self._shown.items()}
        names = ("kind", "targets", "measures", "pipelines", "methods", "where", "against", "points")
        return {name: plain.get(name) for name in (*names, *["limits"] * self.limits_shape_its_table)}

    def in_style(self, style: Style) -> Self:
        """Its own options go before those of the study."""
        return self.model_copy(update={name: value for name, value in style if name not in self.model_fields_set})

    def check(self, labels: Labels, varied: Varied) -> None:
        """`labels` are the study's, by column of the summary. `varied` has each scenario's varied values."""
        for column, shown in self._shown.items():
            for label in (label for label in shown if label not in labels[column]):
                raise InputError(unknown(column, label, labels[column]))
        require_known("where", self.where or (), varied[0])
        for key, wanted in (self.where or {}).items():
            values = list(dict.fromkeys(each[key] for each in varied))
            for value in (value for value in wanted if value not in values):
                raise InputError(f"where: {key} is never {value!r}. Choose from: {listing(values)}.")

    def rows_of(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows that it shows, in its order."""
        for key, wanted in (self.where or {}).items():
            table = table[table[key].isin(wanted)]
        for column, shown in self._shown.items():
            table = pd.concat([table[table[column] == label] for label in shown])
        return table

    @property
    def _shown(self) -> dict[str, dict[str, Any]]:
        chosen = {"measure": self.measures, "pipeline": self.pipelines, "method": self.methods}
        return {column: shown for column, shown in chosen.items() if shown}


class OfMeans(Declared):
    # The mean estimate beside the mean truth, their difference, the estimates' spread, or how intervals fare.
    show: Statistics = ("estimate",)
    # A method. Each of the others is shown less this one, with the Monte Carlo error of paired values.
    against: Label | None = None

    @model_validator(mode="after")
    def _errors_have_one_target(self) -> Self:
        if len(self.targets) > 1 and (self.shows_errors or self.against):
            raise InputError("a bias, an RMSE or a coverage is against one target. Keep one, or show the estimate.")
        if self.against is not None and not {"bias", "sd", "rmse"} >= {*self.show}:
            raise InputError('paired differences are of "bias", "sd" or "rmse". Name those under show.')
        return self

    @property
    def shows_errors(self) -> bool:
        """Whether any of its statistics holds estimates against a target."""
        return not {"estimate", "sd", "width"} >= {*self.show}

    def check(self, labels: Labels, varied: Varied) -> None:
        super().check(labels, varied)
        check_against(self.against, labels["method"], self.methods or labels["method"])


def require_own_names(figures: Sequence[Declared]) -> None:
    # Some file systems do not tell letter cases apart.
    for name, count in Counter(figure.stem.lower() for figure in figures).items():
        if count > 1:
            raise InputError(f"two figures are named {name!r}. Give each its own name.")


def check_against(against: str | None, known: Collection[str], shown: Collection[str]) -> None:
    if against is not None and against not in known:
        raise InputError(f"against: {unknown('method', against, known)}")
    if {*shown} == {against}:
        raise InputError(f"no other method is there to hold against {against}. Add one.")


def require_known(option: str, keys: Iterable[str], known: Collection[str]) -> None:
    for key in (key for key in keys if key not in known):
        raise InputError(f"{option}: {unknown('varied key', key, known)}")
