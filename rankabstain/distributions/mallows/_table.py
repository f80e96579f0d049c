"""Distances whose marginals are costly, so that a batch shares one table over θ."""

import math
from abc import abstractmethod
from functools import cached_property

import numpy as np

from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distance import Distance

_EXACT_NODES, _ESTIMATED_NODES = 96, 40
DRAWS = 40_000


class Tabulated(Distance):
    """Chebyshev interpolation in log θ, where the marginals are analytic in a wide strip."""

    most_labels = 200

    @abstractmethod
    def compute(self, theta: float) -> Array:
        """(m, m): the exact P(a before b) for a < b."""

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Array:
        """Rankings whose frequencies estimate the marginals; they need not be independent."""
        return self.sample(np.full(count, theta), rng)

    @cached_property
    def nodes(self) -> Array:
        count = _EXACT_NODES if self.exact else _ESTIMATED_NODES
        return (1 - np.cos(np.linspace(0, np.pi, count))) / 2

    @cached_property
    def table(self) -> Array:
        """(nodes, cells)."""
        rng = np.random.default_rng(0)
        thetas = self.theta_at(self.nodes[1:]).tolist()
        squares = (self.compute(t) if self.exact else self._estimate(t, rng) for t in thetas)
        upper = np.triu_indices(self.m, 1)
        return np.array([np.full(len(upper[0]), 0.5), *(square[upper] for square in squares)])

    def _estimate(self, theta: float, rng: np.random.Generator) -> Array:
        counts = np.zeros((self.m, self.m), np.int32)
        _count_ahead(self.draw(theta, DRAWS, rng).astype(np.int32), counts)
        # Reversing both labels and positions leaves the model as it is, which halves the variance.
        return (counts + counts[::-1, ::-1].T) / (2 * DRAWS)

    def place(self, theta: Array) -> Array:
        """The inverse of `theta_at`."""
        span = math.log1p(self.theta_max / self.theta_unit)
        return np.minimum(np.log1p(theta / self.theta_unit) / span, 1)

    def node_weights(self, theta: Array) -> Array:
        """(n, nodes), by the barycentric formula."""
        signs = (-1.0) ** np.arange(len(self.nodes))
        signs[[0, -1]] /= 2
        offsets = self.place(theta)[:, None] - self.nodes
        weights = signs / np.where(abs(offsets) < 1e-100, 1e-100, offsets)
        return weights / weights.sum(axis=1, keepdims=True)

    def interpolate(self, theta: Array, values: Array) -> Array:
        """For values of shape (nodes, columns)."""
        return combine(self.node_weights(theta), values)

    def marginals(self, theta: Array) -> Array:
        return self.interpolate(theta, self.table)

    def single_marginals(self, theta: float) -> Array:
        if self.exact:
            return self.compute(theta)[np.triu_indices(self.m, 1)]
        return super().single_marginals(theta)


@kernel
def combine(weights: Array, values: Array) -> Array:
    """``weights @ values``, but with each row's rounding independent of the other rows."""
    out = np.zeros((len(weights), values.shape[1]))
    for k in range(len(weights)):
        for node in range(len(values)):
            weight = weights[k, node]
            if abs(weight) > 1e-18:
                for c in range(values.shape[1]):
                    out[k, c] += weight * values[node, c]
    return out


@kernel
def _count_ahead(positions: Array, counts: Array) -> None:
    n, m = positions.shape
    for k in range(n):
        for a in range(m):
            own = positions[k, a]
            for b in range(np.uint64(a + 1), np.uint64(m)):
                counts[a, b] += own < positions[k, b]
