"""Kernels on permutations of 0..m-1, each a row of an array."""

from functools import cache

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array


@cache
def all_permutations(m: int) -> Array:
    """(m!, m), in lexicographic order. The array is shared, and must not be changed."""
    out = np.zeros((1, 0), np.uint8)
    for size in range(1, m + 1):
        first = np.repeat(np.arange(size, dtype=np.uint8), len(out))[:, None]
        rest = np.tile(out, (size, 1))
        out = np.hstack([first, rest + (rest >= first)])
    return out


@kernel
def _number(values: Array, order: Array) -> int:
    """The row of ``values[order]`` in `all_permutations`."""
    number, m = 0, len(order)
    for a in range(m - 1):
        number *= m - a
        for b in range(a + 1, m):
            number += values[order[b]] < values[order[a]]
    return number


@kernel
def numbers(positions: Array, orders: Array) -> Array:
    """(n,): the row in `all_permutations` of each ``positions[k, orders[k]]``."""
    out = np.empty(len(positions), np.int64)
    for k in range(len(positions)):
        out[k] = _number(positions[k], orders[k])
    return out


@kernel
def weighted_sums(table: Array, positions: Array, weights: Array, orders: Array) -> Array:
    """For each of the `orders`, the weighted sum of `table` at the `numbers` of all `positions`."""
    out = np.zeros(len(orders))
    for c in range(len(orders)):
        for k in range(len(positions)):
            out[c] += weights[k] * table[_number(positions[k], orders[c])]
    return out


@kernel
def cycle_counts(rows: Array) -> Array:
    n, m = rows.shape
    out, seen = np.zeros(n, np.int64), np.full(m, -1)
    for k in range(n):
        for start in range(m):
            out[k] += seen[start] != k
            a = start
            while seen[a] != k:
                seen[a], a = k, int(rows[k, a])
    return out


@kernel
def longest_rises(rows: Array) -> Array:
    """The length of each row's longest rising subsequence, by patience sorting."""
    n, m = rows.shape
    out, tops = np.zeros(n, np.int64), np.empty(m, np.int64)
    for k in range(n):
        for a in range(m):
            low, high = 0, out[k]
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if tops[middle] < rows[k, a] else (low, middle)
            tops[low], out[k] = rows[k, a], max(out[k], low + 1)
    return out
