"""The directory of a run. Files appear in it atomically, and no stored estimate is ever changed or deleted."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, SoftFileLock, Timeout

from simstudy import checksums
from simstudy.errors import InputError, note
from simstudy.study.manifest import Manifest, decode_manifest, encode_manifest, prefixes_of
from simstudy.study.parts import InvalidPartition, Part, refuse_repeats
from simstudy.writing import convert_write_errors, remove_temporary_files, write_atomic

_PARTITION_NAME = re.compile(r"(?P<prefix>[\d-]+)-\d{8}(_[0-9a-f]{8})?\.parquet")
# How NFS without a lock daemon, and Lustre without the flock option, refuse a lock.
_LOCK_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class StoredRun(NamedTuple):
    manifest: Manifest
    partitions: list[Part]
    invalid_partitions: list[InvalidPartition]


@dataclass(frozen=True)
class RunDirectory:
    # Absolute, since users' code may change the working directory.
    path: Path

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the directory for one run. If that stores nothing, what was created for the lock is removed."""
        lock_path = self.path / ".lock"
        created_paths = list(takewhile(lambda path: not path.exists(), (lock_path, *lock_path.parents)))
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(lock_path, timeout=0, fallback_to_soft=False))
                except OSError as error:
                    if error.errno not in _LOCK_UNSUPPORTED:
                        raise
                    stack.enter_context(SoftFileLock(self.path / ".simstudy-lock", timeout=0))
            except Timeout as error:
                message = f"another run is using {self.path}. Wait, or choose another directory (--out)."
                if Path(error.lock_file) != lock_path:
                    message += f" If that run was killed, delete {error.lock_file}."
                raise InputError(message) from None
            except OSError as error:
                raise InputError(f"cannot write to {self.path} ({error.strerror}). Choose another (--out).") from None
            try:
                yield
            finally:
                stack.close()
                if not self._backup_path.exists():
                    with suppress(OSError):
                        for path in created_paths:
                            if path == lock_path:
                                path.unlink(missing_ok=True)
                            else:
                                path.rmdir()

    @property
    def is_run(self) -> bool:
        """Whether the directory has a manifest or partitions, which may be damaged."""
        return self._manifest_path.exists() or any(_PARTITION_NAME.fullmatch(path.name) for path in self._list_files())

    def get_relative_path(self, other: Path) -> str:
        """Return the path from this directory to `other`, so that the two can move together."""
        # Windows has no relative path between drives.
        with suppress(ValueError):
            return Path(os.path.relpath(other.resolve(), self.path.resolve())).as_posix()
        return str(other.resolve())

    def check_unused(self) -> None:
        """Raise InputError if a new run would mix its partitions with other files."""
        if self._estimates_path.is_file() or any(self._estimates_path.glob("[!.]*")):
            raise InputError(
                f"{self.path} is not a run, but has its own {self._estimates_path.name}. Nothing was changed. Choose "
                "another directory (--out)."
            )

    def read(self) -> StoredRun:
        """Read the manifest and verify every partition."""
        # The listing comes first: a run that starts meanwhile writes its manifest before any partition.
        paths = self._list_files()
        manifest = self.read_manifest()
        cells = {prefix: cell for cell, prefix in prefixes_of(manifest).items()}
        run_ids = {name: run_id for run_id, names in manifest.get("partitions", {}).items() for name in names}
        stored = StoredRun(manifest, [], [])
        for path in paths:
            if not (match := _PARTITION_NAME.fullmatch(path.name)):
                raise InputError(f"{path} is not a partition of this run. Move it to another directory.")
            try:
                if (cell := cells.get(match["prefix"])) is None:
                    raise InvalidPartition(path, checksums.FOREIGN)
                partition = Part.open(path, cell, run_ids.get(path.name, manifest.get("run_id")))
                scenario = manifest["study"]["scenarios"][cell.scenario]
                if any(
                    method not in scenario["methods"] or measure not in scenario["measures"]
                    for method, measure in partition.pairs
                ):
                    raise InvalidPartition(path, checksums.FOREIGN)
                stored.partitions.append(partition)
            except InvalidPartition as error:
                stored.invalid_partitions.append(error)
        self._check_manifest_identity(stored)
        refuse_repeats(stored.partitions)
        return stored

    def read_manifest(self) -> Manifest:
        try:
            return decode_manifest(self._manifest_path.read_bytes())
        except OSError as error:
            if not self.is_run:
                raise InputError(f"{self.path} has no manifest.json of a run. Check the path.") from None
            raise self._make_manifest_error(str(error.strerror)) from None
        except ValueError as error:
            raise self._make_manifest_error(str(error)) from None

    def write_manifest(self, manifest: Manifest) -> None:
        content = encode_manifest(manifest)
        if "run_id" in manifest:
            write_atomic(self._backup_path, content)
        write_atomic(self._manifest_path, content)

    def write_partition(self, name: str, content: bytes, run_id: str) -> Path:
        path = self._estimates_path / name
        write_atomic(path, checksums.add_checksum(content, run_id, name))
        return path

    def quarantine(self, invalid: InvalidPartition) -> None:
        """Move an invalid partition out of the estimates. It may be the only copy of another run's rows."""
        candidates = (self.path / "quarantine" / f"{invalid.path.name}.{number}" for number in count(1))
        destination = next(path for path in candidates if not os.path.lexists(path))
        with convert_write_errors(destination):
            destination.parent.mkdir(exist_ok=True)
            invalid.path.rename(destination)
        note(f"{invalid.path} was moved to {destination}, since {invalid.reason}. Missing rows are computed again.")

    def remove_temporary_files(self) -> None:
        for name in ("", "estimates", "figures", "tables"):
            remove_temporary_files(self.path / name)

    def _list_files(self) -> list[Path]:
        return sorted(self._estimates_path.glob("[!._]*.parquet"))

    def _check_manifest_identity(self, stored: StoredRun) -> None:
        """Raise InputError if partitions appear foreign because the manifest is that of another run."""
        if any(invalid.reason == checksums.FOREIGN for invalid in stored.invalid_partitions):
            backup = self._read_backup()
            if backup != stored.manifest and (backup is not None or not stored.partitions):
                raise self._make_manifest_error(f"it belongs to another run than the files in {self._estimates_path}")

    def _read_backup(self) -> Manifest | None:
        with suppress(OSError, ValueError):
            return decode_manifest(self._backup_path.read_bytes())
        return None

    def _make_manifest_error(self, cause: str) -> InputError:
        if self._read_backup() is not None:
            remedy = f"To recover the run, copy {self._backup_path} to {self._manifest_path}."
        elif self._list_files():
            remedy = (
                f"Restore it from a backup. Without it, `simstudy summary {self._estimates_path}` and "
                "pandas.read_parquet still read the rows."
            )
        else:
            remedy = "Choose another directory."
        return InputError(f"{self._manifest_path} cannot be used: {cause}. Nothing was changed. {remedy}")

    @property
    def _manifest_path(self) -> Path:
        return self.path / "manifest.json"

    @property
    def _backup_path(self) -> Path:
        return self.path / ".simstudy-manifest"

    @property
    def _estimates_path(self) -> Path:
        return self.path / "estimates"
