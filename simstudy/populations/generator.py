"""A population that the user's own function or class draws."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import PrivateAttr, ValidationInfo, model_validator

from simstudy.arrays import Floats, Integers
from simstudy.errors import InputError, described, listing, unknown
from simstudy.layout import Layout
from simstudy.loading import users_object
from simstudy.populations.base import Simulated, as_event_and_not, batch_sizes, joined, refuse_fixed_events
from simstudy.populations.distribution import in_blocks
from simstudy.populations.fixed_events import require_findable, with_fixed_events
from simstudy.reading.columns import check_scales
from simstudy.reading.options import DeclaredOutcomeType
from simstudy.reading.outcomes import is_ambiguous_outcome
from simstudy.records import BINARY, CONTINUOUS, Cases, Fitted, Outcome, Sample, Size
from simstudy.seeds import global_stream

_FIRST_LOOK = 200
# A generator's cost may grow faster than n, so test cases are asked for in blocks of at most this.
_MOST_AT_ONCE = 1000
# Subjects drawn to learn a prevalence, unless they would hold more cells than the second number.
_PILOT, _PILOT_CELLS = 200_000, 2**24
_PARTS = ("X", "y", "risk", "groups")


class _Drawn(NamedTuple):
    X: Floats
    y: Floats
    risk: Floats | None
    groups: Integers | None
    names: list[str] | None


@dataclass(frozen=True)
class _Learnt:
    outcome: Outcome
    layout: Layout
    event_rate: float
    has_groups: bool


class Generator(Simulated):
    """`source(n, rng, **params)` returns X and y, and perhaps each subject's true risk. Or `source(**params).draw`."""

    kind = "generator"
    # The function or the class, or its name as "module:name".
    source: Any
    params: dict[str, Any] | None = None
    # Settles the type of an outcome with three values, or with two and a few others.
    declared_outcome_type: DeclaredOutcomeType = None
    _loaded: Any = PrivateAttr()
    _call: Callable[..., Any] = PrivateAttr()
    _arguments: dict[str, Any] = PrivateAttr()

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> Self:
        if not hasattr(self, "_call"):
            source, self._arguments = users_object(self.source, info.context), self.params or {}
            self._loaded = source
            if isinstance(source, type):
                try:
                    source, self._arguments = source(**self._arguments), {}
                except Exception as error:
                    raise InputError(
                        f"the generator could not be made ({described(error)}). Check its options."
                    ) from error
            if not callable(call := getattr(source, "draw", source)):
                raise InputError(
                    f"{self.source!r} cannot draw. Give a function of n and rng, or a class with draw(n, rng)."
                )
            self._call = call
        return self

    def own_code(self) -> Iterator[object]:
        yield from (self._loaded, *super().own_code())

    @property
    def outcome_type(self) -> Outcome:
        return self._learnt.outcome

    @property
    def dimension(self) -> int:
        return len(self.layout.names)

    @property
    def layout(self) -> Layout:
        return self._learnt.layout

    @property
    def event_rate(self) -> float:
        return self._learnt.event_rate

    def fewest_groups(self, n: int) -> int | None:
        return self.draw(Size(n), np.random.default_rng(0)).group_count if self._learnt.has_groups else None

    def prepare(self, size: Size) -> None:
        if self._learnt.has_groups:
            refuse_fixed_events(size)
        require_findable(size, self.dimension, self.event_rate)

    def draw(self, size: Size, rng: np.random.Generator) -> Sample:
        if size.events is None:
            X, y, _, groups, _ = self._checked(size.n, rng)
        else:
            X, y = with_fixed_events(lambda n: self._checked(n, rng)[:2], size, self.dimension, self.event_rate, rng)
            groups = None
        return Sample(X, y, self.outcome_type, None, self.layout, int(rng.integers(2**63)), groups)

    def batches(self, fitted: Fitted, sample: Sample, cut: float, *, in_detail: bool) -> list[Cases]:
        rng = np.random.default_rng(sample.test_seed)

        def tested(n: int) -> Cases:
            X, y, risk, _, _ = self._checked(n, rng)
            prediction = fitted.predict(X)[0]
            return Cases(y, prediction, np.ones(n)) if risk is None else as_event_and_not(prediction, risk, np.ones(n))

        sizes = (in_blocks(size, self.dimension, _MOST_AT_ONCE) for size in batch_sizes(self.test_cases))
        return [joined([tested(n) for n in blocks]) for blocks in sizes]

    @cached_property
    def _learnt(self) -> _Learnt:
        rng = np.random.default_rng(0)
        first = self._drawn(_FIRST_LOOK, rng)
        p, has_gaps, has_events, means = first.X.shape[1], False, self.declared_outcome_type != CONTINUOUS.name, []
        pilot = max(_FIRST_LOOK, min(_PILOT, _PILOT_CELLS // p) // _FIRST_LOOK * _FIRST_LOOK)
        for n in in_blocks(pilot, p, _MOST_AT_ONCE):
            X, y, risk, _, _ = self._drawn(n, rng)
            has_gaps, has_events = has_gaps or bool(np.isnan(X).any()), has_events and bool(np.isin(y, (0, 1)).all())
            means.append(y if risk is None else risk)
            if not has_events:
                break
        values = np.concatenate(means)
        if first.risk is not None and not has_events:
            raise InputError("the generator gives a risk, but its y is not 0 or 1. Return X and y alone.")
        self._check_outcomes(values, has_events)
        layout = Layout(first.names or Layout.numbered(p).names, missing="the generator leaves gaps" * has_gaps)
        rate = self._stated_or_seen(values) if has_events else np.nan
        return _Learnt(BINARY if has_events else CONTINUOUS, layout, rate, first.groups is not None)

    def _check_outcomes(self, values: Floats, has_events: bool) -> None:
        """Raise InputError unless the pilot's outcomes, or risks, are clearly binary or continuous."""
        outcomes, counts = np.unique(values, return_counts=True)
        is_declared_continuous = self.declared_outcome_type == CONTINUOUS.name
        if (0 < values.mean() < 1) if has_events else (is_declared_continuous and len(outcomes) > 1):
            return
        texts = (f"{outcome:g}" for outcome in outcomes)
        if len(outcomes) < 3:
            raise InputError(
                f"the generator's outcome is always {' or '.join(texts)}. Give 1 for an event and 0 for none."
            )
        if self.declared_outcome_type == BINARY.name or is_ambiguous_outcome(outcomes, counts):
            raise InputError(
                f"the generator's y has {len(outcomes):,} values ({listing(texts)}), but a binary outcome is 0 or 1. "
                'Recode it, or if it is continuous, set outcome_type = "continuous".'
            )

    def _stated_or_seen(self, risks: Floats) -> float:
        """An option named prevalence gives sample sizes without noise, if the draws bear it out."""
        stated, error = (self.params or {}).get("prevalence"), risks.std() / len(risks) ** 0.5
        return stated if isinstance(stated, float) and abs(stated - risks.mean()) <= 4 * error else float(risks.mean())

    def _checked(self, n: int, rng: np.random.Generator) -> _Drawn:
        drawn = self._drawn(n, rng)
        if drawn.X.shape[1] != self.dimension or (drawn.names or self.layout.names) != self.layout.names:
            raise InputError("the generator's predictors differ from one draw to the next. Always give the same ones.")
        if self.outcome_type.has_events and not ((drawn.y == 0) | (drawn.y == 1)).all():
            raise InputError("the generator's y is 0 or 1 in some draws and not in others. Give one kind of outcome.")
        if not self.layout.missing and np.isnan(drawn.X).any():
            raise InputError("the generator's X has a missing value, which its first draws lacked. Correct it.")
        return drawn

    def _drawn(self, n: int, rng: np.random.Generator) -> _Drawn:
        try:
            with global_stream(int(rng.integers(2**32))):
                result = self._call(n, rng, **self._arguments)
        except Exception as error:
            raise InputError(f"the generator failed for n = {n:,} ({described(error)}). Correct it.") from error
        if isinstance(result, tuple) and len(result) in (2, 3):
            result = dict(zip(_PARTS, result, strict=False))
        if not isinstance(result, Mapping) or not {"X", "y"} <= result.keys():
            raise InputError(
                "the generator should return (X, y), (X, y, risk), or a dict with those keys or groups too."
            )
        for key in result.keys() - _PARTS:
            raise InputError(f"the generator's result: {unknown('key', key, _PARTS)}")
        X, y = _numbers(result, "X", n), _numbers(result, "y", n)
        risk = None if result.get("risk") is None else _numbers(result, "risk", n)
        if risk is not None and not 0 <= risk.min() <= risk.max() <= 1:
            raise InputError("the generator's risk is not always between 0 and 1. Give probabilities, not logits.")
        groups = None if result.get("groups") is None else pd.Series(np.ravel(result["groups"])).factorize()[0]
        if groups is not None and (len(groups) != n or groups.min() < 0):
            raise InputError(f"the generator's groups do not have a label for each of {n:,} rows. Correct it.")
        names = [str(name) for name in result["X"].columns] if isinstance(result["X"], pd.DataFrame) else None
        return _Drawn(X, y, risk, None if groups is None else np.asarray(groups, np.int64), names)


def _numbers(result: Mapping[str, Any], part: str, n: int) -> Floats:
    try:
        # A copy, since a generator may fill one array again and again.
        values = np.array(result[part], float, order="F")
    except (TypeError, ValueError):
        raise InputError(f"the generator's {part} is not all numbers. Give a category as indicator columns.") from None
    if values.ndim != 1 + (part == "X") or len(values) != n or not values.size:
        wanted = "a row" if part == "X" else "a value"
        raise InputError(f"for n = {n:,} the generator's {part} has shape {values.shape}. Give {wanted} per subject.")
    if np.isinf(values).any() or (part != "X" and np.isnan(values).any()):
        raise InputError(f"the generator's {part} has a value that is not finite. Correct it.")
    if part == "X":
        check_scales(values, lambda index: f"column {index + 1} of the generator's X")
    return values
