"""Whether a run has every row that it should have."""

from collections import Counter
from collections.abc import Sequence
from itertools import product

from simstudy.errors import listing
from simstudy.study.manifest import Manifest, prefixes_of
from simstudy.study.parts import Cell, Part, by_cell


def describe_missing_rows(manifest: Manifest, partitions: Sequence[Part]) -> str:
    """Return a sentence that says why the run is incomplete, or an empty string if it is complete."""
    if not manifest.get("finished", True):
        return "The run is incomplete: it has not finished."
    indices = _find_incomplete_scenarios(manifest, partitions)
    if not indices:
        return ""
    return (
        f"The run is incomplete: estimates are missing in {len(indices):,} of its "
        f"{len(manifest['study']['scenarios']):,} planned scenarios (number {listing(indices)})."
    )


def _find_incomplete_scenarios(manifest: Manifest, partitions: Sequence[Part]) -> list[int]:
    missing_counts = Counter(_get_expected_row_counts(manifest, partitions))
    for partition in partitions:
        missing_counts[partition.cell] -= partition.rows
    return sorted({cell.scenario for cell, count in missing_counts.items() if count > 0})


def _get_expected_row_counts(manifest: Manifest, partitions: Sequence[Part]) -> dict[Cell, int]:
    if "row_counts" in manifest:
        return {cell: manifest["row_counts"][cell.scenario][cell.pipeline] for cell in prefixes_of(manifest)}

    # Formats 1 to 5 record neither where a precision target stopped nor which methods apply to which measures. The
    # stored rows give a lower bound for both.
    scenarios, requested = manifest["study"]["scenarios"], manifest["study"]["replications"]
    replication_counts = [requested if isinstance(requested, int) else 1] * len(scenarios)
    for partition in partitions:
        index = partition.cell.scenario
        replication_counts[index] = max(replication_counts[index], partition.replications.stop)

    def get_configs(cell: Cell, method: str, measure: str) -> str:
        return str((scenarios[cell.scenario]["methods"][method], scenarios[cell.scenario]["measures"][measure]))

    stored_pairs = {
        cell: {pair for partition in cell_partitions for pair in partition.pairs}
        for cell, cell_partitions in by_cell(partitions).items()
    }
    applicable_configs = {get_configs(cell, *pair) for cell, pairs in stored_pairs.items() for pair in pairs}
    expected_counts = {}
    for cell in prefixes_of(manifest):
        measures = {measure for _, measure in stored_pairs.get(cell, ())}
        pairs = product(scenarios[cell.scenario]["methods"], measures)
        pair_count = sum(get_configs(cell, *pair) in applicable_configs for pair in pairs)
        expected_counts[cell] = replication_counts[cell.scenario] * max(pair_count, 1)
    return expected_counts
