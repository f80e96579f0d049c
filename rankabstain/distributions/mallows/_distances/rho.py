"""Spearman's rho, the root of Spearman's distance s, as a mixture of models with that distance.

exp(-θ√s) is the mean of exp(-ts) over a Lévy distribution of the rate t. The trapezoid rule in
log t converges geometrically, so a fixed grid of rates is exact to rounding.

The root is no sum over labels, so the centre comes from a local search.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Self, cast

import numpy as np

from rankabstain import distances
from rankabstain._data.targets import positions_of
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.base import Blended, Distance, each_distinct
from rankabstain.distributions.mallows._distances.centers import (
    CANDIDATES,
    LEAST_GAIN,
    ROUNDING,
    Centers,
    Rankings,
)
from rankabstain.distributions.mallows._distances.spearman import Spearman

# The step of the trapezoid rule, in log t.
_STEP = 0.1
# The last rate stands for all greater ones, at which only the centre is left.
_RATES = np.append(np.exp(np.arange(-56, 3, _STEP)), 1000.0)
# The least θ that the grid covers; below it the model is uniform to within 1e-9.
_LEAST_THETA = 1e-11
# The exponential of anything less is 0 in floating point.
_LEAST_LOG = -745


def _log_weights(theta: Array) -> Array:
    """(n, rates): the Lévy distribution on the grid. The last rate gets what the others leave."""
    theta = np.maximum(theta, _LEAST_THETA)[:, None]
    t = _RATES[:-1]
    on_grid = np.log(theta * _STEP / 2) - np.log(math.pi * t) / 2 - theta**2 / (4 * t)
    beyond = 1 - np.exp(on_grid).sum(axis=1, keepdims=True)
    return np.hstack([on_grid, np.log(np.maximum(beyond, 1e-300))])


class SpearmanRho(Blended):
    """The Euclidean distance between two rankings' ranks. Its terms are the models at `_RATES`."""

    name = "spearman_rho"
    most_exact = Spearman.most_exact
    most_labels = Spearman.most_labels
    theta_max = 40.0
    stepwise = False
    n_terms = len(_RATES)
    between = staticmethod(distances.spearman_rho)

    _squared: Spearman

    @classmethod
    def build(cls, m: int, shared: Callable[[str, int], Distance]) -> Self:
        distance = cls(m)
        distance._squared = cast(Spearman, shared(Spearman.name, m))
        return distance

    @property
    def theta_unit(self) -> float:
        return 1 / math.sqrt(self.m)

    def cost(self, shift: Array) -> Array:
        """What a move adds to the squared distance, whose steps `mixture` is stated in."""
        return self._squared.cost(shift)

    def mixture(self, theta: float) -> tuple[Array, Array]:
        log_weights = _log_weights(np.array([theta]))[0]
        matters = log_weights > _LEAST_LOG
        return _RATES[matters], log_weights[matters]

    def log_masses(self, theta: Array) -> Array:
        return _log_weights(theta) + self._log_normalisers

    @cached_property
    def _log_normalisers(self) -> Array:
        """(rates,): those of the squared distance."""
        return np.append(self._squared.log_normaliser(_RATES[:-1]), 0)

    @cached_property
    def _marginal_table(self) -> Array:
        """(rates, cells): the marginals of the squared distance."""
        table = self._squared.marginals(_RATES)
        table[-1] = 1
        return table

    def marginals(self, theta: Array) -> Array:
        return self.blend(theta, self._marginal_table)

    def positions(self, theta: Array) -> Array:
        node_weights = self.blend(theta, self._squared.position_weights(_RATES))
        return self._squared.blended_positions(node_weights)

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        rates = np.empty(len(theta))
        for value, rows in each_distinct(theta):
            shares = self.shares(np.array([value]))[0]
            rates[rows] = rng.choice(_RATES, len(rows), p=shares)
        return self._squared.sample(rates, rng)

    def _prior_point(self, rankings: Rankings) -> tuple[Array, Array]:
        """The imaginary rankings as one point, their (m,) mean positions, with (sets,) weights."""
        mean_positions = rankings.prior_places @ np.arange(self.m)
        # The root of a mean square exceeds the mean root. This factor undoes that for uniform rows.
        mean_square = (self.m**3 - self.m) / 6
        factor = self.random_distance / math.sqrt(mean_square)
        return mean_positions, rankings.priors * factor

    def total(self, rankings: Rankings, centers: Array) -> Array:
        prior_means, priors = self._prior_point(rankings)
        return _totals(rankings.positions, *rankings.votes, prior_means, priors, centers)

    def best_centers(self, rankings: Rankings) -> Centers:
        """A local optimum, searched from the order of the mean positions."""
        position_sums = rankings.places() @ np.arange(self.m)
        centers = positions_of(position_sums)
        prior_means, priors = self._prior_point(rankings)
        totals, swaps, spans = _search(
            rankings.positions, *rankings.votes, prior_means, priors, centers
        )
        # The search cannot list all optimal centres. But labels that the data treats alike have the
        # same mean position, so such labels count as able to take each other's place.
        noise = ROUNDING * totals[:, None, None]
        same_mean = abs(position_sums[:, :, None] - position_sums[:, None, :]) <= noise
        alike = same_mean | (swaps <= noise)
        first = np.where(alike, spans[:, None, :, 0], self.m).min(axis=2)
        last = np.where(alike, spans[:, None, :, 1], 0).max(axis=2)
        return Centers(centers, totals, swaps, np.stack([first, last], axis=2))


