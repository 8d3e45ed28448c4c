"""Whether a study's figures and names speak of labels and keys that it has."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from simstudy.analysis.columns import SIZES
from simstudy.errors import InputError, located, note, unknown
from simstudy.figures.declared import Declared, Labels, require_own_names
from simstudy.measures import MEASURES_BY_KIND
from simstudy.records import BINARY, CONTINUOUS
from simstudy.study.grid import Draft


class Presentation(NamedTuple):
    figures: Sequence[Declared]
    names: Mapping[str, str]
    choices: Sequence[str]
    drafts: Sequence[Draft]

    def check(self, pipelines: Iterable[str], measures: Iterable[str]) -> None:
        labels = self._labels(pipelines, measures)
        for name in (name for name in self.names if name not in self._nameable(labels)):
            raise InputError(f"names: {unknown('label or varied key', name, self._nameable(labels))}")
        for position, figure in enumerate(self.figures):
            with located(f"figures.{position}"):
                require_own_names(self.figures[: position + 1])
                self._check_figure(figure, labels)

    def still_fitting(self) -> dict[str, Any]:
        """As a study's keys. No data are read, so any label that could be a default is taken to be there."""
        defaults = (BINARY.default_model, CONTINUOUS.default_model)
        pipelines = (label for draft in self.drafts for label in draft.settings.pipelines or defaults)
        labels = self._labels(pipelines, self.drafts[0].settings.measures or MEASURES_BY_KIND)
        figures = []
        for figure in self.figures:
            try:
                self._check_figure(figure, labels)
                figures.append(figure)
            except InputError as error:
                note(f"The file's figure {figure.stem} is left out: {error}")
        names = {name: text for name, text in self.names.items() if name in self._nameable(labels)}
        return {"figures": figures, "names": names or None}

    def _labels(self, pipelines: Iterable[str], measures: Iterable[str]) -> Labels:
        return {
            "pipeline": dict.fromkeys([*pipelines, *self.choices]),
            "method": dict.fromkeys(label for draft in self.drafts for label in draft.settings.methods),
            "measure": dict.fromkeys(measures),
        }

    def _nameable(self, labels: Labels) -> list[str]:
        return [*chain(*labels.values()), *self.drafts[0].varied, *SIZES]

    def _check_figure(self, figure: Declared, labels: Labels) -> None:
        figure.check(labels, [draft.varied for draft in self.drafts])
        if "external" in figure.targets and not any(draft.settings.external for draft in self.drafts):
            raise InputError("the target external needs an [external] population. Add one.")
