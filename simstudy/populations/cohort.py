"""A real table as the population."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from simstudy import limits
from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError
from simstudy.layout import Layout
from simstudy.populations.base import Population, refuse_fixed_events
from simstudy.populations.subjects import FromTable, checksum_of_table, digest_of, draw_rows, require_enough
from simstudy.reading import TableOptions
from simstudy.records import Cases, Distinct, Fitted, Outcome, Sample, Size, renumbered


@dataclass(frozen=True, eq=False)
class _Subjects:
    rows: Distinct
    outcome: Outcome
    strata: list[Integers]
    layout: Layout
    groups: Integers | None
    checksum: str


class Cohort(Population, FromTable, TableOptions):
    """Samples are drawn without replacement, and truth is the performance on the subjects not drawn."""

    kind = "cohort"
    outcome: str
    predictors: tuple[str, ...] | None = None
    # The label of the event, where the outcome's labels do not say.
    event: Any = None
    # Gives each sample's outcomes to other subjects, drawn afresh, so that nothing can be predicted.
    shuffled: bool = False
    # The column of each row's person or centre. Samples are then of groups, and truth is on the other groups.
    group: str | None = None

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.shuffled and self.group is not None:
            raise InputError("shuffling the outcome would break up the groups. Remove shuffled or group.")
        return self

    @property
    def outcome_type(self) -> Outcome:
        return self._subjects.outcome

    @property
    def dimension(self) -> int:
        return int(self._subjects.rows.X.shape[1])

    @property
    def layout(self) -> Layout:
        return self._subjects.layout

    @property
    def event_rate(self) -> float:
        return len(self._subjects.strata[0]) / self._size if self.outcome_type.has_events else np.nan

    @property
    def checksum(self) -> str:
        return self._subjects.checksum

    @cached_property
    def digest(self) -> str:
        return digest_of(self._subjects.rows, self.layout, self._subjects.groups)

    def fewest_groups(self, n: int) -> int | None:
        if self._subjects.groups is None:
            return None
        return int(np.sort(np.bincount(self._subjects.groups))[::-1].cumsum().searchsorted(n)) + 1

    def prepare(self, size: Size) -> None:
        if self.shuffled:
            limits.SHUFFLED_PAIRS.enforce(len(self._subjects.rows.y) * len(self._outcomes[0]))
        if self._subjects.groups is None:
            require_enough(size, self._size, len(self._subjects.strata[0]), "cohort")
            return
        refuse_fixed_events(size)
        if size.n > (most := self._size - np.bincount(self._subjects.groups).max()):
            raise InputError(
                f"a sample of {size.n:,} rows may leave no whole group for measuring truth. Use at most {most:,}."
            )

    def draw(self, size: Size, rng: np.random.Generator) -> Sample:
        return self._draw(size, rng, None)

    def draw_apart(self, n: int, rng: np.random.Generator, sample: Sample) -> Sample:
        return self._draw(Size(n), rng, self._seen_in(sample))

    def cases(self, fitted: Fitted, sample: Sample, cut: float) -> Cases:
        rows = self._subjects.rows
        prediction, weights = fitted.predict(rows.X)[0], rows.copies_left(self._seen_in(sample))
        if not self.shuffled:
            return Cases(rows.y, prediction, weights)
        # Every subject with every outcome, which is chance exactly.
        y, frequencies = self._outcomes
        return Cases(np.repeat(y, len(weights)), np.tile(prediction, len(y)), np.outer(frequencies, weights).ravel())

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, "checksum": self.checksum, **({"shuffled": True} if self.shuffled else {})}

    def _draw(self, size: Size, rng: np.random.Generator, taken: Integers | None) -> Sample:
        rows, strata, groups = self._subjects.rows, self._subjects.strata, self._subjects.groups
        if groups is None:
            drawn = draw_rows(size, strata, rng, taken)
        else:
            # Whole groups in random order, and a random part of the last.
            left = rng.permutation(np.delete(np.arange(self._size), [] if taken is None else taken))
            drawn = left[rng.permutation(groups.max() + 1)[groups[left]].argsort(kind="stable")[: size.n]]
            groups = renumbered(groups[drawn])
        y = rows.y[rows.labels[drawn]]
        if self.shuffled:
            drawn = draw_rows(Size(size.n), strata, rng, taken)
        return Sample(rows.of_subjects(drawn), y, self.outcome_type, drawn, self.layout, groups=groups)

    def _seen_in(self, sample: Sample) -> Integers | None:
        """Its rows, and the other rows of their groups."""
        groups = self._subjects.groups
        if groups is None or sample.drawn is None:
            return sample.drawn
        return np.flatnonzero(np.isin(groups, groups[sample.drawn]))

    @cached_property
    def _outcomes(self) -> tuple[Floats, Floats]:
        """Each value of the outcome, and how many subjects have it."""
        values, which = np.unique(self._subjects.rows.y, return_inverse=True)
        return values, np.bincount(which, self._subjects.rows.copies).astype(float)

    @property
    def _size(self) -> int:
        return len(self._subjects.rows.labels)

    @cached_property
    def _subjects(self) -> _Subjects:
        everyone, _ = self.table(self.outcome).sample(self.outcome, self.predictors, event=self.event, group=self.group)
        groups, checksum = everyone.groups, checksum_of_table(everyone)
        return _Subjects(everyone.distinct, everyone.outcome, everyone.strata, everyone.layout, groups, checksum)
