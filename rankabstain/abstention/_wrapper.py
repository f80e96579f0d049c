"""What the wrappers share: they predict through a ranker inside."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.target_checks import check_targets
from rankabstain._data.validation import check_same_rows, check_weights, warn_if_reordered
from rankabstain._estimators.base import if_distribution
from rankabstain._estimators.door import expect_columns, new_rows, warn_of_new_rows
from rankabstain._estimators.offers import among_offered, offered_to
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._estimators.unwrap import (
    call_with,
    centre_of,
    final_step,
    reads_attributes,
    relations_of,
    unwrap,
)
from rankabstain._features.call import Call
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Relations
from rankabstain._relations.scoring import pair_counts, ratio
from rankabstain._runtime.progress import reported
from rankabstain._types import Column, Table
from rankabstain.abstention._labels import offered_first, relabelled
from rankabstain.abstention._seen import SeenRows
from rankabstain.abstention._training import Training
from rankabstain.distributions import Distribution
from rankabstain.orders import PartialOrders
from rankabstain.rankers import Ranker

# The threshold if neither the user nor a model has one. It is that of `Ranker.predict_order`.
DEFAULT_THRESHOLD = 0.8


def _takes_new_labels(wrapper: Any) -> bool:
    """True, or else the reason why this wrapper has no `with_labels`."""
    if not reads_attributes(wrapper):
        raise AttributeError(
            f"{type(centre_of(wrapper)).__name__} ranks only the labels that it was fitted to. "
            "with_labels needs a LogitRanker or a DyadRanker inside."
        )
    return True


class Wrapper(Ranker):
    """A ranker that predicts through the fitted `ranker_`."""

    ranker: Any
    # Of nested wrappers, only the outermost knows the rows of training.
    _seen: SeenRows | None = None

    def _reads_features(self) -> bool:
        centre = centre_of(self.ranker)
        return not isinstance(centre, Ranker) or centre._reads_features()

    def _keep(self, fitted: Any, data: Training) -> None:
        """Make this fitted ranker the one that predicts."""
        self.ranker_ = fitted
        self._describe(fitted, data)

    def _describe(self, fitted: Any, data: Training) -> None:
        """Take over the fitted ranker's labels and features."""
        self._ties = data.ties
        self._seen = data.seen
        self._columns = data.table.names
        # A ranker from elsewhere may show its labels only in a prediction.
        final, first_row = unwrap(fitted, data.table.take(slice(1)))
        self._labels = relations_of(final, first_row, data.targets.labels).labels
        self.labels_ = np.fromiter(self._labels, object, len(self._labels))
        self._inner_threads = getattr(final, "n_jobs", None)
        self._ranges = data.ranges
        if getattr(final, "_ranges", None) is not None:
            # A frozen ranker has the ranges of the rows that it learnt from, and warns by itself.
            self._ranges = None
        for name in ("n_features_in_", "feature_names_in_"):
            # An earlier fit may have left one that this ranker lacks.
            self.__dict__.pop(name, None)
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))

    @property
    def _threads(self) -> int | None:
        return self._inner_threads

    def _relations(self, X: Table | CheckedTable) -> Relations:
        check_is_fitted(self)
        table = new_rows(self, X)
        relations = relations_of(self.ranker_, table, self._labels)
        warn_of_new_rows(self, table)
        return relations

    def _has_distribution(self) -> bool:
        ranker = getattr(self, "ranker_", self.ranker)
        return hasattr(final_step(ranker), "predict_distribution")

    @if_distribution
    @reported("predicting", watched=False)
    def predict_distribution(self, X: Table) -> Distribution:
        """The ranker's models, after any calibration.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.

        Returns
        -------
        Distribution
            A batch of n models.
        """
        return self._distribution(X)

    def _distribution(self, X: Table | CheckedTable) -> Distribution:
        check_is_fitted(self)
        table = new_rows(self, X)
        final, prepared = unwrap(self.ranker_, table)
        models = call_with(final.predict_distribution, prepared)
        warn_of_new_rows(self, table)
        return models

    def _orders(self, X: Table, threshold: float, keep_values: bool) -> PartialOrders:
        """Do the work of `predict_order`."""
        orders = Ranker.predict_order(self, X, threshold, keep_values)
        if threshold < 1:
            return orders
        # No value exceeds 1. But that a label is not on offer is a fact, and no prediction.
        offered = offered_to(self, X)
        if offered is None:
            return orders
        matrix = offered_first(offered)
        return PartialOrders._trusted(matrix, orders.labels, orders.threshold, orders._source)

    @available_if(_takes_new_labels)
    def with_labels(self, label_features: Table) -> Self:
        """A fitted copy that ranks these labels, if the ranker inside has `with_labels`.

        An error guarantee holds only for the labels that it was calibrated on, in any order. For
        others it warns, and keeps its threshold but not `certified_`.

        Parameters
        ----------
        label_features : DataFrame of shape (labels, features)
            Indexed by the labels' names. If training had no such table, it needs no columns.
        """
        check_is_fitted(self)
        wrapper = copy.copy(self)
        with Call.running_or_new(training=False).running():
            wrapper._relabel(label_features)
        return wrapper

    def _relabel(self, label_features: Table) -> None:
        """Do the work of `with_labels` on a shallow copy, and so change no attribute in place."""
        old = self.ranker_
        self.ranker_ = relabelled(old, label_features)
        self._follow(old, self.ranker_)

    def _follow(self, old: Any, new: Any) -> None:
        """Take over the labels and the columns of the ranker that replaces the old one."""
        self.ranker = clone(new)
        self._labels = final_step(new)._labels
        self.labels_ = final_step(new).labels_
        # A Pipeline has no such columns, and its first step goes on needing those of training.
        columns = getattr(new, "_columns", None)
        if columns is not None and columns != final_step(old)._columns:
            expect_columns(self, columns)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.ranker, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.ranker).input_tags
        return tags

    def __export__(self) -> Fields:
        return self._header() | {"ranker": self.ranker_}

    def _header(self) -> Fields:
        """The saved fields that every wrapper has."""
        fields = ranker_header(self)
        if self._seen is not None:
            fields["seen"] = self._seen._asdict()
        return fields

    @classmethod
    def _restore_around(cls, record: Record, members: list[Any], **arguments: Any) -> Self:
        """A wrapper with the fields of `_header`, which must suit these restored rankers."""
        wrapper = build_ranker(cls, record, counted=False, ranker=clone(members[0]), **arguments)
        for member in members:
            final = final_step(member)
            agrees = final._labels == wrapper._labels and final._ties == wrapper._ties
            record.require(agrees, "labels", "be those of the ranker inside, and its ties too")
        if record.has("seen"):
            wrapper._seen = SeenRows.restore(record.record("seen"))
        wrapper._inner_threads = getattr(final_step(members[0]), "n_jobs", None)
        return wrapper

    @classmethod
    def _restore_with_ranker(cls, record: Record, **arguments: Any) -> Self:
        """The inverse of this class's `__export__`, which a subclass adds its own fields to."""
        ranker = record.record("ranker").part(Ranker)
        wrapper = cls._restore_around(record, [ranker], **arguments)
        wrapper.ranker_ = ranker
        return wrapper


