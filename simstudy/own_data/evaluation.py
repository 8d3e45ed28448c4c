"""Estimate some methods on one set of rows: the whole table, or the training rows of a test column."""

from collections.abc import Mapping
from typing import Any

from simstudy.measures import AUC, R2
from simstudy.own_data.given import assign_plans
from simstudy.own_data.headline import Headline, HoldoutHeadline
from simstudy.own_data.intervals import cautions, with_supported_intervals
from simstudy.own_data.notes import describe_estimates
from simstudy.own_data.request import Request, require_a_working_model
from simstudy.pipelines import Recipe
from simstudy.progress import Progress
from simstudy.resampling import Folds, Plan, Resampler
from simstudy.seeds import Seed
from simstudy.validation import Method, NestedCV, Optimism, Point632, Split, Trial
from simstudy.validation.auto import Selection
from simstudy.validation.comparison import Comparison
from simstudy.validation.estimate import COUNTS
from simstudy.validation.method import fits_of
from simstudy.validation.methods import Apparent, Bootstrapped, Folded

# A method that scores fits on their training rows is marked if its AUC or R² exceeds the headline by more than this.
_MAX_OPTIMISM = 0.02
_OPTIMISM_CAUTION = "too good, since it scores fits on rows that they have seen"


class Evaluation:
    """The estimates of `methods` on the sample of `request`. Construction checks them, and fits nothing.

    `scope` says which rows of the table the sample holds, unless it holds all.
    """

    def __init__(
        self,
        request: Request,
        methods: Mapping[str, Method],
        plans: Mapping[type[Resampler], Plan],
        *,
        worker_count: int,
        progress: Progress,
        scope: str = "",
    ) -> None:
        sample, options = request.sample, request.options
        self._request, self._plans, self._scope = request, plans, scope
        self._given_plans = assign_plans(plans, methods, request)
        self.comparison = Comparison.checked(
            methods, options.measures, sample.outcome, len(sample.y), sample.group_count, self._given_plans
        ).for_pipeline(request.pipeline)
        self._notes: list[str] = []
        seed = Seed().keyed(options.seed)
        self.trial = Trial(
            Recipe(request.pipeline, sample, seed),
            self.comparison.measures.values(),
            seed,
            self._given_plans,
            worker_count,
            level=options.level,
            on_fits=progress.advance,
        )

    def check_model(self) -> None:
        """Fit the whole sample. Refuse a model that never works, and drop the measures that its fit cannot serve."""
        require_a_working_model(self.trial, next(iter(self.comparison.measures.values())))
        if self.trial.pipeline.model.gives_risks and not self.trial.full_has_risks:
            self.comparison = self.comparison.for_predictions(are_risks=False)
        self._notes += [*self.comparison.notes, *cautions(self.comparison, self._request.sample)]

    def add_default_intervals(self) -> None:
        request = self._request
        self.comparison, notes = with_supported_intervals(
            self.comparison,
            request.completed(NestedCV()),
            request.sample,
            request.pipeline,
            has_given_folds=Folds in self._plans,
        )
        self._notes += notes

    def get_estimators(self) -> list[Method]:
        return self.comparison.estimators(self.comparison.pairs)

    def count_fits(self) -> int:
        sample = self._request.sample
        return fits_of(self.get_estimators(), len(sample.y), sample.group_count, sample.y.sum())

    def estimate(self) -> tuple[list[dict[str, Any]], list[str]]:
        """Return a record for each method and measure, and the notes on them."""
        comparison, trial = self.comparison, self.trial
        headlines = {label: method for label, method in comparison.methods.items() if isinstance(method, Headline)}
        for headline in headlines.values():
            headline.request_scores(trial)
        estimates = comparison.estimate(trial)
        records = []
        for (method, measure), estimate, interval in zip(
            comparison.pairs, estimates, comparison.intervals, strict=True
        ):
            record = {
                "method": method,
                "measure": measure,
                "estimate": estimate.value,
                "interval": interval,
                "reason": self._scope,
            }
            record |= {name: getattr(estimate, name) for name in (*COUNTS, "failure", "lower", "upper")}
            if method in headlines:
                record |= self._describe_selection(headlines[method].select(trial, comparison.measures[measure]))
            records.append(record)
        first_label = next(iter(headlines), None)
        # A score on test rows can be lower for other reasons than optimism.
        if first_label is not None and not isinstance(headlines[first_label], HoldoutHeadline):
            self._mark_optimistic_methods(records, first_label)
        return records, [*self._notes, *describe_estimates(trial, comparison, estimates)]

    def _describe_selection(self, selection: Selection) -> dict[str, Any]:
        is_blend = len(selection.estimators) > 1
        text = " and ".join(
            f"{f'{weight:.0%} ' if is_blend else ''}{self._describe_method(method)}"
            for method, weight in selection.estimators
        )
        if selection.is_variance_weighted:
            text += ", with each resample weighted by the variance of its predictions"
        return {
            "estimator": selection.estimators[0][0].kind,
            "reason": f"{'Withheld' if selection.is_withheld else text}, because {selection.reason}",
            "estimate_mcse": selection.mcse,
        }

    def _describe_method(self, method: Method) -> str:
        plan = self.trial.plan(method.resampler)
        if isinstance(method, Split):
            test_count = int((plan.counts(slice(1)) == 0).sum())
            return f"The {test_count:,} test rows, predicted by the fit to the training rows"
        if isinstance(method, Bootstrapped):
            design = f"{len(plan.repeat):,} resamples"
        elif isinstance(method, Folded):
            is_given = method.resampler in self._given_plans
            design = "the given folds" if is_given else f"{method.repeats} × {method.folds} folds"
        else:
            return method.title
        failed_count, _ = self.trial.count_unusable_fits(method.resampler, AUC())
        return f"{method.title} ({design}{f', of which {failed_count:,} failed' if failed_count else ''})"

    def _mark_optimistic_methods(self, records: list[dict[str, Any]], headline_label: str) -> None:
        methods, measures = self.comparison.methods, self.comparison.measures
        values = {(record["method"], record["measure"]): record["estimate"] for record in records}
        references = [label for label, measure in measures.items() if type(measure) in (AUC, R2)]
        for record in records:
            label = record["method"]
            if isinstance(methods[label], Apparent | Optimism | Point632) and any(
                values[label, measure] > values[headline_label, measure] + _MAX_OPTIMISM for measure in references
            ):
                record["caution"] = _OPTIMISM_CAUTION
