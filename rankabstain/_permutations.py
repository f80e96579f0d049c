"""Permutations of 0..m-1 as rows of an array, and a user's distance tabulated over them.

The *number* of a permutation is its row in `all_permutations`. A table with an entry for each
number can therefore stand for any function of a permutation.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# A user's distance: it takes two rankings, as ranks from 1, and gives a number.
DistanceFunction: TypeAlias = Callable[[Array, Array], Any]

# A user's distance is called once for each ranking, which is 362,880 times for this many labels.
MOST_LABELS = 9
# Trying every pair of rankings would take too long, so a distance is checked on this many.
_CHECKED_PAIRS = 200


@cache
def all_permutations(m: int) -> Array:
    """(m!, m), in lexicographic order. The array is shared, and must not be changed."""
    permutations = np.zeros((1, 0), np.uint8)
    for size in range(1, m + 1):
        # Put each possible first entry before every shorter permutation, whose entries make room
        # for it by moving up.
        first = np.repeat(np.arange(size, dtype=np.uint8), len(permutations))[:, None]
        rest = np.tile(permutations, (size, 1))
        rest[rest >= first] += 1
        permutations = np.hstack([first, rest])
    return permutations


@kernel
def _number(values: Array, order: Array) -> int:
    """The number of the permutation ``values[order]``.

    This is its Lehmer code: digit a counts the later entries that are smaller, in base m - a.
    """
    m = len(order)
    number = 0
    for a in range(m - 1):
        number *= m - a
        for b in range(a + 1, m):
            number += values[order[b]] < values[order[a]]
    return number


@kernel
def numbers(positions: Array, orders: Array) -> Array:
    """(n,): the number of each ``positions[k, orders[k]]``, for two arrays of shape (n, m)."""
    out = np.empty(len(positions), np.int64)
    for k in range(len(positions)):
        out[k] = _number(positions[k], orders[k])
    return out


@kernel
def weighted_sums(table: Array, positions: Array, weights: Array, orders: Array) -> Array:
    """(c,): the weighted distance of each of the (c, m) `orders` from all (n, m) `positions`.

    `table` (m!,) holds the distance by the number of a permutation, and `weights` is (n,).
    """
    sums = np.zeros(len(orders))
    for c in range(len(orders)):
        for k in range(len(positions)):
            sums[c] += weights[k] * table[_number(positions[k], orders[c])]
    return sums


@kernel
def cycle_counts(rows: Array) -> Array:
    """(n,): how many cycles each of the (n, m) permutations has."""
    n, m = rows.shape
    counts = np.zeros(n, np.int64)
    # The last row in which each entry was visited, so that nothing is cleared between rows.
    visited_in = np.full(m, -1)
    for k in range(n):
        for start in range(m):
            counts[k] += visited_in[start] != k
            entry = start
            while visited_in[entry] != k:
                visited_in[entry] = k
                entry = int(rows[k, entry])
    return counts


@kernel
def longest_rises(rows: Array) -> Array:
    """(n,): the length of the longest rising subsequence of each row, by patience sorting."""
    n, m = rows.shape
    lengths = np.zeros(n, np.int64)
    # Entry t is the smallest value in which a rise of t + 1 values has ended so far.
    ends = np.empty(m, np.int64)
    for k in range(n):
        for a in range(m):
            # Bisect for the longest rise that this value extends.
            low = 0
            high = lengths[k]
            while low < high:
                middle = (low + high) // 2
                if ends[middle] < rows[k, a]:
                    low = middle + 1
                else:
                    high = middle
            ends[low] = rows[k, a]
            lengths[k] = max(lengths[k], low + 1)
    return lengths


def name_of(function: DistanceFunction) -> str:
    """What messages call a function, or an object that can be called."""
    return getattr(function, "__name__", type(function).__name__)


def measure(function: DistanceFunction, a: Array, b: Array) -> float:
    """The checked distance between two (m,) arrays of positions from 0. The function sees ranks."""
    ranks_a = a + np.int64(1)
    ranks_b = b + np.int64(1)
    value = function(ranks_a, ranks_b)
    try:
        distance = float(value)
    except (TypeError, ValueError):
        distance = math.nan
    if not 0 <= distance < math.inf:
        raise ValueError(
            f"distance must return a finite number >= 0, but {name_of(function)} gives {value!r} "
            f"for {ranks_a.tolist()} and {ranks_b.tolist()}."
        )
    return distance


def tabulate(function: DistanceFunction, m: int) -> Array:
    """(m!,): the distance of each of `all_permutations` from the first."""
    if m > MOST_LABELS:
        raise ValueError(
            f"A function as distance ({name_of(function)}) takes at most {MOST_LABELS} labels, "
            f"since it is called for every ranking; got {m}."
        )
    rankings = all_permutations(m)
    table = np.array([measure(function, ranking, rankings[0]) for ranking in rankings])
    _check_zeros(function, table, rankings)
    _check_invariance(function, table, rankings)
    return table


def _check_zeros(function: DistanceFunction, table: Array, rankings: Array) -> None:
    """Check that the table's only zero is the first ranking's distance from itself."""
    wrong = table == 0
    wrong[0] = table[0] != 0
    if wrong.any():
        k = wrong.argmax()
        raise ValueError(
            f"distance must be 0 for equal rankings and for no others, but {name_of(function)} "
            f"gives {table[k]:g} for {(rankings[k] + 1).tolist()} and {(rankings[0] + 1).tolist()}."
        )


def _check_invariance(function: DistanceFunction, table: Array, rankings: Array) -> None:
    """Check on random pairs of rankings that the table gives their distance, in both directions.

    One table serves every centre only if the order of the labels' columns does not matter.
    """
    drawn = np.random.default_rng(0).integers(len(rankings), size=(2, _CHECKED_PAIRS))
    first, second = rankings[drawn].astype(np.int64)
    tabulated = table[numbers(first, second.argsort())]
    for a, b, expected in zip(first, second, tabulated, strict=True):
        there = measure(function, a, b)
        back = measure(function, b, a)
        if not math.isclose(there, back):
            rule = "symmetric"
        elif not math.isclose(there, expected):
            rule = "the same whichever column a label has"
        else:
            continue
        raise ValueError(
            f"distance must be {rule}, but {name_of(function)} is not for {(a + 1).tolist()} and "
            f"{(b + 1).tolist()}. Its arguments give each label's rank; they list no labels."
        )
