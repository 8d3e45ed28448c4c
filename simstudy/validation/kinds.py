"""How a study names its methods."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from simstudy.components import by_label, one_of
from simstudy.validation import methods
from simstudy.validation.auto import Auto
from simstudy.validation.method import Method

METHODS: tuple[type[Method], ...] = (
    methods.Apparent,
    methods.Split,
    methods.CV,
    methods.PooledCV,
    methods.NestedCV,
    methods.LOO,
    methods.LeavePairOut,
    methods.Optimism,
    methods.OOB,
    methods.Point632,
    methods.Point632Plus,
    methods.BootstrapScore,
    methods.External,
    Auto,
)
DEFAULT_METHODS = ("apparent", "split", "cv", "optimism", "oob", "632", "632plus")

Methods = Annotated[
    dict[str, Annotated[Method, one_of("method", *METHODS, base=Method)]],
    Field(min_length=1),
    BeforeValidator(by_label),
]
