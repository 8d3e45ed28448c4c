"""Assign the methods of `validate` to rows, following the user's test column, fold column and bootstrap counts."""

from collections.abc import Iterator
from functools import cached_property, partial
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from simstudy.arrays import Flags
from simstudy.errors import InputError, listing
from simstudy.own_data import description
from simstudy.own_data.diagnostics import Diagnostics, HoldoutDiagnostics, ResamplingDiagnostics
from simstudy.own_data.evaluation import Evaluation
from simstudy.own_data.given import GIVEN_AS, read_plans
from simstudy.own_data.headline import GivenFoldsHeadline, Headline, HoldoutHeadline
from simstudy.own_data.request import Request
from simstudy.progress import Progress
from simstudy.resampling import Folds, Holdout
from simstudy.validation import Apparent, Auto, Method, Split
from simstudy.validation.intervals import Interval


class Design:
    """The evaluations of one call. There is one, unless a test column restricts the default methods to training rows.

    `test_interval` is that of the headline on test rows.
    """

    def __init__(
        self,
        request: Request,
        *,
        test_column: str | None,
        fold_column: str | None,
        bootstrap_counts: str | PathLike[str] | ArrayLike | None,
        has_default_methods: bool,
        test_interval: Interval | None,
        worker_count: int,
        progress: Progress,
    ) -> None:
        self._request, self._test_column, self._test_interval = request, test_column, test_interval
        self._make_evaluation = partial(Evaluation, worker_count=worker_count, progress=progress)
        self._separates_test_rows = test_column is not None and has_default_methods
        self._notes: list[str] = []
        if self._separates_test_rows:
            self._plans = read_plans(request.table, test_column, None, None)
        else:
            self._plans = read_plans(request.table, test_column, fold_column, bootstrap_counts)
        methods = {label: self._adapt_method(method) for label, method in request.methods.items()}
        self._test_methods = {
            label: method
            for label, method in methods.items()
            if test_column is not None and isinstance(method, Split | HoldoutHeadline)
        }
        self.main = self._make_evaluation(
            request, self._test_methods if self._separates_test_rows else methods, self._plans
        )
        # The evaluation that holds the internal methods, which resample.
        self.internal: Evaluation | None = self.main
        if self._separates_test_rows:
            self.internal = self._evaluate_training_rows(fold_column, bootstrap_counts)

    @property
    def evaluations(self) -> list[Evaluation]:
        return [self.main] if self.internal is None or self.internal is self.main else [self.main, self.internal]

    def make_diagnostics(self) -> Diagnostics:
        if not self._test_methods:
            return ResamplingDiagnostics(self.main.trial, self._request.auto, self.main.comparison)
        (resampler,) = next(iter(self._test_methods.values())).resamplers
        training = self._make_evaluation(self._training_request, {Apparent.kind: Apparent()}, {})
        return HoldoutDiagnostics(self.main.trial, resampler, training.trial, self._request.auto)

    def describe_input(self) -> tuple[str, list[str]]:
        """Return the description of the sample, and sentences on its predictors, test rows and thresholds."""
        details = [description.describe_predictors(self._request.sample)]
        if self._test_methods:
            test_sample = self._request.sample.of_rows(np.flatnonzero(self._is_test_row))
            details.append(
                description.describe_test_rows(test_sample, str(self._test_column), self._separates_test_rows)
            )
        details += description.describe_thresholds(self.main.comparison.measures, self.evaluations[-1].trial)
        if self._separates_test_rows:
            return description.describe_sample(self._training_request, is_training_set=True), details
        return description.describe_sample(self._request), details

    def iter_notes(self) -> Iterator[str]:
        yield from self._notes
        used = {type(method.resampler) for evaluation in self.evaluations for method in evaluation.get_estimators()}
        if unused := [GIVEN_AS[resampler] for resampler in self._plans if resampler not in used]:
            yield f"None of the methods uses the given {listing(unused)}."

    def _adapt_method(self, method: Method) -> Method:
        if type(method) is not Auto:
            return method
        if Holdout in self._plans:
            return HoldoutHeadline(**dict(method), interval=self._test_interval)
        return (GivenFoldsHeadline if Folds in self._plans else Headline)(**dict(method))

    @property
    def _is_test_row(self) -> Flags:
        return np.asarray(self._plans[Holdout].counts(slice(1))[0] == 0)

    @cached_property
    def _training_request(self) -> Request:
        return self._request.take_rows(np.flatnonzero(~self._is_test_row))

    def _evaluate_training_rows(
        self, fold_column: str | None, bootstrap_counts: str | PathLike[str] | ArrayLike | None
    ) -> Evaluation | None:
        """Return the evaluation of the internal methods, or None if the training rows are too few for them."""
        request = self._training_request
        plans = read_plans(request.table, None, fold_column, bootstrap_counts)
        # A new dictionary, because the main evaluation holds the previous one.
        self._plans = self._plans | plans
        methods = {label: method for label, method in request.methods.items() if label not in self._test_methods}
        try:
            request.check_pipeline()
            return self._make_evaluation(request, methods, plans, scope="The training rows alone")
        except InputError as error:
            if plans:
                raise
            self._notes.append(f"The internal methods are left out, since they fail on the training rows: {error}")
            return None
