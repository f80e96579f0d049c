"""Fitting Mallows models to weighted sets of rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from rankabstain._data.chains import Votes
from rankabstain._data.targets import Targets
from rankabstain._permutations import DistanceFunction
from rankabstain._relations.kemeny import kemeny
from rankabstain._runtime.kernels import bare_kernel, inner_kernel, kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._center import Rankings, count_places, tied_ranks
from rankabstain.distributions.mallows._disputes import open_disputes
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._lists import list_depths, mean_skips
from rankabstain.distributions.mallows._prior import imaginary_distance
from rankabstain.distributions.mallows._registry import get_distance


class _Fit(NamedTuple):
    """Centres (sets, m), and how much the rows of each set disagree with theirs, (sets,).

    `firm` (sets, m, m) holds the pairs that all equally good centres keep.
    `counts` has a column for the weight of the whole rows, if there are any. If there are others,
    it then has one for the comparisons made in each of the distance's cells. Top-k lists under
    Kendall's distance have one for each stage instead.
    """

    ranks: Array
    firm: Array
    counts: Array
    disagreement: Array


class Fitter:
    """Fits a centre and θ to each set of votes, with `prior` imaginary rows added.

    A complete ranking disagrees with the centre by its distance, and any other row by the number of
    its pairs that the centre reverses. θ makes the expected disagreement of all rows equal the
    observed one. For complete rankings, and for top-k lists under Kendall's distance, that is the
    maximum likelihood estimate.

    The imaginary rows are random or, if `consensus`, like the rows as a whole.
    """

    def __init__(
        self, targets: Targets, weights: Array, name: str | DistanceFunction, consensus: bool
    ) -> None:
        distance, m = get_distance(name, targets.m), targets.m
        self.targets, self.name, self._consensus = targets, name, consensus
        # The rows that are measured by their distance. The others are measured by their pairs.
        self._whole = np.zeros(len(targets), bool) if distance.counts_pairs else targets.strict
        used = self._whole[targets.informative & (weights > 0)]
        self._any_whole = bool(used.any())
        self._any_pairs = not (self._any_whole and used.all())
        self._pair_weight = distance.per_reversed_pair if self._any_whole else 1.0
        depths = list_depths(targets, distance)
        self._depths = depths if depths.any() else None
        pooled = Votes.pooled(weights * consensus)
        wins = targets.wins(pooled)[0]
        self._prior_wins = (wins + 0.5) / (wins + wins.T + 1) * (1 - np.eye(m))
        if self._any_whole:
            pooled = pooled.restricted(self._whole)
            places = count_places(targets.positions, *pooled)[0]
            self._prior_places = (places + 1 / m) / (pooled.weights.sum() + 1)

    def fit(self, votes: Votes, prior: float, polish: bool = False) -> tuple[Array, ...]:
        """The parameters of a `Mallows` batch. θ is interpolated, unless `polish` is set."""
        distance = get_distance(self.name, self.targets.m)
        fit = self._center(distance, votes, prior)

        def excess(value: float) -> float:
            at = np.array([value])
            expected = self._by_column(
                at, lambda: distance.mean_distance(at), lambda: 1 - distance.marginals(at)
            )
            return float(fit.counts[0] @ expected[0] - fit.disagreement[0])

        curves = self._by_column(
            distance.grid, lambda: distance.grid_distances, lambda: distance.grid_errors
        )
        if prior > 0 and not self._consensus:
            fit.disagreement[:] -= self._surplus(distance, fit, curves[0], votes, prior)
        theta = np.zeros(len(fit.counts))
        _invert(fit.counts, curves, fit.disagreement, distance.grid, theta)
        if polish:
            theta[0] = _root_near(excess, theta[0])
        if prior == 0:
            theta[fit.disagreement <= 0] = np.inf
        centers, marks = open_disputes(fit.ranks, fit.firm)
        theta[centers.max(axis=1) == 1] = 0
        return centers, theta, marks, fit.ranks.astype(np.min_scalar_type(distance.m))

    def _surplus(
        self, distance: Distance, fit: _Fit, uniform: Array, votes: Votes, prior: float
    ) -> Array:
        """By how much uniform imaginary rows disagree more than `imaginary_distance` allows."""
        share, pairs = self._whole_share(votes), math.comb(distance.m, 2)
        of_pairs = prior * (1 - share) * self._pair_weight * pairs / 2
        of_whole = prior * share * distance.grid_distances[0] if self._any_whole else 0
        imaginary = of_whole + of_pairs
        swap = of_pairs * 2 / pairs + (of_whole * distance.least_share if self._any_whole else 0)
        # What the real rows' disagreement would be if they were random.
        if_random = np.maximum(fit.counts @ uniform - imaginary, 1e-9 * imaginary)
        observed = np.maximum(fit.disagreement - imaginary, 0) / if_random
        return imaginary * (
            1 - imaginary_distance(observed, if_random / imaginary, swap / imaginary)
        )

    def _whole_share(self, votes: Votes) -> Array:
        """(sets,): the share of whole rows. The imaginary rows are divided in the same way."""
        mass, total = votes.restricted(self._whole).totals(), votes.totals()
        if_empty = np.full(len(mass), 0.0 if self._any_pairs else 1.0)
        return np.divide(mass, total, out=if_empty, where=total > 0)

    def _by_column(
        self, theta: Array, of_whole: Callable[[], Array], of_pairs: Callable[[], Array]
    ) -> Array:
        """The expected disagreement at each θ, in the columns of the kinds of row that occur."""
        if self._depths is not None:
            return np.column_stack([of_pairs(), mean_skips(theta, self.targets.m)])
        if not self._any_whole:
            return of_pairs()
        return np.column_stack([of_whole(), of_pairs()] if self._any_pairs else [of_whole()])

    def _center(self, distance: Distance, votes: Votes, prior: float) -> _Fit:
        wins = self.targets.wins(votes)
        wins += prior * self._prior_wins
        if not self._any_whole:
            order, ranks, firm = kemeny(wins)
            counts, against = _tally(wins, order, distance.cells)
            if self._depths is not None:
                # Which pairs a list shows depends on the ranking, so they are no fair sample.
                others = self.targets.wins(votes.restricted(self._depths == 0))
                counts = _tally(others + prior * self._prior_wins, order, distance.cells)[0]
                counts = np.column_stack([counts, _stages(self._depths, *votes, distance.m)])
            return _Fit(ranks, firm, counts, against)
        whole, share = votes.restricted(self._whole), self._whole_share(votes)
        rankings = Rankings(self.targets.positions, whole, self._prior_places, prior * share)
        best, mass = distance.best_centers(rankings), whole.totals() + rankings.priors
        ranks = tied_ranks(best, wins, mass)
        if not self._any_pairs:
            return _Fit(ranks, best.firm(), mass[:, None], best.totals)
        loose = self.targets.wins(votes.restricted(~self._whole))
        loose += (prior * (1 - share))[:, None, None] * self._prior_wins

        def joint(ranks: Array, firm: Array, positions: Array) -> _Fit:
            counts, against = _tally(loose, np.argsort(positions, axis=1), distance.cells)
            return _Fit(
                ranks,
                firm,
                np.column_stack([mass, self._pair_weight * counts]),
                distance.total(rankings, positions) + self._pair_weight * against,
            )

        # The best centre for both kinds at once is out of reach. So take the best for the whole
        # rows, or the best for the pairs of all rows, whichever all rows disagree with less.
        first, by_pairs = joint(ranks, best.firm(), best.positions), kemeny(wins)
        second = joint(by_pairs.ranks, by_pairs.firm, np.argsort(by_pairs.order, axis=1))
        better = (share < 1) & (second.disagreement <= first.disagreement * (1 + 1e-12))
        better |= share == 0
        for chosen, other in zip(first, second, strict=True):
            chosen[better] = other[better]
        return first


def _root_near(falling: Callable[[float], float], guess: float) -> float:
    low, high = 0.9 * guess, 1.1 * guess
    return brentq(falling, low, high, xtol=1e-13) if falling(low) > 0 > falling(high) else guess


def _tally(wins: Array, order: Array, cells: Array) -> tuple[Array, Array]:
    """The comparisons made in each cell of the centre, and how many disagree with it in all."""
    counts, against = np.zeros((len(order), int(cells.max()) + 1)), np.zeros(len(order))
    _add_pairs(wins, order, cells, counts, against)
    return counts, against


@bare_kernel
def _add_pairs(wins: Array, order: Array, cells: Array, counts: Array, against: Array) -> None:
    n, m = order.shape
    for k in range(n):
        for a in range(m):
            for b in range(a + 1, m):
                i, j = order[k, a], order[k, b]
                counts[k, cells[a, b]] += wins[k, i, j] + wins[k, j, i]
                against[k] += wins[k, j, i]


@kernel
def _stages(depths: Array, start: Array, rows: Array, weights: Array, m: int) -> Array:
    """(sets, m - 1): the weight of the top-k lists that go through each stage."""
    out = np.zeros((len(start) - 1, m - 1))
    for q in range(len(out)):
        for v in range(start[q], start[q + 1]):
            for stage in range(depths[rows[v]]):
                out[q, stage] += weights[v]
    return out


@inner_kernel
def _expected(counts: Array, curves: Array, k: int, node: int) -> float:
    total = 0.0
    for c in range(curves.shape[1]):
        total += counts[k, c] * curves[node, c]
    return total


@bare_kernel
def _invert(counts: Array, curves: Array, observed: Array, grid: Array, out: Array) -> None:
    """The θ at which ``counts @ curves``, which falls along the grid, meets `observed`."""
    for k in range(len(counts)):
        low, high = 0, len(grid) - 1
        while high - low > 1:
            middle = (low + high) // 2
            if _expected(counts, curves, k, middle) > observed[k]:
                low = middle
            else:
                high = middle
        upper, lower = _expected(counts, curves, k, low), _expected(counts, curves, k, high)
        if upper > observed[k]:
            share = min(1.0, (upper - observed[k]) / (upper - lower))
            out[k] = grid[low] + share * (grid[high] - grid[low])
