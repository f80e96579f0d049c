"""Counts and sums that compare predictions with the truth, a chunk of rows at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from rankabstain._core.jit import chunks
from rankabstain._core.relations import Relations
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def blocks(
    targets: Targets, relations: Relations, width: int = 1
) -> Iterator[tuple[slice, Array, Array]]:
    """Chunks of rows with their known pairs and their values, (rows, m, m) each.

    The chunks are small enough to hold `width` results for each row.
    """
    n, m = len(targets), targets.m
    shared = relations._block(slice(0, 1)) if relations._single else None
    for rows in relations._chunks() if shared is None else chunks(n, m * m):
        known = targets.pairs(rows)
        values = relations._block(rows) if shared is None else np.broadcast_to(shared, known.shape)
        for part in chunks(len(known), width):
            yield slice(rows.start + part.start, rows.start + part.stop), known[part], values[part]


def counts_above(strengths: Array, marked: Array, thresholds: Array) -> Array:
    """(rows, thresholds): how many marked pairs of each row exceed each ascending threshold."""
    n, size = len(strengths), len(thresholds) + 1
    cells = np.nonzero(marked)[0] * size + np.searchsorted(thresholds, strengths[marked])
    counts = np.bincount(cells, minlength=n * size).reshape(n, size)
    return counts[:, :0:-1].cumsum(axis=1)[:, ::-1]


def squared_error(values: Array, known: Array, weights: Array) -> float:
    """The weighted sum behind the Brier score of reciprocal relations, for choosing settings."""
    return float(((((1 - values) * known) ** 2).sum(axis=(1, 2)) * weights).sum())


def pair_counts(targets: Targets, asserted: Callable[[slice], Array]) -> Array:
    """(3, n): each row's concordant, discordant and known pairs, for these `asserted` pairs."""
    counts = np.empty((3, len(targets)), np.int64)
    for rows in chunks(len(targets), targets.m**2):
        known, block = targets.pairs(rows), asserted(rows)
        for count, marked in enumerate([known & block, known.swapaxes(1, 2) & block, known]):
            counts[count, rows] = marked.sum(axis=(1, 2))
    return counts
