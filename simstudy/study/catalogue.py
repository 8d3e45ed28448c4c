"""Everything that a study file can name, in words, from the components themselves."""

import inspect
import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from simstudy.analysis.choices import Choice
from simstudy.components import Component, to_plain
from simstudy.errors import InputError, unknown
from simstudy.figures import FIGURES, Declared, Style
from simstudy.measures import MEASURES
from simstudy.pipelines.pipeline import MODELS, STEPS
from simstudy.populations.clusters import Clusters
from simstudy.populations.correlation import CORRELATIONS
from simstudy.populations.kinds import POPULATIONS
from simstudy.populations.missing import Missing
from simstudy.populations.noise import Noise
from simstudy.populations.predictors import PREDICTORS
from simstudy.populations.shift import Shift
from simstudy.reading import read_toml
from simstudy.reading.datasets import DATASETS
from simstudy.study.experiments import shipped_experiments
from simstudy.study.precision import Precision
from simstudy.study.settings import SampleSize
from simstudy.study.study import Study
from simstudy.validation.intervals import INTERVALS
from simstudy.validation.kinds import METHODS

_KINDS: dict[str, Sequence[type[Component]]] = {
    "populations": POPULATIONS,
    "predictors": PREDICTORS,
    "correlations": CORRELATIONS,
    "models": MODELS,
    "steps": STEPS,
    "methods": METHODS,
    "intervals": INTERVALS,
    "measures": MEASURES,
    "figures": FIGURES,
}
FAMILIES: dict[str, dict[str, type[Component]]] = {
    **{family: {member.kind: member for member in members} for family, members in _KINDS.items()},
    "tables": {
        "study": Study,
        "sample": SampleSize,
        "external": Shift,
        "clusters": Clusters,
        "missing": Missing,
        "noise": Noise,
        "choices": Choice,
        "replications": Precision,
        "style": Style,
    },
}
_WIDTH, _INDENT = 110, 25


def catalogue(wanted: str | None = None) -> str:
    """All of it, or one family, or whatever has that name."""
    sections = {
        "experiments": {name: [read_toml(path).get("title", "")] for name, path in shipped_experiments().items()},
        **{
            family: {name: [_summary_of(member), ", ".join(options_of(member))] for name, member in members.items()}
            for family, members in FAMILIES.items()
        },
        "data": {name: [dataset.url] for name, dataset in DATASETS.items()},
    }
    known = [*sections, *(name for entries in sections.values() for name in entries)]
    if wanted is not None and wanted not in known:
        raise InputError(unknown("family or kind", wanted, known))
    texts = []
    for family, entries in sections.items():
        if shown := {name: lines for name, lines in entries.items() if wanted in (None, family, name)}:
            shared = {"(every figure)": [", ".join(options_of(Declared))]} if family == "figures" else {}
            texts.append("\n".join([family.capitalize(), *(_entry(*each) for each in (shared | shown).items())]))
    return "\n\n".join(texts)


def options_of(member: type[Component]) -> list[str]:
    """Each with its default, and its other choices if they are few. Those of every figure are left to `Declared`."""
    shared = Declared.model_fields if member in FIGURES else {}
    return [_option(field.alias or name, field) for name, field in member.model_fields.items() if name not in shared]


def _option(name: str, field: FieldInfo) -> str:
    choices = [json.dumps(choice) for choice in _choices_in(field.annotation)]
    if field.is_required():
        return f"{name} (required)"
    default = to_plain(field.default, defaults=False)
    if isinstance(default, dict):
        default = default.get("kind")
    if default in (None, "", []):
        return f"{name} ({' or '.join(choices)})" if choices else name
    text = json.dumps(default[0] if isinstance(default, list) and len(default) == 1 else default)
    others = ", ".join(choice for choice in choices if choice != text)
    return f"{name} = {text}{f' (or {others})' * bool(others)}"


def _choices_in(annotation: Any) -> Iterator[object]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    else:
        for inner in get_args(annotation):
            yield from _choices_in(inner)


def _summary_of(member: type[Component]) -> str:
    return " ".join(inspect.cleandoc(member.__doc__ or "").split("\n\n")[0].split())


def _entry(name: str, paragraphs: list[str]) -> str:
    wrapper = textwrap.TextWrapper(_WIDTH - _INDENT, break_on_hyphens=False, break_long_words=False)
    # An option stays with its default.
    lines = [line for text in paragraphs for line in wrapper.wrap(text.replace(" = ", "\0=\0"))]
    return f"  {name:<{_INDENT - 3}} " + f"\n{' ' * _INDENT}".join(lines).replace("\0", " ")
