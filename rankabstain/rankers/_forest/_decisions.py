"""Kernels that turn the votes of training rows into expected costs and shortlists.

`excess` is (n, m): each training row's costs less that row's level, with NaN where not measured.
"""

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array


@kernel
def expected_excess(
    start: Array, rows: Array, weights: Array, excess: Array, usual: Array, prior: float
) -> Array:
    """(sets, m): each label's weighted mean, with its `usual` value at the weight `prior`."""
    m = len(usual)
    out, mass = np.empty((len(start) - 1, m)), np.empty(m)
    for q in range(len(out)):
        for j in range(m):
            out[q, j], mass[j] = prior * usual[j], prior
        for v in range(start[q], start[q + 1]):
            for j in range(m):
                if not np.isnan(excess[rows[v], j]):
                    out[q, j] += weights[v] * excess[rows[v], j]
                    mass[j] += weights[v]
        for j in range(m):
            out[q, j] /= mass[j]
    return out


@kernel
def shortlists(
    start: Array, rows: Array, weights: Array, excess: Array, expected: Array, order: Array, k: int
) -> Array:
    """(sets, k): after the best label, always the one that most lowers the expected least cost.

    `order` lists each set's labels, best first. The `expected` excess stands in for a cost that
    was not measured. Of labels that gain the same, the earlier in that order is taken.
    """
    sets, m = expected.shape
    out, least = np.empty((sets, k), np.int64), np.empty(len(rows))
    gains = np.empty(m)
    for q in range(sets):
        out[q, 0] = order[q, 0]
        for place in range(1, k):
            for j in range(m):
                gains[j] = 0.0
            for v in range(start[q], start[q + 1]):
                newest = excess[rows[v], out[q, place - 1]]
                newest = expected[q, out[q, place - 1]] if np.isnan(newest) else newest
                least[v] = newest if place == 1 else min(least[v], newest)
                for j in range(m):
                    cost = expected[q, j] if np.isnan(excess[rows[v], j]) else excess[rows[v], j]
                    gains[j] += weights[v] * max(least[v] - cost, 0.0)
            for earlier in range(place):
                gains[out[q, earlier]] = -1.0
            best = order[q, 0]
            for t in range(m):
                if gains[order[q, t]] > gains[best]:
                    best = order[q, t]
            out[q, place] = best
    return out
