"""The parts of a run as one table, read some rows at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.analysis import Summaries
from simstudy.analysis.choices import chosen_rows
from simstudy.analysis.columns import FAMILIES
from simstudy.arrays import Integers
from simstudy.study.manifest import Manifest
from simstudy.study.parts import Part

# The column of a scenario's number, which stands for all that describe it.
SCENARIO = "_scenario"
# So many are read at once with all their columns, and so many are summarised together.
_ROWS_AT_ONCE, _ROWS_TOGETHER = 2**15, 2**18


class Stored(Summaries):
    """Its rows are in the order of the study, however they were computed. Those of its choices come last."""

    def __init__(self, manifest: Manifest, parts: Sequence[Part]) -> None:
        super().__init__()
        # The resolved study, the format version and the package versions.
        self.manifest, self._parts = manifest, list(parts)
        scenarios = manifest["study"]["scenarios"]
        self._choices = manifest["study"].get("choices", {})
        self._codes: dict[str, dict[str, int]] = {}
        # For each family, (scenarios, labels): where a label stands among a scenario's.
        self._places: dict[str, Integers] = {}
        for family in FAMILIES:
            labels = [*(label for each in scenarios for label in each[f"{family}s"])]
            labels += list(self._choices) * (family == "pipeline")
            self._codes[family] = codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
            self._places[family] = places = np.zeros((len(scenarios), len(codes)), np.int64)
            for own, each in zip(places, scenarios, strict=True):
                own[[codes[label] for label in each[f"{family}s"]]] = range(len(each[f"{family}s"]))

    def _collections(self) -> Iterator[Iterator[pd.DataFrame]]:
        for together in _of_whole_scenarios(self._parts, _ROWS_TOGETHER):
            yield chain.from_iterable(map(self._batches, _of_whole_scenarios(together, _ROWS_AT_ONCE)))

    def _batches(self, parts: list[Part]) -> Iterator[pd.DataFrame]:
        """Each has whole replications, among whose pipelines a choice is made."""
        stop, rows = max(part.replications.stop for part in parts), sum(part.rows for part in parts)
        # No part is read more than twice.
        width = max(_ROWS_AT_ONCE * stop // rows, *(len(part.replications) for part in parts))
        touching = defaultdict(list)
        for part in parts:
            for batch in {part.replications[0] // width, part.replications[-1] // width}:
                touching[batch].append(part)
        for batch, own in sorted(touching.items()):
            yield self._rows(own, range(batch * width, (batch + 1) * width))

    def _rows(self, parts: Sequence[Part], replications: range | None = None) -> pd.DataFrame:
        tables, codes = [], []
        for part in parts:
            first, stop = part.replications.start, part.replications.stop
            if replications is not None:
                first, stop = max(first, replications.start), min(stop, replications.stop)
            pairs, pipeline = len(part.pairs), self._codes["pipeline"][part.cell.pipeline]
            tables.append(part.values().slice((first - part.replications.start) * pairs, (stop - first) * pairs))
            keys = [
                (part.cell.scenario, pipeline, self._codes["method"][method], self._codes["measure"][measure])
                for method, measure in part.pairs
            ]
            codes.append(np.tile(np.array(keys, np.int32).T, stop - first))
        scenario, *labels = np.hstack(codes)
        values = pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata()
        rows: pd.DataFrame = values.to_pandas(use_threads=False)
        for family, own in reversed(list(zip(FAMILIES, labels, strict=True))):
            rows.insert(0, family, pd.Series(pd.Categorical.from_codes(own, pd.Index(list(self._codes[family])))))
        rows.insert(0, SCENARIO, scenario)
        chosen = [chosen_rows(rows, label, **options) for label, options in self._choices.items()]
        return self._in_order(pd.concat([rows, *chosen]) if chosen else rows)

    def _labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        return self._in_order(table)

    def _in_order(self, table: pd.DataFrame) -> pd.DataFrame:
        scenario = table[SCENARIO].to_numpy()
        codes = {family: table[family].cat.codes.to_numpy() for family in FAMILIES}
        pipeline, method, measure = (self._places[family][scenario, codes[family]] for family in FAMILIES)
        choice = np.maximum(codes["pipeline"].astype(np.int64) - len(self._codes["pipeline"]) + len(self._choices), -1)
        replication = [table["replication"].to_numpy()] if "replication" in table else []
        order = np.lexsort([measure, method, *replication, pipeline, scenario, choice])
        return table.iloc[order].reset_index(drop=True)


def _of_whole_scenarios(parts: Sequence[Part], rows: int) -> Iterator[list[Part]]:
    """Of as many as have no more rows than that, or else of one."""
    together: list[Part] = []
    held = 0
    for _, of_scenario in groupby(sorted(parts, key=lambda part: part.cell), lambda part: part.cell.scenario):
        own = list(of_scenario)
        size = sum(part.rows for part in own)
        if together and held + size > rows:
            yield together
            together, held = [], 0
        together += own
        held += size
    yield together
