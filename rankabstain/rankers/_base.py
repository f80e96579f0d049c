"""What every ranker offers."""

from collections.abc import Callable, Hashable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rankabstain import thresholding
from rankabstain._data.targets import Ranks, Targets, check_targets
from rankabstain._data.ties import Ties
from rankabstain._data.validation import (
    check_number,
    warn_if_reordered,
)
from rankabstain._estimators.base import Estimator
from rankabstain._estimators.copies import Copies
from rankabstain._estimators.door import (
    all_or_nothing,
    check_columns,
    new_rows,
    training_ranges,
    training_table,
    warn_of_new_rows,
)
from rankabstain._estimators.evidence import unknown_pairs, warn_of_heavy_row
from rankabstain._estimators.sample import Sample
from rankabstain._features.ranges import Ranges
from rankabstain._features.table import CheckedTable
from rankabstain._relations.batches import Computed, Masked, Relations
from rankabstain._relations.best_ranking import buckets_from, ranks_from
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Column, Features, Table
from rankabstain.distributions import Distribution
from rankabstain.metrics import kendall_tau_score, tau_x_score
from rankabstain.orders import PartialOrders
from rankabstain.preprocessing import Preparer


class Ranker(Estimator):
    """The methods that all rankers share.

    Attributes
    ----------
    labels_ : ndarray of shape (m,)
        The columns of a target DataFrame, or else 0..m-1.

    Examples
    --------
    >>> import rankabstain as ra
    >>> ranker = ra.KNeighborsRanker(2).fit([[0], [1], [9]], [[1, 2, 3], [1, 2, 3], [3, 2, 1]])
    >>> ranker.predict([[0.2]])
    array([[1, 2, 3]])
    >>> ranker.predict_pairwise([[0.2]]).shape, len(ranker.predict_order([[0.2]]))
    ((1, 3, 3), 1)
    """

    # Small enough to keep two threads busy on a few hundred queries, and for Ctrl-C to be prompt.
    _queries_per_chunk = 256
    # Whether the ranker tunes itself on held-out rows. `_fit` then gets the groups, if any.
    _holds_rows_out = False
    # Whether the ranker has the parameter `ties`, and the value that it was fitted with.
    _takes_ties = False
    ties = "unknown"
    _ties = Ties.UNKNOWN
    # How a raw table becomes the numbers that `_fit` gets. Without it, X must be numbers already.
    _preparation: type[Preparer] | None = None
    # That preparation once it is fitted, and the number of columns that `_fit` got.
    _preparer: Preparer | None = None
    _n_prepared: int
    # The names of the columns of training, if they had any.
    _columns: list[Hashable] | None = None
    # What new rows are compared with. Of nested estimators, only the outermost has them.
    _ranges: Ranges | None = None

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        """Learn from the rows that have weight and evidence; from all, if none has."""
        raise NotImplementedError

    def _predict_block(self, X: Features) -> Array:
        """(rows, m, m) for a chunk of checked rows, if there is no distribution to give it."""
        raise NotImplementedError

    def _model_block(self, X: Features) -> Distribution:
        """The distributions of a chunk of checked rows, if `_has_distribution`."""
        raise NotImplementedError

    def _held_out(self, X: Features, targets: Targets, weights: Array, rows: Array) -> Array:
        """(rows, m, m) for training rows, each as if it had been left out; where that is cheap."""
        raise NotImplementedError

    def _has_distribution(self) -> bool:
        return False

    def _merges_copies(self) -> bool:
        """False for a plain likelihood fit, in which a repeated row is the same as a weight."""
        return True

    def _reads_features(self) -> bool:
        """Whether the columns of X are features on which the predictions depend."""
        return True

    def _check_targets(self, Y: Table) -> Targets:
        return check_targets(Y).reading(self._ties)

    def _new_preparer(self, table: CheckedTable) -> Preparer | None:
        """The preparation for this training table, not yet fitted; None if it needs none."""
        if self._preparation is None or table.is_prepared:
            return None
        return self._preparation()

    def _features(self, table: CheckedTable) -> Any:
        """The X that `_fit`, `_predict_block` and `_model_block` get for these rows."""
        if self._preparer is None:
            return table.matrix()
        return self._preparer._prepare(table)

    def _is_of_raw_table(self) -> bool:
        """Whether training had text, dates or gaps, so that `_fit` got other columns than X has."""
        return self._preparer is not None and not self._preparer._only_fills_gaps()

    def _cells_per_query(self) -> int:
        return len(self._labels) ** 2

    @property
    def _threads(self) -> int | None:
        return getattr(self, "n_jobs", None)

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Learn from features and rankings.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            Features. If its columns have names, the methods that predict go by those. They then
            also take a dict, a list of dicts or a row of a frame, and ignore further columns.
        Y : ranks of shape (n, m) or boolean preferences of shape (n, m, m)
            Lower ranks are better, NaN is not observed, and equal ranks have no known order unless
            the ranker has ``ties="equal"``.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other, and are held out together. Without
            groups, copies of a row that chance does not explain count once, with a warning.
        """
        warn_if_reordered(X=X, Y=Y, sample_weight=sample_weight, groups=groups)
        self._ties = Ties.of(self.ties) if self._takes_ties else Ties.UNKNOWN
        targets = self._check_targets(Y)
        table = training_table(X)
        check_columns(self, table, reset=True)
        sample = Sample.check(table, targets, sample_weight, groups)

        self._preparer = self._new_preparer(table)
        if self._preparer is None:
            # A cell that is an error should not get a warning first.
            self._features(table)
        self._ranges = None
        if self._reads_features():
            self._ranges = training_ranges(table, sample.weights)

        sample = self._rows_to_learn_from(sample)
        self._labels = targets.labels
        self._unconnected = unknown_pairs(sample)
        if self._reads_features():
            warn_of_heavy_row(sample)

        self._n_prepared = self.n_features_in_
        if self._preparer is not None:
            self._preparer.fit(sample.table)
            self._n_prepared = self._preparer.n_features_out_
        features = self._features(sample.table)
        more = {}
        if self._holds_rows_out and sample.groups is not None:
            more["groups"] = sample.groups
        self._fit(features, sample.targets, sample.weights, **more)
        self.labels_ = np.fromiter(targets.labels, object, targets.m)
        return self

    def _rows_to_learn_from(self, sample: Sample) -> Sample:
        """The rows that have weight and evidence, and are no copies. Note which those are."""
        copies = Copies.none(len(sample.targets))
        if self._merges_copies():
            copies = sample.copies()
        weights = copies.merged(sample.weights)
        # For each of the user's rows: the row that it copies, and whether it is learnt from.
        self._original = copies.original
        self._used = sample.targets.informative & (weights > 0)
        if not self._used.any():
            self._used = weights > 0

        sample = sample._replace(weights=weights)
        if self._used.all():
            return sample
        return sample.take(np.flatnonzero(self._used))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _new_rows(self, X: Table | CheckedTable) -> CheckedTable:
        """The X of a prediction, checked against that of training."""
        check_is_fitted(self)
        table = new_rows(self, X)
        check_columns(self, table, reset=False)
        if self._preparer is None:
            # A cell that is an error should not get a warning first.
            self._features(table)
        else:
            self._preparer._check_new_rows(table)
        warn_of_new_rows(self, table)
        return table

    def _queries(self, X: Table | CheckedTable) -> tuple[Callable[[slice], Any], list[slice]]:
        """A function that gives the features of a chunk of the rows, and the chunks."""
        table = self._new_rows(X)
        # Among many queries, larger chunks spend less of their time in Python.
        most_rows = max(self._queries_per_chunk, min(len(table) // 8, 1024))
        parts = chunks(len(table), self._cells_per_query(), most_rows)
        return lambda rows: self._features(table.take(rows)), parts

    def _distribution(self, X: Table) -> Distribution:
        select, parts = self._queries(X)
        first, *rest = thread_map(
            lambda rows: self._model_block(select(rows)), parts, self._threads
        )
        return first._joined(rest) if rest else first

    def _unmasked(self, X: Table) -> Relations:
        if self._has_distribution():
            return self._distribution(X)
        select, parts = self._queries(X)
        return Computed(lambda rows: self._predict_block(select(rows)), parts, self._labels)

    def _relations(self, X: Table) -> Relations:
        relations = self._unmasked(X)
        if self._unconnected is None:
            return relations
        return Masked(relations, self._unconnected, self._ties.even_chance)

    def predict_pairwise(self, X: Table) -> Array:
        """How strongly label i precedes label j, of shape (n, m, m).

        With ``ties="equal"`` it is the chance of strictly preceding, and 1 - P - Pᵀ is that of a
        tie. Labels that no chain of training comparisons connects get even chances, and so does a
        label that only three rows or fewer compare, where the others have ten times as many.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._relations(X)._dense(self._threads)

    def predict_order(
        self, X: Table, threshold: float = 0.8, keep_values: bool = True
    ) -> PartialOrders:
        """A partial order for each row: ``threshold(self.predict_pairwise(X), threshold)``.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        threshold : float
            A comparison is asserted if its value exceeds this.
        keep_values : bool
            Keep the values, which graphs show on their edges. With False, the float (n, m, m) array
            is never held.
        """
        q = check_number(threshold, "threshold", 0, 1)
        return thresholding.threshold(
            self._relations(X), q, None, keep_values, n_jobs=self._threads
        )

    def predict(self, X: Table) -> Array:
        """Complete rankings: ranks 1..m of shape (n, m), which agree with every predicted order.

        With ``ties="equal"``, dense ranks from 1, tied where that raises the expected tau_x.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        rank = buckets_from if self._ties == "equal" else ranks_from
        return rank(self._relations(X), self._threads)

    def score(self, X: Table, Y: Table, sample_weight: Column | None = None) -> float:
        """Kendall's tau of `predict` on the known pairs of Y; tau_x with ``ties="equal"``.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The truth.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        """
        warn_if_reordered(X=X, Y=Y)
        measure = tau_x_score if self._ties == "equal" else kendall_tau_score
        return measure(Y, Ranks(self.predict(X), self._labels), sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        if self._preparation is not None:
            tags.input_tags.allow_nan = True
            tags.input_tags.string = True
        return tags
