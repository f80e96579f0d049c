"""From valued relations to strict partial orders."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rankabstain._core.jit import kernel, thread_map
from rankabstain._core.memory import allocate
from rankabstain._core.relations import Stored, check_relations
from rankabstain._core.types import Array, Table
from rankabstain._core.validation import check_labels, check_number
from rankabstain.orders import PartialOrders

__all__ = ["min_threshold", "threshold"]

# Up to this many labels, a row is too short for vector instructions, so relations are interleaved.
_FEW_LABELS, _LANES = 48, 64


def threshold(
    P: Table,
    q: float,
    labels: Iterable[Hashable] | None = None,
    keep_values: bool = True,
    *,
    n_jobs: int | None = None,
) -> Any:
    """Keep the comparisons whose value exceeds q, as a strict partial order.

    The result is the transitive closure of ``P > q``. Where that has a cycle, q is first raised
    to `min_threshold`. Plackett-Luce and Mallows models need neither step for q >= 1/2.

    Parameters
    ----------
    P : array of shape (m, m) or (n, m, m), or a distribution
        How strongly label i precedes label j, from 0 to 1. The diagonal is ignored.
    q : float
        From 0 to 1.
    labels : sequence of m names, optional
        By default the names that P carries, or else 0..m-1.
    keep_values : bool
        Keep the values, which graphs show on their edges. False saves their memory.
    n_jobs : int, optional
        Threads; -1 uses every core.

    Returns
    -------
    PartialOrder or PartialOrders
        One order for one relation, a batch for a batch.

    Examples
    --------
    >>> P = [[0, .3, .8, .4], [.7, 0, .9, .7], [.2, .1, 0, .7], [.6, .3, .3, 0]]
    >>> threshold(P, 0.7, labels="ABCD")
    PartialOrder(A > C, B > C; unordered: D; threshold=0.7)
    >>> threshold(P, 0.5, labels="ABCD")  # A > C > D > A is a cycle, so q rises
    PartialOrder(B > A > C > D; threshold=0.6)
    """
    q = check_number(q, "q", 0, 1)
    source = check_relations(P)
    single, m = source._single, len(source.labels)
    names = source.labels if labels is None else check_labels(labels, m)
    matrix = allocate((source._n, m, m), bool, "Orders")
    used = np.full(source._n, q)
    copy = source._empty() if keep_values and not source._lasting else None

    def fill(rows: slice) -> None:
        if source._guaranteed and q >= 0.5 and copy is None:
            source._above(rows, q, matrix[rows])
            return
        block = source._block(rows)
        _close(block, used[rows], matrix[rows])
        if copy is not None:
            copy[rows] = block

    thread_map(fill, source._chunks(), n_jobs)
    kept = source if copy is None else Stored(copy, names)
    orders = PartialOrders._trusted(matrix, names, used, kept if keep_values else None)
    return orders[0] if single else orders


def min_threshold(P: Table) -> Any:
    """The smallest q for which the transitive closure of ``P > q`` has no cycle.

    Parameters
    ----------
    P : array of shape (m, m) or (n, m, m), or a distribution

    Returns
    -------
    float or ndarray of shape (n,)

    Examples
    --------
    >>> min_threshold([[0, .3, .8, .4], [.7, 0, .9, .7], [.2, .1, 0, .7], [.6, .3, .3, 0]])
    0.6
    """
    source = check_relations(P)
    used = np.zeros(source._n)
    for rows in source._chunks():
        block = source._block(rows)
        _close(block, used[rows], np.empty(block.shape, bool))
    return float(used[0]) if source._single else used


def _strengths(block: Array) -> Array:
    """S of shape (n, m, m) such that `threshold(block, q)` is ``S > q`` for every q at once."""
    out = np.array(block, float, order="C")
    _widest_paths(out, np.zeros(len(out)))
    return out


def _close(block: Array, q: Array, out: Array) -> None:
    """Raise each q until no cycle is left above it, and write the closure of ``block > q``."""
    if block.shape[1] <= _FEW_LABELS:
        _close_interleaved(block, q, out, min(len(block), _LANES))
    else:
        widest = block.copy()
        _widest_paths(widest, q)
        np.greater(widest, 0, out=out)


# Both kernels use np.fmax, since `max` in place compiles to masked stores at half the speed.


@kernel
def _widest_paths(W: Array, q: Array) -> None:
    """The max-min closure in place, with 0 for all that does not exceed the raised q."""
    n, m, _ = W.shape
    onward = np.empty(m)
    for k in range(n):
        for via in range(m):
            for j in range(m):
                onward[j] = W[k, via, j]
            for i in range(m):
                reach = W[k, i, via]
                if reach > q[k]:
                    for j in range(m):
                        W[k, i, j] = np.fmax(W[k, i, j], min(reach, onward[j]))
                    q[k] = max(q[k], min(reach, onward[i]) * (i != via))
        for i in range(m):
            for j in range(m):
                W[k, i, j] *= (W[k, i, j] > q[k]) & (i != j)


@kernel
def _close_interleaved(P: Array, q: Array, out: Array, lanes: int) -> None:
    """Eliminating the labels one by one finds the strongest cycle in a third of the closure's work.

    What is left is a closure of booleans, with the labels below label i as the bits of one integer.
    """
    n, m, _ = P.shape
    W, level = np.zeros((m * m, lanes)), np.zeros(lanes)
    onward, reach = np.empty((m, lanes)), np.empty(lanes)
    below, through = np.empty((m, lanes), np.int64), np.empty(lanes, np.int64)
    flat = P.reshape(n, m * m)
    for start in range(0, n, lanes):
        first, count = np.uint64(start), np.uint64(min(lanes, n - start))
        for k in range(count):
            level[k] = q[first + k]
        for cell in range(m * m):
            for k in range(count):
                W[cell, k] = flat[first + k, cell]
        for via in range(m - 1, 0, -1):
            for j in range(via):
                for k in range(lanes):
                    onward[j, k] = W[via * m + j, k]
            for i in range(via):
                for k in range(lanes):
                    reach[k] = W[i * m + via, k]
                    level[k] = np.fmax(level[k], min(reach[k], onward[i, k]))
                for j in range(via):
                    if j != i:
                        for k in range(lanes):
                            W[i * m + j, k] = np.fmax(W[i * m + j, k], min(reach[k], onward[j, k]))
        for i in range(m):
            for k in range(lanes):
                below[i, k] = 0
            for j in range(m):
                bit = np.int64(i != j) << j
                for k in range(lanes):
                    below[i, k] |= bit & -np.int64(W[i * m + j, k] > level[k])
        for via in range(m):
            for k in range(lanes):
                through[k] = below[via, k]
            for i in range(m):
                for k in range(lanes):
                    below[i, k] |= through[k] & -(below[i, k] >> via & 1)
        for i in range(m):
            for j in range(m):
                for k in range(count):
                    out[first + k, i, j] = below[i, k] >> j & 1
        for k in range(count):
            q[first + k] = level[k]
