"""A forest that chooses by expected cost."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.cost_evidence import warn_of_weak_evidence, weigh
from rankabstain._data.costs import Costs, check_costs
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_count, draw_seed, generator
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.sample import Sample
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.table import CheckedTable
from rankabstain._record import Fields, Record
from rankabstain._relations.batches import Computed
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features, Seed, Table
from rankabstain.preprocessing import _QuantilePreparer
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._forest._decisions import Outlook, TrainingCosts
from rankabstain.rankers._forest._regions import outside_regions, warn_of_regions, with_even_votes
from rankabstain.rankers._forest._smoothing import Smoothing, choose_smoothing
from rankabstain.rankers._forest._trees import Forest
from rankabstain.rankers._local import local_model
from rankabstain.rankers._saved_votes import export_votes, restore_votes

# Each tree is grown on its own random choice of labels, so its cost does not rise with them.
_LABELS_PER_TREE = 32
# The trees take turns with these. The best cuts find sharp borders, and random ones are smoother.
_SETTINGS: list[dict[str, Any]] = [
    {"splitter": "best", "max_features": "sqrt"},
    {"splitter": "random", "max_features": 1 / 3},
]
# For costs, each tree votes with leaves of these multiples of a quarter of the tuned size. One
# failure among a few rows moves a mean cost a lot, so two depths are steadier than one.
_LEAF_FACTORS = (1, 3)
# The trees learn the ranks with this many times the spread of the regrets, which are noisier.
_RANK_WEIGHT = 2.0
# The trees see a wild cost as a time-out: this many times the largest ordinary one.
_TIME_OUT_FACTOR = 10


class CostRanker(Ranker):
    """Choose labels by their expected cost, such as a run time or a negated yield.

    Other rankers see only the order of a row, so that losing by a second weighs as much as a
    time-out. Here Y holds costs: lower is better, and NaN is not measured. X is a raw table, with
    numbers of any size, text, dates and missing values.

    A forest is grown on the regrets and the ranks together. The training rows that share a leaf
    with a query stand for what may happen to it. `predict_pairwise` and `predict_order` say which
    label more often wins there, so `predict`, which goes by expected cost, may contradict them.
    Where few rows stand for a query, one failure can sway a mean cost. So close calls go to the
    label with the better mean place, and `predict_costs` gives those labels their common mean.

    A label is presumed to do poorly if it was seldom measured, and in any region where it was not
    measured. A lone cost that is 100,000 times the others is left out. Warnings name such labels.

    Parameters
    ----------
    n_jobs : int, optional
        Threads; -1 uses every core.
    random_state : int or generator, optional
        The seed of every random choice.
    n_estimators : int
        The number of trees.

    References
    ----------
    Bischl and others, "ASlib: a benchmark library for algorithm selection", Artificial
    Intelligence, 2016.

    Examples
    --------
    >>> import pandas as pd
    >>> seconds = pd.DataFrame({"quick": [1] * 9 + [500], "steady": 3})
    >>> ranker = CostRanker(random_state=0).fit([[0]] * 10, seconds)
    >>> ranker.predict_best([[0]]).tolist()
    ['steady']
    >>> print(ranker.predict_order([[0]])[0])
    quick > steady
    """

    _holds_rows_out = True
    _preparation = _QuantilePreparer
    _queries_per_chunk = 1024

    def __init__(
        self, n_jobs: int | None = None, random_state: Seed = None, *, n_estimators: int = 300
    ) -> None:
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.n_estimators = n_estimators

    def _check_targets(self, Y: Table) -> Targets:
        return check_costs(Y)

    def _more_for_fit(self, sample: Sample) -> dict[str, Any]:
        # The call lets a wrapper's many fits warn of the costs only once.
        return super()._more_for_fit(sample) | {"call": sample.table.call}

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        rng = generator(self.random_state)
        streams = rng.spawn(check_count(self.n_estimators, "n_estimators"))
        if not targets.informative.any():
            raise ValueError("Y holds no measured cost.")
        units = unit_codes(more.get("groups"), len(targets))

        # Find where the table says too little about a label, or something wild.
        evidence = weigh(targets.values, weights, units)
        measured = ~np.isnan(evidence.costs)
        outside = outside_regions(X, measured, draw_seed(rng.spawn(1)[0]), self.n_jobs)
        doubtful = outside | evidence.seldom | evidence.stray | evidence.wild
        if doubtful.any() and more["call"].first_time("costs"):
            warn_of_weak_evidence(evidence, targets.values, targets.labels)
            warn_of_regions(outside & ~evidence.seldom, targets.labels)
        # These are the gaps for which no other rows can stand in.
        unknown = outside | (evidence.seldom & ~measured)
        self._costs = TrainingCosts.of(evidence, unknown)

        draw_outputs = _tree_outputs(self._costs)
        self._forest = Forest.grow(X, draw_outputs, weights, units, streams, _SETTINGS, self.n_jobs)

        # The relation comes from a plain vote, which also serves to choose the size of the leaves.
        without_strays = Costs(evidence.costs, targets.labels)
        voters = with_even_votes(without_strays, unknown)
        self._local = local_model("vote", "kendall", self._ties, voters, weights)
        self._smoothing = choose_smoothing(
            self._forest, self._local, X, without_strays, None, self.n_jobs
        )

    def _predict_block(self, X: Features) -> Array:
        votes = self._forest.votes(X, [self._smoothing.leaf_size])
        return self._local.pairwise(votes, self._smoothing.prior)

    def _computed_values(self, table: CheckedTable) -> Computed:
        relations = super()._computed_values(table)
        # Wrappers must rank by expected cost too, which does not follow from the values.
        relations.rankings = partial(self.predict, table)
        return relations

    def _decide(self, X: Table | CheckedTable, decision: Callable[[Outlook], Array]) -> Array:
        """Apply `decision` to the outlook of each chunk of the rows, and join the results."""
        table = self._new_rows(X)
        smallest_leaf = max(1, self._smoothing.leaf_size // 4)
        leaf_sizes = [smallest_leaf * factor for factor in _LEAF_FACTORS]
        row_weight = self._forest.weights.mean()

        def decide_chunk(rows: slice) -> Array:
            votes = self._forest.votes(self._features(table.take(rows)), leaf_sizes)
            return decision(self._costs.outlook(votes, row_weight))

        return np.concatenate(thread_map(decide_chunk, self._query_chunks(table), self.n_jobs))

    def predict_costs(self, X: Table) -> Array:
        """The expected costs, of shape (n, m). A label that was never measured has NaN.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        check_is_fitted(self)
        return self._decide(X, self._costs.expected_costs)

    def predict(self, X: Table | CheckedTable) -> Array:
        """Ranks 1..m of shape (n, m), by expected cost.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._decide(X, Outlook.ranks)

    def predict_best(self, X: Table) -> Array:
        """The label of least expected cost, of shape (n,).

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self.shortlist(X, 1)[:, 0]

    def shortlist(self, X: Table, k: int) -> Array:
        """The k labels to try, of shape (n, k), if the best of them is what counts.

        The first is `predict_best`. Each further one most lowers the expected least cost, so it is
        good where those before it are bad. A twin of the first is not worth trying.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        k : int
            From 1 to m.
        """
        check_is_fitted(self)
        k = check_count(k, "k", 1, len(self._labels))
        chosen = self._decide(X, partial(self._costs.shortlists, k=k))
        # Numbered labels stay integers, so that they can index the costs.
        if all(type(label) is int for label in self._labels):
            return np.array(self._labels)[chosen]
        return self.labels_[chosen]

    def __export__(self) -> Fields:
        return ranker_header(self) | {
            "votes": export_votes(self._local, self._forest.weights),
            "trees": self._forest.export(),
            **self._smoothing.export(),
            **self._costs.export(),
        }

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker = build_ranker(cls, record)
        votes = record.record("votes")
        votes.choice("model", ["vote"])  # This refuses any other model.
        ranker._local, weights = restore_votes(votes, ranker._labels, ranker._ties)
        record.require(ranker._preparer is not None, "preparation", "be an object")
        ranker._forest = Forest.restore(record.record("trees"), weights, ranker._n_prepared)
        ranker._smoothing = Smoothing.restore(record)
        ranker._costs = TrainingCosts.restore(record, len(weights), len(ranker._labels))
        return ranker


