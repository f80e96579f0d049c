"""A forest that chooses by expected cost."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata
from sklearn.utils.validation import check_is_fitted

from rankabstain._data.chains import Votes
from rankabstain._data.cost_evidence import listed, warn_of_weak_evidence, weigh
from rankabstain._data.costs import Costs, check_costs
from rankabstain._data.targets import Targets
from rankabstain._data.validation import check_count, draw_seed, generator
from rankabstain._estimators.folds import unit_codes
from rankabstain._estimators.saving import build_ranker, ranker_header
from rankabstain._features.call import Call
from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain._relations.batches import Relations
from rankabstain._runtime.threads import thread_map
from rankabstain._types import Array, Features, Seed, Table
from rankabstain.preprocessing import _QuantilePreparer
from rankabstain.rankers._base import Ranker
from rankabstain.rankers._forest import _decisions
from rankabstain.rankers._forest._regions import outside_regions, with_even_votes
from rankabstain.rankers._forest._smoothing import choose_smoothing, read_smoothing
from rankabstain.rankers._forest._trees import Forest
from rankabstain.rankers._local import local_model
from rankabstain.rankers._saved_votes import read_votes, write_votes

# Each tree is grown on its own random choice of labels, so its cost does not rise with them.
_LABELS_PER_TREE = 32
_SETTINGS: list[dict[str, Any]] = [
    {"splitter": "best", "max_features": "sqrt"},
    {"splitter": "random", "max_features": 1 / 3},
]
# The weight of a label's usual cost beside the votes, which add up to their effective number.
_PRIOR = 0.1
_LEAF_FACTORS = (1, 3)
# With this many votes, the labels' mean places count half as much as their mean costs.
_VOTES_FOR_HALF = 40
# The spread of the ranks among the outputs, beside that of the regrets.
_RANK_WEIGHT = 2.0
# The trees see a wild cost as a time-out: this many times the largest ordinary one.
_PENALTY = 10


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
    Bischl and others, "ASlib: a benchmark library for algorithm selection", 2016.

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

    def _fit(self, X: Features, targets: Targets, weights: Array, **more: Any) -> None:
        rng = generator(self.random_state)
        streams = rng.spawn(check_count(self.n_estimators, "n_estimators"))
        if not targets.informative.any():
            raise ValueError("Y holds no measured cost.")
        units = unit_codes(more.get("groups"), len(targets))

        evidence = weigh(targets.values, weights, units)
        measured = ~np.isnan(evidence.costs)
        outside = outside_regions(X, measured, draw_seed(rng.spawn(1)[0]), self.n_jobs)
        weak = evidence.seldom | (outside | evidence.stray | evidence.wild).any(axis=0)
        # Of a wrapper's many fits, the first that finds something speaks for all.
        if weak.any() and Call.running_or_new(training=True).first_time("costs"):
            warn_of_weak_evidence(evidence, targets.values, targets.labels)
            self._warn_of_regions(outside & ~evidence.seldom)
        unknown = outside | (evidence.seldom & ~measured)

        self._levels = evidence.levels
        self._excess = np.where(unknown, evidence.presumed, evidence.excess)
        # Nothing speaks for a label that was never measured, so it comes after all others.
        self._unmeasured = np.isnan(evidence.usual)
        self._usual = np.where(self._unmeasured, np.nanmax(evidence.usual), evidence.usual)
        # What fills a gap is wild too if it is a mean of wild costs.
        of_wild_label = evidence.wild.any(axis=0) | (self._unmeasured & evidence.wild.any())
        self._wild = evidence.wild | (of_wild_label & ~measured)

        targets = Costs(evidence.costs, targets.labels)
        outputs = _outputs(_tamed(self._fill_costs(), self._wild))
        self._forest = Forest(X, outputs, weights, units, streams, _SETTINGS, self.n_jobs)
        voters = with_even_votes(targets, unknown)
        self._local = local_model("vote", "kendall", "unknown", voters, weights)
        self._smoothing = choose_smoothing(self._forest, self._local, X, targets, None, self.n_jobs)

    def _warn_of_regions(self, outside: Array) -> None:
        names = [repr(self._labels[j]) for j in np.flatnonzero(outside.any(axis=0))]
        if names:
            warnings.warn(
                f"Only some kinds of row have measurements of {listed(names)}. On rows of other "
                "kinds, such a label is presumed to do poorly.",
                stacklevel=5,
            )

    def _fill_costs(self) -> Array:
        """The excess costs with the usual ones in their gaps. Keep their places and spreads."""
        filled = np.where(np.isnan(self._excess), self._usual, self._excess)
        self._places = rankdata(filled, axis=1)
        self._spreads = [_spread(part, ~self._wild) for part in (filled, self._places)]
        return filled

    def _predict_block(self, X: Features) -> Array:
        leaf_size, prior = self._smoothing
        return self._local.pairwise(self._forest.votes(X, leaf_size), prior)

    def _unmasked(self, X: Table) -> Relations:
        table: Any = self._new_rows(X)
        relations: Any = super()._unmasked(table)
        relations.rankings = lambda: self.predict(table)
        return relations

    def _by_chunk(self, X: Table, result: Callable[[Votes, Array, Array], Array]) -> Array:
        """Join the results for chunks of X, from their votes, mean excess and labels in order."""
        select, parts = self._queries(X)
        # One failure among a few rows moves a mean cost a lot, so several depths are averaged.
        sizes = [max(1, self._smoothing[0] // 4) * factor for factor in _LEAF_FACTORS]
        unit = self._forest.weights.mean()

        def compute(rows: slice) -> Array:
            votes = self._forest.votes(select(rows), sizes)
            excess = _decisions.expected_excess(*votes, self._excess, self._usual, _PRIOR * unit)
            excess[:, self._unmeasured] = np.inf
            places = _decisions.expected_excess(
                *votes, self._places, np.zeros(excess.shape[1]), 0.0
            )
            in_costs, in_places = (_mean(votes, spread) for spread in self._spreads)
            cost_of_a_place = in_costs / np.where(in_places > 0, in_places, 1)
            doubt = _VOTES_FOR_HALF / (_VOTES_FOR_HALF + votes.totals() / unit)
            steadied = excess + (doubt * cost_of_a_place)[:, None] * places
            return result(votes, excess, np.argsort(steadied, axis=1, kind="stable"))

        return np.concatenate(thread_map(compute, parts, self.n_jobs))

    def predict_costs(self, X: Table) -> Array:
        """The expected costs, of shape (n, m). A label that was never measured has NaN.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        check_is_fitted(self)
        has_wild_costs = self._wild.any()

        def costs(votes: Votes, excess: Array, order: Array) -> Array:
            measured = order[:, : (~self._unmeasured).sum()]
            rising = np.take_along_axis(excess, measured, 1) + _mean(votes, self._levels)[:, None]
            for k in np.flatnonzero((np.diff(rising) < 0).any(axis=1)):
                rising[k] = isotonic_regression(rising[k]).x
                # Steps too small to matter keep the labels that share a mean in their order.
                sizes = abs(rising[k]) if has_wild_costs else abs(rising[k]).max()
                rising[k] += 1e-13 * sizes * np.arange(rising.shape[1])
            result = np.full(excess.shape, np.nan)
            np.put_along_axis(result, measured, rising, 1)
            return result

        return self._by_chunk(X, costs)

    def predict(self, X: Table) -> Array:
        """Ranks 1..m of shape (n, m), by expected cost.

        Parameters
        ----------
        X : table of shape (n, d)
            Features.
        """
        return self._by_chunk(X, lambda votes, excess, order: order.argsort(axis=1) + 1)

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

        def choose(votes: Votes, expected: Array, order: Array) -> Array:
            return _decisions.shortlists(*votes, self._excess, expected, order, k)

        # Numbered labels stay integers, so that they can index the costs.
        numbered = all(type(label) is int for label in self._labels)
        return (np.array(self._labels) if numbered else self.labels_)[self._by_chunk(X, choose)]

    def __export__(self) -> Fields:
        fields = ranker_header(self) | {
            "votes": write_votes(self._local, self._forest.weights),
            "trees": self._forest.export(),
            "leaf_size": int(self._smoothing[0]),
            "prior": self._smoothing[1],
            "levels": self._levels,
            "excess": self._excess,
            "usual": self._usual,
            "unmeasured": self._unmeasured,
        }
        if self._wild.any():
            # A version that would overlook this field must refuse the file, so the kind is another.
            fields |= {"kind": "wild_cost", "wild": self._wild}
        return fields

    @classmethod
    def __restore__(cls, record: Record) -> Self:
        ranker, votes = build_ranker(cls, record), record.record("votes")
        votes.choice("model", ["vote"])
        ranker._local, weights = read_votes(votes, ranker)
        record.require(ranker._preparer is not None, "preparation", "be an object")
        ranker._forest = Forest.restore(record.record("trees"), weights, ranker._n_prepared)
        ranker._smoothing, n, m = read_smoothing(record), len(weights), len(ranker._labels)
        ranker._levels = record.array("levels", (n,), -ANY_SIZE, ANY_SIZE)
        ranker._excess = record.array("excess", (n, m), -ANY_SIZE, ANY_SIZE, gaps=True)
        ranker._usual = record.array("usual", (m,), -ANY_SIZE, ANY_SIZE)
        ranker._unmeasured = record.flags("unmeasured", (m,))
        ranker._wild = np.zeros((n, m), bool)
        if record.text("kind") == "wild_cost":
            ranker._wild = record.flags("wild", (n, m))
        ranker._fill_costs()
        return ranker


