"""Ignorance for any ranker, from how much its predictions vary with the sample."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from rankabstain._catalog import learns_costs
from rankabstain._data.validation import check_count, check_number, draw_seed
from rankabstain._estimators.door import all_or_nothing, new_rows, warn_of_new_rows
from rankabstain._estimators.evidence import compared_pairs, unknown_pairs
from rankabstain._estimators.routing import fit_clone, seeded
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.unwrap import centre_of, final_step, reads_attributes, relations_of
from rankabstain._features.attributes import old_places
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed
from rankabstain._relations.best_ranking import buckets_from
from rankabstain._runtime.kernels import chunks
from rankabstain._runtime.progress import reported, steps
from rankabstain._runtime.threads import thread_map
from rankabstain._structure import PreferenceStructure
from rankabstain._types import Array, Column, Seed, Table
from rankabstain.abstention._labels import relabelled
from rankabstain.abstention._training import Training
from rankabstain.abstention._wrapper import Wrapper
from rankabstain.rankers import Ranker

# Each call to a member has a fixed cost, so a chunk has more rows than those of other rankers.
_MOST_ROWS_PER_CHUNK = 2048
# For the same reason, the members' values for a chunk may take this many times the usual memory.
_LARGER_CHUNKS = 4
# The two directions of a pair have even chances if they differ by no more than rounding.
_ROUNDING = 1e-9


class BaggingRanker(Wrapper):
    """Refit a ranker on resamples, and assert only what nearly all the refits do.

    `predict_pairwise` is the `alpha` quantile of the members' values, so it is low both ways where
    they disagree. `predict_structure` calls that ignorance, and tells it from conflict.

    A resample gives each row, or each group, a random weight with mean 1 (the Bayesian bootstrap).
    So no label or category is lost, and no member sees copies of a row. A ranker that takes no
    weights gets rows drawn with replacement.

    Parameters
    ----------
    ranker : a ranker, or a Pipeline or search that ends in one
        What is refitted.
    n_estimators : int
        The number of members, at least 2.
    alpha : float
        The share of the members that may doubt an assertion, from 0 to 1/2.
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of the resamples, and of members that have none.

    Attributes
    ----------
    rankers_ : list
        The fitted members.

    References
    ----------
    Hüllermeier and Brinker, "Learning valued preference structures for solving classification
    problems", Fuzzy Sets and Systems, 2008.

    Rubin, "The Bayesian bootstrap", Annals of Statistics, 1981.

    Examples
    --------
    >>> import rankabstain as ra
    >>> def ignorance(n):
    ...     bag = BaggingRanker(ra.ConsensusRanker()).fit([[0]] * 2 * n, [[1, 2], [2, 1]] * n)
    ...     return round(float(bag.predict_structure([[0]]).ignorance[0, 0, 1]), 1)
    >>> ignorance(5), ignorance(5000)
    (0.3, 0.0)
    """

    # Boolean (m, m): the pairs that no training row has an outcome for. None if all have one.
    _uncompared: Array | None = None

    def __init__(
        self,
        ranker: Any,
        n_estimators: int = 30,
        alpha: float = 0.1,
        *,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.ranker = ranker
        self.n_estimators = n_estimators
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.random_state = random_state

    @all_or_nothing
    def fit(
        self, X: Table, Y: Table, sample_weight: Column | None = None, groups: Column | None = None
    ) -> Self:
        """Fit the members.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        Y : ranks of shape (n, m) or preferences of shape (n, m, m)
            The rankings to learn.
        sample_weight : array of shape (n,), optional
            How much each row counts. A row is resampled as one, whatever its weight.
        groups : array of shape (n,), optional
            Rows with the same value depend on each other, and are resampled together. Without
            groups, copies of a row that chance does not explain count once, with a warning.
        """
        n_members = check_count(self.n_estimators, "n_estimators", 2)
        self._alpha = check_number(self.alpha, "alpha", 0, 0.5)
        if isinstance(self.ranker, FrozenEstimator) or not hasattr(self.ranker, "fit"):
            raise ValueError("ranker must be one that can be refitted, so not a frozen one.")
        data = Training(self, X, Y, sample_weight, groups)
        if data.n_units < 2:
            raise ValueError("Resampling needs two rows, or two groups, but got one sample.")
        self._find_unknown_pairs(data)

        def fit_member(rng: np.random.Generator) -> Any:
            resample = self._resample(data, rng)
            return fit_clone(seeded(self.ranker, draw_seed(rng)), *resample)

        self.rankers_ = thread_map(fit_member, data.rng.spawn(n_members), self.n_jobs, "members")
        self._describe(self.rankers_[0], data)
        return self

    def _resample(self, data: Training, rng: np.random.Generator) -> Sample:
        """One member's rows: all with random weights or, if it takes none, a random draw."""
        n_units = data.n_units
        rows = np.arange(len(data.units))
        if has_fit_parameter(final_step(self.ranker), "sample_weight"):
            unit_weights = n_units * rng.dirichlet(np.ones(n_units))
            weights = data.weights * unit_weights[data.units]
            return data.sample._replace(weights=weights).take(rows)
        times_drawn = rng.multinomial(n_units, np.full(n_units, 1 / n_units))
        # Drawn rows repeat, and only the groups can tell the member that they are one row.
        return data.sample._replace(groups=data.units).take(rows.repeat(times_drawn[data.units]))

    def _find_unknown_pairs(self, data: Training) -> None:
        """Note the pairs that training says nothing about.

        Resampling cannot reveal those, since all members agree on even chances there.
        """
        sample = data.sample.take(np.flatnonzero(data.weights > 0))
        self._unconnected = None
        # Rankers of costs and of attributes have their own rules for a label that was seldom seen.
        if not learns_costs(centre_of(self.ranker)) and not reads_attributes(self.ranker):
            self._unconnected = unknown_pairs(sample)
        uncompared = ~compared_pairs(sample.targets)
        np.fill_diagonal(uncompared, False)
        self._uncompared = None
        if uncompared.any():
            self._uncompared = uncompared

    def _relabel(self, label_features: Table) -> None:
        old_member = self.rankers_[0]
        old_labels = self._labels
        self.rankers_ = [relabelled(member, label_features) for member in self.rankers_]
        self._follow(old_member, self.rankers_[0])

        places = old_places(old_labels, self._labels)
        uncompared = (places[:, None] < 0) | (places < 0)
        if self._uncompared is not None:
            uncompared |= self._uncompared[np.ix_(places, places)]
        np.fill_diagonal(uncompared, False)
        self._uncompared = uncompared

    @property
    def _threads(self) -> int | None:
        return self.n_jobs

    def _has_distribution(self) -> bool:
        return False

    def _summarised(self, X: Table | CheckedTable, summary: Callable[[Array], Array]) -> Computed:
        """The relations that `summary` makes of the members' values, (members, rows, m, m)."""
        check_is_fitted(self)
        table = new_rows(self, X)
        if not len(table):
            raise ValueError("X has no rows.")
        warn_of_new_rows(self, table)

        def compute(rows: slice) -> Array:
            chunk = table.take(rows)
            members = steps(self.rankers_, "members")
            values = [relations_of(member, chunk)._dense() for member in members]
            return summary(np.array(values))

        cells_per_row = len(self.rankers_) * len(self._labels) ** 2
        slices = chunks(len(table), cells_per_row // _LARGER_CHUNKS, _MOST_ROWS_PER_CHUNK)
        return Computed(compute, slices, self._labels)

    def _relations(self, X: Table | CheckedTable) -> Computed:
        return self._summarised(X, lambda values: np.quantile(values, self._alpha, axis=0))

    def _mean(self, X: Table) -> Computed:
        """The mean of the members' values."""
        return self._summarised(X, lambda values: values.mean(axis=0))

    @reported("predicting", watched=False)
    def predict(self, X: Table) -> Array:
        """Complete rankings: ranks 1..m of shape (n, m), which agree with every predicted order.

        If the ranker has ``ties="equal"``, dense ranks with ties, from the members' mean.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        if self._ties.are_outcomes:
            # Where the members disagree, both quantiles are low, which would look like a tie.
            return buckets_from(self._mean(X), self.n_jobs)
        return super().predict(X)

    @reported("predicting", watched=False)
    def predict_structure(self, X: Table) -> PreferenceStructure:
        """Weak and strict preference, conflict and ignorance, each of shape (n, m, m).

        The weak preference is `predict_pairwise`. If the ranker has ``ties="equal"``, it is the
        same quantile of the chance of preceding, given that the pair is not tied. A pair of which
        training says nothing has even chances there, but here no preference, so its ignorance is 1.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        weak = self._summarised(X, self._weak_preference)._dense(self.n_jobs)
        return PreferenceStructure(weak, self._labels)

    def _weak_preference(self, values: Array) -> Array:
        """(rows, m, m) from the members' values, (members, rows, m, m)."""
        reverse = values.swapaxes(2, 3)
        if self._ties.are_outcomes:
            # This gives the chance of preceding, given that the pair is not tied.
            total = np.maximum(values + reverse, 1e-300)
        else:
            # The two directions of a pair may add up to less than 1, but not to more.
            total = np.maximum(values + reverse, 1)
        weak = np.quantile(values / total, self._alpha, axis=0)
        if self._uncompared is not None:
            # A model may infer such a pair from others, and then its chances are not even.
            is_even = (abs(values - reverse) < _ROUNDING).all(axis=0)
            weak[is_even & self._uncompared] = 0
        if self._unconnected is not None:
            weak[:, self._unconnected] = 0
        return np.maximum(weak, np.eye(len(self._labels)))

    def __export__(self) -> Fields:
        return self._header() | {
            "alpha": self._alpha,
            "members": self.rankers_,
            "uncompared": self._uncompared,
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        members = [member.part(Ranker) for member in record.records("members")]
        alpha = record.number("alpha", 0, 0.5)
        bag = cls._restore_around(record, members, alpha=alpha)
        bag.rankers_ = members
        bag._alpha = alpha
        if record.has("uncompared"):
            m = len(bag._labels)
            bag._uncompared = record.flags("uncompared", (m, m))
        return bag
