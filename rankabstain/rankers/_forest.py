"""Trees whose leaves weight the training rows."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils.metaestimators import available_if

from rankabstain._core.best_ranking import rank_by
from rankabstain._core.chains import Votes
from rankabstain._core.jit import chunks, kernel, thread_map
from rankabstain._core.relations import Computed
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array, Seed, Table
from rankabstain._core.validation import check_count, check_number, draw_seed, generator
from rankabstain.distributions import Distribution
from rankabstain.metrics import kendall_tau_score
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._local import local_model

# Each tree is grown on its own random choice of pairs, so its cost does not rise with the labels.
_PAIRS_PER_TREE = 24
# A random sample of this size stands for a larger leaf, so a query's cost does not rise with n.
_ROWS_PER_LEAF = 32
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class _Trees(NamedTuple):
    """Trees without scikit-learn's table of values, which would dwarf them.

    Node t tests ``x[nodes[t, 0]] <= cuts[t]`` and has the children ``nodes[t, 1:]``. A leaf has a
    negative feature, and ``nodes[t, 1:]`` spans its `rows`, each drawn `counts` times.
    """

    nodes: Array
    cuts: Array
    rows: Array
    counts: Array


class ForestRanker(Ranker):
    """Weight the training rows by how often they share a leaf with the query.

    Extremely randomised trees are grown on bootstrap samples to predict the pairwise comparisons.
    The features' scale does not matter.

    Parameters
    ----------
    n_estimators : int
    model : {"vote", "plackett_luce", "mallows"}
        What is fitted to the weighted rows. "vote" is each pair's smoothed share of the weight; it
        is usually the most accurate, and has no distribution.
    distance : str
        The Mallows model's distance.
    min_samples_leaf : int
    max_features : int, float or str
    splitter : {"random", "best"}
        These three are as in scikit-learn's trees.
    prior : float
        How strongly each prediction is drawn to the fit of all rows. The rows' weights add up to
        their effective number.
    oob_score : bool
        Also predict each training row from the trees that did not see it.
    n_jobs : int, optional
    random_state : int or generator, optional

    Attributes
    ----------
    feature_importances_ : ndarray of shape (d,)
        Each feature's share of the decrease in impurity.
    oob_pairwise_ : ndarray of shape (n, m, m)
        With `oob_score`. NaN for rows without weight or evidence.
    oob_score_ : float
        With `oob_score`: Kendall's tau of those predictions.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> ForestRanker(oob_score=True, random_state=0).fit(X, Y).oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        model: str = "vote",
        distance: str = "kendall",
        *,
        min_samples_leaf: int = 1,
        max_features: Any = 1.0,
        splitter: str = "random",
        prior: float = 0.1,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.model = model
        self.distance = distance
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.splitter = splitter
        self.prior = prior
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Table, targets: Targets, weights: Array, **more: Any) -> None:
        self._prior = check_number(self.prior, "prior", strict=True)
        self._local = local_model(self.model, self.distance, targets, weights)
        self._weights = weights.copy()
        streams = generator(self.random_state).spawn(check_count(self.n_estimators, "n_estimators"))
        # Trees read single precision and take values within 1e-7 for equal, so a large offset or a
        # small unit would swallow a feature.
        self._origin = np.zeros(X.shape[1]) if sparse.issparse(X) else np.median(X, axis=0)
        self._unit = _units(X if sparse.issparse(X) else X - self._origin)
        if sparse.issparse(X):
            scaled = np.clip(X.data / self._unit[X.indices], -_FLOAT32_MAX, _FLOAT32_MAX)
            # The constructor narrows the indices to the 32 bits that trees need.
            by_row = sparse.csr_matrix((scaled, X.indices, X.indptr), X.shape, np.float32)
            by_column = by_row.tocsc()
        else:
            by_row = self._single_precision(X)
            by_column = np.asfortranarray(by_row)
        grown = thread_map(
            lambda rng: self._grow(by_row, by_column, targets, rng), streams, self.n_jobs
        )
        trees, importances = zip(*grown, strict=True)
        self._trees = _Trees(*map(np.concatenate, zip(*trees, strict=True)))
        self._bases = np.cumsum([(0, 0), *((len(t.nodes), len(t.rows)) for t in trees)], axis=0)
        total = np.sum(importances, axis=0)
        self.feature_importances_ = total / (total.sum() or 1)
        if self.oob_score:
            values = self._held_out(X, targets, weights, np.arange(len(targets)))
            if self._unconnected is not None:
                values[:, self._unconnected] = 0.5
            self.oob_score_ = kendall_tau_score(targets, rank_by(values))
            self.oob_pairwise_ = np.full((len(self._used), targets.m, targets.m), np.nan)
            self.oob_pairwise_[self._used] = values
            self.oob_pairwise_ = self.oob_pairwise_[self._original]

    def _single_precision(self, X: Table) -> Array:
        dense = X.toarray() if sparse.issparse(X) else X
        return np.clip((dense - self._origin) / self._unit, -_FLOAT32_MAX, _FLOAT32_MAX).astype(
            np.float32
        )

    def _grow(
        self, by_row: Table, by_column: Table, targets: Targets, rng: np.random.Generator
    ) -> tuple[_Trees, Array]:
        n = len(targets)
        i, j = np.triu_indices(targets.m, 1)
        chosen = rng.permutation(len(i))[:_PAIRS_PER_TREE]
        signs = targets.signs(i[chosen], j[chosen])
        # An unknown comparison stands at its pair's mean, where it pulls no split either way.
        means = signs.sum(axis=0) / np.maximum(np.count_nonzero(signs, axis=0), 1)
        counts = np.bincount(rng.integers(n, size=n), minlength=n)
        tree = ExtraTreeRegressor(
            splitter=self.splitter,
            min_samples_leaf=self.min_samples_leaf,
            max_features=self.max_features,
            random_state=draw_seed(rng),
        )
        tree.fit(by_column, np.where(signs, signs, means), counts * self._weights)
        drawn = rng.permutation(np.flatnonzero(counts))
        leaves, shape = tree.apply(by_row[drawn]), tree.tree_
        nodes = np.column_stack([shape.feature, shape.children_left, shape.children_right])
        sizes = np.bincount(leaves, minlength=len(nodes))
        starts = sizes.cumsum() - sizes
        spans = np.column_stack([starts, starts + np.minimum(sizes, _ROWS_PER_LEAF)])
        nodes[sizes > 0, 1:] = spans[sizes > 0]
        rows = drawn[np.argsort(leaves, kind="stable")].astype(np.int32)
        grown = _Trees(
            nodes.astype(np.int32), shape.threshold.copy(), rows, counts[rows].astype(np.uint8)
        )
        return grown, tree.feature_importances_

    def _has_distribution(self) -> bool:
        return self.model != "vote"

    def _cells_per_query(self) -> int:
        return max(super()._cells_per_query(), len(self._origin))

    def _votes(self, X: Table, skip: Array | None = None) -> Votes:
        if skip is None:
            skip = np.zeros((X.shape[0], len(self._bases) - 1), bool)
        nodes, cuts, rows, counts = self._trees
        spans = _descend(nodes, cuts, self._bases, self._single_precision(X), skip)
        return Votes(*_collect(spans, rows, counts, self._weights))

    def _model_block(self, X: Table) -> Any:
        return self._local.fit(self._votes(X), self._prior)

    _predict_block = _model_block

    def _held_out(self, X: Table, targets: Targets, weights: Array, rows: Array) -> Array:
        drawn = np.zeros((X.shape[0], len(self._bases) - 1), bool)
        for tree, own in enumerate(np.split(self._trees.rows, self._bases[1:-1, 1])):
            drawn[own, tree] = True

        def compute(part: slice) -> Array:
            return self._local.pairwise(self._votes(X[rows[part]], drawn[rows[part]]), self._prior)

        parts = chunks(len(rows), self._cells_per_query(), self._queries_per_chunk)
        return Computed(compute, parts, self._labels)._dense(self.n_jobs)

    @available_if(_has_distribution)
    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n fitted models."""
        return self._distribution(X)


def _units(X: Table) -> Array:
    """For each column, a power of two near the geometric mean of its non-zero sizes."""
    cells = sparse.coo_matrix(X)
    powers, counts = (
        np.bincount(cells.col, w, X.shape[1]) for w in (np.frexp(cells.data)[1], None)
    )
    return 2.0 ** np.round(powers / np.maximum(counts, 1))


@kernel
def _descend(nodes: Array, cuts: Array, bases: Array, X: Array, skip: Array) -> Array:
    """(queries, trees, 2): the span of each leaf's rows. One tree at a time stays in the cache."""
    spans = np.zeros((len(X), len(bases) - 1, 2), np.int64)
    for tree in range(len(bases) - 1):
        for q in range(len(X)):
            if not skip[q, tree]:
                node = bases[tree, 0]
                while nodes[node, 0] >= 0:
                    node = bases[tree, 0] + nodes[node, 1 + (X[q, nodes[node, 0]] > cuts[node])]
                spans[q, tree, 0] = bases[tree, 1] + nodes[node, 1]
                spans[q, tree, 1] = bases[tree, 1] + nodes[node, 2]
    return spans


@kernel
def _collect(
    spans: Array, rows: Array, counts: Array, row_weights: Array
) -> tuple[Array, Array, Array]:
    """Each tree shares one vote among its leaf. The total is then scaled to its effective size."""
    n, trees, _ = spans.shape
    room = 0
    for q in range(n):
        listed = 0
        for tree in range(trees):
            listed += spans[q, tree, 1] - spans[q, tree, 0]
        room += min(listed, len(row_weights))
    start, voters, weights = np.zeros(n + 1, np.int64), np.empty(room + 1, np.int64), np.empty(room)
    shares = np.zeros(len(row_weights))
    size = 0
    for q in range(n):
        for tree in range(trees):
            drawn = 0
            for t in range(spans[q, tree, 0], spans[q, tree, 1]):
                drawn += counts[t]
            for t in range(spans[q, tree, 0], spans[q, tree, 1]):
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
