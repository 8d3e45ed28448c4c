"""How much room text takes, in millimetres, and how it is broken to fit."""

import functools
import re
from collections.abc import Iterable, Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter

from simstudy.analysis.markup import on_one_line

POINT = 25.4 / 72
_LINE_SPACING = 1.24
# Where a line may break, from the best place to any.
_BREAKS = (r"(?<=, )|(?<= )(?=\()", r"(?<= )", r"(?<=[_./-])", "")


class Lettering:
    """In the font of the style that holds."""

    def __init__(self, size: float) -> None:
        self.size, self.line = size, size * POINT * _LINE_SPACING
        self._family = tuple(mpl.rcParams["font.family"])

    def width(self, text: str) -> float:
        widths = (sum(_advance(letter, self._family) for letter in line) for line in text.split("\n"))
        return max(widths) * self.size

    def widest(self, texts: Iterable[str]) -> float:
        return max(map(self.width, texts), default=0.0)

    def height(self, text: str) -> float:
        return (text.count("\n") + 1) * self.line if text else 0.0

    def wrapped(self, text: str, width: float, most_lines: int = 6) -> str:
        """Lines break at commas first, which keeps a value with its name. What is still too long loses its middle."""
        parts = [on_one_line(part).strip() for part in text.split("\n") if part.strip()]
        for breaks in (_BREAKS, _BREAKS[1:], _BREAKS[-1:]):
            lines = [line.strip() for part in parts for line in self._lines(part, width, breaks)]
            if len(lines) <= most_lines:
                return "\n".join(lines)
        # Labels often differ only at their ends.
        whole = " ".join(parts)
        kept = min(len(whole), sum(map(len, lines[:most_lines]))) // 2 - 1
        return "…" if kept < 1 else self.wrapped(f"{whole[:kept]}…{whole[-kept:]}", width, most_lines)

    def _lines(self, text: str, width: float, breaks: Sequence[str]) -> list[str]:
        lines = [""]
        for piece in filter(None, re.split(breaks[0], text)):
            if self.width((lines[-1] + piece).strip()) <= width:
                lines[-1] += piece
            else:
                is_whole = len(breaks) == 1 or self.width(piece.strip()) <= width
                lines += [piece] if is_whole else self._lines(piece, width, breaks[1:])
        return [line for line in lines if line.strip()]


class Numbers(Formatter):
    """With separators of thousands, and no offset or factor at the axis's end. Evenly spaced ones share decimals."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        largest, steps = max(map(abs, values), default=0), np.diff(values)
        if len(steps) > 1 and np.allclose(steps, steps[0], atol=0) and 1e-4 <= largest < 1e7:
            decimals = len(np.format_float_positional(steps[0], 6, fractional=False, trim="-").partition(".")[2])
            texts = [f"{round(value, decimals) + 0.0:,.{decimals}f}" for value in values]
        else:
            texts = [f"{0 if abs(value) < 1e-12 * largest else value:,.7g}" for value in values]
        return [re.sub(r"e\+?(-?)0*", r"e\1", _short(text)).replace("-", "−") for text in texts]


def _short(number: str) -> str:
    return np.format_float_scientific(float(number), 6, trim="-") if "e" in number else number


@functools.cache
def _advance(letter: str, family: tuple[str, ...]) -> float:
    """Per point of size. Kerning only narrows text, so a sum of these is on the safe side."""
    font = FontProperties(family=list(family), size=100)
    between, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{letter}|", "||")
    )
    return float(between - without) * POINT / 100