class Abstainer(Wrapper):
    """A wrapper whose predictions are partial orders at `threshold_`."""

    threshold_: float

    @reported("predicting", watched=False)
    def predict(self, X: Table) -> Any:
        """A partial order for each row, as `PartialOrders`.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self.predict_order(X)

    @reported("predicting", watched=False)
    def predict_order(
        self, X: Table, threshold: float | None = None, keep_values: bool = True
    ) -> PartialOrders:
        """A partial order for each row, at `threshold_`, or at another threshold.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        threshold : float, optional
            By default `threshold_`.
        keep_values : bool
            Keep the values, which graphs show on their edges. With False, the float (n, m, m) array
            is never held.
        """
        check_is_fitted(self)
        if threshold is None:
            threshold = self.threshold_
        return self._orders(X, threshold, keep_values)

    def score(self, X: Table, Y: Table, sample_weight: Column | None = None) -> float:
        """(concordant - discordant) / known pairs: Kendall's tau, with an open pair worth 0.

        If the ranker has ``ties="equal"``, a tied pair is known, and to assert it is discordant.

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
        orders = self.predict_order(X, keep_values=False)
        targets = check_targets(among_offered(self, X, Y), orders.labels).reading(self._ties)
        check_same_rows(Y=len(targets), X=len(orders))
        counts = pair_counts(targets, lambda rows: orders.matrix[rows])
        weights = check_weights(sample_weight, len(targets))
        right, wrong, known = (counts * weights).sum(axis=1)
        return ratio(right - wrong, known)