def _mean(votes: Votes, values: Array) -> Array:
    """(sets,): the weighted mean of a value that each training row has."""
    return votes._replace(weights=votes.weights * values[votes.rows]).totals() / votes.totals()


def _spread(values: Array, ordinary: Array) -> Array:
    """(n,): how far apart the `ordinary` ones among each row's (n, m) values lie."""
    count = np.maximum(ordinary.sum(axis=1), 1)
    centre = np.where(ordinary, values, 0).sum(axis=1) / count
    return np.asarray(np.where(ordinary, abs(values - centre[:, None]), 0).sum(axis=1) / count)


def _tamed(costs: Array, wild: Array) -> Array:
    """The costs on one scale, without the labels that are always wild. Those teach no split."""
    limit = _PENALTY * abs(costs[~wild]).max()
    return np.clip(costs, -limit, limit).compress(~wild.all(axis=0), axis=1)


def _outputs(costs: Array) -> Callable[[np.random.Generator], Array]:
    """What the trees learn: the regrets, in which failures stand out, and the steadier ranks."""
    parts = [costs - costs.min(axis=1, keepdims=True), rankdata(costs, axis=1)]
    regrets, ranks = (part / (np.sqrt(part.var(axis=0).mean()) or 1) for part in parts)

    def draw(rng: np.random.Generator) -> Array:
        chosen = rng.permutation(costs.shape[1])[:_LABELS_PER_TREE]
        return np.hstack([regrets[:, chosen], _RANK_WEIGHT * ranks[:, chosen]])

    return draw
