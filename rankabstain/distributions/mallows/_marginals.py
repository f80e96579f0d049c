"""From marginals in the centre's coordinates to those of the labels."""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, kernel
from rankabstain._types import Array


def gather(values: Array, cells: Array, ranks: Array, theta: Array, monotone: bool) -> Array:
    """(n, m, m) from `values` (n, cells) and centres whose ties share their lowest rank.

    Tied labels get their block's mean. If the true values are `monotone`, these are made to grow
    with the gap, whatever rounding or sampling did to them. That makes every threshold transitive.
    """
    n, m = ranks.shape
    out, scratch = np.empty((n, m, m)), (np.empty((m, m)), *np.empty((2, m + 1), np.uint64))
    _gather(values, cells, ranks, theta, monotone, out, *scratch)
    return out


@bare_kernel
def _gather(
    values: Array,
    cells: Array,
    ranks: Array,
    theta: Array,
    monotone: bool,
    out: Array,
    table: Array,
    block: Array,
    edge: Array,
) -> None:
    n, m = ranks.shape
    for k in range(n):
        for a in range(m):
            block[a] = 0
        for j in range(m):
            block[int(ranks[k, j]) - 1] = 1
        count = 0
        for a in range(m):
            if block[a]:
                edge[count], block[a] = a, count
                count += 1
        edge[count] = m
        for s in range(count - 1, -1, -1):
            table[s, s] = 0.5
            for t in range(s + 1, count):
                if count == m:
                    mean = values[k, cells[s, t]]
                else:
                    mean = 0.0
                    for a in range(edge[s], edge[s + 1]):
                        for b in range(edge[t], edge[t + 1]):
                            mean += values[k, cells[a, b]]
                    mean /= (edge[s + 1] - edge[s]) * (edge[t + 1] - edge[t])
                if theta[k] == 0 or theta[k] == np.inf:
                    mean = 0.5 if theta[k] == 0 else 1.0
                if monotone:
                    mean = max(mean, table[s, t - 1], table[s + 1, t])
                elif abs(mean - 0.5) < 1e-13:
                    mean = 0.5
                table[s, t] = min(1.0, mean)
                table[t, s] = 1.0 - table[s, t]
        for j in range(m):
            edge[j] = block[int(ranks[k, j]) - 1]
        for i in range(m):
            for j in range(m):
                out[k, i, j] = table[edge[i], edge[j]]
            out[k, i, i] = 0.0


@kernel
def by_label(tables: Array, which: Array, ranks: Array) -> Array:
    """(n, m, m): the row of table ``which[k]`` for each label. Tied labels get their rows' mean."""
    n, m = ranks.shape
    out = np.zeros((n, m, m))
    for k in range(n):
        for j in range(m):
            first, size = int(ranks[k, j]) - 1, 0
            for i in range(m):
                size += ranks[k, i] == ranks[k, j]
            for a in range(first, first + size):
                for position in range(m):
                    out[k, j, position] += tables[which[k], a, position] / size
    return out
