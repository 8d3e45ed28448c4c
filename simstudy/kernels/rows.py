"""Counting rows: those that are identical, and those that a resample drew."""

import numpy as np
from numpy.typing import NDArray

from simstudy.arrays import Counts, Floats, Integers
from simstudy.kernels.compiling import INTEGER, array, kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel(array(2), array(1), arithmetic=frozenset())
def label_identical_rows(columns: Floats, y: Floats) -> tuple[Integers, Integers]:
    """A label per row, shared by rows with the same predictors and outcome, and the first row of each label."""
    rows = len(y)
    hashes = np.zeros(rows, np.uint64)
    for j in range(len(columns) + 1):
        values = columns[j] if j < len(columns) else y
        for i in range(rows):
            # Adding 0 turns −0 into 0.
            mixed = (hashes[i] ^ np.float64(values[i] + 0.0).view(np.uint64)) * _MIXER
            hashes[i] = mixed ^ (mixed >> np.uint64(32))

    size = 1
    while size < 2 * rows:
        size *= 2
    slots = np.zeros(size, np.int64)
    labels, firsts = np.empty(rows, np.int64), np.empty(rows, np.int64)
    distinct = 0
    for i in range(rows):
        slot = np.int64((hashes[i] * _MIXER) >> np.uint64(32)) & (size - 1)
        while slots[slot]:
            other = firsts[slots[slot] - 1]
            same = hashes[other] == hashes[i] and y[other] == y[i]
            for j in range(len(columns) if same else 0):
                a, b = columns[j, other], columns[j, i]
                same &= a == b or (np.isnan(a) and np.isnan(b))
            if same:
                break
            slot = (slot + 1) & (size - 1)
        if not slots[slot]:
            firsts[distinct] = i
            distinct += 1
            slots[slot] = distinct
        labels[i] = slots[slot] - 1
    return labels, firsts[:distinct]


@kernel(array(2, "uint32"))
def count_draws(draws: NDArray[np.uint32]) -> Counts:
    """How often each of n rows is among the n drawn, for each resample."""
    counts = np.zeros(draws.shape, np.uint8)
    for resample in range(draws.shape[0]):
        for i in range(draws.shape[1]):
            counts[resample, draws[resample, i]] += 1
    return counts


@kernel(array(2, "uint8"), array(1, "int64"), INTEGER)
def merge_counts(counts: Counts, labels: Integers, distinct: int) -> Floats:
    """Sum the counts (B, n) over rows with the same label."""
    merged = np.empty((len(counts), distinct))
    sums = np.empty(distinct, np.int64)
    for resample in range(len(counts)):
        for label in range(distinct):
            sums[label] = 0
        for i in range(len(labels)):
            sums[np.uint64(labels[i])] += counts[resample, i]
        for label in range(distinct):
            merged[resample, label] = sums[label]
    return merged
