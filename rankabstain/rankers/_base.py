"""The base classes of the rankers: checks, chunks and all the ways to predict."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rankabstain import thresholding
from rankabstain._data.target_checks import check_targets
from rankabstain._data.targets import Ranks, Targets
from rankabstain._data.ties import Ties
from rankabstain._data.validation import check_number, warn_if_reordered
from rankabstain._estimators.base import Estimator, if_distribution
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
from rankabstain._estimators.offers import among_offered
from rankabstain._estimators.sample import Sample
from rankabstain._features.ranges import Ranges
from rankabstain._features.table import CheckedTable
from rankabstain._permutations import DistanceFunction
from rankabstain._relations.batches import Computed, Masked, Relations
from rankabstain._relations.best_ranking import buckets_from, ranks_from
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import reported
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Column, Features, Labels, Table
from rankabstain.distributions import Distribution
from rankabstain.metrics import kendall_tau_score, tau_x_score
from rankabstain.orders import PartialOrders
from rankabstain.preprocessing import Preparer

# Among many queries, larger chunks spend less of their time in Python. So chunks grow up to this
# many rows, as long as there are enough of them for the threads to share.
_ROWS_PER_GROWN_CHUNK = 1024
_FEWEST_GROWN_CHUNKS = 8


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
    # Whether the ranker has the parameter `ties`.
    _takes_ties = False
    ties = "unknown"
    # The reading of ties that the ranker was fitted with, whatever the parameter says by now.
    _ties = Ties.UNKNOWN
    # How a raw table becomes the numbers that `_fit` gets. Without it, X must be numbers already.
    _preparation: type[Preparer] | None = None
    # That preparation once it is fitted, and the number of columns that `_fit` got.
    _preparer: Preparer | None = None
    _n_prepared: int
    # The names of the labels.
    _labels: Labels
    # Boolean (m, m): the pairs about which training says too little; None if there are none.
    _unconnected: Array | None
    # The names of the columns of training, if they had any.
    _columns: list[Hashable] | None = None
    # The ranges of the training features, beyond which new rows get a warning. Of nested
    # estimators, only the outermost has them.
    _ranges: Ranges | None = None

    # What a subclass overrides.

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
        """(rows, m, m) for some of the rows that `_fit` got, each as if it had been left out.

        Only a ranker that can tell this without a new fit offers it. The stack's members do.
        """
        raise NotImplementedError

    def _has_distribution(self) -> bool:
        """Whether predictions come from `_model_block`. It is also asked before a fit."""
        return False

    def _merges_copies(self) -> bool:
        """False for a plain likelihood fit, in which a repeated row is the same as a weight."""
        return True

    def _reads_features(self) -> bool:
        """Whether the columns of X are features on which the predictions depend."""
        return True

    def _check_targets(self, Y: Table) -> Targets:
        """The `targets` that `_fit` gets for the user's Y."""
        return check_targets(Y).reading(self._ties)

    def _new_preparer(self, table: CheckedTable) -> Preparer | None:
        """The preparation for this training table, not yet fitted; None if it needs none."""
        if self._preparation is None or table.is_prepared:
            return None
        return self._preparation()

    def _features(self, table: CheckedTable) -> Any:
        """The X that `_fit`, `_predict_block` and `_model_block` get for these rows.

        It is a matrix of numbers. A subclass that wants the table itself may return that instead.
        """
        if self._preparer is None:
            return table.matrix()
        return self._preparer._prepare(table)

    def _more_for_fit(self, sample: Sample) -> dict[str, Any]:
        """The keyword arguments that `_fit` gets."""
        if self._holds_rows_out and sample.groups is not None:
            return {"groups": sample.groups}
        return {}

    def _cells_per_query(self) -> int:
        """How many numbers the prediction for one row needs, which limits the size of a chunk."""
        return len(self._labels) ** 2

    # What a subclass may ask.

    def _predicts_ties(self) -> bool:
        """Whether a tie is an outcome: as it was in the fit, or else as the parameter says."""
        if self.__sklearn_is_fitted__():
            return self._ties.are_outcomes
        # A wrong value is left for the fit to refuse, since `hasattr` must not raise.
        return self._takes_ties and self.ties == Ties.EQUAL

    def _is_of_raw_table(self) -> bool:
        """Whether training had text, dates or gaps, so that `_fit` got other columns than X has."""
        return self._preparer is not None and not self._preparer._only_fills_gaps()

    @property
    def _threads(self) -> int | None:
        """The `n_jobs` with which chunks are predicted."""
        return getattr(self, "n_jobs", None)

    # Fitting.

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
        self._ties = Ties.UNKNOWN
        if self._takes_ties:
            self._ties = Ties.of(self.ties)
        targets = self._check_targets(Y)
        table = training_table(X)
        check_columns(self, table, reset=True)
        sample = Sample.check(table, targets, sample_weight, groups)

        self._preparer = self._new_preparer(table)
        if self._preparer is None:
            # Convert now, so that a bad cell raises its error before any warning about it.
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
        self._fit(features, sample.targets, sample.weights, **self._more_for_fit(sample))
        self.labels_ = np.fromiter(targets.labels, object, targets.m)
        return self

    def _rows_to_learn_from(self, sample: Sample) -> Sample:
        """The rows that have weight and evidence, and are no copies.

        It also records, for each of the user's rows, whether it is among them (`_used`) and which
        row it is a copy of (`_original`).
        """
        copies = Copies.none(len(sample.targets))
        if self._merges_copies():
            copies = sample.copies()
        weights = copies.merged(sample.weights)
        self._original = copies.original
        self._used = sample.targets.informative & (weights > 0)
        if not np.count_nonzero(self._used):
            self._used = weights > 0

        sample = sample._replace(weights=weights)
        if np.count_nonzero(self._used) == len(weights):
            return sample
        return sample.take(np.flatnonzero(self._used))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    # Predicting.

    def _new_rows(self, X: Table | CheckedTable) -> CheckedTable:
        """The X of a prediction, checked against that of training."""
        # scikit-learn's check is slow, so it is only asked for its error.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        table = new_rows(self, X)
        check_columns(self, table, reset=False)
        if self._preparer is None:
            # Convert now, so that a bad cell raises its error before any warning about it.
            self._features(table)
        else:
            self._preparer._check_new_rows(table)
        warn_of_new_rows(self, table)
        return table

    def _query_chunks(self, table: CheckedTable) -> list[slice]:
        """The chunks in which these rows are predicted."""
        grown = min(len(table) // _FEWEST_GROWN_CHUNKS, _ROWS_PER_GROWN_CHUNK)
        most_rows = max(self._queries_per_chunk, grown)
        return chunks(len(table), self._cells_per_query(), most_rows)

    def _joined_models(self, table: CheckedTable) -> Distribution:
        """The `_model_block` of every chunk of the rows, as one batch."""

        def models_of(rows: slice) -> Distribution:
            return self._model_block(self._features(table.take(rows)))

        first, *rest = thread_map(models_of, self._query_chunks(table), self._threads)
        if not rest:
            return first
        return first._joined(rest)

    def _computed_values(self, table: CheckedTable) -> Computed:
        """The `_predict_block` of every chunk of the rows, computed only when it is read."""

        def values_of(rows: slice) -> Array:
            return self._predict_block(self._features(table.take(rows)))

        return Computed(values_of, self._query_chunks(table), self._labels)

    def _unmasked(self, table: CheckedTable) -> Relations:
        """The relations as they were learnt, even between labels that training never connected."""
        if self._has_distribution():
            return self._joined_models(table)
        return self._computed_values(table)

    def _distribution(self, X: Table | CheckedTable) -> Distribution:
        """The batch of distributions for X."""
        return self._joined_models(self._new_rows(X))

    def _relations(self, X: Table | CheckedTable) -> Relations:
        """The relations for X, with even chances between labels that training never connected."""
        relations = self._unmasked(self._new_rows(X))
        if self._unconnected is None:
            return relations
        return Masked(relations, self._unconnected, self._ties.even_chance)

    @reported("predicting", watched=False)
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

    @reported("predicting", watched=False)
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
        threshold = check_number(threshold, "threshold", 0, 1)
        relations = self._relations(X)
        return thresholding.threshold(relations, threshold, None, keep_values, n_jobs=self._threads)

    @reported("predicting", watched=False)
    def predict(self, X: Table) -> Array:
        """Complete rankings: ranks 1..m of shape (n, m), which agree with every predicted order.

        With ``ties="equal"``, dense ranks from 1, tied where that raises the expected tau_x.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        relations = self._relations(X)
        if self._ties.are_outcomes:
            return buckets_from(relations, self._threads)
        return ranks_from(relations, self._threads)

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
        predicted = Ranks(self.predict(X), self._labels)
        Y = among_offered(self, X, Y)
        if self._ties.are_outcomes:
            return tau_x_score(Y, predicted, sample_weight=sample_weight)
        return kendall_tau_score(Y, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        if self._preparation is not None:
            tags.input_tags.allow_nan = True
            tags.input_tags.string = True
        return tags


class ModelRanker(Ranker):
    """A ranker whose parameter `model` names a family of distributions, or else a plain vote."""

    _takes_ties = True
    model: str
    distance: str | DistanceFunction

    def _has_distribution(self) -> bool:
        # The families describe rankings without ties. With ties, only each pair is modelled.
        return self.model != "vote" and not self._predicts_ties()

    @if_distribution
    @reported("predicting", watched=False)
    def predict_distribution(self, X: Table) -> Distribution:
        """A batch of n models, one for each row.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._distribution(X)
