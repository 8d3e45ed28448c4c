"""The figures that a study file can ask for."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field

from simstudy.analysis.columns import SIZES
from simstudy.components import one_of
from simstudy.errors import InputError
from simstudy.figures.declared import (
    Declared,
    Keys,
    Label,
    Labels,
    OfMeans,
    OneTarget,
    Statistics,
    Varied,
    check_against,
    require_known,
)


class Distributions(Declared):
    """Each method's estimates around truth, as their mean and middle 50% and 90%, with a panel per scenario."""

    kind = "distributions"


class Histograms(Declared):
    """The estimates of each method over the replications, with a panel for each measure, pipeline and scenario."""

    kind = "histograms"
    # The bins lie between them.
    limits_shape_its_table = True


class Scatter(Declared):
    """Estimate against truth, with a panel per method."""

    kind = "scatter"
    targets: OneTarget = ("conditional",)
    # A point for each replication of a scenario, or for each scenario's means.
    points: Literal["replications", "scenarios"] = "replications"


class Zip(Declared):
    """Each replication's interval less its truth, ranked by how nearly it misses, with a panel per method."""

    kind = "zip"
    targets: OneTarget = ("conditional",)


class Curves(OfMeans):
    """A line per method against a varied key or a sample size, with Monte Carlo bands."""

    kind = "curves"
    # By default the varied key with the most values.
    x: str | None = None
    x_label: str = ""
    # A line for each setting of one or two varied keys, and a panel for each method, in place of the reverse.
    lines: Annotated[Keys, Field(max_length=2)] = ()

    def check(self, labels: Labels, varied: Varied) -> None:
        super().check(labels, varied)
        require_known("x", [self.x] if self.x else (), [*varied[0], *SIZES])
        require_known("lines", self.lines, varied[0])


class Dots(OfMeans):
    """A dot per method, with a row for each pipeline and a panel for each scenario, or the reverse."""

    kind = "dots"
    rows: Literal["pipeline", "scenario"] = "pipeline"


class Lollipops(OfMeans):
    """A stem from 0 for each scenario, with a panel per method. With one scenario, a stem for each method."""

    kind = "lollipops"
    show: Statistics = ("bias",)


class Differences(Lollipops):
    """Lollipops of each method less one of them, with the Monte Carlo error of paired values."""

    kind = "differences"
    show: Statistics = ("rmse",)
    against: Label


class NestedLoop(OfMeans):
    """A stepped line per method through every scenario of a large grid, above the varied values."""

    kind = "nested_loop"
    show: Statistics = ("bias",)
    # Varied keys, from the one that changes least often. The others follow in the study's order.
    loops: Keys = ()

    def check(self, labels: Labels, varied: Varied) -> None:
        super().check(labels, varied)
        require_known("loops", self.loops, varied[0])


class Heatmap(OfMeans):
    """A coloured cell for each scenario and method."""

    kind = "heatmap"
    targets: OneTarget = ("conditional",)
    show: Statistics = ("bias",)
    # Varied keys, or "method". What is on neither axis gets a panel for each value. By default both share the keys.
    x: Keys = ()
    y: Keys = ()

    def check(self, labels: Labels, varied: Varied) -> None:
        super().check(labels, varied)
        _check_sides(self.x, self.y, [*varied[0], "method"])


class Winners(Declared):
    """A map of the method with the lowest RMSE in each scenario."""

    kind = "winners"
    targets: OneTarget = ("conditional",)
    # Varied keys, as in a heatmap.
    x: Keys = ()
    y: Keys = ()
    # A method that does not compete. Each cell says how far its RMSE is above the winner's.
    against: Label | None = None

    def check(self, labels: Labels, varied: Varied) -> None:
        super().check(labels, varied)
        _check_sides(self.x, self.y, varied[0])
        check_against(self.against, self.methods or labels["method"], self.methods or labels["method"])


class Failures(Declared):
    """How often an estimate is missing, a score undefined or a fit flagged, for each method and scenario."""

    kind = "failures"


def _check_sides(x: tuple[str, ...], y: tuple[str, ...], known: Collection[str]) -> None:
    for option, keys in (("x", x), ("y", y)):
        require_known(option, keys, known)
    if len({*x, *y}) < len(x + y):
        raise InputError("x and y name a key twice. Keep it once.")


FIGURES: tuple[type[Declared], ...] = (
    Distributions,
    Histograms,
    Scatter,
    Zip,
    Curves,
    Dots,
    Lollipops,
    Differences,
    NestedLoop,
    Heatmap,
    Winners,
    Failures,
)
AnyFigure = Annotated[Declared, one_of("figure", *FIGURES)]
Figures = tuple[AnyFigure, ...]
