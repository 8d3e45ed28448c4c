"""The figures of a validation's report."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from simstudy.figures.declared import Style
from simstudy.figures.drawings.base import Legend, counted
from simstudy.figures.looks import BY_KIND, NOMINAL, Looks, changed, marked
from simstudy.figures.page import Page
from simstudy.figures.scales import Limits
from simstudy.figures.style import PaperFigure, styled
from simstudy.own_data.diagnostics import Findings

_ONE_PANEL = Style(width=110)
_MOST_PREDICTORS = 30
_IDEAL: Looks = {"color": "0.8", "linewidth": 2.5, "zorder": 1}
_VALIDATED, _RESAMPLED, _SPLIT, _AUTO = (BY_KIND[kind][0] for kind in ("cv", "optimism", "split", "auto"))


def figures_of(
    findings: Findings, titles: Mapping[str, str], leading: Mapping[str, float]
) -> Iterator[tuple[str, PaperFigure]]:
    """By name. `titles` and the `leading` estimates are by measure."""
    if findings.calibration is not None:
        yield "calibration", _drawn(_ONE_PANEL, partial(_calibration, findings.calibration, findings))
    if findings.splits is not None:
        draw = partial(_splits, findings.splits, findings.test_share, titles, leading)
        yield "splits", _drawn(Style() if len(titles) > 1 else _ONE_PANEL, draw)
    if findings.instability is not None:
        yield "instability", _drawn(Style(), partial(_instability, findings.instability, findings))
    if findings.selection is not None and (findings.selection["share"] < 1).any():
        yield "selection", _drawn(_ONE_PANEL, partial(_selection, findings.selection, findings))


def _name_fitted_rows(findings: Findings) -> str:
    return "the training rows" if findings.uses_test_rows else "all rows"


def _drawn(style: Style, draw: Callable[[Page], Legend]) -> PaperFigure:
    with styled(style):
        page = Page(style)
        return page.finished("", *draw(page))


def _calibration(table: pd.DataFrame, findings: Findings, page: Page) -> Legend:
    (panel,), predicts = page.panels(1, 1, 80), findings.predicts
    looks: dict[str, Looks] = {
        "validated": {"color": _VALIDATED, "linewidth": 1.4},
        "apparent": {"color": "0.1", "linewidth": 0.9, "linestyle": (0, (1, 1.5))},
        "tenths": changed(marked(_VALIDATED, "s"), linestyle=""),
    }
    shown = table[["predicted", "observed", "lower", "upper"]]
    shown = shown.clip(0, 1) if predicts == "risk" else shown
    for curve, rows in shown.groupby(table["curve"]):
        panel.axes.plot(rows["predicted"], rows["observed"], **looks[str(curve)])
    panel.axes.vlines(shown["predicted"], shown["lower"], shown["upper"], color=_VALIDATED, linewidth=0.6)
    limits = Limits.around(shown)
    panel.axes.plot(limits, limits, **_IDEAL)
    panel.axes.set(xlim=limits, ylim=limits)
    panel.x_label = f"Predicted {predicts}"
    panel.y_label = "Observed share of events" if predicts == "risk" else "Observed mean"
    names = {
        "validated": "Test rows" if findings.uses_test_rows else "Cross-validated",
        "tenths": "The same in tenths, with 95% intervals",
        "apparent": "Apparent",
    }
    keys = [(name, looks[curve]) for curve, name in names.items() if curve in {*table["curve"]}]
    return Legend([*keys, ("Ideal", _IDEAL)], "")


def _splits(
    splits: pd.DataFrame, test_share: float, titles: Mapping[str, str], leading: Mapping[str, float], page: Page
) -> Legend:
    line: Looks = {"color": _AUTO, "linewidth": 1.4}
    for label, panel in zip(titles, page.panels(len(titles), 3, 38), strict=True):
        scores = splits[label].dropna()
        limits = Limits.around([*scores.quantile([0.05, 0.95]), leading.get(label, np.nan)], scores)
        counts, edges = np.histogram(scores, 25, limits)
        panel.axes.stairs(counts, edges, color=_SPLIT, fill=True, alpha=0.45, linewidth=0)
        panel.axes.axvline(leading.get(label, np.nan), **line)
        panel.axes.set(xlim=limits, ylim=(0, 1.06 * counts.max() or 1))
        panel.x_label, panel.y_label, panel.remark = titles[label], "Splits", counted(limits.clipped(scores), "split")
    keys = [(f"One split with {test_share:.0%} held out", {"color": _SPLIT, "alpha": 0.45, "linewidth": 6})]
    return Legend(keys + [("The estimate of auto", line)] * bool(leading), "")


def _instability(table: pd.DataFrame, findings: Findings, page: Page) -> Legend:
    spread, change = page.panels(2, 2, 62)
    dots, x = changed(marked(_RESAMPLED, "o"), linestyle="", markersize=1.8, markeredgewidth=0), table["prediction"]
    spread.axes.vlines(x, table["lower"], table["upper"], color="0.75", linewidth=0.5)
    limits = Limits.around(table[["prediction", "lower", "upper"]])
    spread.axes.plot(x, table["median"], **dots)
    spread.axes.plot(limits, limits, **NOMINAL)
    spread.axes.set(xlim=limits, ylim=limits)
    change.axes.plot(x, table["mean_change"], **dots)
    change.axes.set(xlim=limits, ylim=(0, 1.06 * table["mean_change"].max() or 1))
    spread.x_label = change.x_label = f"Predicted {findings.predicts} from the fit to {_name_fitted_rows(findings)}"
    spread.y_label, change.y_label = f"Predicted {findings.predicts} from bootstrap fits", "Mean absolute change"
    keys = [
        ("A test subject" if findings.uses_test_rows else "A subject", changed(dots, markersize=3)),
        ("Middle 95% of fits", {"color": "0.75"}),
        ("No change", NOMINAL),
    ]
    return Legend(keys, f"From {findings.refits:,} bootstrap fits.")


def _selection(table: pd.DataFrame, findings: Findings, page: Page) -> Legend:
    shown = table.head(_MOST_PREDICTORS).reset_index(drop=True)
    (panel,) = page.panels(1, 1, max(page.height_of_rows(list(shown["predictor"]), 3.2), 16))
    kept = changed(marked(_RESAMPLED, "o"), linestyle="")
    dropped = changed(kept, markerfacecolor="white")
    panel.axes.hlines(shown.index, 0, 100 * shown["share"], color="0.75", linewidth=0.8)
    for is_kept, rows in shown.groupby("in_full_fit"):
        panel.axes.plot(100 * rows["share"], rows.index, **(kept if is_kept else dropped))
    panel.axes.set_xlim(0, 103)
    panel.y_names, panel.x_label = list(shown["predictor"]), f"Selected, in % of {findings.refits:,} bootstrap fits"
    cut = f"The {len(shown)} most often selected of {len(table):,}." * (len(shown) < len(table))
    return Legend([(f"In the fit to {_name_fitted_rows(findings)}", kept), ("Not in it", dropped)], cut)
