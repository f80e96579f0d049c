"""Hamming's distance: closed forms for any number of labels.

With x = exp(θ) - 1, the model is a mixture: pin k labels, chosen at random, to their positions,
with a weight of x^k / k!, and shuffle the rest uniformly.
"""

import math

import numpy as np

from rankabstain import distances
from rankabstain._data.targets import positions_of
from rankabstain._runtime.kernels import kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distance import Distance


class Hamming(Distance):
    name = "hamming"
    theta_max = 24.0
    by_gap = True
    between = staticmethod(distances.hamming)

    @property
    def theta_unit(self) -> float:
        return 1.0

    def cost(self, shift: Array) -> Array:
        return (shift != 0).astype(float)

    def marginals(self, theta: Array) -> Array:
        return _marginals(_pinned(theta, self.m)[0])

    def positions(self, theta: Array) -> Array:
        # The shuffle leaves one label in its place on average, beside those that are pinned.
        m = self.m
        stays = (_pinned(theta, m)[0] @ np.minimum(np.arange(m + 1) + 1, m) / m)[:, None, None]
        return np.where(np.eye(m, dtype=bool), stays, (1 - stays) / (m - 1))

    def log_normaliser(self, theta: Array) -> Array:
        return _pinned(theta, self.m)[1]

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        n, m = len(theta), self.m
        count = (_pinned(theta, m)[0].cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
        pinned = positions_of(rng.random((n, m))) < count[:, None]
        sources = np.argsort(pinned, axis=1, kind="stable")
        goals = np.argsort(np.where(pinned, 2, rng.random((n, m))), axis=1, kind="stable")
        out = np.empty((n, m), np.int64)
        np.put_along_axis(out, sources, goals, axis=1)
        return out


@kernel
def _pinned(thetas: Array, m: int) -> tuple[Array, Array]:
    """The chances of pinning 0..m labels, and the log-normaliser."""
    chances, log_total = np.empty((len(thetas), m + 1)), np.empty(len(thetas))
    for row, theta in enumerate(thetas):
        log_share = math.log(max(-math.expm1(-theta), 1e-300))
        top = -math.inf
        for k in range(m + 1):
            shuffles = math.lgamma(m + 1) - math.lgamma(k + 1)
            chances[row, k] = k * log_share - (m - k) * theta + shuffles
            top = max(top, chances[row, k])
        total = 0.0
        for k in range(m + 1):
            chances[row, k] = math.exp(chances[row, k] - top)
            total += chances[row, k]
        for k in range(m + 1):
            chances[row, k] /= total
        log_total[row] = top + math.log(total)
    return chances, log_total


@kernel
def _marginals(chances: Array) -> Array:
    """Sum the cases: both labels pinned, one, or neither. The result is linear in the gap."""
    m = chances.shape[1] - 1
    out = np.empty((len(chances), m - 1))
    for row in range(len(chances)):
        adjacent = slope = 0.0
        for k in range(m):
            others = m - k - 1
            chance = chances[row, k] / (m * (m - 1))
            adjacent += chance * (k * (k - 1) + k * (2 + others) + (m - k) * others / 2)
            slope += chance * k * others / max(m - 2, 1)
        for gap in range(m - 1):
            out[row, gap] = chances[row, m] + adjacent + slope * gap
    return out
