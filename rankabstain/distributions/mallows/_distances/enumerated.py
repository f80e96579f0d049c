"""Distances that are tabulated for every ranking: Cayley's, Ulam's and a user's own.

All the rankings at one distance from the centre form a level, and are equally likely. So the m!
rankings are counted once, level by level, and θ only sets the share of each level.

An order here lists the labels, best first. It is the inverse of a ranking's positions.
"""

import math
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy.special import logsumexp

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
from rankabstain.distributions.mallows._distances.base import Blended
from rankabstain.distributions.mallows._distances.centers import (
    CANDIDATES,
    LEAST_GAIN,
    ROUNDING,
    Centers,
    Rankings,
)

# Up to this many labels, every centre is tried.
_EXACT_CENTER = 7
# Beyond, a local search starts from this many good rankings.
_STARTS = 3


class Enumerated(Blended):
    """Row k of `all_permutations`, read as positions, is at the distance ``table[k]``."""

    most_labels = 10
    guaranteed = False
    stepwise = False

    def __init__(self, m: int, table: Array) -> None:
        super().__init__(m)
        self._table = table.astype(float)
        self._level_distances, self._level_of_ranking, self._level_sizes = np.unique(
            self._table, return_inverse=True, return_counts=True
        )
        self.n_terms = len(self._level_distances)
        self._theta_unit = 1 / float(self._table.std() or 1)
        # From here on, all other rankings together weigh less than exp(-36), which is rounding.
        least_distance = float(self._level_distances[1])
        self.theta_max = (36 + math.log(len(table))) / least_distance

    @property
    def theta_unit(self) -> float:
        return self._theta_unit

    def log_masses(self, theta: Array) -> Array:
        return np.log(self._level_sizes) - np.outer(theta, self._level_distances)

    def marginals(self, theta: Array) -> Array:
        return self.blend(theta, self._marginal_table)

    @cached_property
    def _marginal_table(self) -> Array:
        """(levels, cells): the share of each level's rankings in which a precedes b."""
        counts = _count_ahead(all_permutations(self.m), self._level_of_ranking, self.n_terms)
        return counts / self._level_sizes[:, None]

    def positions(self, theta: Array) -> Array:
        return self.blend(theta, self._position_table).reshape(-1, self.m, self.m)

    @cached_property
    def _position_table(self) -> Array:
        """(levels, m²): the share of each level's rankings that put a label at a position."""
        m = self.m
        by_label = []
        for position_of_label in all_permutations(m).T:
            flat_indices = self._level_of_ranking * m + position_of_label
            counts = np.bincount(flat_indices, minlength=self.n_terms * m)
            by_label.append(counts.reshape(-1, m))
        return np.hstack(by_label) / self._level_sizes[:, None]

    def mean_distance(self, theta: Array) -> Array:
        return self.blend(theta, self._level_distances[:, None].copy())[:, 0]

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        """Draw a level by its share, and then any of its rankings."""
        levels = np.zeros(len(theta), int)
        uniform = rng.random((len(theta), 1))
        for rows in chunks(len(theta), self.n_terms):
            cuts = self.shares(theta[rows]).cumsum(axis=1)[:, :-1]
            levels[rows] = (cuts < uniform[rows]).sum(axis=1)
        last_of_level = self._level_sizes.cumsum()[levels] - 1
        drawn = last_of_level - rng.integers(self._level_sizes[levels])
        return all_permutations(self.m)[self._rankings_by_level[drawn]].astype(np.int64)

    @cached_property
    def _rankings_by_level(self) -> Array:
        """(m!,): the rows of `all_permutations`, sorted by their distance."""
        return np.argsort(self._level_of_ranking, kind="stable")

    def between(self, a: Array, b: Array) -> Array:
        # The table is for the centre 0..m-1, so the labels are renamed in the order of b.
        positions, orders = np.atleast_2d(positions_of(a), np.argsort(b))
        return self._table[numbers(positions, orders)].reshape(np.shape(a)[:-1])

    def log_sum(self, center: Array, pairs: Array, theta: float, row: int) -> float:
        """Count the rankings of each level that agree with `pairs`, and weigh the levels."""
        order = np.argsort(center)
        # The copy is C-ordered, as kernels need.
        renamed_pairs = np.argwhere(pairs[order][:, order]).copy()
        counts = _count_agreeing(
            all_permutations(self.m), renamed_pairs, self._level_of_ranking, self.n_terms
        )
        occurs = counts > 0
        return float(logsumexp(np.log(counts[occurs]) - theta * self._level_distances[occurs]))

    def total(self, rankings: Rankings, centers: Array) -> Array:
        totals = np.empty(len(centers))
        for q, order in enumerate(np.argsort(centers, axis=1)):
            positions, weights = self._distinct(rankings, q)
            totals[q] = weighted_sums(self._table, positions, weights, order[None])[0]
        return totals + self._imaginary_totals(rankings)

    def _imaginary_totals(self, rankings: Rankings) -> Array:
        """(sets,). Imaginary rankings count as random ones, which are equally far from anywhere."""
        return rankings.priors * self.random_distance

    def _distinct(self, rankings: Rankings, q: int) -> tuple[Array, Array]:
        """The distinct rankings of set q, as (r, m) positions, and their (r,) weights."""
        start, rows, weights = rankings.votes
        votes = np.arange(start[q], start[q + 1])
        votes = votes[weights[votes] > 0]
        positions = rankings.positions[rows[votes]]
        keys = numbers(positions, np.tile(np.arange(self.m), (len(votes), 1)))
        _, first_vote, ranking_of_vote = np.unique(keys, return_index=True, return_inverse=True)
        return positions[first_vote], np.bincount(ranking_of_vote, weights[votes]).astype(float)

    def best_centers(self, rankings: Rankings) -> Centers:
        """Search each set by itself. The spans cover the equally good centres that are met."""
        m = self.m
        n = len(rankings.priors)
        centers = np.empty((n, m), np.int64)
        totals = np.empty(n)
        swaps = np.empty((n, m, m))
        spans = np.empty((n, m, 2), np.int64)
        for q in range(n):
            positions, weights = self._distinct(rankings, q)
            orders, order_totals = self._search(positions, weights)
            totals[q] = order_totals.min()
            best_orders = orders[order_totals <= totals[q] * (1 + ROUNDING)]
            as_good = np.argsort(best_orders, axis=1)
            center = as_good[0]
            centers[q] = center
            spans[q, :, 0] = as_good.min(axis=0)
            spans[q, :, 1] = as_good.max(axis=0)

            swapped_orders = np.argsort(center)[self._moves[: m * m]]
            swapped_totals = weighted_sums(self._table, positions, weights, swapped_orders)
            by_position = swapped_totals.reshape(m, m) - totals[q]
            swaps[q] = by_position[center][:, center]
        return Centers(centers, totals + self._imaginary_totals(rankings), swaps, spans)

    def _search(self, positions: Array, weights: Array) -> tuple[Array, Array]:
        """Orders that include a best one, or else a local optimum, and their total distances."""
        if self.m <= _EXACT_CENTER:
            orders = all_permutations(self.m).astype(np.int64)
            return orders, weighted_sums(self._table, positions, weights, orders)

        # The candidates are the order of the mean positions, and the commonest rankings.
        commonest = positions[np.argsort(-weights, kind="stable")[:CANDIDATES]]
        candidates = np.argsort(np.vstack([weights @ positions, commonest]), axis=1)
        candidate_totals = weighted_sums(self._table, positions, weights, candidates)
        all_orders = [candidates]
        all_totals = [candidate_totals]
        for start in np.argsort(candidate_totals, kind="stable")[:_STARTS]:
            orders, totals = self._descend(positions, weights, candidates[start])
            all_orders.append(orders)
            all_totals.append(totals)
        return np.vstack(all_orders), np.hstack(all_totals)

    def _descend(self, positions: Array, weights: Array, order: Array) -> tuple[Array, Array]:
        """Make the best move until none helps. Give the orders around the last one, with totals."""
        while True:
            neighbours = order[self._moves]
            totals = weighted_sums(self._table, positions, weights, neighbours)
            # The first move swaps a place with itself, so its total is that of `order`.
            if not totals.min() < totals[0] * (1 - LEAST_GAIN):
                return neighbours, totals
            order = neighbours[totals.argmin()]

    @cached_property
    def _moves(self) -> Array:
        """Ways to rearrange an order: the m² swaps of two places, then the moves of one label."""
        m = self.m
        places = np.arange(m)
        swaps = np.tile(places, (m, m, 1))
        insertions = []
        for a, b in permutations(range(m), 2):
            swaps[a, b, a] = b
            swaps[a, b, b] = a
            insertions.append(np.insert(np.delete(places, a), b, a))
        return np.vstack([swaps.reshape(m * m, m), *insertions])


