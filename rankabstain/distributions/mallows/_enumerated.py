"""Distances that are tabulated for every ranking: Cayley's, Ulam's and a user's own."""

import math
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy.special import logsumexp, softmax

from rankabstain._data.targets import positions_of
from rankabstain._permutations import (
    all_permutations,
    cycle_counts,
    longest_rises,
    numbers,
    weighted_sums,
)
from rankabstain._runtime.kernels import chunks, kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._center import Centers, Rankings
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._table import combine

# Up to this many labels every centre is tried. Beyond, a search starts from a few good rankings.
_EXACT_CENTER = 7
_CANDIDATES, _STARTS = 64, 3


class Enumerated(Distance):
    """Row k of `all_permutations`, read as positions, is at the distance ``table[k]``."""

    most_labels = 10
    guaranteed = stepwise = False

    def __init__(self, m: int, table: Array) -> None:
        super().__init__(m)
        self._table = table.astype(float)
        self._levels, self._level, self._sizes = np.unique(
            self._table, return_inverse=True, return_counts=True
        )
        self._unit = 1 / float(self._table.std() or 1)
        self.theta_max = (36 + math.log(len(table))) / float(self._levels[1])

    @property
    def theta_unit(self) -> float:
        return self._unit

    def _logs(self, theta: Array) -> Array:
        """(n, levels): the log of the weight of all the rankings at each distance."""
        return np.log(self._sizes) - np.outer(theta, self._levels)

    def _expected(self, theta: Array, by_level: Array) -> Array:
        parts = (theta[rows] for rows in chunks(len(theta), len(self._levels)))
        return np.vstack([combine(softmax(self._logs(t), 1), by_level) for t in parts])

    @cached_property
    def _ahead(self) -> Array:
        counts = _count_ahead(all_permutations(self.m), self._level, len(self._levels))
        return counts / self._sizes[:, None]

    @cached_property
    def _places(self) -> Array:
        m, columns = self.m, all_permutations(self.m).T
        counts = [
            np.bincount(self._level * m + own, None, len(self._levels) * m) for own in columns
        ]
        return np.hstack([own.reshape(-1, m) for own in counts]) / self._sizes[:, None]

    def marginals(self, theta: Array) -> Array:
        return self._expected(theta, self._ahead)

    def positions(self, theta: Array) -> Array:
        return self._expected(theta, self._places).reshape(-1, self.m, self.m)

    def mean_distance(self, theta: Array) -> Array:
        return self._expected(theta, self._levels[:, None].copy())[:, 0]

    def log_normaliser(self, theta: Array) -> Array:
        parts = (theta[rows] for rows in chunks(len(theta), len(self._levels)))
        return np.concatenate([logsumexp(self._logs(t), axis=1) for t in parts])

    @cached_property
    def _by_level(self) -> Array:
        return np.argsort(self._level, kind="stable")

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        levels, uniform = np.zeros(len(theta), int), rng.random((len(theta), 1))
        for rows in chunks(len(theta), len(self._levels)):
            reached = softmax(self._logs(theta[rows]), 1).cumsum(axis=1)
            levels[rows] = (reached[:, :-1] < uniform[rows]).sum(axis=1)
        drawn = self._sizes.cumsum()[levels] - 1 - rng.integers(self._sizes[levels])
        return all_permutations(self.m)[self._by_level[drawn]].astype(np.int64)

    def between(self, a: Array, b: Array) -> Array:
        first, second = np.atleast_2d(positions_of(a), np.argsort(b))
        return self._table[numbers(first, second)].reshape(np.shape(a)[:-1])

    def log_sum(self, center: Array, pairs: Array, theta: float, row: int) -> float:
        order = np.argsort(center)
        known = np.argwhere(pairs[order][:, order]).copy()
        sizes = _count_agreeing(all_permutations(self.m), known, self._level, len(self._levels))
        return float(logsumexp(np.log(sizes[sizes > 0]) - theta * self._levels[sizes > 0]))

    def _sets(self, rankings: Rankings) -> list[tuple[Array, Array]]:
        """The distinct rankings of each set, with their weights."""
        start, rows, weights = rankings.votes
        found, places = [], np.arange(self.m)
        for q in range(len(start) - 1):
            own = np.arange(start[q], start[q + 1])[weights[start[q] : start[q + 1]] > 0]
            positions = rankings.positions[rows[own]]
            keys = numbers(positions, np.tile(places, (len(own), 1)))
            _, first, which = np.unique(keys, return_index=True, return_inverse=True)
            found.append((positions[first], np.bincount(which, weights[own]).astype(float)))
        return found

    def total(self, rankings: Rankings, centers: Array) -> Array:
        # The imaginary rankings count as random ones, which are equally far from every centre.
        pairs = zip(self._sets(rankings), np.argsort(centers, axis=1), strict=True)
        sums = [weighted_sums(self._table, *own, order[None])[0] for own, order in pairs]
        return sums + rankings.priors * self.grid_distances[0]

    @cached_property
    def _moves(self) -> Array:
        """Ways to rearrange an order: the m² swaps of two places, and the moves of one label."""
        m = self.m
        swaps, shifts = np.tile(np.arange(m), (m, m, 1)), []
        for a, b in permutations(range(m), 2):
            swaps[a, b, [a, b]] = b, a
            shifts.append(np.insert(np.delete(np.arange(m), a), b, a))
        return np.vstack([*swaps, *shifts])

    def _search(self, positions: Array, weights: Array) -> tuple[Array, Array]:
        """Orders that include a best one, or else a local optimum, and their total distances."""
        if self.m <= _EXACT_CENTER:
            orders = all_permutations(self.m).astype(np.int64)
            return orders, weighted_sums(self._table, positions, weights, orders)
        heaviest = positions[np.argsort(-weights, kind="stable")[:_CANDIDATES]]
        starts = np.argsort(np.vstack([weights @ positions, heaviest]), axis=1)
        met = [(starts, weighted_sums(self._table, positions, weights, starts))]
        for order in starts[np.argsort(met[0][1], kind="stable")[:_STARTS]]:
            while True:
                near = order[self._moves]
                totals = weighted_sums(self._table, positions, weights, near)
                # The first move swaps a place with itself.
                if not totals.min() < totals[0] * (1 - 1e-12):
                    break
                order = near[totals.argmin()]
            met.append((near, totals))
        return np.vstack([orders for orders, _ in met]), np.hstack([totals for _, totals in met])

    def best_centers(self, rankings: Rankings) -> Centers:
        m, found = self.m, []
        for own, prior in zip(self._sets(rankings), rankings.priors, strict=True):
            orders, totals = self._search(*own)
            as_good = np.argsort(orders[totals <= totals.min() * (1 + 1e-11)], axis=1)
            center = as_good[0]
            swapped = weighted_sums(self._table, *own, np.argsort(center)[self._moves[: m * m]])
            swaps = (swapped.reshape(m, m) - totals.min())[center][:, center]
            spans = np.column_stack([as_good.min(axis=0), as_good.max(axis=0)])
            found.append((center, totals.min() + prior * self.grid_distances[0], swaps, spans))
        return Centers(*map(np.array, zip(*found, strict=True)))


class Cayley(Enumerated):
    name = "cayley"

    def __init__(self, m: int) -> None:
        super().__init__(m, m - cycle_counts(all_permutations(m)))


class Ulam(Enumerated):
    name = "ulam"

    def __init__(self, m: int) -> None:
        super().__init__(m, m - longest_rises(all_permutations(m)))


@kernel
def _count_ahead(rankings: Array, level: Array, levels: int) -> Array:
    n, m = rankings.shape
    out = np.zeros((levels, m * (m - 1) // 2))
    for k in range(n):
        cell = 0
        for a in range(m):
            for b in range(a + 1, m):
                out[level[k], cell] += rankings[k, a] < rankings[k, b]
                cell += 1
    return out


@kernel
def _count_agreeing(rankings: Array, pairs: Array, level: Array, levels: int) -> Array:
    out = np.zeros(levels)
    for k in range(len(rankings)):
        t = 0
        while t < len(pairs) and rankings[k, pairs[t, 0]] < rankings[k, pairs[t, 1]]:
            t += 1
        if t == len(pairs):
            out[level[k]] += 1
    return out
