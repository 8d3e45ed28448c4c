"""Dotted keys such as "sample.n": set one in a study's settings, or look one up."""

from collections.abc import Mapping, Sequence
from typing import Any

from simstudy.components import Component, by_label
from simstudy.errors import InputError, unknown
from simstudy.pipelines import Pipeline
from simstudy.populations import Generator


def path_of(key: str) -> list[str]:
    # A term can hold a number with a decimal point.
    head, terms, term = key.partition(".terms.")
    return [*head.split("."), *(["terms", term] if terms else [])]


def value_at(node: object, path: list[str]) -> object:
    """In checked settings. None where they have no such option."""
    for name in path:
        if isinstance(node, tuple):
            place = _places(node).get(name)
            node = None if place is None else node[place]
        elif isinstance(node, Generator) and name in (node.params or {}):
            node = (node.params or {})[name]
        elif isinstance(node, Pipeline) and name not in Pipeline.model_fields:
            node = getattr(node.model, name, None)
        else:
            node = node.get(name) if isinstance(node, Mapping) else getattr(node, name, None)
    return node


def with_value(node: object, path: list[str], value: object) -> object:
    name, *rest = path
    if isinstance(node, list | tuple):
        if (place := _places(node).get(name)) is None:
            raise InputError(unknown("entry", name, _places(node)))
        return [*node[:place], with_value(node[place], rest, value) if rest else value, *node[place + 1 :]]
    table = _as_table(node)
    if not rest:
        return {**table, name: value}
    child = table.get(name)
    if name in ("pipelines", "methods"):
        child = _as_table(by_label(child))
        if rest[0] not in child:
            raise InputError(unknown("label", rest[0], child))
        if name == "pipelines" and rest[1:2] in (["model"], ["steps"]):
            child[rest[0]] = Pipeline.spelled_out(child[rest[0]])
    return {**table, name: with_value(child, rest, value)}


def _places(entries: Sequence[object]) -> dict[str, int]:
    """An entry of a list, such as a step, goes by its position from 0, or by its kind if no other has that."""
    kinds = [each.get("kind") if isinstance(each, Mapping) else getattr(each, "kind", each) for each in entries]
    places = {kind: place for place, kind in enumerate(kinds) if isinstance(kind, str) and kinds.count(kind) == 1}
    return places | {str(place): place for place in range(len(entries))}


def _as_table(node: object) -> dict[str, Any]:
    """Any way of giving a component, as a table in which an option can be set."""
    if isinstance(node, Component):
        options = {name: getattr(node, name) for name in node.model_fields_set}
        return {"kind": type(node), **options} if node.kind else options
    if isinstance(node, Mapping):
        return dict(node)
    if node is None or isinstance(node, str):
        return {"kind": node} if node else {}
    raise InputError(f"{node!r} has no options to vary. Shorten the key.")
