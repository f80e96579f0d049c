"""Abstention on rows that are unlike those of training."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.utils.validation import check_is_fitted

from rankabstain._estimators.door import all_or_nothing, check_columns, new_rows
from rankabstain._estimators.offers import at_centre, offered_to
from rankabstain._estimators.unwrap import (
    call_with,
    centre_of,
    final_step,
    reads_attributes,
    unwrap,
)
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed, Relations
from rankabstain._relations.best_ranking import ranks_from
from rankabstain._runtime.progress import reported
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.abstention._familiarity import Familiarity
from rankabstain.abstention._labels import with_last_places
from rankabstain.abstention._stand_ins import StandIns
from rankabstain.abstention._training import Training
from rankabstain.abstention._wrapper import DEFAULT_THRESHOLD, Abstainer, Wrapper
from rankabstain.orders import PartialOrders

# A row that is e times as remote as an ordinary one loses this much of every log-odds.
_STRENGTH = 3.0
# A chance of 1 has infinite log-odds, which would never move. On a remote row it counts as this
# many, which is a chance of 0.999.
_MOST_LOG_ODDS = 7.0
# This many unfamiliar rows are enough to tell which columns are to blame.
_MOST_BLAMED_ROWS = 500


class GuardedRanker(Wrapper):
    """Assert less, the farther a row lies from the training rows.

    A ranker is as sure far from its data as within it, and wrong more often. The guard leaves nine
    in ten rows like those of training as they are, and draws the pairs of more remote rows toward
    even chances. It is a safeguard and no proof, and it cannot see a change that the features do
    not show. Put it inside a `RiskControlledRanker`, whose promise then covers it on rows like
    those of training.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        A copy of it is fitted. With a `FrozenEstimator`, give `fit` the rows that it learnt from.
    random_state : int or generator, optional
        The seed of the guard's own sample and folds. The ranker keeps its own.

    Attributes
    ----------
    ranker_ : the fitted ranker

    References
    ----------
    Hüllermeier and Brinker, "Learning valued preference structures for solving classification
    problems", Fuzzy Sets and Systems, 2008.

    Vovk, Gammerman and Shafer, "Algorithmic learning in a random world", Springer, 2005.

    Examples
    --------
    >>> import rankabstain as ra
    >>> X, Y = ra.datasets.load_iris_ranking()
    >>> guarded = GuardedRanker(ra.ForestRanker(random_state=0)).fit(X, Y)
    >>> flowers = X.iloc[[0, 0]].mul([1, 3], axis=0)
    >>> guarded.familiarity(flowers).round(2).tolist()[1]
    0.01
    >>> [len(order.pairs()) for order in guarded.predict_order(flowers)]
    [3, 0]
    """

    # Only a ranker of attributes has these.
    _stand_ins: StandIns | None = None

    def __init__(self, ranker: Any, *, random_state: Seed = 0) -> None:
        self.ranker = ranker
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit the ranker, and learn how far the training rows lie from each other.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings to learn.
        sample_weight : array of shape (n,), optional
            For the ranker. To the guard, any row with weight is a row that was seen.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other. A new row is then expected to lie as far
            from the training rows as one group lies from the others.
        """
        if not self._reads_features() and getattr(centre_of(self.ranker), "metric", None):
            raise ValueError("A guard needs features, but this ranker's X holds distances.")
        data = Training(self, X, Y, sample_weight, groups)
        # The seed is the guard's own, so that the ranker comes out as it would without a guard.
        data.ranker = self.ranker
        self._keep(data.fit(), data)

        rows = np.flatnonzero(data.usable if data.usable.any() else data.weights > 0)
        self._of_table = data.table.plain_numbers() is not None
        self._stand_ins = None
        if reads_attributes(self.ranker_):
            table = at_centre(self.ranker_, data.table.take(rows))[1]
            self._stand_ins = StandIns.learn(table, self._labels)
            table = self._stand_ins.fill(table, self._labels, table.names)
        else:
            table = self._measured(data.table.take(rows))
        self._familiarity = Familiarity.learn(table, data.units[rows], data.rng)
        return self

    def _measured(self, table: CheckedTable) -> CheckedTable:
        """The table in which distances count. Of bare texts, a Pipeline has to make one first."""
        if self._stand_ins is not None:
            table = at_centre(self.ranker_, table)[1]
            return self._stand_ins.fill(table, self._labels, self._familiarity.preparer._columns)
        if self._of_table:
            return table
        return unwrap(self.ranker_, table)[1]

    def _checked_for_distances(self, X: Table | CheckedTable) -> CheckedTable:
        check_is_fitted(self)
        table = self._measured(new_rows(self, X)).quietly()
        preparer = self._familiarity.preparer
        table = new_rows(preparer, table)
        check_columns(preparer, table, reset=False)
        preparer._check_new_rows(table)
        return table

    def _remoteness(self, X: Table | CheckedTable) -> Array:
        return self._familiarity.remoteness(self._checked_for_distances(X), self._threads)

    def familiarity(self, X: Table) -> Array:
        """The share of the training rows that lie at least as far from the others, of shape (n,).

        For rows like those of training it is about uniform on (0, 1], so one in a hundred has 0.01
        or less. Many such rows are a sign that the data has changed.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        remoteness = self._remoteness(X)
        return self._familiarity.p_values(remoteness)

    def _blame(self, X: Table | CheckedTable, rows: Array) -> pd.Series:
        """Each column's share in what makes these rows of X remote, the greatest first."""
        table = self._checked_for_distances(X).take(rows[:_MOST_BLAMED_ROWS])
        shares = pd.Series(self._familiarity.blame(table), table.names)
        return shares.sort_values(ascending=False, kind="stable")

    def _doubt(self, remoteness: Array) -> Array:
        """(n,): by how much each row's log-odds move toward 0."""
        times_ordinary = remoteness / self._familiarity.ordinary
        return _STRENGTH * np.log(np.maximum(times_ordinary, 1))

    def _unguarded(self, X: Table | CheckedTable) -> Relations:
        return super()._relations(X)

    def _relations(self, X: Table | CheckedTable) -> Relations:
        check_is_fitted(self)
        table = new_rows(self, X)
        unguarded = self._unguarded(table)
        doubt = self._doubt(self._remoteness(table))
        relations = Computed(
            lambda rows: _with_less_lead(unguarded._block(rows), doubt[rows]),
            unguarded._chunks(),
            unguarded.labels,
        )
        relations = with_last_places(relations, offered_to(self, table))
        relations.rankings = lambda: ranks_from(unguarded, self._threads)
        return relations

    def _has_distribution(self) -> bool:
        return False

    @property
    def threshold_(self) -> float:
        """That of the ranker inside, if it is one that abstains."""
        return final_step(self.ranker_).threshold_

    @reported("predicting", watched=False)
    def predict_order(
        self, X: Table, threshold: float | None = None, keep_values: bool = True
    ) -> PartialOrders:
        """A partial order for each row, which holds less of the ranker's if the row is remote.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        threshold : float, optional
            By default that of the ranker inside if it has one, and else 0.8.
        keep_values : bool
            Keep the values, which graphs show on their edges. With False, the float (n, m, m) array
            is never held.
        """
        if threshold is None:
            threshold = getattr(self, "threshold_", DEFAULT_THRESHOLD)
        return self._orders(X, threshold, keep_values)

    @reported("predicting", watched=False)
    def predict(self, X: Table) -> Any:
        """The ranker's own complete rankings, of shape (n, m), which the guard does not change.

        Around a ranker whose `predict` gives partial orders, it gives the guarded orders.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        check_is_fitted(self)
        if hasattr(self, "threshold_"):
            return self.predict_order(X)
        table = new_rows(self, X)
        # This also gives the warnings that the rows deserve.
        unguarded = self._unguarded(table)
        final, features = unwrap(self.ranker_, table)
        if not self._ties.are_outcomes or not hasattr(final, "predict"):
            return ranks_from(unguarded, self._threads)
        return call_with(final.predict, features)

    def score(self, X: Table, Y: Table, sample_weight: Column | None = None) -> float:
        """Kendall's tau of `predict`, in which an open pair is worth 0; tau_x for ranks with ties.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The truth.
        sample_weight : array of shape (n,), optional
            How much each row counts.
        """
        if hasattr(self, "threshold_"):
            return Abstainer.score(self, X, Y, sample_weight)
        return super().score(X, Y, sample_weight)

    def __export__(self) -> Fields:
        fields = super().__export__()
        if self._stand_ins is not None:
            fields["stand_ins"] = self._stand_ins._asdict()
        return fields | {
            "of_table": self._of_table,
            "familiarity": self._familiarity.export(),
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        guard = cls._restore_with_ranker(record)
        guard._of_table = record.flag("of_table")
        guard._familiarity = Familiarity.restore(record.record("familiarity"))
        if record.has("stand_ins"):
            guard._stand_ins = StandIns.restore(record.record("stand_ins"))
            at_hand = {*(guard._columns or ()), *guard._stand_ins.columns}
            measured = guard._familiarity.preparer._columns or ()
            is_covered = not guard._of_table or at_hand.issuperset(measured)
            record.require(is_covered, "stand_ins", "fill the columns that the features lack")
        return guard


def _with_less_lead(values: Array, doubt: Array) -> Array:
    """The relation (n, m, m) in which the log-odds of each pair are `doubt`, (n,), nearer to 0.

    The two directions of a pair keep their sum, so the chance of a tie stays as it is. The larger
    of the two never grows, even if both are below 1/2.
    """
    remote = np.flatnonzero(doubt > 0)
    if not len(remote):
        return values
    forward = values[remote]
    total = forward + forward.swapaxes(1, 2)
    share = np.divide(forward, total, np.full(forward.shape, 0.5), where=total > 0)
    larger_share = np.maximum(share, share.swapaxes(1, 2))

    step = doubt[remote, None, None]
    # The cap is infinite without any doubt, so that the values do not jump where the guard begins.
    cap = _MOST_LOG_ODDS - np.log(-np.expm1(-step))
    lead = np.maximum(np.minimum(logit(larger_share), cap) - step, 0)
    guarded = values.copy()
    guarded[remote] = total * expit(np.sign(share - 0.5) * lead)
    return guarded
