"""Populations: where samples come from, and where a fit's true performance is known."""

from simstudy.populations.base import Population, Truth
from simstudy.populations.clusters import Clusters
from simstudy.populations.cohort import Cohort
from simstudy.populations.correlation import AR1, Blocks, Exchangeable, Factors, Independent, Matrix, Modules
from simstudy.populations.external import ExternalSetting
from simstudy.populations.generator import Generator
from simstudy.populations.kinds import POPULATIONS, AnyExternal, AnyPopulation
from simstudy.populations.linear import Linear
from simstudy.populations.logistic import Logistic
from simstudy.populations.lookalike import Lookalike
from simstudy.populations.missing import Missing
from simstudy.populations.noise import Noise
from simstudy.populations.predictors import Binary, Categorical, Normal, Real, Skewed
from simstudy.populations.shift import Shift

__all__ = [
    "AR1",
    "POPULATIONS",
    "AnyExternal",
    "AnyPopulation",
    "Binary",
    "Blocks",
    "Categorical",
    "Clusters",
    "Cohort",
    "Exchangeable",
    "ExternalSetting",
    "Factors",
    "Generator",
    "Independent",
    "Linear",
    "Logistic",
    "Lookalike",
    "Matrix",
    "Missing",
    "Modules",
    "Noise",
    "Normal",
    "Population",
    "Real",
    "Shift",
    "Skewed",
    "Truth",
]
