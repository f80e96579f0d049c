"""From the votes of training rows to expected costs, rankings and shortlists.

A cost is split into its row's level, which all labels share, and the label's excess over that.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.stats import rankdata

from rankabstain._data.chains import Votes
from rankabstain._data.cost_evidence import Evidence
from rankabstain._record import ANY_SIZE, Fields, Record
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# The weight of a label's usual cost beside the votes, which add up to their effective number.
_PRIOR = 0.1
# With this many votes, the labels' mean places count half as much as their mean costs.
_VOTES_FOR_HALF = 40
# Equal expected costs are moved apart by this share of their size, which only breaks the tie.
_NUDGE = 1e-13


class Outlook(NamedTuple):
    """What to expect of some queries.

    Attributes
    ----------
    votes : Votes
        The training rows that stand for each query.
    excess : ndarray of shape (queries, m)
        Each label's expected excess. It is infinite for a label that was never measured.
    order : ndarray of shape (queries, m)
        The labels, best first. In a close call this may differ from the order of `excess`.
    """

    votes: Votes
    excess: Array
    order: Array

    def ranks(self) -> Array:
        """(queries, m): each label's rank, from 1."""
        return self.order.argsort(axis=1) + 1


class TrainingCosts:
    """The costs of the training rows, from which those of a query are expected.

    Attributes
    ----------
    levels : ndarray of shape (n,)
        How costly each row is.
    excess : ndarray of shape (n, m)
        The costs less the levels, or NaN where they are neither measured nor presumed.
    usual : ndarray of shape (m,)
        Each label's mean excess.
    unmeasured : boolean ndarray of shape (m,)
        The labels that no row measured.
    wild : boolean ndarray of shape (n, m)
        The costs that lie far beyond all others, such as a code for failure.
    """

    def __init__(
        self, levels: Array, excess: Array, usual: Array, unmeasured: Array, wild: Array
    ) -> None:
        self.levels = levels
        self.excess = excess
        self.usual = usual
        self.unmeasured = unmeasured
        self.wild = wild
        self._has_wild = wild.any()
        filled = self.filled()
        # Each label's place in its row, (n, m), and how far each row's costs and places spread.
        self._places = rankdata(filled, axis=1)
        self._cost_spreads = _spreads(filled, ~wild)
        self._place_spreads = _spreads(self._places, ~wild)

    @classmethod
    def of(cls, evidence: Evidence, unknown: Array) -> Self:
        """The costs that the evidence supports, with presumed ones in the (n, m) `unknown` gaps."""
        excess = np.where(unknown, evidence.presumed, evidence.excess)
        # Nothing speaks for a label that was never measured, so it is taken for the worst.
        unmeasured = np.isnan(evidence.usual)
        usual = np.where(unmeasured, np.nanmax(evidence.usual), evidence.usual)
        # A gap is filled with a usual cost, which is wild too if it is a mean of wild costs.
        usual_is_wild = evidence.wild.any(axis=0) | (unmeasured & evidence.wild.any())
        wild = evidence.wild | (usual_is_wild & np.isnan(evidence.costs))
        return cls(evidence.levels, excess, usual, unmeasured, wild)

    def filled(self) -> Array:
        """(n, m): the excess, with the label's usual one in each gap."""
        return np.where(np.isnan(self.excess), self.usual, self.excess)

    def outlook(self, votes: Votes, row_weight: float) -> Outlook:
        """What these votes lead to expect, if an average training row weighs `row_weight`.

        Among few votes, one failure can sway a mean cost, while a mean place is steady. So the
        order goes by both, and the fewer the votes, the more the places count.
        """
        excess = expected_excess(*votes, self.excess, self.usual, _PRIOR * row_weight)
        excess[:, self.unmeasured] = np.inf
        # The places have no gaps, so their means need no prior.
        places = expected_excess(*votes, self._places, np.zeros(len(self.usual)), 0.0)

        cost_spread = _mean(votes, self._cost_spreads)
        place_spread = _mean(votes, self._place_spreads)
        cost_of_a_place = cost_spread / np.where(place_spread > 0, place_spread, 1)
        doubt = _VOTES_FOR_HALF / (_VOTES_FOR_HALF + votes.totals() / row_weight)
        steadied = excess + (doubt * cost_of_a_place)[:, None] * places
        return Outlook(votes, excess, np.argsort(steadied, axis=1, kind="stable"))

    def expected_costs(self, outlook: Outlook) -> Array:
        """(queries, m): costs that rise along the outlook's order, and NaN if never measured."""
        # The labels that were never measured come last in every order.
        n_measured = np.count_nonzero(~self.unmeasured)
        order = outlook.order[:, :n_measured]
        levels = _mean(outlook.votes, self.levels)
        in_order = np.take_along_axis(outlook.excess, order, axis=1) + levels[:, None]
        falls_somewhere = (np.diff(in_order) < 0).any(axis=1)
        for query in np.flatnonzero(falls_somewhere):
            in_order[query] = self._made_to_rise(in_order[query])
        costs = np.full(outlook.excess.shape, np.nan)
        np.put_along_axis(costs, order, in_order, axis=1)
        return costs

    def _made_to_rise(self, costs: Array) -> Array:
        """One query's costs, where those that are out of order get their common mean."""
        pooled = isotonic_regression(costs).x
        # Tiny steps keep the labels that share a mean in their order. They go by the size of the
        # largest cost, unless that may be wild: a share of it would then drown the others.
        sizes = abs(pooled)
        if not self._has_wild:
            sizes = sizes.max()
        return pooled + _NUDGE * sizes * np.arange(len(pooled))

    def shortlists(self, outlook: Outlook, k: int) -> Array:
        """(queries, k): the numbers of the labels to try, if the best of them is what counts."""
        return shortlists(*outlook.votes, self.excess, outlook.excess, outlook.order, k)

    def export(self) -> Fields:
        """The saved fields, which join those of the ranker."""
        fields: Fields = {
            "levels": self.levels,
            "excess": self.excess,
            "usual": self.usual,
            "unmeasured": self.unmeasured,
        }
        if self._has_wild:
            # A version that would overlook the field "wild" must refuse the file.
            fields["kind"] = "wild_cost"
            fields["wild"] = self.wild
        return fields

    @classmethod
    def restore(cls, record: Record, n: int, m: int) -> Self:
        """The costs of n rows and m labels that `export` wrote."""
        levels = record.array("levels", (n,), -ANY_SIZE, ANY_SIZE)
        excess = record.array("excess", (n, m), -ANY_SIZE, ANY_SIZE, gaps=True)
        usual = record.array("usual", (m,), -ANY_SIZE, ANY_SIZE)
        unmeasured = record.flags("unmeasured", (m,))
        wild = np.zeros((n, m), bool)
        if record.text("kind") == "wild_cost":
            wild = record.flags("wild", (n, m))
        return cls(levels, excess, usual, unmeasured, wild)


