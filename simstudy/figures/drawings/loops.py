"""Scenarios along one axis in nested loops, above a strip of their values (Rücker and Schwarzer 2014)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simstudy.analysis import Glossary
from simstudy.analysis.glossary import value_texts
from simstudy.arrays import Floats
from simstudy.errors import so_many
from simstudy.figures.looks import RULE
from simstudy.figures.page import Page

_MOST_LEVELS_LISTED = 12


class Loops:
    def __init__(
        self, table: pd.DataFrame, keys: Sequence[str], values: "pd.Series[float]", outer: Sequence[str] = ()
    ) -> None:
        """After the `outer` keys come those that move the `values` most, which leaves the fewest large steps."""
        ranks = pd.DataFrame({key: _ranks(table[key]) for key in keys})
        within_method = values.groupby(table["method"]).rank(pct=True)

        def influence(key: str) -> float:
            means = within_method.groupby([table["method"], ranks[key]]).transform("mean")
            return float(np.nan_to_num(means.var()))

        inner = sorted(keys, key=lambda key: (key != "scenario", -round(influence(key), 9)))
        order = list(dict.fromkeys([*outer, *inner]))
        # Each row's.
        self.places = ranks.groupby(order).ngroup()
        self.count = int(self.places.max()) + 1
        first = self.places.drop_duplicates().sort_values().index
        varying = [key for key in order if ranks[key].any()] or order[:1]
        self._values, self._ranks = table.loc[first, varying], ranks.loc[first]

    @property
    def ends(self) -> tuple[float, float]:
        return -0.5, self.count - 0.5

    def steps(self, heights: Floats) -> tuple[Floats, Floats]:
        """The corners of a line with a height for each scenario."""
        return np.linspace(*self.ends, self.count + 1).repeat(2)[1:-1], heights.repeat(2)

    def add_strip(self, page: Page, glossary: Glossary) -> None:
        lanes = len(self._values.columns)
        (strip,) = page.panels(1, 1, lanes * (page.lettering.line + 4.5))
        for lane, key in enumerate(self._values.columns):
            ranks = self._ranks[key].to_numpy()
            strip.axes.plot(*self.steps(-lane - 0.95 + 0.36 * ranks / max(ranks.max(), 1)), color=RULE, linewidth=0.6)
            levels = self._values[key].iloc[np.unique(ranks, return_index=True)[1]]
            texts = value_texts(levels, "none")
            listed = "; ".join(texts) if len(texts) <= _MOST_LEVELS_LISTED else f"{texts[0]} to {texts[-1]}"
            text = page.lettering.wrapped(f"{glossary.heading(key)}: {listed}", 0.68 * page.width, 1)
            strip.axes.text(-0.5, -lane - 0.14, text, va="top")
        strip.x_names, strip.y_names = [], []
        strip.x_label = f"{so_many(self.count, 'scenario')}. Each step up is the next value"
        strip.axes.set(xlim=self.ends, ylim=(-lanes, 0))
        strip.axes.spines[:].set_visible(False)


def _ranks(values: "pd.Series[float]") -> "pd.Series[int]":
    """Numbers in rising order, and anything else as the study lists it."""
    return pd.Series(pd.factorize(values, sort=values.dtype.kind in "if", use_na_sentinel=False)[0], values.index)
