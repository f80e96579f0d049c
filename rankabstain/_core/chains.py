"""The sparse form in which kernels read rankings and preferences."""

from typing import NamedTuple, Self

import numpy as np

from rankabstain._core.jit import kernel
from rankabstain._core.types import Array


class Chains(NamedTuple):
    """Each row as a list of chains: a ranking is one chain, a preference is a chain of two.

    Row k owns chains ``first[k]:first[k + 1]``. Chain c lists the labels
    ``items[start[c]:start[c + 1]]``, best first. The tie group of item t ends at ``group_end[t]``,
    counted from the start of its chain.
    """

    first: Array
    start: Array
    items: Array
    group_end: Array


class Votes(NamedTuple):
    """Weighted sets of training rows: set q is ``rows[start[q]:start[q + 1]]``."""

    start: Array
    rows: Array
    weights: Array

    @classmethod
    def pooled(cls, weights: Array) -> Self:
        """One set of every row that has weight."""
        rows = np.flatnonzero(weights)
        return cls(np.array([0, len(rows)]), rows, weights[rows])

    def totals(self) -> Array:
        sizes = np.diff(self.start)
        return np.bincount(np.repeat(np.arange(len(sizes)), sizes), self.weights, len(sizes))


@kernel
def rank_chains(ranks: Array, order: Array) -> tuple[Array, Array, Array]:
    n, m = ranks.shape
    start = np.empty(n + 1, np.int64)
    items = np.empty(n * m, np.uint32)
    group_end = np.empty(n * m, np.int32)
    start[0] = 0
    for k in range(n):
        size = m
        while size and np.isnan(ranks[k, order[k, size - 1]]):
            size -= 1
        if size and ranks[k, order[k, 0]] == ranks[k, order[k, size - 1]]:
            size = 0
        end = size
        for t in range(size - 1, -1, -1):
            if t + 1 < size and ranks[k, order[k, t]] != ranks[k, order[k, t + 1]]:
                end = t + 1
            items[start[k] + t] = order[k, t]
            group_end[start[k] + t] = end
        start[k + 1] = start[k] + size
    return start, items[: start[n]], group_end[: start[n]]


@kernel
def count_wins(
    first: Array,
    start: Array,
    items: Array,
    group_end: Array,
    vote_start: Array,
    rows: Array,
    weights: Array,
    out: Array,
) -> None:
    for q in range(len(out)):
        for v in range(vote_start[q], vote_start[q + 1]):
            weight = weights[v]
            for c in range(first[rows[v]], first[rows[v] + 1]):
                low, high = start[c], start[c + 1]
                for s in range(low, high):
                    winner = items[s]
                    for t in range(np.uint64(low + group_end[s]), np.uint64(high)):
                        out[q, winner, items[t]] += weight
