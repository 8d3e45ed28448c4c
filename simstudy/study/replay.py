"""One replication of one pipeline, rebuilt alone and laid open."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from numbers import Integral
from os import PathLike
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.arrays import Counts
from simstudy.cores import on_one_thread
from simstudy.errors import FitFailed, InputError, listing, unknown
from simstudy.kernels import Status
from simstudy.outputs import REPLAY, save_outputs
from simstudy.pipelines import Fit
from simstudy.records import LinearFits, Sample
from simstudy.resampling import Resampler, WholeSample
from simstudy.spreadsheets import guarded
from simstudy.study.replication import replicate
from simstudy.study.scenario import Scenario
from simstudy.study.tasks import Job, values_of
from simstudy.validation import Part
from simstudy.validation.comparison import Comparison
from simstudy.validation.trial import Trial
from simstudy.writing import Content, resolve_output_directory, unused_name

Value = TypeVar("Value")
# The name under which the fit to the whole sample is listed beside the methods' fits.
_FULL = "(full sample)"


def _as_in_a_run(work: Callable[["Replay"], Value]) -> "cached_property[Value]":
    return cached_property(wraps(work)(lambda replay: on_one_thread(work, replay)))


class Replay:
    """Each table is made when it is first asked for, so the sample can be seen even if a later stage fails."""

    def __init__(
        self, job: Job, replication: int, scenario: int | str | Mapping[str, Any] | None, pipeline: str | None
    ) -> None:
        if isinstance(replication, bool) or not hasattr(replication, "__index__") or replication < 0:
            raise InputError(f"the replication is {replication!r}. Give a whole number from 0.")
        self.replication: int = int(replication)
        self.scenario: int = _number_of(scenario, job.scenarios)
        self._scenario: Scenario = job.scenarios[self.scenario]
        self._seed: int = job.seed
        labels = list(self._scenario.pipelines)
        if pipeline is None and labels[1:]:
            raise InputError(f"the study has several pipelines. Name one (--pipeline): {listing(labels)}.")
        self.pipeline: str = labels[0] if pipeline is None else pipeline
        if self.pipeline not in labels:
            raise InputError(unknown("pipeline", pipeline, labels))
        self._comparison: Comparison = self._scenario.comparison_of(self.pipeline)

    @_as_in_a_run
    def sample(self) -> pd.DataFrame:
        """The rows that the resamples count, with the outcome last. Frozen rebalancing has been applied."""
        sample = self._drawn[1].sample
        table = sample.layout.frame(sample.X, np.arange(sample.X.shape[1]))
        extras = {} if sample.groups is None else {"group": sample.groups}
        for name, values in (extras | {sample.layout.outcome: sample.y}).items():
            while name in table:
                name += "_"
            table[name] = values.astype(np.int64) if sample.outcome.has_events else values
        return table

    @_as_in_a_run
    def resamples(self) -> dict[str, Counts]:
        """By method, how often each row is in each resample (resamples, rows). A row with 0 is held out."""
        counts = {each: self._drawn[1].plan(each).counts(slice(None)) for each in set(self._resamplers.values())}
        return {label: counts[resampler] for label, resampler in self._resamplers.items()}

    @_as_in_a_run
    def estimates(self) -> pd.DataFrame:
        """Its rows of the run."""
        done = replicate(self._scenario, self._comparison, *self._drawn)
        methods, measures = zip(*self._comparison.pairs, strict=True)
        keys = pd.DataFrame({**self._scenario.keys(self.pipeline), "method": methods, "measure": measures})
        return keys.join(values_of([done], self.replication).to_pandas())

    @_as_in_a_run
    def scores(self) -> pd.DataFrame:
        """Behind each estimate, the score of each resample on each part of the rows. `pooled` has one per repeat."""
        # Estimating tells the trial which parts the methods ask for.
        _, trial = self.estimates, self._drawn[1]
        tables: list[dict[str, Any]] = []
        for method, label in self._comparison.pairs:
            measure = self._comparison.measures[label]
            tables += [
                {
                    "method": method,
                    "measure": label,
                    "part": part.name.lower(),
                    "resample": np.arange(len(scores)),
                    "score": scores,
                }
                for estimator in self._comparison.methods[method].estimators(measure)
                for part in estimator.parts or trial.expected(estimator.resampler)
                for scores in trial.scores(estimator.resampler, measure, part)
            ]
        for label, measure in self._comparison.measures.items():
            apparent = {"part": Part.EVERYONE.name.lower(), "resample": [0], "score": trial.apparent(measure)}
            tables.append({"method": _FULL, "measure": label, **apparent})
        return pd.concat(map(pd.DataFrame, tables), ignore_index=True)

    @_as_in_a_run
    def fits(self) -> pd.DataFrame:
        """Each fit, made again: how it ended, its tuned threshold, and the coefficients of a built-in model."""
        trial, resamplers = self._fresh_trial(), {_FULL: WholeSample(), **self._resamplers}
        sizes = {resampler: len(trial.plan(resampler).repeat) for resampler in resamplers.values()}
        limits.REPLAYED_COEFFICIENTS.enforce(sum(sizes[each] for each in resamplers.values()) * trial.sample.X.shape[1])
        tables = {resampler: self._fits_of(trial, resampler, size) for resampler, size in sizes.items()}
        together = pd.concat({label: tables[each] for label, each in resamplers.items()}, names=["method", "resample"])
        return together.reset_index(allow_duplicates=True)

    def fit(self, method: str | None = None, resample: int = 0) -> Fit:
        """One fit, or without a method that to the whole sample. Your own model's error is raised with its trace."""
        if method is not None and method not in self._resamplers:
            raise InputError(unknown("method", method, self._resamplers))
        resampler = WholeSample() if method is None else self._resamplers[method]
        trial = on_one_thread(self._fresh_trial)
        if not 0 <= resample < (size := len(trial.plan(resampler).repeat)):
            raise InputError(f"there is no resample {resample}. Give a number from 0 to {size - 1}.")
        return on_one_thread(trial.refit, resampler, resample)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write CSV files, in place of an earlier replay's. Resamples are as `--bootstrap-counts` takes them."""
        directory = resolve_output_directory(folder)

        def make_writer(table: pd.DataFrame, *, header: bool = True) -> Content:
            return lambda file: guarded(table).to_csv(file, index=False, header=header)

        files = {f"{name}.csv": make_writer(getattr(self, name)) for name in ("sample", "estimates", "scores", "fits")}
        stems: list[str] = []
        for method, counts in self.resamples.items():
            stems.append(unused_name(method, stems))
            files[f"resamples/{stems[-1]}.csv"] = make_writer(pd.DataFrame(counts), header=False)
        save_outputs(directory, files, REPLAY)

    def __repr__(self) -> str:
        return f"<Replay: scenario {self.scenario}, pipeline {self.pipeline}, replication {self.replication}>"

    @cached_property
    def _drawn(self) -> tuple[Sample, Trial]:
        return self._scenario.trial(self.pipeline, self._seed, self.replication)

    @cached_property
    def _resamplers(self) -> dict[str, Resampler]:
        """By method. One that has a second resampler, as `auto` has, lists it as in `auto.folds`."""
        resamplers: dict[str, Resampler] = {}
        for label, measure in self._comparison.pairs:
            method = self._comparison.methods[label]
            for own in (each.resampler for each in method.estimators(self._comparison.measures[measure])):
                resamplers[label if own == method.resampler else f"{label}.{own.kind}"] = own
        return resamplers

    def _fresh_trial(self) -> Trial:
        """Its own, since a user's function may refit one shared object, and so overwrite the other's full fit."""
        trial = self._scenario.trial(self.pipeline, self._seed, self.replication)[1]
        # What is frozen is decided by this fit.
        _ = trial.full_status
        return trial

    def _fits_of(self, trial: Trial, resampler: Resampler, size: int) -> pd.DataFrame:
        rows, coefficients = [], {}
        for index in range(size):
            try:
                fitted, cut = trial.refit(resampler, index)
                fitted.predict(trial.sample.distinct.by_row)
            except FitFailed as error:
                rows.append((Status.FAILED.name.lower(), str(error), np.nan))
                continue
            rows.append((Status(fitted.status[0]).name.lower(), "", cut if trial.pipeline.threshold else np.nan))
            if isinstance(fitted, LinearFits):
                coefficients[index] = fitted.coefficients[0]
        table = pd.DataFrame(rows, columns=["status", "failure", "threshold_logit"])
        names = ["intercept", *trial.sample.layout.column_names]
        linear = [pd.DataFrame(list(coefficients.values()), list(coefficients), names)] if coefficients else []
        return pd.concat([table if trial.pipeline.threshold else table.iloc[:, :2], *linear], axis=1)


