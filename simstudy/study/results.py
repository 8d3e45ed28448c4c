"""The results of a study."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from simstudy.analysis import Glossary
from simstudy.analysis.columns import RUN_COMPLETE, SIZES, TARGETS
from simstudy.analysis.overview import overviews
from simstudy.analysis.summaries import NoSuchTruth
from simstudy.components import explained
from simstudy.cores import worker_count
from simstudy.errors import InputError, note, so_many, unknown
from simstudy.figures.declared import Declared, Style, require_own_names
from simstudy.figures.defaults import default_figures, list_default_stems
from simstudy.figures.kinds import FIGURES, AnyFigure, Figures
from simstudy.figures.sheets import FIGURE_SUFFIXES, Sheet, render_files, sheets_of
from simstudy.outputs import STUDY_REPORT, save_outputs
from simstudy.report import Account
from simstudy.report.ademp import MethodsText
from simstudy.report.tables import list_table_files
from simstudy.study.completeness import describe_missing_rows
from simstudy.study.experiments import is_unsupported_finding
from simstudy.study.manifest import Manifest, varied_of
from simstudy.study.naming import glossary_of
from simstudy.study.parts import Part
from simstudy.study.run_directory import RunDirectory
from simstudy.study.stored import SCENARIO, Stored
from simstudy.writing import resolve_output_directory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A run of up to so many bytes is held in memory, so that its results outlive a temporary folder.
_HELD = 2**24


class Results(Stored):
    """The rows that a run had when it was opened."""

    def __init__(self, manifest: Manifest, parts: Sequence[Part]) -> None:
        if sum(part.source.stat().st_size for part in parts if isinstance(part.source, Path)) <= _HELD:
            parts = [part.load() for part in parts]
        super().__init__(manifest, parts)
        self._missing_rows_text = describe_missing_rows(manifest, parts)
        sizes, scenarios = {part.cell.scenario: part.sizes for part in parts}, manifest["study"]["scenarios"]
        described = [
            dict(zip(SIZES, each, strict=True)) | varied_of(scenarios[number]) for number, each in sizes.items()
        ]
        self._scenarios = pd.DataFrame(described, pd.Index(list(sizes))).fillna({"epv": np.nan}).astype({"epv": float})

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row per scenario, pipeline, replication, method and measure. Summaries do not need them all in memory."""
        return self._described(self._rows(self._parts))

    @property
    def is_complete(self) -> bool:
        """Whether the run has finished, and has every estimate that its study asks for."""
        return not self._missing_rows_text

    def batches(self) -> Iterator[pd.DataFrame]:
        return map(self._described, super().batches())

    @cached_property
    def glossary(self) -> Glossary:
        return glossary_of(self.manifest)

    @cached_property
    def figures(self) -> dict[str, Declared]:
        """By name, those that the study declares, or else the default ones."""
        declared = TypeAdapter(Figures).validate_python(self.manifest["study"].get("figures", ()))
        figures = declared or [each.in_style(self._style) for each in default_figures(self.summary(), self.glossary)]
        return {figure.stem: self._remove_unsupported_finding(figure) for figure in figures}

    def figure(self, which: str | Mapping[str, Any] | Declared, /, **options: Any) -> "Figure":
        """One of `figures` by its name, or a new one by its kind, with the options of a study file's."""
        return Sheet.of(self._declared(which, options), self).figure()

    def save_figures(
        self,
        folder: str | PathLike[str],
        jobs: int | None = 1,
        *,
        figures: Iterable[str | Mapping[str, Any] | Declared] | None = None,
    ) -> list[Path]:
        """The study's `figures`, or these, as PDF, SVG and PNG beside their CSV and JSON. Returns the PDFs' paths."""
        declared = list(self.figures.values()) if figures is None else [self._declared(each, {}) for each in figures]
        require_own_names(declared)
        directory, sheets = resolve_output_directory(folder), sheets_of(declared, self)
        save_outputs(directory, render_files(sheets, worker_count(jobs)))
        return [Path(folder, f"{sheet.name}.pdf") for sheet in sheets]

    def save_report(self, folder: str | PathLike[str], jobs: int | None = 1) -> Path:
        """Write figures/, tables/ and report.html, and return the path of that."""
        from simstudy.report.page import Picture, render_report

        directory, sheets = resolve_output_directory(folder), sheets_of(list(self.figures.values()), self)
        figure_files = render_files(sheets, worker_count(jobs))
        pictures = [Picture(sheet.instructions.figure, figure_files[f"{sheet.name}.svg"]) for sheet in sheets]
        files = {f"figures/{name}": content for name, content in figure_files.items()}
        save_outputs(directory, files | render_report(self._account(), pictures), STUDY_REPORT)
        return Path(folder, "report.html")

    def methods_text(self) -> str:
        """What was run, as the paragraphs of a paper's methods section."""
        return str(MethodsText(self._account()))

    def __repr__(self) -> str:
        rows, scenarios = sum(part.rows for part in self._parts), len(self.manifest["study"]["scenarios"])
        status = "" if self.is_complete else ", incomplete"
        return f"<Results: {rows:,} estimates in {so_many(scenarios, 'scenario')}{status}>"

    def _repr_html_(self) -> str:
        heading = self.manifest["study"]["title"] + ("" if self.is_complete else " (incomplete)")
        tables = (table._repr_html_() for table in overviews(self.summary(), self.glossary))
        return "\n".join([f"<p><b>{html.escape(heading)}</b></p>", *tables])

    @property
    def _style(self) -> Style:
        return Style(**self.manifest["study"].get("style", {}))

    def _declared(self, which: str | Mapping[str, Any] | Declared, options: Mapping[str, Any]) -> Declared:
        if isinstance(which, str):
            kinds = [kind.kind for kind in FIGURES]
            if which not in (*self.figures, *kinds):
                raise InputError(unknown("figure", which, [*kinds, *self.figures]))
            which = self.figures.get(which, {"kind": which})
        if isinstance(which, Declared):
            which = {"kind": which.kind, **{name: getattr(which, name) for name in which.model_fields_set}}
        with explained():
            declared: Declared = TypeAdapter(AnyFigure).validate_python({**which, **options})
        labels = {family: list(codes) for family, codes in self._codes.items()}
        declared.check(labels, [varied_of(each) for each in self.manifest["study"]["scenarios"]])
        return declared.in_style(self._style)

    def _account(self) -> Account:
        wanted = {target for figure in self.figures.values() for target in figure.targets}
        wanted |= {"external" for scenario in self.manifest["study"]["scenarios"] if scenario.get("external")}
        targets = ["conditional"]
        for target in (target for target in TARGETS[1:] if target in wanted):
            with suppress(NoSuchTruth):
                self.summary(target)
                targets.append(target)
        return Account(self.manifest, self, self._scenarios, self._missing_rows_text, tuple(targets))

    def _remove_unsupported_finding(self, figure: Declared) -> Declared:
        """Replace a title that states a shipped experiment's finding, unless this is that experiment's full run."""
        study = self.manifest["study"]
        if not is_unsupported_finding(figure.title, study.get("settings") if self.is_complete else None):
            return figure
        # Panels leave it to the title to name the only scenario that they show.
        scenario_names = (figure.where or {}).get("scenario", ())
        title = f"{study['title']}: {scenario_names[0]}" if len(scenario_names) == 1 else study["title"]
        return figure.model_copy(update={"title": title})

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        table = self._described(super()._labelled(table))
        return table if self.is_complete else table.assign(**{RUN_COMPLETE: False})

    def _described(self, table: pd.DataFrame) -> pd.DataFrame:
        scenarios = self._scenarios.loc[table.pop(SCENARIO).to_numpy()].reset_index(drop=True)
        for name in table.select_dtypes("category"):
            table[name] = table[name].astype(table[name].cat.categories.dtype)
        return pd.concat([scenarios, table], axis=1)


