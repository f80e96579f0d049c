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
from rankabstain.distributions.mallows._distances.base import Distance


class Hamming(Distance):
    """The number of labels that two rankings put at different positions."""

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
        pin_chances, _ = _pin_chances(theta, self.m)
        return _marginals(pin_chances)

    def positions(self, theta: Array) -> Array:
        m = self.m
        pin_chances, _ = _pin_chances(theta, m)
        # The shuffle leaves one label in its place on average, beside those that are pinned.
        in_place = np.minimum(np.arange(m + 1) + 1, m)
        stays = (pin_chances @ in_place / m)[:, None, None]
        # A label that moves is equally likely to be anywhere else.
        return np.where(np.eye(m, dtype=bool), stays, (1 - stays) / (m - 1))

    def log_normaliser(self, theta: Array) -> Array:
        _, log_normalisers = _pin_chances(theta, self.m)
        return log_normalisers

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        """Draw how many labels are pinned, then which, and shuffle the others."""
        n = len(theta)
        m = self.m
        pin_chances, _ = _pin_chances(theta, m)
        n_pinned = (pin_chances.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1)
        pinned = positions_of(rng.random((n, m))) < n_pinned[:, None]
        # Both lists end with the pinned labels, in the same order, so those stay where they are.
        # The others come in their own order in the first list, and shuffled in the second.
        labels = np.argsort(pinned, axis=1, kind="stable")
        places = np.argsort(np.where(pinned, 2, rng.random((n, m))), axis=1, kind="stable")
        positions = np.empty((n, m), np.int64)
        np.put_along_axis(positions, labels, places, axis=1)
        return positions


@kernel
def _pin_chances(thetas: Array, m: int) -> tuple[Array, Array]:
    """The (n, m + 1) chances of pinning 0..m labels, and the (n,) log-normalisers.

    Pinning k labels adds (1 - exp(-θ))^k · exp(-θ)^(m - k) · m! / k! to the normaliser.
    """
    chances = np.empty((len(thetas), m + 1))
    log_normalisers = np.empty(len(thetas))
    for row, theta in enumerate(thetas):
        log_pin = math.log(max(-math.expm1(-theta), 1e-300))
        # The terms start as logarithms, and are divided by the largest so that none overflows.
        largest = -math.inf
        for k in range(m + 1):
            log_ways = math.lgamma(m + 1) - math.lgamma(k + 1)
            chances[row, k] = k * log_pin - (m - k) * theta + log_ways
            largest = max(largest, chances[row, k])
        total = 0.0
        for k in range(m + 1):
            chances[row, k] = math.exp(chances[row, k] - largest)
            total += chances[row, k]
        for k in range(m + 1):
            chances[row, k] /= total
        log_normalisers[row] = largest + math.log(total)
    return chances, log_normalisers


@kernel
def _marginals(pin_chances: Array) -> Array:
    """(n, m - 1): the marginal for each gap, from the (n, m + 1) chances of pinning k labels.

    Two pinned labels keep their order, and two shuffled ones keep it half of the time. If just one
    is pinned, the other must land on the correct side of it, and each position between the two
    makes that likelier by the same amount. So the marginal is linear in the gap.
    """
    m = pin_chances.shape[1] - 1
    out = np.empty((len(pin_chances), m - 1))
    for row in range(len(pin_chances)):
        adjacent = slope = 0.0
        for k in range(m):
            other_shuffled = m - k - 1
            chance = pin_chances[row, k] / (m * (m - 1))
            both_pinned = k * (k - 1)
            one_pinned = k * (2 + other_shuffled)
            none_pinned = (m - k) * other_shuffled / 2
            adjacent += chance * (both_pinned + one_pinned + none_pinned)
            slope += chance * k * other_shuffled / max(m - 2, 1)
        all_pinned = pin_chances[row, m]
        for between in range(m - 1):
            out[row, between] = all_pinned + adjacent + slope * between
    return out
