"""Made-up estimates for figures, and what can be said of a figure without eyes."""

from itertools import combinations, product

import numpy as np
import pandas as pd
from matplotlib.text import Text
from pydantic import TypeAdapter

from simstudy import Estimates
from simstudy.analysis import Glossary
from simstudy.analysis.columns import FLAGS
from simstudy.figures.kinds import AnyFigure
from simstudy.figures.looks import BY_KIND
from simstudy.figures.sheets import Sheet
from simstudy.figures.style import styled

HOSTILE = ("<script>alert(1)</script>", "=1+1", "50% & more_", "$x", "_$a$ \\bad{")


def made_up_rows(vary=None, methods=3, pipelines=("logistic",), replications=30):
    """Each method has a bias and a spread of its own, which differ between scenarios."""
    vary, rng = vary or {}, np.random.default_rng(1)
    methods = list(BY_KIND)[:methods] if isinstance(methods, int) else methods
    scenarios = list(product(*vary.values()))
    shape = (len(scenarios), len(pipelines), len(methods), replications)
    scenario, pipeline, method, replication = np.indices(shape).reshape(4, -1)
    rows = pd.DataFrame({"n": 100, "p": 5, "epv": 4.0}, range(len(scenario)))
    for key, values in zip(vary, zip(*scenarios, strict=True), strict=True):
        rows[key] = pd.Series(values).take(scenario).to_numpy()
    rows = rows.assign(pipeline=np.take(pipelines, pipeline), method=np.take(methods, method), measure="auc")
    ease = 1 / (1 + scenario % 5 + scenario / len(scenarios))
    truth = 0.8 - 0.1 * ease + rng.normal(0, 0.01, (*shape[:2], 1, replications)).repeat(len(methods), 2).ravel()
    estimate = truth + ease * (0.05 - 0.012 * method + rng.normal(0, 0.03, len(rows)))
    rows = rows.assign(replication=replication, estimate=estimate, truth=truth, fits=10, undefined=0)
    return rows.assign(**dict.fromkeys(FLAGS, 0)).assign(separated=rng.binomial(10, 0.2 * ease**3))


def with_intervals(rows, margin=0.04):
    return rows.assign(lower=rows["estimate"] - margin, upper=rows["estimate"] + margin)


def estimates_of(rows, best="higher"):
    estimates = Estimates(rows)
    kinds = {method: (method, 0) for method in rows["method"].unique()}
    estimates.glossary = Glossary(names={"measure": {"auc": "AUC"}}, best={"auc": best}, kinds=kinds, level=0.9)
    return estimates


def sheet_of(rows, kind, /, **options):
    return Sheet.of(TypeAdapter(AnyFigure).validate_python({"kind": kind, **options}), estimates_of(rows))


def figure_of(rows, kind, /, **options):
    return sheet_of(rows, kind, **options).figure()


def boxes_of_texts(figure):
    """Of those that are really drawn."""
    boxes, draw = {}, Text.draw

    def recording(text, renderer):
        if text.get_visible() and text.get_text().strip():
            boxes[text] = text.get_window_extent(renderer)

    Text.draw = recording
    try:
        with styled(figure.style):
            figure.draw(figure.canvas.get_renderer())
    finally:
        Text.draw = draw
    return boxes


def texts_of(figure):
    return [" ".join(text.get_text().split("\n")) for text in boxes_of_texts(figure)]


def faults_of(figure):
    """Texts that leave the page, cover each other, or reach into a panel that is not theirs."""
    # A text's box has room for the tallest and the deepest letter, and most of that is empty.
    boxes = {text: box.padded(-1.0) for text, box in boxes_of_texts(figure).items()}
    inside = {text for axes in figure.axes for text in axes.texts}
    return [
        *(f"cut off: {text}" for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4),
        *(f"{a} on {b}" for (a, own), (b, other) in combinations(boxes.items(), 2) if own.overlaps(other)),
        *(
            f"in a panel: {text}"
            for text, box in boxes.items()
            if text not in inside and box.count_overlaps([axes.bbox for axes in figure.axes])
        ),
        *(f"tiny: {axes}" for axes in figure.axes if axes.bbox.width / figure.dpi * 25.4 < 12),
    ]
