"""How a study names its populations."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo

from simstudy.components import Component, one_of
from simstudy.loading import users_object
from simstudy.populations.base import Population
from simstudy.populations.cohort import Cohort
from simstudy.populations.generator import Generator
from simstudy.populations.linear import Linear
from simstudy.populations.logistic import Logistic
from simstudy.populations.lookalike import Lookalike
from simstudy.populations.shift import Shift

POPULATIONS: tuple[type[Population], ...] = (Logistic, Linear, Cohort, Lookalike, Generator)


def _users_own(value: object, info: ValidationInfo) -> object:
    """Lets a user's function or class, or its name, stand as the kind. The other keys are then its options."""
    options = dict(value) if isinstance(value, Mapping) else {"kind": value}
    kind = options.pop("kind", None)
    is_own = any(mark in kind for mark in ":.") if isinstance(kind, str) else callable(kind) or hasattr(kind, "draw")
    if isinstance(value, Component) or not is_own:
        return value
    source = users_object(kind, info.context)
    if isinstance(source, type) and issubclass(source, Component):
        return {**options, "kind": source}
    settings = {"test_cases": options.pop("test_cases")} if "test_cases" in options else {}
    if "outcome_type" in options and not _accepts_keyword(source, "outcome_type"):
        settings["outcome_type"] = options.pop("outcome_type")
    return {"kind": Generator, "source": kind, "params": options or None, **settings}


def _accepts_keyword(source: Any, name: str) -> bool:
    parameters = inspect.signature(source if isinstance(source, type) else getattr(source, "draw", source)).parameters
    return name in parameters or any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())


def _a_shift_by_default(value: object) -> object:
    return {"kind": Shift, **value} if isinstance(value, Mapping) else value


AnyPopulation = Annotated[Population, one_of("population", *POPULATIONS), BeforeValidator(_users_own)]
AnyExternal = Annotated[
    Population | Shift,
    one_of("population", Shift, *POPULATIONS),
    BeforeValidator(_users_own),
    BeforeValidator(_a_shift_by_default),
]
