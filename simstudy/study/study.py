"""A study, from Python objects or from a TOML file."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field
from threadpoolctl import threadpool_limits

from simstudy import limits
from simstudy.analysis.choices import Choice
from simstudy.components import Component, SeedValue, Share, explained, is_plain, to_plain
from simstudy.cores import ending_in_order, worker_count
from simstudy.errors import InputError, located, note, unknown
from simstudy.figures.declared import Style
from simstudy.figures.kinds import Figures
from simstudy.reading import read_toml
from simstudy.study.checkpoint import Checkpoint
from simstudy.study.continuation import first_change
from simstudy.study.experiments import shipped_experiments
from simstudy.study.fingerprint import fingerprint_scenarios
from simstudy.study.forecast import Forecast
from simstudy.study.grid import Draft, cross
from simstudy.study.manifest import Manifest, manifest_of
from simstudy.study.naming import Names, meaning_of
from simstudy.study.planning import plan
from simstudy.study.precision import Precision, Replications, most_of
from simstudy.study.presentation import Presentation
from simstudy.study.replay import Replay
from simstudy.study.results import Results
from simstudy.study.run_directory import RunDirectory
from simstudy.study.running import RunOptions, read_stored_run, run_study
from simstudy.study.scenario import Scenario
from simstudy.study.settings import Outline, Settings
from simstudy.study.tasks import Job
from simstudy.user_code import isolate_user_code
from simstudy.validation.kinds import DEFAULT_METHODS
from simstudy.writing import resolve_output_directory


class Study(Component):
    """The keys of a study file. Each takes the plain values that the file would have, or the objects they name."""

    title: str = ""
    # For the report, in place of the one that it would write.
    aim: str = ""
    seed: SeedValue = 1
    # A number, or a precision to reach.
    replications: Replications = 500
    # The confidence level of intervals.
    level: Share = 0.95
    # These six are checked for each scenario, since `vary` and `scenarios` may complete them.
    population: Any = None
    external: Any = None
    sample: Any = None
    pipelines: Any = None
    methods: Any = DEFAULT_METHODS
    measures: Any = None
    vary: dict[str, Any] | None = None
    # The key `scenarios`: settings that go together, each crossed with `vary`.
    listed: Annotated[tuple[dict[str, Any], ...], Field(min_length=1)] | None = Field(None, alias="scenarios")
    # For some pipelines or methods, the varied values with which they run.
    only: dict[str, Any] | None = None
    # By label, pipelines that are chosen among others by their own estimates.
    choices: dict[str, Choice] | None = None
    # In place of the default figures.
    figures: Figures = ()
    style: Style = Style()
    # What figures, tables and the report show for a label or a varied key.
    names: Names | None = None
    # Where a cohort's relative path starts, and where users' modules are looked for.
    folder: Path = Path()
    # The file or the experiment that it was read from, unless what a replication does was changed since.
    _file: str = ""

    def __init__(self, /, **settings: Any) -> None:
        with explained():
            super().__init__(**settings)
        limits.REPLICATIONS.enforce(len(self._drafts) * most_of(self.replications))

    @classmethod
    def from_toml(cls, study: str | PathLike[str], **overrides: Any) -> Self:
        """Read a study file, or the shipped experiment of that name. `overrides` replace its top-level keys.

        The file's names and figures that speak of what is thereby gone are left out.
        """
        path = Path(study)
        if not path.is_file() and not path.suffix:
            shipped = shipped_experiments()
            if str(study) not in shipped:
                raise InputError(unknown("study file or experiment", str(study), shipped))
            path = shipped[str(study)]
        settings = read_toml(path)
        with located(str(study)):
            if isinstance(directory := settings.get("folder", ""), str):
                settings["folder"] = path.absolute().parent / Path(directory).expanduser()
            read, is_as_written = cls(**settings | overrides), overrides.keys() <= {"seed", "replications"}
            if not is_as_written and (read.names or read.figures):
                read = cls(**settings | read._presentation.still_fitting() | overrides)
        read._file = str(study) if is_as_written else ""
        return read

    @classmethod
    def from_run(cls, folder: str | PathLike[str]) -> Self:
        """The study that a folder was last run with. Its data and your own code are read as they are now."""
        directory = RunDirectory(Path(folder).absolute())
        stored = directory.read_manifest()
        if stored["study"].get("settings") is None:
            raise InputError(
                f"{folder} was run with Python objects, or by simstudy 0.3 or earlier, so it does not hold its "
                "whole study. Give the study's file, or use the `Study` in Python."
            )
        with located(str(folder)):
            study = cls(**stored["study"]["settings"], folder=(directory.path / stored["study"]["folder"]).resolve())
            change = first_change(stored, study._build_manifest(directory))
        if change:
            note(f"The numbers may not be those of {folder}, which holds a run in which {change.text}.")
        return study

    @cached_property
    def scenarios(self) -> list[Scenario]:
        outlines, scenarios = [], []
        # The number of BLAS threads changes last bits, and with them a solved population.
        with threadpool_limits(1), isolate_user_code():
            for draft in self._drafts:
                with located(draft.place):
                    outlines.append(Outline.checked(draft.settings, most_of(self.replications)))
            for draft, outline in zip(self._drafts, outlines, strict=True):
                with located(draft.place):
                    scenarios.append(Scenario.checked(draft.settings, outline, draft.varied, self.level, draft.place))
        self._check_analysis(scenarios)
        return scenarios

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        jobs: int | None = None,
        scheduler: Any = None,
        reuse: str | PathLike[str] | None = None,
        progress: bool = True,
        figures: bool = True,
    ) -> Results:
        """Run the study, computing only the replications that are not stored yet.

        Parameters
        ----------
        out : path-like, optional
            Output directory. If None, the results are kept in memory.
        jobs : int, optional
            Number of worker processes. If None, all available cores are used.
        scheduler : str, distributed.Client or Dask cluster, optional
            Dask scheduler to use instead of local processes.
        reuse : path-like, optional
            Directory of another run whose compatible estimates are copied.
        progress : bool, default=True
            Whether to show a progress bar on standard error.
        figures : bool, default=True
            Whether to write figures, tables and the report to `out`.

        Raises
        ------
        InputError
            If `out` holds estimates that are incompatible with this study, or a user's file would be overwritten.
        Stopped
            If a write fails or workers crash repeatedly. Stored estimates are kept.
        """
        reuse_directory = None if reuse is None else RunDirectory(Path(reuse).absolute())
        return self._run(out, RunOptions(worker_count(jobs), scheduler, reuse_directory, progress, figures))

    def plan(self, out: str | PathLike[str] | None = None, *, jobs: int | None = None, seconds: float = 10) -> Forecast:
        """What `run` would take, from a pilot of about so many seconds. Nothing is written."""
        workers, directory = worker_count(jobs), _resolve_run_directory(out)
        checkpoint = Checkpoint(self._build_manifest(directory), self.scenarios, directory, read_stored_run(directory))
        return plan(self._job, self.replications, checkpoint, workers, seconds)

    def replay(
        self, replication: int, *, scenario: int | str | Mapping[str, Any] | None = None, pipeline: str | None = None
    ) -> Replay:
        """One replication alone. A scenario goes by its number from 0, its name, or some of its varied values."""
        return Replay(self._job, replication, scenario, pipeline)

    def _run(self, out: str | PathLike[str] | None, options: RunOptions) -> Results:
        directory = _resolve_run_directory(out)
        manifest = self._build_manifest(directory)
        with ending_in_order():
            return run_study(self._job, self.replications, manifest, directory, options)

    @property
    def _job(self) -> Job:
        return Job(self.scenarios, self.seed, [self._file, "--seed", str(self.seed)] if self._file else [])

    @cached_property
    def _drafts(self) -> list[Draft]:
        base = {name: getattr(self, name) for name in Settings.model_fields}
        for name in ("population", "sample"):
            if base[name] is None:
                del base[name]
        return cross(base, self.listed or (), self.vary or {}, self.only or {}, self.folder)

    @property
    def _presentation(self) -> Presentation:
        return Presentation(self.figures, self.names or {}, list(self.choices or ()), self._drafts)

    def _check_analysis(self, scenarios: list[Scenario]) -> None:
        pipelines = dict.fromkeys(label for each in scenarios for label in each.pipelines)
        measures = dict.fromkeys(label for each in scenarios for label in each.comparison.measures)
        if isinstance(self.replications, Precision):
            self.replications.check(measures)
        for label, choice in (self.choices or {}).items():
            with located(f"choices.{label}"):
                choice.check(label, pipelines, scenarios[0].comparison.measures)
        self._presentation.check(pipelines, measures)

    def _get_settings(self) -> dict[str, Any] | None:
        """Return the keys as they were given, or None if they hold Python objects."""
        fields = type(self).model_fields
        settings = {fields[name].alias or name: getattr(self, name) for name in fields if name in self.model_fields_set}
        settings.pop("folder", None)
        return to_plain(settings, defaults=False) if is_plain(settings) else None

    def _build_manifest(self, directory: RunDirectory | None) -> Manifest:
        fingerprints = fingerprint_scenarios([draft.settings for draft in self._drafts])
        scenarios = self.scenarios
        with threadpool_limits(1), isolate_user_code():
            configs = [
                scenario.plain() | {"code": code} for scenario, code in zip(scenarios, fingerprints, strict=True)
            ]
        better = {label: measure.better for label, measure in scenarios[0].comparison.measures.items()}
        return manifest_of(
            {
                **{
                    name: to_plain(getattr(self, name))
                    for name in ("title", "aim", "seed", "replications", "level", "style")
                },
                "figures": [figure.in_style(self.style).plain() for figure in self.figures],
                "names": self.names or {},
                "measures": {
                    label: meaning_of(measure)
                    for scenario in scenarios
                    for label, measure in scenario.comparison.measures.items()
                },
                "choices": {label: choice.resolved(better) for label, choice in (self.choices or {}).items()},
                "scenarios": configs,
                "settings": self._get_settings(),
                "folder": directory.get_relative_path(self.folder) if directory else str(self.folder),
            }
        )


def _resolve_run_directory(out: str | PathLike[str] | None) -> RunDirectory | None:
    return None if out is None else RunDirectory(resolve_output_directory(out))
