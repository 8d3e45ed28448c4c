"""Lays panels out in millimetres. The width is given, and the height is what the panels and their words need."""

import math
from collections.abc import Sequence
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from simstudy.figures.declared import Style
from simstudy.figures.lettering import POINT, Lettering
from simstudy.figures.looks import RULE, Looks
from simstudy.figures.panels import OVERHANG, Panel
from simstudy.figures.style import PAD, TICK_LENGTH, PaperFigure

# Millimetres: around the page, between a text and its neighbour, and between rows of panels.
_EDGE, _SPACE, _BETWEEN_ROWS = 1.0, 1.0, 3.0
_TICKS = (TICK_LENGTH + PAD) * POINT
# The most that the names of rows take of the width.
_SHARE_OF_NAMES = 0.27
# In units of the font's size, as matplotlib has them.
_LEGEND = {"handlelength": 2.2, "handletextpad": 0.5, "columnspacing": 1.4, "labelspacing": 0.35}

Keys = list[tuple[str, Looks]]


class _Row(NamedTuple):
    panels: list[Panel]
    across: int


class Page:
    """Use it where the style holds."""

    def __init__(self, style: Style) -> None:
        self.figure = PaperFigure((style.width / 25.4, 4))
        self.figure.style = style
        FigureCanvasAgg(self.figure)
        self.lettering, self.width = Lettering(style.font_size), style.width
        self._rows: list[_Row] = []

    def most_across(self, narrowest: float, names: Sequence[str] = ()) -> int:
        """Of panels that are at least so wide in a font of 7 points, beside the names of their rows."""
        scale = self.lettering.size / 7
        left = max(14 * scale, min(self.lettering.widest(names), _SHARE_OF_NAMES * self.width) + 3)
        return max(1, int((self.width - left) / (narrowest * scale + 2 * OVERHANG)))

    def panels(self, count: int, most_across: int, height: float) -> list[Panel]:
        """Adds so many, in rows that are about equally full."""
        across = math.ceil(count / math.ceil(count / most_across))
        panels = [Panel(self.figure.add_axes((0, 0, 1, 1)), height) for _ in range(count)]
        self._rows += [_Row(panels[first : first + across], across) for first in range(0, count, across)]
        return panels

    def grid(self, kinds: int, each: int, most_across: int, height: float) -> list[list[Panel]]:
        """Each kind starts a row, unless each has a single panel."""
        if each == 1:
            return [[panel] for panel in self.panels(kinds, min(most_across, 3), height)]
        return [self.panels(each, most_across, height) for _ in range(kinds)]

    def height_of_rows(self, names: Sequence[str], least: float) -> float:
        """Of a panel with a row for each, of at least so many millimetres."""
        texts = (self.lettering.wrapped(name, _SHARE_OF_NAMES * self.width, 4) for name in names)
        return len(names) * max(least, *(self.lettering.height(text) + 0.2 for text in texts))

    def finished(self, title: str, keys: Keys, note: str) -> PaperFigure:
        """The legend has the `keys`, under the note."""
        of_title = Lettering(self.lettering.size + 1.5)
        title = of_title.wrapped(title, self.width - 2 * _EDGE)
        columns, boxes = self._columns(), {}
        used = _EDGE + (of_title.height(title) + 2 * _SPACE if title else 0)
        for above, row, below in zip([None, *self._rows], self._rows, [*self._rows[1:], None], strict=False):
            lefts, width = columns[row.across]
            used += self._above(row, above, width)
            for panel, left in zip(row.panels, lefts, strict=False):
                boxes[panel.axes] = (left, used, width, panel.height)
                panel.once_sized(width)
            used += max(panel.height for panel in row.panels) + self._below(row, below, lefts, width) + _BETWEEN_ROWS
        height = used + self._legend(keys, note) + _EDGE
        # Whole pixels at 100 dpi, which the printed width need not be.
        height = math.ceil(height / 0.254) * 0.254
        self.figure.set_size_inches(self.width / 25.4, height / 25.4)
        if title:
            self.figure.suptitle(title, size=of_title.size).set_y(1 - _EDGE / height)
        self._place(boxes, height)
        return self.figure

    def _columns(self) -> dict[int, tuple[list[float], float]]:
        """For each number of panels across, where each starts and how wide they are."""
        margins: dict[tuple[int, int], float] = {}
        for row in self._rows:
            for column, (before, panel) in enumerate(zip([None, *row.panels], row.panels, strict=False)):
                place = (row.across, column) if column else (0, 0)
                margins[place] = max(margins.get(place, OVERHANG + _SPACE), self._beside(panel, before))
        columns = {}
        for across in {row.across for row in self._rows}:
            own = [margins[0, 0] + _EDGE, *(margins[across, column] + OVERHANG for column in range(1, across))]
            width = (self.width - sum(own) - OVERHANG - _EDGE) / across
            columns[across] = ([sum(own[: column + 1]) + column * width for column in range(across)], width)
        for row in self._rows:
            for column, panel in enumerate(row.panels):
                outer = margins[(row.across, column) if column else (0, 0)]
                inner = outer - self.lettering.height(panel.axes.get_ylabel())
                panel.axes.yaxis.set_label_coords(0, 0.5, self._moved(panel.axes, x=-inner))
        return columns

    def _beside(self, panel: Panel, before: Panel | None) -> float:
        """Writes what stands at its left, unless its neighbour says the same. Returns the room that this takes."""
        ticks = panel.y_ticks(self.lettering, _SHARE_OF_NAMES * self.width)
        if before is not None and _y_axis(before) == _y_axis(panel):
            panel.axes.tick_params(labelleft=False)
            return _TICKS
        label = self.lettering.wrapped(panel.y_label, panel.height + _BETWEEN_ROWS)
        panel.axes.set_ylabel(label)
        return _TICKS + self.lettering.widest(ticks) + (self.lettering.height(label) + 1.5 * _SPACE if label else 0)

    def _above(self, row: _Row, above: _Row | None, width: float) -> float:
        headings = [panel.heading for panel in row.panels]
        if above is not None and headings == [panel.heading for panel in above.panels]:
            headings = []
        headings = [self.lettering.wrapped(text, width + OVERHANG) for text in headings]
        small = Lettering(self.lettering.size - 1)
        remarks = [small.wrapped(panel.remark, width) for panel in row.panels]
        raised = max(map(small.height, remarks)) + _SPACE
        for panel, heading, remark in zip_longest(row.panels, headings, remarks):
            if heading:
                panel.axes.set_title(heading, pad=(raised + _SPACE / 2) / POINT)
            if remark:
                place = self._moved(panel.axes, y=_SPACE / 2)
                panel.axes.text(1, 1, remark, transform=place, ha="right", va="bottom", size=small.size, color=RULE)
        return raised + max(map(self.lettering.height, headings), default=0)

    def _below(self, row: _Row, below: _Row | None, lefts: Sequence[float], width: float) -> float:
        """Neighbours with one label share it, and so does the next row if it is as full."""
        ticks = max(panel.x_ticks(self.lettering, width) for panel in row.panels)
        if below is not None and [*map(_x_axis, below.panels)] == [*map(_x_axis, row.panels)]:
            if row.panels[0].x_names is None:
                return _TICKS + ticks
            for panel in row.panels:
                panel.axes.tick_params(labelbottom=False)
            return 0.0
        tallest = 0.0
        for text, columns in groupby(range(len(row.panels)), lambda column: row.panels[column].x_label):
            first, *others = columns
            span = lefts[max([first, *others])] + width - lefts[first]
            axes, label = row.panels[first].axes, self.lettering.wrapped(text, span + OVERHANG)
            axes.set_xlabel(label)
            axes.xaxis.set_label_coords(span / width / 2, 0, self._moved(axes, y=-_TICKS - ticks - _SPACE))
            tallest = max(tallest, self.lettering.height(label))
        return _TICKS + ticks + (tallest and tallest + _SPACE)

    def _legend(self, keys: Keys, note: str) -> float:
        """In as few lines as fit. Returns its height."""
        room, unit = self.width - 2 * _EDGE, self.lettering.size * POINT
        mark, between = (_LEGEND["handlelength"] + _LEGEND["handletextpad"]) * unit, _LEGEND["columnspacing"] * unit
        texts = [self.lettering.wrapped(text, max(room / 2, min(room, 90)) - mark - between, 3) for text, _ in keys]

        def width_of(lines: int) -> float:
            columns = [texts[first : first + lines] for first in range(0, len(texts), lines)]
            return sum(self.lettering.widest(column) + mark + between for column in columns) - between

        lines = next((lines for lines in range(1, len(texts)) if width_of(lines) <= room), max(len(texts), 1))
        # matplotlib fills the columns evenly, so blanks keep them as they were measured.
        blanks = -len(keys) % lines
        handles = [Line2D([], [], **looks) for _, looks in keys] + [Line2D([], [], visible=False)] * blanks
        legend = self.figure.legend(
            handles,
            # It would drop a label that starts with an underscore.
            ["-"] * len(handles),
            loc="outside lower center",
            ncols=max(1, len(handles) // lines),
            title=self.lettering.wrapped(note, room) or None,
            borderpad=0,
            borderaxespad=_EDGE / unit,
            **_LEGEND,
        )
        legend.get_title().set_multialignment("center")
        for written, text in zip_longest(legend.texts, texts, fillvalue=""):
            written.set_text(text)  # type: ignore[union-attr]
        return legend.get_window_extent().height / self.figure.dpi * 25.4

    def _place(self, boxes: dict[Axes, tuple[float, float, float, float]], height: float) -> None:
        """They also get places in a grid, so that users can hand the layout over to matplotlib."""
        columns = math.lcm(*(row.across for row in self._rows))
        heights = [row.panels[0].height for row in self._rows]
        grid = self.figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for number, row in enumerate(self._rows):
            span = columns // row.across
            for column, axes in enumerate(panel.axes for panel in row.panels):
                left, top, width, own = boxes[axes]
                axes.set_subplotspec(grid[number, column * span : (column + 1) * span])
                axes.set_position((left / self.width, 1 - (top + own) / height, width / self.width, own / height))
                axes.set_in_layout(True)

    def _moved(self, axes: Axes, x: float = 0, y: float = 0) -> Any:
        return offset_copy(axes.transAxes, self.figure, x / 25.4, y / 25.4)


def _y_axis(panel: Panel) -> tuple[object, ...]:
    return panel.y_label, panel.y_names, panel.axes.get_ylim()


def _x_axis(panel: Panel) -> tuple[object, ...]:
    return panel.x_label, panel.x_names
