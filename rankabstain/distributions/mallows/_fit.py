"""Fitting Mallows models to weighted sets of rows."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from rankabstain._core.chains import Votes
from rankabstain._core.jit import kernel
from rankabstain._core.kemeny import kemeny
from rankabstain._core.targets import Targets
from rankabstain._core.types import Array
from rankabstain.distributions.mallows._center import Rankings, count_places, tie
from rankabstain.distributions.mallows._distance import Distance
from rankabstain.distributions.mallows._registry import get_distance


class Fitter:
    """Fits a centre and θ to each set of votes, with `prior` imaginary rows added.

    Complete rankings get the maximum likelihood estimate. Anything else is fitted through its
    pairs: the centre is their Kemeny ranking, and θ makes the expected number of observed pairs
    that disagree with it equal the true number. For Kendall's distance the two coincide.

    The imaginary rows are uniform or, if `consensus`, like the rows as a whole.
    """

    def __init__(self, targets: Targets, weights: Array, name: str, consensus: bool) -> None:
        distance = get_distance(name, targets.m)
        self.targets, self.name, m = targets, name, targets.m
        self.by_pairs = distance.counts_pairs or not targets.complete(weights)
        pooled = Votes.pooled(weights * consensus)
        wins = targets.wins(pooled)[0]
        self.prior_wins = (wins + 0.5) / (wins + wins.T + 1) * (1 - np.eye(m))
        if not self.by_pairs:
            places = count_places(targets.positions, *pooled)[0]
            self.prior_places = (places + 1 / m) / (pooled.weights.sum() + 1)

    def fit(self, votes: Votes, prior: float, polish: bool = False) -> tuple[Array, Array]:
        """Centres (sets, m) and θ (sets,). θ is interpolated, unless `polish` solves for one."""
        distance = get_distance(self.name, self.targets.m)
        wins = self.targets.wins(votes)
        wins += prior * self.prior_wins
        if self.by_pairs:
            order, ranks = kemeny(wins)
            counts, observed = _tally(wins, order, distance.cells)
            curves = distance.grid_errors
        else:
            ranks, observed = self._complete_center(distance, votes, prior, wins)
            counts, curves = votes.totals()[:, None] + prior, distance.grid_distances[:, None]

        def excess(value: float) -> float:
            at = np.array([value])
            expected = (
                1 - distance.marginals(at)[0] if self.by_pairs else distance.mean_distance(at)
            )
            return float(counts[0] @ expected - observed[0])

        theta = _invert(counts, curves, observed, distance.grid)
        if polish:
            theta[0] = _root_near(excess, theta[0])
        if prior == 0:
            theta[observed <= 0] = np.inf
        theta[ranks.max(axis=1) == 1] = 0
        return ranks, theta

    def _complete_center(
        self, distance: Distance, votes: Votes, prior: float, wins: Array
    ) -> tuple[Array, Array]:
        priors = np.full(len(wins), prior)
        best = distance.best_centers(
            Rankings(self.targets.positions, votes, self.prior_places, priors)
        )
        noise = 1e-11 * (votes.totals() + priors)[:, None, None]
        even = abs(wins - wins.swapaxes(1, 2)) <= noise
        free = (best.swaps <= noise * distance.m) | even.all(axis=(1, 2), keepdims=True)
        return tie(np.argsort(best.positions, axis=1), free, even), best.totals


def _root_near(falling: Callable[[float], float], guess: float) -> float:
    low, high = 0.9 * guess, 1.1 * guess
    return brentq(falling, low, high, xtol=1e-13) if falling(low) > 0 > falling(high) else guess


@kernel
def _tally(wins: Array, order: Array, cells: Array) -> tuple[Array, Array]:
    """The comparisons made in each cell of the centre, and how many disagree with it in all."""
    n, m = order.shape
    counts, against = np.zeros((n, max(cells[0, m - 1], cells[m - 2, m - 1]) + 1)), np.zeros(n)
    for k in range(n):
        for a in range(m):
            for b in range(a + 1, m):
                i, j = order[k, a], order[k, b]
                counts[k, cells[a, b]] += wins[k, i, j] + wins[k, j, i]
                against[k] += wins[k, j, i]
    return counts, against


@kernel
def _expected(counts: Array, curves: Array, k: int, node: int) -> float:
    total = 0.0
    for c in range(curves.shape[1]):
        total += counts[k, c] * curves[node, c]
    return total


@kernel
def _invert(counts: Array, curves: Array, observed: Array, grid: Array) -> Array:
    """The θ at which ``counts @ curves``, which falls along the grid, meets `observed`."""
    out = np.zeros(len(counts))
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
    return out
