"""Find a class or function that a study names, in an installed package or in a file beside the study."""

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from simstudy.errors import InputError, described
from simstudy.user_code import isolate_user_code


def users_object(reference: object, context: dict[str, Any] | None) -> Any:
    """What "module.name" or "module:name" stands for. Anything but text stands for itself.

    `context` has the study's folder, and remembers what was found, so that a file runs once for all scenarios.
    """
    if not isinstance(reference, str):
        return reference
    context = {} if context is None else context
    found, folder = context.setdefault("code", {}), Path(context.get("folder", "")).absolute()
    if reference not in found:
        name = reference.replace(".py:", ":")
        try:
            with isolate_user_code(), _importing_from(folder, name.replace(":", ".").split(".")[0]):
                found[reference] = pkgutil.resolve_name(name)
        except Exception as error:
            raise InputError(
                f"could not load {reference!r} ({described(error)}). Give it as module:name, of an installed "
                f"module or of a Python file in {folder}."
            ) from error
    return found[reference]


@contextmanager
def _importing_from(folder: Path, top: str) -> Iterator[None]:
    """Imports the folder's modules afresh, and forgets them afterwards.

    So an edit is always seen, and two studies can each have a `models.py`. It also makes joblib send their code to
    the workers, which could not import it.
    """
    if not ((folder / f"{top}.py").is_file() or (folder / top / "__init__.py").is_file()):
        yield
        return
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == top}
    known, writes_no_bytecode = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    # Cached bytecode would hide an edit made within the same second.
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        sys.dont_write_bytecode = writes_no_bytecode
        for name in set(sys.modules) - known:
            if _is_from(folder / name.split(".")[0], sys.modules[name]):
                del sys.modules[name]
        sys.modules.update(hidden)


def _is_from(stem: Path, module: ModuleType) -> bool:
    path = Path(getattr(module, "__file__", None) or "")
    return path == stem.with_suffix(".py") or path.is_relative_to(stem)
