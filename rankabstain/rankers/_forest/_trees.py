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
# Trees read single precision, in which a larger feature would be infinite.
_FLOAT32_MAX = float(np.finfo(np.float32).max)
# A saved scale is a divisor, so it must be at least this.
_SMALLEST_POSITIVE = 5e-324
# The columns of `_Trees.nodes`.
_FEATURE, _RIGHT_CHILD, _FIRST_ROW, _N_ROWS = range(4)
# The columns of `_Trees.bases`.
_NODES, _ROWS = range(2)


class _Scaling(NamedTuple):
    """Each feature's `origin` and `scale`, (d,) each, which bring it to a size near 1.

    scikit-learn's trees read single precision, and take values within 1e-7 for equal. So a large
    offset or a small unit would make a feature look constant.
    """

    origin: Array
    scale: Array

    @classmethod
    def of(cls, X: Features) -> Self:
        """The scaling for a training X. A sparse one keeps its origin, and so its zeros."""
        if sparse.issparse(X):
            return cls(np.zeros(X.shape[1]), _typical_sizes(X))
        origin = np.median(X, axis=0)
        return cls(origin, _typical_sizes(X - origin))

    def dense(self, X: Features) -> Array:
        """The scaled X, as an array of single precision."""
        scaled = (densified(X) - self.origin) / self.scale
        return np.clip(scaled, -_FLOAT32_MAX, _FLOAT32_MAX).astype(np.float32)

    def for_growing(self, X: Features) -> tuple[Features, Any]:
        """The scaled training X twice: stored by row for lookups, and by column for splits."""
        if isinstance(X, np.ndarray):
            array = self.dense(X)
            return array, np.asfortranarray(array)
        scaled = np.clip(X.data / self.scale[X.indices], -_FLOAT32_MAX, _FLOAT32_MAX)
        # The constructor narrows the indices to the 32 bits that trees need.
        by_row = sparse.csr_matrix((scaled, X.indices, X.indptr), X.shape, np.float32)
        by_column = by_row.tocsc()
        by_column.sort_indices()
        return by_row, by_column


def _typical_sizes(X: Features) -> Array:
    """(d,): for each column, a power of two near the geometric mean of its non-zero sizes."""
    cells = sparse.coo_matrix(X)
    _, exponents = np.frexp(cells.data)
    total_exponent = np.bincount(cells.col, exponents, X.shape[1])
    n_cells = np.bincount(cells.col, minlength=X.shape[1])
    return 2.0 ** np.round(total_exponent / np.maximum(n_cells, 1))


