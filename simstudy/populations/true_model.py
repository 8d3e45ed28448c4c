"""A simulated population once its targets are met, and the subjects on which a fit to it is tested."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy import limits
from simstudy.arrays import Floats
from simstudy.populations.base import batch_sizes
from simstudy.populations.copula import Copula
from simstudy.populations.distribution import Distribution, Grid, in_blocks
from simstudy.populations.missing import Gaps
from simstudy.populations.noise import Spread
from simstudy.populations.quadrature import Nodes
from simstudy.populations.score import Score
from simstudy.records import Fitted, LinearFits, Sample


@dataclass(frozen=True, eq=False)
class TrueModel:
    distribution: Distribution
    score: Score
    gaps: Gaps | None = None
    # Of a continuous outcome's noise, if it depends on the score.
    spread: Spread | None = None

    def observed(self, X: Floats, rng: np.random.Generator) -> Floats:
        return X if self.gaps is None else self.gaps.put_into(X, rng)

    def nodes(self, fitted: Fitted, sample: Sample, grid: Grid, test_cases: int) -> list[Nodes]:
        """Exact ones, or else batches of fresh subjects. These have gaps as the sample has."""
        if self.gaps is None and (exact := self.distribution.exact_nodes(self.score, fitted, sample, grid)):
            return [exact]
        model, fitted = replace(self, distribution=self.distribution.not_drawn(sample))._reduced_for(fitted)
        rng, parts = np.random.default_rng(sample.test_seed), []
        for n in in_blocks(test_cases, model._columns):
            X = model.distribution.draw(n, rng)
            parts.append((fitted.predict(model.observed(X, rng))[0], model.score(X)))
        predictions, scores = map(np.concatenate, zip(*parts, strict=True))
        nodes = Nodes(predictions, np.full(test_cases, 1 / test_cases), scores)
        ends = np.cumsum(batch_sizes(test_cases))
        return [nodes.part(slice(start, end)) for start, end in zip([0, *ends[:-1]], ends, strict=True)]

    def _reduced_for(self, fitted: Fitted) -> tuple["TrueModel", Fitted]:
        """The same joint distribution of a linear fit's and the true score from fewer predictors, if there is one."""
        if not (isinstance(self.distribution, Copula) and isinstance(fitted, LinearFits)):
            return self, fitted
        both = np.vstack([self.score.coefficients, fitted.coefficients])
        with_gaps = np.empty(0, int) if self.gaps is None else np.append(self.gaps.columns, self.gaps.cause)
        needed = self.distribution.needed_by(both, np.append(self.score.columns_in_terms, with_gaps))
        if len(needed) > min(self._columns / 2 - len(both), limits.SHAPING_PREDICTORS.most):
            return self, fitted
        small, kept, coefficients = self.distribution.reduced(both, needed)
        fill = None if fitted.fill is None else np.append(fitted.fill[0, kept], np.zeros(len(both)))[None]
        model = TrueModel(small, self.score.within(kept, coefficients[0]), self.gaps and self.gaps.within(kept))
        return model, LinearFits(np.ascontiguousarray(coefficients[1:]), fitted.status, fill)

    @property
    def _columns(self) -> int:
        return len(self.score.coefficients) - 1
