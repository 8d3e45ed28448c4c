"""Save output files. A file is replaced or deleted only if simstudy wrote it and it has not changed since."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from simstudy.errors import InputError, listing, note
from simstudy.outputs.groups import OutputGroup
from simstudy.outputs.record import Entry, OutputRecord, compute_checksum
from simstudy.writing import Content, convert_write_errors, resolve_output_directory, stage_file


def can_replace(path: Path) -> bool:
    return not OutputRecord(path.parent).is_modified(path.name)


def check_outputs(
    directory: Path, names: Iterable[str], group: OutputGroup | None = None, *, replace_unrecorded: bool = False
) -> None:
    """Raise InputError unless `save_outputs` could write the files `names`, which are relative to `directory`."""
    for subdirectory, file_names in _split_names(names).items():
        record = OutputRecord(resolve_output_directory(directory / subdirectory))
        for name in file_names:
            path = record.directory / name
            if not os.path.lexists(path):
                continue
            entry = record.get_entry(name)
            if entry is None and replace_unrecorded and path.is_file():
                continue
            if entry is None:
                cause = "simstudy has no record of writing it"
            elif record.is_modified(name):
                cause = "it has been modified since simstudy wrote it"
            elif group and entry.label not in ("", group.get_label(subdirectory)):
                cause = f"it belongs to another kind of output ({entry.label})"
            else:
                continue
            raise InputError(
                f"{path} would be overwritten, and {cause}. Nothing was changed. Move or delete it, or choose another "
                "output directory."
            )


def save_outputs(
    directory: Path, files: Mapping[str, Content], group: OutputGroup | None = None, *, replace_unrecorded: bool = False
) -> None:
    """Write `files` into `directory`, or nothing if one of them would overwrite a user's file.

    Parameters
    ----------
    directory : Path
        Output directory, which is created if necessary.
    files : mapping
        Content by relative POSIX path.
    group : OutputGroup, optional
        If given, recorded files of this group that are not in `files` are deleted.
    replace_unrecorded : bool, default=False
        Whether to replace files that no record lists. Recorded files that were modified are never replaced.
    """
    check_outputs(directory, files, group, replace_unrecorded=replace_unrecorded)
    names_by_subdirectory = _split_names(files)
    with ExitStack() as stack:
        # A full disk stops the call here, before any file is replaced.
        temporary_paths = {
            directory / name: stack.enter_context(stage_file(directory / name, content))
            for name, content in files.items()
        }
        # The output directory comes last, because an unrecorded report in it identifies the files of the others.
        for subdirectory in sorted({*names_by_subdirectory, "", *(group.subdirectories if group else ())})[::-1]:
            record, names = OutputRecord(directory / subdirectory), names_by_subdirectory.get(subdirectory, [])
            label = group.get_label(subdirectory) if group else ""
            if group:
                _remove_stale_files(record, set(record.list_files(label)) - set(names))
            _replace_files(record, {name: temporary_paths[record.directory / name] for name in names}, label)


def remove_outputs(directory: Path, group: OutputGroup) -> None:
    save_outputs(directory, {}, group)


def _split_names(names: Iterable[str]) -> dict[str, list[str]]:
    """Return the file names by subdirectory."""
    names_by_subdirectory = defaultdict(list)
    for name in names:
        subdirectory, _, file_name = name.rpartition("/")
        names_by_subdirectory[subdirectory].append(file_name)
    return dict(names_by_subdirectory)


def _remove_stale_files(record: OutputRecord, names: set[str]) -> None:
    """Delete the files `names`. A figure or table of which one file was modified keeps all of its files."""
    modified_names = sorted(filter(record.is_modified, names))
    if modified_names:
        note(f"Out of date, but kept because you modified them: {listing(modified_names)} in {record.directory}.")
    kept_stems = {PurePosixPath(name).stem for name in modified_names}
    removed_names = [name for name in names if PurePosixPath(name).stem not in kept_stems]
    for name in removed_names:
        with convert_write_errors(record.directory / name):
            (record.directory / name).unlink(missing_ok=True)
    if removed_names:
        record.update(dict.fromkeys(removed_names))
        if record.directory.name in ("figures", "tables"):
            with suppress(OSError):
                record.directory.rmdir()


def _replace_files(record: OutputRecord, temporary_paths: Mapping[str, Path], label: str) -> None:
    pending_entries: dict[str, Entry | None] = {}
    final_entries: dict[str, Entry | None] = {}
    for name, temporary_path in temporary_paths.items():
        checksum, previous = compute_checksum(temporary_path), record.get_entry(name) or Entry("", [])
        pending_entries[name] = Entry(label or previous.label, list(dict.fromkeys([*previous.checksums, checksum])))
        final_entries[name] = Entry(label or previous.label, [checksum])
    record.update(pending_entries)
    for name, temporary_path in temporary_paths.items():
        with convert_write_errors(record.directory / name):
            temporary_path.replace(record.directory / name)
    record.update(final_entries)
