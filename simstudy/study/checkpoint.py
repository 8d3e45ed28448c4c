"""The rows that a study has so far, in a run directory or in memory."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from simstudy.checksums import RUN_ID_LENGTH
from simstudy.errors import InputError, note
from simstudy.outputs import STUDY_REPORT, SUMMARY, remove_outputs
from simstudy.study.continuation import Change, general_change, matches, usable
from simstudy.study.manifest import Manifest, prefixes_of
from simstudy.study.parts import Cell, Gap, Part, by_cell, encoded, gaps_in
from simstudy.study.run_directory import RunDirectory, StoredRun
from simstudy.study.scenario import Scenario


class Checkpoint:
    """Match the stored rows to a study, and store new ones.

    Nothing is written before the first call of `add` or `finish`, so a refusal before then changes no file.
    `on_first_write` is called at that point.
    """

    def __init__(
        self,
        manifest: Manifest,
        scenarios: Sequence[Scenario],
        directory: RunDirectory | None,
        stored: StoredRun | None,
        on_first_write: Callable[[], object] | None = None,
    ) -> None:
        self.manifest = manifest
        self.directory = directory
        self.partitions: list[Part] = []
        self.has_started = False
        self._scenarios = scenarios
        self._stored = stored
        self._on_first_write = on_first_write
        # Every call of `run` has its own, so that two copies of a run cannot exchange what each has added.
        self._run_id = secrets.token_hex(RUN_ID_LENGTH // 2)
        self._prefixes: dict[Cell, str] = {}
        self._needs_relabelling = False
        if stored is not None and stored.partitions:
            self._resume(stored)

        used_prefixes = set(self._prefixes.values())
        free_prefixes = (prefix for number in count() if (prefix := f"{number:07}") not in used_prefixes)
        for index, scenario in enumerate(manifest["study"]["scenarios"]):
            scenario["parts"] = {
                label: self._prefixes.get(Cell(index, label)) or next(free_prefixes) for label in scenario["pipelines"]
            }
        self._prefixes = prefixes_of(manifest)

    def add(self, gap: Gap, content: bytes) -> None:
        """Store the rows of `gap`, given as Parquet."""
        self._start(adds_rows=True)
        partition = Part(*gap, self._scenarios[gap.cell.scenario].sizes, content)
        if self.directory is not None:
            name = f"{self._prefixes[gap.cell]}-{partition.suffix}.parquet"
            path = self.directory.write_partition(name, content, self._run_id)
            partition = partition._replace(source=path, run_id=self._run_id)
        self.partitions.append(partition)

    def finish(self) -> None:
        """Record that the study is complete, with the number of rows of each scenario and pipeline."""
        self._start(adds_rows=False)
        row_counts: list[dict[str, int]] = [dict.fromkeys(scenario.pipelines, 0) for scenario in self._scenarios]
        for partition in self.partitions:
            row_counts[partition.cell.scenario][partition.cell.pipeline] += partition.rows
        finished_manifest = self.manifest | {"finished": True, "row_counts": row_counts}
        self._write_manifest(finished_manifest, run_id="")
        self.manifest = finished_manifest

    def find_gaps(self, replication_counts: Sequence[int]) -> list[Gap]:
        """Return the rows that are missing, given the number of replications of each scenario."""
        partitions = by_cell(self.partitions)
        return [
            Gap(cell, *gap)
            for cell in self._prefixes
            for gap in gaps_in(
                partitions.get(cell, []),
                self._scenarios[cell.scenario].pairs_of(cell.pipeline),
                replication_counts[cell.scenario],
            )
        ]

    def count_replications(self) -> list[int]:
        """Return, for each scenario, the number of replications up to its last stored one."""
        counts = [0] * len(self._scenarios)
        for partition in self.partitions:
            counts[partition.cell.scenario] = max(counts[partition.cell.scenario], partition.replications.stop)
        return counts

    def find_reusable_rows(self, source: RunDirectory, max_replications: int) -> list[tuple[Part, Gap]]:
        """Return the missing rows that the run `source` has, each with the partition that holds them."""
        stored = source.read()
        if change := general_change(stored.manifest, self.manifest):
            raise InputError(f"nothing of {source.path} can be reused: it holds a run in which {change.text}.")
        for invalid in stored.invalid_partitions:
            note(f"{invalid.path} is not reused, since {invalid.reason}.")
        partitions, reusable_rows = by_cell(self.partitions), []
        scenario_matches = matches(stored.manifest, stored.partitions, self.manifest)
        for partition, cell, unchanged_pairs in usable(stored.partitions, scenario_matches):
            pairs = tuple(pair for pair in partition.pairs if pair in unchanged_pairs)
            stop = min(partition.replications.stop, max_replications)
            for missing_pairs, missing in gaps_in(partitions.get(cell, []), pairs, stop):
                if replications := range(max(missing.start, partition.replications.start), missing.stop):
                    reusable_rows.append((partition, Gap(cell, missing_pairs, replications)))
        return reusable_rows

    def copy_rows(self, reusable_rows: Sequence[tuple[Part, Gap]]) -> None:
        for partition, gap in reusable_rows:
            self.add(gap, encoded(self._get_keys(gap.cell), gap.pairs, partition.within(gap.pairs, gap.replications)))
        note(f"Reused {sum(gap.rows for _, gap in reusable_rows):,} estimates.")

    def make_refusal(self, change: Change, *, affects_all_rows: bool = False) -> InputError:
        assert self.directory is not None
        path = self.directory.path
        choose = f"{change.remedy}, or choose" if change.remedy else "Choose"
        reuse = "" if affects_all_rows else f", where --reuse {path} copies the rows that are still valid"
        return InputError(
            f"{path} holds a run in which {change.text}. Nothing was changed. "
            f"{choose} another directory (--out){reuse}."
        )

    def _resume(self, stored: StoredRun) -> None:
        """Adopt the stored partitions, or raise InputError if any of their rows is not a row of the study."""
        if change := general_change(stored.manifest, self.manifest):
            raise self.make_refusal(change, affects_all_rows=True)
        scenario_matches = matches(stored.manifest, stored.partitions, self.manifest)
        if change := next((change for match in scenario_matches.values() for change in match.changes.values()), None):
            raise self.make_refusal(change)

        stored_prefixes = prefixes_of(stored.manifest)
        self._needs_relabelling = stored.manifest.get("relabelling", False)
        for partition, cell, _ in usable(stored.partitions, scenario_matches):
            self.partitions.append(partition._replace(cell=cell))
            self._prefixes[cell] = stored_prefixes[partition.cell]
            stored_values = stored.manifest["study"]["scenarios"][partition.cell.scenario]["varied"]
            # Compared as text, since 5 and 5.0 are stored differently.
            if str(stored_values) != str(self.manifest["study"]["scenarios"][cell.scenario]["varied"]):
                self._needs_relabelling = True

        requested = self.manifest["study"]["replications"]
        max_count = requested["max"] if isinstance(requested, dict) else requested
        if (stored_count := max(self.count_replications())) > max_count:
            raise self.make_refusal(
                Change(f"replications reach {stored_count:,}, not {max_count:,}", "Ask for at least so many")
            )
        history = [*stored.manifest["earlier_versions"], stored.manifest["versions"]]
        self.manifest["earlier_versions"] = [versions for versions in history if versions != self.manifest["versions"]]

    def _start(self, *, adds_rows: bool) -> None:
        if self.has_started or self.directory is None:
            return
        stored = self._stored
        self.directory.remove_temporary_files()
        if stored is not None and (adds_rows or stored.manifest["study"] != self.manifest["study"]):
            # Their numbers would outlive a run that is stopped, or that draws no figures.
            remove_outputs(self.directory.path, SUMMARY)
            remove_outputs(self.directory.path, STUDY_REPORT)
        for invalid in stored.invalid_partitions if stored else ():
            self.directory.quarantine(invalid)
        if self._on_first_write is not None:
            self._on_first_write()
        if self._needs_relabelling:
            # Other programs read a directory with the columns of its first file. The flag lets a stopped run resume.
            self._write_manifest(self.manifest | {"relabelling": True}, self._run_id)
            for partition in self.partitions:
                assert isinstance(partition.source, Path)
                assert partition.run_id is not None
                content = encoded(self._get_keys(partition.cell), partition.pairs, partition.values())
                self.directory.write_partition(partition.source.name, content, partition.run_id)
        if adds_rows:
            self._write_manifest(self.manifest, self._run_id)
        self.has_started = True

    def _write_manifest(self, manifest: Manifest, run_id: str) -> None:
        """Write `manifest` with the stored partitions. `run_id` is that of the partitions that may follow."""
        if self.directory is None:
            return
        names = defaultdict(list)
        for partition in self.partitions:
            assert isinstance(partition.source, Path)
            names[str(partition.run_id)].append(partition.source.name)
        partitions = {partition_run_id: sorted(names[partition_run_id]) for partition_run_id in sorted(names)}
        self.directory.write_manifest(manifest | {"run_id": run_id, "partitions": partitions})

    def _get_keys(self, cell: Cell) -> dict[str, object]:
        return self._scenarios[cell.scenario].keys(cell.pipeline)
