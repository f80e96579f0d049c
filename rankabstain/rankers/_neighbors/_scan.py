"""An exact Euclidean search for many features, where a tree would prune nothing.

The squared distance from a query x to a point p is |x|² + (|p|² - 2 x·p). One matrix product in
single precision gives the bracket for all points, made a little too small so that it is a lower
bound in spite of rounding. Only the few points that these bounds cannot rule out are measured.

To find the small bounds quickly, the points are dealt into bins. A bin whose least bound is too
large is skipped as a whole.
"""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, chunks, kernel_floats, sum_kernel, unsigned
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array

# The mean of about this many points is near enough to the middle of all.
_POINTS_SAMPLED = 100
# Single precision holds squares between these two sizes safely.
_SMALLEST_SQUARE = 1e-30
_LARGEST_SQUARE = 1e30


class Scan:
    """A search among (n, d) points that looks at them all."""

    def __init__(self, X: Array) -> None:
        n, d = X.shape
        self._points = np.array(X, float, order="C")
        # Single precision does best on points that lie around 0, with a size of about 1.
        self._origin = X[:: 1 + n // _POINTS_SAMPLED].mean(axis=0)
        scaled = self._points - self._origin
        self._scale = 1 / max(scaled.max(), -scaled.min(), 1e-150)
        scaled *= self._scale
        # The product's rounding error is less than this share of |x|² + |p|², so both are shrunk.
        rounding = 4 * (d + 4) * float(np.finfo(np.float32).eps)
        self._shrink = 1 - rounding
        # Each point as (p, |p|²). Its product with (-2 x, 1) is the bound.
        self._point_factors = np.empty((n, d + 1), np.float32)
        self._point_factors[:, :d] = scaled
        self._point_factors[:, d] = self._shrunk_squares(scaled)

    def _shrunk_squares(self, scaled: Array) -> Array:
        """(rows,): a little less than the squared length of each row."""
        return self._shrink * np.einsum("ij,ij->i", scaled, scaled)

    def points(self) -> Array:
        """The (n, d) points."""
        return self._points

    def _query_factors(self, X: Array) -> tuple[Array, Array]:
        """Each query as (-2 x, 1), and the |x|² that its bounds leave out."""
        scaled = (X - self._origin) * self._scale
        offsets = self._shrunk_squares(scaled) - _SMALLEST_SQUARE
        # A query too far for single precision gets no bounds, and so measures every point.
        is_far = ~(offsets < _LARGEST_SQUARE)
        scaled[is_far] = 0
        offsets[is_far] = -np.inf
        factors = np.ones((len(X), X.shape[1] + 1), np.float32)
        factors[:, :-1] = -2 * scaled
        return factors, offsets

    def query(self, X: Array, k: int) -> tuple[Array, Array]:
        """The distances and the numbers of the k nearest points, (queries, k) each."""
        X = kernel_floats(X)
        factors, offsets = self._query_factors(X)
        squares = np.full((len(X), k), np.inf)
        nearest = np.zeros((len(X), k), np.int64)
        n = len(self._points)
        n_bins = _count_bins(n, k)
        open_bins = np.empty(n_bins + 1, np.uint64)
        candidates = np.empty(n + 1, np.uint64)
        # A bound in single precision takes the room of half a cell.
        query_chunks = chunks(len(X), n // 2)
        # All chunks share this, since fresh memory takes longer to get than to fill.
        room = np.empty((query_chunks[0].stop, n), np.float32)
        with serial_blas():
            for chunk in query_chunks:
                bounds = room[: chunk.stop - chunk.start]
                np.matmul(factors[chunk], self._point_factors.T, out=bounds)
                bin_minima = np.full((len(bounds), n_bins), np.inf, np.float32)
                _find_bin_minima(bounds, bin_minima)
                # At least k points, one in each of k bins, have a bound up to this.
                first_limits = np.partition(bin_minima, k - 1, axis=1)[:, k - 1].copy()
                _measure(
                    bounds,
                    bin_minima,
                    first_limits,
                    offsets[chunk],
                    self._scale**2,
                    X[chunk],
                    self._points,
                    squares[chunk],
                    nearest[chunk],
                    open_bins,
                    candidates,
                )
        return np.sqrt(squares), nearest


def _count_bins(n: int, k: int) -> int:
    """How many bins suit a search for k of n points. It is a multiple of any vector's length.

    There must be at least k. Beyond that, more bins take longer to look through, and fewer leave
    more points in each. The two costs balance at a number that grows with the root of n k.
    """
    blocks = 2 + max(k // 12, int(np.sqrt(n * k)) // 96)
    return min(n, 32 * blocks)


@bare_kernel
def _find_bin_minima(bounds: Array, bin_minima: Array) -> None:
    """Lower the (queries, bins) `bin_minima` to the least of the (queries, n) `bounds` in each bin.

    Point p is in the bin p % bins, so that the inner loop is a plain vector operation.
    """
    n_bins = bin_minima.shape[1]
    for q in range(len(bounds)):
        for start in range(0, bounds.shape[1], n_bins):
            length = bounds.shape[1] - start
            if length > n_bins:
                length = n_bins
            for b in range(unsigned(length)):
                bin_minima[q, b] = np.fmin(bin_minima[q, b], bounds[q, unsigned(start) + b])


@bare_kernel
def _measure(
    bounds: Array,
    bin_minima: Array,
    first_limits: Array,
    offsets: Array,
    squared_scale: float,
    X: Array,
    points: Array,
    squares: Array,
    nearest: Array,
    open_bins: Array,
    candidates: Array,
) -> None:
    """Fill in each query's `nearest` points and their `squares`, (queries, k) each, in two rounds.

    The first round measures the k or more points whose bounds are within the query's first limit.
    The second measures any others that could still be nearer than the k-th of those. `open_bins`
    and `candidates` are room to work in.
    """
    n = unsigned(len(points))
    n_bins = unsigned(bin_minima.shape[1])
    k = unsigned(squares.shape[1])
    zero = unsigned(0)
    one = unsigned(1)
    for q in range(len(X)):
        # A round measures the points whose bounds are above `measured_up_to`, and within `limit`.
        measured_up_to = np.float32(-np.inf)
        limit = first_limits[q]
        free_slot = zero
        for _ in range(2):
            if not limit > measured_up_to:
                break
            # In both lists every entry is written, but the list grows only by those within the
            # limit. That spares a branch which the processor could not predict.
            n_open = zero
            for b in range(n_bins):
                open_bins[n_open] = b
                n_open += unsigned(bin_minima[q, b] <= limit)
            n_candidates = zero
            for b in range(n_open):
                p = open_bins[b]
                while p < n:
                    candidates[n_candidates] = p
                    n_candidates += unsigned(bounds[q, p] <= limit)
                    p += n_bins

            for c in range(n_candidates):
                p = candidates[c]
                if not bounds[q, p] > measured_up_to:
                    continue
                square = _squared_distance(X, q, points, p)
                if square < squares[q, k - one]:
                    # Insert the point into the sorted list. Once that is full, its last one goes.
                    slot = free_slot
                    free_slot += unsigned(free_slot + one < k)
                    while slot and squares[q, slot - one] > square:
                        squares[q, slot] = squares[q, slot - one]
                        nearest[q, slot] = nearest[q, slot - one]
                        slot -= one
                    squares[q, slot] = square
                    nearest[q, slot] = p

            # The k-th distance so far, in the bounds' terms. Rounding it to single precision loses
            # no point: a bound that is within the exact limit is also within the rounded one.
            measured_up_to = limit
            limit = np.float32(squares[q, k - one] * squared_scale - offsets[q])


@sum_kernel
def _squared_distance(X: Array, q: int, points: Array, p: int) -> float:
    """The exact squared distance from query q to point p."""
    total = 0.0
    for f in range(X.shape[1]):
        gap = X[q, f] - points[p, f]
        total += gap * gap
    return total
