"""A part: the rows of one scenario and pipeline, for some pairs of a method and a measure in a run of replications."""

import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy import checksums
from simstudy.analysis.columns import ENDS, PER_REPLICATION, SIZES
from simstudy.errors import InputError, described

Pairs = tuple[tuple[str, str], ...]


class Cell(NamedTuple):
    scenario: int
    pipeline: str


class Gap(NamedTuple):
    """Rows that are wanted."""

    cell: Cell
    pairs: Pairs
    replications: range

    @property
    def rows(self) -> int:
        return len(self.pairs) * len(self.replications)


class InvalidPartition(InputError):
    """A file in a run's estimates that is damaged, or is not the one that the run wrote."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return (
            f"{self.path} cannot be used, since {self.reason}. Restore it from a backup, or run the study again to "
            "compute its rows."
        )


class Part(NamedTuple):
    cell: Cell
    pairs: Pairs
    replications: range
    # n, p and epv.
    sizes: tuple[Any, ...]
    # Parquet, with the pairs of each replication together.
    source: Path | bytes
    # Of the call of `run` that wrote the file. None in memory, and in the formats without checksums.
    run_id: str | None = None

    @classmethod
    def open(cls, path: Path, cell: Cell, run_id: str | None) -> "Part":
        """Verify the file, and read which rows it holds."""
        columns = [*SIZES, "method", "measure", "replication"]
        table = _read_table(path, run_id, columns)
        if table.num_columns < len(columns):
            raise InvalidPartition(path, "it lacks the columns of a partition")
        numbers = table["replication"].to_numpy()
        replications = range(numbers[0], numbers[-1] + 1) if len(numbers) else range(0)
        pairs = len(numbers) // max(len(replications), 1)
        if not pairs or not np.array_equal(numbers, np.repeat(replications, pairs)):
            raise InvalidPartition(path, "its rows are not those that were written")
        labels = zip(table["method"][:pairs].to_pylist(), table["measure"][:pairs].to_pylist(), strict=True)
        sizes = tuple(table[name][0].as_py() for name in SIZES)
        return cls(cell, _shared(tuple(labels)), replications, sizes, path, run_id)

    def load(self) -> "Part":
        """Return the partition with its content in memory."""
        return self._replace(source=_read_bytes(self.source, self.run_id))

    @property
    def gap(self) -> Gap:
        return Gap(self.cell, self.pairs, self.replications)

    @property
    def rows(self) -> int:
        return len(self.pairs) * len(self.replications)

    @property
    def suffix(self) -> str:
        """What tells its file from the others of its cell. These sort by replication."""
        return f"{self.replications.start:08}_{hashlib.sha256(json.dumps(self.pairs).encode()).hexdigest()[:8]}"

    def values(self) -> pa.Table:
        """The columns that differ between replications."""
        return _read_table(self.source, self.run_id, PER_REPLICATION)

    def within(self, pairs: Pairs, replications: range) -> pa.Table:
        """`values`, for some of its pairs and replications."""
        starts = (np.array(replications) - self.replications.start) * len(self.pairs)
        return self.values().take((starts[:, None] + [self.pairs.index(pair) for pair in pairs]).ravel())


def encoded(keys: Mapping[str, Any], pairs: Pairs, values: pa.Table) -> bytes:
    """`keys` are the columns that name the scenario and the pipeline."""
    which = np.arange(len(values)) % len(pairs)
    columns = {name: pa.repeat(value, len(values)) for name, value in keys.items()}
    for name, labels in zip(("method", "measure"), zip(*pairs, strict=True), strict=True):
        columns[name] = pa.array(labels).take(which)
    table = pa.table(columns | dict(zip(values.column_names, values.columns, strict=True)))
    sink = pa.BufferOutputStream()
    repeating = [name for name in table.column_names if name not in ("estimate", *ENDS)]
    with pq.ParquetWriter(sink, table.schema, use_dictionary=repeating, write_statistics=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({checksums.FOOTER_KEY: checksums.PLACEHOLDER})
    return bytes(sink.getvalue())


def by_cell(parts: Iterable[Part]) -> dict[Cell, list[Part]]:
    cells = defaultdict(list)
    for part in parts:
        cells[part.cell].append(part)
    return dict(cells)


def gaps_in(parts: Sequence[Part], pairs: Pairs, count: int) -> Iterator[tuple[Pairs, range]]:
    """What one cell's parts lack of so many replications of these pairs."""
    edges = {min(edge, count) for part in parts for edge in (part.replications.start, part.replications.stop)}
    waiting, current = sorted(parts, key=lambda part: -part.replications.start), list[Part]()
    lacking: Pairs = ()
    since = 0
    for start, _ in pairwise(sorted({0, count, *edges})):
        current = [part for part in current if start in part.replications]
        while waiting and waiting[-1].replications.start <= start:
            current.append(waiting.pop())
        held = {pair for part in current for pair in part.pairs}
        if (here := tuple(pair for pair in pairs if pair not in held)) != lacking:
            yield from [(lacking, range(since, start))] * bool(lacking)
            lacking, since = here, start
    yield from [(lacking, range(since, count))] * bool(lacking)


def refuse_repeats(parts: Sequence[Part]) -> None:
    for own in by_cell(parts).values():
        latest: dict[tuple[str, str], Part] = {}
        for part in sorted(own, key=lambda part: part.replications.start):
            for pair in part.pairs:
                if pair in latest and latest[pair].replications.stop > part.replications.start:
                    raise InputError(f"{part.source!s} repeats rows of {latest[pair].source!s}. Move one of them away.")
                latest[pair] = part


@functools.cache
def _shared(pairs: Pairs) -> Pairs:
    """One object for all the parts that have them."""
    return pairs


def _read_bytes(source: Path | bytes, run_id: str | None) -> bytes:
    """Return the content of a partition. A file is verified at every read, since it can change after it was opened."""
    if isinstance(source, bytes):
        return source
    try:
        content = source.read_bytes()
    except OSError as error:
        raise InvalidPartition(source, f"it cannot be read ({error.strerror})") from None
    if reason := checksums.diagnose_file(content, run_id, source.name):
        raise InvalidPartition(source, reason)
    return content


def _read_table(source: Path | bytes, run_id: str | None, columns: Sequence[str]) -> pa.Table:
    content = _read_bytes(source, run_id)
    try:
        with pq.ParquetFile(pa.BufferReader(content), pre_buffer=False) as file:
            return file.read([name for name in file.schema_arrow.names if name in columns], use_threads=False)
    except (OSError, ValueError, pa.ArrowException) as error:
        # Only a partition without a checksum can be unreadable here.
        path = source if isinstance(source, Path) else Path("a file in estimates")
        raise InvalidPartition(path, f"it is damaged ({described(error)})") from None
