"""A forest as plain arrays, and the votes of the training rows that share a node with a query."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from rankabstain._data.chains import Votes
from rankabstain._data.tables import densified
from rankabstain._data.validation import draw_seed
from rankabstain._record import Fields, Record, whole
from rankabstain._runtime.kernels import kernel
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features

# A sample of this size stands for a larger node, so a query's cost does not rise with n.
_ROWS_PER_NODE = 32
_FLOAT32_MAX = float(np.finfo(np.float32).max)
# The columns of `_Tree.nodes`. A leaf has a negative feature.
_FEATURE, _RIGHT_CHILD, _START, _SIZE = range(4)


class _Tree(NamedTuple):
    """A tree without scikit-learn's table of values, which would dwarf it.

    Node t sends a query to node t + 1 if its feature is at most ``cuts[t]``, and else to its right
    child. Its training rows are a span of `rows`, and the bootstrap drew each `counts` times.
    """

    nodes: Array
    cuts: Array
    rows: Array
    counts: Array


class Forest:
    """Regression trees, each from a bootstrap sample of the `units`.

    A tree draws its (n, k) `outputs` with its own stream. The trees take turns with the `settings`.
    """

    def __init__(
        self,
        X: Features,
        outputs: Callable[[np.random.Generator], Array],
        weights: Array,
        units: Array,
        streams: list[np.random.Generator],
        settings: Sequence[dict[str, Any]],
        n_jobs: int | None,
    ) -> None:
        self.weights = weights.copy()
        # Trees read single precision and take values within 1e-7 for equal, so a large offset or a
        # small scale would swallow a feature.
        self.origin = np.zeros(X.shape[1]) if sparse.issparse(X) else np.median(X, axis=0)
        self.scale = _scales(X if sparse.issparse(X) else X - self.origin)
        if not isinstance(X, np.ndarray):
            scaled = np.clip(X.data / self.scale[X.indices], -_FLOAT32_MAX, _FLOAT32_MAX)
            # The constructor narrows the indices to the 32 bits that trees need.
            by_row = sparse.csr_matrix((scaled, X.indices, X.indptr), X.shape, np.float32)
            by_column = by_row.tocsc()
            by_column.sort_indices()
        else:
            by_row = self._single_precision(X)
            by_column = np.asfortranarray(by_row)
        n_units = units.max() + 1

        def grow(number: int) -> tuple[_Tree, Array]:
            rng = streams[number]
            values = outputs(rng)
            counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)[units]
            tree = ExtraTreeRegressor(
                **settings[number % len(settings)], random_state=draw_seed(rng)
            )
            # The checks would take as long as a small tree, and could not run beside another's.
            with config_context(skip_parameter_validation=number >= len(settings)):
                tree.fit(by_column, values, counts * weights, check_input=False)
            drawn = rng.permutation(np.flatnonzero(counts))
            return _packed(tree, by_row, drawn, counts), tree.tree_.compute_feature_importances()

        trees, importances = zip(*thread_map(grow, range(len(streams)), n_jobs), strict=True)
        self.trees = _Tree(*map(np.concatenate, zip(*trees, strict=True)))
        # Where each tree's nodes and rows begin in the joined arrays.
        self.bases = np.cumsum([(0, 0), *((len(t.nodes), len(t.rows)) for t in trees)], axis=0)
        total = np.sum(importances, axis=0)
        self.importances = total / (total.sum() or 1)

    def _single_precision(self, X: Features) -> Array:
        scaled = (densified(X) - self.origin) / self.scale
        return np.clip(scaled, -_FLOAT32_MAX, _FLOAT32_MAX).astype(np.float32)

    def in_bag(self) -> Array:
        """Boolean (n, trees): the tree was grown on the row."""
        drawn = np.zeros((len(self.weights), len(self.bases) - 1), bool)
        for tree, own in enumerate(np.split(self.trees.rows, self.bases[1:-1, 1])):
            drawn[own, tree] = True
        return drawn

    def votes(
        self, X: Features, leaf_size: int | Sequence[int], skip: Array | None = None
    ) -> Votes:
        """The rows that vote for each query, without the trees that `skip`, (n, trees), marks.

        A query stops before it would enter a node with fewer than `leaf_size` rows. So one forest
        serves for every size of leaf. With several sizes, each tree votes once for each.
        """
        if skip is None:
            skip = np.zeros((X.shape[0], len(self.bases) - 1), bool)
        nodes, cuts, rows, counts = self.trees
        given = nodes, cuts, self.bases, self._single_precision(X), skip
        spans = np.hstack([_descend(*given, size) for size in np.atleast_1d(leaf_size).tolist()])
        return Votes(*_collect(spans, rows, counts, self.weights))

    def export(self) -> Fields:
        nodes, cuts, rows, counts = self.trees
        feature, right, start, size = nodes.T
        nodes_per_tree, rows_per_tree = np.diff(self.bases, axis=0).T
        return {
            "origin": self.origin,
            "scale": self.scale,
            "importances": self.importances,
            "nodes_per_tree": whole(nodes_per_tree),
            "rows_per_tree": whole(rows_per_tree),
            "feature": whole(np.maximum(feature, -1)),
            "cut": cuts[feature >= 0],
            "right_child": whole(right[feature >= 0]),
            "first_row": whole(start),
            "n_rows": whole(size),
            "rows": whole(rows),
            "draws": counts,
        }

    @classmethod
    def restore(cls, record: Record, weights: Array, d: int) -> Self:
        forest, n = cls.__new__(cls), len(weights)
        forest.weights, forest.origin = weights, record.array("origin", (d,))
        forest.scale = record.array("scale", (d,), 5e-324)
        forest.importances = record.array("importances", (d,))
        per_tree = record.integers("nodes_per_tree", (None,), 1, 2 * n)
        record.require(len(per_tree) > 0, "nodes_per_tree", "not be empty")
        drawn = record.integers("rows_per_tree", per_tree.shape, 1, n)
        forest.bases = np.vstack([[0, 0], np.column_stack([per_tree, drawn]).cumsum(axis=0)])
        all_nodes, all_rows = ((int(total),) for total in forest.bases[-1])
        feature = record.array("feature", all_nodes, -1, d - 1, np.int32)
        inner, tree = (
            np.flatnonzero(feature >= 0),
            np.repeat(np.arange(len(drawn), dtype=np.int32), per_tree),
        )
        right, cuts = np.full(all_nodes, -1, np.int32), np.zeros(all_nodes)
        right[inner] = record.integers("right_child", inner.shape, 0, 2 * n)
        cuts[inner] = record.array("cut", inner.shape)
        # Children follow their parent within its tree, so every descent ends.
        left = inner - forest.bases[tree[inner], 0] + 1
        ahead = (left < right[inner]) & (right[inner] < per_tree[tree[inner]])
        record.require(ahead, "right_child", "point to a later node of the same tree")
        start, size = (
            record.array(field, all_nodes, 0, n, np.int32) for field in ("first_row", "n_rows")
        )
        record.require(
            (size > 0) & (size <= drawn[tree] - start), "n_rows", "stay within the tree's rows"
        )
        forest.trees = _Tree(
            np.column_stack([feature, right, start, size]),
            cuts,
            record.array("rows", all_rows, 0, n - 1, np.int32),
            record.array("draws", all_rows, 1, 255, np.uint8),
        )
        return forest


def _packed(tree: ExtraTreeRegressor, X: Features, drawn: Array, counts: Array) -> _Tree:
    # The nodes are numbered depth first, so sorting by leaf puts each node's rows side by side.
    leaves, shape = tree.tree_.apply(X[drawn]), tree.tree_
    in_leaf = np.bincount(leaves, minlength=shape.node_count)
    sizes = np.where(shape.feature < 0, in_leaf, shape.n_node_samples)
    nodes = np.column_stack(
        [shape.feature, shape.children_right, in_leaf.cumsum() - in_leaf, sizes]
    )
    # Numpy sorts numbers of up to 16 bits by their digits, which is several times as fast.
    keys = leaves.astype(np.min_scalar_type(shape.node_count))
    rows = drawn[np.argsort(keys, kind="stable")].astype(np.int32)
    return _Tree(
        nodes.astype(np.int32), shape.threshold.copy(), rows, counts[rows].astype(np.uint8)
    )


def _scales(X: Features) -> Array:
    """For each column, a power of two near the geometric mean of its non-zero sizes."""
    cells = sparse.coo_matrix(X)
    powers, counts = (
        np.bincount(cells.col, w, X.shape[1]) for w in (np.frexp(cells.data)[1], None)
    )
    return 2.0 ** np.round(powers / np.maximum(counts, 1))


@kernel
def _descend(nodes: Array, cuts: Array, bases: Array, X: Array, skip: Array, least: int) -> Array:
    """(queries, trees, 2): the start and size of the span of rows at which each query stops."""
    spans = np.zeros((len(X), len(bases) - 1, 2), np.int64)
    # One tree at a time stays in the cache.
    for tree in range(len(bases) - 1):
        for q in range(len(X)):
            if skip[q, tree]:
                continue
            node = bases[tree, 0]
            while nodes[node, _FEATURE] >= 0:
                right = X[q, nodes[node, _FEATURE]] > cuts[node]
                child = bases[tree, 0] + nodes[node, _RIGHT_CHILD] if right else node + 1
                if nodes[child, _SIZE] < least:
                    break
                node = child
            size = nodes[node, _SIZE]
            spans[q, tree, 0] = bases[tree, 1] + nodes[node, _START]
            # A leaf's rows are shuffled, so its first ones are a fair sample.
            spans[q, tree, 1] = min(size, _ROWS_PER_NODE) if nodes[node, _FEATURE] < 0 else size
    return spans


@kernel
def _collect(
    spans: Array, rows: Array, counts: Array, row_weights: Array
) -> tuple[Array, Array, Array]:
    """Each tree shares one vote among its span. The total is then scaled to its effective size."""
    n, trees, _ = spans.shape
    room = 0
    for q in range(n):
        listed = 0
        for tree in range(trees):
            listed += min(spans[q, tree, 1], _ROWS_PER_NODE)
        room += min(listed, len(row_weights))
    start, voters, weights = np.zeros(n + 1, np.int64), np.empty(room + 1, np.int64), np.empty(room)
    shares = np.zeros(len(row_weights))
    size = 0
    for q in range(n):
        for tree in range(trees):
            # Evenly spaced rows stand for a long span.
            taken = min(spans[q, tree, 1], _ROWS_PER_NODE)
            step = spans[q, tree, 1] / max(taken, 1)
            drawn = 0
            for k in range(taken):
                drawn += counts[spans[q, tree, 0] + int((k + 0.5) * step)]
            for k in range(taken):
                t = spans[q, tree, 0] + int((k + 0.5) * step)
                voters[size] = rows[t]
                size += shares[rows[t]] == 0
                shares[rows[t]] += counts[t] / drawn
        total = square = 0.0
        for v in range(start[q], size):
            total += shares[voters[v]]
            square += shares[voters[v]] ** 2
        for v in range(start[q], size):
            weights[v] = shares[voters[v]] * total / square * row_weights[voters[v]]
            shares[voters[v]] = 0.0
        start[q + 1] = size
    return start, voters[:size], weights[:size]
