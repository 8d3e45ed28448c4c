"""What a study will take, as it is shown."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from simstudy.errors import so_many

_MOST_SHOWN = 500


@dataclass(frozen=True, repr=False)
class Forecast:
    # A row for each, by its number: the varied values, the sizes, the replications, what is left to do, and by measure
    # the largest MCSE to expect.
    scenarios: pd.DataFrame
    skipped: list[str]
    # These are of what is left to do. Fits within a pipeline, as for tuning, are not counted.
    fits: int
    seconds: float
    jobs: int
    # Of all processes together, and of the finished run's estimates.
    memory_bytes: float
    disk_bytes: float
    # What the figures rest on.
    basis: str

    def __repr__(self) -> str:
        table = self.scenarios.head(_MOST_SHOWN).reset_index(names="#")
        formats: dict[str, Callable[[float], str]] = {
            "events": "{:g}".format,
            "replications": "{:,}".format,
            "fits": "{:,}".format,
            "seconds": _duration,
            **{name: "{:.2g}".format for name in table.columns if name.endswith(" MCSE")},
        }
        for name in formats.keys() & table.columns:
            table[name] = table[name].map(formats[name], na_action="ignore")
        more, cores = len(self.scenarios) - len(table), so_many(self.jobs, "core")
        lines = [
            table.rename(columns={"seconds": "time"}).to_string(index=False, na_rep="-"),
            *[f"and {more:,} more scenarios"] * bool(more),
            *["", *self.skipped] * bool(self.skipped),
            "",
            f"Scenarios  {len(self.scenarios):,}",
            f"Fits       {self.fits:,}",
            f"Time       {_duration(self.seconds)} on {cores}, and some seconds for start-up and figures",
            f"Memory     {_size(self.memory_bytes)}",
            f"Disk       {_size(self.disk_bytes)}, and figures",
            "",
            self.basis,
        ]
        return "\n".join(lines)


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{_rounded(seconds / size)} {unit}"
    return f"{_rounded(seconds)} s"


def _size(size: float) -> str:
    unit, scale = next(
        (unit, scale) for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if size >= scale or unit == "kB"
    )
    return f"{_rounded(size / scale)} {unit}"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}'):,g}"
