"""Draw saved figures again, from nothing but the CSV and the JSON beside each."""

import json
from os import PathLike
from pathlib import Path

from simstudy.components import explained
from simstudy.cores import worker_count
from simstudy.errors import InputError, described, located
from simstudy.figures.sheets import PICTURES, Instructions, Sheet, checksum_of, drawn
from simstudy.outputs import check_outputs, save_outputs
from simstudy.reading.files import reading

_AS_SAVED = "Restore it, or delete it and write it again with `simstudy report`."


def redraw(*folders: str | PathLike[str], jobs: int | None = 1) -> list[Path]:
    """Every figure in these folders or runs, as PDF, SVG and PNG. Returns the paths of the PDFs."""
    paths = []
    for requested_path in map(Path, folders):
        directory = requested_path / "figures" if (requested_path / "manifest.json").exists() else requested_path
        metadata_paths = [path for path in sorted(directory.glob("[!.]*.json")) if path.with_suffix(".csv").exists()]
        if not metadata_paths:
            raise InputError(f"{directory} has no figure's CSV and JSON. Give a folder such as a run's figures/.")
        paths += metadata_paths
    sheets = [(path, sheet_at(path)) for path in paths]
    # The images beside a figure's JSON and CSV are that figure's, even in a copy that lacks the record.
    for path in paths:
        check_outputs(path.parent, [f"{path.stem}.{suffix}" for suffix in PICTURES], replace_unrecorded=True)
    for path, pictures in zip(paths, list(drawn(_pictures, sheets, worker_count(jobs))), strict=True):
        files = {f"{path.stem}.{suffix}": content for suffix, content in pictures.items()}
        save_outputs(path.parent, files, replace_unrecorded=True)
    return [path.with_suffix(".pdf") for path in paths]


def sheet_at(path: Path) -> Sheet:
    with reading(path, _AS_SAVED):
        plain = json.loads(path.read_bytes())
    with located(str(path)), explained():
        instructions = Instructions.model_validate(plain)
    with reading(table := path.with_suffix(".csv"), _AS_SAVED):
        csv = table.read_bytes().decode("utf-8-sig")
    if checksum_of(csv) != instructions.checksum:
        raise InputError(f"{table} has been changed since it was written, perhaps by a spreadsheet. {_AS_SAVED}")
    if (chosen := instructions.figure.choice_of_rows) != instructions.rows:
        option = next(name for name in chosen if chosen[name] != instructions.rows.get(name))
        raise InputError(f"{path}: {option} chose the rows of the CSV. Change it in the study, and run that again.")
    return Sheet(instructions, csv)


def _pictures(saved: tuple[Path, Sheet]) -> dict[str, bytes]:
    path, sheet = saved
    try:
        return sheet.pictures()
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} asks for what its CSV does not hold ({described(error)}). {_AS_SAVED}") from error
