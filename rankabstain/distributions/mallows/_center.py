"""Centres for complete rankings, under the distances that add up over labels."""

import math
from typing import NamedTuple

import numpy as np

from rankabstain._data.chains import Votes
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array

# Rho's search also starts from the best of this many observed rankings.
_CANDIDATES = 64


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
        """(sets, m, m): the weight with which each label takes each position."""
        counts = count_places(self.positions, *self.votes)
        return counts + self.priors[:, None, None] * self.prior_places


class Centers(NamedTuple):
    """The best centre of each set, as `positions` (sets, m).

    `totals` (sets,) is its weighted distance to the rankings, and `swaps` (sets, m, m) what
    exchanging two labels would add to that. `spans` (sets, m, 2) is the first and the last position
    that each label has in any centre that is as good.
    """

    positions: Array
    totals: Array
    swaps: Array
    spans: Array

    def firm(self) -> Array:
        """Boolean (sets, m, m): i precedes j in every centre that is as good."""
        first, last = self.spans[:, None, :, 0], self.spans[:, :, None, 1]
        return (last <= first) & (self.positions[:, :, None] < self.positions[:, None, :])


@kernel
def count_places(positions: Array, start: Array, rows: Array, weights: Array) -> Array:
    """(sets, m, m): the weight with which each label takes each position."""
    m = positions.shape[1]
    out = np.zeros((len(start) - 1, m, m))
    for q in range(len(out)):
        for v in range(start[q], start[q + 1]):
            for j in range(m):
                out[q, j, positions[rows[v], j]] += weights[v]
    return out


@kernel
def assign(costs: Array) -> tuple[Array, Array, Array, Array]:
    """The cheapest position for each label, by shortest augmenting paths.

    scipy solves one problem a call, and here each query has its own. The results are those of
    `Centers`.
    """
    n, m, _ = costs.shape
    positions, totals, swaps = np.empty((n, m), np.int64), np.zeros(n), np.empty((n, m, m))
    label_price, place_price, slack = np.empty(m), np.empty(m + 1), np.empty(m + 1)
    holder, previous = np.empty(m + 1, np.int64), np.empty(m + 1, np.int64)
    seen, reach = np.empty(m + 1, np.bool_), np.empty((m, m), np.bool_)
    spans = np.empty((n, m, 2), np.int64)
    for k in range(n):
        for p in range(m + 1):
            holder[p], place_price[p] = -1, 0.0
        for label in range(m):
            label_price[label], holder[m], place = 0.0, label, m
            for p in range(m + 1):
                slack[p], seen[p] = math.inf, False
            while holder[place] >= 0:
                seen[place], j = True, holder[place]
                least, nearest = math.inf, 0
                for p in range(m):
                    if not seen[p]:
                        reduced = costs[k, j, p] - label_price[j] - place_price[p]
                        if reduced < slack[p]:
                            slack[p], previous[p] = reduced, place
                        if slack[p] < least:
                            least, nearest = slack[p], p
                for p in range(m + 1):
                    if seen[p]:
                        label_price[holder[p]] += least
                        place_price[p] -= least
                    else:
                        slack[p] -= least
                place = nearest
            while place != m:
                holder[place] = holder[previous[place]]
                place = previous[place]
        for p in range(m):
            i = holder[p]
            positions[k, i] = p
            totals[k] += costs[k, i, p]
            for r in range(m):
                j = holder[r]
                swaps[k, i, j] = costs[k, i, r] + costs[k, j, p] - costs[k, i, p] - costs[k, j, r]
        # The optimal assignments are those that use only moves which are free at the final prices.
        # So a label can take another's place if a chain of free moves leads back to its own.
        noise = 0.0
        for p in range(m):
            noise = max(noise, 1e-11 * costs[k, 0, p])
        for p in range(m):
            for r in range(m):
                i = holder[p]
                reach[p, r] = costs[k, i, r] - label_price[i] - place_price[r] <= noise
        for via in range(m):
            for p in range(m):
                for r in range(m if reach[p, via] and p != via else 0):
                    reach[p, r] |= reach[via, r]
        for p in range(m):
            i, first, last = holder[p], p, p
            for r in range(m):
                if reach[r, p] and costs[k, i, r] - label_price[i] - place_price[r] <= noise:
                    first, last = min(first, r), max(last, r)
            spans[k, i, 0], spans[k, i, 1] = first, last
    return positions, totals, swaps, spans


@kernel
def _root_sum(points: Array, weights: Array, center: Array, squares: Array) -> float:
    """The weighted sum of distances to `center`; their squares go to `squares`."""
    m = len(center)
    total = 0.0
    for v in range(len(weights)):
        # Written as a product, the square also holds for mean positions, as an expectation.
        square = (m - 1) * m * (2 * m - 1) / 3
        for j in range(m):
            square -= 2 * center[j] * points[j, v]
        squares[v] = square
        total += weights[v] * math.sqrt(max(square, 0.0))
    return total


