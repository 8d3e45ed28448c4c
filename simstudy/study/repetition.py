"""Repeat stored replications of users' code, whose numbers can depend on files and values that no fingerprint sees."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from simstudy.study.continuation import places_of
from simstudy.study.manifest import Manifest
from simstudy.study.parts import Gap, Part
from simstudy.study.tasks import Done

# Relative to the largest number in a row. Iterative solvers amplify the rounding of another processor.
RELATIVE_TOLERANCE = 1e-6


def get_user_code_paths(manifest: Manifest, gap: Gap) -> list[str]:
    """Return the configuration paths of the users' code on which the rows of `gap` depend."""
    code = manifest["study"]["scenarios"][gap.cell.scenario]["code"]
    paths = dict.fromkeys(places_of(gap.cell.pipeline, *gap.pairs))
    return [path for path in paths if path in code]


def find_mismatches(
    manifest: Manifest, stored_rows: Iterable[tuple[Part, Gap]], compute: Callable[[Sequence[Gap]], list[Done]]
) -> Iterator[Gap]:
    """Yield the repeated replications that differ from the stored ones.

    The first and the last stored replication of every scenario and pipeline with users' code are repeated.
    """
    groups = defaultdict(list)
    for partition, gap in stored_rows:
        groups[gap.cell, gap.pairs].append((partition, gap))
    partitions: dict[Gap, Part] = {}
    for group in groups.values():
        if get_user_code_paths(manifest, group[0][1]):
            group.sort(key=lambda rows: rows[1].replications.start)
            for (partition, gap), selection in ((group[0], slice(1)), (group[-1], slice(-1, None))):
                partitions[gap._replace(replications=gap.replications[selection])] = partition
    for result in compute(list(partitions)):
        gap, partition = result.filled, partitions[result.filled]
        repeated_values = Part(*gap, partition.sizes, result.rows).values()
        if not _are_close(partition.within(gap.pairs, gap.replications), repeated_values):
            yield gap


def _are_close(stored: pa.Table, repeated: pa.Table) -> bool:
    """Compare estimates, confidence limits and truths, and the counts of failures. Messages may differ."""
    float_names = [field.name for field in stored.schema if pa.types.is_floating(field.type)]
    stored_values, repeated_values = (
        np.column_stack([table[name].to_numpy() for name in float_names]) for table in (stored, repeated)
    )
    scales = np.abs(stored_values).max(axis=1, where=np.isfinite(stored_values), initial=0, keepdims=True)
    scales[scales == 0] = 1
    is_close = np.isclose(stored_values / scales, repeated_values / scales, 0, RELATIVE_TOLERANCE, equal_nan=True)
    return bool(is_close.all() and stored["failed"].equals(repeated["failed"]))
