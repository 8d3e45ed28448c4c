"""The colour, marker and dashes of each method, which follow from its kind, and those of truth."""

from collections.abc import Mapping
from itertools import cycle, product
from typing import Any

from matplotlib.colors import to_hex, to_rgb

# Options of matplotlib's lines.
Looks = dict[str, Any]

# Okabe and Ito's and Paul Tol's colours for colour-blind readers. The markers tell methods apart in greyscale.
BY_KIND = {
    "apparent": ("#000000", "o"),
    "split": ("#D55E00", "v"),
    "cv": ("#009E73", "s"),
    "optimism": ("#0072B2", "^"),
    "oob": ("#CC79A7", "X"),
    "632": ("#E69F00", "D"),
    "632plus": ("#882255", "P"),
    "auto": ("#CC3311", "8"),
    "nested_cv": ("#555555", "h"),
    "cv_pooled": ("#999933", "<"),
    "loo": ("#56B4E9", ">"),
    "leave_pair_out": ("#117733", "p"),
    "bootstrap_score": ("#332288", "d"),
    "external": ("#AA4499", "*"),
}
# Of a kind: the colour mixed with a share of black or white, the marker's filling, the dashes.
_VARIANTS: tuple[tuple[float, float, str, Any], ...] = (
    (0, 0, "full", "-"),
    (0, 0.3, "none", (0, (4, 1.5))),
    (1, 0.15, "left", (0, (1.5, 1))),
)
_SIZES = {"*": 5.6, "s": 3.2, "D": 3.0, "P": 4.4, "X": 4.2, "p": 4.2, "h": 4.2}

RULE, TRUTH_BAND = "0.35", "0.88"
# Of the first target of a figure, the second and so on.
TRUTHS: tuple[Looks, ...] = (
    {"color": "0.72", "linewidth": 3.5, "zorder": 1},
    {"color": "0.15", "linewidth": 0.9, "linestyle": (0, (3, 1.5)), "zorder": 1.5},
    {"color": "0.15", "linewidth": 0.9, "linestyle": (0, (1, 1.5)), "zorder": 1.5},
    {"color": "0.15", "linewidth": 0.5, "zorder": 1.5},
)
ZERO: Looks = {"color": RULE, "linewidth": 0.6, "zorder": 1}
NOMINAL: Looks = {"color": "0.15", "linewidth": 0.6, "linestyle": (0, (3, 1.5)), "zorder": 2.5}


def looks_of_methods(kinds: Mapping[str, tuple[str, int]]) -> dict[str, Looks]:
    """By label, from each one's kind and variant. Of two with the same, the second takes another variant of its kind.

    Your own kinds, and the fourth method of any, borrow from kinds that the study does not have.
    """
    owners: dict[tuple[int, str], str] = {}
    for fallback in (None, *reversed(range(len(_VARIANTS)))):
        for label, (kind, variant) in kinds.items():
            if kind in BY_KIND and label not in owners.values():
                owners.setdefault((variant if fallback is None else fallback, kind), label)
    places, used = {label: place for place, label in owners.items()}, {kind for _, kind in owners}
    every = sorted(product(range(len(_VARIANTS)), reversed(BY_KIND)), key=lambda place: (place[0], place[1] in used))
    free = cycle([place for place in every if place not in owners] or every)
    return {label: _looks(*(places.get(label) or next(free))) for label in kinds}


def changed(looks: Looks, **changes: Any) -> Looks:
    return looks | changes


def marked(colour: Any, marker: str) -> Looks:
    size = _SIZES.get(marker, 3.7)
    return {"color": colour, "marker": marker, "markersize": size, "markeredgewidth": 0.6, "linewidth": 0.8}


def _looks(variant: int, kind: str) -> Looks:
    (colour, marker), (towards, share, filling, dashes) = BY_KIND[kind], _VARIANTS[variant]
    red, green, blue = (part + share * (towards - part) for part in to_rgb(colour))
    filled = {"markerfacecolor": "white"} if filling == "none" else {"fillstyle": filling}
    return marked(to_hex((red, green, blue)), marker) | filled | {"markerfacecoloralt": "white", "linestyle": dashes}
