"""What the experiment `coverage` says of intervals for a user's data. docs/methods.md has the rule."""

from collections.abc import Iterator

from simstudy.errors import listing
from simstudy.measures import AUC, MSE, R2, Brier, CalibrationSlope, Measure, is_mean_loss
from simstudy.measures.calibration import LinearCalibrationSlope
from simstudy.pipelines import Firth, Impute, Pipeline, Ridge, Standardise
from simstudy.pipelines.models import Unpenalised
from simstudy.pipelines.penalised import Penalised
from simstudy.records import Sample
from simstudy.validation.comparison import Comparison
from simstudy.validation.estimate import Estimate
from simstudy.validation.intervals import CorrectedT, Interval, LocationShifted, Naive, TwoStage
from simstudy.validation.method import Method
from simstudy.validation.methods import CV, NestedCV
from simstudy.validation.trial import Trial

# The measures whose coverage is known.
_SCORES, _LOSSES = (AUC, R2, CalibrationSlope, LinearCalibrationSlope), (Brier, MSE)
# The smallest samples in the experiment in which an interval held.
_FEWEST_ROWS, _FEWEST_OF_A_CLASS, _FEWEST_GROUPS = 30, 12, 12
# For each predictor. From here on a regression's fit varies so little that the naive interval of a loss holds.
_AMPLE_EVENTS, _AMPLE_ROWS = 20, 50
# Of a fit's `_size`. Nested cross-validation makes 2,750 such fits, which then take some seconds at most.
_LARGEST_NESTED = 5 * 10**6
# Each of its steps needs the leverage of every row.
_WEIGHT_OF_FIRTH = 10
_HOW_TO_ASK = "For a rough one, add --interval corrected_t or naive."


class _Supported(Interval):
    """For the ten folds of `cv`, the interval that holds for each measure."""

    kind = "default"
    of_losses: Naive | CorrectedT | None

    def name_for(self, measure: Measure) -> str:
        return chosen.kind if (chosen := self._chosen(measure)) else ""

    def announce(self, method: CV, trial: Trial) -> None:
        if self.of_losses:
            self.of_losses.announce(method, trial)

    def around(self, estimate: Estimate, method: CV, trial: Trial, measure: Measure) -> Estimate:
        found = chosen.around(estimate, method, trial, measure) if (chosen := self._chosen(measure)) else estimate
        # Folds that all score the same, as a perfect AUC does, say nothing of the error.
        return found if found.upper > found.lower else estimate

    def _chosen(self, measure: Measure) -> Interval | None:
        return CorrectedT() if type(measure) in _SCORES else self.of_losses if type(measure) in _LOSSES else None


def with_supported_intervals(
    comparison: Comparison, nested: Method, sample: Sample, pipeline: Pipeline, *, has_given_folds: bool
) -> tuple[Comparison, list[str]]:
    """The default methods with the intervals that hold for such data, and why any measure has none.

    `nested` joins them where it is needed and cheap.
    """
    if obstacle := _obstacle(sample, pipeline, has_given_folds=has_given_folds):
        return comparison, [f"No interval is shown, since none is known to hold {obstacle}. {_HOW_TO_ASK}"]
    scores, losses = (
        [label for label, measure in comparison.measures.items() if type(measure) in kinds]
        for kinds in (_SCORES, _LOSSES)
    )
    is_cheap = fits_are_cheap(sample, pipeline)
    of_losses: Naive | CorrectedT | None = None
    if _is_ample(sample, pipeline):
        of_losses = Naive()
    elif not is_cheap and not sample.outcome.has_events:
        of_losses = CorrectedT()
    interval = _Supported(of_losses=of_losses)
    methods = {**comparison.methods, CV.kind: comparison.methods[CV.kind].model_copy(update={"interval": interval})}
    pairs, notes = comparison.pairs, []
    if losses and not of_losses and is_cheap:
        methods[NestedCV.kind] = nested
        pairs += [(NestedCV.kind, label) for label in losses]
    elif losses and not of_losses:
        notes.append(
            f"No interval is shown for {listing(losses)}, since the one that holds takes "
            f"{nested.resampler.size(len(sample.y)):,} fits. Ask for it with --methods nested_cv."
        )
    if others := [label for label in comparison.measures if label not in (*scores, *losses)]:
        notes.append(f"No interval is shown for {listing(others)}, whose coverage is unknown. {_HOW_TO_ASK}")
    return comparison._replace(methods=methods, only=pairs), notes


def cautions(comparison: Comparison, sample: Sample) -> Iterator[str]:
    """For the intervals that were asked for, and that are known to be far too narrow."""
    for (_, label), name in zip(comparison.pairs, comparison.intervals, strict=True):
        measure = comparison.measures[label]
        if name == CorrectedT.kind and sample.outcome.has_events and is_mean_loss(measure):
            yield f"corrected_t can be far too narrow for {label}, since the folds are stratified. Use nested_cv."
        elif name == TwoStage.kind and measure.better is None:
            yield f"two_stage is far too narrow for {label}. Use cv with corrected_t."
        elif name in (Naive.kind, LocationShifted.kind, TwoStage.kind) and not _has_ample_rows(sample):
            yield f"{name} can be far too narrow with so few rows or events for each predictor."


def _obstacle(sample: Sample, pipeline: Pipeline, *, has_given_folds: bool) -> str:
    if pipeline.is_frozen:
        return "where something is frozen"
    if has_given_folds:
        return "for given folds"
    if (sample.group_count or _FEWEST_GROUPS) < _FEWEST_GROUPS:
        return f"for fewer than {_FEWEST_GROUPS} groups"
    if len(sample.y) < _FEWEST_ROWS:
        return f"for fewer than {_FEWEST_ROWS} rows"
    if min(map(len, sample.strata)) < _FEWEST_OF_A_CLASS:
        return f"for fewer than {_FEWEST_OF_A_CLASS} events or non-events"
    if len(sample.X.T) >= len(sample.y) and not (isinstance(pipeline.model, Ridge) and _only_prepares(pipeline)):
        return "for a model that may select among as many predictors as rows"
    return ""


def _only_prepares(pipeline: Pipeline) -> bool:
    return all(isinstance(step, Impute | Standardise) for step in pipeline.steps)


def _has_ample_rows(sample: Sample) -> bool:
    enough = _AMPLE_EVENTS if sample.outcome.has_events else _AMPLE_ROWS
    return min(map(len, sample.strata)) >= enough * len(sample.X.T)


def _is_ample(sample: Sample, pipeline: Pipeline) -> bool:
    is_regression = isinstance(pipeline.model, Unpenalised | Penalised) and _only_prepares(pipeline)
    return is_regression and sample.groups is None and _has_ample_rows(sample)


def fits_are_cheap(sample: Sample, pipeline: Pipeline) -> bool:
    """The size of a fit that holds others, or of a user's, cannot be told from the data."""
    is_single = isinstance(pipeline.model, Unpenalised | Penalised) and not pipeline.searches
    weight = _WEIGHT_OF_FIRTH if isinstance(pipeline.model, Firth) else 1
    return is_single and weight * _size(sample) <= _LARGEST_NESTED


def _size(sample: Sample) -> int:
    """About the products that a fit takes. One of few predictors costs as much for each as one of twenty."""
    rows, columns = len(sample.y), len(sample.X.T) + 1
    return rows * columns * max(20, min(rows, columns))
