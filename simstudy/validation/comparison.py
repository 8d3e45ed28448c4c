"""The pairs of a method and a measure that are to be estimated."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from simstudy.errors import InputError, listing, located
from simstudy.measures import MEASURES_BY_KIND, Measure
from simstudy.pipelines import Pipeline
from simstudy.records import Outcome
from simstudy.resampling import Resampler, enforce_limits
from simstudy.validation.estimate import Estimate
from simstudy.validation.method import Method, OffersIntervals, Resampling
from simstudy.validation.trial import Trial


class Comparison(NamedTuple):
    methods: Mapping[str, Method]
    measures: Mapping[str, Measure]
    # The labels of measures that the pipeline cannot serve.
    without: tuple[str, ...] = ()
    # The pairs to estimate, if not all.
    only: Sequence[tuple[str, str]] | None = None

    @classmethod
    def checked(
        cls,
        methods: Mapping[str, Method],
        measures: Mapping[str, Measure] | None,
        outcome: Outcome,
        n: int,
        groups: int | None,
        given: Container[Resampler] = (),
    ) -> "Comparison":
        """Refuse what cannot be done with these rows and groups. Without measures, take its usual ones."""
        if measures is None:
            measures = {kind: MEASURES_BY_KIND[kind]() for kind in outcome.default_measures}
        with located("measures"):
            comparison = cls(methods, {label: each.for_outcome(outcome) for label, each in measures.items()})
        for label, method in methods.items():
            with located(f"methods.{label}"):
                if groups is None and isinstance(method, Resampling) and method.by == "group":
                    raise InputError(
                        'by = "group" needs groups. Give the population clusters, or validate a group column.'
                    )
                for each in _distinct(map(method.estimators, comparison.measures.values())):
                    if each.resampler not in given:
                        each.resampler.check(n, groups)
                if (inner := method.second_stage) is not None:
                    enforce_limits(method.resampler.size(n) * inner.size(n), n)
        if not comparison.pairs:
            raise InputError(f"{listing(methods)} is not defined for {listing(measures)}. Add another of either.")
        return comparison

    def for_pipeline(self, pipeline: Pipeline) -> "Comparison":
        return self.for_predictions(are_risks=pipeline.model.gives_risks)

    def for_predictions(self, *, are_risks: bool) -> "Comparison":
        """Return the comparison without the measures that need risks, unless the predictions are risks."""
        served = {label: measure for label, measure in self.measures.items() if are_risks or not measure.needs_risks}
        comparison = Comparison(self.methods, served, tuple(label for label in self.measures if label not in served))
        if not comparison.pairs:
            raise InputError(
                f"{listing(comparison.without)} needs risks, but the model has no predict_proba. Add a measure such "
                "as auc, or wrap the model in CalibratedClassifierCV."
            )
        return comparison

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The labels of each method and measure that go together."""
        return self._pairs(suited=True) if self.only is None else list(self.only)

    @property
    def intervals(self) -> list[str]:
        """For each of `pairs`, the kind of its interval, if it has one."""
        return [self.methods[method].interval_name(self.measures[measure]) for method, measure in self.pairs]

    @property
    def notes(self) -> list[str]:
        return [
            *(f"Left out: {method} is not defined for {measure}." for method, measure in self._pairs(suited=False)),
            *(
                f"Left out: {measure} needs risks, which a model without predict_proba lacks."
                for measure in self.without
            ),
            *(
                f"No interval for {measure} from {label}: {method.interval.kind} is not defined for it."
                for label, measure in self.pairs
                if isinstance(method := self.methods[label], OffersIntervals)
                and method.interval is not None
                and not method.interval_name(self.measures[measure])
            ),
        ]

    def estimate(self, trial: Trial) -> list[Estimate]:
        """An estimate for each of `pairs`."""
        wanted = self.estimators(self.pairs)
        if self.only is not None:
            # Those that share their resamples too, so that a fit predicts the same rows whichever pairs are asked for.
            resamplers = {method.resampler for method in wanted}
            wanted = [method for method in self.estimators(self._pairs(suited=True)) if method.resampler in resamplers]
        for method in wanted:
            method.announce(trial)
        return [self.methods[method].reported(trial, self.measures[measure]) for method, measure in self.pairs]

    def estimators(self, pairs: Iterable[tuple[str, str]]) -> list[Method]:
        """The methods that do the work for these pairs."""
        return _distinct(self.methods[method].estimators(self.measures[measure]) for method, measure in pairs)

    def _pairs(self, *, suited: bool) -> list[tuple[str, str]]:
        return [
            (method_label, measure_label)
            for method_label, method in self.methods.items()
            for measure_label, measure in self.measures.items()
            if method.suits(measure) == suited
        ]


def _distinct(groups: Iterable[Iterable[Method]]) -> list[Method]:
    # A user's method may have options that cannot be hashed.
    return list({id(method): method for methods in groups for method in methods}.values())
