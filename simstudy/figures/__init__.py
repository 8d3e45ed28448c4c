"""From summaries to a paper's figures. Only what draws imports matplotlib, which takes a second."""

from simstudy.figures.declared import Declared, Style
from simstudy.figures.kinds import (
    FIGURES,
    Curves,
    Differences,
    Distributions,
    Dots,
    Failures,
    Figures,
    Heatmap,
    Histograms,
    Lollipops,
    NestedLoop,
    Scatter,
    Winners,
    Zip,
)

__all__ = [
    "FIGURES",
    "Curves",
    "Declared",
    "Differences",
    "Distributions",
    "Dots",
    "Failures",
    "Figures",
    "Heatmap",
    "Histograms",
    "Lollipops",
    "NestedLoop",
    "Scatter",
    "Style",
    "Winners",
    "Zip",
]
