"""The rows of the speed table: each piece of work, the inputs that it is timed on, and the peers that can do it."""

from collections.abc import Iterator
from typing import NamedTuple

from simstudy.measures import MEASURES
from simstudy.records import BINARY, CONTINUOUS, Outcome
from simstudy.validation import METHODS


class Shape(NamedTuple):
    n: int
    p: int
    # Of the bootstrap, on both sides.
    resamples: int = 200

    def __str__(self) -> str:
        return f"{self.n:,} × {self.p:,}"


TINY, USUAL, TALL, WIDE = Shape(60, 5), Shape(800, 12), Shape(100_000, 50, 48), Shape(300, 20_000, 20)
NARROW = (TINY, USUAL, TALL)
GIVEN_PENALTY = 0.05


class Work(NamedTuple):
    family: str
    name: str
    shape: Shape
    outcome: Outcome = BINARY
    # A kind, which is tuned unless it has a penalty. Default: unpenalised or, on wide data, ridge with a penalty.
    model: dict | None = None
    step: dict | None = None
    method: str = "optimism"
    interval: str | None = None
    measure: str | None = None
    with_rms: bool = False

    @property
    def fitter(self) -> dict:
        usual = {"kind": self.outcome.default_model}
        return self.model or ({"kind": "ridge", "penalty": GIVEN_PENALTY} if self.shape.p > self.shape.n else usual)

    @property
    def pipeline(self) -> dict:
        return {"steps": [self.step] if self.step else [], "model": self.fitter}

    @property
    def measures(self) -> list[str]:
        return [self.measure] if self.measure else list(self.outcome.default_measures)

    @property
    def peers(self) -> list[str]:
        kind, is_tuned = self.fitter["kind"], "penalty" not in self.fitter
        if self.step and self.step["kind"] == "stepwise":
            return ["step"]
        if kind == "firth":
            return ["logistf"]
        if kind in ("logistic", "ols"):
            # statsmodels is several times as slow as the others, which the rows of the models show.
            others = ["rms"] * self.with_rms + ["statsmodels"] * (self.family == "Models")
            return ["fastglm", "scikit-learn", *others]
        # For a binary outcome, scikit-learn's solvers of an L1 penalty take minutes to tune.
        is_hopeless = self.outcome == BINARY and kind != "ridge" and (is_tuned or kind == "elastic_net")
        return ["glmnet"] if is_hopeless else ["glmnet", "scikit-learn"]


def every_work() -> Iterator[Work]:
    yield from _models()
    yield from _steps()
    yield from _methods()
    for measure in MEASURES:
        for outcome in (BINARY, CONTINUOUS) if measure.kind == "calibration_slope" else (measure.outcome,):
            name = f"{measure.kind}, continuous" if outcome != measure.outcome else measure.kind
            yield from (Work("Measures", name, shape, outcome, measure=measure.kind) for shape in (*NARROW, WIDE))


def _models() -> Iterator[Work]:
    for shape in (TINY, Shape(250, 18), USUAL, Shape(5000, 30), TALL):
        # On the tall input, timing whole calls of rms takes too long.
        yield Work("Models", "logistic", shape, with_rms=shape != TALL)
    for shape in NARROW:
        yield Work("Models", "ols", shape, CONTINUOUS)
        yield Work("Models", "firth", shape, model={"kind": "firth"})
    for kind in ("ridge", "lasso", "elastic_net"):
        for outcome in (BINARY, CONTINUOUS):
            for name, options in (("given", {"penalty": GIVEN_PENALTY}), ("tuned", {})):
                label, model = f"{kind}, {name}, {outcome.name}", {"kind": kind, **options}
                for shape in (*NARROW, WIDE):
                    fewer = shape._replace(
                        resamples=shape.resamples if options else shape.resamples // 4 if shape in (TINY, USUAL) else 4
                    )
                    yield Work("Models", label, fewer, outcome, model)


def _steps() -> Iterator[Work]:
    for shape in (*NARROW, WIDE):
        for kind in ("impute", "standardise", "undersample", "oversample"):
            yield Work("Steps", kind, shape, step={"kind": kind})
        keep = {"kind": "filter", "keep": min(shape.p // 2, 10)}
        yield Work("Steps", "filter", shape, model={"kind": "logistic"}, step=keep)
        yield Work("Steps", "threshold", shape, step={"kind": "threshold"}, measure="error_rate")
    # One run of R's `step` on the tall or the wide input would take hours.
    for shape in (TINY, USUAL, Shape(3000, 20, 20)):
        for direction in ("backward", "forward"):
            yield Work("Steps", f"stepwise, {direction}", shape, step={"kind": "stepwise", "direction": direction})


def _methods() -> Iterator[Work]:
    measures = {"nested_cv": "brier", "leave_pair_out": "auc"}
    # On the other inputs, these would be past the limit on resamples or take minutes.
    shapes = {
        "loo": (TINY, USUAL, WIDE),
        "leave_pair_out": (TINY, Shape(250, 18)),
        "nested_cv": (TINY, USUAL, Shape(5000, 30)),
    }
    for kind in (method.kind for method in METHODS):
        for shape in shapes.get(kind, (*NARROW, WIDE)):
            yield Work("Methods", kind, shape, method=kind, measure=measures.get(kind))
    for shape in (TINY, USUAL):
        yield Work("Methods", "optimism, two_stage", shape, interval="two_stage")
