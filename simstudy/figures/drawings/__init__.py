"""How each kind of figure is drawn from the table that is saved beside it."""

from typing import Any

from simstudy.figures import kinds
from simstudy.figures.declared import Declared
from simstudy.figures.drawings.base import Drawing
from simstudy.figures.drawings.curves import CurvesDrawing
from simstudy.figures.drawings.distributions import DistributionsDrawing
from simstudy.figures.drawings.dots import DotsDrawing
from simstudy.figures.drawings.failures import FailuresDrawing
from simstudy.figures.drawings.heatmap import HeatmapDrawing
from simstudy.figures.drawings.histograms import HistogramsDrawing
from simstudy.figures.drawings.lollipops import LollipopsDrawing
from simstudy.figures.drawings.nested_loop import NestedLoopDrawing
from simstudy.figures.drawings.scatter import ScatterDrawing
from simstudy.figures.drawings.winners import WinnersDrawing
from simstudy.figures.drawings.zip_plot import ZipDrawing

__all__ = ["DRAWINGS", "Drawing"]

DRAWINGS: dict[type[Declared], type[Drawing[Any]]] = {
    kinds.Distributions: DistributionsDrawing,
    kinds.Histograms: HistogramsDrawing,
    kinds.Scatter: ScatterDrawing,
    kinds.Zip: ZipDrawing,
    kinds.Curves: CurvesDrawing,
    kinds.Dots: DotsDrawing,
    kinds.Lollipops: LollipopsDrawing,
    kinds.Differences: LollipopsDrawing,
    kinds.NestedLoop: NestedLoopDrawing,
    kinds.Heatmap: HeatmapDrawing,
    kinds.Winners: WinnersDrawing,
    kinds.Failures: FailuresDrawing,
}
