"""Permutations of 0..m-1 as rows of an array, and a user's distance tabulated over them."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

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


DistanceFunction: TypeAlias = Callable[[Array, Array], Any]

# The function is called once for each ranking, which is 362,880 times here.
MOST_LABELS = 9
_CHECKED_PAIRS = 200


def name_of(function: DistanceFunction) -> str:
    return getattr(function, "__name__", type(function).__name__)


def measure(function: DistanceFunction, a: Array, b: Array) -> float:
    """Call the function on two arrays of positions, as ranks from 1."""
    a, b = a + np.int64(1), b + np.int64(1)
    value = function(a, b)
    try:
        if 0 <= (number := float(value)) < math.inf:
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"distance must return a finite number >= 0, but {name_of(function)} gives {value!r} for "
        f"{a.tolist()} and {b.tolist()}."
    )


def tabulate(function: DistanceFunction, m: int) -> Array:
    """(m!,): the distance of each of `all_permutations` from the first.

    One table serves every centre only if the order of the labels' columns does not matter.
    """
    name = name_of(function)
    if m > MOST_LABELS:
        raise ValueError(
            f"A function as distance ({name}) takes at most {MOST_LABELS} labels, since it is "
            f"called for every ranking; got {m}."
        )
    rankings, rng = all_permutations(m), np.random.default_rng(0)
    table = np.array([measure(function, ranking, rankings[0]) for ranking in rankings])
    if table[0] or not table[1:].all():
        k = 0 if table[0] else 1 + table[1:].argmin()
        raise ValueError(
            f"distance must be 0 for equal rankings and for no others, but {name} gives "
            f"{table[k]:g} for {(rankings[k] + 1).tolist()} and {(rankings[0] + 1).tolist()}."
        )
    first, second = rankings[rng.integers(len(rankings), size=(2, _CHECKED_PAIRS))].astype(np.int64)
    for a, b, expected in zip(first, second, table[numbers(first, second.argsort())], strict=True):
        there, back = measure(function, a, b), measure(function, b, a)
        if not (math.isclose(there, back) and math.isclose(there, expected)):
            rule = (
                "the same whichever column a label has"
                if math.isclose(there, back)
                else "symmetric"
            )
            raise ValueError(
                f"distance must be {rule}, but {name} is not for {(a + 1).tolist()} and "
                f"{(b + 1).tolist()}. Its arguments give each label's rank; they list no labels."
            )
    return table
