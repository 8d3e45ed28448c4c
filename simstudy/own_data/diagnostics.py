"""What a report shows beyond the estimates: calibration, the luck of a split, and how much fits differ."""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from simstudy.arrays import Floats
from simstudy.errors import FitFailed
from simstudy.layout import Layout
from simstudy.pipelines import Recipe
from simstudy.pipelines.preparation import columns_used
from simstudy.records import Fitted
from simstudy.resampling import Plan, Resampler
from simstudy.validation import Auto, Part, Split, Trial
from simstudy.validation.comparison import Comparison
from simstudy.validation.sharing import blocks_of

# Instability is shown for at most so many subjects, evenly spaced by their predictions.
_MOST_SUBJECTS = 1000
_POINTS_OF_A_CURVE, _BINS = 100, 10


class Findings(NamedTuple):
    """A table is None where the pipeline or the design cannot give it."""

    # Such as "risk".
    predicts: str
    # Whether the calibration and the instability are of the rows of a test column.
    uses_test_rows: bool
    calibration: pd.DataFrame | None
    instability: pd.DataFrame | None
    selection: pd.DataFrame | None
    # The bootstrap fits behind those two.
    refits: int
    splits: pd.DataFrame | None = None
    test_share: float = math.nan


class Diagnostics(ABC):
    """Created before any estimate, so that it shares the held-out predictions of `resampler` in `trial`."""

    def __init__(self, trial: Trial, resampler: Resampler, auto: Auto) -> None:
        self._trial, self._resampler, self._auto = trial, resampler, auto
        trial.expect(resampler, (), predictions=True)
        self.fit_count = auto.resamples
        self._gives_risks = (
            trial.sample.outcome.has_events and trial.pipeline.model.gives_risks and trial.full_has_risks
        )
        self._predicts = "risk" if self._gives_risks else "score" if trial.sample.outcome.has_events else "value"

    @abstractmethod
    def compute_findings(self) -> Findings: ...

    def _compute_calibration(self, *, with_apparent_curve: bool) -> pd.DataFrame | None:
        """Return smooth curves, and the means in tenths of the first repeat, whose rows are independent."""
        if self._predicts == "score":
            return None
        trial, y = self._trial, self._trial.sample.y
        values, _, has_risks = trial.held_out(self._resampler)
        held_out = self._on_scale(np.where(has_risks, values, np.nan) if self._gives_risks else values)
        is_predicted = ~np.isnan(held_out)
        if not is_predicted[0].any():
            return None
        tables = {"validated": _smoothed(held_out[is_predicted], np.broadcast_to(y, held_out.shape)[is_predicted])}
        if with_apparent_curve and not trial.full_failure:
            tables["apparent"] = _smoothed(self._on_scale(trial.full_predictions), y)
        tables["tenths"] = _in_bins(held_out[0, is_predicted[0]], y[is_predicted[0]], is_binary=self._gives_risks)
        return pd.concat(tables, names=["curve", None]).reset_index("curve").reset_index(drop=True)

    def _compute_stability(
        self, trial: Trial, X: Floats, original: Floats
    ) -> tuple[pd.DataFrame | None, pd.DataFrame | None, int]:
        """Refit bootstrap resamples of `trial`, and compare their predictions for `X` with the `original` ones."""
        if trial.full_failure or np.isnan(original).any():
            return None, None, 0
        plan, layout = trial.plan(self._auto.resampler), trial.sample.layout
        ranks = np.linspace(0, len(original) - 1, min(len(original), _MOST_SUBJECTS)).round().astype(np.int64)
        rows = original.argsort(kind="stable")[ranks]
        work, fit_count = partial(_refit, trial.recipe, plan, X[rows], trial.full_has_risks), len(plan.repeat)
        refits = [
            refit for block in trial.shared(work, blocks_of(trial.recipe, fit_count), fit_count) for refit in block
        ]
        if not refits:
            return None, None, 0
        original, predictions = (
            self._on_scale(original[rows]),
            self._on_scale(np.array([values for values, _ in refits])),
        )
        lower, median, upper = np.quantile(predictions, [0.025, 0.5, 0.975], axis=0)
        mean_change = np.abs(predictions - original).mean(axis=0)
        instability = pd.DataFrame(
            {"prediction": original, "lower": lower, "median": median, "upper": upper, "mean_change": mean_change}
        )
        if (selected := _predictors_used(trial.full_fit, layout)) is None:
            return instability, None, len(refits)
        share = np.mean([used for _, used in refits if used is not None], axis=0)
        selection = pd.DataFrame({"predictor": layout.names, "share": share, "in_full_fit": selected > 0})
        return instability, selection.sort_values("share", ascending=False, kind="stable"), len(refits)

    def _on_scale(self, predictions: Floats) -> Floats:
        return np.asarray(expit(predictions)) if self._gives_risks else predictions