@kernel
def _descend(points: Array, weights: Array, center: Array, swaps: Array) -> float:
    squares = np.empty(len(weights))
    total = _root_sum(points, weights, center, squares)
    moved = True
    while moved:
        moved = False
        for i in range(len(center)):
            swaps[i, i] = 0.0
            for j in range(i):
                gap, trial = 2 * (center[i] - center[j]), 0.0
                for v in range(len(weights)):
                    square = squares[v] + gap * (points[i, v] - points[j, v])
                    trial += weights[v] * math.sqrt(max(square, 0.0))
                swaps[i, j] = swaps[j, i] = trial - total
                if trial < total * (1 - 1e-12):
                    center[i], center[j] = center[j], center[i]
                    total, moved = _root_sum(points, weights, center, squares), True
    return total


@kernel
def _points(
    observed: Array, rows: Array, weights: Array, first: int, size: int, means: Array, prior: float
) -> tuple[Array, Array]:
    """One set's rankings as the columns of an array, with the prior's last, and their weights."""
    points, mass = np.empty((len(means), size + 1)), np.empty(size + 1)
    for v in range(size + 1):
        mass[v] = weights[first + v] if v < size else prior
        for j in range(len(means)):
            points[j, v] = observed[rows[first + v], j] if v < size else means[j]
    return points, mass


@kernel
def total_rho(
    observed: Array,
    start: Array,
    rows: Array,
    weights: Array,
    prior_means: Array,
    priors: Array,
    centers: Array,
) -> Array:
    """Each set's weighted sum of rho distances to its centre."""
    totals = np.empty(len(centers))
    for q in range(len(centers)):
        size = start[q + 1] - start[q]
        points, mass = _points(observed, rows, weights, start[q], size, prior_means, priors[q])
        totals[q] = _root_sum(points, mass, centers[q], np.empty(size + 1))
    return totals


@kernel
def search_rho(
    observed: Array,
    start: Array,
    rows: Array,
    weights: Array,
    prior_means: Array,
    priors: Array,
    positions: Array,
) -> tuple[Array, Array, Array]:
    """Improve `positions` in place by swaps, and return the other fields of `Centers`.

    The spans cover only the observed rankings that are as good as the centre.
    """
    n, m = positions.shape
    totals, swaps, spans = np.empty(n), np.empty((n, m, m)), np.empty((n, m, 2), np.int64)
    rival, rival_swaps = np.empty(m, np.int64), np.empty((m, m))
    for q in range(n):
        size = start[q + 1] - start[q]
        points, mass = _points(observed, rows, weights, start[q], size, prior_means, priors[q])
        squares = np.empty(size + 1)
        totals[q] = _descend(points, mass, positions[q], swaps[q])
        # The square root has a cusp at each observed ranking, which swaps can miss.
        least, best = math.inf, -1
        for v in range(0, size, 1 + size // _CANDIDATES):
            total = _root_sum(points, mass, observed[rows[start[q] + v]], squares)
            if total < least:
                least, best = total, rows[start[q] + v]
        if best >= 0:
            for j in range(m):
                rival[j] = observed[best, j]
            total = _descend(points, mass, rival, rival_swaps)
            if total < totals[q] * (1 - 1e-12):
                totals[q] = total
                for i in range(m):
                    positions[q, i] = rival[i]
                    for j in range(m):
                        swaps[q, i, j] = rival_swaps[i, j]
        for j in range(m):
            spans[q, j, 0] = spans[q, j, 1] = positions[q, j]
        as_good = totals[q] * (1 + 1e-11)
        for v in range(0, size if least <= as_good else 0, 1 + size // _CANDIDATES):
            ranking = observed[rows[start[q] + v]]
            for j in range(m if _root_sum(points, mass, ranking, squares) <= as_good else 0):
                spans[q, j, 0] = min(spans[q, j, 0], ranking[j])
                spans[q, j, 1] = max(spans[q, j, 1], ranking[j])
    return totals, swaps, spans


def tied_ranks(best: Centers, wins: Array, mass: Array) -> Array:
    """The centres as ranks with ties, given each set's (m, m) wins and its total weight."""
    noise = 1e-11 * mass[:, None, None]
    even = abs(wins - wins.swapaxes(1, 2)) <= noise
    free = (best.swaps <= noise * wins.shape[1]) | even.all(axis=(1, 2), keepdims=True)
    return _tie(np.argsort(best.positions, axis=1), free, even)


@kernel
def _tie(order: Array, free: Array, even: Array) -> Array:
    """Ranks that tie the runs of `order` which the data does not separate.

    In such a run the two ends can swap at no cost, and either all its labels can (`free`), or
    none of them precedes another more often than it follows (`even`).
    """
    n, m = order.shape
    ranks = np.empty((n, m))
    for k in range(n):
        low = 0
        while low < m:
            high, all_free, all_even = low, True, True
            for s in range(low + 1, m):
                for t in range(low, s):
                    all_free &= free[k, order[k, s], order[k, t]]
                    all_even &= even[k, order[k, s], order[k, t]]
                if not (all_free or all_even):
                    break
                if free[k, order[k, s], order[k, low]]:
                    high = s
            for s in range(low, high + 1):
                ranks[k, order[k, s]] = low + 1
            low = high + 1
    return ranks
