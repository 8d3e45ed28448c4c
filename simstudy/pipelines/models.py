"""What every model offers, and the unpenalised ones, each fitted to a whole batch of resamples in one call."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from simstudy import kernels, limits
from simstudy.arrays import Floats, Integers
from simstudy.components import Component, Positive, is_built_in
from simstudy.errors import InputError
from simstudy.pipelines.training import Training
from simstudy.records import BINARY, CONTINUOUS, Batch, Fitted, LinearFits, Outcome


class Fitter(Component):
    """The end of a pipeline."""

    # Whether the predictors may have missing values.
    takes_missing: ClassVar[bool] = False

    @abstractmethod
    def fit_one(self, training: Training, start: Fitted | None = None) -> Fitted:
        """Fit one resample. `start` is a similar fit, on which the answer must not depend."""

    def check(self, outcome: Outcome, p: int) -> None:
        """Refuse data that the model cannot take."""

    @property
    def fits_blocks(self) -> bool:
        """Whether it is linear, unmoved by `standardise`, and fitted to many prepared resamples at once."""
        return False

    @property
    def is_for_continuous(self) -> bool:
        """Whether choosing this model says that an outcome with three values is continuous."""
        return False

    @property
    def gives_risks(self) -> bool:
        """False if no fit can predict risks, so that its predictions of a binary outcome only rank and classify."""
        return True


class Model(Fitter):
    """A model that can fit many resamples at once."""

    @abstractmethod
    def fit(self, batch: Batch) -> Fitted: ...

    def fit_one(self, training: Training, start: Fitted | None = None) -> Fitted:
        return self.fit(Batch(training.X, training.y, training.counts[None], start))


class Unpenalised(Model):
    """A regression with an intercept. A column that is constant or aliased in a resample gets coefficient 0."""

    outcome: ClassVar[Outcome]

    def check(self, outcome: Outcome, p: int) -> None:
        if outcome != self.outcome:
            raise InputError(
                f"{self.kind} is a model for a {self.outcome.name} outcome, but this one is {outcome.name}. "
                f"Use {outcome.default_model}."
            )
        limits.UNPENALISED_PREDICTORS.enforce(p)

    @property
    def fits_blocks(self) -> bool:
        # A user's subclass may read the batch's X as it stands.
        return is_built_in(self)

    @property
    def is_for_continuous(self) -> bool:
        return self.outcome == CONTINUOUS


class Logistic(Unpenalised):
    """Maximum likelihood. A separated fit is flagged, and keeps the coefficients at which R's glm stops."""

    kind, outcome = "logistic", BINARY
    iterations: Positive = 100

    def fit(self, batch: Batch) -> LinearFits:
        near, start = batch.start if batch.keep is None else None, np.full(1, np.nan)
        if isinstance(near, LinearFits) and near.status.item(0) == kernels.Status.CONVERGED:
            start = near.coefficients[0]
        return LinearFits(*kernels.fit_logistic(*_by_column(batch), start, self.iterations))


class Firth(Unpenalised):
    """The likelihood times Jeffreys' prior, which has a maximum under separation. Firth 1993, Biometrika 80:27."""

    kind, outcome = "firth", BINARY
    iterations: Positive = 500

    def fit(self, batch: Batch) -> LinearFits:
        return LinearFits(*kernels.fit_firth(*_by_column(batch), self.iterations))


class OLS(Unpenalised):
    """Ordinary least squares."""

    kind, outcome = "ols", CONTINUOUS

    def fit(self, batch: Batch) -> LinearFits:
        coefficients = kernels.fit_least_squares(*_by_column(batch))
        return LinearFits(coefficients, np.full(len(coefficients), kernels.Status.CONVERGED.value))


def _by_column(batch: Batch) -> tuple[Floats, Floats, Floats, Integers, Floats]:
    columns, y, counts = (np.ascontiguousarray(each, float) for each in (batch.X.T, batch.y, batch.counts))
    keep = np.arange(len(columns))[None] if batch.keep is None else batch.keep
    return columns, y, counts, keep, np.empty((1, 0)) if batch.fill is None else batch.fill
