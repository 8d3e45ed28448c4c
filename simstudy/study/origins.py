"""Where code comes from: the user's files, or a released package."""

import functools
import importlib.metadata
import json
import os
import sys
from pathlib import Path
from types import ModuleType


def is_own_module(module: ModuleType) -> bool:
    values = vars(module)
    if location := values.get("__file__") or next(iter(values.get("__path__", ())), None):
        return is_own_file(location)
    return module.__name__ == "__main__"


@functools.cache
def is_own_file(name: str) -> bool:
    """Any but those of Python, of simstudy and of released packages, whose version says what they hold."""
    if name.startswith("<"):
        return not name.startswith("<frozen")
    path = Path(name).resolve()
    for site in (folder for folder in path.parents if folder.name in ("site-packages", "dist-packages")):
        package = path.relative_to(site).parts[0]
        return package != "simstudy" and package in _installed_from_source(site)
    return not any(path.is_relative_to(Path(file).resolve().parent) for file in (os.__file__, Path(__file__).parent))


@functools.cache
def _installed_from_source(site: Path) -> set[str]:
    """Return the packages installed from a directory or a repository, which change without their version.

    A wheel or a source archive is a release. conda records the directory in which it built a release.
    """
    return {
        file.parts[0]
        for distribution in importlib.metadata.distributions(path=[str(site)])
        if {"dir_info", "vcs_info"} & json.loads(distribution.read_text("direct_url.json") or "{}").keys()
        and "conda" not in (distribution.read_text("INSTALLER") or "")
        for file in distribution.files or ()
    }


@functools.cache
def version_of(package: str) -> str:
    if package in sys.modules and (stated := vars(sys.modules[package]).get("__version__")):
        return str(stated)
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""