def _mean(votes: Votes, values: Array) -> Array:
    """(queries,): the weighted mean of the (n,) values that the training rows have."""
    weighted_values = votes._replace(weights=votes.weights * values[votes.rows])
    return weighted_values.totals() / votes.totals()


def _spreads(values: Array, ordinary: Array) -> Array:
    """(n,): the mean distance of each row's `ordinary` (n, m) values from their mean."""
    count = np.maximum(ordinary.sum(axis=1), 1)
    centre = np.where(ordinary, values, 0).sum(axis=1) / count
    distances = np.where(ordinary, abs(values - centre[:, None]), 0)
    return np.asarray(distances.sum(axis=1) / count)


@kernel
def expected_excess(
    start: Array, rows: Array, weights: Array, excess: Array, usual: Array, prior: float
) -> Array:
    """(queries, m): each label's mean `excess`, (n, m), under the `Votes` (start, rows, weights).

    A gap is left out, and the label's `usual` value, (m,), joins in with the weight `prior`.
    """
    m = len(usual)
    means = np.empty((len(start) - 1, m))
    total_weight = np.empty(m)
    for q in range(len(means)):
        for j in range(m):
            means[q, j] = prior * usual[j]
            total_weight[j] = prior
        for vote in range(start[q], start[q + 1]):
            for j in range(m):
                value = excess[rows[vote], j]
                if not np.isnan(value):
                    means[q, j] += weights[vote] * value
                    total_weight[j] += weights[vote]
        for j in range(m):
            means[q, j] /= total_weight[j]
    return means


@kernel
def shortlists(
    start: Array, rows: Array, weights: Array, excess: Array, expected: Array, order: Array, k: int
) -> Array:
    """(queries, k): after the best label, always the one that most lowers the expected least cost.

    The first arguments are the `Votes`, and the training rows' (n, m) `excess`. `expected` and
    `order` are those of the `Outlook`. The expected excess stands in for one that was not measured.
    """
    n_queries, m = expected.shape
    chosen = np.empty((n_queries, k), np.int64)
    # For each vote, the least cost in its row among the labels that are chosen so far.
    least = np.empty(len(rows))
    gains = np.empty(m)
    for q in range(n_queries):
        chosen[q, 0] = order[q, 0]
        for place in range(1, k):
            newest = chosen[q, place - 1]
            for j in range(m):
                gains[j] = 0.0
            for vote in range(start[q], start[q + 1]):
                row = rows[vote]
                cost = excess[row, newest]
                if np.isnan(cost):
                    cost = expected[q, newest]
                if place == 1:
                    least[vote] = cost
                else:
                    least[vote] = min(least[vote], cost)
                for j in range(m):
                    cost = excess[row, j]
                    if np.isnan(cost):
                        cost = expected[q, j]
                    gains[j] += weights[vote] * max(least[vote] - cost, 0.0)

            # No gain is negative, so this keeps a label from being chosen twice.
            for earlier in range(place):
                gains[chosen[q, earlier]] = -1.0
            # Of labels that gain the same, the one that is earlier in the order is taken.
            best = order[q, 0]
            for rank in range(m):
                if gains[order[q, rank]] > gains[best]:
                    best = order[q, rank]
            chosen[q, place] = best
    return chosen