def _number_of(wanted: int | str | Mapping[str, Any] | None, scenarios: Sequence[Scenario]) -> int:
    """`wanted` is a number from 0, a listed scenario's name, or some varied values."""
    how = f"Give its number from 0 to {len(scenarios) - 1}, as `simstudy plan` lists them, or its varied values"
    if isinstance(wanted, Integral):
        if not 0 <= int(wanted) < len(scenarios):
            raise InputError(f"there is no scenario {wanted}. {how}.")
        return int(wanted)
    values = wanted if isinstance(wanted, Mapping) else {} if wanted is None else {"scenario": wanted}
    shown = [scenario.keys("") for scenario in scenarios]
    for key in (key for key in values if key not in shown[0]):
        raise InputError(unknown("varied key", key, list(shown[0])[:-1]))
    found = [number for number, own in enumerate(shown) if all(_is(own[key], value) for key, value in values.items())]
    if len(found) != 1:
        described = "".join(f" {key} = {value}," for key, value in values.items()).rstrip(",")
        raise InputError(
            f"the study has {len(found)} scenarios{' with' * bool(values)}{described}. {how} (--scenario)."
        )
    return found[0]


def _is(value: object, wanted: object) -> bool:
    """A command line gives text."""
    spellings = (str(value), str(value).lower(), f"{value:.15g}" if isinstance(value, float) else None)
    return value == wanted or wanted in spellings
