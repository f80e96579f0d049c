"""Counts and sums that compare predictions with the truth, a chunk of rows at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from rankabstain._data.targets import Targets
from rankabstain._data.ties import Ties
from rankabstain._relations.batches import Relations
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array


def ratio(part: float, whole: float) -> float:
    """The quotient, or NaN if there was nothing to count."""
    if not whole:
        return np.nan
    return float(part / whole)


def blocks(
    targets: Targets, relations: Relations, width: int = 1
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Yield (rows, true, false, values) for each chunk of rows.

    `true` and `false` are the rows' `Targets.outcomes`, and all three arrays are (rows, m, m). A
    single relation stands for every row. The chunks are small enough for the caller to hold `width`
    results for each row.
    """
    if relations._single:
        only_relation = relations._block(slice(0, 1))
        row_chunks = chunks(len(targets), targets.m**2)
    else:
        row_chunks = relations._chunks()
    for rows in row_chunks:
        true, false = targets.outcomes(rows)
        if relations._single:
            values = np.broadcast_to(only_relation, true.shape)
        else:
            values = relations._block(rows)
        for piece in chunks(len(true), width):
            piece_rows = slice(rows.start + piece.start, rows.start + piece.stop)
            yield piece_rows, true[piece], false[piece], values[piece]


def counts_above(strengths: Array, marked: Array, thresholds: Array) -> Array:
    """(n, t): how many marked pairs of each row exceed each of the t ascending thresholds.

    `strengths` and the boolean `marked` are (n, m, m).
    """
    n = len(strengths)
    n_bins = len(thresholds) + 1
    # Make a histogram for each row, in which bin b holds the pairs that exceed b thresholds.
    rows = np.nonzero(marked)[0]
    bins = np.searchsorted(thresholds, strengths[marked])
    histograms = np.bincount(rows * n_bins + bins, minlength=n * n_bins).reshape(n, n_bins)
    # The pairs above threshold b are those of all later bins, so sum from the last bin down.
    from_the_top = histograms[:, :0:-1].cumsum(axis=1)
    return from_the_top[:, ::-1]


def squared_error(values: Array, targets: Targets, rows: Array | slice, weights: Array) -> float:
    """The weighted sum behind the Brier score, for choosing settings.

    `values` (rows, m, m) belong to these `rows` of the targets, and `weights` (n,) to all rows.
    With ties, it is the squared error of each claim "i strictly precedes j".
    """
    true, false = targets.outcomes(rows)
    # Without ties, the two directions of a pair have the same error, so one of them is enough.
    scored = true
    if targets.ties_count:
        scored = true | false
    errors = values - true
    errors *= scored
    by_row = np.einsum("kij,kij->k", errors, errors)
    return float((by_row * weights[rows]).sum())


def pair_counts(targets: Targets, asserted: Callable[[slice], Array]) -> Array:
    """(3, n): how many pairs of each row are asserted rightly, asserted wrongly, and known.

    `asserted` gives a boolean (rows, m, m) for a slice of rows.
    """
    counts = np.empty((3, len(targets)), np.int64)
    right, wrong, known = counts
    for rows in chunks(len(targets), targets.m**2):
        true, false = targets.outcomes(rows)
        claims = asserted(rows)
        right[rows] = (true & claims).sum(axis=(1, 2))
        wrong[rows] = (false & claims).sum(axis=(1, 2))
        # A known pair is marked in both of its directions.
        known[rows] = (true | false).sum(axis=(1, 2)) // 2
    return counts


def share_asserted(targets: Targets, orders: Array, weights: Array | None = None) -> float:
    """The completeness of boolean orders (n, m, m), among the pairs that count in the targets."""
    asserted = targets.only_counted(orders, slice(None)).sum(axis=(1, 2))
    if weights is None:
        weights = np.ones(len(targets))
    return ratio((asserted * weights).sum(), (targets.n_counted * weights).sum())


def confidence_bins(confidence: Array, n_bins: int, ties: str) -> Array:
    """The bin of each likeliest outcome's chance, which is at least 1/2, or 1/3 with ties."""
    outcomes = Ties.of(ties).outcomes
    # This runs from 0 at an even chance to 1 at certainty.
    share = (outcomes * confidence - 1) / (outcomes - 1)
    # The slack keeps p and 1 - (1 - p) in one bin when p lies on an edge.
    place = share * n_bins + 1e-9
    return np.minimum(place.astype(int), n_bins - 1)
