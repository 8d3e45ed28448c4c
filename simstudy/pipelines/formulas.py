"""A regression given by a formula: formulaic builds its design matrix, and the built-in models fit it."""

import keyword
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.arrays import Floats
from simstudy.errors import FitFailed, InputError, described, unknown
from simstudy.kernels import Status
from simstudy.pipelines.adapters import Adapter, Framing, Rows, UserFit, framing_of
from simstudy.pipelines.models import OLS, Logistic
from simstudy.pipelines.training import Training
from simstudy.records import Batch

# Strings, called functions and keyword arguments are matched so that no column is looked for inside them.
_TOKEN = re.compile(
    r"""\bQ\(\s*(?P<quote>['"])(?P<quoted>.*?)(?P=quote)\s*\)|`(?P<backticked>[^`]*)`|'[^']*'|"[^"]*\""""
    r"""|(?<![\w.])[^\W\d][\w.]*(?=\s*(?:\(|=(?!=)))|(?<![\w.])(?P<name>[^\W\d][\w.]*)"""
    r"""|(?<![\w.)])(?P<dot>\.)(?![\w.])"""
)
_ALIAS_PREFIX = "_column_"


class _Terms(NamedTuple):
    """The right-hand side of a formula, with every column under a name that is safe to evaluate."""

    text: str
    column_of_alias: dict[str, str]
    # The aliases that are the whole first argument of C().
    factor_aliases: set[str]
    has_dot: bool
    # The names that are no column, by their aliases. A formula may still remove such a term.
    unknown_names: dict[str, str]


