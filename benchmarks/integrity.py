"""The cost of checksums, from alternating rounds with and without them in one process.

Usage: python benchmarks/integrity.py
"""

import logging
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from long_runs import in_a_process

import simstudy
from simstudy.study import completeness, manifest, results

MIN_SECONDS_PER_ROUND = 2
ROUND_COUNT = 7


def disable_checks() -> ExitStack:
    stack = ExitStack()
    stack.enter_context(patch("simstudy.checksums.add_checksum", lambda content, *_: content))
    stack.enter_context(patch("simstudy.checksums.diagnose_file", lambda *_: None))
    stack.enter_context(patch.object(manifest, "FIRST_FORMAT_WITH_CHECKSUMS", 99))
    stack.enter_context(patch.object(results, completeness.describe_missing_rows.__name__, lambda *_: ""))
    return stack


def time_call(call: Callable[[], object]) -> float:
    start, call_count = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < MIN_SECONDS_PER_ROUND or not call_count:
        call()
        call_count += 1
    return elapsed / call_count


def print_comparison(name: str, call: Callable[[], object]) -> None:
    call()
    seconds: dict[bool, list[float]] = {True: [], False: []}
    for round_index in range(ROUND_COUNT):
        for has_checks in (True, False) if round_index % 2 else (False, True):
            with ExitStack() if has_checks else disable_checks():
                seconds[has_checks].append(time_call(call))
    overheads = [checked / unchecked - 1 for checked, unchecked in zip(seconds[True], seconds[False], strict=True)]
    medians = " | ".join(f"{statistics.median(seconds[has_checks]):.3g} s" for has_checks in (False, True))
    spread = f"{min(overheads):+.1%} to {max(overheads):+.1%}"
    print(f"| {name} | {medians} | {statistics.median(overheads):+.1%} | {spread} |", flush=True)


def run_main_study(parent: Path) -> Path:
    directory = Path(tempfile.mkdtemp(dir=parent))
    simstudy.Study.from_toml("steyerberg2001").run(directory, jobs=2, progress=False, figures=False)
    return directory


if __name__ == "__main__":
    logging.getLogger("simstudy").setLevel(logging.ERROR)
    print("| Timed | Without | With | Median overhead | Range |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        main_run = run_main_study(root)
        print_comparison("`steyerberg2001` on two cores, without figures", lambda: run_main_study(root))
        print_comparison("Its summary", lambda: simstudy.load(main_run).summary())
        in_a_process("write_rows", folder=str(root), scenarios=1000)
        print_comparison("The summary of 20 million estimates", lambda: simstudy.load(root / "run").summary())
