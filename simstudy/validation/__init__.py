"""Validation methods, and their use on one sample. Nothing here can see a population."""

from simstudy.validation.auto import Auto
from simstudy.validation.estimate import Estimate
from simstudy.validation.kinds import METHODS, Methods
from simstudy.validation.method import Method
from simstudy.validation.methods import (
    CV,
    LOO,
    OOB,
    Apparent,
    BootstrapScore,
    External,
    LeavePairOut,
    NestedCV,
    Optimism,
    Point632,
    Point632Plus,
    PooledCV,
    Split,
)
from simstudy.validation.scoring import Part
from simstudy.validation.trial import Trial

__all__ = [
    "CV",
    "LOO",
    "METHODS",
    "OOB",
    "Apparent",
    "Auto",
    "BootstrapScore",
    "Estimate",
    "External",
    "LeavePairOut",
    "Method",
    "Methods",
    "NestedCV",
    "Optimism",
    "Part",
    "Point632",
    "Point632Plus",
    "PooledCV",
    "Split",
    "Trial",
]
