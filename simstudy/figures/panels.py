"""A panel, and the ticks and words around it, which are fitted to the size that the page gives it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullLocator

from simstudy.arrays import Floats
from simstudy.figures.lettering import Lettering, Numbers

# Millimetres: how far a tick's text may stand out at the panel's sides, and the least room between two.
OVERHANG, _BETWEEN = 2.9, 1.8
_LONGEST_UPRIGHT_NAME = 38
_MOST_TICKS = 8


@dataclass(eq=False)
class Panel:
    axes: Axes
    # Millimetres.
    height: float
    heading: str = ""
    # Above its right corner, such as the number of points that it clips.
    remark: str = ""
    x_label: str = ""
    y_label: str = ""
    # For an axis of names, which stand at 0, 1 and so on. An empty list is an axis without ticks.
    x_names: Sequence[str] | None = None
    y_names: Sequence[str] | None = None
    # Numbers that get the ticks if they fit.
    x_values: Sequence[float] = field(default_factory=list)
    # Draws what depends on the panel's width.
    once_sized: Callable[[float], None] = lambda width: None

    def y_ticks(self, lettering: Lettering, widest: float) -> list[str]:
        """Sets them, and returns their texts."""
        axes = self.axes
        if self.y_names is None:
            axes.yaxis.set_major_locator(_locator(min(8, int(self.height / (1.7 * lettering.line)))))
            axes.yaxis.set_major_formatter(Numbers())
            return Numbers().format_ticks(list(axes.get_yticks()))
        places, lines = _thinned(len(self.y_names), self.height, lettering)
        texts = [lettering.wrapped(self.y_names[place], widest, lines) for place in places]
        axes.set_yticks(places, texts)
        if self.y_names:
            axes.set_ylim(len(self.y_names) - 0.5, -0.5)
        return texts

    def x_ticks(self, lettering: Lettering, width: float) -> float:
        """Sets them, and returns the height of their texts."""
        axes = self.axes
        if self.x_names is None:
            axes.xaxis.set_minor_locator(NullLocator())
            axes.xaxis.set_major_formatter(Numbers())
            axes.set_xticks(self._fitting_numbers(lettering, width))
            return lettering.line
        if self.x_names:
            axes.set_xlim(-0.5, len(self.x_names) - 0.5)
        room = width / max(len(self.x_names), 1) - _BETWEEN
        if lettering.widest(word for name in self.x_names for word in name.split()) <= room:
            texts = [lettering.wrapped(name, room, 8) for name in self.x_names]
            axes.set_xticks(range(len(texts)), texts)
            return max(map(lettering.height, texts), default=0.0)
        places, lines = _thinned(len(self.x_names), width, lettering)
        texts = [lettering.wrapped(self.x_names[place], _LONGEST_UPRIGHT_NAME, lines) for place in places]
        axes.set_xticks(places, texts, rotation=90, multialignment="right")
        return lettering.widest(texts)

    def _fitting_numbers(self, lettering: Lettering, width: float) -> Floats:
        low, high = self.axes.get_xlim()
        scaled = np.log if self.axes.get_xscale() == "log" else np.positive
        for ticks in self._candidates(low, high):
            ticks = ticks[(low <= ticks) & (ticks <= high)]
            places = width * (scaled(ticks) - scaled(low)) / (scaled(high) - scaled(low))
            reach = np.array([lettering.width(text) / 2 for text in Numbers().format_ticks(list(ticks))])
            is_inside = (places - reach >= -OVERHANG) & (places + reach <= width + OVERHANG)
            ticks, places, reach = ticks[is_inside], places[is_inside], reach[is_inside]
            if 0 < len(ticks) <= _MOST_TICKS and (np.diff(places) >= reach[1:] + reach[:-1] + _BETWEEN).all():
                return np.asarray(ticks)
        return np.asarray(ticks[:1])

    def _candidates(self, low: float, high: float) -> Iterator[Floats]:
        """Sets of ticks, from the most wanted."""
        if len(self.x_values):
            yield np.unique(np.array(self.x_values, float))
        if self.axes.get_xscale() == "log":
            exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            powers: Floats = np.array([10.0**exponent for exponent in exponents])
            yield from (np.outer(powers, steps).ravel() for steps in ((1, 2, 5), (1, 3)))
            yield from (powers[1::every] for every in range(1, len(powers)))
        else:
            yield from (np.asarray(_locator(bins).tick_values(low, high)) for bins in range(9, 0, -1))


def _locator(bins: int) -> MaxNLocator:
    return MaxNLocator(max(bins, 1), steps=[1, 2, 5, 10])


def _thinned(count: int, length: float, lettering: Lettering) -> tuple[range, int]:
    """Which of so many names there is room for along an axis, and the lines that each may have."""
    room = length / max(count, 1) / lettering.line * (1 + 1e-9)
    return range(0, count, math.ceil(1 / room)), min(6, max(1, int(room)))
