"""Panels of coloured cells, and the bar that says what the colours mean."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import Colormap, Normalize

from simstudy.analysis import Glossary
from simstudy.analysis.columns import varied_columns
from simstudy.analysis.glossary import value_texts
from simstudy.analysis.tally import numbered
from simstudy.figures.drawings.loops import Loops
from simstudy.figures.lettering import Lettering
from simstudy.figures.page import Page
from simstudy.figures.panels import Panel

# Millimetres. The cells of a taller panel shrink, and lose some of their names.
_TALLEST_PANEL = 110
# More columns than this would lose some of theirs.
_MOST_NAMED = 30
# More cells than this are one picture in a PDF or SVG, at the PNG's resolution.
_MOST_SHAPES = 1000


class Side(NamedTuple):
    """One axis of the cells."""

    label: str
    names: list[str]
    # Each row's place along it.
    places: "pd.Series[int]"
    # What stands in place of the label and the names.
    loops: Loops | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, keys: Sequence[str], glossary: Glossary) -> "Side":
        places = pd.Series(numbered(table, keys), table.index)
        distinct = table[~places.duplicated()]
        if "scenario" in keys and "method" not in keys:
            return cls("", list(glossary.settings(distinct, keys)), places)
        texts = [
            [glossary.name(key, each) for each in distinct[key]]
            if key == "method"
            else value_texts(distinct[key], "none")
            for key in keys
        ]
        names = ["; ".join(row) for row in zip(*texts, strict=True)] or [""]
        return cls("; ".join(glossary.heading(key) for key in keys if key != "method"), names, places)

    @classmethod
    def across(cls, table: pd.DataFrame, keys: Sequence[str], glossary: Glossary, values: "pd.Series[float]") -> "Side":
        side = cls.of(table, keys, glossary)
        if len(side.names) <= _MOST_NAMED or "method" in keys:
            return side
        loops = Loops(table, keys, values)
        return cls("", [], loops.places, loops)


def on_neither_side(table: pd.DataFrame, x: Sequence[str], y: Sequence[str]) -> list[str]:
    return [key for key in varied_columns(table) if key not in (*x, *y)]


def shared_out(table: pd.DataFrame, keys: list[str]) -> tuple[list[str], list[str]]:
    """The keys of each side, such that the two get about as many cells."""
    levels, x, y = table[keys].nunique(dropna=False), list[str](), list[str]()
    for key in levels.sort_values(ascending=False, kind="stable").index:
        min(x, y, key=lambda side: math.prod(levels[each] for each in side)).append(key)
    return sorted(x, key=keys.index), sorted(y, key=keys.index)


class Cells:
    def __init__(self, page: Page, x: Side, y: Side, colours: Colormap, norm: Normalize) -> None:
        self._page, self._x, self._y, self._colours, self._norm = page, x, y, colours, norm
        self._shape = (y.places.max() + 1, x.places.max() + 1)

    def add_bar(self, low: float, high: float, label: str) -> None:
        (panel,) = self._page.panels(1, 1, 2.2)
        edges = np.linspace(low, high, 65)
        self._paint(panel, edges, [0, 1], (edges[None, 1:] + edges[None, :-1]) / 2)
        panel.heading, panel.y_names = label, []

    def add_panels(self, count: int, narrowest: float = 3) -> list[Panel]:
        """Where there are many cells across, each has at least `narrowest` millimetres."""
        (rows, columns), names = self._shape, self._y.names
        across = self._page.most_across(max(18, columns * (8 if columns <= 8 else narrowest)), names)
        height = self._page.height_of_rows(names, 4 if rows <= 8 else 0)
        height = min(max(height, 16 if self._y.label else 0), _TALLEST_PANEL)
        return self._page.panels(count, 1 if self._x.loops else across, height)

    def paint(self, panel: Panel, values: "pd.Series[Any]") -> None:
        grid = np.ma.array(np.zeros(self._shape, values.to_numpy().dtype), mask=True)
        grid[self._y.places[values.index], self._x.places[values.index]] = values.to_numpy()
        self._paint(panel, *(np.arange(size + 1) - 0.5 for size in reversed(self._shape)), grid)
        panel.x_label, panel.x_names = self._x.label, self._x.names
        panel.y_label, panel.y_names = self._y.label, self._y.names
        panel.axes.tick_params(length=0, pad=4.5)

    def fill(self, panel: Panel, values: "pd.Series[float]", written: "pd.Series[str]") -> None:
        """The values are also `written` out, where the cells have room for that."""
        known = values.dropna()
        x, y = (side.places[known.index].to_numpy() for side in (self._x, self._y))
        self.paint(panel, known)

        def write(width: float) -> None:
            small, room = Lettering(self._page.lettering.size - 1), width / self._shape[1] - 0.4
            texts = [text.replace("-", "−") for text in written[known.index]]
            if small.widest(texts) > room or panel.height / self._shape[0] < small.line:
                # In greyscale, nothing else tells the two ends of the colours apart.
                panel.axes.plot(x[known < 0], y[known < 0], ".", color="0.1", markersize=1.2, markeredgewidth=0)
                return
            lightness = self._colours(self._norm(known.to_numpy()))[:, :3] @ (0.3, 0.6, 0.1)
            for column, row, text, light in zip(x.tolist(), y.tolist(), texts, lightness, strict=True):
                colour = "white" if light < 0.55 else "black"
                panel.axes.text(column, row, text, ha="center", va="center_baseline", size=small.size, color=colour)

        panel.once_sized = write

    def _paint(self, panel: Panel, *edges_and_values: Any) -> None:
        # Without edges, viewers of PDF and SVG leave white seams between the cells.
        mesh = panel.axes.pcolormesh(*edges_and_values, cmap=self._colours, norm=self._norm, edgecolors="face", lw=0.3)
        mesh.set_rasterized(edges_and_values[-1].size > _MOST_SHAPES)
        panel.axes.spines[:].set_visible(False)
        panel.axes.set_xlim(edges_and_values[0][[0, -1]])