class _Trees(NamedTuple):
    """Trees, one after the other, without scikit-learn's tables of values, which would dwarf them.

    Attributes
    ----------
    nodes : ndarray of shape (nodes, 4)
        Each node's feature, which is negative for a leaf, its right child, and the start and the
        length of its span of `rows`. The child and the start count from the tree's `bases`.
    cuts : ndarray of shape (nodes,)
        A query whose feature is at most this goes on to the next node, and else to the right child.
    rows, draws : ndarrays of shape (rows of all trees,)
        Each tree's training rows, leaf after leaf, and how often its bootstrap drew each.
    bases : ndarray of shape (trees + 1, 2)
        Where each tree's nodes and its rows begin.
    """

    nodes: Array
    cuts: Array
    rows: Array
    draws: Array
    bases: Array

    @classmethod
    def of_fitted(cls, tree: ExtraTreeRegressor, X: Features, drawn: Array, draws: Array) -> Self:
        """One tree, which was grown on the rows `drawn` of X. `draws` is (n,)."""
        structure = tree.tree_
        leaf_of_row = structure.apply(X[drawn])
        # The nodes are numbered depth first, so sorting by leaf puts each node's rows side by side.
        # Numpy sorts numbers of up to 16 bits by their digits, which is several times as fast.
        keys = leaf_of_row.astype(np.min_scalar_type(structure.node_count))
        rows = drawn[np.argsort(keys, kind="stable")].astype(np.int32)

        rows_in_leaf = np.bincount(leaf_of_row, minlength=structure.node_count)
        first_row = rows_in_leaf.cumsum() - rows_in_leaf
        n_rows = np.where(structure.feature < 0, rows_in_leaf, structure.n_node_samples)
        nodes = np.column_stack([structure.feature, structure.children_right, first_row, n_rows])
        return cls(
            nodes.astype(np.int32),
            structure.threshold.copy(),
            rows,
            draws[rows].astype(np.uint8),
            _bases([len(nodes)], [len(rows)]),
        )

    @classmethod
    def joined(cls, trees: Sequence[Self]) -> Self:
        """Several single trees as one set of arrays."""
        return cls(
            np.concatenate([tree.nodes for tree in trees]),
            np.concatenate([tree.cuts for tree in trees]),
            np.concatenate([tree.rows for tree in trees]),
            np.concatenate([tree.draws for tree in trees]),
            _bases([len(tree.nodes) for tree in trees], [len(tree.rows) for tree in trees]),
        )

    @property
    def n_trees(self) -> int:
        return len(self.bases) - 1

    def export(self) -> Fields:
        """The saved fields. Only inner nodes save a cut and a child."""
        feature, right_child, first_row, n_rows = self.nodes.T
        nodes_per_tree, rows_per_tree = np.diff(self.bases, axis=0).T
        is_inner = feature >= 0
        return {
            "nodes_per_tree": whole(nodes_per_tree),
            "rows_per_tree": whole(rows_per_tree),
            "feature": whole(np.maximum(feature, -1)),
            "cut": self.cuts[is_inner],
            "right_child": whole(right_child[is_inner]),
            "first_row": whole(first_row),
            "n_rows": whole(n_rows),
            "rows": whole(self.rows),
            "draws": self.draws,
        }

    @classmethod
    def restore(cls, record: Record, n: int, d: int) -> Self:
        """Trees over n rows and d features. Kernels trust them, so every index is checked."""
        nodes_per_tree = record.integers("nodes_per_tree", (None,), 1, 2 * n)
        n_trees = len(nodes_per_tree)
        record.require(n_trees > 0, "nodes_per_tree", "not be empty")
        rows_per_tree = record.integers("rows_per_tree", (n_trees,), 1, n)
        bases = _bases(nodes_per_tree, rows_per_tree)
        n_nodes, n_drawn = bases[-1].tolist()

        feature = record.array("feature", (n_nodes,), -1, d - 1, np.int32)
        tree_of_node = np.repeat(np.arange(n_trees, dtype=np.int32), nodes_per_tree)
        inner = np.flatnonzero(feature >= 0)
        right_child = np.full(n_nodes, -1, np.int32)
        right_child[inner] = record.integers("right_child", inner.shape, 0, 2 * n)
        cuts = np.zeros(n_nodes)
        cuts[inner] = record.array("cut", inner.shape)
        # Children follow their parent within its tree, so every descent ends.
        tree_of_inner = tree_of_node[inner]
        left_child = inner - bases[tree_of_inner, _NODES] + 1
        follows = right_child[inner] > left_child
        is_within_tree = right_child[inner] < nodes_per_tree[tree_of_inner]
        record.require(
            follows & is_within_tree, "right_child", "point to a later node of the same tree"
        )

        first_row = record.array("first_row", (n_nodes,), 0, n, np.int32)
        n_rows = record.array("n_rows", (n_nodes,), 0, n, np.int32)
        room = rows_per_tree[tree_of_node] - first_row
        record.require((n_rows > 0) & (n_rows <= room), "n_rows", "stay within the tree's rows")

        nodes = np.column_stack([feature, right_child, first_row, n_rows])
        rows = record.array("rows", (n_drawn,), 0, n - 1, np.int32)
        draws = record.array("draws", (n_drawn,), 1, 255, np.uint8)
        return cls(nodes, cuts, rows, draws, bases)


