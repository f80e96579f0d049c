"""What the wrappers share: a ranker inside, and its predictions for rows that it has not seen."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.targets import Targets, check_targets
from rankabstain._data.validation import (
    check_same_rows,
    check_weights,
    draw_seed,
    generator,
    warn_if_reordered,
)
from rankabstain._estimators.base import if_distribution
from rankabstain._estimators.door import (
    new_rows,
    training_ranges,
    training_table,
    warn_of_new_rows,
)
from rankabstain._estimators.folds import split
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._estimators.unwrap import (
    call_with,
    centre_of,
    final_step,
    relations_of,
    ties_of,
    unwrap,
)
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Relations
from rankabstain._relations.scoring import pair_counts, ratio
from rankabstain._types import Array, Column, Table
from rankabstain.distributions import Distribution
from rankabstain.orders import PartialOrders
from rankabstain.rankers import Ranker


class Training:
    """A wrapper's checked training data, and the fits that it makes from them."""

    def __init__(
        self,
        wrapper: Any,
        X: Table,
        Y: Table,
        sample_weight: Column | None,
        groups: Column | None,
        merge_copies: bool = True,
    ) -> None:
        self.ties = ties_of(wrapper.ranker)
        targets = check_targets(Y).reading(self.ties)
        sample = Sample.check(training_table(X), targets, sample_weight, groups)
        warn_if_reordered(X=X, Y=Y, sample_weight=sample_weight, groups=groups)
        self.ranges = None
        if wrapper._reads_features():
            self.ranges = training_ranges(sample.table, sample.weights)
        if merge_copies:
            sample = sample.without(sample.copies())
        self.sample = sample
        self.table, self.targets, self.weights, self.groups = sample
        self.units = np.arange(len(self.targets)) if self.groups is None else self.groups
        self.ranker, self.frozen = wrapper.ranker, isinstance(wrapper.ranker, FrozenEstimator)
        seed = getattr(wrapper, "random_state", None)
        self.rng = generator(seed)
        if seed is not None and not self.frozen:
            self.ranker = seeded(self.ranker, draw_seed(self.rng))

    def fit(self, rows: Array | slice = slice(None)) -> Any:
        if self.frozen:
            return self.ranker
        fitted = fit_clone(self.ranker, *self.sample.take(rows))
        if ties_of(fitted) != self.ties:
            raise ValueError("ties says what Y means, so set it on the ranker, not in a search.")
        return fitted

    def predict(self, fitted: Any, rows: Array) -> tuple[Relations, Targets]:
        relations = relations_of(fitted, self.table.take(rows), self.targets.labels)
        return relations, check_targets(self.targets.take(rows), relations.labels)

    @cached_property
    def usable(self) -> Array:
        """Boolean (n,): the row has weight, and something to score."""
        return self.targets.informative & (self.weights > 0)

    def by_unit(self, rows: Array) -> Array:
        """Those of the rows that are `usable`, sorted by their unit."""
        rows = rows[self.usable[rows]]
        return rows[np.argsort(self.units[rows], kind="stable")]

    def folds(self, cv: int, rows: Array) -> list[tuple[Array, Array]]:
        """These rows as (train, test) folds. A frozen ranker is tested on them all."""
        if self.frozen:
            return [(rows, rows)]
        if not (folds := split(np.unique(self.units[rows], return_inverse=True)[1], cv, self.rng)):
            raise ValueError("Cross-validation needs two rows, or two groups, but got one sample.")
        return [(rows[train], rows[test]) for train, test in folds]

    def held_out(self, cv: int, stride: int = 1) -> Iterator[tuple[Array, Relations, Targets]]:
        """Every `stride`-th row, with its truth and a prediction by a fit that lacks it."""
        for train, test in self.folds(cv, np.arange(len(self.targets))):
            yield test[::stride], *self.predict(self.fit(train), test[::stride])


class Wrapper(Ranker):
    """A ranker that predicts through the fitted `ranker_`."""

    ranker: Any

    def _reads_features(self) -> bool:
        centre = centre_of(self.ranker)
        return not isinstance(centre, Ranker) or centre._reads_features()

    def _keep(self, fitted: Any, data: Training) -> None:
        self.ranker_ = fitted
        self._describe(fitted, data)

    def _describe(self, fitted: Any, data: Training) -> None:
        """Take over the fitted ranker's labels and features."""
        self._ties = data.ties
        self._columns = data.table.names
        final, first = unwrap(fitted, data.table.take(slice(1)))
        self._labels = relations_of(final, first, data.targets.labels).labels
        # A frozen ranker has the ranges of the rows that it learnt from, and warns by itself.
        self._ranges = data.ranges if getattr(final, "_ranges", None) is None else None
        self._inner_threads = getattr(final, "n_jobs", None)
        self.labels_ = np.fromiter(self._labels, object, len(self._labels))
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))

    @property
    def _threads(self) -> int | None:
        return self._inner_threads

    def _relations(self, X: Table) -> Relations:
        check_is_fitted(self)
        table = new_rows(self, X)
        relations = relations_of(self.ranker_, table, self._labels)
        warn_of_new_rows(self, table)
        return relations

    def _has_distribution(self) -> bool:
        return hasattr(final_step(getattr(self, "ranker_", self.ranker)), "predict_distribution")

    @if_distribution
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

    def _distribution(self, X: Table) -> Distribution:
        check_is_fitted(self)
        table = new_rows(self, X)
        final, prepared = unwrap(self.ranker_, table)
        models = call_with(final.predict_distribution, prepared)
        warn_of_new_rows(self, table)
        return models

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.ranker, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.ranker).input_tags
        return tags

    def __export__(self) -> Fields:
        return ranker_header(self) | {"ranker": self.ranker_}

    @classmethod
    def _around(cls, record: Record, members: list[Any], **arguments: Any) -> Any:
        wrapper = build_ranker(cls, record, counted=False, ranker=clone(members[0]), **arguments)
        for final in map(final_step, members):
            same = final._labels == wrapper._labels and final._ties == wrapper._ties
            record.require(same, "labels", "be those of the ranker inside, and its ties too")
        wrapper._inner_threads = getattr(final_step(members[0]), "n_jobs", None)
        return wrapper

    @classmethod
    def _restore_around_ranker(cls, record: Record, **arguments: Any) -> Any:
        inner = record.record("ranker").part(Ranker)
        wrapper = cls._around(record, [inner], **arguments)
        wrapper.ranker_ = inner
        return wrapper


class Abstainer(Wrapper):
    """A wrapper whose predictions are partial orders at `threshold_`."""

    threshold_: float

    def predict(self, X: Table) -> Any:
        """A partial order for each row, as `PartialOrders`.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self.predict_order(X)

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
        return super().predict_order(
            X, self.threshold_ if threshold is None else threshold, keep_values
        )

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
        targets = check_targets(Y, orders.labels).reading(self._ties)
        check_same_rows(Y=len(targets), X=len(orders))
        counts = pair_counts(targets, orders.matrix.__getitem__)
        right, wrong, known = (counts * check_weights(sample_weight, len(targets))).sum(axis=1)
        return ratio(right - wrong, known)
