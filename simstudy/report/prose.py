"""Sentences about single scenarios, merged into a paragraph about all of them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from simstudy.analysis.glossary import value_text
from simstudy.report.account import Account, Plain
from simstudy.report.references import REFERENCES

_MOST_LISTED = 12
_CITATION = re.compile(r"\[@(\w+)\]")


class Sentence(NamedTuple):
    # With {} for each value, and [@name] for a reference. Users' text goes only into the values.
    pattern: str
    values: tuple[Any, ...]


def say(pattern: str, *values: Any) -> Sentence:
    return Sentence(pattern, values)


class Writer:
    """It remembers what it has cited."""

    def __init__(self, account: Account) -> None:
        self._account = account
        self.cited: set[str] = set()

    def paragraph(self, *sentences: Sentence) -> str:
        return self.merged({0: sentences})

    def merged(self, by_scenario: Mapping[int, Iterable[Sentence]]) -> str:
        """A value that differs becomes its alternatives, and a sentence that holds only somewhere says where."""
        found: dict[tuple[str, int], dict[int, tuple[Any, ...]]] = {}
        order: list[tuple[str, int]] = []
        for number, sentences in by_scenario.items():
            own: list[tuple[str, int]] = []
            for pattern, values in sentences:
                key = (pattern, sum(pattern == earlier for earlier, _ in own))
                if key not in found:
                    order.insert(order.index(own[-1]) + 1 if own else 0, key)
                found.setdefault(key, {})[number] = values
                own.append(key)
        texts = []
        for key in order:
            self.cited.update(_CITATION.findall(key[0]))
            pattern = _CITATION.sub(lambda match: f"({REFERENCES[match[1]].short})", key[0])
            said = [alternatives(each) for each in zip(*found[key].values(), strict=True)]
            text = pattern.format(*said).replace(" 1 predictors", " 1 predictor")
            if len(found[key]) < len(by_scenario):
                where = self.where(found[key], by_scenario)
                # "An AUC of 0.8 (where the AUC was 0.8)" would say nothing.
                is_said = " and " not in where and any(where.endswith(f" was {value}") for value in said)
                text = f"{text[:-1]} ({'in some scenarios' if is_said else where})."
            texts.append(text)
        return " ".join(texts)

    def where(self, some: Collection[int], among: Collection[int]) -> str:
        """By their varied values if those single them out, and else by their numbers."""
        every = self._account.scenarios.loc[list(among), self._account.varied]
        own, glossary = every.loc[list(some)], self._account.estimates.glossary
        is_alike = pd.DataFrame({key: every[key].isin(own[key]) for key in own.columns})
        telling = [key for key in own.columns if not is_alike[key].all()]
        for keys in (*([key] for key in telling), telling):
            if keys and is_alike[keys].all(axis=1).sum() == len(own):
                if keys == ["scenario"]:
                    return f"in the scenario {alternatives([f'“{name}”' for name in own['scenario']])}"
                values = {key: [str(v).lower() if isinstance(v, bool) else v for v in own[key]] for key in keys}
                return "where " + " and ".join(f"{glossary.key(key)} was {alternatives(values[key])}" for key in keys)
        return f"in scenario{'s' * (len(some) > 1)} {listed(sorted(map(int, some)))}"


def alternatives(values: Sequence[Any]) -> str:
    texts = list(dict.fromkeys(value_text(value) or "unset" for value in values))
    if all(type(value) in (int, float) and value == value for value in values):
        texts = [value_text(value) for value in sorted(set(values))]
        if len(texts) > _MOST_LISTED:
            return f"{texts[0]} to {texts[-1]} ({len(texts):,} values)"
    return series(_shortened(texts), "or")


def series(texts: Iterable[str], last: str = "and") -> str:
    *others, final = every = list(texts)
    if any(", " in text or f" {last} " in text for text in others):
        return f"{'; '.join(others)}; {last} {final}"
    return f"{', '.join(others)} {last} {final}" if others else every[0]


def listed(values: Any) -> str:
    """An option that is one value or a list of them."""
    return series(_shortened([value_text(each) for each in (values if isinstance(values, list) else [values])]))


def percent(share: float) -> float:
    return round(100 * share, 8)


def with_options(plain: Plain | None) -> str:
    options = [f"{name} = {value_text(value)}" for name, value in (plain or {}).items() if name != "kind"]
    return f" ({', '.join(options)})" if options else ""


def code_name(name: str) -> str:
    """Of a function or a class, without the brackets and the scopes that a manifest has around it."""
    return name.rpartition("<locals>.")[2].strip("<>")


def named(plain: Plain) -> str:
    """A component of the user's, of which only the kind and the options are known."""
    return f"{plain.get('kind', 'without a name')}{with_options(plain)}"


def _shortened(texts: list[str]) -> list[str]:
    return texts if len(texts) <= 2 * _MOST_LISTED else [*texts[:_MOST_LISTED], f"{len(texts) - _MOST_LISTED:,} more"]
