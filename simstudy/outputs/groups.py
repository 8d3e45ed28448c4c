"""Groups of output files, which are replaced together, and how to recognise them where no record was kept."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class OutputGroup(NamedTuple):
    """Files that one call writes. Those that the next such call does not write again are stale."""

    name: str
    subdirectories: tuple[str, ...] = ()

    def get_label(self, subdirectory: str) -> str:
        """Return the label under which a file is recorded. `subdirectory` is empty for the output directory."""
        return f"{self.name} {subdirectory}".strip()


STUDY_REPORT = OutputGroup("study report", ("figures", "tables"))
VALIDATION_REPORT = OutputGroup("validation report", ("figures",))
REPLAY = OutputGroup("replay", ("resamples",))
SUMMARY = OutputGroup("summary")

# In the head of every report that was written with a record.
_GENERATOR_TAG = '<meta name="generator" content="simstudy">'

_REPORT_SIGNATURES = {
    VALIDATION_REPORT: '<meta name="generator" content="simstudy validate">',
    STUDY_REPORT: '<a href="#software">Seed and versions</a>',
}
_LISTED_FILE = re.compile(r"<(?:figcaption|summary)>(figures|tables)/([\w-]+)\.")
_FIGURE_SUFFIXES = (".csv", ".json", ".pdf", ".png", ".svg")
_SUMMARY_COLUMNS = b"pipeline,method,measure,"
_TABLE_SUFFIXES = (".csv", ".md", ".tex")


def find_report_files(directory: Path, *, has_record: bool) -> dict[Path, str]:
    """Return the files of a report in `directory` that no record describes, with their group labels.

    Releases up to 0.9 keep no record, so one that they wrote over is out of date. A later report without a record is
    a user's copy, unless it is part of a run that was copied without hidden files.
    """
    path = directory / "report.html"
    try:
        html = path.read_text("utf-8")
    except (OSError, ValueError):
        return {}
    group = next((group for group, signature in _REPORT_SIGNATURES.items() if signature in html), None)
    if group is None or (_GENERATOR_TAG in html and (has_record or not _is_run(directory))):
        return {}
    labels = {path: group.get_label("")}
    if group == VALIDATION_REPORT:
        labels[directory / "estimates.csv"] = group.get_label("")
        # It is written even without its figure.
        if _has_header(selection_path := directory / "figures/selection.csv", b"predictor,share,in_full_fit"):
            labels[selection_path] = group.get_label("figures")
    elif _is_run(directory) and _has_header(directory / "summary.csv", _SUMMARY_COLUMNS):
        labels[directory / "summary.csv"] = SUMMARY.get_label("")
    for subdirectory, stem in _LISTED_FILE.findall(html):
        for suffix in _FIGURE_SUFFIXES if subdirectory == "figures" else _TABLE_SUFFIXES:
            if suffix != ".json" or group == STUDY_REPORT:
                labels[directory / subdirectory / f"{stem}{suffix}"] = group.get_label(subdirectory)
    return labels


def is_unrecorded_output(path: Path) -> bool:
    """Return whether `path`, which no record lists, is a run's summary or a file of a stored figure."""
    if path.name == "summary.csv" and _is_run(path.parent):
        return _has_header(path, _SUMMARY_COLUMNS)
    if path.suffix not in _FIGURE_SUFFIXES:
        return False
    is_in_run = path.parent.name == "figures" and _is_run(path.parent.parent)
    with suppress(OSError, ValueError, AttributeError):
        metadata = json.loads(path.with_suffix(".json").read_bytes())
        return {"figure", "glossary", "checksum"} <= metadata.keys() and (is_in_run or "format_version" not in metadata)
    # Up to release 0.4, a figure had no JSON file.
    return is_in_run and _has_header(path.with_suffix(".csv"), _SUMMARY_COLUMNS)


def _is_run(directory: Path) -> bool:
    return (directory / "manifest.json").is_file() and (directory / "estimates").is_dir()


def _has_header(path: Path, columns: bytes) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return columns in file.readline(2**16)
    return False
