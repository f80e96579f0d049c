"""Distances whose marginals are costly, so that a batch shares one table over θ."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from rankabstain._runtime.kernels import kernel, unsigned
from rankabstain._runtime.progress import Task
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.base import Distance, combine

# With this many nodes, exact marginals are interpolated to better than 1e-6.
_EXACT_NODES = 96
# Estimates are noisy and slow to make, so they get fewer.
_ESTIMATED_NODES = 40
# The rankings that are drawn for each estimate. They make it accurate to about 0.01.
DRAWS = 40_000


class Tabulated(Distance):
    """The marginals are computed at a few values of θ, the nodes, and interpolated between them.

    As functions of the x of `theta_at` they are very smooth, so Chebyshev interpolation in x
    converges fast.
    """

    most_labels = 200

    @abstractmethod
    def exact_marginals(self, theta: float) -> Array:
        """(m, m): P(a before b). Only the entries for a < b count."""

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Array:
        """(count, m): rankings to estimate the marginals from. They need not be independent."""
        return self.sample(np.full(count, theta), rng)

    def marginals(self, theta: Array) -> Array:
        return self.interpolate(theta, self.table)

    def single_marginals(self, theta: float) -> Array:
        if self.exact:
            return self.exact_marginals(theta)[np.triu_indices(self.m, 1)]
        return super().single_marginals(theta)

    @cached_property
    def nodes(self) -> Array:
        """Chebyshev's points from 0 to 1, as values of x."""
        count = _ESTIMATED_NODES
        if self.exact:
            count = _EXACT_NODES
        return (1 - np.cos(np.linspace(0, np.pi, count))) / 2

    @cached_property
    def table(self) -> Array:
        """(nodes, cells): the marginals at each node."""
        rng = np.random.default_rng(0)
        a, b = np.triu_indices(self.m, 1)
        # The first node is θ = 0, where every pair is even.
        by_node = [np.full(len(a), 0.5)]
        with Task("tables of the distance", len(self.nodes) - 1, once=True) as task:
            for theta in self.theta_at(self.nodes[1:]).tolist():
                if self.exact:
                    by_node.append(self.exact_marginals(theta)[a, b])
                else:
                    by_node.append(self._estimated_marginals(theta, rng)[a, b])
                task.step()
        return np.array(by_node)

    def _estimated_marginals(self, theta: float, rng: np.random.Generator) -> Array:
        """(m, m): how often a precedes b in a sample, for a < b."""
        counts = np.zeros((self.m, self.m), np.int32)
        _count_ahead(self.draw(theta, DRAWS, rng).astype(np.int32), counts)
        # Reversing both labels and positions leaves the model as it is, which halves the variance.
        return (counts + counts[::-1, ::-1].T) / (2 * DRAWS)

    def x_at(self, theta: Array) -> Array:
        """The inverse of `theta_at`, and 1 beyond `theta_max`."""
        return np.minimum(np.log1p(theta / self.theta_unit) / self.log_span, 1)

    def node_weights(self, theta: Array) -> Array:
        """(n, nodes): each node's weight in the value at θ, by the barycentric formula."""
        signs = (-1.0) ** np.arange(len(self.nodes))
        signs[[0, -1]] /= 2
        offsets = self.x_at(theta)[:, None] - self.nodes
        # At a node itself, a tiny offset gives that node all the weight without dividing by 0.
        offsets = np.where(abs(offsets) < 1e-100, 1e-100, offsets)
        weights = signs / offsets
        return weights / weights.sum(axis=1, keepdims=True)

    def interpolate(self, theta: Array, table: Array) -> Array:
        """(n, columns): the values at θ, from a table of shape (nodes, columns)."""
        return combine(self.node_weights(theta), table)


@kernel
def _count_ahead(positions: Array, counts: Array) -> None:
    """Add to ``counts[a, b]``, for a < b, the number of (n, m) rankings with a before b."""
    n, m = positions.shape
    for row in range(n):
        for a in range(m):
            position_of_a = positions[row, a]
            for b in range(unsigned(a + 1), unsigned(m)):
                counts[a, b] += position_of_a < positions[row, b]
