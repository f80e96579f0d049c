"""Kendall's distance, the number of reversed pairs: closed forms for any number of labels.

A ranking can be built by inserting the labels in the centre's order. Label a may overtake from 0 to
a of the earlier ones, and each that it overtakes adds 1 to the distance. So under the model these
jumps are independent, and a jump of j has a chance in proportion to exp(-θ j).
"""

import math

import numpy as np

from rankabstain import distances
from rankabstain._runtime.kernels import bare_kernel, kernel
from rankabstain._types import Array
from rankabstain.distributions.mallows._distances.base import Distance


class Kendall(Distance):
    """The number of pairs that two rankings order differently."""

    name = "kendall"
    theta_max = 36.0
    by_gap = True
    counts_pairs = True
    between = staticmethod(distances.kendall)

    @property
    def theta_unit(self) -> float:
        return 2 / self.m

    def marginals(self, theta: Array) -> Array:
        by_gap = np.empty((len(theta), self.m - 1))
        _marginals(theta, self.m, by_gap)
        return by_gap

    def positions(self, theta: Array) -> Array:
        return _positions(theta, self.m)

    def log_normaliser(self, theta: Array) -> Array:
        return _log_normaliser(theta, self.m)

    def sample(self, theta: Array, rng: np.random.Generator) -> Array:
        return _sample(theta, rng.random((len(theta), self.m)))

    def step(self, center: Array, placed: Array, label: Array) -> Array:
        # The label overtakes those that the centre puts ahead of it, and that are still waiting.
        ahead_in_center = center < center[label, None]
        return (ahead_in_center & ~placed).sum(axis=1)


@bare_kernel
def _marginals(thetas: Array, m: int, out: Array) -> None:
    """Fill ``out[row, g - 1]`` with the marginal of two labels that lie g apart in the centre.

    That is h(g + 1) - h(g), where h(k) = k / (1 - exp(-kθ)). For a small θ both terms are near
    1 / θ, and their difference would lose its digits. So h(k) is split into 1 / θ + k / 2 + r(k),
    which makes the marginal 1/2 + r(g + 1) - r(g). The remainder r is computed by itself.
    """
    for row, theta in enumerate(thetas):
        previous = 0.0
        for k in range(1, m + 1):
            x = k * theta
            if x < 0.1:
                # The remainder's Taylor series.
                y = x * x
                remainder = k * x * (1 / 12 - y * (1 / 720 - y * (1 / 30240 - y / 1209600)))
            else:
                remainder = k / math.expm1(x) + k / 2 - 1 / theta
            if k > 1:
                if x - theta > 40:
                    # The chance of a reversal is below rounding.
                    out[row, k - 2] = 1.0
                else:
                    out[row, k - 2] = 0.5 + (remainder - previous)
            previous = remainder


@kernel
def _positions(thetas: Array, m: int) -> Array:
    """(n, m, m): follow the chances of each label's position, as later labels are inserted."""
    out = np.zeros((len(thetas), m, m))
    # powers[j] is the weight of a jump of j, and sums[j] that of all shorter jumps.
    powers = np.empty(m)
    sums = np.zeros(m + 1)
    for row, theta in enumerate(thetas):
        for jump in range(m):
            # Tiny numbers are left out here and below, since denormal ones are very slow.
            powers[jump] = 0.0
            if theta * jump < 200:
                powers[jump] = math.exp(-theta * jump)
            sums[jump + 1] = sums[jump] + powers[jump]
        for b in range(m):
            for p in range(b + 1):
                out[row, b, p] = powers[b - p] / sums[b + 1]
            # An earlier label a is pushed back from position p if b lands at p or before it.
            for a in range(b):
                for p in range(b - 1, -1, -1):
                    pushed = out[row, a, p] * powers[b - p] * sums[p + 1] / sums[b + 1]
                    if pushed > 1e-100:
                        out[row, a, p + 1] += pushed
                        out[row, a, p] -= pushed
    return out


@kernel
def _log_normaliser(thetas: Array, m: int) -> Array:
    """(n,): the sum over the labels a of log(1 + q + ... + q^a), where q = exp(-θ)."""
    out = np.zeros(len(thetas))
    for row, theta in enumerate(thetas):
        q = math.exp(-theta)
        sum_of_powers = 0.0
        for _ in range(m - 1):
            sum_of_powers = q * (1 + sum_of_powers)
            out[row] += math.log1p(sum_of_powers)
    return out


@kernel
def _sample(thetas: Array, uniform: Array) -> Array:
    """(n, m) positions. Each of the (n, m) `uniform` numbers decides one label's jump."""
    n, m = uniform.shape
    positions = np.empty((n, m), np.int64)
    for row, theta in enumerate(thetas):
        for a in range(m):
            jump = uniform[row, a] * (a + 1)
            if theta > 1e-100:
                # Invert the distribution function of a geometric number that is cut off at a.
                jump = -math.log1p(uniform[row, a] * math.expm1(-theta * (a + 1))) / theta
            position = a - min(int(jump), a)
            for earlier in range(a):
                positions[row, earlier] += positions[row, earlier] >= position
            positions[row, a] = position
    return positions
