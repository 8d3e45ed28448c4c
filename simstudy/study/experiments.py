"""The shipped experiments, and the findings that the titles of their figures state."""

import functools
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simstudy.study.manifest import PRESENTATION_KEYS


def shipped_experiments() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel has them inside the package, and a checkout beside it.
    directory = package / "experiments" if (package / "experiments").is_dir() else package.parent / "experiments"
    return {path.stem: path for path in sorted(directory.glob("[!.]*.toml"))}


def is_unsupported_finding(title: str, settings: Mapping[str, Any] | None) -> bool:
    """Return whether `title` states the finding of a shipped experiment whose design is not that of `settings`.

    `settings` are the keys of a study as it was given, or None for a run that cannot support any finding.
    """
    design = _load_designs_by_title().get(title)
    return design is not None and (settings is None or _get_design(settings) != design)


@functools.cache
def _load_designs_by_title() -> dict[str, dict[str, Any]]:
    experiments = (tomllib.loads(path.read_text("utf-8")) for path in shipped_experiments().values())
    return {
        figure["title"]: _get_design(settings)
        for settings in experiments
        for figure in settings.get("figures", ())
        if "title" in figure
    }


def _get_design(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {"seed": 1} | {key: value for key, value in settings.items() if key not in PRESENTATION_KEYS}
