"""Studies: a design, its run, and its stored results."""

from simstudy.study.forecast import Forecast
from simstudy.study.precision import Precision
from simstudy.study.replay import Replay
from simstudy.study.results import Results, load
from simstudy.study.settings import SampleSize
from simstudy.study.study import Study

__all__ = ["Forecast", "Precision", "Replay", "Results", "SampleSize", "Study", "load"]
