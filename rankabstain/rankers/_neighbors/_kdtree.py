"""An exact Euclidean k-d tree whose leaves are scanned with vector instructions."""

import math

import numpy as np

from rankabstain._runtime.kernels import kernel, kernel_floats, unsigned
from rankabstain._runtime.memory import aligned_zeros
from rankabstain._types import Array

# Leaves are large, since measuring many points side by side is cheaper than branching among them.
_LEAF_SIZE = 64
# A pass over a leaf adds this many features to its sums, which saves loading and storing those.
# `_search` spells the features of a pass out, so the two must change together.
_FEATURES_PER_PASS = 3
# About this many of a node's points show well enough which feature varies most.
_POINTS_SAMPLED = 64
# The tree is balanced, so no number of points makes it deeper than this.
_MOST_LEVELS = 64
# A loop over a multiple of this many numbers leaves none over for scalar instructions.
_VECTOR = 8


class KDTree:
    """A balanced tree over (n, d) points. Node 1 is the root, and t has the children 2t and 2t + 1.

    An inner node t has the points whose feature ``axis[t]`` lies below ``cut[t]`` to its left, and
    those above to its right. For the leaf number k, ``axis[t]`` is -1 - k instead.
    """

    def __init__(self, X: Array) -> None:
        n, self._n_features = X.shape
        n_leaves = math.ceil(n / _LEAF_SIZE)
        depth = (n_leaves - 1).bit_length()
        n_nodes = 2 ** (depth + 1)
        self._axis = np.zeros(n_nodes, np.int64)
        self._cut = np.zeros(n_nodes)
        # The rows of X, leaf after leaf.
        self._order = np.arange(n)
        # Features that are 0 everywhere fill up the last pass.
        self._width = math.ceil(self._n_features / _FEATURES_PER_PASS) * _FEATURES_PER_PASS
        # Within a leaf, the values of one feature lie side by side.
        self._leaves = aligned_zeros(n_leaves, self._width, _LEAF_SIZE)
        _build(kernel_floats(X), self._order, self._axis, self._cut, self._leaves)

    def points(self) -> Array:
        """The (n, d) points, in the order in which they were given."""
        by_leaf = self._leaves.swapaxes(1, 2).reshape(-1, self._width)
        return by_leaf[np.argsort(self._order), : self._n_features]

    def query(self, X: Array, k: int) -> tuple[Array, Array]:
        """The distances and the numbers of the k nearest points, (queries, k) each."""
        padded = np.zeros((len(X), self._width))
        padded[:, : X.shape[1]] = X
        squares = np.empty((len(X), k))
        places = np.empty((len(X), k), np.int64)
        _search(self._axis, self._cut, self._leaves, padded, squares, places)
        return np.sqrt(squares), self._order[places]


@kernel
def _build(X: Array, order: Array, axis: Array, cut: Array, leaves: Array) -> None:
    """Sort `order` by leaf, and fill `axis`, `cut` and the (leaves, width, points) `leaves`."""
    n, d = X.shape
    # The leaves below node t are those from spans[t, 0] up to spans[t, 1].
    spans = np.zeros((len(axis), 2), np.int64)
    spans[1, 1] = len(leaves)
    keys = np.empty(n)
    for node in range(1, len(axis)):
        first_leaf = spans[node, 0]
        end_leaf = spans[node, 1]
        # The node's rows are order[begin:end].
        begin = first_leaf * _LEAF_SIZE
        end = min(end_leaf * _LEAF_SIZE, n)
        if end_leaf - first_leaf == 1:
            axis[node] = -1 - first_leaf
            for p in range(_LEAF_SIZE):
                for f in range(d):
                    if begin + p < end:
                        leaves[first_leaf, f, p] = X[order[begin + p], f]
                    else:
                        # The last leaf is filled up with points that are near to no query.
                        leaves[first_leaf, f, p] = np.inf
        if end_leaf - first_leaf <= 1:
            continue

        # Cut the feature that varies most.
        widest = -1.0
        stride = 1 + (end - begin) // _POINTS_SAMPLED
        for f in range(d):
            # Measured from one of the values, a large offset does not round the spread away.
            origin = X[order[begin], f]
            count = 0
            total = 0.0
            total_square = 0.0
            for p in range(begin, end, stride):
                value = X[order[p], f] - origin
                count += 1
                total += value
                total_square += value * value
            spread = total_square - total * total / count
            if spread > widest:
                widest = spread
                axis[node] = f

        # Give each child half of the leaves. Hoare's selection moves the rows until no key before
        # the place `boundary` is larger than the key there, and none after it is smaller.
        for p in range(begin, end):
            keys[p] = X[order[p], axis[node]]
        middle_leaf = (first_leaf + end_leaf) // 2
        boundary = middle_leaf * _LEAF_SIZE
        left = begin
        right = end - 1
        while left < right:
            pivot = keys[boundary]
            i = left
            j = right
            while i <= j:
                while keys[i] < pivot:
                    i += 1
                while keys[j] > pivot:
                    j -= 1
                if i <= j:
                    keys[i], keys[j] = keys[j], keys[i]
                    order[i], order[j] = order[j], order[i]
                    i += 1
                    j -= 1
            if j < boundary:
                left = i
            if boundary < i:
                right = j
        cut[node] = keys[boundary]
        spans[2 * node, 0] = first_leaf
        spans[2 * node, 1] = middle_leaf
        spans[2 * node + 1, 0] = middle_leaf
        spans[2 * node + 1, 1] = end_leaf


