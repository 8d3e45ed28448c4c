"""A pipeline, as a study file or a pipeline file gives it."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from simstudy.components import Component, one_of
from simstudy.errors import InputError, located
from simstudy.measures import Measure
from simstudy.pipelines.adapters import Adapter, Function
from simstudy.pipelines.formulas import Statsmodels
from simstudy.pipelines.models import OLS, Firth, Fitter, Logistic, Unpenalised
from simstudy.pipelines.penalised import ElasticNet, Lasso, Penalised, Ridge
from simstudy.pipelines.scikit_learn import Sklearn
from simstudy.pipelines.steps import Filter, Impute, Oversample, PredictorStep, Standardise, Step, Undersample
from simstudy.pipelines.stepwise import Stepwise
from simstudy.pipelines.threshold import Threshold
from simstudy.records import Outcome

MODELS: tuple[type[Fitter], ...] = (Logistic, OLS, Firth, Ridge, Lasso, ElasticNet, Sklearn, Statsmodels, Function)
STEPS: tuple[type[Step], ...] = (Impute, Standardise, Filter, Stepwise, Undersample, Oversample, Threshold)


def _adapted(model: object) -> object:
    """Lets a user's estimator, formula or function stand for the model that wraps it."""
    if isinstance(model, str):
        return {"kind": Statsmodels, "formula": model} if "~" in model else model
    if isinstance(model, Component) or (isinstance(model, type) and issubclass(model, Component)):
        return model
    if hasattr(model, "fit"):
        return {"kind": Sklearn, "estimator": model}
    return {"kind": Function, "function": model} if callable(model) else model


class Pipeline(Component):
    steps: tuple[Annotated[Step, one_of("step", *STEPS)], ...] = ()
    model: Annotated[Fitter, one_of("model", *MODELS), BeforeValidator(_adapted)]

    @model_validator(mode="before")
    @classmethod
    def _accept_a_bare_model(cls, value: object) -> object:
        return cls.spelled_out(value)

    @staticmethod
    def spelled_out(value: object) -> object:
        """A model alone stands for the pipeline that holds only it."""
        is_pipeline = isinstance(value, Pipeline) or (isinstance(value, Mapping) and "kind" not in value)
        return value if is_pipeline else {"model": value}

    @model_validator(mode="after")
    def _steps_are_in_order(self) -> Self:
        if sum(isinstance(step, Threshold) for step in self.steps) > 1:
            raise InputError("threshold is listed twice. Remove one.")
        earlier: list[str] = []
        for step in self.steps:
            if isinstance(step, Impute) and earlier:
                raise InputError(f"impute comes after {earlier[0]}, which needs complete data. Put impute first.")
            if isinstance(step, Filter) and step.by == "variance" and Standardise.kind in earlier:
                raise InputError("after standardise, all variances are equal. Put the filter by variance before it.")
            earlier += [step.kind] * isinstance(step, PredictorStep)
        return self

    @property
    def threshold(self) -> Threshold | None:
        return next((step for step in self.steps if isinstance(step, Threshold)), None)

    @property
    def is_frozen(self) -> bool:
        """Whether anything is decided on the whole sample."""
        return any(getattr(part, "frozen", False) for part in (*self.steps, self.model))

    @property
    def searches(self) -> bool:
        """Whether one fit takes many: on inner folds, or in stepwise selection."""
        is_tuned = isinstance(self.model, Penalised) and self.model.penalty is None
        selects = any(isinstance(step, Stepwise) for step in self.steps)
        return is_tuned or selects or bool(self.threshold and self.threshold.folds)

    @property
    def runs_users_code(self) -> bool:
        return isinstance(self.model, Adapter)

    @property
    def _takes_missing(self) -> bool:
        first = next((step for step in self.steps if isinstance(step, PredictorStep)), None)
        return self.model.takes_missing if first is None else isinstance(first, Impute)

    def suits(self, measure: Measure) -> bool:
        return self.model.gives_risks or not measure.needs_risks

    def check_missing(self, missing: str, *, is_simulated: bool = False) -> None:
        """`missing` says where a predictor has no value, if one has none."""
        if missing and not self._takes_missing:
            remedy = "Add" if is_simulated else "Fill them in, leave out those rows or the column, or add"
            raise InputError(f"{missing}. {remedy} an impute step.")

    def check(self, outcome: Outcome, p: int, *, rows: int | None = None) -> None:
        """Refuse data that the pipeline cannot take. Given `rows`, also an unpenalised fit that has too few."""
        for position, step in enumerate(self.steps):
            with located(f"steps.{position}"):
                if isinstance(step, Stepwise) and step.direction == "backward":
                    _require_more_rows("backward selection", rows, p, 'Use direction = "forward"')
                p = step.check(outcome, p)
        if isinstance(self.model, Unpenalised):
            _require_more_rows(self.model.kind, rows, p, "Use a penalised model (ridge, lasso or elastic_net)")
        self.model.check(outcome, p)


def _require_more_rows(what: str, rows: int | None, p: int, remedy: str) -> None:
    if rows is not None and p >= rows:
        raise InputError(
            f"{what} cannot be fitted to {rows:,} rows with {p:,} predictors. {remedy}, "
            "or keep fewer predictors with a filter step."
        )