class Cayley(Enumerated):
    """The fewest swaps of any two labels that turn one ranking into another."""

    name = "cayley"

    def __init__(self, m: int) -> None:
        super().__init__(m, m - cycle_counts(all_permutations(m)))


class Ulam(Enumerated):
    """The fewest labels that must be moved to turn one ranking into another."""

    name = "ulam"

    def __init__(self, m: int) -> None:
        super().__init__(m, m - longest_rises(all_permutations(m)))


@kernel
def _count_ahead(rankings: Array, level: Array, n_levels: int) -> Array:
    """(levels, cells): how many rankings of each level put a before b, for each a < b."""
    n, m = rankings.shape
    counts = np.zeros((n_levels, m * (m - 1) // 2))
    for row in range(n):
        cell = 0
        for a in range(m):
            for b in range(a + 1, m):
                counts[level[row], cell] += rankings[row, a] < rankings[row, b]
                cell += 1
    return counts


@kernel
def _count_agreeing(rankings: Array, pairs: Array, level: Array, n_levels: int) -> Array:
    """(levels,): how many rankings of each level keep all the (p, 2) `pairs` in their order."""
    counts = np.zeros(n_levels)
    for row in range(len(rankings)):
        kept = 0
        while kept < len(pairs) and rankings[row, pairs[kept, 0]] < rankings[row, pairs[kept, 1]]:
            kept += 1
        if kept == len(pairs):
            counts[level[row]] += 1
    return counts
