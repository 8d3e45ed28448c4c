"""Which rows of a stored run are rows of a study, and for the others, what has changed."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from simstudy.errors import listing
from simstudy.study.fingerprint import VERSION_OF
from simstudy.study.manifest import Manifest
from simstudy.study.parts import Cell, Part

# A scenario, as a manifest has it.
Described = Mapping[str, Any]
_SOURCES = ("population", "external")


class Change(NamedTuple):
    # Completes "it holds a run in which".
    text: str
    remedy: str = "Undo that"


class Match(NamedTuple):
    # The study's scenario that has the same samples and truths, if one has.
    scenario: int | None
    # By a component's place, such as "methods.cv".
    changes: dict[str, Change]


def find_version_change(stored: Manifest, new: Manifest) -> Change | None:
    """Return the difference in versions, if any, that keeps this installation from adding rows to `stored`."""
    stored_versions, versions = stored["versions"], new["versions"]
    release = stored_versions["simstudy"]
    if release != versions["simstudy"] or stored["format_version"] != new["format_version"]:
        text = f"{VERSION_OF}simstudy is {release}, whose numbers may differ from those of {versions['simstudy']}"
        return Change(text, f"Install that version (simstudy {release}) to add rows")
    # Its random streams may change with a feature release.
    if stored_versions["numpy"].split(".")[:2] != versions["numpy"].split(".")[:2]:
        text = f"{VERSION_OF}numpy is {stored_versions['numpy']}, not {versions['numpy']}"
        return Change(text, "Install that version to add rows")
    return None


def general_change(stored: Manifest, new: Manifest) -> Change | None:
    """One that touches every row."""
    if change := find_version_change(stored, new):
        return change
    before, after = ({key: each["study"][key] for key in ("seed", "level")} for each in (stored, new))
    return Change(difference) if (difference := _first_difference(before, after)) else None


def matches(stored: Manifest, parts: Sequence[Part], new: Manifest) -> dict[int, Match]:
    """For each stored scenario that has rows. Its place, and how its settings were written, do not matter."""
    held: dict[int, dict[str, None]] = defaultdict(dict)
    olds: dict[int, Described] = {}
    for part in parts:
        held[part.cell.scenario] |= dict.fromkeys(places_of(part.cell.pipeline, *part.pairs))
        epv = None if part.sizes[2] != part.sizes[2] else part.sizes[2]
        olds[part.cell.scenario] = {**stored["study"]["scenarios"][part.cell.scenario], "epv": epv}
    news: list[Described] = new["study"]["scenarios"]
    shared = [key for key in stored["study"]["scenarios"][0]["varied"] if key in news[0]["varied"]]

    def shown(scenario: Described) -> tuple[Any, ...]:
        return tuple(scenario["varied"][key] for key in shared)

    by_source, by_both, by_shown = defaultdict(list), defaultdict(list), defaultdict(list)
    for number, scenario in enumerate(news):
        source = _source(scenario)
        by_source[source].append(number)
        by_both[source, shown(scenario)].append(number)
        by_shown[shown(scenario)].append(number)

    found: dict[int, Match] = {}
    taken: set[int | None] = set()
    # Those that are shown alike go first, since scenarios can differ in nothing but their names.
    for is_shown_alike, is_whole in ((True, True), (False, True), (True, False)):
        for number, old in ((number, old) for number, old in olds.items() if number not in found):
            candidates = by_both[_source(old), shown(old)] if is_shown_alike else by_source[_source(old)]
            tried = (Match(each, dict(_changes(old, news[each], held[number]))) for each in candidates)
            free = (match for match in tried if match.scenario not in taken)
            if is_whole:
                best = next((match for match in free if not match.changes), None)
            else:
                best = min(free, key=lambda match: len(match.changes), default=None)
            if best is not None:
                found[number] = best
                taken.add(best.scenario)
    for number, old in ((number, old) for number, old in olds.items() if number not in found):
        alike = next((news[each] for each in by_shown[shown(old)] if each not in taken), None)
        found[number] = Match(None, {"": _source_change(old, alike)})
    return dict(sorted(found.items()))


def first_change(stored: Manifest, new: Manifest) -> Change | None:
    """Between two descriptions of the very same settings."""
    if change := general_change(stored, new):
        return change
    for old, now in zip(stored["study"]["scenarios"], new["study"]["scenarios"], strict=True):
        if _source(old) != _source(now):
            return _source_change(old, now)
        paths = dict.fromkeys(path for label in old["pipelines"] for path in places_of(label))
        if changes := list(_changes(old, now, paths)):
            return changes[0][1]
    return None


def places_of(pipeline: str, *pairs: tuple[str, str]) -> Iterator[str]:
    yield from (*_SOURCES, f"pipelines.{pipeline}")
    for method, measure in pairs:
        yield from (f"methods.{method}", f"measures.{measure}")


def usable(parts: Sequence[Part], found: Mapping[int, Match]) -> Iterator[tuple[Part, Cell, set[tuple[str, str]]]]:
    """Each stored part of which the study has rows, with its cell there and the pairs of those rows."""
    for part in parts:
        scenario, changes = found[part.cell.scenario]
        pairs = {pair for pair in part.pairs if changes.keys().isdisjoint(places_of(part.cell.pipeline, pair))}
        if scenario is not None and pairs:
            yield part, Cell(scenario, part.cell.pipeline), pairs


def _source(scenario: Described) -> str:
    """All that decides its samples and their truths."""
    options = [scenario[key] for key in ("samples", "epv", "redraw")]
    tests = [scenario["population"].get("test_cases"), remove_table_paths(scenario["external"])]
    return json.dumps([options, tests, scenario["data"]], sort_keys=True)


def _source_change(old: Described, new: Described | None) -> Change:
    if new is None:
        settings = ", ".join(f"{key} = {value}" for key, value in old["varied"].items() if value not in (None, ""))
        return Change(f"a scenario has {settings or 'settings'}, which this study lacks", "Keep it beside the new ones")

    def options(scenario: Described) -> dict[str, Any]:
        return {path: remove_table_paths(scenario[path]) for path in _SOURCES}

    def sizes(scenario: Described) -> dict[str, Any]:
        counts = {key: scenario["samples"][key] for key in ("n", "events")}
        return {"sample": counts | {key: scenario[key] for key in ("redraw", "epv")}}

    def data(scenario: Described, place: str) -> object:
        # A generator is known by a sample of the scenario's size.
        return scenario["data"].get(place) if "data" in json.dumps(scenario[place]) or is_same_size else None

    is_same_size = sizes(old) == sizes(new)
    texts = [
        *(_code_change(old, new, place) for place in _SOURCES if options(old) == options(new)),
        _first_difference(_without_checksum(options(old)), _without_checksum(options(new))),
        *(f"{place} had other data" for place in _SOURCES if data(old, place) != data(new, place)),
        _first_difference(sizes(old), sizes(new)),
    ]
    return Change(next(filter(None, texts), "the population had other data"))


def _changes(old: Described, new: Described, places: Mapping[str, None]) -> Iterator[tuple[str, Change]]:
    for place in places:
        family, _, label = place.partition(".")
        if place in _SOURCES:
            if text := _code_change(old, new, place):
                yield place, Change(text)
        elif label not in new[family]:
            yield place, Change(f"there is {place}, which this study lacks", "Put it back")
        elif text := _first_difference(old[family][label], new[family][label], place) or _code_change(old, new, place):
            yield place, Change(text, "Undo that and give the new one a label of its own")


def _code_change(old: Described, new: Described, place: str) -> str | None:
    """Compare what both fingerprints reach. Running code can make it reach more, as by filling a cache."""
    before, after = old["code"].get(place, {}), new["code"].get(place, {})
    changed_names = [name for name in before if after.get(name, before[name]) != before[name]]
    for name in changed_names:
        if name.startswith(VERSION_OF):
            return f"{name}, which {place} uses, is {before[name]}, not {after[name]}"
    if changed_names or bool(before) != bool(after):
        return f"your own code of {place} was different" + (f" (in {listing(changed_names)})" if changed_names else "")
    return None


def remove_table_paths(options: Any) -> Any:
    """A table is known by its values, so it may move."""
    if not isinstance(options, dict):
        return options
    is_table = options.get("kind") in ("cohort", "real")
    return {key: "" if is_table and key == "data" else remove_table_paths(value) for key, value in options.items()}


def _without_checksum(options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "external": options["external"] and {**options["external"], "checksum": ""}}


def _first_difference(stored: Any, new: Any, path: str = "") -> str | None:
    if isinstance(stored, list) and isinstance(new, list) and len(stored) == len(new):
        stored, new = dict(enumerate(stored)), dict(enumerate(new))
    if isinstance(stored, dict) and isinstance(new, dict):
        inside = ((stored.get(key), new.get(key), f"{path}.{key}".removeprefix(".")) for key in stored | new)
        return next(filter(None, (_first_difference(*each) for each in inside)), None)
    before, after = (
        "unset" if each is None else each if isinstance(each, str) else json.dumps(each) for each in (stored, new)
    )
    return None if before == after and type(stored) is type(new) else f"{path} is {before}, not {after}"
