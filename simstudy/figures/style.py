"""matplotlib's settings for a figure, which hold only while it is drawn or saved."""

import functools
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.figure import Figure

from simstudy.errors import note_once
from simstudy.figures.declared import Style

# Points.
TICK_LENGTH, PAD = 2.5, 2.0
# A date would make the bytes of each file differ from the last.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


class PaperFigure(Figure):
    """It keeps its style, and embeds its fonts, wherever it is shown or saved."""

    style = Style()

    def draw(self, renderer: Any) -> None:
        with styled(self.style):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        suffix = options.get("format") or Path(str(fname)).suffix[1:].lower()
        if suffix in _UNDATED:
            options.setdefault("metadata", _UNDATED[suffix])
        with styled(self.style):
            super().savefig(fname, **options)

    def as_bytes(self, suffix: str, **options: Any) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format=suffix, **options)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.as_bytes("png", dpi=130)


@contextmanager
def styled(style: Style) -> Iterator[None]:
    """From matplotlib's defaults, so that the user's own settings neither show nor change."""
    with matplotlib.style.context(["default", _settings(style.font, style.font_size, style.dpi)]):
        with warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", "Glyph .* missing from")
            yield
        for each in caught:
            if "missing from" in str(each.message):
                note_once(f"The font {style.font} lacks a letter of some label. Name one that has it under [style].")
            else:
                warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)


@functools.cache
def _settings(font: str, size: float, dpi: int) -> dict[str, Any]:
    # It takes a second, which a process that leaves the drawing to others should not pay.
    import seaborn as sns

    is_installed = font in font_manager.get_font_names()
    if not is_installed:
        note_once(f"The font {font} is not installed, so figures have {Style().font}.")
    # Journals ask for TrueType (42). matplotlib would declare PostScript outlines as that too, which is invalid.
    font_type = 3 if is_installed and _has_postscript_outlines(font) else 42
    ticks = {"major.size": TICK_LENGTH, "major.pad": PAD, "major.width": 0.6, "labelsize": size}
    return {
        **sns.axes_style("ticks"),
        **{f"{axis}tick.{name}": value for axis in "xy" for name, value in ticks.items()},
        **dict.fromkeys(
            ("font.size", "axes.labelsize", "axes.titlesize", "legend.fontsize", "legend.title_fontsize"), size
        ),
        "font.family": list(dict.fromkeys([font] * is_installed + [Style().font])),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        # The layout has placed the titles, and finding their place anew is slow.
        "axes.titley": 1.0,
        "lines.solid_capstyle": "butt",
        "legend.frameon": False,
        "savefig.dpi": dpi,
        # Text then has one width in every format and at every resolution.
        "text.hinting": "no_hinting",
        "pdf.fonttype": font_type,
        "ps.fonttype": font_type,
        "svg.fonttype": "path",
        "svg.hashsalt": "simstudy",
        # A label with dollar signs is text, not a formula.
        "text.parse_math": False,
    }


def _has_postscript_outlines(font: str) -> bool:
    """Return whether any face of the family `font` is OpenType with CFF outlines."""
    paths = {entry.fname for entry in font_manager.fontManager.ttflist if entry.name == font}
    for path in paths:
        with TTFont(path, fontNumber=0, lazy=True) as face:
            if "glyf" not in face:
                return True
    return False