def load(folder: str | PathLike[str]) -> Results:
    """Open a run, whether it is finished, stopped or still running. An incomplete one is logged as a warning.

    Raises
    ------
    InputError
        If the manifest or a partition is damaged, or belongs to another run.
    """
    stored = RunDirectory(Path(folder).absolute()).read()
    if stored.invalid_partitions:
        raise stored.invalid_partitions[0]
    if not stored.partitions:
        raise InputError(f"{folder} has no estimates. Run its study to compute them.")
    results = Results(stored.manifest, stored.partitions)
    if not results.is_complete:
        note(f"{folder}: {results._missing_rows_text} Running its study again computes the rest.")
    return results


def list_report_files(manifest: Manifest) -> list[str]:
    """Return every relative path that the report of this study can have, whatever its estimates turn out to be."""
    study = manifest["study"]
    pipelines = dict.fromkeys(label for scenario in study["scenarios"] for label in scenario["pipelines"])
    stems = [figure.stem for figure in TypeAdapter(Figures).validate_python(study["figures"])]
    stems = stems or list_default_stems([*pipelines, *study["choices"]], study["measures"])
    figure_files = [f"figures/{stem}.{suffix}" for stem in stems for suffix in FIGURE_SUFFIXES]
    return ["report.html", *figure_files, *list_table_files(study["measures"])]
