"""The true score: a linear part, and terms such as "x1^2" or "x1 * x2" that a linear model lacks."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError, unknown
from simstudy.layout import Layout

_HIGHEST_POWER = 4
_FUNCTIONS = {"abs": np.abs, "log": np.log, "sin": np.sin}
_CALL = re.compile(r"(?P<operation>\w+)\((?P<name>.+)\)")
_OPERATION = re.compile(r"(?P<name>.+?)\s*(?P<operation>\^|>|<|==)\s*(?P<argument>.+)")
_FORMS = "Join with * any of: x1, x1^2, abs(x1), log(x1), sin(x1), x1 > 0.5, x1 < 0.5 and, for a category, x1 == level."


class Factor(NamedTuple):
    # A number's column, or a category's indicators.
    columns: Integers
    operation: str = "^"
    # The power, the threshold, or the level's number.
    argument: float = 1

    def __call__(self, X: Floats) -> Floats:
        if self.operation == "==":
            return X[:, self.columns[int(self.argument) - 1]] if self.argument else 1 - X[:, self.columns].sum(axis=1)
        x = X[:, self.columns[0]]
        if self.operation == "^":
            return x ** int(self.argument)
        if self.operation in "<>":
            return (x > self.argument if self.operation == ">" else x < self.argument).astype(float)
        if self.operation == "log" and x.min() <= 0:
            raise InputError("a term takes the log of a predictor that is not always positive. Use another function.")
        return np.asarray(_FUNCTIONS[self.operation](x))

    @property
    def degree(self) -> float:
        """The power of its predictor as which it grows."""
        return {"^": self.argument, "abs": 1}.get(self.operation, 0)


class Term(NamedTuple):
    effect: float
    factors: tuple[Factor, ...]

    @classmethod
    def parsed(cls, text: str, effect: float, layout: Layout) -> "Term":
        return cls(effect, tuple(_factor(each.strip(), layout) for each in text.replace("**", "^").split("*")))


@dataclass(frozen=True, eq=False)
class Score:
    # The intercept, and a coefficient for each column.
    coefficients: Floats
    terms: tuple[Term, ...] = ()

    def __call__(self, X: Floats) -> Floats:
        score: Floats = self.coefficients[0] + X @ self.coefficients[1:]
        for effect, factors in self.terms:
            score += effect * math.prod(factor(X) for factor in factors)
        return score

    @property
    def columns_in_terms(self) -> Integers:
        return np.array([column for term in self.terms for factor in term.factors for column in factor.columns], int)

    def scaled(self, scale: float | Floats, intercept: float) -> "Score":
        """A `scale` for each column leaves the terms as they are."""
        terms = self.terms
        if not isinstance(scale, np.ndarray):
            terms = tuple(Term(scale * effect, factors) for effect, factors in terms if scale)
        return Score(np.concatenate([[intercept], scale * self.coefficients[1:]]), terms)

    def within(self, kept: Integers, coefficients: Floats) -> "Score":
        """The same score, for predictors that start with the `kept` columns."""
        terms = (
            Term(effect, tuple(factor._replace(columns=kept.searchsorted(factor.columns)) for factor in factors))
            for effect, factors in self.terms
        )
        return Score(coefficients, tuple(terms))


def _factor(text: str, layout: Layout) -> Factor:
    if text.startswith("(") and text.endswith(")") and text not in layout.names:
        text = text[1:-1].strip()
    found = None if text in layout.names else _CALL.fullmatch(text) or _OPERATION.fullmatch(text)
    parts = {"name": text, "operation": "^", "argument": "1", **(found.groupdict() if found else {})}
    name, operation, argument = parts["name"].strip(), parts["operation"], parts["argument"]
    if name not in layout.names:
        raise InputError(f"{unknown('predictor', name, layout.names)} {_FORMS}")
    columns, levels = layout.columns_of(name), layout.levels.get(layout.names.index(name))
    if levels is not None:
        labels = [str(level) for level in levels]
        if operation != "==":
            raise InputError(f"{name} is a category. Name one of its levels, as in {name} == {labels[-1]}.")
        if (level := argument.strip("'\"")) not in labels:
            raise InputError(unknown("level", level, labels))
        return Factor(columns, operation, labels.index(level))
    try:
        number = float(argument)
    except ValueError:
        number = math.nan
    if operation not in ("^", "<", ">", *_FUNCTIONS) or not math.isfinite(number):
        raise InputError(f"{text!r} is not understood. {_FORMS}")
    if operation == "^" and number not in range(1, _HIGHEST_POWER + 1):
        raise InputError(f"the power is {argument}. Use a whole number from 1 to {_HIGHEST_POWER}.")
    return Factor(columns, operation, number)
