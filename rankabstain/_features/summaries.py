"""Summaries of each column of a matrix that has NaN in its gaps.

Every fit and every prediction asks for these. With array operations they would take as long as a
small fit itself, so each is one pass of a kernel.
"""

from typing import Any, NamedTuple

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel_floats
from rankabstain._types import Array, Features


def extremes(matrix: Features) -> tuple[Array, Array]:
    """Each column's least and greatest value. Both are NaN if it has nothing but gaps."""
    if not isinstance(matrix, np.ndarray):
        return matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()
    matrix = kernel_floats(matrix)
    low = matrix[0].copy()
    high = matrix[0].copy()
    _find_extremes(matrix, low, high)
    return low, high


@bare_kernel
def _find_extremes(matrix: Array, low: Array, high: Array) -> None:
    for row in range(len(matrix)):
        for j in range(len(low)):
            low[j] = np.fmin(low[j], matrix[row, j])
            high[j] = np.fmax(high[j], matrix[row, j])


def is_ordinary(
    matrix: Array, center: Array, limit: Array, floor: Array, large: Array, small: Array
) -> bool:
    """Whether the matrix has no gap, and keeps to the bounds that are given for each column.

    No value is then farther than `limit` from `center`, no size is below `floor`, and at most half
    of a column's sizes are above `large` or below `small`.
    """
    balance = np.zeros(len(center), np.int64)
    return _keeps_bounds(kernel_floats(matrix), center, limit, floor, large, small, balance)


@bare_kernel
def _keeps_bounds(
    matrix: Array,
    center: Array,
    limit: Array,
    floor: Array,
    large: Array,
    small: Array,
    balance: Array,
) -> bool:
    """`balance` gets each column's number of large or small sizes, less that of the others."""
    keeps = True
    for row in range(len(matrix)):
        for j in range(len(center)):
            # A gap fails this comparison too.
            keeps &= abs(matrix[row, j] - center[j]) <= limit[j]
            size = abs(matrix[row, j])
            keeps &= (size == 0) | (size >= floor[j])
            is_in_tail = (size > large[j]) | (size < small[j])
            balance[j] += (size > 0) * (2 * is_in_tail - 1)
    for j in range(len(center)):
        keeps &= balance[j] <= 0
    return keeps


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
    _count(kernel_floats(matrix), large, small, floor, counts)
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


class Quantiles(NamedTuple):
    """What the sorted values of each column show. What a column has no values for is NaN.

    Attributes
    ----------
    gaps : ndarray
        The number of gaps.
    median : ndarray
        The middle value. Of two, it is one of them and not their mean.
    n_off_median, usual_distance : ndarray
        How many values differ from the median, and their median distance from it.
    inner_low, inner_high : ndarray
        The least and the greatest value after some distinct ones at that end. Where a column has
        too few distinct values, they are those at the other end.
    low_size, usual_size, high_size : ndarray
        The quantiles of the sizes where the lower tail ends, in the middle, and at the upper tail.
    """

    gaps: Array
    median: Array
    n_off_median: Array
    usual_distance: Array
    inner_low: Array
    inner_high: Array
    low_size: Array
    usual_size: Array
    high_size: Array


def quantiles(matrix: Array, skipped: int, tail: float) -> Quantiles:
    """The inner ends lie `skipped` distinct values inward, and a tail holds the share `tail`."""
    columns = np.array(matrix.T, float, order="C")
    # This puts the gaps last.
    columns.sort(axis=1)
    fields = np.full((len(Quantiles._fields), len(columns)), np.nan)
    _read_quantiles(columns, skipped, tail, fields)
    return Quantiles(*fields)


@bare_kernel
def _read_quantiles(columns: Array, skipped: int, tail: float, fields: Array) -> None:
    """Fill the rows of `fields`, in the order of `Quantiles`, from the sorted `columns`."""
    for j in range(len(columns)):
        filled = columns.shape[1]
        while filled and np.isnan(columns[j, filled - 1]):
            filled -= 1
        fields[0, j] = columns.shape[1] - filled
        fields[2, j] = 0
        if not filled:
            continue
        column = columns[j, :filled]

        median = column[int(np.rint((filled - 1) / 2))]
        below, above = _sides(column, median)
        fields[1, j] = median
        fields[2, j] = below + above
        fields[3, j] = _distance_at(column, median, below, above, 0.5)

        # A plain 0 would have a type of its own, for which the walk would be compiled again.
        first: Any = np.int64(0)
        last = filled - 1
        fields[4, j] = _inner_end(column, first, last, skipped)
        fields[5, j] = _inner_end(column, last, first, skipped)

        below, above = _sides(column, 0.0)
        fields[6, j] = _distance_at(column, 0.0, below, above, tail)
        fields[7, j] = _distance_at(column, 0.0, below, above, 0.5)
        fields[8, j] = _distance_at(column, 0.0, below, above, 1 - tail)


@inner_kernel
def _sides(column: Array, origin: float) -> tuple[int, int]:
    """How many values lie below the origin, and how many above it."""
    below = 0
    above = 0
    for t in range(len(column)):
        below += column[t] < origin
        above += column[t] > origin
    return below, above


@inner_kernel
def _inner_end(column: Array, place: int, last_place: int, skipped: int) -> float:
    """The value that a walk from `place` to `last_place` meets after `skipped` distinct ones."""
    step = 1
    if last_place < place:
        step = -1
    while skipped and place != last_place:
        skipped -= column[place + step] != column[place]
        place += step
    return column[place]


@inner_kernel
def _distance_at(column: Array, origin: float, below: int, above: int, level: float) -> float:
    """A quantile of the distances from the origin, of the values `below` and `above` it.

    That is the n-th least distance. The n nearest values are some from below and the rest from
    above, each counted outward from the origin. A binary search finds how many are from below.
    """
    if not below + above:
        return np.nan
    n = int(np.rint(level * (below + above - 1))) + 1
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
