"""The manifest of a run: its resolved study, the package versions, and the partitions that it has stored."""

import hashlib
import json
import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from simstudy.study.parts import Cell

Manifest = dict[str, Any]

FORMAT_VERSION = 6
FIRST_FORMAT_WITH_CHECKSUMS = 6
# The keys of a study that change no estimate.
PRESENTATION_KEYS = ("title", "aim", "style", "figures", "names", "choices")
_PACKAGES = ("simstudy", "numpy", "scipy", "numba", "pandas", "pyarrow", "scikit-learn", "statsmodels")


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}}


def manifest_of(study: Mapping[str, Any]) -> Manifest:
    manifest = {
        "format_version": FORMAT_VERSION,
        "versions": versions(),
        "earlier_versions": [],
        "finished": False,
        "study": study,
    }
    # As it will be read back, for comparing.
    return dict(json.loads(json.dumps(manifest, skipkeys=True)))


def encode_manifest(manifest: Manifest) -> str:
    if manifest["format_version"] >= FIRST_FORMAT_WITH_CHECKSUMS:
        manifest = {**manifest, "checksum": _compute_checksum(manifest)}
    return f"{json.dumps(manifest, indent=1)}\n"


def decode_manifest(content: bytes) -> Manifest:
    """Parse a manifest, or raise ValueError with the reason why `content` is not one that this release can open."""
    try:
        manifest = json.loads(content)
    except ValueError:
        raise ValueError("it is truncated or damaged, and is not valid JSON") from None
    try:
        if manifest["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"it has format_version={manifest['format_version']} and was written by a later simstudy "
                f"({manifest['versions']['simstudy']}). Upgrade to open it, unless it is damaged"
            )
        if "checksum" in manifest or manifest["format_version"] >= FIRST_FORMAT_WITH_CHECKSUMS:
            if manifest.pop("checksum", None) != _compute_checksum(manifest):
                raise ValueError("it is damaged or was edited: its checksum does not match its content")
        elif not (manifest["versions"]["simstudy"] and prefixes_of(manifest)):
            raise KeyError("scenarios")
    except (KeyError, TypeError):
        raise ValueError("it is not the manifest of a run") from None
    return dict(manifest)


def prefixes_of(manifest: Manifest) -> dict[Cell, str]:
    """How the names of each cell's parts start. Until format 3 that followed from the cell's place."""
    return {
        Cell(number, pipeline): scenario["parts"][pipeline] if "parts" in scenario else f"{number:05}-{place:03}"
        for number, scenario in enumerate(manifest["study"]["scenarios"])
        for place, pipeline in enumerate(scenario["pipelines"])
    }


def varied_of(scenario: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no NaN, which stands where a key does not apply."""
    return {key: math.nan if value is None else value for key, value in scenario["varied"].items()}


def _compute_checksum(manifest: Manifest) -> str:
    """Return a digest of the parsed content, which indentation and line endings do not change."""
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()[:16]
