"""Summaries of each column of a matrix that has NaN in its gaps.

Every fit and every prediction asks for these. With array operations they would take as long as a
small fit itself, so each is one pass of a kernel.
"""

from typing import NamedTuple

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, inner_kernel
from rankabstain._types import Array, Features


def _for_kernels(matrix: Array) -> Array:
    return np.require(matrix, float, ["C", "W"])


def extremes(matrix: Features) -> tuple[Array, Array]:
    """Each column's least and greatest value. Both are NaN if it has nothing but gaps."""
    if not isinstance(matrix, np.ndarray):
        return matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()
    low = np.full(matrix.shape[1], np.nan)
    high = low.copy()
    _find_extremes(_for_kernels(matrix), low, high)
    return low, high


@bare_kernel
def _find_extremes(matrix: Array, low: Array, high: Array) -> None:
    for row in range(len(matrix)):
        for j in range(len(low)):
            low[j] = np.fmin(low[j], matrix[row, j])
            high[j] = np.fmax(high[j], matrix[row, j])


class Tally(NamedTuple):
    """For each column, how many of its cells are of each sort. A *size* is a non-zero |value|."""

    gaps: Array
    sizes: Array
    above_large: Array
    below_small: Array
    below_floor: Array


def tally(matrix: Array, large: Array, small: Array, floor: Array) -> Tally:
    """Count the gaps, the sizes, and the sizes beyond each column's three bounds."""
    counts = np.zeros((len(Tally._fields), matrix.shape[1]), np.int64)
    _count(_for_kernels(matrix), large, small, floor, counts)
    return Tally(*counts)


@bare_kernel
def _count(matrix: Array, large: Array, small: Array, floor: Array, counts: Array) -> None:
    for row in range(len(matrix)):
        for j in range(len(large)):
            size = abs(matrix[row, j])
            counts[0, j] += np.isnan(size)
            counts[1, j] += size > 0
            counts[2, j] += size > large[j]
            counts[3, j] += (size > 0) & (size < small[j])
            counts[4, j] += (size > 0) & (size < floor[j])


class SortedColumns:
    """A matrix's columns, each sorted once, from which any of their quantiles can be read."""

    def __init__(self, matrix: Array) -> None:
        self._values = np.array(matrix.T, float, order="C")
        # This puts the gaps last.
        self._values.sort(axis=1)
        self.gaps = np.isnan(self._values).sum(axis=1)
        self._filled = len(matrix) - self.gaps

    def medians(self) -> Array:
        """(columns,): the middle value. Of two, it is one of them and not their mean."""
        places = ((self._filled - 1) / 2).round().astype(int)
        return self._values[np.arange(len(places)), places]

    def distances(self, origins: Array, levels: list[float]) -> tuple[Array, Array]:
        """Of the values that differ from their column's origin: how far they lie, and how many.

        The first array has the shape (levels, columns), and holds those quantiles of the distances.
        """
        quantiles = np.full((len(levels), len(origins)), np.nan)
        counts = np.zeros(len(origins), np.int64)
        _find_distances(self._values, self._filled, origins, np.array(levels), quantiles, counts)
        return quantiles, counts

    def inner_ends(self, skipped: int) -> tuple[Array, Array]:
        """Each column's least and greatest value after that many distinct ones at that end.

        Where a column has too few distinct values, they are those at the other end.
        """
        low = np.full(len(self._values), np.nan)
        high = low.copy()
        _find_inner_ends(self._values, self._filled, skipped, low, high)
        return low, high


@bare_kernel
def _find_inner_ends(values: Array, filled: Array, skipped: int, low: Array, high: Array) -> None:
    for j in range(len(values)):
        passed_low = 0
        passed_high = 0
        for t in range(filled[j]):
            if passed_low <= skipped:
                passed_low += values[j, t] != low[j]
                low[j] = values[j, t]
            if passed_high <= skipped:
                passed_high += values[j, filled[j] - 1 - t] != high[j]
                high[j] = values[j, filled[j] - 1 - t]
            if passed_low > skipped and passed_high > skipped:
                break


@bare_kernel
def _find_distances(
    values: Array, filled: Array, origins: Array, levels: Array, quantiles: Array, counts: Array
) -> None:
    for j in range(len(values)):
        below = 0
        above = 0
        for t in range(filled[j]):
            below += values[j, t] < origins[j]
            above += values[j, t] > origins[j]
        counts[j] = below + above
        for k in range(len(levels)):
            if counts[j]:
                wanted = int(np.rint(levels[k] * (counts[j] - 1))) + 1
                column = values[j, : filled[j]]
                quantiles[k, j] = _nth_distance(column, origins[j], below, above, wanted)


@inner_kernel
def _nth_distance(column: Array, origin: float, below: int, above: int, n: int) -> float:
    """The n-th least distance from the origin, of the values `below` and `above` it.

    The n nearest values are some from below and the rest from above, each counted outward from the
    origin. A binary search finds how many are from below.
    """
    first_above = len(column) - above
    fewest = max(0, n - above)
    most = min(n, below)
    while fewest < most:
        from_below = (fewest + most) // 2
        next_below = origin - column[below - from_below - 1]
        last_above = column[first_above + n - from_below - 1] - origin
        if next_below < last_above:
            fewest = from_below + 1
        else:
            most = from_below

    distance = 0.0
    if fewest > 0:
        distance = origin - column[below - fewest]
    if fewest < n:
        distance = max(distance, column[first_above + n - fewest - 1] - origin)
    return distance
