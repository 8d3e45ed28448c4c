"""A simulated population that resembles a table."""

import math
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError
from simstudy.layout import Layout
from simstudy.populations.base import Simulated, as_event_and_not, batch_sizes, joined, refuse_fixed_events
from simstudy.populations.clusters import logit_sd_of
from simstudy.populations.distribution import in_blocks
from simstudy.populations.fixed_events import require_findable, with_fixed_events
from simstudy.populations.likeness import Likeness
from simstudy.populations.noise import Outcomes
from simstudy.populations.quadrature import Nodes
from simstudy.populations.subjects import FromTable, checksum_of_table, digest_of
from simstudy.populations.targets import intercept_for, mean_risks
from simstudy.reading import TableOptions
from simstudy.records import Cases, Fitted, Outcome, Sample, Size, filled

# The subjects on whom the score is standardised and the intercept solved: at least, at most, and their cells.
_FEWEST_IN_PILOT, _MOST_IN_PILOT, _PILOT_CELLS = 2_000, 50_000, 2**22


class Subjects(NamedTuple):
    """All that is drawn. Their outcomes follow from it, at any strength."""

    X: Floats
    # With mean 0 and SD 1 in the population.
    score: Floats
    noise: Floats
    groups: Integers | None


class Lookalike(Simulated, FromTable, TableOptions):
    """New subjects with a table's distributions, correlations, gaps and groups, and a simulated outcome."""

    kind = "lookalike"
    # It gives the prevalence, or the mean and the SD.
    outcome: str
    predictors: tuple[str, ...] | None = None
    event: Any = None
    group: str | None = None
    # Settles the type of an outcome with three values.
    continuous: bool = False
    # The SD of the true score: in logits, or in SDs of the noise. 0 is pure noise.
    strength: Annotated[float, Field(ge=0, le=1000)]
    # The share of the noise's variance that lies between groups. For a binary outcome, in logits.
    icc: Annotated[float, Field(ge=0, lt=1)] = 0.0
    # The relative effects, per SD of each column. Equal by default.
    coefficients: tuple[float, ...] | None = None

    @property
    def outcome_type(self) -> Outcome:
        return self._real.outcome

    @property
    def dimension(self) -> int:
        return int(self._real.X.shape[1])

    @property
    def layout(self) -> Layout:
        return self._real.layout

    @property
    def event_rate(self) -> float:
        return float(self._real.y.mean()) if self.outcome_type.has_events else np.nan

    @cached_property
    def digest(self) -> str:
        return digest_of(self._real.distinct, self.layout, self._real.groups)

    def identity(self) -> dict[str, Any]:
        options = super().identity()
        return {
            "checksum": checksum_of_table(self._real),
            **{name: options.get(name) for name in ("kind", "strength", "icc", "coefficients")},
        }

    def fewest_groups(self, n: int) -> int | None:
        return None if (groups := self._groups(n)) is None else int(groups[-1]) + 1

    def prepare(self, size: Size) -> None:
        if self.coefficients is not None and len(self.coefficients) != self.dimension:
            raise InputError(
                f"there are {len(self.coefficients):,} coefficients, but the table has {self.dimension:,} columns of "
                "predictors. Give one for each."
            )
        if self.group is not None:
            refuse_fixed_events(size)
        elif self.icc:
            raise InputError("icc needs groups. Name their column as group, or remove icc.")
        require_findable(size, self.dimension, self.event_rate)
        self._line(self.strength)

    def draw(self, size: Size, rng: np.random.Generator) -> Sample:
        def drawn(n: int) -> Sample:
            return self.sample_of(self.subjects(n, rng), self.strength, int(rng.integers(2**63)))

        if size.events is None:
            return drawn(size.n)
        X, y = with_fixed_events(lambda n: ((each := drawn(n)).X, each.y), size, self.dimension, self.event_rate, rng)
        return Sample(X, y, self.outcome_type, None, self.layout, int(rng.integers(2**63)))

    def batches(self, fitted: Fitted, sample: Sample, cut: float, *, in_detail: bool) -> list[Cases]:
        rng = np.random.default_rng(sample.test_seed)

        def tested(n: int) -> Cases:
            return self.cases_of(self.subjects(n, rng, in_groups=False), fitted, self.strength, in_detail)

        return [joined([*map(tested, in_blocks(size, self.dimension))]) for size in batch_sizes(self.test_cases)]

    def subjects(self, n: int, rng: np.random.Generator, *, in_groups: bool = True) -> Subjects:
        groups, is_binary = self._groups(n) if in_groups else None, self.outcome_type.has_events
        X = self._likeness.draw(n, rng, groups)
        own = rng.logistic(size=n) if is_binary else math.sqrt(1 - self.icc) * rng.standard_normal(n)
        of_group = self._group_sd * rng.standard_normal(n)[slice(None) if groups is None else groups]
        return Subjects(X, self._standardised(self._raw_score(X)), own + of_group, groups)

    def sample_of(self, subjects: Subjects, strength: float, test_seed: int = 0) -> Sample:
        intercept, unit = self._line(strength)
        y = intercept + unit * (strength * subjects.score + subjects.noise)
        y = (y > 0).astype(float) if self.outcome_type.has_events else y
        return Sample(subjects.X, y, self.outcome_type, None, self.layout, test_seed, subjects.groups)

    def cases_of(self, subjects: Subjects, fitted: Fitted, strength: float, in_detail: bool = False) -> Cases:
        """Their noise is integrated, not drawn."""
        (intercept, unit), score, weights = self._line(strength), strength * subjects.score, np.ones(len(subjects.X))
        prediction = fitted.predict(subjects.X)[0]
        if self.outcome_type.has_events:
            return as_event_and_not(prediction, mean_risks(intercept + score, self._group_sd), weights)
        nodes = Nodes((prediction - intercept) / unit, weights, score)
        y, prediction, weights = Outcomes(None, None, self.icc).cases(nodes, in_detail=in_detail)
        return Cases(intercept + unit * y, intercept + unit * prediction, weights)

    def _line(self, strength: float) -> tuple[float, float]:
        """The intercept and the unit of the noise that keep the table's prevalence, or its mean and SD."""
        if strength not in self._lines:
            y, score = self._real.y, strength * self._standardised(self._pilot)
            if self.outcome_type.has_events:
                shares = np.full(len(score), 1 / len(score))
                self._lines[strength] = intercept_for(self.event_rate, score, shares, self._group_sd), 1.0
            else:
                self._lines[strength] = float(y.mean()), float(y.std(ddof=1) / math.hypot(1, score.std()))
        return self._lines[strength]

    @cached_property
    def _lines(self) -> dict[float, tuple[float, float]]:
        return {}

    @property
    def _group_sd(self) -> float:
        return logit_sd_of(self.icc) if self.outcome_type.has_events else math.sqrt(self.icc)

    def _groups(self, n: int) -> Integers | None:
        """The table's groups have their sizes in turn, so that a sample of its size has just its groups."""
        if self._real.groups is None:
            return None
        sizes = np.bincount(self._real.groups)
        sizes = np.tile(sizes, math.ceil(n / sizes.sum()))
        return np.arange(len(sizes)).repeat(sizes)[:n]

    def _standardised(self, score: Floats) -> Floats:
        mean, sd = self._moments_of_score
        return (score - mean) / sd

    @cached_property
    def _moments_of_score(self) -> tuple[float, float]:
        return float(self._pilot.mean()), float(self._pilot.std()) or 1.0

    def _raw_score(self, X: Floats) -> Floats:
        centre, effects = self._effects
        # A value that is missing has no effect.
        return np.asarray((filled(X, centre) if self.layout.missing else X) @ effects - centre @ effects)

    @cached_property
    def _effects(self) -> tuple[Floats, Floats]:
        """The columns' means, and their effects per unit."""
        centre, sd = moments_of(self._real.X)
        return centre, np.array(self.coefficients or 1.0) / np.where(sd > 0, sd, np.inf)

    @cached_property
    def _pilot(self) -> Floats:
        rng, size = np.random.default_rng(0), min(max(_PILOT_CELLS // self.dimension, _FEWEST_IN_PILOT), _MOST_IN_PILOT)
        return np.concatenate([self._raw_score(self._likeness.draw(n, rng)) for n in in_blocks(size, self.dimension)])

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self._real)

    @cached_property
    def _real(self) -> Sample:
        options = {"event": self.event, "group": self.group, "continuous": self.continuous}
        sample, _ = self.table(self.outcome).sample(self.outcome, self.predictors, **options)
        if not sample.X.size:
            raise InputError("no predictor varies, so there is nothing to resemble. Name others.")
        return sample


def moments_of(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and SD, of the values that are there. The SD of a constant one is exactly 0."""
    known = np.ma.masked_invalid(X)
    return known.mean(axis=0).filled(0), np.where(known.ptp(axis=0).filled(0) > 0, known.std(axis=0).filled(0), 0)
