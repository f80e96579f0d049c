"""Spearman's rho, as a mixture of models with the squared distance.

exp(-θ√s) is the mean of exp(-ts) over a Lévy distribution of t. The trapezoid rule in log t
converges geometrically, so this grid is exact to rounding.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy.special import logsumexp, softmax

from rankabstain import distances
from rankabstain._data.targets import positions_of
from rankabstain._runtime.kernels import chunks
from rankabstain._types import Array
from rankabstain.distributions.mallows._center import Centers, Rankings, search_rho, total_rho
from rankabstain.distributions.mallows._distance import Distance, each_distinct
from rankabstain.distributions.mallows._spearman import Spearman
from rankabstain.distributions.mallows._table import combine

_STEP = 0.1
# The last rate stands for all greater ones, at which only the centre is left.
_RATES = np.append(np.exp(np.arange(-56, 3, _STEP)), 1000.0)
# The least θ that the grid covers; below it the model is uniform to within 1e-9.
_TINY = 1e-11


def _log_weights(theta: Array) -> Array:
    """(n, rates): the Lévy distribution on the grid."""
    theta, t = np.maximum(theta, _TINY)[:, None], _RATES[:-1]
    inner = np.log(theta * _STEP / 2) - np.log(math.pi * t) / 2 - theta**2 / (4 * t)
    beyond = 1 - np.exp(inner).sum(axis=1, keepdims=True)
    return np.hstack([inner, np.log(np.maximum(beyond, 1e-300))])


class SpearmanRho(Distance):
    name = "spearman_rho"
    most_exact = Spearman.most_exact
    most_labels = Spearman.most_labels
    theta_max = 40.0
    stepwise = False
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
        return self._squared.cost(shift)

    def _prior_point(self, rankings: Rankings) -> tuple[Array, Array]:
        """The imaginary rankings as one point at their mean positions, and its weights (sets,)."""
        # The root of a mean square exceeds the mean root. This factor undoes that for uniform rows.
        factor = self.grid_distances[0] / math.sqrt((self.m**3 - self.m) / 6)
        return rankings.prior_places @ np.arange(self.m), rankings.priors * factor

    def total(self, rankings: Rankings, centers: Array) -> Array:
        return total_rho(rankings.positions, *rankings.votes, *self._prior_point(rankings), centers)

    def best_centers(self, rankings: Rankings) -> Centers:
        """A local optimum, searched from the order of the mean positions."""
        sums = rankings.places() @ np.arange(self.m)
        positions = positions_of(sums)
        totals, swaps, spans = search_rho(
            rankings.positions, *rankings.votes, *self._prior_point(rankings), positions
        )
        # The search cannot list all optimal centres. But labels that the data treats alike have the
        # same mean position, so such labels count as able to take each other's place.
        noise = 1e-11 * totals[:, None, None]
        alike = (swaps <= noise) | (abs(sums[:, :, None] - sums[:, None, :]) <= noise)
        first = np.where(alike, spans[:, None, :, 0], self.m).min(axis=2)
        last = np.where(alike, spans[:, None, :, 1], 0).max(axis=2)
        return Centers(positions, totals, swaps, np.stack([first, last], axis=2))

    @cached_property
    def _log_normalisers(self) -> Array:
        return np.append(self._squared.log_normaliser(_RATES[:-1]), 0)

    @cached_property
    def _table(self) -> Array:
        table = self._squared.marginals(_RATES)
        table[-1] = 1
        return table

    def _log_shares(self, theta: Array) -> Array:
        return _log_weights(theta) + self._log_normalisers

    def mixture(self, theta: float) -> tuple[Array, Array]:
        weights = _log_weights(np.array([theta]))[0]
        return _RATES[weights > -745], weights[weights > -745]

    def marginals(self, theta: Array) -> Array:
        parts = (theta[rows] for rows in chunks(len(theta), len(_RATES)))
        return np.vstack([combine(softmax(self._log_shares(t), 1), self._table) for t in parts])

    def positions(self, theta: Array) -> Array:
        nodes = self._squared.position_weights(_RATES)
        parts = (theta[rows] for rows in chunks(len(theta), len(_RATES)))
        weights = [combine(softmax(self._log_shares(t), 1), nodes) for t in parts]
        return self._squared.blended_positions(np.vstack(weights))

    def log_normaliser(self, theta: Array) -> Array:
        parts = (theta[rows] for rows in chunks(len(theta), len(_RATES)))
        return np.concatenate([logsumexp(self._log_shares(t), axis=1) for t in parts])

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        rates = np.empty(len(theta))
        for value, rows in each_distinct(theta):
            shares = softmax(self._log_shares(np.array([value]))[0])
            rates[rows] = rng.choice(_RATES, len(rows), p=shares)
        return self._squared.sample(rates, rng)
