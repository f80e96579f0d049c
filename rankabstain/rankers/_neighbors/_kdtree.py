"""An exact Euclidean k-d tree whose leaves are scanned with vector instructions."""

import numpy as np

from rankabstain._runtime.kernels import kernel, unsigned
from rankabstain._runtime.memory import aligned_zeros
from rankabstain._types import Array

_LEAF = 64
_FEATURES_PER_PASS = 3


class KDTree:
    """A balanced tree in heap layout: node t has the children 2t and 2t + 1."""

    def __init__(self, X: Array) -> None:
        n, d = X.shape
        leaves = -(-n // _LEAF)
        self._axis = np.zeros(2 << (leaves - 1).bit_length(), np.int64)
        self._cut = np.zeros(len(self._axis))
        self._order, self._features = np.arange(n), d
        self._width = -(-d // _FEATURES_PER_PASS) * _FEATURES_PER_PASS
        self._points = aligned_zeros(leaves, self._width, _LEAF)
        _build(np.require(X, float, ["C", "W"]), self._order, self._axis, self._cut, self._points)

    def points(self) -> Array:
        """The (n, d) rows in their first order."""
        by_leaf = self._points.swapaxes(1, 2).reshape(-1, self._width)
        return by_leaf[np.argsort(self._order), : self._features]

    def query(self, X: Array, k: int) -> tuple[Array, Array]:
        """Distances and rows, (queries, k) each, nearest first."""
        padded = np.zeros((len(X), self._width))
        padded[:, : X.shape[1]] = X
        squares, places = np.full((len(X), k), np.inf), np.zeros((len(X), k), np.int64)
        _search(self._axis, self._cut, self._points, padded, squares, places)
        return np.sqrt(squares), self._order[places]


@kernel
def _build(X: Array, order: Array, axis: Array, cut: Array, points: Array) -> None:
    """A leaf's `axis` is -1 minus its index in `points`."""
    n, d = X.shape
    spans, keys = np.zeros((len(axis), 2), np.int64), np.empty(n)
    spans[1, 1] = len(points)
    for node in range(1, len(axis)):
        first, last = spans[node, 0], spans[node, 1]
        low, high = first * _LEAF, min(last * _LEAF, n)
        if last - first == 1:
            axis[node] = -1 - first
            for p in range(_LEAF):
                for f in range(d):
                    points[first, f, p] = X[order[low + p], f] if low + p < high else np.inf
        if last - first <= 1:
            continue
        widest, stride = -1.0, 1 + (high - low) // 64
        for f in range(d):
            origin, count, total, square = X[order[low], f], 0, 0.0, 0.0
            for p in range(low, high, stride):
                x = X[order[p], f] - origin
                count, total, square = count + 1, total + x, square + x * x
            if square - total * total / count > widest:
                widest, axis[node] = square - total * total / count, f
        for p in range(low, high):
            keys[p] = X[order[p], axis[node]]
        middle = (first + last) // 2
        goal, left, right = middle * _LEAF, low, high - 1
        while left < right:  # Hoare's selection.
            pivot, i, j = keys[goal], left, right
            while i <= j:
                while keys[i] < pivot:
                    i += 1
                while keys[j] > pivot:
                    j -= 1
                if i <= j:
                    keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                    i, j = i + 1, j - 1
            left, right = (i if j < goal else left), (j if goal < i else right)
        cut[node] = keys[goal]
        spans[2 * node, 0], spans[2 * node, 1] = first, middle
        spans[2 * node + 1, 0], spans[2 * node + 1, 1] = middle, last


@kernel
def _search(
    axis: Array, cut: Array, points: Array, X: Array, squares: Array, places: Array
) -> None:
    n, d = X.shape
    k, size = squares.shape[1], points.shape[2]
    one = unsigned(1)
    # A stack of the far sides not yet visited, each with its offsets from the query by feature.
    nodes, bounds, offsets = np.empty(64, np.int64), np.empty(64), np.empty((64, d))
    sums, near = np.empty(size), np.empty(size, np.uint64)
    for q in range(n):
        nodes[0], bounds[0], top, worst, found = 1, 0.0, 0, np.inf, 0
        for f in range(d):
            offsets[0, f] = 0.0
        while top >= 0:
            node, bound = nodes[top], bounds[top]
            if bound < worst:
                while axis[node] >= 0:
                    f = axis[node]
                    gap = X[q, f] - cut[node]
                    node = 2 * node + (gap >= 0)
                    far = bound + gap * gap - offsets[top, f]
                    if far < worst:
                        for g in range(d):
                            offsets[top + 1, g] = offsets[top, g]
                        nodes[top], bounds[top], offsets[top, f] = node ^ 1, far, gap * gap
                        top += 1
                leaf = unsigned(-1 - axis[node])
                for p in range(size):
                    sums[p] = 0.0
                for step in range(d // _FEATURES_PER_PASS):
                    e = unsigned(_FEATURES_PER_PASS * step)
                    g, h = e + one, e + one + one
                    x, y, z = X[q, e], X[q, g], X[q, h]
                    for p in range(size):
                        a, b = points[leaf, e, p] - x, points[leaf, g, p] - y
                        c = points[leaf, h, p] - z
                        sums[p] += a * a + b * b + c * c
                hits = 0
                for p in range(size):
                    hits += sums[p] < worst
                if hits:
                    count = unsigned(0)
                    for p in range(size):
                        near[count] = p
                        count += unsigned(sums[p] < worst)
                    for hit in range(hits):
                        square = sums[near[hit]]
                        if square < worst:
                            t = unsigned(min(found, k - 1))
                            found += 1
                            while t and squares[q, t - one] > square:
                                squares[q, t], places[q, t] = (
                                    squares[q, t - one],
                                    places[q, t - one],
                                )
                                t -= one
                            squares[q, t], places[q, t] = square, leaf * _LEAF + near[hit]
                            worst = squares[q, k - 1]
            top -= 1
