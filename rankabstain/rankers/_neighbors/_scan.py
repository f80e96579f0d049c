"""An exact Euclidean search for many features, where a tree would prune nothing.

A single-precision matrix product bounds every distance from below. Only the few rows that the
bounds cannot rule out are then measured exactly.
"""

import numpy as np

from rankabstain._runtime.kernels import bare_kernel, chunks, sum_kernel, unsigned
from rankabstain._runtime.threads import serial_blas
from rankabstain._types import Array


class Scan:
    def __init__(self, X: Array) -> None:
        n, d = X.shape
        self._points, self._origin = np.array(X, float, order="C"), X[:: 1 + n // 100].mean(axis=0)
        centred = self._points - self._origin
        self._unit = 1 / max(centred.max(), -centred.min(), 1e-150)
        # The product's rounding error is less than this share of |x|² + |p|².
        self._kept = 1 - 4 * (d + 4) * float(np.finfo(np.float32).eps)
        self._factors = np.empty((n, d + 1), np.float32)
        centred *= self._unit
        self._factors[:, :d] = centred
        self._factors[:, d] = self._kept * np.einsum("ij,ij->i", centred, centred)

    def points(self) -> Array:
        return self._points

    def query(self, X: Array, k: int) -> tuple[Array, Array]:
        """Distances and rows, (queries, k) each, nearest first."""
        X, n = np.require(X, float, ["C", "W"]), len(self._points)
        centred = (X - self._origin) * self._unit
        offsets = self._kept * np.einsum("ij,ij->i", centred, centred) - 1e-30
        # A query too far for single precision gets no bounds, and so measures every row.
        far = ~(offsets < 1e30)
        centred[far], offsets[far] = 0, -np.inf
        factors = np.ones((len(X), X.shape[1] + 1), np.float32)
        factors[:, :-1] = -2 * centred
        squares, rows = np.full((len(X), k), np.inf), np.zeros((len(X), k), np.int64)
        groups = min(n, 32 * (2 + max(k // 12, int(np.sqrt(n * k)) // 96)))
        with serial_blas():
            for part in chunks(len(X), n // 2):
                bounds = factors[part] @ self._factors.T
                least = np.full((len(bounds), groups), np.inf, np.float32)
                _group_minima(bounds, least)
                cuts = np.partition(least, k - 1, axis=1)[:, k - 1].copy()
                _measure(
                    bounds,
                    least,
                    cuts,
                    offsets[part],
                    self._unit**2,
                    X[part],
                    self._points,
                    squares[part],
                    rows[part],
                    np.empty(groups + 1, np.uint64),
                    np.empty(n + 1, np.uint64),
                )
        return np.sqrt(squares), rows


@bare_kernel
def _group_minima(bounds: Array, least: Array) -> None:
    """Row p belongs to group p % groups, which makes the minima plain vector operations."""
    groups = least.shape[1]
    for q in range(len(bounds)):
        for start in range(0, bounds.shape[1], groups):
            left = bounds.shape[1] - start
            for g in range(unsigned(left if left < groups else groups)):
                least[q, g] = np.fmin(least[q, g], bounds[q, unsigned(start) + g])


@bare_kernel
def _measure(
    bounds: Array,
    least: Array,
    cuts: Array,
    offsets: Array,
    scale: float,
    X: Array,
    points: Array,
    squares: Array,
    rows: Array,
    listed: Array,
    chosen: Array,
) -> None:
    """First the k or more rows whose bounds reach the cut; then any that could still beat them."""
    n, groups, k = unsigned(len(points)), unsigned(least.shape[1]), unsigned(squares.shape[1])
    zero, one = unsigned(0), unsigned(1)
    for q in range(len(X)):
        low, high, found = np.float32(-np.inf), cuts[q], zero
        for _ in range(2):
            size = count = zero
            for g in range(groups if high > low else zero):
                listed[size] = g
                size += unsigned(least[q, g] <= high)
            for s in range(size):
                p = listed[s]
                while p < n:
                    chosen[count] = p
                    count += unsigned(bounds[q, p] <= high)
                    p += groups
            for s in range(count):
                p = chosen[s]
                square = _square(X, q, points, p) if bounds[q, p] > low else np.inf
                if square < squares[q, k - one]:
                    t = found
                    found += unsigned(found + one < k)
                    while t and squares[q, t - one] > square:
                        squares[q, t], rows[q, t] = squares[q, t - one], rows[q, t - one]
                        t -= one
                    squares[q, t], rows[q, t] = square, p
            # Rounding keeps the order, so no bound below the limit is above the rounded one.
            low, high = high, np.float32(squares[q, k - one] * scale - offsets[q])


@sum_kernel
def _square(X: Array, q: int, points: Array, p: int) -> float:
    total = 0.0
    for f in range(X.shape[1]):
        gap = X[q, f] - points[p, f]
        total += gap * gap
    return total
