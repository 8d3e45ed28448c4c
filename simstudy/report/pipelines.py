"""Pipelines in words."""

from collections.abc import Iterator

from simstudy.report.account import Plain, own_class
from simstudy.report.prose import Sentence, code_name, named, say, with_options

_PLAIN_MODELS = {
    "logistic": "logistic regression, fitted by maximum likelihood",
    "firth": "logistic regression with Firth's penalty [@firth]",
    "ols": "linear regression, fitted by least squares",
}
_PENALISED = {"ridge": "ridge regression", "lasso": "the lasso", "elastic_net": "the elastic net"}
_FROZEN = "once on the whole sample, and not again in each resample"


def of_pipeline(scenario: Plain, label: str) -> Iterator[Sentence]:
    plain = scenario["pipelines"][label]
    for position, step in enumerate(plain["steps"]):
        pattern, values = _of_step(step, is_own=own_class(scenario, f"pipelines.{label}.steps.{position}"))
        yield Sentence(f"{pattern}{f'; this was decided {_FROZEN}' * step.get('frozen', False)}.", values)
    yield from _of_model(plain["model"], is_own=own_class(scenario, f"pipelines.{label}.model"))


def _of_step(step: Plain, *, is_own: bool) -> Sentence:
    """Without its full stop."""
    match "" if is_own else step.get("kind"):
        case "impute":
            return say(
                "A missing number was replaced by the {}, and a missing category by the most frequent", step["by"]
            )
        case "standardise":
            return say("Predictors were standardised")
        case "filter":
            by = "variance" if step["by"] == "variance" else "absolute correlation with the outcome"
            return say("A filter kept the {} predictors with the largest {}", step["keep"], by)
        case "stepwise":
            rule = step["rule"].upper() if isinstance(step["rule"], str) else f"tests at the {step['rule']:g} level"
            return say("Predictors were chosen by {} stepwise selection with {}", step["direction"], rule)
        case "undersample":
            return say(
                "Rows of the larger class were dropped at random, to a ratio of smaller to larger of {}", step["ratio"]
            )
        case "oversample":
            return say(
                "Rows of the smaller class were copied at random, to a ratio of smaller to larger of {}", step["ratio"]
            )
        case "threshold":
            aim = "the largest Youden index" if step["by"] == "youden" else "the fewest errors"
            on = f"{step['folds']}-fold cross-validated predictions" if "folds" in step else "the training rows"
            return say("The threshold for a positive call was tuned for {} on {}", aim, on)
    return say("The study's own step {} was applied", named(step))


def _of_model(model: Plain, *, is_own: bool) -> Iterator[Sentence]:
    kind = "" if is_own else model.get("kind", "")
    if kind in _PLAIN_MODELS:
        yield say(f"The model was {_PLAIN_MODELS[kind]}.")
    elif kind in _PENALISED:
        yield say(f"The model was {_PENALISED[kind]} on standardised predictors, with glmnet's objective [@friedman].")
        if kind == "elastic_net":
            yield say("The lasso's share of the penalty was {}.", model["l1_ratio"])
        yield from _of_penalty(model)
    elif kind == "statsmodels":
        yield say("The model was a regression with the formula {}, fitted by maximum likelihood.", model["formula"])
    elif kind in ("sklearn", "function"):
        what, name = ("scikit-learn estimator", "estimator") if kind == "sklearn" else ("study's own function", kind)
        yield say(f"The model was the {what} {{}}.", f"{code_name(model[name])}{with_options(model.get('params'))}")
        if model.get("copies") == "apart":
            yield say("Its inner folds could separate the copies of a subject and the rows of a group.")
    else:
        yield say("The model was the study's own, {}.", named(model))


def _of_penalty(model: Plain) -> Iterator[Sentence]:
    if "penalty" in model:
        yield say("The penalty was {}.", model["penalty"])
        return
    rule = "with the least deviance" if model["rule"] == "best" else "by the one-standard-error rule"
    when = f"; this was decided {_FROZEN}" * model["frozen"]
    yield say(
        f"Of {{}} penalties, one was chosen {{}} in {{}}-fold inner cross-validation{when}.",
        model["grid"],
        rule,
        model["folds"],
    )
    if not model["frozen"]:
        copies = "shared an inner fold" if model["copies"] == "together" else "were dealt to the inner folds singly"
        yield say("A subject's copies in a resample {}.", copies)