def _bases(nodes_per_tree: Sequence[int] | Array, rows_per_tree: Sequence[int] | Array) -> Array:
    """(trees + 1, 2): how many nodes and how many rows come before each tree."""
    bases = np.zeros((len(nodes_per_tree) + 1, 2), np.int64)
    bases[1:, _NODES] = np.cumsum(nodes_per_tree)
    bases[1:, _ROWS] = np.cumsum(rows_per_tree)
    return bases


class Forest(NamedTuple):
    """Regression trees that say which training rows stand for a query.

    `weights` (n,) are the training rows' own, and `importances` (d,) each feature's share of the
    decrease in impurity.
    """

    weights: Array
    scaling: _Scaling
    importances: Array
    trees: _Trees

    @classmethod
    def grow(
        cls,
        X: Features,
        draw_outputs: Callable[[np.random.Generator], Array],
        weights: Array,
        units: Array,
        streams: list[np.random.Generator],
        settings: Sequence[dict[str, Any]],
        n_jobs: int | None,
    ) -> Self:
        """Grow a tree for each random stream, on a bootstrap sample of the (n,) `units`.

        Each tree learns its own (n, k) result of `draw_outputs`. The trees take turns with the
        `settings`, which are arguments of `ExtraTreeRegressor`.
        """
        scaling = _Scaling.of(X)
        by_row, by_column = scaling.for_growing(X)
        n_units = units.max() + 1

        def grow_tree(number: int) -> tuple[_Trees, Array]:
            rng = streams[number]
            outputs = draw_outputs(rng)
            draws_of_unit = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            draws = draws_of_unit[units]
            arguments = settings[number % len(settings)]
            tree = ExtraTreeRegressor(**arguments, random_state=draw_seed(rng))
            # Only the first tree of each setting has it checked. The check takes as long as a small
            # tree does, and holds the GIL.
            with config_context(skip_parameter_validation=number >= len(settings)):
                tree.fit(by_column, outputs, draws * weights, check_input=False)
            # Shuffled, so that the first rows of a large leaf are a fair sample of it.
            drawn = rng.permutation(np.flatnonzero(draws))
            importances = tree.tree_.compute_feature_importances()
            return _Trees.of_fitted(tree, by_row, drawn, draws), importances

        grown = thread_map(grow_tree, range(len(streams)), n_jobs, "trees")
        trees, importances_by_tree = zip(*grown, strict=True)
        importances = np.sum(importances_by_tree, axis=0)
        if importances.sum():
            importances /= importances.sum()
        return cls(weights.copy(), scaling, importances, _Trees.joined(trees))

    def in_bag(self) -> Array:
        """Boolean (n, trees): the tree was grown on the row."""
        in_bag = np.zeros((len(self.weights), self.trees.n_trees), bool)
        rows_by_tree = np.split(self.trees.rows, self.trees.bases[1:-1, _ROWS])
        for tree, rows in enumerate(rows_by_tree):
            in_bag[rows, tree] = True
        return in_bag

    def votes(self, X: Features, leaf_sizes: Sequence[int], skip: Array | None = None) -> Votes:
        """The rows that vote for each query, in all trees but those to `skip`, (queries, trees).

        A query stops before it would enter a node with fewer rows than the leaf size. So one forest
        serves for every size of leaf. Each tree votes once for each of the `leaf_sizes`.
        """
        nodes, cuts, rows, draws, bases = self.trees
        if skip is None:
            skip = np.zeros((X.shape[0], self.trees.n_trees), bool)
        scaled = self.scaling.dense(X)
        spans = [_descend(nodes, cuts, bases, scaled, skip, size) for size in leaf_sizes]
        return Votes(*_collect(np.hstack(spans), rows, draws, self.weights))

    def export(self) -> Fields:
        """The saved fields. They lack the weights, which are saved with the votes."""
        return {
            "origin": self.scaling.origin,
            "scale": self.scaling.scale,
            "importances": self.importances,
            **self.trees.export(),
        }

    @classmethod
    def restore(cls, record: Record, weights: Array, d: int) -> Self:
        """The forest on d features that `export` wrote."""
        origin = record.array("origin", (d,))
        scale = record.array("scale", (d,), _SMALLEST_POSITIVE)
        importances = record.array("importances", (d,))
        trees = _Trees.restore(record, len(weights), d)
        return cls(weights, _Scaling(origin, scale), importances, trees)


