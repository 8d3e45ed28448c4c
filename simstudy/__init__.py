"""Simulation studies of how prediction models are validated."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from simstudy.errors import InputError, Stopped

if TYPE_CHECKING:
    from simstudy.analysis.estimates import Estimates
    from simstudy.figures.redrawing import redraw
    from simstudy.own_data.advice import Advice
    from simstudy.own_data.advising import advise
    from simstudy.own_data.result import Validation
    from simstudy.own_data.validating import validate
    from simstudy.study import Results, Study, load

__all__ = [
    "Advice",
    "Estimates",
    "InputError",
    "Results",
    "Stopped",
    "Study",
    "Validation",
    "advise",
    "load",
    "redraw",
    "validate",
]

# Imported on first use, so that `simstudy --help` does not wait for pandas and numba.
_HOMES = {
    "Advice": "own_data.advice",
    "advise": "own_data.advising",
    "Estimates": "analysis.estimates",
    "redraw": "figures.redrawing",
    "Results": "study",
    "Study": "study",
    "load": "study",
    "Validation": "own_data.result",
    "validate": "own_data.validating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simstudy' has no attribute {name!r}")
    return getattr(import_module(f"simstudy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