@kernel
def _search(
    axis: Array, cut: Array, leaves: Array, X: Array, squares: Array, places: Array
) -> None:
    """Fill in the squared distances of each query's nearest points, and their places by leaf.

    Both are (queries, k), nearest first.
    """
    n, d = X.shape
    k = squares.shape[1]
    one = unsigned(1)
    # A stack of the nodes that are yet to be visited. Each has a bound, which is the squared
    # distance from the query to the node's box, and each feature's share of that bound.
    nodes = np.empty(_MOST_LEVELS, np.int64)
    bounds = np.empty(_MOST_LEVELS)
    shares = np.empty((_MOST_LEVELS, d))
    leaf_squares = np.empty(_LEAF_SIZE)
    candidates = np.empty(_LEAF_SIZE, np.uint64)
    # The nearest points so far, the farthest of them first. No point passes the entry at the end.
    n_slots = (k + _VECTOR - 1) // _VECTOR * _VECTOR
    best_squares = np.empty(n_slots + 1)
    best_places = np.empty(n_slots + 1, np.uint64)
    best_squares[n_slots] = 0.0
    for q in range(n):
        top = 0
        nodes[0] = 1
        bounds[0] = 0.0
        for f in range(d):
            shares[0, f] = 0.0
        for slot in range(n_slots):
            best_squares[slot] = np.inf
            best_places[slot] = 0
        kth_square = np.inf
        while top >= 0:
            node = nodes[top]
            bound = bounds[top]
            if bound < kth_square:
                # Go down on the query's side of each cut, and put the other side on the stack.
                while axis[node] >= 0:
                    f = axis[node]
                    gap = X[q, f] - cut[node]
                    node = 2 * node + (gap >= 0)
                    far_bound = bound + gap * gap - shares[top, f]
                    if far_bound < kth_square:
                        for g in range(d):
                            shares[top + 1, g] = shares[top, g]
                        nodes[top] = node ^ 1  # The sibling.
                        bounds[top] = far_bound
                        shares[top, f] = gap * gap
                        top += 1

                # Measure all points of the leaf.
                leaf = unsigned(-1 - axis[node])
                for step in range(d // _FEATURES_PER_PASS):
                    f1 = unsigned(_FEATURES_PER_PASS * step)
                    f2 = f1 + one
                    f3 = f2 + one
                    x1 = X[q, f1]
                    x2 = X[q, f2]
                    x3 = X[q, f3]
                    for p in range(_LEAF_SIZE):
                        gap1 = leaves[leaf, f1, p] - x1
                        gap2 = leaves[leaf, f2, p] - x2
                        gap3 = leaves[leaf, f3, p] - x3
                        so_far = 0.0
                        if step:
                            so_far = leaf_squares[p]
                        leaf_squares[p] = so_far + (gap1 * gap1 + gap2 * gap2 + gap3 * gap3)

                # Most leaves hold no nearer point, and counting tells so with vector instructions.
                n_candidates = 0
                for p in range(_LEAF_SIZE):
                    n_candidates += leaf_squares[p] < kth_square
                if n_candidates:
                    # Every point is written, but the list grows only by the near ones. That spares
                    # a branch which the processor could not predict.
                    n_listed = unsigned(0)
                    for p in range(_LEAF_SIZE):
                        candidates[n_listed] = p
                        n_listed += unsigned(leaf_squares[p] < kth_square)
                    for c in range(n_candidates):
                        square = leaf_squares[candidates[c]]
                        if not square < kth_square:
                            continue
                        # Insert the point, and move all farther ones up by a slot. Going through
                        # the whole list with vectors is quicker than looking for the right place.
                        place = leaf * unsigned(_LEAF_SIZE) + candidates[c]
                        for slot in range(n_slots):
                            new_square = best_squares[slot]
                            new_place = best_places[slot]
                            next_square = best_squares[slot + 1]
                            next_place = best_places[slot + 1]
                            if new_square > square:
                                new_square = square
                                new_place = place
                            if next_square > square:
                                new_square = next_square
                                new_place = next_place
                            best_squares[slot] = new_square
                            best_places[slot] = new_place
                        kth_square = best_squares[n_slots - k]
            top -= 1
        for rank in range(k):
            squares[q, rank] = best_squares[n_slots - 1 - rank]
            places[q, rank] = best_places[n_slots - 1 - rank]
