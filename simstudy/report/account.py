"""What a report is told of a run."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from simstudy.analysis import Summaries
from simstudy.analysis.columns import varied_columns

# A component as a manifest has it.
Plain = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Account:
    manifest: Plain
    estimates: Summaries
    # The sizes and the varied values of the scenarios that have estimates, by their numbers.
    scenarios: pd.DataFrame
    # Why the run is incomplete, or an empty string.
    missing_rows_text: str
    # The truths that its figures and tables use.
    targets: tuple[str, ...]

    @property
    def study(self) -> Plain:
        study: Plain = self.manifest["study"]
        return study

    @property
    def versions(self) -> list[Mapping[str, str]]:
        """Of the packages, for each time that they changed. The newest come last."""
        return [*self.manifest.get("earlier_versions", ()), self.manifest["versions"]]

    @cached_property
    def varied(self) -> list[str]:
        return varied_columns(self.scenarios)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """With each row's scenario as `number`."""
        return self.estimates.summary().merge(self.scenarios.reset_index(names="number"), how="left")

    @cached_property
    def described(self) -> dict[int, Plain]:
        """Each scenario's entry in the manifest, with its sizes and the major and minor version of its release."""
        release = tuple(map(int, self.manifest["versions"]["simstudy"].split(".")[:2]))
        sizes: dict[Any, Any] = self.scenarios[["n", "p", "epv"]].sort_index().to_dict("index")
        return {index: {**self.study["scenarios"][index], **sizes[index], "release": release} for index in sizes}

    def scenarios_of(self, family: str) -> dict[str, list[int]]:
        """For each pipeline, method or measure, those in which it has run."""
        numbers = self.summary.groupby(family, sort=False)["number"].unique()
        return {str(label): sorted(own.tolist()) for label, own in numbers.items()}


def own_class(scenario: Plain, place: str) -> bool:
    """Whether the component there is of a user's class, whatever kind that inherits."""
    if "classes" in scenario:
        return place in scenario["classes"]
    return place in scenario.get("code", ()) and place.startswith(("methods.", "measures."))


def has_groups(scenario: Plain) -> bool:
    return bool(scenario.get("grouped") or {"clusters", "group"} & scenario["population"].keys())


def has_real_subjects(scenario: Plain) -> bool:
    plain = scenario["population"]
    is_real = plain.get("kind") == "cohort" or (
        isinstance(plain.get("predictors"), dict) and "data" in plain["predictors"]
    )
    return is_real and not own_class(scenario, "population")