@kernel
def _points(
    observed: Array, rows: Array, weights: Array, first: int, size: int, means: Array, prior: float
) -> tuple[Array, Array]:
    """The rankings of `size` votes from `first` on, as the columns of an array, and their weights.

    An extra last column holds the imaginary rankings' `means`, with the weight `prior`.
    """
    m = len(means)
    points = np.empty((m, size + 1))
    masses = np.empty(size + 1)
    for v in range(size):
        masses[v] = weights[first + v]
        for j in range(m):
            points[j, v] = observed[rows[first + v], j]
    masses[size] = prior
    for j in range(m):
        points[j, size] = means[j]
    return points, masses


@kernel
def _total(points: Array, masses: Array, center: Array, squares: Array) -> float:
    """The weighted sum of the points' distances to `center`. Their squares go to `squares`."""
    m = len(center)
    total = 0.0
    for v in range(len(masses)):
        # |c - p|² = |c|² + |p|² - 2 c·p, and all rankings have the same length. This form is linear
        # in p, so for a point of mean positions it gives the mean square.
        square = (m - 1) * m * (2 * m - 1) / 3
        for j in range(m):
            square -= 2 * center[j] * points[j, v]
        squares[v] = square
        total += masses[v] * math.sqrt(max(square, 0.0))
    return total


@kernel
def _totals(
    observed: Array,
    start: Array,
    rows: Array,
    weights: Array,
    prior_means: Array,
    priors: Array,
    centers: Array,
) -> Array:
    """(sets,): each set's weighted sum of distances to its centre."""
    totals = np.empty(len(centers))
    for q in range(len(centers)):
        size = start[q + 1] - start[q]
        points, masses = _points(observed, rows, weights, start[q], size, prior_means, priors[q])
        totals[q] = _total(points, masses, centers[q], np.empty(size + 1))
    return totals


@kernel
def _descend(points: Array, masses: Array, center: Array, swaps: Array) -> float:
    """Swap labels of `center` until no swap helps, and return its total distance.

    The (m, m) `swaps` gets what each further swap would add to that.
    """
    squares = np.empty(len(masses))
    total = _total(points, masses, center, squares)
    improved = True
    while improved:
        improved = False
        for i in range(len(center)):
            swaps[i, i] = 0.0
            for j in range(i):
                # A swap changes only two terms of each square.
                twice_gap = 2 * (center[i] - center[j])
                trial = 0.0
                for v in range(len(masses)):
                    square = squares[v] + twice_gap * (points[i, v] - points[j, v])
                    trial += masses[v] * math.sqrt(max(square, 0.0))
                swaps[i, j] = swaps[j, i] = trial - total
                if trial < total * (1 - LEAST_GAIN):
                    center[i], center[j] = center[j], center[i]
                    total = _total(points, masses, center, squares)
                    improved = True
    return total


@kernel
def _search(
    observed: Array,
    start: Array,
    rows: Array,
    weights: Array,
    prior_means: Array,
    priors: Array,
    centers: Array,
) -> tuple[Array, Array, Array]:
    """Improve the (sets, m) `centers` in place by swaps, and return the other fields of `Centers`.

    The spans cover only the observed rankings that are as good as the centre.
    """
    n, m = centers.shape
    totals = np.empty(n)
    swaps = np.empty((n, m, m))
    spans = np.empty((n, m, 2), np.int64)
    rival = np.empty(m, np.int64)
    rival_swaps = np.empty((m, m))
    for q in range(n):
        size = start[q + 1] - start[q]
        points, masses = _points(observed, rows, weights, start[q], size, prior_means, priors[q])
        squares = np.empty(size + 1)
        totals[q] = _descend(points, masses, centers[q], swaps[q])

        # The root has a sharp dip at each observed ranking, which swaps can miss. So a second
        # descent starts from the best of some evenly spaced votes.
        stride = 1 + size // CANDIDATES
        least = math.inf
        best_row = -1
        for vote in range(start[q], start[q + 1], stride):
            total = _total(points, masses, observed[rows[vote]], squares)
            if total < least:
                least = total
                best_row = rows[vote]
        if best_row >= 0:
            for j in range(m):
                rival[j] = observed[best_row, j]
            total = _descend(points, masses, rival, rival_swaps)
            if total < totals[q] * (1 - LEAST_GAIN):
                totals[q] = total
                for i in range(m):
                    centers[q, i] = rival[i]
                    for j in range(m):
                        swaps[q, i, j] = rival_swaps[i, j]

        # Widen each label's span to its position in those of the votes that are as good.
        for j in range(m):
            spans[q, j, 0] = spans[q, j, 1] = centers[q, j]
        as_good = totals[q] * (1 + ROUNDING)
        if least <= as_good:
            for vote in range(start[q], start[q + 1], stride):
                ranking = observed[rows[vote]]
                if _total(points, masses, ranking, squares) <= as_good:
                    for j in range(m):
                        spans[q, j, 0] = min(spans[q, j, 0], ranking[j])
                        spans[q, j, 1] = max(spans[q, j, 1], ranking[j])
    return totals, swaps, spans
