"""Give new figures to a run whose rows this installation cannot extend."""

from collections.abc import Sequence
from typing import Any

from simstudy.components import to_plain
from simstudy.study.completeness import describe_missing_rows
from simstudy.study.continuation import remove_table_paths
from simstudy.study.manifest import PRESENTATION_KEYS, Manifest
from simstudy.study.run_directory import StoredRun
from simstudy.study.scenario import Scenario


def has_all_rows(stored: StoredRun, manifest: Manifest, scenarios: Sequence[Scenario]) -> bool:
    """Return whether `stored` is a complete run of the design in `manifest`."""
    stored_study, study = stored.manifest["study"], manifest["study"]
    return (
        not stored.invalid_partitions
        and not describe_missing_rows(stored.manifest, stored.partitions)
        and all(stored_study[key] == study[key] for key in ("seed", "level", "replications"))
        and len(stored_study["scenarios"]) == len(scenarios)
        and all(map(_is_same_scenario, stored_study["scenarios"], study["scenarios"], scenarios))
    )


def replace_presentation(stored: Manifest, manifest: Manifest) -> Manifest:
    """Return `stored`, in its own format, with the title, figures and names of `manifest`."""
    return stored | {"study": stored["study"] | {key: manifest["study"][key] for key in PRESENTATION_KEYS}}


def _is_same_scenario(stored: dict[str, Any], config: dict[str, Any], scenario: Scenario) -> bool:
    """Compare two configurations. An option that the stored release did not have must be at its default."""
    non_default_options = {
        "pipelines": to_plain(scenario.pipelines, defaults=False),
        "methods": to_plain(scenario.comparison.methods, defaults=False),
        "measures": to_plain(scenario.comparison.measures, defaults=False),
    }
    stored_options = {key: stored[key] for key in (*non_default_options, "data", "external") if key in stored}
    return (
        all(stored[key] == config[key] for key in ("varied", "samples"))
        and stored.get("redraw", True) == config["redraw"]
        and (stored.get("external") is None) == (config["external"] is None)
        and stored["population"].get("test_cases") in (None, config["population"].get("test_cases"))
        and _contains(remove_table_paths(config), remove_table_paths(stored_options))
        and _contains(stored, non_default_options)
    )


def _contains(config: Any, subset: Any) -> bool:
    if isinstance(config, dict) and isinstance(subset, dict):
        return all(key in config and _contains(config[key], value) for key, value in subset.items())
    if isinstance(config, list) and isinstance(subset, list):
        return len(config) == len(subset) and all(map(_contains, config, subset))
    return bool(config == subset)
