"""The names that a run's figures and tables give to its labels."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from simstudy.analysis import Glossary
from simstudy.analysis.glossary import Best
from simstudy.components import is_built_in
from simstudy.measures import MEASURES_BY_KIND, Measure
from simstudy.report.account import own_class
from simstudy.study.manifest import Manifest
from simstudy.validation.auto import Auto
from simstudy.validation.intervals import INTERVALS
from simstudy.validation.kinds import METHODS

_METHODS_BY_KIND = {method.kind: method for method in METHODS}
_INTERVALS_BY_KIND = {interval.kind: interval for interval in INTERVALS}


def _flattened(names: Any) -> Any:
    """TOML reads a dotted key without quotes as nested tables."""
    if not isinstance(names, Mapping):
        return names
    inner = {str(name): _flattened(text) for name, text in names.items()}
    return {
        f"{name}{rest and f'.{rest}'}": text
        for name, own in inner.items()
        for rest, text in (own.items() if isinstance(own, dict) else [("", own)])
    }


Names = Annotated[dict[str, str], BeforeValidator(_flattened)]


def meaning_of(measure: Measure | type[Measure]) -> dict[str, Any]:
    """For the manifest, since a user's measure cannot be asked later."""
    best: Best = measure.better or measure.ideal
    # A title that a user's class inherits is that of another measure.
    is_its_own = isinstance(measure, type) or is_built_in(measure) or "title" in vars(type(measure))
    return {"title": measure.title if is_its_own else "", "best": best}


def glossary_of(manifest: Manifest) -> Glossary:
    """A label stays as the user wrote it, unless it is a mere kind, or [names] has a text for it."""
    study = manifest["study"]
    methods, measures = (_constant_options(study["scenarios"], family) for family in ("methods", "measures"))
    titles: dict[str, dict[str, str]] = {"pipeline": {}, "method": {}, "measure": {}, "key": {}}
    best = {}
    for label, options in measures.items():
        built_in = MEASURES_BY_KIND.get(options.get("kind", ""))
        meaning = study.get("measures", {}).get(label) or (meaning_of(built_in) if built_in else {"best": None})
        best[label] = meaning["best"]
        if meaning.get("title") and label == options.get("kind"):
            threshold = f" at {options['threshold']:g}" if "threshold" in options else ""
            titles["measure"][label] = meaning["title"] + threshold
    for label, options in methods.items():
        if label == options.get("kind") and label in _METHODS_BY_KIND:
            titles["method"][label] = _title_of_method(options)
    pipelines = {label for each in study["scenarios"] for label in each["pipelines"]} | {*study.get("choices", ())}
    for label, text in study.get("names", {}).items():
        families = [
            family
            for family, own in (("pipeline", pipelines), ("method", methods), ("measure", measures))
            if label in own
        ]
        for family in families or ["key"]:
            titles[family][label] = text
    kinds = {label: (options.get("kind", ""), _variant_of(options)) for label, options in methods.items()}
    return Glossary(names=titles, best=best, kinds=kinds, level=study.get("level"))


def _constant_options(scenarios: list[dict[str, Any]], family: str) -> dict[str, dict[str, Any]]:
    """By label, those that are the same in every scenario. A method of the user's own class has none."""
    found: dict[str, dict[str, Any]] = {}
    for scenario in scenarios:
        for label, options in scenario[family].items():
            own = {} if family == "methods" and own_class(scenario, f"methods.{label}") else options
            found[label] = {name: value for name, value in found.get(label, own).items() if own.get(name) == value}
    return found


def _title_of_method(options: Mapping[str, Any]) -> str:
    title = _METHODS_BY_KIND[options["kind"]].title
    if {"folds", "repeats"} <= options.keys() and options["kind"] != Auto.kind:
        repeats = f"{options['repeats']} × " * (options["repeats"] > 1)
        title = f"{repeats}{options['folds']}-fold {title[0].lower()}{title[1:]}"
    details = [
        "test" in options and f"{100 * options['test']:.4g}% held out",
        "test" in options and options.get("repeats", 1) > 1 and f"{options['repeats']} times",
        options.get("best_of", 1) > 1 and f"best of {options['best_of']}",
        options.get("rows") == "drawn" and "on the rows drawn",
        options.get("by") == "row" and "by row",
        "interval" in options and _INTERVALS_BY_KIND[options["interval"]["kind"]].title,
    ]
    return ", ".join([title, *(each for each in details if isinstance(each, str))])


def _variant_of(options: Mapping[str, Any]) -> int:
    """0 with its kind's defaults, 1 if it is only repeated, and else 2. Resamples and intervals do not count."""
    fields = _METHODS_BY_KIND[options["kind"]].model_fields if options.get("kind") in _METHODS_BY_KIND else {}
    changed = (name for name in fields.keys() & options.keys() if options[name] not in (fields[name].default, "group"))
    return max(({"resamples": 0, "n": 0, "interval": 0, "repeats": 1}.get(name, 2) for name in changed), default=0)
