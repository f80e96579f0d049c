"""Counts and sums that compare predictions with the truth, a chunk of rows at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._relations.batches import Relations
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array


def ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def blocks(
    targets: Targets, relations: Relations, width: int = 1
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Chunks of rows with their `Targets.outcomes` and their values, (rows, m, m) each.

    The chunks are small enough to hold `width` results for each row.
    """
    n, m = len(targets), targets.m
    shared = relations._block(slice(0, 1)) if relations._single else None
    for rows in relations._chunks() if shared is None else chunks(n, m * m):
        true, false = targets.outcomes(rows)
        values = relations._block(rows) if shared is None else np.broadcast_to(shared, true.shape)
        for part in chunks(len(true), width):
            own = slice(rows.start + part.start, rows.start + part.stop)
            yield own, true[part], false[part], values[part]


def counts_above(strengths: Array, marked: Array, thresholds: Array) -> Array:
    """(rows, thresholds): how many marked pairs of each row exceed each ascending threshold."""
    n, size = len(strengths), len(thresholds) + 1
    cells = np.nonzero(marked)[0] * size + np.searchsorted(thresholds, strengths[marked])
    counts = np.bincount(cells, minlength=n * size).reshape(n, size)
    return counts[:, :0:-1].cumsum(axis=1)[:, ::-1]


def squared_error(values: Array, targets: Targets, rows: Array | slice, weights: Array) -> float:
    """The weighted sum behind the Brier score of these rows' values, for choosing settings.

    With ties, it is the squared error of each claim "i strictly precedes j".
    """
    true, false = targets.outcomes(rows)
    errors = (values - true) * ((true | false) if targets.ties_count else true)
    return float(((errors**2).sum(axis=(1, 2)) * weights[rows]).sum())


def pair_counts(targets: Targets, asserted: Callable[[slice], Array]) -> Array:
    """(3, n): each row's right, wrong and known pairs, for these `asserted` pairs."""
    counts = np.empty((3, len(targets)), np.int64)
    for rows in chunks(len(targets), targets.m**2):
        (true, false), block = targets.outcomes(rows), asserted(rows)
        for count, marked in enumerate([true & block, false & block, true | false]):
            counts[count, rows] = marked.sum(axis=(1, 2))
    counts[2] //= 2
    return counts


def confidence_bins(confidence: Array, n_bins: int, ties: str) -> Array:
    """The bin of each likeliest outcome's chance, which is at least 1/2, or 1/3 with ties."""
    outcomes = 3 if ties == "equal" else 2
    # The slack keeps p and 1 - (1 - p) in one bin when p lies on an edge.
    place = (outcomes * confidence - 1) / (outcomes - 1) * n_bins + 1e-9
    return np.minimum(place.astype(int), n_bins - 1)
