"""From valued relations to strict partial orders."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from rankabstain._jit import kernel, thread_map
from rankabstain._memory import allocate
from rankabstain._relations import check_relations
from rankabstain._types import Array, Table
from rankabstain._validation import check_labels, check_number
from rankabstain.orders import PartialOrders

__all__ = ["min_threshold", "threshold"]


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
    if keep_values:
        source = source._kept(n_jobs)

    def fill(rows: slice) -> None:
        if source._guaranteed and q >= 0.5:
            source._above(rows, q, matrix[rows])
        else:
            _close(source._block(rows), used[rows], matrix[rows])

    thread_map(fill, source._chunks(), n_jobs)
    orders = PartialOrders._trusted(matrix, names, used, source if keep_values else None)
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
    out = block.copy()
    _widest_paths(out)
    return out


@kernel
def _close(P: Array, q: Array, out: Array) -> None:
    """Raise each q as far as needed, and write the closure of ``P > q``.

    Labels are peeled off from the top, as in a topological sort. When every label left has an
    edge coming in, those labels hold a cycle until q reaches the least of their strongest incoming
    edges. This finds q in about m² steps, where the max-min closure takes m³.
    """
    n, m, _ = P.shape
    words = (m + 63) // 64
    one = np.uint64(1)
    below = np.empty((words, m), np.uint64)
    left = np.empty(m, np.uint64)
    incoming = np.empty(m, np.int64)
    for k in range(n):
        level = q[k]
        for j in range(m):
            left[j] = j
        done = 0
        while done < m:
            lowest = 2.0
            for b in range(np.uint64(done), np.uint64(m)):
                j = left[b]
                count, strongest = 0, 0.0
                for a in range(np.uint64(done), np.uint64(m)):
                    value = P[k, left[a], j] if a != b else 0.0
                    count += value > level
                    strongest = max(strongest, value)
                incoming[j] = count
                if strongest < lowest:
                    lowest, top = strongest, b
            counted, level = level, max(level, lowest)
            # The counts may be of a lower level, but a count of 0 is right for a higher one too.
            while top < m:
                i = left[top]
                left[top] = left[done]
                left[done] = i
                done += 1
                top = np.uint64(m)
                for b in range(np.uint64(done), np.uint64(m)):
                    j = left[b]
                    incoming[j] -= P[k, i, j] > counted
                    top = b if incoming[j] == 0 else top
        q[k] = level
        for w in range(words):
            for a in range(m - 1, -1, -1):
                i = left[a]
                bits = np.uint64(0)
                for b in range(np.uint64(a + 1), np.uint64(m)):
                    j = left[b]
                    bits |= below[w, j] * np.uint64(P[k, i, j] > level)
                for bit in range(np.uint64(min(64, m - 64 * w))):
                    out[k, i, np.uint64(64 * w) + bit] = (bits >> bit) & one
                own = np.uint64(i >> np.uint64(6) == np.uint64(w))
                below[w, i] = bits | (own << (i & np.uint64(63)))


@kernel
def _widest_paths(W: Array) -> None:
    """Max-min closure in place, then zero for the pairs that no consistent threshold keeps."""
    n, m, _ = W.shape
    for k in range(n):
        for via in range(m):
            for i in range(m):
                reach = W[k, i, via]
                if i != via:
                    for j in range(m):
                        W[k, i, j] = max(W[k, i, j], min(reach, W[k, via, j]))
        floor = 0.0
        for i in range(m):
            for j in range(i):
                floor = max(floor, min(W[k, i, j], W[k, j, i]))
        for i in range(m):
            for j in range(m):
                if i == j or W[k, i, j] <= floor:
                    W[k, i, j] = 0.0
