"""The best centre for complete rankings, under a distance that adds up a cost for each label.

Putting label j at position p of the centre then has a cost of its own, whatever the other labels
do. So the best centre solves a linear assignment problem.
"""

import math
from typing import NamedTuple

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# Totals that differ by less than this share are equal but for rounding.
ROUNDING = 1e-11
# A local search takes a step only if it gains this share, so that rounding cannot keep it going.
LEAST_GAIN = 1e-12
# A local search looks for its starts among at most about this many observed rankings.
CANDIDATES = 64


class Rankings(NamedTuple):
    """Weighted sets of complete rankings, given as (n, m) `positions`.

    Set q also has imaginary rankings of weight ``priors[q]``. Those put label j at position p with
    the chance ``prior_places[j, p]``.
    """

    positions: Array
    votes: Votes
    prior_places: Array
    priors: Array

    def places(self) -> Array:
        """(sets, m, m): the weight of each label at each position, with the imaginary rankings."""
        counts = count_places(self.positions, *self.votes)
        return counts + self.priors[:, None, None] * self.prior_places


class Centers(NamedTuple):
    """The best centre of each set.

    Attributes
    ----------
    positions : (sets, m)
        Each label's position in the centre.
    totals : (sets,)
        The centre's weighted distance to the rankings.
    swaps : (sets, m, m)
        What exchanging two labels would add to that.
    spans : (sets, m, 2)
        The first and the last position that each label has in any centre that is as good.
    """

    positions: Array
    totals: Array
    swaps: Array
    spans: Array

    def firm(self) -> Array:
        """Boolean (sets, m, m): i precedes j in every centre that is as good."""
        last_of_i = self.spans[:, :, None, 1]
        first_of_j = self.spans[:, None, :, 0]
        precedes = self.positions[:, :, None] < self.positions[:, None, :]
        return precedes & (last_of_i <= first_of_j)


@kernel
def count_places(positions: Array, start: Array, rows: Array, weights: Array) -> Array:
    """(sets, m, m): the weight with which each label takes each position, in each set of votes."""
    m = positions.shape[1]
    counts = np.zeros((len(start) - 1, m, m))
    for q in range(len(counts)):
        for vote in range(start[q], start[q + 1]):
            for label in range(m):
                counts[q, label, positions[rows[vote], label]] += weights[vote]
    return counts


def assign(costs: Array) -> Centers:
    """The cheapest centres, if label j at position p costs set q ``costs[q, j, p]``.

    scipy solves one problem a call, which is too slow where each query has a problem of its own.
    """
    holders, label_prices, place_prices = _match(costs)
    return Centers(*_describe(costs, holders, label_prices, place_prices))


@kernel
def _match(costs: Array) -> tuple[Array, Array, Array]:
    """The Hungarian method: the label that holds each place, and the prices of labels and places.

    A cost less the prices of its label and its place is called reduced. The prices keep every
    reduced cost at 0 or more, and those in use at exactly 0, which proves the assignment cheapest.

    Labels are added one at a time. A new label takes a place, whose holder takes another, and so on
    until a vacant one is reached. The cheapest such path is found as in Dijkstra's algorithm. It
    starts from an extra place, m, where the new label waits.
    """
    n, m, _ = costs.shape
    holders = np.empty((n, m + 1), np.int64)
    label_prices = np.empty((n, m))
    place_prices = np.empty((n, m + 1))
    # For each place: what the cheapest known path to it still costs, and where it comes from.
    slack = np.empty(m + 1)
    previous = np.empty(m + 1, np.int64)
    reached = np.empty(m + 1, np.bool_)
    for q in range(n):
        holder = holders[q]
        label_price = label_prices[q]
        place_price = place_prices[q]
        for p in range(m + 1):
            holder[p] = -1
            place_price[p] = 0.0
        for new_label in range(m):
            label_price[new_label] = 0.0
            holder[m] = new_label
            for p in range(m + 1):
                slack[p] = math.inf
                reached[p] = False
            place = m
            while holder[place] >= 0:
                # Find the nearest place that is not reached yet.
                reached[place] = True
                label = holder[place]
                least = math.inf
                nearest = 0
                for p in range(m):
                    if not reached[p]:
                        reduced = costs[q, label, p] - label_price[label] - place_price[p]
                        if reduced < slack[p]:
                            slack[p] = reduced
                            previous[p] = place
                        if slack[p] < least:
                            least = slack[p]
                            nearest = p
                # Change the prices so that the path to it has a reduced cost of 0.
                for p in range(m + 1):
                    if reached[p]:
                        label_price[holder[p]] += least
                        place_price[p] -= least
                    else:
                        slack[p] -= least
                place = nearest
            # The path ends at a vacant place. Move each of its labels one step along it.
            while place != m:
                holder[place] = holder[previous[place]]
                place = previous[place]
    return holders, label_prices, place_prices


@kernel
def _describe(
    costs: Array, holders: Array, label_prices: Array, place_prices: Array
) -> tuple[Array, Array, Array, Array]:
    """The fields of `Centers`, from the results of `_match`.

    A move of a label to another place is free if its reduced cost is 0. The cheapest assignments
    are exactly those that use only free moves. So a label can take another's place if that move is
    free, and a sequence of free moves leads from there back to the place that it leaves.
    """
    n, m, _ = costs.shape
    positions = np.empty((n, m), np.int64)
    totals = np.zeros(n)
    swaps = np.empty((n, m, m))
    spans = np.empty((n, m, 2), np.int64)
    # From place p to place r: by one free move of p's holder, and by a sequence of free moves.
    free = np.empty((m, m), np.bool_)
    leads = np.empty((m, m), np.bool_)
    for q in range(n):
        noise = 0.0
        for p in range(m):
            noise = max(noise, ROUNDING * costs[q, 0, p])
        for p in range(m):
            i = holders[q, p]
            positions[q, i] = p
            totals[q] += costs[q, i, p]
            for r in range(m):
                j = holders[q, r]
                swaps[q, i, j] = costs[q, i, r] + costs[q, j, p] - costs[q, i, p] - costs[q, j, r]
                free[p, r] = costs[q, i, r] - label_prices[q, i] - place_prices[q, r] <= noise
                leads[p, r] = free[p, r]
        for via in range(m):
            for p in range(m):
                if leads[p, via] and p != via:
                    for r in range(m):
                        leads[p, r] |= leads[via, r]
        for p in range(m):
            first = last = p
            for r in range(m):
                if free[p, r] and leads[r, p]:
                    first = min(first, r)
                    last = max(last, r)
            spans[q, holders[q, p], 0] = first
            spans[q, holders[q, p], 1] = last
    return positions, totals, swaps, spans
