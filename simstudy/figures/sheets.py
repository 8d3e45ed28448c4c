"""A figure as the two files that it is drawn from: its numbers as CSV, and all else as JSON."""

import gc
import hashlib
import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple

import pandas as pd
from joblib import delayed

from simstudy.analysis import Glossary, Summaries
from simstudy.analysis.columns import INCOMPLETE_RUN_TEXT
from simstudy.components import Component
from simstudy.cores import processes
from simstudy.errors import InputError, note
from simstudy.figures.declared import Declared
from simstudy.figures.kinds import AnyFigure
from simstudy.spreadsheets import csv_of, unguarded

if TYPE_CHECKING:
    from simstudy.figures.drawings import Drawing
    from simstudy.figures.style import PaperFigure

PICTURES = ("pdf", "svg", "png")
FIGURE_SUFFIXES = ("csv", "json", *PICTURES)
# Files without a version have the same keys, and were saved without a record of outputs.
_FORMAT_VERSION: Final = 2


class Instructions(Component):
    format_version: Literal[2] | None = None
    figure: AnyFigure
    glossary: Glossary
    # What the figure has no room for, in words.
    left_out: str = ""
    # A sentence, if its run is incomplete.
    run_status: str = ""
    # The columns that are text, whatever they look like.
    texts: tuple[str, ...]
    # Of the CSV, which a spreadsheet that saves it would round and reformat.
    checksum: str
    # The options that it was made with. Edited ones would mislabel its numbers.
    rows: dict[str, Any]


class Sheet(NamedTuple):
    instructions: Instructions
    # Figures are always drawn from this text, so that a redrawn one has the same bytes.
    csv: str

    @classmethod
    def of(cls, declared: Declared, estimates: Summaries) -> "Sheet":
        table, left_out = _drawing(declared, estimates.glossary).table_of(estimates)
        texts = tuple(name for name in table.columns if table[name].dtype.kind == "O")
        keys = table.loc[:, :"measure"].select_dtypes(float).columns
        # Varied values keep every digit, since they may differ only in the last.
        exact = {name: table[name].map(repr, na_action="ignore") for name in keys}
        csv = csv_of(table.assign(**exact), float_format="%.6g")
        return cls(
            Instructions(
                format_version=_FORMAT_VERSION,
                figure=declared,
                glossary=estimates.glossary,
                left_out=left_out,
                run_status="" if estimates.is_complete else INCOMPLETE_RUN_TEXT,
                texts=texts,
                checksum=checksum_of(csv),
                rows=declared.choice_of_rows,
            ),
            csv,
        )

    @property
    def name(self) -> str:
        return self.instructions.figure.stem

    def figure(self) -> "PaperFigure":
        texts = self.instructions.texts
        options: dict[str, Any] = {"dtype": dict.fromkeys(texts, str), "keep_default_na": False, "na_values": [""]}
        table = pd.read_csv(io.StringIO(self.csv), low_memory=False, index_col=False, **options)
        table = unguarded(table.fillna(dict.fromkeys(texts, "")))
        caveats = f"{self.instructions.left_out} {self.instructions.run_status}".strip()
        return _drawing(self.instructions.figure, self.instructions.glossary).of(table, caveats)

    def pictures(self) -> dict[str, bytes]:
        with _without_collecting():
            figure = self.figure()
            return {suffix: figure.as_bytes(suffix) for suffix in PICTURES}


def checksum_of(csv: str) -> str:
    """Whatever its line ends, which git may change."""
    return hashlib.sha256("\n".join(csv.strip().splitlines()).encode()).hexdigest()[:16]


def sheets_of(figures: Sequence[Declared], estimates: Summaries) -> list[Sheet]:
    """Of those that have anything to show."""
    sheets = []
    for declared in figures:
        try:
            sheets.append(Sheet.of(declared, estimates))
        except InputError as error:
            note(f"The figure {declared.stem} is left out: {error}")
        else:
            if left_out := sheets[-1].instructions.left_out:
                note(f"The figure {declared.stem}: {left_out} Choose which with `where`.")
    return sheets


def render_files(sheets: Sequence[Sheet], jobs: int) -> dict[str, bytes]:
    """Return the content of every file of these figures, by name."""
    files: dict[str, bytes] = {}
    for sheet, pictures in zip(sheets, drawn(Sheet.pictures, sheets, jobs), strict=True):
        metadata = f"{json.dumps(sheet.instructions.plain(), indent=1, ensure_ascii=False)}\n"
        contents = {"csv": sheet.csv.encode(), "json": metadata.encode(), **pictures}
        files |= {f"{sheet.name}.{suffix}": content for suffix, content in contents.items()}
    return files


def drawn(draw: Callable[[Any], dict[str, bytes]], items: Sequence[Any], jobs: int) -> Iterator[dict[str, bytes]]:
    if min(jobs, len(items)) <= 1:
        return map(draw, items)
    results: Iterator[dict[str, bytes]] = processes(jobs, return_as="generator", batch_size=1)(
        map(delayed(draw), items)
    )
    return results


@contextmanager
def _without_collecting() -> Iterator[None]:
    """matplotlib makes so many objects that the garbage collector would take a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _drawing(declared: Declared, glossary: Glossary) -> "Drawing[Any]":
    from simstudy.figures.drawings import DRAWINGS

    return DRAWINGS[type(declared)](declared, glossary)