class ResamplingDiagnostics(Diagnostics):
    """Of all rows, with the calibration of cross-validation and the scores of many random splits."""

    def __init__(self, trial: Trial, auto: Auto, comparison: Comparison) -> None:
        split = next((method for method in comparison.methods.values() if isinstance(method, Split)), Split())
        self._split = Split(test=split.test, repeats=max(auto.resamples, 2), by=split.by)
        for resampler in (self._split.resampler, *auto.resamplers):
            resampler.check(len(trial.sample.y), trial.sample.group_count)
        super().__init__(trial, auto.folded, auto)
        self._measures = comparison.measures
        self.fit_count += self._split.repeats

    def compute_findings(self) -> Findings:
        trial = self._trial
        splits = {
            label: trial.scores(self._split.resampler, measure, Part.HELD_OUT)[0]
            for label, measure in self._measures.items()
        }
        calibration = self._compute_calibration(with_apparent_curve=True)
        stability = self._compute_stability(trial, trial.sample.X, trial.full_predictions)
        return Findings(self._predicts, False, calibration, *stability, pd.DataFrame(splits), self._split.test)


class HoldoutDiagnostics(Diagnostics):
    """Of the test rows that `resampler` holds out. Every fit is to the rows of `training_trial`."""

    def __init__(self, trial: Trial, resampler: Resampler, training_trial: Trial, auto: Auto) -> None:
        super().__init__(trial, resampler, auto)
        self._training_trial = training_trial

    def compute_findings(self) -> Findings:
        trial = self._trial
        is_test = trial.plan(self._resampler).counts(slice(1))[0] == 0
        predictions = trial.held_out(self._resampler).values[0, is_test]
        stability = self._compute_stability(self._training_trial, trial.sample.X[is_test], predictions)
        return Findings(self._predicts, True, self._compute_calibration(with_apparent_curve=False), *stability)


def _refit(recipe: Recipe, plan: Plan, X: Floats, has_risks: bool, block: slice) -> list[tuple[Floats, Floats | None]]:
    """Return the predictions for `X` and the predictors used, for each fit that succeeds and matches `has_risks`."""
    refits = []
    for copies in plan.counts(block):
        with suppress(FitFailed):
            fit = recipe.fit(copies.astype(np.int64))
            if fit.has_risks == has_risks:
                refits.append((fit.fitted.predict(X)[0], _predictors_used(fit.fitted, recipe.sample.layout)))
    return refits


def _predictors_used(fitted: Fitted, layout: Layout) -> Floats | None:
    """1 or 0 for each. A category is used if any of its indicators is."""
    if (columns := columns_used(fitted)) is None:
        return None
    return np.isin(np.arange(len(layout.names)), layout.predictor_of_column[columns]).astype(float)


def _smoothed(prediction: Floats, y: Floats) -> pd.DataFrame:
    """Lowess without robust iterations, which would take the events of a rare outcome for outliers."""
    from statsmodels.nonparametric.smoothers_lowess import lowess

    at = np.unique(np.quantile(prediction, np.linspace(0.005, 0.995, _POINTS_OF_A_CURVE)))
    if len(values := np.unique(prediction)) <= _BINS:
        at, smooth = values, np.array([y[prediction == value].mean() for value in values])
    else:
        with np.errstate(all="ignore"):
            smooth = lowess(y, prediction, frac=2 / 3, it=0, xvals=at)
    return pd.DataFrame({"predicted": at, "observed": smooth})


def _in_bins(prediction: Floats, y: Floats, *, is_binary: bool) -> pd.DataFrame:
    """With 95% intervals: Wilson's for a share, and else the mean ± 1.96 standard errors."""
    edges = np.quantile(prediction, np.linspace(0, 1, _BINS + 1)[1:-1])
    bins = pd.DataFrame({"predicted": prediction, "observed": y}).groupby(edges.searchsorted(prediction))
    table, z = bins.mean().assign(rows=bins.size()), 1.96
    mean, rows = table["observed"], table["rows"]
    centre, margin = mean, z * bins["observed"].sem()
    if is_binary:
        centre = (rows * mean + z**2 / 2) / (rows + z**2)
        margin = z * np.sqrt(rows * mean * (1 - mean) + z**2 / 4) / (rows + z**2)
    return table.assign(lower=centre - margin, upper=centre + margin)
