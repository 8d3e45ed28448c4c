"""Write a file atomically, so that it is complete or absent whenever the process or the machine stops."""

import errno
import os
import re
import uuid
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from simstudy.errors import InputError, Stopped

# Text, bytes, or a function that writes to a binary file.
Content = str | bytes | Callable[[BinaryIO], object]

# Readers of a Parquet directory skip names that start with a dot.
_TEMPORARY_NAME = re.compile(r"\.simstudy-[0-9a-f]{32}\.tmp")


@contextmanager
def convert_write_errors(path: Path) -> Iterator[None]:
    """Convert an OSError into a `Stopped` that names `path`, the cause and its remedy."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            remedy = "Free some disk space."
        elif isinstance(error, PermissionError) or error.errno == errno.EBUSY:
            # Windows reports a file that is open in another program as a permission error.
            remedy = "If it is open in another program, such as Excel, close it. Otherwise check its permissions."
        else:
            remedy = "Check the path and its file system."
        raise Stopped(f"cannot write {path} ({error.strerror or error}). {remedy}") from error


@contextmanager
def stage_file(path: Path, content: Content) -> Iterator[Path]:
    """Write `content` to a new temporary file beside `path`, and delete that on exit unless it was renamed."""
    temporary_path = path.with_name(f".simstudy-{uuid.uuid4().hex}.tmp")
    try:
        with convert_write_errors(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary_path.open("xb") as file:
                if callable(content):
                    content(file)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        yield temporary_path
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_atomic(path: Path, content: Content) -> None:
    with stage_file(path, content) as temporary_path, convert_write_errors(path):
        temporary_path.replace(path)


def remove_temporary_files(directory: Path) -> None:
    """Delete the temporary files that a killed process has left in `directory`."""
    for path in directory.glob(".simstudy-*"):
        if _TEMPORARY_NAME.fullmatch(path.name):
            with suppress(OSError):
                path.unlink()


def resolve_output_directory(path: str | os.PathLike[str]) -> Path:
    """Return the absolute `path`, or raise InputError if it cannot be a directory."""
    directory = Path(path).absolute()
    try:
        ancestor = next(candidate for candidate in (directory, *directory.parents) if candidate.exists())
        # The file system checks the length of a name only inside a directory that exists.
        for name in directory.relative_to(ancestor).parts:
            (ancestor / name).exists()
    except OSError as error:
        raise InputError(f"{path} cannot be an output directory ({error.strerror}). Choose another (--out).") from None
    if not ancestor.is_dir():
        raise InputError(f"{path} cannot be an output directory, since {ancestor} is a file. Choose another (--out).")
    return directory


def unused_name(label: str, used: Container[str]) -> str:
    """Return a file name for `label` that is not in `used`. A label can be any text, so two can give one name."""
    name = re.sub(r"[^\w-]+", "_", label).lower()[:80]
    while name in used:
        name += "_"
    return name
