"""Ridge, lasso and the elastic net, with a penalty that is given or chosen by inner cross-validation."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simstudy import kernels
from simstudy.arrays import Floats, Integers
from simstudy.components import Whole
from simstudy.errors import InputError
from simstudy.kernels import Status
from simstudy.pipelines.block import Block, Prepare, block_size, inner_blocks
from simstudy.pipelines.models import Fitter
from simstudy.pipelines.paths import HeldOut, Paths
from simstudy.pipelines.training import Training
from simstudy.records import Fitted, LinearFits

# glmnet's range starts where a model with at least this much of an L1 penalty would have no predictors.
_LEAST_L1_RATIO = 1e-3


class Penalised(Fitter):
    """Minimises mean loss + penalty × ((1 − l1_ratio) / 2 × ‖β‖² + l1_ratio × ‖β‖₁) on standardised predictors.

    The loss is the negative log-likelihood, or half the squared error. Friedman et al. 2010, J Stat Softw 33:1.
    """

    # Without it, the other options say how it is tuned.
    penalty: Annotated[float, Field(gt=0, lt=1e100)] | None = None
    grid: Annotated[Whole, Field(ge=2, le=10_000)] = 100
    folds: Annotated[Whole, Field(ge=2)] = 5
    # The least deviance, or the largest penalty within one standard error of it.
    rule: Literal["best", "1se"] = "best"
    # "apart" lets a subject's copies, and a group's rows, fall into different inner folds, which favours overfitting.
    copies: Literal["together", "apart"] = "together"
    # Tunes once, on the whole sample.
    frozen: bool = False

    @model_validator(mode="after")
    def _is_fixed_or_tuned(self) -> Self:
        for name, field in Penalised.model_fields.items():
            if self.penalty is not None and name not in ("penalty", "frozen") and getattr(self, name) != field.default:
                raise InputError(f"{name} is for tuning, but the penalty is given. Remove one of the two.")
        return self

    @property
    @abstractmethod
    def l1_share(self) -> float: ...

    @property
    def fits_blocks(self) -> bool:
        return True

    def fit_one(self, training: Training, start: Fitted | None = None) -> LinearFits:
        sample = replace(training.sample, X=training.preparation.apply(training.sample.X))
        block = Block(sample, training.copies[None], training.seed)
        return Paths(block).fit(self.choose(block, block, lambda each: each)[0])

    def choose(self, resamples: Block, prepared: Block, prepare: Prepare) -> tuple[Floats, Integers]:
        """Each resample's L1 and L2 penalty, and a status. Its inner folds go through the pipeline's steps again."""
        if self.penalty is not None:
            return self.penalty * self._shares, np.array([Status.CONVERGED.value])
        tuned = [self._tune(*each, prepare) for each in zip(resamples, self.candidates(prepared), strict=True)]
        return np.array([penalty for penalty, _ in tuned]), np.array([status.value for _, status in tuned])

    def candidates(self, block: Block) -> Floats:
        """glmnet's default range from the largest down, (B, grid, 2)."""
        paths = Paths(block)
        largest = np.where(paths.largest_l1 > 0, paths.largest_l1, 1.0) / max(self.l1_share, _LEAST_L1_RATIO)
        least = np.where(block.counts.sum(axis=1) < (block.keep >= 0).sum(axis=1), 1e-2, 1e-4)
        penalties = largest[:, None] * least[:, None] ** np.linspace(0, 1, self.grid)
        candidates: Floats = penalties[..., None] * self._shares
        # Like glmnet, for an outcome scaled to SD 1. Otherwise the range would depend on the outcome's unit.
        candidates[..., 1] /= paths.outcome_sd[:, None]
        return candidates

    @property
    def _shares(self) -> Floats:
        return np.array([[self.l1_share, 1 - self.l1_share]])

    def _tune(self, training: Training, candidates: Floats, prepare: Prepare) -> tuple[Floats, Status]:
        sample, held_out = training.sample, training.folds(self.folds, together=self.copies == "together")
        losses, status = np.empty((len(held_out), self.grid)), Status.CONVERGED
        for fold, (y, counts, predictions, converged) in enumerate(_held_out(training, held_out, candidates, prepare)):
            each = kernels.log_losses(y, predictions) if sample.outcome.has_events else (predictions - y) ** 2
            losses[fold] = each @ counts / counts.sum()
            status = status if converged else Status.NOT_CONVERGED
        if not len(held_out) or not np.isfinite(losses).all():
            # With no evidence for any, the most cautious.
            return candidates[0], Status.FALLBACK
        return candidates[self._pick(losses, held_out.sum(axis=1))], status

    def _pick(self, losses: Floats, sizes: Integers) -> int:
        shares = sizes / sizes.sum()
        mean = shares @ losses
        best = int(mean.argmin())
        error = np.sqrt(shares @ (losses[:, best] - mean[best]) ** 2 / (len(shares) - 1)) if self.rule == "1se" else 0
        # Of candidates that are equal but for rounding, the largest.
        return int((mean <= mean[best] * (1 + 1e-12) + error).argmax())


def _held_out(training: Training, folds: Integers, candidates: Floats, prepare: Prepare) -> Iterator[HeldOut]:
    for inner, tested in inner_blocks(training, folds, block_size(training.sample)):
        paths = Paths(prepare(inner))
        yield from (paths.held_out(index, candidates, counts) for index, counts in enumerate(tested))


class Ridge(Penalised):
    """A penalty on the squares of the standardised coefficients, given or tuned."""

    kind = "ridge"

    @property
    def l1_share(self) -> float:
        return 0.0


class Lasso(Penalised):
    """A penalty on their absolute values, which selects predictors."""

    kind = "lasso"

    @property
    def l1_share(self) -> float:
        return 1.0


class ElasticNet(Penalised):
    """Both penalties, with the share `l1_ratio` of the lasso's."""

    kind = "elastic_net"
    l1_ratio: Annotated[float, Field(ge=0, le=1)] = 0.5

    @property
    def l1_share(self) -> float:
        return self.l1_ratio