class Statsmodels(Adapter):
    """Logistic regression or least squares, by the outcome. A dot in the formula stands for all predictors."""

    kind = "statsmodels"
    takes_missing = False
    formula: str = "y ~ ."

    def own_code(self) -> Iterator[object]:
        import formulaic

        yield from (formulaic, *super().own_code())

    def select_columns(self, outcome: str, names: Sequence[str]) -> tuple[list[str], bool]:
        """Return those of the columns `names` that the formula uses, and whether it uses a dot to refer to them."""
        terms = self._rewrite_terms(outcome, names)
        self._check_names(terms.unknown_names.values(), names)
        used_names = {terms.column_of_alias.get(alias) for alias in _get_identifiers(self._parse(terms))}
        return [name for name in names if name in used_names], terms.has_dot

    def _framing(self, training: Training) -> Framing:
        # As categoricals, levels that a resample lacks still have a column, which gets coefficient 0.
        return framing_of(training, categorical=True)

    def _fit_rows(self, rows: Rows, training: Training) -> UserFit:
        from formulaic.errors import DataMismatchWarning
        from formulaic.transforms import basis_spline
        from formulaic.utils.stateful_transforms import stateful_transform

        assert isinstance(rows.X, pd.DataFrame)
        layout = training.sample.layout
        terms = self._rewrite_terms(layout.outcome, list(rows.X.columns))
        formula = self._parse(terms)
        if missing_names := [name for alias, name in terms.unknown_names.items() if alias in _get_identifiers(formula)]:
            self._check_names(missing_names, layout.names)
            raise FitFailed(f"a step has removed the predictor {missing_names[0]!r}, which the formula names")
        # Like a text column, a numeric factor has the levels of the whole sample.
        whole_sample = self._framing(training)(training.X) if terms.factor_aliases else rows.X
        factor_types = {
            alias: pd.Categorical(whole_sample[terms.column_of_alias[alias]]).categories
            for alias in terms.factor_aliases
        }

        def rename_columns(frame: pd.DataFrame) -> pd.DataFrame:
            columns: dict[str, Any] = {alias: frame[name] for alias, name in terms.column_of_alias.items()}
            for alias, levels in factor_types.items():
                columns[alias] = pd.Categorical.from_codes(levels.get_indexer(columns[alias]).clip(0), levels)
            return pd.DataFrame(columns, index=frame.index)

        # As in R, a spline continues its outermost polynomials beyond the training range.
        def extrapolate_spline(*args: Any, _state: dict[str, Any], **kwargs: Any) -> Any:
            return basis_spline(*args, _state=_state, **{"extrapolation": "extend", **kwargs})

        context = {"bs": stateful_transform(extrapolate_spline), "sqrt": np.sqrt, "abs": np.abs, "log1p": np.log1p}
        has_intercept = any(term.degree == 0 for term in formula)
        with np.errstate(all="ignore"):
            design = formula.get_model_matrix(rename_columns(rows.X), context, output="numpy", na_action="ignore")
        build_design = partial(design.model_spec.get_model_matrix, context=context)

        X, y = _extract_predictors(design, has_intercept), np.asarray(rows.y, float)
        is_binary = training.sample.outcome.has_events
        if not has_intercept:
            # With each row's mirror image added, the fitted intercept is 0 and the slopes are those without one.
            X, y = np.vstack([X, -X]), np.concatenate([y, 1 - y if is_binary else -y])
        model = Logistic() if is_binary else OLS()
        model.check(training.sample.outcome, X.shape[1])
        fitted = model.fit(Batch(X, y, np.ones((1, len(y)))))

        def predict(frame: pd.DataFrame) -> Floats:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=DataMismatchWarning):
                return fitted.predict(_extract_predictors(build_design(rename_columns(frame)), has_intercept))

        return UserFit(predict, Status(fitted.status[0]))

    def _parse(self, terms: _Terms) -> Any:
        from formulaic import Formula

        try:
            return Formula(terms.text)
        except Exception as error:
            raise InputError(f"the formula {self.formula!r} is invalid ({described(error)}). Correct it.") from None

    def _check_names(self, names: Iterable[str], valid_names: Sequence[str]) -> None:
        for name in names:
            if name not in valid_names:
                raise InputError(f"the formula {self.formula!r} has an {unknown('predictor', name, valid_names)}")

    def _rewrite_terms(self, outcome: str, names: Sequence[str]) -> _Terms:
        """Check the formula's outcome, expand its dots to the columns `names`, and replace each name by an alias."""
        from formulaic.transforms import TRANSFORMS

        left, _, right = self.formula.rpartition("~")
        left_name = _get_name(match) if (match := _TOKEN.fullmatch(left.strip())) else None
        if left.strip() not in ("", "y", outcome) and (left_name or "").casefold() != outcome.casefold():
            raise InputError(
                f"the formula predicts {left.strip()!r}, but the outcome is {outcome!r}. Start it with '{outcome} ~'."
            )
        index_of_name = {name.casefold(): index for index, name in enumerate(names)}
        index_of_name |= {name: index for index, name in enumerate(names)}
        column_of_alias: dict[str, str] = {}
        factor_aliases: set[str] = set()
        unknown_names: dict[str, str] = {}

        def make_alias(index: int, *, is_factor: bool = False) -> str:
            name = names[index]
            is_safe = name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name not in TRANSFORMS
            alias = name if is_safe and not is_factor else f"{_ALIAS_PREFIX}{index}{'_levels' if is_factor else ''}"
            column_of_alias[alias] = name
            if is_factor:
                factor_aliases.add(alias)
            return alias

        def replace_token(match: re.Match[str]) -> str:
            if match["dot"]:
                return f"({_join_terms(map(make_alias, range(len(names))))})"
            if (name := _get_name(match)) is None:
                return match[0]
            # A dotted name is a column, as in R, or else an attribute of one or of a module.
            head, dot, attribute = name.partition(".") if match["name"] and name not in names else (name, "", "")
            index = index_of_name.get(head, index_of_name.get(head.casefold()))
            if index is None:
                if match["name"] and (head in TRANSFORMS or keyword.iskeyword(head) or head in ("int", "float")):
                    return name
                alias = f"{_ALIAS_PREFIX}unknown_{name.encode().hex()}"
                unknown_names[alias] = name
                return alias
            is_factor = re.search(r"\bC\(\s*$", right[: match.start()]) and re.match(r"\s*[,)]", right[match.end() :])
            return make_alias(index, is_factor=bool(is_factor) and not dot) + dot + attribute

        text = _TOKEN.sub(replace_token, right)
        has_dot = any(match["dot"] for match in _TOKEN.finditer(right))
        return _Terms(text, column_of_alias, factor_aliases, has_dot, unknown_names)


def _get_name(match: re.Match[str]) -> str | None:
    return match["quoted"] or match["backticked"] or match["name"]


def _get_identifiers(formula: Any) -> set[str]:
    return {identifier for term in formula for identifier in re.findall(r"\w+", str(term))}


def _join_terms(terms: Iterable[str]) -> str:
    return " + ".join(terms) or "1"


def _extract_predictors(design: Any, has_intercept: bool) -> Floats:
    """Return the design matrix without its intercept column, which the built-in models add."""
    X = np.asarray(design, float)
    if not (is_finite := np.isfinite(X).all(axis=0)).all():
        raise FitFailed(f"the term {design.model_spec.column_names[is_finite.argmin()]} is not finite in every row")
    return X[:, 1:] if has_intercept else X