def _tree_outputs(training: TrainingCosts) -> Callable[[np.random.Generator], Array]:
    """A function that draws the (n, k) outputs of one tree, for a random choice of labels.

    They are the regrets, in which failures stand out, and the ranks, which are steadier. A label's
    regret is what it costs more than the best label of its row.
    """
    costs = training.filled()
    time_out = _TIME_OUT_FACTOR * abs(costs[~training.wild]).max()
    costs = np.clip(costs, -time_out, time_out)
    # A label whose cost is always wild is the same in every row, and so teaches no split.
    costs = costs.compress(~training.wild.all(axis=0), axis=1)
    regrets = _with_unit_spread(costs - costs.min(axis=1, keepdims=True))
    ranks = _with_unit_spread(rankdata(costs, axis=1))

    def draw_outputs(rng: np.random.Generator) -> Array:
        chosen = rng.permutation(costs.shape[1])[:_LABELS_PER_TREE]
        return np.hstack([regrets[:, chosen], _RANK_WEIGHT * ranks[:, chosen]])

    return draw_outputs


def _with_unit_spread(values: Array) -> Array:
    """The (n, m) values, all divided by one number so that the columns' mean variance is 1."""
    spread = np.sqrt(values.var(axis=0).mean())
    if spread == 0:
        return values
    return values / spread
