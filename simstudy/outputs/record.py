"""The record of the files that simstudy wrote into one directory."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from simstudy.outputs.groups import find_report_files, is_unrecorded_output
from simstudy.writing import convert_write_errors, write_atomic

RECORD_NAME = ".simstudy-outputs"


class Entry(NamedTuple):
    # The label of the file's group, or an empty string.
    label: str
    # Two while the file is being replaced, so that a stop at any point leaves it recognisable.
    checksums: list[str]


class OutputRecord:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._entries = _read_entries(directory)

    def get_entry(self, name: str) -> Entry | None:
        """Return the entry of the file `name`, or None if simstudy did not write it."""
        path = self.directory / name
        if name in self._unrecorded_labels and path.is_file():
            return Entry(self._unrecorded_labels[name], [compute_checksum(path)])
        if name in self._entries:
            return self._entries[name]
        # A case-insensitive file system finds a recorded file under another spelling.
        for recorded_name, entry in self._entries.items():
            if recorded_name.casefold() == name.casefold():
                with suppress(OSError):
                    if path.samefile(self.directory / recorded_name):
                        return entry
        if path.is_file() and is_unrecorded_output(path):
            return Entry("", [compute_checksum(path)])
        return None

    def is_modified(self, name: str) -> bool:
        """Return whether the file exists with other content than simstudy wrote."""
        path = self.directory / name
        if not os.path.lexists(path):
            return False
        entry = self.get_entry(name)
        return entry is None or not path.is_file() or compute_checksum(path) not in entry.checksums

    def list_files(self, label: str) -> list[str]:
        labels = self._unrecorded_labels | {name: entry.label for name, entry in self._entries.items()}
        return [name for name in labels if labels[name] == label]

    def update(self, changes: dict[str, Entry | None]) -> None:
        """Set entries, or delete those that are None. The record is read again, since other processes may write."""
        stored_entries = _read_entries(self.directory)
        self._entries = {name: entry for name, entry in (stored_entries | changes).items() if entry is not None}
        path = self.directory / RECORD_NAME
        if self._entries == stored_entries:
            return
        if self._entries:
            write_atomic(path, json.dumps(self._entries, sort_keys=True) + "\n")
        else:
            with convert_write_errors(path):
                path.unlink()

    @cached_property
    def _unrecorded_labels(self) -> dict[str, str]:
        roots = [self.directory]
        if self.directory.name in ("figures", "tables"):
            roots.append(self.directory.parent)
        return {
            path.name: label
            for root in roots
            for path, label in find_report_files(root, has_record="report.html" in _read_entries(root)).items()
            if path.parent == self.directory
        }


def compute_checksum(path: Path) -> str:
    """Return a digest that ignores carriage returns, which git adds to text files on Windows."""
    digest = hashlib.sha256()
    with convert_write_errors(path), path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk.replace(b"\r", b""))
    return digest.hexdigest()[:16]


def _read_entries(directory: Path) -> dict[str, Entry]:
    """Return the recorded entries. A damaged record has none, so that it can never claim a user's file."""
    try:
        stored_entries = json.loads((directory / RECORD_NAME).read_bytes())
        return {
            name: Entry(str(label), list(checksums))
            for name, (label, checksums) in stored_entries.items()
            if Path(name).name == name
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}