@kernel
def _descend(
    nodes: Array, cuts: Array, bases: Array, X: Array, skip: Array, leaf_size: int
) -> Array:
    """(queries, trees, 2): the start and the length of the span of rows where each query stops.

    A tree that is skipped gives an empty span.
    """
    n_trees = len(bases) - 1
    spans = np.zeros((len(X), n_trees, 2), np.int64)
    # The trees are the outer loop, so that one at a time stays in the cache.
    for tree in range(n_trees):
        root = bases[tree, _NODES]
        for q in range(len(X)):
            if skip[q, tree]:
                continue
            node = root
            while nodes[node, _FEATURE] >= 0:
                if X[q, nodes[node, _FEATURE]] > cuts[node]:
                    child = root + nodes[node, _RIGHT_CHILD]
                else:
                    child = node + 1
                if nodes[child, _N_ROWS] < leaf_size:
                    break
                node = child
            length = nodes[node, _N_ROWS]
            # A leaf's rows are shuffled, so its first ones are a fair sample.
            if nodes[node, _FEATURE] < 0:
                length = min(length, _ROWS_PER_NODE)
            spans[q, tree, 0] = bases[tree, _ROWS] + nodes[node, _FIRST_ROW]
            spans[q, tree, 1] = length
    return spans


@kernel
def _collect(
    spans: Array, rows: Array, draws: Array, row_weights: Array
) -> tuple[Array, Array, Array]:
    """The fields of the `Votes` for the (queries, trees, 2) spans of `rows`.

    Each tree shares one vote among the rows of its span. A query's shares s are then scaled to add
    up to (Σ s)² / Σ s², which is the number of equal votes that would be as reliable.
    """
    n_queries, n_trees, _ = spans.shape
    most_votes = 0
    for q in range(n_queries):
        n_listed = 0
        for tree in range(n_trees):
            n_listed += min(spans[q, tree, 1], _ROWS_PER_NODE)
        most_votes += min(n_listed, len(row_weights))
    start = np.zeros(n_queries + 1, np.int64)
    # One spare place takes the last write of a row that is listed already.
    voters = np.empty(most_votes + 1, np.int64)
    weights = np.empty(most_votes)

    # Each training row's share for the present query. All are 0 again before the next.
    shares = np.zeros(len(row_weights))
    n_votes = 0
    for q in range(n_queries):
        for tree in range(n_trees):
            # Evenly spaced rows stand for a long span.
            first = spans[q, tree, 0]
            n_taken = min(spans[q, tree, 1], _ROWS_PER_NODE)
            spacing = spans[q, tree, 1] / max(n_taken, 1)
            total_draws = 0
            for k in range(n_taken):
                total_draws += draws[first + int((k + 0.5) * spacing)]
            for k in range(n_taken):
                place = first + int((k + 0.5) * spacing)
                row = rows[place]
                # Every row is written, but the list grows only by a new one. That spares a branch.
                voters[n_votes] = row
                n_votes += shares[row] == 0
                shares[row] += draws[place] / total_draws

        total = 0.0
        total_square = 0.0
        for vote in range(start[q], n_votes):
            total += shares[voters[vote]]
            total_square += shares[voters[vote]] ** 2
        for vote in range(start[q], n_votes):
            row = voters[vote]
            weights[vote] = shares[row] * total / total_square * row_weights[row]
            shares[row] = 0.0
        start[q + 1] = n_votes
    return start, voters[:n_votes], weights[:n_votes]
